//! Whole images for boards, run in QEMU and in the emulators that `scripts/install-tools` installs.

mod files;
mod formats;
mod freertos;
mod interrupts;

use crate::examples::example;
use crate::{Project, Ran};

const IN_QEMU: [&str; 5] = ["microbit", "mps2-an385", "mps2-an386", "netduinoplus2", "virt-rv32"];
const TOOLS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/tools");
const EMULATORS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../testing/tenon-rig/support/emulators");

impl Project {
    fn run_on_board(&self, board: &str, flags: &str) -> Ran {
        self.shell(&format!("timeout 120 tenon run main.tn --board {board} {flags}"))
    }
}

/// The number that stands before these words in a build's report.
fn figure(report: &str, words: &str) -> usize {
    report.split_once(words).unwrap_or_else(|| panic!("{report}")).0.rsplit(' ').next().unwrap().parse().unwrap()
}

#[test]
fn blink_runs_unchanged_on_every_board_in_qemu() {
    let project = Project::new();
    for (board, level) in IN_QEMU.into_iter().flat_map(|board| ["-O0", "-O2", "-Os -g"].map(|level| (board, level))) {
        let ran = project.shell(&format!("tenon run {} --board {board} {level}", example("boards/blink")));
        assert_eq!(ran.output(), "50 ms\n", "{board} {level}");
    }
}

#[test]
fn blink_is_small() {
    for board in ["microbit", "mps2-an385"] {
        let report = Project::new().shell(&format!("tenon build {} --board {board}", example("boards/blink"))).stderr;
        let flash: usize = report.split(' ').nth(1).unwrap().parse().unwrap();
        assert!(flash - figure(&report, " are backtrace tables") < 4096, "{report}");
    }
}

#[test]
fn the_console_example_takes_commands() {
    let command = format!("tenon run {} --board virt-rv32", example("boards/console"));
    assert_eq!(Project::new().shell_with_input(&command, "b3\nq").output(), "ready\nled 1\nled 0\nled 1\n");
}

#[test]
fn there_is_a_heap_a_clock_and_an_exit_status() {
    let project = Project::with(
        "use std.process; use std.time; use std.time.{Duration, Instant};
        static var rounds: u32 = 20;
        fn main() {
            var names = Vec<String>.new();
            for number in 0..unsafe { rounds } { names.push(\"n${number}\"); }
            let start = Instant.now();
            time.sleep(Duration.from_millis(30));
            println(\"${names[19]} ${1.5 * names.len() as f64} ${start.elapsed() >= Duration.from_millis(30)}\");
            process.exit(7);
        }",
    );
    for board in IN_QEMU {
        let ran = project.run_on_board(board, "");
        assert_eq!((ran.status, &*ran.stdout), (Some(7), "n19 30.0 true\n"), "{board}: {ran:?}");
    }
}

#[test]
fn the_console_can_be_read() {
    let project = Project::with("use std.io; fn main(): void! { println(\"got ${io.read_line()?!}\"); }");
    // QEMU's other UARTs drop what comes before the program has switched them on.
    for board in ["mps2-an385", "virt-rv32"] {
        assert_eq!(
            project.shell_with_input(&format!("tenon run main.tn --board {board}"), "hi\n").output(),
            "got hi\n"
        );
    }
}

#[test]
fn a_trap_and_a_fault_print_their_place_and_callers() {
    let calls = "@noinline fn outer(at: usize): u32 { return inner(at) + 1; }\nfn main() { println(\"${outer(0xf000_0002)}\"); }";
    let backtrace = "\n  in inner at main.tn:1\n  in outer at main.tn:2\n  in main at main.tn:3\n";
    for (body, cause) in [
        ("[1 as u32, 2][at]", "trap: index out of bounds"),
        ("unsafe { (at as *u32).read_volatile() }", "trap: CPU fault at"),
    ] {
        let project = Project::with(format!("@noinline fn inner(at: usize): u32 {{ return {body}; }}\n{calls}"));
        for (board, level) in IN_QEMU.into_iter().zip(["-O2", "-O0"].into_iter().cycle()) {
            let ran = project.run_on_board(board, level);
            let is_right = ran.status == Some(101) && ran.stdout.starts_with(cause) && ran.stdout.ends_with(backtrace);
            assert!(is_right, "{board}: {ran:?}");
        }
    }
}

#[test]
fn a_stack_without_a_bound_is_explained_and_guarded() {
    let project = Project::with(
        "@noinline fn down(n: usize): usize { var words = [n; 300]; words[n % 7] = 1; return down(n + 1) + words[n % 9]; }
        fn main() { println(\"${down(0)}\"); }",
    );
    for board in IN_QEMU {
        let report = project.shell(&format!("tenon build main.tn --board {board}")).stderr;
        assert!(report.contains("the stack has no bound") && report.contains("down"), "{report}");
        let ran = project.run_on_board(board, "");
        assert!(
            ran.status == Some(101) && ran.stdout.starts_with("trap: stack overflow\n  in down"),
            "{board}: {ran:?}"
        );
    }
}

#[test]
fn an_image_that_does_not_fit_names_its_largest_users() {
    let build = "tenon build main.tn --board microbit";
    let read = "fn main() { println(\"${unsafe { (&SAMPLES[9] as *u8).read_volatile() }}\"); }";
    for (item, memory) in [
        ("static var SAMPLES: [u8; 20_000] = [0; 20_000];", "RAM"),
        ("static SAMPLES: [u8; 300_000] = [1; 300_000];", "flash"),
    ] {
        let project = Project::with(format!("{item} {read}"));
        let ran = project.shell(build);
        ran.fails(1, memory);
        ran.fails(1, "000  SAMPLES");
        assert_eq!(project.names(), ["main.tn"]);
    }
    let deep = "fn main() { var bytes = [0 as u8; 17_000]; unsafe { (&+bytes[1] as *+u8).write_volatile(1); } }";
    Project::with(deep).shell(build).fails(1, "stack");
}

#[test]
fn tests_run_on_a_board() {
    let project =
        Project::with("test \"adds\" { assert(1 + 1 == 2); } test \"fails\" { assert(size_of<usize>() == 8); }");
    for board in ["microbit", "virt-rv32"] {
        let ran = project.shell(&format!("tenon test main.tn --board {board}"));
        assert!(
            ran.status == Some(1)
                && ran.stdout.contains("assertion failed")
                && ran.stdout.ends_with("1 passed, 1 failed\n"),
            "{ran:?}"
        );
    }
}

#[test]
fn a_runner_is_given_the_image() {
    let project = Project::with("fn main() {}");
    assert!(project.run_on_board("pico", "--runner 'head -c 4'").output().ends_with("ELF"));
    project.run_on_board("pico", "").fails(2, "--runner");
    let listed = project.shell("tenon boards").output();
    assert!(IN_QEMU.iter().chain(&["pico", "esp32c3"]).all(|board| listed.contains(board)), "{listed}");
}
