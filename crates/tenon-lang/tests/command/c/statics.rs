//! Static libraries and objects, which Tenon links itself.

use tenon_abi::Target;
use tenon_image::{Object, Symbol, SymbolKind};
use tenon_rig::Rig;

use crate::Project;

/// Each target, with flags that lead its compiler to other relocations.
const BUILDS: [(Target, &str); 12] = [
    (Target::X86_64Linux, "-O0"),
    (Target::X86_64Linux, "-O2 -fPIC -fno-plt"),
    (Target::Aarch64Linux, "-O2"),
    (Target::Aarch64Linux, "-O0 -fpic"),
    (Target::Riscv32Linux, "-O2 -march=rv32imc"),
    (Target::Riscv32Linux, "-O0 -march=rv32imc -mcmodel=medany"),
    (Target::Riscv32Linux, "-Os -fPIC"),
    (Target::XtensaLinux, "-O2"),
    (Target::XtensaCall0Linux, "-O0 -mno-longcalls"),
    (Target::ArmLinux, "-O2"),
    (Target::ArmLinux, "-O2 -fno-pie"),
    (Target::ArmLinux, "-O0 -fPIC"),
];

fn parts(target: Target, flags: &str) -> Project {
    let project = Project::with(include_str!("statics/parts.tn"))
        .and("parts.h", include_str!("statics/parts.h"))
        .and("first.c", include_str!("statics/first.c"))
        .and("second.c", include_str!("statics/second.c"))
        .and("unused.c", "extern int order; __attribute__((constructor)) void absent(void) { order = 0; }");
    let flags: Vec<&str> = flags.split(' ').chain(["-w", "-fcommon", "-ffunction-sections"]).collect();
    for name in ["first", "second", "unused"] {
        let [source, object] = ["c", "o"].map(|ending| project.path(&format!("{name}.{ending}")));
        Rig::new(target).compile(&source, &object, &flags).unwrap();
    }
    project.shell("ar rcs libparts.a unused.o first.o second.o").output();
    project
}

#[test]
fn an_archive_gives_what_is_reached_on_every_cpu() {
    for (target, flags) in BUILDS {
        let project = parts(target, flags);
        let expected = "104 20 7 101 8 0 -124 0 123 [-1, 5, 7, 0] one 5 false\n42 1 3145728\n";
        assert_eq!(project.run_on(target, "main.tn").output(), expected, "{target} {flags}");
        let symbols = project.shell("nm built.exe").output();
        assert!(symbols.contains(" t choose") && !symbols.contains("never_called"), "{symbols}");
    }
}

#[test]
fn thread_local_data_and_the_c_library_work_in_every_model() {
    let declarations = "@link(\"hosted.o\") @link(\"other\") use c \"hosted.h\" as c;";
    let project = Project::with(format!("{declarations} fn main() {{ unsafe {{ c.counter += 2; c.run(); }} }}"))
        .and("library.tn", format!("{declarations} export unsafe fn go() {{ c.counter += 2; c.run(); }}"))
        .and("user.tn", "@link(\"go\") extern fn go(); fn main() { unsafe { go(); } }")
        .and("hosted.h", "extern __thread int counter; void run(void);")
        .and("hosted.c", include_str!("statics/hosted.c"))
        .and("other.c", "__thread int in_library = 9;");
    let expected = "7 0 9 label 0\n8 1 10 abel 0\n5 0 9 label 0\nA=b 1\n";
    for (target, compiler, dialect) in
        [(Target::X86_64Linux, "gcc", "gnu2"), (Target::Aarch64Linux, "aarch64-linux-gnu-gcc", "trad")]
    {
        project.shell(&format!("{compiler} -shared -fPIC other.c -o libother.so")).output();
        for flags in ["-fPIE", "-fPIC -ftls-model=initial-exec", &format!("-fPIC -mtls-dialect={dialect}"), "-fPIC"] {
            project.shell(&format!("{compiler} -O2 {flags} -c hosted.c")).output();
            let output = project.run_on(target, "main.tn -L .").output();
            assert_eq!(output, format!("{expected}atexit\ndestructor\n"), "{target} {flags}");
        }
        project.shell(&format!("tenon build library.tn -L . --target {target} --emit shared -o libgo.so")).output();
        assert!(project.run_on(target, "user.tn -L .").output().starts_with(expected), "{target}");
    }
}

#[test]
fn a_program_with_sqlite_inside_needs_only_the_c_library() {
    let source = include_str!("../../../../../examples/c/sqlite.tn");
    let shared = Project::with(source).shell("tenon run main.tn").output();
    let project = Project::with(source.replace("@link(\"sqlite3\")", "@link(\"libsqlite3.a\")"));
    assert_eq!(project.shell("tenon build main.tn && ./main").output(), shared);
    assert_eq!(project.shell("readelf -d main | grep -o 'lib[a-z0-9]*.so'").output(), "libm.so\nlibc.so\n");
}

#[test]
fn what_cannot_be_linked_is_an_error_at_the_link() {
    let project = Project::with("\n@link(\"a.o\") extern fn f();\nexport fn g() {}\nfn main() { unsafe { f(); } }");
    let rv32 = "riscv64-unknown-elf-gcc -march=rv32imf";
    for (compiler, target, code, complaint) in [
        ("gcc", "x86_64-linux", "void h(); void f() { h(); }", "nothing defines `h`, which a.o needs"),
        ("gcc", "x86_64-linux", "void f() {} void g() {}", "it defines `g`, and so does the program"),
        ("gcc -fno-pie", "x86_64-linux", "int n; int *f() { return &n; }", "compile it with `-fPIC`"),
        ("gcc -flto", "x86_64-linux", "void f() {}", "without `-flto`"),
        ("gcc", "x86_64-linux", "void f() { asm(\".long f@SIZE\"); }", "relocation 32, which Tenon does not know"),
        ("gcc", "aarch64-linux", "void f() {}", "it was not compiled for aarch64-linux"),
        ("gcc", "x86_64-windows", "void f() {}", "Tenon links no objects for x86_64-windows"),
        (&format!("{rv32} -mabi=ilp32f"), "riscv32-linux", "void f() {}", "`-mabi=ilp32`"),
        (&format!("{rv32} -mabi=ilp32"), "riscv32-linux", "__thread int n; void f() { n++; }", "thread-local data"),
        ("xtensa-lx106-elf-gcc", "xtensa-linux", "void f() {}", "it is Call0 code"),
        ("arm-none-eabi-gcc -mcpu=cortex-m3", "arm-linux", "void f() {}", "it has soft floats"),
    ] {
        std::fs::write(project.path("a.c"), code).unwrap();
        let ran = project.shell(&format!("{compiler} -c a.c && tenon build main.tn --target {target}"));
        ran.fails(1, complaint);
        ran.fails(1, "main.tn:2:1");
    }
    project.shell("rm a.o; tenon build main.tn --target aarch64-linux").fails(1, "cannot find the library `a.o`");
}

#[test]
fn a_damaged_archive_never_causes_a_panic() {
    let mut random = fastrand::Rng::with_seed(1);
    for (target, flags) in [1, 2, 5, 7, 9].map(|index| BUILDS[index]) {
        let whole = parts(target, flags).read("libparts.a");
        let target = tenon_base::Target::named(target.name()).unwrap();
        let rounds = std::env::var("TENON_SAMPLES").map_or(1500, |count| count.parse().unwrap());
        let is_refused = |_: &u32| {
            let mut bytes =
                whole[..if random.u8(..20) == 0 { random.usize(1..whole.len()) } else { whole.len() }].to_vec();
            for _ in 0..random.usize(1..8) {
                let (at, value) =
                    (random.usize(..bytes.len()), [0, 0xff, random.u8(..), random.u8(..16)][random.usize(..4)]);
                bytes[at..].iter_mut().take([1, 1, 4, 8][random.usize(..4)]).for_each(|byte| *byte = value);
            }
            let mut object = Object::new(target, tenon_codegen::machine(target));
            let import =
                |name: &str| Symbol { name: name.into(), kind: SymbolKind::Function, global: true, definition: None };
            let [entry, ..] = ["choose", "plugin_sum", "is_aligned"].map(|name| object.symbols.push(import(name)));
            let inputs = &[tenon_link::Input { name: String::new(), bytes: &bytes, is_fallback: false }];
            let request =
                tenon_link::Request { inputs, shared: &|_| None, prefers_shared: &|_| false, is_library: false };
            let is_linked = tenon_link::link(&mut object, &request).is_ok();
            object.weak_imports = object.imports().into_iter().collect();
            !is_linked || tenon_image::executable(&object, entry).is_err()
        };
        let refused = (0..rounds).filter(is_refused).count() as u32;
        assert!((rounds / 10..rounds * 19 / 20).contains(&refused), "{} {refused}", target.name);
    }
}
