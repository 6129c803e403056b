//! Functions, closures and `dyn` values. Each calls only those before it.

use super::code::Code;
use super::places::{Lock, Use, Variable};
use super::types::{BOOL, Kind, Ty, U64};
use super::{Frame, Generator, MAX_COST};

/// Each parameter is moved, or borrowed for reading or for writing.
type Parameters = Vec<(Use, Ty)>;

#[derive(Clone)]
pub struct Callable {
    name: Code,
    parameters: Parameters,
    result: Ty,
    cost: usize,
    /// A closure belongs to one frame, and is not called within its own arguments.
    is_closure: bool,
    is_busy: bool,
    key: u64,
}

impl Generator {
    fn add_callable(&mut self, name: Code, parameters: Parameters, result: Ty, cost: usize, is_closure: bool) {
        let key = self.choices.bits();
        self.callables.push(Callable { name, parameters, result, cost, is_closure, is_busy: false, key });
    }

    fn parameters(&mut self, most: usize) -> Parameters {
        let is_many = self.choices.chance(15);
        let count = self.choices.below(most + 1) * if is_many { 3 } else { 1 };
        let parameter = |_| match self.choices.weighted(&[(6, Use::Move), (1, Use::Read), (2, Use::Write)]) {
            _ if is_many => (Use::Move, self.choices.below(BOOL + 1)),
            Use::Move => (Use::Move, self.any_type()),
            used => {
                let ty = self.any_type();
                (used, ty + usize::from(self.element(ty).is_some() && self.choices.chance(70)))
            }
        };
        (0..count).map(parameter).collect()
    }

    /// Returns the parameter list, and the C statements that make each moved parameter drop at the end.
    fn declare_parameters(&mut self, parameters: &Parameters) -> (Code, Code) {
        let mut owners = Code::default();
        let list = Code::list(parameters.iter().map(|&(used, ty)| {
            let name = self.fresh_name("v");
            if used != Use::Move {
                self.declare_borrow(&name, ty, used == Use::Write);
                return twin!("$0: &$1($2)", "$2 *$0", name, if used == Use::Write { "+" } else { "" }, self.name(ty));
            }
            let is_writable = self.choices.chance(40);
            self.declare(&name, ty, is_writable);
            owners.push(twin!("", "OWN($1) $0 = given_$0;\n", name, self.name(ty)));
            twin!("$2$0: $1", "$1 given_$0", name, self.name(ty), if is_writable { "var " } else { "" })
        }));
        (list, owners)
    }

    /// Runs `write` as the body of a new function. Also returns the cost of calling that function.
    fn in_frame<T>(&mut self, frame: Frame, write: impl FnOnce(&mut Self) -> T) -> (T, usize) {
        let outer = std::mem::replace(&mut self.frame, Frame { repeats: 1, ..frame });
        let callables = self.callables.clone();
        self.callables.retain(|callable| !callable.is_closure);
        let written = write(self);
        self.callables = callables;
        (written, std::mem::replace(&mut self.frame, outer).cost + 1)
    }

    fn body(&mut self) -> Code {
        twin!(
            "$0$1\nreturn $2;\n",
            self.statements(88, 12),
            self.note().unwrap_or_default(),
            self.value(self.frame.result)
        )
    }

    pub fn function(&mut self) -> Code {
        let named = |&ty: &Ty| matches!(self.types[ty].kind, Kind::Struct(_) | Kind::Guarded(_) | Kind::Enum(_));
        let unpoked: Vec<Ty> =
            (0..self.types.len()).filter(named).filter(|&ty| self.pokable.iter().all(|it| it.0 != ty)).collect();
        match self.choices.below(8) {
            6 if let Some(ty) = self.choices.pick_by(unpoked, |&ty| ty as u64) => return self.poke(ty),
            7 if let Some(function) = self.tail_caller() => return function,
            _ => {}
        }
        let (name, parameters, result) =
            (self.fresh_name("work"), self.node(|this| this.parameters(5)), self.any_type());
        let attribute = self.choices.pick(&["", "", "@noinline\n", "@noinline\n", "@inline\n"]);
        let frame = Frame {
            result,
            fuel: if attribute == "@inline\n" { 20 } else { 34 + 12 * self.size },
            may_leave: true,
            ..Frame::default()
        };
        let (((list, owners), body), cost) =
            self.in_frame(frame, |this| (this.declare_parameters(&parameters), this.body()));
        let code = twin!(
            "\n$0fn $1($2): $3 {\n$5}\n",
            "\nstatic $3 $1($2) {\n$4$5}\n",
            attribute,
            name,
            list,
            self.name(result),
            owners,
            body
        );
        self.add_callable(name, parameters, result, cost, false);
        code
    }

    /// A function that tail-calls itself a few times, and then tail-calls another.
    fn tail_caller(&mut self) -> Option<Code> {
        let is_plain = |callable: &&Callable| {
            callable.parameters.iter().all(|&(used, ty)| used == Use::Move && self.types[ty].is_copy)
        };
        let next = self.choices.pick_by(self.callables.iter().filter(is_plain), |callable| callable.key)?.clone();
        let (name, mut parameters) = (self.fresh_name("work"), self.node(|this| this.parameters(5)));
        parameters.retain(|&(used, ty)| used == Use::Move && self.types[ty].is_copy);
        // The arguments are variables and constants, so that no temporary outlasts them.
        let arguments = |this: &mut Self, parameters: &Parameters| {
            let argument =
                |&(_, ty): &(Use, Ty)| match this.find_place(Use::Read, |_, place| place.ty == ty && place.is_pure()) {
                    Some(place) => twin!("$0", "*$0", this.spell(&place)),
                    None => this.constant(ty),
                };
            parameters.iter().map(argument).collect::<Vec<_>>()
        };
        let frame = Frame { result: next.result, fuel: 30, may_leave: true, ..Frame::default() };
        let (code, cost) = self.in_frame(frame, |this| {
            let ((list, owners), work) = (this.declare_parameters(&parameters), this.scope(|this| this.statements(70, 4)));
            let (again, last) = (Code::list(arguments(this, &parameters)), Code::list(arguments(this, &next.parameters)));
            let comma = if parameters.is_empty() { "" } else { ", " };
            // With register windows a function can `become` only itself.
            twin!(
                "\nfn $0(turns: u8$1$2): $3 {\n{\n$5}\nif turns % 4 > 0 { become $0(turns - 1$1$6); }\nbecome_$0($7)\n}\n",
                "\nstatic $3 $0(u8 turns$1$2) {\n$4{\n$5}\nif (turns % 4 > 0) return $0(turns - 1$1$6);\nreturn $8($7);\n}\n",
                name, comma, list, this.name(next.result), owners, work, again, last, next.name
            )
        });
        let tail = |keyword: &str| {
            code.tenon.replace(&format!("become_{}", name.tenon), &format!("{keyword} {}", next.name.tenon))
        };
        let tenon = format!(
            "\n@target(x86_64) @target(aarch64) @target(riscv32) @target(arm){}\n@target(xtensa){}",
            tail("become"),
            tail("return")
        );
        parameters.insert(0, (Use::Move, super::types::U8));
        self.callables.push(Callable {
            name,
            parameters,
            cost: 4 * cost + next.cost,
            key: self.choices.bits(),
            ..next
        });
        Some(Code { tenon, ..code })
    }

    /// A recursive function. The recursive call is either last, or followed by one more operation.
    pub fn recursion(&mut self) -> Option<Code> {
        let (ty, name, turns) = (self.choices.below(BOOL), self.fresh_name("down"), self.choices.below(9));
        let [a, b, k] = [twin!("x"), twin!("y"), self.scalar_literal(ty)];
        let [first, second] = [(); 2].map(|()| self.unchecked_operator(ty));
        let call = twin!("$0(n - 1, y, $1)", name, self.operate(ty, &a, first, &b));
        let result = match self.choices.below(3) {
            0 => call,
            1 => self.operate(ty, &call, second, &a),
            _ => self.operate(ty, &k, second, &call),
        };
        let function = twin!(
            "\nfn $0(n: u8, x: $1, y: $1): $1 {\nif n == 0 { return x; }\nreturn $2;\n}\n",
            "$1 $0(u8 n, $1 x, $1 y) { return n == 0 ? x : $2; }",
            name,
            self.name(ty),
            result
        );
        self.hoisted += &function.tenon;
        let [x, y] = [(); 2].map(|()| self.value(ty));
        Some(twin!(
            "{ let r = $1(hide($2), $3, $4); note_$5(&r); }",
            "{ $0 $6 x = $3; $6 y = $4; $6 r = $1($2, x, y); note_$5(&r); }",
            function,
            name,
            turns,
            x,
            y,
            ty,
            self.name(ty)
        ))
    }

    fn poke(&mut self, ty: Ty) -> Code {
        let (body, cost) =
            self.in_frame(Frame { result: U64, fuel: 30, may_leave: true, ..Frame::default() }, |this| {
                this.declare_borrow(&twin!("self"), ty, true);
                this.declare(&twin!("given"), U64, false);
                this.body()
            });
        self.pokable.push((ty, cost));
        twin!(
            "\nimpl Poke for $0 {\nfn poke(&+self, given: u64): u64 {\n$1}\n}\n",
            "\nstatic u64 poke_$0($0 *self, u64 given) {\n$1}\n",
            self.name(ty),
            body
        )
    }

    pub fn main(&mut self) -> Code {
        let (body, _) = self.in_frame(Frame { fuel: 40 + 32 * self.size, ..Frame::default() }, |this| {
            let mut body = this.several(97, 6 + 3 * this.size, |this| twin!("$0show();\n", this.statement()));
            // Add the remaining variables to the digest, so that the optimiser cannot remove them.
            for (index, variable) in this.frame.variables.iter().enumerate() {
                if variable.lock < Lock::NoUse && this.frame.moved.iter().all(|moved| moved.variable != index) {
                    body.push(twin!("note_$0(&$1);\n", "note_$0($1);\n", variable.ty, variable.code));
                }
            }
            if this.choices.chance(20) {
                body.push(twin!("show();\n$0\n", this.doomed_kernel()));
            }
            body
        });
        twin!("\n@noinline\npub fn main() {\n{\n$0}\nshow();\n}\n", "\nint main(void) {\n{\n$0}\nshow();\n}\n", body)
    }

    pub fn can_afford(&self, cost: usize) -> bool {
        self.frame.cost + self.frame.repeats * cost <= MAX_COST * if self.frame.may_leave { 1 } else { 5 }
    }

    /// A call that gives the wanted type, or any.
    pub fn call(&mut self, wanted: Option<Ty>) -> Option<(Code, Ty)> {
        let suits = |it: &(usize, &Callable)| {
            !it.1.is_busy && wanted.is_none_or(|ty| ty == it.1.result) && self.can_afford(it.1.cost)
        };
        let suitable: Vec<_> = self.callables.iter().enumerate().filter(suits).collect();
        let (position, callee) =
            self.choices.pick_by(suitable, |it| it.1.key).map(|(position, callee)| (position, callee.clone()))?;
        self.frame.cost += self.frame.repeats * callee.cost;
        self.callables[position].is_busy = callee.is_closure;
        let (mut spares, mut owners) = (Code::default(), Code::default());
        let arguments = self.scope(|this| {
            let argument = |(index, &(used, ty)): (usize, &(Use, Ty))| {
                if used == Use::Move {
                    let value = this.value(ty);
                    owners.push(twin!("OWN($0) a$1 = $2; ", this.name(ty), index, value));
                    return twin!("$0", "TAKE(&a$1)", value, index);
                }
                let borrow = this.node(|this| this.borrow(used, ty, &mut spares));
                let is_slice = matches!(this.kind(ty), Kind::Slice(_));
                owners.push(twin!("__auto_type a$0 = $1; ", index, borrow));
                twin!("$0", "$2a$1", borrow, index, if is_slice { "&" } else { "" })
            };
            Code::list(callee.parameters.iter().enumerate().map(argument))
        });
        self.callables[position].is_busy = false;
        let call = twin!("$0($1)", "({ $2$0($1); })", callee.name, arguments, owners);
        Some((
            if spares.tenon.is_empty() { call } else { twin!("({ $0$1 })", "({ $0$1; })", spares, call) },
            callee.result,
        ))
    }

    /// Borrows a place until the end of the scope, or a new variable if none fits. In C, a slice is passed as a struct
    /// and any other borrow as a pointer.
    fn borrow(&mut self, used: Use, ty: Ty, spares: &mut Code) -> Code {
        let (whole, sign) =
            (if let Kind::Slice(of) = self.kind(ty) { of } else { ty }, if used == Use::Write { "&+" } else { "&" });
        let (subject, start) = match self.find_place(used, |_, place| place.ty == ty || place.ty == whole) {
            Some(place) => {
                let subject = self.spell(&place);
                let start = (whole != ty && self.choices.chance(50)).then(|| self.index(&place, &subject));
                self.lock(&place, if used == Use::Write { Lock::NoUse } else { Lock::NoWrite });
                (subject, start)
            }
            None => {
                let name = self.fresh_name("spare");
                spares.push(twin!(
                    "var $0: $1 = $2; ",
                    "OWN($1) $0 = $2; ",
                    name,
                    self.name(whole),
                    self.constant(whole)
                ));
                (twin!("$0", "(&$0)", name), None)
            }
        };
        if whole == ty {
            return twin!("$0$1", "$1", sign, subject);
        }
        let start = start.map_or(twin!("", "0"), |start| twin!("[$0..]", "$0", start));
        twin!(
            "$0$1$2",
            "({ __auto_type p = $1; u32 i = AT($2, p->length + 1); ($3){ .length = p->length - i, .items = p->items + i }; })",
            sign,
            subject,
            start,
            self.name(ty)
        )
    }

    /// In C it is a nested function, which sees copies of what is captured by value.
    pub fn closure(&mut self) -> Option<Code> {
        let (name, by_move) = (self.fresh_name("closure"), self.choices.chance(40));
        let (mut captures, mut copies, mut first) = (Vec::<Variable>::new(), Code::default(), Code::default());
        let is_whole = |this: &Self, place: &super::places::Place| {
            place.steps.is_empty() && this.frame.variables[place.variable].owned_at.is_some()
        };
        let mut captured = Vec::new();
        for turn in 0..4 {
            let used = [if by_move { Use::Move } else { Use::Write }, Use::Read][usize::from(turn > 0)];
            let suits = |this: &Self, place: &_| {
                is_whole(this, place) && !captured.contains(place) && (turn == 0 || this.types[place.ty].is_copy)
            };
            let Some(place) = self.find_place(used, suits) else { continue };
            let mut variable =
                Variable { owned_at: None, lock: Lock::Free, ..self.frame.variables[place.variable].clone() };
            if used == Use::Write {
                self.lock(&place, Lock::NoUse);
            } else {
                let (copy, is_copy) = (self.fresh_name("captured"), self.types[place.ty].is_copy);
                copies.push(twin!(
                    "OWN($0) $1 = $2($3); ",
                    self.name(place.ty),
                    copy,
                    if is_copy { "*" } else { "TAKE" },
                    variable.code
                ));
                variable.code.c = format!("(&{})", copy.c);
                variable.is_writable &= by_move;
                if !is_copy {
                    first = twin!("note_$0(&$1);\n", "note_$0($1);\n", place.ty, variable.code);
                    self.frame.moved.push(place.clone());
                }
            }
            captures.push(variable);
            captured.push(place);
        }
        let (parameters, result) = (self.node(|this| this.parameters(2)), self.any_type());
        let frame = Frame {
            result,
            variables: captures,
            fuel: 25,
            depth: self.frame.depth,
            may_leave: true,
            ..Frame::default()
        };
        let (((list, owners), body), cost) =
            self.in_frame(frame, |this| (this.declare_parameters(&parameters), this.body()));
        let literal =
            twin!("$0fn($1): $2 {\n$3$4}", if by_move { "move " } else { "" }, list, self.name(result), first, body);
        let value = if self.choices.chance(40) { twin!("hide($0)", literal) } else { literal };
        let code = twin!(
            "var $0 = $1;",
            "$2$3 $0($4) {\n$5$6$7}",
            name,
            value,
            copies,
            self.name(result),
            list,
            owners,
            first,
            body
        );
        self.add_callable(name, parameters, result, cost, true);
        Some(code)
    }

    /// A `move fn` that takes some variables, and that may never be called.
    pub fn move_closure(&mut self) -> Option<Code> {
        let (is_called, name, result) = (self.value(BOOL), self.fresh_name("closure"), self.any_type());
        let (mut taken, mut captures, mut first) = (Vec::new(), Code::default(), Code::default());
        for _ in 0..=self.choices.below(3) {
            let suits =
                |this: &Self, place: &super::places::Place| place.steps.is_empty() && !this.types[place.ty].is_copy;
            let Some(place) = self.find_place(Use::Move, suits) else { break };
            let (capture, local, ty) = (self.fresh_name("captured"), self.fresh_name("v"), self.name(place.ty));
            let variable = self.spell(&place);
            // Captures are dropped first to last, and C's variables last to first.
            captures = twin!("", "OWN($0) $1 = TAKE($2); $3", ty, capture, variable, captures);
            first.push(twin!("var $1 = move $2;\n", "OWN($0) $1 = TAKE(&$3);\n", ty, local, variable, capture));
            taken.push((local, place.ty));
            self.frame.moved.push(place);
        }
        let frame = Frame { result, fuel: 25, depth: self.frame.depth, may_leave: true, ..Frame::default() };
        let (body, cost) = self.in_frame(frame, |this| {
            taken.iter().for_each(|(local, ty)| this.declare(local, *ty, true));
            this.body()
        });
        self.frame.cost += self.frame.repeats * cost;
        Some(twin!(
            "$0($1, fn(): $2 {\n$3$4}, |r| note_$5(r));",
            "{ truth c = $1; $6$2 $7(void) {\n$3$4} if (c) { OWN($2) r = $7(); note_$5(&r); } }",
            self.choices.pick(&["once", "once_inline", "once_hidden"]),
            is_called,
            self.name(result),
            first,
            body,
            result,
            captures,
            name
        ))
    }

    pub fn virtual_call(&mut self) -> Option<Code> {
        let affordable: Vec<_> = self.pokable.iter().copied().filter(|it| self.can_afford(it.1)).collect();
        let [first, second] = [(); 2].map(|()| self.choices.pick_by(&affordable, |it| it.0 as u64).copied());
        let sides = [first?, second?];
        self.frame.cost += self.frame.repeats * sides[0].1.max(sides[1].1);
        let (condition, mut spares) = (self.value(BOOL), Code::default());
        self.scope(|this| {
            let [a, b] = sides.map(|side| this.borrow(Use::Write, side.0, &mut spares));
            let [first, second] = sides.map(|side| this.name(side.0));
            Some(twin!(
                "{ $0let (c, a, b) = ($1, $2, $3); let any: &+dyn Poke = if c { a } else { b }; note(any.poke($4)); }",
                "{ $0truth c = $1; $5 *a = $2; $6 *b = $3; u64 n = $4; note(c ? poke_$5(a, n) : poke_$6(b, n)); }",
                spares,
                condition,
                a,
                b,
                this.value(U64),
                first,
                second
            ))
        })
    }
}
