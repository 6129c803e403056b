//! C declarations in, C headers out. Both directions use one model, [`Declarations`]. A header's macros and inline
//! functions are compiled to [`code`].
//!
//! Internal to the Tenon compiler; nothing here is a stable API.

pub mod code;
mod model;
mod read;
mod real;
mod spell;
mod write;

pub use code::steps::{MAX_ARGUMENTS, RETURNED, Rest, Steps};
pub use model::{
    CType, Declarations, Entity, Enum, EnumId, Field, Function, FunctionType, Linkage, Parameter, Problem, Record,
    RecordId, Typedef, TypedefId, Value, Variable,
};
pub use read::{
    Argument, Declared, Expansion, Given, Header, Import, MacroCode, MacroUse, OwnDeclarations, includes_others, read,
    read_with_types,
};
pub use real::Real;
pub use write::{identifier, write_header};
