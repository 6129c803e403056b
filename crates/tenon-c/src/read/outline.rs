//! Finds where each declaration ends and what it declares, without parsing it.
//!
//! This is many times faster than the parser, and a program uses few of a header's declarations.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::tokens::Token;

/// One top-level declaration.
pub(super) struct Entry<'a> {
    /// Up to its `;`, or to the body of a function.
    pub tokens: Range<usize>,
    /// After its `;` or its body.
    pub end: usize,
    /// The names of its declarators, and then the enumerators anywhere in it.
    pub names: Vec<&'a str>,
    declarators: usize,
    /// The tags that it defines.
    pub tags: Vec<&'a str>,
    is_typedef: bool,
}

impl<'a> Entry<'a> {
    pub fn typedefs(&self) -> &[&'a str] {
        &self.names[..if self.is_typedef { self.declarators } else { 0 }]
    }
}

#[derive(Default)]
pub(super) struct Outline<'a> {
    pub entries: Vec<Entry<'a>>,
    /// The entries that declare each ordinary name.
    pub names: FxHashMap<&'a str, Vec<usize>>,
    /// Each tag's keyword, and the entry that defines it or else first mentions it.
    pub tags: FxHashMap<&'a str, (&'a str, usize)>,
}

#[derive(PartialEq)]
pub(super) enum Word {
    /// A keyword that is all or part of a type.
    Type,
    /// Makes a type of what is in the parentheses after it.
    TypeOf,
    Tag,
    /// A word such as `__attribute__`, which is skipped along with the parentheses after it.
    Attribute,
    Modifier,
    Identifier,
}

pub(super) fn classify(word: &str) -> Word {
    match word {
        "void" | "char" | "short" | "int" | "long" | "float" | "double" | "signed" | "unsigned" | "_Bool"
        | "_Complex" | "__complex__" | "__signed" | "__signed__" | "__int128" | "_Float16" | "_Float32"
        | "_Float32x" | "_Float64" | "_Float64x" | "_Float128" | "_Decimal32" | "_Decimal64" | "_Decimal128"
        | "__complex" | "__fp16" | "__bf16" | "__float80" | "__auto_type" => Word::Type,
        "typeof" | "__typeof" | "__typeof__" | "_Atomic" => Word::TypeOf,
        "struct" | "union" | "enum" => Word::Tag,
        "__attribute__" | "__attribute" | "__declspec" | "_Alignas" | "asm" | "__asm" | "__asm__"
        | "_Static_assert" => Word::Attribute,
        "typedef" | "extern" | "static" | "register" | "auto" | "const" | "__const" | "__const__" | "volatile"
        | "__volatile" | "__volatile__" | "restrict" | "__restrict" | "__restrict__" | "inline" | "__inline"
        | "__inline__" | "_Noreturn" | "_Thread_local" | "__thread" | "__extension__" | "_Nullable" | "_Nonnull"
        | "_Null_unspecified" => Word::Modifier,
        _ => Word::Identifier,
    }
}

/// A use of a name. `struct S` is the tag `S`.
pub(super) enum Mention<'a> {
    Name(&'a str),
    Tag(&'a str),
}

pub(super) fn mentions<'a>(tokens: &[Token<'a>]) -> Vec<Mention<'a>> {
    let mut found = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        match token.is_word().then(|| classify(token.text)) {
            Some(Word::Tag) => found.extend(tagged_type(tokens, at).0.map(Mention::Tag)),
            Some(Word::Identifier) if at > 0 && matches!(tokens[at - 1].text, "." | "->") => {}
            Some(Word::Identifier) if at == 0 || classify(tokens[at - 1].text) != Word::Tag => {
                found.push(Mention::Name(token.text))
            }
            _ => {}
        }
    }
    found
}

fn text<'a>(tokens: &[Token<'a>], at: usize) -> &'a str {
    tokens.get(at).map_or("", |token| token.text)
}

/// The position after the bracket that closes the one at `open`, or after any other token.
pub(super) fn skip(tokens: &[Token], open: usize) -> usize {
    let mut depth = 0;
    for (at, token) in tokens.iter().enumerate().skip(open) {
        match token.text.as_bytes() {
            [b'(' | b'[' | b'{'] => depth += 1,
            [b')' | b']' | b'}'] => depth -= 1,
            _ => {}
        }
        if depth <= 0 {
            return at + 1;
        }
    }
    tokens.len()
}

/// The tag that follows the keyword at `keyword`, and the position where a body would start.
fn tagged_type<'a>(tokens: &[Token<'a>], keyword: usize) -> (Option<&'a str>, usize) {
    let mut at = keyword + 1;
    while classify(text(tokens, at)) == Word::Attribute {
        at = skip(tokens, at + 1);
    }
    let tag = tokens.get(at).filter(|token| token.is_word()).map(|token| token.text);
    at += usize::from(tag.is_some());
    let underlying = 1 + tokens.iter().skip(at + 1).take_while(|token| token.is_word()).count();
    let has_underlying = text(tokens, at) == ":" && text(tokens, at + underlying) == "{";
    (tag, if has_underlying { at + underlying } else { at })
}

impl<'a> Outline<'a> {
    pub fn new(tokens: &[Token<'a>]) -> Outline<'a> {
        let (mut outline, mut at) = (Outline::default(), 0);
        while at < tokens.len() {
            let mut entry = entry(tokens, at);
            at = entry.end;
            outline.add_tags(tokens, &mut entry);
            for name in &entry.names {
                outline.names.entry(name).or_default().push(outline.entries.len());
            }
            outline.entries.push(entry);
        }
        outline
    }

    fn add_tags(&mut self, tokens: &[Token<'a>], entry: &mut Entry<'a>) {
        for keyword in entry.tokens.clone().filter(|&at| matches!(tokens[at].text, "struct" | "union" | "enum")) {
            let (tag, body) = tagged_type(tokens, keyword);
            let (has_body, place) = (text(tokens, body) == "{", (tokens[keyword].text, self.entries.len()));
            match tag {
                Some(tag) if has_body => {
                    self.tags.insert(tag, place);
                    entry.tags.push(tag);
                }
                Some(tag) => _ = self.tags.entry(tag).or_insert(place),
                None => {}
            }
            if has_body && place.0 == "enum" {
                let (mut at, end) = (body + 1, skip(tokens, body));
                while at < end {
                    if matches!(text(tokens, at - 1), "{" | ",") && tokens[at].is_word() {
                        entry.names.push(tokens[at].text);
                    }
                    at = skip(tokens, at);
                }
            }
        }
    }
}

/// Scans the declaration at `start`.
///
/// The first identifier is the type, unless a keyword has already given one. The next identifier is the declared name.
/// Any parentheses before that name only group, as in `int (*name)(void)`.
fn entry<'a>(tokens: &[Token<'a>], start: usize) -> Entry<'a> {
    let mut entry = Entry {
        tokens: start..tokens.len(),
        end: tokens.len(),
        names: Vec::new(),
        declarators: 0,
        tags: Vec::new(),
        is_typedef: false,
    };
    let (mut has_type, mut has_name, mut has_initializer) = (false, false, false);
    let mut at = start;
    while let Some(token) = tokens.get(at) {
        let mut next = at + 1;
        match token.text {
            ";" | "{" if token.text == ";" || !has_initializer => {
                (entry.tokens.end, entry.end) = (at, skip(tokens, at));
                return entry;
            }
            "," => (has_name, has_initializer) = (false, false),
            "=" => has_initializer = true,
            _ if has_name => next = skip(tokens, at),
            _ if !token.is_word() => {}
            word => match classify(word) {
                Word::Type => has_type = true,
                kind @ (Word::TypeOf | Word::Attribute) if text(tokens, next) == "(" => {
                    has_type |= kind == Word::TypeOf;
                    next = skip(tokens, next);
                }
                Word::Tag => {
                    let body = tagged_type(tokens, at).1;
                    (has_type, next) = (true, if text(tokens, body) == "{" { skip(tokens, body) } else { body });
                }
                Word::Identifier if !has_type => has_type = true,
                Word::Identifier => {
                    entry.names.push(word);
                    entry.declarators += 1;
                    has_name = true;
                }
                _ => entry.is_typedef |= word == "typedef",
            },
        }
        at = next;
    }
    entry
}
