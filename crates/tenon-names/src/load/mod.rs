//! Follows `use` from the root file, and gives every item an id and a name in its module.

mod defaults;
mod imports;
mod items;
mod library;
mod paths;
mod rights;

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use tenon_base::{BOARD_MODULE, Diagnostic, FileId, SourceMap, Span};
use tenon_syntax::ast::{self, ItemKind};

use self::imports::Import;
use crate::ids::{ModuleId, PackageId};
use crate::input::{Input, LIBRARY_MODULE, Source};
use crate::lookup::{ImportedName, Names, PassedOn};
use crate::modules::Modules;
use crate::notes::Notes;
use crate::report::Diagnostics;
use crate::syntax::ItemSyntax;
use crate::unused::Usage;

/// A program that is being loaded. Header import adds its items before [`Loader::finish`] is called.
pub struct Loader<'a> {
    pub input: Input<'a>,
    pub sources: SourceMap,
    pub modules: Modules,
    pub syntax: ItemSyntax,
    pub header_uses: Vec<HeaderUse>,
    pub svd_uses: Vec<SvdUse>,
    pub diagnostics: Vec<Diagnostic>,
    /// Modules by file name, so that two paths to one file give one module.
    loaded: FxHashMap<(PackageId, String), ModuleId>,
    /// Every `use` seen so far.
    imports: Vec<Import>,
    /// The position in `imports` of each `pub use`, by its module and the name that it defines.
    public_imports: FxHashMap<(ModuleId, Box<str>), usize>,
    /// How many imports are being resolved, each waiting for the next.
    import_depth: u32,
    passed_on: Vec<PassedOn>,
    imported_names: Vec<ImportedName>,
    /// An item needs a right that its package lacks, so no header may be preprocessed, and no SVD file read.
    lacks_rights: bool,
    derived: FxHashMap<FileId, Span>,
    usage: Usage,
}

/// A `use c "header.h" as alias;`.
pub struct HeaderUse {
    /// The module that has the `use`.
    pub module: ModuleId,
    pub attributes: Vec<ast::Attribute>,
    pub import: ast::UseC,
    /// The module that the alias names. It is empty until the header is imported.
    pub header: ModuleId,
}

/// A `use svd "chip.svd" as alias;`.
pub struct SvdUse {
    /// The module that has the `use`.
    pub module: ModuleId,
    pub file: ast::Text,
    /// The module that the alias names. It is empty until the file is imported.
    pub named: ModuleId,
}

impl<'a> Loader<'a> {
    /// Loads the root file, the prelude, and every module that they use.
    pub fn load(mut input: Input<'a>) -> Loader<'a> {
        let root = Source { name: input.root.name.clone(), text: std::mem::take(&mut input.root.text) };
        let prelude = library::prelude(input.library).map(|source| (ModuleId::PRELUDE, source));
        let mut loader = Loader {
            modules: Modules::new(input.packages),
            input,
            sources: SourceMap::default(),
            syntax: ItemSyntax::default(),
            header_uses: Vec::new(),
            svd_uses: Vec::new(),
            diagnostics: Vec::new(),
            loaded: FxHashMap::from_iter([((PackageId::ROOT, root.name.clone()), ModuleId::ROOT)]),
            imports: Vec::new(),
            public_imports: FxHashMap::default(),
            import_depth: 0,
            passed_on: Vec::new(),
            imported_names: Vec::new(),
            lacks_rights: false,
            derived: FxHashMap::default(),
            usage: Usage::default(),
        };
        let more = loader.input.packages.first().and_then(|package| package.more_root.clone());
        loader.add_files([root].into_iter().chain(more).map(|source| (ModuleId::ROOT, source)).chain(prelude));
        if let Some((name, text)) = loader.input.target.board.map(|board| board.module.clone()) {
            let module = loader.modules.add(PackageId::ROOT, BOARD_MODULE.into());
            loader.add_file(module, Source { name, text });
        }
        if loader.input.whole_library {
            for name in library::module_names(loader.input.library) {
                loader.library_module(name).ok();
            }
        }
        if loader.input.packages.first().is_some_and(|root| root.loads_library)
            && let Err(why) = loader.package_module(PackageId::ROOT, LIBRARY_MODULE)
        {
            loader.diagnostics.push(Diagnostic::error(Span::NONE, why));
        }
        // Loading a module adds its own `use`s to the list.
        let mut next = 0;
        while next < loader.imports.len() {
            loader.resolve_import(next);
            next += 1;
        }
        if loader.lacks_rights {
            loader.header_uses.clear();
            loader.svd_uses.drain(..).for_each(|import| loader.modules[import.named].damaged = true);
        }
        loader
    }

    pub fn finish(self) -> Names {
        Names {
            sources: Arc::new(self.sources),
            target: self.input.target,
            modules: self.modules,
            syntax: self.syntax,
            diagnostics: Diagnostics::new(self.diagnostics),
            warnings: Diagnostics::new(Vec::new()),
            usage: self.usage,
            warns_in_library: self.input.whole_library,
            notes: Notes::default(),
            passed_on: self.passed_on,
            imported_names: self.imported_names,
            library_modules: library::module_names(self.input.library).map(String::from).collect(),
            derived: self.derived,
        }
    }

    pub fn add_source(&mut self, source: Source) -> Option<FileId> {
        let file = self.sources.add(source.name, source.text);
        if file.is_none() {
            self.diagnostics.push(Diagnostic::error(Span::NONE, "the source files together are larger than 4 GiB"));
        }
        file
    }

    pub fn add_file(&mut self, module: ModuleId, source: Source) {
        if let Some(file) = self.add_source(source) {
            self.add_syntax(module, tenon_syntax::parse_file(self.sources.file(file)));
        }
    }

    /// Adds several files, and parses them in parallel.
    fn add_files(&mut self, sources: impl Iterator<Item = (ModuleId, Source)>) {
        let files: Vec<_> = sources.filter_map(|(module, source)| Some((module, self.add_source(source)?))).collect();
        let (sources, modules) = (&self.sources, &self.modules);
        let parse = |&(module, file): &(ModuleId, FileId)| match modules.in_std(module) {
            true => (module, tenon_syntax::parse_formatted_file(sources.file(file))),
            false => (module, tenon_syntax::parse_file(sources.file(file))),
        };
        let parsed: Vec<_> = files.par_iter().with_max_len(1).map(parse).collect();
        let most_functions = parsed.iter().flat_map(|(_, (syntax, _))| &syntax.items).map(|item| match &item.kind {
            ItemKind::Impl(ast::Impl { members, .. }) | ItemKind::Interface(ast::Interface { members, .. }) => {
                members.len()
            }
            _ => 1,
        });
        self.syntax.functions.as_vec_mut().reserve(most_functions.sum());
        for (module, syntax) in parsed {
            self.add_syntax(module, syntax);
        }
    }
}
