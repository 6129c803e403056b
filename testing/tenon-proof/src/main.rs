//! Runs the long forms of the checks that the tests run briefly.

mod speed;

use std::process::ExitCode;

use clap::{Args, Parser};
use rayon::prelude::*;
use tenon_abi::Target;
use tenon_base::OptLevel;
use tenon_proof::{Case, Dialect, both_ways, generate, probe};
use tenon_rig::{Result, Rig};

/// Enough cases in one program to hide the cost of starting its tools.
const BATCH: usize = 250;

#[derive(Parser)]
enum Command {
    /// Compare tenon-abi's layouts and placements with each target's reference compiler
    Placements(Options),
    /// Make Tenon and C call each other, at -O0, -O2 and -Os by turns
    BothWays(Options),
    /// Time classification; build with --release
    Speed,
}

#[derive(Args)]
struct Options {
    /// Only this target
    #[arg(long, value_parser = |name: &str| Target::named(name).ok_or("unknown target"))]
    target: Option<Target>,
    /// Signatures for each target
    #[arg(long, default_value_t = 10_000)]
    count: usize,
    /// The number of the first signature, as in its name `f123`
    #[arg(long, default_value_t = 0)]
    first: u32,
    /// Chooses another sequence of signatures
    #[arg(long, default_value_t = 1)]
    seed: u32,
    /// Only signatures with `long double`, `__int128`, `_Float16`, `_Float128`, a complex number or a vector
    #[arg(long)]
    extended: bool,
}

fn main() -> Result<ExitCode> {
    let passed = match Command::parse() {
        Command::Placements(options) => run(&options, probe::rigs(), Dialect::C, probe::check_cases)?,
        Command::BothWays(options) => run(&options, both_ways::rigs(), Dialect::Tenon, |rig, cases| {
            let levels = [OptLevel::Speed, OptLevel::None, OptLevel::Speed, OptLevel::Size];
            both_ways::check(rig, levels[cases[0].number as usize / BATCH % levels.len()], cases)
        })?,
        Command::Speed => speed::report(),
    };
    Ok(if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn run(
    options: &Options,
    rigs: impl Iterator<Item = Rig>,
    dialect: Dialect,
    check: impl Fn(Rig, &[Case]) -> Result<Vec<String>> + Sync,
) -> Result<bool> {
    let mut passed = true;
    for rig in rigs.filter(|rig| options.target.is_none_or(|target| target == rig.target)) {
        let cases = (options.first..=u32::MAX).map(|number| generate(rig, dialect, options.seed, number));
        let cases: Vec<Case> =
            cases.filter(|case| !options.extended || case.has_extended_type()).take(options.count).collect();
        let failures = cases.par_chunks(BATCH).map(|batch| check(rig, batch)).collect::<Result<Vec<_>>>()?.concat();
        for failure in &failures {
            println!("{failure}");
        }
        let redrawn: u32 = cases.iter().map(|case| case.redrawn).sum();
        println!("{rig:26} {} signatures, {} failed ({redrawn} refused and drawn again)", cases.len(), failures.len());
        passed &= failures.is_empty();
    }
    Ok(passed)
}
