//! Writes C's structs and unions as Tenon's.
//!
//! As in C, a record that two headers declare alike is one type, and one that a header leaves incomplete is the one
//! that another completes.

use rustc_hash::{FxHashMap, FxHashSet};
use tenon_c::{CType, Problem, RecordId};
use tenon_names::ModuleId;
use tenon_types::IntKind;
use tenon_types::imported::{BitUnit, Bits, Member, Pointee, Record, RecordLayout};
use tenon_types::resolve::is_primitive_name;

use super::types::Unit;
use super::{Bindings, ItemDetails, free_name};
use crate::numbers::integer;

/// The names from the prelude that the written types use, and that no record may hide.
const NUMBER_NAMES: [&str; 5] = ["c_float16", "c_float128", "c_longdouble", "c_complex", "c_vector"];

type Source<'a> = (&'a Unit<'a>, RecordId);

pub(super) struct Records<'a> {
    /// The first definition of each tag.
    definitions: FxHashMap<&'a str, Source<'a>>,
    /// Each record that has been given a name, in order.
    named: Vec<(String, Source<'a>)>,
    positions: FxHashMap<String, usize>,
    /// The position of each record that a header's types have led to.
    pub known: FxHashMap<(ModuleId, RecordId), usize>,
}

impl<'a> Records<'a> {
    pub fn new(units: &'a [Unit]) -> Records<'a> {
        let mut definitions = FxHashMap::default();
        for unit in units {
            for (id, record) in unit.declarations.records.entries().filter(|(_, record)| record.layout.is_ok()) {
                record.tag.iter().for_each(|tag| _ = definitions.entry(tag.as_str()).or_insert((unit, id)));
            }
        }
        Records { definitions, named: Vec::new(), positions: FxHashMap::default(), known: FxHashMap::default() }
    }
}

fn is_same((a, first): Source, (b, second): Source) -> bool {
    let (a, b) = (&a.declarations.records[first], &b.declarations.records[second]);
    a.layout.as_ref().ok() == b.layout.as_ref().ok()
        && a.fields.iter().map(|field| &field.name).eq(b.fields.iter().map(|field| &field.name))
}

/// The typedef that names a record without a tag.
fn alias<'a>((unit, id): Source<'a>) -> Option<&'a tenon_c::Typedef> {
    let is_alias = |typedef: &&tenon_c::Typedef| matches!(typedef.ty, CType::Record(named) if named == id);
    unit.declarations.records[id].tag.is_none().then(|| unit.declarations.typedefs.iter().find(is_alias))?
}

fn c_name((unit, id): Source) -> Option<String> {
    let tagged = unit.declarations.records[id].tag.as_ref().map(|_| unit.declarations.record_name(id));
    tagged.or_else(|| alias((unit, id)).map(|alias| alias.name.clone()))
}

/// The fields of a record that is being written.
#[derive(Default)]
struct Fields {
    /// Each field's name, and its type. The hidden ones have no name.
    written: Vec<(Option<String>, String)>,
    offsets: Vec<u64>,
    pointees: Vec<Pointee>,
    volatile: Vec<bool>,
    bit_units: Vec<BitUnit>,
    members: FxHashMap<String, Member>,
    /// Where the last field ends, if it holds bit-fields.
    bits_end: Option<u64>,
    is_packed: bool,
}

impl Fields {
    fn push(&mut self, name: Option<String>, ty: String, offset: u64, pointee: Pointee) -> u32 {
        self.written.push((name, ty));
        self.offsets.push(offset);
        self.pointees.push(pointee);
        // A field that takes the place of one for bit-fields stays volatile.
        self.volatile.resize(self.offsets.len(), false);
        self.bits_end = None;
        self.offsets.len() as u32 - 1
    }

    fn push_bytes(&mut self, offset: u64, count: u64) -> u32 {
        self.push(None, format!("[u8; {count}]"), offset, Pointee::AsWritten)
    }

    /// Bit-fields that share a byte share a field. Returns that field, and the position of the bits in it.
    fn push_bits(&mut self, mut offset: u64, bits: tenon_abi::Bits, is_union: bool) -> (u32, u32) {
        let (mut shift, end) = (bits.shift, offset + u64::from((bits.shift + bits.width).div_ceil(8)));
        if !is_union && self.bits_end.is_some_and(|end| offset < end) {
            let start = self.offsets.pop().unwrap_or(offset);
            (shift, offset) = (shift + 8 * (offset - start) as u32, start);
            self.written.pop();
            self.pointees.pop();
        }
        let field = self.push_bytes(offset, end - offset);
        self.bits_end = Some(end);
        (field, shift)
    }
}

impl<'a> Bindings<'a> {
    /// A record with neither tag nor typedef is named after the member that has it, `within`.
    pub fn record_name(&mut self, unit: &'a Unit, id: RecordId, within: Option<String>) -> String {
        let records = &mut self.records;
        let position = *records.known.entry((unit.module, id)).or_insert_with(|| {
            let record = &unit.declarations.records[id];
            let completed = record.tag.as_deref().and_then(|tag| records.definitions.get(tag));
            let source = completed.filter(|_| record.layout.is_err()).copied().unwrap_or((unit, id));
            let wanted = record.tag.as_deref().or(alias(source).map(|alias| &*alias.name)).or(within.as_deref());
            let is_other =
                |name: &str| records.positions.get(name).is_some_and(|&at| !is_same(records.named[at].1, source));
            let name = free_name(wanted.unwrap_or("anonymous"), |name| {
                is_primitive_name(name) || NUMBER_NAMES.contains(&name) || is_other(name)
            });
            *records.positions.entry(name.clone()).or_insert_with(|| {
                records.named.push((name, source));
                records.named.len() - 1
            })
        });
        records.named[position].0.clone()
    }

    /// Writes every record that has been named, which names those that it refers to.
    pub fn write_records(&mut self) {
        let mut next = 0;
        while let Some((name, (unit, id))) = self.records.named.get(next).cloned() {
            next += 1;
            let record = &unit.declarations.records[id];
            let laid_out = match &record.layout {
                Ok(laid_out) if i32::try_from(laid_out.layout().size).is_ok() => laid_out,
                Ok(_) => {
                    self.write_opaque((unit, id), &name, "it is too large".to_owned());
                    continue;
                }
                Err(problem) => {
                    let is_incomplete = matches!(problem, Problem::Incomplete(_));
                    let why = if is_incomplete { "its header does not define it".into() } else { problem.to_string() };
                    self.write_opaque((unit, id), &name, why);
                    continue;
                }
            };
            let Fields { written, offsets, pointees, volatile, bit_units, members, is_packed, .. } =
                self.fields((unit, id), &name, laid_out);
            let keyword = if record.is_union && !written.is_empty() { "union" } else { "copy struct" };
            let mut text = format!("{}pub {keyword} {name} {{\n", if is_packed { "@packed " } else { "" });
            for (index, (field, ty)) in written.iter().enumerate() {
                let hidden = || free_name(&format!("_{index}"), |name| members.contains_key(name));
                text += &format!("    {}: {ty},\n", field.as_ref().map_or_else(hidden, |name| format!("pub {name}")));
            }
            let tenon_abi::Layout { size, align } = laid_out.layout();
            let align = align.max(alias((unit, id)).and_then(|alias| alias.align).unwrap_or(1));
            let layout = Ok(RecordLayout { size, align, offsets, passed: unit.passed(&CType::Record(id)) });
            let has_volatile_field = |held: &CType| match held {
                &CType::Record(id) => {
                    unit.declarations.records[id].fields.iter().any(|it| unit.declarations.is_volatile(&it.ty))
                }
                _ => false,
            };
            let details = Record {
                header: unit.module,
                name: c_name((unit, id)),
                layout,
                members,
                pointees,
                volatile_fields: volatile,
                holds_volatile: unit.declarations.find_held(&CType::Record(id), &has_volatile_field).is_some(),
                is_volatile: false,
                bit_units,
            };
            self.push(unit, record.span, &(text + "}"), ItemDetails::Record(details, Vec::new()));
        }
    }

    fn write_opaque(&mut self, (unit, id): Source, name: &str, why: String) {
        let (members, pointees, volatile_fields, holds_volatile, is_volatile, bit_units) = Default::default();
        let record = Record {
            header: unit.module,
            name: c_name((unit, id)),
            layout: Err(why),
            members,
            pointees,
            volatile_fields,
            holds_volatile,
            is_volatile,
            bit_units,
        };
        self.push(
            unit,
            unit.declarations.records[id].span,
            &format!("pub struct {name} {{}}"),
            ItemDetails::Record(record, Vec::new()),
        );
    }

    fn fields(&mut self, (unit, id): Source<'a>, record_name: &str, laid_out: &tenon_abi::Record) -> Fields {
        let (declarations, mut fields) = (&unit.declarations, Fields::default());
        let taken: FxHashSet<&str> = member_names((unit, id)).into_iter().collect();
        let spell = |name: &str| free_name(name, |other| other != name && taken.contains(other));
        for (field, member) in declarations.records[id].fields.iter().zip(laid_out.members()) {
            let name = field.name.as_deref().map(spell);
            if let Some(bits) = member.bits {
                let Some(name) = name else { continue };
                let (index, shift) = fields.push_bits(member.offset, bits, laid_out.is_union());
                fields.volatile[index as usize] |= declarations.is_volatile(&field.ty);
                let bit_unit = bit_unit(unit, laid_out, member, index);
                fields.bit_units.extend(bit_unit.filter(|it| fields.bit_units.last() != Some(it)));
                let found = integer(declarations, &field.ty).filter(|_| bits.width <= 64);
                let found =
                    found.map(|ty| Member::Bits(Bits { field: index, shift, width: bits.width, ty, unit: bit_unit }));
                fields.members.insert(
                    name,
                    found.unwrap_or_else(|| Member::Refused("it is a bit-field of more than 64 bits".into())),
                );
                continue;
            }
            let position = fields.offsets.len().to_string();
            let inner = innermost_record(unit, &field.ty);
            if let Some(inner) = inner {
                self.record_name(unit, inner, Some(format!("{record_name}_{}", name.as_ref().unwrap_or(&position))));
            }
            let natural = declarations.target.layout(&member.ty).unwrap_or(tenon_abi::Layout { size: 0, align: 1 });
            let details = match self.ty(unit, &field.ty) {
                Ok(ty) => {
                    fields.is_packed |=
                        member.offset % u64::from(natural.align) != 0 || laid_out.layout().align < natural.align;
                    Member::Field(fields.push(name.clone(), ty, member.offset, unit.pointee(&field.ty)))
                }
                Err(why) => {
                    fields.push_bytes(member.offset, natural.size);
                    Member::Refused(why)
                }
            };
            if let Some(last) = fields.volatile.last_mut() {
                *last = declarations.is_volatile(&field.ty);
            }
            for inner in inner.filter(|_| name.is_none()).map(|inner| member_names((unit, inner))).unwrap_or_default() {
                fields.members.insert(spell(inner), Member::Path(vec![position.clone(), spell(inner)]));
            }
            // An anonymous member goes by its position, which no program can write as a name.
            fields.members.insert(name.unwrap_or(position), details);
        }
        for &(name, path) in taken.iter().filter_map(|first| unit.member_macros.get(first)).flatten() {
            fields.members.entry(spell(name)).or_insert_with(|| Member::Path(path.split('.').map(spell).collect()));
        }
        fields
    }
}

fn bit_unit(unit: &Unit, record: &tenon_abi::Record, member: &tenon_abi::Member, field: u32) -> Option<BitUnit> {
    let (offset, size) = unit.declarations.bit_unit(record, member)?;
    let kind = [IntKind::U8, IntKind::U16, IntKind::U32, IntKind::U64][size.ilog2() as usize];
    Some(BitUnit { field, offset: offset as u32, ty: kind.ty() })
}

/// The record that a type is, or is an array of.
fn innermost_record(unit: &Unit, ty: &CType) -> Option<RecordId> {
    match unit.declarations.resolve(ty) {
        CType::Array(element, _) => innermost_record(unit, element),
        CType::Record(id) => Some(*id),
        _ => None,
    }
}

/// The record's members, including those inside its anonymous structs and unions.
fn member_names<'a>((unit, id): Source<'a>) -> Vec<&'a str> {
    let names = |field: &'a tenon_c::Field| match &field.name {
        Some(name) => vec![name.as_str()],
        None => innermost_record(unit, &field.ty).map(|inner| member_names((unit, inner))).unwrap_or_default(),
    };
    unit.declarations.records[id].fields.iter().flat_map(names).collect()
}
