//! What the preprocessing of a header depends on. `tenon abi` also needs it for targets that have no back end.

use tenon_base::Target;

#[derive(Clone, Copy)]
pub struct HeaderTarget {
    pub(super) name: &'static str,
    /// The preprocessors to try, in order. The first that is installed is used.
    pub(super) preprocessors: &'static [&'static str],
    /// What a preprocessor defines for the CPU and for the system, if its system headers are the right ones.
    pub(super) macros: [&'static str; 2],
    pub(super) is_windows: bool,
}

impl HeaderTarget {
    pub(super) fn of(target: Target) -> HeaderTarget {
        let (cpu, is_host) = (target.cpu.facts().c_macro, Some(target) == crate::host());
        HeaderTarget {
            preprocessors: if is_host { &["cc", "gcc", "clang", "cpp"] } else { target.tools.preprocessors },
            macros: [cpu, target.tools.system_macro.unwrap_or(cpu)],
            name: target.name,
            ..HeaderTarget::without_back_end(target.abi())
        }
    }

    pub fn without_back_end(abi: tenon_abi::Target) -> HeaderTarget {
        use tenon_abi::Target::{Aarch64Windows, I386Linux, I386Windows, Riscv32fLinux, Riscv64Linux, Wasm32};
        let preprocessors: &[&str] = match abi {
            Riscv64Linux => &["riscv64-linux-gnu-gcc", "riscv64-unknown-elf-gcc"],
            Riscv32fLinux => &[
                "riscv32-esp-elf-gcc -march=rv32imafc -mabi=ilp32f",
                "riscv64-unknown-elf-gcc -march=rv32imafc -mabi=ilp32f",
            ],
            I386Linux => &["i686-linux-gnu-gcc -msse2", "gcc -m32 -msse2"],
            I386Windows => &["i686-w64-mingw32-gcc -msse2"],
            Aarch64Windows => &["aarch64-w64-mingw32-clang", "clang --target=aarch64-w64-mingw32"],
            Wasm32 => &["clang --target=wasm32-wasi -msimd128"],
            _ => &["cpp"],
        };
        let macros = abi.dialect().macros;
        HeaderTarget {
            name: abi.name(),
            preprocessors,
            macros: [macros[0], macros.get(1).unwrap_or(&macros[0])],
            is_windows: macros.contains(&"_WIN32"),
        }
    }
}
