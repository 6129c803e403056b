//! `for` over a container, such as a `Map`, through the interface `IntoIterator`.

use tenon_base::Span;
use tenon_types::{Access, Bound, Ty, TyKind, Verdict};

use super::Checker;
use super::pattern::Mode;
use crate::state::obligations::Reason;
use crate::tree::{Kind, NodeId};

impl Checker<'_> {
    /// Calls `into_iter` on the container or on a borrow of it, and says whether it was a borrow. `None` if the type is
    /// itself an iterator, or is no container.
    pub(super) fn iterator_of_container(&mut self, place: NodeId, mode: Mode, span: Span) -> Option<(NodeId, bool)> {
        let (items, ty) = (self.items, self.ty(place));
        let mut may_implement = |ty: Ty, interface| {
            let bound = Bound::Interface(interface, self.infer.fresh_arguments(1, Span::NONE));
            self.infer.probe(|infer| infer.solve(ty, &bound)) != Verdict::No
        };
        if may_implement(ty, items.lang.iterator) {
            return None;
        }
        // Where the container has no impl for what was asked, it is only looked at; failing that, it is handed on.
        let ways: &[Option<Access>] = match mode {
            Mode::Value => &[None, Some(Access::Read), Some(Access::Write)],
            Mode::Exclusive => &[Some(Access::Write), Some(Access::Read), None],
            Mode::Shared => &[Some(Access::Read), Some(Access::Write), None],
        };
        let subject = |way: Option<Access>| way.map_or(ty, |access| items.types.borrow(access, ty));
        let way = ways.iter().copied().find(|&way| may_implement(subject(way), items.lang.into_iterator))?;
        let receiver = match way {
            Some(Access::Read) => self.implicit_borrow(place),
            Some(access) => self.checked_borrow(access, place, false, span),
            None => self.value(place),
        };
        let iterator = self.fresh(span);
        let bound = Bound::Interface(items.lang.into_iterator, [iterator].into());
        self.require(subject(way), bound, span, Reason::Other("required by `for`"));
        let iterator = self.require_known(iterator, span);
        let method = items.method_named(&items.interface(items.lang.into_iterator).methods, "into_iter");
        Some((self.direct_call(method, &[subject(way), iterator], vec![receiver], span), way.is_some()))
    }

    /// Where the item, or a part of a tuple that is the item, is a `&` of a copy type, gives a copy instead. That is
    /// what a loop over a `Vec` binds.
    pub(super) fn copy_lent_parts(&mut self, item: NodeId) -> NodeId {
        let (&Kind::Move(place), span) = (self.node(item), self.span(item)) else { return item };
        let ty = self.require_known(self.ty(item), span);
        let TyKind::Tuple(types) = self.kind(ty) else { return self.copied_or_moved(place) };
        let mut parts = Vec::with_capacity(types.len());
        for (index, &ty) in (0..).zip(types) {
            let part = self.add(Kind::Field(place, index), ty, span);
            parts.push(self.copied_or_moved(part));
        }
        let ty = self.intern(TyKind::Tuple(parts.iter().map(|&part| self.ty(part)).collect()));
        self.typed.aggregate(0, parts, ty, span)
    }

    fn copied_or_moved(&mut self, place: NodeId) -> NodeId {
        let (ty, span) = (self.ty(place), self.span(place));
        if let TyKind::Ref(Access::Read, target) = *self.kind(ty)
            && let target = self.require_known(target, span)
            && (target == Ty::ERROR || self.infer.copies(target) == Verdict::Yes)
        {
            let value = self.typed.deref(place, target);
            return self.temporary(value);
        }
        self.add(Kind::Move(place), ty, span)
    }
}
