//! The tables from which the dynamic linker learns what to load, bind and adjust.
//!
//! They are added to the object as ordinary sections. The file is linked at address 0, so an address in a table is an
//! offset in the image. Everything is bound before the program starts, and then all of it becomes read-only.

use std::collections::BTreeSet;

use object::elf;

use crate::{
    CONSTRUCTORS, DESTRUCTORS, LoaderRelocation, Object, Relocation, RelocationKind, SectionId, SectionKind, SymbolId,
};

const C_LIBRARY: &str = "libc.so.6";
const SYMBOL_BYTES: u64 = 24;
const RELOCATION_BYTES: u64 = 24;
const TAG_BYTES: u64 = 16;
/// These keep a function pointer until the process ends, so a library that calls them must never be unloaded.
const KEEP_CALLBACKS: [&str; 3] = ["__cxa_atexit", "__cxa_at_quick_exit", "__register_atfork"];

/// The fields of a table's section header.
pub(crate) struct Table {
    pub section: SectionId,
    pub kind: u32,
    pub link: Option<SectionId>,
    pub info: u32,
    pub entry_size: u64,
}

pub(crate) struct Dynamic {
    /// The `.interp` section. Only an executable that uses the dynamic linker has one.
    pub interpreter: Option<SectionId>,
    pub tags: SectionId,
    pub relocations: SectionId,
    pub tables: Vec<Table>,
}

/// A section's bytes, and the fields in them that hold addresses.
#[derive(Default)]
struct Contents {
    bytes: Vec<u8>,
    relocations: Vec<Relocation>,
}

impl Contents {
    fn halves(&mut self, halves: &[u16]) {
        self.bytes.extend(halves.iter().flat_map(|half| half.to_le_bytes()));
    }

    fn words(&mut self, words: &[u32]) {
        self.bytes.extend(words.iter().flat_map(|word| word.to_le_bytes()));
    }

    fn long(&mut self, long: u64) {
        self.bytes.extend(long.to_le_bytes());
    }

    fn address(&mut self, symbol: SymbolId, addend: i64) {
        let (offset, kind) = (self.bytes.len() as u64, RelocationKind::ImageOffset32);
        self.relocations.push(Relocation { offset, kind, symbol, addend });
        self.long(0);
    }

    /// Appends a string and its NUL, and returns its offset.
    fn text(&mut self, text: &str) -> u32 {
        let start = self.bytes.len() as u32;
        self.bytes.extend(text.bytes().chain([0]));
        start
    }

    fn place(self, object: &mut Object, section: SectionId) -> SymbolId {
        object.sections[section].relocations = self.relocations;
        object.append(section, &self.bytes, 8)
    }
}

/// Adds the dynamic tables and the PLT stubs to `object`, which then refers to nothing undefined. A library has no
/// `entry`.
pub(super) fn add(object: &mut Object, entry: Option<SymbolId>) -> Dynamic {
    let imports = object.imports();
    let (exports, bucket_count) = exports(object, entry, &imports);
    let slots = object.section(SectionKind::ReadOnlyPointers, Some(".got"));
    let routes: Vec<_> = imports.iter().map(|&import| (import, object.append(slots, &[0; 8], 8))).collect();
    for &(import, slot) in &routes {
        let mut target = import;
        if object.thread_local_imports.contains(&import) {
            // The loader fills a `tls_index` with the variable's module and its offset there.
            target = object.append(slots, &[0; 16], 8);
            let fill =
                |(offset, elf_type)| LoaderRelocation { at: target, offset, elf_type, symbol: Some(import), addend: 0 };
            object
                .loader_relocations
                .extend([0, 8].into_iter().zip(object.machine.dynamic().tls_index_types).map(fill));
        }
        object.refer(slot, 0, RelocationKind::Pointer, target, 0);
    }
    let stubs = object.section(SectionKind::Code, Some(".plt"));
    object.route_imports(&routes, stubs);
    let (mut relocations, relative_count) = take_pointers(object, &imports, slots);
    let listed = [&imports[..], &exports].concat();
    for &LoaderRelocation { at, offset, elf_type, symbol, addend } in &object.loader_relocations {
        let number = listed.iter().position(|&id| Some(id) == symbol).map_or(0, |position| position as u32 + 1);
        relocations.address(at, offset);
        relocations.words(&[elf_type, number]);
        relocations.long(addend as u64);
    }

    let needs_linker = entry.is_some() && object.relocation_plan.is_none();
    let interpreter = object.target.dynamic_linker.filter(|_| needs_linker).map(|path| {
        let section = object.section(SectionKind::ReadOnly, Some(".interp"));
        object.append(section, format!("{path}\0").as_bytes(), 1);
        section
    });
    let [hash, symbols, names, fixes] =
        [".gnu.hash", ".dynsym", ".dynstr", ".rela.dyn"].map(|name| object.section(SectionKind::ReadOnly, Some(name)));
    let tags = object.section(SectionKind::ReadOnlyPointers, Some(".dynamic"));

    let mut strings = Contents { bytes: vec![0], ..Contents::default() };
    let libraries: Vec<(String, u32)> =
        libraries(object, &imports).into_iter().map(|name| (name.clone(), strings.text(&name))).collect();
    let mut numbers: Vec<(i64, u64)> = libraries.iter().map(|(_, name)| (elf::DT_NEEDED, (*name).into())).collect();
    numbers.extend(object.soname.as_ref().map(|name| (elf::DT_SONAME, strings.text(name).into())));
    if !object.search_paths.is_empty() {
        numbers.push((elf::DT_RUNPATH, strings.text(&format!("$ORIGIN:{}", object.search_paths.join(":"))).into()));
    }
    let (version_table, needed, need_count) = version_tables(object, &listed, &libraries, &mut strings);
    let symbol_table = symbol_table(object, listed.iter(), &mut strings);
    let must_stay = imports.iter().any(|&import| KEEP_CALLBACKS.contains(&&*object.symbols[import].name));
    let own_flag = if entry.is_some() { elf::DF_1_PIE } else { u32::from(must_stay) * elf::DF_1_NODELETE };
    numbers.extend([
        (elf::DT_STRSZ, strings.bytes.len() as u64),
        (elf::DT_SYMENT, SYMBOL_BYTES),
        (elf::DT_RELASZ, relocations.bytes.len() as u64),
        (elf::DT_RELAENT, RELOCATION_BYTES),
        (elf::DT_RELACOUNT, relative_count),
        (elf::DT_FLAGS, elf::DF_BIND_NOW.into()),
        (elf::DT_FLAGS_1, (elf::DF_1_NOW | own_flag).into()),
    ]);
    // The dynamic linker leaves its list of libraries here, for debuggers.
    numbers.extend(entry.map(|_| (elf::DT_DEBUG, 0)));
    let mut addresses = vec![
        (elf::DT_GNU_HASH, hash_table(object, &exports, 1 + imports.len() as u32, bucket_count).place(object, hash)),
        (elf::DT_SYMTAB, symbol_table.place(object, symbols)),
        (elf::DT_STRTAB, strings.place(object, names)),
        (elf::DT_RELA, relocations.place(object, fixes)),
    ];
    for (name, start, size) in [
        (CONSTRUCTORS, elf::DT_INIT_ARRAY, elf::DT_INIT_ARRAYSZ),
        (DESTRUCTORS, elf::DT_FINI_ARRAY, elf::DT_FINI_ARRAYSZ),
    ] {
        let Some(list) = object.section_named(name) else { continue };
        addresses.push((start, object.start_of(list)));
        numbers.push((size, object.sections[list].size));
    }
    let table = |section, kind, link, info, entry_size| Table { section, kind, link, info, entry_size };
    let mut tables = vec![
        table(hash, elf::SHT_GNU_HASH, Some(symbols), 0, 0),
        table(symbols, elf::SHT_DYNSYM, Some(names), 1, SYMBOL_BYTES),
        table(names, elf::SHT_STRTAB, None, 0, 0),
        table(fixes, elf::SHT_RELA, Some(symbols), 0, RELOCATION_BYTES),
        table(tags, elf::SHT_DYNAMIC, Some(names), 0, TAG_BYTES),
    ];
    if need_count > 0 {
        let [versions, needs] =
            [".gnu.version", ".gnu.version_r"].map(|name| object.section(SectionKind::ReadOnly, Some(name)));
        numbers.push((elf::DT_VERNEEDNUM, need_count.into()));
        addresses.push((elf::DT_VERSYM, version_table.place(object, versions)));
        addresses.push((elf::DT_VERNEED, needed.place(object, needs)));
        tables.push(table(versions, elf::SHT_GNU_VERSYM, Some(symbols), 0, 2));
        tables.push(table(needs, elf::SHT_GNU_VERNEED, Some(names), need_count, 0));
    }
    tag_table(&numbers, &addresses).place(object, tags);
    Dynamic { interpreter, tags, relocations: fixes, tables }
}

fn library_of(object: &Object, import: SymbolId) -> &str {
    object.libraries.get(&import).map_or(C_LIBRARY, String::as_str)
}

/// The C library comes last, as it does for C compilers, so that another may replace a function of it.
fn libraries(object: &Object, imports: &[SymbolId]) -> Vec<String> {
    let names = imports.iter().map(|&import| library_of(object, import));
    // A variable that has been copied into the program is no longer an import.
    let names = names.chain(object.libraries.values().map(String::as_str));
    let names = names.chain(object.other_libraries.iter().map(String::as_str));
    let sorted: BTreeSet<(bool, &str)> = names.map(|name| (name == C_LIBRARY, name)).collect();
    sorted.into_iter().map(|(_, name)| name.to_owned()).collect()
}

/// The exported symbols, in the order of the hash table's buckets, and the number of buckets.
fn exports(object: &Object, entry: Option<SymbolId>, imports: &[SymbolId]) -> (Vec<SymbolId>, u32) {
    let imported: BTreeSet<&str> = imports.iter().map(|&import| &*object.symbols[import].name).collect();
    let exports = object.symbols.entries().filter(|&(id, symbol)| {
        symbol.global && symbol.definition.is_some() && Some(id) != entry && !imported.contains(&*symbol.name)
    });
    let mut exports: Vec<SymbolId> = exports.map(|(id, _)| id).collect();
    let bucket_count = exports.len() as u32 / 4 + 1;
    exports.sort_by_cached_key(|&id| elf::gnu_hash(object.symbols[id].name.as_bytes()) % bucket_count);
    (exports, bucket_count)
}

/// Turns each pointer in the image into a dynamic relocation. Returns the table, and how many relative relocations
/// start it.
fn take_pointers(object: &mut Object, imports: &[SymbolId], slots: SectionId) -> (Contents, u64) {
    let linking = object.machine.dynamic();
    let (relative, slot, absolute) = (linking.relative_type, linking.got_entry_type, object.machine.elf.pointer_type);
    let mut numbers = tenon_base::IdVec::filled(0, object.symbols.len());
    imports.iter().zip(1..).for_each(|(&import, number)| numbers[import] = number);
    let mut pointers = Vec::new();
    for section in object.sections.ids() {
        if object.sections[section].kind != SectionKind::Debug {
            let is_pointer = |to: &Relocation| to.kind == RelocationKind::Pointer;
            let relocations = &mut object.sections[section].relocations;
            let found: Vec<Relocation> = relocations.iter().copied().filter(is_pointer).collect();
            // Pointers to our own symbols also keep their link-time values, for tools that read the file.
            relocations.retain(|to| !is_pointer(to) || numbers[to.symbol] == 0);
            let start = object.start_of(section);
            pointers.extend(found.into_iter().map(|pointer| (section, start, pointer)));
        }
    }
    pointers.sort_by_key(|(.., pointer)| numbers[pointer.symbol] != 0);
    let mut table = Contents::default();
    for &(section, start, pointer) in &pointers {
        table.address(start, pointer.offset as i64);
        if numbers[pointer.symbol] == 0 {
            table.words(&[relative, 0]);
            table.address(pointer.symbol, pointer.addend);
        } else {
            table.words(&[if section == slots { slot } else { absolute }, numbers[pointer.symbol]]);
            table.long(pointer.addend as u64);
        }
    }
    (table, pointers.partition_point(|(.., pointer)| numbers[pointer.symbol] == 0) as u64)
}

fn symbol_table<'a>(object: &Object, symbols: impl Iterator<Item = &'a SymbolId>, strings: &mut Contents) -> Contents {
    let order = super::executable::section_order(object);
    let mut table = Contents { bytes: vec![0; SYMBOL_BYTES as usize], ..Contents::default() };
    for &id in symbols {
        let symbol = &object.symbols[id];
        let section = symbol.definition.and_then(|at| order.iter().position(|&section| section == at.section));
        table.words(&[strings.text(&symbol.name)]);
        table.halves(&[dynamic_symbol_info(object, id).into(), section.map_or(0, |index| index as u16 + 1)]);
        match symbol.definition {
            Some(_) => table.address(id, 0),
            None => table.long(0),
        }
        table.long(symbol.definition.map_or(0, |at| at.size));
    }
    table
}

fn dynamic_symbol_info(object: &Object, id: SymbolId) -> u8 {
    let info = super::executable::symbol_info(&object.symbols[id]);
    let binding = if object.weak_imports.contains(&id) { elf::STB_WEAK } else { info >> 4 };
    binding << 4 | if object.thread_local_imports.contains(&id) { elf::STT_TLS } else { info & 0xf }
}

/// `.gnu.hash`: a Bloom filter, the first symbol of each bucket, and each symbol's hash, whose low bit marks the end of
/// a bucket.
fn hash_table(object: &Object, exports: &[SymbolId], first: u32, bucket_count: u32) -> Contents {
    const SHIFT: u32 = 26;
    let hashes: Vec<u32> = exports.iter().map(|&id| elf::gnu_hash(object.symbols[id].name.as_bytes())).collect();
    let mut filter = vec![0u64; (hashes.len() / 8 + 1).next_power_of_two()];
    let mut buckets = vec![0; bucket_count as usize];
    let mut chains = Vec::with_capacity(hashes.len());
    for bucket in hashes.chunk_by(|a, b| a % bucket_count == b % bucket_count) {
        buckets[(bucket[0] % bucket_count) as usize] = first + chains.len() as u32;
        for (position, &hash) in (1..).zip(bucket) {
            let word = (hash / 64) as usize % filter.len();
            filter[word] |= 1 << (hash % 64) | 1 << (hash >> SHIFT);
            chains.push(hash & !1 | u32::from(position == bucket.len()));
        }
    }
    let mut table = Contents::default();
    table.words(&[bucket_count, first, filter.len() as u32, SHIFT]);
    filter.into_iter().for_each(|word| table.long(word));
    table.words(&[buckets, chains].concat());
    table
}

/// Returns `.gnu.version`, `.gnu.version_r`, and the number of libraries in the latter.
fn version_tables(
    object: &Object,
    symbols: &[SymbolId],
    libraries: &[(String, u32)],
    strings: &mut Contents,
) -> (Contents, Contents, u32) {
    const RECORD_BYTES: u32 = 16;
    let version = |import: &SymbolId| Some((library_of(object, *import), object.versions.get(import)?.as_str()));
    let all: Vec<(&str, &str)> = symbols.iter().filter_map(version).collect::<BTreeSet<_>>().into_iter().collect();
    let number = |wanted| all.binary_search(&wanted).map_or(elf::VER_NDX_GLOBAL, |index| index as u16 + 2);
    let mut numbers = Contents::default();
    numbers.halves(&[elf::VER_NDX_LOCAL]);
    symbols.iter().for_each(|symbol| numbers.halves(&[version(symbol).map_or(elf::VER_NDX_GLOBAL, number)]));

    let groups: Vec<&[(&str, &str)]> = all.chunk_by(|a, b| a.0 == b.0).collect();
    let mut needs = Contents::default();
    for (position, group) in (1..).zip(&groups) {
        let file = libraries.iter().find(|(name, _)| name == group[0].0).map_or(0, |library| library.1);
        let next = if position == groups.len() { 0 } else { RECORD_BYTES * (1 + group.len() as u32) };
        needs.halves(&[elf::VER_NEED_CURRENT, group.len() as u16]);
        needs.words(&[file, RECORD_BYTES, next]);
        for (position, &version) in (1..).zip(*group) {
            needs.words(&[elf::hash(version.1.as_bytes())]);
            needs.halves(&[0, number(version)]);
            needs.words(&[strings.text(version.1), if position == group.len() { 0 } else { RECORD_BYTES }]);
        }
    }
    (numbers, needs, groups.len() as u32)
}

fn tag_table(numbers: &[(i64, u64)], addresses: &[(i64, SymbolId)]) -> Contents {
    let mut table = Contents::default();
    for &(tag, number) in numbers {
        table.long(tag as u64);
        table.long(number);
    }
    for &(tag, symbol) in addresses {
        table.long(tag as u64);
        table.address(symbol, 0);
    }
    table.bytes.extend([0; TAG_BYTES as usize]);
    table
}
