//! Arithmetic that a 32-bit CPU leaves to the library. Only a back end calls these functions.

use crate::operator::named_enum;

named_enum! {
    /// Named as in the library. Floats are passed as the integers of their bits.
    Helper {
        /// These four are `(i64, i64) -> i64`, with the preconditions of the operators.
        UnsignedDiv = "soft_divide_u64",
        UnsignedRem = "soft_remainder_u64",
        SignedDiv = "soft_divide_i64",
        SignedRem = "soft_remainder_i64",
        /// `(i64, i64) -> i64`.
        UnsignedMulHigh = "soft_high_product",
        /// These two are `(i64, i64) -> bool`.
        UnsignedMulOverflows = "soft_overflows_u64",
        SignedMulOverflows = "soft_overflows_i64",
        /// These two are `(i32, i32) -> i32`, for a CPU without a divider.
        UnsignedWordDiv = "soft_divide_u32",
        SignedWordDiv = "soft_divide_i32",
        /// For a CPU whose products have only 32 bits: `(i32, i32) -> i64`, unsigned, and `(i64, i64) -> i64`.
        WordProduct = "soft_word_product",
        Mul = "soft_multiply_u64",
        /// `(i32) -> i32`.
        LeadingZeros = "soft_leading_zeros",
        AddSingle = "soft_add_f32",
        AddDouble = "soft_add_f64",
        MulSingle = "soft_multiply_f32",
        MulDouble = "soft_multiply_f64",
        DivSingle = "soft_divide_f32",
        DivDouble = "soft_divide_f64",
        SqrtSingle = "soft_root_f32",
        SqrtDouble = "soft_root_f64",
        /// These two give an `i32`: 1 for less, 2 for equal, 4 for greater, and 0 with a NaN.
        CompareSingle = "soft_compare_f32",
        CompareDouble = "soft_compare_f64",
        /// These two take an unsigned `i64`.
        IntegerToSingle = "soft_integer_to_f32",
        IntegerToDouble = "soft_integer_to_f64",
        /// These two give an `i64`, for any number that fits one as signed or as unsigned.
        SingleToInteger = "soft_f32_to_integer",
        DoubleToInteger = "soft_f64_to_integer",
        Widen = "soft_widen",
        Narrow = "soft_narrow",
    }
}
