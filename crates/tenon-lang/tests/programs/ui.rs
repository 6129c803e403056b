//! Holds a program's diagnostics against its marks.

use libtest_mimic::Failed;
use tenon_base::{Diagnostic, OptLevel, SourceMap, Span, Target};
use tenon_lang::{Compilation, Options, report};

use crate::marks::marks;
use crate::{Case, expect_same};

pub fn test(case: &Case) -> Result<(), Failed> {
    let name = marks(&case.text).find(|mark| mark.key == "target").map_or("x86_64-linux", |mark| mark.text);
    let target = match marks(&case.text).find(|mark| mark.key == "board") {
        Some(board) => {
            tenon_package::board::load(board.text, tenon_lang::library::BOARDS).map_err(|why| format!("{why:?}"))?.0
        }
        None => Target::named(name).ok_or_else(|| format!("there is no target {name}"))?,
    };
    let options = Options { verify: true, ..Options::new(target, OptLevel::Speed) };
    case.compile(options, |mut compilation| {
        diagnose(case, &mut compilation);
        let rendered = report::text(&compilation.sources, &compilation.diagnostics, false);
        let mut problems = problems(&compilation);
        problems.extend(crate::fixes::problems(case, options, &compilation.sources, &compilation.diagnostics));
        if !problems.is_empty() {
            return Err(format!("{}\n\n{rendered}", problems.join("\n")).into());
        }
        match case.beside("stderr") {
            Some(_) if std::env::var_os("TENON_BLESS").is_some() => {
                Ok(std::fs::write(case.path.with_extension("stderr"), rendered)?)
            }
            Some(snapshot) => expect_same("the snapshot", &snapshot, &rendered),
            None => Ok(()),
        }
    })
}

pub fn diagnose(case: &Case, compilation: &mut Compilation) {
    if case.name.starts_with("ui/warnings") {
        compilation.warn();
    }
    compilation.preflight();
}

fn problems(compilation: &Compilation) -> Vec<String> {
    let (sources, all) = (&*compilation.sources, &compilation.diagnostics);
    let mut unmarked: Vec<&Diagnostic> = all.iter().collect();
    let mut problems = Vec::new();
    for (id, file) in sources.files().entries() {
        let mut latest: Option<&Diagnostic> = None;
        for mark in marks(&file.text) {
            let is_here =
                |span: Span| sources.locate(span.start).is_some_and(|at| (at.file, at.line) == (id, mark.line));
            let is_met = match mark.key {
                "error" | "warning" => {
                    let matches = |diagnostic: &&Diagnostic| {
                        diagnostic.is_error() == (mark.key == "error")
                            && is_here(diagnostic.primary.span)
                            && diagnostic.message.contains(mark.text)
                    };
                    latest = unmarked.iter().position(matches).map(|position| unmarked.remove(position));
                    latest.is_some()
                }
                "note" => latest.is_some_and(|diagnostic| remarks(diagnostic).any(|text| text.contains(mark.text))),
                "fix" => latest.and_then(|diagnostic| mended_line(sources, diagnostic)).as_deref() == Some(mark.text),
                "no fix" => latest.is_some_and(|diagnostic| diagnostic.fix.is_none()),
                "related" => (all.iter().flat_map(|diagnostic| &diagnostic.related))
                    .any(|label| is_here(label.span) && label.text.contains(mark.text)),
                other => ["target", "board", "module", "more to mend"].contains(&other),
            };
            if !is_met {
                problems.push(format!("{}:{}: found no `{}: {}`", file.name, mark.line, mark.key, mark.text));
            }
        }
    }
    problems.extend(unmarked.iter().map(|diagnostic| format!("not marked: {}", diagnostic.message)));
    problems
}

fn remarks(diagnostic: &Diagnostic) -> impl Iterator<Item = &String> {
    let labels = [&diagnostic.primary].into_iter().chain(&diagnostic.related).map(|label| &label.text);
    labels.chain(&diagnostic.notes).chain(diagnostic.fix.as_ref().map(|fix| &fix.message))
}

/// The code of the line that the fix changes, once it has.
fn mended_line(sources: &SourceMap, diagnostic: &Diagnostic) -> Option<String> {
    let fix = diagnostic.fix.as_ref()?;
    let place = sources.locate(fix.span.start)?;
    let file = sources.file(place.file);
    let mut text = file.text.clone();
    text.replace_range((fix.span.start - file.start) as usize..(fix.span.end - file.start) as usize, &fix.replacement);
    Some(text.lines().nth(place.line as usize - 1)?.split("//~").next()?.trim().to_owned())
}
