//! The tokens of the text form, and a cursor over them. A line break is a token.

use std::fmt;

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct ParseError {
    pub line: u32,
    pub message: String,
}

impl fmt::Display for ParseError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "line {}: {}", self.line, self.message)
    }
}

impl std::error::Error for ParseError {}

pub(super) type Parsed<T> = Result<T, ParseError>;

pub(super) const LINE_END: &str = "\n";

/// Names, keywords and numbers are all words.
pub(super) fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'-')
}

#[derive(Clone, Copy)]
pub(super) struct Token<'a> {
    text: &'a str,
    line: u32,
}

pub(super) fn tokens(text: &str) -> Parsed<Vec<Token<'_>>> {
    let mut tokens = Vec::new();
    for (line, content) in (1..).zip(text.lines()) {
        let before = tokens.len();
        let mut rest = content.trim_start();
        while !rest.is_empty() && !rest.starts_with("//") {
            let length = if rest.starts_with("->") {
                2
            } else if let Some(quoted) = rest.strip_prefix('"') {
                quoted.find('"').ok_or_else(|| ParseError { line, message: "the text has no end".to_owned() })? + 2
            } else {
                rest.ceil_char_boundary(rest.bytes().take_while(|&byte| is_word_byte(byte)).count().max(1))
            };
            tokens.push(Token { text: &rest[..length], line });
            rest = rest[length..].trim_start();
        }
        if tokens.len() > before {
            tokens.push(Token { text: LINE_END, line });
        }
    }
    Ok(tokens)
}

/// Copy it to look ahead.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    tokens: &'a [Token<'a>],
    at: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(tokens: &'a [Token<'a>]) -> Cursor<'a> {
        Cursor { tokens, at: 0 }
    }

    /// The next token, or nothing at the end.
    pub fn peek(&self) -> &'a str {
        self.tokens.get(self.at).map_or("", |token| token.text)
    }

    pub fn is_done(&self) -> bool {
        self.at >= self.tokens.len()
    }

    pub fn error(&self, message: String) -> ParseError {
        ParseError { line: self.tokens.get(self.at).or(self.tokens.last()).map_or(1, |token| token.line), message }
    }

    pub fn expected(&self, what: &str) -> ParseError {
        self.error(format!("expected {what}, found {:?}", self.peek()))
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.peek() == text;
        self.at += usize::from(found);
        found
    }

    pub fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("{text:?}"))) }
    }

    /// Takes the next token if `read` makes sense of it.
    pub fn try_read<T>(&mut self, read: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        read(self.peek()).inspect(|_| self.at += 1)
    }

    pub fn read<T>(&mut self, what: &str, read: impl FnOnce(&'a str) -> Option<T>) -> Parsed<T> {
        self.try_read(read).ok_or_else(|| self.expected(what))
    }

    pub fn word(&mut self) -> Parsed<&'a str> {
        self.read("a name", |text| text.bytes().next().is_some_and(is_word_byte).then_some(text))
    }

    pub fn number<T: TryFrom<i128>>(&mut self) -> Parsed<T> {
        self.read("a number in range", |text| T::try_from(integer(text)?).ok())
    }

    /// The number after a keyword, if the keyword is next.
    pub fn number_after<T: TryFrom<i128>>(&mut self, keyword: &str) -> Parsed<Option<T>> {
        self.eat(keyword).then(|| self.number()).transpose()
    }

    pub fn bytes(&mut self) -> Parsed<Vec<u8>> {
        self.read("quoted text", |text| {
            let mut pieces = text.strip_prefix('"')?.strip_suffix('"')?.split('\\');
            let mut bytes = pieces.next()?.as_bytes().to_vec();
            for piece in pieces {
                let (digits, rest) = piece.split_at_checked(2)?;
                bytes.push(u8::from_str_radix(digits, 16).ok()?);
                bytes.extend_from_slice(rest.as_bytes());
            }
            Some(bytes)
        })
    }

    pub fn text(&mut self) -> Parsed<String> {
        String::from_utf8(self.bytes()?).map_err(|_| self.error("a name must be UTF-8".to_owned()))
    }

    /// Reads one item or more, with commas between.
    pub fn separated<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    pub fn parenthesised<T>(&mut self, item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.expect("(")?;
        let items = if self.peek() == ")" { Vec::new() } else { self.separated(item)? };
        self.expect(")")?;
        Ok(items)
    }

    /// Moves to the next line, and gives the last token of this one.
    pub fn skip_line(&mut self) -> &'a str {
        let mut last = "";
        while !self.is_done() && !self.eat(LINE_END) {
            last = self.peek();
            self.at += 1;
        }
        last
    }
}

pub(super) fn integer(text: &str) -> Option<i128> {
    match text.strip_prefix("0x") {
        Some(digits) => i128::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}
