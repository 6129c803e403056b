//! Runs a generated program in several ways, and shrinks it if they disagree.
//!
//! The reference is the interpreter on IR that no pass has touched, which also finds undefined behaviour and leaks.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::RwLock;

use tenon_base::{OptLevel, Target};
use tenon_ir::interpret::{self, Ending};
use tenon_lang::{Compilation, Emit, Options, Source, report};
use tenon_rig::{Rig, Tool};

use crate::choices::Choices;
use crate::generate::{self, Code};

const TRAP_STATUS: i32 = 101;

/// Another way to run a program.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Rival {
    /// The C twin, built by gcc.
    Twin,
    Interpreted(Target, OptLevel),
    Native(Target, OptLevel),
}

impl Rival {
    /// The twin, the optimised IR for both word sizes, and each of the targets at each level.
    pub fn all(targets: &[Target]) -> Vec<Rival> {
        let levels = [OptLevel::None, OptLevel::Speed, OptLevel::Size];
        let interpreted = ["x86_64-linux", "riscv32-linux"].into_iter().filter_map(Target::named);
        let native = targets.iter().flat_map(|&target| levels.map(|level| Rival::Native(target, level)));
        [Rival::Twin]
            .into_iter()
            .chain(interpreted.map(|target| Rival::Interpreted(target, OptLevel::Speed)))
            .chain(native)
            .collect()
    }
}

impl fmt::Display for Rival {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Rival::Twin => out.write_str("the C twin"),
            Rival::Interpreted(target, level) => write!(out, "the interpreter for {} at level {level:?}", target.name),
            Rival::Native(target, level) => write!(out, "{} at level {level:?}", target.name),
        }
    }
}

pub enum Verdict {
    Agreed { trapped: bool },
    Found(Finding),
}

pub struct Finding {
    pub complaint: String,
    pub tenon: String,
    pub c: String,
}

#[derive(PartialEq, Debug)]
struct Behaviour {
    status: i32,
    output: String,
    /// The first line of standard error.
    trap: String,
}

/// Its first line says what kind of trouble it is, which shrinking keeps the same.
type Trouble = String;

/// Call it on a [`tenon_lang::thread_pool`].
pub fn hunt(seed: u64, rivals: &[Rival], shrinks: bool) -> Verdict {
    let (mut code, mut tree) = generate::program(Choices::from_seed(seed));
    let (rival, mut complaint) = match judge(&code, rivals) {
        Ok(trapped) => return Verdict::Agreed { trapped },
        Err(found) => found,
    };
    let kind = |trouble: &str| trouble.lines().next().unwrap_or_default().replace(|c: char| c.is_ascii_digit(), "");
    if shrinks {
        tree.shrink(&mut |trial| {
            let smaller = generate::program(Choices::replaying(trial.clone())).0;
            if smaller.tenon.len() > code.tenon.len() {
                return false;
            }
            if smaller == code {
                return true;
            }
            let found = judge(&smaller, rival.as_slice()).err().filter(|found| kind(&found.1) == kind(&complaint));
            found.map(|found| (code, complaint) = (smaller, found.1)).is_some()
        });
    }
    Verdict::Found(Finding { complaint, tenon: indented(&code.tenon), c: indented(&code.c) })
}

/// Whether the program traps; or else what went wrong, and with which rival.
fn judge(code: &Code, rivals: &[Rival]) -> Result<bool, (Option<Rival>, Trouble)> {
    let expected =
        without_panic(|| reference(&code.tenon)).map_err(|trouble| (None, format!("the reference: {trouble}")))?;
    for &rival in rivals {
        let found =
            without_panic(|| run(code, rival)).map_err(|trouble| (Some(rival), format!("{rival}: {trouble}")))?;
        // The twin knows a trap's kind, but not its place.
        let kind = expected.trap.split(" at ").next().unwrap_or_default();
        let is_same = (found.status, &found.output) == (expected.status, &expected.output)
            && found.trap == if rival == Rival::Twin { kind } else { &expected.trap };
        if !is_same {
            return Err((Some(rival), format!("{rival} disagrees\nexpected {expected:?}\n   found {found:?}")));
        }
    }
    Ok(expected.status == TRAP_STATUS)
}

pub fn without_panic<T>(work: impl FnOnce() -> Result<T, Trouble>) -> Result<T, Trouble> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(format!("the compiler panicked: {}", text.unwrap_or_default()))
    })
}

pub fn check(source: &str, target: Target, level: OptLevel) -> Compilation {
    let root = Source { name: "hunt.tn".into(), text: source.into() };
    Compilation::new(Options { verify: true, ..Options::new(target, level) }, root, &tenon_lang::no_modules)
}

fn refusal(compilation: &Compilation) -> Trouble {
    report::text(&compilation.sources, &compilation.diagnostics, false)
}

pub fn reference_target() -> Target {
    Target::named("x86_64-linux").expect("it is a target")
}

fn reference(source: &str) -> Result<Behaviour, Trouble> {
    let compilation = check(source, reference_target(), OptLevel::None);
    let program = compilation.program.as_ref().ok_or_else(|| refusal(&compilation))?;
    let lowered = tenon_lower::lower(program, tenon_lower::Output::Executable);
    interpreted(&lowered.map_err(|refusals| report::text(&compilation.sources, &refusals, false))?)
}

fn behaviour(status: i32, stdout: &[u8], stderr: &[u8]) -> Behaviour {
    let trap = String::from_utf8_lossy(stderr).lines().next().unwrap_or_default().into();
    Behaviour { status, output: String::from_utf8_lossy(stdout).into(), trap }
}

fn interpreted(module: &tenon_ir::Module) -> Result<Behaviour, Trouble> {
    let outcome = interpret::run(module, interpret::Options { fuel: 200_000_000, ..Default::default() });
    match outcome.ending {
        Ending::Exited(0) if outcome.live_blocks > 0 => Err(format!("{} heap blocks leak", outcome.live_blocks)),
        Ending::Exited(status) => Ok(behaviour(status.into(), &outcome.stdout, &outcome.stderr)),
        other => Err(other.to_string()),
    }
}

fn run(code: &Code, rival: Rival) -> Result<Behaviour, Trouble> {
    let (Rival::Interpreted(target, level) | Rival::Native(target, level)) = rival else {
        return natively(None, code.c.as_bytes()).map_err(|error| error.0);
    };
    let mut compilation = check(&code.tenon, target, level);
    let module = compilation.module(Emit::Executable).ok_or_else(|| refusal(&compilation))?;
    if let Rival::Interpreted(..) = rival {
        return interpreted(&module);
    }
    let executable = compilation.emit(&module, Emit::Executable).ok_or_else(|| refusal(&compilation))?;
    natively(Some(target), &executable).map_err(|error| error.0)
}

/// Runs an executable for a target; or without one, C source.
fn natively(target: Option<Target>, contents: &[u8]) -> tenon_rig::Result<Behaviour> {
    /// A child that is forked while an executable is open for writing keeps it busy, so the two never overlap.
    static WRITING: RwLock<()> = RwLock::new(());
    let folder = tempfile::tempdir()?;
    let (source, path) = (folder.path().join("twin.c"), folder.path().join("program.exe"));
    let writing = WRITING.write();
    tenon_lang::files::write_output(if target.is_some() { &path } else { &source }, contents, true)
        .map_err(tenon_rig::Error)?;
    drop(writing);

    let _running = WRITING.read();
    let mut command = match target {
        Some(target) => Rig::new(target.abi()).command(&path)?,
        None => {
            tenon_rig::succeed(
                Tool::GCC.command()?.args(["-w", "-ffp-contract=off", "-o"]).args([&path, &source]).arg("-lm"),
            )?;
            std::process::Command::new(&path)
        }
    };
    let outcome = tenon_rig::capture(&mut command)?;
    let status = outcome.status.code().ok_or_else(|| tenon_rig::Error(format!("it ended with {}", outcome.status)))?;
    Ok(behaviour(status, &outcome.stdout, &outcome.stderr))
}

/// Keeps the lines, so that a trap's place is still near.
fn indented(text: &str) -> String {
    let mut depth = 0;
    let indent = |line: &str| {
        let (opened, closed) = (line.matches('{').count(), line.matches('}').count());
        let own = depth - usize::from(line.starts_with('}'));
        depth = depth + opened - closed;
        format!("{}{}\n", "    ".repeat(own), line.trim_start())
    };
    text.lines().map(indent).collect()
}
