//! WebAssembly's basic C ABI, from its tool conventions.
//!
//! 1. A scalar is one parameter, of type `i32`, `i64`, `f32` or `f64`, and a vector of 16 bytes is a `v128`. A scalar of
//!    16 bytes is two `i64`s.
//! 2. A struct or union that one scalar fills is passed as that scalar, and an empty one not at all. Any other aggregate
//!    goes by reference.
//! 3. A result that would be one parameter is the function's result. For any other, the caller passes an address as a
//!    first parameter.
//! 4. Unnamed arguments lie in a buffer, in 4-byte slots at their own alignment. Its address is a last parameter.
//! 5. The sender extends a narrow integer to 32 bits.

use super::{Queue, Rules, Stack, Value};
use crate::register::{PARAMETERS, register, registers};
use crate::{
    Architecture, Call, Error, FrameRules, Placement, Reason, Register, RegisterClass, RegisterRoles, Target, Type,
    WasmType,
};

const RESULT: Register = register!(Wasm32: result);

const ALL_PARAMETERS: [Register; PARAMETERS] = {
    let (mut all, mut number) = ([RESULT; PARAMETERS], 0);
    while let Some(parameter) = Register::new(Architecture::Wasm32, RegisterClass::Parameter, number) {
        all[number as usize] = parameter;
        number += 1;
    }
    all
};

/// Parameters belong to one call, so they are neither clobbered nor preserved.
pub(crate) const REGISTERS: RegisterRoles = RegisterRoles {
    general_arguments: &ALL_PARAMETERS,
    float_arguments: &[],
    general_results: &[RESULT],
    float_results: &[],
    clobbered: &[RESULT],
    preserved: &[],
    preserved_float_bytes: 0,
    reserved: registers!(Wasm32: stack_pointer),
    stack_pointer: register!(Wasm32: stack_pointer),
    frame_pointer: register!(Wasm32: stack_pointer),
    return_address: None,
    returned_result_pointer: None,
};

pub(crate) const FRAME: FrameRules = FrameRules { stack_align: 16, red_zone: 128, home_space: 0, window: None };

pub(super) struct Wasm {
    parameters: Queue,
    is_variadic: bool,
}

impl Wasm {
    pub(super) fn new(is_variadic: bool) -> Wasm {
        Wasm { parameters: Queue::general(REGISTERS.general_arguments), is_variadic }
    }

    fn next_parameter(&mut self) -> Result<Register, Error> {
        self.parameters.take(1).map(|taken| taken[0]).map_err(|_| Error::TooLarge)
    }
}

impl Rules for Wasm {
    fn result(&mut self, value: Value<'_>) -> Result<Placement, Error> {
        if value.ty.is_empty_for_clang() {
            return Ok(Placement::new(Reason::Empty));
        }
        let reason = match scalar(value)? {
            Some(scalar) if value.size <= 8 || scalar.vector().is_some() => return place(value, scalar, || Ok(RESULT)),
            Some(_) => Reason::ResultInMemory,
            None => Reason::Aggregate,
        };
        Ok(place(value.address(), value.address(), || self.next_parameter())?.into_reference(reason))
    }

    fn argument(&mut self, value: Value<'_>, stack: &mut Stack) -> Result<Placement, Error> {
        if value.ty.is_empty_for_clang() {
            return Ok(Placement::new(Reason::Empty));
        }
        match scalar(value)? {
            None => Ok(self.argument(value.address(), stack)?.into_reference(Reason::Aggregate)),
            Some(scalar) if value.named => place(value, scalar, || self.next_parameter()),
            // Clang's caller aligns it as the scalar, and its `va_arg` as the struct.
            Some(scalar) if scalar.align.max(4) != value.align.max(4) => {
                Err(Error::Unspecified("an unnamed packed struct of one member"))
            }
            Some(_) => stack.place(value.size, value.align, 4, Reason::Unnamed),
        }
    }

    fn finish(&mut self, call: &mut Call, _: u32) -> Result<(), Error> {
        call.unnamed_pointer = self.is_variadic.then(|| self.next_parameter()).transpose()?;
        Ok(())
    }
}

/// Rule 1, for a value that travels as `scalar`.
fn place(
    value: Value<'_>,
    scalar: Value<'_>,
    mut next: impl FnMut() -> Result<Register, Error>,
) -> Result<Placement, Error> {
    let (ty, size, reason) = match scalar.ty {
        Type::F32 => (WasmType::F32, 4, Reason::Float),
        Type::F64 => (WasmType::F64, 8, Reason::Float),
        Type::Vector(_) => (WasmType::V128, 16, Reason::Vector),
        _ if value.size <= 4 => (WasmType::I32, value.size, Reason::Integer),
        _ => (WasmType::I64, 8, scalar.general_reason()),
    };
    let mut placement = Placement::new(if value.is_aggregate() { Reason::LoneMember } else { reason });
    for offset in (0..value.size).step_by(size as usize) {
        placement.push_typed(offset, size, next()?, ty);
    }
    Ok(placement.extended(value.extension_to_int()))
}

/// The scalar or vector that a value travels as, if it does not go by reference.
fn scalar(value: Value<'_>) -> Result<Option<Value<'_>>, Error> {
    let Some(ty) = only_scalar(value.target, value.ty) else { return Ok(None) };
    match Value::new(value.target, ty, value.named)? {
        // The ABI has no other, and LLVM widens or splits them.
        scalar if scalar.vector().is_some() && scalar.size != 16 => {
            Err(Error::Unspecified("a vector that is not 16 bytes"))
        }
        scalar => Ok(Some(scalar)),
    }
}

fn only_scalar(target: Target, ty: &Type) -> Option<&Type> {
    match ty {
        Type::Array(array) => only_scalar(target, array.element()).filter(|_| array.length() == Some(1)),
        Type::Record(record) if !record.is_flexible() => {
            let members = record.members().iter().filter(|member| member.bits.is_none_or(|bits| bits.named));
            let mut members = members.filter(|member| !member.ty.is_empty_for_clang());
            let only = only_scalar(target, &members.next().filter(|_| members.next().is_none())?.ty)?;
            (target.layout(only).ok()?.size == record.layout().size).then_some(only)
        }
        Type::Record(_) => None,
        _ => Some(ty).filter(|ty| ty.complex_half().is_none()),
    }
}
