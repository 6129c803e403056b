//! How each kind of [`Unit`] gets its contract.

use tenon_base::Diagnostic;
use tenon_names::FunctionId;
use tenon_types::{Items, TyKind};

use crate::body;
use crate::contracts::{
    Contract, Inference, Inferred, MAX_DECLARED, Signature, Trust, Unit, Worker, declared_contract, requirement,
};
use crate::regions::{MAX_REGIONS, Obligation, TooComplex};
use crate::rules::{declaration, infer_drop, infer_method, trust_of};

pub struct Units;

impl Inference for Units {
    fn signature(&self, worker: &mut Worker, unit: Unit) -> Result<Signature, TooComplex> {
        let (items, table) = (worker.items, &mut worker.regions);
        match unit {
            Unit::Function(id) | Unit::Declared(id) => Signature::of(table, items, id),
            Unit::Method(id) => {
                let (method, types) = declaration(items, id).ok_or(TooComplex)?;
                let inherited = items.function(method).generics.inherited;
                Signature::providing(table, &Obligation::Method(method, types[..inherited].into()))
            }
            Unit::Drop(id) => {
                let ty = items.types.intern(TyKind::Adt(id, items.adt(id).generics.identity()));
                Signature::providing(table, &Obligation::Drop(ty))
            }
        }
    }

    fn infer(&self, worker: &mut Worker, unit: Unit, signature: Signature) -> Result<Inferred, TooComplex> {
        match unit {
            Unit::Function(id) => infer_function(worker, id, signature),
            Unit::Declared(id) => declared(worker, id, signature, Trust::Interface(id)),
            Unit::Method(id) => infer_method(worker, id, signature),
            Unit::Drop(id) => infer_drop(worker, id, signature),
        }
    }

    fn too_complex(&self, items: &Items, unit: Unit) -> Diagnostic {
        let (name, span) = match unit {
            Unit::Function(id) | Unit::Declared(id) | Unit::Method(id) => {
                (&items.function(id).name, items.function(id).span)
            }
            Unit::Drop(id) => (&items.adt(id).name, items.adt(id).span),
        };
        Diagnostic::error(span, format!("the types in `{name}` are too complex to check its borrows")).note(format!(
            "a type may hold at most {MAX_REGIONS} borrows, a signature without a checked body {MAX_DECLARED}, and generic code may not need impls for ever larger types"
        ))
    }
}

fn declared(worker: &mut Worker, id: FunctionId, signature: Signature, trust: Trust) -> Result<Inferred, TooComplex> {
    let items = worker.items;
    let contract = declared_contract(&mut worker.regions, items, signature, Some(items.function(id)), trust)?;
    Ok(Inferred { contract, diagnostics: Vec::new() })
}

/// Whether callers take the function's declaration for its contract, and never wait for its body.
pub fn is_taken_on_trust(worker: &Worker, id: FunctionId) -> bool {
    let items = worker.items;
    items.names.modules.is_trusted(items.function(id).module) && trust_of(worker, id) == Some(Trust::Unchecked)
}

fn infer_function(worker: &mut Worker, id: FunctionId, signature: Signature) -> Result<Inferred, TooComplex> {
    let (items, trust) = (worker.items, trust_of(worker, id));
    if let Some(constraints) = requirement(&worker.regions, items.function(id), &signature) {
        return Ok(Inferred { contract: Contract::new(signature, constraints), diagnostics: Vec::new() });
    }
    let Some(bodies) = worker.shared.bodies.get(items, id).filter(|_| !is_taken_on_trust(worker, id)) else {
        return match trust {
            Some(trust) => declared(worker, id, signature, trust),
            // Its errors have been reported.
            None => Ok(Inferred { contract: Contract::new(signature, Vec::new()), diagnostics: Vec::new() }),
        };
    };
    let inferred = body::infer(worker, items.function(id), bodies, signature)?;
    let Some(trust) = trust else { return Ok(inferred) };
    let assumed = declared(worker, id, inferred.contract.signature, trust)?.contract;
    let contract = Contract::new(assumed.signature, [inferred.contract.constraints, assumed.constraints].concat());
    Ok(Inferred { contract, diagnostics: inferred.diagnostics })
}
