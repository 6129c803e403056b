//! System V x86-64: section 3.2 of the psABI.
//!
//! 1. A value is cut into eightbytes, and each gets a class (`eightbytes.rs`).
//! 2. An argument of class MEMORY or X87 is copied to the stack, in 8-byte slots, at its own alignment.
//! 3. Otherwise each INTEGER eightbyte takes the next of six general registers, and each SSE one the next of eight
//!    vector registers, which an SSEUP after it shares. If either file runs short, the whole argument goes to the stack
//!    and takes no register.
//! 4. A result uses rax and rdx, xmm0 and xmm1, or the x87 stack. For one of class MEMORY the caller passes an
//!    address in rdi, which the callee hands back in rax.
//! 5. A variadic call sets al to the number of vector registers in use.
//!
//! The psABI does not ask for narrow integers to be extended to 32 bits, but Clang's code relies on it.

use super::eightbytes::{self, Class};
use super::{Queue, Rules, Stack, Value};
use crate::register::{register, registers};
use crate::{Call, Error, FrameRules, Location, Placement, Reason, Register, RegisterRoles, Type};

pub(crate) const REGISTERS: RegisterRoles = RegisterRoles {
    general_arguments: registers!(X86_64: rdi rsi rdx rcx r8 r9),
    float_arguments: registers!(X86_64: xmm0 xmm1 xmm2 xmm3 xmm4 xmm5 xmm6 xmm7),
    general_results: registers!(X86_64: rax rdx),
    float_results: registers!(X86_64: xmm0 xmm1),
    clobbered: registers!(X86_64:
        rax rcx rdx rsi rdi r8 r9 r10 r11
        xmm0 xmm1 xmm2 xmm3 xmm4 xmm5 xmm6 xmm7 xmm8 xmm9 xmm10 xmm11 xmm12 xmm13 xmm14 xmm15
        st0 st1 st2 st3 st4 st5 st6 st7
    ),
    preserved: registers!(X86_64: rbx rbp r12 r13 r14 r15),
    preserved_float_bytes: 0,
    reserved: registers!(X86_64: rsp),
    stack_pointer: register!(X86_64: rsp),
    frame_pointer: register!(X86_64: rbp),
    return_address: None,
    returned_result_pointer: Some(register!(X86_64: rax)),
};

pub(crate) const FRAME: FrameRules = FrameRules { stack_align: 16, red_zone: 128, home_space: 0, window: None };

const X87_RESULTS: &[Register] = registers!(X86_64: st0 st1);
/// The bytes of a `long double` that are not padding.
const X87_BYTES: u32 = 10;

pub(super) struct SystemV {
    files: Files,
    variadic: bool,
    /// An `__int128` went to the stack with only r9 left. Clang then leaves r9 empty, against rule 3.
    disputes_r9: bool,
}

impl SystemV {
    pub(super) fn new(variadic: bool) -> SystemV {
        SystemV {
            files: Files::new(REGISTERS.general_arguments, REGISTERS.float_arguments),
            variadic,
            disputes_r9: false,
        }
    }
}

impl Rules for SystemV {
    fn result(&mut self, value: Value<'_>) -> Result<Placement, Error> {
        if *value.ty == Type::ComplexLongDouble {
            return Ok(on_x87_stack(2));
        }
        // Clang returns a bare vector of class MEMORY in as many vector registers as it fills.
        if let Some(vector) = value.vector().filter(|_| value.target.follows_clang()) {
            if value.size > 64 {
                return Err(Error::Unspecified("a result that is a vector of more than 64 bytes"));
            }
            if value.size > 16 || value.size == 8 && vector.is_one_float() {
                return Ok(Placement::spread(value.size, 16, REGISTERS.float_arguments, Reason::Vector));
            }
        }
        let in_registers = eightbytes::classify(value)?.and_then(|classes| match classes {
            [Class::X87, _] => Ok(on_x87_stack(1)),
            _ => Files::new(REGISTERS.general_results, REGISTERS.float_results).assign(value, classes),
        });
        Ok(in_registers.unwrap_or_else(|reason| {
            self.files.general.used = 1;
            Placement::spread(8, 8, REGISTERS.general_arguments, reason).into_reference(reason)
        }))
    }

    fn argument(&mut self, value: Value<'_>, stack: &mut Stack) -> Result<Placement, Error> {
        let in_registers = eightbytes::classify(value)?.and_then(|classes| match classes {
            [Class::X87, _] => Err(Reason::X87),
            _ => self.files.assign(value, classes),
        });
        if self.disputes_r9 && self.files.general.left() == 0 {
            return Err(Error::Unspecified("an integer after an `__int128` that found only one register"));
        }
        let is_int128 = matches!(value.ty, Type::I128 | Type::U128);
        self.disputes_r9 |=
            is_int128 && in_registers.is_err() && self.files.general.left() == 1 && value.target.follows_clang();
        in_registers
            .or_else(|reason| Ok(stack.place(value.size, value.align, 8, reason)?.extended(value.extension_to_int())))
    }

    fn finish(&mut self, call: &mut Call, _: u32) -> Result<(), Error> {
        call.vector_count = self.variadic.then_some(self.files.float.used as u8);
        Ok(())
    }
}

struct Files {
    general: Queue,
    float: Queue,
}

impl Files {
    fn new(general: &'static [Register], float: &'static [Register]) -> Files {
        Files { general: Queue::general(general), float: Queue::float(float) }
    }

    /// Gives every eightbyte a register, or none of them.
    fn assign(&mut self, value: Value<'_>, classes: [Class; 2]) -> Result<Placement, Reason> {
        let count = |wanted| classes.iter().filter(|&&class| class == wanted).count() as u32;
        self.general.check(count(Class::Integer))?;
        self.float.check(count(Class::Sse))?;
        let mut placement = Placement::new(match classes {
            [Class::None, Class::None] => Reason::Empty,
            _ if value.is_aggregate() => Reason::Eightbytes,
            [Class::Sse, _] if value.vector().is_some() => Reason::Vector,
            [Class::Sse, _] => Reason::Float,
            _ => value.general_reason(),
        });
        let width = if classes[1] == Class::SseUp { 16 } else { 8 };
        for (offset, class) in [0, 8].into_iter().zip(classes) {
            let register = match class {
                Class::Integer => self.general.take(1)?[0],
                Class::Sse => self.float.take(1)?[0],
                _ => continue,
            };
            placement.push(offset, (value.size - offset).min(width), Location::Register(register));
        }
        Ok(placement.extended(value.extension_to_int()))
    }
}

fn on_x87_stack(count: usize) -> Placement {
    let mut placement = Placement::new(Reason::X87);
    for (offset, &register) in [0, 16].into_iter().zip(&X87_RESULTS[..count]) {
        placement.push(offset, X87_BYTES, Location::Register(register));
    }
    placement
}
