//! The machine instructions that selection chooses among.

use tenon_ir::{Atomic, BinaryOp, Condition, Conversion, FloatCondition, Type, UnaryOp};

use crate::machine::{FramePart, IndexRange};
use crate::select::{Arg, AtomicOperands, Trap};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Access {
    pub bytes: u8,
    pub stores: bool,
    /// A load sign-extends.
    pub signed: bool,
    pub volatile: bool,
}

impl Access {
    pub const fn load(bytes: u32) -> Access {
        Access { bytes: bytes as u8, stores: false, signed: false, volatile: false }
    }

    pub const fn store(bytes: u32) -> Access {
        Access { stores: true, ..Access::load(bytes) }
    }
}

/// A second operand, with registers named by `R`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Operand2<R> {
    Register(R),
    Immediate(i32),
}

impl<R> Operand2<R> {
    pub fn map<S>(self, change: impl FnOnce(R) -> S) -> Operand2<S> {
        match self {
            Operand2::Register(register) => Operand2::Register(change(register)),
            Operand2::Immediate(value) => Operand2::Immediate(value),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Test<R> {
    Words(Condition, R, Operand2<R>),
    /// Whether any of the mask's bits is set, if `expected`; otherwise whether none is.
    Mask {
        value: R,
        mask: i32,
        expected: bool,
    },
    Floats {
        condition: FloatCondition,
        left: R,
        right: R,
        expected: bool,
    },
}

impl<R> Test<R> {
    pub fn map<S>(self, mut change: impl FnMut(R) -> S) -> Test<S> {
        match self {
            Test::Words(condition, left, right) => Test::Words(condition, change(left), right.map(change)),
            Test::Mask { value, mask, expected } => Test::Mask { value: change(value), mask, expected },
            Test::Floats { condition, left, right, expected } => {
                Test::Floats { condition, left: change(left), right: change(right), expected }
            }
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Base {
    Register(Arg),
    Frame(FramePart),
}

#[derive(Clone, Copy, Debug)]
pub enum Op {
    /// A `register` of `None` stores the CPU's zero register.
    Memory {
        access: Access,
        register: Option<Arg>,
        base: Base,
        offset: i32,
    },
    Binary {
        op: BinaryOp,
        to: Arg,
        left: Arg,
        right: Operand2<Arg>,
    },
    ScaledSum {
        to: Arg,
        base: Arg,
        index: Arg,
        shift: u8,
    },
    Unary {
        op: UnaryOp,
        to: Arg,
        from: Arg,
    },
    Convert {
        conversion: Conversion,
        source: Type,
        to: Arg,
        from: Arg,
    },
    Atomic(Atomic, AtomicOperands<Arg>),
    /// The operand receives the state to restore.
    MaskInterrupts(Arg),
    RestoreInterrupts(Arg),
    Set {
        to: Arg,
        test: Test<Arg>,
    },
    /// The operands of the test are late uses.
    Choose {
        to: Arg,
        then: Arg,
        otherwise: Arg,
        test: Test<Arg>,
    },
    TrapIf(Test<Arg>, Trap),
    Branch(Test<Arg>),
    JumpTable {
        entry: Arg,
        index: Arg,
        table: IndexRange,
    },
}
