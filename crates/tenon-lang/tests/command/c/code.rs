//! Macros and inline functions, which Tenon compiles itself.

use tenon_abi::Target;
use tenon_rig::Rig;

use crate::{Project, Ran};

#[test]
fn inline_functions_compute_what_gcc_does() {
    let oracle = "#include \"code.h\"
        word computed_by_c(int kind, word a, word b) { return compute(kind, a, b); }
        word list_hash_by_c(int count, va_list list) { return list_hash(count, list); }
        word call_with_list(word (*hash)(int, va_list), ...) { va_list list; va_start(list, hash); return hash(9, list); }";
    let project = Project::with(include_str!("code.tn")).and("code.h", include_str!("code.h")).and("oracle.c", oracle);
    for (target, level) in [
        (Target::X86_64Linux, "-O0"),
        (Target::X86_64Linux, "-O2"),
        (Target::Aarch64Linux, "-O2"),
        (Target::X86_64Windows, "-Os"),
        (Target::Riscv32Linux, "-O2"),
        (Target::ArmLinux, "-O2"),
    ] {
        let (rig, [source, theirs, ours, both]) =
            (Rig::new(target), ["oracle.c", "oracle.o", "main.o", "both.exe"].map(|name| project.path(name)));
        rig.compile(&source, &theirs, &["-w", "-fwrapv"]).unwrap();
        project.shell(&format!("tenon build main.tn --emit obj --target {target} {level} -o main.o")).output();
        let libraries: &[&str] = if target == Target::ArmLinux { &["-latomic"] } else { &[] };
        rig.link(&[&ours, &theirs], &both, libraries).unwrap();
        assert_eq!(Ran::of(&mut rig.command(&both).unwrap(), "").output().trim(), "0 differences", "{target} {level}");
    }
}

fn macros() -> Project {
    Project::new().and("macros.h", include_str!("macros.h")).and("macros.c", include_str!("macros.c"))
}

/// The program's `//~` comments have its output.
#[test]
fn macros_follow_the_rules_of_c() {
    let source = include_str!("macros.tn");
    let expected: String =
        source.lines().filter_map(|line| Some(line.split_once("//~ ")?.1.to_owned() + "\n")).collect();
    let project = macros().and("main.tn", source);
    for (target, compiler, level) in [
        (Target::X86_64Linux, "gcc", "-O0"),
        (Target::X86_64Linux, "gcc", "-O2"),
        (Target::Aarch64Linux, "aarch64-linux-gnu-gcc", "-O2"),
    ] {
        project.shell(&format!("{compiler} -w -shared -fPIC macros.c -o libmacros.so")).output();
        let output = project.run_on(target, &format!("main.tn -L . {level} -D 'GIVEN=\"a b\"' -DFLAG"));
        assert_eq!(output.output(), expected, "{target} {level}");
    }
}

#[test]
fn a_use_that_cannot_be_compiled_gives_the_reason_and_the_line() {
    let header = "static inline int cycles(void) { int n;
            __asm__ volatile(\"rdtsc\" : \"=a\"(n)); return n; }
        static inline int elapsed(void) { return cycles() - 5; }
        #define ELAPSED(scale) (elapsed() * (scale))
        #define LEAVE() do { goto out; } while (0)
        #define FIRST(p) ((p)->first)
        #define HALF(x) ((long double)(x) / 2)
        #define LENGTH(text) strlen(text)
        static inline int sum(int count, ...) { return count; }
        unsigned long strlen(const char *);
        #include \"macros.h\"";
    let cases = [
        ("c.elapsed()", "t.h:2: in `cycles`: it needs inline assembly"),
        ("c.ELAPSED(2)", "t.h:2: in `cycles`: it needs inline assembly"),
        ("c.LEAVE()", "t.h:5: it jumps to `out`"),
        ("c.FIRST(n)", "t.h:6: a pointer is needed here, and not `int`"),
        ("c.HALF(n)", "t.h:7: Tenon has no arithmetic on `long double`"),
        ("c.LENGTH(n)", "`int` cannot be converted to `const char *`"),
        ("c.LENGTH(String.new())", "expected"),
        ("c.sum", "a variadic function that a header defines can only be called"),
        ("c.SWAP(n, n)", "it assigns to `n`, which must be a `var`"),
        ("c.MAX(n)", "`MAX` takes 2 arguments, not 1"),
        ("c.MAX", "it can only be called"),
        ("c.MAX(n, cuont)", "`cuont` is not declared"),
        ("c.TWICE((n, n))", "C has nothing like `(i32, i32)`"),
        ("c.TWICE(generic)", "`T` cannot be generic"),
        ("c.BIT(40)", "the shift count 40 is out of range"),
        ("c.CONFIG(1)", "it is an initialiser, so it needs a type"),
        ("c.TAILQ_FOREACH(n, n, link)", "it is the head of a C statement"),
        ("c.config { name: \"123456789\" }", "this text has 9 bytes"),
    ];
    let function = |(at, (used, _))| format!("unsafe fn f{at}<T: Copy>(n: i32, generic: T) {{ _ = {used}; }}\n");
    let functions: String = (0..).zip(cases).map(function).collect();
    let source = format!("{functions}fn main() {{ let n = 1; _ = c.TWICE(n); }} use c \"t.h\" as c;");
    let ran = macros().and("t.h", header).and("main.tn", source).shell("tenon check main.tn");
    let errors: Vec<&str> = ran.stderr.split("error: ").filter(|error| error.contains("main.tn:")).collect();
    let complaints = cases.map(|case| case.1).into_iter().chain(["a C macro needs `unsafe`"]);
    assert_eq!(errors.len(), cases.len() + 1, "{}", ran.stderr);
    for ((line, complaint), error) in (1..).zip(complaints).zip(errors) {
        assert!(error.contains(complaint) && error.contains(&format!("main.tn:{line}:")), "{error}");
    }
}

#[test]
fn a_missing_weak_function_traps_and_an_object_leaves_it_to_the_linker() {
    let project = macros().and("main.tn", "use c \"macros.h\" as c;\nfn main() { unsafe { c.maybe(); } }");
    project.shell("tenon run main.tn").fails(101, "a weak function that no library defines at main.tn:2:");
    let source = "use c \"macros.h\" as c;\nexport fn has(): bool { return c.maybe.is_some(); }";
    let project = project.and("main.tn", source);
    assert!(project.shell("tenon build main.tn --emit obj && nm main.o").output().contains("w maybe"));
    let project =
        project.and("main.tn", "use c \"macros.h\" as c;\nexport unsafe fn own(): i32 { return c.per_thread; }");
    project.shell("tenon build main.tn --emit obj").fails(1, "`per_thread` is thread-local");
    project.shell("tenon check main.tn -D 1x").fails(2, "write a C name");
}

#[test]
fn a_longjmp_ends_the_closure_and_keeps_the_callers_variables() {
    let source = r#"use std.mem;
        use c "setjmp.h" as c;
        fn main() {
            var (buffer, sum): (c.jmp_buf, i32) = (unsafe { *(mem.allocate<c.jmp_buf>(1)) }, 0);
            let place = &+buffer as *+c.jmp_buf;
            for round in 0..4 {
                unsafe { sum = sum * 10 + mem.catch_longjmp(place, || { if round != 2 { c.longjmp(&+*place, round + 5); } }); }
            }
            print("${sum}");
        }"#;
    let project = Project::with(source);
    for target in [Target::X86_64Linux, Target::Aarch64Linux, Target::X86_64Windows] {
        for level in ["-O0", "-O2"] {
            assert_eq!(project.run_on(target, &format!("main.tn {level}")).output(), "5608", "{target} {level}");
        }
    }
}
