//! What is known of each region at one point of a body.

use std::rc::Rc;

use tenon_body::BlockId;
use tenon_body::flow::Fact;

/// A member of a forward region.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Element {
    /// Whatever the caller puts into this region of the signature.
    Input(u32),
    Loan(u32),
    /// Whatever later flows into this backward variable.
    Link(u32),
    /// A value that must stay on its thread, by the edge that hides it.
    Confined(u32),
}

impl Element {
    /// Inputs sort first.
    pub fn pack(self) -> u64 {
        match self {
            Element::Input(index) => pair(0, index),
            Element::Loan(loan) => pair(1, loan),
            Element::Link(variable) => pair(2, variable),
            Element::Confined(edge) => pair(3, edge),
        }
    }

    pub fn unpack(bits: u64) -> Element {
        match unpair(bits) {
            (0, index) => Element::Input(index),
            (1, loan) => Element::Loan(loan),
            (2, variable) => Element::Link(variable),
            (_, edge) => Element::Confined(edge),
        }
    }
}

pub fn pair(high: u32, low: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

pub fn unpair(bits: u64) -> (u32, u32) {
    ((bits >> 32) as u32, bits as u32)
}

const INLINE: usize = 3;

/// A sorted set that is cheap to copy. Nearly all are tiny.
#[derive(Clone)]
pub enum Set {
    Few(u8, [u64; INLINE]),
    Many(Rc<Vec<u64>>),
}

impl Default for Set {
    fn default() -> Set {
        Set::Few(0, [0; INLINE])
    }
}

impl std::ops::Deref for Set {
    type Target = [u64];

    fn deref(&self) -> &[u64] {
        match self {
            Set::Few(count, members) => &members[..usize::from(*count)],
            Set::Many(members) => members,
        }
    }
}

impl PartialEq for Set {
    fn eq(&self, other: &Set) -> bool {
        std::ptr::eq(&**self, &**other) || **self == **other
    }
}

impl FromIterator<u64> for Set {
    fn from_iter<I: IntoIterator<Item = u64>>(members: I) -> Set {
        let mut set = Set::default();
        members.into_iter().for_each(|member| set.insert(member));
        set
    }
}

impl Set {
    pub fn insert(&mut self, member: u64) {
        let Err(at) = self.binary_search(&member) else { return };
        match self {
            Set::Few(count, members) if usize::from(*count) < INLINE => {
                members.copy_within(at..usize::from(*count), at + 1);
                (members[at], *count) = (member, *count + 1);
            }
            Set::Few(_, members) => *self = Set::Many(Rc::new([&members[..at], &[member], &members[at..]].concat())),
            Set::Many(members) => Rc::make_mut(members).insert(at, member),
        }
    }

    pub fn remove(&mut self, member: u64) {
        let Ok(at) = self.binary_search(&member) else { return };
        match self {
            Set::Few(count, members) => {
                members.copy_within(at + 1.., at);
                *count -= 1;
            }
            Set::Many(members) => _ = Rc::make_mut(members).remove(at),
        }
    }

    fn union(&self, other: &Set) -> Set {
        let (small, large) = if self.len() < other.len() { (self, other) } else { (other, self) };
        let mut union = large.clone();
        if small != large {
            small.iter().for_each(|&member| union.insert(member));
        }
        union
    }
}

/// The facts about one key of the state.
///
/// | Key | `set` |
/// |---|---|
/// | A forward variable, or a sink of the signature | Its [`Element`]s |
/// | A backward variable | The keys that may have a link to it |
/// | A local | Pairs of a loan of it and a key that may have that loan |
#[derive(Clone, Default, PartialEq)]
pub struct Holder {
    pub set: Set,
    /// Why the region can no longer be used, if it cannot.
    pub fault: Option<u32>,
}

impl Fact for Holder {
    const STARTS_AT_BOTTOM: bool = true;

    fn is_default(&self) -> bool {
        self.set.is_empty() && self.fault.is_none()
    }

    fn join(&self, other: &Holder, _: BlockId) -> Holder {
        Holder { set: self.set.union(&other.set), fault: self.fault.or(other.fault) }
    }
}
