//! Runs a program's threads one at a time, in an order that a seed decides.

use std::mem::swap;

use rustc_hash::FxHashMap;
use tenon_base::Id;
use tenon_ir::{Atomic, AtomicOp, Control, Ordering, Type, Value};

use super::{Frame, Machine, Transfer};
use crate::memory::Kind;
use crate::races::Clock;
use crate::{Halt, Reply, Stop, fault};

/// A turn takes up to two to this power of steps. Short and long turns find different faults.
const MOST_TURN_BITS: u64 = 11;
/// A turn ends after one in so many atomic instructions.
const ATOMICS_PER_TURN: u64 = 4;

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Ready,
    Waiting {
        word: u64,
        until: Option<u64>,
    },
    Ended,
}

/// While a thread runs, its frames, registers and vectors are the machine's.
#[derive(Default)]
struct Thread<'a> {
    frames: Vec<Frame<'a>>,
    registers: Vec<u64>,
    vectors: FxHashMap<usize, u128>,
    state: State,
    clock: Clock,
    thread_pointer: u64,
    cleared_at_end: u64,
}

pub(super) struct Threads<'a> {
    all: Vec<Thread<'a>>,
    /// Those that have not ended.
    living: Vec<usize>,
    pub current: usize,
    /// The step after which the next thread runs.
    pub turn_ends: u64,
    /// Nanoseconds. Each step of a turn takes one.
    now: u64,
    random: u64,
}

impl Threads<'_> {
    pub fn new() -> Self {
        let mut first = Thread::default();
        first.clock.tick(0);
        Threads { all: vec![first], living: vec![0], current: 0, turn_ends: u64::MAX, now: 0, random: 0 }
    }

    #[inline]
    pub fn has_started_one(&self) -> bool {
        self.all.len() > 1
    }

    pub fn clock(&mut self) -> &mut Clock {
        &mut self.all[self.current].clock
    }

    /// SplitMix64.
    fn below(&mut self, limit: u64) -> u64 {
        self.random = self.random.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.random ^ self.random >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ mixed >> 31) % limit
    }

    fn pick(&mut self, wanted: impl Fn(State) -> bool) -> Option<usize> {
        let found: Vec<usize> = self.living.iter().copied().filter(|&it| wanted(self.all[it].state)).collect();
        (!found.is_empty()).then(|| found[self.below(found.len() as u64) as usize])
    }

    fn wake(&mut self, address: u64) -> u64 {
        let woken = self.pick(|state| matches!(state, State::Waiting { word, .. } if word == address));
        woken.inspect(|&thread| self.all[thread].state = State::Ready).is_some().into()
    }

    /// If every thread sleeps, time jumps to the first that wakes by itself.
    fn next(&mut self) -> Option<usize> {
        let ready_at = |state| match state {
            State::Ready => Some(0),
            State::Waiting { until, .. } => until,
            State::Ended => None,
        };
        let now = self.living.iter().filter_map(|&it| ready_at(self.all[it].state)).min()?.max(self.now);
        self.now = now;
        self.pick(|state| ready_at(state).is_some_and(|time| time <= now))
    }
}

impl Machine<'_, '_> {
    /// Each seed gives another order of turns.
    pub fn seed_schedule(&mut self, seed: u64) {
        self.threads.random = seed;
    }

    fn swap_stack(&mut self, thread: usize) {
        let thread = &mut self.threads.all[thread];
        swap(&mut self.frames, &mut thread.frames);
        swap(&mut self.registers, &mut thread.registers);
        swap(&mut self.vectors, &mut thread.vectors);
    }

    fn switch_to(&mut self, thread: usize) {
        self.swap_stack(self.threads.current);
        self.swap_stack(thread);
        self.threads.current = thread;
    }

    pub(super) fn next_turn(&mut self) -> Result<(), Stop> {
        let next = self.threads.next().ok_or(Halt::Deadlock)?;
        self.switch_to(next);
        self.threads.all[next].state = State::Ready;
        if self.threads.has_started_one() {
            let bits = self.threads.below(MOST_TURN_BITS + 1);
            let steps = self.threads.below(1 << bits);
            self.threads.turn_ends = self.steps + steps;
            self.threads.now = self.threads.now.saturating_add(steps + 1);
        }
        Ok(())
    }

    pub(super) fn system_call(
        &mut self,
        frame: &Frame<'_>,
        value: Value,
        operands: &[Value],
    ) -> Result<Option<Transfer>, Stop> {
        let mut words = [0; 7];
        words.iter_mut().zip(operands).for_each(|(word, &value)| *word = self.get(frame, value));
        let current = self.threads.current;
        let (bits, ends_turn) = match self.host.system_call(&mut self.memory, words, self.threads.now)? {
            Reply::Value(bits) => (bits, false),
            Reply::ThreadId => (current as u64 + 1, false),
            Reply::Wake { word } => (self.threads.wake(word), true),
            Reply::Wait { word, nanoseconds } => {
                let until = nanoseconds.map(|time| self.threads.now.saturating_add(time));
                self.threads.all[current].state = State::Waiting { word, until };
                (0, true)
            }
            Reply::StartThread { stack, thread_pointer, cleared_at_end } => {
                let thread = Thread { thread_pointer, cleared_at_end, ..Thread::default() };
                (self.start_thread(thread, stack)?, true)
            }
            Reply::EndThread => return Ok(Some(Transfer::EndThread)),
        };
        self.registers[frame.base + value.index()] = bits & self.word.mask();
        Ok(ends_turn.then_some(Transfer::EndTurn))
    }

    /// Returns the thread's id.
    fn start_thread(&mut self, mut thread: Thread<'static>, stack: u64) -> Result<u64, Stop> {
        let entry = self.memory.load(stack, self.word)?;
        let Some((Kind::Function(function), 0)) = self.memory.kind_at(entry) else {
            return Err(fault(format_args!("cannot start a thread at {}", self.memory.describe(entry))));
        };
        self.passing = vec![self.memory.load(stack + u64::from(self.word.bytes()), self.word)?];
        let (parent, child) = (self.threads.current, self.threads.all.len());
        thread.clock = self.threads.clock().clone();
        thread.clock.tick(child);
        self.threads.clock().tick(parent);
        self.threads.all.push(thread);
        self.threads.living.push(child);
        self.switch_to(child);
        self.enter(function)?;
        self.switch_to(parent);
        Ok(child as u64 + 1)
    }

    pub(super) fn end_thread(&mut self) -> Result<(), Stop> {
        while let Some(&frame) = self.frames.last() {
            self.leave(frame)?;
        }
        let current = self.threads.current;
        let word = self.threads.all[current].cleared_at_end;
        if word != 0 {
            self.access_atomically(
                Atomic { op: AtomicOp::Store, order: Ordering::AcquireRelease },
                word,
                Type::I32,
                &[0],
            )?;
            self.threads.wake(word);
        }
        self.threads.living.retain(|&thread| thread != current);
        self.next_turn()?;
        self.threads.all[current] = Thread { state: State::Ended, ..Thread::default() };
        Ok(())
    }

    pub(super) fn atomic(
        &mut self,
        frame: &Frame<'_>,
        value: Value,
        atomic: Atomic,
        operands: &[Value],
    ) -> Result<Option<Transfer>, Stop> {
        let ty = frame.body.ty(if atomic.op == AtomicOp::Store { operands[1] } else { value });
        let bits: Vec<u64> = operands.iter().map(|&operand| self.get(frame, operand)).collect();
        self.registers[frame.base + value.index()] = self.access_atomically(atomic, bits[0], ty, &bits[1..])?;
        let ends_turn = self.threads.has_started_one() && self.threads.below(ATOMICS_PER_TURN) == 0;
        Ok(ends_turn.then_some(Transfer::EndTurn))
    }

    pub(super) fn control(
        &mut self,
        frame: &Frame<'_>,
        value: Value,
        control: Control,
        operands: &[Value],
    ) -> Result<Option<Transfer>, Stop> {
        self.registers[frame.base + value.index()] = match control {
            Control::Clone => return self.system_call(frame, value, operands),
            Control::ThreadPointer => self.threads.all[self.threads.current].thread_pointer,
            Control::SpinHint
            | Control::MaskInterrupts
            | Control::RestoreInterrupts
            | Control::Publish
            | Control::Barrier => 0,
            Control::WaitForInterrupt | Control::ReadRegister | Control::WriteRegister | Control::Semihost => {
                return Err(fault("only a chip can do this"));
            }
        };
        Ok(None)
    }
}
