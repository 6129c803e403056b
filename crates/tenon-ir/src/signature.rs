//! What a function takes and returns, and for a C function where each scalar is passed.

use tenon_abi::{Convention, Register};
use tenon_base::Target;

use crate::{Align, Type};

/// How many words a function of Tenon's own convention may return. A value wider than a word counts twice.
pub fn max_result_words(target: Target) -> u32 {
    if target.word_bytes() == 8 { 6 } else { 4 }
}

/// What the borrow rules guarantee about a pointer parameter until the function returns. The number is how many bytes
/// are dereferenceable: 0 for a view, whose length is not constant.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Borrow {
    /// `&+T`: memory accessed through this pointer is accessed in no other way, like C's `restrict`.
    Unique(u32),
    /// `&T`: nothing writes the memory that is accessed through this pointer.
    Frozen(u32),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Parameter {
    pub ty: Type,
    pub borrow: Option<Borrow>,
}

impl From<Type> for Parameter {
    fn from(ty: Type) -> Parameter {
        Parameter { ty, borrow: None }
    }
}

/// Where one scalar of a C call is passed. Offsets are from the stack pointer at the call.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Place {
    Register(Register),
    /// The bytes of a vector or x87 register from 8 on. The scalar before this one is its low 8 bytes. Both are integers.
    Upper,
    Stack {
        offset: u32,
    },
    /// An aggregate passed by value on the stack. The caller gives the address to copy from, and the callee gets the
    /// address of the copy.
    StackBlock {
        offset: u32,
        size: u32,
        align: Align,
    },
}

/// A C signature, as `tenon-abi` classified it.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Foreign {
    pub convention: Convention,
    pub parameters: Vec<Place>,
    pub results: Vec<Place>,
    /// The bytes that the caller reserves for arguments.
    pub stack_size: u32,
    /// What a System V variadic call puts in `al`.
    pub vector_count: Option<u8>,
}

#[derive(Clone, PartialEq, Eq, Hash, Debug, Default)]
pub struct Signature {
    pub parameters: Vec<Parameter>,
    pub results: Vec<Type>,
    /// Absent for Tenon's own convention, where the types alone decide the places.
    pub foreign: Option<Foreign>,
}

impl Signature {
    pub fn new(parameters: &[Type], results: &[Type]) -> Signature {
        Signature {
            parameters: parameters.iter().map(|&ty| ty.into()).collect(),
            results: results.to_vec(),
            foreign: None,
        }
    }

    /// Whether a call with these types of arguments and results fits.
    pub fn accepts(&self, arguments: impl Iterator<Item = Type>, results: impl Iterator<Item = Type>) -> bool {
        arguments.eq(self.parameters.iter().map(|parameter| parameter.ty)) && results.eq(self.results.iter().copied())
    }
}
