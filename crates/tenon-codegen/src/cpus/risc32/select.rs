//! The selection rules.

use tenon_ir::{BinaryOp, Condition, Control, Conversion, Op as Ir, Type, Value};

use super::instruction::{Access, Base, Op, Operand2, Test};
use super::{Isa, Risc32};
use crate::machine::{Remat, VReg};
use crate::select::{self, Address, Arg, Selector};

/// Rewrites `x > c` as `x >= c + 1`, and `x <= c` as `x < c + 1`. These CPUs have only the second form of each.
fn against_next(condition: Condition, constant: i32) -> Option<(Condition, i32)> {
    let other = match condition {
        Condition::SignedGreater if constant != i32::MAX => Condition::SignedGreaterEqual,
        Condition::SignedLessEqual if constant != i32::MAX => Condition::SignedLess,
        Condition::UnsignedGreater if constant == 0 => return Some((Condition::NotEqual, 0)),
        Condition::UnsignedLessEqual if constant == 0 => return Some((Condition::Equal, 0)),
        Condition::UnsignedGreater if constant != -1 => Condition::UnsignedGreaterEqual,
        Condition::UnsignedLessEqual if constant != -1 => Condition::UnsignedLess,
        _ => return None,
    };
    Some((other, constant.wrapping_add(1)))
}

impl<I: Isa> Selector<'_, Risc32<I>> {
    pub(super) fn select_value(&mut self, value: Value) {
        let ty = self.body.ty(value);
        match self.body.op(value) {
            Ir::Store { address, offset, value, access } => {
                let (from, address) = (self.vreg(value), self.address(address, offset));
                let access = Access { volatile: access.volatile, ..Access::store(self.body.ty(value).bytes()) };
                self.select_store(access, from, address);
            }
            Ir::Check { condition, left, right, trap } => self.emit(|selector| {
                let test = selector.declare(selector.integer_test(condition.negated(), left, right), true);
                Op::TrapIf(test, selector.trap(trap, [left, right]))
            }),
            Ir::Atomic(atomic, operands) => {
                self.emit(|selector| Op::Atomic(atomic, selector.atomic_operands(value, atomic, operands).1));
            }
            Ir::Control(Control::MaskInterrupts, _) => {
                let state = self.vreg(value);
                self.emit(|selector| Op::MaskInterrupts(selector.write(state)));
            }
            Ir::Control(Control::RestoreInterrupts, state) => {
                self.emit(|selector| Op::RestoreInterrupts(selector.read_value(selector.body.list(state)[0])));
            }
            Ir::Control(Control::SpinHint, _) => {}
            op => {
                let to = self.vreg(value);
                self.select_result(op, ty, to);
            }
        }
    }

    fn select_result(&mut self, op: Ir, ty: Type, to: VReg) {
        match op {
            Ir::Load { address, offset, access } => {
                let address = self.address(address, offset);
                self.select_load(Access { volatile: access.volatile, ..Access::load(ty.bytes()) }, to, address);
            }
            Ir::Unary(op, from) => {
                self.emit(|selector| Op::Unary { op, to: selector.write(to), from: selector.read_value(from) })
            }
            Ir::Binary(op, left, right) => self.select_binary(op, to, left, right),
            Ir::Convert(conversion, from) => self.select_conversion(conversion, to, from),
            Ir::Select { condition, then, otherwise } => self.emit(|selector| {
                let to = selector.write(to);
                let [otherwise, then] = [otherwise, then].map(|choice| {
                    let choice = selector.vreg(choice);
                    let choice = selector.read_from_anywhere(choice);
                    selector.tie(choice)
                });
                Op::Choose {
                    to,
                    then,
                    otherwise,
                    test: selector.late(|selector| selector.declare(selector.test(condition), true)),
                }
            }),
            op => {
                let test = self.comparison(op).expect("legalisation leaves no other instruction");
                self.emit(|selector| Op::Set { to: selector.write_early(to), test: selector.declare(test, false) });
            }
        }
    }

    /// The source of a move, which may be a spill slot or be rematerialised.
    fn read_from_anywhere(&mut self, vreg: VReg) -> Arg {
        use crate::machine::{Constraint, Role};
        self.operand(
            vreg,
            Role::Use,
            if self.remat_of(vreg).is_some() { Constraint::Anywhere } else { Constraint::Memory },
        )
    }

    fn base(&mut self, address: Address) -> Base {
        match address.base {
            select::Base::Value(value) => Base::Register(self.read_value(value)),
            select::Base::Frame(part) => Base::Frame(part),
        }
    }

    pub(super) fn select_load(&mut self, access: Access, to: VReg, address: Address) {
        let offset = address.offset;
        self.emit(|selector| Op::Memory {
            access,
            register: Some(selector.write(to)),
            base: selector.base(address),
            offset,
        });
    }

    pub(super) fn select_store(&mut self, access: Access, from: VReg, address: Address) {
        let is_free = I::ZERO.is_some() && matches!(self.remat_of(from), Some(Remat::Constant(_, 0)));
        self.emit(|selector| {
            let register = (!is_free).then(|| selector.read(from));
            Op::Memory { access, register, base: selector.base(address), offset: address.offset }
        });
    }

    pub(super) fn select_conversion(&mut self, conversion: Conversion, to: VReg, from: Value) {
        let source = self.body.ty(from);
        if let Some((address, offset)) = self.foldable_load(from).filter(|_| conversion == Conversion::SignExtend) {
            let address = self.address(address, offset);
            return self.select_load(Access { signed: true, ..Access::load(source.bytes()) }, to, address);
        }
        self.emit(|selector| Op::Convert {
            conversion,
            source,
            to: selector.write(to),
            from: selector.read_value(from),
        });
    }

    fn select_binary(&mut self, op: BinaryOp, to: VReg, left: Value, right: Value) {
        let op = if op == BinaryOp::Offset { BinaryOp::Add } else { op };
        let scaled = |value| self.scaled(self.sole_use(value)).filter(|&(_, shift)| (1..=3).contains(&shift));
        if I::SCALED_SUMS
            && op == BinaryOp::Add
            && let Some(((index, shift), base)) =
                scaled(right).zip(Some(left)).or_else(|| scaled(left).zip(Some(right)))
        {
            return self.emit(|selector| Op::ScaledSum {
                to: selector.write(to),
                base: selector.read_value(base),
                index: selector.read_value(index),
                shift,
            });
        }
        let (ty, from) = (self.body.ty(left), self.vreg(left));
        match (op, self.body.signed_constant(right).filter(|_| ty.is_integer()).map(|constant| constant as i32)) {
            (BinaryOp::Sub, Some(constant)) => self.with_constant(BinaryOp::Add, to, from, constant.wrapping_neg()),
            (BinaryOp::Mul, Some(factor)) if factor.count_ones() == 1 => {
                self.with_constant(BinaryOp::ShiftLeft, to, from, factor.trailing_zeros() as i32);
            }
            (_, Some(constant)) => {
                self.with_constant(op, to, from, if op.is_shift() { constant & 31 } else { constant })
            }
            (_, None) => {
                let right = self.vreg(if op.is_shift() { self.unmasked(right, 32) } else { right });
                self.combine(op, to, from, Operand2::Register(right));
            }
        }
    }

    fn word_constant(&mut self, constant: i32) -> VReg {
        self.constant(Type::I32, constant.cast_unsigned().into())
    }

    pub(super) fn with_constant(&mut self, op: BinaryOp, to: VReg, left: VReg, constant: i32) {
        let fits = op.is_shift() || I::takes_immediate(op, constant);
        let right = if fits { Operand2::Immediate(constant) } else { Operand2::Register(self.word_constant(constant)) };
        self.combine(op, to, left, right);
    }

    fn combine(&mut self, op: BinaryOp, to: VReg, left: VReg, right: Operand2<VReg>) {
        self.emit(|selector| Op::Binary {
            op,
            to: selector.write(to),
            left: selector.read(left),
            right: right.map(|right| selector.read(right)),
        });
    }

    /// Declares a test's operands.
    pub(super) fn declare(&mut self, test: select::Test, in_branch: bool) -> Test<Arg> {
        match test {
            select::Test::Integers(condition, left, right) => {
                let [left, right] = [left, right].map(|value| self.extended(value, condition.is_signed()));
                match self.remat_of(right) {
                    Some(Remat::Constant(_, bits)) => self.against_constant(condition, left, bits as i32, in_branch),
                    _ => Test::Words(condition, self.read(left), Operand2::Register(self.read(right))),
                }
            }
            select::Test::CommonBits { left, right, expected } => {
                let common = match self.body.constant(right).map(|mask| mask as i32) {
                    _ if left == right => self.extended(left, false),
                    Some(mask) if I::takes_test(Test::Mask { value: (), mask, expected }, in_branch) => {
                        return Test::Mask { value: self.read_value(left), mask, expected };
                    }
                    mask => self.new_word(|selector, to| {
                        let left = selector.vreg(left);
                        match mask {
                            Some(mask) => selector.with_constant(BinaryOp::And, to, left, mask),
                            None => {
                                let right = selector.extended(right, false);
                                selector.combine(BinaryOp::And, to, left, Operand2::Register(right));
                            }
                        }
                    }),
                };
                self.against_constant(
                    if expected { Condition::NotEqual } else { Condition::Equal },
                    common,
                    0,
                    in_branch,
                )
            }
            select::Test::Pairs(_) => unreachable!("a 32-bit CPU has no 64-bit values to pair"),
            select::Test::Floats { condition, left, right, expected } => {
                Test::Floats { condition, left: self.read_value(left), right: self.read_value(right), expected }
            }
        }
    }

    pub(super) fn against_constant(
        &mut self,
        condition: Condition,
        left: VReg,
        constant: i32,
        in_branch: bool,
    ) -> Test<Arg> {
        let forms = [Some((condition, constant)), against_next(condition, constant)].into_iter().flatten();
        let mut tests = forms.map(|(condition, constant)| Test::Words(condition, (), Operand2::Immediate(constant)));
        match tests.find(|&test| I::takes_test(test, in_branch)) {
            Some(test) => test.map(|()| self.read(left)),
            None => {
                let right = self.word_constant(constant);
                Test::Words(condition, self.read(left), Operand2::Register(self.read(right)))
            }
        }
    }
}
