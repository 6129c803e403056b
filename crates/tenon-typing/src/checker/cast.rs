//! `as` and `as%`.

use tenon_base::{Diagnostic, Span};
use tenon_syntax::ast::{self, ExprId};
use tenon_types::{Bound, IntKind, Ty, TyKind, UnknownKind};

use super::Checker;
use crate::operator::BinaryOp;
use crate::state::obligations::Reason;
use crate::tree::{Conversion, Kind, NodeId};

impl Checker<'_> {
    #[inline(never)]
    pub(super) fn cast(&mut self, operand: ExprId, written: &ast::Type, wrapping: bool, span: Span) -> NodeId {
        let to = self.written_type(written);
        let is_address = |kind: &TyKind| matches!(kind, TyKind::Pointer(..) | TyKind::CFunction { .. });
        let to_number = self.infer.is_number(to);
        let node = self.check(operand, (!to_number).then_some(to));
        if !wrapping && let Some(converted) = self.cast_c_float(node, to, span) {
            return converted;
        }
        match (self.node(node), to.int_kind()) {
            (&Kind::Int(value), Some(kind)) if wrapping => return self.wrap_literal(node, value, kind, span),
            (Kind::Large(large), Some(kind)) if wrapping => return self.wrap_literal(node, large.bits(), kind, span),
            // A header's `long double` is rounded once.
            (&Kind::Global(id), None)
                if to == Ty::F32 && !wrapping && self.ty(node) == Ty::F64 && !self.items.global(id).is_static =>
            {
                if let Some(single) = self.c_global(id, Some(to), span) {
                    return single;
                }
            }
            (&Kind::Int(value), None) if to.is_float() => {
                let narrow = [IntKind::U64, IntKind::I64].into_iter().find(|kind| kind.holds(value, 8));
                self.type_literal(node, narrow.map_or(Ty::I128, IntKind::ty))
            }
            (Kind::Large(_), None) if to.is_float() => self.type_literal(node, Ty::U128),
            (&Kind::Binary(BinaryOp::ShiftLeft, left, _), Some(kind)) if matches!(self.node(left), &Kind::Int(value) if kind.holds(value, self.items.target.word_bytes())) => {
                self.type_literal(node, to)
            }
            _ if self.infer.is_integer(to) && !wrapping => self.type_literal(node, to),
            _ if is_address(self.kind(to)) => self.type_literal(node, Ty::USIZE),
            _ => {}
        }
        let from = self.ty(node);
        if from == Ty::ERROR || self.infer.has_error(to) {
            self.errors.failed = true;
            return self.add(Kind::Error, to, span);
        }
        let open = self.infer.unknown_kind(from) == Some(UnknownKind::Any) && to_number;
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
            true => (open || is_tag || self.infer.is_integer(from)) && self.infer.is_integer(to),
            false if to_address => from_address || self.infer.is_integer(from),
            false => {
                (to_number && (open || self.infer.is_number(from)))
                    || ((is_tag || from_address) && self.infer.is_integer(to))
            }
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
        let diagnostic =
            Diagnostic::error(span, format!("cannot cast {} to `{}`", self.infer.describe(from), self.show(to)));
        let diagnostic = match self.kind(from) {
            TyKind::Ref(_, target) if to_number && self.infer.is_number(*target) => {
                diagnostic.fix("follow the borrow", Span::point(span.start), "*")
            }
            _ if wrapping => diagnostic.note("`as%` wraps between integers"),
            _ if to_number && self.items.lang.is_c_float(from) => diagnostic.note("cast it to `f64` first"),
            _ if to == Ty::BOOL => diagnostic.note("compare it with zero"),
            _ if self.infer.is_plain_enum(to) => {
                diagnostic.note("not every number is a variant: choose one with `match`")
            }
            _ => diagnostic,
        };
        self.report(diagnostic);
        self.add(Kind::Error, to, span)
    }

    fn wrap_literal(&mut self, literal: NodeId, bits: i128, to: IntKind, span: Span) -> NodeId {
        self.infer.unify(self.ty(literal), to.ty());
        let wrapped = to.wrap(bits, self.items.target.word_bytes());
        self.typed.replace_literal(literal, Kind::integer_of(wrapped, to.ty()), span)
    }

    /// `&x as *T`, where `x` is a `T` or starts with one as a sequence does.
    pub(super) fn address_of_borrow(&mut self, node: NodeId, to: Ty, span: Span) -> Option<NodeId> {
        let (TyKind::Pointer(access, target), TyKind::Ref(..)) = (self.kind(to), self.kind(self.ty(node))) else {
            return None;
        };
        let text = (*target == Ty::U8).then_some(Ty::STR);
        let mut targets = [*target, self.intern(TyKind::Slice(*target))].into_iter().chain(text);
        let borrow = targets.find_map(|target| self.try_coerce(node, self.items.types.borrow(*access, target)))?;
        Some(self.add(Kind::Convert(Conversion::Cast, borrow), to, span))
    }
}
