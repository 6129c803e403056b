//! Where each section lies in the file and in memory, and the program headers that say so.
//!
//! The segments are headers and constants; pointers that the dynamic linker adjusts and then protects; code; and
//! variables. They lie end to end in the file, and each starts on a fresh page in memory, so no page is both writable
//! and executable. Debug sections follow, in no segment.

use object::elf;
use object::write::elf::{ProgramHeader, Writer};
use tenon_base::IdVec;

use super::dynamic::Dynamic;
use crate::{EH_FRAME_INDEX, Object, SectionId, SectionKind, THREAD_LOCAL};

const STATIC_ADDRESS: u64 = 0x40_0000;

#[derive(Clone, Copy, Default)]
pub(crate) struct Placement {
    pub offset: u64,
    pub address: u64,
}

fn permissions(kind: SectionKind, is_dynamic: bool) -> u32 {
    match kind {
        SectionKind::ReadOnlyPointers if is_dynamic => elf::PF_R | elf::PF_W,
        SectionKind::ReadOnly | SectionKind::ReadOnlyPointers | SectionKind::Debug => elf::PF_R,
        SectionKind::Code => elf::PF_R | elf::PF_X,
        SectionKind::Data | SectionKind::Zeroed => elf::PF_R | elf::PF_W,
    }
}

fn header(
    p_type: u32,
    p_flags: u32,
    Placement { offset, address }: Placement,
    size: u64,
    p_align: u64,
) -> ProgramHeader {
    let (p_offset, p_vaddr, p_paddr) = (offset, address, address);
    ProgramHeader { p_type, p_flags, p_offset, p_vaddr, p_paddr, p_filesz: size, p_memsz: size, p_align }
}

/// Reserves the program headers and the sections' contents.
pub(super) fn lay_out(
    object: &Object,
    order: &[SectionId],
    dynamic: Option<&Dynamic>,
    writer: &mut Writer,
) -> (Vec<ProgramHeader>, IdVec<SectionId, Placement>) {
    let (loaded, debug) = order.split_at(order.partition_point(|&id| object.sections[id].kind != SectionKind::Debug));
    let flags = |id: SectionId| permissions(object.sections[id].kind, dynamic.is_some());
    let (unwind_index, thread_local) = (object.section_named(EH_FRAME_INDEX), object.section_named(THREAD_LOCAL));
    let interpreter = dynamic.and_then(|dynamic| dynamic.interpreter);
    let mut loads: Vec<u32> = [elf::PF_R].into_iter().chain(loaded.iter().map(|&id| flags(id))).collect();
    loads.dedup();
    let others = 1
        + unwind_index.iter().len()
        + thread_local.iter().len()
        + 2 * (dynamic.iter().len() + interpreter.iter().len());
    let table = writer.reserved_len() as u64;
    writer.reserve_program_headers((loads.len() + others) as u32);
    let table_size = writer.reserved_len() as u64 - table;

    // The loader moves a position-independent file by a multiple of the segments' alignment, so that must cover every section's.
    let page = u64::from(object.target.page_bytes);
    let page = loaded.iter().filter(|_| dynamic.is_some()).map(|&id| object.sections[id].align).fold(page, u64::max);
    let start = Placement { offset: 0, address: if dynamic.is_some() { 0 } else { STATIC_ADDRESS } };
    let mut segments = Vec::new();
    let mut current = header(elf::PT_LOAD, elf::PF_R, start, writer.reserved_len() as u64, page);
    let mut placements = IdVec::filled(Placement::default(), order.len());
    for &id in loaded {
        let section = &object.sections[id];
        if flags(id) != current.p_flags {
            let is_padded = dynamic.is_some() && section.kind != SectionKind::Zeroed;
            let offset = writer.reserve(0, if is_padded { section.align as usize } else { 1 }) as u64;
            let address = (current.p_vaddr + current.p_memsz).next_multiple_of(page) + offset % page;
            let next = header(elf::PT_LOAD, flags(id), Placement { offset, address }, 0, page);
            segments.push(std::mem::replace(&mut current, next));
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

    let around =
        |p_type, id: SectionId, align| header(p_type, flags(id), placements[id], object.sections[id].size, align);
    if let Some(dynamic) = dynamic {
        // Only whole pages are protected, so the segment of pointers takes all of its last one.
        let pointers = &mut segments[1];
        pointers.p_memsz = (pointers.p_vaddr + pointers.p_memsz).next_multiple_of(page) - pointers.p_vaddr;
        let protected = ProgramHeader { p_type: elf::PT_GNU_RELRO, p_flags: elf::PF_R, p_align: 1, ..*pointers };
        segments.extend([around(elf::PT_DYNAMIC, dynamic.tags, 8), protected]);
    }
    if let Some(interpreter) = interpreter {
        let own = header(elf::PT_PHDR, elf::PF_R, Placement { offset: table, address: table }, table_size, 8);
        segments.splice(0..0, [own, around(elf::PT_INTERP, interpreter, 1)]);
    }
    segments.push(header(elf::PT_GNU_STACK, elf::PF_R | elf::PF_W, Placement::default(), 0, 16));
    segments.extend(unwind_index.map(|id| around(elf::PT_GNU_EH_FRAME, id, 4)));
    segments.extend(thread_local.map(|id| around(elf::PT_TLS, id, object.sections[id].align)));
    for &id in debug {
        let section = &object.sections[id];
        placements[id].offset = writer.reserve(section.size as usize, section.align as usize) as u64;
    }
    (segments, placements)
}
