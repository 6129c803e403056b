//! How the protocol names files, places and kinds of symbol. Its columns count UTF-16 units, from 0.

use std::ops::Range;
use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::{Value, json};
use tenon_check::SymbolKind;

const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b':').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// A buffer that has never been saved has a scheme of its own, and keeps its URI as its name.
pub fn path(uri: &str) -> PathBuf {
    let Some(path) = uri.strip_prefix("file://") else { return uri.into() };
    let path = percent_decode_str(path).decode_utf8_lossy();
    // A drive's letter follows the slash.
    PathBuf::from(if cfg!(windows) { path.trim_start_matches('/') } else { &path })
}

pub fn uri(path: &Path) -> String {
    let path = path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    format!("file:///{}", utf8_percent_encode(path.trim_start_matches('/'), ESCAPED))
}

/// The file that a request is about.
pub fn document(params: &Value) -> Option<PathBuf> {
    params["textDocument"]["uri"].as_str().map(path)
}

pub struct Lines<'a> {
    text: &'a str,
    starts: Vec<usize>,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a str) -> Lines<'a> {
        Lines { text, starts: [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect() }
    }

    /// A position past the end of its line, or of the text, means that end.
    pub fn offset(&self, position: &Value) -> Option<usize> {
        let (line, column) = (position["line"].as_u64()? as usize, position["character"].as_u64()? as usize);
        let Some(&start) = self.starts.get(line) else { return Some(self.text.len()) };
        let mut units = 0;
        let before = self.text[start..].lines().next().unwrap_or("").chars().take_while(|character| {
            units += character.len_utf16();
            units <= column
        });
        Some(start + before.map(char::len_utf8).sum::<usize>())
    }

    fn position(&self, offset: usize) -> Value {
        let line = self.starts.partition_point(|&start| start <= offset) - 1;
        let before = &self.text[self.starts[line]..self.text.floor_char_boundary(offset)];
        json!({ "line": line, "character": before.encode_utf16().count() })
    }

    pub fn range(&self, bytes: Range<usize>) -> Value {
        json!({ "start": self.position(bytes.start), "end": self.position(bytes.end) })
    }
}

/// The protocol numbers a kind in one way for lists of symbols, and in another for completions.
pub struct KindNumbers {
    pub symbol: u8,
    pub completion: u8,
}

pub fn numbers(kind: SymbolKind) -> KindNumbers {
    let (symbol, completion) = match kind {
        SymbolKind::Module => (2, 9),
        SymbolKind::Method => (6, 2),
        SymbolKind::Field => (8, 5),
        SymbolKind::Enum => (10, 13),
        SymbolKind::Interface => (11, 8),
        SymbolKind::Function => (12, 3),
        SymbolKind::Variable => (13, 6),
        SymbolKind::Constant => (14, 21),
        SymbolKind::Variant => (22, 20),
        SymbolKind::Struct => (23, 22),
        SymbolKind::TypeParameter => (26, 25),
    };
    KindNumbers { symbol, completion }
}
