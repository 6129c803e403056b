//! Jumps, from two bytes to eight. A conditional one that cannot reach becomes its opposite, around a plain one.

use tenon_image::signed_field;
use tenon_ir::{Condition, FloatCondition};

use super::assemble::{are_low, name, push_half, push_word};
use super::float::{Precision, destination};
use super::relocations::jump_field;
use crate::emit::{Branch, Label};
use crate::register::{Bank, Reg};

/// Within a function of this size, every plain jump has 16 bits.
pub const NARROW_REACH: u32 = 2040;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct ConditionCode(u8);

impl ConditionCode {
    pub const EQUAL: ConditionCode = ConditionCode(0);
    pub const CARRY: ConditionCode = ConditionCode(2);
    pub const NEGATIVE: ConditionCode = ConditionCode(4);
    pub const OVERFLOW: ConditionCode = ConditionCode(6);

    /// What holds after `cmp`.
    pub fn of(condition: Condition) -> ConditionCode {
        match condition {
            Condition::Equal => ConditionCode::EQUAL,
            Condition::UnsignedGreaterEqual => ConditionCode::CARRY,
            Condition::UnsignedGreater => ConditionCode(8),
            Condition::SignedGreaterEqual => ConditionCode(10),
            Condition::SignedGreater => ConditionCode(12),
            _ => ConditionCode::of(condition.negated()).negated(),
        }
    }

    /// What holds after `vcmp`. With a NaN, only "not equal" does.
    pub fn of_floats(condition: FloatCondition) -> ConditionCode {
        match condition {
            FloatCondition::Equal => ConditionCode::EQUAL,
            FloatCondition::NotEqual => ConditionCode::EQUAL.negated(),
            FloatCondition::Less => ConditionCode::NEGATIVE,
            FloatCondition::LessEqual => ConditionCode::of(Condition::UnsignedLessEqual),
            FloatCondition::Greater => ConditionCode::of(Condition::SignedGreater),
            FloatCondition::GreaterEqual => ConditionCode::of(Condition::SignedGreaterEqual),
        }
    }

    pub fn negated(self) -> ConditionCode {
        self.negated_if(true)
    }

    pub fn negated_if(self, is_negated: bool) -> ConditionCode {
        ConditionCode(self.0 ^ u8::from(is_negated))
    }

    pub fn field(self) -> u32 {
        self.0.into()
    }

    pub fn name(self) -> &'static str {
        ["eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le"][usize::from(self.0)]
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Jump<const V7: bool> {
    /// Without Thumb-2, its long form is `bl`, which overwrites `lr`.
    Always,
    If(ConditionCode),
    /// Thumb-2's test of a low register, which reaches only forward. Its long forms compare.
    Zero {
        register: Reg,
        nonzero: bool,
    },
    /// Not a jump: it loads what is at the label, and needs the distance in the same way.
    Load {
        to: Reg,
        is_double: bool,
    },
}

impl<const V7: bool> Jump<V7> {
    /// The encoding as one instruction of this size, if there is one that reaches.
    fn single(self, distance: i64, size: u32) -> Option<u32> {
        // An instruction reads the program counter as its own address plus 4.
        let ahead = distance - 4;
        Some(match (self, size) {
            (Jump::Always, 2) => 0xe000 | signed_field(ahead, 12)? >> 1,
            (Jump::Always, 4) => (if V7 { 0xf000_9000 } else { 0xf000_d000 }) | jump_field(ahead)?,
            (Jump::If(condition), 2) => 0xd000 | condition.field() << 8 | signed_field(ahead, 9)? >> 1,
            (Jump::If(condition), 4) if V7 => {
                let bits = signed_field(ahead, 21)?;
                let upper = (bits >> 20) << 26 | (bits >> 19 & 1) << 11 | (bits >> 18 & 1) << 13;
                0xf000_8000 | condition.field() << 22 | upper | (bits >> 12 & 0x3f) << 16 | bits >> 1 & 0x7ff
            }
            (Jump::Zero { register, nonzero }, 2) => {
                let bits = u32::try_from(ahead).ok().filter(|&bits| bits < 128)?;
                0xb100 | u32::from(nonzero) << 11 | (bits >> 6) << 9 | (bits >> 1 & 31) << 3 | register.field()
            }
            (Jump::Load { to, is_double }, _) => {
                // A load rounds the program counter down to a word, and its constant is aligned.
                let words = u32::try_from((distance - 2) >> 2).ok().filter(|&words| words < 256)?;
                match (to.bank(), size) {
                    (Bank::Integer, 2) if are_low([to]) => 0x4800 | to.field() << 8 | words,
                    (Bank::Integer, 4) if V7 => 0xf8df_0000 | to.field() << 12 | words << 2,
                    (Bank::Float, 4) => 0xed9f_0a00 | u32::from(is_double) << 8 | destination(to) | words,
                    _ => return None,
                }
            }
            _ => return None,
        })
    }

    /// The jump that follows the first two bytes of a long form.
    fn rest(self) -> Option<Self> {
        match self {
            Jump::If(_) => Some(Jump::Always),
            Jump::Zero { nonzero, .. } => Some(Jump::If(ConditionCode::EQUAL.negated_if(nonzero))),
            Jump::Always | Jump::Load { .. } => None,
        }
    }

    /// `rest`, if the form of this size is a long one.
    fn rest_within(self, size: u32) -> Option<Self> {
        self.rest().filter(|_| size > if V7 && matches!(self, Jump::If(_)) { 4 } else { 2 })
    }
}

impl<const V7: bool> Branch for Jump<V7> {
    const ALWAYS: Self = Jump::Always;

    fn negated(self) -> Self {
        match self {
            Jump::If(condition) => Jump::If(condition.negated()),
            Jump::Zero { register, nonzero } => Jump::Zero { register, nonzero: !nonzero },
            other => other,
        }
    }

    fn size(self, distance: i64) -> Option<u32> {
        let single = [2, 4].into_iter().find(|&size| self.single(distance, size).is_some());
        single.or_else(|| Some(2 + self.rest()?.size(distance - 2)?))
    }

    fn encode(self, distance: i64, size: u32, bytes: &mut Vec<u8>) -> Option<usize> {
        let Some(rest) = self.rest_within(size) else {
            let instruction = self.single(distance, size).expect("relaxation chose a size that reaches");
            if size == 2 {
                push_half(bytes, instruction)
            } else {
                push_word(bytes, instruction)
            };
            return None;
        };
        match self {
            Jump::Zero { register, .. } => push_half(bytes, 0x2800 | register.field() << 8),
            _ => _ = self.negated().encode(size.into(), 2, bytes),
        }
        rest.encode(distance - 2, size - 2, bytes)
    }

    fn text(self, target: Label, size: u32) -> String {
        let suffix = if size == 4 { ".w" } else { "" };
        match (self, self.rest_within(size).map(|rest| rest.text(target, size - 2))) {
            (Jump::Always, _) if size == 4 && !V7 => format!("bl {target}"),
            (Jump::Always, _) => format!("b{suffix} {target}"),
            (Jump::If(condition), None) => format!("b{}{suffix} {target}", condition.name()),
            (Jump::If(condition), Some(rest)) => format!("b{} 1f\n    {rest}\n1:", condition.negated().name()),
            (Jump::Zero { register, nonzero }, None) => {
                format!("{} {}, {target}", if nonzero { "cbnz" } else { "cbz" }, name(register))
            }
            (Jump::Zero { register, .. }, Some(rest)) => format!("cmp {}, #0\n    {rest}", name(register)),
            (Jump::Load { to, .. }, _) if to.bank() == Bank::Integer => format!("ldr{suffix} {}, {target}", name(to)),
            (Jump::Load { to, is_double }, _) => {
                format!("vldr {}, {target}", if is_double { Precision::Double } else { Precision::Single }.register(to))
            }
        }
    }
}
