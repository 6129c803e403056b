//! What a program takes from the machine's C toolchain: headers, through the preprocessor, and the names in libraries.

mod header_target;
pub(crate) mod libraries;
mod pkg_config;
mod preprocessor;
mod restored_macros;

use std::path::{Path, PathBuf};

use tenon_base::Target;
use tenon_check::{HeaderRequest, Source};
use tenon_package::CSettings;

pub use self::header_target::HeaderTarget;
use crate::files;

/// Keep one between compilations: it remembers each header until one of its files changes.
pub struct Toolchain {
    pub target: Target,
    pub header_target: HeaderTarget,
    /// The command that preprocesses, in place of the target's usual one.
    pub preprocessor: Option<Vec<String>>,
    /// Each is `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    pub include_folders: Vec<PathBuf>,
    pub library_folders: Vec<PathBuf>,
    headers: preprocessor::Cache,
    modules: pkg_config::Cache,
}

impl Toolchain {
    pub fn new(target: Target) -> Toolchain {
        let (preprocessor, defines, include_folders, library_folders, headers, modules) = Default::default();
        Toolchain {
            target,
            header_target: HeaderTarget::of(target),
            preprocessor,
            defines,
            include_folders,
            library_folders,
            headers,
            modules,
        }
    }

    /// Gives what a [`crate::Loader`] is asked for, a module or a header, and the files that it was read from.
    pub fn load(&self, root: &Path, request: &str, settings: &CSettings) -> Result<(Source, Vec<PathBuf>), String> {
        let Some(HeaderRequest { libraries, folder, name }) = HeaderRequest::parse(request) else {
            let path = files::module_path(root, request);
            // Reading a FIFO or a device might never end.
            if path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir()) {
                return Err(format!("{} is not a regular file", path.display()));
            }
            return files::read_source(&path).map(|source| (source, vec![path]));
        };
        let nearby = [folder, ""].map(|folder| root.with_file_name(folder).join(name));
        let path = nearby.iter().find(|path| path.is_file()).map(PathBuf::as_path);
        let flags = |is_needed| -> Vec<String> {
            let libraries = libraries.split_whitespace().chain(settings.libraries.iter().map(String::as_str));
            let found = libraries.filter_map(|library| self.module(library, is_needed)).flat_map(|module| module.flags);
            let folders = settings.include_folders.iter().map(|folder| format!("-I{}", folder.display()));
            folders.chain(found).chain(settings.defines.iter().map(|define| format!("-D{define}"))).collect()
        };
        let known = flags(false);
        self.preprocess(name, path, &known).or_else(|why| {
            let all = flags(true);
            if all == known { Err(why) } else { self.preprocess(name, path, &all) }
        })
    }
}
