//! What inline assembly and patch points need of the frame.

use thenar_codegen::error::{Error, Result};
use thenar_codegen::mir::{EmbeddedKind, Function, LiveValue, Place, SiteKind};

use super::*;

impl Frame<'_> {
    /// Refuses assembly that overwrites a register from which the frame is addressed.
    pub(super) fn check_embedded(&self, function: &Function) -> Result<()> {
        let pointers = self.frame_pointer.into_iter().chain(self.has_base_pointer.then_some(BASE_POINTER));
        for site in function.sites.iter() {
            let SiteKind::Target(index) = site.kind else { continue };
            let is_written = |&pointer: &PhysReg| {
                site.clobbers.meets(unit(pointer))
                    || site.operands.iter().any(|operand| operand.place == Place::Fixed(pointer))
            };
            if let Some(pointer) = pointers.clone().find(is_written) {
                let cause = format!(
                    "inline assembly overwrites `{}`, which points to this function's frame",
                    TABLES.register(pointer).name
                );
                return Err(Error::at(function.resources.embedded[index as usize].pos, cause));
            }
        }
        Ok(())
    }

    /// Gives the live values of patch points their addresses in the frame.
    pub(super) fn address_live_values(&self, function: &mut Function) {
        let resources = &mut function.resources;
        let address = |slot: Slot| self.address_of(slot, resources.slots[slot].kind);
        for site in function.sites.iter() {
            let SiteKind::Target(index) = site.kind else { continue };
            let EmbeddedKind::PatchPoint { live, frame_bytes, .. } = &mut resources.embedded[index as usize].kind
            else {
                continue;
            };
            *frame_bytes = (!self.has_base_pointer && self.realign.is_none()).then(|| self.saves.frame_bytes());
            for value in live {
                match *value {
                    LiveValue::Slot(slot) => *value = LiveValue::Direct(address(slot).0, address(slot).1),
                    LiveValue::Operand(index, bytes) if let Some(slot) = site.operands[index].value.slot() => {
                        *value = LiveValue::Indirect(address(slot).0, address(slot).1, bytes);
                    }
                    _ => {}
                }
            }
        }
    }
}
