//! The long hunts. `docs/hunting.md` says how to run them.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use clap::{Parser, ValueEnum};
use tenon_base::Target;
use tenon_check::Rule;
use tenon_hunt::{Corpus, Mutant, Rival, Verdict};

/// A mutant that takes longer has found a hang.
const PATIENCE: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, ValueEnum)]
enum Quarry {
    /// Generated programs must behave alike however they are run
    WrongCode,
    /// Mutated programs must be built or explained
    Crashes,
    /// Programs that borrow at random must be refused, or else touch no dead memory
    Borrows,
}

#[derive(Parser)]
#[command(about = "Hunts for faults in the Tenon compiler")]
struct Arguments {
    quarry: Quarry,
    /// The first seed
    #[arg(long, default_value_t = 0)]
    from: u64,
    #[arg(long, default_value_t = 1000)]
    count: u64,
    /// Run on this target; by default, on all
    #[arg(long)]
    target: Vec<String>,
    /// Switch off one rule of the borrow checker, to see that the hunt notices
    #[arg(long, value_parser = rule_named)]
    waive: Option<Rule>,
    /// Report programs as they were generated
    #[arg(long)]
    no_shrink: bool,
    /// Where findings go. After a stack overflow, `running-*.tn` there is the cause
    #[arg(long, default_value = "target/hunt")]
    findings: PathBuf,
    /// How many programs to judge at once; by default, one for each core
    #[arg(short)]
    jobs: Option<usize>,
}

type Outcome<T> = Result<T, Box<dyn Error + Send + Sync>>;

/// What became of a seed.
#[derive(Clone, Copy)]
enum Fate {
    Finished,
    Stopped,
    Fault,
}

fn wrong_code(arguments: &Arguments, rivals: &[Rival], seed: u64) -> Outcome<Fate> {
    let finding = match tenon_hunt::hunt(seed, rivals, !arguments.no_shrink) {
        Verdict::Agreed { trapped } => return Ok(if trapped { Fate::Stopped } else { Fate::Finished }),
        Verdict::Found(finding) => finding,
    };
    let path = arguments.findings.join(format!("program-{seed}.tn"));
    std::fs::write(&path, finding.tenon)?;
    std::fs::write(path.with_extension("c"), finding.c)?;
    println!("{}: {}", path.display(), finding.complaint);
    Ok(Fate::Fault)
}

fn crashes(arguments: &Arguments, corpus: &Corpus, seed: u64) -> Outcome<Fate> {
    let (mutant, running) = (corpus.mutant(seed), arguments.findings.join(format!("running-{seed}.tn")));
    std::fs::write(&running, &mutant)?;
    let start = Instant::now();
    let complaint = match tenon_hunt::survives(&mutant) {
        Ok(_) if start.elapsed() > PATIENCE => format!("it took {:?}", start.elapsed()),
        Ok(mutant) => {
            std::fs::remove_file(running)?;
            return Ok(if let Mutant::Built = mutant { Fate::Finished } else { Fate::Stopped });
        }
        Err(complaint) => complaint,
    };
    let path = arguments.findings.join(format!("mutant-{seed}.tn"));
    std::fs::rename(running, &path)?;
    println!("{}: {complaint}", path.display());
    Ok(Fate::Fault)
}

fn rule_named(name: &str) -> Result<Rule, String> {
    Rule::ALL.into_iter().find(|rule| format!("{rule:?}") == name).ok_or(format!("the rules are {:?}", Rule::ALL))
}

/// A seed gives several programs, of which all but the last are refused.
fn borrows(arguments: &Arguments, seed: u64, refused: &AtomicU64) -> Outcome<Fate> {
    let family = tenon_hunt::hunt_borrows(seed, arguments.waive);
    refused.fetch_add(
        u64::from(family.refused) - u64::from(!family.accepted && family.fault.is_none()),
        Ordering::Relaxed,
    );
    let Some((program, complaint)) = family.fault else {
        return Ok(if family.accepted { Fate::Finished } else { Fate::Stopped });
    };
    let path = arguments.findings.join(format!("borrows-{seed}.tn"));
    std::fs::write(&path, program)?;
    println!("{}: {complaint}", path.display());
    Ok(Fate::Fault)
}

fn main() -> Outcome<ExitCode> {
    let arguments = Arguments::parse();
    let named = arguments.target.iter().map(|name| Target::named(name).ok_or(format!("there is no target {name}")));
    let targets: Vec<Target> =
        if arguments.target.is_empty() { tenon_lang::targets().collect() } else { named.collect::<Result<_, _>>()? };
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let (rivals, corpus) = (Rival::all(&targets), Corpus::read(&[&root.join("tests"), &root.join("bench")])?);
    std::fs::create_dir_all(&arguments.findings)?;

    let (next, tally) = (AtomicU64::new(arguments.from), [0; 3].map(AtomicU64::new));
    // A pool for each job, so that no job takes up the work, or the panic, of another.
    let job = || {
        tenon_lang::thread_pool(Some(1))?.install(|| -> Outcome<()> {
            let seeds = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            for seed in seeds.take_while(|&seed| seed < arguments.from + arguments.count) {
                let fate = match arguments.quarry {
                    Quarry::WrongCode => wrong_code(&arguments, &rivals, seed)?,
                    Quarry::Crashes => crashes(&arguments, &corpus, seed)?,
                    Quarry::Borrows => borrows(&arguments, seed, &tally[Fate::Stopped as usize])?,
                };
                tally[fate as usize].fetch_add(1, Ordering::Relaxed);
            }
            Ok(())
        })
    };
    let jobs = arguments.jobs.unwrap_or(std::thread::available_parallelism()?.get());
    std::thread::scope(|scope| {
        let running: Vec<_> = (0..jobs).map(|_| scope.spawn(job)).collect();
        running.into_iter().try_for_each(|job| job.join().expect("a job catches the compiler's panics"))
    })?;

    let [finished, stopped, faults] = tally.map(AtomicU64::into_inner);
    match arguments.quarry {
        Quarry::WrongCode => println!("{finished} ran to their end, {stopped} trapped, {faults} found a fault"),
        Quarry::Borrows => println!("{finished} were accepted and ran, {stopped} were refused, {faults} found a fault"),
        Quarry::Crashes => println!("{finished} were built, {stopped} were refused, {faults} found a fault"),
    }
    Ok(if faults == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
