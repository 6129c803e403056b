//! The classes of a System V value: section 3.2.3 of the x86-64 psABI.
//!
//! 1. A value larger than 16 bytes, or with a misaligned member, is MEMORY.
//! 2. Integers and pointers are INTEGER, floats and vectors of up to 8 bytes are SSE, those of 16 bytes are SSE then
//!    SSEUP, and `long double` is X87 then X87UP.
//! 3. An eightbyte of an aggregate merges the classes of the members in it: INTEGER wins over the others, and an x87
//!    class with a different one is MEMORY.
//! 4. X87UP without X87 before it is MEMORY, and SSEUP without SSE before it is SSE.
//!
//! GCC and Clang read this differently in corners, each marked by `follows_clang`.

use super::Value;
use crate::{Array, Bits, Error, Layout, Reason, Record, Target, Type, Vector};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    /// Only padding.
    None,
    Integer,
    Sse,
    /// The upper half of the register of the eightbyte before.
    SseUp,
    X87,
    X87Up,
}

/// The class of each eightbyte, or why the value is MEMORY.
pub(super) type Classes = Result<[Class; 2], Reason>;

const NOTHING: [Class; 2] = [Class::None; 2];

pub(super) fn classify(value: Value<'_>) -> Result<Classes, Error> {
    if value.size > 16 {
        return Ok(Err(Reason::LargerThan(16)));
    }
    if value.is_flexible_for_clang() {
        return Ok(Err(Reason::FlexibleArray));
    }
    value.ty.nesting().check_walkable()?;
    Ok(classes_of(value.target, value.ty, 0))
}

/// What a member at `offset` adds to the two eightbytes of the whole value.
fn classes_of(target: Target, ty: &Type, offset: u64) -> Classes {
    let Layout { size, align } = layout(target, ty);
    let is_checked = target.follows_clang() || !matches!(ty, Type::Array(_) | Type::Record(_));
    if is_checked && !offset.is_multiple_of(align.into()) {
        return Err(Reason::MisalignedMember);
    }
    match ty {
        Type::Array(array) => array_classes(target, array, offset, size),
        Type::Record(record) => record_classes(target, record, offset),
        Type::LongDouble => Ok([Class::X87, Class::X87Up]),
        Type::F128 => Ok([Class::Sse, Class::SseUp]),
        Type::Vector(_) if size == 16 => Ok([Class::Sse, Class::SseUp]),
        Type::Vector(vector) => Ok(covering(short_vector_class(target, vector)?, 8 * offset, 8 * size)),
        // GCC takes one that does not start an eightbyte to reach into the next.
        Type::ComplexF16 if !offset.is_multiple_of(8) && !target.follows_clang() => {
            Ok(covering(Class::Sse, 8 * offset, 64))
        }
        _ if ty.is_float() || ty.complex_half().is_some() => Ok(covering(Class::Sse, 8 * offset, 8 * size)),
        _ => Ok(covering(Class::Integer, 8 * offset, 8 * size)),
    }
}

/// The psABI covers only `__m64`, so the rest is each compiler's own.
fn short_vector_class(target: Target, vector: &Vector) -> Result<Class, Reason> {
    let (size, is_float) = (vector.layout().size, vector.element().is_float());
    match target.follows_clang() {
        _ if size > 16 => Err(Reason::LargerThan(16)),
        true if size < 8 || vector.length() == 1 && !is_float => Ok(Class::Integer),
        _ if vector.is_one_float() => Err(Reason::OddVector),
        _ if size < 8 && !is_float => Ok(Class::Integer),
        _ => Ok(Class::Sse),
    }
}

fn record_classes(target: Target, record: &Record, offset: u64) -> Classes {
    let mut classes = NOTHING;
    for member in record.members() {
        let added = match member.bits {
            Some(bits) => bit_field_classes(target, record, bits, offset, member.offset)?,
            None => classes_of(target, &member.ty, offset + member.offset)?,
        };
        classes = merge(classes, added)?;
    }
    match within(classes, offset + record.layout().size) {
        [Class::X87, Class::X87Up] => Ok(classes),
        [low, Class::SseUp] if low != Class::Sse => Ok([low, Class::Sse]),
        // Apple's ABI predates rule 4.
        [low, Class::X87Up] if target.follows_clang() => Ok([low, Class::Sse]),
        [_, Class::X87Up] => Err(Reason::X87),
        classes => Ok(classes),
    }
}

/// The classes of an aggregate that ends at the offset `end`.
fn within(classes: [Class; 2], end: u64) -> [Class; 2] {
    if end <= 8 { [classes[0], Class::None] } else { classes }
}

fn bit_field_classes(target: Target, record: &Record, bits: Bits, start: u64, inside: u64) -> Classes {
    let offset = start + inside;
    if target.follows_clang() && !bits.named {
        return Ok(NOTHING);
    }
    if record.is_union() && !target.follows_clang() {
        // GCC takes a union's bit-field for the smallest integer that holds it.
        let size = u64::from(bits.width.div_ceil(8).next_power_of_two());
        if !offset.is_multiple_of(size) {
            return Err(Reason::MisalignedMember);
        }
        return Ok(covering(Class::Integer, 8 * offset, 8 * size.min(record.layout().size)));
    }
    // GCC turns a bit-field that fills an aligned integer of its struct into an ordinary member.
    let size = u64::from(bits.width / 8);
    let is_ordinary = size > 1 && bits.width.is_power_of_two() && bits.shift == 0 && inside.is_multiple_of(size);
    if is_ordinary && !bits.packed && !target.follows_clang() && !offset.is_multiple_of(size) {
        return Err(Reason::MisalignedMember);
    }
    Ok(covering(Class::Integer, 8 * offset + u64::from(bits.shift), bits.width.into()))
}

fn array_classes(target: Target, array: &Array, offset: u64, size: u64) -> Classes {
    let element = array.element();
    let stride = layout(target, element).size;
    match array.length() {
        // For GCC, an array of length 0 in the middle of an eightbyte counts as the start of one element.
        Some(_) if size == 0 && !offset.is_multiple_of(8) && !target.follows_clang() => {
            if offset % 8 + stride > 16 {
                return Err(Reason::FlexibleArray);
            }
            Ok(covering(classes_of(target, element, offset % 8)?[0], 8 * offset, 1))
        }
        _ if size == 0 => Ok(NOTHING),
        _ if target.follows_clang() => (offset..offset + size)
            .step_by(stride as usize)
            .try_fold(NOTHING, |classes, at| merge(classes, classes_of(target, element, at)?)),
        // GCC looks at the first element alone, and repeats its classes.
        _ => {
            let first = classes_of(target, element, offset)?;
            let spills_over = offset + stride <= 8 && offset + size > 8;
            Ok(if spills_over { [first[0]; 2] } else { within(first, offset + size) })
        }
    }
}

/// `class` in each eightbyte that these bits touch.
fn covering(class: Class, first_bit: u64, width: u64) -> [Class; 2] {
    [0, 64]
        .map(|start| if width > 0 && first_bit < start + 64 && first_bit + width > start { class } else { Class::None })
}

fn merge(left: [Class; 2], right: [Class; 2]) -> Classes {
    let merge_one = |left, right| match (left, right) {
        _ if left == right => Ok(left),
        (Class::None, other) | (other, Class::None) => Ok(other),
        (Class::Integer, _) | (_, Class::Integer) => Ok(Class::Integer),
        (Class::Sse | Class::SseUp, Class::Sse | Class::SseUp) => Ok(Class::Sse),
        _ => Err(Reason::X87),
    };
    Ok([merge_one(left[0], right[0])?, merge_one(left[1], right[1])?])
}

fn layout(target: Target, ty: &Type) -> Layout {
    target.layout(ty).expect("the members of a valid type are valid")
}
