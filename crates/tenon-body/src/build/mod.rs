//! Builds the control-flow graph of a function from its typed tree.
//!
//! Every exit from a scope gets a `Drop` for each value of the scope, even one that was moved. [`crate::moves`] then
//! removes those that must not run.

mod captures;
mod closure;
mod control;
mod deferred;
mod elements;
mod expr;
mod matching;
mod order;
mod place;
mod scopes;
mod volatile;

use std::cell::Cell;

use rustc_hash::{FxHashMap, FxHashSet};
use tenon_base::{Diagnostic, IdVec, Span, recycle, settle};
use tenon_names::FunctionId;
use tenon_names::{Anchor, RelativeSpan};
use tenon_types::{Generics, Items, Ty};
use tenon_typing::tree::{Kind, LoopId, Node, NodeId, Origin, Pattern, Typed, TypedFunction, VariableId};

use crate::graph::{
    Block, BlockId, Bodies, Body, BodyId, Exit, Local, LocalDecl, Place, Rvalue, Statement, StatementKind, Step,
};
use scopes::{JumpTarget, Scopes};

thread_local! {
    static LOCALS: Cell<Vec<LocalDecl>> = const { Cell::new(Vec::new()) };
    static BLOCKS: Cell<Vec<Block>> = const { Cell::new(Vec::new()) };
    static STATEMENTS: Cell<Vec<Statement>> = const { Cell::new(Vec::new()) };
    static STEPS: Cell<Vec<Step>> = const { Cell::new(Vec::new()) };
    static STARTED: Cell<Vec<BlockId>> = const { Cell::new(Vec::new()) };
}

/// Where a variable's value is found.
#[derive(Clone, Copy)]
enum VariablePlace {
    Unset,
    Own(Local),
    /// It cannot be moved from here, for the reason given.
    Pinned(Place, &'static str),
    /// A pattern binds it as a `&+` of the place, but the borrow is not made until the guard has passed.
    Lent(Place),
}

/// What a function shares with its closures.
struct Shared<'a> {
    items: &'a Items,
    generics: &'a Generics,
    /// The tree's spans are absolute, and the graph's are relative to this.
    anchor: Anchor,
    typed: &'a Typed,
    bodies: Bodies,
    variable_places: IdVec<VariableId, VariablePlace>,
    /// Whether each variable is ever borrowed. A number that is not needs no `Begin` or `End`, which saves much work.
    may_be_borrowed: IdVec<VariableId, bool>,
    /// How many copies of the current code are built. Each alternative of a `|` pattern has its own copy of the guard.
    copies: usize,
    /// How many copies have been built of statements that are deferred inside deferred ones.
    nested_deferrals: usize,
    /// The function is the program's own, and the program imports something volatile.
    has_volatile: bool,
    /// The borrows that become raw pointers, if `has_volatile`.
    addresses: FxHashSet<NodeId>,
    /// For the closures being built, the places that end in a field of a captured variable.
    captured_fields: Vec<Place>,
    failed: bool,
}

struct Loop {
    id: LoopId,
    exit: JumpTarget,
    next: JumpTarget,
}

struct Builder<'a, 's> {
    shared: &'s mut Shared<'a>,
    items: &'a Items,
    typed: &'a Typed,
    body: Body,
    current: BlockId,
    /// The blocks in the order of the source.
    started: Vec<BlockId>,
    /// The blocks that jump back to the start of a loop.
    latches: Vec<BlockId>,
    scopes: Scopes,
    loops: Vec<Loop>,
    returning: JumpTarget,
    /// Temporaries that a `let` borrows, each with the scope that it lasts for.
    extended: FxHashMap<NodeId, usize>,
    /// The arguments of a `become` are being built, where even a constant temporary belongs to the frame.
    in_tail_call: bool,
    /// The variables whose locals must be forgotten when this body ends, since it will be built again.
    declared: Vec<VariableId>,
    /// For each pattern of an element that is tested, the local with its index.
    element_indices: FxHashMap<*const Pattern, Local>,
    /// The local that all `void` results are assigned to.
    sink: Option<Local>,
    /// This is a closure whose captures will be narrowed, so it adds to [`Shared::captured_fields`].
    notes_captured_fields: bool,
}

/// `None` if the function has errors.
pub(crate) fn build(items: &Items, id: FunctionId, checked: &TypedFunction) -> Option<Bodies> {
    let (function, typed) = (items.function(id), &checked.typed);
    let mut shared = Shared {
        items,
        generics: &function.generics,
        anchor: function.anchor(),
        typed,
        bodies: IdVec::filled(Body::default(), 1),
        variable_places: IdVec::filled(VariablePlace::Unset, typed.variables.len()),
        may_be_borrowed: borrowed_variables(typed),
        copies: 1,
        nested_deferrals: 0,
        has_volatile: items.has_volatile_in(function.module),
        addresses: FxHashSet::default(),
        captured_fields: Vec::new(),
        failed: false,
    };
    let mut builder = Builder::new(&mut shared, tenon_typing::real_result(items, id), typed.nodes[checked.root].span);
    builder.declare_parameters(&checked.params);
    let body = builder.finish(checked.root);
    shared.bodies[BodyId::FUNCTION] = body;
    (!shared.failed).then_some(shared.bodies)
}

fn borrowed_variables(typed: &Typed) -> IdVec<VariableId, bool> {
    let mut borrowed = IdVec::filled(false, typed.variables.len());
    for node in typed.nodes.iter() {
        match node.kind {
            Kind::Borrow { place, .. } | Kind::Match { subject: place, .. } | Kind::Is(place, _) => {
                if let Kind::Variable(variable) = typed.nodes[place].kind {
                    borrowed[variable] = true;
                }
            }
            Kind::Closure(ref closure) => closure.captures.iter().for_each(|capture| borrowed[capture.0] = true),
            _ => {}
        }
    }
    borrowed
}

impl<'a, 's> Builder<'a, 's> {
    fn new(shared: &'s mut Shared<'a>, result: Ty, span: Span) -> Self {
        let (items, typed) = (shared.items, shared.typed);
        let mut body = Body {
            span: shared.anchor.relative(span),
            locals: LOCALS.take().into(),
            blocks: BLOCKS.take().into(),
            statements: STATEMENTS.take(),
            steps: STEPS.take(),
            has_unsafe: typed.has_unsafe,
            ..Body::default()
        };
        let mut started = STARTED.take();
        started.push(BlockId::ENTRY);
        let (entry, exit) = (body.blocks.push(Block::default()), body.blocks.push(Block::default()));
        body.blocks[exit].exit = Exit::Return(shared.anchor.relative(Span::new(span.end - 1, span.end)));
        let mut builder = Builder {
            shared,
            items,
            typed,
            body,
            current: entry,
            started,
            latches: Vec::new(),
            scopes: Scopes::default(),
            loops: Vec::new(),
            returning: JumpTarget { depth: 0, block: exit },
            extended: FxHashMap::default(),
            in_tail_call: false,
            declared: Vec::new(),
            element_indices: FxHashMap::default(),
            sink: None,
            notes_captured_fields: false,
        };
        builder.local(result, span);
        builder.open_scope(true);
        builder
    }

    fn declare_parameters(&mut self, params: &[VariableId]) {
        for &param in params {
            let local = self.variable_local(param);
            self.schedule_drop(local);
        }
        self.body.param_count = self.body.locals.len() as u32 - 1;
    }

    fn finish(mut self, root: NodeId) -> Body {
        let end = self.absolute(self.body.span).end;
        self.return_value(root, Span::new(end - 1, end));
        self.declared.iter().for_each(|&variable| self.shared.variable_places[variable] = VariablePlace::Unset);
        let (blocks, statements) = order::sorted_blocks(&mut self.body, &self.started, &self.latches);
        recycle(&STARTED, &mut self.started);
        recycle(&BLOCKS, self.body.blocks.as_vec_mut());
        recycle(&STATEMENTS, &mut self.body.statements);
        settle(&LOCALS, self.body.locals.as_vec_mut());
        settle(&STEPS, &mut self.body.steps);
        Body { blocks, statements, ..self.body }
    }

    fn node(&self, node: NodeId) -> &'a Node {
        &self.typed.nodes[node]
    }

    #[inline]
    fn relative(&self, span: Span) -> RelativeSpan {
        self.shared.anchor.relative(span)
    }

    #[inline]
    fn absolute(&self, span: RelativeSpan) -> Span {
        self.shared.anchor.absolute(span)
    }

    fn report(&mut self, diagnostic: Diagnostic) {
        self.shared.failed = true;
        self.items.report(diagnostic);
    }

    #[inline]
    fn is_copy(&self, ty: Ty) -> bool {
        ty.is_primitive() || self.items.is_copy(ty, self.shared.generics)
    }

    #[inline]
    fn needs_drop(&self, ty: Ty) -> bool {
        !ty.is_primitive() && self.items.needs_drop(ty, self.shared.generics)
    }

    fn local(&mut self, ty: Ty, span: Span) -> Local {
        let span = self.relative(span);
        self.body.locals.push(LocalDecl {
            is_turn: false,
            ty,
            span,
            is_named: false,
            scope_end: 0,
            assigned_once: false,
            addressed: false,
        })
    }

    fn variable_local(&mut self, id: VariableId) -> Local {
        let variable = &self.typed.variables[id];
        let local = self.local(variable.ty, variable.name);
        self.body.locals[local].is_named =
            variable.origin != Origin::Hidden && variable.name.start != variable.name.end;
        self.shared.variable_places[id] = VariablePlace::Own(local);
        // Only the closures of a guard or a deferred statement are built twice.
        self.declared.extend((self.shared.copies > 1).then_some(id));
        local
    }

    fn push(&mut self, kind: StatementKind, span: Span) {
        let (all, own) = (&mut self.body.statements, &mut self.body.blocks[self.current].statements);
        // A block's statements lie together. If another's follow them, they move to the end.
        if own.end as usize != all.len() {
            let start = all.len() as u32;
            if own.start != own.end {
                all.extend_from_within(own.start as usize..own.end as usize);
            }
            *own = start..all.len() as u32;
        }
        own.end += 1;
        all.push(Statement { kind, span: self.shared.anchor.relative(span) });
    }

    fn assign(&mut self, place: Place, rvalue: Rvalue, span: Span) {
        if self.scopes.has_operands() {
            rvalue.for_each_operand(|operand| self.scopes.consume(operand));
        }
        self.push(StatementKind::Assign(place, rvalue), span);
    }

    /// A new local that holds the value, and that nothing drops.
    fn assign_to_new(&mut self, rvalue: Rvalue, ty: Ty, span: Span) -> Place {
        let place = Place::whole(self.local(ty, span), self.relative(span));
        self.assign(place, rvalue, span);
        place
    }

    fn block(&mut self) -> BlockId {
        self.body.blocks.push(Block::default())
    }

    fn start(&mut self, block: BlockId) {
        self.started.push(block);
        self.current = block;
    }

    /// Ends the current block. Another must be started before anything is added.
    fn terminate(&mut self, exit: Exit) {
        self.body.blocks[self.current].exit = exit;
    }

    /// Ends the current block, and goes on in one that nothing reaches.
    fn diverge(&mut self, exit: Exit) {
        self.terminate(exit);
        let unreached = self.block();
        self.start(unreached);
    }

    fn fall_into(&mut self, block: BlockId) {
        self.terminate(Exit::Jump(block));
        self.start(block);
    }
}
