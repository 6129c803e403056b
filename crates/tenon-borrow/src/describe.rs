//! A function's contract in words, for an editor.

use tenon_types::Function;

use crate::contracts::{Contract, End};
use crate::flows::Threading;
use crate::regions::Position;

/// One sentence for the result, and one for each parameter that comes to hold a borrow from another.
pub fn describe(function: &Function, contract: &Contract, threading: &Threading) -> Vec<String> {
    let signature = &contract.signature;
    let names = |params: Vec<usize>| {
        let names: Vec<String> = params.into_iter().map(|param| format!("`{}`", function.params[param].name)).collect();
        match names.split_last() {
            Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
            _ => names.concat(),
        }
    };
    let sources = |part: usize, position: Position| {
        let sinks =
            signature.parts[part].range.clone().filter(|&index| signature.regions[index].role.position == position);
        let mut params: Vec<usize> =
            reaching(contract, sinks.collect()).into_iter().filter_map(|it| signature.param_of(it)).collect();
        params.sort_unstable();
        params.dedup();
        params.retain(|&param| param != part);
        params
    };
    let mut sentences = Vec::new();
    let result = sources(function.params.len(), Position::Held);
    sentences.extend((!result.is_empty()).then(|| format!("the result borrows from {}", names(result))));
    for (part, param) in function.params.iter().enumerate() {
        let kept = sources(part, Position::Held);
        sentences.extend((!kept.is_empty()).then(|| format!("`{}` keeps a borrow from {}", param.name, names(kept))));
        let expires = |index: usize| contract.find(End::Expired, End::Region(index)).is_some();
        let shown = sources(part, Position::Argument);
        if signature.parts[part].range.clone().any(expires) {
            sentences.push(format!("`{}` is given borrows that do not last, so it cannot keep them", param.name));
        } else if !shown.is_empty() {
            sentences.push(format!("`{}` is given borrows from {}, and may keep them", param.name, names(shown)));
        }
        if threading.lasting.contains(&part) {
            sentences.push(format!("the borrows in `{}` must last for ever", param.name));
        }
        if threading.shared.contains(&part) {
            sentences.push(format!("`{}` goes to other threads", param.name));
        }
    }
    sentences.extend(threading.confines_result.then(|| "the result cannot go to another thread".into()));
    sentences
}

/// The sources whose loans can reach any of the sinks. An impl is taken to pass on all that it is given.
pub fn reaching(contract: &Contract, mut sinks: Vec<usize>) -> Vec<usize> {
    let (mut sources, mut next) = (Vec::new(), 0);
    while let Some(&sink) = sinks.get(next) {
        next += 1;
        for constraint in contract.constraints.iter().filter(|it| it.to == End::Region(sink)) {
            let End::Region(source) = constraint.from else { continue };
            sources.push(source);
            let dictionary = contract.signature.obligations.iter().find(|(_, range)| range.contains(&source));
            for inner in dictionary.into_iter().flat_map(|(_, range)| range.clone()) {
                if !sinks.contains(&inner) {
                    sinks.push(inner);
                }
            }
        }
    }
    sources
}
