//! `tenon test`: builds an executable with all the `test` blocks of a program, and runs it once for each. Then it
//! runs the examples in a package's comments.

use std::io::{Read, Seek};
use std::path::Path;
use std::process::{ExitCode, Stdio};
use std::rc::Rc;

use clap::Args;
use rustc_hash::FxHashSet;
use tenon_lang::{Emit, Test};

use super::package::examples;
use super::run::{Executable, Launcher, Runner};
use super::selection::current_package;
use super::{Failure, Outcome, Program, Shown, print};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    program: Program,
    /// Run only the tests whose names contain this
    filter: Option<String>,
    #[command(flatten)]
    runner: Runner,
}

/// In a package, `tenon test WORD` gives a filter, unless the word names a file.
fn program_and_filter(arguments: &Arguments) -> (Program, String) {
    let mut program = arguments.program.clone();
    let is_word = |path: &Path| !path.is_file() && path.extension().is_none_or(|it| it != "tn");
    if arguments.filter.is_none() && program.selection.root_file().is_some_and(is_word) && current_package().is_some() {
        let word = program.selection.file.take().unwrap_or_default();
        return (program, word.to_string_lossy().into());
    }
    (program, arguments.filter.clone().unwrap_or_default())
}

/// Each test of each program, with its executable and its number there.
fn build_tests(program: &Program) -> Result<Vec<(Test, Rc<Executable>, usize)>, Failure> {
    let (mut all, mut shown, mut has_errors) = (Vec::new(), Shown::default(), false);
    for layout in program.selection.all_layouts()? {
        let built = program.compile_layout(&layout, |compilation| {
            let bytes = compilation.build(Emit::Tests);
            shown.show_new(compilation);
            bytes.map(|bytes| (bytes, compilation.tests(), compilation.image.as_ref().map(|image| image.test_offset)))
        })?;
        has_errors |= built.product.is_none();
        if let Some((bytes, tests, test_offset)) = built.product {
            let mut executable = Executable::write(program, &bytes)?;
            executable.test_offset = test_offset;
            let executable = Rc::new(executable);
            all.extend(tests.into_iter().zip(0..).map(|(test, number)| (test, executable.clone(), number)));
        }
    }
    // Two files in `tests/` may use the same module.
    let mut places = FxHashSet::default();
    all.retain(|(test, ..)| places.insert(test.place.clone()));
    if has_errors { Err(Failure::Reported) } else { Ok(all) }
}

pub fn test(arguments: &Arguments) -> Outcome {
    let (program, filter) = program_and_filter(arguments);
    let launcher = arguments.runner.launcher(program.target()?)?;
    let tests = build_tests(&program)?;
    let examples = examples::find(&program)?;

    let (mut passed, mut failed) = (0, 0);
    let mut attempt = |name: &str, place: &str, run: &dyn Fn() -> Result<Option<String>, Failure>| {
        if !name.contains(&filter) {
            return Ok(());
        }
        print(format!("test {name} ... ").as_bytes())?;
        let verdict = match run()? {
            None => {
                passed += 1;
                "ok\n".into()
            }
            Some(output) => {
                failed += 1;
                let output: String = output.lines().map(|line| format!("    {line}\n")).collect();
                format!("FAILED at {place}\n{output}")
            }
        };
        print(verdict.as_bytes())
    };
    let run =
        |executable: &Executable, number| run_one(&launcher, executable, number).map_err(|it| launcher.explain(&it));
    for (test, executable, number) in &tests {
        attempt(&test.name, &test.place, &|| run(executable, Some(*number)))?;
    }
    for example in &examples {
        attempt(&example.name, &example.place, &|| example.test(&program, &run))?;
    }
    let skipped = tests.len() + examples.len() - passed - failed;
    let skipped = if skipped > 0 { format!(", {skipped} skipped") } else { String::new() };
    print(format!("{passed} passed, {failed} failed{skipped}\n").as_bytes())?;
    if failed > 0 { Err(Failure::Reported) } else { Ok(ExitCode::SUCCESS) }
}

/// All that the test wrote, if it failed. An executable that is not of tests takes no number.
fn run_one(launcher: &Launcher, executable: &Executable, number: Option<usize>) -> std::io::Result<Option<String>> {
    // A file and not a pipe, which Wine's services would inherit and hold open.
    let mut log = tempfile::tempfile()?;
    let mut command = launcher.command(executable);
    command
        .args(number.map(|it| executable.choose_test(it)).transpose()?.flatten())
        .stdin(Stdio::null())
        .stdout(log.try_clone()?)
        .stderr(log.try_clone()?);
    let status = command.status()?;
    if status.success() {
        return Ok(None);
    }
    let mut output = Vec::new();
    log.rewind()?;
    log.read_to_end(&mut output)?;
    let output = String::from_utf8_lossy(&output);
    // A trap or a failure prints its own cause. For an exit or a signal, we must add one.
    let has_explained = matches!(status.code(), Some(1 | 101)) && !output.is_empty();
    Ok(Some(if has_explained { output.into() } else { format!("{output}\nended with {status}").trim_start().into() }))
}
