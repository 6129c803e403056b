//! Finds where literals, comments and bodies end, without looking at what they mean.
//!
//! The lexer and the code that skips bodies both use these functions, so they cannot disagree about a brace. Each takes
//! the offset of the first byte, and returns the offset after the last.

use smallvec::SmallVec;

pub fn is_word_byte(byte: u8) -> bool {
    const TABLE: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0_u8);
        while byte.is_ascii() {
            table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
            byte += 1;
        }
        table
    };
    TABLE[usize::from(byte)]
}

pub fn run_end(bytes: &[u8], start: usize, belongs: impl Fn(u8) -> bool) -> usize {
    bytes[start..].iter().position(|&byte| !belongs(byte)).map_or(bytes.len(), |length| start + length)
}

pub fn line_end(bytes: &[u8], start: usize) -> usize {
    let end = memchr::memchr(b'\n', &bytes[start..]).map_or(bytes.len(), |length| start + length);
    if end > start && bytes[end - 1] == b'\r' { end - 1 } else { end }
}

fn find(bytes: &[u8], start: usize, wanted: &[u8]) -> Option<usize> {
    memchr::memmem::find(&bytes[start..], wanted).map(|at| start + at)
}

pub fn block_comment_end(bytes: &[u8], start: usize) -> usize {
    find(bytes, start + 2, b"*/").map_or_else(|| line_end(bytes, start), |at| at + 2)
}

/// The end of a character literal. The common mistakes `'text'` and `'lifetime` are also taken as one token.
pub fn character_end(bytes: &[u8], start: usize) -> usize {
    let is_continuation = |byte| byte & 0xc0 == 0x80;
    let after_first = match bytes[start + 1..] {
        [] | [b'\n' | b'\r', ..] => return start + 1,
        [b'\'', b'\'', ..] => return start + 3,
        [b'\'', ..] => return start + 2,
        [b'\\', b'u', b'{', ..] => {
            let digits_end = run_end(bytes, start + 4, is_word_byte);
            digits_end + usize::from(bytes.get(digits_end) == Some(&b'}'))
        }
        [b'\\', escaped, ..] if escaped != b'\n' => run_end(bytes, start + 3, is_continuation),
        _ => run_end(bytes, start + 2, is_continuation),
    };
    let end = run_end(bytes, after_first, |byte| is_word_byte(byte) || b" .!?-".contains(&byte) || byte >= 0x80);
    if bytes.get(end) == Some(&b'\'') { end + 1 } else { run_end(bytes, after_first, is_word_byte) }
}

/// The number of `#`s, if a raw text starts here.
pub fn raw_text_hashes(bytes: &[u8], start: usize) -> Option<usize> {
    if bytes[start] != b'r' {
        return None;
    }
    let quote = run_end(bytes, start + 1, |byte| byte == b'#');
    (bytes.get(quote) == Some(&b'"')).then_some(quote - start - 1)
}

pub fn raw_text_end(bytes: &[u8], start: usize, hashes: usize) -> Option<usize> {
    let mut closing = vec![b'#'; hashes + 1];
    closing[0] = b'"';
    find(bytes, start + hashes + 2, &closing).map(|at| at + closing.len())
}

/// If the `"` or `#` at `at` follows the `r` of a raw text, where that text ends.
fn raw_text_around(bytes: &[u8], at: usize) -> Option<usize> {
    let start = at.checked_sub(1).filter(|&start| start == 0 || !is_word_byte(bytes[start - 1]))?;
    raw_text_end(bytes, start, raw_text_hashes(bytes, start)?)
}

/// The end of a quoted text with all that is nested in it, or `None` if its line ends first.
pub fn text_end(bytes: &[u8], start: usize) -> Option<usize> {
    // `braces` counts the open braces of the innermost `${`, and is zero in plain text. `enclosing` has the outer
    // counts.
    let mut enclosing: SmallVec<[u32; 4]> = SmallVec::new();
    let mut braces = 0;
    let mut at = start + 1;
    loop {
        let byte = *bytes.get(at)?;
        let next = bytes.get(at + 1).copied();
        match (byte, braces) {
            (b'\n', _) => return None,
            (b'\\', _) if next != Some(b'\n') => at += 1,
            (b'"', 0) => match enclosing.pop() {
                Some(outer) => braces = outer,
                None => return Some(at + 1),
            },
            (b'$', 0) if next == Some(b'{') => {
                braces = 1;
                at += 1;
            }
            (_, 0) => {}
            (b'{', _) => braces += 1,
            (b'}', _) => braces -= 1,
            (b'\'', _) => at = character_end(bytes, at) - 1,
            (b'"' | b'#', _) => match raw_text_around(bytes, at) {
                Some(end) => at = end - 1,
                None if byte == b'"' => enclosing.push(std::mem::take(&mut braces)),
                None => {}
            },
            _ => {}
        }
        at += 1;
    }
}

/// The number of blanks that begin the line on which `at` lies.
pub fn indentation(bytes: &[u8], at: usize) -> usize {
    let line = memchr::memrchr(b'\n', &bytes[..at]).map_or(0, |newline| newline + 1);
    run_end(bytes, line, is_blank) - line
}

fn is_blank(byte: u8) -> bool {
    byte == b' ' || byte == b'\t'
}

/// Whether these words can only begin an item, and never a statement.
fn starts_item(rest: &[u8]) -> bool {
    const WORDS: [&[u8]; 9] =
        [b"fn ", b"pub ", b"impl ", b"struct ", b"enum ", b"interface ", b"copy struct ", b"copy enum ", b"export "];
    WORDS.iter().any(|word| rest.strip_prefix(*word).and_then(<[u8]>::first).is_some_and(|&byte| is_word_byte(byte)))
}

/// The next byte that may matter to [`body_end`]. This is on the critical path of a large file, so it tests several at
/// once.
fn next_landmark(bytes: &[u8], start: usize) -> usize {
    const MATTERS: [u32; 256] = {
        let mut table = [0; 256];
        let mut bytes: &[u8] = b"{}\"#'/\n";
        while let [byte, rest @ ..] = bytes {
            table[*byte as usize] = 1;
            bytes = rest;
        }
        table
    };
    let mut at = start;
    while let Some(chunk) = bytes[at..].first_chunk::<16>() {
        let found = chunk.iter().rev().fold(0, |found, &byte| 2 * found + MATTERS[usize::from(byte)]);
        if found != 0 {
            return at + found.trailing_zeros() as usize;
        }
        at += chunk.len();
    }
    run_end(bytes, at, |byte| MATTERS[usize::from(byte)] == 0)
}

/// As [`body_end`], for text that is known to be formatted. There the layout says where a body ends, so this need not
/// read it: at the end of its line, or else at the first `}` that is indented like the line of `{`.
pub fn formatted_body_end(bytes: &[u8], start: usize) -> usize {
    let end = if bytes.get(start + 1) == Some(&b'\n') {
        let indent = indentation(bytes, start);
        let starts_line = |&at: &usize| bytes[at - indent - 1] == b'\n' && run_end(bytes, at - indent, is_blank) == at;
        memchr::memchr_iter(b'}', &bytes[start..]).map(|at| start + at).find(starts_line).map(|at| at + 1)
    } else {
        Some(line_end(bytes, start)).filter(|&end| bytes[end - 1] == b'}')
    };
    debug_assert!(
        end.is_none_or(|end| end == body_end(bytes, start)),
        "not formatted: {}",
        bytes[start..line_end(bytes, start + 2)].escape_ascii()
    );
    end.unwrap_or_else(|| body_end(bytes, start))
}

/// Skips a body from its `{` to the matching `}`.
///
/// If a brace is missing, the body ends before the next item that is indented no further than the line of `{`.
pub fn body_end(bytes: &[u8], start: usize) -> usize {
    let mut own_indentation = None;
    let mut depth = 0_usize;
    let mut at = start;
    loop {
        at = next_landmark(bytes, at);
        at = match bytes[at..] {
            [] => return at,
            [b'{', ..] => {
                depth += 1;
                at + 1
            }
            [b'}', ..] if depth == 1 => return at + 1,
            [b'}', ..] => {
                depth -= 1;
                at + 1
            }
            [b'"', ..] => {
                raw_text_around(bytes, at).or_else(|| text_end(bytes, at)).unwrap_or_else(|| line_end(bytes, at))
            }
            [b'#', ..] => raw_text_around(bytes, at).unwrap_or(at + 1),
            [b'\'', ..] => character_end(bytes, at),
            [b'/', b'/', ..] => line_end(bytes, at),
            [b'/', b'*', ..] => block_comment_end(bytes, at),
            [b'\n', ..] => {
                let first = run_end(bytes, at + 1, is_blank);
                let limit = *own_indentation.get_or_insert_with(|| indentation(bytes, start));
                if first - at - 1 <= limit && starts_item(&bytes[first..]) {
                    return at;
                }
                first
            }
            _ => at + 1,
        };
    }
}
