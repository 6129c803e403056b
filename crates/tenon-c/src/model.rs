//! C declarations for one target, with the names and pointees that `tenon-abi` leaves out.
//!
//! A type whose layout we cannot compute is still recorded. It is an error only where its layout is needed.

use std::fmt;

use rustc_hash::FxHashSet;
use tenon_abi::{Convention, Layout, RecordBuilder, Target, Type};
use tenon_base::{IdVec, Span, define_ids};

use crate::Real;
use crate::code::Symbol;

define_ids! { pub RecordId; pub EnumId; pub TypedefId; }

#[derive(Clone, Debug)]
pub enum CType {
    Void,
    /// A number, a vector or `_Bool`.
    Scalar(Type),
    Pointer(Box<CType>),
    Array(Box<CType>, Option<u64>),
    Function(Box<FunctionType>),
    Const(Box<CType>),
    Volatile(Box<CType>),
    Record(RecordId),
    Enum(EnumId),
    Typedef(TypedefId),
    /// Valid C that we cannot lay out or pass. The string is the keyword or attribute that is the cause.
    Unsupported(String),
    /// A type whose layout we know, but not how it is passed, such as `_Decimal64`. It can be a member of a record.
    Sized(String, Layout),
    /// Its layout need not be that of the type inside. Only C code can use it, and it is not passed by value.
    Atomic(Box<CType>, Layout),
    /// A typedef whose declaration could not be read, and why.
    Unreadable(String),
}

impl CType {
    #[must_use]
    pub fn pointer(self) -> CType {
        CType::Pointer(Box::new(self))
    }

    #[must_use]
    pub fn constant(self) -> CType {
        CType::Const(Box::new(self))
    }

    /// The type without its outer `const` and `volatile`. Typedefs are not resolved.
    pub fn unqualified(&self) -> &CType {
        match self {
            CType::Const(inner) | CType::Volatile(inner) => inner.unqualified(),
            _ => self,
        }
    }
}

/// The type and the number of the elements of a vector, or of the halves of a complex number.
pub(crate) fn elements(ty: &Type) -> Option<(&Type, u64)> {
    match ty {
        Type::Vector(vector) => Some((vector.element(), vector.length())),
        _ => Some((ty.complex_half()?, 2)),
    }
}

#[derive(Clone, Debug)]
pub struct FunctionType {
    /// Arrays and functions have already become pointers.
    pub parameters: Vec<Parameter>,
    pub result: CType,
    pub variadic: bool,
    /// The convention that an attribute such as `ms_abi` chose, if any.
    pub convention: Option<Convention>,
    /// False for `f()`, which says nothing of the parameters.
    pub has_prototype: bool,
}

impl FunctionType {
    pub fn new(parameters: Vec<Parameter>, result: CType) -> FunctionType {
        FunctionType { parameters, result, variadic: false, convention: None, has_prototype: true }
    }
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: Option<String>,
    pub ty: CType,
    pub span: Span,
}

#[derive(Debug)]
pub struct Function {
    pub name: String,
    pub ty: FunctionType,
    pub span: Span,
    pub linkage: Linkage,
    pub never_returns: bool,
    pub is_weak: bool,
    /// If the header's definition is to be compiled, the position of its `{` among the tokens.
    pub(crate) body: Option<usize>,
}

impl Function {
    pub fn new(name: String, ty: FunctionType, span: Span) -> Function {
        Function { name, ty, span, linkage: Linkage::External, never_returns: false, is_weak: false, body: None }
    }

    /// Whether its code comes from the header, and not from a library.
    pub fn is_in_header(&self) -> bool {
        self.body.is_some() || self.linkage == Linkage::Static
    }

    /// Whether it takes the arguments for its `...` in a way that only code from the header knows.
    pub(crate) fn has_extras_in_memory(&self) -> bool {
        self.ty.variadic && self.is_in_header()
    }
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Linkage {
    External,
    /// An `asm` label or a pragma gives it this symbol, with whatever prefix the platform's symbols have.
    Renamed(String),
    Static,
    /// An attribute or a directive makes it unusable from Tenon. The string is the reason.
    Refused(String),
}

/// What a name in a header stands for. The numbers are indices into [`Declarations`].
#[derive(Debug)]
pub enum Entity {
    Type(CType),
    Function(usize),
    Variable(usize),
    Constant(CType, Value),
    /// C code that is compiled where it is used: a macro that is none of the above, or a name that takes code to reach,
    /// such as that of a thread-local variable.
    Code {
        /// The types that it mentions, of which its value may have one.
        types: Vec<CType>,
        mentions_volatile: bool,
    },
}

#[derive(Clone, PartialEq, Debug)]
pub enum Value {
    /// An integer or an address.
    Integer(i128),
    /// An `unsigned __int128` from 2^127 up.
    Large(u128),
    Real(Real),
    /// A pointer to a string literal, or the start of an array of bytes.
    Text(Vec<u8>),
    /// The address of a symbol, plus an offset.
    Address(Symbol, i64),
    /// The initialised members of a record or elements of an array, each with its index. The others are zero.
    Parts(Vec<(usize, Value)>),
}

#[derive(Debug)]
pub struct Variable {
    pub name: String,
    pub ty: CType,
    pub span: Span,
    pub linkage: Linkage,
    pub is_weak: bool,
    pub is_thread_local: bool,
    pub(crate) align: Option<u32>,
    /// What its initialiser gives, if it has one.
    pub(crate) value: Option<Value>,
}

impl Variable {
    pub(crate) fn new(ty: CType, span: Span) -> Variable {
        let (name, linkage) = (String::new(), Linkage::Static);
        Variable { name, ty, span, linkage, is_weak: false, is_thread_local: false, align: None, value: None }
    }
}

#[derive(Debug)]
pub struct Record {
    pub tag: Option<String>,
    /// The first typedef of a record without a tag, which then names it.
    pub alias: Option<TypedefId>,
    pub is_union: bool,
    /// One for each member of `layout`.
    pub fields: Vec<Field>,
    pub packed: bool,
    pub align: Option<u32>,
    /// It is a `transparent_union`, which is passed as its first member is.
    pub is_transparent: bool,
    pub layout: Result<tenon_abi::Record, Problem>,
    /// [`Span::NONE`] if it is built in.
    pub span: Span,
}

impl Record {
    /// One that is declared and not yet defined.
    pub fn new(tag: Option<&str>, is_union: bool, span: Span) -> Record {
        let name = format!("{} {}", if is_union { "union" } else { "struct" }, tag.unwrap_or(""));
        Record {
            tag: tag.map(str::to_owned),
            alias: None,
            is_union,
            fields: Vec::new(),
            packed: false,
            align: None,
            is_transparent: false,
            layout: Err(Problem::Incomplete(name)),
            span,
        }
    }

    pub fn keyword(&self) -> &'static str {
        if self.is_union { "union" } else { "struct" }
    }
}

#[derive(Debug)]
pub struct Field {
    pub name: Option<String>,
    pub ty: CType,
}

#[derive(Debug)]
pub struct Enum {
    pub tag: Option<String>,
    /// The underlying type, or `None` while the enum is only declared.
    pub integer: Option<Type>,
    pub values: Vec<(String, i128)>,
}

#[derive(Debug)]
pub struct Typedef {
    pub name: String,
    pub ty: CType,
    /// An `aligned` attribute, which on a typedef may also lower the alignment.
    pub align: Option<u32>,
    /// [`Span::NONE`] if it is built in.
    pub span: Span,
}

/// Why a type has no layout.
#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Problem {
    Incomplete(String),
    Unsupported(String),
    Unreadable(String),
    Abi(tenon_abi::Error),
}

impl From<tenon_abi::Error> for Problem {
    fn from(error: tenon_abi::Error) -> Problem {
        Problem::Abi(error)
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Problem::Incomplete(name) => write!(formatter, "the size of `{name}` is not known here"),
            Problem::Unsupported(what) => write!(formatter, "{what} is not supported"),
            Problem::Unreadable(why) => formatter.write_str(why),
            Problem::Abi(error) => error.fmt(formatter),
        }
    }
}

#[derive(Debug)]
pub struct Declarations {
    pub target: Target,
    pub records: IdVec<RecordId, Record>,
    pub enums: IdVec<EnumId, Enum>,
    pub typedefs: IdVec<TypedefId, Typedef>,
    pub functions: Vec<Function>,
    pub variables: Vec<Variable>,
}

impl Declarations {
    pub fn new(target: Target) -> Declarations {
        Declarations {
            target,
            records: IdVec::new(),
            enums: IdVec::new(),
            typedefs: IdVec::new(),
            functions: Vec::new(),
            variables: Vec::new(),
        }
    }

    /// The type behind any typedefs and qualifiers.
    pub fn resolve<'a>(&'a self, mut ty: &'a CType) -> &'a CType {
        loop {
            ty = match ty {
                CType::Const(inner) | CType::Volatile(inner) => inner,
                CType::Typedef(id) => &self.typedefs[*id].ty,
                _ => return ty,
            };
        }
    }

    /// The type as `tenon-abi` needs it to lay out an object.
    pub fn object_type(&self, ty: &CType) -> Result<Type, Problem> {
        let incomplete = || Problem::Incomplete(self.spell(ty, ""));
        let object = match self.resolve(ty) {
            CType::Scalar(scalar) => scalar.clone(),
            CType::Pointer(_) => Type::Pointer,
            CType::Array(element, Some(length)) => self.target.array(self.object_type(element)?, *length)?,
            CType::Array(element, None) => self.target.flexible_array(self.object_type(element)?)?,
            CType::Record(id) => Type::Record(self.records[*id].layout.clone()?),
            CType::Enum(id) => self.enums[*id].integer.clone().ok_or_else(incomplete)?,
            CType::Unsupported(word) => return Err(Problem::Unsupported(format!("`{word}`"))),
            CType::Sized(_, layout) | CType::Atomic(_, layout) => {
                let bytes = self.target.array(Type::U8, layout.size)?;
                RecordBuilder::structure().field(bytes).aligned(layout.align).build(self.target)?
            }
            CType::Unreadable(why) => return Err(Problem::Unreadable(why.clone())),
            _ => return Err(incomplete()),
        };
        self.target.layout(&object)?;
        Ok(object)
    }

    /// The type as `tenon-abi` needs it to pass an argument or a result.
    pub fn value_type(&self, ty: &CType) -> Result<Type, Problem> {
        let object = self.object_type(ty)?;
        if let Some(held) = self.find_held(ty, &|held| matches!(held, CType::Sized(..) | CType::Atomic(..))) {
            return Err(Problem::Unsupported(format!("`{}`", self.spell(held, ""))));
        }
        // The 64-bit conventions look through a typedef's alignment. GCC's 32-bit ones do so only sometimes.
        if self.target.pointer_size() == 4 && self.layout(ty)? != self.target.layout(&object)? {
            return Err(Problem::Unsupported(format!("passing a typedef with its own alignment on {}", self.target)));
        }
        Ok(object)
    }

    /// Searches `ty`, and then its members and elements at any depth, for a type that passes the test.
    pub fn find_held<'a>(&'a self, ty: &'a CType, test: &dyn Fn(&CType) -> bool) -> Option<&'a CType> {
        let (mut pending, mut seen) = (vec![ty], FxHashSet::default());
        while let Some(ty) = pending.pop() {
            match self.resolve(ty) {
                found if test(found) => return Some(found),
                CType::Array(element, _) => pending.push(element),
                &CType::Record(id) if seen.insert(id) => {
                    pending.extend(self.records[id].fields.iter().map(|it| &it.ty))
                }
                _ => {}
            }
        }
        None
    }

    /// Whether an object of this type is `const`.
    pub fn is_const(&self, ty: &CType) -> bool {
        self.layers(ty).any(|layer| matches!(layer, CType::Const(_)))
    }

    /// Whether an object of this type is `volatile`.
    pub fn is_volatile(&self, ty: &CType) -> bool {
        self.layers(ty).any(|layer| matches!(layer, CType::Volatile(_)))
    }

    /// The type, and then each type inside its qualifiers, typedefs and arrays, from the outside in.
    fn layers<'a>(&'a self, ty: &'a CType) -> impl Iterator<Item = &'a CType> {
        std::iter::successors(Some(ty), |ty| match ty {
            CType::Const(inner) | CType::Volatile(inner) | CType::Array(inner, _) => Some(inner),
            CType::Typedef(id) => Some(&self.typedefs[*id].ty),
            _ => None,
        })
    }

    /// What `sizeof` and `_Alignof` give.
    pub fn layout(&self, ty: &CType) -> Result<Layout, Problem> {
        let layout = self.target.layout(&self.object_type(ty)?)?;
        Ok(Layout { align: self.typedef_align(ty).unwrap_or(layout.align), ..layout })
    }

    /// The offset and size of the aligned integer of a bit-field's declared type that holds it. There is none in a packed
    /// record, or where writing it would also write an ordinary member, which C forbids.
    pub fn bit_unit(&self, record: &tenon_abi::Record, member: &tenon_abi::Member) -> Option<(u64, u32)> {
        let size_of = |ty: &Type| self.target.layout(ty).map_or(0, |layout| layout.size);
        let (bits, size) = (member.bits?, Some(size_of(&member.ty)).filter(|size| (1..=8).contains(size))?);
        let start = member.offset / size * size;
        let holds_it = 8 * member.offset + u64::from(bits.shift + bits.width) <= 8 * (start + size);
        let overlaps = |other: &tenon_abi::Member| {
            other.bits.is_none() && other.offset < start + size && start < other.offset + size_of(&other.ty)
        };
        let is_alone = record.is_union() || !record.members().iter().any(overlaps);
        let is_aligned = u64::from(record.layout().align) >= size;
        (holds_it && is_alone && is_aligned).then_some((start, size as u32))
    }

    /// The integer type behind `intptr_t` or `uintptr_t`.
    pub fn word(&self, is_signed: bool) -> CType {
        let (signed, unsigned) = match self.target.dialect().intptr {
            "int" => (Type::I32, Type::U32),
            "long" => (Type::Long, Type::UnsignedLong),
            _ => (Type::I64, Type::U64),
        };
        CType::Scalar(if is_signed { signed } else { unsigned })
    }

    /// The symbol that a library has a function or variable under, without the platform's prefix.
    pub fn symbol(&self, name: &str, linkage: &Linkage) -> Result<String, String> {
        let prefix = self.target.dialect().symbol_prefix;
        match linkage {
            Linkage::External | Linkage::Static => Ok(name.to_owned()),
            Linkage::Renamed(label) => label
                .strip_prefix(prefix)
                .map(str::to_owned)
                .ok_or(format!("its symbol does not start with `{prefix}`")),
            Linkage::Refused(why) => Err(why.clone()),
        }
    }

    /// The value of a `const` variable that the header initialises.
    pub(crate) fn constant_value<'a>(&self, variable: &'a Variable) -> Option<&'a Value> {
        variable.value.as_ref().filter(|_| self.is_const(&variable.ty) && !self.is_volatile(&variable.ty))
    }

    /// The alignment that a typedef gives this type in place of its own.
    pub(crate) fn typedef_align(&self, ty: &CType) -> Option<u32> {
        self.layers(ty).find_map(|layer| match layer {
            CType::Typedef(id) => self.typedefs[*id].align,
            _ => None,
        })
    }
}
