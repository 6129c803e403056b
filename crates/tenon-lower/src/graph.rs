//! Monomorphisation: finds every item that the program needs, and has each one lowered.
//!
//! The search is breadth first, and each level, or *wave*, is lowered in parallel. New items are numbered between the
//! waves, so the timing of threads cannot change the output. Every non-generic function of the user's is a root, so
//! that its errors are found whether or not `main` calls it.

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use tenon_base::{Diagnostic, Id, IdVec, Span, define_ids};
use tenon_check::{BodyId, FunctionId, FunctionKind, Program, Ty, Tys};
use tenon_ir::debug::Variable;

use crate::context::{Context, Lowered};
use crate::item::{Item, Obligation, Product, References};
use crate::{body, data, emit};

/// Stops endless specialisation, as when `f<T>` calls `f<Vec<T>>`. Along one chain of uses, the type arguments may
/// reach a new largest size only this many times.
const MAX_GROWTH: u32 = 64;
/// The limit on the total [weight](tenon_check::Types::weight) of an item's type arguments.
pub const MAX_WEIGHT: u32 = 4096;
/// The limit on items whose types have grown at least [`GROWN`] times. If `f<T>` calls both `f<Vec<T>>` and
/// `f<Box<T>>`, their number doubles with each wave, and memory would run out before [`MAX_GROWTH`] is reached.
const MAX_GROWN_ITEMS: u32 = 20_000;
const GROWN: u32 = 8;
/// The limit on copies of one function. Recursion that permutes its type arguments makes very many, with no larger
/// types.
const MAX_SPECIALISATIONS: u32 = 20_000;

define_ids! { pub NodeId; }

pub struct Node {
    pub item: Item,
    /// `None` until it is lowered, and after an error.
    pub product: Option<Product>,
    /// The items that it refers to, each with its first use. The ids in its IR are indices into this list.
    pub references: Vec<(NodeId, Span)>,
    pub variables: Vec<Variable<Ty>>,
    first_use: Option<(NodeId, Span)>,
    growth: u32,
    greatest_weight: u32,
}

#[derive(Default)]
pub struct Graph {
    pub nodes: IdVec<NodeId, Node>,
    pub ids: FxHashMap<Item, NodeId>,
    pub obligations: Vec<Obligation>,
    grown_items: u32,
    specialisations: FxHashMap<FunctionId, u32>,
}

impl Graph {
    pub fn explore(context: &Context, runtime: &[Item]) -> (Graph, Vec<Diagnostic>) {
        let program = context.program;
        let (mut graph, mut diagnostics) = (Graph::default(), Vec::new());
        let roots = user_roots(program);
        // Nodes are large, so avoid regrowing the list. The library seldom adds more than this.
        graph.nodes.as_vec_mut().reserve(roots.len() + 512);
        graph.ids.reserve(roots.len() + 512);
        for item in runtime.iter().cloned().chain(roots) {
            graph.add(program, item, None);
        }
        let mut done = 0;
        while done < graph.nodes.len() {
            let wave = &graph.nodes.iter().as_slice()[done..];
            if let Some(index) = wave.iter().position(|node| graph.is_runaway(node)) {
                diagnostics.push(graph.runaway(program, NodeId::new(done + index)));
                break;
            }
            if let Some(index) = wave.iter().position(|node| graph.is_too_common(node)) {
                let span =
                    graph.span_in_user_code(program, NodeId::new(done + index), Span::NONE).unwrap_or(Span::NONE);
                let message =
                    format!("this function is needed for more than {MAX_SPECIALISATIONS} sets of type arguments");
                diagnostics.push(Diagnostic::error(span, message).note("hide some of the types behind `&dyn`"));
                break;
            }
            let wave: Vec<_> = wave
                .par_iter()
                .with_max_len(tenon_ir::FUNCTIONS_PER_TASK)
                .map(|node| lower_item(context, &node.item))
                .collect();
            for lowered in wave {
                let id = NodeId::new(done);
                done += 1;
                match lowered {
                    Ok((product, references)) => {
                        let add = |(item, span)| (graph.add(program, item, Some((id, span))), span);
                        graph.nodes[id].references = references.items.into_iter().map(add).collect();
                        graph.nodes[id].product = Some(product);
                        graph.nodes[id].variables = references.variables;
                        for obligation in references.obligations {
                            let span = graph.span_in_user_code(program, id, obligation.span).unwrap_or(obligation.span);
                            graph.obligations.push(Obligation { span, ..obligation });
                        }
                    }
                    Err(refusal) => diagnostics.push(graph.blame(program, id, *refusal)),
                }
            }
        }
        (graph, diagnostics)
    }

    fn add(&mut self, program: &Program, item: Item, first_use: Option<(NodeId, Span)>) -> NodeId {
        *self.ids.entry(item).or_insert_with_key(|item| {
            let weight = item.types().iter().fold(0u32, |sum, &ty| sum.saturating_add(program.types.weight(ty)));
            let user = first_use.map(|(user, _)| &self.nodes[user]);
            let (growth, before) = user.map_or((0, 0), |user| (user.growth, user.greatest_weight));
            let (growth, greatest_weight) = (growth + u32::from(weight > before), weight.max(before));
            self.grown_items += u32::from(growth >= GROWN);
            if let Item::Code(function, BodyId::FUNCTION, types) = item
                && !types.is_empty()
            {
                *self.specialisations.entry(*function).or_default() += 1;
            }
            let item = item.clone();
            self.nodes.push(Node {
                item,
                product: None,
                references: Vec::new(),
                variables: Vec::new(),
                first_use,
                growth,
                greatest_weight,
            })
        })
    }

    fn is_runaway(&self, node: &Node) -> bool {
        node.growth > MAX_GROWTH
            || node.greatest_weight > MAX_WEIGHT
            || node.growth >= GROWN && self.grown_items > MAX_GROWN_ITEMS
    }

    fn is_too_common(&self, node: &Node) -> bool {
        let count = node.item.source().and_then(|(function, _)| self.specialisations.get(&function));
        count.is_some_and(|&count| count > MAX_SPECIALISATIONS)
    }

    /// The uses that led to a node, nearest first.
    fn uses(&self, node: NodeId) -> impl Iterator<Item = (NodeId, Span)> {
        std::iter::successors(self.nodes[node].first_use, |&(user, _)| self.nodes[user].first_use)
    }

    fn runaway(&self, program: &Program, node: NodeId) -> Diagnostic {
        let mut chain: Vec<&Node> = self.uses(node).map(|(user, _)| &self.nodes[user]).collect();
        chain.dedup_by_key(|node| node.growth);
        let examples = chain.iter().rev().filter(|node| node.growth > 0).take(3);
        let examples: String = examples.map(|node| format!("`{}`, ", node.item.name(program))).collect();
        let span = self.span_in_user_code(program, node, Span::NONE).unwrap_or(Span::NONE);
        Diagnostic::error(span, "specialising this never ends, or makes types that are too large")
            .label("each use needs a larger type than the last")
            .note(format!("it needs {examples}and so on"))
            .note("recurse with the same type arguments, or hide the growing type behind `&dyn`")
    }

    /// Where to report an error at `span` in `node`: there if it is the user's code, or else at the nearest use that
    /// is.
    pub fn span_in_user_code(&self, program: &Program, node: NodeId, span: Span) -> Option<Span> {
        let is_users = |&(node, span): &(NodeId, Span)| {
            let source = self.nodes[node].item.source();
            span != Span::NONE
                && source.is_some_and(|(id, _)| program.names.modules.in_root_package(program.function(id).module))
        };
        let declared = |node: NodeId| match self.nodes[node].item {
            Item::Static(global) => Some(program.global(global).span),
            ref item => item.source().map(|(function, _)| program.function(function).span),
        };
        let root = self.uses(node).last().map_or(node, |(root, _)| root);
        let mut places = std::iter::once((node, span)).chain(self.uses(node));
        places.find(is_users).map(|place| place.1).or_else(|| declared(root).filter(|_| span == Span::NONE))
    }

    /// Moves an error from the library to the user's code that caused it, and says which specialisation it is about.
    fn blame(&self, program: &Program, node: NodeId, mut refusal: Diagnostic) -> Diagnostic {
        let (inner, item) = (refusal.primary.span, &self.nodes[node].item);
        refusal.primary.span = self.span_in_user_code(program, node, inner).unwrap_or(inner);
        if inner == Span::NONE {
            refusal
        } else if refusal.primary.span != inner {
            refusal.related(inner, format!("in `{}`", item.name(program)))
        } else if let Some((user, span)) = self.nodes[node].first_use.filter(|_| !item.types().is_empty()) {
            let span = self.span_in_user_code(program, user, span).unwrap_or(span);
            refusal.related(span, format!("`{}` is needed here", item.name(program)))
        } else {
            refusal
        }
    }
}

fn user_roots(program: &Program) -> Vec<Item> {
    let mut roots = Vec::new();
    for id in program.user_function_ids() {
        let function = program.function(id);
        if !function.generics.params.is_empty() {
            continue;
        }
        match function.kind {
            FunctionKind::Extern(_) => roots.push(Item::foreign(program, id)),
            FunctionKind::Export(convention) => roots.push(Item::AsC(id, Tys::default(), convention)),
            FunctionKind::Required | FunctionKind::Intrinsic => {}
            FunctionKind::Ordinary | FunctionKind::Drop | FunctionKind::Test => {
                roots.push(Item::function(id, Tys::default()));
            }
        }
    }
    roots
}

pub fn lower_item(context: &Context, item: &Item) -> Lowered<(Product, References)> {
    match item {
        Item::Code(_, _, types) if let Some(other) = context.stand_in(item) => {
            lower_item(context, &Item::function(other, types.clone()))
        }
        Item::Code(function, BodyId::FUNCTION, types) if context.bodies(*function).is_none() => {
            emit::forwarder(context, item, *function, types)
        }
        Item::Code(function, body, types) => body::lower(context, item, *function, *body, types),
        Item::Spread(function, types) => body::lower(context, item, *function, BodyId::FUNCTION, types),
        Item::AsClosure(function, types) => emit::forwarder(context, item, *function, types),
        Item::AsC(function, types, convention) => emit::c_entry(context, item, *function, types, *convention),
        Item::Import(function) => emit::import(context, item, *function),
        Item::C(header, symbol) => emit::c_item(context, item, *header, symbol),
        Item::Drop(ty) | Item::DropStep(ty) | Item::DropAt(ty) | Item::DropEnvironment(ty) | Item::DropCaptures(ty) => {
            emit::drop_glue(context, item, *ty)
        }
        Item::Static(global) => data::variable(context, *global),
        Item::Constant(constant, ty) => data::constant(context, item, &constant.0, *ty),
        Item::Text(text) => Ok(data::text(context, item, text)),
        Item::Vtable(ty, interface) => data::vtable(context, item, *ty, *interface),
        Item::CallTable | Item::ThreadStacks | Item::ImageFacts => Ok(data::back_end_table(context, item)),
        Item::FileNames => Ok(data::file_names(context, item)),
    }
}
