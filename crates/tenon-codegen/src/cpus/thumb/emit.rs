//! Encodes selected instructions, after register allocation.

use tenon_base::Feature;
use tenon_ir::{Condition, Symbol};

use super::assemble::{Alu, Operand2, are_low, narrow};
use super::branch::{ConditionCode, Jump};
use super::float::Precision;
use super::frame::RECORD_BYTES;
use super::instruction::{Op, Place, Test};
use super::memory::Access;
use super::{FP, LR, SCRATCH, SP, Thumb, r};
use crate::emit::{Emitter, Transfer};
use crate::frame::{Anchor, FrameStep, Record};
use crate::machine::{FramePart, Location, Remat, SpillSlot};
use crate::regalloc::Move;
use crate::register::{Bank, Reg};
use crate::select::{Arg, Callee, Trap};

impl<const V7: bool> Emitter<'_, Thumb<V7>> {
    /// The base register and offset for a place in the frame.
    fn in_frame(&self, part: FramePart, offset: i32) -> (Reg, i32) {
        match self.frame.anchor(part) {
            Anchor::AboveStackPointer(start) => (SP, start as i32 + offset),
            Anchor::Top if !self.framed => (SP, offset),
            Anchor::Top if self.frame.record == Record::AtEntry => (FP, RECORD_BYTES as i32 + offset),
            Anchor::Top => (SP, self.frame.size as i32 + offset),
        }
    }

    /// `spare` is a high register that may be overwritten if the place is far away.
    fn access_frame(&mut self, access: Access, register: Reg, (part, offset): (FramePart, i32), spare: Reg) {
        let (base, offset) = self.in_frame(part, offset);
        if access.reaches::<V7>(register.bank(), base == SP, offset) {
            return self.buffer.access(access, register, base, offset);
        }
        let reach = |this: &mut Self, through| {
            this.buffer.add_constant(through, base, offset);
            this.buffer.access(access, register, through, 0);
        };
        if !access.stores && register.bank() == Bank::Integer {
            reach(self, register);
        } else if V7 {
            reach(self, spare);
        } else {
            self.borrowing(if register == r(0) { r(1) } else { r(0) }, spare, reach);
        }
    }

    /// Lends a low register, whose value waits in a high one.
    fn borrowing(&mut self, low: Reg, high: Reg, work: impl FnOnce(&mut Self, Reg)) {
        self.buffer.copy(high, low);
        work(self, low);
        self.buffer.copy(low, high);
    }

    /// Has `load` fill a register. Without Thumb-2 it can fill only a low one.
    fn load_any(&mut self, to: Reg, load: impl FnOnce(&mut Self, Reg)) {
        if V7 || are_low([to]) {
            return load(self, to);
        }
        self.borrowing(r(0), LR, |this, low| {
            load(this, low);
            this.buffer.copy(to, low);
        });
    }

    /// How wide the float registers are, and so their moves.
    fn widest_float(&self) -> Precision {
        if self.context.module.target.has(Feature::DoubleFloats) { Precision::Double } else { Precision::Single }
    }

    fn spilled_bytes(&self, slot: SpillSlot) -> u32 {
        u32::from(self.spill_bytes(slot)).min(if self.widest_float() == Precision::Double { 8 } else { 4 })
    }

    pub(super) fn load_address(&mut self, to: Reg, symbol: Symbol) {
        self.buffer.load_address(to, symbol, self.context.module.target, self.is_import(symbol));
    }

    /// It does not use `SCRATCH`, which may hold the target of a tail call already.
    pub(super) fn emit_step(&mut self, step: Move) {
        match (step.from, step.to) {
            (Location::Register(from), Location::Register(to)) if to.bank() == Bank::Float => {
                self.buffer.move_float_if(None, self.widest_float(), to, from);
            }
            (Location::Register(from), Location::Register(to)) => self.buffer.copy(to, from),
            (Location::Register(from), Location::Spill(slot)) => {
                self.access_frame(Access::store(self.spilled_bytes(slot)), from, (FramePart::Spill(slot), 0), LR);
            }
            (Location::Spill(slot), Location::Register(to)) => self.load_any(to, |this, to| {
                this.access_frame(Access::load(this.spilled_bytes(slot)), to, (FramePart::Spill(slot), 0), LR);
            }),
            (Location::Remat(vreg), Location::Register(to)) => self.load_any(to, |this, to| match this.remat(vreg) {
                Remat::Undefined(_) => {}
                Remat::Constant(ty, bits) if ty.is_float() => this.buffer.load_float(Precision::of(ty), to, bits),
                Remat::Constant(_, bits) => this.buffer.load_constant(to, bits as i32),
                Remat::Incoming(ty, offset) => {
                    this.access_frame(Access::load(ty.bytes().max(4)), to, (FramePart::Incoming, offset), LR);
                }
                Remat::FrameAddress(part, offset) => {
                    let (base, offset) = this.in_frame(part, offset);
                    this.buffer.add_constant(to, base, offset);
                }
                Remat::SymbolAddress(symbol) => this.load_address(to, symbol),
            }),
            _ => unreachable!("one side of a move is a register"),
        }
    }

    pub(super) fn transfer(&mut self, transfer: Transfer) {
        match transfer {
            Transfer::Call(callee) => self.go_to(true, callee),
            Transfer::Jump(callee) if V7 => self.go_to(false, callee),
            // The epilogue has loaded the target.
            Transfer::Jump(_) => self.buffer.go_to_register(false, SCRATCH),
            Transfer::Return if self.epilogue_returns() => {}
            Transfer::Return => self.buffer.go_to_register(false, LR),
            Transfer::Syscall => {
                self.buffer.copy(LR, FP);
                self.buffer.step(FrameStep::FramePointerIn { register: LR });
                self.buffer.copy(FP, SCRATCH);
                narrow!(self.buffer, 0xdf00, "svc #0");
                self.buffer.copy(FP, LR);
                self.buffer.step(FrameStep::FramePointerIn { register: FP });
            }
            Transfer::Fault => self.buffer.fault(),
        }
    }

    fn go_to(&mut self, links: bool, callee: Callee) {
        match callee {
            // A linker adds a veneer if an import is far away, or is not Thumb code.
            Callee::Direct(symbol) if self.is_near(symbol) || self.is_import(symbol) => {
                self.buffer.go_to_symbol(links, symbol);
            }
            Callee::Direct(symbol) => {
                self.load_any(SCRATCH, |this, to| this.load_address(to, symbol));
                self.buffer.go_to_register(links, SCRATCH);
            }
            Callee::Indirect(target) => self.buffer.go_to_register(links, self.register(target)),
        }
    }

    fn operand2(&self, operand: Operand2<Arg>) -> Operand2<Reg> {
        operand.map(|register| self.register(register))
    }

    fn registers<const N: usize>(&self, operands: [Arg; N]) -> [Reg; N] {
        operands.map(|operand| self.register(operand))
    }

    /// If a test compares a register with zero: what the flags N and Z would then say.
    fn against_zero(&self, test: Test) -> Option<(Reg, ConditionCode)> {
        let Test::Words(condition, left, Operand2::Immediate(0)) = test else { return None };
        let holds = match condition {
            Condition::Equal | Condition::NotEqual => ConditionCode::of(condition),
            Condition::SignedLess => ConditionCode::NEGATIVE,
            Condition::SignedGreaterEqual => ConditionCode::NEGATIVE.negated(),
            _ => return None,
        };
        Some((self.register(left), holds))
    }

    /// Sets the flags, unless the previous instruction has, and returns what holds if the test does.
    fn set_flags(&mut self, test: Test) -> ConditionCode {
        if let Some((_, holds)) = self.against_zero(test).filter(|&(tested, _)| self.buffer.noted() == Some(tested)) {
            return holds;
        }
        match test {
            Test::Words(condition, left, right) => {
                self.buffer.compare(self.register(left), self.operand2(right));
                ConditionCode::of(condition)
            }
            Test::Bits { left, right, expected } => {
                self.buffer.test_bits(self.register(left), self.operand2(right));
                ConditionCode::EQUAL.negated_if(expected)
            }
            Test::Pairs(condition, left, right) => {
                let ([low, high], right) = (self.registers(left), right.map(|half| self.operand2(half)));
                self.buffer.compare(low, right[0]);
                match V7 {
                    true => self.buffer.operate(Alu::Sbc, true, SCRATCH, high, right[1]),
                    false => self
                        .borrowing(high, SCRATCH, |it, high| it.buffer.operate(Alu::Sbc, true, high, high, right[1])),
                }
                ConditionCode::of(condition)
            }
            Test::Floats { holds, precision, left, right } => {
                self.buffer.compare_floats(precision, self.register(left), right.map(|right| self.register(right)));
                holds
            }
        }
    }

    fn jump_for(&mut self, test: Test) -> Jump<V7> {
        match (self.against_zero(test), test) {
            (Some((register, _)), Test::Words(condition @ (Condition::Equal | Condition::NotEqual), ..))
                if V7 && are_low([register]) && self.buffer.noted() != Some(register) =>
            {
                Jump::Zero { register, nonzero: condition == Condition::NotEqual }
            }
            _ => Jump::If(self.set_flags(test)),
        }
    }

    fn trap_on(&mut self, overflow: Option<ConditionCode>) {
        if let Some(condition) = overflow {
            let stub = self.trap_label(Trap::OVERFLOW);
            self.buffer.branch(Jump::If(condition), stub);
        }
    }

    /// Makes up to two moves conditional with an `it` block.
    fn choose_by_it(&mut self, to: Reg, choices: [Operand2<Reg>; 2], test: Test) {
        let holds = self.set_flags(test);
        let moves =
            [holds, holds.negated()].into_iter().zip(choices).filter(|&(_, from)| from != Operand2::Register(to));
        let Some((first, _)) = moves.clone().next() else { return };
        match moves.clone().count() {
            1 => narrow!(self.buffer, 0xbf08 | first.field() << 4, "it {}", first.name()),
            _ => narrow!(self.buffer, 0xbf04 | first.field() << 4 | (!first.field() & 1) << 3, "ite {}", first.name()),
        }
        for (condition, from) in moves {
            match from {
                Operand2::Register(from) if to.bank() == Bank::Float => {
                    self.buffer.move_float_if(Some(condition), self.widest_float(), to, from);
                }
                _ => self.buffer.move_if(Some(condition), to, from),
            }
        }
    }

    /// Makes one move in any case, and jumps over the other.
    fn choose_by_jump(&mut self, to: Reg, [then, otherwise]: [Operand2<Reg>; 2], test: Test) {
        if let (Operand2::Immediate(1), Operand2::Immediate(0), Some((tested, ConditionCode::EQUAL))) =
            (then, otherwise, self.against_zero(test))
        {
            // Only negating zero sets the carry.
            self.buffer.alu(Alu::Rsb, to, tested, Operand2::Immediate(0));
            return self.buffer.alu(Alu::Adc, to, to, Operand2::Register(tested));
        }
        let keeps_then = then == Operand2::Register(to)
            || matches!((then, otherwise), (Operand2::Register(_), Operand2::Immediate(_)));
        let (first, second) = if keeps_then { (then, otherwise) } else { (otherwise, then) };
        if let Operand2::Immediate(constant) = first {
            self.buffer.load_constant(to, constant);
        }
        let (holds, done) = (self.set_flags(test), self.buffer.new_label());
        if let Operand2::Register(from) = first {
            self.buffer.copy(to, from);
        }
        self.buffer.branch(Jump::If(holds.negated_if(!keeps_then)), done);
        match second {
            Operand2::Immediate(constant) => self.buffer.load_constant(to, constant),
            _ => self.buffer.move_if(None, to, second),
        }
        self.buffer.bind(done);
    }

    fn add_pairs(&mut self, op: Alu, [low, high]: [Reg; 2], left: [Reg; 2], right: [Operand2<Reg>; 2], checks: bool) {
        // If the low result would overwrite the left high word, it takes a way round.
        let is_in_the_way = low == left[1];
        self.buffer.operate(op, true, if is_in_the_way { high } else { low }, left[0], right[0]);
        if is_in_the_way {
            self.buffer.copy(SCRATCH, high);
        }
        self.buffer.operate(if op == Alu::Add { Alu::Adc } else { Alu::Sbc }, checks, high, left[1], right[1]);
        if is_in_the_way {
            self.buffer.copy(low, SCRATCH);
        }
    }

    pub(super) fn emit_op(&mut self, op: Op) {
        match op {
            Op::Memory { access, register, place } => match (self.register(register), place) {
                (register, Place::Offset(base, offset)) => {
                    self.buffer.access(access, register, self.register(base), offset)
                }
                (register, Place::Indexed(terms, shift)) => {
                    self.buffer.access_indexed(access, register, self.registers(terms), shift);
                }
                (register, Place::Frame(part, offset)) => self.access_frame(access, register, (part, offset), SCRATCH),
            },
            Op::Alu { op, to, left, right, overflow } => {
                self.buffer.operate(
                    op,
                    overflow.is_some(),
                    self.register(to),
                    self.register(left),
                    self.operand2(right),
                );
                self.trap_on(overflow);
            }
            Op::Pair { op, to, left, right, overflow } => {
                let right = right.map(|half| self.operand2(half));
                self.add_pairs(op, self.registers(to), self.registers(left), right, overflow.is_some());
                self.trap_on(overflow);
            }
            Op::OntoConstant { op, to, constant, other } => {
                let [to, other] = self.registers([to, other]);
                self.buffer.load_constant(to, constant);
                match op {
                    Some(op) => self.buffer.alu(op, to, to, Operand2::Register(other)),
                    None => self.buffer.multiply(to, to, other),
                }
            }
            Op::ShiftBy { shift, to, from, count } => {
                self.buffer.shift_by(shift, self.register(to), self.register(from), count)
            }
            Op::Shift { shift, to, from, count } => {
                self.buffer.shift(shift, self.register(to), self.register(from), self.register(count));
            }
            Op::Unary { op, to, from } => self.buffer.unary(op, self.register(to), self.register(from)),
            Op::Field { to, from, bits } => self.buffer.field(self.register(to), self.register(from), bits),
            Op::Multiply { to, left, right } => {
                self.buffer.multiply(self.register(to), self.register(left), self.register(right));
            }
            Op::MultiplyOnto { subtracts, to, factors, base } => {
                self.buffer.multiply_onto(subtracts, self.register(to), self.registers(factors), self.register(base));
            }
            Op::LongMultiply { signed, to, left, right } => {
                self.buffer.long_multiply(signed, self.registers(to), self.register(left), self.register(right));
            }
            Op::Divide { signed, wants_remainder, to, left, right } => {
                let [to, left, right] = self.registers([to, left, right]);
                self.buffer.divide(signed, if wants_remainder { SCRATCH } else { to }, left, right);
                if wants_remainder {
                    self.buffer.multiply_onto(true, to, [SCRATCH, right], left);
                }
            }
            Op::FloatUnary { op, precision, to, from } => {
                self.buffer.float_unary(op, precision, self.register(to), self.register(from));
            }
            Op::FloatBinary { op, precision, to, left, right } => {
                self.buffer.float_binary(op, precision, self.register(to), self.register(left), self.register(right));
            }
            Op::Convert { conversion, precision, to, from } => {
                self.buffer.convert(conversion, precision, self.register(to), self.register(from));
            }
            Op::MoveBits { is_outward, float, low, high } => {
                let high = high.map(|high| self.register(high));
                self.buffer.move_bits(is_outward, self.register(float), self.register(low), high);
            }
            Op::Choose { to, then, otherwise, test } => {
                let (to, choices) = (self.register(to), [then, otherwise].map(|choice| self.operand2(choice)));
                if V7 { self.choose_by_it(to, choices, test) } else { self.choose_by_jump(to, choices, test) }
            }
            Op::Atomic(atomic, operands) => {
                let is_chip = self.context.module.target.is_chip();
                self.buffer.atomic(atomic, operands.map(|operand| self.register(operand)), is_chip);
            }
            Op::MaskInterrupts(state) => self.buffer.mask_interrupts(self.register(state)),
            Op::RestoreInterrupts(state) => self.buffer.restore_interrupts(self.register(state)),
            Op::ThreadPointer(to) => self.buffer.thread_pointer(self.register(to)),
            Op::SpinHint => narrow!(self.buffer, 0xbf10, "yield"),
            Op::TrapIf(test, trap) => {
                let (jump, stub) = (self.jump_for(test), self.trap_label(trap));
                self.buffer.branch(jump, stub);
            }
            Op::Branch(test) => {
                let jump = self.jump_for(test);
                self.two_way(jump);
            }
            Op::JumpTable { entry, index, table } => {
                let (entry, targets) = (entry.map_or(SCRATCH, |entry| self.register(entry)), self.table_targets(table));
                self.buffer.jump_through_table(entry, self.register(index), targets, self.frame.long_code_bytes);
            }
        }
    }
}
