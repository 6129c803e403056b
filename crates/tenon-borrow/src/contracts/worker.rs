//! Infers contracts on demand, callees first. Those in a cycle start empty and grow to their least fixed point.
//!
//! Each thread has a [`Worker`], and they share only finished contracts. Two may infer the same one, with the same result.

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;
use tenon_base::{Diagnostic, IdVec};
use tenon_body::BodyTable;
use tenon_names::{AdtId, Declared, FunctionId, InterfaceSyntax};
use tenon_types::{FunctionKind, Generics, Global, Items, Ty, Tys};

use super::contract::Contract;
use super::signature::Signature;
use crate::regions::{AdtTable, RegionTable, TooComplex};

/// How deep one inference may nest in others on the stack. A deeper one is queued.
const MAX_DEPTH: usize = 200;

/// Something that has a contract.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Unit {
    Function(FunctionId),
    /// An interface's method, as a call that sees no impl knows it.
    Declared(FunctionId),
    /// What a method of an impl, or a default one, does with the regions of its dictionary.
    Method(FunctionId),
    /// All that dropping a value does: its `drop`, and those of its fields.
    Drop(AdtId),
}

pub struct Inferred {
    pub contract: Contract,
    pub diagnostics: Vec<Diagnostic>,
}

type Slot = OnceLock<Arc<Contract>>;

/// The layers above this one, which know how to infer a contract.
pub trait Inference: Sync {
    /// The unit's signature, with no obligations yet.
    fn signature(&self, worker: &mut Worker, unit: Unit) -> Result<Signature, TooComplex>;

    /// The unit's contract, given what is known of the others. It adds to the signature's obligations.
    fn infer(&self, worker: &mut Worker, unit: Unit, signature: Signature) -> Result<Inferred, TooComplex>;

    fn too_complex(&self, items: &Items, unit: Unit) -> Diagnostic;
}

pub struct Shared<'a> {
    pub items: &'a Items,
    pub bodies: &'a BodyTable,
    /// Whether any generic impl or default method lies outside the standard library.
    pub has_generic_impls: bool,
    /// Whether any code can hand a borrow, a closure or a `dyn` value to a static or to another thread.
    pub has_escapes: bool,
    inference: &'a dyn Inference,
    adts: AdtTable,
    functions: IdVec<FunctionId, [Slot; 3]>,
    drops: IdVec<AdtId, Slot>,
}

impl<'a> Shared<'a> {
    pub fn new(items: &'a Items, bodies: &'a BodyTable, inference: &'a dyn Inference, is_sharing: bool) -> Self {
        let is_users = |id| !items.names.modules.in_std(items.names.syntax.impls[id].module);
        let runs_unseen = |id| {
            let block = items.implementation(id);
            let is_drop = |&method: &FunctionId| items.function(method).kind == FunctionKind::Drop;
            !block.generics.params.is_empty() && (block.interface.is_some() || block.methods.iter().any(is_drop))
        };
        let has_defaults = |interface: &Declared<InterfaceSyntax>| {
            let has_body = |&method: &FunctionId| items.names.syntax.functions[method].syntax.function.body.is_some();
            !items.names.modules.in_std(interface.module) && interface.syntax.methods.iter().any(has_body)
        };
        let takes_values = |global: &Global| {
            !global.is_var && items.can_change(global) && items.may_hold_borrows(global.ty, &Generics::default())
        };
        Shared {
            items,
            bodies,
            has_escapes: items.lang.threads.is_some() || items.global_ids().any(|id| takes_values(items.global(id))),
            has_generic_impls: items.impl_ids().any(|id| is_users(id) && runs_unseen(id))
                || items.names.syntax.interfaces.iter().any(has_defaults),
            inference,
            adts: AdtTable::new(items, is_sharing),
            functions: items.function_ids().map(|_| Default::default()).collect(),
            drops: items.adt_ids().map(|_| Slot::default()).collect(),
        }
    }

    /// The units whose contracts are final.
    pub fn finished(&self) -> impl Iterator<Item = Unit> {
        let functions = self.functions.ids().flat_map(|id| [Unit::Function(id), Unit::Declared(id), Unit::Method(id)]);
        functions.chain(self.drops.ids().map(Unit::Drop)).filter(|&unit| self.slot(unit).get().is_some())
    }

    fn slot(&self, unit: Unit) -> &Slot {
        match unit {
            Unit::Function(id) => &self.functions[id][0],
            Unit::Declared(id) => &self.functions[id][1],
            Unit::Method(id) => &self.functions[id][2],
            Unit::Drop(id) => &self.drops[id],
        }
    }
}

/// A unit whose contract may still grow.
struct Open {
    contract: Arc<Contract>,
    diagnostics: Vec<Diagnostic>,
    /// The units that have read this contract since it last grew.
    readers: Vec<Unit>,
    is_queued: bool,
}

pub struct Worker<'a> {
    pub shared: &'a Shared<'a>,
    pub items: &'a Items,
    pub regions: RegionTable<'a>,
    /// The errors of the units that this worker was the first to finish.
    pub diagnostics: Vec<Diagnostic>,
    /// The contracts of generic callees for type arguments without parameters, with their obligations met.
    pub instances: FxHashMap<FunctionId, FxHashMap<Tys, Option<Arc<Contract>>>>,
    /// The same for dropping a value of a type without parameters.
    pub drops: FxHashMap<Ty, Option<Arc<Contract>>>,
    /// Counts the reads of contracts that may still grow.
    pub open_reads: u64,
    /// Gives each local regions of its own and forgets no element of them, so that the verifier can read the states.
    pub is_literal: bool,
    open: FxHashMap<Unit, Open>,
    queue: Vec<Unit>,
    running: Vec<Unit>,
}

impl<'a> Worker<'a> {
    pub fn new(shared: &'a Shared<'a>) -> Self {
        Worker {
            shared,
            items: shared.items,
            regions: RegionTable::new(shared.items, &shared.adts),
            diagnostics: Vec::new(),
            instances: FxHashMap::default(),
            drops: FxHashMap::default(),
            open_reads: 0,
            is_literal: false,
            open: FxHashMap::default(),
            queue: Vec::new(),
            running: Vec::new(),
        }
    }

    /// The unit's final contract. No other inference may be running on this worker.
    pub fn solve(&mut self, unit: Unit) -> Option<Arc<Contract>> {
        let outcome = self.settle(|worker| worker.contract(unit));
        outcome.map_err(|_| self.diagnostics.push(self.shared.inference.too_complex(self.items, unit))).ok()
    }

    /// Runs a job, again if need be, until all the contracts that it reads are final.
    pub fn settle<T>(&mut self, mut job: impl FnMut(&mut Self) -> T) -> T {
        loop {
            let outcome = job(self);
            if self.open.is_empty() {
                return outcome;
            }
            while let Some(next) = self.queue.pop() {
                self.run(next);
            }
            for (unit, open) in std::mem::take(&mut self.open) {
                self.finish(unit, open);
            }
        }
    }

    /// The unit's contract so far. If that grows, the unit that asks is inferred again.
    pub fn contract(&mut self, unit: Unit) -> Result<Arc<Contract>, TooComplex> {
        let shared = self.shared;
        if shared.slot(unit).get().is_none() && !self.open.contains_key(&unit) {
            let contract = Arc::new(Contract::new(shared.inference.signature(self, unit)?, Vec::new()));
            self.open.insert(unit, Open { contract, diagnostics: Vec::new(), readers: Vec::new(), is_queued: true });
            if self.running.len() < MAX_DEPTH { self.run(unit) } else { self.queue.push(unit) }
        }
        if let Some(open) = self.open.get_mut(&unit) {
            open.readers.extend(self.running.last().filter(|&reader| open.readers.last() != Some(reader)));
            self.open_reads += 1;
            return Ok(open.contract.clone());
        }
        shared.slot(unit).get().cloned().ok_or(TooComplex)
    }

    fn run(&mut self, unit: Unit) {
        let Some(open) = self.open.get_mut(&unit) else { return };
        open.is_queued = false;
        let (known, reads, inference) = (open.contract.clone(), self.open_reads, self.shared.inference);
        self.running.push(unit);
        let inferred = inference.infer(self, unit, known.signature.clone());
        self.running.pop();
        let Some(mut open) = self.open.remove(&unit) else { return };
        match inferred {
            Ok(Inferred { mut contract, diagnostics }) => {
                if self.regions.is_sharing() {
                    contract.keep_only_sharing();
                }
                if !known.constraints.is_empty() {
                    contract.constraints.extend(&known.constraints);
                    contract = Contract::new(contract.signature, contract.constraints);
                }
                let has_grown = contract.constraints != known.constraints
                    || contract.signature.obligations.len() != known.signature.obligations.len();
                (open.contract, open.diagnostics) = (Arc::new(contract), diagnostics);
                for reader in open.readers.drain(..if has_grown { open.readers.len() } else { 0 }) {
                    let is_queued = self.open.get_mut(&reader).map_or(&mut open.is_queued, |it| &mut it.is_queued);
                    self.queue.extend((!std::mem::replace(is_queued, true)).then_some(reader));
                }
            }
            Err(TooComplex) => open.diagnostics = vec![inference.too_complex(self.items, unit)],
        }
        if self.open_reads == reads { self.finish(unit, open) } else { _ = self.open.insert(unit, open) }
    }

    fn finish(&mut self, unit: Unit, open: Open) {
        if self.shared.slot(unit).set(open.contract).is_ok() {
            self.diagnostics.extend(open.diagnostics);
        }
    }
}
