//! The Tenon compiler's driver: source text in, diagnostics and the bytes of a file out.
//!
//! Nothing here does I/O but [`files`] and [`Toolchain`], so tests drive it in memory. The `tenon` command is the product; this library is
//! internal to it, and has no stable API.

mod compilation;
pub mod files;
mod frame;
mod header;
mod image;
mod linking;
pub mod report;
mod stack;
mod toolchain;

pub use compilation::{Compilation, Emit, Loader, Options, Test, no_modules};
pub use frame::{FrameView, Region, RegionKind};
pub use image::ImageReport;
pub use stack::{StackAssumption, StackStep, StackUse};
use tenon_base::{Cpu, Platform, Target};
pub use tenon_check::Source;
pub use tenon_std as library;
pub use toolchain::{HeaderTarget, Toolchain};

/// The targets that have executables. A chip's program is an object, for its firmware's linker.
pub fn targets() -> impl Iterator<Item = Target> {
    Target::ALL.into_iter().filter(|target| !target.is_chip())
}

/// The target whose programs this machine runs by itself, if there is one.
pub fn host() -> Option<Target> {
    let cpu = Cpu::named(std::env::consts::ARCH)?;
    let platform = match std::env::consts::OS {
        "linux" => Platform::Linux,
        "macos" => Platform::Darwin,
        "windows" => Platform::Windows,
        _ => return None,
    };
    Target::ALL.into_iter().find(|target| (target.cpu, target.platform) == (cpu, platform))
}

/// A pool to compile on, with a thread for each core unless `threads` says otherwise.
pub fn thread_pool(threads: Option<usize>) -> Result<rayon::ThreadPool, rayon::ThreadPoolBuildError> {
    rayon::ThreadPoolBuilder::new().num_threads(threads.unwrap_or(0)).stack_size(tenon_check::STACK_SIZE).build()
}
