//! A variable's initial value, flattened to bytes and relocations.

use super::{BlockAddressId, GlobalId};

/// Little-endian bytes. Whatever no chunk covers is zero, and so are the bytes under a relocation.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Data {
    pub size: u32,
    /// In rising order, without overlap. None holds only zeros.
    pub chunks: Vec<DataChunk>,
    /// In rising order.
    pub relocations: Vec<DataRelocation>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DataChunk {
    pub offset: u32,
    pub bytes: Vec<u8>,
}

/// The `size` bytes at `offset` hold `target - minus + addend`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DataRelocation {
    pub offset: u32,
    /// 4, or 1 or 2 for a truncated value.
    pub size: u8,
    pub target: Address,
    pub minus: Option<Address>,
    pub addend: i32,
}

/// What only the linker or the layout knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Address {
    Global(GlobalId),
    Block(BlockAddressId),
}

impl Data {
    /// The longest run of zeros that is worth storing to avoid a new chunk.
    const LONGEST_STORED_GAP: usize = 64;

    /// Whether the value can go in a section without contents.
    pub fn is_zero(&self) -> bool {
        self.chunks.is_empty() && self.relocations.is_empty()
    }

    /// Sets the bytes at `offset`, which lies at or after everything written before.
    pub fn write(&mut self, offset: u32, bytes: &[u8]) {
        if bytes.iter().all(|&byte| byte == 0) {
            return;
        }
        match self.chunks.last_mut() {
            Some(last) if (offset - last.offset) as usize <= last.bytes.len() + Self::LONGEST_STORED_GAP => {
                last.bytes.resize((offset - last.offset) as usize, 0);
                last.bytes.extend_from_slice(bytes);
            }
            _ => self.chunks.push(DataChunk { offset, bytes: bytes.to_vec() }),
        }
    }

    /// Appends all `size` bytes to `out`.
    pub fn append_to(&self, out: &mut Vec<u8>) {
        let start = out.len();
        for chunk in &self.chunks {
            out.resize(start + chunk.offset as usize, 0);
            out.extend_from_slice(&chunk.bytes);
        }
        out.resize(start + self.size as usize, 0);
    }
}
