//! Writes an object as text for llvm-mc, section by section.

use std::io::{self, Write};

use object::elf;
use rustc_hash::FxHashSet;

use super::data::{Fixup, FixupKind, Run, for_each_run};
use super::debug::CodeLabel;
use super::section::{Contents, Piece, Section, SectionId};
use super::symbols::{Definition, EntryId, SymbolEntry};
use super::{AttributeValue, CompiledFunction, NamedPlace, Object, Quoted, SectionHeading};
use crate::ir::{ComdatSelection, GlobalKind, Visibility};

const BYTES_IN_LINE: usize = 64;

pub(super) fn name<'a>(entry: &'a SymbolEntry<'_>) -> Quoted<'a> {
    Quoted(entry.name.0, &entry.name.1)
}

impl Object<'_> {
    /// Writes assembly. Every function must have its [`text`](super::FunctionCode::text).
    pub fn write_assembly(&self, out: &mut impl Write) -> io::Result<()> {
        out.write_all(self.settings.preamble.as_bytes())?;
        for (tag, value) in &self.settings.attributes {
            write!(out, "\t{}\t{tag}, ", self.conventions.attribute_directive)?;
            match value {
                AttributeValue::Number(number) => writeln!(out, "{number}")?,
                AttributeValue::Text(text) => write_string(out, text.as_bytes())?,
            }
        }
        if let Some(file) = self.file_name() {
            out.write_all(b"\t.file\t")?;
            write_string(out, file.as_bytes())?;
        }
        let mut seen = FxHashSet::default();
        for (id, section) in self.sections.entries() {
            // A function's text has directives for its attachments.
            if !matches!(section.pieces[0].contents, Contents::Attachment(..)) {
                let repeated = !seen.insert((&section.key.name, section.key.group));
                self.write_section_directive(out, id, section, repeated || section.key.redefines_standard())?;
                section.pieces.iter().try_for_each(|piece| self.write_piece(out, piece))?;
            }
        }
        self.write_symbols_without_pieces(out)?;
        self.write_declared_symbols(out)?;
        out.write_all(b"\n\t.section\t\".note.GNU-stack\",\"\",%progbits\n")
    }

    fn write_section_directive(
        &self,
        out: &mut impl Write,
        id: SectionId,
        section: &Section,
        unique: bool,
    ) -> io::Result<()> {
        let key = &section.key;
        let letters = SectionHeading::FLAG_LETTERS.into_iter().chain([self.conventions.execute_only]);
        let letters = letters.filter(|&(flag, _)| key.has(flag)).map(|(_, letter)| letter);
        let letters: String = letters.chain(key.group.map(|_| 'G')).collect();
        let kind = SectionHeading::TYPE_NAMES.into_iter().find(|row| row.0 == key.kind).map_or("progbits", |row| row.1);
        write!(out, "\n\t.section\t{},\"{letters}\",%{kind}", Quoted("", &key.name))?;
        if key.entry_size != 0 {
            write!(out, ",{}", key.entry_size)?;
        }
        if let Some(group) = key.group {
            let comdat = &self.module.comdats[group];
            let linkage = if comdat.selection == ComdatSelection::NoDeduplicate { "" } else { ",comdat" };
            write!(out, ",{}{linkage}", Quoted("", self.signature(group)))?;
        }
        if unique {
            write!(out, ",unique,{}", id.0)?;
        }
        writeln!(out)
    }

    fn write_piece(&self, out: &mut impl Write, piece: &Piece) -> io::Result<()> {
        if piece.align > 1 {
            writeln!(out, "\t.p2align\t{}, 0", piece.align.ilog2())?;
        }
        if !piece.offset.is_multiple_of(piece.align) {
            writeln!(out, "\t.zero\t{}", piece.offset % piece.align)?;
        }
        match &piece.contents {
            Contents::Function(index) => self.write_function(out, &self.functions[*index]),
            Contents::Attachment(..) => Ok(()),
            Contents::Fragment(index) => out.write_all(self.fragments[*index].run.text.as_bytes()),
            Contents::Debug(index) => self.write_debug_assembly(out, &self.debug[*index].1),
            Contents::Constructor(function) => {
                let entry = &self.symbols.entries[self.symbols.global(*function)];
                writeln!(out, "\t.long\t{}{}", name(entry), self.conventions.constructor.1)
            }
            Contents::Variable(global, fixups) => {
                let entry = &self.symbols.entries[self.symbols.global(*global)];
                write_declaration(out, entry)?;
                writeln!(out, "{}:", name(entry))?;
                for_each_run(self.value(*global), fixups, |run| match run {
                    Run::Zeros(count) => writeln!(out, "\t.zero\t{count}"),
                    Run::Fixup(fixup) => self.write_fixup(out, fixup),
                    Run::Bytes(bytes) => write_bytes(out, bytes),
                })?;
                writeln!(out, "\t.size\t{}, {}", name(entry), entry.size)
            }
        }
    }

    fn write_function(&self, out: &mut impl Write, function: &CompiledFunction) -> io::Result<()> {
        let (entry, code) = (&self.symbols.entries[self.symbols.find(function.symbol())], &function.code);
        let text = code.text.as_ref().ok_or_else(|| io::Error::other("a function was compiled without its text"))?;
        if let Some(prefix) = code.second_name {
            let second = &self.symbols.entries[self.symbols.second_name(prefix, &self.module.globals[function.global])];
            write_declaration(out, second)?;
            writeln!(out, "{}{}:", self.conventions.modes[usize::from(code.thumb)].1, name(second))?;
            writeln!(out, "\t.size\t{}, {}", name(second), second.size)?;
        }
        write_declaration(out, entry)?;
        if !self.debug.is_empty() {
            writeln!(out, "{}:", CodeLabel(function.code_id(self.module)))?;
        }
        writeln!(out, "{}{}:", self.conventions.modes[usize::from(code.thumb)].1, name(entry))?;
        for &(block, offset) in &code.block_addresses {
            let label = name(&self.symbols.entries[self.symbols.block_address(block)]);
            writeln!(out, "\t.set\t{label}, . + {}", offset + u32::from(code.thumb))?;
        }
        out.write_all(text.as_bytes())?;
        writeln!(out, "\t.size\t{0}, . - {0}", name(entry))
    }

    fn write_fixup(&self, out: &mut impl Write, fixup: &Fixup) -> io::Result<()> {
        let directive = [".byte", ".short", ".long"][fixup.size.ilog2() as usize];
        let symbol = |entry: EntryId| name(&self.symbols.entries[entry]);
        match fixup.kind {
            FixupKind::Known => {
                let mask = u32::MAX >> (u32::BITS - u8::BITS * u32::from(fixup.size));
                writeln!(out, "\t{directive}\t{}", fixup.addend as u32 & mask)
            }
            FixupKind::Absolute(entry) if fixup.addend == 0 => writeln!(out, "\t{directive}\t{}", symbol(entry)),
            FixupKind::Absolute(entry) => writeln!(out, "\t{directive}\t{}{:+}", symbol(entry), fixup.addend),
            FixupKind::Relative(entry) => writeln!(out, "\t{directive}\t{} - . {:+}", symbol(entry), fixup.addend),
        }
    }

    /// What hand-written assembly has said of symbols, beside its labels.
    fn write_declared_symbols(&self, out: &mut impl Write) -> io::Result<()> {
        for declared in &self.symbols.declared {
            let entry = &self.symbols.entries[declared.entry];
            let is_label = matches!(declared.place, NamedPlace::Code(_) | NamedPlace::Fragment(..));
            // Said again, the type of a function would give it the current instruction set.
            let kind = declared.declaration.kind.filter(|&kind| kind != elf::STT_FUNC || !is_label);
            if declared.declaration != Default::default() {
                write_declaration(
                    out,
                    &SymbolEntry { kind: kind.unwrap_or(elf::STT_NOTYPE), name: entry.name.clone(), ..*entry },
                )?;
            }
            match (declared.place, declared.alias) {
                (_, Some((target, 0))) => {
                    writeln!(out, "\t.set\t{}, {}", name(entry), name(&self.symbols.entries[target]))?
                }
                (_, Some((target, addend))) => {
                    writeln!(out, "\t.set\t{}, {}{addend:+}", name(entry), name(&self.symbols.entries[target]))?
                }
                (NamedPlace::Absolute(value), _) => writeln!(out, "\t.set\t{}, {value}", name(entry))?,
                (NamedPlace::Common(align), _) => writeln!(out, "\t.comm\t{}, {}, {align}", name(entry), entry.size)?,
                _ => {}
            }
            declared.declaration.size.map_or(Ok(()), |size| writeln!(out, "\t.size\t{}, {size}", name(entry)))?;
        }
        Ok(())
    }

    /// Common symbols, aliases, undefined symbols that are weak or hidden, and the addresses of blocks that are gone.
    fn write_symbols_without_pieces(&self, out: &mut impl Write) -> io::Result<()> {
        for (id, global) in self.module.globals.entries() {
            let entry = &self.symbols.entries[EntryId(id.0)];
            match (entry.definition, &global.kind) {
                (Definition::Undefined, _) if entry.referenced => write_declaration(out, entry)?,
                (Definition::Common(align), _) if global.is_definition() => {
                    write_declaration(out, entry)?;
                    writeln!(out, "\t.comm\t{}, {}, {align}", name(entry), entry.size)?;
                }
                (Definition::In(..), GlobalKind::Alias(alias) | GlobalKind::IFunc(alias)) => {
                    let target = name(&self.symbols.entries[self.symbols.global(alias.target)]);
                    write_declaration(out, entry)?;
                    match alias.offset {
                        0 => writeln!(out, "\t.set\t{}, {target}", name(entry))?,
                        offset => writeln!(out, "\t.set\t{}, {target}{offset:+}", name(entry))?,
                    }
                    writeln!(out, "\t.size\t{}, {}", name(entry), entry.size)?;
                }
                _ => {}
            }
        }
        let placed = self.functions.iter().flat_map(|function| &function.code.block_addresses);
        let placed: FxHashSet<u32> = placed.map(|&(block, _)| block).collect();
        for (block, &function) in self.module.block_addresses.entries().filter(|(block, _)| !placed.contains(&block.0))
        {
            let [label, function] = [self.symbols.block_address(block.0), self.symbols.global(function)];
            writeln!(out, "\t.set\t{}, {}", name(&self.symbols.entries[label]), name(&self.symbols.entries[function]))?;
        }
        Ok(())
    }
}

/// Writes a symbol's binding, visibility and type.
fn write_declaration(out: &mut impl Write, entry: &SymbolEntry<'_>) -> io::Result<()> {
    match entry.binding {
        elf::STB_WEAK => writeln!(out, "\t.weak\t{}", name(entry))?,
        elf::STB_GLOBAL if entry.definition != Definition::Undefined => writeln!(out, "\t.globl\t{}", name(entry))?,
        _ => {}
    }
    if entry.visibility != Visibility::Default {
        writeln!(out, "\t.{}\t{}", entry.visibility.keyword(), name(entry))?;
    }
    let kind = match entry.kind {
        elf::STT_FUNC => "function",
        elf::STT_OBJECT => "object",
        elf::STT_TLS => "tls_object",
        elf::STT_GNU_IFUNC => "gnu_indirect_function",
        _ => return Ok(()),
    };
    writeln!(out, "\t.type\t{},%{kind}", name(entry))
}

pub(super) fn write_bytes(out: &mut impl Write, bytes: &[u8]) -> io::Result<()> {
    bytes.chunks(BYTES_IN_LINE).try_for_each(|line| {
        out.write_all(b"\t.ascii\t")?;
        write_string(out, line)
    })
}

/// Writes a string in quotes and ends the line. Escapes are octal, as a hexadecimal one takes in the digits after it.
fn write_string(out: &mut impl Write, bytes: &[u8]) -> io::Result<()> {
    out.write_all(b"\"")?;
    for &byte in bytes {
        match byte {
            b'"' | b'\\' => out.write_all(&[b'\\', byte])?,
            b' '..=b'~' => out.write_all(&[byte])?,
            _ => out.write_all(&[b'\\', b'0' + (byte >> 6), b'0' + (byte >> 3 & 7), b'0' + (byte & 7)])?,
        }
    }
    out.write_all(b"\"\n")
}
