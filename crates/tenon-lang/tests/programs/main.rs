//! Runs the Tenon programs under `tests/` at the top of the repository. `docs/internals/testing.md` has examples.
//!
//! **`tests/run/**/*.tn`** must build, and then behave as its `//~` comments say. They may stand on any line:
//!
//! | Comment | Meaning |
//! |---|---|
//! | `//~ out: TEXT` | The next line of standard output. Or put all the output in `NAME.out`. Default: none |
//! | `//~ err: TEXT` | The next line of standard error. Default: none |
//! | `//~ trap: KIND` | It traps on this line, with status 101. For `KIND (DETAILS)`, those follow the place |
//! | | With several, it is run once for each, and its last argument says which, from 0 |
//! | `//~ at: TEXT` | The column of the trap marked before is where this text first stands on the line |
//! | `//~ status: N` | The exit status. Default: 0 |
//! | `//~ args: A B` | Its arguments, quoted as for a shell |
//! | `//~ in: TEXT` | The next line of standard input |
//! | `//~ env: NAME=VALUE` | A variable of its environment |
//! | `//~ only: WORD...` | It runs only on targets that match each word of `@target`, or `64` or `32` for the word size; |
//! | | `native` keeps it from the interpreter, `hosted` from the chips, `scheduled` from bare ones, and `windowless` from register windows |
//! | `//~ chips: PLATFORM...` | It also runs on the chips that stand for these platforms, `esp` or `bare` |
//! | `//~ level: N` | It is built at `-ON` alone, since its subject is not the compiler |
//! | `//~ schedules: N` | The interpreter runs its threads in N orders, every other time on the library's own heap |
//! | `//~ leaks` | It may end with live heap blocks |
//!
//! Each runs at `-O0` and `-O2` on every target, and on the IR interpreter with 64-bit and 32-bit words, which detects
//! undefined behaviour and leaks. The verifiers and the allocation checker are on. It starts in an empty folder.
//!
//! `TENON_CHIPS=1` runs on every chip, on both platforms, all the programs that need no process around them.
//!
//! **`bench/core`** runs likewise, at its small sizes, on every target.
//!
//! **`tests/ui/**/*.tn`** must give exactly the diagnostics that it marks, and may mark none:
//!
//! | Comment | Meaning |
//! |---|---|
//! | `//~ error: TEXT`, `//~ warning: TEXT` | One starts on this line, and its message contains the text |
//! | `//~ note: TEXT` | A note, label or fix message of the diagnostic marked before contains the text |
//! | `//~ related: TEXT` | Some diagnostic has a related label on this line that contains the text |
//! | `//~ fix: LINE` | Applying the fix of the diagnostic marked before gives this line, apart from indentation |
//! | `//~ no fix` | The diagnostic marked before has no fix |
//! | `//~ more to mend` | A fix on this line uncovers another mistake in it |
//! | `//~ target: NAME` | The target to check for. Default: `x86_64-linux` |
//!
//! Every fix is also applied: it must remove its diagnostic, add no error to that line, and add no trap. Warnings about
//! the source are asked for only under `tests/ui/warnings`.
//!
//! `//~^` means the line above, `//~^^` the one above that. If `NAME.stderr` exists, the rendered text must equal it;
//! `TENON_BLESS=1` rewrites it.
//!
//! In both trees, a file that contains `//~ module` is only there to be used by its neighbours.
//!
//! ```text
//! cargo test -p tenon-lang --test programs -- run/text       names are PATH@TARGET; any part filters
//! TENON_HOST_ONLY=1 cargo test -p tenon-lang --test programs  this machine's target alone
//! ```

mod fixes;
mod marks;
mod run;
mod ui;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use libtest_mimic::{Arguments, Failed, Trial};
use tenon_lang::{Compilation, Options, Source, files};

/// A test's source file.
pub struct Case {
    path: PathBuf,
    /// The path from `tests/`, without `.tn`.
    name: String,
    text: String,
}

impl Case {
    fn file_name(&self) -> String {
        self.path.file_name().expect("a file").display().to_string()
    }

    fn beside(&self, extension: &str) -> Option<String> {
        std::fs::read_to_string(self.path.with_extension(extension)).ok()
    }

    /// Checks the program, and runs `finish`, on a pool that belongs to this test. Files are named from its folder.
    fn compile<T: Send>(&self, options: Options, finish: impl FnOnce(Compilation) -> T + Send) -> T {
        self.compile_edited(options, None, finish)
    }

    /// As `compile`. An `edit` is the name of one of the files, and another text for it.
    fn compile_edited<T: Send>(
        &self,
        options: Options,
        edit: Option<(&str, &str)>,
        finish: impl FnOnce(Compilation) -> T + Send,
    ) -> T {
        let source = |name: &str, text: &str| {
            let text = edit.filter(|edit| edit.0 == name).map_or(text, |edit| edit.1);
            Source { name: name.into(), text: text.into() }
        };
        tenon_lang::thread_pool(Some(1)).expect("a thread").install(|| {
            let load = |module: &str| match files::read_source(&files::module_path(&self.path, module)) {
                Ok(read) => Ok(source(module, &read.text)),
                Err(_) => tenon_lang::no_modules(module),
            };
            finish(Compilation::new(options, source(&self.file_name(), &self.text), &load))
        })
    }
}

fn cases(root: &Path, folder: &Path, found: &mut Vec<Arc<Case>>) {
    let entries = std::fs::read_dir(folder).unwrap_or_else(|error| panic!("{}: {error}", folder.display()));
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.expect("a readable folder").path()).collect();
    paths.sort();
    for path in paths {
        if path.is_dir() {
            cases(root, &path, found);
        } else if path.extension().is_some_and(|extension| extension == "tn") {
            let text = files::read_source(&path).expect("a readable test").text;
            let name = path.strip_prefix(root).expect("below the root").with_extension("").display().to_string();
            if !text.contains("//~ module") {
                found.push(Arc::new(Case { path, name, text }));
            }
        }
    }
}

/// Each benchmark at its small size, as if it had the marks that say so.
fn benchmarks(project: &Path, suite: &str) -> Vec<Arc<Case>> {
    let read = |file: &str| std::fs::read_to_string(project.join(suite).join(file)).expect("a readable benchmark");
    let case = |row: &str| {
        let [name, small, _] = row.split('\t').collect::<Vec<_>>()[..] else { panic!("cannot read the row `{row}`") };
        let output: String =
            read(&format!("{name}.small.out")).lines().map(|line| format!("//~ out: {line}\n")).collect();
        let text = format!("{}\n//~ only: native\n//~ args: {small}\n{output}", read(&format!("{name}.tn")));
        Arc::new(Case {
            path: project.join(suite).join(name).with_extension("tn"),
            name: format!("{suite}/{name}"),
            text,
        })
    };
    read("cases.tsv").lines().skip(1).map(case).collect()
}

/// Shows the first line that differs.
fn expect_same(what: &str, expected: &str, found: &str) -> Result<(), Failed> {
    if expected == found {
        return Ok(());
    }
    let (mut expected, mut found) = (expected.split_inclusive('\n'), found.split_inclusive('\n'));
    let mut pairs = (1..).map(|line| (line, expected.next().unwrap_or(""), found.next().unwrap_or("")));
    let (line, expected, found) = pairs.find(|(_, expected, found)| expected != found).expect("they differ");
    Err(format!("line {line} of {what} differs\nexpected: {expected:?}\n   found: {found:?}").into())
}

fn main() -> ExitCode {
    let project = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("a workspace");
    let root = project.join("tests");
    let [mut programs, diagnosed] = ["run", "ui"].map(|tree| {
        let mut found = Vec::new();
        cases(&root, &root.join(tree), &mut found);
        found
    });
    programs.extend(benchmarks(project, "bench/core"));
    let ui = diagnosed.into_iter().map(|case| Trial::test(case.name.clone(), move || ui::test(&case)));
    let trials = ui.chain(programs.iter().flat_map(run::trials)).collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
