//! Constant expressions, and the way between a term and a [`Value`].

use tenon_abi::Type;

use super::{Kind, Term};
use crate::code::{Operand, Symbol};
use crate::read::reader::Reader;
use crate::read::{Result, error};
use crate::{CType, Value};

impl Reader<'_> {
    /// Parses code that is never run.
    pub fn unevaluated<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let current = self.code.current.take();
        let outcome = inside(self);
        self.code.current = current;
        outcome
    }

    /// The type of what `inside` reads, and its value if it needs no code. Any code is thrown away.
    pub fn evaluate(&mut self, inside: impl FnOnce(&mut Self) -> Result<Term>) -> Result<(CType, Option<Value>)> {
        let (start, outer) = (self.span(), self.code.set_aside());
        let (jumps, result) = (std::mem::take(&mut self.body.jumps), self.body.result.take());
        let term = inside(self);
        let (is_empty, refusal) = (self.code.is_empty(), self.code.first_refusal());
        self.code.take_up(outer);
        (self.body.jumps, self.body.result) = (jumps, result);
        match (term?, refusal) {
            (_, Some((_, why))) => Err(error(self.since(start), why)),
            (term, None) => Ok((term.ty.clone(), self.value_of(&term).filter(|_| is_empty))),
        }
    }

    /// An integer constant expression.
    pub fn constant(&mut self) -> Result<i128> {
        let start = self.span();
        match self.evaluate(|reader| reader.conditional().and_then(|term| reader.rvalue(term)))? {
            (ty, Some(Value::Integer(value))) if self.integer(&ty).is_some() => Ok(value),
            _ => Err(error(self.since(start), "this is not an integer constant")),
        }
    }

    /// The initialiser of a static variable. It may complete the type.
    pub fn constant_initialiser(&mut self, ty: CType) -> Result<(CType, Value)> {
        if self.tokens[self.at - 1].pragmas.options.single_precision_constant {
            return self.fail("`single-precision-constant` is not supported");
        }
        let (given, value) = self.evaluate(|reader| reader.initialiser(&ty))?;
        let value = value.map_or_else(|| self.fail("it is not a constant"), Ok)?;
        Ok((self.completed(ty, given), value))
    }

    pub fn value_of(&self, term: &Term) -> Option<Value> {
        Some(match &term.kind {
            &Kind::Scalar(Operand::Bits(bits)) => match self.integer(&term.ty) {
                Some(Type::U128) if bits < 0 => Value::Large(bits.cast_unsigned()),
                _ => Value::Integer(bits),
            },
            Kind::Scalar(Operand::Symbol(Symbol::Text(text), 0)) if self.pointee(&term.ty).is_some() => {
                Value::Text(text.to_vec())
            }
            Kind::Scalar(Operand::Symbol(symbol, offset)) => Value::Address(symbol.clone(), *offset),
            &Kind::Real(real) => Value::Real(real),
            Kind::Parts(parts) => {
                let values = parts.iter().map(|(&index, part)| Some((index, self.value_of(part)?)));
                Value::Parts(values.collect::<Option<_>>()?)
            }
            Kind::Scalar(_) | Kind::Void | Kind::Place(_) => return None,
        })
    }

    pub fn term_of(&self, ty: CType, value: &Value) -> Term {
        let kind = match *value {
            Value::Integer(bits) => Kind::Scalar(Operand::Bits(bits)),
            Value::Large(bits) => Kind::Scalar(Operand::Bits(bits.cast_signed())),
            Value::Real(real) => Kind::Real(self.format(&ty).map_or(real, |format| real.rounded(format))),
            Value::Text(ref text) => Kind::Scalar(Operand::Symbol(Symbol::Text(text[..].into()), 0)),
            Value::Address(ref symbol, offset) => Kind::Scalar(Operand::Symbol(symbol.clone(), offset)),
            Value::Parts(ref parts) => {
                let part =
                    |(index, value): &(usize, Value)| Some((*index, self.term_of(self.part_type(&ty, *index)?, value)));
                Kind::Parts(parts.iter().filter_map(part).collect())
            }
        };
        Term::new(ty, kind)
    }
}
