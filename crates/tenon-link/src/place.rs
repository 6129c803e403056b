//! Copies C's sections into the program's, and gives its symbols their places there.

use object::elf;
use rustc_hash::FxHashMap;
use tenon_image::{
    CONSTRUCTORS, DESTRUCTORS, Definition, Object, RelocationKind, SectionId, SectionKind, Symbol, SymbolId,
    SymbolKind, THREAD_LOCAL,
};

use crate::cpus::Cpu;
use crate::file::{Binding, Fault, Home, MAX_BYTES, Section};
use crate::load::{Loaded, SymbolAt};
use crate::reach::Reached;
use crate::relocate::Slots;
use crate::{Need, Request, Result};

/// The limit on a section whose zeros must be written out, as those of thread-local data are.
const MAX_ZEROS: u64 = 64 << 20;

/// What follows these is only there so that a linker can drop each function or variable by itself.
const USUAL_NAMES: [&str; 8] = ["text", "literal", "rodata", "srodata", "data", "sdata", "bss", "sbss"];

pub(crate) struct Output<'a> {
    pub object: &'a mut Object,
    pub cpu: &'static Cpu,
    pub request: &'a Request<'a>,
    pub loaded: &'a Loaded<'a>,
    /// Where each section that is kept has gone.
    pub placed: FxHashMap<(usize, usize), Definition>,
    pub slots: Slots,
    pub needs: Vec<Need>,
    /// The object's symbol for each definition in a file.
    defined: FxHashMap<SymbolAt, SymbolId>,
    /// The object's symbol for each name that no file defines.
    outside: FxHashMap<String, SymbolId>,
    /// What the program imported before any C was added.
    imports: Vec<SymbolId>,
}

/// For a list of constructors or destructors, the list that it joins, and its rank there.
pub(crate) fn function_list(name: &str) -> Option<(&'static str, i64)> {
    const LAST: i64 = 65535;
    let (stem, number) = name.strip_prefix('.').map(|name| name.split_once('.').unwrap_or((name, "")))?;
    let number = number.parse::<u16>().ok().map(i64::from);
    Some(match stem {
        "preinit_array" => (CONSTRUCTORS, -1),
        "init_array" => (CONSTRUCTORS, number.unwrap_or(LAST + 1)),
        "fini_array" => (DESTRUCTORS, number.unwrap_or(LAST + 1)),
        // The older lists count down.
        "ctors" => (CONSTRUCTORS, LAST - number.unwrap_or(-1)),
        "dtors" => (DESTRUCTORS, LAST - number.unwrap_or(-1)),
        _ => return None,
    })
}

/// The section that a symbol such as `__start_plugins` marks, and whether it marks the end.
pub(crate) fn bounded_section(symbol: &str) -> Option<(&str, bool)> {
    match symbol {
        "__init_array_start" | "__init_array_end" => Some((CONSTRUCTORS, symbol.ends_with("end"))),
        "__fini_array_start" | "__fini_array_end" => Some((DESTRUCTORS, symbol.ends_with("end"))),
        _ => symbol
            .strip_prefix("__start_")
            .map(|it| (it, false))
            .or(symbol.strip_prefix("__stop_").map(|it| (it, true))),
    }
}

impl<'a> Output<'a> {
    pub fn new(object: &'a mut Object, cpu: &'static Cpu, request: &'a Request, loaded: &'a Loaded) -> Output<'a> {
        let mut globals: Vec<_> = object.symbols.entries().filter(|(_, symbol)| symbol.global).collect();
        // If the program both imports and exports a name, C gets the export.
        globals.sort_by_key(|(_, symbol)| symbol.definition.is_some());
        let outside = globals.into_iter().map(|(id, symbol)| (symbol.name.clone(), id)).collect();
        let (imports, (placed, slots, needs, defined)) = (object.imports(), Default::default());
        Output { object, cpu, request, loaded, placed, slots, needs, defined, outside, imports }
    }

    /// The kind of section for constants that hold addresses. Nothing adjusts those on a chip.
    pub fn pointers(&self) -> SectionKind {
        if self.object.target.is_chip() { SectionKind::ReadOnly } else { SectionKind::ReadOnlyPointers }
    }

    pub fn append(&mut self, section: SectionId, bytes: &[u8], size: u64, align: u64) -> Definition {
        let symbol = self.object.start_of(section);
        Definition { section, offset: self.object.define(symbol, section, bytes, size, align), size }
    }

    pub fn place_sections(&mut self, reached: &Reached) -> Result<()> {
        let (files, mut order) = (&self.loaded.files, reached.sections.clone());
        // Xtensa loads a literal only from before the code, and not from far.
        order.sort_by_key(|&(file, index)| {
            let name = files[file].sections[index].name;
            (function_list(name), file, !name.split('.').any(|part| part == "literal"))
        });
        for (number, index) in order {
            let (file, section) = (&files[number], &files[number].sections[index]);
            let (kind, name) = self.destination(section).map_err(|fault| file.error(fault))?;
            let id = self.object.section(kind, name);
            let limit =
                if section.ty == elf::SHT_NOBITS && kind != SectionKind::Zeroed { MAX_ZEROS } else { MAX_BYTES };
            if self.object.sections[id].size + section.size > limit {
                let reason = format!("its `{}` makes a section of more than {} MiB", section.name, limit >> 20);
                return Err(file.error(Fault(reason)));
            }
            let is_list = function_list(section.name).is_some();
            let align = if is_list { self.object.target.word_bytes().into() } else { section.align };
            let at = self.append(id, &section.bytes, section.size, align);
            self.placed.insert((number, index), at);
        }
        for (number, file) in files.iter().enumerate() {
            (0..file.symbols.len()).for_each(|index| self.define((number, index)));
        }
        Ok(())
    }

    fn destination(&self, section: &Section<'a>) -> std::result::Result<(SectionKind, Option<&'a str>), Fault> {
        let (target, name) = (self.object.target, section.name);
        let is_own = !name.is_empty() && !name.starts_with('.');
        let has_pointers = section.relocations.iter().any(|it| it.r_type == self.object.machine.elf.pointer_type);
        let kind = match function_list(name) {
            Some((list, _)) => return Ok((self.pointers(), Some(list))),
            None if section.has(elf::SHF_TLS) && self.cpu.loader.is_none() => return Err(self.no_thread_locals()),
            None if section.has(elf::SHF_TLS) => return Ok((self.pointers(), Some(THREAD_LOCAL))),
            None if section.has(elf::SHF_EXECINSTR) => SectionKind::Code,
            None if name.starts_with(".data.rel.ro") => self.pointers(),
            // All sections of one name must be of one kind, to lie between its bounds.
            None if is_own && !target.is_chip() => SectionKind::Data,
            None if section.ty == elf::SHT_NOBITS => SectionKind::Zeroed,
            None if section.has(elf::SHF_WRITE) => SectionKind::Data,
            None if has_pointers => self.pointers(),
            None => SectionKind::ReadOnly,
        };
        // On a chip, a name such as `.iram1.7` says which memory to use.
        let stem = name.match_indices('.').nth(1).map_or(name, |(dot, _)| &name[..dot]);
        let chooses_memory = target.is_chip() && stem.strip_prefix('.').is_some_and(|it| !USUAL_NAMES.contains(&it));
        Ok((kind, if is_own { Some(name) } else { chooses_memory.then_some(stem) }))
    }

    pub fn no_thread_locals(&self) -> Fault {
        Fault(format!("it uses thread-local data, which a program for {} cannot have", self.object.target.name))
    }

    /// Adds a symbol of a section that is kept. Only the program's exports are global.
    fn define(&mut self, at: SymbolAt) {
        let symbol = self.loaded.symbol(at);
        let Home::Section(index) = symbol.home else { return };
        let Some(&start) = self.placed.get(&(at.0, index)) else { return };
        let definition = Definition { offset: start.offset + symbol.value, size: symbol.size, ..start };
        if let "$t" | "$d" = symbol.name.split('.').next().unwrap_or("") {
            self.object.mark_contents(start.section, definition.offset, symbol.name.starts_with("$t"));
        }
        let name = if matches!(symbol.ty, elf::STT_FUNC | elf::STT_OBJECT) { symbol.name } else { "" }.to_owned();
        let kind = if symbol.ty == elf::STT_FUNC { SymbolKind::Function } else { SymbolKind::Data };
        let id = self.object.symbols.push(Symbol { name, kind, global: false, definition: Some(definition) });
        self.defined.insert(at, id);
    }

    /// What a file's symbol stands for in the program.
    pub fn symbol(&mut self, at: SymbolAt) -> Result<SymbolId> {
        let Some(definition) = self.loaded.resolve(at) else {
            let symbol = self.loaded.symbol(at);
            return Ok(self.outside(symbol.name, at.0, symbol.binding == Binding::Weak));
        };
        let symbol = self.loaded.symbol(definition);
        let why = match self.defined.get(&definition) {
            _ if symbol.ty == elf::STT_GNU_IFUNC => "is an `ifunc`",
            Some(&id) => return Ok(id),
            None if symbol.home == Home::Absolute => "is an absolute symbol",
            None => "is in no section that is loaded",
        };
        let reason = format!("`{}` {why}, which Tenon cannot link", symbol.name.escape_debug());
        Err(self.loaded.files[definition.0].error(Fault(reason)))
    }

    /// An export of the program, a symbol that linkers provide, or else an import.
    pub fn outside(&mut self, name: &str, file: usize, is_weak: bool) -> SymbolId {
        // The standard library has a few of C's functions, for a program that has no C library.
        let defined = self.outside.get(name).filter(|&&id| self.object.symbols[id].definition.is_some());
        if let Some(&id) =
            defined.or(self.outside.get(&format!("std.c_support_{name}.as_c"))).or(self.outside.get(name))
        {
            if !is_weak {
                self.object.weak_imports.remove(&id);
            }
            return id;
        }
        let definition = self.provide(name);
        let global = definition.is_none();
        let id = self.object.symbols.push(Symbol { name: name.to_owned(), kind: SymbolKind::Data, global, definition });
        if global {
            self.object.weak_imports.extend(is_weak.then_some(id));
            let file = &self.loaded.files[file];
            self.needs.push(Need { symbol: id, input: file.input, file: file.name.clone(), is_missing: false });
        }
        self.outside.insert(name.to_owned(), id);
        id
    }

    fn provide(&mut self, name: &str) -> Option<Definition> {
        // Its address tells the C library whose `atexit` handlers are whose.
        if name == "__dso_handle" {
            let (section, word) = (self.object.section(self.pointers(), None), self.object.target.word_bytes());
            let handle = self.object.append(section, &vec![0; word as usize], word.into());
            self.object.refer(handle, 0, RelocationKind::Pointer, handle, 0);
            return self.object.symbols[handle].definition;
        }
        let (name, is_end) = match name {
            "_GLOBAL_OFFSET_TABLE_" => (Slots::SECTION, false),
            "_TLS_MODULE_BASE_" => (THREAD_LOCAL, false),
            _ => bounded_section(name)?,
        };
        let section = match name {
            CONSTRUCTORS | DESTRUCTORS | Slots::SECTION => self.object.section(self.pointers(), Some(name)),
            _ => self.object.section_named(name)?,
        };
        Some(Definition { section, offset: if is_end { self.object.sections[section].size } else { 0 }, size: 0 })
    }

    /// Ties the program's own imports to what now defines them.
    pub fn finish(mut self) -> Result<Vec<Need>> {
        for import in std::mem::take(&mut self.imports) {
            let name = self.object.symbols[import].name.clone();
            let (kind, definition) = match self.loaded.globals.get(&*name) {
                Some(&at) => {
                    let mut found = self.symbol(at)?;
                    let is_thread_local = self.loaded.symbol(at).ty == elf::STT_TLS;
                    if is_thread_local != self.object.thread_local_imports.remove(&import) {
                        let reason = format!("only one of it and the program takes `{name}` to be thread-local");
                        return Err(self.loaded.files[at.0].error(Fault(reason)));
                    }
                    if is_thread_local {
                        found = self.thread_local_index(found);
                    }
                    (self.object.symbols[found].kind, self.object.symbols[found].definition)
                }
                None if self.object.symbols[import].definition.is_some() => continue,
                None => (SymbolKind::Data, self.provide(&name)),
            };
            if definition.is_some() {
                self.object.symbols[import] = Symbol { name: String::new(), kind, global: false, definition };
            }
        }
        self.give_slots_to_the_program();
        Ok(self.needs)
    }
}
