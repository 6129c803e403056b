//! The flows of one statement, and the subtyping rule.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tenon_base::Span;
use tenon_types::{Generics, Items, Ty};

use crate::contracts::{Cause, Constraint, End, Signature, Via, Worker};
use crate::regions::{Latent, Obligation, Region, TooComplex};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum Node {
    /// A region that lives only in this graph. [`Graph::close`] removes it.
    Temporary(u32),
    /// A region of one of the body's locals.
    Variable(u32),
    /// A region of the signature of the code being checked.
    Outside(u32),
    Loan(u32),
    Expired,
    Used,
    Escapes,
    Confined,
    /// A region that holds nothing and leads nowhere, as in a constant or behind a raw pointer.
    Nothing,
}

impl Node {
    pub fn outside(index: usize) -> Node {
        Node::Outside(index as u32)
    }
}

/// A node for each region of a type, and the latent flows of the closures in it.
#[derive(Clone, Debug, Default)]
pub struct Value {
    pub nodes: SmallVec<[Node; 4]>,
    pub latents: Vec<Latent>,
}

impl Value {
    pub fn nothing(count: usize) -> Value {
        Value { nodes: smallvec::smallvec![Node::Nothing; count], latents: Vec::new() }
    }

    pub fn of_signature(signature: &Signature, range: Range<usize>) -> Value {
        let latents = Latent::within(&signature.regions.latents, range.clone()).collect();
        Value { nodes: range.map(Node::outside).collect(), latents }
    }

    pub fn slice(&self, range: Range<usize>) -> Value {
        Value { nodes: self.nodes[range.clone()].into(), latents: Latent::within(&self.latents, range).collect() }
    }

    pub fn append(&mut self, other: &Value) {
        let start = self.nodes.len();
        self.nodes.extend_from_slice(&other.nodes);
        self.latents.extend(other.latents.iter().map(|latent| latent.map(|index| index + start)));
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub from: Node,
    pub to: Node,
    pub cause: Cause,
}

pub struct Graph<'w, 'a> {
    pub worker: &'w mut Worker<'a>,
    pub items: &'a Items,
    pub generics: &'w Generics,
    /// It gains an obligation for all that depends on the type arguments.
    pub signature: Signature,
    /// The statement, or other piece of source, that the flows come from.
    pub span: Span,
    pub(super) edges: Vec<Edge>,
    /// Where the regions go that callees use. While a closure is made, that is the region of its captures.
    pub(super) used: Node,
    /// The dictionaries that this statement has needed.
    pub(super) dictionaries: FxHashMap<Obligation, Value>,
    /// How many dictionaries are being built, one inside another.
    pub(super) depth: u32,
    temporaries: u32,
    /// For [`Graph::close`], kept for its memory: the last source that reached each node.
    seen: FxHashMap<Node, Node>,
}

impl<'w, 'a> Graph<'w, 'a> {
    pub fn new(worker: &'w mut Worker<'a>, generics: &'w Generics, signature: Signature) -> Self {
        Graph {
            items: worker.items,
            worker,
            generics,
            signature,
            span: Span::NONE,
            edges: Vec::new(),
            used: Node::Used,
            dictionaries: FxHashMap::default(),
            depth: 0,
            temporaries: 0,
            seen: FxHashMap::default(),
        }
    }

    pub fn temporary(&mut self) -> Node {
        self.temporaries += 1;
        Node::Temporary(self.temporaries - 1)
    }

    pub fn temporaries(&mut self, count: usize, latents: Vec<Latent>) -> Value {
        Value { nodes: (0..count).map(|_| self.temporary()).collect(), latents }
    }

    pub fn fresh(&mut self, ty: Ty) -> Result<Value, TooComplex> {
        let regions = self.worker.regions.of(ty)?;
        Ok(self.temporaries(regions.len(), regions.latents.clone()))
    }

    pub fn flow(&mut self, from: Node, to: Node) {
        self.flow_because(from, to, Cause::default());
    }

    pub fn flow_because(&mut self, from: Node, to: Node, cause: Cause) {
        if from != to && from != Node::Escapes && to != Node::Expired && self.counts(from) && self.counts(to) {
            self.edges.push(Edge { from, to, cause });
        }
    }

    #[inline]
    fn counts(&self, node: Node) -> bool {
        match node {
            Node::Nothing => false,
            _ if !self.worker.regions.is_sharing() => true,
            Node::Outside(index) => !self.signature.regions[index as usize].is_borrow(),
            Node::Expired | Node::Used => false,
            _ => true,
        }
    }

    /// Sends all that a value holds into one region.
    pub fn gather(&mut self, regions: &[Region], value: &Value, into: Node) {
        for (region, &node) in regions.iter().zip(&value.nodes) {
            if region.role.is_usable() {
                self.flow(node, into);
            }
        }
    }

    /// The value `from` is put where `to` is wanted.
    pub fn relate(&mut self, regions: &[Region], from: &Value, to: &Value) {
        // A value of type `never` stands for one of any type.
        if from.nodes.len() != to.nodes.len() {
            return;
        }
        for ((region, &source), &target) in regions.iter().zip(&from.nodes).zip(&to.nodes) {
            if region.role.is_backward { self.flow(target, source) } else { self.flow(source, target) }
        }
        if from.latents != to.latents {
            self.forget_latents(regions, from, to, true);
            self.forget_latents(regions, to, from, false);
        }
    }

    /// Where a closure is seen without one of its latent flows, that flow becomes an ordinary one, shared by all calls.
    ///
    /// A closure that is given has a backward first end. One that is taken, as by a store, has a forward one.
    fn forget_latents(&mut self, regions: &[Region], known: &Value, seen: &Value, is_given: bool) {
        let is_lost =
            |it: &&Latent| regions[it.from].role.is_backward == is_given && seen.latents.binary_search(it).is_err();
        let mut forgotten: Vec<Latent> = known.latents.iter().filter(is_lost).copied().collect();
        let mut others = if forgotten.is_empty() { Vec::new() } else { seen.latents.clone() };
        while let Some(latent) = forgotten.pop() {
            self.flow_because(seen.nodes[latent.from], seen.nodes[latent.to], Cause::new(Via::Latent, self.span));
            // A closure that takes this one has latent flows into it and out of it, which must join the ordinary one.
            forgotten.extend(others.extract_if(.., |other| other.to == latent.from || other.from == latent.to));
        }
    }

    pub fn relate_as(&mut self, ty: Ty, from: &Value, to: &Value) -> Result<(), TooComplex> {
        if !to.nodes.is_empty() {
            let regions = self.worker.regions.of(ty)?;
            self.relate(&regions, from, to);
        }
        Ok(())
    }

    /// A field of a struct, union or tuple, or of a variant.
    pub fn field(&mut self, ty: Ty, whole: &Value, variant: u32, field: u32) -> Result<Value, TooComplex> {
        if whole.nodes.is_empty() {
            return Ok(Value::default());
        }
        let map = self.worker.regions.field(ty, variant, field)?;
        let nodes = map.indices.iter().map(|&index| whole.nodes[index]).collect();
        Ok(Value { nodes, latents: map.latents(&whole.latents) })
    }

    /// Moves the flows so far into `closed`, with each path through temporary regions made into one edge.
    pub fn close(&mut self, closed: &mut Vec<Edge>) {
        if std::mem::take(&mut self.temporaries) == 0 {
            closed.append(&mut self.edges);
        } else {
            self.edges.sort_by_key(|edge| edge.from);
            let inner = self.edges.partition_point(|edge| matches!(edge.from, Node::Temporary(_)));
            let (inner, outer) = self.edges.split_at(inner);
            let (seen, mut pending) = (&mut self.seen, SmallVec::<[Edge; 8]>::new());
            for first in outer {
                pending.push(*first);
                while let Some(path) = pending.pop() {
                    if path.to == path.from || seen.insert(path.to, path.from) == Some(path.from) {
                        continue;
                    }
                    let Node::Temporary(_) = path.to else {
                        closed.push(path);
                        continue;
                    };
                    let onward = inner[inner.partition_point(|edge| edge.from < path.to)..].iter();
                    let extend =
                        |edge: &Edge| Edge { from: path.from, to: edge.to, cause: path.cause.then(edge.cause) };
                    pending.extend(onward.take_while(|edge| edge.from == path.to).map(extend));
                }
            }
            self.edges.clear();
            // Clearing takes as long as the capacity, so one large statement must not slow down all the others.
            seen.clear();
            seen.shrink_to(64);
        }
        if !self.dictionaries.is_empty() {
            self.dictionaries.clear();
        }
    }

    /// Closes a graph that has no variables or loans.
    pub(super) fn close_to_constraints(&mut self) -> Vec<Constraint> {
        let mut edges = Vec::new();
        self.close(&mut edges);
        let end = |node| match node {
            Node::Outside(index) => End::Region(index as usize),
            Node::Expired => End::Expired,
            Node::Used => End::Used,
            Node::Escapes => End::Escapes,
            Node::Confined => End::Confined,
            _ => unreachable!("only a body has variables and loans"),
        };
        edges.into_iter().map(|Edge { from, to, cause }| Constraint { from: end(from), to: end(to), cause }).collect()
    }
}
