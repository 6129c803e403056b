//! Machine registers, by the numbers that instructions use and the names that people use.

use core::fmt;

/// An instruction set.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
#[non_exhaustive]
pub enum Architecture {
    /// x86-64, also called AMD64.
    X86_64,
    /// 64-bit Arm.
    Aarch64,
    /// 32-bit RISC-V.
    Riscv32,
    /// Tensilica Xtensa.
    Xtensa,
    /// 32-bit Arm.
    Arm,
    /// 64-bit RISC-V.
    Riscv64,
    /// 32-bit x86, also called i386.
    X86,
    /// WebAssembly. Its "registers" are a function's parameters, its `result`, and the global `stack_pointer`.
    Wasm32,
}

/// A register file.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
#[non_exhaustive]
pub enum RegisterClass {
    /// Integers and pointers.
    General,
    /// Floats and vectors: `xmm0`, `v0`, `f0`, `s0`.
    Float,
    /// The x87 stack, in which System V returns `long double`.
    X87,
    /// 32-bit Arm's names for pairs of float registers: `d1` is `s2` and `s3`, and has their roles.
    Double,
    /// The MMX registers, in which i386 passes vectors of 8 bytes.
    Mmx,
    /// The parameters of a WebAssembly function, from `param0` on.
    Parameter,
}

/// One machine register.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Register {
    architecture: Architecture,
    class: RegisterClass,
    number: u8,
}

impl Register {
    /// The register with this hardware number, if there is one.
    pub const fn new(architecture: Architecture, class: RegisterClass, number: u8) -> Option<Register> {
        if (number as usize) < names(architecture, class).len() {
            Some(Register { architecture, class, number })
        } else {
            None
        }
    }

    /// The register that [`name`](Self::name) calls `name`.
    pub const fn named(architecture: Architecture, name: &str) -> Option<Register> {
        // `while`, because the conventions' tables call this while compiling.
        let classes = [
            RegisterClass::General,
            RegisterClass::Float,
            RegisterClass::X87,
            RegisterClass::Double,
            RegisterClass::Mmx,
            RegisterClass::Parameter,
        ];
        let mut index = 0;
        while index < classes.len() {
            let mut number = 0;
            while let Some(register) = Register::new(architecture, classes[index], number) {
                if register.name().eq_ignore_ascii_case(name) {
                    return Some(register);
                }
                number += 1;
            }
            index += 1;
        }
        None
    }

    /// The instruction set that has this register.
    pub const fn architecture(self) -> Architecture {
        self.architecture
    }

    /// The file that holds this register.
    pub const fn class(self) -> RegisterClass {
        self.class
    }

    /// The number that encodes it in instructions (not its DWARF number): 7 for `rdi`, 10 for RISC-V's `a0`.
    pub const fn number(self) -> u8 {
        self.number
    }

    /// The name of the whole register: `rdi`, `xmm0`, `x0`, `v0`, `a0`.
    pub const fn name(self) -> &'static str {
        names(self.architecture, self.class)[self.number as usize]
    }
}

impl fmt::Display for Register {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl fmt::Debug for Register {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

/// One register by name. A misspelt name does not compile.
macro_rules! register {
    ($architecture:ident: $name:ident) => {
        const {
            $crate::Register::named($crate::Architecture::$architecture, stringify!($name))
                .expect("the architecture has a register of this name")
        }
    };
}

/// A slice of registers by name.
macro_rules! registers {
    ($architecture:ident: $($name:ident)*) => { &[$($crate::register::register!($architecture: $name)),*] };
}

pub(crate) use {register, registers};

const fn names(architecture: Architecture, class: RegisterClass) -> &'static [&'static str] {
    macro_rules! names {
        ($($name:ident)*) => { &[$(stringify!($name)),*] };
    }
    match (architecture, class) {
        (Architecture::X86_64, RegisterClass::General) => {
            names!(rax rcx rdx rbx rsp rbp rsi rdi r8 r9 r10 r11 r12 r13 r14 r15)
        }
        (Architecture::X86_64, RegisterClass::Float) => {
            names!(xmm0 xmm1 xmm2 xmm3 xmm4 xmm5 xmm6 xmm7 xmm8 xmm9 xmm10 xmm11 xmm12 xmm13 xmm14 xmm15)
        }
        (Architecture::X86_64 | Architecture::X86, RegisterClass::X87) => names!(st0 st1 st2 st3 st4 st5 st6 st7),
        (Architecture::X86, RegisterClass::General) => names!(eax ecx edx ebx esp ebp esi edi),
        (Architecture::X86, RegisterClass::Float) => names!(xmm0 xmm1 xmm2 xmm3 xmm4 xmm5 xmm6 xmm7),
        (Architecture::X86, RegisterClass::Mmx) => names!(mm0 mm1 mm2 mm3 mm4 mm5 mm6 mm7),
        (Architecture::Aarch64, RegisterClass::General) => names!(
            x0 x1 x2 x3 x4 x5 x6 x7 x8 x9 x10 x11 x12 x13 x14 x15
            x16 x17 x18 x19 x20 x21 x22 x23 x24 x25 x26 x27 x28 x29 x30 sp
        ),
        (Architecture::Aarch64, RegisterClass::Float) => names!(
            v0 v1 v2 v3 v4 v5 v6 v7 v8 v9 v10 v11 v12 v13 v14 v15
            v16 v17 v18 v19 v20 v21 v22 v23 v24 v25 v26 v27 v28 v29 v30 v31
        ),
        (Architecture::Riscv32 | Architecture::Riscv64, RegisterClass::General) => names!(
            zero ra sp gp tp t0 t1 t2 s0 s1 a0 a1 a2 a3 a4 a5 a6 a7 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 t3 t4 t5 t6
        ),
        (Architecture::Riscv32 | Architecture::Riscv64, RegisterClass::Float) => names!(
            ft0 ft1 ft2 ft3 ft4 ft5 ft6 ft7 fs0 fs1 fa0 fa1 fa2 fa3 fa4 fa5
            fa6 fa7 fs2 fs3 fs4 fs5 fs6 fs7 fs8 fs9 fs10 fs11 ft8 ft9 ft10 ft11
        ),
        (Architecture::Wasm32, RegisterClass::General) => names!(stack_pointer result),
        (Architecture::Wasm32, RegisterClass::Parameter) => &PARAMETER_NAMES,
        (Architecture::Xtensa, RegisterClass::General) => names!(a0 a1 a2 a3 a4 a5 a6 a7 a8 a9 a10 a11 a12 a13 a14 a15),
        (Architecture::Xtensa, RegisterClass::Float) => names!(f0 f1 f2 f3 f4 f5 f6 f7 f8 f9 f10 f11 f12 f13 f14 f15),
        (Architecture::Arm, RegisterClass::General) => names!(r0 r1 r2 r3 r4 r5 r6 r7 r8 r9 r10 r11 r12 sp lr pc),
        (Architecture::Arm, RegisterClass::Float) => names!(
            s0 s1 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 s12 s13 s14 s15
            s16 s17 s18 s19 s20 s21 s22 s23 s24 s25 s26 s27 s28 s29 s30 s31
        ),
        (Architecture::Arm, RegisterClass::Double) => names!(d0 d1 d2 d3 d4 d5 d6 d7 d8 d9 d10 d11 d12 d13 d14 d15),
        _ => &[],
    }
}

/// How many parameters a WebAssembly function may have here. C asks for 127 arguments.
pub(crate) const PARAMETERS: usize = 255;

/// `param0` to `param254`, each padded with spaces.
const PARAMETER_TEXTS: [[u8; 8]; PARAMETERS] = {
    let (mut texts, mut number) = ([*b"param   "; PARAMETERS], 0);
    while number < PARAMETERS {
        let (mut rest, mut end) = (number, 6 + (number >= 10) as usize + (number >= 100) as usize);
        while end > 5 {
            end -= 1;
            texts[number][end] = b'0' + (rest % 10) as u8;
            rest /= 10;
        }
        number += 1;
    }
    texts
};

const PARAMETER_NAMES: [&str; PARAMETERS] = {
    let (texts, mut names, mut number): (&[[u8; 8]], _, _) = (&PARAMETER_TEXTS, [""; PARAMETERS], 0);
    while number < PARAMETERS {
        if let Ok(name) = str::from_utf8(texts[number].trim_ascii_end()) {
            names[number] = name;
        }
        number += 1;
    }
    names
};
