//! `tenon build`.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, ValueEnum};
use tenon_base::{Platform, Target};
use tenon_image::Format;
use tenon_lang::{Emit, files};

use super::{Compiled, Failure, Outcome, Program, print, show_diagnostics};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    program: Program,
    /// Where to write, or - for standard output [default: named after FILE or the package, in this folder; standard output for text]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// What to write [default: exe, elf for a board, or obj for a chip]
    #[arg(long, value_name = "KIND")]
    emit: Option<Kind>,
    /// Also write a Makefile rule that names the source files, headers and libraries
    #[arg(long, value_name = "FILE")]
    depfile: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Kind {
    /// An executable, which starts at `main`
    Exe,
    /// An object with the `export` functions, for a C linker
    Obj,
    /// The same object, as a static library
    Staticlib,
    /// A shared library with the `export` functions, for Linux
    Shared,
    /// A C header that declares the `export` functions
    Header,
    /// A board's image, for a debugger, a probe or QEMU
    Elf,
    /// The bytes of a board's flash
    Bin,
    /// The same, as Intel HEX
    Hex,
    /// The same, for a boot loader that shows as a USB drive
    Uf2,
    /// An image for the start of an ESP32's flash
    EspImage,
    /// The machine code, as assembly text
    Asm,
    /// The optimised intermediate form, as text
    Ir,
}

impl Kind {
    /// An image's format, and the end of its file's name.
    fn image(self) -> Option<(Format, &'static str)> {
        match self {
            Kind::Elf => Some((Format::Elf, ".elf")),
            Kind::Bin => Some((Format::Bin, ".bin")),
            Kind::Hex => Some((Format::Hex, ".hex")),
            Kind::Uf2 => Some((Format::Uf2, ".uf2")),
            Kind::EspImage => Some((Format::EspImage, ".bin")),
            _ => None,
        }
    }

    fn choose(written: Option<Kind>, target: Target) -> Result<Kind, Failure> {
        let refusal = match (written, target.board) {
            (None | Some(Kind::Exe), Some(_)) => return Ok(Kind::Elf),
            (None, None) => return Ok(if target.is_chip() { Kind::Obj } else { Kind::Exe }),
            (Some(kind), None) if kind.image().is_some() => {
                "this --emit writes a board's image, so give --board".into()
            }
            (Some(Kind::Obj | Kind::Staticlib | Kind::Shared), Some(_)) => {
                format!("--board makes a whole image; for an object, give --target {} --platform bare", target.name)
            }
            (Some(kind), _) => return Ok(kind),
        };
        Err(Failure::Usage(refusal))
    }

    fn make(self, program: &Program, output: Option<&Path>) -> Result<Compiled<Vec<u8>>, Failure> {
        program.build(match self {
            Kind::Header => return program.header(),
            Kind::Shared => {
                let soname = output.and_then(Path::file_name).map(|name| name.to_string_lossy().into_owned());
                return program.build_named(Emit::SharedLibrary, soname);
            }
            Kind::Exe => Emit::Executable,
            Kind::Elf | Kind::Bin | Kind::Hex | Kind::Uf2 | Kind::EspImage => {
                return Program { format: self.image().map(|image| image.0), ..program.clone() }
                    .build(Emit::Executable);
            }
            Kind::Obj => Emit::Object,
            Kind::Staticlib => Emit::StaticLibrary,
            Kind::Asm => Emit::Assembly,
            Kind::Ir => Emit::Ir,
        })
    }

    /// `None` for text, which goes to standard output.
    fn file_name(self, name: &OsStr, target: Target) -> Option<PathBuf> {
        let (prefix, suffix) = match (self, target.platform) {
            (Kind::Exe, _) => return Some(executable_name(name, target)),
            (Kind::Obj, Platform::Windows) => ("", ".obj"),
            (Kind::Obj, _) => ("", ".o"),
            (Kind::Staticlib, Platform::Windows) => ("", ".lib"),
            (Kind::Staticlib, _) => ("lib", ".a"),
            (Kind::Shared, _) => ("lib", ".so"),
            _ => ("", self.image()?.1),
        };
        Some(OsString::from_iter([prefix.as_ref(), name, suffix.as_ref()]).into())
    }
}

pub fn executable_name(name: &OsStr, target: Target) -> PathBuf {
    Path::new(name).with_added_extension(if target.platform == Platform::Windows { "exe" } else { "" })
}

pub fn build(arguments: &Arguments) -> Outcome {
    let Arguments { program, depfile, .. } = arguments;
    let kind = Kind::choose(arguments.emit, program.target()?)?;
    if let (Kind::Exe | Kind::Elf, Some(library)) = (kind, program.selection.lone_library()?) {
        if arguments.emit.is_some() || arguments.output.is_some() || depfile.is_some() {
            return Err(no_program(library));
        }
        return check_library(program);
    }
    // The output is named after the package, and so most likely is the folder that was given.
    let folder = program.selection.file.clone().filter(|_| program.selection.root_file().is_none()).unwrap_or_default();
    let output = match &arguments.output {
        Some(path) => (path != "-").then(|| path.clone()),
        None => kind.file_name(&program.selection.name()?, program.target()?).map(|name| folder.join(name)),
    };
    if depfile.is_some() && output.is_none() {
        return Err(Failure::Usage("--depfile needs an output file to name; give one with -o".into()));
    }
    if depfile.is_some() && *depfile == output {
        return Err(Failure::Usage("the output and --depfile name the same file".into()));
    }
    let built = kind.make(program, output.as_deref())?;
    let Some(output) = output else { return print(&built.product).map(|()| ExitCode::SUCCESS) };
    for path in [&output].into_iter().chain(depfile) {
        refuse_to_overwrite(path, &built.inputs)?;
    }
    if let Some(depfile) = depfile {
        files::write_output(depfile, &make_rule(&output, &built.inputs), false)?;
    }
    files::write_output(&output, &built.product, matches!(kind, Kind::Exe | Kind::Shared))?;
    Ok(ExitCode::SUCCESS)
}

pub fn no_program(library: &tenon_package::Package) -> Failure {
    let (name, program) = (&library.manifest.name, library.program());
    Failure::Message(format!("the package `{name}` is only a library: there is no {}", program.display()))
}

/// A library is compiled with each program that uses it, so there is nothing to write.
fn check_library(program: &Program) -> Outcome {
    let checked = program.compile(|compilation| {
        compilation.preflight();
        show_diagnostics(compilation);
        compilation.has_errors()
    })?;
    if checked.product { Err(Failure::Reported) } else { Ok(ExitCode::SUCCESS) }
}

pub fn refuse_to_overwrite(output: &Path, inputs: &[PathBuf]) -> Result<(), Failure> {
    let Ok(existing) = output.canonicalize() else { return Ok(()) };
    let is_input = inputs.iter().any(|input| input.canonicalize().is_ok_and(|input| input == existing));
    if is_input || existing.extension().is_some_and(|extension| extension == "tn") {
        return Err(Failure::Usage(format!("{} is a source file; write elsewhere", output.display())));
    }
    Ok(())
}

/// Each input but the root also gets an empty rule, so that Make does not fail after that file is deleted.
fn make_rule(output: &Path, inputs: &[PathBuf]) -> Vec<u8> {
    let inputs: Vec<Vec<u8>> = inputs.iter().map(|path| escape(path)).collect();
    let mut rule = [&escape(output), &b": "[..], &inputs.join(&b' '), b"\n"].concat();
    inputs[1..].iter().for_each(|module| rule.extend(module.iter().chain(b":\n")));
    rule
}

/// Escapes a path for Make, Ninja and CMake. On Windows they accept a drive's colon as it is.
fn escape(path: &Path) -> Vec<u8> {
    let with_prefix = |&byte: &u8| {
        let prefix = match byte {
            b'$' => Some(b'$'),
            b' ' | b'#' => Some(b'\\'),
            b':' if !cfg!(windows) => Some(b'\\'),
            _ => None,
        };
        prefix.into_iter().chain([byte])
    };
    path.as_os_str().as_encoded_bytes().iter().flat_map(with_prefix).collect()
}
