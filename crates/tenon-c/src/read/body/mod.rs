//! Expressions and statements, each checked by C's rules and compiled as it is parsed.
//!
//! Operands are evaluated from left to right. A constant is folded and leaves no code, so a constant expression is
//! simply one that needed none.

mod atomics;
mod builtins;
mod calls;
mod compatible;
mod constants;
mod conversions;
mod expressions;
mod initialisers;
mod operators;
mod places;
mod statements;
mod variadic;

use std::collections::BTreeMap;

use tenon_abi::Type;

use self::statements::Jumps;
pub(super) use self::variadic::with_extras_in_memory;
use super::expansion::Bound;
use crate::code::{LocalId, Operand};
use crate::{CType, Real, Value};

/// What an expression stands for.
#[derive(Clone)]
pub(super) struct Term {
    pub ty: CType,
    pub kind: Kind,
    /// GCC computes with a bit-field that is wider than an `int` in the bit-field's own width.
    precision: Option<u32>,
}

#[derive(Clone)]
pub(super) enum Kind {
    Void,
    Scalar(Operand),
    Real(Real),
    /// An object or a function, which has not been read.
    Place(Place),
    /// A record or an array that is not in memory yet. The parts that it lacks are zero.
    Parts(BTreeMap<usize, Term>),
}

#[derive(Clone)]
pub(super) struct Place {
    pub address: Operand,
    pub align: u32,
    pub bits: Option<BitField>,
    /// It only holds a value, as the result of a call does, and so cannot be assigned to.
    pub is_temporary: bool,
    /// The macro's argument that it is, or is part of.
    pub argument: Option<usize>,
    /// What it always holds.
    pub known: Option<Value>,
}

/// The bits of a bit-field, in the bytes that are read and written to reach it.
#[derive(Clone, Copy)]
pub(super) struct BitField {
    shift: u32,
    width: u32,
    bytes: u32,
    /// The bytes are one aligned integer.
    is_unit: bool,
}

impl Term {
    pub fn new(ty: CType, kind: Kind) -> Term {
        Term { ty, kind, precision: None }
    }

    pub fn void() -> Term {
        Term::new(CType::Void, Kind::Void)
    }

    pub fn scalar(ty: CType, operand: Operand) -> Term {
        Term::new(ty, Kind::Scalar(operand))
    }

    pub fn integer(value: i128, ty: Type) -> Term {
        Term::scalar(CType::Scalar(ty), Operand::Bits(value))
    }

    pub fn place(ty: CType, place: Place) -> Term {
        Term::new(ty, Kind::Place(place))
    }
}

impl Place {
    pub fn new(address: Operand, align: u32) -> Place {
        Place { address, align, bits: None, is_temporary: false, argument: None, known: None }
    }
}

/// What is known of the function or macro that is being compiled.
#[derive(Default)]
pub(super) struct Body<'a> {
    /// What `__func__` holds.
    pub name: &'a str,
    pub is_macro: bool,
    /// The type that a `return` converts to, and where it leaves the value.
    pub result: Option<(CType, Option<LocalId>)>,
    pub arguments: Vec<Bound<'a>>,
    jumps: Jumps<'a>,
}
