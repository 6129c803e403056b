//! What typing a body tells [the editor](crate::editor). Nothing here changes a verdict.

use tenon_base::Span;

use super::method::Found;
use super::{Checker, LocalName};
use crate::editor::{Local, Offer, Symbol};
use crate::impls::{Head, Member};
use crate::infer::Infer;
use crate::items::{AdtKind, Bound, FunctionId, FunctionKind, Owner};
use crate::solve::Verdict;
use crate::ty::{Ty, TyKind};
use crate::typed::{NodeId, Origin};

impl Checker<'_> {
    fn local_symbol(&self, local: LocalName) -> Symbol {
        Symbol::Local(match local {
            LocalName::Variable(variable) => self.typed.variables[variable].name,
            LocalName::Constant(index) => self.constants[index].name,
        })
    }

    #[inline]
    pub(super) fn note_name(&self, name: Span) {
        let program = self.program;
        program.mention(name, || self.names.get(self.text(name)).map(|&local| self.local_symbol(local)));
        if program.is_at_cursor(name) {
            let locals = self.names.values().map(|&local| program.offer_of(self.local_symbol(local)));
            program.offer(locals.chain(program.scope_offers(self.scope())).collect());
        }
    }

    pub(super) fn note_variables(&self) {
        let written = self.typed.variables.iter().filter(|variable| variable.origin != Origin::Hidden);
        self.program.note_locals(written.map(|variable| {
            let keyword = match variable.origin {
                _ if variable.mutable => "var ",
                Origin::Let(_) => "let ",
                _ => "",
            };
            (variable.name, Local { keyword, ty: self.infer.with_defaults(variable.ty) })
        }));
    }

    /// The fields or the variants that this module sees in a type.
    fn parts(&self, ty: Ty, of_enum: bool) -> Vec<Symbol> {
        let &TyKind::Adt(id, _) = self.kind(ty) else { return Vec::new() };
        let adt = self.program.adt(id);
        let sees_private = self.program.sees_private(self.module, adt.module);
        match adt.kind {
            AdtKind::Enum if of_enum => (0..adt.variants.len()).map(|index| Symbol::Variant(id, index)).collect(),
            AdtKind::Struct | AdtKind::Union if !of_enum => (adt.variants[0].fields.iter().enumerate())
                .filter(|(_, field)| field.public || sees_private)
                .map(|(index, _)| Symbol::Field(id, index))
                .collect(),
            _ => Vec::new(),
        }
    }

    /// For a name where only a field, or only a variant, can stand.
    #[inline]
    pub(super) fn note_part(&self, ty: Ty, name: Span, of_enum: bool) {
        let program = self.program;
        let is_named = |&part: &Symbol| program.text(program.declaring_name(part)) == self.text(name);
        program.mention(name, || self.parts(ty, of_enum).into_iter().find(is_named));
        if program.is_at_cursor(name) {
            program.offer(self.parts(ty, of_enum).into_iter().map(|part| program.offer_of(part)).collect());
        }
    }

    pub(super) fn note_member(&self, ty: Ty, name: Span, found: &Found) {
        self.program.mention(name, || match *found {
            Found::Constant(id) => Some(Symbol::Global(id)),
            Found::Function(id, _) => Some(Symbol::Function(self.implementation_of(id, ty).unwrap_or(id))),
        });
    }

    /// The method that a call of an interface's method reaches, where the type alone decides that.
    fn implementation_of(&self, method: FunctionId, ty: Ty) -> Option<FunctionId> {
        let (program, ty) = (self.program, self.infer.shallow(ty));
        let Owner::Interface(interface) = program.function(method).owner else { return None };
        let (head, name) = (Head::of(self.kind(ty), ty), &program.function(method).name);
        let &[block] = program.impls_for(interface, head) else { return None };
        let block = program.implementation(block);
        program.method_named(&block.methods, name).filter(|_| head != Head::Any && !program.is_derived(block.span))
    }

    /// The functions and constants that `Type.` reaches.
    fn members(&mut self, ty: Ty) -> Vec<Member> {
        let (program, ty) = (self.program, self.infer.shallow(ty));
        let heads = [Head::of(self.kind(ty), ty), Head::Any];
        let inherent = heads.into_iter().filter_map(|head| program.inherent_members(head)).flat_map(|all| all.values());
        let mut members = Vec::new();
        for &(block, member) in inherent.flatten() {
            if self.infer.probe(|infer: &mut Infer| infer.apply_impl(block, ty, &[], 0).0) != Verdict::No {
                members.push(member);
            }
        }
        for id in program.declarations.interfaces.ids() {
            let interface = program.interface(id);
            let arguments = self.infer.fresh_arguments(interface.generics.params.len() - 1, Span::NONE);
            let is_own = matches!(self.kind(ty), TyKind::Dyn(own, _) if *own == id);
            if is_own || self.infer.probe(|infer| infer.solve(ty, &Bound::Interface(id, arguments))) != Verdict::No {
                members.extend(interface.methods.iter().copied().map(Member::Function));
            }
        }
        let is_drop =
            |member| matches!(member, Member::Function(id) if program.function(id).kind == FunctionKind::Drop);
        members.retain(|&member| ty != Ty::ERROR && self.is_visible(member) && !is_drop(member));
        members
    }

    fn member_offer(&self, member: Member) -> Offer {
        self.program.offer_of(match member {
            Member::Function(id) => Symbol::Function(id),
            Member::Constant(id) => Symbol::Global(id),
        })
    }

    /// For a name after `Type.`.
    pub(super) fn offer_type_members(&mut self, ty: Ty, name: Span) {
        if self.program.is_at_cursor(name) {
            let members: Vec<_> = self.members(ty).into_iter().map(|member| self.member_offer(member)).collect();
            let variants = self.parts(ty, true).into_iter().map(|variant| self.program.offer_of(variant));
            let limits = ["MIN", "MAX"].into_iter().filter(|_| self.is_number(ty));
            let limits = limits.map(|name| Offer { name: name.into(), symbol: None });
            self.program.offer(variants.chain(members).chain(limits).collect());
        }
    }

    /// For a name after `value.`.
    #[inline]
    pub(super) fn offer_value_members(&mut self, value: NodeId, name: Span) {
        if !self.program.is_at_cursor(name) {
            return;
        }
        let built_in = |name: String| Offer { name, symbol: None };
        let mut offers = Vec::new();
        for receiver in self.receivers(value) {
            let ty = self.ty(receiver);
            let record = if let &TyKind::Pointer(_, target) = self.kind(ty) { target } else { ty };
            offers.extend(self.parts(record, false).into_iter().map(|field| self.program.offer_of(field)));
            match self.kind(ty) {
                TyKind::Tuple(parts) => offers.extend((0..parts.len()).map(|index| built_in(index.to_string()))),
                _ if ty == self.program.lang.error => offers.extend(["code".into(), "message".into()].map(built_in)),
                _ => {}
            }
            let methods = self.members(ty).into_iter().filter(|&member| self.takes_self(member));
            offers.extend(methods.map(|member| self.member_offer(member)));
        }
        self.program.offer(offers);
    }
}
