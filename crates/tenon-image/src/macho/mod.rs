//! Mach-O, the format of macOS.

mod commands;
mod executable;
mod layout;
mod link_edit;
mod signature;

pub(crate) use executable::executable;
use object::write::{MachOBuildVersion, StandardSection};
use object::{BinaryFormat, RelocationFlags, macho};
use tenon_base::Cpu;

use crate::{Error, Object, Relocation, RelocationKind};

/// 11.0, the first with arm64. It is both the oldest system that a file asks for and the SDK that it declares.
const MACOS_VERSION: u32 = 11 << 16;

pub(crate) fn relocatable(object: &Object) -> Result<Vec<u8>, Error> {
    let mut file = crate::relocatable::translate(object, BinaryFormat::MachO, |to| flags(object.target.cpu, to))?;
    // LLVM's disassembler crashes on an object without one.
    file.section_id(StandardSection::Text);
    let mut version = MachOBuildVersion::default();
    (version.platform, version.minos, version.sdk) = (macho::PLATFORM_MACOS, MACOS_VERSION, MACOS_VERSION);
    file.set_macho_build_version(version);
    Ok(file.write()?)
}

fn flags(cpu: Cpu, relocation: &Relocation) -> Option<RelocationFlags> {
    let (r_type, r_pcrel) = match relocation.kind {
        RelocationKind::Pointer => {
            return Some(RelocationFlags::MachO { r_type: macho::GENERIC_RELOC_VANILLA, r_pcrel: false, r_length: 3 });
        }
        RelocationKind::X86Relative32 => (macho::X86_64_RELOC_SIGNED, true),
        RelocationKind::X86Branch32 => (macho::X86_64_RELOC_BRANCH, true),
        RelocationKind::X86Got32 => (macho::X86_64_RELOC_GOT_LOAD, true),
        RelocationKind::Arm64Branch26 => (macho::ARM64_RELOC_BRANCH26, true),
        RelocationKind::Arm64Page21 => (macho::ARM64_RELOC_PAGE21, true),
        RelocationKind::Arm64PageOffset12 => (macho::ARM64_RELOC_PAGEOFF12, false),
        RelocationKind::Arm64GotPage21 => (macho::ARM64_RELOC_GOT_LOAD_PAGE21, true),
        RelocationKind::Arm64GotOffset12 => (macho::ARM64_RELOC_GOT_LOAD_PAGEOFF12, false),
        _ => return None,
    };
    // An arm64 instruction's addend is a record of its own, with 24 bits.
    let fits = cpu != Cpu::Aarch64 || (-1 << 23..1 << 23).contains(&relocation.addend);
    fits.then_some(RelocationFlags::MachO { r_type, r_pcrel, r_length: 2 })
}
