//! `tenon abi` as a drawing: what each register and each part of the stack holds at the call.

use tenon_abi::Location;

use super::report::{Function, Report};
use crate::cli::draw::{Cell, Panel, Picture, Role, Stack};

/// The most targets that are drawn side by side.
const PANELS_IN_A_ROW: usize = 2;

pub fn draw(reports: &[Report]) -> Picture {
    let mut names: Vec<&str> = Vec::new();
    for function in reports.iter().flat_map(|report| &report.functions) {
        if !names.contains(&&*function.name) {
            names.push(&function.name);
        }
    }
    let mut picture: Picture = Vec::new();
    for name in names {
        let found =
            reports.iter().filter_map(|report| Some((report, report.functions.iter().find(|it| it.name == name)?)));
        let found: Vec<_> = found.collect();
        picture.extend(
            found
                .chunks(PANELS_IN_A_ROW)
                .map(|row| row.iter().map(|&(report, function)| panel(report, function)).collect()),
        );
    }
    picture
}

fn panel(report: &Report, function: &Function) -> Panel {
    let call = &function.call;
    let stack_pointer = call.convention.registers().stack_pointer;
    let cell = |place: String, label: &str, detail: String, role| Cell {
        place,
        label: label.to_owned(),
        detail,
        aside: String::new(),
        role,
    };
    let (mut arguments, mut results, mut stacked) = (Vec::new(), Vec::new(), Vec::new());
    for (index, (name, value, placement)) in function.values().enumerate() {
        let is_result = index == function.parameters.len();
        let role = if is_result { Role::Local } else { Role::Argument };
        let name = if is_result { "result" } else { &name };
        let copy = placement.duplicate.map(|register| (Location::Register(register), &placement.parts()[0]));
        for (location, part) in placement.parts().iter().map(|part| (part.location, part)).chain(copy) {
            let (label, detail) = match () {
                () if placement.by_reference => (format!("address of {name}"), value.type_name.clone()),
                () if u64::from(part.size) >= value.size(report.target) => (name.to_owned(), value.type_name.clone()),
                () => (format!("{name}, bytes {}..{}", part.offset, part.offset + part.size), value.type_name.clone()),
            };
            match location {
                Location::Register(register) if is_result && !placement.by_reference => {
                    results.push(cell(register.to_string(), &label, detail, role))
                }
                Location::Register(register) => arguments.push(cell(register.to_string(), &label, detail, role)),
                Location::Stack(offset) => stacked.push((offset, part.size, label, detail, role)),
            }
        }
    }
    arguments.extend(
        call.vector_count.map(|count| cell("al".to_owned(), "vector registers in use", count.to_string(), Role::Saved)),
    );

    arguments
        .extend(call.unnamed_pointer.map(|at| cell(at.to_string(), "address of ...", "i32".to_owned(), Role::Saved)));

    let home = call.convention.frame().home_space;
    stacked.extend((home > 0).then(|| (0, home, "home space".to_owned(), format!("{home} bytes"), Role::Saved)));
    stacked.sort_by_key(|part| part.0);
    let (mut stack, mut end) = (Vec::new(), 0);
    let padding = |from: u32, to: u32| {
        (from < to)
            .then(|| cell(format!("{stack_pointer}+{from}"), "padding", format!("{} bytes", to - from), Role::Unused))
    };
    for (offset, size, label, detail, role) in stacked {
        stack.extend(padding(end, offset));
        stack.push(cell(format!("{stack_pointer}+{offset}"), &label, detail, role));
        end = offset + size;
    }
    stack.extend(padding(end, call.stack_size));
    stack.first_mut().into_iter().for_each(|lowest| lowest.aside = format!("← {stack_pointer}"));
    stack.reverse();

    let stacks = [("registers", arguments), ("stack at the call", stack), ("on return", results)];
    Panel {
        title: format!("{} on {}", function.name, report.target.name()),
        subtitle: call.convention.to_string(),
        stacks: stacks.into_iter().map(|(heading, cells)| Stack { heading: heading.to_owned(), cells }).collect(),
        tables: Vec::new(),
    }
}
