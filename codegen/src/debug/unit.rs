//! The sections of a module: one compile unit for all that it holds, its line table and its call frames.

use std::ops::Range as Indices;

use gimli::write::{
    self, Address, AttributeValue, CommonInformationEntry, DwarfUnit, EndianVec, Expression, FrameDescriptionEntry,
    FrameTable, LineProgram, LineString, LocationList, Range, RangeList, RelocateWriter, Sections, UnitEntryId,
};
use gimli::{Encoding, Format, LineEncoding, LittleEndian, SectionId, constants as dw};
use rustc_hash::{FxHashMap, FxHashSet};

use super::entries::{Entries, MAX_DEPTH, UNNAMED};
use super::expression::{Formula, LocationWriter, Term, has_address};
use super::scopes::{ROOT, ScopeId};
use super::variables::{Location, Variable};
use super::{Abi, Description, WORD_BITS, WORD_BYTES, compile_units};
use crate::entity::{Entity, Table};
use crate::error::{Error, Result};
use crate::ir::{GlobalId, MetadataId, MetadataNode, MetadataValue, Module};
use crate::object::{CompiledFunction, DebugRelocation, DebugSection, DebugTarget};

/// The versions that are written. A module that asks for another gets the nearest.
const VERSIONS: Indices<u64> = 4..6;
/// The version of `.debug_frame` that goes with both.
const FRAME_VERSION: u16 = 4;

/// What a word says of a global.
#[derive(Clone, Copy)]
pub(super) enum Reference {
    /// The first byte of a function, without a mode bit.
    Code,
    Address,
    ThreadOffset,
    StaticOffset,
}

impl Reference {
    const ALL: [Reference; 4] = [Self::Code, Self::Address, Self::ThreadOffset, Self::StaticOffset];

    /// Its number as one of gimli's symbols.
    pub fn number(self, global: GlobalId) -> usize {
        global.index() * Self::ALL.len() + self as usize
    }
}

fn code_address(function: GlobalId, offset: u32) -> Address {
    Address::Symbol { symbol: Reference::Code.number(function), addend: offset.into() }
}

/// The debug sections of `module`. The descriptions are taken out of `functions`.
pub(crate) fn sections(
    module: &Module<'_>,
    functions: &mut [CompiledFunction],
    abi: &Abi,
) -> Result<Vec<DebugSection>> {
    let mut units = compile_units(module).iter().map(|&id| module.metadata(id)).collect::<Result<Vec<_>>>()?;
    units.retain(|unit| !unit.has("emissionKind", "NoDebug"));
    let Some(first) = units.first() else { return Ok(Vec::new()) };
    let version = module.int_flag("Dwarf Version").unwrap_or(0).clamp(VERSIONS.start, VERSIONS.end - 1) as u16;
    let encoding = Encoding { address_size: WORD_BYTES as u8, format: Format::Dwarf32, version };
    let mut described: Vec<(GlobalId, u32, Box<Description>)> = (functions.iter_mut())
        .filter(|function| !function.code.bytes.is_empty())
        .filter_map(|function| {
            Some((function.code_id(module), function.code.bytes.len() as u32, function.code.debug.take()?))
        })
        .collect();
    let frames = call_frames(&mut described, abi, encoding);

    let scopes = described.iter().flat_map(|(.., description)| description.scopes.iter());
    let inlined = scopes.filter_map(|scope| Some(scope.call?.0)).collect();
    let mut unit =
        Unit { entries: start_unit(module, first, encoding, abi)?, inlined, abstracts: FxHashSet::default() };
    let mut ranges = Vec::new();
    for (global, size, description) in described {
        if let Some(subprogram) = description.subprogram {
            ranges.push(Range::StartLength { begin: code_address(global, 0), length: size.into() });
            unit.lines(global, size, &description)?;
            unit.function(global, subprogram, *description)?;
            unit.entries.fill_all()?;
        }
    }
    let mut entries = unit.entries;
    if !ranges.is_empty() {
        let (root, ranges) = (entries.dwarf.unit.root(), entries.dwarf.unit.ranges.add(RangeList(ranges)));
        entries.set(root, dw::DW_AT_low_pc, AttributeValue::Address(Address::Constant(0)));
        entries.set(root, dw::DW_AT_ranges, AttributeValue::RangeListRef(ranges));
    }
    declarations(&mut entries, &units, abi)?;
    write_sections(&mut entries.dwarf, &frames, abi)
        .map_err(|error| Error::new(format!("cannot write debug information: {error}")))
}

fn call_frames(described: &mut [(GlobalId, u32, Box<Description>)], abi: &Abi, encoding: Encoding) -> FrameTable {
    let (encoding, word) = (Encoding { version: FRAME_VERSION, ..encoding }, WORD_BYTES as i8);
    let mut common = CommonInformationEntry::new(encoding, abi.code_alignment, -word, abi.return_address);
    common.add_instruction(write::CallFrameInstruction::Cfa(abi.stack_pointer, 0));
    let mut table = FrameTable::default();
    let common = table.add_cie(common);
    for (global, size, description) in described {
        let mut entry = FrameDescriptionEntry::new(code_address(*global, 0), *size);
        description.call_frame.drain(..).for_each(|(offset, instruction)| entry.add_instruction(offset, instruction));
        table.add_fde(common, entry);
    }
    table
}

fn start_unit<'a>(
    module: &'a Module<'a>,
    node: &MetadataNode<'a>,
    encoding: Encoding,
    abi: &Abi,
) -> Result<Entries<'a>> {
    let file = node.child(module, "file")?;
    let (name, directory) = (file.text("filename").unwrap_or(UNNAMED), file.text("directory"));
    let line_encoding = LineEncoding { minimum_instruction_length: abi.code_alignment, ..LineEncoding::default() };
    let string = |text: &[u8]| LineString::String(text.into());
    let mut dwarf = DwarfUnit::new(encoding);
    dwarf.unit.line_program =
        LineProgram::new(encoding, line_encoding, string(directory.unwrap_or(b".")), None, string(name), None);
    let (root, mut entries) = (dwarf.unit.root(), Entries::new(module, dwarf));
    node.reference("file").map(|file| entries.file(file)).transpose()?;
    entries.set_text(root, dw::DW_AT_producer, node.text("producer"));
    if let Some(language) = node.field("language").and_then(|language| entries.constant(language)) {
        entries.set(root, dw::DW_AT_language, AttributeValue::Data2(language));
    }
    entries.set_text(root, dw::DW_AT_name, Some(name));
    entries.set_text(root, dw::DW_AT_comp_dir, directory);
    Ok(entries)
}

struct Unit<'a> {
    entries: Entries<'a>,
    /// The subprograms that are inlined somewhere. Their own entries are abstract (DWARF 5, 3.3.8).
    inlined: FxHashSet<MetadataId>,
    /// Those of them whose entries say so already.
    abstracts: FxHashSet<MetadataId>,
}

impl Unit<'_> {
    fn lines(&mut self, global: GlobalId, size: u32, description: &Description) -> Result<()> {
        self.entries.dwarf.unit.line_program.begin_sequence(Some(code_address(global, 0)));
        let mut last_file = None;
        for own in &description.rows {
            let changed = own.position.file.filter(|&file| last_file.replace(file) != Some(file));
            let file = changed.map(|file| self.entries.file(file)).transpose()?;
            let program = &mut self.entries.dwarf.unit.line_program;
            let row = program.row();
            (row.address_offset, row.file) = (own.offset.into(), file.unwrap_or(row.file));
            (row.line, row.column) = (own.position.line.into(), own.position.column.into());
            (row.is_statement, row.prologue_end) = (own.is_statement, own.ends_prologue);
            program.generate_row();
        }
        self.entries.dwarf.unit.line_program.end_sequence(size.into());
        Ok(())
    }

    /// The entry of an inlined subprogram, with its outermost variables.
    fn abstract_entry(&mut self, subprogram: MetadataId) -> Result<UnitEntryId> {
        let (entry, module) = (self.entries.entry(subprogram)?, self.entries.module);
        if self.abstracts.insert(subprogram) {
            self.entries.set(entry, dw::DW_AT_inline, AttributeValue::Inline(dw::DW_INL_inlined));
            for id in module.metadata(subprogram)?.list(module, "retainedNodes")? {
                let node = module.metadata(id)?;
                if node.kind == "DILocalVariable" && node.reference("scope") == Some(subprogram) {
                    self.entries.entry(id)?;
                }
            }
        }
        Ok(entry)
    }

    fn function(&mut self, global: GlobalId, subprogram: MetadataId, description: Description) -> Result<()> {
        let Description { scopes, variables, .. } = description;
        let is_instance = self.inlined.contains(&subprogram);
        let entry = if is_instance {
            self.instance(self.entries.dwarf.unit.root(), dw::DW_TAG_subprogram, subprogram)?
        } else {
            self.entries.entry(subprogram)?
        };
        let mut frame_base = Expression::new();
        frame_base.op(dw::DW_OP_call_frame_cfa);
        self.entries.set(entry, dw::DW_AT_frame_base, AttributeValue::Exprloc(frame_base));

        let mut of_scope: Table<ScopeId, Vec<Variable>> = Table::filled(Vec::new(), scopes.len());
        variables.into_iter().for_each(|variable| of_scope[variable.scope].push(variable));
        // Each scope's entry or that of the nearest one around it, and how deep that is.
        let mut made = Table::filled((entry, 0), scopes.len());
        for ((id, scope), variables) in scopes.entries().zip(of_scope.into_inner()) {
            let (parent, depth) = made[scope.parent];
            made[id] = (parent, depth);
            let entry = match scope.call {
                _ if id == ROOT => entry,
                _ if scope.ranges.is_empty() || depth > MAX_DEPTH / 2 => continue,
                None if variables.is_empty() => continue,
                None => self.entries.dwarf.unit.add(parent, dw::DW_TAG_lexical_block),
                Some((callee, call)) => {
                    let entry = self.instance(parent, dw::DW_TAG_inlined_subroutine, callee)?;
                    let file = call.file.map(|file| self.entries.file(file)).transpose()?;
                    self.entries.set(entry, dw::DW_AT_call_file, AttributeValue::FileIndex(file));
                    self.entries.set(entry, dw::DW_AT_call_line, AttributeValue::Udata(call.line.into()));
                    self.entries.set(entry, dw::DW_AT_call_column, AttributeValue::Udata(call.column.into()));
                    entry
                }
            };
            made[id] = (entry, depth + 1);
            self.cover(entry, global, &scope.ranges);
            let has_origin = scope.call.is_some() || id == ROOT && is_instance;
            variables.into_iter().try_for_each(|variable| self.variable(entry, global, variable, has_origin))?;
        }
        Ok(())
    }

    fn instance(&mut self, parent: UnitEntryId, tag: gimli::DwTag, subprogram: MetadataId) -> Result<UnitEntryId> {
        let origin = self.abstract_entry(subprogram)?;
        let entry = self.entries.dwarf.unit.add(parent, tag);
        self.entries.set(entry, dw::DW_AT_abstract_origin, AttributeValue::UnitRef(origin));
        Ok(entry)
    }

    fn cover(&mut self, entry: UnitEntryId, global: GlobalId, ranges: &[(u32, u32)]) {
        if let [(start, end)] = *ranges {
            self.entries.set(entry, dw::DW_AT_low_pc, AttributeValue::Address(code_address(global, start)));
            return self.entries.set(entry, dw::DW_AT_high_pc, AttributeValue::Udata((end - start).into()));
        }
        let pairs = ranges.iter().map(|&(start, end)| Range::OffsetPair { begin: start.into(), end: end.into() });
        let list = [Range::BaseAddress { address: code_address(global, 0) }].into_iter().chain(pairs).collect();
        let list = self.entries.dwarf.unit.ranges.add(RangeList(list));
        self.entries.set(entry, dw::DW_AT_ranges, AttributeValue::RangeListRef(list));
    }

    /// Only the outermost variables of an inlined subprogram have abstract entries. Those of its blocks say it all again.
    fn variable(&mut self, parent: UnitEntryId, global: GlobalId, variable: Variable, has_origin: bool) -> Result<()> {
        let entries = &mut self.entries;
        let entry = if has_origin {
            let origin = entries.entry(variable.node)?;
            let entry = entries.dwarf.unit.add(parent, entries.dwarf.unit.get(origin).tag());
            entries.set(entry, dw::DW_AT_abstract_origin, AttributeValue::UnitRef(origin));
            entry
        } else {
            let entry = entries.add(parent, entries.module.metadata(variable.node)?)?;
            // The size of an array may name it.
            entries.adopt(variable.node, entry);
            entry
        };
        let location = match variable.location {
            Location::Fixed(location) => AttributeValue::Exprloc(location),
            Location::List(list) if list.is_empty() => return Ok(()),
            Location::List(list) => {
                let pair = |(start, end, data): (u32, u32, Expression)| write::Location::OffsetPair {
                    begin: start.into(),
                    end: end.into(),
                    data,
                };
                let base = write::Location::BaseAddress { address: code_address(global, 0) };
                let list = LocationList([base].into_iter().chain(list.into_iter().map(pair)).collect());
                AttributeValue::LocationListRef(entries.dwarf.unit.locations.add(list))
            }
        };
        entries.set(entry, dw::DW_AT_location, location);
        Ok(())
    }
}

/// The global variables, and the types and imports that the units list.
fn declarations<'a>(entries: &mut Entries<'a>, units: &[MetadataNode<'a>], abi: &Abi) -> Result<()> {
    let module = entries.module;
    let mut homes = FxHashMap::default();
    for (id, global) in
        module.globals.entries().filter(|&(id, global)| global.variable().is_some() && has_address(module, id))
    {
        homes.extend(global.metadata.iter().filter(|entry| entry.0 == "dbg").map(|entry| (entry.1, id)));
    }
    let mut fragments = Vec::new();
    for unit in units {
        for id in unit.list(module, "globals")? {
            let node = module.metadata(id)?;
            let Some(variable) = node.reference("var") else { continue };
            let (entry, expression) = (entries.entry(variable)?, node.child(module, "expr")?);
            match (homes.get(&id), &expression.fields[..]) {
                (None, [(_, MetadataValue::Word("DW_OP_constu")), (_, MetadataValue::Int(number)), _]) => {
                    entries.set(entry, dw::DW_AT_const_value, AttributeValue::Udata(*number as u64));
                }
                (home, _) => fragments.extend(home.map(|&home| (variable, Formula::read(&expression, true), home))),
            }
        }
        for list in ["enums", "retainedTypes", "imports"] {
            unit.list(module, list)?.into_iter().try_for_each(|id| entries.entry(id).map(drop))?;
        }
    }
    fragments.sort_by_key(|(variable, formula, _)| (*variable, formula.fragment));
    for parts in fragments.chunk_by(|a, b| a.0 == b.0) {
        let mut writer = LocationWriter::new(module, abi);
        for (_, formula, home) in parts {
            writer.fragment(formula, &[Some((Term::Global(*home, 0), WORD_BITS as u8))], 1);
        }
        if let Some(location) = writer.finish() {
            let entry = entries.entry(parts[0].0)?;
            entries.set(entry, dw::DW_AT_location, AttributeValue::Exprloc(location));
        }
    }
    entries.fill_all()
}

#[derive(Clone)]
struct SectionWriter {
    bytes: EndianVec<LittleEndian>,
    relocations: Vec<write::Relocation>,
}

impl RelocateWriter for SectionWriter {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: write::Relocation) {
        self.relocations.push(relocation);
    }
}

fn write_sections(dwarf: &mut DwarfUnit, frames: &FrameTable, abi: &Abi) -> write::Result<Vec<DebugSection>> {
    let mut sections = Sections::new(SectionWriter { bytes: EndianVec::new(LittleEndian), relocations: Vec::new() });
    dwarf.write(&mut sections)?;
    frames.write_debug_frame(&mut sections.debug_frame)?;
    let relocation = |relocation: &write::Relocation| {
        let target = match relocation.target {
            write::RelocationTarget::Section(section) => DebugTarget::Section(section.name()),
            write::RelocationTarget::Symbol(number) => {
                let global = GlobalId::new(number / Reference::ALL.len());
                match Reference::ALL[number % Reference::ALL.len()] {
                    Reference::Code => DebugTarget::Code(global),
                    Reference::Address => DebugTarget::Global(global, None),
                    Reference::ThreadOffset => DebugTarget::Global(global, Some(abi.thread_offset)),
                    Reference::StaticOffset => DebugTarget::Global(global, abi.static_base.map(|base| base.1)),
                }
            }
        };
        DebugRelocation { offset: relocation.offset as u32, target, addend: relocation.addend as i32 }
    };
    let mut written = Vec::new();
    sections.for_each_mut(|id, section| {
        let mut relocations: Vec<DebugRelocation> = section.relocations.iter().map(relocation).collect();
        relocations.sort_by_key(|relocation| relocation.offset);
        let bytes = section.bytes.take();
        if !bytes.is_empty() {
            let align = if id == SectionId::DebugFrame { WORD_BYTES } else { 1 };
            written.push(DebugSection {
                name: id.name(),
                holds_strings: id == SectionId::DebugStr,
                align,
                bytes,
                relocations,
            });
        }
        write::Result::Ok(())
    })?;
    Ok(written)
}
