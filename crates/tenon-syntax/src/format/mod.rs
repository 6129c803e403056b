//! The formatter. It changes only white space and trailing commas, so it cannot lose a comment or change a meaning.
//!
//! [`tree`] nests the tokens by their brackets, [`layout`] says where lines may break, with [`spacing`] for the gaps,
//! and [`document`] chooses the breaks that keep lines within the width.

mod document;
mod layout;
mod spacing;
mod tree;

use tenon_base::{Diagnostic, SourceFile};

use self::document::Printer;
use crate::outline::Outline;

/// The file in Tenon's one style, or its syntax errors.
pub fn format(file: &SourceFile) -> Result<String, Vec<Diagnostic>> {
    let outline = Outline::of(file)?;
    let (mut printer, mut is_later) = (Printer::default(), false);
    // A whole file's tree and document would take a hundred times its size.
    tree::for_each_item(file, &outline, |item| {
        layout::item(&item, std::mem::replace(&mut is_later, true)).print(&mut printer);
    });
    Ok(printer.finish())
}
