//! The two methods of the library that take either of two kinds of argument. The argument's type chooses the function.

use tenon_base::Span;
use tenon_names::FunctionId;
use tenon_syntax::ast::ExprId;
use tenon_types::{Access, Bound, Ty, TyKind, Verdict};

use super::Checker;
use crate::members::library_method;
use crate::state::obligations::Reason;
use crate::tree::NodeId;

impl Checker<'_> {
    /// Checks `receiver.name(argument)`, if the method is one of these.
    pub(super) fn overloaded_call(
        &mut self,
        id: FunctionId,
        types: &[Ty],
        receiver: NodeId,
        argument: ExprId,
        name: Span,
        span: Span,
    ) -> Option<NodeId> {
        let function = self.items.function(id);
        if !matches!(&*function.name, "extend" | "contains") || !self.items.names.modules.in_std(function.module) {
            return None;
        }
        let (&TyKind::Ref(_, owner), &[element]) = (self.kind(function.params[0].ty), types) else { return None };
        match self.kind(owner) {
            TyKind::Slice(_) if self.infer.shallow(element) == Ty::U8 => {
                Some(self.bytes_contain(id, receiver, argument, span))
            }
            _ if self.infer.is_vec(owner) => Some(self.extend(id, element, receiver, argument, name, span)),
            _ => None,
        }
    }

    /// `contains` takes one element. Given a run of bytes, it is replaced by `contains_run`.
    fn bytes_contain(&mut self, id: FunctionId, bytes: NodeId, wanted: ExprId, span: Span) -> NodeId {
        let slice = self.intern(TyKind::Slice(Ty::U8));
        let [one, run] = [Ty::U8, slice].map(|target| self.items.types.borrow(Access::Read, target));
        let wanted = self.check(wanted, Some(one));
        if self.can_coerce(wanted, one) || !self.can_coerce(wanted, run) {
            let wanted = self.coerce(wanted, one);
            return self.direct_call(Some(id), &[Ty::U8], vec![bytes, wanted], span);
        }
        let wanted = self.coerce(wanted, run);
        self.direct_call(library_method(&self.infer, slice, "contains_run"), &[], vec![bytes, wanted], span)
    }

    /// `extend` takes a slice. Given an iterator, it is replaced by `push_all`.
    fn extend(&mut self, id: FunctionId, element: Ty, vec: NodeId, source: ExprId, name: Span, span: Span) -> NodeId {
        let items = self.items;
        let slice = items.types.substitute(items.function(id).params[1].ty, &[element]);
        let source = self.check(source, Some(slice));
        let ty = self.ty(source);
        let any_iterator = Bound::Interface(items.lang.iterator, self.infer.fresh_arguments(1, Span::NONE));
        if self.infer.is_open(ty) || self.infer.probe(|infer| infer.solve(ty, &any_iterator)) == Verdict::No {
            self.require_bounds(id, &[element], name);
            let source = self.coerce(source, slice);
            return self.direct_call(Some(id), &[element], vec![vec, source], span);
        }
        let bound = Bound::Interface(items.lang.iterator, [element].into());
        self.require(ty, bound, self.span(source), Reason::Other("`extend` takes a slice, or an iterator of elements"));
        let owner = self.intern(TyKind::Adt(items.lang.vec, [element].into()));
        let source = self.value(source);
        self.direct_call(library_method(&self.infer, owner, "push_all"), &[element, ty], vec![vec, source], span)
    }
}
