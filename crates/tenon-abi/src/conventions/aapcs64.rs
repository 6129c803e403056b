//! AAPCS64: section 6.8 of Arm's procedure call standard.
//!
//! 1. A float, or an aggregate of up to four floats of one type, takes one of v0-v7 for each float. So do vectors of
//!    8 bytes, and vectors of 16.
//! 2. Any other value larger than 16 bytes goes by reference.
//! 3. The rest take one or two of x0-x7, starting at an even register if their natural alignment is 16.
//! 4. A value that does not fit goes whole to the stack, in 8-byte slots, and closes its register file.
//! 5. A result is where a first argument would be. For one that goes by reference, the caller passes an address in x8.
//!
//! Unnamed arguments are no different, and narrow integers are not extended.

use super::{Queue, Rules, Stack, Value};
use crate::register::{register, registers};
use crate::{Error, FrameRules, Location, Member, Placement, Reason, Record, Register, RegisterRoles, Target, Type};

pub(crate) const REGISTERS: RegisterRoles = RegisterRoles {
    general_arguments: registers!(Aarch64: x0 x1 x2 x3 x4 x5 x6 x7),
    float_arguments: registers!(Aarch64: v0 v1 v2 v3 v4 v5 v6 v7),
    general_results: registers!(Aarch64: x0 x1),
    float_results: registers!(Aarch64: v0 v1 v2 v3),
    clobbered: registers!(Aarch64:
        x0 x1 x2 x3 x4 x5 x6 x7 x8 x9 x10 x11 x12 x13 x14 x15 x16 x17 x18 x30
        v0 v1 v2 v3 v4 v5 v6 v7 v16 v17 v18 v19 v20 v21 v22 v23 v24 v25 v26 v27 v28 v29 v30 v31
    ),
    preserved: registers!(Aarch64: x19 x20 x21 x22 x23 x24 x25 x26 x27 x28 x29 v8 v9 v10 v11 v12 v13 v14 v15),
    preserved_float_bytes: 8,
    reserved: registers!(Aarch64: sp),
    stack_pointer: register!(Aarch64: sp),
    frame_pointer: register!(Aarch64: x29),
    return_address: Some(register!(Aarch64: x30)),
    returned_result_pointer: None,
};

pub(crate) const FRAME: FrameRules = FrameRules { stack_align: 16, red_zone: 0, home_space: 0, window: None };

pub(super) const TOO_LARGE: Reason = Reason::LargerThan(16);

pub(super) struct Aapcs64 {
    general: Queue,
    float: Queue,
    is_variadic: bool,
}

impl Aapcs64 {
    pub(super) fn new(is_variadic: bool) -> Aapcs64 {
        Aapcs64 {
            general: Queue::general(REGISTERS.general_arguments),
            float: Queue::float(REGISTERS.float_arguments),
            is_variadic,
        }
    }
}

impl Rules for Aapcs64 {
    fn result(&mut self, value: Value<'_>) -> Result<Placement, Error> {
        result(value)
    }

    fn argument(&mut self, value: Value<'_>, stack: &mut Stack) -> Result<Placement, Error> {
        let align = natural_align(value);
        let in_registers = if let Some(floats) = Floats::of(value)? {
            self.float.take_or_close(floats.count).map(|taken| floats.place(value, taken))
        } else if value.size > 16 {
            return Ok(self.argument(value.address(), stack)?.into_reference(TOO_LARGE));
        } else if value.vector().is_some_and(|vector| vector.element().is_float()) && !value.target.follows_clang() {
            // GCC finds it too small for a vector register, and no integer.
            if !value.named || self.general.left() > 0 && self.is_variadic {
                return Err(Error::Unspecified("a vector of floats of under 8 bytes to a variadic function"));
            }
            self.general.close();
            Err(Reason::OddVector)
        } else {
            let count = value.size.div_ceil(8);
            let skipped = count == 2 && align == 16 && self.general.check(2).is_ok() && self.general.align(2);
            let reason = if skipped { Reason::AlignedRegisters } else { value.general_reason() };
            self.general.take_or_close(count).map(|taken| Placement::spread(value.size, 8, taken, reason))
        };
        in_registers.or_else(|reason| stack.place(value.size, align.min(16), 8, reason))
    }
}

pub(super) fn result(value: Value<'_>) -> Result<Placement, Error> {
    if value.vector().is_some() && value.size < 8 && value.target.follows_clang() {
        return Err(Error::Unspecified("a result that is a vector of under 8 bytes"));
    }
    Ok(match Floats::of(value)? {
        Some(floats) => floats.place(value, REGISTERS.float_results),
        None if value.size <= 16 => Placement::spread(value.size, 8, REGISTERS.general_results, value.general_reason()),
        None => Placement::whole(8, Location::Register(register!(Aarch64: x8)), TOO_LARGE).into_reference(TOO_LARGE),
    })
}

/// The alignment that the members ask for, without an attribute on the record itself.
pub(super) fn natural_align(value: Value<'_>) -> u32 {
    let Type::Record(record) = value.ty else { return value.align };
    let member_align = |member: &Member| match (member.bits, value.target.layout(&member.ty)) {
        (Some(_), Ok(declared)) => declared.align,
        _ => member.align,
    };
    record.members().iter().map(member_align).max().unwrap_or(1)
}

/// A float, a short vector, or a homogeneous aggregate: `count` of those, of `size` bytes each, with no padding.
#[derive(Clone, Copy)]
pub(super) struct Floats {
    pub(super) size: u32,
    pub(super) count: u32,
    are_vectors: bool,
}

/// What every member of a homogeneous aggregate must agree on.
#[derive(Clone, Copy, PartialEq)]
struct Base {
    size: u64,
    is_vector: bool,
}

impl Floats {
    pub(super) fn of(value: Value<'_>) -> Result<Option<Floats>, Error> {
        if value.size > 64 {
            return Ok(None);
        }
        value.ty.nesting().check_walkable()?;
        let ty = value.ty.lone_member(value.target).filter(|lone| {
            // GCC passes a struct as the complex number or vector that fills it, even beside an array of length 0.
            !value.target.follows_clang() && (lone.complex_half().is_some() || matches!(lone, Type::Vector(_)))
        });
        let mut base = None;
        let count =
            count_floats(value.target, ty.unwrap_or(value.ty), &mut base).filter(|count| (1..=4).contains(count));
        Ok(base.zip(count).map(|(base, count)| Floats {
            size: base.size as u32,
            count: count as u32,
            are_vectors: base.is_vector,
        }))
    }

    pub(super) fn place(self, value: Value<'_>, registers: &[Register]) -> Placement {
        Placement::spread(value.size, self.size, registers, self.reason(value))
    }

    pub(super) fn reason(self, value: Value<'_>) -> Reason {
        match (value.is_aggregate(), self.are_vectors) {
            (true, true) => Reason::HomogeneousVectors,
            (true, false) => Reason::HomogeneousFloats,
            (false, true) => Reason::Vector,
            (false, false) => Reason::Float,
        }
    }
}

/// Whether a member is left out of the count. GCC and Clang agree only on a bit-field of width 0 in a struct.
fn is_ignored(target: Target, record: &Record, member: &Member) -> bool {
    if let Some(bits) = member.bits {
        return bits.width == 0 && (target.follows_clang() || !record.is_union());
    }
    let mut element = &member.ty;
    while let Type::Array(array) = element
        && array.length().is_some_and(|length| length > 0)
    {
        element = array.element();
    }
    target.follows_clang() && matches!(element, Type::Record(inner) if !inner.has_data())
}

/// How many floats or vectors fill `ty`, if it holds nothing else and all have one `base`.
fn count_floats(target: Target, ty: &Type, base: &mut Option<Base>) -> Option<u64> {
    let total = target.layout(ty).ok()?.size;
    let count = match ty {
        Type::Array(array) => {
            let length = array.length().filter(|&length| length > 0)?;
            count_floats(target, array.element(), base)? * length
        }
        Type::Record(record) => {
            let mut count = 0;
            for member in record.members() {
                if is_ignored(target, record, member) {
                    continue;
                }
                let added = count_floats(target, &member.ty, base)?;
                count = if record.is_union() { count.max(added) } else { count + added };
            }
            count
        }
        _ if ty.is_float() || matches!((ty, total), (Type::Vector(_), 8 | 16)) => {
            let own = Base { size: total, is_vector: !ty.is_float() };
            (*base.get_or_insert(own) == own).then_some(1)?
        }
        _ => 2 * count_floats(target, ty.complex_half()?, base)?,
    };
    (count * base.map_or(0, |base| base.size) == total).then_some(count)
}
