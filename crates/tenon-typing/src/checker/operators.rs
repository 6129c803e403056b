//! Unary and binary operators.

use std::rc::Rc;

use tenon_base::{Diagnostic, Span};
use tenon_syntax::ast::{self, ExprId, ExprKind};
use tenon_types::{Access, Bound, NONE, SOME, Ty, TyKind, UnknownKind, Value};

use super::Checker;
use super::expr::Hint;
use crate::exact::combine_integers;
use crate::operator::{BinaryOp, Comparison, UnaryOp};
use crate::state::obligations::Reason;
use crate::tree::large;
use crate::tree::{Kind, NodeId, Pattern, PatternKind, Target, Typed};

/// `None` for `&&` and `||`.
pub(super) fn operation(op: ast::BinaryOp) -> Option<BinaryOp> {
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
        if self.infer.unknown_kind(self.ty(node)) == Some(UnknownKind::Integer)
            && is_made_of_literals(&self.typed, node)
        {
            self.infer.unify(self.ty(node), ty);
        }
    }

    pub(super) fn unary(&mut self, op: ast::UnaryOp, operand: ExprId, hint: Hint, span: Span) -> NodeId {
        let operand = self.check(operand, hint);
        self.apply_unary(op, operand, span)
    }

    #[inline(never)]
    fn apply_unary(&mut self, op: ast::UnaryOp, operand: NodeId, span: Span) -> NodeId {
        let (ty, at) = (self.ty(operand), self.span(operand));
        let op = match (op, self.node(operand)) {
            (ast::UnaryOp::Negate, literal) if let Some(value) = literal.exact() => {
                return self.typed.replace_literal(operand, Kind::integer(-value), span);
            }
            (ast::UnaryOp::Negate, Kind::Real(real)) => {
                return self.typed.replace_literal(operand, Kind::Real(Rc::new(real.negate())), span);
            }
            (ast::UnaryOp::Negate, _) => {
                self.require(ty, Bound::Number, at, Reason::Operator("-"));
                UnaryOp::Negate
            }
            (ast::UnaryOp::Complement, _) => {
                self.require(ty, Bound::Integer, at, Reason::Operator("~"));
                UnaryOp::Not
            }
            (ast::UnaryOp::Not, _) if self.infer.is_number(ty) => {
                let diagnostic =
                    Diagnostic::error(span, format!("`!` applies to a `bool`, not to {}", self.infer.describe(ty)));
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
        // The bound has refused a borrow. To pass its type on would give a second error, with a wrong fix.
        let ty = if matches!(self.kind(ty), TyKind::Ref(..)) { Ty::ERROR } else { ty };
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
                let right = self.conditionally(|checker| checker.expect(right, Ty::BOOL));
                self.add(Kind::Or(left, right), Ty::BOOL, span)
            }
            Some(BinaryOp::Compare(comparison)) => {
                self.compare(comparison, written.symbol(), op_span, left, right, span)
            }
            Some(op) => {
                let left = self.check(left, self.infer.without_wrappers(hint));
                let Some(right) = self.right_operand(op, written.symbol(), left, right) else {
                    return self.error_node(span);
                };
                let is_literal = matches!(self.node(left), Kind::Int(_) | Kind::Large(_) | Kind::Real(_));
                if is_literal && let Some(folded) = self.fold(op, left, right, span) {
                    return folded;
                }
                self.typed.add_with(|| Kind::Binary(op, left, right), self.ty(left), span)
            }
        }
    }

    /// Checks that an arithmetic or bit operator applies to `left`, and gives its other operand.
    #[inline]
    pub(super) fn right_operand(
        &mut self,
        op: BinaryOp,
        symbol: &'static str,
        left: NodeId,
        right: ExprId,
    ) -> Option<NodeId> {
        let ty = self.ty(left);
        if ty.int_kind().is_none() || is_shift(op) || self.node(left).is_integer() {
            return self.unusual_right_operand(op, symbol, left, right);
        }
        let right = self.expect(right, ty);
        (self.ty(right) != Ty::ERROR).then_some(right)
    }

    #[inline(never)]
    fn unusual_right_operand(
        &mut self,
        op: BinaryOp,
        symbol: &'static str,
        left: NodeId,
        right: ExprId,
    ) -> Option<NodeId> {
        let ty = self.ty(left);
        let is_plain =
            ty.int_kind().is_some() || (ty == Ty::BOOL && matches!(op, BinaryOp::And | BinaryOp::Or | BinaryOp::Xor));
        let bound = match op {
            BinaryOp::Add | BinaryOp::Subtract | BinaryOp::Multiply | BinaryOp::Divide | BinaryOp::Remainder => {
                Bound::Number
            }
            _ => Bound::Integer,
        };
        if !is_plain && !self.infer.is_number(ty) && self.infer.unknown_kind(ty).is_none() {
            self.require(ty, bound, self.span(left), Reason::Operator(symbol));
            self.check(right, Some(Ty::ERROR));
            return None;
        }
        let right = if is_shift(op) {
            self.integer(right, Ty::U32, "a shift count is an integer")
        } else {
            self.check(right, Some(ty))
        };
        // Report a mismatch at the literal: in `2 * x`, it is `2` that should be `2.0`.
        let blames_left = !is_shift(op) && self.node(left).is_integer() && self.infer.is_number(self.ty(right));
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

    #[inline(never)]
    fn fold(&mut self, op: BinaryOp, left: NodeId, right: NodeId, span: Span) -> Option<NodeId> {
        let folded = match (self.node(left), self.node(right)) {
            (&Kind::Int(a), &Kind::Int(b)) if let Ok(value) = combine_integers(op, a, b)? => Ok(Kind::Int(value)),
            (Kind::Real(a), Kind::Real(b)) => Ok(Kind::Real(Rc::new(a.combine(op, b)?))),
            (a, b) => large::combine(op, a.exact()?, b.exact()?)?,
        };
        self.typed.replace_literal(right, Kind::Constant(Value::Int(0)), span);
        Some(match folded {
            Ok(kind) => self.typed.replace_literal(left, kind, span),
            Err(trouble) => {
                self.typed.replace_literal(left, Kind::Error, span);
                self.error(span, format!("{trouble} in arithmetic on literals"))
            }
        })
    }

    pub(super) fn needs_context(&self, expr: ExprId) -> bool {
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

    #[inline(never)]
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
        let hint = self.hint_from(first).filter(|_| !self.presses_hint(second));
        let second = self.with_named_values(self.values_given_by(first), |it| it.check(second, hint));
        let (left, right) = if swapped { (second, first) } else { (first, second) };
        let op = BinaryOp::Compare(comparison);
        if self.ty(left) == self.ty(right) && self.ty(left).int_kind().is_some() {
            return self.add(Kind::Binary(op, left, right), Ty::BOOL, span);
        }
        let Some((left, right)) = self.comparable(left, right) else { return self.add(Kind::Error, Ty::BOOL, span) };
        let ty = self.ty(left);
        if self.infer.is_nullable_function(ty) {
            let address = self.intern(TyKind::Pointer(Access::Read, Ty::U8));
            let [left, right] =
                [left, right].map(|side| self.nullable_function_cast(side, address, span).unwrap_or(side));
            return self.add(Kind::Binary(op, left, right), Ty::BOOL, span);
        }
        let is_address = matches!(self.kind(ty), TyKind::Pointer(..) | TyKind::CFunction { .. });
        if self.infer.is_number(ty)
            || ty == Ty::BOOL
            || is_address
            || (comparison.is_equality() && self.items.compares_tags(ty))
        {
            return self.add(Kind::Binary(op, left, right), Ty::BOOL, span);
        }
        let interface = if comparison.is_equality() { self.items.lang.eq } else { self.items.lang.ord };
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
        let (blamed, other) = if self.node(left).is_integer() { (written_left, right) } else { (written_right, left) };
        let mut diagnostic = self.mismatch(blamed, self.ty(other));
        diagnostic.message = format!(
            "cannot compare {} with {}",
            self.infer.describe(self.ty(written_left)),
            self.infer.describe(self.ty(written_right))
        );
        self.report_mismatch(blamed, self.ty(other), diagnostic);
        None
    }
}

fn is_made_of_literals(typed: &Typed, node: NodeId) -> bool {
    typed.every_outcome(node, &|node| match *typed.kind(node) {
        Kind::Int(_) | Kind::Large(_) => true,
        Kind::Unary(_, operand) => is_made_of_literals(typed, operand),
        Kind::Binary(op, left, right) => {
            is_made_of_literals(typed, left) && (is_shift(op) || is_made_of_literals(typed, right))
        }
        _ => false,
    })
}
