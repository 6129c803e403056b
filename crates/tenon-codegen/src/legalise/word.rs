//! Integers of up to one word. Constants are folded here, since the halves of 64-bit values are often zero.

use tenon_ir::BinaryOp::{self, *};
use tenon_ir::{CheckedOp, Condition, Helper, TrapKind, Type, UnaryOp, Value, eval};

use super::{Parts, Rewriter, Wide, is_wide};

/// A comparison that has not been emitted yet, so that it can become part of a `check`.
#[derive(Clone, Copy)]
pub struct Test(pub Condition, pub Value, pub Value);

impl Rewriter<'_> {
    pub(super) fn number(&mut self, number: u32) -> Value {
        self.ir.word_constant(number.into())
    }

    pub(super) fn with(&mut self, op: BinaryOp, left: Value, right: u32) -> Value {
        let right = self.ir.constant(self.ir.ty(left), right.into());
        self.binary(op, left, right)
    }

    /// All ones if a word is negative, and otherwise zero.
    pub(super) fn sign_mask(&mut self, word: Value) -> Value {
        self.with(SignedShiftRight, word, 31)
    }

    pub(super) fn against(&mut self, condition: Condition, left: Value, right: u32) -> Test {
        Test(condition, left, self.ir.constant(self.ir.ty(left), right.into()))
    }

    pub(super) fn known(&self, Test(condition, left, right): Test) -> Option<bool> {
        match (condition, self.ir.body.constant(left), self.ir.body.constant(right)) {
            (_, Some(first), Some(second)) => Some(eval::compare(condition, self.ir.ty(left), first, second)),
            (Condition::UnsignedLess, _, Some(0)) => Some(false),
            _ => (left == right).then(|| eval::compare(condition, Type::I32, 0, 0)),
        }
    }

    pub(super) fn truth(&mut self, test: Test) -> Value {
        match self.known(test) {
            Some(truth) => self.ir.bool_constant(truth),
            None => self.ir.compare(test.0, test.1, test.2),
        }
    }

    /// The word 1 if `left` is below `right`, and otherwise 0.
    pub(super) fn is_below(&mut self, left: Value, right: Value) -> Value {
        let truth = self.truth(Test(Condition::UnsignedLess, left, right));
        self.ir.resize(truth, Type::I32, false)
    }

    pub(super) fn trap_if(&mut self, test: Test, trap: TrapKind) {
        if self.known(test) != Some(false) {
            self.ir.check(test.0.negated(), test.1, test.2, trap);
        }
    }

    pub(super) fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        match self.ir.body.constant(condition) {
            Some(0) => otherwise,
            None if then != otherwise => self.ir.select(condition, then, otherwise),
            _ => then,
        }
    }

    pub(super) fn comparison(&mut self, condition: Condition, left: Value, right: Value) -> Test {
        match (self.parts(left), self.parts(right)) {
            (Parts::Two(left), Parts::Two(right)) => self.wide_comparison(condition, left, right),
            _ => Test(condition, self.one(left), self.one(right)),
        }
    }

    pub(super) fn binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        let (ty, constant) = (self.ir.ty(left), |value| self.ir.body.constant(value));
        if let Some(bits) =
            constant(left).zip(constant(right)).and_then(|(left, right)| eval::binary(op, ty, left, right))
        {
            return self.ir.constant(ty, bits);
        }
        let (left, right) = if op.is_commutative() && constant(left).is_some() { (right, left) } else { (left, right) };
        let signed = matches!(op, SignedMulHigh | SignedDiv | SignedRem | SignedShiftRight);
        match (op, constant(right)) {
            (And | Mul | UnsignedMulHigh, Some(0)) => right,
            (Add | Sub | Or | Xor | ShiftLeft | UnsignedShiftRight | SignedShiftRight, Some(0)) | (Mul, Some(1)) => {
                left
            }
            (And, Some(mask)) if mask == ty.mask() => left,
            (Add | Offset | Sub | Mul | And | Or | Xor | ShiftLeft, _) => self.ir.binary(op, left, right),
            (RotateLeft | RotateRight, _) if ty == Type::I32 && self.native_ops.rotations => {
                let count = if op == RotateLeft { self.unary(UnaryOp::Neg, right) } else { right };
                self.ir.binary(RotateRight, left, count)
            }
            (RotateLeft | RotateRight, _) => self.rotate(op == RotateLeft, left, right),
            _ if ty != Type::I32 => {
                let (left, right) = (self.ir.resize(left, Type::I32, signed), self.ir.resize(right, Type::I32, signed));
                let result = match op {
                    SignedMulHigh | UnsignedMulHigh => {
                        let product = self.binary(Mul, left, right);
                        self.with(UnsignedShiftRight, product, ty.bits())
                    }
                    _ => self.binary(op, left, right),
                };
                self.ir.resize(result, ty, false)
            }
            (SignedMulHigh | UnsignedMulHigh, _) if self.native_ops.pairs => {
                self.word_product(signed, left, right).high
            }
            (SignedDiv | UnsignedDiv, _) if !self.native_ops.division => {
                let helper = if signed { Helper::SignedWordDiv } else { Helper::UnsignedWordDiv };
                self.help(helper, &[Parts::One(left), Parts::One(right)], Type::I32).low()
            }
            (SignedRem | UnsignedRem, _) if !self.native_ops.division => {
                let quotient = self.binary(if signed { SignedDiv } else { UnsignedDiv }, left, right);
                let multiple = self.binary(Mul, quotient, right);
                self.binary(Sub, left, multiple)
            }
            (SignedMulHigh | UnsignedMulHigh, _) if !self.native_ops.high_products => {
                self.high_product(signed, left, right)
            }
            _ => self.ir.binary(op, left, right),
        }
    }

    fn rotate(&mut self, leftward: bool, value: Value, count: Value) -> Value {
        let (mask, negated) = (self.ir.ty(value).bits() - 1, self.unary(UnaryOp::Neg, count));
        let counts = if leftward { [count, negated] } else { [negated, count] };
        let [up, down] = counts.map(|count| self.with(And, count, mask));
        let (upper, lower) = (self.binary(ShiftLeft, value, up), self.binary(UnsignedShiftRight, value, down));
        self.binary(Or, upper, lower)
    }

    /// The high word of a product, by long multiplication in 16-bit digits. Only the upper digits are signed.
    fn high_product(&mut self, signed: bool, left: Value, right: Value) -> Value {
        let shift = if signed { SignedShiftRight } else { UnsignedShiftRight };
        let [[a, b], [c, d]] = [left, right].map(|word| [self.with(shift, word, 16), self.with(And, word, 0xffff)]);
        let [highest, first, second, lowest] = [(a, c), (a, d), (b, c), (b, d)].map(|(x, y)| self.binary(Mul, x, y));
        let carried = self.with(UnsignedShiftRight, lowest, 16);
        let first = self.binary(Add, first, carried);
        let kept = self.with(And, first, 0xffff);
        let second = self.binary(Add, second, kept);
        [first, second].into_iter().fold(highest, |sum, middle| {
            let carried = self.with(shift, middle, 16);
            self.binary(Add, sum, carried)
        })
    }

    pub(super) fn unary(&mut self, op: UnaryOp, value: Value) -> Value {
        let ty = self.ir.ty(value);
        if let Some(bits) = self.ir.body.constant(value) {
            return self.ir.constant(ty, eval::unary(op, ty, bits));
        }
        if matches!(op, UnaryOp::Neg | UnaryOp::Not) {
            return self.ir.unary(op, value);
        }
        let word = self.ir.resize(value, Type::I32, false);
        let result = match op {
            UnaryOp::CountOnes => self.count_ones(word),
            UnaryOp::SwapBytes if self.native_ops.rotations => {
                let swapped = self.ir.unary(op, word);
                self.with(UnsignedShiftRight, swapped, 32 - ty.bits())
            }
            UnaryOp::TrailingZeros if self.native_ops.trailing_zeros => {
                let bounded = self.with(Or, word, !ty.mask() as u32);
                self.ir.unary(op, bounded)
            }
            UnaryOp::SwapBytes => (0..ty.bits()).step_by(8).fold(self.number(0), |swapped, shift| {
                let (raised, lowered) = (self.with(ShiftLeft, swapped, 8), self.with(UnsignedShiftRight, word, shift));
                let byte = if shift + 8 == ty.bits() { lowered } else { self.with(And, lowered, 0xff) };
                self.binary(Or, raised, byte)
            }),
            UnaryOp::LeadingZeros => {
                let zeros = self.leading_zeros(word);
                self.with(Sub, zeros, 32 - ty.bits())
            }
            _ => {
                let (less, inverse) = (self.with(Sub, word, 1), self.with(Xor, word, ty.mask() as u32));
                let trailing = self.binary(And, less, inverse);
                self.count_low_ones(trailing)
            }
        };
        self.ir.resize(result, ty, false)
    }

    /// Population count of a word of the form `2^n - 1`.
    fn count_low_ones(&mut self, word: Value) -> Value {
        if !self.native_ops.leading_zeros && !self.native_ops.prefers_calls {
            return self.count_ones(word);
        }
        let (all, zeros) = (self.number(32), self.leading_zeros(word));
        self.binary(Sub, all, zeros)
    }

    fn leading_zeros(&mut self, word: Value) -> Value {
        if self.native_ops.leading_zeros {
            return self.ir.unary(UnaryOp::LeadingZeros, word);
        }
        if self.native_ops.prefers_calls {
            return self.help(Helper::LeadingZeros, &[Parts::One(word)], Type::I32).low();
        }
        let smeared = [1, 2, 4, 8, 16].into_iter().fold(word, |word, shift| {
            let lowered = self.with(UnsignedShiftRight, word, shift);
            self.binary(Or, word, lowered)
        });
        let zeros = self.unary(UnaryOp::Not, smeared);
        self.count_ones(zeros)
    }

    /// Adds the bits in pairs, then in fours and in bytes, and sums the bytes with a multiplication.
    fn count_ones(&mut self, word: Value) -> Value {
        let bytes =
            [(1, 0x5555_5555), (2, 0x3333_3333), (4, 0x0f0f_0f0f)].into_iter().fold(word, |word, (shift, mask)| {
                let lowered = self.with(UnsignedShiftRight, word, shift);
                let (upper, lower) = (self.with(And, lowered, mask), self.with(And, word, mask));
                self.binary(Add, upper, lower)
            });
        let sums = self.with(Mul, bytes, 0x0101_0101);
        self.with(UnsignedShiftRight, sums, 24)
    }

    /// The wrapped result, and the test for its overflow.
    pub(super) fn checked(&mut self, op: CheckedOp, left: Value, right: Value) -> (Parts, Test) {
        let (ty, signed) = (self.old.ty(left), op.is_signed());
        if let Some(factor) = self.old.signed_constant(right).filter(|&by| by > 1 && op.wrapping() == Mul) {
            return self.bounded_product(signed, left, factor as u64);
        }
        if is_wide(ty) {
            let (left, right) = (self.wide(left), self.wide(right));
            return self.wide_checked(op, left, right);
        }
        let [left, right] = [left, right].map(|value| {
            let narrow = self.one(value);
            self.ir.resize(narrow, Type::I32, signed)
        });
        if ty == Type::I32 && op.wrapping() == Mul {
            let Wide { low, high } = self.word_product(signed, left, right);
            let expected = if signed { self.sign_mask(low) } else { self.number(0) };
            return (Parts::One(low), Test(Condition::NotEqual, high, expected));
        }
        let result = self.binary(op.wrapping(), left, right);
        let wrapped = self.ir.resize(result, ty, false);
        let overflows = match (op, self.ir.body.signed_constant(right)) {
            _ if ty != Type::I32 => Test(Condition::NotEqual, result, self.ir.resize(wrapped, Type::I32, signed)),
            (CheckedOp::UnsignedAdd, _) => Test(Condition::UnsignedLess, result, left),
            (CheckedOp::UnsignedSub, _) => Test(Condition::UnsignedLess, left, right),
            (_, Some(step)) if (step < 0) == (op == CheckedOp::SignedSub) => Test(Condition::SignedLess, result, left),
            (_, Some(_)) => Test(Condition::SignedLess, left, result),
            (_, None) => self.sign_overflow(op, left, right, result),
        };
        (Parts::One(wrapped), overflows)
    }

    /// Multiplying by a constant overflows only if the other factor is outside a range, which is cheaper to test than
    /// the product.
    fn bounded_product(&mut self, signed: bool, value: Value, factor: u64) -> (Parts, Test) {
        let ty = self.old.ty(value);
        let (below, above) =
            if signed { (ty.sign_bit() / factor, (ty.sign_bit() - 1) / factor) } else { (0, ty.mask() / factor) };
        let constants = [factor, below, below + above].map(|bits| self.constant(ty, bits));
        match (self.parts(value), constants) {
            (Parts::Two(value), [Parts::Two(factor), Parts::Two(below), Parts::Two(span)]) => {
                let (product, distance) = (self.wide_binary(Mul, value, factor), self.wide_binary(Add, value, below));
                (Parts::Two(product), self.wide_comparison(Condition::UnsignedGreater, distance, span))
            }
            (value, [factor, below, span]) => {
                let distance = self.binary(Add, value.low(), below.low());
                (
                    Parts::One(self.binary(Mul, value.low(), factor.low())),
                    Test(Condition::UnsignedGreater, distance, span.low()),
                )
            }
        }
    }

    /// A signed sum overflows if its sign differs from the signs of both terms. For 64 bits, pass the high words.
    pub(super) fn sign_overflow(&mut self, op: CheckedOp, left: Value, right: Value, result: Value) -> Test {
        let (sum, terms) = if op == CheckedOp::SignedAdd { (result, [left, right]) } else { (left, [result, right]) };
        let [first, second] = terms.map(|term| self.binary(Xor, sum, term));
        let both = self.binary(And, first, second);
        self.against(Condition::SignedLess, both, 0)
    }
}
