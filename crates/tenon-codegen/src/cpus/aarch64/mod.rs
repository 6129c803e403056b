//! AArch64, with nothing beyond ARMv8.0. Linux and Apple differ only in what `tenon-abi` says.

mod assemble;
mod branch;
mod emit;
mod frame;
mod immediate;
mod instruction;
mod lanes;
mod memory;
mod operands;
mod relocations;
mod select;
mod select_arithmetic;
mod shadow;
mod threads;

use tenon_base::Target;
use tenon_image::Machine;
use tenon_ir::{Align, Condition, Symbol, Type, Value};

use self::assemble::{Alu, Width};
use self::branch::Jump;
use self::instruction::{Flags, Op};
use self::memory::Access;
use crate::cpu::Cpu;
use crate::emit::{Buffer, Emitter};
use crate::emit::{Emit, Transfer};
use crate::frame::Frame;
use crate::link::Link;
use crate::machine::{IndexRange, VReg};
use crate::regalloc::Move;
use crate::register::{Bank, Reg, RegSet};
use crate::select::{Address, Context, Select, Selector, Syscall};
use crate::tables::calls::FrameChain;

/// Reserved for offsets and constants that fit no instruction. A linker's stub may overwrite it and `x17`.
const SCRATCH: Reg = x(16);
/// Reserved by Apple's ABI. On other systems we keep it for the shadow call stack.
const PLATFORM: Reg = x(18);
const FP: Reg = x(29);
const LR: Reg = x(30);
const SP: Reg = x(31);
const ZERO: Reg = x(31);

const NOP: u32 = 0xd503_201f;

const fn x(number: u8) -> Reg {
    Reg::integer(number)
}

#[derive(Default)]
pub struct Aarch64;

impl Cpu for Aarch64 {
    const TAIL_CALL_TARGET: Reg = x(17);
    const RETURN_ADDRESS_BYTES: u32 = 0;

    fn allocatable(_: Target) -> RegSet {
        RegSet::lowest(32, 32).without(&[SCRATCH, PLATFORM, FP, LR, SP])
    }
}

impl Select for Aarch64 {
    type Op = Op;

    const LINUX_SYSCALL: Syscall =
        Syscall { inputs: [x(8), x(0), x(1), x(2), x(3), x(4), x(5)], result: x(0), clobbers: RegSet::EMPTY };

    fn select(selector: &mut Selector<Self>, value: Value) {
        selector.select_value(value);
    }

    fn leaves_zeros_above(selector: &Selector<Self>, value: Value) -> bool {
        selector.clears_upper_half(value)
    }

    fn extend(selector: &mut Selector<Self>, to: VReg, value: Value, signed: bool) {
        selector.extend_into(to, value, signed);
    }

    fn branch(selector: &mut Selector<Self>, condition: Value) {
        selector.emit(|selector| Op::Branch(selector.flags(selector.test(condition))));
    }

    fn branch_on_constant(selector: &mut Selector<Self>, condition: Condition, value: VReg, constant: u64) {
        selector.emit(|selector| {
            let (width, left) = (Width::Double, selector.read(value));
            if (condition, constant) == (Condition::Equal, 0) {
                return Op::Branch(Flags::Register { width, value: left, nonzero: false });
            }
            let (op, right) = selector.number_operand(Alu::Subs, constant as i64);
            Op::Branch(Flags::Alu { op, width, to: None, left, right, code: condition.into() })
        });
    }

    fn jump_through_table(selector: &mut Selector<Self>, index: VReg, table: IndexRange) {
        selector.emit(|selector| Op::JumpTable {
            distance: selector.scratch_register(Type::I64),
            index: selector.read(index),
            table,
        });
    }

    fn subtract_constant(selector: &mut Selector<Self>, value: VReg, constant: u64) -> VReg {
        selector.new_word(|selector, to| {
            selector.emit(|selector| {
                let (to, (op, right)) = (selector.write(to), selector.number_operand(Alu::Sub, constant as i64));
                Op::Alu { op, width: Width::Double, to, left: Some(selector.read(value)), right }
            });
        })
    }

    fn widest_access(_: Align) -> u32 {
        16
    }

    fn load(selector: &mut Selector<Self>, to: VReg, bytes: u32, address: Address) {
        selector.select_load(Access::load(bytes), to, address);
    }

    fn store(selector: &mut Selector<Self>, from: VReg, bytes: u32, address: Address) {
        selector.select_store(Access::store(bytes), from, address);
    }
}

impl Emit for Aarch64 {
    type Branch = Jump;
    type Note = memory::Single;

    const FUNCTION_ALIGN: [u32; 2] = [4, 16];
    const LOOP_ALIGN: Option<u32> = None;
    const LISTING_HEADER: &str = "";
    const COMMENT: &str = "//";

    fn save_area_bytes(frame: &Frame) -> u32 {
        frame::save_area_bytes(frame.saved)
    }

    fn prologue(emitter: &mut Emitter<Self>) {
        if emitter.context.module.has_shadow_stack {
            shadow::push(emitter.buffer);
        }
        frame::prologue(emitter.buffer, emitter.frame);
    }

    fn epilogue(emitter: &mut Emitter<Self>, _: Transfer) {
        frame::epilogue(emitter.buffer, emitter.frame);
        if emitter.context.module.has_shadow_stack {
            shadow::pop(emitter.buffer);
        }
    }

    fn push_frame_record(emitter: &mut Emitter<Self>) {
        frame::push_record(emitter.buffer);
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

    fn emit_constant(buffer: &mut Buffer<Self>, to: Reg, bits: u64) {
        buffer.load_constant(to, bits);
    }

    fn emit_zero_extension(buffer: &mut Buffer<Self>, register: Reg, from: Type) {
        buffer.extract(false, Width::Double, register, register, 0, from.bits());
    }

    fn emit_entry(buffer: &mut Buffer<Self>, context: Context, start: Symbol, argument: Reg, reserve: u32) {
        if context.module.has_shadow_stack {
            shadow::create(buffer);
        }
        // A null frame pointer marks the outermost frame.
        buffer.load_constant(FP, 0);
        buffer.copy(argument, SP);
        buffer.add_constant(SP, SP, -i64::from(reserve));
        buffer.go_to_symbol(true, start);
        buffer.plain("udf #0", 0);
    }

    fn emit_own_frame(buffer: &mut Buffer<Self>, _: Context, result: Reg) -> u32 {
        buffer.copy(result, FP);
        buffer.plain("ret", 0xd65f_03c0);
        0
    }

    fn pad(bytes: &mut Vec<u8>, count: u32) {
        (0..count / 4).for_each(|_| bytes.extend(NOP.to_le_bytes()));
    }
}

impl Link for Aarch64 {
    fn machine(_: Target) -> &'static Machine {
        &relocations::MACHINE
    }

    fn frame_chain(_: Target) -> FrameChain {
        FrameChain { return_address: 8, link: 0, address_mask: -1 }
    }

    fn dwarf_register(register: Reg) -> u16 {
        let first = if register.bank() == Bank::Float { gimli::AArch64::V0.0 } else { 0 };
        first + u16::from(register.number())
    }
}
