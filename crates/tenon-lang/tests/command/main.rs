//! The `tenon` command and the programs that it builds, from outside.

#![expect(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod abi;
mod addresses;
mod boards;
mod c;
mod cli;
mod examples;
mod failures;
mod faults;
mod firmware;
mod formatting;
mod frames;
mod http;
mod library;
mod limits;
mod lsp;
mod manual;
mod net;
mod numbers;
mod packages;
mod passes;
mod paths;
mod reference;
mod registers;
mod runtime;
mod sources;
mod stable_items;
mod streams;
mod system;
mod testing;
mod threads;
mod warnings;

use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

/// An empty folder to work in.
struct Project {
    folder: TempDir,
}

/// What a command did.
#[derive(Debug, PartialEq)]
struct Ran {
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Ran {
    fn of(command: &mut Command, input: &str) -> Ran {
        let outcome = tenon_rig::capture_with_input(command, input.as_bytes()).unwrap();
        let [stdout, stderr] = [outcome.stdout, outcome.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into());
        Ran { status: outcome.status.code(), stdout, stderr }
    }

    /// The output of a command that had nothing to complain of.
    #[track_caller]
    fn output(self) -> String {
        assert_eq!((self.status, &*self.stderr), (Some(0), ""));
        self.stdout
    }

    #[track_caller]
    fn fails(&self, status: i32, complaint: &str) {
        assert!(self.status == Some(status) && self.stderr.contains(complaint), "{self:#?}");
    }
}

impl Project {
    fn new() -> Project {
        Project { folder: tempfile::tempdir().unwrap() }
    }

    /// One that has this `main.tn`.
    fn with(source: impl AsRef<[u8]>) -> Project {
        Project::new().and("main.tn", source)
    }

    fn and(self, name: &str, contents: impl AsRef<[u8]>) -> Project {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, contents).unwrap();
        self
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    fn names(&self) -> Vec<String> {
        let entries = std::fs::read_dir(&self.folder).unwrap();
        let mut names: Vec<String> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// Runs a shell command here, with the compiler as `tenon`.
    fn shell(&self, script: &str) -> Ran {
        self.shell_with_input(script, "")
    }

    fn shell_with_input(&self, script: &str, input: &str) -> Ran {
        let tools = PathBuf::from(env!("CARGO_BIN_EXE_tenon")).with_file_name("");
        let mut command = Command::new("sh");
        command.current_dir(&self.folder).args(["-c", script]).env_remove("NO_COLOR").env_remove("CLICOLOR_FORCE");
        // Most test programs have something unused. A test of warnings sets this to nothing.
        command.env("TENON_NO_WARNINGS", "1");
        // Neither the user's cache nor their git settings take part, and a commit's hash depends only on its files.
        command.env("TENON_CACHE", self.path(".cache")).env("GIT_CONFIG_GLOBAL", "/dev/null");
        for (variable, value) in [("NAME", "Test"), ("EMAIL", "test@example.org"), ("DATE", "2020-01-01T00:00:00Z")] {
            command.envs(["AUTHOR", "COMMITTER"].map(|role| (format!("GIT_{role}_{variable}"), value)));
        }
        Ran::of(command.env("PATH", format!("{}:{}", tools.display(), std::env::var("PATH").unwrap())), input)
    }
}
