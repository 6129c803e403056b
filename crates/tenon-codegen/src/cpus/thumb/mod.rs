//! Thumb, the instruction set of Cortex-M and of 32-bit Arm Linux.
//!
//! `V7` says whether the CPU has Thumb-2. Without it (ARMv6-M), nearly every instruction has 16 bits, names only the
//! *low* registers `r0` to `r7`, and overwrites its first operand. With it, each has a 32-bit form for everything else.
//!
//! `r7` is the frame pointer. `r12` is free within one machine instruction, and so is `lr` in a frame with
//! [`Record::AtEntry`](crate::frame::Record::AtEntry). Float register `n` is `s<n>`. A CPU with doubles uses only the
//! even ones, and a double in `s2` is `d1`.

mod assemble;
mod branch;
mod emit;
mod float;
mod frame;
mod immediate;
mod instruction;
mod memory;
mod relocations;
mod select;
mod select_arithmetic;
mod select_test;
mod system;
mod table;
mod threads;
mod unwind;

use crate::vectors::ImageRules;
use tenon_base::{Feature, Target};
use tenon_image::{Machine, Object};
use tenon_ir::{Align, BinaryOp, Condition, Control, Op as Ir, Symbol, Type, Value};

use self::assemble::{Alu, Unary};
use self::branch::Jump;
use self::instruction::Op;
use self::memory::Access;
use crate::cpu::Cpu;
use crate::emit::{Buffer, Emit, Emitter, Transfer};
use crate::frame::Frame;
use crate::legalise::NativeOps;
use crate::link::Link;
use crate::machine::{IndexRange, VReg};
use crate::program::CompiledFunction;
use crate::regalloc::Move;
use crate::register::{Bank, Reg, RegSet};
use crate::select::{Address, Context, Select, Selected, Selector, Syscall};
use crate::tables::calls::FrameChain;

const FP: Reg = r(7);
const SCRATCH: Reg = r(12);
const SP: Reg = r(13);
const LR: Reg = r(14);
const PC: Reg = r(15);
const LOW: RegSet = RegSet::lowest(8, 0);

const fn r(number: u8) -> Reg {
    Reg::integer(number)
}

#[derive(Default)]
pub struct Thumb<const V7: bool>;

type Out<const V7: bool> = Buffer<Thumb<V7>>;

impl<const V7: bool> Cpu for Thumb<V7> {
    const TAIL_CALL_TARGET: Reg = SCRATCH;
    const RETURN_ADDRESS_BYTES: u32 = 0;

    fn allocatable(target: Target) -> RegSet {
        let step = if target.has(Feature::DoubleFloats) { 2 } else { 1 };
        let floats = (0..32).step_by(step).map(Reg::float).filter(|_| target.has(Feature::SingleFloats));
        RegSet::lowest(if V7 { 12 } else { 8 }, 0).without(&[FP]) | floats.collect::<RegSet>()
    }

    fn native_ops(target: Target) -> Option<NativeOps> {
        Some(NativeOps {
            high_products: V7,
            prefers_calls: !V7,
            division: target.has(Feature::ThumbDivision),
            leading_zeros: V7,
            trailing_zeros: V7,
            rotations: true,
            unaligned_accesses: V7,
            pairs: true,
            single_floats: target.has(Feature::SingleFloats),
            double_floats: target.has(Feature::DoubleFloats),
            full_floats: true,
        })
    }
}

impl<const V7: bool> Select for Thumb<V7> {
    type Op = Op;

    /// The kernel wants the number in the frame pointer, and gets it there for that one instruction.
    const LINUX_SYSCALL: Syscall =
        Syscall { inputs: [SCRATCH, r(0), r(1), r(2), r(3), r(4), r(5)], result: r(0), clobbers: RegSet::EMPTY };

    fn select(selector: &mut Selector<Self>, value: Value) {
        selector.select_value(value);
    }

    fn leaves_zeros_above(selector: &Selector<Self>, value: Value) -> bool {
        // Legalisation shifts a narrow integer as a word.
        let body = selector.body;
        let Ir::Convert(tenon_ir::Conversion::Truncate, word) = body.op(value) else { return false };
        match body.op(word) {
            Ir::Binary(BinaryOp::UnsignedShiftRight, from, _) if let Ir::Convert(extension, narrow) = body.op(from) => {
                extension == tenon_ir::Conversion::ZeroExtend && body.ty(narrow).bytes() <= body.ty(value).bytes()
            }
            _ => false,
        }
    }

    fn extend(selector: &mut Selector<Self>, to: VReg, value: Value, signed: bool) {
        selector.select_extension(to, value, signed);
    }

    fn branch(selector: &mut Selector<Self>, condition: Value) {
        selector.emit(|selector| Op::Branch(selector.declare(selector.test(condition))));
    }

    fn branch_on_constant(selector: &mut Selector<Self>, condition: Condition, value: VReg, constant: u64) {
        selector.emit(|selector| Op::Branch(selector.against_constant(condition, value, constant as i32)));
    }

    fn jump_through_table(selector: &mut Selector<Self>, index: VReg, table: IndexRange) {
        selector.emit(|selector| {
            let entry = (!V7).then(|| selector.scratch_register(Type::I32));
            Op::JumpTable { entry, index: selector.read(index), table }
        });
    }

    fn subtract_constant(selector: &mut Selector<Self>, value: VReg, constant: u64) -> VReg {
        selector.new_word(|selector, to| selector.with_constant(Alu::Sub, to, value, constant as i32))
    }

    fn widest_access(align: Align) -> u32 {
        if V7 { 4 } else { align.bytes().min(4) as u32 }
    }

    fn load(selector: &mut Selector<Self>, to: VReg, bytes: u32, address: Address) {
        selector.select_access(Access::load(bytes), to, address);
    }

    fn store(selector: &mut Selector<Self>, from: VReg, bytes: u32, address: Address) {
        selector.select_access(Access::store(bytes), from, address);
    }
}

impl<const V7: bool> Emit for Thumb<V7> {
    type Branch = Jump<V7>;
    /// The instruction set the flags N and Z by its result, which is in this register.
    type Note = Reg;

    const FUNCTION_ALIGN: [u32; 2] = [2, 4];
    const LOOP_ALIGN: Option<u32> = None;
    const CALL_REACH: Option<u64> = Some(1 << 24);
    const ISLAND_REACH: Option<usize> = Some(1020);
    const SHORT_CODE_BYTES: u32 = if V7 { table::SHORT_CODE_BYTES } else { branch::NARROW_REACH };
    const FUNCTION_HEADER: &str = "    .thumb_func\n";
    const LISTING_HEADER: &str = "    .syntax unified\n    .thumb\n";
    const COMMENT: &str = "@";

    fn plan_frame(frame: &mut Frame, selected: &Selected<Self>, area_bytes: u64) {
        frame::plan(frame, selected, area_bytes);
    }

    fn save_area_bytes(frame: &Frame) -> u32 {
        frame::save_area_bytes(frame)
    }

    fn prologue(emitter: &mut Emitter<Self>) {
        emitter.buffer.prologue(emitter.frame);
    }

    fn epilogue(emitter: &mut Emitter<Self>, exit: Transfer) {
        emitter.epilogue(exit);
    }

    fn push_frame_record(emitter: &mut Emitter<Self>) {
        emitter.buffer.push_record(RegSet::EMPTY, RegSet::EMPTY);
    }

    fn push_argument(buffer: &mut Buffer<Self>, register: Reg) {
        buffer.push(RegSet::from(register) | LR);
    }

    fn emit(emitter: &mut Emitter<Self>, op: Op) {
        emitter.emit_op(op);
    }

    fn emit_move(emitter: &mut Emitter<Self>, step: Move) {
        emitter.emit_step(step);
    }

    fn emit_transfer(emitter: &mut Emitter<Self>, transfer: Transfer) {
        emitter.transfer(transfer);
    }

    fn enter_new_thread(emitter: &mut Emitter<Self>) {
        emitter.buffer.enter_new_thread();
    }

    fn emit_control(buffer: &mut Buffer<Self>, control: Control, number: u32, register: Reg) {
        buffer.control(control, number, register);
    }

    fn emit_constant(buffer: &mut Buffer<Self>, to: Reg, bits: u64) {
        buffer.load_constant(to, bits as i32);
    }

    fn emit_zero_extension(buffer: &mut Buffer<Self>, register: Reg, from: Type) {
        buffer.unary(Unary::extension(from, false), register, register);
    }

    fn emit_entry(buffer: &mut Buffer<Self>, context: Context, start: Symbol, argument: Reg, reserve: u32) {
        // A null frame pointer marks the outermost frame.
        buffer.load_constant(FP, 0);
        buffer.copy(argument, SP);
        buffer.move_stack_pointer(-(reserve as i32));
        buffer.load_address(r(4), start, context.module.target, false);
        buffer.go_to_register(true, r(4));
        buffer.fault();
        buffer.place_island();
    }

    fn emit_own_frame(buffer: &mut Buffer<Self>, _: Context, result: Reg) -> u32 {
        buffer.copy(result, FP);
        buffer.go_to_register(false, LR);
        0
    }

    fn pad(bytes: &mut Vec<u8>, count: u32) {
        // Assemblers use `mov r8, r8` for a CPU without Thumb-2.
        let nop: u16 = if V7 { 0xbf00 } else { 0x46c0 };
        (0..count / 2).for_each(|_| bytes.extend(nop.to_le_bytes()));
    }
}

impl<const V7: bool> Link for Thumb<V7> {
    const IMAGES: Option<ImageRules<Self>> = Some(system::images());

    fn machine(target: Target) -> &'static Machine {
        relocations::machine(target)
    }

    fn frame_chain(_: Target) -> FrameChain {
        FrameChain { return_address: 4, link: 0, address_mask: -1 }
    }

    fn add_own_unwind_tables(object: &mut Object, functions: &[CompiledFunction]) {
        unwind::add(object, functions);
    }

    fn dwarf_register(register: Reg) -> u16 {
        u16::from(register.number()) + if register.bank() == Bank::Float { 64 } else { 0 }
    }
}
