//! What the parser knows about a token and its kind does not tell. With this, the formatter needs no syntax tree.

use tenon_base::{Diagnostic, SourceFile, Span};

/// A token may have several.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Role {
    /// It stands between two operands, patterns or bounds. So does a comma that no bracket of its own encloses.
    Infix,
    /// The first token of an item, member, statement or arm.
    First,
    /// The `{` of statements.
    Block,
    /// The `{` of a `match`.
    Arms,
    /// The `{` of an `impl` or `interface`.
    Members,
}

#[derive(Default)]
pub struct Outline {
    /// By the token's position.
    pub roles: Vec<(u32, Role)>,
    /// Bodies that were skimmed.
    pub bodies: Vec<Span>,
}

impl Outline {
    /// Parses the whole file, which must have no syntax errors.
    pub fn of(file: &SourceFile) -> Result<Outline, Vec<Diagnostic>> {
        let (mut whole, mut errors) = crate::parser::outline(file, None);
        while let Some(body) = whole.bodies.pop() {
            let (part, more_errors) = crate::parser::outline(file, Some(body));
            whole.roles.extend(part.roles);
            errors.extend(more_errors);
        }
        whole.roles.sort_unstable();
        errors.sort_by_key(|error| error.primary.span);
        if errors.is_empty() { Ok(whole) } else { Err(errors) }
    }

    pub fn has(&self, position: u32, role: Role) -> bool {
        self.roles.binary_search(&(position, role)).is_ok()
    }
}
