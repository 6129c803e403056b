//! The 64-bit operations that a CPU with [`NativeOps::pairs`](super::NativeOps::pairs) does on pairs of registers.
//!
//! | Operation | Operands |
//! |---|---|
//! | `add` and `sub`, checked or not; a comparison of order; `bitcast` to `f64` | Joined from two words |
//! | `mul` | Two words, both extended in the same way |
//! | `bitcast` from `f64` | |
//!
//! An `i64` result is split at once. Joining and splitting have one spelling each, which `select/halves.rs` reads back,
//! and run no code.

use tenon_ir::{BinaryOp, Conversion, Type, Value};

use super::{Parts, Rewriter, Wide};

impl Rewriter<'_> {
    pub(super) fn join(&mut self, wide: Wide) -> Value {
        let [low, high] = [wide.low, wide.high].map(|half| self.ir.convert(Conversion::ZeroExtend, half, Type::I64));
        let raised = self.ir.binary_constant(BinaryOp::ShiftLeft, high, 32);
        self.ir.binary(BinaryOp::Or, low, raised)
    }

    pub(super) fn split(&mut self, pair: Value) -> Wide {
        let lowered = self.ir.binary_constant(BinaryOp::UnsignedShiftRight, pair, 32);
        let [low, high] = [pair, lowered].map(|half| self.ir.convert(Conversion::Truncate, half, Type::I32));
        Wide { low, high }
    }

    /// An old value as one new one, which is joined if it has two parts.
    pub(super) fn whole(&mut self, value: Value) -> Value {
        match self.parts(value) {
            Parts::One(word) => word,
            Parts::Two(wide) => self.join(wide),
        }
    }
}
