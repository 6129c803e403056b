//! Measures the Tenon compiler and its output beside other compilers, as ratios within one run.
//!
//! Every output is checked, and a wrong one or a missing compiler ends the run. See `docs/internals/benchmarks.md`.

mod beside_rust;
mod big_program;
mod build_time;
mod check_growth;
mod code_size;
mod compiler;
mod editor;
mod extremes;
mod http;
mod instructions;
mod json;
mod measure;
mod packages;
mod run_time;
mod threads;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use clap::{Parser, Subcommand};

#[derive(Parser)]
#[command(
    about = "Measures Tenon beside other compilers. Without a command, it runs `run`, `build`, `size` and `instructions`."
)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Task>,
    /// The compiler to measure [default: builds this project's, optimised]
    #[arg(long, global = true)]
    tenon: Option<PathBuf>,
    /// Each figure is the best of this many runs
    #[arg(long, global = true, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    repeats: u32,
    /// Measure every peer, and not only those that the ratios are taken over; this takes minutes
    #[arg(long, global = true)]
    all_peers: bool,
}

#[derive(Subcommand)]
enum Task {
    /// CPU time of the programs in bench/, over that of their C twins under clang -O2
    Run {
        /// Only these programs
        names: Vec<String>,
        /// Use the small inputs: a quick check of the outputs
        #[arg(long)]
        small: bool,
    },
    /// Wall time to build a large generated program, one of ten times its size, and hello world
    Build {
        #[arg(long, default_value_t = DEFAULT_LINES)]
        lines: usize,
    },
    /// Bytes of -Os code for the chips, over those of gcc -Os
    Size,
    /// Instructions executed under QEMU on Arm, RV32 and Xtensa, over those of gcc -O2
    Instructions,
    /// How the time of `tenon check` grows from 2,000 statements or functions to 20,000
    Growth,
    /// Time to refuse a program past each limit, and how the time to build grows with ten times the size
    Limits,
    /// Wall time to build 200 packages, over that of the same code in one
    Packages,
    /// Wall time for `tenon lsp` to answer after an edit
    Editor {
        #[arg(long, default_value_t = 10_000)]
        lines: usize,
    },
    /// Requests a second and memory of a JSON service under wrk, beside Go's net/http
    Http,
    /// Wall time of threads, a lock and a channel, over Rust's, and how much two threads gain over one
    Threads,
    /// CPU time of application-style programs and of the library's operations, over Rust's
    Apps,
    /// CPU time to decode JSON, over serde_json's
    Json,
    /// The twin that `json` runs
    #[command(hide = true)]
    DecodeJson { shape: String, file: PathBuf, rounds: u32 },
    /// Write the large program as big.tn, big.c, big.go and big.rs
    Generate {
        folder: PathBuf,
        #[arg(long, default_value_t = DEFAULT_LINES)]
        lines: usize,
        #[arg(long, default_value_t = 1)]
        seed: u64,
    },
}

const DEFAULT_LINES: usize = 100_000;

struct Bench {
    tenon: PathBuf,
    repeats: u32,
    all_peers: bool,
    scratch: tempfile::TempDir,
}

fn project_root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Builds the compiler into the folder that this program runs from, if that is an optimised one, or else beside it.
fn build_tenon() -> Result<PathBuf> {
    let status = Command::new(env!("CARGO"))
        .args(["build", "--release", "--bin", "tenon"])
        .current_dir(project_root())
        .status()?;
    ensure!(status.success(), "cannot build the compiler");
    Ok(std::env::current_exe()?.with_file_name("../release/tenon"))
}

fn main() -> Result<()> {
    let Arguments { command, tenon, repeats, all_peers } = Arguments::parse();
    if let Some(Task::Generate { folder, lines, seed }) = &command {
        return big_program::write_all(folder, *lines, *seed);
    }
    if let Some(Task::DecodeJson { shape, file, rounds }) = &command {
        return json::decode(shape, file, *rounds);
    }
    let bench = Bench { tenon: tenon.map_or_else(build_tenon, Ok)?, repeats, all_peers, scratch: tempfile::tempdir()? };
    match command {
        Some(Task::Run { names, small }) => run_time::report(&bench, &names, small),
        Some(Task::Build { lines }) => build_time::report(&bench, lines),
        Some(Task::Size) => code_size::report(&bench),
        Some(Task::Instructions) => instructions::report(&bench),
        Some(Task::Growth) => check_growth::report(&bench),
        Some(Task::Limits) => extremes::report(&bench),
        Some(Task::Packages) => packages::report(&bench),
        Some(Task::Http) => http::report(&bench),
        Some(Task::Threads) => threads::report(&bench),
        Some(Task::Apps) => beside_rust::report(&bench),
        Some(Task::Json) => json::report(&bench),
        Some(Task::Editor { lines }) => editor::report(&bench, lines),
        _ => {
            run_time::report(&bench, &[], false)?;
            build_time::report(&bench, DEFAULT_LINES)?;
            code_size::report(&bench)?;
            instructions::report(&bench)
        }
    }
}
