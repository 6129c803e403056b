//! `tenon-c` against the generator and the reference compilers.

use std::fs;

use tenon_abi::{Target, Type};
use tenon_base::SourceMap;
use tenon_c::{CType, Declarations};
use tenon_proof::{Case, Dialect, generate};
use tenon_rig::{Result, Rig, succeed};

/// Built-in names that a compiler gets only from a C library, which some rigs lack.
const NEED_A_LIBRARY: [&str; 3] = ["ssize_t", "char16_t", "char32_t"];

fn read(text: &str, target: Target) -> Declarations {
    let mut sources = SourceMap::default();
    let file = sources.add("test.h".to_owned(), text.to_owned()).expect("it is small");
    tenon_c::read(sources.file(file), target)
        .unwrap_or_else(|error| panic!("{target}: {} at `{}`", error.message, sources.text(error.primary.span)))
}

#[test]
fn generated_declarations_read_back_as_the_same_types() {
    for &target in Target::ALL {
        let cases: Vec<Case> = (0..100).map(|number| generate(Rig::new(target), Dialect::C, 2, number)).collect();
        let declarations = read(&cases.iter().map(Case::to_c).collect::<String>(), target);
        assert_eq!(declarations.functions.len(), cases.len());
        for (case, function) in cases.iter().zip(&declarations.functions) {
            let ty = |ty: &CType| declarations.value_type(ty).ok();
            let (arguments, result) = case.types();
            let parameters: Vec<Type> =
                function.ty.parameters.iter().filter_map(|parameter| ty(&parameter.ty)).collect();
            assert_eq!(
                (&parameters[..], ty(&function.ty.result), function.ty.variadic, function.ty.convention),
                (&arguments[..case.named_count()], result, case.named.is_some(), case.convention),
                "on {target}:\n{}",
                case.to_c()
            );
        }
    }
}

/// Whatever we make of a header's constants and typedefs, and of the built-in ones, the compiler must confirm.
#[test]
fn compilers_confirm_constants_and_typedefs() -> Result<()> {
    let header = include_str!("corners.h");
    for &target in Target::ALL {
        let declarations = read(header, target);
        let values = declarations.enums.iter().flat_map(|enumeration| &enumeration.values);
        let mut facts: Vec<String> = values.map(|(name, value)| format!("{name} == {value}")).collect();
        for (id, typedef) in
            declarations.typedefs.entries().filter(|(_, typedef)| !NEED_A_LIBRARY.contains(&&*typedef.name))
        {
            let (name, ty) = (&typedef.name, CType::Typedef(id));
            // These depend on the C library, and Debian's compiler for RV64 is not one for Linux.
            if target == Target::Riscv64Linux && name.contains("int_fast") {
                continue;
            }
            let Ok(layout) = declarations.layout(&ty) else { continue };
            facts.push(format!("sizeof({name}) == {} && _Alignof({name}) == {}", layout.size, layout.align));
            let sign = declarations.object_type(&ty).ok().and_then(|ty| target.is_signed(&ty));
            facts.extend(sign.map(|signed| format!("(({name})-1 < 0) == {}", u8::from(signed))));
        }
        let assertions: String = facts.iter().map(|fact| format!("_Static_assert({fact}, \"{fact}\");\n")).collect();
        let folder = tempfile::tempdir()?;
        let source = folder.path().join("facts.c");
        fs::write(&source, format!("{header}{assertions}"))?;
        succeed(Rig::new(target).compiler()?.args(["-w", "-fsyntax-only"]).arg(source))?;
    }
    Ok(())
}
