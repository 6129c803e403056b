//! What `use c` makes of declarations, and what it says of those that it cannot take.

use tenon_abi::Target;

use crate::Project;

fn kinds() -> Project {
    Project::with(include_str!("kinds.tn"))
        .and("kinds.h", include_str!("kinds.h"))
        .and("kinds.c", include_str!("kinds.c"))
}

#[test]
fn every_kind_of_declaration_agrees_with_c() {
    let expected = "5 311 15 0 6 120 524288\n7 511 -16 1 0 0 0\nbetween\n1 2 3 4 5 6 42\n";
    for (target, compiler, level) in [
        (Target::X86_64Linux, "gcc -fPIC -o libkinds.so", "-O0"),
        (Target::Aarch64Linux, "aarch64-linux-gnu-gcc -fPIC -o libkinds.so", "-O2"),
        (Target::X86_64Windows, "x86_64-w64-mingw32-gcc -o kinds.dll", "-O2"),
    ] {
        let project = kinds();
        project.shell(&format!("{compiler} -w -shared kinds.c")).output();
        assert_eq!(project.run_on(target, &format!("main.tn -L . {level}")).output(), expected, "{target}");
    }
}

#[test]
fn what_cannot_be_imported_is_an_error_where_it_is_used() {
    let cases = [
        ("k.precise()", "`_Complex int` is not supported"),
        ("k.broken()", "unknown type `unknown_type`"),
        ("k.make_flag()", "did you mean `make_flags`?"),
        ("k.shape {}.unusable", "the field `unusable` of `shape` cannot be imported"),
        ("k.handle {}", "`handle` is opaque"),
        ("k.shape { width: 1, radius: 1.0 }", "a union is made from at most one field"),
        ("k.flags { low: 1, low: 2 }", "`low` is given twice"),
        ("&+k.make_flags().low", "a bit-field has no address"),
        ("k.apply(main, 1, 2)", "expected"),
        ("s.strlen(&String.new())", "C wants a NUL after this text"),
        ("s.memset(&+Vec<u8>.new(), 0, 0)", "C's `void *` could mean this `Vec<u8>` or what it holds"),
        ("s.memset(&[0; 1], 0, 1)", "expected"),
    ];
    let functions: String =
        (0..).zip(cases).map(|(at, case)| format!("unsafe fn f{at}() {{ _ = {}; }}\n", case.0)).collect();
    let project =
        kinds().and("main.tn", format!("{functions}use c \"kinds.h\" as k; use c \"string.h\" as s; fn main() {{}}"));
    let ran = project.shell("tenon check main.tn");
    let errors: Vec<&str> = ran.stderr.split("error: ").filter(|error| error.contains("main.tn:")).collect();
    assert_eq!(errors.len(), cases.len(), "{}", ran.stderr);
    for ((line, (_, complaint)), error) in (1..).zip(cases).zip(errors) {
        assert!(error.contains(complaint) && error.contains(&format!("main.tn:{line}:")), "{error}");
    }
}

#[test]
fn an_opaque_type_has_no_size() {
    let project = kinds().and("main.tn", "use c \"kinds.h\" as k;\nfn main() { println(\"${size_of<k.handle>()}\"); }");
    project.shell("tenon check main.tn").fails(1, "it is an opaque C type");
}

#[test]
fn a_value_too_large_for_its_bit_field_traps() {
    let source = "use c \"kinds.h\" as k;\nfn main() {\n    var flags = k.flags { low: 7 };\n    flags.low += 1;\n}";
    kinds().and("main.tn", source).shell("tenon run main.tn").fails(101, "trap: conversion out of range at main.tn:4:");
}

#[test]
fn a_header_that_is_missing_or_broken_is_an_error_at_its_line() {
    let project = Project::with("\nuse c \"absent.h\" as a;\nfn main() { unsafe { a.f(); } }");
    let ran = project.shell("tenon check main.tn");
    ran.fails(1, "main.tn:2:7");
    ran.fails(1, "name its folder with -I");
    assert!(!ran.stderr.contains("a.f"), "{ran:?}");
    project.shell("tenon check main.tn --cpp no-such-program").fails(1, "`no-such-program` is not on the PATH");
    let project = project.and("absent.h", "#error not ready");
    project.shell("tenon check main.tn").fails(1, "#error not ready");
    let project = project.and("absent.h", "#include <stdio.h>");
    project.shell("tenon check main.tn --target aarch64-linux --cpp gcc").fails(1, "does not define `__aarch64__`");
}

#[test]
fn headers_are_found_beside_modules_and_in_folders_and_reach_the_depfile() {
    let project = Project::with(
        "use c \"outer.h\" as outer; use c \"time.h\" as time; use parts.clock;
        fn main() { let span: time.timespec = clock.span(); println(\"${span.tv_sec} ${outer.LEVEL}\"); }",
    )
    .and(
        "parts/clock.tn",
        "use c \"own.h\" as own; pub fn span(): own.timespec { return own.timespec { tv_sec: own.SECONDS }; }",
    )
    .and("parts/own.h", "#include <sys/stat.h>\n#define SECONDS 5")
    .and("include/outer.h", "#include \"inner.h\"")
    .and("include/inner.h", "#define LEVEL (GIVEN + 1)");
    let script = "tenon build main.tn -I include --cpp 'cpp -DGIVEN=2' --depfile main.d && ./main";
    assert_eq!(project.shell(script).output(), "5 3\n");
    let rule = String::from_utf8(project.read("main.d")).unwrap();
    for input in ["parts/clock.tn", "parts/own.h", "include/inner.h", "/usr/include/time.h"] {
        assert_eq!(rule.matches(&format!("{input}:\n")).count(), 1, "{rule}");
    }
    assert!(!project.shell("readelf -l main").output().contains("INTERP"), "types and constants need no library");
}

#[test]
fn a_generated_header_includes_those_that_its_types_came_from() {
    let project = Project::with(
        "use c \"stdlib.h\" as stdlib; export fn whole(parts: stdlib.div_t): c_int { return parts.quot; }",
    )
    .and("client.c", "#include \"main.h\"\nint main(void) { return whole(div(17, 5)) != 3; }");
    let script = "tenon build main.tn --emit header -o main.h && tenon build main.tn --emit obj && cc client.c main.o && ./a.out";
    project.shell(script).output();
}

#[test]
fn abi_reads_a_header_through_the_preprocessor() {
    let project =
        Project::new().and("own.h", "#include <sys/stat.h>\n#define API(type) type\nAPI(void) take(struct stat s);");
    let own = project.shell("tenon abi own.h --target x86_64-linux,aarch64-linux --json").output();
    let own: serde_json::Value = serde_json::from_str(&own).unwrap();
    assert_eq!(own[0]["functions"].as_array().unwrap().len(), 1);
    assert_eq!(
        [0, 1].map(|target| own[target]["functions"][0]["parameters"][0]["size"].as_u64()),
        [Some(144), Some(128)]
    );
    assert!(project.shell("tenon abi stdlib.h --function ldiv").output().contains("rdx"));
}
