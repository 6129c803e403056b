//! Writes the peripherals and clusters that a program mentions as Tenon source.
//!
//! Each has a type that holds only its address. A register in it is a method that adds an offset, which the checker
//! lets the program write as a field.

mod fields;
mod output;
mod register;

use rustc_hash::{FxHashMap, FxHashSet};
use svd_parser::svd::{DimElement, RegisterProperties};
use tenon_base::Target;
use tenon_names::HeaderModule;
use tenon_types::registers::{Accessor, Limit};

pub(crate) use self::output::Output;
use self::output::{MAX_BYTES, Type, docs};
use crate::mentions::{Mentions, TYPE};
use crate::names::{Declared, Member, Scope, identifier, members};
use crate::read::{Block, Device, Part, Peripheral, Problem, dim_of};

/// The most clusters that may enclose a register. One that is derived from a cluster around it would nest for ever.
const MAX_NESTING: usize = 16;

struct Writer<'w, 'o> {
    device: &'w Device<'w>,
    mentions: &'w Mentions,
    output: &'w mut Output<'o>,
    /// The names of the module.
    scope: Scope,
    /// By the offset of the peripheral in the file.
    peripherals: FxHashMap<usize, Result<Written, Problem>>,
    nesting: usize,
}

/// The type of a peripheral, cluster or register.
#[derive(Clone)]
struct Written {
    name: String,
    /// How many bytes from its address the written registers reach.
    extent: u64,
    docs: String,
}

/// How far the last element is from the first.
fn span_of(dim: Option<&DimElement>) -> u64 {
    dim.map_or(0, |dim| u64::from(dim.dim.saturating_sub(1)) * u64::from(dim.dim_increment))
}

/// Gives the names that the module has, mentioned or not, and why some were refused.
pub(crate) fn device(
    device: &Device,
    mentions: &Mentions,
    target: Target,
    output: &mut Output,
) -> Result<HeaderModule, String> {
    let (scope, peripherals, nesting) = Default::default();
    let (mut writer, mut module) =
        (Writer { device, mentions, output, scope, peripherals, nesting }, HeaderModule::default());
    let declared =
        device.peripherals.iter().map(|it| Declared { name: &it.head.name, dim: dim_of(&it.head), group: None });
    let all = members(&declared.collect::<Vec<_>>(), &mut writer.scope)
        .map_err(|why| device.explain(&Problem::new(0, why)))?;
    // The type of a peripheral `A_B` has a better claim to its name than that of a register `A.B`.
    writer.scope.reserved.extend(all.iter().flatten().map(|member| format!("{}{TYPE}", member.name)));
    writer.interrupts(&mut module);
    for (peripheral, members) in device.peripherals.iter().zip(all) {
        for member in members {
            let names = [member.name.clone(), format!("{}{TYPE}", member.name)];
            if (mentions.has(&member.name) || mentions.has_type_in(&member.name))
                && let Err(problem) = writer.peripheral(peripheral, &member, target)
            {
                module.refused.extend(names.clone().map(|name| (name, device.explain(&problem))));
            }
            if writer.output.is_full() {
                let message = format!("the registers that the program uses need more than {} MiB", MAX_BYTES >> 20);
                return Err(device.explain(&Problem::new(peripheral.offset, message)));
            }
            module.names.extend(names.map(Box::from));
        }
    }
    Ok(module)
}

impl<'w> Writer<'w, '_> {
    fn interrupts(&mut self, module: &mut HeaderModule) {
        let mut seen = FxHashSet::default();
        for interrupt in self.device.peripherals.iter().flat_map(|peripheral| &peripheral.head.interrupt) {
            if seen.insert((&interrupt.name, interrupt.value)) {
                let name = self.scope.fresh(&identifier(&format!("{}_IRQn", interrupt.name.trim_end_matches("_IRQn"))));
                if self.mentions.has(&name) {
                    let docs = docs(interrupt.description.as_deref(), "The number of an interrupt.");
                    self.output.item(&docs, &format!("pub const {name}: i32 = {};", interrupt.value.cast_signed()));
                }
                module.names.push(name.into());
            }
        }
    }

    fn peripheral(&mut self, peripheral: &'w Peripheral, member: &Member, target: Target) -> Result<(), Problem> {
        let original = self.device.original(peripheral)?;
        if !self.peripherals.contains_key(&original.offset) {
            let path = identifier(&original.head.name);
            let written = self.device.peripheral(original).and_then(|block| self.block(&block, &path));
            self.peripherals.insert(original.offset, written);
        }
        let written = self.peripherals[&original.offset].clone()?;
        let dim = dim_of(&peripheral.head).filter(|_| member.is_array);
        let start = u128::from(peripheral.head.base_address) + u128::from(member.distance);
        if start + u128::from(span_of(dim)) + u128::from(written.extent.max(1)) > 1 << (8 * target.word_bytes()) {
            return Err(Problem::new(peripheral.offset, format!("its addresses are too large for {}", target.name)));
        }
        let Member { name, .. } = member;
        let ty = dim.map_or(written.name.clone(), |dim| self.block_array(&written.name, name, dim));
        let docs = peripheral.head.description.as_deref().map_or(written.docs, |own| docs(Some(own), ""));
        self.output.item(&docs, &format!("pub const {name}: {ty} = {ty} {{ base: {start:#x} }};"));
        if !std::ptr::eq(original, peripheral) || dim_of(&peripheral.head).is_some() {
            let alias = format!("{name}{TYPE}");
            if self.scope.take(&alias) {
                self.output.item(&docs, &format!("pub type {alias} = {};", written.name));
            }
        }
        Ok(())
    }

    /// `path` is the names that lead to the block, joined by `_`.
    fn block(&mut self, block: &Block<'w>, path: &str) -> Result<Written, Problem> {
        let declared = |&part: &Part<'w>| Declared {
            name: part.name(),
            dim: self.device.dim(part),
            group: part.register().and_then(|register| register.alternate_group.as_deref()),
        };
        let declared: Vec<_> = block.parts.iter().map(declared).collect();
        let all = members(&declared, &mut Scope::default()).map_err(|why| Problem::new(block.offset, why))?;
        let name = format!("{path}{TYPE}");
        let name = if self.nesting == 0 && self.scope.take(&name) { name } else { self.scope.fresh(&name) };
        let (mut ty, mut extent) = (Type::new("register"), 0);
        ty.method("Where it starts in memory.", "@inline pub fn address(self): usize { return self.base; }");
        for ((&part, Declared { dim, .. }), members) in block.parts.iter().zip(declared).zip(all) {
            let path = format!("{path}_{}", identifier(part.name()));
            if !self.is_wanted(&members, &path) {
                let docs = docs(part.own_description(), "");
                members.iter().for_each(|member| ty.unused_member(&docs, &member.name));
                continue;
            }
            let written = match self.part(part, block.defaults, &path) {
                Ok(written) => written,
                Err(problem) => {
                    self.refuse_members(&mut ty, &members, &problem);
                    continue;
                }
            };
            let offset = u64::from(part.item.address_offset());
            extent = (offset + span_of(dim)).saturating_add(written.extent).max(extent);
            for Member { name, distance, is_array } in members {
                let array = dim.filter(|_| is_array).map(|dim| self.block_array(&written.name, &path, dim));
                let result = array.as_ref().unwrap_or(&written.name);
                let docs = format!("{}///\n/// At the offset {:#x}.\n", written.docs, offset + distance);
                ty.member(&docs, &name, result, &format!("{result} {{ base: self.base +% {:#x} }}", offset + distance));
            }
        }
        self.output.add_type("copy struct", &name, "base: usize", ty);
        Ok(Written { name, extent, docs: docs(block.description, "") })
    }

    fn is_wanted(&self, members: &[Member], path: &str) -> bool {
        !self.output.is_full()
            && (members.iter().any(|it| self.mentions.has(&it.name)) || self.mentions.has_type_in(path))
    }

    fn refuse_members(&self, ty: &mut Type, members: &[Member], problem: &Problem) {
        for member in members.iter().filter(|member| self.mentions.has(&member.name)) {
            let error = format!("has a `{}` that cannot be imported", member.name);
            ty.refuse(&member.name, &error, &[&self.device.explain(problem)]);
        }
    }

    fn part(&mut self, part: Part<'w>, defaults: RegisterProperties, path: &str) -> Result<Written, Problem> {
        if part.register().is_some() {
            return self.register(&self.device.register(part, defaults)?, part.offset, path);
        }
        if self.nesting == MAX_NESTING {
            return Err(Problem::new(part.offset, format!("clusters nest more than {MAX_NESTING} deep")));
        }
        let block = self.device.cluster(part, defaults)?;
        self.nesting += 1;
        let written = self.block(&block, path);
        self.nesting -= 1;
        written
    }

    fn block_array(&mut self, element: &str, path: &str, dim: &DimElement) -> String {
        let value = format!("{element} {{ base: self.base +% {} }}", distance_to_element(dim));
        self.array(path, dim, "base: usize", element, &value)
    }

    /// Writes the type of an array, which has the same `fields` as its first element. `value` makes the one at `index`.
    fn array(&mut self, path: &str, dim: &DimElement, fields: &str, element: &str, value: &str) -> String {
        let (name, mut ty) = (self.scope.fresh(&format!("{path}_Array")), Type::new("member"));
        let at = format!("@at_caller pub fn at<I: Integer>(self, index: I): {element} {{ return {value}; }}");
        let accessor = Accessor { limits: vec![Limit::Index(dim.dim)], ..Accessor::default() };
        ty.add("/// The same as `[index]`, which traps if there is no such element.\n", &at, accessor);
        ty.method("How many elements it has.", &format!("@inline pub fn len(self): usize {{ return {}; }}", dim.dim));
        ty.method("Where it starts in memory.", "@inline pub fn address(self): usize { return self.base; }");
        self.output.add_type("copy struct", &name, fields, ty);
        name
    }
}

/// Code for how far the element at `index` is from the first.
fn distance_to_element(dim: &DimElement) -> String {
    format!("checked_index<I, {}>(index) *% {}", dim.dim, dim.dim_increment)
}
