//! Values known while compiling. A value is read together with its type.

use std::sync::Arc;

use tenon_c::code::Symbol;
use tenon_names::{FunctionId, ModuleId, RelativeSpan};

use crate::ty::Tys;

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum Value {
    /// An integer, a `bool` or an address. Where a generic number turns out to be a float, it converts. A `u128`
    /// is held as its bits, so the upper half of its range looks negative.
    Int(i128),
    /// The bits of an `f64`. It holds an `f32` exactly.
    Float(u64),
    /// A `&str`; or, as a `*u8`, the same bytes and a NUL.
    Text(Arc<str>),
    /// A struct, tuple, array or `void` (variant 0), or a variant of an enum, `T?` or `T!`.
    /// In a union the variant is the field.
    Aggregate { variant: u32, fields: Arc<[Value]> },
    /// An array with every element alike.
    Repeat(Arc<Value>),
    /// A `&T` to read-only memory that holds the value.
    Borrow(Arc<Value>),
    /// A `&[T]` of read-only memory that holds these elements.
    Slice(Arc<[Value]>),
    /// A named function as a closure, a closure view or a C function pointer.
    Function(FunctionId, Tys),
    /// The address of a function or variable that the code of this header refers to.
    InHeader(ModuleId, Symbol),
    /// An `error` whose record is in read-only memory.
    Failure { code: Arc<str>, message: Arc<str>, place: Option<SourcePlace> },
    /// A `*u8` to `FILE:LINE:COLUMN` and a NUL.
    Place(SourcePlace),
}

/// Where an expression stands in the source.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct SourcePlace {
    pub function: FunctionId,
    pub span: RelativeSpan,
}

impl Value {
    /// The limit on a constant's size, which can double with each constant that uses the last. `[value; count]` counts
    /// as one value.
    pub const MAX_PARTS: u32 = 1 << 22;

    /// Whether the value has at most `budget` parts. It stops counting once the budget is spent.
    pub fn fits(&self, budget: &mut u32) -> bool {
        let Some(rest) = budget.checked_sub(1) else { return false };
        *budget = rest;
        match self {
            Value::Aggregate { fields: parts, .. } | Value::Slice(parts) => parts.iter().all(|part| part.fits(budget)),
            Value::Repeat(part) | Value::Borrow(part) => part.fits(budget),
            _ => true,
        }
    }

    pub fn unit(variant: u32) -> Value {
        Value::Aggregate { variant, fields: Arc::default() }
    }
}
