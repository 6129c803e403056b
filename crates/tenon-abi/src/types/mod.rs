//! C types, reduced to what layout and calls depend on.

mod layout;
mod mode;
mod record;
mod vector;

use alloc::sync::Arc;

use crate::{Convention, Error, Target};

pub(crate) use mode::Mode;
pub use record::{Bits, Field, Member, Record, RecordBuilder};
pub use vector::Vector;

/// A C object type. It is cheap to clone.
///
/// `short`, `int` and `long long` are 16, 32 and 64 bits on every target. For an enum, see [`Target::enumeration`].
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub enum Type {
    /// `_Bool`.
    Bool,
    /// Plain `char`, whose sign depends on the target.
    Char,
    /// `signed char`.
    I8,
    /// `unsigned char`.
    U8,
    /// `short`.
    I16,
    /// `unsigned short`.
    U16,
    /// `int`.
    I32,
    /// `unsigned int`.
    U32,
    /// `long`, whose size depends on the target.
    Long,
    /// `unsigned long`.
    UnsignedLong,
    /// `long long`.
    I64,
    /// `unsigned long long`.
    U64,
    /// `__int128`, on 64-bit targets and WebAssembly.
    I128,
    /// `unsigned __int128`.
    U128,
    /// Any pointer, to data or to a function.
    Pointer,
    /// `float`.
    F32,
    /// `double`.
    F64,
    /// `long double`, whose size and format depend on the target.
    LongDouble,
    /// `float _Complex`.
    ComplexF32,
    /// `double _Complex`.
    ComplexF64,
    /// `long double _Complex`.
    ComplexLongDouble,
    /// An array, from [`Target::array`].
    Array(Array),
    /// A struct or union, from a [`RecordBuilder`](crate::RecordBuilder).
    Record(Record),
    /// `_Float16`, on the targets that have it.
    F16,
    /// `_Float128`, which some compilers call `__float128`, on the targets that have it.
    F128,
    /// `_Float16 _Complex`.
    ComplexF16,
    /// `_Float128 _Complex`.
    ComplexF128,
    /// A vector, from [`Target::vector`].
    Vector(Vector),
}

impl Type {
    /// The type in which C passes this one as an unnamed argument: `int` for narrower integers, `double` for `float`.
    /// [`Target::promoted`] also knows what becomes of `_Float16`.
    #[must_use]
    pub fn promoted(&self) -> Type {
        match self {
            Type::Bool | Type::Char | Type::I8 | Type::U8 | Type::I16 | Type::U16 => Type::I32,
            Type::F32 => Type::F64,
            _ => self.clone(),
        }
    }

    /// Whether it is a real floating type.
    pub fn is_float(&self) -> bool {
        matches!(self, Type::F16 | Type::F32 | Type::F64 | Type::F128 | Type::LongDouble)
    }

    /// The complex type whose halves have this floating type.
    pub fn complex(&self) -> Option<Type> {
        [Type::ComplexF16, Type::ComplexF32, Type::ComplexF64, Type::ComplexF128, Type::ComplexLongDouble]
            .into_iter()
            .find(|complex| complex.complex_half() == Some(self))
    }

    /// The type of each half of a complex number.
    pub fn complex_half(&self) -> Option<&'static Type> {
        match self {
            Type::ComplexF16 => Some(&Type::F16),
            Type::ComplexF128 => Some(&Type::F128),
            Type::ComplexF32 => Some(&Type::F32),
            Type::ComplexF64 => Some(&Type::F64),
            Type::ComplexLongDouble => Some(&Type::LongDouble),
            _ => None,
        }
    }

    pub(crate) fn is_flexible_array(&self) -> bool {
        matches!(self, Type::Array(array) if array.length().is_none())
    }

    /// The type inside any arrays.
    pub(crate) fn innermost_element(&self) -> &Type {
        if let Type::Array(array) = self { array.element().innermost_element() } else { self }
    }

    /// Whether Clang takes a member of this type for empty, and so leaves it out of a call.
    pub(crate) fn is_empty_for_clang(&self) -> bool {
        !self.has_data() && !self.is_flexible_array()
    }

    /// Whether any of its bytes belong to a named scalar.
    pub(crate) fn has_data(&self) -> bool {
        match self {
            Type::Array(array) => array.length() != Some(0) && array.element().has_data(),
            Type::Record(record) => record.has_data(),
            _ => true,
        }
    }

    pub(crate) fn nesting(&self) -> Nesting {
        match self {
            Type::Array(array) => array.0.nesting,
            Type::Record(record) => record.nesting(),
            _ => Nesting { depth: 0, members: 1 },
        }
    }
}

/// What `sizeof` and `_Alignof` give, in bytes.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Layout {
    /// The size, a multiple of the alignment.
    pub size: u64,
    /// The alignment, a power of two.
    pub align: u32,
}

/// An array type, laid out for one target.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Array(Arc<ArrayData>);

#[derive(PartialEq, Eq, Hash, Debug)]
struct ArrayData {
    target: Target,
    element: Type,
    length: Option<u64>,
    layout: Layout,
    nesting: Nesting,
}

impl Array {
    /// The type of each element.
    pub fn element(&self) -> &Type {
        &self.0.element
    }

    /// The number of elements, or `None` for a flexible array member.
    pub fn length(&self) -> Option<u64> {
        self.0.length
    }
}

/// The cost of walking a type. With shared members, that can be exponential in the size of its definition.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct Nesting {
    depth: u32,
    members: u32,
}

impl Nesting {
    const MAX_DEPTH: u32 = 256;
    const MAX_MEMBERS: u32 = 1 << 16;

    pub(crate) fn around<'a>(types: impl IntoIterator<Item = &'a Type>) -> Result<Nesting, Error> {
        let nesting = types.into_iter().map(Type::nesting).fold(Nesting { depth: 1, members: 1 }, |outer, inner| {
            Nesting { depth: outer.depth.max(inner.depth + 1), members: outer.members.saturating_add(inner.members) }
        });
        if nesting.depth > Nesting::MAX_DEPTH { Err(Error::TooComplex) } else { Ok(nesting) }
    }

    /// Called before a convention looks inside a type.
    pub(crate) fn check_walkable(self) -> Result<(), Error> {
        if self.members > Nesting::MAX_MEMBERS { Err(Error::TooComplex) } else { Ok(()) }
    }
}

impl Target {
    /// Whether an integer type is signed here, or `None` for any other type. Only [`Type::Char`] varies.
    pub const fn is_signed(self, ty: &Type) -> Option<bool> {
        match ty {
            Type::Char => Some(self.row().char_is_signed),
            Type::I8 | Type::I16 | Type::I32 | Type::I64 | Type::I128 | Type::Long => Some(true),
            Type::Bool | Type::U8 | Type::U16 | Type::U32 | Type::U64 | Type::U128 | Type::UnsignedLong => Some(false),
            _ => None,
        }
    }

    /// The type in which an unnamed argument is passed here. It is that of [`Type::promoted`], except that Apple arm64
    /// also converts a `_Float16` to `double`.
    #[must_use]
    pub fn promoted(self, ty: &Type) -> Type {
        if *ty == Type::F16 && self.convention() == Convention::AppleArm64 { Type::F64 } else { ty.promoted() }
    }

    /// The integer type of a C `enum` whose values lie in `least..=greatest`.
    /// A `packed` one, as with `-fshort-enums`, may be narrower than `int`. On Cortex-M, all are packed.
    ///
    /// # Errors
    /// [`Error::TooLarge`] if 64 bits do not hold the values.
    pub fn enumeration(self, least: i128, greatest: i128, packed: bool) -> Result<Type, Error> {
        [(8, Type::I8, Type::U8), (16, Type::I16, Type::U16), (32, Type::I32, Type::U32), (64, Type::I64, Type::U64)]
            .into_iter()
            .filter(|&(bits, ..)| packed || self.row().has_short_enums || bits >= 32)
            .find_map(|(bits, signed, unsigned)| match least {
                0.. => (greatest < 1 << bits).then_some(unsigned),
                _ => (least >= -1 << (bits - 1) && greatest < 1 << (bits - 1)).then_some(signed),
            })
            .ok_or(Error::TooLarge)
    }

    /// The size and alignment of a type, in constant time.
    ///
    /// # Errors
    /// If the target has no such type, or the type was laid out for another target.
    pub fn layout(self, ty: &Type) -> Result<Layout, Error> {
        let scalar = |size: u32| Ok(Layout { size: size.into(), align: size });
        let complex = |half| self.layout(half).map(|Layout { size, align }| Layout { size: 2 * size, align });
        let built = |target, layout| if target == self { Ok(layout) } else { Err(Error::ForeignType(target)) };
        match ty {
            Type::Bool | Type::Char | Type::I8 | Type::U8 => scalar(1),
            Type::I16 | Type::U16 => scalar(2),
            Type::I32 | Type::U32 | Type::F32 => scalar(4),
            Type::I64 | Type::U64 | Type::F64 if self.aligns_to_words() => Ok(Layout { size: 8, align: 4 }),
            Type::I64 | Type::U64 | Type::F64 => scalar(8),
            Type::I128 | Type::U128 if self.has_int128() => scalar(16),
            Type::I128 | Type::U128 => Err(Error::NoInt128(self)),
            Type::Long | Type::UnsignedLong => scalar(self.long_size()),
            Type::Pointer => scalar(self.pointer_size()),
            Type::LongDouble if self.long_double_size() == 12 => Ok(Layout { size: 12, align: 4 }),
            Type::LongDouble => scalar(self.long_double_size()),
            Type::F16 if self.row().has_float16 => scalar(2),
            Type::F16 => Err(Error::NoFloat16(self)),
            Type::F128 if self.row().has_float128 => scalar(16),
            Type::F128 => Err(Error::NoFloat128(self)),
            Type::ComplexF16 => complex(&Type::F16),
            Type::ComplexF32 => complex(&Type::F32),
            Type::ComplexF64 => complex(&Type::F64),
            Type::ComplexF128 => complex(&Type::F128),
            Type::ComplexLongDouble => complex(&Type::LongDouble),
            Type::Vector(vector) => built(vector.target(), vector.layout()),
            Type::Array(array) => built(array.0.target, array.0.layout),
            Type::Record(record) => built(record.target(), record.layout()),
        }
    }

    /// The type `element[length]`.
    ///
    /// # Errors
    /// If the element has no layout here, or the array is too large.
    pub fn array(self, element: Type, length: u64) -> Result<Type, Error> {
        self.array_of(element, Some(length))
    }

    /// The type `element[]`, for the last member of a struct. Its size is 0.
    ///
    /// # Errors
    /// If the element has no layout here.
    pub fn flexible_array(self, element: Type) -> Result<Type, Error> {
        self.array_of(element, None)
    }

    fn array_of(self, element: Type, length: Option<u64>) -> Result<Type, Error> {
        if element.is_flexible_array() {
            return Err(Error::MisplacedFlexibleArray);
        }
        let Layout { size, align } = self.layout(&element)?;
        let size = size.checked_mul(length.unwrap_or(0)).filter(|&size| size <= self.largest_size());
        let layout = Layout { size: size.ok_or(Error::TooLarge)?, align };
        let nesting = Nesting::around([&element])?;
        Ok(Type::Array(Array(Arc::new(ArrayData { target: self, element, length, layout, nesting }))))
    }
}
