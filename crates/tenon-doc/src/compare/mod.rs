//! Lists the changes to a package that would break a user.
//!
//! It first pairs the items of the two versions by the paths that users name them by. An old type can then be translated
//! into the new program, whose own solver says whether bounds and impls still hold. So an item may move, and an impl may
//! be split, derived or made more general.

mod behaviour;
mod functions;
mod translate;
mod types;

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};
use tenon_check::{Contracts, FunctionId, GlobalId, ItemId, ModuleId, Program, Ty, TyKind};
use tenon_names::{AliasId, Definition, LIBRARY_MODULE};

use crate::code;
use crate::library::{Library, SUBJECT, public_names};
use crate::surface::{Surface, declaration, full_name, head_mentions, item_of};

struct Comparison<'a> {
    old: &'a Program,
    new: &'a Program,
    /// Of the old program and of the new.
    contracts: (Contracts<'a>, Contracts<'a>),
    /// The new type or interface that stands for each old one.
    pairs: FxHashMap<ItemId, ItemId>,
    /// The functions whose signatures agree, and whose bodies are still to be compared.
    bodies: Vec<(String, FunctionId, FunctionId)>,
    /// Each is the name of an item, and what happened to it.
    breaks: BTreeSet<(String, String)>,
}

/// One line for each break, in alphabetical order.
pub fn breaks(old: &Library, new: &Library) -> Result<Vec<String>, String> {
    let (pairs, bodies, breaks) = Default::default();
    let contracts = (old.program.contracts(), new.program.contracts());
    let mut comparison = Comparison { old: &old.program, new: &new.program, contracts, pairs, bodies, breaks };
    let named = comparison.pair_by_paths(old, new);
    comparison.pair_by_declarations();
    named.into_iter().for_each(|(path, before, after)| comparison.compare_named(&path, before, after));

    // A private type is paired when a signature that has it is compared, and its own methods may lead to more.
    let mut waiting = Surface::of(&old.program, &old.own_modules()).sorted();
    loop {
        let is_ready = |item: &mut ItemId| match *item {
            ItemId::Impl(id) => head_mentions(&old.program, id).iter().all(|it| comparison.pairs.contains_key(it)),
            other => comparison.pairs.contains_key(&other),
        };
        let ready: Vec<ItemId> = waiting.extract_if(.., is_ready).collect();
        if ready.is_empty() {
            break;
        }
        for item in ready {
            match (item, comparison.pairs.get(&item).copied()) {
                (ItemId::Impl(id), _) => comparison.compare_impl(id),
                (_, Some(after)) => comparison.compare_paired((old, item), (new, after)),
                _ => {}
            }
        }
    }
    comparison.compare_bodies()?;
    Ok(comparison.breaks.into_iter().map(|(name, change)| format!("`{name}` {change}")).collect())
}

/// An alias that only renames a type, as `type Old<T> = New<T>` does, is that type.
fn without_alias(program: &Program, item: ItemId) -> ItemId {
    let ItemId::Alias(id) = item else { return item };
    let TyKind::Adt(adt, arguments) = program.kind(program.alias(id)) else { return item };
    let is_own = |(position, &ty)| matches!(*program.kind(ty), TyKind::Param { index, .. } if index == position);
    let is_whole = arguments.len() == program.names.syntax.aliases[id].syntax.generics.len();
    if is_whole && (0..).zip(arguments).all(is_own) { ItemId::Adt(*adt) } else { item }
}

/// The module that `use PACKAGE.path;` finds.
fn find_module(program: &Program, path: &str) -> Option<ModuleId> {
    program.names.modules.find(SUBJECT, path).or_else(|| {
        let (parent, name) = path.rsplit_once('.').unwrap_or((LIBRARY_MODULE, path));
        let parent = if parent == path { None } else { find_module(program, parent) }?;
        let binding = program.names.modules[parent].names.get(name).filter(|it| it.public)?;
        if let Definition::Module(module) = binding.definition { Some(module) } else { None }
    })
}

impl Comparison<'_> {
    fn report(&mut self, name: &str, change: impl Into<String>) {
        self.breaks.insert((name.into(), change.into()));
    }

    fn report_change(&mut self, name: &str, what: &str, before: &str, after: &str) {
        self.report(name, format!("{what}\n    was: {before}\n    now: {after}"));
    }

    /// Gives each path that both versions have, with its item in each.
    fn pair_by_paths(&mut self, old: &Library, new: &Library) -> Vec<(String, ItemId, ItemId)> {
        let (mut modules, mut named) = (Vec::new(), Vec::new());
        for before in old.own_modules() {
            let module = &self.old.names.modules[before];
            let Some(after) = find_module(self.new, &module.path) else {
                if !public_names(self.old, before).is_empty() {
                    self.report(&module.name, "is removed");
                }
                continue;
            };
            let more = new.rights(after) - old.rights(before);
            if !more.is_empty() && !public_names(self.old, before).is_empty() {
                self.report(&module.name, format!("now needs {}", more.describe()));
            }
            modules.push((module.name.clone(), before, after));
        }
        modules.reverse();
        let mut seen: FxHashSet<_> = modules.iter().map(|&(_, before, after)| (before, after)).collect();
        while let Some((prefix, old_module, new_module)) = modules.pop() {
            for (name, before) in public_names(self.old, old_module) {
                let (path, binding) = (format!("{prefix}.{name}"), self.new.names.modules[new_module].names.get(name));
                match (before, binding.filter(|it| it.public).map(|it| it.definition)) {
                    (_, None) if binding.is_some() => self.report(&path, "is no longer public"),
                    (_, None) => self.report(&path, "is removed"),
                    (Definition::Module(before), Some(Definition::Module(after))) => {
                        modules.extend(seen.insert((before, after)).then_some((path, before, after)));
                    }
                    (_, Some(after)) => match item_of(before).zip(item_of(after)) {
                        Some((before, after)) => {
                            named.push((path, without_alias(self.old, before), without_alias(self.new, after)))
                        }
                        None => {
                            self.report(&path, format!("was {}, and is now {}", before.describe(), after.describe()))
                        }
                    },
                }
            }
        }
        // An item's own path decides before any that passes it on.
        named.sort_by_key(|(path, before, _)| *path != full_name(self.old, *before));
        for &(_, before, after) in &named {
            if let (ItemId::Adt(_), ItemId::Adt(_)) | (ItemId::Interface(_), ItemId::Interface(_)) = (before, after) {
                self.pairs.entry(before).or_insert(after);
            }
        }
        let mut seen = FxHashSet::default();
        named.retain(|&(_, before, after)| seen.insert((before, after)));
        named
    }

    /// Pairs the remaining types and interfaces by their packages, modules and names.
    fn pair_by_declarations(&mut self) {
        fn keys(program: &Program) -> impl Iterator<Item = ((&str, &str, &str, bool), ItemId)> {
            let interfaces = program.names.syntax.interfaces.ids().map(ItemId::Interface);
            program.adt_ids().map(ItemId::Adt).chain(interfaces).map(|item| {
                let ((module, name, _), modules) = (declaration(program, item), &program.names.modules);
                let package = if modules[module].package == SUBJECT { "" } else { &modules.package_of(module).label };
                ((package, &*modules[module].path, name, matches!(item, ItemId::Adt(_))), item)
            })
        }
        let new: FxHashMap<_, _> = keys(self.new).collect();
        for (key, before) in keys(self.old) {
            if let Some(&after) = new.get(&key) {
                self.pairs.entry(before).or_insert(after);
            }
        }
    }

    fn compare_named(&mut self, path: &str, before: ItemId, after: ItemId) {
        match (before, after) {
            (ItemId::Function(before), ItemId::Function(after)) => self.compare_function(path, before, after, &[]),
            (ItemId::Global(before), ItemId::Global(after)) => self.compare_global(path, before, after, &[]),
            (ItemId::Alias(before), ItemId::Alias(after)) => self.compare_alias(path, before, after),
            _ if self.pairs.get(&before) == Some(&after) => {}
            (ItemId::Adt(_), ItemId::Adt(_)) | (ItemId::Interface(_), ItemId::Interface(_)) => {
                self.report(path, format!("is no longer the same as `{}`", full_name(self.old, before)));
            }
            _ => self.report_change(path, "is another kind of item", &show(self.old, before), &show(self.new, after)),
        }
    }

    fn compare_paired(&mut self, (old, before): (&Library, ItemId), (new, after): (&Library, ItemId)) {
        let name = full_name(self.old, before);
        let (old_module, new_module) = (declaration(self.old, before).0, declaration(self.new, after).0);
        if old.commit(old_module).is_some() && old.commit(old_module) != new.commit(new_module) {
            return self.report(&name, "is part of the interface, and is now from another commit of its package");
        }
        match (before, after) {
            (ItemId::Adt(before), ItemId::Adt(after)) => self.compare_adt(&name, before, after),
            (ItemId::Interface(before), ItemId::Interface(after)) => self.compare_interface(&name, before, after),
            _ => {}
        }
    }

    fn compare_alias(&mut self, name: &str, before: AliasId, after: AliasId) {
        let count = |program: &Program, id: AliasId| program.names.syntax.aliases[id].syntax.generics.len();
        let params = self.params(count(self.new, after));
        if count(self.old, before) != params.len()
            || !self.is_same(self.old.alias(before), self.new.alias(after), &params)
        {
            self.report_change(
                name,
                "is another type",
                &code::alias(self.old, before).text,
                &code::alias(self.new, after).text,
            );
        }
    }

    /// `arguments` are those of the new constant's impl.
    fn compare_global(&mut self, name: &str, before: GlobalId, after: GlobalId, arguments: &[Ty]) {
        let (old, new) = (self.old.global(before), self.new.global(after));
        if old.keyword() != new.keyword() || !self.is_same(old.ty, new.ty, arguments) {
            self.report_change(
                name,
                "has another type",
                &code::global(self.old, before).text,
                &code::global(self.new, after).text,
            );
        }
    }
}

fn show(program: &Program, item: ItemId) -> String {
    let code = match item {
        ItemId::Adt(id) => code::adt(program, id),
        ItemId::Alias(id) => code::alias(program, id),
        ItemId::Interface(id) => code::interface(program, id),
        ItemId::Impl(id) => code::implementation(program, id),
        ItemId::Function(id) => code::function(program, id),
        ItemId::Global(id) => code::global(program, id),
    };
    code.text
}
