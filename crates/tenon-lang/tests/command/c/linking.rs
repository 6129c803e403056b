//! Dynamic executables and shared libraries: what is in them, how they start and end, and what is missing from them.

use tenon_abi::Target;

use crate::Project;

#[test]
fn an_executable_is_hardened_and_names_sonames_and_versions() {
    let project = Project::with(
        "@link(\"z\") extern fn adler32_z(sum: c_ulong, bytes: *u8, count: usize): c_ulong;
        @link(\"sqlite3\") extern fn sqlite3_sleep(milliseconds: c_int): c_int;
        @link(\"pthread\") extern fn realpath(path: *u8, buffer: *+u8): *+u8;
        extern fn exp(x: f64): f64;
        const TABLE: [extern fn(f64): f64; 1] = [exp];
        fn main() {
            // Only the newer `realpath` takes a null buffer.
            unsafe { println(\"${adler32_z(1, c\"a\", 1):x} ${TABLE[0](0.0)} ${realpath(c\"/\", null) != null}\"); }
        }",
    );
    assert_eq!(
        project.shell("tenon build main.tn && ./main && strip -o small main && ./small").output(),
        "620062 1.0 true\n".repeat(2)
    );
    let dump = project.shell("readelf -W --all main").output();
    for part in [
        "DYN (Position",
        "GNU_RELRO",
        "NOW PIE",
        "[libz.so.1]",
        "[libm.so.6]",
        "exp@GLIBC_2.29",
        "adler32_z@ZLIB_1.2.9",
    ] {
        assert!(dump.contains(part), "no {part} in {dump}");
    }
    assert!(!dump.contains("libsqlite3") && !dump.contains("RWE") && !dump.contains("RUNPATH"), "{dump}");
}

#[test]
fn the_table_of_addresses_is_read_only_once_the_program_runs() {
    let source = "extern fn abs(x: c_int): c_int;
        const TABLE: [extern fn(c_int): c_int; 2] = [abs, abs];
        fn main() { unsafe { print(\"${TABLE[1](-3)}\"); (&TABLE as *extern fn(c_int): c_int as *+usize).write_volatile(0); } }";
    for target in [Target::X86_64Linux, Target::Aarch64Linux] {
        assert_eq!(Project::with(source).run_on(target, "main.tn").status, None, "a signal ends it on {target}");
    }
}

#[test]
fn a_program_that_reaches_no_import_stays_static() {
    let project =
        Project::with("extern fn puts(text: *u8): c_int; fn unused() { unsafe { puts(c\"\"); } } fn main() {}");
    let headers = project.shell("tenon build main.tn && readelf -l -d main").output();
    assert!(headers.contains("LOAD") && !headers.contains("INTERP") && !headers.contains("NEEDED"), "{headers}");
}

const ENDINGS: &str = "use std.process;
    extern fn printf(format: *u8, ...): c_int;
    extern fn atexit(handler: extern fn()): c_int;
    extern fn exit(status: c_int): never;
    fn last() { print(\"5\"); unsafe { printf(c\"6\"); } }
    fn main(): i32 {
        unsafe { atexit(last); print(\"1\"); printf(c\"2\"); print(\"3\"); printf(c\"4\"); }
        match process.args().get(1) otherwise &\"\" {
            \"c\" => unsafe { exit(4) },
            \"tenon\" => process.exit(5),
            \"trap\" => trap(\"now\"),
            _ => return 3,
        }
    }";

#[test]
fn output_keeps_its_order_however_the_program_ends() {
    let project = Project::with(ENDINGS);
    let ran = project.shell("tenon build main.tn; for how in return c tenon trap; do ./main $how; echo \" $?\"; done");
    assert_eq!(ran.stdout, "123456 3\n123456 4\n123456 5\n1234 101\n");
    project.shell("./main >/dev/full").fails(1, "cannot write the output");
    for target in [Target::Aarch64Linux, Target::X86_64Windows] {
        let ran = project.run_on(target, "main.tn");
        assert_eq!((ran.status, &*ran.stdout), (Some(3), "123456"), "{target}");
    }
}

#[test]
fn output_keeps_its_order_on_macos() {
    let source = "extern fn puts(text: *u8): c_int; fn main() { print(\"1\"); unsafe { puts(c\"2\"); } print(\"3\"); }";
    assert_eq!(Project::with(source).run_on(Target::X86_64Darwin, "main.tn").output(), "12\n3");
}

#[test]
fn a_trap_has_its_backtrace_in_a_dynamic_executable() {
    let project = Project::with(
        "use std.process; use c \"stdlib.h\" as stdlib;
        @noinline fn deep(n: u64): u64 { return deep(n + 1) / 2 + n; }
        fn compare(_: &i32, _: &i32): c_int { trap(\"in a callback\"); }
        fn main() {
            if process.args().len() > 1 { println(\"${deep(0)}\"); }
            unsafe { stdlib.qsort(&+[2, 1], 2, 4, compare); }
        }",
    );
    let ran = project.shell("tenon build main.tn -g && ./main");
    ran.fails(101, "trap: in a callback at main.tn:3:");
    ran.fails(101, "compare");
    project.shell("./main deep").fails(101, "trap: stack overflow");
}

#[test]
fn a_library_is_initialised_and_finished_and_can_call_the_programs_exports() {
    let project = Project::with(
        "@link(\"plugin\") extern fn work(): c_int; export fn answer(): c_int { return 42; }
        fn main() { println(\"${unsafe { work() }}\"); }",
    )
    .and(
        "lib/plugin.c",
        "#include <stdio.h>
        __attribute__((constructor)) static void before(void) { puts(\"before\"); }
        __attribute__((destructor)) static void after(void) { puts(\"after\"); }
        int answer(void);
        int work(void) { return answer(); }",
    )
    .and("lib/libplugin.so", "/* A script, as glibc has. */ GROUP ( /elsewhere/libplugin.so.3 AS_NEEDED ( -lm ) )");
    for (target, compiler) in [(Target::X86_64Linux, "gcc"), (Target::Aarch64Linux, "aarch64-linux-gnu-gcc")] {
        project
            .shell(&format!("cd lib; {compiler} -shared -fPIC plugin.c -Wl,-soname,libplugin.so.3 -o libplugin.so.3"))
            .output();
        assert_eq!(project.run_on(target, "main.tn -L lib").output(), "before\n42\nafter\n", "{target}");
    }
}

#[test]
fn what_is_missing_is_an_error_at_its_line() {
    let project = Project::new().and("extra.h", "int absent(void);").and("only.c", "int archived(void) { return 0; }");
    project.shell("cc -c only.c && ar rc libonly.a only.o && echo nonsense >libjunk.so").output();
    for (declaration, call, place, complaint) in [
        ("@link(\"absent\") extern fn f();", "f()", "1:1", "cannot find the library `absent`"),
        ("@link(\"junk\") extern fn f();", "f()", "1:1", "it is not a library"),
        ("@link(\"z\") extern fn deflat();", "deflat()", "1:22", "the library `z` has no `deflat`"),
        ("extern fn crc32();", "crc32()", "1:11", "the C library has no `crc32`"),
        ("@link(\"only\") extern fn archive();", "archive()", "1:25", "the library `only` has no `archive`"),
        ("use c \"extra.h\" as extra;", "extra.absent()", "2:28", "the C library has no `absent`"),
    ] {
        std::fs::write(project.path("main.tn"), format!("{declaration}\nfn main() {{ unsafe {{ {call}; }} }}"))
            .unwrap();
        let ran = project.shell("tenon build main.tn -L .");
        ran.fails(1, complaint);
        ran.fails(1, &format!("main.tn:{place}"));
    }
    project.shell("tenon build main.tn --target x86_64-windows").fails(1, "the C library has no `absent`");
    assert!(!project.path("main").exists());
}

#[test]
fn a_cross_build_trusts_a_library_that_is_not_here() {
    let project = Project::with("@link(\"far\") extern fn far(): i32; fn main(): i32 { return unsafe { far() }; }")
        .and("far.c", "int far(void) { return 9; }");
    project.shell("tenon build main.tn --target aarch64-linux").fails(0, "the program will ask for libfar.so");
    let script = "aarch64-linux-gnu-gcc -shared far.c -o libfar.so && qemu-aarch64 -L /usr/aarch64-linux-gnu -E LD_LIBRARY_PATH=. main";
    assert_eq!(project.shell(script).status, Some(9));
    let dump = project.shell("tenon build main.tn --target x86_64-windows && llvm-objdump-19 -p main.exe").output();
    assert!(dump.contains("DLL Name: far.dll"), "{dump}");
    let dump = project
        .shell("tenon build main.tn --target arm64-darwin && llvm-objdump-19 --macho --dylibs-used main")
        .output();
    assert!(dump.contains("/usr/lib/libfar.dylib"), "{dump}");
}

#[test]
fn a_mac_program_binds_each_import_to_its_dylib() {
    let project = Project::with(
        "@link(\"near\") use c \"near.h\" as near; @link(\"stub\") extern fn stubbed(); extern fn puts(text: *u8): c_int;
        fn main() { unsafe { near.level = near.work(); stubbed(); puts(c\"\"); } }",
    )
    .and("near.h", "extern int level; int work(void) __asm__(\"_work$NEW\");")
    .and("near.c", "#include \"near.h\"\nint level = 1; int work(void) { return 2; }")
    .and("libstub.tbd", "--- !tapi-tbd\ninstall-name: '/opt/libstub.2.dylib'\nexports:\n  - symbols: [ _other, _stubbed ]\n");
    let script = "clang='clang-19 --target=arm64-apple-macos11'; $clang -c near.c &&
        ld64.lld-19 -arch arm64 -platform_version macos 11 11 -dylib -install_name @rpath/libnear.1.dylib near.o -o libnear.dylib &&
        tenon build main.tn --target arm64-darwin -L . --cpp \"$clang\" && llvm-objdump-19 --macho --bind --dylibs-used --rpaths main";
    let dump = project.shell(script).output().split_whitespace().collect::<Vec<_>>().join(" ");
    for part in [
        "libnear _level",
        "libnear _work$NEW",
        "libstub _stubbed",
        "libSystem _puts",
        "@rpath/libnear.1.dylib",
        "@executable_path",
    ] {
        assert!(dump.contains(part), "no {part} in {dump}");
    }
    let project = project.and("main.tn", "@link(\"near\") extern fn absent(); fn main() { unsafe { absent(); } }");
    project.shell("tenon build main.tn --target arm64-darwin -L .").fails(1, "the library `near` has no `absent`");
}

#[test]
fn a_shared_library_exports_only_its_exports_and_prints_in_order() {
    let exports: String = (0..40).map(|n| format!("export fn f{n}(): i32 {{ return {n}; }}\n")).collect();
    let calls: String = (0..40).map(|n| format!("f{n}() + ")).collect();
    let project = Project::with(format!("{exports} export fn greet(name: &str) {{ print(\"${{name}} ${{f7()}} \"); }}"))
        .and("client.c", format!("#include <stdio.h>\n#include \"main.h\"\nint main(void) {{ printf(\"a \"); greet(\"b\", 1); printf(\"%d\", {calls}0); }}"));
    for (target, compiler, runner) in [
        ("x86_64-linux", "gcc", ""),
        ("aarch64-linux", "aarch64-linux-gnu-gcc", "qemu-aarch64 -L /usr/aarch64-linux-gnu"),
    ] {
        let script = format!(
            "tenon build main.tn --target {target} --emit shared && tenon build main.tn --target {target} --emit header -o main.h &&
            {compiler} client.c -L. -lmain -Wl,-rpath,. -o client && {runner} ./client"
        );
        assert_eq!(project.shell(&script).output(), "a b 7 780");
        assert_eq!(project.shell("llvm-nm-19 -D --defined-only libmain.so").output().lines().count(), 41);
        assert!(project.shell("readelf -d libmain.so").output().contains("soname: [libmain.so]"));
    }
    project.shell("tenon build main.tn --emit shared --target x86_64-windows").fails(1, "no shared libraries");
}

#[test]
fn a_library_that_only_another_needs_is_loaded() {
    let project = Project::with(
        "@link(\"base\") @link(\"spare\") @link(\"top\") @link(\"m\") extern fn top(): c_int;
        fn main() { println(\"${unsafe { top() }}\"); }",
    )
    .and("base.c", "double cbrt(double); double eight = 8; int base(void) { return cbrt(eight); }")
    .and("middle.c", "int base(void); int middle(void) { return base() + 30; }")
    .and("top.c", "int middle(void); int top(void) { return middle() + 10; }")
    .and("spare.c", "int spare;");
    // `top` names `middle`, which the loader would not find. `middle` does not name `base`, nor `base` the maths library.
    let script = "mkdir lib; for name in base middle spare; do gcc -shared -fPIC $name.c -o lib/lib$name.so; done &&
        gcc -shared -fPIC top.c -Llib -lmiddle -o lib/libtop.so && tenon build main.tn -L lib && ./main";
    assert_eq!(project.shell(script).output(), "42\n");
    assert!(!project.shell("readelf -d main").output().contains("libspare"));
    let dump = project.shell("tenon build main.tn --target aarch64-linux 2>/dev/null && readelf -d main").output();
    assert!(dump.contains("[libbase.so]") && dump.contains("[libtop.so]"), "{dump}");
}

#[test]
fn dyld_searches_for_an_import_that_several_unseen_libraries_may_have() {
    let project = Project::with(
        "@link(\"z\") use c \"both.h\" as z; @link(\"a\") @link(\"b\") extern fn either(); @link(\"a\") extern fn only();
        fn main() { unsafe { z.crc32(z.malloc(8)); either(); only(); } }",
    )
    .and("both.h", "void *malloc(unsigned long); void crc32(void *);");
    let script = "tenon build main.tn --target arm64-darwin --cpp 'clang-19 --target=arm64-apple-macos11' &&
        llvm-objdump-19 --macho --bind --dylibs-used main";
    let dump = project.shell(script).output().split_whitespace().collect::<Vec<_>>().join(" ");
    for part in [
        "flat-namespace _malloc",
        "flat-namespace _crc32",
        "flat-namespace _either",
        "liba _only",
        "/libz.dylib",
        "/libb.dylib",
    ] {
        assert!(dump.contains(part), "no {part} in {dump}");
    }
}
