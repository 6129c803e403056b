//! SVD files that are odd, damaged or hostile.

use super::{CHIP, with_chip};
use crate::{Project, Ran};

/// A file whose peripheral `P` has these registers, on line 3.
fn device(registers: &str) -> String {
    let head =
        "<device><name>D</name><peripherals>\n<peripheral><name>P</name><baseAddress>4096</baseAddress><registers>";
    format!("{head}\n{registers}\n</registers></peripheral></peripherals></device>")
}

fn register(name: &str, more: &str) -> String {
    format!("<register><name>{name}</name><addressOffset>4</addressOffset>{more}</register>")
}

fn run(file: impl AsRef<[u8]>, value: &str) -> Ran {
    let project = with_chip(&format!("fn main() {{ println(\"${{{value}}}\"); }}")).and("chip.svd", file);
    project.shell("ulimit -v 8000000; tenon run main.tn -O0")
}

#[test]
fn a_damaged_or_hostile_file_is_refused_with_the_place() {
    let r = |more: &str| device(&register("R", more));
    let field = |more: &str| r(&format!("<fields><field><name>F</name>{more}</field></fields>"));
    let list = |more: &str| device(&register("R%s", &format!("<dimIncrement>4</dimIncrement>{more}")));
    let derived = |base: &str| r("").replace("<register>", &format!("<register derivedFrom=\"{base}\">"));
    let entities: String =
        (1..10).map(|n| format!("<!ENTITY e{n} \"{}\">", format!("&e{};", n - 1).repeat(10))).collect();
    let cycle = "<register derivedFrom=\"R\"><name>S</name><addressOffset>0</addressOffset></register></registers>";
    for (file, complaint) in [
        (String::new(), "chip.svd:1:1: this is not an SVD file"),
        ("<html></html>".into(), "chip.svd:1:1: an SVD file holds one <device>"),
        ("<device/>".into(), "chip.svd:1:1: this has no <peripherals>"),
        (r("")[..140].into(), "chip.svd:3:"),
        (r("<size>8</sise>"), "chip.svd:3:64: this is not XML"),
        (r("<description>&none;</description>"), "chip.svd:3:70: this is not XML: unknown entity"),
        (
            format!("<!DOCTYPE d [<!ENTITY e0 \"x\">{entities}]>{}", r("<description>&e9;</description>")),
            "1:1: an SVD file cannot have a DOCTYPE",
        ),
        (r(&"<a>".repeat(100_000)), "elements nest more than 64 deep"),
        (r(&format!("<a {}/>", "b='' ".repeat(1000))), "chip.svd:3:57: this tag is longer"),
        (r(&"<![CDATA[x]]>".repeat(100)), "CDATA sections"),
        (r("<resetValue>0xZ</resetValue>"), "chip.svd:3:57: cannot read this <resetValue>: it is not a number"),
        (r("<access>sometimes</access>"), "chip.svd:3:57: cannot read this <access>: unknown access"),
        (r("<writeConstraint/>"), "chip.svd:3:57: this <writeConstraint> is empty"),
        (r("<size>65</size>"), "chip.svd:3:1: a register has 1 to 64 bits"),
        (r("").replace("4096", "0xffffffffffffffff"), "chip.svd:2:1: its addresses are too large"),
        (r("").replace("<baseAddress>4096</baseAddress>", ""), "chip.svd:2:1: cannot read this <peripheral>"),
        (
            r("").replace("<peripheral>", "<peripheral derivedFrom='P'>"),
            "chip.svd:2:1: `derivedFrom=\"P\"` is part of a cycle",
        ),
        (r("").replace("</name>", "</name><addressUnitBits>16</addressUnitBits>"), "bytes of 8 bits"),
        (derived("NONE"), "chip.svd:3:1: `derivedFrom=\"NONE\"` names nothing"),
        (derived("S").replace("</registers>", cycle), "is part of a cycle"),
        (field(""), "chip.svd:3:65: cannot read this <field>"),
        (field("<bitRange>[4294967295:0]</bitRange>"), "no register has these bits"),
        (field("<bitRange>[40:30]</bitRange>"), "the field `F` does not lie in the register's 32 bits"),
        (list("<dim>4294967295</dim>"), "chip.svd:3:89: the arrays have more than 1048576 elements"),
        (list("<dim>2</dim><dimIndex>0-4294967295</dimIndex>"), "the arrays have more than"),
        (list("<dim>100000</dim>"), "chip.svd:2:1: this has more than 65536 members"),
        (device(&register(&"R".repeat(300), "")), "chip.svd:3:11: this name is longer"),
    ] {
        let ran = run(&file, "chip.P.R.F.mask()");
        ran.fails(1, complaint);
        assert_eq!(ran.stderr.matches("error: ").count(), 1, "{}", ran.stderr);
    }
    run(b"<device>\n\xff", "1").fails(1, "chip.svd:2:1: this is not UTF-8");
    for (name, complaint) in
        [("none.svd", "cannot read none.svd"), ("pipe", "not a regular file"), ("a<b>", "not the name")]
    {
        let project = Project::with(format!("use svd \"{name}\" as chip;\nfn main() {{ _ = chip.P; }}"));
        project.shell("mkfifo pipe; tenon check main.tn").fails(1, complaint);
    }
}

#[test]
fn clusters_that_hold_themselves_do_not_multiply_without_end() {
    let inner =
        |name| format!("<cluster derivedFrom='P.A'><name>{name}</name><addressOffset>0</addressOffset></cluster>");
    let text = format!("<description>{}</description>", "x".repeat(2000));
    let all = ["B", "C", "D", "E"].map(inner).concat();
    let file = device(&format!("<cluster><name>A</name>{text}<addressOffset>0</addressOffset>{all}</cluster>"));
    run(file, "chip.P.A.B.C.D.E.address()")
        .fails(1, "chip.svd:2:1: the registers that the program uses need more than");
}

#[test]
fn only_the_peripherals_that_are_used_are_parsed() {
    let broken = CHIP.replace("<dim>4</dim>", "<dim>four</dim>");
    assert_eq!(run(&broken, "chip.UART1.TXD.address():x").output(), "20000110\n");
    run(&broken, "chip.DMA.address()").fails(1, "cannot read this <dim>");
}

#[test]
fn the_files_text_and_names_cannot_disturb_the_written_code() {
    let described = "<description>a\n} fn main() {\r */ ${x} \"</description>";
    let names = ["loop", "address", "2 go", "R", "R", "R_2", "é"].map(|name| register(name, described));
    let grouped = register("R", "<alternateGroup>WIDE</alternateGroup>");
    let file = device(&(names.concat() + &grouped));
    let sum = "loop_ address_ _2_go R R_2 R_3 R_WIDE __".split(' ').map(|name| format!("chip.trap.{name}.address()"));
    let file = format!("\u{feff}\r\n<?xml version='1.0'?>\r\n{}", file.replace('\n', "\r\n").replace(">P<", ">trap<"));
    assert_eq!(run(file, &sum.collect::<Vec<_>>().join(" + ")).output(), format!("{}\n", 8 * 4100));
}

#[test]
fn a_file_with_random_damage_never_crashes_the_compiler() {
    let mut random = fastrand::Rng::with_seed(1);
    let words =
        ["0", "1", "63", "64", "4294967295", "%s", "[%s]", "UART0", "CONFIG", "CH", "", "[31:31]", "clear", "1-0"];
    let code = "unsafe fn f() { chip.UART1.SPARE.modify(|f| f.PARITY(.Included)); chip.DMA.CH[1].INNER.SLOT[0].write(1);
        chip.DMA.PINS.MODE[3].write(1); chip.DMA.LINE.CHECK.write(1); chip.TIMER[0].VALUE.write(chip.UART2.ID.read()); }";
    for _ in 0..30 {
        let mut pieces: Vec<String> = CHIP.split_inclusive('>').map(String::from).collect();
        for _ in 0..8 {
            let piece = &mut pieces[random.usize(..CHIP.matches('>').count())];
            if let Some((_, tag)) = piece.split_once("</").filter(|(text, _)| !text.trim().is_empty()) {
                *piece = format!("{}</{tag}", random.choice(words).unwrap());
            }
        }
        let ran = with_chip(code).and("chip.svd", pieces.concat()).shell("tenon stack main.tn");
        assert!(matches!(ran.status, Some(0 | 1)) && !ran.stderr.contains("@svd"), "{ran:?}\n{}", pieces.concat());
    }
}
