//! The types of values. Integers have no sign: the operator says how to read them.

use tenon_base::Target;

use crate::operator::named_enum;

named_enum! {
    /// A pointer is an integer of the target's word size, and a `bool` is an `I8` that holds 0 or 1.
    Type {
        /// The type of an instruction that gives no value.
        Void = "void",
        I8 = "i8",
        I16 = "i16",
        I32 = "i32",
        I64 = "i64",
        F32 = "f32",
        F64 = "f64",
        /// See [`crate::lanes`].
        V128 = "v128",
    }
}

impl Type {
    pub const BOOL: Type = Type::I8;

    pub fn word(target: Target) -> Type {
        if target.word_bytes() == 8 { Type::I64 } else { Type::I32 }
    }

    pub const fn integer(bytes: u32) -> Option<Type> {
        match bytes {
            1 => Some(Type::I8),
            2 => Some(Type::I16),
            4 => Some(Type::I32),
            8 => Some(Type::I64),
            _ => None,
        }
    }

    /// The integer type of the same size.
    pub const fn as_integer(self) -> Type {
        match self {
            Type::F32 => Type::I32,
            Type::F64 => Type::I64,
            other => other,
        }
    }

    #[inline]
    pub const fn bytes(self) -> u32 {
        match self {
            Type::Void => 0,
            Type::I8 => 1,
            Type::I16 => 2,
            Type::I32 | Type::F32 => 4,
            Type::I64 | Type::F64 => 8,
            Type::V128 => 16,
        }
    }

    #[inline]
    pub const fn bits(self) -> u32 {
        self.bytes() * 8
    }

    #[inline]
    pub const fn is_integer(self) -> bool {
        matches!(self, Type::I8 | Type::I16 | Type::I32 | Type::I64)
    }

    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self, Type::F32 | Type::F64)
    }

    /// All of the type's bits set: its largest unsigned value.
    #[inline]
    pub const fn mask(self) -> u64 {
        match self {
            Type::Void => 0,
            Type::I8 => u8::MAX as u64,
            Type::I16 => u16::MAX as u64,
            Type::I32 | Type::F32 => u32::MAX as u64,
            Type::I64 | Type::F64 | Type::V128 => u64::MAX,
        }
    }

    /// The highest bit alone: the bits of the smallest signed value.
    #[inline]
    pub const fn sign_bit(self) -> u64 {
        self.mask() ^ (self.mask() >> 1)
    }

    /// Reads the low bits as a signed number.
    #[inline]
    pub const fn signed(self, bits: u64) -> i64 {
        let unused = self.bits().wrapping_neg() % 64;
        (bits << unused) as i64 >> unused
    }
}

/// A power of two that an address is a multiple of.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Align {
    log2: u8,
}

impl Align {
    pub const BYTE: Align = Align { log2: 0 };

    /// The largest power of two that divides `bytes`, or 1 for 0.
    pub const fn new(bytes: u64) -> Align {
        Align { log2: (bytes.trailing_zeros() % 64) as u8 }
    }

    pub const fn of(ty: Type) -> Align {
        Align::new(ty.bytes() as u64)
    }

    pub const fn bytes(self) -> u64 {
        1 << self.log2
    }

    /// The alignment that is left at a distance from an address of this alignment.
    pub const fn at_offset(self, offset: i64) -> Align {
        Align::new(self.bytes() | offset as u64)
    }
}
