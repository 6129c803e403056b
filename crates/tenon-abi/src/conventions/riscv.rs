//! RISC-V: the psABI's integer convention, `ilp32`, and those that add float registers, `ilp32f` and `lp64d`.
//!
//! 1. A named value is *flattened* to its scalars. If they are one float, two floats, or a float and an integer, and
//!    each fits a register that is free, each takes the next of fa0-fa7 or a0-a7.
//! 2. Any other value that is larger than two words goes by reference.
//! 3. The rest, floats too, take one or two of a0-a7. With only a7 left, the second word is on the stack.
//! 4. An unnamed argument that is aligned to two words starts at an even register.
//! 5. Once the registers are used up, values take stack slots of a word, at their own alignment.
//! 6. A result is where a first argument would be. For one that goes by reference, the caller passes an address in a0.
//! 7. A narrow integer is extended to 32 bits by its own sign, and from there to a word as if it were signed.

use super::{Queue, Rules, Stack, Value};
use crate::register::{register, registers};
use crate::{Convention, Error, Extension, FrameRules, Location, Placement, Reason, RegisterRoles, Target, Type};

/// The roles where float registers of this many bytes carry arguments.
macro_rules! with_floats {
    ($cpu:ident, $bytes:literal) => {
        RegisterRoles {
            general_arguments: registers!($cpu: a0 a1 a2 a3 a4 a5 a6 a7),
            float_arguments: registers!($cpu: fa0 fa1 fa2 fa3 fa4 fa5 fa6 fa7),
            general_results: registers!($cpu: a0 a1),
            float_results: registers!($cpu: fa0 fa1),
            clobbered: registers!($cpu:
                ra t0 t1 t2 a0 a1 a2 a3 a4 a5 a6 a7 t3 t4 t5 t6
                ft0 ft1 ft2 ft3 ft4 ft5 ft6 ft7 fa0 fa1 fa2 fa3 fa4 fa5 fa6 fa7 ft8 ft9 ft10 ft11
            ),
            preserved: registers!($cpu:
                s0 s1 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 fs0 fs1 fs2 fs3 fs4 fs5 fs6 fs7 fs8 fs9 fs10 fs11
            ),
            preserved_float_bytes: $bytes,
            reserved: registers!($cpu: zero sp gp tp),
            stack_pointer: register!($cpu: sp),
            frame_pointer: register!($cpu: s0),
            return_address: Some(register!($cpu: ra)),
            returned_result_pointer: None,
        }
    };
}

pub(crate) const LP64D_REGISTERS: RegisterRoles = with_floats!(Riscv64, 8);

pub(crate) const ILP32F_REGISTERS: RegisterRoles = with_floats!(Riscv32, 4);

pub(crate) const ILP32_REGISTERS: RegisterRoles = RegisterRoles {
    float_arguments: &[],
    float_results: &[],
    clobbered: registers!(Riscv32:
        ra t0 t1 t2 a0 a1 a2 a3 a4 a5 a6 a7 t3 t4 t5 t6
        ft0 ft1 ft2 ft3 ft4 ft5 ft6 ft7 fs0 fs1 fa0 fa1 fa2 fa3 fa4 fa5
        fa6 fa7 fs2 fs3 fs4 fs5 fs6 fs7 fs8 fs9 fs10 fs11 ft8 ft9 ft10 ft11
    ),
    preserved: registers!(Riscv32: s0 s1 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11),
    preserved_float_bytes: 0,
    ..ILP32F_REGISTERS
};

pub(crate) const FRAME: FrameRules = FrameRules { stack_align: 16, red_zone: 0, home_space: 0, window: None };

pub(super) struct Riscv {
    convention: Convention,
    general: Queue,
    float: Queue,
}

impl Riscv {
    pub(super) fn new(convention: Convention) -> Riscv {
        let roles = convention.registers();
        Riscv {
            convention,
            general: Queue::general(roles.general_arguments),
            float: Queue::float(roles.float_arguments),
        }
    }

    /// Rule 1.
    fn flattened(&mut self, value: Value<'_>) -> Result<Option<Placement>, Error> {
        if !value.named || self.float.left() == 0 {
            return Ok(None);
        }
        value.ty.nesting().check_walkable()?;
        let float_bytes = self.convention.registers().preserved_float_bytes.into();
        let Some(scalars) = Scalars::of(value, float_bytes) else { return Ok(None) };
        let scalars = &scalars.found[..scalars.count];
        let floats = scalars.iter().filter(|scalar| scalar.is_float).count() as u32;
        if floats == 0 || floats > self.float.left() || scalars.len() as u32 - floats > self.general.left() {
            return Ok(None);
        }
        let mut placement = Placement::new(if value.is_aggregate() { Reason::FlattenedMembers } else { Reason::Float });
        for scalar in scalars {
            let queue = if scalar.is_float { &mut self.float } else { &mut self.general };
            let register = queue.take(1).expect("enough are left")[0];
            placement.push(scalar.offset as u32, scalar.size as u32, Location::Register(register));
        }
        Ok(Some(placement))
    }
}

impl Rules for Riscv {
    fn result(&mut self, value: Value<'_>) -> Result<Placement, Error> {
        let placement = Riscv::new(self.convention).argument(value, &mut Stack { size: 0, align: 1 })?;
        self.general.used = placement.by_reference.into();
        Ok(placement)
    }

    fn argument(&mut self, value: Value<'_>, stack: &mut Stack) -> Result<Placement, Error> {
        if let Some(placement) = self.flattened(value)? {
            return Ok(placement);
        }
        let word = value.target.pointer_size();
        if value.size > 2 * word {
            return Ok(self.argument(value.address(), stack)?.into_reference(Reason::LargerThan(2 * word)));
        }
        let skipped = !value.named && value.align > word && self.general.align(2);
        let reason = if skipped { Reason::AlignedRegisters } else { value.general_reason() };
        let sign = value.target.is_signed(value.ty).filter(|_| value.size < word);
        let extension = sign.map(|signed| Extension { signed: signed || value.size == 4, size: word });
        Ok(self.general.take_or_split(value, reason, stack)?.extended(extension))
    }
}

#[derive(Clone, Copy, Default)]
struct Scalar {
    offset: u64,
    size: u64,
    is_float: bool,
}

/// The scalars of a value, if it has at most two and each fits a register.
struct Scalars {
    target: Target,
    float_bytes: u64,
    found: [Scalar; 2],
    count: usize,
}

impl Scalars {
    fn of(value: Value<'_>, float_bytes: u64) -> Option<Scalars> {
        let flatten = |ty| {
            let mut scalars = Scalars { target: value.target, float_bytes, found: Default::default(), count: 0 };
            scalars.add(ty, 0).map(|()| scalars)
        };
        // GCC 12 flattens no array of size 0, and no empty union. It still sees a float that fills the struct.
        let is_aligned = |lone: &&Type| value.target.layout(lone).is_ok_and(|lone| lone.align <= value.align);
        flatten(value.ty).or_else(|| flatten(value.ty.lone_member(value.target).filter(is_aligned)?))
    }

    fn add(&mut self, ty: &Type, offset: u64) -> Option<()> {
        let size = self.target.layout(ty).ok()?.size;
        match ty {
            Type::Record(record) if !record.is_union() => {
                record.members().iter().try_for_each(|member| match member.bits {
                    None => self.add(&member.ty, offset + member.offset),
                    Some(bits) if bits.width == 0 => Some(()),
                    Some(bits) => self.push(offset + member.offset, bits.width.div_ceil(8).into(), false),
                })
            }
            Type::Array(array) => {
                let length = array.length().filter(|&length| size > 0 && length <= 2)?;
                (0..length).try_for_each(|index| self.add(array.element(), offset + index * (size / length)))
            }
            _ if let Some(half) = ty.complex_half() => self.add(half, offset).and(self.add(half, offset + size / 2)),
            _ if ty.is_float() || self.target.is_signed(ty).is_some() => self.push(offset, size, ty.is_float()),
            _ => None,
        }
    }

    fn push(&mut self, offset: u64, size: u64, is_float: bool) -> Option<()> {
        *self.found.get_mut(self.count)? = Scalar { offset, size, is_float };
        self.count += 1;
        (size <= if is_float { self.float_bytes } else { self.target.pointer_size().into() }).then_some(())
    }
}
