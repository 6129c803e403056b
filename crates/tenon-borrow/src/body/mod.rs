//! Checks a function's body, and infers its contract.
//!
//! `statements` applies the typing rules and turns the body into a short list of operations on regions (`ops`). `solve`
//! then runs those forwards over the control-flow graph, with a set of loans for each region.

mod claims;
mod liveness;
mod ops;
mod places;
mod report;
mod solve;
mod state;
mod statements;

pub use claims::claims;
use tenon_base::{Diagnostic, IdVec};
use tenon_body::{Bodies, BodyId, Local};
use tenon_types::Function;

use crate::contracts::{Contract, End, Inferred, Signature, Trust, Worker, declared_contract};
use crate::regions::TooComplex;

pub fn infer(
    worker: &mut Worker,
    function: &Function,
    bodies: &Bodies,
    signature: Signature,
) -> Result<Inferred, TooComplex> {
    let mut closures: IdVec<BodyId, Option<Contract>> = bodies.iter().map(|_| None).collect();
    let mut diagnostics = Vec::new();
    // A closure comes after those inside it.
    for (id, body) in bodies.entries().skip(1) {
        let types = body.params().chain([Local::RESULT]).map(|local| body.locals[local].ty);
        let signature = Signature::new(&mut worker.regions, types)?;
        let mut contract = check(worker, function, (bodies, id), signature, &closures, &mut diagnostics)?;
        if body.has_unsafe {
            contract = with_unchecked_results(worker, contract)?;
        }
        closures[id] = Some(contract);
    }
    let contract = check(worker, function, (bodies, BodyId::FUNCTION), signature, &closures, &mut diagnostics)?;
    Ok(Inferred { contract, diagnostics })
}

fn check(
    worker: &mut Worker,
    function: &Function,
    (bodies, id): (&Bodies, BodyId),
    signature: Signature,
    closures: &IdVec<BodyId, Option<Contract>>,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<Contract, TooComplex> {
    let (items, body) = (worker.items, &bodies[id]);
    let (plan, graph) = statements::translate(worker, function, bodies, id, signature, closures)?;
    let (constraints, errors, _) = solve::solve(items, function, body, &plan, &graph.signature);
    diagnostics.extend(errors);
    let contract = Contract::new(graph.signature, constraints);
    if !body.captures.is_empty() {
        diagnostics.extend(report::escaping_captures(function.anchor(), body, &contract));
    }
    Ok(contract)
}

/// The result of a closure with `unsafe` inside may borrow from its arguments and from what its captures hold.
fn with_unchecked_results(worker: &mut Worker, contract: Contract) -> Result<Contract, TooComplex> {
    let Contract { signature, mut constraints } = contract;
    let result = signature.result().range.clone();
    let declared = declared_contract(&mut worker.regions, worker.items, signature, None, Trust::Unchecked)?;
    let returns = |from, to| matches!((from, to), (End::Region(1..), End::Region(to)) if result.contains(&to));
    constraints.extend(declared.constraints.iter().filter(|it| returns(it.from, it.to)));
    Ok(Contract::new(declared.signature, constraints))
}
