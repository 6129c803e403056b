//! Frames, offsets and branches on both sides of each immediate's range; and tail calls.

use tenon_base::{Cpu, OptLevel, Target};
use tenon_codegen::Output;
use tenon_ir::{Access, Align, BinaryOp, Builder, Condition, FunctionId, Terminator, TrapKind, Type, Value};

use crate::harness::{Script, build, call, for_each_cpu, for_each_target, mix, run, swap};

const VOLATILE: Access = Access { volatile: true, ..Access::natural(Type::I32) };
/// More than any convention has registers for.
const MANY: [Type; 24] = [Type::I32; 24];

fn hash_of(ir: &mut Builder, values: &[Value]) -> Value {
    values.iter().fold(ir.constant(Type::I64, 0), |hash, &value| mix(ir, hash, value))
}

fn numbers(ir: &mut Builder, count: usize) -> Vec<Value> {
    (0..count as u64).map(|number| ir.constant(Type::I32, number * 0x0101_0101 + 3)).collect()
}

/// Keeps stack arguments, and words at both ends of a slot, across a call that has stack arguments too.
fn add_frame(script: &mut Script, callee: FunctionId, size: u32, align: u64) {
    let (name, target) = (format!("frame_{size}_{align}"), script.module.target);
    let function = script.function(&name, &MANY, &[Type::I64], |ir, inputs| {
        let slot = ir.slot(size, Align::new(align), None);
        let (start, offsets) = (ir.slot_address(slot), [0, size as i32 / 8 * 4, size as i32 - 4]);
        offsets.iter().zip(&inputs[21..]).for_each(|(&offset, &input)| ir.store(start, offset, input, VOLATILE));
        let reversed: Vec<_> = inputs.iter().rev().copied().collect();
        let mut seen = call(ir, callee, &reversed, &[Type::I64]);
        seen.extend(offsets.map(|offset| ir.load(Type::I32, start, offset, VOLATILE)));
        let last = ir.offset_constant(start, (size - 4).into());
        let old = swap(ir, target, last, inputs[0]);
        seen.extend([old, ir.binary_constant(BinaryOp::And, start, align - 1)]);
        seen.extend(inputs);
        let hash = hash_of(ir, &seen);
        ir.return_values(&[hash]);
    });
    script.case(&name, |ir| {
        let arguments = numbers(ir, MANY.len());
        call(ir, function, &arguments, &[Type::I64])[0]
    });
}

pub fn frames(target: Target) -> Script {
    let mut script = Script::new(target);
    let callee = script.function("callee", &MANY, &[Type::I64], |ir, inputs| {
        let hash = hash_of(ir, inputs);
        ir.return_values(&[hash]);
    });
    for limit in [128, 256, 512, 1024, 2048, 4096, 16384, 32768, 1 << 20] {
        [limit - 112, limit - 48, limit - 4, limit + 16]
            .into_iter()
            .for_each(|size| add_frame(&mut script, callee, size, 4));
    }
    for (size, align) in [(32, 32), (64, 64), (4096, 256), (16, 4096), (40_000, 8192)] {
        add_frame(&mut script, callee, size, align);
    }
    script
}

#[test]
fn frames_of_every_size_and_alignment_keep_their_contents() {
    for_each_target(|target| frames(target).check(&[OptLevel::Speed]));
}

/// A loop, a branch, a check and a large constant, each across so many stores.
pub fn far_branches(target: Target, lengths: &[u64]) -> Script {
    let mut script = Script::new(target);
    for &length in lengths {
        script.case(&format!("across_{length}"), |ir| {
            let slot = ir.slot(4, Align::new(4), None);
            let [again, long, join, done] = [(); 4].map(|()| ir.block());
            let (cell, zero) = (ir.slot_address(slot), ir.constant(Type::I32, 0));
            ir.store(cell, 0, zero, VOLATILE);
            ir.jump(again, &[zero]);
            ir.switch_to(again);
            let (round, limit) = (ir.block_parameter(again, Type::I32), ir.constant(Type::I32, 0x7654_3210));
            ir.check(Condition::UnsignedLess, round, limit, TrapKind::Index);
            let bit = ir.binary_constant(BinaryOp::And, round, 1);
            let is_odd = ir.compare_constant(Condition::NotEqual, bit, 0);
            ir.branch(is_odd, long, join);
            ir.switch_to(long);
            let half = ir.resize(round, Type::I16, false);
            (0..length).for_each(|_| ir.store(cell, 0, half, VOLATILE));
            ir.jump(join, &[]);
            ir.switch_to(join);
            let next = ir.binary_constant(BinaryOp::Add, round, 1);
            let condition = ir.compare_constant(Condition::SignedLess, next, 5);
            let edges = [ir.edge(again, &[next]), ir.edge(done, &[])];
            ir.terminate(Terminator::Branch { condition, edges });
            ir.switch_to(done);
            let seen = [ir.load(Type::I32, cell, 0, VOLATILE), ir.constant(Type::I32, 0x1357_9bdf), next];
            hash_of(ir, &seen)
        });
    }
    script
}

#[test]
fn branches_reach_past_their_short_forms() {
    let lengths: Vec<_> = (10..70).step_by(3).chain([130, 700, 1030, 2100, 8200, 270_000]).collect();
    for_each_cpu(|target| far_branches(target, &lengths).check(&[OptLevel::Speed]));
}

/// Two functions pass their arguments back and forth, one with few and one with many, directly and by pointer.
pub fn tail_calls(target: Target) -> Script {
    let mut script = Script::new(target);
    let few = script.module.functions.next_id();
    let many = FunctionId(few.0 + 1);
    script.function("few", &MANY[..2], &[Type::I32], |ir, inputs| {
        let (done, more) = (ir.block(), ir.block());
        let is_zero = ir.compare_constant(Condition::Equal, inputs[0], 0);
        ir.branch(is_zero, done, more);
        ir.switch_to(done);
        ir.return_values(&inputs[1..]);
        ir.switch_to(more);
        let mut arguments = vec![ir.binary_constant(BinaryOp::Sub, inputs[0], 1)];
        arguments.extend(&inputs[1..]);
        arguments.extend(numbers(ir, MANY.len() - 2));
        arguments.swap(1, MANY.len() - 1);
        let callee = ir.function_address(many);
        ir.tail_call(callee, &arguments, None);
    });
    script.function("many", &MANY, &[Type::I32], |ir, inputs| {
        let (slot, few) = (ir.slot(8, Align::new(8), None), ir.function_address(few));
        let (cell, access) = (ir.slot_address(slot), Access { volatile: true, ..Access::natural(ir.word()) });
        ir.store(cell, 0, few, access);
        let sum =
            [2, 20, 22, 23].into_iter().fold(inputs[1], |sum, index| ir.binary(BinaryOp::Add, sum, inputs[index]));
        let callee = ir.load(ir.word(), cell, 0, access);
        ir.tail_call(callee, &[inputs[0], sum], None);
    });
    // Behind a register window they are ordinary calls.
    let rounds = if target.abi().convention().frame().window.is_some() { 100 } else { 100_000 };
    script.case("tail calls", |ir| {
        let arguments = [ir.constant(Type::I32, rounds), ir.constant(Type::I32, 1)];
        let result = call(ir, few, &arguments, &[Type::I32]);
        hash_of(ir, &result)
    });
    script
}

#[test]
fn tail_calls_with_stack_arguments_do_not_grow_the_stack() {
    for_each_target(|target| tail_calls(target).check(&[OptLevel::None, OptLevel::Speed]));
}

#[test]
fn a_frame_that_is_too_large_is_refused() {
    for_each_target(|target| {
        let mut script = Script::new(target);
        script.case("huge", |ir| {
            let slot = ir.slot(3 << 29, Align::new(4), None);
            let word = ir.load(Type::I32, ir.slot_address(slot), 0, VOLATILE);
            hash_of(ir, &[word])
        });
        let error = build(script.finish(), Output::Executable, OptLevel::Speed).expect_err("it cannot be built");
        if error.contains("`huge` needs 16106") { Ok(()) } else { Err(error) }
    });
}

/// Calls a function that touches only the far end of its frame; then forbids one page in between, and calls it again.
fn jump_over_guard(target: Target, size: u32, align: u64, pages_down: u64) -> Script {
    let mut script = Script::new(target);
    let callee = script.function("large", &[], &[Type::I64], |ir, _| {
        let slot = ir.slot(size, Align::new(align), None);
        let (lowest, zero) = (ir.slot_address(slot), ir.constant(Type::I32, 0));
        ir.store(lowest, 0, zero, VOLATILE);
        let result = hash_of(ir, &[]);
        ir.return_values(&[result]);
    });
    script.case("before", |ir| call(ir, callee, &[], &[Type::I64])[0]);
    script.case("after", |ir| {
        let slot = ir.slot(4, Align::new(4), None);
        let page = ir.binary_constant(BinaryOp::And, ir.slot_address(slot), !4095);
        let page = ir.binary_constant(BinaryOp::Sub, page, 4096 * pages_down);
        let mprotect = match target.cpu {
            Cpu::X86_64 => 10,
            Cpu::Aarch64 | Cpu::Riscv32 => 226,
            Cpu::Xtensa => 82,
            Cpu::Arm => 125,
        };
        let [number, length, no_access] = [mprotect, 4096, 0].map(|word| ir.word_constant(word));
        ir.syscall(&[number, page, length, no_access]);
        call(ir, callee, &[], &[Type::I64])[0]
    });
    script
}

#[test]
fn no_frame_steps_over_a_guard_page() {
    for_each_target(|target| {
        for (size, align, pages_down) in [(12_400, 4, 2), (40_000, 4, 2), (40_000, 4, 8), (20_000, 1 << 14, 3)] {
            let output = run(jump_over_guard(target, size, align, pages_down).finish(), OptLevel::Speed)?;
            if !output.starts_with("0000000000000000\nsignal: 11") {
                return Err(format!("a frame of {size} bytes missed the page {pages_down} down: {output}"));
            }
        }
        Ok(())
    });
}
