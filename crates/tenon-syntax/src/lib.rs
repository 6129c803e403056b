//! Source text in, syntax trees out.
//!
//! Parsing has two steps. [`parse_file`] reads the items and only skims the bodies of functions and tests;
//! [`parse_body`] reads one of those. So bodies are parsed in parallel, and unreached library bodies never.
//!
//! Internal to the Tenon compiler; nothing here is a stable API.

pub mod ast;
mod format;
mod lexer;
mod literal;
mod outline;
mod parser;
mod scan;
mod token;

pub use format::format;
pub use lexer::tokens;
pub use parser::{parse_body, parse_file};
pub use token::{Token, TokenKind};

/// Whether a word is a keyword, and so cannot be a name.
pub fn is_reserved(word: &str) -> bool {
    TokenKind::of_word(word.as_bytes()).is_keyword()
}
