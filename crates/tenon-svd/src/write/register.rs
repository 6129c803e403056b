//! Writes the type of a register, and those that hold several of its fields at once.

use tenon_types::registers::Accessor;

use super::output::{Type, docs};
use super::{Writer, Written};
use crate::mentions::TYPE;
use crate::names::{Declared, Scope, members};
use crate::neighbours::Neighbours;
use crate::read::{Problem, Register};

pub(super) const READ_ONLY: &str = "is read-only, so it cannot be written";
pub(super) const WRITE_ONLY: &str = "is write-only, so it cannot be read";
pub(super) const WRITE_IT_ALL: &str = "write the whole register, with `write` or `write_fields`";

/// A register whose fields are being added.
pub(super) struct Draft<'r> {
    pub register: &'r Register<'r>,
    pub neighbours: Neighbours<'r>,
    pub path: &'r str,
    pub offset: usize,
    /// The register's integer type.
    pub word: String,
    pub ty: Type,
    /// What `read_fields` gives.
    pub value: Type,
    /// What the closure of `modify` or `write_fields` is given.
    pub change: Type,
}

pub(super) fn access_in_words(can_read: bool, can_write: bool) -> &'static str {
    match (can_read, can_write) {
        (true, true) => "read-write",
        (true, false) => "read-only",
        (false, _) => "write-only",
    }
}

impl Writer<'_, '_> {
    pub(super) fn register(&mut self, register: &Register, offset: usize, path: &str) -> Result<Written, Problem> {
        let &Register { bits, can_read, can_write, reset, .. } = register;
        let declared = register.fields.iter().map(|it| Declared { name: it.name, dim: it.dim, group: None });
        let all =
            members(&declared.collect::<Vec<_>>(), &mut Scope::default()).map_err(|why| Problem::new(offset, why))?;
        let name = self.scope.fresh(&format!("{path}{TYPE}"));
        let [ty, value, change] = ["field"; 3].map(Type::new);
        let (word, neighbours) = (format!("u{bits}"), Neighbours::of(register));
        let mut draft = Draft { register, neighbours, path, offset, word: word.clone(), ty, value, change };
        let (mut read, mut write) = (Accessor::default(), Accessor::default());
        for (field, members) in register.fields.iter().zip(all) {
            let values = self.field(&mut draft, field, &members);
            // A register that is just one field has that field's named values.
            if register.fields.len() == 1 && field.shift == 0 && field.dim.is_none() {
                (read.gives, write.takes) = (values.read.filter(|_| field.width == bits), values.written);
            }
        }
        let ty = &mut draft.ty;
        ty.method("Where it is in memory.", "@inline pub fn address(self): usize { return self.base; }");
        let code = format!("@inline pub fn reset_value(self): {word} {{ return {reset:#x}; }}");
        ty.method("What it holds after a reset. This reads nothing.", &code);
        if can_read {
            let body = format!("return (self.base as *{word}).read_volatile();");
            ty.add("/// Reads it once.\n", &format!("@inline pub unsafe fn read(self): {word} {{ {body} }}"), read);
        } else {
            ty.refuse("read", WRITE_ONLY, &[]);
        }
        if can_write {
            let body = format!("(self.base as *+{word}).write_volatile(value);");
            let code = format!("@inline pub unsafe fn write(self, value: {word}) {{ {body} }}");
            ty.add("/// Writes it once.\n", &code, write);
        } else {
            ty.refuse("write", READ_ONLY, &[]);
        }
        if !register.fields.is_empty() {
            self.read_fields(&mut draft);
            self.write_fields(&mut draft);
        }
        self.output.add_type("copy struct", &name, "base: usize", draft.ty);
        let effect = if register.read_has_effect { " Reading it has an effect." } else { "" };
        let access = access_in_words(can_read, can_write);
        let facts = format!("A {access} register of {bits} bits, which is {reset:#x} after a reset.{effect}");
        Ok(Written { name, extent: (bits / 8).into(), docs: docs(register.description, &facts) })
    }

    fn read_fields(&mut self, Draft { register, path, word, ty, value, .. }: &mut Draft) {
        if !register.can_read {
            return ty.refuse("read_fields", WRITE_ONLY, &[]);
        }
        let name = self.scope.fresh(&format!("{path}_Value"));
        value.method("All that was read.", &format!("@inline pub fn bits(self): {word} {{ return self.word; }}"));
        self.output.add_type("copy struct", &name, &format!("word: {word}"), std::mem::take(value));
        let body = format!("return {name} {{ word: self.read() }};");
        let code = format!("@inline pub unsafe fn read_fields(self): {name} {{ {body} }}");
        ty.method("Reads it once. The result has the value of each field.", &code);
    }

    fn write_fields(&mut self, Draft { register, neighbours, path, word, ty, change, .. }: &mut Draft) {
        if !register.can_write {
            return ["modify", "write_fields"].into_iter().for_each(|method| ty.refuse(method, READ_ONLY, &[]));
        }
        let name = self.scope.fresh(&format!("{path}_Change"));
        // It moves, so that `fields.A(1); fields` is an error and not a change that is lost.
        self.output.add_type("struct", &name, &format!("mask: {word}, bits: {word}"), std::mem::take(change));
        let code = |method: &str, kept: u64| {
            let given = format!("let given = set({name} {{ mask: 0, bits: 0 }});");
            let call =
                format!("change<{word}>(self.base, {kept:#x}, {:#x}, given.mask, given.bits);", neighbours.quiet);
            format!("@inline pub unsafe fn {method}<F: fn+({name}): {name}>(self, var set: F) {{ {given} {call} }}")
        };
        let docs = "Writes it once. The fields that `set` leaves out get their reset values, and flags are left alone.";
        ty.method(docs, &code("write_fields", 0));
        let docs =
            "Changes the fields that `set` gives, as in `|fields| fields.A(1).B(2)`, and leaves the others alone.";
        match neighbours.obstacle(0) {
            Some(why) => ty.refuse("modify", "cannot be changed in part", &[&why, WRITE_IT_ALL]),
            None => ty.method(docs, &code("modify", neighbours.kept)),
        }
    }
}
