//! The checked program, and the questions that later stages ask of it.
//!
//! Declarations are resolved on first use, since constants and types refer to each other in any order. Bodies are
//! checked on first use too, so that library code costs nothing until it is reached.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rustc_hash::FxHashMap;
use tenon_base::{Diagnostic, IdVec, SourceMap, Span, Target};
use tenon_syntax::ast;

use crate::body::Bodies;
use crate::containment::AdtFacts;
use crate::impls::ImplIndex;
use crate::items::*;
use crate::lang::LangItems;
use crate::lazy::Lazy;
use crate::modules::Module;
use crate::ty::{FAILED, SOME, Ty, TyKind, Types, Tys};

/// The syntax of a declaration, and what it resolves to.
pub(crate) struct Declared<Syntax, Resolved> {
    pub module: ModuleId,
    pub header: ast::Header,
    pub syntax: Syntax,
    pub resolved: Lazy<Resolved>,
}

impl<Syntax, Resolved> Declared<Syntax, Resolved> {
    pub fn new(module: ModuleId, header: ast::Header, syntax: Syntax) -> Self {
        Declared { module, header, syntax, resolved: Lazy::default() }
    }
}

pub(crate) enum AdtSyntax {
    Struct(ast::Struct),
    Enum(ast::Enum),
}

pub(crate) struct FunctionSyntax {
    pub function: ast::Function,
    pub owner: Owner,
    /// Known where the syntax alone does not tell: a drop or a test.
    pub kind: Option<FunctionKind>,
}

pub(crate) struct GlobalSyntax {
    pub global: ast::Global,
    pub owner: Owner,
    pub is_static: bool,
}

pub(crate) struct ImplSyntax {
    pub span: Span,
    pub head: ast::Impl,
    pub methods: Vec<FunctionId>,
    pub constants: Vec<GlobalId>,
}

pub(crate) struct InterfaceSyntax {
    pub head: ast::Interface,
    pub methods: Vec<FunctionId>,
}

#[derive(Default)]
pub(crate) struct Declarations {
    pub adts: IdVec<AdtId, Declared<AdtSyntax, Adt>>,
    pub aliases: IdVec<AliasId, Declared<ast::Alias, Ty>>,
    pub interfaces: IdVec<InterfaceId, Declared<InterfaceSyntax, Interface>>,
    pub impls: IdVec<ImplId, Declared<ImplSyntax, Impl>>,
    pub functions: IdVec<FunctionId, Declared<FunctionSyntax, Function>>,
    pub globals: IdVec<GlobalId, Declared<GlobalSyntax, Global>>,
}

pub struct Program {
    pub sources: Arc<SourceMap>,
    pub target: Target,
    pub types: Types,
    pub lang: LangItems,
    /// The root file's `main`, whose signature is one of the six.
    pub main: Option<FunctionId>,
    pub(crate) modules: IdVec<ModuleId, Module>,
    /// What may follow `use std.`.
    pub(crate) library_modules: Vec<String>,
    pub(crate) declarations: Declarations,
    pub(crate) headers: crate::headers::Headers,
    pub(crate) impl_index: OnceLock<ImplIndex>,
    pub(crate) adt_facts: IdVec<AdtId, Lazy<AdtFacts>>,
    pub(crate) adt_borrows: IdVec<AdtId, OnceLock<bool>>,
    pub(crate) bodies: IdVec<FunctionId, OnceLock<Option<Bodies>>>,
    /// Files that `@derive` wrote, each with the span of the word that asked for it.
    pub(crate) derived: FxHashMap<tenon_base::FileId, Span>,
    pub(crate) diagnostics: Mutex<Vec<Diagnostic>>,
    /// Kept only for an editor.
    pub(crate) notes: Option<crate::editor::Notes>,
}

/// Where a call of a function goes once its type arguments are known.
#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Dispatch {
    Direct(FunctionId, Tys),
    /// Through the receiver's table, at this position in [`Program::virtual_methods`].
    Virtual(usize),
}

impl Program {
    pub fn function_ids(&self) -> impl ExactSizeIterator<Item = FunctionId> + use<> {
        self.declarations.functions.ids()
    }

    /// The `test` blocks of all modules, in the order of the source.
    pub fn tests(&self) -> impl Iterator<Item = FunctionId> {
        self.function_ids().filter(|&id| self.function(id).kind == FunctionKind::Test)
    }

    pub fn adt_ids(&self) -> impl ExactSizeIterator<Item = AdtId> + use<> {
        self.declarations.adts.ids()
    }

    pub(crate) fn impl_ids(&self) -> impl ExactSizeIterator<Item = ImplId> + use<> {
        self.declarations.impls.ids()
    }

    pub fn global_ids(&self) -> impl ExactSizeIterator<Item = GlobalId> + use<> {
        self.declarations.globals.ids()
    }

    pub fn is_library(&self, module: ModuleId) -> bool {
        self.modules[module].is_library
    }

    /// Dotted, as `use` names it; empty for the root file and `std` for the prelude.
    pub fn module_name(&self, module: ModuleId) -> &str {
        &self.modules[module].name
    }

    /// `None` for a function without a body, and for one with errors.
    pub fn bodies(&self, function: FunctionId) -> Option<&Bodies> {
        self.bodies[function].get_or_init(|| crate::check_body(self, function)).as_ref()
    }

    /// The diagnostics so far, in the order of the source. Once `check` has passed, only a library fault adds any.
    pub fn take_diagnostics(&self) -> Vec<Diagnostic> {
        let mut all = std::mem::take(&mut *self.diagnostics.lock().unwrap_or_else(PoisonError::into_inner));
        all.sort_by(|a, b| (a.primary.span.start, &a.message).cmp(&(b.primary.span.start, &b.message)));
        all.dedup_by(|a, b| a.primary.span == b.primary.span && a.message == b.message);
        all
    }

    pub(crate) fn report(&self, diagnostic: Diagnostic) {
        let origin = self.sources.file_at(diagnostic.primary.span.start).and_then(|file| self.derived.get(&file));
        let diagnostic = match origin {
            Some(&span) => {
                Diagnostic::error(span, format!("cannot derive `{}`: {}", self.text(span), diagnostic.message))
            }
            None => diagnostic,
        };
        self.diagnostics.lock().unwrap_or_else(PoisonError::into_inner).push(diagnostic);
    }

    pub(crate) fn error(&self, span: Span, message: impl Into<String>) {
        self.report(Diagnostic::error(span, message));
    }

    pub(crate) fn has_errors(&self) -> bool {
        self.diagnostics.lock().unwrap_or_else(PoisonError::into_inner).iter().any(Diagnostic::is_error)
    }

    #[inline]
    pub fn text(&self, span: Span) -> &str {
        self.sources.text(span)
    }

    #[inline]
    pub fn kind(&self, ty: Ty) -> &TyKind {
        self.types.kind(ty)
    }

    /// How many variants a type has: one for a struct, union or tuple, and none for what is no aggregate.
    pub fn variant_count(&self, ty: Ty) -> u32 {
        match self.kind(ty) {
            TyKind::Adt(adt, _) => self.adt(*adt).variants.len() as u32,
            TyKind::Optional(_) | TyKind::Fallible(_) => 2,
            TyKind::Tuple(_) => 1,
            _ => 0,
        }
    }

    /// The types of one variant's fields, with the type's arguments filled in.
    pub fn field_types(&self, ty: Ty, variant: u32) -> smallvec::SmallVec<[Ty; 4]> {
        match self.kind(ty) {
            TyKind::Adt(adt, arguments) => {
                let fields = &self.adt(*adt).variants[variant as usize].fields;
                fields.iter().map(|field| self.types.substitute(field.ty, arguments)).collect()
            }
            TyKind::Tuple(parts) => parts.iter().copied().collect(),
            TyKind::Optional(inner) if variant == SOME => [*inner].into_iter().collect(),
            TyKind::Fallible(_) if variant == FAILED => [self.lang.error].into_iter().collect(),
            TyKind::Fallible(inner) => [*inner].into_iter().collect(),
            _ => smallvec::SmallVec::new(),
        }
    }

    /// Whether dropping a value may run anything. A generic parameter that is not `Copy` may.
    pub fn needs_drop(&self, ty: Ty, generics: &Generics) -> bool {
        if ty.is_primitive() {
            return false;
        }
        match self.kind(ty) {
            TyKind::Boxed(_) | TyKind::Closure(..) | TyKind::Dyn(..) | TyKind::Fallible(_) => true,
            TyKind::Param { .. } => !self.is_copy(ty, generics),
            TyKind::Slice(inner) | TyKind::Array(inner, _) | TyKind::Optional(inner) => {
                self.needs_drop(*inner, generics)
            }
            TyKind::Tuple(parts) => parts.iter().any(|&part| self.needs_drop(part, generics)),
            TyKind::Adt(adt, arguments) => {
                let facts = self.adt_facts(*adt);
                facts.always_drops
                    || arguments.iter().zip(&facts.owns).any(|(&part, &owned)| owned && self.needs_drop(part, generics))
            }
            _ => false,
        }
    }

    pub fn is_copy(&self, ty: Ty, generics: &Generics) -> bool {
        if ty.is_primitive() {
            return true;
        }
        match self.kind(ty) {
            TyKind::Ref(access, _) | TyKind::ClosureView(access, _) => *access == crate::ty::Access::Read,
            TyKind::Pointer(..) | TyKind::CFunction { .. } | TyKind::Size(_) | TyKind::Error => true,
            TyKind::Array(inner, _) | TyKind::Optional(inner) => self.is_copy(*inner, generics),
            TyKind::Tuple(parts) => parts.iter().all(|&part| self.is_copy(part, generics)),
            TyKind::Adt(adt, _) => self.declarations.adts[*adt].syntax.is_copy(),
            TyKind::Param { index, .. } => {
                generics.params.get(*index as usize).is_some_and(|param| param.bounds.contains(&Bound::Copy))
            }
            _ => false,
        }
    }
}

impl AdtSyntax {
    pub fn name(&self) -> Span {
        match self {
            AdtSyntax::Struct(syntax) => syntax.name,
            AdtSyntax::Enum(syntax) => syntax.name,
        }
    }

    pub fn generics(&self) -> &[ast::Generic] {
        match self {
            AdtSyntax::Struct(syntax) => &syntax.generics,
            AdtSyntax::Enum(syntax) => &syntax.generics,
        }
    }

    pub fn is_copy(&self) -> bool {
        match self {
            AdtSyntax::Struct(syntax) => syntax.kind != ast::StructKind::MoveOnly,
            AdtSyntax::Enum(syntax) => syntax.copy || syntax.variants.iter().all(|variant| variant.payload.is_empty()),
        }
    }
}
