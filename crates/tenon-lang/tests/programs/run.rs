//! Builds a program for each machine, runs it, and holds what it did against its marks.

use std::sync::Arc;

use libtest_mimic::{Failed, Trial};
use tenon_base::{OptLevel, Platform, Target};
use tenon_ir_testing::interpret::{self, Ending};
use tenon_lang::{Compilation, Emit, Options, files, report};
use tenon_rig::{Firmware, Rig};

use crate::marks::{firmware_targets, marks, needs_more_than, runs_on};
use crate::{Case, expect_same};

const TRAP_STATUS: i32 = 101;

/// A target for each word size, whose IR is also interpreted.
const INTERPRETED: [&str; 2] = ["x86_64-linux", "riscv32-linux"];

/// One for each target. It does both levels and the interpreter, which share much of the compiling.
pub fn trials(case: &Arc<Case>) -> Vec<Trial> {
    let only = marks(&case.text).filter(|mark| mark.key == "only");
    let words: Vec<&str> = only.flat_map(|mark| mark.text.split_whitespace()).collect();
    let is_host_only = std::env::var_os("TENON_HOST_ONLY").is_some();
    let targets = tenon_lang::targets().chain(chips(case, &words));
    let targets = targets.filter(|&target| !is_host_only || Some(target) == tenon_lang::host());
    let trial = |target: Target| {
        let platform = if target.platform == Platform::Bare { "-bare" } else { "" };
        let (name, case) = (format!("{}@{}{platform}", case.name, target.name), case.clone());
        let is_interpreted = INTERPRETED.contains(&target.name) && !words.contains(&"native");
        Trial::test(name, move || test(&case, target, is_interpreted))
    };
    targets.filter(|&target| runs_on(&case.text, target)).map(trial).collect()
}

fn chips(case: &Case, only: &[&str]) -> Vec<Target> {
    let wants_all = std::env::var_os("TENON_CHIPS").is_some();
    let is_wanted = |target: &Target| {
        let is_bare = target.platform == Platform::Bare;
        let mut named = marks(&case.text).filter(|mark| mark.key == "chips").map(|mark| mark.text);
        let is_marked = named.any(|text| text.contains(if is_bare { "bare" } else { "esp" })) || only.contains(&"bare");
        let stands_for_others =
            ["esp32c3", if is_bare { "esp32s2" } else { "esp32s3" }, "cortex-m0", "cortex-m4f"].contains(&target.name);

        if wants_all { is_marked || !needs_more_than(&case.text, *target) } else { is_marked && stands_for_others }
    };
    firmware_targets().filter(is_wanted).collect()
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
    schedules: u64,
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
                "schedules" => script.schedules = mark.text.parse()?,
                "leaks" => script.may_leak = true,
                "only" | "chips" | "level" => {}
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
        // Backtraces have tests of their own.
        let stderr =
            stderr.find("\n  in ").filter(|_| self.status == TRAP_STATUS).map_or(&*stderr, |end| &stderr[..=end]);
        let Some((before, details)) = &self.trap else { return expect_same("standard error", &self.stderr, stderr) };
        let report = stderr.strip_prefix(&self.stderr).and_then(|rest| rest.lines().next()).unwrap_or("");
        if report.starts_with(before) && report.ends_with(details) {
            return Ok(());
        }
        Err(format!("expected {before}...{details}\n   found {stderr}").into())
    }
}

fn test(case: &Case, target: Target, is_interpreted: bool) -> Result<(), Failed> {
    let scripts = Script::all(case)?;
    let emit = if target.is_chip() { Emit::Object } else { Emit::Executable };
    case.compile(Options { verify: true, ..Options::new(target, OptLevel::None) }, |mut compilation| {
        for (flag, level) in [("-O0", OptLevel::None), ("-O2", OptLevel::Speed)] {
            if marks(&case.text).any(|mark| mark.key == "level" && !flag.ends_with(mark.text)) {
                continue;
            }
            compilation.options.level = level;
            let refusal =
                |compilation: &Compilation| report::text(&compilation.sources, &compilation.diagnostics, false);
            let blame = |machine, failure: Failed| format!("{machine} at {flag}: {}", failure.message().unwrap_or(""));
            let module = compilation.module(emit).ok_or_else(|| refusal(&compilation))?;
            for script in scripts.iter().filter(|_| is_interpreted) {
                let run = |schedule| run_interpreted(script, &module, schedule);
                (0..script.schedules.max(1)).try_for_each(run).map_err(|failure| blame("the interpreter", failure))?;
            }
            let executable = compilation.emit(&module, emit).ok_or_else(|| refusal(&compilation))?;
            run_natively(&scripts, target, &executable).map_err(|failure| blame("machine code", failure))?;
        }
        Ok(())
    })
}

fn run_interpreted(script: &Script, module: &tenon_ir::Module, schedule: u64) -> Result<(), Failed> {
    let (stdin, uses_own_heap) = (script.stdin.clone().into(), schedule % 2 == 1);
    let mut world = interpret::Options { stdin, schedule, uses_own_heap, ..interpret::Options::default() };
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

fn run_natively(scripts: &[Script], target: Target, executable: &[u8]) -> Result<(), Failed> {
    let home = tempfile::tempdir()?;
    let path = home.path().join("program.exe");
    files::write_output(&path, executable, true)?;
    let firmware = home.path().join("firmware.elf");
    if target.is_chip() {
        expect_same("the linker's warnings", "", &Firmware(target).link(&[&path], &firmware)?)?;
    }

    scripts.iter().try_for_each(|script| {
        let folder = tempfile::tempdir()?;
        let mut command = if target.is_chip() {
            Firmware(target).command(&firmware)?
        } else {
            Rig::new(target.abi()).command(&path)?
        };
        command.current_dir(&folder).args(&script.arguments);
        command.envs(script.environment.iter().filter_map(|entry| entry.split_once('=')));
        let outcome = tenon_rig::capture_with_input(&mut command, script.stdin.as_bytes())?;
        let status = outcome.status.code().ok_or_else(|| format!("ended with {}", outcome.status));
        script.judge(status, &outcome.stdout, &outcome.stderr)
    })
}
