//! Whether a program runs alongside C or starts threads, which decides how its runtime starts and whether it takes locks.

use tenon_base::Platform;
use tenon_check::{FunctionKind, Program};

use crate::options::Output;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Hosting {
    /// The compiler itself links the program with the C library.
    pub uses_c: bool,
    /// It starts threads, or C can call into it: on any thread, or from an interrupt.
    pub is_threaded: bool,
}

impl Hosting {
    /// A first guess, from the declarations. If lowering finds that reachable code needs less or more, it runs again.
    pub fn guess(program: &Program, output: Output) -> Hosting {
        let has_exports = || {
            let mut functions = program.function_ids().map(|id| program.function(id));
            functions.any(|it| matches!(it.kind, FunctionKind::Export(_)) && !program.names.modules.in_std(it.module))
        };
        let calls_back = program.target.is_chip() && has_exports();
        Hosting::new(program, output, !program.imports().is_empty(), calls_back, program.lang.threads.is_some())
    }

    /// Whether the reachable code may need another hosting than the guess.
    pub fn is_in_doubt(self, program: &Program) -> bool {
        self.uses_c || program.lang.threads.is_some() || program.target.is_chip()
    }

    pub fn new(program: &Program, output: Output, imports: bool, calls_back: bool, starts_threads: bool) -> Hosting {
        let uses_c = match output {
            Output::Library => false,
            Output::Shared => true,
            Output::Executable | Output::Tests => imports && program.target.loads_libraries(),
        };
        let is_called = if program.target.is_chip() { calls_back } else { output.is_library() || uses_c && calls_back };
        Hosting { uses_c, is_threaded: is_called || starts_threads }
    }

    /// The library's function that an executable starts at.
    pub fn start(self, program: &Program) -> &'static str {
        if self.uses_c && program.target.platform == Platform::Linux { "start_with_c" } else { "start" }
    }
}
