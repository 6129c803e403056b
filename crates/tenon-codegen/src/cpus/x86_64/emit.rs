//! Encodes selected instructions, after register allocation.

use tenon_base::OptLevel;
use tenon_ir::FloatCondition;

use super::assemble::{Alu, ConditionCode, Jump, Scalar, Shift, Unary};
use super::encode::{Memory, Rm, Size};
use super::instruction::{Binary, Flags, InPlace, Mode, ModeBase, Op, Overflow, Source};
use super::{RAX, RBP, RDX, RSP, X86_64, frame};
use crate::emit::Emitter;
use crate::emit::Transfer;
use crate::frame::Anchor;
use crate::machine::{FramePart, Location, Remat};
use crate::regalloc::Move;
use crate::register::{Bank, Reg};
use crate::select::{Arg, Callee, Trap};

/// The condition to test after the flags are set.
#[derive(Clone, Copy)]
struct Outcome {
    code: ConditionCode,
    /// For float equality, the answer if an operand is a NaN. `code` alone would give the opposite.
    unordered: Option<bool>,
}

impl Emitter<'_, X86_64> {
    fn in_frame(&self, part: FramePart, offset: i32) -> Memory {
        let record = frame::RECORD_BYTES as i32;
        match self.frame.anchor(part) {
            Anchor::Top if self.framed => Memory::at(RBP, record + offset),
            Anchor::Top => Memory::at(RSP, 8 + offset),
            Anchor::AboveStackPointer(start) => {
                // Both work unless the frame is realigned, and rbp needs no SIB byte.
                let above = start as i32 + offset;
                let below = above + record - self.frame.size as i32;
                let shorter = i8::try_from(above).is_ok() && i8::try_from(below).is_err();
                if shorter || self.frame.is_realigned() { Memory::at(RSP, above) } else { Memory::at(RBP, below) }
            }
        }
    }

    #[inline]
    fn memory(&self, mode: Mode) -> Memory {
        let mut memory = match mode.base {
            ModeBase::Register(base) => Memory::at(self.register(base), mode.offset),
            ModeBase::Frame(part) => self.in_frame(part, mode.offset),
            ModeBase::Symbol(symbol) => Memory::Symbol(symbol, mode.offset),
        };
        if let Memory::Based { index, .. } = &mut memory {
            *index = mode.index.map(|(index, shift)| (self.register(index), shift));
        }
        memory
    }

    #[inline]
    fn place(&mut self, location: Location) -> Rm {
        match location {
            Location::Register(register) => Rm::Register(register),
            Location::Spill(slot) => Rm::Memory(self.in_frame(FramePart::Spill(slot), 0)),
            Location::Remat(vreg) => Rm::Memory(match self.remat(vreg) {
                Remat::Constant(_, bits) => Memory::Label(self.constant_after_code(bits)),
                Remat::Incoming(_, offset) => self.in_frame(FramePart::Incoming, offset),
                _ => unreachable!("selection asks for a register for this recipe"),
            }),
        }
    }

    #[inline]
    fn rm(&mut self, source: Source) -> Rm {
        match source {
            Source::Operand(operand) => self.place(self.location(operand)),
            Source::Memory(mode) => Rm::Memory(self.memory(mode)),
            Source::Immediate(_) => unreachable!("selection puts no immediate here"),
        }
    }

    fn source_register(&mut self, source: Source) -> Reg {
        match self.rm(source) {
            Rm::Register(register) => register,
            Rm::Memory(_) => unreachable!("selection allows only one side in memory"),
        }
    }

    pub(super) fn emit_step(&mut self, step: Move) {
        let spill_size = |slot| Size::of_bytes(self.spill_bytes(slot).into());
        match (step.from, step.to) {
            (Location::Register(from), Location::Register(to)) => self.buffer.copy(to, from),
            (Location::Register(from), Location::Spill(slot)) => {
                self.buffer.store(spill_size(slot), self.in_frame(FramePart::Spill(slot), 0), from);
            }
            (Location::Spill(slot), Location::Register(to)) => {
                self.buffer.fetch(spill_size(slot), to, Rm::Memory(self.in_frame(FramePart::Spill(slot), 0)));
            }
            (Location::Remat(vreg), Location::Register(to)) => match self.remat(vreg) {
                Remat::Undefined(_) => {}
                Remat::Constant(ty, bits) if ty.is_integer() || bits == 0 => self.buffer.load_constant(to, bits),
                Remat::Constant(ty, _) | Remat::Incoming(ty, _) => {
                    let from = self.place(step.from);
                    self.buffer.fetch(Size::of(ty), to, from);
                }
                Remat::FrameAddress(part, offset) => self.buffer.lea(Size::Quad, to, self.in_frame(part, offset)),
                // Windows has no GOT. For an imported function, its linker supplies the address of a stub.
                Remat::SymbolAddress(symbol)
                    if self.is_import(symbol)
                        && (!self.is_for_windows() || matches!(symbol, tenon_ir::Symbol::Global(_))) =>
                {
                    self.buffer.fetch(Size::Quad, to, Rm::Memory(Memory::Got(symbol)));
                }
                Remat::SymbolAddress(symbol) => self.buffer.lea(Size::Quad, to, Memory::Symbol(symbol, 0)),
            },
            _ => unreachable!("one side of a move is a register"),
        }
    }

    pub(super) fn transfer(&mut self, transfer: Transfer) {
        let is_call = matches!(transfer, Transfer::Call(_));
        match transfer {
            Transfer::Jump(Callee::Indirect(target)) if self.is_for_windows() => {
                self.buffer.leave_through_register(self.register(target));
            }
            Transfer::Call(callee) | Transfer::Jump(callee) => match callee {
                Callee::Direct(symbol) => self.buffer.go_to_symbol(is_call, symbol),
                Callee::Indirect(target) => self.buffer.go_to_register(is_call, self.register(target)),
            },
            Transfer::Return => self.buffer.plain("ret", &[0xc3]),
            Transfer::Syscall => self.buffer.plain("syscall", &[0x0f, 0x05]),
            Transfer::Fault => self.buffer.plain("ud2", &[0x0f, 0x0b]),
        }
        self.buffer.call_end = is_call.then_some(self.buffer.bytes.len());
    }

    pub(super) fn emit_op(&mut self, op: Op) {
        match op {
            Op::Load { size, to, from } => self.buffer.fetch(size, self.register(to), Rm::Memory(self.memory(from))),
            Op::Store { size, to, from: Source::Immediate(value) } => {
                self.buffer.store_immediate(size, self.memory(to), value)
            }
            Op::Store { size, to, from } => {
                let from = self.source_register(from);
                self.buffer.store(size, self.memory(to), from);
            }
            Op::Extend { signed, size, to, from } => match (signed, self.register(to), self.rm(from)) {
                (true, to, from) => self.buffer.sign_extend(size, to, from),
                (false, to, from) => self.buffer.zero_extend(size, to, from),
            },
            Op::Lea { size, to, address } => self.buffer.lea(size, self.register(to), self.memory(address)),
            Op::Binary { op, size, to, left, right, overflow } => {
                self.before_overflow(overflow);
                self.binary(op, size, self.register(to), left, right, matches!(overflow, Overflow::Wraps));
                self.after_overflow(overflow);
            }
            Op::InPlace { op, size, to, from } => self.in_place(op, size, self.register(to), from),
            Op::Carried { op, to, left, right, below } => {
                self.alu_into(Alu::Cmp, Size::Quad, Rm::Register(self.register(below.0)), below.1);
                self.buffer.copy(self.register(to), self.register(left));
                self.alu_into(op, Size::Quad, Rm::Register(self.register(to)), right);
            }
            Op::DoubleShift { op, to, half, neighbour, count } => {
                self.buffer.copy(self.register(to), self.register(half));
                self.buffer.double_shift(op, self.register(to), self.register(neighbour), count);
            }
            Op::Update { op, size, memory, by } => self.alu_into(op, size, Rm::Memory(self.memory(memory)), by),
            Op::WideMultiply { op, size, by, overflow } => {
                self.before_overflow(overflow);
                let by = self.rm(by);
                self.buffer.unary(op, size, by);
                self.after_overflow(overflow);
            }
            Op::Divide { signed, size, by } => self.divide(signed, size, Rm::Register(self.register(by))),
            Op::ScanBits { reverse, size, to, from, fallback } => {
                // `bsf` and `bsr` depend on the old value of their destination. Zeroing it breaks that false
                // dependency.
                let to = self.register(to);
                self.buffer.load_constant(to, 0);
                self.buffer.scan_bits(reverse, size, to, Rm::Register(self.register(from)));
                self.buffer.move_if(ConditionCode::EQUAL, Size::Double, to, Rm::Register(self.register(fallback)));
            }
            Op::Exchange { adds, size, to, memory, value } => {
                let (to, memory) = (self.register(to), self.memory(memory));
                self.buffer.copy(to, self.register(value));
                match adds {
                    true => self.buffer.locked(("xadd", 0x0fc1), size, to, memory),
                    false => self.buffer.exchange(size, to, memory),
                }
            }
            Op::CompareExchange { size, memory, value } => {
                self.buffer.locked(("cmpxchg", 0x0fb1), size, self.register(value), self.memory(memory));
            }
            Op::ThreadPointer(to) => self.buffer.thread_pointer(self.register(to)),
            Op::Pause => self.buffer.plain("pause", &[0xf3, 0x90]),
            Op::X87 { is_push, memory } => self.buffer.move_x87(is_push, self.memory(memory)),
            Op::IntegerToFloat { float, integer, to, from } => {
                // `cvtsi2sd` depends on the old value of its destination. Zeroing it breaks that false dependency.
                let (to, from) = (self.register(to), self.rm(from));
                self.buffer.load_constant(to, 0);
                self.buffer.integer_to_float(float, to, integer, from);
            }
            Op::UnsignedToFloat { float, to, from, scratch } => {
                self.unsigned_to_float(
                    float,
                    self.register(to),
                    self.register(from),
                    scratch.map(|at| self.register(at)),
                );
            }
            Op::FloatToInteger { float, to, from } => {
                let from = self.rm(from);
                self.buffer.float_to_integer(float, self.register(to), from);
            }
            Op::CrossBanks { size, to, from } => self.buffer.cross_banks(size, self.register(to), self.register(from)),
            Op::Packed { op, to, left, right } => {
                self.buffer.packed(op, self.register(to), self.register(left), self.register(right))
            }
            Op::Set { to, flags } => self.set(self.register(to), flags),
            Op::Select { size, to, then, otherwise, flags } => {
                self.choose(size, self.register(to), then, otherwise, flags)
            }
            Op::Check(flags, trap) => {
                let (outcome, stub) = (self.set_flags(flags), self.trap_label(trap));
                let done = outcome.unordered.map(|_| self.buffer.new_label());
                if let (Some(holds), Some(done)) = (outcome.unordered, done) {
                    self.buffer.jump_if(ConditionCode::PARITY, if holds { done } else { stub });
                }
                self.buffer.jump_if(outcome.code.negated(), stub);
                done.into_iter().for_each(|done| self.buffer.bind(done));
            }
            Op::Branch(flags) => {
                let outcome = self.set_flags(flags);
                if let Some(holds) = outcome.unordered {
                    let target = self.edge_label(u32::from(!holds));
                    self.buffer.jump_if(ConditionCode::PARITY, target);
                }
                self.two_way(Jump(Some(outcome.code)));
            }
            Op::JumpTable { base, target, index, table } => {
                let (base, target, table) = (self.register(base), self.register(target), self.table_after_code(table));
                let entry = Memory::Based { base, index: Some((self.register(index), 2)), offset: 0 };
                self.buffer.lea(Size::Quad, base, Memory::Label(table));
                self.buffer.sign_extend(Size::Double, target, Rm::Memory(entry));
                self.buffer.alu(Alu::Add, Size::Quad, target, Rm::Register(base));
                self.buffer.go_to_register(false, target);
            }
        }
    }

    fn before_overflow(&mut self, overflow: Overflow) {
        if let Overflow::Sets(_, flag) = overflow {
            self.buffer.load_constant(self.register(flag), 0);
        }
    }

    #[inline]
    fn after_overflow(&mut self, overflow: Overflow) {
        match overflow {
            Overflow::Wraps => {}
            Overflow::Sets(code, flag) => self.buffer.set_if(code, self.register(flag)),
            Overflow::Traps(code) => {
                let stub = self.trap_label(Trap::OVERFLOW);
                self.buffer.jump_if(code, stub);
            }
        }
    }

    fn alu_into(&mut self, op: Alu, size: Size, to: Rm, by: Source) {
        if let Source::Immediate(value) = by {
            return self.buffer.alu_immediate(op, size, to, value);
        }
        match (to, self.rm(by)) {
            (Rm::Register(to), by) => self.buffer.alu(op, size, to, by),
            (to, Rm::Register(by)) => self.buffer.alu_into(op, size, to, by),
            _ => unreachable!("selection allows only one side in memory"),
        }
    }

    fn binary(&mut self, op: Binary, size: Size, to: Reg, left: Source, right: Source, wraps: bool) {
        let left = self.rm(left);
        let apart = match left {
            Rm::Register(left) if wraps && left != to => Some(left),
            _ => None,
        };
        if let Source::Immediate(value) = right {
            return match (op, apart) {
                (Binary::Alu(Alu::Add), Some(left)) => self.buffer.lea(size, to, Memory::at(left, value)),
                (Binary::Alu(Alu::Sub), Some(left)) if value != i32::MIN => {
                    self.buffer.lea(size, to, Memory::at(left, -value))
                }
                (Binary::Alu(op), _) => {
                    self.buffer.fetch(size, to, left);
                    self.buffer.alu_immediate(op, size, Rm::Register(to), value);
                }
                _ => self.buffer.multiply_immediate(size, to, left, value),
            };
        }
        let right = self.rm(right);
        if let (Binary::Alu(Alu::Add), Some(base), Rm::Register(index)) = (op, apart, right)
            && index != to
        {
            return self.buffer.lea(size, to, Memory::Based { base, index: Some((index, 0)), offset: 0 });
        }
        // The result's register may be the right operand, or part of its address. If so, read that side first.
        let right_first = left != Rm::Register(to) && (right == Rm::Register(to) || matches!(right, Rm::Memory(_)));
        let (first, second) = if right_first && op.is_commutative() { (right, left) } else { (left, right) };
        self.buffer.fetch(size, to, first);
        match (op, second) {
            (Binary::Alu(op), _) => self.buffer.alu(op, size, to, second),
            (Binary::Multiply, _) => self.buffer.multiply(size, to, second),
            (Binary::Scalar(op), _) => self.buffer.scalar(op, size, to, second),
            (Binary::Bitwise(op), Rm::Register(second)) => self.buffer.bitwise(op, to, second),
            (Binary::Bitwise(_), Rm::Memory(_)) => unreachable!("selection asks for registers"),
        }
    }

    fn in_place(&mut self, op: InPlace, size: Size, to: Reg, from: Source) {
        let from = self.rm(from);
        if let (InPlace::Shift(Shift::Left, Some(1)), Rm::Register(base)) = (op, from) {
            return self.buffer.lea(size, to, Memory::Based { base, index: Some((base, 0)), offset: 0 });
        }
        self.buffer.fetch(size, to, from);
        match op {
            InPlace::Unary(op) => self.buffer.unary(op, size, Rm::Register(to)),
            InPlace::SwapBytes => self.buffer.swap_bytes(size, to),
            InPlace::Shift(_, Some(0)) => {}
            InPlace::Shift(op, count) => self.buffer.shift(op, size, to, count),
            InPlace::SquareRoot => self.buffer.scalar(Scalar::Sqrt, size, to, Rm::Register(to)),
            InPlace::ResizeFloat => self.buffer.resize_float(size, to),
        }
    }

    fn divide(&mut self, signed: bool, size: Size, by: Rm) {
        // Many CPUs divide 64 bits several times more slowly than 32, and most operands fit 32.
        let done = (size == Size::Quad && self.context.level == OptLevel::Speed).then(|| {
            let (wide, done) = (self.buffer.new_label(), self.buffer.new_label());
            self.buffer.copy(RDX, RAX);
            self.buffer.alu(Alu::Or, size, RDX, by);
            self.buffer.shift(Shift::Right, size, RDX, Some(32));
            self.buffer.jump_if(ConditionCode::EQUAL.negated(), wide);
            self.buffer.unary(Unary::Div, Size::Double, by);
            self.buffer.jump(done);
            self.buffer.bind(wide);
            done
        });
        match (signed, size) {
            (false, _) => self.buffer.load_constant(RDX, 0),
            (true, Size::Quad) => self.buffer.plain("cqo", &[0x48, 0x99]),
            (true, _) => self.buffer.plain("cdq", &[0x99]),
        }
        self.buffer.unary(if signed { Unary::SignedDiv } else { Unary::Div }, size, by);
        done.into_iter().for_each(|done| self.buffer.bind(done));
    }

    /// There is only a signed conversion. From 2^63 up, convert half the number, keeping its lowest bit for rounding,
    /// and double the result.
    fn unsigned_to_float(&mut self, float: Size, to: Reg, from: Reg, [half, lowest]: [Reg; 2]) {
        let (buffer, whole) = (&mut *self.buffer, Size::Quad);
        let done = buffer.new_label();
        buffer.load_constant(to, 0);
        buffer.integer_to_float(float, to, whole, Rm::Register(from));
        buffer.test(whole, Rm::Register(from), from);
        buffer.jump_if(ConditionCode::SIGN.negated(), done);
        buffer.copy(half, from);
        buffer.shift(Shift::Right, whole, half, Some(1));
        buffer.copy(lowest, from);
        buffer.alu_immediate(Alu::And, Size::Double, Rm::Register(lowest), 1);
        buffer.alu(Alu::Or, whole, half, Rm::Register(lowest));
        buffer.integer_to_float(float, to, whole, Rm::Register(half));
        buffer.scalar(Scalar::Add, float, to, Rm::Register(to));
        buffer.bind(done);
    }

    fn set_flags(&mut self, flags: Flags) -> Outcome {
        let code = match flags {
            Flags::Compare { code, size, left, right } => {
                match (self.rm(left), right) {
                    (Rm::Register(left), Source::Immediate(0)) => self.buffer.test(size, Rm::Register(left), left),
                    (left, _) => self.alu_into(Alu::Cmp, size, left, right),
                }
                code
            }
            Flags::Pairs { code, low, high, scratch } => {
                self.buffer.copy(self.register(scratch), self.register(high.0));
                self.alu_into(Alu::Cmp, Size::Quad, Rm::Register(self.register(low.0)), low.1);
                self.alu_into(Alu::Sbb, Size::Quad, Rm::Register(self.register(scratch)), high.1);
                code
            }
            Flags::Test { code, size, left, right } => {
                let left = self.rm(left);
                if let Source::Immediate(mask) = right {
                    self.buffer.test_immediate(size, left, mask);
                } else {
                    let right = self.source_register(right);
                    self.buffer.test(size, left, right);
                }
                code
            }
            Flags::Floats { condition, expected, size, left, right } => {
                let right = self.rm(right);
                self.buffer.compare_floats(size, self.register(left), right);
                match condition {
                    FloatCondition::Greater => ConditionCode::ABOVE.negated_unless(expected),
                    FloatCondition::GreaterEqual => ConditionCode::ABOVE_OR_EQUAL.negated_unless(expected),
                    _ => {
                        let equal = (condition == FloatCondition::Equal) == expected;
                        return Outcome { code: ConditionCode::EQUAL.negated_unless(equal), unordered: Some(!equal) };
                    }
                }
            }
        };
        Outcome { code, unordered: None }
    }

    fn set(&mut self, to: Reg, flags: Flags) {
        // Zeroing first saves a `movzx`, and a false dependency on the register's old value.
        self.buffer.load_constant(to, 0);
        let outcome = self.set_flags(flags);
        self.buffer.set_if(outcome.code, to);
        if let Some(holds) = outcome.unordered {
            let done = self.buffer.new_label();
            self.buffer.jump_if(ConditionCode::PARITY.negated(), done);
            self.buffer.load_constant(to, holds.into());
            self.buffer.bind(done);
        }
    }

    fn choose(&mut self, size: Size, to: Reg, then: Arg, otherwise: Arg, flags: Flags) {
        let code = self.set_flags(flags).code;
        let (then, otherwise) = (self.rm(Source::Operand(then)), self.rm(Source::Operand(otherwise)));
        let (code, first, second) =
            if then == Rm::Register(to) { (code.negated(), then, otherwise) } else { (code, otherwise, then) };
        self.buffer.fetch(size, to, first);
        if to.bank() == Bank::Integer {
            return self.buffer.move_if(code, size, to, second);
        }
        let done = self.buffer.new_label();
        self.buffer.jump_if(code.negated(), done);
        self.buffer.fetch(size, to, second);
        self.buffer.bind(done);
    }
}
