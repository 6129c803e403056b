//! Runs IR in memory. It computes the constants that call functions, and is the tests' oracle for the optimiser and the
//! back ends.
//!
//! Every access is checked, and whatever the IR leaves undefined halts the run, a data race too. The runtime's heap functions are
//! replaced by a heap that knows every block. All else that lies outside the code comes from a [`Host`], so a run
//! touches nothing of the process that it is in.
//!
//! Internal to the Tenon compiler; nothing here is a stable API.

mod machine;
mod memory;
mod races;

pub use machine::Machine;
pub use memory::{Kind, Memory};
use tenon_ir::{Body, Declaration, FunctionId, Global, GlobalId, Symbol, TrapKind};

/// The program, and the world around it. Each function and global is asked for once, when the run first needs it.
pub trait Host<'a> {
    fn function(&mut self, id: FunctionId, memory: &Memory) -> Result<Callee<'a>, Stop>;

    /// `None` if there is no such global. An unused value may refer to one that has been removed.
    fn global(&mut self, id: GlobalId) -> Result<Option<&'a Global>, Stop>;

    /// The words are the call's number and its arguments. `now` is the nanoseconds that threads have run and slept.
    fn system_call(&mut self, memory: &mut Memory, words: [u64; 7], now: u64) -> Result<Reply, Stop>;

    /// Comes before each volatile access.
    fn volatile_access(&mut self) -> Result<(), Stop>;

    /// The function that reports traps, and the file, line and column of the position. With `None`, a trap halts.
    fn trap_handler(&self, position: u32) -> Option<(FunctionId, [u32; 3])>;
}

/// The result of a system call, or what it asks of the machine, which owns the threads.
pub enum Reply {
    Value(u64),
    ThreadId,
    /// Sleeps until a `Wake` of the same address, or for so long.
    Wait {
        word: u64,
        nanoseconds: Option<u64>,
    },
    /// Wakes one thread.
    Wake {
        word: u64,
    },
    /// See [`tenon_ir::Control::Clone`] for what lies at `stack`.
    StartThread {
        stack: u64,
        thread_pointer: u64,
        cleared_at_end: u64,
    },
    EndThread,
}

#[derive(Clone, Copy)]
pub struct Callee<'a> {
    pub declaration: &'a Declaration,
    pub body: Option<&'a Body>,
    /// The machine does this itself. The body, if there is one, runs only once memory is used up.
    pub heap_role: Option<HeapRole>,
}

/// The heap functions of [`tenon_ir::Runtime`].
#[derive(Clone, Copy)]
pub enum HeapRole {
    Allocate,
    Release,
    Reallocate,
    LiveBlocks,
}

#[derive(Clone, Copy)]
pub struct Limits {
    /// How many steps may be taken. Each instruction is one.
    pub fuel: u64,
    /// So are each 16 bytes that are copied, filled or allocated. The fuel then bounds the time too.
    pub counts_bytes: bool,
    /// The most bytes in stack slots, heap blocks and globals. The frames' registers may take half as many again.
    pub memory: u64,
    /// How deep calls may nest.
    pub depth: usize,
}

/// Why a run ended.
#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Halt {
    /// The first function returned these bits.
    Returned(Vec<u64>),
    /// A trap without a handler. The details are 0 if the kind has none.
    Trapped {
        kind: TrapKind,
        position: u32,
        details: [u64; 2],
    },
    OutOfFuel,
    OutOfMemory,
    TooDeep,
    /// Every thread sleeps, with no time limit.
    Deadlock,
    /// It called a function without a body, or accessed an imported global.
    Import(Symbol),
    /// Undefined behaviour.
    Fault(String),
    /// The host ended it, and knows why.
    Host,
}

/// A [`Halt`] is boxed, so that results which may carry it stay small.
pub type Stop = Box<Halt>;

#[cold]
pub fn fault(message: impl std::fmt::Display) -> Stop {
    Box::new(Halt::Fault(message.to_string()))
}
