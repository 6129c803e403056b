//! Compares `tenon-abi`'s answers with what a C compiler does, with no Tenon code involved.
//!
//! Assembly stubs stand in for the other side of each call, and know only our answer. To call a C function, they put
//! random values where we say and noise everywhere else; the function reports what it received. Called from C, they
//! look for each byte where we say. Results go both ways in the same manner. See `support/probe.c`.

mod claim;
mod program;
mod wasm_stubs;

use tenon_abi::Target;
use tenon_rig::{Result, Rig};

pub use self::claim::{Claim, Slot, ValueClaim};
use crate::{Case, batch};

const SUPPORT: [(&str, &str); 3] = [
    ("probe.h", include_str!("../../support/probe.h")),
    ("probe.c", include_str!("../../support/probe.c")),
    ("probe-stubs.S", include_str!("../../support/probe-stubs.S")),
];

/// The reference compiler of every target, and a second one where the first lacks a type.
pub fn rigs() -> impl Iterator<Item = Rig> {
    Target::ALL.iter().map(|&target| Rig::new(target)).chain([Rig::RISCV32_LINUX_CLANG]).chain(Rig::RISCV_FLOAT_CLANGS)
}

/// Runs the claims in one program, and describes each one that the compiler contradicts.
pub fn check(rig: Rig, claims: &[(Case, Claim)]) -> Result<Vec<String>> {
    let failures = batch::run(rig, claims, |claims| {
        let mut files = SUPPORT.map(|(name, text)| (name, text.into())).to_vec();
        files.retain(|(name, _)| rig.target != Target::Wasm32 || !name.ends_with(".S"));
        files.push(("cases.c", program::write(rig, claims).into()));
        Ok(files)
    })?;
    let describe =
        |((case, claim), report): (&(Case, Claim), String)| format!("{rig}:\n{}we say: {claim}\n{report}", case.to_c());
    Ok(failures.into_iter().map(describe).collect())
}

/// Checks `tenon-abi`'s own answer for each case.
pub fn check_cases(rig: Rig, cases: &[Case]) -> Result<Vec<String>> {
    let claim = |case: &Case| match case.classify() {
        Ok(call) => Ok((case.clone(), Claim::from(&call))),
        Err(error) => Err(tenon_rig::Error(format!("{rig}:\n{}{error}", case.to_c()))),
    };
    check(rig, &cases.iter().map(claim).collect::<Result<Vec<_>>>()?)
}
