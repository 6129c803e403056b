//! Modules and the names in them.

use rustc_hash::FxHashMap;
use tenon_base::{Diagnostic, Span};

use crate::Program;
use crate::items::{AdtId, AliasId, FunctionId, GlobalId, InterfaceId, ModuleId};

/// Every file of the library's `core` and `platform` folders.
pub(crate) const PRELUDE: ModuleId = ModuleId(0);
pub(crate) const ROOT: ModuleId = ModuleId(1);

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Definition {
    Module(ModuleId),
    Adt(AdtId),
    Alias(AliasId),
    Interface(InterfaceId),
    Function(FunctionId),
    Global(GlobalId),
    /// A name whose trouble has been reported.
    Error,
}

impl Definition {
    pub fn describe(self) -> &'static str {
        match self {
            Definition::Module(_) => "a module",
            Definition::Adt(_) | Definition::Alias(_) | Definition::Error => "a type",
            Definition::Interface(_) => "an interface",
            Definition::Function(_) => "a function",
            Definition::Global(_) => "a value",
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Binding {
    pub definition: Definition,
    pub span: Span,
    pub public: bool,
    pub imported: bool,
}

#[derive(Default)]
pub(crate) struct Module {
    pub name: String,
    pub is_library: bool,
    /// A syntax error may have hidden an item, so a missing name is no news.
    pub damaged: bool,
    pub names: FxHashMap<Box<str>, Binding>,
    /// The items that are for other targets, each with its `@target`.
    pub absent: FxHashMap<Box<str>, Span>,
    pub header: Option<crate::headers::HeaderModule>,
}

/// Names that other languages have, and Tenon's for the same thing.
const OTHER_SPELLINGS: [(&str, &str); 17] = [
    ("Some", "some"),
    ("None", "none"),
    ("nil", "none"),
    ("NULL", "null"),
    ("True", "true"),
    ("False", "false"),
    ("this", "self"),
    ("panic", "trap"),
    ("int", "i32"),
    ("uint", "u32"),
    ("float", "f32"),
    ("double", "f64"),
    ("char", "u32"),
    ("string", "String"),
    ("HashMap", "Map"),
    ("Display", "Show"),
    ("PartialEq", "Eq"),
];

const OTHER_WAYS: [(&str, &str); 7] = [
    ("_", "it has no value: it only discards one, in a pattern or on the left of `=`"),
    ("vec", "a `Vec` is made with `Vec.new()`, `Vec.from(&[1, 2])` or `Vec.filled(value, count)`"),
    ("Option", "an optional `T` is written `T?`"),
    ("Result", "a `T` that may fail is written `T!`"),
    ("Ok", "a `T` becomes a `T!` by itself: write the value alone"),
    ("ok", "`ok` is only a pattern; a `T` becomes a `T!` by itself"),
    ("Err", "a failure is made with `error(\"code\", \"message\")`"),
];

/// The candidate that `wanted` is most likely a misspelling of.
pub(crate) fn closest<'a>(wanted: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let tolerance = wanted.len().max(3) / 3;
    let distance = |candidate: &str| {
        if candidate.eq_ignore_ascii_case(wanted) { 0 } else { strsim::osa_distance(wanted, candidate) }
    };
    let near = candidates.into_iter().filter(|name| name.len().abs_diff(wanted.len()) <= tolerance && *name != wanted);
    let best = near.map(|name| (distance(name), name)).min()?;
    (best.0 <= tolerance && best.0 < wanted.len()).then_some(best.1)
}

/// Adds a fix if the name at `span` looks like one of the candidates.
pub(crate) fn suggest<'a>(
    diagnostic: Diagnostic,
    (span, wanted): (Span, &str),
    candidates: impl IntoIterator<Item = &'a str>,
) -> Diagnostic {
    match closest(wanted, candidates) {
        Some(name) => diagnostic.fix(format!("did you mean `{name}`?"), span, name),
        None => diagnostic,
    }
}

impl Program {
    /// Whether code in `from` sees what `owner` keeps private. The library is one piece.
    pub(crate) fn sees_private(&self, from: ModuleId, owner: ModuleId) -> bool {
        from == owner || (self.is_library(from) && self.is_library(owner))
    }

    pub(crate) fn is_derived(&self, span: Span) -> bool {
        !self.derived.is_empty()
            && self.sources.file_at(span.start).is_some_and(|file| self.derived.contains_key(&file))
    }

    pub(crate) fn lookup(&self, from: ModuleId, name: &str) -> Option<Definition> {
        if let Some(binding) = self.modules[from].names.get(name) {
            return Some(binding.definition);
        }
        let binding = self.modules[PRELUDE].names.get(name)?;
        (binding.public || self.is_library(from)).then_some(binding.definition)
    }

    /// As `lookup`, but derived code reaches the prelude as `std`, whatever the module hides.
    pub(crate) fn lookup_at(&self, from: ModuleId, name: Span) -> Option<Definition> {
        let text = self.text(name);
        if text == "std" && self.is_derived(name) {
            return Some(Definition::Module(PRELUDE));
        }
        self.lookup(from, text).inspect(|found| self.mention(name, || found.symbol()))
    }

    pub(crate) fn visible_names(&self, from: ModuleId) -> impl Iterator<Item = &str> {
        let prelude = self.modules[PRELUDE].names.iter().filter(|(_, binding)| binding.public);
        self.modules[from].names.iter().chain(prelude).map(|(name, _)| &**name)
    }

    /// Reports a name that is not in scope. `others` are the candidates that are no items.
    pub(crate) fn report_unknown<'a>(
        &'a self,
        from: ModuleId,
        name: Span,
        what: &str,
        others: impl Iterator<Item = &'a str>,
    ) {
        if self.modules[from].damaged {
            return;
        }
        let text = self.text(name);
        let diagnostic = Diagnostic::error(name, format!("unknown {what} `{text}`")).label("not found in this scope");
        let diagnostic = suggest(diagnostic, (name, text), self.visible_names(from).chain(others));
        let exact = Diagnostic { fix: None, ..diagnostic.clone() };
        let module = &self.modules[from];
        self.report(if let Some(&gate) = module.absent.get(text) {
            exact.related(gate, format!("this leaves it out on {}", self.target.name))
        } else if let Some(&(_, own)) = OTHER_SPELLINGS.iter().find(|(habit, _)| *habit == text) {
            exact.fix(format!("write `{own}`"), name, own)
        } else if let Some(&(_, advice)) = OTHER_WAYS.iter().find(|(habit, _)| *habit == text) {
            exact.note(advice)
        } else if self.library_modules.iter().any(|module| module == text) {
            exact.note(format!("`use std.{text};` brings in the module"))
        } else {
            diagnostic
        });
    }

    pub(crate) fn module_member(&self, from: ModuleId, module: ModuleId, name: Span) -> Definition {
        if self.is_at_cursor(name) {
            self.offer(self.module_offers(from, module).chain(self.header_offers(module)).collect());
        }
        let found = member(&self.modules[module], self.sees_private(from, module), (name, self.text(name)));
        found.inspect(|found| self.mention(name, || found.symbol())).unwrap_or_else(|problem| {
            problem.into_iter().for_each(|diagnostic| self.report(*diagnostic));
            Definition::Error
        })
    }

    pub fn prelude_function(&self, name: &str) -> Option<FunctionId> {
        match self.modules[PRELUDE].names.get(name)?.definition {
            Definition::Function(function) => Some(function),
            _ => None,
        }
    }
}

/// An item of a module, seen from outside. The error is `None` where a syntax error already explains it.
pub(crate) fn member(
    module: &Module,
    sees_private: bool,
    (span, name): (Span, &str),
) -> Result<Definition, Option<Box<Diagnostic>>> {
    let diagnostic = match module.names.get(name).filter(|binding| !binding.imported) {
        Some(binding) if binding.public || sees_private => return Ok(binding.definition),
        Some(binding) if !module.is_library => Diagnostic::error(span, format!("`{name}` is private to its module"))
            .related(binding.span, "declared here without `pub`"),
        _ if module.damaged => return Err(None),
        _ if let Some(header) = &module.header => header.explain_absence(span, name),
        _ => {
            let public = module.names.iter().filter(|(_, binding)| binding.public).map(|(name, _)| &**name);
            suggest(Diagnostic::error(span, format!("module `{}` has no `{name}`", module.name)), (span, name), public)
        }
    };
    Err(Some(Box::new(diagnostic)))
}
