//! Instructions. Each one is also the value that it defines, so one id names both.

use std::num::NonZeroU16;

use tenon_base::define_ids;

use crate::{
    Align, Atomic, BinaryOp, Block, CheckedOp, Condition, Control, Conversion, FloatCondition, FunctionId, GlobalId,
    LaneOp, ScopeId, Slot, TrapKind, Type, UnaryOp,
};

define_ids! { pub Value; }

/// A run of values in the body's pool; see [`crate::Body::list`]. No two users share one.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
#[repr(Rust, packed(2))]
pub struct List {
    start: u32,
    length: u16,
}

impl List {
    pub const EMPTY: List = List { start: 0, length: 0 };
    pub const MAX_LENGTH: usize = u16::MAX as usize;

    #[inline]
    pub(crate) fn new(start: usize, length: usize) -> List {
        List { start: start as u32, length: length.try_into().expect("no list is longer than `MAX_LENGTH`") }
    }

    pub const fn len(self) -> usize {
        self.length as usize
    }

    pub const fn is_empty(self) -> bool {
        self.length == 0
    }

    /// The first `length` values.
    pub fn truncated(self, length: usize) -> List {
        List::new(self.start as usize, self.len().min(length))
    }

    #[inline]
    pub(crate) fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.start as usize + self.len()
    }
}

/// Where an instruction came from.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct Origin {
    /// A position in the module's source map, or 0 for none. A trap reports it.
    pub position: u32,
    /// The inlined call that brought the instruction here.
    pub scope: Option<ScopeId>,
}

impl Origin {
    pub const NONE: Origin = Origin::at(0);

    pub const fn at(position: u32) -> Origin {
        Origin { position, scope: None }
    }
}

/// Accesses of different classes never touch the same bytes while those bytes hold one value, unless one is `ANY`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct AliasClass(pub u8);

impl AliasClass {
    pub const ANY: AliasClass = AliasClass(0);

    pub const fn may_overlap(self, other: AliasClass) -> bool {
        self.0 == 0 || other.0 == 0 || self.0 == other.0
    }
}

/// How a load or a store touches memory. All targets are little-endian.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Access {
    /// Precondition: the address, with the offset added, has this alignment. It may be less than the size.
    pub align: Align,
    pub class: AliasClass,
    /// Never removed, split, merged, or moved across another access.
    pub volatile: bool,
}

impl Access {
    pub const fn aligned(align: Align) -> Access {
        Access { align, class: AliasClass::ANY, volatile: false }
    }

    pub const fn natural(ty: Type) -> Access {
        Access::aligned(Align::of(ty))
    }
}

/// Names one of the body's C signatures; see [`crate::Body::foreign`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct ForeignId(pub(crate) NonZeroU16);

/// A call is direct when its callee is an [`Op::FunctionAddress`]; see [`crate::Body::direct_callee`].
/// Precondition: the callee's signature has the types of the arguments and results, and the same convention.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Call {
    pub callee: Value,
    pub arguments: List,
    /// The places of a C call's arguments and results. Without it, the types alone decide them.
    pub foreign: Option<ForeignId>,
}

/// What an instruction does. Addresses and sizes are words.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Op {
    /// The bits of an integer or a float, zero-extended. This and the next four are *floating*: they belong to no
    /// block, and may be used anywhere.
    Constant(u64),
    /// Arbitrary bits, which may differ at each use. A back end need not write them.
    Undefined,
    /// The address of a stack slot.
    SlotAddress(Slot),
    /// The address of a global.
    GlobalAddress(GlobalId),
    /// The address of a function.
    FunctionAddress(FunctionId),

    /// A parameter of this block. The entry block's parameters are the function's.
    Parameter(Block),
    /// One result of this call. It is in no block's list; see [`crate::Body::results`].
    Result(Value),

    Unary(UnaryOp, Value),
    Binary(BinaryOp, Value, Value),
    Convert(Conversion, Value),
    /// A bool.
    Compare(Condition, Value, Value),
    /// A bool.
    FloatCompare(FloatCondition, Value, Value),
    /// A bool: whether the operation would overflow.
    Overflows(CheckedOp, Value, Value),
    /// `then` if the `i8` condition is not 0, else `otherwise`. Both may have any type.
    Select {
        condition: Value,
        then: Value,
        otherwise: Value,
    },
    /// A vector, whose lanes have this type.
    Lanes(LaneOp, Type, Value, Value),
    /// A vector with this scalar in every lane.
    Splat(Value),

    /// The result of the operation, or a [`TrapKind::Overflow`] trap.
    Checked(CheckedOp, Value, Value),
    /// Traps unless the condition holds. If the kind of trap reports details, they are the two operands, truncated or
    /// zero-extended to words.
    Check {
        condition: Condition,
        left: Value,
        right: Value,
        trap: TrapKind,
    },

    /// Reads at `address + offset`, which lies in the object that `address` points into. Bytes that were never
    /// written hold anything, and reading them is no error.
    Load {
        address: Value,
        offset: i32,
        access: Access,
    },
    /// Writes at `address + offset`, which lies in the object that `address` points into.
    Store {
        address: Value,
        offset: i32,
        value: Value,
        access: Access,
    },
    /// Copies `size` bytes, possibly none. Both addresses have the alignment. Without `may_overlap`, the
    /// precondition is that the ranges are either apart or the very same.
    Copy {
        to: Value,
        from: Value,
        size: Value,
        align: Align,
        may_overlap: bool,
    },
    /// Sets `size` bytes, possibly none, to an `i8`.
    Fill {
        to: Value,
        byte: Value,
        size: Value,
        align: Align,
    },
    /// Unless it is relaxed, no access to memory that another thread can reach moves across it.
    Atomic(Atomic, List),
    Control(Control, List),
    /// Starts the slot's lifetime, with undefined contents. The slot may be live already. A slot that no instruction
    /// starts is live from the function's entry.
    SlotStart(Slot),
    /// Ends the slot's lifetime: it may not be accessed until it starts again. It need not be live.
    SlotEnd(Slot),

    /// Has no value itself; see [`crate::Body::results`].
    Call(Call),
    /// A Linux system call: its number, then up to six arguments, all words. Gives a word.
    Syscall(List),
}

impl Op {
    /// Whether the value lies in no block, and so may be used anywhere. Equal floating values may have several ids.
    #[inline]
    pub const fn is_floating(&self) -> bool {
        matches!(
            self,
            Op::Constant(_) | Op::Undefined | Op::SlotAddress(_) | Op::GlobalAddress(_) | Op::FunctionAddress(_)
        )
    }

    /// Whether the instruction must run even if nothing uses its value.
    #[inline]
    pub const fn has_effect(&self) -> bool {
        match self {
            Op::Load { access, .. } => access.volatile,
            Op::Checked(..)
            | Op::Check { .. }
            | Op::Store { .. }
            | Op::Copy { .. }
            | Op::Fill { .. }
            | Op::Atomic(..)
            | Op::Control(..)
            | Op::SlotStart(_)
            | Op::SlotEnd(_)
            | Op::Call(_)
            | Op::Syscall(_) => true,
            _ => false,
        }
    }

    /// The operands that are kept in the pool.
    #[inline]
    pub fn list_mut(&mut self) -> Option<&mut List> {
        match self {
            Op::Call(Call { arguments: list, .. }) | Op::Syscall(list) | Op::Atomic(_, list) | Op::Control(_, list) => {
                Some(list)
            }
            _ => None,
        }
    }

    /// Visits the operands that are stored inline, and returns the list that holds any others.
    #[inline(always)]
    pub fn visit_direct_operands(&mut self, mut visit: impl FnMut(&mut Value)) -> List {
        match self {
            Op::Constant(_)
            | Op::Undefined
            | Op::SlotAddress(_)
            | Op::GlobalAddress(_)
            | Op::FunctionAddress(_)
            | Op::Parameter(_)
            | Op::Result(_)
            | Op::SlotStart(_)
            | Op::SlotEnd(_) => {}
            Op::Unary(_, value) | Op::Convert(_, value) | Op::Splat(value) | Op::Load { address: value, .. } => {
                visit(value)
            }
            Op::Binary(_, first, second)
            | Op::Compare(_, first, second)
            | Op::FloatCompare(_, first, second)
            | Op::Overflows(_, first, second)
            | Op::Checked(_, first, second)
            | Op::Lanes(_, _, first, second)
            | Op::Check { left: first, right: second, .. }
            | Op::Store { address: first, value: second, .. } => {
                visit(first);
                visit(second);
            }
            Op::Select { condition: first, then: second, otherwise: third }
            | Op::Copy { to: first, from: second, size: third, .. }
            | Op::Fill { to: first, byte: second, size: third, .. } => {
                visit(first);
                visit(second);
                visit(third);
            }
            Op::Call(call) => {
                visit(&mut call.callee);
                return call.arguments;
            }
            Op::Syscall(list) | Op::Atomic(_, list) | Op::Control(_, list) => return *list,
        }
        List::EMPTY
    }
}

/// The `nsw` and `nuw` flags of an `add`, `sub` or `mul`: a precondition that it does not overflow. They record what a
/// removed check proved, and hold only at the instruction's current position. Back ends ignore them. On an `offset`,
/// `unsigned` means that the result is not null.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct NoWrap {
    pub signed: bool,
    pub unsigned: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Instruction {
    pub op: Op,
    pub ty: Type,
    pub no_wrap: NoWrap,
    pub origin: Origin,
}

impl Instruction {
    #[inline]
    pub const fn new(op: Op, ty: Type, origin: Origin) -> Instruction {
        Instruction { op, ty, no_wrap: NoWrap { signed: false, unsigned: false }, origin }
    }
}

const _: () = assert!(size_of::<Instruction>() == 32);
