//! Follows `derivedFrom`. Nothing is copied: a derived element is a list of itself and its bases, and each property
//! comes from the first of them that has it.

use std::ptr;

use rustc_hash::FxHashSet;
use svd_parser::svd::{
    self, DeriveFrom, DimElement, EnumeratedValues, MaybeArray, Name, RegisterCluster, RegisterProperties,
};

use super::{Device, Peripheral, Problem};

/// The most elements in a chain where each is derived from the next.
const MAX_CHAIN: usize = 16;

/// A register or cluster, and where it stands.
#[derive(Clone, Copy)]
pub(crate) struct Part<'d> {
    pub item: &'d RegisterCluster,
    /// That of the outermost cluster around it, if there is one.
    pub offset: usize,
    siblings: &'d [RegisterCluster],
    peripheral: &'d Peripheral,
}

/// What a peripheral or cluster holds.
pub(crate) struct Block<'d> {
    pub parts: Vec<Part<'d>>,
    pub defaults: RegisterProperties,
    pub description: Option<&'d str>,
    pub offset: usize,
}

pub(crate) fn dim_of<T>(item: &MaybeArray<T>) -> Option<&DimElement> {
    if let MaybeArray::Array(_, dim) = item { Some(dim) } else { None }
}

impl<'d> Part<'d> {
    pub fn name(self) -> &'d str {
        match self.item {
            RegisterCluster::Register(register) => &register.name,
            RegisterCluster::Cluster(cluster) => &cluster.name,
        }
    }

    pub fn register(self) -> Option<&'d svd::Register> {
        if let RegisterCluster::Register(register) = self.item { Some(register) } else { None }
    }

    fn cluster(self) -> Option<&'d svd::Cluster> {
        if let RegisterCluster::Cluster(cluster) = self.item { Some(cluster) } else { None }
    }

    pub fn own_description(self) -> Option<&'d str> {
        match self.item {
            RegisterCluster::Register(register) => register.description.as_deref(),
            RegisterCluster::Cluster(cluster) => cluster.description.as_deref(),
        }
    }

    fn base_name(self) -> Option<&'d str> {
        self.item.derived_from().as_deref()
    }

    fn own_dim(self) -> Option<&'d DimElement> {
        self.register().and_then(dim_of).or(self.cluster().and_then(dim_of))
    }

    pub(super) fn own_fields(self) -> &'d [svd::Field] {
        self.register().and_then(|register| register.fields.as_deref()).unwrap_or_default()
    }

    fn among(self, siblings: &'d [RegisterCluster]) -> impl Iterator<Item = Part<'d>> {
        siblings.iter().map(move |item| Part { item, siblings, ..self })
    }

    fn children(self) -> impl Iterator<Item = Part<'d>> {
        self.among(self.cluster().map_or(&[], |cluster| &cluster.children))
    }

    /// Looks in this register, or in each one of this cluster.
    fn search<T>(self, test: &impl Fn(Part<'d>) -> Option<T>) -> Option<T> {
        test(self).or_else(|| self.children().find_map(|child| child.search(test)))
    }
}

/// `first` and its bases. `find` gives what a `derivedFrom` names, when it stands on the given element.
fn chain<'d, T: Copy>(
    first: T,
    offset: usize,
    base_name: impl Fn(T) -> Option<&'d str>,
    find: impl Fn(T, &str) -> Result<Option<T>, Problem>,
) -> Result<Vec<T>, Problem> {
    let (mut all, mut last) = (vec![first], first);
    while let Some(name) = base_name(last) {
        let problem = |why: &str| Problem::new(offset, format!("`derivedFrom=\"{name}\"` {why}"));
        if all.len() == MAX_CHAIN {
            return Err(problem(&format!("is part of a cycle, or of a chain of more than {MAX_CHAIN}")));
        }
        last = find(last, name.trim())?.ok_or_else(|| problem("names nothing of this kind"))?;
        all.push(last);
    }
    Ok(all)
}

/// A `derivedFrom` may leave the `%s` out of the name of an array.
fn is_named(name: &str, wanted: &str) -> bool {
    name == wanted || name.strip_suffix("[%s]").or(name.strip_suffix("%s")) == Some(wanted)
}

/// Follows a dotted path down from one of `parts`, to something other than `except`.
fn descend<'d>(parts: &mut dyn Iterator<Item = Part<'d>>, path: &str, except: Option<Part>) -> Option<Part<'d>> {
    let (first, rest) = path.split_once('.').map_or((path, None), |(first, rest)| (first, Some(rest)));
    parts.filter(|part| is_named(part.name(), first)).find_map(|part| match rest {
        Some(rest) => descend(&mut part.children(), rest, except),
        None => except.is_none_or(|except| !ptr::eq(except.item, part.item)).then_some(part),
    })
}

/// A derived block has the parts of its bases too, but for those that it declares again.
fn merged<'d>(layers: impl Iterator<Item = Vec<Part<'d>>>) -> Vec<Part<'d>> {
    let (mut parts, mut names) = (Vec::new(), FxHashSet::default());
    for layer in layers {
        parts.extend(layer.iter().filter(|part| !names.contains(part.name())));
        names.extend(layer.iter().map(|part| part.name()));
    }
    parts
}

fn inherited(layers: impl Iterator<Item = RegisterProperties>, outer: RegisterProperties) -> RegisterProperties {
    layers.chain([outer]).fold(RegisterProperties::new(), |own, base| own.derive_from(&base))
}

impl Device<'_> {
    fn peripheral_named(&self, name: &str) -> Option<&Peripheral> {
        let spellings = [name.to_owned(), format!("{name}[%s]"), format!("{name}%s")];
        spellings.iter().find_map(|name| self.by_name.get(name)).map(|&index| &self.peripherals[index])
    }

    pub(super) fn bases<'d>(&'d self, peripheral: &'d Peripheral) -> Result<Vec<&'d Peripheral>, Problem> {
        let find = |_, name: &str| Ok(self.peripheral_named(name));
        chain(peripheral, peripheral.offset, |it| it.head.derived_from.as_deref(), find)
    }

    fn defaults_of(&self, bases: &[&Peripheral]) -> RegisterProperties {
        inherited(bases.iter().map(|base| base.head.default_register_properties), self.defaults)
    }

    /// The last base that has exactly the same registers as this peripheral, and so can give it its type.
    pub fn original<'d>(&'d self, peripheral: &'d Peripheral) -> Result<&'d Peripheral, Problem> {
        let bases = self.bases(peripheral)?;
        let mut index = 0;
        while index + 1 < bases.len()
            && self.contents(bases[index])?.children.is_empty()
            && self.defaults_of(&bases[index + 1..]) == self.defaults_of(&bases)
        {
            index += 1;
        }
        Ok(bases[index])
    }

    pub fn peripheral<'d>(&'d self, peripheral: &'d Peripheral) -> Result<Block<'d>, Problem> {
        let bases = self.bases(peripheral)?;
        let own_parts = |&peripheral: &&'d Peripheral| {
            let contents = self.contents(peripheral)?;
            let part = |(item, &offset)| Part { item, offset, siblings: &contents.children, peripheral };
            Ok(contents.children.iter().zip(&contents.offsets).map(part).collect())
        };
        Ok(Block {
            parts: merged(bases.iter().map(own_parts).collect::<Result<Vec<_>, _>>()?.into_iter()),
            defaults: self.defaults_of(&bases),
            description: bases.iter().find_map(|base| base.head.description.as_deref()),
            offset: peripheral.offset,
        })
    }

    pub fn cluster<'d>(&'d self, part: Part<'d>, outer: RegisterProperties) -> Result<Block<'d>, Problem> {
        let bases = self.part_bases(part)?;
        let defaults = bases.iter().filter_map(|base| Some(base.cluster()?.default_register_properties));
        Ok(Block {
            parts: merged(bases.iter().map(|base| base.children().collect())),
            defaults: inherited(defaults, outer),
            description: bases.iter().find_map(|base| base.own_description()),
            offset: part.offset,
        })
    }

    /// A derived part is an array like its base, if its name has a place for the index.
    pub fn dim<'d>(&'d self, part: Part<'d>) -> Option<&'d DimElement> {
        let inherited = || self.part_bases(part).ok()?.into_iter().find_map(Part::own_dim);
        part.own_dim().or_else(|| part.name().contains("%s").then(inherited)?)
    }

    /// A path starts beside `from`, or in its peripheral, or with the name of a peripheral.
    fn find_part<'d>(&'d self, from: Part<'d>, path: &str, except: Option<Part>) -> Result<Option<Part<'d>>, Problem> {
        if let Some(found) = descend(&mut from.among(from.siblings), path, except) {
            return Ok(Some(found));
        }
        let absolute = path.split_once('.').and_then(|(first, rest)| Some((self.peripheral_named(first)?, rest)));
        for (peripheral, path) in [(from.peripheral, path)].into_iter().chain(absolute) {
            if let Some(found) = descend(&mut self.peripheral(peripheral)?.parts.into_iter(), path, except) {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    pub(super) fn part_bases<'d>(&'d self, part: Part<'d>) -> Result<Vec<Part<'d>>, Problem> {
        let is_alike = |base: &Part| base.register().is_some() == part.register().is_some();
        let find = |from, path: &str| Ok(self.find_part(from, path, Some(from))?.filter(is_alike));
        chain(part, part.offset, Part::base_name, find)
    }

    fn find_field<'d>(&'d self, from: Part<'d>, path: &str) -> Result<Option<(Part<'d>, &'d svd::Field)>, Problem> {
        let (register, name) = match path.rsplit_once('.') {
            Some((register, name)) => (self.find_part(from, register, None)?, name),
            None => (Some(from), path),
        };
        let bases = register.map(|register| self.part_bases(register)).transpose()?.unwrap_or_default();
        let own = |base: Part<'d>| Some((base, base.own_fields().iter().find(|field| is_named(field.name(), name))?));
        Ok(bases.into_iter().find_map(own))
    }

    /// Each field comes with the register that declares it.
    pub(super) fn field_bases<'d>(
        &'d self,
        register: Part<'d>,
        field: &'d svd::Field,
    ) -> Result<Vec<(Part<'d>, &'d svd::Field)>, Problem> {
        let find = |(from, _), path: &str| self.find_field(from, path);
        chain((register, field), register.offset, |(_, field)| field.derived_from.as_deref(), find)
    }

    /// A path ends in the name of a list of values. If it is no more than that, the list is in the same peripheral.
    pub(super) fn value_bases<'d>(
        &'d self,
        register: Part<'d>,
        values: &'d EnumeratedValues,
    ) -> Result<Vec<&'d EnumeratedValues>, Problem> {
        let find = |(from, own): (Part<'d>, &EnumeratedValues), path: &str| {
            let name = path.rsplit('.').next();
            let is_it = |list: &&EnumeratedValues| list.name.as_deref() == name && !ptr::eq(*list, own);
            let in_field = |(part, field): (Part<'d>, &'d svd::Field)| {
                field.enumerated_values.iter().find(is_it).map(|list| (part, list))
            };
            if let Some((field, _)) = path.rsplit_once('.') {
                return Ok(self.find_field(from, field)?.and_then(in_field));
            }
            let in_register = |part: Part<'d>| part.own_fields().iter().find_map(|field| in_field((part, field)));
            match in_register(from) {
                Some(found) => Ok(Some(found)),
                None => Ok(self.peripheral(from.peripheral)?.parts.iter().find_map(|part| part.search(&in_register))),
            }
        };
        let all = chain((register, values), register.offset, |(_, list)| list.derived_from.as_deref(), find)?;
        Ok(all.into_iter().map(|(_, list)| list).collect())
    }
}
