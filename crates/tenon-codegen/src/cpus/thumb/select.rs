//! The selection rules for memory, conversions and choices.

use tenon_ir::{BinaryOp, Control, Conversion, Op as Ir, Type, UnaryOp, Value};

use super::Thumb;
use super::assemble::{Alu, Operand2, Unary};
use super::float::Precision;
use super::immediate::is_movable;
use super::instruction::{Op, Place};
use super::memory::Access;
use crate::machine::{FramePart, Remat, VReg};
use crate::register::Bank;
use crate::select::{self, Address, Arg, Base, Selector};

impl<const V7: bool> Selector<'_, Thumb<V7>> {
    pub(super) fn select_value(&mut self, value: Value) {
        match self.body.op(value) {
            Ir::Store { address, offset, value, .. } => {
                let (from, address) = (self.vreg(value), self.address(address, offset));
                self.select_access(Access::store(self.body.ty(value).bytes()), from, address);
            }
            Ir::Check { condition, left, right, trap } => self.emit(|selector| {
                let test = selector.declare(selector.integer_test(condition.negated(), left, right));
                Op::TrapIf(test, selector.trap(trap, [left, right]))
            }),
            Ir::Atomic(atomic, operands) => {
                self.emit(|selector| Op::Atomic(atomic, selector.atomic_operands(value, atomic, operands).1));
            }
            Ir::Control(Control::RestoreInterrupts, state) => {
                self.emit(|selector| Op::RestoreInterrupts(selector.read_value(selector.body.list(state)[0])));
            }
            Ir::Control(Control::SpinHint, _) => self.emit(|_| Op::SpinHint),
            op => {
                let to = self.vreg(value);
                self.select_result(op, self.body.ty(value), to);
            }
        }
    }

    fn select_result(&mut self, op: Ir, ty: Type, to: VReg) {
        match op {
            Ir::Load { address, offset, .. } => {
                let address = self.address(address, offset);
                self.select_access(Access::load(ty.bytes()), to, address);
            }
            Ir::Control(Control::MaskInterrupts, _) => self.emit(|selector| Op::MaskInterrupts(selector.write(to))),
            Ir::Control(Control::ThreadPointer, _) => self.emit(|selector| Op::ThreadPointer(selector.write(to))),
            Ir::Unary(op, from) => self.select_unary(op, to, from),
            Ir::Binary(op, left, right) if op.is_float() => self.emit(|selector| Op::FloatBinary {
                op,
                precision: Precision::of(ty),
                to: selector.write(to),
                left: selector.read_value(left),
                right: selector.read_value(right),
            }),
            Ir::Binary(op, left, right) if ty == Type::I64 => self.select_pair(op, to, left, right),
            Ir::Binary(op, left, right) => self.select_binary(op, to, left, right),
            Ir::Checked(op, left, right) => self.select_checked(op, to, left, right),
            Ir::Convert(conversion, from) => self.select_conversion(conversion, ty, to, from),
            Ir::Select { condition, then, otherwise } => {
                let choices =
                    [then, otherwise].map(|choice| match self.body.constant(choice).map(|bits| bits as i32) {
                        Some(constant) if ty.is_integer() && (!V7 || is_movable(constant)) => {
                            Operand2::Immediate(constant)
                        }
                        _ => Operand2::Register(self.vreg(choice)),
                    });
                self.choose(to, self.test(condition), choices);
            }
            op => {
                let test = self.comparison(op).expect("legalisation leaves no other instruction");
                self.choose(to, test, [1, 0].map(Operand2::Immediate));
            }
        }
    }

    fn choose(&mut self, to: VReg, test: select::Test, [then, otherwise]: [Operand2<VReg>; 2]) {
        self.emit(|selector| {
            let to = selector.write(to);
            let [otherwise, then] = [otherwise, then].map(|choice| choice.map(|choice| selector.read_tied(choice)));
            // Loading a constant changes the flags, so one of two must come before the test.
            let test = match (then, otherwise) {
                (Operand2::Immediate(_), Operand2::Immediate(_)) if !V7 => selector.late(|it| it.declare(test)),
                _ => selector.declare(test),
            };
            Op::Choose { to, then, otherwise, test }
        });
    }

    pub(super) fn read_tied(&mut self, vreg: VReg) -> Arg {
        let input = self.read(vreg);
        self.tie(input)
    }

    pub(super) fn word_constant(&mut self, constant: i32) -> VReg {
        self.constant(Type::I32, constant.cast_unsigned().into())
    }

    pub(super) fn apply(&mut self, op: Unary, to: VReg, from: VReg) {
        self.emit(|selector| Op::Unary { op, to: selector.write(to), from: selector.read(from) });
    }

    fn select_unary(&mut self, op: UnaryOp, to: VReg, operand: Value) {
        let (precision, from) = (Precision::of(self.body.ty(operand)), self.vreg(operand));
        match op {
            UnaryOp::Neg => self.combine(Alu::Rsb, to, from, Operand2::Immediate(0), None),
            UnaryOp::Not => self.apply(Unary::Not, to, from),
            UnaryOp::SwapBytes => self.apply(Unary::SwapBytes, to, from),
            UnaryOp::LeadingZeros => self.apply(Unary::LeadingZeros, to, from),
            UnaryOp::TrailingZeros => {
                let reversed = self.new_word(|selector, to| selector.apply(Unary::ReverseBits, to, from));
                self.apply(Unary::LeadingZeros, to, reversed);
            }
            _ => self.emit(|it| Op::FloatUnary { op, precision, to: it.write(to), from: it.read(from) }),
        }
    }

    pub(super) fn select_extension(&mut self, to: VReg, from: Value, signed: bool) {
        let source = self.body.ty(from);
        if let Some((address, offset)) = self.foldable_load(from).filter(|_| signed && V7) {
            let address = self.address(address, offset);
            return self.select_access(Access { signed, ..Access::load(source.bytes()) }, to, address);
        }
        let from = self.vreg(from);
        self.apply(Unary::extension(source, signed), to, from);
    }

    fn select_conversion(&mut self, conversion: Conversion, ty: Type, to: VReg, from: Value) {
        let source = self.body.ty(from);
        match conversion {
            Conversion::SignExtend | Conversion::ZeroExtend => {
                self.select_extension(to, from, conversion == Conversion::SignExtend);
            }
            Conversion::Bitcast if ty.is_float() => {
                let halves = (ty == Type::F64).then(|| self.halves(from));
                let (low, high) = (self.vreg(halves.map_or(from, |it| it[0])), halves.map(|it| self.vreg(it[1])));
                self.move_in(to, low, high);
            }
            Conversion::Bitcast => {
                let (float, high) = (self.vreg(from), self.high_word());
                let high = (ty == Type::I64).then(|| high.unwrap_or_else(|| self.temporary(Type::I32)));
                self.move_out(float, to, high);
            }
            // The FPU converts only between its own registers.
            Conversion::SignedToFloat | Conversion::UnsignedToFloat => {
                let (integer, word) = (self.temporary(Type::F32), self.vreg(from));
                self.move_in(integer, word, None);
                self.convert(conversion, ty, to, integer);
            }
            Conversion::FloatToSigned | Conversion::FloatToUnsigned => {
                let (integer, float) = (self.temporary(Type::F32), self.vreg(from));
                self.convert(conversion, source, integer, float);
                self.move_out(integer, to, None);
            }
            _ => {
                let from = self.vreg(from);
                self.convert(conversion, source, to, from);
            }
        }
    }

    fn convert(&mut self, conversion: Conversion, ty: Type, to: VReg, from: VReg) {
        self.emit(|it| Op::Convert { conversion, precision: Precision::of(ty), to: it.write(to), from: it.read(from) });
    }

    fn move_in(&mut self, float: VReg, low: VReg, high: Option<VReg>) {
        self.emit(|selector| Op::MoveBits {
            is_outward: false,
            float: selector.write(float),
            low: selector.read(low),
            high: high.map(|high| selector.read(high)),
        });
    }

    fn move_out(&mut self, float: VReg, low: VReg, high: Option<VReg>) {
        self.emit(|selector| Op::MoveBits {
            is_outward: true,
            low: selector.write(low),
            high: high.map(|high| selector.write(high)),
            float: selector.read(float),
        });
    }

    pub(super) fn select_access(&mut self, mut access: Access, register: VReg, address: Address) {
        // An argument has its word to itself, and only words have a short form from the stack pointer.
        if matches!(address.base, Base::Frame(FramePart::Outgoing)) && address.offset % 4 == 0 {
            access.bytes = access.bytes.max(4);
        }
        let bank = self.bank(register);
        self.emit(|selector| Op::Memory {
            access,
            register: if access.stores { selector.read(register) } else { selector.write(register) },
            place: selector.place_of(access, bank, address),
        });
    }

    fn place_of(&mut self, access: Access, bank: Bank, Address { base, offset }: Address) -> Place {
        let value = match base {
            Base::Frame(part) if access.reaches::<V7>(bank, true, offset) => return Place::Frame(part, offset),
            Base::Frame(part) => {
                // Neighbours share a base register.
                let size = i32::from(access.bytes);
                let rest = if offset % size == 0 && !access.signed { offset.rem_euclid(32 * size) } else { 0 };
                let start = self.remat(Type::I32, Remat::FrameAddress(part, offset - rest));
                return Place::Offset(self.read(start), rest);
            }
            Base::Value(value) => value,
        };
        if let Some(Ir::Binary(BinaryOp::Add | BinaryOp::Offset, base, index)) = self.sole_use(value)
            && offset == 0
            && bank == Bank::Integer
        {
            let scaled = |value| self.scaled(self.sole_use(value)).filter(|&(_, shift)| V7 && shift < 4);
            let folded = scaled(index).zip(Some(base)).or_else(|| scaled(base).zip(Some(index)));
            let ((index, shift), base) = folded.unwrap_or(((index, 0), base));
            return Place::Indexed([self.read_value(base), self.read_value(index)], shift);
        }
        let base = self.vreg(value);
        if access.reaches::<V7>(bank, false, offset) {
            Place::Offset(self.read(base), offset)
        } else if bank == Bank::Integer {
            let index = self.word_constant(offset);
            Place::Indexed([self.read(base), self.read(index)], 0)
        } else {
            let sum = self.new_word(|selector, to| selector.with_constant(Alu::Add, to, base, offset));
            Place::Offset(self.read(sum), 0)
        }
    }
}
