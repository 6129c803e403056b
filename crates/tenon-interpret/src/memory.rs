//! An address space in which every access is checked.
//!
//! ```text
//! address = | cell size, as a power of two | cell number | offset |
//! ```
//!
//! An object fills at most the first half of its cell, so an access that strays finds nothing, and finding an object
//! takes two shifts. A freed cell waits in a queue before it is used again, so a dangling pointer finds it dead.

use std::collections::VecDeque;

use tenon_ir::{Align, FunctionId, GlobalId, Symbol, Type};

use crate::races::History;
use crate::{Halt, Stop, fault};

/// What bytes hold before they are written. It is neither a bool, a small tag nor an address.
pub(crate) const GARBAGE: u8 = 0xa5;
/// How many objects of the same size must be freed before an address is reused. This catches uses after free.
const QUARANTINE: usize = 4096;
/// About how many bytes of the host's an object takes besides its own.
const OVERHEAD: u64 = 64;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Kind {
    Function(FunctionId),
    Constant(GlobalId),
    Variable,
    Import(GlobalId),
    Slot,
    EndedSlot,
    DeadSlot,
    Block(Align),
    ReleasedBlock,
    Mapping,
    Unmapped,
}

impl Kind {
    #[inline]
    fn is_writable(self) -> bool {
        matches!(self, Kind::Variable | Kind::Slot | Kind::Block(_) | Kind::Mapping)
    }

    fn description(self) -> &'static str {
        match self {
            Kind::Function(_) => "a function",
            Kind::Constant(_) => "read-only data",
            Kind::Variable => "a global",
            Kind::Import(_) => "an imported global",
            Kind::Slot => "a stack slot",
            Kind::EndedSlot => "a stack slot that is not in use",
            Kind::DeadSlot => "the frame of a function that has returned",
            Kind::Block(_) => "a heap block",
            Kind::ReleasedBlock => "a released heap block",
            Kind::Mapping => "a mapping",
            Kind::Unmapped => "unmapped memory",
        }
    }
}

pub struct Object {
    pub kind: Kind,
    pub bytes: Vec<u8>,
    pub(crate) history: Option<Box<History>>,
}

#[derive(Default)]
struct Region {
    cells: Vec<Object>,
    free: VecDeque<usize>,
}

pub struct Memory {
    /// Indexed by the cell size's logarithm.
    regions: Vec<Region>,
    region_bits: u32,
    least_cell_bits: u32,
    used: u64,
    capacity: u64,
}

impl Memory {
    pub(crate) fn new(word: Type, capacity: u64) -> Memory {
        let (region_bits, least_cell_bits) = if word == Type::I64 { (46, 20) } else { (27, 7) };
        let regions = std::iter::repeat_with(Region::default).take(region_bits as usize).collect();
        Memory { regions, region_bits, least_cell_bits, used: 0, capacity }
    }

    /// How many bytes count towards the limit.
    pub fn used(&self) -> u64 {
        self.used
    }

    /// Leaves a cell of each size unused. After this, a run gives every object another address than it would have had.
    pub fn shift_addresses(&mut self) {
        for region in &mut self.regions {
            region.cells.push(Object { kind: Kind::Unmapped, bytes: Vec::new(), history: None });
        }
    }

    /// What lies at an address, and how far into it the address is.
    pub fn kind_at(&self, address: u64) -> Option<(Kind, usize)> {
        self.find(address).map(|(object, offset)| (object.kind, offset))
    }

    /// Makes an object, or nothing if memory is used up. A mapping is full of zeros, and any other of garbage.
    pub fn allocate(&mut self, kind: Kind, size: u64, align: Align) -> Option<u64> {
        let used = self.used.checked_add(size)?.checked_add(OVERHEAD).filter(|&used| used <= self.capacity)?;
        let cell_bits = (2 * size).max(align.bytes()).next_power_of_two().ilog2().max(self.least_cell_bits);
        let region = self.regions.get_mut(cell_bits as usize)?;
        let is_full = region.cells.len() >> (self.region_bits - cell_bits) != 0;
        let cell = if is_full || region.free.len() > QUARANTINE {
            region.free.pop_front()?
        } else {
            region.cells.push(Object { kind, bytes: Vec::new(), history: None });
            region.cells.len() - 1
        };
        let object = &mut region.cells[cell];
        object.kind = kind;
        if kind == Kind::Mapping {
            object.bytes = vec![0; size as usize];
        } else if size as usize > object.bytes.capacity() {
            object.bytes = vec![GARBAGE; size as usize];
        } else {
            object.bytes.resize(size as usize, GARBAGE);
        }
        self.used = used;
        Some(u64::from(cell_bits) << self.region_bits | (cell as u64) << cell_bits)
    }

    /// Frees the object at an address that `allocate` returned.
    pub fn free(&mut self, address: u64, remains: Kind) {
        let (region, cell, _) = self.split(address);
        let object = &mut self.regions[region].cells[cell];
        self.used -= object.bytes.len() as u64 + OVERHEAD;
        object.kind = remains;
        object.history = None;
        object.bytes.clear();
        object.bytes.shrink_to(256);
        self.regions[region].free.push_back(cell);
    }

    #[inline]
    fn split(&self, address: u64) -> (usize, usize, usize) {
        let region = address >> self.region_bits;
        let cell_bits = region % 64;
        let inside = address & ((1 << self.region_bits) - 1);
        (region as usize, (inside >> cell_bits) as usize, (inside & ((1 << cell_bits) - 1)) as usize)
    }

    /// The object whose cell holds an address, and the offset there.
    #[inline]
    fn find(&self, address: u64) -> Option<(&Object, usize)> {
        let (region, cell, offset) = self.split(address);
        Some((self.regions.get(region)?.cells.get(cell)?, offset))
    }

    /// The object that starts at an address.
    pub fn object(&mut self, address: u64) -> Option<&mut Object> {
        let (region, cell, offset) = self.split(address);
        self.regions.get_mut(region)?.cells.get_mut(cell).filter(|_| offset == 0)
    }

    /// What threads have done to the object at an address, and the offset there. `None` if nobody may write to it.
    pub(crate) fn history(&mut self, address: u64) -> Option<(&mut History, usize)> {
        let (region, cell, offset) = self.split(address);
        let object = self.regions.get_mut(region)?.cells.get_mut(cell).filter(|object| object.kind.is_writable())?;
        Some((object.history.get_or_insert_default(), offset))
    }

    #[inline]
    pub fn read(&self, address: u64, size: u64) -> Result<&[u8], Stop> {
        self.find(address)
            .filter(|(object, _)| object.kind.is_writable() || matches!(object.kind, Kind::Constant(_)))
            .and_then(|(object, offset)| object.bytes.get(offset..)?.get(..size as usize))
            .or((size == 0).then_some(&[]))
            .ok_or_else(|| self.refusal("read", address, size))
    }

    #[inline]
    pub fn write(&mut self, address: u64, size: u64) -> Result<&mut [u8], Stop> {
        if size == 0 {
            return Ok(&mut []);
        }
        let fits = |(object, offset): (&Object, usize)| {
            object.kind.is_writable() && object.bytes.len().saturating_sub(offset) as u64 >= size
        };
        if !self.find(address).is_some_and(fits) {
            return Err(self.refusal("write", address, size));
        }
        let (region, cell, offset) = self.split(address);
        Ok(&mut self.regions[region].cells[cell].bytes[offset..][..size as usize])
    }

    #[inline]
    pub fn load(&self, address: u64, ty: Type) -> Result<u64, Stop> {
        Ok(match *self.read(address, ty.bytes().into())? {
            [a, b, c, d, e, f, g, h] => u64::from_le_bytes([a, b, c, d, e, f, g, h]),
            [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
            ref bytes => bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)),
        })
    }

    #[inline]
    pub fn store(&mut self, address: u64, ty: Type, bits: u64) -> Result<(), Stop> {
        let place = self.write(address, ty.bytes().into())?;
        place.iter_mut().zip(bits.to_le_bytes()).for_each(|(to, byte)| *to = byte);
        Ok(())
    }

    /// Reads up to a NUL.
    pub fn c_string(&self, address: u64) -> Result<&[u8], Stop> {
        let mut length = 0;
        while self.load(address + length, Type::I8)? != 0 {
            length += 1;
        }
        self.read(address, length)
    }

    /// Says what lies at an address.
    pub fn describe(&self, address: u64) -> String {
        match self.find(address) {
            None => format!("address {address:#x}, which is in no object"),
            Some((object, offset)) if object.bytes.is_empty() => {
                format!("offset {offset} of {}", object.kind.description())
            }
            Some((object, offset)) => {
                format!("offset {offset} of {} ({} bytes)", object.kind.description(), object.bytes.len())
            }
        }
    }

    #[cold]
    fn refusal(&self, verb: &str, address: u64, size: u64) -> Stop {
        if let Some((Kind::Import(id), _)) = self.kind_at(address) {
            return Box::new(Halt::Import(Symbol::Global(id)));
        }
        fault(format_args!("cannot {verb} {size} bytes at {}", self.describe(address)))
    }
}
