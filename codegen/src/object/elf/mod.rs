//! Writes an object as a relocatable, little-endian ELF32 file with `REL` relocations.
//!
//! The headers come in this order: groups, each section followed by its relocations, the build attributes,
//! `.note.GNU-stack`, and the tables. Contents go straight to the output, so a run of zeros takes no memory.

mod flatten;
mod plan;

use std::io::{self, Write};

use object::Endianness;
use object::elf::{self, SectionFlags};
use object::write::elf::{AttributesWriter, FileHeader, Rel, SectionHeader, SectionIndex, Sym, Writer};
use object::write::{StreamingBuffer, StringId};

use super::data::{FixupKind, Run, for_each_run};
use super::section::{Contents, Section, SectionId};
use super::{AttributeValue, Object, Relocation};
use crate::entity::Table;
use crate::ir::{ComdatSelection, Visibility};
use plan::{Base, Group, Home, Plan, PlannedRelocation, PlannedSymbol};

const WORD: u64 = 4;
const RELOCATION_BYTES: u64 = 8;
/// A linker copies contents to their place, so the file need not pad them to a large alignment.
const MOST_FILE_ALIGNMENT: u32 = 16;

/// A header's place in its table, and its contents' place in the file.
#[derive(Clone, Copy)]
struct Reserved {
    index: SectionIndex,
    name: StringId,
    offset: u64,
}

/// What is reserved for a section and for its relocations.
type ReservedPair = (Reserved, Option<Reserved>);

fn reserve<'a>(writer: &mut Writer<'a>, name: &'a str, size: u64, align: u64) -> Reserved {
    let (index, name) = (writer.reserve_section_index(), writer.add_section_name(name.as_bytes()));
    Reserved { index, name, offset: writer.reserve(size, align) }
}

fn header(writer: &Writer<'_>, reserved: Reserved, kind: elf::SectionType, size: u64) -> SectionHeader {
    SectionHeader {
        sh_name: writer.section_name_offset(Some(reserved.name)),
        sh_type: kind,
        sh_offset: reserved.offset,
        sh_size: size,
        sh_addralign: 1,
        ..SectionHeader::default()
    }
}

impl Object<'_> {
    /// Writes an ELF object.
    pub fn write_elf(&self, out: &mut impl Write) -> io::Result<()> {
        let plan = Plan::new(self);
        let relocation_name = |(id, section): (SectionId, &Section)| {
            (!plan.relocations[id].is_empty()).then(|| [".rel", &section.key.name].concat())
        };
        let relocation_names: Table<SectionId, _> = self.sections.entries().map(relocation_name).collect();
        let attributes = self.attribute_bytes();
        let group_bytes = |group: &Group| {
            WORD * (1 + group.members.iter().map(|&id| 1 + u64::from(relocation_names[id].is_some())).sum::<u64>())
        };
        let relocation_bytes = |id: SectionId| RELOCATION_BYTES * plan.relocations[id].len() as u64;

        let mut buffer = StreamingBuffer::new(out);
        let mut writer = Writer::new(Endianness::Little, false, &mut buffer);
        writer.reserve_file_header();
        writer.reserve_null_section_index();
        let groups: Vec<Reserved> =
            plan.groups.iter().map(|group| reserve(&mut writer, ".group", group_bytes(group), WORD)).collect();
        let mut sections: Table<SectionId, ReservedPair> = Table::default();
        for (id, section) in self.sections.entries() {
            let size = if section.key.kind == elf::SHT_NOBITS { 0 } else { section.size };
            let align = if size == 0 { 1 } else { section.align.min(MOST_FILE_ALIGNMENT) };
            let contents = reserve(&mut writer, &section.key.name, size.into(), align.into());
            let name = relocation_names[id].as_ref();
            sections.add((contents, name.map(|name| reserve(&mut writer, name, relocation_bytes(id), WORD))));
        }
        let (attribute_name, attribute_type, _) = self.conventions.attribute_section;
        let attribute_section = reserve(&mut writer, attribute_name, attributes.len() as u64, 1);
        let stack_note = reserve(&mut writer, ".note.GNU-stack", 0, 1);
        let section_of = |symbol: &PlannedSymbol<'_>| match symbol.home {
            Home::Special(_) => None,
            Home::Section(section) => Some(sections[section].0.index),
            Home::Group(index) => Some(groups[index].index),
        };
        writer.reserve_null_symbol_index();
        let mut symbol_names = Vec::with_capacity(plan.symbols.len());
        for symbol in &plan.symbols {
            writer.reserve_symbol_index(section_of(symbol));
            symbol_names.push((!symbol.name.is_empty()).then(|| writer.add_string(symbol.name.as_bytes())));
        }
        let symbol_table = reserve_tables(&mut writer).map_err(io::Error::other)?;

        writer.write_file_header(&self.file_header(&plan)).map_err(io::Error::other)?;
        for (group, reserved) in plan.groups.iter().zip(&groups) {
            writer.pad_until(reserved.offset);
            let deduplicated = self.module.comdats[group.comdat].selection != ComdatSelection::NoDeduplicate;
            writer.write(&if deduplicated { elf::GRP_COMDAT.0 } else { 0 }.to_le_bytes());
            for &member in &group.members {
                let (contents, relocations) = sections[member];
                [contents].into_iter().chain(relocations).for_each(|part| writer.write_comdat_entry(part.index));
            }
        }
        for (id, section) in self.sections.entries() {
            let (contents, relocations) = sections[id];
            if section.key.kind != elf::SHT_NOBITS {
                self.write_contents(&mut writer, section, contents.offset, &plan.relocations[id])?;
            }
            relocations.inspect(|relocations| writer.pad_until(relocations.offset));
            for &PlannedRelocation { offset, kind, base } in &plan.relocations[id] {
                let r_sym = plan.symbol_number(base);
                writer.write_relocation(false, &Rel { r_offset: offset.into(), r_sym, r_type: kind, r_addend: 0 });
            }
        }
        writer.write(&attributes);
        writer.write_null_symbol();
        for (symbol, name) in plan.symbols.iter().zip(symbol_names) {
            write_symbol(&mut writer, symbol, name, section_of(symbol));
        }
        writer.write_symtab_shndx();
        writer.write_strtab();
        writer.write_shstrtab();

        writer.write_null_section_header();
        for (group, &reserved) in plan.groups.iter().zip(&groups) {
            let header = header(&writer, reserved, elf::SHT_GROUP, group_bytes(group));
            let (sh_link, sh_info) = (symbol_table.0, group.signature);
            writer.write_section_header(&SectionHeader {
                sh_link,
                sh_info,
                sh_addralign: WORD,
                sh_entsize: WORD,
                ..header
            });
        }
        for (id, section) in self.sections.entries() {
            write_section_headers(&mut writer, section, id, &sections, symbol_table, relocation_bytes(id));
        }
        writer.write_section_header(&header(&writer, attribute_section, attribute_type, attributes.len() as u64));
        writer.write_section_header(&header(&writer, stack_note, elf::SHT_PROGBITS, 0));
        let locals = plan.symbols.partition_point(|symbol| symbol.binding == elf::STB_LOCAL);
        writer.write_symtab_section_header(1 + locals as u32);
        writer.write_symtab_shndx_section_header();
        writer.write_strtab_section_header();
        writer.write_shstrtab_section_header();
        buffer.result()
    }

    fn file_header(&self, plan: &Plan<'_>) -> FileHeader {
        // GNU ld honours these two extensions only in a file that is marked as GNU's.
        let gnu = self.sections.iter().any(|section| section.key.has(elf::SHF_GNU_RETAIN))
            || plan.symbols.iter().any(|symbol| symbol.kind == elf::STT_GNU_IFUNC);
        FileHeader {
            os_abi: if gnu { elf::ELFOSABI_GNU } else { elf::ELFOSABI_NONE },
            abi_version: 0,
            e_type: elf::ET_REL,
            e_machine: self.conventions.machine,
            e_entry: 0,
            e_flags: self.conventions.flags,
        }
    }

    fn attribute_bytes(&self) -> Vec<u8> {
        let mut writer = AttributesWriter::new(Endianness::Little);
        writer.start_subsection(self.conventions.attribute_section.2.as_bytes());
        writer.start_subsubsection(elf::Tag_File);
        for (tag, value) in &self.settings.attributes {
            writer.write_attribute_tag((*tag).into());
            match value {
                AttributeValue::Number(number) => writer.write_attribute_integer((*number).into()),
                AttributeValue::Text(text) => writer.write_attribute_string(text.as_bytes()),
            }
        }
        writer.end_subsubsection();
        writer.end_subsection();
        writer.data()
    }

    /// The bytes and relocations of a function or an attachment; none for other contents.
    fn code_of(&self, contents: &Contents) -> (&[u8], &[Relocation]) {
        match *contents {
            Contents::Function(index) => (&self.functions[index].code.bytes, &self.functions[index].code.relocations),
            Contents::Attachment(index, number) => {
                let attachment = &self.functions[index].code.attachments[number];
                (&attachment.bytes, &attachment.relocations)
            }
            Contents::Fragment(index) => (&self.fragments[index].run.bytes, &self.fragments[index].run.relocations),
            Contents::Variable(..) | Contents::Constructor(_) | Contents::Debug(_) => (&[], &[]),
        }
    }

    fn write_contents(
        &self,
        writer: &mut Writer<'_>,
        section: &Section,
        start: u64,
        relocations: &[PlannedRelocation],
    ) -> io::Result<()> {
        let mut shifts = relocations.iter().map(|relocation| match relocation.base {
            Base::Section(_, shift) => shift,
            Base::Symbol(_) => 0,
        });
        for piece in &section.pieces {
            writer.pad_until(start + u64::from(piece.offset));
            match &piece.contents {
                Contents::Constructor(_) => writer.write(&shifts.next().unwrap_or(0).to_le_bytes()),
                Contents::Debug(index) => {
                    for (bytes, relocation) in self.debug[*index].1.parts() {
                        writer.write(bytes);
                        for (relocation, shift) in relocation.into_iter().zip(&mut shifts) {
                            writer.write(&shift.wrapping_add_signed(relocation.addend).to_le_bytes());
                        }
                    }
                }
                Contents::Variable(global, fixups) => for_each_run(self.value(*global), fixups, |run| {
                    match run {
                        Run::Bytes(bytes) => writer.write(bytes),
                        Run::Zeros(count) => writer.pad_until(writer.len() + u64::from(count)),
                        Run::Fixup(fixup) => {
                            let shift = if matches!(fixup.kind, FixupKind::Known) { None } else { shifts.next() };
                            let value = fixup.addend.wrapping_add_unsigned(shift.unwrap_or(0));
                            writer.write(&value.to_le_bytes()[..fixup.size.into()]);
                        }
                    }
                    Ok(())
                })?,
                Contents::Function(_) | Contents::Attachment(..) | Contents::Fragment(_) => {
                    let (bytes, own) = self.code_of(&piece.contents);
                    let mut written = 0;
                    for (relocation, shift) in own.iter().zip(&mut shifts).filter(|&(_, shift)| shift != 0) {
                        let at = relocation.offset as usize;
                        let word: &[u8; 4] = bytes[at..].first_chunk().expect("a relocation lies within its code");
                        writer.write(&bytes[written..at]);
                        writer.write(&u32::from_le_bytes(*word).wrapping_add(shift).to_le_bytes());
                        written = at + word.len();
                    }
                    writer.write(&bytes[written..]);
                }
            }
        }
        Ok(())
    }
}

/// Reserves the symbol table, the string tables and the section headers, and gives the first one's index.
fn reserve_tables(writer: &mut Writer<'_>) -> object::write::Result<SectionIndex> {
    let symbol_table = writer.reserve_symtab_section_index();
    writer.reserve_symtab();
    if writer.symtab_shndx_needed() {
        writer.reserve_symtab_shndx_section_index();
    }
    writer.reserve_symtab_shndx();
    writer.reserve_strtab_section_index();
    writer.reserve_strtab()?;
    writer.reserve_shstrtab_section_index();
    writer.reserve_shstrtab()?;
    writer.reserve_section_headers();
    Ok(symbol_table)
}

fn write_symbol(
    writer: &mut Writer<'_>,
    symbol: &PlannedSymbol<'_>,
    name: Option<StringId>,
    section: Option<SectionIndex>,
) {
    let visibility = match symbol.visibility {
        Visibility::Default => elf::STV_DEFAULT,
        Visibility::Hidden => elf::STV_HIDDEN,
        Visibility::Protected => elf::STV_PROTECTED,
    };
    writer.write_symbol(&Sym {
        section: section.map(|section| section.0),
        st_name: writer.string_offset(name),
        st_info: elf::SymbolInfo::new(symbol.binding, symbol.kind),
        st_other: elf::SymbolOther(visibility.0),
        st_shndx: if let Home::Special(special) = symbol.home { special } else { elf::SHN_UNDEF },
        st_value: symbol.value.into(),
        st_size: symbol.size.into(),
    });
}

/// Writes the header of a section, and that of its relocations.
fn write_section_headers(
    writer: &mut Writer<'_>,
    section: &Section,
    id: SectionId,
    reserved: &Table<SectionId, ReservedPair>,
    symbol_table: SectionIndex,
    relocation_bytes: u64,
) {
    let (key, (contents, relocations)) = (&section.key, reserved[id]);
    let in_group = if key.group.is_some() { elf::SHF_GROUP } else { SectionFlags(0) };
    writer.write_section_header(&SectionHeader {
        sh_flags: key.flags | in_group,
        sh_link: key.code.filter(|_| key.has(elf::SHF_LINK_ORDER)).map_or(0, |code| reserved[code].0.index.0),
        sh_addralign: section.align.into(),
        sh_entsize: key.entry_size.into(),
        ..header(writer, contents, key.kind, section.size.into())
    });
    if let Some(relocations) = relocations {
        writer.write_section_header(&SectionHeader {
            sh_flags: elf::SHF_INFO_LINK | in_group,
            sh_link: symbol_table.0,
            sh_info: contents.index.0,
            sh_addralign: WORD,
            sh_entsize: RELOCATION_BYTES,
            ..header(writer, relocations, elf::SHT_REL, relocation_bytes)
        });
    }
}
