//! The sections of debug information, in both kinds of output. Assembly has them as data, so that the two agree.

use std::fmt;
use std::io::{self, Write};

use object::elf::{self, RelocationType};

use super::Object;
use super::assembly::{name, write_bytes};
use super::section::SectionId;
use super::symbols::{Definition, EntryId};
use crate::ir::GlobalId;
use crate::mir::Symbol;

const WORD: usize = 4;

pub(crate) struct DebugSection {
    pub name: &'static str,
    /// The linker may merge its strings.
    pub holds_strings: bool,
    pub align: u32,
    /// Zeros stand for each relocated word.
    pub bytes: Vec<u8>,
    /// In rising order.
    pub relocations: Vec<DebugRelocation>,
}

pub(crate) struct DebugRelocation {
    pub offset: u32,
    pub target: DebugTarget,
    pub addend: i32,
}

#[derive(Clone, Copy)]
pub(crate) enum DebugTarget {
    /// The start of the debug section with this name.
    Section(&'static str),
    /// The first byte of the function with this `code_id`, without a mode bit.
    Code(GlobalId),
    /// A global's address, or else this relocation of it with what follows its symbol in assembly.
    Global(GlobalId, Option<(u8, &'static str)>),
}

/// What a relocated word of a debug section refers to in the file.
pub(super) enum Resolved {
    Section(SectionId, u32),
    Symbol(EntryId, RelocationType),
}

/// The label of a function's first byte in assembly.
pub(super) struct CodeLabel(pub GlobalId);

impl fmt::Display for CodeLabel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, ".L$code{}", self.0.0)
    }
}

impl DebugSection {
    pub(super) fn flags(&self) -> elf::SectionFlags {
        if self.holds_strings { elf::SHF_MERGE | elf::SHF_STRINGS } else { elf::SectionFlags(0) }
    }

    /// Each relocation with the bytes before it, and then the rest.
    pub(super) fn parts(&self) -> impl Iterator<Item = (&[u8], Option<&DebugRelocation>)> {
        let mut written = 0;
        self.relocations.iter().map(Some).chain([None]).map(move |relocation| {
            let end = relocation.map_or(self.bytes.len(), |relocation| relocation.offset as usize);
            (&self.bytes[std::mem::replace(&mut written, end + WORD)..end], relocation)
        })
    }
}

impl Object<'_> {
    pub(super) fn resolve_debug(&self, target: DebugTarget) -> Resolved {
        let [.., absolute] = self.conventions.absolute;
        match target {
            DebugTarget::Section(name) => {
                let found = self.debug.iter().find(|(_, section)| section.name == name);
                Resolved::Section(found.expect("a section that is referred to has contents").0, 0)
            }
            DebugTarget::Code(GlobalId(id)) => {
                let symbol =
                    id.checked_sub(self.module.globals.len() as u32).map_or(Symbol::Global(id), Symbol::Shared);
                match self.symbols.entries[self.symbols.find(symbol)].definition {
                    // Every instruction set has even addresses.
                    Definition::In(section, value) => Resolved::Section(section, value & !1),
                    _ => unreachable!("every compiled function has a place"),
                }
            }
            DebugTarget::Global(global, special) => {
                let kind = special.map_or(absolute, |(kind, _)| RelocationType(kind.into()));
                Resolved::Symbol(self.symbols.global(global), kind)
            }
        }
    }

    pub(super) fn write_debug_assembly(&self, out: &mut impl Write, section: &DebugSection) -> io::Result<()> {
        for (bytes, relocation) in section.parts() {
            write_bytes(out, bytes)?;
            let Some(relocation) = relocation else { break };
            match relocation.target {
                DebugTarget::Section(name) => write!(out, "\t.long\t{name}")?,
                DebugTarget::Code(function) => write!(out, "\t.long\t{}", CodeLabel(function))?,
                DebugTarget::Global(global, special) => {
                    let entry = &self.symbols.entries[self.symbols.global(global)];
                    write!(out, "\t.long\t{}{}", name(entry), special.map_or_default(|(_, specifier)| specifier))?;
                }
            }
            if relocation.addend == 0 { writeln!(out)? } else { writeln!(out, "{:+}", relocation.addend)? }
        }
        Ok(())
    }
}
