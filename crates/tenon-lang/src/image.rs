//! What a build says of a board's image: how much of its flash and RAM it uses, or why it does not fit.

use tenon_base::{Board, Diagnostic, Span};
use tenon_codegen::ImageStack;
use tenon_image::{Error, Usage};
use tenon_ir::Module;

use crate::{StackStep, StackUse};

/// What `tenon stack` calls the image as a whole.
const WHOLE_IMAGE: &str = "(image)";

pub struct ImageReport {
    board: &'static Board,
    usage: Usage,
    /// Of the flash, the bytes that only give names and lines to backtraces.
    table_bytes: u64,
    /// Why the stack has no bound.
    unbounded: Option<String>,
    /// Where an ELF file holds the number of the test to run.
    pub test_offset: usize,
}

impl ImageReport {
    pub(crate) fn new(
        module: &Module,
        stack: &ImageStack,
        table_bytes: u64,
        firmware: &tenon_image::Firmware,
    ) -> Option<ImageReport> {
        let (usage, test_offset) = (firmware.usage, firmware.test_offset);
        let unbounded = stack.bound().err().map(|why| why.reason(module));
        Some(ImageReport { board: module.target.board?, usage, table_bytes, unbounded, test_offset })
    }
}

impl std::fmt::Display for ImageReport {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let (Usage { flash, variables, stack, fault_stack, heap }, Board { flash: all_flash, ram, .. }) =
            (self.usage, self.board);
        let tables = if self.table_bytes > 0 {
            format!(", of which {} are backtrace tables", self.table_bytes)
        } else {
            String::new()
        };
        writeln!(out, "flash: {flash} of {} bytes{tables}", all_flash.size)?;
        write!(
            out,
            "RAM: {} of {} bytes: {variables} of variables, {stack} of stack",
            variables + stack + fault_stack,
            ram.size
        )?;
        write!(out, "{}", if self.unbounded.is_none() { " (proved)" } else { "" })?;
        match heap {
            0 => writeln!(out, ", {fault_stack} to report a fault")?,
            _ => writeln!(out, "; the heap has {heap}")?,
        }
        self.unbounded
            .iter()
            .try_for_each(|why| writeln!(out, "the stack has no bound, so an overflow will trap: {why}"))
    }
}

pub(crate) fn explain(error: Error) -> Diagnostic {
    let diagnostic = Diagnostic::error(Span::NONE, error.to_string());
    let Error::DoesNotFit { users, .. } = error else { return diagnostic };
    let rows: String = users.iter().map(|(name, bytes)| format!("\n{bytes:>9}  {name}")).collect();
    diagnostic.note(format!("the largest users, in bytes:{rows}"))
}

/// The image as a row of `tenon stack`. Its path is the deepest function of each priority.
pub(crate) fn describe(module: &Module, stack: &ImageStack) -> StackUse {
    let step = |name: String, bytes| StackStep { name, bytes, traps: false };
    let levels = stack.levels.iter().map(|level| match level.priority {
        0 => step("main".into(), level.bytes.unwrap_or(0)),
        _ => step(module.functions[level.function].name.to_string(), level.bytes.unwrap_or(0)),
    });
    StackUse {
        name: WHOLE_IMAGE.into(),
        position: 0,
        is_own: true,
        is_in_output: true,
        frame: 0,
        worst: stack.bound().map_err(|why| why.reason(module)),
        proved: stack.bound().ok(),
        assumptions: Vec::new(),
        bound: None,
        path: levels.chain((stack.fault_entry > 0).then(|| step("(fault)".into(), stack.fault_entry))).collect(),
        arguments: Vec::new(),
    }
}
