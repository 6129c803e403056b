//! Code and data as every file format sees them: sections, symbols and relocations.

use std::collections::{BTreeMap, BTreeSet};

use tenon_base::{IdVec, Target, define_ids};

use crate::{Error, Machine, RelocationKind, Snippet};

define_ids! { pub SectionId; pub SymbolId; }

/// The read-only section that says, in DWARF's terms, how to find the caller from each instruction.
pub const EH_FRAME: &str = ".eh_frame";
/// The read-only section that lists the entries of [`EH_FRAME`] by address, in an ELF file that is loaded.
pub const EH_FRAME_INDEX: &str = ".eh_frame_hdr";
/// The sections that list the functions which C's objects want called before `main`, and at the exit.
pub const CONSTRUCTORS: &str = ".init_array";
pub const DESTRUCTORS: &str = ".fini_array";
/// The section that the dynamic loader copies for each thread.
pub const THREAD_LOCAL: &str = ".tdata";

#[derive(Clone, Debug)]
pub struct Object {
    pub target: Target,
    pub machine: &'static Machine,
    pub sections: IdVec<SectionId, Section>,
    pub symbols: IdVec<SymbolId, Symbol>,
    /// The library of each import, as the loader knows it. The rest come from the platform's C library.
    pub libraries: BTreeMap<SymbolId, String>,
    /// Libraries to load although no import is tied to them: another library needs them, or they may define a flat
    /// import.
    pub other_libraries: BTreeSet<String>,
    /// The imports that dyld is to look for in every library, since it is not known which one has them.
    pub flat_imports: BTreeSet<SymbolId>,
    /// The imports that may be missing, and are then at address zero. Only ELF files and Mach-O objects have them.
    pub weak_imports: BTreeSet<SymbolId>,
    /// The imports that are thread-local. The address of one is that of what `__tls_get_addr` takes.
    pub thread_local_imports: BTreeSet<SymbolId>,
    pub loader_relocations: Vec<LoaderRelocation>,
    /// The version that each import needs, where its library has versions.
    pub versions: BTreeMap<SymbolId, String>,
    /// Where the loader is to look for libraries, after the program's own folder and before the system's.
    pub search_paths: Vec<String>,
    /// A shared library's soname.
    pub soname: Option<String>,
    /// The plan of a static executable that relocates itself; see `elf/self_relocation.rs`.
    pub relocation_plan: Option<SymbolId>,
}

/// In the order in which an executable holds them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum SectionKind {
    ReadOnly,
    /// Constants that hold addresses, which a loader may have to adjust before it protects them.
    ReadOnlyPointers,
    Code,
    Data,
    Zeroed,
    /// For debuggers, and named as in ELF. Its addresses are those of link time: no loader adjusts them.
    Debug,
}

#[derive(Clone, Debug)]
pub struct Section {
    pub kind: SectionKind,
    /// A name that the program chose; `None` stands for the format's usual section of this kind.
    pub name: Option<String>,
    pub align: u64,
    pub size: u64,
    /// Empty in a zeroed section, and otherwise `size` long.
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum SymbolKind {
    Function,
    Data,
    /// A place that nothing refers to.
    Label,
}

#[derive(Clone, Debug)]
pub struct Symbol {
    /// As C spells it, without the prefix that some formats add.
    pub name: String,
    pub kind: SymbolKind,
    /// Whether other files can see it. Imports are global.
    pub global: bool,
    /// `None` for an import.
    pub definition: Option<Definition>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Definition {
    pub section: SectionId,
    pub offset: u64,
    pub size: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Relocation {
    /// Where the field starts in its section. The field's own bits are zero.
    pub offset: u64,
    pub kind: RelocationKind,
    pub symbol: SymbolId,
    pub addend: i64,
}

/// A relocation that only ELF's dynamic loader can apply, other than that of a pointer.
#[derive(Clone, Copy, Debug)]
pub struct LoaderRelocation {
    pub at: SymbolId,
    pub offset: i64,
    pub elf_type: u32,
    /// An import or an export.
    pub symbol: Option<SymbolId>,
    pub addend: i64,
}

impl Object {
    pub fn new(target: Target, machine: &'static Machine) -> Object {
        let (libraries, other_libraries, flat_imports, versions, search_paths, soname, relocation_plan) =
            Default::default();
        let mut object = Object {
            target,
            machine,
            sections: IdVec::new(),
            symbols: IdVec::new(),
            libraries,
            other_libraries,
            flat_imports,
            weak_imports: BTreeSet::new(),
            thread_local_imports: BTreeSet::new(),
            loader_relocations: Vec::new(),
            versions,
            search_paths,
            soname,
            relocation_plan,
        };
        object.add_attributes();
        object
    }

    /// Finds the section of this kind and name, or starts it.
    pub fn section(&mut self, kind: SectionKind, name: Option<&str>) -> SectionId {
        let found =
            self.sections.entries().find(|(_, section)| section.kind == kind && section.name.as_deref() == name);
        if let Some((id, _)) = found {
            return id;
        }
        let name = name.map(str::to_owned);
        self.sections.push(Section { kind, name, align: 1, size: 0, bytes: Vec::new(), relocations: Vec::new() })
    }

    pub fn section_named(&self, name: &str) -> Option<SectionId> {
        self.sections.ids().find(|&id| self.sections[id].name.as_deref() == Some(name))
    }

    /// Defines `symbol` as `size` bytes at the end of `section`: `bytes`, then zeros. Returns their offset.
    pub fn define(&mut self, symbol: SymbolId, section: SectionId, bytes: &[u8], size: u64, align: u64) -> u64 {
        let padding = if self.sections[section].kind == SectionKind::Code { self.machine.code_padding } else { 0 };
        let contents = &mut self.sections[section];
        let offset = contents.size.next_multiple_of(align);
        contents.align = contents.align.max(align);
        contents.size = offset + size;
        if contents.kind != SectionKind::Zeroed {
            contents.bytes.resize(offset as usize, padding);
            contents.bytes.extend_from_slice(bytes);
            contents.bytes.resize(contents.size as usize, 0);
        }
        self.symbols[symbol].definition = Some(Definition { section, offset, size });
        offset
    }

    /// Appends bytes under a new symbol that has no name, and so appears in no executable's symbol table.
    pub fn append(&mut self, section: SectionId, bytes: &[u8], align: u64) -> SymbolId {
        let symbol = Symbol { name: String::new(), kind: SymbolKind::Data, global: false, definition: None };
        let symbol = self.symbols.push(symbol);
        self.define(symbol, section, bytes, bytes.len() as u64, align);
        symbol
    }

    /// Creates an unnamed symbol at the start of a section. Unlike an export, it cannot be interposed.
    pub fn start_of(&mut self, section: SectionId) -> SymbolId {
        let definition = Some(Definition { section, offset: 0, size: 0 });
        self.symbols.push(Symbol { name: String::new(), kind: SymbolKind::Data, global: false, definition })
    }

    /// Makes the field at `offset` in the defined symbol `from` refer to `symbol`.
    pub fn refer(&mut self, from: SymbolId, offset: u64, kind: RelocationKind, symbol: SymbolId, addend: i64) {
        let start = self.symbols[from].definition.expect("only what is defined has fields");
        let relocation = Relocation { offset: start.offset + offset, kind, symbol, addend };
        self.sections[start.section].relocations.push(relocation);
    }

    /// Appends fixed code that refers to `symbol`.
    pub(crate) fn append_snippet(&mut self, section: SectionId, snippet: &Snippet, symbol: SymbolId) -> SymbolId {
        let start = self.append(section, &snippet.instructions.concat(), snippet.align);
        for &(offset, kind, addend) in snippet.relocations {
            self.refer(start, offset, kind, symbol, addend);
        }
        start
    }

    /// A section's bytes as they are at `address`. `locate` gives each relocation's S or G.
    pub(crate) fn relocated(
        &self,
        section: SectionId,
        address: u64,
        locate: impl Fn(&Relocation) -> Option<u64>,
    ) -> Result<Vec<u8>, Error> {
        let section = &self.sections[section];
        let mut bytes = section.bytes.clone();
        for relocation in &section.relocations {
            let name = || self.symbols[relocation.symbol].name.clone();
            let target = match relocation.kind {
                RelocationKind::SectionOffset32 => self.symbols[relocation.symbol].definition.map(|at| at.offset),
                _ => locate(relocation),
            };
            let is_missing = target.is_none() && self.weak_imports.contains(&relocation.symbol);
            let target = target.or(is_missing.then_some(0)).ok_or_else(|| Error::Undefined(name()))?;
            let target = target.wrapping_add_signed(relocation.addend);
            let field = &mut bytes[relocation.offset as usize..];
            let patched = relocation.kind.patch(field, address + relocation.offset, target, self.target.word_bytes());
            // A call of a missing function may not reach address zero, but is never made.
            patched.or(is_missing.then_some(())).ok_or_else(|| Error::OutOfReach(name()))?;
        }
        Ok(bytes)
    }

    /// Where a symbol is, given where each section is.
    pub(crate) fn address(&self, symbol: SymbolId, sections: &IdVec<SectionId, u64>) -> Option<u64> {
        self.symbols[symbol].definition.map(|at| sections[at.section] + at.offset + self.mode_bit(symbol))
    }
}
