//! The words of a program, which decide what is taken from an SVD file.
//!
//! A register can be reached through a variable, a parameter or another package, so any word anywhere counts. One in a
//! comment brings in a part that is not needed, harmlessly.

use rustc_hash::FxHashSet;
use tenon_base::SourceFile;
use tenon_names::Loader;

/// What the names of the written types end with.
pub(crate) const TYPE: &str = "_Type";

/// No name from an SVD file is longer.
const MAX_WORD_BYTES: usize = 4096;

#[derive(Default)]
pub(crate) struct Mentions {
    words: FxHashSet<Box<str>>,
    /// `A` and `A_B`, if `A_B_Type` is a word.
    paths: FxHashSet<Box<str>>,
}

impl Mentions {
    pub fn of(loader: &Loader) -> Mentions {
        let is_library = |file: &SourceFile| {
            let path = file.name.strip_prefix("std/");
            loader.input.library.iter().any(|&(known, text)| path == Some(known) && text == file.text)
        };
        let files = loader.sources.files().iter().filter(|file| !is_library(file));
        let words = files.flat_map(|file| file.text.split(|next: char| !next.is_ascii_alphanumeric() && next != '_'));
        let mut found = Mentions::default();
        for word in words.filter(|word| (1..=MAX_WORD_BYTES).contains(&word.len())) {
            if !found.has(word) {
                found.words.insert(word.into());
                if word.ends_with(TYPE) {
                    found.paths.extend(word.match_indices('_').map(|(end, _)| word[..end].into()));
                }
            }
        }
        found
    }

    pub fn has(&self, word: &str) -> bool {
        self.words.contains(word)
    }

    /// Whether the program names the type of the part with this path, or of a part inside it.
    pub fn has_type_in(&self, path: &str) -> bool {
        self.paths.contains(path)
    }
}
