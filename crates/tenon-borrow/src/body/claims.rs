//! Writes down for the verifier what the solver finds in a body.

use rustc_hash::FxHashMap;
use tenon_base::IdVec;
use tenon_body::flow::Table;
use tenon_body::{BlockId, Bodies, Body, BodyId, Local};
use tenon_types::Function;

use super::ops::Plan;
use super::state::{Element, Holder};
use super::{solve, statements, with_unchecked_results};
use crate::contracts::{Contract, Signature, Worker};
use crate::regions::TooComplex;
use crate::rules;
use crate::verify::{Claim, Loan, Node};

/// Solves a function's bodies again. `signature` is that of its final contract, and the worker must be literal.
pub fn claims(
    worker: &mut Worker,
    function: &Function,
    bodies: &Bodies,
    signature: &Signature,
) -> Result<IdVec<BodyId, Claim>, TooComplex> {
    let (items, mut claims) = (worker.items, Vec::new());
    let mut closures: IdVec<BodyId, Option<Contract>> = bodies.iter().map(|_| None).collect();
    for (id, body) in bodies.entries().skip(1).chain(bodies.entries().take(1)) {
        let types = body.params().chain([Local::RESULT]).map(|local| body.locals[local].ty);
        let is_closure = id != BodyId::FUNCTION;
        let signature = if is_closure { Signature::new(&mut worker.regions, types)? } else { signature.clone() };
        let (plan, graph) = statements::translate(worker, function, bodies, id, signature, &closures)?;
        let (constraints, _, states) = solve::solve(items, function, body, &plan, &graph.signature);
        let mut contract = Contract::new(graph.signature, constraints);
        if is_closure && body.has_unsafe {
            contract = with_unchecked_results(worker, contract)?;
        }
        closures[id] = Some(contract.clone());
        claims.push(claim(body, &plan, contract, &states));
    }
    claims.rotate_right(1);
    Ok(claims.into())
}

fn claim(body: &Body, plan: &Plan, contract: Contract, states: &IdVec<BlockId, Table<Holder>>) -> Claim {
    // By the solver's keys. A variable that belongs to no local is dead between statements.
    let mut nodes = vec![None; plan.is_backward.len()];
    nodes.extend((0..contract.signature.regions.len()).map(|index| Some(Node::Signature(index))));
    let mut latents = IdVec::filled(Vec::new(), body.locals.len());
    for (local, value) in &plan.locals {
        latents[*local].clone_from(&value.latents);
        for (index, node) in value.nodes.iter().enumerate() {
            if let rules::Node::Variable(variable) = *node {
                let kind = if plan.is_backward[variable as usize] { Node::Backward } else { Node::Forward };
                nodes[variable as usize] = Some(kind(*local, index));
            }
        }
    }
    let loans = plan.loans.iter();
    let loans: Vec<Loan> = loans
        .map(|it| Loan { local: it.local, path: it.path.to_vec(), access: it.access, is_freeze: it.is_freeze })
        .collect();
    // The verifier knows a loan by what it borrows, so equal ones share the last number.
    let numbers: FxHashMap<&Loan, usize> = loans.iter().zip(0..).collect();
    let numbers: Vec<Node> = loans.iter().map(|loan| Node::Loan(loan.local, numbers[loan])).collect();
    let element = |&bits: &u64| match Element::unpack(bits) {
        Element::Input(index) => Some(Node::Signature(index as usize)),
        Element::Loan(loan) => Some(numbers[loan as usize]),
        Element::Link(variable) => nodes[variable as usize],
        Element::Confined(_) => None,
    };
    let regions = nodes.iter().enumerate().filter_map(|(key, node)| Some((key, (*node)?)));
    let regions: Vec<(usize, Node)> = regions.filter(|(_, node)| !matches!(node, Node::Backward(..))).collect();
    let pairs = |state: &Table<Holder>| {
        let holders = regions.iter().filter_map(|&(key, region)| Some((region, state.get(key)?)));
        let elements = holders.flat_map(|(region, holder)| {
            let all = holder.set.iter().filter_map(element).chain(holder.fault.map(|_| Node::Expired));
            all.map(move |element| (region, element))
        });
        elements.collect()
    };
    Claim { contract, latents, states: states.iter().map(pairs).collect(), loans }
}
