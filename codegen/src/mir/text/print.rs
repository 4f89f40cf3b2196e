//! Writes a machine function. What has its default value is left out.

use std::fmt::{self, Display, Write};

use super::{GlobalName, ROLES, SITE_KINDS, SLOT_KINDS, TYPES, is_word, spelling, switches};
use crate::ir::{GlobalId, Module};
use crate::mir::print::{Named, write_member};
use crate::mir::{Block, Clause, EXTRA_OPERAND, Exit, Function, Inst, Place, Reg, RegSet, Role, RuleId, SiteId};
use crate::mir::{SiteKind, Symbol, SymbolId};
use crate::tables::{OperandKind, Properties, Style, Tables};

/// A function, with what names its parts.
#[derive(Clone, Copy)]
pub struct Printer<'a> {
    /// The target.
    pub tables: &'a Tables,
    /// The module whose globals it names.
    pub module: &'a Module<'a>,
    /// The function.
    pub function: &'a Function,
}

/// Writes `items` between the two brackets, with commas.
fn list<T>(
    out: &mut dyn Write,
    [open, close]: [&str; 2],
    items: impl IntoIterator<Item = T>,
    mut write: impl FnMut(&mut dyn Write, T) -> fmt::Result,
) -> fmt::Result {
    out.write_str(open)?;
    for (position, item) in items.into_iter().enumerate() {
        out.write_str(if position == 0 { "" } else { ", " })?;
        write(out, item)?;
    }
    out.write_str(close)
}

fn plain(out: &mut dyn Write, item: impl Display) -> fmt::Result {
    write!(out, "{item}")
}

impl Printer<'_> {
    /// Writes the function as the code of `global` after `pass`.
    pub fn function(&self, global: GlobalId, pass: &str, out: &mut dyn Write) -> fmt::Result {
        writeln!(out, "machine {} after {pass} {{", self.global(global.0))?;
        self.declarations(out)?;
        self.function.order.iter().try_for_each(|&block| self.block(block, out))?;
        writeln!(out, "}}")
    }

    fn global(&self, index: u32) -> GlobalName<'_> {
        GlobalName(&self.module.globals[GlobalId(index)].name)
    }

    fn declarations(&self, out: &mut dyn Write) -> fmt::Result {
        let Function { resources, definitions, constants, .. } = self.function;
        switches(resources).filter(|switch| switch.1).try_for_each(|(name, _)| writeln!(out, "  {name}"))?;
        if resources.home_bytes != 0 {
            writeln!(out, "  home_bytes {}", resources.home_bytes)?;
        }
        for (name, set) in [("arguments", definitions.arguments), ("undefined", definitions.undefined)] {
            if !set.is_empty() {
                writeln!(out, "  {name} {}", self.set(set))?;
            }
        }
        for (slot, data) in resources.slots.entries() {
            writeln!(out, "  {slot} {} size {} align {}", spelling(SLOT_KINDS, data.kind), data.size, data.align)?;
        }
        for (table, entries) in resources.tables.entries() {
            write!(out, "  {table}")?;
            list(out, [" [", "]\n"], entries, plain)?;
        }
        for (index, block) in &resources.taken_addresses {
            writeln!(out, "  blockaddress{index} {block}")?;
        }
        for type_info in &resources.type_infos {
            match *type_info {
                Some(index) => writeln!(out, "  type_info {}", self.global(index))?,
                None => writeln!(out, "  type_info any")?,
            }
        }
        for pad in &resources.landing_pads {
            write!(out, "  landing_pad {}{}", pad.block, if pad.cleanup { " cleanup" } else { "" })?;
            pad.clauses.iter().try_for_each(|clause| match clause {
                Clause::Catch(position) => write!(out, " catch {position}"),
                Clause::Filter(positions) => list(out, [" filter [", "]"], positions, plain),
            })?;
            writeln!(out)?;
        }
        constants.iter().try_for_each(|inst| writeln!(out, "  constant {}", self.inst(inst)))
    }

    fn block(&self, block: Block, out: &mut dyn Write) -> fmt::Result {
        let data = &self.function.blocks[block];
        write!(out, "{block}")?;
        if !data.params.is_empty() {
            list(out, ["(", ")"], &data.params, |out, &param| self.definition(param, out))?;
        }
        if data.frequency != 1.0 {
            write!(out, " frequency {}", data.frequency)?;
        }
        writeln!(out, ":")?;
        data.insts.iter().try_for_each(|inst| writeln!(out, "  {}", self.inst(inst)))?;
        match data.exit {
            Exit::End => return Ok(()),
            Exit::Jump => out.write_str("  jump")?,
            Exit::Branch => out.write_str("  branch")?,
            Exit::Table(table) => write!(out, "  switch {table}")?,
            Exit::Indirect => out.write_str("  indirect")?,
            Exit::Site => out.write_str("  continue")?,
        }
        list(out, [" ", "\n"], &data.edges, |out, edge| {
            write!(out, "{}", edge.target)?;
            if !edge.args.is_empty() {
                list(out, ["(", ")"], edge.args.iter().map(|&arg| Named(self.tables, arg)), plain)?;
            }
            if edge.probability == 1.0 / data.edges.len() as f32 {
                return Ok(());
            }
            write!(out, " share {}", edge.probability)
        })
    }

    /// A register that is written where no record gives its type.
    fn definition(&self, register: Reg, out: &mut dyn Write) -> fmt::Result {
        write!(out, "{}", Named(self.tables, register))?;
        let ty = register.virtual_index().and_then(|index| self.function.types.get(index));
        ty.map_or(Ok(()), |&ty| write!(out, ":{}", spelling(TYPES, ty)))
    }

    /// One of the function's instructions, by the name of its record.
    pub fn inst(&self, inst: &Inst) -> impl Display {
        fmt::from_fn(move |out| {
            let info = self.tables.info(inst.opcode);
            out.write_str(info.name)?;
            if inst.is_conditional() {
                out.write_char('.')?;
                write_member(out, self.tables.conditions, inst.cond.0.into())?;
            }
            for at in 0..info.operands.len() {
                write!(out, "{}{}", if at == 0 { " " } else { ", " }, self.operand(inst, at))?;
            }
            if info.is(Properties::CALL) {
                self.site(inst.site(), out)?;
            } else if info.operands.len() <= EXTRA_OPERAND && inst.ops[EXTRA_OPERAND] != 0 {
                write!(out, " else {}", Named(self.tables, inst.reg(EXTRA_OPERAND)))?;
            }
            if inst.access.align_log2 != 0 {
                write!(out, " align {}", 1u64 << inst.access.align_log2)?;
            }
            out.write_str(if inst.access.volatile { " volatile" } else { "" })?;
            out.write_str(if inst.glued { " glued" } else { "" })?;
            if inst.origin.0 != 0 {
                write!(out, " from {}", inst.origin)?;
            }
            if inst.rule != RuleId::NONE {
                write!(out, " by {}", self.tables.rule(inst.rule).name)?;
            }
            Ok(())
        })
    }

    /// The operand of `inst` with the index `at`.
    pub fn operand(&self, inst: &Inst, at: usize) -> impl Display {
        let value = inst.ops[at];
        fmt::from_fn(move |out| match self.tables.info(inst.opcode).operands[at].kind {
            OperandKind::Symbol | OperandKind::LiteralSymbol => self.symbol(SymbolId(value), out),
            OperandKind::Label if value == 0 => out.write_char('_'),
            OperandKind::Label => write!(out, "{}", Block(value)),
            OperandKind::Enum(members) => {
                let is_unique = |text| members.iter().filter(|member| member.1 == text).count() == 1;
                match members.iter().find(|&&(number, text)| number == value && is_word(text) && is_unique(text)) {
                    Some((_, text)) => out.write_str(text),
                    None => write!(out, "#{value}"),
                }
            }
            _ => inst.print_operand(self.tables, at, Style::Plain, out, &mut |out, _| write!(out, "{value:#x}")),
        })
    }

    fn site(&self, id: SiteId, out: &mut dyn Write) -> fmt::Result {
        let site = &self.function.sites[id];
        match site.kind {
            SiteKind::Target(number) => write!(out, " target{number}")?,
            kind => write!(out, " {}", spelling(SITE_KINDS, kind))?,
        }
        list(out, ["(", ")"], &site.operands, |out, operand| {
            write!(out, "{} ", spelling(ROLES, operand.role))?;
            match operand.role {
                Role::Use => write!(out, "{}", Named(self.tables, operand.value))?,
                Role::Def | Role::EarlyDef => self.definition(operand.value, out)?,
            }
            match operand.place {
                Place::Fixed(register) if operand.value == register.into() => Ok(()),
                Place::Fixed(register) => write!(out, " in {}", self.tables.register(register).name),
                Place::Among(set) => write!(out, " among {}", self.set(set)),
                Place::TiedTo(index) => write!(out, " tied {index}"),
                Place::Anywhere => out.write_str(" anywhere"),
            }
        })?;
        [("clobbers", site.clobbers), ("gives", self.function.definitions.results_of(id))]
            .into_iter()
            .filter(|(_, set)| !set.is_empty())
            .try_for_each(|(name, set)| write!(out, " {name} {}", self.set(set)))
    }

    /// A set of units, with each run of three or more in one bank as a range.
    pub fn set(&self, set: RegSet) -> impl Display {
        let register_of = |unit: usize| self.tables.registers.iter().find(|register| register.units.0 == 1 << unit);
        let registers: Vec<_> = set.units().filter_map(register_of).collect();
        fmt::from_fn(move |out| {
            let runs = registers.chunk_by(|a, b| a.ty == b.ty && a.units.0 << 1 == b.units.0);
            list(out, ["{", "}"], runs, |out, run| match run {
                [first, _, .., last] => write!(out, "{}-{}", first.name, last.name),
                _ => list(out, ["", ""], run.iter().map(|register| register.name), plain),
            })
        })
    }

    fn symbol(&self, id: SymbolId, out: &mut dyn Write) -> fmt::Result {
        let reference = self.function.resources.symbols[id];
        match reference.symbol {
            Symbol::Global(index) => write!(out, "{}", self.global(index))?,
            Symbol::Runtime(name) => write!(out, "${name}")?,
            Symbol::BlockAddress(index) => write!(out, "blockaddress{index}")?,
            Symbol::Shared(index) => write!(out, "outlined{index}")?,
        }
        if reference.addend != 0 {
            write!(out, "{:+}", reference.addend)?;
        }
        if reference.relocation != 0 {
            write!(out, ":{}", reference.relocation)?;
        }
        Ok(())
    }
}
