//! Statements: using and storing values, and starting threads.

use super::super::draft::{DECLARE, mark, mark_if};
use super::super::forms::Form;
use super::types::{Ty, Wrapper};
use super::{Generator, Place};

impl Generator {
    pub fn main(&mut self) {
        self.introduce_owner();
        for percent in [90, 25] {
            if self.chance(percent) {
                let ty = self.keeper_type();
                self.introduce(&ty);
            }
        }
        if self.chance(15) {
            self.add_static();
        }
        if self.chance(25) {
            self.statement();
        }
        if self.chance(70) {
            self.scope()
        } else {
            self.spawn()
        }
        self.statements();
        self.touch_all();
    }

    fn introduce(&mut self, ty: &Ty) {
        if let Some(value) = self.new_value(ty) {
            self.declare(ty, &value);
        }
    }

    fn introduce_owner(&mut self) {
        let owner = self.owner_type();
        let wrapper = self.pick(&[Wrapper::Box, Wrapper::Holder, Wrapper::Mutex, Wrapper::Shared]);
        let ty = if self.chance(25) { wrapper.around(&owner) } else { owner };
        self.introduce(&ty);
    }

    fn touch_all(&mut self) {
        for place in self.places() {
            let is_live = place.variable.is_none_or(|index| self.body.variables[index].is_some());
            if is_live && self.chance(70) {
                self.touch(&place, false);
            }
        }
    }

    fn statements(&mut self) {
        self.statement();
        while self.chance(45) {
            self.statement();
        }
    }

    fn statement(&mut self) -> Option<()> {
        self.statements_left = self.statements_left.checked_sub(1)?;
        let place = self.any_place()?;
        match self.random.usize(..100) {
            0..5 => self.scope(),
            5..20 => self.spawn(),
            20..28 => {
                let (block, ()) = self.nested(|this| {
                    this.introduce_owner();
                    this.statements();
                });
                self.emit(&format!("{{\n{block}}}"));
            }
            28..33 => self.introduce_owner(),
            33..43 => {
                let (ty, value) = self.offered_by(&place)?;
                let wrapper = self.pick(&[Wrapper::Holder, Wrapper::Mutex, Wrapper::Shared]);
                let inner = self.declare(&ty, &format!("same<{ty}>({value})"));
                let outer = wrapper.around(&ty);
                if outer.size() < 5 && self.chance(50) {
                    let value = self.value_from(&inner, &ty)?;
                    let is_literal = wrapper == Wrapper::Holder;
                    let made = if is_literal {
                        format!("{outer} {{ value: {value} }}")
                    } else {
                        format!("{outer}.new({value})")
                    };
                    self.declare(&outer, &made);
                }
            }
            43..49 => {
                let ty = self.pick(&[Ty::Job, Ty::Action, Ty::Maker]);
                self.introduce(&ty);
            }
            49..53 if !place.ty.is_copy() => {
                self.body.variables[place.variable?] = None;
                self.emit(&format!("drop {};", place.text));
            }
            _ => {
                let stores = self.chance(60);
                self.touch(&place, stores);
            }
        }
        Some(())
    }

    fn scope(&mut self) {
        let name = self.name('v');
        let (block, ()) = self.nested(|this| {
            this.body.scopes.push(name.clone());
            if this.chance(20) {
                this.statement();
            }
            this.spawn();
            if this.chance(40) {
                this.spawn();
            }
            if this.chance(60) {
                this.statements();
            }
            if this.chance(50) {
                this.touch_all();
            }
        });
        self.emit(&format!("thread.scope(|{DECLARE}{name}| {{\n{block}}});"));
    }

    fn spawn(&mut self) {
        let scope = self.random.choice(self.body.scopes.clone()).filter(|_| self.chance(85));
        let is_nested = self.depth > 1;
        let moves = self.chance(if scope.is_some() { 30 } else { 85 });
        // A `move` closure sees only what is made for it, so that the rest stays usable.
        let mut given = Vec::new();
        for _ in 0..usize::from(moves) * self.random.usize(1..3) {
            let offer = self.any_place().and_then(|place| self.offered_by(&place));
            given.extend(offer.and_then(|(ty, value)| self.declare(&ty, &value).variable));
        }
        let mut outer = self.body.variables.clone();
        let (block, result) = self.nested(|this| {
            for (index, variable) in this.body.variables.iter_mut().enumerate() {
                variable.take_if(|_| moves && !given.contains(&index));
            }
            this.statements();
            if this.chance(50) {
                this.touch_all();
            }
            let ty = this.chance(25).then(|| this.kept_type())?;
            let value = this.value(&ty)?;
            this.body.block += &format!("return same<{ty}>({value});\n");
            Some(ty)
        });
        if moves {
            given.iter().for_each(|&index| outer[index] = None);
            self.body.variables = outer;
        }
        let closure = format!("{}|| {{\n{block}}}", if moves { "move " } else { "" });
        let helper = self.chance(30).then(|| self.pick(&["start", "start_hidden"]));
        let call = match (&scope, helper) {
            (Some(scope), None) => format!("{scope}.spawn({closure})"),
            (Some(scope), Some(helper)) => format!("{helper}_in({scope}, {closure})"),
            (None, None) => format!("thread.spawn({closure})"),
            (None, Some(helper)) => format!("{helper}({closure})"),
        };
        let forms = mark(if scope.is_some() { Form::ScopedThread } else { Form::FreeThread })
            + &mark_if(is_nested, Form::NestedThread)
            + &mark_if(helper.is_some(), Form::ThreadFromGeneric);
        match result {
            Some(ty) => {
                _ = self.declare(&Wrapper::Handle.around(&ty), &format!("{forms}{}{call}", mark(Form::ThreadResult)))
            }
            None => {
                let name = self.name('v');
                self.emit(&format!("{forms}let {DECLARE}{name} = {call};"));
            }
        }
    }

    /// Reads or changes what the place leads to. With `stores`, it mostly puts a value from the scope somewhere on the way.
    pub fn touch(&mut self, place: &Place, stores: bool) {
        let Place { text, ty, is_mutable, can_lend, .. } = place;
        let is_leaf = !matches!(ty, Ty::Of(..));
        if stores && self.chance(if is_leaf { 90 } else { 50 }) && self.store(place).is_some() {
            return;
        }
        let writes = *is_mutable && self.chance(60);
        let (wrapper, inner) = match ty {
            Ty::Int if writes => return self.emit(&format!("{text} = 2;")),
            Ty::Int => return self.emit(&format!("see_number({text});")),
            Ty::Text if writes => return self.emit(&format!("{text} = String.from(\"b\");")),
            Ty::Text => return self.emit(&format!("see(&{text});")),
            Ty::Atomic => return self.emit(&format!("{}{text}.add_with(1, .Relaxed);", mark(Form::Atomic))),
            Ty::Tally => return self.emit(&format!("{text}.bump();")),
            Ty::Action => return self.emit(&format!("({text})();")),
            Ty::Maker => return self.use_made(&format!("({text})()")),
            Ty::Job if self.depth < 5 && self.chance(20) => return self.use_made(&format!("{text}.make()")),
            Ty::Job => return self.emit(&format!("{text}.{}();", if writes { "change" } else { "look" })),
            Ty::Of(wrapper, inner) => (wrapper, &**inner),
        };
        let part = |text: String, is_mutable, can_lend| Place {
            text,
            ty: inner.clone(),
            is_mutable,
            can_lend,
            variable: None,
        };
        let (target, name) = (format!("(*{text})"), self.name('v'));
        let (start, part, end) = match wrapper {
            Wrapper::Ref | Wrapper::Shared => return self.touch(&part(target, false, false), stores),
            Wrapper::Mut => return self.touch(&part(target, *can_lend, *can_lend), stores),
            Wrapper::Box => return self.touch(&part(target, *is_mutable, *can_lend), stores),
            Wrapper::Holder => return self.touch(&part(format!("{text}.value"), *is_mutable, *can_lend), stores),
            Wrapper::Handle => {
                let Some(index) = place.variable else { return };
                self.body.variables[index] = None;
                let result = self.declare(inner, &format!("{text}.join()"));
                return self.touch(&result, stores);
            }
            Wrapper::Vec if writes && self.chance(50) => return self.take_out(&format!("{text}.pop()"), inner, stores),
            Wrapper::Channel => {
                return self.take_out(&format!("{}{text}.try_receive()", mark(Form::Channel)), inner, stores);
            }
            Wrapper::Weak => return self.take_out(&format!("{text}.get()"), &Wrapper::Shared.around(inner), stores),
            Wrapper::Vec => (format!("if {text}.len() > 0"), part(format!("{text}[0]"), *is_mutable, *can_lend), ""),
            Wrapper::Mutex => {
                let form = mark(if text.starts_with('S') { Form::Static } else { Form::Mutex });
                (format!("{form}{text}.with(|{DECLARE}{name}|"), part(format!("(*{name})"), true, true), ");")
            }
        };
        let (block, ()) = self.nested(|this| {
            this.touch(&part, stores);
            // So that a borrow of what is inside can be stored elsewhere.
            if this.chance(15) {
                this.body.variables.push(Some(part));
                this.statement();
            }
        });
        self.emit(&format!("{start} {{\n{block}}}{end}"));
    }

    fn use_made(&mut self, call: &str) {
        let job = self.declare(&Ty::Job, &(mark(Form::MadeJob) + call));
        self.emit(&format!("{}.look();", job.text));
    }

    /// `optional` may give a value of the type.
    fn take_out(&mut self, optional: &str, ty: &Ty, stores: bool) {
        let name = self.name('v');
        let (block, ()) = self.nested(|this| {
            let own = this.declare(ty, &format!("{}{name}", if ty.is_copy() { "" } else { "move " }));
            this.touch(&own, stores);
            if this.chance(25) {
                this.statement();
            }
        });
        self.emit(&format!("if {optional} is some({DECLARE}{name}) {{\n{block}}}"));
    }

    fn store(&mut self, place: &Place) -> Option<()> {
        let Place { text, ty, is_mutable, .. } = place;
        // The value must not take away the place that it is stored in.
        let roots = self.body.variables.iter_mut().flatten();
        let roots = roots.filter(|root| text.split(|it: char| !it.is_alphanumeric()).any(|word| word == root.text));
        let pinned: Vec<usize> = roots.filter_map(|root| root.variable.take()).collect();
        let statement = match ty {
            Ty::Of(Wrapper::Channel, inner) => {
                self.value(inner).map(|value| format!("{}{text}.offer({value});", mark(Form::Channel)))
            }
            Ty::Of(Wrapper::Mutex, inner) if !matches!(**inner, Ty::Of(Wrapper::Vec, _)) => {
                self.value(inner).map(|value| format!("put<{inner}>(&{text}, {value});"))
            }
            Ty::Of(Wrapper::Vec, inner) if *is_mutable => {
                self.value(inner).map(|value| format!("{text}.push({value});"))
            }
            Ty::Of(Wrapper::Ref, _) | Ty::Job | Ty::Action | Ty::Maker | Ty::Tally if *is_mutable => {
                self.value(ty).map(|value| format!("{text} = {value};"))
            }
            _ => None,
        };
        for index in pinned {
            self.body.variables[index].iter_mut().for_each(|root| root.variable = Some(index));
        }
        self.emit(&statement?);
        Some(())
    }
}
