//! Prints types in C's declarator syntax, as in `int (*name)[3]`.

use tenon_abi::{Convention, Type};

use crate::{CType, Declarations, FunctionType, RecordId};

impl Declarations {
    /// Declares `name` with this type; an empty name gives the type alone.
    pub fn spell(&self, ty: &CType, name: &str) -> String {
        self.spell_around(ty, false, name.to_owned())
    }

    /// Declares a function, without the semicolon.
    pub fn spell_function(&self, function: &FunctionType, name: &str) -> String {
        format!("{}{}", convention_attribute(function), self.function_around(function, name))
    }

    pub fn record_name(&self, id: RecordId) -> String {
        let record = &self.records[id];
        let keyword = record.keyword();
        match (&record.tag, record.alias) {
            (Some(tag), _) => format!("{keyword} {tag}"),
            (None, Some(alias)) => self.typedefs[alias].name.clone(),
            (None, None) => format!("{keyword} {{...}}"),
        }
    }

    fn spell_around(&self, ty: &CType, is_const: bool, inner: String) -> String {
        let base = match ty {
            CType::Const(ty) => return self.spell_around(ty, true, inner),
            // `volatile` is left out, since it changes neither a layout nor a call.
            CType::Volatile(ty) => return self.spell_around(ty, is_const, inner),
            CType::Pointer(pointee) => {
                let inner = if is_const { join("*const", &inner) } else { format!("*{inner}") };
                let inner = match &**pointee {
                    CType::Function(function) => format!("({}{inner})", convention_attribute(function)),
                    CType::Array(..) => format!("({inner})"),
                    _ => inner,
                };
                return self.spell_around(pointee, false, inner);
            }
            CType::Array(element, length) => {
                let length = length.map(|length| length.to_string()).unwrap_or_default();
                return self.spell_around(element, is_const, format!("{inner}[{length}]"));
            }
            CType::Function(function) => return self.function_around(function, &inner),
            CType::Void => "void".to_owned(),
            CType::Scalar(Type::Vector(vector)) => {
                format!("{} __attribute__((vector_size({})))", scalar_name(vector.element()), vector.layout().size)
            }
            CType::Scalar(scalar) => scalar_name(scalar).to_owned(),
            CType::Record(id) => self.record_name(*id),
            CType::Enum(id) => format!("enum {}", self.enums[*id].tag.as_deref().unwrap_or("{...}")),
            CType::Typedef(id) => self.typedefs[*id].name.clone(),
            CType::Unsupported(word) | CType::Sized(word, _) => word.clone(),
            CType::Atomic(..) => "_Atomic".to_owned(),
            CType::Unreadable(_) => "?".to_owned(),
        };
        join(&if is_const { format!("const {base}") } else { base }, &inner)
    }

    fn function_around(&self, function: &FunctionType, inner: &str) -> String {
        let mut parameters: Vec<String> = (function.parameters.iter())
            .map(|parameter| self.spell(&parameter.ty, parameter.name.as_deref().unwrap_or("")))
            .collect();
        if function.variadic {
            parameters.push("...".to_owned());
        } else if parameters.is_empty() {
            parameters.push("void".to_owned());
        }
        self.spell_around(&function.result, false, format!("{inner}({})", parameters.join(", ")))
    }
}

fn join(left: &str, right: &str) -> String {
    if right.is_empty() || right.starts_with('[') { format!("{left}{right}") } else { format!("{left} {right}") }
}

fn convention_attribute(function: &FunctionType) -> String {
    function
        .convention
        .and_then(Convention::attribute)
        .map(|name| format!("__attribute__(({name})) "))
        .unwrap_or_default()
}

fn scalar_name(scalar: &Type) -> &'static str {
    match scalar {
        Type::Bool => "_Bool",
        Type::Char => "char",
        Type::I8 => "signed char",
        Type::U8 => "unsigned char",
        Type::I16 => "short",
        Type::U16 => "unsigned short",
        Type::I32 => "int",
        Type::U32 => "unsigned int",
        Type::Long => "long",
        Type::UnsignedLong => "unsigned long",
        Type::I64 => "long long",
        Type::U64 => "unsigned long long",
        Type::I128 => "__int128",
        Type::U128 => "unsigned __int128",
        Type::F16 => "_Float16",
        Type::F128 => "_Float128",
        Type::ComplexF16 => "_Float16 _Complex",
        Type::ComplexF128 => "_Float128 _Complex",
        Type::F32 => "float",
        Type::F64 => "double",
        Type::LongDouble => "long double",
        Type::ComplexF32 => "float _Complex",
        Type::ComplexF64 => "double _Complex",
        Type::ComplexLongDouble => "long double _Complex",
        _ => unreachable!("`CType::Scalar` holds only numbers"),
    }
}
