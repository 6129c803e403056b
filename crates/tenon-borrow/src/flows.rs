//! Contracts in a form that two versions of a package can be compared by: with names for regions, and not numbers.

use std::collections::BTreeSet;
use std::sync::Arc;

use tenon_body::BodyTable;
use tenon_names::{AdtId, FunctionId, Owner};
use tenon_types::{Access, FunctionKind, Items, Ty, TyKind};

use crate::contracts::{Contract, End, Shared, Unit, Worker};
use crate::describe::{describe, reaching};
use crate::regions::{Position, RegionTable, TooComplex};
use crate::units::Units;

/// How many fields are followed to name the regions of one type.
const MAX_FIELDS: usize = 1000;

/// One region of a signature.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct Spot {
    /// The position of the parameter, or the number of parameters for the result.
    pub part: usize,
    /// The way to it, such as `*.source`. It is empty for the borrow that the part is itself.
    pub path: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum FlowKind {
    /// The borrow is in the result, or is stored.
    Kept,
    /// A closure or a `dyn` value is called with it.
    Given,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct Flow {
    /// `None` for a borrow that ends before the call does.
    pub from: Option<Spot>,
    pub to: Spot,
    pub kind: FlowKind,
}

#[derive(Default)]
pub struct Flows {
    pub all: BTreeSet<Flow>,
    /// For each parameter and the result, the paths of all its regions.
    pub shapes: Vec<BTreeSet<String>>,
}

/// How a struct or enum holds borrows.
#[derive(Default)]
pub struct Holding {
    /// The type parameters whose borrows can be replaced through a shared value. `None` is for the type's own borrows.
    pub invariant: BTreeSet<Option<u32>>,
    /// The same for those that must still be valid when a value is dropped.
    pub used_by_drop: BTreeSet<Option<u32>>,
}

#[derive(Default)]
pub struct Threading {
    /// The positions of the parameters whose borrows must last for ever.
    pub lasting: BTreeSet<usize>,
    /// Of those that other threads can reach.
    pub shared: BTreeSet<usize>,
    /// A closure or `dyn` value in the result must stay on its thread.
    pub confines_result: bool,
}

/// Answers questions about contracts, and infers each one only once.
/// It has those of the check of loans, and then those of the check of sharing.
pub struct Contracts<'a>(Shared<'a>, Shared<'a>);

impl<'a> Contracts<'a> {
    pub fn new(items: &'a Items, bodies: &'a BodyTable) -> Self {
        Contracts(Shared::new(items, bodies, &Units, false), Shared::new(items, bodies, &Units, true))
    }

    fn unit_of(&self, id: FunctionId) -> Unit {
        if self.0.items.function(id).kind == FunctionKind::Required { Unit::Declared(id) } else { Unit::Function(id) }
    }

    fn solve(&self, id: FunctionId) -> Option<Arc<Contract>> {
        Worker::new(&self.0).solve(self.unit_of(id))
    }

    /// What a function has to do with threads.
    pub fn threading(&self, id: FunctionId) -> Threading {
        let params = |shared: &Shared| {
            let Some(contract) = Worker::new(shared).solve(self.unit_of(id)) else { return BTreeSet::new() };
            let escaping = contract.constraints.iter().filter(|it| it.to == End::Escapes);
            let param = |from| if let End::Region(index) = from { contract.signature.param_of(index) } else { None };
            escaping.filter_map(|it| param(it.from)).collect()
        };
        let confines_result = Worker::new(&self.1).solve(self.unit_of(id)).is_some_and(|contract| {
            let mut held = contract.signature.result().range.clone();
            held.any(|sink| {
                contract.signature.is_lasting(sink) && contract.find(End::Confined, End::Region(sink)).is_some()
            })
        });
        Threading { lasting: params(&self.0), shared: params(&self.1), confines_result }
    }

    /// As [`describe`](crate::describe()).
    pub fn describe(&self, id: FunctionId) -> Vec<String> {
        let function = self.0.items.function(id);
        let contract = match function.owner {
            Owner::Interface(_) => Worker::new(&self.0).solve(Unit::Declared(id)),
            _ => self.solve(id),
        };
        contract.map_or_else(Vec::new, |contract| describe(function, &contract, &self.threading(id)))
    }

    pub fn flows(&self, id: FunctionId) -> Flows {
        self.flows_in(self.solve(id))
    }

    /// Those of an interface's method, as a call that sees no impl knows it.
    pub fn declared_flows(&self, id: FunctionId) -> Flows {
        self.flows_in(Worker::new(&self.0).solve(Unit::Declared(id)))
    }

    fn flows_in(&self, contract: Option<Arc<Contract>>) -> Flows {
        let Some(contract) = contract else { return Flows::default() };
        let (signature, mut worker, mut spots) = (&contract.signature, Worker::new(&self.0), Vec::new());
        let mut flows = Flows::default();
        for (index, part) in signature.parts.iter().enumerate() {
            let mut paths = paths(&mut worker.regions, self.0.items, part.ty, &mut Walk::default()).unwrap_or_default();
            paths.resize(part.range.len(), "?".into());
            flows.shapes.push(paths.iter().cloned().collect());
            spots.extend(paths.into_iter().map(|path| Spot { part: index, path }));
        }
        for (sink, to) in spots.iter().enumerate().filter(|&(index, _)| signature.is_sink(index)) {
            let is_given =
                signature.regions[sink].role.position != Position::Held && signature.param_of(sink).is_some();
            let kind = if is_given { FlowKind::Given } else { FlowKind::Kept };
            let sources = reaching(&contract, vec![sink]).into_iter().filter(|&it| signature.param_of(it).is_some());
            let sources = sources.map(|source| &spots[source]).filter(|&from| from != to).cloned().map(Some);
            let expired = contract.find(End::Expired, End::Region(sink)).map(|_| None);
            flows.all.extend(sources.chain(expired).map(|from| Flow { from, to: to.clone(), kind }));
        }
        flows
    }

    pub fn holding(&self, id: AdtId) -> Holding {
        let mut worker = Worker::new(&self.0);
        let (Ok(regions), Some(drop)) = (worker.regions.adt(id), worker.solve(Unit::Drop(id))) else {
            return Holding::default();
        };
        let (formals, used) = (&regions.formals, End::Region(drop.signature.result().range.end - 1));
        let sources = drop.constraints.iter().filter(|it| it.to == used || it.to == End::Used);
        let used_by_drop = sources.filter_map(|it| match it.from {
            End::Region(index) => formals.get(index).map(|region| region.param()),
            _ => None,
        });
        let invariant = formals.iter().filter(|region| region.role.is_backward).map(|region| region.param());
        Holding { invariant: invariant.collect(), used_by_drop: used_by_drop.collect() }
    }
}

#[derive(Default)]
struct Walk {
    /// The types whose fields are being named.
    open: Vec<Ty>,
    fields_seen: usize,
}

/// A name for each region of the type, in the order that `regions::build` gives them.
fn paths(table: &mut RegionTable, items: &Items, ty: Ty, walk: &mut Walk) -> Result<Vec<String>, TooComplex> {
    let count = table.count(ty)?;
    let mut inside = |table: &mut RegionTable, step: &str, ty| -> Result<Vec<String>, TooComplex> {
        Ok(paths(table, items, ty, walk)?.into_iter().map(|path| format!("{step}{path}")).collect())
    };
    Ok(match *items.kind(ty) {
        _ if count == 0 => Vec::new(),
        TyKind::Ref(access, target) => {
            let held = inside(table, "*", target)?;
            let stored = if access == Access::Write { held.clone() } else { Vec::new() };
            [vec![String::new()], held, stored].concat()
        }
        TyKind::Slice(part) | TyKind::Array(part, _) | TyKind::Boxed(part) => inside(table, "[]", part)?,
        TyKind::Optional(part) | TyKind::Fallible(part) => inside(table, "?", part)?,
        TyKind::Tuple(ref parts) => {
            let each = parts.iter().enumerate().map(|(index, &part)| inside(table, &format!(".{index}"), part));
            each.collect::<Result<Vec<_>, _>>()?.concat()
        }
        TyKind::Adt(id, _) if !walk.open.contains(&ty) => field_paths(table, items, ty, id, walk)?,
        _ => (0..count).map(|index| format!("#{index}")).collect(),
    })
}

/// A region that several fields share takes the shortest of its names, so the order of the fields does not matter.
fn field_paths(
    table: &mut RegionTable,
    items: &Items,
    ty: Ty,
    id: AdtId,
    walk: &mut Walk,
) -> Result<Vec<String>, TooComplex> {
    let mut names: Vec<Option<String>> = vec![None; table.count(ty)?];
    walk.open.push(ty);
    for (position, variant) in (0..).zip(&items.adt(id).variants) {
        for ((index, field), field_ty) in (0..).zip(&variant.fields).zip(items.field_types(ty, position)) {
            if table.count(field_ty)? == 0 {
                continue;
            }
            walk.fields_seen += 1;
            if walk.fields_seen > MAX_FIELDS || walk.open.len() > 16 {
                return Err(TooComplex);
            }
            let step = if field.name.is_empty() { index.to_string() } else { field.name.clone() };
            let owner = if items.adt(id).variants.len() > 1 { &variant.name[..] } else { "" };
            let map = table.field(ty, position, index)?;
            for (path, &region) in paths(table, items, field_ty, walk)?.iter().zip(&map.indices) {
                let name = format!("{owner}.{step}{path}");
                names[region] = names[region].take().into_iter().chain([name]).min_by_key(|it| (it.len(), it.clone()));
            }
        }
    }
    walk.open.pop();
    // The others lie behind raw pointers, as the elements of a `Vec` do.
    let mut hidden = (0..).map(|index| format!("#{index}"));
    Ok(names.into_iter().filter_map(|name| name.or_else(|| hidden.next())).collect())
}
