//! Finds the impls and methods of a type.

use tenon_names::{AdtId, FunctionId, FunctionRole, ImplId, InterfaceId};

use crate::impls::{Head, ImplIndex, Member, Members};
use crate::items::Items;
use crate::ty::{Ty, TyKind};

/// Reads only the head of each impl. A member's signature may need a constant, whose type check needs this index.
pub(super) fn build_index(items: &Items, impls: impl Iterator<Item = ImplId>) -> ImplIndex {
    let mut index = ImplIndex::default();
    let declarations = &items.names.syntax;
    let name = |method: FunctionId| items.text(declarations.functions[method].syntax.function.name);
    for id in impls {
        let block = items.implementation(id);
        let head = Head::of(items.kind(block.subject), block.subject);
        if let Some((interface, _)) = block.interface {
            index.by_interface.entry((interface, head)).or_default().push(id);
            continue;
        }
        let members = index.inherent.entry(head).or_default();
        for &method in &block.methods {
            if let (FunctionRole::Drop, Head::Adt(adt)) = (declarations.functions[method].syntax.role, head) {
                index.drops.entry(adt).or_insert(method);
            }
            members.entry(name(method).into()).or_default().push((id, Member::Function(method)));
        }
        for &constant in &block.constants {
            let name = items.text(declarations.globals[constant].syntax.global.name);
            members.entry(name.into()).or_default().push((id, Member::Constant(constant)));
        }
    }
    for &method in declarations.interfaces.iter().flat_map(|interface| &interface.syntax.methods) {
        index.interface_methods.entry(name(method).into()).or_default().push(method);
    }
    index
}

impl Items {
    #[inline]
    fn impls_so_far(&self) -> Option<&ImplIndex> {
        self.impl_index.get().or_else(|| self.early_impl_index.get())
    }

    pub fn impls_for(&self, interface: InterfaceId, head: Head) -> &[ImplId] {
        self.impls_so_far().and_then(|index| index.by_interface.get(&(interface, head))).map_or(&[], Vec::as_slice)
    }

    pub fn inherent_members(&self, head: Head) -> Option<&Members> {
        self.impls_so_far()?.inherent.get(&head)
    }

    /// The methods of this name in all interfaces.
    pub fn interface_methods(&self, name: &str) -> &[FunctionId] {
        self.impls_so_far().and_then(|index| index.interface_methods.get(name)).map_or(&[], Vec::as_slice)
    }

    /// Whether `==` on the type is the comparison of its tags: it is an enum without payloads or an `Eq` of its own.
    pub fn compares_tags(&self, ty: Ty) -> bool {
        let TyKind::Adt(adt, _) = *self.kind(ty) else { return false };
        let is_derived = |&id: &ImplId| self.names.is_derived(self.implementation(id).span);
        self.adt(adt).is_payloadless_enum() && self.impls_for(self.lang.eq, Head::Adt(adt)).iter().all(is_derived)
    }

    /// The type's `drop`. It has the same generic parameters as the type.
    pub fn drop_method(&self, adt: AdtId) -> Option<FunctionId> {
        self.impls_so_far()?.drops.get(&adt).copied()
    }

    pub fn method_named(&self, methods: &[FunctionId], name: &str) -> Option<FunctionId> {
        methods
            .iter()
            .copied()
            .find(|&method| self.text(self.names.syntax.functions[method].syntax.function.name) == name)
    }

    /// Whether an interface's method can be called on a `dyn` value.
    pub fn is_virtual(&self, method: FunctionId) -> bool {
        let function = self.function(method);
        let this = function.generics.params[0].ty;
        let mut others = function.params.iter().skip(1).map(|param| param.ty).chain([function.result]);
        function.has_receiver
            && function.params[0].ty != this
            && function.generics.params.len() == function.generics.inherited
            && !others.any(|ty| self.types.mentions(ty, this))
    }

    /// The methods in the vtable of a `dyn` value, in order.
    pub fn virtual_methods(&self, interface: InterfaceId) -> Vec<FunctionId> {
        self.interface(interface).methods.iter().copied().filter(|&method| self.is_virtual(method)).collect()
    }

    /// Whether `dyn I` meets the bound `I`. Every method must be in the vtable, or take `self` by value: generic code
    /// can never call one of those, since it cannot own a `dyn I`.
    pub fn dyn_implements_itself(&self, interface: InterfaceId) -> bool {
        self.interface(interface).methods.iter().all(|&method| {
            let function = self.function(method);
            self.is_virtual(method)
                || (function.has_receiver && function.params[0].ty == function.generics.params[0].ty)
        })
    }
}
