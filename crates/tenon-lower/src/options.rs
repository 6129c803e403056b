//! What the driver asks of lowering.

/// The kind of file that is being built.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Output {
    /// Starts at `main`.
    Executable,
    /// An executable that runs the `test` block whose number is its argument.
    Tests,
    /// An object for C to link with, entered through its exports.
    Library,
    /// A shared library with the exports, which the compiler links itself.
    Shared,
}

impl Output {
    pub(crate) fn is_library(self) -> bool {
        matches!(self, Output::Library | Output::Shared)
    }
}

/// What to add to a module for tools, or to leave out.
#[derive(Clone, Copy, Default, Debug)]
pub struct LowerOptions {
    /// Keep all of the program's own functions, used or not, for `tenon stack` and `tenon frame`.
    pub keeps_all: bool,
    /// Describe the types, for a debugger.
    pub types: bool,
    /// Keep every named local in a slot, for a debugger. The module must not be optimised afterwards.
    pub variables: bool,
    /// Backtraces print addresses instead of names, to save space.
    pub omits_call_names: bool,
    /// C's objects may be linked in, and no loader will call their constructors.
    pub links_without_loader: bool,
}
