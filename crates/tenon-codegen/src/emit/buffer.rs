//! Machine code under construction. Branches and alignment are holes whose sizes are settled at the end.

use std::fmt::{self, Write};

use tenon_base::{IdVec, define_ids};
use tenon_image::RelocationKind;
use tenon_ir::Symbol;

use crate::cpu::{Branch, Cpu};
use crate::frame::FrameStep;
use crate::listing;

define_ids! { pub Label; }

/// After this many rounds, branches that are nearly out of reach grow at once, so that relaxation ends soon.
const EXACT_ROUNDS: u32 = 8;

/// Appends a line to the listing, if there is one. The arguments are evaluated only then.
macro_rules! list {
    ($buffer:expr, $($format:tt)*) => {
        if $buffer.is_listing() {
            let line = format!($($format)*);
            $buffer.list_line(&line);
        }
    };
}
pub(crate) use list;

impl fmt::Display for Label {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}{}", listing::LABEL_MARK, self.0)
    }
}

/// A place in the code: so many fixed bytes and so many holes precede it.
#[derive(Clone, Copy)]
struct Mark {
    offset: u32,
    holes: u32,
}

#[derive(Clone, Copy)]
enum Filling<B> {
    Branch(B, Label),
    /// Pads to a multiple of `align`, unless that takes more than `limit` bytes.
    Padding {
        align: u32,
        limit: u32,
    },
}

#[derive(Clone, Copy)]
struct Hole<B> {
    offset: u32,
    size: u32,
    filling: Filling<B>,
}

/// A 32-bit field that gets the distance from `from`, or else from itself, to `to`, plus `addend`.
#[derive(Clone, Copy)]
struct Distance {
    field: Mark,
    from: Option<Label>,
    to: Label,
    addend: i32,
}

#[derive(Clone, Copy, Debug)]
pub struct Reference {
    pub offset: u32,
    pub kind: RelocationKind,
    pub symbol: Symbol,
    pub addend: i32,
}

/// A function's finished code.
pub struct MachineCode {
    pub bytes: Vec<u8>,
    pub align: u32,
    pub references: Vec<Reference>,
    pub steps: Vec<(u32, FrameStep)>,
    pub listing: String,
}

#[derive(Default)]
pub struct Buffer<C: Cpu> {
    pub bytes: Vec<u8>,
    /// The length of `bytes` after the latest call.
    pub call_end: Option<usize>,
    holes: Vec<Hole<C::Branch>>,
    /// The total size of the holes before each one, and of all.
    growth: Vec<u32>,
    labels: IdVec<Label, Option<Mark>>,
    distances: Vec<Distance>,
    references: Vec<(Mark, Reference)>,
    steps: Vec<(Mark, FrameStep)>,
    align: u32,
    listing: Option<String>,
}

impl<C: Cpu> Buffer<C> {
    pub fn start(&mut self, align: u32, listing: bool) {
        self.bytes.clear();
        self.call_end = None;
        self.holes.clear();
        self.labels.as_vec_mut().clear();
        self.distances.clear();
        self.references.clear();
        self.steps.clear();
        (self.align, self.listing) = (align, listing.then(String::new));
    }

    #[inline]
    pub fn is_listing(&self) -> bool {
        self.listing.is_some()
    }

    pub fn list_line(&mut self, line: &str) {
        if let Some(listing) = &mut self.listing {
            _ = writeln!(listing, "    {line}");
        }
    }

    #[inline]
    fn mark(&self) -> Mark {
        Mark { offset: self.bytes.len() as u32, holes: self.holes.len() as u32 }
    }

    pub fn new_label(&mut self) -> Label {
        self.labels.push(None)
    }

    pub fn bind(&mut self, label: Label) {
        self.labels[label] = Some(self.mark());
        if let Some(listing) = &mut self.listing {
            _ = writeln!(listing, "{label}:");
        }
    }

    pub fn branch(&mut self, branch: C::Branch, target: Label) {
        list!(self, "{}", branch.text(target));
        let size = branch.size(0).expect("every branch reaches itself");
        self.holes.push(Hole { offset: self.bytes.len() as u32, size, filling: Filling::Branch(branch, target) });
    }

    pub fn jump(&mut self, target: Label) {
        self.branch(C::Branch::ALWAYS, target);
    }

    /// Pads to a multiple of `align`, unless that takes more than `limit` bytes.
    pub fn align(&mut self, align: u32, limit: u32) {
        list!(self, ".p2align {}, , {limit}", align.ilog2());
        self.align = self.align.max(align);
        self.holes.push(Hole { offset: self.bytes.len() as u32, size: 0, filling: Filling::Padding { align, limit } });
    }

    /// Appends four bytes that will hold `to - from + addend`, where `from` is the field itself if absent.
    pub fn distance(&mut self, from: Option<Label>, to: Label, addend: i32) {
        self.distances.push(Distance { field: self.mark(), from, to, addend });
        self.bytes.extend([0; 4]);
    }

    /// Notes that the field about to be appended refers to a symbol.
    pub fn refer(&mut self, kind: RelocationKind, symbol: Symbol, addend: i32) {
        self.references.push((self.mark(), Reference { offset: 0, kind, symbol, addend }));
    }

    /// Notes what the instruction just appended did to the frame.
    pub fn step(&mut self, step: FrameStep) {
        self.steps.push((self.mark(), step));
    }

    fn offset(&self, mark: Mark) -> u32 {
        mark.offset + self.growth[mark.holes as usize]
    }

    fn label_offset(&self, label: Label) -> i64 {
        self.offset(self.labels[label].expect("every label that is used is bound")).into()
    }

    /// Grows branches until all reach. Returns `None` if one cannot.
    fn relax(&mut self) -> Option<()> {
        for round in 0.. {
            self.growth.clear();
            let mut total = 0_u32;
            for hole in &mut self.holes {
                self.growth.push(total);
                if let Filling::Padding { align, limit } = hole.filling {
                    let needed = (hole.offset + total).wrapping_neg() % align;
                    hole.size = if needed <= limit { needed } else { 0 };
                }
                total = total.checked_add(hole.size)?;
            }
            self.growth.push(total);
            let mut settled = true;
            for index in 0..self.holes.len() {
                let Hole { offset, size, filling: Filling::Branch(branch, target) } = self.holes[index] else {
                    continue;
                };
                let distance = self.label_offset(target) - i64::from(offset + self.growth[index]);
                let generous = if round == EXACT_ROUNDS { branch.size(distance * 3) } else { None };
                let needed = generous.or(branch.size(distance))?;
                if needed > size {
                    (self.holes[index].size, settled) = (needed, false);
                }
            }
            if settled {
                break;
            }
        }
        Some(())
    }

    /// Returns `None` if the function is too large for its branches.
    pub fn finish(&mut self) -> Option<MachineCode> {
        self.relax()?;
        let mut bytes = Vec::with_capacity(self.offset(self.mark()) as usize);
        let mut copied = 0;
        for hole in &self.holes {
            bytes.extend_from_slice(&self.bytes[copied..hole.offset as usize]);
            copied = hole.offset as usize;
            match hole.filling {
                Filling::Branch(branch, target) => {
                    branch.encode(self.label_offset(target) - bytes.len() as i64, hole.size, &mut bytes);
                }
                Filling::Padding { .. } => C::pad(&mut bytes, hole.size),
            }
        }
        bytes.extend_from_slice(&self.bytes[copied..]);
        for distance in &self.distances {
            let field = self.offset(distance.field);
            let from = distance.from.map_or(field.into(), |label| self.label_offset(label));
            let value = i32::try_from(self.label_offset(distance.to) - from + i64::from(distance.addend)).ok()?;
            bytes[field as usize..][..4].copy_from_slice(&value.to_le_bytes());
        }
        let references =
            self.references.iter().map(|&(at, reference)| Reference { offset: self.offset(at), ..reference });
        Some(MachineCode {
            bytes,
            align: self.align,
            references: references.collect(),
            steps: self.steps.iter().map(|&(at, step)| (self.offset(at), step)).collect(),
            listing: self.listing.take().unwrap_or_default(),
        })
    }
}
