//! Lowers the control-flow graph of one function or closure, for one set of type arguments.
//!
//! A small local that is assigned once and never borrowed becomes SSA values directly. Every other local gets a stack
//! slot, which the optimiser promotes where it can. The blocks arrive in an order where each definition precedes its
//! uses. A block that a constant branch skips is not lowered, so the functions that it calls are not compiled.

mod closures;
mod exits;
mod places;
mod rvalues;
mod variables;
mod volatile;
mod wide;

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use tenon_base::IdVec;
use tenon_check::{
    Anchor, BlockId, Body, BodyId, FunctionId, FunctionKind, GlobalId, Inlining, Local, Statement, StatementKind, Ty,
    TyKind,
};
use tenon_ir::{Block, Slot, Value};

use crate::context::{Context, Lowered, Usage, has_become};
use crate::emit::{self, Address, Argument, Destination, Emitter, Held, Ownership, Passing};
use crate::item::{self, Item, Product, References};
use crate::repr::Repr;

#[derive(Clone, Copy)]
enum Storage {
    Unset,
    /// The local is held as SSA values, which start at this index in [`Translator::scalars`].
    Scalars(u32),
    Memory(Memory),
}

#[derive(Clone, Copy)]
struct Memory {
    address: Address,
    /// The local's own stack slot. A parameter, or a local that shares another's memory, has none.
    slot: Option<Slot>,
    /// Another local or the caller reads this memory too, so it must not be given to a callee to overwrite.
    is_shared: bool,
    /// The storage has begun, and has not been assigned or borrowed since, so no pointer to it exists.
    is_fresh: bool,
}

impl Memory {
    fn at(address: Address) -> Memory {
        Memory { address, slot: None, is_shared: false, is_fresh: false }
    }
}

struct Translator<'a> {
    emit: Emitter<'a>,
    function: FunctionId,
    body_id: BodyId,
    body: &'a Body,
    /// What the spans in `body` are relative to.
    anchor: Anchor,
    usage: Option<Arc<Usage>>,
    storage: IdVec<Local, Storage>,
    scalars: Vec<Value>,
    /// The IR block for each block that a lowered exit has targeted so far.
    blocks: IdVec<BlockId, Option<Block>>,
    result: Destination<'a>,
    /// The block that a self tail call jumps to. Its parameters are the scalars of the function's small parameters.
    restart: Option<Block>,
    /// The memory of the large parameters.
    large_parameters: Vec<(Address, &'a Repr)>,
    /// This is an [`Item::Spread`], whose large parameters are in its own frame rather than its caller's.
    is_spread: bool,
    shows_variables: bool,
    /// The locals that have debug information already.
    described: FxHashSet<Local>,
    /// The locals that hold the address of a static, and which static. Kept only to find volatile accesses.
    statics: FxHashMap<Local, GlobalId>,
}

pub fn lower(
    context: &Context,
    item: &Item,
    function: FunctionId,
    body_id: BodyId,
    types: &[Ty],
) -> Lowered<(Product, References)> {
    let (declared, body) = (context.program.function(function), context.body(function, body_id)?);
    let is_closure = body_id != BodyId::FUNCTION;
    let span = if is_closure { declared.anchor().absolute(body.span) } else { declared.span };
    let mut emit = Emitter::new(context, types, span);
    emit.is_users_code = !context.program.names.modules.in_std(declared.module);
    if !is_closure {
        emit.references
            .add_obligation(item::promises(context.program, function), span, || Item::function(function, types.into()));
    }
    let result = emit.repr(body.locals[Local::RESULT].ty)?;
    let mut translator = Translator {
        result: emit.declare_result(result),
        emit,
        function,
        body_id,
        body,
        anchor: declared.anchor(),
        usage: None,
        storage: IdVec::filled(Storage::Unset, body.locals.len()),
        scalars: Vec::with_capacity(body.locals.len()),
        blocks: IdVec::filled(None, body.blocks.len()),
        restart: None,
        large_parameters: Vec::new(),
        is_spread: matches!(item, Item::Spread(..)),
        // Showing variables puts each in a slot. That is useless in an inlined function, and the library's cold code
        // reports traps, so its frames must stay small.
        shows_variables: context.options.variables
            && !(declared.attributes.cold && context.program.names.modules.in_std(declared.module))
            && (is_closure || matches!(declared.attributes.inlining, Inlining::Auto | Inlining::Never)),
        described: FxHashSet::default(),
        statics: FxHashMap::default(),
    };
    translator.enter()?;
    for (id, block) in body.blocks.entries() {
        let Some(start) = translator.blocks[id] else { continue };
        translator.emit.ir.switch_to(start);
        for statement in body.statements_of(block) {
            translator.statement(statement)?;
        }
        if translator.emit.ir.current_block().is_some() {
            translator.exit(&block.exit)?;
        }
        translator.emit.end_temporaries();
    }
    Ok(translator.emit.finish(item, |declaration| match is_closure {
        true => {
            declaration.position = span.start;
            declaration.section = declared.attributes.section.as_deref().map(Arc::from);
        }
        false => emit::describe(declaration, declared),
    }))
}

impl<'a> Translator<'a> {
    fn enter(&mut self) -> Lowered<()> {
        let (context, body) = (self.emit.context, self.body);
        if let Some(address) = self.result.address {
            self.storage[Local::RESULT] = Storage::Memory(Memory::at(address));
            self.emit.name_parameters(1, "(result's address)");
        }
        let mut parameters = Vec::with_capacity(body.param_count as usize);
        for local in body.params() {
            let repr = self.local_repr(local)?;
            let passing = match repr.is_small {
                false if self.is_spread => Passing::Spread,
                false if context.only_reads(self.function, self.body_id, local, repr.ty)? => Passing::ReadOnly,
                _ => Passing::Owned,
            };
            let (before, declared) = (self.emit.ir.body.parameters().len(), &body.locals[local]);
            parameters.push(self.emit.declare_parameter(repr, passing)?);
            let name = match declared.is_named {
                _ if !context.options.keeps_all => continue,
                true => context.program.text(self.anchor.absolute(declared.span)),
                false if local == Local(1) && self.body_id != BodyId::FUNCTION => "(environment)",
                false => "_",
            };
            self.emit.name_parameters(self.emit.ir.body.parameters().len() - before, name);
        }
        if has_become(body) {
            self.add_restart(&mut parameters);
        }
        for (local, Argument { repr, held }) in body.params().zip(parameters) {
            match held {
                Held::Parts(parts) => self.define(local, repr, &parts)?,
                Held::Memory(address, ownership) => {
                    self.large_parameters.push((address, repr));
                    self.storage[local] =
                        Storage::Memory(Memory { is_shared: ownership != Ownership::Owned, ..Memory::at(address) });
                }
            }
        }
        if self.shows_variables {
            self.describe_parameters()?;
        }
        let is_loop = body.blocks.iter().any(|block| block.exit.successors().contains(&BlockId::ENTRY));
        if is_loop {
            let first = self.block(BlockId::ENTRY);
            self.emit.ir.jump(first, &[]);
        } else {
            self.blocks[BlockId::ENTRY] = self.emit.ir.current_block();
        }
        Ok(())
    }

    /// Passes the small parameters through a block that a tail call can jump to.
    fn add_restart(&mut self, parameters: &mut [Argument]) {
        let ir = &mut self.emit.ir;
        let restart = ir.block();
        let mut incoming = Vec::new();
        for parameter in parameters {
            if let Held::Parts(parts) = &mut parameter.held {
                incoming.extend_from_slice(parts);
                parts.iter_mut().for_each(|part| *part = ir.block_parameter(restart, ir.ty(*part)));
            }
        }
        ir.jump(restart, &incoming);
        ir.switch_to(restart);
        self.restart = Some(restart);
    }

    fn block(&mut self, id: BlockId) -> Block {
        *self.blocks[id].get_or_insert_with(|| self.emit.ir.block())
    }

    fn usage(&mut self) -> Lowered<&Usage> {
        let usage = self.usage.take().map_or_else(|| self.emit.context.usage(self.function, self.body_id), Ok)?;
        Ok(self.usage.insert(usage))
    }

    #[inline]
    fn local_repr(&mut self, local: Local) -> Lowered<&'a Repr> {
        self.emit.repr(self.body.locals[local].ty)
    }

    /// Assigns a whole small local.
    #[inline(always)]
    fn define(&mut self, local: Local, repr: &'a Repr, parts: &[Value]) -> Lowered<()> {
        let declared = &self.body.locals[local];
        let is_shown = declared.is_named && self.shows_variables;
        if (declared.assigned_once && !is_shown || repr.size == 0) && !declared.addressed {
            self.storage[local] = Storage::Scalars(self.scalars.len() as u32);
            parts.iter().for_each(|&part| self.scalars.push(part));
        } else {
            let address = self.memory(local)?.address;
            self.emit.write(address, repr, parts);
        }
        Ok(())
    }

    /// A local's memory, which is made when it is first needed.
    #[inline]
    fn memory(&mut self, local: Local) -> Lowered<Memory> {
        if let Storage::Memory(memory) = self.storage[local] { Ok(memory) } else { self.new_memory(local) }
    }

    #[inline(never)]
    fn new_memory(&mut self, local: Local) -> Lowered<Memory> {
        let (repr, declared) = (self.local_repr(local)?, &self.body.locals[local]);
        let is_constant = !repr.is_small && self.emit.context.is_copy(repr.ty);
        let constant = if is_constant { self.usage()?.constant[local] } else { None };
        let memory = match constant.map(|constant| &self.body.constants[constant].0) {
            // A constant aggregate is read straight from read-only data. `[x; n]` is not, since it would bloat the
            // executable.
            Some(table @ tenon_check::Value::Aggregate { .. }) => {
                let table = self.emit.constant(table, repr)?.location();
                Memory { is_shared: true, ..Memory::at(self.emit.in_memory(&table, repr)?) }
            }
            _ => {
                let name = declared
                    .is_named
                    .then(|| self.emit.context.program.text(self.anchor.absolute(declared.span)).into());
                let (slot, address) = self.emit.slot(repr.size, repr.align, name)?;
                Memory { slot: Some(slot), ..Memory::at(address) }
            }
        };
        self.storage[local] = Storage::Memory(memory);
        Ok(memory)
    }

    fn statement(&mut self, statement: &Statement) -> Lowered<()> {
        self.emit.at(self.anchor.absolute(statement.span));
        match statement.kind {
            StatementKind::Assign(place, ref rvalue) => {
                self.assign(place, rvalue)?;
                if self.shows_variables {
                    self.describe_variable(place.local)?;
                }
                if place.as_local() == Some(Local::RESULT) {
                    self.note_result()?;
                }
            }
            StatementKind::Drop { place, flag } => {
                let repr = self.emit.repr(self.body.place_ty(place))?;
                if repr.needs_drop {
                    self.drop(place, repr, flag)?;
                }
            }
            StatementKind::Begin(local) if self.body.locals[local].addressed => {
                let memory = self.memory(local)?;
                if let Some(slot) = memory.slot {
                    self.emit.ir.slot_start(slot);
                    self.storage[local] = Storage::Memory(Memory { is_fresh: true, ..memory });
                }
            }
            StatementKind::End(local) if self.body.locals[local].addressed => {
                if let Storage::Memory(Memory { slot: Some(slot), .. }) = self.storage[local] {
                    self.emit.ir.slot_end(slot);
                }
            }
            StatementKind::Begin(_) | StatementKind::End(_) | StatementKind::Touch(_) | StatementKind::Forget(_) => {}
        }
        self.emit.end_temporaries();
        Ok(())
    }

    /// Tells `std.thread` whether `main` or a test is failing, before its variables are dropped.
    fn note_result(&mut self) -> Lowered<()> {
        let program = self.emit.context.program;
        let Some(threads) = program.lang.threads else { return Ok(()) };
        let is_outermost =
            program.main == Some(self.function) || program.function(self.function).kind == FunctionKind::Test;
        if is_outermost
            && self.body_id == BodyId::FUNCTION
            && matches!(program.kind(self.result.repr.ty), TyKind::Fallible(_))
            && self.emit.ir.current_block().is_some()
        {
            let failure = self.local_part(Local::RESULT, 0)?;
            let (arguments, void) = (smallvec::smallvec![self.emit.word_argument(failure)], self.emit.repr(Ty::VOID)?);
            self.emit.call_named(threads.note_result, &[], arguments, Destination::small(void))?;
        }
        Ok(())
    }

    fn drop(&mut self, place: tenon_check::Place, repr: &'a Repr, flag: Option<Local>) -> Lowered<()> {
        let fork = match flag {
            Some(flag) if self.emit.ir.current_block().is_some() => {
                let (is_live, then, after) = (self.local_part(flag, 0)?, self.emit.ir.block(), self.emit.ir.block());
                self.emit.ir.branch(is_live, then, after);
                self.emit.ir.switch_to(then);
                Some(after)
            }
            _ => None,
        };
        let location = self.locate(place)?;
        self.emit.drop(&location, repr)?;
        if let Some(after) = fork {
            self.emit.ir.jump(after, &[]);
            self.emit.ir.switch_to(after);
        }
        Ok(())
    }
}
