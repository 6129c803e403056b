//! Writes the library's Unicode tables from Rust's, and compares the library's answers with Rust's.

use std::fmt::Write;

use crate::Project;

/// As in `std/core/unicode.tn`.
const RUN_SHIFT: u32 = 11;

fn characters() -> impl Iterator<Item = char> {
    '\u{80}'..=char::MAX
}

fn table(name: &str, ty: &str, values: impl Iterator<Item = String>) -> String {
    let values: Vec<String> = values.collect();
    let mut text = format!("\nfn {name}(): &[{ty}] {{\n    const TABLE: [{ty}; {}] = [\n", values.len());
    for row in values.chunks(9) {
        writeln!(text, "        {},", row.join(", ")).unwrap();
    }
    text + "    ];\n    return &TABLE;\n}\n"
}

fn runs_table(name: &str, runs: impl Iterator<Item = (u32, u32)>) -> String {
    table(
        &format!("{name}_runs"),
        "u32",
        runs.map(|(first, last)| format!("{:#x}", first << RUN_SHIFT | (last - first))),
    )
}

fn class(name: &str, members: impl Iterator<Item = char>) -> String {
    let mut runs: Vec<(u32, u32)> = Vec::new();
    for member in members.map(u32::from) {
        match runs.last_mut() {
            Some((first, last)) if *last + 1 == member && member - *first < 1 << RUN_SHIFT => *last = member,
            _ => runs.push((member, member)),
        }
    }
    runs_table(name, runs.into_iter())
}

/// The character's other case, if that is one character, and otherwise itself.
fn single(character: char, mut other: impl ExactSizeIterator<Item = char>) -> char {
    if other.len() == 1 { other.next().unwrap() } else { character }
}

fn mapping(name: &str, other_case: impl Fn(char) -> char) -> String {
    struct Run {
        first: u32,
        last: u32,
        distance: i32,
        stride: u32,
    }
    let mut runs: Vec<Run> = Vec::new();
    for character in characters().filter(|&character| other_case(character) != character) {
        let (code, distance) = (u32::from(character), other_case(character) as i32 - character as i32);
        match runs.last_mut() {
            Some(run) if run.distance == distance && run.first == run.last && code - run.last <= 2 => {
                (run.stride, run.last) = (code - run.last, code);
            }
            Some(run) if run.distance == distance && code - run.last == run.stride => run.last = code,
            _ => runs.push(Run { first: code, last: code, distance, stride: 1 }),
        }
    }
    let steps = runs.iter().map(|run| (run.distance * 2 + i32::from(run.stride == 2)).to_string());
    runs_table(name, runs.iter().map(|run| (run.first, run.last))) + &table(&format!("{name}_steps"), "i32", steps)
}

fn tables() -> String {
    // Rust does not export Cased and Case_Ignorable, but they decide what becomes of a sigma.
    let ends_word = |before: &[char]| before.iter().chain(&['Σ']).collect::<String>().to_lowercase().ends_with('ς');
    let assigned = || ('\0'..'\u{20000}').chain('\u{e0000}'..'\u{e1000}');
    let expanding: Vec<char> = characters().filter(|each| each.to_uppercase().len() > 1).collect();
    let hex = |character: char| format!("{:#x}", u16::try_from(character).unwrap());
    let (major, minor, _) = char::UNICODE_VERSION;
    [
        format!("// Unicode {major}.{minor}. Do not edit: `TENON_BLESS=1 cargo test --test command unicode` writes this file.\n"),
        class("alphabetic", characters().filter(|each| each.is_alphabetic())),
        class("numeric", characters().filter(|each| each.is_numeric())),
        class("lowercase", characters().filter(|each| each.is_lowercase())),
        class("uppercase", characters().filter(|each| each.is_uppercase())),
        class("whitespace", characters().filter(|each| each.is_whitespace())),
        class("cased", assigned().filter(|&each| ends_word(&[each]))),
        class("case_ignorable", assigned().filter(|&each| ends_word(&['A', each]) && !ends_word(&[each]))),
        mapping("to_lowercase", |each| single(each, each.to_lowercase())),
        mapping("to_uppercase", |each| single(each, each.to_uppercase())),
        table("expanding_letters", "u16", expanding.iter().copied().map(hex)),
        table("expansions", "u16", expanding.iter().flat_map(|each| each.to_uppercase().chain(['\0']).take(3)).map(hex)),
    ]
    .concat()
}

#[test]
fn the_tables_are_those_of_rust() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../std/core/unicode_tables.tn");
    if std::env::var_os("TENON_BLESS").is_some() {
        std::fs::write(path, tables()).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == tables(), "the tables are out of date: run with TENON_BLESS=1");
}

#[test]
fn every_character_has_the_classes_and_cases_that_rust_gives_it() {
    let project = Project::with(
        r#"fn main() {
            for c in (0..0x110000 as u32).filter(|c| *c < 0xd800 || *c > 0xdfff) {
                let classes = [c.is_alphabetic(), c.is_numeric(), c.is_lowercase(), c.is_uppercase(), c.is_whitespace(), c.is_control()];
                print("${classes.iter().fold(1, |bits, each| bits * 2 + *each as u8):c}${c.to_lowercase():c}${c.to_uppercase():c}");
                if c < 0x20000 { print("${"${c:c}Σ AΣ${c:c} A${c:c}Σ".to_lowercase()}${"${c:c}".to_uppercase()}"); }
            }
        }"#,
    );
    let output = project.shell("tenon run main.tn").output();
    let mut rest = output.as_str();
    for c in '\0'..=char::MAX {
        let classes =
            [c.is_alphabetic(), c.is_numeric(), c.is_lowercase(), c.is_uppercase(), c.is_whitespace(), c.is_control()];
        let bits = classes.into_iter().fold(1, |bits, each| bits * 2 + u8::from(each));
        let mut expected = String::from_iter([bits.into(), single(c, c.to_lowercase()), single(c, c.to_uppercase())]);
        if c < '\u{20000}' {
            write!(expected, "{}{}", format!("{c}Σ AΣ{c} A{c}Σ").to_lowercase(), c.to_uppercase()).unwrap();
        }
        rest = rest.strip_prefix(&expected).unwrap_or_else(|| panic!("{c:?} must give {expected:?}"));
    }
}

#[test]
fn bytes_that_are_not_utf8_are_replaced_as_in_rust() {
    const BYTES: [u8; 14] = [b'a', 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf, 0xc1, 0xc2, 0xe0, 0xed, 0xf0, 0xf1, 0xf4];
    let project = Project::with(format!(
        "fn main() {{
            let all: [u8; 14] = {BYTES:?};
            for a in all {{ for b in all {{ for c in all {{ for d in all {{
                println(&String.from_utf8_lossy(&[a, b, c, d]));
            }} }} }} }}
        }}"
    ));
    let output = project.shell("tenon run main.tn").output();
    assert_eq!(output.lines().count(), 14usize.pow(4));
    for (number, line) in output.lines().enumerate() {
        let bytes = [3, 2, 1, 0].map(|place| BYTES[number / 14usize.pow(place) % 14]);
        assert_eq!(line, String::from_utf8_lossy(&bytes), "{bytes:x?}");
    }
}
