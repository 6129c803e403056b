//! Prepares for measuring stack use, which only a back end can do: says what is promised, and what must be compiled.

use tenon_base::Platform;
use tenon_check::{BodyId, FunctionKind, Program};
use tenon_ir::{Declaration, Inline};

use crate::context::Context;
use crate::graph::Graph;
use crate::item::{Item, Product};

/// Whether any function promises a bound on its stack.
pub fn has_stack_bounds(program: &Program) -> bool {
    let mut functions = program.function_ids().map(|id| program.function(id));
    functions.any(|function| function.attributes.stack.is_some() && !matches!(function.kind, FunctionKind::Extern(_)))
}

/// What is assumed of each system function that the library calls, since their code is not ours to measure.
fn system_allowance(platform: Platform) -> u64 {
    if platform == Platform::Windows { 2048 } else { 512 }
}

/// Gives the declarations their bounds, and returns the functions to keep whether or not the output needs them.
pub fn mark(context: &Context, graph: &mut Graph) -> Vec<Item> {
    let mut kept = Vec::new();
    for node in graph.nodes.iter_mut() {
        if let Some(Product::Function(declaration, _)) = &mut node.product {
            mark_function(context, &node.item, declaration);
            kept.extend(declaration.kept.then(|| node.item.clone()));
        }
    }
    kept
}

fn mark_function(context: &Context, item: &Item, declaration: &mut Declaration) {
    let program = context.program;
    let (id, is_whole) = match *item {
        Item::Import(id) => {
            let declared = program.function(id);
            let assumed = program.is_library(declared.module).then(|| system_allowance(program.target.platform));
            declaration.stack = declared.attributes.stack.or(assumed);
            return;
        }
        Item::Code(id, body, _) => (id, body == BodyId::FUNCTION),
        Item::Spread(id, _) => (id, true),
        Item::AsC(id, ..) if item.is_export(program) => (id, true),
        _ => return,
    };
    let declared = program.function(id);
    let is_exported = matches!(declared.kind, FunctionKind::Export(_));
    // An export's bound is on what C calls, which includes the rest.
    declaration.stack = declared.attributes.stack.filter(|_| is_whole && is_exported == item.is_export(program));
    let is_shown =
        context.wishes.keeps_all && !program.is_library(declared.module) && declared.kind != FunctionKind::Test;
    declaration.kept = declaration.stack.is_some() || is_shown;
    // In a caller's frame, neither would have a figure of its own.
    if declaration.inline == Inline::Auto && is_whole && (declaration.stack.is_some() || program.main == Some(id)) {
        declaration.inline = if is_exported { Inline::Auto } else { Inline::Never };
    }
}
