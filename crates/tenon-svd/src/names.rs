//! Turns the names in an SVD file into Tenon names, and arrays and lists into their members.

use rustc_hash::{FxHashMap, FxHashSet};
use svd_parser::svd::DimElement;

/// The most names in one peripheral, cluster or register.
const MAX_NAMES: usize = 1 << 16;

/// The methods of the written types, and the items of `shared.tn`.
const TAKEN: &str = "_ address at bits len mask modify read read_fields reset_value shift write write_fields \
    Nothing change checked_index checked_value";

/// `name` without its `%s`, as a name that Tenon accepts.
pub(crate) fn identifier(name: &str) -> String {
    let bare = name.replace("[%s]", "").replace("%s", "");
    let mut name: String = bare.chars().map(|next| if next.is_ascii_alphanumeric() { next } else { '_' }).collect();
    if name.is_empty() || name.starts_with(|first: char| first.is_ascii_digit()) {
        name.insert(0, '_');
    }
    if tenon_syntax::is_reserved(&name) || TAKEN.split(' ').any(|taken| taken == name) {
        name.push('_');
    }
    name
}

/// Hands out names that differ from each other.
#[derive(Default)]
pub(crate) struct Scope {
    taken: FxHashSet<String>,
    /// `take` may have these, and `fresh` may not.
    pub reserved: FxHashSet<String>,
    repeats: FxHashMap<String, u32>,
}

impl Scope {
    /// Whether the name was free.
    pub fn take(&mut self, name: &str) -> bool {
        self.taken.insert(name.into())
    }

    /// `name` if it is free, and otherwise `name_2`, `name_3` and so on.
    pub fn fresh(&mut self, name: &str) -> String {
        let mut candidate = name.to_owned();
        while self.reserved.contains(&candidate) || !self.take(&candidate) {
            let count = self.repeats.entry(name.into()).or_insert(1);
            *count += 1;
            candidate = format!("{name}_{count}");
        }
        candidate
    }
}

/// A peripheral, cluster, register or field, as the file names it.
pub(crate) struct Declared<'a> {
    pub name: &'a str,
    pub dim: Option<&'a DimElement>,
    /// Tells apart two registers of one name.
    pub group: Option<&'a str>,
}

/// One of the names that a declaration gives.
pub(crate) struct Member {
    pub name: String,
    /// How far it is from the first of its list: in bytes, or for a field in bits.
    pub distance: u64,
    /// It stands for all the elements.
    pub is_array: bool,
}

/// The names of each declaration. `A[%s]` is an array `A`. `A%s` gives `A0`, `A1` and so on, and also the array if it
/// counts from zero.
pub(crate) fn members(declared: &[Declared], scope: &mut Scope) -> Result<Vec<Vec<Member>>, String> {
    fn list<'a>(it: &Declared<'a>) -> Option<&'a DimElement> {
        it.dim.filter(|_| !it.name.contains("[%s]"))
    }
    if declared.iter().map(|it| list(it).map_or(1, |dim| dim.dim as usize)).sum::<usize>() > MAX_NAMES {
        return Err(format!("this has more than {MAX_NAMES} members"));
    }
    let written = |it: &Declared| match list(it) {
        Some(dim) => (dim.indexes().zip(0..))
            .map(|(index, position)| Member {
                name: identifier(&it.name.replace("%s", index.trim())),
                distance: position * u64::from(dim.dim_increment),
                is_array: false,
            })
            .collect(),
        None => vec![Member { name: identifier(it.name), distance: 0, is_array: it.dim.is_some() }],
    };
    let mut all: Vec<Vec<Member>> = declared.iter().map(written).collect();
    // Every name in the file is taken before any is made up.
    let named = all.iter_mut().zip(declared).flat_map(|(members, it)| members.iter_mut().map(move |one| (one, it)));
    for (member, it) in named.filter(|(member, _)| !scope.take(&member.name)).collect::<Vec<_>>() {
        let grouped = it.group.map(|group| identifier(&format!("{}_{group}", member.name)));
        member.name = scope.fresh(grouped.as_ref().unwrap_or(&member.name));
    }
    for (members, it) in all.iter_mut().zip(declared) {
        let counts_from_zero = |dim: &DimElement| dim.indexes().zip(0u32..).all(|(it, at)| it.trim().parse() == Ok(at));
        if list(it).is_some_and(counts_from_zero) && scope.take(&identifier(it.name)) {
            members.push(Member { name: identifier(it.name), distance: 0, is_array: true });
        }
    }
    Ok(all)
}
