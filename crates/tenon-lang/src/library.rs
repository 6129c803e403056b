//! The standard library's source, embedded in the compiler.

use tenon_base::Platform;

macro_rules! embed {
    ($($path:literal,)*) => { &[$(($path, include_str!(concat!("../std/", $path))),)*] };
}

/// Each file of `std/`, by its path there.
pub const FILES: &[(&str, &str)] = embed![
    "collections.tn",
    "core/array.tn",
    "core/basics.tn",
    "core/big.tn",
    "core/blocks.tn",
    "core/box.tn",
    "core/c_types.tn",
    "core/error.tn",
    "core/exit.tn",
    "core/exponential.tn",
    "core/float.tn",
    "core/float_parse.tn",
    "core/float_show.tn",
    "core/hasher.tn",
    "core/heap.tn",
    "core/integer.tn",
    "core/integer_text.tn",
    "core/intrinsics.tn",
    "core/iterator.tn",
    "core/map.tn",
    "core/message.tn",
    "core/optional.tn",
    "core/os.tn",
    "core/pointers.tn",
    "core/precise.tn",
    "core/print.tn",
    "core/range.tn",
    "core/slice.tn",
    "core/soft_float.tn",
    "core/soft_integer.tn",
    "core/sort.tn",
    "core/string.tn",
    "core/testing.tn",
    "core/text.tn",
    "core/trigonometry.tn",
    "core/tuples.tn",
    "core/utf8.tn",
    "core/vec.tn",
    "core/writer.tn",
    "fs.tn",
    "io.tn",
    "mem.tn",
    "path.tn",
    "platform/darwin.tn",
    "platform/linux.tn",
    "platform/unix.tn",
    "platform/windows.tn",
    "platform/windows_files.tn",
    "platform/windows_text.tn",
    "process.tn",
    "random.tn",
    "time.tn",
];

/// Whether the library has the platform's primitives.
pub fn supports(platform: Platform) -> bool {
    let file = match platform {
        Platform::Linux => "platform/linux.tn",
        Platform::Darwin => "platform/darwin.tn",
        Platform::Windows => "platform/windows.tn",
        Platform::Esp => "platform/esp.tn",
        Platform::Bare => "platform/bare.tn",
    };
    FILES.iter().any(|(path, _)| *path == file)
}
