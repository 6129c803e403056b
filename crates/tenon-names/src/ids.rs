//! The ids of packages, modules and items.
//!
//! Each is an index into the tables of one build. An [`ItemKey`](crate::ItemKey) names an item across builds.

use tenon_base::define_ids;

define_ids! {
    pub PackageId;
    pub ModuleId;
    /// An algebraic data type: a struct, union or enum.
    pub AdtId;
    pub InterfaceId;
    pub ImplId;
    pub FunctionId;
    /// A `const` or a `static`.
    pub GlobalId;
    pub AliasId;
}

impl PackageId {
    /// The standard library.
    pub const STD: PackageId = PackageId(0);
    /// The package that is being built.
    pub const ROOT: PackageId = PackageId(1);
}

impl ModuleId {
    /// The part of the standard library that is in scope without a `use`.
    pub const PRELUDE: ModuleId = ModuleId(0);
    /// The file that the compiler was given.
    pub const ROOT: ModuleId = ModuleId(1);
}

/// What a function or constant is declared in.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Owner {
    Module,
    Impl(ImplId),
    Interface(InterfaceId),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum ItemId {
    Adt(AdtId),
    Alias(AliasId),
    Interface(InterfaceId),
    Impl(ImplId),
    Function(FunctionId),
    Global(GlobalId),
}

/// A generic parameter: the item that declares it, and its position between that item's `<` and `>`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct GenericId {
    pub item: ItemId,
    pub position: u32,
}
