//! The order of the passes.
//!
//! Each function is first simplified, after its callees, into the form that its callers inline. What is left of the
//! program is then finished, by the passes that make code larger or harder to analyse.

use tenon_base::OptLevel;

use crate::unit::Unit;
use crate::{
    choose, control, dead, division, forward, inline, loops, prove, recursion, scalarise, simplify, sink, thread,
    transplant,
};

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
    PEEL = "peel" loops::peel::unroll_constant_loops;
    ROTATE = "rotate" loops::rotate::rotate_loops;
    HOIST = "hoist" loops::hoist::hoist;
    VERSION = "version" loops::version::version_loops;
    PROMOTE = "promote" loops::promote::promote_cells;
    IDIOM = "idiom" loops::idiom::replace_idioms;
    VECTORISE = "vectorise" loops::vector::vectorise;
    ADDRESS = "address" loops::address::reduce_addresses;
    CHOOSE = "choose" choose::convert_branches;
    DIVISION = "division" division::expand_divisions;
    SINK = "sink" sink::sink;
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
        if PEEL.run(unit) {
            clean(unit);
            has_news = true;
        }
        if round == MAX_ROUNDS || !(has_news | INLINE.run(unit)) {
            break;
        }
    }
    transplant::compact(unit);
}

pub fn finish_function(unit: &mut Unit<'_>) {
    let mut is_untidy = choose(unit);
    if loops::has_loops(unit) {
        if ROTATE.run(unit) | is_untidy {
            clean(unit);
        }
        HOIST.run(unit);
        is_untidy = VERSION.run(unit);
        if is_untidy {
            clean(unit);
            FORWARD.run(unit);
            PROVE.run(unit);
            clean(unit);
            choose(unit);
            HOIST.run(unit);
        }
        is_untidy |= PROMOTE.run(unit) | IDIOM.run(unit);
        if is_untidy {
            clean(unit);
        }
        is_untidy = VECTORISE.run(unit) | ADDRESS.run(unit);
    }
    if DIVISION.run(unit) | is_untidy {
        clean(unit);
    }
    SINK.run(unit);
    TIDY.run(unit);
    transplant::compact(unit);
}

/// Each round of if-conversion makes the next enclosing branch a candidate.
fn choose(unit: &mut Unit<'_>) -> bool {
    (0..MAX_ROUNDS).take_while(|_| CHOOSE.run(unit) && TIDY.run(unit) | true).count() > 0
}

/// Draws the consequences of another pass.
fn clean(unit: &mut Unit<'_>) -> bool {
    let has_news = SIMPLIFY.run(unit);
    DEAD.run(unit);
    TIDY.run(unit);
    has_news
}
