//! `tenon-abi` against the reference compilers.

use tenon_abi::{Convention, Location, Target, WasmType};
use tenon_proof::probe::{self, Claim};
use tenon_proof::{Case, CaseType, Dialect, Record, generate};
use tenon_rig::{Result, Rig};

const RANDOM_CASES: u32 = 200;

/// Each row of the table, with the locations that it gives.
fn known_cases() -> impl Iterator<Item = (Case, &'static str)> {
    let rows = include_str!("known-cases.tsv").lines().filter(|line| !line.starts_with('#'));
    rows.zip(RANDOM_CASES..).map(|(row, number)| {
        let columns: Vec<&str> = row.split('\t').collect();
        let case = Target::named(columns[0]).and_then(|target| Case::parse(target, number, columns[1]));
        (case.unwrap_or_else(|| panic!("cannot read the row `{row}`")), columns[2])
    })
}

fn claim(case: &Case) -> Claim {
    Claim::from(&case.classify().expect("the case is valid"))
}

#[test]
fn known_cases_have_their_locations() {
    assert!(known_cases().count() >= 30);
    for (case, locations) in known_cases() {
        assert_eq!(claim(&case).to_string(), locations, "on {}:\n{}", case.target, case.to_c());
    }
}

fn agrees(rig: Rig) -> Result<()> {
    let random = (0..RANDOM_CASES).map(|number| generate(rig, Dialect::C, 1, number));
    let known = known_cases().map(|(case, _)| case).filter(|case| case.target == rig.target);
    let failures = probe::check_cases(rig, &random.chain(known).collect::<Vec<_>>())?;
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}

macro_rules! agreement_tests {
    ($($name:ident: $target:ident,)*) => {
        $(#[test]
        fn $name() -> Result<()> {
            agrees(Rig::new(Target::$target))
        })*

        #[test]
        fn every_target_has_a_test() {
            assert_eq!([$(Target::$target),*], Target::ALL);
        }
    };
}

agreement_tests! {
    x86_64_linux_agrees_with_gcc: X86_64Linux,
    aarch64_linux_agrees_with_gcc: Aarch64Linux,
    arm64_darwin_agrees_with_clang: Arm64Darwin,
    x86_64_darwin_agrees_with_clang: X86_64Darwin,
    x86_64_windows_agrees_with_gcc: X86_64Windows,
    riscv32_linux_agrees_with_gcc: Riscv32Linux,
    xtensa_linux_agrees_with_gcc: XtensaLinux,
    xtensa_call0_linux_agrees_with_gcc: XtensaCall0Linux,
    arm_linux_agrees_with_gcc: ArmLinux,
    cortex_m0_agrees_with_gcc: CortexM0,
    cortex_m3_agrees_with_gcc: CortexM3,
    cortex_m4f_agrees_with_gcc: CortexM4f,
    riscv64_linux_agrees_with_gcc: Riscv64Linux,
    riscv32f_linux_agrees_with_gcc: Riscv32fLinux,
    i386_linux_agrees_with_gcc: I386Linux,
    i386_windows_agrees_with_gcc: I386Windows,
    aarch64_windows_agrees_with_clang: Aarch64Windows,
    wasm32_agrees_with_clang: Wasm32,
}

#[test]
fn riscv_agrees_with_clang() -> Result<()> {
    Rig::RISCV_FLOAT_CLANGS.into_iter().chain([Rig::RISCV32_LINUX_CLANG]).try_for_each(agrees)
}

/// Gives random cases the answer of a wrong rule, wherever it differs, and expects the probe to object.
fn is_caught(target: Target, wrong_rule: impl Fn(&Case) -> Option<Claim>) -> Result<()> {
    let cases = (0..2000).map(|number| generate(Rig::new(target), Dialect::C, 1, number));
    let wrong =
        cases.filter_map(|case| wrong_rule(&case).filter(|wrong| *wrong != claim(&case)).map(|wrong| (case, wrong)));
    let wrong: Vec<(Case, Claim)> = wrong.take(5).collect();
    assert!(!wrong.is_empty(), "the generator never reaches this rule on {target}");
    assert!(!probe::check(Rig::new(target), &wrong)?.is_empty(), "a wrong rule passed on {target}");
    Ok(())
}

fn spoiled(case: &Case, spoil: impl FnOnce(&mut Claim)) -> Option<Claim> {
    let mut claim = claim(case);
    spoil(&mut claim);
    Some(claim)
}

#[test]
fn wrong_rule_stack_arguments_start_a_word_higher() -> Result<()> {
    Target::ALL.iter().try_for_each(|&target| {
        is_caught(target, |case| {
            let mut claim = claim(case);
            let direct = claim.arguments.iter_mut().filter(|argument| !argument.by_reference);
            for slot in direct.flat_map(|argument| &mut argument.slots) {
                if let Location::Stack(offset) = &mut slot.location {
                    *offset += target.pointer_size();
                }
            }
            Some(claim)
        })
    })
}

/// Only where that moves an unnamed argument, since no callee reads `al` or a duplicate.
fn with_all_named(case: &Case) -> Option<Claim> {
    let (right, wrong) = (claim(case), claim(&Case { named: None, ..case.clone() }));
    let named = case.named?;
    right.arguments[named..].iter().zip(&wrong.arguments[named..]).any(|(a, b)| a.slots != b.slots).then_some(wrong)
}

#[test]
fn wrong_rule_unnamed_arguments_are_like_named_ones() -> Result<()> {
    [
        Target::Arm64Darwin,
        Target::Riscv32Linux,
        Target::X86_64Windows,
        Target::ArmLinux,
        Target::Riscv64Linux,
        Target::Aarch64Windows,
    ]
    .into_iter()
    .try_for_each(|target| is_caught(target, with_all_named))
}

#[test]
fn wrong_rule_apple_follows_aapcs64() -> Result<()> {
    is_caught(Target::Arm64Darwin, |case| {
        let standard = Case { target: Target::Aarch64Linux, ..case.clone() };
        let same_sizes = case.values().all(|ty| ty.size(case.target) == ty.size(standard.target));
        let standard = standard.classify().ok().filter(|call| same_sizes && call.stack_size > 0)?;
        Some(Claim::from(&standard))
    })
}

#[test]
fn wrong_rule_narrow_integers_need_no_extension() -> Result<()> {
    is_caught(Target::Arm64Darwin, |case| {
        spoiled(case, |claim| claim.arguments.iter_mut().for_each(|argument| argument.extension = None))
    })
}

#[test]
fn wrong_rule_al_counts_every_vector_register() -> Result<()> {
    is_caught(Target::X86_64Linux, |case| spoiled(case, |claim| claim.vector_count = claim.vector_count.and(Some(8))))
}

#[test]
fn wrong_rule_windows_returns_pairs_as_system_v_does() -> Result<()> {
    is_caught(Target::X86_64Windows, |case| {
        let result = claim(&Case { convention: Some(Convention::SystemV), ..case.clone() }).result;
        result.as_ref().filter(|result| result.slots.len() == 2 && case.arguments.is_empty())?;
        spoiled(case, |claim| claim.result = result)
    })
}

#[test]
fn wrong_rule_a_vector_is_a_struct_of_its_elements() -> Result<()> {
    let as_struct = |ty: &CaseType| match ty {
        CaseType::Vector { element, length, .. } => {
            let elements = CaseType::Array(Box::new(CaseType::Scalar(element.clone())), Some(*length));
            CaseType::Record(Record { fields: vec![elements.into()], ..Record::default() })
        }
        _ => ty.clone(),
    };
    [Target::X86_64Linux, Target::Aarch64Linux, Target::Arm64Darwin].into_iter().try_for_each(|target| {
        is_caught(target, |case| {
            let wrong = Case { arguments: case.arguments.iter().map(as_struct).collect(), ..case.clone() };
            wrong.classify().ok().as_ref().map(Claim::from)
        })
    })
}

#[test]
fn wrong_rule_the_caller_always_pops() -> Result<()> {
    [Target::I386Linux, Target::I386Windows]
        .into_iter()
        .try_for_each(|target| is_caught(target, |case| spoiled(case, |claim| claim.callee_pops = 0)))
}

#[test]
fn wrong_rule_webassembly_passes_floats_as_integers() -> Result<()> {
    is_caught(Target::Wasm32, |case| {
        spoiled(case, |claim| {
            let slots = claim.arguments.iter_mut().flat_map(|argument| &mut argument.slots);
            slots
                .filter(|slot| slot.wasm_type == Some(WasmType::F32))
                .for_each(|it| it.wasm_type = Some(WasmType::I32));
        })
    })
}
