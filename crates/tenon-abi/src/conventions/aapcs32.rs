//! AAPCS32: sections 6.5 and 7.1 of Arm's procedure call standard for 32-bit CPUs.
//!
//! The base standard:
//!
//! 1. Every value, however large, takes as many of r0-r3 as it has words. It starts at an even register if its natural
//!    alignment is 8 or more.
//! 2. A value that does not fit goes on in the stack if nothing is there yet, and otherwise goes there whole.
//! 3. The stack has 4-byte slots, aligned like the registers.
//! 4. A scalar result is in r0 and r1, a vector of up to 16 bytes in r0-r3, and an aggregate of up to 4 bytes in r0. For a
//!    larger one, the caller passes an address in r0.
//! 5. Narrow integers are extended to 32 bits.
//!
//! The VFP variant, unless the function is variadic:
//!
//! 6. A float, or an aggregate of up to four floats of one type, takes the lowest run of s0-s15 or d0-d7 that is free.
//!    So a `float` may fill the gap that a `double` left. A vector of 8 bytes counts as a `double`, and one of 16
//!    takes two double registers, starting at an even one.
//! 7. One that does not fit goes whole to the stack, and closes the float registers.

use super::aapcs64::{Floats, natural_align};
use super::{Queue, Rules, Stack, Value};
use crate::register::{register, registers};
use crate::{Error, FrameRules, Placement, Reason, Register, RegisterClass, RegisterRoles};

pub(crate) const BASE_REGISTERS: RegisterRoles = RegisterRoles {
    general_arguments: registers!(Arm: r0 r1 r2 r3),
    float_arguments: &[],
    general_results: registers!(Arm: r0 r1),
    float_results: &[],
    clobbered: registers!(Arm: r0 r1 r2 r3 r12 lr s0 s1 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 s12 s13 s14 s15),
    preserved: registers!(Arm:
        r4 r5 r6 r7 r8 r9 r10 r11 s16 s17 s18 s19 s20 s21 s22 s23 s24 s25 s26 s27 s28 s29 s30 s31
    ),
    preserved_float_bytes: 4,
    reserved: registers!(Arm: sp pc),
    stack_pointer: register!(Arm: sp),
    // As in Thumb code. Code in the Arm instruction set has it in r11.
    frame_pointer: register!(Arm: r7),
    return_address: Some(register!(Arm: lr)),
    returned_result_pointer: None,
};

pub(crate) const VFP_REGISTERS: RegisterRoles = RegisterRoles {
    float_arguments: registers!(Arm: s0 s1 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 s12 s13 s14 s15),
    float_results: registers!(Arm: s0 s1 s2 s3 s4 s5 s6 s7),
    ..BASE_REGISTERS
};

pub(crate) const FRAME: FrameRules = FrameRules { stack_align: 8, red_zone: 0, home_space: 0, window: None };

const DOUBLES: &[Register] = registers!(Arm: d0 d1 d2 d3 d4 d5 d6 d7);

pub(super) struct Aapcs32 {
    general: Queue,
    has_float_registers: bool,
    /// One bit for each of s0-s15.
    free_floats: u32,
}

impl Aapcs32 {
    pub(super) fn new(has_float_registers: bool) -> Aapcs32 {
        Aapcs32 { general: Queue::general(BASE_REGISTERS.general_arguments), has_float_registers, free_floats: 0xffff }
    }

    fn floats(&self, value: Value<'_>) -> Result<Option<Floats>, Error> {
        if self.has_float_registers { Floats::of(value) } else { Ok(None) }
    }

    fn take_floats(&mut self, floats: Floats) -> Result<&'static [Register], Reason> {
        let (width, file) = (floats.size / 4, file_of(floats));
        let (slots, registers_each) = (16 / width, floats.size.div_ceil(8));
        let run = |first: u32, count: u32| ((1 << (count * width)) - 1) << (first * width);
        let is_free = |first: u32, count: u32| self.free_floats & run(first, count) == run(first, count);
        let Some(first) = (0..slots).find(|&first| is_free(first, floats.count)) else {
            let left = (0..slots).rev().take_while(|&last| is_free(last, 1)).count() as u32;
            self.free_floats = 0;
            return Err(Reason::OutOfRegisters { class: RegisterClass::Float, needed: floats.count, left });
        };
        self.free_floats &= !run(first, floats.count);
        Ok(&file[(first * registers_each) as usize..])
    }
}

fn file_of(floats: Floats) -> &'static [Register] {
    if floats.size == 4 { VFP_REGISTERS.float_arguments } else { DOUBLES }
}

/// A vector of 16 bytes is two parts.
fn place(floats: Floats, value: Value<'_>, registers: &[Register]) -> Placement {
    Placement::spread(value.size, floats.size.min(8), registers, floats.reason(value))
}

impl Rules for Aapcs32 {
    fn result(&mut self, value: Value<'_>) -> Result<Placement, Error> {
        if let Some(floats) = self.floats(value)? {
            return Ok(place(floats, value, file_of(floats)));
        }
        let limit = if value.is_aggregate() { 4 } else { 16 };
        if value.size > limit {
            self.general.used = 1;
            let reason = Reason::LargerThan(limit);
            return Ok(Placement::spread(4, 4, self.general.all, reason).into_reference(reason));
        }
        let placement = Placement::spread(value.size, 4, self.general.all, value.general_reason());
        Ok(placement.extended(value.extension_to_int()))
    }

    fn argument(&mut self, value: Value<'_>, stack: &mut Stack) -> Result<Placement, Error> {
        let align = natural_align(value).min(8);
        if let Some(floats) = self.floats(value)? {
            let in_registers = self.take_floats(floats).map(|taken| place(floats, value, taken));
            return in_registers.or_else(|reason| stack.place(value.size, align, 4, reason));
        }
        let skipped = align == 8 && self.general.align(2);
        let reason = if skipped { Reason::AlignedRegisters } else { value.general_reason() };
        let rest = &self.general.all[self.general.used as usize..];
        let placement = match self.general.take_or_close(value.size.div_ceil(4)) {
            Ok(taken) => Placement::spread(value.size, 4, taken, reason),
            Err(_) if !rest.is_empty() && stack.size == 0 => {
                let (held, mut placement) =
                    (4 * rest.len() as u32, Placement::spread(value.size, 4, rest, Reason::Split));
                placement.push(held, value.size - held, stack.claim(value.size - held, 4, 4)?);
                placement
            }
            Err(reason) => stack.place(value.size, align, 4, reason)?,
        };
        Ok(placement.extended(value.extension_to_int()))
    }
}
