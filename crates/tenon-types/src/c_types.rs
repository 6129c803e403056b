//! Tenon's types and signatures as C sees them. Calls, headers and `tenon abi` all start from here.

use std::fmt;

use rustc_hash::FxHashMap;
use tenon_abi::{Convention, Error, RecordBuilder, Signature, Type};
use tenon_names::FunctionId;

use crate::item::{AdtKind, FunctionKind};
use crate::items::Items;
use crate::ty::{CConvention, IntKind, Ty, TyKind};

/// Why something cannot cross to C.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct CError {
    /// The parameter at fault, if it is one.
    pub parameter: Option<usize>,
    pub reason: String,
}

impl fmt::Display for CError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.reason)
    }
}

impl CError {
    fn new(reason: impl ToString) -> CError {
        CError { parameter: None, reason: reason.to_string() }
    }
}

/// Which part of a Tenon parameter a C parameter is.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum CRole {
    Whole,
    ViewPointer,
    ViewLength,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct CParameter {
    /// The position of the Tenon parameter.
    pub index: usize,
    pub role: CRole,
    pub ty: Type,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct CSignature {
    pub target: tenon_abi::Target,
    pub convention: Convention,
    pub parameters: Vec<CParameter>,
    pub result: Option<Type>,
    /// In a variadic function, how many of the parameters come before the `...`.
    pub named: Option<usize>,
}

impl CSignature {
    /// Where each parameter and the result go.
    pub fn classify(&self) -> Result<tenon_abi::Call, CError> {
        let types: Vec<Type> = self.parameters.iter().map(|parameter| parameter.ty.clone()).collect();
        let signature = Signature::new(&types, self.result.as_ref()).convention(self.convention);
        self.target.classify(&self.named.map_or(signature, |named| signature.variadic(named))).map_err(CError::new)
    }
}

impl Items {
    /// The C type with the same layout. A view is a struct of its pointer and length.
    pub fn c_type(&self, ty: Ty) -> Result<Type, CError> {
        self.layout(ty).map_err(|error| CError::new(format!("`{}` has no layout: {error}", self.show(ty))))?;
        translate(self, ty, &mut FxHashMap::default())
    }

    /// The two functions of `core/c_floats.tn` that make a conversion, and the type argument of the first.
    pub fn c_float_conversion(&self, from: Ty, is_integer: bool, to: Ty) -> ([String; 2], Option<Ty>) {
        let (source, generic) = match is_integer {
            _ if self.lang.is_c_float(from) => (self.show(from), None),
            true => ("integer".to_owned(), Some(from)),
            false => ("float".to_owned(), Some(from)),
        };
        ([format!("unpack_{source}"), format!("pack_{}", self.show(to))], generic)
    }

    /// The C type of a `c_vector`, if C has one of that shape.
    pub(crate) fn c_vector(&self, ty: Ty) -> Option<Type> {
        let TyKind::Adt(_, arguments) = self.kind(ty) else { return None };
        let &TyKind::Size(length) = self.kind(arguments[1]) else { return None };
        self.target.abi().vector(c_number(self, arguments[0])?, length).ok()
    }

    /// The C type of a float, complex number or vector that the prelude has a struct for.
    pub fn c_only_number(&self, ty: Ty) -> Option<Result<Type, CError>> {
        let is_compound =
            matches!(*self.kind(ty), TyKind::Adt(id, _) if id == self.lang.c_complex || id == self.lang.c_vector);
        match self.lang.is_c_float(ty) {
            true => c_number(self, ty).map(Ok),
            false => is_compound.then(|| self.c_type(ty)),
        }
    }

    /// The signature of an `extern` or `export` function, or of another one if C were to call it.
    pub fn c_signature(&self, function: FunctionId) -> Result<CSignature, CError> {
        let function = self.function(function);
        let convention = match function.kind {
            FunctionKind::Extern(convention) | FunctionKind::Export(convention) => convention,
            _ => CConvention::Platform,
        };
        if !function.opaques.is_empty() {
            return Err(CError::new("a function that C calls cannot return `some`"));
        }
        let params: Vec<Ty> = function.params.iter().map(|param| param.ty).collect();
        self.c_call(&params, function.result, convention, function.variadic.then_some(params.len()))
    }

    /// The signature of one call. The arguments after the first `named` are promoted.
    pub fn c_call(
        &self,
        arguments: &[Ty],
        result: Ty,
        convention: CConvention,
        named: Option<usize>,
    ) -> Result<CSignature, CError> {
        let target = self.target.abi();
        let mut parameters = Vec::with_capacity(arguments.len());
        for (index, &argument) in arguments.iter().enumerate() {
            let mut add = |role, ty| parameters.push(CParameter { index, role, ty });
            if is_view(self, argument) {
                add(CRole::ViewPointer, Type::Pointer);
                add(CRole::ViewLength, c_integer(self, IntKind::Usize));
            } else {
                let ty = c_value(self, argument).map_err(|error| CError { parameter: Some(index), ..error })?;
                add(CRole::Whole, if named.is_some_and(|named| index >= named) { target.promoted(&ty) } else { ty });
            }
        }
        let result = match result {
            Ty::VOID | Ty::NEVER => None,
            _ if is_view(self, result) => {
                return Err(CError::new(format!("`{}` is two words, and C has one result", self.show(result))));
            }
            _ => Some(c_value(self, result)?),
        };
        let convention = match convention {
            CConvention::Platform => target.convention(),
            CConvention::Sysv64 => Convention::SystemV,
            CConvention::Win64 => Convention::MicrosoftX64,
        };
        let named = named.map(|named| parameters.partition_point(|parameter| parameter.index < named));
        Ok(CSignature { target, convention, parameters, result, named })
    }
}

fn is_view(items: &Items, ty: Ty) -> bool {
    matches!(*items.kind(ty), TyKind::Ref(_, target) if matches!(items.kind(target), TyKind::Str | TyKind::Slice(_)))
}

fn c_value(items: &Items, ty: Ty) -> Result<Type, CError> {
    if matches!(items.kind(ty), TyKind::Array(..)) {
        return Err(CError::new("C passes no array by value; borrow it, or put it in a struct"));
    }
    items.c_type(ty)
}

fn c_integer(items: &Items, kind: IntKind) -> Type {
    let types = match kind.is_signed() {
        true => [Type::I8, Type::I16, Type::I32, Type::I64, Type::I128],
        false => [Type::U8, Type::U16, Type::U32, Type::U64, Type::U128],
    };
    types[(kind.bits(items.target.word_bytes()) / 8).ilog2() as usize].clone()
}

/// The C type of an integer or a real float, which the target need not have.
fn c_number(items: &Items, ty: Ty) -> Option<Type> {
    Some(match ty {
        Ty::F32 => Type::F32,
        Ty::F64 => Type::F64,
        _ if ty == items.lang.c_float16 => Type::F16,
        _ if ty == items.lang.c_float128 => Type::F128,
        _ if ty == items.lang.c_longdouble => Type::LongDouble,
        _ => c_integer(items, ty.int_kind()?),
    })
}

/// The caller has checked that the type has a layout, so the recursion is bounded.
fn translate(items: &Items, ty: Ty, known: &mut FxHashMap<Ty, Type>) -> Result<Type, CError> {
    if let Some(translated) = known.get(&ty) {
        return Ok(translated.clone());
    }
    let target = items.target.abi();
    let refuse = |why: &str| Err(CError::new(format!("`{}` {why}", items.show(ty))));
    let is_thin = |ty| match *items.kind(ty) {
        TyKind::Ref(_, target) => !items.types.is_unsized(target),
        TyKind::CFunction { .. } => true,
        _ => false,
    };
    let translated = match *items.kind(ty) {
        _ if let Some(number) = c_number(items, ty) => {
            if target.layout(&number).is_err() {
                let name = match number {
                    Type::F16 => "_Float16",
                    Type::F128 => "_Float128",
                    _ => "__int128",
                };
                return refuse(&format!("needs `{name}`, which C does not have on {}", items.target.name));
            }
            number
        }
        TyKind::Adt(id, ref arguments) if id == items.lang.c_complex => {
            let Some(complex) = translate(items, arguments[0], known)?.complex() else {
                return refuse("is not made of floats");
            };
            complex
        }
        TyKind::Adt(id, ref arguments) if id == items.lang.c_vector => {
            translate(items, arguments[0], known)?;
            let Some(vector) = items.c_vector(ty) else {
                return refuse(&format!("is no C type: {}", Error::BadVector));
            };
            vector
        }
        TyKind::Bool => Type::Bool,
        TyKind::Pointer(..) => Type::Pointer,
        TyKind::Optional(inner) if is_thin(inner) => Type::Pointer,
        _ if is_thin(ty) => Type::Pointer,
        _ if is_view(items, ty) => {
            let fields = [Type::Pointer, c_integer(items, IntKind::Usize)];
            RecordBuilder::structure().fields(fields).build(target).map_err(CError::new)?
        }
        TyKind::Array(element, length) => {
            let &TyKind::Size(length) = items.kind(length) else { return refuse("has no fixed length") };
            target.array(translate(items, element, known)?, length).map_err(CError::new)?
        }
        TyKind::Adt(..) if let Some(Ok(layout)) = items.c_record(ty).map(|record| &record.layout) => {
            layout.passed.clone().or_else(|why| refuse(&format!("cannot be passed by value: {why}")))?
        }
        TyKind::Adt(id, _) => {
            let adt = items.adt(id);
            let mut record = match adt.kind {
                _ if items.needs_drop(ty, &Default::default()) => {
                    return refuse("needs a drop, which C would not run");
                }
                AdtKind::Enum if !adt.is_payloadless_enum() => return refuse("is an enum with payloads"),
                AdtKind::Enum if adt.align.is_some() => return refuse("is an enum with its own alignment"),
                AdtKind::Enum => return translate(items, adt.tag, known),
                AdtKind::Struct => RecordBuilder::structure(),
                AdtKind::Union => RecordBuilder::union(),
            };
            for field in items.field_types(ty, 0) {
                record = record.field(translate(items, field, known)?);
            }
            record = if adt.packed { record.packed() } else { record };
            record = if let Some(align) = adt.align { record.aligned(align) } else { record };
            record.build(target).map_err(CError::new)?
        }
        TyKind::Tuple(_) => return refuse("is a tuple; use a struct"),
        TyKind::Closure(..) | TyKind::ClosureView(..) => return refuse("is a closure; use an `extern fn` type"),
        TyKind::Optional(_) => return refuse("has a tag; only an optional borrow or `extern fn` is a C pointer"),
        _ => return refuse("has no counterpart in C"),
    };
    known.insert(ty, translated.clone());
    Ok(translated)
}
