//! The modules of a program, and the names that each module defines or imports.

use std::ops::{Index, IndexMut};
use std::sync::{Mutex, PoisonError};

use rustc_hash::FxHashMap;
use tenon_base::{Diagnostic, IdVec, Rights, Span};

use crate::ids::{AdtId, AliasId, FunctionId, GlobalId, InterfaceId, ModuleId, PackageId};
use crate::input::{LIBRARY_MODULE, PackageInput};
use crate::packages::{Package, Packages};
use crate::spelling::suggest;

/// What a name in a module stands for.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Definition {
    Module(ModuleId),
    Adt(AdtId),
    Alias(AliasId),
    Interface(InterfaceId),
    Function(FunctionId),
    Global(GlobalId),
    /// An import that failed. Its error has been reported, so uses of it are silent.
    Error,
}

impl Definition {
    pub fn describe(self) -> &'static str {
        match self {
            Definition::Module(_) => "a module",
            Definition::Adt(_) | Definition::Alias(_) | Definition::Error => "a type",
            Definition::Interface(_) => "an interface",
            Definition::Function(_) => "a function",
            Definition::Global(_) => "a value",
        }
    }
}

#[derive(Clone, Copy)]
pub struct Binding {
    pub definition: Definition,
    pub span: Span,
    pub public: bool,
    pub imported: bool,
}

/// The path of the module that holds what all C headers declare.
pub const HEADER_ITEMS: &str = "@c";

/// The name of the source that is written for an SVD file.
pub const SVD_ITEMS: &str = "@svd";

pub struct Module {
    /// What messages call it: its path, after the package's label if that is a dependency.
    pub name: String,
    /// Dotted, as a `use` in its own package names it. It is empty for the root file, and `std` for the prelude.
    pub path: String,
    pub package: PackageId,
    /// A syntax error may have hidden an item, so a missing name is not reported.
    pub damaged: bool,
    pub names: FxHashMap<Box<str>, Binding>,
    /// The items that are only for other targets, each with its `@target`.
    pub absent: FxHashMap<Box<str>, Span>,
    /// Present if the module stands for a C header or an SVD file.
    pub header: Option<HeaderModule>,
    /// The modules that its `use`s load.
    pub uses: Vec<ModuleId>,
    /// The rights that its own code has been seen to need. It is complete only for a module of a dependency.
    needs: Mutex<Rights>,
}

impl Module {
    pub fn needs(&self) -> Rights {
        *self.needs.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// What the module of a C header or an SVD file knows besides the items that were imported.
#[derive(Clone, Default)]
pub struct HeaderModule {
    pub name: String,
    /// Why each name that was mentioned could not be imported.
    pub refused: FxHashMap<String, String>,
    /// All that the header declares, mentioned or not.
    pub names: Vec<Box<str>>,
    /// Structs whose name is also that of a function or variable, as `stat` is. Only a type position finds these.
    pub tags: FxHashMap<String, Definition>,
}

impl HeaderModule {
    pub fn explain_absence(&self, span: Span, name: &str) -> Diagnostic {
        let Some(why) = self.refused.get(name) else {
            let error = Diagnostic::error(span, format!("`{}` declares no `{name}`", self.name));
            return suggest(error, (span, name), self.names.iter().map(|name| &**name));
        };
        why.lines().fold(
            Diagnostic::error(span, format!("`{name}` cannot be imported from `{}`", self.name)),
            Diagnostic::note,
        )
    }
}

/// Of several interfaces with a method of one name, the first in this order wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Nearness {
    OwnPackage,
    /// The module imports the interface, or a module of its package.
    Imported,
    Library,
    /// It comes last, so that a package cannot take over calls in a file that never mentions it.
    NotImported,
}

/// Every package and module of a program.
pub struct Modules {
    pub packages: Packages,
    modules: IdVec<ModuleId, Module>,
}

impl Index<ModuleId> for Modules {
    type Output = Module;

    #[inline]
    fn index(&self, module: ModuleId) -> &Module {
        &self.modules[module]
    }
}

impl IndexMut<ModuleId> for Modules {
    fn index_mut(&mut self, module: ModuleId) -> &mut Module {
        &mut self.modules[module]
    }
}

impl Modules {
    /// The standard library with an empty prelude, and the root package with an empty root module.
    pub(crate) fn new(packages: &[PackageInput]) -> Modules {
        let mut modules = Modules { packages: Packages::new(packages), modules: IdVec::new() };
        modules.add(PackageId::STD, "std".into());
        modules.add(PackageId::ROOT, String::new());
        modules
    }

    pub fn add(&mut self, package: PackageId, path: String) -> ModuleId {
        let name = match (package, &self.packages[package].label) {
            (PackageId::STD | PackageId::ROOT, _) => path.clone(),
            (_, label) if path == LIBRARY_MODULE => label.clone(),
            (_, label) => format!("{label}.{path}"),
        };
        self.packages[package].modules.insert(path.clone(), self.modules.next_id());
        let (names, absent, uses, needs) = Default::default();
        self.modules.push(Module { name, path, package, damaged: false, names, absent, header: None, uses, needs })
    }

    pub fn find(&self, package: PackageId, path: &str) -> Option<ModuleId> {
        self.packages[package].modules.get(path).copied()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Module> {
        self.modules.iter()
    }

    pub fn ids(&self) -> impl Iterator<Item = ModuleId> + use<> {
        self.modules.ids()
    }

    #[inline]
    pub fn package_of(&self, module: ModuleId) -> &Package {
        &self.packages[self[module].package]
    }

    /// Whether the module is part of the standard library, which the compiler ships and knows by name.
    #[inline]
    pub fn in_std(&self, module: ModuleId) -> bool {
        self[module].package == PackageId::STD
    }

    /// Whether the module is the user's own code: what they can edit, and what reports are about.
    #[inline]
    pub fn in_root_package(&self, module: ModuleId) -> bool {
        self[module].package == PackageId::ROOT
    }

    #[inline]
    pub fn in_same_package(&self, first: ModuleId, second: ModuleId) -> bool {
        self[first].package == self[second].package
    }

    /// Whether the package of `from` is that of `to`, or depends on it, directly or not.
    #[inline]
    pub fn reaches(&self, from: ModuleId, to: ModuleId) -> bool {
        self.packages.reaches(self[from].package, self[to].package)
    }

    /// How closely code in `from` is tied to an interface that `home` declares.
    pub fn nearness(&self, from: ModuleId, interface: InterfaceId, home: ModuleId) -> Nearness {
        let package = self[home].package;
        let imports_it = |binding: &Binding| match binding.definition {
            Definition::Module(module) => self[module].package == package,
            other => other == Definition::Interface(interface),
        };
        match package {
            PackageId::STD => Nearness::Library,
            _ if package == self[from].package => Nearness::OwnPackage,
            _ if self[from].names.values().any(imports_it) => Nearness::Imported,
            _ => Nearness::NotImported,
        }
    }

    /// Whether the module is in a package whose rights are given by another, and so have to be checked.
    #[inline]
    pub fn in_dependency(&self, module: ModuleId) -> bool {
        !self.in_std(module) && !self.in_root_package(module)
    }

    /// The error for the code at `span`, if its module's package lacks any of the rights.
    pub fn refuse_without(
        &self,
        module: ModuleId,
        rights: Rights,
        span: Span,
        what: impl FnOnce() -> String,
    ) -> Option<Diagnostic> {
        if !rights.is_empty() {
            let mut needs = self[module].needs.lock().unwrap_or_else(PoisonError::into_inner);
            *needs = *needs | rights;
        }
        let package = self.package_of(module);
        let lacking = Some(rights - package.rights).filter(|lacking| !lacking.is_empty())?;
        let message = format!("the package `{}` needs {}, and does not have that", package.label, lacking.describe());
        let diagnostic = Diagnostic::error(span, message).label(format!("{} needs {}", what(), lacking.describe()));
        Some(self.packages.ways_to_allow(self[module].package, lacking).into_iter().fold(diagnostic, Diagnostic::note))
    }

    /// See [`Package::is_trusted`].
    #[inline]
    pub fn is_trusted(&self, module: ModuleId) -> bool {
        self.package_of(module).is_trusted
    }

    /// Whether code in `from` sees the private items of `owner`.
    #[inline]
    pub fn sees_private(&self, from: ModuleId, owner: ModuleId) -> bool {
        from == owner || (self.in_same_package(from, owner) && self.package_of(owner).shares_private_items)
    }

    /// The item of `owner` that code in `from` names. The error is `None` where a syntax error already explains it.
    pub(crate) fn member(
        &self,
        from: ModuleId,
        owner: ModuleId,
        (span, name): (Span, &str),
    ) -> Result<Definition, Option<Box<Diagnostic>>> {
        let module = &self[owner];
        let diagnostic = match module.names.get(name).filter(|binding| binding.public || !binding.imported) {
            Some(binding) if binding.public || self.sees_private(from, owner) => return Ok(binding.definition),
            Some(binding) if self.in_same_package(from, owner) => {
                Diagnostic::error(span, format!("`{name}` is private to its module"))
                    .related(binding.span, "declared here without `pub`")
            }
            Some(binding) if !self.in_std(owner) && module.header.is_none() => {
                Diagnostic::error(span, format!("`{name}` is private to the module `{}`", module.name))
                    .related(binding.span, "declared here without `pub`")
            }
            _ if module.damaged => return Err(None),
            _ if let Some(header) = &module.header => header.explain_absence(span, name),
            _ => {
                let public = module.names.iter().filter(|(_, binding)| binding.public).map(|(name, _)| &**name);
                suggest(
                    Diagnostic::error(span, format!("module `{}` has no `{name}`", module.name)),
                    (span, name),
                    public,
                )
            }
        };
        Err(Some(Box::new(diagnostic)))
    }
}
