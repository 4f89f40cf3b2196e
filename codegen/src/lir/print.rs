//! The low-level IR as text, for people.

use std::fmt::{self, Display, Formatter, Write};

use super::{Detail, Function, Value};
use crate::mir::Role;
use crate::tables::Tables;

struct Values<'a>(&'a Function, &'a [Value]);

impl Display for Values<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.1.iter().try_for_each(|&value| match self.0.constant(value) {
            Some(number) => write!(f, " {}", number as i32),
            None if value == Value::UNDEFINED => f.write_str(" undefined"),
            None => write!(f, " {value}"),
        })
    }
}

impl Function {
    /// Writes the function with the node names of `tables`.
    pub fn print(&self, tables: &Tables, out: &mut dyn Write) -> fmt::Result {
        for (block, data) in self.blocks.entries() {
            writeln!(out, "{block}{}:", Values(self, &data.params))?;
            for &value in &data.insts {
                let inst = &self.insts[value];
                let info = tables.node(inst.node.op);
                write!(out, "  {value} = {}", info.name)?;
                if info.has_immediate {
                    write!(out, " #{}", inst.node.imm as i32)?;
                }
                write!(out, "{}", Values(self, inst.node.args()))?;
                if let Detail::Site(site) = inst.detail {
                    for operand in &self.sites[site].operands {
                        let arrow = if operand.role == Role::Use { "<-" } else { "->" };
                        write!(out, ", {:?} {arrow}{}", operand.place, Values(self, &[operand.value]))?;
                    }
                }
                writeln!(out)?;
            }
            for edge in &data.edges {
                writeln!(out, "  to {}{}", edge.target, Values(self, &edge.args))?;
            }
        }
        Ok(())
    }
}
