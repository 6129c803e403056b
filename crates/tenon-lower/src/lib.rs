//! Lowering: turns a checked program into IR, or says why this target cannot build it.
//!
//! `graph` finds every function and datum that the program needs, and has each one lowered: a function's body by
//! `body`, which writes IR through `emit`, and a constant by `data`. `rules` and `effects` then check the result, and
//! `assemble` makes a module of it. A program that lowers without an error is sure to build.
//!
//! `compute` lowers and runs a constant that calls functions. The checker calls it, in the middle of its own work.
//!
//! Internal to the Tenon compiler; nothing here is a stable API.

mod assemble;
mod body;
mod compute;
mod context;
mod data;
mod debug;
mod effects;
mod emit;
mod escape;
mod graph;
mod hosting;
mod intrinsic;
mod item;
mod options;
mod repr;
mod rules;
mod stack;
mod text_sink;
mod vectors;

use tenon_base::Diagnostic;
use tenon_check::Program;
use tenon_ir::Module;

pub use crate::compute::compute;
use crate::context::Context;
pub use crate::effects::{Effects, effects_of};
use crate::graph::Graph;
pub use crate::options::{LowerOptions, Output};
pub use crate::stack::has_stack_bounds;

/// Lowers the program only for its errors. It leaves out those that depend on the kind of output, such as a missing
/// `main`.
pub fn preflight(program: &Program) -> Vec<Diagnostic> {
    let mut context = Context::new(program, Output::Library);
    context.is_only_for_errors = true;
    lower_and_check(&context, &[]).err().unwrap_or_default()
}

pub fn lower(program: &Program, output: Output) -> Result<Module, Vec<Diagnostic>> {
    lower_with(program, output, LowerOptions::default())
}

pub fn lower_with(program: &Program, output: Output, options: LowerOptions) -> Result<Module, Vec<Diagnostic>> {
    let mut context = Context::new(program, output);
    context.options = options;
    let explore = |context: &Context| -> Result<_, Vec<Diagnostic>> {
        let runtime = assemble::runtime_roots(context).map_err(|refusal| vec![*refusal])?;
        let stand_ins = context.stand_in_count();
        let mut graph = lower_and_check(context, &runtime)?;
        // Proving the promises may have changed functions that were lowered already.
        if context.stand_in_count() > stand_ins {
            graph = lower_and_check(context, &runtime)?;
        }
        assemble::share_symbols(context, &mut graph)?;
        let roots = [runtime, stack::mark(context, &mut graph)].concat();
        Ok((graph, roots))
    };
    let (mut graph, mut roots) = explore(&context)?;
    // The runtime was lowered for a guess at the program's use of C and of threads. If that was wrong, start again.
    if context.hosting.is_in_doubt(program) {
        let found = assemble::needed_hosting(&context, &graph, &roots);
        if found != context.hosting {
            context.hosting = found;
            (graph, roots) = explore(&context)?;
        }
    }
    let debug = options.types.then(|| debug::describe(&context, &mut graph).into());
    Ok(Module { debug, ..assemble::module(&context, graph, &roots)? })
}

/// Lowers everything that the roots reach, and runs the checks on the whole program.
fn lower_and_check(context: &Context, runtime: &[item::Item]) -> Result<Graph, Vec<Diagnostic>> {
    let (graph, mut diagnostics) = Graph::explore(context, runtime);
    diagnostics.extend(rules::declarations(context.program));
    diagnostics.extend(rules::inlining(&graph));
    if diagnostics.is_empty() {
        diagnostics = effects::check(context, &graph.obligations);
    }
    // Library bodies are checked when they are first reached, which may be now.
    diagnostics.extend(context.program.names.diagnostics.take().into_iter().filter(Diagnostic::is_error));
    diagnostics.sort_by_key(|diagnostic| diagnostic.primary.span);
    diagnostics.dedup_by(|later, first| later.primary.span == first.primary.span && later.message == first.message);
    if diagnostics.is_empty() { Ok(graph) } else { Err(diagnostics) }
}
