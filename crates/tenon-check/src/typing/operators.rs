//! Operators, assignment and casts.

use std::rc::Rc;

use tenon_base::{Diagnostic, Span};
use tenon_syntax::ast::{self, ExprId, ExprKind};

use super::expr::Hint;
use super::{Checker, Reason};
use crate::body::{BinaryOp, Comparison, UnaryOp};
use crate::exact::combine_integers;
use crate::infer::Sort;
use crate::items::Bound;
use crate::ty::{Access, IntKind, NONE, SOME, Ty, TyKind};
use crate::typed::{Conversion, Kind, NodeId, Pattern, PatternKind, Statement, Target};

/// `None` for `&&` and `||`.
fn operation(op: ast::BinaryOp) -> Option<BinaryOp> {
    use ast::BinaryOp as Written;
    Some(match op {
        Written::Add => BinaryOp::Add,
        Written::Subtract => BinaryOp::Subtract,
        Written::Multiply => BinaryOp::Multiply,
        Written::Divide => BinaryOp::Divide,
        Written::Remainder => BinaryOp::Remainder,
        Written::WrappingAdd => BinaryOp::WrappingAdd,
        Written::WrappingSubtract => BinaryOp::WrappingSubtract,
        Written::WrappingMultiply => BinaryOp::WrappingMultiply,
        Written::ShiftLeft => BinaryOp::ShiftLeft,
        Written::ShiftRight => BinaryOp::ShiftRight,
        Written::BitAnd => BinaryOp::And,
        Written::BitOr => BinaryOp::Or,
        Written::BitXor => BinaryOp::Xor,
        Written::Equal => BinaryOp::Compare(Comparison::Equal),
        Written::NotEqual => BinaryOp::Compare(Comparison::NotEqual),
        Written::Less => BinaryOp::Compare(Comparison::Less),
        Written::LessEqual => BinaryOp::Compare(Comparison::LessOrEqual),
        Written::Greater => BinaryOp::Compare(Comparison::Greater),
        Written::GreaterEqual => BinaryOp::Compare(Comparison::GreaterOrEqual),
        Written::And | Written::Or => return None,
    })
}

fn is_shift(op: BinaryOp) -> bool {
    matches!(op, BinaryOp::ShiftLeft | BinaryOp::ShiftRight)
}

impl Checker<'_> {
    /// Gives `ty` to an expression whose type comes from its integer literals alone.
    pub(super) fn type_literal(&mut self, node: NodeId, ty: Ty) {
        if self.infer.sort(self.ty(node)) == Some(Sort::Integer) && self.is_made_of_literals(node) {
            self.infer.unify(self.ty(node), ty);
        }
    }

    fn is_made_of_literals(&self, node: NodeId) -> bool {
        self.every_outcome(node, &|node| match *self.node(node) {
            Kind::Int(_) => true,
            Kind::Unary(_, operand) => self.is_made_of_literals(operand),
            Kind::Binary(op, left, right) => {
                self.is_made_of_literals(left) && (is_shift(op) || self.is_made_of_literals(right))
            }
            _ => false,
        })
    }

    /// Replaces a literal, so that only the result of the arithmetic must fit its type.
    fn refold(&mut self, literal: NodeId, kind: Kind, span: Span) -> NodeId {
        self.typed.nodes[literal].kind = kind;
        self.typed.nodes[literal].span = span;
        literal
    }

    pub(super) fn unary(&mut self, op: ast::UnaryOp, operand: ExprId, hint: Hint, span: Span) -> NodeId {
        let operand = self.check(operand, hint);
        let (ty, at) = (self.ty(operand), self.span(operand));
        let op = match (op, self.node(operand)) {
            (ast::UnaryOp::Negate, &Kind::Int(value)) => {
                return self.refold(operand, Kind::Int(value.saturating_neg()), span);
            }
            (ast::UnaryOp::Negate, Kind::Real(real)) => {
                return self.refold(operand, Kind::Real(Rc::new(real.negate())), span);
            }
            (ast::UnaryOp::Negate, _) => {
                self.require(ty, Bound::Number, at, Reason::Operator("-"));
                UnaryOp::Negate
            }
            (ast::UnaryOp::Complement, _) => {
                self.require(ty, Bound::Integer, at, Reason::Operator("~"));
                UnaryOp::Not
            }
            (ast::UnaryOp::Not, _) if self.is_number(ty) => {
                let diagnostic =
                    Diagnostic::error(span, format!("`!` applies to a `bool`, not to {}", self.describe(ty)));
                return self.refuse(diagnostic.fix(
                    "flip the bits with `~`",
                    Span::new(span.start, span.start + 1),
                    "~",
                ));
            }
            (ast::UnaryOp::Not, _) => {
                let operand = self.coerce(operand, Ty::BOOL);
                return self.add(Kind::Unary(UnaryOp::Not, operand), Ty::BOOL, span);
            }
        };
        self.add(Kind::Unary(op, operand), ty, span)
    }

    pub(super) fn binary(
        &mut self,
        written: ast::BinaryOp,
        op_span: Span,
        left: ExprId,
        right: ExprId,
        hint: Hint,
        span: Span,
    ) -> NodeId {
        match operation(written) {
            None => {
                let left = self.expect(left, Ty::BOOL);
                let right = self.perhaps(|checker| checker.expect(right, Ty::BOOL));
                self.add(Kind::Or(left, right), Ty::BOOL, span)
            }
            Some(BinaryOp::Compare(comparison)) => {
                self.compare(comparison, written.symbol(), op_span, left, right, span)
            }
            Some(op) => {
                let left = self.check(left, self.peeled(hint));
                let Some(right) = self.right_operand(op, written.symbol(), left, right) else {
                    return self.error_node(span);
                };
                self.fold(op, left, right, span)
                    .unwrap_or_else(|| self.add(Kind::Binary(op, left, right), self.ty(left), span))
            }
        }
    }

    /// Checks that an arithmetic or bit operator applies to `left`, and gives its other operand.
    fn right_operand(&mut self, op: BinaryOp, symbol: &'static str, left: NodeId, right: ExprId) -> Option<NodeId> {
        let ty = self.ty(left);
        let is_plain =
            ty.int_kind().is_some() || (ty == Ty::BOOL && matches!(op, BinaryOp::And | BinaryOp::Or | BinaryOp::Xor));
        let bound = match op {
            BinaryOp::Add | BinaryOp::Subtract | BinaryOp::Multiply | BinaryOp::Divide | BinaryOp::Remainder => {
                Bound::Number
            }
            _ => Bound::Integer,
        };
        if !is_plain && !self.is_number(ty) && self.infer.sort(ty).is_none() {
            self.require(ty, bound, self.span(left), Reason::Operator(symbol));
            self.check(right, Some(Ty::ERROR));
            return None;
        }
        let right = if is_shift(op) {
            self.integer(right, Ty::U32, "a shift count is an integer")
        } else {
            self.check(right, Some(ty))
        };
        // The literal is the side to change: in `2 * x`, it is `2` that should be `2.0`.
        let blames_left = !is_shift(op) && matches!(self.node(left), Kind::Int(_)) && self.is_number(self.ty(right));
        let right = match blames_left {
            _ if is_shift(op) => right,
            true => {
                let fitted = self.coerce(left, self.ty(right));
                (self.ty(fitted) != Ty::ERROR).then_some(right)?
            }
            false => self.coerce(right, ty),
        };
        let is_logical = self.ty(left) == Ty::BOOL && matches!(op, BinaryOp::And | BinaryOp::Or | BinaryOp::Xor);
        if !is_plain && !is_logical {
            self.require(ty, bound, self.span(left), Reason::Operator(symbol));
        }
        (self.ty(right) != Ty::ERROR).then_some(right)
    }

    fn fold(&mut self, op: BinaryOp, left: NodeId, right: NodeId, span: Span) -> Option<NodeId> {
        let folded = match (self.node(left), self.node(right)) {
            (&Kind::Int(a), &Kind::Int(b)) => combine_integers(op, a, b)?.map(Kind::Int),
            (Kind::Real(a), Kind::Real(b)) => Ok(Kind::Real(Rc::new(a.combine(op, b)?))),
            _ => return None,
        };
        self.refold(right, Kind::Constant(crate::Value::Int(0)), span);
        Some(match folded {
            Ok(kind) => self.refold(left, kind, span),
            Err(trouble) => {
                self.refold(left, Kind::Error, span);
                self.error(span, format!("{trouble} in arithmetic on literals"))
            }
        })
    }

    fn needs_context(&self, expr: ExprId) -> bool {
        match self.body[expr].kind {
            ExprKind::Variant(_) | ExprKind::None | ExprKind::Null => true,
            ExprKind::Call { callee: inner, .. } | ExprKind::Some(inner) => self.needs_context(inner),
            _ => false,
        }
    }

    fn hint_from(&self, other: NodeId) -> Hint {
        let mut ty = self.ty(other);
        while !ty.is_primitive()
            && let TyKind::Ref(_, target) = self.kind(ty)
        {
            ty = self.infer.shallow(*target);
        }
        Some(ty)
    }

    fn compare(
        &mut self,
        comparison: Comparison,
        symbol: &'static str,
        op_span: Span,
        left: ExprId,
        right: ExprId,
        span: Span,
    ) -> NodeId {
        let swapped = self.needs_context(left);
        let (first, second) = if swapped { (right, left) } else { (left, right) };
        let first = self.check(first, None);
        if comparison.is_equality() && matches!(self.body[second].kind, ExprKind::None) {
            let subject = self.through_borrows(first);
            if let TyKind::Optional(inner) = self.kind(self.ty(subject)) {
                let any = Pattern { kind: PatternKind::Any, ty: *inner, span };
                let kind = if comparison == Comparison::Equal {
                    PatternKind::Variant(NONE, Vec::new())
                } else {
                    PatternKind::Variant(SOME, vec![any])
                };
                return self.add(
                    Kind::Is(subject, Box::new(Pattern { kind, ty: self.ty(subject), span })),
                    Ty::BOOL,
                    span,
                );
            }
        }
        let second = self.check(second, self.hint_from(first));
        let (left, right) = if swapped { (second, first) } else { (first, second) };
        let op = BinaryOp::Compare(comparison);
        if self.ty(left) == self.ty(right) && self.ty(left).int_kind().is_some() {
            return self.add(Kind::Binary(op, left, right), Ty::BOOL, span);
        }
        let Some((left, right)) = self.comparable(left, right) else { return self.add(Kind::Error, Ty::BOOL, span) };
        let ty = self.ty(left);
        if self.is_nullable_function(ty) {
            let address = self.intern(TyKind::Pointer(Access::Read, Ty::U8));
            let [left, right] =
                [left, right].map(|side| self.nullable_function_cast(side, address, span).unwrap_or(side));
            return self.add(Kind::Binary(op, left, right), Ty::BOOL, span);
        }
        let is_address = matches!(self.kind(ty), TyKind::Pointer(..) | TyKind::CFunction { .. });
        if self.is_number(ty)
            || ty == Ty::BOOL
            || is_address
            || (comparison.is_equality() && self.program.compares_tags(ty))
        {
            return self.add(Kind::Binary(op, left, right), Ty::BOOL, span);
        }
        let interface = if comparison.is_equality() { self.program.lang.eq } else { self.program.lang.ord };
        self.require(ty, Bound::Interface(interface, Box::default()), op_span, Reason::Operator(symbol));
        let operands = vec![self.implicit_borrow(left), self.implicit_borrow(right)];
        self.add(Kind::Call(Target::Compare(comparison, ty), operands), Ty::BOOL, span)
    }

    /// Two places or values of one type: borrows compare their targets, and owners compare with their views.
    fn comparable(&mut self, written_left: NodeId, written_right: NodeId) -> Option<(NodeId, NodeId)> {
        let (left, right) = (self.through_borrows(written_left), self.through_borrows(written_right));
        if self.infer.unify(self.ty(left), self.ty(right)) {
            return Some((left, right));
        }
        let views = (self.as_view(left).unwrap_or(left), self.as_view(right).unwrap_or(right));
        if self.infer.unify(self.ty(views.0), self.ty(views.1)) {
            return Some(views);
        }
        for candidate in [written_right, right] {
            if let Some(right) = self.try_coerce(candidate, self.ty(left)) {
                return Some((left, right));
            }
        }
        for candidate in [written_left, left] {
            if let Some(left) = self.try_coerce(candidate, self.ty(right)) {
                return Some((left, right));
            }
        }
        let (blamed, other) =
            if matches!(self.node(left), Kind::Int(_)) { (written_left, right) } else { (written_right, left) };
        let mut diagnostic = self.mismatch(blamed, self.ty(other));
        diagnostic.message = format!(
            "cannot compare {} with {}",
            self.describe(self.ty(written_left)),
            self.describe(self.ty(written_right))
        );
        self.give_up(blamed, self.ty(other), diagnostic);
        None
    }

    pub(super) fn assign(
        &mut self,
        written: Option<ast::BinaryOp>,
        op_span: Span,
        place: ExprId,
        value: ExprId,
        span: Span,
    ) -> NodeId {
        if let (ExprKind::Tuple(places), None) = (&self.body[place].kind, written) {
            return self.assign_parts(&self.body[*places], op_span, value, span);
        }
        let place = self.check(place, None);
        let op = written.and_then(operation);
        let value = match (op, written) {
            (Some(op), Some(written)) => self.right_operand(op, written.symbol(), place, value),
            _ => {
                let value = self.check(value, Some(self.ty(place)));
                Some(self.assigned_value(place, value))
            }
        };
        let Some(value) = value.filter(|&value| self.ty(value) != Ty::ERROR && self.ty(place) != Ty::ERROR) else {
            self.failed = true;
            return self.add(Kind::Error, Ty::VOID, span);
        };
        match self.as_bit_field(place) {
            Some(bit_field) => self.store_bits(bit_field, op, value, span),
            None => self.store(place, op, value, op_span, span),
        }
    }

    /// `(a, b) = pair` evaluates the whole of the pair, and then assigns from left to right.
    fn assign_parts(&mut self, places: &[ExprId], op_span: Span, value: ExprId, span: Span) -> NodeId {
        let places: Vec<NodeId> = places.iter().map(|&place| self.check(place, None)).collect();
        let ty = self.intern(TyKind::Tuple(places.iter().map(|&place| self.ty(place)).collect()));
        let value = self.expect(value, ty);
        let (held, first) = self.hold(value);
        let mut statements = vec![first];
        for (index, place) in (0..).zip(places) {
            let whole = self.variable(held, span);
            let part = self.add(Kind::Field(whole, index), self.ty(place), self.span(value));
            let part = self.add(Kind::Move(part), self.ty(place), self.span(value));
            statements.push(Statement::Run(self.store(place, None, part, op_span, span)));
        }
        self.add(Kind::Block { statements, value: None }, Ty::VOID, span)
    }

    fn store(&mut self, place: NodeId, op: Option<BinaryOp>, value: NodeId, op_span: Span, span: Span) -> NodeId {
        if self.ty(place) == Ty::ERROR {
            return self.add(Kind::Error, Ty::VOID, span);
        }
        if matches!(self.node(place), Kind::Call(_, operands) if matches!(operands[..], [only] if self.ty(only) == self.program.types.borrow(Access::Read, self.program.lang.error)))
        {
            self.error(self.span(place), "the `code` and `message` of an `error` are read-only");
        } else if !self.node(place).is_place() {
            self.report(
                Diagnostic::error(self.span(place), "this cannot be assigned to")
                    .related(op_span, "the left side must be a variable, field or element"),
            );
        } else if self.program.types.is_unsized(self.ty(place)) {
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
        self.give_up(value, ty, diagnostic)
    }

    fn is_integer(&self, ty: Ty) -> bool {
        self.infer.shallow(ty).int_kind().is_some()
            || self.infer.sort(ty) == Some(Sort::Integer)
            || self.infer.assumes(ty, &Bound::Integer)
    }

    pub(super) fn cast(&mut self, operand: ExprId, written: &ast::Type, wrapping: bool, span: Span) -> NodeId {
        let to = self.written_type(written);
        let is_address = |kind: &TyKind| matches!(kind, TyKind::Pointer(..) | TyKind::CFunction { .. });
        let to_number = self.is_number(to);
        let node = self.check(operand, (!to_number).then_some(to));
        match (self.node(node), to.int_kind()) {
            (&Kind::Int(value), Some(kind)) if wrapping => {
                self.infer.unify(self.ty(node), to);
                return self.refold(node, Kind::Int(kind.wrap(value, self.program.target.word_bytes())), span);
            }
            (&Kind::Int(value), None) if to.is_float() => {
                self.type_literal(node, if value < 0 { Ty::I64 } else { IntKind::U64.ty() })
            }
            (&Kind::Binary(BinaryOp::ShiftLeft, left, _), Some(kind)) if matches!(self.node(left), Kind::Int(value) if kind.range(self.program.target.word_bytes()).contains(value)) => {
                self.type_literal(node, to)
            }
            _ if self.is_integer(to) && !wrapping => self.type_literal(node, to),
            _ if is_address(self.kind(to)) => self.type_literal(node, Ty::USIZE),
            _ => {}
        }
        let from = self.ty(node);
        if from == Ty::ERROR || self.infer.has_error(to) {
            self.failed = true;
            return self.add(Kind::Error, to, span);
        }
        let open = self.infer.sort(from) == Some(Sort::Any) && to_number;
        if open {
            self.require(
                from,
                if wrapping { Bound::Integer } else { Bound::Number },
                self.span(node),
                Reason::Operator("as"),
            );
        }
        let is_tag = from == Ty::BOOL || self.infer.is_plain_enum(from);
        let (from_address, to_address) = (is_address(self.kind(from)), is_address(self.kind(to)));
        let allowed = match wrapping {
            true => (open || is_tag || self.is_integer(from)) && self.is_integer(to),
            false if to_address => from_address || self.is_integer(from),
            false => (to_number && (open || self.is_number(from))) || ((is_tag || from_address) && self.is_integer(to)),
        };
        if allowed {
            return self.add(Kind::Convert(if wrapping { Conversion::Wrap } else { Conversion::Cast }, node), to, span);
        }
        if !wrapping
            && let Some(converted) = (self.address_of_borrow(node, to, span).or_else(|| self.try_coerce(node, to)))
                .or_else(|| self.nullable_function_cast(node, to, span))
        {
            return self.add(Kind::Temporary(converted), to, span);
        }
        let diagnostic = Diagnostic::error(span, format!("cannot cast {} to `{}`", self.describe(from), self.show(to)));
        let diagnostic = match self.kind(from) {
            TyKind::Ref(_, target) if to_number && self.is_number(*target) => {
                diagnostic.fix("follow the borrow", Span::point(span.start), "*")
            }
            _ if wrapping => diagnostic.note("`as%` wraps between integers"),
            _ if to == Ty::BOOL => diagnostic.note("compare it with zero"),
            _ if self.infer.is_plain_enum(to) => {
                diagnostic.note("not every number is a variant: choose one with `match`")
            }
            _ => diagnostic,
        };
        self.report(diagnostic);
        self.add(Kind::Error, to, span)
    }

    /// `&x as *T`, where `x` is a `T` or starts with one as a sequence does.
    pub(super) fn address_of_borrow(&mut self, node: NodeId, to: Ty, span: Span) -> Option<NodeId> {
        let (TyKind::Pointer(access, target), TyKind::Ref(..)) = (self.kind(to), self.kind(self.ty(node))) else {
            return None;
        };
        let text = (*target == Ty::U8).then_some(Ty::STR);
        let mut targets = [*target, self.intern(TyKind::Slice(*target))].into_iter().chain(text);
        let borrow = targets.find_map(|target| self.try_coerce(node, self.program.types.borrow(*access, target)))?;
        Some(self.add(Kind::Convert(Conversion::Cast, borrow), to, span))
    }
}
