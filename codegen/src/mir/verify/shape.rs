//! Checks each block and instruction alone: exits and edges, and the kinds and classes of operands.

use super::{Failure, Stage, require};
use crate::entity::{Entity, Table};
use crate::mir::print::Named;
use crate::mir::*;
use crate::tables::{Machine, OperandKind, Properties, ValueType, members};

type Check = Result<(), String>;

struct Shape<'a> {
    function: &'a Function,
    machine: &'a Machine,
    stage: Stage,
    is_live: Table<Block, bool>,
}

pub(super) fn check(function: &Function, machine: &Machine, stage: Stage) -> Result<(), Failure> {
    let mut shape = Shape { function, machine, stage, is_live: Table::filled(false, function.blocks.len()) };
    shape.order().map_err(|message| Failure { block: None, index: None, message })?;
    for (index, inst) in function.constants.iter().enumerate() {
        shape.constant(inst).map_err(|message| Failure { block: None, index: Some(index), message })?;
    }
    for &block in &function.order {
        let data = &function.blocks[block];
        shape.params(block).map_err(|message| Failure { block: Some(block), index: None, message })?;
        for (index, inst) in data.insts.iter().enumerate() {
            let checked = shape.inst(inst).and_then(|()| shape.position(data, index));
            checked.map_err(|message| Failure::at(block, index, message))?;
        }
    }
    function.order.iter().try_for_each(|&block| {
        let data = &function.blocks[block];
        shape.exit(data).map_err(|message| Failure::at(block, data.insts.len(), message))
    })
}

impl Shape<'_> {
    fn order(&mut self) -> Check {
        let Function { order, resources, .. } = self.function;
        require!(order.first() == Some(&Block(0)), "the first block is not b0");
        for &block in order {
            let is_new = self.is_live.get_mut(block.index()).is_some_and(|live| !std::mem::replace(live, true));
            require!(is_new, "{block} comes twice, or does not exist");
        }
        let mut named = resources.taken_addresses.iter().map(|taken| taken.1);
        require!(named.all(|block| block.index() < self.is_live.len()), "an addressed block does not exist");
        Ok(())
    }

    fn constant(&self, inst: &Inst) -> Check {
        self.inst(inst)?;
        let info = self.machine.info(inst.opcode);
        let reads_value = members(inst.virtual_uses(info)).any(|at| inst.reg(at).virtual_index().is_some());
        let is_plain = info.defs == 1 && !reads_value && self.machine.is_removable(inst);
        require!(is_plain, "a constant must write one register, and do no more");
        Ok(())
    }

    fn params(&self, block: Block) -> Check {
        let params = &self.function.blocks[block].params;
        require!(params.is_empty() || self.stage == Stage::Selected && block != Block(0), "{block} has parameters");
        params.iter().try_for_each(|&param| self.virtual_type(param).map(drop))
    }

    fn name(&self, register: Reg) -> Named<'_> {
        Named(self.machine.tables, register)
    }

    fn virtual_type(&self, register: Reg) -> Result<ValueType, String> {
        let ty = register.virtual_index().and_then(|index| self.function.types.get(index));
        ty.copied().ok_or_else(|| format!("{} is no virtual register", self.name(register)))
    }

    /// The type of what a register operand holds.
    fn type_of(&self, register: Reg) -> Result<ValueType, String> {
        if let Some(physical) = register.physical() {
            let known = self.machine.tables.registers.get(physical.0 as usize);
            return known
                .map(|register| register.ty)
                .ok_or_else(|| format!("no register has the number {}", physical.0));
        }
        if let Some(slot) = register.slot() {
            require!(slot.index() < self.function.resources.slots.len(), "{slot} is not declared");
            return Ok(ValueType::I32);
        }
        require!(self.stage == Stage::Selected, "{} is left after register allocation", self.name(register));
        self.virtual_type(register)
    }

    fn has_type(&self, register: Reg, wanted: ValueType) -> Check {
        let ty = self.type_of(register)?;
        require!(ty == wanted, "{} has the type {ty:?}, where {wanted:?} is needed", self.name(register));
        Ok(())
    }

    fn is_written(&self, register: Reg) -> Check {
        match self.stage {
            Stage::Selected => self.virtual_type(register).map(drop),
            _ => register.physical().map(drop).ok_or_else(|| format!("{} cannot be written", self.name(register))),
        }
    }

    fn inst(&self, inst: &Inst) -> Check {
        let info = self.machine.info(inst.opcode);
        require!(self.machine.available(inst.opcode) != 0, "the subtarget has no `{}`", info.name);
        require!(inst.opcode != Opcode::LABEL, "a label stands inside a block");
        require!(inst.opcode != Opcode::RECEIVE || self.stage == Stage::Selected, "`RECEIVE` is left");
        (0..info.operands.len()).try_for_each(|at| self.operand(inst, at))?;
        if info.is(Properties::CALL) {
            self.site(inst)?;
        } else if self.stage == Stage::Selected && inst.virtual_uses(info) != info.uses {
            let (output, otherwise) = (inst.reg(info.defs.trailing_zeros() as usize), inst.reg(EXTRA_OPERAND));
            require!(otherwise.virtual_index().is_some(), "a conditional output needs `else` and its other value");
            self.has_type(otherwise, self.type_of(output)?)?;
        } else if info.operands.len() <= EXTRA_OPERAND {
            require!(inst.ops[EXTRA_OPERAND] == 0, "`{}` has an operand too many", info.name);
        }
        // The frame pass reaches any offset from a slot.
        let in_frame = members(info.uses).any(|at| inst.reg(at).slot().is_some());
        require!(!in_frame || self.stage < Stage::Framed, "a slot is left after the frame is made");
        let forms = match self.stage {
            _ if in_frame => return Ok(()),
            Stage::Selected => {
                self.machine.available(inst.opcode) & (self.machine.tables.fits)(inst.opcode, &inst.ops, None)
            }
            _ => self.machine.fitting_forms(&Inst { cond: Cond::ALWAYS, ..*inst }, false),
        };
        require!(forms != 0, "no form of `{}` takes these operands", info.name);
        Ok(())
    }

    fn operand(&self, inst: &Inst, at: usize) -> Check {
        use OperandKind::*;
        let (value, register) = (inst.ops[at], inst.reg(at));
        match self.machine.info(inst.opcode).operands[at].kind {
            Use(ty) => self.has_type(register, ty)?,
            Def(ty) | EarlyDef(ty) => self.has_type(register, ty).and(self.is_written(register))?,
            Tied(to) => {
                let output = inst.reg(to.into());
                self.has_type(register, self.type_of(output)?)?;
                let is_tied = self.stage == Stage::Selected || register == output;
                require!(is_tied, "{} is tied to {}", self.name(register), self.name(output));
            }
            Enum(members) => require!(members.iter().any(|member| member.0 == value), "the enum has no member {value}"),
            Symbol | LiteralSymbol => {
                require!((value as usize) < self.function.resources.symbols.len(), "there is no symbol {value}")
            }
            Label => require!(value == 0 || self.is_live(Block(value)), "{} is not defined", Block(value)),
            UseList(_) | DefList(_) => require!(value != 0, "a list is empty"),
            Int | Literal | Literal64 => {}
        }
        Ok(())
    }

    fn site(&self, inst: &Inst) -> Check {
        let site = self.function.sites.get(inst.site().index()).ok_or("the site does not exist")?;
        let is_receive = site.kind == SiteKind::Receive;
        require!(is_receive == (inst.opcode == Opcode::RECEIVE), "`receive` is the site of `RECEIVE`, and of no other");
        let returns = self.machine.info(inst.opcode).is(Properties::RETURNS);
        require!(returns == (site.kind == SiteKind::Leave), "`leave` is the site of what returns, and of no other");
        for &SiteOperand { value, role, place } in &site.operands {
            require!(role != Role::Use || !is_receive, "`RECEIVE` reads a register");
            if role != Role::Use {
                self.is_written(value)?;
            } else if value == Reg::NONE {
                continue;
            }
            let (ty, units) = (self.type_of(value)?, self.machine.units(value));
            let is_in_place = match place {
                Place::Fixed(register) if self.stage == Stage::Selected => self.type_of(register.into())? == ty,
                Place::Fixed(register) => value == register.into(),
                Place::Among(set) => !is_receive && value.slot().is_none() && set.contains(units),
                Place::TiedTo(index) => site.operands.get(index as usize).is_some_and(|output| {
                    role == Role::Use && output.role != Role::Use && self.machine.units(output.value) == units
                }),
                Place::Anywhere => role == Role::Use,
            };
            require!(is_in_place, "{} does not suit its place at the site", self.name(value));
        }
        Ok(())
    }

    /// Only a conditional return leaves a block before its end.
    fn position(&self, data: &BlockData, index: usize) -> Check {
        let (inst, is_last) = (&data.insts[index], index + 1 == data.insts.len());
        let info = self.machine.info(inst.opcode);
        if info.is(Properties::RETURNS) {
            let ends_function = is_last && data.exit == Exit::End;
            require!(
                ends_function != inst.is_conditional(),
                "the block must end here, or else go on after a condition"
            );
        } else if info.is(Properties::BRANCH) {
            require!(is_last, "a branch is not the last instruction of its block");
            let has_exit = matches!(data.exit, Exit::Branch | Exit::Table(_) | Exit::Indirect | Exit::Site);
            require!(has_exit || info.uses != 0 && data.exit == Exit::End, "the block's exit does not branch");
        }
        Ok(())
    }

    fn is_live(&self, block: Block) -> bool {
        self.is_live.get(block.index()) == Some(&true)
    }

    fn exit(&self, data: &BlockData) -> Check {
        let (count, last) = (data.edges.len(), data.insts.last());
        let ends_in = |property| last.is_some_and(|last| self.machine.info(last.opcode).is(property));
        match data.exit {
            Exit::End => require!(count == 0, "a block without an exit has successors"),
            Exit::Jump => require!(count == 1, "a jump needs one successor"),
            Exit::Branch => {
                require!(
                    count == 2 && ends_in(Properties::BRANCH),
                    "a branch needs its instruction and two successors"
                );
                let tests = |last: &Inst| last.is_conditional() || self.machine.info(last.opcode).uses != 0;
                require!(last.is_some_and(tests), "the branch has no condition");
            }
            Exit::Table(table) => {
                let entries = self.function.resources.tables.get(table.index()).ok_or("the table is not declared")?;
                let fits = !entries.is_empty() && entries.iter().all(|&edge| (edge as usize) < count);
                require!(fits, "{table} is empty, or names a successor that is missing");
                require!(ends_in(Properties::BRANCH), "a switch needs its instruction");
            }
            Exit::Indirect => require!(ends_in(Properties::BRANCH), "an indirect jump needs its instruction"),
            Exit::Site => require!(count > 0 && ends_in(Properties::CALL), "`continue` needs a site and a successor"),
        }
        for Edge { target, args, .. } in &data.edges {
            require!(self.is_live(*target), "{target} is not defined");
            require!(*target != Block(0), "an edge leads to the entry");
            let params = &self.function.blocks[*target].params;
            require!(args.len() == params.len(), "{target} takes {} arguments, and gets {}", params.len(), args.len());
            for (&arg, &param) in args.iter().zip(params).filter(|(arg, _)| **arg != Reg::NONE) {
                self.virtual_type(arg).and(self.has_type(arg, self.virtual_type(param)?))?;
            }
        }
        Ok(())
    }
}
