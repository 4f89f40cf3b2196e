//! Checks the invariants of the low-level IR, for tests of the passes that write it.

use super::{Detail, Function, Value, op};
use crate::entity::Table;
use crate::mir::{Block, Exit, Place, Role};
use crate::tables::{Machine, Properties};

impl Function {
    /// Says what is wrong with the reachable blocks, if anything.
    pub fn verify(&self, machine: &Machine) -> Result<(), String> {
        let cfg = self.cfg();
        let mut homes: Table<Value, Option<Block>> = Table::filled(None, self.insts.len());
        // A definition comes before its uses in this order, so one walk both defines and checks.
        for &block in cfg.order() {
            let data = &self.blocks[block];
            let require = |holds: bool, what: &dyn Fn() -> String| {
                holds.then_some(()).ok_or_else(|| format!("{block}: {}", what()))
            };
            let available = |homes: &Table<Value, Option<Block>>, value: Value| {
                let home = homes.get(value.0 as usize).copied().flatten();
                let known = self.constant(value).is_some() || home.is_some_and(|home| cfg.dominates(home, block));
                require(known, &|| format!("{value} does not dominate its use"))
            };
            data.params.iter().for_each(|&param| homes[param] = Some(block));
            for (at, &value) in data.insts.iter().enumerate() {
                let inst = &self.insts[value];
                let info = machine.tables.node(inst.node.op);
                require(machine.is_legal(inst.node.op), &|| format!("`{}` is not legal", info.name))?;
                require(inst.node.arity == info.arity, &|| format!("{value} has the wrong number of operands"))?;
                let ends = info.properties.any(Properties::BRANCH);
                require(!ends || at + 1 == data.insts.len(), &|| format!("{value} does not end its block"))?;
                inst.node.args().iter().try_for_each(|&arg| available(&homes, arg))?;
                homes[value] = Some(block);
                let Detail::Site(site) = inst.detail else { continue };
                for operand in self.sites[site].operands.iter().filter(|operand| operand.value != Value::UNDEFINED) {
                    match operand.role {
                        Role::Use => available(&homes, operand.value)?,
                        Role::Def | Role::EarlyDef => homes[operand.value] = Some(block),
                    }
                    if let Place::Fixed(register) = operand.place {
                        let fits = machine.tables.register(register).ty == self.insts[operand.value].ty;
                        require(fits, &|| format!("{} is in a register of another type", operand.value))?;
                    }
                }
            }
            let last = data.insts.last().map(|&last| self.insts[last].node.op);
            let exclusive = || data.edges.iter().all(|edge| cfg.predecessors(edge.target).len() == 1);
            let ends_well = match data.exit {
                Exit::End => data.edges.is_empty(),
                Exit::Jump => data.edges.len() == 1,
                Exit::Branch => data.edges.len() == 2 && last == Some(op::BRIF),
                Exit::Table(_) => last == Some(op::BR_TABLE),
                Exit::Indirect => last == Some(op::BR_INDIRECT) && exclusive(),
                Exit::Site => {
                    last.is_some_and(|last| machine.tables.node(last).properties.any(Properties::CALL)) && exclusive()
                }
            };
            require(ends_well, &|| format!("the block does not end as {:?} must", data.exit))?;
            for edge in &data.edges {
                let params = &self.blocks[edge.target].params;
                require(edge.args.len() == params.len(), &|| format!("{} takes other arguments", edge.target))?;
                for (&arg, &param) in edge.args.iter().zip(params).filter(|(arg, _)| **arg != Value::UNDEFINED) {
                    available(&homes, arg)?;
                    require(self.insts[arg].ty == self.insts[param].ty, &|| {
                        format!("{arg} and {param} differ in type")
                    })?;
                }
            }
        }
        Ok(())
    }
}
