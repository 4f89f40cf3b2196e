//! Code without a file: one run of bytes that is only read, one that is written, and their relocations.
//!
//! [`Object::flatten`](super::Object::flatten) gives this for a module. [`Flat::of_function`] gives it for one function,
//! in a time that does not depend on the rest of its module.

use object::elf;

use super::{FunctionCode, NamedPlace, NamedSymbol, StackMapRecord, Target};
use crate::error::{Error, Result};
use crate::ir::{BlockAddressId, GlobalId, Linkage, Module};
use crate::mir::Symbol;

/// A byte of compiled code or of its data, before either has an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// At this offset among the instructions and constants.
    Code(u32),
    /// At this offset among the variables.
    Data(u32),
}

impl Place {
    pub(super) fn plus(self, bytes: u32) -> Place {
        match self {
            Place::Code(offset) => Place::Code(offset.wrapping_add(bytes)),
            Place::Data(offset) => Place::Data(offset.wrapping_add(bytes)),
        }
    }
}

/// What a relocation refers to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Reference {
    /// A function that is defined here. Its offset is odd if it is Thumb code.
    Function(Place),
    /// Anything else that is defined here.
    Local(Place),
    /// A symbol that is defined elsewhere.
    External {
        /// Its name.
        name: String,
        /// It is at address 0 if nothing defines it.
        weak: bool,
    },
    /// A number that assembly has given a name.
    Absolute(u32),
}

/// A field that depends on an address. It holds its addend, as in ELF's `REL`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FlatRelocation {
    /// The instruction or the word that has the field.
    pub at: Place,
    /// The number of its type in the target's ELF supplement.
    pub kind: u32,
    /// What it refers to.
    pub target: Reference,
}

/// Bytes that stay together.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Region {
    /// The contents.
    pub bytes: Vec<u8>,
    /// A power of two.
    pub align: u32,
}

/// Functions and data with their places, but no addresses.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Flat {
    /// Instructions, and then what else is only read.
    pub code: Region,
    /// What is written.
    pub data: Region,
    /// Those that change something.
    pub relocations: Vec<FlatRelocation>,
    /// What it defines, in the order of the names.
    pub symbols: Vec<(String, Reference)>,
    /// The name, start and size of each section.
    pub sections: Vec<(String, Place, u32)>,
    /// With offsets in `code`, in rising order.
    pub stack_maps: Vec<StackMapRecord>,
    /// The offset in `code` behind each call, in rising order.
    pub return_addresses: Vec<u32>,
}

impl Flat {
    /// The function `global`, followed by its attachments. Everything else that it names is external.
    pub fn of_function(module: &Module<'_>, global: GlobalId, mut code: FunctionCode) -> Result<Flat> {
        let (mut flat, mut bytes) = (Flat::default(), std::mem::take(&mut code.bytes));
        flat.note_calls(&code, 0);
        let (mut align, mut starts) =
            (code.align.max(module.globals[global].align.map_or(1, |it| it.bytes())), Vec::new());
        for attachment in &code.attachments {
            let start = (bytes.len() as u32).next_multiple_of(attachment.align.max(1));
            bytes.resize(start as usize, 0);
            bytes.extend_from_slice(&attachment.bytes);
            flat.sections.push((attachment.section.to_owned(), Place::Code(start), attachment.bytes.len() as u32));
            starts.push(start);
            align = align.max(attachment.align);
        }
        let alone = Alone { module, global, code: &code, starts: &starts };
        let attached = code.attachments.iter().map(|attachment| &attachment.relocations).zip(starts.iter().copied());
        for (relocations, start) in [(&code.relocations, 0)].into_iter().chain(attached) {
            for relocation in relocations.iter().filter(|relocation| relocation.kind != 0) {
                let (at, target) = (Place::Code(start + relocation.offset), alone.reference(relocation.target)?);
                flat.relocations.push(FlatRelocation { at, kind: relocation.kind.into(), target });
            }
        }
        if code.assembled.as_ref().is_some_and(|assembled| !assembled.fragments.is_empty()) {
            return Err(needs_module("its assembly fills another section"));
        }
        flat.symbols.push((module.globals[global].symbol().to_owned(), alone.at(0)));
        Ok(Flat { code: Region { bytes, align }, data: Region { bytes: Vec::new(), align: 1 }, ..flat })
    }

    /// Takes the calls and stack maps of a function that starts at `start`.
    pub(super) fn note_calls(&mut self, code: &FunctionCode, start: u32) {
        self.return_addresses.extend(code.return_addresses.iter().map(|offset| start + offset));
        self.stack_maps.extend(code.stack_map.iter().map(|record| StackMapRecord {
            offset: start + record.offset,
            return_address: record.return_address.map(|offset| start + offset),
            ..record.clone()
        }));
    }
}

fn needs_module(cause: &str) -> Error {
    Error::new(format!("the function cannot be compiled alone, as {cause}; compile its module"))
}

/// A function without the rest of its module.
struct Alone<'a> {
    module: &'a Module<'a>,
    global: GlobalId,
    code: &'a FunctionCode,
    /// Of its attachments.
    starts: &'a [u32],
}

impl Alone<'_> {
    /// The address to jump to for the instruction at `offset`.
    fn at(&self, offset: u32) -> Reference {
        Reference::Function(Place::Code(offset + u32::from(self.code.thumb)))
    }

    fn reference(&self, target: Target) -> Result<Reference> {
        Ok(match target {
            Target::Code => Reference::Local(Place::Code(0)),
            Target::Attachment(number) => Reference::Local(Place::Code(self.starts[usize::from(number)])),
            Target::Symbol(Symbol::Global(index)) if index == self.global.0 => self.at(0),
            Target::Symbol(Symbol::Global(index)) => {
                let global = &self.module.globals[GlobalId(index)];
                Reference::External { name: global.symbol().to_owned(), weak: global.linkage == Linkage::ExternWeak }
            }
            Target::Symbol(Symbol::Runtime(name)) => Reference::External { name: name.to_owned(), weak: false },
            Target::Symbol(Symbol::BlockAddress(index))
                if self.module.block_addresses[BlockAddressId(index)] == self.global =>
            {
                // A block that nothing reaches is gone, and any address but null will do.
                self.at(self.code.block_addresses.iter().find(|block| block.0 == index).map_or(0, |block| block.1))
            }
            Target::Symbol(Symbol::BlockAddress(_) | Symbol::Shared(_)) => {
                return Err(needs_module("it names a part of another function"));
            }
            Target::Named(index) => {
                let symbol = self.code.assembled.as_ref().map(|assembled| &assembled.symbols[index as usize]);
                symbol.and_then(|it| self.named(it)).ok_or_else(|| needs_module("its assembly defines a symbol"))?
            }
        })
    }

    fn named(&self, NamedSymbol { name, place, declaration, .. }: &NamedSymbol) -> Option<Reference> {
        Some(match *place {
            NamedPlace::Unknown if name == self.module.globals[self.global].symbol() => self.at(0),
            NamedPlace::Unknown => {
                Reference::External { name: name.clone(), weak: declaration.binding == Some(elf::STB_WEAK) }
            }
            NamedPlace::Code(offset) if declaration.kind == Some(elf::STT_FUNC) => {
                Reference::Function(Place::Code(offset | u32::from(declaration.thumb)))
            }
            NamedPlace::Code(offset) => Reference::Local(Place::Code(offset | u32::from(declaration.thumb))),
            NamedPlace::Absolute(value) => Reference::Absolute(value),
            NamedPlace::Fragment(..) | NamedPlace::Common(_) | NamedPlace::Alias(..) => return None,
        })
    }
}
