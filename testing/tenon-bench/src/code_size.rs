//! The size of `-Os` code for the chips.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use object::{Object, ObjectSymbol, SymbolKind};
use tenon_abi::Target;
use tenon_rig::Rig;

use crate::Bench;
use crate::big_program::{self, SMALL_LINES};
use crate::measure::{measure, print_heading, print_row};

/// Each chip, the target with the same calling convention, and the extra flags for GCC.
const CHIPS: [(&str, Target, &[&str]); 4] = [
    ("esp32c3", Target::Riscv32Linux, &["-march=rv32imc"]),
    ("esp32s3", Target::XtensaLinux, &["-mtext-section-literals", "-mno-longcalls"]),
    ("cortex-m0", Target::CortexM0, &[]),
    ("cortex-m3", Target::CortexM3, &[]),
];

pub fn write_program(folder: &Path) -> Result<()> {
    // The cross compilers come without a C library.
    std::fs::write(folder.join("stdio.h"), "int printf(const char *, ...);\n")?;
    big_program::write_all(folder, SMALL_LINES, 1)
}

pub fn report(bench: &Bench) -> Result<()> {
    let folder = bench.scratch.path();
    write_program(folder)?;
    print_heading(&format!("-Os code for {SMALL_LINES} lines"), &["gcc", "tenon", "ratio"]);
    for (chip, target, flags) in CHIPS {
        let (ours, theirs) = (folder.join("tenon.o"), folder.join("gcc.o"));
        let mut tenon = Command::new(&bench.tenon);
        measure(tenon.args(["build", "-Os", "--target", chip, "-o"]).arg(&ours).arg(folder.join("big.tn")))?;
        let include = format!("-I{}", folder.display());
        Rig::new(target).compile(&folder.join("big.c"), &theirs, &[flags, &["-Os", &include]].concat())?;
        let (ours, theirs) = (function_bytes(&ours)?, function_bytes(&theirs)?);
        print_row(chip, [format!("{theirs} B"), format!("{ours} B"), format!("{:.2}", ours as f64 / theirs as f64)]);
    }
    Ok(())
}

/// The size of the program's own functions, without the library's. It includes the literal pool before each.
fn function_bytes(path: &Path) -> Result<u64> {
    let bytes = std::fs::read(path)?;
    let file = object::File::parse(&*bytes)?;
    let mut functions: Vec<_> = file.symbols().filter(|it| it.kind() == SymbolKind::Text && it.size() > 0).collect();
    functions.sort_by_key(|function| (function.section_index().map(|index| index.0), function.address()));
    let (mut total, mut previous) = (0, (None, 0));
    for function in functions {
        let (section, end) = (function.section_index(), function.address() + function.size());
        if function.name().is_ok_and(|name| name.ends_with("main") || name.starts_with("step")) {
            total += end - if previous.0 == section { previous.1 } else { 0 };
        }
        previous = (section, end);
    }
    Ok(total)
}
