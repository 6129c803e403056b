//! Position-independent, signed executables that dyld links with libSystem and any other dylibs.
//!
//! ```text
//! __PAGEZERO    4 GiB of nothing
//! __TEXT        header, load commands, code, stubs, constants, unwind tables
//! __DATA_CONST  constants that hold addresses, the slots of imports
//! __DATA        variables
//! __DWARF       debug information, if there is any
//! __LINKEDIT    rebases, binds, symbols, signature
//! ```

use object::macho;
use sha2::{Digest, Sha256};

use super::layout::{BASE_ADDRESS, Layout};
use super::link_edit::{LinkEdit, Table};
use super::{commands, signature};
use crate::{Error, Object, RelocationKind, SectionKind, SymbolId};

/// Room for tools that add a load command.
const SPARE_HEADER_BYTES: usize = 32;

pub(crate) fn executable(object: &Object, entry: SymbolId) -> Result<Vec<u8>, Error> {
    let imports = object.imports();
    let object = &with_stubs_and_slots(object, &imports)?;
    let draft = commands::header(object, &Layout::new(object, 1)?, &LinkEdit::default(), 0, [0; 16])?;
    let mut layout = Layout::new(object, (draft.len() + SPARE_HEADER_BYTES) as u64)?;
    let entry =
        object.address(entry, &layout.addresses).ok_or_else(|| Error::Undefined(object.symbols[entry].name.clone()))?;

    let mut file = contents(object, &layout)?;
    file.resize(layout.link_edit().offset as usize, 0);
    let mut tables = LinkEdit::write(object, &layout, &imports, &mut file);
    file.resize(file.len().next_multiple_of(16), 0);
    let signed_bytes = i32::try_from(file.len()).map_err(|_| Error::OutOfReach("__LINKEDIT".to_owned()))? as u32;
    tables.strings.size = signed_bytes - tables.strings.offset;
    tables.signature = Table { offset: signed_bytes, size: signature::size(signed_bytes) };
    let page = layout.page;
    let link_edit = layout.link_edit();
    link_edit.file_size = u64::from(signed_bytes + tables.signature.size) - link_edit.offset;
    link_edit.memory_size = link_edit.file_size.next_multiple_of(page);

    let header = commands::header(object, &layout, &tables, entry - BASE_ADDRESS, uuid(&file))?;
    file[..header.len()].copy_from_slice(&header);
    file.extend(signature::sign(&file, layout.text().file_size));
    Ok(file)
}

fn with_stubs_and_slots(object: &Object, imports: &[SymbolId]) -> Result<Object, Error> {
    if super::libraries(object).len() > macho::MAX_LIBRARY_ORDINAL.into() {
        return Err(Error::Unsupported(format!(
            "a Mach-O file loads at most {} libraries",
            macho::MAX_LIBRARY_ORDINAL
        )));
    }
    let mut object = object.clone();
    if !imports.is_empty() {
        let stubs = object.section(SectionKind::Code, Some(commands::STUBS));
        let section = object.section(SectionKind::ReadOnlyPointers, Some(commands::SLOTS));
        let slots: Vec<_> = imports.iter().map(|&import| (import, object.append(section, &[0; 8], 8))).collect();
        slots.iter().for_each(|&(import, slot)| object.refer(slot, 0, RelocationKind::Pointer, import, 0));
        object.route_imports(&slots, stubs);
    }
    Ok(object)
}

/// The sections at their places in the file, after a blank header.
fn contents(object: &Object, layout: &Layout) -> Result<Vec<u8>, Error> {
    let mut file = Vec::new();
    for (id, _, segment) in layout.sections().filter(|&(id, ..)| object.sections[id].kind != SectionKind::Zeroed) {
        let address = layout.addresses[id];
        file.resize((segment.offset + address - segment.address) as usize, 0);
        file.extend(object.relocated(id, address, |to| {
            let base = if to.kind == RelocationKind::ImageOffset32 { BASE_ADDRESS } else { 0 };
            // Only pointers still name imports, and dyld overwrites those.
            Some(object.address(to.symbol, &layout.addresses).map_or(0, |address| address - base))
        })?);
    }
    Ok(file)
}

/// A name-based UUID of the contents, by which debuggers match a program with its symbols.
fn uuid(file: &[u8]) -> [u8; 16] {
    let mut uuid = *Sha256::digest(file).first_chunk().expect("a digest has 32 bytes");
    uuid[6] = uuid[6] & 0x0f | 0x30;
    uuid[8] = uuid[8] & 0x3f | 0x80;
    uuid
}
