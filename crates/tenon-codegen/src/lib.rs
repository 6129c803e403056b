//! The back end: an IR module in, a finished file out.
//!
//! [`function`] is the pipeline for one function, [`link`] gathers the results into an object, and [`cpus`] has a folder
//! for each instruction set. Internal to the Tenon compiler; nothing here is a stable API.

mod convention;
mod cpu;
mod cpus;
mod emit;
mod frame;
mod function;
mod iram;
mod layout;
mod legalise;
mod link;
mod listing;
mod machine;
mod marks;
mod options;
mod outline;
mod program;
mod regalloc;
mod register;
mod rounds;
mod sections;
mod select;
mod slot_sharing;
mod stack;
mod tables;
mod vectors;

use tenon_base::{Diagnostic, Span, Target};
use tenon_ir::Module;

pub use emit::{CallKind, CallSite};
pub use frame::{Area, AreaKind, FrameDescription, FrameStep};
pub use options::{Options, Output};
pub use outline::{Arrival, Line, Outline, Passing};
pub use program::{CompiledFunction, Program};
pub use register::{Bank, Reg};
pub use stack::{Assumption, ImageStack, Stacks, Step, Unbounded};
pub use tables::calls::has_call_names;

/// Compiles a verified module to machine code. Functions are compiled on the current Rayon pool, and the result
/// does not depend on its size.
pub fn compile(module: &Module, options: Options) -> Result<Program, Box<Diagnostic>> {
    (cpus::back_end(module.target).compile)(module, options)
}

/// What `tenon-image` needs to know of a target's CPU.
pub fn machine(target: Target) -> &'static tenon_image::Machine {
    (cpus::back_end(target).machine)(target)
}

/// Compiles a verified module to the bytes of a file.
pub fn build(module: &Module, options: Options) -> Result<Vec<u8>, Box<Diagnostic>> {
    write(compile(module, options)?, options.output)
}

/// The bytes of the file that a program was compiled for.
pub fn write(program: Program, output: Output) -> Result<Vec<u8>, Box<Diagnostic>> {
    let written = match (output, program.entry) {
        (Output::Executable, Some(entry)) => tenon_image::executable(&program.object, entry),
        (Output::Executable, None) => Err(tenon_image::Error::Undefined(link::ENTRY_NAME.to_owned())),
        (Output::Object, _) => tenon_image::relocatable(&program.object),
        (Output::SharedLibrary, _) => tenon_image::shared_library(&program.object),
        (Output::StaticLibrary, _) => tenon_image::archive(&program.object, "tenon.o"),
        (Output::Assembly, _) => Ok(program.assembly.into_bytes()),
    };
    written.map_err(|error| Diagnostic::error(Span::NONE, error.to_string()).into())
}
