//! `tenon lsp`: a server for the Language Server Protocol.
//!
//! A program is checked afresh after each burst of edits, and when a file of it changes on disk.

mod analysis;
mod client;
mod complete;
mod diagnostics;
mod disk;
mod dispatch;
mod examples;
mod hints;
mod hover;
mod navigate;
mod outline;
mod packages;
mod protocol;
mod related;
mod rename;
mod roots;
mod signature;
mod uris;
mod workspace;

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;
use std::time::Duration;

use clap::Args;
use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use lsp_types::{LspNotificationMethod, LspRequestMethod, Notification as _, PublishDiagnosticsNotification};
use tenon_base::Target;
use tenon_lang::files;

use self::client::{Client, Event};
use self::disk::Disk;
use self::workspace::Workspace;
use super::c_flags::CFlags;
use super::{Outcome, targets};

/// How often the disk is polled while no message arrives.
const POLL: Duration = Duration::from_millis(300);

#[derive(Args)]
pub struct Arguments {
    /// What to check programs for, from `tenon targets` [default: this machine]
    #[arg(long, value_parser = targets::parse)]
    target: Option<Target>,
    /// What a chip's program runs on [default: esp]
    #[arg(long)]
    platform: Option<targets::ChipPlatform>,
    #[command(flatten)]
    board: super::boards::BoardFlag,
    #[command(flatten)]
    c: CFlags,
    #[command(flatten)]
    client: client::Flags,
}

pub fn lsp(arguments: &Arguments) -> Outcome {
    let target = arguments.target.map_or_else(targets::default, Ok)?;
    let target = arguments.board.target()?.unwrap_or(targets::on_platform(target, arguments.platform)?);
    let workspace = Workspace::new(target, Disk::new(target, &arguments.c)?)?;
    let client = Client::connect(&arguments.client)?;
    // A build exits when it panics. The server must instead fail that one request and go on.
    drop(std::panic::take_hook());
    let mut server = Server { client, workspace, phase: Phase::Starting, shown: diagnostics::Shown::default() };
    server.serve().map_err(|error| format!("cannot talk to the editor: {}", files::cause(&error)))?;
    Ok(if server.phase == Phase::ShutDown { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Starting,
    Serving,
    ShutDown,
}

struct Server {
    client: Client,
    workspace: Workspace,
    phase: Phase,
    shown: diagnostics::Shown,
}

impl Server {
    /// Returns when the editor says `exit` or goes away.
    fn serve(&mut self) -> io::Result<()> {
        loop {
            // Handle all queued edits before computing diagnostics, but publish those before answering a request.
            let patience = if self.owes_diagnostics() { Duration::ZERO } else { POLL };
            match self.client.receive(patience)? {
                Event::Gone => return Ok(()),
                Event::Message(Message::Request(request)) => {
                    self.publish_diagnostics()?;
                    let response = self.answer(request);
                    self.client.send(response)?;
                }
                Event::Message(Message::Notification(notification)) => match notification.method.as_str().into() {
                    LspNotificationMethod::Exit => return Ok(()),
                    _ => dispatch::take_in(&mut self.workspace, notification),
                },
                Event::Message(Message::Response(_)) => {}
                Event::Silence => {
                    self.workspace.notice_disk_changes();
                    self.publish_diagnostics()?;
                }
            }
        }
    }

    fn answer(&mut self, request: Request) -> Response {
        let refuse = |code: ErrorCode, why: &str| Response::new_err(request.id.clone(), code as i32, why.into());
        match (self.phase, request.method.as_str().into()) {
            (Phase::Starting, LspRequestMethod::Initialize) => {
                self.phase = Phase::Serving;
                // Only this field is parsed, so that unusual client capabilities cannot make initialisation fail.
                self.client.follow_process(request.params["processId"].as_i64());
                Response::new_ok(request.id, dispatch::features())
            }
            (Phase::Starting, _) => refuse(ErrorCode::ServerNotInitialized, "`initialize` must come first"),
            (Phase::Serving, LspRequestMethod::Shutdown) => {
                self.phase = Phase::ShutDown;
                Response::new_ok(request.id, ())
            }
            (Phase::Serving, _) => {
                self.workspace.notice_disk_changes();
                dispatch::answer(&mut self.workspace, request)
            }
            (Phase::ShutDown, _) => refuse(ErrorCode::InvalidRequest, "the server has shut down"),
        }
    }

    fn owes_diagnostics(&self) -> bool {
        self.phase == Phase::Serving && self.workspace.has_changed
    }

    fn publish_diagnostics(&mut self) -> io::Result<()> {
        if !self.owes_diagnostics() {
            return Ok(());
        }
        self.workspace.has_changed = false;
        for update in catch_unwind(AssertUnwindSafe(|| self.shown.update(&mut self.workspace))).unwrap_or_default() {
            self.client.send(Notification::new(PublishDiagnosticsNotification::METHOD.into(), update))?;
        }
        Ok(())
    }
}
