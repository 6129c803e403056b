//! What the reader makes of declarations, and what it says about bad ones. `tenon-proof` checks it against compilers.

use tenon_abi::{Target, Type};
use tenon_base::SourceMap;
use tenon_c::Declarations;

/// An error is its message and the text that it points at.
fn read(text: &str) -> Result<Declarations, (String, String)> {
    let mut sources = SourceMap::default();
    let file = sources.add("test.h".to_owned(), text.to_owned()).expect("it is small");
    tenon_c::read(sources.file(file), Target::X86_64Linux)
        .map_err(|error| (error.message.clone(), sources.text(error.primary.span).to_owned()))
}

#[test]
fn prototypes_are_spelled_as_c_spells_them() {
    for (written, spelled) in [
        ("int f()", "int f(void)"),
        ("unsigned f(long int, char const *const *name, ...);", "unsigned int f(long, const char *const *name, ...)"),
        ("void f(int n, int grid[n][4], int each(int))", "void f(int n, int (*grid)[4], int (*each)(int))"),
        ("void (*f(int, void (*)(int)))(int);", "void (*f(int, void (*)(int)))(int)"),
        ("typedef size_t F(uint8_t); F f;", "size_t f(uint8_t)"),
        ("int f(); int f(double x); int f(double y);", "int f(double x)"),
        ("static inline int f(int x) { return x; } // done", "int f(int x)"),
        ("unsigned __int128 f(__int128 x);", "unsigned __int128 f(__int128 x)"),
        ("#include <complex.h>\ndouble complex f(void);", "double _Complex f(void)"),
        ("int f(int) __attribute__((ms_abi, nonnull));", "__attribute__((ms_abi)) int f(int)"),
        ("#define API(t, n, ...) t lib_##n(__VA_ARGS__)\nAPI(int, f,\nchar, long);", "int lib_f(char, long)"),
        ("#define f(x) f(x, long)\n#define g f\nvoid g(char);", "void f(char, long)"),
        ("typedef union { int *a; long *b; } U __attribute__((transparent_union)); void f(U u);", "void f(int *u)"),
        ("__declspec(dllimport) bool f(void);", "bool f(void)"),
        ("# 1 \"a.h\"\ntypedef unsigned int uint32_t; typedef int bool; bool f(uint32_t);", "bool f(uint32_t)"),
    ] {
        let declarations = read(written).unwrap();
        let [function] = &declarations.functions[..] else { panic!("`{written}` declares one function") };
        assert_eq!(declarations.spell_function(&function.ty, &function.name), spelled);
    }
}

#[test]
fn mistakes_are_reported_at_their_place() {
    let mut wrong = Vec::new();
    for (text, message, place) in [
        ("FILE *f(void);", "unknown type `FILE`", "FILE"),
        ("int f(FILE *file);", "unknown type `FILE`", "FILE"),
        ("int f(int, const FILE *file);", "unknown type `FILE`", "FILE"),
        ("int f(point);", "unknown type `point`", "point"),
        ("struct S { int a; real b; };", "unknown type `real`", "real"),
        ("struct S { int a } s;", "expected `;` before `}`", "}"),
        ("int f(int a b);", "expected `)` before `b`", "b"),
        ("int f(void)\nfloat g(void);", "expected `;` before `float`", "float"),
        ("int f(int a;", "this `(` is never closed", "("),
        ("int a; }", "unexpected `}`", "}"),
        ("int é;", "`é`", "é"),
        ("/* open", "this comment never ends", "/*"),
        ("short long a;", "these words do not make a type", "short long"),
        ("struct S { struct S inner; };", "the size of `struct S` is not known", "inner"),
        ("struct S { int a; }; struct S { int a; };", "`struct S` is defined twice", "S"),
        ("struct S; union S *p;", "this tag already names `struct S`", "S"),
        ("struct S { int a, a; };", "there is already a member named `a`", "a"),
        ("struct S { char wide : 9; };", "a bit-field must be", "wide"),
        ("struct S { int a[]; int b; };", "an array of unknown length", "S"),
        ("struct S { char a[1ull << 63]; };", "too large", "a"),
        ("struct S { _Alignas(3) int a; };", "power of two", "_Alignas"),
        ("int a[-1];", "cannot be negative", "-1"),
        ("int a[N];", "`N` is not declared", "N"),
        ("int a[1 / 0];", "division by zero", "1 / 0"),
        ("int a[1 << 32];", "shift count", "1 << 32"),
        ("enum E : uint8_t { A = 256 };", "does not fit", "A"),
        ("enum { A, A };", "`A` is already declared", "A"),
        ("int f(int); int f(float);", "`f` is declared with two types", "f"),
        ("int f(void, int);", "cannot have the type `void`", "void"),
        ("int f(void)[3];", "cannot return an array", "(void)"),
        ("_Static_assert(sizeof(long) == 4, \"narrow\");", "static assertion failed", "sizeof(long) == 4"),
        ("#define API(x) x\nAPI(int, 1) f(void);", "`API` takes 1 arguments, not 2", "API"),
        ("#define API(x) x\nAPI(int f(void);", "the arguments of `API` never end", "API"),
        ("#if 1\nint a;", "has no `#endif`", "if"),
        ("#if\n#endif", "unexpected", "if"),
        ("#pragma pack(3)", "takes 1, 2, 4, 8 or 16", "pack"),
        ("#error no", "#error no", "error"),
    ] {
        match read(text).err() {
            Some((found, at)) if found.contains(message) && at == place => {}
            other => wrong.push(format!("`{text}` gave {other:?}")),
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn an_unsupported_type_fails_only_where_its_layout_is_needed() {
    let text = "typedef _Decimal64 V; struct S { V v; }; void f(struct S *p, struct S s);";
    let declarations = read(text).unwrap();
    let [pointer, whole] = &declarations.functions[0].ty.parameters[..] else { panic!("two parameters") };
    assert_eq!(declarations.value_type(&pointer.ty), Ok(Type::Pointer));
    assert_eq!(declarations.value_type(&whole.ty).unwrap_err().to_string(), "`_Decimal64` is not supported");
}

#[test]
fn an_enum_may_name_its_type() {
    let declarations = read("enum E : unsigned char { A } e;").unwrap();
    assert_eq!(declarations.object_type(&declarations.variables[0].ty), Ok(Type::U8));
}

#[test]
fn extreme_nesting_is_an_error() {
    let chain = |link: &dyn Fn(usize) -> String| (0..300).map(link).collect::<String>();
    for text in [
        format!("int a[{}1{}];", "(".repeat(9999), ")".repeat(9999)),
        format!("int a[{}1];", "- ".repeat(9999)),
        format!("int a[{}1];", "1 ? 1 : ".repeat(9999)),
        format!("int {}a{};", "(".repeat(9999), ")".repeat(9999)),
        format!("int a[({}1;{})];", "{".repeat(9999), "}".repeat(9999)),
        format!("enum {{ A = {} 1 }};", "--".repeat(9999)),
        format!("int a[{}1];", "sizeof ".repeat(9999)),
        format!("int a[{}1];", "(int)".repeat(9999)),
        format!("int {}a;", "*".repeat(9999)),
        format!("int a{};", "[1]".repeat(9999)),
        format!("{} int a; {}", "struct {".repeat(9999), "} a;".repeat(9999)),
        format!("typedef int T0; {}", chain(&|n| format!("typedef T{n} T{}[1];", n + 1))),
        format!("typedef int T0; {}", chain(&|n| format!("typedef struct {{ T{n} a; }} T{};", n + 1))),
        format!("{}M0", chain(&|n| format!("#define M{n} M{}\n", n + 1))),
        format!("{}M270", chain(&|n| format!("#define M{n} M{0} M{0}\n", n + 1))),
    ] {
        let (input, thread) = (text.clone(), std::thread::Builder::new().stack_size(8 << 20));
        let error = thread.spawn(move || read(&input).err()).unwrap().join().unwrap();
        let (message, _) = error.unwrap_or_else(|| panic!("`{text:.40}` was accepted"));
        assert!(message.contains("too deeply") || message.contains("too far"), "`{text:.40}`: {message}");
    }
}

#[test]
fn nesting_at_the_limits_fits_a_small_stack() {
    for text in [
        format!("int a[{}1{}];", "(".repeat(120), ")".repeat(120)),
        format!("int a[{}1];", "+ ".repeat(120)),
        format!("int a[{}1];", "1 + ".repeat(9999)),
        format!("int a[{}1];", "1 ? 1 : ".repeat(60)),
        format!("int a[{}1];", "(int)".repeat(120)),
        format!("{} int a; {}", "struct {".repeat(63), "} a;".repeat(63)),
    ] {
        assert!(read(&text).is_ok(), "`{text:.40}`");
    }
}
