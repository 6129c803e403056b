//! `tenon run`, and how a program for any target is started.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{ErrorKind, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::process::{Command, ExitStatus};

use clap::Args;
use tempfile::TempDir;
use tenon_base::{Emulator, Platform, Target};
use tenon_lang::{Emit, files};

use super::selection::current_package;
use super::{Failure, Outcome, Program, build};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    program: Program,
    #[command(flatten)]
    runner: Runner,
    /// What the program gets; put -- before any that starts with a dash
    #[arg(value_name = "ARGUMENT")]
    arguments: Vec<OsString>,
    /// What follows `--` is kept apart, so that in a package it is not taken for FILE.
    #[arg(last = true, hide = true)]
    rest: Vec<OsString>,
}

#[derive(Args)]
pub struct Runner {
    /// The command that runs the executable [default for a foreign target: QEMU or Wine; for a board: its own]
    #[arg(long, value_name = "COMMAND")]
    runner: Option<String>,
}

/// The command that runs an executable, such as `qemu-aarch64`. It is empty for a native one.
#[derive(Default)]
pub struct Launcher {
    words: Vec<String>,
    /// The Debian package of an emulator that the user did not name.
    package: Option<&'static str>,
}

impl Runner {
    pub fn launcher(&self, target: Target) -> Result<Launcher, Failure> {
        if !target.has_executables() {
            let has_abi = |other: &Target| other.abi() == target.abi();
            let mut others = tenon_lang::targets().filter(has_abi).chain(tenon_lang::targets());
            let twin = others.find(|other| other.cpu == target.cpu).map_or("", |twin| twin.name);
            return Err(Failure::Usage(format!(
                "a program for {} runs only once it is linked into firmware; give --board, make the object with `tenon build`, \
                 or run it on the same CPU with --target {twin}",
                target.name
            )));
        }
        let boards = target.board.and_then(|board| board.runner.as_ref());
        if let Some(runner) = self.runner.as_ref().or(boards) {
            let words = shlex::split(runner).filter(|words| !words.is_empty());
            let words =
                words.ok_or_else(|| Failure::Usage("--runner takes a command, quoted as for a shell".into()))?;
            let package = if target.is_cortex_m() { "qemu-system-arm" } else { "qemu-system-misc" };
            return Ok(Launcher { package: words[0].starts_with("qemu-system").then_some(package), words });
        }
        if let Some(board) = target.board {
            let advice = "name a command that loads an ELF file onto it, as in --runner 'probe-rs run --chip NAME'";
            return Err(Failure::Usage(format!("{} has no emulator; {advice}", board.name)));
        }
        if Some(target) == tenon_lang::host() {
            return Ok(Launcher::default());
        }
        let Some(Emulator { command, package }) = target.tools.emulator else {
            let advice = "name a command that can with --runner, or use `tenon build`";
            return Err(Failure::Usage(format!("this machine cannot run programs for {}; {advice}", target.name)));
        };
        Ok(Launcher { words: command.split(' ').map(String::from).collect(), package: Some(package) })
    }
}

/// An executable in a temporary folder, which is removed on drop.
pub struct Executable {
    path: PathBuf,
    /// Folders to add to the search path, since a Windows executable has no rpath.
    dll_folders: Vec<PathBuf>,
    /// Where an emulator finds the C library, if the program loads it.
    system_root: Option<String>,
    /// Where a board's image holds the number of its test, since it takes no arguments.
    pub test_offset: Option<usize>,
    _folder: TempDir,
}

impl Executable {
    pub fn write(program: &Program, bytes: &[u8]) -> Result<Executable, Failure> {
        let folder = tempfile::Builder::new().prefix("tenon").tempdir();
        let folder = folder.map_err(|error| format!("cannot make a temporary folder: {}", files::cause(&error)))?;
        let path = folder.path().join(build::executable_name(&program.selection.name()?, program.target()?));
        files::write_output(&path, bytes, true)?;
        let folders = program.c_flags.library_folders.iter().filter_map(|folder| std::path::absolute(folder).ok());
        let dll_folders = if program.target()?.platform == Platform::Windows { folders.collect() } else { Vec::new() };
        let triple = program.target()?.tools.gnu_triple.filter(|_| tenon_image::is_dynamic_elf(bytes));
        let system_root = triple.map(|triple| format!("/usr/{triple}"));
        Ok(Executable { path, dll_folders, system_root, test_offset: None, _folder: folder })
    }

    /// Tells an executable of tests which one to run. Gives the argument for that, if it takes one.
    pub fn choose_test(&self, number: usize) -> std::io::Result<Option<String>> {
        let Some(offset) = self.test_offset else { return Ok(Some(number.to_string())) };
        let mut file = File::options().write(true).open(&self.path)?;
        file.seek(SeekFrom::Start(offset as u64))?;
        file.write_all(&(number as u32).to_le_bytes()).map(|()| None)
    }
}

impl Launcher {
    pub fn command(&self, executable: &Executable) -> Command {
        let mut words = self.words.iter().map(OsStr::new).chain([executable.path.as_os_str()]);
        let mut command = Command::new(words.next().unwrap_or_default());
        command.args(words);
        if command.get_program() == "wine" && std::env::var_os("WINEDEBUG").is_none() {
            command.env("WINEDEBUG", "-all");
        }
        if self.package == Some("qemu-user") && std::env::var_os("QEMU_LD_PREFIX").is_none() {
            command.envs(executable.system_root.iter().map(|root| ("QEMU_LD_PREFIX", root)));
        }
        if !executable.dll_folders.is_empty() {
            let variable = if cfg!(windows) { "PATH" } else { "WINEPATH" };
            let folders = executable.dll_folders.iter().map(OsString::from).chain(std::env::var_os(variable));
            command.env(variable, folders.collect::<Vec<_>>().join(OsStr::new(";")));
        }
        command
    }

    pub fn explain(&self, error: &std::io::Error) -> Failure {
        let name = self.words.first().map_or("the program", String::as_str);
        Failure::Message(match self.package.filter(|_| error.kind() == ErrorKind::NotFound) {
            Some(package) => {
                format!("{name} is not on the PATH; install it (Debian's package is {package}), or give --runner")
            }
            None => format!("cannot run {name}: {}", files::cause(error)),
        })
    }
}

pub fn run(arguments: &Arguments) -> Outcome {
    let (mut program, mut words) = (arguments.program.clone(), arguments.arguments.iter().chain(&arguments.rest));
    if program.selection.file.is_none() && current_package().is_none() {
        program.selection.file = words.next().map(PathBuf::from);
    }
    let program = &program;
    let launcher = arguments.runner.launcher(program.target()?)?;
    if program.target()?.board.is_some() && words.clone().next().is_some() {
        return Err(Failure::Usage("a program on a board takes no arguments".into()));
    }
    if let Some(library) = program.selection.lone_library()? {
        return Err(build::no_program(library));
    }
    let executable = Executable::write(program, &program.build(Emit::Executable)?.product)?;
    let child = launcher.command(&executable).args(words).spawn();
    // Unix lets a running program's file be deleted. Doing so at once means that Ctrl-C leaves no file behind.
    let kept = (!cfg!(unix) || !launcher.words.is_empty()).then_some(executable);
    let status = child.and_then(|mut child| child.wait()).map_err(|error| launcher.explain(&error))?;
    drop(kept);
    std::process::exit(exit_code(status))
}

/// The exit status to pass on. As in a shell, a signal becomes 128 plus its number.
fn exit_code(status: ExitStatus) -> i32 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        const SIGPIPE: i32 = 13;
        if signal != SIGPIPE {
            super::tell(&format!("error: the program ended with {status}\n"));
        }
        return 128 + signal;
    }
    status.code().unwrap_or(1)
}
