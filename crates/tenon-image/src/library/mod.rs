//! Reads what a library exports, from any kind of file that a C linker accepts for one.

mod darwin;
mod linux;
mod windows;

use std::collections::{BTreeMap, HashMap};

use object::read::archive::ArchiveFile;
use object::{FileKind, Object as _, read};
use tenon_base::{Platform, Target};

#[derive(Default, Debug)]
pub struct Library {
    /// What a program records in order to load it, if the file says.
    pub name: Option<String>,
    /// By the names that C has for them.
    pub exports: HashMap<String, Export>,
    /// The address and size of each variable of an ELF library.
    pub variables: BTreeMap<String, (u64, u64)>,
    /// It is an archive or an object, whose code must be copied into a program.
    pub is_static: bool,
    /// Its undefined symbols that are not tied to a particular library.
    pub imports: Vec<String>,
    /// The sonames of the libraries that it loads itself.
    pub needed: Vec<String>,
    /// It re-exports all of another library.
    pub exports_more: bool,
    /// The files that a linker script names, in its order. `-lname` is left as it is.
    pub inputs: Vec<String>,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Export {
    Shared {
        version: Option<String>,
    },
    /// An import library gives each symbol its DLL, and may rename it.
    Dll {
        dll: String,
        name: String,
    },
    ThreadLocal,
    /// Code in an archive, which only a linker can take.
    Static,
}

impl From<read::Error> for crate::Error {
    fn from(error: read::Error) -> crate::Error {
        crate::Error::Unsupported(error.to_string())
    }
}

impl Library {
    /// `None` if the file is for another machine.
    pub fn read(bytes: &[u8], target: Target, machine: &crate::Machine) -> Result<Option<Library>, crate::Error> {
        let architecture = machine.architecture;
        let is_ours = |bytes| read::File::parse(bytes).map(|file| file.architecture() == architecture);
        Ok(match (FileKind::parse(bytes), target.platform) {
            (Ok(FileKind::Archive), Platform::Windows) => Some(windows::import_library(bytes)?),
            (Ok(FileKind::Archive), _) => Some(archive(bytes, target)?),
            (Ok(FileKind::Elf32 | FileKind::Elf64), _) if bytes.get(16) == Some(&(object::elf::ET_REL as u8)) => {
                Some(Library { is_static: true, ..Library::default() })
            }
            (Ok(FileKind::Elf64), Platform::Linux) if is_ours(bytes)? => Some(linux::shared_object(bytes)?),
            (Ok(FileKind::Pe64), Platform::Windows) if is_ours(bytes)? => Some(windows::dll(bytes)?),
            (Ok(FileKind::MachO64), Platform::Darwin) if is_ours(bytes)? => Some(darwin::dylib(bytes)?),
            (Ok(FileKind::MachOFat32), Platform::Darwin) => {
                darwin::slice(bytes, architecture)?.map(darwin::dylib).transpose()?
            }
            (Ok(_), _) => None,
            (Err(_), platform) => {
                let text = String::from_utf8_lossy(bytes);
                let read = if platform == Platform::Darwin { darwin::text_stub(&text) } else { linux::script(&text) };
                Some(read.ok_or_else(|| crate::Error::Unsupported("it is not a library".to_owned()))?)
            }
        })
    }
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

fn archive(bytes: &[u8], target: Target) -> read::Result<Library> {
    let prefix = usize::from(target.platform == Platform::Darwin);
    let symbols = ArchiveFile::parse(bytes)?.symbols()?.into_iter().flatten();
    let exports = symbols.map(|symbol| Ok((text(symbol?.name().get(prefix..).unwrap_or_default()), Export::Static)));
    Ok(Library { exports: exports.collect::<read::Result<_>>()?, is_static: true, ..Library::default() })
}
