//! Gives each definition its place in a section, in the order of the text, and then resolves what depends on places.

use object::elf::{self, SectionFlags, SectionType};
use rustc_hash::FxHashMap;

use super::assembled::Unit;
use super::data::{Fixup, word_at};
use super::section::{Chooser, Contents, Piece, Section, SectionId, SectionKey};
use super::symbols::{Definition, Symbols};
use super::{
    Assembled, CompiledFunction, Conventions, DebugSection, Fragment, Object, SectionHeading, Settings, Target,
};
use crate::entity::Table;
use crate::error::{Error, Result};
use crate::ir::{Address, Compound, Data, Global, GlobalId, GlobalKind, Linkage, Module, Variable};
use crate::mir::Symbol;

/// Variables in this section speak to the compiler, and are not part of the program.
const METADATA_SECTION: &str = "llvm.metadata";
const WORD: u32 = 4;
/// Leaves room below ELF32's 4 GiB for tables and padding.
const MOST_BYTES_IN_FILE: u64 = 3 << 30;

struct Placer<'a, 'b> {
    module: &'a Module<'a>,
    chooser: Chooser<'b>,
    sections: Table<SectionId, Section>,
    section_ids: FxHashMap<SectionKey, SectionId>,
    symbols: Symbols<'a>,
    retained: Table<GlobalId, bool>,
    bytes_in_file: u64,
    fragments: Vec<Fragment>,
    units: Vec<Unit>,
}

impl<'a> Object<'a> {
    /// Places the module's variables, and `functions`, which are all that it defines and shares, in order.
    pub fn new(
        module: &'a Module<'a>,
        mut functions: Vec<CompiledFunction>,
        conventions: &'a Conventions,
        mut settings: Settings,
    ) -> Result<Self> {
        let of_module = std::mem::take(&mut settings.assembled);
        let mut placer = Placer {
            module,
            chooser: Chooser { module, conventions, settings: &settings },
            sections: Table::default(),
            section_ids: FxHashMap::default(),
            symbols: Symbols::new(module, functions.iter().filter(|function| function.shared.is_some()).count())?,
            retained: retained_globals(module),
            bytes_in_file: 0,
            fragments: Vec::new(),
            units: Vec::new(),
        };
        of_module.into_iter().try_for_each(|assembled| placer.assembled(assembled, None))?;
        let mut first = 0;
        for run in functions.split_inclusive_mut(|function| !function.falls_through) {
            placer.run(first, run).map_err(|error| error.or_at(module.globals[run[run.len() - 1].global].pos))?;
            first += run.len();
        }
        for (id, global) in module.globals.entries().filter(|(_, global)| global.is_definition()) {
            if let GlobalKind::Variable(variable @ Variable { init: Some(data), .. }) = &global.kind {
                placer.variable(id, variable, data).map_err(|error| error.or_at(global.pos))?;
            }
        }
        placer.removed_blocks();
        placer.aliases()?;
        placer.assembled_symbols(&mut functions)?;
        placer.fixups()?;
        let debug = settings.debug.map(|abi| crate::debug::sections(module, &mut functions, &abi)).transpose()?;
        let debug = debug.into_iter().flatten().enumerate().map(|(index, section)| placer.debug(index, section));
        let debug = debug.collect::<Result<_>>()?;
        let Placer { sections, symbols, fragments, .. } = placer;
        Ok(Object { module, conventions, settings, functions, fragments, sections, symbols, debug })
    }

    /// The value of a variable that has a piece.
    pub(super) fn value(&self, global: GlobalId) -> &'a Data {
        value(&self.module.globals[global]).expect("only definitions are placed")
    }
}

fn value<'a>(global: &'a Global<'_>) -> Option<&'a Data> {
    global.variable()?.init.as_ref()
}

/// Marks the members of `llvm.used`.
fn retained_globals(module: &Module<'_>) -> Table<GlobalId, bool> {
    let mut retained = Table::filled(false, module.globals.len());
    let list = module.find("llvm.used").and_then(|list| value(&module.globals[list]));
    for relocation in list.iter().flat_map(|data| &data.relocations) {
        if let Address::Global(global) = relocation.target {
            retained[global] = true;
        }
    }
    retained
}

impl Placer<'_, '_> {
    /// Appends `size` bytes to the section with this key, and gives their place.
    fn append(&mut self, key: SectionKey, align: u32, size: u32, contents: Contents) -> Result<(SectionId, u32)> {
        if key.name.contains('\0') {
            return Err(Error::new("the name of a section cannot hold a zero byte"));
        }
        let new =
            |key: &SectionKey| self.sections.add(Section { key: key.clone(), align, size: 0, pieces: Vec::new() });
        let id = *self.section_ids.entry(key).or_insert_with_key(new);
        let section = &mut self.sections[id];
        let offset = u64::from(section.size).next_multiple_of(align.into());
        let end = offset + u64::from(size);
        if section.key.kind != elf::SHT_NOBITS {
            self.bytes_in_file += end - u64::from(section.size);
        }
        if end > u64::from(u32::MAX) || self.bytes_in_file > MOST_BYTES_IN_FILE {
            return Err(Error::new(format!("the section `{}` is too large for a 32-bit object", section.key.name)));
        }
        (section.size, section.align) = (end as u32, section.align.max(align));
        section.pieces.push(Piece { offset: offset as u32, align, contents });
        Ok((id, offset as u32))
    }

    fn define(&mut self, global: GlobalId, definition: Definition, size: u32) {
        let entry = self.symbols.global(global);
        (self.symbols.entries[entry].definition, self.symbols.entries[entry].size) = (definition, size);
    }

    fn assembled(&mut self, assembled: Assembled, function: Option<(usize, (SectionId, u32))>) -> Result<()> {
        let mut unit = Unit { symbols: assembled.symbols, function, fragments: Vec::new() };
        for fragment in assembled.fragments {
            let (SectionHeading { name, kind, flags, entry_size }, index) =
                (fragment.heading.clone(), self.fragments.len());
            let key = SectionKey { name, kind, flags, entry_size, group: None, code: None };
            unit.fragments.push((index, self.append(key, fragment.align, fragment.size, Contents::Fragment(index))?));
            self.fragments.push(fragment);
        }
        self.units.push(unit);
        Ok(())
    }

    /// Enters the symbols of all assembly, once the module's own have their places.
    fn assembled_symbols(&mut self, functions: &mut [CompiledFunction]) -> Result<()> {
        for unit in &self.units {
            let function = unit.function.map(|(index, _)| &mut functions[index]);
            let of_module = self.module.asm.first().map_or_default(|&(_, pos)| pos);
            let pos = function.as_ref().map_or(of_module, |function| self.module.globals[function.global].pos);
            let ids = self.symbols.declare(unit).map_err(|error| error.or_at(pos))?;
            if let Some(function) = function {
                self.symbols.renumber(&mut function.code.relocations, &ids);
            }
            for &(index, _) in &unit.fragments {
                self.symbols.renumber(&mut self.fragments[index].run.relocations, &ids);
            }
        }
        self.symbols.resolve_declared_aliases()
    }

    /// Places a function behind the code that falls through to it. `first` is the index of the first of them all.
    fn run(&mut self, first: usize, run: &mut [CompiledFunction]) -> Result<()> {
        let [before @ .., last] = &*run else { return Ok(()) };
        let (key, align) = match last.shared {
            Some(number) => (self.chooser.of_shared(number, last.execute_only), last.code.align),
            None => {
                let global = &self.module.globals[last.global];
                let retained = run.iter().any(|function| function.shared.is_none() && self.retained[function.global]);
                let align = last.code.align.max(global.align.map_or(1, |align| align.bytes()));
                (self.chooser.of_function(global, last.execute_only, retained), align)
            }
        };
        if key.kind == elf::SHT_NOBITS {
            return Err(Error::new(format!("the section `{}` holds only zeros, and no code", key.name)));
        }
        let lead: u32 = before.iter().map(|function| function.code.bytes.len() as u32).sum();
        let (mut align, mut padding) = (align, lead.next_multiple_of(align) - lead);
        let keys = std::iter::repeat_n(key, run.len());
        for ((index, function), key) in (first..).zip(run).zip(keys) {
            let size = padding + function.code.bytes.len() as u32;
            let (section, offset) = self.append(key, align, size, Contents::Function(index))?;
            self.sections[section].pieces.last_mut().expect("it has just been appended").offset += padding;
            self.function(index, function, section, offset + padding)?;
            (align, padding) = (1, 0);
        }
        Ok(())
    }

    /// Defines the symbols of a function that has its place, and places what belongs to it.
    fn function(
        &mut self,
        index: usize,
        function: &mut CompiledFunction,
        section: SectionId,
        offset: u32,
    ) -> Result<()> {
        let (assembled, code) = (function.code.assembled.take(), &function.code);
        assembled.map_or(Ok(()), |assembled| self.assembled(*assembled, Some((index, (section, offset)))))?;
        let address = offset + u32::from(code.thumb);
        let entry = self.symbols.find(function.symbol());
        self.symbols.entries[entry].definition = Definition::In(section, address);
        self.symbols.entries[entry].size = code.bytes.len() as u32;
        if let Some(prefix) = code.second_name {
            self.symbols.add_second_name(prefix, &self.module.globals[function.global], function.global);
        }
        for &(block, block_offset) in &code.block_addresses {
            let entry = self.symbols.block_address(block);
            self.symbols.entries[entry].definition = Definition::In(section, address + block_offset);
        }
        for (number, attachment) in code.attachments.iter().enumerate() {
            let home = attachment.follows_code.then(|| &self.sections[section].key);
            let suffix = home.map(|home| home.name.as_str()).filter(|&name| name != ".text");
            let key = SectionKey {
                name: [attachment.section, suffix.unwrap_or_default()].concat(),
                kind: SectionType(attachment.section_type),
                flags: SectionFlags(attachment.flags.into()),
                entry_size: 0,
                group: home.and_then(|home| home.group),
                code: home.map(|_| section),
            };
            let size = attachment.bytes.len() as u32;
            self.append(key, attachment.align.max(1), size, Contents::Attachment(index, number))?;
        }
        for relocation in code.attachments.iter().flat_map(|other| &other.relocations).chain(&code.relocations) {
            if let Target::Symbol(symbol) = relocation.target {
                self.symbols.reference(symbol);
            }
        }
        Ok(())
    }

    fn debug(&mut self, index: usize, section: DebugSection) -> Result<(SectionId, DebugSection)> {
        let (name, flags, entry_size) = (section.name.to_owned(), section.flags(), section.holds_strings.into());
        let key = SectionKey { name, kind: elf::SHT_PROGBITS, flags, entry_size, group: None, code: None };
        let size = section.bytes.len().try_into().unwrap_or(u32::MAX);
        Ok((self.append(key, section.align, size, Contents::Debug(index))?.0, section))
    }

    fn variable(&mut self, id: GlobalId, variable: &Variable, data: &Data) -> Result<()> {
        let global = &self.module.globals[id];
        match &*global.name {
            "llvm.global_ctors" => return self.constructors(".init_array", variable, data),
            "llvm.global_dtors" => return self.constructors(".fini_array", variable, data),
            "llvm.used" | "llvm.compiler.used" => return Ok(()),
            _ if global.section.as_deref() == Some(METADATA_SECTION) => return Ok(()),
            name if global.linkage == Linkage::Appending => {
                return Err(Error::new(format!("`@{name}` has appending linkage, which ELF cannot express")));
            }
            _ => {}
        }
        let align = self.chooser.alignment(global, variable, data);
        if global.linkage == Linkage::Common && global.tls.is_none() && global.section.is_none() && data.is_zero() {
            self.define(id, Definition::Common(align), data.size.max(1));
            return Ok(());
        }
        let key = self.chooser.of_variable(global, variable, data, self.retained[id]);
        if key.kind == elf::SHT_NOBITS && !data.is_zero() {
            return Err(Error::new(format!(
                "the section `{}` holds only zeros, but `@{}` is not zero",
                key.name, global.name
            )));
        }
        let (section, offset) = self.append(key, align, data.size, Contents::Variable(id, Vec::new()))?;
        self.define(id, Definition::In(section, offset), data.size);
        Ok(())
    }

    /// LangRef, "The `llvm.global_ctors` Global Variable": each entry is a priority, a function and a global that the
    /// entry lives and dies with.
    fn constructors(&mut self, array: &str, variable: &Variable, data: &Data) -> Result<()> {
        const ENTRY_BYTES: u32 = 3 * WORD;
        let malformed = || Error::new("a list of constructors or destructors must be an array of `{ i32, ptr, ptr }`");
        let types = &self.module.types;
        if !matches!(types.compound(variable.ty), Some(&Compound::Array { element, .. }) if types.size(element) == ENTRY_BYTES)
        {
            return Err(malformed());
        }
        let same_entry = |a: u32, b: u32| a / ENTRY_BYTES == b / ENTRY_BYTES;
        for fields in data.relocations.chunk_by(|a, b| same_entry(a.offset, b.offset)) {
            let (function, owner) = match (fields[0].target, fields.get(1).map(|field| field.target)) {
                _ if fields[0].offset % ENTRY_BYTES != WORD => return Err(malformed()),
                (Address::Global(function), None) => (function, None),
                (Address::Global(function), Some(Address::Global(owner))) => {
                    (function, Some(&self.module.globals[owner]))
                }
                _ => return Err(malformed()),
            };
            if owner.is_none_or(Global::is_definition) {
                let priority = word_at(data, fields[0].offset - WORD);
                let key = SectionKey::of_constructor(array, priority, owner.and_then(|owner| owner.comdat));
                self.append(key, WORD, WORD, Contents::Constructor(function))?;
                self.symbols.reference(Symbol::Global(function.0));
            }
        }
        Ok(())
    }

    /// A block that nothing can reach is gone, but its address is still not null.
    fn removed_blocks(&mut self) {
        for (block, &function) in self.module.block_addresses.entries() {
            let (entry, function) = (self.symbols.block_address(block.0), self.symbols.global(function));
            if self.symbols.entries[entry].definition == Definition::Undefined {
                self.symbols.entries[entry].definition = self.symbols.entries[function].definition;
            }
        }
    }

    fn aliases(&mut self) -> Result<()> {
        let mut chain = Vec::new();
        for start in self.module.globals.keys() {
            let mut at = start;
            while let GlobalKind::Alias(alias) | GlobalKind::IFunc(alias) = self.module.globals[at].kind
                && self.module.globals[at].is_definition()
                && self.symbols.entries[self.symbols.global(at)].definition == Definition::Undefined
            {
                chain.push((at, alias));
                at = alias.target;
            }
            while let Some((id, alias)) = chain.pop() {
                let global = &self.module.globals[id];
                let target = &self.symbols.entries[self.symbols.global(alias.target)];
                let Definition::In(section, value) = target.definition else {
                    return Err(Error::at(
                        global.pos,
                        format!("`@{}` stands for something without a place", global.name),
                    ));
                };
                let kind = target.kind;
                let size = if alias.ty.is_sized() { self.module.types.size(alias.ty) } else { target.size };
                self.define(id, Definition::In(section, value.wrapping_add_signed(alias.offset)), size);
                if matches!(global.kind, GlobalKind::Alias(_)) {
                    let entry = self.symbols.global(id);
                    self.symbols.entries[entry].kind = kind;
                }
            }
        }
        Ok(())
    }

    fn fixups(&mut self) -> Result<()> {
        for section in self.sections.keys() {
            for piece in &mut self.sections[section].pieces {
                let Contents::Variable(id, fixups) = &mut piece.contents else { continue };
                let global = &self.module.globals[*id];
                for relocation in value(global).iter().flat_map(|data| &data.relocations) {
                    let fixup = Fixup::new(relocation, section, piece.offset, &mut self.symbols);
                    fixups.push(fixup.map_err(|error| error.or_at(global.pos))?);
                }
            }
        }
        let missing = |entry: &&super::symbols::SymbolEntry<'_>| {
            entry.referenced && entry.is_local() && entry.definition == Definition::Undefined
        };
        match self.symbols.entries.iter().find(missing) {
            Some(entry) => {
                Err(Error::new(format!("`{}{}` is used, but is not in the output", entry.name.0, entry.name.1)))
            }
            None => Ok(()),
        }
    }
}
