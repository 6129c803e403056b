//! Compares what no signature says: borrow contracts, effects, and how a type holds borrows.

use tenon_check::{
    AdtId, Flow, FlowKind, Flows, Function, FunctionId, FunctionKind, Owner, Program, Spot, Threading, TyKind,
};
use tenon_lower::{Effects, effects_of};

use super::Comparison;

impl Comparison<'_> {
    pub(super) fn compare_holding(&mut self, name: &str, before: AdtId, after: AdtId) {
        let drops = (self.old.drop_method(before), self.new.drop_method(after));
        match drops {
            (None, Some(_)) => self.report(name, "now has a `drop`"),
            (Some(before), Some(after)) => self.bodies.push((format!("{name}.drop"), before, after)),
            _ => {}
        }
        let is_confined = |program: &Program, id| {
            program.confinement(program.types.intern(TyKind::Adt(id, program.adt(id).generics.identity()))).is_some()
        };
        if is_confined(self.new, after) && !is_confined(self.old, before) {
            self.report(name, "can no longer go to another thread");
        }
        if self.new.declares_borrows(after) && !self.old.declares_borrows(before) {
            return self.report(name, "now holds borrows");
        }
        let (old, new) = (self.contracts.0.holding(before), self.contracts.1.holding(after));
        if !new.used_by_drop.is_subset(&old.used_by_drop) && !matches!(drops, (None, Some(_))) {
            self.report(name, "now uses its borrows when it is dropped");
        }
        if !new.invariant.is_subset(&old.invariant) {
            self.report(name, "can now have its borrows replaced through another borrow, so its users share them");
        }
    }

    pub(super) fn compare_bodies(&mut self) -> Result<(), String> {
        let mut bodies = std::mem::take(&mut self.bodies);
        for (name, before, after) in &bodies {
            // Callers of an interface's method go by its declaration. Its default counts where an impl uses that.
            let is_declared = |program: &Program, id| matches!(program.function(id).owner, Owner::Interface(_));
            let (old, new) = (&self.contracts.0, &self.contracts.1);
            let mut versions = vec![(old.flows(*before), new.flows(*after))];
            if is_declared(self.old, *before) && is_declared(self.new, *after) {
                let has_default = self.old.function(*before).kind != FunctionKind::Required
                    && self.new.function(*after).kind != FunctionKind::Required;
                versions.truncate(has_default.into());
                versions.push((old.declared_flows(*before), new.declared_flows(*after)));
            }
            versions.iter().for_each(|(old, new)| self.compare_contracts(name, self.new.function(*after), old, new));
            let (old, new) = (self.contracts.0.threading(*before), self.contracts.1.threading(*after));
            self.compare_threading(name, self.new.function(*after), &old, &new);
        }
        let has_body = |program: &Program, id| program.function(id).kind != FunctionKind::Required;
        bodies.retain(|&(_, before, after)| has_body(self.old, before) && has_body(self.new, after));
        let effects =
            |program, functions: Vec<FunctionId>| effects_of(program, &functions).map_err(|error| error.message);
        let old = effects(self.old, bodies.iter().map(|it| it.1).collect())?;
        let new = effects(self.new, bodies.iter().map(|it| it.2).collect())?;
        for ((name, ..), (old, new)) in bodies.iter().zip(old.into_iter().zip(new)) {
            self.compare_effects(name, old, new);
        }
        Ok(())
    }

    fn compare_threading(&mut self, name: &str, function: &Function, old: &Threading, new: &Threading) {
        for &param in new.lasting.difference(&old.lasting) {
            self.report(name, format!("now needs the borrows in `{}` to last for ever", function.params[param].name));
        }
        for &param in new.shared.difference(&old.shared) {
            self.report(name, format!("now hands `{}` to other threads", function.params[param].name));
        }
        if new.confines_result && !old.confines_result {
            self.report(name, "has a result that can no longer go to another thread");
        }
    }

    fn compare_effects(&mut self, name: &str, old: Effects, new: Effects) {
        let change = match (old.is_pure && !new.is_pure, old.is_computable && !new.is_computable) {
            (true, true) => Some("now has effects, so `@pure` code and constants cannot call it"),
            (true, false) => Some("can no longer be proved pure, so `@pure` code cannot call it"),
            (false, true) => Some("now has effects, so constants cannot call it"),
            (false, false) => None,
        };
        let allocates =
            (old.is_noalloc && !new.is_noalloc).then_some("may now allocate, so `@noalloc` code cannot call it");
        change.into_iter().chain(allocates).for_each(|change| self.report(name, change));
    }

    fn compare_contracts(&mut self, name: &str, function: &Function, old: &Flows, new: &Flows) {
        // Where a type's fields have changed, the borrows inside it can no longer be told apart.
        let blur = |spot: &Spot| match old.shapes.get(spot.part) == new.shapes.get(spot.part) || spot.path.is_empty() {
            true => spot.clone(),
            false => Spot { part: spot.part, path: "inside".into() },
        };
        let blurred = |flow: &Flow| Flow { from: flow.from.as_ref().map(blur), to: blur(&flow.to), kind: flow.kind };
        let known: Vec<Flow> = old.all.iter().map(blurred).collect();
        // A closure that was given temporaries could keep nothing anyway.
        let covers =
            |old: &Flow, new: &Flow| old == new || (old.from.is_none() && (&old.to, old.kind) == (&new.to, new.kind));
        for flow in new.all.iter().map(blurred) {
            if flow.from.as_ref() != Some(&flow.to) && !known.iter().any(|old| covers(old, &flow)) {
                let parts = |it: &Flow| (it.from.as_ref().map(|spot| spot.part), it.to.part, it.kind);
                self.report(name, describe(function, &flow, known.iter().any(|old| parts(old) == parts(&flow))));
            }
        }
    }
}

/// `had_some` says that the old contract had another flow between the same parameters.
fn describe(function: &Function, flow: &Flow, had_some: bool) -> String {
    let name = |spot: &Spot| function.params.get(spot.part).map(|param| format!("`{}`", param.name));
    let to = name(&flow.to);
    let Some(from) = &flow.from else {
        return format!("now gives {} borrows that do not last", to.as_deref().unwrap_or("its result"));
    };
    let source = name(from).unwrap_or_default();
    let source = match (had_some, from.path.is_empty()) {
        (false, _) => source,
        (true, true) => format!("{source} itself"),
        (true, false) => format!("more of what {source} holds"),
    };
    match (to, flow.kind) {
        (None, _) => format!("has a result that now borrows from {source}"),
        (Some(to), FlowKind::Kept) => format!("now keeps a borrow from {source} in {to}"),
        (Some(to), FlowKind::Given) => format!("now gives {to} borrows from {source}"),
    }
}
