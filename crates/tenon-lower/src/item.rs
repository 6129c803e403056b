//! The functions and data that a specialised program is made of, and how one refers to another.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHashMap;
use tenon_base::Span;
use tenon_c::code::{DefinitionKind, Symbol};
use tenon_check::{
    BodyId, CConvention, Comparison, Dispatch, FunctionId, FunctionKind, GlobalId, ModuleId, Owner, Program, Promises,
    Ty, TyKind, Tys, Value,
};
use tenon_ir as ir;

use crate::context::{Lowered, refuse};
use crate::intrinsic::Intrinsic;

/// One function or piece of data in the output. Every type in it is concrete.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum Item {
    /// A function or a closure.
    Code(FunctionId, BodyId, Tys),
    /// A variant of a function that takes its large parameters as separate words, for a tail call with no memory to put
    /// them in.
    Spread(FunctionId, Tys),
    /// A named function as the code of a closure: it takes an environment and ignores it.
    AsClosure(FunctionId, Tys),
    /// A wrapper through which C calls a function.
    AsC(FunctionId, Tys, CConvention),
    Import(FunctionId),
    /// A function or datum that the code of this header refers to.
    C(ModuleId, Symbol),
    Drop(Ty),
    /// Drops and frees a `Box` or `Vec`, except for its last heap owner, which it returns. See `emit::drop_chains`.
    DropStep(Ty),
    /// The same for a value behind a pointer, whose memory it does not free. A vtable points to this.
    DropAt(Ty),
    /// The same for a closure's heap environment. The type is its tuple of captures.
    DropEnvironment(Ty),
    /// The same for an environment in a frame, which it does not free.
    DropCaptures(Ty),
    Static(GlobalId),
    Constant(Constant, Ty),
    /// Bytes, and a NUL after them.
    Text(std::sync::Arc<str>),
    /// The vtable of the first type, as the `dyn` type that is the second.
    Vtable(Ty, Ty),
    FileNames,
    CallTable,
    ThreadStacks,
    ImageFacts,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Constant(pub Value);

impl Hash for Constant {
    /// Hashes only a sample of a long array, since this runs for each use. Equality is cheap, as equal values are
    /// mostly shared.
    fn hash<H: Hasher>(&self, state: &mut H) {
        fn sample<H: Hasher>(value: &Value, depth: u32, state: &mut H) {
            match value {
                Value::Aggregate { fields, .. } | Value::Slice(fields) if depth > 0 => {
                    fields.iter().step_by(fields.len() / 16 + 1).for_each(|field| sample(field, depth - 1, state));
                }
                Value::Repeat(inner) | Value::Borrow(inner) => sample(inner, depth, state),
                Value::Aggregate { .. } | Value::Slice(_) => {}
                _ => value.hash(state),
            }
        }
        sample(&self.0, 3, state);
    }
}

impl Item {
    pub fn function(function: FunctionId, arguments: Tys) -> Item {
        Item::Code(function, BodyId::FUNCTION, arguments)
    }

    /// An `extern` function, which a library or a header defines.
    pub fn foreign(program: &Program, function: FunctionId) -> Item {
        let imported = program.headers.functions.get(&function);
        let inline = imported.and_then(|it| Some(Item::C(it.origin.header, Symbol::Function(it.inline?))));
        inline.unwrap_or(Item::Import(function))
    }

    /// The function that the source wrote, if the item is made from one.
    pub fn source(&self) -> Option<(FunctionId, &[Ty])> {
        match self {
            Item::Code(function, _, arguments)
            | Item::Spread(function, arguments)
            | Item::AsClosure(function, arguments)
            | Item::AsC(function, arguments, _) => Some((*function, arguments)),
            _ => None,
        }
    }

    /// The types that it is specialised for.
    pub fn types(&self) -> &[Ty] {
        match self {
            Item::Drop(ty)
            | Item::DropStep(ty)
            | Item::DropAt(ty)
            | Item::DropEnvironment(ty)
            | Item::DropCaptures(ty)
            | Item::Vtable(ty, _) => std::slice::from_ref(ty),
            _ => self.source().map_or(&[], |source| source.1),
        }
    }

    pub fn name(&self, program: &Program) -> String {
        match self {
            Item::Code(function, BodyId::FUNCTION, types) | Item::Spread(function, types) => {
                program.function_name(*function, types)
            }
            Item::Code(function, body, types) => {
                format!("{}.closure{}", program.function_name(*function, types), body.0)
            }
            Item::AsClosure(function, types) => format!("{}.as_closure", program.function_name(*function, types)),
            Item::AsC(function, ..) if self.is_export(program) => program.function(*function).name.clone(),
            Item::AsC(function, types, _) => format!("{}.as_c", program.function_name(*function, types)),
            Item::Import(function) => program.symbol(*function).to_owned(),
            Item::C(header, symbol) => program.headers.definition(*header, symbol).name.clone(),
            Item::Drop(ty) => format!("drop<{}>", program.show(*ty)),
            Item::DropStep(ty) => format!("drop_step<{}>", program.show(*ty)),
            Item::DropAt(ty) => format!("drop_at<{}>", program.show(*ty)),
            Item::DropEnvironment(ty) => format!("drop_environment<{}>", program.show(*ty)),
            Item::DropCaptures(ty) => format!("drop_captures<{}>", program.show(*ty)),
            Item::Static(global) => program.global(*global).name.clone(),
            Item::Constant(..) => "constant".to_owned(),
            Item::Text(_) => ir::TEXT.to_owned(),
            Item::Vtable(ty, interface) => format!("table<{}, {}>", program.show(*ty), program.show(*interface)),
            Item::FileNames => ir::FILE_NAMES.to_owned(),
            Item::CallTable => ir::CALL_TABLE.to_owned(),
            Item::ImageFacts => ir::IMAGE_FACTS.to_owned(),
            Item::ThreadStacks => ir::THREAD_STACKS.to_owned(),
        }
    }

    /// Whether this is a C function or variable that the program itself imports, rather than the standard library.
    pub fn is_own_import(&self, program: &Program) -> bool {
        match *self {
            Item::Import(function) => !program.names.modules.in_std(program.function(function).module),
            Item::C(header, ref symbol) => {
                matches!(program.headers.definition(header, symbol).kind, DefinitionKind::External { .. })
            }
            Item::Static(global) => {
                program.global(global).is_imported && !program.names.modules.in_std(program.global(global).module)
            }
            _ => false,
        }
    }

    pub fn is_export(&self, program: &Program) -> bool {
        matches!(*self, Item::AsC(function, _, convention)
            if program.function(function).kind == FunctionKind::Export(convention))
    }

    /// Whether this is an export of the board's module, which is linked only if something calls it.
    pub fn is_hook(&self, program: &Program) -> bool {
        matches!(*self, Item::AsC(function, ..) if program.is_boards(function) && program.function(function).attributes.section.is_none())
    }
}

/// A lowered item. Until the module is assembled, the ids inside it are positions in its [`References`].
#[expect(clippy::large_enum_variant, reason = "most products are functions")]
pub enum Product {
    Function(ir::Declaration, Option<ir::Body>),
    Data(ir::Global),
}

/// A promise that `effects` must prove of a function, closure or drop.
#[derive(Clone, Debug)]
pub struct Obligation {
    pub subject: Item,
    pub promises: Promises,
    /// Where the promise is made.
    pub span: Span,
}

/// What one item needs, in the order of first use.
#[derive(Default)]
pub struct References {
    pub items: Vec<(Item, Span)>,
    pub obligations: Vec<Obligation>,
    pub variables: Vec<ir::debug::Variable<Ty>>,
    /// Of the items past the first [`SEARCHED`].
    positions: FxHashMap<Item, u32>,
}

/// Most functions refer to few items, and searching those is quicker than hashing.
const SEARCHED: usize = 16;

impl References {
    fn position(&mut self, item: Item, span: Span) -> u32 {
        let searched = &self.items[..self.items.len().min(SEARCHED)];
        let found = searched.iter().position(|(known, _)| *known == item).map(|position| position as u32);
        found.or_else(|| self.positions.get(&item).copied()).unwrap_or_else(|| {
            let position = self.items.len();
            self.positions.extend((position >= SEARCHED).then(|| (item.clone(), position as u32)));
            self.items.push((item, span));
            position as u32
        })
    }

    pub fn function(&mut self, item: Item, span: Span) -> ir::FunctionId {
        ir::FunctionId(self.position(item, span))
    }

    pub fn data(&mut self, item: Item, span: Span) -> ir::GlobalId {
        ir::GlobalId(self.position(item, span))
    }

    pub fn add_obligation(&mut self, promises: Promises, span: Span, subject: impl FnOnce() -> Item) {
        if promises != Promises::default() {
            self.obligations.push(Obligation { subject: subject(), promises, span });
        }
    }
}

/// Where a call of a named function goes.
pub enum Route {
    Direct(FunctionId, Tys),
    /// Through the receiver's vtable, to the method at this position.
    Virtual(usize),
    Intrinsic(Intrinsic, Tys),
    Foreign(FunctionId, CConvention),
}

pub fn route(program: &Program, function: FunctionId, arguments: &[Ty]) -> Lowered<Route> {
    let (function, arguments) = match program.dispatch(function, arguments) {
        Dispatch::Virtual(position) => return Ok(Route::Virtual(position)),
        Dispatch::Direct(function, arguments) => (function, arguments),
    };
    let declared = program.function(function);
    match declared.kind {
        FunctionKind::Extern(convention) => Ok(Route::Foreign(function, convention)),
        FunctionKind::Intrinsic => match Intrinsic::named(&declared.name) {
            Some(intrinsic) => Ok(Route::Intrinsic(intrinsic, arguments)),
            None => refuse(declared.span, format!("the compiler has no intrinsic `{}`", declared.name)),
        },
        FunctionKind::Required => {
            let name = program.function_name(function, &arguments);
            refuse(Span::NONE, format!("`{name}` cannot be called: this type has no such method in its table"))
        }
        _ => Ok(Route::Direct(function, arguments)),
    }
}

/// What an operator on two `&T` compares.
pub struct Compared {
    /// `T` with any leading borrows removed: `i32` for `&&i32`.
    pub ty: Ty,
    /// How many borrows were removed.
    pub borrows: usize,
    /// `Eq.eq` or `Ord.compare`, unless an instruction does it.
    pub method: Option<FunctionId>,
}

pub fn compared(program: &Program, comparison: Comparison, mut ty: Ty) -> Compared {
    let mut borrows = 0;
    while let TyKind::Ref(_, target) = *program.kind(ty) {
        (ty, borrows) = (target, borrows + 1);
    }
    let is_scalar = match *program.kind(ty) {
        TyKind::Int(_) | TyKind::Float(_) | TyKind::Bool | TyKind::Pointer(..) | TyKind::CFunction { .. } => true,
        _ => comparison.is_equality() && program.compares_tags(ty),
    };
    let (interface, name) =
        if comparison.is_equality() { (program.lang.eq, "eq") } else { (program.lang.ord, "compare") };
    let mut methods = program.interface(interface).methods.iter().copied();
    Compared { ty, borrows, method: methods.find(|&method| !is_scalar && program.function(method).name == name) }
}

/// A function's own promises, with those of the interface method that it implements.
pub fn promises(program: &Program, function: FunctionId) -> Promises {
    let declared = program.function(function);
    let own = declared.attributes.promises;
    let Owner::Impl(implementation) = declared.owner else { return own };
    let Some((interface, _)) = program.implementation(implementation).interface else { return own };
    let mut methods = program.interface(interface).methods.iter().map(|&method| program.function(method));
    let inherited =
        methods.find(|method| method.name == declared.name).map_or(own, |method| method.attributes.promises);
    own.and(inherited)
}

/// The promises of a closure's or C function pointer's type.
pub fn type_promises(program: &Program, ty: Ty) -> Promises {
    match program.kind(ty) {
        TyKind::Closure(_, signature) | TyKind::ClosureView(_, signature) | TyKind::CFunction { signature, .. } => {
            signature.promises
        }
        _ => Promises::default(),
    }
}

/// The function that a closure type's code names, if it names one. It takes the environment first.
pub fn closure_code(program: &Program, code: Ty) -> Option<Item> {
    match program.kind(code) {
        TyKind::Code(function, None, types) => Some(Item::AsClosure(*function, types.clone())),
        TyKind::Code(function, Some(_), types) => {
            Some(Item::Code(*function, BodyId(program.built_literal(code).body?), types.clone()))
        }
        _ => None,
    }
}
