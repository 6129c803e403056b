//! Reads attributes, and refuses those that stand in the wrong place.

use tenon_base::{Diagnostic, Rights};
use tenon_names::{ModuleId, Owner, Symbol, suggest};
use tenon_syntax::ast::Attribute;

use crate::item::{Function, FunctionAttributes, Generics, Inlining, Keeps, Link};
use crate::items::Items;
use crate::items::resolve::{Scope, param_name, param_symbol};
use crate::value::Value;

const MAX_ALIGN: u64 = 1 << 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Site {
    Function,
    Extern,
    Header,
    FunctionType,
    Struct,
    Enum,
    Static,
    Constant,
    Field,
    Other,
}

struct Rule {
    name: &'static str,
    arguments: Option<usize>,
    sites: &'static [Site],
    trusted_only: bool,
}

const fn rule(name: &'static str, arguments: usize, sites: &'static [Site]) -> Rule {
    Rule { name, arguments: Some(arguments), sites, trusted_only: false }
}

const fn trusted(name: &'static str, sites: &'static [Site]) -> Rule {
    Rule { name, arguments: Some(0), sites, trusted_only: true }
}

const CALLABLE: &[Site] = &[Site::Function, Site::Extern, Site::FunctionType];
const ITEMS: &[Site] =
    &[Site::Function, Site::Extern, Site::Header, Site::Struct, Site::Enum, Site::Static, Site::Constant, Site::Other];

const RULES: [Rule; 29] = [
    rule("inline", 0, &[Site::Function]),
    rule("noinline", 0, &[Site::Function]),
    rule("pure", 0, CALLABLE),
    rule("noalloc", 0, CALLABLE),
    Rule { name: "interrupt", arguments: None, sites: CALLABLE, trusted_only: false },
    rule("priority", 1, &[Site::Function, Site::Extern]),
    rule("stack", 1, &[Site::Function, Site::Extern]),
    rule("system_stack", 1, &[Site::Function]),
    rule("section", 1, &[Site::Function, Site::Static, Site::Constant]),
    rule("link", 1, &[Site::Extern, Site::Header]),
    rule("packed", 0, &[Site::Struct]),
    rule("align", 1, &[Site::Struct, Site::Static, Site::Constant]),
    rule("json", 1, &[Site::Field]),
    rule("cell", 0, &[Site::Struct]),
    rule("shareable", 0, &[Site::Struct]),
    Rule { name: "owns", arguments: None, sites: &[Site::Struct], trusted_only: false },
    Rule { name: "keeps", arguments: None, sites: &[Site::Function], trusted_only: false },
    Rule { name: "derive", arguments: None, sites: &[Site::Struct, Site::Enum], trusted_only: false },
    Rule { name: "target", arguments: None, sites: ITEMS, trusted_only: false },
    Rule { name: "needs", arguments: None, sites: &[Site::Function, Site::Extern], trusted_only: true },
    Rule { name: "waives", arguments: None, sites: &[Site::Function], trusted_only: true },
    Rule { name: "effect", arguments: Some(1), sites: &[Site::Function, Site::Extern], trusted_only: true },
    trusted("intrinsic", &[Site::Function]),
    trusted("imported", &[Site::Static]),
    trusted("at_caller", &[Site::Function]),
    trusted("cold", &[Site::Function]),
    trusted("runtime", &[Site::Function]),
    trusted("outermost", &[Site::Function]),
    trusted("trusted", &[Site::Function, Site::Extern]),
];

#[derive(Default)]
pub struct Attributes {
    /// Its `links` are empty. They are kept beside it, since a function stores them relative to its name.
    pub function: FunctionAttributes,
    pub links: Vec<Link>,
    pub intrinsic: bool,
    pub imported: bool,
    pub packed: bool,
    pub is_cell: bool,
    pub is_shareable: bool,
    pub align: Option<u32>,
}

pub fn read_attributes(items: &Items, module: ModuleId, written: &[Attribute], site: Site) -> Attributes {
    let (mut found, mut interrupt, mut priority) = (Attributes::default(), None, None);
    for attribute in written.iter().filter(|attribute| attribute_fits(items, module, attribute, site)) {
        let mut set_inlining = |inlining| {
            if ![Inlining::Auto, inlining].contains(&found.function.inlining) {
                items.error(attribute.span, "a function cannot be both `@inline` and `@noinline`");
            }
            found.function.inlining = inlining;
        };
        match items.text(attribute.name) {
            "inline" => set_inlining(Inlining::Always),
            "noinline" => set_inlining(Inlining::Never),
            "at_caller" => found.function.inlining = Inlining::AtCaller,
            "pure" => found.function.promises.pure = true,
            "noalloc" => found.function.promises.noalloc = true,
            "interrupt" if interrupt.replace(attribute).is_some() => {
                items.error(attribute.span, "a function has one `@interrupt`")
            }
            "priority" => priority = attribute_number(items, module, attribute).map(|level| (attribute, level)),
            "effect" => found.function.effect = attribute_text(items, attribute),
            "cold" => found.function.cold = true,
            "runtime" => found.function.runtime = true,
            "outermost" => found.function.outermost = true,
            "trusted" => found.function.trusted = true,
            "needs" => found.function.needs = Some(attribute_rights(items, attribute)),
            "waives" => found.function.waives = attribute_rights(items, attribute),
            "intrinsic" => found.intrinsic = true,
            "packed" => found.packed = true,
            "cell" => found.is_cell = true,
            "shareable" => found.is_shareable = true,
            "stack" => found.function.stack = attribute_number(items, module, attribute),
            "system_stack" => found.function.system_stack = attribute_number(items, module, attribute),
            "section" => found.function.section = attribute_text(items, attribute),
            "link" => {
                let link = |library| Link { library, span: attribute.span };
                found.links.extend(attribute_text(items, attribute).map(link));
            }
            "json" => _ = attribute_text(items, attribute),
            "imported" => found.imported = true,
            "align" => match attribute_number(items, module, attribute) {
                Some(align) if align.is_power_of_two() && align <= MAX_ALIGN => found.align = Some(align as u32),
                Some(_) => items.error(attribute.span, format!("an alignment is a power of two, at most {MAX_ALIGN}")),
                None => {}
            },
            _ => {}
        }
    }
    if let Some(attribute) = interrupt {
        super::interrupts::read_interrupt(items, &mut found.function, (module, attribute, site), priority);
    }
    if let Some((attribute, _)) = priority.filter(|_| interrupt.is_none_or(|it| it.arguments.is_empty())) {
        items.error(attribute.span, "`@priority` goes with `@interrupt(\"NAME\")`");
    }
    found
}

/// The positions of the type parameters that `@owns` names.
pub(super) fn read_owns(items: &Items, written: &[Attribute], generics: &Generics) -> Vec<u32> {
    let mut owned = Vec::new();
    for attribute in written.iter().filter(|attribute| items.text(attribute.name) == "owns") {
        if attribute.arguments.is_empty() {
            items.error(attribute.span, "`@owns` needs type parameters, as in `@owns(T)`");
        }
        for argument in &attribute.arguments {
            let name = items.text(argument.span());
            match generics.params.iter().position(|param| !param.is_size && param_name(items, param) == name) {
                Some(index) => {
                    items.names.notes.mention(argument.span(), || param_symbol(items, &generics.params[index]));
                    owned.push(index as u32);
                }
                None => items.error(argument.span(), format!("`{name}` is not a type parameter of this struct")),
            }
        }
    }
    owned
}

pub(super) fn read_keeps(items: &Items, written: &[Attribute], function: &Function) -> Vec<Keeps> {
    let position = |name| {
        let text = items.text(name);
        let found = function.params.iter().position(|param| param.name == text);
        items
            .names
            .notes
            .mention(name, || Some(Symbol::Local(function.anchor().absolute(function.params[found?].span))));
        if found.is_none() {
            let unknown = Diagnostic::error(name, format!("`{}` has no parameter `{text}`", function.name));
            items.report(suggest(unknown, (name, text), function.params.iter().map(|param| param.name.as_str())));
        }
        found
    };
    let mut all = Vec::new();
    for attribute in written.iter().filter(|attribute| items.text(attribute.name) == "keeps") {
        if !matches!(function.owner, Owner::Interface(_)) {
            let misplaced = Diagnostic::error(attribute.span, "`@keeps` goes on a method in an interface");
            items.report(misplaced.note("what any other function keeps is inferred from its body"));
            continue;
        }
        if attribute.keeps.is_empty() {
            items.error(attribute.span, "`@keeps` needs a parameter, as in `@keeps(name)` or `@keeps(name in out)`");
        }
        for keeps in &attribute.keeps {
            let keeper = match keeps.keeper {
                Some(name) => position(name),
                None if function.has_receiver => Some(0),
                None => {
                    let message = format!("`{}` takes no `self` that could keep this", function.name);
                    let note = format!("name the keeper, as in `@keeps({} in out)`", items.text(keeps.kept));
                    items.report(Diagnostic::error(keeps.kept, message).note(note));
                    None
                }
            };
            if let (Some(kept), Some(keeper)) = (position(keeps.kept), keeper) {
                let span = function.anchor().relative(attribute.span);
                all.push(Keeps { kept, keeper, is_only_held: keeps.has_star, span });
            }
        }
    }
    all
}

fn attribute_fits(items: &Items, module: ModuleId, attribute: &Attribute, site: Site) -> bool {
    let name = items.text(attribute.name);
    let known = || RULES.iter().filter(|rule| !rule.trusted_only || items.names.modules.is_trusted(module));
    let problem = match known().find(|rule| rule.name == name) {
        None => {
            let unknown = Diagnostic::error(attribute.name, format!("unknown attribute `@{name}`"));
            suggest(unknown, (attribute.name, name), known().map(|rule| rule.name))
        }
        Some(rule) if !rule.sites.contains(&site) => {
            Diagnostic::error(attribute.span, format!("`@{name}` does not apply here"))
        }
        Some(Rule { arguments: Some(count), .. }) if *count != attribute.arguments.len() => {
            let wanted = if *count == 0 { "no arguments" } else { "one argument" };
            Diagnostic::error(attribute.span, format!("`@{name}` takes {wanted}"))
        }
        Some(_) => return true,
    };
    items.report(problem);
    false
}

fn attribute_number(items: &Items, module: ModuleId, attribute: &Attribute) -> Option<u64> {
    let argument = &attribute.arguments[0];
    match items.evaluate_size(Scope::of_module(module), argument, argument.root)? {
        Value::Int(number @ 0..) => u64::try_from(number).ok(),
        _ => {
            items.error(argument.span(), format!("`@{}` takes no negative number", items.text(attribute.name)));
            None
        }
    }
}

fn attribute_rights(items: &Items, attribute: &Attribute) -> Rights {
    let names: Vec<&str> = attribute.arguments.iter().map(|argument| argument.as_text().unwrap_or("")).collect();
    let rights = names.iter().try_fold(Rights::NONE, |all, name| Some(all | Rights::named(name)?));
    if names != ["nothing"] && rights.is_none_or(Rights::is_empty) {
        let (name, all) = (items.text(attribute.name), Rights::ALL.quoted());
        items.error(attribute.span, format!("`@{name}` takes \"nothing\", or some of {all}"));
    }
    rights.unwrap_or_default()
}

pub(super) fn attribute_text(items: &Items, attribute: &Attribute) -> Option<String> {
    let text = attribute.arguments[0].as_text().filter(|text| !text.is_empty() && !text.contains('\0'));
    if text.is_none() {
        items.error(attribute.span, format!("`@{}` takes a name in quotes", items.text(attribute.name)));
    }
    text.map(String::from)
}
