//! The rules of an `impl`: that it matches its interface, and overlaps no other.

use tenon_base::{Diagnostic, Span};

use crate::Program;
use crate::attributes::Site;
use crate::impls::{Head, ImplIndex, Member};
use crate::infer::Infer;
use crate::items::*;
use crate::modules::suggest;
use crate::solve::Verdict;
use crate::ty::{Ty, TyKind};

impl Program {
    pub(crate) fn validate_impl(&self, id: ImplId, index: &ImplIndex) {
        let block = self.implementation(id);
        self.attributes(block.module, &self.declarations.impls[id].header.attributes, Site::Other);
        if self.types.has_error(block.subject) {
            return;
        }
        self.validate_type(block.subject, &block.generics, block.span);
        self.require_determined_params(block);
        for &method in block.methods.iter().filter(|&&method| self.function(method).kind == FunctionKind::Drop) {
            self.validate_drop(block, self.function(method));
        }
        let own_type = match self.kind(block.subject) {
            TyKind::Adt(adt, _) => !self.is_library(self.adt(*adt).module),
            _ => false,
        };
        match &block.interface {
            Some((interface, arguments)) => {
                self.validate_conformance(block, *interface, arguments);
                if !self.is_library(block.module) {
                    self.refuse_overlap(id, *interface, own_type, index);
                }
            }
            None if own_type || self.is_library(block.module) => {}
            None => {
                let diagnostic =
                    Diagnostic::error(block.span, format!("cannot add methods to `{}`", self.show(block.subject)));
                self.report(diagnostic.note("declare an interface with the methods, and implement it for the type"));
            }
        }
    }

    /// Each parameter must follow from the type, directly or through a bound, or no use could name it.
    fn require_determined_params(&self, block: &Impl) {
        let mut known = vec![block.subject];
        let mut open: Vec<&GenericParam> = block.generics.params.iter().collect();
        if let (Some((_, arguments)), true) = (&block.interface, self.is_library(block.module)) {
            known.extend(arguments);
        }
        while let Some(position) =
            open.iter().position(|param| known.iter().any(|&ty| self.types.mentions(ty, param.ty)))
        {
            for bound in &open.remove(position).bounds {
                if let Bound::Interface(_, arguments) = bound {
                    known.extend(arguments);
                }
            }
        }
        if let Some(param) = open.first() {
            self.error(block.span, format!("`{}` does not follow from the type of this impl", self.param_name(param)));
        }
    }

    fn validate_drop(&self, block: &Impl, drop: &Function) {
        let problem = match self.kind(block.subject) {
            _ if block.interface.is_some() => "`drop` belongs in the type's own `impl`",
            TyKind::Adt(adt, _) if self.adt(*adt).is_copy => "a `copy` type has no `drop`",
            TyKind::Adt(adt, arguments) => {
                let declared = &self.adt(*adt).generics;
                let for_all = *arguments == block.generics.identity()
                    && Infer::new(self, declared).satisfy(&block.generics, &declared.identity(), 0) == Verdict::Yes;
                if for_all {
                    return;
                }
                "a `drop` is for every form of its type: give the impl exactly the type's parameters and bounds"
            }
            _ => return,
        };
        self.error(drop.span, problem);
    }

    fn validate_conformance(&self, block: &Impl, id: InterfaceId, arguments: &[Ty]) {
        let interface = self.interface(id);
        let inherited: Vec<Ty> = [block.subject].iter().chain(arguments).copied().collect();
        for (param, &argument) in interface.generics.params.iter().zip(&inherited).skip(1) {
            for bound in param.bounds.iter().map(|bound| bound.map(|part| self.types.substitute(part, &inherited))) {
                if Infer::new(self, &block.generics).solve(argument, &bound) == Verdict::No {
                    self.report(self.unmet_bound(argument, &bound, block.span));
                }
            }
        }
        self.refuse_repeats(block.methods.iter().map(|&method| self.function(method).span));
        for &constant in &block.constants {
            self.error(self.global(constant).span, "a constant belongs in the type's own `impl`");
        }
        let mut strays = false;
        for method in
            block.methods.iter().map(|&method| self.function(method)).filter(|method| method.kind != FunctionKind::Drop)
        {
            match self.method_named(&interface.methods, &method.name) {
                Some(declared) => self.validate_method(method, self.function(declared), &inherited),
                None => {
                    strays = true;
                    let diagnostic =
                        Diagnostic::error(method.span, format!("`{}` has no method `{}`", interface.name, method.name));
                    let names = interface.methods.iter().map(|&method| self.function(method).name.as_str());
                    self.report(suggest(diagnostic, (method.span, &method.name), names));
                }
            }
        }
        let missing: Vec<&Function> = (interface.methods.iter().map(|&method| self.function(method)))
            .filter(|method| {
                method.kind == FunctionKind::Required && self.method_named(&block.methods, &method.name).is_none()
            })
            .collect();
        if !missing.is_empty() && !strays && !self.modules[block.module].damaged {
            let names: Vec<String> = missing.iter().map(|method| format!("`{}`", method.name)).collect();
            let diagnostic =
                Diagnostic::error(block.span, format!("this impl of `{}` lacks {}", interface.name, names.join(", ")));
            self.report(
                missing.iter().fold(diagnostic, |diagnostic, method| diagnostic.related(method.span, "required here")),
            );
        }
    }

    fn validate_method(&self, method: &Function, declared: &Function, inherited: &[Ty]) {
        let own = &method.generics.params[method.generics.inherited..];
        let declared_own = &declared.generics.params[declared.generics.inherited..];
        let arguments: Vec<Ty> = inherited.iter().copied().chain(own.iter().map(|param| param.ty)).collect();
        let expected = |ty| self.types.substitute(ty, &arguments);
        let differs = |found: Ty, wanted: Ty| {
            found != expected(wanted) && !self.types.has_error(found) && !self.types.has_error(wanted)
        };
        let no_stricter = |(mine, theirs): (&GenericParam, &GenericParam)| {
            mine.is_size == theirs.is_size
                && mine.bounds.iter().all(|bound| theirs.bounds.iter().any(|given| given.map(expected) == *bound))
        };
        let wrong_param = method.params.iter().zip(&declared.params).find(|(mine, theirs)| differs(mine.ty, theirs.ty));
        let (span, problem) = if own.len() != declared_own.len() || !own.iter().zip(declared_own).all(no_stricter) {
            (method.span, "its generic parameters differ".into())
        } else if method.has_receiver != declared.has_receiver || method.params.len() != declared.params.len() {
            (method.span, "its parameters differ".into())
        } else if let Some((mine, theirs)) = wrong_param {
            (mine.span, format!("`{}` should be `{}`", mine.name, self.show(expected(theirs.ty))))
        } else if differs(method.result, declared.result) {
            (method.span, format!("it should return `{}`", self.show(expected(declared.result))))
        } else if method.is_unsafe && !declared.is_unsafe {
            (method.span, "it cannot be `unsafe`".into())
        } else {
            return;
        };
        let diagnostic = Diagnostic::error(span, format!("`{}` does not match its interface: {problem}", method.name));
        self.report(diagnostic.related(declared.span, "declared here"));
    }

    fn impls_overlap(&self, first: ImplId, second: ImplId) -> bool {
        let nothing_assumed = Generics::default();
        let mut infer = Infer::new(self, &nothing_assumed);
        let blocks = [first, second].map(|id| self.implementation(id));
        let arguments = blocks.map(|block| infer.fresh_arguments(block.generics.params.len(), Span::NONE));
        let subjects = [0, 1].map(|side| self.types.substitute(blocks[side].subject, &arguments[side]));
        subjects.iter().all(|&subject| !self.types.has_error(subject))
            && infer.unify(subjects[0], subjects[1])
            && (0..2).all(|side| infer.satisfy(&blocks[side].generics, &arguments[side], 0) != Verdict::No)
    }

    /// A program's own type may replace what the library gives to every type, such as `Clone` for all that is `Copy`.
    fn refuse_overlap(&self, id: ImplId, interface: InterfaceId, own_type: bool, index: &ImplIndex) {
        let block = self.implementation(id);
        let rivals: Vec<ImplId> = match Head::of(self.kind(block.subject), block.subject) {
            Head::Any => index
                .by_interface
                .iter()
                .filter(|(key, _)| key.0 == interface)
                .flat_map(|(_, ids)| ids)
                .copied()
                .collect(),
            head => [head, Head::Any].iter().flat_map(|&head| self.impls_for(interface, head)).copied().collect(),
        };
        let comes_first = |other: ImplId| {
            let rival = self.implementation(other);
            let replaceable = own_type && matches!(self.kind(rival.subject), TyKind::Param { .. });
            if self.is_library(rival.module) { !replaceable } else { other < id }
        };
        if let Some(other) =
            rivals.into_iter().filter(|&other| comes_first(other) && self.impls_overlap(id, other)).min()
        {
            let message =
                format!("`{}` already implements `{}`", self.show(block.subject), self.interface(interface).name);
            let first = self.implementation(other).span;
            let first = self.sources.file_at(first.start).and_then(|file| self.derived.get(&file)).unwrap_or(&first);
            self.report(Diagnostic::error(block.span, message).related(*first, "implemented here"));
        }
    }

    pub(crate) fn refuse_rival_members(&self, members: &[(ImplId, Member)], wanted: impl Fn(ModuleId) -> bool) {
        let span = |member| match member {
            Member::Function(function) => self.function(function).span,
            Member::Constant(constant) => self.global(constant).span,
        };
        for (position, &(id, member)) in members.iter().enumerate() {
            let module = self.implementation(id).module;
            let clashes = |other: ImplId| other == id || (!self.is_library(module) && self.impls_overlap(id, other));
            if let Some(&(_, earlier)) = members[..position].iter().find(|(other, _)| wanted(module) && clashes(*other))
            {
                self.report_repeat(span(earlier), span(member));
            }
        }
    }
}
