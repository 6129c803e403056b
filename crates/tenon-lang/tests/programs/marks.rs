//! Reads the `//~ key: text` comments of a test.

use tenon_base::{Platform, Target};

pub struct Mark<'a> {
    /// The line that it speaks of, from 1.
    pub line: u32,
    pub key: &'a str,
    pub text: &'a str,
}

pub fn marks(source: &str) -> impl Iterator<Item = Mark<'_>> {
    (1..).zip(source.lines()).flat_map(|(line, code)| {
        let count = code.matches("//~").count();
        code.split("//~").enumerate().skip(1).map(move |(position, comment)| {
            // Spaces at the very end of a line may be part of the expected text.
            let comment = if position < count { comment.trim_end() } else { comment };
            let rest = comment.trim_start_matches('^');
            let (key, text) = rest.split_once(':').unwrap_or((rest, ""));
            let above = (comment.len() - rest.len()) as u32;
            Mark { line: line - above, key: key.trim(), text: text.strip_prefix(' ').unwrap_or(text) }
        })
    })
}

/// Whether the `only` marks of a program allow a target.
pub fn runs_on(source: &str, target: Target) -> bool {
    let mut words = marks(source).filter(|mark| mark.key == "only").flat_map(|mark| mark.text.split_whitespace());
    words.all(|word| match word {
        "native" => true,
        "windowless" => target.abi().convention().frame().window.is_none(),
        "hosted" => !target.is_chip(),
        "scheduled" => target.platform != tenon_base::Platform::Bare,
        "32" => target.word_bytes() == 4,
        "64" => target.word_bytes() == 8,
        _ => target.matches(word).unwrap_or_else(|| panic!("`{word}` describes no target")),
    })
}

/// Each chip, on each platform.
pub fn firmware_targets() -> impl Iterator<Item = Target> {
    Target::ALL.into_iter().filter(|target| target.is_chip()).flat_map(Target::on_each_platform)
}

/// Whether a program needs arguments, or a system, that a chip does not give it.
pub fn needs_more_than(source: &str, chip: Target) -> bool {
    let uses = |modules: &[&str]| modules.iter().any(|module| source.contains(&format!("use std.{module}")));
    let traps = marks(source).filter(|mark| mark.key == "trap").count();
    uses(&["process"]) || traps > 1 || chip.platform == Platform::Bare && uses(&["fs", "net", "time"])
}
