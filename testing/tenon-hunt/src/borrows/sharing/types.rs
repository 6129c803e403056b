//! The types of the values that threads share.

use std::fmt;
use std::rc::Rc;

#[derive(Clone, Copy, PartialEq)]
pub enum Wrapper {
    Ref,
    Mut,
    Box,
    Vec,
    Holder,
    Mutex,
    Channel,
    Shared,
    Weak,
    Handle,
}

#[derive(Clone, PartialEq)]
pub enum Ty {
    Int,
    Text,
    Atomic,
    /// It has a raw pointer.
    Tally,
    /// A `dyn` value, which may hide any other.
    Job,
    /// A closure, which may too.
    Action,
    /// A closure that returns a job.
    Maker,
    Of(Wrapper, Rc<Ty>),
}

impl Wrapper {
    pub fn around(self, inner: &Ty) -> Ty {
        Ty::Of(self, Rc::new(inner.clone()))
    }
}

impl Ty {
    pub fn any(&self, test: impl Fn(&Ty) -> bool) -> bool {
        test(self) || matches!(self, Ty::Of(_, inner) if inner.any(test))
    }

    pub fn size(&self) -> usize {
        if let Ty::Of(_, inner) = self { 1 + inner.size() } else { 1 }
    }

    pub fn is_copy(&self) -> bool {
        matches!(self, Ty::Int | Ty::Of(Wrapper::Ref, _))
    }

    pub fn is_clone(&self) -> bool {
        matches!(self, Ty::Text | Ty::Tally | Ty::Of(Wrapper::Shared | Wrapper::Weak, _))
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (name, inner) = match self {
            Ty::Int => return out.write_str("i32"),
            Ty::Text => return out.write_str("String"),
            Ty::Atomic => return out.write_str("Atomic<i32>"),
            Ty::Tally => return out.write_str("Tally"),
            Ty::Job => return out.write_str("Box<dyn Job>"),
            Ty::Action => return out.write_str("fn()"),
            Ty::Maker => return out.write_str("fn(): Box<dyn Job>"),
            Ty::Of(wrapper, inner) => match wrapper {
                Wrapper::Ref => ("Ref", inner),
                Wrapper::Mut => ("Mut", inner),
                Wrapper::Box => ("Box", inner),
                Wrapper::Vec => ("Vec", inner),
                Wrapper::Holder => ("Holder", inner),
                Wrapper::Mutex => ("Mutex", inner),
                Wrapper::Channel => ("Channel", inner),
                Wrapper::Shared => ("Shared", inner),
                Wrapper::Weak => ("Weak", inner),
                Wrapper::Handle => ("Handle", inner),
            },
        };
        write!(out, "{name}<{inner}>")
    }
}
