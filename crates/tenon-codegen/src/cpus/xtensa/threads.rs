//! Atomic instructions, and a chip's system instructions. Every update is built on `s32c1i`, which is a compare and swap
//! and a full barrier.

use tenon_ir::{Atomic, AtomicOp, Condition, Control, Ordering};

use super::assemble::{Name, Three};
use super::branch::Jump;
use super::{SCRATCH, Xtensa};
use crate::cpus::risc32::{Access, Isa, Operand2, Out};
use crate::emit::list;
use crate::register::Reg;
use crate::select::AtomicOperands;

const SCOMPARE1: (&str, u32) = ("scompare1", 12);
const PS: (&str, u32) = ("ps", 230);

impl Out<Xtensa> {
    pub(super) fn atomic(&mut self, atomic: Atomic, operands: AtomicOperands<Reg>) {
        let AtomicOperands { old, address, expected, value, .. } = operands;
        let is_sequential = atomic.order == Ordering::Sequential;
        match atomic.op {
            AtomicOp::Load => {
                self.barrier_if(is_sequential);
                self.access(Access::load(4), old, address, 0);
                self.barrier_if(atomic.acquires());
            }
            AtomicOp::Store => {
                self.barrier_if(atomic.releases());
                self.access(Access::store(4), value, address, 0);
                self.barrier_if(is_sequential);
            }
            AtomicOp::CompareSwap => {
                Xtensa::copy(self, old, value);
                self.compare_and_swap(old, expected, address);
            }
            AtomicOp::Swap | AtomicOp::Add => {
                let again = self.new_label();
                self.bind(again);
                self.access(Access::load(4), SCRATCH, address, 0);
                match atomic.op {
                    AtomicOp::Add => self.three(Three::Add, old, SCRATCH, value),
                    _ => Xtensa::copy(self, old, value),
                }
                self.compare_and_swap(old, SCRATCH, address);
                self.branch(Jump::If(Condition::NotEqual, old, Operand2::Register(SCRATCH)), again);
            }
        }
    }

    /// Leaves what the memory held in `value`.
    fn compare_and_swap(&mut self, value: Reg, expected: Reg, address: Reg) {
        self.write_special(SCOMPARE1, expected);
        list!(self, "s32c1i {}, {}, 0", Name(value), Name(address));
        self.put(0x00_e002 | address.field() << 8 | value.field() << 4);
    }

    pub(super) fn barrier_if(&mut self, is_needed: bool) {
        if is_needed {
            self.plain("memw", 0x00_20c0);
        }
    }

    fn write_special(&mut self, (special, number): (&str, u32), from: Reg) {
        list!(self, "wsr {}, {special}", Name(from));
        self.put(0x13_0000 | number << 8 | from.field() << 4);
    }

    pub(super) fn control(&mut self, control: Control, number: u32, register: Reg) {
        match control {
            Control::WaitForInterrupt => self.wait_for_interrupt(),
            Control::Barrier => {
                self.barrier_if(true);
                self.plain("isync", 0x00_2000);
            }
            Control::ReadRegister => {
                list!(self, "rsr {}, {number}", Name(register));
                self.put(0x03_0000 | number << 8 | register.field() << 4);
            }
            Control::WriteRegister => self.write_special((&number.to_string(), number), register),
            _ => unreachable!("the library asks this CPU for no other"),
        }
    }

    /// `waiti` unmasks interrupts, which would undo a critical section. So with any masked, this does not wait.
    fn wait_for_interrupt(&mut self) {
        let masked = self.new_label();
        self.control(Control::ReadRegister, PS.1, SCRATCH);
        list!(self, "extui {0}, {0}, 0, 4", Name(SCRATCH));
        self.put(0x34_0000 | SCRATCH.field() << 12 | SCRATCH.field() << 4);
        self.branch(Jump::If(Condition::NotEqual, SCRATCH, Operand2::Immediate(0)), masked);
        self.plain("waiti 0", 0x00_7000);
        self.bind(masked);
    }

    pub(super) fn mask_interrupts(&mut self, state: Reg) {
        list!(self, "rsil {}, 15", Name(state));
        self.put(0x00_6f00 | state.field() << 4);
    }

    pub(super) fn restore_interrupts(&mut self, state: Reg) {
        self.write_special(PS, state);
        self.plain("rsync", 0x00_2010);
    }
}
