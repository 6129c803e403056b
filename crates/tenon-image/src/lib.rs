//! Turns machine code and data into files: executables, shared libraries, relocatable objects and static archives.
//!
//! The back end fills in one format-neutral [`Object`]; each format's writer reads it.
//!
//! Internal to the Tenon compiler; nothing here is a stable API.

mod archive;
mod elf;
mod error;
mod firmware;
mod imports;
mod library;
mod machine;
mod macho;
mod model;
mod pe;
mod relocatable;
mod relocation;

use object::read::elf::FileHeader;
use tenon_base::{ObjectFormat, Target};

pub use elf::arm::UNWIND_INDEX as ARM_UNWIND_INDEX;
pub use error::Error;
pub use firmware::{Fact, Firmware, Format, Plan, Usage, VECTORS, firmware};
pub use library::{Export, Library};
pub use machine::{DynamicLinking, ElfMachine, MachOMachine, Machine, Snippet};
pub use macho::LIBSYSTEM;
pub use macho::UNWIND_INDEX;
pub use model::{
    CONSTRUCTORS, DESTRUCTORS, Definition, EH_FRAME, EH_FRAME_INDEX, LoaderRelocation, Object, Relocation, Section,
    SectionId, SectionKind, Symbol, SymbolId, SymbolKind, THREAD_LOCAL,
};
pub use pe::{FUNCTION_TABLE, UNWIND_CODES};
pub use relocation::{Field, RelocationKind, signed_field};

/// Links `object` by itself into a program that starts at `entry`.
pub fn executable(object: &Object, entry: SymbolId) -> Result<Vec<u8>, Error> {
    match object.target.format {
        ObjectFormat::Elf => elf::executable(object, Some(entry)),
        ObjectFormat::MachO => macho::executable(object, entry),
        ObjectFormat::Pe => pe::executable(object, entry),
    }
}

/// Whether an executable asks for the dynamic linker.
pub fn is_dynamic_elf(file: &[u8]) -> bool {
    let header = object::elf::FileHeader64::<object::LittleEndian>::parse(file);
    let segments = header.and_then(|header| header.program_headers(object::LittleEndian, file)).unwrap_or_default();
    segments.iter().any(|segment| segment.p_type.get(object::LittleEndian) == object::elf::PT_INTERP)
}

pub fn has_shared_libraries(target: Target) -> bool {
    target.dynamic_linker.is_some()
}

/// Links `object` by itself into a library that exports its global symbols, on a target that [`has_shared_libraries`].
pub fn shared_library(object: &Object) -> Result<Vec<u8>, Error> {
    elf::executable(object, None)
}

/// Writes an object file for another linker.
pub fn relocatable(object: &Object) -> Result<Vec<u8>, Error> {
    match object.target.format {
        ObjectFormat::Elf => elf::relocatable(object),
        ObjectFormat::MachO => macho::relocatable(object),
        ObjectFormat::Pe => pe::relocatable(object),
    }
}

/// Writes a static library whose one member, `member_name`, is the object file.
pub fn archive(object: &Object, member_name: &str) -> Result<Vec<u8>, Error> {
    archive::write(object.target.format, member_name, relocatable(object)?)
}
