//! The regions of structs and enums.
//!
//! Such a type has one region for each borrow that is written in its fields, and one for each role that a type parameter
//! has there. Types that contain each other share their regions, which keeps the lists finite: every node of a
//! `struct Tree { name: &str, children: Vec<Tree> }` has its name in the same region.

use std::rc::Rc;
use std::sync::{Mutex, OnceLock, PoisonError};

use rustc_hash::{FxHashMap, FxHashSet};
use tenon_base::{IdVec, components};
use tenon_names::AdtId;
use tenon_types::{Adt, Items, Ty, TyKind};

use super::build::{Builder, build};
use super::region::{Origin, Region, Regions, Role, TooComplex};

/// With more borrows than this, a type has one region for all of one type, so that nesting cannot multiply them.
const MAX_SITES: usize = 32;

/// With more regions of its own than this even so, it has one for each role.
const MAX_OWN: usize = 256;

#[derive(Default)]
pub struct AdtRegions {
    /// In terms of its type parameters.
    pub formals: Regions,
    /// By variant and field.
    pub fields: Vec<Vec<FieldRegions>>,
    /// For each of the formals, whether one field alone has it. Assigning that field then ends what it held.
    pub is_exclusive: Vec<bool>,
    /// The forward formals of the type parameters that it keeps behind raw pointers.
    pub hidden: Vec<usize>,
    /// Pairs of a backward and a forward formal. What is stored through a `&` by the first is read by the second.
    pub twins: Vec<(usize, usize)>,
}

pub struct FieldRegions {
    /// Those of the field's declared type.
    pub regions: Regions,
    /// For each of them, its position among the formals.
    pub formals: Vec<usize>,
}

pub struct AdtTable {
    /// The regions are for the check of sharing, and not for that of loans.
    pub is_sharing: bool,
    solved: IdVec<AdtId, OnceLock<Result<AdtRegions, TooComplex>>>,
    /// Held while types are worked out, so that no thread sees half of a group.
    filling: Mutex<()>,
}

impl AdtTable {
    pub fn new(items: &Items, is_sharing: bool) -> AdtTable {
        AdtTable { is_sharing, solved: items.adt_ids().map(|_| OnceLock::new()).collect(), filling: Mutex::default() }
    }

    pub fn get(&self, items: &Items, adt: AdtId) -> Result<&AdtRegions, TooComplex> {
        if self.solved[adt].get().is_none() {
            let _guard = self.filling.lock().unwrap_or_else(PoisonError::into_inner);
            if self.solved[adt].get().is_none() {
                self.fill(items, adt);
            }
        }
        self.solved[adt].get().and_then(|solved| solved.as_ref().ok()).ok_or(TooComplex)
    }

    /// Works out `root` and all that it contains, innermost first.
    fn fill(&self, items: &Items, root: AdtId) {
        let (mut found, mut numbers) = (vec![root], FxHashMap::from_iter([(root, 0)]));
        let mut edges: Vec<Vec<u32>> = Vec::new();
        while let Some(&adt) = found.get(edges.len()) {
            let mut inner = Vec::new();
            if has_regions(items, adt) {
                field_types(items.adt(adt)).for_each(|ty| add_contained(items, ty, &mut inner));
            }
            inner.retain(|&adt| self.solved[adt].get().is_none());
            let number = |adt| {
                *numbers.entry(adt).or_insert_with(|| {
                    found.push(adt);
                    found.len() as u32 - 1
                })
            };
            edges.push(inner.into_iter().map(number).collect());
        }
        for members in components(found.len(), [0].into_iter(), |node| edges[node as usize].iter().copied()) {
            let mut members: Vec<AdtId> = members.into_iter().map(|member| found[member as usize]).collect();
            members.sort_unstable();
            let mut solved = solve_group(self, items, &members).map(Vec::into_iter);
            for &member in &members {
                let regions = solved.as_mut().ok().and_then(Iterator::next).ok_or(TooComplex);
                _ = self.solved[member].set(regions);
            }
        }
    }
}

fn has_regions(items: &Items, adt: AdtId) -> bool {
    !items.adt(adt).generics.params.is_empty() || items.declares_borrows(adt)
}

fn field_types(adt: &Adt) -> impl Iterator<Item = Ty> {
    adt.variants.iter().flat_map(|variant| &variant.fields).map(|field| field.ty)
}

fn add_contained(items: &Items, ty: Ty, found: &mut Vec<AdtId>) {
    match items.kind(ty) {
        TyKind::Pointer(..) | TyKind::CFunction { .. } => {}
        kind => {
            found.extend(if let TyKind::Adt(adt, _) = kind { Some(adt) } else { None });
            kind.parts().for_each(|part| add_contained(items, part, found));
        }
    }
}

/// The type parameters whose values the type may keep where no field shows them.
fn hidden_params(items: &Items, adt: &Adt) -> Vec<u32> {
    fn has_pointer(items: &Items, ty: Ty) -> bool {
        match items.kind(ty) {
            TyKind::Pointer(..) => true,
            TyKind::Closure(..) | TyKind::ClosureView(..) | TyKind::CFunction { .. } => false,
            kind => kind.parts().any(|part| has_pointer(items, part)),
        }
    }
    let has_pointers = field_types(adt).any(|ty| has_pointer(items, ty));
    let is_unused = |param: Ty| !field_types(adt).any(|ty| items.types.mentions(ty, param));
    let params = (0..).zip(&adt.generics.params).filter(|(_, param)| !param.is_size && param.closure.is_none());
    params.filter(|(index, it)| has_pointers || adt.owns.contains(index) || is_unused(it.ty)).map(|it| it.0).collect()
}

/// How finely a type's own regions are told apart.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Grain {
    Site,
    Type,
    Role,
}

#[derive(Default)]
struct Formals {
    regions: Regions,
    positions: FxHashMap<(Role, Origin, (u32, u32)), usize>,
}

impl Formals {
    fn add(&mut self, region: Region, grain: Grain) -> usize {
        let is_behind = region.is_behind;
        let region = match grain {
            _ if region.param().is_some() => Region::new(region.role, region.origin),
            Grain::Site => region,
            Grain::Type if region.origin == Origin::Hidden => region,
            Grain::Type => Region::new(region.role, region.origin),
            Grain::Role => Region::new(region.role, Origin::Hidden),
        };
        let position = *self.positions.entry((region.role, region.origin, region.site)).or_insert_with(|| {
            self.regions.list.push(Region { is_behind, ..region });
            self.regions.len() - 1
        });
        self.regions.list[position].is_behind &= is_behind;
        position
    }
}

/// Types that contain each other, while their lists grow to a fixed point.
struct Group<'a> {
    table: &'a AdtTable,
    items: &'a Items,
    members: FxHashMap<AdtId, Formals>,
    /// Counts the places in the members' fields that have regions. It comes out the same in every round.
    site: u32,
}

impl Builder for Group<'_> {
    fn is_sharing(&self) -> bool {
        self.table.is_sharing
    }

    fn part(&mut self, ty: Ty) -> Result<Rc<Regions>, TooComplex> {
        let items = self.items;
        build(self, items, ty).map(Rc::new)
    }

    fn formals(&mut self, adt: AdtId) -> Result<Rc<Regions>, TooComplex> {
        if let Some(member) = self.members.get(&adt) {
            return Ok(Rc::new(member.regions.clone()));
        }
        let mut formals = self.table.get(self.items, adt)?.formals.clone();
        self.site += 1;
        (0..).zip(&mut formals.list).for_each(|(index, region)| region.site = (self.site, index));
        Ok(Rc::new(formals))
    }

    fn region(&mut self, role: Role, origin: Origin) -> Region {
        self.site += 1;
        Region { site: (self.site, 0), ..Region::new(role, origin) }
    }
}

fn solve_group(table: &AdtTable, items: &Items, members: &[AdtId]) -> Result<Vec<AdtRegions>, TooComplex> {
    if !members.iter().any(|&adt| has_regions(items, adt)) {
        return Ok(members.iter().map(|_| AdtRegions::default()).collect());
    }
    'grain: for grain in [Grain::Site, Grain::Type, Grain::Role] {
        let mut group =
            Group { table, items, members: members.iter().map(|&it| (it, Formals::default())).collect(), site: 0 };
        loop {
            let count = |group: &Group| group.members.values().map(|formals| formals.regions.len()).sum::<usize>();
            let (before, mut solved) = (count(&group), Vec::new());
            group.site = 0;
            for &member in members {
                let regions = group.solve_member(member, grain)?;
                let own = || regions.formals.iter().filter(|region| region.param().is_none());
                let sites: FxHashSet<(u32, u32)> = own().map(|region| region.site).collect();
                if own().count() > MAX_OWN || grain == Grain::Site && sites.len() > MAX_SITES {
                    continue 'grain;
                }
                solved.push(regions);
            }
            if count(&group) == before {
                return Ok(solved);
            }
        }
    }
    Err(TooComplex)
}

impl Group<'_> {
    fn solve_member(&mut self, id: AdtId, grain: Grain) -> Result<AdtRegions, TooComplex> {
        let (items, adt) = (self.items, self.items.adt(id));
        let mut solved = AdtRegions::default();
        for variant in &adt.variants {
            let mut fields = Vec::with_capacity(variant.fields.len());
            for field in &variant.fields {
                let regions = build(self, items, field.ty)?;
                let formals = self.members.entry(id).or_default();
                let formals = regions.iter().map(|&region| formals.add(region, grain)).collect();
                fields.push(FieldRegions { regions, formals });
            }
            solved.fields.push(fields);
        }
        let formals = self.members.entry(id).or_default();
        let mut invariant = Vec::new();
        for param in hidden_params(items, adt) {
            let formal = formals.add(Region::new(Role::HELD, Origin::Param(param)), grain);
            solved.hidden.push(formal);
            invariant.extend((!adt.owns.contains(&param)).then_some(formal));
        }
        if adt.is_cell {
            invariant = (0..formals.regions.len()).collect();
        }
        for formal in invariant {
            let region = formals.regions[formal];
            let twin = formals.add(Region { role: Role::STORED.around(region.role), ..region }, grain);
            solved.twins.push(if region.role.is_backward { (formal, twin) } else { (twin, formal) });
        }
        solved.formals = formals.regions.clone();
        solved.is_exclusive = exclusive_formals(&solved);
        Ok(solved)
    }
}

fn exclusive_formals(adt: &AdtRegions) -> Vec<bool> {
    let mut uses = vec![0; adt.formals.len()];
    let in_fields = adt.fields.iter().flatten().flat_map(|field| &field.formals);
    let elsewhere = adt.hidden.iter().chain(adt.twins.iter().flat_map(|(backward, forward)| [backward, forward]));
    in_fields.for_each(|&formal| uses[formal] += 1);
    elsewhere.for_each(|&formal| uses[formal] += 2);
    uses.into_iter().map(|count: u32| count == 1).collect()
}
