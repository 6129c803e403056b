//! RV32IMC, and the A extension where the target has it.

mod assemble;
mod branch;
mod relocations;
mod system;
mod threads;

use crate::vectors::ImageRules;
use tenon_base::Target;
use tenon_image::Machine;
use tenon_ir::{Atomic, BinaryOp, Condition, Control, Conversion, Symbol, Type, UnaryOp};

use self::assemble::{Alu, name, split};
use self::branch::Jump;
use crate::cpus::risc32::{Access, Destination, Isa, Operand2, Out, Risc32, Test};
use crate::emit::{Label, list};
use crate::legalise::NativeOps;
use crate::marks::Named;
use crate::register::{Reg, RegSet};
use crate::select::{AtomicOperands, Syscall};

const ZERO: Reg = x(0);
const RA: Reg = x(1);
const SP: Reg = x(2);
const GP: Reg = x(3);
const TP: Reg = x(4);
/// `t1`, which assemblers use for tail calls too: a jump through `t0` would be predicted as a return.
const SCRATCH: Reg = x(6);
const FP: Reg = x(8);

const fn x(number: u8) -> Reg {
    Reg::integer(number)
}

const fn a(number: u8) -> Reg {
    x(10 + number)
}

fn fits(value: i32) -> bool {
    (-2048..2048).contains(&value)
}

#[derive(Default)]
pub struct Riscv32;

impl Isa for Riscv32 {
    type Jump = Jump;

    const SP: Reg = SP;
    const FP: Reg = FP;
    const RETURN_ADDRESS: Reg = RA;
    const SCRATCH: Reg = SCRATCH;
    const ZERO: Option<Reg> = Some(ZERO);
    const TAIL_CALL_TARGET: Reg = x(7);
    /// Those that compressed instructions can name.
    const PREFERRED: RegSet = RegSet::of(&[a(0), a(1), a(2), a(3), a(4), a(5)]);
    const LINUX_SYSCALL: Syscall =
        Syscall { inputs: [a(7), a(0), a(1), a(2), a(3), a(4), a(5)], result: a(0), clobbers: RegSet::EMPTY };
    const FUNCTION_ALIGN: u32 = 2;
    const CALL_REACH: u64 = 1 << 20;
    const LITERAL_POOLS: bool = false;
    const SCALED_SUMS: bool = false;
    const LISTING_HEADER: &str = "    .option norelax\n";
    const MACHINE: &Machine = &relocations::MACHINE;
    const IMAGES: Option<ImageRules<Risc32<Self>>> = Some(system::IMAGES);

    fn allocatable(_: Target) -> RegSet {
        RegSet::lowest(32, 0).without(&[ZERO, RA, SP, GP, TP, SCRATCH, FP])
    }

    fn native_ops(_: Target) -> NativeOps {
        NativeOps { high_products: true, division: true, ..NativeOps::default() }
    }

    fn takes_immediate(op: BinaryOp, value: i32) -> bool {
        matches!(op, BinaryOp::Add | BinaryOp::And | BinaryOp::Or | BinaryOp::Xor) && fits(value)
    }

    fn takes_test(test: Test<()>, in_branch: bool) -> bool {
        use Condition::*;
        match test {
            Test::Words(_, (), Operand2::Immediate(0)) => true,
            Test::Words(
                Equal | NotEqual | SignedLess | SignedGreaterEqual | UnsignedLess | UnsignedGreaterEqual,
                (),
                right,
            ) => !in_branch && matches!(right, Operand2::Immediate(value) if fits(value)),
            _ => false,
        }
    }

    fn reaches(_: Access, offset: i32) -> bool {
        fits(offset)
    }

    fn access(out: &mut Out<Self>, access: Access, register: Reg, base: Reg, offset: i32) {
        if fits(offset) {
            return out.access(access, register, base, offset);
        }
        let (upper, lower) = split(offset);
        out.load_upper(SCRATCH, upper);
        out.alu(Alu::Add, SCRATCH, SCRATCH, base);
        out.access(access, register, SCRATCH, lower);
    }

    fn copy(out: &mut Out<Self>, to: Reg, from: Reg) {
        if to != from {
            out.alu_immediate(Alu::Add, to, from, 0);
        }
    }

    fn load_constant(out: &mut Out<Self>, to: Reg, value: i32) {
        match split(value) {
            (0, lower) => out.alu_immediate(Alu::Add, to, ZERO, lower),
            (upper, lower) => {
                out.load_upper(to, upper);
                Self::add_constant(out, to, to, lower);
            }
        }
    }

    fn load_address(out: &mut Out<Self>, to: Reg, symbol: Symbol) {
        list!(out, "lui {0}, %hi({1})\n    addi {0}, {0}, %lo({1})", name(to), Named(symbol));
        out.refer(relocations::UPPER, symbol, 0);
        out.word(assemble::LUI | to.field() << 7);
        out.refer(relocations::LOWER, symbol, 0);
        out.word(assemble::with_immediate(assemble::ADDI, to, to, 0));
    }

    fn load_label(out: &mut Out<Self>, to: Reg, label: Label) {
        out.branch(Jump::Address(to), label);
    }

    fn add_constant(out: &mut Out<Self>, to: Reg, from: Reg, amount: i32) {
        if amount == 0 {
            Self::copy(out, to, from);
        } else if fits(amount) {
            out.alu_immediate(Alu::Add, to, from, amount);
        } else {
            Self::load_constant(out, SCRATCH, amount);
            out.alu(Alu::Add, to, from, SCRATCH);
        }
    }

    fn binary(out: &mut Out<Self>, op: BinaryOp, to: Reg, left: Reg, right: Operand2<Reg>) {
        out.operate(Alu::of(op), to, left, right);
    }

    fn scaled_sum(out: &mut Out<Self>, to: Reg, base: Reg, index: Reg, shift: u8) {
        out.alu_immediate(Alu::ShiftLeft, to, index, shift.into());
        out.alu(Alu::Add, to, to, base);
    }

    fn unary(out: &mut Out<Self>, op: UnaryOp, to: Reg, from: Reg) {
        if op == UnaryOp::Neg { out.alu(Alu::Sub, to, ZERO, from) } else { out.alu_immediate(Alu::Xor, to, from, -1) }
    }

    fn convert(out: &mut Out<Self>, conversion: Conversion, source: Type, to: Reg, from: Reg) {
        let (signed, unused) = (conversion == Conversion::SignExtend, 32 - source.bits() as i32);
        if source == Type::I8 && !signed {
            return out.alu_immediate(Alu::And, to, from, 0xff);
        }
        out.alu_immediate(Alu::ShiftLeft, to, from, unused);
        out.alu_immediate(if signed { Alu::SignedShiftRight } else { Alu::ShiftRight }, to, to, unused);
    }

    fn jump_for(_: &mut Out<Self>, test: Test<Reg>) -> Jump {
        match test {
            Test::Words(condition, left, Operand2::Register(right)) => Jump::If(condition, left, right),
            Test::Words(condition, left, Operand2::Immediate(0)) => Jump::If(condition, left, ZERO),
            _ => unreachable!("selection asks for no other test"),
        }
    }

    fn set_if(out: &mut Out<Self>, to: Reg, test: Test<Reg>) {
        use Condition::*;
        let Test::Words(condition, left, right) = test else { unreachable!("selection asks for no other test") };
        let less = if condition.is_signed() { Alu::Less } else { Alu::Below };
        match (condition, right) {
            (Equal, Operand2::Immediate(0)) => out.alu_immediate(Alu::Below, to, left, 1),
            (NotEqual, Operand2::Immediate(0)) => out.alu(Alu::Below, to, ZERO, left),
            (Equal | NotEqual, _) => {
                out.operate(Alu::Xor, to, left, right);
                Self::set_if(out, to, Test::Words(condition, to, Operand2::Immediate(0)));
            }
            (SignedLess | UnsignedLess, _) => out.operate(less, to, left, right),
            (SignedGreater | UnsignedGreater, Operand2::Register(right)) => out.alu(less, to, right, left),
            (SignedGreater | UnsignedGreater, Operand2::Immediate(_)) => out.alu(less, to, ZERO, left),
            _ => {
                Self::set_if(out, to, Test::Words(condition.negated(), left, right));
                out.alu_immediate(Alu::Xor, to, to, 1);
            }
        }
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

    fn call(out: &mut Out<Self>, destination: Destination, _: bool) {
        out.go(RA, destination);
    }

    fn jump(out: &mut Out<Self>, destination: Destination) {
        out.go(ZERO, destination);
    }

    fn return_to_caller(out: &mut Out<Self>, _: bool) {
        out.go(ZERO, Destination::Register(RA));
    }

    fn syscall(out: &mut Out<Self>) {
        list!(out, "ecall");
        out.word(0x73);
    }

    fn fault(out: &mut Out<Self>) {
        list!(out, "unimp");
        out.half(0);
    }

    fn pad(bytes: &mut Vec<u8>, count: u32) {
        const NOP: u16 = 1;
        (0..count / 2).for_each(|_| bytes.extend(NOP.to_le_bytes()));
    }
}
