//! Encodings of loads and stores.

use super::assemble::{are_low, name, narrow, wide};
use super::float::{Precision, destination};
use super::{LOW, LR, Out, PC, SP};
use crate::register::{Bank, Reg, RegSet};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Access {
    pub bytes: u8,
    pub stores: bool,
    /// A load sign-extends.
    pub signed: bool,
}

impl Access {
    pub const fn load(bytes: u32) -> Access {
        Access { bytes: bytes as u8, stores: false, signed: false }
    }

    pub const fn store(bytes: u32) -> Access {
        Access { stores: true, ..Access::load(bytes) }
    }

    /// Whether one instruction has this offset.
    pub fn reaches<const V7: bool>(self, bank: Bank, from_stack_pointer: bool, offset: i32) -> bool {
        match bank {
            Bank::Float => offset % 4 == 0 && offset.abs() <= 1020,
            Bank::Integer if V7 => (-255..4096).contains(&offset),
            Bank::Integer => self.narrow_offset(from_stack_pointer, offset).is_some(),
        }
    }

    fn narrow_offset(self, from_stack_pointer: bool, offset: i32) -> Option<u32> {
        let (size, limit) = (i32::from(self.bytes), if from_stack_pointer { 256 } else { 32 });
        let exists = !self.signed && (size == 4 || !from_stack_pointer);
        (exists && offset % size == 0 && (0..limit).contains(&(offset / size))).then_some((offset / size) as u32)
    }

    fn mnemonic(self) -> String {
        let (verb, sign) = (if self.stores { "str" } else { "ldr" }, if self.signed { "s" } else { "" });
        format!("{verb}{sign}{}", ["b", "h", ""][self.bytes.ilog2() as usize])
    }

    fn wide_form(self, register: Reg, base: Reg) -> u32 {
        let kind = u32::from(self.signed) << 24 | self.bytes.ilog2() << 21 | u32::from(!self.stores) << 20;
        0xf800_0000 | kind | base.field() << 16 | register.field() << 12
    }
}

fn names(registers: RegSet) -> String {
    registers.iter().map(name).collect::<Vec<_>>().join(", ")
}

impl<const V7: bool> Out<V7> {
    pub fn access(&mut self, access: Access, register: Reg, base: Reg, offset: i32) {
        assert!(access.reaches::<V7>(register.bank(), base == SP, offset), "selection checks the range");
        let (loads, distance) = (u32::from(!access.stores), offset.unsigned_abs());
        if register.bank() == Bank::Float {
            let precision = Precision::of_bytes(access.bytes.into());
            let form = 0xed00_0a00 | u32::from(offset >= 0) << 23 | loads << 20 | precision.field();
            let (code, verb) = (form | base.field() << 16 | destination(register), ["vstr", "vldr"][loads as usize]);
            return wide!(
                self,
                code | distance >> 2,
                "{verb} {}, [{}, #{offset}]",
                precision.register(register),
                name(base)
            );
        }
        let text = |suffix| format!("{}{suffix} {}, [{}, #{offset}]", access.mnemonic(), name(register), name(base));
        match access.narrow_offset(base == SP, offset).filter(|_| are_low([register])) {
            Some(words) if base == SP => {
                narrow!(self, 0x9000 | loads << 11 | register.field() << 8 | words, "{}", text(""))
            }
            Some(units) if are_low([base]) => {
                let form = [0x7000, 0x8000, 0x6000][access.bytes.ilog2() as usize] | loads << 11;
                narrow!(self, form | units << 6 | base.field() << 3 | register.field(), "{}", text(""));
            }
            _ if offset < 0 => wide!(self, access.wide_form(register, base) | 0xc00 | distance, "{}", text("")),
            _ => wide!(self, access.wide_form(register, base) | 1 << 23 | distance, "{}", text(".w")),
        }
    }

    /// Accesses `base + (index << shift)`.
    pub fn access_indexed(&mut self, access: Access, register: Reg, [base, index]: [Reg; 2], shift: u8) {
        let start =
            |suffix| format!("{}{suffix} {}, [{}, {}", access.mnemonic(), name(register), name(base), name(index));
        if shift == 0 && are_low([register, base, index]) {
            let numbers = if access.signed {
                [3, 7, 4]
            } else if access.stores {
                [2, 1, 0]
            } else {
                [6, 5, 4]
            };
            let form = 0x5000 | numbers[access.bytes.ilog2() as usize] << 9;
            narrow!(self, form | index.field() << 6 | base.field() << 3 | register.field(), "{}]", start(""));
        } else {
            assert!(shift < 4, "selection checks the scale");
            let code = access.wide_form(register, base) | u32::from(shift) << 4 | index.field();
            wide!(self, code, "{}, lsl #{shift}]", start(".w"));
        }
    }

    /// The lowest register goes to the lowest address.
    pub fn push(&mut self, registers: RegSet) {
        self.push_or_pop(false, registers);
    }

    pub fn pop(&mut self, registers: RegSet) {
        self.push_or_pop(true, registers);
    }

    fn push_or_pop(&mut self, pops: bool, registers: RegSet) {
        let bits = registers.iter().fold(0, |bits, register| bits | 1 << register.field());
        let (verb, extra) = if pops { ("pop", PC) } else { ("push", LR) };
        match registers.first() {
            None => {}
            _ if (registers - LOW - extra).is_empty() => {
                let code = 0xb400 | u32::from(pops) << 11 | u32::from(registers.contains(extra)) << 8 | bits & 0xff;
                narrow!(self, code, "{verb} {{{}}}", names(registers));
            }
            // The 32-bit form needs two registers.
            Some(only) if registers.count() == 1 => match pops {
                true => wide!(self, 0xf85d_0b04 | only.field() << 12, "ldr {}, [sp], #4", name(only)),
                false => wide!(self, 0xf84d_0d04 | only.field() << 12, "str {}, [sp, #-4]!", name(only)),
            },
            _ => wide!(self, if pops { 0xe8bd_0000 } else { 0xe92d_0000 } | bits, "{verb}.w {{{}}}", names(registers)),
        }
    }
}
