//! One region, and the list of them that a type has.

use std::ops::{Deref, Range};

use tenon_types::{Access, Ty};

/// The most regions that one type may have.
pub const MAX_REGIONS: usize = 20_000;

/// A type has too many regions, or generic code needs too many impls.
#[derive(Clone, Copy, Debug)]
pub struct TooComplex;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Position {
    /// In the value's own data, or in what its borrows point to.
    Held,
    /// In an argument of a closure that the value holds.
    Argument,
    /// Anywhere else in the signature of a closure, or of a `dyn` value's methods.
    Signature,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Role {
    /// Loans go into the value here, as with a closure's parameter: the region is contravariant.
    ///
    /// What lies behind a `&+` is invariant. It has a forward region for reading and a backward one for storing.
    pub is_backward: bool,
    pub position: Position,
}

impl Role {
    pub const HELD: Role = Role { is_backward: false, position: Position::Held };
    pub const STORED: Role = Role { is_backward: true, position: Position::Held };
    pub const ARGUMENT: Role = Role { is_backward: true, position: Position::Argument };
    pub const INPUT: Role = Role { is_backward: true, position: Position::Signature };
    pub const OUTPUT: Role = Role { is_backward: false, position: Position::Signature };

    /// The role in the whole of a region that has the role `inner` in a part with this role.
    pub fn around(self, inner: Role) -> Role {
        let position = match self.position {
            Position::Held => inner.position,
            Position::Argument if inner == Role::HELD => Position::Argument,
            _ => Position::Signature,
        };
        Role { is_backward: self.is_backward != inner.is_backward, position }
    }

    /// Whether using the value needs the region's loans to be valid.
    pub fn is_usable(self) -> bool {
        self == Role::HELD
    }
}

/// What kind of borrow a region belongs to.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Origin {
    /// A `&` or `&+` of this type.
    Borrow(Access, Ty),
    /// Borrows of any type, such as a closure's captures.
    Hidden,
    /// All the regions of a type argument.
    Param(u32),
}

#[derive(Clone, Copy, Debug)]
pub struct Region {
    pub role: Role,
    pub origin: Origin,
    /// It lies behind a borrow, wherever it occurs in the type.
    pub(super) is_behind: bool,
    /// Tells apart the borrows that are written in one struct's fields. All copies of a borrow's region have the same.
    pub(super) site: (u32, u32),
}

impl Region {
    pub fn new(role: Role, origin: Origin) -> Region {
        Region { role, origin, is_behind: false, site: (0, 0) }
    }

    pub fn is_borrow(self) -> bool {
        matches!(self.origin, Origin::Borrow(..))
    }

    pub fn param(self) -> Option<u32> {
        match self.origin {
            Origin::Param(index) => Some(index),
            _ => None,
        }
    }
}

/// A flow between two regions of a closure's signature that each call makes afresh, as from the argument of a
/// `fn(&str): &str` to its result. It is what a `for<'a>` says in Rust.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct Latent {
    /// The first region of that closure.
    pub closure: usize,
    pub from: usize,
    pub to: usize,
}

impl Latent {
    pub fn map(self, change: impl Fn(usize) -> usize) -> Latent {
        Latent { closure: change(self.closure), from: change(self.from), to: change(self.to) }
    }

    /// Those of the closures that lie in a range of regions, counted from its start.
    pub fn within(all: &[Latent], range: Range<usize>) -> impl Iterator<Item = Latent> {
        let start = range.start;
        all.iter().filter(move |latent| range.contains(&latent.closure)).map(move |it| it.map(|index| index - start))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Regions {
    pub list: Vec<Region>,
    /// Sorted, once the list is complete.
    pub latents: Vec<Latent>,
}

impl Deref for Regions {
    type Target = [Region];

    fn deref(&self) -> &[Region] {
        &self.list
    }
}

impl Regions {
    /// Adds the regions of a part that has this role, and gives their range.
    pub fn append(&mut self, role: Role, part: &Regions) -> Result<Range<usize>, TooComplex> {
        let start = self.len();
        if start + part.len() > MAX_REGIONS {
            return Err(TooComplex);
        }
        self.list.extend(part.iter().map(|&region| Region { role: role.around(region.role), ..region }));
        self.latents.extend(part.latents.iter().map(|latent| latent.map(|index| index + start)));
        Ok(start..self.len())
    }

    /// Puts the regions of type arguments in for those of parameters.
    pub fn substitute(&self, arguments: &[impl Deref<Target = Regions>]) -> Result<(Regions, Expansion), TooComplex> {
        let (mut expanded, mut starts) = (Regions::default(), Vec::with_capacity(self.len() + 1));
        for &region in self.iter() {
            starts.push(expanded.len());
            match region.param() {
                Some(index) => _ = expanded.append(region.role, &arguments[index as usize])?,
                None => expanded.list.push(region),
            }
        }
        starts.push(expanded.len());
        expanded.latents.extend(self.latents.iter().map(|latent| latent.map(|index| starts[index])));
        expanded.latents.sort_unstable();
        Ok((expanded, Expansion(starts)))
    }
}

/// Where each region of a generic list went in a [substitution](Regions::substitute).
pub struct Expansion(Vec<usize>);

impl Expansion {
    pub fn of(&self, index: usize) -> Range<usize> {
        self.0[index]..self.0[index + 1]
    }

    pub fn of_range(&self, range: &Range<usize>) -> Range<usize> {
        self.0[range.start]..self.0[range.end]
    }

    /// The generic region that an expanded one came from.
    pub fn source(&self, expanded: usize) -> usize {
        self.0.partition_point(|&start| start <= expanded) - 1
    }
}
