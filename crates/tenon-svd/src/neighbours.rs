//! What to write to the rest of a register, so that changing some fields does nothing to the others.

use svd_parser::svd::ModifiedWriteValues as OnWrite;

use crate::read::{Field, Register, ones};

pub(crate) struct Neighbours<'r> {
    register: &'r Register<'r>,
    /// The bits that are read and written back.
    pub kept: u64,
    /// The reset value, except that a flag has the value that leaves it alone.
    pub quiet: u64,
}

impl<'r> Neighbours<'r> {
    pub fn of(register: &'r Register<'r>) -> Neighbours<'r> {
        let bits_of = |test: &dyn Fn(&Field) -> bool| {
            register.fields.iter().filter(|field| test(field)).fold(0, |all, field| all | field.mask)
        };
        let rest = ones(register.bits) & !bits_of(&|_| true);
        let harmless = |bit| {
            let rest = if harmless_bit(register.on_write) == Some(bit) { rest } else { 0 };
            rest | bits_of(&|field| harmless_bit(field.on_write).or_else(|| harmless_by_names(field)) == Some(bit))
        };
        let (zeros, ones) = (harmless(false), harmless(true));
        let mut kept = bits_of(&|field| field.can_read && field.can_write);
        // C writes back the read-only and reserved bits too. They are not worth a read that has an effect.
        if register.can_read && !register.read_has_effect {
            kept |= rest | bits_of(&|field| field.can_read);
        }
        Neighbours { register, kept: kept & !(zeros | ones), quiet: (register.reset | ones) & !zeros }
    }

    /// Why the bits of `changed` cannot be written without harm to the others, if that is so.
    pub fn obstacle(&self, changed: u64) -> Option<String> {
        let mut others = self.register.fields.iter().filter(|field| field.mask & !changed != 0);
        if let Some(field) = others.find(|field| matches!(field.on_write, OnWrite::Clear | OnWrite::Set)) {
            let verb = if field.on_write == OnWrite::Clear { "clears" } else { "sets" };
            return Some(format!("every write of the register {verb} the field `{}`", field.name));
        }
        (self.register.read_has_effect && self.kept & !changed != 0)
            .then(|| "to keep the other fields it would read the register, and reading that has an effect".into())
    }
}

/// The bit that a flag ignores when it is written.
fn harmless_bit(on_write: OnWrite) -> Option<bool> {
    match on_write {
        OnWrite::OneToClear | OnWrite::OneToSet | OnWrite::OneToToggle => Some(false),
        OnWrite::ZeroToClear | OnWrite::ZeroToSet | OnWrite::ZeroToToggle => Some(true),
        OnWrite::Clear | OnWrite::Set | OnWrite::Modify => None,
    }
}

/// Some makers mark a flag only by its names: it reads as `Enabled` or `Disabled`, and all that can be written is `Clear`.
fn harmless_by_names(field: &Field) -> Option<bool> {
    let mut written = field.values.iter().filter(|value| value.is_written);
    let only = written.next().filter(|only| field.width == 1 && !only.is_read)?;
    written.all(|other| other.number == only.number).then_some(only.number == 0)
}
