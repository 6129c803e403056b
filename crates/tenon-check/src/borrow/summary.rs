//! What a call does with the borrows that it is given.

use std::collections::BTreeSet;

use tenon_base::Span;

use super::shape::Tag;

/// The borrows of one tag that a parameter brings in.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub(super) struct Input {
    pub param: u32,
    pub tag: Tag,
    pub depth: Depth,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub(super) enum Depth {
    /// In the argument itself. If the argument is a borrow, this is its storage.
    Direct,
    /// In what the argument's borrows lead to.
    Behind,
    /// Of any tag, in or behind the values of an opaque one.
    Within,
}

/// What a closure does that its type does not say. It travels with the closure as a loan does.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub(super) enum Habit {
    /// Its result borrows the storage of these arguments, one to a bit.
    Returns(u64),
    Keeps(Keeping),
}

/// A closure stores a borrow that a call gives it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub(super) struct Keeping {
    /// In what it captured, or else through an argument.
    pub in_captures: bool,
    /// An argument that is a borrow, or else one that is held inside an argument or a capture.
    pub of_storage: bool,
}

impl Keeping {
    pub const ALL: [Keeping; 4] = [
        Keeping { in_captures: false, of_storage: false },
        Keeping { in_captures: false, of_storage: true },
        Keeping { in_captures: true, of_storage: false },
        Keeping { in_captures: true, of_storage: true },
    ];
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub(super) enum Origin {
    Input(Input),
    /// With the closure that has it.
    Habit(Habit, Span),
}

/// Borrows of `origin` end up under `tag`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(super) struct Flow {
    pub origin: Origin,
    pub tag: Tag,
    pub blurred: bool,
}

/// The function calls a closure that it was given.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(super) struct Offer {
    pub closure: Input,
    /// What follows holds only if the closure has this habit.
    pub keeping: Keeping,
    /// Where it would store, and what. `None` is a borrow that does not outlast the function.
    pub store: Option<(Input, Input)>,
    pub span: Span,
}

#[derive(Clone, Default, PartialEq, Debug)]
pub(super) struct Summary {
    pub result: BTreeSet<Flow>,
    /// Each with the borrows that it is stored through.
    pub stores: BTreeSet<(Input, Flow)>,
    /// What these point to may come to hold directly whatever it could reach before.
    pub absorbs: BTreeSet<Input>,
    pub offers: BTreeSet<Offer>,
    /// For an interface's method, the stores that any of its implementations makes.
    pub mixes: BTreeSet<Mix>,
}

/// Anything that one argument brings may be stored anywhere that another can write.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(super) struct Mix {
    pub into: u32,
    /// `None` for a new closure.
    pub from: Option<u32>,
    pub of_storage: bool,
    pub exclusive: bool,
}

impl Summary {
    fn len(&self) -> usize {
        self.result.len() + self.stores.len() + self.absorbs.len() + self.offers.len() + self.mixes.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether it grew.
    pub fn add(&mut self, other: &Summary) -> bool {
        let before = self.len();
        self.result.extend(&other.result);
        self.stores.extend(&other.stores);
        self.absorbs.extend(&other.absorbs);
        self.offers.extend(&other.offers);
        self.mixes.extend(&other.mixes);
        self.len() > before
    }
}
