//! i386: System V, and the `cdecl`, `stdcall` and `fastcall` of Windows.
//!
//! 1. Arguments are copied to the stack, in 4-byte slots. Only one that holds a vector or a `_Float128` is aligned further.
//! 2. Unless the call is variadic, three vectors of 8 bytes take mm0-mm2, and three of 16 bytes take xmm0-xmm2.
//! 3. Under `fastcall`, again unless the call is variadic, integers of up to 4 bytes take ecx and edx. A `long long` or an
//!    aggregate stays on the stack, but uses up a register for each of its words.
//! 4. A result is in eax and edx if it is an integer or a `float _Complex`, and in st0, mm0 or xmm0 if it is a float or a
//!    vector. For a struct, or anything larger, the caller passes an address as a first argument, which the callee hands
//!    back in eax. Windows returns a struct of 1, 2, 4 or 8 bytes as an integer, and one that a float or vector fills as
//!    that.
//! 5. Under `stdcall` and `fastcall`, the callee of a call that is not variadic pops the arguments. Under System V it pops
//!    only the address of the result.
//!
//! Microsoft's compiler differs from MinGW GCC in rule 3, where such a value uses up no register, and in rule 4, where a
//! struct of one float is an integer too.

use super::{Queue, Rules, Stack, Value};
use crate::register::{register, registers};
use crate::types::Mode;
use crate::{
    Call, Convention, Error, FrameRules, Location, Placement, Reason, RegisterClass, RegisterRoles, Target, Type,
};

pub(crate) const REGISTERS: RegisterRoles = RegisterRoles {
    general_arguments: &[],
    float_arguments: registers!(X86: xmm0 xmm1 xmm2),
    general_results: registers!(X86: eax edx),
    float_results: registers!(X86: xmm0),
    clobbered: registers!(X86:
        eax ecx edx xmm0 xmm1 xmm2 xmm3 xmm4 xmm5 xmm6 xmm7
        st0 st1 st2 st3 st4 st5 st6 st7 mm0 mm1 mm2 mm3 mm4 mm5 mm6 mm7
    ),
    preserved: registers!(X86: ebx ebp esi edi),
    preserved_float_bytes: 0,
    reserved: registers!(X86: esp),
    stack_pointer: register!(X86: esp),
    frame_pointer: register!(X86: ebp),
    return_address: None,
    returned_result_pointer: Some(register!(X86: eax)),
};

pub(crate) const FASTCALL_REGISTERS: RegisterRoles =
    RegisterRoles { general_arguments: registers!(X86: ecx edx), ..REGISTERS };

pub(crate) const SYSTEM_V_FRAME: FrameRules = FrameRules { stack_align: 16, red_zone: 0, home_space: 0, window: None };

pub(crate) const WINDOWS_FRAME: FrameRules = FrameRules { stack_align: 4, ..SYSTEM_V_FRAME };

pub(super) struct I386 {
    convention: Convention,
    is_variadic: bool,
    general: Queue,
    float: Queue,
    mmx: Queue,
    hidden_bytes: u32,
}

impl I386 {
    pub(super) fn new(convention: Convention, is_variadic: bool) -> I386 {
        let queue = |class, all| Queue { class, all: if is_variadic { &[] } else { all }, used: 0 };
        I386 {
            convention,
            is_variadic,
            general: queue(RegisterClass::General, convention.registers().general_arguments),
            float: queue(RegisterClass::Float, REGISTERS.float_arguments),
            mmx: queue(RegisterClass::Mmx, registers!(X86: mm0 mm1 mm2)),
            hidden_bytes: 0,
        }
    }
}

impl Rules for I386 {
    fn result(&mut self, value: Value<'_>) -> Result<Placement, Error> {
        let is_record = matches!(value.ty, Type::Record(_));
        let whole = |size, register, reason| {
            Ok(Placement::whole(
                size,
                Location::Register(register),
                if is_record { Reason::LoneMember } else { reason },
            ))
        };
        match if is_record && self.convention == Convention::SystemVI386 { Mode::Block } else { mode(value)? } {
            Mode::Like(Type::F32 | Type::F64 | Type::LongDouble) => {
                whole(value.size.min(10), register!(X86: st0), Reason::Float)
            }
            Mode::Like(Type::F16 | Type::ComplexF16) => whole(value.size, register!(X86: xmm0), Reason::Float),
            Mode::Like(Type::Vector(_)) if value.size == 8 => whole(8, register!(X86: mm0), Reason::Vector),
            Mode::Like(Type::Vector(_)) if value.size == 16 => whole(16, register!(X86: xmm0), Reason::Vector),
            Mode::Like(_) | Mode::Integer if value.size <= 8 => {
                let placement = Placement::spread(value.size, 4, REGISTERS.general_results, value.general_reason());
                Ok(placement.extended(value.extension_to_int()))
            }
            _ => {
                let location = self.general.take(1).map_or(Location::Stack(0), |taken| Location::Register(taken[0]));
                self.hidden_bytes = if location == Location::Stack(0) { 4 } else { 0 };
                Ok(Placement::whole(4, location, Reason::Integer).into_reference(Reason::ResultInMemory))
            }
        }
    }

    fn argument(&mut self, value: Value<'_>, stack: &mut Stack) -> Result<Placement, Error> {
        if value.size == 0 {
            return Ok(Placement::new(Reason::Empty));
        }
        let is_record = matches!(value.ty, Type::Record(_));
        let (queue, reason) = match mode(value)? {
            Mode::Like(Type::Vector(_)) if !is_record && value.size == 8 => (Some(&mut self.mmx), Reason::Vector),
            Mode::Like(Type::Vector(_)) if !is_record && value.size == 16 => (Some(&mut self.float), Reason::Vector),
            Mode::Like(_) => (None, Reason::AlwaysOnStack),
            Mode::Integer if !is_record && value.size <= 4 => (Some(&mut self.general), value.general_reason()),
            Mode::Integer | Mode::Block => {
                _ = self.general.take_or_close(value.size.div_ceil(4));
                (None, Reason::AlwaysOnStack)
            }
        };
        let taken = queue.filter(|queue| !queue.all.is_empty()).map_or(Err(Reason::AlwaysOnStack), |it| it.take(1));
        let placement = match taken {
            Ok(taken) => Placement::whole(value.size, Location::Register(taken[0]), reason),
            Err(reason) => {
                let align = if holds_aligned_value(value.target, value.ty) { value.align } else { 4 };
                stack.place(value.size, align, 4, reason)?
            }
        };
        Ok(placement.extended(value.extension_to_int()))
    }

    fn hidden_bytes(&self) -> u32 {
        self.hidden_bytes
    }

    fn finish(&mut self, call: &mut Call, stack_bytes: u32) -> Result<(), Error> {
        call.callee_pops = match self.convention {
            Convention::SystemVI386 => self.hidden_bytes,
            Convention::Stdcall | Convention::Fastcall if !self.is_variadic => stack_bytes,
            _ => 0,
        };
        Ok(())
    }
}

fn mode(value: Value<'_>) -> Result<Mode<'_>, Error> {
    value.ty.nesting().check_walkable()?;
    Ok(value.ty.i386_mode(value.target))
}

/// Whether it has a scalar or vector that is aligned to 16 or more, and nothing around that lowers the alignment.
fn holds_aligned_value(target: Target, ty: &Type) -> bool {
    target.layout(ty).is_ok_and(|layout| layout.align >= 16)
        && match ty.innermost_element() {
            Type::Record(record) => record.members().iter().any(|member| holds_aligned_value(target, &member.ty)),
            _ => true,
        }
}
