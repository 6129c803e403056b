//! The conversions that need no `as`, and finding one type for several branches.

use tenon_types::{Access, Bound, FAILED, FnType, OK, SOME, Ty, TyKind, UnknownKind, Value, Verdict};

use super::Checker;
use super::expr::Hint;
use crate::state::obligations::Reason;
use crate::tree::{Conversion, Kind, NodeId};

impl Checker<'_> {
    #[inline]
    pub(super) fn coerce(&mut self, node: NodeId, to: Ty) -> NodeId {
        if to.is_primitive() && self.typed.nodes[node].ty == to { node } else { self.coerce_other(node, to) }
    }

    #[inline(never)]
    fn coerce_other(&mut self, node: NodeId, to: Ty) -> NodeId {
        self.try_coerce(node, to).unwrap_or_else(|| {
            let diagnostic = self.mismatch(node, to);
            self.report_mismatch(node, to, diagnostic)
        })
    }

    /// Reports a mismatch, unless an earlier error is its cause.
    pub(super) fn report_mismatch(&mut self, node: NodeId, to: Ty, diagnostic: tenon_base::Diagnostic) -> NodeId {
        self.note_wanted_vec(node, to);
        if !self.infer.has_error(self.ty(node)) && !self.infer.has_error(to) {
            self.report(diagnostic);
        }
        self.error_node(self.span(node))
    }

    /// Coerces to the hint if that is possible. If not, the enclosing expression reports the mismatch.
    pub(super) fn coerce_to_hint(&mut self, node: NodeId, hint: Hint) -> NodeId {
        let sized = hint.filter(|&hint| !self.items.types.is_unsized(self.infer.shallow(hint)));
        sized.and_then(|hint| self.try_coerce(node, hint)).unwrap_or_else(|| self.value(node))
    }

    pub(super) fn try_coerce(&mut self, node: NodeId, to: Ty) -> Option<NodeId> {
        let to = self.infer.shallow(to);
        if to.is_primitive() && self.ty(node) == to {
            return Some(node);
        }
        // Trying first keeps a failed attempt from recording writes and reporting errors.
        let is_plain = to.is_primitive() || self.ty(node) == to;
        if !is_plain && !self.can_coerce(node, to) {
            // Not for `&array`: that can still agree with a `&Vec` by both becoming slices, with no allocation.
            if matches!(self.kind(self.ty(node)), TyKind::Array(..)) {
                self.note_wanted_vec(node, to);
            }
            return None;
        }
        self.convert(node, to)
    }

    pub(super) fn can_coerce(&mut self, node: NodeId, to: Ty) -> bool {
        let (mark, nodes, pending) = (self.infer.mark(), self.typed.nodes.len(), self.obligations.pending().len());
        let (was_probing, ty) = (std::mem::replace(&mut self.errors.probing, true), self.typed.nodes[node].ty);
        let possible = self.convert(node, to).is_some();
        self.errors.probing = was_probing;
        self.infer.undo(mark);
        self.typed.nodes.as_vec_mut().truncate(nodes);
        self.typed.nodes[node].ty = ty;
        self.obligations.truncate(pending);
        possible
    }

    fn convert(&mut self, node: NodeId, to: Ty) -> Option<NodeId> {
        let (from, to, span) = (self.ty(node), self.infer.shallow(to), self.span(node));
        if from == Ty::NEVER && to != Ty::NEVER {
            return Some(self.typed.converted(Conversion::FromNever, node, to));
        }
        if self.is_surveying()
            && let Some(postponed) = self.postpone(node, to)
        {
            return Some(postponed);
        }
        if self.infer.unknown_kind(to) == Some(UnknownKind::Any) {
            let node = self.value(node);
            return self.infer.unify(self.ty(node), to).then_some(node);
        }
        if let (TyKind::Ref(given, _), TyKind::Ref(wanted, target)) = (self.kind(from), self.kind(to)) {
            return if given >= wanted { self.convert_borrow(node, *wanted, *target, to) } else { None };
        }
        if self.infer.unify(from, to) {
            return Some(self.value(node));
        }
        match (self.kind(from), self.kind(to)) {
            (_, TyKind::Fallible(_)) if from == self.items.lang.error => {
                Some(self.typed.aggregate(FAILED, [node], to, span))
            }
            (_, TyKind::Fallible(inner)) => {
                self.convert(node, *inner).map(|node| self.typed.aggregate(OK, [node], to, span))
            }
            (_, TyKind::Optional(inner)) => {
                self.convert(node, *inner).map(|node| self.typed.aggregate(SOME, [node], to, span))
            }
            // Portable code can then give a literal for a `c_longdouble`, which is an `f64` on some targets.
            (_, TyKind::Adt(..)) if self.is_real_literal(node) => self.cast_c_float(node, to, span),
            (TyKind::Ref(..), _) if to == self.items.lang.owned_text && self.is_text_literal(node) => {
                Some(self.string_from(node))
            }
            (TyKind::Array(..), TyKind::Adt(..)) if self.infer.is_vec(to) && self.is_array_literal(node) => {
                self.vec_from_literal(node, to)
            }
            (TyKind::Adt(..), TyKind::Ref(Access::Read, Ty::STR)) if self.typed.is_interpolation(node) => {
                let text = self.typed.contents(node, Ty::STR);
                Some(self.borrow(Access::Read, text, false, span))
            }
            (TyKind::Ref(given, _), TyKind::ClosureView(wanted, signature)) if given >= wanted => {
                self.convert_to_view(node, *wanted, signature, to)
            }
            (TyKind::Boxed(inner), TyKind::Boxed(target)) => {
                self.implements_dyn(*inner, *target, node).then(|| self.typed.converted(Conversion::ToDyn, node, to))
            }
            (TyKind::Pointer(Access::Write, given), TyKind::Pointer(Access::Read, wanted)) => {
                self.infer.unify(*given, *wanted).then(|| self.typed.converted(Conversion::Weaken, node, to))
            }
            (TyKind::Closure(given, own), TyKind::Closure(wanted, signature))
            | (TyKind::ClosureView(given, own), TyKind::ClosureView(wanted, signature))
                if given <= wanted && own.is_move <= signature.is_move =>
            {
                self.weaken_function(node, own, signature, to)
            }
            (
                TyKind::CFunction { signature: own, convention: a, variadic: b },
                TyKind::CFunction { signature, convention, variadic },
            ) if (a, b) == (convention, variadic) => self.weaken_function(node, own, signature, to),
            _ => None,
        }
    }

    fn weaken_function(&mut self, node: NodeId, own: &FnType, wanted: &FnType, to: Ty) -> Option<NodeId> {
        (self.infer.signature_fits(own, wanted)
            && (own.promises.includes(wanted.promises) || self.add_promises(node, wanted.promises, 1)))
        .then(|| {
            let node = self.value(node);
            self.typed.converted(Conversion::Weaken, node, to)
        })
    }

    fn implements_dyn(&mut self, ty: Ty, target: Ty, node: NodeId) -> bool {
        let TyKind::Dyn(interface, arguments) = self.kind(target) else { return false };
        let bound = Bound::Interface(*interface, arguments.clone());
        if self.items.types.is_unsized(self.infer.shallow(ty)) || self.infer.solve(ty, &bound) == Verdict::No {
            return false;
        }
        self.require(ty, bound, self.span(node), Reason::Other("required to make an interface value"));
        true
    }

    /// The place behind a borrow. For `&x` that is `x` itself, and not `*&x`.
    pub(super) fn referent(&mut self, node: NodeId) -> Option<NodeId> {
        match *self.node(node) {
            Kind::Borrow { place, .. } => Some(place),
            _ => self.auto_deref(node),
        }
    }

    fn convert_borrow(&mut self, node: NodeId, access: Access, target: Ty, to: Ty) -> Option<NodeId> {
        if self.infer.unify(self.ty(node), to) {
            if access == Access::Write && self.node(node).is_place() {
                let place = self.typed.deref(node, target);
                return Some(self.checked_borrow(access, place, true, self.span(node)));
            }
            return Some(node);
        }
        let (span, deferred) = (self.span(node), self.node(node).is_place());
        let mut place = self.referent(node)?;
        if self.infer.is_vec(target) && self.is_array_literal(place) {
            place = self.vec_from_literal(place, target)?;
        }
        loop {
            let ty = self.ty(place);
            if access == Access::Write
                && (ty == Ty::STR
                    || matches!(*self.node(place), Kind::Contents(base) if self.items.shared_contents(self.kind(self.ty(base))).is_some())
                    || matches!(self.node(place), Kind::Deref(base) if matches!(self.kind(self.ty(*base)), TyKind::Ref(Access::Read, _))))
            {
                return None;
            }
            if self.infer.unify(ty, target) {
                return Some(self.reborrow(access, place, node, deferred, span));
            }
            if self.implements_dyn(ty, target, node) {
                let borrow = self.reborrow(access, place, node, false, span);
                return Some(self.typed.converted(Conversion::ToDyn, borrow, to));
            }
            place = self.auto_deref(place).or_else(|| self.as_view(place))?;
        }
    }

    /// Borrows `place` in the stead of `original`. If that is a written `&` or `&+`, its place has been checked
    /// already.
    fn reborrow(
        &mut self,
        access: Access,
        place: NodeId,
        original: NodeId,
        deferred: bool,
        span: tenon_base::Span,
    ) -> NodeId {
        match self.node(original) {
            Kind::Borrow { .. } => self.borrow(access, place, deferred, span),
            _ => self.checked_borrow(access, place, deferred, span),
        }
    }

    fn convert_to_view(&mut self, node: NodeId, wanted: Access, signature: &FnType, to: Ty) -> Option<NodeId> {
        let mut place = self.referent(node)?;
        while let Some(inner) = self.auto_deref(place) {
            place = inner;
        }
        let (TyKind::Closure(needs, own) | TyKind::ClosureView(needs, own)) = self.kind(self.ty(place)) else {
            return None;
        };
        if *needs > wanted || own.is_move || !self.infer.signature_fits(own, signature) {
            return None;
        }
        let is_shared = matches!(self.node(node), Kind::Borrow { access: Access::Read, .. });
        if !own.promises.includes(signature.promises)
            && !self.add_promises(place, signature.promises, (!is_shared).into())
        {
            return None;
        }
        // `explicit_borrow` has already recorded a written `&`.
        if !is_shared && matches!(self.kind(self.ty(place)), TyKind::Closure(..)) {
            self.note_lent(place);
        }
        let view = self.view_closure(*needs, place, to, true);
        self.typed.nodes[view].span = self.span(node);
        Some(view)
    }

    pub(super) fn is_text_literal(&self, node: NodeId) -> bool {
        self.typed.every_outcome(node, &|node| {
            matches!(self.node(node), Kind::Constant(Value::Text(_))) && self.ty(node) == Ty::TEXT
        })
    }

    /// The hint for a later branch or element: the context's if it says anything, or else what an earlier one gave.
    pub(super) fn branch_hint(&self, hint: Hint, earlier: Option<NodeId>) -> Hint {
        let earlier = earlier.map(|node| self.ty(node)).filter(|&ty| ty != Ty::NEVER);
        hint.filter(|&hint| self.infer.unknown_kind(hint) != Some(UnknownKind::Any)).or(earlier).or(hint)
    }

    /// Coerces all the nodes to one type: the hint, or the first of their own that takes them all.
    pub(super) fn join(&mut self, nodes: &mut [NodeId], hint: Hint, rule: &'static str) -> Ty {
        const MAX_CANDIDATES: usize = 4;
        let hint = hint.map(|hint| self.infer.shallow(hint));
        let hint = hint.filter(|&hint| {
            self.infer.unknown_kind(hint) != Some(UnknownKind::Any) && !self.items.types.is_unsized(hint)
        });
        let mut candidates: smallvec::SmallVec<[Ty; MAX_CANDIDATES]> = smallvec::SmallVec::new();
        for ty in nodes.iter().map(|&node| self.ty(node)).filter(|&ty| ty != Ty::NEVER) {
            if candidates.len() < MAX_CANDIDATES && !candidates.contains(&ty) {
                candidates.push(ty);
            }
        }
        let Some(&first) = candidates.first() else { return Ty::NEVER };
        // Prefer `String` to `&str`, which could borrow from a temporary of its branch.
        candidates.sort_by_key(|&ty| ty != self.items.lang.owned_text);
        if candidates.len() > 1
            && let Some(slice) = self.common_slice(&candidates)
        {
            // Likewise prefer a slice to a `&Vec`, for which an array literal would become a temporary `Vec`.
            candidates.push(slice);
            candidates.sort_by_key(|&ty| self.borrows_vec(ty));
        }
        let ty = match (hint, &candidates[..]) {
            (None, [only]) => *only,
            (Some(hint), [only]) if hint == *only => hint,
            _ => {
                let mut takes_all = |ty: &Ty| nodes.iter().all(|&node| self.can_coerce(node, *ty));
                hint.into_iter().chain(candidates).find(&mut takes_all).or(hint).unwrap_or(first)
            }
        };
        let mut failed = false;
        for node in nodes {
            *node = self.try_coerce(*node, ty).unwrap_or_else(|| {
                let diagnostic = self.mismatch(*node, ty);
                let diagnostic = if hint.is_some() { diagnostic } else { diagnostic.note(rule) };
                if std::mem::replace(&mut failed, true) {
                    self.error_node(self.span(*node))
                } else {
                    self.report_mismatch(*node, ty, diagnostic)
                }
            });
        }
        ty
    }
}
