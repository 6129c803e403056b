//! Types and declarations: what each item is, once the names in its declaration are resolved.
//!
//! [`Items`] is the table of them. Below it lies plain data, such as [`Ty`] and [`Function`]. On top of it stand the
//! solver of bounds ([`Infer`]), memory layout, the mapping to C's types, and the checks in [`validate`].
//!
//! Internal to the Tenon compiler; nothing here is a stable API.

mod c_types;
mod dispatch;
mod impls;
pub mod imported;
mod infer;
mod item;
mod items;
mod lang;
mod layout;
mod lazy;

pub mod registers;
mod ty;
pub mod validate;
mod value;

pub use c_types::{CError, CParameter, CRole, CSignature};
pub use dispatch::Dispatch;
pub use impls::{Head, Member};
pub use infer::{Infer, UnknownKind, Verdict};
pub use item::*;
pub use items::literals::Literal;
pub use items::opaque::Opaque;
pub use items::{ConstEval, Items, LocalNote, resolve};
pub use lang::LangItems;
pub use layout::{Layout, LayoutError, Layouts, Tag};
pub use lazy::STACK_SIZE;

pub use ty::*;
pub use value::{SourcePlace, Value};
