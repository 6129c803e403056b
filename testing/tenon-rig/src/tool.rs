//! The programs that the tests need, and the Debian packages that hold them.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use crate::{Error, Result};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Tool {
    pub program: &'static str,
    /// What to give `apt-get install --no-install-recommends`.
    pub packages: &'static str,
}

impl Tool {
    pub const GCC: Tool = Tool::new("gcc", "gcc libc6-dev");
    pub const CLANG: Tool = Tool::new("clang-19", "clang-19");
    pub const LLD: Tool = Tool::new("ld.lld-19", "lld-19");
    pub(crate) const LD64: Tool = Tool::new("ld64.lld-19", "lld-19");
    pub(crate) const WASM_LD: Tool = Tool::new("wasm-ld-19", "lld-19");
    pub(crate) const NODE: Tool = Tool::new("node", "nodejs");
    pub(crate) const AARCH64_GCC: Tool =
        Tool::new("aarch64-linux-gnu-gcc", "gcc-aarch64-linux-gnu libc6-dev-arm64-cross");
    pub(crate) const MINGW_GCC: Tool = Tool::new("x86_64-w64-mingw32-gcc", "gcc-mingw-w64-x86-64-win32");
    pub(crate) const MINGW32_GCC: Tool = Tool::new("i686-w64-mingw32-gcc", "gcc-mingw-w64-i686-win32");
    pub(crate) const RISCV_GCC: Tool = Tool::new("riscv64-unknown-elf-gcc", "gcc-riscv64-unknown-elf");
    pub(crate) const XTENSA_GCC: Tool = Tool::new("xtensa-lx106-elf-gcc", "gcc-xtensa-lx106");
    pub(crate) const ARM_LINUX_GCC: Tool =
        Tool::new("arm-linux-gnueabihf-gcc", "gcc-arm-linux-gnueabihf libc6-dev-armhf-cross");
    pub(crate) const ARM_EABI_GCC: Tool = Tool::new("arm-none-eabi-gcc", "gcc-arm-none-eabi");
    pub const XTENSA_AS: Tool = Tool::new("xtensa-lx106-elf-as", "binutils-xtensa-lx106");
    pub(crate) const QEMU_AARCH64: Tool = Tool::new("qemu-aarch64", "qemu-user");
    pub(crate) const QEMU_ARM: Tool = Tool::new("qemu-arm", "qemu-user");
    pub(crate) const QEMU_RISCV32: Tool = Tool::new("qemu-riscv32", "qemu-user");
    pub(crate) const QEMU_RISCV64: Tool = Tool::new("qemu-riscv64", "qemu-user");
    pub(crate) const QEMU_I386: Tool = Tool::new("qemu-i386", "qemu-user");
    pub(crate) const QEMU_XTENSA: Tool = Tool::new("qemu-xtensa", "qemu-user");
    pub(crate) const QEMU_SYSTEM_ARM: Tool = Tool::new("qemu-system-arm", "qemu-system-arm");
    pub(crate) const QEMU_SYSTEM_RISCV32: Tool = Tool::new("qemu-system-riscv32", "qemu-system-misc");
    pub(crate) const QEMU_SYSTEM_XTENSA: Tool = Tool::new("qemu-system-xtensa", "qemu-system-misc");
    pub(crate) const WINE: Tool = Tool::new("wine", "wine wine64");
    pub(crate) const WINESERVER: Tool = Tool::new("wineserver", "wine wine64");

    pub const fn new(program: &'static str, packages: &'static str) -> Tool {
        Tool { program, packages }
    }

    /// A command that runs it, if it is on `PATH`.
    pub fn command(self) -> Result<Command> {
        self.path().map(|_| Command::new(self.program))
    }

    pub fn path(self) -> Result<PathBuf> {
        let folders = env::var_os("PATH").unwrap_or_default();
        env::split_paths(&folders).map(|folder| folder.join(self.program)).find(|path| path.is_file()).ok_or_else(
            || Error(format!("`{}` is not on PATH; on Debian, run `apt-get install {}`", self.program, self.packages)),
        )
    }
}
