//! Replaces the runtime's heap functions with a heap that tracks every block, so that misuse is caught.

use tenon_ir::Align;

use super::{Machine, OBJECT_COST};
use crate::memory::Kind;
use crate::{HeapRole, Stop, fault};

impl Machine<'_, '_> {
    /// Returns false when memory is used up. The program's own function then runs, and reports that in its own way.
    pub(super) fn run_heap_function(&mut self, role: HeapRole) -> Result<bool, Stop> {
        let result = match (role, self.passing.as_slice()) {
            (HeapRole::LiveBlocks, []) => Some(self.live_blocks),
            (HeapRole::Allocate, &[size, align]) => {
                let Some(address) = self.allocate_block(size, align)? else { return Ok(false) };
                Some(address)
            }
            (HeapRole::Release, &[address, size, align]) => {
                self.release_block(address, size, align)?;
                None
            }
            (HeapRole::Reallocate, &[old, old_size, new_size, align]) => {
                let Some(new) = self.allocate_block(new_size, align)? else { return Ok(false) };
                self.copy(new, old, old_size.min(new_size))?;
                self.release_block(old, old_size, align)?;
                Some(new)
            }
            _ => return Err(fault("a heap function has the wrong signature")),
        };
        self.passing.clear();
        self.passing.extend(result);
        Ok(true)
    }

    fn allocate_block(&mut self, size: u64, align: u64) -> Result<Option<u64>, Stop> {
        if !align.is_power_of_two() {
            return Err(fault(format_args!("cannot allocate with alignment {align}")));
        }
        let align = Align::new(align);
        let Some(address) = self.memory.allocate(Kind::Block(align), size, align) else { return Ok(None) };
        self.live_blocks += 1;
        self.charge(OBJECT_COST + size).map(|()| Some(address))
    }

    fn release_block(&mut self, address: u64, size: u64, align: u64) -> Result<(), Stop> {
        let found = self.memory.object(address).map(|object| (object.kind, object.bytes.len() as u64));
        if !align.is_power_of_two() || found != Some((Kind::Block(Align::new(align)), size)) {
            let place = self.memory.describe(address);
            return Err(fault(format_args!("cannot release {size} bytes of alignment {align} at {place}")));
        }
        self.free(address, Kind::ReleasedBlock)?;
        self.live_blocks -= 1;
        Ok(())
    }
}
