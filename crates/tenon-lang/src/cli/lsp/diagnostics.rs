//! Diagnostics, and their fixes as code actions.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use tenon_base::{Diagnostic, Label, Span};

use super::protocol::{self, Lines};
use super::workspace::{Locator, Workspace};

/// As on the command line, nobody reads more than these.
const MAX_SHOWN: usize = 100;

/// The files in which the editor is showing diagnostics.
#[derive(Default)]
pub struct Shown(Vec<String>);

impl Shown {
    /// A notification for each file of each open program, and for each file that has left them.
    pub fn update(&mut self, workspace: &mut Workspace) -> Vec<Value> {
        let mut lists: BTreeMap<String, Vec<Value>> = self.0.drain(..).map(|uri| (uri, Vec::new())).collect();
        lists.extend(workspace.open_uris().map(|uri| (uri.to_owned(), Vec::new())));
        for analysis in workspace.open_analyses() {
            let sources = &analysis.program.sources;
            let (mut locator, top) = (workspace.locator(sources), sources.files().first().map_or(0, |it| it.start));
            for diagnostic in analysis.diagnostics.iter().take(MAX_SHOWN) {
                let Some((uri, described)) = describe(&mut locator, diagnostic, Span::point(top)) else { continue };
                let list = lists.entry(uri).or_default();
                // Two programs may share a module.
                if !list.contains(&described) {
                    list.push(described);
                }
            }
        }
        self.0 = lists.iter().filter(|(_, list)| !list.is_empty()).map(|(uri, _)| uri.clone()).collect();
        lists.into_iter().map(|(uri, list)| json!({ "uri": uri, "diagnostics": list })).collect()
    }
}

/// It is shown at its first place in the user's own files, or else at `top`.
fn describe(locator: &mut Locator, diagnostic: &Diagnostic, top: Span) -> Option<(String, Value)> {
    let labels = || [&diagnostic.primary].into_iter().chain(&diagnostic.related);
    let span = labels().map(|label| label.span).find(|&span| locator.is_own(span)).unwrap_or(top);
    let place = locator.locate(span)?;
    let relate = |label: &Label| Some(json!({ "location": locator.locate(label.span)?, "message": label.text }));
    let lines = [&diagnostic.message, &diagnostic.primary.text].into_iter().chain(&diagnostic.notes);
    let lines = lines.chain(diagnostic.fix.iter().map(|fix| &fix.message)).filter(|line| !line.is_empty());
    let described = json!({
        "range": place["range"],
        "severity": if diagnostic.is_error() { 1 } else { 2 },
        "source": "tenon",
        "message": lines.map(String::as_str).collect::<Vec<_>>().join("\n"),
        "relatedInformation": Value::from_iter(diagnostic.related.iter().filter_map(relate)),
    });
    Some((place["uri"].as_str()?.into(), described))
}

pub fn fixes(workspace: &mut Workspace, params: &Value) -> Option<Value> {
    let path = protocol::document(params)?;
    let analysis = workspace.analysis(&path)?;
    let file = workspace.file_in(&analysis.program, &path)?;
    let lines = Lines::new(&file.text);
    let [start, end] = ["start", "end"].map(|end| Some(file.start + lines.offset(&params["range"][end])? as u32));
    let (start, end, mut locator) = (start?, end?, workspace.locator(&analysis.program.sources));
    let asked = analysis.diagnostics.iter().filter(|it| it.primary.span.start <= end && start <= it.primary.span.end);
    let action = |diagnostic: &Diagnostic| {
        let fix = diagnostic.fix.as_ref().filter(|fix| locator.is_own(fix.span))?;
        let place = locator.locate(fix.span)?;
        Some(json!({
            "title": fix.message,
            "kind": "quickfix",
            "diagnostics": [describe(&mut locator, diagnostic, fix.span)?.1],
            "edit": { "changes": { place["uri"].as_str()?: [{ "range": place["range"], "newText": fix.replacement }] } },
        }))
    };
    Some(asked.filter_map(action).collect())
}
