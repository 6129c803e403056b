//! The machine instructions that selection chooses among.

use tenon_ir::{Atomic, LaneOp, Type};

use super::assemble::{Alu, Binary, Choice, Conversion, Extension, Operand2, Product, Shift, Unary, Width};
use super::branch::ConditionCode;
use super::memory::Access;
use crate::machine::{FramePart, IndexRange};
use crate::select::{Arg, AtomicOperands, Trap};

/// `None` is the zero register.
pub type OrZero = Option<Arg>;

#[derive(Clone, Copy, Debug)]
pub enum Mode {
    Offset(Arg, i32),
    Frame(FramePart, i32),
    /// If `scaled`, the index counts elements of the size that is accessed.
    Indexed {
        base: Arg,
        index: Arg,
        extension: Extension,
        scaled: bool,
    },
}

/// How to set the flags, and the condition to test afterwards.
#[derive(Clone, Copy, Debug)]
pub enum Flags {
    /// An instruction that sets the flags.
    Alu {
        op: Alu,
        width: Width,
        to: OrZero,
        left: Arg,
        right: Operand2<Arg>,
        code: ConditionCode,
    },
    Floats {
        width: Width,
        left: Arg,
        right: OrZero,
        code: ConditionCode,
    },
    /// A 128-bit subtraction.
    Pairs {
        low: [OrZero; 2],
        high: [OrZero; 2],
        code: ConditionCode,
    },
    /// A branch tests this and `Bit` without flags, by `cbz` or `tbz`.
    Register {
        width: Width,
        value: Arg,
        nonzero: bool,
    },
    Bit {
        value: Arg,
        bit: u8,
        set: bool,
    },
}

#[derive(Clone, Copy, Debug)]
pub enum Op {
    Memory {
        access: Access,
        register: OrZero,
        mode: Mode,
    },
    Alu {
        op: Alu,
        width: Width,
        to: Arg,
        left: OrZero,
        right: Operand2<Arg>,
    },
    Binary {
        op: Binary,
        width: Width,
        to: Arg,
        left: Arg,
        right: Arg,
    },
    /// Sets the carry by `first`, which is `adds` or `subs`, and then does `adc` or `sbc`.
    Carried {
        first: (Alu, [OrZero; 2]),
        op: Binary,
        to: Arg,
        operands: [OrZero; 2],
    },
    Unary {
        op: Unary,
        width: Width,
        to: Arg,
        from: Arg,
    },
    Multiply {
        op: Product,
        width: Width,
        to: Arg,
        factors: [Arg; 2],
        addend: OrZero,
    },
    Shift {
        op: Shift,
        width: Width,
        to: Arg,
        from: Arg,
        count: u8,
    },
    /// Extracts `count` bits starting at bit `low`, and sign- or zero-extends them.
    Extract {
        signed: bool,
        width: Width,
        to: Arg,
        from: Arg,
        low: u8,
        count: u8,
    },
    Convert {
        op: Conversion,
        to: (Width, Arg),
        from: (Width, Arg),
    },
    Lanes {
        op: LaneOp,
        lane: Type,
        to: Arg,
        left: Arg,
        right: Arg,
    },
    ShiftLanes {
        op: LaneOp,
        lane: Type,
        to: Arg,
        from: Arg,
        count: u8,
    },
    Splat {
        lane: Type,
        to: Arg,
        from: Arg,
    },
    CountOnes {
        to: Arg,
        from: Arg,
        vector: Arg,
    },
    Atomic(Atomic, Type, AtomicOperands<Arg>),
    ThreadPointer(Arg),
    SpinHint,
    /// The first choice if the test holds, else the second. `Choice::Increment` adds one to the first.
    Choose {
        op: Choice,
        width: Width,
        to: Arg,
        choices: [OrZero; 2],
        flags: Flags,
    },
    /// Traps if the test holds.
    TrapIf(Flags, Trap),
    Branch(Flags),
    JumpTable {
        distance: Arg,
        index: Arg,
        table: IndexRange,
    },
}
