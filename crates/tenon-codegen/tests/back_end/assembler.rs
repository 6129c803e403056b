//! The text that an encoder lists must be what it encodes: another assembler makes the same bytes of it.

use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};
use tenon_base::{Cpu, OptLevel};
use tenon_codegen::{Options, Output};
use tenon_ir::Module;
use tenon_rig::Tool;

use crate::harness::{for_each_seed, for_each_target};
use crate::{frames, operators, pressure};

const LLVM_MC: Tool = Tool::new("llvm-mc-19", "llvm-19");

fn assemble(module: &Module, text: &str) -> tenon_rig::Result<Vec<u8>> {
    let folder = tempfile::tempdir()?;
    let (source, object) = (folder.path().join("listing.s"), folder.path().join("listing.o"));
    std::fs::write(&source, text)?;
    let flags: &[&str] = match module.target.cpu {
        Cpu::X86_64 => &["-triple=x86_64-linux"],
        Cpu::Aarch64 => &["-triple=aarch64-linux"],
        Cpu::Riscv32 | Cpu::Xtensa => &[],
    };
    tenon_rig::succeed(LLVM_MC.command()?.args(flags).arg("-filetype=obj").arg(&source).arg("-o").arg(&object))?;
    Ok(std::fs::read(object)?)
}

fn reassembles(module: &Module) -> Result<(), String> {
    let mut module = module.clone();
    for (index, function) in module.functions.iter_mut().enumerate() {
        function.name = format!("function{index}").into();
    }
    let options = Options { output: Output::Assembly, level: OptLevel::Speed, check: false };
    let program = tenon_codegen::compile(&module, options).map_err(|error| error.message)?;
    // A call to a weak symbol stays blank, as in our own code before it is linked.
    let declare = |function: &tenon_ir::Declaration| format!(".weak {0}\n.type {0}, %function\n", function.name);
    let text = program.assembly + &module.functions.iter().map(declare).collect::<String>();
    let file = assemble(&module, &text).map_err(|error| error.0.chars().take(1500).collect::<String>())?;
    let file = object::File::parse(&*file).expect("the assembler writes an object");
    let code = file.section_by_name(".text").and_then(|section| section.data().ok()).expect("it has code");
    let starts = file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text);
    let starts: std::collections::HashMap<_, _> =
        starts.map(|symbol| (symbol.name().ok(), symbol.address() as usize)).collect();
    for function in &program.functions {
        let symbol = &program.object.symbols[function.symbol];
        let at = symbol.definition.expect("it was compiled");
        let ours = &program.object.sections[at.section].bytes[at.offset as usize..][..at.size as usize];
        let theirs = &code[starts[&Some(symbol.name.as_str())]..];
        if let Some(offset) = (0..ours.len()).find(|&offset| theirs.get(offset) != Some(&ours[offset])) {
            let [ours, theirs] =
                [ours, theirs].map(|bytes| &bytes[offset.saturating_sub(4)..bytes.len().min(offset + 12)]);
            return Err(format!("{} differs at {offset:#x}: we wrote {ours:02x?}, and not {theirs:02x?}", symbol.name));
        }
    }
    Ok(())
}

#[test]
fn every_form_of_every_operator_is_encoded_as_listed() {
    for_each_target(|target| {
        let mut scripts =
            vec![frames::frames(target), frames::far_branches(target, &[40, 8200]), frames::tail_calls(target)];
        scripts.extend(operators::GROUPS.map(|group| operators::script(target, group)));
        scripts.iter_mut().try_for_each(|script| reassembles(script.finish()))
    });
}

#[test]
fn random_programs_are_encoded_as_listed() {
    for_each_seed(4, |target, seed| {
        let mut module = tenon_ir::random::module(seed, target);
        tenon_opt::optimise(&mut module, OptLevel::Speed);
        reassembles(&module).and_then(|()| reassembles(pressure::script(target, seed).finish()))
    });
}
