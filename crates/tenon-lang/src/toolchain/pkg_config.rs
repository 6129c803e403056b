//! Asks `pkg-config` for the folders and flags of a `@link`.
//!
//! Most libraries need none, and the question takes time. So it is asked only after a search has failed, unless the
//! environment sets `pkg-config` up.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};

use rustc_hash::FxHashMap;

use super::Toolchain;
use super::libraries::{is_file_name, is_part_of_c_library};

/// The answers so far, by the name in the `@link`.
pub(super) type Cache = Mutex<FxHashMap<String, Module>>;

#[derive(Clone, Default)]
pub(super) struct Module {
    /// For the preprocessor.
    pub flags: Vec<String>,
    pub folders: Vec<PathBuf>,
    pub libraries: Vec<String>,
}

fn is_set(variable: &str) -> bool {
    std::env::var_os(variable).is_some_and(|value| !value.is_empty())
}

impl Toolchain {
    pub(super) fn module(&self, link: &str, is_needed: bool) -> Option<Module> {
        let mut cache = self.modules.lock().unwrap_or_else(PoisonError::into_inner);
        let is_set_up = ["PKG_CONFIG", "PKG_CONFIG_PATH", "PKG_CONFIG_LIBDIR"].into_iter().any(is_set);
        if !cache.contains_key(link) && (is_needed || is_set_up) && !is_part_of_c_library(link, self.target) {
            cache.insert(link.to_owned(), self.ask(link)?);
        }
        cache.get(link).cloned()
    }

    fn ask(&self, link: &str) -> Option<Module> {
        let archive = link.strip_prefix("lib").and_then(|name| name.strip_suffix(".a"));
        let name = archive.or((!is_file_name(link)).then_some(link))?;
        // Anything else could be taken for an option, a file or a condition on the version.
        let is_plain = name.chars().all(|next| next.is_ascii_alphanumeric() || "+-._".contains(next));
        if !is_plain || name.starts_with('-') || name.ends_with(".pc") {
            return None;
        }
        let mut names = vec![name.to_owned(), name.to_lowercase(), format!("lib{name}")];
        names.dedup();
        names.iter().find_map(|name| {
            let mut command = self.pkg_config()?;
            command.args(archive.map(|_| "--static")).args(["--cflags", "--libs", name]).stdin(Stdio::null());
            let output = command.output().ok().filter(|output| output.status.success())?;
            Some(parse(shlex::split(&String::from_utf8_lossy(&output.stdout))?))
        })
    }

    /// The command that knows the target's libraries, and none of this machine's.
    fn pkg_config(&self) -> Option<Command> {
        let plain = || Command::new(std::env::var_os("PKG_CONFIG").unwrap_or_else(|| "pkg-config".into()));
        if Some(self.target) == crate::host() {
            return Some(plain());
        }
        let mut command = plain();
        if !is_set("PKG_CONFIG_SYSROOT_DIR") || !is_set("PKG_CONFIG_LIBDIR") {
            command = Command::new(format!("{}-pkg-config", self.target.tools.gnu_triple?));
            command.env_remove("PKG_CONFIG_LIBDIR");
        }
        command.env_remove("PKG_CONFIG_PATH");
        Some(command)
    }
}

/// Keeps only the flags that name a folder, a macro or a library.
fn parse(words: Vec<String>) -> Module {
    let (mut module, mut words) = (Module::default(), words.into_iter());
    while let Some(word) = words.next() {
        let flags = ["-I", "-isystem", "-idirafter", "-D", "-U", "-L", "-l"];
        let Some(flag) = flags.into_iter().find(|flag| word.starts_with(flag)) else { continue };
        let Some(value) = Some(word[flag.len()..].to_owned()).filter(|it| !it.is_empty()).or_else(|| words.next())
        else {
            break;
        };
        match flag {
            "-L" => module.folders.push(value.into()),
            "-l" => module.libraries.push(value.trim_start_matches(':').to_owned()),
            _ => module.flags.push(format!("{flag}{value}")),
        }
    }
    module
}
