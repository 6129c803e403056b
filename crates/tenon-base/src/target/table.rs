//! One row for each target. A row may start from a similar one and list only what differs.

use tenon_abi::Target as Abi;

use super::{Cpu, Emulator, Feature, Features, ObjectFormat, Platform, Target, Tools};

impl Target {
    pub const X86_64_LINUX: Target = X86_64_LINUX;

    /// In the order that `tenon targets` lists them.
    pub const ALL: [Target; 16] = [
        X86_64_LINUX,
        AARCH64_LINUX,
        ARM64_DARWIN,
        X86_64_DARWIN,
        X86_64_WINDOWS,
        RISCV32_LINUX,
        XTENSA_LINUX,
        XTENSA_CALL0_LINUX,
        ARM_LINUX,
        ESP32,
        ESP32S2,
        ESP32S3,
        ESP32C3,
        CORTEX_M0,
        CORTEX_M3,
        CORTEX_M4F,
    ];
}

const ATOMICS: Features = Features::NONE.with(Feature::Atomics);
const FLOATS_AND_ATOMICS: Features = ATOMICS.with(Feature::SingleFloats);

const NO_TOOLS: Tools = Tools { preprocessors: &[], system_macro: None, gnu_triple: None, emulator: None };

const fn qemu(command: &'static str) -> Option<Emulator> {
    Some(Emulator { command, package: "qemu-user" })
}

const X86_64_LINUX: Target = Target {
    name: "x86_64-linux",
    cpu: Cpu::X86_64,
    features: FLOATS_AND_ATOMICS.with(Feature::Sse2),
    platform: Platform::Linux,
    format: ObjectFormat::Elf,
    system_abi: Abi::X86_64Linux,
    board: None,
    bare_abi: None,
    page_bytes: 4 << 10,
    dynamic_linker: Some("/lib64/ld-linux-x86-64.so.2"),
    tools: &Tools {
        preprocessors: &["x86_64-linux-gnu-gcc"],
        system_macro: Some("__linux__"),
        gnu_triple: Some("x86_64-linux-gnu"),
        emulator: qemu("qemu-x86_64"),
    },
};

const X86_64_DARWIN: Target = Target {
    name: "x86_64-darwin",
    platform: Platform::Darwin,
    format: ObjectFormat::MachO,
    system_abi: Abi::X86_64Darwin,
    dynamic_linker: None,
    tools: &Tools {
        preprocessors: &["clang --target=x86_64-apple-macos11"],
        system_macro: Some("__APPLE__"),
        ..NO_TOOLS
    },
    ..X86_64_LINUX
};

const X86_64_WINDOWS: Target = Target {
    name: "x86_64-windows",
    platform: Platform::Windows,
    format: ObjectFormat::Pe,
    system_abi: Abi::X86_64Windows,
    dynamic_linker: None,
    tools: &Tools {
        preprocessors: &["x86_64-w64-mingw32-gcc"],
        system_macro: Some("_WIN64"),
        gnu_triple: Some("x86_64-w64-mingw32"),
        emulator: Some(Emulator { command: "wine", package: "wine" }),
    },
    ..X86_64_LINUX
};

const AARCH64_LINUX: Target = Target {
    name: "aarch64-linux",
    cpu: Cpu::Aarch64,
    features: FLOATS_AND_ATOMICS.with(Feature::Neon).with(Feature::ShadowCallStack),
    platform: Platform::Linux,
    format: ObjectFormat::Elf,
    system_abi: Abi::Aarch64Linux,
    board: None,
    bare_abi: None,
    page_bytes: 64 << 10,
    dynamic_linker: Some("/lib/ld-linux-aarch64.so.1"),
    tools: &Tools {
        preprocessors: &["aarch64-linux-gnu-gcc"],
        system_macro: Some("__linux__"),
        gnu_triple: Some("aarch64-linux-gnu"),
        emulator: qemu("qemu-aarch64"),
    },
};

const ARM64_DARWIN: Target = Target {
    name: "arm64-darwin",
    features: FLOATS_AND_ATOMICS.with(Feature::Neon),
    platform: Platform::Darwin,
    format: ObjectFormat::MachO,
    system_abi: Abi::Arm64Darwin,
    page_bytes: 16 << 10,
    dynamic_linker: None,
    tools: &Tools {
        preprocessors: &["clang --target=arm64-apple-macos11"],
        system_macro: Some("__APPLE__"),
        ..NO_TOOLS
    },
    ..AARCH64_LINUX
};

const RISCV32_GCC: &[&str] =
    &["riscv32-esp-elf-gcc", "riscv64-unknown-elf-gcc -march=rv32imc -mabi=ilp32 -ffreestanding"];

const RISCV32_LINUX: Target = Target {
    name: "riscv32-linux",
    cpu: Cpu::Riscv32,
    features: ATOMICS,
    platform: Platform::Linux,
    format: ObjectFormat::Elf,
    system_abi: Abi::Riscv32Linux,
    board: None,
    bare_abi: None,
    page_bytes: 4 << 10,
    dynamic_linker: None,
    tools: &Tools { preprocessors: RISCV32_GCC, emulator: qemu("qemu-riscv32"), ..NO_TOOLS },
};

const ESP32C3: Target = Target {
    name: "esp32c3",
    features: Features::NONE,
    platform: Platform::Esp,
    tools: &Tools { preprocessors: RISCV32_GCC, ..NO_TOOLS },
    ..RISCV32_LINUX
};

// `xtensa-esp-elf-gcc` is big-endian unless `-mdynconfig` names a chip. The per-chip drivers only add that flag.
const LX106_GCC: &str = "xtensa-lx106-elf-gcc -ffreestanding";
const ESP32_GCC: &[&str] = &["xtensa-esp32-elf-gcc", "xtensa-esp-elf-gcc -mdynconfig=xtensa_esp32.so", LX106_GCC];

const XTENSA_LINUX: Target = Target {
    name: "xtensa-linux",
    cpu: Cpu::Xtensa,
    features: FLOATS_AND_ATOMICS,
    platform: Platform::Linux,
    format: ObjectFormat::Elf,
    system_abi: Abi::XtensaLinux,
    board: None,
    bare_abi: Some(Abi::XtensaCall0Linux),
    page_bytes: 4 << 10,
    dynamic_linker: None,
    tools: &Tools { preprocessors: ESP32_GCC, emulator: qemu("qemu-xtensa -cpu de233_fpu"), ..NO_TOOLS },
};

const XTENSA_CALL0_LINUX: Target = Target {
    name: "xtensa-call0-linux",
    system_abi: Abi::XtensaCall0Linux,
    tools: &Tools {
        preprocessors: ESP32_GCC,
        emulator: qemu("qemu-xtensa -cpu de233_fpu -xtensa-abi-call0"),
        ..NO_TOOLS
    },
    ..XTENSA_LINUX
};

const ESP32: Target = Target {
    name: "esp32",
    platform: Platform::Esp,
    tools: &Tools { preprocessors: ESP32_GCC, ..NO_TOOLS },
    ..XTENSA_LINUX
};

const ESP32S2: Target = Target {
    name: "esp32s2",
    features: Features::NONE,
    tools: &Tools {
        preprocessors: &["xtensa-esp32s2-elf-gcc", "xtensa-esp-elf-gcc -mdynconfig=xtensa_esp32s2.so", LX106_GCC],
        ..NO_TOOLS
    },
    ..ESP32
};

const ESP32S3: Target = Target {
    name: "esp32s3",
    tools: &Tools {
        preprocessors: &["xtensa-esp32s3-elf-gcc", "xtensa-esp-elf-gcc -mdynconfig=xtensa_esp32s3.so", LX106_GCC],
        ..NO_TOOLS
    },
    ..ESP32
};

/// What Debian's `armhf` requires: ARMv7-A with VFPv3-D16, which need not have a divider.
const ARM_LINUX: Target = Target {
    name: "arm-linux",
    cpu: Cpu::Arm,
    features: FLOATS_AND_ATOMICS.with(Feature::DoubleFloats).with(Feature::Thumb2),
    platform: Platform::Linux,
    format: ObjectFormat::Elf,
    system_abi: Abi::ArmLinux,
    board: None,
    bare_abi: None,
    page_bytes: 4 << 10,
    dynamic_linker: None,
    tools: &Tools {
        preprocessors: &["arm-linux-gnueabihf-gcc"],
        system_macro: Some("__linux__"),
        gnu_triple: Some("arm-linux-gnueabihf"),
        emulator: qemu("qemu-arm"),
    },
};

const CORTEX_M0: Target = Target {
    name: "cortex-m0",
    features: Features::NONE,
    platform: Platform::Bare,
    system_abi: Abi::CortexM0,
    dynamic_linker: None,
    tools: &Tools { preprocessors: &["arm-none-eabi-gcc -mcpu=cortex-m0 -ffreestanding"], ..NO_TOOLS },
    ..ARM_LINUX
};

const CORTEX_M3: Target = Target {
    name: "cortex-m3",
    features: ATOMICS.with(Feature::Thumb2).with(Feature::ThumbDivision),
    system_abi: Abi::CortexM3,
    tools: &Tools { preprocessors: &["arm-none-eabi-gcc -mcpu=cortex-m3 -ffreestanding"], ..NO_TOOLS },
    ..CORTEX_M0
};

const CORTEX_M4F: Target = Target {
    name: "cortex-m4f",
    features: CORTEX_M3.features.with(Feature::SingleFloats),
    system_abi: Abi::CortexM4f,
    tools: &Tools { preprocessors: &["arm-none-eabi-gcc -mcpu=cortex-m4 -mfloat-abi=hard -ffreestanding"], ..NO_TOOLS },
    ..CORTEX_M0
};
