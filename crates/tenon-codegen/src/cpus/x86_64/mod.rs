//! x86-64, with nothing beyond SSE2.
//!
//! Instructions have three addresses until they are encoded. The allocator is only hinted to give the result an input's
//! register. If it did not, the encoder adds a move, swaps the inputs or uses `lea`.

mod assemble;
mod emit;
mod encode;
mod frame;
mod instruction;
mod lanes;
mod operands;
mod relocations;
mod select;
mod select_float;
mod select_product;
mod select_wide;
mod threads;
mod windows_unwind;

use tenon_base::Target;
use tenon_image::{Machine, Object, SymbolId};
use tenon_ir::{Align, Condition, Symbol, Type, Value};

use self::assemble::{Alu, Jump};
use self::encode::{Rm, Size};
use self::instruction::{Flags, Op, Source};
use crate::cpu::Cpu;
use crate::emit::{Buffer, Emitter};
use crate::emit::{Emit, Transfer};
use crate::frame::Frame;
use crate::link::Link;
use crate::machine::{IndexRange, VReg};
use crate::marks::Note;
use crate::program::CompiledFunction;
use crate::regalloc::Move;
use crate::register::{Bank, Reg, RegSet};
use crate::select::{Address, Context, Select, Selector, Syscall};
use crate::tables::calls::FrameChain;

const RAX: Reg = Reg::integer(0);
const RCX: Reg = Reg::integer(1);
const RDX: Reg = Reg::integer(2);
const RSP: Reg = Reg::integer(4);
const RBP: Reg = Reg::integer(5);
const RSI: Reg = Reg::integer(6);
const RDI: Reg = Reg::integer(7);
const R8: Reg = Reg::integer(8);
const R9: Reg = Reg::integer(9);
const R10: Reg = Reg::integer(10);
const R11: Reg = Reg::integer(11);

#[derive(Default)]
pub struct X86_64;

impl Cpu for X86_64 {
    const TAIL_CALL_TARGET: Reg = R11;
    const RETURN_ADDRESS_BYTES: u32 = 8;

    fn allocatable(_: Target) -> RegSet {
        RegSet::lowest(16, 16).without(&[RSP, RBP])
    }
}

impl Select for X86_64 {
    type Op = Op;

    const LINUX_SYSCALL: Syscall =
        Syscall { inputs: [RAX, RDI, RSI, RDX, R10, R8, R9], result: RAX, clobbers: RegSet::of(&[RCX, R11]) };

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
        selector.emit(|selector| Op::Branch(selector.flags(selector.test(condition), true)));
    }

    fn branch_on_constant(selector: &mut Selector<Self>, condition: Condition, value: VReg, constant: u64) {
        selector.emit(|selector| {
            let (left, right) = (Source::Operand(selector.read(value)), selector.word_source(constant));
            Op::Branch(Flags::Compare { code: condition.into(), size: Size::Quad, left, right })
        });
    }

    fn jump_through_table(selector: &mut Selector<Self>, index: VReg, table: IndexRange) {
        selector.emit(|selector| {
            let (base, target) = (selector.scratch_register(Type::I64), selector.scratch_register(Type::I64));
            Op::JumpTable { base, target, index: selector.read(index), table }
        });
    }

    fn subtract_constant(selector: &mut Selector<Self>, value: VReg, constant: u64) -> VReg {
        selector.with_constant(Alu::Add, Size::Quad, value, constant.wrapping_neg())
    }

    fn widest_access(_: Align) -> u32 {
        16
    }

    fn load(selector: &mut Selector<Self>, to: VReg, bytes: u32, address: Address) {
        selector.emit(|selector| Op::Load {
            size: Size::of_bytes(bytes),
            to: selector.write(to),
            from: selector.memory(address),
        });
    }

    fn store(selector: &mut Selector<Self>, from: VReg, bytes: u32, address: Address) {
        selector.select_store(from, Size::of_bytes(bytes), address);
    }

    fn move_x87(selector: &mut Selector<Self>, is_push: bool, address: Address) {
        selector.emit(|selector| Op::X87 { is_push, memory: selector.memory(address) });
    }
}

impl Emit for X86_64 {
    type Branch = Jump;
    type Note = ();

    const FUNCTION_ALIGN: [u32; 2] = [1, 16];
    const LOOP_ALIGN: Option<u32> = Some(16);
    const COPIES_DISPATCH: bool = true;
    const LISTING_HEADER: &str = "    .intel_syntax noprefix\n";
    const COMMENT: &str = "#";

    fn save_area_bytes(frame: &Frame) -> u32 {
        frame::save_area_bytes(frame.saved)
    }

    fn prologue(emitter: &mut Emitter<Self>) {
        frame::prologue(emitter.buffer, emitter.frame);
    }

    fn epilogue(emitter: &mut Emitter<Self>, _: Transfer) {
        // If a return address points at an epilogue, Windows' unwinder thinks that the function is already returning.
        if emitter.is_for_windows() && emitter.buffer.call_end == Some(emitter.buffer.bytes.len()) {
            emitter.buffer.explain(Note::Purpose("keep a return address out of the epilogue"));
            emitter.buffer.plain("nop", &[0x90]);
        }
        frame::epilogue(emitter.buffer, emitter.frame);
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
        threads::enter_new_thread(emitter.buffer);
    }

    fn emit_constant(buffer: &mut Buffer<Self>, to: Reg, bits: u64) {
        buffer.load_constant(to, bits);
    }

    fn emit_zero_extension(buffer: &mut Buffer<Self>, register: Reg, from: Type) {
        buffer.zero_extend(Size::of(from), register, Rm::Register(register));
    }

    fn emit_entry(buffer: &mut Buffer<Self>, _: Context, start: Symbol, argument: Reg, reserve: u32) {
        // A null frame pointer marks the outermost frame.
        buffer.load_constant(RBP, 0);
        buffer.copy(argument, RSP);
        buffer.alu_immediate(Alu::And, Size::Quad, Rm::Register(RSP), -16);
        if reserve > 0 {
            buffer.alu_immediate(Alu::Sub, Size::Quad, Rm::Register(RSP), reserve as i32);
        }
        buffer.go_to_symbol(true, start);
        buffer.plain("ud2", &[0x0f, 0x0b]);
    }

    fn emit_own_frame(buffer: &mut Buffer<Self>, _: Context, result: Reg) -> u32 {
        buffer.copy(result, RBP);
        buffer.plain("ret", &[0xc3]);
        Self::RETURN_ADDRESS_BYTES
    }

    fn pad(bytes: &mut Vec<u8>, count: u32) {
        assemble::pad(bytes, count);
    }
}

impl Link for X86_64 {
    fn machine(_: Target) -> &'static Machine {
        &relocations::MACHINE
    }

    fn frame_chain(_: Target) -> FrameChain {
        FrameChain { return_address: 8, link: 0, address_mask: -1 }
    }

    fn dwarf_register(register: Reg) -> u16 {
        use gimli::X86_64 as Dwarf;
        // DWARF orders the first eight differently from the instruction encoding.
        const FIRST: [gimli::Register; 8] =
            [Dwarf::RAX, Dwarf::RCX, Dwarf::RDX, Dwarf::RBX, Dwarf::RSP, Dwarf::RBP, Dwarf::RSI, Dwarf::RDI];
        let number = u16::from(register.number());
        match register.bank() {
            Bank::Integer => FIRST.get(usize::from(number)).map_or(number, |register| register.0),
            Bank::Float => Dwarf::XMM0.0 + number,
        }
    }

    fn add_windows_unwind(object: &mut Object, entry: Option<(SymbolId, u32)>, functions: &[CompiledFunction]) {
        windows_unwind::add_tables(object, entry, functions);
    }
}
