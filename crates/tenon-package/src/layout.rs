//! The programs of a package, and where the modules of each one are.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use tenon_base::{Id, Rights, Target};
use tenon_names::{Dependency, Grant, HeaderRequest, LIBRARY_MODULE, PackageId, PackageInput};
use walkdir::WalkDir;

use crate::c_settings::{CSettings, CTables};
use crate::error::cause;
use crate::graph::{Graph, Package};
use crate::paths;

/// What the checker needs to know of one program's packages.
#[derive(Clone)]
pub struct Layout {
    pub root: PathBuf,
    /// Empty for a file without a manifest.
    pub packages: Vec<PackageInput>,
    /// The manifests and the lock file.
    pub files: Vec<PathBuf>,
    /// For each package from the root on.
    folders: Vec<ModuleFolder>,
}

#[derive(Clone, Default)]
struct ModuleFolder {
    /// A file in the folder, which need not exist. Modules are found beside it.
    anchor: PathBuf,
    /// The top of the repository, if the package was fetched.
    repository: Option<PathBuf>,
    /// The manifest's folder, and its `[c]`.
    c: (PathBuf, CTables),
}

impl Layout {
    /// A file without a manifest. Its modules lie beside it.
    pub fn single(root: &Path) -> Layout {
        let folders = vec![ModuleFolder { anchor: root.into(), ..ModuleFolder::default() }];
        Layout { root: root.into(), packages: Vec::new(), files: Vec::new(), folders }
    }

    /// A path that the package's modules lie beside.
    pub fn anchor(&self, package: PackageId) -> &Path {
        &self.folders[package.index() - PackageId::ROOT.index()].anchor
    }

    /// As [`Layout::anchor`], for a request of the checker. It refuses a file outside a fetched package's repository.
    pub fn anchor_for(&self, package: PackageId, request: &str) -> Result<&Path, String> {
        let ModuleFolder { anchor, repository, .. } = &self.folders[package.index() - PackageId::ROOT.index()];
        if let Some(top) = repository {
            let (folder, name) = HeaderRequest::parse(request).map_or(("", request), |it| (it.folder, it.name));
            let stays_inside = |folder| paths::stays_inside(top, &anchor.with_file_name(folder), name.as_ref());
            // A header that is not beside the module is looked for in other folders, where `..` would lead elsewhere.
            let is_found = || anchor.with_file_name(folder).join(name).is_file() || stays_inside("");
            if !stays_inside(folder) || !is_found() {
                return Err("this path leads out of the package's repository".into());
            }
        }
        Ok(anchor)
    }

    /// What a package's manifest says of C for this target. The folders of its own table come before the general ones.
    pub fn c_settings(&self, package: PackageId, target: Target) -> Result<CSettings, String> {
        let ModuleFolder { repository, c: (base, tables), .. } =
            &self.folders[package.index() - PackageId::ROOT.index()];
        let locate = |paths: &[PathBuf]| -> Result<Vec<PathBuf>, String> {
            let is_outside =
                |path: &&PathBuf| repository.as_ref().is_some_and(|top| !paths::stays_inside(top, base, path));
            if let Some(path) = paths.iter().find(is_outside) {
                let manifest = base.join(crate::MANIFEST);
                return Err(format!(
                    "{} names {}, which is outside its repository",
                    manifest.display(),
                    path.display()
                ));
            }
            Ok(paths.iter().map(|path| base.join(path)).collect())
        };
        let mut all = CSettings::default();
        for (_, table) in tables.iter().filter(|it| it.0.as_ref().is_none_or(|word| target.matches(word) == Some(true)))
        {
            all.defines.extend_from_slice(&table.defines);
            all.libraries.extend_from_slice(&table.libraries);
            all.include_folders.splice(..0, locate(&table.include_folders)?);
            all.library_folders.splice(..0, locate(&table.library_folders)?);
        }
        Ok(all)
    }
}

impl Package {
    pub fn program(&self) -> PathBuf {
        self.folder.join("src").join("main.tn")
    }

    pub fn library(&self) -> PathBuf {
        self.folder.join("src").join("lib.tn")
    }

    /// The dotted path and the file of each module that another package can `use`: all in `src/` but the program.
    pub fn modules(&self) -> Result<Vec<(String, PathBuf)>, String> {
        let (top, mut modules) = (self.folder.join("src"), Vec::new());
        let name = |path: &Path| {
            let is_name = |word: &&str| tenon_syntax::is_name(word);
            path.file_name()?.to_str().map(|it| it.strip_suffix(".tn").unwrap_or(it)).filter(is_name).map(String::from)
        };
        let entries = WalkDir::new(&top).follow_links(true).min_depth(1).into_iter();
        for entry in entries.filter_entry(|entry| name(entry.path()).is_some()) {
            let file = match entry {
                Ok(entry) if entry.file_type().is_file() => entry.into_path(),
                Ok(_) => continue,
                Err(error) => match error.io_error().filter(|it| it.kind() != ErrorKind::NotFound) {
                    Some(why) => {
                        return Err(format!("cannot read {}: {}", error.path().unwrap_or(&top).display(), cause(why)));
                    }
                    // A link that leads nowhere, or in a loop.
                    None => continue,
                },
            };
            if file.extension().is_some_and(|it| it == "tn") && file != self.program() {
                let mut parts: Vec<String> = file.ancestors().take_while(|it| *it != top).filter_map(name).collect();
                parts.reverse();
                modules.push((parts.join("."), file));
            }
        }
        modules.sort_by_key(|(path, _)| (path != LIBRARY_MODULE, path.clone()));
        Ok(modules)
    }
}

impl Graph {
    /// The root package's program with its library, or whichever of the two it has.
    pub fn main_layout(&self) -> Result<Layout, String> {
        let (program, library) = (self.root().program(), self.root().library());
        let (has_program, has_library) = (program.exists(), library.exists());
        if !has_program && !has_library {
            let name = &self.root().manifest.name;
            return Err(format!("the package `{name}` has neither {} nor {}", program.display(), library.display()));
        }
        let mut layout = self.layout_from(if has_program { program } else { library }, false);
        layout.packages[0].loads_library = has_program && has_library;
        Ok(layout)
    }

    /// [`Graph::main_layout`], and then each file in `tests/` and `examples/`.
    pub fn all_layouts(&self) -> Result<Vec<Layout>, String> {
        let mut layouts = vec![self.main_layout()?];
        for folder in ["tests", "examples"] {
            let entries = fs::read_dir(self.root().folder.join(folder)).into_iter().flatten().flatten();
            let shown = entries.filter(|entry| !entry.file_name().to_string_lossy().starts_with('.'));
            let mut files: Vec<PathBuf> = shown.map(|entry| entry.path()).collect();
            files.retain(|path| path.extension().is_some_and(|it| it == "tn") && path.is_file());
            files.sort();
            layouts.extend(files.into_iter().map(|file| self.layout_from(file, true)));
        }
        Ok(layouts)
    }

    /// The program whose root is this file of the root package. Outside `src/`, it uses the library from outside.
    pub fn layout(&self, file: &Path) -> Layout {
        let (sources, folder) = (self.root().folder.join("src"), file.parent().map(paths::real));
        let inside = |folder: PathBuf| Some(folder.strip_prefix(paths::real(&sources).ok()?).ok()?.to_owned());
        match (folder.and_then(Result::ok).and_then(inside), file.file_name()) {
            // A `use` that leads back to this file must find it under the same name.
            (Some(inside), Some(name)) => self.layout_from(sources.join(inside).join(name), false),
            _ => self.layout_from(file.into(), true),
        }
    }

    /// A program whose root is made up by a tool, and uses the library as a file in `tests/` does.
    pub fn outside_layout(&self) -> Layout {
        self.layout_from(self.root().folder.join("tests").join("root.tn"), true)
    }

    fn layout_from(&self, root: PathBuf, is_outside: bool) -> Layout {
        let id = |position| PackageId::new(PackageId::ROOT.index() + usize::from(is_outside) + position);
        let dependencies = |package: &Package| -> Vec<Dependency> {
            let edges = package.edges();
            edges
                .map(|(it, used)| Dependency { name: it.name.clone(), package: id(used), grant: it.grant.clone() })
                .collect()
        };
        let c = |package: &Package| (package.folder.clone(), package.manifest.c.clone());
        let (mut packages, mut folders) = (Vec::new(), Vec::new());
        if is_outside {
            let (name, grant) = (self.root().manifest.name.clone(), Grant { rights: Rights::ALL, ..Grant::default() });
            let mut dependencies = dependencies(self.root());
            dependencies.retain(|it| it.name != name);
            dependencies.push(Dependency { name, package: id(0), grant });
            packages.push(PackageInput { dependencies, ..PackageInput::default() });
            folders.push(ModuleFolder { anchor: root.clone(), repository: None, c: c(self.root()) });
        }
        for package in &self.packages {
            packages.push(PackageInput {
                name: package.manifest.name.clone(),
                version: package.manifest.version.clone(),
                origin: self.origin(package),
                dependencies: dependencies(package),
                ..PackageInput::default()
            });
            let repository = package.checkout.as_ref().map(|checkout| checkout.folder.clone());
            folders.push(ModuleFolder { anchor: package.library(), repository, c: c(package) });
        }
        Layout { root, packages, files: self.files(), folders }
    }
}
