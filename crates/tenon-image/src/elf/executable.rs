//! Static ELF executables.
//!
//! There are up to three segments: headers and constants, code, and variables. They lie end to end in the file,
//! and each starts on a fresh page in memory, so no page is both writable and executable. Debug sections follow,
//! in no segment.

use object::write::elf::{FileHeader, ProgramHeader, SectionHeader, Sym, Writer};
use object::{Endianness, elf};
use tenon_base::{Cpu, IdVec};

use crate::{EH_FRAME_INDEX, Error, Object, Section, SectionId, SectionKind, Symbol, SymbolId, SymbolKind};

const BASE_ADDRESS: u64 = 0x40_0000;

#[derive(Clone, Copy, Default)]
struct Placement {
    offset: u64,
    address: u64,
}

pub(crate) fn executable(object: &Object, entry: SymbolId) -> Result<Vec<u8>, Error> {
    let mut order: Vec<SectionId> = object.sections.ids().collect();
    order.sort_by_key(|&id| object.sections[id].kind);
    let named = object.symbols.iter().filter(|symbol| !symbol.name.is_empty());
    let mut symbols: Vec<_> = named.filter_map(|symbol| Some((symbol, symbol.definition?))).collect();
    symbols.sort_by_key(|(symbol, _)| symbol.global);

    let mut bytes = Vec::new();
    let mut writer = Writer::new(Endianness::Little, object.target.word_bytes() == 8, &mut bytes);
    writer.reserve_file_header();
    let (segments, placements) = lay_out(object, &order, &mut writer);
    let address_of =
        |symbol: SymbolId| object.symbols[symbol].definition.map(|at| placements[at.section].address + at.offset);

    writer.reserve_null_section_index();
    let mut indices = IdVec::filled(None, order.len());
    let mut section_names = Vec::new();
    for &id in &order {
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
        e_type: elf::ET_EXEC,
        e_machine: machine(object.target.cpu),
        e_entry: address_of(entry).ok_or_else(|| Error::Undefined(object.symbols[entry].name.clone()))?,
        e_flags: super::header_flags(object.target.cpu),
    })?;
    writer.write_align_program_headers();
    for segment in &segments {
        writer.write_program_header(segment);
    }
    for &id in order.iter().filter(|&&id| object.sections[id].kind != SectionKind::Zeroed) {
        writer.pad_until(placements[id].offset as usize);
        // Only imports are reached indirectly, and a static executable has none.
        writer.write(&object.relocated(id, placements[id].address, |relocation| {
            address_of(relocation.symbol).filter(|_| !relocation.kind.is_indirect())
        })?);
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
    for (&id, name) in order.iter().zip(section_names) {
        writer.write_section_header(&section_header(&object.sections[id], placements[id], name));
    }
    writer.write_symtab_section_header(1 + symbols.partition_point(|(symbol, _)| !symbol.global) as u32);
    writer.write_strtab_section_header();
    writer.write_shstrtab_section_header();
    Ok(bytes)
}

/// Reserves the program headers and the sections' contents.
fn lay_out(
    object: &Object,
    order: &[SectionId],
    writer: &mut Writer,
) -> (Vec<ProgramHeader>, IdVec<SectionId, Placement>) {
    // An AArch64 kernel may use pages of up to 64 KiB.
    let page = if object.target.cpu == Cpu::Aarch64 { 0x1_0000 } else { 0x1000 };
    let (loaded, debug) = order.split_at(order.partition_point(|&id| object.sections[id].kind != SectionKind::Debug));
    let unwind_index = loaded.iter().find(|&&id| object.sections[id].name.as_deref() == Some(EH_FRAME_INDEX));
    let mut kinds: Vec<u32> = loaded.iter().map(|&id| permissions(object.sections[id].kind)).collect();
    kinds.insert(0, elf::PF_R);
    kinds.dedup();
    writer.reserve_program_headers(kinds.len() as u32 + 1 + u32::from(unwind_index.is_some()));

    let segment = |p_type, p_flags, p_offset, p_vaddr, size| ProgramHeader {
        p_type,
        p_flags,
        p_offset,
        p_vaddr,
        p_paddr: p_vaddr,
        p_filesz: size,
        p_memsz: size,
        p_align: page,
    };
    let mut segments = Vec::new();
    let mut current = segment(elf::PT_LOAD, elf::PF_R, 0, BASE_ADDRESS, writer.reserved_len() as u64);
    let mut placements = IdVec::filled(Placement::default(), order.len());
    for &id in loaded {
        let section = &object.sections[id];
        let flags = permissions(section.kind);
        if flags != current.p_flags {
            let offset = writer.reserved_len() as u64;
            let address = (current.p_vaddr + current.p_memsz).next_multiple_of(page) + offset % page;
            segments.push(std::mem::replace(&mut current, segment(elf::PT_LOAD, flags, offset, address, 0)));
        }
        let address = (current.p_vaddr + current.p_memsz).next_multiple_of(section.align);
        placements[id] = Placement { offset: current.p_offset + (address - current.p_vaddr), address };
        current.p_memsz = address + section.size - current.p_vaddr;
        if section.kind != SectionKind::Zeroed {
            current.p_filesz = current.p_memsz;
            writer.reserve_until((current.p_offset + current.p_filesz) as usize);
        }
    }
    segments.push(current);
    segments.push(ProgramHeader { p_align: 16, ..segment(elf::PT_GNU_STACK, elf::PF_R | elf::PF_W, 0, 0, 0) });
    if let Some(&id) = unwind_index {
        let Placement { offset, address } = placements[id];
        let index = segment(elf::PT_GNU_EH_FRAME, elf::PF_R, offset, address, object.sections[id].size);
        segments.push(ProgramHeader { p_align: 4, ..index });
    }
    for &id in debug {
        let section = &object.sections[id];
        placements[id].offset = writer.reserve(section.size as usize, section.align as usize) as u64;
    }
    (segments, placements)
}

fn permissions(kind: SectionKind) -> u32 {
    match kind {
        SectionKind::ReadOnly | SectionKind::ReadOnlyPointers | SectionKind::Debug => elf::PF_R,
        SectionKind::Code => elf::PF_R | elf::PF_X,
        SectionKind::Data | SectionKind::Zeroed => elf::PF_R | elf::PF_W,
    }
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
        sh_type: if section.kind == SectionKind::Zeroed { elf::SHT_NOBITS } else { elf::SHT_PROGBITS },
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

fn symbol_info(symbol: &Symbol) -> u8 {
    let binding = if symbol.global { elf::STB_GLOBAL } else { elf::STB_LOCAL };
    let kind = match symbol.kind {
        SymbolKind::Function => elf::STT_FUNC,
        SymbolKind::Data => elf::STT_OBJECT,
    };
    binding << 4 | kind
}

fn machine(cpu: Cpu) -> u16 {
    match cpu {
        Cpu::X86_64 => elf::EM_X86_64,
        Cpu::Aarch64 => elf::EM_AARCH64,
        Cpu::Riscv32 => elf::EM_RISCV,
        Cpu::Xtensa => elf::EM_XTENSA,
    }
}
