//! What cannot be laid out or classified. This crate never guesses.

use core::fmt;

use crate::{Convention, Target};

/// Why a type has no layout, or a signature no placement.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Error {
    /// The target has no `__int128`.
    NoInt128(Target),
    /// The target's functions cannot have this convention.
    ForeignConvention(Target, Convention),
    /// An array, vector or record that was laid out for this target was used with another.
    ForeignType(Target),
    /// A type, an enum's range or a call's stack arguments exceed what the target can hold.
    TooLarge,
    /// Types nest more than 256 deep, or a small record hides more than 65,536 members in nested unions.
    TooComplex,
    /// An alignment is not a power of two up to 2<sup>28</sup>.
    BadAlignment,
    /// The field with this index is a bit-field that is not an integer, is wider than its type,
    /// has an alignment of its own, or has both a name and no width.
    BadBitField(usize),
    /// An array of unknown length is anywhere but at the end of a struct, after another member.
    MisplacedFlexibleArray,
    /// An argument or the result is an array. C passes a pointer instead.
    ArrayByValue,
    /// The unnamed argument with this index, counted over all arguments, needs [`Target::promoted`].
    Unpromoted(usize),
    /// A variadic signature has fewer arguments than named parameters.
    MissingArguments,
    /// The reference compiler contradicts itself or the convention on such a value. The text is for people.
    Unspecified(&'static str),
    /// The target has no `_Float16`.
    NoFloat16(Target),
    /// The target has no `_Float128`.
    NoFloat128(Target),
    /// [`Target::vector`] does not take this element or this length.
    BadVector,
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::NoInt128(target) => write!(formatter, "{target} has no `__int128`"),
            Error::NoFloat16(target) => write!(formatter, "{target} has no `_Float16`"),
            Error::NoFloat128(target) => write!(formatter, "{target} has no `_Float128`"),
            Error::BadVector => formatter.write_str(
                "a vector's elements must be numbers of up to 8 bytes, its length a power of two, \
                 and its size at most 4096 bytes",
            ),
            Error::ForeignConvention(target, convention) => {
                write!(formatter, "{target} does not have the {convention} convention")
            }
            Error::ForeignType(target) => write!(formatter, "this type was laid out for {target}"),
            Error::TooLarge => formatter.write_str("this is too large for the target"),
            Error::TooComplex => formatter.write_str("this type is nested too deeply"),
            Error::BadAlignment => formatter.write_str("an alignment must be a power of two, at most 2^28"),
            Error::BadBitField(_) => formatter.write_str(
                "a bit-field must be an integer no wider than its type, with no alignment of its own, \
                 and unnamed if its width is 0",
            ),
            Error::MisplacedFlexibleArray => {
                formatter.write_str("an array of unknown length must end a struct that has other members")
            }
            Error::ArrayByValue => formatter.write_str("C does not pass or return arrays by value"),
            Error::Unpromoted(index) => {
                write!(formatter, "unnamed argument {} must be promoted to `int` or `double`", index + 1)
            }
            Error::MissingArguments => formatter.write_str("there are fewer arguments than named parameters"),
            Error::Unspecified(what) => write!(formatter, "C compilers have no reliable way to pass {what}"),
        }
    }
}

impl core::error::Error for Error {}
