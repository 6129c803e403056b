//! The `tenon` command.

mod cli;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use cli::package::{api, dependencies, doc, new, tree};
use cli::{Outcome, abi, bisect, boards, build, check, fmt, frame, lsp, run, stack, targets, test};

/// A build makes millions of small, short-lived allocations on several threads.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const EXAMPLES: &str = "\
Examples:
  tenon run hello.tn                                build and run
  tenon run wc.tn -- notes.txt                      ... with arguments
  tenon build hello.tn -o hello                     write an executable
  tenon build hello.tn --target x86_64-windows      ... for another target
  tenon build codec.tn --emit obj                   write an object for a C linker
  tenon run blink.tn --board microbit               make firmware, and run it in QEMU
  tenon check hello.tn                              only look for errors
  tenon test codec.tn round                         run the tests with `round` in their names
  tenon fmt src                                     format every .tn file in a folder
  tenon new app                                     make a package; in it, commands need no file
  tenon add semver --path ../semver                 give the package a dependency
  tenon api --against v1.0.0                        see what would break the users of a release
  tenon frame hello.tn main                         draw a function's frame
  tenon stack blink.tn --target esp32               see how much stack each function needs
  tenon abi --c 'double f(int, float)'              see where a C call's arguments go";

/// The compiler of Tenon, a small safe systems language.
#[derive(Parser)]
#[command(name = "tenon", version, after_help = EXAMPLES)]
struct Tenon {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Build a program and run it
    Run(run::Arguments),
    /// Write an executable, an object, a library or a listing
    Build(build::Arguments),
    /// Report a program's errors, and build nothing
    Check(check::Arguments),
    /// Run the `test` blocks of a program and its modules, and the examples in a package's comments
    Test(test::Arguments),
    /// Lay source files out in the one style
    Fmt(fmt::Arguments),
    /// Make a package in a new folder
    New(new::Arguments),
    /// Add a dependency to this package, or change one
    Add(dependencies::Add),
    /// Remove a dependency from this package
    Remove(dependencies::Remove),
    /// Pin git dependencies to what their tags and branches are now
    Update(dependencies::UpdateArguments),
    /// Show this package's dependencies, and what each may do
    Tree(tree::Arguments),
    /// Print this package's public interface, or list what breaks it since a git revision
    Api(api::Arguments),
    /// Write HTML pages about this package and the standard library into doc/
    Doc(doc::Arguments),
    /// Show where the arguments of C calls go, and how types are laid out
    Abi(abi::Arguments),
    /// Draw a function's frame, beside its prologue and epilogue
    Frame(frame::Arguments),
    /// Show how much stack each function needs at worst, and on which path
    Stack(stack::Arguments),
    /// Find the step of the optimiser that first changes what a program does
    Bisect(bisect::Arguments),
    /// Serve an editor, by the Language Server Protocol on standard input and output
    Lsp(lsp::Arguments),
    /// List the targets that this compiler can build for
    Targets,
    /// List the boards that this compiler makes whole images for
    Boards,
    /// Print the script that makes a shell complete this command
    Completions { shell: clap_complete::Shell },
}

fn execute(command: Command) -> Outcome {
    match command {
        Command::Run(arguments) => run::run(&arguments),
        Command::Build(arguments) => build::build(&arguments),
        Command::Check(arguments) => check::check(&arguments),
        Command::Test(arguments) => test::test(&arguments),
        Command::Fmt(arguments) => fmt::fmt(&arguments),
        Command::New(arguments) => new::new(&arguments),
        Command::Add(arguments) => dependencies::add(&arguments),
        Command::Remove(arguments) => dependencies::remove(&arguments),
        Command::Update(arguments) => dependencies::update(&arguments),
        Command::Tree(arguments) => tree::tree(&arguments),
        Command::Api(arguments) => api::api(&arguments),
        Command::Doc(arguments) => doc::doc(&arguments),
        Command::Abi(arguments) => abi::abi(&arguments),
        Command::Frame(arguments) => frame::frame(&arguments),
        Command::Stack(arguments) => stack::stack(&arguments),
        Command::Bisect(arguments) => bisect::bisect(&arguments),
        Command::Lsp(arguments) => lsp::lsp(&arguments),
        Command::Targets => targets::list(),
        Command::Boards => boards::list(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Tenon::command(), "tenon", &mut script);
            cli::print(&script).map(|()| ExitCode::SUCCESS)
        }
    }
}

fn main() -> ExitCode {
    cli::blame_panics_on_the_compiler();
    execute(Tenon::parse().command).unwrap_or_else(cli::Failure::report)
}
