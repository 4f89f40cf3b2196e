//! What a function's instructions refer to: stack slots, symbols and jump tables.

use rustc_hash::FxHashMap;

use super::{Block, Embedded};
use crate::entity;
use crate::entity::Table;

entity!(
    /// A place in the stack frame.
    Slot,
    "slot"
);

entity!(
    /// A [`SymbolRef`] of a function. Equal references have equal numbers.
    SymbolId,
    "symbol"
);

entity!(
    /// A jump table of a function.
    JumpTableId,
    "table"
);

/// What a slot is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SlotKind {
    /// An `alloca`, or the legaliser's temporary.
    Local,
    /// The stack protector's copy of the guard, which lies above all locals.
    Guard,
    /// The register allocator's. Its address is never taken.
    Spill,
    /// Starts at the stack pointer of the function's entry. The home area lies at negative offsets from it.
    Incoming,
    /// Starts at the current stack pointer. Its size is that of the largest call's stack arguments.
    Outgoing,
}

/// A slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SlotData {
    /// What it is for.
    pub kind: SlotKind,
    /// In bytes.
    pub size: u32,
    /// In bytes; a power of two.
    pub align: u32,
}

/// Something with an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Symbol {
    /// The module's global with this index.
    Global(u32),
    /// A routine or variable of the run-time library, which the module may or may not declare.
    Runtime(&'static str),
    /// The module's `blockaddress` with this index.
    BlockAddress(u32),
    /// The code with this number that functions of the module share.
    Shared(u32),
}

/// A symbol as an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SymbolRef {
    /// The symbol.
    pub symbol: Symbol,
    /// Bytes to add.
    pub addend: i32,
    /// The ELF relocation that a word holding this reference takes, or 0 for the plain address.
    pub relocation: u8,
}

/// What a landing pad accepts. A number is a position in [`Resources::type_infos`], counted from 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Clause {
    /// An exception of this type.
    Catch(u32),
    /// An exception of none of these types.
    Filter(Vec<u32>),
}

/// Where one site unwinds to: the second successor of the block that the site ends.
#[derive(Clone, Debug)]
pub struct LandingPad {
    /// That successor.
    pub block: Block,
    /// It runs for every exception, whatever the clauses say.
    pub cleanup: bool,
    /// In the order in which they are tried.
    pub clauses: Vec<Clause>,
}

/// Everything that instructions refer to by number, and what the legaliser learnt about the frame.
#[derive(Clone, Debug, Default)]
pub struct Resources {
    /// The stack slots.
    pub slots: Table<Slot, SlotData>,
    /// The symbols. Add to them with [`Resources::symbol`].
    pub symbols: Table<SymbolId, SymbolRef>,
    symbol_ids: FxHashMap<SymbolRef, SymbolId>,
    /// The entries of each jump table, as indices into the edges of its block, of which each has its own target.
    pub tables: Table<JumpTableId, Vec<u32>>,
    /// Each `blockaddress` of this function with its block.
    pub taken_addresses: Vec<(u32, Block)>,
    /// One for each `invoke`.
    pub landing_pads: Vec<LandingPad>,
    /// The global that describes each type of exception that the function names; `None` stands for any type.
    pub type_infos: Vec<Option<u32>>,
    /// What each [`SiteKind::Target`](super::SiteKind::Target) stands for.
    pub embedded: Vec<Embedded>,
    /// Bytes directly below the incoming stack arguments, where the function stores arguments from registers.
    pub home_bytes: u32,
    /// The function only loads from its incoming arguments. The allocator finds this out.
    pub arguments_are_constant: bool,
    /// The function moves the stack pointer itself.
    pub dynamic_stack: bool,
    /// The function reads its frame pointer.
    pub frame_address_taken: bool,
    /// The function calls one that returns twice, so values may not share a spill slot.
    pub returns_twice: bool,
    /// What is noted for the debugger. No pass may read it.
    pub debug: Option<Box<crate::debug::Notes>>,
}

impl Resources {
    /// The number of `reference`.
    pub fn symbol(&mut self, reference: SymbolRef) -> SymbolId {
        *self.symbol_ids.entry(reference).or_insert_with(|| self.symbols.add(reference))
    }
}
