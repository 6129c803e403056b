//! Calls: a callee's contract, applied to the regions of the arguments and of the result.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;
use tenon_names::{FunctionId, ModuleId, Owner};
use tenon_types::{FnType, Generics, Ty, TyKind};

use super::graph::{Graph, Node, Value};
use super::resolve::{Resolved, resolve, trust_of};
use crate::contracts::{Constraint, Contract, End, Signature, Trust, Unit, declared_contract};
use crate::regions::{Latent, TooComplex};

/// A node for each region of a signature.
pub(super) type Nodes = SmallVec<[Node; 8]>;

impl Graph<'_, '_> {
    /// The contract of a function for these type arguments, or `None` if it has nothing to say.
    pub fn callee(&mut self, id: FunctionId, types: &[Ty]) -> Result<Option<Arc<Contract>>, TooComplex> {
        if types.iter().any(|&ty| self.items.types.has_params(ty)) {
            return self.instantiate(id, types).map(Some);
        }
        if let Some(known) = self.worker.instances.get(&id).and_then(|all| all.get(types)) {
            return Ok(known.clone());
        }
        let reads = self.worker.open_reads;
        let mut contract = None;
        if !self.is_inert(id, types)? {
            let instance = self.instantiate(id, types)?;
            // Latent flows count even without constraints, since a call may lose them.
            let matters = |it: &Arc<Contract>| !it.constraints.is_empty() || !it.signature.regions.latents.is_empty();
            contract = Some(self.meet_obligations(instance)?).filter(matters);
        }
        if self.worker.open_reads == reads {
            self.worker.instances.entry(id).or_default().insert(types.into(), contract.clone());
        }
        Ok(contract)
    }

    /// Whether the types alone show that a call has no flows, so that its body need not be read.
    fn is_inert(&mut self, id: FunctionId, types: &[Ty]) -> Result<bool, TooComplex> {
        let function = self.items.function(id);
        if self.worker.shared.has_escapes && function.module != ModuleId::PRELUDE {
            return Ok(false);
        }
        // Generic code may pass borrows of its own to impls that only its caller knows.
        let may_run_unseen = self.worker.shared.has_generic_impls || !self.items.names.modules.in_std(function.module);
        if !types.is_empty() && (may_run_unseen || self.worker.regions.of_all(types)?.iter().any(|it| !it.is_empty())) {
            return Ok(false);
        }
        let signature = Signature::of(&mut self.worker.regions, self.items, id)?;
        let is_idle = |index: usize| signature.regions[index].param().is_some() || signature.is_always_used(index);
        Ok((0..signature.regions.len()).all(is_idle))
    }

    fn instantiate(&mut self, id: FunctionId, types: &[Ty]) -> Result<Arc<Contract>, TooComplex> {
        let function = self.items.function(id);
        let (mut unit, mut arguments) = (Unit::Function(id), SmallVec::<[Ty; 4]>::from(types));
        if let Owner::Interface(_) = function.owner {
            let (inherited, own) = types.split_at(function.generics.inherited);
            unit = match resolve(self.items, self.generics, id, inherited) {
                // Of a method that cannot be checked, the interface says more than the signature does.
                Resolved::Body(body, inherited) if trust_of(self.worker, body).is_none() => {
                    arguments = inherited.iter().chain(own).copied().collect();
                    Unit::Function(body)
                }
                _ => Unit::Declared(id),
            };
        }
        self.instance(unit, &arguments)
    }

    pub(super) fn instance(&mut self, unit: Unit, types: &[Ty]) -> Result<Arc<Contract>, TooComplex> {
        let contract = self.worker.contract(unit)?;
        if types.is_empty() {
            return Ok(contract);
        }
        contract.substitute(&mut self.worker.regions, self.items, types).map(Arc::new)
    }

    /// The same contract with its obligations, which must have no type parameters, replaced by what the impls do.
    pub(super) fn meet_obligations(&mut self, contract: Arc<Contract>) -> Result<Arc<Contract>, TooComplex> {
        if contract.signature.obligations.is_empty() {
            return Ok(contract);
        }
        let (mut signature, generics) = (contract.signature.clone(), Generics::default());
        let end = signature.result().range.end;
        signature.obligations.clear();
        signature.regions.list.truncate(end);
        signature.regions.latents.retain(|latent| latent.closure < end);
        let mut graph = Graph::new(self.worker, &generics, signature);
        graph.apply(&contract, (0..end).map(Node::outside).collect())?;
        let constraints = graph.close_to_constraints();
        Ok(Arc::new(Contract::new(graph.signature, constraints)))
    }

    pub fn call(&mut self, contract: &Contract, arguments: &[Value], result: &Value) -> Result<(), TooComplex> {
        let (signature, mut nodes) = (&contract.signature, Nodes::new());
        for (part, argument) in signature.params().iter().zip(arguments) {
            self.bind(signature, part.range.clone(), argument, &mut nodes);
        }
        nodes.resize(signature.result().range.start, Node::Nothing);
        self.bind(signature, signature.result().range.clone(), result, &mut nodes);
        self.apply(contract, nodes)
    }

    /// Adds the nodes for a part of a signature. They are the value's own where no latent flow is lost on the way.
    pub(super) fn bind(&mut self, signature: &Signature, range: Range<usize>, value: &Value, nodes: &mut Nodes) {
        let latents = || Latent::within(&signature.regions.latents, range.clone());
        if value.nodes.len() == range.len() && latents().eq(value.latents.iter().copied()) {
            return nodes.extend_from_slice(&value.nodes);
        }
        let (inner, regions) = (self.temporaries(range.len(), latents().collect()), &signature.regions[range.clone()]);
        if range == signature.result().range {
            self.relate(regions, &inner, value)
        } else {
            self.relate(regions, value, &inner)
        }
        nodes.extend_from_slice(&inner.nodes);
    }

    /// Adds a contract's flows. `nodes` are those of its parameters and result.
    pub(super) fn apply(&mut self, contract: &Contract, mut nodes: Nodes) -> Result<(), TooComplex> {
        self.bind_obligations(&contract.signature, &mut nodes)?;
        contract.constraints.iter().for_each(|constraint| self.constrain(constraint, &nodes));
        Ok(())
    }

    pub(super) fn bind_obligations(&mut self, signature: &Signature, nodes: &mut Nodes) -> Result<(), TooComplex> {
        for (obligation, range) in &signature.obligations {
            let dictionary = self.evidence(obligation)?;
            self.bind(signature, range.clone(), &dictionary, nodes);
        }
        Ok(())
    }

    pub(super) fn constrain(&mut self, constraint: &Constraint, nodes: &[Node]) {
        let node = |end| match end {
            End::Region(index) => nodes[index],
            End::Expired => Node::Expired,
            End::Used => self.used,
            End::Escapes => Node::Escapes,
            End::Confined => Node::Confined,
        };
        self.flow_because(node(constraint.from), node(constraint.to), constraint.cause);
    }

    /// Calls a closure view. Its latent flows are made afresh, and all else goes through the view's own regions.
    pub fn call_closure(
        &mut self,
        ty: Ty,
        types: &FnType,
        view: &Value,
        arguments: &[Value],
        result: &Value,
    ) -> Result<(), TooComplex> {
        let regions = self.worker.regions.of(ty)?;
        if regions.len() == 1 || view.nodes.len() != regions.len() {
            return Ok(());
        }
        let mut signature =
            Signature::new(&mut self.worker.regions, types.params.iter().copied().chain([types.result]))?;
        signature.regions.latents = Latent::within(&view.latents, 1..regions.len()).collect();
        let mut nodes = Nodes::new();
        for (part, value) in signature.parts.iter().zip(arguments.iter().chain([result])) {
            self.bind(&signature, part.range.clone(), value, &mut nodes);
        }
        for ((region, &own), &node) in regions.iter().zip(&view.nodes).skip(1).zip(&nodes) {
            if region.role.is_backward { self.flow(node, own) } else { self.flow(own, node) }
        }
        for latent in view.latents.iter().filter(|latent| latent.closure == 0) {
            self.flow(nodes[latent.from - 1], nodes[latent.to - 1]);
        }
        Ok(())
    }

    /// An operator on two `&T`, which calls `Eq.eq` or `Ord.compare` on what lies behind all the borrows.
    pub fn compare(&mut self, is_equality: bool, mut ty: Ty, operands: &[Value]) -> Result<(), TooComplex> {
        let mut start = 0;
        while let TyKind::Ref(_, target) = *self.items.kind(ty) {
            (ty, start) = (target, start + 1);
        }
        let is_scalar =
            ty.is_primitive() || matches!(self.items.kind(ty), TyKind::Pointer(..) | TyKind::CFunction { .. });
        let (interface, name) = if is_equality { (self.items.lang.eq, "eq") } else { (self.items.lang.ord, "compare") };
        let Some(method) =
            self.items.method_named(&self.items.interface(interface).methods, name).filter(|_| !is_scalar)
        else {
            return Ok(());
        };
        let Some(contract) = self.callee(method, &[ty])? else { return Ok(()) };
        let count = self.worker.regions.count(ty)?;
        let innermost = |operand: &Value| {
            let region = self.temporary();
            operand.nodes[..=start].iter().for_each(|&borrow| self.flow(borrow, region));
            let mut value = operand.slice(start..start + 1 + count);
            value.nodes[0] = region;
            value
        };
        let operands: Vec<Value> = operands.iter().map(innermost).collect();
        self.call(&contract, &operands, &Value::default())
    }

    pub fn call_c(&mut self, types: &FnType, arguments: &[Value], result: &Value) -> Result<(), TooComplex> {
        let table = &mut self.worker.regions;
        let signature = Signature::new(table, types.params.iter().copied().chain([types.result]))?;
        let contract = declared_contract(table, self.items, signature, None, Trust::Unchecked)?;
        self.call(&contract, arguments, result)
    }
}
