//! The rule that decided a placement, for people who ask why.

use core::fmt;

use crate::RegisterClass;

/// Why a value is where it is. `Display` gives a phrase, whose wording may change.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub enum Reason {
    /// An integer or pointer takes the next general registers.
    Integer,
    /// A float takes the next float register.
    Float,
    /// The convention passes floats as it does integers.
    SoftFloat,
    /// A small aggregate travels as integers, whatever its members are.
    SmallAggregate,
    /// System V gives each eight bytes a register that suits the members there.
    Eightbytes,
    /// Up to four floats of one type take a register each.
    HomogeneousFloats,
    /// The halves of a complex number are two separate arguments.
    ComplexHalves,
    /// The value skips registers to start at an aligned one.
    AlignedRegisters,
    /// The value starts in the last registers and goes on in the stack.
    Split,
    /// Too few registers are left, so the value is on the stack.
    OutOfRegisters {
        /// The file that ran out.
        class: RegisterClass,
        /// How many of its registers the value needs.
        needed: u32,
        /// How many were left.
        left: u32,
    },
    /// The value is too large for registers.
    LargerThan(u32),
    /// Microsoft x64 has registers only for values of 1, 2, 4 and 8 bytes.
    IrregularSize,
    /// Microsoft x64 returns `__int128` in a vector register.
    WideInteger,
    /// A misaligned member keeps the value out of registers.
    MisalignedMember,
    /// A flexible array member keeps the value out of registers.
    FlexibleArray,
    /// An x87 `long double` is passed in memory, and returned on the x87 stack if it is alone.
    X87,
    /// Apple and WebAssembly pass every unnamed argument on the stack.
    Unnamed,
    /// Microsoft x64 passes the floats of a variadic call in both register files.
    VariadicFloat,
    /// The value has no bytes to pass.
    Empty,
    /// A vector takes vector registers.
    Vector,
    /// Up to four vectors of one size take a register each.
    HomogeneousVectors,
    /// A vector that has no register of its own kind travels as integers.
    VectorAsIntegers,
    /// The compiler has no register for a vector of this shape.
    OddVector,
    /// RISC-V gives each member a register, if there are at most two, and one is a float.
    FlattenedMembers,
    /// i386 passes it on the stack, as it does nearly everything.
    AlwaysOnStack,
    /// The convention has no register for such a result.
    ResultInMemory,
    /// An aggregate of one member travels as that member.
    LoneMember,
    /// WebAssembly passes every other aggregate by reference.
    Aggregate,
    /// Windows on Arm64 passes all the arguments of a variadic call as integers.
    VariadicCall,
}

impl fmt::Display for Reason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match *self {
            Reason::Integer => "an integer or pointer",
            Reason::Float => "a float",
            Reason::SoftFloat => "such a float travels as integers",
            Reason::SmallAggregate => "a small aggregate travels as integers",
            Reason::Eightbytes => "each eight bytes take a register that suits their members",
            Reason::HomogeneousFloats => "up to four floats of one type take a register each",
            Reason::ComplexHalves => "each half of a complex number is an argument",
            Reason::AlignedRegisters => "its alignment skips to an aligned register",
            Reason::Split => "split between the last register and the stack",
            Reason::OutOfRegisters { class, needed, left } => {
                let file = match class {
                    RegisterClass::General => "",
                    RegisterClass::Mmx => "MMX ",
                    _ => "float ",
                };
                return match (needed, left) {
                    (_, 0) => write!(formatter, "no {file}register is left"),
                    (_, 1) => write!(formatter, "needs {} {file}registers, one is left", Count(needed)),
                    _ => write!(formatter, "needs {} {file}registers, {} are left", Count(needed), Count(left)),
                };
            }
            Reason::LargerThan(limit) => return write!(formatter, "larger than {limit} bytes"),
            Reason::IrregularSize => "not 1, 2, 4 or 8 bytes",
            Reason::WideInteger => "a 128-bit integer returns in a vector register",
            Reason::MisalignedMember => "has a misaligned member",
            Reason::FlexibleArray => "has a flexible array member",
            Reason::X87 => "holds an x87 long double",
            Reason::Unnamed => "unnamed arguments are always on the stack",
            Reason::VariadicFloat => "a float in a variadic call is in both register files",
            Reason::Empty => "has no bytes to pass",
            Reason::FlattenedMembers => "one or two members, with a float among them, take a register each",
            Reason::AlwaysOnStack => "the convention has no register for it",
            Reason::ResultInMemory => "such a result is returned in memory",
            Reason::LoneMember => "it travels as its only member",
            Reason::Aggregate => "an aggregate that is more than one scalar",
            Reason::VariadicCall => "a variadic call uses only general registers",
            Reason::Vector => "a vector",
            Reason::HomogeneousVectors => "up to four vectors of one size take a register each",
            Reason::VectorAsIntegers => "such a vector travels as integers",
            Reason::OddVector => "no register takes a vector of this shape",
        })
    }
}

struct Count(u32);

impl fmt::Display for Count {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match ["zero", "one", "two", "three", "four", "five", "six"].get(self.0 as usize) {
            Some(word) => formatter.write_str(word),
            None => self.0.fmt(formatter),
        }
    }
}
