//! Floats. They become calls of the soft-float library, except for the operations that the CPU has.

use tenon_ir::{BinaryOp, Condition, Conversion, FloatCondition, Helper, Type, UnaryOp, Value};

use super::{Parts, Rewriter, Wide, is_wide};

const SIGN: u32 = 1 << 31;

fn by_precision(ty: Type, single: Helper, double: Helper) -> Helper {
    if ty == Type::F32 { single } else { double }
}

impl Rewriter<'_> {
    fn is_native(&self, ty: Type) -> bool {
        self.native_ops.has_float(ty)
    }

    /// The parts of any value, as integers.
    pub(super) fn bits(&mut self, value: Value) -> Parts {
        match (self.is_native(self.old.ty(value)), self.old.constant(value)) {
            (false, _) => self.parts(value),
            (true, Some(bits)) => self.constant(self.old.ty(value).as_integer(), bits),
            (true, None) => {
                let float = self.one(value);
                self.bits_of_native(float)
            }
        }
    }

    /// The same for a new value that is a float.
    pub(super) fn bits_of_native(&mut self, float: Value) -> Parts {
        let ty = self.ir.ty(float).as_integer();
        let bits = self.ir.convert(Conversion::Bitcast, float, ty);
        if is_wide(ty) { Parts::Two(self.split(bits)) } else { Parts::One(bits) }
    }

    /// The inverse of [`Self::bits`].
    pub(super) fn reinterpreted(&mut self, bits: Parts, ty: Type) -> Parts {
        let whole = match bits {
            _ if !self.is_native(ty) => return bits,
            Parts::One(word) => word,
            Parts::Two(wide) => self.join(wide),
        };
        Parts::One(self.ir.convert(Conversion::Bitcast, whole, ty))
    }

    /// Applies a mask to the word that holds the sign.
    fn change_sign(&mut self, bits: Parts, op: BinaryOp, mask: Value) -> Parts {
        match bits {
            Parts::One(word) => Parts::One(self.binary(op, word, mask)),
            Parts::Two(Wide { low, high }) => Parts::Two(Wide { low, high: self.binary(op, high, mask) }),
        }
    }

    pub(super) fn float_unary(&mut self, op: UnaryOp, operand: Value) -> Parts {
        let ty = self.old.ty(operand);
        if self.is_native(ty) && (op != UnaryOp::FloatSqrt || self.native_ops.full_floats) {
            let operand = self.one(operand);
            return Parts::One(self.ir.unary(op, operand));
        }
        let (bits, sign, rest) = (self.bits(operand), self.number(SIGN), self.number(!SIGN));
        let result = match op {
            UnaryOp::FloatNeg => self.change_sign(bits, BinaryOp::Xor, sign),
            UnaryOp::FloatAbs => self.change_sign(bits, BinaryOp::And, rest),
            _ => self.help(by_precision(ty, Helper::SqrtSingle, Helper::SqrtDouble), &[bits], ty.as_integer()),
        };
        self.reinterpreted(result, ty)
    }

    pub(super) fn float_binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Parts {
        let ty = self.old.ty(left);
        if self.is_native(ty) && (op != BinaryOp::FloatDiv || self.native_ops.full_floats) {
            let (left, right) = (self.one(left), self.one(right));
            return Parts::One(self.ir.binary(op, left, right));
        }
        let helper = match op {
            BinaryOp::FloatMul => by_precision(ty, Helper::MulSingle, Helper::MulDouble),
            BinaryOp::FloatDiv => by_precision(ty, Helper::DivSingle, Helper::DivDouble),
            _ => by_precision(ty, Helper::AddSingle, Helper::AddDouble),
        };
        let (right, flip) = (self.bits(right), self.number(if op == BinaryOp::FloatSub { SIGN } else { 0 }));
        let operands = [self.bits(left), self.change_sign(right, BinaryOp::Xor, flip)];
        let result = self.help(helper, &operands, ty.as_integer());
        self.reinterpreted(result, ty)
    }

    pub(super) fn float_compare(&mut self, condition: FloatCondition, left: Value, right: Value) -> Value {
        let (ty, operands) = (self.old.ty(left), [self.parts(left), self.parts(right)]);
        if self.is_native(ty) {
            return self.ir.float_compare(condition, operands[0].low(), operands[1].low());
        }
        let [less, equal, greater] = [1, 2, 4];
        let (outcomes, wanted) = match condition {
            FloatCondition::Equal => (equal, Condition::NotEqual),
            FloatCondition::NotEqual => (equal, Condition::Equal),
            FloatCondition::Less => (less, Condition::NotEqual),
            FloatCondition::LessEqual => (less | equal, Condition::NotEqual),
            FloatCondition::Greater => (greater, Condition::NotEqual),
            FloatCondition::GreaterEqual => (greater | equal, Condition::NotEqual),
        };
        let outcome = self.help(by_precision(ty, Helper::CompareSingle, Helper::CompareDouble), &operands, Type::I32);
        let matching = self.with(BinaryOp::And, outcome.low(), outcomes);
        self.ir.compare_constant(wanted, matching, 0)
    }

    pub(super) fn float_conversion(&mut self, conversion: Conversion, from: Value, ty: Type) -> Parts {
        let (source, signed) = (self.old.ty(from), conversion == Conversion::SignedToFloat);
        let bits = match conversion {
            Conversion::SignedToFloat | Conversion::UnsignedToFloat => {
                let integer = self.extended(from, signed);
                if self.is_native(ty) && !is_wide(source) {
                    return Parts::One(self.ir.convert(conversion, integer.low, ty));
                }
                let is_negative = if signed { self.sign_mask(integer.high) } else { self.number(0) };
                let (magnitude, sign) =
                    (self.negated_by(integer, is_negative), self.with(BinaryOp::And, is_negative, SIGN));
                let helper = by_precision(ty, Helper::IntegerToSingle, Helper::IntegerToDouble);
                let positive = self.help(helper, &[Parts::Two(magnitude)], ty.as_integer());
                self.change_sign(positive, BinaryOp::Or, sign)
            }
            Conversion::FloatToSigned | Conversion::FloatToUnsigned if self.is_native(source) && !is_wide(ty) => {
                let float = self.one(from);
                let word = self.ir.convert(conversion, float, Type::I32);
                Parts::One(self.ir.resize(word, ty, false))
            }
            Conversion::FloatToSigned | Conversion::FloatToUnsigned => {
                let bits = self.bits(from);
                let integer =
                    self.wide_help(by_precision(source, Helper::SingleToInteger, Helper::DoubleToInteger), &[bits]);
                self.truncated(integer, ty)
            }
            Conversion::FloatResize if self.native_ops.double_floats => {
                let float = self.one(from);
                return Parts::One(self.ir.convert(conversion, float, ty));
            }
            Conversion::FloatResize => {
                let bits = self.bits(from);
                self.help(by_precision(source, Helper::Widen, Helper::Narrow), &[bits], ty.as_integer())
            }
            _ => self.bits(from),
        };
        self.reinterpreted(bits, ty)
    }
}
