//! The attributes that change a layout, a call or a symbol. All others are ignored.

use tenon_abi::{Architecture, Convention, Error, Layout, Type};
use tenon_base::Span;

use super::reader::{Reader, at};
use super::{Result, error};
use crate::CType;

/// These make a type that we cannot describe. `copy` brings in the attributes of something else.
const UNSUPPORTED_ON_TYPES: &[&str] = &[
    "address_space",
    "arm_sve_vector_bits",
    "copy",
    "hardbool",
    "matrix_type",
    "pass_dynamic_object_size",
    "pass_object_size",
    "randomize_layout",
    "riscv_rvv_vector_bits",
    "scalar_storage_order",
];
/// These select a calling convention that Tenon does not support.
const UNSUPPORTED_ON_FUNCTIONS: &[&str] = &[
    "aarch64_sve_pcs",
    "aarch64_vector_pcs",
    "intel_ocl_bicc",
    "interrupt",
    "no_caller_saved_registers",
    "no_callee_saved_registers",
    "pcs",
    "preserve_all",
    "preserve_most",
    "preserve_none",
    "regcall",
    "riscv_vector_cc",
    "strub",
    "swiftasynccall",
    "swiftcall",
    "vectorcall",
];
/// These choose a convention on i386, and mean nothing elsewhere.
const ON_I386: &[&str] =
    &["callee_pop_aggregate_return", "cdecl", "fastcall", "regparm", "sseregparm", "stdcall", "thiscall"];
/// Attributes that make a function or variable unusable, each with the reason to report.
const REFUSED_ON_SYMBOLS: &[(&str, &str)] = &[
    ("alias", "its `alias` attribute makes it another name for something that only C code can define"),
    ("error", "its `error` attribute forbids calling it"),
    ("ifunc", "its `ifunc` attribute leaves it to a function that only C code can define"),
    ("overloadable", "its `overloadable` attribute mangles its symbol"),
    ("returns_twice", RETURNS_TWICE),
    ("symver", "its `symver` attribute chooses its symbol"),
    ("unavailable", "its `unavailable` attribute forbids using it"),
    ("weakref", "its `weakref` attribute makes it another name for a symbol that may be missing"),
];

/// Why functions such as `setjmp` are refused: the optimiser assumes that a call returns at most once.
pub(super) const RETURNS_TWICE: &str =
    "it returns twice, which no Tenon function can allow for\nin place of `setjmp`, use `catch_longjmp` from `std.mem`";

const UNDERSTOOD: &[&str] = &[
    "packed",
    "aligned",
    "align",
    "mode",
    "ms_abi",
    "sysv_abi",
    "vector_size",
    "transparent_union",
    "noreturn",
    "thread",
    "weak",
    "ms_struct",
    "gcc_struct",
    "ext_vector_type",
];

/// Whether the word may name an attribute that we handle or refuse, and do not just ignore.
pub(super) fn matters(word: &str) -> bool {
    let word = word.trim_matches('_');
    [UNDERSTOOD, UNSUPPORTED_ON_TYPES, UNSUPPORTED_ON_FUNCTIONS].iter().any(|all| all.contains(&word))
        || refusal(word).is_some()
}

fn refusal(attribute: &str) -> Option<&'static str> {
    REFUSED_ON_SYMBOLS.iter().find(|(name, _)| *name == attribute).map(|(_, why)| *why)
}

#[derive(Clone, Default)]
pub(super) struct Attributes<'a> {
    pub packed: bool,
    pub align: Option<u32>,
    /// What `mode` names, such as `SI`.
    pub mode: Option<&'a str>,
    /// `ms_struct`, or `gcc_struct` if it is false.
    pub is_ms_struct: Option<bool>,
    pub convention: Option<Convention>,
    pub vector_size: Option<u32>,
    /// The length of a vector, as Clang's attributes give it.
    pub lanes: Option<u32>,
    pub is_weak: bool,
    pub always_inline: bool,
    pub has_cleanup: bool,
    pub is_transparent: bool,
    pub never_returns: bool,
    pub is_thread_local: bool,
    /// Why the function or variable cannot be used.
    pub refusal: Option<&'static str>,
    /// What `asm("label")` names.
    pub label: Option<String>,
    pub unsupported_type: Option<&'a str>,
    pub unsupported_convention: Option<&'a str>,
}

impl<'a> Reader<'a> {
    /// Reads any attributes, `_Alignas` and `asm` labels that come next.
    pub fn attributes(&mut self, into: &mut Attributes<'a>) -> Result<()> {
        loop {
            let start = self.span();
            match (self.peek(), self.ahead(1)) {
                ("__attribute__" | "__attribute", _) => {
                    self.at += 1;
                    self.parenthesised(|reader| reader.parenthesised(|reader| reader.attribute_list(into)))?;
                }
                ("__declspec", _) => {
                    self.at += 1;
                    self.parenthesised(|reader| reader.attribute_list(into))?;
                }
                ("[", "[") => {
                    self.at += 2;
                    self.attribute_list(into)?;
                    self.expect("]").and_then(|()| self.expect("]"))?;
                }
                ("asm" | "__asm" | "__asm__", "(") => {
                    self.at += 1;
                    into.label = String::from_utf8(self.parenthesised(Self::text)?).ok();
                }
                ("_Alignas", _) => {
                    self.at += 1;
                    let align = self.nested(|reader| {
                        reader.parenthesised(|reader| match reader.is_at_type(0) {
                            true => reader.type_name().and_then(|ty| reader.layout(&ty)).map(|it| it.align.into()),
                            false => reader.constant(),
                        })
                    })?;
                    into.align = into.align.max((align != 0).then(|| alignment(align, start)).transpose()?);
                }
                _ => return Ok(()),
            }
        }
    }

    fn attribute_list(&mut self, into: &mut Attributes<'a>) -> Result<()> {
        while !matches!(self.peek(), ")" | "]") {
            if self.eat(",") || self.eat(":") {
                continue;
            }
            let (name, open) = (self.word()?.trim_matches('_'), self.at);
            let has_arguments = self.eat("(");
            self.nested(|reader| reader.attribute(name, has_arguments && reader.peek() != ")", into))?;
            self.at = open;
            if has_arguments {
                self.skip();
            }
        }
        Ok(())
    }

    /// The first argument, if there is one, comes next.
    fn attribute(&mut self, name: &'a str, has_arguments: bool, into: &mut Attributes<'a>) -> Result<()> {
        let span = self.span();
        match name {
            "packed" => into.packed = true,
            "aligned" | "align" if has_arguments => {
                into.align = into.align.max(Some(alignment(self.constant()?, span)?))
            }
            "aligned" | "align" => into.align = into.align.max(Some(self.declarations.target.dialect().biggest_align)),
            "mode" if has_arguments => into.mode = Some(self.word()?.trim_matches('_')),
            "vector_size" if has_arguments => into.vector_size = Some(alignment(self.constant()?, span)?),
            "ext_vector_type" | "neon_vector_type" | "neon_polyvector_type" if has_arguments => {
                into.lanes =
                    Some(u16::try_from(self.constant()?).map_err(|_| Error::TooLarge).map_err(at(span))?.into());
            }
            "ms_struct" | "gcc_struct" => into.is_ms_struct = Some(name == "ms_struct"),
            "transparent_union" => into.is_transparent = true,
            "noreturn" => into.never_returns = true,
            "thread" => into.is_thread_local = true,
            "weak" => into.is_weak = true,
            "always_inline" => into.always_inline = true,
            "cleanup" => into.has_cleanup = true,
            // Every target is little-endian.
            "scalar_storage_order" if self.peek() == "\"little-endian\"" => {}
            _ if let Some(why) = refusal(name) => into.refusal = Some(why),
            "ms_abi" => into.convention = Some(Convention::MicrosoftX64),
            "sysv_abi" => into.convention = Some(Convention::SystemV),
            _ if ON_I386.contains(&name) && self.declarations.target.architecture() == Architecture::X86 => {
                match Convention::named(name).filter(|&it| self.declarations.target.supports(it)) {
                    Some(convention) => into.convention = Some(convention),
                    None if name == "cdecl" => {}
                    None => into.unsupported_convention = Some(name),
                }
            }
            _ if UNSUPPORTED_ON_TYPES.contains(&name) => into.unsupported_type = Some(name),
            _ if UNSUPPORTED_ON_FUNCTIONS.contains(&name) => into.unsupported_convention = Some(name),
            _ => {}
        }
        Ok(())
    }

    pub fn integer_type(&self, ty: &CType, span: Span) -> Result<Type> {
        let object = self.declarations.object_type(ty).map_err(at(span))?;
        match self.declarations.target.is_signed(&object) {
            Some(_) => Ok(object),
            None => Err(error(span, format!("`{}` is not an integer type", self.declarations.spell(ty, "")))),
        }
    }

    /// Applies `vector_size` and `mode`, which replace the declared type, and removes them from `attributes`.
    pub fn retype(&self, ty: CType, attributes: &mut Attributes<'a>) -> CType {
        if let Some(word) = attributes.unsupported_type.take() {
            return CType::Unsupported(word.to_owned());
        }
        let lanes = attributes.lanes.take();
        if lanes.is_some() || attributes.vector_size.is_some() {
            return self.qualified_like(self.vector(&ty, attributes.vector_size.take(), lanes.unwrap_or(1)), &ty);
        }
        let Some(mode) = attributes.mode.take() else { return ty };
        self.in_mode(&ty, mode).map_or_else(|| CType::Unsupported("mode".to_owned()), |it| self.qualified_like(it, &ty))
    }

    /// A vector of `size` bytes, or else of this many `lanes`, which Clang pads to a power of two.
    fn vector(&self, element: &CType, size: Option<u32>, lanes: u32) -> CType {
        let (target, element) = (self.declarations.target, self.declarations.object_type(element).ok());
        let lane = element.as_ref().and_then(|it| target.layout(it).ok()).map_or(1, |it| it.size.clamp(1, 16) as u32);
        let size = size.unwrap_or(lanes.next_power_of_two() * lane);
        // Clang leaves the padding out when it returns a long vector.
        let element = element.filter(|_| size <= 16 || lanes.is_power_of_two());
        match element.and_then(|element| target.vector(element, (size / lane).into()).ok()) {
            Some(vector) => CType::Scalar(vector),
            None => {
                let align = target.dialect().max_vector_align.map_or(size, |limit| size.min(limit));
                CType::Sized("vector_size".to_owned(), Layout { size: size.into(), align })
            }
        }
    }

    fn in_mode(&self, ty: &CType, mode: &str) -> Option<CType> {
        let target = self.declarations.target;
        let (if_signed, if_unsigned) = match mode {
            "QI" | "byte" => (Type::I8, Type::U8),
            "HI" => (Type::I16, Type::U16),
            "word" | "pointer" | "unwind_word" if target.pointer_size() == 8 => (Type::I64, Type::U64),
            "SI" | "word" | "pointer" | "unwind_word" => (Type::I32, Type::U32),
            "DI" => (Type::I64, Type::U64),
            "TI" => (Type::I128, Type::U128),
            "HF" => return Some(CType::Scalar(Type::F16)),
            "SF" => return Some(CType::Scalar(Type::F32)),
            "DF" => return Some(CType::Scalar(Type::F64)),
            "XF" => return Some(CType::Scalar(Type::LongDouble)),
            "TF" => return Some(CType::Scalar(Type::F128)),
            _ => return self.complex(self.in_mode(ty, &format!("{}F", mode.strip_suffix('C')?))?),
        };
        let is_signed = target.is_signed(&self.declarations.object_type(ty).ok()?)?;
        Some(CType::Scalar(if is_signed { if_signed } else { if_unsigned }))
    }

    /// Sets the calling convention of a function type, looking through any pointers and arrays around it.
    pub fn with_convention(&self, ty: CType, attributes: &Attributes<'a>) -> CType {
        if attributes.convention.is_none() && attributes.unsupported_convention.is_none() {
            return ty;
        }
        self.function_with_convention(&ty, attributes, 0).unwrap_or(ty)
    }

    fn function_with_convention(&self, ty: &CType, attributes: &Attributes<'a>, depth: u32) -> Option<CType> {
        const MAX_DEPTH: u32 = 64;
        let inside = |inner| self.function_with_convention(inner, attributes, depth + 1).map(Box::new);
        let changed = match self.declarations.resolve(ty) {
            _ if depth > MAX_DEPTH => return None,
            CType::Pointer(pointee) => CType::Pointer(inside(pointee)?),
            CType::Array(element, length) => CType::Array(inside(element)?, *length),
            CType::Function(function) => {
                let mut function = function.clone();
                function.convention = attributes.convention;
                if let Some(word) = attributes.unsupported_convention {
                    function.result = CType::Unsupported(word.to_owned());
                }
                CType::Function(function)
            }
            _ => return None,
        };
        Some(self.qualified_like(changed, ty))
    }
}

fn alignment(value: i128, span: Span) -> Result<u32> {
    u32::try_from(value).ok().filter(|align| align.is_power_of_two()).ok_or(Error::BadAlignment).map_err(at(span))
}
