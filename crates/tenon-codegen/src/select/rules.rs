//! The selection rules that each CPU supplies.

use tenon_ir::{Align, Condition, Value};

use super::{Address, Selector};
use crate::cpu::Cpu;
use crate::machine::{IndexRange, VReg};
use crate::register::{Reg, RegSet};

pub trait Select: Cpu {
    /// A machine instruction, or a short sequence that must stay together. It names its operands by [`Arg`](super::Arg).
    type Op: Copy + Send;

    const LINUX_SYSCALL: Syscall;

    /// Selects any instruction but a call, a system call, a block copy or fill, or a slot marker.
    fn select(selector: &mut Selector<Self>, value: Value);
    /// Whether this CPU's instruction for a narrow `value` zeroes the upper bits; see [`Selector::is_zero_extended`].
    fn leaves_zeros_above(selector: &Selector<Self>, value: Value) -> bool;
    /// Sign- or zero-extends `value` into the word `to`.
    fn extend(selector: &mut Selector<Self>, to: VReg, value: Value, signed: bool);
    /// Ends a block: the first edge if the bool is true, else the second.
    fn branch(selector: &mut Selector<Self>, condition: Value);
    /// Ends a block: the first edge if `value <condition> constant`, else the second.
    fn branch_on_constant(selector: &mut Selector<Self>, condition: Condition, value: VReg, constant: u64);
    /// Ends a block with a jump through entry `index` of a table of its edges.
    fn jump_through_table(selector: &mut Selector<Self>, index: VReg, table: IndexRange);
    /// The word `value - constant`.
    fn subtract_constant(selector: &mut Selector<Self>, value: VReg, constant: u64) -> VReg;
    /// The most bytes that one load or store moves at an address of this alignment.
    fn widest_access(align: Align) -> u32;
    fn load(selector: &mut Selector<Self>, to: VReg, bytes: u32, address: Address);
    fn store(selector: &mut Selector<Self>, from: VReg, bytes: u32, address: Address);
    /// Pushes the 10 bytes at the address on the x87 stack, or pops them to there.
    fn move_x87(_: &mut Selector<Self>, _is_push: bool, _: Address) {
        unreachable!("only x86 has results on the x87 stack");
    }
}

pub struct Syscall {
    /// The registers for the call's number and then for its arguments.
    pub inputs: [Reg; 7],
    pub result: Reg,
    pub clobbers: RegSet,
}
