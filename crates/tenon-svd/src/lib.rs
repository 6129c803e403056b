//! `use svd`: the registers that a CMSIS-SVD file describes, as Tenon items.
//!
//! The parts of the chip that the program mentions are written out as Tenon source, with a type for each peripheral,
//! cluster, register and field. That is loaded as a module of the library, so a method is checked only if it is called.
//! What Tenon's syntax cannot say, such as a field's named values, goes into the tables of [`Registers`].
//!
//! Internal to the Tenon compiler; nothing here is a stable API.

mod mentions;
mod names;
mod neighbours;
mod read;
mod write;

use tenon_base::{Diagnostic, FileId, SourceMap};
use tenon_names::{Definition, HeaderModule, Loader, ModuleId, PackageId, SVD_ITEMS, Source, SvdUse};
use tenon_types::registers::Registers;

use crate::mentions::Mentions;
use crate::read::Device;
use crate::write::Output;

const MAX_FILE_BYTES: usize = 64 << 20;

/// Reads the file of every `use svd`, and adds what the program mentions of it to the loader.
pub fn import(loader: &mut Loader) -> Registers {
    let uses = std::mem::take(&mut loader.svd_uses);
    if uses.is_empty() {
        return Registers::default();
    }
    let (registers, files, imported) = Default::default();
    let mut importer = Importer { mentions: Mentions::of(loader), loader, registers, files, imported };
    for import in uses {
        let (found, loader) = (importer.first_use(&import), &mut *importer.loader);
        match found {
            Ok(first) => {
                let contents = (loader.modules[first].names.clone(), loader.modules[first].header.clone());
                let named = &mut loader.modules[import.named];
                (named.names, named.header) = contents;
            }
            Err(why) => {
                loader.modules[import.named].damaged = true;
                let message = format!("cannot import `{}`", import.file.value);
                loader.diagnostics.push(Diagnostic::error(import.file.span, message).note(why));
            }
        }
    }
    importer.registers
}

struct Importer<'l, 'a> {
    loader: &'l mut Loader<'a>,
    mentions: Mentions,
    registers: Registers,
    /// The SVD files, which are no part of the program's source.
    files: SourceMap,
    /// The module that was filled from each file.
    imported: Vec<(FileId, ModuleId)>,
}

impl Importer<'_, '_> {
    /// The module of the first `use` of a file with these contents, so that all uses have the same types.
    fn first_use(&mut self, import: &SvdUse) -> Result<ModuleId, String> {
        let Source { name, text } = self.find(import)?;
        let too_large = format!("{name} is larger than {} MiB", MAX_FILE_BYTES >> 20);
        let file = (text.len() <= MAX_FILE_BYTES).then(|| self.files.add(name, text)).flatten().ok_or(too_large)?;
        let is_same = |&&(known, _): &&(FileId, _)| self.files.file(known).text == self.files.file(file).text;
        if let Some(&(_, first)) = self.imported.iter().find(is_same) {
            return Ok(first);
        }
        self.add_items(file, import)?;
        self.imported.push((file, import.named));
        Ok(import.named)
    }

    /// Looks beside the module, and then in the folder of its package's modules.
    fn find(&self, import: &SvdUse) -> Result<Source, String> {
        let (module, name) = (&self.loader.modules[import.module], &*import.file.value);
        if name.is_empty() || name.contains(['<', '>', '\0']) {
            return Err("this is not the name of a file".into());
        }
        let load = |path: &str| (self.loader.input.load)(module.package, path);
        match module.path.rsplit_once('.') {
            Some((folder, _)) => {
                load(&format!("{}/{name}", folder.replace('.', "/"))).or_else(|why| load(name).or(Err(why)))
            }
            None => load(name),
        }
    }

    fn add_items(&mut self, file: FileId, import: &SvdUse) -> Result<(), String> {
        let loader = &mut *self.loader;
        let device = Device::read(&self.files, file)?;
        let items = loader.modules.add(PackageId::STD, format!("{SVD_ITEMS}{}", file.0));
        loader.add_file(items, Source { name: SVD_ITEMS.into(), text: include_str!("write/shared.tn").into() });
        let mut output = Output::new(&mut self.registers, &loader.syntax);
        let header = write::device(&device, &self.mentions, loader.input.target, &mut output)?;
        let text = output.finish();
        loader.add_file(items, Source { name: SVD_ITEMS.into(), text });

        let inner = &mut loader.modules[items];
        let public = inner.names.iter().filter(|(_, binding)| binding.public);
        let public = public.map(|(name, &binding)| (name.clone(), binding)).collect();
        // A peripheral's name must not hide anything that the written code uses.
        inner.names.retain(|_, binding| !matches!(binding.definition, Definition::Global(_)));
        inner.header = Some(HeaderModule::default());
        let named = &mut loader.modules[import.named];
        (named.names, named.header) = (public, Some(HeaderModule { name: import.file.value.to_string(), ..header }));
        Ok(())
    }
}
