//! Compares `tenon-abi`'s answers with what a C compiler does, with no Tenon code involved.
//!
//! Assembly stubs stand in for the other side of each call, and know only our answer. To call a C function, they put
//! random values where we say and noise everywhere else; the function reports what it received. Called from C, they
//! look for each byte where we say. Results go both ways in the same manner. See `support/probe.c`.

mod claim;
mod program;

use std::fs;

use tenon_rig::{Result, Rig};

pub use self::claim::{Claim, Slot, ValueClaim};
use crate::Case;

const SUPPORT: [(&str, &str); 3] = [
    ("probe.h", include_str!("../../support/probe.h")),
    ("probe.c", include_str!("../../support/probe.c")),
    ("probe-stubs.S", include_str!("../../support/probe-stubs.S")),
];

/// With unwind tables, MinGW GCC 12 crashes on some functions that realign their stack.
const FLAGS: &[&str] = &["-O1", "-w", "-fno-strict-aliasing", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"];

/// Runs the claims in one program, and describes each one that the compiler contradicts.
pub fn check(rig: Rig, claims: &[(Case, Claim)]) -> Result<Vec<String>> {
    if claims.is_empty() {
        return Ok(Vec::new());
    }
    let folder = tempfile::tempdir()?;
    let path = |name: &str| folder.path().join(name);
    for (name, text) in SUPPORT {
        fs::write(path(name), text)?;
    }
    fs::write(path("cases.c"), program::write(rig, claims))?;
    let mut objects = Vec::new();
    for source in ["cases.c", "probe.c", "probe-stubs.S"].map(path) {
        let object = source.with_extension("o");
        rig.compile(&source, &object, FLAGS)?;
        objects.push(object);
    }
    rig.link(&objects.iter().map(AsRef::as_ref).collect::<Vec<_>>(), &path("probe.exe"), &[])?;
    let outcome = rig.run(&path("probe.exe"))?;

    // The program writes its complaints about each case, then a semicolon.
    let output = outcome.text();
    let reports: Vec<&str> = output.split_terminator(';').collect();
    let finished = output.matches(';').count();
    let describe =
        |(case, claim): &(Case, Claim), report: &str| format!("{rig}:\n{}we say: {claim}\n{report}", case.to_c());
    let mut failures: Vec<String> = (claims.iter().zip(&reports[..finished]))
        .filter(|(_, report)| !report.is_empty())
        .map(|(claim, report)| describe(claim, report))
        .collect();
    if let Some(crashed) = claims.get(finished) {
        failures.push(describe(crashed, &format!("the program ended here with {}\n", outcome.status)));
        failures.extend(check(rig, &claims[finished + 1..])?);
    }
    Ok(failures)
}

/// Checks `tenon-abi`'s own answer for each case.
pub fn check_cases(rig: Rig, cases: &[Case]) -> Result<Vec<String>> {
    let claim = |case: &Case| match case.classify() {
        Ok(call) => Ok((case.clone(), Claim::from(&call))),
        Err(error) => Err(tenon_rig::Error(format!("{rig}:\n{}{error}", case.to_c()))),
    };
    check(rig, &cases.iter().map(claim).collect::<Result<Vec<_>>>()?)
}
