//! Prints the sweep's figures as a Markdown table.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use tenon_sweep::{DEBIAN, Figures, Library};

#[derive(Parser)]
#[command(about = "Imports everything in C libraries' headers, and runs what computes with numbers beside GCC")]
struct Arguments {
    /// Sweep only these libraries
    names: Vec<String>,
    /// Sweep these headers, separated by spaces, in place of Debian's libraries
    #[arg(long, requires = "folders", conflicts_with = "names")]
    headers: Option<String>,
    /// Where those headers are. All that is declared in these folders is swept
    #[arg(short = 'I', value_name = "FOLDER")]
    folders: Vec<PathBuf>,
    /// How many sets of random arguments each function and macro is run on
    #[arg(long, default_value_t = 1000)]
    rounds: u32,
    /// List what was refused, and why
    #[arg(long)]
    refusals: bool,
    /// Only print the Debian packages that are needed
    #[arg(long)]
    packages: bool,
}

fn row(name: &str, figures: &Figures) {
    let Figures { functions, inline_functions, with_assembly, macros_with_parameters, other_macros, .. } = figures;
    let Figures { untried_macros, run, calls, .. } = figures;
    println!(
        "| {name} | {functions} | {inline_functions} | {with_assembly} | {macros_with_parameters} | {other_macros} \
         | {untried_macros} | {run} | {calls} | {} |",
        figures.differences.len()
    );
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    if arguments.packages {
        DEBIAN.iter().for_each(|library| println!("{}", library.package));
        return Ok(());
    }
    let is_wanted = |it: &&Library| arguments.names.is_empty() || arguments.names.iter().any(|name| name == it.name);
    let folders = arguments.folders.iter().map(std::path::absolute).collect::<Result<_, _>>()?;
    let libraries = match arguments.headers.clone() {
        Some(headers) => vec![Library::in_folders(headers.leak(), folders)],
        None => DEBIAN.iter().filter(is_wanted).cloned().collect(),
    };
    println!(
        "| Library | Functions | Inline functions | With assembly | Macros with parameters | Other macros \
         | Macros not tried | Run | Calls | Differences |\n{}|",
        "|---".repeat(10)
    );
    let (pool, mut total) = (tenon_lang::thread_pool(Some(1))?, Figures::default());
    for library in libraries {
        let figures = pool.install(|| tenon_sweep::sweep(&library, arguments.rounds)).context(library.name)?;
        row(library.name, &figures);
        total += figures;
    }
    row("All", &total);
    let percentages = [total.functions, total.inline_functions, total.macros_with_parameters, total.other_macros];
    println!("| | {} |", percentages.map(|count| format!("{:.1}%", count.percent())).join(" | "));
    total.refusals.iter().filter(|_| arguments.refusals).chain(&total.differences).for_each(|line| println!("{line}"));
    ensure!(total.differences.is_empty(), "Tenon and GCC differ");
    Ok(())
}
