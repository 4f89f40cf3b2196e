//! One instruction in the assembly syntax of its form.

use std::fmt::{self, Display, Formatter, Write};

use super::{Inst, PhysReg, Reg};
use crate::tables::{Enumeration, OperandKind, Style, Syntax, Tables, members};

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

    pub(super) fn print_operand(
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

pub(super) fn write_member(out: &mut dyn Write, enumeration: Enumeration, value: u32) -> fmt::Result {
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

pub(super) struct Named<'a>(pub &'a Tables, pub Reg);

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
