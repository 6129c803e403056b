//! Board files. `docs/reference/boards.md` describes their keys.

use std::fmt::Write;
use std::ops::RangeInclusive;
use std::path::Path;

use tenon_base::{Board, Feature, Platform, Region, Target};
use toml_edit::TableLike;

use crate::error::Result;
use crate::graph::read_text;
use crate::toml::{Entry, TomlFile, entries, entry};

/// The names and texts of the files of the built-in boards.
pub type BuiltIn<'a> = &'a [(&'a str, &'a str)];

const KEYS: [&str; 13] = [
    "about",
    "based_on",
    "target",
    "module",
    "flash",
    "ram",
    "stack_size",
    "priorities",
    "interrupts",
    "boot_block",
    "uf2_family",
    "esp_chip",
    "runner",
];
const ADDRESSES: RangeInclusive<i64> = 0..=u32::MAX as i64;

/// Cortex-M's own exceptions, and whether each needs ARMv7-M. SysTick is optional, so a board lists it.
const EXCEPTIONS: [(&str, i32, bool); 8] = [
    ("NMI", -14, false),
    ("HardFault", -13, false),
    ("MemManage", -12, true),
    ("BusFault", -11, true),
    ("UsageFault", -10, true),
    ("SVCall", -5, false),
    ("DebugMonitor", -4, true),
    ("PendSV", -2, false),
];

pub fn names(built_in: BuiltIn<'_>) -> impl Iterator<Item = &str> {
    built_in.iter().filter_map(|(file, _)| file.strip_suffix(".toml"))
}

/// The chip's target with the board on it, and a line about the board. `name` is a built-in board or a file.
pub fn load(name: &str, built_in: BuiltIn) -> Result<(Target, String)> {
    let Reader { target, mut board, about } = if names(built_in).any(|known| known == name) {
        read_built_in(name, built_in)?
    } else if name.ends_with(".toml") {
        read(&TomlFile::new(name.as_ref(), read_text(name.as_ref())?), built_in, false)?
    } else {
        let all = names(built_in).collect::<Vec<_>>().join(", ");
        return Err(format!(
            "there is no board `{}`\nchoose one of {all}, or give a `.toml` file",
            name.escape_debug()
        )
        .into());
    };
    let has =
        |&(_, _, needs_v7): &(&str, i32, bool)| target.is_cortex_m() && (!needs_v7 || target.has(Feature::Thumb2));
    board.interrupts.extend(EXCEPTIONS.into_iter().filter(has).map(|(name, number, _)| (name.into(), number)));
    board.constants = "impl Interrupt {\n".into();
    for (name, number) in &board.interrupts {
        _ = writeln!(board.constants, "    pub const {name}: i32 = {number};");
    }
    board.constants += "}\n";
    // A target is copied freely, and a process reads one board.
    Ok((Target { board: Some(Box::leak(Box::new(board))), ..target }, about))
}

struct Reader {
    target: Target,
    board: Board,
    about: String,
}

fn text_of<'a>(file: &str, built_in: BuiltIn<'a>) -> &'a str {
    built_in.iter().find(|known| known.0 == file).expect("a built-in board names its own files").1
}

fn read_built_in(name: &str, built_in: BuiltIn) -> Result<Reader> {
    let file = format!("{name}.toml");
    read(&TomlFile::new(file.as_ref(), text_of(&file, built_in).into()), built_in, true)
}

fn read(file: &TomlFile, built_in: BuiltIn, is_built_in: bool) -> Result<Reader> {
    let document = file.parse()?;
    let table = document.as_table();
    file.refuse_unknown_keys(table, &KEYS)?;
    let mut reader = match entry(table, "based_on") {
        Some(base) => {
            let (name, known) = (file.text(&base)?, names(built_in).collect::<Vec<_>>());
            let unknown = || file.unknown("board", name, base.place(), &known);
            read_built_in(known.iter().find(|&&known| known == name).ok_or_else(unknown)?, built_in)?
        }
        None => Reader::blank(file, table)?,
    };
    reader.board.name = file.path.file_stem().unwrap_or_default().to_string_lossy().into();
    reader.board.inputs.extend((!is_built_in).then(|| file.path.clone()));
    // The other keys are checked against the target.
    if let Some(target) = entry(table, "target") {
        reader.target = read_target(file, &target)?;
    }
    for written in entries(table) {
        if written.key == "module" {
            reader.read_module(file, &written, is_built_in.then_some(built_in))?;
        } else {
            reader.read_key(file, &written)?;
        }
    }
    let Board { flash, flash_as_data, ram, .. } = reader.board;
    if ram.overlaps(flash) || flash_as_data.is_some_and(|start| ram.overlaps(Region { start, ..flash })) {
        let place = entry(table, "ram").or(entry(table, "flash")).map_or(0..0, |it| it.place());
        return Err(file.error(place, "`flash` and `ram` overlap"));
    }
    Ok(reader)
}

fn read_target(file: &TomlFile, written: &Entry) -> Result<Target> {
    let bare = Target::ALL.map(|target| target.is_chip().then_some(Target { platform: Platform::Bare, ..target }));
    let chips: Vec<Target> = bare.into_iter().flatten().filter(|target| target.has_images()).collect();
    let (name, names) = (file.text(written)?, chips.iter().map(|chip| chip.name).collect::<Vec<_>>());
    chips
        .into_iter()
        .find(|chip| chip.name == name)
        .ok_or_else(|| file.unknown("target", name, written.place(), &names))
}

fn number(file: &TomlFile, written: &Entry, range: RangeInclusive<i64>) -> Result<i64> {
    let message = || format!("`{}` must be a number from {} to {}", written.key, range.start(), range.end());
    written.item.as_integer().filter(|it| range.contains(it)).ok_or_else(|| file.error(written.place(), &message()))
}

fn region(file: &TomlFile, written: &Entry, keys: &[&str]) -> Result<Region> {
    let table = file.table(written)?;
    file.refuse_unknown_keys(table, keys)?;
    let [start, size] = ["start", "size"].map(|key| {
        let missing = || file.error(written.place(), &format!("`{}` has no `{key}`", written.key));
        number(file, &entry(table, key).ok_or_else(missing)?, ADDRESSES)
    });
    let region = Region { start: start? as u64, size: size? as u64 };
    match () {
        _ if region.end() > u32::MAX.into() => Err(file.error(written.place(), "this ends past the last address")),
        _ if !(region.start | region.size).is_multiple_of(256) => {
            Err(file.error(written.place(), "`start` and `size` must be multiples of 256"))
        }
        _ => Ok(region),
    }
}

impl Reader {
    /// The start of a board that is based on no other.
    fn blank(file: &TomlFile, table: &dyn TableLike) -> Result<Reader> {
        let missing = |key| file.error(0..0, &format!("this board has no `{key}`\ngive it one, or a `based_on`"));
        if let Some(key) = ["module", "flash", "ram"].into_iter().find(|key| !table.contains_key(key)) {
            return Err(missing(key));
        }
        let target = read_target(file, &entry(table, "target").ok_or_else(|| missing("target"))?)?;
        let nowhere = Region { start: 0, size: 0 };
        let board = Board {
            name: String::new(),
            flash: nowhere,
            flash_as_data: None,
            ram: nowhere,
            stack_size: None,
            priorities: target.priorities(),
            interrupts: Vec::new(),
            has_boot_block: false,
            uf2_family: None,
            esp_chip: None,
            runner: None,
            module: Default::default(),
            constants: String::new(),
            inputs: Vec::new(),
        };
        Ok(Reader { target, board, about: String::new() })
    }

    fn read_module(&mut self, file: &TomlFile, written: &Entry, built_in: Option<BuiltIn>) -> Result<()> {
        let name = file.text(written)?;
        self.board.module = match built_in {
            Some(built_in) => (format!("std/boards/{name}"), text_of(name, built_in).into()),
            None => {
                let path = file.path.parent().unwrap_or(Path::new("")).join(name);
                let text = read_text(&path).map_err(|why| file.error(written.place(), &why))?;
                self.board.inputs.push(path.clone());
                (path.display().to_string(), text)
            }
        };
        Ok(())
    }

    fn read_key(&mut self, file: &TomlFile, written: &Entry) -> Result<()> {
        let board = &mut self.board;
        match written.key {
            "about" => self.about = file.text(written)?.into(),
            "flash" => {
                board.flash = region(file, written, &["start", "size", "as_data"])?;
                let (as_data, last) =
                    (entry(file.table(written)?, "as_data"), ADDRESSES.end() - board.flash.size as i64);
                board.flash_as_data = as_data.map(|it| number(file, &it, 0..=last)).transpose()?.map(|it| it as u64);
            }
            "ram" => board.ram = region(file, written, &["start", "size"])?,
            "stack_size" => board.stack_size = Some(number(file, written, 256..=*ADDRESSES.end())? as u64),
            "priorities" => {
                board.priorities = number(file, written, 1..=128)? as u8;
                if self.target.is_cortex_m() && !board.priorities.is_power_of_two() {
                    return Err(file.error(written.place(), "on Cortex-M, `priorities` is a power of two"));
                }
            }
            "boot_block" if file.text(written)? == "rp2040" => board.has_boot_block = true,
            "boot_block" => return Err(file.unknown("block", file.text(written)?, written.place(), &["rp2040"])),
            "uf2_family" => board.uf2_family = Some(number(file, written, ADDRESSES)? as u32),
            "esp_chip" => board.esp_chip = Some(number(file, written, 0..=u16::MAX.into())? as u16),
            "runner" => board.runner = Some(file.text(written)?.into()),
            "interrupts" => entries(file.table(written)?).try_for_each(|it| self.read_interrupt(file, &it))?,
            _ => {}
        }
        Ok(())
    }

    fn read_interrupt(&mut self, file: &TomlFile, written: &Entry) -> Result<()> {
        let (name, is_cortex_m) = (written.key, self.target.is_cortex_m());
        let is_word = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if !is_word || !name.starts_with(|first: char| first.is_ascii_uppercase()) || tenon_syntax::is_reserved(name) {
            let message = "an interrupt's name is a capital letter, and then letters, digits or `_`";
            return Err(file.error(written.key_place.clone(), message));
        }
        if is_cortex_m && EXCEPTIONS.iter().any(|exception| exception.0 == name) {
            return Err(file.error(written.key_place.clone(), &format!("every Cortex-M board has `{name}` already")));
        }
        let number = number(file, written, if is_cortex_m { -1..=239 } else { -128..=1023 })?;
        self.board.interrupts.retain(|(known, _)| known != name);
        self.board.interrupts.push((name.into(), number as i32));
        Ok(())
    }
}
