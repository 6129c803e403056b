//! Runs the target's C preprocessor on a header.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use rustc_hash::{FxHashMap, FxHashSet};
use tenon_check::Source;

use super::restored_macros::restored_macros;
use super::{HeaderTarget, Toolchain};
use crate::files;

/// Preprocessed headers, keyed by their `#include` line and their own flags.
pub(super) type Cache = Mutex<FxHashMap<(String, Vec<String>), Preprocessed>>;

pub(super) struct Preprocessed {
    text: String,
    files: Vec<PathBuf>,
    times: Vec<Option<SystemTime>>,
}

fn times(files: &[PathBuf]) -> Vec<Option<SystemTime>> {
    files.iter().map(|file| file.metadata().and_then(|it| it.modified()).ok()).collect()
}

impl Toolchain {
    /// The header at `path`, or else the one that the preprocessor finds under `name`; and every file that it read.
    pub fn preprocess(
        &self,
        name: &str,
        path: Option<&Path>,
        flags: &[String],
    ) -> Result<(Source, Vec<PathBuf>), String> {
        if name.is_empty() || name.contains(['"', '<', '>', '\n', '\r', '\0']) {
            return Err("this is not the name of a header".to_owned());
        }
        let line =
            path.map_or_else(|| format!("#include <{name}>\n"), |path| format!("#include \"{}\"\n", path.display()));
        let mut cache = self.headers.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (line, flags.to_vec());
        if cache.get(&key).is_none_or(|known| times(&known.files) != known.times) {
            let run = |input: &str, dump: &str| self.run_preprocessor(input, name, flags, dump);
            let mut text = run(&key.0, "-dD")?;
            let files = included_files(&text);
            text += &restored_macros(&key.0, &text, &files, &run)?;
            cache.insert(key.clone(), Preprocessed { text, times: times(&files), files });
        }
        let Preprocessed { text, files, .. } = &cache[&key];
        Ok((Source { name: name.to_owned(), text: text.clone() }, files.clone()))
    }

    /// The commands to try for the C compiler, in order.
    pub(super) fn compilers(&self) -> Vec<Vec<String>> {
        let usual =
            || self.header_target.preprocessors.iter().map(|it| it.split(' ').map(String::from).collect()).collect();
        self.preprocessor.clone().map_or_else(usual, |given| vec![given])
    }

    fn run_preprocessor(&self, input: &str, name: &str, flags: &[String], dump: &str) -> Result<String, String> {
        let commands = self.compilers();
        for words in &commands {
            match self.run(words, input, flags, dump) {
                Ok(output) if output.status.success() => {
                    let text = String::from_utf8_lossy(&output.stdout).into_owned();
                    return check_target(&text, self.header_target, &words[0]).map(|()| text);
                }
                Ok(output) => return Err(complaint(&output, &words[0], name)),
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) => return Err(format!("cannot run {}: {}", words[0], files::cause(&error))),
            }
        }
        let (program, target) = (&commands[0][0], self.header_target.name);
        Err(format!(
            "a header needs a C preprocessor for {target}, and `{program}` is not on the PATH\ninstall it, or name another with --cpp"
        ))
    }

    fn run(&self, words: &[String], input: &str, flags: &[String], dump: &str) -> std::io::Result<Output> {
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).env("LC_ALL", "C");
        for folder in &self.include_folders {
            command.arg("-I").arg(folder);
        }
        // The first folder wins, and the last definition, so the command line has its way in both.
        command.args(flags).args(self.defines.iter().map(|define| format!("-D{define}")));
        // MinGW's own `printf` is in a static library, which we cannot link. This flag selects msvcrt.dll's.
        command.args(self.header_target.is_windows.then_some("-D__USE_MINGW_ANSI_STDIO=0"));
        command.args(["-E", dump, "-x", "c", "-"]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn()?;
        // If the preprocessor exits without reading its input, its exit status reports the error.
        _ = child.stdin.take().map(|mut stdin| stdin.write_all(input.as_bytes()));
        child.wait_with_output()
    }
}

fn complaint(output: &Output, program: &str, name: &str) -> String {
    const MOST_LINES: usize = 5;
    let text = String::from_utf8_lossy(&output.stderr);
    let errors: Vec<&str> = text.lines().filter(|line| line.contains("error")).take(MOST_LINES).collect();
    match errors[..] {
        [] => format!("`{program}` ended with {}\n{text}", output.status),
        [only] if only.starts_with("<stdin>") && (only.contains("No such file") || only.contains("not found")) => {
            format!(
                "`{name}` is not beside the program, and `{program}` does not find it\ninstall it, or name its folder with -I"
            )
        }
        _ => errors.join("\n"),
    }
}

/// Refuses system headers that are for a different target, since they would silently give wrong layouts.
fn check_target(text: &str, target: HeaderTarget, program: &str) -> Result<(), String> {
    // Even the program's own headers may ask for the byte order.
    if text.contains("#define __BYTE_ORDER__ __ORDER_BIG_ENDIAN__") {
        let target = target.name;
        return Err(format!(
            "`{program}` is big-endian, and {target} is not\nname the target's preprocessor with --cpp"
        ));
    }
    // In a line marker, the flag 3 means a system header.
    let is_system = |line: &&str| line.starts_with("# ") && line.contains("\" 1 3") && !line.contains('<');
    match target.macros.into_iter().find(|name| !text.contains(&format!("#define {name} "))) {
        Some(name) if text.lines().filter(is_system).any(|line| !line.contains("stdc-predef.h")) => Err(format!(
            "`{program}` does not define `{name}`, so its system headers are not those of {}\nname the target's preprocessor with --cpp",
            target.name
        )),
        _ => Ok(()),
    }
}

fn included_files(text: &str) -> Vec<PathBuf> {
    let entered = text.lines().filter_map(|line| line.strip_prefix("# 1 \"")?.rsplit_once("\" 1"));
    let mut seen = FxHashSet::default();
    let names = entered.map(|(name, _)| name).filter(|name| !name.starts_with('<') && seen.insert(*name));
    names.map(|name| name.replace("\\\\", "\\").into()).collect()
}
