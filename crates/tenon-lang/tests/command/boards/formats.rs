//! The files that `--emit` makes of an image, read by other people's tools.

use super::{EMULATORS, TOOLS};
use crate::Project;
use crate::examples::example;

const TRAPS: &str = "static var at: usize = 2; fn main() { println(\"${[1, 2][unsafe { at }]}\"); }";

fn build(project: &Project, source: &str, board: &str, format: &str) {
    let ran = project.shell(&format!("tenon build {source} --board {board} --emit {format} -o image.{format}"));
    assert_eq!(ran.status, Some(0), "{ran:?}");
}

#[test]
fn bin_and_hex_hold_what_objcopy_makes_of_the_elf_file() {
    let project = Project::with(TRAPS);
    for board in ["microbit", "netduinoplus2", "pico", "virt-rv32"] {
        ["elf", "bin", "hex"].into_iter().for_each(|format| build(&project, "main.tn", board, format));
        for (flag, format) in [("", "elf"), ("-I ihex", "hex")] {
            project
                .shell(&format!("llvm-objcopy-19 {flag} -O binary image.{format} theirs && cmp theirs image.bin"))
                .output();
        }
    }
}

#[test]
fn the_picos_emulator_boots_the_uf2_file() {
    let project = Project::with(TRAPS);
    let run = |source: &str| {
        build(&project, source, "pico", "uf2");
        project.shell(&format!("NODE_PATH='{TOOLS}/node_modules' timeout 60 node '{EMULATORS}/pico.js' image.uf2"))
    };
    assert_eq!(run(&example("boards/blink")).output(), "50 ms\n");
    let trapped = run("main.tn");
    assert!(trapped.status == Some(101) && trapped.stdout.ends_with("in main at main.tn:1\n"), "{trapped:?}");
}

#[test]
fn the_c3s_image_passes_esptool_stops_the_watchdogs_and_prints() {
    let project = Project::with(TRAPS);
    let run = |source: &str| {
        build(&project, source, "esp32c3", "esp-image");
        project
            .shell(&format!("timeout 60 '{TOOLS}/python/bin/python' '{EMULATORS}/esp32c3.py' image.esp-image"))
            .output()
    };
    assert_eq!(run(&example("boards/blink")), "50 ms\n");
    assert!(run("main.tn").ends_with("in main at main.tn:1\n"));
    let described =
        project.shell(&format!("'{TOOLS}/python/bin/python' -m esptool image-info image.esp-image")).output();
    assert!(described.contains("type: ESP32-C3") && described.matches("(valid)").count() == 2, "{described}");
}

#[test]
fn a_format_that_the_board_lacks_is_refused() {
    let project = Project::with("fn main() {}");
    project.shell("tenon build main.tn --board pico --emit esp-image").fails(1, "esp_chip");
    project.shell("tenon build main.tn --emit hex").fails(2, "--board");
}
