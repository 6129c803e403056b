//! Works out a type's regions from those of its parts.
//!
//! | Type | Regions |
//! |---|---|
//! | `&T` | Its own, then those of `T` |
//! | `&+T` | Its own, those of `T` for reading, and those of `T` reversed for storing |
//! | `fn(A): R` | One for its captures, those of `A` reversed, and those of `R` |
//! | `dyn I<A>` | One for what it hides, three for what it may keep, and those of `A` both ways |
//! | A struct or enum | See [`adts`](super::adts) |

use std::rc::Rc;

use tenon_names::AdtId;
use tenon_types::{Access, FnType, Items, Ty, TyKind};

use super::lending::{Callee, Part, default_flows};
use super::region::{Latent, Origin, Region, Regions, Role, TooComplex};
use super::table::{Dictionary, may_keep};

/// A closure type with more regions than this has no latent flows, since their number is quadratic. That is still sound.
const MAX_SIGNATURE: usize = 128;

pub(super) trait Builder {
    fn is_sharing(&self) -> bool;

    /// The regions of a type that is written inside the one being built.
    fn part(&mut self, ty: Ty) -> Result<Rc<Regions>, TooComplex>;

    /// The regions of a struct or enum, in terms of its parameters.
    fn formals(&mut self, adt: AdtId) -> Result<Rc<Regions>, TooComplex>;

    /// A new region that belongs to the type being built.
    fn region(&mut self, role: Role, origin: Origin) -> Region;
}

pub(super) fn build(builder: &mut impl Builder, items: &Items, ty: Ty) -> Result<Regions, TooComplex> {
    let mut all = Regions::default();
    match items.kind(ty) {
        &TyKind::Param { index, .. } => all.list.push(Region::new(Role::HELD, Origin::Param(index))),
        &TyKind::Ref(access, target) => {
            all.list.push(builder.region(Role::HELD, Origin::Borrow(access, target)));
            let target = builder.part(target)?;
            all.append(Role::HELD, &target)?;
            if access == Access::Write {
                all.append(Role::STORED, &target)?;
            }
            all.list[1..].iter_mut().for_each(|region| region.is_behind = true);
        }
        &(TyKind::Slice(part)
        | TyKind::Array(part, _)
        | TyKind::Boxed(part)
        | TyKind::Optional(part)
        | TyKind::Fallible(part)) => _ = all.append(Role::HELD, &*builder.part(part)?)?,
        TyKind::Tuple(parts) => {
            for &part in parts {
                all.append(Role::HELD, &*builder.part(part)?)?;
            }
        }
        TyKind::Adt(adt, arguments) => {
            let arguments = arguments.iter().map(|&ty| builder.part(ty)).collect::<Result<Vec<_>, _>>()?;
            all = builder.formals(*adt)?.substitute(&arguments)?.0;
        }
        TyKind::Closure(_, signature) | TyKind::ClosureView(_, signature) => all = closure(builder, items, signature)?,
        TyKind::Dyn(interface, arguments) => {
            all.list.push(builder.region(Role::HELD, Origin::Hidden));
            if builder.is_sharing() || may_keep(items, *interface) {
                all.list.extend(Dictionary::KEPT_ROLES.map(|role| builder.region(role, Origin::Hidden)));
            }
            // A value that threads may share can still make one that they may not.
            if builder.is_sharing() {
                all.list.push(builder.region(Role::OUTPUT, Origin::Hidden));
            }
            for &argument in arguments {
                let argument = builder.part(argument)?;
                all.append(Role::INPUT, &argument)?;
                all.append(Role::OUTPUT, &argument)?;
            }
        }
        _ => {}
    }
    Ok(all)
}

fn closure(builder: &mut impl Builder, items: &Items, signature: &FnType) -> Result<Regions, TooComplex> {
    let (mut all, mut unflipped, mut parts) = (Regions::default(), Regions::default(), Vec::new());
    all.list.push(builder.region(Role::HELD, Origin::Hidden));
    let params = signature.params.iter().map(|&ty| (Role::ARGUMENT, ty));
    for (role, ty) in params.chain([(Role::OUTPUT, signature.result)]) {
        let part = builder.part(ty)?;
        all.append(role, &part)?;
        parts.push(Part { ty, range: unflipped.append(Role::HELD, &part)? });
    }
    if unflipped.len() <= MAX_SIGNATURE {
        let mut flows =
            default_flows(items, &unflipped, &parts, Callee::Closure, |ty, param| items.types.mentions(ty, param));
        flows.retain(|&(from, to)| !builder.is_sharing() || !unflipped[from].is_borrow() && !unflipped[to].is_borrow());
        all.latents.extend(flows.into_iter().map(|(from, to)| Latent { closure: 0, from: from + 1, to: to + 1 }));
        all.latents.sort_unstable();
    }
    Ok(all)
}
