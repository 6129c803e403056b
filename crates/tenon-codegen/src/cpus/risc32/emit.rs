//! Encodes selected instructions, after register allocation.

use tenon_ir::{BinaryOp, Condition};

use super::instruction::{Access, Base, Op, Operand2, Test};
use super::{Destination, Isa, Risc32, frame};
use crate::emit::Emitter;
use crate::emit::{Branch, Transfer};
use crate::frame::Anchor;
use crate::machine::{FramePart, Location, Remat};
use crate::regalloc::Move;
use crate::register::Reg;
use crate::select::{Arg, Callee};

const WORD: u32 = 4;

impl<I: Isa> Emitter<'_, Risc32<I>> {
    /// The base register and offset for a place in the frame. It prefers an offset that `reaches` accepts.
    fn in_frame(&mut self, part: FramePart, offset: i32, reaches: impl Fn(i32) -> bool) -> (Reg, i32) {
        let (size, has_pointer) = (self.frame.size as i32, self.frame.window_bytes.is_none());
        let above = match self.frame.anchor(part) {
            Anchor::AboveStackPointer(start) => start as i32 + offset,
            Anchor::Top if !self.framed => return (I::SP, offset),
            Anchor::Top if has_pointer => return (I::FP, offset),
            Anchor::Top if self.frame.is_realigned() => {
                I::access(self.buffer, Access::load(WORD), I::SCRATCH, I::SP, frame::saved_top(self.frame));
                return (I::SCRATCH, offset);
            }
            Anchor::Top => size + offset,
        };
        let nearer_top = has_pointer && !self.frame.is_realigned() && !reaches(above) && reaches(above - size);
        if nearer_top { (I::FP, above - size) } else { (I::SP, above) }
    }

    fn access_frame(&mut self, access: Access, register: Reg, part: FramePart, offset: i32) {
        let (base, offset) = self.in_frame(part, offset, |offset| I::reaches(access, offset));
        I::access(self.buffer, access, register, base, offset);
    }

    pub(super) fn emit_step(&mut self, step: Move) {
        match (step.from, step.to) {
            (Location::Register(from), Location::Register(to)) => I::copy(self.buffer, to, from),
            (Location::Register(from), Location::Spill(slot)) => {
                self.access_frame(Access::store(WORD), from, FramePart::Spill(slot), 0)
            }
            (Location::Spill(slot), Location::Register(to)) => {
                self.access_frame(Access::load(WORD), to, FramePart::Spill(slot), 0)
            }
            (Location::Remat(vreg), Location::Register(to)) => match self.remat(vreg) {
                Remat::Undefined(_) => {}
                Remat::Constant(_, bits) => I::load_constant(self.buffer, to, bits as i32),
                Remat::Incoming(ty, offset) => {
                    self.access_frame(Access::load(ty.bytes()), to, FramePart::Incoming, offset)
                }
                Remat::FrameAddress(part, offset) => {
                    let (base, offset) =
                        self.in_frame(part, offset, |offset| I::takes_immediate(BinaryOp::Add, offset));
                    I::add_constant(self.buffer, to, base, offset);
                }
                Remat::SymbolAddress(symbol) => I::load_address(self.buffer, to, symbol),
            },
            _ => unreachable!("one side of a move is a register"),
        }
    }

    pub(super) fn transfer(&mut self, transfer: Transfer) {
        let windowed = self.frame.window_bytes.is_some();
        let destination = |callee| match callee {
            Callee::Direct(symbol) if self.is_near(symbol) => Destination::Near(symbol),
            Callee::Direct(symbol) => Destination::Far(symbol),
            Callee::Indirect(target) => Destination::Register(self.register(target)),
        };
        match transfer {
            Transfer::Call(callee) => I::call(self.buffer, destination(callee), windowed),
            Transfer::Jump(callee) => I::jump(self.buffer, destination(callee)),
            Transfer::Return => I::return_to_caller(self.buffer, windowed),
            Transfer::Syscall => I::syscall(self.buffer),
            Transfer::Fault => I::fault(self.buffer),
        }
    }

    /// A return address of 0 ends every walk of the new stack.
    pub(super) fn enter_new_thread(&mut self) {
        let (parent, result) = (self.buffer.new_label(), I::LINUX_SYSCALL.result);
        let jump = I::jump_for(self.buffer, Test::Words(Condition::NotEqual, result, Operand2::Immediate(0)));
        self.buffer.branch(jump, parent);
        // A call takes its first argument in the register that a system call returns in.
        I::access(self.buffer, Access::load(WORD), I::TAIL_CALL_TARGET, I::SP, 0);
        I::access(self.buffer, Access::load(WORD), result, I::SP, WORD as i32);
        I::load_constant(self.buffer, I::FP, 0);
        let entry = Destination::Register(I::TAIL_CALL_TARGET);
        if self.frame.window_bytes.is_some() {
            I::call_from_entry(self.buffer, entry, true);
        } else {
            I::load_constant(self.buffer, I::RETURN_ADDRESS, 0);
            I::jump(self.buffer, entry);
        }
        self.buffer.bind(parent);
    }

    fn jump_for(&mut self, test: Test<Arg>) -> I::Jump {
        let test = test.map(|operand| self.register(operand));
        I::jump_for(self.buffer, test)
    }

    pub(super) fn emit_op(&mut self, op: Op) {
        match op {
            Op::Memory { access, register, base, offset } => {
                let register =
                    register.map(|register| self.register(register)).or(I::ZERO).expect("the CPU has a zero");
                match base {
                    Base::Register(base) => I::access(self.buffer, access, register, self.register(base), offset),
                    Base::Frame(part) => self.access_frame(access, register, part, offset),
                }
            }
            Op::Binary { op, to, left, right } => {
                I::binary(
                    self.buffer,
                    op,
                    self.register(to),
                    self.register(left),
                    right.map(|right| self.register(right)),
                );
            }
            Op::ScaledSum { to, base, index, shift } => {
                I::scaled_sum(self.buffer, self.register(to), self.register(base), self.register(index), shift);
            }
            Op::Unary { op, to, from } => I::unary(self.buffer, op, self.register(to), self.register(from)),
            Op::Convert { conversion, source, to, from } => {
                I::convert(self.buffer, conversion, source, self.register(to), self.register(from));
            }
            Op::Atomic(atomic, operands) => {
                I::atomic(self.buffer, atomic, operands.map(|operand| self.register(operand)))
            }
            Op::MaskInterrupts(state) => I::mask_interrupts(self.buffer, self.register(state)),
            Op::RestoreInterrupts(state) => I::restore_interrupts(self.buffer, self.register(state)),
            Op::Set { to, test } => {
                I::set_if(self.buffer, self.register(to), test.map(|operand| self.register(operand)))
            }
            Op::Choose { to, then, otherwise, test } => {
                let (to, done) = (self.location(to), self.buffer.new_label());
                let keeps_then = self.location(then) == to;
                let (first, second) = if keeps_then { (then, otherwise) } else { (otherwise, then) };
                self.emit_step(Move { from: self.location(first), to });
                let jump = self.jump_for(test);
                self.buffer.branch(if keeps_then { jump } else { jump.negated() }, done);
                self.emit_step(Move { from: self.location(second), to });
                self.buffer.bind(done);
            }
            Op::TrapIf(test, trap) => {
                let (jump, stub) = (self.jump_for(test), self.trap_label(trap));
                self.buffer.branch(jump, stub);
            }
            Op::Branch(test) => {
                let jump = self.jump_for(test);
                self.two_way(jump);
            }
            Op::JumpTable { entry, index, table } => {
                let (entry, table) = (self.register(entry), self.table_after_code(table));
                I::load_label(self.buffer, I::SCRATCH, table);
                I::scaled_sum(self.buffer, entry, I::SCRATCH, self.register(index), 2);
                I::access(self.buffer, Access::load(WORD), entry, entry, 0);
                I::binary(self.buffer, BinaryOp::Add, entry, entry, Operand2::Register(I::SCRATCH));
                I::jump(self.buffer, Destination::Register(entry));
            }
        }
    }
}
