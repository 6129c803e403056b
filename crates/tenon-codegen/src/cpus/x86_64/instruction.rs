//! The machine instructions that selection chooses among.

use tenon_ir::{FloatCondition, Symbol};

use super::assemble::{Alu, Bitwise, ConditionCode, DoubleShift, Scalar, Shift, Unary};
use super::encode::Size;
use super::lanes::Packed;
use crate::machine::{FramePart, IndexRange};
use crate::select::{Arg, Trap};

#[derive(Clone, Copy, Debug)]
pub enum ModeBase {
    Register(Arg),
    Frame(FramePart),
    /// Relative to `rip`, so there is no index.
    Symbol(Symbol),
}

/// An address mode: `base + (index << shift) + offset`.
#[derive(Clone, Copy, Debug)]
pub struct Mode {
    pub base: ModeBase,
    pub index: Option<(Arg, u8)>,
    pub offset: i32,
}

#[derive(Clone, Copy, Debug)]
pub enum Source {
    /// In a register, or in memory if its constraint allows.
    Operand(Arg),
    Immediate(i32),
    Memory(Mode),
}

/// An instruction that sets the flags, and the condition to test afterwards.
#[derive(Clone, Copy, Debug)]
pub enum Flags {
    /// At most one side is in memory, and only the right is immediate.
    Compare { code: ConditionCode, size: Size, left: Source, right: Source },
    /// The right side is a register or immediate.
    Test { code: ConditionCode, size: Size, left: Source, right: Source },
    /// The condition is never `Less` or `LessEqual`: those swap their operands.
    Floats { condition: FloatCondition, expected: bool, size: Size, left: Arg, right: Source },
    /// A 128-bit subtraction. `scratch` is an early def.
    Pairs { code: ConditionCode, low: (Arg, Source), high: (Arg, Source), scratch: Arg },
}

/// What to do on overflow.
#[derive(Clone, Copy, Debug)]
pub enum Overflow {
    Wraps,
    Traps(ConditionCode),
    /// Sets a register, which is an early def, to 0 or 1.
    Sets(ConditionCode, Arg),
}

/// An instruction of the form `to = to OP source`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Binary {
    Alu(Alu),
    Multiply,
    Scalar(Scalar),
    Bitwise(Bitwise),
}

impl Binary {
    pub fn is_commutative(self) -> bool {
        !matches!(self, Binary::Alu(Alu::Sub) | Binary::Scalar(Scalar::Sub | Scalar::Div | Scalar::Min | Scalar::Max))
    }
}

/// An instruction of the form `to = OP to`.
#[derive(Clone, Copy, Debug)]
pub enum InPlace {
    Unary(Unary),
    SwapBytes,
    /// By a constant, or else by `rcx`.
    Shift(Shift, Option<u8>),
    SquareRoot,
    /// From this size to the other.
    ResizeFloat,
}

#[derive(Clone, Copy, Debug)]
pub enum Op {
    /// Integers are zero-extended.
    Load {
        size: Size,
        to: Arg,
        from: Mode,
    },
    Store {
        size: Size,
        to: Mode,
        from: Source,
    },
    Extend {
        signed: bool,
        size: Size,
        to: Arg,
        from: Source,
    },
    Lea {
        size: Size,
        to: Arg,
        address: Mode,
    },
    /// Unless the operation commutes, `right` is a late use.
    Binary {
        op: Binary,
        size: Size,
        to: Arg,
        left: Source,
        right: Source,
        overflow: Overflow,
    },
    InPlace {
        op: InPlace,
        size: Size,
        to: Arg,
        from: Source,
    },
    /// Compares `below` to set the carry, and then does `adc` or `sbb`. `right` is a late use.
    Carried {
        op: Alu,
        to: Arg,
        left: Arg,
        right: Source,
        below: (Arg, Source),
    },
    /// By a constant, or else by `rcx`. `neighbour` is a late use.
    DoubleShift {
        op: DoubleShift,
        to: Arg,
        half: Arg,
        neighbour: Arg,
        count: Option<u8>,
    },
    /// Reads, modifies and writes memory.
    Update {
        op: Alu,
        size: Size,
        memory: Mode,
        by: Source,
    },
    /// `rdx:rax = rax * by`.
    WideMultiply {
        op: Unary,
        size: Size,
        by: Source,
        overflow: Overflow,
    },
    /// Divides `rax`, leaving the quotient there and the remainder in `rdx`.
    Divide {
        signed: bool,
        size: Size,
        by: Arg,
    },
    /// The index of the highest or lowest set bit, or `fallback` if there is none.
    ScanBits {
        reverse: bool,
        size: Size,
        to: Arg,
        from: Arg,
        fallback: Arg,
    },
    /// `xchg`, or `lock xadd` if it `adds`.
    Exchange {
        adds: bool,
        size: Size,
        to: Arg,
        memory: Mode,
        value: Arg,
    },
    /// Compares the memory with `rax`, and leaves its old value there.
    CompareExchange {
        size: Size,
        memory: Mode,
        value: Arg,
    },
    ThreadPointer(Arg),
    Pause,
    /// Pushes 10 bytes on the x87 stack, or pops them.
    X87 {
        is_push: bool,
        memory: Mode,
    },
    IntegerToFloat {
        float: Size,
        integer: Size,
        to: Arg,
        from: Source,
    },
    /// From an unsigned 64-bit integer.
    UnsignedToFloat {
        float: Size,
        to: Arg,
        from: Arg,
        scratch: [Arg; 2],
    },
    FloatToInteger {
        float: Size,
        to: Arg,
        from: Source,
    },
    CrossBanks {
        size: Size,
        to: Arg,
        from: Arg,
    },
    /// Unless the operation commutes or has one operand twice, `right` is a late use.
    Packed {
        op: Packed,
        to: Arg,
        left: Arg,
        right: Arg,
    },
    Set {
        to: Arg,
        flags: Flags,
    },
    Select {
        size: Size,
        to: Arg,
        then: Arg,
        otherwise: Arg,
        flags: Flags,
    },
    /// Traps unless the condition holds.
    Check(Flags, Trap),
    Branch(Flags),
    JumpTable {
        base: Arg,
        target: Arg,
        index: Arg,
        table: IndexRange,
    },
}
