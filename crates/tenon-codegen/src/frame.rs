//! Where everything lies in a function's stack frame.
//!
//! ```text
//!   stack arguments        the caller's
//!   ---------------------  the top: the stack pointer before the call
//!   return address
//!   caller's frame pointer <- frame pointer
//!   saved registers
//!   (padding, unknown until run time if something needs more than the stack's alignment)
//!   slots, large ones highest
//!   spills
//!   outgoing arguments     <- stack pointer
//! ```

use std::sync::Arc;

use tenon_base::IdVec;
use tenon_ir::{Body, Slot};

use crate::emit::Emit;
use crate::layout::Layout;
use crate::machine::{BlockId, FramePart, Location, MachineFunction, Remat, SpillSlot};
use crate::regalloc::{Allocation, Move, Registers};
use crate::register::{Reg, RegSet};
use crate::select::Selected;
use crate::slot_sharing::group_slots;

/// A prologue touches the stack at least once in this many bytes, so that it cannot skip over a guard page.
pub const PROBE_INTERVAL: u32 = 4096;
/// More probes than this are emitted as a loop.
pub const MAX_UNROLLED_PROBES: u32 = 3;
pub const MAX_FRAME_BYTES: u64 = 1 << 30;

/// One change to the frame, for unwind tables. A *depth* is a distance below the top of the frame.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum FrameStep {
    StackPointerAt {
        depth: u32,
    },
    FramePointerAt {
        depth: u32,
    },
    /// The stack pointer was rounded down, so only the frame pointer has a known depth.
    Realigned {
        align: u32,
    },
    /// The frame pointer's value is now in this register.
    FramePointerIn {
        register: Reg,
    },
    Saved {
        register: Reg,
        depth: u32,
    },
    Restored {
        register: Reg,
    },
    /// The return address was pushed on the shadow call stack.
    Shadowed {
        pointer: Reg,
    },
    Unshadowed {
        pointer: Reg,
    },
    /// The code from here on is reached with the whole prologue done.
    Framed,
    /// The code from here on is reached with the stack as it was on entry.
    Frameless,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub enum AreaKind {
    Outgoing,
    Spill,
    /// A slot, with its variable's name. Slots that are never in use together may overlap.
    Local(Slot, Option<Arc<str>>),
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Area {
    pub kind: AreaKind,
    /// From the stack pointer.
    pub offset: u32,
    pub size: u32,
}

/// A description of a function's frame, for the unwind tables and for `tenon frame`.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub struct FrameDescription {
    /// From the top to the stack pointer, before any rounding down to `align`.
    pub size: u32,
    pub align: u32,
    /// How far the stack pointer may be rounded down: `align`, less the alignment that it has on entry.
    pub rounding: u32,
    /// The size of the stack arguments above the top.
    pub incoming: u32,
    pub areas: Vec<Area>,
    /// Each step, with the offset of the instruction after it.
    pub steps: Vec<(u32, FrameStep)>,
}

impl FrameDescription {
    /// The farthest that the stack pointer may be below the top.
    pub fn depth(&self) -> u32 {
        self.size + self.rounding
    }

    /// As `depth`, but including the last stack probe of a realigned frame, which may lie lower.
    pub fn reach(&self) -> u32 {
        let is_probed = self.rounding > 0 && self.size + self.align >= PROBE_INTERVAL;
        if is_probed { self.size + self.align } else { self.depth() }
    }
}

/// When a function makes a frame record, and so links itself into the chain of frames.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub enum Record {
    /// If it needs a frame for anything else.
    #[default]
    WithFrame,
    /// It is a leaf that cannot trap, so the frame pointer and the return address stay in their registers.
    Never,
    /// Before all else, since the code overwrites the register that holds the return address.
    AtEntry,
}

#[derive(Default)]
pub struct Frame {
    pub record: Record,
    /// The alignment of the stack pointer at a call.
    pub stack_align: u32,
    /// The size of the code, if a first attempt has found it to exceed `Emit::SHORT_CODE_BYTES`. Otherwise 0.
    pub long_code_bytes: u32,
    /// The block that starts with the prologue. A function without a frame has none.
    pub prologue: Option<BlockId>,
    pub saved: RegSet,
    pub size: u32,
    pub align: u32,
    /// With register windows, the bytes at the top that are reserved for window spills. Every function then has a
    /// frame.
    pub window_bytes: Option<u32>,
    /// Whether the prologue also probes below the frame; see `probe_ahead` in `xtensa/window.rs`.
    pub probes_ahead: bool,
    slots: IdVec<Slot, u32>,
    spills: IdVec<SpillSlot, u32>,
    areas: Vec<Area>,
}

/// Where a part of the frame starts.
pub enum Anchor {
    AboveStackPointer(u32),
    Top,
}

impl Frame {
    /// Fails, with the size, if the frame would be too large.
    pub fn compute<C: Emit>(
        &mut self,
        body: &Body,
        layout: &Layout,
        selected: &Selected<C>,
        registers: Registers,
        allocation: &Allocation,
    ) -> Result<(), u64> {
        self.saved = allocation.written & registers.preserved;
        self.align = self.stack_align.max(selected.outgoing_align);
        self.areas.clear();
        let mut end = 0_u64;
        let mut take = |size: u32, align: u64| {
            end = end.next_multiple_of(align) + u64::from(size);
            (end - u64::from(size)) as u32
        };
        if selected.outgoing_bytes > 0 {
            let size = selected.outgoing_bytes;
            self.areas.push(Area { kind: AreaKind::Outgoing, offset: take(size, 1), size });
        }
        self.spills.as_vec_mut().clear();
        for size in allocation.spill_slots.iter().map(|class| u32::from(class.bytes)) {
            let offset = take(size, size.into());
            self.spills.push(offset);
            self.areas.push(Area { kind: AreaKind::Spill, offset, size });
        }
        self.slots.reset(0, body.slots.len());
        let mut widest = 0;
        for group in group_slots(body, &layout.order, &selected.used_slots).iter().rev() {
            let align = group.iter().fold(1, |align, &slot| body.slots[slot].align.bytes().max(align));
            widest = widest.max(align);
            let offset = take(body.slots[group[0]].size, align);
            for &slot in group {
                self.slots[slot] = offset;
                let (size, name) = (body.slots[slot].size, body.slots[slot].name.clone());
                self.areas.push(Area { kind: AreaKind::Local(slot, name), offset, size });
            }
        }
        self.align = self.align.max(widest.min(MAX_FRAME_BYTES) as u32);
        C::plan_frame(self, selected, end);
        let unit = if self.record == Record::Never { widest.max(registers.word_bytes.into()) } else { u64::MAX };
        let size = (end + u64::from(C::save_area_bytes(self))).next_multiple_of(unit.min(self.stack_align.into()));
        if size.saturating_add(widest) > MAX_FRAME_BYTES {
            return Err(size.saturating_add(widest));
        }
        let comes_first = self.record == Record::AtEntry || self.window_bytes.is_some();
        if self.areas.is_empty() && self.saved.is_empty() && !selected.makes_calls && !comes_first {
            (self.prologue, self.size) = (None, C::RETURN_ADDRESS_BYTES);
            return Ok(());
        }
        self.size = size as u32;
        // Shrink-wrapping: delay the prologue until after the early exits. Not with probes, which need registers that
        // are only sure to be free at the entry.
        let can_wait = |_: &BlockId| {
            !comes_first && !self.needs_probes() && early_code_is_frameless(&selected.code, registers, allocation)
        };
        self.prologue = selected.frame_block.filter(can_wait).or(Some(BlockId(0)));
        Ok(())
    }

    pub fn is_realigned(&self) -> bool {
        self.align > self.stack_align
    }

    /// Whether it holds more than saved registers and padding.
    pub fn has_areas(&self) -> bool {
        !self.areas.is_empty()
    }

    /// How many pages a prologue probes below `depth`. Realignment must not skip a page either, so the last probe may
    /// lie beyond the frame's size.
    pub fn probed_pages(&self, depth: u32) -> u32 {
        (self.size - depth + if self.is_realigned() { self.align } else { 0 }) / PROBE_INTERVAL
    }

    fn needs_probes(&self) -> bool {
        self.size + self.align > PROBE_INTERVAL
    }

    #[inline]
    pub fn anchor(&self, part: FramePart) -> Anchor {
        match part {
            FramePart::Slot(slot) => Anchor::AboveStackPointer(self.slots[slot]),
            FramePart::Spill(slot) => Anchor::AboveStackPointer(self.spills[slot]),
            FramePart::Outgoing => Anchor::AboveStackPointer(0),
            FramePart::Incoming => Anchor::Top,
        }
    }

    pub fn describe(&self, incoming: u32, steps: Vec<(u32, FrameStep)>) -> FrameDescription {
        let rounding = self.align - self.stack_align;
        FrameDescription { size: self.size, align: self.align, rounding, incoming, areas: self.areas.clone(), steps }
    }
}

/// Whether the paths to the early exits use no spill slot, frame address or callee-saved register.
fn early_code_is_frameless(code: &MachineFunction, registers: Registers, allocation: &Allocation) -> bool {
    let is_free = |location: Location| match location {
        Location::Register(register) => !registers.preserved.contains(register),
        Location::Spill(_) => false,
        Location::Remat(vreg) => !matches!(code.vregs[vreg].remat, Some(Remat::FrameAddress(..))),
    };
    let moves_freely = |step: &Move| is_free(step.from) && is_free(step.to);
    code.blocks.entries().filter(|(_, block)| block.before_frame).all(|(id, block)| {
        let mut operands = block.instructions.range().flat_map(|instruction| code.operands(instruction));
        let mut arriving = code.incoming(id).iter().flat_map(|&edge| allocation.moves_on(edge as usize));
        operands.all(|operand| is_free(operand.location))
            && arriving.all(moves_freely)
            && allocation.moves_in(block.instructions).iter().all(|(_, step)| moves_freely(step))
    })
}
