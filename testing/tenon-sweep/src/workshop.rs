//! A folder in which one library's headers can be compiled, by GCC and by Tenon.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, anyhow};
use tempfile::TempDir;
use tenon_base::{OptLevel, Target};
use tenon_c::Import;
use tenon_lang::{Compilation, Options, Source, Toolchain};
use tenon_rig::Tool;

use crate::Library;

const TARGET: Target = Target::X86_64_LINUX;

/// Turns any number into 64 bits, in the same way under both compilers. All NaNs are one.
const BITS: &str = "
static inline unsigned long long sweep_real(double x) {
    return x != x ? 1 : (union { double real; unsigned long long bits; }){ x }.bits;
}
#define SWEEP_BITS(x) ({ __auto_type sweep = (x) + 0; \\
    _Generic(sweep, float: sweep_real(sweep) ^ 4, double: sweep_real(sweep), default: (unsigned long long)sweep + sizeof sweep); })
";

pub struct Workshop {
    folder: TempDir,
    flags: Vec<String>,
    /// The preprocessor's output for `all.h`, which includes the library's headers.
    text: String,
    pub import: Import,
}

impl Workshop {
    pub fn new(library: &Library) -> Result<Workshop> {
        let folder = tempfile::tempdir()?;
        let includes: String = library.headers.split_whitespace().map(|it| format!("#include <{it}>\n")).collect();
        std::fs::write(folder.path().join("all.h"), includes + BITS)?;
        let folders = library.folders.iter().map(PathBuf::as_path).chain([folder.path()]);
        let mut flags: Vec<String> = folders.map(|it| format!("-I{}", it.display())).collect();
        let missing = || format!("on Debian, run `apt-get install pkg-config {}`", library.package);
        if !library.module.is_empty() {
            let found = tenon_rig::succeed(Command::new("pkg-config").args(["--cflags", library.module]))
                .with_context(missing)?;
            flags.extend(found.text().split_whitespace().map(String::from));
        }
        let mut toolchain = Toolchain::new(TARGET);
        toolchain.preprocessor = Some([vec!["gcc".to_owned()], flags.clone()].concat());
        let text = toolchain.preprocess("all.h", None, &[]).map_err(|why| anyhow!(why)).with_context(missing)?.0.text;
        let import = Import::new("all.h".to_owned(), text.clone(), TARGET.abi()).map_err(|why| anyhow!(why))?;
        Ok(Workshop { folder, flags, text, import })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// GCC, about to compile these lines after the headers. Its messages name them `uses.c`.
    pub fn gcc(&self, lines: &str) -> Result<Command> {
        std::fs::write(self.path("uses.c"), lines)?;
        let mut command = Tool::GCC.command()?;
        command.current_dir(&self.folder).env("LC_ALL", "C").args(&self.flags).args(["-include", "all.h", "uses.c"]);
        Ok(command)
    }

    /// Checks a program in which `h` is the library. The `use c` comes last, so the lines keep their numbers.
    pub fn tenon(&self, lines: &str, level: OptLevel) -> Compilation {
        let root = Source { name: "uses.tn".into(), text: format!("{lines}\nuse c \"all.h\" as h;\n") };
        let load = |_: &str| Ok(Source { name: "all.h".into(), text: self.text.clone() });
        Compilation::new(Options { verify: true, ..Options::new(TARGET, level) }, root, &load)
    }
}
