//! The files themselves: other people's readers take them, and they keep the rules of loaders that cannot run here.

#![expect(clippy::unwrap_used, reason = "a panic is how a test fails")]

use object::read::macho::{LoadCommandVariant, MachHeader, Segment as _};
use object::read::pe::{ImageNtHeaders, ImageOptionalHeader, PeFile64};
use object::{LittleEndian as LE, macho, pe};
use sha2::{Digest, Sha256};
use tenon_abi::{Architecture, Target};
use tenon_base::OptLevel;
use tenon_lang::Emit;
use tenon_proof::tenon;
use tenon_rig::{Result, Tool, succeed};

use crate::project::{OBJDUMP, Project, has_executables, targets};

/// One has next to nothing, and the other every kind of section and of pointer.
const PROGRAMS: [&str; 2] = ["fn main() {}", include_str!("programs/sections.tn")];

const DARWIN: [Target; 2] = [Target::Arm64Darwin, Target::X86_64Darwin];

fn executables(target: Target) -> impl Iterator<Item = Vec<u8>> {
    PROGRAMS.into_iter().map(move |program| tenon::build(target, OptLevel::Speed, Emit::Executable, program).unwrap())
}

#[test]
fn llvm_reads_every_file_without_a_warning() -> Result<()> {
    for (rig, program) in targets().flat_map(|rig| PROGRAMS.map(|program| (rig, program))) {
        let project = Project::new(rig)?;
        for emit in [Emit::Executable, Emit::Object, Emit::StaticLibrary] {
            if emit == Emit::Executable && !has_executables(rig) {
                continue;
            }
            let file = project.tenon("file", OptLevel::Speed, emit, program)?;
            let (mut readobj, mut objdump) = (Tool::new("llvm-readobj-19", "llvm-19").command()?, OBJDUMP.command()?);
            // This LLVM knows only part of Xtensa, and cannot relocate its unwind tables.
            let is_xtensa = rig.target.architecture() == Architecture::Xtensa;
            readobj.args(if is_xtensa && emit != Emit::Executable {
                &["--headers", "--symbols", "--relocs"][..]
            } else {
                &["--all"]
            });
            readobj.args(["--needed-libs", "--coff-imports", "--coff-basereloc", "--macho-indirect-symbols"]);
            objdump.arg("--all-headers");
            objdump.args((!is_xtensa).then_some("--disassemble"));
            if DARWIN.contains(&rig.target) {
                objdump.args(["--macho", "--bind", "--rebase", "--indirect-symbols"]);
            }
            for mut reader in [readobj, objdump] {
                let warnings = succeed(reader.arg(&file))?.stderr;
                assert_eq!(String::from_utf8_lossy(&warnings), "", "{rig}, {emit:?}");
            }
        }
    }
    Ok(())
}

#[test]
fn every_kind_of_section_is_loaded() -> Result<()> {
    targets().filter(|&rig| has_executables(rig)).try_for_each(|rig| {
        let project = Project::new(rig)?;
        let executable = project.tenon("main.exe", OptLevel::None, Emit::Executable, PROGRAMS[1])?;
        assert_eq!(project.run(&executable)?, "two 42 7 0 0\n", "{rig}");
        Ok(())
    })
}

fn commands(file: &[u8]) -> Vec<(u32, LoadCommandVariant<'_, LE>)> {
    let commands = macho::MachHeader64::<LE>::parse(file, 0).unwrap().load_commands(LE, file, 0).unwrap();
    commands.map(|command| command.unwrap()).map(|command| (command.cmd(), command.variant().unwrap())).collect()
}

/// What XNU's `parse_machfile` and dyld's `Header::valid` ask of the header and the segments, for the newest SDK.
#[test]
fn mach_o_segments_keep_the_rules_of_xnu_and_dyld() {
    for (target, file) in DARWIN.into_iter().flat_map(|target| executables(target).map(move |file| (target, file))) {
        let (header, commands) = (macho::MachHeader64::<LE>::parse(&*file, 0).unwrap(), commands(&file));
        let required = macho::MH_PIE | macho::MH_DYLDLINK | macho::MH_TWOLEVEL;
        assert_eq!(header.flags(LE) & required, required);
        use macho::{
            LC_BUILD_VERSION, LC_CODE_SIGNATURE, LC_DYLD_INFO_ONLY, LC_LOAD_DYLIB, LC_LOAD_DYLINKER, LC_MAIN, LC_UUID,
        };
        for kind in
            [LC_MAIN, LC_UUID, LC_BUILD_VERSION, LC_LOAD_DYLINKER, LC_LOAD_DYLIB, LC_DYLD_INFO_ONLY, LC_CODE_SIGNATURE]
        {
            assert_eq!(commands.iter().filter(|command| command.0 == kind).count(), 1, "command {kind:#x}");
        }

        let page = if target == Target::Arm64Darwin { 0x4000 } else { 0x1000 };
        let (mut address, mut offset, mut names) = (0, 0, Vec::new());
        for (_, command) in &commands {
            let LoadCommandVariant::Segment64(segment, sections) = command else { continue };
            let name = str::from_utf8(segment.name()).unwrap();
            let (protection, flags) = match name {
                "__PAGEZERO" => (0, 0),
                "__TEXT" => (5, 0),
                "__DATA_CONST" => (3, macho::SG_READ_ONLY),
                "__DATA" => (3, 0),
                _ => (1, 0),
            };
            assert_eq!((segment.initprot(LE), segment.flags(LE)), (protection, flags), "{name}");
            assert_eq!((segment.vmaddr(LE), segment.fileoff(LE)), (address, offset), "{name}");
            assert!(address % page == 0 && offset % page == 0 && segment.filesize(LE) <= segment.vmsize(LE), "{name}");
            assert!(name != "__TEXT" || address == 1 << 32);
            let first = address + if name == "__TEXT" { 32 + u64::from(header.sizeofcmds(LE)) } else { 0 };
            (address, offset) = (address + segment.vmsize(LE), offset + segment.filesize(LE));
            for section in segment.sections(LE, *sections).unwrap() {
                assert!(section.addr.get(LE) >= first && section.addr.get(LE) + section.size.get(LE) <= address);
            }
            names.push(name);
        }
        assert_eq!(
            (&names[..2], names.last(), offset),
            (&["__PAGEZERO", "__TEXT"][..], Some(&"__LINKEDIT"), file.len() as u64)
        );
    }
}

/// dyld's `validStructureLinkedit` wants the tables aligned and apart; `codesign` wants them in this order, with no gap.
#[test]
fn mach_o_tables_fill_the_link_edit_segment() {
    for file in DARWIN.into_iter().flat_map(executables) {
        let (mut end, mut tables, mut symbol_count) = (0, Vec::new(), 0);
        for (_, command) in commands(&file) {
            match command {
                LoadCommandVariant::Segment64(segment, _) => end = segment.fileoff(LE) as u32,
                LoadCommandVariant::DyldInfo(info) => {
                    tables.push((info.rebase_off.get(LE), info.rebase_size.get(LE)));
                    tables.push((info.bind_off.get(LE), info.bind_size.get(LE)));
                }
                LoadCommandVariant::Symtab(table) => {
                    symbol_count = table.nsyms.get(LE);
                    tables.extend([
                        (table.symoff.get(LE), 16 * symbol_count),
                        (table.stroff.get(LE), table.strsize.get(LE)),
                    ]);
                }
                LoadCommandVariant::Dysymtab(table) => {
                    let (locals, exports) = (table.nlocalsym.get(LE), table.nextdefsym.get(LE));
                    let starts = [table.ilocalsym, table.iextdefsym, table.iundefsym].map(|start| start.get(LE));
                    assert_eq!(
                        (starts, starts[2] + table.nundefsym.get(LE)),
                        ([0, locals, locals + exports], symbol_count)
                    );
                    tables.insert(3, (table.indirectsymoff.get(LE), 4 * table.nindirectsyms.get(LE)));
                }
                LoadCommandVariant::LinkeditData(signature) => {
                    tables.push((signature.dataoff.get(LE), signature.datasize.get(LE)))
                }
                _ => {}
            }
        }
        assert_eq!(tables.len(), 6);
        for (offset, size) in tables {
            assert_eq!((offset, offset % 8), (end, 0));
            end += size;
        }
        assert_eq!(end as usize, file.len());
    }
}

/// The fields of a code directory that do not depend on the program, once its hashes have been recomputed.
fn verified_signature(file: &[u8]) -> Vec<u32> {
    let word = |at: usize| u32::from_be_bytes(*file[at..].first_chunk().unwrap());
    let (mut start, mut text_size) = (0, 0);
    for command in commands(file) {
        match command {
            (macho::LC_CODE_SIGNATURE, LoadCommandVariant::LinkeditData(data)) => start = data.dataoff.get(LE) as usize,
            (_, LoadCommandVariant::Segment64(segment, _)) if segment.name() == b"__TEXT" => {
                text_size = segment.filesize(LE)
            }
            _ => {}
        }
    }
    let directory = start + word(start + 16) as usize;
    let field = |index: usize| word(directory + 4 * index);
    let hashes: Vec<u8> = file[..start].chunks(4096).flat_map(Sha256::digest).collect();
    assert!(file[directory + field(4) as usize..directory + field(1) as usize] == hashes);
    assert_eq!((start % 16, start + word(start + 4) as usize), (0, file.len()));
    assert_eq!((32 * field(7) as usize, field(8) as usize, u64::from(field(19))), (hashes.len(), start, text_size));
    let fixed = [0, 2, 3, 5, 6].into_iter().chain(9..19).chain(20..22).map(field);
    [word(start), word(start + 8), word(start + 12)].into_iter().chain(fixed).collect()
}

#[test]
fn a_signature_has_the_right_hashes_and_the_form_that_lld_gives_it() -> Result<()> {
    let project = Project::new(tenon_rig::Rig::new(Target::Arm64Darwin))?;
    project.link_and_run(&[&project.c("", "int main(void) { return 0; }")?], &[])?;
    let reference = verified_signature(&std::fs::read(project.path("main.exe"))?);
    DARWIN.into_iter().flat_map(executables).for_each(|file| assert_eq!(verified_signature(&file), reference));
    Ok(())
}

#[test]
fn a_windows_executable_asks_for_every_protection() {
    let bytes = executables(Target::X86_64Windows).last().unwrap();
    let file = PeFile64::parse(&*bytes).unwrap();
    let wanted = pe::IMAGE_DLLCHARACTERISTICS_DYNAMIC_BASE
        | pe::IMAGE_DLLCHARACTERISTICS_HIGH_ENTROPY_VA
        | pe::IMAGE_DLLCHARACTERISTICS_NX_COMPAT;
    assert_eq!(file.nt_headers().optional_header().dll_characteristics() & wanted, wanted);
    let both = pe::IMAGE_SCN_MEM_WRITE | pe::IMAGE_SCN_MEM_EXECUTE;
    assert!(file.section_table().iter().all(|section| section.characteristics.get(LE) & both != both));

    let table =
        file.data_directory(pe::IMAGE_DIRECTORY_ENTRY_EXCEPTION).unwrap().data(&*bytes, &file.section_table()).unwrap();
    let entries = object::pod::slice_from_all_bytes::<pe::ImageRuntimeFunctionEntry>(table).unwrap();
    assert!(entries.iter().flat_map(|entry| [entry.begin_address.get(LE), entry.end_address.get(LE)]).is_sorted());
}

/// Wine loads an executable where it asks to be, so the test moves it as Windows would, by its relocations.
#[test]
fn a_windows_executable_runs_at_another_address() -> Result<()> {
    let mut bytes = executables(Target::X86_64Windows).last().unwrap();
    let file = PeFile64::parse(&*bytes).unwrap();
    let (sections, base) = (file.section_table(), file.nt_headers().optional_header().image_base());
    let mut places = vec![file.dos_header().nt_headers_offset() as usize + 48];
    for block in file.data_directories().relocation_blocks(&*bytes, &sections).unwrap().unwrap() {
        places.extend(block.unwrap().map(|to| sections.pe_file_range_at(to.virtual_address).unwrap().0 as usize));
    }
    for place in places {
        let field = bytes[place..].first_chunk_mut().unwrap();
        *field = (u64::from_le_bytes(*field) - base + 0x5_4321_0000).to_le_bytes();
    }
    let project = Project::new(tenon_rig::Rig::new(Target::X86_64Windows))?;
    assert_eq!(project.run(&project.write("moved.exe", bytes)?)?, "two 42 7 0 0\n");
    Ok(())
}
