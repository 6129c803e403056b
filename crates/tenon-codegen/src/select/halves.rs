//! The 64-bit operations that legalisation leaves to a 32-bit CPU; see `legalise/pairs.rs`.
//!
//! The register of such an operation holds the low word of its result. The high word has the register of the shift that
//! follows it.

use tenon_ir::{BinaryOp, Op, Value};

use super::{Select, Selector};
use crate::machine::VReg;

impl<C: Select> Selector<'_, C> {
    /// The word that was extended.
    pub fn unextended(&self, value: Value) -> Value {
        let Op::Convert(_, word) = self.body.op(value) else { unreachable!("legalisation extends a word") };
        word
    }

    /// The low and the high word that were joined.
    pub fn halves(&self, joined: Value) -> [Value; 2] {
        match self.body.op(joined) {
            Op::Binary(BinaryOp::Or, low, raised) if let Op::Binary(_, high, _) = self.body.op(raised) => {
                [low, high].map(|half| self.unextended(half))
            }
            _ => unreachable!("legalisation joins every operand"),
        }
    }

    /// Selects the shift that takes the high word of `pair`, which is selected next.
    pub fn want_high_word(&mut self, to: VReg, pair: Value) {
        self.vreg(pair);
        self.scratch.high_word = Some(to);
    }

    /// The register for the high word of the operation that is being selected, if anything uses that word.
    pub fn high_word(&mut self) -> Option<VReg> {
        self.scratch.high_word.take()
    }
}
