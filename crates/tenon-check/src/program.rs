//! The checked program, as lowering and the tools read it.

use std::ops::Deref;

use tenon_base::Diagnostic;
use tenon_body::{Bodies, BodyTable};
use tenon_names::FunctionId;
use tenon_types::{FunctionKind, Items, Literal, Ty, TyKind};

/// It dereferences to its [`Items`], which answer every question about types and declarations.
pub struct Program {
    pub items: Items,
    /// The root file's `main`.
    pub main: Option<FunctionId>,
    pub(crate) bodies: BodyTable,
}

impl Deref for Program {
    type Target = Items;

    #[inline]
    fn deref(&self) -> &Items {
        &self.items
    }
}

impl Program {
    /// `None` for a function without a body, and for one with errors. A library function is checked on first use.
    pub fn bodies(&self, function: FunctionId) -> Option<&Bodies> {
        self.bodies.get(&self.items, function)
    }

    /// As [`Program::bodies`], while a constant runs.
    pub fn bodies_for_constant(&self, function: FunctionId) -> Option<&Bodies> {
        self.bodies.get_for_constant(&self.items, function)
    }

    /// The literal that a closure's code names. For a library function, asking may be what builds it.
    pub fn built_literal(&self, code: Ty) -> Literal {
        if let (None, &TyKind::Code(function, ..)) = (self.literal(code), self.kind(code)) {
            // A constant may be running, so this must not wait for a check that has begun.
            self.bodies_for_constant(function);
            self.note_literal(code, Literal::EMPTY);
        }
        self.literal(code).unwrap_or(Literal::EMPTY)
    }

    /// What a function does with borrows, in words.
    pub fn borrows_of(&self, function: FunctionId) -> Vec<String> {
        tenon_borrow::describe(&self.items, &self.bodies, function)
    }

    /// For asking about the contracts of many functions.
    pub fn contracts(&self) -> tenon_borrow::Contracts<'_> {
        tenon_borrow::Contracts::new(&self.items, &self.bodies)
    }

    /// Removes the warnings, and gives them in source order. Ask only about a program without errors: in any other, some
    /// uses have not been seen.
    pub fn take_warnings(&self) -> Vec<Diagnostic> {
        self.names.unused_items().into_iter().for_each(|warning| self.names.warn(warning));
        self.names.warnings.take()
    }

    /// The `test` blocks of all modules, in the order of the source.
    pub fn tests(&self) -> impl Iterator<Item = FunctionId> {
        self.user_function_ids().filter(|&id| self.function(id).kind == FunctionKind::Test)
    }
}
