//! Runs a module in memory: the oracle for lowering, the optimiser and the back ends.
//!
//! `tenon-interpret` runs the code, and whatever the IR leaves undefined ends the run with a [`Fault`]. Linux is
//! emulated, so a run touches nothing outside itself.

mod linux;

use std::collections::BTreeMap;
use std::fmt;

use tenon_base::Id;
use tenon_interpret::{Callee, Halt, HeapRole, Host, Limits, Machine, Memory, Reply, Stop, fault};
use tenon_ir::{FunctionId, Global, GlobalId, Module, Origin, Symbol, TrapKind};

use self::linux::Linux;

/// The program's arguments, input and limits.
#[derive(Clone, Debug)]
pub struct Options {
    /// The program's name first.
    pub arguments: Vec<Vec<u8>>,
    /// Each entry is `NAME=value`.
    pub environment: Vec<Vec<u8>>,
    pub stdin: Vec<u8>,
    /// Contents by path. Paths are only names: there are no folders.
    pub files: BTreeMap<Vec<u8>, Vec<u8>>,
    /// How many instructions may run.
    pub fuel: u64,
    /// Decides the order in which threads run.
    pub schedule: u64,
    /// Runs the program's allocator, and not the one that knows every block.
    pub uses_own_heap: bool,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            arguments: vec![b"program".to_vec()],
            environment: Vec::new(),
            stdin: Vec::new(),
            files: BTreeMap::new(),
            fuel: 10_000_000_000,
            schedule: 0,
            uses_own_heap: false,
        }
    }
}

/// Undefined behaviour, or something that the interpreter cannot do, such as a call into C.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Fault {
    pub message: String,
    /// Functions and their source places, innermost first.
    pub backtrace: Vec<String>,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Ending {
    /// By a system call. A trap ends this way too, if the runtime has a trap function.
    Exited(u8),
    /// The first function returned these bits.
    Returned(Vec<u64>),
    /// A trap without a trap function. The details are 0 if the kind has none.
    Trapped {
        kind: TrapKind,
        position: u32,
        details: [u64; 2],
    },
    OutOfFuel,
    StackOverflow,
    Deadlock,
    Fault(Fault),
}

impl fmt::Display for Ending {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Ending::Exited(status) => write!(out, "exited with status {status}"),
            Ending::Returned(results) => write!(out, "returned {results:?}"),
            Ending::Trapped { kind, position, details } => write!(out, "trapped: {kind} {details:?} at {position}"),
            Ending::OutOfFuel => out.write_str("ran out of fuel"),
            Ending::StackOverflow => out.write_str("overflowed the stack"),
            Ending::Deadlock => out.write_str("deadlocked"),
            Ending::Fault(fault) => {
                write!(out, "fault: {}", fault.message)?;
                fault.backtrace.iter().try_for_each(|line| write!(out, "\n  in {line}"))
            }
        }
    }
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Outcome {
    pub ending: Ending,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    pub files: BTreeMap<Vec<u8>, Vec<u8>>,
    /// Heap blocks that were never released.
    pub live_blocks: u64,
    /// Instructions and terminators that ran.
    pub steps: u64,
}

/// Runs a verified module from its runtime's `start`, as Linux would.
pub fn run(module: &Module, options: Options) -> Outcome {
    let world = Options {
        arguments: options.arguments.clone(),
        environment: options.environment.clone(),
        ..Options::default()
    };
    run_with(module, options, |machine| {
        let Some(start) = module.runtime.start else { return *fault("the module has no start function") };
        match Linux::first_stack(module.target, &world, machine.memory()) {
            Ok(stack_pointer) => machine.call(start, &[stack_pointer]),
            Err(stop) => *stop,
        }
    })
}

/// Runs one function of a verified module. Arguments are zero-extended bits.
pub fn call(module: &Module, function: FunctionId, arguments: &[u64], options: Options) -> Outcome {
    run_with(module, options, |machine| machine.call(function, arguments))
}

fn run_with(module: &Module, options: Options, start: impl FnOnce(&mut Machine) -> Halt) -> Outcome {
    let limits = Limits { fuel: options.fuel, counts_bytes: false, memory: 1 << 30, depth: 1 << 18 };
    let schedule = options.schedule;
    let mut process = Process { module, linux: Linux::new(module.target, options) };
    let mut machine = Machine::new(&mut process, module.word(), limits);
    machine.seed_schedule(schedule);
    let halt = start(&mut machine);
    let (live_blocks, steps, backtrace) = (machine.live_blocks(), machine.steps(), backtrace(module, &machine));
    drop(machine);
    let Linux { stdout, stderr, world, exit_status, .. } = process.linux;
    let fault = |message| Ending::Fault(Fault { message, backtrace });
    let ending = match halt {
        Halt::Host => Ending::Exited(exit_status.expect("only an exit ends a run")),
        Halt::Returned(results) => Ending::Returned(results),
        Halt::Trapped { kind, position, details } => Ending::Trapped { kind, position, details },
        Halt::OutOfFuel => Ending::OutOfFuel,
        Halt::Deadlock => Ending::Deadlock,
        Halt::TooDeep | Halt::OutOfMemory => Ending::StackOverflow,
        Halt::Import(Symbol::Function(id)) => fault(format!("cannot call the import `{}`", module.functions[id].name)),
        Halt::Import(Symbol::Global(id)) => {
            fault(format!("cannot access an imported global, `{}`", module.globals[id].name))
        }
        Halt::Fault(message) => fault(message),
    };
    Outcome { ending, stdout, stderr, files: world.files, live_blocks, steps }
}

fn backtrace(module: &Module, machine: &Machine) -> Vec<String> {
    const FRAMES: usize = 16;
    let line = |name: &str, origin: Origin| match module.sources.locate(origin.position) {
        Some(at) => format!("{name} at {}:{}:{}", module.sources.file(at.file).name, at.line, at.column),
        None => name.to_owned(),
    };
    let mut lines = Vec::new();
    for (function, mut origin) in machine.calls().rev().take(FRAMES) {
        while let Some((scope, body)) = origin.scope.zip(module.bodies[function].as_ref()) {
            lines.push(line(&body.scopes[scope].callee, origin));
            origin = body.scopes[scope].call;
        }
        lines.push(line(&module.functions[function].name, origin));
    }
    lines
}

struct Process<'a> {
    module: &'a Module,
    linux: Linux,
}

impl<'a> Host<'a> for Process<'a> {
    fn function(&mut self, id: FunctionId, _: &Memory) -> Result<Callee<'a>, Stop> {
        let Module { runtime, functions, bodies, .. } = self.module;
        let roles = [
            (runtime.allocate, HeapRole::Allocate),
            (runtime.release, HeapRole::Release),
            (runtime.reallocate, HeapRole::Reallocate),
            (runtime.live_blocks, HeapRole::LiveBlocks),
        ];
        let heap_role =
            roles.into_iter().find(|role| role.0 == Some(id) && !self.linux.world.uses_own_heap).map(|role| role.1);
        Ok(Callee { declaration: &functions[id], body: bodies[id].as_ref(), heap_role })
    }

    fn global(&mut self, id: GlobalId) -> Result<Option<&'a Global>, Stop> {
        Ok(self.module.globals.get(id.index()))
    }

    fn system_call(&mut self, memory: &mut Memory, words: [u64; 7], now: u64) -> Result<Reply, Stop> {
        self.linux.system_call(memory, words, now)
    }

    fn volatile_access(&mut self) -> Result<(), Stop> {
        Ok(())
    }

    fn trap_handler(&self, position: u32) -> Option<(FunctionId, [u32; 3])> {
        let place = self.module.sources.locate(position).map_or([0; 3], |at| [at.file.0, at.line, at.column]);
        Some((self.module.runtime.trap?, place))
    }
}
