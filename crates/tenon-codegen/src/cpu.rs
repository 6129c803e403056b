//! The first of the four traits that a CPU implements: its registers, and which operations it lacks.
//!
//! The others belong to the steps that call them: `select::Select`, `emit::Emit` and `link::Link`.

use tenon_base::Target;

use crate::legalise::NativeOps;
use crate::register::{Reg, RegSet};

pub trait Cpu: Sized + Default + Send + 'static {
    /// Registers to try first, because they have shorter encodings.
    const PREFERRED: RegSet = RegSet::EMPTY;
    /// An indirect tail call jumps through this register. It must be caller-saved and never hold an argument. It
    /// need not be allocatable.
    const TAIL_CALL_TARGET: Reg;
    /// The bytes that a call instruction pushes.
    const RETURN_ADDRESS_BYTES: u32;

    /// Leaves out the stack pointer, the frame pointer, and any register that the encoder keeps for itself.
    fn allocatable(target: Target) -> RegSet;

    /// For a 32-bit CPU, the optional operations that it has. `None` skips legalisation: the selector takes all of the
    /// IR.
    fn native_ops(_: Target) -> Option<NativeOps> {
        None
    }
}
