//! What an ELF file lists beside its sections' contents: relocations, symbols and groups.
//!
//! A word that holds the address of a local symbol refers to the symbol's section, as llvm-mc has it, so that private
//! symbols stay out of the table and both outputs give the same bytes.

use std::borrow::Cow;

use object::elf::{self, RelocationType, SymbolBind, SymbolType};
use rustc_hash::FxHashMap;

use crate::entity::Table;
use crate::ir::{ComdatId, Visibility};
use crate::object::data::FixupKind;
use crate::object::debug::Resolved;
use crate::object::section::{Contents, SectionId};
use crate::object::symbols::{Definition, EntryId};
use crate::object::{Mapping, Object, Relocation, Target};

/// What a relocation names in the file.
#[derive(Clone, Copy)]
pub(super) enum Base {
    Symbol(EntryId),
    /// The section, with this much added to the word in place.
    Section(SectionId, u32),
}

#[derive(Clone, Copy)]
pub(super) struct PlannedRelocation {
    /// From the start of the section.
    pub offset: u32,
    pub kind: RelocationType,
    pub base: Base,
}

/// Which section a symbol names.
#[derive(Clone, Copy)]
pub(super) enum Home {
    Special(elf::SymbolSection),
    Section(SectionId),
    /// The group with this index.
    Group(usize),
}

pub(super) struct PlannedSymbol<'a> {
    pub name: Cow<'a, str>,
    pub home: Home,
    pub value: u32,
    pub size: u32,
    pub kind: SymbolType,
    pub binding: SymbolBind,
    pub visibility: Visibility,
}

pub(super) struct Group {
    pub comdat: ComdatId,
    pub members: Vec<SectionId>,
    /// The number of the symbol that names it.
    pub signature: u32,
}

pub(super) struct Plan<'a> {
    /// For each section, in the order of its pieces.
    pub relocations: Table<SectionId, Vec<PlannedRelocation>>,
    /// From number 1 on, the local ones first.
    pub symbols: Vec<PlannedSymbol<'a>>,
    pub groups: Vec<Group>,
    /// Numbers in the symbol table; 0 for what is not in it.
    entry_numbers: Table<EntryId, u32>,
    section_numbers: Table<SectionId, u32>,
}

impl<'a> Plan<'a> {
    pub fn new(object: &'a Object<'a>) -> Self {
        let mut plan = Plan {
            relocations: relocations(object),
            symbols: Vec::with_capacity(object.symbols.entries.len() + object.sections.len()),
            groups: groups(object),
            entry_numbers: Table::filled(0, object.symbols.entries.len()),
            section_numbers: Table::filled(0, object.sections.len()),
        };
        if let Some(file) = object.file_name() {
            plan.add_local(file, Home::Special(elf::SHN_ABS), 0, elf::STT_FILE);
        }
        let mut named = Table::filled(false, object.symbols.entries.len());
        let mut needs_symbol = Table::filled(false, object.sections.len());
        for relocation in plan.relocations.iter().flatten() {
            match relocation.base {
                Base::Symbol(entry) => named[entry] = true,
                Base::Section(section, _) => needs_symbol[section] = true,
            }
        }
        for section in object.sections.keys() {
            if needs_symbol[section] {
                plan.section_numbers[section] = plan.add_local("", Home::Section(section), 0, elf::STT_SECTION);
            }
            plan.add_mapping_symbols(object, section);
        }
        let is_listed = |id: EntryId| {
            let entry = &object.symbols.entries[id];
            named[id] || !entry.private && entry.definition != Definition::Undefined
        };
        let signatures: Vec<Option<EntryId>> = (plan.groups.iter())
            .map(|group| object.symbols.named(object.signature(group.comdat)).filter(|&entry| is_listed(entry)))
            .collect();
        for index in (0..signatures.len()).filter(|&index| signatures[index].is_none()) {
            let name = object.signature(plan.groups[index].comdat);
            plan.groups[index].signature = plan.add_local(name, Home::Group(index), 0, elf::STT_NOTYPE);
        }
        for local in [true, false] {
            let entries = object.symbols.entries.entries();
            for (id, _) in entries.filter(|&(id, entry)| entry.is_local() == local && is_listed(id)) {
                plan.add_entry(object, id);
            }
        }
        for (group, entry) in plan.groups.iter_mut().zip(signatures) {
            group.signature = entry.map_or(group.signature, |entry| plan.entry_numbers[entry]);
        }
        plan
    }

    /// The number of the symbol that a relocation names.
    pub fn symbol_number(&self, base: Base) -> u32 {
        match base {
            Base::Symbol(entry) => self.entry_numbers[entry],
            Base::Section(section, _) => self.section_numbers[section],
        }
    }

    fn add_local(&mut self, name: &'a str, home: Home, value: u32, kind: SymbolType) -> u32 {
        let (binding, visibility) = (elf::STB_LOCAL, Visibility::Default);
        self.symbols.push(PlannedSymbol { name: name.into(), home, value, size: 0, kind, binding, visibility });
        self.symbols.len() as u32
    }

    fn add_entry(&mut self, object: &'a Object<'a>, id: EntryId) {
        let entry = &object.symbols.entries[id];
        let (home, value) = match entry.definition {
            Definition::Undefined => (Home::Special(elf::SHN_UNDEF), 0),
            Definition::Common(align) => (Home::Special(elf::SHN_COMMON), align),
            Definition::Absolute(value) => (Home::Special(elf::SHN_ABS), value),
            Definition::In(section, value) => (Home::Section(section), value),
        };
        let name = match &entry.name {
            ("", name) => Cow::Borrowed(&**name),
            (prefix, name) => [*prefix, name].concat().into(),
        };
        let (size, kind, binding, visibility) = (entry.size, entry.kind, entry.binding, entry.visibility);
        self.symbols.push(PlannedSymbol { name, home, value, size, kind, binding, visibility });
        self.entry_numbers[id] = self.symbols.len() as u32;
    }

    fn add_mapping_symbols(&mut self, object: &'a Object<'a>, section: SectionId) {
        let mut current = "";
        for piece in &object.sections[section].pieces {
            let (thumb, mappings) = match piece.contents {
                Contents::Function(index) => {
                    (object.functions[index].code.thumb, &object.functions[index].code.mappings)
                }
                Contents::Fragment(index) if object.sections[section].key.has(elf::SHF_EXECINSTR) => {
                    (false, &object.fragments[index].run.mappings)
                }
                _ => continue,
            };
            let starts_as_code =
                matches!(piece.contents, Contents::Function(_)) && mappings.first().is_none_or(|first| first.0 != 0);
            for &(offset, mapping) in starts_as_code.then_some(&(0, Mapping::Code)).into_iter().chain(mappings) {
                let name = match mapping {
                    Mapping::Code => object.conventions.modes[usize::from(thumb)].0,
                    Mapping::Set { thumb } => object.conventions.modes[usize::from(thumb)].0,
                    Mapping::Data => object.conventions.data_mapping,
                };
                if std::mem::replace(&mut current, name) != name {
                    self.add_local(name, Home::Section(section), piece.offset + offset, elf::STT_NOTYPE);
                }
            }
        }
    }
}

fn groups(object: &Object<'_>) -> Vec<Group> {
    let (mut groups, mut indices) = (Vec::new(), Table::filled(None, object.module.comdats.len()));
    for (id, section) in object.sections.entries() {
        if let Some(comdat) = section.key.group {
            let index = *indices[comdat].get_or_insert_with(|| {
                groups.push(Group { comdat, members: Vec::new(), signature: 0 });
                groups.len() - 1
            });
            groups[index].members.push(id);
        }
    }
    groups
}

pub(super) fn relocations(object: &Object<'_>) -> Table<SectionId, Vec<PlannedRelocation>> {
    let mut attachments = FxHashMap::default();
    for (id, section) in object.sections.entries() {
        for piece in &section.pieces {
            if let Contents::Attachment(function, number) = piece.contents {
                attachments.insert((function, number), Base::Section(id, piece.offset));
            }
        }
    }
    let conventions = object.conventions;
    let of_code = |index: usize, bytes: &[u8], relocation: &Relocation| {
        let (function, kind) = (|| &object.functions[index], RelocationType(relocation.kind.into()));
        let has_addend = || bytes.iter().skip(relocation.offset as usize).take(4).any(|&byte| byte != 0);
        let base = match relocation.target {
            Target::Symbol(symbol) => base(object, object.symbols.find(symbol), kind, has_addend),
            Target::Named(entry) => base(object, EntryId(entry), kind, has_addend),
            Target::Attachment(number) => attachments[&(index, number.into())],
            Target::Code => match object.symbols.entries[object.symbols.find(function().symbol())].definition {
                Definition::In(section, value) => Base::Section(section, value - u32::from(function().code.thumb)),
                _ => unreachable!("every compiled function has a place"),
            },
        };
        (relocation.offset, kind, base)
    };
    let of_section = |section: &crate::object::section::Section| {
        let mut planned = Vec::new();
        for piece in &section.pieces {
            let mut add =
                |(offset, kind, base)| planned.push(PlannedRelocation { offset: piece.offset + offset, kind, base });
            match piece.contents {
                Contents::Function(index) | Contents::Attachment(index, _) | Contents::Fragment(index) => {
                    let (bytes, relocations) = object.code_of(&piece.contents);
                    relocations.iter().for_each(|relocation| add(of_code(index, bytes, relocation)));
                }
                Contents::Debug(index) => {
                    for relocation in &object.debug[index].1.relocations {
                        add(match object.resolve_debug(relocation.target) {
                            Resolved::Section(section, shift) => {
                                (relocation.offset, conventions.absolute[2], Base::Section(section, shift))
                            }
                            Resolved::Symbol(entry, kind) => {
                                (relocation.offset, kind, base(object, entry, kind, || relocation.addend != 0))
                            }
                        });
                    }
                }
                Contents::Constructor(function) => {
                    add((0, conventions.constructor.0, Base::Symbol(object.symbols.global(function))));
                }
                Contents::Variable(_, ref fixups) => {
                    for fixup in fixups {
                        let (entry, kind) = match fixup.kind {
                            FixupKind::Known => continue,
                            FixupKind::Absolute(entry) => (entry, conventions.absolute[fixup.size.ilog2() as usize]),
                            FixupKind::Relative(entry) => (entry, conventions.relative),
                        };
                        add((fixup.offset, kind, base(object, entry, kind, || fixup.addend != 0)));
                    }
                }
            }
        }
        planned
    };
    object.sections.iter().map(of_section).collect()
}

/// What a relocation against `id` names. A linker needs the symbol itself to know a Thumb or indirect function, and to
/// know which entry of a mergeable section an addend starts from.
fn base(object: &Object<'_>, id: EntryId, kind: RelocationType, has_addend: impl Fn() -> bool) -> Base {
    let entry = &object.symbols.entries[id];
    let [.., absolute_word] = object.conventions.absolute;
    match entry.definition {
        Definition::In(section, value) if entry.is_local() && kind == absolute_word => {
            let needs_symbol = match entry.kind {
                elf::STT_FUNC => value & 1 != 0,
                elf::STT_GNU_IFUNC | elf::STT_TLS => true,
                _ => object.sections[section].key.has(elf::SHF_MERGE) && has_addend(),
            };
            if needs_symbol { Base::Symbol(id) } else { Base::Section(section, value) }
        }
        _ => Base::Symbol(id),
    }
}
