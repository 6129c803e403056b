//! The calling conventions by name, and what each says about registers and frames.

use core::fmt;

use crate::Register;

/// A C calling convention.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub enum Convention {
    /// x86-64 outside Windows; GCC's `sysv_abi`.
    SystemV,
    /// x86-64 Windows; GCC's `ms_abi`.
    MicrosoftX64,
    /// Arm's standard for AArch64.
    Aapcs64,
    /// Apple's variant of AAPCS64.
    AppleArm64,
    /// 32-bit RISC-V, with floats in integer registers.
    RiscvIlp32,
    /// Xtensa without register windows.
    XtensaCall0,
    /// Xtensa with register windows, as ESP-IDF uses it.
    XtensaWindowed,
    /// Arm's base standard for 32-bit CPUs, with floats in integer registers.
    Aapcs32,
    /// Its variant with floats in the registers of the FPU: GCC's `-mfloat-abi=hard`.
    Aapcs32Vfp,
    /// 64-bit RISC-V, with `float` and `double` in float registers.
    RiscvLp64d,
    /// 32-bit RISC-V, with `float` in float registers.
    RiscvIlp32f,
    /// i386 outside Windows.
    SystemVI386,
    /// The usual convention of 32-bit Windows.
    Cdecl,
    /// That of the 32-bit Windows API: `cdecl`, but the callee pops the arguments.
    Stdcall,
    /// `stdcall`, with two integers in registers.
    Fastcall,
    /// Microsoft's variant of AAPCS64.
    WindowsArm64,
    /// WebAssembly's basic C ABI.
    WasmBasic,
}

impl Convention {
    /// Every convention that this crate knows.
    pub const ALL: &[Convention] = &[
        Convention::SystemV,
        Convention::MicrosoftX64,
        Convention::Aapcs64,
        Convention::AppleArm64,
        Convention::RiscvIlp32,
        Convention::XtensaCall0,
        Convention::XtensaWindowed,
        Convention::Aapcs32,
        Convention::Aapcs32Vfp,
        Convention::RiscvLp64d,
        Convention::RiscvIlp32f,
        Convention::SystemVI386,
        Convention::Cdecl,
        Convention::Stdcall,
        Convention::Fastcall,
        Convention::WindowsArm64,
        Convention::WasmBasic,
    ];

    /// A short name without spaces, such as `sysv64`.
    pub const fn name(self) -> &'static str {
        self.names().0
    }

    /// The short name, and the name in prose.
    const fn names(self) -> (&'static str, &'static str) {
        match self {
            Convention::SystemV => ("sysv64", "System V x86-64"),
            Convention::MicrosoftX64 => ("win64", "Microsoft x64"),
            Convention::Aapcs64 => ("aapcs64", "AAPCS64"),
            Convention::AppleArm64 => ("apple-arm64", "Apple arm64"),
            Convention::RiscvIlp32 => ("ilp32", "RISC-V ilp32"),
            Convention::XtensaCall0 => ("call0", "Xtensa Call0"),
            Convention::XtensaWindowed => ("windowed", "Xtensa windowed"),
            Convention::Aapcs32 => ("aapcs", "AAPCS32"),
            Convention::Aapcs32Vfp => ("aapcs-vfp", "AAPCS32 VFP"),
            Convention::RiscvLp64d => ("lp64d", "RISC-V lp64d"),
            Convention::RiscvIlp32f => ("ilp32f", "RISC-V ilp32f"),
            Convention::SystemVI386 => ("sysv32", "System V i386"),
            Convention::Cdecl => ("cdecl", "Windows cdecl"),
            Convention::Stdcall => ("stdcall", "Windows stdcall"),
            Convention::Fastcall => ("fastcall", "Windows fastcall"),
            Convention::WindowsArm64 => ("win-arm64", "Windows arm64"),
            Convention::WasmBasic => ("wasm", "WebAssembly basic C ABI"),
        }
    }

    /// The attribute by which GCC and Clang choose it, where a target has a choice: `ms_abi`, `stdcall`.
    pub const fn attribute(self) -> Option<&'static str> {
        match self {
            Convention::SystemV => Some("sysv_abi"),
            Convention::MicrosoftX64 => Some("ms_abi"),
            Convention::Cdecl | Convention::Stdcall | Convention::Fastcall => Some(self.name()),
            _ => None,
        }
    }

    /// The convention that [`name`](Self::name) calls `name`.
    pub fn named(name: &str) -> Option<Convention> {
        Convention::ALL.iter().copied().find(|convention| convention.name() == name)
    }
}

/// The name in prose, such as `System V x86-64`.
impl fmt::Display for Convention {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.names().1)
    }
}

/// What each register is for. Every register is in exactly one of `clobbered`, `preserved` and `reserved`.
///
/// With a [`Window`], argument and result registers have the callee's names, while `clobbered` and `preserved`
/// are the caller's view of a `call8`.
#[derive(Debug)]
#[non_exhaustive]
pub struct RegisterRoles {
    /// The general registers that carry arguments, in order.
    pub general_arguments: &'static [Register],
    /// The float registers that carry arguments, in order.
    pub float_arguments: &'static [Register],
    /// The general registers that carry results, in order.
    pub general_results: &'static [Register],
    /// The float registers that carry results, in order.
    pub float_results: &'static [Register],
    /// A call may change these.
    pub clobbered: &'static [Register],
    /// A call leaves these as they were.
    pub preserved: &'static [Register],
    /// How many low bytes of a preserved float register survive a call: 16 on Windows, 8 on AArch64, 4 on 32-bit Arm.
    pub preserved_float_bytes: u32,
    /// These never hold a function's own values.
    pub reserved: &'static [Register],
    /// The stack pointer.
    pub stack_pointer: Register,
    /// The frame pointer, in functions that keep one.
    pub frame_pointer: Register,
    /// Where a call leaves the return address, or `None` if that is not a register.
    pub return_address: Option<Register>,
    /// Where the callee must hand back the address of a result that it returned by reference.
    pub returned_result_pointer: Option<Register>,
}

/// What a function must do with the stack, which grows downwards. All sizes are in bytes.
#[derive(Debug)]
#[non_exhaustive]
pub struct FrameRules {
    /// The alignment of the stack pointer at every call.
    pub stack_align: u32,
    /// The bytes below the stack pointer that a function may use without claiming them.
    pub red_zone: u32,
    /// The bytes at the stack pointer that a caller sets aside for the callee. Stack offsets and
    /// [`Call::stack_size`](crate::Call::stack_size) include them.
    pub home_space: u32,
    /// The register window, where calls rotate one.
    pub window: Option<Window>,
}

/// Xtensa's register window, in functions that call with `call8`.
#[derive(Debug)]
#[non_exhaustive]
pub struct Window {
    /// Add this to the number of a callee's register to get the caller's: the callee's `a2` is the caller's `a10`.
    pub rotation: u8,
    /// The bytes below the stack pointer that the window handlers may overwrite at any time.
    pub spill_below_stack_pointer: u32,
    /// The bytes at the top of the frame that belong to the window handlers.
    pub spill_at_top_of_frame: u32,
}
