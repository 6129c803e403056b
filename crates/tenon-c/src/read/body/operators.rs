//! What the operators do.

use std::cmp::Ordering;

use tenon_abi::Type;

use super::{Kind, Term};
use crate::CType;
use crate::code::{BinaryOp, Number, Operand, UnaryOp};
use crate::read::Result;
use crate::read::reader::Reader;
use crate::real::{Operation, Real};

impl Reader<'_> {
    /// `+`, `-`, `~` or `!`.
    pub fn prefix(&mut self, operator: &str, operand: Term) -> Result<Term> {
        if operator == "!" {
            let truth = self.truth(operand)?;
            let opposite = self.code.binary(BinaryOp::Equal, Number::BYTE, truth, Operand::Bits(0));
            return Ok(self.truth_term(opposite));
        }
        let term = self.promoted(operand)?;
        self.common_type(&term, &term)?;
        let like = |bits| Term { kind: Kind::Scalar(Operand::Bits(bits)), ..term.clone() };
        match (operator, &term.kind, self.integer(&term.ty)) {
            ("+", ..) => Ok(term),
            ("-", Kind::Real(real), _) => Ok(Term::new(term.ty.clone(), Kind::Real(real.negated()))),
            ("-", _, Some(_)) => self.operate(BinaryOp::Subtract, like(0), term),
            ("-", ..) => {
                let (ty, value) = (self.arithmetic(&term.ty), self.operand(term.clone())?);
                Ok(Term::scalar(term.ty, self.code.unary(UnaryOp::Negate, ty, value)))
            }
            (_, _, integer) => {
                let ones = like(self.wrapped(-1, &integer.unwrap_or(Type::I32)));
                self.operate(BinaryOp::Xor, term, ones)
            }
        }
    }

    pub fn operate(&mut self, op: BinaryOp, left: Term, right: Term) -> Result<Term> {
        let (left, right) = (self.promoted(left)?, self.promoted(right)?);
        if self.pointee(&left.ty).is_some() || self.pointee(&right.ty).is_some() {
            return self.operate_on_pointers(op, left, right);
        }
        let Term { ty, precision, .. } = self.common_type(&left, &right)?.clone();
        let needs_integers = !op.compares() && real_operation(op).is_none();
        if needs_integers && self.format(&ty).is_some() {
            return self.fail(format!("this operator needs integers, and not `{}`", self.spell(&ty)));
        }
        if matches!(op, BinaryOp::ShiftLeft | BinaryOp::ShiftRight) {
            return self.shift(op, left, right);
        }
        let mut converted = |term: Term| self.cast(term, &ty).and_then(|term| self.narrowed(term, precision));
        let (left, right) = (converted(left)?, converted(right)?);
        if let (&Kind::Real(a), &Kind::Real(b)) = (&left.kind, &right.kind) {
            return Ok(match real_operation(op) {
                Some(operation) => Term::new(ty, Kind::Real(a.apply(operation, b))),
                None => self.truth_term(Operand::Bits(compare(op, a, b).into())),
            });
        }
        let (number, a, b) = (self.arithmetic(&ty), self.operand(left)?, self.operand(right)?);
        let result = match (op, &a, &b) {
            (BinaryOp::Divide | BinaryOp::Remainder, Operand::Bits(_), Operand::Bits(0)) if !number.is_float() => {
                self.code.refuse(self.last_span(), "division by zero".to_owned())
            }
            _ => self.code.binary(op, number, a, b),
        };
        if op.compares() { Ok(self.truth_term(result)) } else { self.narrowed(Term::scalar(ty, result), precision) }
    }

    /// Cuts a value down to the width of a wide bit-field.
    fn narrowed(&mut self, term: Term, precision: Option<u32>) -> Result<Term> {
        let Some(width) = precision else { return Ok(term) };
        let (ty, value) = (self.number(&term.ty), self.operand(term.clone())?);
        Ok(Term { precision, ..Term::scalar(term.ty, self.extract_bits(ty, value, 0, width)) })
    }

    /// C gives no meaning to a count that is out of range. One that is not constant is masked, as the CPUs do.
    fn shift(&mut self, op: BinaryOp, value: Term, count: Term) -> Result<Term> {
        let (ty, count_type) = (self.number(&value.ty), self.number(&count.ty));
        let (bits, operand) = (8 * i128::from(ty.bytes()), self.operand(value.clone())?);
        let count = match self.operand(count)? {
            Operand::Bits(count) if !(0..bits).contains(&count) => {
                self.code.refuse(self.last_span(), format!("the shift count {count} is out of range"))
            }
            count => self.code.convert(count_type, ty, count),
        };
        let count = self.code.binary(BinaryOp::And, ty, count, Operand::Bits(bits - 1));
        let shifted = self.code.binary(op, ty, operand, count);
        self.narrowed(Term::scalar(value.ty, shifted), value.precision)
    }

    fn operate_on_pointers(&mut self, op: BinaryOp, left: Term, right: Term) -> Result<Term> {
        let (word, difference) = (self.code.word, self.declarations.word(true));
        match (op, self.pointee(&left.ty), self.integer(&left.ty), self.integer(&right.ty)) {
            (BinaryOp::Add, None, Some(_), _) => self.operate_on_pointers(op, right, left),
            (BinaryOp::Add | BinaryOp::Subtract, Some(target), _, Some(_)) => {
                let size = i128::from(self.size(target)?);
                let stride = Operand::Bits(word.wrap(if op == BinaryOp::Add { size } else { -size }));
                let count = self.cast(right, &difference).and_then(|count| self.operand(count))?;
                let (bytes, base) =
                    (self.code.binary(BinaryOp::Multiply, word, count, stride), self.operand(left.clone())?);
                Ok(Term::scalar(left.ty, self.code.offset(base, bytes)))
            }
            (BinaryOp::Subtract, Some(target), ..) if self.pointee(&right.ty).is_some() => {
                let size = Term::scalar(difference.clone(), Operand::Bits(self.size(target)?.into()));
                let (left, right) = (self.cast(left, &difference)?, self.cast(right, &difference)?);
                let bytes = self.operate(op, left, right)?;
                self.operate(BinaryOp::Divide, bytes, size)
            }
            _ if op.compares() => {
                let address = CType::Void.pointer();
                let mut operand = |term| self.cast(term, &address).and_then(|term| self.operand(term));
                let (left, right) = (operand(left)?, operand(right)?);
                let truth = self.code.binary(op, word, left, right);
                Ok(self.truth_term(truth))
            }
            _ => self.fail(format!(
                "this operator cannot take `{}` and `{}`",
                self.spell(&left.ty),
                self.spell(&right.ty)
            )),
        }
    }

    /// `&&` or `||`. `right` reads the operand that may not be evaluated.
    pub fn logical(&mut self, is_and: bool, left: Term, right: impl FnOnce(&mut Self) -> Result<Term>) -> Result<Term> {
        let (first, decided) = (self.truth(left)?, Operand::Bits((!is_and).into()));
        let second = |reader: &mut Self| right(reader).and_then(|term| reader.truth(term));
        let truth = match first {
            _ if first == decided => self.unevaluated(second).map(|_| first)?,
            Operand::Bits(_) => second(self)?,
            _ => {
                let (result, more, after) =
                    (self.code.local(Number::BYTE.layout()), self.code.block(), self.code.block());
                self.code.set(Number::BYTE, result, decided);
                if is_and {
                    self.code.branch(first, more, after)
                } else {
                    self.code.branch(first, after, more)
                }
                self.code.enter(more);
                let second = second(self)?;
                self.code.set(Number::BYTE, result, second);
                self.code.enter(after);
                self.code.get(Number::BYTE, result)
            }
        };
        Ok(self.truth_term(truth))
    }

    /// The type of `c ? a : b`, whose branches have been promoted.
    pub fn merged_type(&self, a: &Term, b: &Term) -> Result<CType> {
        let is_null = |term: &Term| {
            let is_untyped = |target: &CType| matches!(target, CType::Void);
            matches!(term.kind, Kind::Scalar(Operand::Bits(0))) && self.pointee(&term.ty).is_none_or(is_untyped)
        };
        Ok(match (self.pointee(&a.ty), self.pointee(&b.ty)) {
            _ if self.is_void(&a.ty) || self.is_void(&b.ty) => CType::Void,
            _ if self.is_aggregate(&a.ty) => a.ty.clone(),
            (None, None) => self.common_type(a, b)?.ty.clone(),
            (Some(x), Some(y)) if !is_null(a) && !is_null(b) => {
                let target = if self.are_compatible(x, y) { x.clone() } else { self.qualified_like(CType::Void, x) };
                self.qualified_like(target, y).pointer()
            }
            (Some(_), other) if other.is_none() || is_null(b) => a.ty.clone(),
            _ => b.ty.clone(),
        })
    }

    /// `place = value`, or with an operator `place op= value`. Also gives the value that the operator read.
    pub fn assign(&mut self, op: Option<BinaryOp>, place: Term, value: Term) -> Result<(Term, Option<Term>)> {
        let value = self.rvalue(value)?;
        self.require_assignable(&place)?;
        if self.is_atomic(&place.ty) {
            return self.assign_atomic(op, place, value);
        }
        let Some(op) = op else {
            let value = self.assigned(value, &self.unqualified(&place.ty))?;
            return Ok((self.store(&place, value)?, None));
        };
        let old = self.rvalue(place.clone())?;
        let new = self.operate(op, old.clone(), value)?;
        let new = self.cast(new, &place.ty)?;
        Ok((self.store(&place, new)?, Some(old)))
    }
}

fn real_operation(op: BinaryOp) -> Option<Operation> {
    Some(match op {
        BinaryOp::Add => Operation::Add,
        BinaryOp::Subtract => Operation::Subtract,
        BinaryOp::Multiply => Operation::Multiply,
        BinaryOp::Divide => Operation::Divide,
        _ => return None,
    })
}

fn compare(op: BinaryOp, a: Real, b: Real) -> bool {
    let order = a.compare(b);
    match op {
        BinaryOp::Equal => order.is_some_and(Ordering::is_eq),
        BinaryOp::Less => order.is_some_and(Ordering::is_lt),
        BinaryOp::LessOrEqual => order.is_some_and(Ordering::is_le),
        BinaryOp::Greater => order.is_some_and(Ordering::is_gt),
        BinaryOp::GreaterOrEqual => order.is_some_and(Ordering::is_ge),
        _ => order.is_none_or(Ordering::is_ne),
    }
}
