//! Turns C's relocations into the program's.
//!
//! No instruction is rewritten to a shorter form. Code that asks for an entry of the GOT gets one, and the dynamic loader
//! fills those for thread-local data as it would in a shared library.

use object::read::elf::Crel;
use rustc_hash::FxHashMap;
use tenon_image::{Definition, LoaderRelocation, Relocation, RelocationKind, SectionKind, SymbolId, THREAD_LOCAL};

use crate::cpus::{Form, NOT_PIC, Rule, Slot, Via};
use crate::file::{Fault, MAX_BYTES, damaged};
use crate::place::Output;
use crate::reach::Reached;
use crate::{Result, Shared};

/// The entries of the GOT, by their kind, symbol and addend.
#[derive(Default)]
pub(crate) struct Slots(FxHashMap<(Slot, SymbolId, i64), SymbolId>);

impl Slots {
    /// The program's imports have theirs in `.got`.
    pub const SECTION: &str = ".got.c";
}

/// What a field is to hold.
enum Value {
    Address(SymbolId, i64),
    Number(u64),
}

impl Output<'_> {
    pub fn relocate_sections(&mut self, reached: &Reached) -> Result<()> {
        let word = u64::from(self.object.target.word_bytes());
        for &(file, index) in &reached.sections {
            let (section, at) = (&self.loaded.files[file].sections[index], self.placed[&(file, index)]);
            // The older lists of constructors and destructors run in the other direction.
            let is_reversed = section.name.starts_with(".ctors") || section.name.starts_with(".dtors");
            for &relocation in &section.relocations {
                let r_offset =
                    if is_reversed { at.size.wrapping_sub(word + relocation.r_offset) } else { relocation.r_offset };
                self.relocate(file, at, &Crel { r_offset, ..relocation })?;
            }
        }
        Ok(())
    }

    /// `at` is where the bytes went that the relocation's offset counts from.
    pub fn relocate(&mut self, number: usize, at: Definition, relocation: &Crel) -> Result<()> {
        let (file, index) = (&self.loaded.files[number], relocation.r_sym as usize);
        let about = |why: &str| {
            let name = file.symbols[index].name;
            let what =
                if name.is_empty() { "a symbol of its own".to_owned() } else { format!("`{}`", name.escape_debug()) };
            file.error(Fault(format!("it refers to {what} with relocation {}, {why}", relocation.r_type)))
        };
        let contents = self.object.sections[at.section].bytes.get(at.offset as usize..(at.offset + at.size) as usize);
        let field = contents.and_then(|bytes| bytes.get(relocation.r_offset as usize..)).unwrap_or_default();
        let (Form { kind, mask }, via) = match (self.cpu.rule)(relocation.r_type, field.first().copied().unwrap_or(0)) {
            Rule::Ignored => return Ok(()),
            Rule::Unknown => return Err(about("which Tenon does not know")),
            Rule::Refused(why) => return Err(about(why)),
            Rule::ThreadLocal => return Err(file.error(self.no_thread_locals())),
            Rule::Field(form, via) => (form, via),
        };
        let width = (mask.ilog2() / 8 + 1) as usize;
        if field.len() < width {
            return Err(file.error(damaged("a relocation is out of range")));
        }
        let is_protected = matches!(self.object.sections[at.section].kind, SectionKind::Code | SectionKind::ReadOnly);
        if kind == RelocationKind::Pointer && is_protected && self.cpu.loader.is_some() {
            return Err(about(NOT_PIC));
        }
        let symbol = self.symbol((number, index))?;
        let value = self.value(number, via, symbol, relocation.r_addend).map_err(about)?;
        let (offset, word) = (at.offset + relocation.r_offset, self.object.target.word_bytes());
        let section = &mut self.object.sections[at.section];
        let field = &mut section.bytes[offset as usize..][..width];
        field.iter_mut().zip(mask.to_le_bytes()).for_each(|(byte, mask)| *byte &= !mask);
        match value {
            Value::Address(symbol, addend) => section.relocations.push(Relocation { offset, kind, symbol, addend }),
            Value::Number(number) => {
                kind.patch(field, 0, number, word).ok_or_else(|| about("which cannot reach it"))?
            }
        }
        Ok(())
    }

    fn value(
        &mut self,
        file: usize,
        via: Via,
        symbol: SymbolId,
        addend: i64,
    ) -> std::result::Result<Value, &'static str> {
        let definition = self.object.symbols[symbol].definition;
        let shared = definition.is_none().then(|| (self.request.shared)(&self.object.symbols[symbol].name)).flatten();
        let block = definition
            .map(|at| &self.object.sections[at.section])
            .filter(|it| it.name.as_deref() == Some(THREAD_LOCAL));
        let is_thread_local = block.is_some() || matches!(shared, Some(Shared::ThreadLocal));
        // A symbol that nothing has is reported later.
        if is_thread_local != via.is_thread_local() && (definition.is_some() || shared.is_some()) {
            return Err("but only one of the two is for thread-local data");
        }
        if addend.unsigned_abs() > MAX_BYTES {
            return Err("which cannot reach it");
        }
        Ok(match via {
            Via::Direct if let Some(Shared::Variable { size, align, names }) = shared => {
                self.copy_variable(file, symbol, (size, align), &names)?;
                Value::Address(symbol, addend)
            }
            Via::Direct if self.cpu.loader.is_some() && definition.is_none() && shared.is_none() => {
                // A stub would stand in for it, which is wrong for a variable and for what is missing.
                self.object.weak_imports.remove(&symbol);
                self.needs.iter_mut().filter(|need| need.symbol == symbol).for_each(|need| need.is_missing = true);
                Value::Address(symbol, addend)
            }
            Via::Direct | Via::Loader => Value::Address(symbol, addend),
            Via::Slot(slot) if self.cpu.has_addend_in_slot => Value::Address(self.slot(slot, symbol, addend), 0),
            Via::Slot(slot) => Value::Address(self.slot(slot, symbol, 0), addend),
            Via::SlotOffset => {
                let (inner, outer) = if self.cpu.has_addend_in_slot { (addend, 0) } else { (0, addend) };
                let slot = self.slot(Slot::Address, symbol, inner);
                let Some(at) = self.object.symbols[slot].definition else { unreachable!("a slot has a place") };
                // AArch64 counts from the start of the table's page.
                if self.cpu.loader.is_some() {
                    self.object.sections[at.section].align = 4096;
                }
                Value::Number(at.offset.wrapping_add_signed(outer))
            }
            Via::ThreadOffset if self.request.is_library => return Err(NOT_PIC),
            Via::BlockOffset | Via::ThreadOffset => {
                let (Some(at), Some(block), Some(loader)) = (definition, block, &self.cpu.loader) else {
                    return Err(NOT_PIC);
                };
                let start = if via == Via::ThreadOffset { (loader.block_start)(block.size, block.align) } else { 0 };
                Value::Number(at.offset.wrapping_add_signed(start + addend))
            }
        })
    }

    /// Code for an executable takes every variable to be in it. So the loader moves a shared library's there.
    fn copy_variable(
        &mut self,
        file: usize,
        symbol: SymbolId,
        (size, align): (u64, u64),
        names: &[String],
    ) -> std::result::Result<(), &'static str> {
        let loader =
            self.cpu.loader.as_ref().filter(|_| !self.request.is_library && size <= MAX_BYTES).ok_or(NOT_PIC)?;
        let section = self.object.section(SectionKind::Zeroed, None);
        let at = self.append(section, &[], size, align);
        for name in names {
            let alias = self.outside(name, file, false);
            self.object.symbols[alias].definition.get_or_insert(at);
        }
        let relocation =
            LoaderRelocation { at: symbol, offset: 0, elf_type: loader.copy, symbol: Some(symbol), addend: 0 };
        self.object.loader_relocations.push(relocation);
        Ok(())
    }

    fn slot(&mut self, kind: Slot, symbol: SymbolId, addend: i64) -> SymbolId {
        if let Some(&slot) = self.slots.0.get(&(kind, symbol, addend)) {
            return slot;
        }
        let types: &[u32] = match (kind, &self.cpu.loader) {
            (Slot::Address, _) | (_, None) => &[],
            (Slot::ThreadOffset, Some(loader)) => &[loader.thread_offset],
            (Slot::Descriptor, Some(loader)) => &[loader.descriptor],
            (Slot::Module, _) => &self.object.machine.dynamic().tls_index_types[..1],
            (Slot::Index, _) => &self.object.machine.dynamic().tls_index_types,
        };
        let (section, word) =
            (self.object.section(self.pointers(), Some(Slots::SECTION)), self.object.target.word_bytes());
        let words = if matches!(kind, Slot::Address | Slot::ThreadOffset) { 1 } else { 2 };
        let slot = self.object.append(section, &vec![0; words * word as usize], word.into());
        if kind == Slot::Address {
            self.object.refer(slot, 0, RelocationKind::Pointer, symbol, addend);
        }
        // The loader is told of our own variable by its offset, and of a library's by its name.
        let own = self.object.symbols[symbol].definition.map(|at| at.offset as i64);
        for (offset, &elf_type) in (0..).step_by(word as usize).zip(types) {
            let (symbol, addend) = (own.is_none().then_some(symbol), own.unwrap_or(0) + addend);
            self.object.thread_local_imports.extend(symbol);
            self.object.loader_relocations.push(LoaderRelocation { at: slot, offset, elf_type, symbol, addend });
        }
        self.slots.0.insert((kind, symbol, addend), slot);
        slot
    }

    /// What Tenon's code passes to `__tls_get_addr`.
    pub fn thread_local_index(&mut self, variable: SymbolId) -> SymbolId {
        self.slot(Slot::Index, variable, 0)
    }

    /// Tenon's code finds an import through the GOT, and only the loader's imports would get an entry.
    pub fn give_slots_to_the_program(&mut self) {
        for section in self.object.sections.ids() {
            for index in 0..self.object.sections[section].relocations.len() {
                let Relocation { kind, symbol, .. } = self.object.sections[section].relocations[index];
                if kind.uses_got() && (self.object.symbols[symbol].definition.is_some() || self.cpu.loader.is_none()) {
                    self.object.sections[section].relocations[index].symbol = self.slot(Slot::Address, symbol, 0);
                }
            }
        }
    }
}
