//! Shows each access to the race detector, once the program has started a thread.

use tenon_ir::{Atomic, AtomicOp, Type};

use super::Machine;
use crate::memory::Kind;
use crate::races::{Access, Record};
use crate::{Stop, fault};

impl Machine<'_, '_> {
    /// The access itself has been checked already.
    #[inline]
    pub(super) fn observe(&mut self, access: Access, address: u64, size: u64) -> Result<(), Stop> {
        if self.threads.has_started_one() { self.record(access, address, size) } else { Ok(()) }
    }

    #[inline(never)]
    fn record(&mut self, access: Access, address: u64, size: u64) -> Result<(), Stop> {
        let Some((history, offset)) = self.memory.history(address) else { return Ok(()) };
        let earlier = history.add(self.threads.current, self.threads.clock(), access, offset, offset + size as usize);
        earlier.map_or(Ok(()), |earlier| Err(self.race(access.name(), earlier, address)))
    }

    /// No other thread may still be using an object that ends.
    #[inline]
    pub(super) fn observe_end(&mut self, address: u64) -> Result<(), Stop> {
        let Some(history) = self.memory.object(address).and_then(|object| object.history.take()) else { return Ok(()) };
        history.unordered(self.threads.clock()).map_or(Ok(()), |earlier| Err(self.race("the end", earlier, address)))
    }

    #[inline]
    pub(super) fn free(&mut self, address: u64, remains: Kind) -> Result<(), Stop> {
        if self.threads.has_started_one() {
            self.observe_end(address)?;
        }
        self.memory.free(address, remains);
        Ok(())
    }

    #[cold]
    fn race(&self, what: &str, earlier: Record, address: u64) -> Stop {
        let (place, thread) = (self.memory.describe(address), self.threads.current);
        let (other, other_thread) = (earlier.access.name(), earlier.thread);
        fault(format_args!("data race at {place}: {what} on thread {thread}, and {other} on thread {other_thread}"))
    }

    /// Returns what the memory held.
    pub(super) fn access_atomically(
        &mut self,
        atomic: Atomic,
        address: u64,
        ty: Type,
        values: &[u64],
    ) -> Result<u64, Stop> {
        let size = u64::from(ty.bytes());
        if !address.is_multiple_of(size) {
            return Err(fault(format_args!("an atomic of {size} bytes is at {}", self.memory.describe(address))));
        }
        let old = self.memory.load(address, ty)?;
        let new = match atomic.op {
            AtomicOp::Load => None,
            AtomicOp::Store | AtomicOp::Swap => Some(values[0]),
            AtomicOp::Add => Some(old.wrapping_add(values[0])),
            AtomicOp::CompareSwap => (old == values[0]).then(|| values[1]),
        };
        if let Some(new) = new {
            self.memory.store(address, ty, new)?;
        }
        if self.threads.has_started_one() {
            self.synchronise(atomic, address, size, new.is_some())?;
        }
        Ok(old)
    }

    fn synchronise(&mut self, atomic: Atomic, address: u64, size: u64, writes: bool) -> Result<(), Stop> {
        if let Some((history, offset)) = self.memory.history(address) {
            let released = history.released.entry(offset).or_default();
            if atomic.acquires() {
                self.threads.clock().join(released);
            }
            // Any other write goes on with the release that it read from.
            if atomic.op == AtomicOp::Store {
                *released = Default::default();
            }
            if writes && atomic.releases() {
                released.join(self.threads.clock());
            }
        }
        self.record(Access { writes, is_atomic: true }, address, size)?;
        let current = self.threads.current;
        self.threads.clock().tick(current);
        Ok(())
    }
}
