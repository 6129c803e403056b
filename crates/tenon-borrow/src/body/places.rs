//! The regions of locals and of places.

use smallvec::SmallVec;
use tenon_body::{Local, Place, Projection};
use tenon_types::{Access, Ty, TyKind};

use super::statements::Translator;
use crate::regions::TooComplex;
use crate::rules::{Node, Value};

#[derive(Default)]
pub struct Located {
    /// The regions that its value is read from.
    pub read: Value,
    /// Those that a value is stored to, where it lies behind a borrow or a pointer. Otherwise they are the same.
    write: Option<Value>,
    /// The regions of the borrows that lead to it.
    pub followed: SmallVec<[Node; 2]>,
    /// How many of the last of those a borrow of it rests on. Past a `&`, the earlier ones do not matter.
    support_count: usize,
    /// It lies behind a `&` or a raw pointer, so nothing that is done to the local can harm it.
    pub is_detached: bool,
    /// The variables that belong to this place alone.
    pub exclusive: SmallVec<[u32; 4]>,
}

impl Located {
    pub fn write(&self) -> &Value {
        self.write.as_ref().unwrap_or(&self.read)
    }

    pub fn supports(&self) -> &[Node] {
        &self.followed[self.followed.len() - self.support_count..]
    }
}

impl Translator<'_, '_> {
    pub fn variable(&mut self, is_backward: bool) -> Node {
        self.plan.is_backward.push(is_backward);
        Node::Variable(self.plan.is_backward.len() as u32 - 1)
    }

    /// New variables for a value of a type.
    pub fn variables(&mut self, ty: Ty) -> Result<Value, TooComplex> {
        let regions = self.graph.worker.regions.of(ty)?;
        let nodes = regions.iter().map(|region| self.variable(region.role.is_backward)).collect();
        Ok(Value { nodes, latents: regions.latents.clone() })
    }

    pub fn local(&mut self, local: Local) -> Result<Value, TooComplex> {
        if let Some(index) = self.local_values[local] {
            return Ok(self.values[index as usize].clone());
        }
        let ty = self.body.locals[local].ty;
        if self.graph.worker.regions.count(ty)? == 0 {
            return Ok(Value::default());
        }
        let value = self.variables(ty)?;
        self.define(local, value.clone());
        Ok(value)
    }

    pub fn define(&mut self, local: Local, value: Value) {
        self.plan.locals.extend(self.plan.is_literal.then(|| (local, value.clone())));
        self.local_values[local] = Some(self.values.len() as u32);
        self.values.push(value);
    }

    #[inline(always)]
    pub fn locate(&mut self, place: Place) -> Result<Located, TooComplex> {
        let mut at = Located { read: self.local(place.local)?, ..Located::default() };
        let mut is_exclusive: SmallVec<[bool; 8]> = smallvec::smallvec![true; at.read.nodes.len()];
        let mut ty = self.body.locals[place.local].ty;
        for (position, step) in self.body.steps(place).iter().enumerate() {
            let field = match step.projection {
                Projection::Field(field) => Some((0, field)),
                Projection::Payload { variant, field } => Some((variant, field)),
                _ => None,
            };
            match field {
                Some(_) if at.read.nodes.is_empty() => {}
                Some((variant, field)) => {
                    let map = self.graph.worker.regions.field(ty, variant, field)?;
                    let project = |whole: &Value| Value {
                        nodes: map.indices.iter().map(|&index| whole.nodes[index]).collect(),
                        latents: map.latents(&whole.latents),
                    };
                    (at.read, at.write) = (project(&at.read), at.write.as_ref().map(project));
                    if !is_exclusive.is_empty() {
                        let alone = map.indices.iter().zip(&map.is_exclusive);
                        is_exclusive = alone.map(|(&index, &alone)| alone && is_exclusive[index]).collect();
                    }
                }
                None => {
                    is_exclusive.clear();
                    if step.projection == Projection::Deref {
                        self.follow(&mut at, ty, step.ty, (position == 0).then_some(place.local))?;
                        if self.body.follows_spent_capture(place, position) {
                            at.support_count = at.support_count.min(1);
                        }
                    }
                }
            }
            ty = step.ty;
        }
        let variable =
            |(node, alone): (&Node, bool)| if let Node::Variable(it) = *node { alone.then_some(it) } else { None };
        at.exclusive = at.read.nodes.iter().zip(is_exclusive).filter_map(variable).collect();
        Ok(at)
    }

    /// Goes on to what the borrow or raw pointer at a place points to. `local` is given if the place is one.
    fn follow(&mut self, at: &mut Located, ty: Ty, target: Ty, local: Option<Local>) -> Result<(), TooComplex> {
        let count = self.graph.worker.regions.count(target)?;
        let TyKind::Ref(access, _) = *self.graph.items.kind(ty) else {
            let items = self.graph.items;
            at.read = match local.and_then(|local| self.globals.get(&local)).map(|&id| items.global(id)) {
                Some(global) if items.can_change(global) => self.graph.shared_static(global)?,
                Some(global) => self.graph.constant(&global.value, target)?,
                None => {
                    Value { latents: self.graph.worker.regions.of(target)?.latents.clone(), ..Value::nothing(count) }
                }
            };
            self.use_constant(target, &at.read)?;
            (at.write, at.support_count, at.is_detached) = (Some(Value::nothing(count)), 0, true);
            return Ok(());
        };
        at.followed.push(at.read.nodes[0]);
        if access == Access::Write {
            at.write = Some(at.read.slice(1 + count..1 + 2 * count));
            at.support_count += 1;
        } else {
            (at.write, at.support_count, at.is_detached) = (Some(Value::nothing(count)), 1, true);
        }
        at.read = at.read.slice(1..1 + count);
        Ok(())
    }
}
