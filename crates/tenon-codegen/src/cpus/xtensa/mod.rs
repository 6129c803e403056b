//! Xtensa, Call0 and windowed, with the options that every ESP32 has; and single floats and `s32c1i` where the chip
//! has them.

mod assemble;
mod branch;
mod relocations;
mod threads;
mod window;

use tenon_base::{Feature, Target};
use tenon_image::Machine;
use tenon_ir::{Atomic, BinaryOp, Condition, Control, Conversion, FloatCondition, Symbol, Type, UnaryOp};

use self::assemble::{Name, Three, Two};
use self::branch::Jump;
use crate::cpus::risc32::{Access, Destination, Isa, Operand2, Out, Test};
use crate::emit::{Label, Literal, list};
use crate::frame::Frame;
use crate::legalise::NativeOps;
use crate::marks::Named;
use crate::register::{Bank, Reg, RegSet};
use crate::select::{AtomicOperands, Syscall};

const SP: Reg = a(1);
/// The scratch register. A `call8` overwrites it anyway.
const SCRATCH: Reg = a(8);
/// The frame pointer, which only Call0 has.
const FP: Reg = a(15);

const fn a(number: u8) -> Reg {
    Reg::integer(number)
}

#[derive(Default)]
pub struct Xtensa;

impl Isa for Xtensa {
    type Jump = Jump;

    const SP: Reg = SP;
    const FP: Reg = FP;
    const RETURN_ADDRESS: Reg = a(0);
    const SCRATCH: Reg = SCRATCH;
    const ZERO: Option<Reg> = None;
    const TAIL_CALL_TARGET: Reg = a(9);
    const PREFERRED: RegSet = RegSet::EMPTY;
    /// The kernel takes the fifth argument in `a8`, the scratch register. It is allocated to `a7`, and [`Isa::syscall`]
    /// moves it.
    const LINUX_SYSCALL: Syscall =
        Syscall { inputs: [a(2), a(6), a(3), a(4), a(5), a(7), a(9)], result: a(2), clobbers: RegSet::EMPTY };
    const FUNCTION_ALIGN: u32 = 4;
    const CALL_REACH: u64 = 1 << 19;
    const LITERAL_POOLS: bool = true;
    const SCALED_SUMS: bool = true;
    const LISTING_HEADER: &str = "";
    const MACHINE: &Machine = &relocations::MACHINE;

    fn allocatable(target: Target) -> RegSet {
        let all = RegSet::lowest(16, if Self::native_ops(target).single_floats { 16 } else { 0 });
        let usable = all.without(&[Self::RETURN_ADDRESS, SP, SCRATCH]);
        if target.abi().convention().frame().window.is_some() { usable } else { usable - FP }
    }

    fn native_ops(target: Target) -> NativeOps {
        // The chips have `muluh`, but no emulator that we can test on does.
        NativeOps {
            high_products: false,
            leading_zeros: true,
            single_floats: target.has(Feature::SingleFloats),
            division: true,
            ..NativeOps::default()
        }
    }

    fn takes_immediate(op: BinaryOp, value: i32) -> bool {
        match op {
            BinaryOp::Add => assemble::split(value).is_some(),
            BinaryOp::And => (1..=0xffff).contains(&value) && (value + 1).count_ones() == 1,
            _ => false,
        }
    }

    fn takes_test(test: Test<()>, _: bool) -> bool {
        match test {
            Test::Words(condition, (), Operand2::Immediate(value)) => branch::takes_constant(condition, value),
            Test::Mask { mask, .. } => mask.count_ones() == 1,
            _ => true,
        }
    }

    fn reaches(access: Access, offset: i32) -> bool {
        let bytes = i32::from(access.bytes);
        offset % bytes == 0 && (0..256 * bytes).contains(&offset)
    }

    fn access(out: &mut Out<Self>, access: Access, register: Reg, mut base: Reg, mut offset: i32) {
        if !Self::reaches(access, offset) {
            let kept = if Self::reaches(access, offset & 0xff) { offset & 0xff } else { 0 };
            Self::add_constant(out, SCRATCH, base, offset - kept);
            (base, offset) = (SCRATCH, kept);
        }
        out.barrier_if(access.volatile);
        out.access(access, register, base, offset);
        if access.signed && access.bytes == 1 {
            out.sign_extend(register, register, 8);
        }
    }

    fn copy(out: &mut Out<Self>, to: Reg, from: Reg) {
        if to != from {
            out.two(if to.bank() == Bank::Float { Two::FloatCopy } else { Two::Copy }, to, from);
        }
    }

    fn load_constant(out: &mut Out<Self>, to: Reg, value: i32) {
        if to.bank() == Bank::Float {
            Self::load_constant(out, SCRATCH, value);
            out.two(Two::BitsToFloat, to, SCRATCH);
        } else if (-2048..2048).contains(&value) {
            out.load_small(to, value);
        } else {
            out.load_literal(to, Literal::Number(value.cast_unsigned()));
        }
    }

    fn load_address(out: &mut Out<Self>, to: Reg, symbol: Symbol) {
        out.load_literal(to, Literal::Symbol(symbol));
    }

    fn load_label(out: &mut Out<Self>, to: Reg, label: Label) {
        out.load_literal(to, Literal::Label(label));
    }

    fn add_constant(out: &mut Out<Self>, to: Reg, mut from: Reg, mut amount: i32) {
        if assemble::split(amount).is_none() && from != SCRATCH {
            Self::load_constant(out, SCRATCH, amount);
            return out.three(Three::Add, to, from, SCRATCH);
        }
        while amount != 0 {
            // An interrupt may come after any instruction, so the stack pointer must always be aligned and below all
            // live data.
            let step = match assemble::split(amount) {
                Some((0, lower)) => lower,
                Some(_) if to == SP && amount & 0xff != 0 => return out.add_through_scratch(to, from, amount),
                Some((upper, _)) => upper,
                None => amount.signum() * 0x7f00,
            };
            out.add_immediate(to, from, step);
            (from, amount) = (to, amount - step);
        }
        Self::copy(out, to, from);
    }

    fn binary(out: &mut Out<Self>, op: BinaryOp, to: Reg, left: Reg, right: Operand2<Reg>) {
        match (op, right) {
            (BinaryOp::Add, Operand2::Immediate(amount)) => Self::add_constant(out, to, left, amount),
            (BinaryOp::And, Operand2::Immediate(mask)) => out.extract(to, left, 0, mask.count_ones()),
            (_, Operand2::Immediate(0)) => Self::copy(out, to, left),
            (_, Operand2::Immediate(count)) => out.shift(op, to, left, count.cast_unsigned()),
            (_, Operand2::Register(count)) if op.is_shift() => out.shift_by(op, to, left, count),
            (_, Operand2::Register(right)) => out.three(Three::of(op), to, left, right),
        }
    }

    fn scaled_sum(out: &mut Out<Self>, to: Reg, base: Reg, index: Reg, shift: u8) {
        out.three([Three::Add, Three::AddTwice, Three::AddFour, Three::AddEight][usize::from(shift)], to, index, base);
    }

    fn unary(out: &mut Out<Self>, op: UnaryOp, to: Reg, from: Reg) {
        let instruction = match op {
            UnaryOp::Neg | UnaryOp::Not => Two::Neg,
            UnaryOp::FloatNeg => Two::FloatNeg,
            UnaryOp::FloatAbs => Two::FloatAbs,
            _ => Two::LeadingZeros,
        };
        out.two(instruction, to, from);
        if op == UnaryOp::Not {
            out.add_immediate(to, to, -1);
        }
    }

    fn convert(out: &mut Out<Self>, conversion: Conversion, source: Type, to: Reg, from: Reg) {
        let instruction = match conversion {
            Conversion::ZeroExtend => return out.extract(to, from, 0, source.bits()),
            Conversion::SignExtend => return out.sign_extend(to, from, source.bits()),
            Conversion::SignedToFloat => Two::SignedToFloat,
            Conversion::UnsignedToFloat => Two::UnsignedToFloat,
            Conversion::FloatToSigned => Two::FloatToSigned,
            Conversion::FloatToUnsigned => Two::FloatToUnsigned,
            _ if source.is_float() => Two::FloatToBits,
            _ => Two::BitsToFloat,
        };
        out.two(instruction, to, from);
    }

    fn jump_for(out: &mut Out<Self>, test: Test<Reg>) -> Jump {
        match test {
            Test::Words(condition, left, right) => Jump::If(condition, left, right),
            Test::Mask { value, mask, expected } => {
                Jump::Bit { register: value, bit: mask.trailing_zeros() as u8, set: expected }
            }
            Test::Floats { condition, left, right, expected } => {
                let (mnemonic, opcode, [first, second]) = match condition {
                    FloatCondition::Equal | FloatCondition::NotEqual => ("oeq.s", 0x2b_0000, [left, right]),
                    FloatCondition::Less => ("olt.s", 0x4b_0000, [left, right]),
                    FloatCondition::Greater => ("olt.s", 0x4b_0000, [right, left]),
                    FloatCondition::LessEqual => ("ole.s", 0x6b_0000, [left, right]),
                    FloatCondition::GreaterEqual => ("ole.s", 0x6b_0000, [right, left]),
                };
                list!(out, "{mnemonic} b0, {}, {}", Name(first), Name(second));
                out.put(opcode | first.field() << 8 | second.field() << 4);
                Jump::Flag(expected != (condition == FloatCondition::NotEqual))
            }
        }
    }

    fn set_if(out: &mut Out<Self>, to: Reg, test: Test<Reg>) {
        if let Test::Words(Condition::SignedLess, value, Operand2::Immediate(0)) = test {
            return out.extract(to, value, 31, 1);
        }
        out.load_small(to, 1);
        let (jump, done) = (Self::jump_for(out, test), out.new_label());
        out.branch(jump, done);
        out.load_small(to, 0);
        out.bind(done);
    }

    fn atomic(out: &mut Out<Self>, atomic: Atomic, operands: AtomicOperands<Reg>) {
        out.atomic(atomic, operands);
    }

    fn mask_interrupts(out: &mut Out<Self>, state: Reg) {
        out.mask_interrupts(state);
    }

    fn control(out: &mut Out<Self>, control: Control, number: u32, register: Reg) {
        out.control(control, number, register);
    }

    fn restore_interrupts(out: &mut Out<Self>, state: Reg) {
        out.restore_interrupts(state);
    }

    fn call(out: &mut Out<Self>, destination: Destination, windowed: bool) {
        call(out, destination, if windowed { 8 } else { 0 });
    }

    fn jump(out: &mut Out<Self>, destination: Destination) {
        let target = in_register(out, destination);
        list!(out, "jx {}", Name(target));
        out.put(branch::JX | target.field() << 8);
    }

    fn return_to_caller(out: &mut Out<Self>, windowed: bool) {
        if windowed { out.plain("retw.n", 0xf01d) } else { out.plain("ret.n", 0xf00d) }
    }

    fn syscall(out: &mut Out<Self>) {
        Self::copy(out, SCRATCH, a(7));
        out.plain("syscall", 0x00_5000);
    }

    fn fault(out: &mut Out<Self>) {
        out.plain("ill", 0);
    }

    /// Only literal pools are aligned, so this padding is never executed.
    fn pad(bytes: &mut Vec<u8>, count: u32) {
        bytes.extend(std::iter::repeat_n(0, count as usize));
    }

    fn open_window(out: &mut Out<Self>, frame: &Frame) {
        window::prologue(out, frame);
    }

    fn own_window(out: &mut Out<Self>) -> u32 {
        window::spill_callers(out)
    }

    /// The entry has no caller whose frame could hold `a4` to `a7` in a window spill, so it uses `call4`, which does
    /// not keep them.
    fn call_from_entry(out: &mut Out<Self>, start: Destination, windowed: bool) {
        if windowed {
            out.load_small(Self::RETURN_ADDRESS, 0);
            Self::copy(out, a(6), a(2));
        }
        call(out, start, if windowed { 4 } else { 0 });
    }
}

fn in_register(out: &mut Out<Xtensa>, destination: Destination) -> Reg {
    match destination {
        Destination::Register(target) => target,
        Destination::Near(symbol) | Destination::Far(symbol) => {
            out.load_literal(SCRATCH, Literal::Symbol(symbol));
            SCRATCH
        }
    }
}

/// `rotation` is how many registers the window rotates by: 0, 4 or 8.
fn call(out: &mut Out<Xtensa>, destination: Destination, rotation: u32) {
    if let Destination::Near(symbol) = destination {
        list!(out, "call{rotation} {}", Named(symbol));
        out.refer(relocations::CALL, symbol, 0);
        return out.put(0x05 | rotation << 2);
    }
    let target = in_register(out, destination);
    list!(out, "callx{rotation} {}", Name(target));
    out.put(0xc0 | rotation << 2 | target.field() << 8);
}
