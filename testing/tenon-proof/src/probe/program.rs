//! Writes the C for a batch: each case's callee and caller, and our claims as the tables of `support/probe.h`.

use tenon_abi::{Architecture, Location, RegisterClass, Target, Type};
use tenon_rig::Rig;

use super::{Claim, ValueClaim, wasm_stubs};
use crate::batch::place;
use crate::c_text::c_bytes;
use crate::{Case, CaseType};

pub(super) fn write(rig: Rig, claims: &[(Case, Claim)]) -> String {
    let mut text = String::from("#include \"probe.h\"\n");
    for (case, claim) in claims {
        text.extend([case.c_definitions(), callee(case), caller(case), layouts(case), tables(rig, case, claim)]);
    }
    let list: String = claims.iter().map(|(case, _)| format!("&case{}, ", case.number)).collect();
    text + &format!("const struct Case *const probe_cases[] = {{ {list}0 }};\n")
}

/// The sign of an integer that is narrower than `int`.
fn narrow_sign(target: Target, ty: &CaseType) -> Option<bool> {
    target.is_signed(&ty.abi_type(target)).filter(|_| ty.size(target) < 4)
}

/// Stores a value that was received. Widening a narrow one shows whether the compiler trusts its upper bits.
fn report(case: &Case, index: usize, ty: &CaseType, expression: &str) -> String {
    let ty = if narrow_sign(case.target, ty).is_some() { "int".to_owned() } else { ty.c_name() };
    format!("*({ty} *)probe_received[{index}] = {expression};\n")
}

fn sent(index: usize, ty: &CaseType) -> String {
    format!("*({} *)probe_sent[{index}]", ty.c_name())
}

fn callee(case: &Case) -> String {
    let mut body = case.c_unnamed_arguments();
    body.extend(case.arguments.iter().enumerate().map(|(index, ty)| report(case, index, ty, &format!("a{index}"))));
    body.extend(case.result.iter().map(|ty| format!("return {};\n", sent(case.arguments.len(), ty))));
    format!("{} {{\n{body}}}\n", case.c_prototype(&format!("f{}", case.number)))
}

fn caller(case: &Case) -> String {
    let arguments: Vec<String> = case.arguments.iter().enumerate().map(|(index, ty)| sent(index, ty)).collect();
    let call = format!("((__typeof__(f{}) *)probe_callee)({})", case.number, arguments.join(", "));
    let body = match &case.result {
        Some(ty) => report(case, case.arguments.len(), ty, &call),
        None => format!("{call};\n"),
    };
    format!("static CALLED_FROM_C void call{}(void) {{\n{body}}}\n", case.number)
}

/// Pairs what the compiler says about each type with what we say.
fn layouts(case: &Case) -> String {
    let (mut images, mut facts) = (String::new(), String::new());
    let scalars = case.values().filter(|ty| matches!(ty, CaseType::Scalar(_)));
    for ty in scalars.chain(case.definitions()) {
        let (name, abi_type) = (ty.c_name(), ty.abi_type(case.target));
        let layout = case.target.layout(&abi_type).expect("cases hold only valid C");
        facts += &format!("FACT(sizeof({name}), {}), FACT(ALIGNMENT({name}), {}),\n", layout.size, layout.align);
        facts.extend(
            case.target.is_signed(&abi_type).map(|signed| format!("FACT(({name})-1 < 0, {}),\n", u8::from(signed))),
        );
        let (CaseType::Record(record), Type::Record(laid_out)) = (ty, abi_type) else { continue };
        for (index, member) in laid_out.members().iter().enumerate() {
            match member.bits {
                None => facts += &format!("FACT(__builtin_offsetof({name}, m{index}), {}),\n", member.offset),
                Some(bits) if bits.named => {
                    let image = format!("{}_m{index}", record.name);
                    images += &format!("static const {name} {image} = {{ .m{index} = -1 }};\n");
                    facts +=
                        &format!("BITS({image}, {}, {}),\n", 8 * member.offset + u64::from(bits.shift), bits.width);
                }
                Some(_) => {}
            }
        }
    }
    format!("{images}static const struct Fact facts{}[] = {{\n{facts}{{ 0 }} }};\n", case.number)
}

fn tables(rig: Rig, case: &Case, claim: &Claim) -> String {
    let claims = claim.arguments.iter().chain(&claim.result);
    let values: String = case
        .values()
        .zip(claims)
        .enumerate()
        .map(|(index, (ty, value))| value_entry(rig, case, index, ty, value))
        .collect();
    let [passed, returned] = claim.slots();
    let x87_bytes: u32 = returned.iter().filter(|slot| slot.is_in(RegisterClass::X87)).map(|slot| slot.size).sum();
    let uses_mmx = [passed, returned].map(|slots| u8::from(slots.iter().any(|slot| slot.is_in(RegisterClass::Mmx))));
    let (stubs, stub_names) = match case.target {
        Target::Wasm32 => (wasm_stubs::write(case.number, claim), format!("stub_call{0}, stub_entry{0}", case.number)),
        _ => (String::new(), "probe_call, probe_entry".to_owned()),
    };
    let returned_pointer =
        claim.returned_result_pointer.map_or("-1".to_owned(), |register| place(Location::Register(register)));
    format!(
        "{stubs}static const struct Value values{0}[] = {{\n{values}{{ 0 }} }};\n\
         static const struct Case case{0} = {{ {stub_names}, f{0}, call{0}, facts{0}, values{0}, \
         {1}, {2}, {3}, {4}, {x87_bytes}, {{ {5}, {6} }}, {7}, {returned_pointer} }};\n",
        case.number,
        case.arguments.len(),
        claim.stack_size,
        claim.stack_align,
        claim.callee_pops,
        uses_mmx[0],
        uses_mmx[1],
        claim.vector_count.map_or(-1, i32::from),
    )
}

fn value_entry(rig: Rig, case: &Case, index: usize, ty: &CaseType, value: &ValueClaim) -> String {
    let is_result = index == case.arguments.len();
    let is_unnamed = !is_result && index >= case.named_count();
    let sign = value.extension.map(|extension| extension.signed).or(narrow_sign(case.target, ty));
    // We extend results to be safe. These compilers do not, and so their callers do not rely on it.
    let is_lax = is_result
        && (matches!(rig.target.architecture(), Architecture::Xtensa | Architecture::X86)
            || !rig.target.name().ends_with("darwin") && rig.target.architecture() == Architecture::X86_64);
    let mut parts = String::new();
    for slot in &value.slots {
        let sent = value.extension.map_or(slot.size, |extension| extension.size);
        parts += &format!(
            "{{ {}, {}, {sent}, {} }}, ",
            place(slot.location),
            slot.offset,
            if is_lax { slot.size } else { sent }
        );
    }
    // GCC duplicates only unnamed floats, and no callee may depend on the duplicate.
    if let Some(register) = value.duplicate.filter(|_| is_unnamed) {
        parts += &format!("{{ {}, 0, 0, {} }}, ", place(Location::Register(register)), ty.size(case.target));
    }
    let mask = ty.mask(case.target);
    let narrow = sign.map_or("WIDE", |signed| if signed { "SIGNED" } else { "UNSIGNED" });
    format!("{{ {}, {}, {narrow}, {}, {{ {parts}}} }},\n", c_bytes(&mask), mask.len(), u8::from(value.by_reference))
}
