//! What a program declares, with names resolved.
//!
//! An item's `span`, that of its name, is its only absolute position. Those of its parts are relative to it.

use tenon_base::{Rights, Span};
use tenon_names::Anchor;
use tenon_names::RelativeSpan;
use tenon_names::{FunctionId, GlobalId, InterfaceId, ModuleId, Owner};

use crate::ty::{CConvention, Promises, Ty, Tys};
use crate::value::Value;

#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Bound {
    Copy,
    Number,
    Integer,
    Float,
    /// An enum without payloads. Only a trusted package can name this bound.
    PlainEnum,
    Interface(InterfaceId, Tys),
}

#[derive(Clone, Debug)]
pub struct GenericParam {
    /// The `Param` type that stands for it.
    pub ty: Ty,
    pub is_size: bool,
    /// For a closure parameter such as `F: fn(A)`, the closure type that its name means. `ty` is that type's code.
    pub closure: Option<Ty>,
    /// The written bounds, then those that they imply, as `Integer` implies `Copy`.
    pub bounds: Vec<Bound>,
    pub written_bounds: usize,
    /// One of its bounds did not resolve, so bodies that use it are not checked.
    pub is_damaged: bool,
}

impl GenericParam {
    /// Whether it stands only for numbers or for enums without payloads, which hold no borrows.
    pub fn is_scalar(&self) -> bool {
        self.bounds.iter().any(|bound| matches!(bound, Bound::Number | Bound::PlainEnum))
    }
}

/// The generic parameters in scope. The first `inherited` belong to the enclosing impl, or to the interface with its
/// `Self`.
#[derive(Clone, Debug, Default)]
pub struct Generics {
    pub params: Vec<GenericParam>,
    pub inherited: usize,
}

impl Generics {
    pub fn identity(&self) -> Tys {
        self.params.iter().map(|param| param.ty).collect()
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum AdtKind {
    Struct,
    Union,
    Enum,
}

#[derive(Clone, Debug)]
pub struct Field {
    /// Empty in a payload that is written in parentheses.
    pub name: String,
    pub span: RelativeSpan,
    pub ty: Ty,
    pub public: bool,
}

#[derive(Clone, Debug)]
pub struct Variant {
    pub name: String,
    pub span: RelativeSpan,
    pub fields: Vec<Field>,
    /// The value of the tag.
    pub discriminant: i128,
}

impl Variant {
    /// Whether its fields are written in braces.
    pub fn has_names(&self) -> bool {
        self.fields.first().is_some_and(|field| !field.name.is_empty())
    }
}

#[derive(Clone, Debug)]
pub struct Adt {
    pub name: String,
    pub span: Span,
    pub module: ModuleId,
    pub kind: AdtKind,
    pub generics: Generics,
    /// A struct or union has exactly one.
    pub variants: Vec<Variant>,
    /// An enum's variants by name.
    pub variant_positions: rustc_hash::FxHashMap<String, u32>,
    /// The integer type of an enum's tag: the one written, else C's `int` without payloads and the smallest with them.
    pub tag: Ty,
    pub is_copy: bool,
    pub packed: bool,
    pub align: Option<u32>,
    /// `@owns`: the type parameters whose values it keeps behind raw pointers, as `Vec<T>` does.
    pub owns: Vec<u32>,
    /// `@cell`: what it holds can be changed through a `&`.
    pub is_cell: bool,
    /// `@shareable`: its author vouches that its raw pointers and cells are safe to use from several threads.
    pub is_shareable: bool,
}

impl Adt {
    /// What the spans of its variants and fields are relative to.
    #[inline]
    pub fn anchor(&self) -> Anchor {
        Anchor::at(self.span)
    }

    pub fn is_payloadless_enum(&self) -> bool {
        self.kind == AdtKind::Enum && self.variants.iter().all(|variant| variant.fields.is_empty())
    }
}

#[derive(Clone, Debug)]
pub struct Interface {
    pub name: String,
    pub span: Span,
    /// `Self`, then the written parameters.
    pub generics: Generics,
    pub methods: Vec<FunctionId>,
}

#[derive(Clone, Debug)]
pub struct Impl {
    pub span: Span,
    pub module: ModuleId,
    pub generics: Generics,
    pub subject: Ty,
    pub interface: Option<(InterfaceId, Tys)>,
    pub methods: Vec<FunctionId>,
    pub constants: Vec<GlobalId>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum FunctionKind {
    Ordinary,
    /// A type's `drop`.
    Drop,
    /// A method that its interface gives no body.
    Required,
    /// Lowering supplies the body, by name.
    Intrinsic,
    Extern(CConvention),
    Export(CConvention),
    Test,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum Inlining {
    #[default]
    Auto,
    Always,
    Never,
    /// Always inlined, and its traps report the caller's line.
    AtCaller,
}

#[derive(Clone, Debug, Default)]
pub struct FunctionAttributes {
    pub promises: Promises,
    pub inlining: Inlining,
    pub cold: bool,
    /// It starts or ends the program, so backtraces leave it out.
    pub runtime: bool,
    /// A backtrace stops at the call of this function.
    pub outermost: bool,
    /// Counts as pure and as not allocating, whatever it does.
    pub trusted: bool,
    /// `@effect`: what an interrupt handler does by calling it, whatever its body says.
    pub effect: Option<String>,
    /// `@interrupt("NAME")` with its `@priority`, and the name.
    pub vector: Option<(tenon_base::Vector, String)>,
    pub stack: Option<u64>,
    /// `@system_stack`: how many bytes of stack to assume for each call of a system function.
    pub system_stack: Option<u64>,
    pub links: Vec<Link<RelativeSpan>>,
    pub section: Option<String>,
    pub keeps: Vec<Keeps>,
    /// `@needs`: the rights that a package must have to name this function of the library.
    pub needs: Option<Rights>,
    /// `@waives`: the rights that the function uses without passing them to its caller.
    pub waives: Rights,
}

/// `@keeps(kept in keeper)` on an interface's method. Both are positions among its parameters.
#[derive(Clone, Copy, Debug)]
pub struct Keeps {
    pub kept: usize,
    pub keeper: usize,
    /// `@keeps(*kept in keeper)`: it keeps the borrows in what `kept` points to, and not `kept` itself.
    pub is_only_held: bool,
    pub span: RelativeSpan,
}

/// A `@link`.
#[derive(Clone, Debug)]
pub struct Link<Position = Span> {
    pub library: String,
    pub span: Position,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: String,
    pub span: RelativeSpan,
    pub ty: Ty,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    pub span: Span,
    pub module: ModuleId,
    pub owner: Owner,
    pub kind: FunctionKind,
    pub generics: Generics,
    /// The parameters, starting with `self` if there is one.
    pub params: Vec<Parameter>,
    /// Past type checking, ask `real_result` instead, since this may have a `some` in it.
    pub result: Ty,
    pub opaques: Vec<crate::Opaque>,
    pub has_receiver: bool,
    pub variadic: bool,
    pub is_unsafe: bool,
    pub public: bool,
    pub attributes: FunctionAttributes,
}

impl Function {
    /// What the spans of its parameters, attributes and bodies are relative to.
    #[inline]
    pub fn anchor(&self) -> Anchor {
        Anchor::at(self.span)
    }
}

#[derive(Clone, Debug)]
pub struct Global {
    pub name: String,
    pub span: Span,
    pub module: ModuleId,
    pub ty: Ty,
    pub value: Value,
    pub is_static: bool,
    /// It is a `static var`.
    pub is_var: bool,
    /// It is defined in C, so `value` is unused.
    pub is_imported: bool,
    pub section: Option<String>,
    pub align: Option<u32>,
}

impl Global {
    /// The words that declare it.
    pub fn keyword(&self) -> &'static str {
        match (self.is_static, self.is_var) {
            (false, _) => "const",
            (true, false) => "static",
            (true, true) => "static var",
        }
    }

    /// Whether it has an address of its own. Other constants may share memory with equal ones, or have none.
    pub fn has_own_place(&self) -> bool {
        self.is_static || self.section.is_some() || self.align.is_some()
    }
}
