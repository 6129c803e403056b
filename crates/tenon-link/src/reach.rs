//! Finds the sections that the program reaches. The others are dropped.

use object::elf;
use rustc_hash::FxHashMap;
use tenon_image::Object;

use crate::Result;
use crate::file::Home;
use crate::frames::{self, Frame};
use crate::load::{Loaded, SymbolAt};
use crate::place::{bounded_section, function_list};

pub(crate) struct Reached {
    /// The index of each one's file, and its own, in ascending order.
    pub sections: Vec<(usize, usize)>,
    /// Those that describe these sections.
    pub frames: Vec<Frame>,
}

pub(crate) fn reach(object: &Object, loaded: &Loaded) -> Result<Reached> {
    let section_of =
        |at: SymbolAt| if let Home::Section(index) = loaded.symbol(at).home { Some((at.0, index)) } else { None };
    let (mut pending, mut named, mut unwinding) = (Vec::new(), FxHashMap::<_, Vec<_>>::default(), FxHashMap::default());
    for (number, file) in loaded.files.iter().enumerate() {
        for (index, section) in file.sections.iter().enumerate().filter(|(_, it)| it.has(elf::SHF_ALLOC)) {
            if section.has(elf::SHF_GNU_RETAIN) || function_list(section.name).is_some() {
                pending.push((number, index));
            }
            if !section.name.starts_with('.') {
                named.entry(section.name).or_default().push((number, index));
            }
            // Only a program that has the C library can have an unwinder.
            if section.name == tenon_image::EH_FRAME && object.target.loads_libraries() {
                for frame in frames::split(file, (number, index)).map_err(|fault| file.error(fault))? {
                    let code = section_of((number, frame.function));
                    unwinding.entry(code).or_insert_with(Vec::new).push(frame);
                }
            }
        }
    }
    let imports = object.imports().into_iter().filter_map(|id| loaded.globals.get(&*object.symbols[id].name));
    pending.extend(imports.filter_map(|&at| section_of(at)));

    let mut seen: Vec<Vec<bool>> = loaded.files.iter().map(|file| vec![false; file.sections.len()]).collect();
    let mut reached = Reached { sections: Vec::new(), frames: Vec::new() };
    while let Some((number, index)) = pending.pop() {
        let file = &loaded.files[number];
        if !file.sections[index].has(elf::SHF_ALLOC) || std::mem::replace(&mut seen[number][index], true) {
            continue;
        }
        let frames = unwinding.remove(&Some((number, index))).unwrap_or_default();
        // A frame leads to the function's exception table and its personality routine.
        let of_frames =
            frames.iter().flat_map(|frame| [&frame.common, &frame.own].map(|it| frame.relocations(file, it)));
        for relocation in of_frames.flatten().chain(&file.sections[index].relocations) {
            let at = (number, relocation.r_sym as usize);
            match (loaded.resolve(at), bounded_section(loaded.symbol(at).name)) {
                (Some(definition), _) => pending.extend(section_of(definition)),
                (None, Some((name, _))) => pending.extend(named.remove(name).into_iter().flatten()),
                (None, None) => {}
            }
        }
        reached.sections.push((number, index));
        reached.frames.extend(frames);
    }
    reached.sections.sort_unstable();
    Ok(reached)
}
