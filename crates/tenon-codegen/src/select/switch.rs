//! Selects a switch: jump tables where the cases are dense, and a binary search between the dense parts.

use rustc_hash::FxHashMap;
use tenon_base::OptLevel;
use tenon_ir::{Condition, Edge, Switch, Terminator};

use super::{Select, Selector};
use crate::machine::{IndexRange, VReg};

/// Up to this many tests in a row beat both a search and a table.
const MAX_LINEAR: usize = 3;

/// Consecutive values that take the same edge.
#[derive(Clone, Copy)]
struct Case {
    low: u64,
    high: u64,
    edge: usize,
}

struct Search<'a> {
    edges: &'a [Edge],
    /// The default edge, or `None` if it is unreachable.
    default: Option<usize>,
    /// Zero-extended to a word.
    value: VReg,
}

impl<C: Select> Selector<'_, C> {
    pub(super) fn select_switch(&mut self, switch: &Switch) {
        let body = self.body;
        let last = switch.cases.len();
        let target = &body[switch.edges[last].block];
        let impossible = target.instructions.is_empty() && target.terminator == Terminator::Unreachable;
        let default = (!impossible).then_some(last);

        let key = |edge: usize| (switch.edges[edge].block, body.list(switch.edges[edge].arguments));
        let mut distinct = FxHashMap::from_iter([(key(last), last)]);
        let mut cases: Vec<Case> = Vec::new();
        for (index, &value) in switch.cases.iter().enumerate() {
            let edge = *distinct.entry(key(index)).or_insert(index);
            match cases.last_mut() {
                _ if edge == last => {}
                Some(previous) if previous.edge == edge && previous.high + 1 == value => previous.high = value,
                _ => cases.push(Case { low: value, high: value, edge }),
            }
        }
        if cases.is_empty() {
            self.jump(&switch.edges[last]);
            return self.end_block(1.0);
        }
        let search = Search { edges: &switch.edges, default, value: self.extended(switch.value, false) };
        self.search(&search, &cases, 1.0);
    }

    fn search(&mut self, search: &Search, cases: &[Case], share: f32) {
        if cases.len() <= MAX_LINEAR {
            return self.test_in_turn(search, cases, share);
        }
        let entries_per_case = if self.context.level == OptLevel::Size || self.declaration.cold { 3 } else { 12 };
        if cases[cases.len() - 1].high - cases[0].low < cases.len() as u64 * entries_per_case {
            return self.use_table(search, cases, share);
        }
        // Splitting at the widest gap near the middle keeps dense clusters together.
        let middle = cases.len().div_ceil(4)..=cases.len() * 3 / 4;
        let gap =
            |&cut: &usize| (cases[cut].low - cases[cut - 1].high, std::cmp::Reverse(cut.abs_diff(cases.len() / 2)));
        let cut = middle.max_by_key(gap).unwrap_or(cases.len() / 2);
        C::branch_on_constant(self, Condition::UnsignedLess, search.value, cases[cut].low);
        let edges = [self.add_inner_edge(), self.add_inner_edge()];
        self.end_block(share);
        for (edge, half) in edges.into_iter().zip([&cases[..cut], &cases[cut..]]) {
            self.continue_from(edge);
            self.search(search, half, share / 2.0);
        }
    }

    fn test_in_turn(&mut self, search: &Search, cases: &[Case], share: f32) {
        let (tested, otherwise) = match search.default {
            Some(default) => (cases, default),
            None => (&cases[..cases.len() - 1], cases[cases.len() - 1].edge),
        };
        if tested.is_empty() {
            self.jump(&search.edges[otherwise]);
            self.end_block(share);
        }
        for (index, case) in tested.iter().enumerate() {
            if case.low == case.high {
                C::branch_on_constant(self, Condition::Equal, search.value, case.low);
            } else {
                let distance = self.distance_from(search, case.low);
                C::branch_on_constant(self, Condition::UnsignedLessEqual, distance, case.high - case.low);
            }
            self.add_edge(&search.edges[case.edge]);
            if index + 1 == tested.len() {
                self.add_edge(&search.edges[otherwise]);
                self.end_block(share);
            } else {
                let next = self.add_inner_edge();
                self.end_block(share);
                self.continue_from(next);
            }
        }
    }

    fn use_table(&mut self, search: &Search, cases: &[Case], share: f32) {
        // A few extra table entries are cheaper than subtracting the lowest case.
        let low = if cases[0].low < 4 { 0 } else { cases[0].low };
        let span = cases[cases.len() - 1].high - low;
        let index = self.distance_from(search, low);
        if let Some(default) = search.default {
            C::branch_on_constant(self, Condition::UnsignedLessEqual, index, span);
            let within = self.add_inner_edge();
            self.add_edge(&search.edges[default]);
            self.end_block(share);
            self.continue_from(within);
        }
        let start = self.out.table_entries.len();
        let mut numbers = FxHashMap::default();
        let mut remaining = cases.iter().peekable();
        for value in low..=low + span {
            remaining.next_if(|case| case.high < value);
            let case = remaining.peek().filter(|case| case.low <= value);
            let edge = case.map(|case| case.edge).or(search.default).unwrap_or(cases[0].edge);
            let next = numbers.len() as u32;
            let number = *numbers.entry(edge).or_insert(next);
            if number == next {
                self.add_edge(&search.edges[edge]);
            }
            self.out.table_entries.push(number);
        }
        C::jump_through_table(self, index, IndexRange::new(start, self.out.table_entries.len()));
        self.end_block(share);
    }

    fn distance_from(&mut self, search: &Search, low: u64) -> VReg {
        if low == 0 { search.value } else { C::subtract_constant(self, search.value, low) }
    }
}
