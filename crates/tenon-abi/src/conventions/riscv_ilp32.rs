//! RISC-V ilp32: the integer calling convention of the psABI.
//!
//! 1. A value larger than 8 bytes goes by reference.
//! 2. The rest, floats too, take one or two of a0-a7. With only a7 left, the second word is on the stack.
//! 3. An unnamed argument aligned to 8 starts at an even register.
//! 4. Once the registers are used up, values take 4-byte stack slots, at their own alignment.
//! 5. A result is where a first argument would be. For one that goes by reference, the caller passes an address in a0.
//! 6. Narrow integers are extended to 32 bits.

use super::{Queue, Rules, Stack, Value};
use crate::register::{register, registers};
use crate::{Error, FrameRules, Placement, Reason, RegisterRoles};

pub(crate) const REGISTERS: RegisterRoles = RegisterRoles {
    general_arguments: registers!(Riscv32: a0 a1 a2 a3 a4 a5 a6 a7),
    float_arguments: &[],
    general_results: registers!(Riscv32: a0 a1),
    float_results: &[],
    clobbered: registers!(Riscv32: ra t0 t1 t2 a0 a1 a2 a3 a4 a5 a6 a7 t3 t4 t5 t6),
    preserved: registers!(Riscv32: s0 s1 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11),
    preserved_float_bytes: 0,
    reserved: registers!(Riscv32: zero sp gp tp),
    stack_pointer: register!(Riscv32: sp),
    frame_pointer: register!(Riscv32: s0),
    return_address: Some(register!(Riscv32: ra)),
    returned_result_pointer: None,
};

pub(crate) const FRAME: FrameRules = FrameRules { stack_align: 16, red_zone: 0, home_space: 0, window: None };

const TOO_LARGE: Reason = Reason::LargerThan(8);

pub(super) struct RiscvIlp32 {
    general: Queue,
}

impl RiscvIlp32 {
    pub(super) fn new() -> RiscvIlp32 {
        RiscvIlp32 { general: Queue::general(REGISTERS.general_arguments) }
    }
}

impl Rules for RiscvIlp32 {
    fn result(&mut self, value: Value<'_>) -> Result<Placement, Error> {
        if value.size > 8 {
            self.general.used = 1;
            return Ok(Placement::spread(4, 4, REGISTERS.general_arguments, TOO_LARGE).into_reference(TOO_LARGE));
        }
        let placement = Placement::spread(value.size, 4, REGISTERS.general_results, value.general_reason());
        Ok(placement.extended(value.extension_to_int()))
    }

    fn argument(&mut self, value: Value<'_>, stack: &mut Stack) -> Result<Placement, Error> {
        if value.size > 8 {
            return Ok(self.argument(value.address(), stack)?.into_reference(TOO_LARGE));
        }
        let skipped = !value.named && value.align >= 8 && self.general.align(2);
        let reason = if skipped { Reason::AlignedRegisters } else { value.general_reason() };
        let placement = match self.general.take_or_close(value.size.div_ceil(4)) {
            Ok(taken) => Placement::spread(value.size, 4, taken, reason),
            Err(Reason::OutOfRegisters { left: 1, .. }) => {
                let mut placement = Placement::spread(4, 4, registers!(Riscv32: a7), Reason::Split);
                placement.push(4, value.size - 4, stack.claim(4, 4, 4)?);
                placement
            }
            Err(reason) => stack.place(value.size, value.align, 4, reason)?,
        };
        Ok(placement.extended(value.extension_to_int()))
    }
}
