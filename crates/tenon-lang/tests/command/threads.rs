//! What threads cost and how they fail, which only a real process or the machine code shows.

use tenon_abi::Target as Abi;
use tenon_base::{OptLevel, Target};
use tenon_ir_testing::interpret::{self, Ending};
use tenon_lang::{Compilation, Emit, Options, Source};
use tenon_rig::Rig;

use crate::Project;

#[test]
fn many_threads_take_flat_memory() {
    let project = Project::with(
        r#"use std.fs; use std.sync.{Atomic, Channel}; use std.thread;
        fn kilobytes(): u32 {
            let status = fs.read_text("/proc/self/status")!;
            return u32.parse(status.split_once("VmRSS:")!.1.split_once("kB")!.0.trim())!;
        }
        fn work(): usize { return (0..20).map(|n| "${n}").collect().len(); }
        fn at_once() {
            let (gate, started) = (Channel<u8>.new(1), Atomic.new(0));
            thread.scope(|s| {
                for _ in 0..1000 { s.spawn(|| { work(); if started.add(1) == 999 { gate.close(); } gate.receive() }); }
            });
        }
        fn main() {
            for _ in 0..2 {
                for _ in 0..5000 { thread.spawn(work).join(); }
                at_once();
                print("${kilobytes()} ");
            }
        }"#,
    );
    let output = project.shell("tenon run main.tn").output();
    assert!(output.split_whitespace().all(|size| size.parse::<u32>().unwrap() < 8000), "{output}");
}

#[test]
fn a_thread_that_cannot_start_fails_or_traps() {
    let project = Project::with(
        r#"use std.sync.Channel; use std.thread;
        fn main() {
            let gate = Channel<u8>.new(1);
            thread.scope(|s| loop {
                s.try_spawn(|| gate.receive()) catch failure { println(failure.code); s.spawn(|| none) };
            });
        }"#,
    );
    let ran = project.shell("tenon build main.tn && ulimit -v 100000 && ./main");
    ran.fails(101, "trap: cannot start a thread: the system has no memory for it, or allows no more at main.tn:5:");
    assert_eq!(ran.stdout, "thread.cannot_start\n");
    project.shell("tenon build main.tn --target esp32c3 --platform bare").fails(1, "main.tn:5:");
}

const OVERFLOW: &str = "use std.thread;
    fn dive(depth: u64): u64 { return if depth == 0 { 0 } else { dive(depth +% 1) ^ dive(depth +% 2) }; }
    fn main() { thread.spawn(|| dive(1)).join(); }";

#[test]
fn an_overflow_on_a_thread_is_the_usual_trap() {
    let with_c = OVERFLOW.replace("fn main() {", "extern fn getpid(): c_int; fn main() { unsafe { getpid(); }");
    let project = Project::with(OVERFLOW).and("with_c.tn", with_c);
    project.shell("tenon run main.tn").fails(101, "trap: stack overflow");
    project.shell("tenon run with_c.tn").fails(101, "trap: stack overflow");
    let imports =
        project.shell("tenon build with_c.tn && tenon build main.tn && nm -D with_c && readelf -d main").output();
    assert!(imports.contains("pthread_create") && !imports.contains("NEEDED"), "{imports}");
}

#[test]
fn each_thread_is_a_root_of_the_stack_report() {
    let project = Project::with(
        "use std.thread;
        @noinline fn fill(at: usize): u8 { var block: [u8; 3000] = [1; 3000]; block[at] = 2; return block[at / 2]; }
        fn work(): u8 { return fill(thread.cpus()); }
        fn main() { thread.spawn(work).join(); }",
    );
    for target in ["x86_64-linux", "esp32c3"] {
        let json = project.shell(&format!("tenon stack main.tn --json --target {target}")).output();
        let rows: Vec<serde_json::Value> = serde_json::from_str(&json).unwrap();
        let worst = |name: &str| rows.iter().find(|row| row["name"] == name).and_then(|row| row["worst"].as_u64());
        assert!(worst("thread<work>").is_some_and(|bytes| bytes > 3000), "{target}: {:?}", worst("thread<work>"));
        assert!(worst("main").is_some_and(|bytes| bytes < 3000), "{target}: {:?}", worst("main"));
    }
}

#[test]
fn a_program_without_threads_has_no_atomic_instruction() {
    let program = |first: &str| {
        format!(
            "use std.sync.{{Atomic, Channel, Mutex, Shared}}; use std.thread;
            fn main() {{
                {first}
                let cell = Shared.new(Mutex.new(Vec<String>.new()));
                cell.clone().weak().get()!.with(|names| names.push(\"a\"));
                println(\"${{cell}}\");
            }}"
        )
    };
    let project = Project::with(program("")).and("threaded.tn", program("thread.spawn(|| {});"));
    for (target, pattern) in [("x86_64-linux", r"lock|xchg"), ("aarch64-linux", "lda?xr|stl?xr|ldar|stlr")] {
        let has_one = |name| {
            project.shell(&format!(
                "tenon build {name}.tn --target {target} --emit asm -o out && grep -E '^\\s*({pattern})' out"
            ))
        };
        assert_eq!((has_one("main").stdout, has_one("threaded").status), (String::new(), Some(0)), "{target}");
    }
}

/// QEMU on this machine hides weak memory, so the order of barriers and atomic accesses is compared instead.
#[test]
fn atomics_are_the_sequences_that_gcc_writes() {
    let (mut tenon, mut c, mut names) = (String::from("use std.sync.Atomic;\n"), String::new(), Vec::new());
    let orders = [
        ["Relaxed", "RELAXED", "RELAXED", "RELAXED"],
        ["AcquireRelease", "ACQUIRE", "RELEASE", "ACQ_REL"],
        ["Sequential", "SEQ_CST", "SEQ_CST", "SEQ_CST"],
    ];
    for (ty, c_type) in [("u32", "unsigned"), ("u64", "unsigned long")] {
        tenon += &format!("static A_{ty}: Atomic<{ty}> = Atomic.new(0);\n");
        for [order, load, store, both] in orders {
            let operations = [
                ("load", format!("A_{ty}.load_with(.{order})"), format!("__atomic_load_n(p, __ATOMIC_{load})")),
                (
                    "store",
                    format!("A_{ty}.store_with(v, .{order}); v"),
                    format!("__atomic_store_n(p, v, __ATOMIC_{store}), v"),
                ),
                (
                    "swap",
                    format!("A_{ty}.swap_with(v, .{order})"),
                    format!("__atomic_exchange_n(p, v, __ATOMIC_{both})"),
                ),
                ("add", format!("A_{ty}.add_with(v, .{order})"), format!("__atomic_fetch_add(p, v, __ATOMIC_{both})")),
                (
                    "compare",
                    format!("A_{ty}.compare_swap_with(v, 1, .{order}) as {ty}"),
                    format!("__atomic_compare_exchange_n(p, &v, 1, 0, __ATOMIC_{both}, __ATOMIC_{load})"),
                ),
            ];
            for (operation, ours, theirs) in operations {
                let name = format!("{operation}_{ty}_{order}");
                tenon += &format!("export fn {name}(v: {ty}): {ty} {{ {ours} }}\n");
                c += &format!("{c_type} {name}({c_type} *p, {c_type} v) {{ return {theirs}; }}\n");
                names.push(name);
            }
        }
    }
    let project = Project::with(tenon).and("twin.c", c);
    for (target, flags) in [("x86_64-linux", &["-O2"][..]), ("aarch64-linux", &["-O2", "-mno-outline-atomics"])] {
        Rig::new(Abi::named(target).unwrap()).compile(&project.path("twin.c"), &project.path("twin.o"), flags).unwrap();
        project.shell(&format!("tenon build main.tn --target {target} --emit obj")).output();
        let [ours, theirs] = ["main", "twin"].map(|name| {
            project.shell(&format!("llvm-objdump-19 -d --no-show-raw-insn --no-leading-addr {name}.o")).output()
        });
        for name in &names {
            assert_eq!(ordering_in(&ours, name), ordering_in(&theirs, name), "{name} on {target}");
        }
        assert!(!ordering_in(&theirs, "store_u64_Sequential").is_empty());
    }
}

/// The function's instructions that order memory or are atomic.
fn ordering_in<'a>(listing: &'a str, function: &str) -> Vec<&'a str> {
    const STARTS: [&str; 11] = ["lock", "xchg", "xadd", "cmpxchg", "mfence", "lda", "ldx", "stl", "stx", "dmb", "isb"];
    let code = listing.split_once(&format!("<{function}>:\n")).unwrap().1.split("\n\n").next().unwrap();
    code.split_whitespace().filter(|word| STARTS.iter().any(|start| word.starts_with(start))).collect()
}

#[test]
fn the_interpreter_finds_a_race_that_an_order_hides() {
    let ending = |order: &str| {
        let text = format!(
            "use std.sync.Atomic; use std.thread;
            static IS_READY: Atomic<bool> = Atomic.new(false);
            static var message: i32 = 0;
            fn main(): i32 {{
                let _writer = thread.spawn(|| {{ unsafe {{ message = 7; }} IS_READY.store_with(true, .{order}); }});
                while !IS_READY.load_with(.{order}) {{}}
                return unsafe {{ message }};
            }}"
        );
        let options = Options::new(Target::named("x86_64-linux").unwrap(), OptLevel::Speed);
        let build = || {
            Compilation::new(options, Source { name: "main.tn".into(), text }, &tenon_lang::no_modules)
                .module(Emit::Executable)
        };
        interpret::run(&tenon_lang::thread_pool(None).unwrap().install(build).unwrap(), interpret::Options::default())
            .ending
    };
    assert_eq!(ending("AcquireRelease"), Ending::Exited(7));
    assert!(ending("Relaxed").to_string().contains("data race"));
}

#[test]
fn every_type_of_the_library_can_go_to_another_thread() {
    let reference = include_str!("../../../../docs/reference/library-reference.md");
    let (mut module, mut program) = ("", String::new());
    for (number, line) in reference.lines().enumerate() {
        module = line.strip_prefix("## ").map_or(module, |heading| heading.split('`').nth(1).unwrap_or(""));
        let words: Vec<&str> =
            line.strip_prefix("| `").and_then(|row| row.split('`').next()).unwrap_or("").split(' ').collect();
        if let ["copy", "struct" | "enum", name, ..] | ["struct" | "enum", name, ..] = words[..]
            && name.chars().all(char::is_alphanumeric)
        {
            let import = if module.starts_with("std.") {
                format!("use {module}.{name} as T{number};")
            } else {
                format!("type T{number} = {name};")
            };
            program += &format!("{import} static S{number}: T{number}? = none;\n");
        }
    }
    assert!(program.lines().count() > 30, "{program}");
    Project::with(program).shell("tenon check main.tn").output();
}
