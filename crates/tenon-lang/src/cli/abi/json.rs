//! `tenon abi --json`. Fields may be added, and never changed.

use serde_json::{Value as Json, json};
use tenon_abi::{Location, Part, Placement};

use super::report::{Field, Function, Machine, Record, Report, Value};

pub fn write(reports: &[Report]) -> String {
    format!("{:#}\n", reports.iter().map(report).collect::<Json>())
}

fn report(report: &Report) -> Json {
    json!({
        "target": report.target.name(),
        "functions": report.functions.iter().map(|it| function(report.target, it)).collect::<Json>(),
        "types": report.records.iter().map(record).collect::<Json>(),
    })
}

fn function(target: Machine, function: &Function) -> Json {
    let call = &function.call;
    let parameters = function.parameters.iter().zip(&call.arguments);
    json!({
        "name": function.name,
        "stack_size": call.stack_size,
        "parameters": parameters.map(|(it, placement)| value(target, it, placement)).collect::<Json>(),
        "result": function.result.as_ref().zip(call.result.as_ref()).map(|(it, placement)| value(target, it, placement)),
        "convention": call.convention.name(),
        "stack_align": call.stack_align,
        "named_count": function.named,
        "vector_count": call.vector_count,
        "callee_pops": call.callee_pops,
        "unnamed_pointer": call.unnamed_pointer.map(|register| register.name()),
    })
}

fn value(target: Machine, value: &Value, placement: &Placement) -> Json {
    json!({
        "name": value.name,
        "type": value.type_name,
        "size": value.size(target),
        "by_reference": placement.by_reference,
        "parts": placement.parts().iter().map(part).collect::<Json>(),
        "extension": placement.extension.map(|to| json!({"signed": to.signed, "size": to.size})),
        "duplicate": placement.duplicate.map(|register| register.name()),
        "reason": placement.reason.to_string(),
    })
}

fn part(part: &Part) -> Json {
    let mut json = match part.location {
        Location::Register(register) => json!({"offset": part.offset, "size": part.size, "register": register.name()}),
        Location::Stack(offset) => json!({"offset": part.offset, "size": part.size, "stack": offset}),
    };
    if let Some(ty) = part.wasm_type {
        json["wasm_type"] = ty.to_string().into();
    }
    json
}

fn record(record: &Record) -> Json {
    let fields: Json = record.fields.iter().map(field).collect();
    json!({"name": record.name, "size": record.size, "align": record.align, "fields": fields})
}

fn field(field: &Field) -> Json {
    json!({
        "name": field.name,
        "type": field.type_name,
        "offset": field.offset,
        "size": field.size,
        "bits": field.bits.map(|(shift, width)| json!({"shift": shift, "width": width})),
    })
}
