//! 64-bit integers, as pairs of words.

use tenon_ir::BinaryOp::{self, *};
use tenon_ir::{CheckedOp, Condition, Conversion, Helper, Op, Type, UnaryOp, Value};

use super::word::Test;
use super::{Parts, Rewriter};

#[derive(Clone, Copy)]
pub struct Wide {
    pub low: Value,
    pub high: Value,
}

impl Wide {
    fn both(word: Value) -> Wide {
        Wide { low: word, high: word }
    }

    fn exchanged(self) -> Wide {
        Wide { low: self.high, high: self.low }
    }
}

/// The unsigned comparison with the same direction and strictness.
fn unsigned(condition: Condition) -> Condition {
    match condition {
        Condition::SignedLess => Condition::UnsignedLess,
        Condition::SignedLessEqual => Condition::UnsignedLessEqual,
        Condition::SignedGreater => Condition::UnsignedGreater,
        Condition::SignedGreaterEqual => Condition::UnsignedGreaterEqual,
        other => other,
    }
}

impl Rewriter<'_> {
    pub(super) fn wide_help(&mut self, helper: Helper, arguments: &[Parts]) -> Wide {
        match self.help(helper, arguments, Type::I64) {
            Parts::Two(wide) => wide,
            Parts::One(_) => unreachable!("an `i64` has two parts"),
        }
    }

    fn by_halves(&mut self, op: BinaryOp, left: Wide, right: Wide) -> Wide {
        Wide { low: self.binary(op, left.low, right.low), high: self.binary(op, left.high, right.high) }
    }

    fn wide_select(&mut self, condition: Value, then: Wide, otherwise: Wide) -> Wide {
        Wide {
            low: self.select(condition, then.low, otherwise.low),
            high: self.select(condition, then.high, otherwise.high),
        }
    }

    /// The value, negated if `mask` is all ones.
    pub(super) fn negated_by(&mut self, value: Wide, mask: Value) -> Wide {
        let flipped = self.by_halves(Xor, value, Wide::both(mask));
        self.wide_binary(Sub, flipped, Wide::both(mask))
    }

    pub(super) fn wide_unary(&mut self, op: UnaryOp, value: Wide) -> Wide {
        let zero = self.number(0);
        if op == UnaryOp::Neg {
            return self.wide_binary(Sub, Wide::both(zero), value);
        }
        let each = Wide { low: self.unary(op, value.low), high: self.unary(op, value.high) };
        let (first, count) = match op {
            UnaryOp::Not => return each,
            UnaryOp::SwapBytes => return each.exchanged(),
            UnaryOp::CountOnes => return Wide { low: self.binary(Add, each.low, each.high), high: zero },
            UnaryOp::LeadingZeros => (value.high, each.high),
            _ => (value.low, each.low),
        };
        let (goes_on, sum) = (self.truth(Test(Condition::Equal, first, zero)), self.binary(Add, each.low, each.high));
        Wide { low: self.select(goes_on, sum, count), high: zero }
    }

    pub(super) fn wide_binary(&mut self, op: BinaryOp, left: Wide, right: Wide) -> Wide {
        let operands = [Parts::Two(left), Parts::Two(right)];
        let fit_words = [left.high, right.high].iter().all(|&high| self.ir.body.constant(high) == Some(0));
        match op {
            And | Or | Xor => self.by_halves(op, left, right),
            Add | Offset | Sub if self.native_ops.pairs && self.ir.body.constant(right.low) != Some(0) => {
                let (left, right) = (self.join(left), self.join(right));
                let result = self.ir.binary(if op == Sub { Sub } else { Add }, left, right);
                self.split(result)
            }
            Add | Offset | Sub => {
                let op = if op == Sub { Sub } else { Add };
                let each = self.by_halves(op, left, right);
                let carry =
                    if op == Sub { self.is_below(left.low, right.low) } else { self.is_below(each.low, left.low) };
                Wide { high: self.binary(op, each.high, carry), ..each }
            }
            Mul if self.native_ops.prefers_calls && !fit_words => self.wide_help(Helper::Mul, &operands),
            Mul if self.is_signed_word(left) && self.is_signed_word(right) && !fit_words => {
                self.word_product(true, left.low, right.low)
            }
            Mul => {
                let crossed = self.by_halves(Mul, left, right.exchanged());
                let (crossed, product) =
                    (self.binary(Add, crossed.low, crossed.high), self.word_product(false, left.low, right.low));
                Wide { high: self.binary(Add, crossed, product.high), ..product }
            }
            UnsignedMulHigh => self.wide_help(Helper::UnsignedMulHigh, &operands),
            // Reading a negative factor as unsigned adds the other factor to the upper half.
            SignedMulHigh => {
                let unsigned = self.wide_help(Helper::UnsignedMulHigh, &operands);
                [(left, right), (right, left)].into_iter().fold(unsigned, |high, (factor, other)| {
                    let is_negative = Wide::both(self.sign_mask(factor.high));
                    let excess = self.by_halves(And, other, is_negative);
                    self.wide_binary(Sub, high, excess)
                })
            }
            UnsignedDiv | UnsignedRem if fit_words => {
                Wide { low: self.binary(op, left.low, right.low), high: left.high }
            }
            UnsignedDiv => self.wide_help(Helper::UnsignedDiv, &operands),
            UnsignedRem => self.wide_help(Helper::UnsignedRem, &operands),
            SignedDiv => self.wide_help(Helper::SignedDiv, &operands),
            SignedRem => self.wide_help(Helper::SignedRem, &operands),
            RotateLeft => self.wide_rotate(left, right.low),
            RotateRight => {
                let count = self.unary(UnaryOp::Neg, right.low);
                self.wide_rotate(left, count)
            }
            _ => self.wide_shift(op, left, right.low),
        }
    }

    /// Whether the high word is known to hold only copies of the sign.
    fn is_signed_word(&self, value: Wide) -> bool {
        let body = &self.ir.body;
        match (body.op(value.high), body.signed_constant(value.low)) {
            (Op::Binary(SignedShiftRight, word, count), _) => word == value.low && body.constant(count) == Some(31),
            (_, low) => low.is_some_and(|low| body.signed_constant(value.high) == Some(low >> 32)),
        }
    }

    /// Both words of the product of two words.
    pub(super) fn word_product(&mut self, signed: bool, left: Value, right: Value) -> Wide {
        let is_zero = [left, right].iter().any(|&factor| self.ir.body.constant(factor) == Some(0));
        if is_zero {
            return Wide::both(self.number(0));
        }
        if self.native_ops.prefers_calls {
            let product = self.wide_help(Helper::WordProduct, &[Parts::One(left), Parts::One(right)]);
            let factors = if signed { &[(left, right), (right, left)][..] } else { &[] };
            let high = factors.iter().fold(product.high, |high, &(factor, other)| {
                let is_negative = self.sign_mask(factor);
                let excess = self.binary(And, other, is_negative);
                self.binary(Sub, high, excess)
            });
            return Wide { high, ..product };
        }
        if self.native_ops.pairs {
            let extension = if signed { Conversion::SignExtend } else { Conversion::ZeroExtend };
            let [left, right] = [left, right].map(|factor| self.ir.convert(extension, factor, Type::I64));
            let product = self.ir.binary(Mul, left, right);
            return self.split(product);
        }
        let high = self.binary(if signed { SignedMulHigh } else { UnsignedMulHigh }, left, right);
        Wide { low: self.binary(Mul, left, right), high }
    }

    /// Splits a 64-bit shift count: whether it is 32 or more, and the count modulo 32.
    fn split_count(&mut self, count: Value) -> (Value, Value) {
        let words = self.with(And, count, 32);
        let moves_words = self.against(Condition::NotEqual, words, 0);
        (self.truth(moves_words), self.with(And, count, 31))
    }

    /// A funnel shift: shifts `word` by less than 32, and fills the vacated bits from `neighbour`.
    fn funnel(&mut self, leftward: bool, word: Value, neighbour: Value, count: Value) -> Value {
        let (op, opposite) = if leftward { (ShiftLeft, UnsignedShiftRight) } else { (UnsignedShiftRight, ShiftLeft) };
        let arriving = match self.ir.body.constant(count) {
            Some(0) => return word,
            Some(count) => self.with(opposite, neighbour, 32 - count as u32),
            // `32 - count` could be 32, which is not a valid count, so shift by 1 and then by `31 - count`.
            None => {
                let (begun, rest) = (self.with(opposite, neighbour, 1), self.with(Xor, count, 31));
                self.binary(opposite, begun, rest)
            }
        };
        let staying = self.binary(op, word, count);
        self.binary(Or, staying, arriving)
    }

    fn wide_shift(&mut self, op: BinaryOp, value: Wide, count: Value) -> Wide {
        let (moves_words, count) = self.split_count(count);
        // A shift to the left is the mirror image of one to the right.
        let mirrored = |value: Wide| if op == ShiftLeft { value.exchanged() } else { value };
        let value = mirrored(value);
        let (low, high) =
            (self.funnel(op == ShiftLeft, value.low, value.high, count), self.binary(op, value.high, count));
        let fill = if op == SignedShiftRight { self.sign_mask(value.high) } else { self.number(0) };
        mirrored(self.wide_select(moves_words, Wide { low: high, high: fill }, Wide { low, high }))
    }

    fn wide_rotate(&mut self, value: Wide, count: Value) -> Wide {
        let (moves_words, count) = self.split_count(count);
        let Wide { low, high } = self.wide_select(moves_words, value.exchanged(), value);
        Wide { low: self.funnel(true, low, high, count), high: self.funnel(true, high, low, count) }
    }

    pub(super) fn wide_comparison(&mut self, condition: Condition, left: Wide, right: Wide) -> Test {
        use Condition::*;
        match (condition, self.ir.body.signed_constant(right.low)) {
            (Equal | NotEqual, _) => {
                let differing = self.by_halves(Xor, left, right);
                let any = self.binary(Or, differing.low, differing.high);
                self.against(condition, any, 0)
            }
            // With these constants, the high words alone decide.
            (SignedLess | SignedGreaterEqual | UnsignedLess | UnsignedGreaterEqual, Some(0))
            | (SignedGreater | SignedLessEqual | UnsignedGreater | UnsignedLessEqual, Some(-1)) => {
                Test(condition, left.high, right.high)
            }
            _ if self.native_ops.pairs && self.known(Test(Equal, left.high, right.high)).is_none() => {
                Test(condition, self.join(left), self.join(right))
            }
            _ => {
                let tests = [
                    (Equal, left.high, right.high),
                    (unsigned(condition), left.low, right.low),
                    (condition, left.high, right.high),
                ];
                let [is_tied, by_low, by_high] =
                    tests.map(|(condition, left, right)| self.truth(Test(condition, left, right)));
                let holds = self.select(is_tied, by_low, by_high);
                self.against(NotEqual, holds, 0)
            }
        }
    }

    pub(super) fn wide_checked(&mut self, op: CheckedOp, left: Wide, right: Wide) -> (Parts, Test) {
        let result = self.wide_binary(op.wrapping(), left, right);
        let overflows = match op {
            CheckedOp::UnsignedAdd => self.wide_comparison(Condition::UnsignedLess, result, left),
            CheckedOp::UnsignedSub => self.wide_comparison(Condition::UnsignedLess, left, right),
            CheckedOp::SignedAdd | CheckedOp::SignedSub => self.sign_overflow(op, left.high, right.high, result.high),
            CheckedOp::SignedMul | CheckedOp::UnsignedMul => {
                let helper = if op.is_signed() { Helper::SignedMulOverflows } else { Helper::UnsignedMulOverflows };
                let overflows = self.help(helper, &[Parts::Two(left), Parts::Two(right)], Type::BOOL).low();
                self.against(Condition::NotEqual, overflows, 0)
            }
        };
        (Parts::Two(result), overflows)
    }
}
