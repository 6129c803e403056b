//! The tables from which the loader learns what to import.
//!
//! Each library has a descriptor, which leads to its name and to two equal lists of its functions' names. The loader
//! overwrites one of the lists with their addresses, and those are the slots.

use std::mem::offset_of;

use object::pe::ImageImportDescriptor;

use crate::{Object, RelocationKind, SectionKind, SymbolId};

/// The C library that every Windows has.
const C_LIBRARY: &str = "msvcrt";
const DESCRIPTOR_BYTES: usize = size_of::<ImageImportDescriptor>();

pub(super) struct ImportTable {
    pub descriptors: SymbolId,
    pub slots: SymbolId,
}

/// Adds the tables and the stubs to `object`, which then refers to nothing undefined.
pub(super) fn add(object: &mut Object) -> ImportTable {
    let imports = object.imports();
    let libraries = object.libraries.clone();
    let groups: Vec<&[SymbolId]> = imports.chunk_by(|a, b| libraries.get(a) == libraries.get(b)).collect();
    let section = object.section(SectionKind::ReadOnlyPointers, None);
    // A zero entry ends the descriptors and each list.
    let descriptors = object.append(section, &vec![0; (groups.len() + 1) * DESCRIPTOR_BYTES], 4);
    let lists = vec![0; 8 * (imports.len() + groups.len())];
    let (all_slots, all_names) = (object.append(section, &lists, 8), object.append(section, &lists, 8));

    let (mut slots, mut position) = (Vec::new(), 0);
    for (index, group) in groups.into_iter().enumerate() {
        let library = libraries.get(&group[0]).map_or(C_LIBRARY, String::as_str);
        let extension = if library.contains('.') { "" } else { ".dll" };
        let library = object.append(section, format!("{library}{extension}\0").as_bytes(), 2);
        for (field, symbol, addend) in [
            (offset_of!(ImageImportDescriptor, original_first_thunk), all_names, position),
            (offset_of!(ImageImportDescriptor, name), library, 0),
            (offset_of!(ImageImportDescriptor, first_thunk), all_slots, position),
        ] {
            let field = (index * DESCRIPTOR_BYTES + field) as u64;
            object.refer(descriptors, field, RelocationKind::ImageOffset32, symbol, addend as i64);
        }
        for &import in group {
            // A name follows two bytes that hint at its position in the library.
            let name = object.append(section, format!("\0\0{}\0", object.symbols[import].name).as_bytes(), 2);
            object.refer(all_slots, position, RelocationKind::ImageOffset32, name, 0);
            object.refer(all_names, position, RelocationKind::ImageOffset32, name, 0);
            slots.push((import, object.name_part(all_slots, position, 8)));
            position += 8;
        }
        position += 8;
    }
    let code = object.section(SectionKind::Code, None);
    // The loader binds nothing but slots, so a pointer to an import is a pointer to its stub.
    for (import, route) in object.route_imports(&slots, code).entries() {
        if let Some(route) = route {
            object.symbols[import].definition = object.symbols[route.stub].definition;
        }
    }
    ImportTable { descriptors, slots: all_slots }
}

impl Object {
    /// A new symbol for `size` bytes at `offset` in `whole`.
    fn name_part(&mut self, whole: SymbolId, offset: u64, size: u64) -> SymbolId {
        let mut part = self.symbols[whole].clone();
        part.definition = part.definition.map(|at| crate::Definition { offset: at.offset + offset, size, ..at });
        self.symbols.push(part)
    }
}
