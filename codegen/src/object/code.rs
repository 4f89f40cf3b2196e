//! A compiled function, before it has a place in a section.

use std::fmt;

use super::Assembled;
use crate::ir::{Global, GlobalId, Linkage, Module};
use crate::mir::Symbol;

/// What a relocation refers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    /// A symbol.
    Symbol(Symbol),
    /// The first byte of this function's code, without a mode bit. Only for a relocation of a whole word.
    Code,
    /// The first byte of the function's attachment with this index. Only for a relocation of a whole word.
    Attachment(u8),
    /// The symbol with this index in the [`Assembled`] that the relocation belongs with.
    Named(u32),
}

/// A place that the linker completes. The addend is in the bytes, as in ELF's `REL`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    /// From the start of the function or attachment.
    pub offset: u32,
    /// What it refers to.
    pub target: Target,
    /// The ELF relocation type. 0 is the type that changes nothing, and not the plain address.
    pub kind: u8,
}

/// What the bytes from some offset on are (AAELF32, "Mapping symbols").
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mapping {
    /// Instructions of the function's instruction set.
    Code,
    /// Instructions of this set.
    Set {
        /// As [`FunctionCode::thumb`].
        thumb: bool,
    },
    /// A constant pool or a table.
    Data,
}

/// Bytes that belong to a function and lie in another section, such as its unwind entry.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Attachment {
    /// The section's name.
    pub section: &'static str,
    /// Its `sh_type`.
    pub section_type: u32,
    /// Its `sh_flags`. With `SHF_LINK_ORDER`, it is linked to the function's section.
    pub flags: u32,
    /// There is one such section for each section of code, in its group and with its name appended.
    pub follows_code: bool,
    /// In bytes; a power of two.
    pub align: u32,
    /// The contents.
    pub bytes: Vec<u8>,
    /// In rising order.
    pub relocations: Vec<Relocation>,
}

/// A compiled function.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FunctionCode {
    /// Instructions, pools and tables. Assembly output needs them too, as their length places what follows.
    pub bytes: Vec<u8>,
    /// The alignment in bytes that the code relies on. The function's own `align` is applied on top.
    pub align: u32,
    /// The code is Thumb, so the function's address is odd.
    pub thumb: bool,
    /// The function has a second symbol like its own, whose name has this in front.
    pub second_name: Option<&'static str>,
    /// In rising order.
    pub relocations: Vec<Relocation>,
    /// Each offset where code turns to data or back, in rising order. The function starts as code.
    pub mappings: Vec<(u32, Mapping)>,
    /// Each `blockaddress` of the function with its block's offset. The writers add the Thumb bit.
    pub block_addresses: Vec<(u32, u32)>,
    /// For assembly output, the lines between the function's label and its `.size`. They name symbols by
    /// [`SymbolName`], and their own labels start with `.L` and hold the function's [`GlobalId`] number. The writer
    /// defines the labels of block addresses.
    pub text: Option<String>,
    /// What it puts in other sections of an object. Assembly output ignores them: `text` has directives for them.
    pub attachments: Vec<Attachment>,
    /// What its inline assembly defines and names.
    pub assembled: Option<Box<Assembled>>,
    /// The offset behind each call that comes back, in rising order.
    pub return_addresses: Vec<u32>,
    /// One record for each patch point, in rising order.
    pub stack_map: Vec<StackMapRecord>,
    /// What a debugger is told of it.
    pub debug: Option<Box<crate::debug::Description>>,
}

/// A record of a stack map.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StackMapRecord {
    /// The input's number for it.
    pub id: u64,
    /// Of the reserved bytes, in the function.
    pub offset: u32,
    /// The offset behind its call, if it has one.
    pub return_address: Option<u32>,
    /// The size of the function's frame, if that is fixed.
    pub frame_bytes: Option<u32>,
    /// Where the live values are.
    pub locations: Vec<StackMapLocation>,
}

/// A location, with the fields of LLVM's format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StackMapLocation {
    /// Register, direct, indirect or constant.
    pub kind: u8,
    /// The size of the value.
    pub bytes: u16,
    /// A DWARF register number.
    pub register: u16,
    /// An offset, or the constant.
    pub number: i64,
}

/// Prints a symbol as assembly spells it, in quotes where it needs them.
#[derive(Clone, Copy)]
pub struct SymbolName<'a>(pub &'a Module<'a>, pub Symbol);

impl fmt::Display for SymbolName<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.1 {
            Symbol::Global(index) => {
                let global = &self.0.globals[GlobalId(index)];
                Quoted(name_prefix(global), global.symbol()).fmt(f)
            }
            Symbol::Runtime(name) => f.write_str(name),
            Symbol::BlockAddress(index) => write!(f, "{BLOCK_ADDRESS_PREFIX}{index}"),
            Symbol::Shared(index) => write!(f, "{SHARED_PREFIX}{index}"),
        }
    }
}

pub(super) const SHARED_PREFIX: &str = "__outlined$";
pub(super) const BLOCK_ADDRESS_PREFIX: &str = ".L$block";

/// What comes before [`Global::symbol`] in the output.
pub(super) fn name_prefix(global: &Global<'_>) -> &'static str {
    if global.linkage == Linkage::Private && global.symbol().len() == global.name.len() { ".L" } else { "" }
}

/// Prints a name in two parts, in quotes unless it is a plain identifier.
pub struct Quoted<'a>(pub &'a str, pub &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Quoted(prefix, name) = *self;
        let plain = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'.';
        let starts_well = !prefix.is_empty() || name.starts_with(|c: char| !c.is_ascii_digit()) && name != ".";
        if starts_well && name.bytes().all(plain) {
            return write!(f, "{prefix}{name}");
        }
        write!(f, "\"{prefix}{}\"", name.replace('\\', "\\\\").replace('"', "\\\""))
    }
}
