//! Targets: a default convention, and the choices that C leaves to each platform.

use core::fmt;

use crate::Convention;
use crate::dialect::{self, Dialect};

/// A platform's C ABI, as its reference compiler implements it. All are little-endian.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub enum Target {
    /// `x86_64-linux`, following GCC.
    X86_64Linux,
    /// `aarch64-linux`, following GCC.
    Aarch64Linux,
    /// `arm64-darwin`, following Clang.
    Arm64Darwin,
    /// `x86_64-darwin`, following Clang.
    X86_64Darwin,
    /// `x86_64-windows`, following MinGW GCC. Its `long double` is the x87 type; for MSVC's, use [`Type::F64`](crate::Type::F64).
    X86_64Windows,
    /// `riscv32-linux`, following GCC. The ESP32-C3 has the same ABI.
    Riscv32Linux,
    /// `xtensa-linux`, with register windows, following GCC. The ESP32, S2 and S3 have the same ABI.
    XtensaLinux,
    /// `xtensa-call0-linux`, following GCC.
    XtensaCall0Linux,
    /// `arm-linux`, with hard floats, following GCC for `arm-linux-gnueabihf`.
    ArmLinux,
    /// `cortex-m0`, following GCC for `arm-none-eabi`, where an enum is as narrow as its values allow.
    CortexM0,
    /// `cortex-m3`. Only its predefined macros differ from those of `cortex-m0`.
    CortexM3,
    /// `cortex-m4f`, with hard floats.
    CortexM4f,
    /// `riscv64-linux`, with the `lp64d` convention, following GCC.
    Riscv64Linux,
    /// `riscv32f-linux`, with the `ilp32f` convention, following GCC. The ESP32-P4 has the same ABI.
    Riscv32fLinux,
    /// `i386-linux`, following GCC with `-msse2`.
    I386Linux,
    /// `i386-windows`, following MinGW GCC with `-msse2`.
    I386Windows,
    /// `aarch64-windows`, following Clang for MinGW.
    Aarch64Windows,
    /// `wasm32`, following Clang with `-msimd128`.
    Wasm32,
}

impl Target {
    /// Every target that this crate knows.
    pub const ALL: &[Target] = &[
        Target::X86_64Linux,
        Target::Aarch64Linux,
        Target::Arm64Darwin,
        Target::X86_64Darwin,
        Target::X86_64Windows,
        Target::Riscv32Linux,
        Target::XtensaLinux,
        Target::XtensaCall0Linux,
        Target::ArmLinux,
        Target::CortexM0,
        Target::CortexM3,
        Target::CortexM4f,
        Target::Riscv64Linux,
        Target::Riscv32fLinux,
        Target::I386Linux,
        Target::I386Windows,
        Target::Aarch64Windows,
        Target::Wasm32,
    ];

    /// Its name, such as `x86_64-linux`.
    pub const fn name(self) -> &'static str {
        self.row().name
    }

    /// The target that [`name`](Self::name) calls `name`.
    pub fn named(name: &str) -> Option<Target> {
        Target::ALL.iter().copied().find(|target| target.name() == name)
    }

    /// The convention of functions that ask for no other.
    pub const fn convention(self) -> Convention {
        self.row().convention
    }

    /// Whether its functions can have this convention. Only x86-64 and 32-bit Windows have a choice.
    pub fn supports(self, convention: Convention) -> bool {
        convention == self.convention() || self.row().other_conventions.contains(&convention)
    }

    /// The size in bytes of a pointer, of `size_t` and of a general register.
    pub const fn pointer_size(self) -> u32 {
        self.row().pointer_size
    }

    /// The choices of its C compiler and standard headers.
    pub const fn dialect(self) -> &'static Dialect {
        &self.row().dialect
    }

    /// Whether its reference compiler is Clang. Otherwise it is GCC.
    pub const fn follows_clang(self) -> bool {
        self.row().follows_clang
    }

    pub(crate) const fn long_size(self) -> u32 {
        self.row().long_size
    }

    pub(crate) const fn long_double_size(self) -> u32 {
        self.row().long_double_size
    }

    pub(crate) const fn row(self) -> &'static Row {
        match self {
            Target::X86_64Linux => &X86_64_LINUX,
            Target::Aarch64Linux => &AARCH64_LINUX,
            Target::Arm64Darwin => &ARM64_DARWIN,
            Target::X86_64Darwin => &X86_64_DARWIN,
            Target::X86_64Windows => &X86_64_WINDOWS,
            Target::Riscv32Linux => &RISCV32_LINUX,
            Target::XtensaLinux => &XTENSA_LINUX,
            Target::XtensaCall0Linux => &XTENSA_CALL0_LINUX,
            Target::ArmLinux => &ARM_LINUX,
            Target::CortexM0 => &CORTEX_M0,
            Target::CortexM3 => &CORTEX_M3,
            Target::CortexM4f => &CORTEX_M4F,
            Target::Riscv64Linux => &RISCV64_LINUX,
            Target::Riscv32fLinux => &RISCV32F_LINUX,
            Target::I386Linux => &I386_LINUX,
            Target::I386Windows => &I386_WINDOWS,
            Target::Aarch64Windows => &AARCH64_WINDOWS,
            Target::Wasm32 => &WASM32,
        }
    }

    /// Whether it has `__int128`.
    pub(crate) const fn has_int128(self) -> bool {
        self.pointer_size() == 8 || matches!(self, Target::Wasm32)
    }

    /// Whether a scalar of 8 bytes is aligned to only 4.
    pub(crate) const fn aligns_to_words(self) -> bool {
        matches!(self, Target::I386Linux)
    }

    /// The size of the largest object: `PTRDIFF_MAX`.
    pub(crate) const fn largest_size(self) -> u64 {
        (1 << (8 * self.pointer_size() - 1)) - 1
    }
}

impl fmt::Display for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

/// Everything that differs between targets.
pub(crate) struct Row {
    name: &'static str,
    convention: Convention,
    /// Those that an attribute such as `ms_abi` may select.
    other_conventions: &'static [Convention],
    pointer_size: u32,
    long_size: u32,
    long_double_size: u32,
    pub(crate) has_float16: bool,
    pub(crate) has_float128: bool,
    pub(crate) char_is_signed: bool,
    pub(crate) bit_fields: BitFieldRule,
    /// Whether every enum is packed.
    pub(crate) has_short_enums: bool,
    /// Whether Clang, not GCC, decides where the two read a convention differently.
    follows_clang: bool,
    dialect: Dialect,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum BitFieldRule {
    /// Each bit-field takes the next free bits.
    SystemV,
    /// As System V, but an unnamed bit-field also raises the record's alignment.
    Aapcs,
    /// A run of bit-fields of one size shares whole storage units.
    Microsoft,
}

const X86_64_LINUX: Row = Row {
    name: "x86_64-linux",
    convention: Convention::SystemV,
    other_conventions: &[Convention::MicrosoftX64],
    pointer_size: 8,
    long_size: 8,
    long_double_size: 16,
    has_float16: true,
    has_float128: true,
    char_is_signed: true,
    bit_fields: BitFieldRule::SystemV,
    has_short_enums: false,
    follows_clang: false,
    dialect: dialect::X86_64_LINUX,
};

const X86_64_DARWIN: Row = Row {
    name: "x86_64-darwin",
    has_float128: false,
    follows_clang: true,
    dialect: dialect::X86_64_DARWIN,
    ..X86_64_LINUX
};

const X86_64_WINDOWS: Row = Row {
    name: "x86_64-windows",
    convention: Convention::MicrosoftX64,
    other_conventions: &[Convention::SystemV],
    long_size: 4,
    bit_fields: BitFieldRule::Microsoft,
    dialect: dialect::X86_64_WINDOWS,
    ..X86_64_LINUX
};

const AARCH64_LINUX: Row = Row {
    name: "aarch64-linux",
    convention: Convention::Aapcs64,
    other_conventions: &[],
    pointer_size: 8,
    long_size: 8,
    long_double_size: 16,
    has_float16: true,
    has_float128: true,
    char_is_signed: false,
    bit_fields: BitFieldRule::Aapcs,
    has_short_enums: false,
    follows_clang: false,
    dialect: dialect::AARCH64_LINUX,
};

const ARM64_DARWIN: Row = Row {
    name: "arm64-darwin",
    convention: Convention::AppleArm64,
    long_double_size: 8,
    has_float128: false,
    char_is_signed: true,
    bit_fields: BitFieldRule::SystemV,
    follows_clang: true,
    dialect: dialect::ARM64_DARWIN,
    ..AARCH64_LINUX
};

const RISCV32_LINUX: Row = Row {
    name: "riscv32-linux",
    convention: Convention::RiscvIlp32,
    other_conventions: &[],
    pointer_size: 4,
    long_size: 4,
    long_double_size: 16,
    has_float16: true,
    has_float128: true,
    char_is_signed: false,
    bit_fields: BitFieldRule::SystemV,
    has_short_enums: false,
    follows_clang: false,
    dialect: dialect::RISCV32_LINUX,
};

const XTENSA_LINUX: Row = Row {
    name: "xtensa-linux",
    convention: Convention::XtensaWindowed,
    other_conventions: &[],
    pointer_size: 4,
    long_size: 4,
    long_double_size: 8,
    has_float16: false,
    has_float128: false,
    char_is_signed: false,
    bit_fields: BitFieldRule::SystemV,
    has_short_enums: false,
    follows_clang: false,
    dialect: dialect::XTENSA_LINUX,
};

const XTENSA_CALL0_LINUX: Row = Row {
    name: "xtensa-call0-linux",
    convention: Convention::XtensaCall0,
    dialect: dialect::XTENSA_CALL0_LINUX,
    ..XTENSA_LINUX
};

const ARM_LINUX: Row = Row {
    name: "arm-linux",
    convention: Convention::Aapcs32Vfp,
    other_conventions: &[],
    pointer_size: 4,
    long_size: 4,
    long_double_size: 8,
    has_float16: false,
    has_float128: false,
    char_is_signed: false,
    bit_fields: BitFieldRule::Aapcs,
    has_short_enums: false,
    follows_clang: false,
    dialect: dialect::ARM_LINUX,
};

const CORTEX_M4F: Row = Row { name: "cortex-m4f", has_short_enums: true, dialect: dialect::CORTEX_M4F, ..ARM_LINUX };

const CORTEX_M3: Row =
    Row { name: "cortex-m3", convention: Convention::Aapcs32, dialect: dialect::CORTEX_M3, ..CORTEX_M4F };

const CORTEX_M0: Row = Row { name: "cortex-m0", dialect: dialect::CORTEX_M0, ..CORTEX_M3 };

const RISCV64_LINUX: Row = Row {
    name: "riscv64-linux",
    convention: Convention::RiscvLp64d,
    pointer_size: 8,
    long_size: 8,
    dialect: dialect::RISCV64_LINUX,
    ..RISCV32_LINUX
};

const RISCV32F_LINUX: Row = Row {
    name: "riscv32f-linux",
    convention: Convention::RiscvIlp32f,
    dialect: dialect::RISCV32F_LINUX,
    ..RISCV32_LINUX
};

const I386_LINUX: Row = Row {
    name: "i386-linux",
    convention: Convention::SystemVI386,
    other_conventions: &[],
    pointer_size: 4,
    long_size: 4,
    long_double_size: 12,
    dialect: dialect::I386_LINUX,
    ..X86_64_LINUX
};

const I386_WINDOWS: Row = Row {
    name: "i386-windows",
    convention: Convention::Cdecl,
    other_conventions: &[Convention::Stdcall, Convention::Fastcall],
    bit_fields: BitFieldRule::Microsoft,
    dialect: dialect::I386_WINDOWS,
    ..I386_LINUX
};

const AARCH64_WINDOWS: Row = Row {
    name: "aarch64-windows",
    convention: Convention::WindowsArm64,
    long_size: 4,
    bit_fields: BitFieldRule::Microsoft,
    dialect: dialect::AARCH64_WINDOWS,
    ..ARM64_DARWIN
};

const WASM32: Row = Row {
    name: "wasm32",
    convention: Convention::WasmBasic,
    has_float16: false,
    char_is_signed: true,
    follows_clang: true,
    dialect: dialect::WASM32,
    ..RISCV32_LINUX
};
