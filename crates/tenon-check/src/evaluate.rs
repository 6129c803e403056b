//! Computes constants while compiling, with the checks that the same code would have at run time.

use std::cmp::Ordering;
use std::sync::Arc;

use tenon_base::{Diagnostic, Span};
use tenon_syntax::ast;

use crate::body::{BinaryOp, Comparison, UnaryOp};
use crate::exact::combine_integers;
use crate::items::FunctionId;
use crate::resolve::Scope;
use crate::ty::{Access, IntKind, Ty, TyKind};
use crate::typed::{Conversion, Kind, NodeId, Statement, Target, Typed};
use crate::{Program, Value, typing};

/// Constants can double in size with each one that builds on the last. `[value; count]` has the parts of one value.
const MAX_PARTS: u32 = 1 << 22;

pub(crate) struct Evaluator<'a> {
    pub program: &'a Program,
    pub typed: &'a Typed,
    /// What the generic parameters stand for, inside a library function.
    pub arguments: Option<&'a [Ty]>,
}

pub(crate) enum Failure {
    NotConstant(Span),
    Trap(Span, &'static str),
    /// A constant that this one uses has an error of its own.
    Reported,
}

type Outcome<T> = Result<T, Failure>;

impl Program {
    pub(crate) fn evaluate(&self, scope: Scope, body: &ast::Body, expr: ast::ExprId, ty: Ty) -> Option<Value> {
        self.evaluate_typed(typing::check_constant(self, scope, body, expr, Some(ty))?)
    }

    pub(crate) fn evaluate_size(&self, scope: Scope, body: &ast::Body, expr: ast::ExprId) -> Option<Value> {
        if let ast::ExprKind::Integer(literal) = &body[expr].kind
            && let Ok(size) = u32::try_from(literal.value())
        {
            return Some(Value::Int(size.into()));
        }
        self.evaluate_typed(typing::check_constant(self, scope, body, expr, None)?)
    }

    fn evaluate_typed(&self, (typed, root): (Typed, NodeId)) -> Option<Value> {
        match (Evaluator { program: self, typed: &typed, arguments: None }).value(root) {
            Ok(value) if value.fits(&mut { MAX_PARTS }) => return Some(value),
            Ok(_) => self.error(typed.nodes[root].span, format!("this constant has more than {MAX_PARTS} parts")),
            Err(Failure::Trap(span, kind)) => self.error(span, format!("{kind} in a constant")),
            Err(Failure::NotConstant(span))
                if typed.nodes.iter().any(|node| node.span == span && matches!(node.kind, Kind::Size(_))) =>
            {
                let diagnostic = Diagnostic::error(span, "a size parameter cannot be part of a constant");
                self.report(
                    diagnostic.note("it can only be the whole of a length; add a parameter for another length"),
                );
            }
            Err(Failure::NotConstant(span)) => {
                self.report(Diagnostic::error(span, "this cannot be computed while compiling").note(
                    "a constant is made of literals, other constants, operators, casts, `if`, `size_of` and `align_of`",
                ))
            }
            Err(Failure::Reported) => {}
        }
        None
    }
}

pub(crate) fn float(value: f64, ty: Ty) -> Value {
    Value::Float(if ty == Ty::F32 { f64::from(value as f32) } else { value }.to_bits())
}

fn holds(comparison: Comparison, order: Option<Ordering>) -> Value {
    Value::Int(i128::from(match comparison {
        Comparison::Equal => order == Some(Ordering::Equal),
        Comparison::NotEqual => order != Some(Ordering::Equal),
        Comparison::Less => order == Some(Ordering::Less),
        Comparison::Greater => order == Some(Ordering::Greater),
        Comparison::LessOrEqual => order.is_some_and(Ordering::is_le),
        Comparison::GreaterOrEqual => order.is_some_and(Ordering::is_ge),
    }))
}

impl Evaluator<'_> {
    pub fn value(&self, id: NodeId) -> Outcome<Value> {
        let (program, node) = (self.program, &self.typed.nodes[id]);
        let (ty, span) = (self.concrete(node.ty), node.span);
        let not_constant = || Err(Failure::NotConstant(span));
        Ok(match node.kind {
            Kind::Int(value) => Value::Int(value),
            Kind::Real(ref real) => float(if ty == Ty::F32 { real.single.into() } else { real.double }, ty),
            Kind::Constant(ref value) => value.clone(),
            Kind::Function(function, ref arguments) => Value::Function(function, arguments.clone()),
            Kind::Global(global) if !program.global(global).is_static => program.global(global).value.clone(),
            Kind::Limit { max } => match ty.int_kind().map(|kind| self.range(kind)) {
                Some(range) => Value::Int(if max { *range.end() } else { *range.start() }),
                None if ty == Ty::F32 => float(if max { f32::MAX } else { f32::MIN }.into(), ty),
                None if ty == Ty::F64 => float(if max { f64::MAX } else { f64::MIN }, ty),
                None => return not_constant(),
            },
            Kind::Move(inner)
            | Kind::Temporary(inner)
            | Kind::Convert(Conversion::Weaken | Conversion::FromNever, inner) => self.value(inner)?,
            Kind::Block { ref statements, value: None }
                if self.arguments.is_some()
                    && let [Statement::Run(only)] = statements[..]
                    && let Kind::Return(result) = self.typed.nodes[only].kind =>
            {
                self.value(result)?
            }
            Kind::Block { ref statements, value } if statements.is_empty() => {
                value.map_or(Ok(Value::unit(0)), |value| self.value(value))?
            }
            Kind::If { ref branches, fallback } => {
                for &(condition, body) in branches {
                    if self.integer(condition)? != 0 {
                        return self.value(body);
                    }
                }
                fallback.map_or(Ok(Value::unit(0)), |value| self.value(value))?
            }
            Kind::And(left, right) => Value::Int(if self.integer(left)? == 0 { 0 } else { self.integer(right)? }),
            Kind::Or(left, right) => Value::Int(if self.integer(left)? == 0 { self.integer(right)? } else { 1 }),
            Kind::Unary(op, operand) => self.unary(op, self.value(operand)?, ty, span)?,
            Kind::Binary(op, left, right) => self.binary(op, left, right, span)?,
            Kind::Convert(conversion @ (Conversion::Cast | Conversion::Wrap), operand) => {
                self.cast(operand, ty, conversion == Conversion::Wrap, span)?
            }
            Kind::Aggregate(variant, ref parts) => {
                let mut fields = vec![Value::Int(0); parts.len()];
                for &(position, part) in parts {
                    *fields.get_mut(position as usize).ok_or(Failure::Reported)? = self.value(part)?;
                }
                Value::Aggregate { variant, fields: fields.into() }
            }
            Kind::Repeat(element) => Value::Repeat(Arc::new(self.value(element)?)),
            Kind::Borrow { access: Access::Read, place, .. } => match self.value(place)? {
                view if program.types.is_unsized(self.typed.nodes[place].ty) => view,
                value => Value::Borrow(Arc::new(value)),
            },
            Kind::Deref(base) => match self.value(base)? {
                Value::Borrow(target) => Arc::unwrap_or_clone(target),
                view if program.types.is_unsized(ty) => view,
                _ => return not_constant(),
            },
            Kind::Field(base, field) => match self.value(base)? {
                Value::Aggregate { variant: 0, fields } if !self.is_union(base) => fields[field as usize].clone(),
                _ => return not_constant(),
            },
            Kind::Index { base, index, .. } => {
                let (whole, index) = (self.value(base)?, self.integer(index)?);
                if !(0..self.length(base, &whole)?).contains(&index) {
                    return Err(Failure::Trap(span, "index out of bounds"));
                }
                match whole {
                    Value::Aggregate { fields, .. } | Value::Slice(fields) => fields[index as usize].clone(),
                    Value::Repeat(element) => Arc::unwrap_or_clone(element),
                    Value::Text(text) => Value::Int(text.as_bytes()[index as usize].into()),
                    _ => return not_constant(),
                }
            }
            Kind::Slice { base, start: None, end: None, .. } => match self.value(base)? {
                Value::Aggregate { fields, .. } => Value::Slice(fields),
                Value::Repeat(element) => match self.length(base, &element)? {
                    length @ ..=0x10_0000 => Value::Slice(vec![Value::clone(&element); length as usize].into()),
                    _ => return not_constant(),
                },
                view => view,
            },
            Kind::Call(Target::Function(function, ref types), ref arguments) => {
                self.call(function, types, arguments, span)?
            }
            _ => return not_constant(),
        })
    }

    fn concrete(&self, ty: Ty) -> Ty {
        self.arguments.map_or(ty, |arguments| self.program.types.substitute(ty, arguments))
    }

    fn is_union(&self, node: NodeId) -> bool {
        let kind = self.program.kind(self.typed.nodes[node].ty);
        matches!(kind, TyKind::Adt(adt, _) if self.program.adt(*adt).kind == crate::AdtKind::Union)
    }

    fn range(&self, kind: IntKind) -> std::ops::RangeInclusive<i128> {
        kind.range(self.program.target.word_bytes())
    }

    /// Of an integer, a `bool`, an address or a payloadless enum.
    fn integer(&self, node: NodeId) -> Outcome<i128> {
        self.as_integer(node, &self.value(node)?)
    }

    fn as_integer(&self, node: NodeId, value: &Value) -> Outcome<i128> {
        match (value, self.program.kind(self.typed.nodes[node].ty)) {
            (Value::Int(value), _) => Ok(*value),
            (Value::Aggregate { variant, .. }, TyKind::Adt(adt, _)) => {
                let variant = self.program.adt(*adt).variants.get(*variant as usize);
                Ok(variant.ok_or(Failure::Reported)?.discriminant)
            }
            _ => Err(Failure::NotConstant(self.typed.nodes[node].span)),
        }
    }

    fn length(&self, node: NodeId, value: &Value) -> Outcome<i128> {
        let node = &self.typed.nodes[node];
        match (self.program.kind(node.ty), value) {
            (TyKind::Array(_, length), _) if let TyKind::Size(length) = self.program.kind(*length) => {
                Ok((*length).into())
            }
            (_, Value::Slice(elements)) => Ok(elements.len() as i128),
            (_, Value::Text(text)) => Ok(text.len() as i128),
            _ => Err(Failure::NotConstant(node.span)),
        }
    }

    fn fitted(&self, value: i128, ty: Ty, span: Span, trap: &'static str) -> Outcome<Value> {
        let fits = ty == Ty::BOOL || self.range(ty.int_kind().unwrap_or(IntKind::Usize)).contains(&value);
        if fits { Ok(Value::Int(value)) } else { Err(Failure::Trap(span, trap)) }
    }

    fn wrapped(&self, value: i128, ty: Ty, span: Span) -> Outcome<Value> {
        let kind = ty.int_kind().ok_or(Failure::NotConstant(span))?;
        Ok(Value::Int(kind.wrap(value, self.program.target.word_bytes())))
    }

    fn unary(&self, op: UnaryOp, operand: Value, ty: Ty, span: Span) -> Outcome<Value> {
        match (op, operand) {
            (UnaryOp::Negate, Value::Float(bits)) => Ok(float(-f64::from_bits(bits), ty)),
            (UnaryOp::Negate, Value::Int(value)) => self.fitted(-value, ty, span, "integer overflow"),
            (UnaryOp::Not, Value::Int(value)) if ty == Ty::BOOL => Ok(Value::Int(1 - value)),
            (UnaryOp::Not, Value::Int(value)) => self.wrapped(!value, ty, span),
            _ => Err(Failure::NotConstant(span)),
        }
    }

    fn binary(&self, op: BinaryOp, left: NodeId, right: NodeId, span: Span) -> Outcome<Value> {
        let (ty, values) = (self.typed.nodes[left].ty, (self.value(left)?, self.value(right)?));
        if let (Value::Float(a), Value::Float(b)) = values {
            let (a, b) = (f64::from_bits(a), f64::from_bits(b));
            // An `f64` is wide enough that rounding its result to `f32` equals rounding once.
            let result = match op {
                BinaryOp::Compare(comparison) => return Ok(holds(comparison, a.partial_cmp(&b))),
                BinaryOp::Add => a + b,
                BinaryOp::Subtract => a - b,
                BinaryOp::Multiply => a * b,
                BinaryOp::Divide => a / b,
                _ => a % b,
            };
            // The host's choice of NaN must not reach the output.
            return Ok(if result.is_nan() { Value::Float(0x7ff8 << 48) } else { float(result, ty) });
        }
        let (a, b) = (self.as_integer(left, &values.0)?, self.as_integer(right, &values.1)?);
        let bits = ty.int_kind().map_or(0, |kind| kind.bits(self.program.target.word_bytes()));
        match op {
            BinaryOp::Compare(comparison) => Ok(holds(comparison, Some(a.cmp(&b)))),
            BinaryOp::WrappingAdd => self.wrapped(a + b, ty, span),
            BinaryOp::WrappingSubtract => self.wrapped(a - b, ty, span),
            BinaryOp::WrappingMultiply => self.wrapped(a.wrapping_mul(b), ty, span),
            BinaryOp::ShiftLeft | BinaryOp::ShiftRight if !(0..bits.into()).contains(&b) => {
                Err(Failure::Trap(span, "shift out of range"))
            }
            BinaryOp::ShiftLeft => self.wrapped(a << b, ty, span),
            BinaryOp::Remainder if b == -1 => self.fitted(-a, ty, span, "integer overflow").and(Ok(Value::Int(0))),
            _ => match combine_integers(op, a, b).ok_or(Failure::NotConstant(span))? {
                Ok(value) => self.fitted(value, ty, span, "integer overflow"),
                Err(trap) => Err(Failure::Trap(span, trap)),
            },
        }
    }

    fn cast(&self, operand: NodeId, ty: Ty, wrapping: bool, span: Span) -> Outcome<Value> {
        const TRAP: &str = "conversion out of range";
        let value = match self.value(operand)? {
            Value::Float(bits) if ty.is_float() => return Ok(float(f64::from_bits(bits), ty)),
            Value::Float(bits) if f64::from_bits(bits).is_nan() => return Err(Failure::Trap(span, TRAP)),
            Value::Float(bits) => f64::from_bits(bits) as i128,
            other => self.as_integer(operand, &other)?,
        };
        match ty {
            Ty::F32 => Ok(float((value as f32).into(), ty)),
            Ty::F64 => Ok(float(value as f64, ty)),
            _ if self.program.types.has_params(ty) => Err(Failure::NotConstant(span)),
            _ if wrapping => self.wrapped(value, ty, span),
            _ => self.fitted(value, ty, span, TRAP),
        }
    }

    /// The few library functions whose results the compiler knows, and those that make empty containers.
    fn call(&self, id: FunctionId, types: &[Ty], arguments: &[NodeId], span: Span) -> Outcome<Value> {
        let function = self.program.function(id);
        let layout = |ty| self.program.layout(self.concrete(ty)).map_err(|_| Failure::NotConstant(span));
        match (function.name.as_str(), types, arguments) {
            _ if !self.program.is_library(function.module) => Err(Failure::NotConstant(span)),
            ("size_of", &[ty], []) => Ok(Value::Int(layout(ty)?.size.into())),
            ("align_of", &[ty], []) => Ok(Value::Int(layout(ty)?.align.into())),
            ("with_bits", &[ty, _], &[bytes, shift, width, value]) => {
                let (old, shift) = (self.value(bytes)?, self.integer(shift)?);
                let (length, bits) = (self.length(bytes, &old)? as usize, shift..shift + self.integer(width)?);
                let is_signed = ty.int_kind().is_some_and(IntKind::is_signed);
                let new = crate::headers::with_bits(&old, length, bits, self.integer(value)?, is_signed);
                new.ok_or(Failure::Trap(span, "conversion out of range"))
            }
            ("len", _, &[view]) => Ok(Value::Int(self.length(view, &self.value(view)?)?)),
            (name, _, []) if name == "new" || self.arguments.is_some() => {
                let types: Vec<Ty> = types.iter().map(|&ty| self.concrete(ty)).collect();
                let body = crate::typed_body(self.program, id).ok_or(Failure::NotConstant(span))?;
                let inner = Evaluator { program: self.program, typed: &body.typed, arguments: Some(&types) };
                inner.value(body.root).map_err(|_| Failure::NotConstant(span))
            }
            _ => Err(Failure::NotConstant(span)),
        }
    }
}
