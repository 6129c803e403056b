//! The vector types of GCC and Clang, such as `__m128` and `float32x4_t`.

use alloc::sync::Arc;

use crate::{Error, Layout, Target, Type};

/// The largest vector, in bytes.
const MAX_SIZE: u64 = 1 << 12;

/// A vector type, laid out for one target.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Vector(Arc<VectorData>);

#[derive(PartialEq, Eq, Hash, Debug)]
struct VectorData {
    target: Target,
    element: Type,
    length: u64,
    layout: Layout,
}

impl Vector {
    /// The type of each element.
    pub fn element(&self) -> &Type {
        &self.0.element
    }

    /// The number of elements.
    pub fn length(&self) -> u64 {
        self.0.length
    }

    /// Its size and alignment.
    pub fn layout(&self) -> Layout {
        self.0.layout
    }

    pub(crate) fn target(&self) -> Target {
        self.0.target
    }

    /// Whether it is a single float. GCC has no machine mode for that on x86, and so keeps it in memory.
    pub(crate) fn is_one_float(&self) -> bool {
        self.length() == 1 && self.element().is_float()
    }
}

impl Target {
    /// The type `element __attribute__((vector_size(length * sizeof(element))))`.
    ///
    /// It is passed as the reference compiler does for the target's baseline CPU. So on x86 one of 32 or 64 bytes goes
    /// where it does without `-mavx`.
    ///
    /// # Errors
    /// [`Error::BadVector`] unless the element is an integer or float of up to 8 bytes, the length is a power of two,
    /// and the whole is at most 4,096 bytes.
    pub fn vector(self, element: Type, length: u64) -> Result<Type, Error> {
        let lane = self.layout(&element)?.size;
        let is_number = element.is_float() || self.is_signed(&element).is_some() && element != Type::Bool;
        let size = lane.saturating_mul(length);
        if !is_number || lane > 8 || !length.is_power_of_two() || size > MAX_SIZE {
            return Err(Error::BadVector);
        }
        let align = self.dialect().max_vector_align.unwrap_or(u32::MAX).min(size as u32);
        Ok(Type::Vector(Vector(Arc::new(VectorData { target: self, element, length, layout: Layout { size, align } }))))
    }
}
