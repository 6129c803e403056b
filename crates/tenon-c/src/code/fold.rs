//! Computes operations on constant integers.

use super::{BinaryOp, Number, UnaryOp};

pub(super) fn unary(op: UnaryOp, ty: Number, value: i128) -> Option<i128> {
    let (bits, spare) = (Number::unsigned(ty.bytes()).wrap(value).cast_unsigned(), 128 - 8 * ty.bytes());
    Some(match op {
        UnaryOp::LeadingZeros => (bits.leading_zeros() - spare).into(),
        UnaryOp::TrailingZeros => bits.trailing_zeros().min(128 - spare).into(),
        UnaryOp::CountOnes => bits.count_ones().into(),
        UnaryOp::SwapBytes => ty.wrap((bits.swap_bytes() >> spare).cast_signed()),
        UnaryOp::Negate | UnaryOp::Absolute => return None,
    })
}

/// `None` for a division by zero.
pub(super) fn binary(op: BinaryOp, ty: Number, left: i128, right: i128) -> Option<i128> {
    let (a, b) = (left.cast_unsigned(), right.cast_unsigned());
    let order = if ty.is_signed() { left.cmp(&right) } else { a.cmp(&b) };
    let value = match op {
        BinaryOp::Divide | BinaryOp::Remainder if right == 0 => return None,
        BinaryOp::Divide if ty.is_signed() => left.wrapping_div(right),
        BinaryOp::Remainder if ty.is_signed() => left.wrapping_rem(right),
        BinaryOp::Divide => (a / b).cast_signed(),
        BinaryOp::Remainder => (a % b).cast_signed(),
        BinaryOp::Add => left.wrapping_add(right),
        BinaryOp::Subtract => left.wrapping_sub(right),
        BinaryOp::Multiply => left.wrapping_mul(right),
        BinaryOp::And => left & right,
        BinaryOp::Or => left | right,
        BinaryOp::Xor => left ^ right,
        BinaryOp::ShiftLeft => left << right,
        BinaryOp::ShiftRight if ty.is_signed() => left >> right,
        BinaryOp::ShiftRight => (a >> b).cast_signed(),
        BinaryOp::Equal => order.is_eq().into(),
        BinaryOp::NotEqual => order.is_ne().into(),
        BinaryOp::Less => order.is_lt().into(),
        BinaryOp::LessOrEqual => order.is_le().into(),
        BinaryOp::Greater => order.is_gt().into(),
        BinaryOp::GreaterOrEqual => order.is_ge().into(),
    };
    Some(ty.wrap(value))
}
