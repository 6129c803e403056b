//! The size of `-Os` code for the small CPUs.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use object::{Object, ObjectSymbol};

use crate::measure::{measure, print_heading, print_row};
use crate::{Bench, big_program};

const LINES: usize = 5000;

/// Each CPU's target that makes executables, and its GCC.
const PAIRS: [(&str, &str, &[&str]); 2] = [
    ("riscv32-linux", "riscv64-unknown-elf-gcc", &["-march=rv32imc", "-mabi=ilp32"]),
    ("xtensa-linux", "xtensa-lx106-elf-gcc", &["-mtext-section-literals"]),
];

pub fn report(bench: &Bench) -> Result<()> {
    let folder = bench.scratch.path();
    big_program::write_all(folder, LINES, 1)?;
    // The cross compilers come without a C library.
    std::fs::write(folder.join("stdio.h"), "int printf(const char *, ...);\n")?;
    print_heading(&format!("-Os code for {LINES} lines"), &["gcc", "tenon", "ratio"]);
    for (target, gcc, options) in PAIRS {
        let (ours, theirs) = (folder.join("tenon.out"), folder.join("gcc.o"));
        measure(
            Command::new(&bench.tenon)
                .args(["build", "-Os", "--target", target, "-o"])
                .arg(&ours)
                .arg(folder.join("big.tn")),
        )?;
        measure(
            Command::new(gcc).args(options).args(["-Os", "-c", "-I.", "big.c", "-o"]).arg(&theirs).current_dir(folder),
        )?;
        let (ours, theirs) = (function_bytes(&ours)?, function_bytes(&theirs)?);
        print_row(target, [format!("{theirs} B"), format!("{ours} B"), format!("{:.2}", ours as f64 / theirs as f64)]);
    }
    Ok(())
}

/// The size of the program's own functions, without the library's.
fn function_bytes(path: &Path) -> Result<u64> {
    let bytes = std::fs::read(path)?;
    let is_own = |name: &str| name == "main" || name.starts_with("step");
    Ok(object::File::parse(&*bytes)?
        .symbols()
        .filter(|symbol| symbol.name().is_ok_and(is_own))
        .map(|symbol| symbol.size())
        .sum())
}
