//! `tenon check`.

use std::process::ExitCode;

use clap::Args;
use tenon_base::{Diagnostic, SourceMap, Span};
use tenon_lang::report;

use super::{Failure, Outcome, Program, print, show_diagnostics};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    program: Program,
    /// Print the diagnostics to standard output, as a JSON array
    #[arg(long)]
    json: bool,
}

pub fn check(arguments: &Arguments) -> Outcome {
    let checked = arguments.program.compile(|compilation| {
        compilation.preflight();
        if !arguments.json {
            show_diagnostics(compilation);
        }
        let json = arguments.json.then(|| report::json(&compilation.sources, &compilation.diagnostics));
        (json, compilation.has_errors())
    });
    let (json, has_errors) = match checked {
        Err(Failure::Message(message)) if arguments.json => {
            (Some(report::json(&SourceMap::default(), &[Diagnostic::error(Span::NONE, message)])), true)
        }
        other => other?.product,
    };
    if let Some(json) = json {
        print(format!("{json:#}\n").as_bytes())?;
    }
    if has_errors { Err(Failure::Reported) } else { Ok(ExitCode::SUCCESS) }
}
