//! Meets obligations: with an impl, with a `dyn` value's own regions, or by passing them on to the caller.

use tenon_base::Span;
use tenon_names::{FunctionId, InterfaceId, Owner};
use tenon_types::{Access, Bound, Ty, TyKind};

use super::graph::{Graph, Node, Value};
use super::resolve::{Resolved, resolve};
use crate::contracts::{End, Unit};
use crate::regions::{Dictionary, Obligation, TooComplex, may_keep};

/// How many dictionaries one statement may need, and how deeply one may need another.
const MAX_DICTIONARIES: usize = 20_000;
const MAX_DEPTH: u32 = 2000;

/// The regions of a `dyn` value, by what they are for.
struct DynParts {
    hidden: Node,
    /// What its methods give out. Only the check of sharing tells this from what it hides.
    given: Node,
    /// As the first regions of a [`Dictionary`].
    kept: [Node; 3],
    /// For each of the interface's arguments, the values that go in and those that come out.
    arguments: Vec<(Value, Value)>,
}

impl Graph<'_, '_> {
    /// The dictionary for an obligation.
    pub(super) fn evidence(&mut self, obligation: &Obligation) -> Result<Value, TooComplex> {
        if let Some(known) = self.dictionaries.get(obligation).cloned() {
            self.flow(known.nodes[known.nodes.len() - 1], self.used);
            return Ok(known);
        }
        if self.dictionaries.len() > MAX_DICTIONARIES || self.depth > MAX_DEPTH {
            return Err(TooComplex);
        }
        let layout = self.worker.regions.dictionary(obligation)?;
        let is_empty = layout.inputs.iter().all(|range| range.is_empty())
            && !self.worker.shared.has_generic_impls
            && !self.worker.regions.is_sharing();
        if (is_empty || self.is_for_every_number(obligation)) && !self.takes_borrows(obligation)? {
            return Ok(Value { latents: layout.regions.latents.clone(), ..Value::nothing(layout.regions.len()) });
        }
        let dictionary = self.temporaries(layout.regions.len(), layout.regions.latents.clone());
        self.dictionaries.insert(obligation.clone(), dictionary.clone());
        let uses = dictionary.nodes[dictionary.nodes.len() - 1];
        self.flow(uses, self.used);
        let outer = std::mem::replace(&mut self.used, uses);
        self.depth += 1;
        let is_met = match obligation {
            Obligation::Drop(ty) => self.provide_drop(*ty, &layout, &dictionary)?,
            Obligation::Method(method, types) => self.provide_method(*method, types, &layout, &dictionary)?,
        };
        self.depth -= 1;
        self.used = outer;
        if !is_met {
            let range = self.signature.require(&mut self.worker.regions, self.items, obligation)?;
            self.relate(&layout.regions, &Value::of_signature(&self.signature, range), &dictionary);
        }
        Ok(dictionary)
    }

    /// Whether the library meets the obligation for every number, as it does `Show`. No borrow is involved in that.
    fn is_for_every_number(&self, obligation: &Obligation) -> bool {
        let (Obligation::Method(method, _), &[ty]) = (obligation, obligation.types()) else { return false };
        let (method, &TyKind::Param { index, .. }) = (self.items.function(*method), self.items.kind(ty)) else {
            return false;
        };
        let is_written =
            |bound: &Bound| matches!(*bound, Bound::Interface(it, _) if method.owner == Owner::Interface(it));
        let param = self.generics.params.get(index as usize);
        self.items.names.modules.in_std(method.module)
            && param.is_some_and(|it| it.is_scalar() && !it.bounds.iter().any(is_written))
    }

    /// Whether callers give the dictionary any borrow that is in none of its types.
    fn takes_borrows(&mut self, obligation: &Obligation) -> Result<bool, TooComplex> {
        let Obligation::Method(method, _) = *obligation else { return Ok(false) };
        let declared = self.worker.contract(Unit::Declared(method))?;
        let start = declared.signature.obligations.first().map_or(0, |(_, range)| range.start);
        let kept = start..start + Dictionary::KEPT_ROLES.len();
        Ok(declared.constraints.iter().any(|it| matches!(it.to, End::Region(to) if kept.contains(&to))))
    }

    fn provide_method(
        &mut self,
        method: FunctionId,
        types: &[Ty],
        layout: &Dictionary,
        dictionary: &Value,
    ) -> Result<bool, TooComplex> {
        match (resolve(self.items, self.generics, method, types), self.items.kind(types[0])) {
            (Resolved::Body(body, arguments), _) => {
                let contract = self.instance(Unit::Method(body), &arguments)?;
                self.call(&contract, &[], dictionary)?;
            }
            (Resolved::Virtual, TyKind::Dyn(interface, arguments)) => {
                let receiver = self.dyn_parts(*interface, arguments, &dictionary.slice(layout.inputs[0].clone()))?;
                self.flow(receiver.given, dictionary.nodes[Dictionary::GIVEN]);
                dictionary.nodes.iter().zip(receiver.kept).for_each(|(&given, kept)| self.flow(given, kept));
                for (index, (input, output)) in (1..).zip(&receiver.arguments) {
                    self.relate_as(types[index], &dictionary.slice(layout.inputs[index].clone()), input)?;
                    self.relate_as(types[index], output, &dictionary.slice(layout.outputs[index].clone()))?;
                }
            }
            // Without type parameters, the lack of an impl has been reported.
            _ => return Ok(!types.iter().any(|&ty| self.items.types.has_params(ty))),
        }
        Ok(true)
    }

    fn dyn_parts(&mut self, interface: InterfaceId, arguments: &[Ty], value: &Value) -> Result<DynParts, TooComplex> {
        let is_sharing = self.worker.regions.is_sharing();
        let keeps = is_sharing || may_keep(self.items, interface);
        let kept = if keeps { [1, 2, 3].map(|index| value.nodes[index]) } else { [Node::Nothing; 3] };
        let given = value.nodes[if is_sharing { 4 } else { 0 }];
        let mut parts = DynParts { hidden: value.nodes[0], given, kept, arguments: Vec::new() };
        let mut start = if keeps { 4 + usize::from(is_sharing) } else { 1 };
        for &argument in arguments {
            let count = self.worker.regions.count(argument)?;
            parts.arguments.push((value.slice(start..start + count), value.slice(start + count..start + 2 * count)));
            start += 2 * count;
        }
        Ok(parts)
    }

    /// Makes a borrow or `Box` of `from` into one of a `dyn` value. All that its methods may do is taken to happen now.
    pub fn hide(&mut self, from: Ty, value: &Value, to: Ty, into: &Value) -> Result<(), TooComplex> {
        let target = |ty| self.items.kind(ty).parts().next().unwrap_or(ty);
        let (subject, hiding) = (target(from), target(to));
        let TyKind::Dyn(interface, arguments) = self.items.kind(hiding) else { return Ok(()) };
        if subject == hiding {
            let shared = 0..value.nodes.len().min(into.nodes.len());
            return self.relate_as(to, &value.slice(shared.clone()), &into.slice(shared));
        }
        let count = self.worker.regions.count(subject)?;
        let object = self.fresh(hiding)?;
        let parts = self.dyn_parts(*interface, arguments, &object)?;
        let outer = self.enter_closure(parts.hidden);
        let (read, write, start) = match *self.items.kind(to) {
            TyKind::Ref(access, _) => {
                self.flow(value.nodes[0], into.nodes[0]);
                let write = (access == Access::Write).then(|| value.slice(1 + count..1 + 2 * count));
                (value.slice(1..1 + count), write, 1)
            }
            _ => {
                let home = self.move_to_heap(subject, value)?;
                (home.clone(), Some(home), 0)
            }
        };
        self.relate_as(hiding, &object, &into.slice(start..start + object.nodes.len()))?;
        let regions = self.worker.regions.of(subject)?;
        self.gather(&regions, &read, parts.hidden);
        self.confine(subject, Span::NONE, parts.hidden);
        for method in self.items.virtual_methods(*interface) {
            let is_changing =
                matches!(self.items.kind(self.items.function(method).params[0].ty), TyKind::Ref(Access::Write, _));
            if is_changing && write.is_none() {
                continue;
            }
            let obligation = Obligation::Method(method, [subject].iter().chain(arguments).copied().collect());
            let (layout, dictionary) = (self.worker.regions.dictionary(&obligation)?, self.evidence(&obligation)?);
            self.flow(dictionary.nodes[Dictionary::GIVEN], parts.given);
            dictionary.nodes.iter().zip(parts.kept).for_each(|(&taken, kept)| self.flow(kept, taken));
            self.relate(&regions, &read, &dictionary.slice(layout.inputs[0].clone()));
            if let Some(write) = &write {
                self.relate(&regions, &dictionary.slice(layout.outputs[0].clone()), write);
            }
            for (index, (&argument, (input, output))) in (1..).zip(arguments.iter().zip(&parts.arguments)) {
                self.relate_as(argument, input, &dictionary.slice(layout.inputs[index].clone()))?;
                self.relate_as(argument, &dictionary.slice(layout.outputs[index].clone()), output)?;
            }
        }
        self.leave_closure(outer);
        Ok(())
    }
}
