//! `tenon lsp`: the Language Server Protocol on standard input and output.
//!
//! A program is checked afresh after each burst of edits. That is fast enough, and leaves nothing to go stale.

mod analysis;
mod complete;
mod diagnostics;
mod hover;
mod navigate;
mod outline;
mod protocol;
mod roots;
mod workspace;

use std::error::Error;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;

use clap::Args;
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use serde_json::{Value, json};
use tenon_base::Target;

use self::workspace::Workspace;
use super::c_flags::CFlags;
use super::{Outcome, targets};

#[derive(Args)]
pub struct Arguments {
    /// What to check programs for, from `tenon targets` [default: this machine]
    #[arg(long, value_parser = targets::parse)]
    target: Option<Target>,
    /// What a chip's program runs on [default: esp]
    #[arg(long)]
    platform: Option<targets::ChipPlatform>,
    #[command(flatten)]
    c: CFlags,
    /// Changes nothing; some editors pass it to every server
    #[arg(long, hide = true)]
    stdio: bool,
}

type Served<T> = Result<T, Box<dyn Error + Send + Sync>>;

pub fn lsp(arguments: &Arguments) -> Outcome {
    let target = arguments.target.map_or_else(targets::default, Ok)?;
    let target = targets::on_platform(target, arguments.platform)?;
    let workspace = Workspace::new(target, arguments.c.toolchain(target)?)?;
    // A fault in one answer must not end the editor's session, as it would end a build.
    drop(std::panic::take_hook());
    let (connection, threads) = Connection::stdio();
    let served = serve(&connection, workspace);
    drop(connection);
    let was_shut_down = served.map_err(|error| format!("the editor broke the protocol: {error}"))?;
    threads.join().map_err(|error| format!("cannot talk to the editor: {error}"))?;
    Ok(if was_shut_down { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn capabilities() -> Value {
    const INCREMENTAL: u8 = 2;
    json!({
        "textDocumentSync": { "openClose": true, "change": INCREMENTAL, "save": true },
        "hoverProvider": true,
        "definitionProvider": true,
        "referencesProvider": true,
        "completionProvider": { "triggerCharacters": ["."] },
        "documentSymbolProvider": true,
        "workspaceSymbolProvider": true,
        "documentFormattingProvider": true,
        "codeActionProvider": { "codeActionKinds": ["quickfix"] },
    })
}

/// Whether the editor asked for a shutdown before it left.
fn serve(connection: &Connection, mut workspace: Workspace) -> Served<bool> {
    let (id, _) = connection.initialize_start()?;
    let server = json!({ "name": "tenon", "version": env!("CARGO_PKG_VERSION") });
    connection.initialize_finish(id, json!({ "capabilities": capabilities(), "serverInfo": server }))?;
    let mut shown = diagnostics::Shown::default();
    let mut is_stale = false;
    for message in &connection.receiver {
        match message {
            Message::Request(request) if connection.handle_shutdown(&request)? => return Ok(true),
            Message::Request(request) => connection.sender.send(answer(&mut workspace, request).into())?,
            Message::Notification(notification) if notification.method == "exit" => break,
            Message::Notification(notification) => is_stale |= take_in(&mut workspace, &notification).is_some(),
            Message::Response(_) => {}
        }
        if is_stale && connection.receiver.is_empty() {
            is_stale = false;
            for update in catch_unwind(AssertUnwindSafe(|| shown.update(&mut workspace))).unwrap_or_default() {
                connection.sender.send(Notification::new("textDocument/publishDiagnostics".into(), update).into())?;
            }
        }
    }
    Ok(false)
}

/// `None` if no source has changed.
fn take_in(workspace: &mut Workspace, Notification { method, params }: &Notification) -> Option<()> {
    let document = &params["textDocument"];
    match method.as_str() {
        "textDocument/didOpen" => workspace.open(document["uri"].as_str()?, document["text"].as_str()?),
        "textDocument/didChange" => workspace.edit(document["uri"].as_str()?, params["contentChanges"].as_array()?)?,
        "textDocument/didClose" => workspace.close(document["uri"].as_str()?),
        "textDocument/didSave" | "workspace/didChangeWatchedFiles" => workspace.reread(),
        _ => return None,
    }
    Some(())
}

fn answer(workspace: &mut Workspace, Request { id, method, params }: Request) -> Response {
    let handler: fn(&mut Workspace, &Value) -> Option<Value> = match method.as_str() {
        "textDocument/hover" => hover::hover,
        "textDocument/definition" => navigate::definition,
        "textDocument/references" => navigate::references,
        "workspace/symbol" => navigate::search,
        "textDocument/completion" => complete::complete,
        "textDocument/documentSymbol" => outline::symbols,
        "textDocument/formatting" => format,
        "textDocument/codeAction" => diagnostics::fixes,
        _ => return Response::new_err(id, ErrorCode::MethodNotFound as i32, format!("there is no `{method}`")),
    };
    let threads = workspace.threads();
    match catch_unwind(AssertUnwindSafe(|| threads.install(|| handler(workspace, &params)))) {
        Ok(result) => Response::new_ok(id, result),
        Err(_) => Response::new_err(id, ErrorCode::InternalError as i32, "this is a bug in the compiler".into()),
    }
}

/// A file with a syntax error is left as it is.
fn format(workspace: &mut Workspace, params: &Value) -> Option<Value> {
    let path = protocol::document(params)?;
    let text = workspace.read(&path).ok()?.text;
    let formatted = tenon_syntax::format(workspace.alone(&path)?.files().first()?).ok()?;
    let edit = json!({ "range": protocol::Lines::new(&text).range(0..text.len()), "newText": formatted });
    Some((formatted != text).then_some(edit).into_iter().collect())
}
