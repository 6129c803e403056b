//! The stated bounds, against the depths that programs reach on a painted stack.
//!
//! `TENON_PAINT=all` measures every bounded program under `tests/run` on every target, at both levels. Any other
//! value measures those whose paths contain it.

use std::collections::BTreeMap;
use std::path::Path;

use tenon_base::{OptLevel, Platform, Target};
use tenon_codegen::{AreaKind, Output, Program, Stacks};
use tenon_image::Object;
use tenon_ir::Module;
use tenon_lang::{Compilation, Emit, Options, Source, files};
use tenon_rig::{Firmware, Rig};

use super::marks::{firmware_targets, marks, needs_more_than, runs_on};
use super::targets_and_levels;
use crate::{Project, Ran};

const PAINT: &str = include_str!("paint.tn");
/// A bound that any bounded function keeps, and that makes the compiler measure it.
const ROOMY: &str = "@stack(1_000_000_000)";
const SLACK_FOR_A_FRAME: u64 = 32;

fn options(target: Target, flag: &str) -> Options {
    let level = match flag {
        "-O0" => OptLevel::None,
        "-Os" => OptLevel::Size,
        _ => OptLevel::Speed,
    };
    Options::new(target, level)
}

fn lower(text: String, folder: &Path, options: Options, emit: Emit) -> Module {
    tenon_lang::thread_pool(Some(1)).unwrap().install(|| {
        let load = |module: &str| files::read_source(&folder.join(module));
        let mut compilation = Compilation::new(options, Source { name: "main.tn".into(), text }, &load);
        compilation.module(emit).unwrap_or_else(|| {
            panic!("{}", tenon_lang::report::text(&compilation.sources, &compilation.diagnostics, false))
        })
    })
}

fn generate(module: &Module, output: Output, level: OptLevel) -> Program {
    let options = tenon_codegen::Options { output, level, check: false };
    tenon_lang::thread_pool(Some(1)).unwrap().install(|| tenon_codegen::compile(module, options).unwrap())
}

/// Lets a program report its depth when it traps or exits. Only the targets of calls change, so every frame is as stated.
fn intercept_exit(object: &mut Object) {
    let find = |name: &str| object.symbols.ids().find(|&id| object.symbols[id].name == name).unwrap();
    let exit = find(match object.target.platform {
        Platform::Darwin => "_exit",
        Platform::Windows => "ExitProcess",
        Platform::Linux => "Os.exit",
        Platform::Esp => "_exit",
        Platform::Bare => "tenon_halt",
    });
    let trap_exit = if object.target.platform == Platform::Windows { find("std.exit_at_once") } else { exit };
    let (before_exit, real_exit) = (find("before_exit"), find("real_exit"));
    let code = object.sections.iter_mut().filter(|section| section.kind == tenon_image::SectionKind::Code);
    for call in code.flat_map(|section| &mut section.relocations) {
        if call.symbol == exit || call.symbol == trap_exit {
            call.symbol = before_exit;
        } else if call.symbol == real_exit {
            call.symbol = exit;
        }
    }
}

/// An executable or a firmware that has `paint.tn` in it.
struct Painted {
    module: Module,
    stacks: Stacks,
    project: Project,
    /// Its offset above the stack pointer of `measure_case`.
    anchor: u64,
}

impl Painted {
    fn of(text: String, folder: &Path, options: Options) -> Painted {
        let is_chip = options.target.is_chip();
        let (emit, output) =
            if is_chip { (Emit::Object, Output::Object) } else { (Emit::Executable, Output::Executable) };
        let module = lower(text, folder, options, emit);
        let mut program = generate(&module, output, options.level);
        let function =
            program.functions.iter().find(|it| *module.functions[it.function].name == *"measure_case").unwrap();
        let is_anchor = |kind: &AreaKind| matches!(kind, AreaKind::Local(_, Some(name)) if **name == *"anchor");
        let anchor = u64::from(function.frame.areas.iter().find(|area| is_anchor(&area.kind)).unwrap().offset);
        let (stacks, mut project) = (program.stacks.take().unwrap(), Project::new());
        // One that calls C would have to be linked with it, and has no bound.
        if module.function_named("measured").is_none_or(|function| stacks.worst(function).is_ok()) {
            intercept_exit(&mut program.object);
            project = project.and("built.o", tenon_codegen::write(program, output).unwrap());
            if is_chip {
                Firmware(options.target).link(&[&project.path("built.o")], &project.path("program.exe")).unwrap();
            } else {
                // Another process writes the executable, so that no other test's child inherits it while it is open.
                project.shell("install built.o program.exe").output();
            }
        }
        Painted { module, stacks, project, anchor }
    }

    /// By case: the bytes below the stack pointer of `measure_case`. The program gets what the marks of `script` say.
    fn depths(&self, script: &str, choice: Option<usize>) -> BTreeMap<usize, u64> {
        let (target, path) = (self.module.target, self.project.path("program.exe"));
        let command =
            if target.is_chip() { Firmware(target).command(&path) } else { Rig::new(target.abi()).command(&path) };
        let mut command = command.unwrap();
        let (folder, mut input) = (Project::new(), String::new());
        // The stand-in for macOS would otherwise bind its own imports on the program's stack, which takes kilobytes.
        command.env("LD_BIND_NOW", "1").current_dir(&folder.folder);
        for mark in marks(script) {
            match mark.key {
                "args" => _ = command.args(shlex::split(mark.text).unwrap()),
                "env" => _ = command.envs(mark.text.split_once('=')),
                "in" => input += &format!("{}\n", mark.text),
                _ => {}
            }
        }
        let ran = Ran::of(command.args(choice.map(|choice| choice.to_string())), &input);
        let depth = |line: &str| {
            let (case, bytes) = line.rsplit_once("depth ")?.1.split_once(' ')?;
            Some((case.parse().ok()?, bytes.parse::<u64>().ok()?.saturating_sub(self.anchor)))
        };
        let depths: BTreeMap<_, _> = ran.stderr.lines().chain(ran.stdout.lines()).filter_map(depth).collect();
        assert!(!depths.is_empty(), "{}: {ran:#?}", self.module.target.name);
        depths
    }

    /// The bound, and the number of frames on its path.
    fn stated(&self, name: &str) -> Option<(u64, u64)> {
        let function = self.module.function_named(name).unwrap();
        Some((self.stacks.worst(function).ok()?, self.stacks.path(&self.module, function).len() as u64))
    }
}

#[test]
fn a_bound_holds_and_is_tight_on_the_deepest_path() {
    let source = include_str!("deep.tn");
    let cases: Vec<&str> = (source.lines().filter_map(|line| line.strip_prefix("fn ")?.split('(').next()))
        .filter(|name| name.starts_with("tight_") || name.starts_with("loose_"))
        .collect();
    let calls = cases.iter().enumerate().map(|(index, name)| format!("if case == {index} {{ {name}(case); }}\n"));
    let painter = PAINT.replace("// CALL", &calls.collect::<String>());
    let source = source
        .replace("\nfn tight_", &format!("\n{ROOMY} fn tight_"))
        .replace("\nfn loose_", &format!("\n{ROOMY} fn loose_"));
    let text = format!(
        "{source}{painter}fn main() {{ expect_interrupts(); for case in 0..{} {{ measure_case(case as usize); }} }}",
        cases.len()
    );
    for (target, level) in targets_and_levels(0).chain(targets_and_levels(1).filter(|_| is_thorough())) {
        let has_windows = target.abi().convention().frame().window.is_some();
        let text = if has_windows {
            text.replace("become pong", "become ping").replace("{ become", "{ return")
        } else {
            text.clone()
        };
        let painted = Painted::of(text, Path::new(""), options(target, level));
        let depths = painted.depths("", None);
        for (index, name) in cases.iter().enumerate() {
            let (depth, stated) = (depths[&index], painted.stated(name));
            let context = format!("`{name}` on {} at {level}: {depth} bytes, and the bound is {stated:?}", target.name);
            println!("{context}");
            let (bound, frames) = stated.expect(&context);
            assert!(depth > 0 || ["loose_helpers", "tight_leaf"].contains(name), "{context}");
            assert!(depth <= bound, "{context}");
            assert!(name.starts_with("loose_") || bound - depth <= SLACK_FOR_A_FRAME * frames, "{context}");
        }
    }
}

fn is_thorough() -> bool {
    std::env::var_os("TENON_PAINT").is_some()
}

#[test]
fn the_test_programs_stay_within_their_bounds() {
    const SAMPLE_STEP: usize = 14;
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/run");
    let paths = walkdir::WalkDir::new(root).sort_by_file_name().into_iter().map(|entry| entry.unwrap().into_path());
    let read = |path: std::path::PathBuf| Some((std::fs::read_to_string(&path).ok()?, path));
    let programs = paths.filter(|path| path.extension().is_some_and(|it| it == "tn")).filter_map(read);
    let chips = firmware_targets().flat_map(|chip| ["-O0", "-O2"].map(|level| (chip, level)));
    let machines: Vec<_> = targets_and_levels(0).chain(targets_and_levels(1)).chain(chips).collect();
    let mut bounded = 0;
    for (index, (script, path)) in programs.filter(|(text, _)| !text.contains("//~ module")).enumerate() {
        let painter = PAINT.replace("// CALL", "_ = measured();");
        let text = script.replace("fn main(", &format!("{ROOMY} fn measured("));
        let text = format!("{text}\n{painter}fn main() {{ measure_case(0); }}");
        let is_chosen = |turn| match std::env::var("TENON_PAINT") {
            Ok(part) => part == "all" || path.to_string_lossy().contains(&part),
            Err(_) => index % SAMPLE_STEP == 0 && turn == index / SAMPLE_STEP * 7 % machines.len(),
        };
        // With several traps, the last argument chooses one.
        let traps = marks(&script).filter(|mark| mark.key == "trap").count();
        let choices = if traps > 1 { (0..traps).map(Some).collect() } else { vec![None] };
        let is_for_bare_chips = marks(&script).any(|mark| mark.key == "only" && mark.text == "bare");
        let can_run = |target: Target| {
            runs_on(&script, target) && (!target.is_chip() || is_for_bare_chips || !needs_more_than(&script, target))
        };
        let chosen = machines.iter().enumerate().filter(|&(turn, &(target, _))| is_chosen(turn) && can_run(target));
        for (_, &(target, level)) in chosen {
            let context = format!("{} on {} ({:?}) at {level}", path.display(), target.name, target.platform);
            let painted = Painted::of(text.clone(), path.parent().unwrap(), options(target, level));
            let Some((bound, _)) = painted.stated("measured") else {
                println!("{context} has no bound");
                continue;
            };
            for &choice in choices.iter().take(if is_thorough() { usize::MAX } else { 2 }) {
                let depth = painted.depths(&script, choice)[&0];
                println!("{context}: {depth} bytes, and the bound is {bound}");
                assert!(depth <= bound, "{context}, {choice:?}: {depth} bytes, and the bound is {bound}");
                bounded += 1;
            }
        }
    }
    assert!(bounded > 0);
}

/// What the system's functions need is not ours to bound, so here they count as nothing.
#[test]
fn our_own_part_of_a_trap_fits_a_kibibyte() {
    const TRAPPING: &str = "@stack(1_000_000) export fn pick(index: usize): usize { return [index, 2][index]; }";
    let chips = ["esp32", "esp32c3", "cortex-m0"].map(|name| Target::named(name).unwrap());
    for target in tenon_lang::targets().chain(chips) {
        // Frames are largest where each variable is in memory. An object has locks, and an executable may have C's streams.
        let mut builds = vec![("-O0", true, Emit::Object, "")];
        if is_thorough() {
            builds.extend(["-O0", "-O2", "-Os"].map(|level| (level, false, Emit::Object, "")));
        }
        if target.word_bytes() == 8 {
            builds.push(("-O0", true, Emit::Executable, "extern fn rand(): c_int; fn main() { unsafe { rand(); } }"));
        }
        for (level, debug, emit, more) in builds {
            let options = Options { debug, ..options(target, level) };
            let module = lower(format!("{TRAPPING}\n{more}"), Path::new(""), options, emit);
            let (stacks, trap) =
                (generate(&module, Output::Object, options.level).stacks.unwrap(), module.runtime.trap.unwrap());
            let bytes = stacks.proved(trap).unwrap();
            let step = |step: tenon_codegen::Step| format!(" {} {}", module.functions[step.function].name, step.bytes);
            let path: String = stacks.path(&module, trap).into_iter().map(step).collect();
            let context = format!("{} at {level}, {emit:?}, debug {debug}: {bytes} bytes:{path}", target.name);
            println!("{context}");
            assert!(bytes <= 1024, "{context}");
        }
    }
}
