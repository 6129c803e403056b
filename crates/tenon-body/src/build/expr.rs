//! Expressions that compute a value, in left-to-right order.

use tenon_base::Span;
use tenon_types::{Access, Ty, TyKind, Value};
use tenon_typing::tree::{Conversion, Kind, NodeId, Target};
use tenon_typing::{BinaryOp, Evaluator};

use super::{Builder, VariablePlace};
use crate::graph::{Call, Callee, Exit, Local, Operand, Place, Projection, Rvalue, StatementKind};

/// An operand, or an exclusive borrow that waits for the operands after it.
enum Pending {
    Ready(Operand),
    Borrow { node: NodeId, place: Place, frozen: Option<Place> },
}

impl Builder<'_, '_> {
    /// Evaluates a node into a local that has no value yet, or else for its effect.
    pub(super) fn evaluate(&mut self, id: NodeId, into: Option<Local>) {
        let node = self.node(id);
        let into = into.filter(|_| node.ty != Ty::VOID && node.ty != Ty::NEVER);
        match node.kind {
            Kind::Temporary(inner) | Kind::Convert(Conversion::Interpolated, inner) => self.evaluate(inner, into),
            Kind::Convert(Conversion::FromNever, inner) => {
                self.evaluate(inner, None);
                self.diverge(Exit::Unreachable);
            }
            Kind::Assign { place, op, value } => self.assignment(place, op, value, node.span),
            Kind::Discard(value) => self.discard(value, node.span),
            Kind::Binary(op, left, right) if let Some(local) = into => {
                let rvalue = self.binary(op, left, right);
                self.assign(Place::whole(local, self.relative(node.span)), rvalue, node.span);
            }
            _ if self.control(id, into) => {}
            _ => {
                let rvalue = self.rvalue(id);
                let local = match into {
                    Some(local) => local,
                    None if node.ty != Ty::VOID => self.local(node.ty, node.span),
                    None => self.sink(node.span),
                };
                self.assign(Place::whole(local, self.relative(node.span)), rvalue, node.span);
                if node.ty == Ty::NEVER {
                    self.diverge(Exit::Unreachable);
                }
            }
        }
    }

    fn sink(&mut self, span: Span) -> Local {
        let sink = self.sink.unwrap_or_else(|| self.local(Ty::VOID, span));
        *self.sink.insert(sink)
    }

    /// A local with the node's value, which is dropped unless a later statement moves it.
    pub(super) fn temporary(&mut self, id: NodeId) -> Local {
        let local = self.local(self.node(id).ty, self.node(id).span);
        self.evaluate(id, Some(local));
        self.schedule_operand(local);
        local
    }

    pub(super) fn constant(&mut self, value: Value, ty: Ty) -> Operand {
        match value {
            Value::Int(value) if !ty.is_wide() || i64::try_from(value).is_ok() => Operand::Int(value as i64, ty),
            value => Operand::Constant(self.body.constants.push((value, ty))),
        }
    }

    /// The constant value of a node that is made only of literals and constants, if its type is `Copy`.
    pub(super) fn literal(&self, id: NodeId) -> Option<Value> {
        let ty = self.node(id).ty;
        let is_fit = self.is_literal(id) && self.is_copy(ty) && !self.items.types.has_params(ty);
        is_fit.then(|| Evaluator { items: self.items, typed: self.typed, arguments: None }.value(id).ok())?
    }

    fn is_literal(&self, id: NodeId) -> bool {
        match &self.node(id).kind {
            Kind::Int(_) | Kind::Large(_) | Kind::Real(_) | Kind::Constant(_) | Kind::Function(..) => true,
            Kind::Global(global) => !self.items.global(*global).is_static,
            Kind::Aggregate(_, fields) => fields.iter().all(|field| self.is_literal(field.1)),
            _ => false,
        }
    }

    /// The node as an operand. If that is a place, it is read only when the operand is used.
    #[inline]
    pub(super) fn operand(&mut self, id: NodeId) -> Operand {
        let node = self.node(id);
        match node.kind {
            Kind::Int(value) if !node.ty.is_wide() => Operand::Int(value as i64, node.ty),
            Kind::Variable(variable)
                if node.ty.is_primitive()
                    && let VariablePlace::Own(local) = self.shared.variable_places[variable] =>
            {
                Operand::Copy(Place::whole(local, self.relative(node.span)))
            }
            _ => self.computed_operand(id),
        }
    }

    #[inline(never)]
    fn computed_operand(&mut self, id: NodeId) -> Operand {
        let node = self.node(id);
        let value = match node.kind {
            Kind::Int(value) => Value::Int(value),
            Kind::Large(ref large) => Value::Int(large.bits()),
            Kind::Real(ref real) => {
                Value::Float(if node.ty == Ty::F32 { real.single.into() } else { real.double }.to_bits())
            }
            Kind::Constant(ref value) => value.clone(),
            Kind::Function(function, ref arguments) => Value::Function(function, arguments.clone()),
            Kind::Global(global) if !self.items.global(global).is_static => self.items.global(global).value.clone(),
            Kind::Move(inner) if self.node(inner).kind.is_place() => return self.take(inner, true),
            Kind::Move(inner) | Kind::Temporary(inner) => return self.operand(inner),
            ref kind if kind.is_place() => return self.take(id, false),
            _ if node.ty == Ty::VOID => {
                self.evaluate(id, None);
                Value::unit(0)
            }
            _ => return Operand::Move(Place::whole(self.temporary(id), self.relative(node.span))),
        };
        self.constant(value, node.ty)
    }

    /// An operand that nothing evaluated later can change.
    pub(super) fn snapshot_operand(&mut self, id: NodeId) -> Operand {
        let first_new = self.body.locals.next_id();
        let operand = self.operand(id);
        match operand.place() {
            Some(place) if place.step_count > 0 || place.local < first_new => self.snapshot(operand),
            _ => operand,
        }
    }

    fn snapshot(&mut self, operand: Operand) -> Operand {
        let Some(place) = operand.place() else { return operand };
        let held = self.assign_to_new(Rvalue::Use(operand), self.body.place_ty(place), self.absolute(place.span));
        self.schedule_operand(held.local);
        Operand::Move(held)
    }

    /// Whether the node becomes an operand with no statement before it.
    fn is_immediate(&self, id: NodeId) -> bool {
        match self.node(id).kind {
            Kind::Int(_)
            | Kind::Large(_)
            | Kind::Real(_)
            | Kind::Constant(_)
            | Kind::Function(..)
            | Kind::Variable(_) => true,
            Kind::Field(base, _) | Kind::Move(base) => self.is_immediate(base),
            _ => false,
        }
    }

    fn operands(&mut self, nodes: &[NodeId], may_defer: bool) -> Vec<Operand> {
        let last_acting = nodes.iter().rposition(|&node| self.node(node).has_effects).unwrap_or(0);
        let last_computed = nodes.iter().rposition(|&node| !self.is_immediate(node)).unwrap_or(0);
        let mut pending: smallvec::SmallVec<[Pending; 6]> = smallvec::SmallVec::new();
        let mut deferred: smallvec::SmallVec<[Local; 2]> = smallvec::SmallVec::new();
        for (index, &node) in nodes.iter().enumerate() {
            pending.push(match self.node(node).kind {
                Kind::Borrow { access: Access::Write, place, deferred: true }
                    if may_defer && index + 1 < nodes.len() =>
                {
                    self.refuse_volatile_borrow(node);
                    let place = self.place(place, Access::Write);
                    deferred.push(place.local);
                    Pending::Borrow { node, place, frozen: (index < last_acting).then(|| self.freeze(place)) }
                }
                Kind::Move(_) if index < last_computed => Pending::Ready(self.snapshot_operand(node)),
                _ if index < last_acting => Pending::Ready(self.snapshot_operand(node)),
                _ => {
                    let operand = self.operand(node);
                    let may_alias = |place: Place| {
                        deferred.contains(&place.local)
                            || self.body.steps(place).iter().any(|step| step.projection == Projection::Deref)
                    };
                    let must_read_now = !deferred.is_empty() && operand.place().is_some_and(may_alias);
                    Pending::Ready(if must_read_now { self.snapshot(operand) } else { operand })
                }
            });
        }
        let finish = |pending| match pending {
            Pending::Ready(operand) => operand,
            Pending::Borrow { node, place, frozen } => {
                let node = self.node(node);
                if let Some(frozen) = frozen {
                    self.unfreeze(frozen, node.span);
                }
                Operand::Move(self.assign_to_new(Rvalue::Borrow(Access::Write, place), node.ty, node.span))
            }
        };
        pending.into_iter().map(finish).collect()
    }

    pub(super) fn call(&mut self, target: &Target, nodes: &[NodeId]) -> Box<Call> {
        self.note_addresses_for_c(target, nodes);
        let mut arguments = self.operands(nodes, true);
        let callee = match target {
            Target::Function(function, types) => Callee::Function(*function, types.clone()),
            Target::Value => Callee::Value(arguments.remove(0)),
            Target::Compare(comparison, ty) => Callee::Compare(*comparison, *ty),
            Target::Syscall => Callee::Syscall,
            Target::C(routine) => Callee::C(*routine),
        };
        Box::new(Call { callee, arguments })
    }

    #[inline(always)]
    fn binary(&mut self, op: BinaryOp, left: NodeId, right: NodeId) -> Rvalue {
        let left = if self.node(right).has_effects { self.snapshot_operand(left) } else { self.operand(left) };
        Rvalue::Binary(op, left, self.operand(right))
    }

    fn rvalue(&mut self, id: NodeId) -> Rvalue {
        let node = self.node(id);
        match node.kind {
            Kind::Binary(op, left, right) => self.binary(op, left, right),
            Kind::Unary(op, operand) => Rvalue::Unary(op, self.operand(operand)),
            Kind::Size(size) => Rvalue::Size(size),
            Kind::Limit { max } => Rvalue::Limit { max },
            Kind::Borrow { access, place, .. } => {
                self.refuse_volatile_borrow(id);
                Rvalue::Borrow(access, self.place(place, access))
            }
            Kind::ViewClosure { access, place } => Rvalue::ViewClosure(access, self.place(place, access)),
            Kind::Length(place) => Rvalue::Length(self.place(place, Access::Read)),
            Kind::Convert(Conversion::Cast, operand) => {
                self.note_address(operand);
                Rvalue::Cast(self.operand(operand))
            }
            Kind::Convert(Conversion::Wrap, operand) => Rvalue::Wrap(self.operand(operand)),
            Kind::Convert(Conversion::Weaken, operand) => Rvalue::Weaken(self.operand(operand)),
            Kind::Convert(Conversion::ToDyn, operand) => Rvalue::ToDyn(self.operand(operand)),
            Kind::Repeat(element) => Rvalue::Repeat(self.operand(element)),
            Kind::Call(ref target, ref arguments) => Rvalue::Call(self.call(target, arguments)),
            Kind::Closure(ref closure) => self.closure(id, closure, None),
            Kind::Aggregate(..)
                if matches!(self.items.kind(node.ty), TyKind::Array(..))
                    && let Some(table) = self.literal(id) =>
            {
                Rvalue::Use(self.constant(table, node.ty))
            }
            Kind::Aggregate(variant, ref fields) => {
                let nodes: smallvec::SmallVec<[NodeId; 8]> = fields.iter().map(|field| field.1).collect();
                let written = self.operands(&nodes, false);
                if fields.is_sorted_by_key(|field| field.0) {
                    return Rvalue::Aggregate(variant, written.into());
                }
                let mut declared = written.clone();
                fields.iter().zip(written).for_each(|(field, operand)| declared[field.0 as usize] = operand);
                Rvalue::Aggregate(variant, declared.into())
            }
            _ => Rvalue::Use(self.operand(id)),
        }
    }

    fn assignment(&mut self, target: NodeId, op: Option<BinaryOp>, value: NodeId, span: Span) {
        let ty = self.node(target).ty;
        let is_direct = matches!(self.node(value).kind, Kind::Binary(..)) && self.is_immediate(target);
        if is_direct && op.is_none() {
            let (rvalue, place) = (self.rvalue(value), self.place(target, Access::Write));
            return self.assign(place, rvalue, self.node(value).span);
        }
        let drops = self.needs_drop(ty);
        let value =
            if drops || self.node(target).has_effects { self.snapshot_operand(value) } else { self.operand(value) };
        let place = self.place(target, Access::Write);
        if drops {
            self.push(StatementKind::Drop { place, flag: None }, span);
        }
        let rvalue = op.map_or(Rvalue::Use(value), |op| Rvalue::Binary(op, Operand::Copy(place), value));
        self.assign(place, rvalue, span);
    }

    fn discard(&mut self, value: NodeId, span: Span) {
        let node = self.node(value);
        if node.kind.is_place() {
            let place = self.place(value, Access::Read);
            return self.push(StatementKind::Touch(place), span);
        }
        let local = self.local(node.ty, node.span);
        self.evaluate(value, Some(local));
        if self.needs_drop(node.ty) {
            self.push(StatementKind::Drop { place: Place::whole(local, self.relative(node.span)), flag: None }, span);
        }
    }
}
