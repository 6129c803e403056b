//! The first step of the checker: which items a program has, and what each name means.
//!
//! [`Loader`] follows `use` from the root file and gives [`Names`]: the packages, their modules, and the syntax of every
//! item under an id. Nothing here knows of types, and the bodies of functions are not parsed yet.
//!
//! Internal to the Tenon compiler; nothing here is a stable API.

mod derive;
mod ids;
mod input;
mod keys;
mod load;
mod lookup;
mod modules;
mod notes;
mod packages;
mod position;
mod report;
mod spelling;
mod syntax;
mod unused;

pub use ids::{
    AdtId, AliasId, FunctionId, GenericId, GlobalId, ImplId, InterfaceId, ItemId, ModuleId, Owner, PackageId,
};
pub use input::{Dependency, Grant, HeaderRequest, Input, LIBRARY_MODULE, PackageInput, Source};
pub use keys::{ItemKey, item_keys};
pub use load::{HeaderUse, Loader, SvdUse};
pub use lookup::{ImportedName, Names, PassedOn};
pub use modules::{Binding, Definition, HEADER_ITEMS, HeaderModule, Module, Modules, Nearness, SVD_ITEMS};
pub use notes::{Callee, Notes, Offer, PerThread, Symbol, covers};
pub use packages::{Package, Packages};
pub use position::{Anchor, RelativeSpan};
pub use report::{Diagnostics, count};
pub use spelling::{edit_distance, suggest};
pub use syntax::{
    AdtSyntax, Declared, FunctionRole, FunctionSyntax, GlobalSyntax, ImplSyntax, InterfaceSyntax, ItemSyntax,
};
pub use unused::Usage;
