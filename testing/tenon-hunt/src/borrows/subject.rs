//! What differs between the hunt that borrows at random and the one that shares values between threads.

use super::draft::Draft;
use super::forms::Form;
use super::{generate, sharing};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Subject {
    #[default]
    Borrows,
    Sharing,
}

impl Subject {
    pub(super) fn program(self, seed: u64) -> Draft {
        match self {
            Subject::Borrows => generate::program(seed),
            Subject::Sharing => sharing::program(seed),
        }
    }

    /// Those that its programs can have.
    pub fn forms(self) -> &'static [Form] {
        let (borrows, sharing) = Form::ALL.split_at(Form::ScopedThread as usize);
        if self == Subject::Borrows { borrows } else { sharing }
    }

    /// The code that all its programs use.
    pub(super) fn support(self) -> &'static str {
        match self {
            Subject::Borrows => include_str!("../../support/borrows.tn"),
            Subject::Sharing => include_str!("../../support/sharing.tn"),
        }
    }

    /// What a program uses of the library.
    pub(super) fn imports(self, program: &str) -> String {
        if self == Subject::Sharing {
            return "use std.sync.{Atomic, Channel, Mutex, Shared, Weak};\nuse std.thread;\nuse std.thread.{Handle, Scope};\n".into();
        }
        let imports = [("Buffer", "use std.mem.Buffer;\n"), ("Deque", "use std.collections.Deque;\n")];
        imports.iter().filter(|(name, _)| program.contains(name)).map(|(_, import)| *import).collect()
    }

    /// Imports the public items of the support module.
    pub(super) fn use_support(self) -> String {
        let items = self.support().lines().filter_map(|line| line.strip_prefix("pub "));
        let names: Vec<&str> = items.filter_map(|item| item.split([' ', '(', '<']).nth(1)).collect();
        format!("use support.{{{}}};\n", names.join(", "))
    }

    /// How many orders of threads each program runs in.
    pub(super) fn schedules(self) -> u64 {
        if self == Subject::Sharing { 3 } else { 1 }
    }

    /// A static is never dropped, and nor is a cycle of `Shared` owners.
    pub(super) fn may_leak(self, program: &str) -> bool {
        self == Subject::Sharing && (program.contains("static") || program.contains("Shared"))
    }
}
