//! What an editor asks of a program: which symbol a name means, where else it stands, and what could be typed.
//!
//! Name resolution leaves notes as it goes, so every answer is the compiler's own. A build keeps no notes.

mod complete;
mod describe;

use std::sync::{Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;
use tenon_base::{Diagnostic, Span};

pub use self::describe::SymbolKind;
use crate::items::{AdtId, AdtKind, AliasId, FunctionId, GenericParam, GlobalId, InterfaceId, ModuleId, Owner};
use crate::modules::Definition;
use crate::ty::{Ty, TyKind};
use crate::{Input, Program, load, typing};

/// Something that has a name.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Symbol {
    Module(ModuleId),
    Adt(AdtId),
    Alias(AliasId),
    Interface(InterfaceId),
    Function(FunctionId),
    Global(GlobalId),
    Field(AdtId, usize),
    Variant(AdtId, usize),
    /// A variable, parameter or constant of a body, by the name that declares it.
    Local(Span),
    /// A generic parameter, likewise.
    Generic(Span),
}

/// A name that could stand at the cursor. One that is built in has no symbol.
pub struct Offer {
    pub name: String,
    pub symbol: Option<Symbol>,
}

#[derive(Clone, Copy)]
pub(crate) struct Local {
    pub keyword: &'static str,
    pub ty: Ty,
}

pub(crate) struct Notes {
    /// One for each thread, so that none waits for another.
    sheets: Vec<Mutex<Sheet>>,
    cursor: Option<u32>,
    /// `None` until name resolution has come by the cursor.
    offers: Mutex<Option<Vec<Offer>>>,
}

/// Aligned so that no two share a cache line.
#[derive(Default)]
#[repr(align(128))]
struct Sheet {
    mentions: Vec<(Span, Symbol)>,
    locals: FxHashMap<Span, Local>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Definition {
    pub(crate) fn symbol(self) -> Option<Symbol> {
        Some(match self {
            Definition::Module(id) => Symbol::Module(id),
            Definition::Adt(id) => Symbol::Adt(id),
            Definition::Alias(id) => Symbol::Alias(id),
            Definition::Interface(id) => Symbol::Interface(id),
            Definition::Function(id) => Symbol::Function(id),
            Definition::Global(id) => Symbol::Global(id),
            Definition::Error => return None,
        })
    }
}

/// As [`crate::check`], but gives the program whatever its errors, ready for the questions below.
pub fn analyse(mut input: Input) -> Option<(Program, Vec<Diagnostic>)> {
    let program = load_with_notes(&mut input)?;
    crate::check_loaded(&program, &input, None);
    let diagnostics = program.take_diagnostics();
    Some((program, diagnostics))
}

fn load_with_notes(input: &mut Input) -> Option<Program> {
    let mut program = load::load(input).ok()?;
    let sheets = (0..rayon::current_num_threads()).map(|_| Mutex::default()).collect();
    program.notes = Some(Notes { sheets, cursor: None, offers: Mutex::default() });
    Some(program)
}

fn covers(span: Span, position: u32) -> bool {
    (span.start..=span.end).contains(&position)
}

impl Program {
    #[inline]
    fn own_sheet(&self) -> Option<MutexGuard<'_, Sheet>> {
        let sheets = &self.notes.as_ref()?.sheets;
        Some(lock(&sheets[rayon::current_thread_index().unwrap_or(0) % sheets.len()]))
    }

    fn sheets(&self) -> impl Iterator<Item = MutexGuard<'_, Sheet>> {
        self.notes.iter().flat_map(|notes| &notes.sheets).map(lock)
    }

    fn local(&self, name: Span) -> Option<Local> {
        self.sheets().find_map(|sheet| sheet.locals.get(&name).copied())
    }

    #[inline]
    pub(crate) fn mention(&self, name: Span, symbol: impl FnOnce() -> Option<Symbol>) {
        if self.notes.is_some()
            && let Some(symbol) = symbol()
            && let Some(mut sheet) = self.own_sheet()
        {
            sheet.mentions.push((name, symbol));
        }
    }

    /// An interface's `Self` has none.
    pub(crate) fn param_symbol(&self, param: &GenericParam) -> Option<Symbol> {
        match *self.kind(param.ty) {
            TyKind::Param { name, .. } if name != Span::NONE => Some(Symbol::Generic(name)),
            _ => None,
        }
    }

    pub(crate) fn note_locals(&self, locals: impl Iterator<Item = (Span, Local)>) {
        if let Some(mut sheet) = self.own_sheet() {
            sheet.locals.extend(locals);
        }
    }

    /// A build does not type a body that has a syntax error, since its other errors would mislead.
    fn take_notes_on_bodies(&self, is_wanted: impl Fn(ModuleId, Span) -> bool) {
        for (id, declared) in self.declarations.functions.entries() {
            let (name, Some(body)) = (declared.syntax.function.name, declared.syntax.function.body) else { continue };
            if is_wanted(declared.module, name.to(body))
                && self.bodies(id).is_none()
                && let Some(file) = self.sources.file_at(body.start)
            {
                let (syntax, _) = tenon_syntax::parse_body(self.sources.file(file), body, Default::default());
                typing::check_function(self, id, &syntax);
            }
        }
    }

    /// Every symbol that is declared outside the bodies.
    pub fn declared_symbols(&self) -> impl Iterator<Item = Symbol> {
        let all = &self.declarations;
        let parts = self.adt_ids().flat_map(|id| {
            let adt = self.adt(id);
            let is_enum = adt.kind == AdtKind::Enum;
            let count = if is_enum { adt.variants.len() } else { adt.variants[0].fields.len() };
            (0..count).map(move |index| if is_enum { Symbol::Variant(id, index) } else { Symbol::Field(id, index) })
        });
        (self.adt_ids().map(Symbol::Adt))
            .chain(parts)
            .chain(all.aliases.ids().map(Symbol::Alias))
            .chain(all.interfaces.ids().map(Symbol::Interface))
            .chain(self.global_ids().map(Symbol::Global))
            .chain(self.function_ids().map(Symbol::Function))
    }

    /// The name that declares the symbol; for a module, the start of its file.
    pub fn declaring_name(&self, symbol: Symbol) -> Span {
        let all = &self.declarations;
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
            Symbol::Field(id, index) => self.adt(id).variants[0].fields[index].span,
            Symbol::Variant(id, index) => self.adt(id).variants[index].span,
            Symbol::Local(name) | Symbol::Generic(name) => name,
        }
    }

    /// Every name that has been resolved, declarations and imports included. A name may come more than once.
    fn names(&self) -> Vec<(Span, Symbol)> {
        let mut names: Vec<_> = self.declared_symbols().map(|symbol| (self.declaring_name(symbol), symbol)).collect();
        let imports = self.modules.iter().flat_map(|module| module.names.values()).filter(|binding| binding.imported);
        names.extend(imports.filter_map(|binding| Some((binding.span, binding.definition.symbol()?))));
        for sheet in self.sheets() {
            names.extend(sheet.locals.keys().map(|&name| (name, Symbol::Local(name))));
        }
        self.sheets().for_each(|sheet| names.extend(&sheet.mentions));
        names
    }

    /// The name that touches a position, and what it means.
    pub fn symbol_at(&self, position: u32) -> Option<(Span, Symbol)> {
        self.take_notes_on_bodies(|_, function| covers(function, position));
        self.names().into_iter().rfind(|&(name, _)| covers(name, position))
    }

    /// The names for a symbol, in order: all in the program's own files, and some in the library. A method of an
    /// interface and those that implement it count as one.
    pub fn references(&self, symbol: Symbol) -> Vec<Span> {
        self.take_notes_on_bodies(|module, _| !self.is_library(module));
        let wanted = self.interface_method_of(symbol);
        let names = self.names().into_iter().filter(|&(_, found)| self.interface_method_of(found) == wanted);
        let mut spans: Vec<Span> = names.map(|(span, _)| span).collect();
        spans.sort_unstable();
        spans.dedup();
        spans
    }

    fn interface_method_of(&self, symbol: Symbol) -> Symbol {
        if let Symbol::Function(id) = symbol
            && let Owner::Impl(block) = self.function(id).owner
            && let Some((interface, _)) = self.implementation(block).interface
            && let Some(method) = self.method_named(&self.interface(interface).methods, &self.function(id).name)
        {
            return Symbol::Function(method);
        }
        symbol
    }
}
