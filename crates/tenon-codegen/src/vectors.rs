//! What the hardware reads and runs first in a board's image: the vector table, and the stubs that enter the library.

use tenon_base::Target;
use tenon_image::{Fact, Object, Plan, RelocationKind, SectionKind, SymbolId, SymbolKind, VECTORS};
use tenon_ir::{FunctionId, IMAGE_ENTRIES, IMAGE_FACTS, Linkage, Module, Symbol};

use crate::emit::{Buffer, Emit};
use crate::link::{ENTRY_NAME, Linker};
use crate::listing::Listing;
use crate::select::Context;
use crate::stack::ImageStack;

/// How many vectors come before that of interrupt 0, on Cortex-M.
const EXCEPTIONS: i32 = 16;
/// The library's function that takes the heap's memory.
const HEAP_START: &str = "std.claim_region";

/// The library's side of the stubs. All the functions have C's convention.
#[derive(Clone, Copy)]
pub struct Entries {
    /// The table of [`Fact`]s.
    pub facts: Symbol,
    pub reset: FunctionId,
    /// Takes the stack pointer, the return address and the frame pointer. It runs on a stack at the end of RAM.
    pub fault: FunctionId,
    /// For a CPU that has one way in for all interrupts. The first gives a handler, and a word to give the second.
    pub around_handler: Option<[FunctionId; 2]>,
}

impl Entries {
    /// `None` unless the module is an image.
    pub fn of(module: &Module) -> Option<Entries> {
        module.target.board?;
        let is_export = |id: FunctionId, name: &str| {
            module.functions[id].linkage == Linkage::Export && *module.functions[id].name == *name
        };
        let [reset, fault, enter, leave] =
            IMAGE_ENTRIES.map(|name| module.functions.ids().find(|&id| is_export(id, name)));
        let facts = Symbol::Global(module.globals.ids().find(|&id| *module.globals[id].name == *IMAGE_FACTS)?);
        Some(Entries { facts, reset: reset?, fault: fault?, around_handler: enter.zip(leave).map(Into::into) })
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stub {
    /// On a CPU without a table of addresses, this has the code for all its vectors too.
    Reset,
    Fault,
}

/// What a CPU with images supplies.
pub struct ImageRules<C: Emit> {
    pub emit_stub: fn(&mut Buffer<C>, Context, Stub, Entries),
    /// The most stack that entering a handler takes, by the hardware or by the stub.
    pub entry_bytes: fn(Target) -> u64,
}

impl Linker<'_> {
    /// Gives the symbols for a reset and for a fault. They are one, if the CPU has no table of addresses.
    pub fn place_stubs<C: Emit>(
        &mut self,
        context: Context,
        rules: &ImageRules<C>,
        entries: Entries,
        mut listing: Option<&mut Listing>,
    ) -> [SymbolId; 2] {
        let has_table = self.module.target.is_cortex_m();
        let mut place = |name: &str, stub| {
            let mut buffer = Buffer::<C>::default();
            buffer.start(None, if has_table { 4 } else { 256 }, listing.is_some());
            (rules.emit_stub)(&mut buffer, context, stub, entries);
            let (code, symbol) =
                (buffer.finish().expect("a stub is short"), self.add_symbol(name.into(), SymbolKind::Function, true));
            listing.iter_mut().for_each(|listing| listing.add_entry(name, &code));
            self.place_code(symbol, (!has_table).then_some(VECTORS), &code);
            symbol
        };
        let reset = place(ENTRY_NAME, Stub::Reset);
        [reset, if has_table { place("_fault", Stub::Fault) } else { reset }]
    }

    /// Adds the tables, once all code has its symbol.
    pub fn plan_image(&mut self, entries: Entries, stubs: [SymbolId; 2], stack: &ImageStack) -> Plan {
        let (module, facts) = (self.module, self.slot(entries.facts).expect("the start-up code reads it"));
        let symbol_of = |handler| self.functions[handler].expect("a handler is a root");
        let has_stack_vector = module.target.is_cortex_m();
        let vectors = if has_stack_vector { add_table(&mut self.object, module, stubs, symbol_of) } else { stubs[0] };
        add_facts(&mut self.object, module, [facts, vectors], symbol_of);
        let has_heap =
            module.functions.entries().any(|(id, it)| *it.name == *HEAP_START && self.functions[id].is_some());
        Plan { facts, vectors, has_stack_vector, stack: stack.bound().ok(), fault_stack: stack.fault_report, has_heap }
    }
}

/// The handlers in the vector table.
pub fn handlers(module: &Module) -> impl Iterator<Item = (FunctionId, tenon_base::Vector)> {
    module.functions.entries().filter_map(|(id, function)| Some((id, function.vector?)))
}

/// Cortex-M's table. Every vector without a handler leads to `fault`.
fn add_table(
    object: &mut Object,
    module: &Module,
    [reset, fault]: [SymbolId; 2],
    symbol_of: impl Fn(FunctionId) -> SymbolId,
) -> SymbolId {
    let interrupts = module.target.board.iter().flat_map(|board| &board.interrupts);
    let mut vectors = vec![fault; (interrupts.map(|it| it.1).fold(-1, i32::max) + 1 + EXCEPTIONS) as usize];
    vectors[1] = reset;
    handlers(module).for_each(|(handler, vector)| vectors[(vector.number + EXCEPTIONS) as usize] = symbol_of(handler));
    let (section, size) = (object.section(SectionKind::ReadOnly, Some(VECTORS)), 4 * vectors.len());
    let table = object.append(section, &vec![0; size], size.next_power_of_two().max(128) as u64);
    object.symbols[table].name = "vectors".into();
    (0..)
        .step_by(4)
        .zip(vectors)
        .skip(1)
        .for_each(|(offset, to)| object.refer(table, offset, RelocationKind::Pointer, to, 0));
    table
}

/// Defines the table of [`Fact`]s, most of which the image's writer fills in. After them comes a row for each handler that
/// can be masked: its address, its number and its priority. A row of zeros ends them.
fn add_facts(
    object: &mut Object,
    module: &Module,
    [facts, vectors]: [SymbolId; 2],
    symbol_of: impl Fn(FunctionId) -> SymbolId,
) {
    let rows: Vec<_> = handlers(module).filter(|(_, vector)| vector.can_be_masked()).collect();
    let words = rows.iter().flat_map(|(_, vector)| [0, vector.number as u32, vector.priority.into()]);
    let bytes: Vec<u8> = [0; Fact::COUNT].into_iter().chain(words).chain([0]).flat_map(u32::to_le_bytes).collect();
    let section = object.section(SectionKind::ReadOnly, None);
    object.define(facts, section, &bytes, bytes.len() as u64, 4);
    object.refer(facts, Fact::Vectors.offset() as u64, RelocationKind::Pointer, vectors, 0);
    for (offset, (handler, _)) in (4 * Fact::COUNT as u64..).step_by(12).zip(rows) {
        object.refer(facts, offset, RelocationKind::Pointer, symbol_of(handler), 0);
    }
}
