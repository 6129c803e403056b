//! Splits C text into preprocessing tokens, dropping comments.

use tenon_base::Span;

use super::pragmas::PragmaState;
use super::{Result, error};

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub text: &'a str,
    pub span: Span,
    pub starts_line: bool,
    pub follows_space: bool,
    pub pragmas: PragmaState,
    /// It came out of the macro that it names, and so is never expanded.
    pub is_final: bool,
    /// It stands for this argument of a macro, which is Tenon code. Its text is how that is written.
    pub argument: Option<u8>,
}

impl<'a> Token<'a> {
    pub fn new(text: &'a str, span: Span) -> Token<'a> {
        let pragmas = PragmaState::default();
        Token { text, span, starts_line: false, follows_space: true, pragmas, is_final: false, argument: None }
    }

    pub fn is_word(&self) -> bool {
        matches!(self.text.as_bytes(), [b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'$', ..])
            && !self.text.ends_with(['"', '\''])
    }

    pub fn is_number(&self) -> bool {
        matches!(self.text.as_bytes(), [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..])
    }
}

const LONG_PUNCTUATORS: [&str; 23] = [
    "...", "<<=", ">>=", "->", "++", "--", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "*=", "/=", "%=", "+=",
    "-=", "&=", "|=", "^=", "##",
];

/// `start` is the position of the text, or `None` for built-in text, whose tokens have no place.
pub(super) fn split(text: &str, start: Option<u32>) -> Result<Vec<Token<'_>>> {
    let mut tokens = Vec::new();
    append(text, start, &mut tokens).map(|()| tokens)
}

pub(super) fn append<'a>(text: &'a str, start: Option<u32>, tokens: &mut Vec<Token<'a>>) -> Result<()> {
    let span = |at: usize, length: usize| {
        start.map_or(Span::NONE, |start| Span::new(start + at as u32, start + (at + length) as u32))
    };
    let (mut at, mut starts_line, mut follows_space) = (0, true, true);
    while at < text.len() {
        let rest = &text[at..];
        at += match rest.as_bytes() {
            [b'/', b'*', ..] => rest[2..].find("*/").ok_or_else(|| error(span(at, 2), "this comment never ends"))? + 4,
            [b'/', b'/', ..] => rest.find('\n').unwrap_or(rest.len()),
            [b'\\', b'\n', ..] => 2,
            [b'\\', b'\r', b'\n', ..] => 3,
            [space, ..] if space.is_ascii_whitespace() => {
                starts_line |= *space == b'\n';
                1
            }
            _ => {
                let length = token_length(rest);
                tokens.push(Token { starts_line, follows_space, ..Token::new(&rest[..length], span(at, length)) });
                (at, starts_line, follows_space) = (at + length, false, false);
                continue;
            }
        };
        follows_space = true;
    }
    Ok(())
}

fn token_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let quoted = |prefix: usize| quoted_length(&text[prefix..]).map(|length| prefix + length);
    match bytes {
        [b'(' | b')' | b',' | b';' | b'{' | b'}', ..] => 1,
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
            let continues = |pair: &[u8]| {
                is_word_part(pair[1]) || matches!(pair, [_, b'.'] | [b'e' | b'E' | b'p' | b'P', b'+' | b'-'])
            };
            1 + bytes.windows(2).take_while(|pair| continues(pair)).count()
        }
        [b'"' | b'\'', ..] => quoted(0).unwrap_or(1),
        [first, ..] if is_word_part(*first) => {
            let length = bytes.iter().position(|&byte| !is_word_part(byte)).unwrap_or(bytes.len());
            if matches!(&text[..length], "L" | "u8" | "u" | "U") { quoted(length).unwrap_or(length) } else { length }
        }
        _ => LONG_PUNCTUATORS
            .into_iter()
            .find(|long| text.starts_with(long))
            .map_or(text.ceil_char_boundary(1), str::len),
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

pub(super) fn is_word_part(byte: u8) -> bool {
    matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$')
}

/// Refuses brackets that do not pair up.
pub(super) fn check_brackets(tokens: &[Token]) -> Result<()> {
    let mut open: Vec<&Token> = Vec::new();
    for token in tokens {
        match (token.text, open.last().map(|opener| opener.text)) {
            ("(" | "[" | "{", _) => open.push(token),
            (")", Some("(")) | ("]", Some("[")) | ("}", Some("{")) => _ = open.pop(),
            (")" | "]" | "}", _) => return Err(error(token.span, format!("unexpected `{}`", token.text))),
            _ => {}
        }
    }
    open.last().map_or(Ok(()), |token| Err(error(token.span, format!("this `{}` is never closed", token.text))))
}
