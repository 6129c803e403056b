//! The long hunts. `docs/internals/hunting.md` says how to run them.

use std::collections::BTreeMap;
use std::error::Error;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use clap::{Parser, ValueEnum};
use tenon_base::{OptLevel, Target};
use tenon_hunt::{BorrowFinding, BorrowOptions, Corpus, Mode, Mutant, Subject, Verdict};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A mutant that takes longer has found a hang.
const PATIENCE: Duration = Duration::from_secs(20);
/// How many generated programs share an executable.
const BATCH: u64 = 25;

const FAULTS: &str = "found a fault";

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum HuntKind {
    /// Generated programs must behave alike however they are run
    WrongCode,
    /// Mutated programs must be built or explained
    Crashes,
    /// Programs that borrow at random must be refused, or else touch no dead memory
    Borrows,
    /// Programs that share values between threads at random must be refused, or else have no race either
    Sharing,
}

#[derive(Parser)]
#[command(about = "Hunts for faults in the Tenon compiler")]
struct Arguments {
    kind: HuntKind,
    /// The first seed
    #[arg(long, default_value_t = 0)]
    from: u64,
    #[arg(long, default_value_t = 1000)]
    count: u64,
    /// Run every program on this target and no other; by default, all on x86_64-linux and a tenth on each other
    #[arg(long, value_parser = target_named)]
    target: Vec<Target>,
    /// Give every program to the C twin too; by default, one in a hundred
    #[arg(long)]
    twin: bool,

    /// Leave out the borrow check, to see that the hunt notices
    #[arg(long)]
    unchecked: bool,
    /// Also give each accepted program to the borrow verifier
    #[arg(long, conflicts_with = "unchecked")]
    verify: bool,
    /// How many seeds of borrowing programs share their compilations
    #[arg(long, default_value_t = 250, value_parser = clap::value_parser!(u64).range(1..))]
    batch: u64,
    /// Print each seed's first borrowing program, and check nothing
    #[arg(long)]
    print: bool,
    /// Report programs as they were generated
    #[arg(long)]
    no_shrink: bool,
    /// Stop at the first fault
    #[arg(long)]
    first: bool,
    /// Where findings go. After a stack overflow, `running-*.tn` there is the cause
    #[arg(long, default_value = "target/hunt")]
    findings: PathBuf,
    /// How many programs to judge at once; by default, one for each core
    #[arg(short)]
    jobs: Option<usize>,
}

type Outcome<T> = Result<T, Box<dyn Error + Send + Sync>>;

/// Counts, by what they count.
type Tally = Vec<(String, u64)>;

fn target_named(name: &str) -> Result<Target, &'static str> {
    tenon_lang::targets().find(|target| target.name == name).ok_or("no target with executables has this name")
}

/// The slower modes take turns, so each sees programs of its own.
fn modes(arguments: &Arguments, batch: u64) -> Vec<Mode> {
    let is_turn = |turn: usize, period: u64| arguments.target.is_empty() && batch % period == turn as u64;
    let mut modes = Vec::new();
    for (turn, target) in tenon_lang::targets().enumerate() {
        let is_first = arguments.target.is_empty() && turn == 0;
        if is_first || is_turn(turn, 10) || arguments.target.contains(&target) {
            modes.extend(Mode::at_every_level(target));
        }
        if ["x86_64-linux", "riscv32-linux"].contains(&target.name) && is_turn(turn, 10) {
            modes.push(Mode::Interpreted(target, OptLevel::Speed));
        }
    }
    modes.extend((arguments.twin || is_turn(8, 100)).then_some(Mode::Twin));
    modes.extend(is_turn(9, 100).then_some(Mode::Formatted));
    modes
}

fn wrong_code(arguments: &Arguments, seeds: Range<u64>) -> Outcome<Tally> {
    let (modes, count) = (modes(arguments, seeds.start / BATCH), seeds.end - seeds.start);
    match tenon_hunt::hunt(seeds.clone(), &modes, !arguments.no_shrink) {
        Verdict::Agreed { trapped, bytes } => {
            let agreed = modes.iter().map(|mode| (format!("agreed with {mode}"), count));
            Ok(agreed.chain([("trapped".into(), trapped as u64), ("bytes of source".into(), bytes as u64)]).collect())
        }
        Verdict::Found(finding) => {
            let folder = arguments.findings.join(format!("batch-{}", seeds.start));
            std::fs::create_dir_all(&folder)?;
            finding.files.iter().try_for_each(|(name, text)| std::fs::write(folder.join(name), text))?;
            println!("{}: {}", folder.display(), finding.complaint);
            Ok(vec![(FAULTS.into(), 1)])
        }
    }
}

fn crashes(arguments: &Arguments, corpus: &Corpus, seed: u64) -> Outcome<Tally> {
    let (mutant, running) = (corpus.mutant(seed), arguments.findings.join(format!("running-{seed}.tn")));
    std::fs::write(&running, &mutant)?;
    let start = Instant::now();
    let complaint = match tenon_hunt::survives(&mutant) {
        Ok(_) if start.elapsed() > PATIENCE => format!("it took {:?}", start.elapsed()),
        Ok(mutant) => {
            std::fs::remove_file(running)?;
            return Ok(vec![(if let Mutant::Built = mutant { "were built" } else { "were refused" }.into(), 1)]);
        }
        Err(complaint) => complaint,
    };
    let path = arguments.findings.join(format!("mutant-{seed}.tn"));
    std::fs::rename(running, &path)?;
    println!("{}: {complaint}", path.display());
    Ok(vec![(FAULTS.into(), 1)])
}

/// A seed gives several programs, of which all but the last are refused.
fn borrows(arguments: &Arguments, seeds: Range<u64>) -> Outcome<Tally> {
    let subject = if arguments.kind == HuntKind::Sharing { Subject::Sharing } else { Subject::Borrows };
    if arguments.print {
        seeds.for_each(|seed| println!("// Seed {seed}\n{}", tenon_hunt::borrowing_program(subject, seed)));
        return Ok(Tally::new());
    }
    let Arguments { no_shrink, unchecked, verify, .. } = *arguments;
    let report = tenon_hunt::hunt_borrows(seeds, BorrowOptions { subject, shrink: !no_shrink, unchecked, verify });
    for (prefix, findings) in [("borrows", &report.faults), ("ill-typed", &report.ill_typed)] {
        for BorrowFinding { seed, program, complaint } in findings {
            let path = arguments.findings.join(format!("{prefix}-{seed}.tn"));
            let comment: String = complaint.lines().map(|line| format!("// {line}\n")).collect();
            std::fs::write(&path, comment + program)?;
            println!("{}: {}", path.display(), complaint.lines().next().unwrap_or_default());
        }
    }
    let totals = [
        ("were refused by the borrow or move check", report.refused),
        ("were ill-typed", report.ill_typed.len() as u64),
        ("were accepted and ran", report.accepted),
        ("were accepted, and trapped or did not end", report.stopped),
        (FAULTS, report.faults.len() as u64),
    ];
    let forms = subject.forms().iter().map(|form| format!("accepted programs have {}", form.description()));
    Ok(forms.zip(report.forms).chain(totals.map(|(what, count)| (what.into(), count))).collect())
}

fn main() -> Outcome<ExitCode> {
    let arguments = Arguments::parse();
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let corpus = Corpus::read(&[&root.join("tests"), &root.join("bench")])?;
    std::fs::create_dir_all(&arguments.findings)?;

    let step = match arguments.kind {
        HuntKind::WrongCode => BATCH,
        HuntKind::Crashes => 1,
        HuntKind::Borrows | HuntKind::Sharing => arguments.batch,
    };
    let end = arguments.from + arguments.count;
    let (next, totals) = (AtomicU64::new(arguments.from), Mutex::new(BTreeMap::from([(FAULTS.to_owned(), 0)])));
    // A pool for each job, so that no job takes up the work, or the panic, of another.
    let job = || {
        tenon_lang::thread_pool(Some(1))?.install(|| -> Outcome<()> {
            let seeds = std::iter::repeat_with(|| next.fetch_add(step, Ordering::Relaxed));
            for seed in seeds.take_while(|&seed| seed < end) {
                if seed > arguments.from && seed.is_multiple_of(2_500) {
                    eprintln!("at seed {seed}");
                }
                let tally = match arguments.kind {
                    HuntKind::WrongCode => wrong_code(&arguments, seed..end.min(seed + step))?,
                    HuntKind::Crashes => crashes(&arguments, &corpus, seed)?,
                    HuntKind::Borrows | HuntKind::Sharing => borrows(&arguments, seed..end.min(seed + step))?,
                };
                let mut totals = totals.lock().unwrap_or_else(PoisonError::into_inner);
                tally.into_iter().for_each(|(what, count)| *totals.entry(what).or_default() += count);
                if arguments.first && totals[FAULTS] > 0 {
                    break;
                }
            }
            Ok(())
        })
    };
    let jobs = arguments.jobs.unwrap_or(std::thread::available_parallelism()?.get());
    std::thread::scope(|scope| {
        let running: Vec<_> = (0..jobs).map(|_| scope.spawn(job)).collect();
        running.into_iter().try_for_each(|job| job.join().expect("a job catches the compiler's panics"))
    })?;

    let totals = totals.into_inner()?;
    totals.iter().for_each(|(what, count)| println!("{count:>10} {what}"));
    Ok(if totals[FAULTS] == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
