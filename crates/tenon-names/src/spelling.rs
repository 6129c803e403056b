//! "Did you mean": finds the name that a misspelt one was probably meant to be.

use tenon_base::{Diagnostic, Span};

/// How many characters must be inserted, removed, replaced or swapped to turn one word into the other.
pub fn edit_distance(first: &str, second: &str) -> usize {
    strsim::osa_distance(first, second)
}

/// The candidate that `wanted` is most likely a misspelling of.
fn closest<'a>(wanted: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let tolerance = wanted.len().max(3) / 3;
    let distance = |candidate: &str| {
        if candidate.eq_ignore_ascii_case(wanted) { 0 } else { edit_distance(wanted, candidate) }
    };
    let score = |name: &str| {
        let is_near = name.len().abs_diff(wanted.len()) <= tolerance;
        let misspelt = is_near.then(|| distance(name)).filter(|&edits| edits <= tolerance && edits < wanted.len());
        // A missing word is less likely than one slip, and more likely than two.
        misspelt.map(|edits| 2 * edits).or_else(|| lacks_inner_word(wanted, name).then_some(3))
    };
    let scored = candidates.into_iter().filter(|&name| name != wanted).filter_map(|name| Some((score(name)?, name)));
    scored.min().map(|(_, name)| name)
}

/// Whether `short` is `long` with a middle word left out, as `is_digit` is for `is_ascii_digit`.
fn lacks_inner_word(short: &str, long: &str) -> bool {
    let gap = |at: usize| long.strip_prefix(&short[..=at])?.strip_suffix(&short[at..]);
    short.match_indices('_').any(|(at, _)| at > 0 && gap(at).is_some_and(|word| !word.contains('_')))
}

/// Adds a fix if the name at `span` looks like one of the candidates.
pub fn suggest<'a>(
    diagnostic: Diagnostic,
    (span, wanted): (Span, &str),
    candidates: impl IntoIterator<Item = &'a str>,
) -> Diagnostic {
    match closest(wanted, candidates) {
        Some(name) => diagnostic.fix(format!("did you mean `{name}`?"), span, name),
        None => diagnostic,
    }
}
