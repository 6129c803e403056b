//! A chip's system instructions, and the code that its vectors lead to.
//!
//! The CPU saves nothing at an interrupt. So all of them go through one stub, which saves what a C function may
//! overwrite, and asks the library for the handler.

use tenon_image::Fact;
use tenon_ir::{Control, FunctionId, Symbol};

use super::assemble::{Alu, name};
use super::relocations::jump_field;
use super::{FP, RA, Riscv32, SCRATCH, SP, ZERO, a, x};
use crate::cpus::risc32::{Access, Destination, Isa, Out, Risc32};
use crate::emit::list;
use crate::register::Reg;
use crate::select::Context;
use crate::vectors::{Entries, ImageRules, Stub};

const MSTATUS: u32 = 0x300;
const MTVEC: u32 = 0x305;
const MEPC: u32 = 0x341;

/// Where the table of jumps lies in the stub. The ESP32-C3 needs it aligned to this.
const TABLE_OFFSET: usize = 256;
const VECTOR_COUNT: usize = 32;
/// Keeps the library's word while the handler runs.
const TOKEN: Reg = x(9);
/// `ra`, `t0` to `t2`, `s0`, `s1`, `a0` to `a7`, and `t3` to `t6`. Two control registers follow them.
const SAVED: [u8; 18] = [1, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 28, 29, 30, 31];
const FRAME_BYTES: i32 = 4 * (SAVED.len() as i32 + 2);

pub const IMAGES: ImageRules<Risc32<Riscv32>> = ImageRules { emit_stub, entry_bytes: |_| FRAME_BYTES as u64 };

fn emit_stub(out: &mut Out<Riscv32>, _: Context, _: Stub, entries: Entries) {
    const VECTORED: i32 = 1;
    list!(out, "auipc {}, 0", name(SCRATCH));
    out.word(0x17 | SCRATCH.field() << 7);
    out.alu_immediate(Alu::Add, SCRATCH, SCRATCH, TABLE_OFFSET as i32 + VECTORED);
    out.control(Control::WriteRegister, MTVEC, SCRATCH);
    out.start_afresh(entries.facts, Fact::StackTop, entries.reset);

    let fault = out.bytes.len();
    [SP, RA, FP].into_iter().zip(0..).for_each(|(register, index)| Riscv32::copy(out, a(index), register));
    out.start_afresh(entries.facts, Fact::RamEnd, entries.fault);

    let interrupt = out.bytes.len();
    out.take_interrupt(entries.around_handler.expect("the library has both on this CPU"));

    let padding = TABLE_OFFSET.checked_sub(out.bytes.len()).expect("the stubs are short");
    list!(out, ".zero {padding}");
    out.bytes.resize(TABLE_OFFSET, 0);
    for cause in 0..VECTOR_COUNT {
        let distance = if cause == 0 { fault } else { interrupt } as i64 - out.bytes.len() as i64;
        list!(out, ".insn j 0x6f, zero, .{distance}");
        out.word(0x6f | jump_field(distance).expect("it is near"));
    }
}

impl Out<Riscv32> {
    /// `number` names a control register, and `register` is what goes in or out.
    pub(super) fn control(&mut self, control: Control, number: u32, register: Reg) {
        let (text, word) = match control {
            Control::WaitForInterrupt => ("wfi".into(), 0x1050_0073),
            Control::Barrier => ("fence".into(), 0x0ff0_000f),
            Control::ReadRegister => {
                (format!("csrr {}, {number:#x}", name(register)), 0x2073 | number << 20 | register.field() << 7)
            }
            Control::WriteRegister => {
                (format!("csrw {number:#x}, {}", name(register)), 0x1073 | number << 20 | register.field() << 15)
            }
            _ => unreachable!("the library asks this CPU for no other"),
        };
        list!(self, "{text}");
        self.word(word);
    }

    /// Jumps to a function on a new stack, with nothing for a backtrace to follow.
    fn start_afresh(&mut self, facts: Symbol, stack: Fact, function: FunctionId) {
        Riscv32::load_address(self, SCRATCH, facts);
        self.access(Access::load(4), SP, SCRATCH, stack.offset());
        Riscv32::load_constant(self, FP, 0);
        Riscv32::load_constant(self, RA, 0);
        self.go(ZERO, Destination::Far(Symbol::Function(function)));
    }

    fn take_interrupt(&mut self, [enter, leave]: [FunctionId; 2]) {
        let registers = || SAVED.into_iter().map(x).zip((0..).step_by(4));
        // A handler that interrupts this one overwrites both.
        let controls = [(MEPC, FRAME_BYTES - 8), (MSTATUS, FRAME_BYTES - 4)];
        Riscv32::add_constant(self, SP, SP, -FRAME_BYTES);
        registers().for_each(|(register, offset)| self.access(Access::store(4), register, SP, offset));
        for (number, offset) in controls {
            self.control(Control::ReadRegister, number, SCRATCH);
            self.access(Access::store(4), SCRATCH, SP, offset);
        }
        Riscv32::load_constant(self, FP, 0);
        self.go(RA, Destination::Far(Symbol::Function(enter)));
        Riscv32::copy(self, TOKEN, a(1));
        self.go(RA, Destination::Register(a(0)));
        Riscv32::copy(self, a(0), TOKEN);
        self.go(RA, Destination::Far(Symbol::Function(leave)));
        for (number, offset) in controls {
            self.access(Access::load(4), SCRATCH, SP, offset);
            self.control(Control::WriteRegister, number, SCRATCH);
        }
        registers().for_each(|(register, offset)| self.access(Access::load(4), register, SP, offset));
        Riscv32::add_constant(self, SP, SP, FRAME_BYTES);
        list!(self, "mret");
        self.word(0x3020_0073);
    }
}
