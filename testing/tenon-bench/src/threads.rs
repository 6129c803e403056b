//! The jobs of `bench/library/threads.tn`, beside their twins on Rust's standard library.

use std::process::Command;

use anyhow::{Result, ensure};

use crate::compiler::Compiler;
use crate::measure::{measure, print_heading, print_row};
use crate::{Bench, project_root};

/// Each has a label, the job's name, and its numbers of threads.
const JOBS: [(&str, &str, &[&str]); 7] = [
    ("Ray tracer", "rays", &["1", "2"]),
    ("Trees on the heap", "trees", &["1", "2"]),
    ("Start and join", "start", &["1"]),
    ("Mutex, 2 threads", "mutex", &["2"]),
    ("Mutex, 8 threads", "mutex", &["8"]),
    ("Channel, 1 sender", "channel", &["1"]),
    ("Channel, 4 senders", "channel", &["4"]),
];

pub fn report(bench: &Bench) -> Result<()> {
    let programs = ["rust", "tenon"].map(|name| bench.scratch.path().join(name));
    for (compiler, program) in [Compiler::Rustc, Compiler::Tenon].into_iter().zip(&programs) {
        measure(&mut compiler.command(bench, &project_root().join("bench/library/threads"), program))?;
    }
    print_heading("Wall seconds", &["Rust", "Tenon", "Ratio", "Rust's gain", "Tenon's gain"]);
    for (label, job, counts) in JOBS {
        let (mut best, mut outputs) = (vec![[f64::INFINITY; 2]; counts.len()], Vec::new());
        for _ in 0..bench.repeats {
            for (best, count) in best.iter_mut().zip(counts) {
                for (best, program) in best.iter_mut().zip(&programs) {
                    let run = measure(Command::new(program).args([job, count]))?;
                    *best = best.min(run.wall_seconds);
                    outputs.push(run.stdout);
                }
            }
        }
        ensure!(outputs.iter().all(|output| *output == outputs[0]), "{label}: the outputs differ: {outputs:?}");
        let (first, last) = (best[0], best[best.len() - 1]);
        let gains = [0, 1]
            .map(|side| if counts.len() > 1 { format!("{:.2}", first[side] / last[side]) } else { String::new() });
        print_row(label, [last[0], last[1], last[1] / last[0]].map(|it| format!("{it:.2}")).into_iter().chain(gains));
    }
    Ok(())
}
