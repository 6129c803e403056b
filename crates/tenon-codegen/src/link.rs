//! Compiles all functions, and links those that are reachable, with their data, into one object.

use rustc_hash::FxHashMap;
use tenon_base::{Diagnostic, Id, IdVec, ObjectFormat, Platform, Span, Target};
use tenon_image::{Machine, Object, Relocation, RelocationKind, SectionId, SectionKind, SymbolId, SymbolKind};
use tenon_ir::{
    CALL_TABLE, Contents, FILE_NAMES, FunctionId, Global, GlobalId, IMAGE_FACTS, Linkage, Module, Symbol, TEXT,
    THREAD_STACKS,
};

use crate::convention::Conventions;
use crate::emit::{Buffer, Emit, MachineCode};
use crate::function::Compiled;
use crate::legalise::legalise;
use crate::listing::Listing;
use crate::outline::{Outline, Passing};
use crate::program::{CompiledFunction, Program};
use crate::register::Reg;
use crate::rounds::{Functions, compile_all, referred_by};
use crate::sections::section_kind;
use crate::select::Context;
use crate::stack::{ImageStack, Stacks};
use crate::tables::calls::FrameChain;
use crate::vectors::{Entries, ImageRules};
use crate::{Options, Output, iram, tables};

pub const ENTRY_NAME: &str = "_start";

/// What a CPU supplies to the linker and to the unwind and debug tables.
pub trait Link: Emit {
    fn machine(target: Target) -> &'static Machine;
    /// `None` if no board has this CPU.
    const IMAGES: Option<ImageRules<Self>> = None;

    fn frame_chain(target: Target) -> FrameChain;
    fn dwarf_register(register: Reg) -> u16;

    /// Adds the tables that a Linux C library needs in an object, on a CPU where it does not read `.eh_frame`.
    fn add_own_unwind_tables(_: &mut Object, _: &[CompiledFunction]) {}

    /// Adds `.pdata` and `.xdata`. `entry` is the entry stub, with the bytes by which it lowers the stack pointer.
    fn add_windows_unwind(_: &mut Object, _entry: Option<(SymbolId, u32)>, _: &[CompiledFunction]) {
        unreachable!("no Windows target has this CPU");
    }
}

pub fn compile<C: Link>(module: &Module, options: Options) -> Result<Program, Box<Diagnostic>> {
    let legal = C::native_ops(module.target).map(|native_ops| legalise(module, native_ops)).transpose()?;
    if let Some(Err(fault)) = legal.as_ref().filter(|_| options.check).map(tenon_ir::verify) {
        return Err(Diagnostic::error(Span::NONE, format!("compiler bug: wrong legalisation: {fault}")).into());
    }
    let (original, module) = (module, legal.as_ref().unwrap_or(module));
    let conventions = Conventions::new::<C>(module);
    let context =
        Context { module, conventions: &conventions, level: options.level, far_calls: false, clobbers: &IdVec::new() };
    let mut functions = compile_all::<C>(context, options)?;
    // What must move to IRAM is known only from the finished code. Calls between sections use the long form, so compile
    // again.
    let rearranged = iram::with_needs_in_ram([original, module], &functions);
    let module = rearranged.as_ref().unwrap_or(module);
    let context = Context { module, ..context };
    if rearranged.is_some() {
        functions = compile_all::<C>(context, options)?;
    }
    let code_bytes: usize = functions.iter().flatten().map(|it| it.code.bytes.len() + it.code.align as usize).sum();
    if C::CALL_REACH.is_some_and(|reach| code_bytes as u64 >= reach) {
        functions = compile_all::<C>(Context { far_calls: true, ..context }, options)?;
    }
    let image = Entries::of(module).zip(C::IMAGES);
    let is_measured = image.is_some() || module.functions.iter().any(|function| function.kept);
    let stacks = is_measured.then(|| Stacks::measure(original, &functions));
    let image_stack = (image.as_ref().zip(stacks.as_ref())).map(|((entries, rules), stacks)| {
        ImageStack::new(module, stacks, *entries, (rules.entry_bytes)(module.target))
    });
    let measured = module.functions.ids().filter(|_| stacks.is_some());
    let passing = measured.map(|function| Passing::of([original, module], &conventions, function)).collect();
    let wants_entry = matches!(options.output, Output::Executable | Output::Assembly);
    let entry = module.runtime.start.filter(|_| wants_entry).map(|start| entry_stub::<C>(context, start, options));

    let references = functions.iter().flatten().map(|it| it.code.references.len()).sum();
    let mut linker = Linker::new(module, C::machine(module.target), options.output, (code_bytes, references));
    linker.reach_all(&functions, entry.as_ref());
    let mut listing = (options.output == Output::Assembly).then(|| Listing::new(C::LISTING_HEADER, module));
    let image = image.filter(|_| wants_entry);
    let stubs = image.as_ref().map(|(entries, rules)| linker.place_stubs(context, rules, *entries, listing.as_mut()));
    let entry = entry.map(|code| {
        listing.iter_mut().for_each(|listing| listing.add_entry(ENTRY_NAME, &code));
        linker.place_entry(code)
    });
    let entry = entry.or(stubs.map(|[reset, _]| reset));
    let mut table_bytes = 0;
    let mut reached: Vec<_> = (functions.into_vec().into_iter().enumerate())
        .filter_map(|(index, compiled)| {
            Some((FunctionId::new(index), linker.functions[FunctionId::new(index)]?, compiled?))
        })
        .collect();
    reached.sort_by_key(|&(function, ..)| module.functions[function].cold);
    let mut functions = Vec::with_capacity(reached.len());
    for (function, symbol, compiled) in reached {
        let Compiled { code, frame, .. } = *compiled;
        linker.place_code(symbol, module.functions[function].section.as_deref(), &code);
        let outline =
            listing.as_mut().map(|listing| Outline::read(&listing.add_function(function, &code), &frame.steps));
        functions.push(CompiledFunction { function, symbol, frame, calls: code.calls, origins: code.origins, outline });
    }
    for (id, global) in module.globals.entries().filter(|(_, global)| global.linkage != Linkage::Import) {
        if let Some(symbol) = linker.globals[id] {
            let table = (symbol, global.section.as_deref());
            match &*global.name {
                IMAGE_FACTS => {}
                CALL_TABLE => {
                    table_bytes += tables::calls::add(
                        &mut linker.object,
                        table,
                        module,
                        options.level,
                        C::frame_chain(module.target),
                        &functions,
                    )
                }
                FILE_NAMES => {
                    tables::file_names::add(&mut linker.object, table, module, options.level, &functions);
                    let is_for_calls = tables::calls::has_call_names(module.target.platform, options.level);
                    table_bytes +=
                        linker.object.symbols[symbol].definition.filter(|_| is_for_calls).map_or(0, |it| it.size);
                }
                THREAD_STACKS => {
                    tables::thread_stacks::add(&mut linker.object, symbol, module, stacks.as_ref(), &functions);
                }
                _ => linker.place_global(symbol, global),
            }
            listing.iter_mut().for_each(|listing| listing.add_global(id));
        }
    }
    let plan = |((entries, _), (stubs, stack))| linker.plan_image(entries, stubs, stack);
    let image = image.zip(stubs.zip(image_stack.as_ref())).map(plan);
    if module.target.format == ObjectFormat::Pe {
        // The entry stub lowers the stack pointer by this much, which also aligns it.
        let lowered = C::RETURN_ADDRESS_BYTES + entry_reserve(&conventions, module.runtime.start);
        C::add_windows_unwind(&mut linker.object, entry.map(|symbol| (symbol, lowered)), &functions);
    }
    if module.target.platform == Platform::Linux && matches!(options.output, Output::Object | Output::StaticLibrary) {
        C::add_own_unwind_tables(&mut linker.object, &functions);
    }
    tables::add(&mut linker.object, module, options.output, entry, C::dwarf_register, &functions)?;
    let assembly = listing.map_or_else(String::new, Listing::finish);
    Ok(Program {
        object: linker.finish(),
        entry,
        functions,
        assembly,
        stacks,
        image_stack,
        image,
        table_bytes,
        passing,
    })
}

fn entry_reserve(conventions: &Conventions, start: Option<FunctionId>) -> u32 {
    conventions.least_area(start, None).next_multiple_of(conventions.stack_align())
}

fn entry_stub<C: Link>(context: Context, start: FunctionId, options: Options) -> MachineCode {
    let mut buffer = Buffer::<C>::default();
    buffer.start(None, C::FUNCTION_ALIGN[0], options.output == Output::Assembly);
    // The stack pointer is the last argument. Any others are in the registers where the loader left them.
    let position = context.module.functions[start].signature.parameters.len().saturating_sub(1);
    let (argument, reserve) =
        (context.conventions.integer_arguments()[position], entry_reserve(context.conventions, Some(start)));
    C::emit_entry(&mut buffer, context, Symbol::Function(start), argument, reserve);
    buffer.finish().expect("the entry stub has no branches")
}

pub(crate) struct Linker<'a> {
    pub module: &'a Module,
    output: Output,
    pub object: Object,
    /// The object's symbol for each function and global that is reachable.
    pub functions: IdVec<FunctionId, Option<SymbolId>>,
    globals: IdVec<GlobalId, Option<SymbolId>>,
    /// Several declarations may import the same name, and an executable may also export it.
    global_names: FxHashMap<(&'a str, Linkage), SymbolId>,
    /// A local alias for each export. In a shared library, linkers reject a PC-relative reference to the export itself.
    local_aliases: FxHashMap<SymbolId, SymbolId>,
    /// How many bytes and relocations to reserve in the main code section, so that it is allocated once.
    room: (usize, usize),
}

impl<'a> Linker<'a> {
    fn new(module: &'a Module, machine: &'static Machine, output: Output, room: (usize, usize)) -> Linker<'a> {
        Linker {
            module,
            output,
            object: Object::new(module.target, machine),
            functions: IdVec::filled(None, module.functions.len()),
            globals: IdVec::filled(None, module.globals.len()),
            global_names: FxHashMap::default(),
            local_aliases: FxHashMap::default(),
            room,
        }
    }

    pub fn slot(&mut self, symbol: Symbol) -> &mut Option<SymbolId> {
        match symbol {
            Symbol::Function(id) => &mut self.functions[id],
            Symbol::Global(id) => &mut self.globals[id],
        }
    }

    fn describe(&self, symbol: Symbol) -> (&'a str, SymbolKind, Linkage) {
        let module = self.module;
        match symbol {
            Symbol::Function(id) => (&module.functions[id].name, SymbolKind::Function, module.functions[id].linkage),
            Symbol::Global(id) => (&module.globals[id].name, SymbolKind::Data, module.globals[id].linkage),
        }
    }

    pub fn add_symbol(&mut self, name: String, kind: SymbolKind, global: bool) -> SymbolId {
        self.object.symbols.push(tenon_image::Symbol { name, kind, global, definition: None })
    }

    /// Creates a symbol for everything reachable from the entry or an export. For a listing, every function counts.
    fn reach_all(&mut self, functions: &Functions, entry: Option<&MachineCode>) {
        let module = self.module;
        let mut pending: Vec<Symbol> = entry.iter().flat_map(|code| &code.references).map(|to| to.symbol).collect();
        let listed = self.output == Output::Assembly;
        let roots = module.functions.entries().filter(|(_, function)| listed || function.is_root());
        pending.extend(roots.map(|(id, _)| Symbol::Function(id)));
        let roots = module
            .globals
            .entries()
            .filter(|(_, global)| global.linkage == Linkage::Export || global.section.is_some());
        pending.extend(roots.map(|(id, _)| Symbol::Global(id)));
        while let Some(symbol) = pending.pop() {
            if self.slot(symbol).is_some() {
                continue;
            }
            let (name, kind, linkage) = self.describe(symbol);
            let global = linkage != Linkage::Local;
            let known = self.global_names.get(&(name, linkage)).copied().filter(|_| global);
            // A symbol takes more room than most literals, and no linker will read an executable's.
            let is_nameless = self.output == Output::Executable && !global && kind == SymbolKind::Data && name == TEXT;
            let id = known.unwrap_or_else(|| self.add_symbol(if is_nameless { "" } else { name }.into(), kind, global));
            if global {
                self.global_names.insert((name, linkage), id);
            }
            *self.slot(symbol) = Some(id);
            if let Symbol::Function(function) = symbol
                && let Some(library) = &module.functions[function].library
            {
                self.object.libraries.insert(id, library.to_string());
            }
            pending.extend(referred_by(module, functions, symbol));
        }
    }

    /// Whether the output is a static executable that can be made position-independent.
    fn relocates_itself(&self) -> bool {
        let imports = self.global_names.keys().any(|&(_, linkage)| linkage == Linkage::Import);
        let reached = self.module.globals.entries().filter(|&(id, _)| self.globals[id].is_some());
        let align = reached.map(|(_, global)| global.align.bytes()).max().unwrap_or(1);
        self.output == Output::Executable && !imports && self.object.can_relocate_itself(align)
    }

    /// The self-relocation code is counted as part of the entry symbol, so that the unwind tables cover it.
    fn place_entry(&mut self, mut code: MachineCode) -> SymbolId {
        let symbol = self.add_symbol(ENTRY_NAME.to_owned(), SymbolKind::Function, true);
        let section = self.object.section(SectionKind::Code, None);
        let start = self.relocates_itself().then(|| self.object.append_self_relocation(section));
        if start.is_some() {
            code.align = 1;
        }
        self.place_code(symbol, None, &code);
        if let (Some(start), Some(entry)) = (start, &mut self.object.symbols[symbol].definition) {
            entry.size += entry.offset - start;
            entry.offset = start;
        }
        symbol
    }

    pub fn place_code(&mut self, symbol: SymbolId, section_name: Option<&str>, code: &MachineCode) {
        let section = self.object.section(SectionKind::Code, section_name);
        if section_name.is_none() {
            let (bytes, relocations) = std::mem::take(&mut self.room);
            self.object.sections[section].bytes.reserve(bytes);
            self.object.sections[section].relocations.reserve(relocations);
        }
        let start = self.object.define(symbol, section, &code.bytes, code.bytes.len() as u64, code.align.into());
        if let Some(definition) = &mut self.object.symbols[symbol].definition {
            definition.offset += u64::from(code.entry);
            definition.size -= u64::from(code.entry);
        }
        self.object.mark_contents(section, start, true);
        for data in &code.data {
            self.object.mark_contents(section, start + u64::from(data.start), false);
            if (data.end as usize) < code.bytes.len() {
                self.object.mark_contents(section, start + u64::from(data.end), true);
            }
        }
        for reference in &code.references {
            self.refer(
                section,
                start + u64::from(reference.offset),
                reference.kind,
                reference.symbol,
                reference.addend,
            );
        }
    }

    fn place_global(&mut self, symbol: SymbolId, global: &Global) {
        let section = self.object.section(section_kind(global, self.module.target), global.section.as_deref());
        let bytes = match &global.contents {
            Contents::Bytes { bytes, .. } => &bytes[..],
            Contents::Zeroed(_) => &[],
        };
        let start = self.object.define(symbol, section, bytes, global.size(), global.align.bytes());
        for pointer in global.relocations() {
            self.refer(
                section,
                start + u64::from(pointer.offset),
                RelocationKind::Pointer,
                pointer.symbol,
                pointer.addend,
            );
        }
    }

    fn refer(&mut self, section: SectionId, offset: u64, kind: RelocationKind, target: Symbol, addend: i32) {
        let mut symbol = self.slot(target).expect("what is reached reaches all that it refers to");
        let (name, symbol_kind, linkage) = self.describe(target);
        if linkage == Linkage::Export && self.output != Output::Executable && kind != RelocationKind::Pointer {
            let known = self.local_aliases.get(&symbol).copied();
            symbol = known.unwrap_or_else(|| {
                let alias = self.add_symbol(format!("{name}.local"), symbol_kind, false);
                self.local_aliases.insert(symbol, alias);
                alias
            });
        }
        self.object.sections[section].relocations.push(Relocation { offset, kind, symbol, addend: addend.into() });
    }

    fn finish(mut self) -> Object {
        for (export, alias) in self.local_aliases {
            self.object.symbols[alias].definition = self.object.symbols[export].definition;
        }
        self.object
    }
}
