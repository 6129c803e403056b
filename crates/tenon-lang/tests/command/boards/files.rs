//! Board files that users write.

use crate::Project;

const BOARD: &str = include_str!("stored/lm3s.toml");
const MODULE: &str = include_str!("stored/lm3s.tn");
const BLINK: &str = include_str!("../../../../../examples/boards/blink.tn");

#[test]
fn a_stored_board_runs_however_it_was_saved() {
    for text in [BOARD.to_owned(), format!("\u{feff}\r\n{}", BOARD.replace('\n', "\r\n"))] {
        let project = Project::with(BLINK).and("boards/mine.toml", text).and("boards/lm3s.tn", MODULE);
        let ran = project.run_on_board("boards/mine.toml", "");
        assert_eq!((ran.status, &*ran.stdout), (Some(0), "50 ms\n"), "{ran:?}");
    }
}

#[test]
fn a_board_may_change_a_built_in_one() {
    let project =
        Project::with(BLINK).and("small.toml", "based_on = \"microbit\"\nram = { start = 0x2000_0000, size = 256 }");
    project.shell("tenon build main.tn --board small.toml").fails(1, "RAM");
}

#[test]
fn a_missing_hook_is_named_if_the_program_needs_it() {
    let clock = "use std.time; fn main() { time.sleep(time.Duration.from_millis(1)); }";
    let project = Project::with(clock).and("mine.toml", BOARD).and("lm3s.tn", MODULE);
    project.shell("tenon build main.tn --board mine.toml").fails(1, "tenon_nanoseconds");
}

#[test]
fn a_bad_board_file_gets_its_place_and_cause() {
    for (right, wrong, line, cause) in [
        ("cortex-m3", "cortex-m7", 3, "cortex-m7"),
        ("\"lm3s.tn\"", "\"absent.tn\"", 4, "absent.tn"),
        ("start = 0,", "start = 0x2000_0000,", 6, "overlap"),
        ("size = 0x1_0000", "size = 0xffff_ff00", 6, "past the last address"),
        ("size = 0x1_0000", "size = -256", 6, "must be a number"),
        ("stack_size", "stacksize", 7, "stack_size"),
        ("priorities = 8", "priorities = 7", 8, "power of two"),
        ("UART0 = 5", "UART0 = 240", 14, "from -1 to 239"),
        ("UART0 = 5", "\"A: i32 = 1; fn\" = 5", 14, "an interrupt's name"),
        ("UART0 = 5", "UART0 =", 14, "error"),
    ] {
        let project = Project::with(BLINK).and("mine.toml", BOARD.replace(right, wrong)).and("lm3s.tn", MODULE);
        let ran = project.shell("tenon check main.tn --board mine.toml");
        assert!(
            ran.status != Some(0) && ran.stderr.contains(cause) && ran.stderr.contains(&format!("mine.toml:{line}:")),
            "{ran:?}"
        );
    }
}
