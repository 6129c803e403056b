//! Generated code is run, natively or in an emulator, and must print what the IR interpreter prints.
//!
//! `TENON_SEEDS=100..5000` runs other seeds than the usual few, and `TENON_TARGET=NAME` only one target.

mod assembler;
mod files;
mod frames;
mod harness;
mod helpers;
mod operators;
mod pressure;
mod random;
mod soft_arithmetic;
