//! A manifest's `[c]`: what its package's headers and libraries need, on every target or on some.

use std::path::PathBuf;

use tenon_base::Target;
use toml_edit::TableLike;

use crate::error::Result;
use crate::toml::{Entry, TomlFile, entries, entry};

const KEYS: [&str; 4] = ["defines", "include_folders", "library_folders", "libraries"];

#[derive(Clone, Default)]
pub struct CSettings {
    /// Each is `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    pub include_folders: Vec<PathBuf>,
    pub library_folders: Vec<PathBuf>,
    /// As for `@link`.
    pub libraries: Vec<String>,
}

/// The settings for each word of `@target`, or with `None` for every target.
pub(crate) type CTables = Vec<(Option<String>, CSettings)>;

pub fn check_define(text: &str) -> std::result::Result<(), &'static str> {
    let name = text.split(['=', '(']).next().unwrap_or(text);
    let is_name = name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|next| next.is_ascii_alphanumeric() || next == '_');
    if is_name && !text.contains(['\n', '\r']) { Ok(()) } else { Err("write a C name, or NAME=VALUE on one line") }
}

pub(crate) fn read(file: &TomlFile, written: &Entry) -> Result<CTables> {
    let (table, mut tables) = (file.table(written)?, CTables::new());
    for inner in entries(table).filter(|inner| !KEYS.contains(&inner.key)) {
        let Some(table) = inner.item.as_table_like() else {
            return Err(file.unknown("key", inner.key, inner.key_place, &KEYS));
        };
        if Target::X86_64_LINUX.matches(inner.key).is_none() {
            let message = format!("unknown target `{}`\n{}", inner.key.escape_debug(), Target::known_words());
            return Err(file.error(inner.key_place, &message));
        }
        file.refuse_unknown_keys(table, &KEYS)?;
        tables.push((Some(inner.key.to_owned()), read_settings(file, table)?));
    }
    tables.insert(0, (None, read_settings(file, table)?));
    Ok(tables)
}

fn read_settings(file: &TomlFile, table: &dyn TableLike) -> Result<CSettings> {
    let list = |key: &str| -> Result<Vec<String>> {
        let Some(written) = entry(table, key) else { return Ok(Vec::new()) };
        let malformed =
            |place| file.error(place, &format!("`{key}` takes a list of texts, each on one line and not empty"));
        let read = |value: &toml_edit::Value| {
            let place = value.span().unwrap_or_default();
            match value.as_str().filter(|text| !text.is_empty() && !text.contains(char::is_control)) {
                Some(text)
                    if key == "defines"
                        && let Err(why) = check_define(text) =>
                {
                    Err(file.error(place, why))
                }
                text => text.map(String::from).ok_or_else(|| malformed(place)),
            }
        };
        written.item.as_array().ok_or_else(|| malformed(written.place()))?.iter().map(read).collect()
    };
    let folders = |key| list(key).map(|all| all.into_iter().map(PathBuf::from).collect());
    Ok(CSettings {
        defines: list("defines")?,
        include_folders: folders("include_folders")?,
        library_folders: folders("library_folders")?,
        libraries: list("libraries")?,
    })
}
