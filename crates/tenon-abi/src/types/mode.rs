//! GCC's *machine modes*. It treats a struct that one member fills as that member, and some conventions show it.

use crate::{Target, Type};

/// How GCC for i386 holds a value.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mode<'a> {
    /// Only in memory: `BLKmode`.
    Block,
    Integer,
    /// As this float, complex number or vector.
    Like(&'a Type),
}

impl Type {
    /// The scalar or vector that fills it, looking through structs and arrays of one element. Beside that, a struct may
    /// have members of size 0.
    pub(crate) fn lone_member(&self, target: Target) -> Option<&Type> {
        let size = |ty| target.layout(ty).ok().map(|layout| layout.size);
        let inner = match self {
            Type::Array(array) if array.length() == Some(1) => array.element(),
            Type::Record(record) if !record.is_union() && !record.is_flexible() => {
                let members = record.members().iter().filter(|member| member.bits.is_none());
                members.map(|member| &member.ty).find(|&member| size(member) == size(self))?
            }
            Type::Array(_) | Type::Record(_) => return None,
            _ => return Some(self),
        };
        inner.lone_member(target)
    }

    /// The caller has checked that the type is [walkable](super::Nesting::check_walkable).
    pub(crate) fn i386_mode(&self, target: Target) -> Mode<'_> {
        let size = |ty: &Type| target.layout(ty).map_or(0, |layout| layout.size);
        // Without 3DNow, a pair of floats has a mode only as an argument or a result of its own.
        let is_float_pair =
            |ty: &Type| matches!(ty, Type::Vector(it) if *it.element() == Type::F32 && it.length() == 2);
        let is_block = |ty: &Type| is_float_pair(ty) || size(ty) > 0 && ty.i386_mode(target) == Mode::Block;
        match self.lone_member(target) {
            Some(lone) if is_float_pair(lone) && !is_float_pair(self) => Mode::Block,
            Some(Type::Vector(vector)) if vector.is_one_float() || vector.layout().size > 16 => Mode::Block,
            Some(Type::Vector(vector)) if vector.length() == 1 && vector.layout().size < 4 => Mode::Integer,
            Some(lone) if lone.is_float() || lone.complex_half().is_some() || matches!(lone, Type::Vector(_)) => {
                Mode::Like(lone)
            }
            _ => match self {
                _ if !matches!(size(self), 1 | 2 | 4 | 8) => Mode::Block,
                Type::Array(array) if is_block(array.element()) => Mode::Block,
                Type::Record(record) if record.is_flexible() => Mode::Block,
                Type::Record(record) if record.members().iter().any(|member| is_block(&member.ty)) => Mode::Block,
                _ => Mode::Integer,
            },
        }
    }
}
