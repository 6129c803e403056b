//! A folder in which a test builds Tenon and C, and links them.

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use tenon_abi::Target;
use tenon_base::OptLevel;
use tenon_lang::{Emit, files};
use tenon_proof::{both_ways, tenon};
use tenon_rig::{Error, Result, Rig, Tool, succeed};

pub const LEVELS: [OptLevel; 2] = [OptLevel::None, OptLevel::Speed];

pub const OBJDUMP: Tool = Tool::new("llvm-objdump-19", "llvm-19");

/// Each target once.
pub fn targets() -> impl Iterator<Item = Rig> {
    both_ways::rigs().filter(|rig| !both_ways::SECOND_RIGS.contains(rig))
}

pub fn has_executables(rig: Rig) -> bool {
    tenon_lang::targets().any(|target| target.name == rig.target.name())
}

/// One target for each file format.
pub fn formats() -> impl Iterator<Item = Rig> {
    [Target::X86_64Linux, Target::Arm64Darwin, Target::X86_64Windows].into_iter().map(Rig::new)
}

/// A program of `programs/`: its Tenon, and its C.
macro_rules! program {
    ($name:literal) => {
        (include_str!(concat!("programs/", $name, ".tn")), include_str!(concat!("programs/", $name, ".c")))
    };
}
pub(crate) use program;

pub struct Project {
    pub rig: Rig,
    folder: TempDir,
}

impl Project {
    pub fn new(rig: Rig) -> Result<Project> {
        let project = Project { rig, folder: tempfile::tempdir()? };
        project.write("report.h", include_str!("../../support/report.h"))?;
        Ok(project)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<PathBuf> {
        fs::write(self.path(name), contents)?;
        Ok(self.path(name))
    }

    pub fn tenon(&self, name: &str, level: OptLevel, emit: Emit, text: &str) -> Result<PathBuf> {
        let bytes = tenon::build(self.rig.target, level, emit, text)?;
        files::write_output(&self.path(name), &bytes, emit == Emit::Executable).map_err(Error)?;
        Ok(self.path(name))
    }

    /// Compiles C, which may include the header of `tenon` as `tenon.h`.
    pub fn c(&self, tenon: &str, text: &str) -> Result<PathBuf> {
        self.write("tenon.h", tenon::header(self.rig.target, tenon)?)?;
        self.rig.compile(&self.write("main.c", text)?, &self.path("main.o"), &["-O2", "-fno-builtin", "-w"])?;
        Ok(self.path("main.o"))
    }

    /// The output of the program, which must link without a warning and succeed.
    pub fn link_and_run(&self, inputs: &[&Path], flags: &[&str]) -> Result<String> {
        let executable = self.path("main.exe");
        assert_eq!(self.rig.link(inputs, &executable, flags)?, "", "{}, {flags:?}", self.rig);
        self.run(&executable)
    }

    pub fn run(&self, executable: &Path) -> Result<String> {
        let outcome = self.rig.run(executable)?;
        let errors = String::from_utf8_lossy(&outcome.stderr);
        assert!(outcome.status.success(), "{}: {}\n{}{errors}", self.rig, outcome.status, outcome.text());
        Ok(outcome.text())
    }

    /// Each instruction of an object made from `text`, as LLVM reads it, with single spaces.
    pub fn disassemble(&self, level: OptLevel, text: &str) -> Result<Vec<String>> {
        let object = self.tenon("code.o", level, Emit::Object, text)?;
        let flags = ["-d", "--no-show-raw-insn", "--no-leading-addr", "--no-print-imm-hex", "--x86-asm-syntax=intel"];
        let listing = succeed(OBJDUMP.command()?.args(flags).arg(object))?.text();
        let instructions = listing.lines().filter(|line| line.starts_with(char::is_whitespace));
        Ok(instructions.map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect())
    }
}

/// Runs a program at each level, and gives the output of each run.
pub fn outputs(rig: Rig, (tenon, c): (&str, &str)) -> Result<Vec<String>> {
    let project = Project::new(rig)?;
    let main = project.c(tenon, c)?;
    let run = |level| project.link_and_run(&[&main, &project.tenon("tenon.o", level, Emit::Object, tenon)?], &[]);
    LEVELS.into_iter().map(run).collect()
}
