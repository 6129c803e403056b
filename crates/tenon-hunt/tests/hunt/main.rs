//! A quick slice of each hunt, and the compiler's limits.

mod limits;

use std::path::Path;

use tenon_base::Target;
use tenon_hunt::{Corpus, Mutant, Rival, Verdict};

fn on_a_pool<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    tenon_lang::thread_pool(Some(1)).expect("a thread").install(work)
}

/// Each seed runs on one target, and the targets take turns.
#[test]
fn generated_programs_behave_alike_everywhere() {
    let targets: Vec<Target> = tenon_lang::targets().collect();
    for (seed, &target) in (0..8).zip(targets.iter().cycle()) {
        if let Verdict::Found(finding) = on_a_pool(|| tenon_hunt::hunt(seed, &Rival::all(&[target]), false)) {
            panic!(
                "seed {seed}: {}\n\nshrink it with `tenon-hunt wrong-code --from {seed} --count 1`",
                finding.complaint
            );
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
