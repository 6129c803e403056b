//! Proves `@noalloc`, `@pure` and `@interrupt` over the specialised call graph.
//!
//! It reads the checked bodies rather than the IR, so that no verdict depends on the optimiser. It starts at each
//! function that makes a promise, and follows its calls. It trusts a callee that makes the same promise, since that
//! callee is checked too, and so one mistake gives one error.
//!
//! A function is scanned once for each set of closures that it is [known](known) to be given.
//!
//! Where `@noalloc` code reaches a library function `NAME`, and the library also has `NAME_without_allocating`, that one
//! stands in for it, in the whole program, for those type arguments.

mod contents;
mod known;
mod pointers;
mod scan;
mod survey;

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};
use tenon_base::{Diagnostic, Id, IdVec, Span, define_ids};
use tenon_check::{BodyId, FunctionId, Program, Promises, Tys};

use self::contents::Contents;
use self::known::Known;
use self::pointers::{Cause, OutsideWrite};
use self::scan::Scan;
pub use self::survey::{Effects, effects_of};
use crate::context::{Context, Lowered};
use crate::item::{self, Item, Obligation};

/// An error shows only the start and the end of a longer chain of calls.
const MAX_STEPS_SHOWN: usize = 12;

/// Past this many nodes, a callee is scanned as if nothing were known of its arguments.
const MAX_NODES: usize = 100_000;

define_ids! { pub NodeId; }

#[derive(Clone, Copy, PartialEq, Eq)]
enum Promise {
    NoAlloc,
    Pure,
    Interrupt,
    /// A handler that cannot be masked must not rely on masking. No attribute says so, so no callee is trusted.
    Unmasked,
}

impl Promise {
    fn is_in(self, promises: Promises) -> bool {
        match self {
            Promise::NoAlloc => promises.noalloc,
            Promise::Pure => promises.pure,
            Promise::Interrupt => promises.interrupt,
            Promise::Unmasked => false,
        }
    }

    fn is_for_handlers(self) -> bool {
        matches!(self, Promise::Interrupt | Promise::Unmasked)
    }

    fn is_owed(self, program: &Program, obligation: &Obligation) -> bool {
        let vector = || program.function(obligation.subject.source()?.0).attributes.vector.as_ref();
        self.is_in(obligation.promises) || self == Promise::Unmasked && vector().is_some_and(|it| !it.0.can_be_masked())
    }

    fn attribute(self) -> &'static str {
        match self {
            Promise::NoAlloc => "`@noalloc`",
            Promise::Pure => "`@pure`",
            Promise::Interrupt => "`@interrupt`",
            Promise::Unmasked => "fit for an interrupt that cannot be masked",
        }
    }
}

/// The nodes of the call graph that have been found so far.
#[derive(Default)]
struct Nodes {
    items: IdVec<NodeId, Item>,
    /// What is known of each node's parameters. It is empty if nothing is.
    parameters: IdVec<NodeId, Vec<Known>>,
    ids: FxHashMap<(Item, Vec<Known>), NodeId>,
    /// The graph is for `survey`, so its types may have parameters, and nothing has limited its size.
    is_survey: bool,
    /// The large type arguments that a survey has followed each function with.
    large_arguments: FxHashMap<FunctionId, FxHashSet<Tys>>,
}

impl Nodes {
    fn id(&mut self, item: Item, mut parameters: Vec<Known>) -> NodeId {
        if self.items.len() > MAX_NODES || parameters.iter().all(|known| *known == Known::Nothing) {
            parameters.clear();
        }
        *self.ids.entry((item, parameters)).or_insert_with_key(|(item, parameters)| {
            self.parameters.push(parameters.clone());
            self.items.push(item.clone())
        })
    }
}

/// The calls that lead from a promise to what breaks it.
struct Violation {
    calls: Vec<(Span, NodeId)>,
    span: Span,
    /// What breaks the promise, worded to follow "it": "allocates", or "does I/O".
    action: String,
}

pub fn check(context: &Context, obligations: &[Obligation]) -> Vec<Diagnostic> {
    let verdicts = [Promise::NoAlloc, Promise::Pure, Promise::Interrupt, Promise::Unmasked]
        .map(|promise| prove(context, promise, obligations));
    verdicts.into_iter().flat_map(|verdict| verdict.unwrap_or_else(|refusal| vec![*refusal])).collect()
}

fn prove(context: &Context, promise: Promise, obligations: &[Obligation]) -> Lowered<Vec<Diagnostic>> {
    let (mut nodes, mut contents) = (Nodes::default(), Contents::new(context.program));
    let mut roots: Vec<(NodeId, Span)> = Vec::new();
    for obligation in obligations.iter().filter(|obligation| promise.is_owed(context.program, obligation)) {
        let next = nodes.items.next_id();
        if nodes.id(obligation.subject.clone(), Vec::new()) == next {
            roots.push((next, obligation.span));
        }
    }
    let (scans, callers) = scan_all(context, promise, &mut nodes, &mut contents)?;
    let blames = assign_blame(&scans, &callers, |scan| !scan.direct_violations.is_empty());
    let outside_writes = if promise == Promise::Pure { pointers::writes(&scans, &callers) } else { IdVec::new() };

    let (mut diagnostics, mut reported) = (Vec::new(), FxHashSet::default());
    for (root, promised_at) in roots {
        let mut violations = violations_of(&scans, &blames, root);
        for write in outside_writes.get(root.index()).into_iter().flatten() {
            violations.extend(forbidden_write(context.program, &scans, &outside_writes, root, write, &mut contents));
        }
        // If a plain function is passed as a `@pure fn`, blame the place that passes it and not its body.
        let is_passed = promise != Promise::Unmasked
            && matches!(nodes.items[root], Item::Code(function, BodyId::FUNCTION, _) if !promise.is_in(item::promises(context.program, function)));
        for violation in violations {
            let place = violation.calls.first().map_or(violation.span, |call| call.0);
            let place = if place == Span::NONE || is_passed { promised_at } else { place };
            // One expression may break a promise several times, as building a string does.
            if reported.insert(place.start) {
                diagnostics.push(report(context.program, promise, &nodes, (root, promised_at), place, &violation));
            }
        }
    }
    Ok(diagnostics)
}

/// For each node, its callers, each with the index of the call.
type Callers = IdVec<NodeId, Vec<(NodeId, usize)>>;

/// Scans the nodes, and all that they reach.
fn scan_all<'a>(
    context: &Context<'a>,
    promise: Promise,
    nodes: &mut Nodes,
    contents: &mut Contents<'a>,
) -> Lowered<(IdVec<NodeId, Scan>, Callers)> {
    let mut scans: IdVec<NodeId, Scan> = IdVec::new();
    while scans.len() < nodes.items.len() {
        scans.push(scan::node(context, promise, scans.next_id(), nodes, contents)?);
    }
    let mut callers = IdVec::filled(Vec::new(), scans.len());
    for (caller, scan) in scans.entries() {
        scan.calls.iter().enumerate().for_each(|(index, call)| callers[call.callee].push((caller, index)));
    }
    Ok((scans, callers))
}

/// Why a function breaks the promise, if it does.
#[derive(Clone, Copy)]
enum Blame {
    None,
    Itself,
    /// The index of the call that starts the shortest path to a violation.
    Call(usize),
}

fn assign_blame(scans: &IdVec<NodeId, Scan>, callers: &Callers, is_guilty: fn(&Scan) -> bool) -> IdVec<NodeId, Blame> {
    let mut blames: IdVec<NodeId, Blame> =
        scans.iter().map(|scan| if is_guilty(scan) { Blame::Itself } else { Blame::None }).collect();
    let mut queue: VecDeque<NodeId> = scans.ids().filter(|&node| matches!(blames[node], Blame::Itself)).collect();
    while let Some(callee) = queue.pop_front() {
        for &(caller, call) in &callers[callee] {
            if let Blame::None = blames[caller] {
                blames[caller] = Blame::Call(call);
                queue.push_back(caller);
            }
        }
    }
    blames
}

fn violations_of(scans: &IdVec<NodeId, Scan>, blames: &IdVec<NodeId, Blame>, root: NodeId) -> Vec<Violation> {
    let own = scans[root].direct_violations.iter().map(|(span, action)| Violation {
        calls: vec![],
        span: *span,
        action: action.clone(),
    });
    let blamed =
        scans[root].calls.iter().filter(|call| call.callee != root && !matches!(blames[call.callee], Blame::None));
    let through_callees = blamed.map(|call| {
        let (mut calls, mut last) = (vec![(call.span, call.callee)], call.callee);
        while let Blame::Call(index) = blames[last] {
            let call = &scans[last].calls[index];
            calls.push((call.span, call.callee));
            last = call.callee;
        }
        let (span, action) = scans[last].direct_violations[0].clone();
        Violation { calls, span, action }
    });
    own.chain(through_callees).collect()
}

fn forbidden_write(
    program: &Program,
    scans: &IdVec<NodeId, Scan>,
    outside_writes: &IdVec<NodeId, Vec<OutsideWrite>>,
    root: NodeId,
    write: &OutsideWrite,
    contents: &mut Contents,
) -> Option<Violation> {
    let action = match write.object.parameter().map(|index| scans[root].parameters[index]) {
        None => "writes through a pointer that was made from a number".to_owned(),
        // The analysis is field-insensitive, so ignore a write through a parameter whose type permits no writes.
        Some((ty, _)) if !write.is_raw && !contents.allows_writes(ty) => return None,
        Some((_, Span::NONE)) => "writes through what it holds".to_owned(),
        Some((_, name)) => format!("writes through its parameter `{}`", program.text(name)),
    };
    let (mut calls, mut write) = (Vec::new(), write);
    while let Cause::Call(callee, index) = write.cause {
        calls.push((write.span, callee));
        write = &outside_writes[callee][index];
    }
    Some(Violation { calls, span: write.span, action })
}

fn describe(program: &Program, item: &Item) -> String {
    match item {
        Item::Code(_, BodyId::FUNCTION, _) => format!("`{}`", item.name(program)),
        Item::Drop(_) => "the drop of this closure's captures".to_owned(),
        _ => "a closure".to_owned(),
    }
}

fn report(
    program: &Program,
    promise: Promise,
    nodes: &Nodes,
    (root, promised_at): (NodeId, Span),
    place: Span,
    violation: &Violation,
) -> Diagnostic {
    let name = |node: NodeId| describe(program, &nodes.items[node]);
    let mut error = Diagnostic::error(
        place,
        format!("{} must be {}, but it {}", name(root), promise.attribute(), violation.action),
    );
    // The library's internal calls would not help the user, so the chain ends at its last entry into the library.
    let enters_std = |&(_, callee): &(Span, NodeId)| {
        nodes.items[callee].source().is_some_and(|(id, _)| program.names.modules.in_std(program.function(id).module))
    };
    let inside = violation.calls.iter().rev().take_while(|call| enters_std(call)).count();
    let count = violation.calls.len() - inside.saturating_sub(1);
    let is_shown = |index: usize| index < MAX_STEPS_SHOWN / 2 || index + MAX_STEPS_SHOWN / 2 >= count;
    let (mut caller, mut chain) = (root, name(root));
    for (index, &(span, callee)) in violation.calls[..count].iter().enumerate() {
        if is_shown(index) {
            let text = format!("{} calls {}", name(caller), name(callee));
            error = if span == place { error.label(text) } else { error.related(span, text) };
            chain += &format!(" -> {}", name(callee));
        } else if is_shown(index - 1) {
            chain += " -> ...";
        }
        caller = callee;
    }
    if inside == 0 && ![place, Span::NONE].contains(&violation.span) {
        error = error.related(violation.span, format!("{} does so here", name(caller)));
    }
    if count > 1 {
        error = error.note(format!("the chain of calls is {chain}"));
    }
    if promised_at != place {
        error = error.related(promised_at, format!("{} is promised here", promise.attribute()));
    }
    error
}
