//! Compares the signatures of functions, and finds what has become of an impl and its members.

use std::collections::BTreeSet;

use tenon_check::{
    Bound, Function, FunctionId, FunctionKind, Generics, ImplId, Infer, ItemId, Ty, TyKind, Tys, Verdict,
};

use super::Comparison;
use crate::code;
use crate::surface::{declaration, full_name, public_members};

impl Comparison<'_> {
    /// `inherited` has the arguments of the new function's impl or interface, in terms of the old one's parameters.
    pub(super) fn compare_function(&mut self, name: &str, before: FunctionId, after: FunctionId, inherited: &[Ty]) {
        let (old, new) = (self.old.function(before), self.new.function(after));
        let own =
            (0..new.generics.params.len() - new.generics.inherited).map(|it| self.param(old.generics.inherited + it));
        let arguments: Tys = inherited.iter().copied().chain(own).collect();
        let types = |it: &Function| it.params.iter().map(|param| param.ty).chain([it.result]).collect::<Vec<_>>();
        let is_c = |it: &Function| matches!(it.kind, FunctionKind::Extern(_) | FunctionKind::Export(_));
        let is_unsafe = |it: &Function| it.is_unsafe || matches!(it.kind, FunctionKind::Extern(_));
        let is_same = (old.params.len(), old.variadic) == (new.params.len(), new.variadic)
            && (new.has_receiver || !old.has_receiver)
            && (old.kind == new.kind || !is_c(old))
            && types(old).into_iter().zip(types(new)).all(|(old, new)| self.is_same(old, new, &arguments));
        let mut opaques = old.opaques.iter().zip(&new.opaques);
        let provides = |bound: &Bound, new: &[Bound]| {
            let wanted = self.translate_bound(bound);
            new.iter().any(|it| Some(it.map(|ty| self.normalise(ty, &arguments))) == wanted)
        };
        let change = if !is_same {
            "has another signature"
        } else if !self.accepts_as_much(&old.generics, &new.generics, &arguments) {
            "asks more of its type arguments"
        } else if !opaques.all(|(old, new)| old.bounds.iter().all(|bound| provides(bound, &new.bounds))) {
            "promises less of its result"
        } else if is_unsafe(new) && !is_unsafe(old) {
            "is now unsafe"
        } else {
            self.compare_promises(name, old, new);
            return self.bodies.push((name.into(), before, after));
        };
        self.report_change(name, change, &code::function(self.old, before).text, &code::function(self.new, after).text);
    }

    fn compare_promises(&mut self, name: &str, old: &Function, new: &Function) {
        let (before, after) = (old.attributes.promises, new.attributes.promises);
        for attribute in before.names().filter(|&had| after.names().all(|has| has != had)) {
            self.report(name, format!("is no longer `@{attribute}`"));
        }
        if let Some(bytes) = old.attributes.stack.filter(|&old| new.attributes.stack.is_none_or(|new| new > old)) {
            self.report(name, format!("no longer promises `@stack({bytes})`"));
        }
    }

    /// What helps the caller of an interface's method harms those who implement it.
    pub(super) fn compare_for_impls(&mut self, name: &str, before: FunctionId, after: FunctionId) {
        let (old, new) = (self.old.function(before), self.new.function(after));
        let keeps = |it: &Function| -> BTreeSet<_> {
            it.attributes.keeps.iter().map(|it| (it.kept, it.keeper, it.is_only_held)).collect()
        };
        let (old_keeps, new_keeps) = (keeps(old), keeps(new));
        let still_keeps =
            |it: &(usize, usize, bool)| new_keeps.contains(it) || new_keeps.contains(&(it.0, it.1, false));
        let is_comparable = old.generics.params.len() == new.generics.params.len();
        if !old.attributes.promises.includes(new.attributes.promises)
            || !old_keeps.iter().all(still_keeps)
            || (old.is_unsafe && !new.is_unsafe)
            || (new.has_receiver && !old.has_receiver)
            || (is_comparable && !self.provides_as_much(&old.generics, &new.generics))
        {
            let (before, after) = (code::function(self.old, before), code::function(self.new, after));
            self.report_change(name, "asks more of a user's impl", &before.text, &after.text);
        }
    }

    pub(super) fn compare_impl(&mut self, id: ImplId) {
        let block = self.old.implementation(id);
        let (generics, subject) = (self.translate_generics(&block.generics), self.translate(block.subject));
        let owner = match *self.old.kind(block.subject) {
            TyKind::Adt(adt, _) => full_name(self.old, ItemId::Adt(adt)),
            _ => self.old.show(block.subject),
        };
        let Some((old_interface, arguments)) = block.interface.clone() else {
            return self.compare_members(&owner, id, &generics, subject);
        };
        let bound = self.translate_bound(&Bound::Interface(old_interface, arguments));
        let Some(ref bound @ Bound::Interface(interface, ref arguments)) = bound else { return };
        if Infer::new(self.new, &generics).solve(subject, bound) != Verdict::Yes {
            return self.report(&code::implementation(self.old, id).text, "is removed, or asks more of its types");
        }
        // A call on a known type goes by the impl's own body.
        let Some((chosen, _)) = Infer::new(self.new, &generics).select(subject, interface, arguments, 0).1 else {
            return;
        };
        for &declared in &self.old.interface(old_interface).methods {
            let name = &self.old.function(declared).name;
            let before = self.old.method_named(&block.methods, name);
            let after = self.new.method_named(&self.new.implementation(chosen).methods, name);
            let default = self.new.method_named(&self.new.interface(interface).methods, name);
            if let Some(after) = after.or(default.filter(|_| before.is_some())) {
                let (name, before) = (format!("{owner}.{name}"), before.unwrap_or(declared));
                if self.old.function(before).params.len() == self.new.function(after).params.len() {
                    self.bodies.push((name, before, after));
                }
            }
        }
    }

    fn compare_members(&mut self, owner: &str, id: ImplId, generics: &Generics, subject: Ty) {
        let (methods, constants) = public_members(self.old, id);
        let candidates = self.members_of(generics, subject);
        for before in methods.into_iter().map(ItemId::Function).chain(constants.into_iter().map(ItemId::Global)) {
            let member = declaration(self.old, before).1;
            let name = format!("{owner}.{member}");
            let named = candidates.iter().filter(|it| declaration(self.new, it.item).1 == member);
            match named.min_by_key(|it| (it.arguments.is_none(), it.is_of_interface)) {
                None => self.report(&name, "is removed"),
                Some(found) if !found.is_of_interface && !declaration(self.new, found.item).2 => {
                    self.report(&name, "is no longer public")
                }
                Some(Candidate { item, arguments: Some(arguments), .. }) => match (before, *item) {
                    (ItemId::Function(before), ItemId::Function(after)) => {
                        self.compare_function(&name, before, after, arguments)
                    }
                    (ItemId::Global(before), ItemId::Global(after)) => {
                        self.compare_global(&name, before, after, arguments)
                    }
                    _ => self.report(&name, "is another kind of item"),
                },
                Some(found) => {
                    let (before, after) =
                        (code::implementation(self.old, id), code::implementation(self.new, found.block));
                    self.report_change(&name, "is for fewer types", &before.text, &after.text);
                }
            }
        }
    }

    /// The members of the new impls that are about this type.
    fn members_of(&self, generics: &Generics, subject: Ty) -> Vec<Candidate> {
        let mut found = Vec::new();
        for id in self.new.impl_ids() {
            let block = self.new.implementation(id);
            let is_callable = |(interface, arguments): &(_, Tys)| {
                arguments.is_empty() && declaration(self.new, ItemId::Interface(*interface)).2
            };
            if !self.new.kind(block.subject).same_constructor(self.new.kind(subject))
                || !block.interface.as_ref().is_none_or(is_callable)
            {
                continue;
            }
            let mut infer = Infer::new(self.new, generics);
            let (verdict, inferred) = infer.apply_impl(id, subject, &[], 0);
            let arguments =
                (verdict == Verdict::Yes).then(|| inferred.iter().map(|&ty| infer.resolve(ty)).collect::<Tys>());
            let members = block
                .methods
                .iter()
                .map(|&it| ItemId::Function(it))
                .chain(block.constants.iter().map(|&it| ItemId::Global(it)));
            found.extend(members.map(|item| Candidate {
                item,
                block: id,
                is_of_interface: block.interface.is_some(),
                arguments: arguments.clone(),
            }));
        }
        found
    }
}

struct Candidate {
    item: ItemId,
    block: ImplId,
    is_of_interface: bool,
    /// The impl's type arguments, if it is for every type that the old one was.
    arguments: Option<Tys>,
}
