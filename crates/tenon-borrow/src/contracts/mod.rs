//! Contracts: what a caller must know of a callee's borrows.

mod contract;
mod declared;
mod signature;
mod worker;

pub use contract::{Cause, Constraint, Contract, End, Via};
pub use declared::{MAX_DECLARED, Trust, declared_contract, requirement};
pub use signature::Signature;
pub use worker::{Inference, Inferred, Shared, Unit, Worker};
