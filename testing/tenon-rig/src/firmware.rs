//! Links a chip's object into firmware with GNU ld, and runs that in QEMU.
//!
//! With ESP-IDF's platform, the rest of the firmware is the stand-in in `support/idf`. A bare chip's is the board in
//! `examples/bare`, in an emulator of a whole machine.

use std::path::{Path, PathBuf};
use std::process::Command;

use tenon_base::{Cpu, Feature, Platform, Target};

use crate::{Error, Result, Rig, Tool, succeed, support};

const IDF: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/support/idf");
const BOARD: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/bare");

/// A chip, on one of its platforms.
#[derive(Clone, Copy, Debug)]
pub struct Firmware(pub Target);

impl Firmware {
    /// Declares what a test can make the stand-in do.
    pub const STAND_IN_HEADER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/support/idf/stand_in.h");

    /// What makes a C compiler see the headers of newlib and lwIP as ESP-IDF sets them up.
    pub fn idf_include_flags() -> Result<Vec<String>> {
        Firmware::include_flags(("/usr/include/newlib", "libnewlib-dev"), "-D__DYNAMIC_REENT__")
    }

    /// The same with picolibc, as in IDF 6. Only for RISC-V.
    pub fn picolibc_include_flags() -> Result<Vec<String>> {
        let picolibc = ("/usr/lib/picolibc/riscv64-unknown-elf/include", "picolibc-riscv64-unknown-elf");
        Firmware::include_flags(picolibc, "-D_GNU_SOURCE")
    }

    fn include_flags(c_library: (&str, &str), setting: &str) -> Result<Vec<String>> {
        let mut flags = vec![format!("-I{IDF}/include"), setting.to_owned()];
        for (folder, package) in [c_library, ("/usr/include/lwip", "liblwip-dev")] {
            if !Path::new(folder).is_dir() {
                return Err(Error(format!("there is no {folder}; on Debian, run `apt-get install {package}`")));
            }
            flags.push(format!("-I{folder}"));
        }
        Ok(flags)
    }

    /// Returns the linker's warnings.
    pub fn link(self, inputs: &[&Path], executable: &Path) -> Result<String> {
        let rig = Rig::new(self.0.abi());
        if self.0.platform == Platform::Esp {
            let idf = self.built(IDF, "idf.c", &Firmware::idf_include_flags()?)?;
            let flags = ["-T", &format!("{IDF}/sections.ld"), "-Wl,--gc-sections"];
            return rig.link(&[&[idf.as_path()], inputs].concat(), executable, &flags);
        }
        let (start, option) = match self.0.cpu {
            Cpu::Riscv32 => ("-Ttext=0x80000000", None),
            Cpu::Arm => ("-Wl,--section-start=.vectors=0,-Ttext=0x21000000", None),
            _ if self.0.has(Feature::SingleFloats) => ("-Ttext=0x00100000", Some("-DHAS_FPU".to_owned())),
            _ => ("-Ttext=0x60001000", None),
        };
        let mut command = rig.compiler()?;
        command.args(["-nostdlib", "-Wl,--no-warn-rwx-segments", start, "-T", &format!("{BOARD}/board.ld")]);
        command.arg(self.built(BOARD, "board.c", option.as_slice())?).args(inputs).arg("-o").arg(executable);
        Ok(String::from_utf8_lossy(&succeed(&mut command)?.stderr).into_owned())
    }

    /// The command that runs what [`Firmware::link`] made, on an emulated CPU with no more features than the chip has.
    pub fn command(self, executable: &Path) -> Result<Command> {
        let executable = std::path::absolute(executable)?;
        let (user, system, machine, cpu) = match self.0.cpu {
            Cpu::Arm => return self.cortex_m_command(&executable),
            Cpu::Riscv32 => (Tool::QEMU_RISCV32, Tool::QEMU_SYSTEM_RISCV32, "virt,firmware=none", RV32IMC),
            _ if self.0.has(Feature::SingleFloats) => (Tool::QEMU_XTENSA, Tool::QEMU_SYSTEM_XTENSA, "sim", "de233_fpu"),
            _ => (Tool::QEMU_XTENSA, Tool::QEMU_SYSTEM_XTENSA, "sim", "de212"),
        };
        let mut command;
        if self.0.platform == Platform::Esp {
            command = user.command()?;
            command.args(["-cpu", cpu]).arg(executable);
        } else {
            command = system.command()?;
            command.args(["-M", machine, "-cpu", cpu, "-nodefaults", "-display", "none", "-semihosting", "-device"]);
            command.arg(format!("loader,file={},cpu-num=0", executable.display()));
        }
        Ok(command)
    }

    fn cortex_m_command(self, executable: &Path) -> Result<Command> {
        let machine: &[&str] = match self.0 {
            chip if chip.has(Feature::SingleFloats) => &["mps2-an386"],
            chip if chip.has(Feature::Thumb2) => &["mps2-an385"],
            // With its memory stretched to where the other two have theirs.
            _ => &["microbit", "-global", "nrf51-soc.sram-size=0x2000000"],
        };
        let mut command = Tool::QEMU_SYSTEM_ARM.command()?;
        command.arg("-M").args(machine).args(["-display", "none", "-serial", "none", "-monitor", "none"]);
        command.args(["-semihosting", "-kernel"]).arg(executable);
        Ok(command)
    }

    fn built(self, folder: &str, source: &str, options: &[String]) -> Result<PathBuf> {
        let (rig, folder) = (Rig::new(self.0.abi()), Path::new(folder));
        let flags: Vec<&str> = options.iter().map(String::as_str).chain(["-O2", "-Wall", "-Werror"]).collect();
        let name = format!("{}-{:016x}-{source}.o", self.0.name, support::hash_of_folder(folder)?);
        support::once(&name, |object| rig.compile(&folder.join(source), object, &flags))
    }
}

const RV32IMC: &str = "rv32,a=false,f=false,d=false,zba=false,zbb=false,zbc=false,zbs=false";
