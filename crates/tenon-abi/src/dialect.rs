//! What a reader or writer of C source must know about a target, beyond layouts and calls.

/// The choices of a target's C compiler and standard headers. Types are spelled as in C, such as `"long long"`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Dialect {
    /// The macros by which C code detects the CPU and the system, such as `__x86_64__` and `__linux__`.
    pub macros: &'static [&'static str],
    /// What the compiler puts before a C name to make its symbol.
    pub symbol_prefix: &'static str,
    /// The type behind `intptr_t`.
    pub intptr: &'static str,
    /// The type behind `int64_t`.
    pub int64: &'static str,
    /// The types behind `int_fast8_t`, `int_fast16_t` and `int_fast32_t`, without their `signed`.
    pub int_fast: [&'static str; 3],
    /// The type behind `wchar_t`.
    pub wchar: &'static str,
    /// The type behind `max_align_t`.
    pub max_align: &'static str,
    /// The type behind `FILE`.
    pub file: &'static str,
    /// Typedefs for `__builtin_va_list`, and for any built-in types that only this target has.
    pub builtin_typedefs: &'static str,
    /// Whether `long double` has the 80-bit x87 format.
    pub long_double_is_x87: bool,
    /// What the attribute `aligned` means without a number.
    pub biggest_align: u32,
    /// A vector type is aligned to its size, up to this limit.
    pub max_vector_align: Option<u32>,
    /// Whether `struct S;` inside a record declares an anonymous member, as under Microsoft's extensions.
    pub has_microsoft_members: bool,
}

const POINTER_VA_LIST: &str = "typedef char *__builtin_va_list;";

/// What the 64-bit Linux targets share.
const GLIBC: Dialect = Dialect {
    macros: &[],
    symbol_prefix: "",
    intptr: "long",
    int64: "long",
    int_fast: ["char", "long", "long"],
    wchar: "int",
    max_align: "struct { long long integer; long double real; }",
    file: "struct _IO_FILE",
    builtin_typedefs: POINTER_VA_LIST,
    long_double_is_x87: false,
    biggest_align: 16,
    max_vector_align: Some(16),
    has_microsoft_members: false,
};

/// What the 32-bit targets share.
const NEWLIB: Dialect = Dialect {
    intptr: "int",
    int64: "long long",
    int_fast: ["int"; 3],
    file: "struct __sFILE",
    max_vector_align: None,
    ..GLIBC
};

pub(crate) const X86_64_LINUX: Dialect = Dialect {
    macros: &["__x86_64__", "__linux__", "__unix__", "__LP64__"],
    builtin_typedefs: "
        typedef struct __va_list_tag { unsigned general, vector; void *stack, *saved; } __builtin_va_list[1];
        typedef char *__builtin_ms_va_list;
        typedef _Float128 __float128;",
    long_double_is_x87: true,
    max_vector_align: None,
    ..GLIBC
};

pub(crate) const X86_64_WINDOWS: Dialect = Dialect {
    macros: &["__x86_64__", "_WIN32", "_WIN64"],
    intptr: "long long",
    int64: "long long",
    int_fast: ["char", "short", "int"],
    wchar: "unsigned short",
    file: "struct _iobuf",
    builtin_typedefs: "
        typedef char *__builtin_va_list;
        typedef char *__builtin_ms_va_list;
        typedef _Float128 __float128;",
    has_microsoft_members: true,
    ..X86_64_LINUX
};

pub(crate) const AARCH64_LINUX: Dialect = Dialect {
    macros: &["__aarch64__", "__linux__", "__unix__", "__LP64__"],
    wchar: "unsigned",
    builtin_typedefs: "
        typedef struct { void *stack, *general_top, *vector_top; int general, vector; } __builtin_va_list;
        typedef signed char __Int8x8_t __attribute__((vector_size(8)));
        typedef signed char __Int8x16_t __attribute__((vector_size(16)));
        typedef short __Int16x4_t __attribute__((vector_size(8)));
        typedef short __Int16x8_t __attribute__((vector_size(16)));
        typedef int __Int32x2_t __attribute__((vector_size(8)));
        typedef int __Int32x4_t __attribute__((vector_size(16)));
        typedef long __Int64x1_t __attribute__((vector_size(8)));
        typedef long __Int64x2_t __attribute__((vector_size(16)));
        typedef unsigned char __Uint8x8_t __attribute__((vector_size(8)));
        typedef unsigned char __Uint8x16_t __attribute__((vector_size(16)));
        typedef unsigned short __Uint16x4_t __attribute__((vector_size(8)));
        typedef unsigned short __Uint16x8_t __attribute__((vector_size(16)));
        typedef unsigned __Uint32x2_t __attribute__((vector_size(8)));
        typedef unsigned __Uint32x4_t __attribute__((vector_size(16)));
        typedef unsigned long __Uint64x1_t __attribute__((vector_size(8)));
        typedef unsigned long __Uint64x2_t __attribute__((vector_size(16)));
        typedef _Float16 __Float16x4_t __attribute__((vector_size(8)));
        typedef _Float16 __Float16x8_t __attribute__((vector_size(16)));
        typedef float __Float32x2_t __attribute__((vector_size(8)));
        typedef float __Float32x4_t __attribute__((vector_size(16)));
        typedef double __Float64x1_t __attribute__((vector_size(8)));
        typedef double __Float64x2_t __attribute__((vector_size(16)));",
    ..GLIBC
};

pub(crate) const ARM64_DARWIN: Dialect = Dialect {
    macros: &["__aarch64__", "__arm64__", "__APPLE__", "__MACH__", "__LP64__"],
    symbol_prefix: "_",
    int64: "long long",
    int_fast: ["char", "short", "int"],
    max_align: "long double",
    file: "struct __sFILE",
    ..GLIBC
};

pub(crate) const X86_64_DARWIN: Dialect = Dialect {
    macros: &["__x86_64__", "__APPLE__", "__MACH__", "__LP64__"],
    builtin_typedefs: "
        typedef struct __va_list_tag { unsigned general, vector; void *stack, *saved; } __builtin_va_list[1];",
    long_double_is_x87: true,
    ..ARM64_DARWIN
};

pub(crate) const RISCV32_LINUX: Dialect = Dialect { macros: &["__riscv"], ..NEWLIB };

pub(crate) const XTENSA_LINUX: Dialect = Dialect {
    macros: &["__xtensa__", "__XTENSA__", "__XTENSA_WINDOWED_ABI__"],
    wchar: "unsigned short",
    builtin_typedefs: "typedef struct { int *stack, *saved, index; } __builtin_va_list;",
    ..NEWLIB
};

pub(crate) const XTENSA_CALL0_LINUX: Dialect =
    Dialect { macros: &["__xtensa__", "__XTENSA__", "__XTENSA_CALL0_ABI__"], ..XTENSA_LINUX };

pub(crate) const ARM_LINUX: Dialect = Dialect {
    macros: &["__arm__", "__thumb__", "__thumb2__", "__ARM_EABI__", "__ARM_PCS_VFP", "__linux__", "__unix__"],
    int_fast: ["char", "int", "int"],
    file: GLIBC.file,
    ..CORTEX_M0
};

pub(crate) const CORTEX_M0: Dialect = Dialect {
    macros: &["__arm__", "__thumb__", "__ARM_EABI__", "__ARM_ARCH_6M__"],
    wchar: "unsigned",
    builtin_typedefs: "typedef struct __va_list { void *next; } __builtin_va_list;",
    biggest_align: 8,
    max_vector_align: Some(8),
    ..NEWLIB
};

pub(crate) const CORTEX_M3: Dialect =
    Dialect { macros: &["__arm__", "__thumb__", "__thumb2__", "__ARM_EABI__", "__ARM_ARCH_7M__"], ..CORTEX_M0 };

pub(crate) const CORTEX_M4F: Dialect = Dialect {
    macros: &["__arm__", "__thumb__", "__thumb2__", "__ARM_EABI__", "__ARM_PCS_VFP", "__ARM_ARCH_7EM__"],
    ..CORTEX_M0
};

pub(crate) const RISCV64_LINUX: Dialect = Dialect {
    macros: &["__riscv", "__riscv_float_abi_double", "__linux__", "__unix__", "__LP64__"],
    max_vector_align: None,
    ..GLIBC
};

pub(crate) const RISCV32F_LINUX: Dialect = Dialect { macros: &["__riscv", "__riscv_float_abi_single"], ..NEWLIB };

pub(crate) const I386_LINUX: Dialect = Dialect {
    macros: &["__i386__", "__linux__", "__unix__"],
    intptr: "int",
    int64: "long long",
    int_fast: ["char", "int", "int"],
    wchar: "long",
    max_align: "struct { long long integer __attribute__((aligned(8))); long double real; _Float128 quad; }",
    builtin_typedefs: "
        typedef char *__builtin_va_list;
        typedef _Float128 __float128;",
    ..X86_64_LINUX
};

pub(crate) const I386_WINDOWS: Dialect = Dialect {
    macros: &["__i386__", "_WIN32"],
    symbol_prefix: "_",
    intptr: "int",
    builtin_typedefs: I386_LINUX.builtin_typedefs,
    ..X86_64_WINDOWS
};

pub(crate) const AARCH64_WINDOWS: Dialect = Dialect {
    macros: &["__aarch64__", "_WIN32", "_WIN64"],
    builtin_typedefs: POINTER_VA_LIST,
    long_double_is_x87: false,
    max_vector_align: Some(16),
    has_microsoft_members: false,
    ..X86_64_WINDOWS
};

pub(crate) const WASM32: Dialect = Dialect {
    macros: &["__wasm32__", "__wasm__"],
    int64: "long long",
    int_fast: ["char", "short", "int"],
    builtin_typedefs: "
        typedef void *__builtin_va_list;
        typedef _Float128 __float128;",
    max_vector_align: None,
    ..GLIBC
};
