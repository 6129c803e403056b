//! ELF, the format of Linux and of the chips.

pub(crate) mod arm;
mod dynamic;
mod executable;
mod frame_index;
mod segments;
mod self_relocation;

use object::{BinaryFormat, FileFlags, RelocationFlags, elf};

pub(crate) use executable::{executable, write};
pub(crate) use segments::Placement;

use crate::{ElfMachine, Error, Object, Relocation, RelocationKind};

pub(crate) fn relocatable(object: &Object) -> Result<Vec<u8>, Error> {
    let mut relocations = object.sections.iter().flat_map(|section| &section.relocations);
    let resolved = match object.is_arm() {
        true => Some(with_addends_in_instructions(object)),
        false => relocations.any(is_applied_by_us).then(|| with_own_relocations_applied(object)).transpose()?,
    };
    let (object, machine) = (resolved.as_ref().unwrap_or(object), &object.machine.elf);
    let flags = |to: &Relocation| Some(RelocationFlags::Elf { r_type: relocation_type(machine, to.kind)? });
    let mut file = crate::relocatable::translate(object, BinaryFormat::Elf, flags)?;
    file.flags = FileFlags::Elf { os_abi: elf::ELFOSABI_NONE, abi_version: 0, e_flags: machine.e_flags };
    // Without this note, linkers make the stack executable.
    if machine.has_stack_note {
        file.add_section(Vec::new(), b".note.GNU-stack".to_vec(), object::SectionKind::Other);
    }
    let mut bytes = file.write()?;
    if object.is_arm() {
        arm::link_unwind_indices(&mut bytes).map_err(|error| Error::Unsupported(error.to_string()))?;
    }
    Ok(bytes)
}

fn is_applied_by_us(relocation: &Relocation) -> bool {
    matches!(relocation.kind, RelocationKind::Instruction(field) if field.elf_type.is_none())
}

/// A relative reference within a section needs no linker, since a section moves as a whole.
fn with_own_relocations_applied(object: &Object) -> Result<Object, Error> {
    let mut resolved = object.clone();
    for (id, section) in object.sections.ids().zip(resolved.sections.iter_mut()) {
        for to in section.relocations.extract_if(.., |relocation| is_applied_by_us(relocation)) {
            let (symbol, field) = (&object.symbols[to.symbol], &mut section.bytes[to.offset as usize..]);
            let target =
                symbol.definition.filter(|at| at.section == id).map(|at| at.offset.wrapping_add_signed(to.addend));
            let patched = target.and_then(|target| to.kind.patch(field, to.offset, target, object.target.word_bytes()));
            patched.ok_or_else(|| Error::OutOfReach(symbol.name.clone()))?;
        }
    }
    Ok(resolved)
}

/// The `object` crate does the same for whole words.
fn with_addends_in_instructions(object: &Object) -> Object {
    let mut moved = object.clone();
    for section in moved.sections.iter_mut() {
        for to in section.relocations.iter_mut().filter(|to| matches!(to.kind, RelocationKind::Instruction(_))) {
            let (field, addend) = (&mut section.bytes[to.offset as usize..], std::mem::take(&mut to.addend));
            to.kind.patch(field, 0, addend as u64, object.target.word_bytes()).expect("an addend is small");
        }
    }
    moved
}

fn relocation_type(machine: &ElfMachine, kind: RelocationKind) -> Option<u32> {
    match kind {
        RelocationKind::Pointer => Some(machine.pointer_type),
        RelocationKind::ImageOffset32 => None,
        RelocationKind::SectionOffset32 => Some(machine.absolute32_type),
        RelocationKind::Relative32 => Some(machine.relative32_type),
        RelocationKind::Instruction(field) => field.elf_type,
    }
}
