//! Buffers that a thread fills for one function after another.
//!
//! Fresh memory costs a large build more than any pass does. The allocator hands a freed block out again only after the
//! rest of its page, so a table that is allocated for each function is never in the cache.

use std::cell::Cell;
use std::thread::LocalKey;

/// A `thread_local!` of one empty vector. Whoever finds it taken starts another.
type Spare<T> = LocalKey<Cell<Vec<T>>>;

/// Empties a vector, and leaves its buffer for the next function.
pub fn recycle<T>(spare: &'static Spare<T>, items: &mut Vec<T>) {
    items.clear();
    spare.set(std::mem::take(items));
}

/// Moves a vector that will last to a block of its exact size, and recycles the one that it grew in.
pub fn settle<T>(spare: &'static Spare<T>, items: &mut Vec<T>) {
    let mut exact = Vec::with_capacity(items.len());
    exact.append(items);
    spare.set(std::mem::replace(items, exact));
}
