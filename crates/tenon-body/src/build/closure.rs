//! Closures: a tuple of captures where one is made, and a body of its own that reads that tuple.
//!
//! A `move fn` is built as a `fn+`. It holds each variable that it moves out of as a `T?`, which its body takes first of
//! all. So whether or not it was called, its drop is that of any closure, and the borrow checker needs no rule for it.

use tenon_base::{Diagnostic, Span};
use tenon_types::{Access, Literal, NONE, SOME, Ty, TyKind};
use tenon_typing::tree::{Closure, NodeId, VariableId};

use super::captures::{Captured, ENVIRONMENT, narrow, tuple_of};
use super::{Builder, VariablePlace};
use crate::graph::{BodyId, Capture, Environment, Operand, Place, Projection, Rvalue, StatementKind};

const CAPTURED: &str = "a `fn` or `fn+` may be called again, so only a `move fn` can give away what it captured";

/// Stands for the reason in a closure that would have taken the variable, had its body written `move` before that.
pub(super) const NOT_TAKEN: &str = "the closure does not own it";

impl Builder<'_, '_> {
    /// Builds a closure and its body. Its captures stay on the stack if it is a view, or until `scope` ends if one is
    /// given. Otherwise the closure owns them.
    pub(super) fn closure(&mut self, id: NodeId, closure: &Closure, scope: Option<usize>) -> Rvalue {
        let node = self.node(id);
        let (access, scope, code) = match self.items.kind(node.ty) {
            TyKind::ClosureView(access, signature) => (*access, Some(self.temporary_scope(id)), signature.code),
            TyKind::Closure(access, signature) => (*access, scope, signature.code),
            _ => (Access::Read, scope, Ty::ANY_CODE),
        };
        let (body, captured) = self.closure_body(id, closure, access);
        let tuple = tuple_of(self.items, &captured);
        self.items.note_literal(code, Literal { body: Some(body.0), captures: tuple });
        if captured.is_empty() {
            return Rvalue::Closure(body, Environment::None);
        }

        let operands = self.capture_operands(id, closure, &captured);
        let all = Place::whole(self.local(tuple, node.span), self.relative(node.span));
        self.push(StatementKind::Begin(all.local), node.span);
        self.assign(all, Rvalue::Aggregate(0, operands.into()), node.span);
        let Some(scope) = scope else { return Rvalue::Closure(body, Environment::Owned(Operand::Move(all))) };
        self.schedule(scope, all.local, true);
        let borrow = self.assign_to_new(Rvalue::Borrow(access, all), self.items.types.borrow(access, tuple), node.span);
        Rvalue::Closure(body, Environment::Borrowed(Operand::Move(borrow)))
    }

    /// Builds the body, and finds what it captures. It borrows its tuple of captures with `access`.
    fn closure_body(&mut self, id: NodeId, closure: &Closure, access: Access) -> (BodyId, Vec<Captured>) {
        let (items, span) = (self.items, self.node(id).span);
        let mut captured: Vec<Captured> =
            (0..closure.captures.len()).map(|index| self.whole_variable(closure, index)).collect();
        let tuple = tuple_of(items, &captured);
        let variables = || closure.captures.iter().map(|&(variable, _)| variable);
        let outer_places: Vec<VariablePlace> = variables().map(|id| self.shared.variable_places[id]).collect();
        let first_field = self.shared.captured_fields.len();

        let mut inner = Builder::new(self.shared, closure.result, span);
        let environment = Place::whole(inner.local(items.types.borrow(access, tuple), span), inner.relative(span));
        let mut taken = Vec::new();
        for (whole, variable) in captured.iter().zip(variables()) {
            let steps = whole.steps_from_environment(items, tuple, whole.variable);
            let place = steps.fold(environment, |place, step| inner.body.project(place, step, whole.capture.span));
            inner.shared.variable_places[variable] =
                VariablePlace::Pinned(place, if closure.may_move { NOT_TAKEN } else { CAPTURED });
            taken.extend(whole.capture.is_taken.then_some((variable, place)));
        }
        inner.declare_parameters(&closure.params);
        for (variable, place) in taken {
            inner.take_capture(variable, place, span);
        }
        // A `move` closure owns whole variables, so that they are dropped with it.
        let may_narrow = !closure.by_move && captured.iter().any(|whole| !whole.ty.is_primitive());
        inner.notes_captured_fields = may_narrow;
        let mut body = inner.finish(closure.body);
        for (variable, place) in variables().zip(outer_places) {
            self.shared.variable_places[variable] = place;
        }

        if may_narrow {
            captured = narrow(items, &mut body, &captured, &self.shared.captured_fields[first_field..]);
            self.shared.captured_fields.truncate(first_field);
            body.locals[ENVIRONMENT].ty = items.types.borrow(access, tuple_of(items, &captured));
        }
        body.runs_once = matches!(items.kind(self.node(id).ty), TyKind::Closure(_, signature) if signature.is_move);
        body.captures = captured.iter().map(|part| part.capture.clone()).collect();
        (self.shared.bodies.push(body), captured)
    }

    /// Moves a captured variable out of the `T?` in `place`, into a local of the body.
    fn take_capture(&mut self, variable: VariableId, place: Place, span: Span) {
        self.shared.variable_places[variable] = VariablePlace::Unset;
        let (local, ty) = (self.begin_variable(variable), self.typed.variables[variable].ty);
        let value = self.project(place, Projection::Payload { variant: SOME, field: 0 }, ty, self.absolute(place.span));
        let start = Span::new(span.start, span.start + 1);
        self.assign(Place::whole(local, place.span), Rvalue::Use(Operand::Move(value)), start);
        self.assign(place, Rvalue::Aggregate(NONE, Box::default()), start);
        self.schedule_variable(variable, self.innermost_scope(), local, true);
    }

    fn whole_variable(&self, closure: &Closure, index: usize) -> Captured {
        let (variable, access) = closure.captures[index];
        let (is_taken, variable) = (closure.moved.contains(&variable), &self.typed.variables[variable]);
        let is_copied = access == Access::Read && self.is_copy(variable.ty) && !self.takes_scope(closure);
        let by_value = is_taken || closure.by_move || is_copied;
        let name = self.relative(variable.name);
        let capture =
            Capture { name, span: name, fields: Box::default(), borrow: (!by_value).then_some(access), is_taken };
        let ty = if is_taken { self.items.types.intern(TyKind::Optional(variable.ty)) } else { variable.ty };
        Captured { variable: index, path: Vec::new(), ty, capture }
    }

    /// The threads of a scope outlive its closure, so they could not borrow from the closure's own copy of a variable.
    fn takes_scope(&self, closure: &Closure) -> bool {
        let Some(threads) = self.items.lang.threads else { return false };
        let mut params = closure.params.iter().map(|&param| self.items.kind(self.typed.variables[param].ty));
        params.any(|kind| matches!(*kind, TyKind::Adt(adt, _) if adt == threads.scope))
    }

    /// Borrows, copies or moves each capture.
    fn capture_operands(&mut self, id: NodeId, closure: &Closure, captured: &[Captured]) -> Vec<Operand> {
        let mut operands = Vec::with_capacity(captured.len());
        for part in captured {
            let (variable, _) = closure.captures[part.variable];
            let place = self.captured_place(variable, part);
            operands.push(match part.capture.borrow {
                Some(access) => {
                    let (ty, span) = (part.field_ty(self.items), self.node(id).span);
                    Operand::Move(self.assign_to_new(Rvalue::Borrow(access, place), ty, span))
                }
                None if self.is_copy(part.ty) => Operand::Copy(place),
                None => {
                    if let VariablePlace::Pinned(_, why) = self.shared.variable_places[variable] {
                        let message = format!("cannot move `{}`: {why}", self.items.text(self.absolute(place.span)));
                        self.report(Diagnostic::error(self.node(id).span, message).label("this closure takes it"));
                    }
                    let some = Rvalue::Aggregate(SOME, [Operand::Move(place)].into());
                    let span = self.node(id).span;
                    Operand::Move(if part.capture.is_taken { self.assign_to_new(some, part.ty, span) } else { place })
                }
            });
        }
        operands
    }

    /// A diagnostic names a capture by the span of this place, and shows the closure by the span of the statement.
    fn captured_place(&mut self, variable: VariableId, part: &Captured) -> Place {
        let name = self.absolute(part.capture.span);
        let (start, path) = match (self.shared.variable_places[variable], &part.path[..]) {
            // In a guard the pattern's `&+` is not made yet, so the first step goes straight to what it will borrow.
            (VariablePlace::Lent(target), [_, rest @ ..]) => (Place { span: part.capture.span, ..target }, rest),
            (_, path) => (self.variable_place(variable, name), path),
        };
        path.iter().fold(start, |base, step| self.project(base, step.projection, step.ty, name))
    }
}
