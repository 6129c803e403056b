//! Windows on Arm64: AAPCS64, with these differences.
//!
//! 1. A variadic function takes all its arguments, named ones too, as integers. They lie as if on a stack whose first
//!    64 bytes are x0-x7, so a value may start in x7 and go on in memory. Its result is no different.
//! 2. An `aligned` attribute on a struct counts, so that it may start at an even register.
//! 3. On the stack, an aggregate of floats has the alignment of one of them, or of a slot.
//! 4. x18 belongs to the system, x29 always points at a frame record, and there is a red zone.

use super::aapcs64::{self, Floats, TOO_LARGE};
use super::{Queue, Rules, Stack, Value};
use crate::{Error, FrameRules, Placement, Reason, Type};

pub(crate) const FRAME: FrameRules = FrameRules { red_zone: 16, ..aapcs64::FRAME };

pub(super) struct WindowsArm64 {
    general: Queue,
    float: Queue,
    is_variadic: bool,
}

impl WindowsArm64 {
    pub(super) fn new(is_variadic: bool) -> WindowsArm64 {
        let roles = &aapcs64::REGISTERS;
        let (general, float) = (Queue::general(roles.general_arguments), Queue::float(roles.float_arguments));
        WindowsArm64 { general, float, is_variadic }
    }
}

impl Rules for WindowsArm64 {
    fn result(&mut self, value: Value<'_>) -> Result<Placement, Error> {
        aapcs64::result(value)
    }

    fn argument(&mut self, value: Value<'_>, stack: &mut Stack) -> Result<Placement, Error> {
        if value.size == 0 {
            return Ok(Placement::new(Reason::Empty));
        }
        let floats = Floats::of(value)?;
        if let Some(floats) = floats.filter(|_| !self.is_variadic) {
            let in_registers = self.float.take_or_close(floats.count).map(|taken| floats.place(value, taken));
            return in_registers.or_else(|reason| stack.place(value.size, floats.size, 8, reason));
        }
        if value.size > 16 {
            return Ok(self.argument(value.address(), stack)?.into_reference(TOO_LARGE));
        }
        // Clang's caller puts it in a vector register, where `va_arg` does not look.
        if floats.is_some() && value.vector().is_some() {
            return Err(Error::Unspecified("a vector of 8 or 16 bytes to a variadic function"));
        }
        if *value.ty == Type::F16 {
            return Err(Error::Unspecified("a `_Float16` to a variadic function"));
        }
        let is_odd = if self.general.left() > 0 { self.general.used % 2 == 1 } else { !stack.size.is_multiple_of(16) };
        if value.align == 16 && is_odd && !value.named {
            return Err(Error::Unspecified(
                "an unnamed argument that is aligned to 16 bytes after an odd number of words",
            ));
        }
        let reason = match value.align == 16 && self.general.align(2) {
            true => Reason::AlignedRegisters,
            false if floats.is_some() => Reason::VariadicCall,
            false => value.general_reason(),
        };
        if self.is_variadic {
            return self.general.take_or_split(value, reason, stack);
        }
        let taken = self.general.take_or_close(value.size.div_ceil(8));
        let in_registers = taken.map(|taken| Placement::spread(value.size, 8, taken, reason));
        in_registers.or_else(|reason| stack.place(value.size, value.align, 8, reason))
    }
}
