//! What a header says is what the program gets: padding, pragmas, attributes and floating-point constants.

use tenon_abi::Target;

use crate::Project;

const COMPILERS: [(Target, &str); 3] = [
    (Target::X86_64Linux, "gcc -fPIC -o libt.so"),
    (Target::Aarch64Linux, "aarch64-linux-gnu-gcc -fPIC -o libt.so"),
    (Target::X86_64Windows, "x86_64-w64-mingw32-gcc -o t.dll"),
];

#[test]
fn a_literal_is_zero_wherever_no_field_was_given() {
    let header = "struct small { char a; int b; }; struct medium { char a; long long b; short c; };
        struct large { char a; long long b[9]; char c; }; struct nested { char a; struct small b[2]; struct medium c; };
        union either { struct small a; char b[8]; }; union wide { char a; struct large b; };
        struct bits { char a; int : 20; int b : 3; long long : 0; char c; }; struct __attribute__((aligned(32))) tail { char a; };
        int nonzero(const void *p, int n); void dirty(void);";
    let library = "int nonzero(const char *p, int n) { int k = 0; while (n--) k += p[n] != 0; return k; }
        void dirty(void) { volatile char b[4096]; for (int i = 0; i < 4096; i++) b[i] = 0x55; }";
    let mut source = "@link(\"t\") use c \"t.h\" as c;
        @noinline fn pass<T: Copy>(value: T): T { return value; }
        @noinline fn count<T: Copy>(value: &T): i32 { return unsafe { c.nonzero(value as *T, size_of<T>() as i32) }; }\n"
        .to_owned();
    let mut calls = String::new();
    for name in ["small", "medium", "large", "nested", "either", "wide", "bits", "tail"] {
        let a = if name == "either" { "c.small { a: one as% c_char }" } else { "one as% c_char" };
        source += &format!(
            "@noinline fn {name}(one: i32) {{
                var empty = c.{name} {{}};
                let (given, passed) = (c.{name} {{ a: {a} }}, pass(c.{name} {{ a: {a} }}));
                print(\"${{count(&+empty)}}${{count(&given)}}${{count(&passed)}} \");
            }}\n"
        );
        calls += &format!("unsafe {{ c.dirty(); }} {name}(1);");
    }
    let project = Project::with(format!("{source} fn main() {{ {calls} }}")).and("t.h", header).and("t.c", library);
    for ((target, compiler), level) in COMPILERS.into_iter().zip(["-O2", "-O0", "-Os"]) {
        project.shell(&format!("{compiler} -shared t.c")).output();
        assert_eq!(project.run_on(target, &format!("main.tn -L . {level}")).output(), "011 ".repeat(8), "{target}");
    }
}

#[test]
fn floating_point_constants_are_rounded_as_gcc_rounds_them() {
    let constants = [
        "0x100000100000008p0f",
        "0x1.00000000000008000001p0",
        "0x0.80000000000001p-1074",
        "0x1.000001000000000000000000000000000001p0f",
        "0x1.00000000000008000001p0L",
        "9007199254740993.0000000001L",
        "1.00000005960464477550L",
        "(1.0L / 3 - 0.333333333333333)",
        "(1e400L / 1e399L)",
        "((long double)9007199254740993 - 9007199254740992)",
        "((float)0x1000001000000001)",
        "(16777217 - 1.0f)",
        "0.1f32",
        "(-0.0)",
        "(-__builtin_nan(\"\"))",
        "__builtin_huge_vall()",
        "1e-320",
        "0x.8p1",
        "1.e2",
    ];
    let (mut header, mut ours, mut theirs) = ("void in_c(void);\n".to_owned(), String::new(), String::new());
    for (index, constant) in constants.iter().enumerate() {
        header += &format!("#define K{index} {constant}\n");
        ours += &format!("show(c.K{index}, c.K{index}, c.K{index} as f32);");
        theirs += &format!("show(K{index}, K{index});");
    }
    let project = Project::with(format!(
        "@link(\"t\") use c \"t.h\" as c;
        fn show(a: f64, b: f32, cast: f32) {{ println(\"${{a.to_bits():x}} ${{b.to_bits():x}} ${{cast.to_bits():x}}\"); }}
        fn main() {{ {ours} println(\"in C\"); unsafe {{ c.in_c(); }} }}"
    ))
    .and("t.h", header)
    .and("t.c", format!(
        "#include <stdio.h>\n#include \"t.h\"
        static void show(double a, float b) {{ printf(\"%llx %x %x\\n\", *(long long *)&a, *(int *)&b, *(int *)&b); }}
        void in_c(void) {{ {theirs} }}"
    ));
    // `long double` is the x87 type on one, and has 128 bits on the other.
    for (target, compiler) in &COMPILERS[..2] {
        project.shell(&format!("{compiler} -shared t.c")).output();
        let output = project.run_on(*target, "main.tn -L .").output();
        let (ours, theirs) = output.split_once("in C\n").unwrap();
        assert_eq!(ours, theirs, "{target}");
    }
}

#[test]
fn wide_integers_cross_to_c_and_back() {
    let header = "typedef unsigned __int128 u128; typedef struct { long long high; } i128;
        #define TOP (~(u128)0 / 3 * 2 + (~(u128)0 >> 127) + ((u128)-1 > 0))
        static const __int128 LOW = -((__int128)1 << 100);
        struct entry { char tag; __int128 value; u128 bits : 40; };
        extern u128 total;
        u128 doubled(int, u128); struct entry negated(struct entry); __int128 last(int count, ...);
        u128 apply(u128 (*)(u128), i128);";
    let library = "#include <stdarg.h>\n#include \"t.h\"\n#include \"exports.h\"
        u128 total = TOP;
        u128 doubled(int one, u128 n) { return n << one; }
        struct entry negated(struct entry e) { e.value = -e.value; e.bits++; return e; }
        __int128 last(int count, ...) { va_list l; va_start(l, count); __int128 n; while (count--) n = va_arg(l, __int128); return n; }
        u128 apply(u128 (*f)(u128), i128 n) { __typeof__(halved) *same = f; return same((u128)n.high << 64); }";
    let source = r#"@link("t") use c "t.h" as c;
        export fn halved(n: u128): u128 { return n / 2; }
        fn main() { unsafe {
            let entry = c.negated(c.entry { value: c.LOW, bits: 1 << 39 });
            let (top, low): (c.u128, i128) = (c.TOP, c.LOW);
            println("${top:x} ${c.total == top} ${c.doubled(1, top):x} ${entry.value:x} ${entry.bits:x}");
            println("${c.last(4, top, top, top, low) == low} ${c.apply(halved, c.i128 { high: 3 }):x}");
        } }"#;
    let expected = "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaac true 55555555555555555555555555555558 10000000000000000000000000 8000000001\n\
                    true 18000000000000000\n";
    let project = Project::with(source).and("t.h", header).and("t.c", library);
    for (target, compiler) in COMPILERS {
        project.shell(&format!("tenon build main.tn --emit header --target {target} -o exports.h")).output();
        project.shell(&format!("{compiler} -Werror -shared t.c")).output();
        assert_eq!(project.run_on(target, "main.tn -L .").output(), expected, "{target}");
    }
}

#[test]
fn a_struct_keeps_its_other_fields_beside_one_of_any_type() {
    let members = [
        "_Float16 _Complex",
        "_Complex int",
        "_Decimal32",
        "_Decimal128",
        "_Atomic struct { char x[3]; }",
        "_Atomic struct { char x[8]; }",
        "float __attribute__((mode(XF)))",
    ];
    let fields: String = (0..).zip(members).map(|(at, ty)| format!("{ty} odd{at}; char after{at}; ")).collect();
    let values: String = (0..members.len()).map(|at| format!("after{at}: {at}, ")).collect();
    let tests: String = (0..members.len()).map(|at| format!(" && s->after{at} == {at}")).collect();
    let project = Project::with(format!(
        "@link(\"t\") use c \"t.h\" as c;
        fn main() {{ assert(unsafe {{ c.agrees(&c.S {{ {values} }}, size_of<c.S>()) }} == 1); }}"
    ))
    .and("t.h", format!("struct S {{ char first; {fields} }}; int agrees(const struct S *, unsigned long);"))
    .and(
        "t.c",
        format!("#include \"t.h\"\nint agrees(const struct S *s, unsigned long n) {{ return n == sizeof *s{tests}; }}"),
    );
    project.shell("gcc -shared -fPIC t.c -o libt.so && tenon run main.tn -L .").output();
}

#[test]
fn pragmas_that_rename_symbols_and_restore_macros_are_followed() {
    let header = r#"int before(void);
        #pragma redefine_extname before before_v2
        #define NEW after_v2
        #pragma redefine_extname after NEW
        _Pragma("redefine_extname level level_v2")
        int after(void); extern int level;
        #define K 5
        #pragma push_macro("K")
        #pragma push_macro("GONE")
        #define PLUS(x) (x + 1)
        #pragma push_macro("PLUS")
        #undef PLUS
        #ifdef PLUS
        #endif
        #pragma pop_macro("PLUS")
        #define SIX PLUS(K)
        #undef K
        #define K 6
        #define GONE 1
        enum { INSIDE = K };
        _Pragma("pop_macro(\"K\")")
        #pragma pop_macro("GONE")
        enum { GONE = 7 };
        extern int (__attribute__((ms_abi)) *differences[1])(int, int);
        int (__attribute__((ms_abi)) *choose(int))(int, int);"#;
    let library = "int before_v2(void) { return 1; } int after_v2(void) { return 2; } int level_v2 = 3;
        __attribute__((ms_abi)) static int minus(int a, int b) { return a - b; }
        void *differences[1] = { minus }; void *choose(int which) { return which == 77 ? minus : 0; }";
    let project = Project::with(
        "@link(\"t\") use c \"t.h\" as c;
        fn main() { unsafe {
            println(\"${c.before()} ${c.after()} ${c.level} ${c.K} ${c.SIX} ${c.INSIDE} ${c.GONE} ${c.differences[0](9, 1)} ${c.choose(77)(10, 1)}\");
        } }",
    )
    .and("t.h", header)
    .and("t.c", library);
    project.shell("gcc -shared -fPIC t.c -o libt.so").output();
    for preprocessor in ["gcc", "clang-19"] {
        assert_eq!(
            project.shell(&format!("tenon run main.tn -L . --cpp {preprocessor}")).output(),
            "1 2 3 5 6 6 7 8 9\n"
        );
    }
    let header = "#define N 2\n#pragma push_macro(\"N\")\n#undef N\n#pragma pop_macro(\"N\")\nstruct S { char a[N]; };";
    assert!(project.and("own.h", header).shell("tenon abi own.h").output().contains("size 2,"));
}

#[test]
fn clangs_pragmas_are_followed_on_macos() {
    let header = "#define TWO 2\n#pragma pack(TWO)\nstruct A { char a; int b; };\n#pragma pack()
        #pragma options align=packed\nstruct B { char a; int b; };\n#pragma options align=reset\nstruct C { char a; int b; };
        _Static_assert(sizeof(struct A) == 6 && sizeof(struct B) == 5 && sizeof(struct C) == 8, \"\");";
    let project = Project::new().and("t.h", header);
    project
        .shell("clang-19 --target=arm64-apple-macos11 -fsyntax-only t.h && tenon abi t.h --target arm64-darwin")
        .output();
}

#[test]
fn gccs_pragma_for_short_enums_is_followed() {
    let header = r#"#pragma GCC optimize("-fshort-enums")
        enum a { A };
        #pragma GCC push_options
        #pragma GCC optimize "no-short-enums"
        enum b { B };
        #pragma GCC pop_options
        enum c { C = 300 };
        #pragma GCC reset_options
        enum d { D }; void f(enum d);
        _Static_assert(sizeof(enum a) == 1 && sizeof(enum c) == 2 && sizeof(enum d) == 4, "");"#;
    Project::new().and("t.h", header).shell("gcc -fsyntax-only t.h && tenon abi t.h --target x86_64-linux").output();
}

#[test]
fn what_cannot_be_followed_is_refused_where_it_is_used() {
    let header = r#"#pragma scalar_storage_order big-endian
        struct network { int port; };
        #pragma scalar_storage_order default
        struct native { int port; };
        int save(void *) __attribute__((__returns_twice__)); int save(void *);
        int getcontext(void *); int renamed(void *) __asm__("_setjmp");
        struct copied { char a; int b; } __attribute__((copy((struct native *)0)));
        __asm__(".symver old, old@V1"); int old(void);
        int forbidden(void) __attribute__((error("no")));
        #pragma weak other = old
        int other(void);
        #pragma GCC push_options
        #pragma GCC optimize("O2,pack-struct", "single-precision-constant")
        struct tight { char a; int b; }; static const double TENTH = 0.1;
        #pragma GCC pop_options
        struct loose { char a; int b; };"#;
    let project = Project::new().and("t.h", header);
    let check = |expression: &str| {
        let source = format!("use c \"t.h\" as c; fn main() {{ unsafe {{ _ = {expression}; }} }}");
        std::fs::write(project.path("main.tn"), source).unwrap();
        project.shell("tenon check main.tn")
    };
    check("(c.native { port: 1 }, c.loose {})").output();
    for (expression, complaint) in [
        ("c.network { port: 1 }", "`#pragma scalar_storage_order big-endian` is not supported"),
        ("c.save(null)", "it returns twice"),
        ("c.getcontext(null)", "it returns twice"),
        ("c.renamed(null)", "it returns twice"),
        ("c.copied {}", "`copy` is not supported"),
        ("c.old()", "`.symver`"),
        ("c.forbidden()", "`error` attribute"),
        ("c.other()", "`#pragma weak`"),
        ("c.tight {}", "pack-struct"),
        ("c.TENTH", "`static`"),
    ] {
        check(expression).fails(1, complaint);
    }
}

#[test]
fn abi_does_not_guess_what_an_unread_header_does() {
    for (header, complaint) in [
        (
            "#include \"absent.h\"\n#if WIDE\ntypedef long T;\n#else\ntypedef int T;\n#endif\nvoid f(T);",
            "`WIDE` may be defined in",
        ),
        ("#include <pshpack1.h>\nstruct S { char a; int b; };", "may change how structs are packed"),
    ] {
        Project::new().and("t.h", header).shell("tenon abi t.h").fails(1, complaint);
    }
}
