//! What is known of the items that came from SVD files, beyond what their Tenon declarations say.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use tenon_names::{AdtId, FunctionId};

#[derive(Default)]
pub struct Registers {
    pub parts: FxHashMap<AdtId, Part>,
    /// The methods of those types.
    pub accessors: FxHashMap<FunctionId, Accessor>,
}

impl Registers {
    pub fn is_member(&self, function: FunctionId) -> bool {
        self.accessors.get(&function).is_some_and(|accessor| accessor.is_member)
    }
}

/// The type of a peripheral, a cluster, a register, a field, or an array of those.
#[derive(Default)]
pub struct Part {
    /// What its members are, such as "register".
    pub noun: &'static str,
    /// The members and methods that it lacks for a reason: an error that follows the name of the value, and its notes.
    pub refused: FxHashMap<Box<str>, (String, Vec<String>)>,
}

#[derive(Default)]
pub struct Accessor {
    /// It takes only `self`, and is written as a field.
    pub is_member: bool,
    /// What `.Name` may mean in its arguments.
    pub takes: Option<Arc<NamedValues>>,
    /// What `.Name` may mean where its result is compared or matched.
    pub gives: Option<Arc<NamedValues>>,
    /// What it traps on, for each argument. A literal is refused instead.
    pub limits: Vec<Limit>,
}

impl Accessor {
    pub fn member() -> Accessor {
        Accessor { is_member: true, ..Accessor::default() }
    }
}

#[derive(Clone, Copy)]
pub enum Limit {
    /// An index into this many elements.
    Index(u32),
    /// A value for a field of this width.
    Bits(u32),
}

pub struct NamedValues {
    pub field: String,
    /// The member that has each one's name and description, and its number.
    pub values: Vec<(FunctionId, u64)>,
}
