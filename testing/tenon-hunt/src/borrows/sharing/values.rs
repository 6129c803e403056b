//! Expressions of a given type, made of what is in scope where they can be.

use super::super::draft::{DECLARE, Kind, mark, mark_if, piece};
use super::super::forms::Form;
use super::types::{Ty, Wrapper};
use super::{Generator, Place};

impl Generator {
    pub fn value(&mut self, ty: &Ty) -> Option<String> {
        let known = if self.chance(60) { self.known_value(ty) } else { None };
        known.or_else(|| self.new_value(ty)).or_else(|| self.known_value(ty))
    }

    fn known_value(&mut self, ty: &Ty) -> Option<String> {
        let mut places = self.places();
        self.random.shuffle(&mut places);
        places.iter().find_map(|place| self.value_from(place, ty))
    }

    pub fn value_from(&mut self, place: &Place, ty: &Ty) -> Option<String> {
        let text = &place.text;
        match ty {
            _ if place.ty == *ty && ty.is_copy() => Some(text.clone()),
            _ if place.ty == *ty && ty.is_clone() && self.chance(85) => Some(format!("{text}.clone()")),
            _ if place.ty == *ty => {
                self.body.variables[place.variable?] = None;
                Some(format!("move {text}"))
            }
            Ty::Of(Wrapper::Ref, inner) if place.ty == **inner => Some(format!("&{text}")),
            Ty::Of(Wrapper::Mut, inner) if place.ty == **inner && place.is_mutable => Some(format!("&+{text}")),
            Ty::Of(Wrapper::Weak, inner) if place.ty == Wrapper::Shared.around(inner) => {
                Some(format!("{}{text}.weak()", mark(Form::Weak)))
            }
            _ => None,
        }
    }

    /// A value that the place can give, with its type.
    pub fn offered_by(&mut self, place: &Place) -> Option<(Ty, String)> {
        let ty = match (&place.ty, self.random.usize(..10)) {
            (Ty::Of(Wrapper::Shared, inner), 0) => Wrapper::Weak.around(inner),
            (ty, 0..8) if ty.is_clone() => ty.clone(),
            (ty, 0..3) => ty.clone(),
            (ty, 3..6) if place.is_mutable => Wrapper::Mut.around(ty),
            (ty, _) => Wrapper::Ref.around(ty),
        };
        let value = self.value_from(place, &ty)?;
        Some((ty, value))
    }

    pub fn new_value(&mut self, ty: &Ty) -> Option<String> {
        let (wrapper, inner) = match ty {
            Ty::Int => return Some("1".into()),
            Ty::Text => return Some("String.from(\"a\")".into()),
            Ty::Atomic => return Some("Atomic<i32>.new(0)".into()),
            Ty::Tally => return Some("Tally.new()".into()),
            Ty::Job => return Some(self.job().unwrap_or_else(|| "Box.new(Idle {})".into())),
            Ty::Action | Ty::Maker => return Some(self.closure(*ty == Ty::Maker)),
            Ty::Of(wrapper, inner) => (wrapper, inner),
        };
        Some(match wrapper {
            Wrapper::Ref | Wrapper::Mut | Wrapper::Handle => return None,
            Wrapper::Vec | Wrapper::Weak => format!("{ty}.new()"),
            Wrapper::Channel => format!("{ty}.new(2)"),
            Wrapper::Holder => format!("{ty} {{ value: {} }}", self.value(inner)?),
            Wrapper::Box | Wrapper::Mutex | Wrapper::Shared => format!("{ty}.new({})", self.value(inner)?),
        })
    }

    /// Something to hide in a job or a closure.
    fn hidden(&mut self) -> Option<(Ty, String)> {
        if self.depth > 5 {
            return None;
        }
        if self.chance(10) {
            return Some((Ty::Tally, "Tally.new()".into()));
        }
        let place = self.any_place()?;
        self.offered_by(&place)
    }

    fn job(&mut self) -> Option<String> {
        let (ty, value) = self.hidden()?;
        let name = self.name('S');
        let field = |can_lend| Place {
            text: "self.value".into(),
            ty: ty.clone(),
            is_mutable: can_lend,
            can_lend,
            variable: None,
        };
        let look = self.apart(|this| this.touch(&field(false), false));
        let change = self.apart(|this| this.touch(&field(true), false));
        let made = self.apart(|this| {
            this.body.variables.push(Some(field(false)));
            let job = if this.chance(35) { this.job() } else { None };
            this.body.block += &format!("return {};\n", job.as_deref().unwrap_or("Box.new(Idle {})"));
        });
        let methods = format!(
            "fn look(&self) {{\n{look}}}\nfn change(&+self) {{\n{change}}}\nfn make(&self): {} {{\n{made}}}",
            Ty::Job
        );
        let item = format!("struct {DECLARE}{name} {{ value: {ty} }}\nimpl Job for {name} {{\n{methods}\n}}\n");
        self.items += &piece(Kind::Item, &item);
        let form = mark_if(ty.any(|part| *part == Ty::Tally), Form::PointerInDyn);
        Some(format!("{form}Box.new({name} {{ value: {value} }})"))
    }

    /// It may declare a variable for the closure to own.
    fn closure(&mut self, returns_job: bool) -> String {
        let owned = if self.chance(55) { self.hidden() } else { None };
        let owned = owned.map(|(ty, value)| self.declare(&ty, &value));
        let (block, form) = self.nested(|this| {
            this.body.frozen = this.body.variables.len();
            let hidden = match &owned {
                Some(owned) => Some(Place { is_mutable: false, can_lend: false, variable: None, ..owned.clone() }),
                None => this.any_place(),
            };
            // It captures nothing else.
            let outer = std::mem::replace(&mut this.body.variables, vec![hidden.clone()]);
            this.body.frozen = 1;
            hidden.iter().for_each(|hidden| this.touch(hidden, false));
            if returns_job {
                let job = this.job();
                this.body.block += &format!("return {};\n", job.as_deref().unwrap_or("Box.new(Idle {})"));
            }
            this.body.variables = outer;
            mark_if(hidden.is_some_and(|it| it.ty.any(|part| *part == Ty::Tally)), Form::PointerInClosure)
        });
        let keyword = owned.map_or("", |owned| {
            self.body.variables[owned.variable.expect("it was just declared")] = None;
            "move "
        });
        format!("{form}{keyword}|| {{\n{block}}}")
    }
}
