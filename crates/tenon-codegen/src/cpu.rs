//! What a CPU supplies: registers, selection, encodings and the shape of its frames. All else is shared.

use tenon_base::Target;
use tenon_ir::{Align, Condition, Symbol, Type, Value};

use crate::emit::{Buffer, Emitter, Label};
use crate::frame::Frame;
use crate::legalise::Abilities;
use crate::machine::{Run, VReg};
use crate::regalloc::Move;
use crate::register::{Reg, RegSet};
use crate::select::{Address, Arg, Context, Selector};

pub trait Cpu: Sized + Default + Send + 'static {
    /// A machine instruction, or a short sequence that must stay together. It names its operands by [`Arg`].
    type Op: Copy + Send;
    type Branch: Branch;
    /// What the encoder remembers of an instruction that the next one might join; see [`Buffer::note`].
    type Note: Copy + Send;

    /// Registers to try first, because they make shorter instructions.
    const PREFERRED: RegSet = RegSet::EMPTY;
    /// Volatile, and never an argument: an indirect tail call jumps through it.
    const TAIL_CALL_TARGET: Reg;
    const LINUX_SYSCALL: Syscall;
    /// The bytes that a call instruction pushes.
    const RETURN_ADDRESS_BYTES: u32;
    /// The least that the CPU allows, and the best for speed.
    const FUNCTION_ALIGN: [u32; 2];
    /// Where loops should start, if it pays to pad.
    const LOOP_ALIGN: Option<u32>;
    /// Whether a jump through a table may be copied: it must pay, and copies must share the table.
    const COPIES_DISPATCH: bool = false;
    /// How far a direct call reaches, if the CPU has a longer form for programs that are larger.
    const CALL_REACH: Option<u64> = None;
    /// Whether code loads constants from pools that precede it; see [`Buffer::literal`].
    const LITERAL_POOLS: bool = false;
    /// What opens an assembly listing, and what starts a comment in it.
    const LISTING_HEADER: &str;
    const COMMENT: &str;

    /// Leaves out the stack pointer, the frame pointer, and any register that the encoder keeps for itself.
    fn allocatable(target: Target) -> RegSet;

    /// `None` if selection takes all of the IR as it is.
    fn abilities(_: Target) -> Option<Abilities> {
        None
    }

    /// Selects any instruction but a call, a system call, a block copy or fill, or a slot marker.
    fn select(selector: &mut Selector<Self>, value: Value);
    /// What this CPU adds to [`Selector::is_zero_extended`].
    fn leaves_zeros_above(selector: &Selector<Self>, value: Value) -> bool;
    /// Writes the value, extended, to the word `to`.
    fn extend(selector: &mut Selector<Self>, to: VReg, value: Value, signed: bool);
    /// Ends a block: the first edge if the bool is true, else the second.
    fn branch(selector: &mut Selector<Self>, condition: Value);
    /// Ends a block: the first edge if the word `value` compares so with `constant`, else the second.
    fn branch_on_constant(selector: &mut Selector<Self>, condition: Condition, value: VReg, constant: u64);
    /// Ends a block with a jump through entry `index` of a table of its edges.
    fn jump_through_table(selector: &mut Selector<Self>, index: VReg, table: Run);
    /// The word `value - constant`.
    fn subtract_constant(selector: &mut Selector<Self>, value: VReg, constant: u64) -> VReg;
    /// The most bytes that one load or store moves at an address of this alignment.
    fn widest_access(align: Align) -> u32;
    fn load(selector: &mut Selector<Self>, to: VReg, bytes: u32, address: Address);
    fn store(selector: &mut Selector<Self>, from: VReg, bytes: u32, address: Address);

    /// The bytes at the top of a frame that the return address, the frame record and the saved registers fill.
    fn save_area_bytes(frame: &Frame) -> u32;
    fn prologue(emitter: &mut Emitter<Self>);
    /// Undoes the prologue, leaving arguments, results and [`Cpu::TAIL_CALL_TARGET`] alone.
    fn epilogue(emitter: &mut Emitter<Self>);
    /// Links a frame record and aligns the stack, for a trap in code that has no frame.
    fn push_frame_record(emitter: &mut Emitter<Self>);
    fn emit(emitter: &mut Emitter<Self>, op: Self::Op);
    fn emit_move(emitter: &mut Emitter<Self>, step: Move);
    fn emit_transfer(emitter: &mut Emitter<Self>, transfer: Transfer);
    fn emit_constant(buffer: &mut Buffer<Self>, to: Reg, bits: u64);
    fn emit_zero_extension(buffer: &mut Buffer<Self>, register: Reg, from: Type);
    /// What an executable starts with: calls `start` with the stack pointer in `argument`, and `reserve` bytes of
    /// stack for arguments.
    fn emit_entry(buffer: &mut Buffer<Self>, context: Context, start: Symbol, argument: Reg, reserve: u32);
    /// The code of [`tenon_ir::Runtime::own_frame`]. Returns the stack that it needs.
    fn emit_own_frame(buffer: &mut Buffer<Self>, context: Context, result: Reg) -> u32;
    /// Appends bytes that do nothing.
    fn pad(bytes: &mut Vec<u8>, count: u32);
}

pub struct Syscall {
    /// For the number, then the arguments.
    pub inputs: [Reg; 7],
    pub result: Reg,
    pub clobbers: RegSet,
}

#[derive(Clone, Copy, Debug)]
pub enum Callee {
    Direct(Symbol),
    Indirect(Arg),
}

/// Ways to leave the function's code, for a while or for good.
#[derive(Clone, Copy, Debug)]
pub enum Transfer {
    Call(Callee),
    /// The jump of a tail call.
    Jump(Callee),
    Return,
    Syscall,
    /// An instruction that faults, where control never arrives.
    Fault,
}

/// A jump within a function, in whichever of its encodings reaches.
pub trait Branch: Copy + Send {
    const ALWAYS: Self;

    /// Taken exactly when `self`, which is conditional, is not.
    fn negated(self) -> Self;
    /// The size of the shortest encoding that reaches `distance` bytes from its own start, if any does.
    fn size(self, distance: i64) -> Option<u32>;
    /// Appends the encoding of `size` bytes, which is at least what [`Branch::size`] asks for.
    /// If that holds a word for the target's address, returns its index in `bytes`.
    fn encode(self, distance: i64, size: u32, bytes: &mut Vec<u8>) -> Option<usize>;
    /// The encoding of `size` bytes as text.
    fn text(self, target: Label, size: u32) -> String;
}

/// Declares a family of instructions, each with the number that selects it in an encoding, and its name.
macro_rules! family {
    ($(#[$meta:meta])* $family:ident: $repr:ty { $($variant:ident = $number:literal $name:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        #[repr($repr)]
        pub enum $family { $($variant = $number,)* }

        impl $family {
            pub fn name(self) -> &'static str {
                match self { $($family::$variant => $name,)* }
            }
        }
    };
}
pub(crate) use family;
