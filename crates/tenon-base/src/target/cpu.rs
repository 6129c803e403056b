//! The instruction sets, and the facts that all targets with one of them share.

/// Selects a folder of `tenon-codegen/src/cpus`. Other code reads [`Cpu::facts`] instead of matching on it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Cpu {
    X86_64,
    Aarch64,
    Riscv32,
    Xtensa,
    /// 32-bit Arm, in the Thumb instruction set.
    Arm,
}

#[derive(Debug)]
pub struct CpuFacts {
    /// What `@target(...)` calls it. The first name is also Rust's, in `std::env::consts::ARCH`.
    pub names: &'static [&'static str],
    pub word_bytes: u32,
    /// The macro by which C code detects it.
    pub c_macro: &'static str,
}

impl Cpu {
    pub const ALL: [Cpu; 5] = [Cpu::X86_64, Cpu::Aarch64, Cpu::Riscv32, Cpu::Xtensa, Cpu::Arm];

    pub fn named(name: &str) -> Option<Cpu> {
        Cpu::ALL.into_iter().find(|cpu| cpu.facts().names.contains(&name))
    }

    #[inline]
    pub const fn facts(self) -> &'static CpuFacts {
        match self {
            Cpu::X86_64 => &X86_64,
            Cpu::Aarch64 => &AARCH64,
            Cpu::Riscv32 => &RISCV32,
            Cpu::Xtensa => &XTENSA,
            Cpu::Arm => &ARM,
        }
    }
}

const X86_64: CpuFacts = CpuFacts { names: &["x86_64"], word_bytes: 8, c_macro: "__x86_64__" };
const AARCH64: CpuFacts = CpuFacts { names: &["aarch64", "arm64"], word_bytes: 8, c_macro: "__aarch64__" };
const RISCV32: CpuFacts = CpuFacts { names: &["riscv32"], word_bytes: 4, c_macro: "__riscv" };
const XTENSA: CpuFacts = CpuFacts { names: &["xtensa"], word_bytes: 4, c_macro: "__XTENSA__" };
const ARM: CpuFacts = CpuFacts { names: &["arm"], word_bytes: 4, c_macro: "__arm__" };
