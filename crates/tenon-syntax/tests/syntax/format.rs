//! The formatter's style, and its promises on every `.tn` file of the project and on scrambled copies of them.

use std::path::Path;

use tenon_base::SourceFile;
use tenon_syntax::{TokenKind, parse_file, tokens};

use crate::{errors, parse_all, with_file};

fn format(text: &str) -> Option<String> {
    with_file(text, |source| tenon_syntax::format(source).ok())
}

/// The shape of the syntax trees; the names and literals in them; and the comments.
fn meaning(source: &SourceFile) -> (String, String, Vec<String>) {
    let trees = format!("{:?}{:?}", parse_file(source).0, parse_all(source));
    let shape = trees.split("Span { start").map(|part| part.split_once('}').map_or(part, |(_, rest)| rest)).collect();
    let (comments, code): (Vec<_>, Vec<_>) = tokens(source).partition(|token| token.kind == TokenKind::Comment);
    let code = code.iter().filter(|token| token.kind != TokenKind::Comma).map(|token| source.slice(token.span));
    (shape, code.collect(), comments.iter().map(|comment| source.slice(comment.span).trim_end().to_owned()).collect())
}

#[track_caller]
fn keeps_its_promises(text: &str) {
    let Some(once) = format(text) else { return assert_ne!(errors(text), []) };
    assert!(with_file(text, meaning) == with_file(&once, meaning), "this changed:\n{text}\ninto:\n{once}");
    let twice = format(&once).unwrap();
    let line = once.lines().zip(twice.lines()).take_while(|(once, twice)| once == twice).count().saturating_sub(4);
    let near = |text: &str| text.lines().skip(line).take(12).collect::<Vec<_>>().join("\n");
    assert!(once == twice, "this is not stable:\n{}\nbecomes:\n{}", near(&once), near(&twice));
}

fn project_sources() -> Vec<String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap();
    let entries = walkdir::WalkDir::new(root).sort_by_file_name().into_iter();
    let paths = entries.filter_entry(|entry| entry.file_name() != "target").map(|entry| entry.unwrap().into_path());
    let sources = paths.filter(|path| path.extension().is_some_and(|extension| extension == "tn"));
    sources.map(|path| std::fs::read_to_string(path).unwrap()).collect()
}

/// The same tokens, with a random line break, blank line or comment in one gap of so many, and long names if `wide`.
fn scramble(source: &SourceFile, rarity: u64, wide: bool, state: &mut u64) -> String {
    let gaps = ["\n", "\n\n\n", " // beside\n", "\n// above\n", "\n\n// apart\n\n", "\t "];
    let mut text = String::new();
    for token in tokens(source).filter(|token| token.kind != TokenKind::Comment) {
        *state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        let word = source.slice(token.span);
        let is_keyword = ["copy", "type", "union", "test", "c", "ok", "error"].contains(&word);
        let padding = if wide && token.kind == TokenKind::Name && !is_keyword { 3 * word.len() } else { 0 };
        text.extend([word, &"_".repeat(padding), gaps.get(((*state >> 33) % (6 * rarity)) as usize).unwrap_or(&" ")]);
    }
    text
}

#[test]
fn the_style_is_as_the_example_shows() {
    assert_eq!(format(include_str!("untidy.tn")).unwrap(), include_str!("tidy.tn"));
    assert_eq!(format("").unwrap(), "");
    assert_eq!(
        format("\u{feff}// only\r\nconst A: &str = r\"a\r\nb\";").unwrap(),
        "// only\nconst A: &str = r\"a\nb\";\n"
    );
}

#[test]
fn every_source_keeps_its_meaning_and_comments_and_is_stable() {
    let sources = project_sources();
    assert!(sources.len() > 50);
    sources.iter().for_each(|text| keeps_its_promises(text));
}

/// `TENON_SAMPLES=20` goes through the project so many times.
#[test]
fn so_do_scrambled_sources() {
    let rounds = std::env::var("TENON_SAMPLES").map_or(1, |count| count.parse().unwrap());
    let sources = project_sources();
    let (mut state, mut parsed) = (1, 0);
    for (index, text) in sources.iter().cycle().take(rounds * sources.len()).enumerate() {
        let (rarity, wide) = ([1, 5, 30, 1 << 20][(state >> 40) as usize % 4], index % 3 == 0);
        let scrambled = with_file(text, |source| scramble(source, rarity, wide, &mut state));
        parsed += usize::from(errors(&scrambled).is_empty());
        keeps_its_promises(&scrambled);
    }
    assert!(parsed > rounds * sources.len() / 2);
}
