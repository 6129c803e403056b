//! Statements. Every loop is bounded, and every jump is under a condition.

use super::code::Code;
use super::places::{Lock, Place, Use};
use super::types::{BOOL, CAPACITY, Kind, range};
use super::{Generator, MAX_COST};

type Form = fn(&mut Generator) -> Option<Code>;

/// The first few need no room.
const FORMS: [(usize, Form); 20] = [
    (12, Generator::note),
    (20, Generator::binding),
    (14, Generator::assignment),
    (10, Generator::compound_assignment),
    (5, Generator::refill),
    (2, Generator::early_drop),
    (12, Generator::bound_call),
    (8, Generator::branch),
    (4, Generator::early_exit),
    (4, |this| Some(this.matching(&mut Generator::block))),
    (5, Generator::counted_loop),
    (4, Generator::index_loop),
    (3, Generator::element_loop),
    (3, Generator::vector_change),
    (2, Generator::exchange),
    (3, Generator::closure),
    (3, Generator::virtual_call),
    (7, Generator::kernel),
    (2, Generator::crowded_loop),
    (1, Generator::recursion),
];

impl Generator {
    pub fn statements(&mut self, percent: usize, most: usize) -> Code {
        self.several(percent, most, Self::statement)
    }

    pub fn statement(&mut self) -> Code {
        self.nested(|this, has_room| {
            let form = this.choices.weighted(if has_room { &FORMS } else { &FORMS[..4] });
            twin!("$0\n", form(this).or_else(|| this.binding()).unwrap_or_default())
        })
    }

    fn block(&mut self) -> Code {
        self.scope(|this| {
            twin!(
                "{\n$0$1}",
                this.statements(72, if this.frame.fuel > 0 { 6 } else { 1 }),
                this.note().unwrap_or_default()
            )
        })
    }

    pub fn note(&mut self) -> Option<Code> {
        let place = self.find_place(Use::Read, |_, _| true)?;
        Some(twin!("note_$0(&$1);", "note_$0($1);", place.ty, self.spell(&place)))
    }

    fn bind(&mut self, ty: usize, value: Code) -> Code {
        let (name, is_writable) = (self.fresh_name("v"), self.choices.chance(75));
        self.declare(&name, ty, is_writable);
        twin!(
            "$0 $1: $2 = $3;",
            "OWN($2) $1 = $3;",
            if is_writable { "var" } else { "let" },
            name,
            self.name(ty),
            value
        )
    }

    fn binding(&mut self) -> Option<Code> {
        let ty = self.any_type();
        let value = self.value(ty);
        Some(self.bind(ty, value))
    }

    fn bound_call(&mut self) -> Option<Code> {
        let (call, ty) = self.call(None)?;
        Some(self.bind(ty, call))
    }

    fn assign(&mut self, place: &Place) -> Code {
        let value = self.scope(|this| {
            if !place.steps.is_empty() {
                this.lock(place, Lock::NoMove);
            }
            this.value(place.ty)
        });
        let target = self.spell(place);
        self.frame.moved.retain(|moved| !place.contains(moved));
        twin!(
            "$0 = $1;",
            "{ OWN($2) b = $1; $2 *to = $0; drop_$2(to); *to = TAKE(&b); }",
            target,
            value,
            self.name(place.ty)
        )
    }

    fn assignment(&mut self) -> Option<Code> {
        let place = self.find_place(Use::Write, |this, place| !matches!(this.kind(place.ty), Kind::Slice(_)))?;
        Some(self.assign(&place))
    }

    fn refill(&mut self) -> Option<Code> {
        let frame = &self.frame;
        let can_refill = |place: &&Place| {
            let variable = &frame.variables[place.variable];
            let is_outermost = frame.moved.iter().all(|other| other == *place || !other.contains(place));
            variable.is_writable && variable.lock < Lock::NoWrite && is_outermost
        };
        let place = self
            .choices
            .pick_by(frame.moved.iter().filter(can_refill), |place| frame.variables[place.variable].key)?
            .clone();
        Some(self.assign(&place))
    }

    fn early_drop(&mut self) -> Option<Code> {
        let place = self.find_place(Use::Move, |this, place| !this.types[place.ty].is_copy)?;
        let code = twin!("drop $0;", "{ OWN($1) a = TAKE($0); }", self.spell(&place), self.name(place.ty));
        self.frame.moved.push(place);
        Some(code)
    }

    fn exchange(&mut self) -> Option<Code> {
        let first = self.find_place(Use::Write, |this, place| !matches!(this.kind(place.ty), Kind::Slice(_)))?;
        let lent = self.spell(&first);
        let value = self.scope(|this| {
            this.lock(&first, Lock::NoUse);
            this.value(first.ty)
        });
        let old = twin!(
            "replace<$2>(&+$0, $1)",
            "({ $2 *to = $0; $2 b = $1, a = *to; *to = b; a; })",
            lent,
            value,
            self.name(first.ty)
        );
        Some(self.bind(first.ty, old))
    }

    fn vector_change(&mut self) -> Option<Code> {
        let place = self
            .find_place(Use::Write, |this, place| place.is_pure() && matches!(this.kind(place.ty), Kind::Vector(_)))?;
        let (vector, element) = (self.spell(&place), self.element(place.ty)?);
        if self.choices.chance(30) {
            return Some(twin!(
                "if $0.len() > 1 { $0.pop(); }",
                "if ($0->length > 1) { OWN($1) a = $0->items[--$0->length]; }",
                vector,
                self.name(element)
            ));
        }
        let value = self.perhaps(|this| {
            this.lock(&place, Lock::NoWrite);
            this.value(element)
        });
        Some(twin!(
            "if $0.len() < $2 { $0.push($1); }",
            "if ($0->length < $2) { $3 a = $1; $0->items[$0->length++] = a; }",
            vector,
            value,
            CAPACITY,
            self.name(element)
        ))
    }

    fn branch(&mut self) -> Option<Code> {
        let condition = self.node(Self::condition);
        if !self.choices.chance(50) {
            return Some(twin!("if $0 $1", "if ($0) $1", condition, self.perhaps(Self::block)));
        }
        let sides = self.alternatives(2, |this, _| this.block());
        Some(twin!("if $0 $1 else $2", "if ($0) $1 else $2", condition, sides[0], sides[1]))
    }

    pub fn jump(&mut self) -> Option<Code> {
        let label = self
            .choices
            .pick_by(self.frame.labels.iter().enumerate(), |label| label.0 as u64)
            .map(|label| label.1.clone());
        match (label, self.choices.below(5)) {
            (Some(label), 0 | 1) => Some(twin!("break $0;", "goto after_$0;", label)),
            (Some(label), 2 | 3) => Some(twin!("continue $0;", "goto next_$0;", label)),
            _ if self.frame.may_leave => Some(twin!("return $0;", self.value(self.frame.result))),
            _ => None,
        }
    }

    pub fn early_exit(&mut self) -> Option<Code> {
        if self.frame.labels.is_empty() && !self.frame.may_leave {
            return None;
        }
        let condition = self.node(Self::condition);
        // Nothing that the jump moves is missed by what follows.
        let before = self.frame.moved.clone();
        let jump = self.scope(Self::jump).unwrap_or_default();
        self.frame.moved = before;
        Some(twin!("if $0 { $1 }", "if ($0) { $1 }", condition, jump))
    }

    fn can_repeat(&self, turns: usize) -> bool {
        self.frame.repeats * turns <= 150 && self.frame.cost < MAX_COST
    }

    /// `start` declares the names of one turn. It gives the loop's head, and in C what the body starts with.
    fn repeat(&mut self, turns: usize, start: impl FnOnce(&mut Self) -> (Code, Code)) -> Code {
        let (label, repeats) = (self.fresh_name("turn"), self.frame.repeats);
        self.perhaps(|this| {
            this.frame.labels.push(label.clone());
            this.frame.repeats *= turns.max(1);
            let ((head, first), body) = (start(this), this.block());
            this.frame.labels.pop();
            this.frame.repeats = repeats;
            twin!("$0: $1 { $2$3 }", "$1 { { $2$3 } next_$0:; } after_$0:;", label, head, first, body)
        })
    }

    fn counted_loop(&mut self) -> Option<Code> {
        let (ty, turns, name) = (self.integer_type(), self.choices.below(18), self.fresh_name("v"));
        if !self.can_repeat(turns) {
            return None;
        }
        let first = self.notable_number(ty).min(range(ty).1 - turns as i128);
        let (start, mut end) = (self.literal(ty, first), self.literal(ty, first + turns as i128));
        if self.choices.chance(50) {
            end = twin!("hide($0)", "$0", end);
        }
        let (form, stride, type_name) = (self.choices.below(4), 1 + self.choices.below(3), self.name(ty));
        let code = self.repeat(turns, |this| {
            let (head, first) = match form {
                0 => (
                    twin!("for $0 in $1..$2", "for (exact i = $1; i < $2; i++)", name, start, end),
                    twin!("", "$0 $1 = i;", type_name, name),
                ),
                1 => (
                    twin!("for $0 in $1..=$2", "for (exact i = $1; i <= $2; i++)", name, start, end),
                    twin!("", "$0 $1 = i;", type_name, name),
                ),
                2 => (
                    twin!("while at_$0 > $1", "for (; at_$0 > $1;)", name, start),
                    twin!("at_$0 -= 1; let $0 = at_$0;", "$1 $0 = --at_$0;", name, type_name),
                ),
                _ => (
                    twin!(
                        "for $0 in ($1..$2).step($3)",
                        "for (exact i = $1; i < $2; i += $3)",
                        name,
                        start,
                        end,
                        stride
                    ),
                    twin!("", "$0 $1 = i;", type_name, name),
                ),
            };
            this.declare(&name, ty, false);
            (head, first)
        });
        Some(if form == 2 {
            twin!("var at_$0 = $1; $2", "$3 at_$0 = $1; $2", name, end, code, type_name)
        } else {
            code
        })
    }

    /// More numbers than a CPU has registers, all live and changing around a loop.
    fn crowded_loop(&mut self) -> Option<Code> {
        let (turns, types) = (1 + self.choices.below(4), [(); 2].map(|()| self.choices.below(BOOL)));
        if !self.can_repeat(turns) {
            return None;
        }
        Some(self.scope(|this| {
            let crowd: Vec<_> =
                (0..6 + this.choices.below(30)).map(|at| (this.fresh_name("v"), types[at % 2])).collect();
            let (mut starts, mut steps, mut notes) = (Code::default(), Code::default(), Code::default());
            for (at, (name, ty)) in crowd.iter().enumerate() {
                let (other, op) = (2 * this.choices.below(crowd.len() / 2) + at % 2, this.unchecked_operator(*ty));
                // Plain copies make the parallel moves at the loop's edge.
                let next = match this.choices.chance(25) {
                    true => crowd[other].0.clone(),
                    false => this.operate(*ty, name, op, &crowd[other].0),
                };
                starts.push(twin!(
                    "var $0 = hide($1); ",
                    "$2 $0 = $1; ",
                    name,
                    this.scalar_literal(*ty),
                    this.name(*ty)
                ));
                steps.push(twin!("$0 = $1; ", name, next));
                notes.push(twin!("note_$0(&$1); ", *ty, name));
                this.declare(name, *ty, true);
            }
            let head = twin!("for _ in 0..hide($0)", "for (int i = 0; i < $0; i++)", turns);
            twin!("{\n$0\n$1\n$2\n}", starts, this.repeat(turns, |_| (head, steps)), notes)
        }))
    }

    fn find_sequence(&mut self, used: Use) -> Option<(Place, usize)> {
        let place = self.find_place(used, |this, place| place.is_pure() && this.element(place.ty).is_some())?;
        let whole = if let Kind::Slice(of) = self.kind(place.ty) { of } else { place.ty };
        let turns = if let Kind::Array(_, length) = self.kind(whole) { length } else { CAPACITY };
        self.can_repeat(turns).then_some((place, turns))
    }

    fn index_loop(&mut self) -> Option<Code> {
        let (place, turns) = self.find_sequence(Use::Read)?;
        let (sequence, name, first) = (self.spell(&place), self.fresh_name("index"), self.choices.below(3));
        let behind = self.choices.below(first + 1);
        let (end, name_of_end) = (twin!("$0.len()", "$0->length", sequence), self.fresh_name("end"));
        Some(self.repeat(turns, |this| {
            this.frame.counters.push((sequence.clone(), twin!("$0 - $1", name, behind)));
            let head =
                twin!("for $0 in $1..$2", "for (u32 $0 = $1, $3 = $2; $0 < $3; $0++)", name, first, end, name_of_end);
            let element = Place {
                ty: this.element(place.ty).unwrap_or(BOOL),
                steps: [&place.steps[..], &[super::places::Step::Element]].concat(),
                ..place
            };
            let variable = &this.frame.variables[place.variable];
            let first = match variable.is_writable && variable.lock < Lock::NoWrite {
                true => this.node(|this| this.assign(&element)),
                false => twin!("note_$0(&$1);", "note_$0($1);", element.ty, this.spell(&element)),
            };
            (head, first)
        }))
    }

    fn element_loop(&mut self) -> Option<Code> {
        let used = self.choices.pick(&[Use::Read, Use::Write]);
        let (place, turns) = self.find_sequence(used)?;
        let (sequence, element, name) = (self.spell(&place), self.element(place.ty)?, self.fresh_name("v"));
        Some(self.repeat(turns, |this| {
            this.lock(&place, if used == Use::Write { Lock::NoUse } else { Lock::NoWrite });
            let head = twin!(
                "for $0 in $1$2",
                "for (u32 i = 0; i < $2->length; i++)",
                name,
                if used == Use::Write { "&+" } else { "" },
                sequence
            );
            if used == Use::Read && this.types[element].is_copy {
                this.declare(&name, element, false);
                return (head, twin!("", "$0 $1 = $2->items[i];", this.name(element), name, sequence));
            }
            this.declare_borrow(&name, element, used == Use::Write);
            (head, twin!("", "$0 *$1 = &$2->items[i];", this.name(element), name, sequence))
        }))
    }
}
