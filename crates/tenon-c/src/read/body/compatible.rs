//! Questions about types: what kind one is, and whether two are compatible.

use tenon_abi::{Layout, Type};

use crate::code::Number;
use crate::model::elements;
use crate::read::Result;
use crate::read::reader::{Name, Reader, at};
use crate::real::Format;
use crate::{CType, FunctionType};

/// Function types can double in size with each typedef. Those that take more steps to compare count as different.
const MAX_STEPS: u32 = 10_000;

impl Reader<'_> {
    pub fn resolve<'t>(&'t self, ty: &'t CType) -> &'t CType {
        self.declarations.resolve(ty)
    }

    pub fn layout(&self, ty: &CType) -> Result<Layout> {
        match self.resolve(ty) {
            CType::Array(_, None) => self.fail("the length of this array is not known"),
            _ => self.declarations.layout(ty).map_err(at(self.last_span())),
        }
    }

    /// What `sizeof` gives. GCC gives `void` and functions a size of 1.
    pub fn size(&self, ty: &CType) -> Result<u64> {
        if matches!(self.resolve(ty), CType::Void | CType::Function(_)) { Ok(1) } else { Ok(self.layout(ty)?.size) }
    }

    pub fn align(&self, ty: &CType) -> u32 {
        self.declarations.layout(ty).map_or(1, |layout| layout.align)
    }

    /// The integer type of an integer, a `_Bool` or an enum.
    pub fn integer(&self, ty: &CType) -> Option<Type> {
        match self.resolve(ty) {
            CType::Scalar(scalar) if self.declarations.target.layout(scalar).is_ok() => {
                self.declarations.target.is_signed(scalar).map(|_| scalar.clone())
            }
            CType::Enum(id) => self.declarations.enums[*id].integer.clone(),
            _ => None,
        }
    }

    pub fn format(&self, ty: &CType) -> Option<Format> {
        match self.resolve(ty) {
            CType::Scalar(scalar) => Format::of(scalar, self.declarations.target),
            _ => None,
        }
    }

    pub fn pointee<'t>(&'t self, ty: &'t CType) -> Option<&'t CType> {
        if let CType::Pointer(target) = self.resolve(ty) { Some(target) } else { None }
    }

    pub fn is_void(&self, ty: &CType) -> bool {
        matches!(self.resolve(ty), CType::Void)
    }

    /// Whether its values stay in memory.
    pub fn is_aggregate(&self, ty: &CType) -> bool {
        matches!(self.resolve(ty), CType::Record(_) | CType::Array(..)) || self.as_array(ty).is_some()
    }

    /// The array that has the elements of a vector, or the halves of a complex number.
    pub fn as_array(&self, ty: &CType) -> Option<CType> {
        let CType::Scalar(scalar) = self.resolve(ty) else { return None };
        elements(scalar).map(|(element, length)| CType::Array(Box::new(CType::Scalar(element.clone())), Some(length)))
    }

    pub fn is_vector(&self, ty: &CType) -> bool {
        matches!(self.resolve(ty), CType::Scalar(Type::Vector(_)))
    }

    /// `None` unless it is a pointer, or a number that the back end has.
    pub fn as_number(&self, ty: &CType) -> Option<Number> {
        match (self.integer(ty), self.format(ty)) {
            (Some(ty), _) => Some(Number::Integer { bytes: self.bits(&ty) / 8, is_signed: self.is_signed(&ty) }),
            (_, Some(Format::Single)) => Some(Number::F32),
            (_, Some(Format::Double)) => Some(Number::F64),
            (_, Some(Format::Half)) => Some(Number::F16),
            (_, Some(_)) if matches!(self.resolve(ty), CType::Scalar(Type::F128)) => Some(Number::F128),
            (_, Some(_)) => Some(Number::LongDouble),
            _ => self.pointee(ty).map(|_| self.code.word),
        }
    }

    /// As `as_number`, but code that needs any other type is refused.
    pub fn number(&mut self, ty: &CType) -> Number {
        self.as_number(ty).unwrap_or_else(|| {
            let why = match self.resolve(ty) {
                CType::Sized(word, _) if word == "vector_size" => "Tenon has no such vector".to_owned(),
                other if self.as_array(other).is_some() => self.lacks_arithmetic(other),
                CType::Unreadable(why) => why.clone(),
                other => format!("Tenon has no `{}`", self.spell(other)),
            };
            self.code.refuse(self.last_span(), why);
            Number::F64
        })
    }

    /// As `number`, for an operation that computes.
    pub fn arithmetic(&mut self, ty: &CType) -> Number {
        let number = self.number(ty);
        if !number.has_arithmetic() {
            self.code.refuse(self.last_span(), self.lacks_arithmetic(ty));
        }
        number
    }

    fn lacks_arithmetic(&self, ty: &CType) -> String {
        format!("Tenon has no arithmetic on `{}`", self.spell(ty))
    }

    pub fn bits(&self, integer: &Type) -> u32 {
        self.declarations.target.layout(integer).map_or(128, |layout| 8 * layout.size as u32)
    }

    pub fn is_signed(&self, integer: &Type) -> bool {
        self.declarations.target.is_signed(integer) == Some(true)
    }

    /// The value of the type that has the same low bits.
    pub fn wrapped(&self, value: i128, integer: &Type) -> i128 {
        Number::Integer { bytes: self.bits(integer) / 8, is_signed: self.is_signed(integer) }.wrap(value)
    }

    pub fn holds(&self, integer: &Type, value: i128) -> bool {
        self.wrapped(value, integer) == value && (*integer != Type::Bool || value <= 1)
    }

    pub fn size_type(&self) -> CType {
        match self.file.ordinary.get("size_t") {
            Some(&Name::Typedef(id)) => CType::Typedef(id),
            _ => self.declarations.word(false),
        }
    }

    /// The type without `const`, `volatile` and `_Atomic`. It keeps the name of a typedef that has none of them.
    pub fn unqualified(&self, ty: &CType) -> CType {
        let mut ty = ty;
        loop {
            ty = match ty {
                CType::Const(inner) | CType::Volatile(inner) | CType::Atomic(inner, _) => inner,
                CType::Typedef(id)
                    if self.declarations.is_const(ty)
                        || self.declarations.is_volatile(ty)
                        || matches!(self.resolve(ty), CType::Atomic(..)) =>
                {
                    &self.declarations.typedefs[*id].ty
                }
                _ => return ty.clone(),
            };
        }
    }

    /// Whether the types are compatible, apart from their outermost qualifiers.
    pub fn are_compatible(&self, a: &CType, b: &CType) -> bool {
        let mut pending = vec![(a, b)];
        for _ in 0..MAX_STEPS {
            let Some((a, b)) = pending.pop() else { return true };
            let qualifiers = |ty| (self.declarations.is_const(ty), self.declarations.is_volatile(ty));
            let agrees = match (self.resolve(a), self.resolve(b)) {
                (CType::Pointer(a), CType::Pointer(b)) => {
                    pending.push((a, b));
                    qualifiers(a) == qualifiers(b)
                }
                (CType::Array(a, n), CType::Array(b, m)) => {
                    pending.push((a, b));
                    n.is_none() || m.is_none() || n == m
                }
                (CType::Atomic(a, _), CType::Atomic(b, _)) => {
                    pending.push((a, b));
                    true
                }
                (CType::Function(a), CType::Function(b)) => {
                    pending.push((&a.result, &b.result));
                    pending.extend(a.parameters.iter().zip(&b.parameters).map(|(a, b)| (&a.ty, &b.ty)));
                    let shape = |it: &FunctionType| (it.parameters.len(), it.variadic, it.convention);
                    !a.has_prototype || !b.has_prototype || shape(a) == shape(b)
                }
                (CType::Void, CType::Void) => true,
                (CType::Scalar(a), CType::Scalar(b)) => a == b,
                (CType::Record(a), CType::Record(b)) => a == b,
                (CType::Enum(a), CType::Enum(b)) => a == b,
                (CType::Sized(a, n), CType::Sized(b, m)) => (a, n) == (b, m),
                (a, b) => self.integer(a).is_some() && self.integer(a) == self.integer(b),
            };
            if !agrees {
                break;
            }
        }
        false
    }
}
