//! Writes C's side of each case, and the tables of `support/both-ways.h`.

use tenon_abi::{Call, Convention, Location, Placement, RegisterClass, Signature, Target, Type};

use super::Leaf;
use crate::batch::place;
use crate::{Case, CaseType};

pub(super) fn write(target: Target, cases: &[Case]) -> String {
    let outer = target.classify(&Signature::new(&[Type::Pointer], None)).expect("every target passes a pointer");
    let mut text = format!("#include \"both-ways.h\"\nconst struct Plan outer_plan = {};\n", plan(target, &outer));
    for case in cases {
        text.extend([case.c_definitions(), callee(case), caller(case), tables(case)]);
    }
    let list: String = cases.iter().map(|case| format!("&case{}, ", case.number)).collect();
    text + &format!("const struct Case *const cases[] = {{ {list}0 }};\n")
}

fn slot(buffer: &str, index: usize, ty: &CaseType) -> String {
    format!("*({} *){buffer}[{index}]", ty.c_name())
}

fn callee(case: &Case) -> String {
    let mut body = case.c_unnamed_arguments();
    for (index, ty) in case.arguments.iter().enumerate() {
        body += &format!("{} = a{index};\n", slot("received", index, ty));
        if matches!(ty, CaseType::Record(_)) {
            body += &format!("scribble(&a{index}, sizeof a{index});\n");
        }
    }
    body.extend(case.result.iter().map(|ty| format!("return {};\n", slot("sent", case.arguments.len(), ty))));
    format!("{} {{\n{body}}}\n", case.c_prototype(&format!("callee{}", case.number)))
}

fn caller(case: &Case) -> String {
    let number = case.number;
    let tenon_callers = format!("void calls_directly{number}(void), calls_pointer{number}(void *);\n");
    if case.named.is_some() {
        return tenon_callers;
    }
    let arguments: Vec<_> = case.arguments.iter().enumerate().map(|(index, ty)| slot("sent", index, ty)).collect();
    let store = case.result.as_ref().map(|ty| format!("{} = ", slot("received", case.arguments.len(), ty)));
    let (arguments, store) = (arguments.join(", "), store.unwrap_or_default());
    format!(
        "{tenon_callers}{};\nvoid *pointer{number}(void);\n\
         static void call{number}(void *pointer) {{\n\
         if (pointer) {store}((__typeof__(exported{number}) *)pointer)({arguments});\n\
         else {store}exported{number}({arguments});\n}}\n",
        case.c_prototype(&format!("exported{number}"))
    )
}

fn tables(case: &Case) -> String {
    let number = case.number;
    let entries =
        |(index, value)| case.leaves(value).into_iter().map(move |leaf| leaf_entry(case, index, value, &leaf));
    let leaves: String = case.values().enumerate().flat_map(entries).collect();
    let plan = plan(case.target, &case.classify().expect("the case is valid"));
    let callees =
        if case.named.is_some() { String::new() } else { format!("call{number}, exported{number}, pointer{number}") };
    format!(
        "static const struct Leaf leaves{number}[] = {{\n{leaves}{{ END }} }};\n\
         static const struct Plan plan{number} = {plan};\n\
         static const struct Case case{number} = {{ leaves{number}, &plan{number}, {}, callee{number}, \
         calls_directly{number}, calls_pointer{number}, {callees} }};\n",
        case.arguments.len()
    )
}

fn leaf_entry(case: &Case, index: usize, value: &CaseType, leaf: &Leaf) -> String {
    let offset = match leaf.c_path.strip_prefix('.') {
        Some(member) => format!("__builtin_offsetof({}, {member}) + {}", value.c_name(), leaf.offset),
        None => leaf.offset.to_string(),
    };
    if let Some(half) = leaf.half {
        // The x87 type ends in padding.
        let size = leaf.ty.mask(case.target)[8 * half..][..8].iter().filter(|&&byte| byte != 0).count();
        return format!("{{ UNSIGNED, {index}, {offset}, {size}, 0, 0 }},\n");
    }
    let (kind, least, greatest) = match leaf.ty {
        CaseType::Enum { least, greatest, .. } => ("ENUMERATION", least, greatest),
        CaseType::Scalar(Type::Bool) => ("BOOLEAN", 0, 0),
        CaseType::Scalar(ref ty) if case.target.is_signed(ty) == Some(true) => ("SIGNED", 0, 0),
        _ => ("UNSIGNED", 0, 0),
    };
    format!("{{ {kind}, {index}, {offset}, sizeof({}), {least}, {greatest} }},\n", leaf.ty.c_name())
}

fn plan(target: Target, call: &Call) -> String {
    let (roles, word) = (call.convention.registers(), target.pointer_size());
    let whole = |register, size| range(Location::Register(register), size, None);
    let hidden = call.result.as_ref().filter(|result| result.by_reference);
    let passed = || call.arguments.iter().chain(hidden);
    let mut arguments: String = passed().map(ranges).collect();
    arguments.extend(call.vector_count.map(|_| whole(roles.general_results[0], 1)));
    let results = match hidden {
        Some(_) => roles.returned_result_pointer.map(|register| whole(register, word)),
        None => call.result.as_ref().map(ranges),
    };
    // A callee cannot name the registers that a window preserves.
    let preserved: String = (roles.preserved.iter().chain(roles.reserved))
        .filter(|register| register.name() != "pc")
        .filter(|&&register| register != roles.stack_pointer && call.convention.frame().window.is_none())
        .map(|&it| whole(it, if it.class() == RegisterClass::Float { roles.preserved_float_bytes } else { word }))
        .collect();
    // A C caller may keep its own data right after the last slot.
    let slot = if call.convention == Convention::AppleArm64 { 1 } else { word };
    let ends = passed().flat_map(Placement::parts).filter_map(|part| match part.location {
        Location::Stack(offset) => Some((offset + part.size).next_multiple_of(slot)),
        Location::Register(_) => None,
    });
    let stack_bytes = ends.max().unwrap_or(call.convention.frame().home_space);
    let lists = [arguments, results.unwrap_or_default(), preserved];
    let lists = lists.map(|list| format!("(const struct Range[]){{ {list}{{ 0 }} }}")).join(",\n");
    format!("{{ {lists}, {stack_bytes}, {} }}", call.stack_align)
}

fn ranges(placement: &Placement) -> String {
    // The guard leaves the x87 stack alone.
    let is_x87 = |location| matches!(location, Location::Register(register) if register.class() == RegisterClass::X87);
    let parts = placement.parts().iter().filter(|part| !is_x87(part.location));
    let parts = parts.map(|part| range(part.location, part.size, placement.extension));
    let duplicate = placement.duplicate.map(|it| range(Location::Register(it), placement.parts()[0].size, None));
    parts.chain(duplicate).collect()
}

fn range(location: Location, size: u32, extension: Option<tenon_abi::Extension>) -> String {
    let (extended, signed) = extension.map_or((0, false), |extension| (extension.size, extension.signed));
    format!("{{ {}, {size}, {extended}, {} }}, ", place(location), u8::from(signed))
}
