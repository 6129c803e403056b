//! `tenon boards`, and the choice of a board by `--board`.

use std::process::ExitCode;
use std::sync::OnceLock;

use clap::Args;
use tenon_base::Target;
use tenon_lang::library::BOARDS;
use tenon_package::board;

use super::{Failure, Outcome, print};

#[derive(Args, Clone, Default)]
pub struct BoardFlag {
    /// Make a whole image for a board: one from `tenon boards`, or a .toml file
    #[arg(long, value_name = "NAME", conflicts_with_all = ["target", "platform"])]
    board: Option<String>,
    #[arg(skip)]
    loaded: OnceLock<Target>,
}

impl BoardFlag {
    pub fn target(&self) -> Result<Option<Target>, Failure> {
        let Some(name) = self.board.as_ref().filter(|_| self.loaded.get().is_none()) else {
            return Ok(self.loaded.get().copied());
        };
        let (target, _) = board::load(name, BOARDS)?;
        Ok(Some(*self.loaded.get_or_init(|| target)))
    }
}

pub fn list() -> Outcome {
    let mut text = String::new();
    for name in board::names(BOARDS) {
        let (target, about) = board::load(name, BOARDS)?;
        text += &format!("{name:<15}{:<12}{about}\n", target.name);
    }
    print(text.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}
