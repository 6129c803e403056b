//! Assignment: plain, compound, and to the parts of a tuple.

use tenon_base::{Diagnostic, Span};
use tenon_syntax::ast::{self, ExprId, ExprKind};
use tenon_types::{Access, Ty, TyKind};

use super::Checker;
use super::operators::operation;
use crate::operator::BinaryOp;
use crate::tree::{Kind, NodeId, Statement};

/// The left side of `(a, (b, _)) = value`.
enum Destination {
    Place(NodeId),
    Parts(Vec<(Destination, Ty)>),
    Nowhere,
}

impl Checker<'_> {
    #[inline(never)]
    pub(super) fn assign(
        &mut self,
        written: Option<ast::BinaryOp>,
        op_span: Span,
        place: ExprId,
        value: ExprId,
        span: Span,
    ) -> NodeId {
        if let (ExprKind::Tuple(_), None) = (&self.body[place].kind, written) {
            return self.assign_parts(place, op_span, value, span);
        }
        let place = self.check(place, None);
        let place = self.refuse_assignment_to_register(place).unwrap_or(place);
        let op = written.and_then(operation);
        let value = match (op, written) {
            (Some(op), Some(written)) => self.right_operand(op, written.symbol(), place, value),
            _ => {
                let value = self.check(value, Some(self.ty(place)));
                Some(self.assigned_value(place, value))
            }
        };
        let Some(value) = value.filter(|&value| self.ty(value) != Ty::ERROR && self.ty(place) != Ty::ERROR) else {
            self.errors.failed = true;
            return self.add(Kind::Error, Ty::VOID, span);
        };
        match self.as_bit_field(place) {
            Some(bit_field) => self.store_bits(bit_field, op, value, span),
            None => self.store(place, op, value, op_span, span),
        }
    }

    /// `(a, b) = pair` evaluates the whole of the pair, and then assigns from left to right.
    fn assign_parts(&mut self, places: ExprId, op_span: Span, value: ExprId, span: Span) -> NodeId {
        let (destination, ty) = self.destination(places);
        let value = self.expect(value, ty);
        if self.ty(value) == Ty::ERROR {
            return self.add(Kind::Error, Ty::VOID, span);
        }
        let mut statements = Vec::new();
        self.distribute(destination, value, op_span, span, &mut statements);
        self.add(Kind::Block { statements, value: None }, Ty::VOID, span)
    }

    fn destination(&mut self, expr: ExprId) -> (Destination, Ty) {
        let (body, span) = (self.body, self.body[expr].span);
        match body[expr].kind {
            ExprKind::Name if self.text(span) == "_" => (Destination::Nowhere, self.fresh(span)),
            ExprKind::Tuple(parts) => {
                let parts: Vec<_> = body[parts].iter().map(|&part| self.destination(part)).collect();
                let ty = self.intern(TyKind::Tuple(parts.iter().map(|part| part.1).collect()));
                (Destination::Parts(parts), ty)
            }
            _ => {
                let place = self.check(expr, None);
                (Destination::Place(place), self.ty(place))
            }
        }
    }

    /// Assigns each part of a tuple to its destination. A part for `_` is dropped with the rest of the tuple.
    fn distribute(
        &mut self,
        to: Destination,
        value: NodeId,
        op_span: Span,
        span: Span,
        statements: &mut Vec<Statement>,
    ) {
        match to {
            Destination::Nowhere => {}
            Destination::Place(place) => statements.push(Statement::Run(match self.as_bit_field(place) {
                Some(bit_field) => self.store_bits(bit_field, None, value, span),
                None => self.store(place, None, value, op_span, span),
            })),
            Destination::Parts(parts) => {
                let (held, first) = self.bind_hidden(value);
                statements.push(first);
                for (index, (to, ty)) in (0..).zip(parts) {
                    let whole = self.variable(held, span);
                    let part = self.add(Kind::Field(whole, index), ty, self.span(value));
                    let part = self.add(Kind::Move(part), ty, self.span(value));
                    self.distribute(to, part, op_span, span, statements);
                }
            }
        }
    }

    fn store(&mut self, place: NodeId, op: Option<BinaryOp>, value: NodeId, op_span: Span, span: Span) -> NodeId {
        if self.ty(place) == Ty::ERROR {
            return self.add(Kind::Error, Ty::VOID, span);
        }
        let failure = || self.items.types.borrow(Access::Read, self.items.lang.error);
        if matches!(self.node(place), Kind::Call(_, operands) if matches!(operands[..], [only] if self.ty(only) == failure()))
        {
            self.error(self.span(place), "the `code` and `message` of an `error` are read-only");
        } else if !self.node(place).is_place() {
            self.report(
                Diagnostic::error(self.span(place), "this cannot be assigned to")
                    .related(op_span, "the left side must be a variable, field or element"),
            );
        } else if self.items.types.is_unsized(self.ty(place)) {
            self.report(Diagnostic::error(
                self.span(place),
                format!("a `{}` cannot be assigned as a whole", self.show(self.ty(place))),
            ));
        } else {
            self.require_writable(place, false, "assign to");
        }
        self.add(Kind::Assign { place, op, value }, Ty::VOID, span)
    }

    fn assigned_value(&mut self, place: NodeId, value: NodeId) -> NodeId {
        let ty = self.ty(place);
        if let Some(pointee) = self.c_field_pointee(place) {
            return self.coerce_for_c(value, ty, pointee);
        }
        if let Some(value) = self.try_coerce(value, ty) {
            return value;
        }
        let mut diagnostic = self.mismatch(value, ty);
        if matches!(self.kind(ty), TyKind::Ref(Access::Write, target) if self.can_coerce(value, *target)) {
            diagnostic = diagnostic.fix("assign to what it borrows", Span::point(self.span(place).start), "*");
        }
        self.report_mismatch(value, ty, diagnostic)
    }
}
