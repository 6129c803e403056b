//! Counts instructions executed under QEMU, for CPUs that cannot be timed natively.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use tenon_abi::Target;
use tenon_rig::Rig;

use crate::measure::{geometric_mean, measure, print_heading, print_row};
use crate::{Bench, big_program, code_size, project_root, run_time};

/// `-fhosted` makes `main` return 0 when it has no `return`.
const C_FLAGS: &[&str] = &["-O2", "-ffp-contract=off", "-fhosted"];

struct Counter<'a> {
    bench: &'a Bench,
    plugin: PathBuf,
}

pub fn report(bench: &Bench) -> Result<()> {
    let folder = bench.scratch.path();
    let counter = Counter { bench, plugin: folder.join("count.so") };
    measure(Command::new("gcc").args(["-O2", "-shared", "-fPIC", "-o"]).arg(&counter.plugin).arg(support("count.c")))?;
    let targets = [Target::Aarch64Linux, Target::ArmLinux];
    for (target, suite) in targets.into_iter().flat_map(|target| ["core", "extra"].map(|suite| (target, suite))) {
        print_heading(&format!("{suite}: instructions, {target}"), &["gcc -O2", "tenon -O2", "ratio"]);
        let ratios = run_time::cases(suite)?.into_iter().map(|case| {
            let counts = counter.count_both(target, &case.stem, &[], &["-static", "-lm"], &case.small);
            counts.map(|counts| print_counts(&case.name, counts)).with_context(|| format!("in {}", case.name))
        });
        let mean = geometric_mean(&ratios.collect::<Result<Vec<f64>>>()?);
        print_row("geometric mean", [String::new(), String::new(), format!("{mean:.2}")]);
    }
    code_size::write_program(folder)?;
    print_heading(&format!("{} lines: instructions", big_program::SMALL_LINES), &["gcc -O2", "tenon -O2", "ratio"]);
    for target in [Target::Riscv32Linux, Target::XtensaLinux, Target::XtensaCall0Linux] {
        let printf = folder.join("printf.o");
        Rig::new(target).compile(&support("printf.c"), &printf, &["-O2", "-w"])?;
        print_counts(target.name(), counter.count_both(target, &folder.join("big"), &[&printf], &[], "")?);
    }
    Ok(())
}

fn support(name: &str) -> PathBuf {
    project_root().join("testing/tenon-bench/support").join(name)
}

fn print_counts(label: &str, [theirs, ours]: [u64; 2]) -> f64 {
    let ratio = ours as f64 / theirs as f64;
    print_row(label, [theirs.to_string(), ours.to_string(), format!("{ratio:.2}")]);
    ratio
}

impl Counter<'_> {
    /// For the C program and for the Tenon program, which must print the same.
    fn count_both(
        &self,
        target: Target,
        stem: &Path,
        objects: &[&Path],
        flags: &[&str],
        argument: &str,
    ) -> Result<[u64; 2]> {
        let (rig, folder) = (Rig::new(target), self.bench.scratch.path());
        let [object, theirs, ours] = ["twin.o", "twin", "ours"].map(|name| folder.join(name));
        let include = format!("-I{}", stem.with_file_name("").display());
        rig.compile(&stem.with_extension("c"), &object, &[C_FLAGS, &[&include]].concat())?;
        rig.link(&[&[&*object], objects].concat(), &theirs, flags)?;
        let mut tenon = Command::new(&self.bench.tenon);
        measure(tenon.args(["build", "--target", target.name(), "-o"]).arg(&ours).arg(stem.with_extension("tn")))?;
        let run = |executable: &Path| -> Result<(String, u64)> {
            let printed = measure(rig.command(executable)?.env("QEMU_PLUGIN", &self.plugin).arg(argument))?.stdout;
            let (output, count) = printed.rsplit_once('\n').context("it printed nothing")?;
            Ok((output.into(), count.parse()?))
        };
        let (theirs, ours) = (run(&theirs)?, run(&ours)?);
        ensure!(theirs.0 == ours.0, "C prints {:?}, and Tenon {:?}", theirs.0, ours.0);
        Ok([theirs.1, ours.1])
    }
}
