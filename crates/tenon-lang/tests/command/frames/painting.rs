//! The stated bounds, against the depths that programs reach on a painted stack.
//!
//! `TENON_PAINT=all` measures every bounded program under `tests/run` on every target, at both levels. Any other
//! value measures those whose paths contain it.

use std::collections::BTreeMap;
use std::path::Path;

use tenon_base::{OptLevel, Platform, Target};
use tenon_codegen::{AreaKind, Output, Stacks};
use tenon_ir::Module;
use tenon_lang::{Compilation, Emit, Options, Source, files};

use super::targets_and_levels;
use crate::Project;

const PAINT: &str = include_str!("paint.tn");
/// A bound that any bounded function keeps, and that makes the compiler measure it.
const ROOMY: &str = "@stack(1_000_000_000)";
const SLACK_FOR_A_FRAME: u64 = 32;

struct Measured {
    module: Module,
    stacks: Stacks,
    /// By case: the bytes below the stack pointer of the function that has the anchor.
    depths: BTreeMap<usize, u64>,
}

impl Measured {
    fn of(text: String, folder: &Path, target: Target, level: &str, anchored: &str) -> Measured {
        let level = if level == "-O0" { OptLevel::None } else { OptLevel::Speed };
        let (module, mut program) = tenon_lang::thread_pool(Some(1)).unwrap().install(|| {
            let load = |module: &str| files::read_source(&folder.join(module));
            let mut compilation =
                Compilation::new(Options::new(target, level), Source { name: "main.tn".into(), text }, &load);
            let Some(module) = compilation.module(Emit::Executable) else {
                panic!("{}", tenon_lang::report::text(&compilation.sources, &compilation.diagnostics, false));
            };
            let options = tenon_codegen::Options { output: Output::Executable, level, check: false };
            let program = tenon_codegen::compile(&module, options).unwrap();
            (module, program)
        });
        let function = program.functions.iter().find(|it| *module.functions[it.function].name == *anchored).unwrap();
        let is_anchor = |kind: &AreaKind| matches!(kind, AreaKind::Local(_, Some(name)) if **name == *"anchor");
        let anchor = u64::from(function.frame.areas.iter().find(|area| is_anchor(&area.kind)).unwrap().offset);
        let stacks = program.stacks.take().unwrap();

        // Another process writes the executable, so that no other test's child inherits it while it is open.
        let project = Project::new().and("built", tenon_codegen::write(program, Output::Executable).unwrap());
        project.shell("install built program.exe").output();
        let depth = |line: &str| {
            let (case, bytes) = line.rsplit_once("depth ")?.1.split_once(' ')?;
            Some((case.parse().ok()?, bytes.parse::<u64>().ok()?.saturating_sub(anchor)))
        };
        Measured { module, stacks, depths: project.run_program(target, &[]).stderr.lines().filter_map(depth).collect() }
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
    let text =
        format!("{source}{painter}fn main() {{ for case in 0..{} {{ measure_case(case as usize); }} }}", cases.len());
    for (target, level) in targets_and_levels(0).chain(targets_and_levels(1).filter(|_| is_thorough())) {
        let has_windows = target.abi().convention().frame().window.is_some();
        let text = if has_windows {
            text.replace("become pong", "become ping").replace("{ become", "{ return")
        } else {
            text.clone()
        };
        let measured = Measured::of(text, Path::new(""), target, level, "measure_case");
        for (index, name) in cases.iter().enumerate() {
            let (depth, stated) = (measured.depths[&index], measured.stated(name));
            let context = format!("`{name}` on {} at {level}: {depth} bytes, and the bound is {stated:?}", target.name);
            println!("{context}");
            let (bound, frames) = stated.expect(&context);
            assert!(depth > 0 || *name == "loose_helpers", "{context}");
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
    // The others end early, or need a setting of their own.
    let is_plain = |text: &str| {
        !["trap", "only", "module", "args", "in:", "env", "status"]
            .iter()
            .any(|mark| text.contains(&format!("//~ {mark}")))
    };
    let (machines, mut bounded) = (targets_and_levels(0).chain(targets_and_levels(1)).collect::<Vec<_>>(), 0);
    for (index, (text, path)) in programs.filter(|(text, _)| is_plain(text)).enumerate() {
        let painter = PAINT.replace("// CALL", "_ = measured();");
        let text = format!(
            "{}\n{painter}fn main() {{ measure_case(0); }}",
            text.replace("fn main(", &format!("{ROOMY} fn measured("))
        );
        let is_chosen = |turn| match std::env::var("TENON_PAINT") {
            Ok(part) => part == "all" || path.to_string_lossy().contains(&part),
            Err(_) => index % SAMPLE_STEP == 0 && turn == index / SAMPLE_STEP * 3 % machines.len(),
        };
        for (_, &(target, level)) in machines.iter().enumerate().filter(|&(turn, _)| is_chosen(turn)) {
            let measured = Measured::of(text.clone(), path.parent().unwrap(), target, level, "measure_case");
            let Some((bound, _)) = measured.stated("measured") else {
                println!("{} has no bound", path.display());
                break;
            };
            let context = format!(
                "{} on {} at {level}: {:?}, and the bound is {bound}",
                path.display(),
                target.name,
                measured.depths
            );
            println!("{context}");
            assert!(measured.depths.get(&0).is_some_and(|&depth| depth <= bound), "{context}");
            bounded += 1;
        }
    }
    assert!(bounded > 0);
}

#[test]
fn a_trap_stays_within_its_bound_and_a_kibibyte() {
    let text = include_str!("trapping.tn").replace("@noinline\nfn fail", &format!("{ROOMY} fn fail"));
    for target in tenon_lang::targets().filter(|target| target.platform == Platform::Linux) {
        for level in ["-O0", "-O2"].into_iter().take(if is_thorough() { 2 } else { 1 }) {
            let measured = Measured::of(text.clone(), Path::new(""), target, level, "descend");
            let (depth, (bound, _)) = (measured.depths[&0], measured.stated("fail").unwrap());
            let (trap_path, _) = measured.stated("std.report_trap").unwrap();
            let context = format!(
                "{} at {level}: {depth} bytes; the bound is {bound}, and {trap_path} for the trap",
                target.name
            );
            println!("{context}");
            assert!(200 < depth && depth <= bound && trap_path <= 1024, "{context}");
        }
    }
}
