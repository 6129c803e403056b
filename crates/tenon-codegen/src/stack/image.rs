//! The stack bound of a whole image: `main`, under the deepest handler of each priority.

use std::collections::BTreeMap;

use tenon_ir::{FunctionId, Module};

use super::{Stacks, Unbounded};
use crate::vectors::{Entries, handlers};

/// What runs at one priority. `main` has 0.
#[derive(Clone, Copy, Debug)]
pub struct Level {
    pub priority: u8,
    /// The function that needs the most.
    pub function: FunctionId,
    /// With what entering a handler takes.
    pub bytes: Result<u64, Unbounded>,
}

#[derive(Clone, Debug)]
pub struct ImageStack {
    pub levels: Vec<Level>,
    /// What the hardware pushes at a fault, on top of all the levels.
    pub fault_entry: u64,
    /// The stack that reporting the fault then needs, elsewhere.
    pub fault_report: u64,
}

impl ImageStack {
    pub(crate) fn new(module: &Module, stacks: &Stacks, entries: Entries, entry_bytes: u64) -> ImageStack {
        /// If a board's console has no bound.
        const GUESS_FOR_A_REPORT: u64 = 2 << 10;
        let mut levels = BTreeMap::new();
        let mut consider = |priority, function, extra: u64| {
            let level = Level { priority, function, bytes: stacks.worst(function).map(|bytes| bytes + extra) };
            let depth = |level: &Level| level.bytes.unwrap_or(u64::MAX);
            levels
                .entry(priority)
                .and_modify(|known| *known = std::cmp::max_by_key(level, *known, depth))
                .or_insert(level);
        };
        consider(0, entries.reset, 0);
        for (handler, vector) in handlers(module) {
            consider(vector.priority, handler, entry_bytes);
            entries.around_handler.into_iter().flatten().for_each(|it| consider(vector.priority, it, entry_bytes));
        }
        ImageStack {
            levels: levels.into_values().collect(),
            fault_entry: if module.target.is_cortex_m() { entry_bytes } else { 0 },
            fault_report: stacks.worst(entries.fault).unwrap_or(GUESS_FOR_A_REPORT),
        }
    }

    pub fn bound(&self) -> Result<u64, Unbounded> {
        self.levels.iter().try_fold(self.fault_entry, |sum, level| Ok(sum.saturating_add(level.bytes?)))
    }
}
