//! PE executables and COFF objects, the formats of Windows.

mod executable;
mod import_table;

pub(crate) use executable::executable;
use object::{BinaryFormat, RelocationFlags, pe};

use crate::{Error, Object, Relocation, RelocationKind};

/// The read-only section that holds, for each function with a frame, its start, its end and its unwind codes.
pub const FUNCTION_TABLE: &str = ".pdata";
/// The read-only section that holds the unwind codes.
pub const UNWIND_CODES: &str = ".xdata";

pub(crate) fn relocatable(object: &Object) -> Result<Vec<u8>, Error> {
    Ok(crate::relocatable::translate(object, BinaryFormat::Coff, flags)?.write()?)
}

/// COFF has no table of addresses for code to read: the address of an import is that of the linker's stub.
fn flags(relocation: &Relocation) -> Option<RelocationFlags> {
    let typ = match relocation.kind {
        RelocationKind::Pointer => pe::IMAGE_REL_AMD64_ADDR64,
        RelocationKind::SectionOffset32 => pe::IMAGE_REL_AMD64_SECREL,
        RelocationKind::ImageOffset32 => pe::IMAGE_REL_AMD64_ADDR32NB,
        RelocationKind::X86Relative32 | RelocationKind::X86Branch32 => pe::IMAGE_REL_AMD64_REL32,
        _ => return None,
    };
    Some(RelocationFlags::Coff { typ })
}
