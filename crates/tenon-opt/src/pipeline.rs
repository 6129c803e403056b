//! The order of the passes.
//!
//! Each function is first simplified, after its callees, into the form that its callers inline. What is left of the
//! program is then finished, by the passes that make code larger or harder to analyse.

use tenon_base::OptLevel;

use crate::unit::Unit;
use crate::{control, dead, forward, inline, prove, recursion, scalarise, simplify, thread, transplant};

/// A pass, and its name. It returns whether later passes have something new to work on.
#[derive(Clone, Copy)]
struct Pass(&'static str, fn(&mut Unit<'_>) -> bool);

macro_rules! passes {
    ($($constant:ident = $name:literal $function:path;)*) => {
        $(const $constant: Pass = Pass($name, $function);)*
        const ALL: &[Pass] = &[$($constant),*];
    };
}

passes! {
    INLINE = "inline" inline::inline_calls;
    SCALARISE = "scalarise" scalarise::scalarise;
    SIMPLIFY = "simplify" simplify::simplify;
    TIDY = "tidy" control::tidy;
    DEAD = "dead" dead::remove_dead_code;
    THREAD = "thread" thread::thread_jumps;
    FORWARD = "forward" forward::forward_memory;
    PROVE = "prove" prove::prove;
    RECURSION = "recursion" recursion::loop_self_calls;
}

/// How often inlining and what follows it may repeat, while each round makes more calls direct.
const MAX_ROUNDS: usize = 4;

impl Pass {
    fn run(self, unit: &mut Unit<'_>) -> bool {
        let has_news = self.1(unit);
        if cfg!(debug_assertions)
            && let Err(error) = tenon_ir::verify_body(unit.program.module, unit.id, &unit.body)
        {
            panic!("after the pass `{}`: {error}", self.0);
        }
        has_news
    }
}

pub fn named(unit: &mut Unit<'_>, names: &[&str]) {
    for name in names {
        ALL.iter().find(|pass| pass.0 == *name).unwrap_or_else(|| panic!("no pass is named `{name}`")).run(unit);
    }
}

pub fn simplify_function(unit: &mut Unit<'_>) {
    INLINE.run(unit);
    if unit.program.level == OptLevel::None {
        return;
    }
    for round in 1..=MAX_ROUNDS {
        TIDY.run(unit);
        SCALARISE.run(unit);
        let mut has_news = clean(unit);
        if THREAD.run(unit) | RECURSION.run(unit) {
            has_news |= clean(unit);
        }
        if FORWARD.run(unit) | PROVE.run(unit) {
            has_news |= clean(unit);
        }
        if round == MAX_ROUNDS || !(has_news | INLINE.run(unit)) {
            break;
        }
    }
    transplant::compact(unit);
}

pub fn finish_function(_: &mut Unit<'_>) {}

/// Draws the consequences of another pass.
fn clean(unit: &mut Unit<'_>) -> bool {
    let has_news = SIMPLIFY.run(unit);
    DEAD.run(unit);
    TIDY.run(unit);
    has_news
}
