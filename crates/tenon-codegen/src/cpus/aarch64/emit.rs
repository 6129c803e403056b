//! Encodes selected instructions, after register allocation.

use super::assemble::{Alu, Binary, Choice, Conversion, Extension, Operand2, Width};
use super::branch::{ConditionCode, Jump};
use super::instruction::{Flags, Mode, Op, OrZero};
use super::memory::{Access, Direction};
use super::{Aarch64, FP, SCRATCH, SP, ZERO, frame};
use crate::emit::Transfer;
use crate::emit::{Emitter, list};
use crate::frame::Anchor;
use crate::machine::{FramePart, IndexRange, Location, Remat};
use crate::regalloc::Move;
use crate::register::Reg;
use crate::select::{Arg, Callee};

impl Emitter<'_, Aarch64> {
    /// The base register and offset for a place in the frame. It prefers an offset that `reaches` accepts.
    fn in_frame(&self, part: FramePart, offset: i32, reaches: impl Fn(i32) -> bool) -> (Reg, i32) {
        let record = frame::RECORD_BYTES as i32;
        match self.frame.anchor(part) {
            Anchor::Top if self.framed => (FP, record + offset),
            Anchor::Top => (SP, offset),
            Anchor::AboveStackPointer(start) => {
                let above = start as i32 + offset;
                let below = above + record - self.frame.size as i32;
                if reaches(above) || !reaches(below) || self.frame.is_realigned() { (SP, above) } else { (FP, below) }
            }
        }
    }

    fn access_frame(&mut self, access: Access, register: Reg, part: FramePart, offset: i32) {
        let (base, offset) = self.in_frame(part, offset, |offset| access.reaches(offset));
        self.buffer.access(access, register, base, offset);
    }

    fn or_zero(&self, operand: OrZero) -> Reg {
        operand.map_or(ZERO, |operand| self.register(operand))
    }

    fn second(&self, operand: Operand2<Arg>) -> Operand2<Reg> {
        match operand {
            Operand2::Immediate(value) => Operand2::Immediate(value),
            Operand2::Shifted(operand, shift, count) => Operand2::Shifted(self.register(operand), shift, count),
            Operand2::Extended(operand, extension, count) => {
                Operand2::Extended(self.register(operand), extension, count)
            }
        }
    }

    pub(super) fn emit_step(&mut self, step: Move) {
        match (step.from, step.to) {
            (Location::Register(from), Location::Register(to)) => self.buffer.copy(to, from),
            (Location::Register(from), Location::Spill(slot)) => {
                self.access_frame(Access::store(self.spill_bytes(slot).into()), from, FramePart::Spill(slot), 0);
            }
            (Location::Spill(slot), Location::Register(to)) => {
                self.access_frame(Access::load(self.spill_bytes(slot).into()), to, FramePart::Spill(slot), 0);
            }
            (Location::Remat(vreg), Location::Register(to)) => match self.remat(vreg) {
                Remat::Undefined(_) => {}
                Remat::Constant(ty, bits) if ty.is_float() => self.buffer.load_float(to, ty, bits),
                Remat::Constant(_, bits) => self.buffer.load_constant(to, bits),
                Remat::Incoming(ty, offset) => {
                    self.access_frame(Access::load(ty.bytes()), to, FramePart::Incoming, offset)
                }
                Remat::FrameAddress(part, offset) => {
                    let (base, offset) = self.in_frame(part, offset, |offset| offset.abs() < 0x1000);
                    self.buffer.add_constant(to, base, offset.into());
                }
                Remat::SymbolAddress(symbol) => self.buffer.load_address(to, symbol, self.is_import(symbol)),
            },
            _ => unreachable!("one side of a move is a register"),
        }
    }

    pub(super) fn transfer(&mut self, transfer: Transfer) {
        let is_call = matches!(transfer, Transfer::Call(_));
        match transfer {
            Transfer::Call(callee) | Transfer::Jump(callee) => match callee {
                Callee::Direct(symbol) => self.buffer.go_to_symbol(is_call, symbol),
                Callee::Indirect(target) => self.buffer.go_to_register(is_call, self.register(target)),
            },
            Transfer::Return => self.buffer.plain("ret", 0xd65f_03c0),
            Transfer::Syscall => self.buffer.plain("svc #0", 0xd400_0001),
            Transfer::Fault => self.buffer.plain("udf #0", 0),
        }
    }

    pub(super) fn emit_op(&mut self, op: Op) {
        match op {
            Op::Memory { access, register, mode } => self.access(access, self.or_zero(register), mode),
            Op::Alu { op, width, to, left, right } => {
                self.buffer.alu(op, width, self.register(to), self.or_zero(left), self.second(right));
            }
            Op::Binary { op, width, to, left, right } => {
                self.buffer.binary(op, width, self.register(to), self.register(left), self.register(right));
            }
            Op::Carried { first, op, to, operands } => self.with_carry(first, op, self.register(to), operands),
            Op::Unary { op, width, to, from } => self.buffer.unary(op, width, self.register(to), self.register(from)),
            Op::Multiply { op, width, to, factors, addend } => {
                let factors = factors.map(|factor| self.register(factor));
                self.buffer.multiply(op, width, self.register(to), factors, self.or_zero(addend));
            }
            Op::Shift { op, width, to, from, count } => {
                self.buffer.shift(op, width, self.register(to), self.register(from), count.into());
            }
            Op::Extract { signed, width, to, from, low, count } => {
                self.buffer.extract(signed, width, self.register(to), self.register(from), low.into(), count.into());
            }
            Op::Convert { op, to, from } => {
                self.buffer.convert(op, (to.0, self.register(to.1)), (from.0, self.register(from.1)));
            }
            Op::Lanes { op, lane, to, left, right } => {
                self.buffer.lanes(op, lane, self.register(to), self.register(left), self.register(right))
            }
            Op::ShiftLanes { op, lane, to, from, count } => {
                self.buffer.shift_lanes(op, lane, self.register(to), self.register(from), count.into())
            }
            Op::Splat { lane, to, from } => self.buffer.splat(lane, self.register(to), self.register(from)),
            Op::CountOnes { to, from, vector } => {
                let [to, from, vector] = [to, from, vector].map(|operand| (Width::Double, self.register(operand)));
                self.buffer.convert(Conversion::BitsToFloat, vector, from);
                self.buffer.count_ones(vector.1);
                self.buffer.convert(Conversion::FloatToBits, to, vector);
            }
            Op::Atomic(atomic, ty, operands) => {
                self.buffer.atomic(atomic, ty, operands.map(|operand| self.register(operand)));
            }
            Op::ThreadPointer(to) => self.buffer.thread_pointer(self.register(to)),
            // `yield` takes no time on most cores, and this does.
            Op::SpinHint => self.buffer.plain("isb", 0xd503_3fdf),
            Op::Choose { op, width, to, choices, flags } => {
                let (code, choices) = (self.set_flags(flags), choices.map(|choice| self.or_zero(choice)));
                match op {
                    Choice::Increment => {
                        self.buffer.choose(op, width, self.register(to), [choices[1], choices[0]], code.negated())
                    }
                    _ => self.buffer.choose(op, width, self.register(to), choices, code),
                }
            }
            Op::TrapIf(flags, trap) => {
                let (jump, stub) = (self.jump_for(flags), self.trap_label(trap));
                self.buffer.branch(jump, stub);
            }
            Op::Branch(flags) => {
                let jump = self.jump_for(flags);
                self.two_way(jump);
            }
            Op::JumpTable { distance, index, table } => {
                self.jump_through(table, self.register(index), self.register(distance))
            }
        }
    }

    fn access(&mut self, access: Access, register: Reg, mode: Mode) {
        match mode {
            Mode::Offset(base, offset) => self.buffer.access(access, register, self.register(base), offset),
            Mode::Frame(part, offset) => self.access_frame(access, register, part, offset),
            Mode::Indexed { base, index, extension, scaled } => {
                self.buffer.access_indexed(
                    access,
                    register,
                    self.register(base),
                    (self.register(index), extension, scaled),
                );
            }
        }
    }

    /// The table goes directly after the jump, so that `adr` reaches it in a function of any size.
    fn jump_through(&mut self, table: IndexRange, index: Reg, distance: Reg) {
        let (label, targets) = (self.buffer.new_label(), self.table_targets(table));
        let entry = Access { direction: Direction::SignedLoad, ..Access::load(4) };
        list!(self.buffer, "adr x{}, {label}", SCRATCH.number());
        self.buffer.word(0x1000_0000 | 4 << 5 | SCRATCH.field());
        self.buffer.access_indexed(entry, distance, SCRATCH, (index, Extension::None, true));
        self.buffer.alu(Alu::Add, Width::Double, SCRATCH, SCRATCH, Operand2::plain(distance));
        self.buffer.go_to_register(false, SCRATCH);
        self.emit_table(label, &targets);
    }

    /// The jump that is taken if the test holds.
    fn jump_for(&mut self, flags: Flags) -> Jump {
        match flags {
            Flags::Register { width, value, nonzero } => {
                Jump::Register { register: self.register(value), width, nonzero }
            }
            Flags::Bit { value, bit, set } => Jump::Bit { register: self.register(value), bit, set },
            _ => Jump::If(self.set_flags(flags)),
        }
    }

    fn with_carry(&mut self, (first, low): (Alu, [OrZero; 2]), second: Binary, to: Reg, high: [OrZero; 2]) {
        let [low, high] = [low, high].map(|halves| halves.map(|half| self.or_zero(half)));
        self.buffer.alu(first, Width::Double, ZERO, low[0], Operand2::plain(low[1]));
        self.buffer.binary(second, Width::Double, to, high[0], high[1]);
    }

    fn set_flags(&mut self, flags: Flags) -> ConditionCode {
        match flags {
            Flags::Alu { op, width, to, left, right, code } => {
                self.buffer.alu(op, width, self.or_zero(to), self.register(left), self.second(right));
                code
            }
            Flags::Pairs { low, high, code } => {
                self.with_carry((Alu::Subs, low), Binary::SubsCarry, ZERO, high);
                code
            }
            Flags::Floats { width, left, right, code } => {
                self.buffer.compare_floats(width, self.register(left), right.map(|right| self.register(right)));
                code
            }
            Flags::Register { width, value, nonzero } => {
                self.buffer.alu(Alu::Subs, width, ZERO, self.register(value), Operand2::Immediate(0));
                ConditionCode::EQUAL.negated_unless(!nonzero)
            }
            Flags::Bit { value, bit, set } => {
                self.buffer.alu(Alu::Ands, Width::Double, ZERO, self.register(value), Operand2::Immediate(1 << bit));
                ConditionCode::EQUAL.negated_unless(!set)
            }
        }
    }
}
