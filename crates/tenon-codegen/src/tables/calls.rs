//! The table from which the runtime prints a backtrace. `std/core/backtrace.tn` is its reader.
//!
//! A header of words says how frames are linked and where the code lies. The rest is LEB128 numbers, and names that
//! each end with a NUL. A function's record is made by itself, in parallel with the others.
//!
//! ```text
//! header    names, offset of the return address, offset of the link, mask of an address, section..., 0, 0
//! section   start, size, records
//! records   (gap, code size, record size, record)..., 0, 0
//! record    0 or where the frame is linked + 1, size of the scopes, scope..., call...
//! scope     name, file, line, 0 or the caller's scope + 1, caller's line
//! call      distance from the last call, scope + 1 or 0 where a backtrace ends, line
//! ```
//!
//! A scope is the function itself or a call that was inlined, and is named by its offset among the scopes. Lines in it
//! count from its own, doubled, and odd if they lie before it.

use std::borrow::Cow;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use tenon_base::{FileId, OptLevel, Platform};
use tenon_image::{Object, RelocationKind, SectionKind, SymbolId};
use tenon_ir::{Instruction, Module, Op, Origin, ScopeId};

use super::{Inlining, place};
use crate::emit::{CallKind, CallSite};
use crate::{CompiledFunction, FrameStep};

/// How the runtime walks from a frame to its caller's. Offsets are from the frame pointer.
#[derive(Clone, Copy)]
pub struct FrameChain {
    pub return_address: i64,
    /// Where the caller's frame pointer is saved.
    pub link: i64,
    /// The bits of a saved return address that belong to the address.
    pub address_mask: i64,
}

/// Small programs on a chip leave the names to `addr2line`.
pub fn has_call_names(platform: Platform, level: OptLevel) -> bool {
    level != OptLevel::Size || !matches!(platform, Platform::Esp | Platform::Bare)
}

/// Defines `header`, once all code has its place. Gives the size of the records and names.
pub fn add(
    object: &mut Object,
    (header, section_name): (SymbolId, Option<&str>),
    module: &Module,
    level: OptLevel,
    chain: FrameChain,
    functions: &[CompiledFunction],
) -> u64 {
    let functions = if has_call_names(module.target.platform, level) { functions } else { &[] };
    let (offsets, names) = gather_names(module, functions);
    let record = |function| Record::new(module, &offsets, function).write();
    let records: Vec<Vec<u8>> = functions.par_iter().map(record).collect();

    let code: Vec<_> = object.sections.ids().filter(|&id| object.sections[id].kind == SectionKind::Code).collect();
    let (mut bytes, mut starts) = (names, Vec::new());
    for &section in &code {
        starts.push(bytes.len());
        let mut end = 0;
        for (function, record) in functions.iter().zip(&records) {
            let at = place(object, function.symbol);
            if at.section == section {
                push_all(&mut bytes, [at.offset - end, at.size, record.len() as u64]);
                bytes.extend(record);
                end = at.offset + at.size;
            }
        }
        push_all(&mut bytes, [0, 0]);
    }
    let constants = object.section(SectionKind::ReadOnly, section_name);
    let (tables, size) =
        (object.append(constants, &bytes, 1), if functions.is_empty() { 0 } else { bytes.len() as u64 });

    let FrameChain { return_address, link, address_mask } = chain;
    let mut words = vec![(Some(tables), 0), (None, return_address), (None, link), (None, address_mask)];
    for (section, start) in code.into_iter().zip(starts) {
        let size = object.sections[section].size as i64;
        words.extend([(Some(object.start_of(section)), 0), (None, size), (Some(tables), start as i64)]);
    }
    words.extend([(None, 0); 2]);
    let word = module.target.word_bytes() as usize;
    let plain = |&(symbol, value): &(Option<SymbolId>, i64)| if symbol.is_some() { 0 } else { value };
    let bytes: Vec<u8> = words.iter().flat_map(|it| plain(it).to_le_bytes().into_iter().take(word)).collect();
    let kind = if module.target.is_chip() { SectionKind::ReadOnly } else { SectionKind::ReadOnlyPointers };
    let section = object.section(kind, section_name);
    object.define(header, section, &bytes, bytes.len() as u64, word as u64);
    for (index, (symbol, addend)) in words.into_iter().enumerate() {
        symbol
            .into_iter()
            .for_each(|to| object.refer(header, (index * word) as u64, RelocationKind::Pointer, to, addend));
    }
    size
}

/// The function's calls. On a board, a statement whose access may fault counts as one too, which ends where it does.
pub(super) fn sites<'a>(module: &Module, function: &'a CompiledFunction) -> Cow<'a, [CallSite]> {
    let Some(body) = module.bodies[function.function].as_ref().filter(|_| module.target.board.is_some()) else {
        return Cow::Borrowed(&function.calls);
    };
    let is_users = |origin: Origin| {
        module.sources.file_at(origin.position).is_some_and(|it| !module.sources.file(it).name.starts_with("std/"))
    };
    let may_fault = |instruction: &&Instruction| match instruction.op {
        Op::Load { address, .. } | Op::Store { address, .. } => {
            !matches!(body.op(address), Op::SlotAddress(_) | Op::GlobalAddress(_)) && is_users(instruction.origin)
        }
        _ => false,
    };
    let accesses: FxHashSet<Origin> = body.values.iter().filter(may_fault).map(|it| it.origin).collect();
    let ranges = function.origins.windows(2).filter(|pair| accesses.contains(&pair[0].1));
    let site = |pair: &[(u32, Origin)]| CallSite {
        end: pair[1].0,
        kind: CallKind::Trap,
        callee: None,
        origin: pair[0].1,
        framed: true,
        pushed: 0,
    };
    let mut sites: Vec<CallSite> = function.calls.iter().copied().chain(ranges.map(site)).collect();
    sites.sort_by_key(|site| site.end);
    sites.dedup_by_key(|site| site.end);
    Cow::Owned(sites)
}

/// The names of the functions, and of what is inlined around their calls.
fn gather_names<'a>(module: &'a Module, functions: &'a [CompiledFunction]) -> (FxHashMap<&'a str, u32>, Vec<u8>) {
    let (mut offsets, mut bytes, mut seen) = (FxHashMap::default(), Vec::new(), Vec::new());
    let mut add = |name: &'a str| {
        offsets.entry(name).or_insert_with(|| {
            bytes.extend(name.bytes().chain([0]));
            (bytes.len() - name.len() - 1) as u32
        });
    };
    for function in functions {
        add(name_of(module, function, None));
        let inlining = Inlining::of(module, function);
        seen.clear();
        seen.resize(inlining.scopes.len(), false);
        for call in sites(module, function).iter() {
            inlining
                .unseen_around(call.origin, &mut seen)
                .for_each(|scope| add(name_of(module, function, Some(scope))));
        }
    }
    (offsets, bytes)
}

/// A backtrace leaves `@runtime` functions out, and names one only if the stack overflows in it. So they share a name.
fn name_of<'a>(module: &'a Module, function: &'a CompiledFunction, scope: Option<ScopeId>) -> &'a str {
    let (own, scopes) = (&module.functions[function.function], Inlining::of(module, function).scopes);
    let (name, is_runtime) =
        scope.map_or((&own.name, own.is_runtime), |id| (&scopes[id].callee, scopes[id].is_runtime));
    if is_runtime { "the runtime" } else { name }
}

fn push_all(bytes: &mut Vec<u8>, numbers: impl IntoIterator<Item = u64>) {
    for number in numbers {
        gimli::leb128::write::Leb128::unsigned(number).bytes().iter().for_each(|&byte| bytes.push(byte));
    }
}

struct Record<'a> {
    module: &'a Module,
    names: &'a FxHashMap<&'a str, u32>,
    function: &'a CompiledFunction,
    inlining: Inlining<'a>,
    scopes: Vec<u8>,
    /// The offset and the line of each scope that has been written.
    written: FxHashMap<(Option<ScopeId>, Option<FileId>), (u64, u32)>,
}

impl<'a> Record<'a> {
    fn new(module: &'a Module, names: &'a FxHashMap<&'a str, u32>, function: &'a CompiledFunction) -> Record<'a> {
        let inlining = Inlining::of(module, function);
        Record { module, names, function, inlining, scopes: Vec::new(), written: FxHashMap::default() }
    }

    fn write(mut self) -> Vec<u8> {
        let function = self.function;
        // The first scope is the function's own, for a stack overflow.
        let own = &self.module.functions[function.function];
        self.locate(Origin::at(if own.is_runtime { 0 } else { own.position }));
        let (mut calls, mut last) = (Vec::new(), 0);
        for call in sites(self.module, function).iter().filter(|call| call.kind != CallKind::Tail) {
            let origin = match call.origin.scope {
                scope if self.inlining.shows(scope) => Some(call.origin),
                scope => scope.and_then(|scope| self.inlining.caller(scope)),
            };
            let [scope, line] = match origin.filter(|&origin| !self.inlining.is_runtime(origin)) {
                _ if call.callee.is_some_and(|callee| self.module.functions[callee].is_outermost) => [0, 0],
                Some(origin) => {
                    let [scope, line] = self.locate(origin);
                    [scope + 1, line]
                }
                None => continue,
            };
            push_all(&mut calls, [u64::from(call.end - last), scope, line]);
            last = call.end;
        }
        let linked = function.frame.steps.iter().find(|(_, step)| matches!(step, FrameStep::FramePointerAt { .. }));
        let mut record = Vec::with_capacity(self.scopes.len() + calls.len() + 4);
        push_all(&mut record, [linked.map_or(0, |&(offset, _)| u64::from(offset) + 1), self.scopes.len() as u64]);
        record.extend(self.scopes.iter().chain(&calls));
        record
    }

    /// The scope and the line of an origin, as the table holds them.
    fn locate(&mut self, origin: Origin) -> [u64; 2] {
        let at = self.module.sources.locate_line(origin.position);
        let (key, line) = ((origin.scope, at.map(|at| at.0)), at.map_or(0, |at| at.1));
        let (offset, base) = self.written.get(&key).copied().unwrap_or_else(|| {
            let caller = origin
                .scope
                .and_then(|scope| self.inlining.caller(scope))
                .filter(|&call| !self.inlining.is_runtime(call));
            let caller = caller.map(|call| self.locate(call));
            let name = name_of(self.module, self.function, origin.scope);
            let offset = self.scopes.len() as u64;
            push_all(&mut self.scopes, [self.names[name], key.1.map_or(0, |file| file.0), line].map(u64::from));
            match caller {
                Some([scope, line]) => push_all(&mut self.scopes, [scope + 1, line]),
                None => self.scopes.push(0),
            }
            self.written.insert(key, (offset, line));
            (offset, line)
        });
        [offset, u64::from(line.abs_diff(base)) * 2 + u64::from(line < base)]
    }
}
