//! Atomic instructions, and the start of a thread.
//!
//! x86 keeps the order of all accesses except a store and a later load. So only a sequential store differs from a plain
//! one.

use tenon_ir::{Atomic, AtomicOp, Control, List, Ordering, Value};

use super::assemble::ConditionCode;
use super::encode::{Rm, Size};
use super::instruction::Op;
use super::{RAX, RBP, RDI, X86_64};
use crate::emit::Buffer;
use crate::select::Selector;

impl Selector<'_, X86_64> {
    pub(super) fn select_atomic(&mut self, result: Value, Atomic { op, order }: Atomic, operands: List) {
        let operands = self.body.list(operands);
        let (address, value) = (operands[0], operands[op.value_count()]);
        let ty = self.body.ty(if op == AtomicOp::Load { result } else { value });
        let size = Size::of(ty);
        if op == AtomicOp::Store && order != Ordering::Sequential {
            let (from, address) = (self.vreg(value), self.address(address, 0));
            return self.select_store(from, size, address);
        }
        let to = if op == AtomicOp::Store { self.temporary(ty) } else { self.vreg(result) };
        self.emit(|selector| match op {
            AtomicOp::Load => Op::Load { size, to: selector.write(to), from: selector.memory_at(address, 0) },
            AtomicOp::CompareSwap => {
                let expected = selector.vreg(operands[1]);
                selector.write_in(to, RAX);
                selector.read_in(expected, RAX);
                Op::CompareExchange { size, memory: selector.memory_at(address, 0), value: selector.read_value(value) }
            }
            _ => {
                let (to, value) = (selector.write(to), selector.read_value(value));
                let memory = selector.late(|selector| selector.memory_at(address, 0));
                Op::Exchange { adds: op == AtomicOp::Add, size, to, value: selector.tie(value), memory }
            }
        });
    }

    pub(super) fn select_control(&mut self, result: Value, control: Control) {
        match control {
            Control::ThreadPointer => {
                let to = self.vreg(result);
                self.emit(|selector| Op::ThreadPointer(selector.write(to)));
            }
            Control::SpinHint => self.emit(|_| Op::Pause),
            _ => unreachable!("only a chip masks interrupts"),
        }
    }
}

/// What follows the system call in a [`Control::Clone`]. A return address of 0 ends every walk of the new stack.
pub fn enter_new_thread(buffer: &mut Buffer<X86_64>) {
    let parent = buffer.new_label();
    buffer.test(Size::Quad, Rm::Register(RAX), RAX);
    buffer.jump_if(ConditionCode::EQUAL.negated(), parent);
    buffer.load_constant(RBP, 0);
    buffer.pop(RAX);
    buffer.pop(RDI);
    buffer.push(RBP);
    buffer.go_to_register(false, RAX);
    buffer.bind(parent);
}
