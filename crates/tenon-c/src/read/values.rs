//! What a macro or a `static const` stands for: a type, another name, or a constant of any kind.

use lang_c::ast::{
    self, BinaryOperator, Designator, Expression, ExternalDeclaration, FloatBase, FloatFormat, Initializer,
    InitializerListItem, UnaryOperator,
};
use lang_c::span::Node;
use tenon_abi::Type;
use tenon_base::Span;

use super::constants::unescape;
use super::declare::{Name, Reader};
use super::syntax::Parsed;
use super::{Result, error};
use crate::{CType, Entity, Value};

fn not_constant<T>(span: Span) -> Result<T> {
    Err(error(span, "this is not a constant"))
}

impl<'a> Reader<'a> {
    /// The meaning of the operand in `int name = sizeof(...);`.
    pub fn operand(&mut self, parsed: &'a Parsed<'a>) -> Result<Entity> {
        self.parsed = parsed;
        let [Node { node: ExternalDeclaration::Declaration(declaration), .. }] = &parsed.unit.0[..] else {
            return not_constant(Span::NONE);
        };
        match declaration.node.declarators.first().and_then(|it| it.node.initializer.as_ref()).map(|it| &it.node) {
            Some(Initializer::Expression(size)) => match &size.node {
                Expression::SizeOfTy(operand) => self.type_name(&operand.node.0).map(Entity::Type),
                Expression::SizeOfVal(operand) => self.entity(&operand.node.0),
                _ => not_constant(Span::NONE),
            },
            _ => not_constant(Span::NONE),
        }
    }

    fn entity(&mut self, expression: &'a Node<Expression>) -> Result<Entity> {
        let (inner, is_place) = match &expression.node {
            Expression::UnaryOperator(unary) if unary.node.operator.node == UnaryOperator::Indirection => {
                (&*unary.node.operand, true)
            }
            _ => (expression, false),
        };
        match (&inner.node, self.named(expression)) {
            (_, Some(Name::Function(index))) => return Ok(Entity::Function(index)),
            (_, Some(Name::Variable(index))) if self.declarations.variables[index].value.is_none() => {
                return Ok(Entity::Variable(index));
            }
            (Expression::Call(call), _) if let Some(Name::Function(function)) = self.named(&call.node.callee) => {
                let arguments = call.node.arguments.iter().map(|argument| Ok(self.constant(argument)?.value));
                return Ok(Entity::Call { function, arguments: arguments.collect::<Result<_>>()?, is_place });
            }
            _ => {}
        }
        if let Some(entity) = self.part_of_variable(expression) {
            return Ok(entity);
        }
        self.value(expression).map(|(ty, value)| Entity::Constant(ty, value))
    }

    /// `array[3]`, or `&variable` under any casts.
    fn part_of_variable(&mut self, expression: &'a Node<Expression>) -> Option<Entity> {
        let variable = |operand| if let Name::Variable(index) = self.named(operand)? { Some(index) } else { None };
        match &expression.node {
            Expression::BinaryOperator(binary) if binary.node.operator.node == BinaryOperator::Index => {
                let variable = variable(&binary.node.lhs)?;
                let index = self.constant(&binary.node.rhs).ok()?.value.try_into().ok()?;
                let ty = self.declarations.resolve(&self.declarations.variables[variable].ty);
                matches!(ty, CType::Array(..)).then_some(Entity::Element { variable, index })
            }
            Expression::UnaryOperator(unary) if unary.node.operator.node == UnaryOperator::Address => {
                let variable = variable(&unary.node.operand)?;
                Some(Entity::Address { variable, target: self.declarations.variables[variable].ty.clone() })
            }
            Expression::Cast(cast) => {
                let (inner, ty) =
                    (self.part_of_variable(&cast.node.expression)?, self.type_name(&cast.node.type_name).ok()?);
                match (inner, self.declarations.resolve(&ty)) {
                    (Entity::Address { variable, .. }, CType::Pointer(target)) => {
                        Some(Entity::Address { variable, target: (**target).clone() })
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }

    fn named(&self, expression: &Node<Expression>) -> Option<Name> {
        let Expression::Identifier(name) = &expression.node else { return None };
        self.names.get(name.node.name.as_str()).cloned()
    }

    fn value(&mut self, expression: &'a Node<Expression>) -> Result<(CType, Value)> {
        let span = self.span(expression);
        let real = |ty: Type, value: f64| Ok((CType::Scalar(ty.clone()), Value::Real(rounded(value, &ty))));
        match &expression.node {
            Expression::Identifier(_) if let Some(Name::Variable(index)) = self.named(expression) => {
                let variable = &self.declarations.variables[index];
                match (&variable.value, self.declarations.resolve(&variable.ty)) {
                    (None, _) => not_constant(span),
                    (Some(text @ Value::Text(_)), CType::Array(..)) => Ok((text_type(), text.clone())),
                    (Some(value), _) => Ok((variable.ty.clone(), value.clone())),
                }
            }
            Expression::StringLiteral(parts) => match text(&parts.node) {
                Some(bytes) => Ok((text_type(), Value::Text(bytes))),
                None => not_constant(span),
            },
            Expression::Constant(literal) if let ast::Constant::Float(float) = &literal.node => {
                let is_single = matches!(float.suffix.format, FloatFormat::Float);
                let value = match float.base {
                    _ if float.suffix.imaginary => None,
                    FloatBase::Decimal if is_single => float.number.parse::<f32>().ok().map(f64::from),
                    FloatBase::Decimal => float.number.parse().ok(),
                    FloatBase::Hexadecimal => hexadecimal_float(&float.number),
                };
                value.map_or_else(
                    || not_constant(span),
                    |value| real(if is_single { Type::F32 } else { Type::F64 }, value),
                )
            }
            Expression::Call(call) if let Expression::Identifier(name) = &call.node.callee.node => {
                match name.node.name.as_str() {
                    "__builtin_inf" | "__builtin_huge_val" => real(Type::F64, f64::INFINITY),
                    "__builtin_inff" | "__builtin_huge_valf" => real(Type::F32, f64::INFINITY),
                    "__builtin_nan" => real(Type::F64, f64::NAN),
                    "__builtin_nanf" => real(Type::F32, f64::NAN),
                    _ => not_constant(span),
                }
            }
            Expression::Cast(cast) => {
                let ty = self.type_name(&cast.node.type_name)?;
                let value = self.value(&cast.node.expression)?.1;
                Ok((ty.clone(), self.assigned(&ty, value, span)?))
            }
            Expression::CompoundLiteral(literal) => {
                let ty = self.type_name(&literal.node.type_name)?;
                Ok((ty.clone(), self.listed(&ty, &literal.node.initializer_list, span)?))
            }
            _ => match self.constant(expression) {
                Ok(constant) => Ok((CType::Scalar(constant.ty), Value::Integer(constant.value))),
                Err(failure) => self.real_arithmetic(expression).map_or(Err(failure), |(ty, value)| real(ty, value)),
            },
        }
    }

    fn real_arithmetic(&mut self, expression: &'a Node<Expression>) -> Option<(Type, f64)> {
        // An integer has no width, and takes that of the other operand.
        let mut operand = |expression| match self.value(expression).ok()? {
            (_, Value::Integer(value)) => Some((0, value as f64)),
            (ty, Value::Real(value)) => Some((self.declarations.layout(&ty).ok()?.size, value)),
            _ => None,
        };
        let (width, value) = match &expression.node {
            Expression::UnaryOperator(unary) => match (&unary.node.operator.node, operand(&unary.node.operand)?) {
                (UnaryOperator::Plus, same) => same,
                (UnaryOperator::Minus, (width, value)) => (width, -value),
                _ => return None,
            },
            Expression::BinaryOperator(binary) => {
                let (left, right) = (operand(&binary.node.lhs)?, operand(&binary.node.rhs)?);
                let value = match binary.node.operator.node {
                    BinaryOperator::Plus => left.1 + right.1,
                    BinaryOperator::Minus => left.1 - right.1,
                    BinaryOperator::Multiply => left.1 * right.1,
                    BinaryOperator::Divide => left.1 / right.1,
                    _ => return None,
                };
                (left.0.max(right.0), value)
            }
            _ => return None,
        };
        (width > 0).then_some((if width == 4 { Type::F32 } else { Type::F64 }, value))
    }

    /// The value, converted to `ty`. An address is an integer.
    fn assigned(&self, ty: &CType, value: Value, span: Span) -> Result<Value> {
        let Ok(object) = self.declarations.object_type(ty) else { return not_constant(span) };
        let target = self.declarations.target;
        let is_integer = target.is_signed(&object).is_some() && !matches!(object, Type::I128 | Type::U128);
        let address = if target.pointer_size() == 8 { Type::U64 } else { Type::U32 };
        Ok(match (&object, value) {
            (Type::F32 | Type::F64 | Type::LongDouble, Value::Integer(value)) => {
                Value::Real(rounded(value as f64, &object))
            }
            (Type::F32 | Type::F64 | Type::LongDouble, Value::Real(value)) => Value::Real(rounded(value, &object)),
            (Type::Pointer, Value::Integer(value)) => Value::Integer(self.converted(value, &address).value),
            (Type::Pointer, text @ Value::Text(_)) => text,
            (Type::Record(_), parts @ Value::Parts(_)) => parts,
            (Type::Bool, Value::Real(value)) => Value::Integer((value != 0.0).into()),
            (_, Value::Integer(value)) if is_integer => Value::Integer(self.converted(value, &object).value),
            (_, Value::Real(value)) if is_integer => Value::Integer(self.converted(value as i128, &object).value),
            _ => return not_constant(span),
        })
    }

    /// The type of an array that leaves its length to its initializer.
    pub fn completed(&self, ty: &CType, initializer: &Node<Initializer>) -> Option<CType> {
        let CType::Array(element, None) = self.declarations.resolve(ty) else { return None };
        let length = match &initializer.node {
            // Without braces of their own, several items may make one element.
            Initializer::List(items) => {
                let is_scalar = !matches!(self.declarations.resolve(element), CType::Array(..) | CType::Record(_));
                let is_one_element = |Node { node: item, .. }: &Node<InitializerListItem>| {
                    item.designation.is_empty()
                        && match &item.initializer.node {
                            Initializer::List(_) => true,
                            Initializer::Expression(value) if matches!(value.node, Expression::StringLiteral(_)) => {
                                matches!(self.declarations.resolve(element), CType::Pointer(_))
                            }
                            Initializer::Expression(_) => is_scalar,
                        }
                };
                items.iter().all(is_one_element).then_some(items.len())?
            }
            Initializer::Expression(value) => match &value.node {
                Expression::StringLiteral(parts) => text(&parts.node)?.len() + 1,
                _ => return None,
            },
        };
        Some(CType::Array(element.clone(), Some(length as u64)).constant())
    }

    pub fn initial_value(&mut self, ty: &CType, initializer: &'a Node<Initializer>) -> Result<Value> {
        let span = self.span(initializer);
        match &initializer.node {
            Initializer::List(items) => self.listed(ty, items, span),
            Initializer::Expression(expression) => match (self.value(expression)?.1, self.declarations.resolve(ty)) {
                (Value::Text(text), &CType::Array(_, Some(length))) if length == text.len() as u64 + 1 => {
                    Ok(Value::Text(text))
                }
                (value, _) => self.assigned(ty, value, span),
            },
        }
    }

    /// A list in braces, in which every inner record and array has braces of its own.
    fn listed(&mut self, ty: &CType, items: &'a [Node<InitializerListItem>], span: Span) -> Result<Value> {
        let (mut parts, mut next) = (Vec::new(), 0);
        for Node { node: item, .. } in items {
            let part = match (self.declarations.resolve(ty), &item.designation[..]) {
                (CType::Array(element, Some(length)), []) if (next as u64) < *length => Some((**element).clone()),
                (&CType::Record(id), designation) => {
                    let fields = &self.declarations.records[id].fields;
                    next = match designation {
                        [] => next,
                        [Node { node: Designator::Member(name), .. }] => {
                            fields.iter().take_while(|field| field.name.as_ref() != Some(&name.node.name)).count()
                        }
                        _ => return not_constant(span),
                    };
                    fields.get(next).filter(|field| field.name.is_some()).map(|field| field.ty.clone())
                }
                _ => None,
            };
            let Some(part) = part else { return not_constant(span) };
            parts.push((next, self.initial_value(&part, &item.initializer)?));
            next += 1;
        }
        Ok(Value::Parts(parts))
    }
}

fn text_type() -> CType {
    CType::Scalar(Type::Char).constant().pointer()
}

fn rounded(value: f64, ty: &Type) -> f64 {
    if *ty == Type::F32 { f64::from(value as f32) } else { value }
}

/// The bytes of adjacent string literals, unless they are wide.
pub(super) fn text(literals: &[String]) -> Option<Vec<u8>> {
    let inside = |literal: &String| unescape(literal.trim_start_matches("u8").strip_prefix('"')?.strip_suffix('"')?);
    Some(literals.iter().map(inside).collect::<Option<Vec<_>>>()?.concat())
}

/// `1.8p3`, after the `0x`.
fn hexadecimal_float(text: &str) -> Option<f64> {
    let (digits, exponent) = text.split_once(['p', 'P'])?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let exponent = exponent.parse::<i32>().ok()?.checked_sub(4 * fraction.len() as i32)?;
    let significand = u128::from_str_radix(&[whole, fraction].concat(), 16).ok()? as f64;
    // In two steps, since the power alone may be out of range where the product is not.
    Some(significand * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2))
}
