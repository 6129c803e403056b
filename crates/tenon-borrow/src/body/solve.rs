//! Runs a body's operations to a fixed point.
//!
//! A conflict is no error yet: it breaks a loan, which leaves a fault in each region that has it. The error is a later
//! use of such a region, so a borrow lasts only along the paths that still use it.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tenon_base::{Diagnostic, Id, IdVec, Span};
use tenon_body::flow::{self, Table};
use tenon_body::{BlockId, Body, Exit, Local, Place, Projection, shown_at};
use tenon_types::{Access, Function, Items};

use super::liveness::last_uses;
use super::ops::{Action, Loan, Op, Plan, Use, path};
use super::report::{Conflict, Fault, Reporter};
use super::state::{Element, Holder, Set, pair, unpair};
use crate::contracts::{Cause, Constraint, End, Signature, Via};
use crate::rules::{Edge, Node};

/// The state has an index from each loan to the variables that hold it. Entries that an assignment leaves behind are
/// harmless, but pile up at joins. They are removed only for a set this small, since removing a large one on each of many
/// branches would take quadratic time.
const FEW_ELEMENTS: usize = 16;

struct Solver<'a> {
    body: &'a Body,
    plan: &'a Plan,
    signature: &'a Signature,
    reporter: Reporter<'a>,
    /// Whether the caller needs to hear where its loans go. It does not if there is nowhere.
    has_sinks: bool,
    /// The latest statement that handed something to a static or a thread.
    escape: Span,
    last_uses: &'a [usize],
    state: Table<Holder>,
    /// The current operation.
    position: usize,
    faults: Vec<Fault>,
    /// By operation, loan or edge, and key.
    fault_ids: FxHashMap<(usize, usize, usize), u32>,
    constraints: FxHashMap<(End, End), Cause>,
    /// The callee through which each element came to each key. It is only kept when there is an error to explain.
    trail: Option<FxHashMap<(u64, usize), Cause>>,
}

/// The constraints of the body's contract, its errors, and the state at the start of each block.
pub fn solve(
    items: &Items,
    function: &Function,
    body: &Body,
    plan: &Plan,
    signature: &Signature,
) -> (Vec<Constraint>, Vec<Diagnostic>, IdVec<BlockId, Table<Holder>>) {
    let escape = plan.ops.iter().find_map(|op| match op {
        Op::Flows { edges, span, .. } if plan.edges[edges.clone()].iter().any(|it| it.to == Node::Escapes) => {
            Some(*span)
        }
        _ => None,
    });
    let is_idle = escape.is_none() && (0..signature.regions.len()).all(|index| signature.is_always_used(index));
    if is_idle && !plan.is_literal && plan.loans.is_empty() && !plan.edges.iter().any(|edge| edge.from == Node::Expired)
    {
        return Default::default();
    }
    let last_uses = if plan.is_literal { Vec::new() } else { last_uses(body, plan) };
    let mut by_last_use: Vec<u32> = (0..last_uses.len() as u32).collect();
    by_last_use.sort_unstable_by_key(|&variable| last_uses[variable as usize]);
    let run = |trail| {
        let mut solver = Solver {
            body,
            plan,
            signature,
            reporter: Reporter::new(items, function.anchor(), body, plan, signature),
            escape: escape.unwrap_or(Span::NONE),
            has_sinks: plan.is_literal
                || escape.is_some()
                || (0..signature.regions.len()).any(|index| signature.is_sink(index)),
            last_uses: &last_uses,
            state: Table::new(plan.is_backward.len() + signature.regions.len() + 1 + body.locals.len()),
            position: 0,
            faults: Vec::new(),
            fault_ids: FxHashMap::default(),
            constraints: FxHashMap::default(),
            trail,
        };
        solver.run(plan.entry.clone());
        // States only grow, so whatever an early visit finds is true of the last one too.
        let entry = std::mem::replace(&mut solver.state, Table::new(0));
        let states = flow::solve(body, entry, |block, state| {
            std::mem::swap(&mut solver.state, state);
            solver.run(plan.blocks[block].clone());
            if !matches!(body.blocks[block].exit, Exit::Return(_) | Exit::Unreachable) {
                let [start, end] = [plan.blocks[block].start, plan.blocks[block].end]
                    .map(|position| by_last_use.partition_point(|&it| last_uses[it as usize] < position));
                by_last_use[start..end].iter().for_each(|&variable| solver.forget(variable));
            }
            std::mem::swap(&mut solver.state, state);
        });
        (solver, states)
    };
    let (mut solver, states) = run(None);
    if !solver.reporter.diagnostics.is_empty() {
        solver = run(Some(FxHashMap::default())).0;
    }
    // A message does not lead its reader into the library.
    let is_shown = !items.names.modules.in_std(function.module);
    let constraint = |((from, to), cause): (_, Cause)| Constraint {
        from,
        to,
        cause: if is_shown { cause } else { Cause { confined: cause.confined, ..Cause::default() } },
    };
    (solver.constraints.into_iter().map(constraint).collect(), solver.reporter.diagnostics, states)
}

/// What is left of the loan's path past the accessed one, or `None` if the two cannot overlap.
fn beyond<'p>(loan: &'p [Projection], accessed: &[Projection]) -> Option<&'p [Projection]> {
    let are_apart = |pair| match pair {
        (&Projection::Field(a), &Projection::Field(b)) => a != b,
        (&Projection::Payload { variant: v, field: a }, &Projection::Payload { variant: w, field: b }) => {
            v == w && a != b
        }
        _ => false,
    };
    (!loan.iter().zip(accessed).any(are_apart)).then(|| loan.get(accessed.len()..).unwrap_or_default())
}

fn conflicts(loan: &Loan, accessed: &[Projection], action: Action, is_deep: bool) -> bool {
    beyond(&loan.path, accessed).is_some_and(|rest| match action {
        Action::Inspect => loan.access == Access::Write && rest.is_empty(),
        Action::Read | Action::Borrow => loan.access == Access::Write,
        _ => is_deep || loan.is_freeze || !rest.contains(&Projection::Deref),
    })
}

/// A flow, while its elements are added.
#[derive(Clone, Copy)]
struct Step {
    edge: usize,
    /// The key that the elements are read from, if they have one.
    source: Option<usize>,
    /// Of the callee, and of the links that have been followed.
    cause: Cause,
    span: Span,
    is_return: bool,
}

impl Solver<'_> {
    fn sink_key(&self, index: usize) -> usize {
        self.plan.is_backward.len() + index
    }

    /// The sink that stands for [`End::Escapes`], which follows those of the signature.
    fn escapes(&self) -> usize {
        self.signature.regions.len()
    }

    fn end_of(&self, sink: usize) -> End {
        if sink == self.escapes() { End::Escapes } else { End::Region(sink) }
    }

    /// The sink that a key stands for, if it is no variable's.
    fn sink_of(&self, key: usize) -> Option<usize> {
        key.checked_sub(self.plan.is_backward.len())
    }

    fn lender_key(&self, local: Local) -> usize {
        self.sink_key(self.escapes() + 1) + local.index()
    }

    fn is_live(&self, key: usize) -> bool {
        self.last_uses.get(key).is_none_or(|&last| last >= self.position)
    }

    fn set(&self, key: usize) -> &[u64] {
        self.state.get(key).map_or(&[], |holder| &holder.set)
    }

    fn copy_of(&self, key: usize) -> Set {
        self.state.get(key).map(|holder| holder.set.clone()).unwrap_or_default()
    }

    fn has(&self, key: usize, element: Element) -> bool {
        self.set(key).binary_search(&element.pack()).is_ok()
    }

    fn remove(&mut self, key: usize, member: u64) {
        match self.state.get(key) {
            Some(Holder { set, fault: None }) if **set == [member] => self.state.set(key, Holder::default()),
            Some(holder) if holder.set.binary_search(&member).is_ok() => self.state.entry(key).set.remove(member),
            _ => {}
        }
    }

    fn run(&mut self, ops: Range<usize>) {
        for position in ops {
            self.position = position;
            match self.plan.ops[position] {
                Op::Access { place, action, is_deep, span } => self.access(place, action, is_deep, span),
                Op::Use(node, usage) => self.use_node(node, usage),
                Op::UseExpired(edge, usage) => {
                    let (Use::Plain(call) | Use::Drop(_, call)) = usage else { unreachable!("a statement uses it") };
                    let cause = self.plan.edges[edge].cause;
                    self.reporter.fault(&Fault::Expired { cause, call }, usage);
                }
                Op::Flows { ref edges, span, is_return } => self.flows(edges.clone(), span, is_return),
                Op::Clear(variable) if self.set(variable as usize).len() <= FEW_ELEMENTS => self.forget(variable),
                Op::Clear(variable) => self.clear(variable),
                Op::Redirect(place) => self.redirect(place),
                Op::Outlive(variable, usage) if !self.plan.is_backward[variable as usize] => {
                    // The latest is the one that the user wrote: a closure is borrowed after its captures are.
                    if let Some(&loan) = self.frame_loans(variable as usize).last() {
                        self.reporter.escape(loan, usage, self.cause_of(Element::Loan(loan), variable as usize));
                    }
                }
                Op::Outlive(..) => {}
                Op::Leave(span) => self.leave(span),
            }
        }
    }

    fn constrain(&mut self, from: End, to: End, cause: Cause) {
        let known = self.constraints.entry((from, to)).or_insert(cause);
        *known = cause.min(*known);
    }

    fn cause_of(&self, element: Element, key: usize) -> Cause {
        self.trail.as_ref().and_then(|trail| trail.get(&(element.pack(), key))).copied().unwrap_or_default()
    }

    fn use_node(&mut self, node: Node, usage: Use) {
        let mut inputs: SmallVec<[u32; 4]> = SmallVec::new();
        match node {
            Node::Outside(index) => inputs.push(index),
            Node::Variable(variable) if !self.plan.is_backward[variable as usize] => {
                let Some(holder) = self.state.get(variable as usize) else { return };
                let input =
                    |&bits: &u64| if let Element::Input(index) = Element::unpack(bits) { Some(index) } else { None };
                inputs.extend(
                    holder.set.iter().map_while(input).filter(|&index| !self.signature.is_always_used(index as usize)),
                );
                if let Some(fault) = holder.fault {
                    self.reporter.fault(&self.faults[fault as usize], usage);
                }
            }
            _ => {}
        }
        for index in inputs {
            self.constrain(End::Region(index as usize), End::Used, Cause::default());
        }
    }

    fn flows(&mut self, edges: Range<usize>, span: Span, is_return: bool) {
        loop {
            let mut has_changed = false;
            for edge in edges.clone() {
                has_changed |=
                    self.flow(Step { edge, source: None, cause: self.plan.edges[edge].cause, span, is_return });
            }
            // One edge can feed another only if they meet, or if a link leads from one to the other.
            let edges = &self.plan.edges[edges.clone()];
            let feeds = |edge: &Edge| {
                matches!(edge.to, Node::Variable(to) if self.plan.is_backward[to as usize])
                    || edges.len() > 8
                    || edges.iter().any(|other| other.from == edge.to)
            };
            if !has_changed || edges.len() == 1 || !edges.iter().any(feeds) {
                return;
            }
        }
    }

    /// Says whether anything changed.
    fn flow(&mut self, mut step: Step) -> bool {
        let Edge { from, to, .. } = self.plan.edges[step.edge];
        let only = |element: Element| Holder { set: [element.pack()].into_iter().collect(), fault: None };
        let given = match from {
            Node::Variable(variable) if self.plan.is_backward[variable as usize] => only(Element::Link(variable)),
            Node::Variable(variable) => {
                step.source = Some(variable as usize);
                self.state.at(variable as usize)
            }
            Node::Outside(index) if self.has_sinks || !self.signature.is_always_used(index as usize) => {
                only(Element::Input(index))
            }
            Node::Loan(loan) => only(Element::Loan(loan)),
            Node::Confined => only(Element::Confined(step.edge as u32)),
            Node::Expired => Holder::default(),
            _ => return false,
        };
        match to {
            Node::Variable(variable) if self.plan.is_backward[variable as usize] => {
                let (link, mut has_changed) = (Element::Link(variable), false);
                for &key in self.copy_of(variable as usize).iter() {
                    if self.is_live(key as usize) && self.has(key as usize, link) {
                        let cause = step.cause.then(self.cause_of(link, key as usize));
                        has_changed |= self.add(key as usize, &given, Step { cause, ..step });
                    }
                }
                has_changed
            }
            Node::Variable(variable) => self.add(variable as usize, &given, step),
            Node::Outside(index) => self.add(self.sink_key(index as usize), &given, step),
            Node::Escapes => {
                self.escape = step.span;
                self.add(self.sink_key(self.escapes()), &given, step)
            }
            _ => false,
        }
    }

    fn add(&mut self, key: usize, given: &Holder, step: Step) -> bool {
        let (sink, mut has_changed) = (self.sink_of(key), false);
        for &bits in given.set.iter() {
            let element = Element::unpack(bits);
            let index = match (element, sink) {
                (Element::Input(input), Some(sink)) => {
                    let is_result = self.signature.result().range.contains(&sink);
                    let cause = Cause::new(if is_result { Via::Returns } else { Via::Stores }, step.span);
                    self.constrain(End::Region(input as usize), self.end_of(sink), cause);
                    continue;
                }
                (Element::Confined(edge), Some(sink)) => {
                    let hidden = self.plan.edges[edge as usize].cause;
                    match self.end_of(sink) {
                        End::Escapes => self.reporter.confined(hidden, step.span, step.cause),
                        end => self.constrain(End::Confined, end, hidden),
                    }
                    continue;
                }
                (Element::Loan(loan), Some(sink))
                    if sink == self.escapes() && !self.plan.loans[loan as usize].is_reborrow() =>
                {
                    let earlier = step.source.map_or_else(Cause::default, |source| self.cause_of(element, source));
                    self.reporter.escape(loan, Use::Escape(self.escape), earlier.then(step.cause));
                    continue;
                }
                (Element::Link(variable), _) if !self.is_live(variable as usize) => continue,
                _ => self.index_entry(element, key),
            };
            if let Some((owner, entry)) = index.filter(|&(owner, entry)| self.set(owner).binary_search(&entry).is_err())
            {
                self.state.entry(owner).set.insert(entry);
            }
            if !self.has(key, element) {
                self.state.entry(key).set.insert(bits);
                has_changed = true;
                if self.trail.is_some() {
                    let earlier = step.source.map_or_else(Cause::default, |source| self.cause_of(element, source));
                    self.trail.iter_mut().for_each(|trail| _ = trail.insert((bits, key), earlier.then(step.cause)));
                }
            }
        }
        let fault = match self.plan.edges[step.edge].from {
            Node::Expired => Some(self.intern(step.edge, key, Fault::Expired { cause: step.cause, call: step.span })),
            _ => given.fault.map(|fault| match self.faults[fault as usize] {
                Fault::Expired { cause, call } if step.cause.via > cause.via && step.cause.via == Via::Latent => {
                    self.intern(step.edge, key, Fault::Expired { cause: cause.then(step.cause), call })
                }
                _ => fault,
            }),
        };
        fault.is_some_and(|fault| self.spoil(key, fault, step.is_return.then_some(step.span))) || has_changed
    }

    fn intern(&mut self, culprit: usize, key: usize, fault: Fault) -> u32 {
        *self.fault_ids.entry((self.position, culprit, key)).or_insert_with(|| {
            self.faults.push(fault);
            self.faults.len() as u32 - 1
        })
    }

    /// Leaves a fault in a region, and says whether that is new. `returning` is the `return` that is being run, if any.
    fn spoil(&mut self, key: usize, fault: u32, returning: Option<Span>) -> bool {
        let Some(sink) = self.sink_of(key) else {
            let is_new = self.state.get(key).is_none_or(|holder| holder.fault.is_none());
            if is_new {
                self.state.entry(key).fault = Some(fault);
            }
            return is_new;
        };
        let fault = self.faults[fault as usize];
        if sink == self.escapes() {
            self.reporter.fault(&fault, Use::Escape(self.escape));
        } else if self.signature.is_lasting(sink) {
            self.reporter.fault(&fault, self.use_of(sink, returning));
        } else {
            // A closure is given something that does not last. Whether it keeps that, only the caller knows.
            let (lent, ended) = match fault {
                Fault::Broken(conflict) => (self.plan.loans[conflict.loan as usize].span, conflict.span),
                Fault::Expired { cause, call } if cause.lent == Span::NONE => (call, Span::NONE),
                Fault::Expired { cause, .. } => (cause.lent, cause.ended),
            };
            self.constrain(End::Expired, End::Region(sink), Cause { lent, ended, ..Cause::default() });
        }
        false
    }

    fn use_of(&self, sink: usize, returning: Option<Span>) -> Use {
        returning.filter(|_| self.signature.result().range.contains(&sink)).map_or(Use::Caller(sink), Use::Result)
    }

    /// Empties a variable and removes it from the index, so that it adds nothing to the joins that follow.
    fn forget(&mut self, variable: u32) {
        if !self.plan.is_backward[variable as usize] {
            for &bits in self.copy_of(variable as usize).iter() {
                if let Some((owner, entry)) = self.index_entry(Element::unpack(bits), variable as usize) {
                    self.remove(owner, entry);
                }
            }
        }
        self.clear(variable);
    }

    /// Where it is recorded that a key has an element, and as what.
    fn index_entry(&self, element: Element, key: usize) -> Option<(usize, u64)> {
        match element {
            Element::Input(_) | Element::Confined(_) => None,
            Element::Loan(loan) => {
                Some((self.lender_key(self.plan.loans[loan as usize].local), pair(loan, key as u32)))
            }
            Element::Link(variable) => Some((variable as usize, key as u64)),
        }
    }

    fn clear(&mut self, variable: u32) {
        let key = variable as usize;
        if self.plan.is_backward[key] {
            for &holder in self.copy_of(key).iter() {
                if self.has(holder as usize, Element::Link(variable)) {
                    self.remove(holder as usize, Element::Link(variable).pack());
                }
            }
        }
        self.state.set(key, Holder::default());
    }

    /// Takes the loans of a place's local that pass a test out of their regions, and gives them with those regions' keys.
    fn take_loans(&mut self, place: Place, test: impl Fn(&Loan, &[Projection]) -> bool) -> SmallVec<[(u32, usize); 4]> {
        let (lender, mut taken) = (self.lender_key(place.local), SmallVec::new());
        if self.set(lender).is_empty() {
            return taken;
        }
        let path = path(self.body, place);
        let stays = |&entry: &u64| {
            let (loan, key) = unpair(entry);
            let is_live = self.is_live(key as usize);
            let is_taken = is_live && test(&self.plan.loans[loan as usize], &path);
            taken.extend((is_taken && self.has(key as usize, Element::Loan(loan))).then_some((loan, key as usize)));
            is_live && !is_taken
        };
        let remaining: Set = self.set(lender).iter().copied().filter(stays).collect();
        if remaining.len() != self.set(lender).len() {
            self.state.set(lender, Holder { set: remaining, fault: None });
        }
        taken.iter().for_each(|&(loan, key)| self.remove(key, Element::Loan(loan).pack()));
        taken
    }

    fn access(&mut self, place: Place, action: Action, is_deep: bool, span: Span) {
        for (loan, key) in self.take_loans(place, |loan, path| conflicts(loan, path, action, is_deep)) {
            let anchor = self.reporter.anchor;
            let span =
                if action == Action::Release { span } else { anchor.absolute(shown_at(place, anchor.relative(span))) };
            let (name, cause) = (anchor.absolute(place.span), self.cause_of(Element::Loan(loan), key));
            let fault = self.intern(loan as usize, key, Fault::Broken(Conflict { loan, action, span, name, cause }));
            self.spoil(key, fault, None);
        }
    }

    fn redirect(&mut self, place: Place) {
        // One element stands for them all, and the others stay as they are.
        if !self.body.steps(place).iter().any(|step| matches!(step.projection, Projection::Index(_))) {
            let is_behind = |rest: &[Projection]| rest.contains(&Projection::Deref);
            self.take_loans(place, |loan, path| !loan.is_freeze && loan.path.strip_prefix(path).is_some_and(is_behind));
        }
    }

    /// The loans in a region that end with the frame.
    fn frame_loans(&self, key: usize) -> SmallVec<[u32; 4]> {
        let loan = |&bits: &u64| if let Element::Loan(loan) = Element::unpack(bits) { Some(loan) } else { None };
        self.set(key).iter().filter_map(loan).filter(|&loan| !self.plan.loans[loan as usize].is_reborrow()).collect()
    }

    /// All that the caller can see must be valid without this frame.
    fn leave(&mut self, span: Span) {
        if !self.has_sinks {
            return;
        }
        for sink in 0..self.signature.regions.len() {
            let key = self.sink_key(sink);
            for loan in self.frame_loans(key) {
                if self.signature.is_lasting(sink) {
                    self.reporter.escape(loan, self.use_of(sink, Some(span)), self.cause_of(Element::Loan(loan), key));
                } else {
                    let lent = self.plan.loans[loan as usize].span;
                    self.constrain(End::Expired, End::Region(sink), Cause { lent, ended: span, ..Cause::default() });
                }
            }
        }
    }
}
