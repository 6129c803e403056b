//! Reads one ELF object. After that, each index in it is known to be in range.

use std::borrow::Cow;

use object::read::elf::{Crel, FileHeader, SectionHeader, Sym};
use object::{LittleEndian, elf};

use crate::Error;

const MAX_ALIGN: u64 = 1 << 21;
pub(crate) const MAX_BYTES: u64 = 1 << 31;

pub(crate) struct File<'a> {
    pub name: String,
    pub input: usize,
    pub flags: u32,
    pub sections: Vec<Section<'a>>,
    pub symbols: Vec<Symbol<'a>>,
}

pub(crate) struct Section<'a> {
    pub name: &'a str,
    pub ty: u32,
    pub flags: u64,
    pub align: u64,
    pub size: u64,
    /// Empty if it is all zeros.
    pub bytes: Cow<'a, [u8]>,
    /// By offset.
    pub relocations: Vec<Crel>,
}

pub(crate) struct Symbol<'a> {
    pub name: &'a str,
    pub ty: u8,
    pub binding: Binding,
    pub home: Home,
    pub value: u64,
    pub size: u64,
}

/// Of two definitions, the later kind wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Binding {
    Local,
    Weak,
    /// It has been given a section of its own.
    Common,
    Global,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Home {
    Undefined,
    Absolute,
    Section(usize),
}

/// Why a file cannot be linked.
pub(crate) struct Fault(pub String);

impl From<object::Error> for Fault {
    fn from(error: object::Error) -> Fault {
        damaged(&error.to_string())
    }
}

pub(crate) fn damaged(what: &str) -> Fault {
    Fault(format!("it is damaged: {what}"))
}

impl Section<'_> {
    pub fn has(&self, flag: u32) -> bool {
        self.flags & u64::from(flag) != 0
    }

    /// Up to eight bytes, as a number.
    pub fn bits_at(&self, offset: u64) -> u64 {
        let rest = usize::try_from(offset).ok().and_then(|offset| self.bytes.get(offset..)).unwrap_or_default();
        rest.iter().take(8).rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
    }
}

impl<'a> File<'a> {
    pub fn read(name: String, input: usize, bytes: &'a [u8], object: &tenon_image::Object) -> Result<File<'a>, Error> {
        let mut file = File { name, input, flags: 0, sections: Vec::new(), symbols: Vec::new() };
        let (word, machine) = (object.target.word_bytes(), object.machine.elf.e_machine);
        let is_ours = bytes.get(4..6) == Some(&[word as u8 / 4, elf::ELFDATA2LSB])
            && bytes.get(18..20) == Some(&machine.to_le_bytes());
        let outcome = match word {
            _ if bytes.starts_with(b"BC") => Err(Fault(NEEDS_LTO.to_owned())),
            _ if !bytes.starts_with(&elf::ELFMAG) => Err(Fault("it is not an ELF object".to_owned())),
            _ if !is_ours => Err(Fault(format!("it was not compiled for {}", object.target.name))),
            8 => file.parse::<elf::FileHeader64<LittleEndian>>(bytes),
            _ => file.parse::<elf::FileHeader32<LittleEndian>>(bytes),
        };
        outcome.map_err(|fault| file.error(fault)).map(|()| file)
    }

    pub fn error(&self, Fault(reason): Fault) -> Error {
        Error { input: self.input, file: self.name.clone(), reason }
    }

    fn parse<Header: FileHeader<Endian = LittleEndian>>(&mut self, bytes: &'a [u8]) -> Result<(), Fault> {
        let (header, endian) = (Header::parse(bytes)?, LittleEndian);
        if header.e_type(endian) != elf::ET_REL {
            return Err(Fault("it is not a relocatable object".to_owned()));
        }
        self.flags = header.e_flags(endian);
        let table = header.sections(endian, bytes)?;
        for section in table.iter() {
            let (size, ty) = (section.sh_size(endian).into(), section.sh_type(endian));
            self.add_section(Section {
                name: text(table.section_name(endian, section)?)?,
                ty,
                flags: section.sh_flags(endian).into(),
                align: section.sh_addralign(endian).into(),
                size,
                bytes: section.data(endian, bytes)?.into(),
                relocations: Vec::new(),
            })?;
        }
        let symbols = table.symbols(endian, bytes, elf::SHT_SYMTAB)?;
        for (index, symbol) in symbols.enumerate() {
            let home = match symbols.symbol_section(endian, symbol, index)? {
                Some(section) if section.0 >= table.len() => return Err(damaged("a symbol has no section")),
                Some(section) => Home::Section(section.0),
                None if symbol.is_undefined(endian) => Home::Undefined,
                None => Home::Absolute,
            };
            let binding = match symbol.st_bind() {
                elf::STB_LOCAL => Binding::Local,
                elf::STB_GLOBAL if symbol.is_common(endian) => Binding::Common,
                elf::STB_GLOBAL => Binding::Global,
                _ => Binding::Weak,
            };
            let (value, size) = (symbol.st_value(endian).into(), symbol.st_size(endian).into());
            let name = text(symbols.symbol_name(endian, symbol)?)?;
            self.add_symbol(Symbol { name, ty: symbol.st_type(), binding, home, value, size })?;
        }
        for section in table.iter() {
            let owner = self.sections.get_mut(section.info_link(endian).0).filter(|it| it.has(elf::SHF_ALLOC));
            let Some(Section { relocations, .. }) = owner else { continue };
            if let Some((entries, _)) = section.rela(endian, bytes)? {
                relocations.extend(entries.iter().map(|entry| Crel::from_rela(entry, endian, false)));
            } else if let Some((entries, _)) = section.rel(endian, bytes)? {
                relocations.extend(entries.iter().map(|entry| Crel::from_rel(entry, endian)));
            } else if section.sh_type(endian) == elf::SHT_CREL {
                return Err(Fault("it has compact relocations, which Tenon does not read".to_owned()));
            }
        }
        for Section { relocations, bytes, .. } in &mut self.sections {
            relocations.sort_by_key(|relocation| relocation.r_offset);
            if relocations.iter().any(|it| it.r_sym as usize >= self.symbols.len() || it.r_offset > bytes.len() as u64)
            {
                return Err(damaged("a relocation is out of range"));
            }
        }
        Ok(())
    }

    fn add_section(&mut self, section: Section<'a>) -> Result<usize, Fault> {
        let align = section.align.max(1);
        if !align.is_power_of_two() || align > MAX_ALIGN || section.size > MAX_BYTES {
            return Err(damaged("a section's size or alignment is out of range"));
        }
        self.sections.push(Section { align, ..section });
        Ok(self.sections.len() - 1)
    }

    fn add_symbol(&mut self, mut symbol: Symbol<'a>) -> Result<(), Fault> {
        if symbol.name == "__gnu_lto_slim" {
            return Err(Fault(NEEDS_LTO.to_owned()));
        }
        if symbol.binding == Binding::Common {
            let thread_local = if symbol.ty == elf::STT_TLS { elf::SHF_TLS } else { 0 };
            symbol.home = Home::Section(self.add_section(Section {
                name: ".bss",
                ty: elf::SHT_NOBITS,
                flags: (elf::SHF_ALLOC | elf::SHF_WRITE | thread_local).into(),
                align: std::mem::take(&mut symbol.value),
                size: symbol.size,
                bytes: Cow::default(),
                relocations: Vec::new(),
            })?);
        }
        if let Home::Section(index) = symbol.home {
            // A compiler may put an anchor past the end of a section, to reach more of it with signed offsets.
            if symbol.value > MAX_BYTES || symbol.size > MAX_BYTES {
                return Err(damaged("a symbol is out of range"));
            }
            // Every object may have a copy of a group. The first wins, and nothing then reaches the others.
            if symbol.binding == Binding::Global && self.sections[index].has(elf::SHF_GROUP) {
                symbol.binding = Binding::Weak;
            }
        }
        self.symbols.push(symbol);
        Ok(())
    }
}

const NEEDS_LTO: &str = "it has no machine code\ncompile it without `-flto`, or with `-ffat-lto-objects`";

fn text(bytes: &[u8]) -> Result<&str, Fault> {
    str::from_utf8(bytes).map_err(|_| damaged("a name is not UTF-8"))
}
