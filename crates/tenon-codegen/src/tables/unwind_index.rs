//! The sorted indices by which an unwinder finds a function's entry in `.eh_frame`. For an object file, the linker
//! builds them.

use tenon_base::ObjectFormat;
use tenon_image::{Object, RelocationKind, SectionKind, SymbolId, UNWIND_INDEX};

use super::place;

/// The offset of the function's start within an FDE, after its length and its CIE pointer. The function's size follows.
const START_FIELD: u64 = 8;

struct Entry {
    code: SymbolId,
    start: i64,
    size: u32,
    /// Within the section.
    offset: u64,
}

pub fn add(object: &mut Object, frames: SymbolId) {
    if object.target.format != ObjectFormat::MachO {
        return object.index_frames();
    }
    let section = &object.sections[place(object, frames).section];
    let entry = |field: &tenon_image::Relocation| {
        let size = section.bytes[field.offset as usize + 8..].first_chunk().expect("the size follows the start");
        Entry {
            code: field.symbol,
            start: field.addend,
            size: u32::from_le_bytes(*size),
            offset: field.offset - START_FIELD,
        }
    };
    let mut entries: Vec<Entry> = section.relocations.iter().map(entry).collect();
    // Sections of code lie in the order of their ids.
    entries.sort_by_key(|entry| (place(object, entry.code).section, entry.start));
    add_unwind_info(object, frames, &entries);
}

/// Apple's compact unwind table. Its own encodings are wrong within a prologue or an epilogue, so each entry refers to
/// DWARF.
fn add_unwind_info(object: &mut Object, frames: SymbolId, entries: &[Entry]) {
    const VERSION: u32 = 1;
    const HEADER_BYTES: u32 = 28;
    const REGULAR_PAGE: u32 = 2;
    const PAGE_HEADER_BYTES: u32 = 8;
    const PAGE_ENTRIES: usize = 511;
    const MAX_HINT: u64 = 0xff_ffff;
    let mode = object.machine.macho().dwarf_unwind_mode;
    debug_assert_eq!(place(object, frames).offset, 0);

    let rows = entries.len().div_ceil(PAGE_ENTRIES) as u32 + 1;
    // There are no common encodings, personalities or tables of handlers.
    let mut words = vec![VERSION, HEADER_BYTES, 0, HEADER_BYTES, 0, HEADER_BYTES, rows];
    let (first_page, mut fields) = (HEADER_BYTES + 12 * rows, Vec::new());
    let mut page_offset = first_page;
    for page in entries.chunks(PAGE_ENTRIES) {
        fields.push((words.len(), page[0].code, page[0].start));
        words.extend([0, page_offset, first_page]);
        page_offset += PAGE_HEADER_BYTES + 8 * page.len() as u32;
    }
    fields.extend(entries.last().map(|last| (words.len(), last.code, last.start + i64::from(last.size))));
    words.extend([0, 0, first_page]);
    for page in entries.chunks(PAGE_ENTRIES) {
        words.extend([REGULAR_PAGE, PAGE_HEADER_BYTES | (page.len() as u32) << 16]);
        for entry in page {
            fields.push((words.len(), entry.code, entry.start));
            // If the offset does not fit, leave it zero, and the unwinder searches.
            words.extend([0, mode | if entry.offset <= MAX_HINT { entry.offset as u32 } else { 0 }]);
        }
    }
    let section = object.section(SectionKind::ReadOnly, Some(UNWIND_INDEX));
    let index = object.append(section, &words.into_iter().flat_map(u32::to_le_bytes).collect::<Vec<_>>(), 4);
    for (word, symbol, addend) in fields {
        object.refer(index, 4 * word as u64, RelocationKind::ImageOffset32, symbol, addend);
    }
}
