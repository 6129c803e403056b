//! `tenon abi` for people: one target with the reason for each placement, or several side by side.

use tenon_abi::{Location, Part, Placement};

use super::report::{Field, Function, Record, Report};

type Row = Vec<String>;

const LEGEND: &str = "@N is N bytes above the stack pointer at the call, + joins the parts of a value, \
                      and * marks the address of a copy.\n";

pub fn write(reports: &[Report]) -> String {
    let mut paragraphs: Vec<String> = match reports {
        [report] => report.functions.iter().map(|function| explained(report, function)).collect(),
        _ => distinct(reports.iter().flat_map(|report| &report.functions).map(|function| &function.declaration))
            .into_iter()
            .map(|declaration| side_by_side(reports, declaration))
            .collect(),
    };
    if reports.len() > 1 && !paragraphs.is_empty() {
        paragraphs.push(LEGEND.to_owned());
    }
    let records = || reports.iter().flat_map(|report| &report.records);
    for name in distinct(records().map(|record| &record.name)) {
        for record in distinct(records().filter(|record| record.name == *name)) {
            let targets = reports.iter().filter(|report| report.records.contains(record));
            let targets: Vec<&str> = targets.map(|report| report.target.name()).collect();
            let on = if targets.len() == reports.len() { String::new() } else { format!(" on {}", targets.join(", ")) };
            paragraphs.push(layout(record, &on));
        }
    }
    paragraphs.join("\n")
}

fn distinct<T: PartialEq>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut distinct = Vec::new();
    for item in items {
        if !distinct.contains(&item) {
            distinct.push(item);
        }
    }
    distinct
}

fn explained(report: &Report, function: &Function) -> String {
    let mut rows = vec![row(["value", "type", "bytes", "where", "why"])];
    for (label, value, placement) in function.values() {
        let mut places: Vec<[String; 2]> = (placement.parts().iter())
            .map(|part| match placement.by_reference {
                true => [format!("0..{}", value.size(report.target)), format!("address in {}", place(part))],
                false => [format!("{}..{}", part.offset, part.offset + part.size), place(part)],
            })
            .collect();
        places.extend(placement.duplicate.map(|register| [places[0][0].clone(), register.to_string()]));
        let mut places = places.into_iter();
        let [bytes, first] = places.next().unwrap_or_else(|| [String::new(), "nowhere".to_owned()]);
        rows.push(vec![label, value.type_name.clone(), bytes, first, why(placement)]);
        rows.extend(places.map(|[bytes, place]| row(["", "", &bytes, &place])));
    }
    let table = if rows.len() > 1 { aligned(&rows) + "\n" } else { String::new() };
    let notes: String = notes(function).into_iter().map(|note| format!("  {note}\n")).collect();
    format!("{}\n  {}, {}\n\n{table}{notes}", function.declaration, report.target.name(), function.call.convention)
}

fn place(part: &Part) -> String {
    match part.location {
        Location::Register(register) if let Some(ty) = part.wasm_type => format!("{register}: {ty}"),
        Location::Register(register) => register.to_string(),
        Location::Stack(offset) => format!("stack+{offset}"),
    }
}

fn why(placement: &Placement) -> String {
    let extension = placement
        .extension
        .map(|to| format!(", {}-extended to {} bits", if to.signed { "sign" } else { "zero" }, 8 * to.size));
    format!("{}{}", placement.reason, extension.unwrap_or_default())
}

/// Remarks about the call as a whole, as opposed to one argument.
fn notes(function: &Function) -> Vec<String> {
    let call = &function.call;
    let (roles, frame) = (call.convention.registers(), call.convention.frame());
    let mut notes = vec![match (call.stack_size, frame.home_space) {
        (0, _) => "The caller reserves no stack.".to_owned(),
        (size, 0) => format!("The caller reserves {size} bytes of stack."),
        (size, home) => format!("The caller reserves {size} bytes of stack, of which {home} are home space."),
    }];
    if call.stack_align > frame.stack_align {
        notes.push(format!("It aligns the stack to {} bytes.", call.stack_align));
    }
    notes.extend(
        call.vector_count.map(|count| format!("It sets al to {count}, the number of vector registers in use.")),
    );
    notes.extend((call.callee_pops > 0).then(|| format!("The callee pops {} bytes.", call.callee_pops)));
    notes
        .extend(call.unnamed_pointer.map(|at| format!("It passes the address of the unnamed arguments in {at}: i32.")));
    let handed_back = roles.returned_result_pointer.filter(|_| call.result.is_some_and(|result| result.by_reference));
    notes.extend(handed_back.map(|register| format!("The callee returns the result's address in {register}.")));
    let rotation = frame.window.as_ref().map(|window| window.rotation);
    notes
        .extend(rotation.map(|by| format!("Registers have the callee's names; the caller's numbers are {by} higher.")));
    if function.named == Some(function.parameters.len()) {
        notes.push("Give `--varargs` the types of a call's unnamed arguments to place those too.".to_owned());
    }
    notes
}

fn side_by_side(reports: &[Report], declaration: &str) -> String {
    let columns: Vec<(&str, &Function)> = (reports.iter())
        .filter_map(|report| {
            Some((report.target.name(), report.functions.iter().find(|it| it.declaration == declaration)?))
        })
        .collect();
    let across = |label: &str, cell: &dyn Fn(&str, &Function) -> String| -> Row {
        [label.to_owned()].into_iter().chain(columns.iter().map(|&(target, function)| cell(target, function))).collect()
    };
    let mut rows = vec![across("", &|target, _| target.to_owned())];
    for (index, (label, ..)) in columns[0].1.values().enumerate() {
        let placement = |function: &Function| function.values().nth(index).map(|(.., placement)| placement.to_string());
        rows.push(across(&label, &|_, function| placement(function).unwrap_or_default()));
    }
    rows.push(across("(stack)", &|_, function| function.call.stack_size.to_string()));
    if columns.iter().any(|(_, function)| function.call.vector_count.is_some()) {
        rows.push(across("(al)", &|_, it| it.call.vector_count.map(|count| count.to_string()).unwrap_or_default()));
    }
    if columns.iter().any(|(_, function)| function.call.callee_pops > 0) {
        rows.push(across("(callee pops)", &|_, function| function.call.callee_pops.to_string()));
    }
    if columns.iter().any(|(_, function)| function.call.unnamed_pointer.is_some()) {
        rows.push(across("(address of ...)", &|_, it| {
            it.call.unnamed_pointer.map(|at| at.to_string()).unwrap_or_default()
        }));
    }
    format!("{declaration}\n\n{}", aligned(&rows))
}

fn layout(record: &Record, on: &str) -> String {
    let mut rows = vec![row(["offset", "size", "field", "type"])];
    let (mut end, mut padding) = (0, 0);
    let mut pad = |rows: &mut Vec<Row>, from: u64, to: u64| {
        if from < to {
            padding += to - from;
            rows.push(row([&from.to_string(), &(to - from).to_string(), "(padding)"]));
        }
    };
    for field in &record.fields {
        pad(&mut rows, end, field.offset);
        end = end.max(field.offset + field.size);
        rows.push(field_row(field));
    }
    pad(&mut rows, end, record.size);
    let table = if rows.len() > 1 { format!("\n{}", aligned(&rows)) } else { String::new() };
    format!("{}{on}\n  size {}, alignment {}, padding {padding}\n{table}", record.name, record.size, record.align)
}

fn field_row(field: &Field) -> Row {
    let (offset, size) = match field.bits {
        Some((shift, 1)) => (format!("{}, bit {shift}", field.offset), "1 bit".to_owned()),
        Some((shift, width)) => (format!("{}, bit {shift}", field.offset), format!("{width} bits")),
        None => (field.offset.to_string(), field.size.to_string()),
    };
    row([&offset, &size, field.name.as_deref().unwrap_or("(anonymous)"), &field.type_name])
}

fn row<const N: usize>(cells: [&str; N]) -> Row {
    cells.map(str::to_owned).into()
}

/// Pads the cells into columns. The first row must have a cell in every column.
fn aligned(rows: &[Row]) -> String {
    let width = |column: usize| rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max();
    let widths: Vec<usize> = (0..rows[0].len()).filter_map(width).collect();
    let line = |row: &Row| {
        let cells: String = row.iter().zip(&widths).map(|(cell, &width)| format!("  {cell:width$}")).collect();
        format!("{}\n", cells.trim_end())
    };
    rows.iter().map(line).collect()
}
