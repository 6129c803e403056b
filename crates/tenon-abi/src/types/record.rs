//! Structs and unions: how to describe one, and what its layout says.

use alloc::sync::Arc;
use alloc::vec::Vec;

use super::layout;
use crate::types::{Mode, Nesting};
use crate::{Error, Layout, Target, Type};

/// A member as it is declared. A [`Type`] converts into an ordinary one.
#[derive(Clone, Debug)]
#[must_use]
pub struct Field {
    pub(crate) ty: Type,
    pub(crate) width: Option<u32>,
    pub(crate) named: bool,
    pub(crate) packed: bool,
    pub(crate) align: Option<u32>,
}

impl Field {
    /// `ty name;`
    pub fn new(ty: Type) -> Field {
        Field { ty, width: None, named: true, packed: false, align: None }
    }

    /// `ty name : width;`
    pub fn bits(ty: Type, width: u32) -> Field {
        Field { width: Some(width), ..Field::new(ty) }
    }

    /// `ty : width;`, where the width may be 0.
    pub fn unnamed_bits(ty: Type, width: u32) -> Field {
        Field { named: false, ..Field::bits(ty, width) }
    }

    /// `__attribute__((packed))` on this member alone.
    pub fn packed(self) -> Field {
        Field { packed: true, ..self }
    }

    /// `_Alignas(align)` or `__attribute__((aligned(align)))`. It lowers the alignment only of a packed member.
    pub fn aligned(self, align: u32) -> Field {
        Field { align: Some(align), ..self }
    }

    /// An attribute that asks for less than the type has is ignored, unless the member is packed.
    fn asks_alignment(&self, record: &RecordBuilder, target: Target) -> bool {
        let natural = target.layout(&self.ty).map_or(1, |layout| layout.align);
        self.align.is_some_and(|align| align >= natural || self.packed || record.packed)
            || matches!(self.ty.innermost_element(), Type::Record(record) if record.0.asks_alignment)
    }
}

impl From<Type> for Field {
    fn from(ty: Type) -> Field {
        Field::new(ty)
    }
}

/// The definition of a struct or union, which [`build`](Self::build) lays out for a target.
#[derive(Clone, Debug)]
#[must_use]
pub struct RecordBuilder {
    pub(crate) is_union: bool,
    pub(crate) fields: Vec<Field>,
    pub(crate) packed: bool,
    pub(crate) pack: Option<u32>,
    pub(crate) is_microsoft: Option<bool>,
    pub(crate) align: Option<u32>,
}

impl RecordBuilder {
    /// A struct with no members yet.
    pub fn structure() -> RecordBuilder {
        RecordBuilder {
            is_union: false,
            fields: Vec::new(),
            packed: false,
            pack: None,
            is_microsoft: None,
            align: None,
        }
    }

    /// A union with no members yet.
    pub fn union() -> RecordBuilder {
        RecordBuilder { is_union: true, ..RecordBuilder::structure() }
    }

    /// Adds a member.
    pub fn field(self, field: impl Into<Field>) -> RecordBuilder {
        self.fields([field])
    }

    /// Adds members.
    pub fn fields(mut self, fields: impl IntoIterator<Item: Into<Field>>) -> RecordBuilder {
        self.fields.extend(fields.into_iter().map(Into::into));
        self
    }

    /// `__attribute__((packed))`: members are aligned only where they ask for it themselves.
    pub fn packed(self) -> RecordBuilder {
        RecordBuilder { packed: true, ..self }
    }

    /// `#pragma pack(limit)`: no member is aligned to more than `limit`, even if it asks.
    pub fn pack(self, limit: u32) -> RecordBuilder {
        RecordBuilder { pack: Some(limit), ..self }
    }

    /// `__attribute__((ms_struct))`, or with `false` `gcc_struct`: whether bit-fields follow Microsoft's rule, whatever the
    /// target's own is.
    pub fn microsoft_bit_fields(self, is_microsoft: bool) -> RecordBuilder {
        RecordBuilder { is_microsoft: Some(is_microsoft), ..self }
    }

    /// `__attribute__((aligned(align)))`: the whole is aligned to at least `align`.
    pub fn aligned(self, align: u32) -> RecordBuilder {
        RecordBuilder { align: Some(align), ..self }
    }

    /// Lays the record out, and returns it as a [`Type::Record`].
    ///
    /// # Errors
    /// If C does not allow the definition, or the target cannot hold it.
    pub fn build(&self, target: Target) -> Result<Type, Error> {
        let nesting = Nesting::around(self.fields.iter().map(|field| &field.ty))?;
        let (layout, members) = layout::lay_out(self, target)?;
        let has_data = self.fields.iter().any(|field| field.named && field.ty.has_data());
        let is_flexible = self.fields.iter().any(|field| match &field.ty {
            Type::Record(record) => record.is_flexible(),
            ty => ty.is_flexible_array(),
        });
        let asks_alignment = self.align.is_some() || self.fields.iter().any(|field| field.asks_alignment(self, target));
        let is_union = self.is_union;
        let data = RecordData { target, is_union, layout, members, nesting, has_data, is_flexible, asks_alignment };
        let record = |data| Type::Record(Record(Arc::new(data)));
        // GCC for i386 aligns a union that holds a vector as the `long long` that it takes the union for.
        if target.aligns_to_words() && (layout.size, layout.align) == (8, 8) && !asks_alignment {
            nesting.check_walkable()?;
            if record(data.clone()).i386_mode(target) == Mode::Integer {
                return Ok(record(RecordData { layout: Layout { align: 4, ..layout }, ..data }));
            }
        }
        Ok(record(data))
    }
}

/// A struct or union, laid out for one target.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Record(Arc<RecordData>);

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
struct RecordData {
    target: Target,
    is_union: bool,
    layout: Layout,
    members: Vec<Member>,
    nesting: Nesting,
    has_data: bool,
    is_flexible: bool,
    /// It has an `aligned` attribute, itself or anywhere inside.
    asks_alignment: bool,
}

impl Record {
    /// Whether it is a union.
    pub fn is_union(&self) -> bool {
        self.0.is_union
    }

    /// Its size and alignment.
    pub fn layout(&self) -> Layout {
        self.0.layout
    }

    /// One member for each field of the definition, in the same order.
    pub fn members(&self) -> &[Member] {
        &self.0.members
    }

    pub(crate) fn target(&self) -> Target {
        self.0.target
    }

    pub(crate) fn has_data(&self) -> bool {
        self.0.has_data
    }

    /// Whether it has a flexible array member, itself or in a record inside it.
    pub(crate) fn is_flexible(&self) -> bool {
        self.0.is_flexible
    }

    pub(crate) fn nesting(&self) -> Nesting {
        self.0.nesting
    }
}

/// Where a member lies in its record.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub struct Member {
    /// Its declared type.
    pub ty: Type,
    /// What `offsetof` gives; for a bit-field, the byte that holds its lowest bit.
    pub offset: u64,
    /// Its alignment in this record, after packing and attributes.
    pub align: u32,
    /// Present for a bit-field.
    pub bits: Option<Bits>,
}

/// The bits of a bit-field, counted from the least significant bit of the byte at [`Member::offset`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub struct Bits {
    /// The first bit, from 0 to 7.
    pub shift: u32,
    /// The number of bits, which may run on into later bytes.
    pub width: u32,
    /// Whether it has a name. An unnamed bit-field is padding.
    pub named: bool,
    pub(crate) packed: bool,
}
