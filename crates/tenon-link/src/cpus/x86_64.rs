//! x86-64, in the small code model.

use object::elf::*;

use super::{Cpu, Form, Loader, NOT_PIC, POINTER_64, RELATIVE_32, RELATIVE_64, Rule, Slot, Via};

pub(super) const CPU: Cpu = Cpu {
    prepare: |_, _| Ok(()),
    rule,
    has_addend_in_slot: false,
    loader: Some(Loader {
        copy: R_X86_64_COPY,
        thread_offset: R_X86_64_TPOFF64,
        descriptor: R_X86_64_TLSDESC,
        block_start: |size, align| -(size.next_multiple_of(align) as i64),
    }),
};

const NUMBER_32: Form = form!(0xffff_ffff, |_, value| super::distance(0, value, 0, 32));

fn rule(r_type: u32, _: u8) -> Rule {
    let slot = |slot| Rule::Field(RELATIVE_32, Via::Slot(slot));
    match r_type {
        R_X86_64_NONE | R_X86_64_TLSDESC_CALL => Rule::Ignored,
        R_X86_64_64 => Rule::Field(POINTER_64, Via::Loader),
        R_X86_64_PLT32 => Rule::Field(RELATIVE_32, Via::Loader),
        R_X86_64_PC32 => Rule::Field(RELATIVE_32, Via::Direct),
        R_X86_64_PC64 => Rule::Field(RELATIVE_64, Via::Direct),
        R_X86_64_GOTPCREL | R_X86_64_GOTPCRELX | R_X86_64_REX_GOTPCRELX | R_X86_64_CODE_4_GOTPCRELX => {
            slot(Slot::Address)
        }
        R_X86_64_GOTTPOFF | R_X86_64_CODE_4_GOTTPOFF => slot(Slot::ThreadOffset),
        R_X86_64_TLSGD => slot(Slot::Index),
        R_X86_64_TLSLD => slot(Slot::Module),
        R_X86_64_GOTPC32_TLSDESC => slot(Slot::Descriptor),
        R_X86_64_DTPOFF32 => Rule::Field(NUMBER_32, Via::BlockOffset),
        R_X86_64_TPOFF32 => Rule::Field(NUMBER_32, Via::ThreadOffset),
        R_X86_64_32 | R_X86_64_32S => Rule::Refused(NOT_PIC),
        _ => Rule::Unknown,
    }
}
