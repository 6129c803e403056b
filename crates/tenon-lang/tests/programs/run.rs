//! Builds a program for each machine, runs it, and holds what it did against its marks.

use std::sync::Arc;

use libtest_mimic::{Failed, Trial};
use tenon_base::{OptLevel, Target};
use tenon_ir::interpret::{self, Ending};
use tenon_lang::{Emit, Options, files, report};
use tenon_rig::Rig;

use crate::marks::marks;
use crate::{Case, expect_same};

const TRAP_STATUS: i32 = 101;

#[derive(Clone, Copy)]
struct Machine {
    target: Target,
    is_interpreter: bool,
}

impl Machine {
    fn all() -> impl Iterator<Item = Machine> {
        let interpreted = ["x86_64-linux", "riscv32-linux"].into_iter().filter_map(Target::named);
        let machines = (interpreted.map(|target| Machine { target, is_interpreter: true }))
            .chain(tenon_lang::targets().map(|target| Machine { target, is_interpreter: false }));
        let is_host_only = std::env::var_os("TENON_HOST_ONLY").is_some();
        machines.filter(move |machine| match machine.is_interpreter {
            true => !is_host_only || machine.target.word_bytes() == 8,
            false => !is_host_only || Some(machine.target) == tenon_lang::host(),
        })
    }

    fn name(self) -> String {
        if self.is_interpreter {
            format!("interpreter{}", 8 * self.target.word_bytes())
        } else {
            self.target.name.into()
        }
    }

    fn matches(self, word: &str) -> bool {
        match word {
            "native" => !self.is_interpreter,
            "windowless" => self.target.abi().convention().frame().window.is_none(),
            "32" => self.target.word_bytes() == 4,
            "64" => self.target.word_bytes() == 8,
            _ => self.target.matches(word).unwrap_or_else(|| panic!("`{word}` describes no target")),
        }
    }
}

pub fn trials(case: &Arc<Case>) -> Vec<Trial> {
    let only = marks(&case.text).filter(|mark| mark.key == "only");
    let words: Vec<&str> = only.flat_map(|mark| mark.text.split_whitespace()).collect();
    let mut trials = Vec::new();
    for machine in Machine::all().filter(|machine| words.iter().all(|word| machine.matches(word))) {
        for (flag, level) in [("O0", OptLevel::None), ("O2", OptLevel::Speed)] {
            let (name, case) = (format!("{}@{}-{flag}", case.name, machine.name()), case.clone());
            trials.push(Trial::test(name, move || test(&case, machine, level)));
        }
    }
    trials
}

/// What a program is given, and what it must do.
#[derive(Clone, Default)]
struct Script {
    arguments: Vec<String>,
    environment: Vec<String>,
    stdin: String,
    stdout: String,
    stderr: String,
    status: i32,
    /// The start and the end of a trap's report.
    trap: Option<(String, String)>,
    may_leak: bool,
}

impl Script {
    /// One for each run.
    fn all(case: &Case) -> Result<Vec<Script>, Failed> {
        let mut traps: Vec<(String, String)> = Vec::new();
        let mut script = Script { stdout: case.beside("out").unwrap_or_default(), ..Script::default() };
        for mark in marks(&case.text) {
            match mark.key {
                "out" => script.stdout.extend([mark.text, "\n"]),
                "err" => script.stderr.extend([mark.text, "\n"]),
                "in" => script.stdin.extend([mark.text, "\n"]),
                "args" => script.arguments = shlex::split(mark.text).ok_or("the arguments are badly quoted")?,
                "env" => script.environment.push(mark.text.into()),
                "status" => script.status = mark.text.parse()?,
                "trap" => {
                    let (kind, details) = mark.text.split_at(mark.text.find(" (").unwrap_or(mark.text.len()));
                    traps.push((format!("trap: {kind} at {}:{}:", case.file_name(), mark.line), details.into()));
                }
                "at" => {
                    let code = case.text.lines().nth(mark.line as usize - 1).and_then(|line| line.split("//~").next());
                    let (before, _) =
                        code.and_then(|code| code.split_once(mark.text)).ok_or("`at` is not on its line")?;
                    let trap = traps.last_mut().ok_or("`at` must follow `trap`")?;
                    trap.1 = format!(":{}{}", before.chars().count() + 1, trap.1);
                }
                "leaks" => script.may_leak = true,
                "only" => {}
                other => return Err(format!("line {}: there is no mark `{other}`", mark.line).into()),
            }
        }
        let has_choice = traps.len() > 1;
        let trapping = traps.into_iter().enumerate().map(|(position, trap)| {
            let arguments = script.arguments.iter().cloned().chain(has_choice.then(|| position.to_string())).collect();
            Script { arguments, trap: Some(trap), status: TRAP_STATUS, ..script.clone() }
        });
        let trapping: Vec<Script> = trapping.collect();
        Ok(if trapping.is_empty() { vec![script] } else { trapping })
    }

    fn judge(&self, status: Result<i32, String>, stdout: &[u8], stderr: &[u8]) -> Result<(), Failed> {
        let (stdout, stderr) = (String::from_utf8_lossy(stdout), String::from_utf8_lossy(stderr));
        if status != Ok(self.status) {
            let ending = status.map_or_else(|other| other, |status| format!("exited with status {status}"));
            let last = stdout.lines().last().unwrap_or("");
            return Err(format!(
                "expected status {}, but given {:?} it {ending}\nlast output: {last}\n{stderr}",
                self.status, self.arguments
            )
            .into());
        }
        expect_same("standard output", &self.stdout, &stdout)?;
        let Some((before, details)) = &self.trap else { return expect_same("standard error", &self.stderr, &stderr) };
        let report = stderr.strip_prefix(&self.stderr).and_then(|rest| rest.lines().next()).unwrap_or("");
        if report.starts_with(before) && report.ends_with(details) {
            return Ok(());
        }
        Err(format!("expected {before}...{details}\n   found {stderr}").into())
    }
}

fn test(case: &Case, machine: Machine, level: OptLevel) -> Result<(), Failed> {
    let scripts = Script::all(case)?;
    case.compile(Options { verify: true, ..Options::new(machine.target, level) }, |mut compilation| {
        let module = compilation.module(Emit::Executable);
        let outcome = module.and_then(|module| match machine.is_interpreter {
            true => Some(scripts.iter().try_for_each(|script| run_interpreted(script, &module))),
            false => {
                let executable = compilation.emit(&module, Emit::Executable)?;
                Some(scripts.iter().try_for_each(|script| run_natively(script, machine.target, &executable)))
            }
        });
        outcome.unwrap_or_else(|| Err(report::text(&compilation.sources, &compilation.diagnostics, false).into()))
    })
}

fn run_interpreted(script: &Script, module: &tenon_ir::Module) -> Result<(), Failed> {
    let mut world = interpret::Options { stdin: script.stdin.clone().into(), ..interpret::Options::default() };
    world.arguments.extend(script.arguments.iter().cloned().map(String::into_bytes));
    world.environment.extend(script.environment.iter().cloned().map(String::into_bytes));
    let outcome = interpret::run(module, world);
    let status =
        if let Ending::Exited(status) = outcome.ending { Ok(status.into()) } else { Err(outcome.ending.to_string()) };
    script.judge(status, &outcome.stdout, &outcome.stderr)?;
    // A trap runs no drops.
    if outcome.live_blocks > 0 && !script.may_leak && script.status != TRAP_STATUS {
        return Err(format!("it left {} heap blocks unreleased", outcome.live_blocks).into());
    }
    Ok(())
}

fn run_natively(script: &Script, target: Target, executable: &[u8]) -> Result<(), Failed> {
    /// A child that is forked while an executable is open for writing keeps it busy, so the two never overlap.
    static WRITING: std::sync::RwLock<()> = std::sync::RwLock::new(());
    let (home, folder) = (tempfile::tempdir()?, tempfile::tempdir()?);
    let path = home.path().join("program.exe");
    let writing = WRITING.write();
    files::write_output(&path, executable, true)?;
    drop(writing);

    let _running = WRITING.read();
    let mut command = Rig::new(target.abi()).command(&path)?;
    command.current_dir(&folder).args(&script.arguments);
    command.envs(script.environment.iter().filter_map(|entry| entry.split_once('=')));
    let outcome = tenon_rig::capture_with_input(&mut command, script.stdin.as_bytes())?;
    let status = outcome.status.code().ok_or_else(|| format!("ended with {}", outcome.status));
    script.judge(status, &outcome.stdout, &outcome.stderr)
}
