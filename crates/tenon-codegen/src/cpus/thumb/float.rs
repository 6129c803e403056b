//! Encodings of the FPU's instructions.

use tenon_ir::{BinaryOp, Conversion, Type, UnaryOp};

use super::Out;
use super::assemble::{name, wide};
use super::branch::ConditionCode;
use super::immediate::small_float;
use crate::emit::Constant;
use crate::register::{Reg, RegSet};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Precision {
    Single,
    Double,
}

use Precision::{Double, Single};

impl Precision {
    pub fn of_bytes(bytes: u32) -> Precision {
        if bytes == 8 { Double } else { Single }
    }

    pub fn of(ty: Type) -> Precision {
        Precision::of_bytes(ty.bytes())
    }

    pub fn field(self) -> u32 {
        u32::from(self == Double) << 8
    }

    fn name(self) -> &'static str {
        if self == Double { "f64" } else { "f32" }
    }

    pub fn register(self, register: Reg) -> String {
        if self == Double { format!("d{}", register.number() / 2) } else { format!("s{}", register.number()) }
    }
}

/// A register's number has its lowest bit apart. For a double that bit is 0, and the rest is its own number.
fn scatter(register: Reg, upper: u32, lowest: u32) -> u32 {
    (register.field() >> 1) << upper | (register.field() & 1) << lowest
}

pub fn destination(register: Reg) -> u32 {
    scatter(register, 12, 22)
}

fn first(register: Reg) -> u32 {
    scatter(register, 16, 7)
}

fn second(register: Reg) -> u32 {
    scatter(register, 0, 5)
}

impl<const V7: bool> Out<V7> {
    fn two_floats(&mut self, form: u32, mnemonic: &str, precision: Precision, to: Reg, from: Reg) {
        let code = form | precision.field() | destination(to) | second(from);
        wide!(self, code, "{mnemonic}.{} {}, {}", precision.name(), precision.register(to), precision.register(from));
    }

    /// With a condition it belongs to an `it` block.
    pub fn move_float_if(&mut self, condition: Option<ConditionCode>, precision: Precision, to: Reg, from: Reg) {
        let mnemonic = condition.map_or("vmov".into(), |condition| format!("vmov{}", condition.name()));
        self.two_floats(0xeeb0_0a40, &mnemonic, precision, to, from);
    }

    pub fn float_unary(&mut self, op: UnaryOp, precision: Precision, to: Reg, from: Reg) {
        let (form, mnemonic) = match op {
            UnaryOp::FloatAbs => (0xeeb0_0ac0, "vabs"),
            UnaryOp::FloatNeg => (0xeeb1_0a40, "vneg"),
            _ => (0xeeb1_0ac0, "vsqrt"),
        };
        self.two_floats(form, mnemonic, precision, to, from);
    }

    pub fn float_binary(&mut self, op: BinaryOp, precision: Precision, to: Reg, left: Reg, right: Reg) {
        let (form, mnemonic) = match op {
            BinaryOp::FloatAdd => (0xee30_0a00, "vadd"),
            BinaryOp::FloatSub => (0xee30_0a40, "vsub"),
            BinaryOp::FloatMul => (0xee20_0a00, "vmul"),
            _ => (0xee80_0a00, "vdiv"),
        };
        let code = form | precision.field() | destination(to) | first(left) | second(right);
        wide!(
            self,
            code,
            "{mnemonic}.{} {}",
            precision.name(),
            [to, left, right].map(|it| precision.register(it)).join(", ")
        );
    }

    /// Sets the integer flags. Without `right`, it compares with zero.
    pub fn compare_floats(&mut self, precision: Precision, left: Reg, right: Option<Reg>) {
        match right {
            Some(right) => self.two_floats(0xeeb4_0a40, "vcmp", precision, left, right),
            None => {
                let code = 0xeeb5_0a40 | precision.field() | destination(left);
                wide!(self, code, "vcmp.{} {}, #0", precision.name(), precision.register(left));
            }
        }
        wide!(self, 0xeef1_fa10, "vmrs APSR_nzcv, fpscr");
    }

    /// Both sides are float registers. `precision` is that of the float, or of the source if both are floats.
    pub fn convert(&mut self, conversion: Conversion, precision: Precision, to: Reg, from: Reg) {
        let (float, other) = ((precision, precision.name()), if precision == Double { Single } else { Double });
        let (form, result, source) = match conversion {
            Conversion::SignedToFloat => (0xeeb8_0ac0, float, (Single, "s32")),
            Conversion::UnsignedToFloat => (0xeeb8_0a40, float, (Single, "u32")),
            Conversion::FloatToSigned => (0xeebd_0ac0, (Single, "s32"), float),
            Conversion::FloatToUnsigned => (0xeebc_0ac0, (Single, "u32"), float),
            _ => (0xeeb7_0ac0, (other, other.name()), float),
        };
        let code = form | precision.field() | destination(to) | second(from);
        wide!(self, code, "vcvt.{}.{} {}, {}", result.1, source.1, result.0.register(to), source.0.register(from));
    }

    /// Moves the bits of one or two integer registers into a float register, or out of it.
    pub fn move_bits(&mut self, is_outward: bool, float: Reg, low: Reg, high: Option<Reg>) {
        let (form, precision) = match high {
            Some(high) => (0xec40_0b10 | high.field() << 16 | second(float), Double),
            None => (0xee00_0a10 | first(float), Single),
        };
        let text = || {
            let words = [low].into_iter().chain(high).map(name).collect::<Vec<_>>().join(", ");
            let float = precision.register(float);
            if is_outward { format!("{words}, {float}") } else { format!("{float}, {words}") }
        };
        wide!(self, form | u32::from(is_outward) << 20 | low.field() << 12, "vmov {}", text());
    }

    pub fn load_float(&mut self, precision: Precision, to: Reg, bits: u64) {
        let (value, constant) = match precision {
            Double => (f64::from_bits(bits), Constant::Pair(bits)),
            Single => (f32::from_bits(bits as u32).into(), Constant::Word(bits as u32)),
        };
        let Some(byte) = small_float(value) else { return self.load_from_island(to, constant) };
        let code = 0xeeb0_0a00 | precision.field() | destination(to) | (byte >> 4) << 16 | byte & 15;
        wide!(self, code, "vmov.{} {}, #{value:?}", precision.name(), precision.register(to));
    }

    /// The registers are a run of whole doubles.
    pub fn push_or_pop_floats(&mut self, pops: bool, registers: RegSet) {
        let Some(lowest) = registers.first() else { return };
        let (form, mnemonic) = if pops { (0xecbd_0b00, "vpop") } else { (0xed2d_0b00, "vpush") };
        let names = || registers.iter().step_by(2).map(|it| Double.register(it)).collect::<Vec<_>>().join(", ");
        wide!(self, form | destination(lowest) | registers.count(), "{mnemonic} {{{}}}", names());
    }
}
