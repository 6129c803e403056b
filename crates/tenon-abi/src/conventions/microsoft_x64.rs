//! Microsoft x64.
//!
//! 1. Every argument takes exactly one position. The first four positions are registers; the rest are 8-byte stack
//!    slots above 32 bytes of home space.
//! 2. A value of 1, 2, 4 or 8 bytes is passed as it is: a `float` or `double` in the position's vector register,
//!    anything else in its general register. Any other value goes by reference.
//! 3. In a variadic call, a float in a register is in both of the position's registers.
//! 4. A result of 1, 2, 4 or 8 bytes is in xmm0 or rax, and `__int128` or a vector of 16 bytes in xmm0. For any
//!    other, the caller passes an address in the first position, which the callee hands back in rax.
//!
//! Microsoft's compiler has no `_Float16`. GCC passes it as an integer, and Clang as a float.

use super::{Rules, Stack, Value};
use crate::register::{register, registers};
use crate::{Error, FrameRules, Location, Placement, Reason, RegisterClass, RegisterRoles, Type, Vector};

pub(crate) const REGISTERS: RegisterRoles = RegisterRoles {
    general_arguments: registers!(X86_64: rcx rdx r8 r9),
    float_arguments: registers!(X86_64: xmm0 xmm1 xmm2 xmm3),
    general_results: registers!(X86_64: rax),
    float_results: registers!(X86_64: xmm0),
    clobbered: registers!(X86_64:
        rax rcx rdx r8 r9 r10 r11 xmm0 xmm1 xmm2 xmm3 xmm4 xmm5 st0 st1 st2 st3 st4 st5 st6 st7
    ),
    preserved: registers!(X86_64:
        rbx rbp rsi rdi r12 r13 r14 r15 xmm6 xmm7 xmm8 xmm9 xmm10 xmm11 xmm12 xmm13 xmm14 xmm15
    ),
    preserved_float_bytes: 16,
    reserved: registers!(X86_64: rsp),
    stack_pointer: register!(X86_64: rsp),
    frame_pointer: register!(X86_64: rbp),
    return_address: None,
    returned_result_pointer: Some(register!(X86_64: rax)),
};

pub(crate) const FRAME: FrameRules = FrameRules { stack_align: 16, red_zone: 0, home_space: 32, window: None };

pub(super) struct MicrosoftX64 {
    position: usize,
    variadic: bool,
}

impl MicrosoftX64 {
    pub(super) fn new(variadic: bool) -> MicrosoftX64 {
        MicrosoftX64 { position: 0, variadic }
    }
}

impl Rules for MicrosoftX64 {
    fn result(&mut self, value: Value<'_>) -> Result<Placement, Error> {
        check_vector(value)?;
        Ok(match value.ty {
            Type::Vector(_) if value.size == 16 => Placement::spread(16, 16, REGISTERS.float_results, Reason::Vector),
            _ if takes_float_register(value) => {
                Placement::spread(value.size, 8, REGISTERS.float_results, Reason::Float)
            }
            Type::I128 | Type::U128 => Placement::spread(16, 16, REGISTERS.float_results, Reason::WideInteger),
            Type::LongDouble if value.target.follows_clang() => {
                return Err(Error::Unspecified("a `long double` result of an `ms_abi` function"));
            }
            _ if value.size == 0 && !value.target.follows_clang() => Placement::new(Reason::Empty),
            _ if fits_register(value) => {
                Placement::spread(value.size, 8, REGISTERS.general_results, value.general_reason())
            }
            _ => {
                self.position = 1;
                let reason = why_by_reference(value);
                Placement::spread(8, 8, REGISTERS.general_arguments, reason).into_reference(reason)
            }
        })
    }

    fn argument(&mut self, value: Value<'_>, stack: &mut Stack) -> Result<Placement, Error> {
        check_vector(value)?;
        if !fits_register(value) {
            return Ok(self.argument(value.address(), stack)?.into_reference(why_by_reference(value)));
        }
        if value.vector().is_some_and(Vector::is_one_float) {
            return Ok(self.argument(value.address(), stack)?.into_reference(Reason::OddVector));
        }
        let position = self.position;
        self.position += 1;
        let Some(&general) = REGISTERS.general_arguments.get(position) else {
            let reason = Reason::OutOfRegisters { class: RegisterClass::General, needed: 1, left: 0 };
            return stack.place(value.size, 8, 8, reason);
        };
        let float = REGISTERS.float_arguments[position];
        let (register, duplicate, reason) = match takes_float_register(value) {
            false => (general, None, value.general_reason()),
            true if !self.variadic => (float, None, Reason::Float),
            true if value.named => (float, Some(general), Reason::VariadicFloat),
            true => (general, Some(float), Reason::VariadicFloat),
        };
        let mut placement = Placement::whole(value.size, Location::Register(register), reason);
        placement.duplicate = duplicate;
        Ok(placement)
    }
}

fn check_vector(value: Value<'_>) -> Result<(), Error> {
    // Clang leaves these to LLVM, which widens or splits them.
    match value.vector() {
        Some(_) if value.target.follows_clang() && value.size != 16 => {
            Err(Error::Unspecified("a vector that is not 16 bytes to or from an `ms_abi` function"))
        }
        _ => Ok(()),
    }
}

fn takes_float_register(value: Value<'_>) -> bool {
    matches!(value.ty, Type::F32 | Type::F64) || *value.ty == Type::F16 && value.target.follows_clang()
}

fn fits_register(value: Value<'_>) -> bool {
    matches!(value.size, 1 | 2 | 4 | 8) && !value.is_flexible_for_clang()
}

fn why_by_reference(value: Value<'_>) -> Reason {
    if value.is_flexible_for_clang() { Reason::FlexibleArray } else { Reason::IrregularSize }
}
