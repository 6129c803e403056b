//! A body with its types: names resolved, coercions and borrows written out, and sugar (`for`, `?`, interpolation)
//! turned into a few plain forms. It lives only until the control-flow graph is built from it.

pub(crate) mod large;
mod nodes;

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::rc::Rc;

use tenon_base::{IdVec, Span, define_ids, recycle};
use tenon_names::{FunctionId, GlobalId};
use tenon_syntax::ast;
use tenon_types::imported::RoutineId;
use tenon_types::{Access, Ty, Tys, Value};

use crate::exact::Real;
use crate::operator::{BinaryOp, Comparison, UnaryOp, Unwrap};
use crate::tree::large::Large;

define_ids! {
    pub NodeId;
    pub VariableId;
    pub LoopId;
}

thread_local! {
    static NODES: Cell<Vec<Node>> = const { Cell::new(Vec::new()) };
}

pub struct Typed {
    pub nodes: IdVec<NodeId, Node>,
    pub variables: IdVec<VariableId, Variable>,
    pub has_unsafe: bool,
    /// The values that are written in shorthand, as `x` is in `Point { x }`. A fix must spell out the field's name.
    pub shorthands: Vec<NodeId>,
    pub(crate) remarks: Vec<Remark>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// A `let` or `var`. If its pattern is just a name, this is the span of the keyword.
    Let(Option<Span>),
    Parameter,
    Pattern,
    /// Made by the compiler, as for the counter of a `for`.
    Hidden,
}

pub struct Variable {
    pub name: Span,
    pub ty: Ty,
    pub origin: Origin,
    pub mutable: bool,
    /// How many closures enclose it.
    pub depth: usize,
    /// How many uses could move or replace it. A closure with none keeps its captures on the stack.
    pub owning_uses: u32,
}

pub struct Node {
    pub kind: Kind,
    pub ty: Ty,
    pub span: Span,
    /// Evaluating it may change, move or exclusively borrow a variable, or jump away. Operands before it are then
    /// copied first.
    pub has_effects: bool,
}

pub enum Kind {
    /// An integer literal, whose range is checked once its type is known.
    Int(i128),
    /// One that an `i128` cannot hold.
    Large(Rc<Large>),
    Real(Rc<Real>),
    Constant(Value),
    Size(Ty),
    Limit {
        max: bool,
    },
    Function(FunctionId, Tys),

    Variable(VariableId),
    Global(GlobalId),
    Field(NodeId, u32),
    Deref(NodeId),
    Contents(NodeId),
    Index {
        base: NodeId,
        index: NodeId,
        checked: bool,
    },
    Slice {
        base: NodeId,
        start: Option<NodeId>,
        end: Option<NodeId>,
        inclusive: bool,
    },

    /// Moves the value out of a place: `move x`, or a position where that is implied.
    Move(NodeId),
    /// Copies a place into a temporary, so that borrowing the result does not borrow the place.
    Temporary(NodeId),
    /// A `deferred` borrow is two-phase: it counts as shared until the call's other arguments are evaluated, as in
    /// `v.push(v.len())`.
    Borrow {
        access: Access,
        place: NodeId,
        deferred: bool,
    },
    ViewClosure {
        access: Access,
        place: NodeId,
    },
    Length(NodeId),
    Unary(UnaryOp, NodeId),
    Binary(BinaryOp, NodeId, NodeId),
    And(NodeId, NodeId),
    Or(NodeId, NodeId),
    Convert(Conversion, NodeId),
    /// Each field's position and value, in the order of evaluation.
    Aggregate(u32, Vec<(u32, NodeId)>),
    Repeat(NodeId),
    Call(Target, Vec<NodeId>),
    Closure(Box<Closure>),

    Assign {
        place: NodeId,
        op: Option<BinaryOp>,
        value: NodeId,
    },
    /// Evaluates its operand and drops it.
    Discard(NodeId),
    Block {
        statements: Vec<Statement>,
        value: Option<NodeId>,
    },
    If {
        branches: Vec<(NodeId, NodeId)>,
        fallback: Option<NodeId>,
    },
    Match {
        subject: NodeId,
        arms: Vec<Arm>,
    },
    Is(NodeId, Box<Pattern>),
    /// `continue` goes to the `step`.
    Loop {
        id: LoopId,
        condition: Option<NodeId>,
        body: NodeId,
        step: Option<NodeId>,
    },
    Break(LoopId),
    Continue(LoopId),
    Return(NodeId),
    Become(NodeId),
    Trap(Unwrap),
    Error,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Conversion {
    Cast,
    Wrap,
    Weaken,
    ToDyn,
    FromNever,
    /// Changes nothing: it marks a `String` that may be lent as a `&str` without a `&`.
    Interpolated,
}

pub enum Target {
    Function(FunctionId, Tys),
    /// The first operand is what is called.
    Value,
    Compare(Comparison, Ty),
    Syscall,
    /// A step of a C macro.
    C(RoutineId),
}

pub struct Closure {
    pub params: Vec<VariableId>,
    pub body: NodeId,
    pub result: Ty,
    pub captures: Vec<(VariableId, Access)>,
    pub by_move: bool,
    /// Its context allows it to be a `move fn`.
    pub may_move: bool,
    /// The captured variables that the body moves out of.
    pub moved: Vec<VariableId>,
}

pub enum Statement {
    /// `whole` marks a written `let`, whose temporaries end with it. Otherwise they last as long as those of the
    /// block's value.
    Let { pattern: Pattern, subject: NodeId, whole: bool },
    /// Of type `void` or `never`.
    Run(NodeId),
    /// As `Run`, but on each way out of the block. No jump leaves it.
    Defer(NodeId),
}

pub struct Arm {
    pub pattern: Pattern,
    pub guard: Option<NodeId>,
    pub body: NodeId,
}

pub struct Pattern {
    pub kind: PatternKind,
    pub ty: Ty,
    pub span: Span,
}

pub enum PatternKind {
    Any,
    /// Binds by `&` or `&+`, or by value if there is no access.
    Bind(VariableId, Option<Access>),
    Deref(Box<Pattern>),
    Contents(Box<Pattern>),
    /// The fields of a tuple or struct.
    Fields(Vec<Pattern>),
    Variant(u32, Vec<Pattern>),
    /// The elements of an array or slice. The part at the position `rest` matches the slice of all the others.
    Elements {
        parts: Vec<Pattern>,
        rest: Option<u32>,
    },
    /// An inclusive range of an integer or `bool`.
    Range(i128, i128),
    /// A float, a pointer or a generic number; or the `&str` that a `str` must equal.
    Equals(NodeId),
    Or(Vec<Pattern>),
}

impl Kind {
    pub fn is_place(&self) -> bool {
        matches!(self, Kind::Variable(_) | Kind::Global(_)) || self.base().is_some()
    }

    /// For a field, element or dereference, the node that it is taken from.
    pub fn base(&self) -> Option<NodeId> {
        match *self {
            Kind::Field(base, _) | Kind::Deref(base) | Kind::Contents(base) => Some(base),
            Kind::Index { base, .. } | Kind::Slice { base, .. } => Some(base),
            _ => None,
        }
    }
}

impl Pattern {
    pub fn parts(&self) -> &[Pattern] {
        match &self.kind {
            PatternKind::Deref(inner) | PatternKind::Contents(inner) => std::slice::from_ref(inner),
            PatternKind::Fields(parts) | PatternKind::Variant(_, parts) | PatternKind::Or(parts) => parts,
            PatternKind::Elements { parts, .. } => parts,
            _ => &[],
        }
    }

    /// Each variable once, from left to right.
    pub fn for_each_binding(&self, visit: &mut impl FnMut(VariableId, Option<Access>)) {
        match &self.kind {
            PatternKind::Bind(variable, mode) => visit(*variable, *mode),
            PatternKind::Or(alternatives) => alternatives[0].for_each_binding(visit),
            _ => self.parts().iter().for_each(|part| part.for_each_binding(visit)),
        }
    }

    pub fn binds(&self) -> bool {
        match &self.kind {
            PatternKind::Bind(..) => true,
            // All alternatives bind the same names, so asking the first is enough.
            PatternKind::Or(alternatives) => alternatives.first().is_some_and(Pattern::binds),
            _ => self.parts().iter().any(Pattern::binds),
        }
    }

    pub fn map_types(&mut self, change: &impl Fn(Ty) -> Ty) {
        self.ty = change(self.ty);
        match &mut self.kind {
            PatternKind::Deref(inner) | PatternKind::Contents(inner) => inner.map_types(change),
            PatternKind::Fields(parts)
            | PatternKind::Variant(_, parts)
            | PatternKind::Or(parts)
            | PatternKind::Elements { parts, .. } => {
                parts.iter_mut().for_each(|part| part.map_types(change));
            }
            _ => {}
        }
    }
}

impl Typed {
    pub(crate) fn new() -> Typed {
        Typed {
            nodes: NODES.take().into(),
            variables: IdVec::new(),
            has_unsafe: false,
            shorthands: Vec::new(),
            remarks: Vec::new(),
        }
    }

    #[inline(never)]
    pub fn add(&mut self, kind: Kind, ty: Ty, span: Span) -> NodeId {
        self.nodes.push(Node { has_effects: self.has_effects(&kind), kind, ty, span })
    }

    /// For the commonest nodes, which own nothing; see [`IdVec::push_with`].
    #[inline(always)]
    pub fn add_with(&mut self, kind: impl Fn() -> Kind, ty: Ty, span: Span) -> NodeId {
        let has_effects = self.has_effects(&ManuallyDrop::new(kind()));
        self.nodes.push_with(|| Node { kind: kind(), ty, span, has_effects })
    }

    #[inline(always)]
    fn has_effects(&self, kind: &Kind) -> bool {
        let has_effects = |node: &NodeId| self.nodes[*node].has_effects;
        match kind {
            Kind::Int(_) | Kind::Large(_) | Kind::Real(_) | Kind::Constant(_) | Kind::Size(_) | Kind::Limit { .. } => {
                false
            }
            Kind::Function(..) | Kind::Variable(_) | Kind::Global(_) => false,
            Kind::Field(part, _) | Kind::Deref(part) | Kind::Contents(part) | Kind::Length(part) => has_effects(part),
            Kind::Temporary(part) | Kind::Unary(_, part) | Kind::Convert(_, part) | Kind::Repeat(part) => {
                has_effects(part)
            }
            Kind::Borrow { access: Access::Read, place, .. } | Kind::ViewClosure { access: Access::Read, place } => {
                has_effects(place)
            }
            Kind::Index { base: a, index: b, .. } | Kind::Binary(_, a, b) | Kind::And(a, b) | Kind::Or(a, b) => {
                has_effects(a) || has_effects(b)
            }
            Kind::Slice { base, start, end, .. } => has_effects(base) || start.iter().chain(end).any(has_effects),
            Kind::Aggregate(_, fields) => fields.iter().any(|(_, field)| has_effects(field)),
            _ => true,
        }
    }
}

impl Drop for Typed {
    fn drop(&mut self) {
        recycle(&NODES, self.nodes.as_vec_mut());
    }
}

pub struct TypedFunction {
    pub typed: Typed,
    pub params: Vec<VariableId>,
    pub root: NodeId,
    /// What each `some` of the result stands for.
    pub(crate) hidden: Tys,
}

/// What checking noticed, and the nodes do not show. The warnings read these.
pub(crate) enum Remark {
    /// The block goes on after `exit`, which never ends.
    Unreachable { exit: Span, block: Span },
    /// `keyword` runs up to the block's `{`.
    NeedlessUnsafe { keyword: Span, block: ast::ExprId, is_nested: bool },
    /// A `*` before a name that a pattern bound to a copy.
    NeedlessDeref { star: Span },
    /// The call at `name` reaches a library type's own method, although `hidden` applies too.
    HiddenMethod { name: Span, hidden: FunctionId, own: FunctionId, rewritten: Option<(Span, String)> },
}
