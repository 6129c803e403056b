//! Operators, with their exact meaning and their names in the text form.
//!
//! Breaking a *precondition* is undefined: lowering checks it first, and the interpreter reports a breach.

/// Declares an enum whose variants each have a name in the text form.
macro_rules! named_enum {
    ($(#[$meta:meta])* $name:ident { $($(#[$variant_meta:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
        pub enum $name {
            $($(#[$variant_meta])* $variant,)*
        }

        impl $name {
            pub const ALL: &[$name] = &[$($name::$variant,)*];

            pub const fn name(self) -> &'static str {
                match self {
                    $($name::$variant => $text,)*
                }
            }

            pub fn named(name: &str) -> Option<$name> {
                Self::ALL.iter().copied().find(|item| item.name() == name)
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.write_str(self.name())
            }
        }
    };
}
pub(crate) use named_enum;

named_enum! {
    /// The result has the type of the operand.
    UnaryOp {
        /// Wrapping.
        Neg = "neg",
        /// Flips every bit.
        Not = "not",
        /// The type's width for 0.
        LeadingZeros = "clz",
        /// The type's width for 0.
        TrailingZeros = "ctz",
        CountOnes = "popcount",
        SwapBytes = "bswap",
        /// Flips the sign bit alone.
        FloatNeg = "fneg",
        /// Clears the sign bit alone.
        FloatAbs = "fabs",
        FloatSqrt = "fsqrt",
    }
}

impl UnaryOp {
    pub const fn is_float(self) -> bool {
        matches!(self, UnaryOp::FloatNeg | UnaryOp::FloatAbs | UnaryOp::FloatSqrt)
    }
}

named_enum! {
    /// Both operands, shift counts too, have the type of the result. Integers wrap. Floats are IEEE 754, rounded to
    /// nearest, and a NaN that they give has any sign and payload.
    BinaryOp {
        Add = "add",
        /// An `Add` of a pointer and a signed count of bytes. The result may be used to reach only the object that
        /// the first operand points into. A pointer made in any other way may reach any object whose address escaped.
        Offset = "offset",
        Sub = "sub",
        Mul = "mul",
        /// The upper half of the double-width product.
        SignedMulHigh = "smulh",
        UnsignedMulHigh = "umulh",
        /// Truncates. Precondition: the divisor is not 0, and the operands are not `MIN` and -1.
        SignedDiv = "sdiv",
        /// Precondition: the divisor is not 0.
        UnsignedDiv = "udiv",
        /// Has the sign of the dividend. Preconditions as for `SignedDiv`.
        SignedRem = "srem",
        /// Precondition: the divisor is not 0.
        UnsignedRem = "urem",
        And = "and",
        Or = "or",
        Xor = "xor",
        /// Precondition of the three shifts: the count, read as unsigned, is below the type's width.
        ShiftLeft = "shl",
        UnsignedShiftRight = "ushr",
        SignedShiftRight = "sshr",
        /// The count of a rotation is taken modulo the type's width.
        RotateLeft = "rotl",
        RotateRight = "rotr",
        FloatAdd = "fadd",
        FloatSub = "fsub",
        FloatMul = "fmul",
        FloatDiv = "fdiv",
    }
}

impl BinaryOp {
    pub const fn is_float(self) -> bool {
        matches!(self, Self::FloatAdd | Self::FloatSub | Self::FloatMul | Self::FloatDiv)
    }

    pub const fn is_commutative(self) -> bool {
        use BinaryOp::*;
        matches!(self, Add | Mul | SignedMulHigh | UnsignedMulHigh | And | Or | Xor | FloatAdd | FloatMul)
    }

    pub const fn is_division(self) -> bool {
        matches!(self, Self::SignedDiv | Self::UnsignedDiv | Self::SignedRem | Self::UnsignedRem)
    }

    pub const fn is_shift(self) -> bool {
        matches!(self, Self::ShiftLeft | Self::UnsignedShiftRight | Self::SignedShiftRight)
    }
}

named_enum! {
    /// Arithmetic that overflows when the exact result does not fit the operands' type.
    CheckedOp {
        SignedAdd = "sadd",
        UnsignedAdd = "uadd",
        SignedSub = "ssub",
        UnsignedSub = "usub",
        SignedMul = "smul",
        UnsignedMul = "umul",
    }
}

impl CheckedOp {
    pub const fn is_signed(self) -> bool {
        matches!(self, Self::SignedAdd | Self::SignedSub | Self::SignedMul)
    }

    pub const fn wrapping(self) -> BinaryOp {
        match self {
            Self::SignedAdd | Self::UnsignedAdd => BinaryOp::Add,
            Self::SignedSub | Self::UnsignedSub => BinaryOp::Sub,
            Self::SignedMul | Self::UnsignedMul => BinaryOp::Mul,
        }
    }
}

named_enum! {
    /// A comparison of two integers of one type.
    Condition {
        Equal = "eq",
        NotEqual = "ne",
        SignedLess = "slt",
        SignedLessEqual = "sle",
        SignedGreater = "sgt",
        SignedGreaterEqual = "sge",
        UnsignedLess = "ult",
        UnsignedLessEqual = "ule",
        UnsignedGreater = "ugt",
        UnsignedGreaterEqual = "uge",
    }
}

impl Condition {
    /// Holds exactly when `self` does not.
    pub const fn negated(self) -> Condition {
        match self {
            Self::Equal => Self::NotEqual,
            Self::NotEqual => Self::Equal,
            Self::SignedLess => Self::SignedGreaterEqual,
            Self::SignedLessEqual => Self::SignedGreater,
            Self::SignedGreater => Self::SignedLessEqual,
            Self::SignedGreaterEqual => Self::SignedLess,
            Self::UnsignedLess => Self::UnsignedGreaterEqual,
            Self::UnsignedLessEqual => Self::UnsignedGreater,
            Self::UnsignedGreater => Self::UnsignedLessEqual,
            Self::UnsignedGreaterEqual => Self::UnsignedLess,
        }
    }

    /// The same test with its operands exchanged.
    pub const fn swapped(self) -> Condition {
        match self {
            Self::Equal | Self::NotEqual => self,
            Self::SignedLess => Self::SignedGreater,
            Self::SignedLessEqual => Self::SignedGreaterEqual,
            Self::SignedGreater => Self::SignedLess,
            Self::SignedGreaterEqual => Self::SignedLessEqual,
            Self::UnsignedLess => Self::UnsignedGreater,
            Self::UnsignedLessEqual => Self::UnsignedGreaterEqual,
            Self::UnsignedGreater => Self::UnsignedLess,
            Self::UnsignedGreaterEqual => Self::UnsignedLessEqual,
        }
    }

    pub const fn is_signed(self) -> bool {
        matches!(self, Self::SignedLess | Self::SignedLessEqual | Self::SignedGreater | Self::SignedGreaterEqual)
    }
}

named_enum! {
    /// A comparison of two floats of one type. With a NaN, `NotEqual` holds and the others do not.
    FloatCondition {
        Equal = "feq",
        NotEqual = "fne",
        Less = "flt",
        LessEqual = "fle",
        Greater = "fgt",
        GreaterEqual = "fge",
    }
}

named_enum! {
    /// A change from the operand's type to the instruction's. Integers of every width take part.
    Conversion {
        /// To a strictly wider integer.
        ZeroExtend = "zext",
        /// To a strictly wider integer.
        SignExtend = "sext",
        /// To a strictly narrower integer.
        Truncate = "trunc",
        /// Rounds once, to nearest.
        SignedToFloat = "stof",
        /// Rounds once, to nearest.
        UnsignedToFloat = "utof",
        /// Rounds toward zero. Precondition: the rounded number fits.
        FloatToSigned = "ftos",
        /// Rounds toward zero. Precondition: the rounded number fits.
        FloatToUnsigned = "ftou",
        /// From `f32` to `f64` or back, rounding to nearest.
        FloatResize = "fresize",
        /// Between an integer and a float of the same size, keeping every bit.
        Bitcast = "bitcast",
    }
}

named_enum! {
    /// Why a program stops. `kind as u32` is the number that the runtime's trap function receives.
    TrapKind {
        /// Reports a pointer to text, and its length.
        Text = "text",
        Overflow = "overflow",
        DivisionByZero = "division",
        Shift = "shift",
        /// Reports an unsigned index and a length.
        Index = "index",
        /// Reports a signed index and a length.
        SignedIndex = "signed_index",
        Conversion = "conversion",
        UnwrappedNone = "none",
        UnwrappedFailure = "failure",
    }
}

impl TrapKind {
    /// Whether the trap function reads its two words. For other kinds they may hold anything.
    pub const fn has_details(self) -> bool {
        matches!(self, Self::Text | Self::Index | Self::SignedIndex)
    }
}
