//! What a program takes from C: its symbols, its libraries, and the C names of its types.

use tenon_base::Span;
use tenon_c::code::DefinitionKind;
use tenon_names::{FunctionId, GlobalId, RelativeSpan};
use tenon_types::imported::{Global, Origin};
use tenon_types::{Function, FunctionKind, Link, Ty};

use crate::program::Program;

/// A symbol that the program may need from a library.
pub struct Import<'a> {
    pub symbol: &'a str,
    /// Where to report that it is missing.
    pub span: Span,
    pub links: Vec<Link>,
    pub is_from_header: bool,
    /// It may be missing, and its address is then null.
    pub is_weak: bool,
    pub is_thread_local: bool,
}

impl<'a> Import<'a> {
    pub fn new(symbol: &'a str, span: Span, links: Vec<Link>, is_from_header: bool) -> Import<'a> {
        Import { symbol, span, links, is_from_header, is_weak: false, is_thread_local: false }
    }
}

impl Program {
    /// What C calls an `extern` function.
    pub fn symbol(&self, function: FunctionId) -> &str {
        self.headers.functions.get(&function).map_or(&self.function(function).name, |it| &it.origin.symbol)
    }

    /// The symbol of a variable that C defines.
    pub fn imported_variable(&self, global: GlobalId) -> Option<&str> {
        match self.headers.globals.get(&global) {
            Some(Global::Variable { origin, .. }) => Some(&origin.symbol),
            _ => Some(self.global(global)).filter(|global| global.is_imported).map(|global| &*global.name),
        }
    }

    /// The program's own imports, and not the standard library's, in the order of the source.
    pub fn imports(&self) -> Vec<Import<'_>> {
        let functions = self.headers.functions.values().filter(|it| it.inline.is_none()).map(|it| &it.origin);
        let variables = self.headers.globals.values().filter_map(|global| match global {
            Global::Variable { origin, .. } => Some(origin),
            _ => None,
        });
        let links = |header| self.header_links.get(header).cloned().unwrap_or_default();
        let named = functions
            .chain(variables)
            .map(|Origin { symbol, header, span }| Import::new(symbol, *span, links(header), true));
        let from_code = self.headers.externals.iter().filter_map(|(_, (external, header, span))| {
            let DefinitionKind::External { is_weak, is_thread_local, .. } = external.kind else { return None };
            Some(Import { is_weak, is_thread_local, ..Import::new(&external.name, *span, links(header), true) })
        });
        let written = self.user_function_ids().filter(|id| !self.headers.functions.contains_key(id));
        let written = written.map(|id| self.function(id));
        let written = written.filter(|it| matches!(it.kind, FunctionKind::Extern(_)));
        let written = written.map(|it| Import::new(&it.name, it.span, links_of(it), false));
        let mut imports: Vec<Import> = written.chain(named).chain(from_code).collect();
        imports.sort_by_key(|import| (import.span, import.symbol));
        imports
    }

    /// Every `@link` that the program has, in the order of the source.
    pub fn links(&self) -> Vec<Link> {
        let on_headers = self.header_links.values().flatten().cloned();
        let mut links: Vec<Link> =
            self.imports().into_iter().flat_map(|import| import.links).chain(on_headers).collect();
        links.sort_by_key(|link| link.span);
        links.dedup_by_key(|link| link.span);
        links
    }

    /// The header that a type came from, and what C calls the type.
    pub fn c_name(&self, ty: Ty) -> Option<(&str, &str)> {
        let record = self.c_record(ty)?;
        Some((&self.names.modules[record.header].header.as_ref()?.name, record.name.as_ref()?))
    }
}

fn links_of(function: &Function) -> Vec<Link> {
    let absolute =
        |link: &Link<RelativeSpan>| Link { library: link.library.clone(), span: function.anchor().absolute(link.span) };
    function.attributes.links.iter().map(absolute).collect()
}
