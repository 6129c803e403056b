//! ELF executables and shared libraries.
//!
//! An executable without imports is static. It is position-independent if it relocates itself, and otherwise has a
//! fixed address. Anything else is dynamic and position-independent.

use object::write::elf::{FileHeader, ProgramHeader, SectionHeader, Sym, Writer};
use object::{Endianness, elf};
use tenon_base::IdVec;

use super::dynamic::{self, Dynamic};
use super::segments::{Placement, lay_out};
use crate::{Definition, Error, Object, Section, SectionId, SectionKind, Symbol, SymbolId, SymbolKind};

/// A shared library has no `entry`.
pub(crate) fn executable(object: &Object, entry: Option<SymbolId>) -> Result<Vec<u8>, Error> {
    let imports = object.symbols.iter().any(|symbol| symbol.definition.is_none());
    if entry.is_some() && !(imports && object.target.loads_libraries()) && object.relocation_plan.is_none() {
        return write(object, entry, None, |order, writer| lay_out(object, order, None, writer));
    }
    let mut object = object.clone();
    let dynamic = dynamic::add(&mut object, entry);
    if let Some(plan) = object.relocation_plan {
        super::self_relocation::fill_plan(&mut object, plan, &dynamic);
    }
    write(&object, entry, Some(&dynamic), |order, writer| lay_out(&object, order, Some(&dynamic), writer))
}

/// The sections in file order.
pub(super) fn section_order(object: &Object) -> Vec<SectionId> {
    let mut order: Vec<SectionId> = object.sections.ids().collect();
    order.sort_by_key(|&id| object.sections[id].kind);
    order
}

/// `lay_out` reserves the program headers, and the contents of the sections in the order that it is given.
pub(crate) fn write(
    object: &Object,
    entry: Option<SymbolId>,
    dynamic: Option<&Dynamic>,
    lay_out: impl FnOnce(&[SectionId], &mut Writer) -> (Vec<ProgramHeader>, IdVec<SectionId, Placement>),
) -> Result<Vec<u8>, Error> {
    let order = section_order(object);
    let named = object.symbols.entries().filter(|(_, symbol)| !symbol.name.is_empty());
    let value =
        |id| object.symbols[id].definition.map(|at| Definition { offset: at.offset + object.mode_bit(id), ..at });
    let mut symbols: Vec<_> = named.filter_map(|(id, symbol)| Some((symbol, value(id)?))).collect();
    symbols.sort_by_key(|(symbol, _)| symbol.global);

    let mut bytes = Vec::new();
    let mut writer = Writer::new(Endianness::Little, object.target.word_bytes() == 8, &mut bytes);
    writer.reserve_file_header();
    let (segments, placements) = lay_out(&order, &mut writer);
    let address_of = |symbol: SymbolId| value(symbol).map(|at| placements[at.section].address + at.offset);

    writer.reserve_null_section_index();
    let mut indices = IdVec::filled(None, order.len());
    let mut section_names = Vec::new();
    let is_table = |id| dynamic.is_some_and(|dynamic| dynamic.tables.iter().any(|table| table.section == id));
    let has_symbol = |id| symbols.iter().any(|(_, definition)| definition.section == id);
    let listed: Vec<SectionId> =
        order.iter().copied().filter(|&id| object.sections[id].size > 0 || is_table(id) || has_symbol(id)).collect();
    for &id in &listed {
        indices[id] = Some(writer.reserve_section_index());
        section_names.push(writer.add_section_name(section_name(&object.sections[id]).as_bytes()));
    }
    writer.reserve_null_symbol_index();
    let mut symbol_names = Vec::new();
    for (symbol, definition) in &symbols {
        writer.reserve_symbol_index(indices[definition.section]);
        symbol_names.push(Some(writer.add_string(symbol.name.as_bytes())));
    }
    writer.reserve_symtab_section_index();
    writer.reserve_strtab_section_index();
    writer.reserve_shstrtab_section_index();
    writer.reserve_symtab();
    writer.reserve_strtab();
    writer.reserve_shstrtab();
    writer.reserve_section_headers();

    writer.write_file_header(&FileHeader {
        os_abi: elf::ELFOSABI_NONE,
        abi_version: 0,
        e_type: if dynamic.is_some() { elf::ET_DYN } else { elf::ET_EXEC },
        e_machine: object.machine.elf.e_machine,
        e_entry: entry
            .map_or(Ok(0), |id| address_of(id).ok_or_else(|| Error::Undefined(object.symbols[id].name.clone())))?,
        e_flags: object.machine.elf.e_flags,
    })?;
    writer.write_align_program_headers();
    for segment in &segments {
        writer.write_program_header(segment);
    }
    for &id in order.iter().filter(|&&id| object.sections[id].kind != SectionKind::Zeroed) {
        writer.pad_until(placements[id].offset as usize);
        writer.write(&object.relocated(id, placements[id].address, |relocation| address_of(relocation.symbol))?);
    }
    writer.write_null_symbol();
    for ((symbol, definition), name) in symbols.iter().zip(symbol_names) {
        writer.write_symbol(&Sym {
            name,
            section: indices[definition.section],
            st_info: symbol_info(symbol),
            st_other: elf::STV_DEFAULT,
            st_shndx: 0,
            st_value: placements[definition.section].address + definition.offset,
            st_size: definition.size,
        });
    }
    writer.write_strtab();
    writer.write_shstrtab();
    writer.write_null_section_header();
    for (&id, name) in listed.iter().zip(section_names) {
        let mut header = section_header(&object.sections[id], placements[id], name);
        if dynamic.is_some() && object.sections[id].kind == SectionKind::ReadOnlyPointers {
            header.sh_flags |= u64::from(elf::SHF_WRITE);
        }
        match object.sections[id].name.as_deref() {
            Some(crate::THREAD_LOCAL) => header.sh_flags |= u64::from(elf::SHF_TLS),
            Some(crate::CONSTRUCTORS) => header.sh_type = elf::SHT_INIT_ARRAY,
            Some(crate::DESTRUCTORS) => header.sh_type = elf::SHT_FINI_ARRAY,
            _ => {}
        }
        if let Some(table) = dynamic.iter().flat_map(|dynamic| &dynamic.tables).find(|table| table.section == id) {
            header.sh_link = table.link.and_then(|link| indices[link]).map_or(0, |index| index.0);
            (header.sh_type, header.sh_info, header.sh_entsize) = (table.kind, table.info, table.entry_size);
        }
        writer.write_section_header(&header);
    }
    writer.write_symtab_section_header(1 + symbols.partition_point(|(symbol, _)| !symbol.global) as u32);
    writer.write_strtab_section_header();
    writer.write_shstrtab_section_header();
    Ok(bytes)
}

fn section_name(section: &Section) -> &str {
    section.name.as_deref().unwrap_or(match section.kind {
        SectionKind::ReadOnly => ".rodata",
        SectionKind::ReadOnlyPointers => ".data.rel.ro",
        SectionKind::Code => ".text",
        SectionKind::Data => ".data",
        SectionKind::Zeroed => ".bss",
        SectionKind::Debug => ".debug",
    })
}

fn section_header(section: &Section, placement: Placement, name: object::write::StringId) -> SectionHeader {
    let flags = match section.kind {
        SectionKind::ReadOnly | SectionKind::ReadOnlyPointers => elf::SHF_ALLOC,
        SectionKind::Code => elf::SHF_ALLOC | elf::SHF_EXECINSTR,
        SectionKind::Data | SectionKind::Zeroed => elf::SHF_ALLOC | elf::SHF_WRITE,
        SectionKind::Debug => 0,
    };
    SectionHeader {
        name: Some(name),
        sh_type: match section.kind {
            SectionKind::Zeroed => elf::SHT_NOBITS,
            _ if section.name.as_deref() == Some(super::arm::ATTRIBUTES) => elf::SHT_ARM_ATTRIBUTES,
            _ => elf::SHT_PROGBITS,
        },
        sh_flags: flags.into(),
        sh_addr: placement.address,
        sh_offset: placement.offset,
        sh_size: section.size,
        sh_link: 0,
        sh_info: 0,
        sh_addralign: section.align,
        sh_entsize: 0,
    }
}

pub(super) fn symbol_info(symbol: &Symbol) -> u8 {
    let binding = if symbol.global { elf::STB_GLOBAL } else { elf::STB_LOCAL };
    let kind = match symbol.kind {
        SymbolKind::Function => elf::STT_FUNC,
        SymbolKind::Data => elf::STT_OBJECT,
        SymbolKind::Label => elf::STT_NOTYPE,
    };
    binding << 4 | kind
}
