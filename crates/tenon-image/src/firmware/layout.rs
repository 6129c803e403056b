//! Where everything lies in a board's flash and RAM.
//!
//! ```text
//! flash   boot block | vectors | code | constants | the first values of the variables
//! RAM     stack | variables | zeroed variables | heap
//! ```
//!
//! The stack is lowest, so an overflow runs into the guard under it and never into data.

use object::elf;
use object::write::elf::{ProgramHeader, Writer};
use tenon_base::{Board, IdVec, Region};

use super::formats::BOOT_BLOCK;
use super::{Fact, Plan, VECTORS};
use crate::elf::Placement;
use crate::{Error, Object, Section, SectionId, SectionKind};

/// Twice the step in which a large frame touches its pages. The library knows it too.
const GUARD_BYTES: u64 = 8 << 10;
/// The least for a stack that has no bound.
const LEAST_STACK: u64 = 1 << 10;
const STACK_ALIGN: u64 = 16;
const USERS_SHOWN: usize = 8;

/// In bytes.
#[derive(Clone, Copy, Debug)]
pub struct Usage {
    pub flash: u64,
    pub variables: u64,
    pub stack: u64,
    /// What is set aside to report a fault, if there is no heap for that.
    pub fault_stack: u64,
    pub heap: u64,
}

/// In the order of their addresses.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    BootBlock,
    Vectors,
    Code,
    Constants,
    Variables,
    Zeroed,
    Unloaded,
}

fn part_of(section: &Section, board: &Board) -> Part {
    let name = section.name.as_deref().unwrap_or("");
    // A chip that reads its code over another bus runs it from RAM already.
    let is_for_ram = [".iram1", ".dram1"].iter().any(|it| name.starts_with(it)) && board.flash_as_data.is_none();
    match section.kind {
        SectionKind::Debug => Part::Unloaded,
        SectionKind::Zeroed => Part::Zeroed,
        _ if name == BOOT_BLOCK => Part::BootBlock,
        _ if name == VECTORS => Part::Vectors,
        SectionKind::Code if !is_for_ram => Part::Code,
        SectionKind::ReadOnly | SectionKind::ReadOnlyPointers if !is_for_ram => Part::Constants,
        _ => Part::Variables,
    }
}

pub(super) struct Layout {
    /// Where each section is while the program runs.
    pub addresses: IdVec<SectionId, u64>,
    /// Where its bytes lie from the start of flash, if it has any.
    offsets: IdVec<SectionId, Option<u64>>,
    /// How many of those bytes the CPU fetches as code.
    pub code_bytes: u64,
    pub stack_top: u64,
    pub facts: [(Fact, u64); 6],
    pub usage: Usage,
}

impl Layout {
    pub fn new(object: &Object, board: &Board, plan: Plan) -> Result<Layout, Error> {
        let part = |id: SectionId| part_of(&object.sections[id], board);
        let mut order: Vec<SectionId> = object.sections.ids().collect();
        order.sort_by_key(|&id| part(id));
        let (mut addresses, mut offsets) = (IdVec::filled(0, order.len()), IdVec::filled(None, order.len()));
        let of =
            |parts: std::ops::RangeInclusive<Part>| order.iter().copied().filter(move |&id| parts.contains(&part(id)));
        // Places the sections from `start` on, and gives their end as a whole number of words.
        let mut place = |parts, start: u64| {
            let end = of(parts).fold(start, |end, id| {
                addresses[id] = end.next_multiple_of(object.sections[id].align);
                addresses[id] + object.sections[id].size
            });
            end.next_multiple_of(4)
        };
        let (flash, as_data) = (board.flash.start, board.flash_as_data.unwrap_or(board.flash.start));
        let code_bytes = place(Part::BootBlock..=Part::Code, flash) - flash;
        let data_image = place(Part::Constants..=Part::Constants, as_data + code_bytes);
        let data_bytes = place(Part::Variables..=Part::Variables, 0);
        let variables = place(Part::Zeroed..=Part::Zeroed, data_bytes);
        let flash_bytes = data_image - as_data + data_bytes;
        if flash_bytes > board.flash.size {
            let users = largest(object, |id| part(id) <= Part::Variables, Vec::new());
            return Err(Error::DoesNotFit { memory: "flash", needed: flash_bytes, size: board.flash.size, users });
        }

        let align = of(Part::Variables..=Part::Zeroed).map(|id| object.sections[id].align).fold(STACK_ALIGN, u64::max);
        let (bottom, least_stack) = (stack_bottom(board), plan.stack.or(board.stack_size).unwrap_or(LEAST_STACK));
        let lowest = (bottom + least_stack).next_multiple_of(align);
        let needed = lowest + variables + plan.fault_stack - board.ram.start;
        if needed > board.ram.size {
            let others = [
                ("the stack", least_stack),
                ("the report of a fault", plan.fault_stack),
                ("the stack's guard", bottom - board.ram.start),
            ];
            let users = largest(object, |id| matches!(part(id), Part::Variables | Part::Zeroed), others.into());
            return Err(Error::DoesNotFit { memory: "RAM", needed, size: board.ram.size, users });
        }
        let spare = board.ram.size - needed;
        // What the heap does not need goes to the stack. If neither has a limit, they get half each.
        let more_stack = if !plan.has_heap {
            spare
        } else if plan.stack.or(board.stack_size).is_none() {
            spare / 2
        } else {
            0
        };
        let stack_top = lowest + more_stack / align * align;

        of(Part::BootBlock..=Part::Code).for_each(|id| offsets[id] = Some(addresses[id] - flash));
        of(Part::Constants..=Part::Constants).for_each(|id| offsets[id] = Some(addresses[id] - as_data));
        of(Part::Variables..=Part::Variables).for_each(|id| offsets[id] = Some(data_image - as_data + addresses[id]));
        of(Part::Variables..=Part::Zeroed).for_each(|id| addresses[id] += stack_top);
        let facts = [
            (Fact::StackTop, stack_top),
            (Fact::RamEnd, board.ram.end()),
            (Fact::StackBottom, bottom),
            (Fact::DataImage, data_image),
            (Fact::DataEnd, stack_top + data_bytes),
            (Fact::ZeroedEnd, stack_top + variables),
        ];
        let usage = Usage {
            flash: flash_bytes,
            variables,
            stack: plan.stack.unwrap_or(stack_top - bottom),
            fault_stack: if plan.has_heap { 0 } else { plan.fault_stack },
            heap: if plan.has_heap { board.ram.end() - stack_top - variables } else { 0 },
        };
        Ok(Layout { addresses, offsets, code_bytes, stack_top, facts, usage })
    }

    /// The bytes of flash, from its start.
    pub fn flash(&self, object: &Object) -> Result<Vec<u8>, Error> {
        let mut bytes = vec![0; self.usage.flash as usize];
        for (id, offset) in self.offsets.entries().filter_map(|(id, offset)| Some((id, (*offset)? as usize))) {
            let contents = object.relocated(id, self.addresses[id], |to| object.address(to.symbol, &self.addresses))?;
            bytes[offset..offset + contents.len()].copy_from_slice(&contents);
        }
        Ok(bytes)
    }

    /// Reserves an ELF file's program headers and contents, with a segment for each section that has bytes in flash.
    pub fn segments(
        &self,
        object: &Object,
        order: &[SectionId],
        writer: &mut Writer,
    ) -> (Vec<ProgramHeader>, IdVec<SectionId, Placement>) {
        let board = object.target.board.expect("only a board has images");
        let in_flash = |id: SectionId| self.offsets[id].filter(|_| object.sections[id].size > 0);
        writer.reserve_program_headers(order.iter().filter_map(|&id| in_flash(id)).count() as u32);
        let (mut segments, mut placements) = (Vec::new(), IdVec::filled(Placement::default(), order.len()));
        for &id in order {
            let (section, address) = (&object.sections[id], self.addresses[id]);
            let align = if section.bytes.is_empty() { 1 } else { section.align as usize };
            let offset = writer.reserve(section.bytes.len(), align) as u64;
            placements[id] = Placement { offset, address };
            let Some(at) = in_flash(id) else { continue };
            let start = board.flash_as_data.filter(|_| at >= self.code_bytes).unwrap_or(board.flash.start);
            let p_flags = match section.kind {
                SectionKind::Code => elf::PF_R | elf::PF_X,
                SectionKind::Data => elf::PF_R | elf::PF_W,
                _ => elf::PF_R,
            };
            let (p_filesz, p_memsz, p_align) = (section.size, section.size, section.align);
            segments.push(ProgramHeader {
                p_type: elf::PT_LOAD,
                p_flags,
                p_offset: offset,
                p_vaddr: address,
                p_paddr: start + at,
                p_filesz,
                p_memsz,
                p_align,
            });
        }
        segments.sort_by_key(|segment| segment.p_vaddr);
        (segments, placements)
    }
}

/// The guard lies just under the stack. It takes some RAM only if it cannot lie under that.
fn stack_bottom(board: &Board) -> u64 {
    let guard = Region { start: board.ram.start.saturating_sub(GUARD_BYTES), size: GUARD_BYTES };
    let mut flash =
        [board.flash.start].into_iter().chain(board.flash_as_data).map(|start| Region { start, ..board.flash });
    if guard.end() == board.ram.start && guard.start.is_multiple_of(GUARD_BYTES) && !flash.any(|it| it.overlaps(guard))
    {
        return board.ram.start;
    }
    board.ram.start.next_multiple_of(GUARD_BYTES) + GUARD_BYTES
}

/// The largest of `others` and of the symbols in some sections. Those with one name count together.
fn largest(object: &Object, is_counted: impl Fn(SectionId) -> bool, others: Vec<(&str, u64)>) -> Vec<(String, u64)> {
    let symbols = object
        .symbols
        .iter()
        .filter_map(|it| Some((&*it.name, it.definition.filter(|at| is_counted(at.section))?.size)));
    let mut sizes = std::collections::BTreeMap::new();
    for (name, size) in symbols.chain(others).filter(|user| user.1 > 0) {
        *sizes.entry(if name.is_empty() { "text and tables" } else { name }).or_insert(0) += size;
    }
    let mut users: Vec<(String, u64)> = sizes.into_iter().map(|(name, size)| (name.into(), size)).collect();
    users.sort_by_key(|user| std::cmp::Reverse(user.1));
    users.truncate(USERS_SHOWN);
    users
}
