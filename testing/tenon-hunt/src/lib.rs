//! Hunts for the compiler's faults: wrong code with generated programs, and crashes with mutated ones.
//!
//! Internal to Tenon's tests; nothing here is a stable API.

mod batch;
mod borrows;
mod choices;
mod generate;
mod guard;
mod judge;
mod mutate;
pub mod parsers;
mod runner;

pub use borrows::{BorrowFinding, BorrowOptions, BorrowReport, Subject, borrowing_program, hunt_borrows};
pub use judge::{Finding, Verdict, hunt};
pub use mutate::{Corpus, Mutant, mutant_of, survives};
pub use runner::Mode;
