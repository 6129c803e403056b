//! A checked program in, IR out; or the reasons why this target cannot build it.
//!
//! Lowering is the preflight: whatever lowers without a diagnostic builds. Internal to the Tenon compiler; nothing here
//! is a stable API.

mod assemble;
mod body;
mod context;
mod data;
mod effects;
mod emit;
mod graph;
mod item;
mod rules;
mod shape;

use tenon_base::Diagnostic;
use tenon_check::Program;
use tenon_ir::Module;

use crate::context::Context;
use crate::graph::Graph;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Output {
    /// Starts at `main`.
    Executable,
    /// An executable that runs the `test` block whose number is its argument.
    Tests,
    /// An object for C to link with, entered through its exports.
    Library,
}

/// What no kind of output could get past.
pub fn preflight(program: &Program) -> Vec<Diagnostic> {
    judge(&Context::new(program, Output::Library), &[]).err().unwrap_or_default()
}

pub fn lower(program: &Program, output: Output) -> Result<Module, Vec<Diagnostic>> {
    let context = Context::new(program, output);
    let runtime = assemble::runtime_roots(&context).map_err(|refusal| vec![*refusal])?;
    assemble::module(&context, judge(&context, &runtime)?, &runtime)
}

fn judge(context: &Context, runtime: &[item::Item]) -> Result<Graph, Vec<Diagnostic>> {
    let (graph, mut diagnostics) = Graph::explore(context, runtime);
    diagnostics.extend(rules::declarations(context.program));
    diagnostics.extend(rules::inlining(&graph));
    if diagnostics.is_empty() {
        diagnostics = effects::check(context, &graph.obligations);
    }
    // Library bodies are checked when they are first reached, which may be now.
    diagnostics.extend(context.program.take_diagnostics().into_iter().filter(Diagnostic::is_error));
    diagnostics.sort_by_key(|diagnostic| diagnostic.primary.span);
    diagnostics.dedup_by(|later, first| later.primary.span == first.primary.span && later.message == first.message);
    if diagnostics.is_empty() { Ok(graph) } else { Err(diagnostics) }
}
