//! Gathers the items that the output needs into a module, and gives them their final ids.

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use tenon_base::{Diagnostic, Id, IdVec, Platform, Span};
use tenon_check::{BodyId, CConvention, Tys};
use tenon_ir::{FunctionId, GlobalId, Helper, Inline, Linkage, Module, Runtime};

use crate::context::{Context, Lowered};
use crate::graph::{Graph, NodeId};
use crate::hosting::Hosting;
use crate::item::{Item, Product};
use crate::options::Output;
use crate::vectors;

/// What the library offers to C's objects in a program that has no C library.
pub const C_SUPPORT: [&str; 7] = [
    "c_support_memcpy",
    "c_support_memmove",
    "c_support_memset",
    "c_support_memcmp",
    "c_support_strlen",
    "c_support_abort",
    "c_support_raise",
];

/// The limit on the size of all data, since code addresses it with 32-bit displacements.
const MAX_DATA: u64 = 3 << 29;

/// The runtime functions that must be compiled although no IR calls them: the entry point, and those that a back end
/// calls.
pub fn runtime_roots(context: &Context) -> Lowered<Vec<Item>> {
    let is_executable = !context.output.is_library();
    if is_executable && !context.program.target.has_executables() {
        let error = Diagnostic::error(Span::NONE, format!("{} has no executables", context.program.target.name));
        return Err(Box::new(
            error.note("give `--board` for a whole image, or build with `--emit obj` and link that into firmware"),
        ));
    }
    if context.output == Output::Executable && context.program.main.is_none() {
        let root = context.program.sources.files().first().map_or(Span::NONE, |file| Span::point(file.start));
        let error = Diagnostic::error(root, "there is no `main` function");
        return Err(Box::new(error.note("an executable starts at `fn main() { ... }`; `--emit obj` needs none")));
    }
    let names = (is_executable && !context.program.target.is_chip())
        .then_some(context.hosting.start(context.program))
        .into_iter()
        .chain(["report_trap", "block_copy", "block_fill"]);
    let helpers = Helper::ALL.iter().filter(|_| context.program.target.word_bytes() == 4).map(|helper| helper.name());
    let entry = context.program.firmware_entry().map(|id| Ok(Item::AsC(id, Tys::default(), CConvention::Platform)));
    let in_ram = (context.program.target.platform == Platform::Esp).then_some("report_trap_in_ram");
    let functions = names.chain(in_ram).chain(helpers).map(|name| context.prelude_function(name));
    let support = C_SUPPORT.into_iter().filter(|_| context.options.links_without_loader);
    let support =
        support.map(|name| Ok(Item::AsC(context.prelude_function(name)?, Tys::default(), CConvention::Platform)));
    let vectors = vectors::roots(context).into_iter().map(Ok);
    functions.map(|id| Ok(Item::function(id?, Tys::default()))).chain(entry).chain(support).chain(vectors).collect()
}

pub fn module(context: &Context, mut graph: Graph, runtime: &[Item]) -> Result<Module, Vec<Diagnostic>> {
    let program = context.program;
    let mut order = needed(context, &graph, runtime);
    if crate::text_sink::remove_if_unused(context, &mut graph, &order) {
        order = needed(context, &graph, runtime);
    }
    let mut diagnostics = errors_in_needed_code(context, &graph, &order);
    diagnostics.extend(vectors::assign(program, &mut graph, &order));
    if !diagnostics.is_empty() {
        return Err(diagnostics);
    }

    let mut numbers: IdVec<NodeId, Option<u32>> = IdVec::filled(None, graph.nodes.len());
    let mut counts = [0, 0];
    for &node in &order {
        let count = &mut counts[usize::from(matches!(graph.nodes[node].product, Some(Product::Data(_))))];
        numbers[node] = Some(*count);
        *count += 1;
    }
    let nodes = graph.nodes.par_iter_mut().with_max_len(tenon_ir::FUNCTIONS_PER_TASK).enumerate();
    nodes.filter(|(id, node)| numbers[NodeId::new(*id)].is_some() && !node.references.is_empty()).for_each(
        |(_, node)| {
            let number =
                |local: u32| numbers[node.references[local as usize].0].expect("what is referred to is reached");
            let (function, global) = (|id: FunctionId| FunctionId(number(id.0)), |id: GlobalId| GlobalId(number(id.0)));
            match &mut node.product {
                Some(Product::Function(_, Some(body))) => body.renumber(function, global),
                Some(Product::Data(data)) => data.renumber(function, global),
                _ => {}
            }
        },
    );

    let mut module = Module::new(program.target, program.sources.clone());
    module.functions.as_vec_mut().reserve_exact(counts[0] as usize);
    module.bodies.as_vec_mut().reserve_exact(counts[0] as usize);
    for &node in &order {
        match graph.nodes[node].product.take().expect("nothing was refused") {
            Product::Function(declaration, body) => _ = module.add_function(declaration, body),
            Product::Data(global) => _ = module.globals.push(global),
        }
    }
    let role = |name| {
        let node = graph.ids.get(&Item::function(program.names.prelude_function(name)?, Tys::default()))?;
        numbers[*node].map(FunctionId)
    };
    module.runtime = Runtime {
        start: role(context.hosting.start(program)),
        trap: role("report_trap"),
        trap_in_ram: role("report_trap_in_ram"),
        block_copy: role("block_copy"),
        block_fill: role("block_fill"),
        allocate: role("allocate"),
        release: role("release"),
        reallocate: role("reallocate"),
        live_blocks: role("live_blocks"),
        own_frame: role("own_frame"),
        helpers: std::array::from_fn(|index| role(Helper::ALL[index].name())),
    };
    for (_, function) in module.runtime.roles().filter(|role| module.runtime.is_heap_function(role.1)) {
        module.functions[function].inline = Inline::Never;
    }
    Ok(module)
}

/// Makes all declarations of one C symbol refer to one function: the export if there is one, or else the first import.
///
/// The standard library's imports are not merged, since they always mean the system's functions. The exception is a
/// bare chip, where the program supplies them.
pub fn share_symbols(context: &Context, graph: &mut Graph) -> Result<(), Vec<Diagnostic>> {
    let symbols = |linkage| {
        graph.nodes.entries().filter_map(move |(id, node)| match &node.product {
            Some(Product::Function(declaration, _)) if declaration.linkage == linkage => Some((id, declaration)),
            _ => None,
        })
    };
    // The program's own export of a hook replaces the board's.
    let mut exports: Vec<_> = symbols(Linkage::Export).collect();
    exports.sort_by_key(|&(id, _)| !graph.nodes[id].item.is_hook(context.program));
    let mut owners: FxHashMap<_, _> = exports.into_iter().map(|symbol| (&symbol.1.name, symbol)).collect();
    let (mut replacements, mut diagnostics) = (FxHashMap::default(), Vec::new());
    for (id, import) in symbols(Linkage::Import) {
        let program = context.program;
        if matches!(graph.nodes[id].item, Item::Import(function) if program.names.modules.in_std(program.function(function).module))
            && program.target.platform != Platform::Bare
        {
            let export = owners.get(&import.name).filter(|(_, owner)| owner.linkage == Linkage::Export);
            if let Some((_, export)) = export.filter(|_| context.output.is_library()) {
                let (name, target) = (&export.name, program.target.name);
                let message =
                    format!("`{name}` cannot be exported on {target}: the runtime calls the system's `{name}`");
                let span = Span::new(export.position, export.position + name.len() as u32);
                diagnostics.push(Diagnostic::error(span, message).note("give it another name"));
            }
            continue;
        }
        let (owner, declaration) = *owners.entry(&import.name).or_insert((id, import));
        if declaration.linkage == Linkage::Export && declaration.signature != import.signature {
            let span = |position| Span::new(position, position + import.name.len() as u32);
            let message = format!("`{}` is declared with one signature and exported with another", import.name);
            let error = Diagnostic::error(span(import.position), message);
            diagnostics.push(error.related(span(declaration.position), "exported here"));
        }
        if owner != id {
            replacements.insert(id, owner);
        }
    }
    if !replacements.is_empty() {
        for (node, _) in graph.nodes.iter_mut().flat_map(|node| &mut node.references) {
            *node = replacements.get(node).copied().unwrap_or(*node);
        }
    }
    if diagnostics.is_empty() { Ok(()) } else { Err(diagnostics) }
}

/// The nodes that are reachable from the runtime's roots and from the exports, in the order of the output.
pub fn needed(context: &Context, graph: &Graph, runtime: &[Item]) -> Vec<NodeId> {
    let is_root = |item: &Item| item.is_export(context.program) && !item.is_hook(context.program);
    let exports = graph.nodes.ids().filter(|&node| is_root(&graph.nodes[node].item));
    reachable(graph, runtime.iter().map(|item| graph.ids[item]).chain(exports))
}

/// The hosting that the reachable code really needs.
pub fn needed_hosting(context: &Context, graph: &Graph, runtime: &[Item]) -> Hosting {
    let (program, reached) = (context.program, needed(context, graph, runtime));
    let items = || reached.iter().map(|&node| &graph.nodes[node].item);
    let is_own = |function| !program.names.modules.in_std(program.function(function).module);
    let is_called = |item: &Item| match *item {
        Item::AsC(function, ..) if program.is_boards(function) => vectors::handler_of(program, item).is_some(),
        Item::AsC(function, ..) => is_own(function),
        _ => false,
    };
    let calls_back = items().any(is_called);
    let launch = program.lang.threads.map(|threads| threads.launch);
    let starts_threads = items().any(|item| matches!(*item, Item::Code(id, BodyId::FUNCTION, _) if Some(id) == launch));
    Hosting::new(program, context.output, items().any(|item| item.is_own_import(program)), calls_back, starts_threads)
}

/// Searches depth first, which places a function near its first caller.
fn reachable(graph: &Graph, roots: impl DoubleEndedIterator<Item = NodeId>) -> Vec<NodeId> {
    let mut seen = IdVec::filled(false, graph.nodes.len());
    let (mut order, mut pending): (_, Vec<_>) = (Vec::new(), roots.rev().collect());
    while let Some(node) = pending.pop() {
        if !std::mem::replace(&mut seen[node], true) {
            order.push(node);
            pending.extend(graph.nodes[node].references.iter().rev().map(|reference| reference.0));
        }
    }
    order
}

/// The errors that count only in reachable code: an import that the target cannot load, and too much data.
fn errors_in_needed_code(context: &Context, graph: &Graph, order: &[NodeId]) -> Vec<Diagnostic> {
    let program = context.program;
    let is_static =
        !context.output.is_library() && !program.target.loads_libraries() && !context.options.links_without_loader;
    let (mut diagnostics, mut reported, mut data) = (Vec::new(), Vec::new(), 0);
    for &node in order {
        for &(target, span) in graph.nodes[node].references.iter().filter(|_| is_static) {
            let item = &graph.nodes[target].item;
            if item.is_own_import(program) && !reported.contains(&target) {
                reported.push(target);
                let (name, target) = (item.name(program), program.target.name);
                let message = format!("an executable cannot use `{name}` from C: {target} has no shared libraries");
                let error = Diagnostic::error(graph.span_in_user_code(program, node, span).unwrap_or(span), message);
                diagnostics.push(error.note("name a static library or an object that has it with `@link`"));
            }
        }
        if let Some(Product::Data(global)) = &graph.nodes[node].product {
            let before = data;
            data += global.size() + global.align.bytes();
            if before <= MAX_DATA && data > MAX_DATA {
                let span = graph.span_in_user_code(program, node, Span::NONE).unwrap_or(Span::NONE);
                let error = Diagnostic::error(span, "the program's statics and constants exceed 1.5 GiB");
                diagnostics.push(error.note("put large tables in a `Vec`"));
            }
        }
    }
    diagnostics
}
