//! GCC's built-in functions. Most are defined here in C, in terms of a few that need the compiler.

use tenon_abi::Type;

use super::{Kind, Place, Term};
use crate::code::{BinaryOp, Exit, Number, Operand, UnaryOp};
use crate::read::reader::{Name, Names, Reader};
use crate::read::{Result, tokens};
use crate::{CType, Real};

/// Each is an expression of the arguments `a` to `f`.
const FORMULAS: &[(&str, &str)] = &[
    ("expect", "(long)a"),
    ("expect_with_probability", "(long)a"),
    ("assume_aligned", "(void *)a"),
    ("prefetch", "(void)a"),
    ("abs", "(int)a < 0 ? -(int)a : (int)a"),
    ("labs", "(long)a < 0 ? -(long)a : (long)a"),
    ("llabs", "(long long)a < 0 ? -(long long)a : (long long)a"),
    ("bswap128", "(unsigned __int128)__builtin_bswap64(a) << 64 | __builtin_bswap64((unsigned __int128)a >> 64)"),
    ("isnan", "a != a"),
    ("isinf", "a == __builtin_inff() || a == -__builtin_inff()"),
    ("isinf_sign", "(a == __builtin_inff()) - (a == -__builtin_inff())"),
    ("isfinite", "a < __builtin_inff() && a > -__builtin_inff()"),
    ("isnormal", "__builtin_isfinite(a) && __builtin_fabs(a) >= (sizeof a == 4 ? 0x1p-126 : 0x1p-1022)"),
    ("fpclassify", "f != f ? a : __builtin_isinf(f) ? b : __builtin_isnormal(f) ? c : f ? d : e"),
    ("isgreater", "a > b"),
    ("isgreaterequal", "a >= b"),
    ("isless", "a < b"),
    ("islessequal", "a <= b"),
    ("islessgreater", "a < b || a > b"),
    ("isunordered", "a != a || b != b"),
    ("signbit", "({ union { double real; long long bits; } both = { a }; both.bits < 0; })"),
    ("signbitf", "__builtin_signbit(a)"),
    ("signbitl", "__builtin_signbit(a)"),
    ("copysign", "__builtin_signbit(b) ? -__builtin_fabs(a) : __builtin_fabs(a)"),
    ("copysignf", "__builtin_signbit(b) ? -__builtin_fabsf(a) : __builtin_fabsf(a)"),
];

/// The functions of the C library that a header may name as built-ins without declaring them.
const LIBRARY: &[(&str, &str)] = &[
    ("abort", "_Noreturn void abort(void);"),
    ("memcpy", "void *memcpy(void *, const void *, size_t);"),
    ("memmove", "void *memmove(void *, const void *, size_t);"),
    ("memset", "void *memset(void *, int, size_t);"),
    ("memcmp", "int memcmp(const void *, const void *, size_t);"),
    ("memchr", "void *memchr(const void *, int, size_t);"),
    ("strlen", "size_t strlen(const char *);"),
    ("strcmp", "int strcmp(const char *, const char *);"),
    ("strncmp", "int strncmp(const char *, const char *, size_t);"),
    ("strcpy", "char *strcpy(char *, const char *);"),
    ("strchr", "char *strchr(const char *, int);"),
    ("strrchr", "char *strrchr(const char *, int);"),
    ("strncpy", "char *strncpy(char *, const char *, size_t);"),
    ("strstr", "char *strstr(const char *, const char *);"),
    ("snprintf", "int snprintf(char *, size_t, const char *, ...);"),
    ("malloc", "void *malloc(size_t);"),
    ("free", "void free(void *);"),
    ("printf", "int printf(const char *, ...);"),
];

/// Those of `math.h`, by how many numbers they take. Each has a form for `float`, which ends in `f`.
const MATHS: [&str; 3] = [
    "sqrt cbrt floor ceil round trunc rint nearbyint exp exp2 log log2 log10 sin cos tan asin acos atan tanh",
    "pow fmod fmin fmax hypot atan2",
    "fma",
];

fn prototype(name: &str) -> Option<String> {
    let (stem, ty) = name.strip_suffix('f').map_or((name, "double"), |stem| (stem, "float"));
    match MATHS.iter().position(|names| names.split(' ').any(|known| known == stem)) {
        Some(index) => Some(format!("{ty} {name}({});", vec![ty; index + 1].join(", "))),
        None => LIBRARY.iter().find(|(known, _)| *known == name).map(|it| it.1.to_owned()),
    }
}

/// A name without its `l` or `ll`, and the unsigned and signed types that those stand for.
fn by_length<'n>(name: &'n str, stems: &[&str]) -> Option<(&'n str, Type, Type)> {
    let lengths = [("", Type::U32, Type::I32), ("l", Type::UnsignedLong, Type::Long), ("ll", Type::U64, Type::I64)];
    lengths.into_iter().find_map(|(suffix, unsigned, signed)| {
        name.strip_suffix(suffix).filter(|stem| stems.contains(stem)).map(|stem| (stem, unsigned, signed))
    })
}

impl<'a> Reader<'a> {
    /// Reads C of our own, with a scope of its own.
    fn aside<T>(&mut self, text: &str, names: Names, read: impl FnOnce(&mut Reader) -> Result<T>) -> Result<T> {
        let mut tokens = tokens::split(text, None)?;
        tokens.iter_mut().for_each(|token| token.span = self.last_span());
        let mut inner = Reader::within(&tokens, self.declarations, self.file);
        inner.blocks.push(names);
        std::mem::swap(&mut inner.code, &mut self.code);
        let outcome = read(&mut inner);
        std::mem::swap(&mut inner.code, &mut self.code);
        outcome
    }

    /// Compiles an expression in which `a`, `b` and so on are the arguments.
    pub fn formula(&mut self, text: &str, arguments: Vec<Term>) -> Result<Term> {
        let mut names = Names::default();
        let missing = std::iter::repeat_with(|| Name::Unreadable("an argument is missing".to_owned()));
        let arguments = arguments.into_iter().map(Name::Term).chain(missing);
        names.ordinary.extend(["a", "b", "c", "d", "e", "f"].map(Box::from).into_iter().zip(arguments));
        self.aside(text, names, |reader| reader.expression())
    }

    /// A call of a name that the compiler knows. Its `(` comes next.
    pub fn builtin(&mut self, full_name: &'a str) -> Result<Term> {
        let name = full_name.strip_prefix("__builtin_").unwrap_or(full_name);
        match name {
            "offsetof" => return self.parenthesised(Self::offset_of),
            "choose_expr" => return self.parenthesised(Self::choose),
            "types_compatible_p" => {
                return self.parenthesised(|reader| {
                    let (a, (), b) = (reader.type_name()?, reader.expect(",")?, reader.type_name()?);
                    Ok(Term::integer(reader.are_compatible(&a, &b).into(), Type::I32))
                });
            }
            "constant_p" | "classify_type" | "object_size" | "dynamic_object_size" | "assume" => {
                return self.parenthesised(|reader| reader.inspect(name));
            }
            "va_start" | "va_arg" | "va_copy" | "va_end" => return self.parenthesised(|reader| reader.on_list(name)),
            _ => {}
        }
        let start = self.at;
        if !name.starts_with("va_") {
            let formula = FORMULAS.iter().find(|(known, _)| *known == name);
            let prototype = prototype(name);
            let is_declared = matches!(self.file.ordinary.get(name), Some(Name::Function(_)));
            let is_native = ["fabs", "nan", "ffs"].iter().any(|stem| name.starts_with(stem));
            if formula.is_none() && !is_native && (prototype.is_some() || is_declared) {
                let declaration = prototype.filter(|_| !is_declared).unwrap_or_default();
                let callee = self.aside(&format!("{declaration} {name}"), Names::default(), |reader| {
                    if !is_declared {
                        reader.declaration()?;
                    }
                    reader.expression()
                })?;
                return self.call(callee);
            }
            match (self.arguments(), formula) {
                (Ok(arguments), Some((_, text))) => return self.formula(text, arguments),
                (Ok(arguments), None) if let Some(term) = self.native(name, &arguments)? => return Ok(term),
                (Ok(_), None) => {}
                (Err(failure), _) => return Err(failure),
            }
        }
        self.at = start;
        self.skip();
        let value = self.code.refuse(self.last_span(), format!("it uses `{full_name}`, which Tenon does not have"));
        // Its type is not known, but only code that is never run can go on from here.
        let gives_address = name.contains("alloca") || name.ends_with("_address");
        Ok(Term::scalar(if gives_address { CType::Void.pointer() } else { CType::Scalar(Type::I32) }, value))
    }

    fn offset_of(&mut self) -> Result<Term> {
        let (ty, (), name) = (self.type_name()?, self.expect(",")?, self.word()?);
        let mut member = Term::place(ty, Place::new(Operand::Bits(0), 1));
        // An argument of a macro may be a whole path.
        for name in name.split('.') {
            member = self.member(member, name)?;
        }
        let address = self.postfix(member).and_then(|member| self.address_of(member))?;
        self.cast(address, &self.size_type())
    }

    fn choose(&mut self) -> Result<Term> {
        let (is_first, mut chosen) = (self.constant()? != 0, Term::void());
        for is_chosen in [is_first, !is_first] {
            self.expect(",")?;
            if is_chosen { chosen = self.assignment()? } else { self.skip_argument() }
        }
        Ok(chosen)
    }

    /// The built-ins that do not evaluate their first argument.
    fn inspect(&mut self, name: &str) -> Result<Term> {
        let start = self.at;
        let read = |reader: &mut Self| reader.assignment().and_then(|term| reader.rvalue(term));
        let is_constant = name == "constant_p" && matches!(self.evaluate(read), Ok((_, Some(_))));
        self.at = start;
        if name == "constant_p" {
            self.skip_argument();
            return Ok(Term::integer(is_constant.into(), Type::I32));
        }
        let ty = self.unevaluated(read)?.ty;
        Ok(match (name, self.resolve(&ty)) {
            ("assume", _) => Term::void(),
            ("classify_type", CType::Pointer(_)) => Term::integer(5, Type::I32),
            ("classify_type", &CType::Record(id)) => {
                Term::integer(if self.declarations.records[id].is_union { 13 } else { 12 }, Type::I32)
            }
            ("classify_type", _) => Term::integer(if self.integer(&ty).is_some() { 1 } else { 8 }, Type::I32),
            _ => {
                let is_minimum = self.expect(",").and_then(|()| self.constant())? & 2 != 0;
                self.cast(Term::integer(if is_minimum { 0 } else { -1 }, Type::I32), &self.size_type())?
            }
        })
    }

    fn native(&mut self, name: &str, arguments: &[Term]) -> Result<Option<Term>> {
        if let Some(name) = name.strip_prefix("__atomic_").or(name.strip_prefix("__sync_")) {
            return self.atomic(name, arguments);
        }
        let stems = ["clz", "ctz", "popcount", "parity", "ffs", "clrsb"];
        Ok(Some(match (name, arguments) {
            ("unreachable" | "trap", []) => {
                self.code.exit(Exit::Trap(if name == "trap" { "__builtin_trap" } else { "__builtin_unreachable" }));
                Term::void()
            }
            ("bswap16", [value]) => self.on_number(UnaryOp::SwapBytes, Type::U16, value)?,
            ("bswap32", [value]) => self.on_number(UnaryOp::SwapBytes, Type::U32, value)?,
            ("bswap64", [value]) => self.on_number(UnaryOp::SwapBytes, Type::U64, value)?,
            ("fabs", [value]) => self.on_number(UnaryOp::Absolute, Type::F64, value)?,
            ("fabsf", [value]) => self.on_number(UnaryOp::Absolute, Type::F32, value)?,
            ("fabsl", [value]) => self.on_number(UnaryOp::Absolute, Type::LongDouble, value)?,
            (_, [value]) if let Some((stem, unsigned, _)) = by_length(name, &stems) => {
                self.count_bits(stem, unsigned, value)?
            }
            (_, [a, b, result]) if name.contains("_overflow") => return self.overflow(name, [a, b, result]),
            _ => return Ok(self.special_real(name, arguments)),
        }))
    }

    fn on_number(&mut self, op: UnaryOp, ty: Type, value: &Term) -> Result<Term> {
        let ty = CType::Scalar(ty);
        let value = self.cast(value.clone(), &ty)?;
        if let Kind::Real(real) = value.kind {
            return Ok(Term::new(ty, Kind::Real(real.absolute())));
        }
        let (number, value) = (self.arithmetic(&ty), self.operand(value)?);
        Ok(Term::scalar(ty, self.code.unary(op, number, value)))
    }

    fn count_bits(&mut self, name: &str, ty: Type, value: &Term) -> Result<Term> {
        let mut value = self.cast(value.clone(), &CType::Scalar(ty.clone()))?;
        if name == "clrsb" {
            value = self.formula("a ^ -(a >> (8 * sizeof a - 1))", vec![value])?;
        }
        let (op, text) = match name {
            "clz" => (UnaryOp::LeadingZeros, "(int)a"),
            "clrsb" => (UnaryOp::LeadingZeros, "(int)a - 1"),
            "ctz" => (UnaryOp::TrailingZeros, "(int)a"),
            "ffs" => (UnaryOp::TrailingZeros, "b ? (int)a + 1 : 0"),
            "parity" => (UnaryOp::CountOnes, "(int)a & 1"),
            _ => (UnaryOp::CountOnes, "(int)a"),
        };
        let count = self.on_number(op, ty, &value)?;
        self.formula(text, vec![count, value])
    }

    /// `__builtin_add_overflow` and its like, which compute in a type that is twice as wide as any of the three.
    fn overflow(&mut self, name: &str, [a, b, result]: [&Term; 3]) -> Result<Option<Term>> {
        let Some((stem, form @ ("" | "_p"))) = name.split_once("_overflow") else { return Ok(None) };
        let typed = by_length(stem, &["sadd", "ssub", "smul", "uadd", "usub", "umul"]);
        let op = match typed.as_ref().map_or(stem, |typed| &typed.0[1..]) {
            "add" => BinaryOp::Add,
            "sub" => BinaryOp::Subtract,
            "mul" => BinaryOp::Multiply,
            _ => return Ok(None),
        };
        let (mut a, mut b) = (a.clone(), b.clone());
        if let Some((stem, unsigned, signed)) = typed {
            let ty = CType::Scalar(if stem.starts_with('u') { unsigned } else { signed });
            (a, b) = (self.cast(a, &ty)?, self.cast(b, &ty)?);
        }
        let target = if form.is_empty() { self.dereference(result.clone())? } else { result.clone() };
        let types = [&a, &b, &target].map(|term| self.integer(&term.ty).and_then(|_| self.as_number(&term.ty)));
        let [Some(first), Some(second), Some(narrow)] = types else { return self.fail("this needs integers") };
        let bytes = 2 * first.bytes().max(second.bytes()).max(narrow.bytes());
        if bytes > 16 {
            return Ok(None);
        }
        let (wide, a, b) = (Number::Integer { bytes, is_signed: true }, self.operand(a)?, self.operand(b)?);
        let (a, b) = (self.code.convert(first, wide, a), self.code.convert(second, wide, b));
        let exact = self.code.binary(op, wide, a, b);
        let wrapped = self.code.convert(wide, narrow, exact.clone());
        if form.is_empty() {
            self.require_assignable(&target)?;
            self.store(&target, Term::scalar(self.unqualified(&target.ty), wrapped.clone()))?;
        }
        let again = self.code.convert(narrow, wide, wrapped);
        Ok(Some(Term::scalar(CType::Scalar(Type::Bool), self.code.binary(BinaryOp::NotEqual, wide, again, exact))))
    }

    /// `__builtin_inff()` and its like. A NaN with a payload is left out.
    fn special_real(&self, name: &str, arguments: &[Term]) -> Option<Term> {
        let ty = CType::Scalar(match ["inf", "huge_val", "nan"].iter().find_map(|stem| name.strip_prefix(stem))? {
            "" | "f64" | "f32x" => Type::F64,
            "f" | "f32" => Type::F32,
            "l" | "f64x" => Type::LongDouble,
            "f16" => Type::F16,
            "f128" => Type::F128,
            _ => return None,
        });
        let real = match arguments.first().map(|payload| self.value_of(payload)) {
            None => Real::infinity(self.format(&ty)?),
            Some(Some(crate::Value::Text(text))) if matches!(&text[..], b"" | b"0") => Real::nan(self.format(&ty)?),
            Some(_) => return None,
        };
        Some(Term::new(ty, Kind::Real(real)))
    }
}
