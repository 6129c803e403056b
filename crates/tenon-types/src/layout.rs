//! Where the parts of a concrete type lie in memory.
//!
//! Structs, unions and tuples follow C. An enum is its tag, then every payload at one offset. `T?` of a pointer that
//! is never null needs no tag, and `T!` is the error's word, null when there is none, followed by the `T`.

use std::fmt;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::item::AdtKind;
use crate::items::Items;
use crate::ty::{OK, Ty, TyKind};

/// Every offset into a value fits a signed 32-bit displacement.
const MAX_SIZE: u64 = i32::MAX as u64;
const MAX_DEPTH: u32 = 256;

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Layout {
    pub size: u64,
    pub align: u32,
    pub tag: Tag,
    /// For each variant, the offset of each field. Empty for an array, and for a type without fields.
    pub offsets: Vec<Vec<u64>>,
    depth: u32,
}

/// How the start of a value tells its variant.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Tag {
    /// The type has at most one variant.
    None,
    /// An integer or `bool` holds the variant's discriminant.
    Stored(Ty),
    /// The first word is null in variant 0 (`none`, or `ok`), and part of the payload in variant 1.
    Null,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum LayoutError {
    TooLarge,
    TooDeep,
    Unsized,
    Opaque,
    Generic,
    /// It holds a closure with this code inline, whose captures are not yet known.
    Captures(Ty),
}

impl fmt::Display for LayoutError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            LayoutError::TooLarge => formatter.write_str("it is too large: a value must be smaller than 2 GiB"),
            LayoutError::TooDeep => write!(formatter, "it contains itself, or nests more than {MAX_DEPTH} deep"),
            LayoutError::Unsized => formatter.write_str("it has no fixed size, so it must be behind a `&` or `Box`"),
            LayoutError::Opaque => formatter.write_str("it is an opaque C type, so it can only be pointed to"),
            LayoutError::Captures(_) => formatter.write_str("its size depends on what a closure captures"),
            LayoutError::Generic => formatter.write_str("its size depends on a generic parameter"),
        }
    }
}

/// Remembers layouts: a type that uses another twice at each level would otherwise take exponential time.
#[derive(Default)]
pub struct Layouts {
    known: FxHashMap<Ty, Arc<Layout>>,
}

impl Items {
    pub fn layout(&self, ty: Ty) -> Result<Layout, LayoutError> {
        Layouts::default().get(self, ty).map(Arc::unwrap_or_clone)
    }
}

impl Layouts {
    pub fn get(&mut self, items: &Items, ty: Ty) -> Result<Arc<Layout>, LayoutError> {
        self.nested(items, ty, 0)
    }

    fn nested(&mut self, items: &Items, ty: Ty, depth: u32) -> Result<Arc<Layout>, LayoutError> {
        if let Some(known) = self.known.get(&ty) {
            return Ok(known.clone());
        }
        if depth > MAX_DEPTH {
            return Err(LayoutError::TooDeep);
        }
        let layout = Arc::new(self.compute(items, ty, depth + 1)?);
        // Check the depth of the whole type too, so that the answer does not depend on what was cached.
        if layout.depth > MAX_DEPTH {
            return Err(LayoutError::TooDeep);
        }
        if layout.size > MAX_SIZE {
            return Err(LayoutError::TooLarge);
        }
        self.known.insert(ty, layout.clone());
        Ok(layout)
    }

    fn compute(&mut self, items: &Items, ty: Ty, depth: u32) -> Result<Layout, LayoutError> {
        let word = items.target.word_bytes();
        let plain = |size: u32, align| Layout { size: size.into(), align, tag: Tag::None, offsets: vec![], depth: 0 };
        let mut record = |ty, variant, packing| {
            let fields = items.field_types(ty, variant).into_iter().map(|field| self.nested(items, field, depth));
            fields.collect::<Result<Vec<_>, _>>().map(|fields| record(&fields, packing))
        };
        Ok(match *items.kind(ty) {
            TyKind::Int(kind) => plain(kind.bits(word) / 8, (kind.bits(word) / 8).min(2 * word)),
            TyKind::Float(_) if ty == Ty::F32 => plain(4, 4),
            TyKind::Float(_) => plain(8, 8),
            TyKind::Bool => plain(1, 1),
            TyKind::Void | TyKind::Never => plain(0, 1),
            TyKind::Ref(_, target) | TyKind::Boxed(target) if items.types.is_unsized(target) => plain(2 * word, word),
            TyKind::Ref(..) | TyKind::Boxed(_) | TyKind::Pointer(..) | TyKind::CFunction { .. } => plain(word, word),
            ref kind @ TyKind::Closure(..) if let Some(code) = kind.inline_code() => {
                let captures = items.literal(code).ok_or(LayoutError::Captures(code))?.captures;
                self::record(&[self.nested(items, captures, depth)?], Packing::default())
            }
            TyKind::Closure(..) | TyKind::ClosureView(..) => plain(2 * word, word),
            TyKind::Array(element, length) => {
                let &TyKind::Size(length) = items.kind(length) else { return Err(LayoutError::Generic) };
                let element = self.nested(items, element, depth)?;
                Layout {
                    size: element.size.saturating_mul(length),
                    depth: element.depth + 1,
                    ..plain(0, element.align)
                }
            }
            TyKind::Tuple(_) => record(ty, 0, Packing::default())?,
            TyKind::Optional(inner) => {
                let variants = [record(ty, 0, Packing::default())?, record(ty, 1, Packing::default())?];
                match is_never_null(items.kind(inner)) {
                    true => choice(&variants, Tag::Null, 0),
                    false => choice(&variants, Tag::Stored(Ty::BOOL), 1),
                }
            }
            TyKind::Fallible(_) => {
                let value = record(ty, OK, Packing::default())?;
                let mut layout = choice(&[value], Tag::Null, word);
                layout.offsets.push(vec![0]);
                layout
            }
            TyKind::Adt(..) if let Some(imported) = items.c_record(ty) => {
                let given = imported.layout.as_ref().map_err(|_| LayoutError::Opaque)?;
                let depth = record(ty, 0, Packing::default())?.depth;
                Layout { size: given.size, offsets: vec![given.offsets.clone()], depth, ..plain(0, given.align) }
            }
            TyKind::Adt(adt, _) if adt == items.lang.c_vector => {
                let lanes = record(ty, 0, Packing::default())?;
                // One that C cannot have is only an array.
                let vector = items.c_vector(ty).and_then(|vector| items.target.abi().layout(&vector).ok());
                Layout { align: vector.map_or(lanes.align, |vector| vector.align), ..lanes }
            }
            TyKind::Adt(adt, _) => {
                let adt = items.adt(adt);
                let packing = Packing { overlap: adt.kind == AdtKind::Union, packed: adt.packed };
                let mut layout = if adt.kind == AdtKind::Enum {
                    let variants = (0..items.variant_count(ty)).map(|variant| record(ty, variant, Packing::default()));
                    let variants = variants.collect::<Result<Vec<_>, _>>()?;
                    choice(&variants, Tag::Stored(adt.tag), self.nested(items, adt.tag, depth)?.align)
                } else {
                    record(ty, 0, packing)?
                };
                layout.align = layout.align.max(adt.align.unwrap_or(1));
                layout.size = layout.size.next_multiple_of(layout.align.into());
                layout
            }
            TyKind::Str | TyKind::Slice(_) | TyKind::Dyn(..) => return Err(LayoutError::Unsized),
            TyKind::Param { .. }
            | TyKind::Size(_)
            | TyKind::Code(..)
            | TyKind::Opaque(..)
            | TyKind::Unknown(_)
            | TyKind::Error => {
                return Err(LayoutError::Generic);
            }
        })
    }
}

/// Whether the first word of every value is a pointer that is never null.
fn is_never_null(kind: &TyKind) -> bool {
    use TyKind::*;
    matches!(kind, Ref(..) | Boxed(_) | ClosureView(..) | CFunction { .. }) || kind.is_indirect_closure()
}

#[derive(Clone, Copy, Default)]
struct Packing {
    overlap: bool,
    packed: bool,
}

fn record(fields: &[Arc<Layout>], packing: Packing) -> Layout {
    let (mut end, mut align, mut depth): (u64, _, _) = (0, 1, 1);
    let mut offsets = Vec::with_capacity(fields.len());
    for field in fields {
        let field_align = if packing.packed { 1 } else { field.align };
        let offset = if packing.overlap { 0 } else { end.next_multiple_of(field_align.into()) };
        offsets.push(offset);
        end = end.max(offset + field.size);
        align = align.max(field_align);
        depth = depth.max(field.depth + 1);
    }
    Layout { size: end.next_multiple_of(align.into()), align, tag: Tag::None, offsets: vec![offsets], depth }
}

/// The layout of an enum: a naturally aligned tag, then the variants' payloads on top of each other.
fn choice(variants: &[Layout], tag: Tag, tag_bytes: u32) -> Layout {
    let payload_align = variants.iter().map(|variant| variant.align).fold(1, u32::max);
    let start = u64::from(tag_bytes.next_multiple_of(payload_align));
    let end = start + variants.iter().map(|variant| variant.size).fold(0, u64::max);
    let align = payload_align.max(tag_bytes);
    Layout {
        size: end.next_multiple_of(align.into()),
        align,
        tag,
        offsets: variants.iter().map(|variant| variant.offsets[0].iter().map(|at| start + at).collect()).collect(),
        depth: variants.iter().map(|variant| variant.depth).fold(1, u32::max),
    }
}
