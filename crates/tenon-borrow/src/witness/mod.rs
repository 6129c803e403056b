//! Hands what the checker found to the verifier.

#[cfg(test)]
mod tests;

use std::sync::Arc;

use tenon_base::IdVec;
use tenon_body::BodyId;
use tenon_names::FunctionId;
use tenon_types::{Generics, Ty, Tys};

use crate::contracts::{Contract, Shared, Unit, Worker};
use crate::regions::{AdtTable, RegionTable, TooComplex};
use crate::rules::{Resolved, declaration, resolve, trust_of};
use crate::verify::{Claim, Verifier, Witness};
use crate::{body, units};

/// The contracts that one run of the checker inferred.
pub struct Findings<'a> {
    pub(crate) shared: Shared<'a>,
    /// The functions that it was asked to check.
    pub(crate) functions: Vec<FunctionId>,
}

impl Findings<'_> {
    /// Has the verifier check an accepted program. An objection is a fault in the compiler, so it panics.
    pub fn verify(&self) {
        let (items, bodies, units) = (self.shared.items, self.shared.bodies, self.units());
        let (adts, mut witness) = (AdtTable::new(items, false), Checker::new(&self.shared));
        let mut verifier = Verifier { items, bodies, table: RegionTable::new(items, &adts), witness: &mut witness };
        if let Some(objection) = units.into_iter().find_map(|unit| verifier.verify(unit).err()) {
            panic!("the borrow verifier objects {}", objection.0);
        }
    }

    /// All that the run checked. Of the library's functions with `unsafe` inside, it read only those it was asked to.
    fn units(&self) -> Vec<Unit> {
        let worker = Worker::new(&self.shared);
        let is_checked = |unit: &Unit| match *unit {
            Unit::Function(id) => !units::is_taken_on_trust(&worker, id) || self.functions.contains(&id),
            _ => true,
        };
        self.shared.finished().filter(is_checked).collect()
    }
}

/// It infers the contracts that the ordinary run did without, as they are asked for.
struct Checker<'a> {
    worker: Worker<'a>,
    /// Solves bodies with no shortcut that would hide a region's elements.
    literal: Worker<'a>,
}

impl<'a> Checker<'a> {
    fn new(shared: &'a Shared<'a>) -> Self {
        let mut literal = Worker::new(shared);
        literal.is_literal = true;
        Checker { worker: Worker::new(shared), literal }
    }
}

impl Witness for Checker<'_> {
    fn contract(&mut self, unit: Unit) -> Result<Arc<Contract>, TooComplex> {
        self.worker.solve(unit).ok_or(TooComplex)
    }

    fn claims(&mut self, id: FunctionId) -> Result<IdVec<BodyId, Claim>, TooComplex> {
        let (items, contract) = (self.worker.items, self.contract(Unit::Function(id))?);
        let Some(bodies) = self.worker.shared.bodies.get(items, id) else { return Ok(IdVec::default()) };
        let mut claims = self.literal.settle(|it| body::claims(it, items.function(id), bodies, &contract.signature))?;
        // Otherwise callers go by the declaration, and the body need only be free of errors.
        if !units::is_taken_on_trust(&self.worker, id) {
            claims[BodyId::FUNCTION].contract = Contract::clone(&contract);
        }
        Ok(claims)
    }

    fn implementation(&self, generics: &Generics, method: FunctionId, types: &[Ty]) -> Option<(FunctionId, Tys)> {
        match resolve(self.worker.items, generics, method, types) {
            Resolved::Body(body, types) => Some((body, types)),
            Resolved::Later | Resolved::Virtual => None,
        }
    }

    fn declaration(&self, id: FunctionId) -> Option<(FunctionId, Tys)> {
        declaration(self.worker.items, id)
    }

    fn is_trusted(&self, id: FunctionId) -> bool {
        trust_of(&self.worker, id).is_some()
    }
}
