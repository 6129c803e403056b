//! Compiled C: blocks of simple operations on numbers and memory, which `tenon-lower` turns into IR.
//!
//! No C type is left in it. Promotions, member offsets and bit-fields have all become plain operations.

pub(crate) mod builder;
mod fold;
pub(crate) mod steps;

use std::sync::Arc;

use tenon_abi::{Convention, Layout, Type};
use tenon_base::{IdVec, Span, define_ids};

define_ids! { pub BlockId; pub LocalId; pub ValueId; }

/// The type of a value. An address is an unsigned integer, and a truth is an unsigned byte.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Number {
    Integer {
        bytes: u32,
        is_signed: bool,
    },
    F32,
    F64,
    /// This and the two below can only be moved and converted.
    F16,
    F128,
    /// Where it is wider than a `double`.
    LongDouble,
}

impl Number {
    pub const BYTE: Number = Number::unsigned(1);
    pub const INT: Number = Number::Integer { bytes: 4, is_signed: true };

    pub const fn unsigned(bytes: u32) -> Number {
        Number::Integer { bytes, is_signed: false }
    }

    pub const fn bytes(self) -> u32 {
        match self {
            Number::Integer { bytes, .. } => bytes,
            Number::F32 => 4,
            Number::F64 => 8,
            Number::F16 => 2,
            Number::F128 | Number::LongDouble => 16,
        }
    }

    pub const fn is_signed(self) -> bool {
        matches!(self, Number::Integer { is_signed: true, .. })
    }

    pub const fn is_float(self) -> bool {
        !matches!(self, Number::Integer { .. })
    }

    pub const fn has_arithmetic(self) -> bool {
        !matches!(self, Number::F16 | Number::F128 | Number::LongDouble)
    }

    /// The integer of this type that has the same low bits.
    pub(crate) const fn wrap(self, value: i128) -> i128 {
        let spare = 128 - 8 * self.bytes();
        if self.is_signed() { value << spare >> spare } else { (value.cast_unsigned() << spare >> spare).cast_signed() }
    }

    pub(crate) const fn layout(self) -> Layout {
        Layout { size: self.bytes() as u64, align: self.bytes() }
    }
}

/// Something with an address. The numbers are indices into [`crate::Declarations`].
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum Symbol {
    Function(usize),
    Variable(usize),
    /// A string literal, without its NUL.
    Text(Arc<[u8]>),
}

/// Its type is that which the operation expects.
#[derive(Clone, PartialEq, Debug)]
pub enum Operand {
    /// An integer, or the bits of a float. An `unsigned __int128` is held as its bits.
    Bits(i128),
    Value(ValueId),
    /// The address of a local, plus an offset.
    Local(LocalId, i64),
    /// The address of a symbol, plus an offset.
    Symbol(Symbol, i64),
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum UnaryOp {
    /// Of a float.
    Negate,
    /// Of a float.
    Absolute,
    LeadingZeros,
    TrailingZeros,
    CountOnes,
    SwapBytes,
}

/// Integers wrap. A shift's count has the type of what is shifted, and is in range. Dividing by zero traps.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl BinaryOp {
    pub const fn compares(self) -> bool {
        self as u8 >= BinaryOp::Equal as u8
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Access {
    pub align: u32,
    pub is_volatile: bool,
}

impl Access {
    pub(crate) const fn plain(align: u32) -> Access {
        Access { align, is_volatile: false }
    }
}

/// An argument or result of a call.
#[derive(Clone, Debug)]
pub struct Passed {
    pub ty: Type,
    /// `None` for a record, a complex number or a vector, whose operand is its address.
    pub number: Option<Number>,
}

#[derive(Clone, Debug)]
pub struct Signature {
    pub convention: Convention,
    pub parameters: Vec<Passed>,
    pub result: Option<Passed>,
    /// In a variadic call, how many of the parameters come before the `...`.
    pub named: Option<usize>,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub callee: Operand,
    pub signature: Signature,
    pub arguments: Vec<Operand>,
    /// Where a record is returned to.
    pub destination: Option<Operand>,
    /// What can take the call's place, on a CPU that has it.
    pub atomic: Option<Atomic>,
}

/// It takes an address and then its values, and is sequentially consistent.
#[derive(Clone, Copy, Debug)]
pub enum Atomic {
    Load,
    Store,
    Add,
    CompareSwap,
}

#[derive(Clone, Debug)]
pub enum Op {
    Load(Number, Operand, Access),
    Store {
        ty: Number,
        address: Operand,
        value: Operand,
        access: Access,
    },
    /// The ranges may overlap.
    Copy {
        to: Operand,
        from: Operand,
        size: Operand,
        align: u32,
    },
    Fill {
        to: Operand,
        byte: Operand,
        size: Operand,
        align: u32,
    },
    /// An address plus a count of bytes.
    Offset(Operand, Operand),
    Unary(UnaryOp, Number, Operand),
    Binary(BinaryOp, Number, Operand, Operand),
    /// An integer wraps. A float that does not fit an integer traps.
    Convert {
        from: Number,
        to: Number,
        value: Operand,
    },
    Call(Box<Call>),
}

impl Op {
    pub(crate) fn operands_mut(&mut self) -> Vec<&mut Operand> {
        match self {
            Op::Load(_, a, _) | Op::Unary(_, _, a) | Op::Convert { value: a, .. } => vec![a],
            Op::Store { address: a, value: b, .. } | Op::Offset(a, b) | Op::Binary(_, _, a, b) => vec![a, b],
            Op::Copy { to: a, from: b, size: c, .. } | Op::Fill { to: a, byte: b, size: c, .. } => vec![a, b, c],
            Op::Call(call) => {
                [&mut call.callee].into_iter().chain(&mut call.arguments).chain(&mut call.destination).collect()
            }
        }
    }
}

#[derive(Clone, Default, Debug)]
pub enum Exit {
    Jump(BlockId),
    /// The condition is a truth.
    Branch(Operand, [BlockId; 2]),
    Switch {
        ty: Number,
        value: Operand,
        cases: Vec<(u64, BlockId)>,
        default: BlockId,
    },
    Return,
    Trap(&'static str),
    #[default]
    Unreachable,
    /// Waits for a macro's argument. Like the next, it is in no finished routine.
    Ask(usize, BlockId),
    /// A `return` in a macro, which leaves the function that uses it.
    Leave,
}

impl Exit {
    pub(crate) fn successors_mut(&mut self) -> Vec<&mut BlockId> {
        match self {
            Exit::Jump(next) | Exit::Ask(_, next) => vec![next],
            Exit::Branch(_, targets) => targets.iter_mut().collect(),
            Exit::Switch { cases, default, .. } => cases.iter_mut().map(|case| &mut case.1).chain([default]).collect(),
            Exit::Return | Exit::Trap(_) | Exit::Unreachable | Exit::Leave => Vec::new(),
        }
    }

    pub(crate) fn successors(&self) -> Vec<BlockId> {
        self.clone().successors_mut().into_iter().map(|next| *next).collect()
    }
}

/// A value is used only in the block that computes it.
#[derive(Clone, Default, Debug)]
pub struct Block {
    pub ops: Vec<(Option<ValueId>, Op)>,
    pub exit: Exit,
    /// What it does that cannot be compiled. That is an error only if the block can be reached.
    pub(crate) refusal: Option<(Span, String)>,
}

#[derive(Clone, Copy, Debug)]
pub struct Local {
    pub layout: Layout,
    pub storage: Storage,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Storage {
    /// Until the routine returns.
    Routine,
    /// Until the function that uses the macro returns, as a compound literal may need.
    Function,
    /// At this offset from the routine's first parameter, which several routines share.
    Frame(u64),
}

/// A function's body, or a step of a macro. It starts at the first block, with its arguments in locals.
#[derive(Clone, Default, Debug)]
pub struct Routine {
    pub locals: IdVec<LocalId, Local>,
    pub blocks: IdVec<BlockId, Block>,
    pub parameters: Vec<LocalId>,
    pub result: Option<LocalId>,
}

impl Routine {
    /// Whether it calls nothing, and writes only to its own locals.
    pub fn keeps_to_itself(&self) -> bool {
        self.blocks.iter().flat_map(|block| &block.ops).all(|(_, op)| match op {
            Op::Store { address: to, .. } | Op::Copy { to, .. } | Op::Fill { to, .. } => {
                matches!(to, Operand::Local(..))
            }
            Op::Load(_, _, access) => !access.is_volatile,
            Op::Offset(..) | Op::Unary(..) | Op::Binary(..) | Op::Convert { .. } => true,
            Op::Call(_) => false,
        })
    }
}

/// The initial contents of a variable.
#[derive(Debug)]
pub struct Data {
    pub layout: Layout,
    pub is_writable: bool,
    /// Empty if all are zero.
    pub bytes: Vec<u8>,
    /// The words that hold the address of a symbol plus an offset, in ascending order.
    pub addresses: Vec<(u64, Symbol, i64)>,
}

/// What a symbol stands for.
#[derive(Debug)]
pub struct Definition {
    pub name: String,
    pub kind: DefinitionKind,
}

#[derive(Debug)]
pub enum DefinitionKind {
    /// A library has it, under the definition's name.
    External {
        /// `None` for a variable.
        signature: Option<Signature>,
        is_weak: bool,
        /// Its address is then that of what `__tls_get_addr` takes.
        is_thread_local: bool,
    },
    Function(Signature, Routine),
    Data(Data),
}
