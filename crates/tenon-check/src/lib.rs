//! Source files in, a checked program out. This crate only runs the steps, each of which is a crate of its own.
//!
//! It also passes on the types that later stages read a [`Program`] with.
//!
//! Internal to the Tenon compiler; nothing here is a stable API.

mod constants;
mod firmware;
mod library_rights;
mod linking;
mod program;

use std::sync::Arc;

pub use constants::{Computation, Compute};
pub use linking::Import;
pub use program::Program;
use rayon::prelude::*;
use tenon_base::{Diagnostic, SourceMap};
pub use tenon_body::*;
pub use tenon_borrow::{Contracts, Findings, Flow, FlowKind, Flows, Holding, Spot, Threading};
pub use tenon_names::{
    AdtId, Anchor, FunctionId, GlobalId, HeaderRequest, ImplId, Input, InterfaceId, ItemId, ItemKey, ModuleId, Owner,
    PackageId, PackageInput, RelativeSpan, Source, item_keys,
};
use tenon_names::{Loader, Names, Notes};
pub use tenon_types::*;
use tenon_typing::Constants;

use crate::constants::Runner;

/// The most functions that a thread takes at once. Without a limit, one thread ends up alone with a large last share.
const MAX_TASK: usize = 64;

pub struct Checked {
    pub sources: Arc<SourceMap>,
    pub diagnostics: Vec<Diagnostic>,
    /// `None` if there are errors.
    pub program: Option<Arc<Program>>,
}

pub fn check(input: Input, compute: Compute) -> Checked {
    check_then(input, compute, |_| {})
}

/// As [`check`], but runs the borrow verifier on an accepted program, and panics if that objects.
pub fn check_and_verify(input: Input, compute: Compute) -> Checked {
    check_then(input, compute, |findings| findings.verify())
}

fn check_then(input: Input, compute: Compute, if_accepted: impl FnOnce(Findings)) -> Checked {
    let whole_library = input.whole_library;
    match load(input, compute, |_| Notes::default()) {
        Ok(program) => {
            let findings = check_loaded(&program, whole_library);
            let failed = program.names.diagnostics.has_errors();
            if failed {
                drop(findings)
            } else {
                if_accepted(findings)
            }
            let (sources, diagnostics) = (program.sources.clone(), program.names.diagnostics.take());
            Checked { sources, diagnostics, program: (!failed).then_some(program) }
        }
        Err(names) => Checked { diagnostics: names.diagnostics.take(), sources: names.sources, program: None },
    }
}

/// Loads the modules and headers, and checks nothing yet. `notes` chooses what to record for an editor.
///
/// It fails only if the standard library lacks an item that the compiler needs.
pub fn load(
    input: Input,
    compute: Compute,
    notes: impl FnOnce(&SourceMap) -> Notes,
) -> Result<Arc<Program>, Box<Names>> {
    let mut loader = Loader::load(input);
    let registers = tenon_svd::import(&mut loader);
    let headers = tenon_headers::import(&mut loader);
    let mut names = loader.finish();
    names.notes = notes(&names.sources);
    let runner = Arc::new(Runner::new(compute));
    let for_items = runner.clone();
    let items = Items::new(names, headers, registers, Box::new(Constants(move |code| for_items.run(code))))?;
    let program = Arc::new(Program { main: validate::find_main(&items), bodies: BodyTable::new(&items), items });
    runner.program.get_or_init(|| Arc::downgrade(&program));
    Ok(program)
}

/// Checks declarations, then bodies, then borrows. Unless `whole_library` is set, a function of the standard library is
/// checked only once something asks for its body.
pub fn check_loaded(Program { items, bodies, .. }: &Program, whole_library: bool) -> Findings<'_> {
    let functions =
        validate::resolve_declarations(items, |module| whole_library || !items.names.modules.in_std(module));
    functions.par_iter().with_max_len(MAX_TASK).for_each(|&function| {
        validate::validate_function(items, function);
        bodies.get(items, function);
    });
    if whole_library {
        library_rights::check(items, bodies);
    }
    tenon_borrow::check(items, bodies, functions)
}
