//! Places the members of a struct or union.
//!
//! Ordinary members follow one rule everywhere. Bit-fields follow either System V's rule, where each takes the next
//! free bits, or Microsoft's, where runs of one size share whole storage units.

use alloc::vec::Vec;

use crate::target::BitFieldRule;
use crate::{Bits, Error, Field, Layout, Member, RecordBuilder, Target, Type};

/// The largest alignment that GCC accepts.
const MAX_ALIGN: u32 = 1 << 28;

pub(crate) fn lay_out(record: &RecordBuilder, target: Target) -> Result<(Layout, Vec<Member>), Error> {
    check_alignment(record.align)?;
    check_alignment(record.pack)?;
    let mut cursor = Cursor { record, target, next_bit: 0, align: record.align.unwrap_or(1), unit: None };
    let mut end_bit = 0;
    let mut members = Vec::with_capacity(record.fields.len());
    for (index, field) in record.fields.iter().enumerate() {
        let layout = check_field(record, index, target)?;
        if record.is_union {
            (cursor.next_bit, cursor.unit) = (0, None);
        }
        let start_bit = match field.width {
            None => cursor.ordinary(field, layout),
            Some(width) if record.is_microsoft.unwrap_or(target.row().bit_fields == BitFieldRule::Microsoft) => {
                cursor.microsoft_bits(field, layout, width)
            }
            Some(width) => cursor.system_v_bits(field, layout, width),
        };
        end_bit = end_bit.max(cursor.next_bit);
        let shift = (start_bit % 8) as u32;
        members.push(Member {
            ty: field.ty.clone(),
            offset: u64::try_from(start_bit / 8).map_err(|_| Error::TooLarge)?,
            align: cursor.member_align(field, layout),
            bits: field.width.map(|width| Bits { shift, width, named: field.named, packed: cursor.is_packed(field) }),
        });
    }
    if !record.is_union {
        cursor.close_unit();
        end_bit = cursor.next_bit;
    }
    let size = u64::try_from(end_bit.next_multiple_of(bits(cursor.align)) / 8).ok();
    let size = size.filter(|&size| size <= target.largest_size()).ok_or(Error::TooLarge)?;
    Ok((Layout { size, align: cursor.align }, members))
}

fn check_alignment(align: Option<u32>) -> Result<(), Error> {
    match align {
        Some(align) if !align.is_power_of_two() || align > MAX_ALIGN => Err(Error::BadAlignment),
        _ => Ok(()),
    }
}

fn check_field(record: &RecordBuilder, index: usize, target: Target) -> Result<Layout, Error> {
    let field = &record.fields[index];
    let layout = target.layout(&field.ty)?;
    check_alignment(field.align)?;
    if field.ty.is_flexible_array() && (record.is_union || index == 0 || index + 1 < record.fields.len()) {
        return Err(Error::MisplacedFlexibleArray);
    }
    if let Some(width) = field.width {
        let widest = if field.ty == Type::Bool { 1 } else { bits(layout.size) };
        let is_integer = target.is_signed(&field.ty).is_some();
        if !is_integer || u128::from(width) > widest || width == 0 && field.named || field.align.is_some() {
            return Err(Error::BadBitField(index));
        }
    }
    Ok(layout)
}

fn bits(bytes: impl Into<u128>) -> u128 {
    8 * bytes.into()
}

/// The record so far. Each method places one member and returns its first bit.
struct Cursor<'a> {
    record: &'a RecordBuilder,
    target: Target,
    next_bit: u128,
    align: u32,
    unit: Option<Unit>,
}

/// The storage unit that a run of Microsoft bit-fields is filling.
#[derive(Clone, Copy)]
struct Unit {
    size: u64,
    end_bit: u128,
}

impl Cursor<'_> {
    fn ordinary(&mut self, field: &Field, layout: Layout) -> u128 {
        self.close_unit();
        let align = self.member_align(field, layout);
        self.align = self.align.max(align);
        self.skip_to(align);
        self.take(bits(layout.size))
    }

    fn system_v_bits(&mut self, field: &Field, layout: Layout, width: u32) -> u128 {
        let is_dense = self.is_packed(field) || self.record.pack.is_some();
        let straddles = self.next_bit % bits(layout.align) + u128::from(width) > bits(layout.size);
        if width == 0 || straddles && !is_dense {
            self.skip_to(layout.align);
        }
        // Only Arm's standards let an unnamed bit-field align the record.
        if field.named || self.target.row().bit_fields == BitFieldRule::Aapcs {
            self.align = self.align.max(self.member_align(field, layout));
        }
        self.take(width.into())
    }

    fn microsoft_bits(&mut self, field: &Field, layout: Layout, width: u32) -> u128 {
        if self.target.follows_clang() {
            return self.clang_microsoft_bits(layout, width);
        }
        let align = if self.is_packed(field) { 1 } else { self.limited(layout.align) };
        let previous = self.unit;
        let same_size = previous.is_some_and(|unit| unit.size == layout.size);
        let fits = previous.is_some_and(|unit| self.next_bit + u128::from(width) <= unit.end_bit);
        // A width of 0 ends a run, and means nothing outside one.
        if width == 0 && previous.is_none() {
            return self.next_bit;
        }
        self.align = self.align.max(if width == 0 { self.limited(layout.align) } else { align });
        if width == 0 || !same_size || !fits {
            self.close_unit();
            if !same_size {
                self.skip_to(align);
            }
            self.unit = (width > 0).then(|| Unit { size: layout.size, end_bit: self.next_bit + bits(layout.size) });
        }
        self.take(width.into())
    }

    /// Clang ignores `packed` here, and lets no bit-field align a union.
    fn clang_microsoft_bits(&mut self, layout: Layout, width: u32) -> u128 {
        if self.record.is_union {
            return self.take(if width == 0 { 8 } else { bits(layout.size) });
        }
        if width == 0 && self.unit.is_none() {
            return self.next_bit;
        }
        let align = if width == 0 { layout.align } else { self.limited(layout.align) };
        self.align = self.align.max(align);
        let fits = |unit: &Unit| unit.size == layout.size && self.next_bit + u128::from(width) <= unit.end_bit;
        if self.unit.filter(fits).is_none() {
            self.close_unit();
        }
        if width == 0 || self.unit.is_none() {
            self.skip_to(align);
            self.unit = (width > 0).then(|| Unit { size: layout.size, end_bit: self.next_bit + bits(layout.size) });
        }
        self.take(width.into())
    }

    fn member_align(&self, field: &Field, layout: Layout) -> u32 {
        match field.width {
            // No packing applies to a width of 0, and `#pragma pack` overrides `packed` on other bit-fields.
            Some(0) => layout.align,
            Some(_) if self.record.pack.is_some() => self.limited(layout.align),
            _ if self.is_packed(field) => self.limited(field.align.unwrap_or(1)),
            _ => self.limited(layout.align.max(field.align.unwrap_or(1))),
        }
    }

    fn is_packed(&self, field: &Field) -> bool {
        field.packed || self.record.packed
    }

    fn limited(&self, align: u32) -> u32 {
        self.record.pack.map_or(align, |limit| align.min(limit))
    }

    fn close_unit(&mut self) {
        if let Some(unit) = self.unit.take() {
            self.next_bit = unit.end_bit;
        }
    }

    fn skip_to(&mut self, align: u32) {
        self.next_bit = self.next_bit.next_multiple_of(bits(align));
    }

    fn take(&mut self, width: u128) -> u128 {
        self.next_bit += width;
        self.next_bit - width
    }
}
