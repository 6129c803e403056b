//! Casts, and the conversions that C makes by itself.

use tenon_abi::Type;

use super::{Kind, Term};
use crate::code::{BinaryOp, Number, Operand};
use crate::read::Result;
use crate::read::reader::Reader;
use crate::real::Format;
use crate::{CType, Real};

impl Reader<'_> {
    /// The value of a number or a pointer.
    pub fn operand(&mut self, term: Term) -> Result<Operand> {
        let term = self.rvalue(term)?;
        match term.kind {
            Kind::Scalar(operand) => Ok(operand),
            Kind::Real(real) => {
                Ok(Operand::Bits(real.bits_in(self.format(&term.ty).unwrap_or(real.format)).cast_signed()))
            }
            // It is an error only if the code is reached.
            _ if self.as_array(&term.ty).is_some() => {
                self.number(&term.ty);
                Ok(Operand::Bits(0))
            }
            _ => self.fail(format!("a number or a pointer is needed here, and not `{}`", self.spell(&term.ty))),
        }
    }

    /// Whether the value is not zero.
    pub fn truth(&mut self, term: Term) -> Result<Operand> {
        let term = self.rvalue(term)?;
        if let Kind::Real(real) = term.kind {
            return Ok(Operand::Bits((!real.is_zero()).into()));
        }
        let (operand, ty) = (self.operand(term.clone())?, self.arithmetic(&term.ty));
        Ok(self.code.binary(BinaryOp::NotEqual, ty, operand, Operand::Bits(0)))
    }

    /// A truth as the `int` that a comparison gives.
    pub fn truth_term(&mut self, truth: Operand) -> Term {
        let ty = CType::Scalar(if self.in_condition { Type::I64 } else { Type::I32 });
        let number = self.number(&ty);
        Term::scalar(ty, self.code.convert(Number::BYTE, number, truth))
    }

    pub fn cast(&mut self, term: Term, to: &CType) -> Result<Term> {
        let to = self.unqualified(to);
        if self.is_void(&to) {
            return self.discard(term).map(|()| Term::void());
        }
        let term = self.rvalue(term)?;
        let (from, integer) = (term.ty.clone(), self.integer(&to));
        let is_real_pointer = |a, b| self.pointee(a).is_some() && self.format(b).is_some();
        let kind = match (&term.kind, self.format(&to)) {
            _ if self.is_aggregate(&to) && self.are_compatible(&from, &to) => term.kind,
            _ if self.is_vector(&from) && self.is_vector(&to) && self.size(&from)? == self.size(&to)? => {
                self.snapshot(term)?.kind
            }
            _ if let Some(ty) = [&from, &to].into_iter().find(|ty| self.as_array(ty).is_some()) => {
                self.number(ty);
                Kind::Scalar(Operand::Bits(0))
            }
            _ if self.is_aggregate(&to) || is_real_pointer(&from, &to) || is_real_pointer(&to, &from) => {
                return self.mismatch(&from, &to);
            }
            (Kind::Void | Kind::Place(_) | Kind::Parts(_), _) => return self.mismatch(&from, &to),
            _ if integer == Some(Type::Bool) => Kind::Scalar(self.truth(term)?),
            (Kind::Real(real), Some(format)) => Kind::Real(real.rounded(format)),
            (Kind::Real(real), None)
                if let Some((whole, integer)) = real.to_integer().zip(integer)
                    && self.holds(&integer, whole) =>
            {
                Kind::Scalar(Operand::Bits(whole))
            }
            (&Kind::Scalar(Operand::Bits(bits)), Some(format)) => Kind::Real(match self.integer(&from) {
                Some(Type::U128) => Real::from_unsigned(bits.cast_unsigned(), format),
                _ => Real::from_integer(bits, format),
            }),
            _ => {
                let (operand, mut source, target) = (self.operand(term)?, self.number(&from), self.number(&to));
                if !target.is_float() {
                    self.arithmetic(&from);
                }
                // GCC extends a pointer as if it had a sign.
                if self.pointee(&from).is_some() && !self.declarations.target.follows_clang() {
                    source = Number::Integer { bytes: source.bytes(), is_signed: true };
                }
                Kind::Scalar(self.code.convert(source, target, operand))
            }
        };
        Ok(Term::new(to, kind))
    }

    fn mismatch<T>(&self, from: &CType, to: &CType) -> Result<T> {
        self.fail(format!("`{}` cannot be converted to `{}`", self.spell(from), self.spell(to)))
    }

    /// Converts as an assignment does. GCC only warns of some mistakes. A macro is refused for those, since they are
    /// likely to be in its arguments.
    pub fn assigned(&mut self, term: Term, to: &CType) -> Result<Term> {
        let term = self.rvalue(term)?;
        let is_wrong = match (self.pointee(&term.ty), self.pointee(to)) {
            _ if !self.body.is_macro || self.code.current.is_none() => false,
            (None, Some(_)) => !matches!(term.kind, Kind::Scalar(Operand::Bits(0))),
            (Some(_), None) => self.integer(to).is_some_and(|integer| integer != Type::Bool),
            (Some(a), Some(b)) => {
                matches!((self.resolve(a), self.resolve(b)), (CType::Record(a), CType::Record(b)) if a != b)
            }
            (None, None) => false,
        };
        if is_wrong { self.mismatch(&term.ty, to) } else { self.cast(term, to) }
    }

    /// The integer promotions.
    pub fn promoted(&mut self, term: Term) -> Result<Term> {
        let term = self.rvalue(term)?;
        match (self.integer(&term.ty), term.precision) {
            (_, Some(..32)) => self.cast(term, &CType::Scalar(Type::I32)),
            (Some(integer), Some(32)) => {
                let ty = if self.is_signed(&integer) { Type::I32 } else { Type::U32 };
                self.cast(term, &CType::Scalar(ty))
            }
            (Some(integer), _) if integer.promoted() != integer || matches!(self.resolve(&term.ty), CType::Enum(_)) => {
                self.cast(term, &CType::Scalar(integer.promoted()))
            }
            _ if self.declarations.target.follows_clang() => Ok(Term::new(term.ty, term.kind)),
            _ => Ok(term),
        }
    }

    /// The type of the usual arithmetic conversions, for two promoted operands: the wider type wins, and of equal
    /// widths the unsigned one.
    pub fn common_type<'t>(&self, left: &'t Term, right: &'t Term) -> Result<&'t Term> {
        let rank = |term: &Term| match (self.integer(&term.ty), &term.kind) {
            (Some(integer), _) => {
                let is_long_long = matches!(integer, Type::I64 | Type::U64);
                Ok((None, term.precision.unwrap_or(self.bits(&integer)), !self.is_signed(&integer), is_long_long))
            }
            (_, Kind::Real(real)) => Ok((Some(real.format), 0, false, false)),
            _ if self.as_array(&term.ty).is_some() => Ok((Some(Format::Quad), 1, false, false)),
            (_, Kind::Scalar(_)) if self.pointee(&term.ty).is_none() => {
                Ok((self.format(&term.ty).or(Some(Format::Quad)), 0, false, false))
            }
            _ => self.fail(format!("a number is needed here, and not `{}`", self.spell(&term.ty))),
        };
        Ok(if rank(right)? > rank(left)? { right } else { left })
    }
}
