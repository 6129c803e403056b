//! Operators on `i128` and `u128`. Each value is a pair of 64-bit halves, so the IR needs no wider type.
//!
//! Division is left to the library's `core/wide_integer.tn`.

use smallvec::smallvec;
use tenon_check::{BinaryOp as Operator, Comparison, Ty, UnaryOp as Prefix};
use tenon_ir::BinaryOp::{self, *};
use tenon_ir::{CheckedOp, Condition, Op, TrapKind, Type, UnaryOp, Value};

use super::{Argument, Destination, Emitter, Held, Ownership, Parts};
use crate::context::Lowered;
use crate::intrinsic::Intrinsic;
use crate::repr::Repr;

#[derive(Clone, Copy)]
pub struct Wide {
    pub low: Value,
    pub high: Value,
}

impl Wide {
    pub fn of(value: &Argument) -> Wide {
        Wide { low: value.parts()[0], high: value.parts()[1] }
    }

    pub fn parts(self) -> Parts {
        smallvec![self.low, self.high]
    }

    pub fn argument(self, repr: &Repr) -> Argument<'_> {
        Argument { repr, held: Held::Parts(self.parts()) }
    }

    fn exchanged(self) -> Wide {
        Wide { low: self.high, high: self.low }
    }
}

impl<'a> Emitter<'a> {
    pub fn wide_constant(&mut self, bits: i128) -> Wide {
        Wide { low: self.ir.constant(Type::I64, bits as u64), high: self.ir.constant(Type::I64, (bits >> 64) as u64) }
    }

    fn with(&mut self, op: BinaryOp, left: Value, right: u64) -> Value {
        let right = self.ir.constant(self.ir.ty(left), right);
        self.binary(op, left, right)
    }

    /// All ones if the half is negative, and otherwise zero.
    pub(super) fn sign_of(&mut self, half: Value) -> Value {
        self.with(SignedShiftRight, half, 63)
    }

    fn by_halves(&mut self, op: BinaryOp, left: Wide, right: Wide) -> Wide {
        Wide { low: self.binary(op, left.low, right.low), high: self.binary(op, left.high, right.high) }
    }

    fn choose(&mut self, condition: Value, then: Wide, otherwise: Wide) -> Wide {
        match self.ir.body.constant(condition) {
            Some(0) => otherwise,
            Some(_) => then,
            None => Wide {
                low: self.ir.select(condition, then.low, otherwise.low),
                high: self.ir.select(condition, then.high, otherwise.high),
            },
        }
    }

    fn is_not_zero(&mut self, value: Value) -> Value {
        let zero = self.ir.constant(self.ir.ty(value), 0);
        self.compare(Comparison::NotEqual, value, zero, false)
    }

    /// Calls a function of `core/wide_integer.tn`, or another of the prelude that has a small result.
    pub(super) fn call_wide(
        &mut self,
        name: &str,
        types: &[Ty],
        arguments: &[Argument<'a>],
        result: Ty,
    ) -> Lowered<Parts> {
        let (function, result) = (self.context.prelude_function(name)?, Destination::small(self.repr(result)?));
        self.call_named(function, types, arguments.iter().cloned().collect(), result)
    }

    /// Converts a number to a float, where one of the two is a float that only C has.
    pub(super) fn convert_c_float(&mut self, value: &Argument<'a>, to: Ty) -> Lowered<Parts> {
        let program = self.context.program;
        let (names, generic) = program.c_float_conversion(value.repr.ty, value.repr.ty.int_kind().is_some(), to);
        let unpack = self.context.prelude_function(&names[0])?;
        let repr = self.repr(program.function(unpack).result)?;
        let address = (!repr.is_small).then(|| self.temporary(repr.size, repr.align)).transpose()?;
        let arguments = [value.clone()].into_iter().collect();
        let parts = self.call_named(unpack, generic.as_slice(), arguments, Destination { repr, address })?;
        let held = address.map_or(Held::Parts(parts), |address| Held::Memory(address, Ownership::Owned));
        self.call_wide(&names[1], &[], &[Argument { repr, held }], to)
    }

    pub fn wide_prefix(&mut self, op: Prefix, operand: &Argument<'a>) -> Lowered<Parts> {
        let (op, constant) = if op == Prefix::Negate { (Operator::Subtract, 0) } else { (Operator::Xor, -1) };
        let constant = self.wide_constant(constant).argument(operand.repr);
        self.wide_operator(op, &constant, operand)
    }

    /// Emits a binary operator with its checks. Only a shift may have an operand that is not wide.
    pub fn wide_operator(&mut self, op: Operator, left: &Argument<'a>, right: &Argument<'a>) -> Lowered<Parts> {
        let repr = left.repr;
        if matches!(op, Operator::ShiftLeft | Operator::ShiftRight) {
            return self.checked_shift(op, left, right);
        }
        let (a, b) = (Wide::of(left), Wide::of(right));
        let result = match op {
            Operator::Compare(comparison) => return Ok(smallvec![self.wide_compare(comparison, a, b, repr.is_signed)]),
            Operator::Divide | Operator::Remainder => self.wide_divide(op, a, b, repr)?,
            Operator::And => self.by_halves(And, a, b),
            Operator::Or => self.by_halves(Or, a, b),
            Operator::Xor => self.by_halves(Xor, a, b),
            Operator::WrappingAdd => self.wrapping(Add, a, b),
            Operator::WrappingSubtract => self.wrapping(Sub, a, b),
            Operator::WrappingMultiply => self.wrapping(Mul, a, b),
            Operator::Add => self.checked(Add, a, b, repr)?,
            Operator::Subtract => self.checked(Sub, a, b, repr)?,
            _ => self.checked(Mul, a, b, repr)?,
        };
        Ok(result.parts())
    }

    /// The 64-bit back ends recognise the shape of the ordering, and select a subtraction with borrow.
    pub(super) fn wide_compare(&mut self, comparison: Comparison, a: Wide, b: Wide, is_signed: bool) -> Value {
        if comparison.is_equality() {
            let differing = self.by_halves(Xor, a, b);
            let (any, zero) = (self.binary(Or, differing.low, differing.high), self.ir.constant(Type::I64, 0));
            return self.compare(comparison, any, zero, false);
        }
        let by_high = self.compare(comparison, a.high, b.high, is_signed);
        // In `x < 0` and its like, the low halves cannot change the answer.
        let neutral = if matches!(comparison, Comparison::Less | Comparison::GreaterOrEqual) { 0 } else { u64::MAX };
        if self.ir.body.constant(b.low) == Some(neutral) {
            return by_high;
        }
        let is_tied = self.compare(Comparison::Equal, a.high, b.high, false);
        let by_low = self.compare(comparison, a.low, b.low, false);
        self.ir.select(is_tied, by_low, by_high)
    }

    /// `Add`, `Sub` or `Mul`. The 64-bit back ends recognise the shape of the carry.
    fn wrapping(&mut self, op: BinaryOp, a: Wide, b: Wide) -> Wide {
        let low = self.binary(op, a.low, b.low);
        if op != Mul {
            let (less, more) = if op == Add { (low, self.term_to_keep(a, b).low) } else { (a.low, b.low) };
            let (high, carry) = (self.binary(op, a.high, b.high), self.compare(Comparison::Less, less, more, false));
            let carry = self.ir.resize(carry, Type::I64, false);
            return Wide { low, high: self.binary(op, high, carry) };
        }
        if self.is_sign_extended(a) && self.is_sign_extended(b) {
            return Wide { low, high: self.binary(SignedMulHigh, a.low, b.low) };
        }
        let crossed = self.by_halves(Mul, a, b.exchanged());
        let (crossed, carried) =
            (self.binary(Add, crossed.low, crossed.high), self.binary(UnsignedMulHigh, a.low, b.low));
        Wide { low, high: self.binary(Add, crossed, carried) }
    }

    /// A sum has wrapped if it is less than either term. Testing the second lets `total += x` overwrite `total`.
    fn term_to_keep(&self, a: Wide, b: Wide) -> Wide {
        if self.ir.body.constant(b.low).is_some() { a } else { b }
    }

    /// Whether the value was plainly made from an `i64`.
    fn is_sign_extended(&self, Wide { low, high }: Wide) -> bool {
        let body = &self.ir.body;
        match body.op(high) {
            Op::Binary(SignedShiftRight, from, count) => from == low && body.constant(count) == Some(63),
            _ => body.signed_constant(low).is_some_and(|low| body.signed_constant(high) == Some(low >> 63)),
        }
    }

    fn checked(&mut self, op: BinaryOp, a: Wide, b: Wide, repr: &'a Repr) -> Lowered<Wide> {
        let result = self.wrapping(op, a, b);
        let check = |this: &mut Self| {
            let overflows = this.overflows(op, a, b, result, repr)?;
            this.check_constant(Condition::Equal, overflows, 0, TrapKind::Overflow);
            Ok(())
        };
        if op == Mul && !repr.is_signed {
            // The test is long, and most factors fit 64 bits.
            let highs = self.binary(Or, a.high, b.high);
            let is_large = self.is_not_zero(highs);
            self.when(is_large, check)?;
        } else {
            check(self)?;
        }
        Ok(result)
    }

    fn overflows(&mut self, op: BinaryOp, a: Wide, b: Wide, result: Wide, repr: &'a Repr) -> Lowered<Value> {
        Ok(match (op, repr.is_signed) {
            (Add, false) if self.ir.body.constant(b.high) == Some(0) => {
                self.compare(Comparison::Less, result.high, a.high, false)
            }
            (Add, false) => self.wide_compare(Comparison::Less, result, self.term_to_keep(a, b), false),
            (Sub, false) => self.wide_compare(Comparison::Less, a, b, false),
            // A sum overflows if its sign differs from both terms'. A difference is a term of the sum `a`.
            (Add | Sub, true) => {
                let (sum, term) = if op == Add { (result.high, a.high) } else { (a.high, result.high) };
                let (first, second) = (self.binary(Xor, sum, term), self.binary(Xor, sum, b.high));
                let both = self.binary(And, first, second);
                self.ir.compare_constant(Condition::SignedLess, both, 0)
            }
            (_, true) if self.is_sign_extended(a) && self.is_sign_extended(b) => self.ir.bool_constant(false),
            (_, true) => {
                self.call_wide("wide_product_overflows", &[], &[a.argument(repr), b.argument(repr)], Ty::BOOL)?[0]
            }
            (_, false) => self.unsigned_product_overflows(a, b, result),
        })
    }

    /// At most one factor can have a high half, and its product with the other must fit beside the carry.
    fn unsigned_product_overflows(&mut self, a: Wide, b: Wide, product: Wide) -> Value {
        let (is_a_large, is_b_large) = (self.is_not_zero(a.high), self.is_not_zero(b.high));
        let factors = self.choose(is_b_large, Wide { low: a.low, high: b.high }, Wide { low: b.low, high: a.high });
        let carried = self.binary(UnsignedMulHigh, a.low, b.low);
        let reasons = [
            self.binary(And, is_a_large, is_b_large),
            self.ir.overflows(CheckedOp::UnsignedMul, factors.low, factors.high),
            self.compare(Comparison::Less, product.high, carried, false),
        ];
        reasons[1..].iter().fold(reasons[0], |any, &reason| self.binary(Or, any, reason))
    }

    fn wide_divide(&mut self, op: Operator, a: Wide, b: Wide, repr: &'a Repr) -> Lowered<Wide> {
        let known = self.ir.body.constant(b.low).zip(self.ir.body.constant(b.high));
        let known = known.map(|(low, high)| u128::from(high) << 64 | u128::from(low));
        if let Some(power) = known.filter(|divisor| divisor.is_power_of_two() && !repr.is_signed) {
            let (count, mask) =
                (self.ir.constant(Type::I64, power.ilog2().into()), self.wide_constant((power - 1).cast_signed()));
            return Ok(if op == Operator::Divide {
                self.wide_shift(UnsignedShiftRight, a, count)
            } else {
                self.by_halves(And, a, mask)
            });
        }
        let any = self.binary(Or, b.low, b.high);
        self.check_constant(Condition::NotEqual, any, 0, TrapKind::DivisionByZero);
        if repr.is_signed && known.is_none_or(|divisor| divisor == u128::MAX) {
            // All of these are zero only for `MIN / -1`.
            let (high, divisor) = (self.with(Xor, a.high, 1 << 63), self.binary(And, b.low, b.high));
            let (dividend, divisor) = (self.binary(Or, a.low, high), self.with(Xor, divisor, u64::MAX));
            let either = self.binary(Or, dividend, divisor);
            self.check_constant(Condition::NotEqual, either, 0, TrapKind::Overflow);
        }
        let name = if repr.is_signed { "wide_signed_quotient" } else { "wide_quotient" };
        let parts = self.call_wide(name, &[], &[a.argument(repr), b.argument(repr)], repr.ty)?;
        let quotient = Wide { low: parts[0], high: parts[1] };
        if op == Operator::Divide {
            return Ok(quotient);
        }
        let multiple = self.wrapping(Mul, quotient, b);
        Ok(self.wrapping(Sub, a, multiple))
    }

    fn checked_shift(&mut self, op: Operator, value: &Argument<'a>, count: &Argument) -> Lowered<Parts> {
        if let &[_, high] = count.parts() {
            self.check_constant(Condition::Equal, high, 0, TrapKind::Shift);
        }
        if !value.repr.ty.is_wide() {
            return Ok(smallvec![self.operator(op, value.parts()[0], count.parts()[0], value.repr)?]);
        }
        self.check_constant(Condition::UnsignedLess, count.parts()[0], 128, TrapKind::Shift);
        let op = match op {
            Operator::ShiftLeft => ShiftLeft,
            _ if value.repr.is_signed => SignedShiftRight,
            _ => UnsignedShiftRight,
        };
        let count = self.ir.resize(count.parts()[0], Type::I64, false);
        Ok(self.wide_shift(op, Wide::of(value), count).parts())
    }

    /// Whether a count, modulo 128, moves a whole half; and what is left of it.
    fn split_count(&mut self, count: Value) -> (Value, Value) {
        let halves = self.with(And, count, 64);
        (self.is_not_zero(halves), self.with(And, count, 63))
    }

    /// Shifts `half` by less than 64, and fills the vacated bits from `neighbour`.
    fn funnel(&mut self, leftward: bool, half: Value, neighbour: Value, count: Value) -> Value {
        let (op, opposite) = if leftward { (ShiftLeft, UnsignedShiftRight) } else { (UnsignedShiftRight, ShiftLeft) };
        let arriving = match self.ir.body.constant(count) {
            Some(0) => return half,
            Some(count) => self.with(opposite, neighbour, 64 - count),
            // `64 - count` could be 64, which is not a valid count, so shift by 1 and then by `63 - count`.
            None => {
                let (begun, rest) = (self.with(opposite, neighbour, 1), self.with(Xor, count, 63));
                self.binary(opposite, begun, rest)
            }
        };
        let staying = self.binary(op, half, count);
        self.binary(Or, staying, arriving)
    }

    fn wide_shift(&mut self, op: BinaryOp, value: Wide, count: Value) -> Wide {
        let (moves_halves, count) = self.split_count(count);
        // A shift to the left is the mirror image of one to the right.
        let mirrored = |value: Wide| if op == ShiftLeft { value.exchanged() } else { value };
        let value = mirrored(value);
        let (low, high) =
            (self.funnel(op == ShiftLeft, value.low, value.high, count), self.binary(op, value.high, count));
        let fill = if op == SignedShiftRight { self.sign_of(value.high) } else { self.ir.constant(Type::I64, 0) };
        mirrored(self.choose(moves_halves, Wide { low: high, high: fill }, Wide { low, high }))
    }

    pub(super) fn wide_intrinsic(&mut self, intrinsic: Intrinsic, arguments: &[Argument<'a>]) -> Lowered<Parts> {
        let value = Wide::of(&arguments[0]);
        Ok(match intrinsic {
            Intrinsic::Count(op) => {
                // Zeros are counted on into the second half only if the first has nothing else.
                let Wide { low: first, high: second } =
                    if op == UnaryOp::LeadingZeros { value.exchanged() } else { value };
                let counts = [first, second].map(|half| self.ir.unary(op, half));
                let (sum, stops) = (self.binary(Add, counts[0], counts[1]), self.is_not_zero(first));
                let count = if op == UnaryOp::CountOnes { sum } else { self.ir.select(stops, counts[0], sum) };
                smallvec![self.ir.resize(count, Type::I32, false)]
            }
            Intrinsic::Rotate(op) => {
                let count = self.ir.resize(arguments[1].parts()[0], Type::I64, false);
                let (moves_halves, count) = self.split_count(count);
                let Wide { low, high } = self.choose(moves_halves, value.exchanged(), value);
                smallvec![
                    self.funnel(op == RotateLeft, low, high, count),
                    self.funnel(op == RotateLeft, high, low, count)
                ]
            }
            Intrinsic::Overflows(op, _) => {
                let other = Wide::of(&arguments[1]);
                let result = self.wrapping(op.wrapping(), value, other);
                smallvec![self.overflows(op.wrapping(), value, other, result, arguments[0].repr)?]
            }
            _ => smallvec![self.ir.unary(UnaryOp::SwapBytes, value.high), self.ir.unary(UnaryOp::SwapBytes, value.low)],
        })
    }
}
