//! Xtensa, Call0 and windowed. The two place values alike, and differ in what a call does to registers and frames.
//!
//! 1. Arguments of every type and size are passed by value, in words. The first six words are the callee's a2-a7.
//! 2. A value starts at a word index that suits its alignment, up to 16 bytes. Skipped words stay empty.
//! 3. A value is never split: if it does not fit, it and all after it take 4-byte stack slots.
//! 4. The halves of a complex number are two arguments.
//! 5. A result of up to 16 bytes is in a2-a5. For a larger one, the caller passes an address as word 0.
//! 6. Narrow integers are extended to 32 bits.

use super::{Queue, Rules, Stack, Value};
use crate::register::{register, registers};
use crate::{Error, FrameRules, Placement, Reason, RegisterRoles, Window};

pub(crate) const CALL0_REGISTERS: RegisterRoles = RegisterRoles {
    general_arguments: registers!(Xtensa: a2 a3 a4 a5 a6 a7),
    float_arguments: &[],
    general_results: registers!(Xtensa: a2 a3 a4 a5),
    float_results: &[],
    clobbered: registers!(Xtensa:
        a0 a2 a3 a4 a5 a6 a7 a8 a9 a10 a11 f0 f1 f2 f3 f4 f5 f6 f7 f8 f9 f10 f11 f12 f13 f14 f15
    ),
    preserved: registers!(Xtensa: a12 a13 a14 a15),
    preserved_float_bytes: 0,
    reserved: registers!(Xtensa: a1),
    stack_pointer: register!(Xtensa: a1),
    frame_pointer: register!(Xtensa: a15),
    return_address: Some(register!(Xtensa: a0)),
    returned_result_pointer: None,
};

pub(crate) const CALL0_FRAME: FrameRules = FrameRules { stack_align: 16, red_zone: 0, home_space: 0, window: None };

pub(crate) const WINDOWED_REGISTERS: RegisterRoles = RegisterRoles {
    clobbered: registers!(Xtensa: a8 a9 a10 a11 a12 a13 a14 a15 f0 f1 f2 f3 f4 f5 f6 f7 f8 f9 f10 f11 f12 f13 f14 f15),
    preserved: registers!(Xtensa: a2 a3 a4 a5 a6 a7),
    // The window handlers read the call's size from a0 at any moment.
    reserved: registers!(Xtensa: a0 a1),
    frame_pointer: register!(Xtensa: a7),
    ..CALL0_REGISTERS
};

pub(crate) const WINDOWED_FRAME: FrameRules = FrameRules {
    window: Some(Window { rotation: 8, spill_below_stack_pointer: 16, spill_at_top_of_frame: 32 }),
    ..CALL0_FRAME
};

const TOO_LARGE: Reason = Reason::LargerThan(16);

pub(super) struct Xtensa {
    general: Queue,
    /// A named argument aligned to 16 is on the stack, which makes GCC's `va_start` miscount.
    misleads_va_start: bool,
}

impl Xtensa {
    pub(super) fn new() -> Xtensa {
        Xtensa { general: Queue::general(CALL0_REGISTERS.general_arguments), misleads_va_start: false }
    }

    fn complex(&mut self, half: Value<'_>, stack: &mut Stack) -> Result<Placement, Error> {
        let mut placement = Placement::new(Reason::ComplexHalves);
        for start in [0, half.size] {
            for part in self.argument(half, stack)?.parts() {
                placement.push(start + part.offset, part.size, part.location);
            }
        }
        Ok(placement)
    }
}

impl Rules for Xtensa {
    fn result(&mut self, value: Value<'_>) -> Result<Placement, Error> {
        if value.size > 16 {
            self.general.used = 1;
            return Ok(Placement::spread(4, 4, CALL0_REGISTERS.general_arguments, TOO_LARGE).into_reference(TOO_LARGE));
        }
        let placement = Placement::spread(value.size, 4, CALL0_REGISTERS.general_results, value.general_reason());
        Ok(placement.extended(value.extension_to_int()))
    }

    fn argument(&mut self, value: Value<'_>, stack: &mut Stack) -> Result<Placement, Error> {
        if let Some(ty) = value.ty.complex_half() {
            return self.complex(Value { ty, size: value.size / 2, ..value }, stack);
        }
        if self.misleads_va_start && !value.named {
            return Err(Error::Unspecified("unnamed arguments after a stack argument that is aligned to 16 bytes"));
        }
        let align = value.align.clamp(4, 16);
        let reason = if self.general.align(align / 4) { Reason::AlignedRegisters } else { value.general_reason() };
        let placement = match self.general.take_or_close(value.size.div_ceil(4)) {
            Ok(taken) => Placement::spread(value.size, 4, taken, reason),
            Err(reason) => {
                self.misleads_va_start |= value.named && align == 16;
                stack.place(value.size, align, 4, reason)?
            }
        };
        Ok(placement.extended(value.extension_to_int()))
    }
}
