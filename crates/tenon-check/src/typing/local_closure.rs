//! What the uses of a local variable decide about the closure in it: whether it can stay in the frame, and what it promises.

use super::Checker;
use crate::ty::{Access, FnType, Promises, TyKind};
use crate::typed::{Kind, NodeId, VariableId};

impl Checker<'_> {
    /// Remembers a `let` of a closure, a function or a `&+` of a variable.
    pub(super) fn note_first_value(&mut self, variable: VariableId, value: NodeId) {
        match *self.node(value) {
            Kind::Closure(_) | Kind::Function(..) => _ = self.function_values.insert(variable, value),
            Kind::Borrow { access: Access::Write, place, .. } => {
                if let (&Kind::Variable(lent), TyKind::Closure(..)) = (self.node(place), self.kind(self.ty(place))) {
                    self.closure_borrows.push((variable, lent));
                }
            }
            _ => {}
        }
    }

    /// Records a use that cannot move or replace the closure in the variable, or behind it.
    pub(super) fn note_lent(&mut self, place: NodeId) {
        let place = if let Kind::Deref(borrow) = *self.node(place) { borrow } else { place };
        if let (&Kind::Variable(variable), false) = (self.node(place), self.probing) {
            let uses = &mut self.typed.variables[variable].owning_uses;
            *uses = uses.saturating_sub(1);
        }
    }

    /// A `&+` that is itself only called or lent cannot replace the closure either.
    pub(super) fn note_harmless_borrows(&mut self) {
        for &(borrow, lent) in &self.closure_borrows {
            if self.typed.variables[borrow].owning_uses == 0 {
                self.typed.variables[lent].owning_uses -= 1;
            }
        }
    }

    /// Gives promises to a variable that has only ever held one literal or function, which must then keep them.
    /// `own_uses` counts the owning uses of the expression at hand.
    pub(super) fn add_promises(&mut self, place: NodeId, wanted: Promises, own_uses: u32) -> bool {
        let place = if let Kind::Move(moved) = *self.node(place) { moved } else { place };
        let Kind::Variable(id) = *self.node(place) else { return false };
        let variable = &self.typed.variables[id];
        let (Some(&value), TyKind::Closure(access, signature)) =
            (self.function_values.get(&id), self.kind(variable.ty))
        else {
            return false;
        };
        if variable.mutable && variable.owning_uses > own_uses {
            return false;
        }
        if !self.probing {
            let given = signature.promises;
            let promises = Promises { pure: given.pure || wanted.pure, noalloc: given.noalloc || wanted.noalloc };
            let ty = self.intern(TyKind::Closure(*access, FnType { promises, ..signature.clone() }));
            self.typed.variables[id].ty = ty;
            self.typed.nodes[value].ty = ty;
        }
        true
    }
}
