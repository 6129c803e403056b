//! `use svd`: the accesses that it makes, against those of C; what it refuses; and where it finds its file.

mod damaged;

use crate::Project;

pub const CHIP: &str = include_str!("chip.svd");

fn with_chip(code: &str) -> Project {
    Project::with(format!("use svd \"chip.svd\" as chip;\n{code}")).and("chip.svd", CHIP)
}

/// Statements in Tenon, where `u` is `chip.UART0` and `one` is not a constant, and the same in C.
#[rustfmt::skip]
const STATEMENTS: &[(&str, &str)] = &[
    ("u.BAUDRATE.write(7); u.BAUDRATE.write(.Baud9600); _ = u.BAUDRATE.read();", "R(0) = 7; R(0) = 0x275000; R(0);"),
    ("u.BAUDRATE.BAUDRATE.write(9); u.KEY.write(1);", "R(0) = 9; R(0x3c) = 1;"),
    ("u.CONFIG.PARITY.write(5); u.CONFIG.HWFC.write(one as u32);", "R(4) = R(4) & ~14 | 10; R(4) = R(4) | 1;"),
    ("u.CONFIG.PARITY.write(if one == 1 { .Included } else { .Excluded });", "R(4) = R(4) | 14;"),
    ("u.CONFIG.STOP.write(._1_5); u.CONFIG.STOP.write(.Same_1);", "R(4) = R(4) & ~48 | 32; R(4) = R(4) & ~48 | 16;"),
    ("u.BAUDRATE.write(u.CONFIG.PARITY.read());", "R(0) = R(4) >> 1 & 7;"),
    ("u.KEY.write((u.CONFIG.PARITY.read() == .Included) as u32);", "R(0x3c) = (R(4) >> 1 & 7) == 7;"),
    ("u.KEY.write(match u.CONFIG.PARITY.read() { .Excluded => 1, .Included => 2, _ => 3 });", "v = R(4) >> 1 & 7; R(0x3c) = v == 0 ? 1 : v == 7 ? 2 : 3;"),
    ("u.CONFIG.modify(|f| f.PARITY(.Excluded).HWFC(1).HWFC(0).STOP(1));", "R(4) = R(4) & ~63 | 16;"),
    ("u.CONFIG.write_fields(|f| f.HWFC(1));", "R(4) = 0x31;"),
    ("let s = u.CONFIG.read_fields(); u.KEY.write(s.PARITY + s.STOP + (s.bits() & 1));", "v = R(4); R(0x3c) = (v >> 1 & 7) + (v >> 4 & 3) + (v & 1);"),
    // Flags get the value that leaves them alone, and a write-only field gets its reset value.
    ("u.STATUS.MODE.write(2);", "R(8) = R(8) & ~0x3f16 | 0x3804;"),
    ("u.STATUS.W1C.write(1); u.STATUS.W0C.write(0);", "R(8) = R(8) & ~0x3f10 | 0x3900; R(8) = R(8) & ~0x3f10 | 0x3000;"),
    ("u.STATUS.modify(|f| f.ENABLE(1).KICK(1).W1T(1));", "R(8) = R(8) & ~0x3f11 | 0x3c11;"),
    ("u.STATUS.write_fields(|f| f.ENABLE(1));", "R(8) = 0x3801;"),
    ("u.FLAGS.B.write(1);", "R(0x14) = 2;"),
    ("u.INTENCLR.RX.write(.Clear); u.INTENCLR.TX.write(.Clear);", "R(0x18) = R(0x18) & ~3 | 1; R(0x18) = R(0x18) & ~3 | 2;"),
    // A register that cannot be read, or whose reading has an effect, is not read.
    ("u.TXD.DATA.write(65); u.TXD.modify(|f| f.LAST(0));", "R(0x10) = 0x141; R(0x10) = 0;"),
    ("u.ERRORS.LEVEL.write(3); u.FIFO.write_fields(|f| f.HIGH(1));", "R(0x1c) = 3; R(0x20) = 16;"),
    ("u.COUNT.TICKS.write(0);", "R(0x24) = R(0x24) & ~0xff00;"),
    ("u.BYTE.write(1); u.BYTE.HIGH.write(2); u.HALF.LOW.write(3);", "B(0x28) = 1; B(0x28) = B(0x28) & 15 | 32; H(0x2a) = H(0x2a) & 0xff00 | 3;"),
    ("u.WIDE.TOP.write(9); u.KEY.write(u.WIDE.TOP.read() as u32);", "L(0x30) = L(0x30) << 4 >> 4 | 9ul << 60; R(0x3c) = L(0x30) >> 60;"),
    ("u.SPARE.PARITY.write(.Included); u.KEY.write(u.SPARE.reset_value());", "R(0x38) = R(0x38) | 14; R(0x3c) = 0x30;"),
    ("for port in [chip.UART0, chip.UART1] { send(port); }", "R(0x10) = 1; R(0x110) = 1;"),
    ("chip.UART2.KEY.write(chip.UART2.ID.reset_value()); chip.UART2.ID.write(1);", "R(0x23c) = 5; R(0x240) = 1;"),
    ("for i in 0..chip.DMA.DATA.len() { chip.DMA.DATA[i].write(1); }", "for (v = 0; v < 4; v++) R(0x400 + 4 * v) = 1;"),
    ("chip.DMA.MATCH1.write(1); chip.DMA.MATCH[one].write(2); chip.DMA.PORTB.write(3);", "R(0x414) = 1; R(0x414) = 2; R(0x41c) = 3;"),
    ("chip.DMA.PINS.MODE[one + 14].write(.Output); chip.DMA.PINS.MODE2.write(0);", "R(0x420) = R(0x420) << 2 >> 2 | 1 << 30; R(0x420) = R(0x420) & ~48;"),
    ("chip.DMA.PINS.modify(|f| f.MODE(one, .Output).MODE0(2)); u.KEY.write(chip.DMA.PINS.read_fields().MODE(one));", "R(0x420) = R(0x420) & ~15 | 6; R(0x43c - 0x400) = R(0x420) >> 2 & 3;"),
    ("chip.DMA.LINE.modify(|f| f.CHECK(.Included).SENSE(.Excluded));", "R(0x424) = R(0x424) & ~0x77 | 0x70;"),
    ("chip.DMA.CH[one].INNER.SLOT[2].write(1); chip.DMA.EXTRA.INNER.SLOT[one].write(2);", "H(0x46e) = 1; H(0x48c) = 2;"),
    ("chip.DMA.CH[0].SOURCE.write(u.RXD.address() as u32); chip.TIMER[one + 1].VALUE.write(chip.UART1_IRQn as u32);", "R(0x440) = 0x2000000c; R(0x824) = 3;"),
    ("u.KEY.write(u.CONFIG.STOP.mask() + u.CONFIG.STOP.shift() + INCLUDED);", "R(0x3c) = 48 + 4 + 7;"),
];

#[test]
fn each_access_is_the_one_that_c_makes() {
    let (mut ours, mut theirs) = (String::new(), String::new());
    for (index, (tenon, c)) in STATEMENTS.iter().enumerate() {
        ours += &format!("unsafe {{ start_log(filling); {tenon} show_log({index}); }}\n");
        theirs += &format!("start_log(filling); {c} show_log({index});\n");
    }
    let project = with_chip(&format!(
        "@link(\"device\") extern fn start_log(filling: i32);
        @link(\"device\") extern fn show_log(title: i32);
        const INCLUDED: u32 = chip.UART0.CONFIG.PARITY.Included;
        unsafe fn send(port: chip.UART1_Type) {{ port.TXD.write(1); }}
        @noinline fn run(filling: i32, one: i8) {{ let u = chip.UART0; {ours} }}
        fn main() {{ for filling in [0, 0xff, 0x5a] {{ run(filling, 1); }} }}"
    ));
    let kinds = [("B", "char"), ("H", "short"), ("R", "int"), ("L", "long")];
    let macros =
        kinds.map(|(name, ty)| format!("#define {name}(at) (*(volatile unsigned {ty} *)(0x20000000l + at))\n"));
    let main = "int main(void) { run(0); run(0xff); run(0x5a); }";
    let c = format!(
        "{}void start_log(int), show_log(int);\nvoid run(int filling) {{ unsigned v; {theirs} }}\n{main}",
        macros.concat()
    );
    let project = project.and("device.c", include_str!("device.c")).and("main.c", c);
    let gcc = "gcc -w -fPIC -shared device.c -o libdevice.so && gcc -w main.c -L. -ldevice -Wl,-rpath,. && ./a.out";
    let expected = project.shell(gcc).output();
    assert!(expected.starts_with("0: w0=7 w0=275000 r0\n"), "{expected}");
    for level in ["-O0", "-O2", "-Os"] {
        let found = project.shell(&format!("tenon run main.tn -L . {level}")).output();
        found.lines().zip(expected.lines()).for_each(|(found, expected)| assert_eq!(found, expected, "{level}"));
        assert_eq!(found, expected, "{level}");
    }
}

#[test]
fn on_a_chip_an_access_has_the_width_of_its_register_and_nothing_else_is_left() {
    let project = with_chip(
        "export fn set() { unsafe {
            let u = chip.UART0;
            u.BYTE.HIGH.write(1); u.HALF.LOW.write(2); u.CONFIG.modify(|f| f.HWFC(1).STOP(2));
            chip.DMA.DATA[2].write(u.RXD.DATA.read());
        } }",
    );
    for level in ["-O2", "-Os"] {
        let code = project.shell(&format!("tenon build main.tn --target esp32c3 {level} --emit asm")).output();
        let body = code.split_once("\nset:").unwrap().1.split("\n\n").next().unwrap();
        let all = ["lb", "lbu", "lh", "lhu", "lw", "sb", "sh", "sw", "call", "jal", "jalr"];
        let words = body.split_whitespace().map(|word| word.trim_start_matches("c.")).filter(|word| all.contains(word));
        assert_eq!(words.collect::<Vec<_>>(), ["lbu", "sb", "lhu", "sh", "lw", "sw", "lw", "sw"], "{body}");
    }
}

#[test]
fn a_bad_index_or_value_traps_at_its_place_before_any_access() {
    for (statement, trap) in [
        ("chip.DMA.DATA[n].write(1)", "index out of bounds at main.tn:3:1 (index 8, length 4)"),
        ("chip.DMA.PINS.MODE[-(n as i32)].write(1)", "index out of bounds at main.tn:3:1 (index -8, length 16)"),
        ("chip.UART0.CONFIG.PARITY.write(n)", "conversion out of range at main.tn:3:1"),
        ("chip.UART0.CONFIG.modify(|f| f.STOP(n))", "conversion out of range at main.tn:3:30"),
    ] {
        let project = with_chip(&format!("fn main() {{ let n: u32 = 8; unsafe {{\n{statement}; }} }}"));
        project.shell("tenon run main.tn -O0").fails(101, trap);
    }
}

#[test]
fn misuse_is_refused() {
    #[rustfmt::skip]
    let cases: &[(&str, &[&str])] = &[
        ("chip.UART0.RXD.write(1)", &["`chip.UART0.RXD` is read-only"]),
        ("chip.UART0.RXD.DATA.write(1)", &["`chip.UART0.RXD.DATA` is read-only"]),
        ("chip.UART0.ID.write(1)", &["is read-only"]),
        ("chip.UART0.RXD.modify(|f| f)", &["is read-only"]),
        ("chip.UART1.STATUS.READY.write(1)", &["`chip.UART1.STATUS.READY` is read-only"]),
        ("chip.UART0.STATUS.modify(|f| f.READY(1))", &["since that field is read-only"]),
        ("chip.UART0.TXD.read()", &["`chip.UART0.TXD` is write-only"]),
        ("chip.UART0.KEY.read()", &["is write-only"]),
        ("chip.UART0.TXD.DATA.read()", &["is write-only"]),
        ("chip.UART0.STATUS.read_fields().KICK", &["since that field is write-only"]),
        ("chip.UART0.FIFO.LOW.write(1)", &["cannot be written alone", "reading that has an effect"]),
        ("chip.UART0.FIFO.modify(|f| f.LOW(1))", &["cannot be changed in part"]),
        ("chip.UART0.COUNT.LIMIT.write(1)", &["every write of the register clears the field `TICKS`"]),
        ("chip.UART0.CONFIG.PARITY.write(8)", &["8 does not fit a field of 3 bits"]),
        ("chip.DMA.DATA[4].read()", &["the index 4 is out of bounds for 4 elements"]),
        ("chip.UART0[0]", &["cannot be indexed"]),
        ("chip.UATR0", &["`chip.svd` declares no `UATR0`", "did you mean `UART0`?"]),
        ("chip.UART0.BAUDRAT.read()", &["`chip.UART0` has no register `BAUDRAT`", "did you mean `BAUDRATE`?"]),
        ("chip.UART0.CONFIG.hwfc", &["has no field `hwfc`", "did you mean `HWFC`?"]),
        ("chip.UART0.CONFIG.wirte(1)", &["has no method `wirte`", "did you mean `write`?"]),
        ("chip.UART0.CONFIG.PARITY.write(.Includd)", &["has no named value `Includd`", "did you mean `Included`?"]),
        ("chip.UART0.INTENCLR.RX.write(.Disabled)", &["here it has `.Clear`"]),
        ("chip.UART0.CONFIG.STOP.write(.Same)", &["`.Same_0`, `.Same_1`"]),
        ("chip.UART0.CONFIG.modify(|f| { _ = f.HWFC(1); f })", &["`f` has been moved"]),
        ("{ chip.UART0.BAUDRATE = 5; }", &["is changed with `.write(value)`"]),
    ];
    let code = cases.iter().zip(0..).map(|((code, _), index)| format!("unsafe fn f{index}() {{ _ = {code}; }}\n"));
    let others = "fn safe(): u32 { chip.UART0.ID.read() }\nfn fine(): usize { chip.DMA.CH[1].SOURCE.address() }";
    let ran = with_chip(&(String::from_iter(code) + others)).shell("tenon check main.tn");
    let errors: Vec<&str> = ran.stderr.split("error: ").skip(1).collect();
    assert_eq!(errors.len(), cases.len() + 1, "{}", ran.stderr);
    for (error, (_, complaints)) in errors.iter().zip(cases) {
        assert!(complaints.iter().all(|complaint| error.contains(complaint)), "{error}");
    }
    assert!(errors[cases.len()].contains("needs `unsafe`"), "{}", ran.stderr);
    let pure = with_chip("@pure fn f(): u32 { unsafe { chip.UART0.ID.read() } }");
    pure.shell("tenon check main.tn").fails(1, "must be `@pure`");
}

#[test]
fn modules_and_packages_share_a_files_types_and_a_build_depends_on_it() {
    let library =
        "pub use svd \"../chip.svd\" as chip;\npub fn data(port: chip.UART0_Type): usize { port.TXD.address() }";
    let main = "use hal;\nuse hal.chip;\nuse board.serial;
        fn main() { println(\"${hal.data(serial.PORT):x} ${chip.DMA.CH[1].address():x}\"); }";
    let with_rights = |rights: &str| {
        Project::new()
            .library("hal", "", library)
            .and("hal/chip.svd", CHIP)
            .app(&format!("hal = {{ path = \"../hal\", allow = [{rights}] }}"), main)
            .and("app/src/board/serial.tn", "use svd \"own.svd\" as own;\npub const PORT: own.UART0_Type = own.UART1;")
            .and("app/src/board/own.svd", format!("\u{feff}{CHIP}"))
    };
    let project = with_rights("\"unsafe\"");
    assert_eq!(project.shell("cd app; tenon build -g --depfile app.d && ./app").output(), "20000110 20000460\n");
    let rule = String::from_utf8(project.read("app/app.d")).unwrap();
    assert!(rule.contains("src/board/own.svd") && rule.contains("../chip.svd"), "{rule}");
    assert!(project.shell("cd hal; tenon doc >/dev/null && tenon api").output().contains("fn data(port: "));
    let refused = with_rights("").shell("cd app; tenon check");
    refused.fails(1, "an SVD file needs the right `unsafe`");
    assert_eq!(refused.stderr.matches("error: ").count(), 1, "{}", refused.stderr);
}

#[test]
fn an_unused_import_is_a_warning_and_the_written_code_has_none() {
    let check = "TENON_NO_WARNINGS= tenon check main.tn --deny-warnings";
    with_chip("fn main() {}").shell(check).fails(1, "`chip`");
    with_chip("fn main() { unsafe { chip.DMA.PINS.modify(|f| f.MODE(1, .Output)); } }").shell(check).output();
}
