//! The registers of an SVD file, in an editor.

use super::{Editor, labels};
use crate::Project;
use crate::registers::CHIP;

fn program(statement: &str) -> String {
    format!("use svd \"chip.svd\" as chip;\nunsafe fn _f() {{\n    {statement}\n}}")
}

#[test]
fn hover_and_completion_come_from_the_file_and_diagnostics_follow_it() {
    let mut editor = Editor::new(Project::new().and("chip.svd", CHIP));
    for (statement, expected) in [
        ("_ = chip.UA‸RT1;", "A serial port."),
        ("_ = chip.UART0.CON‸FIG;", "A read-write register of 32 bits, which is 0x30 after a reset."),
        ("_ = chip.UART0.CONFIG.PA‸RITY;", "Adds a \\*parity\\* bit \\<b>.\n\nBits 1 to 3, read-write."),
        ("chip.UART0.CONFIG.PARITY.write(.Inc‸luded);", "The value 0x7."),
    ] {
        let hover = editor.ask("hover", &program(statement));
        assert!(hover["contents"]["value"].as_str().is_some_and(|text| text.contains(expected)), "{hover}");
    }
    for (statement, offered, absent) in [
        ("chip.‸", "DMA", "change"),
        ("chip.UART0.‸", "BAUDRATE", "base"),
        ("chip.UART0.RXD.‸", "DATA", "write"),
        ("chip.UART0.STATUS.modify(|f| f.‸", "KICK", "READY"),
        ("chip.UART0.INTENCLR.RX.write(.‸", "Clear", "Enabled"),
    ] {
        let completions = editor.ask("completion", &program(statement));
        assert!(labels(&completions).contains(&offered) && !labels(&completions).contains(&absent), "{completions}");
    }
    editor.open("main.tn", &program("chip.UART0.KEY.write(1);"));
    editor.wait_for("main.tn", None);
    editor.run("sed -i s/writeOnce/read-only/ chip.svd");
    editor.wait_for("main.tn", Some("is read-only"));
}
