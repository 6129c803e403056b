//! Which constants fit in an instruction.

use super::assemble::Alu;

/// Thumb-2's *modified immediate*, in its place in an instruction: a byte that is repeated or rotated.
pub fn modified(value: i32) -> Option<u32> {
    let value = value.cast_unsigned();
    let patterns = [(1, 0), (0x0001_0001, 0), (0x0100_0100, 8), (0x0101_0101, 0)].into_iter().zip(0..);
    let mut repeated = patterns.filter(|&((factor, shift), _)| (value >> shift & 0xff) * factor == value);
    let field = repeated.next().map(|((_, shift), kind)| kind << 8 | value >> shift & 0xff).or_else(|| {
        let rotation = value.leading_zeros() + 8;
        (value.rotate_left(rotation) <= 0xff).then(|| rotation << 7 | value.rotate_left(rotation) & 0x7f)
    })?;
    Some(twelve_bits(field))
}

/// Scatters twelve bits to their three places.
pub fn twelve_bits(field: u32) -> u32 {
    (field >> 11 & 1) << 26 | (field >> 8 & 7) << 12 | field & 0xff
}

/// The operator and constant that give the same result, such as `sub 1` for `add -1`. An arithmetic one also gives the
/// same flags.
pub fn opposite(op: Alu, value: i32) -> Option<(Alu, i32)> {
    Some(match op {
        Alu::Add if value != 0 => (Alu::Sub, value.checked_neg()?),
        Alu::Sub if value != 0 => (Alu::Add, value.checked_neg()?),
        Alu::And => (Alu::Bic, !value),
        Alu::Orr => (Alu::Orn, !value),
        Alu::Adc => (Alu::Sbc, !value),
        Alu::Sbc => (Alu::Adc, !value),
        _ => return None,
    })
}

/// The form in which an operator takes a constant, if it does.
pub fn fitted<const V7: bool>(op: Alu, value: i32, needs_flags: bool) -> Option<(Alu, i32)> {
    let is_sum = matches!(op, Alu::Add | Alu::Sub);
    // Without Thumb-2, two instructions in a row are still no larger than loading the constant.
    let limit = match (V7, needs_flags) {
        (_, true) => 255,
        (true, false) => 4095,
        (false, false) => 510,
    };
    let mut forms = [Some((op, value)), opposite(op, value)].into_iter().flatten();
    let small =
        forms.clone().find(|&(op, value)| is_sum && (0..=limit).contains(&value) || (op, value) == (Alu::Rsb, 0));
    small.or_else(|| forms.find(|&(_, value)| V7 && modified(value).is_some()))
}

/// Whether one Thumb-2 instruction puts it in a register.
pub fn is_movable(value: i32) -> bool {
    (0..=0xffff).contains(&value) || modified(value).or(modified(!value)).is_some()
}

/// Whether `cmp` or `cmn` takes it.
pub fn is_comparable<const V7: bool>(value: i32) -> bool {
    if V7 { fitted::<V7>(Alu::Sub, value, true).is_some() } else { (0..=255).contains(&value) }
}

/// The eight bits of a float that `vmov` can hold: a sign, three of the exponent and four of the fraction.
pub fn small_float(value: f64) -> Option<u32> {
    let bits = value.to_bits();
    let fits = bits << 16 == 0 && matches!(bits >> 54 & 0x1ff, 0x100 | 0x0ff);
    fits.then_some(((bits >> 63) << 7 | bits >> 48 & 0x7f) as u32)
}
