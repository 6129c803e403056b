//! Builds modules, runs them, and compares them with the interpreter.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rayon::prelude::*;
use tenon_base::{Cpu, Feature, OptLevel, Platform, Target};
use tenon_codegen::{Options, Output};
use tenon_ir::{
    AtomicOp, Builder, Conversion, Declaration, FloatCondition, FunctionId, Inline, Module, Ordering, Signature, Type,
    Value,
};
use tenon_ir_testing::interpret::{self, Ending};
use tenon_rig::Rig;

use crate::helpers::with_helpers;

/// The targets whose programs need nothing but system calls; and the chips with other instructions, as if they ran Linux.
pub fn targets() -> Vec<Target> {
    let only = std::env::var("TENON_TARGET").ok();
    let runs =
        |target: &Target| target.platform == Platform::Linux || target.name == "esp32s2" || target.cpu == Cpu::Arm;
    Target::ALL.into_iter().filter(runs).filter(|target| only.as_ref().is_none_or(|only| only == target.name)).collect()
}

/// Runs a test for each target and each seed, and reports all that fail.
pub fn for_each_seed(usual: u64, test: impl Fn(Target, u64) -> Result<(), String> + Sync) {
    let range = std::env::var("TENON_SEEDS").unwrap_or_else(|_| format!("0..{usual}"));
    let (first, end) = range.split_once("..").expect("TENON_SEEDS is FIRST..END");
    let seeds = first.parse().expect("a number")..end.parse().expect("a number");
    let cases: Vec<(u64, _)> = seeds.flat_map(|seed| targets().into_iter().map(move |target| (seed, target))).collect();
    let failures = cases.into_par_iter().filter_map(|(seed, target)| {
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| test(target, seed)));
        let fault = outcome.unwrap_or_else(|_| Err("panicked".to_owned())).err()?;
        Some(format!("{}, seed {seed}: {fault}", target.name))
    });
    let failures: Vec<_> = failures.collect();
    assert!(failures.is_empty(), "{} failed:\n{}", failures.len(), failures[..failures.len().min(20)].join("\n"));
}

pub fn for_each_target(test: impl Fn(Target) -> Result<(), String> + Sync) {
    for_each(targets(), test);
}

/// For tests of what does not depend on the calling convention.
pub fn for_each_cpu(test: impl Fn(Target) -> Result<(), String> + Sync) {
    let mut targets = targets();
    targets.sort_by_key(|target| target.cpu as u8);
    // Each kind of Arm has instructions of its own.
    targets.dedup_by_key(|target| (target.cpu, (target.cpu == Cpu::Arm).then_some(target.features)));
    for_each(targets, test);
}

fn for_each(targets: Vec<Target>, test: impl Fn(Target) -> Result<(), String> + Sync) {
    let fault = |target: Target| Some(format!("{}: {}", target.name, test(target).err()?));
    let failures: Vec<_> = targets.into_par_iter().filter_map(fault).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

pub fn build(module: &Module, output: Output, level: OptLevel) -> Result<Vec<u8>, String> {
    tenon_codegen::build(&with_helpers(module), Options { output, level, check: true }).map_err(|error| error.message)
}

pub fn run_file(target: Target, path: &Path) -> Result<String, String> {
    let outcome = Rig::new(target.abi()).run(path).map_err(|error| error.0)?;
    Ok(outcome.text() + &if outcome.status.success() { String::new() } else { outcome.status.to_string() })
}

/// What the executable prints, then how it ended unless that was well.
pub fn run(module: &Module, level: OptLevel) -> Result<String, String> {
    let folder = tempfile::tempdir().expect("there is a place for temporary files");
    let path = folder.path().join("program");
    std::fs::write(&path, build(module, Output::Executable, level)?).expect("the folder is writable");
    std::fs::set_permissions(&path, PermissionsExt::from_mode(0o755)).expect("the file is ours");
    run_file(module.target, &path)
}

pub fn interpret(module: &Module) -> String {
    tenon_ir::verify(module).expect("the test writes valid IR");
    let outcome = interpret::run(module, interpret::Options::default());
    assert_eq!(outcome.ending, Ending::Exited(0));
    String::from_utf8(outcome.stdout).expect("programs print digits")
}

/// `describe` says what a line of the output is about.
pub fn compare(expected: &str, found: &str, describe: impl Fn(usize) -> String) -> Result<(), String> {
    let lines = |text| str::lines(text).chain(["the end"]);
    let differing = lines(expected).zip(lines(found)).enumerate().filter(|(_, (expected, found))| expected != found);
    let faults: Vec<_> = differing.take(8).map(|(line, pair)| format!("{}: {pair:?}", describe(line))).collect();
    if faults.is_empty() { Ok(()) } else { Err(faults.join("\n")) }
}

/// A program of named cases, each a function that gives 64 bits to print.
pub struct Script {
    pub module: Module,
    cases: Vec<FunctionId>,
}

impl Script {
    pub fn new(target: Target) -> Script {
        Script { module: tenon_ir_testing::random::runtime(target), cases: Vec::new() }
    }

    /// Adds a function. `write` gets its parameters, and must end its last block.
    pub fn function(
        &mut self,
        name: &str,
        parameters: &[Type],
        results: &[Type],
        write: impl FnOnce(&mut Builder, &[Value]),
    ) -> FunctionId {
        let mut ir = Builder::new(self.module.word(), parameters.iter().copied());
        let inputs = ir.body.parameters().to_vec();
        write(&mut ir, &inputs);
        let declaration =
            Declaration { inline: Inline::Never, ..Declaration::new(name, Signature::new(parameters, results)) };
        self.module.add_function(declaration, Some(ir.finish()))
    }

    pub fn case(&mut self, name: &str, write: impl FnOnce(&mut Builder) -> Value) {
        let function = self.function(name, &[], &[Type::I64], |ir, _| {
            let result = write(ir);
            ir.return_values(&[result]);
        });
        self.cases.push(function);
    }

    pub fn finish(&mut self) -> &Module {
        let named = |name| self.module.function_named(name).expect("it is in the runtime");
        let (resume, mut ir) = (named("resume"), Builder::new(self.module.word(), []));
        // The trap function comes back here, and then no case may run again.
        let (stage, first, end) = (ir.global_address(tenon_ir::GlobalId(1)), ir.block(), ir.block());
        let one = ir.constant(Type::I32, 1);
        let before = swap(&mut ir, self.module.target, stage, one);
        ir.switch(before, &[(0, first)], end);
        ir.switch_to(first);
        for &case in &self.cases {
            let result = call(&mut ir, case, &[], &[Type::I64]);
            call(&mut ir, named("print"), &result, &[]);
        }
        ir.jump(end, &[]);
        ir.switch_to(end);
        call(&mut ir, named("exit"), &[], &[]);
        self.module.bodies[resume] = Some(ir.finish());
        &self.module
    }

    pub fn check(&mut self, levels: &[OptLevel]) -> Result<(), String> {
        let expected = interpret(self.finish());
        assert!(expected.lines().count() >= self.cases.len(), "a case traps");
        let name =
            |line| self.cases.get(line).map_or(String::new(), |&case| self.module.functions[case].name.to_string());
        levels.iter().try_for_each(|&level| compare(&expected, &run(&self.module, level)?, name))
    }
}

pub fn call(ir: &mut Builder, function: FunctionId, arguments: &[Value], results: &[Type]) -> Vec<Value> {
    let callee = ir.function_address(function);
    ir.call(callee, arguments, results, None).to_vec()
}

/// Exchanges an `i32` in memory, in one step if the CPU can.
pub fn swap(ir: &mut Builder, target: Target, address: Value, value: Value) -> Value {
    if target.has(Feature::Atomics) {
        return ir.atomic(AtomicOp::Swap, Ordering::Sequential, Type::I32, &[address, value]);
    }
    let old = ir.atomic(AtomicOp::Load, Ordering::Sequential, Type::I32, &[address]);
    ir.atomic(AtomicOp::Store, Ordering::Sequential, Type::I32, &[address, value]);
    old
}

/// Adds a value of any type to a 64-bit hash. All NaNs count as one.
pub fn mix(ir: &mut Builder, hash: Value, mut value: Value) -> Value {
    let ty = ir.ty(value);
    if ty.is_float() {
        let (is_nan, any) = (ir.float_compare(FloatCondition::NotEqual, value, value), ir.constant(ty.as_integer(), 7));
        let bits = ir.convert(Conversion::Bitcast, value, ty.as_integer());
        value = ir.select(is_nan, any, bits);
    }
    let (wide, turned) =
        (ir.resize(value, Type::I64, false), ir.binary_constant(tenon_ir::BinaryOp::RotateLeft, hash, 7));
    ir.binary(tenon_ir::BinaryOp::Add, turned, wide)
}
