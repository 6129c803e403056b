//! What each operator computes. Folding and the interpreter both ask here, so they cannot disagree.
//!
//! Values are zero-extended bits, and `ty` is the operands' type. `None` means a broken precondition.

use crate::{BinaryOp, CheckedOp, Condition, Conversion, FloatCondition, Type, UnaryOp};

/// Widening is exact. For `+ - * /` and square roots, rounding to `f64` and then to `f32` equals rounding once.
#[inline]
pub fn float_from_bits(ty: Type, bits: u64) -> f64 {
    if ty == Type::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
}

/// Every NaN becomes the same one, so that the compiler's output does not depend on its host.
#[inline]
pub fn float_to_bits(ty: Type, number: f64) -> u64 {
    match (ty, number.is_nan()) {
        (Type::F32, true) => 0x7fc0_0000,
        (Type::F32, false) => (number as f32).to_bits().into(),
        (_, true) => 0x7ff8 << 48,
        (_, false) => number.to_bits(),
    }
}

#[inline]
pub fn unary(op: UnaryOp, ty: Type, bits: u64) -> u64 {
    match op {
        UnaryOp::Neg => bits.wrapping_neg() & ty.mask(),
        UnaryOp::Not => bits ^ ty.mask(),
        UnaryOp::LeadingZeros => (bits.leading_zeros() - (64 - ty.bits())).into(),
        UnaryOp::TrailingZeros => bits.trailing_zeros().min(ty.bits()).into(),
        UnaryOp::CountOnes => bits.count_ones().into(),
        UnaryOp::SwapBytes => bits.swap_bytes() >> (64 - ty.bits()),
        UnaryOp::FloatNeg => bits ^ ty.sign_bit(),
        UnaryOp::FloatAbs => bits & !ty.sign_bit(),
        UnaryOp::FloatSqrt => float_to_bits(ty, float_from_bits(ty, bits).sqrt()),
    }
}

#[inline]
pub fn binary(op: BinaryOp, ty: Type, left: u64, right: u64) -> Option<u64> {
    let width = u64::from(ty.bits());
    let count = || (right < width).then_some(right);
    let signed_divisor = || (right != 0 && (left, right) != (ty.sign_bit(), ty.mask())).then(|| ty.signed(right));
    let rotate = |count: u64| left << (count % width) | left >> (count.wrapping_neg() % width);
    let float = |op: fn(f64, f64) -> f64| float_to_bits(ty, op(float_from_bits(ty, left), float_from_bits(ty, right)));
    let bits = match op {
        BinaryOp::Add | BinaryOp::Offset => left.wrapping_add(right),
        BinaryOp::Sub => left.wrapping_sub(right),
        BinaryOp::Mul => left.wrapping_mul(right),
        BinaryOp::SignedMulHigh => ((i128::from(ty.signed(left)) * i128::from(ty.signed(right))) >> width) as u64,
        BinaryOp::UnsignedMulHigh => ((u128::from(left) * u128::from(right)) >> width) as u64,
        BinaryOp::SignedDiv => (ty.signed(left) / signed_divisor()?) as u64,
        BinaryOp::UnsignedDiv => left.checked_div(right)?,
        BinaryOp::SignedRem => (ty.signed(left) % signed_divisor()?) as u64,
        BinaryOp::UnsignedRem => left.checked_rem(right)?,
        BinaryOp::And => left & right,
        BinaryOp::Or => left | right,
        BinaryOp::Xor => left ^ right,
        BinaryOp::ShiftLeft => left << count()?,
        BinaryOp::UnsignedShiftRight => left >> count()?,
        BinaryOp::SignedShiftRight => (ty.signed(left) >> count()?) as u64,
        BinaryOp::RotateLeft => rotate(right),
        BinaryOp::RotateRight => rotate(right.wrapping_neg()),
        BinaryOp::FloatAdd => float(|left, right| left + right),
        BinaryOp::FloatSub => float(|left, right| left - right),
        BinaryOp::FloatMul => float(|left, right| left * right),
        BinaryOp::FloatDiv => float(|left, right| left / right),
    };
    Some(bits & ty.mask())
}

/// `None` on overflow.
#[inline]
pub fn checked(op: CheckedOp, ty: Type, left: u64, right: u64) -> Option<u64> {
    let signed = |op: fn(i64, i64) -> Option<i64>| {
        op(ty.signed(left), ty.signed(right))
            .filter(|&exact| ty.signed(exact as u64) == exact)
            .map(|exact| exact as u64 & ty.mask())
    };
    let exact = match op {
        CheckedOp::SignedAdd => signed(i64::checked_add),
        CheckedOp::SignedSub => signed(i64::checked_sub),
        CheckedOp::SignedMul => signed(i64::checked_mul),
        CheckedOp::UnsignedAdd => left.checked_add(right),
        CheckedOp::UnsignedSub => left.checked_sub(right),
        CheckedOp::UnsignedMul => left.checked_mul(right),
    };
    exact.filter(|&bits| bits <= ty.mask())
}

#[inline]
pub fn compare(condition: Condition, ty: Type, left: u64, right: u64) -> bool {
    match condition {
        Condition::Equal => left == right,
        Condition::NotEqual => left != right,
        Condition::SignedLess => ty.signed(left) < ty.signed(right),
        Condition::SignedLessEqual => ty.signed(left) <= ty.signed(right),
        Condition::SignedGreater => ty.signed(left) > ty.signed(right),
        Condition::SignedGreaterEqual => ty.signed(left) >= ty.signed(right),
        Condition::UnsignedLess => left < right,
        Condition::UnsignedLessEqual => left <= right,
        Condition::UnsignedGreater => left > right,
        Condition::UnsignedGreaterEqual => left >= right,
    }
}

#[inline]
pub fn float_compare(condition: FloatCondition, ty: Type, left: u64, right: u64) -> bool {
    let (left, right) = (float_from_bits(ty, left), float_from_bits(ty, right));
    match condition {
        FloatCondition::Equal => left == right,
        FloatCondition::NotEqual => left != right,
        FloatCondition::Less => left < right,
        FloatCondition::LessEqual => left <= right,
        FloatCondition::Greater => left > right,
        FloatCondition::GreaterEqual => left >= right,
    }
}

#[inline]
pub fn convert(conversion: Conversion, from: Type, to: Type, bits: u64) -> Option<u64> {
    // Going through `f64` would round a wide integer twice.
    let to_float =
        |exact: i128| if to == Type::F32 { (exact as f32).to_bits().into() } else { (exact as f64).to_bits() };
    let to_integer = |least: i128, most: i128| {
        let number = float_from_bits(from, bits);
        (!number.is_nan() && (least..=most).contains(&(number as i128))).then_some(number as i128 as u64)
    };
    let converted = match conversion {
        Conversion::ZeroExtend | Conversion::Truncate | Conversion::Bitcast => bits,
        Conversion::SignExtend => from.signed(bits) as u64,
        Conversion::SignedToFloat => to_float(from.signed(bits).into()),
        Conversion::UnsignedToFloat => to_float(bits.into()),
        Conversion::FloatToSigned => to_integer(-i128::from(to.sign_bit()), i128::from(to.sign_bit()) - 1)?,
        Conversion::FloatToUnsigned => to_integer(0, to.mask().into())?,
        Conversion::FloatResize => float_to_bits(to, float_from_bits(from, bits)),
    };
    Some(converted & to.mask())
}
