//! The form that a program has between lowering and the back ends: SSA over scalars, with block parameters.
//!
//! A [`Module`] holds declarations, globals and one [`Body`] per function. A body refers to the rest of the module
//! only through [`Op::FunctionAddress`] and [`Op::GlobalAddress`], so bodies are built, optimised and compiled in
//! parallel. Internal to the Tenon compiler; nothing here is a stable API.

pub mod analysis;
mod atomic;
mod body;
mod builder;
pub mod debug;
pub mod eval;
mod helper;
mod ids;
mod instruction;
pub mod lanes;
mod module;
mod operator;
mod signature;
mod text;
mod types;
mod verify;

pub use atomic::{Atomic, AtomicOp, Control, Ordering};
pub use body::{BlockData, Body, Edge, Scope, SlotData, Switch, Terminator};
pub use builder::Builder;
pub use helper::Helper;
pub use ids::{Block, FunctionId, GlobalId, ScopeId, Slot};
pub use instruction::{Access, AliasClass, Call, ForeignId, Instruction, List, NoWrap, Op, Origin, Value};
pub use lanes::LaneOp;
pub use module::{
    CALL_TABLE, Contents, Declaration, FILE_NAMES, Global, IMAGE_ENTRIES, IMAGE_FACTS, Inline, Linkage, Module,
    Relocation, Runtime, Symbol, TEXT, THREAD_STACKS,
};
pub use operator::{BinaryOp, CheckedOp, Condition, Conversion, FloatCondition, TrapKind, UnaryOp};
pub use signature::{Borrow, Foreign, Parameter, Place, Signature, max_result_words};
pub use text::{ParseError, parse};
pub use types::{Align, Type};
pub use verify::{VerifyError, verify, verify_body};

/// The most functions in one parallel task. Without a limit, Rayon leaves one thread a long run at the end.
pub const FUNCTIONS_PER_TASK: usize = 64;
