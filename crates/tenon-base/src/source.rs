//! Source text and places in it.
//!
//! All files share one 32-bit space of byte positions, so a position needs no file beside it.

use std::sync::OnceLock;

use crate::{Id, IdVec, define_ids};

define_ids! { pub FileId; }

/// A half-open range of positions.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Default)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// Lies in no file: for code that the compiler adds and errors about the whole program.
    pub const NONE: Span = Span { start: 0, end: 0 };

    pub const fn new(start: u32, end: u32) -> Span {
        Span { start, end }
    }

    pub const fn point(position: u32) -> Span {
        Span { start: position, end: position }
    }

    /// The smallest span that covers both.
    pub fn to(self, other: Span) -> Span {
        Span { start: self.start.min(other.start), end: self.end.max(other.end) }
    }
}

/// A place as people name it. Lines and columns start at 1, and a column counts code points.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Location {
    pub file: FileId,
    pub line: u32,
    pub column: u32,
}

#[derive(Debug)]
pub struct SourceFile {
    /// The path that diagnostics and traps show.
    pub name: String,
    /// The contents, without a byte-order mark.
    pub text: String,
    /// The position of the first byte.
    pub start: u32,
    line_starts: OnceLock<Vec<u32>>,
}

impl SourceFile {
    pub fn end(&self) -> u32 {
        self.start + self.text.len() as u32
    }

    #[inline]
    pub fn slice(&self, span: Span) -> &str {
        &self.text[(span.start - self.start) as usize..(span.end - self.start) as usize]
    }

    /// The text of a line, counted from 1, without its ending.
    pub fn line(&self, line: u32) -> &str {
        let rest = &self.text[self.line_starts()[line as usize - 1] as usize..];
        rest.lines().next().unwrap_or("")
    }

    fn line_starts(&self) -> &[u32] {
        self.line_starts.get_or_init(|| {
            let endings = memchr::memchr_iter(b'\n', self.text.as_bytes());
            std::iter::once(0).chain(endings.map(|ending| ending as u32 + 1)).collect()
        })
    }
}

#[derive(Debug, Default)]
pub struct SourceMap {
    files: IdVec<FileId, SourceFile>,
}

impl SourceMap {
    /// Returns `None` when the positions are used up.
    pub fn add(&mut self, name: String, mut text: String) -> Option<FileId> {
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        // The gap keeps the end of one file apart from the start of the next, and position 0 free.
        let start = self.files.last().map_or(1, |file| file.end() + 1);
        start.checked_add(u32::try_from(text.len() + 1).ok()?)?;
        Some(self.files.push(SourceFile { name, text, start, line_starts: OnceLock::new() }))
    }

    pub fn file(&self, file: FileId) -> &SourceFile {
        &self.files[file]
    }

    pub fn files(&self) -> &IdVec<FileId, SourceFile> {
        &self.files
    }

    #[inline]
    pub fn file_at(&self, position: u32) -> Option<FileId> {
        // The root file is the likeliest, and a large program's names are looked up by the million.
        if self.files.first().is_some_and(|root| (root.start..=root.end()).contains(&position)) {
            return Some(FileId(0));
        }
        self.files.partition_point(|file| file.start <= position).checked_sub(1).map(FileId::new)
    }

    #[inline]
    pub fn text(&self, span: Span) -> &str {
        self.file_at(span.start).map_or("", |file| self.files[file].slice(span))
    }

    /// As [`SourceMap::locate`], without the cost of counting columns.
    pub fn locate_line(&self, position: u32) -> Option<(FileId, u32)> {
        let file = self.file_at(position)?;
        let source = &self.files[file];
        Some((file, source.line_starts().partition_point(|&start| start <= position - source.start) as u32))
    }

    pub fn locate(&self, position: u32) -> Option<Location> {
        let (file, line) = self.locate_line(position)?;
        let source = &self.files[file];
        let before = source.line_starts()[line as usize - 1] as usize..(position - source.start) as usize;
        Some(Location { file, line, column: source.text.get(before)?.chars().count() as u32 + 1 })
    }
}
