//! Calls that a reference compiler mishandles. With most of them, C fails even when it calls C.

use tenon_abi::{Architecture, Call, Convention, Location, Placement, Reason, RegisterClass, Target, Type};
use tenon_rig::Rig;

use crate::{Case, CaseType, Field};

pub(crate) fn affect(rig: Rig, case: &Case, call: &Call) -> bool {
    match call.convention {
        _ if rig.is_clang() && differs_from_gcc(case, call) => true,
        Convention::SystemV => on_system_v(rig, case, call),
        Convention::RiscvLp64d | Convention::RiscvIlp32f => rig.is_clang() && flattens_unlike_gcc(case),
        Convention::WindowsArm64 => contradicts_its_va_arg(case, call),
        Convention::WasmBasic => pads_before_int128(case, call) || has_shifted_bool(case),
        _ => case.target.architecture() == Architecture::X86 && mixes_mmx_and_x87(case, call),
    }
}

/// Clang 19 and GCC 12, which is the reference, differ on bit-fields and on members of size 0.
fn flattens_unlike_gcc(case: &Case) -> bool {
    let is_disputed = |field: &Field| field.width.is_some() || field.ty.size(case.target) == 0;
    let has_disputed = |ty: &CaseType| matches!(ty, CaseType::Record(record) if record.fields.iter().any(is_disputed));
    case.values().any(|ty| ty.holds(&has_disputed))
}

/// Where Microsoft's rule splits a value, Clang 19's `va_arg` does too, and its caller does not. For a long vector it is
/// `va_arg` that is wrong, and looks for the value in place of its address.
fn contradicts_its_va_arg(case: &Case, call: &Call) -> bool {
    let mut unnamed = case.arguments.iter().zip(&call.arguments).skip(case.named_count());
    call.arguments.iter().any(|placement| placement.reason == Reason::Split)
        || unnamed.any(|(ty, placement)| matches!(ty, CaseType::Vector { .. }) && placement.by_reference)
}

/// Clang 19's caller aligns an unnamed `__int128` to 8, and its `va_arg` to 16, as the ABI does.
fn pads_before_int128(case: &Case, call: &Call) -> bool {
    let is_int128 = |ty: &CaseType| matches!(ty, CaseType::Scalar(Type::I128 | Type::U128));
    let mut unnamed = case.arguments.iter().zip(&call.arguments).skip(case.named_count());
    unnamed.any(|(ty, it)| {
        ty.holds(&is_int128) && it.parts().iter().any(|part| part.size == 16 && part.location != Location::Stack(0))
    })
}

/// Clang 19 passes a struct whose only member is a `_Bool` bit-field as bit 0, even if padding has moved it.
fn has_shifted_bool(case: &Case) -> bool {
    let is_bool_bit = |field: &Field| field.width.is_some() && matches!(field.ty, CaseType::Scalar(Type::Bool));
    let is_shifted = |ty: &CaseType| match ty {
        CaseType::Record(record) => record.fields.iter().any(is_bool_bit) && record.fields.iter().any(|it| !it.named),
        _ => false,
    };
    case.values().any(|ty| ty.size(case.target) == 1 && ty.holds(&is_shifted))
}

/// The two share their registers, and GCC leaves it to the programmer to write `emms` between them.
fn mixes_mmx_and_x87(case: &Case, call: &Call) -> bool {
    let uses = |class| {
        let mut parts = call.arguments.iter().chain(&call.result).flat_map(Placement::parts);
        parts.any(|part| matches!(part.location, Location::Register(register) if register.class() == class))
    };
    let is_x87 = |ty: &CaseType| matches!(ty, CaseType::Scalar(Type::LongDouble | Type::ComplexLongDouble));
    uses(RegisterClass::Mmx) && (uses(RegisterClass::X87) || case.values().any(|ty| ty.holds(&is_x87)))
}

fn on_system_v(rig: Rig, case: &Case, call: &Call) -> bool {
    let placements = call.arguments.iter().chain(&call.result);
    let unnamed = case.named_count()..case.arguments.len();
    case.values().zip(placements).enumerate().any(|(index, (ty, placement))| {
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
    let may_be_hidden =
        |ty: &CaseType| matches!(ty, CaseType::Record(_) | CaseType::Scalar(Type::F16 | Type::ComplexF16));
    let is_float = |ty: &CaseType| matches!(ty, CaseType::Scalar(Type::F32));
    ty.holds(&|inner| match inner {
        CaseType::Record(record) if record.is_union => {
            inner.holds(&is_float) && record.fields.iter().any(|field| field.ty.holds(&may_be_hidden))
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
