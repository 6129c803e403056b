//! Compiles, links and runs C for every target on an x86-64 Debian 12 machine, and runs the executables that we build.
//!
//! Internal to Tenon's tests. A missing tool is a failure that names its package, never a skipped test.

pub mod extremes;
mod firmware;
mod pe_as_elf;
mod process;
mod support;
mod tool;

use std::fmt;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tenon_abi::{Architecture, Target, Type};

pub use crate::firmware::Firmware;
pub use crate::process::{Outcome, capture, capture_with_input, capture_within, succeed};
pub use crate::tool::Tool;

pub type Result<T> = std::result::Result<T, Error>;

/// A message for whoever runs the tests.
pub struct Error(pub String);

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// The same as `Display`, so that a failing test shows the message with its line breaks.
impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Error {
        Error(error.to_string())
    }
}

/// A target with one of its C compilers.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Rig {
    pub target: Target,
    compiler: Tool,
    flags: &'static [&'static str],
}

impl Rig {
    /// The second reference compiler of x86-64 Linux.
    pub const X86_64_LINUX_CLANG: Rig = Rig { target: Target::X86_64Linux, compiler: Tool::CLANG, flags: &[] };

    /// For `_Float16`, which GCC has on RISC-V only from version 13.
    pub const RISCV32_LINUX_CLANG: Rig = Rig {
        target: Target::Riscv32Linux,
        compiler: Tool::CLANG,
        flags: &["--target=riscv32", "-march=rv32im", "-mabi=ilp32", "-ffreestanding"],
    };

    /// As [`Rig::RISCV32_LINUX_CLANG`], with float registers.
    pub const RISCV_FLOAT_CLANGS: [Rig; 2] = [
        Rig {
            target: Target::Riscv64Linux,
            compiler: Tool::CLANG,
            flags: &["--target=riscv64", "-march=rv64imafd", "-mabi=lp64d", "-ffreestanding"],
        },
        Rig {
            target: Target::Riscv32fLinux,
            compiler: Tool::CLANG,
            flags: &["--target=riscv32", "-march=rv32imaf", "-mabi=ilp32f", "-ffreestanding"],
        },
    ];

    /// The target's reference compiler.
    pub const fn new(target: Target) -> Rig {
        let (compiler, flags): (Tool, &[&str]) = match target {
            Target::X86_64Linux => (Tool::GCC, &[]),
            Target::Aarch64Linux => (Tool::AARCH64_GCC, &[]),
            Target::Arm64Darwin => {
                (Tool::CLANG, &["--target=arm64-apple-macos12", "-ffreestanding", "-fno-stack-protector"])
            }
            Target::X86_64Darwin => {
                (Tool::CLANG, &["--target=x86_64-apple-macos12", "-ffreestanding", "-fno-stack-protector"])
            }
            Target::X86_64Windows => (Tool::MINGW_GCC, &[]),
            Target::Riscv32Linux => (Tool::RISCV_GCC, &["-march=rv32im", "-mabi=ilp32", "-ffreestanding"]),
            Target::XtensaLinux => (Tool::XTENSA_GCC, &["-ffreestanding", "-mlongcalls", "-mabi=windowed"]),
            Target::XtensaCall0Linux => (Tool::XTENSA_GCC, &["-ffreestanding", "-mlongcalls"]),
            Target::ArmLinux => (Tool::ARM_LINUX_GCC, &[]),
            Target::CortexM0 => (Tool::ARM_EABI_GCC, &["-mcpu=cortex-m0", "-ffreestanding"]),
            Target::CortexM3 => (Tool::ARM_EABI_GCC, &["-mcpu=cortex-m3", "-ffreestanding"]),
            Target::CortexM4f => (Tool::ARM_EABI_GCC, &["-mcpu=cortex-m4", "-mfloat-abi=hard", "-ffreestanding"]),
            Target::Riscv64Linux => (Tool::RISCV_GCC, &["-march=rv64imafd", "-mabi=lp64d", "-ffreestanding"]),
            Target::Riscv32fLinux => (Tool::RISCV_GCC, &["-march=rv32imaf", "-mabi=ilp32f", "-ffreestanding"]),
            Target::I386Linux => (Tool::GCC, &["-m32", "-msse2", "-mfpmath=sse", "-fno-pie", "-ffreestanding"]),
            Target::I386Windows => {
                (Tool::MINGW32_GCC, &["-msse2", "-mfpmath=sse", "-mno-stack-arg-probe", "-ffreestanding"])
            }
            Target::Aarch64Windows => {
                (Tool::CLANG, &["--target=aarch64-w64-mingw32", "-mno-stack-arg-probe", "-ffreestanding"])
            }
            Target::Wasm32 => (Tool::CLANG, &["--target=wasm32", "-msimd128", "-ffreestanding"]),
            _ => panic!("every target of tenon-abi has a rig"),
        };
        Rig { target, compiler, flags }
    }

    pub fn is_clang(self) -> bool {
        self.compiler == Tool::CLANG
    }

    pub fn has_c_library(self) -> bool {
        let is_bare = matches!(self.target, Target::Riscv64Linux | Target::Aarch64Windows);
        self.target.pointer_size() == 8 && !is_bare || self.target == Target::ArmLinux
    }

    /// Whether the target has this real type, and the compiler knows it by its standard name.
    pub fn has(self, ty: &Type) -> bool {
        self.target.layout(ty).is_ok()
            && match ty {
                Type::F16 => self.compiler != Tool::RISCV_GCC,
                Type::F128 => !self.is_clang() || self.target == Target::Wasm32,
                _ => true,
            }
    }

    /// The C compiler, set up for the target.
    pub fn compiler(self) -> Result<Command> {
        let mut command = self.compiler.command()?;
        command.args(self.flags);
        Ok(command)
    }

    /// Compiles a `.c` or `.S` file to an object.
    pub fn compile(self, source: &Path, object: &Path, flags: &[&str]) -> Result<()> {
        if self.target != Target::XtensaLinux {
            return succeed(self.compiler()?.args(flags).arg("-c").arg(source).arg("-o").arg(object)).map(drop);
        }
        // Debian's GCC writes window instructions that its assembler knows only through our macros.
        let stage = if source.extension().is_some_and(|extension| extension == "S") { "-E" } else { "-S" };
        let code = succeed(self.compiler()?.args(flags).arg(stage).arg(source).args(["-o", "-"]))?.stdout;
        let assembly = object.with_added_extension("s");
        fs::write(&assembly, [support::XTENSA_WINDOWED.text.as_bytes(), &code].concat())?;
        succeed(Tool::XTENSA_AS.command()?.arg("--abi-windowed").arg(assembly).arg("-o").arg(object)).map(drop)
    }

    /// Links objects and archives with the target's usual linker, and returns its warnings.
    ///
    /// RV32, Xtensa and Cortex-M have no C library, only `write`, `mprotect`, `_exit`, `memcpy`, `memmove` and `memset`.
    /// The targets that Tenon has no back end for lack `mprotect` and `_exit` too.
    /// On Windows the executable's name must end in `.exe`.
    pub fn link(self, inputs: &[&Path], executable: &Path, flags: &[&str]) -> Result<String> {
        let mut command;
        if let Some(linker) = self.bare_linker()? {
            command = linker;
            command.args(self.runtime()?).args(inputs);
        } else if self.is_darwin() {
            command = Tool::LD64.command()?;
            command.args(["-arch", if self.target == Target::Arm64Darwin { "arm64" } else { "x86_64" }]);
            command.args(["-platform_version", "macos", "12.0", "12.0", "-undefined", "dynamic_lookup"]);
            command.args(inputs).arg(support::LIBSYSTEM.path()?);
        } else if !self.has_c_library() {
            command = Rig::new(self.target).compiler()?;
            command.args(["-nostdlib", "-Wl,--no-warn-rwx-segments"]).args(self.runtime()?);
            // Debian's Xtensa libgcc is Call0 code, so windowed C must do without it.
            let is_windowed = self.target == Target::XtensaLinux;
            command.args(inputs).arg(if is_windowed { "-Wl,--no-relax,--abi-windowed" } else { "-lgcc" });
        } else {
            command = self.compiler()?;
            command.args(inputs);
        }
        let outcome = succeed(command.args(flags).arg("-o").arg(executable))?;
        // Wine has neither here, so such a program calls Linux itself.
        if matches!(self.target, Target::I386Windows | Target::Aarch64Windows) {
            let wrapped = pe_as_elf::convert(&fs::read(executable)?).map_err(|error| Error(error.to_string()))?;
            fs::write(executable, wrapped)?;
        }
        Ok(String::from_utf8_lossy(&outcome.stderr).into_owned())
    }

    /// The linker of a target for which there is no library at all.
    fn bare_linker(self) -> Result<Option<Command>> {
        let (mut command, flags): (_, &[&str]) = match self.target {
            Target::Riscv64Linux | Target::Riscv32fLinux | Target::I386Linux => {
                (Rig::new(self.target).compiler()?, &["-nostdlib", "-static", "-Wl,--no-warn-rwx-segments"])
            }
            Target::I386Windows => (self.compiler()?, &["-nostdlib", "-s", "-Wl,--entry=_start"]),
            Target::Aarch64Windows => (Tool::LLD.command()?, &["-m", "arm64pe", "-s", "--entry=_start"]),
            Target::Wasm32 => (Tool::WASM_LD.command()?, &["--no-entry", "--export=main", "--import-undefined"]),
            _ => return Ok(None),
        };
        command.args(flags);
        Ok(Some(command))
    }

    /// The objects that stand in for a C library.
    fn runtime(self) -> Result<Vec<PathBuf>> {
        let compile = |source: &Path, object: &Path| Rig::new(self.target).compile(source, object, &["-O2"]);
        let files =
            [support::FREESTANDING].into_iter().chain((self.target != Target::Wasm32).then_some(support::START));
        files.rev().map(|file| file.built(self.target, "o", compile)).collect()
    }

    /// The command that runs one of the target's executables here, natively or in an emulator.
    pub fn command(self, executable: &Path) -> Result<Command> {
        let executable = std::path::absolute(executable)?;
        if self.is_this_machine() {
            return Ok(Command::new(executable));
        }
        if self.is_darwin() {
            let is_arm = self.target.architecture() == Architecture::Aarch64;
            let host = Rig::new(if is_arm { Target::Aarch64Linux } else { Target::X86_64Linux });
            let loader = support::MACHO_RUN.built(host.target, "elf", |source, loader| {
                succeed(host.compiler()?.arg("-O1").arg(source).arg("-lm").arg("-o").arg(loader)).map(drop)
            })?;
            let mut command = host.command(&loader)?;
            command.arg(executable);
            return Ok(command);
        }
        let (emulator, flags): (Tool, &[&str]) = match self.target {
            Target::Aarch64Linux => (Tool::QEMU_AARCH64, &["-L", "/usr/aarch64-linux-gnu"]),
            Target::X86_64Windows => (Tool::WINE, &[]),
            Target::Riscv32Linux | Target::Riscv32fLinux => (Tool::QEMU_RISCV32, &[]),
            Target::Riscv64Linux => (Tool::QEMU_RISCV64, &[]),
            Target::I386Linux | Target::I386Windows => (Tool::QEMU_I386, &[]),
            Target::Aarch64Windows => (Tool::QEMU_AARCH64, &[]),
            Target::Wasm32 => (Tool::NODE, &[]),
            Target::XtensaLinux => (Tool::QEMU_XTENSA, &["-cpu", "de233_fpu"]),
            Target::XtensaCall0Linux => (Tool::QEMU_XTENSA, &["-cpu", "de233_fpu", "-xtensa-abi-call0"]),
            // The oldest CPU that the target allows: it has no divider.
            Target::ArmLinux => (Tool::QEMU_ARM, &["-cpu", "cortex-a8", "-L", "/usr/arm-linux-gnueabihf"]),
            // Debian's `qemu-arm` aborts on a Cortex-M, so this is a CPU that has their instructions and more.
            // `Firmware` runs the real ones.
            Target::CortexM0 | Target::CortexM3 | Target::CortexM4f => (Tool::QEMU_ARM, &["-cpu", "cortex-a15"]),
            _ => return Ok(Command::new(executable)),
        };
        let mut command = if emulator == Tool::WINE { support::wine()? } else { emulator.command()? };
        command.args((emulator == Tool::NODE).then(|| support::WASM_RUN.path()).transpose()?);
        command.args(flags).arg(executable);
        Ok(command)
    }

    /// Runs an executable with no arguments and no input.
    pub fn run(self, executable: &Path) -> Result<Outcome> {
        capture(&mut self.command(executable)?)
    }

    fn is_this_machine(self) -> bool {
        use std::env::consts::{ARCH, OS};
        self.target.name().replace("arm64", "aarch64").replace("darwin", "macos") == format!("{ARCH}-{OS}")
    }

    fn is_darwin(self) -> bool {
        matches!(self.target, Target::Arm64Darwin | Target::X86_64Darwin)
    }
}

impl fmt::Display for Rig {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&format!("{} ({})", self.target, if self.is_clang() { "clang" } else { "gcc" }))
    }
}
