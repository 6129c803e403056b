//! `std.fs`, `std.process`, `std.flags` and the lookup of names, against other programs that do the same.

mod children;
mod files;
mod flags;
mod names;

use std::process::Command;

use tenon_base::Target;
use tenon_rig::Rig;

use crate::Project;

impl Project {
    /// Builds `main.tn` for the target, and returns the command that runs it in this folder.
    fn built_for(&self, target: &str) -> Command {
        self.shell(&format!("tenon build main.tn -O0 --target {target} -o {target}.exe")).output();
        let rig = Rig::new(Target::named(target).unwrap().abi());
        let mut command = rig.command(&self.path(&format!("{target}.exe"))).unwrap();
        command.current_dir(&self.folder);
        command
    }
}

/// The command as a line for a shell.
fn shell_line(command: &Command) -> String {
    let variables = command.get_envs().map(|(name, value)| format!("{}={}", name.display(), value.unwrap().display()));
    let words = [command.get_program()].into_iter().chain(command.get_args()).map(|word| word.display().to_string());
    let words: Vec<String> = ["env".into()].into_iter().chain(variables).chain(words).collect();
    shlex::try_join(words.iter().map(String::as_str)).unwrap()
}
