//! The part of writing an object file that is the same in every format.

use object::write::{self, StandardSection, StandardSegment, SymbolSection};
use object::{BinaryFormat, Endianness, RelocationFlags, SymbolFlags, SymbolScope};
use tenon_base::IdVec;

use crate::elf::arm::ATTRIBUTES;
use crate::{EH_FRAME, Error, Object, Relocation, SectionId, SectionKind, SymbolId, SymbolKind};

impl From<write::Error> for Error {
    fn from(error: write::Error) -> Error {
        Error::Unsupported(error.to_string())
    }
}

/// Copies `object` into the `object` crate's writer. `flags` gives the format's name for each relocation that it has.
pub(crate) fn translate(
    object: &Object,
    format: BinaryFormat,
    flags: impl Fn(&Relocation) -> Option<RelocationFlags>,
) -> Result<write::Object<'_>, Error> {
    let mut file = write::Object::new(format, object.machine.architecture, Endianness::Little);
    let mut sections: Vec<_> =
        in_file_order(object).map(|(id, section)| (id, add_section(&mut file, section))).collect();
    sections.sort_by_key(|&(id, _)| id);
    let sections: IdVec<SectionId, _> = sections.into_iter().map(|(_, written)| written).collect();
    // An unnamed symbol is left out of the file, and references to it use its section. Mach-O's linkers need a symbol,
    // so there it gets a name that starts with `l`, which they strip.
    let symbols: IdVec<SymbolId, _> = (object.symbols.entries())
        .map(|(number, symbol)| {
            let definition = symbol.definition;
            if let Some(at) = definition.filter(|_| symbol.name.is_empty() && format != BinaryFormat::MachO) {
                return (file.section_symbol(sections[at.section]), at.offset as i64);
            }
            let id = file.add_symbol(write::Symbol {
                name: symbol.name.clone().into_bytes(),
                value: definition.map_or(0, |definition| definition.offset + object.mode_bit(number)),
                size: definition.map_or(0, |definition| definition.size),
                kind: match symbol.kind {
                    SymbolKind::Function => object::SymbolKind::Text,
                    SymbolKind::Data => object::SymbolKind::Data,
                    SymbolKind::Label => object::SymbolKind::Label,
                },
                scope: if symbol.global { SymbolScope::Dynamic } else { SymbolScope::Compilation },
                weak: object.weak_imports.contains(&number) && format != BinaryFormat::Coff,
                section: definition.map_or(SymbolSection::Undefined, |at| SymbolSection::Section(sections[at.section])),
                flags: SymbolFlags::None,
            });
            if symbol.name.is_empty() {
                file.symbol_mut(id).name = format!("ltmp{}", number.0).into_bytes();
            }
            (id, 0)
        })
        .collect();
    for (id, section) in object.sections.entries() {
        for relocation in &section.relocations {
            let (symbol, offset) = match object.symbols[relocation.symbol].definition {
                Some(at) if format == BinaryFormat::MachO && section.kind == SectionKind::Debug => {
                    (file.section_symbol(sections[at.section]), 0)
                }
                _ => symbols[relocation.symbol],
            };
            let out_of_reach = || Error::OutOfReach(object.symbols[relocation.symbol].name.clone());
            let relocation = write::Relocation {
                offset: relocation.offset,
                symbol,
                addend: offset + relocation.addend,
                flags: flags(relocation).ok_or_else(out_of_reach)?,
            };
            file.add_relocation(sections[id], relocation)?;
        }
    }
    Ok(file)
}

/// Zeroed sections have no bytes, and come last.
pub(crate) fn in_file_order(object: &Object) -> impl Iterator<Item = (SectionId, &crate::Section)> {
    let part =
        |zeroed| object.sections.entries().filter(move |(_, section)| (section.kind == SectionKind::Zeroed) == zeroed);
    part(false).chain(part(true))
}

fn add_section<'a>(file: &mut write::Object<'a>, section: &'a crate::Section) -> write::SectionId {
    let (standard, segment) = match section.kind {
        SectionKind::Code => (StandardSection::Text, StandardSegment::Text),
        SectionKind::ReadOnly => (StandardSection::ReadOnlyData, StandardSegment::Text),
        SectionKind::ReadOnlyPointers => (StandardSection::ReadOnlyDataWithRel, StandardSegment::Data),
        SectionKind::Data => (StandardSection::Data, StandardSegment::Data),
        SectionKind::Zeroed => (StandardSection::UninitializedData, StandardSegment::Data),
        SectionKind::Debug => (StandardSection::ReadOnlyData, StandardSegment::Debug),
    };
    let id = match &section.name {
        Some(name) if name == EH_FRAME && section.kind == SectionKind::ReadOnly => {
            file.section_id(StandardSection::EhFrame)
        }
        Some(name) if name == ATTRIBUTES => {
            file.add_section(Vec::new(), name.clone().into(), object::SectionKind::Elf(object::elf::SHT_ARM_ATTRIBUTES))
        }
        Some(name) => {
            let name =
                if file.format() == BinaryFormat::MachO { macho_section_name(section, name) } else { name.clone() };
            let kind = if section.kind == SectionKind::Debug { object::SectionKind::Debug } else { standard.kind() };
            file.add_section(file.segment_name(segment).to_vec(), name.into_bytes(), kind)
        }
        // COFF has one name for both kinds of constant, and lets two sections have it.
        None if file.format() == BinaryFormat::Coff && section.kind == SectionKind::ReadOnlyPointers => {
            file.add_section(Vec::new(), b".rdata".to_vec(), object::SectionKind::ReadOnlyData)
        }
        None => file.section_id(standard),
    };
    if section.kind == SectionKind::Zeroed {
        file.append_section_bss(id, section.size, section.align);
    } else {
        file.set_section_data(id, &section.bytes, section.align);
    }
    id
}

/// The compiler's own sections have ELF's names, with two underscores for the dot.
pub(crate) fn macho_section_name(section: &crate::Section, name: &str) -> String {
    if section.kind == SectionKind::Debug || name == EH_FRAME { name.replacen('.', "__", 1) } else { name.to_owned() }
}
