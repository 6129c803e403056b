//! Apple arm64: AAPCS64, with these differences.
//!
//! 1. A value aligned to 16 may start at an odd register.
//! 2. On the stack, a named scalar or aggregate of floats takes only its own size, at the alignment of one scalar.
//!    Other aggregates still take 8-byte slots, and a vector of under 8 bytes is an `int`.
//! 3. Unnamed arguments are always on the stack, in 8-byte slots. A `_Float16` among them becomes a `double`.
//! 4. The sender extends a narrow integer in a register to 32 bits.
//! 5. x18 belongs to the system, x29 always points at a frame record, and there is a red zone.

use super::aapcs64::{self, Floats, TOO_LARGE};
use super::{Queue, Rules, Stack, Value};
use crate::register::registers;
use crate::{Error, FrameRules, Placement, Reason, RegisterRoles};

pub(crate) const REGISTERS: RegisterRoles = RegisterRoles {
    clobbered: registers!(Aarch64:
        x0 x1 x2 x3 x4 x5 x6 x7 x8 x9 x10 x11 x12 x13 x14 x15 x16 x17 x30
        v0 v1 v2 v3 v4 v5 v6 v7 v16 v17 v18 v19 v20 v21 v22 v23 v24 v25 v26 v27 v28 v29 v30 v31
    ),
    preserved: registers!(Aarch64: x19 x20 x21 x22 x23 x24 x25 x26 x27 x28 v8 v9 v10 v11 v12 v13 v14 v15),
    reserved: registers!(Aarch64: x18 x29 sp),
    ..aapcs64::REGISTERS
};

pub(crate) const FRAME: FrameRules = FrameRules { red_zone: 128, ..aapcs64::FRAME };

pub(super) struct AppleArm64 {
    general: Queue,
    float: Queue,
}

impl AppleArm64 {
    pub(super) fn new() -> AppleArm64 {
        AppleArm64 {
            general: Queue::general(REGISTERS.general_arguments),
            float: Queue::float(REGISTERS.float_arguments),
        }
    }
}

impl Rules for AppleArm64 {
    fn result(&mut self, value: Value<'_>) -> Result<Placement, Error> {
        Ok(aapcs64::result(value)?.extended(value.extension_to_int()))
    }

    fn argument(&mut self, value: Value<'_>, stack: &mut Stack) -> Result<Placement, Error> {
        if value.size == 0 {
            return Ok(Placement::new(Reason::Empty));
        }
        let floats = Floats::of(value)?;
        if floats.is_none() && value.size > 16 {
            return Ok(self.argument(value.address(), stack)?.into_reference(TOO_LARGE));
        }
        let align = floats.map_or(value.align, |floats| floats.size);
        if !value.named {
            // Clang's `va_arg` aligns such an aggregate as a whole, and its caller does not always.
            let start = |align: u32| stack.size.next_multiple_of(align.max(8).into());
            if start(align) != start(value.align) {
                return Err(Error::Unspecified("an unnamed aggregate of floats that is packed or aligned"));
            }
            return stack.place(value.size, align, 8, Reason::Unnamed);
        }
        let in_registers = match floats {
            Some(floats) => self.float.take_or_close(floats.count).map(|taken| floats.place(value, taken)),
            None => self.general.take_or_close(value.size.div_ceil(8)).map(|taken| {
                Placement::spread(value.size, 8, taken, value.general_reason()).extended(value.extension_to_int())
            }),
        };
        let slot = match floats {
            None if value.is_aggregate() => 8,
            None if value.vector().is_some() => 4,
            _ => 1,
        };
        in_registers.or_else(|reason| stack.place(value.size, align, slot, reason))
    }
}
