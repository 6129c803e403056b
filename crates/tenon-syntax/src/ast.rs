//! The syntax tree. It borrows nothing: a name is its [`Span`], and the source file has its text.
//!
//! Items are a plain tree. Function bodies are only spans here, and become a [`Body`] on demand.
//! Wherever the parser has reported a mistake it leaves an `Error` node, which later stages accept in silence.

mod body;

pub use body::*;
use smallvec::SmallVec;
use tenon_base::Span;

pub type Name = Span;

/// Names joined by dots; never empty.
pub type Path = SmallVec<[Name; 2]>;

#[derive(Clone, Debug, Default)]
pub struct File {
    pub items: Vec<Item>,
    /// A syntax error made the parser skip an item or part of one. Later steps then do not report names that are
    /// missing here.
    pub damaged: bool,
}

/// The documentation, attributes and `pub` before an item, a member or a field.
#[derive(Clone, Debug, Default)]
pub struct Header {
    /// The span of its `///` lines.
    pub docs: Option<Span>,
    pub attributes: Vec<Attribute>,
    pub public: bool,
}

/// `@name` or `@name(arguments)`. See [`Body::as_text`] for a plain argument.
#[derive(Clone, Debug)]
pub struct Attribute {
    pub name: Name,
    pub arguments: Vec<Body>,
    /// What `@keeps` has in place of arguments.
    pub keeps: Vec<Keeps>,
    pub span: Span,
}

/// `text`, `text in out` or `*text in out` in a `@keeps`. Either name may be `self`.
#[derive(Clone, Copy, Debug)]
pub struct Keeps {
    pub has_star: bool,
    pub kept: Name,
    pub keeper: Option<Name>,
}

#[derive(Clone, Debug)]
pub struct Item {
    pub header: Header,
    pub kind: ItemKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ItemKind {
    Use(Use),
    UseC(UseC),
    UseSvd(UseSvd),
    Const(Global),
    Static(Global),
    Alias(Alias),
    Struct(Struct),
    Enum(Enum),
    Interface(Interface),
    Impl(Impl),
    Function(Function),
    Test(Test),
}

#[derive(Clone, Debug)]
pub struct Use {
    pub path: Path,
    pub imports: Imports,
}

#[derive(Clone, Debug)]
pub enum Imports {
    /// `use a.b;` or `use a.b as c;`.
    Whole { alias: Option<Name> },
    /// `use a.b.{C, D as E};`.
    Items(Vec<Import>),
}

#[derive(Clone, Copy, Debug)]
pub struct Import {
    pub name: Name,
    pub alias: Option<Name>,
}

/// `use c "header.h" as alias;`.
#[derive(Clone, Debug)]
pub struct UseC {
    pub header: Text,
    pub alias: Name,
}

/// `use svd "chip.svd" as alias;`.
#[derive(Clone, Debug)]
pub struct UseSvd {
    pub file: Text,
    pub alias: Name,
}

/// A decoded text literal outside an expression.
#[derive(Clone, Debug)]
pub struct Text {
    pub value: Box<str>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Global {
    /// It is a `static var`.
    pub is_var: bool,
    pub name: Name,
    pub ty: Type,
    pub value: Body,
}

#[derive(Clone, Debug)]
pub struct Alias {
    pub name: Name,
    pub generics: Vec<Generic>,
    pub ty: Type,
}

#[derive(Clone, Debug)]
pub struct Generic {
    pub name: Name,
    pub kind: GenericKind,
}

#[derive(Clone, Debug)]
pub enum GenericKind {
    /// `T: A + B<C>`.
    Type { bounds: Vec<NamedType> },
    /// `F: fn+(A): R`.
    Closure { ty: Type },
    /// `const N: usize`.
    Const { ty: Type },
}

#[derive(Clone, Debug)]
pub struct Struct {
    pub kind: StructKind,
    pub name: Name,
    pub generics: Vec<Generic>,
    pub fields: Vec<Field>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum StructKind {
    MoveOnly,
    Copy,
    Union,
}

#[derive(Clone, Debug)]
pub struct Field {
    pub header: Header,
    pub name: Name,
    pub ty: Type,
    /// The expression after `=`, for `parse_default`.
    pub default: Option<Span>,
}

#[derive(Clone, Debug)]
pub struct Enum {
    pub copy: bool,
    pub name: Name,
    pub generics: Vec<Generic>,
    /// The `u8` of `enum Level: u8`.
    pub tag: Option<Type>,
    pub variants: Vec<Variant>,
}

#[derive(Clone, Debug)]
pub struct Variant {
    pub docs: Option<Span>,
    pub name: Name,
    /// The payload in parentheses.
    pub payload: Vec<Type>,
    /// The payload in braces. A variant has at most one of the two.
    pub fields: Vec<Field>,
    pub discriminant: Option<Body>,
}

impl Variant {
    pub fn has_payload(&self) -> bool {
        !self.payload.is_empty() || !self.fields.is_empty()
    }
}

#[derive(Clone, Debug)]
pub struct Interface {
    pub name: Name,
    pub generics: Vec<Generic>,
    pub members: Vec<Member>,
}

#[derive(Clone, Debug)]
pub struct Impl {
    pub generics: Vec<Generic>,
    pub interface: Option<NamedType>,
    pub ty: Type,
    pub members: Vec<Member>,
}

#[derive(Clone, Debug)]
pub struct Member {
    pub header: Header,
    pub kind: MemberKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum MemberKind {
    Function(Function),
    /// `drop(&+self) { ... }`. The parser has checked the signature, and the name is the keyword.
    Drop(Function),
    Const(Global),
}

#[derive(Clone, Debug)]
pub struct Function {
    pub is_unsafe: bool,
    pub linkage: Linkage,
    /// The `"win64"` after `extern` or `export`.
    pub convention: Option<Text>,
    pub name: Name,
    pub generics: Vec<Generic>,
    pub receiver: Option<Receiver>,
    pub parameters: Vec<Parameter>,
    /// The `...` after the parameters.
    pub variadic: Option<Span>,
    pub result: Option<Type>,
    /// The span from `{` to `}`, for `parse_body`. `None` if the function ends in `;`, which the parser always allows.
    pub body: Option<Span>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Linkage {
    Tenon,
    Extern,
    Export,
}

#[derive(Clone, Copy, Debug)]
pub struct Receiver {
    pub kind: ReceiverKind,
    /// The word `self`.
    pub name: Name,
    pub span: Span,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum ReceiverKind {
    /// `self` or `var self`.
    Value {
        mutable: bool,
    },
    Shared,
    Exclusive,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub mutable: bool,
    /// May be `_`.
    pub name: Name,
    pub ty: Type,
}

#[derive(Clone, Debug)]
pub struct Test {
    pub name: Text,
    pub body: Span,
}

#[derive(Clone, Debug)]
pub struct Type {
    pub kind: TypeKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum TypeKind {
    /// Every type with a name, among them `i32`, `str`, `void`, `never` and `Self`.
    Named(NamedType),
    Borrow {
        exclusive: bool,
        target: Box<Type>,
    },
    Pointer {
        writable: bool,
        target: Box<Type>,
    },
    Slice(Box<Type>),
    Array {
        element: Box<Type>,
        length: Box<Body>,
    },
    /// At least one part; a tuple of one is written `(T,)`.
    Tuple(Vec<Type>),
    Optional(Box<Type>),
    /// `T?!` is `Fallible(Optional(T))`.
    Fallible(Box<Type>),
    Function(Box<FunctionType>),
    /// The `fn+` of `as fn+`, whose signature is inferred.
    AnyClosure,
    Dyn(NamedType),
    /// `some A + B`.
    Opaque(Vec<NamedType>),
    /// A size among type arguments, as in `Ring<T, 2 * N>`. A lone `N` is `Named`.
    Size(Box<Body>),
    Error,
}

#[derive(Clone, Debug)]
pub struct NamedType {
    pub path: Path,
    pub arguments: Vec<Type>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct FunctionType {
    pub attributes: Vec<Attribute>,
    pub kind: FunctionTypeKind,
    pub parameters: Vec<Type>,
    pub variadic: Option<Span>,
    pub result: Option<Type>,
}

#[derive(Clone, Debug)]
pub enum FunctionTypeKind {
    /// `fn`, or `fn+` when it is mutable.
    Closure {
        mutable: bool,
    },
    /// `move fn`.
    Move,
    Extern {
        convention: Option<Text>,
    },
}
