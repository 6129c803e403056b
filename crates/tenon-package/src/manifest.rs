//! `tenon.toml`.

use std::path::Path;

use tenon_base::Rights;
use tenon_names::Grant;
use toml_edit::TableLike;

use crate::c_settings::{self, CTables};
use crate::error::Result;
use crate::source::{GitSource, Reference, Source, check_reference, check_url};
use crate::toml::{Entry, Place, TomlFile, entries, entry};

const MAX_NAME: usize = 64;

pub struct Manifest {
    pub name: String,
    pub version: String,
    pub(crate) dependencies: Vec<Dependency>,
    pub(crate) c: CTables,
    pub(crate) file: TomlFile,
}

pub(crate) struct Dependency {
    pub name: String,
    pub source: Source,
    pub grant: Grant,
    /// The place of its path or URL.
    pub source_place: Place,
    /// The place of its `allow`, or else of its name.
    pub allow_place: Place,
}

/// A package's name is used as a name in the code, and as that of a file.
pub fn check_name(name: &str) -> std::result::Result<(), String> {
    let is_word = name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let why = if !is_word || name.len() > MAX_NAME {
        &format!("a name is a letter, then letters, digits or `_`, and at most {MAX_NAME} in all")
    } else if tenon_syntax::is_reserved(name) {
        "it is a keyword"
    } else if name == "std" {
        "it is the name of the standard library"
    } else {
        return Ok(());
    };
    Err(format!("`{}` cannot be the name of a package\n{why}", name.escape_debug()))
}

/// Three numbers, and then perhaps a suffix such as `-rc.1`.
fn is_version(text: &str) -> bool {
    let (numbers, suffix) = text.split_once(['-', '+']).unwrap_or((text, "0"));
    let is_number = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let is_suffix = !suffix.is_empty() && suffix.bytes().all(|it| it.is_ascii_alphanumeric() || b".-+".contains(&it));
    numbers.split('.').count() == 3 && numbers.split('.').all(is_number) && is_suffix
}

impl Manifest {
    pub fn parse(path: &Path, text: String) -> Result<Manifest> {
        let file = TomlFile::new(path, text);
        let document = file.parse()?;
        file.refuse_unknown_keys(document.as_table(), &["package", "dependencies", "c"])?;
        let no_package = || file.error(0..0, "this manifest has no `[package]`\nit needs one, with a `name`");
        let package = entry(document.as_table(), "package").ok_or_else(no_package)?;
        let table = file.table(&package)?;
        file.refuse_unknown_keys(table, &["name", "version"])?;
        let name = entry(table, "name").ok_or_else(|| file.error(package.place(), "this package has no `name`"))?;
        let name = checked_text(&file, &name, check_name)?;
        let check_version = |text: &str| match is_version(text) {
            true => Ok(()),
            false => Err(format!("`{text}` is not a version\nwrite three numbers, as in \"1.2.0\"")),
        };
        let version = entry(table, "version").map(|it| checked_text(&file, &it, check_version)).transpose()?;

        let mut dependencies = Vec::new();
        if let Some(all) = entry(document.as_table(), "dependencies") {
            let line_ends: Vec<usize> = file.text.match_indices('\n').map(|(at, _)| at).collect();
            for written in entries(file.table(&all)?) {
                let line = line_ends.partition_point(|&end| end < written.key_place.start) + 1;
                dependencies.push(read_dependency(&file, &written, line)?);
            }
        }
        let c = entry(document.as_table(), "c").map_or(Ok(CTables::new()), |it| c_settings::read(&file, &it))?;
        Ok(Manifest { name, version: version.unwrap_or_else(|| "0.0.0".into()), dependencies, c, file })
    }
}

fn checked_text(
    file: &TomlFile,
    entry: &Entry,
    check: impl Fn(&str) -> std::result::Result<(), String>,
) -> Result<String> {
    let text = file.text(entry)?;
    check(text).map(|()| text.to_owned()).map_err(|why| file.error(entry.place(), &why))
}

fn read_dependency(file: &TomlFile, written: &Entry, line: usize) -> Result<Dependency> {
    let name = written.key;
    check_name(name).map_err(|why| file.error(written.key_place.clone(), &why))?;
    let unplaced = || {
        let forms =
            format!("write `{name} = {{ path = \"FOLDER\" }}` or `{name} = {{ git = \"URL\", tag = \"TAG\" }}`");
        file.error(written.place(), &format!("the dependency `{name}` needs a `path` or a `git`\n{forms}"))
    };
    let table = written.item.as_table_like().ok_or_else(unplaced)?;
    file.refuse_unknown_keys(table, &["path", "git", "tag", "rev", "allow"])?;
    let (source, source_place) = match entry(table, "path") {
        Some(path) => {
            if let Some(other) = ["git", "tag", "rev"].iter().find_map(|key| entry(table, key)) {
                return Err(file.error(other.key_place, &format!("a dependency with a `path` has no `{}`", other.key)));
            }
            (Source::Path(file.text(&path)?.into()), path.place())
        }
        None => {
            let url = entry(table, "git").ok_or_else(unplaced)?;
            (Source::Git(read_git_source(file, table, &url)?), url.place())
        }
    };
    let allow = entry(table, "allow");
    let grant = Grant {
        rights: allow.as_ref().map_or(Ok(Rights::NONE), |allow| read_rights(file, allow))?,
        place: format!("{}:{line}", file.path.display()),
        line_start: written.item.is_value().then(|| format!("{name} = {{ {}", source.to_toml())),
    };
    let allow_place = allow.map_or(written.key_place.clone(), |allow| allow.place());
    Ok(Dependency { name: name.into(), source, grant, source_place, allow_place })
}

/// The lock file has these keys too.
pub(crate) fn read_git_source(file: &TomlFile, table: &dyn TableLike, url: &Entry) -> Result<GitSource> {
    let reference = match (entry(table, "tag"), entry(table, "rev")) {
        (None, None) => Reference::Head,
        (Some(tag), None) => Reference::Tag(checked_text(file, &tag, |it| check_reference("tag", it))?),
        (None, Some(rev)) => Reference::Revision(checked_text(file, &rev, |it| check_reference("revision", it))?),
        (Some(_), Some(rev)) => return Err(file.error(rev.key_place, "a dependency has a `tag` or a `rev`, not both")),
    };
    Ok(GitSource { url: checked_text(file, url, check_url)?, reference })
}

fn read_rights(file: &TomlFile, allow: &Entry) -> Result<Rights> {
    let malformed = || file.error(allow.place(), "`allow` takes a list of rights, as in `allow = [\"fs\", \"net\"]`");
    allow.item.as_array().ok_or_else(malformed)?.iter().try_fold(Rights::NONE, |all, value| {
        let name = value.as_str().ok_or_else(malformed)?;
        let unknown = || file.unknown("right", name, value.span().unwrap_or_default(), &Rights::NAMES);
        Ok(all | Rights::named(name).ok_or_else(unknown)?)
    })
}
