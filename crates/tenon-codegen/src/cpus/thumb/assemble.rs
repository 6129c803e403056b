//! Encodings of the integer instructions. Each takes its 16-bit form where it can, which also sets the flags.

use tenon_base::{Platform, Target};
use tenon_image::RelocationKind;
use tenon_ir::{Symbol, Type};

use super::branch::{ConditionCode, Jump};
use super::immediate::{fitted, modified, twelve_bits};
use super::memory::Access;
use super::{LOW, Out, PC, SP, relocations};
use crate::cpus::family::family;
use crate::emit::{Constant, list};
use crate::register::Reg;

/// Appends a 16-bit instruction and its text.
macro_rules! narrow {
    ($out:expr, $code:expr, $($text:tt)*) => {{
        $crate::emit::list!($out, $($text)*);
        $out.half($code);
    }};
}

/// Appends a 32-bit instruction and its text.
macro_rules! wide {
    ($out:expr, $code:expr, $($text:tt)*) => {{
        $crate::emit::list!($out, $($text)*);
        $out.word($code);
    }};
}
pub(super) use {narrow, wide};

family! {
    /// The numbers are those of the 32-bit forms.
    Alu: u32 {
        And = 0 "and", Bic = 1 "bic", Orr = 2 "orr", Orn = 3 "orn", Eor = 4 "eor",
        Add = 8 "add", Adc = 10 "adc", Sbc = 11 "sbc", Sub = 13 "sub", Rsb = 14 "rsb",
    }
}

family! {
    Shift: u32 { Lsl = 0 "lsl", Lsr = 1 "lsr", Asr = 2 "asr", Ror = 3 "ror", }
}

family! {
    /// The numbers are the 32-bit forms.
    Unary: u32 {
        Not = 0xea6f_0000 "mvn", SwapBytes = 0xfa90_f080 "rev", ReverseBits = 0xfa90_f0a0 "rbit",
        LeadingZeros = 0xfab0_f080 "clz", SignedHalf = 0xfa0f_f080 "sxth", Half = 0xfa1f_f080 "uxth",
        SignedByte = 0xfa4f_f080 "sxtb", Byte = 0xfa5f_f080 "uxtb",
    }
}

impl Alu {
    pub fn is_commutative(self) -> bool {
        matches!(self, Alu::And | Alu::Orr | Alu::Eor | Alu::Add | Alu::Adc)
    }

    /// The 16-bit form that overwrites its first operand.
    pub fn two_address(self) -> Option<u32> {
        let numbers = [(Alu::And, 0), (Alu::Eor, 1), (Alu::Adc, 5), (Alu::Sbc, 6), (Alu::Orr, 12), (Alu::Bic, 14)];
        numbers.into_iter().find(|&(op, _)| op == self).map(|(_, number)| 0x4000 | number << 6)
    }
}

impl Unary {
    pub fn extension(from: Type, signed: bool) -> Unary {
        match (from, signed) {
            (Type::I8, false) => Unary::Byte,
            (Type::I8, true) => Unary::SignedByte,
            (_, false) => Unary::Half,
            (_, true) => Unary::SignedHalf,
        }
    }
}

/// A second operand, with registers named by `R`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Operand2<R> {
    Register(R),
    /// Only in Thumb-2. The count is from 1 to 31.
    Shifted(R, Shift, u8),
    Immediate(i32),
}

impl<R> Operand2<R> {
    pub fn map<S>(self, change: impl FnOnce(R) -> S) -> Operand2<S> {
        match self {
            Operand2::Register(register) => Operand2::Register(change(register)),
            Operand2::Shifted(register, shift, count) => Operand2::Shifted(change(register), shift, count),
            Operand2::Immediate(value) => Operand2::Immediate(value),
        }
    }
}

impl Operand2<Reg> {
    fn text(self) -> String {
        match self {
            Operand2::Register(register) => name(register).to_owned(),
            Operand2::Shifted(register, shift, count) => format!("{}, {} #{count}", name(register), shift.name()),
            Operand2::Immediate(value) => format!("#{}", value.cast_unsigned()),
        }
    }

    /// A 32-bit instruction with this operand, less its operator and its other registers.
    fn form(self) -> u32 {
        match self {
            Operand2::Register(register) => 0xea00_0000 | register.field(),
            Operand2::Shifted(register, shift, count) => {
                0xea00_0000 | five_bits(count.into()) | (shift as u32) << 4 | register.field()
            }
            Operand2::Immediate(value) => 0xf000_0000 | modified(value).expect("selection checks the constant"),
        }
    }
}

fn five_bits(count: u32) -> u32 {
    assert!(count < 32, "a bit's number has five bits");
    (count >> 2) << 12 | (count & 3) << 6
}

pub fn name(register: Reg) -> &'static str {
    const NAMES: [&str; 16] =
        ["r0", "r1", "r2", "r3", "r4", "r5", "r6", "r7", "r8", "r9", "r10", "r11", "r12", "sp", "lr", "pc"];
    NAMES[register.index()]
}

pub fn are_low<const N: usize>(registers: [Reg; N]) -> bool {
    registers.into_iter().all(|register| LOW.contains(register))
}

/// The fields of the few 16-bit instructions that can name any register.
fn any_two(first: Reg, second: Reg) -> u32 {
    (first.field() >> 3) << 7 | second.field() << 3 | first.field() & 7
}

pub fn push_half(bytes: &mut Vec<u8>, instruction: u32) {
    bytes.extend(u16::try_from(instruction).expect("it has 16 bits").to_le_bytes());
}

/// The upper half comes first.
pub fn push_word(bytes: &mut Vec<u8>, instruction: u32) {
    bytes.extend(instruction.rotate_left(16).to_le_bytes());
}

impl<const V7: bool> Out<V7> {
    pub fn half(&mut self, instruction: u32) {
        push_half(&mut self.bytes, instruction);
    }

    pub fn word(&mut self, instruction: u32) {
        assert!(V7, "selection asks only for instructions that ARMv6-M has");
        push_word(&mut self.bytes, instruction);
    }

    /// Records that the last instruction set the flags by this register.
    fn flagged(&mut self, result: Reg) {
        self.note(self.here(), result);
    }

    /// It leaves the flags alone.
    pub fn copy(&mut self, to: Reg, from: Reg) {
        if to != from {
            narrow!(self, 0x4600 | any_two(to, from), "mov {}, {}", name(to), name(from));
        }
    }

    /// `to += other`, for any two registers. It leaves the flags alone.
    pub fn add_in_place(&mut self, to: Reg, other: Reg) {
        narrow!(self, 0x4400 | any_two(to, other), "add {}, {}", name(to), name(other));
    }

    pub fn alu(&mut self, op: Alu, to: Reg, left: Reg, right: Operand2<Reg>) {
        self.operate(op, false, to, left, right);
    }

    /// Without Thumb-2, `to` may be `right` only if the operator is commutative, or `sub`.
    pub fn operate(&mut self, op: Alu, needs_flags: bool, to: Reg, left: Reg, right: Operand2<Reg>) {
        match right {
            Operand2::Immediate(value) => {
                let (op, value) = fitted::<V7>(op, value, needs_flags).expect("selection checks the constant");
                self.with_immediate(op, needs_flags, to, left, value);
            }
            Operand2::Register(right) if to == right && op.is_commutative() => {
                self.with_register(op, needs_flags, to, right, left);
            }
            Operand2::Register(right) => self.with_register(op, needs_flags, to, left, right),
            Operand2::Shifted(..) => self.wide_alu(op, needs_flags, to, left, right),
        }
    }

    fn with_immediate(&mut self, op: Alu, needs_flags: bool, to: Reg, left: Reg, value: i32) {
        let (is_sum, subtracts) = (matches!(op, Alu::Add | Alu::Sub), u32::from(op == Alu::Sub));
        let (is_low, bits, operator) = (are_low([to, left]), value.cast_unsigned(), op.name());
        if is_low && is_sum && to == left && bits < 256 {
            narrow!(self, 0x3000 | subtracts << 11 | to.field() << 8 | bits, "{operator}s {}, #{bits}", name(to));
        } else if is_low && is_sum && bits < 8 {
            let code = 0x1c00 | subtracts << 9 | bits << 6 | left.field() << 3 | to.field();
            narrow!(self, code, "{operator}s {}, {}, #{bits}", name(to), name(left));
        } else if is_low && op == Alu::Rsb && bits == 0 {
            narrow!(self, 0x4240 | left.field() << 3 | to.field(), "rsbs {}, {}, #0", name(to), name(left));
        } else if !V7 && to != left {
            self.copy(to, left);
            return self.with_immediate(op, needs_flags, to, to, value);
        } else if !V7 {
            return [255, value - 255].into_iter().for_each(|part| self.with_immediate(op, false, to, to, part));
        } else if modified(value).is_some() {
            return self.wide_alu(op, needs_flags, to, left, Operand2::Immediate(value));
        } else {
            let code = 0xf200_0000 | (subtracts * 0xa0_0000) | left.field() << 16 | to.field() << 8 | twelve_bits(bits);
            return wide!(self, code, "{operator}w {}, {}, #{bits}", name(to), name(left));
        }
        self.flagged(to);
    }

    fn with_register(&mut self, op: Alu, needs_flags: bool, to: Reg, left: Reg, right: Reg) {
        let is_low = are_low([to, left, right]);
        match op.two_address() {
            _ if is_low && matches!(op, Alu::Add | Alu::Sub) => {
                let code =
                    0x1800 | u32::from(op == Alu::Sub) << 9 | right.field() << 6 | left.field() << 3 | to.field();
                narrow!(self, code, "{}s {}, {}, {}", op.name(), name(to), name(left), name(right));
            }
            Some(code) if is_low && (to == left || !V7) => {
                assert!(to == left || to != right, "selection makes it a late use");
                self.copy(to, left);
                narrow!(self, code | right.field() << 3 | to.field(), "{}s {}, {}", op.name(), name(to), name(right));
            }
            _ if op == Alu::Add && to == left && !needs_flags => return self.add_in_place(to, right),
            _ => return self.wide_alu(op, needs_flags, to, left, Operand2::Register(right)),
        }
        self.flagged(to);
    }

    fn wide_alu(&mut self, op: Alu, sets_flags: bool, to: Reg, left: Reg, right: Operand2<Reg>) {
        let code =
            right.form() | (op as u32) << 21 | u32::from(sets_flags) << 20 | left.field() << 16 | to.field() << 8;
        // An assembler takes `.w` only where a 16-bit form exists.
        let has_narrow = match right {
            Operand2::Immediate(_) => matches!(op, Alu::Add | Alu::Sub | Alu::Rsb),
            _ => !matches!(op, Alu::Orn | Alu::Rsb),
        };
        let suffix = [["", ".w"], ["s", "s.w"]][usize::from(sets_flags)][usize::from(has_narrow)];
        wide!(self, code, "{}{suffix} {}, {}, {}", op.name(), name(to), name(left), right.text());
    }

    pub fn compare(&mut self, left: Reg, right: Operand2<Reg>) {
        let (op, right) = match right {
            Operand2::Immediate(byte @ 0..=255) if are_low([left]) => {
                return narrow!(self, 0x2800 | left.field() << 8 | byte as u32, "cmp {}, #{byte}", name(left));
            }
            Operand2::Register(right) => {
                let code = if are_low([left, right]) { 0x4280 } else { 0x4500 } | any_two(left, right);
                return narrow!(self, code, "cmp {}, {}", name(left), name(right));
            }
            Operand2::Immediate(value) => {
                let (op, value) = fitted::<V7>(Alu::Sub, value, true).expect("selection checks the constant");
                (op, Operand2::Immediate(value))
            }
            Operand2::Shifted(..) => (Alu::Sub, right),
        };
        self.only_flags(op, if op == Alu::Sub { "cmp" } else { "cmn" }, left, right);
    }

    pub fn test_bits(&mut self, left: Reg, right: Operand2<Reg>) {
        match right {
            Operand2::Register(right) if are_low([left, right]) => {
                narrow!(self, 0x4200 | any_two(left, right), "tst {}, {}", name(left), name(right));
            }
            _ => self.only_flags(Alu::And, "tst", left, right),
        }
    }

    fn only_flags(&mut self, op: Alu, mnemonic: &str, left: Reg, right: Operand2<Reg>) {
        let code = right.form() | (op as u32) << 21 | 1 << 20 | left.field() << 16 | PC.field() << 8;
        wide!(self, code, "{mnemonic}.w {}, {}", name(left), right.text());
    }

    pub fn shift_by(&mut self, shift: Shift, to: Reg, from: Reg, count: u8) {
        if count == 0 {
            self.copy(to, from);
        } else if are_low([to, from]) && shift != Shift::Ror && count < 32 {
            let code = (shift as u32) << 11 | u32::from(count) << 6 | from.field() << 3 | to.field();
            narrow!(self, code, "{}s {}, {}, #{count}", shift.name(), name(to), name(from));
            self.flagged(to);
        } else {
            let code = Operand2::Shifted(from, shift, count).form() | 0x4f_0000 | to.field() << 8;
            wide!(self, code, "{}.w {}, {}, #{count}", shift.name(), name(to), name(from));
        }
    }

    /// Without Thumb-2, `to` is not `count`.
    pub fn shift(&mut self, shift: Shift, to: Reg, from: Reg, count: Reg) {
        if are_low([to, from, count]) && (to == from || !V7) {
            self.copy(to, from);
            let code = 0x4000 | [2, 3, 4, 7][shift as usize] << 6 | count.field() << 3 | to.field();
            narrow!(self, code, "{}s {}, {}", shift.name(), name(to), name(count));
            self.flagged(to);
        } else {
            let code = 0xfa00_f000 | (shift as u32) << 21 | from.field() << 16 | to.field() << 8 | count.field();
            wide!(self, code, "{}.w {}, {}, {}", shift.name(), name(to), name(from), name(count));
        }
    }

    pub fn unary(&mut self, op: Unary, to: Reg, from: Reg) {
        let short = match op {
            Unary::Not => Some((0x43c0, "s")),
            Unary::SwapBytes => Some((0xba00, "")),
            Unary::SignedHalf => Some((0xb200, "")),
            Unary::SignedByte => Some((0xb240, "")),
            Unary::Half => Some((0xb280, "")),
            Unary::Byte => Some((0xb2c0, "")),
            Unary::ReverseBits | Unary::LeadingZeros => None,
        };
        if let Some((code, suffix)) = short.filter(|_| are_low([to, from])) {
            return narrow!(
                self,
                code | from.field() << 3 | to.field(),
                "{}{suffix} {}, {}",
                op.name(),
                name(to),
                name(from)
            );
        }
        // The forms that have a field for a second register name this one twice.
        let again = if op as u32 >> 16 & 15 == 0 { from.field() << 16 } else { 0 };
        let suffix = if short.is_some() { ".w" } else { "" };
        wide!(
            self,
            op as u32 | again | to.field() << 8 | from.field(),
            "{}{suffix} {}, {}",
            op.name(),
            name(to),
            name(from)
        );
    }

    /// `to = (from >> lowest & mask of width) << raised`, where one of the two shifts is 0.
    pub fn field(&mut self, to: Reg, from: Reg, [lowest, width, raised]: [u8; 3]) {
        if V7 && raised == 0 {
            let code = 0xf3c0_0000 | from.field() << 16 | five_bits(lowest.into()) | to.field() << 8;
            return wide!(self, code | u32::from(width - 1), "ubfx {}, {}, #{lowest}, #{width}", name(to), name(from));
        }
        self.shift_by(Shift::Lsl, to, from, 32 - lowest - width);
        self.shift_by(Shift::Lsr, to, to, 32 - width - raised);
    }

    pub fn multiply(&mut self, to: Reg, left: Reg, right: Reg) {
        let (left, right) = if to == right { (right, left) } else { (left, right) };
        if are_low([to, left, right]) && (to == left || !V7) {
            self.copy(to, left);
            narrow!(self, 0x4340 | right.field() << 3 | to.field(), "muls {0}, {1}, {0}", name(to), name(right));
            self.flagged(to);
        } else {
            self.three_registers(0xfb00_f000, "mul", to, left, right);
        }
    }

    /// `to = base + left * right`, or with a minus.
    pub fn multiply_onto(&mut self, subtracts: bool, to: Reg, [left, right]: [Reg; 2], base: Reg) {
        let (form, mnemonic) = if subtracts { (0xfb00_0010, "mls") } else { (0xfb00_0000, "mla") };
        let code = form | left.field() << 16 | base.field() << 12 | to.field() << 8 | right.field();
        wide!(self, code, "{mnemonic} {}, {}, {}, {}", name(to), name(left), name(right), name(base));
    }

    pub fn long_multiply(&mut self, signed: bool, [low, high]: [Reg; 2], left: Reg, right: Reg) {
        let (form, mnemonic) = if signed { (0xfb80_0000, "smull") } else { (0xfba0_0000, "umull") };
        let code = form | left.field() << 16 | low.field() << 12 | high.field() << 8 | right.field();
        wide!(self, code, "{mnemonic} {}, {}, {}, {}", name(low), name(high), name(left), name(right));
    }

    pub fn divide(&mut self, signed: bool, to: Reg, left: Reg, right: Reg) {
        let (form, mnemonic) = if signed { (0xfb90_f0f0, "sdiv") } else { (0xfbb0_f0f0, "udiv") };
        self.three_registers(form, mnemonic, to, left, right);
    }

    fn three_registers(&mut self, form: u32, mnemonic: &str, to: Reg, left: Reg, right: Reg) {
        let code = form | left.field() << 16 | to.field() << 8 | right.field();
        wide!(self, code, "{mnemonic} {}, {}, {}", name(to), name(left), name(right));
    }

    /// A move of one instruction. With a condition it belongs to an `it` block, where it leaves the flags alone.
    pub fn move_if(&mut self, condition: Option<ConditionCode>, to: Reg, from: Operand2<Reg>) {
        let (when, register) = (condition.map_or("", ConditionCode::name), to.field() << 8);
        match from {
            Operand2::Register(from) => {
                narrow!(self, 0x4600 | any_two(to, from), "mov{when} {}, {}", name(to), name(from))
            }
            Operand2::Immediate(byte @ 0..=255) if are_low([to]) => {
                let suffix = if condition.is_some() { when } else { "s" };
                narrow!(self, 0x2000 | register | byte as u32, "mov{suffix} {}, #{byte}", name(to));
            }
            Operand2::Immediate(value) if let Some(field) = modified(value) => {
                wide!(self, 0xf04f_0000 | register | field, "mov{when}.w {}, {}", name(to), from.text());
            }
            Operand2::Immediate(value) if let Some(field) = modified(!value) => {
                wide!(self, 0xf06f_0000 | register | field, "mvn{when} {}, #{}", name(to), !value.cast_unsigned());
            }
            Operand2::Immediate(value @ 0..=0xffff) => {
                let bits = value.cast_unsigned();
                wide!(
                    self,
                    0xf240_0000 | (bits >> 12) << 16 | register | twelve_bits(bits),
                    "movw{when} {}, #{bits}",
                    name(to)
                );
            }
            _ => unreachable!("selection checks the constant"),
        }
    }

    pub fn load_constant(&mut self, to: Reg, value: i32) {
        let zeros = value.trailing_zeros();
        if (0..=255).contains(&value) || V7 && super::immediate::is_movable(value) {
            self.move_if(None, to, Operand2::Immediate(value));
        } else if !V7 && (0..=255).contains(&!value) {
            self.load_constant(to, !value);
            self.unary(Unary::Not, to, to);
        } else if !V7 && value.cast_unsigned() >> zeros <= 255 {
            self.load_constant(to, (value.cast_unsigned() >> zeros) as i32);
            self.shift_by(Shift::Lsl, to, to, zeros as u8);
        } else if !V7 && (0..=510).contains(&value) {
            self.load_constant(to, 255);
            self.alu(Alu::Add, to, to, Operand2::Immediate(value - 255));
        } else {
            self.load_from_island(to, Constant::Word(value.cast_unsigned()));
        }
    }

    pub fn load_from_island(&mut self, to: Reg, constant: Constant) {
        let label = self.constant_ahead(constant);
        self.branch(Jump::Load { to, is_double: matches!(constant, Constant::Pair(_)) }, label);
    }

    /// Code for Linux is position-independent, since C compilers there link it as such.
    pub fn load_address(&mut self, to: Reg, symbol: Symbol, target: Target, is_import: bool) {
        if target.platform != Platform::Linux {
            return self.load_from_island(to, Constant::Address(symbol));
        }
        let (kind, from) =
            (if is_import { relocations::GOT_ENTRY } else { RelocationKind::Relative32 }, self.new_label());
        self.load_from_island(to, Constant::Distance { kind, symbol, from, ahead: 4 });
        self.bind(from);
        self.add_in_place(to, PC);
        if is_import {
            self.access(Access::load(4), to, to, 0);
        }
    }

    /// `to = base + amount`, where `to` is not `base`, which may be the stack pointer.
    pub fn add_constant(&mut self, to: Reg, base: Reg, amount: i32) {
        let words = amount.clamp(0, 1020) & !3;
        if amount == 0 {
            self.copy(to, base);
        } else if base == SP && are_low([to]) && (amount == words || !V7 && (amount - words).abs() < 256) {
            narrow!(self, 0xa800 | to.field() << 8 | words as u32 >> 2, "add {}, sp, #{words}", name(to));
            if amount != words {
                self.alu(Alu::Add, to, to, Operand2::Immediate(amount - words));
            }
        } else if fitted::<V7>(Alu::Add, amount, false).is_some() {
            self.alu(Alu::Add, to, base, Operand2::Immediate(amount));
        } else {
            self.load_constant(to, amount);
            self.add_in_place(to, base);
        }
    }

    pub fn go_to_register(&mut self, links: bool, target: Reg) {
        let (form, mnemonic) = if links { (0x4780, "blx") } else { (0x4700, "bx") };
        narrow!(self, form | target.field() << 3, "{mnemonic} {}", name(target));
    }

    /// ARMv6-M has only the form that links.
    pub fn go_to_symbol(&mut self, links: bool, symbol: Symbol) {
        let (kind, code, mnemonic) =
            if links { (relocations::CALL, 0xf000_d000, "bl") } else { (relocations::JUMP, 0xf000_9000, "b.w") };
        list!(self, "{mnemonic} {}", crate::marks::Named(symbol));
        self.refer(kind, symbol, 0);
        push_word(&mut self.bytes, code);
    }

    pub fn fault(&mut self) {
        narrow!(self, 0xdefe, "udf #254");
    }
}
