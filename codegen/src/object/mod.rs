//! The output file: sections and symbols for a module's globals and compiled functions, as ELF or as assembly.
//!
//! [`Object::new`] makes every decision and finds every error. The two writers only spell out the same [`Object`], so
//! they agree, and can fail only on input and output.

mod assembled;
mod assembly;
mod code;
mod data;
mod debug;
mod elf;
mod flat;
mod place;
mod section;
mod symbols;

use std::borrow::Cow;

pub use assembled::{Assembled, Declaration, Fragment, NamedPlace, NamedSymbol, Run, SectionHeading};
pub use code::*;
pub(crate) use debug::{DebugRelocation, DebugSection, DebugTarget};
pub use flat::{Flat, FlatRelocation, Place, Reference, Region};
/// The numbers of the ELF specification.
pub use object::elf as constants;
use object::elf::{FileFlags, Machine, RelocationType, SectionFlags, SectionType};

use crate::entity::Table;
use crate::ir::{ComdatId, GlobalId, Module};
use crate::mir::Symbol;
use section::{Section, SectionId};
use symbols::Symbols;

/// What a target's supplement to ELF says.
pub struct Conventions {
    /// `e_machine`.
    pub machine: Machine,
    /// `e_flags`.
    pub flags: FileFlags,
    /// The relocations for an address in one, two and four bytes.
    pub absolute: [RelocationType; 3],
    /// The relocation for a word that holds an address less its own.
    pub relative: RelocationType,
    /// The relocation for an entry of `.init_array`, and what follows its symbol in assembly.
    pub constructor: (RelocationType, &'static str),
    /// The flag of a section that cannot be read, and its letter in assembly.
    pub execute_only: (SectionFlags, char),
    /// For each instruction set, by [`FunctionCode::thumb`]: its mapping symbol and the lines before a function's label.
    pub modes: [(&'static str, &'static str); 2],
    /// The mapping symbol of data among code.
    pub data_mapping: &'static str,
    /// The section of build attributes: its name, type and vendor.
    pub attribute_section: (&'static str, SectionType, &'static str),
    /// The directive that sets one of them.
    pub attribute_directive: &'static str,
}

/// The value of a build attribute.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AttributeValue {
    /// A number.
    Number(u32),
    /// Plain ASCII.
    Text(Cow<'static, str>),
}

/// What holds for one output file.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// Each function gets a section of its own.
    pub function_sections: bool,
    /// Each variable gets a section of its own.
    pub data_sections: bool,
    /// The loader writes addresses into constants that hold them.
    pub position_independent: bool,
    /// The build attributes by tag, in the order of the file.
    pub attributes: Vec<(u32, AttributeValue)>,
    /// The first lines of assembly.
    pub preamble: String,
    /// The assembly that belongs to no function.
    pub assembled: Vec<Assembled>,
    /// Debug information is written, with these conventions, if the module has any.
    pub debug: Option<crate::debug::Abi>,
}

/// A function of the module with its code.
#[derive(Clone, Debug)]
pub struct CompiledFunction {
    /// Which function it is, or for shared code one that uses it.
    pub global: GlobalId,
    /// Its number as a `Symbol::Shared`, if it is no function of the module.
    pub shared: Option<u32>,
    /// Its code.
    pub code: FunctionCode,
    /// Its section cannot be read.
    pub execute_only: bool,
    /// It runs on into the next of the list, directly before which it must lie. Its code relies on no more alignment
    /// than an instruction has.
    pub falls_through: bool,
}

impl CompiledFunction {
    /// Its global or, for shared code, a number beyond those of all globals.
    pub(crate) fn code_id(&self, module: &Module<'_>) -> GlobalId {
        self.shared.map_or(self.global, |number| GlobalId(module.globals.len() as u32 + number))
    }

    /// The symbol of its start.
    pub fn symbol(&self) -> Symbol {
        self.shared.map_or(Symbol::Global(self.global.0), Symbol::Shared)
    }
}

/// A module with a place for everything that it defines.
pub struct Object<'a> {
    module: &'a Module<'a>,
    conventions: &'a Conventions,
    settings: Settings,
    functions: Vec<CompiledFunction>,
    fragments: Vec<Fragment>,
    sections: Table<SectionId, Section>,
    symbols: Symbols<'a>,
    debug: Vec<(SectionId, DebugSection)>,
}

impl Object<'_> {
    /// The name of the source, without its folder.
    fn file_name(&self) -> Option<&str> {
        self.module.source_filename.as_deref()?.rsplit('/').next().filter(|name| !name.contains('\0'))
    }

    /// The symbol that names a group.
    fn signature(&self, comdat: ComdatId) -> &str {
        let name = &self.module.comdats[comdat].name;
        name.trim_prefix('\u{1}')
    }
}
