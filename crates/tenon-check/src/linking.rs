//! What a program takes from C: its symbols, its libraries, and the C names of its types.

use tenon_base::Span;
use tenon_c::code::DefinitionKind;
use tenon_names::{FunctionId, GlobalId, ModuleId, PackageId, RelativeSpan};
use tenon_types::imported::{Global, Origin};
use tenon_types::{Function, FunctionKind, Link, Ty};

use crate::program::Program;

/// A symbol that the program may need from a library.
pub struct Import<'a> {
    pub symbol: &'a str,
    /// Where to report that it is missing.
    pub span: Span,
    pub links: Vec<Link>,
    pub package: PackageId,
    pub is_from_header: bool,
    /// It may be missing, and its address is then null.
    pub is_weak: bool,
    pub is_thread_local: bool,
}

impl<'a> Import<'a> {
    pub fn new(symbol: &'a str, span: Span, links: Vec<Link>, is_from_header: bool) -> Import<'a> {
        Import { symbol, span, links, package: PackageId::ROOT, is_from_header, is_weak: false, is_thread_local: false }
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
        let from_header = |symbol, span: &Span, header: &ModuleId| {
            let links = self.header_links.get(header).cloned().unwrap_or_default();
            Import { package: self.names.modules[*header].package, ..Import::new(symbol, *span, links, true) }
        };
        let named = functions.chain(variables).map(|Origin { symbol, header, span }| from_header(symbol, span, header));
        let from_code = self.headers.externals.iter().filter_map(|(_, (external, header, span))| {
            let DefinitionKind::External { is_weak, is_thread_local, .. } = external.kind else { return None };
            Some(Import { is_weak, is_thread_local, ..from_header(&external.name, span, header) })
        });
        let written = self.user_function_ids().filter(|id| !self.headers.functions.contains_key(id));
        let written = written.map(|id| self.function(id));
        let written = written.filter(|it| matches!(it.kind, FunctionKind::Extern(_)));
        let written = written.map(|it| Import {
            package: self.names.modules[it.module].package,
            ..Import::new(&it.name, it.span, links_of(it), false)
        });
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

    /// The packages that have a `use c` or an `extern`.
    pub fn packages_with_c(&self) -> Vec<PackageId> {
        let with_headers = self.header_links.keys().map(|&header| self.names.modules[header].package);
        let mut packages: Vec<_> = with_headers.chain(self.imports().iter().map(|import| import.package)).collect();
        packages.sort();
        packages.dedup();
        packages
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
