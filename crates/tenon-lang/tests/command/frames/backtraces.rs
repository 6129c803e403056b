//! What a trap prints of its callers.

use tenon_base::{Platform, Target};
use tenon_rig::Rig;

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
    let relay = r#"
        unsigned char inner(unsigned long), outer(unsigned long);
        unsigned char relay(unsigned long index) { __asm__ volatile("mov $-16, %%rbp" ::: "rbp"); return inner(index) + 1; }
        int main(void) { return outer(7); }"#;
    let project = Project::with(CALLED_BACK).and("relay.c", relay);
    for level in ["-O0", "-O2"] {
        let ran =
            project.shell(&format!("tenon build main.tn --emit obj {level} && gcc -O2 relay.c main.o && ./a.out"));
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

#[test]
fn a_small_program_on_a_chip_prints_addresses_for_addr2line() {
    let firmware = "
        long write(int, const void *, unsigned long); void _exit(int); unsigned char inner(unsigned), outer(unsigned);
        void tenon_write(int stream, const void *bytes, unsigned count) { write(stream, bytes, count); }
        void tenon_halt(int status) { _exit(status); }
        unsigned char relay(unsigned index) { return 0; }
        int main(void) { return inner(7); }";
    let project = Project::with(CALLED_BACK).and("firmware.c", firmware);
    for (chip, stand_in, addr2line) in [
        ("esp32c3", "riscv32-linux", tool("riscv64-unknown-elf-addr2line", "binutils-riscv64-unknown-elf")),
        ("esp32", "xtensa-call0-linux", tool("xtensa-lx106-elf-addr2line", "binutils-xtensa-lx106")),
    ] {
        let (target, mut addr2line) = (Target::named(stand_in).unwrap(), addr2line);
        let (rig, [source, object, ours, program]) = (
            Rig::new(target.abi()),
            ["firmware.c", "firmware.o", "main.o", "program.exe"].map(|name| project.path(name)),
        );
        project.shell(&format!("tenon build main.tn --emit obj -Os -g --target {chip} --platform bare")).output();
        rig.compile(&source, &object, &["-w"]).unwrap();
        rig.link(&[&object, &ours], &program, &[]).unwrap();
        let report = project.run_program(target, &[]).stderr;
        let addresses = report.lines().filter_map(|line| line.strip_prefix("  at "));
        let places = Ran::of(addr2line.args(["-fsp", "-e"]).arg(&program).args(addresses), "").output();
        assert_eq!(places, "pick at main.tn:4\ninner at main.tn:5\n", "{report}");
    }
}
