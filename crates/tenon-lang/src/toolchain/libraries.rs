//! Finds a library's files, as a C linker would.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tenon_base::{ObjectFormat, Platform, Target};
use tenon_image::Library;

use super::Toolchain;
use super::pkg_config::Module;
use crate::files;

/// How deeply linker scripts may nest.
const MAX_SCRIPTS: u32 = 8;

/// A library, or one of the files that its linker script names.
pub struct Found {
    pub path: PathBuf,
    pub library: Library,
    /// Empty unless it is static.
    pub bytes: Vec<u8>,
}

impl Found {
    /// The name by which a program loads it: its soname, or else its file name.
    pub fn soname(&self) -> String {
        let file_name = || self.path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        self.library.name.clone().unwrap_or_else(file_name)
    }
}

/// Whether a `@link` names a file, as in `libz.so.1`, and not a library, as in `z`.
pub fn is_file_name(name: &str) -> bool {
    name.contains(".so.")
        || [".so", ".dylib", ".dll", ".drv", ".tbd", ".lib", ".a", ".o"].iter().any(|end| name.ends_with(end))
}

/// Whether a `@link` names a file whose code is copied into the program. Elsewhere a `.a` may only describe a DLL.
pub fn is_static_name(name: &str, target: Target) -> bool {
    name.ends_with(".o") || name.ends_with(".a") && target.format == ObjectFormat::Elf
}

/// Whether a library that is separate on other systems, such as `m`, is part of the C library on this target.
pub fn is_part_of_c_library(name: &str, target: Target) -> bool {
    match target.platform {
        Platform::Windows => matches!(name, "c" | "m"),
        Platform::Darwin => matches!(name, "c" | "m" | "dl" | "pthread" | "System"),
        _ => matches!(name, "c" | "m" | "dl" | "pthread" | "rt" | "util"),
    }
}

impl Toolchain {
    /// Where the target's own libraries are on this machine, if they are.
    fn system_folders(&self) -> Vec<PathBuf> {
        let Target { platform, tools, .. } = self.target;
        let triple = tools.gnu_triple.unwrap_or_default();
        let variable = |name: &str, inside: &str| std::env::var_os(name).map(|root| Path::new(&root).join(inside));
        let paths =
            |paths: &[&str]| paths.iter().map(|path| PathBuf::from(path.replace("TRIPLE", triple))).collect::<Vec<_>>();
        match (platform, Some(self.target) == crate::host()) {
            (Platform::Linux, true) => {
                paths(&["/usr/lib/TRIPLE", "/lib/TRIPLE", "/usr/lib64", "/lib64", "/usr/lib", "/lib"])
            }
            (Platform::Linux, false) => paths(&["/usr/TRIPLE/lib", "/usr/lib/TRIPLE", "/lib/TRIPLE"]),
            (Platform::Windows, true) => variable("SystemRoot", "System32").into_iter().collect(),
            (Platform::Windows, false) => paths(&["/usr/TRIPLE/lib", "/usr/TRIPLE/sys-root/mingw/lib"]),
            _ => variable("SDKROOT", "usr/lib").into_iter().collect(),
        }
    }

    /// `own` come after those of `-L`.
    fn folders(&self, own: &[PathBuf]) -> Vec<PathBuf> {
        let mut folders = [&self.library_folders, own].concat();
        if Some(self.target) == crate::host() {
            folders.extend(std::env::var_os("LIBRARY_PATH").iter().flat_map(std::env::split_paths));
            folders.extend(cfg!(unix).then(|| "/usr/local/lib".into()));
        }
        folders.extend(self.system_folders());
        folders
    }

    /// The folder of a library that the loader would not find by itself.
    pub(crate) fn private_folder(&self, library: &Path) -> Option<String> {
        let folder = library.parent().map(|folder| folder.join(".")).and_then(|folder| folder.canonicalize().ok())?;
        let is_system = self.system_folders().iter().any(|system| system.canonicalize().is_ok_and(|it| it == folder));
        (!is_system).then(|| folder.display().to_string())
    }

    /// Gives nothing if the library is not on this machine.
    pub(crate) fn find_library(&self, name: &str) -> Result<Vec<Found>, String> {
        self.find(name, &self.folders(&[]), 0)
    }

    /// As `find_library`, for a `@link`. It adds the other libraries that `pkg-config` names.
    pub(crate) fn find_linked(&self, name: &str, own_folders: &[PathBuf]) -> Result<Vec<Found>, String> {
        let search = |module: Module| {
            let folders = self.folders(&[own_folders, &module.folders].concat());
            let mut found = self.find(name, &folders, 0)?;
            let mut seen = rustc_hash::FxHashSet::from_iter([name]);
            let is_missing = found.is_empty() && is_file_name(name);
            let is_wanted = |other: &&String| !is_missing && !is_part_of_c_library(other, self.target);
            for other in module.libraries.iter().filter(is_wanted).filter(|other| seen.insert(other)) {
                found.extend(self.find(other, &folders, 0)?);
            }
            Ok::<_, String>(found)
        };
        // An archive does not say which libraries it needs.
        let found = search(self.module(name, is_static_name(name, self.target)).unwrap_or_default())?;
        if found.is_empty() { self.module(name, true).map_or(Ok(found), search) } else { Ok(found) }
    }

    /// One of the C compiler's own archives, such as `libgcc.a`, if the compiler is here.
    pub(crate) fn support_library(&self, name: &str) -> Option<Found> {
        let ask = |words: &Vec<String>| {
            let mut command = Command::new(&words[0]);
            command.args(&words[1..]).arg(format!("-print-file-name={name}")).stdin(Stdio::null()).output().ok()
        };
        let path = PathBuf::from(str::from_utf8(&self.compilers().iter().find_map(ask)?.stdout).ok()?.trim());
        self.find(name, &[path.parent().filter(|_| path.is_absolute())?.to_owned()], 0).ok()?.pop()
    }

    fn find(&self, name: &str, folders: &[PathBuf], scripts: u32) -> Result<Vec<Found>, String> {
        let patterns: &[&str] = match self.target.platform {
            _ if is_file_name(name) => &["*"],
            Platform::Windows => &["lib*.dll.a", "*.dll", "lib*.dll", "*.lib", "lib*.a"],
            Platform::Darwin => &["lib*.tbd", "lib*.dylib"],
            _ => &["lib*.so"],
        };
        let usual = folders.iter().flat_map(|folder| patterns.iter().map(|it| folder.join(it.replace('*', name))));
        // Without the development package there is no `libz.so`, only a versioned file such as `libz.so.1`.
        let numbered = folders.iter().flat_map(|folder| numbered_files(folder, name));
        let archives = folders.iter().map(|folder| folder.join(format!("lib{name}.a")));
        for path in usual.chain(numbered).chain(archives).filter(|path| path.is_file()) {
            let unreadable = |why: String| format!("cannot read {}: {why}", path.display());
            let bytes = std::fs::read(&path).map_err(|error| unreadable(files::cause(&error)))?;
            let read = Library::read(&bytes, self.target, tenon_codegen::machine(self.target))
                .map_err(|error| unreadable(error.to_string()))?;
            let Some(library) = read else { continue };
            if library.inputs.is_empty() {
                let bytes = if library.is_static { bytes } else { Vec::new() };
                return Ok(vec![Found { path, library, bytes }]);
            }
            if scripts == MAX_SCRIPTS {
                return Err(unreadable("linker scripts name each other without end".to_owned()));
            }
            let mut found = Vec::new();
            for input in &library.inputs {
                // In a sysroot, a script's absolute paths refer to the target machine, so search by file name.
                let (written, name) = input.rsplit_once('/').unwrap_or(("", input.trim_start_matches("-l")));
                let nearby = [path.with_file_name(""), path.with_file_name(written)];
                found.extend(self.find(name, &[&nearby, folders].concat(), scripts + 1)?);
            }
            return Ok(found);
        }
        Ok(Vec::new())
    }
}

/// `libNAME.so.1` and its like, the newest first.
fn numbered_files(folder: &Path, name: &str) -> Vec<PathBuf> {
    let prefix = format!("lib{name}.so.");
    let numbered = folder.read_dir().into_iter().flatten().flatten().filter_map(|entry| {
        let number: u32 = entry.file_name().to_str()?.strip_prefix(&prefix)?.parse().ok()?;
        Some((std::cmp::Reverse(number), entry.path()))
    });
    let mut numbered: Vec<_> = numbered.collect();
    numbered.sort();
    numbered.into_iter().map(|(_, path)| path).collect()
}
