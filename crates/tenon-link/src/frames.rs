//! `.eh_frame`, which lets debuggers and C++ exceptions unwind through C's code.
//!
//! It is a list of records. An FDE describes one function, and points back at a CIE that several have in common.

use std::ops::Range;

use object::read::elf::Crel;
use rustc_hash::FxHashMap;
use tenon_image::{EH_FRAME, SectionKind};

use crate::Result;
use crate::file::{Fault, File, damaged};
use crate::place::Output;
use crate::reach::Reached;

const TERMINATOR: [u8; 4] = [0; 4];

pub(crate) struct Frame {
    /// The indices of the file and of its `.eh_frame`.
    section: (usize, usize),
    pub common: Range<u64>,
    pub own: Range<u64>,
    /// The index of the symbol that leads to the code.
    pub function: usize,
}

impl Frame {
    pub fn relocations<'f>(&self, file: &'f File, record: &Range<u64>) -> &'f [Crel] {
        let all = &file.sections[self.section.1].relocations;
        let [start, end] = [record.start, record.end].map(|bound| all.partition_point(|it| it.r_offset < bound));
        &all[start..end]
    }
}

pub(crate) fn split(file: &File, section: (usize, usize)) -> std::result::Result<Vec<Frame>, Fault> {
    let (contents, mut commons, mut frames) = (&file.sections[section.1], FxHashMap::default(), Vec::new());
    let mut start = 0;
    while let bits = contents.bits_at(start)
        && let length @ 1.. = bits & 0xffff_ffff
    {
        let own = start..start + 4 + length;
        if length < 8 || !length.is_multiple_of(4) || own.end > contents.bytes.len() as u64 {
            return Err(damaged("an unwind record has the wrong length"));
        }
        if bits >> 32 == 0 {
            commons.insert(start, own.clone());
        } else {
            let common = commons.get(&(start + 4).wrapping_sub(bits >> 32)).cloned();
            let common = common.ok_or_else(|| damaged("an unwind record has no CIE"))?;
            let frame = Frame { section, common, own: own.clone(), function: 0 };
            let code = frame.relocations(file, &own).first().filter(|it| it.r_offset == start + 8);
            frames.extend(code.map(|code| Frame { function: code.r_sym as usize, ..frame }));
        }
        start = own.end;
    }
    Ok(frames)
}

impl Output<'_> {
    /// Adds the records after the program's own.
    pub fn add_frames(&mut self, reached: &Reached) -> Result<()> {
        if reached.frames.is_empty() {
            return Ok(());
        }
        let id = self.object.section(SectionKind::ReadOnly, Some(EH_FRAME));
        let all = &mut self.object.sections[id];
        all.size = all.size.saturating_sub(TERMINATOR.len() as u64);
        all.bytes.truncate(all.size as usize);
        let mut commons = FxHashMap::default();
        for frame in &reached.frames {
            let common = match commons.get(&(frame.section, frame.common.start)) {
                Some(&offset) => offset,
                None => self.add_record(frame, &frame.common)?,
            };
            commons.insert((frame.section, frame.common.start), common);
            let pointer = self.add_record(frame, &frame.own)? + 4;
            let distance = (pointer - common) as u32;
            self.object.sections[id].bytes[pointer as usize..][..4].copy_from_slice(&distance.to_le_bytes());
        }
        self.object.append(id, &TERMINATOR, 4);
        self.object.index_frames();
        Ok(())
    }

    /// Gives the record's offset.
    fn add_record(&mut self, frame: &Frame, record: &Range<u64>) -> Result<u64> {
        let (file, id) =
            (&self.loaded.files[frame.section.0], self.object.section(SectionKind::ReadOnly, Some(EH_FRAME)));
        let bytes = &file.sections[frame.section.1].bytes[record.start as usize..record.end as usize];
        let at = self.append(id, bytes, bytes.len() as u64, 4);
        for relocation in frame.relocations(file, record) {
            if relocation.r_offset < record.start + 8 {
                return Err(file.error(damaged("an unwind record's header has a relocation")));
            }
            self.relocate(frame.section.0, at, &Crel { r_offset: relocation.r_offset - record.start, ..*relocation })?;
        }
        Ok(at.offset)
    }
}
