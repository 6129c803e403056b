//! Source text in, syntax trees out.
//!
//! Parsing has two steps. [`parse_file`] reads the items, and skips the body of each function and test by matching its
//! braces. [`parse_body`] then parses one body. So bodies are parsed in parallel, and a library function that nothing
//! uses is never parsed.
//!
//! Internal to the Tenon compiler; nothing here is a stable API.

pub mod ast;
mod format;
mod lexer;
mod literal;
mod parser;
mod roles;
mod scan;
mod token;

pub use format::format;
pub use lexer::{tokens, tokens_in};
pub use parser::{parse_body, parse_default, parse_file, parse_formatted_file};
pub use token::{Token, TokenKind};

/// Whether a word is a keyword, and so cannot be a name.
pub fn is_reserved(word: &str) -> bool {
    TokenKind::of_word(word.as_bytes()).is_keyword()
}

/// Whether the text is one name, and nothing else.
pub fn is_name(text: &str) -> bool {
    tokens_in(text)
        .next()
        .is_some_and(|it| it.kind == TokenKind::Name && it.span.start == 0 && it.span.end as usize == text.len())
}
