//! The typing rules for values, calls, closures, `dyn` values and drops.

use std::mem::{replace, take};
use std::sync::Arc;

use tenon_names::{FunctionId, Owner};
use tenon_types::{Access, AdtKind, FnType, Ty, TyKind, Value as Constant};

use super::flows::{Node, Rules, Value, shorten};
use super::{Verdict, object};
use crate::contracts::{Constraint, Contract, End, Signature, Unit};
use crate::regions::{Dictionary, Latent, Obligation, TooComplex, may_keep};

/// Stops obligations that need ever larger ones.
const MAX_DICTIONARIES: usize = 20_000;

impl Rules<'_, '_> {
    /// A unit's contract, with each type argument's regions in place of its parameter's.
    pub fn instantiate(&mut self, unit: Unit, types: &[Ty]) -> Verdict<Arc<Contract>> {
        let generic = self.witness.contract(unit)?;
        if types.is_empty() {
            return Ok(generic);
        }
        let (signature, expansion) = generic.signature.substitute(self.table, self.items, types)?;
        let param = |end| if let End::Region(index) = end { generic.signature.regions[index].param() } else { None };
        let at =
            |end, offset| if let End::Region(it) = end { End::Region(expansion.of(it).start + offset) } else { end };
        let mut constraints = Vec::new();
        for &Constraint { from, to, cause } in &generic.constraints {
            let mut add = |from, to| constraints.push(Constraint { from, to, cause });
            if param(to).is_some() && param(to) != param(from) {
                return object("Call", format!("{unit:?} sends {from:?} into a type parameter's value"));
            }
            let Some(param_from) = param(from) else {
                add(at(from, 0), at(to, 0));
                continue;
            };
            for (offset, region) in self.table.of(types[param_from as usize])?.iter().enumerate() {
                match param(to) {
                    Some(_) if region.role.is_backward => add(at(to, offset), at(from, offset)),
                    Some(_) => add(at(from, offset), at(to, offset)),
                    None if region.role.is_usable() => add(at(from, offset), at(to, 0)),
                    None => {}
                }
            }
        }
        Ok(Arc::new(Contract { signature, constraints }))
    }

    /// The contract that a call of a function goes by.
    pub fn callee(&mut self, id: FunctionId, types: &[Ty]) -> Verdict<Arc<Contract>> {
        let function = self.items.function(id);
        let Owner::Interface(_) = function.owner else { return self.instantiate(Unit::Function(id), types) };
        let (inherited, own) = types.split_at(function.generics.inherited);
        match self.witness.implementation(self.generics, id, inherited) {
            Some((body, inherited)) if !self.witness.is_trusted(body) => {
                self.instantiate(Unit::Function(body), &[&inherited, own].concat())
            }
            _ => self.instantiate(Unit::Declared(id), types),
        }
    }

    /// Fresh regions for a signature, with the arguments put into its parameters and its result into `result`.
    fn bind(&mut self, signature: &Signature, arguments: &[Value], result: &Value) -> Verdict<Value> {
        let own = Value::new(&signature.regions, |_| self.fresh_node());
        for (param, argument) in signature.params().iter().zip(arguments) {
            self.subtype_regions(&signature.regions[param.range.clone()], argument, &own.slice(param.range.clone()))?;
        }
        let range = signature.result().range.clone();
        self.subtype_regions(&signature.regions[range.clone()], &own.slice(range), result)?;
        Ok(own)
    }

    /// **Call.**
    pub fn call(&mut self, contract: &Contract, arguments: &[Value], result: &Value) -> Verdict {
        let own = self.bind(&contract.signature, arguments, result)?;
        self.meet_obligations(&contract.signature, &own)?;
        self.apply(contract, &own);
        Ok(())
    }

    fn meet_obligations(&mut self, signature: &Signature, own: &Value) -> Verdict {
        signature.obligations.iter().try_for_each(|(obligation, range)| {
            let dictionary = self.dictionary(obligation)?;
            self.subtype_regions(&signature.regions[range.clone()], &dictionary, &own.slice(range.clone()))
        })
    }

    /// A contract's flows, given a node for each region of its signature.
    pub fn apply(&mut self, contract: &Contract, own: &Value) {
        for constraint in &contract.constraints {
            let [from, to] = [constraint.from, constraint.to].map(|end| match end {
                End::Region(index) => own.nodes[index],
                End::Expired => Node::Expired,
                End::Used => self.user,
                End::Escapes | End::Confined => Node::Nothing,
            });
            self.flow(from, to);
        }
    }

    /// The dictionary for an obligation. What its code uses flows to its last region, and on with the other uses here.
    fn dictionary(&mut self, obligation: &Obligation) -> Verdict<Value> {
        if self.dictionaries.len() > MAX_DICTIONARIES {
            return Err(TooComplex.into());
        }
        if !self.dictionaries.contains_key(obligation) {
            let layout = self.table.dictionary(obligation)?;
            let own = Value::new(&layout.regions, |_| self.fresh_node());
            self.dictionaries.insert(obligation.clone(), own.clone());
            let user = replace(&mut self.user, own.nodes[own.nodes.len() - 1]);
            self.meet(obligation, &layout, &own)?;
            self.user = user;
        }
        let own = self.dictionaries[obligation].clone();
        self.flow(own.nodes[own.nodes.len() - 1], self.user);
        Ok(own)
    }

    /// Meets an obligation: by an impl's contract, by the regions of a `dyn` value, or by an obligation of the caller.
    fn meet(&mut self, obligation: &Obligation, layout: &Dictionary, own: &Value) -> Verdict {
        let (items, subject, input) = (self.items, obligation.types()[0], own.slice(layout.inputs[0].clone()));
        if let Obligation::Method(method, types) = obligation {
            if let Some((body, types)) = self.witness.implementation(self.generics, *method, types) {
                let contract = self.instantiate(Unit::Method(body), &types)?;
                return self.call(&contract, &[], own);
            }
            if matches!(items.kind(subject), TyKind::Dyn(it, _) if items.virtual_methods(*it).contains(method)) {
                let unseen = self.nothing(subject)?;
                let behind = self.dyn_dictionary(subject, &input, &unseen.clone().then(&unseen));
                return self.subtype_regions(&layout.regions, &behind, own);
            }
        } else if !matches!(items.kind(subject), TyKind::Param { .. }) {
            return self.drop_parts(subject, &input, &own.slice(layout.outputs[0].clone()));
        }
        if let Some((_, supplied)) = self.supplied.iter().find(|(supplied, _)| supplied == obligation) {
            return self.subtype_regions(&layout.regions, &supplied.clone(), own);
        }
        // Numbers hold no borrows, so an impl for them has only those that it is given.
        let is_number = |&ty: &Ty| self.generics.params.iter().any(|param| param.ty == ty && param.is_scalar());
        let mut is_idle = obligation.types().iter().all(is_number);
        if let Obligation::Method(method, _) = *obligation {
            let declared = self.witness.contract(Unit::Declared(method))?;
            let start = declared.signature.obligations[0].1.start;
            let kept = End::Region(start)..End::Region(start + Dictionary::KEPT_ROLES.len());
            is_idle &= !declared.constraints.iter().any(|constraint| kept.contains(&constraint.to));
        }
        if is_idle { Ok(()) } else { object("Call", format!("nothing meets {obligation:?}")) }
    }

    /// A `dyn` value as the dictionary of its methods, with `subject` for the regions of `Self`.
    fn dyn_dictionary(&mut self, ty: Ty, value: &Value, subject: &Value) -> Value {
        let keeps = matches!(self.items.kind(ty), TyKind::Dyn(interface, _) if may_keep(self.items, *interface));
        let mut fixed = Value { nodes: vec![Node::Nothing; Dictionary::GIVEN + 1], latents: Vec::new() };
        let kept = if keeps { Dictionary::KEPT_ROLES.len() } else { 0 };
        fixed.nodes[..kept].copy_from_slice(&value.nodes[1..1 + kept]);
        fixed.nodes[Dictionary::GIVEN] = value.nodes[0];
        fixed.then(subject).then(&value.slice(1 + kept..value.nodes.len())).then(&Value::one(Node::Nothing))
    }

    /// **`dyn` value,** from a borrow or `Box` of a `subject`.
    pub fn hide(&mut self, subject: Ty, value: &Value, ty: Ty, target: &Value) -> Verdict {
        let items = self.items;
        let hiding = items.kind(ty).parts().next().unwrap_or(ty);
        let TyKind::Dyn(interface, arguments) = items.kind(hiding) else { return Ok(()) };
        if subject == hiding {
            return self.subtype(ty, &value.slice(0..target.nodes.len()), target);
        }
        let (count, object) = (self.table.count(subject)?, self.fresh(hiding)?);
        self.making(object.nodes[0], |rules| {
            let (read, write, made) = match items.kind(ty) {
                TyKind::Ref(Access::Read, _) => (value.slice(1..1 + count), None, value.slice(0..1).then(&object)),
                TyKind::Ref(..) => {
                    let made = value.slice(0..1).then(&object).then(&rules.nothing(hiding)?);
                    (value.slice(1..1 + count), Some(value.slice(1 + count..1 + 2 * count)), made)
                }
                _ => {
                    let home = rules.move_to_heap(subject, value)?;
                    (home.clone(), Some(home), object.clone())
                }
            };
            rules.subtype(ty, &made, target)?;
            rules.gather(subject, &read, object.nodes[0])?;
            let both_ways = read.then(&write.clone().map_or_else(|| rules.nothing(subject), Ok)?);
            let wanted = rules.dyn_dictionary(hiding, &object, &both_ways);
            for method in items.virtual_methods(*interface) {
                let receiver = items.kind(items.function(method).params[0].ty);
                if write.is_some() || !matches!(receiver, TyKind::Ref(Access::Write, _)) {
                    let obligation = Obligation::Method(method, [subject].iter().chain(arguments).copied().collect());
                    let (layout, dictionary) = (rules.table.dictionary(&obligation)?, rules.dictionary(&obligation)?);
                    rules.subtype_regions(&layout.regions, &dictionary, &wanted)?;
                }
            }
            Ok(())
        })
    }

    /// Applies rules whose uses flow to the first region of a closure or a `dyn` value.
    fn making<T>(&mut self, first: Node, rules: impl FnOnce(&mut Self) -> T) -> T {
        let outer = (replace(&mut self.user, first), take(&mut self.dictionaries));
        let made = rules(self);
        (self.user, self.dictionaries) = outer;
        made
    }

    /// A value on the heap is taken to be dropped when it is put there.
    fn move_to_heap(&mut self, ty: Ty, value: &Value) -> Verdict<Value> {
        let home = self.fresh(ty)?;
        self.subtype(ty, value, &home)?;
        self.drop(ty, &home, &home)?;
        Ok(home)
    }

    /// **Closure.** `captures` is the tuple of them if the closure `owns` it, and else a borrow of that.
    pub fn closure(&mut self, contract: &Contract, captures: Option<(Ty, Value)>, owns: bool) -> Verdict<Value> {
        let (first, part) = (self.fresh_node(), &contract.signature.parts[0]);
        let mut own = self.fresh(part.ty)?;
        if let Some((ty, mut value)) = captures {
            if owns {
                let home = self.making(first, |rules| rules.move_to_heap(ty, &value))?;
                value = Value::one(Node::Nothing).then(&home).then(&home).slice(part.range.clone());
            }
            self.subtype(part.ty, &value, &own)?;
            self.gather(part.ty, &value, first)?;
        }
        own.nodes[0] = Node::Expired;
        self.abstraction(contract, own, first)
    }

    /// A value that calls a contract. `hidden` has the regions of the parameters that its callers do not pass.
    fn abstraction(&mut self, contract: &Contract, hidden: Value, first: Node) -> Verdict<Value> {
        let (signature, start) = (&contract.signature, self.flows.len());
        let end = signature.result().range.end;
        let seen = Value::new(&signature.regions, |_| self.fresh_node()).slice(hidden.nodes.len()..end);
        let inner = self.fresh_count;
        let dictionaries = Value::new(&signature.regions, |_| self.fresh_node()).slice(end..signature.regions.len());
        let own = hidden.then(&seen).then(&dictionaries);
        self.making(first, |rules| rules.meet_obligations(signature, &own).map(|()| rules.apply(contract, &own)))?;
        let mut closure = Value::one(first).then(&seen);
        for (from, to) in shorten(&self.flows.split_off(start), inner) {
            match [from, to].map(|node| seen.nodes.binary_search(&node)) {
                [Ok(from), Ok(to)] => closure.latents.push(Latent { closure: 0, from: from + 1, to: to + 1 }),
                // Each call uses its own arguments.
                [Ok(from), _] if to == first && signature.is_always_used(end - seen.nodes.len() + from) => {}
                _ => self.flow(from, to),
            }
        }
        Ok(closure)
    }

    /// **Closure call.**
    pub fn call_closure(&mut self, types: &FnType, closure: &Value, arguments: &[Value], result: &Value) -> Verdict {
        let mut signature = Signature::new(self.table, types.params.iter().copied().chain([types.result]))?;
        signature.regions.latents = closure.slice(1..closure.nodes.len()).latents;
        let fresh = self.bind(&signature, arguments, result)?;
        for (index, (&fresh, &own)) in fresh.nodes.iter().zip(&closure.nodes[1..]).enumerate() {
            if signature.is_sink(index) { self.flow(own, fresh) } else { self.flow(fresh, own) }
        }
        for latent in closure.latents.iter().filter(|latent| latent.closure == 0) {
            self.flow(fresh.nodes[latent.from - 1], fresh.nodes[latent.to - 1]);
        }
        Ok(())
    }

    /// **Drop.** The value is read from `read`, and what its `drop` stores goes to `write`.
    pub fn drop(&mut self, ty: Ty, read: &Value, write: &Value) -> Verdict {
        if !self.items.needs_drop(ty, self.generics) {
            return Ok(());
        }
        let (count, dictionary) = (read.nodes.len(), self.dictionary(&Obligation::Drop(ty))?);
        self.subtype(ty, read, &dictionary.slice(0..count))?;
        self.subtype(ty, &dictionary.slice(count..2 * count), write)
    }

    fn drop_parts(&mut self, ty: Ty, read: &Value, write: &Value) -> Verdict {
        match self.items.kind(ty) {
            TyKind::Closure(..) | TyKind::Dyn(..) => self.flow(read.nodes[0], self.user),
            TyKind::Adt(adt, arguments) => {
                let contract = self.instantiate(Unit::Drop(*adt), arguments)?;
                self.call(&contract, &[], &read.clone().then(write).then(&Value::one(Node::Nothing)))?;
            }
            TyKind::Tuple(_) => self.drop_fields(ty, read, write)?,
            kind if self.items.needs_drop(ty, self.generics) => {
                kind.parts().next().map_or(Ok(()), |part| self.drop(part, read, write))?;
            }
            _ => {}
        }
        Ok(())
    }

    pub fn drop_fields(&mut self, ty: Ty, read: &Value, write: &Value) -> Verdict {
        for variant in 0..self.items.variant_count(ty) {
            for (field, field_ty) in (0..).zip(self.items.field_types(ty, variant)) {
                let (read, write) = (self.field(ty, read, variant, field)?, self.field(ty, write, variant, field)?);
                self.drop(field_ty, &read, &write)?;
            }
        }
        Ok(())
    }

    /// The variant, position and type of what an aggregate's operand fills. In a union, `variant` names the field.
    fn slot(&self, ty: Ty, variant: u32, operand: usize) -> (u32, u32, Ty) {
        let (variant, field) = match self.items.kind(ty) {
            &TyKind::Array(element, _) => return (0, 0, element),
            TyKind::Adt(adt, _) if self.items.adt(*adt).kind == AdtKind::Union => (0, variant),
            _ => (variant, operand as u32),
        };
        (variant, field, self.items.field_types(ty, variant)[field as usize])
    }

    /// **Aggregate.**
    pub fn aggregate(&mut self, ty: Ty, variant: u32, operands: &[Value], whole: &Value) -> Verdict {
        for (position, operand) in operands.iter().enumerate().filter(|(_, operand)| !operand.nodes.is_empty()) {
            let (variant, field, field_ty) = self.slot(ty, variant, position);
            let is_array = matches!(self.items.kind(ty), TyKind::Array(..));
            let field = if is_array { whole.clone() } else { self.field(ty, whole, variant, field)? };
            self.subtype(field_ty, operand, &field)?;
        }
        let TyKind::Adt(id, arguments) = self.items.kind(ty) else { return Ok(()) };
        let (adt, expansion) = (self.table.adt(*id)?, self.table.expansion(*id, arguments)?);
        for &(backward, forward) in &adt.twins {
            let (stored, read) = (whole.slice(expansion.of(backward)), whole.slice(expansion.of(forward)));
            match adt.formals[forward].param() {
                Some(param) => self.subtype(arguments[param as usize], &stored, &read)?,
                None => self.flow(stored.nodes[0], read.nodes[0]),
            }
        }
        Ok(())
    }

    /// A constant has no loans, but a function in it is a closure that captures nothing.
    pub fn constant(&mut self, constant: &Constant, ty: Ty) -> Verdict<Value> {
        let (whole, kind) = (self.fresh(ty)?, self.items.kind(ty));
        let inner = kind.parts().next().unwrap_or(Ty::VOID);
        let (parts, part_ty) = match constant {
            _ if whole.nodes.is_empty() => return Ok(whole),
            Constant::Function(id, types) => {
                let contract = self.callee(*id, types)?;
                return self.abstraction(&contract, Value::default(), whole.nodes[0]);
            }
            Constant::Aggregate { variant, fields } => {
                let field = |(position, field)| self.constant(field, self.slot(ty, *variant, position).2);
                let fields = fields.iter().enumerate().map(field).collect::<Verdict<Vec<_>>>()?;
                return self.aggregate(ty, *variant, &fields, &whole).map(|()| whole);
            }
            Constant::Borrow(part) | Constant::Repeat(part) => (std::slice::from_ref(&**part), inner),
            Constant::Slice(elements) => (&**elements, self.items.kind(inner).parts().next().unwrap_or(Ty::VOID)),
            _ => return Ok(whole),
        };
        let start = usize::from(matches!(kind, TyKind::Ref(..)));
        for part in parts {
            let value = self.constant(part, part_ty)?;
            self.subtype(part_ty, &value, &whole.slice(start..start + value.nodes.len()))?;
        }
        Ok(whole)
    }
}
