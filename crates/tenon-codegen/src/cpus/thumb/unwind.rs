//! The unwind tables of Arm's exception handling ABI, which C's `backtrace` reads in place of `.eh_frame`.
//!
//! The index has two words for each function: its start, and a little program that undoes its prologue. A program of
//! more than three bytes is in a table of its own. The programs are right at calls, and not within a prologue.

use rustc_hash::FxHashMap;
use tenon_image::{ARM_UNWIND_INDEX, Object, SectionKind};

use super::frame::RECORD_BYTES;
use super::relocations::TABLE_DISTANCE;
use crate::frame::{FrameDescription, FrameStep};
use crate::program::CompiledFunction;
use crate::register::{Bank, Reg};

const STACK_POINTER_FROM_R7: u8 = 0x97;
const POP_DOUBLES: u8 = 0xc9;
const POP_MASK: u16 = 0x8000;
const FINISH: u8 = 0xb0;
/// The first bytes of a program within the index, and of one in the table.
const SHORT: u8 = 0x80;
const LONG: u8 = 0x81;

pub fn add(object: &mut Object, functions: &[CompiledFunction]) {
    let (mut starts, mut programs) = (FxHashMap::default(), FxHashMap::default());
    for function in functions {
        let at = object.symbols[function.symbol].definition.expect("all code has its place");
        let program = undo(&function.frame);
        let suffix = object.sections[at.section].name.clone().unwrap_or_default();
        let index = object.section(SectionKind::ReadOnly, Some(&format!("{ARM_UNWIND_INDEX}{suffix}")));
        let second = if program.len() <= 3 { words(&[&[SHORT], &program[..]].concat()) } else { vec![0; 4] };
        let entry = object.append(index, &[&[0; 4], &second[..]].concat(), 4);
        let mut refer = |object: &mut Object, field, section, offset: u64| {
            let start = *starts.entry(section).or_insert_with(|| object.start_of(section));
            object.refer(entry, field, TABLE_DISTANCE, start, offset as i64);
        };
        refer(object, 0, at.section, at.offset);
        if program.len() > 3 {
            let table = object.section(SectionKind::ReadOnly, Some(".ARM.extab"));
            let offset = *programs.entry(program).or_insert_with_key(|program| {
                let more_words = (program.len() - 2).div_ceil(4) as u8;
                // A zero ends the list of handlers.
                let bytes = [words(&[&[LONG, more_words], &program[..]].concat()), vec![0; 4]].concat();
                object.append(table, &bytes, 4);
                object.sections[table].size - bytes.len() as u64
            });
            refer(object, 4, table, offset);
        }
    }
}

/// Each word is read from its most significant byte.
fn words(bytes: &[u8]) -> Vec<u8> {
    bytes.chunks(4).flat_map(|word| (0..4).rev().map(|index| word.get(index).copied().unwrap_or(FINISH))).collect()
}

fn undo(frame: &FrameDescription) -> Vec<u8> {
    let length = frame.steps.iter().position(|&(_, step)| step == FrameStep::Framed).unwrap_or(0);
    // The prologue is the last thing before that, since trap stubs come after all blocks.
    let prologue = || frame.steps[..length].iter().map(|&(_, step)| step);
    let saved = |step| if let FrameStep::Saved { register, depth } = step { Some((depth, register)) } else { None };
    let mut saved: Vec<(u32, Reg)> = prologue().filter_map(saved).collect();
    saved.sort_by_key(|&(depth, _)| std::cmp::Reverse(depth));

    let (is_linked, lowest) =
        (prologue().any(|step| matches!(step, FrameStep::FramePointerAt { .. })), saved.first().map_or(0, |it| it.0));
    let mut program = Vec::from_iter(is_linked.then_some(STACK_POINTER_FROM_R7));
    let (direction, bytes) = if is_linked { (0x40, lowest - RECORD_BYTES) } else { (0, frame.size - lowest) };
    program.extend((0..bytes).step_by(256).map(|done| direction | ((bytes - done).min(256) / 4 - 1) as u8));
    for pushed in saved.chunk_by(|(_, lower), (_, upper)| lower < upper) {
        let first = pushed[0].1;
        program.extend(match first.bank() {
            Bank::Float => [POP_DOUBLES, (first.number() / 2) << 4 | (pushed.len() / 2 - 1) as u8],
            Bank::Integer => pushed.iter().fold(POP_MASK, |mask, it| mask | 1 << (it.1.number() - 4)).to_be_bytes(),
        });
    }
    program
}
