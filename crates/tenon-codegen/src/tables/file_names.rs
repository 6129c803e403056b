//! The table of source file names, which the runtime indexes by file number. A name that no trap or backtrace can print
//! is left empty.

use tenon_base::{Id, OptLevel};
use tenon_image::{Object, SectionKind, SymbolId};
use tenon_ir::{Module, Origin};

use super::Inlining;
use super::calls::has_call_names;
use crate::{CallKind, CompiledFunction};

pub fn add(
    object: &mut Object,
    (symbol, section): (SymbolId, Option<&str>),
    module: &Module,
    level: OptLevel,
    functions: &[CompiledFunction],
) {
    let names_calls = has_call_names(module.target.platform, level);
    let mut names = vec![""; module.sources.files().len()];
    let mut known = 0..0;
    let mut note = |position| {
        if !known.contains(&position)
            && let Some(id) = module.sources.file_at(position)
        {
            let file = module.sources.file(id);
            (names[id.index()], known) = (&file.name, file.start..file.end());
        }
    };
    let mut seen = Vec::new();
    for function in functions {
        function.calls.iter().filter(|call| call.kind == CallKind::Trap).for_each(|call| note(call.origin.position));
        if !names_calls {
            continue;
        }
        let inlining = Inlining::of(module, function);
        let mut note_shown = |origin: Origin| note(if inlining.is_runtime(origin) { 0 } else { origin.position });
        note_shown(Origin::at(module.functions[function.function].position));
        seen.clear();
        seen.resize(inlining.scopes.len(), false);
        for call in super::calls::sites(module, function).iter() {
            note_shown(call.origin);
            inlining.unseen_around(call.origin, &mut seen).for_each(|scope| note_shown(inlining.scopes[scope].call));
        }
    }
    while names.pop_if(|name| name.is_empty()).is_some() {}
    let bytes = names.join("\0") + "\0";
    let section = object.section(SectionKind::ReadOnly, section);
    object.define(symbol, section, bytes.as_bytes(), bytes.len() as u64, 1);
}
