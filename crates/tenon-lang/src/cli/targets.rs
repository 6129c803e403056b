//! `tenon targets`, and the choice of a target by `--target`.

use std::process::ExitCode;

use tenon_base::Target;

use super::{Failure, Outcome, print};

pub fn list() -> Outcome {
    print(tenon_lang::targets().map(|target| format!("{}\n", target.name)).collect::<String>().as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

pub fn parse(name: &str) -> Result<Target, String> {
    tenon_lang::targets().find(|target| target.name == name).ok_or_else(|| {
        let problem =
            if Target::named(name).is_some() { "this compiler cannot build for it" } else { "no such target" };
        format!("{problem}; choose one of {}", choices())
    })
}

pub fn default() -> Result<Target, Failure> {
    let message = || format!("this compiler cannot build for this machine; give --target one of {}", choices());
    tenon_lang::targets().find(|&target| Some(target) == tenon_lang::host()).ok_or_else(|| Failure::Usage(message()))
}

fn choices() -> String {
    tenon_lang::targets().map(|target| target.name).collect::<Vec<_>>().join(", ")
}
