//! Volatile accesses: how many there are, in which order, and how wide.

use crate::Project;

/// Statements in Tenon, and the same in C.
const STATEMENTS: &[(&str, &str)] = &[
    ("c.FLAG = 1; c.FLAG = 2; c.FLAG = 2;", "FLAG = 1; FLAG = 2; FLAG = 2;"),
    ("_ = c.FLAG; let _ = c.FLAG; let unused = c.FLAG;", "FLAG; FLAG; FLAG;"),
    ("c.FLAG += 1; c.FLAG |= c.PAGE.port.in_;", "FLAG += 1; v = PAGE.port.in; FLAG |= v;"),
    ("_ = c.FLAG + c.PAGE.port.out * 2;", "FLAG; PAGE.port.out;"),
    ("match c.FLAG { 0..=1 => {}, 7..=9 | 20..=30 => {}, _ => {} }", "FLAG;"),
    ("_ = c.FLAG is 5..=9; _ = \"${c.FLAG}\"; _ = c.FLAG.count_ones();", "FLAG; FLAG; FLAG;"),
    (
        "for _ in 0..3 { c.PAGE.device.data = c.PAGE.device.status; }",
        "for (v = 0; v < 3; v++) PAGE.device.data = PAGE.device.status;",
    ),
    (
        "for i in 0..c.PAGE.device.fifo.len() { c.PAGE.device.fifo[i] = 0; }",
        "for (v = 0; v < 3; v++) PAGE.device.fifo[v] = 0;",
    ),
    ("for _ in c.PAGE.device.fifo {}", "for (v = 0; v < 3; v++) PAGE.device.fifo[v];"),
    (
        "c.PAGE.device.pairs[1].high = 1; _ = c.PAGE.device.pairs[1].high;",
        "PAGE.device.pairs[1].high = 1; PAGE.device.pairs[1].high;",
    ),
    (
        "c.PAGE.device.control.divider = 5; c.PAGE.device.control.top = -3;",
        "PAGE.device.control.divider = 5; PAGE.device.control.top = -3;",
    ),
    (
        "assert(c.PAGE.device.control.top == -3 && c.PAGE.device.control.val == 0xfd050000);",
        "v = PAGE.device.control.top; PAGE.device.control.val;",
    ),
    ("c.PAGE.port.count += 300; assert(c.PAGE.port.count == 300);", "PAGE.port.count = 300; v = PAGE.port.count;"),
    ("*c.PAGE.port.next += 1; _ = *c.PAGE.port.next;", "PAGE.port.next; PAGE.port.next;"),
    ("if c.PAGE.handler is some(handler) { _ = handler(); }", "PAGE.handler;"),
    ("*c.TABLE.add(1) = 1; *c.TABLE.add(1) = 1;", "TABLE[1] = 1; TABLE[1] = 1;"),
    ("let p = c.halves(); *p = *p; p.write(p.read()); twice(p);", "for (v = 0; v < 4; v++) *halves() = *halves();"),
    ("twice(&+c.FLAG as *+u32);", "FLAG = FLAG; FLAG = FLAG;"),
    (
        "let d = &+c.PAGE.device; d.data = 1; d.data = 2; _ = d.status;",
        "PAGE.device.data = 1; PAGE.device.data = 2; PAGE.device.status;",
    ),
    (
        "let d = &+c.PAGE.device; var f = || { d.data = 1; d.data = 2; d.control.divider = 5; }; f();",
        "PAGE.device.data = 1; PAGE.device.data = 2; PAGE.device.control.divider = 5;",
    ),
    ("let p = &+c.PAGE.port as *+c.port; p.out = 1; p.out = 1;", "PAGE.port.out = 1; PAGE.port.out = 1;"),
    ("let s = c.PAGE.snapshot; c.PAGE.snapshot = s;", "w[0]; w[1]; w[0] = 0; w[1] = 0;"),
    ("c.RAISE(1); c.DIVIDE(5); c.poll();", "RAISE(1); DIVIDE(5); poll();"),
    ("c.AT(&+c.FLAG) |= 1; _ = c.AT(&+c.FLAG); c.AT(&+c.FLAG);", "AT(&FLAG) |= 1; AT(&FLAG); AT(&FLAG);"),
    ("c.TWICE(c.FLAG); c.TWICE(c.PAGE.port.out);", "v = TWICE(FLAG); v = TWICE(PAGE.port.out);"),
];

fn device(main: &str) -> Project {
    Project::with(format!("@link(\"device\") use c \"device.h\" as c;\n{main}"))
        .and("device.h", include_str!("device.h"))
}

#[test]
fn each_access_happens_once_and_in_order_as_in_c() {
    let (mut ours, mut theirs) = (String::new(), String::new());
    for (index, (tenon, c)) in STATEMENTS.iter().enumerate() {
        ours += &format!("unsafe {{ {tenon} c.show_log(\"{index}\"); }}\n");
        theirs += &format!("{c} show_log(\"{index}\");\n");
    }
    let project = device(&format!(
        "unsafe fn twice<T: Copy>(p: *+T) {{ *p = *p; *p = *p; }}
        fn main() {{ unsafe {{ c.start_log(); }} {ours} }}"
    ))
    .and("device.c", include_str!("device.c"))
    .and(
        "main.c",
        format!(
            "#include \"device.h\"\nint main(void) {{ reg *w = (reg *)&PAGE.snapshot; int v; start_log(); {theirs} }}"
        ),
    );
    let gcc = "gcc -w -fPIC -fstrict-volatile-bitfields";
    let expected = project
        .shell(&format!("{gcc} -shared device.c -o libdevice.so && {gcc} main.c -L. -ldevice -Wl,-rpath,. && ./a.out"))
        .output();
    assert!(expected.starts_with("0: w256 w256 w256\n"), "{expected}");
    for level in ["-O0", "-O2", "-Os"] {
        assert_eq!(project.shell(&format!("tenon run main.tn -L . {level}")).output(), expected, "{level}");
    }
}

#[test]
fn a_bit_field_is_reached_at_its_declared_width_on_the_chips() {
    let project =
        device("export fn set(port: *+c.port) { unsafe { c.PAGE.device.control.divider = 5; port.ready = 1; } }");
    for (target, expected) in [("esp32c3", ["lw", "sw", "lhu", "sh"]), ("esp32", ["l32i", "s32i", "l16ui", "s16i"])] {
        let code =
            project.shell(&format!("tenon build main.tn --target {target} --emit asm -o out.s && cat out.s")).output();
        let body = code.split_once("\nset:").unwrap().1.split("\n\n").next().unwrap();
        let all =
            ["lb", "lbu", "lh", "lhu", "lw", "sb", "sh", "sw", "l8ui", "l16ui", "l16si", "l32i", "s8i", "s16i", "s32i"];
        let words = body.split_whitespace().map(|word| word.trim_start_matches("c.").trim_end_matches(".n"));
        assert_eq!(words.filter(|word| all.contains(word)).collect::<Vec<_>>(), expected, "{body}");
    }
}

#[test]
fn a_borrow_that_would_hide_a_volatile_place_is_refused() {
    for statement in ["let flag = &c.FLAG;", "c.PAGE.device.fifo.fill(0);", "swap(&+c.PAGE.port.out, &+c.FLAG);"] {
        let project = device(&format!("fn main() {{ unsafe {{ {statement} }} }}"));
        project.shell("tenon check main.tn").fails(1, "it is `volatile` in C");
    }
}

#[test]
fn other_memory_is_still_optimised() {
    let project = device("export fn f(p: *+f64, port: *+c.port) { unsafe { *p = 1.0; port.plain = 1; } }");
    let ir = project.shell("tenon build main.tn --emit ir -o out.ir && cat out.ir").output();
    let stores: Vec<&str> = ir.lines().filter(|line| line.contains("store") && line.contains("main.tn")).collect();
    assert!(stores.len() == 2 && !stores.concat().contains("volatile"), "{stores:?}");
}
