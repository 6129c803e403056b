//! The text that an encoder lists must be what it encodes: another assembler makes the same bytes of it.

use std::collections::{HashMap, HashSet};

use object::{Object, ObjectSection, ObjectSymbol, RelocationFlags, SymbolKind, elf};
use tenon_base::{Cpu, OptLevel};
use tenon_codegen::{Options, Output};
use tenon_ir::Module;
use tenon_rig::Tool;

use crate::harness::{for_each_cpu, for_each_seed, for_each_target};
use crate::helpers::with_helpers;
use crate::{frames, operators, pressure};

const LLVM_MC: Tool = Tool::new("llvm-mc-19", "llvm-19");
/// What `xtensa-options.inc` writes for an instruction that the assembler lacks.
const LACKED: u8 = 0xee;

fn assemble(module: &Module, text: &str) -> tenon_rig::Result<Vec<u8>> {
    let folder = tempfile::tempdir()?;
    let (source, object) = (folder.path().join("listing.s"), folder.path().join("listing.o"));
    let macros = if module.target.cpu == Cpu::Xtensa { include_str!("xtensa-options.inc") } else { "" };
    std::fs::write(&source, [macros, text].concat())?;
    let (tool, flags): (Tool, &[&str]) = match module.target.cpu {
        Cpu::X86_64 => (LLVM_MC, &["-filetype=obj", "-triple=x86_64-linux"]),
        Cpu::Aarch64 => (LLVM_MC, &["-filetype=obj", "-triple=aarch64-linux"]),
        Cpu::Riscv32 => (LLVM_MC, &["-filetype=obj", "-triple=riscv32", "-mattr=+m,+a,+c"]),
        Cpu::Arm => match module.target.name {
            "cortex-m0" => (LLVM_MC, &["-filetype=obj", "-triple=thumbv6m-none-eabi"]),
            "cortex-m3" => (LLVM_MC, &["-filetype=obj", "-triple=thumbv7m-none-eabi"]),
            "cortex-m4f" => (LLVM_MC, &["-filetype=obj", "-triple=thumbv7em-none-eabihf", "-mcpu=cortex-m4"]),
            _ => (LLVM_MC, &["-filetype=obj", "-triple=thumbv7a-linux-gnueabihf", "-mattr=-neon,+vfp3d16"]),
        },
        Cpu::Xtensa => (Tool::XTENSA_AS, &["--no-transform"]),
    };
    tenon_rig::succeed(tool.command()?.args(flags).arg(&source).arg("-o").arg(&object))?;
    Ok(std::fs::read(object)?)
}

fn reassembles(module: &Module) -> Result<(), String> {
    let mut module = with_helpers(module);
    for (index, function) in module.functions.iter_mut().enumerate() {
        function.name = format!("function{index}").into();
    }
    let options = Options { output: Output::Assembly, level: OptLevel::Speed, check: false };
    let program = tenon_codegen::compile(&module, options).map_err(|error| error.message)?;
    // A call to a weak symbol stays blank, as in our own code before it is linked.
    let declare = |function: &tenon_ir::Declaration| format!(".weak {0}\n.type {0}, %function\n", function.name);
    let text = program.assembly + &module.functions.iter().map(declare).collect::<String>();
    let file = assemble(&module, &text).map_err(|error| error.0.chars().take(600).collect::<String>())?;
    let file = object::File::parse(&*file).expect("the assembler writes an object");
    let section = file.section_by_name(".text").expect("it has code");
    let code = section.data().expect("the file is whole");
    // RISC-V's assembler leaves even the entries of a jump table to the linker.
    let is_arm = module.target.cpu == Cpu::Arm;
    let is_entry =
        |flags| module.target.cpu == Cpu::Riscv32 && flags == RelocationFlags::Elf { r_type: elf::R_RISCV_ADD32 };
    let entries = section.relocations().filter(|(_, relocation)| is_entry(relocation.flags()));
    let entries: HashSet<_> = entries.flat_map(|(offset, _)| offset as usize..offset as usize + 4).collect();
    let is_blank =
        |offset| entries.contains(&offset) || module.target.cpu == Cpu::Xtensa && code.get(offset) == Some(&LACKED);
    let starts = file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text);
    let starts: HashMap<_, _> = starts.map(|symbol| (symbol.name().ok(), symbol.address() as usize)).collect();
    for function in &program.functions {
        let symbol = &program.object.symbols[function.symbol];
        let at = symbol.definition.expect("it was compiled");
        let ours = &program.object.sections[at.section].bytes[at.offset as usize..][..at.size as usize];
        let start = starts[&Some(symbol.name.as_str())] & !usize::from(is_arm);
        let theirs = &code[start..];
        // Arm's assembler puts addends in their fields, and fills in the distances to local functions.
        let fields = program.object.sections[at.section].relocations.iter().filter(|_| is_arm);
        let fields: HashSet<_> = fields.flat_map(|to| to.offset..to.offset + 4).collect();
        let is_blank = |offset: usize| is_blank(start + offset) || fields.contains(&(at.offset + offset as u64));
        if let Some(offset) =
            (0..ours.len()).find(|&offset| theirs.get(offset) != Some(&ours[offset]) && !is_blank(offset))
        {
            let [ours, theirs] =
                [ours, theirs].map(|bytes| &bytes[offset.saturating_sub(4)..bytes.len().min(offset + 12)]);
            return Err(format!("{} differs at {offset:#x}: we wrote {ours:02x?}, and not {theirs:02x?}", symbol.name));
        }
    }
    Ok(())
}

#[test]
fn every_form_of_every_operator_is_encoded_as_listed() {
    for_each_cpu(|target| {
        operators::GROUPS.into_iter().try_for_each(|group| reassembles(operators::script(target, group).finish()))
    });
}

#[test]
fn frames_and_branches_are_encoded_as_listed() {
    for_each_target(|target| {
        let mut scripts =
            [frames::frames(target), frames::far_branches(target, &[40, 8200]), frames::tail_calls(target)];
        scripts.iter_mut().try_for_each(|script| reassembles(script.finish()))
    });
}

#[test]
fn random_programs_are_encoded_as_listed() {
    for_each_seed(1, |target, seed| {
        let mut module = tenon_ir_testing::random::module(seed, target);
        tenon_opt::optimise(&mut module, OptLevel::Speed);
        reassembles(&module).and_then(|()| reassembles(pressure::script(target, seed).finish()))
    });
}
