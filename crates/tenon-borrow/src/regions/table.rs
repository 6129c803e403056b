//! One thread's cache of the regions of types, of fields and of dictionaries.

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use tenon_names::{AdtId, FunctionId, InterfaceId};
use tenon_types::{Access, Generics, Items, Parameter, Ty, TyKind, Tys};

use super::adts::{AdtRegions, AdtTable};
use super::build::{Builder, build};
use super::region::{Expansion, Latent, Origin, Region, Regions, Role, TooComplex};

/// Code that a generic function runs but cannot see, since it depends on the type arguments.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum Obligation {
    Drop(Ty),
    /// An interface's method, with `Self` and the interface's arguments.
    Method(FunctionId, Tys),
}

impl Obligation {
    pub fn types(&self) -> &[Ty] {
        match self {
            Obligation::Drop(ty) => std::slice::from_ref(ty),
            Obligation::Method(_, types) => types,
        }
    }

    pub fn substitute(&self, items: &Items, arguments: &[Ty]) -> Obligation {
        match self {
            Obligation::Drop(ty) => Obligation::Drop(items.types.substitute(*ty, arguments)),
            Obligation::Method(method, types) => {
                Obligation::Method(*method, items.types.substitute_all(types, arguments))
            }
        }
    }
}

/// The regions through which generic code talks to what meets an [`Obligation`], as if that were a hidden argument.
///
/// The last region has the borrows that this code uses, beyond those that every call does.
pub struct Dictionary {
    pub regions: Regions,
    /// For each of the obligation's types, the regions of the values that go in.
    pub inputs: Vec<Range<usize>>,
    /// For each of them, the regions of the values that come out or are stored.
    pub outputs: Vec<Range<usize>>,
}

/// A method's dictionary starts with these regions.
impl Dictionary {
    /// The storage of a kept argument that holds borrows too. It may be a temporary, if the impl keeps only those.
    pub const KEPT_STORAGE: usize = 0;
    /// All other borrows in the arguments that `@keeps` names.
    pub const KEPT_HELD: usize = 1;
    /// The borrows that a method may pass on without `@keeps`: those in values of its own type parameters, in the
    /// arguments of a closure that it returns, in what a callback gives it, and those that an argument holds, on their
    /// way to the result. They may be temporaries, as long as the impl does not keep them.
    pub const KEPT_VALUES: usize = 2;
    /// The borrows that the method takes out of `Self` or of the interface's arguments.
    pub const GIVEN: usize = 3;

    /// The roles of the first three.
    pub const KEPT_ROLES: [Role; 3] = [Role::ARGUMENT, Role::STORED, Role::ARGUMENT];
}

/// Where a field's regions lie among those of the whole value.
#[derive(Default)]
pub struct FieldMap {
    pub indices: Vec<usize>,
    /// For each of them, whether no other field has it.
    pub is_exclusive: Vec<bool>,
    /// The latent flows that the field's declaration fixes.
    latents: Vec<Latent>,
    /// The ranges of the whole that bring their own latent flows, and where each starts in the field.
    arguments: Vec<(Range<usize>, usize)>,
}

impl FieldMap {
    /// The field's latent flows, given those of the whole.
    pub fn latents(&self, whole: &[Latent]) -> Vec<Latent> {
        let mut latents = self.latents.clone();
        if !whole.is_empty() {
            for (range, start) in &self.arguments {
                latents.extend(Latent::within(whole, range.clone()).map(|latent| latent.map(|index| index + start)));
            }
            latents.sort_unstable();
        }
        latents
    }

    fn of_range(range: Range<usize>) -> FieldMap {
        let (indices, is_exclusive) = (range.clone().collect(), vec![true; range.len()]);
        FieldMap { indices, is_exclusive, latents: Vec::new(), arguments: vec![(range, 0)] }
    }
}

pub struct RegionTable<'a> {
    items: &'a Items,
    adts: &'a AdtTable,
    none: Rc<Regions>,
    types: FxHashMap<Ty, Rc<Regions>>,
    fields: FxHashMap<(Ty, u32, u32), Rc<FieldMap>>,
    confined: FxHashMap<Ty, bool>,
    /// The structs and enums whose fields are known to confine nothing.
    shareable: FxHashSet<AdtId>,
}

impl Builder for RegionTable<'_> {
    fn is_sharing(&self) -> bool {
        self.adts.is_sharing
    }

    fn part(&mut self, ty: Ty) -> Result<Rc<Regions>, TooComplex> {
        self.of(ty)
    }

    fn formals(&mut self, adt: AdtId) -> Result<Rc<Regions>, TooComplex> {
        Ok(Rc::new(self.adt(adt)?.formals.clone()))
    }

    fn region(&mut self, role: Role, origin: Origin) -> Region {
        Region::new(role, origin)
    }
}

impl<'a> RegionTable<'a> {
    pub fn new(items: &'a Items, adts: &'a AdtTable) -> Self {
        let (none, types, fields, confined, shareable) = Default::default();
        RegionTable { items, adts, none, types, fields, confined, shareable }
    }

    pub fn is_sharing(&self) -> bool {
        self.adts.is_sharing
    }

    /// Whether this is the check of sharing, and the type's values must stay on their thread.
    pub fn is_confined(&mut self, ty: Ty) -> bool {
        if !self.is_sharing() || ty.is_primitive() {
            return false;
        }
        *self.confined.entry(ty).or_insert_with(|| {
            let is_confined = self.items.confinement_beyond(ty, &mut self.shareable).is_some();
            // The search stopped early, so some of the types that it added may be at fault.
            if is_confined {
                self.shareable.clear();
            }
            is_confined
        })
    }

    pub fn of(&mut self, ty: Ty) -> Result<Rc<Regions>, TooComplex> {
        if ty.is_primitive() {
            return Ok(self.none.clone());
        }
        if let Some(known) = self.types.get(&ty) {
            return Ok(known.clone());
        }
        let items = self.items;
        let regions = Rc::new(build(self, items, ty)?);
        self.types.insert(ty, regions.clone());
        Ok(regions)
    }

    #[inline]
    pub fn count(&mut self, ty: Ty) -> Result<usize, TooComplex> {
        if ty.is_primitive() {
            return Ok(0);
        }
        match self.types.get(&ty) {
            Some(known) => Ok(known.len()),
            None => Ok(self.of(ty)?.len()),
        }
    }

    pub fn of_all(&mut self, types: &[Ty]) -> Result<Vec<Rc<Regions>>, TooComplex> {
        types.iter().map(|&ty| self.of(ty)).collect()
    }

    pub fn adt(&self, adt: AdtId) -> Result<&'a AdtRegions, TooComplex> {
        self.adts.get(self.items, adt)
    }

    /// Where the formals of a struct or enum lie among the regions that it has with these type arguments.
    pub fn expansion(&mut self, adt: AdtId, arguments: &[Ty]) -> Result<Expansion, TooComplex> {
        Ok(self.adt(adt)?.formals.substitute(&self.of_all(arguments)?)?.1)
    }

    /// A field of a struct, union or tuple, or of a variant of an enum, `T?` or `T!`. The type must have regions.
    pub fn field(&mut self, ty: Ty, variant: u32, field: u32) -> Result<Rc<FieldMap>, TooComplex> {
        if let Some(known) = self.fields.get(&(ty, variant, field)) {
            return Ok(known.clone());
        }
        let map = Rc::new(match self.items.kind(ty) {
            TyKind::Adt(adt, arguments) => self.adt_field(*adt, arguments, variant as usize, field as usize)?,
            TyKind::Tuple(parts) => {
                let start = self.of_all(&parts[..field as usize])?.iter().map(|part| part.len()).sum::<usize>();
                FieldMap::of_range(start..start + self.count(parts[field as usize])?)
            }
            _ => FieldMap::of_range(0..self.count(self.items.field_types(ty, variant)[0])?),
        });
        self.fields.insert((ty, variant, field), map.clone());
        Ok(map)
    }

    fn adt_field(&mut self, id: AdtId, arguments: &[Ty], variant: usize, field: usize) -> Result<FieldMap, TooComplex> {
        let (adt, expansion) = (self.adt(id)?, self.expansion(id, arguments)?);
        let field = &adt.fields[variant][field];
        let (mut map, mut starts) = (FieldMap::default(), Vec::new());
        for (region, &formal) in field.regions.iter().zip(&field.formals) {
            let start = map.indices.len();
            starts.push(start);
            map.indices.extend(expansion.of(formal));
            map.is_exclusive.resize(map.indices.len(), adt.is_exclusive[formal]);
            map.arguments.extend(region.param().map(|_| (expansion.of(formal), start)));
        }
        map.latents = field.regions.latents.iter().map(|latent| latent.map(|index| starts[index])).collect();
        Ok(map)
    }

    pub fn dictionary(&mut self, obligation: &Obligation) -> Result<Dictionary, TooComplex> {
        let mut dictionary = Dictionary { regions: Regions::default(), inputs: Vec::new(), outputs: Vec::new() };
        if let Obligation::Method(..) = obligation {
            let roles = Dictionary::KEPT_ROLES.into_iter().chain([Role::OUTPUT]);
            dictionary.regions.list.extend(roles.map(|role| Region::new(role, Origin::Hidden)));
        }
        for &ty in obligation.types() {
            let regions = self.of(ty)?;
            dictionary.inputs.push(dictionary.regions.append(Role::INPUT, &regions)?);
            dictionary.outputs.push(dictionary.regions.append(Role::OUTPUT, &regions)?);
        }
        dictionary.regions.list.push(Region::new(Role::OUTPUT, Origin::Hidden));
        Ok(dictionary)
    }
}

/// Whether a `dyn` value of the interface can come to hold a borrow that no type argument shows: by `@keeps`, by a
/// store through a method's result, from a callback, or on its way from an argument to a type argument's value.
pub fn may_keep(items: &Items, interface: InterfaceId) -> bool {
    fn takes_stores(items: &Items, ty: Ty, is_exclusive: bool) -> bool {
        match items.kind(ty) {
            TyKind::Closure(..) | TyKind::ClosureView(..) | TyKind::Dyn(..) => true,
            TyKind::Ref(..) if is_exclusive => true,
            TyKind::Ref(access, target) => takes_stores(items, *target, *access == Access::Write),
            TyKind::Adt(adt, _) if items.declares_borrows(*adt) => true,
            // Its arguments may lie behind a `&+` or in a cell.
            TyKind::Adt(_, arguments) => arguments.iter().any(|&part| takes_stores(items, part, true)),
            kind => kind.parts().any(|part| takes_stores(items, part, is_exclusive)),
        }
    }
    let mut visited = FxHashSet::default();
    let mut calls_back = |param: &Parameter| has_signatures(items, param.ty, &mut visited);
    let methods = items.interface(interface).methods.iter().filter(|&&method| items.is_virtual(method));
    methods.map(|&method| items.function(method)).any(|method| {
        !method.attributes.keeps.is_empty()
            || items.types.has_params(method.result) && method.params[1..].iter().any(|it| holds_borrows(items, it.ty))
            || takes_stores(items, method.result, false)
            || method.params.iter().any(&mut calls_back)
    })
}

/// Whether a parameter has borrows beyond the one that it may be itself, and those of type parameters.
fn holds_borrows(items: &Items, param: Ty) -> bool {
    let target = if let TyKind::Ref(_, target) = *items.kind(param) { target } else { param };
    items.may_hold_borrows(target, &Generics::default())
}

/// Whether a closure, or a `dyn` value with type arguments, lies anywhere in the type. It skips the `visited` types.
fn has_signatures(items: &Items, ty: Ty, visited: &mut FxHashSet<AdtId>) -> bool {
    let mut pending = vec![ty];
    while let Some(ty) = pending.pop() {
        match items.kind(ty) {
            TyKind::Closure(..) | TyKind::ClosureView(..) => return true,
            TyKind::Dyn(_, arguments) if !arguments.is_empty() => return true,
            TyKind::Adt(adt, _) if items.declares_borrows(*adt) && visited.insert(*adt) => {
                pending.extend(items.adt(*adt).variants.iter().flat_map(|variant| &variant.fields).map(|it| it.ty));
            }
            _ => {}
        }
        pending.extend(items.kind(ty).parts());
    }
    false
}
