//! A variable's value as the writers need it: runs of bytes, of zeros, and of fields that depend on addresses.

use std::io;

use super::section::SectionId;
use super::symbols::{Definition, EntryId, Symbols};
use crate::error::{Error, Result};
use crate::ir::{Data, DataRelocation};

/// What a field holds beside its addend.
#[derive(Clone, Copy, Debug)]
pub(super) enum FixupKind {
    /// Nothing: it was the distance between two places in one section.
    Known,
    /// The symbol's address.
    Absolute(EntryId),
    /// The symbol's address less the field's.
    Relative(EntryId),
}

/// A field that depends on addresses.
#[derive(Clone, Copy, Debug)]
pub(super) struct Fixup {
    /// From the start of the variable.
    pub offset: u32,
    pub size: u8,
    pub kind: FixupKind,
    pub addend: i32,
}

impl Fixup {
    /// Resolves a relocation of the variable that starts at `start` in `section`.
    pub fn new(relocation: &DataRelocation, section: SectionId, start: u32, symbols: &mut Symbols<'_>) -> Result<Self> {
        let &DataRelocation { offset, size, target, minus, addend } = relocation;
        let target = symbols.address(target);
        let entry = &symbols.entries[target];
        let subtrahend = minus.map(|minus| symbols.entries[symbols.address(minus)].definition);
        let (kind, distance) = match (entry.definition, subtrahend) {
            (_, None) => (FixupKind::Absolute(target), 0),
            (Definition::In(home, to), Some(Definition::In(other, from))) if home == other && entry.is_local() => {
                (FixupKind::Known, to.wrapping_sub(from))
            }
            (_, Some(Definition::In(other, from))) if other == section && size == 4 => {
                (FixupKind::Relative(target), (start + offset).wrapping_sub(from))
            }
            _ => return Err(Error::new("no relocation gives this difference of two addresses")),
        };
        symbols.entries[target].referenced |= !matches!(kind, FixupKind::Known);
        Ok(Fixup { offset, size, kind, addend: addend.wrapping_add_unsigned(distance) })
    }
}

/// A stretch of a value.
pub(super) enum Run<'a> {
    Bytes(&'a [u8]),
    Zeros(u32),
    Fixup(&'a Fixup),
}

/// Hands over all of `data` in order. No run is empty.
pub(super) fn for_each_run<'a>(
    data: &'a Data,
    fixups: &'a [Fixup],
    mut take: impl FnMut(Run<'a>) -> io::Result<()>,
) -> io::Result<()> {
    let (mut at, mut chunks) = (0, data.chunks.iter().peekable());
    for fixup in fixups.iter().map(Some).chain([None]) {
        let end = fixup.map_or(data.size, |fixup| fixup.offset);
        while at < end {
            while chunks.next_if(|chunk| chunk.offset + chunk.bytes.len() as u32 <= at).is_some() {}
            match chunks.peek() {
                Some(chunk) if chunk.offset <= at => {
                    let rest = &chunk.bytes[(at - chunk.offset) as usize..];
                    let bytes = &rest[..rest.len().min((end - at) as usize)];
                    take(Run::Bytes(bytes))?;
                    at += bytes.len() as u32;
                }
                next => {
                    let stop = next.map_or(end, |chunk| chunk.offset.min(end));
                    take(Run::Zeros(stop - at))?;
                    at = stop;
                }
            }
        }
        if let Some(fixup) = fixup {
            take(Run::Fixup(fixup))?;
            at += u32::from(fixup.size);
        }
    }
    Ok(())
}

/// The word at `offset`.
pub(super) fn word_at(data: &Data, offset: u32) -> u32 {
    let byte = |index: usize| {
        let at = offset + index as u32;
        let chunk = data.chunks[..data.chunks.partition_point(|chunk| chunk.offset <= at)].last();
        chunk.and_then(|chunk| chunk.bytes.get((at - chunk.offset) as usize)).copied().unwrap_or(0)
    };
    u32::from_le_bytes(std::array::from_fn(byte))
}
