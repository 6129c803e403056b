//! One function for each instruction: it appends the shortest encoding, and the text for a listing.

use tenon_ir::{Condition, Symbol};

use super::encode::{Form, Memory, Rm, Size, Text, name};
use super::relocations;
use super::{RAX, X86_64};
use crate::cpus::family::family;
use crate::emit::Branch;
use crate::emit::{Buffer, Label, list};
use crate::marks::Named;
use crate::register::{Bank, Reg};

/// A condition on the flags, with its number in `jcc`, `setcc` and `cmovcc`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct ConditionCode(u8);

impl ConditionCode {
    pub const OVERFLOW: ConditionCode = ConditionCode(0);
    pub const BELOW: ConditionCode = ConditionCode(2);
    pub const ABOVE_OR_EQUAL: ConditionCode = ConditionCode(3);
    pub const EQUAL: ConditionCode = ConditionCode(4);
    pub const ABOVE: ConditionCode = ConditionCode(7);
    pub const SIGN: ConditionCode = ConditionCode(8);
    pub const PARITY: ConditionCode = ConditionCode(10);
    pub const LESS: ConditionCode = ConditionCode(12);
    pub const GREATER: ConditionCode = ConditionCode(15);

    pub fn negated(self) -> ConditionCode {
        ConditionCode(self.0 ^ 1)
    }

    pub fn negated_unless(self, keep: bool) -> ConditionCode {
        if keep { self } else { self.negated() }
    }

    fn name(self) -> &'static str {
        ["o", "no", "b", "ae", "e", "ne", "be", "a", "s", "ns", "p", "np", "l", "ge", "le", "g"][usize::from(self.0)]
    }
}

impl From<Condition> for ConditionCode {
    fn from(condition: Condition) -> ConditionCode {
        match condition {
            Condition::Equal => ConditionCode::EQUAL,
            Condition::SignedLess => ConditionCode::LESS,
            Condition::SignedGreater => ConditionCode::GREATER,
            Condition::UnsignedLess => ConditionCode::BELOW,
            Condition::UnsignedGreater => ConditionCode::ABOVE,
            other => ConditionCode::from(other.negated()).negated(),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Jump(pub Option<ConditionCode>);

impl Branch for Jump {
    const ALWAYS: Jump = Jump(None);

    fn negated(self) -> Jump {
        Jump(self.0.map(ConditionCode::negated))
    }

    fn size(self, distance: i64) -> Option<u32> {
        let long = if self.0.is_some() { 6 } else { 5 };
        if i8::try_from(distance - 2).is_ok() {
            Some(2)
        } else {
            i32::try_from(distance - i64::from(long)).ok().map(|_| long)
        }
    }

    fn encode(self, distance: i64, size: u32, bytes: &mut Vec<u8>) -> Option<usize> {
        match (self.0, size) {
            (None, 2) => bytes.push(0xeb),
            (None, _) => bytes.push(0xe9),
            (Some(code), 2) => bytes.push(0x70 + code.0),
            (Some(code), _) => bytes.extend([0x0f, 0x80 + code.0]),
        }
        bytes.extend_from_slice(&(distance - i64::from(size)).to_le_bytes()[..if size == 2 { 1 } else { 4 }]);
        None
    }

    fn text(self, target: Label, _: u32) -> String {
        format!("j{} {target}", self.0.map_or("mp", ConditionCode::name))
    }
}

family! { Alu: u8 { Add = 0 "add", Or = 1 "or", Adc = 2 "adc", Sbb = 3 "sbb", And = 4 "and", Sub = 5 "sub", Xor = 6 "xor", Cmp = 7 "cmp", } }
family! { Shift: u8 { RotateLeft = 0 "rol", RotateRight = 1 "ror", Left = 4 "shl", Right = 5 "shr", SignedRight = 7 "sar", } }
family! { DoubleShift: u8 { Left = 0xa4 "shld", Right = 0xac "shrd", } }
family! {
    /// The last four work on `rdx:rax`.
    Unary: u8 { Not = 2 "not", Neg = 3 "neg", Mul = 4 "mul", SignedMul = 5 "imul", Div = 6 "div", SignedDiv = 7 "idiv", }
}
family! {
    Scalar: u8 { Sqrt = 0x51 "sqrt", Add = 0x58 "add", Mul = 0x59 "mul", Sub = 0x5c "sub", Min = 0x5d "min", Div = 0x5e "div", Max = 0x5f "max", }
}
family! { Bitwise: u8 { And = 0x54 "andps", Xor = 0x57 "xorps", } }

/// The prefix and the suffix that select single or double precision.
fn precision(size: Size) -> (u8, &'static str) {
    if size == Size::Double { (0xf3, "ss") } else { (0xf2, "sd") }
}

pub fn pad(bytes: &mut Vec<u8>, mut count: u32) {
    const NOPS: [&[u8]; 10] = [
        &[0x90],
        &[0x66, 0x90],
        &[0x0f, 0x1f, 0x00],
        &[0x0f, 0x1f, 0x40, 0x00],
        &[0x0f, 0x1f, 0x44, 0x00, 0x00],
        &[0x66, 0x0f, 0x1f, 0x44, 0x00, 0x00],
        &[0x0f, 0x1f, 0x80, 0x00, 0x00, 0x00, 0x00],
        &[0x0f, 0x1f, 0x84, 0x00, 0x00, 0x00, 0x00, 0x00],
        &[0x66, 0x0f, 0x1f, 0x84, 0x00, 0x00, 0x00, 0x00, 0x00],
        &[0x66, 0x2e, 0x0f, 0x1f, 0x84, 0x00, 0x00, 0x00, 0x00, 0x00],
    ];
    while count > 0 {
        // Prefixes lengthen the last one, up to the 15 bytes that any instruction may have.
        let length = count.min(15) as usize;
        bytes.extend(std::iter::repeat_n(0x66, length.saturating_sub(NOPS.len())));
        bytes.extend_from_slice(NOPS[length.min(NOPS.len()) - 1]);
        count -= length as u32;
    }
}

impl Buffer<X86_64> {
    pub fn plain(&mut self, text: &str, bytes: &[u8]) {
        list!(self, "{text}");
        self.bytes.extend_from_slice(bytes);
    }

    pub fn jump_if(&mut self, code: ConditionCode, target: Label) {
        self.branch(Jump(Some(code)), target);
    }

    /// Copies a whole register, unless it is in place.
    pub fn copy(&mut self, to: Reg, from: Reg) {
        self.fetch(Size::Quad, to, Rm::Register(from));
    }

    /// Loads at least `size` into a register, unless it is there already. A load from memory zero-extends.
    #[inline]
    pub fn fetch(&mut self, size: Size, to: Reg, from: Rm) {
        match (to.bank(), from) {
            (_, Rm::Register(register)) if register == to => {}
            (Bank::Integer, Rm::Register(_)) => self.mov(size.full(), to, from),
            (Bank::Integer, Rm::Memory(_)) => self.zero_extend(size, to, from),
            (Bank::Float, Rm::Register(_)) => {
                list!(self, "movaps {}, {}", name(size, to), Text(size, from));
                self.encode(Form::sse(0, 0x28, false), to, from);
            }
            (Bank::Float, Rm::Memory(_)) => {
                let (prefix, suffix) = if size == Size::Vector { (0, "ups") } else { precision(size) };
                list!(self, "mov{suffix} {}, {}", name(size, to), Text(size, from));
                self.encode(Form::sse(prefix, 0x10, false), to, from);
            }
        }
    }

    fn mov(&mut self, size: Size, to: Reg, from: Rm) {
        list!(self, "mov {}, {}", name(size, to), Text(size, from));
        self.encode_either_way(0x88, size, to, from);
    }

    pub fn store(&mut self, size: Size, to: Memory, from: Reg) {
        let (prefix, suffix) = if size == Size::Vector { (0, "ups") } else { precision(size) };
        let (suffix, form) = match from.bank() {
            Bank::Integer => ("", Form::paired(0x88, size)),
            Bank::Float => (suffix, Form::sse(prefix, 0x11, false)),
        };
        list!(self, "mov{suffix} {}, {}", Text(size, Rm::Memory(to)), name(size, from));
        self.encode(form, from, Rm::Memory(to));
    }

    pub fn store_immediate(&mut self, size: Size, to: Memory, value: i32) {
        list!(self, "mov {}, {value}", Text(size, Rm::Memory(to)));
        self.encode_immediate(Form::paired(0xc6, size), 0, Rm::Memory(to), size, value);
    }

    /// May change the flags.
    pub fn load_constant(&mut self, to: Reg, bits: u64) {
        if bits == 0 {
            match to.bank() {
                Bank::Integer => self.alu(Alu::Xor, Size::Double, to, Rm::Register(to)),
                Bank::Float => self.bitwise(Bitwise::Xor, to, to),
            }
        } else if let Ok(low) = u32::try_from(bits) {
            list!(self, "mov {}, {low}", name(Size::Double, to));
            self.encode_short(0xb8, false, to);
            self.bytes.extend(low.to_le_bytes());
        } else if let Ok(value) = i32::try_from(bits as i64) {
            list!(self, "mov {}, {value}", name(Size::Quad, to));
            self.encode_immediate(Form::sized(0xc7, Size::Quad), 0, Rm::Register(to), Size::Quad, value);
        } else {
            list!(self, "movabs {}, {}", name(Size::Quad, to), bits as i64);
            self.encode_short(0xb8, true, to);
            self.bytes.extend(bits.to_le_bytes());
        }
    }

    /// Extends `size` to 64 bits.
    pub fn zero_extend(&mut self, size: Size, to: Reg, from: Rm) {
        if size >= Size::Double {
            return self.mov(size, to, from);
        }
        list!(self, "movzx {}, {}", name(Size::Double, to), Text(size, from));
        let form = Form::sized(0x0fb6 + size as u16, Size::Double);
        self.encode(Form { bytes: [false, size == Size::Byte], ..form }, to, from);
    }

    /// Extends `size` to 64 bits.
    pub fn sign_extend(&mut self, size: Size, to: Reg, from: Rm) {
        let (mnemonic, opcode) = if size == Size::Double { ("movsxd", 0x63) } else { ("movsx", 0x0fbe + size as u16) };
        list!(self, "{mnemonic} {}, {}", name(Size::Quad, to), Text(size, from));
        self.encode(Form::sized(opcode, Size::Quad), to, from);
    }

    pub fn lea(&mut self, size: Size, to: Reg, address: Memory) {
        list!(self, "lea {}, {address}", name(size, to));
        self.encode(Form::sized(0x8d, size), to, Rm::Memory(address));
    }

    pub fn alu(&mut self, op: Alu, size: Size, to: Reg, from: Rm) {
        list!(self, "{} {}, {}", op.name(), name(size, to), Text(size, from));
        self.encode_either_way(op as u16 * 8, size, to, from);
    }

    pub fn alu_into(&mut self, op: Alu, size: Size, to: Rm, from: Reg) {
        list!(self, "{} {}, {}", op.name(), Text(size, to), name(size, from));
        self.encode(Form::paired(op as u16 * 8, size), from, to);
    }

    pub fn alu_immediate(&mut self, op: Alu, size: Size, to: Rm, value: i32) {
        list!(self, "{} {}, {value}", op.name(), Text(size, to));
        if size != Size::Byte && i8::try_from(value).is_ok() {
            self.encode_immediate(Form::sized(0x83, size), op as u8, to, Size::Byte, value);
        } else if to == Rm::Register(RAX) {
            self.encode_accumulator(op as u16 * 8 + 4, size, value);
        } else {
            self.encode_immediate(Form::paired(0x80, size), op as u8, to, size, value);
        }
    }

    pub fn test(&mut self, size: Size, left: Rm, right: Reg) {
        list!(self, "test {}, {}", Text(size, left), name(size, right));
        self.encode(Form::paired(0x84, size), right, left);
    }

    pub fn test_immediate(&mut self, size: Size, left: Rm, value: i32) {
        list!(self, "test {}, {value}", Text(size, left));
        match left {
            Rm::Register(RAX) => self.encode_accumulator(0xa8, size, value),
            _ => self.encode_immediate(Form::paired(0xf6, size), 0, left, size, value),
        }
    }

    pub fn multiply(&mut self, size: Size, to: Reg, by: Rm) {
        list!(self, "imul {}, {}", name(size, to), Text(size, by));
        self.encode(Form::sized(0x0faf, size), to, by);
    }

    pub fn multiply_immediate(&mut self, size: Size, to: Reg, from: Rm, factor: i32) {
        list!(self, "imul {}, {}, {factor}", name(size, to), Text(size, from));
        let (opcode, width) = if i8::try_from(factor).is_ok() { (0x6b, Size::Byte) } else { (0x69, size) };
        self.encode_immediate(Form::sized(opcode, size), to.number(), from, width, factor);
    }

    pub fn unary(&mut self, op: Unary, size: Size, operand: Rm) {
        list!(self, "{} {}", op.name(), Text(size, operand));
        self.encode_extended(Form::paired(0xf6, size), op as u8, operand);
    }

    /// Shifts 64 bits by a constant or else by `cl`, and fills the vacated bits from `neighbour`.
    pub fn double_shift(&mut self, op: DoubleShift, register: Reg, neighbour: Reg, count: Option<u8>) {
        let (size, operand) = (Size::Quad, Rm::Register(register));
        let form = Form::sized(0x0f00 + op as u16 + u16::from(count.is_none()), size);
        let by = std::fmt::from_fn(|out| match count {
            Some(count) => write!(out, "{count}"),
            None => out.write_str("cl"),
        });
        list!(self, "{} {}, {}, {by}", op.name(), name(size, register), name(size, neighbour));
        match count {
            Some(count) => self.encode_immediate(form, neighbour.number(), operand, Size::Byte, count.into()),
            None => self.encode(form, neighbour, operand),
        }
    }

    /// Shifts by a constant, or else by `cl`.
    pub fn shift(&mut self, op: Shift, size: Size, register: Reg, count: Option<u8>) {
        let (extension, operand) = (op as u8, Rm::Register(register));
        match count {
            None => {
                list!(self, "{} {}, cl", op.name(), Text(size, operand));
                self.encode_extended(Form::paired(0xd2, size), extension, operand);
            }
            Some(1) => {
                list!(self, "{} {}", op.name(), Text(size, operand));
                self.encode_extended(Form::paired(0xd0, size), extension, operand);
            }
            Some(count) => {
                assert!(u32::from(count) < size.bits(), "the CPU would cut this count");
                list!(self, "{} {}, {count}", op.name(), Text(size, operand));
                self.encode_immediate(Form::paired(0xc0, size), extension, operand, Size::Byte, count.into());
            }
        }
    }

    pub fn scan_bits(&mut self, reverse: bool, size: Size, to: Reg, from: Rm) {
        list!(self, "{} {}, {}", if reverse { "bsr" } else { "bsf" }, name(size, to), Text(size, from));
        self.encode(Form::sized(0x0fbc + u16::from(reverse), size), to, from);
    }

    pub fn swap_bytes(&mut self, size: Size, register: Reg) {
        list!(self, "bswap {}", name(size, register));
        self.encode_short(0x0fc8, size == Size::Quad, register);
    }

    pub fn exchange(&mut self, size: Size, register: Reg, memory: Memory) {
        list!(self, "xchg {}, {}", Text(size, Rm::Memory(memory)), name(size, register));
        self.encode(Form::paired(0x86, size), register, Rm::Memory(memory));
    }

    /// An update of memory with the `lock` prefix, of 32 or 64 bits.
    pub fn locked(&mut self, (mnemonic, opcode): (&str, u16), size: Size, register: Reg, memory: Memory) {
        list!(self, "lock {mnemonic} {}, {}", Text(size, Rm::Memory(memory)), name(size, register));
        self.encode(Form { prefix: 0xf0, ..Form::sized(opcode, size) }, register, Rm::Memory(memory));
    }

    /// The first word of a thread's own block points to the block.
    pub fn thread_pointer(&mut self, to: Reg) {
        list!(self, "mov {}, qword ptr fs:[0]", name(Size::Quad, to));
        let (rex, field) = (0x48 | to.number() >> 3 << 2, (to.number() & 7) << 3);
        self.bytes.extend([0x64, rex, 0x8b, field | 0b100, 0x25, 0, 0, 0, 0]);
    }

    /// In this format neither instruction changes a bit, or raises an exception.
    pub fn move_x87(&mut self, is_push: bool, memory: Memory) {
        let (name, extension) = if is_push { ("fld", 5) } else { ("fstp", 7) };
        list!(self, "{name} tbyte ptr {memory}");
        self.encode_extended(Form::sized(0xdb, Size::Double), extension, Rm::Memory(memory));
    }

    pub fn set_if(&mut self, code: ConditionCode, to: Reg) {
        list!(self, "set{} {}", code.name(), name(Size::Byte, to));
        let form = Form { bytes: [true; 2], ..Form::sized(0x0f90 + u16::from(code.0), Size::Double) };
        self.encode_extended(form, 0, Rm::Register(to));
    }

    pub fn move_if(&mut self, code: ConditionCode, size: Size, to: Reg, from: Rm) {
        list!(self, "cmov{} {}, {}", code.name(), name(size, to), Text(size, from));
        self.encode(Form::sized(0x0f40 + u16::from(code.0), size), to, from);
    }

    pub fn push(&mut self, register: Reg) {
        list!(self, "push {}", name(Size::Quad, register));
        self.encode_short(0x50, false, register);
    }

    pub fn pop(&mut self, register: Reg) {
        list!(self, "pop {}", name(Size::Quad, register));
        self.encode_short(0x58, false, register);
    }

    pub fn go_to_symbol(&mut self, call: bool, symbol: Symbol) {
        list!(self, "{} {}", if call { "call" } else { "jmp" }, Named(symbol));
        self.bytes.push(if call { 0xe8 } else { 0xe9 });
        self.refer(relocations::BRANCH, symbol, -4);
        self.bytes.extend([0; 4]);
    }

    pub fn go_to_register(&mut self, call: bool, target: Reg) {
        list!(self, "{} {}", if call { "call" } else { "jmp" }, name(Size::Quad, target));
        self.encode_extended(Form::sized(0xff, Size::Double), if call { 2 } else { 4 }, Rm::Register(target));
    }

    /// A jump with a redundant REX.W prefix, by which Windows' unwinder tells a tail call from a jump through a table.
    pub fn leave_through_register(&mut self, target: Reg) {
        list!(
            self,
            ".byte {:#x}, 0xff, {:#x} # rex64 jmp {}",
            0x48 | target.number() >> 3,
            0xe0 | target.number() & 7,
            name(Size::Quad, target)
        );
        self.encode_extended(Form::sized(0xff, Size::Quad), 4, Rm::Register(target));
    }

    pub fn scalar(&mut self, op: Scalar, size: Size, to: Reg, from: Rm) {
        let (prefix, suffix) = precision(size);
        list!(self, "{}{suffix} {}, {}", op.name(), name(size, to), Text(size, from));
        self.encode(Form::sse(prefix, op as u8, false), to, from);
    }

    pub fn bitwise(&mut self, op: Bitwise, to: Reg, from: Reg) {
        list!(self, "{} {}, {}", op.name(), name(Size::Vector, to), name(Size::Vector, from));
        self.encode(Form::sse(0, op as u8, false), to, Rm::Register(from));
    }

    pub fn compare_floats(&mut self, size: Size, left: Reg, right: Rm) {
        list!(self, "ucomi{} {}, {}", precision(size).1, name(size, left), Text(size, right));
        self.encode(Form::sse(if size == Size::Quad { 0x66 } else { 0 }, 0x2e, false), left, right);
    }

    /// Converts a register in place from `size` to the other precision.
    pub fn resize_float(&mut self, size: Size, register: Reg) {
        let mnemonic = if size == Size::Quad { "cvtsd2ss" } else { "cvtss2sd" };
        list!(self, "{mnemonic} {0}, {0}", name(size, register));
        self.encode(Form::sse(precision(size).0, 0x5a, false), register, Rm::Register(register));
    }

    pub fn integer_to_float(&mut self, float: Size, to: Reg, integer: Size, from: Rm) {
        let (prefix, suffix) = precision(float);
        list!(self, "cvtsi2{suffix} {}, {}", name(float, to), Text(integer, from));
        self.encode(Form::sse(prefix, 0x2a, integer == Size::Quad), to, from);
    }

    /// Truncates to a signed 64-bit integer.
    pub fn float_to_integer(&mut self, float: Size, to: Reg, from: Rm) {
        let (prefix, suffix) = precision(float);
        list!(self, "cvtt{suffix}2si {}, {}", name(Size::Quad, to), Text(float, from));
        self.encode(Form::sse(prefix, 0x2c, true), to, from);
    }

    /// Copies bits from one bank to the other.
    pub fn cross_banks(&mut self, size: Size, to: Reg, from: Reg) {
        list!(self, "{} {}, {}", if size == Size::Quad { "movq" } else { "movd" }, name(size, to), name(size, from));
        let (opcode, float, integer) = if to.bank() == Bank::Float { (0x6e, to, from) } else { (0x7e, from, to) };
        self.encode(Form::sse(0x66, opcode, size == Size::Quad), float, Rm::Register(integer));
    }
}
