//! Runs blocks and calls, with a call stack of its own so that no program can overflow the host's.

mod execute;
mod heap;
mod load;
mod sharing;
mod threads;

use std::rc::Rc;

use rustc_hash::FxHashMap;
use tenon_base::Id;
use tenon_ir::{
    Block, Body, Call, Declaration, Edge, FunctionId, Op, Origin, Symbol, Terminator, TrapKind, Type, Value,
};

use self::load::Loaded;
use self::threads::Threads;
use crate::memory::{Kind, Memory};
use crate::races::Access;
use crate::{Halt, Host, Limits, Stop, fault};

/// Copying, filling or allocating this many bytes takes one step of fuel.
const BYTES_PER_STEP: u64 = 16;
/// What making and freeing a stack slot or a heap block costs besides its bytes, so that fuel keeps pace with time.
const OBJECT_COST: u64 = 4 * BYTES_PER_STEP;

#[derive(Clone, Copy)]
struct Frame<'a> {
    function: FunctionId,
    declaration: &'a Declaration,
    body: &'a Body,
    /// The index of the frame's first register.
    base: usize,
    block: Block,
    /// One more than the index of the instruction that runs, or that last ran.
    next: usize,
}

impl Frame<'_> {
    fn instruction(&self) -> Option<Value> {
        self.body[self.block].instructions.get(self.next.wrapping_sub(1)).copied()
    }

    fn origin(&self) -> Origin {
        self.instruction().map_or(self.body[self.block].origin, |value| self.body[value].origin)
    }
}

pub struct Machine<'a, 'h> {
    host: &'h mut dyn Host<'a>,
    word: Type,
    memory: Memory,
    addresses: FxHashMap<Symbol, u64>,
    /// By function id.
    functions: Vec<Option<Rc<Loaded<'a>>>>,
    frames: Vec<Frame<'a>>,
    registers: Vec<u64>,
    /// Values on their way to a block, a callee or a caller.
    passing: Vec<u64>,
    copying: Vec<u8>,
    /// The values of the registers that hold vectors.
    vectors: FxHashMap<usize, u128>,
    threads: Threads<'a>,
    live_blocks: u64,
    steps: u64,
    /// Its fuel goes down as bytes are moved, while instructions count up in `steps`.
    limits: Limits,
}

impl<'a, 'h> Machine<'a, 'h> {
    pub fn new(host: &'h mut dyn Host<'a>, word: Type, limits: Limits) -> Machine<'a, 'h> {
        Machine {
            host,
            word,
            memory: Memory::new(word, limits.memory),
            limits,
            addresses: FxHashMap::default(),
            functions: Vec::new(),
            frames: Vec::new(),
            registers: Vec::new(),
            passing: Vec::new(),
            copying: Vec::new(),
            vectors: FxHashMap::default(),
            threads: Threads::new(),
            live_blocks: 0,
            steps: 0,
        }
    }

    /// Runs a function until something halts it. Arguments are bits.
    pub fn call(&mut self, function: FunctionId, arguments: &[u64]) -> Halt {
        let mut state = self.function(function).and_then(|loaded| {
            let parameters = &loaded.callee.declaration.signature.parameters;
            if parameters.len() != arguments.len() {
                return Err(fault("the function takes another number of arguments"));
            }
            self.passing = arguments.iter().zip(parameters).map(|(bits, it)| bits & it.ty.mask()).collect();
            self.enter(function)
        });
        loop {
            match state {
                Ok(()) => state = self.run_frame(),
                Err(stop) => return *stop,
            }
        }
    }

    pub fn memory(&mut self) -> &mut Memory {
        &mut self.memory
    }

    pub fn into_memory(self) -> Memory {
        self.memory
    }

    /// The calls that have not returned, outermost first, each with the place that it has got to.
    pub fn calls(&self) -> impl DoubleEndedIterator<Item = (FunctionId, Origin)> {
        self.frames.iter().map(|frame| (frame.function, frame.origin()))
    }

    /// After a [`Halt::Import`] of a function, what it was called with.
    pub fn arguments(&self) -> &[u64] {
        &self.passing
    }

    /// Heap blocks that have not been released.
    pub fn live_blocks(&self) -> u64 {
        self.live_blocks
    }

    /// Instructions and terminators that have run.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// Takes the fuel for work on so many bytes.
    #[inline]
    fn charge(&mut self, bytes: u64) -> Result<(), Stop> {
        if self.limits.counts_bytes {
            self.limits.fuel = self.limits.fuel.saturating_sub(bytes / BYTES_PER_STEP);
        }
        if self.steps > self.limits.fuel { Err(Box::new(Halt::OutOfFuel)) } else { Ok(()) }
    }

    /// Calls a function with the arguments in `self.passing`.
    fn enter(&mut self, function: FunctionId) -> Result<(), Stop> {
        let template = self.function(function)?;
        let callee = template.callee;
        if let Some(role) = callee.heap_role
            && self.run_heap_function(role)?
        {
            return self.deliver_results();
        }
        let Some(body) = callee.body else {
            let is_heap = callee.heap_role.is_some();
            return Err(Box::new(if is_heap { Halt::OutOfMemory } else { Halt::Import(Symbol::Function(function)) }));
        };
        let base = self.registers.len();
        if self.frames.len() > self.limits.depth {
            return Err(Box::new(Halt::TooDeep));
        }
        if size_of_val(&*self.registers) as u64 > self.limits.memory / 2 {
            return Err(Box::new(Halt::OutOfMemory));
        }
        // Fuel is otherwise checked only at terminators, which endless recursion might never reach.
        self.charge(OBJECT_COST + template.registers.len() as u64)?;
        self.registers.extend_from_slice(&template.registers);
        for (slot, data) in body.slots.entries() {
            let address = self.memory.allocate(template.slot_kinds[slot], data.size.into(), data.align);
            self.registers.push(address.ok_or(Halt::OutOfMemory)?);
            self.charge(OBJECT_COST + u64::from(data.size))?;
        }
        let registers = &mut self.registers[base..];
        for &(value, slot) in &template.slot_addresses {
            registers[value.index()] = registers[body.values.len() + slot.index()];
        }
        for (parameter, &bits) in body.parameters().iter().zip(&self.passing) {
            registers[parameter.index()] = bits;
        }
        self.frames.push(Frame { function, declaration: callee.declaration, body, base, block: Body::ENTRY, next: 0 });
        Ok(())
    }

    fn leave(&mut self, frame: Frame<'a>) -> Result<(), Stop> {
        for index in frame.base + frame.body.values.len()..self.registers.len() {
            self.free(self.registers[index], Kind::DeadSlot)?;
        }
        self.registers.truncate(frame.base);
        self.frames.pop();
        Ok(())
    }

    /// Stores the values in `self.passing` as the results of the pending call.
    fn deliver_results(&mut self) -> Result<(), Stop> {
        let Some(caller) = self.frames.last() else { return Err(Box::new(Halt::Returned(self.passing.clone()))) };
        let call = caller.instruction().filter(|&call| matches!(caller.body.op(call), Op::Call(_)));
        let call = call.ok_or_else(|| fault("the trap function returned"))?;
        // A constant runs before impls are checked against their interfaces.
        if caller.body.results(call).count() != self.passing.len() {
            return Err(fault("a function returned another number of results than its caller expects"));
        }
        self.registers[caller.base + call.index() + 1..][..self.passing.len()].copy_from_slice(&self.passing);
        Ok(())
    }

    fn copy(&mut self, to: u64, from: u64, size: u64) -> Result<(), Stop> {
        self.copying.clear();
        self.copying.extend_from_slice(self.memory.read(from, size)?);
        self.memory.write(to, size)?.copy_from_slice(&self.copying);
        self.observe(Access::READ, from, size)?;
        self.observe(Access::WRITE, to, size)?;
        self.charge(2 * size)
    }

    #[inline]
    fn get(&self, frame: &Frame<'_>, value: Value) -> u64 {
        self.registers[frame.base + value.index()]
    }

    fn pass(&mut self, frame: &Frame<'_>, values: &[Value]) {
        self.passing.clear();
        self.passing.extend(values.iter().map(|value| self.registers[frame.base + value.index()]));
    }

    /// Runs the innermost frame until it calls, returns or traps, or its thread's turn ends.
    fn run_frame(&mut self) -> Result<(), Stop> {
        let depth = self.frames.len() - 1;
        let mut frame = self.frames[depth];
        let transfer = self.run_blocks(&mut frame);
        self.frames[depth] = frame;
        match transfer? {
            Transfer::Call(function) => self.enter(function),
            Transfer::TailCall(function) => {
                self.leave(frame)?;
                self.enter(function)
            }
            Transfer::Return if frame.declaration.no_return => Err(fault("a function that never returns returned")),
            Transfer::Return => {
                self.leave(frame)?;
                self.deliver_results()
            }
            Transfer::EndTurn => self.next_turn(),
            Transfer::EndThread => self.end_thread(),
            Transfer::Trap(kind, details) => {
                let position = frame.origin().position;
                let details = if kind.has_details() { details.map(|bits| bits & self.word.mask()) } else { [0; 2] };
                let (handler, place) =
                    self.host.trap_handler(position).ok_or(Halt::Trapped { kind, position, details })?;
                self.passing = [kind as u32 | place[0] << 8, place[1], place[2]].map(u64::from).into();
                self.passing.extend(details);
                self.enter(handler)
            }
        }
    }

    fn run_blocks(&mut self, frame: &mut Frame<'a>) -> Result<Transfer, Stop> {
        let body = frame.body;
        loop {
            let block = &body[frame.block];
            for &value in &block.instructions[frame.next..] {
                frame.next += 1;
                self.steps += 1;
                if let Some(transfer) = self.execute(frame, value)? {
                    return Ok(transfer);
                }
            }
            frame.next += 1;
            self.steps += 1;
            if self.steps > self.limits.fuel {
                return Err(Box::new(Halt::OutOfFuel));
            }
            let Edge { block: target, arguments } = match &block.terminator {
                Terminator::Jump(edge) => *edge,
                Terminator::Branch { condition, edges } => edges[usize::from(self.get(frame, *condition) == 0)],
                Terminator::Switch(switch) => switch.edges[switch.edge_for(self.get(frame, switch.value))],
                Terminator::Return(values) => {
                    self.pass(frame, body.list(*values));
                    return Ok(Transfer::Return);
                }
                Terminator::TailCall(call) => {
                    let results = frame.declaration.signature.results.iter().copied();
                    return self.prepare_call(frame, call, results).map(Transfer::TailCall);
                }
                Terminator::Trap { kind, details } => {
                    let details = details.map_or([0; 2], |details| details.map(|value| self.get(frame, value)));
                    return Ok(Transfer::Trap(*kind, details));
                }
                Terminator::Unreachable => return Err(fault("reached `unreachable`")),
            };
            self.pass(frame, body.list(arguments));
            for (parameter, &bits) in body[target].parameters.iter().zip(&self.passing) {
                self.registers[frame.base + parameter.index()] = bits;
            }
            if !self.vectors.is_empty() {
                self.pass_vectors(frame, body.list(arguments), &body[target].parameters);
            }
            (frame.block, frame.next) = (target, 0);
            if self.steps > self.threads.turn_ends {
                return Ok(Transfer::EndTurn);
            }
        }
    }

    fn prepare_call(
        &mut self,
        frame: &Frame<'_>,
        call: &Call,
        results: impl Iterator<Item = Type>,
    ) -> Result<FunctionId, Stop> {
        let arguments = frame.body.list(call.arguments);
        self.pass(frame, arguments);
        if let Some(function) = frame.body.direct_callee(call) {
            return Ok(function);
        }
        let address = self.get(frame, call.callee);
        let Some(Kind::Function(function)) = self.memory.object(address).map(|object| object.kind) else {
            return Err(fault(format_args!("cannot call {}", self.memory.describe(address))));
        };
        let callee = self.function(function)?.callee.declaration;
        let fits = callee.signature.accepts(arguments.iter().map(|&value| frame.body.ty(value)), results)
            && callee.signature.foreign.is_some() == call.foreign.is_some();
        if fits { Ok(function) } else { Err(fault(format_args!("called `{}` with another signature", callee.name))) }
    }
}

/// How control leaves a frame. The arguments or results are in `Machine::passing`.
enum Transfer {
    Call(FunctionId),
    TailCall(FunctionId),
    Return,
    Trap(TrapKind, [u64; 2]),
    EndTurn,
    EndThread,
}
