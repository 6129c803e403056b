//! What the back end returns.

use tenon_base::IdVec;
use tenon_image::{Object, SymbolId};
use tenon_ir::{FunctionId, Origin};

use crate::emit::CallSite;
use crate::frame::FrameDescription;
use crate::outline::{Outline, Passing};
use crate::stack::{ImageStack, Stacks};

/// A module in machine code, not yet in any file format.
#[derive(Debug)]
pub struct Program {
    pub object: Object,
    /// Where an executable starts.
    pub entry: Option<SymbolId>,
    pub functions: Vec<CompiledFunction>,
    /// Empty unless the output is [`crate::Output::Assembly`].
    pub assembly: String,
    /// Stack usage. It is measured only if some function is marked `kept`.
    pub stacks: Option<Stacks>,
    /// The stack of a board's image.
    pub image_stack: Option<ImageStack>,
    /// What the writer of the image must know, if the output is one.
    pub image: Option<tenon_image::Plan>,
    /// The size of the tables that name the calls and files in a backtrace.
    pub table_bytes: u64,
    /// Where each function's arguments and results are passed. Empty unless `stacks` is set.
    pub passing: IdVec<FunctionId, Passing>,
}

#[derive(Debug)]
pub struct CompiledFunction {
    pub function: FunctionId,
    pub symbol: SymbolId,
    pub frame: FrameDescription,
    pub calls: Vec<CallSite>,
    /// Where the code of each origin starts, if the module has debug information or is for a board.
    pub origins: Vec<(u32, Origin)>,
    /// Only in a listing.
    pub outline: Option<Outline>,
}
