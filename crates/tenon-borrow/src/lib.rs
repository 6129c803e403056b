//! The borrow checker. `docs/internals/borrows.md` has its rules and the argument for their soundness.
//!
//! Each layer uses only those before it: `regions` gives types their regions, `contracts` says what a callee does with
//! them, `rules` has the typing rules, and `body` applies those to a function and follows its loans.
//! In tests, `witness` hands what they found to `verify`, which checks it with rules of its own.
//!
//! Internal to the Tenon compiler; nothing here is a stable API.

mod body;
mod contracts;
mod describe;
mod flows;
mod regions;
mod rules;
mod units;
mod verify;
mod witness;

use std::sync::atomic::{AtomicUsize, Ordering};

use tenon_base::Diagnostic;
use tenon_body::BodyTable;
use tenon_names::{FunctionId, Owner};
use tenon_types::{FunctionKind, Items, TyKind};

use crate::contracts::{End, Inference, Shared, Signature, Unit, Worker};
pub use crate::flows::{Contracts, Flow, FlowKind, Flows, Holding, Spot, Threading};
use crate::units::Units;
pub use crate::witness::Findings;

/// How many functions a thread takes at once.
const BATCH: usize = 32;

/// Checks the functions, and whatever they call: first their loans, and then what they share between threads.
pub fn check<'a>(items: &'a Items, bodies: &'a BodyTable, functions: Vec<FunctionId>) -> Findings<'a> {
    let shared = Shared::new(items, bodies, &Units, false);
    check_all(&shared, &functions);
    if shared.has_escapes && !items.names.diagnostics.has_errors() {
        check_all(&Shared::new(items, bodies, &Units, true), &functions);
    }
    Findings { shared, functions }
}

fn check_all(shared: &Shared, functions: &[FunctionId]) {
    let next = AtomicUsize::new(0);
    let work = || {
        let mut worker = Worker::new(shared);
        while let Some(batch) = functions.chunks(BATCH).nth(next.fetch_add(1, Ordering::Relaxed)) {
            batch.iter().for_each(|&id| check_function(&mut worker, id));
        }
        worker.diagnostics.into_iter().for_each(|diagnostic| shared.items.report(diagnostic));
    };
    let threads = rayon::current_num_threads().min(functions.len().div_ceil(BATCH));
    rayon::scope(|scope| (0..threads).for_each(|_| scope.spawn(|_| work())));
}

fn check_function(worker: &mut Worker, id: FunctionId) {
    let (items, function) = (worker.items, worker.items.function(id));
    let Some(bodies) = worker.shared.bodies.get(items, id) else { return };
    worker.solve(Unit::Function(id));
    if units::is_taken_on_trust(worker, id) {
        let outcome = worker.settle(|worker| {
            let signature = Signature::of(&mut worker.regions, items, id)?;
            body::infer(worker, function, bodies, signature)
        });
        // Callers never see this body's contract, so nothing may depend on it.
        if outcome.as_ref().is_ok_and(|it| it.contract.constraints.iter().any(|it| it.to == End::Escapes)) {
            let message = "a function of the library with `unsafe` inside cannot hand its arguments to a thread";
            worker.diagnostics.push(Diagnostic::error(function.span, message).note("do that in a safe function"));
        }
        let too_complex = |_| vec![Units.too_complex(items, Unit::Function(id))];
        worker.diagnostics.extend(outcome.map_or_else(too_complex, |inferred| inferred.diagnostics));
    }
    if rules::declaration(items, id).is_some() {
        worker.solve(Unit::Method(id));
    } else if let (FunctionKind::Drop, Owner::Impl(block)) = (function.kind, function.owner)
        && let TyKind::Adt(adt, _) = *items.kind(items.implementation(block).subject)
    {
        worker.solve(Unit::Drop(adt));
    }
}

/// What a function does with borrows, as sentences such as "the result borrows from `text`".
pub fn describe(items: &Items, bodies: &BodyTable, id: FunctionId) -> Vec<String> {
    Contracts::new(items, bodies).describe(id)
}
