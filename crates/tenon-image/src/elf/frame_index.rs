//! The sorted index by which an unwinder finds a function's record in `.eh_frame`.

use std::collections::BTreeMap;

use crate::{EH_FRAME, EH_FRAME_INDEX, Object, RelocationKind, SectionKind};

/// The version, and then how the three kinds of field are encoded: each in 32 bits, relative to itself, as it is, and
/// relative to the index.
const HEADER: [u8; 4] = [1, 0x1b, 0x03, 0x3b];
/// The offset of the function's start within an FDE, after its length and its CIE pointer.
const START_FIELD: u64 = 8;

impl Object {
    /// Writes the index, in place of any earlier one.
    pub fn index_frames(&mut self) {
        let frames = self.section(SectionKind::ReadOnly, Some(EH_FRAME));
        let section = &self.sections[frames];
        let fields: BTreeMap<u64, _> = section.relocations.iter().map(|field| (field.offset, *field)).collect();
        let word = |offset: u64| section.bytes.get(offset as usize..)?.first_chunk().copied().map(u32::from_le_bytes);
        let (mut rows, mut record) = (Vec::new(), 0);
        while let Some(length @ 1..) = word(record) {
            let start = fields.get(&(record + START_FIELD)).filter(|_| word(record + 4) != Some(0));
            rows.extend(start.map(|start| (start.symbol, start.addend, record as i64)));
            record += 4 + u64::from(length);
        }
        // Sections of code lie in the order of their ids.
        rows.sort_by_key(|&(code, addend, _)| {
            self.symbols[code].definition.map(|at| (at.section, at.offset as i64 + addend))
        });

        let header = [HEADER, [0; 4], (rows.len() as u32).to_le_bytes()].concat();
        let (frames, id) = (self.start_of(frames), self.section(SectionKind::ReadOnly, Some(EH_FRAME_INDEX)));
        let section = &mut self.sections[id];
        (section.size, section.bytes, section.relocations) = Default::default();
        let index = self.append(id, &[&header[..], &vec![0; 8 * rows.len()]].concat(), 4);
        self.refer(index, 4, RelocationKind::Relative32, frames, 0);
        let targets = rows.into_iter().flat_map(|(code, addend, record)| [(code, addend), (frames, record)]);
        for (field, (symbol, addend)) in (header.len() as u64..).step_by(4).zip(targets) {
            // These count from the start of the section, and not from the field.
            self.refer(index, field, RelocationKind::Relative32, symbol, addend + field as i64);
        }
    }
}
