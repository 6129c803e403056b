//! The standard library's source, embedded in the compiler. `docs/internals/library.md` describes its layout.
//!
//! The folder is a crate because a Cargo package can only hold files from its own folder.

use tenon_base::Target;

/// The path and text of every `.tn` file in this folder, sorted by path. `build.rs` finds them.
///
/// The files of different platforms define the same names, so a compilation must use [`files`] instead.
pub const ALL_FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/files.rs"));

/// The name and text of every file in `boards/`, which is not part of any module.
pub const BOARDS: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/boards.rs"));

/// The files that make up the library on a target.
pub fn files(target: Target) -> Vec<(&'static str, &'static str)> {
    let is_for_target = |path: &str| path.trim_end_matches(".tn").split('/').all(|name| admits(name, target));
    let constants = target.board.map(|board| ("board/constants.tn", &*board.constants));
    ALL_FILES.iter().copied().filter(|(path, _)| is_for_target(path)).chain(constants).collect()
}

/// The names that may follow `use std.`.
pub fn module_names() -> impl Iterator<Item = &'static str> {
    ALL_FILES.iter().filter(|(path, _)| !path.contains('/')).map(|(path, _)| path.trim_end_matches(".tn"))
}

/// A folder or file that is named after a `@target` word, or after a family of platforms, exists only on those targets.
fn admits(name: &str, target: Target) -> bool {
    match name {
        "hosted" => !target.is_chip(),
        "chip" => target.is_chip(),
        "image" => target.board.is_some(),
        "object" => target.board.is_none(),
        word => target.matches(word).unwrap_or(true),
    }
}
