//! Atomic instructions, and the start of a thread. ARMv8.0 updates memory by a loop of exclusive accesses.

use tenon_ir::{Atomic, AtomicOp, Control, List, Type, Value};

use super::assemble::{Alu, Operand2, Width, name};
use super::branch::{ConditionCode, Jump};
use super::instruction::Op;
use super::memory::Access;
use super::{Aarch64, FP, LR, PLATFORM, SCRATCH, SP, ZERO, x};
use crate::emit::{Buffer, list};
use crate::register::Reg;
use crate::select::{AtomicOperands, Selector};

impl Selector<'_, Aarch64> {
    pub(super) fn select_atomic(&mut self, result: Value, atomic: Atomic, operands: List) {
        self.emit(|selector| {
            let (ty, operands) = selector.atomic_operands(result, atomic, operands);
            Op::Atomic(atomic, ty, operands)
        });
    }

    pub(super) fn select_control(&mut self, result: Value, control: Control) {
        match control {
            Control::ThreadPointer => {
                let to = self.vreg(result);
                self.emit(|selector| Op::ThreadPointer(selector.write(to)));
            }
            Control::SpinHint => self.emit(|_| Op::SpinHint),
            _ => unreachable!("only a chip masks interrupts"),
        }
    }
}

impl Buffer<Aarch64> {
    pub(super) fn atomic(&mut self, atomic: Atomic, ty: Type, operands: AtomicOperands<Reg>) {
        let AtomicOperands { old, address, expected, mut value, spare } = operands;
        let (width, place) = (Width::of(ty), name(Width::Double, address));
        let form = u32::from(width == Width::Double) << 30 | address.field() << 5;
        match atomic.op {
            AtomicOp::Load if atomic.acquires() => {
                list!(self, "ldar {}, [{place}]", name(width, old));
                return self.word(0x88df_fc00 | form | old.field());
            }
            AtomicOp::Store if atomic.releases() => {
                list!(self, "stlr {}, [{place}]", name(width, value));
                return self.word(0x889f_fc00 | form | value.field());
            }
            AtomicOp::Load => {
                return self.access(Access { volatile: true, ..Access::load(ty.bytes()) }, old, address, 0);
            }
            AtomicOp::Store => {
                return self.access(Access { volatile: true, ..Access::store(ty.bytes()) }, value, address, 0);
            }
            _ => {}
        }
        let (again, done, is_ordered) = (self.new_label(), self.new_label(), atomic.acquires());
        let form = form | u32::from(is_ordered) << 15;
        self.bind(again);
        list!(self, "{} {}, [{place}]", if is_ordered { "ldaxr" } else { "ldxr" }, name(width, old));
        self.word(0x885f_7c00 | form | old.field());
        if atomic.op == AtomicOp::Add {
            self.alu(Alu::Add, width, spare, old, Operand2::plain(value));
            value = spare;
        } else if atomic.op == AtomicOp::CompareSwap {
            self.alu(Alu::Subs, width, ZERO, old, Operand2::plain(expected));
            self.branch(Jump::If(ConditionCode::EQUAL.negated()), done);
        }
        let (store, status) = (if is_ordered { "stlxr" } else { "stxr" }, name(Width::Single, SCRATCH));
        list!(self, "{store} {status}, {}, [{place}]", name(width, value));
        self.word(0x8800_7c00 | form | SCRATCH.field() << 16 | value.field());
        self.branch(Jump::Register { register: SCRATCH, width: Width::Single, nonzero: true }, again);
        self.bind(done);
    }

    pub(super) fn thread_pointer(&mut self, to: Reg) {
        list!(self, "mrs {}, tpidr_el0", name(Width::Double, to));
        self.word(0xd53b_d040 | to.field());
    }

    /// What follows the system call in a [`Control::Clone`]. A return address of 0 ends every walk of the new stack.
    pub(super) fn enter_new_thread(&mut self) {
        let parent = self.new_label();
        self.branch(Jump::Register { register: x(0), width: Width::Double, nonzero: true }, parent);
        for (register, offset) in [(SCRATCH, 0), (x(0), 8), (PLATFORM, 16)] {
            self.access(Access::load(8), register, SP, offset);
        }
        self.load_constant(FP, 0);
        self.load_constant(LR, 0);
        self.go_to_register(false, SCRATCH);
        self.bind(parent);
    }
}
