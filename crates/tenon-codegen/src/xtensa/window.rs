//! The prologue of the windowed convention. `retw` undoes all of it.

use super::assemble::Two;
use super::{SP, Xtensa, a};
use crate::emit::list;
use crate::frame::{Frame, FrameStep, PROBE_INTERVAL};
use crate::risc32::{Access, Isa, Out, probe, round_down, saved_top};

fn enter(out: &mut Out<Xtensa>, size: u32) {
    assert!(size < 1 << 15 && size.is_multiple_of(8), "`entry` cannot make this frame");
    list!(out, "entry a1, {size}");
    out.put(0x36 | SP.field() << 8 | (size / 8) << 12);
    out.step(FrameStep::StackPointerAt { depth: size });
}

pub fn prologue(out: &mut Out<Xtensa>, frame: &Frame) {
    let Some(least) = frame.window_bytes.filter(|_| frame.is_realigned() || frame.probed_pages(0) > 0) else {
        return enter(out, frame.size);
    };
    // After `entry`, only `movsp` may change the stack pointer: it moves the caller's spilled registers along.
    let (pointer, spare, pages) = (a(9), a(10), frame.probed_pages(least));
    enter(out, least);
    Xtensa::copy(out, pointer, SP);
    probe(out, pointer, spare, pages);
    Xtensa::add_constant(out, pointer, pointer, (least + pages * PROBE_INTERVAL) as i32 - frame.size as i32);
    if frame.is_realigned() {
        round_down(out, pointer, frame.align);
        Xtensa::add_constant(out, spare, SP, least as i32);
    }
    out.two(Two::MoveStack, SP, pointer);
    out.step(FrameStep::StackPointerAt { depth: frame.size });
    if frame.is_realigned() {
        out.step(FrameStep::Realigned { align: frame.align });
        Xtensa::access(out, Access::store(4), spare, SP, saved_top(frame));
    }
}
