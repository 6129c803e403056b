#![doc = include_str!("../README.md")]
#![no_std]
#![warn(missing_docs)]

extern crate alloc;

mod call;
mod convention;
mod conventions;
mod dialect;
mod error;
mod reason;
mod register;
mod target;
mod types;

pub use call::{Call, Extension, Location, Part, Placement, Signature, WasmType};
pub use convention::{Convention, FrameRules, RegisterRoles, Window};
pub use dialect::Dialect;
pub use error::Error;
pub use reason::Reason;
pub use register::{Architecture, Register, RegisterClass};
pub use target::Target;
pub use types::{Array, Bits, Field, Layout, Member, Record, RecordBuilder, Type, Vector};
