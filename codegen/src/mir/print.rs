//! Machine code as text: one instruction in the syntax of its form, and a whole function for people.

use std::fmt::{self, Display, Formatter, Write};

use super::{EXTRA_OPERAND, Exit, Function, Inst, PhysReg, Reg, Role, Symbol, SymbolId};
use crate::tables::{Enumeration, OperandKind, Properties, Style, Syntax, Tables, members};

/// Writes the operand with the given index of an instruction, where that is a symbol, a label or a literal.
pub type WriteReference<'a> = dyn FnMut(&mut dyn Write, usize) -> fmt::Result + 'a;

impl Inst {
    /// Writes an allocated instruction in the syntax of its chosen form, with no indent and no newline.
    pub fn print(&self, tables: &Tables, out: &mut dyn Write, reference: &mut WriteReference<'_>) -> fmt::Result {
        let info = tables.info(self.opcode);
        info.forms[self.form as usize].syntax.iter().try_for_each(|&part| match part {
            Syntax::Text(text) => out.write_str(text),
            Syntax::Condition if self.is_conditional() => write_member(out, tables.conditions, self.cond.0.into()),
            Syntax::FlagSuffix if !self.is_conditional() => out.write_char('s'),
            Syntax::Condition | Syntax::FlagSuffix => Ok(()),
            Syntax::Operand(at, style) => self.print_operand(tables, at as usize, style, out, reference),
            Syntax::Derived(at, style) => {
                write_number(out, (tables.derived)(self.opcode, self.form, &self.ops, at), style)
            }
        })
    }

    fn print_operand(
        &self,
        tables: &Tables,
        at: usize,
        style: Style,
        out: &mut dyn Write,
        reference: &mut WriteReference<'_>,
    ) -> fmt::Result {
        use OperandKind::*;
        let value = self.ops[at];
        match tables.info(self.opcode).operands[at].kind {
            Use(_) | Def(_) | EarlyDef(_) | Tied(_) => write!(out, "{}", Named(tables, Reg(value))),
            Enum(enumeration) if style == Style::Plain => write_member(out, enumeration, value),
            Int | Enum(_) => write_number(out, value, style),
            Symbol | Label | Literal | LiteralSymbol | Literal64 => reference(out, at),
            UseList(first) | DefList(first) => {
                out.write_char('{')?;
                for (position, number) in members(value).enumerate() {
                    out.write_str(if position == 0 { "" } else { ", " })?;
                    out.write_str(tables.register(PhysReg(first.0 + number as u8)).name)?;
                }
                out.write_char('}')
            }
        }
    }
}

fn write_member(out: &mut dyn Write, enumeration: Enumeration, value: u32) -> fmt::Result {
    match enumeration.iter().find(|member| member.0 == value) {
        Some((_, text)) => out.write_str(text),
        None => write!(out, "#{value}"),
    }
}

fn write_number(out: &mut dyn Write, value: u32, style: Style) -> fmt::Result {
    match style {
        Style::Plain => write!(out, "{}", value as i32),
        Style::Hex => write!(out, "{value:#x}"),
        Style::F32 => write!(out, "{:?}", f64::from(f32::from_bits(value))),
        Style::F64 => write!(out, "{:?}", f64::from_bits(u64::from(value) << 32)),
    }
}

struct Named<'a>(&'a Tables, Reg);

impl Display for Named<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match (self.1.physical(), self.1.virtual_index(), self.1.slot()) {
            (Some(register), ..) => f.write_str(self.0.register(register).name),
            (_, Some(index), _) => write!(f, "%{index}"),
            (.., Some(slot)) => write!(f, "{slot}"),
            _ => f.write_str("undefined"),
        }
    }
}

impl Function {
    /// Writes the function with the names of `tables`, at any stage.
    pub fn print(&self, tables: &Tables, out: &mut dyn Write) -> fmt::Result {
        for (slot, data) in self.resources.slots.entries() {
            writeln!(out, "{slot}: {:?}, size {}, align {}", data.kind, data.size, data.align)?;
        }
        for &block in &self.order {
            let data = &self.blocks[block];
            write!(out, "{block}")?;
            data.params.iter().try_for_each(|&param| write!(out, " {}", Named(tables, param)))?;
            writeln!(out, ": ; frequency {:.3}", data.frequency)?;
            for inst in &data.insts {
                out.write_str("  ")?;
                self.print_inst(tables, inst, out)?;
                writeln!(out)?;
            }
            if data.exit != Exit::End {
                write!(out, "  {:?}", data.exit)?;
                for (position, edge) in data.edges.iter().enumerate() {
                    write!(out, "{} {}", if position == 0 { "" } else { "," }, edge.target)?;
                    edge.args.iter().try_for_each(|&arg| write!(out, " {}", Named(tables, arg)))?;
                }
                writeln!(out)?;
            }
        }
        Ok(())
    }

    /// Writes one of the function's instructions by the name of its record, with its site.
    pub fn print_inst(&self, tables: &Tables, inst: &Inst, out: &mut dyn Write) -> fmt::Result {
        let info = tables.info(inst.opcode);
        out.write_str(info.name)?;
        if inst.is_conditional() {
            out.write_char('.')?;
            write_member(out, tables.conditions, inst.cond.0.into())?;
        }
        let mut reference = |out: &mut dyn Write, at: usize| match info.operands[at].kind {
            OperandKind::Symbol | OperandKind::LiteralSymbol => self.print_symbol(SymbolId(inst.ops[at]), out),
            OperandKind::Label => write!(out, "{}", super::Block(inst.ops[at])),
            _ => write!(out, "={:#x}", inst.ops[at]),
        };
        for at in 0..info.operands.len() {
            out.write_str(if at == 0 { " " } else { ", " })?;
            inst.print_operand(tables, at, Style::Plain, out, &mut reference)?;
        }
        let extra = inst.reg(EXTRA_OPERAND);
        if info.is(Properties::CALL) {
            for operand in &self.sites[inst.site()].operands {
                let arrow = if operand.role == Role::Use { "<-" } else { "->" };
                match operand.place {
                    super::Place::Fixed(register) => write!(out, " [{}", tables.register(register).name)?,
                    place => write!(out, " [{place:?}")?,
                }
                write!(out, " {arrow} {}]", Named(tables, operand.value))?;
            }
        } else if inst.is_conditional() && info.operands.len() <= EXTRA_OPERAND && extra.virtual_index().is_some() {
            write!(out, " else {}", Named(tables, extra))?;
        }
        out.write_str(if inst.access.volatile { " volatile" } else { "" })?;
        out.write_str(if inst.glued { " glued" } else { "" })
    }

    fn print_symbol(&self, id: SymbolId, out: &mut dyn Write) -> fmt::Result {
        let reference = self.resources.symbols[id];
        match reference.symbol {
            Symbol::Global(index) => write!(out, "@{index}")?,
            Symbol::Runtime(name) => write!(out, "@{name}")?,
            Symbol::BlockAddress(index) => write!(out, "blockaddress({index})")?,
        }
        if reference.addend != 0 {
            write!(out, "{:+}", reference.addend)?;
        }
        if reference.relocation != 0 {
            write!(out, "({})", reference.relocation)?;
        }
        Ok(())
    }
}
