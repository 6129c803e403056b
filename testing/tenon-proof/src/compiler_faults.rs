//! Calls that a reference compiler mishandles. With most of them, C fails even when it calls C.

use tenon_abi::{Call, Convention, Placement, Target, Type};
use tenon_rig::Rig;

use crate::{Case, CaseType};

pub(crate) fn affect(rig: Rig, case: &Case, call: &Call) -> bool {
    let placements = call.arguments.iter().chain(&call.result);
    let unnamed = case.named_count()..case.arguments.len();
    rig.is_clang() && differs_from_gcc(case, call)
        || call.convention == Convention::SystemV
            && case.values().zip(placements).enumerate().any(|(index, (ty, placement))| {
                let (is_small, is_unnamed) = (ty.size(case.target) <= 16, unnamed.contains(&index));
                match rig.is_clang() {
                    true => {
                        is_small && (hides_bytes_behind_a_float(ty) || has_array_of_nothing(case, ty))
                            || is_unnamed && starts_with_padding(placement)
                    }
                    false => is_small && (is_unnamed && is_aligned_union(case, ty) || has_array_of_halves(case, ty)),
                }
            })
}

/// On Linux, where GCC is the reference, Clang 19 does as on macOS: it leaves r9 empty after an `__int128` that found
/// only that register, and has its own places for some vectors.
fn differs_from_gcc(case: &Case, call: &Call) -> bool {
    let places = |call: &Call| Vec::from_iter(call.arguments.iter().chain(&call.result).map(Placement::to_string));
    case.target == Target::X86_64Linux
        && !Case { target: Target::X86_64Darwin, ..case.clone() }.classify().is_ok_and(|it| places(&it) == places(call))
}

/// Clang 19 moves a union as its most aligned member, and so moves only four bytes where that has a lone `float`.
fn hides_bytes_behind_a_float(ty: &CaseType) -> bool {
    let is_record = |ty: &CaseType| matches!(ty, CaseType::Record(_));
    let is_float = |ty: &CaseType| matches!(ty, CaseType::Scalar(Type::F32));
    ty.holds(&|inner| match inner {
        CaseType::Record(record) if record.is_union => {
            inner.holds(&is_float) && record.fields.iter().any(|field| field.ty.holds(&is_record))
        }
        _ => false,
    })
}

/// Clang 19 divides by the size of the elements, when it looks for a float behind such an array.
fn has_array_of_nothing(case: &Case, ty: &CaseType) -> bool {
    ty.holds(&|inner| matches!(inner, CaseType::Array(element, _) if element.size(case.target) == 0))
}

/// If an array's first element ends with a `_Float16` that starts the second eightbyte, GCC 12 moves no more of it.
fn has_array_of_halves(case: &Case, ty: &CaseType) -> bool {
    let is_half = |ty: &CaseType| matches!(ty, CaseType::Scalar(Type::F16 | Type::ComplexF16));
    let has_halves = |element: &CaseType| element.size(case.target) > 2 && element.holds(&is_half);
    ty.size(case.target) > 10 && ty.holds(&|inner| matches!(inner, CaseType::Array(element, _) if has_halves(element)))
}

/// Clang 19's `va_arg` reads the only register of such a value as its first eightbyte.
fn starts_with_padding(placement: &Placement) -> bool {
    placement.parts().first().is_some_and(|part| part.offset > 0)
}

/// GCC 12's `va_arg` may read it from the saved general registers with a load that needs 16-byte alignment.
fn is_aligned_union(case: &Case, ty: &CaseType) -> bool {
    let is_aligned = case.target.layout(&ty.abi_type(case.target)).is_ok_and(|layout| layout.align == 16);
    is_aligned && ty.holds(&|inner| matches!(inner, CaseType::Record(record) if record.is_union))
}
