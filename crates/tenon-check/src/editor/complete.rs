//! Completion: resolves only as much of the program as it takes to reach the name at the cursor.

use tenon_base::Span;

use super::{Offer, Symbol, covers, load_with_notes, lock};
use crate::items::ModuleId;
use crate::modules::PRELUDE;
use crate::resolve::Scope;
use crate::{Input, Program};

impl Program {
    /// What could stand in place of the name at `offset` in a file. `None` if no name is resolved there, as when a
    /// new one is being declared, or a syntax error hides it.
    pub fn complete(mut input: Input, file: &str, offset: u32) -> Option<(Program, Vec<Offer>)> {
        let mut program = load_with_notes(&mut input)?;
        let cursor = program.sources.files().iter().find(|found| found.name == file)?.start + offset;
        program.notes.as_mut()?.cursor = Some(cursor);
        program.resolve_declarations(|_| false);
        program.take_notes_on_bodies(|_, function| covers(function, cursor));
        let mut offers = lock(&program.notes.as_ref()?.offers).take()?;
        // The first of a name is the one that hides the others.
        offers.sort_by(|a, b| a.name.cmp(&b.name));
        offers.dedup_by(|a, b| a.name == b.name);
        Some((program, offers))
    }

    #[inline]
    pub(crate) fn is_at_cursor(&self, name: Span) -> bool {
        self.notes.as_ref().is_some_and(|it| it.cursor.is_some_and(|at| covers(name, at)) && lock(&it.offers).is_none())
    }

    pub(crate) fn offer(&self, offers: Vec<Offer>) {
        if let Some(notes) = &self.notes {
            *lock(&notes.offers) = Some(offers);
        }
    }

    pub(crate) fn offer_of(&self, symbol: Symbol) -> Offer {
        Offer { name: self.text(self.declaring_name(symbol)).into(), symbol: Some(symbol) }
    }

    /// The items that `from` sees in a module; its own imports too, if it is that module.
    pub(crate) fn module_offers(&self, from: ModuleId, module: ModuleId) -> impl Iterator<Item = Offer> {
        let names = self.modules[module].names.iter();
        let seen = names.filter(move |(_, it)| from == module || (it.public && !it.imported));
        seen.map(|(name, binding)| Offer { name: (**name).into(), symbol: binding.definition.symbol() })
    }

    /// Everything but a body's own names that could start a path.
    pub(crate) fn scope_offers(&self, scope: Scope) -> impl Iterator<Item = Offer> {
        let generics = scope.params.iter().filter_map(|param| Some(self.offer_of(self.param_symbol(param)?)));
        let built_in = crate::resolve::built_in_names().chain(scope.self_ty.map(|_| "Self"));
        generics
            .chain(self.module_offers(scope.module, scope.module))
            .chain(self.module_offers(scope.module, PRELUDE))
            .chain(built_in.map(|name| Offer { name: name.into(), symbol: None }))
    }
}
