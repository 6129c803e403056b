//! `tenon targets`, and the choice of a target by `--target` and `--platform`.

use std::process::ExitCode;

use clap::ValueEnum;
use tenon_base::{Platform, Target};

use super::{Failure, Outcome, print};

/// What a chip's program runs on.
#[derive(Clone, Copy, ValueEnum)]
pub enum ChipPlatform {
    /// ESP-IDF, with its heap, console, files, timers and sockets
    Esp,
    /// No system: the firmware supplies a few hooks. On Xtensa, calls follow Call0
    Bare,
}

pub fn list() -> Outcome {
    print(Target::ALL.map(|target| format!("{}\n", target.name)).concat().as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

pub fn parse(name: &str) -> Result<Target, String> {
    Target::named(name).ok_or_else(|| format!("no such target; choose one of {}", names(|_| true)))
}

pub fn default() -> Result<Target, Failure> {
    let message = || format!("this compiler cannot build for this machine; give --target one of {}", names(|_| true));
    tenon_lang::host().ok_or_else(|| Failure::Usage(message()))
}

pub fn on_platform(target: Target, platform: Option<ChipPlatform>) -> Result<Target, Failure> {
    match platform {
        None => Ok(target),
        Some(_) if !target.is_chip() => {
            let (name, chips) = (target.name, names(Target::is_chip));
            Err(Failure::Usage(format!("--platform is for chips, and {name} is none; give --target one of {chips}")))
        }
        Some(ChipPlatform::Esp) if target.platform == Platform::Esp => Ok(target),
        Some(ChipPlatform::Esp) => {
            let (name, chips) = (target.name, names(|chip| chip.platform == Platform::Esp));
            Err(Failure::Usage(format!("ESP-IDF does not run on {name}; give --target one of {chips}")))
        }
        Some(ChipPlatform::Bare) => Ok(Target { platform: Platform::Bare, ..target }),
    }
}

pub fn names(is_wanted: fn(Target) -> bool) -> String {
    Target::ALL.into_iter().filter(|&target| is_wanted(target)).map(|target| target.name).collect::<Vec<_>>().join(", ")
}
