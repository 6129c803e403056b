//! Calls, checks and terminators.

use tenon_ir::{Body, Call, Condition, Edge, Helper, Switch, Terminator, TrapKind, Type, Value};

use super::carriers::{Plan, carriers};
use super::{Parts, Rewriter, Wide, is_wide};

impl Rewriter<'_> {
    pub(super) fn receive_parameters(&mut self) {
        let carriers = Plan::of(self.native_ops, self.signature).arguments;
        let carried: Vec<_> = carriers.iter().map(|carrier| self.ir.block_parameter(Body::ENTRY, carrier.ty)).collect();
        self.receive(&carriers, &carried, self.old.parameters());
    }

    fn call_operands(&mut self, call: Call, results: impl Iterator<Item = Type>) -> (Value, Vec<Value>, Plan) {
        let (old, arguments) = (self.old, self.old.list(call.arguments));
        let types = arguments.iter().map(|&argument| old.ty(argument));
        let plan = Plan::new(self.native_ops, types, results, call.foreign.map(|id| old.foreign(id)));
        (self.one(call.callee), self.send(&plan.arguments, arguments), plan)
    }

    pub(super) fn call(&mut self, value: Value, call: Call) {
        let (old, results) = (self.old, self.old.results(value).collect::<Vec<_>>());
        let (callee, arguments, plan) = self.call_operands(call, results.iter().map(|&result| old.ty(result)));
        let types: Vec<_> = plan.results.iter().map(|carrier| carrier.ty).collect();
        let carried = self.ir.call(callee, &arguments, &types, plan.foreign.as_ref());
        self.receive(&plan.results, &carried, &results);
    }

    /// Calls a library helper. Floats are passed and returned as integers.
    pub(super) fn help(&mut self, helper: Helper, arguments: &[Parts], result: Type) -> Parts {
        let Some(function) = self.module.runtime.helpers[helper as usize] else {
            self.missing = Some(helper);
            return self.each_part(result, |this, ty| this.ir.undefined(ty));
        };
        let arguments: Vec<_> = arguments.iter().flat_map(|parts| parts.iter()).collect();
        let types: Vec<_> = carriers(self.native_ops, [result].into_iter(), None).iter().map(|it| it.ty).collect();
        let callee = self.ir.function_address(function);
        match self.ir.call(callee, &arguments, &types, None)[..] {
            [low, high] => Parts::Two(Wide { low, high }),
            ref only => Parts::One(only[0]),
        }
    }

    pub(super) fn check(&mut self, condition: Condition, left: Value, right: Value, trap: TrapKind) {
        let (first, second) = (self.one(left), self.one(right));
        if !is_wide(self.old.ty(left)) {
            return self.ir.check(condition, first, second, trap);
        }
        let fails = self.comparison(condition.negated(), left, right);
        if !trap.has_details() {
            return self.trap_if(fails, trap);
        }
        let (fails, failed, passed) = (self.truth(fails), self.ir.block(), self.ir.block());
        self.ir.branch(fails, failed, passed);
        self.ir.switch_to(failed);
        self.ir.trap(trap, Some([first, second]));
        self.ir.switch_to(passed);
    }

    fn edge(&mut self, edge: &Edge) -> Edge {
        let old = self.old;
        let arguments: Vec<_> =
            old.list(edge.arguments).iter().flat_map(|&argument| self.parts(argument).iter()).collect();
        self.ir.edge(edge.block, &arguments)
    }

    pub(super) fn rewrite_terminator(&mut self, terminator: &Terminator) {
        let rewritten = match terminator {
            Terminator::Jump(edge) => Terminator::Jump(self.edge(edge)),
            Terminator::Branch { condition, edges } => {
                Terminator::Branch { condition: self.one(*condition), edges: edges.map(|edge| self.edge(&edge)) }
            }
            Terminator::Switch(switch) => match self.parts(switch.value) {
                Parts::One(value) => self.switch(switch, value, 0..switch.cases.len()),
                Parts::Two(value) => return self.wide_switch(switch, value),
            },
            Terminator::Return(values) => {
                let values = self.send(&Plan::of(self.native_ops, self.signature).results, self.old.list(*values));
                return self.ir.return_values(&values);
            }
            Terminator::TailCall(call) => {
                let (callee, arguments, plan) = self.call_operands(*call, self.signature.results.iter().copied());
                return self.ir.tail_call(callee, &arguments, plan.foreign.as_ref());
            }
            &Terminator::Trap { kind, details } => {
                Terminator::Trap { kind, details: details.map(|details| details.map(|detail| self.one(detail))) }
            }
            Terminator::Unreachable => Terminator::Unreachable,
        };
        self.ir.terminate(rewritten);
    }

    /// A switch on the low words of some of the cases.
    fn switch(&mut self, old: &Switch, value: Value, cases: std::ops::Range<usize>) -> Terminator {
        let edges = cases.clone().chain([old.cases.len()]).map(|index| self.edge(&old.edges[index])).collect();
        let cases = old.cases[cases].iter().map(|&case| case & Type::I32.mask()).collect();
        Terminator::Switch(Box::new(Switch { value, cases, edges }))
    }

    /// Switches on the high word, and then on the low one.
    fn wide_switch(&mut self, old: &Switch, value: Wide) {
        let groups: Vec<_> =
            old.cases.chunk_by(|a, b| a >> 32 == b >> 32).map(|group| (group, self.ir.block())).collect();
        let cases = groups.iter().map(|(group, _)| group[0] >> 32).collect();
        let edges =
            groups.iter().map(|&(_, block)| Edge::to(block)).chain([self.edge(&old.edges[old.cases.len()])]).collect();
        self.ir.terminate(Terminator::Switch(Box::new(Switch { value: value.high, cases, edges })));
        let mut first = 0;
        for (group, block) in groups {
            self.ir.switch_to(block);
            let terminator = self.switch(old, value.low, first..first + group.len());
            self.ir.terminate(terminator);
            first += group.len();
        }
    }
}
