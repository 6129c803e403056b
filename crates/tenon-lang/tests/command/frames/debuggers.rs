//! Unwind tables and debug information, as other people's tools read them.

use std::process::Stdio;

use tenon_base::Target;
use tenon_rig::Rig;

use super::tool;
use crate::{Project, Ran};

/// Runs a script on `program.exe`, which is stopped at its first instruction.
fn gdb(project: Project, target: &str, script: &str) -> String {
    let mut emulator = None;
    let start = if target == "x86_64-linux" {
        "starti"
    } else {
        let mut command = Rig::new(Target::named(target).unwrap().abi()).command(&project.path("program.exe")).unwrap();
        emulator = Some(
            command
                .env("QEMU_GDB", project.path("socket"))
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        );
        project.shell("timeout 600 sh -c 'until [ -S socket ]; do sleep 0.05; done'").output();
        "target remote socket"
    };
    let project = project.and("script", format!("{start}\n{script}"));
    let mut command = tool("gdb-multiarch", "gdb-multiarch");
    let ran = Ran::of(command.current_dir(&project.folder).args(["-nx", "-batch", "-x", "script", "program.exe"]), "");
    if let Some(mut emulator) = emulator {
        _ = emulator.kill();
        emulator.wait().unwrap();
    }
    assert_eq!(ran.status, Some(0), "{ran:#?}");
    ran.stdout
}

/// From each instruction, gdb must find `main` with the registers that it had at the call.
#[test]
fn gdb_unwinds_from_every_instruction() {
    const AARCH64: &str = "pc sp x29 x19 x20 x21 x22 x23";
    for (target, flags, registers) in [
        ("x86_64-linux", "", "pc sp rbp rbx r12 r13 r14 r15"),
        ("aarch64-linux", "", AARCH64),
        ("aarch64-linux", "--shadow-call-stack", &format!("{AARCH64} x18")),
        ("riscv32-linux", "", "pc sp fp s1 s2 s3 s4"),
        ("arm-linux", "", "pc sp r4 r5 r6 r7 r8 r9 r10 r11"),
    ] {
        let project = Project::with(include_str!("shapes.tn"));
        project.build_for(Target::named(target).unwrap(), &format!("-g {flags}"));
        let formats = registers.split(' ').map(|_| " %lx").collect::<String>();
        let values = registers.split(' ').map(|name| format!(", ${name}")).collect::<String>();
        // Filling the large frame would take thousands of steps.
        let script = format!(
            "define report\n frame function main\n printf \"main:{formats}\\n\"{values}\n set $main = $pc\n select-frame 0\nend\n\
             break *sample\ncontinue\nreport\n\
             while $pc != $main\n report\n if $pc == &'std.block_fill'\n finish\n else\n stepi\n end\nend\n\
             echo trap:\\n\nbreak *overflowing\ncontinue\n\
             while $pc != &'std.report_trap'\n report\n stepi\nend\nreport\n"
        );
        let transcript = gdb(project, target, &script);
        let (returning, trapping) = transcript.split_once("trap:\n").unwrap();
        for (part, least) in [(returning, 120), (trapping, 6)] {
            let mut states: Vec<&str> = part.lines().filter(|line| line.starts_with("main:")).collect();
            let steps = states.len();
            println!("{target} {flags}: {steps} instructions");
            states.dedup();
            assert!(steps >= least && states.len() == 1, "{target} {flags}: {steps} steps, {states:#?}");
        }
    }
}

const MIXED: &str = "extern fn relay(depth: i32): i32;
struct Point { x: i32, y: f64 }
enum Shape { Circle(f64), Rectangle(i32, i32) }
static var calls: u32 = 7;

export fn enter(depth: i32): i32 { unsafe { calls += 1; } return visit(depth, [5; 9]); }

fn visit(depth: i32, large: [i64; 9]): i32 {
    if depth > 0 { return unsafe { relay(depth - 1) } + 1; }
    let point = Point { x: 3, y: 1.5 };
    let shape = Shape.Rectangle(4, 6);
    var found: i32? = none;
    let depth = depth + 10;
    for index in 0..2 {
        found = some(index + depth);
    }
    let add = |more: i32| more + depth + point.x;
    return add(2) + { let total = { let part = depth; part + 1 }; total };
}";

#[test]
fn gdb_breaks_steps_prints_and_walks_through_c() {
    ["x86_64-linux", "aarch64-linux", "riscv32-linux", "arm-linux"].into_iter().for_each(hold_a_session);
}

fn hold_a_session(target: &str) {
    let relay =
        "int enter(int);\nint relay(int depth) { return enter(depth) + 1; }\nint main(void) { return enter(2); }";
    let (project, c_flags) = (Project::with(MIXED), ["-O2", "-g", "-fno-inline", "-fno-optimize-sibling-calls"]);
    project.link_with_c(Target::named(target).unwrap(), "-O0 -g", relay, &c_flags);
    let script = "break main.tn:13\ncontinue\nbacktrace\nprint point\nprint shape\nprint found.tag\nprint large\nprint calls\n\
                  print depth\nnext\nprint depth\nnext\nprint index\nnext\nprint found\n\
                  tbreak main.tn:18\ncontinue\nstep\nprint more + depth + point__x\nfinish\n";
    let transcript = gdb(project, target, script);
    let values: Vec<&str> =
        transcript.lines().filter_map(|line| Some(line.strip_prefix('$')?.split_once(" = ")?.1)).collect();
    let expected = [
        "{x = 3, y = 1.5}",
        "{tag = Rectangle, {Circle = 1.2731974747767896e-313, Rectangle = {_0 = 4, _1 = 6}}}",
        "none",
        "{5, 5, 5, 5, 5, 5, 5, 5, 5}",
        "10",
        "0",
        "10",
        "0",
        "{tag = some, some = 10}",
        "15",
    ];
    assert_eq!(values, expected, "{transcript}");
    let callers: Vec<&str> = (transcript.lines().filter(|line| line.starts_with('#')))
        .filter_map(|line| line.split(" (").next()?.rsplit(' ').next())
        .filter(|name| !name.ends_with(".as_c"))
        .collect();
    assert_eq!(
        callers,
        ["visit", "enter", "relay", "visit", "enter", "relay", "visit", "enter", "main"],
        "{transcript}"
    );
}

#[test]
fn the_system_unwinder_walks_an_object_without_debug_information() {
    let relay = "#include <execinfo.h>\n#include <stdio.h>\nint enter(int);
        int relay(int depth) { void *found[64]; return depth ? enter(depth) : printf(\"%d\\n\", backtrace(found, 64)); }
        int main(void) { relay(0); enter(3); return 0; }";
    for target in ["x86_64-linux", "arm-linux"].map(|name| Target::named(name).unwrap()) {
        let project = Project::with(MIXED);
        project.link_with_c(target, "-O0", relay, &["-funwind-tables"]);
        let counts: Vec<u32> =
            project.run_program(target, &[]).output().lines().map(|it| it.parse().unwrap()).collect();
        // Each round has C's function, the export's two and `visit`.
        assert_eq!(counts[1], counts[0] - 1 + 3 * 4, "{}", target.name);
    }
}

/// Arm's own tables say where each register is saved, and the unwinder of GCC's library must find them all there.
#[test]
fn arms_unwinder_restores_the_registers_of_every_kind_of_frame() {
    let c = r#"#include <stdio.h>
        #include <unwind.h>
        void visit(void (*)(void), unsigned);
        static _Unwind_Reason_Code show(struct _Unwind_Context *context, void *unused) {
            if (_Unwind_GetGR(context, 4) == 44 && _Unwind_GetGR(context, 9) == 99) puts("found");
            return _URC_NO_REASON;
        }
        static void look(void) { _Unwind_Backtrace(show, 0); __asm__ volatile(""); }
        int main(void) {
            for (volatile unsigned shape = 0; shape < 3; shape++) {
                register int r4 __asm__("r4") = 44, r9 __asm__("r9") = 99;
                __asm__ volatile("" : "+r"(r4), "+r"(r9));
                visit(look, shape);
                __asm__ volatile("" : "+r"(r4), "+r"(r9));
            }
        }"#;
    let each = |text: &str| (0..10).map(|index| text.replace('#', &index.to_string())).collect::<String>();
    let (load, store) = (
        each("let i# = place.add(#).read_volatile(); let f# = (place as *+f32).add(#).read_volatile();"),
        each("place.add(#).write_volatile(i#); (place as *+f32).add(#).write_volatile(f#);"),
    );
    let shape = |name: &str, words: usize, mark: &str| {
        format!(
            "{mark} struct {name} {{ words: [u32; {words}] }}
            @noinline unsafe fn through_{words}(look: extern fn()) {{
                var local = {name} {{ words: [0; {words}] }};
                let place = &+local.words as *+u32; {load} look(); {store}
            }}"
        )
    };
    let shapes = [shape("Small", 10, ""), shape("Large", 5000, ""), shape("Aligned", 16, "@align(64)")].join("\n");
    let project = Project::with(format!(
        "{shapes}
        export fn visit(look: extern fn(), shape: u32) {{
            unsafe {{ match shape {{ 0 => through_10(look), 1 => through_5000(look), _ => through_16(look) }} }}
        }}"
    ));
    let target = Target::named("arm-linux").unwrap();
    project.link_with_c(target, "-O2", c, &["-O1", "-funwind-tables"]);
    // They are in `visit`'s frame, which has not changed them, and in `main`'s.
    assert_eq!(project.run_program(target, &[]).output(), "found\n".repeat(2 * 3));
}

#[test]
fn llvm_accepts_the_tables_of_every_format() {
    let project = Project::with(format!(
        "{}\nfn main() {{ enter(0); }}",
        MIXED.replace("extern fn relay(depth: i32): i32;", "unsafe fn relay(depth: i32): i32 { return enter(depth); }")
    ));
    let read = |program: &'static str, flags: &[&str], file: &str| {
        Ran::of(tool(program, "llvm-19").args(flags).arg(project.path(file)), "").output()
    };
    for (target, flags) in [
        ("x86_64-linux", "-O2"),
        ("arm64-darwin", "-O0"),
        ("x86_64-darwin", "-O0 --emit obj"),
        ("x86_64-windows", "-O0"),
        ("x86_64-windows", "-O0 --emit obj"),
        ("esp32c3", "-O0 --emit obj"),
    ] {
        project.build_for(Target::named(target).unwrap(), &format!("-g {flags}"));
        assert!(read("llvm-dwarfdump-19", &["--verify"], "program.exe").contains("No errors"), "{target} {flags}");
        assert!(
            read("llvm-dwarfdump-19", &["--name=visit"], "program.exe").contains("DW_TAG_subprogram"),
            "{target} {flags}"
        );
        if target.ends_with("darwin") {
            let mut file = "program.exe";
            if flags.ends_with("obj") {
                let rig = Rig::new(Target::named(target).unwrap().abi());
                rig.link(&[&project.path(file)], &project.path("linked"), &["-e", "_enter"]).unwrap();
                file = "linked";
            }
            // Each function's compact entry must lead to its own description.
            let (index, frames) =
                (read("llvm-objdump-19", &["--unwind-info"], file), read("llvm-dwarfdump-19", &["--eh-frame"], file));
            let symbols = read("llvm-nm-19", &[], file);
            let functions: Vec<&str> =
                symbols.lines().filter(|line| line.contains(" t ") && !line.contains("ltmp")).collect();
            assert!(functions.len() > 10);
            for address in functions.iter().map(|line| &line[8..16]) {
                let entry =
                    index.lines().find(|line| line.contains(&format!("]: function offset=0x{address}, enc"))).unwrap();
                let description = format!("00{} ", &entry[entry.len() - 6..]);
                assert!(
                    frames
                        .lines()
                        .any(|line| line.starts_with(&description) && line.contains(&format!("pc=1{address}"))),
                    "{entry}"
                );
            }
        }
    }
}
