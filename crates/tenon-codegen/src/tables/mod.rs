//! What lets others read the machine code: the runtime's backtraces, unwinders, and debuggers.

pub mod calls;
mod dwarf;
mod dwarf_types;
pub mod file_names;
mod section_writer;
pub mod thread_stacks;
mod unwind;
mod unwind_index;

use tenon_base::{Diagnostic, Platform, Span};
use tenon_image::{Definition, Object, SymbolId};
use tenon_ir::{Module, Origin, ScopeId};

use crate::{CompiledFunction, Output, Reg};

/// Adds the unwind tables that are not Windows' own, and any debug information. All code must have its place.
pub fn add(
    object: &mut Object,
    module: &Module,
    output: Output,
    entry: Option<SymbolId>,
    dwarf_register: fn(Reg) -> u16,
    functions: &[CompiledFunction],
) -> Result<(), Box<Diagnostic>> {
    let registers = unwind::Registers::of(module.target, dwarf_register);
    let mut add_all = || {
        let is_loaded = !matches!(output, Output::Object | Output::StaticLibrary);
        match module.target.platform {
            Platform::Linux | Platform::Darwin => unwind::add_eh_frame(object, registers, entry, functions, is_loaded)?,
            // Nothing on a chip would read them, and its memory is scarce.
            Platform::Esp | Platform::Bare if module.debug.is_some() => {
                unwind::add_debug_frame(object, registers, functions)?
            }
            Platform::Esp | Platform::Bare | Platform::Windows => {}
        }
        module
            .debug
            .as_ref()
            .map_or(Ok(()), |debug| dwarf::add(object, registers.stack_pointer, module, debug, functions))
    };
    let refusal = |error| Diagnostic::error(Span::NONE, format!("cannot write the unwind or debug tables: {error}"));
    add_all().map_err(|error: gimli::write::Error| refusal(error).into())
}

fn place(object: &Object, symbol: SymbolId) -> Definition {
    object.symbols[symbol].definition.expect("all code has its place")
}

/// The inlined calls of one function, as people should see them.
#[derive(Clone, Copy)]
struct Inlining<'a> {
    scopes: &'a tenon_base::IdVec<ScopeId, tenon_ir::Scope>,
    /// The function only adapts another to C's convention or to a closure's, and the source does not show it.
    is_adapter: bool,
    is_runtime: bool,
}

impl<'a> Inlining<'a> {
    fn of(module: &'a Module, function: &CompiledFunction) -> Inlining<'a> {
        let (declared, body) = (&module.functions[function.function], &module.bodies[function.function]);
        let scopes = &body.as_ref().expect("what is compiled has a body").scopes;
        Inlining {
            scopes,
            is_runtime: declared.is_runtime,
            is_adapter: declared.signature.foreign.is_some() || is_closure_adapter(&declared.name),
        }
    }

    /// Where a scope was called from, unless only adapters lead to it.
    fn caller(self, scope: ScopeId) -> Option<Origin> {
        let mut calls =
            std::iter::successors(Some(self.scopes[scope].call), |call| Some(self.scopes[call.scope?].call));
        calls.find(|call| self.shows(call.scope))
    }

    /// Whether the code was written in a `@runtime` function, which may since have been inlined.
    fn is_runtime(self, origin: Origin) -> bool {
        origin.scope.map_or(self.is_runtime, |scope| self.scopes[scope].is_runtime) && origin.position != 0
    }

    /// The scopes around the code, from the innermost, up to one that has been seen. It marks them as seen.
    fn unseen_around(self, origin: Origin, seen: &mut [bool]) -> impl Iterator<Item = ScopeId> {
        let around = std::iter::successors(origin.scope, move |&scope| self.scopes[scope].call.scope);
        around.take_while(|scope| !std::mem::replace(&mut seen[scope.0 as usize], true))
    }

    fn shows(self, scope: Option<ScopeId>) -> bool {
        scope.map_or(!self.is_adapter, |scope| !is_closure_adapter(&self.scopes[scope].callee))
    }
}

fn is_closure_adapter(name: &str) -> bool {
    name.ends_with(".as_closure")
}
