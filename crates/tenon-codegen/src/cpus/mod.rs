//! One folder for each CPU. `risc32` is not a CPU, but the selector and frames that `riscv32` and `xtensa` share.

mod aarch64;
mod family;
mod risc32;
mod riscv32;
mod thumb;
mod x86_64;
mod xtensa;

use tenon_base::{Cpu, Diagnostic, Feature, Target};
use tenon_image::Machine;
use tenon_ir::Module;

use crate::link::{self, Link};
use crate::{Options, Program};

pub struct BackEnd {
    pub compile: fn(&Module, Options) -> Result<Program, Box<Diagnostic>>,
    pub machine: fn(Target) -> &'static Machine,
}

pub fn back_end(target: Target) -> BackEnd {
    fn of<C: Link>() -> BackEnd {
        BackEnd { compile: link::compile::<C>, machine: C::machine }
    }
    match target.cpu {
        Cpu::X86_64 => of::<x86_64::X86_64>(),
        Cpu::Aarch64 => of::<aarch64::Aarch64>(),
        Cpu::Riscv32 => of::<risc32::Risc32<riscv32::Riscv32>>(),
        Cpu::Xtensa => of::<risc32::Risc32<xtensa::Xtensa>>(),
        Cpu::Arm if target.has(Feature::Thumb2) => of::<thumb::Thumb<true>>(),
        Cpu::Arm => of::<thumb::Thumb<false>>(),
    }
}
