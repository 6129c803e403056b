//! What RV32 and Xtensa share: 32-bit words, three-address instructions, base-plus-offset addressing, and
//! compare-and-branch in place of flags.
//!
//! Selection, emission and frames are here, and each CPU supplies an [`Isa`]. The module must have been legalised.

mod emit;
mod frame;
mod instruction;
mod select;

use std::marker::PhantomData;

use crate::vectors::ImageRules;
use tenon_base::Target;
use tenon_image::Machine;
use tenon_ir::{Align, Atomic, BinaryOp, Condition, Control, Conversion, Symbol, Type, UnaryOp, Value};

pub use self::frame::{probe, round_down, saved_top};
use self::instruction::Op;
pub use self::instruction::{Access, Operand2, Test};
use crate::cpu::Cpu;
use crate::emit::{Branch, Emit, Transfer};
use crate::emit::{Buffer, Emitter, Label};
use crate::frame::Frame;
use crate::legalise::NativeOps;
use crate::link::Link;
use crate::machine::{IndexRange, VReg};
use crate::regalloc::Move;
use crate::register::{Reg, RegSet};
use crate::select::{Address, AtomicOperands, Context, Select, Selector, Syscall};
use crate::tables::calls::FrameChain;

pub type Out<I> = Buffer<Risc32<I>>;

/// Where a call or a tail call goes.
#[derive(Clone, Copy)]
pub enum Destination {
    /// Within reach of the short form.
    Near(Symbol),
    Far(Symbol),
    Register(Reg),
}

/// An instruction set. Operators are those of the IR, on words and on any floats that the CPU has.
pub trait Isa: Default + Send + 'static {
    type Jump: Branch;

    const SP: Reg;
    const FP: Reg;
    const RETURN_ADDRESS: Reg;
    /// Reserved for offsets, constants and jumps that fit no instruction.
    const SCRATCH: Reg;
    const ZERO: Option<Reg>;
    const TAIL_CALL_TARGET: Reg;
    const PREFERRED: RegSet;
    const LINUX_SYSCALL: Syscall;
    const FUNCTION_ALIGN: u32;
    const CALL_REACH: u64;
    const LITERAL_POOLS: bool;
    /// Whether one instruction computes `base + (index << n)`, for `n` from 1 to 3.
    const SCALED_SUMS: bool;
    const LISTING_HEADER: &str;
    const MACHINE: &Machine;
    const IMAGES: Option<ImageRules<Risc32<Self>>> = None;

    fn allocatable(target: Target) -> RegSet;
    fn native_ops(target: Target) -> NativeOps;
    /// Whether `add`, `and`, `or` or `xor` can take this immediate. Shifts always take an immediate count.
    fn takes_immediate(op: BinaryOp, value: i32) -> bool;
    /// Whether a test can take its constant as an immediate, in a branch or else when it produces a bool.
    fn takes_test(test: Test<()>, in_branch: bool) -> bool;
    fn reaches(access: Access, offset: i32) -> bool;

    /// An offset that does not fit goes through the scratch register, which may also be `base`.
    fn access(out: &mut Out<Self>, access: Access, register: Reg, base: Reg, offset: i32);
    fn copy(out: &mut Out<Self>, to: Reg, from: Reg);
    fn load_constant(out: &mut Out<Self>, to: Reg, value: i32);
    fn load_address(out: &mut Out<Self>, to: Reg, symbol: Symbol);
    fn load_label(out: &mut Out<Self>, to: Reg, label: Label);
    /// A large amount goes through the scratch register, unless that is `from`.
    fn add_constant(out: &mut Out<Self>, to: Reg, from: Reg, amount: i32);
    fn binary(out: &mut Out<Self>, op: BinaryOp, to: Reg, left: Reg, right: Operand2<Reg>);
    /// `to = base + (index << shift)`. Without `SCALED_SUMS`, `to` may be written before `base` is read.
    fn scaled_sum(out: &mut Out<Self>, to: Reg, base: Reg, index: Reg, shift: u8);
    fn unary(out: &mut Out<Self>, op: UnaryOp, to: Reg, from: Reg);
    /// `source` is the operand's type.
    fn convert(out: &mut Out<Self>, conversion: Conversion, source: Type, to: Reg, from: Reg);
    /// Emits any comparison that is needed, and returns the jump that is taken if the test holds.
    fn jump_for(out: &mut Out<Self>, test: Test<Reg>) -> Self::Jump;
    /// `to` is not an operand of the test.
    fn set_if(out: &mut Out<Self>, to: Reg, test: Test<Reg>);
    fn atomic(out: &mut Out<Self>, atomic: Atomic, operands: AtomicOperands<Reg>);
    fn mask_interrupts(out: &mut Out<Self>, state: Reg);
    fn restore_interrupts(out: &mut Out<Self>, state: Reg);
    /// See [`Emit::emit_control`].
    fn control(out: &mut Out<Self>, control: Control, number: u32, register: Reg);
    fn call(out: &mut Out<Self>, destination: Destination, windowed: bool);
    fn jump(out: &mut Out<Self>, destination: Destination);
    fn return_to_caller(out: &mut Out<Self>, windowed: bool);
    fn syscall(out: &mut Out<Self>);
    fn fault(out: &mut Out<Self>);
    fn pad(bytes: &mut Vec<u8>, count: u32);

    /// The prologue under a convention with register windows; see [`frame::saved_top`].
    fn open_window(_: &mut Out<Self>, _: &Frame) {
        unreachable!("this CPU has no register windows");
    }

    /// See [`Emit::emit_own_frame`].
    fn own_window(_: &mut Out<Self>) -> u32 {
        unreachable!("this CPU has no register windows");
    }

    fn call_from_entry(out: &mut Out<Self>, start: Destination, _windowed: bool) {
        Self::call(out, start, false);
    }
}

#[derive(Default)]
pub struct Risc32<I>(PhantomData<I>);

impl<I: Isa> Cpu for Risc32<I> {
    const PREFERRED: RegSet = I::PREFERRED;
    const TAIL_CALL_TARGET: Reg = I::TAIL_CALL_TARGET;
    const RETURN_ADDRESS_BYTES: u32 = 0;

    fn allocatable(target: Target) -> RegSet {
        I::allocatable(target)
    }

    fn native_ops(target: Target) -> Option<NativeOps> {
        Some(I::native_ops(target))
    }
}

impl<I: Isa> Select for Risc32<I> {
    type Op = Op;

    const LINUX_SYSCALL: Syscall = I::LINUX_SYSCALL;

    fn select(selector: &mut Selector<Self>, value: Value) {
        selector.select_value(value);
    }

    fn leaves_zeros_above(_: &Selector<Self>, _: Value) -> bool {
        false
    }

    fn extend(selector: &mut Selector<Self>, to: VReg, value: Value, signed: bool) {
        selector.select_conversion(if signed { Conversion::SignExtend } else { Conversion::ZeroExtend }, to, value);
    }

    fn branch(selector: &mut Selector<Self>, condition: Value) {
        selector.emit(|selector| Op::Branch(selector.declare(selector.test(condition), true)));
    }

    fn branch_on_constant(selector: &mut Selector<Self>, condition: Condition, value: VReg, constant: u64) {
        selector.emit(|selector| Op::Branch(selector.against_constant(condition, value, constant as i32, true)));
    }

    fn jump_through_table(selector: &mut Selector<Self>, index: VReg, table: IndexRange) {
        selector.emit(|selector| Op::JumpTable {
            entry: selector.scratch_register(Type::I32),
            index: selector.read(index),
            table,
        });
    }

    fn subtract_constant(selector: &mut Selector<Self>, value: VReg, constant: u64) -> VReg {
        selector
            .new_word(|selector, to| selector.with_constant(BinaryOp::Add, to, value, (constant as i32).wrapping_neg()))
    }

    fn widest_access(align: Align) -> u32 {
        align.bytes().min(4) as u32
    }

    fn load(selector: &mut Selector<Self>, to: VReg, bytes: u32, address: Address) {
        selector.select_load(Access::load(bytes), to, address);
    }

    fn store(selector: &mut Selector<Self>, from: VReg, bytes: u32, address: Address) {
        selector.select_store(Access::store(bytes), from, address);
    }
}

impl<I: Isa> Emit for Risc32<I> {
    type Branch = I::Jump;
    type Note = ();

    const FUNCTION_ALIGN: [u32; 2] = [I::FUNCTION_ALIGN; 2];
    const LOOP_ALIGN: Option<u32> = None;
    const CALL_REACH: Option<u64> = Some(I::CALL_REACH);
    const LITERAL_POOLS: bool = I::LITERAL_POOLS;
    const LISTING_HEADER: &str = I::LISTING_HEADER;
    const COMMENT: &str = "#";

    fn save_area_bytes(frame: &Frame) -> u32 {
        frame::save_area_bytes(frame)
    }

    fn prologue(emitter: &mut Emitter<Self>) {
        match emitter.frame.window_bytes {
            Some(_) => I::open_window(emitter.buffer, emitter.frame),
            None => frame::prologue(emitter.buffer, emitter.frame),
        }
    }

    fn epilogue(emitter: &mut Emitter<Self>, _: Transfer) {
        if emitter.frame.window_bytes.is_none() {
            frame::epilogue(emitter.buffer, emitter.frame);
        }
    }

    fn push_frame_record(emitter: &mut Emitter<Self>) {
        frame::push_record(emitter.buffer, RegSet::EMPTY, frame::STACK_ALIGN);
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
        emitter.enter_new_thread();
    }

    fn emit_constant(buffer: &mut Buffer<Self>, to: Reg, bits: u64) {
        I::load_constant(buffer, to, bits as i32);
    }

    fn emit_zero_extension(buffer: &mut Buffer<Self>, register: Reg, from: Type) {
        I::convert(buffer, Conversion::ZeroExtend, from, register, register);
    }

    fn emit_control(buffer: &mut Buffer<Self>, control: Control, number: u32, register: Reg) {
        I::control(buffer, control, number, register);
    }

    fn emit_entry(buffer: &mut Buffer<Self>, context: Context, start: Symbol, argument: Reg, reserve: u32) {
        // A null frame pointer marks the outermost frame.
        I::load_constant(buffer, I::FP, 0);
        I::copy(buffer, argument, I::SP);
        I::add_constant(buffer, I::SP, I::SP, -(reserve as i32));
        I::call_from_entry(buffer, Destination::Far(start), context.conventions.window().is_some());
        I::fault(buffer);
    }

    fn emit_own_frame(buffer: &mut Buffer<Self>, context: Context, result: Reg) -> u32 {
        if context.conventions.window().is_some() {
            return I::own_window(buffer);
        }
        I::copy(buffer, result, I::FP);
        I::return_to_caller(buffer, false);
        0
    }

    fn pad(bytes: &mut Vec<u8>, count: u32) {
        I::pad(bytes, count);
    }
}

impl<I: Isa> Link for Risc32<I> {
    const IMAGES: Option<ImageRules<Self>> = I::IMAGES;

    fn machine(_: Target) -> &'static Machine {
        I::MACHINE
    }

    fn frame_chain(target: Target) -> FrameChain {
        match target.abi().convention().frame().window {
            // The top two bits of a return address hold the size of the window.
            Some(_) => FrameChain { return_address: -16, link: -12, address_mask: (1 << 30) - 1 },
            None => FrameChain { return_address: -4, link: -8, address_mask: -1 },
        }
    }

    fn dwarf_register(register: Reg) -> u16 {
        register.number().into()
    }
}
