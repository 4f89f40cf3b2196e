//! What has been read: sections of items, and the symbols that they define and use.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use thenar_codegen::entity;
use thenar_codegen::entity::Table;
use thenar_codegen::mir::Inst;
use thenar_codegen::object::constants::{self as elf, SymbolBind};
use thenar_codegen::object::{Declaration, SectionHeading};

use super::expression::Expression;
use super::source::{Line, Outcome};

entity!(
    /// A symbol of a program. A name that is set again stands for a new one.
    NameId,
    "name"
);

/// Names that start so stay out of the symbol table.
pub(super) const PRIVATE_PREFIX: &str = ".L";

pub(super) struct Program {
    /// What the labels that the assembler makes up start with. No other program of the module has the same.
    pub prefix: String,
    /// The first is that of the function, for inline assembly.
    pub sections: Vec<Section>,
    pub symbols: Table<NameId, Symbol>,
    pub names: FxHashMap<String, NameId>,
}

pub(super) struct Section {
    pub heading: SectionHeading,
    pub align: u32,
    pub items: Vec<Item>,
    /// The literals that wait for a pool, each with its label.
    pub literals: Vec<(Expression, NameId)>,
}

pub(super) struct Item {
    pub kind: ItemKind,
    pub line: Line,
    /// The instruction set in force.
    pub thumb: bool,
    pub offset: u32,
    pub size: u32,
}

pub(super) enum ItemKind {
    Label(NameId),
    /// The ways to encode an instruction, the smallest first.
    Instruction(Vec<Candidate>),
    /// An instruction given as a number, with its size.
    Encoded(u32, u32),
    Bytes(Vec<u8>),
    /// A number or an address of so many bytes.
    Number(Expression, u32),
    /// So many copies of a byte.
    Fill(Expression, u8),
    /// Padding, unless it would be more than `most` bytes. Without `fill`, code is padded with no-ops.
    Align {
        to: u32,
        fill: Option<u8>,
        most: u32,
    },
    /// So many bytes of the function's compiled code. A text of inline assembly starts after them.
    Compiled(u32),
    /// The end of such a text, with no-ops to make it at least so long.
    End(u32),
}

/// An instruction in one form.
#[derive(Clone)]
pub(super) struct Candidate {
    pub inst: Inst,
    /// The operands, by index, that depend on addresses.
    pub open: SmallVec<(usize, Expression), 1>,
    /// It exists only by leave of a directive such as `.arch_extension`.
    pub foreign: bool,
}

pub(super) struct Symbol {
    pub name: String,
    pub definition: Definition,
    pub declaration: Declaration,
    pub size: Option<(Expression, Line)>,
    /// Where it is defined, or else first named.
    pub line: Line,
}

pub(super) enum Definition {
    Undefined,
    Label(Location),
    Equal(Expression),
    /// With this alignment.
    Common(u32),
}

#[derive(Clone, Copy, Default)]
pub(super) struct Location {
    pub section: usize,
    pub offset: u32,
    pub thumb: bool,
}

impl Symbol {
    /// Whether the linker may see it, and so may put another in its place.
    pub fn is_public(&self) -> bool {
        self.declaration.binding.is_some_and(|binding: SymbolBind| binding != elf::STB_LOCAL)
    }

    pub fn location(&self) -> Option<Location> {
        if let Definition::Label(location) = self.definition { Some(location) } else { None }
    }

    /// Whether its address is odd.
    pub fn is_thumb_function(&self) -> bool {
        self.declaration.kind == Some(elf::STT_FUNC) && self.location().is_some_and(|location| location.thumb)
    }
}

impl Program {
    pub fn new(prefix: String) -> Program {
        Program { prefix, sections: Vec::new(), symbols: Table::default(), names: FxHashMap::default() }
    }

    /// The symbol that `name` stands for now.
    pub fn symbol(&mut self, name: &str, line: Line) -> NameId {
        self.names.get(name).copied().unwrap_or_else(|| self.new_symbol(name.to_owned(), line))
    }

    pub fn new_symbol(&mut self, name: String, line: Line) -> NameId {
        let (definition, declaration) = (Definition::Undefined, Declaration::default());
        let id = self.symbols.add(Symbol { name: name.clone(), definition, declaration, size: None, line });
        self.names.insert(name, id);
        id
    }

    /// A symbol with a name of the assembler's own.
    pub fn temporary(&mut self, line: Line) -> NameId {
        self.new_symbol(format!("{}{}", self.prefix, self.symbols.len()), line)
    }

    pub fn define(&mut self, id: NameId, definition: Definition, line: Line) -> Outcome {
        let symbol = &mut self.symbols[id];
        if !matches!(symbol.definition, Definition::Undefined) {
            return Err(format!("the symbol `{}` is defined twice", symbol.name));
        }
        (symbol.definition, symbol.line) = (definition, line);
        Ok(())
    }
}
