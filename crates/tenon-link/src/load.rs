//! Reads each object, and each member of an archive that defines something that is wanted.
//!
//! The archives are searched as one group, so their order matters only if two have the same symbol.

use std::collections::VecDeque;

use object::read::archive::{ArchiveFile, ArchiveOffset};
use rustc_hash::{FxHashMap, FxHashSet};
use tenon_image::Object;

use crate::cpus::Cpu;
use crate::file::{Binding, Fault, File, Home, Symbol};
use crate::{Error, Request, Result};

/// The index of a file, and that of a symbol in it.
pub(crate) type SymbolAt = (usize, usize);

#[derive(Default)]
pub(crate) struct Loaded<'a> {
    pub files: Vec<File<'a>>,
    /// The definition that won. A name that the program exports has none here.
    pub globals: FxHashMap<&'a str, SymbolAt>,
}

impl<'a> Loaded<'a> {
    pub fn symbol(&self, (file, index): SymbolAt) -> &Symbol<'a> {
        &self.files[file].symbols[index]
    }

    /// The definition that a file's symbol stands for, if any file has one.
    pub fn resolve(&self, at: SymbolAt) -> Option<SymbolAt> {
        let symbol = self.symbol(at);
        if symbol.binding == Binding::Local { Some(at) } else { self.globals.get(symbol.name).copied() }
    }
}

struct Loader<'a, 'o> {
    object: &'o Object,
    cpu: &'static Cpu,
    request: &'a Request<'a>,
    loaded: Loaded<'a>,
    exports: FxHashSet<&'o str>,
    archives: FxHashMap<usize, ArchiveFile<'a>>,
    /// For each name, the first archive that has it and the member's offset there.
    index: FxHashMap<&'a [u8], (usize, u64)>,
    taken: FxHashSet<(usize, u64)>,
    wanted: VecDeque<String>,
}

pub(crate) fn load<'a>(object: &Object, cpu: &'static Cpu, request: &'a Request<'a>) -> Result<Loaded<'a>> {
    let exports = object.symbols.iter().filter(|it| it.global && it.definition.is_some()).map(|it| &*it.name).collect();
    let imports = object.imports().into_iter().filter(|import| !object.weak_imports.contains(import));
    let wanted = imports.map(|id| object.symbols[id].name.clone()).filter(|it| !(request.prefers_shared)(it)).collect();
    let (loaded, archives, index, taken) = Default::default();
    let mut loader = Loader { object, cpu, request, loaded, exports, archives, index, taken, wanted };
    for (number, input) in request.inputs.iter().enumerate() {
        if input.bytes.starts_with(b"!<") {
            loader.open_archive(number).map_err(|fault| loader.error(number, fault))?;
        } else {
            loader.add(File::read(input.name.clone(), number, input.bytes, object)?)?;
        }
    }
    // Another member may yet define what a fallback has, so those wait until nothing else is wanted.
    let mut postponed = VecDeque::new();
    loop {
        let is_last_resort = loader.wanted.is_empty();
        let Some(name) = loader.wanted.pop_front().or_else(|| postponed.pop_front()) else { return Ok(loader.loaded) };
        let is_defined = loader.loaded.globals.contains_key(&*name) || loader.exports.contains(&*name);
        match loader.index.get(name.as_bytes()).filter(|_| !is_defined) {
            Some(&(input, offset)) if !request.inputs[input].is_fallback => loader.take(input, offset)?,
            Some(_) if !is_last_resort => postponed.push_back(name),
            Some(&(input, offset)) if (request.shared)(&name).is_none() => loader.take(input, offset)?,
            _ => {}
        }
    }
}

impl<'a> Loader<'a, '_> {
    fn error(&self, input: usize, Fault(reason): Fault) -> Error {
        Error { input, file: self.request.inputs[input].name.clone(), reason }
    }

    fn open_archive(&mut self, input: usize) -> std::result::Result<(), Fault> {
        let archive = ArchiveFile::parse(self.request.inputs[input].bytes)?;
        if archive.is_thin() {
            return Err(Fault("it is a thin archive\nmake it again without `ar`'s `T`".to_owned()));
        }
        let symbols = archive.symbols()?;
        if symbols.is_none() && archive.members().next().is_some() {
            return Err(Fault("it has no index of its symbols\nrun `ranlib` on it".to_owned()));
        }
        for symbol in symbols.into_iter().flatten() {
            let symbol = symbol?;
            self.index.entry(symbol.name()).or_insert((input, symbol.offset().0));
        }
        self.archives.insert(input, archive);
        Ok(())
    }

    fn take(&mut self, input: usize, offset: u64) -> Result<()> {
        if !self.taken.insert((input, offset)) {
            return Ok(());
        }
        let archive = &self.request.inputs[input];
        let member = self.archives[&input].member(ArchiveOffset(offset));
        let read = member.and_then(|member| Ok((member.name(), member.data(archive.bytes)?)));
        let (name, bytes) = read.map_err(|error| self.error(input, error.into()))?;
        self.add(File::read(format!("{}({})", archive.name, name.escape_ascii()), input, bytes, self.object)?)
    }

    fn add(&mut self, mut file: File<'a>) -> Result<()> {
        (self.cpu.prepare)(&mut file, self.object).map_err(|fault| file.error(fault))?;
        let (number, count) = (self.loaded.files.len(), file.symbols.len());
        self.loaded.files.push(file);
        (0..count).try_for_each(|index| self.declare((number, index)))
    }

    fn declare(&mut self, at: SymbolAt) -> Result<()> {
        let &Symbol { name, binding, home, size, .. } = self.loaded.symbol(at);
        if binding == Binding::Local || home == Home::Undefined {
            self.wanted.extend((binding == Binding::Global).then(|| name.to_owned()));
            return Ok(());
        }
        let twice = |other: &str| {
            let reason = format!("it defines `{}`, and so does {other}", name.escape_debug());
            Err(self.loaded.files[at.0].error(Fault(reason)))
        };
        if self.exports.contains(name) {
            return if binding == Binding::Global { twice("the program") } else { Ok(()) };
        }
        let Some(&earlier) = self.loaded.globals.get(name) else {
            self.loaded.globals.insert(name, at);
            return Ok(());
        };
        let rival = self.loaded.symbol(earlier);
        match (rival.binding, binding, rival.home, home) {
            (Binding::Global, Binding::Global, ..) => return twice(&self.loaded.files[earlier.0].name),
            // The variable must suit every declaration.
            (Binding::Common, Binding::Common, Home::Section(first), Home::Section(later)) => {
                let align = self.loaded.files[at.0].sections[later].align;
                let section = &mut self.loaded.files[earlier.0].sections[first];
                (section.size, section.align) = (section.size.max(size), section.align.max(align));
            }
            _ if binding > rival.binding => _ = self.loaded.globals.insert(name, at),
            _ => {}
        }
        Ok(())
    }
}
