//! Closures: a tuple of captures where one is made, and a body of its own that reads that tuple.

use super::{Builder, Home};
use crate::body::{Capture, Environment, Operand, Place, Projection, Rvalue, StatementKind};
use crate::ty::{Access, Ty, TyKind};
use crate::typed::{Closure, NodeId, VariableId};

const CAPTURED: &str = "a closure may be called again, so it cannot give away what it captured";

impl Builder<'_, '_> {
    /// The captures stay in the frame, for `scope`, if one is given or the closure is only a view.
    pub(super) fn closure(&mut self, id: NodeId, closure: &Closure, scope: Option<usize>) -> Rvalue {
        let (node, types) = (self.node(id), &self.program.types);
        let (access, scope) = match *self.program.kind(node.ty) {
            TyKind::ClosureView(access, _) => (access, Some(self.temporary_scope(id))),
            TyKind::Closure(access, _) => (access, scope),
            _ => (Access::Read, scope),
        };
        let captures: Vec<Capture> =
            closure.captures.iter().map(|&capture| self.capture(capture, closure.by_move)).collect();
        let field = |(&(variable, _), capture): (&(VariableId, Access), &Capture)| {
            let ty = self.typed.variables[variable].ty;
            capture.borrow.map_or(ty, |access| types.borrow(access, ty))
        };
        let fields: Vec<Ty> = closure.captures.iter().zip(&captures).map(field).collect();
        let tuple = if fields.is_empty() { Ty::VOID } else { types.intern(TyKind::Tuple(fields[..].into())) };
        let borrowed = types.borrow(access, tuple);

        let outer_homes: Vec<Home> = closure.captures.iter().map(|capture| self.shared.homes[capture.0]).collect();
        let mut inner = Builder::new(self.shared, closure.result, node.span);
        let environment = Place::whole(inner.local(borrowed, node.span), node.span);
        for (index, (&(variable, _), capture)) in closure.captures.iter().zip(&captures).enumerate() {
            let all = inner.project(environment, Projection::Deref, tuple, capture.name);
            let mut place = inner.project(all, Projection::Field(index as u32), fields[index], capture.name);
            if capture.borrow.is_some() {
                place = inner.project(place, Projection::Deref, inner.typed.variables[variable].ty, capture.name);
            }
            inner.shared.homes[variable] = Home::Pinned(place, CAPTURED);
        }
        inner.body.captures.clone_from(&captures);
        let body = inner.finish(&closure.params, closure.body);
        let body = self.shared.bodies.push(body);
        closure.captures.iter().zip(outer_homes).for_each(|(capture, home)| self.shared.homes[capture.0] = home);
        if captures.is_empty() {
            return Rvalue::Closure(body, Environment::None);
        }

        let mut operands = Vec::with_capacity(captures.len());
        for ((&(variable, _), capture), &ty) in closure.captures.iter().zip(&captures).zip(&fields) {
            // A diagnostic names the variable by the place's span, and shows the closure by the statement's.
            let place = self.variable_place(variable, capture.name);
            operands.push(match capture.borrow {
                Some(access) => Operand::Move(self.hold(Rvalue::Borrow(access, place), ty, node.span)),
                None if self.is_copy(ty) => Operand::Copy(place),
                None => {
                    if let Home::Pinned(_, why) = self.shared.homes[variable] {
                        self.refuse_move(place, why);
                    }
                    Operand::Move(place)
                }
            });
        }
        let all = Place::whole(self.local(tuple, node.span), node.span);
        self.push(StatementKind::Begin(all.local), node.span);
        self.assign(all, Rvalue::Aggregate(0, operands.into()), node.span);
        let Some(scope) = scope else { return Rvalue::Closure(body, Environment::Heap(Operand::Move(all))) };
        self.schedule(scope, all.local, true);
        let borrow = self.hold(Rvalue::Borrow(access, all), borrowed, node.span);
        Rvalue::Closure(body, Environment::Borrowed(Operand::Move(borrow)))
    }

    fn capture(&self, (variable, access): (VariableId, Access), by_move: bool) -> Capture {
        let variable = &self.typed.variables[variable];
        let by_value = by_move || (access == Access::Read && self.is_copy(variable.ty));
        Capture { name: variable.name, borrow: (!by_value).then_some(access) }
    }
}
