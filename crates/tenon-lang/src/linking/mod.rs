//! Decides which library each import comes from, and reports what is missing.
//!
//! A symbol is looked for in the libraries of its `@link`s, and then in the platform's C library. When cross-compiling,
//! a library that is not on this machine is assumed to define any symbol that is not found elsewhere.

mod indirect;
mod statics;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use tenon_base::{Diagnostic, ObjectFormat, Platform, Span, Target};
use tenon_check::{Import, Link, Program};
use tenon_image::{Export, Object, SymbolId};
use tenon_package::{CSettings, Layout};

use crate::Toolchain;
use crate::toolchain::libraries::{Found, is_file_name, is_part_of_c_library, is_static_name};

const USE_A_C_LINKER: &str = "build with `--emit obj`, and give both to a C linker";

/// The libraries that a C compiler links by default.
fn c_libraries(target: Target) -> &'static [&'static str] {
    match target.platform {
        Platform::Windows => &["msvcrt", "kernel32", "user32", "advapi32", "shell32"],
        Platform::Darwin => &["System"],
        _ => &["c", "m"],
    }
}

/// The name by which a program loads a library that is not on this machine to be inspected.
fn assumed_name(name: &str, target: Target) -> String {
    match target.platform {
        _ if is_file_name(name) => name.to_owned(),
        Platform::Windows => format!("{name}.dll"),
        Platform::Darwin if name == "System" => tenon_image::LIBSYSTEM.to_owned(),
        Platform::Darwin => match name.strip_suffix(".framework") {
            Some(framework) => format!("/System/Library/Frameworks/{name}/{framework}"),
            None => format!("/usr/lib/lib{name}.dylib"),
        },
        _ if matches!(name, "c" | "m") => format!("lib{name}.so.6"),
        _ => format!("lib{name}.so"),
    }
}

#[derive(Default)]
pub struct Linking {
    /// Finds libraries. If it is `None`, they are all treated as not on this machine.
    pub toolchain: Option<Arc<Toolchain>>,
    /// Has what the manifests say of C.
    pub layout: Option<Layout>,
    /// The soname of the shared library that is being built.
    pub soname: Option<String>,
    /// The libraries that have been read.
    pub inputs: Vec<PathBuf>,
}

struct Linker<'a> {
    toolchain: Option<&'a Toolchain>,
    target: Target,
    /// Empty for a library that is not here.
    libraries: FxHashMap<&'a str, Vec<Found>>,
    /// The C compiler's own archives.
    support: Vec<Found>,
    /// Those that the manifests name.
    folders: Vec<PathBuf>,
    program: &'a Program,
    diagnostics: Vec<Diagnostic>,
}

/// What a program takes from C, with what its manifests add.
struct Wanted<'a> {
    imports: Vec<Import<'a>>,
    links: Vec<Link>,
    folders: Vec<PathBuf>,
}

impl Linking {
    /// Only a package that uses C has a say, since that takes the right to `unsafe`.
    fn wanted<'a>(&self, program: &'a Program) -> Result<Wanted<'a>, String> {
        let mut wanted = Wanted { imports: program.imports(), links: program.links(), folders: Vec::new() };
        let Some(layout) = &self.layout else { return Ok(wanted) };
        for package in program.packages_with_c() {
            let CSettings { libraries, library_folders, .. } = layout.c_settings(package, program.target)?;
            let mut imports = wanted.imports.iter_mut().filter(|import| import.package == package).peekable();
            wanted.folders.extend(library_folders);
            let Some(span) = imports.peek().map(|first| first.span) else { continue };
            let links: Vec<Link> = libraries.into_iter().map(|library| Link { library, span }).collect();
            imports.for_each(|import| import.links.extend_from_slice(&links));
            wanted.links.extend(links);
        }
        Ok(wanted)
    }

    /// Whether an executable may have C's constructors, and no loader to call them.
    pub(crate) fn links_without_loader(&self, program: &Program) -> bool {
        !program.target.loads_libraries() && self.wanted(program).is_ok_and(|wanted| !wanted.links.is_empty())
    }

    pub(crate) fn link(&mut self, program: &Program, object: &mut Object, is_library: bool) -> Vec<Diagnostic> {
        let (target, toolchain) = (program.target, self.toolchain.as_deref());
        object.soname.clone_from(&self.soname);
        let Wanted { imports, links, folders } = match self.wanted(program) {
            Ok(wanted) => wanted,
            Err(why) => return vec![Diagnostic::error(Span::NONE, why)],
        };
        let (libraries, support, diagnostics) = Default::default();
        let mut linker = Linker { toolchain, target, libraries, support, folders, program, diagnostics };
        for link in links.iter().filter(|link| !is_part_of_c_library(&link.library, target)) {
            linker.require(&link.library, link.span);
        }
        let mut declared: FxHashMap<&str, &Import> = FxHashMap::default();
        for import in &imports {
            let first = declared.entry(import.symbol).or_insert(import);
            *first = if first.links.is_empty() && !import.links.is_empty() { import } else { first };
        }
        let (own, mut needs) = (object.imports(), Vec::new());
        if !linker.has_errors() {
            needs = linker.link_statics(&links, &declared, object, is_library);
        }
        let can_go_on = !linker.has_errors();
        let mut reached = FxHashSet::default();
        // An import that a static library has defined is no longer global.
        for symbol in own.into_iter().filter(|&id| can_go_on && object.symbols[id].global).collect::<Vec<_>>() {
            let name = object.symbols[symbol].name.clone();
            reached.extend(declared.get(&*name).iter().flat_map(|import| &import.links).map(|link| &*link.library));
            // The runtime's own imports come from the system. Only Linux needs a lookup, for symbol versions.
            match declared.get(&*name) {
                _ if object.libraries.contains_key(&symbol) => {}
                Some(import) => linker.bind(import, symbol, object),
                None if target.platform == Platform::Linux => {
                    linker.bind(&Import::new(&name, Span::NONE, Vec::new(), true), symbol, object);
                }
                None => {}
            }
        }
        if can_go_on && !needs.is_empty() {
            linker.bind_needs(&needs, &links, object);
            reached.extend(links.iter().map(|link| &*link.library));
        }
        // A DLL lists all of its dependencies, so Windows does not need this.
        if can_go_on && !reached.is_empty() && target.platform != Platform::Windows {
            let named = links.iter().map(|link| (&*link.library, reached.contains(&*link.library)));
            linker.keep_indirect_libraries(&named.collect::<Vec<_>>(), object);
        }
        linker.diagnostics.sort_by_key(|diagnostic| diagnostic.primary.span);
        self.inputs = linker.libraries.into_values().flatten().map(|found| found.path).collect();
        self.inputs.sort();
        linker.diagnostics
    }
}

/// Marks the imports that are weak or thread-local. Only the dynamic loader can find the latter.
pub(crate) fn mark_imports(program: &Program, object: &mut Object, is_loaded: bool) -> Result<(), Box<Diagnostic>> {
    let imports = program.imports();
    let special: Vec<&Import> = imports.iter().filter(|import| import.is_weak || import.is_thread_local).collect();
    for symbol in if special.is_empty() { Vec::new() } else { object.imports() } {
        let Some(import) = special.iter().find(|import| import.symbol == object.symbols[symbol].name) else { continue };
        object.weak_imports.extend(import.is_weak.then_some(symbol));
        object.thread_local_imports.extend(import.is_thread_local.then_some(symbol));
        if import.is_thread_local && !is_loaded {
            let message = format!("`{}` is thread-local, which an object file cannot reach", import.symbol);
            return Err(Diagnostic::error(import.span, message).note("build an executable or a shared library").into());
        }
    }
    Ok(())
}

impl<'a> Linker<'a> {
    fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }

    /// Reads a library once. Returns whether it was found, even if it could not be read.
    fn open(&mut self, name: &'a str, span: Span) -> bool {
        if let Some(known) = self.libraries.get(name) {
            return !known.is_empty();
        }
        // An archive or an object may lie beside the file that names it, as a header may.
        let sources = &self.program.sources;
        let file = sources.file_at(span.start).filter(|_| is_static_name(name, self.target));
        let beside = file.map(|file| Path::new(&sources.file(file).name).with_file_name(""));
        let folders: Vec<PathBuf> = beside.into_iter().chain(self.folders.iter().cloned()).collect();
        let found = self.toolchain.map_or(Ok(Vec::new()), |toolchain| toolchain.find_linked(name, &folders));
        let is_there = !found.as_ref().is_ok_and(Vec::is_empty);
        let found = found.map_err(|why| self.diagnostics.push(Diagnostic::error(span, why)));
        self.libraries.insert(name, found.unwrap_or_default());
        is_there
    }

    fn require(&mut self, name: &'a str, span: Span) {
        let is_static = is_static_name(name, self.target);
        if is_static && self.target.format != ObjectFormat::Elf {
            let error = Diagnostic::error(span, format!("Tenon links no objects for {}", self.target.name));
            return self.diagnostics.push(error.note(USE_A_C_LINKER));
        }
        let is_first = !self.libraries.contains_key(name);
        if self.open(name, span) || !is_first || self.toolchain.is_none() {
            return;
        }
        let (assumed, message) = (assumed_name(name, self.target), format!("cannot find the library `{name}`"));
        if is_static || !self.target.loads_libraries() {
            let note = format!("the program needs its code, built for {}; name its folder with -L", self.target.name);
            self.diagnostics.push(Diagnostic::error(span, message).note(note));
        } else if Some(self.target) == crate::host() && self.target.platform != Platform::Darwin {
            // macOS has its system libraries in a shared cache, and not in files.
            let note = format!("install the package that has {assumed}, or name its folder with -L");
            self.diagnostics.push(Diagnostic::error(span, message).note(note));
        } else if self.target.platform == Platform::Linux && !is_file_name(name) {
            let warning = Diagnostic::warning(span, format!("{message} for {}", self.target.name));
            let note =
                format!("the program will ask for {assumed}; name its folder with -L, or write its soname in full");
            self.diagnostics.push(warning.note(note));
        }
    }

    fn bind(&mut self, import: &Import<'_>, symbol: SymbolId, object: &mut Object) {
        let target = self.target;
        let named = import.links.iter().filter_map(|link| self.libraries.get_key_value(&*link.library));
        let named: Vec<&'a str> =
            named.map(|(&name, _)| name).filter(|name| !is_part_of_c_library(name, target)).collect();
        if !target.loads_libraries() {
            let error = Diagnostic::error(import.span, format!("nothing defines `{}`", import.symbol));
            let note = format!(
                "a program for {} loads no libraries; `@link` an archive or an object that has it",
                target.name
            );
            return self.diagnostics.extend((!object.weak_imports.contains(&symbol)).then(|| error.note(note)));
        }
        let (mut unseen, mut unusable) = (Vec::new(), None);
        for &name in named.iter().chain(c_libraries(target)) {
            // A function in a header may belong to the C library, through an include. An `extern` with `@link` may not.
            if !unseen.is_empty() && !import.is_from_header && !named.contains(&name) {
                break;
            }
            let may_have_it =
                named.contains(&name) || name == c_libraries(target)[0] && (named.is_empty() || import.is_from_header);
            if !self.open(name, import.span) && may_have_it {
                unseen.push(assumed_name(name, target));
            }
            for found in &self.libraries[name] {
                match found.library.exports.get(import.symbol) {
                    Some(Export::Shared { version }) => {
                        object.libraries.insert(symbol, found.soname());
                        object.versions.extend(version.clone().map(|version| (symbol, version)));
                        self.add_search_path(found, object);
                        return;
                    }
                    Some(Export::ThreadLocal) if import.is_thread_local => {
                        object.libraries.insert(symbol, found.soname());
                        self.add_search_path(found, object);
                        return;
                    }
                    Some(Export::Dll { dll, name }) => {
                        object.libraries.insert(symbol, dll.clone());
                        return object.symbols[symbol].name.clone_from(name);
                    }
                    Some(export) => _ = unusable.get_or_insert((export.clone(), found.path.clone())),
                    None if found.library.exports_more => unseen.push(found.soname()),
                    None => {}
                }
            }
        }
        let Some(first) = unseen.first().cloned() else {
            if object.weak_imports.contains(&symbol) && target.platform == Platform::Linux {
                return;
            }
            return self.diagnostics.push(self.missing(import, &named, unusable));
        };
        // The symbol may be in libc or in libm. Naming libm loads both, and the loader then searches both.
        let may_be_in_libm = target.platform == Platform::Linux && named.is_empty() && import.span != Span::NONE;
        object.libraries.insert(symbol, if may_be_in_libm { assumed_name("m", target) } else { first });
        // If several libraries may define it, leave the choice to the loader. On Linux it always searches them all.
        if unseen.len() > 1 {
            object.flat_imports.insert(symbol);
            object.other_libraries.extend(unseen);
        }
    }

    /// Returns whether the library is outside the system's folders.
    fn add_search_path(&self, found: &Found, object: &mut Object) -> bool {
        let Some(folder) = self.toolchain.and_then(|toolchain| toolchain.private_folder(&found.path)) else {
            return false;
        };
        if !object.search_paths.contains(&folder) {
            object.search_paths.push(folder);
        }
        true
    }

    fn missing(&self, import: &Import, named: &[&str], unusable: Option<(Export, PathBuf)>) -> Diagnostic {
        let symbol = import.symbol;
        let error = |message: String| Diagnostic::error(import.span, message);
        let searched =
            named.iter().chain(c_libraries(self.target)).filter_map(|name| self.libraries.get(name)).flatten();
        let is_shared = |(_, export): &(&String, &Export)| matches!(export, Export::Shared { .. } | Export::Dll { .. });
        let names = searched.flat_map(|found| &found.library.exports).filter(is_shared).map(|(name, _)| name);
        let near = names
            .filter(|name| name.len().abs_diff(symbol.len()) <= 2)
            .map(|name| (strsim::osa_distance(name, symbol), name));
        let near = near.min().filter(|(distance, _)| (1..=symbol.len() / 4).contains(distance));
        let error = match (unusable, named) {
            (Some((Export::ThreadLocal, _)), _) => error(format!("`{symbol}` is thread-local, and is not declared so")),
            (Some((_, path)), _) => error(format!("`{symbol}` is only in the static library {}", path.display())).note(
                if self.target.format == ObjectFormat::Elf { "name that file with `@link`" } else { USE_A_C_LINKER },
            ),
            (None, []) => error(format!("the C library has no `{symbol}`"))
                .note("if another library has it, name that with `@link`"),
            (None, _) => {
                let files =
                    named.iter().flat_map(|name| &self.libraries[name]).map(|found| found.path.display().to_string());
                error(format!("the library `{}` has no `{symbol}`", named.join("` or `")))
                    .note(format!("it is not in {}, or in the C library", files.collect::<Vec<_>>().join(", ")))
            }
        };
        near.into_iter().fold(error, |error, (_, name)| error.note(format!("there is a `{name}`")))
    }
}
