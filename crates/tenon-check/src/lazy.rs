//! Values that are computed on first use, and the ways in which asking for one can fail to end.

use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::STACK_SIZE;

/// How many declarations may each wait for the next. Every one of them holds some of the stack.
pub(crate) const MAX_CHAIN: u32 = 1_000;

/// Why a value cannot be computed now.
#[derive(Clone, Copy)]
pub(crate) enum Knot {
    Cycle,
    Chain,
}

/// A value computed on first use, which may turn out to need itself.
pub(crate) struct Lazy<T> {
    value: OnceLock<T>,
    in_progress: AtomicBool,
    stand_in: OnceLock<Box<T>>,
}

impl<T> Default for Lazy<T> {
    fn default() -> Self {
        Lazy { value: OnceLock::new(), in_progress: AtomicBool::new(false), stand_in: OnceLock::new() }
    }
}

impl<T> Lazy<T> {
    /// One thread forces every value before any other starts, so meeting one in progress means a cycle.
    #[inline]
    pub fn force(&self, compute: impl FnOnce() -> T, stand_in: impl FnOnce(Knot) -> T) -> &T {
        self.value.get().unwrap_or_else(|| self.first_force(compute, stand_in))
    }

    #[cold]
    fn first_force(&self, compute: impl FnOnce() -> T, stand_in: impl FnOnce(Knot) -> T) -> &T {
        thread_local! {
            static WAITING: Cell<u32> = const { Cell::new(0) };
            /// Where the stack stood at the first of those that wait.
            static OUTERMOST: Cell<usize> = const { Cell::new(0) };
        }
        let waiting = WAITING.get();
        let here = (&raw const waiting).addr();
        if waiting == 0 {
            OUTERMOST.set(here);
        }
        // Each may wait from deep inside an expression, so their number alone does not bound the stack.
        if waiting == MAX_CHAIN || waiting < MAX_CHAIN && OUTERMOST.get().abs_diff(here) > STACK_SIZE / 2 {
            // A stand-in may itself ask for another value.
            WAITING.set(MAX_CHAIN + 1);
            let value = self.stand_in.get_or_init(|| Box::new(stand_in(Knot::Chain)));
            WAITING.set(waiting);
            return value;
        }
        if self.in_progress.swap(true, Ordering::Relaxed) {
            return self.stand_in.get_or_init(|| Box::new(stand_in(Knot::Cycle)));
        }
        WAITING.set(waiting + 1);
        let value = self.value.get_or_init(compute);
        WAITING.set(waiting);
        value
    }
}
