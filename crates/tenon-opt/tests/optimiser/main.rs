//! The optimiser's tests: IR text for each pass, and random programs against the interpreter.

mod division;
mod passes;
mod random;
