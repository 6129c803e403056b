//! Finds impls and methods by the outermost constructor of their type, and decides where a call goes.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::Program;
use crate::infer::Infer;
use crate::items::{AdtId, FunctionId, FunctionKind, Generics, GlobalId, ImplId, InterfaceId, Owner};
use crate::program::Dispatch;
use crate::ty::{IntKind, Ty, TyKind};

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Head {
    Adt(AdtId),
    Dyn(InterfaceId),
    /// A type without parts.
    Plain(Ty),
    Other(std::mem::Discriminant<TyKind>),
    /// A generic parameter: the impl is for every type within its bounds.
    Any,
}

impl Head {
    pub fn of(kind: &TyKind, ty: Ty) -> Head {
        match kind {
            TyKind::Adt(adt, _) => Head::Adt(*adt),
            TyKind::Dyn(interface, _) => Head::Dyn(*interface),
            TyKind::Param { .. } => Head::Any,
            _ if ty.is_primitive() => Head::Plain(ty),
            _ => Head::Other(std::mem::discriminant(kind)),
        }
    }

    pub fn numbers() -> impl Iterator<Item = Head> {
        IntKind::ALL.map(IntKind::ty).into_iter().chain([Ty::F32, Ty::F64]).map(Head::Plain)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Member {
    Function(FunctionId),
    Constant(GlobalId),
}

pub(crate) type Members = FxHashMap<Box<str>, SmallVec<[(ImplId, Member); 1]>>;

#[derive(Default)]
pub(crate) struct ImplIndex {
    pub inherent: FxHashMap<Head, Members>,
    pub by_interface: FxHashMap<(InterfaceId, Head), Vec<ImplId>>,
    pub interface_methods: FxHashMap<Box<str>, Vec<FunctionId>>,
    drops: FxHashMap<AdtId, FunctionId>,
}

impl ImplIndex {
    /// Reads only the heads of impls, since a member's signature may need a constant that needs this index.
    pub fn build(program: &Program) -> ImplIndex {
        let mut index = ImplIndex::default();
        let declarations = &program.declarations;
        let name = |method: FunctionId| program.text(declarations.functions[method].syntax.function.name);
        for id in program.impl_ids() {
            let block = program.implementation(id);
            let head = Head::of(program.kind(block.subject), block.subject);
            if let Some((interface, _)) = block.interface {
                index.by_interface.entry((interface, head)).or_default().push(id);
                continue;
            }
            let members = index.inherent.entry(head).or_default();
            for &method in &block.methods {
                if let (Some(FunctionKind::Drop), Head::Adt(adt)) = (declarations.functions[method].syntax.kind, head) {
                    index.drops.entry(adt).or_insert(method);
                }
                members.entry(name(method).into()).or_default().push((id, Member::Function(method)));
            }
            for &constant in &block.constants {
                let name = program.text(declarations.globals[constant].syntax.global.name);
                members.entry(name.into()).or_default().push((id, Member::Constant(constant)));
            }
        }
        for &method in declarations.interfaces.iter().flat_map(|interface| &interface.syntax.methods) {
            index.interface_methods.entry(name(method).into()).or_default().push(method);
        }
        index
    }
}

impl Program {
    pub(crate) fn impls_for(&self, interface: InterfaceId, head: Head) -> &[ImplId] {
        self.impl_index.get().and_then(|index| index.by_interface.get(&(interface, head))).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn inherent_members(&self, head: Head) -> Option<&Members> {
        self.impl_index.get()?.inherent.get(&head)
    }

    /// The methods of this name in all interfaces.
    pub(crate) fn interface_methods(&self, name: &str) -> &[FunctionId] {
        self.impl_index.get().and_then(|index| index.interface_methods.get(name)).map_or(&[], Vec::as_slice)
    }

    /// Whether `==` on the type is the comparison of its tags: it is an enum without payloads or an `Eq` of its own.
    pub fn compares_tags(&self, ty: Ty) -> bool {
        let TyKind::Adt(adt, _) = *self.kind(ty) else { return false };
        let is_derived = |&id: &ImplId| self.is_derived(self.implementation(id).span);
        self.adt(adt).is_payloadless_enum() && self.impls_for(self.lang.eq, Head::Adt(adt)).iter().all(is_derived)
    }

    /// Its generics are the type's.
    pub fn drop_method(&self, adt: AdtId) -> Option<FunctionId> {
        self.impl_index.get()?.drops.get(&adt).copied()
    }

    pub(crate) fn method_named(&self, methods: &[FunctionId], name: &str) -> Option<FunctionId> {
        methods.iter().copied().find(|&method| self.function(method).name == name)
    }

    /// Whether an interface's method can be called on a `dyn` value.
    pub(crate) fn is_virtual(&self, method: FunctionId) -> bool {
        let function = self.function(method);
        let this = function.generics.params[0].ty;
        let mut others = function.params.iter().skip(1).map(|param| param.ty).chain([function.result]);
        function.has_receiver
            && function.params[0].ty != this
            && function.generics.params.len() == function.generics.inherited
            && !others.any(|ty| self.types.mentions(ty, this))
    }

    /// What the table of a `dyn` value holds, in order.
    pub fn virtual_methods(&self, interface: InterfaceId) -> Vec<FunctionId> {
        self.interface(interface).methods.iter().copied().filter(|&method| self.is_virtual(method)).collect()
    }

    /// Whether generic code can be given a `dyn I` for its `T: I`. It can never have a `T` to pass by value.
    pub(crate) fn dyn_implements_itself(&self, interface: InterfaceId) -> bool {
        self.interface(interface).methods.iter().all(|&method| {
            let function = self.function(method);
            self.is_virtual(method)
                || (function.has_receiver && function.params[0].ty == function.generics.params[0].ty)
        })
    }

    /// The arguments are concrete, and within their bounds.
    pub fn dispatch(&self, id: FunctionId, arguments: &[Ty]) -> Dispatch {
        let function = self.function(id);
        let unchanged = || Dispatch::Direct(id, arguments.into());
        let Owner::Interface(interface) = function.owner else { return unchanged() };
        if matches!(self.kind(arguments[0]), TyKind::Dyn(own, _) if *own == interface) {
            let position = self.virtual_methods(interface).iter().position(|&method| method == id);
            return position.map_or_else(unchanged, Dispatch::Virtual);
        }
        let (inherited, own) = arguments.split_at(function.generics.inherited);
        let nothing_assumed = Generics::default();
        let mut infer = Infer::new(self, &nothing_assumed);
        let (_, Some((chosen, inferred))) = infer.select(inherited[0], interface, &inherited[1..], 0) else {
            return unchanged();
        };
        match self.method_named(&self.implementation(chosen).methods, &function.name) {
            Some(method) => Dispatch::Direct(
                method,
                inferred.iter().map(|&ty| infer.resolve(ty)).chain(own.iter().copied()).collect(),
            ),
            None => unchanged(),
        }
    }
}
