//! The selection rules for memory, choices and conversions, and the instructions that other rules build from.

use tenon_ir::{BinaryOp, CheckedOp, Conversion as IrConversion, Op as Ir, Type, Value};

use super::Aarch64;
use super::assemble::{Alu, Binary, Choice, Conversion, Operand2, Product, Shift, Unary, Width};
use super::instruction::{Flags, Op};
use super::memory::{Access, Direction};
use crate::machine::{Remat, VReg};
use crate::select::{Address, Selector, Trap};

impl Selector<'_, Aarch64> {
    pub(super) fn select_value(&mut self, value: Value) {
        let ty = self.body.ty(value);
        match self.body.op(value) {
            Ir::Store { address, offset, value, access } => {
                let (from, address) = (self.vreg(value), self.address(address, offset));
                let access = Access { volatile: access.volatile, ..Access::store(self.body.ty(value).bytes()) };
                self.select_store(access, from, address);
            }
            Ir::Check { condition, left, right, trap } => self.emit(|selector| {
                let flags = selector.flags(selector.integer_test(condition.negated(), left, right));
                Op::TrapIf(flags, selector.trap(trap, [left, right]))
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
        match op {
            Ir::Load { address, offset, access } => {
                let address = self.address(address, offset);
                self.select_load(Access { volatile: access.volatile, ..Access::load(ty.bytes()) }, to, address);
            }
            Ir::Unary(op, operand) => self.select_unary(op, ty, to, operand),
            Ir::Binary(op, left, right) => self.select_binary(op, ty, to, left, right),
            Ir::Convert(conversion, from) => self.select_conversion(conversion, ty, to, from),
            Ir::Lanes(op, lane, left, right) => self.emit(|selector| {
                let (to, left) = (selector.write(to), selector.read_value(left));
                match selector.body.constant(right) {
                    Some(count) => Op::ShiftLanes { op, lane, to, from: left, count: count as u8 },
                    None => Op::Lanes { op, lane, to, left, right: selector.read_value(right) },
                }
            }),
            Ir::Splat(value) => self.emit(|selector| Op::Splat {
                lane: selector.body.ty(value),
                to: selector.write(to),
                from: selector.read_value(value),
            }),
            Ir::Checked(op, left, right) => {
                self.emit(|selector| Op::TrapIf(selector.overflow(op, to, left, right), Trap::OVERFLOW));
            }
            Ir::Overflows(op, left, right) => {
                let result = self.temporary(Type::I64);
                self.set_if(to, |selector| selector.overflow(op, result, left, right));
            }
            Ir::Select { condition, then, otherwise } if self.comparison(op).is_none() => {
                self.select_choice(ty, to, condition, then, otherwise)
            }
            op => {
                let test = self.comparison(op).expect("the shared walk selects every other instruction");
                self.set_if(to, |selector| selector.flags(test));
            }
        }
    }

    /// Every instruction that writes 32 bits clears the upper 32.
    pub(super) fn clears_upper_half(&self, value: Value) -> bool {
        let is_single = self.body.ty(value) == Type::I32;
        match self.body.op(value) {
            Ir::Binary(BinaryOp::UnsignedShiftRight | BinaryOp::UnsignedDiv | BinaryOp::UnsignedRem, ..) => true,
            Ir::Checked(op, ..) => !op.is_signed() || is_single && op != CheckedOp::SignedMul,
            Ir::Binary(..) | Ir::Select { .. } | Ir::Unary(..) | Ir::Atomic(..) => is_single,
            _ => false,
        }
    }

    pub(super) fn select_load(&mut self, access: Access, to: VReg, address: Address) {
        self.emit(|selector| Op::Memory {
            access,
            register: Some(selector.write(to)),
            mode: selector.mode(address, access.bytes.into()),
        });
    }

    pub(super) fn select_store(&mut self, access: Access, from: VReg, address: Address) {
        let is_zero = matches!(self.remat_of(from), Some(Remat::Constant(_, 0)));
        if is_zero && access.bytes == 16 {
            return [0, 8].into_iter().for_each(|half| self.select_store(Access::store(8), from, address.plus(half)));
        }
        self.emit(|selector| Op::Memory {
            access,
            register: (!is_zero).then(|| selector.read(from)),
            mode: selector.mode(address, access.bytes.into()),
        });
    }

    pub(super) fn extend_into(&mut self, to: VReg, value: Value, signed: bool) {
        let ty = self.body.ty(value);
        if let Some((address, offset)) = self.foldable_load(value).filter(|_| signed) {
            let address = self.address(address, offset);
            return self.select_load(
                Access { direction: Direction::SignedLoad, ..Access::load(ty.bytes()) },
                to,
                address,
            );
        }
        let from = self.vreg(value);
        self.extract(signed, Width::Double, to, from, 0, ty.bits());
    }

    pub(super) fn extract(&mut self, signed: bool, width: Width, to: VReg, from: VReg, low: u32, count: u32) {
        let (low, count) = (low as u8, count as u8);
        self.emit(|selector| Op::Extract {
            signed,
            width,
            to: selector.write(to),
            from: selector.read(from),
            low,
            count,
        });
    }

    pub(super) fn shift(&mut self, op: Shift, width: Width, to: VReg, from: VReg, count: u32) {
        self.emit(|selector| Op::Shift {
            op,
            width,
            to: selector.write(to),
            from: selector.read(from),
            count: count as u8,
        });
    }

    pub(super) fn unary(&mut self, op: Unary, width: Width, to: VReg, from: VReg) {
        self.emit(|selector| Op::Unary { op, width, to: selector.write(to), from: selector.read(from) });
    }

    pub(super) fn binary(&mut self, op: Binary, width: Width, to: VReg, left: VReg, right: VReg) {
        self.emit(|selector| Op::Binary {
            op,
            width,
            to: selector.write(to),
            left: selector.read(left),
            right: selector.read(right),
        });
    }

    pub(super) fn multiply(&mut self, op: Product, width: Width, to: VReg, factors: [VReg; 2], addend: Option<VReg>) {
        self.emit(|selector| Op::Multiply {
            op,
            width,
            to: selector.write(to),
            factors: factors.map(|factor| selector.read(factor)),
            addend: addend.map(|addend| selector.read(addend)),
        });
    }

    /// `left OP (right << count)`, where no `left` stands for zero.
    pub(super) fn alu(&mut self, op: Alu, width: Width, to: VReg, left: Option<VReg>, right: VReg, count: u32) {
        self.emit(|selector| Op::Alu {
            op,
            width,
            to: selector.write(to),
            left: left.map(|left| selector.read(left)),
            right: Operand2::Shifted(selector.read(right), Shift::Left, count as u8),
        });
    }

    pub(super) fn alu_immediate(&mut self, op: Alu, width: Width, to: VReg, left: VReg, value: u64) {
        let right = Operand2::Immediate(value);
        self.emit(|selector| Op::Alu { op, width, to: selector.write(to), left: Some(selector.read(left)), right });
    }

    fn set_if(&mut self, to: VReg, flags: impl FnOnce(&mut Self) -> Flags) {
        let (op, width) = (Choice::Increment, Width::Single);
        self.emit(|selector| Op::Choose {
            op,
            width,
            to: selector.write(to),
            choices: [None; 2],
            flags: flags(selector),
        });
    }

    fn select_choice(&mut self, ty: Type, to: VReg, condition: Value, then: Value, otherwise: Value) {
        let (test, width) = (self.test(condition), Width::of(ty));
        // Matches `x + 1`, and `1` as `Some(None)`. `csinc` does that increment for free.
        let before = |value| match self.sole_use(value) {
            Some(Ir::Binary(BinaryOp::Add, rest, one)) if self.body.constant(one) == Some(1) => Some(Some(rest)),
            _ => (self.body.constant(value) == Some(1)).then_some(None),
        };
        let (op, test, choices) = match (before(then), before(otherwise)) {
            _ if ty.is_float() => (Choice::Float, test, [Some(then), Some(otherwise)]),
            (Some(rest), _) => (Choice::Increment, test, [rest, Some(otherwise)]),
            (_, Some(rest)) => (Choice::Increment, test.negated(), [rest, Some(then)]),
            _ => (Choice::Plain, test, [Some(then), Some(otherwise)]),
        };
        self.emit(|selector| {
            let to = selector.write(to);
            let choices = choices.map(|choice| match op {
                Choice::Float => Some(selector.read_value(choice?)),
                _ => selector.read_or_zero(choice?),
            });
            Op::Choose { op, width, to, choices, flags: selector.flags(test) }
        });
    }

    fn select_conversion(&mut self, conversion: IrConversion, ty: Type, to: VReg, value: Value) {
        let (op, from) = match conversion {
            IrConversion::ZeroExtend | IrConversion::SignExtend => {
                return self.extend_into(to, value, conversion == IrConversion::SignExtend);
            }
            IrConversion::SignedToFloat => (Conversion::SignedToFloat, self.widened(value, true)),
            IrConversion::UnsignedToFloat => (Conversion::UnsignedToFloat, self.widened(value, false)),
            IrConversion::FloatToSigned => (Conversion::FloatToSigned, self.vreg(value)),
            IrConversion::FloatToUnsigned => (Conversion::FloatToUnsigned, self.vreg(value)),
            IrConversion::FloatResize if ty == Type::F64 => (Conversion::Widen, self.vreg(value)),
            IrConversion::FloatResize => (Conversion::Narrow, self.vreg(value)),
            _ if ty.is_float() => (Conversion::BitsToFloat, self.vreg(value)),
            _ => (Conversion::FloatToBits, self.vreg(value)),
        };
        let source = Width::of(self.body.ty(value));
        self.emit(|selector| Op::Convert {
            op,
            to: (Width::of(ty), selector.write(to)),
            from: (source, selector.read(from)),
        });
    }
}
