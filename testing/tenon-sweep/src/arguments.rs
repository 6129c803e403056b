//! Guesses arguments for each macro until GCC takes it as an expression or a statement.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use tenon_c::{CType, Entity};

use crate::program::{Argument, Use, tenon_name};
use crate::workshop::Workshop;

/// GCC 12 only warns of these, and later releases refuse them.
const ERRORS: [&str; 4] =
    ["implicit-function-declaration", "implicit-int", "int-conversion", "incompatible-pointer-types"];
/// The limit on the structs that are tried for one parameter.
const MAX_RECORDS: usize = 3;

/// A use of each macro that GCC takes.
pub fn guess(workshop: &Workshop, macros: &[&str]) -> Result<Vec<Use>> {
    let records = records(workshop);
    let placeholder = |index| Argument::written(&format!("GIVEN{index}"), "");
    let blank = |name: &&str| Use {
        arguments: workshop.import.header().parameter_count(name).map(|count| (0..count).map(placeholder).collect()),
        ..Use::name(name)
    };
    let blanks: Vec<Use> = macros.iter().map(blank).collect();
    let marked: String = blanks.iter().map(|it| format!("@@ {}\n", it.in_c())).collect();
    let expanded = tenon_rig::capture(workshop.gcc(&marked)?.args(["-E", "-P"]))?.text();
    let is_type = |word: &str| matches!(workshop.import.entity(word), Some(Ok(Entity::Type(_))));
    let texts: Vec<_> = (blanks.iter().zip(expanded.split("@@").skip(1)))
        .map(|(blank, text)| (blank, text.lines().filter(|line| !line.starts_with('#')).collect::<String>()))
        .filter(|(_, text)| may_be_code(text.trim(), &is_type))
        .collect();
    let mut waiting: Vec<_> =
        texts.iter().map(|(blank, text)| (text, guesses(blank, text, &records).into_iter())).collect();
    let mut taken = Vec::new();
    while !waiting.is_empty() {
        let round: Vec<_> =
            waiting.into_iter().filter_map(|(text, mut rest)| Some((rest.next()?, (text, rest)))).collect();
        let (accepted, undeclared) = accepts(workshop, round.iter().map(|it| &it.0))?;
        waiting = Vec::new();
        for ((used, (text, rest)), is_accepted) in round.into_iter().zip(accepted) {
            match is_accepted {
                _ if words(text).any(|word| undeclared.contains(word)) => {}
                true => taken.push(Use { is_statement: text.trim_end().ends_with(';'), ..used }),
                false => waiting.push((text, rest)),
            }
        }
    }
    Ok(taken)
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|next: char| !next.is_alphanumeric() && next != '_')
}

/// Whether GCC takes each use as a statement, and the functions that it found undeclared. It reports each of
/// those only at its first use.
pub fn accepts<'a>(workshop: &Workshop, uses: impl Iterator<Item = &'a Use>) -> Result<(Vec<bool>, HashSet<String>)> {
    let line = |(number, used): (usize, &Use)| {
        let variables: String = used.variables().map(|(index, ty, _)| format!("{ty} given{index}; ")).collect();
        format!("void use{number}(void) {{ {variables}if (1) {}; }}\n", used.in_c())
    };
    let lines: Vec<String> = uses.enumerate().map(line).collect();
    let mut gcc = workshop.gcc(&lines.concat())?;
    gcc.args(["-fsyntax-only", "-ftrack-macro-expansion=0", "-fno-diagnostics-show-caret"]);
    let outcome = tenon_rig::capture(gcc.args(ERRORS.map(|name| format!("-Werror={name}"))))?;
    let messages = String::from_utf8_lossy(&outcome.stderr);
    let number = |line: &str| line.strip_prefix("uses.c:")?.split(':').next()?.parse::<usize>().ok();
    let refused: HashSet<usize> =
        messages.lines().filter(|line| line.contains(" error: ")).filter_map(number).collect();
    let undeclared = messages.split("implicit declaration of function '").skip(1).filter_map(|rest| words(rest).next());
    Ok(((1..=lines.len()).map(|line| !refused.contains(&line)).collect(), undeclared.map(String::from).collect()))
}

/// Leaves out what GCC would take by accident, or would not recover from: nothing at all, attributes, declarations, the
/// heads of loops, and unmatched brackets.
fn may_be_code(text: &str, is_type: &dyn Fn(&str) -> bool) -> bool {
    let first = words(text).next().unwrap_or("");
    let declares =
        ["__attribute__", "__attribute", "extern", "static", "typedef", "struct", "union", "enum", "_Static_assert"];
    let is_head = matches!(first, "for" | "while" | "if" | "switch") && text.ends_with(')');
    let is_matched =
        ["()", "{}", "[]"].iter().all(|pair| text.matches(&pair[..1]).count() == text.matches(&pair[1..]).count());
    !text.is_empty()
        && !declares.contains(&first)
        && !is_type(first)
        && !is_head
        && is_matched
        && !text.starts_with('}')
}

/// Each struct and union as C names it, with its members.
fn records(workshop: &Workshop) -> Vec<(String, HashSet<String>)> {
    let header = workshop.import.header();
    let tags = header.tags().map(|(keyword, tag)| format!("{keyword} {tag}"));
    let mut names: Vec<String> = tags.chain(header.typedefs().map(String::from)).collect();
    names.sort();
    let mut found = HashMap::new();
    for name in names {
        let Some(Ok(Entity::Type(ty))) = workshop.import.entity(&name) else { continue };
        let declarations = workshop.import.declarations();
        if let &CType::Record(id) = declarations.resolve(&ty) {
            let members = declarations.records[id].fields.iter().filter_map(|field| field.name.clone());
            found.entry(id).or_insert((name, members.collect::<HashSet<_>>()));
        }
    }
    let mut records: Vec<_> = found.into_values().collect();
    records.sort_by(|a, b| a.0.cmp(&b.0));
    records
}

/// What to try, in order. `text` is the macro's expansion, in which the arguments are `GIVEN0` and so on.
fn guesses(blank: &Use, text: &str, records: &[(String, HashSet<String>)]) -> Vec<Use> {
    let Some(count) = blank.arguments.as_ref().map(Vec::len) else { return vec![blank.clone()] };
    let (int, zero, text_literal) =
        (Argument::variable("int", "i32"), Argument::written("0", "0"), Argument::written("\"a\"", "\"a\""));
    let usual = [
        int.clone(),
        Argument::variable("void *", "*+u8"),
        Argument::variable("double", "f64"),
        zero.clone(),
        Argument::variable("int *", "*+i32"),
        Argument::variable("void **", "*+*+u8"),
        text_literal.clone(),
        Argument::written("1", "1"),
    ];
    let hinted: Vec<Vec<Argument>> = (0..count).map(|index| hints(text, index, records)).collect();
    let fill = |choice: usize, other: &dyn Fn(usize) -> Argument| {
        let pick = |(index, hints): (usize, &Vec<Argument>)| {
            hints.get(choice).or(hints.first()).cloned().unwrap_or_else(|| other(index))
        };
        Use { arguments: Some(hinted.iter().enumerate().map(pick).collect()), ..blank.clone() }
    };
    let mut all: Vec<Use> = Vec::new();
    for choice in 0..MAX_RECORDS {
        all.extend(usual.iter().map(|argument| fill(choice, &|_| argument.clone())));
    }
    for odd in [Argument::written("int", "i32"), text_literal, usual[4].clone(), int] {
        all.extend(
            (0..count.min(4)).map(|position| fill(0, &|index| if index == position { &odd } else { &zero }.clone())),
        );
    }
    let mut unique = Vec::new();
    for used in all {
        if !unique.contains(&used) {
            unique.push(used);
        }
    }
    unique
}

/// The structs that have all the members that the macro takes from this argument.
fn hints(text: &str, index: usize, records: &[(String, HashSet<String>)]) -> Vec<Argument> {
    let (placeholder, mut members, mut is_pointer) = (format!("GIVEN{index}"), Vec::new(), false);
    for (at, _) in text.match_indices(&placeholder) {
        let after = text[at + placeholder.len()..].trim_start_matches([')', ' ']);
        let Some(rest) = after.strip_prefix("->").or(after.strip_prefix('.')) else { continue };
        is_pointer = after.starts_with('-');
        members.extend(words(rest.trim_start()).next());
    }
    let fitting = records.iter().filter(|(_, all)| !members.is_empty() && members.iter().all(|&it| all.contains(it)));
    let argument = |(name, _): &(String, _)| {
        let tenon = tenon_name(&name.replace(' ', "_"));
        if is_pointer {
            Argument::Variable(format!("{name} *"), format!("*+{tenon}"))
        } else {
            Argument::Variable(name.clone(), tenon)
        }
    };
    fitting.take(MAX_RECORDS).map(argument).collect()
}
