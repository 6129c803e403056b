//! The typing rules: what flows between regions when a value is copied, a function is called, a closure or a `dyn`
//! value is made, or a value is dropped. They write their flows into a [`Graph`].

mod calls;
mod closures;
mod conformance;
mod drops;
mod evidence;
mod graph;
mod resolve;
mod threads;
mod values;

pub use closures::Captures;
pub use conformance::infer_method;
pub use drops::infer_drop;
pub use graph::{Edge, Graph, Node, Value};
pub use resolve::{Resolved, declaration, resolve, trust_of};
