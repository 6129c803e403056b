//! Matches the IR patterns that a CPU may fold into one instruction.

use tenon_ir::{BinaryOp, Condition, FloatCondition, Linkage, Op, Symbol, Type, Value};

use super::{Pairs, Select, Selector};
use crate::machine::FramePart;

/// Folded offsets stay below this, so that adding a frame's or a copy's size cannot overflow.
const MAX_OFFSET: i64 = 1 << 29;
/// How many constant additions one address absorbs.
const MAX_STEPS: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Base {
    Value(Value),
    Frame(FramePart),
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Address {
    pub base: Base,
    pub offset: i32,
}

impl Address {
    pub fn plus(self, bytes: u32) -> Address {
        Address { offset: self.offset + bytes as i32, ..self }
    }
}

/// The condition behind a bool.
#[derive(Clone, Copy, Debug)]
pub enum Test {
    /// If an operand is constant, it is the second.
    Integers(Condition, Value, Value),
    /// Whether the two have a set bit in common, if `expected`; otherwise whether they have none.
    CommonBits {
        left: Value,
        right: Value,
        expected: bool,
    },
    Floats {
        condition: FloatCondition,
        left: Value,
        right: Value,
        expected: bool,
    },
    Pairs(Pairs),
}

impl Test {
    pub fn negated(self) -> Test {
        match self {
            Test::Integers(condition, left, right) => Test::Integers(condition.negated(), left, right),
            Test::CommonBits { left, right, expected } => Test::CommonBits { left, right, expected: !expected },
            Test::Floats { condition, left, right, expected } => {
                Test::Floats { condition, left, right, expected: !expected }
            }
            Test::Pairs(pairs) => Test::Pairs(Pairs { condition: pairs.condition.negated(), ..pairs }),
        }
    }
}

impl<C: Select> Selector<'_, C> {
    /// A value's instruction, if it may be folded here. One from outside the current loop may not, as that would undo
    /// hoisting.
    #[inline]
    pub fn nearby(&self, value: Value) -> Option<Op> {
        let (block, loops) = (self.scratch.values[value].block, &self.layout.loops);
        (block == self.block || loops.innermost(block) == loops.innermost(self.block)).then(|| self.body.op(value))
    }

    /// As `nearby`, if this is also the value's only use, so that folding it removes it.
    #[inline]
    pub fn sole_use(&self, value: Value) -> Option<Op> {
        if self.scratch.values[value].uses == 1 { self.nearby(value) } else { None }
    }

    /// The address and offset of a load that may become a memory operand here: it has one use, and no write lies
    /// between.
    #[inline]
    pub fn foldable_load(&self, value: Value) -> Option<(Value, i32)> {
        let facts = &self.scratch.values[value];
        if facts.uses != 1 || facts.epoch != self.epoch {
            return None;
        }
        match self.body.op(value) {
            Op::Load { address, offset, access } if !access.volatile => Some((address, offset)),
            _ => None,
        }
    }

    /// Puts a constant operand second.
    #[inline]
    pub fn constant_last(&self, left: Value, right: Value) -> (Value, Value) {
        if self.body.constant(left).is_some() { (right, left) } else { (left, right) }
    }

    /// Splits `value + offset` into a base and as much constant offset as there is.
    pub fn address(&mut self, mut value: Value, mut offset: i32) -> Address {
        for _ in 0..MAX_STEPS {
            let Some((base, sum)) = self.without_constant(value, offset, 0) else { break };
            (value, offset) = (base, sum);
        }
        match self.body.op(value) {
            Op::SlotAddress(slot) if (0..MAX_OFFSET).contains(&offset.into()) => {
                self.use_frame(FramePart::Slot(slot));
                Address { base: Base::Frame(FramePart::Slot(slot)), offset }
            }
            _ => Address { base: Base::Value(value), offset },
        }
    }

    /// If `value` is `rest + constant`: `rest`, and `offset + (constant << shift)`.
    #[inline]
    pub fn without_constant(&self, value: Value, offset: i32, shift: u8) -> Option<(Value, i32)> {
        let Op::Binary(op @ (BinaryOp::Add | BinaryOp::Offset | BinaryOp::Sub), rest, constant) = self.body.op(value)
        else {
            return None;
        };
        let constant = i64::from(i32::try_from(self.body.signed_constant(constant)?).ok()?) << shift;
        let sum = i64::from(offset) + if op == BinaryOp::Sub { -constant } else { constant };
        (sum.abs() < MAX_OFFSET).then_some((rest, sum as i32))
    }

    /// Recognises an address that is a constant distance into a slot.
    pub(super) fn frame_address(&self, value: Value) -> Option<(FramePart, i32)> {
        let (base, offset) = self.without_constant(value, 0, 0).unwrap_or((value, 0));
        match self.body.op(base) {
            Op::SlotAddress(slot) => Some((FramePart::Slot(slot), offset)),
            _ => None,
        }
    }

    /// The symbol of a global that this module defines, if `offset` lies within it.
    pub fn local_global(&self, value: Value, offset: i32) -> Option<Symbol> {
        let Op::GlobalAddress(id) = self.body.op(value) else { return None };
        let global = &self.context.module.globals[id];
        let inside = u64::try_from(offset).is_ok_and(|offset| offset < global.size());
        (inside && global.linkage != Linkage::Import).then_some(Symbol::Global(id))
    }

    /// If `op` is `rest << constant` or `rest * 2^constant`: `rest` and that constant.
    pub fn scaled(&self, op: Option<Op>) -> Option<(Value, u8)> {
        match op? {
            Op::Binary(BinaryOp::ShiftLeft, rest, count) => {
                let count = self.body.constant(count).filter(|&count| count < self.body.ty(rest).bits().into())?;
                Some((rest, count as u8))
            }
            Op::Binary(BinaryOp::Mul, rest, factor) => {
                let factor = self.body.constant(factor).filter(|factor| factor.is_power_of_two())?;
                Some((rest, factor.trailing_zeros() as u8))
            }
            _ => None,
        }
    }

    /// Strips `count & (bits - 1)`, for a CPU whose shifts apply that mask themselves.
    pub fn unmasked(&self, count: Value, bits: u32) -> Value {
        match self.sole_use(count) {
            Some(Op::Binary(BinaryOp::And, rest, mask)) if self.body.constant(mask) == Some(u64::from(bits) - 1) => {
                rest
            }
            _ => count,
        }
    }

    /// Looks through a bool to the comparison that makes it.
    pub fn test(&self, truth: Value) -> Test {
        match self.nearby(truth) {
            Some(Op::Binary(BinaryOp::Xor, inner, one)) if self.body.constant(one) == Some(1) => {
                self.nearby(inner).and_then(|op| self.comparison(op)).map(Test::negated)
            }
            Some(Op::Binary(BinaryOp::And, left, right)) if self.sole_use(truth).is_some() => {
                let (left, right) = self.constant_last(left, right);
                Some(Test::CommonBits { left, right, expected: true })
            }
            op => op.and_then(|op| self.comparison(op)),
        }
        .unwrap_or(Test::CommonBits { left: truth, right: truth, expected: true })
    }

    pub fn comparison(&self, op: Op) -> Option<Test> {
        match op {
            Op::Compare(condition, left, right) => Some(self.integer_test(condition, left, right)),
            Op::FloatCompare(condition, left, right) => Some(Test::Floats { condition, left, right, expected: true }),
            Op::Select { condition, then, otherwise } if self.word() == Type::I64 => {
                self.pairs(condition, then, otherwise).map(Test::Pairs)
            }
            _ => None,
        }
    }

    pub fn integer_test(&self, condition: Condition, left: Value, right: Value) -> Test {
        let plain = self.plain_test(condition, left, right);
        let Test::Integers(condition @ (Condition::Equal | Condition::NotEqual), left, right) = plain else {
            return plain;
        };
        let nonzero = match self.sole_use(left).filter(|_| self.body.constant(right) == Some(0)) {
            Some(Op::Binary(BinaryOp::And, left, right)) => {
                let (left, right) = self.constant_last(left, right);
                Test::CommonBits { left, right, expected: true }
            }
            Some(Op::Compare(condition, left, right)) => self.plain_test(condition, left, right),
            Some(Op::FloatCompare(condition, left, right)) => Test::Floats { condition, left, right, expected: true },
            Some(select @ Op::Select { .. }) if let Some(test) = self.comparison(select) => test,
            _ => return plain,
        };
        if condition == Condition::NotEqual { nonzero } else { nonzero.negated() }
    }

    fn plain_test(&self, condition: Condition, left: Value, right: Value) -> Test {
        match self.body.constant(left) {
            Some(_) => Test::Integers(condition.swapped(), right, left),
            None => Test::Integers(condition, left, right),
        }
    }
}
