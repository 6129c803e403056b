//! The rules that declarations must keep, once each is resolved.

use rustc_hash::FxHashMap;
use tenon_base::{Diagnostic, Span};

use crate::Program;
use crate::attributes::Site;
use crate::impls::ImplIndex;
use crate::infer::Infer;
use crate::items::*;
use crate::solve::Verdict;
use crate::ty::{Ty, TyKind};

impl Program {
    /// Resolves every declaration, on one thread, and checks those that `wanted` picks by their module.
    /// The functions among those are returned unchecked, for all threads to share.
    pub(crate) fn resolve_declarations(&self, wanted: impl Fn(ModuleId) -> bool) -> Vec<FunctionId> {
        let index = ImplIndex::build(self);
        let index = self.impl_index.get_or_init(|| index);
        self.declarations.aliases.ids().for_each(|alias| _ = self.alias(alias));
        for (id, declared) in self.declarations.interfaces.entries() {
            self.attributes(declared.module, &declared.header.attributes, Site::Other);
            self.refuse_repeats(self.interface(id).methods.iter().map(|&method| self.function(method).span));
        }
        for id in self.adt_ids() {
            self.adt_facts(id);
            if wanted(self.adt(id).module) {
                self.validate_adt(self.adt(id));
            }
        }
        for global in self.global_ids().map(|id| self.global(id)).filter(|global| wanted(global.module)) {
            self.validate_type(global.ty, &Generics::default(), global.span);
        }
        let functions: Vec<FunctionId> = self.function_ids().filter(|&id| wanted(self.function(id).module)).collect();
        self.impl_ids()
            .filter(|&id| wanted(self.implementation(id).module))
            .for_each(|id| self.validate_impl(id, index));
        for members in index.inherent.values().flat_map(FxHashMap::values).filter(|members| members.len() > 1) {
            self.refuse_rival_members(members, &wanted);
        }
        self.main.into_iter().for_each(|main| self.validate_main(self.function(main)));
        functions
    }

    pub(crate) fn refuse_repeats(&self, names: impl Iterator<Item = Span>) {
        let mut seen = FxHashMap::default();
        for name in names.filter(|&name| self.text(name) != "_") {
            if let Some(earlier) = seen.insert(self.text(name), name) {
                self.report_repeat(earlier, name);
            }
        }
    }

    pub(crate) fn report_repeat(&self, first: Span, second: Span) {
        let diagnostic = Diagnostic::error(second, format!("`{}` is defined twice", self.text(second)));
        self.report(diagnostic.related(first, "first defined here"));
    }

    /// Calls `require` with each bound that the types inside `ty` put on their arguments.
    pub(crate) fn for_each_requirement(&self, ty: Ty, require: &mut impl FnMut(Ty, Bound)) {
        if ty.is_primitive() {
            return;
        }
        if let TyKind::Adt(adt, arguments) = self.kind(ty) {
            for (param, &argument) in self.adt(*adt).generics.params.iter().zip(arguments) {
                for bound in &param.bounds[..param.written_bounds] {
                    require(argument, bound.map(|part| self.types.substitute(part, arguments)));
                }
            }
        }
        self.kind(ty).parts().for_each(|part| self.for_each_requirement(part, require));
    }

    pub(crate) fn unmet_bound(&self, ty: Ty, bound: &Bound, span: Span) -> Diagnostic {
        let (shown, wanted) = (self.show(ty), self.show_bound(bound));
        let verb = if matches!(bound, Bound::Interface(..)) { "does not implement" } else { "is not" };
        let diagnostic = Diagnostic::error(span, format!("`{shown}` {verb} `{wanted}`"));
        let lang = &self.lang;
        match (self.kind(ty), bound) {
            (TyKind::Param { name, .. }, _) if *name != Span::NONE => {
                diagnostic.related(*name, format!("add the bound `{wanted}` here"))
            }
            (TyKind::Adt(adt, arguments), Bound::Interface(interface, _))
                if [lang.eq, lang.ord, lang.hash, lang.show, lang.clone].contains(interface)
                    && !self.is_library(self.adt(*adt).module)
                    && arguments.is_empty() =>
            {
                diagnostic.related(self.adt(*adt).span, format!("`@derive({wanted})` on this type would write it"))
            }
            _ => diagnostic,
        }
    }

    pub(crate) fn validate_type(&self, ty: Ty, generics: &Generics, span: Span) {
        let mut first = None;
        self.for_each_requirement(ty, &mut |argument, bound| {
            if first.is_none() && Infer::new(self, generics).solve(argument, &bound) == Verdict::No {
                first =
                    Some(self.unmet_bound(argument, &bound, span).label(format!("required by `{}`", self.show(ty))));
            }
        });
        first.into_iter().for_each(|diagnostic| self.report(diagnostic));
    }

    fn validate_adt(&self, adt: &Adt) {
        match adt.kind {
            AdtKind::Enum => self.refuse_repeats(adt.variants.iter().map(|variant| variant.span)),
            _ => self.refuse_repeats(adt.variants[0].fields.iter().map(|field| field.span)),
        }
        if adt.kind == AdtKind::Union && adt.variants[0].fields.is_empty() {
            self.error(adt.span, "a union needs a field");
        }
        let must_copy = match adt.kind {
            AdtKind::Union => Some("a union"),
            _ if adt.is_copy => Some("a `copy` type"),
            _ => adt.packed.then_some("a packed struct"),
        };
        for field in adt.variants.iter().flat_map(|variant| &variant.fields) {
            self.validate_type(field.ty, &adt.generics, field.span);
            if let Some(what) = must_copy
                && !self.is_copy(field.ty, &adt.generics)
            {
                self.report(
                    self.unmet_bound(field.ty, &Bound::Copy, field.span)
                        .label(format!("every field of {what} must be")),
                );
            }
        }
    }

    pub(crate) fn validate_function(&self, id: FunctionId) {
        let (function, syntax) = (self.function(id), &self.declarations.functions[id].syntax.function);
        self.refuse_repeats(function.params.iter().map(|param| param.span));
        function.params.iter().for_each(|param| self.validate_type(param.ty, &function.generics, param.span));
        if let Some(result) = &syntax.result {
            self.validate_type(function.result, &function.generics, result.span);
        }
        let is_extern = matches!(function.kind, FunctionKind::Extern(_));
        let bodiless = is_extern || matches!(function.kind, FunctionKind::Intrinsic | FunctionKind::Required);
        let faces_c = is_extern || matches!(function.kind, FunctionKind::Export(_));
        let problem = match syntax.body {
            Some(_) if bodiless => "an `extern fn` has no body; `export fn` defines a function for C",
            None if !bodiless && !self.modules[function.module].damaged => "this function needs a body",
            _ if function.variadic && !is_extern => "only an `extern fn` takes `...`",
            _ if faces_c && !function.generics.params.is_empty() => "a function that C sees cannot be generic",
            _ if faces_c && function.owner != Owner::Module => "a function that C sees cannot be a method",
            _ if function.has_receiver && self.types.is_unsized(function.params[0].ty) => {
                "a type without a size cannot be taken as `self`"
            }
            _ => return,
        };
        self.error(function.span, problem);
    }

    fn validate_main(&self, main: &Function) {
        let status = if let TyKind::Fallible(inner) = self.kind(main.result) { *inner } else { main.result };
        if ![Ty::VOID, Ty::I32, Ty::USIZE, Ty::ERROR].contains(&status) {
            self.error(main.span, "`main` returns `void`, `i32`, `usize`, or one of them with `!`");
        } else if !main.params.is_empty() || !main.generics.params.is_empty() {
            let diagnostic = Diagnostic::error(main.span, "`main` takes no parameters");
            self.report(diagnostic.note("`process.args()` gives the arguments, after `use std.process;`"));
        }
    }
}
