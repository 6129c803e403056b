//! Places, and the rules for moving out of them.

use std::sync::Arc;

use tenon_base::{Diagnostic, Span};
use tenon_types::{Access, Ty, TyKind, Value};
use tenon_typing::tree::{Kind, NodeId, VariableId};

use tenon_typing::Volatility;

use super::captures::ENVIRONMENT;
use super::closure::NOT_TAKEN;
use super::{Builder, VariablePlace};
use crate::graph::{Operand, Place, Projection, Rvalue, SliceRange, StatementKind, Step};

impl Builder<'_, '_> {
    pub(super) fn project(&mut self, base: Place, projection: Projection, ty: Ty, span: Span) -> Place {
        let span = self.relative(span);
        let place = self.body.project(base, Step { projection, ty }, span);
        if self.notes_captured_fields && base.local == ENVIRONMENT && matches!(projection, Projection::Field(_)) {
            self.shared.captured_fields.push(place);
        }
        place
    }

    /// The node as a place. Any other value is put in a temporary, or in read-only memory if it is constant and only
    /// read.
    pub(super) fn place(&mut self, id: NodeId, access: Access) -> Place {
        let node = self.node(id);
        let (ty, span) = (node.ty, node.span);
        let (base, projection) = match node.kind {
            Kind::Variable(variable) => return self.variable_place(variable, span),
            Kind::Global(global) if self.items.global(global).has_own_place() => {
                let pointer = self.items.types.intern(TyKind::Pointer(Access::Write, ty));
                let mut address = self.assign_to_new(Rvalue::Static(global), pointer, span);
                // Safe code reaches a static through a `&`, so that nothing can be moved out of it.
                if self.items.global(global).is_static && !self.items.global(global).is_var {
                    let borrow = Rvalue::Borrow(Access::Read, self.project(address, Projection::Deref, ty, span));
                    address = self.assign_to_new(borrow, self.items.types.borrow(Access::Read, ty), span);
                }
                (address, Projection::Deref)
            }
            Kind::Global(global) => {
                (self.read_only(self.items.global(global).value.clone(), ty, span), Projection::Deref)
            }
            Kind::Field(base, field) => (self.place(base, access), Projection::Field(field)),
            Kind::Contents(base) => (self.place(base, access), Projection::Contents),
            Kind::Deref(base) => match self.node(base).kind {
                Kind::Variable(variable) if let VariablePlace::Lent(place) = self.shared.variable_places[variable] => {
                    return Place { span: self.relative(span), ..place };
                }
                ref kind if kind.is_place() => (self.place(base, access), Projection::Deref),
                _ => (Place::whole(self.temporary(base), self.relative(self.node(base).span)), Projection::Deref),
            },
            Kind::Index { base, index, checked } => {
                let is_turn = !checked && matches!(self.node(index).kind, Kind::Variable(_));
                let base = self.place(base, access);
                let [index] =
                    self.while_frozen(base, [Some(index)]).map(|index| index.unwrap_or(Operand::Int(0, Ty::USIZE)));
                let rvalue = if checked { Rvalue::CheckIndex(base, index) } else { Rvalue::Use(index) };
                let index = self.assign_to_new(rvalue, Ty::USIZE, span).local;
                self.body.locals[index].is_turn = is_turn;
                (base, Projection::Index(index))
            }
            Kind::Slice { base, start, end, inclusive } => {
                let base = self.place(base, access);
                let [start, end] = self.while_frozen(base, [start, end]);
                let range = SliceRange { start: start.unwrap_or(Operand::Int(0, Ty::USIZE)), end, inclusive };
                let pair = self.items.types.intern(TyKind::Tuple([Ty::USIZE; 2].into()));
                (
                    base,
                    Projection::Slice(self.assign_to_new(Rvalue::CheckRange(base, Box::new(range)), pair, span).local),
                )
            }
            // An empty array has nothing to write, so even `&+[]` can point to read-only memory and outlive the
            // function.
            Kind::Aggregate(_, ref elements)
                if elements.is_empty() && matches!(self.items.kind(ty), TyKind::Array(..)) =>
            {
                (self.read_only(Value::unit(0), ty, span), Projection::Deref)
            }
            _ if access == Access::Read
                && !self.in_tail_call
                && let Some(value) = self.literal(id) =>
            {
                (self.read_only(value, ty, span), Projection::Deref)
            }
            _ => {
                let local = self.local(ty, span);
                self.push(StatementKind::Begin(local), span);
                self.evaluate(id, Some(local));
                self.schedule(self.temporary_scope(id), local, true);
                return Place::whole(local, self.relative(span));
            }
        };
        self.project(base, projection, ty, span)
    }

    pub(super) fn variable_place(&mut self, variable: VariableId, span: Span) -> Place {
        match self.shared.variable_places[variable] {
            VariablePlace::Own(local) => Place::whole(local, self.relative(span)),
            VariablePlace::Pinned(place, _) => Place { span: self.relative(span), ..place },
            VariablePlace::Lent(place) => {
                let (ty, scope) = (self.typed.variables[variable].ty, self.innermost_scope());
                let local = self.local(ty, span);
                self.push(StatementKind::Begin(local), span);
                self.assign(
                    Place::whole(local, self.relative(span)),
                    Rvalue::Borrow(Access::Write, Place { span: self.relative(span), ..place }),
                    span,
                );
                self.schedule(scope, local, false);
                Place::whole(local, self.relative(span))
            }
            // Its pattern cannot match, so nothing reaches this use.
            VariablePlace::Unset => Place::whole(self.variable_local(variable), self.relative(span)),
        }
    }

    fn read_only(&mut self, value: Value, ty: Ty, span: Span) -> Place {
        let ty = self.items.types.borrow(Access::Read, ty);
        let constant = self.constant(Value::Borrow(Arc::new(value)), ty);
        self.assign_to_new(Rvalue::Use(constant), ty, span)
    }

    pub(super) fn freeze(&mut self, place: Place) -> Place {
        self.assign_to_new(Rvalue::Freeze(place), Ty::VOID, self.absolute(place.span))
    }

    pub(super) fn unfreeze(&mut self, frozen: Place, span: Span) {
        self.push(StatementKind::Touch(Place { span: self.relative(span), ..frozen }), span);
    }

    /// Evaluates indices, which must not change what they index.
    fn while_frozen<const N: usize>(&mut self, subject: Place, indices: [Option<NodeId>; N]) -> [Option<Operand>; N] {
        if !indices.iter().flatten().any(|&index| self.node(index).has_effects) {
            return indices.map(|index| index.map(|index| self.operand(index)));
        }
        let frozen = self.freeze(subject);
        let operands = indices.map(|index| index.map(|index| self.snapshot_operand(index)));
        self.unfreeze(frozen, self.absolute(subject.span));
        operands
    }

    /// Copies or moves the value in a place. `is_handed_on` says that `move` is written or implied.
    pub(super) fn take(&mut self, id: NodeId, is_handed_on: bool) -> Operand {
        let place = self.place(id, Access::Read);
        if self.is_copy(self.node(id).ty) {
            return match self.volatility(id) {
                Volatility::No => Operand::Copy(place),
                // An operand is read when its statement runs, which may be after later reads.
                _ => Operand::Move(self.assign_to_new(
                    Rvalue::Use(Operand::Copy(place)),
                    self.node(id).ty,
                    self.absolute(place.span),
                )),
            };
        }
        let (mut root, mut is_field) = (id, true);
        while let Some(base) = self.node(root).kind.base() {
            is_field &= matches!(self.node(root).kind, Kind::Field(..));
            root = base;
        }
        let obstacle = match self.node(root).kind {
            Kind::Global(id) => Some(format!("a `{}` always has a value", self.items.global(id).keyword())),
            Kind::Variable(variable) if let VariablePlace::Pinned(_, why) = self.shared.variable_places[variable] => {
                match why {
                    NOT_TAKEN if !is_field => self.obstacle_to_moving(place),
                    NOT_TAKEN if !is_handed_on => None,
                    _ => Some(why.into()),
                }
            }
            Kind::Variable(variable) if let VariablePlace::Lent(_) = self.shared.variable_places[variable] => {
                Some("it is behind a borrow".into())
            }
            _ => self.obstacle_to_moving(place),
        };
        if let Some(why) = obstacle {
            self.refuse_move(place, &why);
        } else if !is_handed_on && matches!(self.node(root).kind, Kind::Variable(_)) {
            let span = self.absolute(place.span);
            let (name, ty) = (self.items.text(span), self.items.show(self.node(id).ty));
            let diagnostic =
                Diagnostic::error(span, format!("`{name}` has one owner, so handing it on is written `move`"));
            let has_suffix = self.items.text(Span::new(span.end, span.end + 1)).starts_with(['!', '?']);
            let diagnostic = diagnostic.label(format!("`{ty}` is not a copy type"));
            self.report(if has_suffix {
                diagnostic.fix("move it", span, format!("(move {name})"))
            } else if self.typed.shorthands.contains(&id) {
                diagnostic.fix("move it", Span::point(span.start), format!("{name}: move "))
            } else {
                diagnostic.fix("move it", Span::point(span.start), "move ")
            });
        }
        Operand::Move(place)
    }

    pub(super) fn refuse_move(&mut self, place: Place, why: &str) {
        let span = self.absolute(place.span);
        let diagnostic = Diagnostic::error(span, format!("cannot move `{}`: {why}", self.items.text(span)));
        self.report(diagnostic.note(match self.items.kind(self.body.place_ty(place)) {
            TyKind::Optional(_) => "borrow it with `&`, or leave `none` in its place with `.take()`",
            TyKind::Closure(_, signature) if signature.is_move => {
                "calling a `move fn` consumes it: keep it in an optional, and call what `.take()` gives"
            }
            _ => "borrow it with `&`, copy it with `.clone()`, or put another value in its place with `replace`",
        }));
    }

    /// Why the value cannot be moved out of the place, if it cannot.
    pub(super) fn obstacle_to_moving(&self, place: Place) -> Option<String> {
        let (mut owner, mut obstacle) = (self.body.locals[place.local].ty, None);
        for step in self.body.steps(place) {
            obstacle = match (step.projection, self.items.kind(owner)) {
                (Projection::Deref, TyKind::Pointer(..)) => None,
                (Projection::Deref, _) => Some("it is behind a borrow".into()),
                (Projection::Contents, TyKind::Boxed(_)) => {
                    Some("it is inside a `Box`, which `.into_inner()` opens".into())
                }
                (Projection::Contents, kind) if self.items.shared_contents(kind).is_some() => {
                    Some("it is inside a `Shared`, which may have other owners".into())
                }
                (Projection::Contents | Projection::Index(_) | Projection::Slice(_), _) => {
                    Some("it is an element".into())
                }
                (_, TyKind::Adt(adt, _)) if obstacle.is_none() && self.items.drop_method(*adt).is_some() => {
                    Some(format!("`{}` has a `drop`, which needs all of its fields", self.items.adt(*adt).name))
                }
                _ => obstacle,
            };
            owner = step.ty;
        }
        obstacle
    }
}
