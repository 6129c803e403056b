//! Runs each block of a body once, from its claimed state.

use rustc_hash::FxHashMap;
use tenon_base::{Id, IdVec};
use tenon_body::{
    BlockId, Body, BodyId, Call, Callee, Environment, Exit, Local, Operand, Place, Projection, Rvalue, StatementKind,
};
use tenon_names::{GlobalId, RelativeSpan};
use tenon_types::{Access, Ty, TyKind};

use super::flows::{Flows, Node, Rules, Value};
use super::loans::{Action, Loan, State};
use super::{Claim, Verdict, object};
use crate::contracts::{Signature, Trust, declared_contract};
use crate::regions::Latent;

/// Holds the value of an assignment until the place's old one is gone.
const CARRIER: Local = Local(u32::MAX);

/// The regions of a place.
struct Located {
    read: Value,
    write: Value,
    /// Those of the borrows that lead to it.
    followed: Vec<Node>,
    /// The last of those, back to the last `&`.
    supports: Vec<Node>,
    /// It is behind a `&` or a raw pointer.
    is_shared: bool,
    /// Those that no other place has.
    own: Vec<Node>,
}

pub struct Frame<'f, 'v, 'a> {
    rules: Rules<'v, 'a>,
    body: &'f Body,
    claim: &'f Claim,
    closures: &'f IdVec<BodyId, Claim>,
    state: State<'f>,
    loans: FxHashMap<&'f Loan, usize>,
    /// The locals that hold the address of a constant.
    constants: FxHashMap<Local, GlobalId>,
    /// The statement being run.
    pub span: RelativeSpan,
}

impl<'f, 'v, 'a> Frame<'f, 'v, 'a> {
    pub fn new(rules: Rules<'v, 'a>, body: &'f Body, claim: &'f Claim, closures: &'f IdVec<BodyId, Claim>) -> Self {
        let constants = body.statements.iter().filter_map(|statement| match statement.kind {
            StatementKind::Assign(place, Rvalue::Static(it)) if !rules.items.can_change(rules.items.global(it)) => {
                Some((place.local, it))
            }
            _ => None,
        });
        let (constants, loans) = (constants.collect(), claim.loans.iter().zip(0..).collect());
        let state = State::new(&claim.contract, Flows::new());
        Frame { rules, body, claim, closures, state, loans, constants, span: body.span }
    }

    pub fn verify(&mut self) -> Verdict {
        let (body, claim) = (self.body, self.claim);
        for (local, param) in body.params().zip(claim.contract.signature.params()) {
            let (given, own) = (self.signature().slice(param.range.clone()), self.local(local)?);
            self.rules.subtype(param.ty, &given, &own)?;
        }
        self.run()?;
        self.state.fits(&claim.states[BlockId::ENTRY])?;
        for (id, block) in body.blocks.entries() {
            self.state = State::new(&claim.contract, claim.states[id].clone());
            for statement in body.statements_of(block) {
                self.span = statement.span;
                self.statement(&statement.kind)?;
            }
            self.exit(&block.exit)?;
            block.exit.successors().into_iter().try_for_each(|next| self.state.fits(&claim.states[next]))?;
        }
        Ok(())
    }

    fn run(&mut self) -> Verdict {
        self.state.run(&self.rules.finish())
    }

    fn signature(&self) -> Value {
        Value::new(&self.claim.contract.signature.regions, Node::Signature)
    }

    fn variables(&mut self, local: Local, ty: Ty, latents: &[Latent]) -> Verdict<Value> {
        let regions = self.rules.table.of(ty)?;
        let node =
            |it: usize| if regions[it].role.is_backward { Node::Backward(local, it) } else { Node::Forward(local, it) };
        Ok(Value { nodes: (0..regions.len()).map(node).collect(), latents: latents.into() })
    }

    fn local(&mut self, local: Local) -> Verdict<Value> {
        self.variables(local, self.body.locals[local].ty, &self.claim.latents[local])
    }

    /// **Place.**
    fn locate(&mut self, place: Place) -> Verdict<Located> {
        let (whole, mut ty) = (self.local(place.local)?, self.body.locals[place.local].ty);
        let (own, write) = (whole.nodes.clone(), whole.clone());
        let mut at = Located { read: whole, write, followed: Vec::new(), supports: Vec::new(), is_shared: false, own };
        for (position, step) in self.body.steps(place).iter().enumerate() {
            match (step.projection, self.rules.items.kind(ty)) {
                (Projection::Field(field), _) => self.enter_field(&mut at, ty, 0, field)?,
                (Projection::Payload { variant, field }, _) => self.enter_field(&mut at, ty, variant, field)?,
                (Projection::Deref, &TyKind::Ref(access, _)) => {
                    let count = self.rules.table.count(step.ty)?;
                    if access == Access::Write {
                        at.write = at.read.slice(1 + count..1 + 2 * count);
                    } else {
                        (at.write, at.supports, at.is_shared) = (self.rules.nothing(step.ty)?, Vec::new(), true);
                    }
                    if self.body.follows_spent_capture(place, position) {
                        at.supports.clear();
                    }
                    at.followed.push(at.read.nodes[0]);
                    at.supports.push(at.read.nodes[0]);
                    at.read = at.read.slice(1..1 + count);
                }
                (Projection::Deref, _) => {
                    (at.write, at.supports, at.is_shared) = (self.rules.nothing(step.ty)?, Vec::new(), true);
                    at.read = match self.constants.get(&place.local).filter(|_| position == 0) {
                        Some(&global) => self.rules.constant(&self.rules.items.global(global).value, step.ty)?,
                        None => at.write.clone(),
                    };
                }
                _ => {}
            }
            if !matches!(step.projection, Projection::Field(_) | Projection::Payload { .. }) {
                at.own.clear();
            }
            ty = step.ty;
        }
        Ok(at)
    }

    fn enter_field(&mut self, at: &mut Located, ty: Ty, variant: u32, field: u32) -> Verdict {
        if !at.read.nodes.is_empty() {
            at.read = self.rules.field(ty, &at.read, variant, field)?;
            at.write = self.rules.field(ty, &at.write, variant, field)?;
            let map = self.rules.table.field(ty, variant, field)?;
            let alone = at.read.nodes.iter().zip(&map.is_exclusive).filter(|(_, is_alone)| **is_alone);
            at.own = alone.map(|(&node, _)| node).filter(|node| at.own.contains(node)).collect();
        }
        Ok(())
    }

    fn path(&self, place: Place) -> Vec<Projection> {
        let projections = self.body.steps(place).iter().map(|step| step.projection);
        projections.filter(|projection| !matches!(projection, Projection::Slice(_))).collect()
    }

    /// Breaks the loans that conflict with an action.
    fn break_loans(&mut self, local: Local, path: &[Projection], action: Action) -> Verdict {
        let broken = self.state.take_loans(local, |loan| self.claim.loans[loan].conflicts_with(path, action));
        broken.into_iter().try_for_each(|region| self.state.add(region, Node::Expired).map(drop))
    }

    /// Locates a place, and uses the borrows that lead to it.
    fn reach(&mut self, place: Place) -> Verdict<Located> {
        let at = self.locate(place)?;
        at.followed.iter().for_each(|&borrow| self.rules.flow(borrow, Node::Used));
        Ok(at)
    }

    fn access(&mut self, place: Place, action: Action) -> Verdict<Located> {
        self.break_loans(place.local, &self.path(place), action)?;
        self.reach(place)
    }

    fn read(&mut self, operands: &[Operand]) -> Verdict {
        operands.iter().try_for_each(|operand| match *operand {
            Operand::Copy(place) => self.access(place, Action::Read).map(drop),
            Operand::Move(place) => self.access(place, Action::Take).map(drop),
            Operand::Int(..) | Operand::Constant(_) => Ok(()),
        })
    }

    /// The regions of an operand, which are used.
    fn value(&mut self, operand: &Operand) -> Verdict<Value> {
        let ty = self.body.operand_ty(operand);
        let value = match *operand {
            Operand::Copy(place) | Operand::Move(place) => self.locate(place)?.read,
            Operand::Constant(constant) => self.rules.constant(&self.body.constants[constant].0, ty)?,
            Operand::Int(..) => self.rules.nothing(ty)?,
        };
        self.rules.gather(ty, &value, Node::Used).map(|()| value)
    }

    fn values(&mut self, operands: &[Operand]) -> Verdict<Vec<Value>> {
        operands.iter().map(|operand| self.value(operand)).collect()
    }

    fn statement(&mut self, statement: &StatementKind) -> Verdict {
        match *statement {
            StatementKind::Assign(place, Rvalue::Freeze(subject)) => {
                self.access(subject, Action::Inspect)?;
                let loan = self.loan(subject, self.path(subject), Access::Read, true)?;
                self.state.clear(Node::Forward(place.local, 0));
                self.rules.flow(loan, Node::Forward(place.local, 0));
            }
            StatementKind::Assign(place, ref rvalue) => self.assign(place, rvalue)?,
            StatementKind::Touch(place) if self.body.locals[place.local].ty == Ty::VOID => {
                self.rules.flow(Node::Forward(place.local, 0), Node::Used);
            }
            StatementKind::Touch(place) => {
                self.read(&[Operand::Copy(place)])?;
                self.value(&Operand::Copy(place))?;
            }
            StatementKind::Drop { place, .. } => {
                let at = self.reach(place)?;
                self.rules.drop(self.body.place_ty(place), &at.read, &at.write)?;
                let flows = self.rules.finish();
                // No loan is made through a type parameter's value.
                let regions = self.rules.table.of(self.body.place_ty(place))?;
                let mut borrows = regions.iter().zip(&at.read.nodes).filter(|(region, _)| region.param().is_none());
                let follows_borrows = borrows.any(|(_, &node)| flows.contains(&(node, Node::Used)));
                let action = if follows_borrows { Action::Take } else { Action::Overwrite };
                self.break_loans(place.local, &self.path(place), action)?;
                self.state.run(&flows)?;
            }
            StatementKind::End(local) => self.break_loans(local, &[], Action::Overwrite)?,
            StatementKind::Begin(_) | StatementKind::Forget(_) => {}
        }
        self.run()
    }

    fn assign(&mut self, place: Place, rvalue: &Rvalue) -> Verdict {
        let (ty, path, mut operands) = (self.body.place_ty(place), self.path(place), Vec::new());
        rvalue.for_each_operand(|operand| operands.push(*operand));
        self.read(&operands)?;
        let target = self.reach(place)?;
        let carrier = self.variables(CARRIER, ty, &target.write.latents)?;
        self.compute(rvalue, &operands, ty, &carrier)?;
        self.run()?;
        for operand in operands {
            if let Operand::Move(moved) = operand
                && self.rules.items.needs_drop(self.body.place_ty(moved), self.rules.generics)
            {
                self.locate(moved)?.own.into_iter().for_each(|region| self.state.clear(region));
            }
        }
        self.break_loans(place.local, &path, Action::Overwrite)?;
        // The loans that are left were made through borrows that are gone, unless the place is one element of many.
        if !path.iter().any(|step| matches!(step, Projection::Index(_))) {
            self.state.take_loans(place.local, |loan| self.claim.loans[loan].path.starts_with(&path));
        }
        target.own.into_iter().for_each(|region| self.state.clear(region));
        self.rules.subtype(ty, &carrier, &target.write)?;
        self.run()?;
        carrier.nodes.into_iter().for_each(|region| self.state.clear(region));
        Ok(())
    }

    fn compute(&mut self, rvalue: &Rvalue, operands: &[Operand], ty: Ty, target: &Value) -> Verdict {
        let items = self.rules.items;
        let value = match *rvalue {
            Rvalue::Use(operand) | Rvalue::Weaken(operand) | Rvalue::Repeat(operand) => self.value(&operand)?,
            Rvalue::Borrow(access, place) => {
                let (region, at) = self.borrow(place, self.path(place), access)?;
                Value::one(region).then(&at.read).then(&at.write).slice(0..target.nodes.len())
            }
            Rvalue::ViewClosure(access, place) => {
                let mut path = self.path(place);
                match items.kind(self.body.place_ty(place)) {
                    TyKind::ClosureView(Access::Read, _) => {
                        self.read(&[Operand::Copy(place)])?;
                        return self.compute(&Rvalue::Use(Operand::Copy(place)), operands, ty, target);
                    }
                    TyKind::ClosureView(..) => path.push(Projection::Deref),
                    _ => {}
                }
                let (region, Located { read: mut closure, .. }) = self.borrow(place, path, access)?;
                self.rules.flow(std::mem::replace(&mut closure.nodes[0], region), region);
                closure
            }
            Rvalue::Closure(body, environment) => {
                let captures = self.values(operands)?.pop().map(|value| (self.body.operand_ty(&operands[0]), value));
                let owns = matches!(environment, Environment::Owned(_));
                self.rules.closure(&self.closures[body].contract, captures, owns)?
            }
            Rvalue::ToDyn(operand) => {
                let (from, value) = (self.body.operand_ty(&operand), self.value(&operand)?);
                return self.rules.hide(items.kind(from).parts().next().unwrap_or(from), &value, ty, target);
            }
            Rvalue::Aggregate(variant, _) => {
                let fields = self.values(operands)?;
                return self.rules.aggregate(ty, variant, &fields, target);
            }
            Rvalue::Call(ref call) => return self.call(call, target),
            // It makes a raw pointer of a borrow.
            Rvalue::Cast(operand) if !items.types.has_params(ty) || target.nodes.is_empty() => {
                return self.value(&operand).map(drop);
            }
            // The rest give numbers and raw pointers.
            _ => return rvalue.subject().map_or(Ok(()), |subject| self.access(subject, Action::Inspect).map(drop)),
        };
        self.rules.subtype(ty, &value, target)
    }

    /// **Borrow.** Gives the new region.
    fn borrow(&mut self, place: Place, path: Vec<Projection>, access: Access) -> Verdict<(Node, Located)> {
        let at = self.access(place, if access == Access::Write { Action::Take } else { Action::Read })?;
        self.rules.gather(self.body.place_ty(place), &at.read, Node::Used)?;
        let is_unguarded = at.is_shared || self.body.is_in_turn(place);
        let loan = if is_unguarded { Node::Nothing } else { self.loan(place, path, access, false)? };
        let region = self.rules.fresh_node();
        at.supports.iter().chain([&loan]).for_each(|&node| self.rules.flow(node, region));
        Ok((region, at))
    }

    fn loan(&self, place: Place, path: Vec<Projection>, access: Access, is_freeze: bool) -> Verdict<Node> {
        let loan = Loan { local: place.local, path, access, is_freeze };
        match self.loans.get(&loan) {
            Some(&number) => Ok(Node::Loan(place.local, number)),
            None => object("Borrow", format!("there is no {loan:?}")),
        }
    }

    fn call(&mut self, call: &Call, result: &Value) -> Verdict {
        let (items, mut arguments) = (self.rules.items, self.values(&call.arguments)?);
        let contract = match call.callee {
            Callee::Function(id, ref types) => self.rules.callee(id, types)?,
            Callee::Value(callee) => match items.kind(self.body.operand_ty(&callee)) {
                TyKind::Closure(_, types) | TyKind::ClosureView(_, types) => {
                    let closure = self.value(&callee)?;
                    return self.rules.call_closure(types, &closure, &arguments, result);
                }
                TyKind::CFunction { signature, .. } => {
                    let types = signature.params.iter().copied().chain([signature.result]);
                    let signature = Signature::new(self.rules.table, types)?;
                    declared_contract(self.rules.table, items, signature, None, Trust::Unchecked)?.into()
                }
                _ => return Ok(()),
            },
            // It calls `eq` or `compare` on what lies behind all the borrows.
            Callee::Compare(comparison, mut ty) => {
                while let TyKind::Ref(_, target) = *items.kind(ty) {
                    let count = self.rules.table.count(target)?;
                    for argument in &mut arguments {
                        let region = self.rules.fresh_node();
                        argument.nodes[..2].iter().for_each(|&borrow| self.rules.flow(borrow, region));
                        *argument = Value::one(region).then(&argument.slice(2..2 + count));
                    }
                    ty = target;
                }
                let (interface, name) =
                    if comparison.is_equality() { (items.lang.eq, "eq") } else { (items.lang.ord, "compare") };
                let is_scalar =
                    ty.is_primitive() || matches!(items.kind(ty), TyKind::Pointer(..) | TyKind::CFunction { .. });
                match items.method_named(&items.interface(interface).methods, name) {
                    Some(method) if !is_scalar => self.rules.callee(method, &[ty])?,
                    _ => return Ok(()),
                }
            }
            Callee::Syscall | Callee::C(_) => return Ok(()),
        };
        self.rules.call(&contract, &arguments, result)
    }

    fn exit(&mut self, exit: &Exit) -> Verdict {
        let mut operands = Vec::new();
        exit.for_each_operand(|operand| operands.push(*operand));
        self.read(&operands)?;
        if let Exit::Match { subject, .. } = *exit {
            self.access(subject, Action::Inspect)?;
        }
        self.run()?;
        let (Exit::Return(span) | Exit::Become(_, span)) = *exit else { return Ok(()) };
        // **Return.** Faults flow as loans do, so the frame may end first, as it does before a tail call.
        self.span = span;
        (0..self.body.locals.len()).try_for_each(|it| self.break_loans(Local::new(it), &[], Action::Overwrite))?;
        let (part, result) = (self.claim.contract.signature.result(), self.local(Local::RESULT)?);
        if let Exit::Become(call, _) = exit {
            self.call(call, &result)?;
            self.run()?;
        }
        self.rules.subtype(part.ty, &result, &self.signature().slice(part.range.clone()))?;
        self.run()
    }
}
