//! Writes a laid-out function as text that llvm-mc assembles to the bytes of [`super::encode`].

use std::fmt::{self, Display, Formatter, Write};

use thenar_codegen::entity::Table;
use thenar_codegen::error::{Error, Result};
use thenar_codegen::ir::{GlobalId, Module};
use thenar_codegen::layout::{Data, DataId, Layout, Literal, anchor_of, reference_operand};
use thenar_codegen::mir::{Block, Inst, Opcode, SymbolId};
use thenar_codegen::object::SymbolName;
use thenar_codegen::object::constants::{self as elf, RelocationType};
use thenar_codegen::tables::{OperandKind, Properties, Tables};

use super::encode::{addend, word_relocation};
use super::{index_table, instruction_unit};
use crate::generated::opcode;
use crate::subtarget::Subtarget;

/// What follows a symbol's name to ask for each relocation of a word.
pub(crate) const SPECIFIERS: [(RelocationType, &str); 14] = [
    (elf::R_ARM_PREL31, "(prel31)"),
    (elf::R_ARM_ABS32, ""),
    (elf::R_ARM_REL32, ""),
    (elf::R_ARM_SBREL32, "(sbrel)"),
    (elf::R_ARM_GOTOFF, "(GOTOFF)"),
    (elf::R_ARM_GOT32, "(GOT)"),
    (elf::R_ARM_GOT_PREL, "(GOT_PREL)"),
    (elf::R_ARM_TARGET1, "(target1)"),
    (elf::R_ARM_TARGET2, "(target2)"),
    (elf::R_ARM_TLS_GD32, "(TLSGD)"),
    (elf::R_ARM_TLS_LDM32, "(TLSLDM)"),
    (elf::R_ARM_TLS_LDO32, "(TLSLDO)"),
    (elf::R_ARM_TLS_IE32, "(GOTTPOFF)"),
    (elf::R_ARM_TLS_LE32, "(TPOFF)"),
];

pub(super) fn print(
    layout: &Layout,
    unwind: Option<index_table::Entry<'_>>,
    subtarget: &Subtarget,
    module: &Module<'_>,
    global: GlobalId,
) -> Result<String> {
    let printer =
        Printer { layout, tables: subtarget.machine.tables, module, global, unit: instruction_unit(subtarget) };
    let mut text = String::from(if unwind.is_some() { "\t.fnstart\n" } else { "" });
    let end = |text: &mut String| unwind.map_or(Ok(()), |unwind| index_table::write_directives(unwind, module, text));
    printer
        .write(&mut text)
        .and_then(|()| end(&mut text))
        .map_err(|_| Error::new("a relocation of the function has no assembly syntax"))?;
    Ok(text)
}

struct Label(GlobalId, Block);

impl Display for Label {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, ".L${}_{}", self.0.0, self.1.0)
    }
}

struct Printer<'a> {
    layout: &'a Layout,
    tables: &'a Tables,
    module: &'a Module<'a>,
    global: GlobalId,
    unit: u32,
}

impl Printer<'_> {
    fn label(&self, block: Block) -> Label {
        Label(self.global, block)
    }

    fn write(&self, out: &mut String) -> fmt::Result {
        let (line, used) = (&self.layout.line, self.used_labels());
        for (inst, &here) in line.insts.iter().zip(&self.layout.offsets) {
            match inst.opcode {
                Opcode::LABEL if used[Block(inst.ops[0])] => writeln!(out, "{}:", self.label(Block(inst.ops[0])))?,
                Opcode::LABEL => {}
                opcode::DATA => self.write_data(&line.data[DataId(inst.ops[0])], here, out)?,
                _ => {
                    out.push('\t');
                    let start = out.len();
                    inst.print(self.tables, out, &mut |out, at| self.write_reference(inst, at, here, out))?;
                    if let Some(space) = out[start..].find(' ') {
                        out.replace_range(start + space..=start + space, "\t");
                    }
                    out.push('\n');
                }
            }
        }
        Ok(())
    }

    fn used_labels(&self) -> Table<Block, bool> {
        let line = &self.layout.line;
        let mut used = Table::filled(false, self.layout.labels.len());
        for inst in line.insts.iter().filter(|inst| inst.opcode != Opcode::LABEL) {
            let info = self.tables.info(inst.opcode);
            let Some((at, kind)) = reference_operand(info) else { continue };
            let operand = (kind != OperandKind::Symbol).then_some(Block(inst.ops[at]));
            operand.into_iter().chain(anchor_of(info, inst)).for_each(|block| used[block] = true);
        }
        for data in line.data.iter() {
            if let Data::Offsets(table) = data {
                table.targets.iter().chain([&table.base]).for_each(|&block| used[block] = true);
            }
        }
        used
    }

    fn write_reference(&self, inst: &Inst, at: usize, here: u32, out: &mut dyn Write) -> fmt::Result {
        let info = self.tables.info(inst.opcode);
        if info.operands[at].kind != OperandKind::Symbol {
            return write!(out, "{}", self.label(Block(inst.ops[at])));
        }
        let (symbol, anchor) = (SymbolId(inst.ops[at]), anchor_of(info, inst));
        let bare = self.layout.line.resources.symbols[symbol].addend == 0 && anchor.is_none();
        let (open, close) = if bare || info.is(Properties::CALL) { ("", "") } else { ("(", ")") };
        out.write_str(open)?;
        self.write_symbol(symbol, anchor, here, out)?;
        // Without this, llvm-mc settles a conditional A32 branch by itself, even to a Thumb function.
        let needs_linker = info.is(Properties::CALL) && bare && inst.is_conditional() && self.unit == 4;
        out.write_str(if needs_linker { "(PLT)" } else { close })
    }

    fn write_symbol(&self, symbol: SymbolId, anchor: Option<Block>, here: u32, out: &mut dyn Write) -> fmt::Result {
        let reference = &self.layout.line.resources.symbols[symbol];
        let kind = word_relocation(reference, anchor);
        let (_, specifier) = SPECIFIERS.iter().find(|known| known.0 == kind).ok_or(fmt::Error)?;
        write!(out, "{}{specifier}", SymbolName(self.module, reference.symbol))?;
        let number = match (kind, anchor) {
            (elf::R_ARM_REL32, Some(anchor)) => {
                write!(out, "-({}+{})", self.label(anchor), self.unit)?;
                reference.addend
            }
            (elf::R_ARM_REL32, None) => out.write_str("-.").map(|()| reference.addend)?,
            _ => addend(self.layout, self.unit, reference, anchor, here) as i32,
        };
        if number == 0 { Ok(()) } else { write!(out, "{number:+}") }
    }

    fn write_data(&self, data: &Data, here: u32, out: &mut String) -> fmt::Result {
        match *data {
            Data::Bytes(ref bytes) => bytes.iter().try_for_each(|byte| writeln!(out, "\t.byte\t{byte}")),
            Data::Assembled(ref run) => write!(out, "\t@APP\n{}\t@NO_APP\n", run.text),
            Data::Zeros(count) => writeln!(out, "\t.zero\t{count}"),
            Data::Align(align) => writeln!(out, "\t.p2align\t{}, 0", align.ilog2()),
            Data::Offsets(ref table) => {
                let (directive, base) =
                    (if table.entry_bytes == 1 { ".byte" } else { ".short" }, self.label(table.base));
                for &to in &table.targets {
                    let bias = fmt::from_fn(|f| if table.bias == 0 { Ok(()) } else { write!(f, "-{}", table.bias) });
                    writeln!(out, "\t{directive}\t({}-{base}{bias})/{}", self.label(to), table.unit)?;
                }
                let padding = data.bytes() - table.targets.len() as u32 * table.entry_bytes;
                (0..padding).try_for_each(|_| writeln!(out, "\t.byte\t0"))
            }
            Data::Literal(Literal::Word(word)) => writeln!(out, "\t.long\t{word:#x}"),
            Data::Literal(Literal::Pair(low, high)) => writeln!(out, "\t.long\t{low:#x}, {high:#x}"),
            Data::Literal(Literal::Symbol(symbol, anchor)) => {
                out.push_str("\t.long\t");
                self.write_symbol(symbol, anchor, here, out)?;
                writeln!(out)
            }
        }
    }
}
