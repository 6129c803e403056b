//! What every stage of the compiler shares: source text, diagnostics, targets and typed ids.
//!
//! Internal to the Tenon compiler; nothing here is a stable API.

mod components;
mod diagnostic;
mod id;
mod level;
mod recent;
mod rights;
mod source;
mod spare;
mod target;

pub use components::components;
pub use diagnostic::{Diagnostic, Fix, Label, Severity};
pub use id::{Id, IdVec};
pub use level::OptLevel;
pub use recent::RecentIds;
pub use rights::Rights;
pub use source::{FileId, Location, SourceFile, SourceMap, Span};
pub use spare::{recycle, settle};
pub use target::{
    BOARD_MODULE, Board, Cpu, CpuFacts, Emulator, Feature, Features, ObjectFormat, Platform, Region, Target, Tools,
    Vector,
};
