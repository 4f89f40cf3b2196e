//! A function as one line of instructions, labels and data.

use super::{Literal, Target, reference_operand};
use crate::entity;
use crate::entity::Table;
use crate::error::{Error, Result};
use crate::mir::{Block, EXTRA_OPERAND, Exit, Function, Inst, Opcode, Origin, Resources};
use crate::mir::{Reg, Site, SiteId};
use crate::tables::{InstInfo, Machine, OperandKind, Properties};

entity!(
    /// A [`Data`] of a line.
    DataId,
    "data"
);

/// What lies in a line beside instructions and labels.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Data {
    /// These bytes.
    Bytes(Vec<u8>),
    /// Inline assembly or a patch point.
    Assembled(Box<crate::object::Run>),
    /// So many zeros.
    Zeros(u32),
    /// Padding to a multiple of this power of two.
    Align(u32),
    /// A jump table. Control never falls out of it.
    Offsets(Offsets),
    /// An entry of a constant island.
    Literal(Literal),
}

/// A table of forward distances to labels.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Offsets {
    /// Distances are from this label and `bias` bytes more.
    pub base: Block,
    /// See `base`.
    pub bias: u32,
    /// An entry counts units of so many bytes, and the table is padded to a whole number of them.
    pub unit: u32,
    /// The size of an entry: 1 or 2.
    pub entry_bytes: u32,
    /// The label of each entry.
    pub targets: Vec<Block>,
}

impl Offsets {
    /// The entry for `target`, if it is in reach when the labels have these offsets.
    pub fn entry(&self, labels: &Table<Block, u32>, target: Block) -> Option<u32> {
        let entry = labels[target].checked_sub(labels[self.base] + self.bias)? / self.unit;
        (entry >> (8 * self.entry_bytes) == 0).then_some(entry)
    }
}

impl Data {
    /// Its size; for padding, the most that it can be.
    pub fn bytes(&self) -> u32 {
        match self {
            Data::Bytes(bytes) => bytes.len() as u32,
            Data::Assembled(run) => run.bytes.len() as u32,
            Data::Zeros(count) => *count,
            Data::Align(align) => align - 1,
            Data::Offsets(table) => (table.targets.len() as u32 * table.entry_bytes).next_multiple_of(table.unit),
            Data::Literal(literal) => literal.bytes(),
        }
    }
}

/// A function's code in the order of its addresses.
#[derive(Clone, Debug, Default)]
pub struct Line {
    /// Instructions with their forms, `LABEL`s, and the target's pseudo for [`Data`]. No island follows a glued one.
    pub insts: Vec<Inst>,
    /// How many labels there are. Blocks keep their numbers, and further labels follow.
    pub label_count: u32,
    /// The data.
    pub data: Table<DataId, Data>,
    /// The operands of calls and their like.
    pub sites: Table<SiteId, Site<Reg>>,
    /// Slots, symbols and tables.
    pub resources: Resources,
}

impl Line {
    /// A line without instructions, which takes over the sites and resources of `function`.
    pub fn for_function(function: &mut Function) -> Line {
        let (sites, resources) = (std::mem::take(&mut function.sites), std::mem::take(&mut function.resources));
        Line { label_count: function.blocks.len() as u32, sites, resources, ..Line::default() }
    }

    /// A label that is not yet in the line.
    pub fn new_label(&mut self) -> Block {
        self.label_count += 1;
        Block(self.label_count - 1)
    }
}

/// The pseudo that defines `block` in a line.
#[inline]
pub fn label(block: Block) -> Inst {
    Inst::new(Opcode::LABEL, &[block.0], Origin::default())
}

/// The label from which an instruction's symbol is measured, if it is relative. The entry block is never one.
#[inline]
pub fn anchor_of(info: &InstInfo, inst: &Inst) -> Option<Block> {
    (!info.is(Properties::CALL) && inst.ops[EXTRA_OPERAND] != 0).then_some(Block(inst.ops[EXTRA_OPERAND]))
}

/// Whether control can go on after the instruction. A branch to a label that reads a register tests it.
#[inline]
pub fn falls_through(info: &InstInfo, inst: &Inst) -> bool {
    !info.is(Properties::BRANCH.with(Properties::RETURNS))
        || inst.is_conditional()
        || info.uses != 0 && matches!(reference_operand(info), Some((_, OperandKind::Label)))
}

/// `branch` with `to` as its label.
pub fn aimed_at(machine: &Machine, mut branch: Inst, to: Block) -> Inst {
    if let Some((at, OperandKind::Label)) = reference_operand(machine.info(branch.opcode)) {
        branch.ops[at] = to.0;
    }
    branch
}

/// Writes each block's exit as instructions, for the blocks in [`Function::order`]: branches get their labels and are
/// inverted where that saves a jump, and a jump is added unless it would lead to the next block.
pub fn spell_out_exits(function: &mut Function, machine: &Machine, target: &impl Target) {
    for (position, &block) in function.order.iter().enumerate() {
        let next = function.order.get(position + 1).copied();
        let data = &mut function.blocks[block];
        let onward = match (data.exit, data.insts.last_mut()) {
            (Exit::Branch, Some(branch)) => {
                let (mut taken, mut other) = (&data.edges[0], &data.edges[1]);
                let likelier = Some(other.target) != next && other.probability > taken.probability;
                if Some(taken.target) == next || likelier {
                    std::mem::swap(&mut taken, &mut other);
                    *branch = target.invert(branch);
                }
                *branch = aimed_at(machine, *branch, taken.target);
                if taken.target == other.target {
                    data.insts.pop();
                }
                other.target
            }
            (Exit::Jump | Exit::Site, _) => data.edges[0].target,
            _ => continue,
        };
        if Some(onward) != next {
            let origin = data.insts.last().map_or(Origin::NONE, |inst| inst.origin);
            data.insts.push(target.jump(onward, origin));
        }
    }
}

/// The error for an instruction that no form can encode.
#[cold]
pub fn no_form(machine: &Machine, inst: &Inst) -> Error {
    let info = machine.info(inst.opcode);
    let operands = &inst.ops[..info.operands.len()];
    Error::new(format!("no form of `{}` takes the operands {operands:?}", info.name))
}

/// Puts an allocated function without pseudos in a line, for a target whose forms leave the flags alone.
pub fn linearise(mut function: Function, machine: &Machine, target: &impl Target) -> Result<Line> {
    spell_out_exits(&mut function, machine, target);
    let mut line = Line::for_function(&mut function);
    for &block in &function.order {
        line.insts.push(label(block));
        for inst in &function.blocks[block].insts {
            line.insts.push(machine.in_best_form(inst, true).ok_or_else(|| no_form(machine, inst))?);
        }
    }
    Ok(line)
}
