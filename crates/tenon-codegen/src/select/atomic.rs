//! The operands of an atomic instruction, on a CPU that may need a loop for it.

use tenon_ir::{Atomic, AtomicOp, List, Type, Value};

use super::{Arg, Select, Selector};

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
