//! The encoder that each CPU supplies: instructions, branches, prologues and epilogues.

use tenon_ir::{Symbol, Type};

use super::{Buffer, Emitter, Label};
use crate::frame::Frame;
use crate::regalloc::Move;
use crate::register::Reg;
use crate::select::{Callee, Context, Select, Selected};

pub trait Emit: Select {
    type Branch: Branch;
    /// What the encoder remembers of an instruction in order to merge the next one with it; see [`Buffer::note`].
    type Note: Copy + Send;

    /// The alignment of a function: the least that the CPU allows, then the best for speed.
    const FUNCTION_ALIGN: [u32; 2];
    /// The alignment of loop headers, if padding for it pays.
    const LOOP_ALIGN: Option<u32>;
    /// Whether to duplicate an interpreter's indirect jump at the end of each case. The copies must share one table.
    const COPIES_DISPATCH: bool = false;
    /// The range in bytes of a direct call, if the CPU has a longer form for larger programs.
    const CALL_REACH: Option<u64> = None;
    /// Whether constants are loaded from literal pools before the code; see [`Buffer::literal`].
    const LITERAL_POOLS: bool = false;
    /// How far a load reaches, if constants are loaded from islands after it; see [`Buffer::constant_ahead`].
    const ISLAND_REACH: Option<usize> = None;
    /// A function that turns out larger than this is encoded again, with `Frame::long_code_bytes` set.
    const SHORT_CODE_BYTES: u32 = u32::MAX;
    /// The directives before each function in an assembly listing.
    const FUNCTION_HEADER: &str = "";
    /// The directives that open an assembly listing, and the token that starts a comment.
    const LISTING_HEADER: &str;
    const COMMENT: &str;

    /// Chooses the frame's `record`, and may add to its `saved`. The spills, slots and arguments take `area_bytes`.
    fn plan_frame(_: &mut Frame, _: &Selected<Self>, _area_bytes: u64) {}
    /// The size of the top part of a frame: the return address, the frame record and the saved registers.
    fn save_area_bytes(frame: &Frame) -> u32;
    fn prologue(emitter: &mut Emitter<Self>);
    /// Undoes the prologue, leaving arguments, results and `TAIL_CALL_TARGET` alone. `exit` comes next.
    fn epilogue(emitter: &mut Emitter<Self>, exit: Transfer);
    /// Pushes a frame record and aligns the stack, so that a function without a frame can call the trap handler.
    fn push_frame_record(emitter: &mut Emitter<Self>);
    /// Pushes the trap handler's last argument and aligns the stack, on a CPU that has no register left for it.
    fn push_argument(_: &mut Buffer<Self>, _: Reg) {
        unreachable!("this CPU has a register for each argument");
    }
    fn emit(emitter: &mut Emitter<Self>, op: Self::Op);
    fn emit_move(emitter: &mut Emitter<Self>, step: Move);
    fn emit_transfer(emitter: &mut Emitter<Self>, transfer: Transfer);
    /// What follows the system call in a [`tenon_ir::Control::Clone`]. The caller's thread passes through unchanged.
    fn enter_new_thread(emitter: &mut Emitter<Self>);
    /// One of a chip's system instructions. `number` names a control register, and `register` is what goes in or out.
    fn emit_control(_: &mut Buffer<Self>, _: tenon_ir::Control, _number: u32, _register: Reg) {
        unreachable!("no chip has this CPU");
    }
    fn emit_constant(buffer: &mut Buffer<Self>, to: Reg, bits: u64);
    fn emit_zero_extension(buffer: &mut Buffer<Self>, register: Reg, from: Type);
    /// An executable's entry point. It calls `start` with the initial stack pointer in `argument`, after reserving
    /// `reserve` bytes for stack arguments.
    fn emit_entry(buffer: &mut Buffer<Self>, context: Context, start: Symbol, argument: Reg, reserve: u32);
    /// The body of [`tenon_ir::Runtime::own_frame`], which returns its caller's frame pointer. Gives the stack that it
    /// needs.
    fn emit_own_frame(buffer: &mut Buffer<Self>, context: Context, result: Reg) -> u32;
    /// Appends `count` bytes of no-ops.
    fn pad(bytes: &mut Vec<u8>, count: u32);
}

/// The instructions by which control leaves the function.
#[derive(Clone, Copy, Debug)]
pub enum Transfer {
    Call(Callee),
    /// The jump of a tail call.
    Jump(Callee),
    Return,
    Syscall,
    /// An instruction that faults, for a point that is never reached.
    Fault,
}

/// A jump within a function. It has several encodings, of which branch relaxation picks the shortest that reaches.
pub trait Branch: Copy + Send {
    const ALWAYS: Self;

    /// The conditional jump with the opposite condition.
    fn negated(self) -> Self;
    /// The size of the shortest encoding that reaches `distance` bytes from its own start, if any does.
    fn size(self, distance: i64) -> Option<u32>;
    /// Appends the encoding of `size` bytes, which is at least what [`Branch::size`] asked for. If it contains the
    /// target's absolute address, returns the index of that word in `bytes`.
    fn encode(self, distance: i64, size: u32, bytes: &mut Vec<u8>) -> Option<usize>;
    /// The encoding of `size` bytes as text.
    fn text(self, target: Label, size: u32) -> String;
}
