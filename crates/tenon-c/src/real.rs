//! Floating-point constants, rounded as the target's compiler rounds them: once for each literal, operation and cast.

use rustc_apfloat::ieee::{Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert, Status};
use tenon_abi::{Target, Type};

/// A floating-point format. They are in order of width, so each can represent every value of the earlier ones.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(crate) enum Format {
    Half,
    Single,
    Double,
    X87,
    Quad,
}

impl Format {
    /// `None` for a type that is not a real floating type.
    pub fn of(ty: &Type, target: Target) -> Option<Format> {
        Some(match ty {
            Type::F16 => Format::Half,
            Type::F128 => Format::Quad,
            Type::F32 => Format::Single,
            Type::F64 => Format::Double,
            Type::LongDouble if target.layout(ty).ok()?.size == 8 => Format::Double,
            Type::LongDouble if target.dialect().long_double_is_x87 => Format::X87,
            Type::LongDouble => Format::Quad,
            _ => return None,
        })
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Operation {
    Add,
    Subtract,
    Multiply,
    Divide,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Real {
    pub(crate) format: Format,
    /// Always exactly representable in `format`.
    value: Quad,
}

/// Evaluates `$value` with `$float` naming the format's type, and makes a `Real` of it.
macro_rules! in_format {
    ($format:expr, $float:ident => $value:expr) => {
        Real {
            format: $format,
            value: match $format {
                Format::Half => {
                    type $float = Half;
                    convert($value)
                }
                Format::Single => {
                    type $float = Single;
                    convert($value)
                }
                Format::Double => {
                    type $float = Double;
                    convert($value)
                }
                Format::X87 => {
                    type $float = X87DoubleExtended;
                    convert($value)
                }
                Format::Quad => {
                    type $float = Quad;
                    convert($value)
                }
            },
        }
    };
}

fn convert<From: FloatConvert<To>, To: Float>(value: From) -> To {
    value.convert(&mut false).value
}

impl Real {
    /// A decimal literal, or a hexadecimal one with its `0x`, without a suffix.
    pub(crate) fn parse(text: &str, format: Format) -> Option<Real> {
        Some(in_format!(format, F => text.parse::<F>().ok()?))
    }

    pub(crate) fn from_integer(value: i128, format: Format) -> Real {
        in_format!(format, F => F::from_i128(value).value)
    }

    pub(crate) fn from_unsigned(value: u128, format: Format) -> Real {
        in_format!(format, F => F::from_u128(value).value)
    }

    pub fn from_f64(value: f64) -> Real {
        Real { format: Format::Double, value: convert(Double::from_bits(value.to_bits().into())) }
    }

    pub(crate) fn compare(self, other: Real) -> Option<std::cmp::Ordering> {
        self.value.partial_cmp(&other.value)
    }

    pub(crate) fn infinity(format: Format) -> Real {
        Real { format, value: Quad::INFINITY }
    }

    pub(crate) fn nan(format: Format) -> Real {
        Real { format, value: Quad::NAN }
    }

    pub(crate) fn rounded(self, format: Format) -> Real {
        in_format!(format, F => convert::<_, F>(self.value))
    }

    pub(crate) fn negated(self) -> Real {
        Real { value: -self.value, ..self }
    }

    pub(crate) fn absolute(self) -> Real {
        Real { value: self.value.abs(), ..self }
    }

    /// Computes in the wider of the two operands' formats.
    pub(crate) fn apply(self, operation: Operation, right: Real) -> Real {
        let format = self.format.max(right.format);
        in_format!(format, F => {
            let (left, right): (F, F) = (convert(self.value), convert(right.value));
            match operation {
                Operation::Add => left + right,
                Operation::Subtract => left - right,
                Operation::Multiply => left * right,
                Operation::Divide => left / right,
            }
            .value
        })
    }

    pub(crate) fn is_zero(self) -> bool {
        self.value.is_zero()
    }

    /// Truncates towards zero. `None` for a NaN, or a value that is too large.
    pub(crate) fn to_integer(self) -> Option<i128> {
        let truncated = self.value.to_i128(128);
        (!truncated.status.contains(Status::INVALID_OP)).then_some(truncated.value)
    }

    /// Its bits, once it is rounded to the format.
    pub(crate) fn bits_in(self, format: Format) -> u128 {
        match format {
            Format::Half => convert::<_, Half>(self.value).to_bits(),
            Format::Single => convert::<_, Single>(self.value).to_bits(),
            Format::Double => convert::<_, Double>(self.value).to_bits(),
            Format::X87 => convert::<_, X87DoubleExtended>(self.value).to_bits(),
            Format::Quad => self.value.to_bits(),
        }
    }

    /// Its bits as a value of the type, if that is a real floating type.
    pub fn to_bits(self, ty: &Type, target: Target) -> Option<u128> {
        Format::of(ty, target).map(|format| self.bits_in(format))
    }

    pub fn to_f32(self) -> f32 {
        f32::from_bits(convert::<_, Single>(self.value).to_bits() as u32)
    }

    pub fn to_f64(self) -> f64 {
        f64::from_bits(convert::<_, Double>(self.value).to_bits() as u64)
    }
}
