//! Adapts `gimli`'s writers to an [`Object`].

use gimli::write::{Address, EndianVec, RelocateWriter, Relocation, RelocationTarget};
use gimli::{LittleEndian, SectionId};
use tenon_image::{Object, RelocationKind, SymbolId};

#[derive(Clone)]
pub struct SectionWriter {
    pub bytes: EndianVec<LittleEndian>,
    pub relocations: Vec<Relocation>,
}

impl Default for SectionWriter {
    fn default() -> SectionWriter {
        SectionWriter { bytes: EndianVec::new(LittleEndian), relocations: Vec::new() }
    }
}

impl RelocateWriter for SectionWriter {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: Relocation) {
        self.relocations.push(relocation);
    }
}

impl SectionWriter {
    /// Adds these bytes' relocations to the object, where the bytes are the symbol `own`.
    pub fn link(&self, object: &mut Object, own: SymbolId, start_of: impl Fn(SectionId) -> SymbolId) {
        for field in &self.relocations {
            let (kind, symbol) = match field.target {
                RelocationTarget::Section(section) => (RelocationKind::SectionOffset32, start_of(section)),
                RelocationTarget::Symbol(symbol) if field.eh_pe.is_some() => {
                    (RelocationKind::Relative32, SymbolId(symbol as u32))
                }
                RelocationTarget::Symbol(symbol) => (RelocationKind::Pointer, SymbolId(symbol as u32)),
            };
            // DWARF wants the address of the first byte, which a linker would not give for a Thumb function.
            let (symbol, start) = match object.symbols[symbol].definition {
                Some(at) if object.mode_bit(symbol) != 0 => (object.start_of(at.section), at.offset as i64),
                _ => (symbol, 0),
            };
            object.refer(own, field.offset as u64, kind, symbol, start + field.addend);
        }
    }
}

pub fn address(symbol: SymbolId, offset: u64) -> Address {
    Address::Symbol { symbol: symbol.0 as usize, addend: offset as i64 }
}
