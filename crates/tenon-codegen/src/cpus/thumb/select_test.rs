//! The selection rules for conditions.

use tenon_ir::{Condition, Type, Value};

use super::Thumb;
use super::assemble::{Alu, Operand2, Shift};
use super::branch::ConditionCode;
use super::float::Precision;
use super::immediate::{is_comparable, modified};
use super::instruction::Test;
use super::select_arithmetic::mask_width;
use crate::machine::{Remat, VReg};
use crate::select::{self, Selector};

impl<const V7: bool> Selector<'_, Thumb<V7>> {
    /// Declares a test's operands.
    pub(super) fn declare(&mut self, test: select::Test) -> Test {
        match test {
            select::Test::Integers(condition, left, right) => match self.body.ty(left) {
                Type::I64 => self.declare_pairs(condition, self.halves(left), self.halves(right)),
                _ => self.declare_words(condition, left, right),
            },
            select::Test::CommonBits { left, right, expected } => self.declare_bits(left, right, expected),
            select::Test::Pairs(_) => unreachable!("only a 64-bit CPU pairs 64-bit values"),
            select::Test::Floats { condition, left, right, expected } => Test::Floats {
                holds: ConditionCode::of_floats(condition).negated_if(!expected),
                precision: Precision::of(self.body.ty(left)),
                left: self.read_value(left),
                right: (self.body.constant(right) != Some(0)).then(|| self.read_value(right)),
            },
        }
    }

    fn declare_words(&mut self, condition: Condition, left: Value, right: Value) -> Test {
        if self.body.ty(left) == Type::I32 && self.number(right).is_none() {
            for (condition, left, right) in [(condition, left, right), (condition.swapped(), right, left)] {
                if let Some((rest, shift, count)) = self.shifted(right) {
                    let left = self.read_value(left);
                    return Test::Words(condition, left, Operand2::Shifted(self.read_value(rest), shift, count));
                }
            }
        }
        let [left, right] = [left, right].map(|value| self.extended(value, condition.is_signed()));
        match self.remat_of(right) {
            Some(Remat::Constant(_, bits)) => self.against_constant(condition, left, bits as i32),
            _ => Test::Words(condition, self.read(left), Operand2::Register(self.read(right))),
        }
    }

    pub(super) fn against_constant(&mut self, condition: Condition, left: VReg, constant: i32) -> Test {
        use Condition::*;
        let (condition, constant) = match (condition, constant) {
            (UnsignedGreater, 0) | (UnsignedGreaterEqual, 1) => (NotEqual, 0),
            (UnsignedLessEqual, 0) | (UnsignedLess, 1) => (Equal, 0),
            (SignedGreater, -1) => (SignedGreaterEqual, 0),
            (SignedLessEqual, -1) => (SignedLess, 0),
            (UnsignedLess, 256) => (UnsignedLessEqual, 255),
            (UnsignedGreaterEqual, 256) => (UnsignedGreater, 255),
            other => other,
        };
        let right = match is_comparable::<V7>(constant) {
            true => Operand2::Immediate(constant),
            false => Operand2::Register(self.word_constant(constant)),
        };
        Test::Words(condition, self.read(left), right.map(|right| self.read(right)))
    }

    fn declare_bits(&mut self, left: Value, right: Value, expected: bool) -> Test {
        let nonzero = if expected { Condition::NotEqual } else { Condition::Equal };
        let mask = self.body.constant(right).map(|mask| mask as i32);
        // A shift to the left drops the other bits, or moves one bit to the sign, and is shorter than `tst`.
        let (count, condition) = match (mask, mask.and_then(mask_width)) {
            _ if left == right && (self.is_zero_extended(left) || self.body.ty(left) == Type::I32) => (0, nonzero),
            _ if left == right => (32 - self.body.ty(left).bits() as u8, nonzero),
            (_, Some(width)) => (32 - width, nonzero),
            (Some(bit), _) if bit.count_ones() == 1 => (
                bit.leading_zeros() as u8,
                if expected { Condition::SignedLess } else { Condition::SignedGreaterEqual },
            ),
            (Some(mask), _) if V7 && modified(mask).is_some() => {
                return Test::Bits { left: self.read_value(left), right: Operand2::Immediate(mask), expected };
            }
            _ => {
                let right = if self.is_zero_extended(left) { self.vreg(right) } else { self.extended(right, false) };
                return Test::Bits {
                    left: self.read_value(left),
                    right: Operand2::Register(self.read(right)),
                    expected,
                };
            }
        };
        let tested = match count {
            0 => self.vreg(left),
            _ => self.new_word(|selector, to| selector.shift_by(Shift::Lsl, to, left, count)),
        };
        self.against_constant(condition, tested, 0)
    }

    /// The flags of a subtraction with borrow tell only "less" from "greater or equal".
    fn declare_pairs(&mut self, condition: Condition, left: [Value; 2], right: [Value; 2]) -> Test {
        use Condition::*;
        if matches!(condition, SignedGreater | UnsignedGreater | SignedLessEqual | UnsignedLessEqual) {
            return self.declare_pairs(condition.swapped(), right, left);
        }
        let low = match self.number(right[0]) {
            Some(constant) if is_comparable::<V7>(constant) => Operand2::Immediate(constant),
            _ => Operand2::Register(self.vreg(right[0])),
        };
        let right = [low, self.operand2(Alu::Sbc, right[1], true)];
        Test::Pairs(condition, left.map(|half| self.read_value(half)), right.map(|half| half.map(|it| self.read(it))))
    }
}
