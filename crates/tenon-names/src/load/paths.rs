//! Finds the file that the path of a `use` names: in the standard library, the package itself, or a dependency.

use tenon_base::{Diagnostic, Span};
use tenon_syntax::ast;

use super::{Loader, library};
use crate::ids::{ModuleId, PackageId};
use crate::input::LIBRARY_MODULE;

impl Loader<'_> {
    /// The module `std.name`. The error is a note for the user.
    pub(super) fn library_module(&mut self, name: &str) -> Result<ModuleId, String> {
        let full_name = format!("std.{name}");
        if let Some(module) = self.modules.find(PackageId::STD, &full_name) {
            return Ok(module);
        }
        let Some(files) = library::module(self.input.library, name) else {
            let all: Vec<_> = library::module_names(self.input.library).map(|name| format!("std.{name}")).collect();
            return Err(format!("the library has {}", all.join(", ")));
        };
        let module = self.modules.add(PackageId::STD, full_name);
        self.add_files(files.into_iter().map(|file| (module, file)));
        Ok(module)
    }

    /// The module with this dotted path in a package.
    pub(super) fn package_module(&mut self, package: PackageId, path: &str) -> Result<ModuleId, String> {
        if let Some(module) = self.modules.find(package, path) {
            return Ok(module);
        }
        let source = (self.input.load)(package, &file_of(path))?;
        let key = (package, source.name.clone());
        if let Some(&module) = self.loaded.get(&key) {
            return Ok(module);
        }
        let module = self.modules.add(package, path.into());
        self.loaded.insert(key, module);
        self.add_file(module, source);
        Ok(module)
    }

    fn dotted(&self, path: &[Span]) -> String {
        path.iter().map(|&part| self.sources.text(part)).collect::<Vec<_>>().join(".")
    }

    /// The module that a path names when `from` uses it.
    pub(super) fn find_module(&mut self, from: ModuleId, path: &[Span]) -> Result<ModuleId, String> {
        let (id, whole) = (self.modules[from].package, self.dotted(path));
        let (first, rest) = whole.split_once('.').map_or((&*whole, None), |(first, rest)| (first, Some(rest)));
        if first == "std" {
            return self.library_module(rest.unwrap_or_default());
        }
        let (package, inside) = (&self.modules.packages[id], rest.unwrap_or(LIBRARY_MODULE));
        if let Some(&dependency) = package.dependencies.get(first) {
            return self.package_module(dependency, inside);
        }
        // A package may call itself by its name, as its program does to use its library.
        let is_own_name = first == package.name;
        self.package_module(id, &whole)
            .or_else(|why| if is_own_name { self.package_module(id, inside) } else { Err(why) })
    }

    /// Refuses a path that starts with the name of a dependency, and could also mean one of the package's own files.
    pub(super) fn refuse_ambiguity(&mut self, from: ModuleId, import: &ast::Use) -> Option<Diagnostic> {
        let (id, path) = (self.modules[from].package, &import.path[..]);
        let (package, first) = (&self.modules.packages[id], self.sources.text(path[0]));
        let &dependency = package.dependencies.get(first)?;
        // `tests/NAME.tn` is a natural name for a test of the library `NAME`, which is the first dependency there.
        if package.name.is_empty() && dependency.0 == id.0 + 1 {
            return None;
        }
        let parent = (path.len() > 2 && matches!(import.imports, ast::Imports::Whole { .. })).then(|| path.len() - 1);
        let lengths = [Some(1), parent, (path.len() > 1).then_some(path.len())];
        let load = |length| (self.input.load)(id, &file_of(&self.dotted(&path[..length]))).ok();
        let own = lengths.into_iter().flatten().find_map(load)?;
        let message = format!("`{first}` could be a module of this package or the dependency `{first}`");
        let note = format!("rename {}, or give the dependency another name in tenon.toml", own.name);
        Some(Diagnostic::error(path[0], message).note(note))
    }
}

fn file_of(path: &str) -> String {
    path.replace('.', "/") + ".tn"
}
