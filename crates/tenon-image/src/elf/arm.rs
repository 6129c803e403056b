//! What Arm's supplement to ELF adds, for a file of Thumb code.
//!
//! - The address of a function has its lowest bit set, in its symbol and in every pointer to it.
//! - *Mapping symbols* mark where code and data start within a section, for disassemblers and linkers.
//! - A section of attributes says which CPU and which calling convention the code needs.
//! - Relocations have no addends. Those are in the fields.

use crate::{Object, SectionId, SectionKind, Symbol, SymbolId, SymbolKind};

pub(crate) const ATTRIBUTES: &str = ".ARM.attributes";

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
