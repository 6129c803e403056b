//! The instructions that threads and interrupt handlers are built on.

use crate::operator::named_enum;

named_enum! {
    /// The operands are an aligned address and then the values, which are `i32`s or words. All but `Store` give what the
    /// memory held before.
    AtomicOp {
        Load = "load",
        Store = "store",
        Swap = "swap",
        /// Wraps.
        Add = "add",
        /// Stores the second value if the memory holds the first.
        CompareSwap = "compare_swap",
    }
}

impl AtomicOp {
    /// How many operands follow the address.
    pub const fn value_count(self) -> usize {
        match self {
            AtomicOp::Load => 0,
            AtomicOp::Store | AtomicOp::Swap | AtomicOp::Add => 1,
            AtomicOp::CompareSwap => 2,
        }
    }
}

named_enum! {
    /// As in C11. The library numbers them in this order.
    Ordering {
        Relaxed = "relaxed",
        /// A read acquires, and a write releases.
        AcquireRelease = "acquire_release",
        Sequential = "sequential",
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Atomic {
    pub op: AtomicOp,
    pub order: Ordering,
}

impl Atomic {
    pub fn acquires(self) -> bool {
        self.order != Ordering::Relaxed && self.op != AtomicOp::Store
    }

    pub fn releases(self) -> bool {
        self.order != Ordering::Relaxed && self.op != AtomicOp::Load
    }
}

named_enum! {
    /// Every operand and result is a word.
    Control {
        /// Gives the register that Linux sets for each thread. Not for RV32 or Xtensa.
        ThreadPointer = "thread_pointer",
        /// Tells the CPU that the thread is waiting for another.
        SpinHint = "spin_hint",
        /// Gives the state to restore. This and those up to `Semihost` are for a chip.
        MaskInterrupts = "mask_interrupts",
        RestoreInterrupts = "restore_interrupts",
        WaitForInterrupt = "wait_instruction",
        /// Waits until every earlier access has taken effect.
        Barrier = "barrier_instruction",
        /// The first operand of these two is a constant: the number of a control register.
        ReadRegister = "read_register",
        WriteRegister = "write_register",
        /// Arm's call of the debugger, with a request and its argument.
        Semihost = "semihost",
        /// Runs no code. It tells the analyses that the system will hand this pointer to a function of the module.
        Publish = "publish",
        /// Linux's `clone`, with the operands of a system call. At the new thread's stack pointer are three words: a
        /// function that never returns, its one argument, and the start of a shadow call stack.
        Clone = "clone",
    }
}

impl Control {
    pub const fn operand_count(self) -> usize {
        match self {
            Control::ThreadPointer
            | Control::SpinHint
            | Control::MaskInterrupts
            | Control::WaitForInterrupt
            | Control::Barrier => 0,
            Control::RestoreInterrupts | Control::Publish | Control::ReadRegister => 1,
            Control::WriteRegister | Control::Semihost => 2,
            Control::Clone => 6,
        }
    }

    pub const fn has_result(self) -> bool {
        matches!(
            self,
            Control::ThreadPointer
                | Control::MaskInterrupts
                | Control::ReadRegister
                | Control::Semihost
                | Control::Clone
        )
    }

    pub const fn is_for_chips(self) -> bool {
        !matches!(self, Control::ThreadPointer | Control::SpinHint | Control::Publish | Control::Clone)
    }

    pub const fn names_register(self) -> bool {
        matches!(self, Control::ReadRegister | Control::WriteRegister)
    }
}
