//! What hand-written assembly adds to an object: parts of sections, and symbols by name.
//!
//! A name stands for one symbol in the whole module, so assembly may define what the IR declares, and the reverse.

use object::elf::{self, SectionFlags, SectionType, SymbolBind, SymbolType};

use super::section::{SectionId, special};
use super::symbols::{Definition, EntryId, Symbols};
use super::{Mapping, Relocation, Target};
use crate::error::{Error, Result};
use crate::ir::Visibility;

/// The assembly of one function, or of the module. A [`Target::Named`] in it is an index in `symbols`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Assembled {
    /// Every symbol that it names.
    pub symbols: Vec<NamedSymbol>,
    /// What it puts outside a function's code.
    pub fragments: Vec<Fragment>,
}

/// Assembled instructions and data.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Run {
    /// None in a section of zeros.
    pub bytes: Vec<u8>,
    /// In rising order.
    pub relocations: Vec<Relocation>,
    /// The offset behind each call, in rising order.
    pub return_addresses: Vec<u32>,
    /// What the bytes are, from offset 0 on.
    pub mappings: Vec<(u32, Mapping)>,
    /// For assembly output, lines that give the bytes, define the labels, and say which of those are functions.
    pub text: String,
}

/// A part of a section.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fragment {
    /// The section.
    pub heading: SectionHeading,
    /// In bytes; a power of two.
    pub align: u32,
    /// In bytes.
    pub size: u32,
    /// The contents.
    pub run: Run,
}

/// What a `.section` directive says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SectionHeading {
    /// The name.
    pub name: String,
    /// `sh_type`.
    pub kind: SectionType,
    /// `sh_flags`.
    pub flags: SectionFlags,
    /// `sh_entsize`.
    pub entry_size: u32,
}

impl SectionHeading {
    /// How the directive spells flags.
    pub const FLAG_LETTERS: [(SectionFlags, char); 7] = [
        (elf::SHF_ALLOC, 'a'),
        (elf::SHF_WRITE, 'w'),
        (elf::SHF_EXECINSTR, 'x'),
        (elf::SHF_MERGE, 'M'),
        (elf::SHF_STRINGS, 'S'),
        (elf::SHF_TLS, 'T'),
        (elf::SHF_GNU_RETAIN, 'R'),
    ];

    /// How it spells types.
    pub const TYPE_NAMES: [(SectionType, &str); 6] = [
        (elf::SHT_PROGBITS, "progbits"),
        (elf::SHT_NOBITS, "nobits"),
        (elf::SHT_NOTE, "note"),
        (elf::SHT_INIT_ARRAY, "init_array"),
        (elf::SHT_FINI_ARRAY, "fini_array"),
        (elf::SHT_PREINIT_ARRAY, "preinit_array"),
    ];

    /// The section that an assembler makes of a bare name.
    pub fn named(name: &str) -> Self {
        let (kind, flags) = match special(name) {
            _ if matches!(name, ".init" | ".fini") => (elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_EXECINSTR),
            Some((".text", kind, flags)) => (kind, flags | elf::SHF_EXECINSTR),
            Some((".rodata", kind, flags)) => (kind, flags),
            Some((".note", kind, _)) => (kind, SectionFlags(0)),
            Some((_, kind, flags)) => (kind, flags | elf::SHF_WRITE),
            None => (elf::SHT_PROGBITS, SectionFlags(0)),
        };
        SectionHeading { name: name.to_owned(), kind, flags, entry_size: 0 }
    }
}

/// A symbol as assembly knows it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NamedSymbol {
    /// The name.
    pub name: String,
    /// Where this assembly puts it.
    pub place: NamedPlace,
    /// What directives say of it.
    pub declaration: Declaration,
    /// It is listed only if a relocation must name it.
    pub private: bool,
}

/// What directives say of a symbol.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Declaration {
    pub binding: Option<SymbolBind>,
    pub visibility: Option<Visibility>,
    pub kind: Option<SymbolType>,
    pub size: Option<u32>,
    /// Its value is odd.
    pub thumb: bool,
}

/// Where a [`NamedSymbol`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NamedPlace {
    /// Elsewhere, if anywhere.
    Unknown,
    /// At this offset in the function.
    Code(u32),
    /// In the fragment with this index, at this offset.
    Fragment(usize, u32),
    /// It is this number.
    Absolute(u32),
    /// The linker finds it a place with this alignment.
    Common(u32),
    /// So many bytes from the symbol with this index.
    Alias(u32, i32),
}

/// An [`Assembled`] whose fragments have their places.
pub(super) struct Unit {
    pub symbols: Vec<NamedSymbol>,
    /// The index of its function, and the place of that.
    pub function: Option<(usize, (SectionId, u32))>,
    /// The index in the object of each fragment, and its place.
    pub fragments: Vec<(usize, (SectionId, u32))>,
}

/// How assembly output defines a symbol that no label does.
#[derive(Clone, Copy, Debug)]
pub(super) struct Declared {
    pub entry: EntryId,
    pub declaration: Declaration,
    pub alias: Option<(EntryId, i32)>,
    pub place: NamedPlace,
}

impl Symbols<'_> {
    /// Enters the symbols of `unit`, and gives the entry of each. Aliases stay undefined.
    pub fn declare(&mut self, unit: &Unit) -> Result<Vec<EntryId>> {
        let mut ids = Vec::with_capacity(unit.symbols.len());
        for NamedSymbol { name, place, declaration, private } in &unit.symbols {
            let id = self.named_by_assembly(name);
            let at = |(section, start): (SectionId, u32), offset: u32| {
                Definition::In(section, (start + offset) | u32::from(declaration.thumb))
            };
            let definition = match *place {
                NamedPlace::Unknown | NamedPlace::Alias(..) => None,
                NamedPlace::Code(offset) => unit.function.map(|(_, start)| at(start, offset)),
                NamedPlace::Fragment(index, offset) => Some(at(unit.fragments[index].1, offset)),
                NamedPlace::Absolute(value) => Some(Definition::Absolute(value)),
                NamedPlace::Common(align) => Some(Definition::Common(align)),
            };
            let entry = &mut self.entries[id];
            if *place != NamedPlace::Unknown {
                if entry.definition != Definition::Undefined {
                    return Err(Error::new(format!("the symbol `{name}` is defined twice")));
                }
                entry.private = *private && declaration.binding.is_none();
                if entry.binding == elf::STB_GLOBAL && !entry.exported {
                    entry.binding = elf::STB_LOCAL;
                }
            }
            entry.definition = definition.unwrap_or(entry.definition);
            entry.exported |= declaration.binding.is_some();
            entry.binding = declaration.binding.unwrap_or(entry.binding);
            entry.visibility = declaration.visibility.unwrap_or(entry.visibility);
            entry.kind = declaration.kind.unwrap_or(entry.kind);
            entry.size = declaration.size.unwrap_or(entry.size);
            ids.push(id);
        }
        for (symbol, &entry) in unit.symbols.iter().zip(&ids) {
            let alias = if let NamedPlace::Alias(other, addend) = symbol.place {
                Some((ids[other as usize], addend))
            } else {
                None
            };
            self.declared.push(Declared { entry, declaration: symbol.declaration, alias, place: symbol.place });
        }
        Ok(ids)
    }

    /// Makes the named targets of `relocations` entries of the object.
    pub fn renumber(&mut self, relocations: &mut [Relocation], ids: &[EntryId]) {
        for relocation in relocations {
            if let Target::Named(index) = &mut relocation.target {
                self.entries[ids[*index as usize]].referenced = true;
                *index = ids[*index as usize].0;
            }
        }
    }

    /// Defines the aliases of assembly, once all else has its place.
    pub fn resolve_declared_aliases(&mut self) -> Result<()> {
        const LONGEST_CHAIN: usize = 16;
        for round in 1..=LONGEST_CHAIN {
            for declared in &mut self.declared {
                let Some((target, addend)) = &mut declared.alias else { continue };
                let (definition, kind, size) =
                    (self.entries[*target].definition, self.entries[*target].kind, self.entries[*target].size);
                let entry = &mut self.entries[declared.entry];
                match definition {
                    _ if entry.definition != Definition::Undefined => {}
                    Definition::In(section, value) => {
                        *addend += i32::from(declared.declaration.thumb && value.wrapping_add_signed(*addend) & 1 == 0);
                        entry.definition = Definition::In(section, value.wrapping_add_signed(*addend));
                        (entry.kind, entry.size) =
                            (declared.declaration.kind.unwrap_or(kind), declared.declaration.size.unwrap_or(size));
                    }
                    _ if round == LONGEST_CHAIN && !entry.is_local() => {
                        return Err(Error::new(format!(
                            "`{}` stands for something that this module does not define",
                            entry.name.1
                        )));
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }
}
