//! Finds the writes that may reach a caller's memory, by an inclusion-based points-to analysis.
//!
//! It ignores the order of statements and does not tell fields apart. A function's objects are its locals, one for
//! all the heap blocks that it makes, and two for each parameter: what that points to, and everything beyond. Its
//! summary is in terms of those outside objects, so each call is judged by its own arguments: `Vec.push` writes to
//! what `self` points to, which is harmless if that is a local.

use smallvec::SmallVec;
use tenon_base::{Id, IdVec, Span, define_ids};

use super::NodeId;
use super::scan::{CallSite, Scan};

define_ids! {
    /// Memory, or a value in flight. It has a set of objects that the pointers in it may point to.
    pub Object;
}

impl Object {
    /// Whatever a number that is cast to a pointer points to.
    pub const UNKNOWN: Object = Object(0);
    pub const FRESH: Object = Object(1);

    fn near(parameter: usize) -> Object {
        Object::new(2 + 2 * parameter)
    }

    fn far(parameter: usize) -> Object {
        Object::new(3 + 2 * parameter)
    }

    /// Local 0 is the result, and the parameters follow it.
    pub fn local(parameters: usize, local: usize) -> Object {
        Object::new(2 + 2 * parameters + local)
    }

    /// For an outside object, the parameter that leads to it.
    pub fn parameter(self) -> Option<usize> {
        Some(self.index().checked_sub(2)? / 2)
    }
}

#[derive(Clone, Copy)]
pub enum Flow {
    /// `to = &from`
    Address,
    /// `to = from`
    Copy,
    /// `to = *from`
    Load,
    /// `*to = from`
    Store,
}

pub struct Write {
    pub pointer: Object,
    pub span: Span,
    /// Through a raw pointer in the user's code, where types prove nothing.
    pub is_raw: bool,
}

/// A write to an outside object.
#[derive(Clone, Copy)]
pub struct Hit {
    pub object: Object,
    pub is_raw: bool,
    pub span: Span,
    pub cause: Cause,
}

#[derive(Clone, Copy)]
pub enum Cause {
    Here,
    /// This one of a callee's hits, which was found earlier.
    Call(NodeId, usize),
}

type Set = SmallVec<[Object; 4]>;

#[derive(Clone, Default, PartialEq)]
struct Summary {
    result: Set,
    /// Pairs of outside objects: the first may be left pointing to the second.
    stores: Vec<(Object, Object)>,
    /// The position of the first hit of each kind.
    writes: Vec<usize>,
}

/// Each function's writes to outside objects.
pub fn writes(scans: &IdVec<NodeId, Scan>, callers: &IdVec<NodeId, Vec<(NodeId, usize)>>) -> IdVec<NodeId, Vec<Hit>> {
    let mut summaries = IdVec::filled(Summary::default(), scans.len());
    let mut hits: IdVec<NodeId, Vec<Hit>> = IdVec::filled(Vec::new(), scans.len());
    // Callees were mostly found after their callers, so the last comes first.
    let mut pending: std::collections::BTreeSet<NodeId> = scans.ids().collect();
    while let Some(node) = pending.pop_last() {
        let mut solver = Solver::new(&scans[node]);
        solver.solve(&summaries);
        let mut summary = Summary { writes: summaries[node].writes.clone(), ..solver.summary() };
        let mut known: rustc_hash::FxHashSet<_> =
            hits[node].iter().map(|hit| (hit.object, hit.is_raw, hit.span)).collect();
        for hit in solver.hits(&summaries, &hits) {
            if known.insert((hit.object, hit.is_raw, hit.span)) {
                let is_alike = |&at: &usize| (hits[node][at].object, hits[node][at].is_raw) == (hit.object, hit.is_raw);
                if !summary.writes.iter().any(is_alike) {
                    summary.writes.push(hits[node].len());
                }
                hits[node].push(hit);
            }
        }
        if summary != summaries[node] {
            summaries[node] = summary;
            pending.extend(callers[node].iter().map(|caller| caller.0));
        }
    }
    hits
}

struct Solver<'a> {
    scan: &'a Scan,
    /// Each set ascends.
    sets: IdVec<Object, Set>,
    has_changed: bool,
}

fn insert(set: &mut Set, object: Object) -> bool {
    set.binary_search(&object).map_err(|at| set.insert(at, object)).is_err()
}

impl<'a> Solver<'a> {
    fn new(scan: &'a Scan) -> Solver<'a> {
        let mut sets = IdVec::filled(Set::new(), scan.object_count);
        sets[Object::UNKNOWN].push(Object::UNKNOWN);
        for index in 0..scan.parameters.len() {
            sets[Object::local(scan.parameters.len(), index + 1)].push(Object::near(index));
            sets[Object::near(index)].push(Object::far(index));
            sets[Object::far(index)].push(Object::far(index));
        }
        Solver { scan, sets, has_changed: true }
    }

    fn add(&mut self, to: Object, objects: &[Object]) {
        for &object in objects {
            self.has_changed |= insert(&mut self.sets[to], object);
        }
    }

    fn solve(&mut self, summaries: &IdVec<NodeId, Summary>) {
        while std::mem::take(&mut self.has_changed) {
            let mut calls = self.scan.calls.iter().peekable();
            for (position, &(flow, to, from)) in self.scan.flows.iter().enumerate() {
                while let Some(call) = calls.next_if(|call| call.position <= position) {
                    self.apply(call, &summaries[call.callee]);
                }
                let sources = self.sets[from].clone();
                match flow {
                    Flow::Address => self.add(to, &[from]),
                    Flow::Copy => self.add(to, &sources),
                    Flow::Load => sources.iter().for_each(|&source| self.add(to, &self.sets[source].clone())),
                    Flow::Store => self.sets[to].clone().iter().for_each(|&target| self.add(target, &sources)),
                }
            }
            calls.for_each(|call| self.apply(call, &summaries[call.callee]));
        }
    }

    fn apply(&mut self, call: &CallSite, summary: &Summary) {
        for &object in &summary.result {
            self.add(call.result, &self.meaning(call, object));
        }
        for &(holder, target) in &summary.stores {
            let targets = self.meaning(call, target);
            self.meaning(call, holder).iter().for_each(|&holder| self.add(holder, &targets));
        }
    }

    /// What a callee's outside object is to the caller.
    fn meaning(&self, call: &CallSite, object: Object) -> Set {
        match object.parameter() {
            None => [object].into_iter().collect(),
            Some(index) if object == Object::near(index) => self.sets[call.arguments[index]].clone(),
            Some(index) => self.beyond(&self.sets[call.arguments[index]], |_| true),
        }
    }

    /// What the objects lead to in one or more steps, going on only from those that pass the test.
    fn beyond(&self, objects: &[Object], goes_on: impl Fn(Object) -> bool) -> Set {
        let (mut reached, mut pending) = (Set::new(), Set::from(objects));
        while let Some(object) = pending.pop() {
            if goes_on(object) {
                pending.extend(self.sets[object].iter().copied().filter(|&target| insert(&mut reached, target)));
            }
        }
        reached
    }

    fn is_local(&self, object: Object) -> bool {
        object >= Object::local(self.scan.parameters.len(), 0)
    }

    /// What a local owns on the heap can outlive it, and is a fresh block to the caller.
    fn summary(&self) -> Summary {
        let outside = |object| if self.is_local(object) { Object::FRESH } else { object };
        let result = Object::local(self.scan.parameters.len(), 0);
        let mut summary = Summary::default();
        let mut escaping = Set::new();
        for holder in (0..=result.0).map(Object) {
            for &target in &self.sets[holder] {
                insert(&mut escaping, target);
                let was_there =
                    holder.parameter().map_or(Object::UNKNOWN, Object::far) == target && holder != Object::FRESH;
                match holder == result {
                    true => _ = insert(&mut summary.result, outside(target)),
                    false if was_there => {}
                    false => summary.stores.push((holder, outside(target))),
                }
            }
        }
        let held = self.beyond(&escaping, |object| self.is_local(object));
        summary.stores.extend(held.iter().map(|&target| (Object::FRESH, outside(target))));
        summary.stores.sort_unstable();
        summary.stores.dedup();
        summary
    }

    fn hits(&self, summaries: &IdVec<NodeId, Summary>, known: &IdVec<NodeId, Vec<Hit>>) -> Vec<Hit> {
        let mut hits = Vec::new();
        let mut add = |objects: &[Object], is_raw, span, cause| {
            let outside = objects.iter().filter(|&&object| object != Object::FRESH && !self.is_local(object));
            hits.extend(outside.map(|&object| Hit { object, is_raw, span, cause }));
        };
        for write in &self.scan.writes {
            add(&self.sets[write.pointer], write.is_raw, write.span, Cause::Here);
        }
        for call in &self.scan.calls {
            for &index in &summaries[call.callee].writes {
                let hit = known[call.callee][index];
                add(&self.meaning(call, hit.object), hit.is_raw, call.span, Cause::Call(call.callee, index));
            }
        }
        hits
    }
}
