//! Writes the type of a field, with its named values, and adds the field to the types of its register.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use svd_parser::svd::ModifiedWriteValues;
use tenon_names::FunctionId;
use tenon_types::registers::{Accessor, Limit, NamedValues};

use super::output::{Type, docs};
use super::register::{Draft, READ_ONLY, WRITE_IT_ALL, WRITE_ONLY, access_in_words};
use super::{Writer, distance_to_element};
use crate::mentions::TYPE;
use crate::names::{Member, Scope, identifier};
use crate::read::{Field, Problem, Value, ones};

const FIELDS: &str = "base: usize, shift: u32";

/// The named values that a field may be read as, and those that may be written to it.
#[derive(Default)]
pub(super) struct Values {
    pub read: Option<Arc<NamedValues>>,
    pub written: Option<Arc<NamedValues>>,
}

impl Writer<'_, '_> {
    pub(super) fn field(&mut self, draft: &mut Draft, field: &Field, members: &[Member]) -> Values {
        let path = format!("{}_{}", draft.path, identifier(field.name));
        // A lone field lends its named values to the register.
        if !self.is_wanted(members, &path) && draft.register.fields.len() > 1 {
            let docs = docs(field.description, "");
            for (ty, has_it) in
                [(&mut draft.ty, true), (&mut draft.value, field.can_read), (&mut draft.change, field.can_write)]
            {
                members.iter().filter(|_| has_it).for_each(|member| ty.unused_member(&docs, &member.name));
            }
            return Values::default();
        }
        if !field.fits {
            let message =
                format!("the field `{}` does not lie in the register's {} bits", field.name, draft.register.bits);
            for ty in [&mut draft.ty, &mut draft.value, &mut draft.change] {
                self.refuse_members(ty, members, &Problem::new(draft.offset, &message));
            }
            return Values::default();
        }
        let name = self.scope.fresh(&format!("{path}{TYPE}"));
        let values = self.field_type(draft, field, &name);
        for member in members {
            let array = field.dim.filter(|_| member.is_array).map(|dim| {
                let shift = format!("self.shift +% ({}) as% u32", distance_to_element(dim));
                self.array(&path, dim, FIELDS, &name, &format!("{name} {{ base: self.base, shift: {shift} }}"))
            });
            add_to_register(draft, field, member, array.as_ref().unwrap_or(&name), &values);
        }
        values
    }

    fn field_type(&mut self, Draft { neighbours, word, .. }: &Draft, field: &Field, name: &str) -> Values {
        let (mut ty, largest) = (Type::new("named value"), ones(field.width));
        let values = named_values(&mut ty, self.output.next_function(), field, word);
        let code = format!("@inline pub fn mask(self): {word} {{ return {largest:#x} << self.shift; }}");
        ty.method("Its bits in the register. This reads nothing.", &code);
        ty.method("The number of its lowest bit.", "@inline pub fn shift(self): u32 { return self.shift; }");
        if field.can_read {
            let body = format!("return (self.base as *{word}).read_volatile() >> self.shift & {largest:#x};");
            let code = format!("@inline pub unsafe fn read(self): {word} {{ {body} }}");
            let accessor = Accessor { gives: values.read.clone(), ..Accessor::default() };
            ty.add("/// Reads the register once, and gives this field of it.\n", &code, accessor);
        } else {
            ty.refuse("read", WRITE_ONLY, &[]);
        }
        // The elements of an array are each other's neighbours.
        let changed = if field.dim.is_some() { 0 } else { field.mask };
        if !field.can_write {
            ty.refuse("write", READ_ONLY, &[]);
        } else if let Some(why) = neighbours.obstacle(changed) {
            ty.refuse("write", "cannot be written alone", &[&why, WRITE_IT_ALL]);
        } else {
            let (kept, quiet) = (neighbours.kept & !changed, neighbours.quiet);
            let bits = format!("checked_value<{word}>(value, {largest:#x}) << self.shift");
            let body = format!("change<{word}>(self.base, {kept:#x}, {quiet:#x}, self.mask(), {bits});");
            let code = format!("@at_caller pub unsafe fn write(self, value: {word}) {{ {body} }}");
            let limits = vec![Limit::Bits(field.width)];
            let accessor = Accessor { takes: values.written.clone(), limits, ..Accessor::default() };
            ty.add(
                "/// Changes this field, and leaves the others alone. It traps if `value` does not fit.\n",
                &code,
                accessor,
            );
        }
        self.output.add_type("copy struct", name, FIELDS, ty);
        values
    }
}

/// Gives `ty`, which has no methods yet, one for each named value. `first` is the id that the first will have.
fn named_values(ty: &mut Type, first: FunctionId, field: &Field, word: &str) -> Values {
    let mut numbers: FxHashMap<String, Option<u64>> = FxHashMap::default();
    for Value { name, number, .. } in &field.values {
        let known = numbers.entry(identifier(name)).or_insert(Some(*number));
        *known = known.filter(|known| known == number);
    }
    let (mut scope, mut ids) = (Scope::default(), FxHashMap::default());
    numbers.keys().for_each(|name| _ = scope.take(name));
    let [mut read, mut written] = [(); 2].map(|()| NamedValues { field: field.name.into(), values: Vec::new() });
    for value in &field.values {
        let next = FunctionId(first.0 + ids.len() as u32);
        let id = *ids.entry((identifier(value.name), value.number)).or_insert_with_key(|(name, number)| {
            // A name that the file gives to several values must not stand for one of them.
            let name = if numbers[name].is_some() { name.clone() } else { scope.fresh(&format!("{name}_{number}")) };
            ty.member(&docs(value.description, &format!("The value {number:#x}.")), &name, word, &number.to_string());
            next
        });
        read.values.extend(value.is_read.then_some((id, value.number)));
        written.values.extend(value.is_written.then_some((id, value.number)));
    }
    // Some files name only the values that are read, and mean them for writing too.
    if written.values.is_empty() && field.on_write == ModifiedWriteValues::Modify {
        written.values = read.values.clone();
    }
    Values { read: Some(Arc::new(read)), written: Some(Arc::new(written)) }
}

/// `result` is the type of the member.
fn add_to_register(draft: &mut Draft, field: &Field, member: &Member, result: &str, values: &Values) {
    let (Member { name, .. }, word) = (member, &draft.word);
    let (lowest, largest) = (u64::from(field.shift) + member.distance, ones(field.width));
    let bits = match field.width {
        1 => format!("Bit {lowest}"),
        width => format!("Bits {lowest} to {}", lowest + u64::from(width) - 1),
    };
    let flag = Some(field.on_write).filter(|&it| it != ModifiedWriteValues::Modify);
    let flag = flag.map_or(String::new(), |it| format!(", `{}`", it.as_str()));
    let docs = docs(field.description, &format!("{bits}, {}{flag}.", access_in_words(field.can_read, field.can_write)));
    draft.ty.member(&docs, name, result, &format!("{result} {{ base: self.base, shift: {lowest} }}"));

    // In the types that hold several fields, an array takes its index as a first argument.
    let dim = field.dim.filter(|_| member.is_array);
    let head =
        format!("@at_caller pub fn {name}{}", if dim.is_some() { "<I: Integer>(self, index: I" } else { "(self" });
    let shift = dim.map_or(lowest.to_string(), |dim| format!("{lowest} +% {}", distance_to_element(dim)));
    let mut limits = Vec::from_iter(dim.map(|dim| Limit::Index(dim.dim)));
    if field.can_read {
        let code = format!("{head}): {word} {{ return self.word >> {shift} & {largest:#x}; }}");
        let accessor =
            Accessor { is_member: dim.is_none(), gives: values.read.clone(), takes: None, limits: limits.clone() };
        draft.value.add(&docs, &code, accessor);
    } else {
        draft.value.refuse(name, &format!("has no `{name}`, since that field is write-only"), &[]);
    }
    if field.can_write {
        let start = format!("let shift: usize = {shift}; let mask: {word} = {largest:#x} << shift;");
        let bits = format!("self.bits & ~mask | checked_value<{word}>(value, {largest:#x}) << shift");
        let code = format!(
            "{head}, value: {word}): Self {{ {start} return Self {{ mask: self.mask | mask, bits: {bits} }}; }}"
        );
        limits.push(Limit::Bits(field.width));
        draft.change.add(&docs, &code, Accessor { takes: values.written.clone(), limits, ..Accessor::default() });
    } else {
        draft.change.refuse(name, &format!("has no `{name}`, since that field is read-only"), &[]);
    }
}
