//! The passes by name, and the order in which they run on one function.
//!
//! There are two phases. [`simplify_function`] runs on callees before their callers, and leaves the form that callers
//! inline. [`finish_function`] runs on whatever is still needed after inlining, with the passes that make code larger
//! or harder to analyse.

use tenon_base::OptLevel;

use crate::copy_body::compact;
use crate::passes::{
    dce, division, forward, if_convert, inline, loops, prove, scalarise, simplify, simplify_cfg, sink, tail_recursion,
    thread_jumps,
};
use crate::unit::Unit;

#[derive(Clone, Copy)]
pub struct Pass {
    pub name: &'static str,
    /// Returns whether it made a change that may give other passes more to do.
    transform: fn(&mut Unit<'_>) -> bool,
}

macro_rules! passes {
    ($($constant:ident = $name:literal $function:path;)*) => {
        $(const $constant: Pass = Pass { name: $name, transform: $function };)*
        pub const PASSES: &[Pass] = &[$($constant),*];
    };
}

passes! {
    INLINE = "inline" inline::inline_calls;
    SCALARISE = "scalarise" scalarise::scalarise;
    SIMPLIFY = "simplify" simplify::simplify;
    SIMPLIFY_CFG = "simplify-cfg" simplify_cfg::simplify_cfg;
    DCE = "dce" dce::remove_dead_code;
    THREAD_JUMPS = "thread-jumps" thread_jumps::thread_jumps;
    TAIL_RECURSION = "tail-recursion" tail_recursion::loop_self_calls;
    FORWARD = "forward" forward::forward_memory;
    PROVE = "prove" prove::prove;
    UNROLL = "unroll" loops::unroll::unroll_constant_loops;
    MERGE_LOOPS = "merge-loops" loops::merge::merge_nested_loops;
    MERGE_EXITS = "merge-exits" loops::merge::merge_exits;
    IF_CONVERT = "if-convert" if_convert::convert_branches;
    ROTATE = "rotate" loops::rotate::rotate_loops;
    HOIST = "hoist" loops::hoist::hoist;
    VERSION = "version" loops::version::version_loops;
    PROMOTE = "promote" loops::promote::promote_cells;
    IDIOM = "idiom" loops::idiom::replace_idioms;
    VECTORISE = "vectorise" loops::vector::vectorise;
    STRENGTH_REDUCE = "strength-reduce" loops::strength_reduce::reduce_addresses;
    DIVISION = "division" division::expand_divisions;
    SINK = "sink" sink::sink;
}

/// The most iterations of each loop below.
const MAX_ROUNDS: usize = 4;

pub fn simplify_function(unit: &mut Unit<'_>) {
    if unit.program.level == OptLevel::None {
        inline::inline_forced_calls(unit);
        return;
    }
    inline_calls(unit);
    for round in 1..=MAX_ROUNDS {
        SIMPLIFY_CFG.run(unit);
        SCALARISE.run(unit);
        let mut repeat = clean_up(unit);

        if run_all(unit, &[THREAD_JUMPS, TAIL_RECURSION]) {
            repeat |= clean_up(unit);
        }
        if run_all(unit, &[FORWARD, PROVE]) {
            repeat |= clean_up(unit);
        }
        if UNROLL.run(unit) {
            clean_up(unit);
            repeat = true;
        }
        if round == MAX_ROUNDS {
            break;
        }
        // Folding may have turned indirect calls into direct ones.
        repeat |= inline_calls(unit);
        if !repeat {
            break;
        }
    }
    compact(unit);
}

pub fn finish_function(unit: &mut Unit<'_>) {
    // Each `filter` adds a loop.
    for _ in 0..MAX_ROUNDS {
        if !MERGE_LOOPS.run(unit) {
            break;
        }
        clean_up(unit);
    }
    let mut needs_clean_up = convert_branches(unit);
    if loops::has_loops(unit) {
        if MERGE_EXITS.run(unit) {
            clean_up(unit);
        }
        needs_clean_up |= ROTATE.run(unit);
        if needs_clean_up {
            clean_up(unit);
        }
        HOIST.run(unit);

        let versioned = VERSION.run(unit);
        if versioned {
            // The copy of the loop that has no checks can now be optimised further.
            clean_up(unit);
            FORWARD.run(unit);
            PROVE.run(unit);
            clean_up(unit);
            convert_branches(unit);
            HOIST.run(unit);
        }
        let rewritten = run_all(unit, &[PROMOTE, IDIOM]);
        if versioned || rewritten {
            clean_up(unit);
        }
        needs_clean_up = run_all(unit, &[VECTORISE, STRENGTH_REDUCE]);
    }
    needs_clean_up |= DIVISION.run(unit);
    if needs_clean_up {
        clean_up(unit);
    }
    SINK.run(unit);
    SIMPLIFY_CFG.run(unit);
    compact(unit);
}

/// `@inline` is a rule of the language, so it holds even if the pass is switched off.
fn inline_calls(unit: &mut Unit<'_>) -> bool {
    INLINE.try_run(unit).unwrap_or_else(|| inline::inline_forced_calls(unit))
}

/// Converting an inner branch can make the branch around it convertible, so this repeats.
fn convert_branches(unit: &mut Unit<'_>) -> bool {
    let mut changed = false;
    for _ in 0..MAX_ROUNDS {
        if !IF_CONVERT.run(unit) {
            break;
        }
        SIMPLIFY_CFG.run(unit);
        changed = true;
    }
    changed
}

/// Folds and removes what another pass has left behind. Returns whether an edge went or a call became direct.
fn clean_up(unit: &mut Unit<'_>) -> bool {
    let found_more = SIMPLIFY.run(unit);
    DCE.run(unit);
    SIMPLIFY_CFG.run(unit);
    found_more
}

/// Runs every pass in turn, and returns whether any made a change.
pub fn run_all(unit: &mut Unit<'_>, passes: &[Pass]) -> bool {
    let mut changed = false;
    for pass in passes {
        changed |= pass.run(unit);
    }
    changed
}

impl Pass {
    fn run(self, unit: &mut Unit<'_>) -> bool {
        self.try_run(unit).unwrap_or(false)
    }

    /// `None` if the pass is switched off.
    fn try_run(self, unit: &mut Unit<'_>) -> Option<bool> {
        let (module, id) = (unit.program.module, unit.id);
        let changed = match unit.program.controls {
            None => (self.transform)(unit),
            Some(controls) => {
                let text = |unit: &Unit<'_>| module.function_text(id, &unit.body);
                controls.step(self.name, Some(&module.functions[id].name), unit, self.transform, text)?
            }
        };
        if cfg!(debug_assertions)
            && let Err(error) = tenon_ir::verify_body(module, id, &unit.body)
        {
            panic!("after the pass `{}`: {error}", self.name);
        }
        Some(changed)
    }
}
