//! The record that describes a target. `table.rs` has one for each target, and `cpu.rs` has what depends on the CPU alone.
//!
//! Shared code reads a fact from the record, and never compares its name or its CPU. If the fact that you need is
//! missing, add a field or a [`Feature`], so that the next target has to state it too.

mod board;
mod cpu;
mod table;

pub use board::{BOARD_MODULE, Board, Region, Vector};
pub use cpu::{Cpu, CpuFacts};

/// The system that supplies memory, files and exit. It alone selects the runtime.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Platform {
    Linux,
    Darwin,
    Windows,
    Esp,
    Bare,
}

/// The format of objects and executables.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum ObjectFormat {
    Elf,
    MachO,
    /// PE executables and COFF objects.
    Pe,
}

/// Optional instructions that generated code may use.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Feature {
    /// `f32` arithmetic in hardware.
    SingleFloats,
    /// On a 32-bit CPU, `f64` arithmetic too.
    DoubleFloats,
    /// The 32-bit Thumb instructions of ARMv7.
    Thumb2,
    /// Thumb's `sdiv` and `udiv`.
    ThumbDivision,
    /// x86-64's 128-bit vectors.
    Sse2,
    /// Arm's 128-bit vectors.
    Neon,
    /// A register that the platform leaves free for `--shadow-call-stack`.
    ShadowCallStack,
    /// Instructions that read and change a word of memory in one step.
    Atomics,
}

/// A set of [`Feature`]s.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Features(u64);

impl Features {
    pub const NONE: Features = Features(0);

    #[must_use]
    pub const fn with(self, feature: Feature) -> Features {
        Features(self.0 | 1 << feature as u32)
    }
}

/// How the `tenon` command finds a target's C tools, and runs its programs, on a machine of another kind.
#[derive(PartialEq, Eq, Hash, Debug)]
pub struct Tools {
    /// C compilers that can preprocess its headers. The first that is installed is used.
    pub preprocessors: &'static [&'static str],
    /// A macro that a C compiler defines only for this system, if the target has a C library to check against.
    pub system_macro: Option<&'static str>,
    /// Names the folders of its C libraries, as in `/usr/aarch64-linux-gnu/lib`.
    pub gnu_triple: Option<&'static str>,
    pub emulator: Option<Emulator>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Emulator {
    /// The command line, without the program to run.
    pub command: &'static str,
    /// The Debian package that has it.
    pub package: &'static str,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Target {
    /// What `--target` calls it.
    pub name: &'static str,
    pub cpu: Cpu,
    pub features: Features,
    pub platform: Platform,
    pub format: ObjectFormat,
    /// The C ABI under the target's usual platform. Read it through [`Target::abi`].
    pub system_abi: tenon_abi::Target,
    /// The C ABI under `--platform bare`, if that differs.
    pub bare_abi: Option<tenon_abi::Target>,
    /// The largest page that the system may use. An executable's segments are aligned to it.
    pub page_bytes: u32,
    /// The path of the ELF dynamic linker, if Tenon writes dynamic executables and shared libraries for the target.
    pub dynamic_linker: Option<&'static str>,
    pub tools: &'static Tools,
    /// With one, a bare chip's executable is a whole image.
    pub board: Option<&'static Board>,
}

/// The words of `@target(...)` that describe platforms. The first word for each is the one that messages show.
const PLATFORM_WORDS: [(&[&str], &[Platform]); 6] = [
    (&["linux"], &[Platform::Linux]),
    (&["darwin", "macos"], &[Platform::Darwin]),
    (&["windows"], &[Platform::Windows]),
    (&["unix"], &[Platform::Linux, Platform::Darwin]),
    (&["esp"], &[Platform::Esp]),
    (&["bare"], &[Platform::Bare]),
];

impl Target {
    pub fn named(name: &str) -> Option<Target> {
        Target::ALL.into_iter().find(|target| target.name == name)
    }

    pub fn has(self, feature: Feature) -> bool {
        self.features.with(feature) == self.features
    }

    /// Whether it is a microcontroller, for which Tenon writes executables only with a board.
    pub fn is_chip(self) -> bool {
        matches!(self.platform, Platform::Esp | Platform::Bare)
    }

    /// The target on each platform that `--platform` can give it, its usual one first.
    pub fn on_each_platform(self) -> impl Iterator<Item = Target> {
        let bare = (self.platform == Platform::Esp).then_some(Target { platform: Platform::Bare, ..self });
        [self].into_iter().chain(bare)
    }

    pub fn has_executables(self) -> bool {
        !self.is_chip() || self.board.is_some()
    }

    /// Whether a board can have this chip.
    pub fn has_images(self) -> bool {
        self.is_cortex_m() || self.is_chip() && self.cpu == Cpu::Riscv32
    }

    /// Whether the CPU has a table of C functions for its interrupts, and ranks them itself.
    pub fn is_cortex_m(self) -> bool {
        self.is_chip() && self.cpu == Cpu::Arm
    }

    /// How many levels of priority its interrupts have. Every Cortex-M has four or more.
    pub fn priorities(self) -> u8 {
        self.board.map_or(4, |board| board.priorities)
    }

    /// Whether an interrupt handler may use the FPU. Nothing saves an Xtensa's registers for it.
    pub fn has_floats_in_handlers(self) -> bool {
        !(self.is_chip() && self.cpu == Cpu::Xtensa && self.has(Feature::SingleFloats))
    }

    /// Whether `std.cpu` can read and write the control register with this number.
    pub fn has_control_register(self, number: u64) -> bool {
        match self.cpu {
            Cpu::Arm => {
                matches!(number, 3 | 5 | 8 | 9 | 16 | 20) || matches!(number, 17..=19) && self.has(Feature::Thumb2)
            }
            Cpu::Riscv32 => number < 1 << 12,
            Cpu::Xtensa => number < 1 << 8,
            Cpu::X86_64 | Cpu::Aarch64 => false,
        }
    }

    /// The size of a pointer and of `usize`.
    #[inline]
    pub fn word_bytes(self) -> u32 {
        self.cpu.facts().word_bytes
    }

    /// The C ABI: type layouts and the default calling convention.
    pub fn abi(self) -> tenon_abi::Target {
        self.bare_abi.filter(|_| self.platform == Platform::Bare).unwrap_or(self.system_abi)
    }

    /// Whether an executable that Tenon writes can import from shared libraries.
    pub fn loads_libraries(self) -> bool {
        self.format != ObjectFormat::Elf || self.dynamic_linker.is_some()
    }

    /// Whether `extern "sysv64"` and `extern "win64"` exist here.
    pub fn has_named_conventions(self) -> bool {
        let abi = self.abi();
        tenon_abi::Convention::ALL.iter().any(|&other| other != abi.convention() && abi.supports(other))
    }

    /// Whether a word of `@target(...)` describes this target, or `None` if it describes no target at all.
    pub fn matches(self, word: &str) -> Option<bool> {
        if let Some((_, platforms)) = PLATFORM_WORDS.iter().find(|(words, _)| words.contains(&word)) {
            return Some(platforms.contains(&self.platform));
        }
        match Cpu::named(word) {
            Some(cpu) => Some(cpu == self.cpu),
            None => Target::named(word).map(|named| named.name == self.name),
        }
    }

    /// Advice for a word that [`Target::matches`] does not know.
    pub fn known_words() -> String {
        let cpus = Cpu::ALL.map(|cpu| cpu.facts().names[0]).join(", ");
        let platforms = PLATFORM_WORDS.map(|(words, _)| words[0]).join(", ");
        format!("name a CPU ({cpus}), a platform ({platforms}) or a chip")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_row_agrees_with_its_abi() {
        for target in Target::ALL {
            assert_eq!(Target::named(target.name), Some(target), "two rows are called {}", target.name);
            for abi in [target.system_abi].into_iter().chain(target.bare_abi) {
                assert_eq!(abi.pointer_size(), target.word_bytes(), "{}", target.name);
                assert!(abi.dialect().macros.contains(&target.cpu.facts().c_macro), "{}", target.name);
            }
        }
    }
}
