//! ELF shared objects, and the linker scripts that stand in for some.

use object::read::elf::{Dyn, ElfFile64, Sym};
use object::{Endianness, elf, read};

use super::{Export, Library, text};

pub(super) fn shared_object(bytes: &[u8]) -> read::Result<Library> {
    let file = ElfFile64::<Endianness>::parse(bytes)?;
    let (endian, sections, symbols) = (file.endian(), file.elf_section_table(), file.elf_dynamic_symbol_table());
    let versions = sections.versions(endian, bytes)?.unwrap_or_default();
    let mut library = Library::default();
    if let Some((tags, strings)) = sections.dynamic(endian, bytes)? {
        let strings = sections.strings(endian, bytes, strings)?;
        let soname = tags.iter().find(|tag| tag.tag(endian) == elf::DT_SONAME);
        library.name = soname.map(|tag| tag.string(endian, strings).map(text)).transpose()?;
        let needed = tags.iter().filter(|tag| tag.tag(endian) == elf::DT_NEEDED);
        library.needed = needed.map(|tag| tag.string(endian, strings).map(text)).collect::<read::Result<_>>()?;
    }
    for (index, symbol) in symbols.enumerate().filter(|(_, it)| it.is_undefined(endian) && !it.is_local()) {
        if versions.version(versions.version_index(endian, index))?.is_none() {
            library.imports.push(text(symbol.name(endian, symbols.strings())?));
        }
    }
    for (index, symbol) in symbols.enumerate().filter(|(_, it)| !it.is_undefined(endian) && !it.is_local()) {
        // A hidden version is kept for old programs, and new ones get the default.
        let version = versions.version_index(endian, index);
        if !version.is_hidden() {
            let version = versions.version(version)?.map(|version| text(version.name()));
            let export =
                if symbol.st_type() == elf::STT_TLS { Export::ThreadLocal } else { Export::Shared { version } };
            let name = text(symbol.name(endian, symbols.strings())?);
            if symbol.st_type() == elf::STT_OBJECT {
                library.variables.insert(name.clone(), (symbol.st_value(endian), symbol.st_size(endian)));
            }
            library.exports.insert(name, export);
        }
    }
    Ok(library)
}

/// The files in its `INPUT` and `GROUP` commands, or `None` if there are none.
pub(super) fn script(script: &str) -> Option<Library> {
    let code: String = script.split("*/").map(|part| part.split("/*").next().unwrap_or("")).collect();
    let spaced = code.replace('(', " ( ").replace(')', " ) ").replace(',', " ");
    let (mut inputs, mut command, mut depth) = (Vec::new(), "", 0);
    for word in spaced.split_whitespace() {
        match word {
            "(" => depth += 1,
            ")" => depth -= 1,
            _ if depth == 0 => command = word,
            "AS_NEEDED" => {}
            _ if matches!(command, "INPUT" | "GROUP") => inputs.push(word.trim_matches('"').to_owned()),
            _ => {}
        }
    }
    (!inputs.is_empty()).then(|| Library { inputs, ..Library::default() })
}
