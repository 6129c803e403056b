//! Jump tables, which lie right after their jump. An entry has 16 bits, or in a very large function 32.

use rustc_hash::FxHashMap;

use super::assemble::{Shift, name, narrow, wide};
use super::memory::Access;
use super::{Out, PC};
use crate::emit::{Label, list};
use crate::register::Reg;

/// Half the reach of a 16-bit entry, since the code may grow when it is encoded again.
pub const SHORT_CODE_BYTES: u32 = 1 << 16;

impl<const V7: bool> Out<V7> {
    /// `entry` is a free register, which is a low one without Thumb-2.
    pub(super) fn jump_through_table(&mut self, entry: Reg, index: Reg, targets: Vec<Label>, code_bytes: u32) {
        self.keep_island_in_reach(12 * targets.len());
        if code_bytes <= SHORT_CODE_BYTES {
            self.short_table(entry, index, targets);
        } else {
            self.long_table(entry, index, &targets);
        }
    }

    /// An entry leads only forward, so an earlier target is reached through a jump after the table.
    fn short_table(&mut self, entry: Reg, index: Reg, mut targets: Vec<Label>) {
        let (mut detours, mut known) = (Vec::new(), FxHashMap::default());
        for target in &mut targets {
            if self.is_bound(*target) {
                *target = *known.entry(*target).or_insert_with(|| {
                    detours.push((self.new_label(), *target));
                    detours[detours.len() - 1].0
                });
            }
        }
        // How far beyond the table's start the program counter is at the jump.
        let ahead = if V7 { 0 } else { 2 };
        if V7 {
            wide!(self, 0xe8df_f010 | index.field(), "tbh [pc, {}, lsl #1]", name(index));
        } else {
            self.shift_by(Shift::Lsl, entry, index, 1);
            self.add_in_place(entry, PC);
            self.access(Access::load(2), entry, entry, 4);
            self.shift_by(Shift::Lsl, entry, entry, 1);
            self.add_in_place(PC, entry);
        }
        let table = self.new_label();
        self.bind(table);
        self.data(|out| {
            for target in targets {
                list!(out, ".short ({target} - {table} - {ahead}) / 2");
                out.short_distance(table, target, -ahead);
            }
        });
        for (detour, target) in detours {
            self.bind(detour);
            self.jump(target);
        }
    }

    fn long_table(&mut self, entry: Reg, index: Reg, targets: &[Label]) {
        self.shift_by(Shift::Lsl, entry, index, 2);
        self.align(4, 3);
        self.add_in_place(entry, PC);
        self.access(Access::load(4), entry, entry, 4);
        self.add_in_place(PC, entry);
        // Thumb-2's load has 32 bits, since `entry` is a high register there.
        let ahead = if V7 { 2 } else { 0 };
        if !V7 {
            narrow!(self, 0xbf00, "nop");
        }
        let table = self.new_label();
        self.bind(table);
        self.data(|out| {
            for &target in targets {
                list!(out, ".long {target} - {table} - {ahead}");
                out.distance(Some(table), target, -ahead);
            }
        });
    }
}
