//! Definitions, references, and symbols by name.

use serde_json::{Value, json};

use super::protocol;
use super::workspace::Workspace;

pub fn definition(workspace: &mut Workspace, params: &Value) -> Option<Value> {
    let (analysis, _, symbol) = workspace.symbol_at(params)?;
    workspace.locator(&analysis.program.sources).locate(analysis.program.declaring_name(symbol))
}

pub fn references(workspace: &mut Workspace, params: &Value) -> Option<Value> {
    let (analysis, _, symbol) = workspace.symbol_at(params)?;
    let (program, mut locator) = (&analysis.program, workspace.locator(&analysis.program.sources));
    let left_out = (params["context"]["includeDeclaration"] == false).then(|| program.declaring_name(symbol));
    let mut spans = program.references(symbol);
    spans.retain(|&span| locator.is_own(span) && Some(span) != left_out);
    Some(spans.into_iter().filter_map(|span| locator.locate(span)).collect())
}

/// The symbols of the open programs whose names contain the query, in either case.
pub fn search(workspace: &mut Workspace, params: &Value) -> Option<Value> {
    let (query, mut found) = (params["query"].as_str()?.to_lowercase(), Vec::new());
    for analysis in workspace.open_analyses() {
        let (program, mut locator) = (&analysis.program, workspace.locator(&analysis.program.sources));
        for symbol in program.declared_symbols() {
            let span = program.declaring_name(symbol);
            let (name, kind) = (program.text(span), protocol::numbers(program.symbol_kind(symbol)).symbol);
            if locator.is_own(span) && name.to_lowercase().contains(&query) {
                found.push(json!({ "name": name, "kind": kind, "location": locator.locate(span)? }));
            }
        }
    }
    Some(found.into())
}
