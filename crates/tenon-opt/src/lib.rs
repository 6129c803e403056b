//! The optimiser: rewrites a module's functions, in parallel, into faster or smaller ones that behave the same.
//!
//! [`pipeline`] lists the passes in the order that they run. Internal to the Tenon compiler; nothing here is a stable
//! API.

mod alias;
mod choose;
mod control;
mod dead;
mod division;
mod duplicate;
mod edit;
mod forward;
mod graph;
mod inline;
mod loops;
mod pipeline;
mod prove;
mod recursion;
mod scalarise;
mod simplify;
mod sink;
mod specialise;
mod ssa;
mod summary;
mod thread;
mod transplant;
mod unit;

use std::sync::{Mutex, OnceLock, PoisonError};

use rayon::prelude::*;
use tenon_base::{IdVec, OptLevel};
use tenon_ir::{Body, FunctionId, Module};

use graph::Graph;
use unit::{Flow, Program, Unit};

/// Optimises a verified module on the current thread pool. The result does not depend on the number of threads.
///
/// At every level, calls of `@inline` functions are inlined, and whatever neither the runtime nor an export reaches
/// is dropped, which renumbers the functions and globals.
pub fn optimise(module: &mut Module, level: OptLevel) {
    if level == OptLevel::Speed {
        specialise::specialise(module);
    }
    run(module, level, None);
}

/// For tests: runs the named passes alone on each function, callees first, and verifies the body after each.
///
/// # Panics
/// If a pass is unknown, or breaks the IR.
pub fn run_passes(module: &mut Module, level: OptLevel, passes: &[&str]) {
    run(module, level, Some(passes));
}

fn run(module: &mut Module, level: OptLevel, passes: Option<&[&str]>) {
    let mut graph = Graph::new(module);
    let (mut waves, usage) = graph.schedule(module);
    // At `-O0`, most functions stay as they are, and are not looked at again.
    let may_change = |id| level != OptLevel::None || passes.is_some() || graph.names_forced(module, id);
    let may_change: IdVec<FunctionId, bool> = module.functions.ids().map(may_change).collect();
    waves.iter_mut().for_each(|wave| wave.retain(|cycle| cycle.iter().any(|&id| may_change[id])));
    let changing = module.bodies.iter_mut().zip(may_change.iter());
    let raw: IdVec<FunctionId, _> =
        changing.map(|(body, &may_change)| Mutex::new(body.take_if(|_| may_change))).collect();
    let finished = |body: &mut Option<Body>| body.take().map_or_else(OnceLock::new, OnceLock::from);
    let bodies: IdVec<FunctionId, _> = module.bodies.iter_mut().map(finished).collect();
    let summaries = raw.iter().map(|_| OnceLock::new()).collect();

    let program = Program { module, level, usage: &usage, bodies: &bodies, summaries: &summaries };
    for wave in &waves {
        wave.par_iter().with_max_len(tenon_ir::FUNCTIONS_PER_TASK).for_each_init(Flow::default, |flow, cycle| {
            for &id in cycle {
                let Some(body) = raw[id].lock().unwrap_or_else(PoisonError::into_inner).take() else { continue };
                let mut unit = Unit::new(&program, id, body, flow);
                match passes {
                    Some(passes) => pipeline::named(&mut unit, passes),
                    None => pipeline::simplify_function(&mut unit),
                }
                if level != OptLevel::None {
                    summaries[id].get_or_init(|| summary::summarise(&mut unit));
                }
                bodies[id].get_or_init(|| unit.body);
            }
        });
    }
    module.bodies = bodies.into_vec().into_iter().map(OnceLock::into_inner).collect();

    if level != OptLevel::None && passes.is_none() {
        graph.read_bodies(module, |_| true);
        let needed = graph.needed_functions(module);
        let mut simplified = std::mem::take(&mut module.bodies);
        let program = Program { module, level, usage: &usage, bodies: &IdVec::new(), summaries: &summaries };
        let places = simplified.par_iter_mut().with_max_len(tenon_ir::FUNCTIONS_PER_TASK).enumerate();
        places.for_each_init(Flow::default, |flow, (index, place)| {
            let id = FunctionId(index as u32);
            if let Some(body) = place.take().filter(|_| needed[id]) {
                let mut unit = Unit::new(&program, id, body, flow);
                pipeline::finish_function(&mut unit);
                *place = Some(unit.body);
            }
        });
        module.bodies = simplified;
    }
    graph.read_bodies(module, |id| may_change[id]);
    graph::prune(module, &graph);
}
