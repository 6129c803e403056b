//! Numbers, characters and strings.

use tenon_abi::Type;

use super::Result;
use super::body::{Kind, Term};
use super::reader::Reader;
use crate::real::Format;
use crate::{CType, Real};

/// The prefix and the inside of a literal in these quotes.
pub(super) fn quoted(text: &str, quote: char) -> Option<(&str, &str)> {
    text.strip_suffix(quote)?.split_once(quote)
}

/// The code units of `bytes` bytes each that the inside of a literal stands for.
pub(super) fn unescape(mut text: &str, bytes: u64) -> Option<Vec<u32>> {
    let encode = |text: &str| -> Vec<u32> {
        match bytes {
            1 => text.bytes().map(u32::from).collect(),
            2 => text.encode_utf16().map(u32::from).collect(),
            _ => text.chars().map(u32::from).collect(),
        }
    };
    let mut units = Vec::with_capacity(text.len());
    while let Some((plain, escape)) = text.split_once('\\') {
        units.extend(encode(plain));
        let digits = |from: usize, most: usize, radix: u32| {
            let end = from + escape[from..].chars().take(most).take_while(|digit| digit.is_digit(radix)).count();
            u32::from_str_radix(&escape[from..end], radix).ok().map(|unit| (unit, end))
        };
        let (unit, length) = match *escape.as_bytes().first()? {
            b'x' => digits(1, usize::MAX, 16)?,
            b'0'..=b'7' => digits(0, 3, 8)?,
            b'e' | b'E' => (0x1b, 1),
            letter @ (b'u' | b'U') => {
                let count = if letter == b'u' { 4 } else { 8 };
                let (point, _) = digits(1, count, 16).filter(|&(_, end)| end == 1 + count)?;
                units.extend(encode(char::from_u32(point)?.encode_utf8(&mut [0; 4])));
                text = &escape[1 + count..];
                continue;
            }
            0x80.. => return None,
            other => (b"abtnvfr".iter().position(|&known| known == other).map_or(other, |at| 7 + at as u8).into(), 1),
        };
        units.push(Some(unit).filter(|&unit| u64::from(unit) >> (8 * bytes) == 0)?);
        text = &escape[length..];
    }
    units.extend(encode(text));
    Some(units)
}

impl Reader<'_> {
    pub fn is_at_string(&self) -> bool {
        quoted(self.peek(), '"').is_some()
    }

    /// Adjacent string literals: the type of their elements, and the elements without a NUL.
    pub fn string(&mut self) -> Result<(Type, Vec<u32>)> {
        let mut parts = Vec::new();
        while let Some(part) = quoted(self.peek(), '"') {
            parts.push(part);
            self.at += 1;
        }
        let prefix = parts.iter().map(|part| part.0).max_by_key(|prefix| prefix.len() == 1);
        let ty = self.character_type(prefix.ok_or_else(|| self.unexpected())?);
        let units: Option<Vec<_>> = parts.iter().map(|part| unescape(part.1, self.bits(&ty) as u64 / 8)).collect();
        units.map_or_else(|| self.fail("this string has a bad escape"), |units| Ok((ty, units.concat())))
    }

    pub fn text(&mut self) -> Result<Vec<u8>> {
        Ok(self.string()?.1.into_iter().map(|unit| unit as u8).collect())
    }

    fn character_type(&self, prefix: &str) -> Type {
        match (prefix, self.declarations.target.dialect().wchar) {
            ("u", _) | ("L", "unsigned short") => Type::U16,
            ("U", _) | ("L", "unsigned") => Type::U32,
            ("L", _) => Type::I32,
            _ => Type::Char,
        }
    }

    /// A constant such as `'a'`, `L'\x7f'` or `'RIFF'`.
    pub fn character(&self, prefix: &str, inside: &str) -> Option<Term> {
        let ty = self.character_type(prefix);
        let value = match unescape(inside, self.bits(&ty) as u64 / 8)?[..] {
            [unit] => self.wrapped(unit.into(), &ty),
            ref bytes @ ([_, _] | [_, _, _] | [_, _, _, _]) if prefix.is_empty() => {
                self.wrapped(bytes.iter().fold(0, |value, &byte| value << 8 | i128::from(byte)), &Type::I32)
            }
            _ => return None,
        };
        Some(Term::integer(value, ty.promoted()))
    }

    pub fn number_literal(&self, text: &str) -> Option<Term> {
        let text = text.to_ascii_lowercase();
        let (radix, digits) = match text.as_bytes() {
            [b'0', b'x', ..] => (16, &text[2..]),
            [b'0', b'b', ..] => (2, &text[2..]),
            [b'0', ..] => (8, &*text),
            _ => (10, &*text),
        };
        if text.contains(['.', if radix == 16 { 'p' } else { 'e' }]) {
            return self.real_literal(&text);
        }
        let (digits, suffix) = digits.split_at(digits.find(['u', 'l']).unwrap_or(digits.len()));
        let value = i128::from(u64::from_str_radix(digits, radix).ok()?);
        let longs = suffix.strip_prefix('u').or(suffix.strip_suffix('u')).unwrap_or(suffix);
        let (is_unsigned, longs) = (longs != suffix, ["", "l", "ll"].iter().position(|&it| it == longs)?);
        // It gets the first type that can hold it, from the list that C gives for its base and suffix.
        let types = [[Type::I32, Type::U32], [Type::Long, Type::UnsignedLong], [Type::I64, Type::U64]];
        let types = types.into_iter().skip(if self.in_condition { 2 } else { longs }).flatten();
        let types = types.filter(|ty| if self.is_signed(ty) { !is_unsigned } else { is_unsigned || radix != 10 });
        types.chain([Type::U64]).find(|ty| self.holds(ty, value)).map(|ty| Term::integer(value, ty))
    }

    fn real_literal(&self, text: &str) -> Option<Term> {
        let long_double = Format::of(&Type::LongDouble, self.declarations.target)?;
        let suffixes = [
            ("f32x", Format::Double, Type::F64),
            ("f64x", long_double, Type::LongDouble),
            ("f128", Format::Quad, Type::F128),
            ("q", Format::Quad, Type::F128),
            ("f16", Format::Half, Type::F16),
            ("f32", Format::Single, Type::F32),
            ("f64", Format::Double, Type::F64),
            ("f", Format::Single, Type::F32),
            ("l", long_double, Type::LongDouble),
            ("", Format::Double, Type::F64),
        ];
        let (suffix, format, ty) = suffixes.into_iter().find(|(suffix, ..)| text.ends_with(suffix))?;
        let value = Real::parse(&text[..text.len() - suffix.len()], format)?;
        Some(Term::new(CType::Scalar(ty), Kind::Real(value)))
    }
}
