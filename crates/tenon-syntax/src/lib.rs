//! Source text in, syntax trees out.
//!
//! Internal to the Tenon compiler; nothing here is a stable API.

pub mod ast;
