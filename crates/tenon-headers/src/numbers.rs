//! Which of Tenon's number types stands for each of C's.

use tenon_abi::Type;
use tenon_c::{CType, Declarations};
use tenon_types::{IntKind, Ty};

/// The Tenon type of a C integer or `_Bool`. `None` for other types, and for a width that Tenon lacks.
pub(crate) fn integer<'t>(declarations: &'t Declarations, mut ty: &'t CType) -> Option<Ty> {
    let target = declarations.target;
    let object = declarations.object_type(ty).ok()?;
    let (is_signed, size) = (target.is_signed(&object)?, target.layout(&object).ok()?.size);
    let mut is_word = false;
    loop {
        ty = match ty {
            CType::Const(inner) | CType::Volatile(inner) => inner,
            CType::Typedef(id) => {
                let typedef = &declarations.typedefs[*id];
                is_word |= matches!(&*typedef.name, "size_t" | "ssize_t" | "ptrdiff_t" | "intptr_t" | "uintptr_t");
                &typedef.ty
            }
            _ => break,
        };
    }
    let is_word = is_word && size == target.pointer_size().into();
    let fits = |kind: &IntKind| {
        (kind.is_signed(), kind.bits(target.pointer_size()) / 8) == (is_signed, size as u32)
            && matches!(kind, IntKind::Isize | IntKind::Usize) == is_word
    };
    if object == Type::Bool { Some(Ty::BOOL) } else { IntKind::ALL.into_iter().find(fits).map(IntKind::ty) }
}

pub(crate) fn float(declarations: &Declarations, ty: &CType) -> Option<Ty> {
    match declarations.resolve(ty) {
        CType::Scalar(Type::F32) => Some(Ty::F32),
        CType::Scalar(Type::F64 | Type::LongDouble) if declarations.layout(ty).is_ok_and(|it| it.size == 8) => {
            Some(Ty::F64)
        }
        _ => None,
    }
}

/// Why a type that is neither of those cannot be imported.
pub(crate) fn lacks(declarations: &Declarations, ty: &CType) -> String {
    match ty {
        CType::Sized(word, _) if word == "vector_size" => "Tenon has no such vector".to_owned(),
        CType::Unreadable(why) => why.clone(),
        _ => format!("Tenon has no `{}`", declarations.spell(ty, "")),
    }
}
