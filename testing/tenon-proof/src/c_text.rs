//! Writes cases as C.

use tenon_abi::{Convention, Type};

use crate::{Case, CaseType, Record};

impl Case {
    /// Its types and the prototype of `f` and its number, as a header would have them.
    pub fn to_c(&self) -> String {
        format!("{}{};\n", self.c_definitions(), self.c_prototype(&format!("f{}", self.number)))
    }

    pub(crate) fn c_definitions(&self) -> String {
        self.definitions().into_iter().map(definition).collect()
    }

    /// Declares `name` with this signature. The named parameters are `a0`, `a1` and so on.
    pub(crate) fn c_prototype(&self, name: &str) -> String {
        let named = self.arguments[..self.named_count()].iter().enumerate();
        let mut parameters: Vec<String> = named.map(|(index, ty)| ty.declare(&format!("a{index}"))).collect();
        match self.named {
            Some(_) => parameters.push("...".to_owned()),
            None if parameters.is_empty() => parameters.push("void".to_owned()),
            None => {}
        }
        let attribute = self.convention.and_then(Convention::attribute);
        let attribute = attribute.map(|name| format!("__attribute__(({name})) ")).unwrap_or_default();
        let result = self.result.as_ref().map_or("void".to_owned(), CaseType::c_name);
        format!("{attribute}{result} {name}({})", parameters.join(", "))
    }

    /// Statements that declare the unnamed arguments under the names that they would have as parameters.
    pub(crate) fn c_unnamed_arguments(&self) -> String {
        let Some(named) = self.named else { return String::new() };
        let family = match self.convention {
            Some(Convention::MicrosoftX64) => "__builtin_ms_va",
            Some(Convention::SystemV) => "__builtin_sysv_va",
            _ => "__builtin_va",
        };
        let mut text = format!("{family}_list list; {family}_start(list, a{});\n", named - 1);
        for (index, ty) in self.arguments.iter().enumerate().skip(named) {
            text += &format!("{0} a{index} = __builtin_va_arg(list, {0});\n", ty.c_name());
        }
        text + &format!("{family}_end(list);\n")
    }
}

impl CaseType {
    pub(crate) fn c_name(&self) -> String {
        self.declare("").trim_end().to_owned()
    }

    fn declare(&self, name: &str) -> String {
        match self {
            CaseType::Scalar(ty) => format!("{} {name}", scalar_name(ty)),
            CaseType::Enum { name: tag, .. } => format!("enum {tag} {name}"),
            CaseType::Vector { name: typedef, .. } => format!("{typedef} {name}"),
            CaseType::Record(record) => format!("{} {} {name}", keyword(record), record.name),
            CaseType::Array(element, Some(length)) => element.declare(&format!("{name}[{length}]")),
            CaseType::Array(element, None) => element.declare(&format!("{name}[]")),
        }
    }
}

fn definition(ty: &CaseType) -> String {
    match ty {
        CaseType::Enum { name, least, greatest, packed } => {
            format!(
                "enum{} {name} {{ {name}_least = {least}, {name}_greatest = {greatest} }};\n",
                attributes(*packed, None)
            )
        }
        CaseType::Record(record) => {
            let mut text = format!("{} {} {{ ", keyword(record), record.name);
            for (index, field) in record.fields.iter().enumerate() {
                text += &field.ty.declare(&if field.named { format!("m{index}") } else { String::new() });
                text.extend(field.width.map(|width| format!(":{width}")));
                text += &format!("{}; ", attributes(field.packed, field.align));
            }
            text += &format!("}}{};\n", attributes(record.packed, record.align));
            match record.pack {
                Some(limit) => format!("#pragma pack(push, {limit})\n{text}#pragma pack(pop)\n"),
                None => text,
            }
        }
        CaseType::Vector { name, element, length } => {
            let element = scalar_name(element);
            format!("typedef {element} {name} __attribute__((vector_size({length} * sizeof({element}))));\n")
        }
        CaseType::Scalar(_) | CaseType::Array(..) => String::new(),
    }
}

fn keyword(record: &Record) -> &'static str {
    if record.is_union { "union" } else { "struct" }
}

fn attributes(packed: bool, align: Option<u32>) -> String {
    let words: Vec<String> =
        packed.then(|| "packed".to_owned()).into_iter().chain(align.map(|align| format!("aligned({align})"))).collect();
    if words.is_empty() { String::new() } else { format!(" __attribute__(({}))", words.join(", ")) }
}

fn scalar_name(ty: &Type) -> &'static str {
    match ty {
        Type::Bool => "_Bool",
        Type::Char => "char",
        Type::I8 => "signed char",
        Type::U8 => "unsigned char",
        Type::I16 => "short",
        Type::U16 => "unsigned short",
        Type::I32 => "int",
        Type::U32 => "unsigned",
        Type::Long => "long",
        Type::UnsignedLong => "unsigned long",
        Type::I64 => "long long",
        Type::U64 => "unsigned long long",
        Type::I128 => "__int128",
        Type::U128 => "unsigned __int128",
        Type::Pointer => "void *",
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
        _ => unreachable!("`CaseType::Scalar` holds only scalars"),
    }
}

/// Bytes as a C string literal.
pub(crate) fn c_bytes(bytes: &[u8]) -> String {
    format!("\"{}\"", bytes.iter().map(|byte| format!("\\{byte:o}")).collect::<String>())
}
