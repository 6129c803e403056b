//! The selection rules for integer arithmetic.

use tenon_base::OptLevel;
use tenon_ir::{BinaryOp, CheckedOp, Conversion, Op as Ir, Type, UnaryOp, Value};

use super::Thumb;
use super::assemble::{Alu, Operand2, Shift, Unary};
use super::branch::ConditionCode;
use super::immediate::fitted;
use super::instruction::Op;
use crate::machine::VReg;
use crate::select::Selector;

fn shift_of(op: BinaryOp) -> Option<Shift> {
    Some(match op {
        BinaryOp::ShiftLeft => Shift::Lsl,
        BinaryOp::UnsignedShiftRight => Shift::Lsr,
        BinaryOp::SignedShiftRight => Shift::Asr,
        BinaryOp::RotateRight => Shift::Ror,
        _ => return None,
    })
}

/// The `n` of a constant that is `2^n - 1`, from 1 to 31.
pub fn mask_width(mask: i32) -> Option<u8> {
    (mask > 0 && mask & mask.wrapping_add(1) == 0).then_some(mask.count_ones() as u8)
}

impl<const V7: bool> Selector<'_, Thumb<V7>> {
    pub(super) fn number(&self, value: Value) -> Option<i32> {
        self.body.signed_constant(value).map(|constant| constant as i32)
    }

    pub(super) fn select_binary(&mut self, op: BinaryOp, to: VReg, left: Value, right: Value) {
        let (left, right) = if op.is_commutative() { self.constant_last(left, right) } else { (left, right) };
        match op {
            BinaryOp::Add | BinaryOp::Offset => self.select_sum(Alu::Add, to, left, right),
            BinaryOp::Sub => self.select_sum(Alu::Sub, to, left, right),
            BinaryOp::And => self.select_and(to, left, right),
            BinaryOp::Or => self.select_alu(Alu::Orr, to, left, right, None),
            BinaryOp::Xor if self.number(right) == Some(-1) => {
                let from = self.vreg(left);
                self.apply(Unary::Not, to, from);
            }
            BinaryOp::Xor => self.select_alu(Alu::Eor, to, left, right, None),
            BinaryOp::Mul => self.select_product(to, left, right),
            _ if op.is_division() => self.emit(|selector| Op::Divide {
                signed: matches!(op, BinaryOp::SignedDiv | BinaryOp::SignedRem),
                wants_remainder: matches!(op, BinaryOp::SignedRem | BinaryOp::UnsignedRem),
                to: selector.write(to),
                left: selector.read_value(left),
                right: selector.read_value(right),
            }),
            _ => self.select_shift(shift_of(op).expect("legalisation leaves no other operator"), to, left, right),
        }
    }

    pub(super) fn select_checked(&mut self, op: CheckedOp, to: VReg, left: Value, right: Value) {
        let alu = if op.wrapping() == BinaryOp::Add { Alu::Add } else { Alu::Sub };
        // A subtraction clears the carry if it borrows.
        let overflow = Some(if op.is_signed() {
            ConditionCode::OVERFLOW
        } else {
            ConditionCode::CARRY.negated_if(alu == Alu::Sub)
        });
        match self.body.ty(left) {
            Type::I64 => self.select_pair_sum(alu, to, left, right, overflow),
            _ => self.select_alu(alu, to, left, right, overflow),
        }
    }

    pub(super) fn select_pair(&mut self, op: BinaryOp, to: VReg, left: Value, right: Value) {
        match op {
            BinaryOp::UnsignedShiftRight => self.want_high_word(to, left),
            BinaryOp::Add => self.select_pair_sum(Alu::Add, to, left, right, None),
            BinaryOp::Sub => self.select_pair_sum(Alu::Sub, to, left, right, None),
            _ => {
                let signed = matches!(self.body.op(left), Ir::Convert(Conversion::SignExtend, _));
                let (left, right) = self.constant_last(self.unextended(left), self.unextended(right));
                let Some(high) = self.high_word() else { return self.select_product(to, left, right) };
                self.emit(|selector| Op::LongMultiply {
                    signed,
                    to: [selector.write(to), selector.write(high)],
                    left: selector.read_value(left),
                    right: selector.read_value(right),
                });
            }
        }
    }

    fn select_pair_sum(&mut self, op: Alu, low: VReg, left: Value, right: Value, overflow: Option<ConditionCode>) {
        let (left, right) = (self.halves(left), self.halves(right));
        let high = match self.high_word() {
            None if overflow.is_none() => return self.select_alu(op, low, left[0], right[0], None),
            high => high.unwrap_or_else(|| self.temporary(Type::I32)),
        };
        self.emit(|selector| {
            let (high, low, upper) = (selector.write(high), selector.write(low), selector.vreg(left[1]));
            let left = [selector.read_value(left[0]), selector.read_tied(upper)];
            let carrying = if op == Alu::Add { Alu::Adc } else { Alu::Sbc };
            let (lower, upper) = (selector.operand2(op, right[0], true), selector.operand2(carrying, right[1], true));
            let right =
                [lower.map(|it| selector.read(it)), selector.late(|selector| upper.map(|it| selector.read(it)))];
            Op::Pair { op, to: [low, high], left, right, overflow }
        });
    }

    /// A shift by a constant that can become part of the instruction that uses it.
    pub(super) fn shifted(&self, value: Value) -> Option<(Value, Shift, u8)> {
        let op = self.sole_use(value).filter(|_| V7);
        let found = match (self.scaled(op), op?) {
            (Some((rest, count)), _) => (rest, Shift::Lsl, count),
            (_, Ir::Binary(op, rest, count)) => (rest, shift_of(op)?, (self.number(count)? & 31) as u8),
            _ => return None,
        };
        (found.2 > 0).then_some(found)
    }

    pub(super) fn operand2(&mut self, op: Alu, value: Value, needs_flags: bool) -> Operand2<VReg> {
        match (self.number(value), self.shifted(value)) {
            (Some(constant), _) if fitted::<V7>(op, constant, needs_flags).is_some() => Operand2::Immediate(constant),
            (_, Some((rest, shift, count))) => Operand2::Shifted(self.vreg(rest), shift, count),
            _ => Operand2::Register(self.vreg(value)),
        }
    }

    fn select_alu(&mut self, op: Alu, to: VReg, left: Value, right: Value, overflow: Option<ConditionCode>) {
        let folds = |op, value| {
            self.number(value).is_some_and(|constant| fitted::<V7>(op, constant, overflow.is_some()).is_some())
                || self.shifted(value).is_some()
        };
        let reversed = if op == Alu::Sub { Some(Alu::Rsb) } else { op.is_commutative().then_some(op) };
        let (op, left, right) = match reversed {
            Some(reversed) if !folds(op, right) && folds(reversed, left) => (reversed, right, left),
            _ => (op, left, right),
        };
        if !V7 && op.two_address().is_some() && op.is_commutative() && self.onto_constant(Some(op), to, left, right) {
            return;
        }
        let (left, right) = (self.vreg(left), self.operand2(op, right, overflow.is_some()));
        self.combine(op, to, left, right, overflow);
    }

    /// An instruction that overwrites an operand had better overwrite a constant than a value that may live on.
    fn onto_constant(&mut self, op: Option<Alu>, to: VReg, other: Value, constant: Value) -> bool {
        let Some(constant) = self.body.constant(constant).filter(|_| self.sole_use(other).is_none()) else {
            return false;
        };
        self.emit(|selector| Op::OntoConstant {
            op,
            to: selector.write(to),
            constant: constant as i32,
            other: selector.late(|selector| selector.read_value(other)),
        });
        true
    }

    pub(super) fn with_constant(&mut self, op: Alu, to: VReg, left: VReg, constant: i32) {
        let fits = fitted::<V7>(op, constant, false).is_some();
        let right = if fits { Operand2::Immediate(constant) } else { Operand2::Register(self.word_constant(constant)) };
        self.combine(op, to, left, right, None);
    }

    pub(super) fn combine(
        &mut self,
        op: Alu,
        to: VReg,
        left: VReg,
        right: Operand2<VReg>,
        overflow: Option<ConditionCode>,
    ) {
        let overwrites = match right {
            Operand2::Register(_) => op.two_address().is_some(),
            Operand2::Immediate(value) => {
                matches!(op, Alu::Add | Alu::Sub) && (8..=510).contains(&value.unsigned_abs())
            }
            Operand2::Shifted(..) => false,
        };
        self.emit(|selector| {
            let to = selector.write(to);
            let left = if overwrites { selector.read_tied(left) } else { selector.read(left) };
            let right = right.map(|right| match (overwrites, op.is_commutative()) {
                (true, true) => selector.read_tied(right),
                (true, false) if !V7 => selector.late(|selector| selector.read(right)),
                _ => selector.read(right),
            });
            Op::Alu { op, to, left, right, overflow }
        });
    }

    fn select_sum(&mut self, op: Alu, to: VReg, left: Value, right: Value) {
        let product = |value| match self.sole_use(value) {
            Some(Ir::Binary(BinaryOp::Mul, first, second))
                if V7 && self.number(second).and_then(cheap_factor).is_none() =>
            {
                Some([first, second])
            }
            _ => None,
        };
        let folded = product(right).zip(Some(left)).or(product(left).zip(Some(right)).filter(|_| op == Alu::Add));
        let Some((factors, base)) = folded.filter(|&(_, base)| self.number(base).is_none()) else {
            return self.select_alu(op, to, left, right, None);
        };
        self.emit(|selector| Op::MultiplyOnto {
            subtracts: op == Alu::Sub,
            to: selector.write(to),
            factors: factors.map(|factor| selector.read_value(factor)),
            base: selector.read_value(base),
        });
    }

    fn select_product(&mut self, to: VReg, left: Value, right: Value) {
        match self.number(right).and_then(cheap_factor) {
            Some((None, count)) => self.shift_by(Shift::Lsl, to, left, count),
            Some((Some(op), count)) if V7 => {
                let from = self.vreg(left);
                self.combine(op, to, from, Operand2::Shifted(from, Shift::Lsl, count), None);
            }
            _ if (!V7 || self.context.level == OptLevel::Size) && self.onto_constant(None, to, left, right) => {}
            _ => self.emit(|selector| {
                let (to, left, right) = (selector.write(to), selector.vreg(left), selector.vreg(right));
                Op::Multiply { to, left: selector.read_tied(left), right: selector.read_tied(right) }
            }),
        }
    }

    fn select_and(&mut self, to: VReg, left: Value, right: Value) {
        let inverted = |value| match self.sole_use(value)? {
            Ir::Unary(UnaryOp::Not, inner) => Some(inner),
            Ir::Binary(BinaryOp::Xor, inner, ones) if self.number(ones) == Some(-1) => Some(inner),
            _ => None,
        };
        let Some(mask) = self.number(right) else {
            return match inverted(right).zip(Some(left)).or(inverted(left).zip(Some(right))) {
                Some((cleared, kept)) => self.select_alu(Alu::Bic, to, kept, cleared, None),
                None => self.select_alu(Alu::And, to, left, right, None),
            };
        };
        let lowered = match self.sole_use(left) {
            Some(Ir::Binary(BinaryOp::UnsignedShiftRight, rest, count)) => self.number(count).zip(Some(rest)),
            _ => None,
        };
        match (mask_width(mask), lowered) {
            (Some(width), Some((lowest @ 1..32, rest))) if lowest as u8 + width < 32 => {
                self.field(to, rest, [lowest as u8, width, 0]);
            }
            (Some(width @ (8 | 16)), _) => {
                let from = self.vreg(left);
                self.apply(if width == 8 { Unary::Byte } else { Unary::Half }, to, from);
            }
            (Some(width), _) if fitted::<V7>(Alu::And, mask, false).is_none() => self.field(to, left, [0, width, 0]),
            _ if !V7 && (0..=255).contains(&!mask) => {
                let (from, cleared) = (self.vreg(left), self.word_constant(!mask));
                self.combine(Alu::Bic, to, from, Operand2::Register(cleared), None);
            }
            _ => self.select_alu(Alu::And, to, left, right, None),
        }
    }

    fn field(&mut self, to: VReg, from: Value, bits: [u8; 3]) {
        self.emit(|selector| Op::Field { to: selector.write(to), from: selector.read_value(from), bits });
    }

    pub(super) fn shift_by(&mut self, shift: Shift, to: VReg, from: Value, count: u8) {
        // Two shifts both mask a value and move it up.
        if let Some(Ir::Binary(BinaryOp::And, rest, mask)) = self.sole_use(from)
            && let Some(width) = self.number(mask).and_then(mask_width).filter(|width| width + count < 32)
            && shift == Shift::Lsl
        {
            return self.field(to, rest, [0, width, count]);
        }
        self.emit(|selector| Op::ShiftBy { shift, to: selector.write(to), from: selector.read_value(from), count });
    }

    fn select_shift(&mut self, shift: Shift, to: VReg, from: Value, count: Value) {
        if let Some(count) = self.number(count).filter(|_| V7 || shift != Shift::Ror) {
            return self.shift_by(shift, to, from, (count & 31) as u8);
        }
        let count = match self.number(count) {
            Some(count) => self.word_constant(count & 31),
            None => self.vreg(count),
        };
        self.emit(|selector| {
            let (to, from) = (selector.write(to), selector.vreg(from));
            let from = selector.read_tied(from);
            let count = if V7 { selector.read(count) } else { selector.late(|selector| selector.read(count)) };
            Op::Shift { shift, to, from, count }
        });
    }
}

/// If a factor is `2^n`, or one more or less: `n`, and the operator that combines the value with its shifted self.
fn cheap_factor(factor: i32) -> Option<(Option<Alu>, u8)> {
    let powers = [(None, factor), (Some(Alu::Add), factor.wrapping_sub(1)), (Some(Alu::Rsb), factor.wrapping_add(1))];
    let (op, power) = powers.into_iter().find(|&(_, power)| power.count_ones() == 1 && power != 1)?;
    Some((op, power.trailing_zeros() as u8))
}
