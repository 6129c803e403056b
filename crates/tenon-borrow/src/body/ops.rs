//! What a body does with regions and loans.

use std::ops::Range;

use smallvec::SmallVec;
use tenon_base::{IdVec, Span};
use tenon_body::{BlockId, Body, Local, Place, Projection};
use tenon_types::Access;

use crate::rules::{Edge, Node, Value};

/// The steps from a local to a place. A part of a sequence counts as the whole.
pub type Path = SmallVec<[Projection; 3]>;

pub fn path(body: &Body, place: Place) -> Path {
    let projections = body.steps(place).iter().map(|step| step.projection);
    projections.filter(|projection| !matches!(projection, Projection::Slice(_))).collect()
}

/// A borrow expression.
pub struct Loan {
    pub local: Local,
    pub path: Path,
    pub access: Access,
    /// It only keeps the place as it is for a while. See [`Rvalue::Freeze`](tenon_body::Rvalue::Freeze).
    pub is_freeze: bool,
    /// The place, as it is written.
    pub name: Span,
    pub span: Span,
}

impl Loan {
    /// Whether the place lies behind a borrow, and so can outlive the local.
    pub fn is_reborrow(&self) -> bool {
        self.path.contains(&Projection::Deref)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Action {
    /// Reads only a tag or a length.
    Inspect,
    Read,
    Borrow,
    BorrowExclusively,
    Move,
    Assign,
    /// Drops the value, or ends its storage.
    Release,
}

/// Why a region's loans must still be valid.
#[derive(Clone, Copy, Debug)]
pub enum Use {
    Plain(Span),
    Drop(Local, Span),
    Result(Span),
    /// They are in this region of the signature, where the caller sees them.
    Caller(usize),
    TailCall(Span),
    /// A static or another thread gets them, here.
    Escape(Span),
}

#[derive(Debug)]
pub enum Op {
    /// Breaks the loans that conflict with the action. If it `is_deep`, it can follow the borrows in the place.
    Access { place: Place, action: Action, is_deep: bool, span: Span },
    /// An error if the node has a broken loan.
    Use(Node, Use),
    /// An error if the node has an expired loan, by this one of [`Plan::edges`].
    UseExpired(usize, Use),
    /// A range of [`Plan::edges`], which all hold at once.
    Flows { edges: Range<usize>, span: Span, is_return: bool },
    /// The variable's value is gone.
    Clear(u32),
    /// The borrows in a place now point elsewhere, so what was borrowed through them is no longer their concern.
    Redirect(Place),
    /// An error if the variable has a loan of the frame.
    Outlive(u32, Use),
    /// The frame ends.
    Leave(Span),
}

#[derive(Default)]
pub struct Plan {
    pub ops: Vec<Op>,
    /// The operations that come before the first block's.
    pub entry: Range<usize>,
    pub blocks: IdVec<BlockId, Range<usize>>,
    pub edges: Vec<Edge>,
    pub loans: Vec<Loan>,
    /// For each variable, whether its region is backward.
    pub is_backward: Vec<bool>,
    /// As [`Worker::is_literal`](crate::contracts::Worker::is_literal).
    pub is_literal: bool,
    /// The regions of the locals, if it is literal.
    pub locals: Vec<(Local, Value)>,
}
