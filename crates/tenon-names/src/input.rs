//! What the checker is given. It does no I/O, so files arrive through a callback.

use std::fmt;

use tenon_base::{Rights, Target};

use crate::ids::PackageId;

/// The module that a package's name stands for.
pub const LIBRARY_MODULE: &str = "lib";

#[derive(Clone, Debug)]
pub struct Source {
    /// The path that diagnostics and traps show.
    pub name: String,
    pub text: String,
}

pub struct Input<'a> {
    pub target: Target,
    pub root: Source,
    /// The standard library's files, by paths such as `core/vec.tn` and `fs.tn`.
    pub library: &'a [(&'a str, &'a str)],
    /// Empty for a file without a manifest. Otherwise the first is [`PackageId::ROOT`], the others have the ids after
    /// it, and each comes before its dependencies.
    pub packages: &'a [PackageInput],
    /// Reads a module or an SVD file by its path from the folder of a package's modules, or a [`HeaderRequest`]; or
    /// says why it cannot.
    pub load: &'a dyn Fn(PackageId, &str) -> Result<Source, String>,
    /// Check the whole library too, and not only what is reached.
    pub whole_library: bool,
}

/// What a manifest says of its package.
#[derive(Clone, Default)]
pub struct PackageInput {
    /// Empty for a file in `tests/` or `examples/`, which is a package of its own.
    pub name: String,
    pub version: String,
    /// Its folder or commit, to tell apart two packages with one name and version.
    pub origin: String,
    pub dependencies: Vec<Dependency>,
    /// Load its library even if nothing uses that.
    pub loads_library: bool,
    /// A second file of the root module. An example in a comment has its items there, apart from its statements.
    pub more_root: Option<Source>,
}

#[derive(Clone)]
pub struct Dependency {
    /// What a `use` calls it.
    pub name: String,
    pub package: PackageId,
    pub grant: Grant,
}

/// The rights that a manifest gives one dependency, and where.
#[derive(Clone, Default)]
pub struct Grant {
    pub rights: Rights,
    /// As `FILE:LINE`.
    pub place: String,
    /// The start of the dependency's line, as in `store = { path = "../store"`. `None` if each key has its own line.
    pub line_start: Option<String>,
}

impl Grant {
    /// Says how to change the manifest so that it allows `more` too.
    pub fn edit_to_allow(&self, more: Rights) -> String {
        let (place, allow) = (&self.place, format!("allow = [{}]", (self.rights | more).quoted()));
        match &self.line_start {
            Some(start) => format!("to allow it, change the line at {place} to\n{start}, {allow} }}"),
            None => format!("to allow it, give the table at {place} the line\n{allow}"),
        }
    }
}

/// Asks [`Input::load`] for a C header. The answer is the output of the C preprocessor, run with `-E -dD`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct HeaderRequest<'a> {
    /// The names in its `@link`s, separated by spaces. One that has a space or a `<` is left out.
    pub libraries: &'a str,
    /// Where the importing module is, from the folder of its package's modules: empty, or ending in `/`.
    pub folder: &'a str,
    pub name: &'a str,
}

impl<'a> HeaderRequest<'a> {
    /// `None` for the path of a module.
    pub fn parse(request: &'a str) -> Option<HeaderRequest<'a>> {
        let (start, name) = request.strip_suffix('>')?.split_once('<')?;
        let (libraries, folder) = start.rsplit_once(' ').unwrap_or(("", start));
        Some(HeaderRequest { libraries, folder, name })
    }
}

impl fmt::Display for HeaderRequest<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}<{}>", self.libraries, self.folder, self.name)
    }
}
