//! Classification. Each convention has a file that reads like its specification; this one has what they share:
//! checked values, a queue of registers and a growing stack area.

mod aapcs32;
mod aapcs64;
mod apple_arm64;
mod eightbytes;
mod i386;
mod microsoft_x64;
mod riscv;
mod system_v;
mod wasm;
mod windows_arm64;
mod xtensa;

use alloc::vec::Vec;

use crate::{
    Architecture, Call, Convention, Error, Extension, FrameRules, Layout, Location, Placement, Reason, Register,
    RegisterClass, RegisterRoles, Signature, Target, Type, Vector,
};

impl Convention {
    /// The instruction set that it is for.
    pub const fn architecture(self) -> Architecture {
        self.registers().stack_pointer.architecture()
    }

    /// What each register is for.
    pub const fn registers(self) -> &'static RegisterRoles {
        self.tables().0
    }

    /// What a function must do with the stack.
    pub const fn frame(self) -> &'static FrameRules {
        self.tables().1
    }

    const fn tables(self) -> (&'static RegisterRoles, &'static FrameRules) {
        match self {
            Convention::SystemV => (&system_v::REGISTERS, &system_v::FRAME),
            Convention::MicrosoftX64 => (&microsoft_x64::REGISTERS, &microsoft_x64::FRAME),
            Convention::Aapcs64 => (&aapcs64::REGISTERS, &aapcs64::FRAME),
            Convention::AppleArm64 => (&apple_arm64::REGISTERS, &apple_arm64::FRAME),
            Convention::Aapcs32 => (&aapcs32::BASE_REGISTERS, &aapcs32::FRAME),
            Convention::Aapcs32Vfp => (&aapcs32::VFP_REGISTERS, &aapcs32::FRAME),
            Convention::RiscvIlp32 => (&riscv::ILP32_REGISTERS, &riscv::FRAME),
            Convention::RiscvIlp32f => (&riscv::ILP32F_REGISTERS, &riscv::FRAME),
            Convention::RiscvLp64d => (&riscv::LP64D_REGISTERS, &riscv::FRAME),
            Convention::SystemVI386 => (&i386::REGISTERS, &i386::SYSTEM_V_FRAME),
            Convention::Cdecl | Convention::Stdcall => (&i386::REGISTERS, &i386::WINDOWS_FRAME),
            Convention::Fastcall => (&i386::FASTCALL_REGISTERS, &i386::WINDOWS_FRAME),
            Convention::WindowsArm64 => (&apple_arm64::REGISTERS, &windows_arm64::FRAME),
            Convention::WasmBasic => (&wasm::REGISTERS, &wasm::FRAME),
            Convention::XtensaCall0 => (&xtensa::CALL0_REGISTERS, &xtensa::CALL0_FRAME),
            Convention::XtensaWindowed => (&xtensa::WINDOWED_REGISTERS, &xtensa::WINDOWED_FRAME),
        }
    }
}

impl Target {
    /// Its instruction set.
    pub const fn architecture(self) -> Architecture {
        self.convention().architecture()
    }

    /// Decides where the arguments and the result of a call go.
    ///
    /// # Errors
    /// If C or the target does not allow the call, or the convention does not cover it.
    pub fn classify(self, signature: &Signature<'_>) -> Result<Call, Error> {
        let convention = signature.convention.unwrap_or(self.convention());
        if !self.supports(convention) {
            return Err(Error::ForeignConvention(self, convention));
        }
        let variadic = signature.named.is_some();
        match convention {
            Convention::SystemV => classify(system_v::SystemV::new(variadic), self, convention, signature),
            Convention::MicrosoftX64 => {
                classify(microsoft_x64::MicrosoftX64::new(variadic), self, convention, signature)
            }
            Convention::Aapcs64 => classify(aapcs64::Aapcs64::new(variadic), self, convention, signature),
            Convention::AppleArm64 => classify(apple_arm64::AppleArm64::new(), self, convention, signature),
            Convention::Aapcs32 => classify(aapcs32::Aapcs32::new(false), self, convention, signature),
            Convention::Aapcs32Vfp => classify(aapcs32::Aapcs32::new(!variadic), self, convention, signature),
            Convention::WindowsArm64 => {
                classify(windows_arm64::WindowsArm64::new(variadic), self, convention, signature)
            }
            Convention::RiscvIlp32 | Convention::RiscvIlp32f | Convention::RiscvLp64d => {
                classify(riscv::Riscv::new(convention), self, convention, signature)
            }
            Convention::SystemVI386 | Convention::Cdecl | Convention::Stdcall | Convention::Fastcall => {
                classify(i386::I386::new(convention, variadic), self, convention, signature)
            }
            Convention::WasmBasic => classify(wasm::Wasm::new(variadic), self, convention, signature),
            Convention::XtensaCall0 | Convention::XtensaWindowed => {
                classify(xtensa::Xtensa::new(), self, convention, signature)
            }
        }
    }
}

/// A convention partway through a call. It sees the result first, since a hidden pointer precedes the arguments.
trait Rules {
    fn result(&mut self, value: Value<'_>) -> Result<Placement, Error>;

    fn argument(&mut self, value: Value<'_>, stack: &mut Stack) -> Result<Placement, Error>;

    /// The bytes of stack that the address of the result has taken.
    fn hidden_bytes(&self) -> u32 {
        0
    }

    /// Fills in what only this convention has. The arguments take `stack_bytes`, before any rounding.
    fn finish(&mut self, _call: &mut Call, _stack_bytes: u32) -> Result<(), Error> {
        Ok(())
    }
}

fn classify(
    mut rules: impl Rules,
    target: Target,
    convention: Convention,
    signature: &Signature<'_>,
) -> Result<Call, Error> {
    let named = signature.named.unwrap_or(signature.arguments.len());
    if named > signature.arguments.len() {
        return Err(Error::MissingArguments);
    }
    let frame = convention.frame();
    let result = signature.result.map(|ty| rules.result(Value::new(target, ty, true)?)).transpose()?;
    let mut stack = Stack { size: (frame.home_space + rules.hidden_bytes()).into(), align: frame.stack_align };
    let mut arguments = Vec::with_capacity(signature.arguments.len());
    for (index, ty) in signature.arguments.iter().enumerate() {
        if index >= named && !matches!(ty, Type::Record(_) | Type::Array(_)) && target.promoted(ty) != *ty {
            return Err(Error::Unpromoted(index));
        }
        arguments.push(rules.argument(Value::new(target, ty, index < named)?, &mut stack)?);
    }
    let stack_size = within_reach(stack.size.next_multiple_of(stack.align.into()))?;
    let (stack_align, vector_count, callee_pops, unnamed_pointer) = (stack.align, None, 0, None);
    let mut call =
        Call { convention, arguments, result, stack_size, stack_align, vector_count, callee_pops, unnamed_pointer };
    rules.finish(&mut call, stack.size as u32)?;
    Ok(call)
}

/// Sizes and offsets in a call stay below 2 GiB, so sums of two cannot overflow.
fn within_reach(bytes: u64) -> Result<u32, Error> {
    i32::try_from(bytes).map(i32::cast_unsigned).map_err(|_| Error::TooLarge)
}

/// An argument or result whose type is known to be valid on the target.
#[derive(Clone, Copy)]
struct Value<'a> {
    target: Target,
    ty: &'a Type,
    size: u32,
    align: u32,
    named: bool,
}

impl<'a> Value<'a> {
    fn new(target: Target, ty: &'a Type, named: bool) -> Result<Value<'a>, Error> {
        if matches!(ty, Type::Array(_)) {
            return Err(Error::ArrayByValue);
        }
        let Layout { size, align } = target.layout(ty)?;
        if size > 0 && !ty.has_data() {
            return Err(Error::Unspecified("a record that is all padding"));
        }
        if size == 0 && align > target.pointer_size() {
            return Err(Error::Unspecified("an empty record that is aligned to more than a word"));
        }
        Ok(Value { target, ty, size: within_reach(size)?, align, named })
    }

    /// The pointer that stands for this value when it goes by reference.
    fn address(self) -> Value<'static> {
        let size = self.target.pointer_size();
        Value { target: self.target, ty: &Type::Pointer, size, align: size, named: self.named }
    }

    fn is_aggregate(self) -> bool {
        matches!(self.ty, Type::Record(_)) || self.ty.complex_half().is_some()
    }

    fn vector(self) -> Option<&'a Vector> {
        if let Type::Vector(vector) = self.ty { Some(vector) } else { None }
    }

    /// Whether Clang keeps it out of x86-64's registers for having a flexible array member. GCC ignores such a member.
    fn is_flexible_for_clang(self) -> bool {
        self.target.follows_clang() && matches!(self.ty, Type::Record(record) if record.is_flexible())
    }

    /// Widening to 32 bits, for an integer that is narrower.
    fn extension_to_int(self) -> Option<Extension> {
        self.target.is_signed(self.ty).filter(|_| self.size < 4).map(|signed| Extension { signed, size: 4 })
    }

    /// Why it is in general registers, if nothing more particular applies.
    fn general_reason(self) -> Reason {
        match self.ty {
            _ if self.size == 0 => Reason::Empty,
            _ if self.is_aggregate() => Reason::SmallAggregate,
            Type::Vector(_) => Reason::VectorAsIntegers,
            ty if ty.is_float() => Reason::SoftFloat,
            _ => Reason::Integer,
        }
    }
}

/// The registers of one file that are still free, in order.
struct Queue {
    class: RegisterClass,
    all: &'static [Register],
    used: u32,
}

impl Queue {
    fn general(all: &'static [Register]) -> Queue {
        Queue { class: RegisterClass::General, all, used: 0 }
    }

    fn float(all: &'static [Register]) -> Queue {
        Queue { class: RegisterClass::Float, all, used: 0 }
    }

    fn left(&self) -> u32 {
        self.all.len() as u32 - self.used
    }

    /// The next `count` registers, or the reason why the value goes to the stack.
    fn take(&mut self, count: u32) -> Result<&'static [Register], Reason> {
        self.check(count)?;
        self.used += count;
        Ok(&self.all[(self.used - count) as usize..self.used as usize])
    }

    /// Puts a value of up to two words in the next registers. If they run out, the rest of it is on the stack.
    fn take_or_split(&mut self, value: Value<'_>, reason: Reason, stack: &mut Stack) -> Result<Placement, Error> {
        let (word, last) = (value.target.pointer_size(), &self.all[self.all.len() - 1..]);
        match self.take_or_close(value.size.div_ceil(word)) {
            Ok(taken) => Ok(Placement::spread(value.size, word, taken, reason)),
            Err(Reason::OutOfRegisters { left: 1, .. }) => {
                let mut placement = Placement::spread(word, word, last, Reason::Split);
                placement.push(word, value.size - word, stack.claim(word, word, word)?);
                Ok(placement)
            }
            Err(reason) => stack.place(value.size, value.align, word, reason),
        }
    }

    /// Like `take`, but on failure the remaining registers are closed to later arguments too.
    fn take_or_close(&mut self, count: u32) -> Result<&'static [Register], Reason> {
        self.take(count).inspect_err(|_| self.close())
    }

    fn close(&mut self) {
        self.used = self.all.len() as u32;
    }

    fn check(&self, needed: u32) -> Result<(), Reason> {
        let left = self.left();
        if needed <= left { Ok(()) } else { Err(Reason::OutOfRegisters { class: self.class, needed, left }) }
    }

    /// Skips to a register whose index is a multiple of `count`, and tells whether that skipped any.
    fn align(&mut self, count: u32) -> bool {
        let before = self.used;
        self.used = before.next_multiple_of(count).min(self.all.len() as u32);
        self.used != before
    }
}

/// The outgoing argument area so far.
struct Stack {
    size: u64,
    align: u32,
}

impl Stack {
    /// Claims `size` bytes, rounded up to whole `slot`s, aligned to `align` and to the slot.
    fn claim(&mut self, size: u32, align: u32, slot: u32) -> Result<Location, Error> {
        let offset = self.size.next_multiple_of(align.max(slot).into());
        self.size = offset + u64::from(size.next_multiple_of(slot));
        self.align = self.align.max(align);
        within_reach(offset).map(Location::Stack)
    }

    /// Puts a whole value in what `claim` gives.
    fn place(&mut self, size: u32, align: u32, slot: u32, reason: Reason) -> Result<Placement, Error> {
        Ok(Placement::whole(size, self.claim(size, align, slot)?, reason))
    }
}
