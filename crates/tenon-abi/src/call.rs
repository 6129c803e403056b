//! The question, a [`Signature`], and the answer, a [`Call`].

use alloc::vec::Vec;
use core::fmt;

use crate::{Convention, Reason, Register, Type};

/// The types of one call. For a variadic function they include the unnamed arguments of that call.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Signature<'a> {
    pub(crate) arguments: &'a [Type],
    pub(crate) result: Option<&'a Type>,
    pub(crate) named: Option<usize>,
    pub(crate) convention: Option<Convention>,
}

impl<'a> Signature<'a> {
    /// A call in the target's own convention. A result of `None` is `void`.
    pub fn new(arguments: &'a [Type], result: Option<&'a Type>) -> Signature<'a> {
        Signature { arguments, result, named: None, convention: None }
    }

    /// Puts `...` after the first `named` arguments. The rest must be [promoted](crate::Target::promoted).
    pub fn variadic(self, named: usize) -> Signature<'a> {
        Signature { named: Some(named), ..self }
    }

    /// Uses another convention, as `ms_abi` and `sysv_abi` do. Types keep the target's layout.
    pub fn convention(self, convention: Convention) -> Signature<'a> {
        Signature { convention: Some(convention), ..self }
    }
}

/// Where everything is at the moment of a call and of its return. Caller and callee read the same answer.
#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Call {
    /// The convention that was applied.
    pub convention: Convention,
    /// One placement for each argument, in order.
    pub arguments: Vec<Placement>,
    /// The result, or `None` for `void`. One that is [`by_reference`](Placement::by_reference) has a hidden argument.
    pub result: Option<Placement>,
    /// The bytes that the caller provides at the stack pointer: home space and arguments, rounded up to `stack_align`.
    pub stack_size: u32,
    /// The alignment of the stack pointer at this call. An over-aligned stack argument raises it above the usual.
    pub stack_align: u32,
    /// What the caller of a variadic System V function puts in `al`: the number of vector registers in use.
    pub vector_count: Option<u8>,
    /// The bytes of stack arguments that the callee removes as it returns. Only on i386 is it ever more than 0.
    pub callee_pops: u32,
    /// In a variadic call on WebAssembly, the parameter for the address of the unnamed arguments. Their stack offsets
    /// count from that address.
    pub unnamed_pointer: Option<Register>,
}

/// Where one argument or result is.
///
/// `Display` gives a short form: `rdi`, `a7+@0` for a register and the stack, `*x8` for a reference, `-` for nothing.
#[derive(Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Placement {
    parts: [Part; Placement::MAX_PARTS],
    part_count: u8,
    /// Whether the parts locate a pointer to the value instead of the value.
    ///
    /// For an argument, the caller makes a fresh copy, which the callee may overwrite. For a result, the caller
    /// provides the memory and passes its address; see also
    /// [`returned_result_pointer`](crate::RegisterRoles::returned_result_pointer).
    pub by_reference: bool,
    /// How the sender widens a narrow integer, in a register or on the stack.
    ///
    /// Receivers should still extend it themselves: some compilers that send it do not.
    pub extension: Option<Extension>,
    /// A second register that the caller must fill with the same bits. The callee need not read it.
    pub duplicate: Option<Register>,
    /// The rule that decided.
    pub reason: Reason,
}

impl Placement {
    /// AAPCS32's eight double registers. Keeping the parts inline makes a classification one allocation.
    const MAX_PARTS: usize = 8;

    /// The pieces of the value, in order of offset. Bytes that no part covers are padding.
    pub fn parts(&self) -> &[Part] {
        &self.parts[..self.part_count.into()]
    }

    pub(crate) fn new(reason: Reason) -> Placement {
        let parts = [Part { offset: 0, size: 0, location: Location::Stack(0), wasm_type: None }; Placement::MAX_PARTS];
        Placement { parts, part_count: 0, by_reference: false, extension: None, duplicate: None, reason }
    }

    pub(crate) fn push(&mut self, offset: u32, size: u32, location: Location) {
        self.parts[usize::from(self.part_count)] = Part { offset, size, location, wasm_type: None };
        self.part_count += 1;
    }

    /// Adds a part that is a WebAssembly value.
    pub(crate) fn push_typed(&mut self, offset: u32, size: u32, register: Register, ty: WasmType) {
        self.push(offset, size, Location::Register(register));
        self.parts[usize::from(self.part_count) - 1].wasm_type = Some(ty);
    }

    /// All `size` bytes in one place.
    pub(crate) fn whole(size: u32, location: Location, reason: Reason) -> Placement {
        let mut placement = Placement::new(reason);
        placement.push(0, size, location);
        placement
    }

    /// `size` bytes cut into pieces of `piece` bytes, one to a register.
    pub(crate) fn spread(size: u32, piece: u32, registers: &[Register], reason: Reason) -> Placement {
        let mut placement = Placement::new(reason);
        for (offset, &register) in (0..size).step_by(piece as usize).zip(registers) {
            placement.push(offset, piece.min(size - offset), Location::Register(register));
        }
        placement
    }

    /// Turns the placement of a pointer into that of the value behind it.
    pub(crate) fn into_reference(self, reason: Reason) -> Placement {
        Placement { by_reference: true, reason, ..self }
    }

    pub(crate) fn extended(self, extension: Option<Extension>) -> Placement {
        Placement { extension, ..self }
    }
}

impl fmt::Display for Placement {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some((first, rest)) = self.parts().split_first() else { return formatter.write_str("-") };
        write!(formatter, "{}{}", if self.by_reference { "*" } else { "" }, first.location)?;
        rest.iter().try_for_each(|part| write!(formatter, "+{}", part.location))
    }
}

impl fmt::Debug for Placement {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Placement")
            .field("parts", &self.parts())
            .field("by_reference", &self.by_reference)
            .field("extension", &self.extension)
            .field("duplicate", &self.duplicate)
            .field("reason", &self.reason)
            .finish()
    }
}

/// Consecutive bytes of a value, and where they are. In a register they are its low bytes.
///
/// There are two exceptions. In an x87 register, a `float` or `double` is converted to that register's format. In a wider
/// float register of RISC-V, the bits above a float are all ones.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub struct Part {
    /// The offset of the first byte within the value.
    pub offset: u32,
    /// The exact number of bytes, such as 3. Loading or storing more would touch a neighbour.
    pub size: u32,
    /// Where they are.
    pub location: Location,
    /// The type of the parameter or result, on WebAssembly.
    pub wasm_type: Option<WasmType>,
}

/// The type of a WebAssembly value. `Display` gives its name, such as `i32`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub enum WasmType {
    /// An integer of 32 bits.
    I32,
    /// An integer of 64 bits.
    I64,
    /// A `float`.
    F32,
    /// A `double`.
    F64,
    /// A vector of 16 bytes.
    V128,
}

impl fmt::Display for WasmType {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(["i32", "i64", "f32", "f64", "v128"][*self as usize])
    }
}

/// A register or a place on the stack.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Location {
    /// A register, by the callee's name for it.
    Register(Register),
    /// This many bytes above the stack pointer, as it is just before the call instruction.
    Stack(u32),
}

/// A register's name, or `@` and the stack offset.
impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Location::Register(register) => register.fmt(formatter),
            Location::Stack(offset) => write!(formatter, "@{offset}"),
        }
    }
}

/// How a narrow integer is widened.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub struct Extension {
    /// With copies of the sign bit, or else with zeros.
    pub signed: bool,
    /// To this many bytes. Any above them are unspecified.
    pub size: u32,
}
