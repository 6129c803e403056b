//! The files in `support/`, and what is built from them once and kept under `target/rig/`.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use tenon_abi::Target;

use crate::{Result, Tool, capture, succeed};

#[derive(Clone, Copy, Hash)]
pub(crate) struct Support {
    name: &'static str,
    pub text: &'static str,
}

macro_rules! support {
    ($name:literal $(after $($first:literal),+)?) => {
        Support {
            name: $name,
            text: concat!($($(include_str!(concat!("../support/", $first)),)+)? include_str!(concat!("../support/", $name))),
        }
    };
}

pub(crate) const FREESTANDING: Support = support!("freestanding.c");
pub(crate) const LIBSYSTEM: Support = support!("libSystem.tbd");
pub(crate) const MACHO_RUN: Support =
    support!("macho-run.c" after "macho-sockets.c", "macho-files.c", "macho-children.c", "macho-threads.c");
pub(crate) const START: Support = support!("start.S");
pub(crate) const WASM_RUN: Support = support!("wasm-run.js");
pub(crate) const XTENSA_WINDOWED: Support = support!("xtensa-windowed.inc");

impl Support {
    pub fn path(self) -> Result<PathBuf> {
        once(&self.versioned_name(), |path| Ok(fs::write(path, self.text)?))
    }

    /// What `build(source, output)` makes of this file for a target.
    pub fn built(
        self,
        target: Target,
        extension: &str,
        build: impl FnOnce(&Path, &Path) -> Result<()>,
    ) -> Result<PathBuf> {
        once(&format!("{target}-{}.{extension}", self.versioned_name()), |output| build(&self.path()?, output))
    }

    fn versioned_name(self) -> String {
        let mut hasher = DefaultHasher::new();
        self.hash(&mut hasher);
        format!("{:016x}-{}", hasher.finish(), self.name)
    }
}

/// Changes whenever a file in the folder, or below it, does.
pub(crate) fn hash_of_folder(folder: &Path) -> Result<u64> {
    let mut sum: u64 = 0;
    for entry in fs::read_dir(folder)? {
        let (path, mut hasher) = (entry?.path(), DefaultHasher::new());
        if path.is_dir() {
            hash_of_folder(&path)?.hash(&mut hasher)
        } else {
            fs::read(&path)?.hash(&mut hasher)
        }
        sum = sum.wrapping_add(hasher.finish());
    }
    Ok(sum)
}

/// Wine, with a prefix of its own.
pub(crate) fn wine() -> Result<Command> {
    let with_prefix = |prefix: &Path| -> Result<Command> {
        let mut command = Tool::WINE.command()?;
        // Without the overrides, Wine offers to download Mono and Gecko, and opens a debugger on a crash.
        let overrides = "mscoree,mshtml,winedbg.exe,winemenubuilder.exe=";
        command.env("WINEPREFIX", prefix).env("WINEDEBUG", "-all").env("WINEDLLOVERRIDES", overrides);
        // Wine reads arguments and file names in the locale's encoding.
        command.env("LC_ALL", "C.UTF-8");
        Ok(command)
    };
    // Wine reports the making of a prefix on standard error, which must not reach a test.
    let prefix = once("wine", |prefix| succeed(with_prefix(prefix)?.args(["wineboot", "--init"])).map(drop))?;
    // Debian's server ends with its last program, and the next then takes seconds to boot. This one waits a while
    // for more, and ends at once if a server is there already.
    capture(Tool::WINESERVER.command()?.arg("-p15").env("WINEPREFIX", &prefix).env("LC_ALL", "C.UTF-8"))?;
    with_prefix(&prefix)
}

/// Makes a file unless it has been made, even if several threads or processes ask together.
pub(crate) fn once(name: &str, make: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let folder = Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/rig"));
    fs::create_dir_all(folder)?;
    let path = folder.canonicalize()?.join(name);
    // The lock file gains a byte when the work is complete.
    let lock = File::options().create(true).append(true).open(path.with_added_extension("lock"))?;
    lock.lock()?;
    if lock.metadata()?.len() == 0 || !path.exists() {
        make(&path)?;
        lock.set_len(1)?;
    }
    Ok(path)
}
