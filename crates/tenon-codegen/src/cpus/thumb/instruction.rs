//! The machine instructions that selection chooses among.

use tenon_ir::{Atomic, BinaryOp, Condition, Conversion, UnaryOp};

use super::assemble::{Alu, Operand2, Shift, Unary};
use super::branch::ConditionCode;
use super::float::Precision;
use super::memory::Access;
use crate::machine::{FramePart, IndexRange};
use crate::select::{Arg, AtomicOperands, Trap};

#[derive(Clone, Copy, Debug)]
pub enum Test {
    Words(Condition, Arg, Operand2<Arg>),
    /// Whether the two have a set bit in common, if `expected`; otherwise whether they have none.
    Bits {
        left: Arg,
        right: Operand2<Arg>,
        expected: bool,
    },
    /// "Less" or "greater or equal", of two numbers that are each a low and a high word.
    Pairs(Condition, [Arg; 2], [Operand2<Arg>; 2]),
    /// Without `right`, it compares with zero.
    Floats {
        holds: ConditionCode,
        precision: Precision,
        left: Arg,
        right: Option<Arg>,
    },
}

#[derive(Clone, Copy, Debug)]
pub enum Place {
    Offset(Arg, i32),
    /// A base, and an index that is shifted left.
    Indexed([Arg; 2], u8),
    Frame(FramePart, i32),
}

#[derive(Clone, Copy, Debug)]
pub enum Op {
    Memory {
        access: Access,
        register: Arg,
        place: Place,
    },
    /// It traps if the flags then meet the condition `overflow`.
    Alu {
        op: Alu,
        to: Arg,
        left: Arg,
        right: Operand2<Arg>,
        overflow: Option<ConditionCode>,
    },
    /// A 64-bit `Add` or `Sub`. The right high word is a late use.
    Pair {
        op: Alu,
        to: [Arg; 2],
        left: [Arg; 2],
        right: [Operand2<Arg>; 2],
        overflow: Option<ConditionCode>,
    },
    /// Loads the constant into `to`, and then applies the operator, or multiplies. `other` is a late use.
    OntoConstant {
        op: Option<Alu>,
        to: Arg,
        constant: i32,
        other: Arg,
    },
    ShiftBy {
        shift: Shift,
        to: Arg,
        from: Arg,
        count: u8,
    },
    Shift {
        shift: Shift,
        to: Arg,
        from: Arg,
        count: Arg,
    },
    Unary {
        op: Unary,
        to: Arg,
        from: Arg,
    },
    /// The lowest bit, the width, and how far the field is then shifted left.
    Field {
        to: Arg,
        from: Arg,
        bits: [u8; 3],
    },
    Multiply {
        to: Arg,
        left: Arg,
        right: Arg,
    },
    MultiplyOnto {
        subtracts: bool,
        to: Arg,
        factors: [Arg; 2],
        base: Arg,
    },
    LongMultiply {
        signed: bool,
        to: [Arg; 2],
        left: Arg,
        right: Arg,
    },
    Divide {
        signed: bool,
        wants_remainder: bool,
        to: Arg,
        left: Arg,
        right: Arg,
    },
    FloatUnary {
        op: UnaryOp,
        precision: Precision,
        to: Arg,
        from: Arg,
    },
    FloatBinary {
        op: BinaryOp,
        precision: Precision,
        to: Arg,
        left: Arg,
        right: Arg,
    },
    /// Both sides are float registers.
    Convert {
        conversion: Conversion,
        precision: Precision,
        to: Arg,
        from: Arg,
    },
    MoveBits {
        is_outward: bool,
        float: Arg,
        low: Arg,
        high: Option<Arg>,
    },
    /// Without Thumb-2, if both choices are constants, the operands of the test are late uses.
    Choose {
        to: Arg,
        then: Operand2<Arg>,
        otherwise: Operand2<Arg>,
        test: Test,
    },
    Atomic(Atomic, AtomicOperands<Arg>),
    /// The operand receives the state to restore.
    MaskInterrupts(Arg),
    RestoreInterrupts(Arg),
    SpinHint,
    ThreadPointer(Arg),
    TrapIf(Test, Trap),
    Branch(Test),
    /// `entry` is a free low register, for a CPU without Thumb-2.
    JumpTable {
        entry: Option<Arg>,
        index: Arg,
        table: IndexRange,
    },
}

impl Op {
    pub fn may_trap(self) -> bool {
        matches!(self, Op::TrapIf(..) | Op::Alu { overflow: Some(_), .. } | Op::Pair { overflow: Some(_), .. })
    }
}
