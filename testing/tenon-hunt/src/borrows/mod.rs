//! Hunts for programs that the borrow checker accepts, and that then touch dead memory, free twice, leak or race.
//!
//! A refused program loses a statement for each of its errors and is tried again. So the programs that run lie right
//! next to ones that do not pass.

mod batch;
mod draft;
mod forms;
mod generate;
mod sharing;
mod subject;

use std::ops::Range;

use tenon_base::Diagnostic;

use crate::guard::{Failure, without_panic};
use batch::{Batch, Behaviour};
use draft::Draft;
pub use subject::Subject;

/// How many programs one seed may give.
const MAX_ATTEMPTS: u32 = 5;

#[derive(Clone, Copy, Default)]
pub struct BorrowOptions {
    pub subject: Subject,
    pub shrink: bool,
    /// Leave out the borrow check, to see how many programs would misbehave without it.
    pub unchecked: bool,
    /// Also give the accepted programs to the borrow verifier.
    pub verify: bool,
}

pub struct BorrowFinding {
    pub seed: u64,
    pub program: String,
    pub complaint: Failure,
}

/// What became of some seeds' programs.
#[derive(Default)]
pub struct BorrowReport {
    /// By the borrow and move checks, or rarely by a limit.
    pub refused: u64,
    pub accepted: u64,
    /// Accepted programs that trapped or did not end.
    pub stopped: u64,
    /// How many accepted programs have each of [`Subject::forms`].
    pub forms: Vec<u64>,
    pub faults: Vec<BorrowFinding>,
    /// Programs that broke some other rule.
    pub ill_typed: Vec<BorrowFinding>,
}

/// The latest program of a seed.
struct Candidate {
    seed: u64,
    draft: Draft,
    attempts: u32,
    random: fastrand::Rng,
}

struct Hunt {
    options: BorrowOptions,
    report: BorrowReport,
    pending: Vec<Candidate>,
    /// They had no error, and wait to be run in a batch of their own.
    passed: Vec<Candidate>,
}

/// The seeds share their compilations, so give it a few hundred. Call it on a [`tenon_lang::thread_pool`].
pub fn hunt_borrows(seeds: Range<u64>, options: BorrowOptions) -> BorrowReport {
    let candidate = |seed| {
        let (draft, random) = (options.subject.program(seed), fastrand::Rng::with_seed(seed));
        Candidate { seed, draft, attempts: 0, random }
    };
    let report = BorrowReport { forms: vec![0; options.subject.forms().len()], ..BorrowReport::default() };
    let mut hunt = Hunt { options, report, pending: seeds.map(candidate).collect(), passed: Vec::new() };
    hunt.check_pending();
    // The check of sharing runs only if the whole batch has no other error.
    let mut refused = 0;
    while options.subject == Subject::Sharing && refused < hunt.report.refused {
        (refused, hunt.pending) = (hunt.report.refused, std::mem::take(&mut hunt.passed));
        hunt.check_pending();
    }
    let passed = std::mem::take(&mut hunt.passed);
    hunt.in_halves(passed, Hunt::run);
    hunt.report
}

/// The first program of a seed, as one file.
pub fn borrowing_program(subject: Subject, seed: u64) -> String {
    presentable(subject, &subject.program(seed).source)
}

fn presentable(subject: Subject, program: &str) -> String {
    let text = batch::standalone(subject, program);
    crate::parsers::formatted(&text).unwrap_or(text)
}

/// What the program does wrong by itself, if it is accepted.
fn failure_alone(program: &str, options: BorrowOptions) -> Option<Failure> {
    let judge = || {
        let (batch, errors) = Batch::check_types(options.subject, &[program]);
        if !errors.is_empty() || !borrow_errors(&batch, options).is_empty() {
            return Ok(());
        }
        if options.verify {
            batch.verify_borrows();
        }
        match batch.run()?.pop() {
            Some(Behaviour::Misbehaved(failure)) => Err(failure),
            _ => Ok(()),
        }
    };
    without_panic(judge).err()
}

/// It takes the candidates out if it succeeds.
type Step = fn(&mut Hunt, &mut Vec<Candidate>) -> Result<(), Failure>;

impl Hunt {
    fn check_pending(&mut self) {
        while !self.pending.is_empty() {
            let candidates = std::mem::take(&mut self.pending);
            self.in_halves(candidates, Hunt::check);
        }
    }

    /// Where the step fails for a whole batch, as by a panic, halves the batch until one program is to blame.
    fn in_halves(&mut self, mut candidates: Vec<Candidate>, step: Step) {
        match without_panic(|| step(self, &mut candidates)) {
            Ok(()) => {}
            // Lowering rightly refuses a program whose types grow for ever.
            Err(failure) if candidates.len() == 1 && failure.starts_with("error: specialising this never ends") => {
                self.report.refused += 1
            }
            Err(failure) if candidates.len() == 1 => self.found(candidates.remove(0), failure),
            Err(failure) => {
                assert!(!candidates.is_empty(), "{failure}");
                let second_half = candidates.split_off(candidates.len() / 2);
                self.in_halves(candidates, step);
                self.in_halves(second_half, step);
            }
        }
    }

    /// Sets aside the programs that have no error, and takes the causes out of the others.
    fn check(&mut self, candidates: &mut Vec<Candidate>) -> Result<(), Failure> {
        let (batch, early_errors) = Batch::check_types(self.options.subject, &sources(candidates));
        let late_errors = borrow_errors(&batch, self.options);
        let mut errors = vec![Vec::new(); candidates.len()];
        let mut mistakes = vec![None; candidates.len()];
        for (number, error) in early_errors.iter().chain(&late_errors).enumerate() {
            let explained = || batch.explain(std::slice::from_ref(error));
            let culprit = labels(error).find_map(|span| batch.locate(span));
            let (index, _) = culprit.ok_or_else(|| format!("an error points to no program\n{}", explained()))?;
            errors[index].push(error);
            if number < early_errors.len() && !is_about_moves(error) {
                mistakes[index].get_or_insert_with(explained);
            }
        }
        for (index, (mut candidate, mistake)) in candidates.drain(..).zip(mistakes).enumerate() {
            if let Some(complaint) = mistake {
                let program = batch::standalone(self.options.subject, &candidate.draft.source);
                self.report.ill_typed.push(BorrowFinding { seed: candidate.seed, program, complaint });
                continue;
            }
            if errors[index].is_empty() {
                self.passed.push(candidate);
                continue;
            }
            self.report.refused += 1;
            for error in &errors[index] {
                let spans = labels(error).filter_map(|span| batch.locate(span));
                let places: Vec<_> = spans.filter(|(program, _)| *program == index).map(|(_, bytes)| bytes).collect();
                candidate.remove_cause(&places);
            }
            candidate.attempts += 1;
            if candidate.attempts < MAX_ATTEMPTS {
                candidate.draft.settle();
                self.pending.push(candidate);
            }
        }
        Ok(())
    }

    fn run(&mut self, candidates: &mut Vec<Candidate>) -> Result<(), Failure> {
        let (batch, _) = Batch::check_types(self.options.subject, &sources(candidates));
        if self.options.verify {
            batch.verify_borrows();
        }
        let behaviours = batch.run()?;
        candidates.drain(..).zip(behaviours).for_each(|(candidate, behaviour)| self.record(candidate, behaviour));
        Ok(())
    }

    fn record(&mut self, candidate: Candidate, behaviour: Behaviour) {
        self.report.accepted += 1;
        for (count, &form) in self.report.forms.iter_mut().zip(self.options.subject.forms()) {
            *count += u64::from(candidate.draft.forms.contains(form));
        }
        match behaviour {
            Behaviour::Finished => {}
            Behaviour::Stopped => self.report.stopped += 1,
            Behaviour::Misbehaved(failure) => self.found(candidate, failure),
        }
    }

    fn found(&mut self, Candidate { seed, mut draft, .. }: Candidate, mut complaint: Failure) {
        if self.options.shrink {
            let kind = |failure: &str| failure.split([':', '\n']).next().map(str::to_owned);
            draft.shrink(&mut |program| {
                let failure = failure_alone(program, self.options).filter(|failure| kind(failure) == kind(&complaint));
                failure.map(|failure| complaint = failure).is_some()
            });
        }
        self.report.faults.push(BorrowFinding {
            seed,
            program: presentable(self.options.subject, &draft.source),
            complaint,
        });
    }
}

impl Candidate {
    /// Takes out a piece at one of an error's places, mostly the first.
    fn remove_cause(&mut self, places: &[Range<usize>]) {
        let first = if self.random.bool() { self.random.usize(..places.len()) } else { 0 };
        let mut suspects =
            places[first..].iter().chain(&places[..first]).map(|bytes| self.draft.suspects(bytes.clone()));
        let suspects = suspects.find(|suspects| !suspects.is_empty()).unwrap_or_default();
        if let Some(piece) = self.random.choice(suspects) {
            self.draft.remove(piece);
        }
    }
}

fn labels(error: &Diagnostic) -> impl Iterator<Item = tenon_base::Span> {
    std::iter::once(&error.primary).chain(&error.related).map(|label| label.span)
}

fn borrow_errors(batch: &Batch, options: BorrowOptions) -> Vec<Diagnostic> {
    if options.unchecked { Vec::new() } else { batch.check_borrows() }
}

fn sources(candidates: &[Candidate]) -> Vec<&str> {
    candidates.iter().map(|candidate| &*candidate.draft.source).collect()
}

/// The generator does not follow moves along every path. Any other error before the borrow check is its mistake.
fn is_about_moves(error: &Diagnostic) -> bool {
    error.message.ends_with(" moved") || error.message.ends_with("still needs dropping")
}
