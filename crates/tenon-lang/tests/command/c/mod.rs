//! Headers and libraries, against Debian's packages and C compilers.

mod code;
mod examples;
mod fidelity;
mod headers;
mod layouts;
mod linking;
mod numbers;
mod settings;
mod statics;
mod volatile;

use tenon_abi::Target;
use tenon_rig::Rig;

use crate::{Project, Ran};

impl Project {
    /// Builds a program with these arguments, and runs it as the rig for its target does.
    fn run_on(&self, target: Target, arguments: &str) -> Ran {
        self.shell(&format!("tenon build {arguments} --target {target} -o built.exe")).output();
        let ran = Ran::of(Rig::new(target).command(&self.path("built.exe")).unwrap().current_dir(&self.folder), "");
        Ran { stdout: ran.stdout.replace("\r\n", "\n"), ..ran }
    }
}
