//! Types, interned so that each is one 32-bit id and equality is a comparison of ids.
//!
//! Threads intern in any order, so an id must never decide the order of any output.

use std::sync::{PoisonError, RwLock};

use rustc_hash::FxHashMap;
use tenon_base::RecentIds;
use tenon_names::GenericId;
use tenon_names::{AdtId, FunctionId, InterfaceId};

/// An index into [`Types`]. Its top bits say whether a `some`, a parameter, an unknown or an error occurs anywhere in the type.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Ty(u32);

pub type Tys = Box<[Ty]>;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum IntKind {
    I8,
    I16,
    I32,
    I64,
    I128,
    Isize,
    U8,
    U16,
    U32,
    U64,
    U128,
    Usize,
}

impl IntKind {
    pub const ALL: [IntKind; 12] = [
        Self::I8,
        Self::I16,
        Self::I32,
        Self::I64,
        Self::I128,
        Self::Isize,
        Self::U8,
        Self::U16,
        Self::U32,
        Self::U64,
        Self::U128,
        Self::Usize,
    ];

    pub fn name(self) -> &'static str {
        ["i8", "i16", "i32", "i64", "i128", "isize", "u8", "u16", "u32", "u64", "u128", "usize"][self as usize]
    }

    pub fn is_signed(self) -> bool {
        (self as u8) < Self::U8 as u8
    }

    pub fn bits(self, word_bytes: u32) -> u32 {
        match self {
            Self::I8 | Self::U8 => 8,
            Self::I16 | Self::U16 => 16,
            Self::I32 | Self::U32 => 32,
            Self::I64 | Self::U64 => 64,
            Self::I128 | Self::U128 => 128,
            Self::Isize | Self::Usize => word_bytes * 8,
        }
    }

    /// `MAX` or `MIN`, as a [`Value::Int`](crate::Value::Int) holds it.
    pub fn limit(self, is_max: bool, word_bytes: u32) -> i128 {
        let least = if self.is_signed() { -1 << (self.bits(word_bytes) - 1) } else { 0 };
        if is_max { self.wrap(!least, word_bytes) } else { least }
    }

    /// Whether the number is in the type's range.
    pub fn holds(self, number: i128, word_bytes: u32) -> bool {
        self.wrap(number, word_bytes) == number && (self.is_signed() || number >= 0)
    }

    /// A key that sorts the type's values in order. The rank of a rank is the value again.
    pub fn rank(self, value: i128) -> i128 {
        if self == Self::U128 { value ^ i128::MIN } else { value }
    }

    /// A value of the type, in decimal.
    pub fn show(self, value: i128) -> String {
        if self == Self::U128 { value.cast_unsigned().to_string() } else { value.to_string() }
    }

    /// The value of this type that has the same low bits.
    pub fn wrap(self, value: i128, word_bytes: u32) -> i128 {
        let unused = 128 - self.bits(word_bytes);
        if self.is_signed() { value << unused >> unused } else { ((value << unused) as u128 >> unused) as i128 }
    }

    pub const fn ty(self) -> Ty {
        Ty(self as u32)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum FloatKind {
    F32,
    F64,
}

/// `&` against `&+`, `*` against `*+`, and `fn` against `fn+`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum Access {
    Read,
    Write,
}

/// The promises of `@pure`, `@noalloc` and `@interrupt`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct Promises {
    pub pure: bool,
    pub noalloc: bool,
    pub interrupt: bool,
}

impl Promises {
    pub fn includes(self, other: Promises) -> bool {
        self.and(other) == self
    }

    #[must_use]
    pub fn and(self, other: Promises) -> Promises {
        Promises {
            pure: self.pure || other.pure,
            noalloc: self.noalloc || other.noalloc,
            interrupt: self.interrupt || other.interrupt,
        }
    }

    /// The names of the attributes that make them.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        [("pure", self.pure), ("noalloc", self.noalloc), ("interrupt", self.interrupt)]
            .into_iter()
            .filter_map(|(name, holds)| holds.then_some(name))
    }

    /// As they stand before `fn`.
    pub fn written(self) -> String {
        self.names().map(|name| format!("@{name} ")).collect()
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum CConvention {
    /// Whatever the target's C compiler uses.
    Platform,
    Sysv64,
    Win64,
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct FnType {
    pub params: Tys,
    pub result: Ty,
    pub promises: Promises,
    /// `move fn`: a `fn+` that its call consumes.
    pub is_move: bool,
    /// Which closure it is: a [`TyKind::Code`], a closure parameter, or [`Ty::ANY_CODE`].
    pub code: Ty,
}

impl FnType {
    pub fn new(params: Tys, result: Ty, promises: Promises) -> FnType {
        FnType { params, result, promises, is_move: false, code: Ty::ANY_CODE }
    }
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum TyKind {
    Int(IntKind),
    Float(FloatKind),
    Bool,
    Void,
    Never,
    /// Unsized, like `Slice` and `Dyn`: a `Ref` or `Boxed` of one is two words.
    Str,
    Slice(Ty),
    Dyn(InterfaceId, Tys),
    /// The element, then the length: a `Size` or a `Param`.
    Array(Ty, Ty),
    /// A constant where a type argument goes.
    Size(u64),
    Tuple(Tys),
    Ref(Access, Ty),
    Pointer(Access, Ty),
    Boxed(Ty),
    /// Variants [`NONE`] and [`SOME`].
    Optional(Ty),
    /// Variants [`OK`] and [`FAILED`].
    Fallible(Ty),
    Adt(AdtId, Tys),
    /// `fn(A): R`, `fn+(A): R` or `move fn(A): R`: a pointer to code, and one to captures that it owns. If
    /// [its type says which code](FnType::code), it is just the captures.
    Closure(Access, FnType),
    /// `&fn(A): R` or `&+fn+(A): R`: a pointer to code, and one to captures that it borrows.
    ///
    /// It is two words, unlike a `Ref` of a `Closure`, which arises from `&T` in generic code.
    ClosureView(Access, FnType),
    CFunction {
        signature: FnType,
        convention: CConvention,
        variadic: bool,
    },
    /// The argument for a closure parameter. It is no value's type. It names a function with its type arguments or,
    /// with an offset from that function's anchor, a closure literal in it.
    Code(FunctionId, Option<u32>, Tys),
    /// A generic parameter, by its position among all that are in scope. Nothing declares the `Self` of an interface.
    Param {
        index: u32,
        declared: Option<GenericId>,
    },
    /// One `some` in a function's result, with the function's type arguments. It never leaves the type checker.
    Opaque(FunctionId, u32, Tys),
    /// An inference variable. It never leaves the type checker.
    Unknown(u32),
    /// The type of something that has a reported error. It unifies with every type, so that no more errors follow.
    Error,
}

/// The limit on [`Types::weight`].
pub const MAX_WEIGHT: u32 = 10_000;

pub const NONE: u32 = 0;
pub const SOME: u32 = 1;
pub const OK: u32 = 0;
pub const FAILED: u32 = 1;

/// The types that are interned first, so that they have the constant ids below.
static FIXED: [TyKind; 20] = [
    TyKind::Int(IntKind::I8),
    TyKind::Int(IntKind::I16),
    TyKind::Int(IntKind::I32),
    TyKind::Int(IntKind::I64),
    TyKind::Int(IntKind::I128),
    TyKind::Int(IntKind::Isize),
    TyKind::Int(IntKind::U8),
    TyKind::Int(IntKind::U16),
    TyKind::Int(IntKind::U32),
    TyKind::Int(IntKind::U64),
    TyKind::Int(IntKind::U128),
    TyKind::Int(IntKind::Usize),
    TyKind::Float(FloatKind::F32),
    TyKind::Float(FloatKind::F64),
    TyKind::Bool,
    TyKind::Void,
    TyKind::Never,
    TyKind::Str,
    TyKind::Error,
    TyKind::Ref(Access::Read, Ty::STR),
];

impl Ty {
    pub const I32: Ty = IntKind::I32.ty();
    pub const I64: Ty = IntKind::I64.ty();
    pub const I128: Ty = IntKind::I128.ty();
    pub const ISIZE: Ty = IntKind::Isize.ty();
    pub const U8: Ty = IntKind::U8.ty();
    pub const U32: Ty = IntKind::U32.ty();
    pub const U128: Ty = IntKind::U128.ty();
    pub const USIZE: Ty = IntKind::Usize.ty();
    pub const F32: Ty = Ty(12);
    pub const F64: Ty = Ty(13);
    pub const BOOL: Ty = Ty(14);
    pub const VOID: Ty = Ty(15);
    pub const NEVER: Ty = Ty(16);
    pub const STR: Ty = Ty(17);
    pub const ERROR: Ty = Ty(18 | HAS_ERROR);
    /// The [code](FnType::code) of a closure type that any closure can have, since each value points to its own.
    pub const ANY_CODE: Ty = Ty::VOID;
    /// `&str`.
    pub const TEXT: Ty = Ty(19);

    pub fn int_kind(self) -> Option<IntKind> {
        IntKind::ALL.get(self.0 as usize).copied()
    }

    /// `i128` or `u128`.
    #[inline]
    pub fn is_wide(self) -> bool {
        self == Ty::I128 || self == Ty::U128
    }

    pub fn is_float(self) -> bool {
        self == Ty::F32 || self == Ty::F64
    }

    /// A number, `bool`, `void` or `never`: copied, with nothing inside to substitute, drop or borrow.
    #[inline]
    pub fn is_primitive(self) -> bool {
        self.0 <= Ty::NEVER.0
    }

    /// The primitive types but `never`, which has no values.
    pub fn scalars() -> impl Iterator<Item = Ty> {
        (0..Ty::NEVER.0).map(Ty)
    }

    /// The position among [`Ty::scalars`].
    #[inline]
    pub fn scalar_index(self) -> Option<usize> {
        (self.0 < Ty::NEVER.0).then_some(self.0 as usize)
    }
}

const HAS_OPAQUE: u32 = 1 << 28;
const HAS_PARAM: u32 = 1 << 29;
const HAS_UNKNOWN: u32 = 1 << 30;
const HAS_ERROR: u32 = 1 << 31;
const FLAGS: u32 = HAS_OPAQUE | HAS_PARAM | HAS_UNKNOWN | HAS_ERROR;

struct Entry {
    kind: TyKind,
    weight: u32,
}

pub struct Types {
    entries: boxcar::Vec<Entry>,
    ids: RwLock<FxHashMap<TyKind, Ty>>,
    recent: RecentIds,
}

impl Default for Types {
    fn default() -> Types {
        let types = Types { entries: boxcar::Vec::new(), ids: RwLock::default(), recent: RecentIds::default() };
        for kind in &FIXED {
            types.find_or_add(kind.clone());
        }
        types
    }
}

impl Types {
    pub fn intern(&self, kind: TyKind) -> Ty {
        let slot = self.recent.slot(&kind);
        let guess = Ty(slot.guess());
        if *self.kind(guess) == kind {
            return guess;
        }
        let ty = self.find_or_add(kind);
        slot.remember(ty.0);
        ty
    }

    #[inline(never)]
    fn find_or_add(&self, kind: TyKind) -> Ty {
        if let Some(&ty) = self.ids.read().unwrap_or_else(PoisonError::into_inner).get(&kind) {
            return ty;
        }
        let mut flags = match kind {
            TyKind::Param { .. } => HAS_PARAM,
            TyKind::Opaque(..) => HAS_OPAQUE,
            TyKind::Unknown(_) => HAS_UNKNOWN,
            TyKind::Error => HAS_ERROR,
            _ => 0,
        };
        let mut weight: u32 = 1;
        for part in kind.parts() {
            flags |= part.0 & FLAGS;
            weight = weight.saturating_add(self.entry(part).weight);
        }
        let mut ids = self.ids.write().unwrap_or_else(PoisonError::into_inner);
        *ids.entry(kind).or_insert_with_key(|kind| {
            let position = self.entries.push(Entry { kind: kind.clone(), weight });
            assert!(position < HAS_OPAQUE as usize, "there are too many types");
            Ty(position as u32 | flags)
        })
    }

    /// Every type that has been interned so far, in no particular order.
    pub fn all(&self) -> Vec<Ty> {
        self.ids.read().unwrap_or_else(PoisonError::into_inner).values().copied().collect()
    }

    #[inline(never)]
    fn entry(&self, ty: Ty) -> &Entry {
        &self.entries[(ty.0 & !FLAGS) as usize]
    }

    #[inline]
    pub fn kind(&self, ty: Ty) -> &TyKind {
        FIXED.get(ty.0 as usize).unwrap_or_else(|| &self.entry(ty).kind)
    }

    #[inline]
    pub fn has_params(&self, ty: Ty) -> bool {
        ty.0 & HAS_PARAM != 0
    }

    #[inline]
    pub fn has_unknowns(&self, ty: Ty) -> bool {
        ty.0 & HAS_UNKNOWN != 0
    }

    #[inline]
    pub fn has_opaque(&self, ty: Ty) -> bool {
        ty.0 & HAS_OPAQUE != 0
    }

    pub fn has_error(&self, ty: Ty) -> bool {
        ty.0 & HAS_ERROR != 0
    }

    /// The number of nodes in the type's tree: 1 for `u8`, and 4 for `Vec<(u8, u8)>`. It bounds the cost of walking the
    /// type.
    pub fn weight(&self, ty: Ty) -> u32 {
        self.entry(ty).weight
    }

    pub fn is_unsized(&self, ty: Ty) -> bool {
        matches!(self.kind(ty), TyKind::Str | TyKind::Slice(_) | TyKind::Dyn(..))
    }

    pub fn borrow(&self, access: Access, target: Ty) -> Ty {
        self.intern(TyKind::Ref(access, target))
    }

    /// For a closure or a view of one, the type with the same signature that any closure can have.
    pub fn with_any_code(&self, ty: Ty) -> Ty {
        let mut kind = self.kind(ty).clone();
        if let TyKind::Closure(_, signature) | TyKind::ClosureView(_, signature) = &mut kind {
            signature.code = Ty::ANY_CODE;
        }
        self.intern(kind)
    }

    /// Replaces each `Param` with its argument.
    #[inline]
    pub fn substitute(&self, ty: Ty, arguments: &[Ty]) -> Ty {
        if self.has_params(ty) { self.substitute_params(ty, arguments) } else { ty }
    }

    fn substitute_params(&self, ty: Ty, arguments: &[Ty]) -> Ty {
        match self.kind(ty) {
            TyKind::Param { index, .. } => arguments.get(*index as usize).copied().unwrap_or(Ty::ERROR),
            kind => self.intern(kind.map(|part| self.substitute(part, arguments))),
        }
    }

    pub fn substitute_all(&self, types: &[Ty], arguments: &[Ty]) -> Tys {
        types.iter().map(|&ty| self.substitute(ty, arguments)).collect()
    }

    /// Whether `inner` is written anywhere in `ty`.
    pub fn mentions(&self, ty: Ty, inner: Ty) -> bool {
        ty == inner || self.kind(ty).parts().any(|part| self.mentions(part, inner))
    }
}

impl TyKind {
    /// The code of an owned closure that holds its captures inline.
    pub fn inline_code(&self) -> Option<Ty> {
        match self {
            Self::Closure(_, signature) if signature.code != Ty::ANY_CODE => Some(signature.code),
            _ => None,
        }
    }

    /// Whether it is an owned closure that points to its code and its captures.
    pub fn is_indirect_closure(&self) -> bool {
        matches!(self, Self::Closure(_, signature) if signature.code == Ty::ANY_CODE)
    }

    /// The types written directly inside this one.
    pub fn parts(&self) -> impl Iterator<Item = Ty> + '_ {
        let (list, first, second): (&[Ty], _, _) = match self {
            Self::Slice(part)
            | Self::Ref(_, part)
            | Self::Pointer(_, part)
            | Self::Boxed(part)
            | Self::Optional(part)
            | Self::Fallible(part) => (&[], Some(*part), None),
            Self::Array(element, length) => (&[], Some(*element), Some(*length)),
            Self::Dyn(_, list)
            | Self::Tuple(list)
            | Self::Adt(_, list)
            | Self::Opaque(_, _, list)
            | Self::Code(_, _, list) => (list, None, None),
            Self::Closure(_, signature) | Self::ClosureView(_, signature) => {
                (&signature.params, Some(signature.result), Some(signature.code))
            }
            Self::CFunction { signature, .. } => (&signature.params, Some(signature.result), None),
            _ => (&[], None, None),
        };
        list.iter().copied().chain(first).chain(second)
    }

    /// The same kind of type, with `change` applied to each type directly inside it.
    pub fn map(&self, mut change: impl FnMut(Ty) -> Ty) -> TyKind {
        let mut kind = self.clone();
        let mut update = |part: &mut Ty| *part = change(*part);
        match &mut kind {
            Self::Slice(part)
            | Self::Ref(_, part)
            | Self::Pointer(_, part)
            | Self::Boxed(part)
            | Self::Optional(part)
            | Self::Fallible(part) => update(part),
            Self::Array(element, length) => [element, length].into_iter().for_each(update),
            Self::Dyn(_, list)
            | Self::Tuple(list)
            | Self::Adt(_, list)
            | Self::Opaque(_, _, list)
            | Self::Code(_, _, list) => list.iter_mut().for_each(update),
            Self::Closure(_, signature) | Self::ClosureView(_, signature) => {
                signature.params.iter_mut().chain([&mut signature.result, &mut signature.code]).for_each(update);
            }
            Self::CFunction { signature, .. } => {
                signature.params.iter_mut().chain([&mut signature.result]).for_each(update);
            }
            _ => {}
        }
        kind
    }

    /// Whether two types differ at most in their [`parts`](Self::parts).
    pub fn same_constructor(&self, other: &TyKind) -> bool {
        match (self, other) {
            (Self::Slice(_), Self::Slice(_))
            | (Self::Array(..), Self::Array(..))
            | (Self::Boxed(_), Self::Boxed(_))
            | (Self::Optional(_), Self::Optional(_))
            | (Self::Fallible(_), Self::Fallible(_)) => true,
            (Self::Ref(a, _), Self::Ref(b, _)) | (Self::Pointer(a, _), Self::Pointer(b, _)) => a == b,
            (Self::Adt(a, _), Self::Adt(b, _)) => a == b,
            (Self::Opaque(a, i, _), Self::Opaque(b, j, _)) => (a, i) == (b, j),
            (Self::Code(a, i, _), Self::Code(b, j, _)) => (a, i) == (b, j),
            (Self::Dyn(a, _), Self::Dyn(b, _)) => a == b,
            (Self::Tuple(a), Self::Tuple(b)) => a.len() == b.len(),
            (Self::Closure(..), Self::Closure(..))
            | (Self::ClosureView(..), Self::ClosureView(..))
            | (Self::CFunction { .. }, Self::CFunction { .. }) => self.map(|_| Ty::VOID) == other.map(|_| Ty::VOID),
            _ => self == other,
        }
    }
}
