//! Builds many cases into one program, runs it, and reads its report.

use std::fs;
use std::path::Path;

use tenon_abi::{Location, RegisterClass};
use tenon_rig::{Result, Rig};

const REPORT_HEADER: (&str, &str) = ("report.h", include_str!("../support/report.h"));

/// With unwind tables, MinGW GCC 12 crashes on some functions that realign their stack.
const FLAGS: &[&str] = &["-O1", "-w", "-fno-strict-aliasing", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"];

/// A file's name and contents. Sources are compiled, and objects linked as they are.
pub(crate) type File = (&'static str, Vec<u8>);

/// Each case that fails, with what the program said about it. After a crash, the rest run in a new program.
pub(crate) fn run<T>(
    rig: Rig,
    mut cases: &[T],
    files: impl Fn(&[T]) -> Result<Vec<File>>,
) -> Result<Vec<(&T, String)>> {
    let mut failures = Vec::new();
    while !cases.is_empty() {
        let folder = tempfile::tempdir()?;
        let executable = folder.path().join("cases.exe");
        build(rig, folder.path(), &files(cases)?, &executable)?;
        let outcome = rig.run(&executable)?;
        let output = outcome.text();
        let mut reports: Vec<String> = output.split(';').map(str::to_owned).collect();
        let errors = String::from_utf8_lossy(&outcome.stderr);
        reports
            .last_mut()
            .into_iter()
            .for_each(|last| *last += &format!("{errors}it ended here with {}\n", outcome.status));
        let reached;
        (reached, cases) = cases.split_at(reports.len().min(cases.len()));
        failures.extend(reached.iter().zip(reports).filter(|(_, report)| !report.is_empty()));
    }
    Ok(failures)
}

fn build(rig: Rig, folder: &Path, files: &[File], executable: &Path) -> Result<()> {
    fs::write(folder.join(REPORT_HEADER.0), REPORT_HEADER.1)?;
    files.iter().try_for_each(|(name, contents)| fs::write(folder.join(name), contents))?;
    let mut objects = Vec::new();
    for file in files.iter().filter(|(name, _)| !name.ends_with(".h")).map(|(name, _)| folder.join(name)) {
        let object = file.with_extension("o");
        if object != file {
            rig.compile(&file, &object, FLAGS)?;
        }
        objects.push(object);
    }
    rig.link(&objects.iter().map(AsRef::as_ref).collect::<Vec<_>>(), executable, &[]).map(drop)
}

/// A location as the drivers' headers write it.
pub(crate) fn place(location: Location) -> String {
    match location {
        Location::Stack(offset) => format!("STACK({offset})"),
        Location::Register(register) => match register.class() {
            RegisterClass::General => format!("GENERAL({})", register.number()),
            RegisterClass::X87 => format!("X87({})", register.number()),
            RegisterClass::Double => format!("FLOAT({})", 2 * register.number()),
            RegisterClass::Mmx => format!("MMX({})", register.number()),
            RegisterClass::Parameter => format!("PARAMETER({})", register.number()),
            _ => format!("FLOAT({})", register.number()),
        },
    }
}
