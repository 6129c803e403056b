//! Atomic instructions, in the mapping of RISC-V's psABI, and the masking of interrupts.

use tenon_ir::{Atomic, AtomicOp, Condition, Ordering};

use super::assemble::name;
use super::branch::Jump;
use super::{Riscv32, SCRATCH, ZERO};
use crate::cpus::risc32::{Access, Out};
use crate::emit::list;
use crate::register::Reg;
use crate::select::AtomicOperands;

/// The register whose bit 3 lets interrupts in.
const MSTATUS: u32 = 0x300;

impl Out<Riscv32> {
    pub(super) fn atomic(&mut self, atomic: Atomic, operands: AtomicOperands<Reg>) {
        let AtomicOperands { old, address, expected, value, .. } = operands;
        let (is_ordered, is_sequential) = (atomic.order != Ordering::Relaxed, atomic.order == Ordering::Sequential);
        match atomic.op {
            AtomicOp::Load => {
                self.fence_if(is_sequential, "rw", "rw");
                self.access(Access::load(4), old, address, 0);
                self.fence_if(is_ordered, "r", "rw");
            }
            AtomicOp::Store => {
                self.fence_if(is_ordered, "rw", "w");
                self.access(Access::store(4), value, address, 0);
                self.fence_if(is_sequential, "rw", "rw");
            }
            AtomicOp::Swap => self.update(("amoswap", 1), [is_ordered; 2], old, Some(value), address),
            AtomicOp::Add => self.update(("amoadd", 0), [is_ordered; 2], old, Some(value), address),
            AtomicOp::CompareSwap => {
                let (again, done) = (self.new_label(), self.new_label());
                self.bind(again);
                self.update(("lr", 2), [is_ordered, is_sequential], old, None, address);
                self.branch(Jump::If(Condition::NotEqual, old, expected), done);
                self.update(("sc", 3), [false, is_ordered], SCRATCH, Some(value), address);
                self.branch(Jump::If(Condition::NotEqual, SCRATCH, ZERO), again);
                self.bind(done);
            }
        }
    }

    fn fence_if(&mut self, is_needed: bool, before: &str, after: &str) {
        if is_needed {
            let bits = |set: &str| u32::from(set.contains('r')) << 1 | u32::from(set.contains('w'));
            list!(self, "fence {before}, {after}");
            self.word(0x0f | bits(before) << 24 | bits(after) << 20);
        }
    }

    /// An instruction of the A extension.
    fn update(
        &mut self,
        (op, code): (&str, u32),
        [acquires, releases]: [bool; 2],
        to: Reg,
        value: Option<Reg>,
        at: Reg,
    ) {
        let order = u32::from(acquires) << 1 | u32::from(releases);
        let suffix = ["", ".rl", ".aq", ".aqrl"][order as usize];
        match value {
            Some(value) => list!(self, "{op}.w{suffix} {}, {}, ({})", name(to), name(value), name(at)),
            None => list!(self, "{op}.w{suffix} {}, ({})", name(to), name(at)),
        }
        let registers = value.unwrap_or(ZERO).field() << 20 | at.field() << 15 | to.field() << 7;
        self.word(0x202f | code << 27 | order << 25 | registers);
    }

    pub(super) fn mask_interrupts(&mut self, state: Reg) {
        list!(self, "csrrci {}, mstatus, 8", name(state));
        self.word(0x7073 | MSTATUS << 20 | 8 << 15 | state.field() << 7);
    }

    pub(super) fn restore_interrupts(&mut self, state: Reg) {
        list!(self, "csrw mstatus, {}", name(state));
        self.word(0x1073 | MSTATUS << 20 | state.field() << 15);
    }
}
