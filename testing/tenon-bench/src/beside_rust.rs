//! Application-style programs and single operations of the library, beside Rust built for this very CPU.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::compiler::Compiler;
use crate::measure::{geometric_mean, measure, print_heading, print_row};
use crate::{Bench, project_root};

const APPS: [&str; 6] = ["blur", "chains", "format", "json", "search", "wordcount"];
const OPERATIONS: &str = "find-byte rfind-byte find rfind ascii utf8 chars collect filter zeros sort sort-tail sort-nearly \
                          sort-few floor round sin exp ln pow parse";

pub fn report(bench: &Bench) -> Result<()> {
    let programs = ["rust", "tenon"].map(|name| bench.scratch.path().join(name));
    let build = |stem: &str| {
        let stem = project_root().join("bench").join(stem);
        measure(Compiler::Rustc.command(bench, &stem, &programs[0]).args(["-Copt-level=3", "-Ctarget-cpu=native"]))?;
        measure(&mut Compiler::Tenon.command(bench, &stem, &programs[1]))
    };
    let programs = [&*programs[0], &*programs[1]];
    table("Programs", APPS.into_iter(), |name| {
        build(&format!("apps/{name}")).and_then(|_| compare(bench, programs, name))
    })?;
    build("library/operations")?;
    table("Operations", OPERATIONS.split_whitespace(), |name| compare(bench, programs, name))
}

fn table<'a>(title: &str, names: impl Iterator<Item = &'a str>, ratio: impl Fn(&str) -> Result<f64>) -> Result<()> {
    print_heading(title, &["Rust's seconds", "Tenon's", "Ratio"]);
    let ratios = names.map(ratio).collect::<Result<Vec<f64>>>()?;
    print_row("Geometric mean", [String::new(), String::new(), format!("{:.2}", geometric_mean(&ratios))]);
    Ok(())
}

fn compare(bench: &Bench, programs: [&Path; 2], name: &str) -> Result<f64> {
    let (mut best, mut outputs) = ([f64::INFINITY; 2], Vec::new());
    for _ in 0..bench.repeats {
        for (best, program) in best.iter_mut().zip(programs) {
            let run = measure(Command::new(program).arg(name))?;
            *best = best.min(run.cpu_seconds);
            outputs.push(run.stdout);
        }
    }
    ensure!(outputs.iter().all(|output| *output == outputs[0]), "{name}: the outputs differ: {outputs:?}");
    print_row(name, [format!("{:.3}", best[0]), format!("{:.3}", best[1]), format!("{:.2}", best[1] / best[0])]);
    Ok(best[1] / best[0])
}
