//! The table from which a chip's runtime sizes the stack of a new thread.
//!
//! Each row is two words: the address of a thread's function, and its bound in bytes. A function without a bound has no
//! row, and a row of zeros ends the table.

use tenon_image::{Object, Relocation, RelocationKind, SectionKind, SymbolId};
use tenon_ir::Module;

use crate::{CompiledFunction, Stacks};

pub fn add(
    object: &mut Object,
    table: SymbolId,
    module: &Module,
    stacks: Option<&Stacks>,
    functions: &[CompiledFunction],
) {
    let word = module.target.word_bytes() as usize;
    let threads = functions.iter().filter(|it| module.functions[it.function].is_thread);
    let rows: Vec<(SymbolId, u64)> =
        threads.filter_map(|it| Some((it.symbol, stacks?.worst(it.function).ok()?))).collect();
    let words = rows.iter().flat_map(|&(_, bound)| [0, bound.min(module.word().mask())]).chain([0, 0]);
    let bytes: Vec<u8> = words.flat_map(|bits| bits.to_le_bytes().into_iter().take(word)).collect();
    let section = object.section(SectionKind::ReadOnly, None);
    let start = object.define(table, section, &bytes, bytes.len() as u64, word as u64);
    for (offset, &(symbol, _)) in (start..).step_by(2 * word).zip(&rows) {
        object.sections[section].relocations.push(Relocation {
            offset,
            kind: RelocationKind::Pointer,
            symbol,
            addend: 0,
        });
    }
}
