//! Runs the functions and macros that take and give numbers, as GCC and as Tenon compile them.
//!
//! One that calls into a library is left out, since there is no telling what that would do with random arguments.

use std::collections::HashSet;
use std::process::Command;

use anyhow::{Context, Result};
use tenon_abi::Type;
use tenon_base::OptLevel;
use tenon_c::code::{DefinitionKind, Number, Symbol};
use tenon_c::{CType, Expansion, Given, MacroUse};

use crate::program::{self, Argument, Use};
use crate::workshop::Workshop;
use crate::{Figures, arguments};

/// Each macro is run with all of its arguments of each of these types.
const TYPES: [(&str, &str); 6] = [
    ("int", "i32"),
    ("unsigned", "u32"),
    ("long", "i64"),
    ("unsigned long", "u64"),
    ("unsigned char", "u8"),
    ("double", "f64"),
];

pub fn run(
    workshop: &Workshop,
    inline: &[(&str, usize)],
    macros: &[Use],
    rounds: u32,
    figures: &mut Figures,
) -> Result<()> {
    let typed = macros.iter().filter(|used| !used.is_statement).flat_map(|used| {
        let count = used.arguments.as_ref().map_or(0, Vec::len);
        let with = move |(c, tenon)| Use { arguments: Some(vec![Argument::variable(c, tenon); count]), ..used.clone() };
        TYPES.map(with).into_iter().take(if computes(workshop, &used.name, count) { TYPES.len() } else { 0 })
    });
    let functions = inline.iter().filter_map(|&(name, index)| numeric_function(workshop, name, index));
    let candidates: Vec<Use> = typed.chain(functions).collect();
    let accepted = arguments::accepts(workshop, candidates.iter())?.0;
    let subjects: Vec<&Use> =
        candidates.iter().zip(accepted).filter_map(|(used, is_taken)| is_taken.then_some(used)).collect();
    let (object, refusals) =
        program::build(workshop, subjects.iter().enumerate().map(in_tenon).collect(), OptLevel::Speed)?;
    std::fs::write(workshop.path("tenon.o"), object)?;
    std::fs::write(workshop.path("oracle.c"), include_str!("oracle.c"))?;
    let built: Vec<(usize, &Use)> =
        subjects.into_iter().enumerate().filter(|&(number, _)| refusals[number].is_none()).collect();
    let table: String = built.iter().map(|(number, _)| format!("{{ gcc{number}, tenon{number} }},\n")).collect();
    let definitions: String = built.iter().copied().map(in_c).collect();
    let mut gcc = workshop
        .gcc(&format!("{definitions}const struct {{ void *both[2]; }} sweep_subjects[] = {{ {table} {{0}} }};\n"))?;
    gcc.args(["-w", "-fwrapv", "-fsanitize=undefined,float-cast-overflow", "-fsanitize-undefined-trap-on-error", "-c"]);
    tenon_rig::succeed(gcc.args(["-fno-sanitize=shift-base", "-ffunction-sections", "-fdata-sections"]))?;
    let [c, oracle, tenon, both] = ["uses.o", "oracle.c", "tenon.o", "both"].map(|name| workshop.path(name));
    tenon_rig::succeed(
        tenon_rig::Tool::GCC.command()?.args([c, oracle, tenon]).args(["-Wl,--gc-sections", "-o"]).arg(&both),
    )?;
    let mut names = HashSet::new();
    for line in tenon_rig::succeed(Command::new(both).arg(rounds.to_string()))?.text().lines() {
        let (position, rest) = line.split_once(' ').context("the oracle names a subject")?;
        let used = built[position.parse::<usize>()?].1;
        match rest.parse::<usize>() {
            Ok(calls) => {
                names.extend((calls > 0).then_some(&used.name));
                figures.calls += calls;
            }
            Err(_) => {
                let types: Vec<&str> = used.variables().map(|(_, ty, _)| ty).collect();
                figures.differences.push(format!("{}({}) {rest}", used.name, types.join(", ")));
            }
        }
    }
    figures.run = names.len();
    Ok(())
}

/// Whether the macro makes a number of numbers by itself.
fn computes(workshop: &Workshop, name: &str, count: usize) -> bool {
    let int = || Given::Place { ty: CType::Scalar(Type::I32), is_inert: true, is_writable: true, is_aligned: true };
    let arguments = Some((0..count).map(|_| tenon_c::Argument { spelling: "given", given: int() }).collect());
    let usage = MacroUse { name, arguments, expected: None, returns: None, file: "", line: 0, function: "" };
    let Ok(Expansion::Code(code)) = workshop.import.expand(&usage) else { return false };
    let declarations = workshop.import.declarations();
    let is_number = match declarations.resolve(&code.ty) {
        CType::Scalar(ty) => matches!(ty, Type::F32 | Type::F64) || declarations.target.is_signed(ty).is_some(),
        ty => matches!(ty, CType::Enum(_)),
    };
    is_number && code.externals.is_empty() && (1..=32).contains(&count)
}

fn numeric_function(workshop: &Workshop, name: &str, index: usize) -> Option<Use> {
    workshop.import.compile(index).ok().filter(Vec::is_empty)?;
    let definition = workshop.import.definition(&Symbol::Function(index))?;
    let DefinitionKind::Function(signature, _) = &definition.kind else { return None };
    let number =
        |passed: &tenon_c::code::Passed| passed.number.filter(|it| it.has_arithmetic() && passed.ty != Type::Pointer);
    number(signature.result.as_ref()?)?;
    let argument = |passed| {
        Some(match number(passed)? {
            _ if passed.ty == Type::Bool => Argument::variable("_Bool", "bool"),
            Number::F32 => Argument::variable("float", "f32"),
            Number::F64 => Argument::variable("double", "f64"),
            Number::F16 | Number::F128 | Number::LongDouble => return None,
            Number::Integer { bytes, is_signed } => {
                let (bits, c, tenon) = (8 * bytes, if is_signed { "" } else { "U" }, if is_signed { 'i' } else { 'u' });
                Argument::Variable(format!("__{c}INT{bits}_TYPE__"), format!("{tenon}{bits}"))
            }
        })
    };
    Some(Use { arguments: Some(signature.parameters.iter().map(argument).collect::<Option<_>>()?), ..Use::name(name) })
}

fn in_tenon((number, used): (usize, &&Use)) -> String {
    let variable = |(index, _, ty): (usize, &str, &str)| match ty {
        "bool" => format!("var given{index} = all[{index}] != 0; "),
        "f32" | "f64" => format!("var given{index} = (all[{index}] as% i32) as {ty} / 16.0; "),
        _ => format!("var given{index} = all[{index}] as% {ty}; "),
    };
    let variables: String = used.variables().map(variable).collect();
    format!(
        "export fn tenon{number}(all: &[u64; 32]): u64 {{ {variables}return unsafe {{ h.SWEEP_BITS({}) }}; }}",
        used.in_tenon()
    )
}

fn in_c((number, used): (usize, &Use)) -> String {
    let variable = |(index, ty, _): (usize, &str, &str)| match ty {
        "float" | "double" => format!("{ty} given{index} = ({ty})(int)all[{index}] / 16; "),
        _ => format!("{ty} given{index} = all[{index}]; "),
    };
    let (variables, word): (String, _) = (used.variables().map(variable).collect(), "unsigned long long");
    format!(
        "{word} tenon{number}(); static {word} gcc{number}({word} *all) {{ {variables}return SWEEP_BITS({}); }}\n",
        used.in_c()
    )
}
