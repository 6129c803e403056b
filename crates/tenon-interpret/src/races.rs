//! Finds data races with vector clocks: two accesses to a byte, of which one writes, neither happens before the other,
//! and at least one is not atomic.
//!
//! Only an acquire that reads from a release orders two threads. So a race is found even in a run where the accesses
//! came in a harmless order.

use rustc_hash::FxHashMap;

/// Accesses are recorded for each aligned group of this many bytes.
const GRANULE: usize = 8;

/// For each thread, the last of its moments that is known to have passed.
#[derive(Clone, Default)]
pub(crate) struct Clock(Vec<u32>);

impl Clock {
    fn get(&self, thread: usize) -> u32 {
        self.0.get(thread).copied().unwrap_or(0)
    }

    pub fn tick(&mut self, thread: usize) {
        self.0.resize(self.0.len().max(thread + 1), 0);
        self.0[thread] += 1;
    }

    pub fn join(&mut self, other: &Clock) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        self.0.iter_mut().zip(&other.0).for_each(|(own, &theirs)| *own = theirs.max(*own));
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Access {
    pub writes: bool,
    pub is_atomic: bool,
}

impl Access {
    pub const READ: Access = Access { writes: false, is_atomic: false };
    pub const WRITE: Access = Access { writes: true, is_atomic: false };

    fn conflicts_with(self, other: Access) -> bool {
        (self.writes || other.writes) && !(self.is_atomic && other.is_atomic)
    }

    /// Whether all that conflicts with the other conflicts with this too.
    fn covers(self, other: Access) -> bool {
        (self.writes || !other.writes) && (!self.is_atomic || other.is_atomic)
    }

    pub fn name(self) -> &'static str {
        match (self.is_atomic, self.writes) {
            (false, false) => "a read",
            (false, true) => "a write",
            (true, false) => "an atomic read",
            (true, true) => "an atomic write",
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Record {
    pub thread: usize,
    pub access: Access,
    moment: u32,
    /// One bit for each byte of the granule.
    bytes: u8,
}

impl Record {
    fn is_before(&self, clock: &Clock) -> bool {
        self.moment <= clock.get(self.thread)
    }
}

/// What threads have done to one object.
#[derive(Default)]
pub(crate) struct History {
    records: FxHashMap<usize, Vec<Record>>,
    /// By offset, what a thread learns when it acquires the atomic there.
    pub released: FxHashMap<usize, Clock>,
}

impl History {
    /// Records an access, or returns an earlier one that races with it.
    pub fn add(&mut self, thread: usize, clock: &Clock, access: Access, start: usize, end: usize) -> Option<Record> {
        for granule in start / GRANULE..end.div_ceil(GRANULE) {
            let first = granule * GRANULE;
            let (from, to) = (start.saturating_sub(first), (end - first).min(GRANULE));
            let bytes = ((1u16 << to) - (1 << from)) as u8;
            let records = self.records.entry(granule).or_default();
            for record in records.iter_mut().filter(|record| record.bytes & bytes != 0) {
                if !record.is_before(clock) && access.conflicts_with(record.access) {
                    return Some(*record);
                }
                if record.is_before(clock) && access.covers(record.access) {
                    record.bytes &= !bytes;
                }
            }
            records.retain(|record| record.bytes != 0);
            records.push(Record { thread, access, moment: clock.get(thread), bytes });
        }
        None
    }

    /// An access that races with the end of the object.
    pub fn unordered(&self, clock: &Clock) -> Option<Record> {
        self.records.values().flatten().find(|record| !record.is_before(clock)).copied()
    }
}
