//! The buffer that an encoder writes to, with branch relaxation.
//!
//! Most instructions are appended as fixed bytes. Branches, alignment padding and literal pools are *holes*, whose
//! sizes are decided in [`Buffer::finish`], once all labels are known.

use std::fmt::{self, Write};
use std::ops::Range;

use tenon_base::{IdVec, define_ids};
use tenon_image::RelocationKind;
use tenon_ir::{FunctionId, Origin, Symbol};

use super::islands::Island;
use super::literals::{Literal, Pools, list_words};
use super::{Branch, Emit};
use crate::frame::FrameStep;
use crate::marks::{ENTRY_MARK, LABEL_MARK, Note};

define_ids! { pub Label; }

/// After this many rounds of relaxation, branches that are nearly out of range grow at once, so that it converges
/// quickly.
const EXACT_ROUNDS: u32 = 8;

/// A function no longer than this is always relaxed exactly. ARMv6-M relies on it: its longest jump changes `lr`, which
/// a short function may not have saved.
const EXACT_BYTES: usize = 4096;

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
        write!(formatter, "{}{}", LABEL_MARK, self.0)
    }
}

/// A position in the code, as the number of fixed bytes and of holes before it.
#[derive(Clone, Copy, PartialEq)]
struct Mark {
    offset: u32,
    holes: u32,
}

/// A position in both the code and the listing.
#[derive(Clone, Copy)]
pub struct Progress {
    mark: Mark,
    listed: usize,
}

#[derive(Clone, Copy)]
enum Filling<B> {
    Branch(B, Label),
    /// Pads to a multiple of `align`, unless that takes more than `limit` bytes.
    Padding {
        align: u32,
        limit: u32,
    },
    /// A literal pool, whose words start at this index of `Pools::words`.
    Pool(u32),
}

#[derive(Clone, Copy)]
struct Hole<B> {
    offset: u32,
    size: u32,
    filling: Filling<B>,
    /// Where its text belongs in the listing.
    listed: u32,
}

/// A 32-bit field to be filled with `to - from + addend`. Without `from`, the distance is from the field itself.
#[derive(Clone, Copy)]
struct Distance {
    field: Mark,
    from: Option<Label>,
    to: Label,
    addend: i32,
    /// The field has only 16 bits, which count pairs of bytes forward.
    is_short: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Reference {
    pub offset: u32,
    pub kind: RelocationKind,
    pub symbol: Symbol,
    pub addend: i32,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum CallKind {
    Call,
    Tail,
    /// A call of the trap handler by a failed check.
    Trap,
}

#[derive(Clone, Copy, Debug)]
pub struct CallSite {
    /// The offset of the next instruction.
    pub end: u32,
    pub kind: CallKind,
    /// `None` if the call is indirect.
    pub callee: Option<FunctionId>,
    pub origin: Origin,
    /// Whether the prologue has run.
    pub framed: bool,
    /// The bytes that a trap stub has pushed: a frame record if the function has none, and any stack argument.
    pub pushed: u32,
}

/// A function's finished code.
pub struct MachineCode {
    pub bytes: Vec<u8>,
    pub align: u32,
    /// The size of the literal pool before the first instruction. Offsets in `steps`, `calls` and `origins` count from
    /// its end.
    pub entry: u32,
    pub references: Vec<Reference>,
    pub steps: Vec<(u32, FrameStep)>,
    pub calls: Vec<CallSite>,
    /// Where the code of each origin starts. Only for debug information.
    pub origins: Vec<(u32, Origin)>,
    /// The parts of `bytes` that were appended by [`Buffer::data`].
    pub data: Vec<Range<u32>>,
    pub listing: String,
}

pub struct Buffer<C: Emit> {
    pub bytes: Vec<u8>,
    /// The length of `bytes` after the latest call.
    pub call_end: Option<usize>,
    holes: Vec<Hole<C::Branch>>,
    /// The total size of the holes before each one, and of all.
    growth: Vec<u32>,
    labels: IdVec<Label, Option<Mark>>,
    distances: Vec<Distance>,
    /// Each with the label that its distance counts from, if not from itself.
    references: Vec<(Mark, Option<Label>, Reference)>,
    data: Vec<[Mark; 2]>,
    steps: Vec<(Mark, FrameStep)>,
    calls: Vec<(Mark, CallSite)>,
    origins: Vec<(Mark, Origin)>,
    align: u32,
    /// The function being encoded.
    owner: Option<Symbol>,
    pub(super) pools: Pools,
    pub(super) island: Island,
    listing: Option<String>,
    /// The start and end of the last instruction, and what [`Buffer::note`] recorded for it.
    note: Option<(Progress, Progress, C::Note)>,
}

impl<C: Emit> Default for Buffer<C> {
    fn default() -> Self {
        Buffer {
            bytes: Vec::new(),
            holes: Vec::new(),
            growth: Vec::new(),
            labels: IdVec::new(),
            distances: Vec::new(),
            references: Vec::new(),
            steps: Vec::new(),
            calls: Vec::new(),
            origins: Vec::new(),
            align: 1,
            owner: None,
            pools: Pools::default(),
            island: Island::default(),
            data: Vec::new(),
            listing: None,
            note: None,
            call_end: None,
        }
    }
}

impl<C: Emit> Buffer<C> {
    pub fn start(&mut self, owner: Option<Symbol>, align: u32, listing: bool) {
        self.bytes.clear();
        self.call_end = None;
        self.holes.clear();
        self.labels.as_vec_mut().clear();
        self.distances.clear();
        self.references.clear();
        self.data.clear();
        self.steps.clear();
        self.calls.clear();
        self.origins.clear();
        (self.align, self.listing, self.note) = (align, listing.then(String::new), None);
        self.owner = owner;
        if C::LITERAL_POOLS {
            self.pools.words.clear();
            self.open_pool();
        }
        self.listing.iter_mut().for_each(|listing| _ = write!(listing, "{}{ENTRY_MARK}", C::FUNCTION_HEADER));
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

    #[inline]
    pub fn here(&self) -> Progress {
        Progress { mark: self.mark(), listed: self.listing.as_ref().map_or(0, String::len) }
    }

    /// Records a note about the instruction from `start` to here, so that the next one can be merged with it.
    #[inline]
    pub fn note(&mut self, start: Progress, note: C::Note) {
        self.note = Some((start, self.here(), note));
    }

    /// The note of the last instruction, if nothing has followed it.
    #[inline]
    pub fn noted(&self) -> Option<C::Note> {
        self.note.filter(|(_, end, _)| end.mark == self.mark()).map(|(.., note)| note)
    }

    /// Removes the last instruction if nothing has followed it, it has a note, and `accept` returns `Some` for that.
    #[inline]
    pub fn take_back<T>(&mut self, accept: impl FnOnce(C::Note) -> Option<T>) -> Option<T> {
        let (start, end, note) = self.note.take().filter(|(_, end, _)| end.mark == self.mark())?;
        let accepted = accept(note)?;
        self.bytes.truncate(start.mark.offset as usize);
        self.listing.iter_mut().for_each(|listing| listing.replace_range(start.listed..end.listed, ""));
        Some(accepted)
    }

    fn add_hole(&mut self, size: u32, filling: Filling<C::Branch>) {
        self.holes.push(Hole { offset: self.bytes.len() as u32, size, filling, listed: self.here().listed as u32 });
    }

    /// How many fixed bytes and how many holes follow a hole.
    pub(super) fn since_hole(&self, hole: usize) -> (usize, usize) {
        (self.bytes.len() - self.holes[hole].offset as usize, self.holes.len() - hole)
    }

    /// The size of the code so far, if each hole takes so many bytes.
    pub(super) fn extent(&self, hole_bytes: usize) -> usize {
        self.bytes.len() + self.holes.len() * hole_bytes
    }

    pub(super) fn open_pool(&mut self) {
        self.pools.hole = self.holes.len();
        self.pools.latest.clear();
        self.add_hole(0, Filling::Pool(self.pools.words.len() as u32));
    }

    /// Makes room for a word in the latest pool.
    pub(super) fn grow_pool(&mut self) -> Label {
        let hole = &mut self.holes[self.pools.hole];
        hole.size += 4;
        self.labels.push(Some(Mark { offset: hole.offset + hole.size - 4, holes: self.pools.hole as u32 }))
    }

    fn pool_words(&self, first: u32, size: u32) -> &[(Label, Literal)] {
        &self.pools.words[first as usize..][..size as usize / 4]
    }

    pub fn new_label(&mut self) -> Label {
        self.labels.push(None)
    }

    pub fn is_bound(&self, label: Label) -> bool {
        self.labels[label].is_some()
    }

    pub fn bind(&mut self, label: Label) {
        (self.labels[label], self.note) = (Some(self.mark()), None);
        if let Some(listing) = &mut self.listing {
            _ = writeln!(listing, "{label}:");
        }
    }

    pub fn branch(&mut self, branch: C::Branch, target: Label) {
        // Some short forms reach only forward, and some only backward.
        let shortest = branch.size(4).or(branch.size(0)).expect("every branch reaches that far");
        self.add_hole(shortest, Filling::Branch(branch, target));
    }

    pub fn jump(&mut self, target: Label) {
        self.branch(C::Branch::ALWAYS, target);
        self.offer_island();
    }

    /// Pads to a multiple of `align`, unless that takes more than `limit` bytes.
    pub fn align(&mut self, align: u32, limit: u32) {
        list!(self, ".p2align {}, , {limit}", align.ilog2());
        self.align = self.align.max(align);
        self.add_hole(0, Filling::Padding { align, limit });
    }

    /// Appends four bytes that will hold `to - from + addend`, where `from` is the field itself if absent.
    pub fn distance(&mut self, from: Option<Label>, to: Label, addend: i32) {
        self.distances.push(Distance { field: self.mark(), from, to, addend, is_short: false });
        self.bytes.extend([0; 4]);
    }

    /// Appends two bytes that will hold half of `to - from + addend`, which must not be negative.
    pub fn short_distance(&mut self, from: Label, to: Label, addend: i32) {
        self.distances.push(Distance { field: self.mark(), from: Some(from), to, addend, is_short: true });
        self.bytes.extend([0; 2]);
    }

    /// Records that what `append` appends is not code.
    pub fn data(&mut self, append: impl FnOnce(&mut Self)) {
        let start = self.mark();
        append(self);
        self.data.push([start, self.mark()]);
    }

    /// Adds a relocation for the bytes that are appended next.
    pub fn refer(&mut self, kind: RelocationKind, symbol: Symbol, addend: i32) {
        self.references.push((self.mark(), None, Reference { offset: 0, kind, symbol, addend }));
    }

    /// The same for a relative relocation that is to count from a label.
    pub(super) fn refer_from(&mut self, from: Label, kind: RelocationKind, symbol: Symbol, addend: i32) {
        self.references.push((self.mark(), Some(from), Reference { offset: 0, kind, symbol, addend }));
    }

    /// Records how the instruction just appended changed the frame, for the unwind tables.
    pub fn step(&mut self, step: FrameStep) {
        self.explain(Note::Step(self.steps.len()));
        self.steps.push((self.mark(), step));
        self.note = None;
    }

    #[inline]
    pub fn explain(&mut self, note: Note) {
        if let Some(listing) = &mut self.listing {
            _ = writeln!(listing, "{note}");
        }
    }

    /// Records the source position of the instructions that follow.
    pub fn origin(&mut self, origin: Origin) {
        if self.origins.last().is_none_or(|last| last.1 != origin) {
            self.origins.push((self.mark(), origin));
        }
    }

    /// Records that the instruction just appended is a call.
    pub fn call_site(&mut self, site: CallSite) {
        self.calls.push((self.mark(), site));
    }

    fn offset(&self, mark: Mark) -> u32 {
        mark.offset + self.growth[mark.holes as usize]
    }

    fn label_offset(&self, label: Label) -> i64 {
        self.offset(self.labels[label].expect("every label that is used is bound")).into()
    }

    /// Branch relaxation: grows branches until all are in range. Returns `None` if one cannot be.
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
                let Hole { offset, size, filling: Filling::Branch(branch, target), .. } = self.holes[index] else {
                    continue;
                };
                let distance = self.label_offset(target) - i64::from(offset + self.growth[index]);
                let is_hurried = round == EXACT_ROUNDS && self.bytes.len() > EXACT_BYTES;
                let generous = if is_hurried { branch.size(distance * 3) } else { None };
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

    fn with_holes_filled(&self, listing: &str) -> String {
        let (mut text, mut copied) = (String::new(), 0);
        for hole in &self.holes {
            text.push_str(&listing[copied..hole.listed as usize]);
            copied = hole.listed as usize;
            match hole.filling {
                Filling::Branch(branch, target) => _ = writeln!(text, "    {}", branch.text(target, hole.size)),
                Filling::Pool(first) => list_words(self.pool_words(first, hole.size), &mut text),
                Filling::Padding { .. } => {}
            }
        }
        text + &listing[copied..]
    }

    /// Returns `None` if the function is too large for its branches.
    pub fn finish(&mut self) -> Option<MachineCode> {
        self.relax()?;
        let mut bytes = Vec::with_capacity(self.offset(self.mark()) as usize);
        let references = self.references.iter().map(|&(at, from, reference)| {
            let offset = self.offset(at);
            let behind = from.map_or(0, |from| offset as i32 - self.label_offset(from) as i32);
            Reference { offset, addend: reference.addend + behind, ..reference }
        });
        let mut references: Vec<_> = references.collect();
        let (entry, mut copied) = (if C::LITERAL_POOLS { self.holes[0].size } else { 0 }, 0);
        let mut point = |at: usize, symbol, addend| {
            references.push(Reference { offset: at as u32, kind: RelocationKind::Pointer, symbol, addend });
        };
        let own = |label| {
            (self.owner.expect("only a function takes its own address"), self.label_offset(label) as i32 - entry as i32)
        };
        for hole in &self.holes {
            bytes.extend_from_slice(&self.bytes[copied..hole.offset as usize]);
            copied = hole.offset as usize;
            match hole.filling {
                Filling::Branch(branch, target) => {
                    if let Some(field) =
                        branch.encode(self.label_offset(target) - bytes.len() as i64, hole.size, &mut bytes)
                    {
                        point(field, own(target).0, own(target).1);
                    }
                }
                Filling::Pool(first) => {
                    for &(_, literal) in self.pool_words(first, hole.size) {
                        match literal {
                            Literal::Number(_) => {}
                            Literal::Symbol(symbol) => point(bytes.len(), symbol, 0),
                            Literal::Label(label) => point(bytes.len(), own(label).0, own(label).1),
                        }
                        bytes.extend(if let Literal::Number(number) = literal { number } else { 0 }.to_le_bytes());
                    }
                }
                Filling::Padding { .. } => C::pad(&mut bytes, hole.size),
            }
        }
        bytes.extend_from_slice(&self.bytes[copied..]);
        for distance in &self.distances {
            let field = self.offset(distance.field);
            let from = distance.from.map_or(field.into(), |label| self.label_offset(label));
            let value = i32::try_from(self.label_offset(distance.to) - from + i64::from(distance.addend)).ok()?;
            match distance.is_short {
                true => bytes[field as usize..][..2].copy_from_slice(&u16::try_from(value >> 1).ok()?.to_le_bytes()),
                false => bytes[field as usize..][..4].copy_from_slice(&value.to_le_bytes()),
            }
        }
        Some(MachineCode {
            bytes,
            align: self.align,
            entry,
            references,
            steps: self.steps.iter().map(|&(at, step)| (self.offset(at) - entry, step)).collect(),
            calls: self.calls.iter().map(|&(at, site)| CallSite { end: self.offset(at) - entry, ..site }).collect(),
            origins: self.origins.iter().map(|&(at, origin)| (self.offset(at) - entry, origin)).collect(),
            data: self.data.iter().map(|&[start, end]| self.offset(start)..self.offset(end)).collect(),
            listing: self.listing.as_deref().map_or_else(String::new, |listing| self.with_holes_filled(listing)),
        })
    }
}
