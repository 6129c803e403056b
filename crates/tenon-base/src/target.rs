//! The machines that Tenon knows by name.

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Cpu {
    X86_64,
    Aarch64,
    Riscv32,
    Xtensa,
}

/// What supplies memory, files and exit. It alone chooses the runtime.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Platform {
    Linux,
    Darwin,
    Windows,
    Esp,
    Bare,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum OptLevel {
    None,
    Speed,
    Size,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Target {
    pub name: &'static str,
    pub cpu: Cpu,
    pub platform: Platform,
}

impl Target {
    pub const X86_64_LINUX: Target = Target::new("x86_64-linux", Cpu::X86_64, Platform::Linux);

    pub const ALL: [Target; 12] = [
        Target::X86_64_LINUX,
        Target::new("aarch64-linux", Cpu::Aarch64, Platform::Linux),
        Target::new("arm64-darwin", Cpu::Aarch64, Platform::Darwin),
        Target::new("x86_64-darwin", Cpu::X86_64, Platform::Darwin),
        Target::new("x86_64-windows", Cpu::X86_64, Platform::Windows),
        Target::new("riscv32-linux", Cpu::Riscv32, Platform::Linux),
        Target::new("xtensa-linux", Cpu::Xtensa, Platform::Linux),
        Target::new("xtensa-call0-linux", Cpu::Xtensa, Platform::Linux),
        Target::new("esp32", Cpu::Xtensa, Platform::Esp),
        Target::new("esp32s2", Cpu::Xtensa, Platform::Esp),
        Target::new("esp32s3", Cpu::Xtensa, Platform::Esp),
        Target::new("esp32c3", Cpu::Riscv32, Platform::Esp),
    ];

    const fn new(name: &'static str, cpu: Cpu, platform: Platform) -> Target {
        Target { name, cpu, platform }
    }

    pub fn named(name: &str) -> Option<Target> {
        Target::ALL.into_iter().find(|target| target.name == name)
    }

    /// Whether it is a microcontroller, which has objects and no executables.
    pub fn is_chip(self) -> bool {
        matches!(self.platform, Platform::Esp | Platform::Bare)
    }

    /// The size of a pointer and of `usize`.
    pub fn word_bytes(self) -> u32 {
        match self.cpu {
            Cpu::X86_64 | Cpu::Aarch64 => 8,
            Cpu::Riscv32 | Cpu::Xtensa => 4,
        }
    }

    /// Whether `f32` arithmetic is done by the CPU.
    pub fn has_single_floats(self) -> bool {
        match self.cpu {
            Cpu::X86_64 | Cpu::Aarch64 => true,
            Cpu::Riscv32 => false,
            Cpu::Xtensa => self.name != "esp32s2",
        }
    }

    /// The C ABI: its type layouts and default convention.
    pub fn abi(self) -> tenon_abi::Target {
        use tenon_abi::Target as Abi;
        match (self.cpu, self.platform) {
            (Cpu::X86_64, Platform::Darwin) => Abi::X86_64Darwin,
            (Cpu::X86_64, Platform::Windows) => Abi::X86_64Windows,
            (Cpu::X86_64, _) => Abi::X86_64Linux,
            (Cpu::Aarch64, Platform::Darwin) => Abi::Arm64Darwin,
            (Cpu::Aarch64, _) => Abi::Aarch64Linux,
            (Cpu::Riscv32, _) => Abi::Riscv32Linux,
            (Cpu::Xtensa, Platform::Bare) => Abi::XtensaCall0Linux,
            (Cpu::Xtensa, _) if self.name == Abi::XtensaCall0Linux.name() => Abi::XtensaCall0Linux,
            (Cpu::Xtensa, _) => Abi::XtensaLinux,
        }
    }

    /// Whether a word of `@target(...)` describes this target, or `None` if it describes no target at all.
    pub fn matches(self, word: &str) -> Option<bool> {
        Some(match word {
            "x86_64" => self.cpu == Cpu::X86_64,
            "aarch64" | "arm64" => self.cpu == Cpu::Aarch64,
            "riscv32" => self.cpu == Cpu::Riscv32,
            "xtensa" => self.cpu == Cpu::Xtensa,
            "linux" => self.platform == Platform::Linux,
            "darwin" | "macos" => self.platform == Platform::Darwin,
            "windows" => self.platform == Platform::Windows,
            "esp" => self.platform == Platform::Esp,
            "bare" => self.platform == Platform::Bare,
            "unix" => matches!(self.platform, Platform::Linux | Platform::Darwin),
            _ => Target::named(word)?.name == self.name,
        })
    }
}
