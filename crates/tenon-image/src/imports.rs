//! How an executable reaches a shared library: the loader fills one *slot* for each import, and a call goes to a
//! *stub* that jumps through the slot.

use tenon_base::{Cpu, IdVec};

use crate::{Object, RelocationKind, SectionId, SymbolId};

#[derive(Clone, Copy)]
pub(crate) struct Route {
    pub slot: SymbolId,
    pub stub: SymbolId,
}

/// A stub's code, and the fields in it that locate the slot.
type Stub = (&'static [u8], &'static [(u64, RelocationKind, i64)]);

/// `jmp [rip + slot]`.
const X86_64_STUB: Stub = (&[0xff, 0x25, 0, 0, 0, 0], &[(2, RelocationKind::X86Got32, -4)]);
/// `adrp x16, slot`; `ldr x16, [x16, slot]`; `br x16`.
const ARM64_STUB: Stub = (
    &[0x10, 0x00, 0x00, 0x90, 0x10, 0x02, 0x40, 0xf9, 0x00, 0x02, 0x1f, 0xd6],
    &[(0, RelocationKind::Arm64GotPage21, 0), (4, RelocationKind::Arm64GotOffset12, 0)],
);

fn stub_for(cpu: Cpu) -> Stub {
    if cpu == Cpu::Aarch64 { ARM64_STUB } else { X86_64_STUB }
}

pub(crate) fn stub_bytes(cpu: Cpu) -> u32 {
    stub_for(cpu).0.len() as u32
}

impl Object {
    /// The undefined symbols, by library and then by name.
    pub fn imports(&self) -> Vec<SymbolId> {
        let mut imports: Vec<_> = self.symbols.ids().filter(|&id| self.symbols[id].definition.is_none()).collect();
        imports.sort_by_key(|id| (self.libraries.get(id), &self.symbols[*id].name));
        imports
    }

    /// Appends to `section` a stub for each pair of an import and its slot, and points the code at stubs and slots.
    /// A pointer in data still names the import itself.
    pub(crate) fn route_imports(
        &mut self,
        slots: &[(SymbolId, SymbolId)],
        section: SectionId,
    ) -> IdVec<SymbolId, Option<Route>> {
        let (code, fields) = stub_for(self.target.cpu);
        let mut routes = IdVec::filled(None, self.symbols.len() + slots.len());
        for &(import, slot) in slots {
            let stub = self.append(section, code, if self.target.cpu == Cpu::Aarch64 { 4 } else { 2 });
            fields.iter().for_each(|&(offset, kind, addend)| self.refer(stub, offset, kind, slot, addend));
            routes[import] = Some(Route { slot, stub });
        }
        for relocation in self.sections.iter_mut().flat_map(|section| &mut section.relocations) {
            match routes[relocation.symbol] {
                Some(route) if relocation.kind.is_indirect() => relocation.symbol = route.slot,
                Some(route) if relocation.kind != RelocationKind::Pointer => relocation.symbol = route.stub,
                _ => {}
            }
        }
        routes
    }
}
