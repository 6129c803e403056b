//! What leaves a thread's frames: the value in a static, and the captures of a closure that must stay on its thread.

use tenon_base::Span;
use tenon_types::{Global, Ty};

use super::graph::{Graph, Node, Value};
use crate::contracts::Cause;
use crate::regions::{Position, Role, TooComplex};

impl Graph<'_, '_> {
    /// Records that a value of this type is hidden in a region. `name` is the text that stands for the value.
    pub fn confine(&mut self, ty: Ty, name: Span, hidden: Node) {
        if self.worker.regions.is_confined(ty) {
            let cause = Cause { confined: Some(ty), lent: name, ended: self.span, ..Cause::default() };
            self.flow_because(Node::Confined, hidden, cause);
        }
    }

    /// The regions of a static that can change. Any thread may read later what is stored there, and may show a closure in
    /// it a temporary.
    pub fn shared_static(&mut self, global: &Global) -> Result<Value, TooComplex> {
        let (regions, is_sharing) = (self.worker.regions.of(global.ty)?, self.worker.regions.is_sharing());
        let node = |role: Role, is_backward: bool| match (is_backward, role.position == Position::Argument) {
            (true, true) if !is_sharing => Node::Nothing,
            (true, _) => Node::Escapes,
            (false, true) => Node::Expired,
            (false, false) => Node::Nothing,
        };
        let value = |is_reversed: bool| Value {
            nodes: regions.iter().map(|it| node(it.role, it.role.is_backward != is_reversed)).collect(),
            latents: regions.latents.clone(),
        };
        // The first value is stored there like any other.
        let first = self.constant(&global.value, global.ty)?;
        self.relate(&regions, &first, &value(true));
        Ok(value(false))
    }
}
