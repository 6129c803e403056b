//! The table of resolved items.
//!
//! An item is resolved when it is first asked for, since types and constants refer to each other in any order. So the
//! files of this folder call each other: resolving one item asks the table for others.

pub mod attributes;
mod declare;
mod display;
mod early_impls;
mod interrupts;
pub(crate) mod literals;
mod methods;
pub mod opaque;
mod properties;
pub mod resolve;
mod rights;
mod sharing;
mod volatile;

use std::sync::{Arc, OnceLock};

use rustc_hash::{FxHashMap, FxHashSet};
use tenon_base::{Diagnostic, Id, IdVec, SourceMap, Span, Target};
use tenon_names::{AdtId, AliasId, FunctionId, GlobalId, ImplId, InterfaceId, ModuleId, Names, PerThread};
use tenon_syntax::ast;

use self::attributes::{Site, read_attributes};
use self::properties::AdtFacts;
use self::resolve::Scope;
use crate::impls::ImplIndex;
use crate::imported::Headers;
use crate::item::{Adt, Function, Global, Impl, Interface, Link};
use crate::lang::LangItems;
use crate::lazy::Lazy;
use crate::registers::Registers;
use crate::ty::{Ty, TyKind, Types};
use crate::value::Value;

/// Computes a constant expression, such as the length in `[u8; 4 * N]`.
///
/// A declaration needs its constants, but computing one means type checking it, which the crate above this one does.
pub trait ConstEval: Send + Sync {
    /// The value of `expr` as a `wanted`, or as any integer if that is `None`. A result of `None` has been reported.
    fn evaluate(
        &self,
        items: &Items,
        scope: Scope,
        body: &ast::Body,
        expr: ast::ExprId,
        wanted: Option<Ty>,
    ) -> Option<Value>;
}

/// A variable or constant of a body, as an editor shows it.
#[derive(Clone, Copy)]
pub struct LocalNote {
    pub keyword: &'static str,
    pub ty: Ty,
}

/// The declarations of a program, with their types. It knows nothing of function bodies.
pub struct Items {
    pub names: Names,
    pub sources: Arc<SourceMap>,
    pub target: Target,
    pub types: Types,
    pub lang: LangItems,
    pub headers: Headers,
    pub registers: Registers,
    /// The `@link`s on each `use c`, by the header's module.
    pub header_links: FxHashMap<ModuleId, Vec<Link>>,
    /// The locals by their declaring names. Present only while notes are recorded for an editor.
    pub local_notes: Option<PerThread<FxHashMap<Span, LocalNote>>>,
    const_eval: Box<dyn ConstEval>,
    adts: IdVec<AdtId, Lazy<Adt>>,
    aliases: IdVec<AliasId, Lazy<Ty>>,
    interfaces: IdVec<InterfaceId, Lazy<Interface>>,
    impls: IdVec<ImplId, Lazy<Impl>>,
    functions: IdVec<FunctionId, Lazy<Function>>,
    globals: IdVec<GlobalId, Lazy<Global>>,
    impl_index: OnceLock<ImplIndex>,
    /// Serves the constants that the heads of impls need, before `impl_index` is complete.
    early_impl_index: OnceLock<ImplIndex>,
    adt_facts: IdVec<AdtId, Lazy<AdtFacts>>,
    adt_borrows: IdVec<AdtId, OnceLock<bool>>,
    has_cells: OnceLock<bool>,
    shared_names: OnceLock<FxHashSet<Box<str>>>,
    literals: literals::Literals,
    hidden: OnceLock<IdVec<FunctionId, opaque::Hidden>>,
}

fn empty_slots<I: Id, T, Slot: Default>(syntax: &IdVec<I, T>) -> IdVec<I, Slot> {
    syntax.iter().map(|_| Slot::default()).collect()
}

impl Items {
    /// Nothing is resolved yet. If the standard library lacks an item that the compiler needs, this reports that and
    /// gives the names back.
    pub fn new(
        names: Names,
        headers: Headers,
        registers: Registers,
        const_eval: Box<dyn ConstEval>,
    ) -> Result<Items, Box<Names>> {
        let types = Types::default();
        let lang = match LangItems::find(&names.modules, &types) {
            Ok(lang) => lang,
            Err(missing) => {
                names.report(Diagnostic::error(Span::NONE, format!("the standard library has no `{missing}`")));
                return Err(Box::new(names));
            }
        };
        let mut items = Items {
            sources: names.sources.clone(),
            target: names.target,
            types,
            lang,
            headers,
            registers,
            header_links: FxHashMap::default(),
            local_notes: names.notes.is_recording().then(PerThread::default),
            const_eval,
            adts: empty_slots(&names.syntax.adts),
            aliases: empty_slots(&names.syntax.aliases),
            interfaces: empty_slots(&names.syntax.interfaces),
            impls: empty_slots(&names.syntax.impls),
            functions: empty_slots(&names.syntax.functions),
            globals: empty_slots(&names.syntax.globals),
            impl_index: OnceLock::new(),
            early_impl_index: OnceLock::new(),
            adt_facts: empty_slots(&names.syntax.adts),
            adt_borrows: empty_slots(&names.syntax.adts),
            literals: Default::default(),
            has_cells: OnceLock::new(),
            shared_names: OnceLock::new(),
            hidden: OnceLock::new(),
            names,
        };
        for import in &items.headers.uses {
            let links = read_attributes(&items, import.module, &import.attributes, Site::Header).links;
            items.header_links.insert(import.header, links);
        }
        Ok(items)
    }

    /// Builds the index of impls.
    pub(crate) fn index_impls(&self) -> &ImplIndex {
        let index = methods::build_index(self, self.impl_ids());
        self.impl_index.get_or_init(|| index)
    }

    pub fn function_ids(&self) -> impl ExactSizeIterator<Item = FunctionId> + use<> {
        self.names.syntax.functions.ids()
    }

    /// Those outside the standard library. Asking for one of the library's functions resolves its signature.
    pub fn user_function_ids(&self) -> impl Iterator<Item = FunctionId> {
        self.function_ids().filter(|&id| !self.names.modules.in_std(self.names.syntax.functions[id].module))
    }

    pub fn adt_ids(&self) -> impl ExactSizeIterator<Item = AdtId> + use<> {
        self.names.syntax.adts.ids()
    }

    pub fn impl_ids(&self) -> impl ExactSizeIterator<Item = ImplId> + use<> {
        self.names.syntax.impls.ids()
    }

    pub fn global_ids(&self) -> impl ExactSizeIterator<Item = GlobalId> + use<> {
        self.names.syntax.globals.ids()
    }

    #[inline]
    pub fn kind(&self, ty: Ty) -> &TyKind {
        self.types.kind(ty)
    }

    #[inline]
    pub fn text(&self, span: Span) -> &str {
        self.sources.text(span)
    }

    /// If the type is a generic parameter other than an interface's `Self`, the name that declares it.
    pub fn param_declaration(&self, ty: Ty) -> Option<Span> {
        let TyKind::Param { declared, .. } = *self.kind(ty) else { return None };
        declared.map(|generic| self.names.syntax.generic_name(generic))
    }

    pub fn report(&self, diagnostic: Diagnostic) {
        self.names.report(diagnostic);
    }

    pub fn error(&self, span: Span, message: impl Into<String>) {
        self.report(Diagnostic::error(span, message));
    }

    /// The value of a constant expression of type `ty`.
    pub fn evaluate(&self, scope: Scope, body: &ast::Body, expr: ast::ExprId, ty: Ty) -> Option<Value> {
        self.index_impls_early(scope.module);
        self.const_eval.evaluate(self, scope, body, expr, Some(ty))
    }

    /// The value of a constant expression of any integer type.
    fn evaluate_size(&self, scope: Scope, body: &ast::Body, expr: ast::ExprId) -> Option<Value> {
        if let ast::ExprKind::Integer(literal) = &body[expr].kind
            && let Ok(size) = u32::try_from(literal.value())
        {
            return Some(Value::Int(size.into()));
        }
        self.index_impls_early(scope.module);
        self.const_eval.evaluate(self, scope, body, expr, None)
    }
}
