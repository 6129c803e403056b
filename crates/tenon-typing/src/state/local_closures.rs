//! What the uses of a local variable decide about the closure in it.
//!
//! After `let f = |x| x + n;`, the captures can stay on the stack if `f` is only called or borrowed. And if `f` is passed
//! where a `@pure fn` is wanted, the literal itself becomes `@pure`, and is later proved to be.

use rustc_hash::{FxHashMap, FxHashSet};
use tenon_base::Id;
use tenon_types::{Access, FnType, Infer, Promises, TyKind};

use crate::tree::{Kind, NodeId, Typed, VariableId};

#[derive(Default)]
pub(crate) struct LocalClosures {
    /// The variables whose first value is a closure literal or a function, each with that value.
    first_values: FxHashMap<VariableId, NodeId>,
    /// The literals among those whose `let` has no written type.
    untyped: FxHashSet<NodeId>,
    /// For each `let g = &+f;` where `f` is a closure: `g`, then `f`.
    exclusive_borrows: Vec<(VariableId, VariableId)>,
}

impl LocalClosures {
    /// Records `let variable = value`.
    pub fn note_let(&mut self, typed: &Typed, infer: &Infer, variable: VariableId, value: NodeId) {
        match typed.nodes[value].kind {
            Kind::Closure(_) | Kind::Function(..) => _ = self.first_values.insert(variable, value),
            Kind::Borrow { access: Access::Write, place, .. } => {
                let place = &typed.nodes[place];
                if let (&Kind::Variable(borrowed), TyKind::Closure(..)) = (&place.kind, infer.kind(place.ty)) {
                    self.exclusive_borrows.push((variable, borrowed));
                }
            }
            _ => {}
        }
    }

    pub fn note_untyped(&mut self, literal: NodeId) {
        self.untyped.insert(literal);
    }

    /// The variable that `place` names and its literal, if nothing but `place` depends on their type yet.
    pub fn unused_literal(&self, typed: &Typed, place: NodeId) -> Option<(VariableId, NodeId)> {
        let Kind::Variable(id) = typed.nodes[place].kind else { return None };
        let literal = *self.first_values.get(&id).filter(|value| self.untyped.contains(value))?;
        let mut between = typed.nodes.iter().take(place.index()).skip(literal.index());
        let is_used = between.any(|node| matches!(node.kind, Kind::Variable(other) if other == id));
        (!is_used && !typed.variables[id].mutable).then_some((id, literal))
    }

    /// A `&+f` that is itself only called or borrowed cannot replace `f`, so it is not an owning use after all.
    pub fn discount_harmless_borrows(&self, typed: &mut Typed) {
        for &(borrow, borrowed) in &self.exclusive_borrows {
            if typed.variables[borrow].owning_uses == 0 {
                typed.variables[borrowed].owning_uses -= 1;
            }
        }
    }

    /// The variable that `place` names and its value, if it can never hold another closure than its first.
    ///
    /// `own_uses` is how many of its owning uses belong to the expression being checked.
    pub fn only_value(
        &self,
        typed: &Typed,
        infer: &Infer,
        place: NodeId,
        own_uses: u32,
    ) -> Option<(VariableId, NodeId)> {
        let place = if let Kind::Move(moved) = typed.nodes[place].kind { moved } else { place };
        let Kind::Variable(id) = typed.nodes[place].kind else { return None };
        let variable = &typed.variables[id];
        let may_be_replaced = variable.mutable && variable.owning_uses > own_uses;
        let is_closure = matches!(infer.kind(variable.ty), TyKind::Closure(..));
        self.first_values.get(&id).filter(|_| is_closure && !may_be_replaced).map(|&value| (id, value))
    }
}

/// Adds `wanted` to the type of a closure variable and of its only value.
pub(crate) fn add_promises(
    typed: &mut Typed,
    infer: &Infer,
    (variable, value): (VariableId, NodeId),
    wanted: Promises,
) {
    let TyKind::Closure(access, signature) = infer.kind(typed.variables[variable].ty) else { return };
    let given = signature.promises;
    let promises = given.and(wanted);
    let ty = infer.items.types.intern(TyKind::Closure(*access, FnType { promises, ..signature.clone() }));
    typed.variables[variable].ty = ty;
    typed.nodes[value].ty = ty;
}
