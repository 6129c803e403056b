//! The numbers of the Linux system calls that the interpreter implements, for each CPU.

use tenon_base::Cpu;

#[derive(Debug)]
pub struct LinuxCalls {
    pub read: u64,
    pub write: u64,
    pub openat: u64,
    pub close: u64,
    pub unlinkat: u64,
    pub ioctl: u64,
    pub mmap: u64,
    pub munmap: u64,
    pub mremap: u64,
    /// On a 32-bit CPU, this and the next are the variants with 64-bit times.
    pub clock_gettime: u64,
    pub clock_nanosleep: u64,
    pub sched_yield: u64,
    pub sched_getaffinity: u64,
    pub futex: u64,
    pub clone: u64,
    pub gettid: u64,
    pub mprotect: u64,
    pub exit: u64,
    pub exit_group: u64,
}

impl LinuxCalls {
    pub fn of(cpu: Cpu) -> &'static LinuxCalls {
        match cpu {
            Cpu::X86_64 => &X86_64,
            Cpu::Aarch64 => &GENERIC,
            Cpu::Riscv32 => &GENERIC_32,
            Cpu::Xtensa => &XTENSA,
            Cpu::Arm => &ARM,
        }
    }
}

const X86_64: LinuxCalls = LinuxCalls {
    read: 0,
    write: 1,
    openat: 257,
    close: 3,
    unlinkat: 263,
    ioctl: 16,
    mmap: 9,
    munmap: 11,
    mremap: 25,
    clock_gettime: 228,
    clock_nanosleep: 230,
    sched_yield: 24,
    sched_getaffinity: 204,
    futex: 202,
    clone: 56,
    gettid: 186,
    mprotect: 10,
    exit: 60,
    exit_group: 231,
};

/// The numbering that Linux gives to all newer CPUs.
const GENERIC: LinuxCalls = LinuxCalls {
    read: 63,
    write: 64,
    openat: 56,
    close: 57,
    unlinkat: 35,
    ioctl: 29,
    mmap: 222,
    munmap: 215,
    mremap: 216,
    clock_gettime: 113,
    clock_nanosleep: 115,
    sched_yield: 124,
    sched_getaffinity: 123,
    futex: 98,
    clone: 220,
    gettid: 178,
    mprotect: 226,
    exit: 93,
    exit_group: 94,
};

const GENERIC_32: LinuxCalls = LinuxCalls { clock_gettime: 403, clock_nanosleep: 407, futex: 422, ..GENERIC };

const XTENSA: LinuxCalls = LinuxCalls {
    read: 12,
    write: 13,
    openat: 288,
    close: 9,
    unlinkat: 291,
    ioctl: 66,
    mmap: 80,
    munmap: 81,
    mremap: 88,
    clock_gettime: 403,
    clock_nanosleep: 407,
    sched_yield: 219,
    sched_getaffinity: 157,
    futex: 422,
    clone: 116,
    gettid: 127,
    mprotect: 82,
    exit: 118,
    exit_group: 119,
};

const ARM: LinuxCalls = LinuxCalls {
    read: 3,
    write: 4,
    openat: 322,
    close: 6,
    unlinkat: 328,
    ioctl: 54,
    mmap: 192,
    munmap: 91,
    mremap: 163,
    clock_gettime: 403,
    clock_nanosleep: 407,
    sched_yield: 158,
    sched_getaffinity: 242,
    futex: 422,
    clone: 120,
    gettid: 224,
    mprotect: 125,
    exit: 1,
    exit_group: 248,
};
