//! Finds what `#pragma pop_macro` has brought back. The output of `-dD` has every `#define` and `#undef`, but shows
//! neither that pragma nor its effect, so the preprocessor is asked again.

use std::collections::BTreeSet;
use std::path::PathBuf;

use rustc_hash::FxHashSet;

/// The macro that a `#define` or `#undef` is about.
fn macro_of(line: &str) -> Option<&str> {
    line.strip_prefix("#define ").or_else(|| line.strip_prefix("#undef "))?.split([' ', '(']).next()
}

/// Returns the directives to append to `output`, the preprocessed `include`, so that each macro has its final
/// value. `preprocess` takes the input, and the flag that says what to dump.
pub(super) fn restored_macros(
    include: &str,
    output: &str,
    files: &[PathBuf],
    preprocess: &dyn Fn(&str, &str) -> Result<String, String>,
) -> Result<String, String> {
    let mut texts = files.iter().filter_map(|file| std::fs::read(file).ok());
    if !texts.any(|text| String::from_utf8_lossy(&text).contains("pop_macro")) {
        return Ok(String::new());
    }
    let (mut seen, mut changed) = (FxHashSet::default(), BTreeSet::new());
    changed.extend(output.lines().filter_map(macro_of).filter(|&name| !seen.insert(name)));
    let (is_clang, mut directives) = (seen.contains("__clang__"), String::new());
    // Clang's `-dM` lists the macros as they are at the end.
    if is_clang {
        directives.extend(seen.iter().map(|name| format!("#undef {name}\n")));
        return Ok(directives + &preprocess(include, "-dM")?);
    }
    // GCC's `-dM` skips `_Pragma`. Its `-dU` shows a macro when it is first tested, and again after an `#undef`.
    // It also prints an `#undef` for each `pop_macro` that removes a definition, so only those that changed matter.
    let mut input = format!("{include}{END_OF_HEADER}\n");
    for name in changed {
        input += &format!(
            "#pragma push_macro(\"{name}\")\n#undef {name}\n#pragma pop_macro(\"{name}\")\n#ifdef {name}\n#endif\n"
        );
    }
    let answer = preprocess(&input, "-dU")?;
    let lines = answer.lines().skip_while(|line| *line != END_OF_HEADER);
    directives.extend(lines.filter(|line| macro_of(line).is_some()).flat_map(|line| [line, "\n"]));
    Ok(directives)
}

const END_OF_HEADER: &str = "__tenon_end_of_header";
