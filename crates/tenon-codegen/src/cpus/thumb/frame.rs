//! Prologues and epilogues.
//!
//! ```text
//!   lr, r7        the frame record, at which r7 points     push {r4, r5, r6, r7, lr}
//!   r6, r5, r4                                             add r7, sp, #12
//!   r11 to r8                                              push.w {r8, r9, r10, r11}
//!   floats                                                 vpush {d8, d9}
//!   the rest                                               sub sp, #24
//! ```
//!
//! The stack pointer never rises above anything that is still needed, since an interrupt may overwrite all below it.

use super::assemble::{Alu, Operand2, Shift, narrow, wide};
use super::branch::{ConditionCode, Jump};
use super::immediate::{modified, twelve_bits};
use super::memory::Access;
use super::{FP, LOW, LR, Out, PC, SCRATCH, SP, Thumb, r};
use crate::emit::{Emitter, Transfer};
use crate::frame::{Frame, FrameStep, PROBE_INTERVAL, Record};
use crate::marks::Note;
use crate::register::{Bank, Reg, RegSet};
use crate::select::{Action, Callee, Selected};

pub const RECORD_BYTES: u32 = 8;
/// Every word of a frame of this size, and of its arguments, can be reached from the stack pointer.
const SMALL_BYTES: u64 = 1020;
/// The most that one 16-bit instruction adds to the stack pointer.
const NARROW_STEP: u32 = 508;
/// A low register for the prologue and the epilogue of a frame that is not small. They save it like any other.
const HELPER: Reg = r(4);
/// Pushed in place of a word of padding.
const FILLER: Reg = r(3);

pub fn plan<const V7: bool>(frame: &mut Frame, selected: &Selected<Thumb<V7>>, area_bytes: u64) {
    if let Some(highest) = floats(frame).iter().last() {
        frame.saved |= (16..=highest.number() | 1).map(Reg::float).collect::<RegSet>();
    }
    let has = |is_wanted: fn(&Action<_>) -> bool| selected.actions.iter().any(|(action, _)| is_wanted(action));
    let most = area_bytes + u64::from(4 * frame.saved.count() + RECORD_BYTES + 4 + selected.incoming_bytes);
    let needs_helper = most > SMALL_BYTES || frame.is_realigned() || !V7 && has(|it| matches!(it, Action::TailCall(_)));
    if needs_helper {
        frame.saved |= HELPER;
    }
    let has_far_jumps = !V7 && frame.long_code_bytes > 0;
    frame.record = if needs_helper || has_far_jumps || has(|it| matches!(it, Action::Syscall | Action::Clone)) {
        Record::AtEntry
    } else if selected.makes_calls
        || has(|it| matches!(it, Action::Trap(_)) || matches!(it, Action::Cpu(op) if op.may_trap()))
    {
        Record::WithFrame
    } else {
        Record::Never
    };
}

fn floats(frame: &Frame) -> RegSet {
    frame.saved & RegSet::bank(Bank::Float)
}

/// The integer registers of the first push, and of the second.
fn pushes(frame: &Frame) -> [RegSet; 2] {
    let integers = frame.saved - floats(frame);
    match frame.record {
        // Popping the return address saves an instruction.
        Record::Never if !integers.is_empty() => [integers | LR, RegSet::EMPTY],
        Record::Never => [RegSet::EMPTY; 2],
        _ => [integers & LOW | FP | LR, integers - LOW],
    }
}

pub fn save_area_bytes(frame: &Frame) -> u32 {
    4 * (pushes(frame).into_iter().fold(floats(frame), |all, pushed| all | pushed)).count()
}

/// The filler that each push takes along, if the frame has nothing but a word of padding below them.
fn fillers(frame: &Frame) -> [RegSet; 2] {
    let is_padded = !frame.has_areas() && floats(frame).is_empty() && frame.size == save_area_bytes(frame) + 4;
    let last = usize::from(!pushes(frame)[1].is_empty());
    [0, 1].map(|index| if is_padded && index == last { FILLER.into() } else { RegSet::EMPTY })
}

impl<const V7: bool> Out<V7> {
    /// Records a push that ends at `depth`, and whose lowest words are the fillers.
    fn note_saved(&mut self, saved: RegSet, fillers: RegSet, depth: u32) {
        if !saved.is_empty() {
            self.step(FrameStep::StackPointerAt { depth });
        }
        for (register, index) in saved.iter().zip(fillers.count()..) {
            self.step(FrameStep::Saved { register, depth: depth - 4 * index });
        }
    }

    /// Records a pop that ends at `depth`.
    fn note_restored(&mut self, restored: RegSet, depth: u32) {
        if !restored.is_empty() {
            self.step(FrameStep::StackPointerAt { depth });
        }
        restored.iter().for_each(|register| self.step(FrameStep::Restored { register }));
    }

    pub(super) fn push_record(&mut self, saved: RegSet, fillers: RegSet) {
        let saved = saved | FP | LR;
        let depth = 4 * (saved | fillers).count();
        self.push(saved | fillers);
        self.note_saved(saved, fillers, depth);
        self.add_constant(FP, SP, (depth - RECORD_BYTES) as i32);
        self.step(FrameStep::FramePointerAt { depth: RECORD_BYTES });
    }

    /// Beyond a small frame's size, this overwrites `HELPER`.
    pub(super) fn move_stack_pointer(&mut self, amount: i32) {
        let (bytes, lowers) = (amount.unsigned_abs(), u32::from(amount < 0));
        let mnemonic = if amount < 0 { "sub" } else { "add" };
        if bytes == 0 {
            return;
        }
        if bytes <= NARROW_STEP {
            narrow!(self, 0xb000 | lowers << 7 | bytes >> 2, "{mnemonic} sp, #{bytes}");
        } else if V7 && let Some(field) = modified(bytes as i32) {
            wide!(self, 0xf10d_0d00 | (lowers * 0xa0_0000) | field, "{mnemonic}.w sp, sp, #{bytes}");
        } else if V7 && bytes < 4096 {
            wide!(self, 0xf20d_0d00 | (lowers * 0xa0_0000) | twelve_bits(bytes), "{mnemonic}w sp, sp, #{bytes}");
        } else {
            self.load_constant(HELPER, amount);
            self.add_in_place(SP, HELPER);
        }
    }

    /// Moves the stack pointer from one depth to another, and keeps the unwind tables right in between.
    fn move_to_depth(&mut self, mut depth: u32, goal: u32) {
        while depth != goal {
            let is_in_steps = !V7 && u64::from(depth.abs_diff(goal)) <= SMALL_BYTES;
            let next =
                if is_in_steps { goal.clamp(depth.saturating_sub(NARROW_STEP), depth + NARROW_STEP) } else { goal };
            self.move_stack_pointer(depth as i32 - next as i32);
            self.step(FrameStep::StackPointerAt { depth: next });
            depth = next;
        }
    }

    pub(super) fn prologue(&mut self, frame: &Frame) {
        let ([first, second], fillers) = (pushes(frame), fillers(frame));
        let mut depth = 4 * (first | fillers[0]).count();
        if frame.record == Record::Never {
            self.push(first | fillers[0]);
            self.note_saved(first, fillers[0], depth);
        } else {
            self.push_record(first, fillers[0]);
        }
        depth += 4 * (second | fillers[1]).count();
        self.push(second | fillers[1]);
        self.note_saved(second, fillers[1], depth);
        depth += 4 * floats(frame).count();
        self.push_or_pop_floats(false, floats(frame));
        self.note_saved(floats(frame), RegSet::EMPTY, depth);

        let pages = frame.probed_pages(depth);
        self.probe(pages);
        self.move_to_depth(depth + pages * PROBE_INTERVAL, frame.size);
        if frame.is_realigned() {
            self.copy(HELPER, SP);
            for shift in [Shift::Lsr, Shift::Lsl] {
                self.shift_by(shift, HELPER, HELPER, frame.align.ilog2() as u8);
            }
            self.copy(SP, HELPER);
            self.step(FrameStep::Realigned { align: frame.align });
        }
    }

    /// Lowers the stack pointer by whole pages, writing to each.
    fn probe(&mut self, pages: u32) {
        if pages == 0 {
            return;
        }
        let again = self.new_label();
        self.explain(Note::Purpose("prepare the step of one page"));
        self.load_constant(HELPER, -(PROBE_INTERVAL as i32));
        self.copy(SCRATCH, HELPER);
        self.explain(Note::Purpose("count the pages"));
        self.load_constant(HELPER, pages as i32);
        self.bind(again);
        self.explain(Note::Purpose("step down one page"));
        self.add_in_place(SP, SCRATCH);
        self.explain(Note::Purpose("touch it, so as not to jump a guard page"));
        self.access(Access::store(4), HELPER, SP, 0);
        self.explain(Note::Purpose("repeat for each page"));
        self.operate(Alu::Sub, true, HELPER, HELPER, Operand2::Immediate(1));
        self.branch(Jump::If(ConditionCode::EQUAL.negated()), again);
        self.explain(Note::Purpose("prepare the next step"));
    }
}

impl<const V7: bool> Emitter<'_, Thumb<V7>> {
    /// Whether the epilogue of a return pops the return address into the program counter.
    pub(super) fn epilogue_returns(&self) -> bool {
        self.framed && !pushes(self.frame)[0].is_empty()
    }

    pub(super) fn epilogue(&mut self, exit: Transfer) {
        let (frame, [first, second]) = (self.frame, pushes(self.frame));
        // ARMv6-M can neither pop `lr` nor jump far.
        let is_awkward = !V7 && matches!(exit, Transfer::Jump(_));
        if let Transfer::Jump(callee) = exit
            && is_awkward
        {
            if let Callee::Direct(symbol) = callee {
                self.load_address(HELPER, symbol);
                self.buffer.copy(SCRATCH, HELPER);
            }
            self.buffer.access(Access::load(4), HELPER, FP, 4);
            self.buffer.copy(LR, HELPER);
            self.buffer.step(FrameStep::Restored { register: LR });
        }
        let fillers = if self.has_operand_in(FILLER) { [RegSet::EMPTY; 2] } else { fillers(frame) };
        let (out, depth) = (&mut *self.buffer, save_area_bytes(frame) + 4 * (fillers[0] | fillers[1]).count());
        if frame.is_realigned() {
            out.add_constant(HELPER, FP, RECORD_BYTES as i32 - depth as i32);
            out.copy(SP, HELPER);
            out.step(FrameStep::StackPointerAt { depth });
        } else {
            out.move_to_depth(frame.size, depth);
        }
        out.push_or_pop_floats(true, floats(frame));
        out.note_restored(floats(frame), 4 * (first | second).count());
        out.pop(second | fillers[1]);
        out.note_restored(second, 4 * first.count());
        if is_awkward {
            out.pop((first - LR) | fillers[0]);
            out.note_restored(first - LR, 4);
            out.move_to_depth(4, 0);
        } else {
            let returns = matches!(exit, Transfer::Return) && first.contains(LR);
            out.pop(if returns { (first - LR) | PC } else { first } | fillers[0]);
            out.note_restored(first, 0);
        }
    }
}
