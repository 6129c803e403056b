//! A register and its fields, with all that they inherit filled in.

use rustc_hash::FxHashSet;
use svd_parser::svd::{self, Access, DeriveFrom, DimElement, ModifiedWriteValues, RegisterProperties, Usage};

use super::{Device, Part, Problem, dim_of};

/// Fields may overlap, so there can be more of them than bits.
const MAX_FIELDS: usize = 1024;

pub(crate) struct Register<'d> {
    pub description: Option<&'d str>,
    /// 8, 16, 32 or 64.
    pub bits: u32,
    pub can_read: bool,
    pub can_write: bool,
    pub reset: u64,
    /// It or one of its fields has a `readAction`.
    pub read_has_effect: bool,
    pub on_write: ModifiedWriteValues,
    pub fields: Vec<Field<'d>>,
}

pub(crate) struct Field<'d> {
    pub name: &'d str,
    pub dim: Option<&'d DimElement>,
    pub description: Option<&'d str>,
    pub shift: u32,
    pub width: u32,
    /// The bits of all its elements.
    pub mask: u64,
    /// It has bits, and all of them are in the register.
    pub fits: bool,
    pub can_read: bool,
    pub can_write: bool,
    pub on_write: ModifiedWriteValues,
    pub values: Vec<Value<'d>>,
}

pub(crate) struct Value<'d> {
    pub name: &'d str,
    pub description: Option<&'d str>,
    pub number: u64,
    pub is_read: bool,
    pub is_written: bool,
}

/// The number with this many low bits set.
pub(crate) fn ones(count: u32) -> u64 {
    1u64.checked_shl(count).map_or(u64::MAX, |bit| bit - 1)
}

impl Device<'_> {
    pub fn register<'d>(&'d self, part: Part<'d>, outer: RegisterProperties) -> Result<Register<'d>, Problem> {
        let bases = self.part_bases(part)?;
        let infos = || bases.iter().filter_map(|base| base.register());
        let own = infos().fold(RegisterProperties::new(), |own, base| own.derive_from(&base.properties));
        let properties = own.derive_from(&outer);
        let bits = match properties.size.unwrap_or(32) {
            size @ 1..=64 => size.next_power_of_two().max(8),
            size => return Err(Problem::new(part.offset, format!("a register has 1 to 64 bits, and not {size}"))),
        };
        let access = properties.access.unwrap_or_default();
        let mut register = Register {
            description: bases.iter().find_map(|base| base.own_description()),
            bits,
            can_read: access.can_read(),
            can_write: access.can_write(),
            reset: properties.reset_value.unwrap_or(0) & ones(bits),
            read_has_effect: infos().any(|info| info.read_action.is_some()),
            on_write: infos().find_map(|info| info.modified_write_values).unwrap_or_default(),
            fields: Vec::new(),
        };
        // A derived register has the fields of its bases too, but for those that it declares again.
        let mut names = FxHashSet::default();
        for &base in &bases {
            for field in base.own_fields().iter().filter(|field| !names.contains(&field.name)) {
                if register.fields.len() == MAX_FIELDS {
                    return Err(Problem::new(part.offset, format!("a register has at most {MAX_FIELDS} fields")));
                }
                self.add_field(&mut register, access, base, field)?;
            }
            names.extend(base.own_fields().iter().map(|field| &field.name));
        }
        // Many files give the access only for each field.
        if own.access.is_none() && !register.fields.is_empty() {
            register.can_read = register.fields.iter().any(|field| field.can_read);
            register.can_write = register.fields.iter().any(|field| field.can_write);
        }
        Ok(register)
    }

    fn add_field<'d>(
        &'d self,
        register: &mut Register<'d>,
        inherited: Access,
        part: Part<'d>,
        field: &'d svd::Field,
    ) -> Result<(), Problem> {
        let bases = self.field_bases(part, field)?;
        let infos = || bases.iter().map(|&(_, info)| info);
        let dim = infos().find_map(dim_of).filter(|_| field.name.contains("%s"));
        let (shift, width) = (field.bit_range.offset, field.bit_range.width);
        let (count, step) = dim.map_or((1, 0), |dim| (dim.dim, dim.dim_increment));
        let start = |index: u32| u64::from(shift) + u64::from(index) * u64::from(step);
        let starts = (0..count.min(64)).map(start).filter(|&start| start < 64);
        let access = infos().find_map(|info| info.access).unwrap_or(inherited);
        let mut values = Vec::new();
        if let Some(&(owner, info)) = bases.iter().find(|(_, info)| !info.enumerated_values.is_empty()) {
            for list in &info.enumerated_values {
                let lists = self.value_bases(owner, list)?;
                let usage = lists.iter().find_map(|list| list.usage).unwrap_or_default();
                let listed = lists.iter().map(|list| &list.values).find(|values| !values.is_empty());
                values.extend(listed.into_iter().flatten().filter_map(|value| {
                    Some(Value {
                        name: &value.name,
                        description: value.description.as_deref(),
                        number: value.value.filter(|&number| number <= ones(width))?,
                        is_read: usage != Usage::Write,
                        is_written: usage != Usage::Read,
                    })
                }));
            }
        }
        register.read_has_effect |= infos().any(|info| info.read_action.is_some());
        register.fields.push(Field {
            name: &field.name,
            dim,
            description: infos().find_map(|info| info.description.as_deref()),
            shift,
            width,
            mask: starts.fold(0, |all, start| all | ones(width) << start) & ones(register.bits),
            fits: width > 0 && start(count.saturating_sub(1)).saturating_add(width.into()) <= register.bits.into(),
            can_read: access.can_read(),
            can_write: access.can_write(),
            on_write: infos().find_map(|info| info.modified_write_values).unwrap_or(register.on_write),
            values,
        });
        Ok(())
    }
}
