//! Which memory is `volatile`.
//!
//! A variable or a field says so itself. A pointer cannot, since Tenon's pointer types have no such qualifier, and the
//! pointer may pass through any variable or function on its way. So pointees go by their type: once a header has
//! shown a volatile `uint32_t`, following any raw pointer to a 32-bit integer counts as volatile. That costs some speed
//! and never changes a result.

use rustc_hash::FxHashSet;
use tenon_c::{CType, Entity, RecordId};
use tenon_names::ModuleId;
use tenon_types::imported::VolatileScalars;

use super::types::Unit;
use crate::numbers::float;

/// Every type that the imported declarations make volatile.
#[derive(Default)]
pub(crate) struct VolatileTypes {
    pub scalars: VolatileScalars,
    /// Each with its header's module.
    pub records: FxHashSet<(ModuleId, RecordId)>,
}

impl VolatileTypes {
    pub fn new(units: &[Unit]) -> VolatileTypes {
        let mut found = VolatileTypes::default();
        for unit in units {
            let declarations = &unit.declarations;
            let mut pending: Vec<&CType> = declarations.typedefs.iter().map(|typedef| &typedef.ty).collect();
            pending.extend(declarations.variables.iter().map(|variable| &variable.ty));
            pending.extend(declarations.records.iter().flat_map(|record| &record.fields).map(|field| &field.ty));
            pending.extend(declarations.functions.iter().flat_map(|function| types_of(&function.ty)));
            for entity in unit.entities.values().flatten() {
                match entity {
                    Entity::Type(ty) | Entity::Constant(ty, _) => pending.push(ty),
                    // What a macro makes volatile may depend on its arguments.
                    Entity::Code { mentions_volatile: true, .. } => found.add(unit, &CType::Void),
                    _ => {}
                }
            }
            while let Some(ty) = pending.pop() {
                match ty {
                    CType::Volatile(inner) => {
                        found.add(unit, inner);
                        pending.push(inner);
                    }
                    CType::Const(inner) | CType::Pointer(inner) | CType::Array(inner, _) => pending.push(inner),
                    CType::Function(function) => pending.extend(types_of(function)),
                    _ => {}
                }
            }
        }
        found
    }

    /// Adds a type and all that a value of it holds.
    fn add<'a>(&mut self, unit: &'a Unit, ty: &'a CType) {
        let (declarations, mut pending) = (&unit.declarations, vec![ty]);
        while let Some(ty) = pending.pop() {
            let size = || declarations.layout(ty).map_or(0, |layout| layout.size);
            match declarations.resolve(ty) {
                CType::Array(element, _) => pending.push(element),
                &CType::Record(id) if self.records.insert((unit.module, id)) => {
                    pending.extend(declarations.records[id].fields.iter().map(|field| &field.ty));
                }
                // A `volatile void *` is cast to something before it is followed.
                CType::Void => self.scalars = VolatileScalars { integers: u64::MAX, floats: u64::MAX },
                _ if float(declarations, ty).is_some() => self.scalars.floats |= size(),
                CType::Scalar(_) | CType::Enum(_) | CType::Pointer(_) => self.scalars.integers |= size(),
                _ => {}
            }
        }
    }
}

fn types_of(function: &tenon_c::FunctionType) -> impl Iterator<Item = &CType> {
    function.parameters.iter().map(|parameter| &parameter.ty).chain([&function.result])
}
