//! The symbols of an object: one for each global, block address and run-time name, with one number space.
//!
//! Two globals can spell one symbol (`@f` and `@"\01f"`), and a run-time routine can be one that the module declares.
//! All references to such a symbol resolve to the same entry, which is the definition if there is one.

use std::collections::hash_map::Entry;

use object::elf::{self, SymbolBind, SymbolType};
use rustc_hash::FxHashMap;

use super::section::SectionId;
use super::{BLOCK_ADDRESS_PREFIX, SHARED_PREFIX, name_prefix};
use crate::entity;
use crate::entity::Table;
use crate::error::{Error, Result};
use crate::ir::{Address, Global, GlobalId, GlobalKind, Linkage, Module, Visibility};
use crate::mir::Symbol;

entity!(
    /// An entry of [`Symbols`]. The module's globals come first, then its block addresses and shared code.
    EntryId,
    "entry"
);

/// Where a symbol is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Definition {
    Undefined,
    /// The linker finds it a place with this alignment.
    Common(u32),
    /// At this value, which is an offset with the Thumb bit.
    In(SectionId, u32),
    /// It is this number.
    Absolute(u32),
}

pub(super) struct SymbolEntry<'a> {
    /// The name, in two parts.
    pub name: (&'static str, std::borrow::Cow<'a, str>),
    pub definition: Definition,
    pub size: u32,
    pub kind: SymbolType,
    pub binding: SymbolBind,
    pub visibility: Visibility,
    /// It is listed only if a relocation must name it.
    pub private: bool,
    /// A relocation refers to it.
    pub referenced: bool,
    /// A directive has given it its binding.
    pub exported: bool,
}

pub(super) struct Symbols<'a> {
    pub entries: Table<EntryId, SymbolEntry<'a>>,
    by_name: FxHashMap<(&'static str, &'a str), EntryId>,
    of_global: Table<GlobalId, EntryId>,
    first_shared: u32,
    /// The names that only assembly has.
    of_assembly: FxHashMap<String, EntryId>,
    /// What assembly has said of each symbol that it names.
    pub declared: Vec<super::assembled::Declared>,
}

impl<'a> SymbolEntry<'a> {
    fn undefined(prefix: &'static str, name: impl Into<std::borrow::Cow<'a, str>>) -> Self {
        SymbolEntry {
            name: (prefix, name.into()),
            definition: Definition::Undefined,
            size: 0,
            kind: elf::STT_NOTYPE,
            binding: elf::STB_GLOBAL,
            visibility: Visibility::Default,
            private: false,
            referenced: false,
            exported: false,
        }
    }

    fn of(global: &'a Global<'a>) -> Self {
        let binding = match global.linkage {
            Linkage::Private | Linkage::Internal => elf::STB_LOCAL,
            Linkage::External | Linkage::AvailableExternally | Linkage::Common | Linkage::Appending => elf::STB_GLOBAL,
            Linkage::LinkOnce | Linkage::LinkOnceOdr | Linkage::Weak | Linkage::WeakOdr | Linkage::ExternWeak => {
                elf::STB_WEAK
            }
        };
        let kind = match global.kind {
            _ if global.tls.is_some() => elf::STT_TLS,
            _ if !global.is_definition() => elf::STT_NOTYPE,
            GlobalKind::Function(_) => elf::STT_FUNC,
            GlobalKind::IFunc(_) => elf::STT_GNU_IFUNC,
            GlobalKind::Variable(_) | GlobalKind::Alias(_) => elf::STT_OBJECT,
        };
        let (visibility, private) = (global.visibility, global.linkage == Linkage::Private);
        SymbolEntry { kind, binding, visibility, private, ..Self::undefined(name_prefix(global), global.symbol()) }
    }

    pub fn is_local(&self) -> bool {
        self.binding == elf::STB_LOCAL
    }
}

impl<'a> Symbols<'a> {
    /// The module's symbols and those of so many pieces of shared code, all still undefined.
    pub fn new(module: &'a Module<'a>, shared: usize) -> Result<Self> {
        let mut by_name = FxHashMap::with_capacity_and_hasher(module.globals.len(), Default::default());
        let mut shared_names = false;
        for (id, global) in module.globals.entries() {
            if global.symbol().is_empty() || global.symbol().contains('\0') {
                return Err(Error::at(global.pos, "the name of a symbol cannot be empty or hold a zero byte"));
            }
            match by_name.entry((name_prefix(global), global.symbol())) {
                Entry::Vacant(vacant) => drop(vacant.insert(EntryId(id.0))),
                Entry::Occupied(mut other) => {
                    shared_names = true;
                    if global.is_definition() && module.globals[GlobalId(other.insert(EntryId(id.0)).0)].is_definition()
                    {
                        return Err(Error::at(
                            global.pos,
                            format!("the symbol `{}` is defined twice", global.symbol()),
                        ));
                    }
                }
            }
        }
        let entry_of = |(id, global): (GlobalId, &'a Global<'a>)| {
            if shared_names { by_name[&(name_prefix(global), global.symbol())] } else { EntryId(id.0) }
        };
        let of_global = module.globals.entries().map(entry_of).collect();
        let blocks = (0..module.block_addresses.len()).map(|index| SymbolEntry {
            binding: elf::STB_LOCAL,
            private: true,
            ..SymbolEntry::undefined(BLOCK_ADDRESS_PREFIX, index.to_string())
        });
        let first_shared = (module.globals.len() + module.block_addresses.len()) as u32;
        let shared = (0..shared).map(|index| SymbolEntry {
            binding: elf::STB_LOCAL,
            kind: elf::STT_FUNC,
            ..SymbolEntry::undefined(SHARED_PREFIX, index.to_string())
        });
        let entries = module.globals.iter().map(SymbolEntry::of).chain(blocks).chain(shared).collect();
        Ok(Symbols {
            entries,
            first_shared,
            by_name,
            of_global,
            of_assembly: FxHashMap::default(),
            declared: Vec::new(),
        })
    }

    pub fn global(&self, global: GlobalId) -> EntryId {
        self.of_global[global]
    }

    pub fn block_address(&self, index: u32) -> EntryId {
        EntryId(self.of_global.len() as u32 + index)
    }

    pub fn address(&self, address: Address) -> EntryId {
        match address {
            Address::Global(global) => self.global(global),
            Address::Block(block) => self.block_address(block.0),
        }
    }

    /// Gives a global that has its place another symbol there.
    pub fn add_second_name(&mut self, prefix: &'static str, global: &'a Global<'a>, id: GlobalId) {
        let second = SymbolEntry { name: (prefix, global.symbol().into()), ..self.entries[self.global(id)] };
        self.by_name.insert((prefix, global.symbol()), self.entries.add(second));
    }

    /// The entry that [`Symbols::add_second_name`] made.
    pub fn second_name(&self, prefix: &'static str, global: &'a Global<'a>) -> EntryId {
        self.by_name[&(prefix, global.symbol())]
    }

    /// The entry with this name, if there is one.
    pub fn named(&self, name: &str) -> Option<EntryId> {
        self.by_name.get(&("", name)).copied()
    }

    /// The entry that assembly means by `name`. Every run-time name must have been referenced.
    pub fn named_by_assembly(&mut self, name: &str) -> EntryId {
        let private = || self.by_name.get(&(".L", name.strip_prefix(".L")?)).copied();
        let block = || {
            let entry = self.of_global.len().checked_add(name.strip_prefix(BLOCK_ADDRESS_PREFIX)?.parse().ok()?)?;
            (self.entries.get(entry)?.name.0 == BLOCK_ADDRESS_PREFIX).then_some(EntryId(entry as u32))
        };
        self.named(name).or_else(private).or_else(block).unwrap_or_else(|| {
            let new = || self.entries.add(SymbolEntry::undefined("", name.to_owned()));
            *self.of_assembly.entry(name.to_owned()).or_insert_with(new)
        })
    }

    /// The entry of a symbol that [`Symbols::reference`] has seen.
    pub fn find(&self, symbol: Symbol) -> EntryId {
        match symbol {
            Symbol::Global(index) => self.global(GlobalId(index)),
            Symbol::BlockAddress(index) => self.block_address(index),
            Symbol::Shared(index) => EntryId(self.first_shared + index),
            Symbol::Runtime(name) => self.by_name[&("", name)],
        }
    }

    /// Notes that a relocation refers to `symbol`.
    pub fn reference(&mut self, symbol: Symbol) {
        if let Symbol::Runtime(name) = symbol {
            self.by_name.entry(("", name)).or_insert_with(|| self.entries.add(SymbolEntry::undefined("", name)));
        }
        let entry = self.find(symbol);
        self.entries[entry].referenced = true;
    }
}
