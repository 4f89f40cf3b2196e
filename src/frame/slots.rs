//! The places of the slots, counted from the stack pointer that the prologue leaves.
//!
//! Only slots that are still used take room. Those with the most uses for each byte lie lowest, where narrow forms
//! reach them. The guard lies above all others, so that an overrun meets it before any saved register.

use smallvec::SmallVec;
use thenar_codegen::entity::Table;
use thenar_codegen::error::{Error, Result};
use thenar_codegen::mir::{Slot, SlotData, SlotKind};

use super::WORD;

/// Larger frames are refused, so that every offset is a positive 32-bit number.
const MAX_FRAME_BYTES: u64 = (1 << 31) - (1 << 16);

pub(super) struct Slots {
    pub offsets: Table<Slot, u32>,
    /// The size of them all, a multiple of a word.
    pub bytes: u32,
    /// The largest alignment among them.
    pub align: u32,
}

impl Slots {
    pub fn lay_out(slots: &Table<Slot, SlotData>, uses: &Table<Slot, u32>) -> Result<Slots> {
        // A callee may overwrite its arguments, also those that are undefined and so never stored.
        let outgoing = slots.iter().filter(|slot| slot.kind == SlotKind::Outgoing).map(|slot| slot.size);
        let mut end = u64::from(outgoing.max().unwrap_or(0));
        let own = |slot: &Slot| !matches!(slots[*slot].kind, SlotKind::Incoming | SlotKind::Outgoing);
        let mut order: SmallVec<Slot, 32> = slots.keys().filter(|&slot| uses[slot] != 0).filter(own).collect();
        let size = |slot: Slot| u64::from(slots[slot].size.max(1));
        order.sort_unstable_by(|&a, &b| {
            let guard_last = (slots[a].kind == SlotKind::Guard).cmp(&(slots[b].kind == SlotKind::Guard));
            let densest_first = (u64::from(uses[b]) * size(a)).cmp(&(u64::from(uses[a]) * size(b)));
            guard_last.then(densest_first).then(slots[b].align.cmp(&slots[a].align)).then(a.cmp(&b))
        });
        let (mut offsets, mut align) = (Table::filled(0, slots.len()), WORD);
        // The latest padding, which a smaller slot may fill.
        let mut gap = 0..0u64;
        for slot in order {
            // Whole words get a word's alignment, which the narrow `add rd, sp` needs.
            let wanted = slots[slot].align.max(if size(slot) >= WORD.into() { WORD } else { 1 });
            align = align.max(wanted);
            let in_gap = gap.start.next_multiple_of(wanted.into());
            let offset = if in_gap + size(slot) <= gap.end && slots[slot].kind != SlotKind::Guard {
                gap.start = in_gap + size(slot);
                in_gap
            } else {
                let offset = end.next_multiple_of(wanted.into());
                if offset - end > gap.end - gap.start {
                    gap = end..offset;
                }
                end = offset + size(slot);
                offset
            };
            offsets[slot] = offset as u32;
        }
        if end > MAX_FRAME_BYTES {
            return Err(Error::new(format!("a stack frame of {end} bytes is too large")));
        }
        Ok(Slots { offsets, bytes: (end as u32).next_multiple_of(WORD), align })
    }
}
