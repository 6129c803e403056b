//! What a C compiler and its freestanding headers declare before the first line, as C text.

use tenon_abi::{Dialect, Target};

const COMMON: &str = "
#define __STDC__ 1
#define __STDC_VERSION__ 201710L
#define __ORDER_LITTLE_ENDIAN__ 1234
#define __ORDER_BIG_ENDIAN__ 4321
#define __BYTE_ORDER__ __ORDER_LITTLE_ENDIAN__
#define true 1
#define false 0
#define alignas _Alignas
#define alignof _Alignof
#define static_assert _Static_assert
#define offsetof __builtin_offsetof
#define CHAR_BIT 8
#define INT_MAX INT32_MAX
#define INT_MIN INT32_MIN
#define UINT_MAX UINT32_MAX
typedef _Bool bool;
typedef unsigned short char16_t;
typedef unsigned char32_t;
typedef __builtin_va_list va_list;
typedef int64_t intmax_t;
typedef uint64_t uintmax_t;
typedef intptr_t ptrdiff_t, ssize_t;
typedef uintptr_t size_t;
";

const EXTENSIONS: &str = "
typedef __int128 __int128_t;
typedef unsigned __int128 __uint128_t;
";

/// What to declare ahead of a real preprocessor's output: the compiler's built-in types, and `size_t` and `FILE`, which
/// headers such as `jpeglib.h` use without including anything.
pub(super) fn for_preprocessed_header(target: Target) -> [&'static str; 7] {
    let Dialect { builtin_typedefs, intptr, file, .. } = target.dialect();
    [builtin_typedefs, EXTENSIONS, "typedef unsigned", intptr, "size_t; typedef", file, "FILE;"]
}

pub(super) fn declarations(target: Target) -> String {
    let &Dialect {
        macros, intptr, int64, int_fast: [fast8, fast16, fast32], wchar, max_align, builtin_typedefs, ..
    } = target.dialect();
    let mut text = format!("typedef {intptr} intptr_t; typedef unsigned {intptr} uintptr_t;\n");
    for (bits, exact, fast) in [(8, "char", fast8), (16, "short", fast16), (32, "int", fast32), (64, int64, int64)] {
        for (sign, letter) in [("signed", ""), ("unsigned", "u")] {
            text += &format!("typedef {sign} {exact} {letter}int{bits}_t, {letter}int_least{bits}_t;\n");
            text += &format!("typedef {sign} {fast} {letter}int_fast{bits}_t;\n");
        }
        text += &limits(&format!("INT{bits}"), bits);
    }
    text += &limits("INTPTR", 8 * target.pointer_size());
    text += &format!("#define SIZE_MAX UINTPTR_MAX\n#define __SIZEOF_POINTER__ {}\n", target.pointer_size());
    for name in macros {
        text += &format!("#define {name} 1\n");
    }
    for name in ["cdecl", "stdcall", "fastcall", "thiscall"].iter().filter(|_| macros.contains(&"_WIN32")) {
        text += &format!("#define __{name} __attribute__((__{name}__))\n#define _{name} __{name}\n");
    }
    text += &format!("typedef {max_align} max_align_t;\ntypedef {wchar} wchar_t;\n");
    text + builtin_typedefs + EXTENSIONS + COMMON
}

fn limits(name: &str, bits: u32) -> String {
    let (signed, unsigned) = ((1u128 << (bits - 1)) - 1, (1u128 << bits) - 1);
    let suffix = if bits >= 32 { "u" } else { "" };
    format!("#define {name}_MAX {signed}\n#define {name}_MIN (-{signed} - 1)\n#define U{name}_MAX {unsigned}{suffix}\n")
}
