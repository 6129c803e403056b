//! The rules that declarations must keep, once each is resolved.

mod conformance;

use rustc_hash::FxHashMap;
use tenon_base::{Diagnostic, Span};
use tenon_names::{Definition, FunctionId, InterfaceId, ModuleId, Owner};
use tenon_syntax::ast;

use self::conformance::{refuse_conflicting_members, validate_impl};
use crate::infer::{Infer, Verdict};
use crate::item::{Adt, AdtKind, Bound, Function, FunctionKind, Generics, Global};
use crate::items::Items;
use crate::items::attributes::{Site, read_attributes};
use crate::ty::{Ty, TyKind};

/// Resolves the declarations on one thread, and validates those in the modules that are `wanted`. The functions of other
/// modules wait until they are used.
///
/// Gives the wanted functions, which the caller validates in parallel with [`validate_function`].
pub fn resolve_declarations(items: &Items, wanted: impl Fn(ModuleId) -> bool) -> Vec<FunctionId> {
    let index = items.index_impls();
    items.names.syntax.aliases.ids().for_each(|alias| _ = items.alias(alias));
    for (id, declared) in items.names.syntax.interfaces.entries() {
        let methods = &items.interface(id).methods;
        if wanted(declared.module) {
            read_attributes(items, declared.module, &declared.header.attributes, Site::Other);
            refuse_repeats(items, methods.iter().map(|&method| items.function(method).span));
        }
    }
    for id in items.adt_ids() {
        // In this order, a constant that needs the type that it sizes gives one error.
        let adt = items.adt(id);
        items.adt_facts(id);
        if wanted(adt.module) {
            validate_adt(items, adt);
        }
    }
    for global in items.global_ids().map(|id| items.global(id)).filter(|global| wanted(global.module)) {
        validate_global(items, global);
    }
    let functions: Vec<FunctionId> =
        items.function_ids().filter(|&id| wanted(items.names.syntax.functions[id].module)).collect();
    functions.iter().for_each(|&id| _ = items.function(id));
    items
        .impl_ids()
        .filter(|&id| wanted(items.implementation(id).module))
        .for_each(|id| validate_impl(items, id, index));
    for members in index.inherent.values().flat_map(FxHashMap::values).filter(|members| members.len() > 1) {
        refuse_conflicting_members(items, members, &wanted);
    }
    items.require_rights_to_pass_on();
    if let Some(main) = find_main(items) {
        validate_main(items, items.function(main));
    }
    functions
}

pub fn refuse_repeats(items: &Items, names: impl Iterator<Item = Span>) {
    let mut seen = FxHashMap::default();
    for name in names.filter(|&name| items.text(name) != "_") {
        if let Some(earlier) = seen.insert(items.text(name), name) {
            report_repeat(items, earlier, name);
        }
    }
}

pub fn report_repeat(items: &Items, first: Span, second: Span) {
    let diagnostic = Diagnostic::error(second, format!("`{}` is defined twice", items.text(second)));
    items.report(diagnostic.related(first, "first defined here"));
}

/// Calls `require` with each bound that the types inside `ty` put on their arguments.
pub fn for_each_requirement(items: &Items, ty: Ty, require: &mut impl FnMut(Ty, Bound)) {
    if ty.is_primitive() {
        return;
    }
    if let TyKind::Adt(adt, arguments) = items.kind(ty) {
        for (param, &argument) in items.adt(*adt).generics.params.iter().zip(arguments) {
            for bound in &param.bounds[..param.written_bounds] {
                require(argument, bound.map(|part| items.types.substitute(part, arguments)));
            }
        }
    }
    items.kind(ty).parts().for_each(|part| for_each_requirement(items, part, require));
}

pub fn unmet_bound(items: &Items, ty: Ty, bound: &Bound, span: Span) -> Diagnostic {
    let (shown, wanted) = (items.show(ty), items.show_bound(bound));
    let verb = if matches!(bound, Bound::Interface(..)) { "does not implement" } else { "is not" };
    let diagnostic = Diagnostic::error(span, format!("`{shown}` {verb} `{wanted}`"));
    match (items.kind(ty), bound) {
        _ if let Some(name) = items.param_declaration(ty) => {
            diagnostic.related(name, format!("add the bound `{wanted}` here"))
        }
        (TyKind::Adt(adt, arguments), &Bound::Interface(interface, _))
            if let Some(word) = derived_by(items, interface)
                && items.names.modules.in_root_package(items.adt(*adt).module)
                && arguments.is_empty() =>
        {
            diagnostic.related(items.adt(*adt).span, format!("`@derive({word})` on this type would write it"))
        }
        _ => diagnostic,
    }
}

/// The word of `@derive` that gives a type this interface.
fn derived_by(items: &Items, id: InterfaceId) -> Option<&str> {
    let is_library = items.names.modules.in_std(items.names.syntax.interfaces[id].module);
    match &*items.interface(id).name {
        word @ ("Eq" | "Ord" | "Hash" | "Show" | "Clone" | "Json") if is_library => Some(word),
        "Encodable" if is_library => Some("Json"),
        _ => None,
    }
}

pub fn validate_type(items: &Items, ty: Ty, generics: &Generics, span: Span) {
    let mut first = None;
    for_each_requirement(items, ty, &mut |argument, bound| {
        if first.is_none() && Infer::new(items, generics).solve(argument, &bound) == Verdict::No {
            first = Some(unmet_bound(items, argument, &bound, span).label(format!("required by `{}`", items.show(ty))));
        }
    });
    if let Some(diagnostic) = first {
        items.report(diagnostic);
    }
}

fn validate_global(items: &Items, global: &Global) {
    validate_type(items, global.ty, &Generics::default(), global.span);
    if let Some(found) = (global.is_static && !global.is_var).then(|| items.confinement(global.ty)).flatten() {
        let message = format!("`{}` cannot be a `static`, since threads cannot share it", global.name);
        items.report(items.explain_confinement(Diagnostic::error(global.span, message), &global.name, &found));
    }
}

fn validate_adt(items: &Items, adt: &Adt) {
    refuse_repeats(items, adt.variants.iter().map(|variant| adt.anchor().absolute(variant.span)));
    for variant in adt.variants.iter().filter(|variant| variant.has_names()) {
        refuse_repeats(items, variant.fields.iter().map(|field| adt.anchor().absolute(field.span)));
    }
    if adt.kind == AdtKind::Union && adt.variants[0].fields.is_empty() {
        items.error(adt.span, "a union needs a field");
    }
    if adt.is_cell && adt.is_copy {
        let diagnostic = Diagnostic::error(adt.span, "a `@cell` cannot be a `copy` type or a union");
        items.report(diagnostic.note("a copy may lie in read-only memory, or be shared with the original"));
    }
    let must_copy = match adt.kind {
        AdtKind::Union => Some("a union"),
        _ if adt.is_copy => Some("a `copy` type"),
        _ => adt.packed.then_some("a packed struct"),
    };
    for field in adt.variants.iter().flat_map(|variant| &variant.fields) {
        validate_type(items, field.ty, &adt.generics, adt.anchor().absolute(field.span));
        if let Some(what) = must_copy
            && !items.is_copy(field.ty, &adt.generics)
        {
            items.report(
                unmet_bound(items, field.ty, &Bound::Copy, adt.anchor().absolute(field.span))
                    .label(format!("every field of {what} must be")),
            );
        }
    }
}

pub fn validate_function(items: &Items, id: FunctionId) {
    let (function, syntax) = (items.function(id), &items.names.syntax.functions[id].syntax.function);
    refuse_repeats(items, function.params.iter().map(|param| function.anchor().absolute(param.span)));
    function
        .params
        .iter()
        .for_each(|param| validate_type(items, param.ty, &function.generics, function.anchor().absolute(param.span)));
    if let Some(result) = &syntax.result {
        validate_type(items, function.result, &function.generics, result.span);
    }
    let is_extern = matches!(function.kind, FunctionKind::Extern(_));
    let bodiless = is_extern || matches!(function.kind, FunctionKind::Intrinsic | FunctionKind::Required);
    let faces_c = is_extern || matches!(function.kind, FunctionKind::Export(_));
    let problem = match syntax.body {
        Some(_) if bodiless => "an `extern fn` has no body; `export fn` defines a function for C",
        None if !bodiless && !items.names.modules[function.module].damaged => "this function needs a body",
        _ if function.variadic && !is_extern => "only an `extern fn` takes `...`",
        _ if faces_c && !function.generics.params.is_empty() => "a function that C sees cannot be generic",
        _ if faces_c && function.owner != Owner::Module => "a function that C sees cannot be a method",
        _ if function.attributes.vector.is_some() && !is_handler(function) => {
            "a function in the vector table is no method, and has no parameters, type parameters or result"
        }
        _ if function.has_receiver && items.types.is_unsized(function.params[0].ty) => {
            "a type without a size cannot be taken as `self`"
        }
        _ => return,
    };
    items.error(function.span, problem);
}

fn is_handler(function: &Function) -> bool {
    let is_plain = function.owner == Owner::Module && function.params.is_empty() && function.generics.params.is_empty();
    is_plain && [Ty::VOID, Ty::NEVER].contains(&function.result)
}

fn validate_main(items: &Items, main: &Function) {
    let status = if let TyKind::Fallible(inner) = items.kind(main.result) { *inner } else { main.result };
    if ![Ty::VOID, Ty::I32, Ty::USIZE, Ty::ERROR].contains(&status) {
        items.error(main.span, "`main` returns `void`, `i32`, `usize`, or one of them with `!`");
    } else if !main.params.is_empty() || !main.generics.params.is_empty() {
        let diagnostic = Diagnostic::error(main.span, "`main` takes no parameters");
        items.report(diagnostic.note("`process.args()` gives the arguments, after `use std.process;`"));
    }
}

/// The root file's `main`. An `export fn main` with parameters is not it: that is C's `main`, for a C linker to call.
pub fn find_main(items: &Items) -> Option<FunctionId> {
    let Definition::Function(main) = items.names.modules[ModuleId::ROOT].names.get("main")?.definition else {
        return None;
    };
    let function = &items.names.syntax.functions[main].syntax.function;
    let is_for_c = function.linkage == ast::Linkage::Export && !function.parameters.is_empty();
    (!is_for_c).then_some(main)
}
