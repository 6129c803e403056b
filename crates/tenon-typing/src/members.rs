//! Finds the members of a type, and says which of them a module may see.

use tenon_base::Span;
use tenon_names::{FunctionId, ImplId, ModuleId, Owner, Symbol};
use tenon_types::{AdtKind, Bound, FunctionKind, Head, Infer, Items, Member, Ty, TyKind, Tys, Verdict};

pub(crate) fn is_visible(items: &Items, from: ModuleId, member: Member) -> bool {
    let (public, module) = match member {
        Member::Function(id) => {
            let function = items.function(id);
            (function.public, function.module)
        }
        Member::Constant(id) => (items.names.syntax.globals[id].header.public, items.names.syntax.globals[id].module),
    };
    // A method needs no `use`. Without `reaches`, a package could call those of a neighbour that has more rights.
    let modules = &items.names.modules;
    (public && modules.reaches(from, module)) || modules.sees_private(from, module)
}

pub(crate) fn takes_self(items: &Items, member: Member) -> bool {
    matches!(member, Member::Function(id) if items.function(id).has_receiver)
}

pub(crate) fn inherent_candidates<'p>(
    infer: &Infer<'p>,
    ty: Ty,
    name: &'p str,
) -> impl Iterator<Item = (ImplId, Member)> + use<'p> {
    let (items, ty) = (infer.items, infer.shallow(ty));
    let heads = [Head::of(infer.kind(ty), ty), Head::Any];
    heads.into_iter().filter_map(move |head| items.inherent_members(head)?.get(name)).flatten().copied()
}

pub(crate) fn member_names<'p>(infer: &Infer<'p>, from: ModuleId, ty: Ty) -> Vec<&'p str> {
    let ty = infer.shallow(ty);
    let heads = [Head::of(infer.kind(ty), ty)].into_iter().chain(infer.is_number(ty).then_some(Head::Any));
    let members = heads.filter_map(|head| infer.items.inherent_members(head)).flatten();
    members
        .filter(|(_, all)| all.iter().any(|&(_, member)| is_visible(infer.items, from, member)))
        .map(|(name, _)| &**name)
        .collect()
}

pub(crate) fn library_method(infer: &Infer, owner: Ty, name: &str) -> Option<FunctionId> {
    match infer.items.inherent_members(Head::of(infer.kind(owner), owner))?.get(name)?.first()? {
        (_, Member::Function(id)) => Some(*id),
        (_, Member::Constant(_)) => None,
    }
}

/// Lets a container with `String` or `Vec` keys be searched with a `&str` or a slice: a method such as `get` is replaced
/// by the library's private `get_by_view`.
pub(crate) fn view_variant(infer: &mut Infer, id: FunctionId, inherited: Tys, subject: Ty) -> (FunctionId, Tys) {
    let (items, subject) = (infer.items, infer.shallow(subject));
    let has_view =
        inherited.first().is_some_and(|&key| infer.shallow(key) == items.lang.owned_text || infer.is_vec(key));
    if has_view && items.names.modules.in_std(items.function(id).module) {
        let members = items.inherent_members(Head::of(infer.kind(subject), subject));
        let variant = members.and_then(|members| members.get(&*format!("{}_by_view", items.function(id).name)));
        if let Some(&[(block, Member::Function(variant))]) = variant.map(|variants| &variants[..])
            && let (Verdict::Yes | Verdict::Unsure, arguments) = infer.apply_impl(block, subject, &[], 0)
        {
            return (variant, arguments);
        }
    }
    (id, inherited)
}

/// Lets `collect` and `try_collect` make whichever container is expected: if that is not a `Vec`, they are replaced by
/// `collect_into` and `try_collect_into`. Also gives the container.
pub(crate) fn collecting_variant(infer: &mut Infer, id: FunctionId, hint: Option<Ty>) -> Option<(FunctionId, Ty)> {
    let (items, function) = (infer.items, infer.items.function(id));
    let variant = match &*function.name {
        "collect" => "collect_into",
        "try_collect" => "try_collect_into",
        _ => return None,
    };
    let wanted = infer.without_wrappers(hint)?;
    let bound = Bound::Interface(items.lang.from_iterator, infer.fresh_arguments(1, Span::NONE));
    if !items.names.modules.in_std(function.module)
        || infer.is_vec(wanted)
        || infer.unknown_kind(wanted).is_some()
        || infer.probe(|infer| infer.solve(wanted, &bound)) == Verdict::No
    {
        return None;
    }
    let variant = match function.owner {
        Owner::Interface(interface) => items.method_named(&items.interface(interface).methods, variant),
        Owner::Impl(block) => items.method_named(&items.implementation(block).methods, variant),
        Owner::Module => None,
    };
    Some((variant?, wanted))
}

pub(crate) fn has_field(infer: &Infer, from: ModuleId, ty: Ty, name: &str) -> bool {
    let ty = if let &TyKind::Pointer(_, target) = infer.kind(ty) { target } else { ty };
    if let Some(record) = infer.items.c_record(infer.shallow(ty)) {
        return record.members.contains_key(name);
    }
    let TyKind::Adt(adt, _) = infer.kind(ty) else { return false };
    let adt = infer.items.adt(*adt);
    let visible = |public| public || infer.items.names.modules.sees_private(from, adt.module);
    adt.kind != AdtKind::Enum && adt.variants[0].fields.iter().any(|field| field.name == name && visible(field.public))
}

/// The fields or the variants that this module sees in a type.
pub(crate) fn parts(infer: &Infer, from: ModuleId, ty: Ty, of_enum: bool) -> Vec<Symbol> {
    let &TyKind::Adt(id, _) = infer.kind(ty) else { return Vec::new() };
    let adt = infer.items.adt(id);
    let sees_private = infer.items.names.modules.sees_private(from, adt.module);
    match adt.kind {
        AdtKind::Enum if of_enum => (0..adt.variants.len()).map(|index| Symbol::Variant(id, index)).collect(),
        AdtKind::Struct | AdtKind::Union if !of_enum => (adt.variants[0].fields.iter().enumerate())
            .filter(|(_, field)| field.public || sees_private)
            .map(|(index, _)| Symbol::Field(id, index))
            .collect(),
        _ => Vec::new(),
    }
}

/// The functions and constants that `Type.` reaches.
pub(crate) fn members(infer: &mut Infer, from: ModuleId, ty: Ty) -> Vec<Member> {
    let (items, ty) = (infer.items, infer.shallow(ty));
    let heads = [Head::of(infer.kind(ty), ty), Head::Any];
    let inherent = heads.into_iter().filter_map(|head| items.inherent_members(head)).flat_map(|all| all.values());
    let mut members = Vec::new();
    for &(block, member) in inherent.flatten() {
        if infer.probe(|infer: &mut Infer| infer.apply_impl(block, ty, &[], 0).0) != Verdict::No {
            members.push(member);
        }
    }
    for id in items.names.syntax.interfaces.ids() {
        let interface = items.interface(id);
        let arguments = infer.fresh_arguments(interface.generics.params.len() - 1, Span::NONE);
        let is_own = matches!(infer.kind(ty), TyKind::Dyn(own, _) if *own == id);
        if is_own || infer.probe(|infer| infer.solve(ty, &Bound::Interface(id, arguments))) != Verdict::No {
            members.extend(interface.methods.iter().copied().map(Member::Function));
        }
    }
    let is_drop = |member| matches!(member, Member::Function(id) if items.function(id).kind == FunctionKind::Drop);
    members.retain(|&member| ty != Ty::ERROR && is_visible(infer.items, from, member) && !is_drop(member));
    members
}

/// The method that a call of an interface's method reaches, where the type alone decides that.
pub(crate) fn implementation_of(infer: &Infer, method: FunctionId, ty: Ty) -> Option<FunctionId> {
    let (items, ty) = (infer.items, infer.shallow(ty));
    let Owner::Interface(interface) = items.function(method).owner else { return None };
    let (head, name) = (Head::of(infer.kind(ty), ty), &items.function(method).name);
    let &[block] = items.impls_for(interface, head) else { return None };
    let block = items.implementation(block);
    items.method_named(&block.methods, name).filter(|_| head != Head::Any && !items.names.is_derived(block.span))
}
