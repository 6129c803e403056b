//! AArch64, in the small and tiny code models.

use object::elf::*;

use super::{Cpu, Form, Loader, NOT_PIC, POINTER_64, RELATIVE_32, RELATIVE_64, Rule, Slot, Via, distance};

pub(super) const CPU: Cpu = Cpu {
    prepare: |_, _| Ok(()),
    rule,
    has_addend_in_slot: true,
    loader: Some(Loader {
        copy: R_AARCH64_COPY,
        thread_offset: R_AARCH64_TLS_TPREL,
        descriptor: R_AARCH64_TLSDESC,
        // The C library has the first two words.
        block_start: |_, align| align.max(16) as i64,
    }),
};

const BRANCH_26: Form = form!(0x03ff_ffff, |place, target| distance(place, target, 2, 26));
const BRANCH_19: Form = form!(0x00ff_ffe0, |place, target| Some(distance(place, target, 2, 19)? << 5));
const BRANCH_14: Form = form!(0x0007_ffe0, |place, target| Some(distance(place, target, 2, 14)? << 5));
const NEARBY: Form = form!(0x60ff_ffe0, |place, target| distance(place, target, 0, 21).map(split));
const PAGE: Form = form!(0x60ff_ffe0, |place, target| distance(place & !0xfff, target & !0xfff, 12, 21).map(split));
const HIGH_12: Form = form!(0x003f_fc00, |_, value| (value < 1 << 24).then_some(value >> 12 << 10));
const LOW_8: Form = form!(0x003f_fc00, low::<0>);
const LOW_16: Form = form!(0x003f_fc00, low::<1>);
const LOW_32: Form = form!(0x003f_fc00, low::<2>);
const LOW_64: Form = form!(0x003f_fc00, low::<3>);
const LOW_128: Form = form!(0x003f_fc00, low::<4>);
const TABLE_OFFSET: Form = form!(0x003f_fc00, |_, offset| (offset < 1 << 15).then_some(offset >> 3 << 10));

/// The immediate of an `adr` or `adrp`.
fn split(bits: u64) -> u64 {
    (bits & 3) << 29 | bits >> 2 << 5
}

/// The offset within a page, in units of what is accessed.
fn low<const SHIFT: u32>(_: u64, target: u64) -> Option<u64> {
    (target.trailing_zeros() >= SHIFT).then_some((target & 0xfff) >> SHIFT << 10)
}

fn rule(r_type: u32, _: u8) -> Rule {
    let (direct, slot) = (|form| Rule::Field(form, Via::Direct), |form, slot| Rule::Field(form, Via::Slot(slot)));
    match r_type {
        R_AARCH64_NONE | R_AARCH64_TLSDESC_CALL => Rule::Ignored,
        R_AARCH64_ABS64 => Rule::Field(POINTER_64, Via::Loader),
        R_AARCH64_CALL26 | R_AARCH64_JUMP26 => Rule::Field(BRANCH_26, Via::Loader),
        R_AARCH64_CONDBR19 => Rule::Field(BRANCH_19, Via::Loader),
        R_AARCH64_TSTBR14 => Rule::Field(BRANCH_14, Via::Loader),
        R_AARCH64_PLT32 => Rule::Field(RELATIVE_32, Via::Loader),
        R_AARCH64_PREL32 => direct(RELATIVE_32),
        R_AARCH64_PREL64 => direct(RELATIVE_64),
        R_AARCH64_LD_PREL_LO19 => direct(BRANCH_19),
        R_AARCH64_ADR_PREL_LO21 => direct(NEARBY),
        R_AARCH64_ADR_PREL_PG_HI21 | R_AARCH64_ADR_PREL_PG_HI21_NC => direct(PAGE),
        R_AARCH64_ADD_ABS_LO12_NC | R_AARCH64_LDST8_ABS_LO12_NC => direct(LOW_8),
        R_AARCH64_LDST16_ABS_LO12_NC => direct(LOW_16),
        R_AARCH64_LDST32_ABS_LO12_NC => direct(LOW_32),
        R_AARCH64_LDST64_ABS_LO12_NC => direct(LOW_64),
        R_AARCH64_LDST128_ABS_LO12_NC => direct(LOW_128),
        R_AARCH64_ADR_GOT_PAGE => slot(PAGE, Slot::Address),
        R_AARCH64_LD64_GOT_LO12_NC => slot(LOW_64, Slot::Address),
        R_AARCH64_GOT_LD_PREL19 => slot(BRANCH_19, Slot::Address),
        R_AARCH64_LD64_GOTPAGE_LO15 => Rule::Field(TABLE_OFFSET, Via::SlotOffset),
        R_AARCH64_TLSGD_ADR_PAGE21 => slot(PAGE, Slot::Index),
        R_AARCH64_TLSGD_ADD_LO12_NC => slot(LOW_8, Slot::Index),
        R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21 => slot(PAGE, Slot::ThreadOffset),
        R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC => slot(LOW_64, Slot::ThreadOffset),
        R_AARCH64_TLSDESC_ADR_PAGE21 => slot(PAGE, Slot::Descriptor),
        R_AARCH64_TLSDESC_LD64_LO12 => slot(LOW_64, Slot::Descriptor),
        R_AARCH64_TLSDESC_ADD_LO12 => slot(LOW_8, Slot::Descriptor),
        R_AARCH64_TLSLE_ADD_TPREL_HI12 => Rule::Field(HIGH_12, Via::ThreadOffset),
        R_AARCH64_TLSLE_ADD_TPREL_LO12_NC => Rule::Field(LOW_8, Via::ThreadOffset),
        R_AARCH64_ABS32 | R_AARCH64_MOVW_UABS_G0..=R_AARCH64_MOVW_UABS_G3 => Rule::Refused(NOT_PIC),
        _ => Rule::Unknown,
    }
}
