//! Prologues and epilogues without register windows. The frame pointer points at the top of the frame, and under
//! it lie the return address, the caller's frame pointer and the saved registers.

use tenon_ir::{BinaryOp, Condition};

use super::{Access, Isa, Operand2, Out, Test};
use crate::frame::{Frame, FrameStep, PROBE_INTERVAL};
use crate::marks::Note;
use crate::register::{Reg, RegSet};

pub const STACK_ALIGN: u32 = 16;
const RECORD_BYTES: u32 = 8;
/// A frame up to this size is allocated by one adjustment, since compressed stores still reach its top.
const MAX_SINGLE_STEP: u32 = 128;

pub fn save_area_bytes(frame: &Frame) -> u32 {
    match frame.window_bytes {
        Some(bytes) => bytes + if frame.is_realigned() { 4 } else { 0 },
        None => RECORD_BYTES + 4 * frame.saved.count(),
    }
}

/// A windowed frame has no frame pointer. If it is realigned, it stores the address of its top at this offset.
pub fn saved_top(frame: &Frame) -> i32 {
    (frame.size - save_area_bytes(frame)) as i32
}

/// How much of the frame is allocated before the registers are saved.
fn first_step(frame: &Frame) -> u32 {
    if frame.size <= MAX_SINGLE_STEP { frame.size } else { save_area_bytes(frame).next_multiple_of(STACK_ALIGN) }
}

/// Each register to save, with its depth.
fn saves<I: Isa>(saved: RegSet) -> impl Iterator<Item = (Reg, u32)> {
    [I::RETURN_ADDRESS, I::FP].into_iter().chain(saved.iter()).zip((4..).step_by(4))
}

pub fn push_record<I: Isa>(out: &mut Out<I>, saved: RegSet, size: u32) {
    I::add_constant(out, I::SP, I::SP, -(size as i32));
    out.step(FrameStep::StackPointerAt { depth: size });
    for (register, depth) in saves::<I>(saved) {
        I::access(out, Access::store(4), register, I::SP, (size - depth) as i32);
        out.step(FrameStep::Saved { register, depth });
    }
    I::add_constant(out, I::FP, I::SP, size as i32);
    out.step(FrameStep::FramePointerAt { depth: 0 });
}

pub fn prologue<I: Isa>(out: &mut Out<I>, frame: &Frame) {
    let first = first_step(frame);
    push_record(out, frame.saved, first);
    let pages = frame.probed_pages(first);
    probe(out, I::SP, I::TAIL_CALL_TARGET, pages);
    I::add_constant(out, I::SP, I::SP, (first + pages * PROBE_INTERVAL) as i32 - frame.size as i32);
    if frame.size > first {
        out.step(FrameStep::StackPointerAt { depth: frame.size });
    }
    if frame.is_realigned() {
        round_down(out, I::SP, frame.align);
        out.step(FrameStep::Realigned { align: frame.align });
    }
}

pub fn round_down<I: Isa>(out: &mut Out<I>, pointer: Reg, align: u32) {
    I::load_constant(out, I::SCRATCH, -(align as i32));
    I::binary(out, BinaryOp::And, pointer, pointer, Operand2::Register(I::SCRATCH));
}

/// Lowers `pointer` by whole pages, reading each.
pub fn probe<I: Isa>(out: &mut Out<I>, pointer: Reg, counter: Reg, pages: u32) {
    if pages == 0 {
        return;
    }
    let again = out.new_label();
    out.explain(Note::Purpose("count the pages"));
    I::load_constant(out, counter, pages as i32);
    out.bind(again);
    out.explain(Note::Purpose("step down one page"));
    I::add_constant(out, pointer, pointer, -(PROBE_INTERVAL as i32));
    out.explain(Note::Purpose("touch it, so as not to jump a guard page"));
    I::access(out, Access::load(4), I::SCRATCH, pointer, 0);
    out.explain(Note::Purpose("repeat for each page"));
    I::add_constant(out, counter, counter, -1);
    let jump = I::jump_for(out, Test::Words(Condition::NotEqual, counter, Operand2::Immediate(0)));
    out.branch(jump, again);
    out.explain(Note::Purpose("prepare the next step"));
}

pub fn epilogue<I: Isa>(out: &mut Out<I>, frame: &Frame) {
    let first = first_step(frame);
    if frame.size > first || frame.is_realigned() {
        I::add_constant(out, I::SP, I::FP, -(first as i32));
        out.step(FrameStep::StackPointerAt { depth: first });
    }
    for (register, depth) in saves::<I>(frame.saved) {
        I::access(out, Access::load(4), register, I::SP, (first - depth) as i32);
        out.step(FrameStep::Restored { register });
    }
    I::add_constant(out, I::SP, I::SP, first as i32);
    out.step(FrameStep::StackPointerAt { depth: 0 });
}
