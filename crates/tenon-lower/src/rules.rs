//! Checks on the whole program: duplicate exports, the limits of the object format, and endless inlining.

use rustc_hash::FxHashMap;
use tenon_base::{Diagnostic, IdVec, Platform, Span};
use tenon_check::{FunctionKind, Global, Program};
use tenon_ir::{Declaration, Op};

use crate::graph::{Graph, Node, NodeId};
use crate::item::Product;

pub fn declarations(program: &Program) -> Vec<Diagnostic> {
    let mut diagnostics = Vec::new();
    let mut exports = FxHashMap::default();
    for function in program.user_function_ids().filter(|&id| !program.is_boards(id)).map(|id| program.function(id)) {
        if matches!(function.kind, FunctionKind::Export(_))
            && let Some(first) = exports.insert(&function.name, function.span)
        {
            let message = format!("`{}` is exported twice", function.name);
            let error = Diagnostic::error(function.span, message).related(first, "the other export");
            diagnostics.push(error.note("C has one set of names for all modules"));
        }
    }
    if program.target.platform == Platform::Darwin {
        diagnostics.extend(mach_o_limits(program));
    }
    diagnostics
}

fn mach_o_limits(program: &Program) -> Vec<Diagnostic> {
    const MAX_SECTION_NAME: usize = 16;
    let page = program.target.page_bytes;
    let functions = program.user_function_ids().map(|id| program.function(id));
    let statics = || program.global_ids().map(|id| program.global(id)).filter(|global| global.has_own_place());
    let sections =
        functions.map(|it| (it.span, &it.attributes.section)).chain(statics().map(|it| (it.span, &it.section)));
    let long = sections.filter(|(_, name)| name.as_ref().is_some_and(|name| name.len() > MAX_SECTION_NAME));
    let long = long.map(|(span, _)| (span, format!("on macOS, a section's name has at most {MAX_SECTION_NAME} bytes")));
    let align =
        |global: &Global| program.layout(global.ty).map_or(1, |layout| layout.align).max(global.align.unwrap_or(1));
    let wide = statics().filter(|global| align(global) > page);
    let wide =
        wide.map(|global| (global.span, format!("{} aligns a static to at most {page} bytes", program.target.name)));
    long.chain(wide).map(|(span, message)| Diagnostic::error(span, message)).collect()
}

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    Unseen,
    /// It is on the search's current path, at this depth.
    Open(usize),
    Finished,
}

/// The limit on a function's size after forced inlining, which can double with each level of calls.
const MAX_INLINED: u64 = 1 << 20;

/// Refuses cycles of `@inline` functions, and those that grow too large.
///
/// A reference from one function to another is always a call here, since a function value goes through a thunk or a
/// vtable.
pub fn inlining(graph: &Graph) -> Vec<Diagnostic> {
    let inlined = |node: NodeId| match &graph.nodes[node].product {
        Some(Product::Function(declaration, _)) if declaration.inline.is_forced() => Some(declaration),
        _ => None,
    };
    let mut diagnostics = Vec::new();
    let mut sizes = IdVec::filled(0, graph.nodes.len());
    let mut visits = IdVec::filled(Visit::Unseen, graph.nodes.len());
    for root in graph.nodes.ids().filter(|&node| inlined(node).is_some()) {
        // Each open node, and how many of its references have been followed.
        let mut path = vec![(root, 0)];
        let mut is_reported = false;
        while let Some((node, followed)) = path.pop() {
            let next = graph.nodes[node].references.get(followed).filter(|_| visits[node] != Visit::Finished);
            let Some(&(callee, _)) = next else {
                if std::mem::replace(&mut visits[node], Visit::Finished) != Visit::Finished {
                    sizes[node] = size_when_inlined(&graph.nodes[node], &sizes);
                }
                if let Some(Declaration { name, position, .. }) = inlined(node).filter(|_| sizes[node] > MAX_INLINED) {
                    let message =
                        format!("with all that it inlines, `{name}` has more than {MAX_INLINED} instructions");
                    diagnostics.push(
                        Diagnostic::error(Span::point(*position), message).note("remove `@inline` from some of them"),
                    );
                    return diagnostics;
                }
                continue;
            };
            visits[node] = Visit::Open(path.len());
            path.push((node, followed + 1));
            match visits[callee] {
                Visit::Unseen if inlined(callee).is_some() => path.push((callee, 0)),
                Visit::Open(depth) if !std::mem::replace(&mut is_reported, true) => {
                    let calls =
                        path[depth..].iter().map(|&(node, followed)| graph.nodes[node].references[followed - 1]);
                    let calls = calls.filter_map(|(callee, span)| Some((span, &*inlined(callee)?.name)));
                    diagnostics.extend(inline_cycle(&calls.collect::<Vec<_>>()));
                }
                _ => {}
            }
        }
    }
    diagnostics
}

fn size_when_inlined(node: &Node, sizes: &IdVec<NodeId, u64>) -> u64 {
    let Some(Product::Function(_, Some(body))) = &node.product else { return 0 };
    let callees = body.values.ids().filter_map(|value| match body.op(value) {
        Op::Call(call) => body.direct_callee(&call),
        _ => None,
    });
    body.values.len() as u64 + callees.map(|callee| sizes[node.references[callee.0 as usize].0]).sum::<u64>()
}

/// The error for a cycle of calls, each given with the name of its callee.
fn inline_cycle(calls: &[(Span, &str)]) -> Option<Diagnostic> {
    let (&(span, callee), rest) = calls.split_first()?;
    let name = calls.last()?.1;
    let mut error =
        Diagnostic::error(span, format!("`@inline` function `{name}` calls itself, so inlining never ends"))
            .label(format!("calls `{callee}`"));
    for &(span, callee) in rest.iter().take(8) {
        error = error.related(span, format!("which calls `{callee}`"));
    }
    Some(error.note("remove `@inline` from one function of the cycle"))
}
