//! Splits C text into preprocessing tokens, dropping comments.

use tenon_base::Span;

use super::{Result, error};

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub text: &'a str,
    pub span: Span,
    pub starts_line: bool,
    pub follows_space: bool,
    /// The `#pragma pack` in force.
    pub pack: Option<u32>,
}

impl<'a> Token<'a> {
    pub fn new(text: &'a str, span: Span) -> Token<'a> {
        Token { text, span, starts_line: false, follows_space: true, pack: None }
    }

    pub fn is_word(&self) -> bool {
        self.text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
            && self.text.chars().all(is_word_part)
    }

    pub fn is_number(&self) -> bool {
        self.text.starts_with(|first: char| first.is_ascii_digit())
    }
}

const LONG_PUNCTUATORS: [&str; 21] = [
    "...", "<<=", ">>=", "->", "++", "--", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "*=", "/=", "%=", "+=",
    "-=", "&=", "|=",
];

/// `start` is the position of the text, or `None` for built-in text, whose tokens have no place.
pub(super) fn split(text: &str, start: Option<u32>) -> Result<Vec<Token<'_>>> {
    let span = |at: usize, length: usize| {
        start.map_or(Span::NONE, |start| Span::new(start + at as u32, start + (at + length) as u32))
    };
    let mut tokens = Vec::new();
    let (mut at, mut starts_line, mut follows_space) = (0, true, true);
    while let Some(first) = text[at..].chars().next() {
        let rest = &text[at..];
        let skipped = if let Some(comment) = rest.strip_prefix("/*") {
            comment.find("*/").ok_or_else(|| error(span(at, 2), "this comment never ends"))? + 4
        } else if rest.starts_with("//") {
            rest.find('\n').unwrap_or(rest.len())
        } else if let Some(splice) = ["\\\n", "\\\r\n"].into_iter().find(|splice| rest.starts_with(splice)) {
            splice.len()
        } else {
            starts_line |= first == '\n';
            usize::from(first.is_ascii_whitespace())
        };
        if skipped > 0 {
            (at, follows_space) = (at + skipped, true);
            continue;
        }
        let length = token_length(rest, first);
        tokens.push(Token { text: &rest[..length], span: span(at, length), starts_line, follows_space, pack: None });
        (at, starts_line, follows_space) = (at + length, false, false);
    }
    Ok(tokens)
}

fn token_length(text: &str, first: char) -> usize {
    let prefix = ["L", "u8", "u", "U", ""].into_iter().find(|prefix| text.starts_with(prefix)).map_or(0, str::len);
    if let Some(length) = quoted_length(&text[prefix..]) {
        prefix + length
    } else if text.trim_start_matches('.').starts_with(|digit: char| digit.is_ascii_digit()) && !text.starts_with("..")
    {
        let mut previous = ' ';
        let end = text.find(|next: char| {
            let is_exponent_sign = "+-".contains(next) && "eEpP".contains(previous);
            previous = next;
            !(is_word_part(next) || next == '.' || is_exponent_sign)
        });
        end.unwrap_or(text.len())
    } else if is_word_part(first) {
        text.find(|next| !is_word_part(next)).unwrap_or(text.len())
    } else {
        LONG_PUNCTUATORS.into_iter().find(|long| text.starts_with(long)).map_or(first.len_utf8(), str::len)
    }
}

/// The length of the string or character literal that starts `text`, if one does and it ends on this line.
fn quoted_length(text: &str) -> Option<usize> {
    let mut bytes = text.bytes().enumerate();
    let quote = bytes.next().map(|(_, quote)| quote).filter(|quote| b"\"'".contains(quote))?;
    loop {
        match bytes.next()? {
            (_, b'\n') => return None,
            (_, b'\\') => _ = bytes.next(),
            (at, byte) if byte == quote => return Some(at + 1),
            _ => {}
        }
    }
}

fn is_word_part(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}
