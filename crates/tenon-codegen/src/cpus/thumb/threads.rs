//! Atomic instructions in the usual mapping for ARMv7, the masking of interrupts, and the start of a thread.

use tenon_ir::{Atomic, AtomicOp, Ordering};

use super::assemble::{Alu, Operand2, name, narrow, push_word, wide};
use super::branch::{ConditionCode, Jump};
use super::memory::Access;
use super::{FP, LR, Out, SCRATCH, SP, r};
use crate::emit::list;
use crate::register::Reg;
use crate::select::AtomicOperands;

impl<const V7: bool> Out<V7> {
    pub(super) fn atomic(&mut self, atomic: Atomic, operands: AtomicOperands<Reg>, is_chip: bool) {
        self.barrier_if(atomic.releases(), is_chip);
        match atomic.op {
            AtomicOp::Load => self.access(Access::load(4), operands.old, operands.address, 0),
            AtomicOp::Store => self.access(Access::store(4), operands.value, operands.address, 0),
            op => self.update(op, operands),
        }
        self.barrier_if(atomic.acquires() || atomic.order == Ordering::Sequential, is_chip);
    }

    /// Cortex-M has only the barrier for the whole system.
    fn barrier_if(&mut self, is_needed: bool, is_chip: bool) {
        if is_needed {
            let (domain, number) = if is_chip { ("sy", 15) } else { ("ish", 11) };
            list!(self, "dmb {domain}");
            push_word(&mut self.bytes, 0xf3bf_8f50 | number);
        }
    }

    fn update(
        &mut self,
        op: AtomicOp,
        AtomicOperands { old, address, expected, mut value, spare }: AtomicOperands<Reg>,
    ) {
        let (again, done, differs) = (self.new_label(), self.new_label(), Jump::If(ConditionCode::EQUAL.negated()));
        self.bind(again);
        wide!(
            self,
            0xe850_0f00 | address.field() << 16 | old.field() << 12,
            "ldrex {}, [{}]",
            name(old),
            name(address)
        );
        if op == AtomicOp::Add {
            self.alu(Alu::Add, spare, old, Operand2::Register(value));
            value = spare;
        } else if op == AtomicOp::CompareSwap {
            self.compare(old, Operand2::Register(expected));
            self.branch(differs, done);
        }
        let code = 0xe840_0000 | address.field() << 16 | value.field() << 12 | SCRATCH.field() << 8;
        wide!(self, code, "strex {}, {}, [{}]", name(SCRATCH), name(value), name(address));
        self.compare(SCRATCH, Operand2::Immediate(0));
        self.branch(differs, again);
        self.bind(done);
    }

    pub(super) fn mask_interrupts(&mut self, state: Reg) {
        list!(self, "mrs {}, primask", name(state));
        push_word(&mut self.bytes, 0xf3ef_8010 | state.field() << 8);
        narrow!(self, 0xb672, "cpsid i");
    }

    pub(super) fn thread_pointer(&mut self, to: Reg) {
        list!(self, "mrc p15, #0, {}, c13, c0, #3", name(to));
        push_word(&mut self.bytes, 0xee1d_0f70 | to.field() << 12);
    }

    pub(super) fn restore_interrupts(&mut self, state: Reg) {
        list!(self, "msr primask, {}", name(state));
        push_word(&mut self.bytes, 0xf380_8810 | state.field() << 16);
    }

    /// A return address of 0 ends every walk of the new stack.
    pub(super) fn enter_new_thread(&mut self) {
        let parent = self.new_label();
        self.compare(r(0), Operand2::Immediate(0));
        self.branch(Jump::If(ConditionCode::EQUAL.negated()), parent);
        self.access(Access::load(4), r(1), SP, 0);
        self.access(Access::load(4), r(0), SP, 4);
        self.load_constant(FP, 0);
        self.copy(LR, FP);
        self.go_to_register(false, r(1));
        self.bind(parent);
    }
}
