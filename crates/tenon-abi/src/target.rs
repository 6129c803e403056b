//! Targets: a default convention, and the choices that C leaves to each platform.

use core::fmt;

use crate::{Architecture, Convention, Error, Type};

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
    /// `x86_64-windows`, following MinGW GCC. Its `long double` is the x87 type; for MSVC's, use [`Type::F64`].
    X86_64Windows,
    /// `riscv32-linux`, following GCC. The ESP32-C3 has the same ABI.
    Riscv32Linux,
    /// `xtensa-linux`, with register windows, following GCC. The ESP32, S2 and S3 have the same ABI.
    XtensaLinux,
    /// `xtensa-call0-linux`, following GCC.
    XtensaCall0Linux,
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
    ];

    /// Its name, such as `x86_64-linux`.
    pub const fn name(self) -> &'static str {
        match self {
            Target::X86_64Linux => "x86_64-linux",
            Target::Aarch64Linux => "aarch64-linux",
            Target::Arm64Darwin => "arm64-darwin",
            Target::X86_64Darwin => "x86_64-darwin",
            Target::X86_64Windows => "x86_64-windows",
            Target::Riscv32Linux => "riscv32-linux",
            Target::XtensaLinux => "xtensa-linux",
            Target::XtensaCall0Linux => "xtensa-call0-linux",
        }
    }

    /// The target that [`name`](Self::name) calls `name`.
    pub fn named(name: &str) -> Option<Target> {
        Target::ALL.iter().copied().find(|target| target.name() == name)
    }

    /// The convention of functions that ask for no other.
    pub const fn convention(self) -> Convention {
        match self {
            Target::X86_64Linux | Target::X86_64Darwin => Convention::SystemV,
            Target::Aarch64Linux => Convention::Aapcs64,
            Target::Arm64Darwin => Convention::AppleArm64,
            Target::X86_64Windows => Convention::MicrosoftX64,
            Target::Riscv32Linux => Convention::RiscvIlp32,
            Target::XtensaLinux => Convention::XtensaWindowed,
            Target::XtensaCall0Linux => Convention::XtensaCall0,
        }
    }

    /// Whether its functions can have this convention. Only x86-64 has a choice.
    pub fn supports(self, convention: Convention) -> bool {
        convention == self.convention()
            || self.architecture() == Architecture::X86_64 && convention.architecture() == Architecture::X86_64
    }

    /// Its instruction set.
    pub const fn architecture(self) -> Architecture {
        self.convention().architecture()
    }

    /// The size in bytes of a pointer, of `size_t` and of a general register.
    pub const fn pointer_size(self) -> u32 {
        match self.architecture() {
            Architecture::X86_64 | Architecture::Aarch64 => 8,
            Architecture::Riscv32 | Architecture::Xtensa => 4,
        }
    }

    /// Whether an integer type is signed here, or `None` for any other type. Only [`Type::Char`] varies.
    pub const fn is_signed(self, ty: &Type) -> Option<bool> {
        match ty {
            Type::Char => Some(matches!(self.architecture(), Architecture::X86_64) || self.follows_clang()),
            Type::I8 | Type::I16 | Type::I32 | Type::I64 | Type::I128 | Type::Long => Some(true),
            Type::Bool | Type::U8 | Type::U16 | Type::U32 | Type::U64 | Type::U128 | Type::UnsignedLong => Some(false),
            _ => None,
        }
    }

    /// The integer type of a C `enum` whose values lie in `least..=greatest`.
    /// A `packed` one, as with `-fshort-enums`, may be narrower than `int`.
    ///
    /// # Errors
    /// [`Error::TooLarge`] if 64 bits do not hold the values.
    pub fn enumeration(self, least: i128, greatest: i128, packed: bool) -> Result<Type, Error> {
        [(8, Type::I8, Type::U8), (16, Type::I16, Type::U16), (32, Type::I32, Type::U32), (64, Type::I64, Type::U64)]
            .into_iter()
            .filter(|&(bits, ..)| packed || bits >= 32)
            .find_map(|(bits, signed, unsigned)| match least {
                0.. => (greatest < 1 << bits).then_some(unsigned),
                _ => (least >= -1 << (bits - 1) && greatest < 1 << (bits - 1)).then_some(signed),
            })
            .ok_or(Error::TooLarge)
    }

    pub(crate) const fn long_size(self) -> u32 {
        match self {
            Target::X86_64Windows => 4,
            _ => self.pointer_size(),
        }
    }

    pub(crate) const fn long_double_size(self) -> u32 {
        match self {
            Target::Arm64Darwin | Target::XtensaLinux | Target::XtensaCall0Linux => 8,
            _ => 16,
        }
    }

    /// The size of the largest object: `PTRDIFF_MAX`.
    pub(crate) const fn largest_size(self) -> u64 {
        (1 << (8 * self.pointer_size() - 1)) - 1
    }

    /// Whether Clang, not GCC, decides where the two read a convention differently.
    pub(crate) const fn follows_clang(self) -> bool {
        matches!(self, Target::Arm64Darwin | Target::X86_64Darwin)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}
