//! Source files as editors save them, and the library's own.

use tenon_base::{OptLevel, Platform, Target};
use tenon_lang::{Compilation, Options, Source, report};

use crate::Project;

const PROGRAM: &str = "use words;\nfn main() {\n    println(r\"a\nb\");\n    words.fail();\n}\n";
const MODULE: &str = "// é\npub fn fail() { trap(\"here\"); }\n";

#[test]
fn a_byte_order_mark_crlf_tabs_and_no_last_newline_change_nothing() {
    let run = |save: fn(&str) -> String| {
        Project::with(save(PROGRAM)).and("words.tn", save(MODULE)).shell("tenon run main.tn")
    };
    let plain = run(str::to_owned);
    plain.fails(101, "trap: here at words.tn:2:17\n");
    assert_eq!(plain.stdout, "a\nb\n");
    assert_eq!(run(|text| format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n").replace("    ", "\t"))), plain);
}

#[test]
fn a_script_runs_by_its_first_line() {
    let project =
        Project::with("#!/usr/bin/env -S tenon run\nuse std.process;\nfn main() { println(process.args()[1]); }");
    assert_eq!(project.shell("cp main.tn script; chmod +x script; ./script word").output(), "word\n");
}

#[test]
fn another_encoding_is_refused_at_its_first_bad_byte() {
    let latin = b"fn main() {\n    // caf\xe9\n}\n";
    Project::with(latin).shell("tenon run main.tn").fails(1, "main.tn:2:11: this is not UTF-8");
    Project::with(PROGRAM)
        .and("words.tn", latin)
        .shell("tenon check main.tn")
        .fails(1, "words.tn:2:11: this is not UTF-8");
    let wide: Vec<u8> = "\u{feff}fn main() {}".encode_utf16().flat_map(u16::to_le_bytes).collect();
    Project::with(wide).shell("tenon check main.tn").fails(1, "main.tn:1:1: this is not UTF-8");
}

#[test]
fn carriage_returns_alone_are_refused_as_such() {
    Project::with("// a\rfn main() {}\r").shell("tenon run main.tn").fails(1, "lines end in a carriage return alone");
}

#[test]
fn what_is_no_source_file_is_named() {
    let project = Project::with(PROGRAM).and("empty.tn", "");
    project.shell("tenon check main.tn").fails(1, "cannot read words.tn: no such file");
    project.shell("tenon build .").fails(1, "cannot read .: is a directory");
    project.shell("tenon run empty.tn").fails(1, "there is no `main`");
}

#[test]
fn the_whole_library_passes_the_checker_on_every_platform() {
    let has_own_code = |target: &Target| {
        !["xtensa-call0-linux", "esp32", "esp32s2", "esp32s3", "cortex-m3", "cortex-m4f"].contains(&target.name)
    };
    let boards =
        ["microbit", "virt-rv32"].map(|name| tenon_package::board::load(name, tenon_lang::library::BOARDS).unwrap().0);
    let bare = Target { platform: Platform::Bare, ..Target::named("esp32").unwrap() };
    for target in Target::ALL.into_iter().filter(has_own_code).chain([bare]).chain(boards) {
        let options = Options { whole_library: true, verify: true, ..Options::new(target, OptLevel::None) };
        let root = Source { name: "empty.tn".into(), text: String::new() };
        let mut checked =
            tenon_lang::thread_pool(None).unwrap().install(|| Compilation::new(options, root, &tenon_lang::no_modules));
        checked.warn();
        assert!(
            checked.diagnostics.is_empty(),
            "{}:\n{}",
            target.name,
            report::text(&checked.sources, &checked.diagnostics, false)
        );
    }
}

#[test]
fn what_is_both_long_and_deep_is_refused_before_the_stack_ends() {
    let tree = (0..13).fold(".Leaf".to_owned(), |inner, _| format!(".Fork({inner}, {inner})"));
    let matching = format!("enum T {{ Leaf, Fork(Box<T>, Box<T>) }} fn f(t: &T): bool {{ return t is {tree}; }}");
    Project::with(matching).shell("tenon check main.tn").fails(1, "this pattern tests more than 10000 parts");

    let link = |index: usize| format!("const C{index}: i32 = C{}{};\n", index + 1, " as i32".repeat(4_000));
    let chain = (0..150).map(link).collect::<String>() + "const C150: i32 = 0;";
    Project::with(chain).shell("tenon check main.tn").fails(1, "or through deeply nested ones");
}

#[test]
fn what_a_word_processor_slips_in_is_named() {
    let ran = Project::with("fn main() {\n\u{a0}println(“hi”);\n}\n").shell("tenon check main.tn");
    ran.fails(1, "the no-break space U+00A0");
    ran.fails(1, "curly");
}
