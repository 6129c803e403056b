//! Adds C's ELF objects and static libraries to a program.
//!
//! It chooses the members that are needed (`load`), finds their sections that are reached (`reach`), and copies those
//! into the program's own [`Object`] (`place`), with their relocations in its terms (`relocate`). `tenon-image` then
//! writes that as it would any other.
//!
//! Internal to the Tenon compiler; nothing here is a stable API.

mod cpus;
mod file;
mod frames;
mod load;
mod place;
mod reach;
mod relocate;

use tenon_image::{Object, SymbolId};

/// An object or an archive.
pub struct Input<'a> {
    pub name: String,
    pub bytes: &'a [u8],
    /// It is searched only for what no other input and no shared library has, as `libgcc.a` is.
    pub is_fallback: bool,
}

/// What a shared library has under some name.
pub enum Shared {
    Function,
    ThreadLocal,
    Variable {
        size: u64,
        align: u64,
        /// All of its names.
        names: Vec<String>,
    },
}

pub struct Request<'a> {
    pub inputs: &'a [Input<'a>],
    pub shared: &'a dyn Fn(&str) -> Option<Shared>,
    /// Whether an import of the program is meant to come from a shared library, even if an archive has it too.
    pub prefers_shared: &'a dyn Fn(&str) -> bool,
    pub is_library: bool,
}

/// A symbol that C's code wants from outside the inputs.
pub struct Need {
    pub symbol: SymbolId,
    pub input: usize,
    /// The first object or member that wants it.
    pub file: String,
    /// No library on this machine has it, and it will not do to trust that one on the target does.
    pub is_missing: bool,
}

#[derive(Debug)]
pub struct Error {
    pub input: usize,
    /// The object or member at fault.
    pub file: String,
    /// One or more lines.
    pub reason: String,
}

type Result<T> = std::result::Result<T, Error>;

/// Defines those of the object's imports that the inputs have.
pub fn link(object: &mut Object, request: &Request) -> Result<Vec<Need>> {
    let cpu = cpus::of(object);
    let loaded = load::load(object, cpu, request)?;
    let reached = reach::reach(object, &loaded)?;
    let mut output = place::Output::new(object, cpu, request, &loaded);
    output.place_sections(&reached)?;
    output.relocate_sections(&reached)?;
    output.add_frames(&reached)?;
    output.finish()
}
