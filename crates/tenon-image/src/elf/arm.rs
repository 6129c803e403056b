//! What Arm's supplement to ELF adds, for a file of Thumb code.
//!
//! - The address of a function has its lowest bit set, in its symbol and in every pointer to it.
//! - *Mapping symbols* mark where code and data start within a section, for disassemblers and linkers.
//! - A section of attributes says which CPU and which calling convention the code needs.
//! - Relocations have no addends. Those are in the fields.
//! - Each section of code may have an unwind index, whose header names it.

use object::read::elf::ElfFile32;
use object::{LittleEndian, Object as _, ObjectSection, elf};

use crate::{Object, SectionId, SectionKind, Symbol, SymbolId, SymbolKind};

pub(crate) const ATTRIBUTES: &str = ".ARM.attributes";
/// This is the name of the index for `.text`. For another section, that one's name follows.
pub const UNWIND_INDEX: &str = ".ARM.exidx";

/// Completes the headers of the unwind indices in a finished object file, which the `object` crate cannot.
pub(super) fn link_unwind_indices(bytes: &mut [u8]) -> object::read::Result<()> {
    const TYPE: usize = 4;
    const FLAGS: usize = 8;
    const LINK: usize = 24;
    let (file, mut fields) = (ElfFile32::<LittleEndian>::parse(&*bytes)?, Vec::new());
    for section in file.sections() {
        let Some(suffix) = section.name()?.strip_prefix(UNWIND_INDEX) else { continue };
        let Some(code) = file.section_by_name(if suffix.is_empty() { ".text" } else { suffix }) else { continue };
        let table = file.elf_header().e_shoff.get(LittleEndian) as usize;
        let header = table + section.index().0 * size_of::<elf::SectionHeader32<LittleEndian>>();
        let values = [elf::SHT_ARM_EXIDX, elf::SHF_ALLOC | elf::SHF_LINK_ORDER, code.index().0 as u32];
        fields.extend([TYPE, FLAGS, LINK].map(|field| header + field).into_iter().zip(values));
    }
    fields.into_iter().for_each(|(at, value)| bytes[at..at + 4].copy_from_slice(&value.to_le_bytes()));
    Ok(())
}

impl Object {
    pub(crate) fn is_arm(&self) -> bool {
        self.machine.elf.arm_attributes.is_some()
    }

    /// What a symbol's address has in addition to the address of its first byte.
    pub fn mode_bit(&self, symbol: SymbolId) -> u64 {
        let symbol = &self.symbols[symbol];
        u64::from(self.is_arm() && symbol.kind == SymbolKind::Function && symbol.definition.is_some())
    }

    /// Says that instructions, or else data, start at this offset in a section of code.
    pub fn mark_contents(&mut self, section: SectionId, offset: u64, is_code: bool) {
        if self.is_arm() {
            let (name, definition) =
                (if is_code { "$t" } else { "$d" }, crate::Definition { section, offset, size: 0 });
            let kind = SymbolKind::Label;
            self.symbols.push(Symbol { name: name.to_owned(), kind, global: false, definition: Some(definition) });
        }
    }

    pub(crate) fn add_attributes(&mut self) {
        if let Some(attributes) = self.machine.elf.arm_attributes {
            // Like a debug section, it is not loaded.
            let section = self.section(SectionKind::Debug, Some(ATTRIBUTES));
            self.append(section, attributes, 1);
        }
    }
}
