//! Sections, and the one that each global belongs in. The names and flags are those that llc gives.

use object::elf::{self, SectionFlags, SectionType};

use super::data::Fixup;
use super::{Conventions, SHARED_PREFIX, Settings, name_prefix};
use crate::entity;
use crate::ir::{Address, ComdatId, Compound, Data, FunctionFlags, Global, GlobalId, Module, UnnamedAddr, Variable};

entity!(
    /// A section with contents.
    SectionId,
    "section"
);

/// Everything that tells two sections apart.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct SectionKey {
    pub name: String,
    pub kind: SectionType,
    pub flags: SectionFlags,
    pub entry_size: u32,
    pub group: Option<ComdatId>,
    /// The section of code that an attachment's section follows.
    pub code: Option<SectionId>,
}

pub(super) struct Section {
    pub key: SectionKey,
    pub align: u32,
    pub size: u32,
    /// In rising order.
    pub pieces: Vec<Piece>,
}

/// A part of a section.
pub(super) struct Piece {
    /// A multiple of `align`, unless the piece is code that runs into other code, for which the alignment then holds.
    pub offset: u32,
    pub align: u32,
    pub contents: Contents,
}

pub(super) enum Contents {
    /// The compiled function with this index.
    Function(usize),
    /// Of the compiled function with the first index, the attachment with the second.
    Attachment(usize, usize),
    /// A variable's value, with one fixup for each relocation of its [`Data`].
    Variable(GlobalId, Vec<Fixup>),
    /// The object's fragment with this index.
    Fragment(usize),
    /// The address of a constructor or destructor.
    Constructor(GlobalId),
    /// The section of debug information with this index.
    Debug(usize),
}

const READ: SectionFlags = elf::SHF_ALLOC;
const WRITE: SectionFlags = SectionFlags(READ.0 | elf::SHF_WRITE.0);
const THREAD: SectionFlags = SectionFlags(WRITE.0 | elf::SHF_TLS.0);
const EXECUTE: SectionFlags = SectionFlags(READ.0 | elf::SHF_EXECINSTR.0);

/// Names whose sections, and those named `NAME.anything`, have a fixed type and at least these flags (gABI, "Special
/// Sections").
const SPECIAL: [(&str, SectionType, SectionFlags); 11] = [
    (".text", elf::SHT_PROGBITS, READ),
    (".rodata", elf::SHT_PROGBITS, READ),
    (".data", elf::SHT_PROGBITS, READ),
    (".bss", elf::SHT_NOBITS, WRITE),
    (".sbss", elf::SHT_NOBITS, WRITE),
    (".tdata", elf::SHT_PROGBITS, THREAD),
    (".tbss", elf::SHT_NOBITS, THREAD),
    (".init_array", elf::SHT_INIT_ARRAY, READ),
    (".fini_array", elf::SHT_FINI_ARRAY, READ),
    (".preinit_array", elf::SHT_PREINIT_ARRAY, READ),
    (".note", elf::SHT_NOTE, READ),
];

/// The row of [`SPECIAL`] for a section's name.
pub(super) fn special(name: &str) -> Option<(&'static str, SectionType, SectionFlags)> {
    let is_below = |stem: &str| name.strip_prefix(stem).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
    SPECIAL.into_iter().find(|&(stem, ..)| is_below(stem))
}

/// The priority of a constructor that has none.
const DEFAULT_PRIORITY: u32 = 65535;

impl SectionKey {
    /// The section called `name`, with the type and further flags that the name implies.
    fn named(name: String, flags: SectionFlags, group: Option<ComdatId>) -> Self {
        let (kind, implied) = special(&name).map_or((elf::SHT_PROGBITS, READ), |(_, kind, flags)| (kind, flags));
        SectionKey { name, kind, flags: flags | implied, entry_size: 0, group, code: None }
    }

    /// The array that holds a constructor or destructor of this priority.
    pub fn of_constructor(array: &str, priority: u32, group: Option<ComdatId>) -> Self {
        let name = if priority == DEFAULT_PRIORITY { array.to_owned() } else { format!("{array}.{priority}") };
        Self::named(name, WRITE, group)
    }

    /// Whether it has all of `flags`.
    pub fn has(&self, flags: SectionFlags) -> bool {
        self.flags.0 & flags.0 == flags.0
    }

    /// Whether an assembler starts with a section of this name and other flags.
    pub fn redefines_standard(&self) -> bool {
        let standard = match self.name.as_str() {
            ".text" => EXECUTE,
            ".rodata" => READ,
            ".data" | ".bss" | ".data.rel.ro" => WRITE,
            _ => return false,
        };
        self.flags != standard
    }
}

/// Chooses sections for one module.
pub(super) struct Chooser<'a> {
    pub module: &'a Module<'a>,
    pub conventions: &'a Conventions,
    pub settings: &'a Settings,
}

impl Chooser<'_> {
    /// A function's section. A `retained` one survives the linker's garbage collection.
    pub fn of_function(&self, global: &Global<'_>, execute_only: bool, retained: bool) -> SectionKey {
        let attributes = self.module.attribute_sets[global.attributes].flags;
        let own = self.settings.function_sections || global.comdat.is_some() || retained;
        let stem = match (attributes.contains(FunctionFlags::HOT), attributes.contains(FunctionFlags::COLD)) {
            (true, _) => ".text.hot.",
            (false, true) => ".text.unlikely.",
            (false, false) if own => ".text.",
            (false, false) => ".text",
        };
        let name = match &global.section {
            Some(name) => name.to_string(),
            None if own => [stem, name_prefix(global), global.symbol()].concat(),
            None => stem.to_owned(),
        };
        let flags = EXECUTE | flag_if(execute_only, self.conventions.execute_only.0);
        SectionKey::named(name, flags | flag_if(retained, elf::SHF_GNU_RETAIN), global.comdat)
    }

    /// The section of the shared code with this number.
    pub fn of_shared(&self, number: u32, execute_only: bool) -> SectionKey {
        let own = self.settings.function_sections;
        let name = if own { format!(".text.{SHARED_PREFIX}{number}") } else { ".text".to_owned() };
        SectionKey::named(name, EXECUTE | flag_if(execute_only, self.conventions.execute_only.0), None)
    }

    /// The section of a variable with the value `data`.
    pub fn of_variable(&self, global: &Global<'_>, variable: &Variable, data: &Data, retained: bool) -> SectionKey {
        // The last item is the attribute by which `#pragma clang section` renames the section.
        let (stem, flags, renamed_by) = match (global.tls.is_some(), variable.constant, data.is_zero()) {
            (true, _, true) => (".tbss", THREAD, None),
            (true, _, false) => (".tdata", THREAD, None),
            (false, false, true) => (".bss", WRITE, Some("bss-section")),
            (false, false, false) => (".data", WRITE, Some("data-section")),
            (false, true, _) if self.needs_loader(data) => (".data.rel.ro", WRITE, Some("relro-section")),
            (false, true, _) => (".rodata", READ, Some("rodata-section")),
        };
        let flags = flags | flag_if(retained, elf::SHF_GNU_RETAIN);
        if let Some(name) = &global.section {
            return SectionKey::named(name.to_string(), flags, global.comdat);
        }
        if let Some(name) = renamed_by.and_then(|key| self.module.attribute_sets[global.attributes].get(key)) {
            let key = SectionKey::named(name.to_owned(), flags, global.comdat);
            return if stem == ".bss" { SectionKey { kind: elf::SHT_NOBITS, ..key } } else { key };
        }
        let apart = global.comdat.is_some() || retained;
        if flags == READ && !apart && global.unnamed_addr == Some(UnnamedAddr::Global) && data.relocations.is_empty() {
            let align = self.alignment(global, variable, data);
            let mergeable = |name: String, entry_size: u32, flags: SectionFlags| SectionKey {
                entry_size,
                ..SectionKey::named(name, elf::SHF_MERGE | flags, None)
            };
            if let Some(width) = self.string_width(variable, data) {
                return mergeable(format!(".rodata.str{width}.{align}"), width, elf::SHF_STRINGS);
            }
            if matches!(data.size, 4 | 8 | 16 | 32) && align <= data.size {
                return mergeable(format!(".rodata.cst{}", data.size), data.size, READ);
            }
        }
        let own = apart || self.settings.data_sections;
        let name = if own { [stem, ".", name_prefix(global), global.symbol()].concat() } else { stem.to_owned() };
        SectionKey::named(name, flags, global.comdat)
    }

    /// A variable's alignment in bytes. Without an `align`, LLVM's optimiser counts on the preferred one.
    pub fn alignment(&self, global: &Global<'_>, variable: &Variable, data: &Data) -> u32 {
        const PREFERRED_FOR_AGGREGATES: u32 = 4;
        const PREFERRED_FOR_LARGE: u32 = 16;
        let natural = self.module.types.align(variable.ty).bytes();
        match global.align {
            Some(align) if global.section.is_some() => align.bytes(),
            Some(align) => align.bytes().max(natural),
            None if data.size > PREFERRED_FOR_LARGE => natural.max(PREFERRED_FOR_LARGE),
            None if variable.ty.is_compound() && self.string_width(variable, data).is_none() => {
                natural.max(PREFERRED_FOR_AGGREGATES)
            }
            None => natural,
        }
    }

    /// Whether the value is known only once the program is loaded.
    fn needs_loader(&self, data: &Data) -> bool {
        let is_near = |address: Address| match address {
            Address::Global(global) => self.module.globals[global].dso_local,
            Address::Block(_) => true,
        };
        self.settings.position_independent
            && !data.relocations.iter().all(|relocation| relocation.minus.is_some() && is_near(relocation.target))
    }

    /// The bytes in a character, if the value is an array of them whose only zero is the last.
    fn string_width(&self, variable: &Variable, data: &Data) -> Option<u32> {
        let &Compound::Array { element, len } = self.module.types.compound(variable.ty)? else { return None };
        if !element.is_int() || !matches!(element.bits(), 8 | 16 | 32) {
            return None;
        }
        let width = element.bits() / 8;
        let stored = match data.chunks.as_slice() {
            [] => &[][..],
            [chunk] if chunk.offset == 0 => &chunk.bytes,
            _ => return None,
        };
        let characters = stored.chunks(width as usize).take_while(|character| character.iter().any(|&byte| byte != 0));
        (characters.count() + 1 == len as usize).then_some(width)
    }
}

fn flag_if(condition: bool, flag: SectionFlags) -> SectionFlags {
    if condition { flag } else { SectionFlags(0) }
}
