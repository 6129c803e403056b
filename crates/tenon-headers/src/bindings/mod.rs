//! Writes a header's functions, variables, constants and typedefs as Tenon items.

mod records;
mod types;
mod volatile;

use std::fmt::Write;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use tenon_abi::Type;
use tenon_base::{Span, Target};
use tenon_c::code::Definition;
use tenon_c::{CType, Entity, Linkage, RecordId, Value};
use tenon_names::ModuleId;
use tenon_types::imported::{Function, Global, Macro, Origin, Record};

use self::records::Records;
pub(crate) use self::types::Unit;
use self::types::Written;
pub(crate) use self::volatile::VolatileTypes;
use crate::numbers::float;

/// What an item of the written source is, with the facts about it that Tenon's syntax cannot say.
pub(crate) enum ItemDetails {
    /// With each header's record that it stands for.
    Record(Record, Vec<(ModuleId, RecordId)>),
    Alias,
    /// With the symbols that its code needs, if the header defines it.
    Function(Function, Vec<Arc<Definition>>),
    Global(Global),
}

/// The items of the written source, in order.
pub(crate) struct Item {
    pub details: ItemDetails,
    /// The header whose module has it, and under which name.
    pub binding: Option<(ModuleId, String)>,
    /// The name means this item only in a type, as with `struct stat` beside the function `stat`.
    pub is_hidden_tag: bool,
}

/// A name that follows a header's alias, and what C calls the things that it may mean.
pub(crate) struct Mention<'a> {
    pub name: &'a str,
    pub span: Span,
    pub ordinary: Option<String>,
    pub tag: Option<String>,
}

impl Mention<'_> {
    fn in_c(&self, unit: &Unit) -> Macro {
        Macro { header: unit.module, name: self.ordinary.clone().unwrap_or_default() }
    }
}

pub(crate) struct Bindings<'a> {
    target: Target,
    records: Records<'a>,
    /// How many types are being written, each inside the last.
    depth: u32,
    text: String,
    items: Vec<Item>,
}

/// A name that is not taken and that Tenon does not reserve, by adding `_` as need be.
fn free_name(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let mut name = name.replace('$', "_");
    while tenon_syntax::is_reserved(&name) || is_taken(&name) {
        name.push('_');
    }
    name
}

impl<'a> Bindings<'a> {
    pub fn new(units: &'a [Unit], target: Target) -> Bindings<'a> {
        Bindings { target, records: Records::new(units), depth: 0, text: String::new(), items: Vec::new() }
    }

    pub fn finish(mut self, volatile: &VolatileTypes) -> (String, Vec<Item>) {
        let first_record = self.items.len();
        self.write_records();
        for (key, position) in &self.records.known {
            if let ItemDetails::Record(record, sources) = &mut self.items[first_record + position].details {
                record.is_volatile |= volatile.records.contains(key);
                sources.push(*key);
            }
        }
        (self.text, self.items)
    }

    /// Adds an item, documented by the place of its C declaration.
    pub fn push(&mut self, unit: &Unit, span: Span, text: &str, details: ItemDetails) {
        if let Some((file, line)) = unit.header.locate(span) {
            _ = writeln!(self.text, "/// From {file}:{line}.");
        }
        _ = writeln!(self.text, "{text}");
        self.items.push(Item { details, binding: None, is_hidden_tag: false });
    }

    pub fn add(&mut self, unit: &'a Unit, mention: &Mention) -> Written<()> {
        let mut outcome = Ok(());
        // The ordinary name goes last, since it hides a tag of the same spelling and so decides the outcome.
        for (name, is_tag) in [(&mention.tag, true), (&mention.ordinary, false)] {
            let Some(entity) = name.as_ref().and_then(|name| unit.entities.get(name)) else { continue };
            outcome = entity.as_ref().map_err(String::clone).and_then(|entity| self.entity(unit, mention, entity));
            if let (Ok(()), Some(item)) = (&outcome, self.items.last_mut()) {
                item.binding = Some((unit.module, mention.name.to_owned()));
                item.is_hidden_tag = is_tag && mention.ordinary.is_some();
            }
        }
        outcome
    }

    fn entity(&mut self, unit: &'a Unit, mention: &Mention, entity: &Entity) -> Written<()> {
        let name = mention.name;
        match entity {
            Entity::Type(ty) => {
                let span = if let CType::Typedef(id) = ty { unit.declarations.typedefs[*id].span } else { Span::NONE };
                let text = format!("pub type {name} = {};", self.ty(unit, ty)?);
                self.push(unit, span, &text, ItemDetails::Alias);
            }
            &Entity::Function(index) => self.function(unit, mention, index)?,
            &Entity::Variable(index) => self.variable(unit, mention, &unit.declarations.variables[index])?,
            Entity::Constant(ty, value) => match (self.ty(unit, ty)?, self.value(unit, ty, value)) {
                (written, Ok(value_text)) => {
                    let exact = if let Value::Real(real) = value { Some(*real) } else { None };
                    let text = format!("pub const {name}: {written} = {value_text};");
                    self.push(unit, Span::NONE, &text, ItemDetails::Global(Global::Constant { exact }));
                }
                // C can make what Tenon's literals cannot, such as text that is not UTF-8.
                (_, Err(_)) => self.code(unit, mention),
            },
            Entity::Code { types, .. } => {
                // Writing a type imports the records in it.
                types.iter().for_each(|ty| _ = self.ty(unit, ty));
                self.code(unit, mention);
            }
        }
        Ok(())
    }

    /// The item only gives the name a meaning. Each use has a type of its own.
    fn code(&mut self, unit: &Unit, mention: &Mention) {
        let used = mention.in_c(unit);
        let docs = unit.header.show(&used.name).map_or(String::new(), |definition| format!("/// From {definition}.\n"));
        let text = format!("{docs}pub static var {}: void = in_c;", mention.name);
        self.push(unit, Span::NONE, &text, ItemDetails::Global(Global::Macro(used)));
    }

    fn variable(&mut self, unit: &'a Unit, mention: &Mention, variable: &tenon_c::Variable) -> Written<()> {
        let origin = origin(unit, &variable.name, &variable.linkage, mention.span)?;
        let (written, is_address) = match unit.declarations.resolve(&variable.ty) {
            CType::Array(element, None) => (self.element(unit, element)?, true),
            _ => (self.ty(unit, &variable.ty)?, false),
        };
        let (is_const, is_volatile) =
            (unit.declarations.is_const(&variable.ty), unit.declarations.is_volatile(&variable.ty));
        let details = Global::Variable { origin, is_const, is_volatile, is_address };
        self.push(
            unit,
            variable.span,
            &format!("pub static var {}: {written} = in_c;", mention.name),
            ItemDetails::Global(details),
        );
        Ok(())
    }

    fn function(&mut self, unit: &'a Unit, mention: &Mention, index: usize) -> Written<()> {
        let (name, function) = (mention.name, &unit.declarations.functions[index]);
        let externals = unit.compiled.get(&index).cloned().transpose()?;
        let origin = origin(unit, &function.name, &function.linkage, mention.span)?;
        let (mut parameters, result) = self.signature(unit, &function.ty)?;
        let mut names = FxHashSet::default();
        for (written, parameter) in parameters.iter_mut().zip(&function.ty.parameters) {
            let given = parameter.name.as_deref().map(|name| name.trim_start_matches('_'));
            let given = given.filter(|name| name.starts_with(char::is_alphabetic));
            let name = given.map_or_else(|| "_".to_owned(), |name| free_name(name, |name| names.contains(name)));
            *written = format!("{name}: {written}");
            names.insert(name);
        }
        let result = if function.never_returns && result.is_empty() { ": never" } else { &result };
        let text = format!("pub extern {}fn {name}({}){result};", self.convention(&function.ty), parameters.join(", "));
        let pointees = function.ty.parameters.iter().map(|parameter| unit.pointee(&parameter.ty)).collect();
        let inline = externals.is_some().then_some(index);
        let unprototyped = (!function.ty.has_prototype && inline.is_none()).then(|| mention.in_c(unit));
        let details = Function { origin, pointees, inline, unprototyped };
        self.push(unit, function.span, &text, ItemDetails::Function(details, externals.unwrap_or_default()));
        Ok(())
    }

    fn value(&mut self, unit: &'a Unit, ty: &CType, value: &Value) -> Written {
        let written = self.ty(unit, ty)?;
        let too_complex = || "its value is too complex".to_owned();
        Ok(match (unit.declarations.resolve(ty), value) {
            (CType::Pointer(_), Value::Integer(0)) => "null".to_owned(),
            (CType::Pointer(_), Value::Integer(address)) => format!("{address} as {}", written.trim_end_matches('?')),
            (CType::Scalar(Type::Bool), Value::Integer(truth)) => (*truth != 0).to_string(),
            (_, Value::Integer(number)) => number.to_string(),
            (_, Value::Large(number)) => number.to_string(),
            (CType::Scalar(Type::F32), Value::Real(real)) if real.to_f32().is_finite() => {
                format!("{:?}", real.to_f32())
            }
            (_, Value::Real(_)) if float(&unit.declarations, ty).is_none() => return Err(too_complex()),
            (_, Value::Real(real)) => match real.to_f64() {
                real if real.is_nan() => format!("{}(0.0 / 0.0)", if real.is_sign_negative() { "-" } else { "" }),
                real if real.is_infinite() => format!("{:?} / 0.0", real.signum()),
                real => format!("{real:?}"),
            },
            (_, Value::Text(bytes)) => {
                let text = str::from_utf8(bytes).ok().filter(|text| !text.contains('\0') && written == "*u8");
                let escape = |next: char| match next {
                    '"' | '\\' | '$' => format!("\\{next}"),
                    ' '..='~' => next.to_string(),
                    _ => next.escape_unicode().to_string(),
                };
                let text: String =
                    text.ok_or("its text is not UTF-8, or has a NUL in it")?.chars().map(escape).collect();
                format!("c\"{text}\"")
            }
            (&CType::Array(ref element, Some(length)), Value::Parts(parts)) if parts.len() as u64 == length => {
                let is_text = matches!(unit.declarations.resolve(element), CType::Scalar(Type::Char));
                let parts = parts.iter().map(|(_, part)| match part {
                    Value::Integer(byte) if is_text => Ok((*byte as u8).to_string()),
                    _ => self.value(unit, element, part),
                });
                format!("[{}]", parts.collect::<Written<Vec<_>>>()?.join(", "))
            }
            (&CType::Record(id), Value::Parts(parts)) => {
                let fields = &unit.declarations.records[id].fields;
                let parts = parts.iter().map(|(index, part)| {
                    let name = fields[*index].name.as_deref().ok_or_else(too_complex)?;
                    Ok(format!("{}: {}", free_name(name, |_| false), self.value(unit, &fields[*index].ty, part)?))
                });
                format!("{written} {{ {} }}", parts.collect::<Written<Vec<_>>>()?.join(", "))
            }
            (_, Value::Parts(_) | Value::Address(..)) => return Err(too_complex()),
        })
    }
}

fn origin(unit: &Unit, name: &str, linkage: &Linkage, span: Span) -> Written<Origin> {
    Ok(Origin { symbol: unit.declarations.symbol(name, linkage)?, header: unit.module, span })
}
