//! Turns each statement into operations: its accesses, then its flows, then its uses.
//!
//! Uses come last, since a callee may use a borrow after it has stored one that does not last.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tenon_base::{IdVec, Span};
use tenon_body::{
    Bodies, Body, BodyId, Call, Callee, Environment, Exit, Local, Operand, Place, Projection, Rvalue, Statement,
    StatementKind, shown_at,
};
use tenon_names::{Anchor, GlobalId};
use tenon_types::{Access, Function, Ty, TyKind};

use super::ops::{Action, Loan, Op, Plan, Use, path};
use super::places::Located;
use crate::contracts::{Contract, Signature, Worker};
use crate::regions::TooComplex;
use crate::rules::{Captures, Graph, Node, Value};

type Values = SmallVec<[Value; 3]>;

pub struct Translator<'w, 'a> {
    pub graph: Graph<'w, 'a>,
    pub body: &'w Body,
    pub plan: Plan,
    /// Positions in `values`, for the locals that have regions and have been mentioned.
    pub local_values: IdVec<Local, Option<u32>>,
    pub values: Vec<Value>,
    /// The locals that hold the address of a constant, or of a static that is no `var`.
    pub globals: FxHashMap<Local, GlobalId>,
    anchor: Anchor,
    bodies: &'w Bodies,
    closures: &'w IdVec<BodyId, Option<Contract>>,
    /// Whether any part of the local is ever borrowed. Accesses to the others cannot conflict.
    is_lent: IdVec<Local, bool>,
    /// What the current statement uses.
    uses: Vec<(Node, Use)>,
    /// The variables whose values it moves away.
    moved: Vec<u32>,
}

pub fn translate<'w, 'a>(
    worker: &'w mut Worker<'a>,
    function: &'w Function,
    bodies: &'w Bodies,
    id: BodyId,
    signature: Signature,
    closures: &'w IdVec<BodyId, Option<Contract>>,
) -> Result<(Plan, Graph<'w, 'a>), TooComplex> {
    let body = &bodies[id];
    let mut is_lent = IdVec::filled(false, body.locals.len());
    for statement in body.statements.iter().filter(|_| !worker.regions.is_sharing()) {
        if let StatementKind::Assign(
            _,
            Rvalue::Borrow(_, place) | Rvalue::ViewClosure(_, place) | Rvalue::Freeze(place),
        ) = statement.kind
        {
            is_lent[place.local] = true;
        }
    }
    let mut translator = Translator {
        plan: Plan {
            ops: Vec::with_capacity(2 * body.statements.len()),
            blocks: IdVec::with_capacity(body.blocks.len()),
            edges: Vec::with_capacity(body.statements.len()),
            is_backward: Vec::with_capacity(body.locals.len()),
            is_literal: worker.is_literal,
            ..Plan::default()
        },
        graph: Graph::new(worker, &function.generics, signature),
        body,
        local_values: IdVec::filled(None, body.locals.len()),
        values: Vec::with_capacity(body.locals.len() / 2),
        globals: FxHashMap::default(),
        anchor: function.anchor(),
        bodies,
        closures,
        is_lent,
        uses: Vec::new(),
        moved: Vec::new(),
    };
    translator.enter()?;
    for block in body.blocks.iter() {
        let start = translator.plan.ops.len();
        body.statements_of(block).iter().try_for_each(|statement| translator.statement(statement))?;
        translator.exit(&block.exit)?;
        translator.plan.blocks.push(start..translator.plan.ops.len());
    }
    Ok((translator.plan, translator.graph))
}

impl Translator<'_, '_> {
    fn enter(&mut self) -> Result<(), TooComplex> {
        for (position, local) in self.body.params().enumerate() {
            let Some(part) = self.graph.signature.params().get(position).cloned() else { break };
            let (given, own) = (Value::of_signature(&self.graph.signature, part.range), self.local(local)?);
            self.graph.relate_as(part.ty, &given, &own)?;
        }
        self.flush(false);
        self.plan.entry = 0..self.plan.ops.len();
        Ok(())
    }

    /// Ends a step: its flows, then its uses, and then the end of what it moved.
    fn flush(&mut self, is_return: bool) {
        let (plan, span) = (&mut self.plan, self.graph.span);
        let start = plan.edges.len();
        self.graph.close(&mut plan.edges);
        if plan.edges.len() > start {
            plan.edges[start..].sort_by_key(|edge| edge.to == Node::Used);
            let end = start + plan.edges[start..].partition_point(|edge| edge.to != Node::Used);
            plan.ops.extend((end > start).then_some(Op::Flows { edges: start..end, span, is_return }));
            let usage =
                self.uses.iter().map(|it| it.1).find(|it| matches!(it, Use::Drop(..))).unwrap_or(Use::Plain(span));
            plan.ops.extend(
                self.uses.drain(..).filter(|it| it.0 != Node::Nothing).map(|(node, usage)| Op::Use(node, usage)),
            );
            for (index, edge) in (end..).zip(&plan.edges[end..]) {
                plan.ops.push(if edge.from == Node::Expired {
                    Op::UseExpired(index, usage)
                } else {
                    Op::Use(edge.from, usage)
                });
            }
        }
        plan.ops
            .extend(self.uses.drain(..).filter(|it| it.0 != Node::Nothing).map(|(node, usage)| Op::Use(node, usage)));
        plan.ops.extend(self.moved.drain(..).map(Op::Clear));
    }

    fn access(&mut self, place: Place, action: Action, is_deep: bool) {
        if self.is_lent[place.local] {
            self.plan.ops.push(Op::Access { place, action, is_deep, span: self.graph.span });
        }
    }

    /// Locates a place and uses the borrows that lead to it. With `uses_value`, it uses those in it too.
    fn reach(&mut self, place: Place, uses_value: bool) -> Result<Located, TooComplex> {
        let located = self.locate(place)?;
        if located.followed.is_empty() && located.read.nodes.is_empty() {
            return Ok(located);
        }
        let usage = Use::Plain(match self.body.locals[place.local].is_named {
            true => self.anchor.absolute(shown_at(place, self.anchor.relative(self.graph.span))),
            false => self.graph.span,
        });
        self.uses.extend(located.followed.iter().map(|&node| (node, usage)));
        if uses_value && !located.read.nodes.is_empty() {
            let regions = self.graph.worker.regions.of(self.body.place_ty(place))?;
            let held = regions.iter().zip(&located.read.nodes).filter(|(region, _)| region.role.is_usable());
            self.uses.extend(held.map(|(_, &node)| (node, usage)));
        }
        Ok(located)
    }

    /// Does an action to a place, and has no need of the regions in it.
    #[inline]
    fn touch(&mut self, place: Place, action: Action, is_deep: bool) -> Result<(), TooComplex> {
        self.access(place, action, is_deep);
        if place.step_count > 0 && self.body.steps(place).iter().any(|step| step.projection == Projection::Deref) {
            self.reach(place, false)?;
        }
        Ok(())
    }

    fn look(&mut self, operand: &Operand) -> Result<(), TooComplex> {
        operand.place().map_or(Ok(()), |place| self.touch(place, Action::Read, true))
    }

    fn operand(&mut self, operand: &Operand) -> Result<Value, TooComplex> {
        let ty = self.body.operand_ty(operand);
        let count = self.graph.worker.regions.count(ty)?;
        match *operand {
            Operand::Copy(place) | Operand::Move(place) => {
                let action = if let Operand::Move(_) = operand { Action::Move } else { Action::Read };
                if count == 0 {
                    return self.touch(place, action, true).map(|()| Value::default());
                }
                self.access(place, action, true);
                let located = self.reach(place, true)?;
                // A drop that depends on a flag must not find the loans of a value that has gone.
                if action == Action::Move && self.body.locals[place.local].is_named && self.needs_drop(ty) {
                    self.moved.extend(&located.exclusive);
                }
                Ok(located.read)
            }
            Operand::Constant(constant) if count > 0 => {
                let value = self.graph.constant(&self.body.constants[constant].0, ty)?;
                self.use_constant(ty, &value)?;
                Ok(value)
            }
            _ => Ok(Value::nothing(count)),
        }
    }

    /// A function in a constant may use what it is later given, which shows in the regions that a value holds.
    pub fn use_constant(&mut self, ty: Ty, value: &Value) -> Result<(), TooComplex> {
        let regions = self.graph.worker.regions.of(ty)?;
        self.graph.gather(&regions, value, Node::Used);
        Ok(())
    }

    fn operands<'o>(&mut self, operands: impl IntoIterator<Item = &'o Operand>) -> Result<Values, TooComplex> {
        operands.into_iter().map(|operand| self.operand(operand)).collect()
    }

    fn needs_drop(&self, ty: Ty) -> bool {
        self.graph.items.needs_drop(ty, self.graph.generics)
    }

    fn statement(&mut self, statement: &Statement) -> Result<(), TooComplex> {
        self.graph.span = self.anchor.absolute(statement.span);
        match statement.kind {
            StatementKind::Assign(place, ref rvalue) => return self.assign(place, rvalue),
            StatementKind::Drop { place, .. } => self.drop(place)?,
            StatementKind::End(local) => self.access(Place::whole(local, statement.span), Action::Release, false),
            StatementKind::Touch(place) => {
                self.access(place, Action::Read, true);
                let located = self.reach(place, true)?;
                // Only a freeze gives a `void` a region.
                if self.body.locals[place.local].ty == Ty::VOID {
                    self.uses.extend(located.read.nodes.iter().map(|&node| (node, Use::Plain(self.graph.span))));
                }
            }
            StatementKind::Begin(_) | StatementKind::Forget(_) => return Ok(()),
        }
        self.flush(false);
        Ok(())
    }

    fn drop(&mut self, place: Place) -> Result<(), TooComplex> {
        let (span, name) = (self.graph.span, self.anchor.absolute(place.span));
        let located = self.reach(place, false)?;
        let is_deep = self.graph.drop(self.body.place_ty(place), &located.read, located.write())?;
        // A place that is about to be assigned is written at the start of the assignment.
        let is_replaced = name.start == span.start && name != span && self.body.locals[place.local].span != place.span;
        self.access(place, if is_replaced { Action::Assign } else { Action::Release }, is_deep);
        self.uses.push((Node::Nothing, Use::Drop(place.local, span)));
        Ok(())
    }

    fn assign(&mut self, place: Place, rvalue: &Rvalue) -> Result<(), TooComplex> {
        let ty = self.body.place_ty(place);
        if self.graph.worker.regions.count(ty)? == 0 {
            self.compute_plain(place, rvalue)?;
            self.touch_later(place)?;
            self.flush(false);
            self.access(place, Action::Assign, false);
            return Ok(());
        }
        let sources = self.sources(rvalue)?;
        if let Some(local) = place
            .as_local()
            .filter(|&local| self.body.locals[local].assigned_once && self.local_values[local].is_none())
        {
            self.specialise(local, rvalue, &sources)?;
        }
        let target = self.reach(place, false)?;
        let is_replaced = |node: &Node| matches!(node, Node::Variable(it) if target.exclusive.contains(it));
        let is_first = place.as_local().is_some_and(|local| self.body.locals[local].assigned_once);
        let is_source = !is_first
            && (self.uses.iter().any(|it| is_replaced(&it.0))
                || sources.iter().any(|it| it.nodes.iter().any(is_replaced)));
        if !is_source {
            let is_shared =
                |it: &u32| is_first && sources.iter().any(|source| source.nodes.contains(&Node::Variable(*it)));
            self.plan.ops.extend(target.exclusive.iter().filter(|it| !is_shared(it)).map(|&it| Op::Clear(it)));
            self.compute(rvalue, ty, &sources, target.write())?;
            self.flush(false);
            self.overwrite(place);
            return Ok(());
        }
        // The old value is still needed, so the new one waits in regions of its own.
        let carrier = self.variables(ty)?;
        self.plan.ops.extend(
            carrier
                .nodes
                .iter()
                .filter_map(|node| if let Node::Variable(it) = *node { Some(Op::Clear(it)) } else { None }),
        );
        self.compute(rvalue, ty, &sources, &carrier)?;
        self.flush(false);
        self.overwrite(place);
        self.plan.ops.extend(target.exclusive.iter().map(|&it| Op::Clear(it)));
        let regions = self.graph.worker.regions.of(ty)?;
        self.graph.relate(&regions, &carrier, target.write());
        self.graph.gather(&regions, &carrier, Node::Used);
        self.flush(false);
        Ok(())
    }

    fn touch_later(&mut self, place: Place) -> Result<(), TooComplex> {
        if self.body.steps(place).iter().any(|step| step.projection == Projection::Deref) {
            self.reach(place, false)?;
        }
        Ok(())
    }

    fn overwrite(&mut self, place: Place) {
        self.access(place, Action::Assign, false);
        if self.is_lent[place.local] {
            self.plan.ops.push(Op::Redirect(place));
        }
    }

    /// Gives a local that is assigned only once the regions that suit its value best.
    fn specialise(&mut self, local: Local, rvalue: &Rvalue, sources: &[Value]) -> Result<(), TooComplex> {
        let declared = self.body.locals[local];
        let is_closure = matches!(self.graph.items.kind(declared.ty), TyKind::Closure(..) | TyKind::ClosureView(..));
        match *rvalue {
            // It has just the latent flows that its closure has.
            Rvalue::Use(_) | Rvalue::Weaken(_) | Rvalue::Closure(..) | Rvalue::ViewClosure(..) if is_closure => {
                let value = self.variables(declared.ty)?;
                if value.nodes.len() == sources[0].nodes.len() {
                    self.define(local, Value { latents: sources[0].latents.clone(), ..value });
                }
            }
            // A temporary borrow shares the regions of its place, so that `list.push(item)` does not copy all the
            // list's loans. Those regions are not cleared while the borrow is valid.
            Rvalue::Borrow(_, place) if !declared.is_named && !declared.addressed && self.is_steady(place) => {
                let mut value = sources[0].clone();
                let regions = self.graph.worker.regions.of(declared.ty)?;
                if value.nodes.len() == regions.len()
                    && !value.nodes[1..].iter().any(|it| matches!(it, Node::Temporary(_)))
                {
                    for (index, (node, region)) in value.nodes.iter_mut().zip(regions.iter()).enumerate() {
                        // A backward variable holds no loans, so it cannot stand in for a region that will be used.
                        let is_backward = matches!(*node, Node::Variable(it) if self.plan.is_backward[it as usize]);
                        if index == 0 || self.plan.is_literal || is_backward && region.role.is_usable() {
                            *node = self.variable(region.role.is_backward);
                        }
                    }
                    self.define(local, value);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Whether all that ends the regions of a place also breaks the loans of it.
    fn is_steady(&self, place: Place) -> bool {
        let root = self.body.locals[place.local];
        let derefs = self.body.steps(place).iter().filter(|step| step.projection == Projection::Deref).count();
        // A temporary may share another local's regions in turn, and past a second `&` no loan of that local is left.
        derefs == 0 || root.assigned_once && !self.needs_drop(root.ty) && (root.is_named || derefs == 1)
    }

    /// Reads the operands of an rvalue that has regions. A borrow or a closure is itself the one value given.
    fn sources(&mut self, rvalue: &Rvalue) -> Result<Values, TooComplex> {
        let value = match *rvalue {
            Rvalue::Borrow(access, place) => {
                let (mut value, located) = self.borrow(place, access, false)?;
                value.append(&located.read);
                if access == Access::Write {
                    value.append(located.write());
                }
                value
            }
            Rvalue::ViewClosure(access, place) => match self.graph.items.kind(self.body.place_ty(place)) {
                TyKind::ClosureView(Access::Read, _) => self.operand(&Operand::Copy(place))?,
                kind => {
                    let (borrow, mut located) = self.borrow(place, access, matches!(kind, TyKind::ClosureView(..)))?;
                    let captures = std::mem::replace(&mut located.read.nodes[0], borrow.nodes[0]);
                    self.graph.flow(captures, borrow.nodes[0]);
                    located.read
                }
            },
            Rvalue::Closure(body, ref environment) => self.closure(body, environment)?,
            _ => {
                let mut operands: SmallVec<[Operand; 4]> = SmallVec::new();
                rvalue.for_each_operand(|operand| operands.push(*operand));
                return self.operands(&operands);
            }
        };
        Ok([value].into_iter().collect())
    }

    /// The one region of a new borrow. `is_view` says that the place is a closure view, which the borrow goes through.
    fn borrow(&mut self, place: Place, access: Access, is_view: bool) -> Result<(Value, Located), TooComplex> {
        self.access(place, if access == Access::Write { Action::BorrowExclusively } else { Action::Borrow }, true);
        let (located, region) = (self.reach(place, true)?, self.graph.temporary());
        located.supports().iter().for_each(|&support| self.graph.flow(support, region));
        if !located.is_detached && !self.body.is_in_turn(place) {
            let loan = self.loan(place, access, is_view, false);
            self.graph.flow(loan, region);
        }
        Ok((Value { nodes: [region].into_iter().collect(), latents: Vec::new() }, located))
    }

    fn loan(&mut self, place: Place, access: Access, is_view: bool, is_freeze: bool) -> Node {
        if self.graph.worker.regions.is_sharing() {
            return Node::Nothing;
        }
        let mut path = path(self.body, place);
        path.extend(is_view.then_some(Projection::Deref));
        let (name, span) = (self.anchor.absolute(place.span), self.graph.span);
        self.plan.loans.push(Loan { local: place.local, path, access, is_freeze, name, span });
        Node::Loan(self.plan.loans.len() as u32 - 1)
    }

    fn closure(&mut self, body: BodyId, environment: &Environment) -> Result<Value, TooComplex> {
        let Some(contract) = &self.closures[body] else { return Ok(Value::default()) };
        let (Environment::Owned(operand) | Environment::Borrowed(operand)) = environment else {
            return self.graph.closure(contract, Captures::None);
        };
        let (value, ty, items) = (self.operand(operand)?, self.body.operand_ty(operand), self.graph.items);
        let (tuple, captures) = match *items.kind(ty) {
            TyKind::Ref(_, tuple) => (tuple, Captures::Borrowed(&value)),
            _ => (ty, Captures::Owned(ty, &value)),
        };
        let closure = self.graph.closure(contract, captures)?;
        for (capture, ty) in self.bodies[body].captures.iter().zip(items.kind(tuple).parts()) {
            self.graph.confine(ty, self.anchor.absolute(capture.span), closure.nodes[0]);
        }
        Ok(closure)
    }

    /// The flows from the sources of an rvalue to the place that it is assigned to.
    fn compute(&mut self, rvalue: &Rvalue, ty: Ty, sources: &[Value], target: &Value) -> Result<(), TooComplex> {
        match rvalue {
            Rvalue::Use(_)
            | Rvalue::Weaken(_)
            | Rvalue::Repeat(_)
            | Rvalue::Borrow(..)
            | Rvalue::ViewClosure(..)
            | Rvalue::Closure(..) => self.graph.relate_as(ty, &sources[0], target),
            Rvalue::ToDyn(operand) => self.graph.hide(self.body.operand_ty(operand), &sources[0], ty, target),
            Rvalue::Aggregate(variant, _) => self.graph.aggregate(ty, *variant, sources, target),
            Rvalue::Call(call) => self.call(call, sources, target),
            // Arithmetic on a generic number.
            _ => Ok(()),
        }
    }

    /// An rvalue whose type has no regions.
    fn compute_plain(&mut self, place: Place, rvalue: &Rvalue) -> Result<(), TooComplex> {
        match *rvalue {
            Rvalue::Freeze(subject) => {
                self.touch(subject, Action::Inspect, false)?;
                let (loan, region) = (self.loan(subject, Access::Read, false, true), self.variable(false));
                self.define(place.local, Value { nodes: [region].into_iter().collect(), latents: Vec::new() });
                self.plan.ops.push(Op::Clear(self.plan.is_backward.len() as u32 - 1));
                self.graph.flow(loan, region);
            }
            Rvalue::Static(global) if !self.graph.items.global(global).is_var => {
                _ = self.globals.insert(place.local, global)
            }
            Rvalue::Call(ref call) => {
                let sources = self.sources(rvalue)?;
                self.call(call, &sources, &Value::default())?;
            }
            Rvalue::Use(_) | Rvalue::Aggregate(..) | Rvalue::Repeat(_) | Rvalue::Cast(_) | Rvalue::Weaken(_) => {
                _ = self.sources(rvalue)?
            }
            _ => {
                rvalue.subject().map_or(Ok(()), |subject| self.touch(subject, Action::Inspect, false))?;
                let mut outcome = Ok(());
                rvalue.for_each_operand(|operand| outcome = outcome.and_then(|()| self.look(operand)));
                outcome?;
            }
        }
        Ok(())
    }

    /// `sources` are the values of the callee, if it is one, and of the arguments.
    fn call(&mut self, call: &Call, sources: &[Value], result: &Value) -> Result<(), TooComplex> {
        let items = self.graph.items;
        match &call.callee {
            Callee::Function(id, types) => match self.graph.callee(*id, types)? {
                Some(contract) => self.graph.call(&contract, sources, result),
                None => Ok(()),
            },
            Callee::Value(callee) => {
                let ty = self.body.operand_ty(callee);
                match items.kind(ty) {
                    TyKind::CFunction { signature, .. } => self.graph.call_c(signature, &sources[1..], result),
                    TyKind::ClosureView(_, signature) | TyKind::Closure(_, signature) => {
                        self.graph.call_closure(ty, signature, &sources[0], &sources[1..], result)
                    }
                    _ => Ok(()),
                }
            }
            &Callee::Compare(comparison, ty) => self.graph.compare(comparison.is_equality(), ty, sources),
            Callee::Syscall | Callee::C(_) => Ok(()),
        }
    }

    fn exit(&mut self, exit: &Exit) -> Result<(), TooComplex> {
        match *exit {
            Exit::Match { subject, .. } => {
                self.graph.span = self.anchor.absolute(subject.span);
                self.touch(subject, Action::Inspect, false)?;
            }
            Exit::Branch { condition: value, .. } | Exit::Switch { value, .. } => {
                self.graph.span = value.place().map_or(Span::NONE, |place| self.anchor.absolute(place.span));
                self.look(&value)?;
            }
            Exit::Return(span) => return self.leave(self.anchor.absolute(span)),
            Exit::Become(ref call, span) => {
                let span = self.anchor.absolute(span);
                self.graph.span = span;
                let mut operands: SmallVec<[Operand; 4]> = SmallVec::new();
                call.for_each_operand(|operand| operands.push(*operand));
                let (sources, result) = (self.operands(&operands)?, self.local(Local::RESULT)?);
                for &node in sources.iter().flat_map(|source| &source.nodes) {
                    self.plan.ops.extend(if let Node::Variable(it) = node {
                        Some(Op::Outlive(it, Use::TailCall(span)))
                    } else {
                        None
                    });
                }
                self.call(call, &sources, &result)?;
                self.flush(false);
                return self.leave(span);
            }
            Exit::Jump(_) | Exit::Trap(..) | Exit::Unreachable => return Ok(()),
        }
        self.flush(false);
        Ok(())
    }

    fn leave(&mut self, span: Span) -> Result<(), TooComplex> {
        self.graph.span = span;
        let part = self.graph.signature.result().clone();
        let (own, given) = (self.local(Local::RESULT)?, Value::of_signature(&self.graph.signature, part.range));
        self.graph.relate_as(part.ty, &own, &given)?;
        self.flush(true);
        self.plan.ops.push(Op::Leave(span));
        Ok(())
    }
}
