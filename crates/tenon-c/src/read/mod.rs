//! Reads C: text -> tokens -> directives applied -> declarations and compiled code, in one pass with no syntax tree.
//!
//! The output of a real preprocessor goes through [`Header`] and [`Import`] instead, which read only what is wanted.

mod attributes;
mod body;
mod builtin;
mod declare;
mod definitions;
mod directives;
mod expansion;
mod header;
mod import;
mod literals;
mod macros;
mod outline;
mod pragmas;
mod reader;
mod records;
mod tokens;
mod types;

use tenon_abi::Target;
use tenon_base::{Diagnostic, SourceFile, Span};

use self::directives::Preprocessor;
pub use self::expansion::{Argument, Expansion, Given, MacroCode, MacroUse};
pub use self::header::{Header, OwnDeclarations};
pub use self::import::{Declared, Import};
use self::macros::Spellings;
use self::reader::{Reader, Scope};
use self::tokens::Token;
use crate::{Declarations, Parameter};

type Result<T> = std::result::Result<T, Box<Diagnostic>>;

/// The error is for a person to read, and has its place in the header.
type Explained<T> = std::result::Result<T, String>;

fn error(span: Span, message: impl Into<String>) -> Box<Diagnostic> {
    Box::new(Diagnostic::error(span, message))
}

const BUILT_IN: [&str; 5] = ["<stdint.h>", "<stddef.h>", "<stdbool.h>", "<stdarg.h>", "<stdalign.h>"];

/// Whether the text includes a header other than the standard ones that [`read`] has built in.
pub fn includes_others(text: &str) -> bool {
    let mut included =
        text.lines().filter_map(|line| line.trim_start().strip_prefix('#')?.trim_start().strip_prefix("include"));
    included.any(|name| !BUILT_IN.iter().any(|known| name.contains(known)))
}

/// Reads a file of declarations, up to its first error.
pub fn read(file: &SourceFile, target: Target) -> Result<Declarations> {
    Ok(read_with_types(file, None, target)?.0)
}

/// Also reads `types`, a list such as `int, struct S`, which may use what the file declares.
pub fn read_with_types(
    file: &SourceFile,
    types: Option<&SourceFile>,
    target: Target,
) -> Result<(Declarations, Vec<Parameter>)> {
    let builtin = builtin::declarations(target);
    let spellings = Spellings::new();
    let mut preprocessor = Preprocessor::new(target, &spellings);
    preprocessor.run(&tokens::split(&builtin, None)?)?;
    preprocessor.run(&tokens::split(&file.text, Some(file.start))?)?;
    // This lets the last declaration omit its semicolon.
    let end = |file: &SourceFile| Span::point(file.start + file.text.trim_end().len() as u32);
    preprocessor.output.push(Token::new(";", end(file)));
    let declared = std::mem::take(&mut preprocessor.output);
    tokens::check_brackets(&declared)?;
    let mut scope = Scope::new(target);
    Reader::new(&declared, &mut scope).read()?;
    preprocessor.pragmas.rename_symbols(&mut scope.declarations);
    if let Some(types) = types {
        preprocessor.run(&tokens::split(&types.text, Some(types.start))?)?;
    }
    let types = type_list(&preprocessor.output, &mut scope)?;
    Ok((scope.declarations, types))
}

fn type_list(tokens: &[Token], scope: &mut Scope) -> Result<Vec<Parameter>> {
    let mut reader = Reader::new(tokens, scope);
    let list = reader.parameters()?;
    if reader.is_at_end() { Ok(list.parameters) } else { Err(reader.unexpected()) }
}
