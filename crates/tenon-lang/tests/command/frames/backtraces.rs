//! What a trap prints of its callers.

use tenon_base::{Cpu, Platform, Target};
use tenon_rig::{Firmware, Rig};

use super::{targets_and_levels, tool};
use crate::{Project, Ran};

const CALLS: &str = include_str!("calls.tn");

/// The line of a backtrace for the source line that ends with this comment.
fn frame(function: &str, comment: &str) -> String {
    let line = CALLS.lines().position(|line| line.ends_with(&format!("// {comment}"))).unwrap() + 1;
    format!("  in {function} at main.tn:{line}")
}

#[test]
fn a_trap_names_its_callers() {
    let project = Project::with(CALLS);
    for (target, level) in targets_and_levels(1) {
        project.build_for(target, level);
        let backtrace = |mode: &str, first_line: &str| {
            let ran = project.run_program(target, &[mode]);
            assert!(
                ran.status == Some(101) && ran.stderr.starts_with(first_line),
                "{} {level} {mode}: {ran:#?}",
                target.name
            );
            ran.stderr.lines().skip(1).map(String::from).collect::<Vec<_>>()
        };
        let context = format!("{} at {level}", target.name);
        let chain = [
            frame("element", "element"),
            frame("Pick.run", "run"),
            frame("outer.closure1", "closure"),
            frame("through", "through"),
            frame("outer", "outer"),
            frame("main", "main chain"),
        ];
        assert_eq!(backtrace("chain", "trap: index out of bounds"), chain, "{context}");

        let repeated = "  ... the 2 lines above, 499 more times".to_owned();
        let folded = [
            frame("ping", "bottom"),
            frame("pong", "pong"),
            frame("ping", "ping"),
            repeated,
            frame("main", "main fold"),
        ];
        assert_eq!(backtrace("fold", "trap: unreachable"), folded, "{context}");

        let long = backtrace("wander", "trap: lost");
        assert!(long.len() <= 53 && long.last() == Some(&frame("main", "main wander")), "{context}: {long:#?}");
        assert_eq!(long[40], format!("  ... {} more calls", 302 - (long.len() - 1)), "{context}");

        let endless = backtrace("endless", "trap: stack overflow\n");
        assert!(endless.len() == 4 && endless[2].starts_with("  ... the line above, "), "{context}: {endless:#?}");
        assert_eq!(
            [&endless[1], &endless[3]],
            [&frame("endless", "endless"), &frame("main", "main endless")],
            "{context}"
        );
        assert_eq!(
            backtrace("vast", "trap: stack overflow\n"),
            [frame("vast", "vast"), frame("main", "main vast")],
            "{context}"
        );

        // Wine would start its debugger.
        if target.platform != Platform::Windows {
            let wild = project.run_program(target, &["wild"]);
            assert!(wild.status.is_none() && !wild.stderr.contains("trap"), "{context}: {wild:#?}");
        }
    }
}

const CALLED_BACK: &str = "
extern fn relay(index: usize): u8;
@noinline
fn pick(index: usize): u8 { let items: [u8; 2] = [1, 2]; return items[index]; }
export fn inner(index: usize): u8 { return pick(index) + 1; }
export fn outer(index: usize): u8 { return unsafe { relay(index) } + 1; }";

#[test]
fn a_backtrace_stops_at_c_whatever_its_frame_pointer_holds() {
    let project = Project::with(CALLED_BACK);
    for (target, level) in targets_and_levels(0).chain([(Target::named("x86_64-linux").unwrap(), "-O0")]) {
        let spoil = match target.cpu {
            Cpu::X86_64 => r#""mov $-16, %%rbp" ::: "rbp""#,
            Cpu::Aarch64 => r#""mov x29, #-16" ::: "x29""#,
            Cpu::Riscv32 => r#""li s0, -16" ::: "s0""#,
            Cpu::Xtensa => r#""movi a15, -16" ::: "a15""#,
            Cpu::Arm => r#""mvn r7, #15" ::: "r7""#,
        };
        let relay = format!(
            "unsigned char inner(__SIZE_TYPE__), outer(__SIZE_TYPE__);
            unsigned char relay(__SIZE_TYPE__ index) {{ __asm__ volatile({spoil}); return inner(index) + 1; }}
            int main(void) {{ return outer(7); }}"
        );
        project.link_with_c(target, level, &relay, &["-O2", "-w", "-fomit-frame-pointer"]);
        let ran = project.run_program(target, &[]);
        ran.fails(101, "(index 7, length 2)\n  in pick at main.tn:4\n  in inner at main.tn:5\n  called from C\n");
    }
}

#[test]
fn a_program_that_links_the_c_library_ends_its_backtrace_at_main() {
    let project = Project::with("extern fn abs(n: c_int): c_int;\nfn main() { assert(unsafe { abs(-2) } < 0); }");
    assert_eq!(
        project.shell("tenon run main.tn").stderr,
        "trap: assertion failed at main.tn:2:13\n  in main at main.tn:2\n"
    );
}

/// The places of the addresses in a backtrace of `program.exe`.
fn resolve(project: &Project, cpu: Cpu, report: &str) -> String {
    let mut addr2line = match cpu {
        Cpu::Riscv32 => tool("riscv64-unknown-elf-addr2line", "binutils-riscv64-unknown-elf"),
        Cpu::Arm => tool("arm-none-eabi-addr2line", "binutils-arm-none-eabi"),
        _ => tool("xtensa-lx106-elf-addr2line", "binutils-xtensa-lx106"),
    };
    let addresses = report.lines().filter_map(|line| line.strip_prefix("  at "));
    Ran::of(addr2line.args(["-fisp", "-e"]).arg(project.path("program.exe")).args(addresses), "").output()
}

#[test]
fn a_small_program_on_a_bare_chip_prints_addresses_for_addr2line() {
    let firmware = "
        long write(int, const void *, unsigned long); void _exit(int); unsigned char inner(unsigned), outer(unsigned);
        void tenon_write(int stream, const void *bytes, unsigned count) { write(stream, bytes, count); }
        void tenon_halt(int status) { _exit(status); }
        unsigned char relay(unsigned index) { return 0; }
        int main(void) { return inner(7); }";
    let project = Project::with(CALLED_BACK).and("firmware.c", firmware);
    let chips = [("esp32c3", "riscv32-linux"), ("esp32", "xtensa-call0-linux"), ("cortex-m0", "cortex-m0")];
    for (chip, stand_in) in chips {
        let target = Target::named(stand_in).unwrap();
        let rig = Rig::new(target.abi());
        let [source, object, ours, program] =
            ["firmware.c", "firmware.o", "main.o", "program.exe"].map(|name| project.path(name));
        project.shell(&format!("tenon build main.tn --emit obj -Os -g --target {chip} --platform bare")).output();
        rig.compile(&source, &object, &["-w"]).unwrap();
        rig.link(&[&object, &ours], &program, &[]).unwrap();
        let report = project.run_program(target, &[]).stderr;
        assert_eq!(resolve(&project, target.cpu, &report), "pick at main.tn:4\ninner at main.tn:5\n", "{report}");
    }
}

#[test]
fn a_small_program_under_esp_idf_prints_addresses_for_addr2line() {
    let project = Project::with(
        "@noinline fn pick(index: usize): u8 { let items: [u8; 2] = [1, 2]; return items[index]; }
        @inline fn inner(index: usize): u8 { return pick(index) + 1; }
        fn main() { println(\"${inner(7)}\"); }",
    );
    for chip in ["esp32c3", "esp32s3"] {
        let (firmware, program) = (Firmware(Target::named(chip).unwrap()), project.path("program.exe"));
        project.shell(&format!("tenon build main.tn --emit obj -Os -g --target {chip} --platform esp")).output();
        firmware.link(&[&project.path("main.o")], &program).unwrap();
        let report = Ran::of(&mut firmware.command(&program).unwrap(), "").stderr;
        let places = resolve(&project, firmware.0.cpu, &report);
        assert!(report.starts_with("trap: index out of bounds at main.tn:1:"), "{report}");
        assert!(
            places.starts_with("pick at main.tn:1\ninner at main.tn:2\n (inlined by) main at main.tn:3\n"),
            "{report}{places}"
        );

        // Of the library's files, it names only those whose checks it has.
        let object = String::from_utf8_lossy(&project.read("main.o")).into_owned();
        assert!(!object.contains("std/core/map.tn"));
    }
}
