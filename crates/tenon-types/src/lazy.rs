//! Values that are computed on first use, with detection of cycles and of chains that would overflow the stack.

use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

/// What each thread that compiles must have. The front end recurses as deep as the source nests, up to its limits.
pub const STACK_SIZE: usize = if cfg!(debug_assertions) { 256 << 20 } else { 64 << 20 };

/// How many values may be in the middle of being computed at once, each needing the next.
pub const MAX_CHAIN: u32 = 1_000;

/// Why a value cannot be computed now.
#[derive(Clone, Copy)]
pub enum LazyError {
    /// Computing it needs its own value.
    Cycle,
    /// Too many other values are waiting for it.
    TooDeep,
}

/// A value computed on first use, which may turn out to need itself.
pub struct Lazy<T> {
    value: OnceLock<T>,
    in_progress: AtomicBool,
    placeholder: OnceLock<Box<T>>,
}

impl<T> Default for Lazy<T> {
    fn default() -> Self {
        Lazy { value: OnceLock::new(), in_progress: AtomicBool::new(false), placeholder: OnceLock::new() }
    }
}

impl<T> Lazy<T> {
    #[inline]
    pub fn get(&self) -> Option<&T> {
        self.value.get()
    }

    /// The value, computed now if need be. If that cannot be done, `placeholder` reports why and gives something to go
    /// on with.
    ///
    /// One thread computes every value before other threads start, so finding one in progress means a cycle.
    #[inline]
    pub fn force(&self, compute: impl FnOnce() -> T, placeholder: impl FnOnce(LazyError) -> T) -> &T {
        self.value.get().unwrap_or_else(|| self.first_force(compute, placeholder))
    }

    /// As [`Lazy::force`], for a value that cannot need itself. Any thread may be the first to ask for it.
    #[inline]
    pub fn force_acyclic(&self, compute: impl FnOnce() -> T) -> &T {
        self.value.get_or_init(compute)
    }

    #[cold]
    fn first_force(&self, compute: impl FnOnce() -> T, placeholder: impl FnOnce(LazyError) -> T) -> &T {
        thread_local! {
            static WAITING: Cell<u32> = const { Cell::new(0) };
            /// The stack address at which the outermost computation began.
            static OUTERMOST: Cell<usize> = const { Cell::new(0) };
        }
        let waiting = WAITING.get();
        let here = (&raw const waiting).addr();
        if waiting == 0 {
            OUTERMOST.set(here);
        }
        // A value may be asked for from deep inside an expression, so the count alone does not bound the stack.
        if waiting == MAX_CHAIN || waiting < MAX_CHAIN && OUTERMOST.get().abs_diff(here) > STACK_SIZE / 2 {
            // The placeholder may itself ask for another value, which must not fail in the same way.
            WAITING.set(MAX_CHAIN + 1);
            let value = self.placeholder.get_or_init(|| Box::new(placeholder(LazyError::TooDeep)));
            WAITING.set(waiting);
            return value;
        }
        if self.in_progress.swap(true, Ordering::Relaxed) {
            return self.placeholder.get_or_init(|| Box::new(placeholder(LazyError::Cycle)));
        }
        WAITING.set(waiting + 1);
        let value = self.value.get_or_init(compute);
        WAITING.set(waiting);
        value
    }
}
