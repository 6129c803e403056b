//! The selection rules for integers, memory and control.

use tenon_ir::{BinaryOp, CheckedOp, Conversion, FloatCondition, Op as Ir, Type, UnaryOp, Value};

use super::assemble::{Alu, Shift, Unary};
use super::encode::Size;
use super::instruction::{Binary, InPlace, Mode, ModeBase, Op, Overflow, Source};
use super::{RCX, X86_64};
use crate::machine::{Remat, VReg};
use crate::register::Bank;
use crate::select::{Address, Selector, Test};

pub fn alu_of(op: BinaryOp) -> Option<Alu> {
    match op {
        BinaryOp::Add | BinaryOp::Offset => Some(Alu::Add),
        BinaryOp::Sub => Some(Alu::Sub),
        BinaryOp::And => Some(Alu::And),
        BinaryOp::Or => Some(Alu::Or),
        BinaryOp::Xor => Some(Alu::Xor),
        _ => None,
    }
}

impl Selector<'_, X86_64> {
    pub(super) fn select_value(&mut self, value: Value) {
        let ty = self.body.ty(value);
        match self.body.op(value) {
            Ir::Store { address, offset, value, access } => {
                if access.volatile || !self.select_update(address, offset, value) {
                    let (from, address) = (self.vreg(value), self.address(address, offset));
                    self.select_store(from, Size::of(self.body.ty(value)), address);
                }
            }
            Ir::Check { condition, left, right, trap } => self.emit(|selector| {
                let flags = selector.flags(selector.integer_test(condition, left, right), !trap.has_details());
                Op::Check(flags, selector.trap(trap, [left, right]))
            }),
            Ir::Atomic(atomic, operands) => self.select_atomic(value, atomic, operands),
            Ir::Control(control, _) => self.select_control(value, control),
            op => {
                let to = self.vreg(value);
                self.select_result(op, ty, to);
            }
        }
    }

    fn select_result(&mut self, op: Ir, ty: Type, to: VReg) {
        let size = Size::of(ty);
        match op {
            Ir::Load { address, offset, .. } => {
                self.emit(|selector| Op::Load {
                    size,
                    to: selector.write(to),
                    from: selector.memory_at(address, offset),
                });
            }
            Ir::Unary(op, operand) if op.is_float() => self.select_float_unary(op, ty, to, operand),
            Ir::Unary(op, operand) => self.select_unary(op, size, to, operand),
            Ir::Binary(op, left, right) if op.is_float() => self.select_float_binary(op, size, to, left, right),
            Ir::Binary(op, left, right) => self.select_binary(op, size, to, left, right),
            Ir::Convert(conversion @ (Conversion::ZeroExtend | Conversion::SignExtend), from) => {
                self.extend_into(to, from, conversion == Conversion::SignExtend);
            }
            Ir::Convert(conversion, from) => self.select_float_conversion(conversion, ty, to, from),
            Ir::Lanes(op, lane, left, right) => self.select_lanes(op, lane, to, left, right),
            Ir::Splat(value) => self.select_splat(to, value),
            Ir::Checked(CheckedOp::UnsignedMul, left, right) if self.body.constant(right).is_some_and(|by| by > 0) => {
                self.select_bounded_product(ty, to, left, right);
            }
            Ir::Checked(op, left, right) => self.select_checked(op, to, None, left, right),
            Ir::Overflows(op, left, right) => {
                let result = self.temporary(Type::I64);
                self.select_checked(op, result, Some(to), left, right);
            }
            Ir::Select { condition, then, otherwise } if self.comparison(op).is_none() => {
                self.select_choice(size, to, condition, then, otherwise)
            }
            op => {
                let test = self.comparison(op).expect("the shared walk selects every other instruction");
                self.emit(|selector| Op::Set { to: selector.write_early(to), flags: selector.flags(test, true) });
            }
        }
    }

    /// Every instruction that writes 32 bits clears the upper 32.
    pub(super) fn clears_upper_half(&self, value: Value) -> bool {
        let is_double = self.body.ty(value) == Type::I32;
        match self.body.op(value) {
            Ir::Binary(BinaryOp::SignedMulHigh, ..) => false,
            // A shift by zero may be left out, and then does not clear the upper bits.
            Ir::Binary(op, _, count) if op.is_shift() || matches!(op, BinaryOp::RotateLeft | BinaryOp::RotateRight) => {
                is_double && self.body.constant(count).is_some_and(|count| count % 32 != 0)
            }
            Ir::Binary(..) | Ir::Checked(..) | Ir::Select { .. } | Ir::Unary(..) => is_double,
            _ => false,
        }
    }

    pub(super) fn extend_into(&mut self, to: VReg, value: Value, signed: bool) {
        let size = Size::of(self.body.ty(value));
        self.emit(|selector| Op::Extend {
            signed,
            size,
            to: selector.write(to),
            from: selector.register_or_memory(value, size),
        });
    }

    pub(super) fn select_store(&mut self, from: VReg, size: Size, address: Address) {
        let immediate = match self.remat_of(from) {
            Some(Remat::Constant(_, bits)) if size != Size::Vector => {
                let unused = 64 - size.bits();
                i32::try_from((bits << unused) as i64 >> unused).ok()
            }
            _ => None,
        };
        self.emit(|selector| {
            let from = immediate.map_or_else(|| Source::Operand(selector.read(from)), Source::Immediate);
            Op::Store { size, to: selector.memory(address), from }
        });
    }

    /// Selects `*address = *address OP other` as one instruction, if the store has that shape.
    fn select_update(&mut self, address: Value, offset: i32, value: Value) -> bool {
        let Some(Ir::Binary(op, left, right)) = self.sole_use(value) else { return false };
        let Some(alu) = alu_of(op) else { return false };
        let is_old = |operand| self.foldable_load(operand) == Some((address, offset));
        let other = match (is_old(left), is_old(right)) {
            (true, _) => right,
            (_, true) if alu != Alu::Sub => left,
            _ => return false,
        };
        let size = Size::of(self.body.ty(value));
        self.emit(|selector| Op::Update {
            op: alu,
            size,
            memory: selector.memory_at(address, offset),
            by: selector.register_or_immediate(other),
        });
        true
    }

    /// Declares `to = left OP right`, folding what it can.
    pub(super) fn binary(&mut self, op: Binary, size: Size, to: VReg, left: Value, right: Value) -> Op {
        let to = self.write(to);
        let is_simple = |value| self.immediate(value).is_some() || self.foldable_load(value).is_some();
        let swap = op.is_commutative() && is_simple(left) && self.immediate(right).is_none();
        let (left, right) = if swap { (right, left) } else { (left, right) };
        // At most one side is a folded load, so the encoder can always read that side before it writes the result.
        let left = match self.immediate(right).is_some() {
            true => self.register_or_memory(left, size),
            false => {
                let left = self.vreg(left);
                Source::Operand(self.read_anywhere(left))
            }
        };
        let right = match op.is_commutative() {
            true => self.source(right, size),
            false => self.late(|selector| selector.source(right, size)),
        };
        if !matches!((op, right), (Binary::Multiply, Source::Immediate(_))) {
            self.tie_source(left);
        }
        if op.is_commutative() {
            self.tie_source(right);
        }
        Op::Binary { op, size, to, left, right, overflow: Overflow::Wraps }
    }

    /// `left OP right` on registers.
    pub(super) fn combine(&mut self, op: Binary, size: Size, to: VReg, left: VReg, right: VReg) {
        self.emit(|selector| {
            let (to, left) = (selector.write(to), selector.read(left));
            let right =
                if op.is_commutative() { selector.read(right) } else { selector.late(|selector| selector.read(right)) };
            let (left, right) = (Source::Operand(selector.tie(left)), Source::Operand(right));
            Op::Binary { op, size, to, left, right, overflow: Overflow::Wraps }
        });
    }

    pub(super) fn combined(&mut self, op: Binary, size: Size, left: VReg, right: VReg) -> VReg {
        let to = self.temporary(if self.bank(left) == Bank::Float { Type::F64 } else { Type::I64 });
        self.combine(op, size, to, left, right);
        to
    }

    fn combine_constant(&mut self, op: Alu, size: Size, to: VReg, left: VReg, constant: u64) {
        self.emit(|selector| {
            let (to, left) = (selector.write(to), selector.read(left));
            let (left, right) = (Source::Operand(selector.tie(left)), selector.word_source(constant));
            Op::Binary { op: Binary::Alu(op), size, to, left, right, overflow: Overflow::Wraps }
        });
    }

    /// `left OP constant`, for an operation that commutes.
    pub(super) fn with_constant(&mut self, op: Alu, size: Size, left: VReg, constant: u64) -> VReg {
        let to = self.temporary(Type::I64);
        self.combine_constant(op, size, to, left, constant);
        to
    }

    pub(super) fn in_place(&mut self, op: InPlace, size: Size, to: VReg, from: VReg) {
        self.emit(|selector| {
            let (to, from) = (selector.write(to), selector.read_anywhere(from));
            Op::InPlace { op, size, to, from: Source::Operand(selector.tie(from)) }
        });
    }

    pub(super) fn shifted(&mut self, op: Shift, from: VReg, count: u8) -> VReg {
        let to = self.temporary(Type::I64);
        self.in_place(InPlace::Shift(op, Some(count)), Size::Quad, to, from);
        to
    }

    fn select_unary(&mut self, op: UnaryOp, size: Size, to: VReg, operand: Value) {
        let (op, size) = match op {
            UnaryOp::Neg => (InPlace::Unary(Unary::Neg), size.full()),
            UnaryOp::Not => (InPlace::Unary(Unary::Not), size.full()),
            UnaryOp::SwapBytes if size >= Size::Double => (InPlace::SwapBytes, size),
            UnaryOp::SwapBytes => (InPlace::Shift(Shift::RotateLeft, Some((8 % size.bits()) as u8)), size),
            UnaryOp::CountOnes => return self.count_ones(to, operand),
            _ => return self.count_zeros(op == UnaryOp::LeadingZeros, size, to, operand),
        };
        let from = self.vreg(operand);
        self.in_place(op, size, to, from);
    }

    fn count_zeros(&mut self, leading: bool, size: Size, to: VReg, operand: Value) {
        let (bits, from) = (u64::from(size.bits()), self.widened(operand, false));
        // `bits - 1 - index` equals `index ^ (bits - 1)`. The fallback for zero is chosen so that the same `xor` gives
        // `bits`.
        let fallback = self.constant(Type::I64, if leading { 2 * bits - 1 } else { bits });
        let index = if leading { self.temporary(Type::I64) } else { to };
        self.emit(|selector| Op::ScanBits {
            reverse: leading,
            size: size.full(),
            to: selector.write_early(index),
            from: selector.read(from),
            fallback: selector.read(fallback),
        });
        if leading {
            self.combine_constant(Alu::Xor, Size::Double, to, index, bits - 1);
        }
    }

    /// Adds the bits in pairs, then in fours and in bytes, and sums the bytes with a multiplication.
    fn count_ones(&mut self, to: VReg, operand: Value) {
        let repeated = |byte| u64::from_le_bytes([byte; 8]);
        let masked =
            |selector: &mut Self, from, byte| selector.with_constant(Alu::And, Size::Quad, from, repeated(byte));
        let bits = self.extended(operand, false);
        let odd = self.shifted(Shift::Right, bits, 1);
        let odd = masked(self, odd, 0x55);
        let pairs = self.combined(Binary::Alu(Alu::Sub), Size::Quad, bits, odd);
        let high = self.shifted(Shift::Right, pairs, 2);
        let (high, low) = (masked(self, high, 0x33), masked(self, pairs, 0x33));
        let fours = self.combined(Binary::Alu(Alu::Add), Size::Quad, high, low);
        let high = self.shifted(Shift::Right, fours, 4);
        let bytes = self.combined(Binary::Alu(Alu::Add), Size::Quad, high, fours);
        let (bytes, ones) = (masked(self, bytes, 0x0f), self.constant(Type::I64, repeated(1)));
        let sums = self.combined(Binary::Multiply, Size::Quad, bytes, ones);
        self.in_place(InPlace::Shift(Shift::Right, Some(56)), Size::Quad, to, sums);
    }

    fn select_binary(&mut self, op: BinaryOp, size: Size, to: VReg, left: Value, right: Value) {
        match op {
            _ if let Some(carried) = self.carried(op, left, right) => self.select_carried(op, to, carried),
            BinaryOp::Add | BinaryOp::Offset | BinaryOp::Mul if self.select_lea(op, size.full(), to, left, right) => {}
            BinaryOp::Or if self.select_double_shift(to, left, right) || self.select_double_shift(to, right, left) => {}
            BinaryOp::And if self.select_mask(size, to, left, right) => {}
            BinaryOp::Mul => self.emit(|selector| selector.binary(Binary::Multiply, size.full(), to, left, right)),
            BinaryOp::SignedMulHigh | BinaryOp::UnsignedMulHigh => {
                self.select_high_product(op == BinaryOp::SignedMulHigh, size, to, left, right);
            }
            _ if op.is_division() => self.select_division(op, size, to, left, right),
            _ => match alu_of(op) {
                Some(alu) => self.emit(|selector| selector.binary(Binary::Alu(alu), size.full(), to, left, right)),
                None => self.select_shift(op, size, to, left, right),
            },
        }
    }

    /// Selects `a + (b << 1..3)`, or a multiplication by 3, 5 or 9.
    fn select_lea(&mut self, op: BinaryOp, size: Size, to: VReg, left: Value, right: Value) -> bool {
        let scaled = |base, index| {
            let found = self.sole_use(index).and(self.scaled_index(index)).filter(|_| self.immediate(base).is_none());
            found.map(|(index, shift)| (base, index, shift))
        };
        let parts = match (op, self.body.constant(right)) {
            (BinaryOp::Mul, Some(factor @ (3 | 5 | 9))) => Some((left, left, factor.ilog2() as u8)),
            (BinaryOp::Mul, _) => None,
            _ => scaled(left, right).or_else(|| scaled(right, left)),
        };
        let Some((base, index, shift)) = parts else { return false };
        self.emit(|selector| {
            let (to, base, index) = (selector.write(to), selector.read_value(base), selector.read_value(index));
            Op::Lea {
                size,
                to,
                address: Mode { base: ModeBase::Register(base), index: Some((index, shift)), offset: 0 },
            }
        });
        true
    }

    /// Selects an `and` that keeps the low 8, 16 or 32 bits as an extension, which needs no copy first.
    fn select_mask(&mut self, size: Size, to: VReg, left: Value, right: Value) -> bool {
        let kept = match self.body.constant(right) {
            Some(0xff) => Size::Byte,
            Some(0xffff) => Size::Word,
            Some(0xffff_ffff) => Size::Double,
            _ => return false,
        };
        self.emit(|selector| Op::Extend {
            signed: false,
            size: kept.min(size),
            to: selector.write(to),
            from: selector.register_or_memory(left, kept),
        });
        true
    }

    fn select_shift(&mut self, op: BinaryOp, size: Size, to: VReg, left: Value, count: Value) {
        let bits = u64::from(size.bits());
        let (shift, size, from) = match op {
            BinaryOp::ShiftLeft => (Shift::Left, size.full(), self.vreg(left)),
            BinaryOp::UnsignedShiftRight => (Shift::Right, size.full(), self.widened(left, false)),
            BinaryOp::SignedShiftRight => (Shift::SignedRight, size.full(), self.widened(left, true)),
            BinaryOp::RotateLeft => (Shift::RotateLeft, size, self.vreg(left)),
            _ => (Shift::RotateRight, size, self.vreg(left)),
        };
        if let Some(count) = self.body.constant(count) {
            return self.in_place(InPlace::Shift(shift, Some((count % bits) as u8)), size, to, from);
        }
        let count = self.unmasked(count, size.full().bits());
        self.emit(|selector| {
            let (to, from, count) = (selector.write(to), selector.read_anywhere(from), selector.vreg(count));
            selector.read_in(count, RCX);
            selector.clobber(RCX);
            Op::InPlace { op: InPlace::Shift(shift, None), size, to, from: Source::Operand(selector.tie(from)) }
        });
    }

    fn select_choice(&mut self, size: Size, to: VReg, condition: Value, then: Value, otherwise: Value) {
        let mut test = self.test(condition);
        if self.select_extreme(test, to, then, otherwise) {
            return;
        }
        // Float equality needs two flags, which one `cmov` cannot test, so compute the bool first.
        if matches!(test, Test::Floats { condition: FloatCondition::Equal | FloatCondition::NotEqual, .. }) {
            test = Test::CommonBits { left: condition, right: condition, expected: true };
        }
        let (then, otherwise) = (self.vreg(then), self.vreg(otherwise));
        self.emit(|selector| {
            let (to, otherwise, then) =
                (selector.write(to), selector.read_anywhere(otherwise), selector.read_anywhere(then));
            let (otherwise, then) = (selector.tie(otherwise), selector.tie(then));
            Op::Select { size: size.full(), to, then, otherwise, flags: selector.flags(test, true) }
        });
    }
}
