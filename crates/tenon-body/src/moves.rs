//! Move checking and drop elaboration: refuses the use of a moved value, and decides which drops run.
//!
//! The drop of a value that is moved on every path is removed. One that is moved on only some paths, as in `if c {
//! take(move x); }`, gets a drop flag: a `bool` local that says at run time whether the value is still there.

use std::ops::Range;

use rustc_hash::FxHashSet;
use tenon_base::Span;
use tenon_base::{Diagnostic, IdVec};
use tenon_names::Anchor;
use tenon_names::RelativeSpan;
use tenon_types::Function;
use tenon_types::{Generics, Items, Ty, TyKind};

use crate::flow::{self, Fact, Table};
use crate::graph::{
    BlockId, Body, Exit, Local, LocalDecl, Operand, Place, Projection, Rvalue, Statement, StatementKind, Step, shown_at,
};

/// A move path: a local, or a field of one that is moved separately from the other fields.
struct Path {
    /// One for each field, or none if it only ever moves whole.
    fields: Range<usize>,
    /// The indivisible paths inside it. These are the keys of the data-flow state.
    leaves: Range<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, Default)]
enum MoveState {
    /// It was never given a value, or has been dropped.
    #[default]
    Empty,
    Present,
    Moved(RelativeSpan),
    /// It has a value on only some paths. If a move is the reason, this is where.
    Unsure(Option<RelativeSpan>),
}

impl MoveState {
    fn moved_at(self) -> Option<RelativeSpan> {
        match self {
            MoveState::Moved(span) | MoveState::Unsure(Some(span)) => Some(span),
            _ => None,
        }
    }

    fn may_be_present(self) -> bool {
        matches!(self, MoveState::Present | MoveState::Unsure(_))
    }
}

impl Fact for MoveState {
    const STARTS_AT_BOTTOM: bool = false;

    fn join(&self, other: &MoveState, _: BlockId) -> MoveState {
        let moved_at = self.moved_at().into_iter().chain(other.moved_at()).min();
        if self == other {
            *self
        } else if self.may_be_present() || other.may_be_present() {
            MoveState::Unsure(moved_at)
        } else {
            moved_at.map_or(MoveState::Empty, MoveState::Moved)
        }
    }
}

/// What a statement does to a place.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Event {
    Use,
    Move,
    Fill,
    Empty,
}

fn operand_event(operand: &Operand, visit: &mut impl FnMut(Event, Place)) {
    match *operand {
        Operand::Copy(place) => visit(Event::Use, place),
        Operand::Move(place) => visit(Event::Move, place),
        _ => {}
    }
}

fn statement_events(statement: &Statement, mut visit: impl FnMut(Event, Place)) {
    match &statement.kind {
        StatementKind::Assign(place, rvalue) => {
            if let Some(subject) = rvalue.subject() {
                visit(Event::Use, subject);
            }
            rvalue.for_each_operand(|operand| operand_event(operand, &mut visit));
            visit(Event::Fill, *place);
        }
        StatementKind::Drop { place, .. } | StatementKind::Forget(place) => visit(Event::Empty, *place),
        StatementKind::Touch(place) => visit(Event::Use, *place),
        StatementKind::Begin(_) | StatementKind::End(_) => {}
    }
}

fn exit_events(exit: &Exit, mut visit: impl FnMut(Event, Place)) {
    if let Exit::Match { subject, .. } = exit {
        visit(Event::Use, *subject);
    }
    exit.for_each_operand(|operand| operand_event(operand, &mut visit));
}

struct Moves<'a> {
    items: &'a Items,
    generics: &'a Generics,
    paths: Vec<Path>,
    roots: IdVec<Local, Option<usize>>,
    leaf_count: usize,
}

/// Whether the body is free of errors.
pub(crate) fn check(items: &Items, function: &Function, body: &mut Body) -> bool {
    let generics = &function.generics;
    if body.locals.iter().all(|local| local.ty.is_primitive() || items.is_copy(local.ty, generics)) {
        return true;
    }
    let mut moves =
        Moves { items, generics, paths: Vec::new(), roots: IdVec::filled(None, body.locals.len()), leaf_count: 0 };
    moves.find_paths(body);
    if moves.paths.is_empty() {
        return true;
    }
    let mut entry = Table::new(moves.leaf_count);
    for param in body.params() {
        moves.apply(
            body,
            &mut entry,
            Event::Fill,
            Place::whole(param, RelativeSpan::default()),
            RelativeSpan::default(),
        );
    }
    let states = flow::solve(body, entry, |block, state| {
        for statement in body.statements_of(&body.blocks[block]) {
            statement_events(statement, |event, place| moves.apply(body, state, event, place, statement.span));
        }
    });
    let mut rewriter = Rewriter {
        anchor: function.anchor(),
        flags: vec![None; moves.leaf_count],
        moves,
        reported: FxHashSet::default(),
    };
    let mut states = states.into_vec().into_iter();
    body.rewrite(|body, block, written, kept| {
        rewriter.decide_drops(body, block, states.next().expect("each block has a state"), written, kept);
    });
    if rewriter.flags.iter().any(Option::is_some) {
        rewriter.maintain_flags(body);
    }
    rewriter.reported.is_empty()
}

impl Moves<'_> {
    fn find_paths(&mut self, body: &Body) {
        let mut moved: Vec<(Local, Vec<u32>)> = Vec::new();
        let mut note = |event, place: Place| {
            let declared = &body.locals[place.local];
            let is_tracked = match event {
                Event::Move | Event::Empty if declared.ty.is_primitive() => false,
                Event::Move if declared.is_named => !self.items.is_copy(declared.ty, self.generics),
                Event::Move | Event::Empty => self.items.needs_drop(declared.ty, self.generics),
                Event::Use | Event::Fill => false,
            };
            if is_tracked {
                let field =
                    |step: &Step| if let Projection::Field(field) = step.projection { Some(field) } else { None };
                let is_replaced = event == Event::Empty && declared.is_named;
                let fields = body.steps(place).iter().map(field).collect::<Option<Vec<u32>>>();
                moved.push((place.local, fields.filter(|_| !is_replaced).unwrap_or_default()));
            }
        };
        body.statements.iter().for_each(|statement| statement_events(statement, &mut note));
        body.blocks.iter().for_each(|block| exit_events(&block.exit, &mut note));
        moved.sort_unstable();
        for group in moved.chunk_by(|a, b| a.0 == b.0) {
            let (local, root) = (group[0].0, self.paths.len());
            self.paths.push(Path { fields: 0..0, leaves: 0..0 });
            self.roots[local] = Some(root);
            self.split(root, body.locals[local].ty, &group.iter().map(|moved| &moved.1[..]).collect::<Vec<_>>());
        }
    }

    fn split(&mut self, path: usize, ty: Ty, moved: &[&[u32]]) {
        let first_leaf = self.leaf_count;
        if moved.iter().all(|fields| fields.is_empty()) {
            self.leaf_count += 1;
        } else {
            let (types, first) = (self.items.field_types(ty, 0), self.paths.len());
            self.paths.extend(types.iter().map(|_| Path { fields: 0..0, leaves: 0..0 }));
            self.paths[path].fields = first..self.paths.len();
            for (field, ty) in (0..).zip(types) {
                let inside: Vec<&[u32]> = moved.iter().filter_map(|fields| fields.strip_prefix(&[field])).collect();
                self.split(first + field as usize, ty, &inside);
            }
        }
        self.paths[path].leaves = first_leaf..self.leaf_count;
    }

    /// The path that holds a place, and whether it is the place itself.
    #[inline]
    fn find(&self, body: &Body, place: Place) -> Option<(usize, bool)> {
        let mut path = self.roots[place.local]?;
        for step in body.steps(place) {
            match step.projection {
                Projection::Field(field) if !self.paths[path].fields.is_empty() => {
                    path = self.paths[path].fields.start + field as usize
                }
                _ => return Some((path, false)),
            }
        }
        Some((path, true))
    }

    /// The leaves that an event fills or empties.
    #[inline]
    fn changed(&self, body: &Body, event: Event, place: Place) -> Range<usize> {
        match self.find(body, place) {
            Some((path, true)) if event != Event::Use => self.paths[path].leaves.clone(),
            _ => 0..0,
        }
    }

    #[inline]
    fn apply(&self, body: &Body, state: &mut Table<MoveState>, event: Event, place: Place, span: RelativeSpan) {
        for leaf in self.changed(body, event, place) {
            let presence = match event {
                Event::Fill => MoveState::Present,
                Event::Move if body.locals[place.local].is_named => MoveState::Moved(shown_at(place, span)),
                _ => MoveState::Empty,
            };
            state.set(leaf, presence);
        }
    }
}

struct Rewriter<'a> {
    moves: Moves<'a>,
    anchor: Anchor,
    flags: Vec<Option<Local>>,
    /// The locals that an error has been reported for.
    reported: FxHashSet<Local>,
}

impl Rewriter<'_> {
    fn decide_drops(
        &mut self,
        body: &mut Body,
        block: BlockId,
        mut state: Table<MoveState>,
        written: impl Iterator<Item = Statement>,
        kept: &mut Vec<Statement>,
    ) {
        for statement in written {
            let span = statement.span;
            if let StatementKind::Drop { place, .. } = statement.kind
                && let Some((path, true)) = self.moves.find(body, place)
            {
                let before = kept.len();
                self.add_drops(body, path, place, &state, &mut |kind| kept.push(Statement { kind, span }));
                if kept.len() > before && matches!(body.blocks[block].exit, Exit::Become(_, at) if at == span) {
                    self.refuse_tail_call(body, place.local, span);
                }
                self.moves.apply(body, &mut state, Event::Empty, place, span);
                continue;
            }
            statement_events(&statement, |event, place| self.step(body, &mut state, event, place, span));
            kept.push(statement);
        }
        exit_events(&body.blocks[block].exit, |event, place| self.step(body, &mut state, event, place, place.span));
    }

    #[inline]
    fn step(&mut self, body: &Body, state: &mut Table<MoveState>, event: Event, place: Place, span: RelativeSpan) {
        let Some((path, is_exact)) = self.moves.find(body, place) else { return };
        if !(is_exact && event == Event::Fill) && event != Event::Empty {
            let gone =
                self.moves.paths[path].leaves.clone().map(|leaf| state.at(leaf)).find(|leaf| leaf.moved_at().is_some());
            if let Some(presence) = gone.filter(|_| self.reported.insert(place.local)) {
                let is_partial = self.moves.paths[path].leaves.clone().any(|leaf| state.at(leaf) == MoveState::Present);
                self.refuse_use(body, place, span, presence, is_partial);
            }
        }
        self.moves.apply(body, state, event, place, span);
    }

    fn refuse_use(&self, body: &Body, place: Place, span: RelativeSpan, presence: MoveState, is_partial: bool) {
        let (items, at) = (self.moves.items, self.anchor.absolute(shown_at(place, span)));
        let name = items.text(self.anchor.absolute(place.span));
        let moved_at = presence.moved_at().map_or(Span::NONE, |moved| self.anchor.absolute(moved));
        let what = if is_partial { format!("part of `{name}`") } else { format!("`{name}`") };
        let verb = if presence.may_be_present() { "may have been" } else { "has been" };
        let is_deferred = body.deferred.iter().any(|it| it.start <= span.start && span.end <= it.end);
        let when = match moved_at.start >= at.start {
            true if is_deferred && moved_at != at => "moved here, before the deferred statement runs",
            true => "moved here, in an earlier turn of the loop",
            false => "moved here",
        };
        let mut diagnostic = Diagnostic::error(at, format!("{what} {verb} moved"));
        if moved_at == at {
            diagnostic = diagnostic.label(when);
        } else {
            diagnostic = diagnostic.label("used here after the move").related(moved_at, when);
        }
        let ty = body.locals[place.local].ty;
        items.report(diagnostic.note(match items.kind(body.place_ty(place)) {
            TyKind::Closure(_, signature) if signature.is_move => "calling a `move fn` consumes it".to_owned(),
            _ => format!("a `{}` has one owner: to keep it, lend it with `&` or hand on a `.clone()`", items.show(ty)),
        }));
    }

    fn refuse_tail_call(&mut self, body: &Body, local: Local, span: RelativeSpan) {
        let (items, declared) = (self.moves.items, &body.locals[local]);
        if self.reported.insert(Local::RESULT) {
            let (span, declared_at) = (self.anchor.absolute(span), self.anchor.absolute(declared.span));
            let name = items.text(declared_at);
            let what = if declared.is_named { format!("`{name}`") } else { "a temporary".into() };
            let diagnostic =
                Diagnostic::error(span, format!("`become` releases the frame, but {what} still needs dropping"));
            let diagnostic = diagnostic.related(declared_at, format!("this is a `{}`", items.show(declared.ty)));
            items.report(match declared.is_named {
                true => diagnostic.note(format!("pass it on with `move {name}`, or write `drop {name};` first")),
                false => diagnostic.note("finish with it in an earlier statement"),
            });
        }
    }

    fn add_drops(
        &mut self,
        body: &mut Body,
        path: usize,
        place: Place,
        state: &Table<MoveState>,
        add: &mut impl FnMut(StatementKind),
    ) {
        let Path { fields, leaves } = &self.moves.paths[path];
        let (fields, leaves, ty) = (fields.clone(), leaves.clone(), body.place_ty(place));
        if !leaves.clone().any(|leaf| state.at(leaf).may_be_present())
            || !self.moves.items.needs_drop(ty, self.moves.generics)
        {
            return;
        }
        if leaves.clone().all(|leaf| state.at(leaf) == MoveState::Present) {
            return add(StatementKind::Drop { place, flag: None });
        }
        if fields.is_empty() {
            let declared = LocalDecl {
                is_turn: false,
                ty: Ty::BOOL,
                span: place.span,
                is_named: false,
                scope_end: 0,
                assigned_once: false,
                addressed: false,
            };
            let flag = *self.flags[leaves.start].get_or_insert_with(|| body.locals.push(declared));
            return add(StatementKind::Drop { place, flag: Some(flag) });
        }
        for ((field, path), ty) in (0..).zip(fields).zip(self.moves.items.field_types(ty, 0)) {
            let part = body.project(place, Step { projection: Projection::Field(field), ty }, place.span);
            self.add_drops(body, path, part, state, add);
        }
    }

    fn maintain_flags(&self, body: &mut Body) {
        let set = |flag, value: bool, span| {
            let kind =
                StatementKind::Assign(Place::whole(flag, span), Rvalue::Use(Operand::Int(value.into(), Ty::BOOL)));
            Statement { kind, span }
        };
        let update = |body: &Body, event, place, span, into: &mut Vec<Statement>| {
            let flags = self.flags[self.moves.changed(body, event, place)].iter().flatten();
            into.extend(flags.map(|&flag| set(flag, event == Event::Fill, span)));
        };
        body.rewrite(|body, block, written, kept| {
            if block == BlockId::ENTRY {
                kept.extend(self.flags.iter().flatten().map(|&flag| set(flag, false, body.span)));
                body.params()
                    .for_each(|param| update(body, Event::Fill, Place::whole(param, body.span), body.span, kept));
            }
            let mut updates = Vec::new();
            for statement in written {
                statement_events(&statement, |event, place| update(body, event, place, statement.span, &mut updates));
                kept.push(statement);
                kept.append(&mut updates);
            }
        });
    }
}
