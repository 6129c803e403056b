//! The text form, for `--emit ir` and for tests. Printing what was parsed from printed text gives that text again.
//!
//! ```text
//! target x86_64-linux
//!
//! function @sum(i64 frozen 0, i64) -> i32 export {
//! b0(%0: i64, %1: i64):
//!     jump b1(0, 0)
//! b1(%2: i64, %3: i32):
//!     %4: i8 = ult %2, %1
//!     branch %4, b2, b3
//! ...
//! ```
//!
//! Floating values are written where they are used: `5`, `1.5`, `undefined`, `$slot`, `@symbol`. A literal carries
//! its type, as in `5:i32`, where nothing before it gives one. A value is defined before its uses in the text.

mod lexer;
mod parse;
mod parse_body;
mod print;

pub use lexer::ParseError;
pub use parse::parse;
