//! Writes Tenon's side of each case. Even cases send values that they build from scalars, and odd ones send
//! values straight from memory.

use tenon_abi::{Convention, Type};

use crate::{Case, CaseType};

/// `value` has the stride of C's buffers.
const SHARED: &str = "
static var values: usize = 0;
static var sent: usize = 0;
static var received: usize = 0;

// For a case's `work`.
@align(64) struct Aligned { bytes: [u8; 64] }
extern fn scribble(bytes: *+u8, count: u32);
@target(x86_64) extern \"win64\" fn change_top_of_xmm15();

export fn tenon_connect(to_values: *u8, to_sent: *u64, to_received: *+u64) {
    unsafe { values = to_values as usize; sent = to_sent as usize; received = to_received as usize; }
}
unsafe fn value(index: usize): usize { return unsafe { values + 192 * index }; }
unsafe fn get(index: usize): u64 { return unsafe { *(sent as *u64).add(index) }; }
unsafe fn put(index: usize, leaf: u64) { unsafe { *(received as *+u64).add(index) = leaf; } }
";

pub(super) fn write(cases: &[Case]) -> String {
    let mut text = SHARED.to_owned();
    for case in cases {
        text.extend(case.definitions().into_iter().map(|ty| definition(case, ty)));
        text += &functions(case);
    }
    text
}

fn functions(case: &Case) -> String {
    let (number, count, work) = (case.number, case.arguments.len(), &case.work);
    let (mut sent, mut taken_apart, mut first_leaf) = (Vec::new(), Vec::new(), 0);
    for (index, ty) in case.values().enumerate() {
        let leaves = case.leaves(ty);
        sent.push(match number % 2 {
            0 => built(case, ty, &mut first_leaf.clone()),
            _ => format!("*(value({index}) as *{})", type_name(ty)),
        });
        let put = |(leaf, at): (&super::Leaf, usize)| {
            let scalar = format!("a{index}{}", leaf.path);
            let is_float = matches!(&leaf.ty, CaseType::Scalar(ty) if ty.is_float());
            let bits = if is_float { format!("{scalar}.to_bits()") } else { scalar };
            let bits = if leaf.half == Some(1) { format!("({bits} >> 64)") } else { bits };
            format!("put({at}, {});\n", widened(case, &leaf.ty, &bits))
        };
        taken_apart.push(leaves.iter().zip(first_leaf..).map(put).collect::<String>());
        first_leaf += leaves.len();
    }

    let named = &case.arguments[..case.named_count()];
    let dots = case.named.map(|_| "...".to_owned());
    let parameters = named.iter().enumerate().map(|(index, ty)| format!("a{index}: {}", type_name(ty)));
    let parameters = parameters.chain(dots.clone()).collect::<Vec<_>>().join(", ");
    let result = case.result.as_ref().map(|ty| format!(": {}", type_name(ty))).unwrap_or_default();
    let convention = match case.convention {
        Some(Convention::MicrosoftX64) => " \"win64\"",
        Some(_) => " \"sysv64\"",
        None => "",
    };
    let types = named.iter().map(type_name).chain(dots).collect::<Vec<_>>().join(", ");
    let pointer = format!("extern{convention} fn({types}){result}");

    let arguments = sent[..count].join(", ");
    let call = |callee: &str| match taken_apart.get(count) {
        Some(puts) => format!("{{ unsafe {{\n{work}let a{count} = {callee}({arguments});\n{puts}}} }}"),
        None => format!("{{ unsafe {{ {work}{callee}({arguments}); }} }}"),
    };
    let mut text = format!(
        "extern{convention} fn callee{number}({parameters}){result};\n\
         export fn calls_directly{number}() {}\nexport fn calls_pointer{number}(f: {pointer}) {}\n",
        call(&format!("callee{number}")),
        call("f")
    );
    if case.named.is_none() {
        let returned = sent.get(count).map(|value| format!("return {value};\n")).unwrap_or_default();
        let body = format!("{{ unsafe {{\n{work}{}{returned}}} }}", taken_apart[..count].concat());
        text += &format!(
            "export{convention} fn exported{number}({parameters}){result} {body}\n\
             fn plain{number}({parameters}){result} {body}\n\
             export fn pointer{number}(): {pointer} {{ return plain{number}; }}\n"
        );
    }
    text
}

/// An expression for the value whose first scalar is at `next`.
fn built(case: &Case, ty: &CaseType, next: &mut usize) -> String {
    let mut leaf = || {
        *next += 1;
        format!("get({})", *next - 1)
    };
    match ty {
        CaseType::Scalar(Type::Bool) => format!("{} != 0", leaf()),
        CaseType::Scalar(Type::F32) => format!("f32.from_bits({} as% u32)", leaf()),
        CaseType::Scalar(Type::F16) => format!("c_float16.from_bits({} as% u16)", leaf()),
        CaseType::Scalar(float) if float.is_float() => match ty.size(case.target) {
            8 => format!("f64.from_bits({})", leaf()),
            _ => format!("{}.from_bits({} as u128 | {} as u128 << 64)", scalar_name(float), leaf(), leaf()),
        },
        CaseType::Scalar(complex) if let Some(half) = complex.complex_half() => {
            let [re, im] = [(); 2].map(|()| built(case, &CaseType::Scalar(half.clone()), next));
            format!("{} {{ re: {re}, im: {im} }}", type_name(ty))
        }
        CaseType::Scalar(Type::Pointer) => format!("({} as% usize) as *u8", leaf()),
        CaseType::Scalar(ty @ (Type::I128 | Type::U128)) => {
            format!("({} as u128 | {} as u128 << 64) as% {}", leaf(), leaf(), scalar_name(ty))
        }
        CaseType::Scalar(ty) => format!("{} as% {}", leaf(), scalar_name(ty)),
        CaseType::Enum { name, least, .. } => {
            format!("if {} == {} {{ {name}.Least }} else {{ {name}.Greatest }}", leaf(), least.cast_unsigned())
        }
        CaseType::Vector { element, length, .. } => {
            let lanes = CaseType::Array(Box::new(CaseType::Scalar(element.clone())), Some(*length));
            format!("{} {{ lanes: {} }}", type_name(ty), built(case, &lanes, next))
        }
        CaseType::Array(element, length) => {
            format!("[{}]", (0..length.unwrap_or(0)).map(|_| built(case, element, next)).collect::<Vec<_>>().join(", "))
        }
        CaseType::Record(record) => {
            let fields: Vec<String> = (record.fields.iter().enumerate())
                .filter(|&(index, _)| !record.is_union || index == case.chosen_member(record))
                .map(|(index, field)| format!("m{index}: {}", built(case, &field.ty, next)))
                .collect();
            format!("{} {{ {} }}", record.name, fields.join(", "))
        }
    }
}

fn widened(case: &Case, ty: &CaseType, scalar: &str) -> String {
    match ty {
        CaseType::Scalar(Type::Bool) => format!("({scalar} as u8) as u64"),
        CaseType::Scalar(Type::Pointer) => format!("({scalar} as usize) as u64"),
        CaseType::Enum { .. } => format!("({scalar} as {}) as% u64", scalar_name(&ty.abi_type(case.target))),
        _ => format!("{scalar} as% u64"),
    }
}

fn definition(case: &Case, ty: &CaseType) -> String {
    match ty {
        CaseType::Enum { name, least, greatest, .. } => {
            format!(
                "enum {name}: {} {{ Least = {least}, Greatest = {greatest} }}\n",
                scalar_name(&ty.abi_type(case.target))
            )
        }
        CaseType::Record(record) => {
            let fields = record.fields.iter().enumerate();
            let fields: Vec<_> = fields.map(|(index, field)| format!("m{index}: {}", type_name(&field.ty))).collect();
            let packed = if record.packed { "@packed " } else { "" };
            let aligned = record.align.map(|align| format!("@align({align}) ")).unwrap_or_default();
            let keyword = if record.is_union { "union" } else { "copy struct" };
            format!("{packed}{aligned}{keyword} {} {{ {} }}\n", record.name, fields.join(", "))
        }
        CaseType::Scalar(_) | CaseType::Array(..) | CaseType::Vector { .. } => String::new(),
    }
}

fn type_name(ty: &CaseType) -> String {
    match ty {
        CaseType::Scalar(ty) if let Some(half) = ty.complex_half() => format!("c_complex<{}>", scalar_name(half)),
        CaseType::Scalar(ty) => scalar_name(ty).to_owned(),
        CaseType::Vector { element, length, .. } => format!("c_vector<{}, {length}>", scalar_name(element)),
        CaseType::Enum { name, .. } => name.clone(),
        CaseType::Array(element, length) => format!("[{}; {}]", type_name(element), length.unwrap_or(0)),
        CaseType::Record(record) => record.name.clone(),
    }
}

fn scalar_name(ty: &Type) -> &'static str {
    match ty {
        Type::Bool => "bool",
        Type::I8 => "i8",
        Type::U8 => "u8",
        Type::I16 => "i16",
        Type::U16 => "u16",
        Type::I32 => "i32",
        Type::U32 => "u32",
        Type::I64 => "i64",
        Type::U64 => "u64",
        Type::I128 => "i128",
        Type::U128 => "u128",
        Type::Long => "c_long",
        Type::UnsignedLong => "c_ulong",
        Type::Pointer => "*u8",
        Type::F32 => "f32",
        Type::F64 => "f64",
        Type::F16 => "c_float16",
        Type::F128 => "c_float128",
        Type::LongDouble => "c_longdouble",
        _ => unreachable!("`Dialect::Tenon` has no other scalar"),
    }
}
