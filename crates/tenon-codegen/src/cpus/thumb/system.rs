//! Cortex-M's system instructions, and the stubs that its reset and fault vectors lead to.
//!
//! A handler needs no stub: the CPU saves what a C function may overwrite, floats too, and returns from the interrupt
//! when the function does.

use tenon_base::{Feature, Target};
use tenon_image::Fact;
use tenon_ir::{Control, Symbol};

use super::assemble::{name, narrow, push_word};
use super::memory::Access;
use super::{FP, LR, Out, SP, Thumb, r};
use crate::emit::list;
use crate::register::Reg;
use crate::select::Context;
use crate::vectors::{Entries, ImageRules, Stub};

pub const fn images<const V7: bool>() -> ImageRules<Thumb<V7>> {
    ImageRules { emit_stub, entry_bytes }
}

/// Eight words, eighteen more for floats, and one to align the stack.
fn entry_bytes(target: Target) -> u64 {
    4 * if target.has(Feature::SingleFloats) { 27 } else { 9 }
}

/// The reset stub sets the stack pointer too, since a boot block or a debugger may jump to it.
fn emit_stub<const V7: bool>(out: &mut Out<V7>, context: Context, stub: Stub, entries: Entries) {
    let (target, spare) = (context.module.target, r(3));
    if stub == Stub::Fault {
        [SP, LR, FP].into_iter().zip(0..).for_each(|(register, index)| out.copy(r(index), register));
    }
    let (stack, function) =
        if stub == Stub::Fault { (Fact::RamEnd, entries.fault) } else { (Fact::StackTop, entries.reset) };
    out.load_address(spare, entries.facts, target, false);
    out.access(Access::load(4), spare, spare, stack.offset());
    out.copy(SP, spare);
    // These end every backtrace.
    out.load_constant(FP, 0);
    out.copy(LR, FP);
    out.load_address(spare, Symbol::Function(function), target, false);
    out.go_to_register(false, spare);
    out.place_island();
}

impl<const V7: bool> Out<V7> {
    /// `number` names a special register, and `register` is what goes in or out.
    pub(super) fn control(&mut self, control: Control, number: u32, register: Reg) {
        let special = match number {
            3 => "xpsr",
            5 => "ipsr",
            8 => "msp",
            9 => "psp",
            16 => "primask",
            17 => "basepri",
            18 => "basepri_max",
            19 => "faultmask",
            _ => "control",
        };
        match control {
            Control::WaitForInterrupt => narrow!(self, 0xbf30, "wfi"),
            Control::Barrier => {
                list!(self, "dsb sy\n    isb sy");
                [0xf3bf_8f4f, 0xf3bf_8f6f].into_iter().for_each(|word| push_word(&mut self.bytes, word));
            }
            Control::ReadRegister => {
                list!(self, "mrs {}, {special}", name(register));
                push_word(&mut self.bytes, 0xf3ef_8000 | register.field() << 8 | number);
            }
            Control::WriteRegister => {
                list!(self, "msr {special}, {}", name(register));
                push_word(&mut self.bytes, 0xf380_8800 | register.field() << 16 | number);
            }
            Control::Semihost => narrow!(self, 0xbeab, "bkpt #0xab"),
            _ => unreachable!("the others have rules of their own"),
        }
    }
}
