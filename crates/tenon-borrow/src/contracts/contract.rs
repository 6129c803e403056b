//! A contract: constraints from the regions by which loans enter a callee to those by which they leave.

use tenon_base::Span;
use tenon_types::{Items, Ty};

use super::signature::Signature;
use crate::regions::{RegionTable, TooComplex};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum End {
    /// A position in the signature.
    Region(usize),
    /// Only as a source: a loan that ends before the call does, such as one of the callee's own variables.
    Expired,
    /// Only as a target: the callee follows the borrows, so their loans must be valid.
    Used,
    /// Only as a target: a static or another thread gets the value, and may keep it for ever.
    Escapes,
    /// Only as a source, in the check of sharing: a hidden value that must stay on its thread.
    Confined,
}

/// What kind of step a constraint is. Of several on one path, a message tells of the greatest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Default)]
pub enum Via {
    /// Nothing worth telling.
    #[default]
    Plain,
    /// It is assumed of code that cannot be checked.
    Trusted,
    Returns,
    Stores,
    /// An interface's method is declared with `@keeps`.
    Keeps,
    /// A closure hands on its argument where its type does not say so.
    Latent,
}

/// Where a constraint comes from. Only messages depend on it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Default)]
pub struct Cause {
    pub via: Via,
    pub at: Span,
    /// For a loan that expires, where it is made.
    pub lent: Span,
    /// And where it ends.
    pub ended: Span,
    /// The type of a confined value. `lent` is then the text that names it, and `ended` where it is hidden.
    pub confined: Option<Ty>,
}

impl Cause {
    pub fn new(via: Via, at: Span) -> Cause {
        Cause { via, at, ..Cause::default() }
    }

    /// The cause of a path that takes this step and then the next.
    pub fn then(self, next: Cause) -> Cause {
        let step = if next.via > self.via { next } else { self };
        Cause { via: step.via, at: step.at, ..self }
    }
}

/// The loans of `from` are loans of `to` as well.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Constraint {
    pub from: End,
    pub to: End,
    pub cause: Cause,
}

#[derive(Clone, Debug)]
pub struct Contract {
    pub signature: Signature,
    /// Sorted by their ends, unless the contract came from a substitution.
    pub constraints: Vec<Constraint>,
}

impl Contract {
    pub fn new(signature: Signature, mut constraints: Vec<Constraint>) -> Contract {
        constraints.sort_unstable_by_key(|it| (it.from, it.to, it.cause.via == Via::Trusted, it.cause));
        constraints.dedup_by_key(|it| (it.from, it.to));
        Contract { signature, constraints }
    }

    /// Leaves what the check of sharing follows: the flows among hidden values and those of type parameters.
    pub fn keep_only_sharing(&mut self) {
        let counts = |end| match end {
            End::Region(index) => !self.signature.regions[index].is_borrow(),
            End::Expired | End::Used => false,
            End::Escapes | End::Confined => true,
        };
        self.constraints.retain(|it| counts(it.from) && counts(it.to));
    }

    pub fn find(&self, from: End, to: End) -> Option<&Constraint> {
        self.constraints
            .binary_search_by_key(&(from, to), |it| (it.from, it.to))
            .ok()
            .map(|index| &self.constraints[index])
    }

    /// The contract for these type arguments.
    pub fn substitute(&self, table: &mut RegionTable, items: &Items, types: &[Ty]) -> Result<Contract, TooComplex> {
        let (signature, expansion) = self.signature.substitute(table, items, types)?;
        let arguments = table.of_all(types)?;
        let param = |end| match end {
            End::Region(index) => self.signature.regions[index].param().map(|param| &arguments[param as usize]),
            _ => None,
        };
        let at = |end, offset| match end {
            End::Region(index) => End::Region(expansion.of(index).start + offset),
            other => other,
        };
        let mut constraints = Vec::with_capacity(self.constraints.len());
        for &Constraint { from, to, cause } in &self.constraints {
            let mut add = |from, to| constraints.push(Constraint { from, to, cause });
            match (param(from), param(to)) {
                (None, None) => add(at(from, 0), at(to, 0)),
                // A whole value goes from one to the other.
                (Some(regions), Some(_)) => {
                    for (offset, region) in regions.iter().enumerate() {
                        let (from, to) = if region.role.is_backward { (to, from) } else { (from, to) };
                        add(at(from, offset), at(to, offset));
                    }
                }
                // The value is used, or hidden in a closure or a `dyn` value.
                (Some(regions), None) => {
                    let usable = regions.iter().enumerate().filter(|(_, region)| region.role.is_usable());
                    usable.for_each(|(offset, _)| add(at(from, offset), at(to, 0)));
                    let End::Region(index) = from else { continue };
                    let ty = self.signature.regions[index].param().map(|param| types[param as usize]);
                    if let Some(ty) = ty.filter(|&ty| table.is_confined(ty)) {
                        let cause = Cause { confined: Some(ty), ..Cause::default() };
                        constraints.push(Constraint { from: End::Confined, to: at(to, 0), cause });
                    }
                }
                (None, Some(_)) => unreachable!("generic code cannot put a loan into a value of a type parameter"),
            }
        }
        Ok(Contract { signature, constraints })
    }
}
