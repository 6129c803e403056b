//! A quick slice of each hunt.

use std::path::Path;

use tenon_hunt::{BorrowFinding, BorrowOptions, Corpus, Mode, Mutant, Subject, Verdict};

fn on_a_pool<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    tenon_lang::thread_pool(Some(1)).expect("a thread").install(work)
}

/// Each target has seeds of its own.
#[test]
fn generated_programs_behave_alike_everywhere() {
    const EACH: u64 = 12;
    let others = [vec![Mode::Twin, Mode::Formatted]];
    let turns = tenon_lang::targets().map(|target| Mode::at_every_level(target).to_vec()).chain(others);
    for (first, modes) in (0..).step_by(EACH as usize).zip(turns) {
        if let Verdict::Found(finding) = on_a_pool(|| tenon_hunt::hunt(first..first + EACH, &modes, false)) {
            panic!("{}\n\nshrink it with `tenon-hunt wrong-code --from SEED --count 1 --target T`", finding.complaint);
        }
    }
}

#[test]
fn mutated_programs_are_built_or_explained() {
    let corpus = Corpus::read(&[&Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests")]).expect("the tests");
    let judge = |seed| {
        let mutant = corpus.mutant(seed);
        on_a_pool(|| tenon_hunt::survives(&mutant)).unwrap_or_else(|complaint| panic!("{mutant}\n\n{complaint}"))
    };
    let refused = (0..60).map(judge).filter(|mutant| matches!(mutant, Mutant::Refused)).count();
    assert!(refused > 20, "only {refused} mutants were damaged");
}

#[test]
fn accepted_programs_touch_no_dead_memory() {
    accepted_programs_behave(Subject::Borrows, "borrows", 1000);
}

#[test]
fn accepted_programs_have_no_race() {
    accepted_programs_behave(Subject::Sharing, "sharing", 400);
}

fn accepted_programs_behave(subject: Subject, hunt: &str, seeds: u64) {
    let options = BorrowOptions { subject, verify: true, ..BorrowOptions::default() };
    let report = on_a_pool(|| tenon_hunt::hunt_borrows(0..seeds, options));
    if let Some(BorrowFinding { seed, program, complaint }) = report.faults.iter().chain(&report.ill_typed).next() {
        panic!("{program}\n\n{complaint}\n\nshrink it with `tenon-hunt {hunt} --from {seed} --count 1`");
    }
    let (accepted, refused) = (report.accepted, report.refused);
    assert!(5 * accepted >= accepted + refused && 2 * refused > accepted, "{accepted} accepted, {refused} refused");
    // Threads that lock at random sometimes deadlock, or lock twice.
    let most_stopped = if matches!(subject, Subject::Sharing) { accepted / 10 } else { accepted / 50 };
    assert!(report.stopped < most_stopped, "{} programs stopped early", report.stopped);
    for (form, count) in subject.forms().iter().zip(report.forms) {
        assert!(count > 0, "no accepted program has {}", form.description());
    }
}

#[test]
fn without_the_borrow_check_many_programs_misbehave() {
    let options = BorrowOptions { unchecked: true, ..BorrowOptions::default() };
    let report = on_a_pool(|| tenon_hunt::hunt_borrows(0..200, options));
    if let Some(BorrowFinding { seed, program, complaint }) = report.ill_typed.first() {
        panic!("{program}\n\nseed {seed}: {complaint}");
    }
    assert!(5 * report.faults.len() as u64 > report.accepted, "only {} misbehaved", report.faults.len());
    for memory in ["a released heap block", "a stack slot that is not in use", "a function that has returned"] {
        assert!(report.faults.iter().any(|fault| fault.complaint.contains(memory)), "none touched {memory}");
    }
}

#[test]
fn without_the_borrow_check_many_programs_race() {
    let options = BorrowOptions { subject: Subject::Sharing, unchecked: true, ..BorrowOptions::default() };
    let report = on_a_pool(|| tenon_hunt::hunt_borrows(0..100, options));
    let races = report.faults.iter().filter(|fault| fault.complaint.contains("race")).count();
    assert!(10 * races as u64 > report.accepted, "only {races} of {} raced", report.accepted);
}
