//! The operands of an atomic instruction, on a CPU that may need a loop for it, and of a chip's system instructions.

use tenon_ir::{Atomic, AtomicOp, Control, List, Type, Value};

use super::{Action, Arg, Select, Selector};

/// One that the operation lacks repeats the address.
#[derive(Clone, Copy, Debug)]
pub struct AtomicOperands<R> {
    /// Shares no register with the others.
    pub old: R,
    pub address: R,
    pub expected: R,
    pub value: R,
    /// A free register for the sum of an `Add`.
    pub spare: R,
}

impl<R> AtomicOperands<R> {
    pub fn map<S>(self, mut change: impl FnMut(R) -> S) -> AtomicOperands<S> {
        AtomicOperands {
            old: change(self.old),
            address: change(self.address),
            expected: change(self.expected),
            value: change(self.value),
            spare: change(self.spare),
        }
    }
}

impl<C: Select> Selector<'_, C> {
    pub(super) fn select_system(&mut self, result: Value, control: Control, operands: List) {
        let (operands, fixed) = (self.body.list(operands), self.context.conventions.integer_arguments());
        let number = operands.first().and_then(|&number| self.body.constant(number)).unwrap_or(0) as u32;
        let result = control.has_result().then(|| self.vreg(result));
        self.emit_action(|selector| {
            let operand = match (control, result) {
                (Control::Semihost, Some(result)) => {
                    for (&operand, &register) in operands.iter().zip(fixed) {
                        let operand = selector.vreg(operand);
                        selector.read_in(operand, register);
                    }
                    Some(selector.write_in(result, fixed[0]))
                }
                (_, Some(result)) => Some(selector.write(result)),
                (_, None) => operands.last().map(|&value| selector.read_value(value)),
            };
            Action::Control(control, number, operand)
        });
    }

    /// Declares the operands, and gives the type that is accessed.
    pub fn atomic_operands(&mut self, result: Value, atomic: Atomic, operands: List) -> (Type, AtomicOperands<Arg>) {
        let (op, operands) = (atomic.op, self.body.list(operands));
        let ty = self.body.ty(if op == AtomicOp::Store { operands[1] } else { result });
        let old = (op != AtomicOp::Store).then(|| {
            let old = self.vreg(result);
            if op == AtomicOp::Load { self.write(old) } else { self.write_early(old) }
        });
        let spare = (op == AtomicOp::Add).then(|| self.scratch_register(ty));
        let address = self.read_value(operands[0]);
        let expected = if op == AtomicOp::CompareSwap { self.read_value(operands[1]) } else { address };
        let value = if op == AtomicOp::Load { address } else { self.read_value(operands[op.value_count()]) };
        (ty, AtomicOperands { old: old.unwrap_or(address), address, expected, value, spare: spare.unwrap_or(address) })
    }
}
