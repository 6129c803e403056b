//! Looks names up in the modules, and explains those that are not found.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use tenon_base::{Diagnostic, FileId, SourceMap, Span, Target};

use crate::derive::json;
use crate::ids::{AdtId, FunctionId, ModuleId, PackageId};
use crate::modules::{Binding, Definition, Modules};
use crate::notes::{Notes, Offer, Symbol};
use crate::report::Diagnostics;
use crate::spelling::suggest;
use crate::syntax::{AdtSyntax, ItemSyntax};
use crate::unused::Usage;

/// Names that other languages have, and Tenon's for the same thing.
const OTHER_SPELLINGS: [(&str, &str); 16] = [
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
    ("string", "String"),
    ("HashMap", "Map"),
    ("Display", "Show"),
    ("PartialEq", "Eq"),
];

const OTHER_WAYS: [(&str, &str); 12] = [
    ("_", "it has no value: it only discards one, in a pattern or on the left of `=`"),
    ("vec", "a `Vec` is made with `Vec.new()`, `Vec.from(&[1, 2])` or `Vec.filled(value, count)`"),
    ("char", "a character is its code point, a `u32`; `${code:c}` shows one as text"),
    ("Set", "`use std.collections.Set;` brings it in"),
    ("HashSet", "`use std.collections.Set;` brings in a set"),
    ("Deque", "`use std.collections.Deque;` brings it in"),
    ("VecDeque", "`use std.collections.Deque;` brings in a queue"),
    ("Option", "an optional `T` is written `T?`"),
    ("Result", "a `T` that may fail is written `T!`"),
    ("Ok", "a `T` becomes a `T!` by itself: write the value alone"),
    ("ok", "`ok` is only a pattern; a `T` becomes a `T!` by itself"),
    ("Err", "a failure is made with `error(\"code\", \"message\")`"),
];

/// A name that a `pub use` passes on.
pub struct PassedOn {
    pub module: ModuleId,
    pub name: Span,
    pub definition: Definition,
}

/// A name in a `use`, for an editor.
pub struct ImportedName {
    pub name: Span,
    pub definition: Definition,
    /// It follows `as`.
    pub is_alias: bool,
}

/// What loading gives. It does not change afterwards, except that later steps add diagnostics and notes.
pub struct Names {
    pub sources: Arc<SourceMap>,
    pub target: Target,
    pub modules: Modules,
    pub syntax: ItemSyntax,
    pub diagnostics: Diagnostics,
    /// The warnings about bodies. They are kept apart, since they are shown only if there are no errors.
    pub warnings: Diagnostics,
    pub usage: Usage,
    /// The whole library is being checked, so its bodies get warnings too.
    pub warns_in_library: bool,
    pub notes: Notes,
    pub passed_on: Vec<PassedOn>,
    pub imported_names: Vec<ImportedName>,
    /// What may follow `use std.`.
    pub(crate) library_modules: Vec<String>,
    /// The files that `@derive` wrote, each with the word that asked for it.
    pub(crate) derived: FxHashMap<FileId, Span>,
}

impl Names {
    #[inline]
    pub fn text(&self, span: Span) -> &str {
        self.sources.text(span)
    }

    /// If the span is in code that `@derive(Word)` wrote, the span of `Word`.
    pub fn derived_by(&self, span: Span) -> Option<Span> {
        self.derived.get(&self.sources.file_at(span.start)?).copied()
    }

    #[inline]
    pub fn is_derived(&self, span: Span) -> bool {
        !self.derived.is_empty() && self.derived_by(span).is_some()
    }

    /// In derived code, `Self.NAME()` may call the default of a field.
    #[inline]
    pub fn derived_default(&self, adt: AdtId, name: Span) -> Option<FunctionId> {
        let (variant, field) = self.is_derived(name).then(|| json::default_named(self.text(name)))??;
        self.syntax.defaults.get(&(adt, variant, field)).copied()
    }

    /// An error in derived code is shown at its `@derive`, since the user never sees that code.
    pub fn report(&self, diagnostic: Diagnostic) {
        self.diagnostics.push(match self.derived_by(diagnostic.primary.span) {
            Some(word) => {
                Diagnostic::error(word, format!("cannot derive `{}`: {}", self.text(word), diagnostic.message))
            }
            None => diagnostic,
        });
    }

    pub fn warn(&self, warning: Diagnostic) {
        self.warnings.push(warning);
    }

    pub fn lookup(&self, from: ModuleId, name: &str) -> Option<Definition> {
        self.binding(from, name).map(|binding| binding.definition)
    }

    fn binding(&self, from: ModuleId, name: &str) -> Option<&Binding> {
        if let Some(binding) = self.modules[from].names.get(name) {
            return Some(binding);
        }
        let binding = self.modules[ModuleId::PRELUDE].names.get(name)?;
        (binding.public || self.modules.sees_private(from, ModuleId::PRELUDE)).then_some(binding)
    }

    /// Looks up a name in the source, and notes it for the editor. In derived code `std` always means the prelude.
    pub fn lookup_at(&self, from: ModuleId, name: Span) -> Option<Definition> {
        let text = self.text(name);
        if text == "std" && self.is_derived(name) {
            return Some(Definition::Module(ModuleId::PRELUDE));
        }
        if text == json::MODULE && self.is_derived(name) {
            return self.modules.find(PackageId::STD, "std.json").map(Definition::Module);
        }
        let binding = self.binding(from, text)?;
        if !binding.public {
            self.usage.record(name, binding.span);
        }
        self.notes.mention(name, || binding.definition.symbol());
        Some(binding.definition)
    }

    fn visible_names(&self, from: ModuleId) -> impl Iterator<Item = &str> {
        let prelude = self.modules[ModuleId::PRELUDE].names.iter().filter(|(_, binding)| binding.public);
        self.modules[from].names.iter().chain(prelude).map(|(name, _)| &**name)
    }

    /// Reports a name that is not in scope. `others` are local names and the like, to suggest as spellings too.
    pub fn report_unknown<'a>(&'a self, from: ModuleId, name: Span, what: &str, others: impl Iterator<Item = &'a str>) {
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

    pub fn module_member(&self, from: ModuleId, module: ModuleId, name: Span) -> Definition {
        if self.notes.is_at_cursor(name) {
            self.notes.offer(self.module_offers(from, module).chain(self.header_offers(module)).collect());
        }
        let found = self.modules.member(from, module, (name, self.text(name)));
        found.inspect(|found| self.notes.mention(name, || found.symbol())).unwrap_or_else(|problem| {
            if let Some(diagnostic) = problem {
                self.report(*diagnostic);
            }
            Definition::Error
        })
    }

    pub fn prelude_function(&self, name: &str) -> Option<FunctionId> {
        match self.modules[ModuleId::PRELUDE].names.get(name)?.definition {
            Definition::Function(function) => Some(function),
            _ => None,
        }
    }

    /// The name that declares the symbol; for a module, the start of its file.
    pub fn declaring_name(&self, symbol: Symbol) -> Span {
        let all = &self.syntax;
        match symbol {
            Symbol::Module(id) => {
                let any = self.modules[id].names.values().find_map(|binding| self.sources.file_at(binding.span.start));
                any.map_or(Span::NONE, |file| Span::point(self.sources.file(file).start))
            }
            Symbol::Adt(id) => all.adts[id].syntax.name(),
            Symbol::Alias(id) => all.aliases[id].syntax.name,
            Symbol::Interface(id) => all.interfaces[id].syntax.head.name,
            Symbol::Function(id) => all.functions[id].syntax.function.name,
            Symbol::Global(id) => all.globals[id].syntax.global.name,
            Symbol::Field(id, index) | Symbol::Variant(id, index) => match &all.adts[id].syntax {
                AdtSyntax::Struct(record) => record.fields[index].name,
                AdtSyntax::Enum(choice) => choice.variants[index].name,
            },
            Symbol::PayloadField(id, variant, index) => {
                all.adts[id].syntax.named_fields()[variant as usize][index as usize].name
            }
            Symbol::Local(name) | Symbol::Generic(name) => name,
        }
    }

    pub fn offer_of(&self, symbol: Symbol) -> Offer {
        Offer { name: self.text(self.declaring_name(symbol)).into(), symbol: Some(symbol) }
    }

    /// Completions: the names that `from` sees in `module`. A module's own names are all visible to itself.
    pub fn module_offers(&self, from: ModuleId, module: ModuleId) -> impl Iterator<Item = Offer> {
        let names = self.modules[module].names.iter();
        let seen = names.filter(move |(_, it)| from == module || it.public);
        seen.map(|(name, binding)| Offer { name: (**name).into(), symbol: binding.definition.symbol() })
    }

    /// For an editor: the names that a header has and the program has not mentioned yet.
    fn header_offers(&self, module: ModuleId) -> impl Iterator<Item = Offer> {
        let module = &self.modules[module];
        let names = module.header.iter().flat_map(|header| &header.names);
        let unmentioned = names.filter(|&name| !name.starts_with("__") && !module.names.contains_key(name));
        unmentioned.map(|name| Offer { name: name.to_string(), symbol: None })
    }

    pub fn hidden_tag(&self, module: ModuleId, name: &str) -> Option<Definition> {
        self.modules[module].header.as_ref()?.tags.get(name).copied()
    }
}
