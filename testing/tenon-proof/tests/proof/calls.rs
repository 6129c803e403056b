//! Tenon and C call each other, on every target that has a back end: random signatures, and the faults that those
//! would seldom show.

use tenon_abi::{Architecture, Convention, Target};
use tenon_base::OptLevel;
use tenon_proof::{Case, Dialect, both_ways, generate};
use tenon_rig::{Result, Rig};

use crate::project::{LEVELS, outputs, program, targets};

const RANDOM_CASES_A_LEVEL: u32 = 100;

/// More arguments than any convention has registers for.
const ON_THE_STACK: &str = "i64 f64 i32 {i64[3]} i64 f32 i64 i64 i64 u8 i64 {f32 f32} i16 -> {i64 f64}";

fn passes(rig: Rig, level: OptLevel, cases: &[Case]) -> Result<()> {
    let failures = both_ways::check(rig, level, cases)?;
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}

/// One target for each convention. x86-64 macOS has Linux's code.
fn conventions() -> impl Iterator<Item = Rig> {
    targets().filter(|rig| rig.target != Target::X86_64Darwin)
}

/// Each signature, with the statements that its Tenon functions start with, in each convention that the target has.
fn passes_everywhere(rows: &[(&str, String)]) -> Result<()> {
    conventions().try_for_each(|rig| {
        let other = if rig.target == Target::X86_64Windows { Convention::SystemV } else { Convention::MicrosoftX64 };
        let conventions = [None, Some(other)].into_iter().filter(|it| it.is_none_or(|it| rig.target.supports(it)));
        let rows = conventions.flat_map(|convention| rows.iter().map(move |row| (convention, row)));
        let case = |((convention, (signature, work)), number): ((_, &(&str, String)), u32)| {
            let case = Case::parse(rig.target, number, signature).expect("it is in the notation");
            Case { convention, work: work.clone(), ..case }
        };
        let cases: Vec<Case> = rows.zip(0..).map(case).collect();
        passes(rig, OptLevel::Speed, &cases)
    })
}

macro_rules! random_tests {
    ($($name:ident: $rig:expr,)*) => {
        $(#[test]
        fn $name() -> Result<()> {
            let numbers = |turn| turn * RANDOM_CASES_A_LEVEL..(turn + 1) * RANDOM_CASES_A_LEVEL;
            let cases = |turn| Vec::from_iter(numbers(turn).map(|number| generate($rig, Dialect::Tenon, 1, number)));
            LEVELS.into_iter().zip(0..).try_for_each(|(level, turn)| passes($rig, level, &cases(turn)))
        })*

        #[test]
        fn every_back_end_has_a_row() {
            let missing: Vec<Rig> = both_ways::rigs().filter(|rig| ![$($rig),*].contains(rig)).collect();
            assert_eq!(missing, []);
        }
    };
}

random_tests! {
    x86_64_linux_calls_gcc: Rig::new(Target::X86_64Linux),
    x86_64_linux_calls_clang: Rig::X86_64_LINUX_CLANG,
    aarch64_linux_calls_gcc: Rig::new(Target::Aarch64Linux),
    arm64_darwin_calls_clang: Rig::new(Target::Arm64Darwin),
    x86_64_darwin_calls_clang: Rig::new(Target::X86_64Darwin),
    x86_64_windows_calls_gcc: Rig::new(Target::X86_64Windows),
    riscv32_linux_calls_gcc: Rig::new(Target::Riscv32Linux),
    riscv32_linux_calls_clang: Rig::RISCV32_LINUX_CLANG,
    xtensa_linux_calls_gcc: Rig::new(Target::XtensaLinux),
    xtensa_call0_linux_calls_gcc: Rig::new(Target::XtensaCall0Linux),
    arm_linux_calls_gcc: Rig::new(Target::ArmLinux),
    cortex_m0_calls_gcc: Rig::new(Target::CortexM0),
    cortex_m3_calls_gcc: Rig::new(Target::CortexM3),
    cortex_m4f_calls_gcc: Rig::new(Target::CortexM4f),
}

#[test]
fn a_wrong_value_and_a_changed_register_are_noticed() -> Result<()> {
    let faults =
        [("change_top_of_xmm15();", "a preserved register changed"), ("*(value(0) as *+u8) ^= 1;", "wrong argument")];
    let spoiled = |(&(work, _), number): (&(&str, _), u32)| {
        let case = Case::parse(Target::X86_64Linux, number, "i32 -> i32").expect("it is in the notation");
        Case { convention: Some(Convention::MicrosoftX64), work: work.to_owned(), ..case }
    };
    let cases: Vec<Case> = faults.iter().zip(0..).map(spoiled).collect();
    let failures = both_ways::check(Rig::new(Target::X86_64Linux), LEVELS[1], &cases)?;
    assert!(
        failures.len() == 2 && failures.iter().zip(faults).all(|(found, fault)| found.contains(fault.1)),
        "{failures:?}"
    );
    Ok(())
}

#[test]
fn narrow_integers_are_extended_when_sent_and_again_when_received() -> Result<()> {
    let signatures = ["i8 u8 i16 u16 bool i8 u8 i16 u16 bool i8 u8 i16 -> i8", "-> u8", "-> i16", "-> u16", "-> bool"];
    passes_everywhere(&signatures.map(|signature| (signature, String::new())))
}

/// At an odd register, with one register left, on the stack after a word, in structs, and after a `...`.
#[test]
fn wide_integers_go_where_c_puts_them() -> Result<()> {
    let signatures = [
        "i32 i128 u128 -> i128",
        "i64 i64 i64 i64 i64 u128 -> u128",
        "i64 i64 i64 i64 i64 i64 i64 i128 i8 u128 -> {u128}",
        "{u128} {u8 i128} !{u8 u128} -> {i128 i128}",
        "i32 ... u128 i32 i128 i128 i32 u128 -> i128",
    ];
    conventions().filter(|rig| rig.target.pointer_size() == 8).try_for_each(|rig| {
        let case = |(signature, number)| Case::parse(rig.target, number, signature).expect("it is in the notation");
        passes(rig, OptLevel::Speed, &Vec::from_iter(signatures.into_iter().zip(0..).map(case)))
    })
}

#[test]
fn a_short_part_touches_neither_its_neighbour_nor_the_next_page() -> Result<()> {
    conventions().try_for_each(|rig| {
        assert_eq!(outputs(rig, program!("page_edge"))?, ["done\n"; 2], "{rig}");
        Ok(())
    })
}

#[test]
fn vector_and_x87_registers_work_beside_other_calls() -> Result<()> {
    targets().try_for_each(|rig| {
        assert_eq!(outputs(rig, program!("wide_registers"))?, ["done\n"; 2], "{rig}");
        Ok(())
    })
}

/// `long double` is the x87 type on one, and has 128 bits on the other.
#[test]
fn floats_convert_as_in_c() -> Result<()> {
    [Target::X86_64Linux, Target::Aarch64Linux].into_iter().try_for_each(|target| {
        assert_eq!(outputs(Rig::new(target), program!("c_floats"))?, ["done\n"; 2], "{target}");
        Ok(())
    })
}

/// More integers and floats live across a call than any CPU has registers.
#[test]
fn preserved_registers_survive_a_function_that_needs_them_all() -> Result<()> {
    let each = |text: &str| (0..34).map(|index| text.replace('#', &index.to_string())).collect::<String>();
    let work = [
        each("let i# = (sent as *u64).add(#).read_volatile(); let r# = (sent as *f64).add(#).read_volatile();\n"),
        "scribble(null, 0);\n".to_owned(),
        each("assert(i# == get(#)); assert(r#.to_bits() == i#);\n"),
    ];
    passes_everywhere(&[("", work.concat()), (ON_THE_STACK, work.concat())])
}

/// The last byte of the array and the stack arguments lie beyond the limit in some frames, and within it in others.
#[test]
fn frames_work_on_both_sides_of_each_immediates_range() -> Result<()> {
    let sizes = [128, 256, 1024, 2048, 4096, 32768].into_iter().flat_map(|limit| [limit - 112, limit]);
    let rows = sizes.map(|size| {
        let work = format!(
            "var frame: [u8; {size}] = [0; {size}]; frame[{size} - 1] = 7;\n\
             scribble(&+frame as *+u8, 8); assert(frame[{size} - 1] == 7);\n"
        );
        (ON_THE_STACK, work)
    });
    passes_everywhere(&rows.collect::<Vec<_>>())
}

#[test]
fn over_aligned_locals_go_with_stack_arguments() -> Result<()> {
    let work = "var local = Aligned { bytes: [0; 64] }; let place = &+local.bytes as *+u8; scribble(place, 64);\n\
                var seen = place as usize; scribble(&+seen as *+usize as *+u8, 0); assert(seen % 64 == 0);\n";
    passes_everywhere(&[(ON_THE_STACK, work.to_owned())])
}

/// A test of one bit reaches 128 bytes on x86-64 and Xtensa, 2 KiB on a Cortex-M0, 4 KiB on RV32 and 32 KiB on AArch64.
#[test]
fn branches_go_past_their_reach() -> Result<()> {
    for rig in conventions() {
        let stores = match rig.target.architecture() {
            Architecture::Aarch64 => 9000,
            Architecture::Riscv32 | Architecture::Arm => 2500,
            _ => 100,
        };
        let body = "place.write_volatile(1);\n".repeat(stores);
        let tenon = format!("export fn skip(bits: u64, place: *+u32) {{ if bits & 8 == 0 {{ unsafe {{ {body} }} }} }}");
        let c =
            "#include \"tenon.h\"\nint main(void) { uint32_t a = 0, b = 0; skip(8, &a), skip(7, &b); return a || !b; }";
        assert_eq!(outputs(rig, (&tenon, c))?, [""; 2]);
    }
    Ok(())
}
