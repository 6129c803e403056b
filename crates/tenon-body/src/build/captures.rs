//! Narrows what a closure captures from whole variables to the fields that its body uses.
//!
//! The body of `|i| self.cost[i] + self.base` is first built as if it borrowed all of `self`. Its graph then shows that
//! it uses only `self.cost` and `self.base`. Those become its captures, and its places are rewritten to start from them.
//! A nested closure needs no extra work: it is narrowed first, and its captures are ordinary uses in the outer body.

use rustc_hash::FxHashMap;
use tenon_names::RelativeSpan;
use tenon_types::{Access, AdtKind, Items, Ty, TyKind};

use crate::graph::{Body, Capture, Local, Place, Projection, Step};

/// A closure's first parameter, which borrows its tuple of captures.
pub(super) const ENVIRONMENT: Local = Local(1);

/// A variable, or a part of one, that a closure captures.
pub(super) struct Captured {
    /// The variable's position among those that the closure uses.
    pub variable: usize,
    /// The steps from the variable to the part.
    pub path: Vec<Step>,
    /// The type of the part.
    pub ty: Ty,
    pub capture: Capture,
}

impl Captured {
    /// The type of its field in the tuple of captures.
    pub fn field_ty(&self, items: &Items) -> Ty {
        self.capture.borrow.map_or(self.ty, |access| items.types.borrow(access, self.ty))
    }

    /// The steps from [`ENVIRONMENT`] to the part, if it is field `index` of `tuple`.
    pub fn steps_from_environment(&self, items: &Items, tuple: Ty, index: usize) -> impl Iterator<Item = Step> + use<> {
        let field = Step { projection: Projection::Field(index as u32), ty: self.field_ty(items) };
        let target = self.capture.borrow.map(|_| Step { projection: Projection::Deref, ty: self.ty });
        [Step { projection: Projection::Deref, ty: tuple }, field].into_iter().chain(target)
    }
}

pub(super) fn tuple_of(items: &Items, captured: &[Captured]) -> Ty {
    if captured.is_empty() {
        return Ty::VOID;
    }
    items.types.intern(TyKind::Tuple(captured.iter().map(|part| part.field_ty(items)).collect()))
}

/// A variable's position, and the steps from it to one of its parts.
type Path<'a> = (usize, &'a [Step]);

/// Rewrites a closure's `body`, which captures the whole `variables`, and returns what it captures now.
///
/// `fields` are the places in the body that end in a field of something captured. They say how the source spells each.
pub(super) fn narrow(items: &Items, body: &mut Body, variables: &[Captured], fields: &[Place]) -> Vec<Captured> {
    let old_steps = std::mem::take(&mut body.steps);
    let steps_of = |place: Place| &old_steps[place.first_step as usize..][..place.step_count as usize];
    let path_of = |place: Place| (place.local == ENVIRONMENT).then(|| from_variable(variables, steps_of(place)));

    let mut uses: Vec<(Path, Access)> = Vec::new();
    body.for_each_place(|place, access| {
        if let Some((variable, steps)) = path_of(*place) {
            let whole = &variables[variable];
            let writes = access == Access::Write && writes_to_variable(items, whole.ty, steps);
            let access = if writes { Access::Write } else { Access::Read };
            uses.push(((variable, capturable_prefix(items, whole, steps)), access));
        }
    });
    let parts = merge(uses);

    let mut spellings: FxHashMap<Path, RelativeSpan> = FxHashMap::default();
    for (path, span) in fields.iter().filter_map(|&place| Some((path_of(place)?, place.span))) {
        // A nested closure's `a.b.c` also lends its span to `a.b`, so the shortest text is the best name.
        let known = spellings.entry(path).or_insert(span);
        if span.end - span.start < known.end - known.start {
            *known = span;
        }
    }
    let describe = |&((variable, path), access): &(Path, Access)| {
        let whole = &variables[variable];
        let named = path.iter().rposition(is_field).map_or(0, |last| last + 1);
        let span = spellings.get(&(variable, &path[..named])).copied().unwrap_or(whole.capture.span);
        let borrow = whole.capture.borrow.map(|allowed| allowed.min(access));
        let capture = Capture { fields: field_names(items, whole.ty, path), span, borrow, ..whole.capture };
        Captured { variable, path: path.to_vec(), ty: path.last().map_or(whole.ty, |step| step.ty), capture }
    };
    let captured: Vec<Captured> = parts.iter().map(describe).collect();

    let (tuple, positions) = (tuple_of(items, &captured), parts.iter().map(|part| part.0).zip(0..));
    let positions: FxHashMap<Path, usize> = positions.collect();
    let mut new_steps = Vec::with_capacity(old_steps.len());
    body.for_each_place(|place, _| {
        let first = new_steps.len();
        let mut rest = steps_of(*place);
        if let Some(path) = path_of(*place) {
            let index = *shortest_prefix(&positions, path).expect("each use lies inside a capture");
            new_steps.extend(captured[index].steps_from_environment(items, tuple, index));
            rest = &path.1[captured[index].path.len()..];
        }
        new_steps.extend(rest);
        (place.first_step, place.step_count) = (first as u32, (new_steps.len() - first) as u32);
    });
    body.steps = new_steps;
    captured
}

/// Turns steps from [`ENVIRONMENT`] into steps from the variable that they lead to.
fn from_variable<'a>(variables: &[Captured], steps: &'a [Step]) -> Path<'a> {
    let [_, Step { projection: Projection::Field(index), .. }, rest @ ..] = steps else {
        unreachable!("a closure's body uses its environment only to reach a capture");
    };
    let is_borrowed = variables[*index as usize].capture.borrow.is_some();
    (*index as usize, &rest[usize::from(is_borrowed)..])
}

/// Each step, with the type that it starts from.
fn with_owners(ty: Ty, steps: &[Step]) -> impl Iterator<Item = (Ty, &Step)> {
    std::iter::once(ty).chain(steps.iter().map(|step| step.ty)).zip(steps)
}

fn is_field(step: &Step) -> bool {
    matches!(step.projection, Projection::Field(_))
}

/// A write through a raw pointer only reads the variable that holds the pointer.
fn writes_to_variable(items: &Items, ty: Ty, steps: &[Step]) -> bool {
    !with_owners(ty, steps).any(|(owner, _)| matches!(items.kind(owner), TyKind::Pointer(..)))
}

/// The steps that can be taken when the closure is made, rather than when it is called.
fn capturable_prefix<'a>(items: &Items, variable: &Captured, steps: &'a [Step]) -> &'a [Step] {
    let is_borrowed = variable.capture.borrow.is_some();
    let mut length = 0;
    for (index, (owner, step)) in with_owners(variable.ty, steps).enumerate() {
        match (step.projection, items.kind(owner)) {
            (Projection::Field(field), _) if has_separate_field(items, owner, field) => length = index + 1,
            (Projection::Deref, TyKind::Ref(Access::Write, _)) if is_borrowed => length = index + 1,
            // Nothing behind a `&` can change, so one borrow of all of it conflicts with no more than several would.
            (Projection::Deref, TyKind::Ref(Access::Read, _)) if is_borrowed => return &steps[..=index],
            // Opening a box helps only if a later step picks a part of its value.
            (Projection::Contents, TyKind::Boxed(_)) if is_borrowed => {}
            (Projection::Contents, kind) if is_borrowed && items.shared_contents(kind).is_some() => {}
            _ => break,
        }
    }
    &steps[..length]
}

/// Whether a field can be borrowed apart from the others. A union's fields overlap, a packed field may be misaligned,
/// a borrow of a C record's field would forget that it is volatile or a bit-field, and `@shareable` covers only the whole.
fn has_separate_field(items: &Items, owner: Ty, field: u32) -> bool {
    let TyKind::Adt(adt, _) = *items.kind(owner) else { return true };
    let adt = items.adt(adt);
    adt.kind == AdtKind::Struct
        && !adt.packed
        && !adt.is_shareable
        && items.c_record(owner).is_none()
        && !items.is_volatile_field(owner, field)
}

/// Lets each path absorb those that it is a prefix of: `a.b` and `a.b.c` become `a.b`, with the stronger access.
fn merge(uses: Vec<(Path, Access)>) -> Vec<(Path, Access)> {
    let used: FxHashMap<Path, Path> = uses.iter().map(|&(path, _)| (path, path)).collect();
    let (mut parts, mut positions) = (Vec::new(), FxHashMap::default());
    for (path, access) in uses {
        let outermost = shortest_prefix(&used, path).copied().unwrap_or(path);
        let position = *positions.entry(outermost).or_insert_with(|| {
            parts.push((outermost, access));
            parts.len() - 1
        });
        parts[position].1 = parts[position].1.max(access);
    }
    parts.sort_by_key(|((variable, _), _)| *variable);
    parts
}

fn shortest_prefix<'a, 't, T>(table: &'t FxHashMap<Path<'a>, T>, (variable, steps): Path<'a>) -> Option<&'t T> {
    (0..=steps.len()).find_map(|length| table.get(&(variable, &steps[..length])))
}

fn field_names(items: &Items, ty: Ty, path: &[Step]) -> Box<[String]> {
    let name = |(owner, step): (Ty, &Step)| match (step.projection, items.kind(owner)) {
        (Projection::Field(field), TyKind::Adt(adt, _)) => {
            Some(items.adt(*adt).variants[0].fields[field as usize].name.clone())
        }
        (Projection::Field(field), _) => Some(field.to_string()),
        _ => None,
    };
    with_owners(ty, path).filter_map(name).collect()
}
