//! Copies each `@stack` bound to its IR declaration, and keeps the function in the output so that the back end can
//! measure it.

use rustc_hash::FxHashMap;
use tenon_check::{BodyId, FunctionKind, Program, Ty};
use tenon_ir::{Declaration, Inline};

use crate::context::Context;
use crate::graph::Graph;
use crate::item::{Item, Product, closure_code};

/// Whether any function promises a bound on its stack.
pub fn has_stack_bounds(program: &Program) -> bool {
    let mut functions = program.user_function_ids().map(|id| program.function(id));
    functions.any(|function| function.attributes.stack.is_some() && !matches!(function.kind, FunctionKind::Extern(_)))
}

/// The stack that each C function needs, by symbol, as stated by `@stack` on the program's `extern` declarations.
fn stated_stack_sizes(program: &Program) -> FxHashMap<String, u64> {
    let mut figures = FxHashMap::default();
    let is_bodiless = |&id: &_| program.names.syntax.functions[id].syntax.function.body.is_none();
    for id in program.function_ids().filter(is_bodiless) {
        let function = program.function(id);
        if let (FunctionKind::Extern(_), Some(bytes)) = (&function.kind, function.attributes.stack) {
            let figure = figures.entry(program.symbol(id).to_string()).or_insert(bytes);
            *figure = bytes.max(*figure);
        }
    }
    figures
}

/// Gives the declarations their bounds, and returns the functions to keep whether or not the output needs them.
pub fn mark(context: &Context, graph: &mut Graph) -> Vec<Item> {
    let (mut kept, stated) = (Vec::new(), stated_stack_sizes(context.program));
    for node in graph.nodes.iter_mut() {
        if let Some(Product::Function(declaration, _)) = &mut node.product {
            mark_function(context, &stated, &node.item, declaration);
            kept.extend(declaration.kept.then(|| node.item.clone()));
        }
    }
    kept
}

/// The function that a thread runs is named after the closure that it is made for. On a chip, its bound becomes the size
/// of the thread's stack.
fn mark_thread(context: &Context, types: &[Ty], declaration: &mut Declaration) {
    let program = context.program;
    let work = types.last().and_then(|&code| closure_code(program, code));
    let name = match &work {
        Some(Item::AsClosure(function, types)) => program.function_name(*function, types),
        Some(closure) => closure.name(program),
        None => "closure".into(),
    };
    declaration.name = format!("thread<{name}>").into();
    if let Some((function, _)) = work.as_ref().and_then(Item::source) {
        declaration.position = program.function(function).span.start;
    }
    declaration.is_thread = true;
    declaration.kept = context.options.keeps_all || program.target.is_chip();
}

fn mark_function(context: &Context, stated: &FxHashMap<String, u64>, item: &Item, declaration: &mut Declaration) {
    let program = context.program;
    let (id, is_whole) = match *item {
        Item::Import(id) => {
            let declared = program.function(id);
            declaration.is_system = program.names.modules.in_std(declared.module);
            declaration.stack = declared.attributes.stack.or_else(|| stated.get(&*declaration.name).copied());
            return;
        }
        Item::Code(id, body, ref types)
            if body != BodyId::FUNCTION && program.lang.threads.is_some_and(|it| it.launch == id) =>
        {
            return mark_thread(context, types, declaration);
        }
        Item::Code(id, body, _) => (id, body == BodyId::FUNCTION),
        Item::Spread(id, _) => (id, true),
        Item::AsC(id, ..) if item.is_export(program) => (id, true),
        Item::AsC(id, ..) if crate::vectors::handler_of(program, item).is_some() => (id, false),
        _ => return,
    };
    let declared = program.function(id);
    let is_exported = matches!(declared.kind, FunctionKind::Export(_));
    // For an export the bound goes on the C wrapper, whose stack use includes the function's.
    declaration.stack = declared.attributes.stack.filter(|_| is_whole && is_exported == item.is_export(program));
    declaration.system_stack = declared.attributes.system_stack;
    let is_shown = context.options.keeps_all
        && program.names.modules.in_root_package(declared.module)
        && !program.is_boards(id)
        && declared.kind != FunctionKind::Test;
    declaration.kept = declaration.stack.is_some() || is_shown;
    // An inlined function has no frame of its own to measure, so `main` and functions with a bound stay out of line.
    if declaration.inline == Inline::Auto && is_whole && (declaration.stack.is_some() || program.main == Some(id)) {
        declaration.inline = if is_exported { Inline::Auto } else { Inline::Never };
    }
}
