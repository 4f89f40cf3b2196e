//! Debug information: DWARF 4 and 5, from the input's metadata and the final code.
//!
//! No pass reads anything of this, so it cannot change the code. There are three stages.
//!
//! 1. [`Notes`] travel with a function's resources, and learn which virtual register has each described value.
//! 2. [`describe`] reads the laid-out code of one function: its [`flow`], its [`scopes`] and [`lines`], which of the
//!    [`assignments`] hold at each instruction, and which places hold which [`values`]. [`variables`] joins the last two.
//! 3. [`sections`] makes one unit of all descriptions and of the [`entries`] for types and globals.

mod assignments;
mod entries;
mod expression;
mod flow;
mod lines;
mod node;
mod notes;
mod scopes;
mod unit;
mod values;
mod variables;

pub use flow::{Flow, Run};
pub use gimli::Register;
pub use gimli::write::CallFrameInstruction;
pub use notes::Notes;
use smallvec::SmallVec;
pub(crate) use unit::sections;

use crate::entity::Table;
use crate::error::Result;
use crate::ir::{MetadataId, Module};
use crate::layout::Layout;
use crate::mir::{Inst, Opcode, PhysReg, Slot};
use crate::tables::Machine;

const WORD_BYTES: u32 = 4;
const WORD_BITS: u32 = 32;

/// What a target's supplement to DWARF says.
#[derive(Clone, Copy, Debug)]
pub struct Abi {
    /// The stack pointer. Its value at a function's entry is the canonical frame address, or CFA.
    pub stack_pointer: Register,
    /// Where a call leaves its return address.
    pub return_address: Register,
    /// Every instruction's offset is a multiple of this.
    pub code_alignment: u8,
    /// The relocation for a variable's offset in its thread's block, and what follows its symbol in assembly.
    pub thread_offset: (u8, &'static str),
    /// If writable data is addressed from a register: that one, with the relocation for a variable's offset as above.
    pub static_base: Option<(Register, (u8, &'static str))>,
}

/// Where a function's slots are.
#[derive(Clone, Debug)]
pub struct FrameLayout {
    /// The offset of each slot that has room, from the register that the code addresses slots from.
    pub slots: Table<Slot, Option<u32>>,
    /// That register.
    pub base: PhysReg,
    /// How far below the CFA it points, unless that varies.
    pub depth: Option<u32>,
}

/// A load or store of consecutive registers at a known offset from [`FrameLayout::base`].
pub struct FrameAccess {
    /// The offset of the first byte.
    pub offset: u32,
    /// How many bytes it moves.
    pub bytes: u32,
    /// In the order of their addresses.
    pub registers: SmallVec<PhysReg, 4>,
}

/// What only the target can say about its registers and instructions.
pub trait Target {
    /// The DWARF number of the register that is this unit, if it is one word.
    fn register_number(&self, unit: usize) -> Option<Register>;

    /// Whether a later pass may turn `selected` into `found`, with the same operands and results.
    fn is_variant(&self, selected: Opcode, found: Opcode) -> bool;

    /// What `inst` moves, if it has `base` as its base and leaves that alone.
    fn frame_access(&self, inst: &Inst, base: PhysReg) -> Option<FrameAccess>;
}

/// A laid-out function, with what its description needs.
#[derive(Clone, Copy)]
pub struct Code<'a> {
    /// Its module.
    pub module: &'a Module<'a>,
    /// What it is compiled for.
    pub machine: &'a Machine,
    /// The target's instructions.
    pub target: &'a dyn Target,
    /// The target's conventions.
    pub abi: &'a Abi,
    /// Its instructions.
    pub layout: &'a Layout,
    /// What the passes have noted.
    pub notes: &'a Notes,
    /// Its control flow.
    pub flow: &'a Flow,
    /// Its slots.
    pub frame: &'a FrameLayout,
    /// The index of the first instruction after those that make the frame.
    pub body_start: usize,
}

/// What a debugger is told of one function. Offsets are from its first byte.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Description {
    subprogram: Option<MetadataId>,
    rows: Vec<lines::Row>,
    /// Each after its parent, and the function's own first.
    scopes: Table<scopes::ScopeId, scopes::Scope>,
    /// Parameters come first, in their order.
    variables: Vec<variables::Variable>,
    call_frame: Vec<(u32, CallFrameInstruction)>,
}

impl Description {
    /// The description of code that has no source of its own.
    pub fn of_call_frame(call_frame: Vec<(u32, CallFrameInstruction)>) -> Description {
        Description { call_frame, ..Default::default() }
    }
}

/// Describes a function whose frame changes as `call_frame` says.
pub fn describe(code: &Code<'_>, call_frame: Vec<(u32, CallFrameInstruction)>) -> Result<Description> {
    let Some(subprogram) = code.notes.subprogram else { return Ok(Description::of_call_frame(call_frame)) };
    let mut scopes = scopes::Scopes::new(code.module, subprogram)?;
    let rows = lines::rows(code, &mut scopes)?;
    let variables = variables::locate(code, &mut scopes)?;
    Ok(Description { subprogram: Some(subprogram), rows, scopes: scopes.all, variables, call_frame })
}

/// The module's compile units.
fn compile_units<'a>(module: &'a Module<'_>) -> &'a [MetadataId] {
    module.named_metadata.get("llvm.dbg.cu").map_or(&[], Vec::as_slice)
}

/// Whether the module has debug information.
pub fn is_wanted(module: &Module<'_>) -> bool {
    !compile_units(module).is_empty()
}
