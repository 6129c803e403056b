//! Keeps a function in ESP-IDF's instruction RAM from depending on flash behind its author's back.
//!
//! Such a function may run while the flash cache is off. C's hidden callees, `memcpy` and libgcc, are in the chip's
//! ROM. Ours are compiled with the program, and nobody can put an attribute on them.

use rustc_hash::FxHashSet;
use tenon_base::Platform;
use tenon_ir::{CALL_TABLE, Declaration, Linkage, Module, Symbol};

use crate::rounds::{Functions, referred_by};

const CODE: &str = ".iram1";
const CONSTANTS: &str = ".dram1.constants";

/// The module with the library's code and all constants that such functions reach moved to RAM, if there are any.
/// The program's own functions stay where it put them, and so does the report of a trap.
pub fn with_needs_in_ram(module: &Module, functions: &Functions) -> Option<Module> {
    if module.target.platform != Platform::Esp {
        return None;
    }
    let is_in_ram = |function: &Declaration| function.section.as_ref().is_some_and(|name| name.starts_with(CODE));
    let roots = module.functions.entries().filter(|(_, function)| is_in_ram(function));
    let mut pending: Vec<Symbol> =
        roots.flat_map(|(id, _)| referred_by(module, functions, Symbol::Function(id))).collect();
    let mut moved = FxHashSet::default();
    while let Some(symbol) = pending.pop() {
        if is_movable(module, symbol) && moved.insert(symbol) {
            pending.extend(referred_by(module, functions, symbol));
        }
    }
    let mut module = (!moved.is_empty()).then(|| module.clone())?;
    for symbol in moved {
        match symbol {
            Symbol::Function(id) => module.functions[id].section = Some(CODE.into()),
            Symbol::Global(id) => module.globals[id].section = Some(CONSTANTS.into()),
        }
    }
    Some(module)
}

fn is_movable(module: &Module, symbol: Symbol) -> bool {
    match symbol {
        Symbol::Function(id) => {
            let function = &module.functions[id];
            let source = module.sources.locate(function.position).map(|at| &module.sources.file(at.file).name);
            let is_ours = source.is_none_or(|name| name.starts_with("std/") || name == "@derive");
            is_ours && function.linkage == Linkage::Local && function.section.is_none() && !function.no_return
        }
        Symbol::Global(id) => {
            let global = &module.globals[id];
            !global.writable
                && global.linkage == Linkage::Local
                && global.section.is_none()
                && &*global.name != CALL_TABLE
        }
    }
}
