//! Builds a type from the two halves of a C declaration: the specifiers, and a declarator read inside out.

use tenon_abi::{Error, Layout, Type};
use tenon_base::{Diagnostic, Span};

use super::attributes::Attributes;
use super::outline::{Word, classify};
use super::reader::{MAX_DEPTH, Name, Reader, at, too_deep};
use super::{Result, error};
use crate::{CType, FunctionType, Parameter, Problem};

/// How deep arrays may nest through typedefs.
const MAX_DIMENSIONS: usize = 64;

#[derive(Clone, Copy, Default)]
pub(super) struct Storage {
    pub is_typedef: bool,
    pub is_static: bool,
    pub is_extern: bool,
    pub is_inline: bool,
    pub is_thread_local: bool,
    /// `__auto_type`: the initialiser gives the type.
    pub is_inferred: bool,
}

#[derive(Clone)]
pub(super) struct Declared<'a> {
    pub name: Option<&'a str>,
    pub ty: CType,
    pub attributes: Attributes<'a>,
    pub storage: Storage,
    pub span: Span,
}

/// A pair of brackets after a name.
enum Suffix {
    Array(Option<u64>),
    /// The result is yet to be filled in.
    Function(FunctionType),
}

impl<'a> Reader<'a> {
    /// Whether a declaration or a type's name starts this many tokens ahead.
    pub fn is_at_type(&self, distance: usize) -> bool {
        match self.ahead(distance) {
            "" => self.argument_type(self.at + distance).is_some(),
            "__extension__" => self.ahead(distance + 1) != "__extension__" && self.is_at_type(distance + 1),
            "asm" | "__asm" | "__asm__" => false,
            word => classify(word) != Word::Identifier || matches!(self.lookup(word), Some(Name::Typedef(_))),
        }
    }

    pub fn specifiers(&mut self) -> Result<Declared<'a>> {
        let (mut attributes, mut storage, mut named) = (Attributes::default(), Storage::default(), None);
        let (mut words, mut qualifiers, start) = (Vec::new(), Vec::new(), self.span());
        loop {
            self.attributes(&mut attributes)?;
            let (word, has_type) = (self.peek(), named.is_some() || !words.is_empty());
            match word {
                "typedef" => storage.is_typedef = true,
                "static" => storage.is_static = true,
                "extern" => storage.is_extern = true,
                "inline" | "__inline" | "__inline__" => storage.is_inline = true,
                "_Thread_local" | "__thread" => storage.is_thread_local = true,
                "_Noreturn" => attributes.never_returns = true,
                "__auto_type" => (storage.is_inferred, named) = (true, Some(CType::Void)),
                "_Atomic" if self.ahead(1) != "(" => qualifiers.push(word),
                _ => match classify(word) {
                    Word::Modifier => qualifiers.push(word),
                    Word::Type => words.push(word.trim_matches('_')),
                    Word::Tag | Word::TypeOf if named.is_none() => {
                        named = Some(self.nested(|reader| reader.named_type(&mut attributes))?);
                        continue;
                    }
                    _ if has_type => break,
                    _ if let Some(ty) = self.argument_type(self.at) => named = Some(ty),
                    _ if let Some(&Name::Typedef(id)) = self.lookup(word) => named = Some(CType::Typedef(id)),
                    _ => match self.tokens.get(self.at) {
                        Some(token) if token.is_word() => return Err(unknown_type(token.text, token.span)),
                        _ => return Err(self.unexpected()),
                    },
                },
            }
            self.at += 1;
        }
        let span = self.since(start);
        let ty = if words.is_empty() { named } else { self.keyword_type(words).filter(|_| named.is_none()) };
        let ty = self.retype(ty.ok_or_else(|| error(span, "these words do not make a type"))?, &mut attributes);
        let ty = qualifiers.into_iter().fold(ty, |ty, word| self.qualified(ty, word));
        Ok(Declared { name: None, ty, attributes, storage, span })
    }

    /// A type that starts with `struct`, `typeof` or their like.
    fn named_type(&mut self, outer: &mut Attributes<'a>) -> Result<CType> {
        match self.next() {
            keyword @ ("struct" | "union" | "enum") => self.tagged_type(keyword, outer),
            "_Atomic" => self.parenthesised(Self::type_name).map(|ty| self.qualified(ty, "_Atomic")),
            _ => self.parenthesised(|reader| match reader.is_at_type(0) {
                true => reader.type_name(),
                false => reader.unevaluated(Self::expression).map(|term| term.ty),
            }),
        }
    }

    pub fn type_name(&mut self) -> Result<CType> {
        let base = self.specifiers()?;
        let Declared { name, ty, span, .. } = self.declarator(&base)?;
        name.map_or(Ok(ty), |name| Err(error(span, format!("unexpected `{name}`"))))
    }

    /// A declarator, which need not have a name, and the attributes after it.
    pub fn declarator(&mut self, base: &Declared<'a>) -> Result<Declared<'a>> {
        let mut declared = self.derive(base.clone())?;
        self.attributes(&mut declared.attributes)?;
        declared.ty = self.retype(declared.ty, &mut declared.attributes);
        declared.ty = self.with_convention(declared.ty, &declared.attributes);
        Ok(declared)
    }

    fn derive(&mut self, mut declared: Declared<'a>) -> Result<Declared<'a>> {
        // In `void (ATTRIBUTE *get(void))(int)`, a convention is that of the function that has been built so far.
        let outer = (declared.attributes.convention, declared.attributes.unsupported_convention);
        self.attributes(&mut declared.attributes)?;
        if matches!(declared.ty, CType::Function(_))
            && outer != (declared.attributes.convention, declared.attributes.unsupported_convention)
        {
            declared.ty = self.with_convention(declared.ty, &declared.attributes);
            (declared.attributes.convention, declared.attributes.unsupported_convention) = outer;
        }
        while self.eat("*") || self.eat("^") {
            declared.ty = self.limited(declared.ty.pointer())?;
            self.attributes(&mut declared.attributes)?;
            while self.peek() == "_Atomic" || classify(self.peek()) == Word::Modifier {
                let word = self.next();
                declared.ty = self.qualified(declared.ty, word);
                self.attributes(&mut declared.attributes)?;
            }
        }
        // The brackets after a group apply before what is in it, so the group is read last.
        let group = self.is_at_group().then_some(self.at);
        if group.is_some() {
            self.skip();
        } else if self.tokens.get(self.at).is_some_and(|it| it.is_word() && classify(it.text) == Word::Identifier) {
            (declared.span, declared.name) = (self.span(), Some(self.word()?));
        }
        let mut suffixes = Vec::new();
        while matches!(self.peek(), "(" | "[") && (self.peek(), self.ahead(1)) != ("[", "[") {
            let start = self.span();
            suffixes.push((self.nested(Self::suffix)?, self.since(start)));
        }
        for (suffix, span) in suffixes.into_iter().rev() {
            declared.ty = self.retype(declared.ty, &mut declared.attributes);
            let ty = match suffix {
                Suffix::Array(length) => self.array(declared.ty, length, span)?,
                _ if matches!(self.declarations.resolve(&declared.ty), CType::Array(..) | CType::Function(_)) => {
                    return Err(error(span, "a function cannot return an array or a function"));
                }
                Suffix::Function(function) => {
                    CType::Function(Box::new(FunctionType { result: declared.ty, ..function }))
                }
            };
            declared.ty = self.limited(ty)?;
        }
        let Some(group) = group else { return Ok(declared) };
        let end = std::mem::replace(&mut self.at, group);
        let declared = self.nested(|reader| reader.parenthesised(|reader| reader.derive(declared)))?;
        self.at = end;
        Ok(declared)
    }

    /// Whether a `(` that only groups comes next, and not that of a parameter list.
    fn is_at_group(&mut self) -> bool {
        let start = self.at;
        if !self.eat("(") {
            return false;
        }
        while self.peek().starts_with("__attribute") {
            (0..2).for_each(|_| self.skip());
        }
        let is_group = !self.is_at_type(0) && !matches!(self.peek(), ")" | "...");
        self.at = start;
        is_group
    }

    fn limited(&self, ty: CType) -> Result<CType> {
        let layers = std::iter::successors(Some(&ty), |ty| match ty.unqualified() {
            CType::Pointer(inner) | CType::Array(inner, _) => Some(inner),
            CType::Function(function) => Some(&function.result),
            _ => None,
        });
        if layers.count() > MAX_DEPTH { Err(too_deep(self.last_span())) } else { Ok(ty) }
    }

    fn suffix(&mut self) -> Result<Suffix> {
        if self.peek() == "(" {
            return self.parenthesised(Self::parameters).map(Suffix::Function);
        }
        let open = self.at;
        self.at += 1;
        while classify(self.peek()) == Word::Modifier {
            self.at += 1;
        }
        if self.eat("]") {
            return Ok(Suffix::Array(None));
        }
        let start = self.span();
        match self.constant().map(u64::try_from) {
            Ok(Ok(length)) => self.expect("]").map(|()| Suffix::Array(Some(length))),
            Ok(Err(_)) => Err(error(self.since(start), "an array's length cannot be negative")),
            Err(_) if !self.in_parameters && !self.blocks.is_empty() && self.peek() == "]" => {
                self.fail("it has an array whose length is not a constant, which Tenon does not compile")
            }
            Err(failure) if !self.in_parameters => Err(failure),
            Err(_) => {
                self.at = open;
                self.skip();
                Ok(Suffix::Array(None))
            }
        }
    }

    fn array(&self, element: CType, length: Option<u64>, span: Span) -> Result<CType> {
        let dimensions = std::iter::successors(Some(&element), |&ty| match self.declarations.resolve(ty) {
            CType::Array(inner, _) => Some(inner),
            _ => None,
        });
        if dimensions.count() > MAX_DIMENSIONS {
            return Err(at(span)(Error::TooComplex));
        }
        match self.declarations.layout(&element) {
            Ok(layout) if !layout.size.is_multiple_of(layout.align.into()) => {
                Err(error(span, "the size of an array's element must be a multiple of its alignment"))
            }
            Err(problem @ Problem::Incomplete(_)) => Err(at(span)(problem)),
            _ => Ok(CType::Array(Box::new(element), length)),
        }
    }

    /// What is between the parentheses of a function's type.
    pub fn parameters(&mut self) -> Result<FunctionType> {
        let has_prototype = self.peek() != ")" && !self.is_at_end();
        let mut function = FunctionType { has_prototype, ..FunctionType::new(Vec::new(), CType::Void) };
        let outer = std::mem::replace(&mut self.in_parameters, true);
        let outcome = self.parameter_list(&mut function);
        self.in_parameters = outer;
        outcome?;
        let is_void = |parameter: &&Parameter| matches!(self.declarations.resolve(&parameter.ty), CType::Void);
        if let Some(void) = function.parameters.iter().find(is_void) {
            if function.parameters.len() > 1 || function.variadic || void.name.is_some() {
                return Err(error(void.span, "a parameter cannot have the type `void`"));
            }
            function.parameters.clear();
        }
        Ok(function)
    }

    fn parameter_list(&mut self, function: &mut FunctionType) -> Result<()> {
        let mut has_more = function.has_prototype;
        while has_more && !self.eat("...") {
            function.parameters.push(self.parameter()?);
            has_more = self.eat(",");
        }
        function.variadic = has_more;
        Ok(())
    }

    fn parameter(&mut self) -> Result<Parameter> {
        let (start, base) = (self.span(), self.specifiers()?);
        let Declared { name, ty, .. } = self.declarator(&base)?;
        let ty = match self.declarations.resolve(&ty) {
            CType::Array(element, _) => self.qualified_like((**element).clone(), &ty).pointer(),
            &CType::Record(id) if self.declarations.records[id].is_transparent => {
                self.declarations.records[id].fields.first().map_or(ty, |first| first.ty.clone())
            }
            CType::Function(_) => ty.pointer(),
            _ => ty,
        };
        Ok(Parameter { name: name.map(str::to_owned), ty, span: self.since(start) })
    }

    /// `ty`, with the qualifiers that `model` has.
    pub fn qualified_like(&self, mut ty: CType, model: &CType) -> CType {
        if self.declarations.is_volatile(model) {
            ty = self.qualified(ty, "volatile");
        }
        if self.declarations.is_const(model) { self.qualified(ty, "const") } else { ty }
    }

    fn qualified(&self, ty: CType, word: &str) -> CType {
        match word.trim_matches('_') {
            "const" if !self.declarations.is_const(&ty) => ty.constant(),
            "volatile" if !self.declarations.is_volatile(&ty) => CType::Volatile(Box::new(ty)),
            "Atomic" => {
                let Ok(Layout { size, align }) = self.declarations.layout(&ty) else {
                    return CType::Unsupported("_Atomic".to_owned());
                };
                // GCC aligns a value that the CPU may be able to access at once. Clang first pads it to such a size.
                let size = if self.declarations.target.follows_clang() && size <= 16 {
                    size.next_power_of_two()
                } else {
                    size
                };
                let align = if size.is_power_of_two() && size <= 16 { align.max(size as u32) } else { align };
                CType::Atomic(Box::new(self.unqualified(&ty)), Layout { size, align })
            }
            _ => ty,
        }
    }

    /// The type that keywords such as `unsigned long int` make, in any order. They come without their underscores.
    fn keyword_type(&self, mut words: Vec<&str>) -> Option<CType> {
        let mut take = |word: &str| words.extract_if(.., |found| found.eq_ignore_ascii_case(word)).count();
        let (signed, unsigned, short, long, complex) =
            (take("signed"), take("unsigned"), take("short"), take("long"), take("complex"));
        let by_sign = |if_signed, if_unsigned| if unsigned == 0 { if_signed } else { if_unsigned };
        let sized = |name: &str, align: u32| CType::Sized(name.to_owned(), Layout { size: align.into(), align });
        let real = match (&words[..], signed + unsigned, short, long) {
            (["void"], 0, 0, 0) => CType::Void,
            ([name @ ("fp16" | "bf16")], 0, 0, 0) => sized(&format!("__{name}"), 2),
            (["Decimal32"], 0, 0, 0) => sized("_Decimal32", 4),
            (["Decimal64"], 0, 0, 0) => sized("_Decimal64", 8),
            (["Decimal128"], 0, 0, 0) => sized("_Decimal128", 16),
            scalar => CType::Scalar(match scalar {
                ([], 0, 0, 0) | (["double" | "Float64" | "Float32x"], 0, 0, 0) => Type::F64,
                (["Bool"], 0, 0, 0) => Type::Bool,
                (["char"], 0, 0, 0) => Type::Char,
                (["char"], 1, 0, 0) => by_sign(Type::I8, Type::U8),
                (["int"] | [], 0 | 1, 1, 0) => by_sign(Type::I16, Type::U16),
                (["int"] | [], 0 | 1, 0, 0) => by_sign(Type::I32, Type::U32),
                (["int"] | [], 0 | 1, 0, 1) => by_sign(Type::Long, Type::UnsignedLong),
                (["int"] | [], 0 | 1, 0, 2) => by_sign(Type::I64, Type::U64),
                (["int128"], 0 | 1, 0, 0) => by_sign(Type::I128, Type::U128),
                (["float" | "Float32"], 0, 0, 0) => Type::F32,
                (["double"], 0, 0, 1) | (["float80" | "Float64x"], 0, 0, 0) => Type::LongDouble,
                (["Float16"], 0, 0, 0) => Type::F16,
                (["Float128"], 0, 0, 0) => Type::F128,
                _ => return None,
            }),
        };
        if complex == 0 { Some(real) } else { self.complex(real) }
    }

    pub fn complex(&self, real: CType) -> Option<CType> {
        Some(match real {
            CType::Scalar(ref half) if let Some(complex) = half.complex() => CType::Scalar(complex),
            _ => {
                let Layout { size, align } = self.declarations.layout(&real).ok()?;
                CType::Sized(format!("_Complex {}", self.spell(&real)), Layout { size: 2 * size, align })
            }
        })
    }
}

fn unknown_type(name: &str, span: Span) -> Box<Diagnostic> {
    let note = "the names of stdint.h, stddef.h, stdbool.h and stdarg.h are built in, but `#include` opens no file: \
                declare this type, or name a header file, which goes through the C preprocessor";
    Box::new(Diagnostic::error(span, format!("unknown type `{name}`")).note(note))
}
