//! The functions that the standard library declares with `@intrinsic`, whose bodies the compiler supplies.

use tenon_base::Feature;
use tenon_ir::{AtomicOp, BinaryOp, CheckedOp, Control, UnaryOp};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Intrinsic {
    SizeOf,
    AlignOf,
    NeedsDrop,
    IsSigned,
    IsFloat,
    /// A number or `bool`.
    IsScalar,
    HasCell,
    IsLibrary,
    UsesC,
    LinksWithoutLoader,
    IsThreaded,
    IsCountingBlocks,
    IsCompiling,
    Trap,
    Read {
        volatile: bool,
    },
    Write {
        volatile: bool,
    },
    DropAt,
    Forget,
    Uninitialised,
    Transmute,
    PointerOffset,
    CopyBytes,
    FillBytes,
    /// Changes only the type: the result is made of the first words of the arguments.
    Reinterpret,
    BoxFromRaw,
    BoxIntoRaw,
    SliceLength,
    /// Counts bits. The result is a `u32`.
    Count(UnaryOp),
    Unary(UnaryOp),
    Rotate(BinaryOp),
    /// Tests for overflow, with the first operation if the type is signed and the second if not.
    Overflows(CheckedOp, CheckedOp),
    MultiplyHigh,
    Atomic(AtomicOp),
    Control(Control),
    /// Whether the CPU has atomic instructions for a type.
    IsAtomic,
    /// Refuses a type that is neither an integer nor `bool`.
    RequireWhole,
    /// Only the borrow checker looks at it.
    Requirement,
    RefuseThreads,
    RequireBoard,
    HasBoard,
    /// Only the proof of a handler looks at it: the code loads or stores an atomic of this type, or updates one.
    AtomicUse {
        updates: bool,
    },
    /// Whether a `Mutex` of this type must be a critical section of the system, since a handler reaches it.
    IsCritical,
    Has(Feature),
    PriorityLevels,
    ImageFacts,
    ThreadStacks,
    SourceFileNames,
    CallTable,
    HasCallNames,
    CallMain,
    CallTest,
}

impl Intrinsic {
    pub fn named(name: &str) -> Option<Intrinsic> {
        Some(match name {
            "size_of" => Self::SizeOf,
            "align_of" => Self::AlignOf,
            "needs_drop" => Self::NeedsDrop,
            "is_signed" => Self::IsSigned,
            "is_float" => Self::IsFloat,
            "is_scalar" => Self::IsScalar,
            "has_cell" => Self::HasCell,
            "is_library" => Self::IsLibrary,
            "uses_c" => Self::UsesC,
            "links_without_loader" => Self::LinksWithoutLoader,
            "is_threaded" => Self::IsThreaded,
            "is_counting_blocks" => Self::IsCountingBlocks,
            "is_compiling" => Self::IsCompiling,
            "trap" => Self::Trap,
            "read" => Self::Read { volatile: false },
            "read_volatile" => Self::Read { volatile: true },
            "write" => Self::Write { volatile: false },
            "write_volatile" => Self::Write { volatile: true },
            "drop_at" => Self::DropAt,
            "forget" => Self::Forget,
            "uninitialised" => Self::Uninitialised,
            "transmute" => Self::Transmute,
            "pointer_offset" => Self::PointerOffset,
            "copy_bytes" => Self::CopyBytes,
            "fill_bytes" => Self::FillBytes,
            "slice_from_raw" | "slice_from_raw_mut" | "slice_pointer" | "str_bytes" | "str_from_bytes" => {
                Self::Reinterpret
            }
            "box_from_raw" => Self::BoxFromRaw,
            "box_into_raw" => Self::BoxIntoRaw,
            "slice_length" => Self::SliceLength,
            "count_ones" => Self::Count(UnaryOp::CountOnes),
            "leading_zeros" => Self::Count(UnaryOp::LeadingZeros),
            "trailing_zeros" => Self::Count(UnaryOp::TrailingZeros),
            "swap_bytes" => Self::Unary(UnaryOp::SwapBytes),
            "square_root" => Self::Unary(UnaryOp::FloatSqrt),
            "float_abs" => Self::Unary(UnaryOp::FloatAbs),
            "rotate_left" => Self::Rotate(BinaryOp::RotateLeft),
            "rotate_right" => Self::Rotate(BinaryOp::RotateRight),
            "add_overflows" => Self::Overflows(CheckedOp::SignedAdd, CheckedOp::UnsignedAdd),
            "sub_overflows" => Self::Overflows(CheckedOp::SignedSub, CheckedOp::UnsignedSub),
            "mul_overflows" => Self::Overflows(CheckedOp::SignedMul, CheckedOp::UnsignedMul),
            "multiply_high" => Self::MultiplyHigh,
            _ if let Some(op) = name.strip_prefix("atomic_").and_then(AtomicOp::named) => Self::Atomic(op),
            "clone_thread" => Self::Control(Control::Clone),
            _ if let Some(control) = Control::named(name) => Self::Control(control),
            "is_atomic" => Self::IsAtomic,
            "require_whole" => Self::RequireWhole,
            "require_lasting" | "require_shareable" => Self::Requirement,
            "refuse_threads" => Self::RefuseThreads,
            "require_board" => Self::RequireBoard,
            "accesses_atomically" => Self::AtomicUse { updates: false },
            "updates_atomically" => Self::AtomicUse { updates: true },
            "is_critical" => Self::IsCritical,
            "has_board" => Self::HasBoard,
            "has_fpu" => Self::Has(Feature::SingleFloats),
            "has_thumb2" => Self::Has(Feature::Thumb2),
            "priority_levels" => Self::PriorityLevels,
            "image_facts" => Self::ImageFacts,
            "thread_stacks" => Self::ThreadStacks,
            "source_file_names" => Self::SourceFileNames,
            "call_table" => Self::CallTable,
            "has_call_names" => Self::HasCallNames,
            "call_test" => Self::CallTest,
            "call_main" => Self::CallMain,
            _ => return None,
        })
    }
}
