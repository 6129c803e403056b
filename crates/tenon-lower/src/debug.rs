//! Describes the program's types to a debugger.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use tenon_base::Span;
use tenon_check::{AdtKind, IntKind, Ty, TyKind};
use tenon_ir::debug::{DebugInfo, Form as Shown, Member, SourceType, TypeId, Variable};

use crate::context::Context;
use crate::graph::Graph;
use crate::item::{Item, Product};
use crate::shape::{Form, Shape};

/// Pointers can lead to ever larger types, so one is followed only within these limits.
const MAX_WEIGHT: u32 = 64;
const MAX_TYPES: usize = 100_000;

struct Describer<'a> {
    context: &'a Context<'a>,
    info: DebugInfo,
    ids: FxHashMap<Ty, TypeId>,
    /// Types that have an id and no form yet.
    pending: Vec<(TypeId, &'a Shape)>,
}

/// Also gives each function its variables.
pub fn describe(context: &Context, graph: &mut Graph) -> DebugInfo {
    let program = context.program;
    let mut this = Describer { context, info: DebugInfo::default(), ids: FxHashMap::default(), pending: Vec::new() };
    for node in graph.nodes.iter_mut() {
        match (&node.item, &mut node.product) {
            (item, Some(Product::Function(declaration, _))) => {
                let Some(details) = &mut declaration.details else { continue };
                let details = Arc::make_mut(details);
                if let Item::Code(function, body, types) = item
                    && let Ok(body) = context.body(*function, *body)
                {
                    let result = program.types.substitute(body.locals[tenon_check::Local::RESULT].ty, types);
                    details.result = this.id(result).filter(|&id| this.info.types[id].size > 0);
                }
                for Variable { name, ty, position, visible, is_parameter, slot, steps } in node.variables.drain(..) {
                    details.variables.extend(this.id(ty).map(|ty| Variable {
                        name,
                        ty,
                        position,
                        visible,
                        is_parameter,
                        slot,
                        steps,
                    }));
                }
            }
            (&Item::Static(global), Some(Product::Data(data))) => {
                let ty = this.id(program.global(global).ty);
                this.info.statics.extend(ty.map(|ty| (data.name.clone(), ty)));
            }
            _ => {}
        }
    }
    while let Some((id, shape)) = this.pending.pop() {
        this.info.types[id].form = this.form(shape);
    }
    this.info
}

impl<'a> Describer<'a> {
    /// `None` for a type without a layout.
    fn id(&mut self, ty: Ty) -> Option<TypeId> {
        let is_sized = !self.context.program.types.is_unsized(ty);
        is_sized.then(|| self.context.shape(ty, Span::NONE).ok())?.map(|shape| self.id_of(shape))
    }

    fn id_of(&mut self, shape: &'a Shape) -> TypeId {
        *self.ids.entry(shape.ty).or_insert_with(|| {
            let name = self.context.program.show(shape.ty);
            let id = self.info.types.push(SourceType { name, size: shape.size, form: Shown::Record(Vec::new()) });
            self.pending.push((id, shape));
            id
        })
    }

    fn integer(&mut self, bytes: u32, signed: bool) -> TypeId {
        let kinds = match signed {
            true => [IntKind::I8, IntKind::I16, IntKind::I32, IntKind::I64],
            false => [IntKind::U8, IntKind::U16, IntKind::U32, IntKind::U64],
        };
        self.id(kinds[bytes.ilog2() as usize].ty()).expect("an integer has a layout")
    }

    fn pointer_to(&mut self, target: Option<Ty>) -> Shown {
        let is_modest =
            |&ty: &Ty| self.context.program.types.weight(ty) <= MAX_WEIGHT && self.info.types.len() < MAX_TYPES;
        Shown::Pointer(target.filter(is_modest).and_then(|ty| self.id(ty)))
    }

    fn nameless(&mut self, size: u32, form: Shown) -> TypeId {
        self.info.types.push(SourceType { name: String::new(), size, form })
    }

    /// A pointer, and a length or another pointer.
    fn pair(&mut self, names: [&str; 2], target: Option<Ty>) -> Shown {
        let word = self.context.word.bytes();
        let pointer = self.pointer_to(target);
        let first = self.nameless(word, pointer);
        let second = if target.is_some() { self.id_of(self.context.shapes.word()) } else { first };
        let member = |name: &str, ty, offset| Member { name: name.to_owned(), ty, offset };
        Shown::Record(vec![member(names[0], first, 0), member(names[1], second, word)])
    }

    fn form(&mut self, shape: &'a Shape) -> Shown {
        let program = self.context.program;
        match *program.kind(shape.ty) {
            TyKind::Bool => Shown::Bool,
            TyKind::Int(_) if shape.is_signed => Shown::Signed,
            TyKind::Int(_) => Shown::Unsigned,
            TyKind::Float(_) => Shown::Float,
            TyKind::CFunction { .. } => Shown::Pointer(None),
            TyKind::Closure(..) | TyKind::ClosureView(..) => self.pair(["code", "environment"], None),
            TyKind::Ref(_, target) | TyKind::Pointer(_, target) | TyKind::Boxed(target) => {
                match *program.kind(target) {
                    _ if shape.size == self.context.word.bytes() => {
                        self.pointer_to(Some(target).filter(|&ty| ty != Ty::VOID))
                    }
                    TyKind::Slice(element) => self.pair(["elements", "length"], Some(element)),
                    TyKind::Str => self.pair(["bytes", "length"], Some(Ty::U8)),
                    _ => self.pair(["value", "table"], None),
                }
            }
            TyKind::Array(..) => {
                let (element, length) = self.context.shapes.element(shape);
                Shown::Array(self.id_of(element), length)
            }
            _ => match shape.form {
                Form::Tagged(tag) => self.variants(shape, tag.bytes()),
                Form::Nullable => self.variants(shape, self.context.word.bytes()),
                Form::Union => Shown::Union(self.members(shape, 0)),
                _ => Shown::Record(self.members(shape, 0)),
            },
        }
    }

    fn members(&mut self, shape: &Shape, variant: usize) -> Vec<Member> {
        let program = self.context.program;
        let declared = match *program.kind(shape.ty) {
            TyKind::Adt(adt, _) if program.adt(adt).kind != AdtKind::Enum => Some(&program.adt(adt).variants[0].fields),
            _ => None,
        };
        let fields = shape.variants.get(variant).into_iter().flat_map(|variant| &variant.fields);
        let member = |(index, field): (usize, &crate::shape::Field)| Member {
            name: declared.map_or_else(|| format!("_{index}"), |fields| fields[index].name.clone()),
            ty: self.id_of(&self.context.shapes[field.shape]),
            offset: field.offset,
        };
        fields.enumerate().map(member).collect()
    }

    fn variants(&mut self, shape: &Shape, tag_bytes: u32) -> Shown {
        let program = self.context.program;
        let names: Vec<&str> = match *program.kind(shape.ty) {
            TyKind::Adt(adt, _) => program.adt(adt).variants.iter().map(|variant| &*variant.name).collect(),
            TyKind::Optional(_) => vec!["none", "some"],
            _ => vec!["ok", "error"],
        };
        let (integer, is_nullable) = (self.integer(tag_bytes, shape.is_signed), shape.form == Form::Nullable);
        let values =
            names.iter().zip(&shape.variants).map(|(&name, variant)| (name.to_owned(), variant.discriminant as i64));
        let enumeration = Shown::Enumeration(integer, values.take(if is_nullable { 1 } else { usize::MAX }).collect());
        if shape.variants.iter().all(|variant| variant.fields.is_empty()) {
            return enumeration;
        }
        let tag = Member { name: "tag".to_owned(), ty: self.nameless(tag_bytes, enumeration), offset: 0 };
        let mut variants = Vec::new();
        for (index, (name, variant)) in names.into_iter().zip(&shape.variants).enumerate() {
            let mut members = self.members(shape, index);
            let payload = match members.len() {
                0 | 1 => members.pop().map(|only| (only.ty, only.offset)),
                _ => Some((self.nameless(shape.size, Shown::Record(members)), 0)),
            };
            let value = (!is_nullable || index == 0).then_some(variant.discriminant);
            variants.push((value, payload.map(|(ty, offset)| Member { name: name.to_owned(), ty, offset })));
        }
        Shown::Variants(tag, variants)
    }
}
