//! The flags that say where C's headers and libraries are.

use std::path::PathBuf;

use clap::Args;
use tenon_base::Target;
use tenon_lang::Toolchain;

use super::Failure;

#[derive(Args, Clone, Default)]
pub struct CFlags {
    /// Define a macro before each C header is read
    #[arg(short = 'D', value_name = "NAME[=VALUE]", value_parser = define)]
    defines: Vec<String>,
    /// Look for C headers in this folder, before the system's
    #[arg(short = 'I', value_name = "FOLDER")]
    include_folders: Vec<PathBuf>,
    /// Look for libraries in this folder, before the system's
    #[arg(short = 'L', value_name = "FOLDER")]
    pub library_folders: Vec<PathBuf>,
    /// The command that preprocesses C headers, with any flags [default: the target's C compiler]
    #[arg(long, value_name = "COMMAND")]
    cpp: Option<String>,
}

impl CFlags {
    pub fn toolchain(&self, target: Target) -> Result<Toolchain, Failure> {
        let words = |command: &str| shlex::split(command).filter(|words| !words.is_empty());
        let malformed = || Failure::Usage("--cpp takes a command, quoted as for a shell".into());
        let mut toolchain = Toolchain::new(target);
        toolchain.preprocessor = self.cpp.as_deref().map(|command| words(command).ok_or_else(malformed)).transpose()?;
        toolchain.defines.clone_from(&self.defines);
        toolchain.include_folders.clone_from(&self.include_folders);
        toolchain.library_folders.clone_from(&self.library_folders);
        Ok(toolchain)
    }
}

fn define(text: &str) -> Result<String, &'static str> {
    tenon_package::check_define(text).map(|()| text.to_owned())
}
