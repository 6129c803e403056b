//! The checked form of a function: a generic control-flow graph over places, with every move, borrow and drop
//! written out. The borrow checker and the effect checker read it, and lowering specialises it.
//!
//! Operands are read when their statement runs. Nothing unwinds, so a call is an ordinary statement.
//!
//! Every span is relative to the function's [anchor](tenon_types::Function::anchor), in its closures too.

use std::cell::Cell;
use std::iter::Take;
use std::ops::Range;
use std::vec::Drain;

use tenon_base::{Id, IdVec, define_ids, recycle};
use tenon_names::RelativeSpan;
use tenon_names::{FunctionId, GlobalId};
use tenon_types::imported::RoutineId;
use tenon_types::{Access, Ty, Tys, Value};
use tenon_typing::{BinaryOp, Comparison, UnaryOp, Unwrap};

define_ids! {
    pub Local;
    pub BlockId;
    pub ConstantId;
    /// A function's own body, or that of a closure inside it. They share the function's generics.
    pub BodyId;
}

thread_local! {
    /// Holds a body's statements from when they are sorted until the last pass has removed those that are not needed.
    pub(crate) static SORTED: Cell<Vec<Statement>> = const { Cell::new(Vec::new()) };
    static REWRITTEN: Cell<Vec<Statement>> = const { Cell::new(Vec::new()) };
}

pub type Bodies = IdVec<BodyId, Body>;

impl BodyId {
    pub const FUNCTION: BodyId = BodyId(0);
}

impl BlockId {
    pub const ENTRY: BlockId = BlockId(0);
}

impl Local {
    pub const RESULT: Local = Local(0);
}

#[derive(Clone, Debug, Default)]
pub struct Body {
    pub span: RelativeSpan,
    /// Locals `1..=param_count` are the parameters. A closure's first is a `&` or `&+` of its tuple of captures.
    pub param_count: u32,
    pub locals: IdVec<Local, LocalDecl>,
    /// Every block is reachable, and only a loop's back edge leads to an earlier one.
    pub blocks: IdVec<BlockId, Block>,
    /// The statements of all blocks, one block after another.
    pub statements: Vec<Statement>,
    pub steps: Vec<Step>,
    pub constants: IdVec<ConstantId, (Value, Ty)>,
    /// For a closure, what each field of its tuple of captures stands for.
    pub captures: Vec<Capture>,
    pub has_unsafe: bool,
    /// It is a `move fn`, so it runs at most once.
    pub runs_once: bool,
    /// The deferred statements, which run later than their place in the source says.
    pub deferred: Vec<RelativeSpan>,
}

/// A variable that a closure captures, or a part of one.
#[derive(Clone, Debug)]
pub struct Capture {
    /// Where the variable is declared.
    pub name: RelativeSpan,
    /// Source text that names the part.
    pub span: RelativeSpan,
    /// The fields that lead from the variable to the part: `b` and `c` for `a.b.c`.
    pub fields: Box<[String]>,
    /// How the closure borrows it, or `None` if the closure holds the value.
    pub borrow: Option<Access>,
    /// The closure holds it as a `T?`. Its body starts by moving the value to a local, and leaves `none`.
    pub is_taken: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct LocalDecl {
    pub ty: Ty,
    /// A variable's name, or the expression that a temporary holds.
    pub span: RelativeSpan,
    pub is_named: bool,
    /// Where the block ends that a variable belongs to, in bytes from the anchor, or 0 if it lasts as long as the function.
    pub scope_end: u32,
    /// Assigned as a whole by one statement that dominates every use (or by the caller), and never in part.
    pub assigned_once: bool,
    /// Some part of its own storage is borrowed or indexed, so it needs an address.
    /// Every such local but a parameter has `Begin` and `End`.
    pub addressed: bool,
    /// It is the index of a `for` loop over elements, so it picks another one in each turn.
    pub is_turn: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    /// In [`Body::statements`].
    pub statements: Range<u32>,
    pub exit: Exit,
}

/// A memory location, such as `a.b[i]`: a local, and a range of [`Body::steps`] that leads on from it.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    pub local: Local,
    pub first_step: u32,
    pub step_count: u32,
    pub span: RelativeSpan,
}

/// Where a diagnostic should show an access to a place. A captured variable's span is its declaration, so the statement
/// is shown instead.
pub fn shown_at(place: Place, statement: RelativeSpan) -> RelativeSpan {
    if place.span.end <= statement.start { statement } else { place.span }
}

impl Place {
    pub fn whole(local: Local, span: RelativeSpan) -> Place {
        Place { local, first_step: 0, step_count: 0, span }
    }

    pub fn as_local(self) -> Option<Local> {
        (self.step_count == 0).then_some(self.local)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Step {
    pub projection: Projection,
    /// The type of the place after this step.
    pub ty: Ty,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Projection {
    /// Of a struct, union or tuple.
    Field(u32),
    /// Of an enum, `T?` or `T!` that is known to be this variant.
    Payload { variant: u32, field: u32 },
    /// What a borrow or a raw pointer points to.
    Deref,
    /// What an owner keeps on the heap: a `Box`'s value, a `Vec`'s `[T]` or a `String`'s `str`.
    Contents,
    /// An element of an array, `[T]` or `str`, at a `usize` that is known to be in bounds.
    Index(Local),
    /// Part of an array, `[T]` or `str`, at a `(start, length)` that [`Rvalue::CheckRange`] made.
    Slice(Local),
}

#[derive(Clone, Copy, Debug)]
pub enum Operand {
    Copy(Place),
    /// The place is not read again before it is assigned, so its storage may be handed over.
    Move(Place),
    /// As [`Value::Int`], cut to 64 bits. For a 128-bit type, it is sign-extended again.
    Int(i64, Ty),
    Constant(ConstantId),
}

impl Operand {
    pub fn place(&self) -> Option<Place> {
        match *self {
            Operand::Copy(place) | Operand::Move(place) => Some(place),
            Operand::Int(..) | Operand::Constant(_) => None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Statement {
    pub kind: StatementKind,
    /// A trap is reported at its start.
    pub span: RelativeSpan,
}

#[derive(Clone, Debug)]
pub enum StatementKind {
    /// Drops nothing. The place overlaps no operand of a `Call`, `Aggregate` or `Repeat`.
    Assign(Place, Rvalue),
    /// Drops a whole value: always, or if a `bool` local says so. Once specialised its type may need no drop.
    Drop { place: Place, flag: Option<Local> },
    /// A local's storage comes to life, uninitialised.
    Begin(Local),
    /// A local's storage dies. It may be dead already.
    End(Local),
    /// Runs nothing, but counts as a read of the place.
    Touch(Place),
    /// Runs nothing. It says that a pattern has moved out of the value, and that what is left needs no drop.
    Forget(Place),
}

/// Computes a value of the type of the place that it is assigned to.
#[derive(Clone, Debug)]
pub enum Rvalue {
    Use(Operand),
    /// The address of a place, as a `&` or `&+`; a view where the place is unsized.
    Borrow(Access, Place),
    /// A borrow that exists only for the borrow checker: the place, and the borrows that lead to it, cannot change
    /// until the `void` result is read by a [`StatementKind::Touch`]. It guards `v` in `v[f()]`, and the subject of a
    /// `match` during a guard.
    Freeze(Place),
    /// The address of a static, or of a constant with its own section or alignment, as a `*+T`.
    Static(GlobalId),
    /// It traps where the language says that the operator does, as on overflow.
    Unary(UnaryOp, Operand),
    /// On numbers and `bool`, with their checks. Pointers and payloadless enums can be compared too.
    Binary(BinaryOp, Operand, Operand),
    /// `as`, with its check: between numbers; from `bool` or a payloadless enum to an integer; between integers,
    /// raw pointers and C function pointers; and from a borrow or view to the raw pointer that is its first word.
    Cast(Operand),
    /// `as%` to an integer.
    Wrap(Operand),
    /// The same value under a weaker type: `*+T` as `*T`, `fn` as `fn+`, a function type with fewer promises, or a
    /// closure type that no longer says which closure it is.
    Weaken(Operand),
    /// A borrow or `Box` of a `T` as one of `dyn I`.
    ToDyn(Operand),
    /// A view of the closure, or a fresh view of the closure view, that lies in the place.
    ViewClosure(Access, Place),
    /// A closure or a closure view.
    Closure(BodyId, Environment),
    /// As [`Value::Aggregate`].
    Aggregate(u32, Box<[Operand]>),
    /// An array of copies.
    Repeat(Operand),
    /// Of an array, `[T]` or `str`.
    Length(Place),
    /// Traps unless the index, of any integer type, is below the place's length. Gives it as a `usize`.
    CheckIndex(Place, Operand),
    /// Traps unless the range lies in the place, between characters in a `str`. Gives `(start, length)`.
    CheckRange(Place, Box<SliceRange>),
    /// The value of a size parameter, as a `usize`.
    Size(Ty),
    /// `T.MIN` or `T.MAX`; for floats the finite ones.
    Limit {
        max: bool,
    },
    /// If the result is `never`, the block ends here with [`Exit::Unreachable`].
    Call(Box<Call>),
}

#[derive(Clone, Copy, Debug)]
pub enum Environment {
    None,
    /// The closure owns the tuple of captures, and its drop drops it. Lowering puts it in the closure itself, in the
    /// frame or on the heap.
    Owned(Operand),
    /// A borrow of a tuple of captures that has another owner. Such a closure is never moved or dropped.
    Borrowed(Operand),
}

/// The bounds of `[start..end]`, which may have any integer types.
#[derive(Clone, Copy, Debug)]
pub struct SliceRange {
    pub start: Operand,
    pub end: Option<Operand>,
    pub inclusive: bool,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub callee: Callee,
    /// The unnamed arguments of a C function are not yet promoted.
    pub arguments: Vec<Operand>,
}

#[derive(Clone, Debug)]
pub enum Callee {
    /// With an argument for each of its generics. An interface's method goes through `Items::dispatch`.
    Function(FunctionId, Tys),
    /// A closure view or a C function pointer.
    Value(Operand),
    /// An operator on two `&T`. Where `T`, behind any borrows, is something that [`Rvalue::Binary`] compares, it is
    /// that comparison; otherwise it calls `Eq.eq`, or compares the result of `Ord.compare` with zero.
    Compare(Comparison, Ty),
    /// The arguments are integers and raw pointers.
    Syscall,
    /// A step of a C macro. Like a system call, it takes and gives no borrows that are tracked.
    C(RoutineId),
}

#[derive(Clone, Debug, Default)]
pub enum Exit {
    Jump(BlockId),
    Branch {
        condition: Operand,
        then: BlockId,
        otherwise: BlockId,
    },
    /// On a `bool` or an integer of up to 64 bits. The cases are distinct, and read as [`Operand::Int`].
    Switch {
        value: Operand,
        cases: Vec<(i64, BlockId)>,
        otherwise: BlockId,
    },
    /// On the variant of an enum, `T?` or `T!`. There is no `otherwise` when the cases cover all.
    Match {
        subject: Place,
        cases: Vec<(u32, BlockId)>,
        otherwise: Option<BlockId>,
    },
    /// With [`Local::RESULT`], which is never assigned if it is `void`.
    Return(RelativeSpan),
    /// A tail call. Nothing is left to drop, and every local dies once the arguments are read.
    Become(Box<Call>, RelativeSpan),
    /// `e!` met an absence or a failure.
    Trap(Unwrap, RelativeSpan),
    #[default]
    Unreachable,
}

impl Exit {
    #[inline]
    pub fn successors(&self) -> smallvec::SmallVec<[BlockId; 2]> {
        match self {
            Exit::Jump(target) => smallvec::SmallVec::from_buf_and_len([*target; 2], 1),
            Exit::Branch { then, otherwise, .. } => [*then, *otherwise].into(),
            Exit::Switch { cases, otherwise, .. } => cases.iter().map(|case| case.1).chain([*otherwise]).collect(),
            Exit::Match { cases, otherwise, .. } => cases.iter().map(|case| case.1).chain(*otherwise).collect(),
            Exit::Return(_) | Exit::Become(..) | Exit::Trap(..) | Exit::Unreachable => smallvec::SmallVec::new(),
        }
    }

    pub fn retarget(&mut self, change: impl FnMut(&mut BlockId)) {
        match self {
            Exit::Jump(target) => [target].into_iter().for_each(change),
            Exit::Branch { then, otherwise, .. } => [then, otherwise].into_iter().for_each(change),
            Exit::Switch { cases, otherwise, .. } => {
                cases.iter_mut().map(|case| &mut case.1).chain([otherwise]).for_each(change);
            }
            Exit::Match { cases, otherwise, .. } => {
                cases.iter_mut().map(|case| &mut case.1).chain(otherwise).for_each(change);
            }
            Exit::Return(_) | Exit::Become(..) | Exit::Trap(..) | Exit::Unreachable => {}
        }
    }

    pub fn for_each_operand(&self, mut visit: impl FnMut(&Operand)) {
        match self {
            Exit::Branch { condition: value, .. } | Exit::Switch { value, .. } => visit(value),
            Exit::Become(call, _) => call.for_each_operand(visit),
            _ => {}
        }
    }
}

impl Call {
    pub fn for_each_operand(&self, mut visit: impl FnMut(&Operand)) {
        if let Callee::Value(callee) = &self.callee {
            visit(callee);
        }
        self.arguments.iter().for_each(visit);
    }
}

impl Rvalue {
    pub fn for_each_operand(&self, mut visit: impl FnMut(&Operand)) {
        match self {
            Rvalue::Use(operand)
            | Rvalue::Unary(_, operand)
            | Rvalue::Cast(operand)
            | Rvalue::Wrap(operand)
            | Rvalue::Weaken(operand)
            | Rvalue::ToDyn(operand)
            | Rvalue::Repeat(operand)
            | Rvalue::CheckIndex(_, operand)
            | Rvalue::Closure(_, Environment::Owned(operand) | Environment::Borrowed(operand)) => visit(operand),
            Rvalue::Binary(_, left, right) => [left, right].into_iter().for_each(visit),
            Rvalue::Aggregate(_, fields) => fields.iter().for_each(visit),
            Rvalue::CheckRange(_, range) => [&range.start].into_iter().chain(&range.end).for_each(visit),
            Rvalue::Call(call) => call.for_each_operand(visit),
            Rvalue::Borrow(..)
            | Rvalue::Freeze(_)
            | Rvalue::Static(_)
            | Rvalue::ViewClosure(..)
            | Rvalue::Closure(_, Environment::None)
            | Rvalue::Length(_)
            | Rvalue::Size(_)
            | Rvalue::Limit { .. } => {}
        }
    }

    /// The place that is looked at, but neither copied nor moved.
    pub fn subject(&self) -> Option<Place> {
        match *self {
            Rvalue::Borrow(_, place)
            | Rvalue::Freeze(place)
            | Rvalue::ViewClosure(_, place)
            | Rvalue::Length(place)
            | Rvalue::CheckIndex(place, _)
            | Rvalue::CheckRange(place, _) => Some(place),
            _ => None,
        }
    }
}

impl Body {
    pub fn params(&self) -> impl Iterator<Item = Local> + use<> {
        (1..=self.param_count as usize).map(Local::new)
    }

    /// Whether an access is a closure capturing a place, given the spans of that place and of the statement.
    ///
    /// It searches the body, so it is meant for diagnostics.
    pub fn is_capture(&self, place: RelativeSpan, statement: RelativeSpan) -> bool {
        let makes_closure = |it: &Statement| matches!(it.kind, StatementKind::Assign(_, Rvalue::Closure(..)));
        place != statement && self.statements.iter().any(|it| it.span == statement && makes_closure(it))
    }

    /// Whether the place is where a closure holds a capture that its body [takes](Capture::is_taken).
    pub fn is_taken_capture(&self, place: Place) -> bool {
        let [_, Step { projection: Projection::Field(index), .. }] = *self.steps(place) else { return false };
        place.local == Local(1) && self.captures.get(index as usize).is_some_and(|capture| capture.is_taken)
    }

    /// Whether a place lies in the element that a `for` loop has come to. The loop never comes back to it.
    pub fn is_in_turn(&self, place: Place) -> bool {
        matches!(*self.steps(place), [_, Step { projection: Projection::Index(index), .. }, ..] if self.locals[index].is_turn)
    }

    /// Whether a step of a place follows a borrow that a `move fn` has captured. Nothing uses that borrow after the call.
    pub fn follows_spent_capture(&self, place: Place, step: usize) -> bool {
        self.runs_once && place.local == Local(1) && step == 2
    }

    #[inline]
    pub fn statements_of(&self, block: &Block) -> &[Statement] {
        &self.statements[block.statements.start as usize..block.statements.end as usize]
    }

    /// Rebuilds the statements of every block: `rewrite` is given the old ones, and pushes the new.
    pub fn rewrite(
        &mut self,
        mut rewrite: impl FnMut(&mut Body, BlockId, Take<&mut Drain<Statement>>, &mut Vec<Statement>),
    ) {
        let (mut old, mut kept) = (std::mem::take(&mut self.statements), REWRITTEN.take());
        kept.reserve(old.len());
        let mut written = old.drain(..);
        for block in self.blocks.ids() {
            let (start, count) = (kept.len() as u32, self.blocks[block].statements.len());
            rewrite(self, block, written.by_ref().take(count), &mut kept);
            self.blocks[block].statements = start..kept.len() as u32;
        }
        drop(written);
        recycle(&REWRITTEN, &mut old);
        self.statements = kept;
    }

    #[inline]
    pub fn steps(&self, place: Place) -> &[Step] {
        &self.steps[place.first_step as usize..][..place.step_count as usize]
    }

    /// A place one step further on.
    pub fn project(&mut self, base: Place, step: Step, span: RelativeSpan) -> Place {
        let (mut first, count) = (base.first_step as usize, base.step_count as usize);
        if first + count != self.steps.len() {
            self.steps.extend_from_within(first..first + count);
            first = self.steps.len() - count;
        }
        self.steps.push(step);
        Place { local: base.local, first_step: first as u32, step_count: base.step_count + 1, span }
    }

    #[inline]
    pub fn place_ty(&self, place: Place) -> Ty {
        self.steps(place).last().map_or(self.locals[place.local].ty, |step| step.ty)
    }

    #[inline]
    pub fn operand_ty(&self, operand: &Operand) -> Ty {
        match *operand {
            Operand::Copy(place) | Operand::Move(place) => self.place_ty(place),
            Operand::Int(_, ty) => ty,
            Operand::Constant(constant) => self.constants[constant].1,
        }
    }
}
