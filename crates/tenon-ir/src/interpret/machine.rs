//! Executes instructions, with a call stack of its own so that no program can overflow the host's.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use tenon_base::{Id, IdVec};

use super::linux::Linux;
use super::memory::{GARBAGE, Kind, Memory};
use super::{Ending, Options, Outcome, Stop, fault};
use crate::analysis::Cfg;
use crate::{
    Align, BinaryOp, Block, Body, Call, CheckedOp, Contents, Edge, FunctionId, GlobalId, Instruction, Linkage, Module,
    NoWrap, Op, Origin, Slot, Symbol, Terminator, TrapKind, Type, Value, eval, lanes,
};

const MAX_DEPTH: usize = 1 << 18;
const MAX_REGISTERS: usize = 1 << 26;
const BACKTRACE_FRAMES: usize = 16;

/// What every call of one function starts from.
struct Template {
    /// One register for each value, floating ones filled in. The slots' addresses follow them.
    registers: Vec<u64>,
    slot_addresses: Vec<(Value, Slot)>,
    slot_kinds: IdVec<Slot, Kind>,
}

#[derive(Clone, Copy)]
struct Frame<'a> {
    function: FunctionId,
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

pub(super) struct Machine<'a> {
    module: &'a Module,
    word: Type,
    memory: Memory,
    linux: Linux,
    function_addresses: IdVec<FunctionId, u64>,
    global_addresses: IdVec<GlobalId, u64>,
    templates: IdVec<FunctionId, Option<Rc<Template>>>,
    frames: Vec<Frame<'a>>,
    registers: Vec<u64>,
    /// Values on their way to a block, a callee or a caller.
    passing: Vec<u64>,
    copying: Vec<u8>,
    /// The values of the registers that hold vectors.
    vectors: FxHashMap<usize, u128>,
    live_blocks: u64,
    steps: u64,
    fuel: u64,
}

impl<'a> Machine<'a> {
    pub fn new(module: &'a Module, options: Options) -> Machine<'a> {
        Machine {
            module,
            word: module.word(),
            memory: Memory::new(module.word()),
            fuel: options.fuel,
            linux: Linux::new(module.target, options),
            function_addresses: IdVec::new(),
            global_addresses: IdVec::new(),
            templates: IdVec::filled(None, module.functions.len()),
            frames: Vec::new(),
            registers: Vec::new(),
            passing: Vec::new(),
            copying: Vec::new(),
            vectors: FxHashMap::default(),
            live_blocks: 0,
            steps: 0,
        }
    }

    pub fn start(&mut self) -> Ending {
        let Some(start) = self.module.runtime.start else { return *fault("the module has no start function") };
        match self.linux.first_stack(&mut self.memory) {
            Ok(stack_pointer) => self.call(start, &[stack_pointer]),
            Err(stop) => *stop,
        }
    }

    pub fn call(&mut self, function: FunctionId, arguments: &[u64]) -> Ending {
        let parameters = &self.module.functions[function].signature.parameters;
        if parameters.len() != arguments.len() {
            return *fault("the function takes another number of arguments");
        }
        self.passing = arguments.iter().zip(parameters).map(|(bits, parameter)| bits & parameter.ty.mask()).collect();
        let mut state = self.load_module().and_then(|()| self.enter(function));
        loop {
            match state {
                Ok(()) => state = self.run_frame(),
                Err(stop) => return *stop,
            }
        }
    }

    pub fn finish(self, mut ending: Ending) -> Outcome {
        if let Ending::Fault(fault) = &mut ending {
            let sources = &self.module.sources;
            let line = |name: &str, origin: Origin| match sources.locate(origin.position) {
                Some(at) => format!("{name} at {}:{}:{}", sources.file(at.file).name, at.line, at.column),
                None => name.to_owned(),
            };
            for frame in self.frames.iter().rev().take(BACKTRACE_FRAMES) {
                let mut origin = frame.origin();
                while let Some(scope) = origin.scope {
                    fault.backtrace.push(line(&frame.body.scopes[scope].callee, origin));
                    origin = frame.body.scopes[scope].call;
                }
                fault.backtrace.push(line(&self.module.functions[frame.function].name, origin));
            }
        }
        let Linux { stdout, stderr, world, .. } = self.linux;
        Outcome { ending, stdout, stderr, files: world.files, live_blocks: self.live_blocks, steps: self.steps }
    }

    fn load_module(&mut self) -> Result<(), Stop> {
        let too_large = || fault("the module's data is too large");
        for function in self.module.functions.ids() {
            self.function_addresses
                .push(self.memory.allocate(Kind::Function(function), 0, Align::BYTE).ok_or_else(too_large)?);
        }
        for global in self.module.globals.iter() {
            self.global_addresses
                .push(self.memory.allocate(Kind::Variable, global.size(), global.align).ok_or_else(too_large)?);
        }
        for (global, &address) in self.module.globals.iter().zip(self.global_addresses.iter()) {
            let place = self.memory.write(address, global.size())?;
            match &global.contents {
                Contents::Bytes { bytes, .. } => place.copy_from_slice(bytes),
                Contents::Zeroed(_) => place.fill(0),
            }
            for relocation in global.relocations() {
                let target = match relocation.symbol {
                    Symbol::Function(id) => self.function_addresses[id],
                    Symbol::Global(id) => self.global_addresses[id],
                };
                let target = target.wrapping_add_signed(relocation.addend.into());
                self.memory.store(address + u64::from(relocation.offset), self.word, target)?;
            }
            if let Some(object) = self.memory.object(address) {
                object.kind = match global.linkage {
                    Linkage::Import => Kind::Import,
                    _ if global.writable => Kind::Variable,
                    _ => Kind::Constant,
                };
            }
        }
        Ok(())
    }

    fn template(&self, body: &Body) -> Template {
        let mut slot_kinds = IdVec::filled(Kind::Slot, body.slots.len());
        for &value in Cfg::new(body).order().iter().flat_map(|&block| &body[block].instructions) {
            if let Op::SlotStart(slot) = body.op(value) {
                slot_kinds[slot] = Kind::EndedSlot;
            }
        }
        let mut slot_addresses = Vec::new();
        // A value that is garbage may name what no longer exists.
        let initial = |(value, instruction): (Value, &Instruction)| match instruction.op {
            Op::Constant(bits) => bits,
            Op::GlobalAddress(id) => self.global_addresses.get(id.index()).copied().unwrap_or(0),
            Op::FunctionAddress(id) => self.function_addresses.get(id.index()).copied().unwrap_or(0),
            Op::SlotAddress(slot) if slot.index() < body.slots.len() => {
                slot_addresses.push((value, slot));
                0
            }
            _ => u64::from_le_bytes([GARBAGE; 8]) & instruction.ty.mask(),
        };
        Template { registers: body.values.entries().map(initial).collect(), slot_addresses, slot_kinds }
    }

    /// Calls a function with the values that are passing.
    fn enter(&mut self, function: FunctionId) -> Result<(), Stop> {
        if self.module.runtime.is_heap_function(function) && self.run_heap_function(function)? {
            return self.deliver_results();
        }
        let Some(body) = &self.module.bodies[function] else {
            return Err(fault(format_args!("cannot call the import `{}`", self.module.functions[function].name)));
        };
        let base = self.registers.len();
        if self.frames.len() > MAX_DEPTH || base > MAX_REGISTERS {
            return Err(Box::new(Ending::StackOverflow));
        }
        let template = self.templates[function].clone().unwrap_or_else(|| {
            let template = Rc::new(self.template(body));
            self.templates[function].insert(template).clone()
        });
        self.registers.extend_from_slice(&template.registers);
        for (slot, data) in body.slots.entries() {
            let address = self.memory.allocate(template.slot_kinds[slot], data.size.into(), data.align);
            self.registers.push(address.ok_or_else(|| Box::new(Ending::StackOverflow))?);
        }
        let registers = &mut self.registers[base..];
        for &(value, slot) in &template.slot_addresses {
            registers[value.index()] = registers[body.values.len() + slot.index()];
        }
        for (parameter, &bits) in body.parameters().iter().zip(&self.passing) {
            registers[parameter.index()] = bits;
        }
        self.frames.push(Frame { function, body, base, block: Body::ENTRY, next: 0 });
        Ok(())
    }

    fn leave(&mut self, frame: Frame<'a>) {
        for &address in &self.registers[frame.base + frame.body.values.len()..] {
            self.memory.free(address, Kind::DeadSlot);
        }
        self.registers.truncate(frame.base);
        self.frames.pop();
    }

    /// Hands the values that are passing to the call that waits for them.
    fn deliver_results(&mut self) -> Result<(), Stop> {
        let Some(caller) = self.frames.last() else { return Err(Box::new(Ending::Returned(self.passing.clone()))) };
        let call = caller.instruction().filter(|&call| matches!(caller.body.op(call), Op::Call(_)));
        let call = call.ok_or_else(|| fault("the trap function returned"))?;
        self.registers[caller.base + call.index() + 1..][..self.passing.len()].copy_from_slice(&self.passing);
        Ok(())
    }

    /// Returns false when memory is used up. The program's own function then runs, and reports that in its own way.
    fn run_heap_function(&mut self, function: FunctionId) -> Result<bool, Stop> {
        let runtime = &self.module.runtime;
        let result = match (Some(function), self.passing.as_slice()) {
            (role, []) if role == runtime.live_blocks => Some(self.live_blocks),
            (role, &[size, align]) if role == runtime.allocate => {
                let Some(address) = self.allocate_block(size, align)? else { return Ok(false) };
                Some(address)
            }
            (role, &[address, size, align]) if role == runtime.release => {
                self.release_block(address, size, align)?;
                None
            }
            (role, &[old, old_size, new_size, align]) if role == runtime.reallocate => {
                let Some(new) = self.allocate_block(new_size, align)? else { return Ok(false) };
                self.copy(new, old, old_size.min(new_size))?;
                self.release_block(old, old_size, align)?;
                Some(new)
            }
            _ => return Err(fault("a heap function has the wrong signature")),
        };
        self.passing.clear();
        self.passing.extend(result);
        Ok(true)
    }

    fn allocate_block(&mut self, size: u64, align: u64) -> Result<Option<u64>, Stop> {
        if !align.is_power_of_two() {
            return Err(fault(format_args!("cannot allocate with alignment {align}")));
        }
        let align = Align::new(align);
        Ok(self.memory.allocate(Kind::Block(align), size, align).inspect(|_| self.live_blocks += 1))
    }

    fn release_block(&mut self, address: u64, size: u64, align: u64) -> Result<(), Stop> {
        let found = self.memory.object(address).map(|object| (object.kind, object.bytes.len() as u64));
        if found != Some((Kind::Block(Align::new(align)), size)) {
            let place = self.memory.describe(address);
            return Err(fault(format_args!("cannot release {size} bytes of alignment {align} at {place}")));
        }
        self.memory.free(address, Kind::ReleasedBlock);
        self.live_blocks -= 1;
        Ok(())
    }

    fn copy(&mut self, to: u64, from: u64, size: u64) -> Result<(), Stop> {
        self.copying.clear();
        self.copying.extend_from_slice(self.memory.read(from, size)?);
        self.memory.write(to, size)?.copy_from_slice(&self.copying);
        Ok(())
    }

    #[inline]
    fn get(&self, frame: &Frame<'_>, value: Value) -> u64 {
        self.registers[frame.base + value.index()]
    }

    fn pass(&mut self, frame: &Frame<'_>, values: &[Value]) {
        self.passing.clear();
        self.passing.extend(values.iter().map(|value| self.registers[frame.base + value.index()]));
    }

    /// Runs the innermost frame until it calls, returns or traps.
    fn run_frame(&mut self) -> Result<(), Stop> {
        let depth = self.frames.len() - 1;
        let mut frame = self.frames[depth];
        let transfer = self.run_blocks(&mut frame);
        self.frames[depth] = frame;
        match transfer? {
            Transfer::Call(function) => self.enter(function),
            Transfer::TailCall(function) => {
                self.leave(frame);
                self.enter(function)
            }
            Transfer::Return if self.module.functions[frame.function].no_return => {
                Err(fault("a function that never returns returned"))
            }
            Transfer::Return => {
                self.leave(frame);
                self.deliver_results()
            }
            Transfer::Trap(kind, details) => {
                let position = frame.origin().position;
                let details = if kind.has_details() { details.map(|bits| bits & self.word.mask()) } else { [0; 2] };
                let handler =
                    self.module.runtime.trap.ok_or_else(|| Box::new(Ending::Trapped { kind, position, details }))?;
                let place = self.module.sources.locate(position).map_or([0; 3], |at| [at.file.0, at.line, at.column]);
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
            if self.steps > self.fuel {
                return Err(Box::new(Ending::OutOfFuel));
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
                    let results = self.module.functions[frame.function].signature.results.iter().copied();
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
        }
    }

    fn vector(&self, frame: &Frame<'_>, value: Value) -> u128 {
        match frame.body.ty(value) {
            Type::V128 => self.vectors.get(&(frame.base + value.index())).copied().unwrap_or(0),
            _ => self.get(frame, value).into(),
        }
    }

    fn set_vector(&mut self, frame: &Frame<'_>, value: Value, bits: u128) -> Result<Option<Transfer>, Stop> {
        self.vectors.insert(frame.base + value.index(), bits);
        Ok(None)
    }

    fn pass_vectors(&mut self, frame: &Frame<'_>, arguments: &[Value], parameters: &[Value]) {
        let pairs = arguments.iter().zip(parameters).filter(|&(&argument, _)| frame.body.ty(argument) == Type::V128);
        let passed: Vec<_> = pairs.map(|(&from, to)| (frame.base + to.index(), self.vector(frame, from))).collect();
        self.vectors.extend(passed);
    }

    fn prepare_call(
        &mut self,
        frame: &Frame<'_>,
        call: &Call,
        results: impl Iterator<Item = Type>,
    ) -> Result<FunctionId, Stop> {
        // Recursion without a terminator on the way ends here.
        if self.steps > self.fuel {
            return Err(Box::new(Ending::OutOfFuel));
        }
        let arguments = frame.body.list(call.arguments);
        self.pass(frame, arguments);
        if let Some(function) = frame.body.direct_callee(call) {
            return Ok(function);
        }
        let address = self.get(frame, call.callee);
        let Some(Kind::Function(function)) = self.memory.object(address).map(|object| object.kind) else {
            return Err(fault(format_args!("cannot call {}", self.memory.describe(address))));
        };
        let callee = &self.module.functions[function];
        let fits = callee.signature.accepts(arguments.iter().map(|&value| frame.body.ty(value)), results)
            && callee.signature.foreign.is_some() == call.foreign.is_some();
        if fits { Ok(function) } else { Err(fault(format_args!("called `{}` with another signature", callee.name))) }
    }

    #[inline]
    fn execute(&mut self, frame: &Frame<'_>, value: Value) -> Result<Option<Transfer>, Stop> {
        let body = frame.body;
        let Instruction { ref op, ty, no_wrap, .. } = body[value];
        let get = |value: Value| self.get(frame, value);
        let broken = |operands: &[u64]| fault(format_args!("{ty} {op:?} is undefined for {operands:#x?}"));
        let place = |address: Value, offset: i32, align: Align| {
            let address = get(address).wrapping_add_signed(offset.into()) & self.word.mask();
            let is_aligned = address & (align.bytes() - 1) == 0;
            if is_aligned { Ok(address) } else { Err(self.misaligned(address, align)) }
        };
        let bits = match *op {
            Op::Unary(op, operand) => eval::unary(op, ty, get(operand)),
            Op::Binary(op, left, right) => {
                let (left, right) = (get(left), get(right));
                let keeps_promise = no_wrap == NoWrap::default() || !wraps(op, no_wrap, ty, left, right);
                eval::binary(op, ty, left, right).filter(|_| keeps_promise).ok_or_else(|| broken(&[left, right]))?
            }
            Op::Convert(conversion, operand) => {
                eval::convert(conversion, body.ty(operand), ty, get(operand)).ok_or_else(|| broken(&[get(operand)]))?
            }
            Op::Compare(condition, left, right) => {
                eval::compare(condition, body.ty(left), get(left), get(right)).into()
            }
            Op::FloatCompare(condition, left, right) => {
                eval::float_compare(condition, body.ty(left), get(left), get(right)).into()
            }
            Op::Overflows(op, left, right) => eval::checked(op, body.ty(left), get(left), get(right)).is_none().into(),
            Op::Select { condition, then, otherwise } => get(if get(condition) != 0 { then } else { otherwise }),
            Op::Checked(op, left, right) => match eval::checked(op, ty, get(left), get(right)) {
                Some(bits) => bits,
                None => return Ok(Some(Transfer::Trap(TrapKind::Overflow, [0; 2]))),
            },
            Op::Check { condition, left, right, trap } => {
                let holds = eval::compare(condition, body.ty(left), get(left), get(right));
                return Ok((!holds).then(|| Transfer::Trap(trap, [get(left), get(right)])));
            }
            Op::Lanes(op, lane, left, right) => {
                return self.set_vector(
                    frame,
                    value,
                    lanes::evaluate(op, lane, self.vector(frame, left), self.vector(frame, right)),
                );
            }
            Op::Splat(operand) => return self.set_vector(frame, value, lanes::splat(body.ty(operand), get(operand))),
            Op::Load { address, offset, access } if ty == Type::V128 => {
                let bytes = self.memory.read(place(address, offset, access.align)?, ty.bytes().into())?;
                return self.set_vector(
                    frame,
                    value,
                    bytes.iter().rfold(0, |bits, &byte| bits << 8 | u128::from(byte)),
                );
            }
            Op::Store { address, offset, value, access } if body.ty(value) == Type::V128 => {
                let (address, bytes) = (place(address, offset, access.align)?, self.vector(frame, value).to_le_bytes());
                self.memory.write(address, bytes.len() as u64)?.copy_from_slice(&bytes);
                return Ok(None);
            }
            Op::Load { address, offset, access } => self.memory.load(place(address, offset, access.align)?, ty)?,
            Op::Store { address, offset, value, access } => {
                let (address, bits) = (place(address, offset, access.align)?, get(value));
                return self.memory.store(address, body.ty(value), bits).map(|()| None);
            }
            Op::Copy { size, .. } | Op::Fill { size, .. } if get(size) == 0 => return Ok(None),
            Op::Copy { to, from, size, align, may_overlap } => {
                let (to, from, size) = (place(to, 0, align)?, place(from, 0, align)?, get(size));
                if !may_overlap && to != from && to.abs_diff(from) < size {
                    return Err(fault("the ranges of a copy overlap"));
                }
                return self.copy(to, from, size).map(|()| None);
            }
            Op::Fill { to, byte, size, align } => {
                let (to, byte, size) = (place(to, 0, align)?, get(byte), get(size));
                self.memory.write(to, size)?.fill(byte as u8);
                return Ok(None);
            }
            Op::AtomicSwap { address, value } => {
                let (address, new) = (place(address, 0, Align::of(ty))?, get(value));
                let old = self.memory.load(address, ty)?;
                self.memory.store(address, ty, new)?;
                old
            }
            Op::SlotStart(slot) | Op::SlotEnd(slot) => {
                if let Some(object) = self.memory.object(self.registers[frame.base + body.values.len() + slot.index()])
                {
                    object.kind = if matches!(op, Op::SlotStart(_)) { Kind::Slot } else { Kind::EndedSlot };
                    object.bytes.fill(GARBAGE);
                }
                return Ok(None);
            }
            Op::Call(ref call) => {
                let results = body.results(value).map(|result| body.ty(result));
                return self.prepare_call(frame, call, results).map(|function| Some(Transfer::Call(function)));
            }
            Op::Syscall(list) => {
                let mut words = [0; 7];
                words.iter_mut().zip(body.list(list)).for_each(|(word, &value)| *word = get(value));
                self.linux.system_call(&mut self.memory, words)? & ty.mask()
            }
            _ => return Err(fault("a block lists a value that is no instruction")),
        };
        self.registers[frame.base + value.index()] = bits;
        Ok(None)
    }

    #[cold]
    fn misaligned(&self, address: u64, align: Align) -> Stop {
        fault(format_args!("an access of alignment {} is at {}", align.bytes(), self.memory.describe(address)))
    }
}

/// A way of leaving a frame's code. Arguments and results are passing.
enum Transfer {
    Call(FunctionId),
    TailCall(FunctionId),
    Return,
    Trap(TrapKind, [u64; 2]),
}

fn wraps(op: BinaryOp, promise: NoWrap, ty: Type, left: u64, right: u64) -> bool {
    CheckedOp::ALL.iter().any(|&checked| {
        let is_promised = if checked.is_signed() { promise.signed } else { promise.unsigned };
        checked.wrapping() == op && is_promised && eval::checked(checked, ty, left, right).is_none()
    })
}
