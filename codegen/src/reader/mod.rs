//! Reads LLVM text: a byte scanner under recursive descent.
//!
//! [`read`] outlines the text, then reads types and globals. It only finds where function bodies and metadata nodes
//! lie; [`Module::body`] and [`Module::metadata`] read those later, from any thread. Whatever is not known is an error.

mod attributes;
mod body;
mod call;
mod condition;
mod constant;
mod data;
mod float;
mod global;
mod instruction;
mod location;
mod metadata;
mod number;
mod outline;
mod scanner;
mod types;

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use crate::error::{Error, Result, SourcePos};
use crate::ir::{AttributeSetId, BlockAddressId, Body, ComdatId, GlobalId, Module, Type};
use scanner::{Name, Scanner};

/// Reads the module in `text`. Messages call it `file`.
pub fn read<'src>(file: &str, text: &'src [u8]) -> Result<Module<'src>> {
    const BITCODE_MAGICS: [&[u8]; 2] = [b"BC\xc0\xde", b"\xde\xc0\x17\x0b"];
    let checked = if BITCODE_MAGICS.iter().any(|magic| text.starts_with(magic)) {
        Err(Error::at(SourcePos(0), "this is LLVM bitcode; convert it to text with `llvm-dis`"))
    } else if text.len() >= SourcePos::NONE.0 as usize {
        Err(Error::at(SourcePos(0), "the input takes 4 GiB or more"))
    } else {
        str::from_utf8(text).map_err(|error| Error::at(SourcePos(error.valid_up_to() as u32), "the text is not UTF-8"))
    };
    checked.and_then(|text| outline::read_module(file, text)).map_err(|error| error.locate(file, text))
}

/// The text of a module, and what its names mean.
#[derive(Debug, Default)]
pub(crate) struct Source<'src> {
    pub file: String,
    pub text: &'src str,
    globals: FxHashMap<Cow<'src, str>, GlobalId>,
    comdats: FxHashMap<Cow<'src, str>, ComdatId>,
    types: FxHashMap<Name<'src>, Type>,
    attribute_groups: FxHashMap<u32, AttributeSetId>,
    metadata: Numbered<SourcePos>,
    block_addresses: FxHashMap<(GlobalId, Name<'src>), BlockAddressId>,
    /// For each function, the labels in `block_addresses` with the place of their first use.
    addressed_labels: FxHashMap<GlobalId, Vec<(BlockAddressId, Name<'src>, SourcePos)>>,
}

/// A map from numbers in the text. They are nearly always dense, but a large one must not size an allocation.
#[derive(Debug)]
struct Numbered<T> {
    dense: Vec<Option<T>>,
    sparse: FxHashMap<u32, T>,
}

impl<T> Default for Numbered<T> {
    fn default() -> Self {
        Self { dense: Vec::new(), sparse: FxHashMap::default() }
    }
}

impl<T: Copy> Numbered<T> {
    const LONGEST_DENSE_GAP: usize = 64;

    #[inline(always)]
    fn get(&self, number: u32) -> Option<T> {
        let dense = self.dense.get(number as usize).copied().flatten();
        if dense.is_some() || self.sparse.is_empty() { dense } else { self.get_sparse(number) }
    }

    #[cold]
    fn get_sparse(&self, number: u32) -> Option<T> {
        self.sparse.get(&number).copied()
    }

    /// Says whether `number` was free.
    #[inline]
    fn insert(&mut self, number: u32, value: T) -> bool {
        let (index, free) = (number as usize, self.get(number).is_none());
        if index == self.dense.len() {
            self.dense.push(Some(value));
        } else if index <= self.dense.len() + Self::LONGEST_DENSE_GAP {
            self.dense.resize(self.dense.len().max(index + 1), None);
            self.dense[index] = Some(value);
        } else {
            self.sparse.insert(number, value);
        }
        free
    }
}

/// Reads one part of a module. Outside a function, `body` only holds constants.
pub(crate) struct Parser<'m, 'src> {
    text: Scanner<'src>,
    module: &'m Module<'src>,
    body: Body,
    locals: body::Locals<'src>,
    depth: u32,
}

impl<'m, 'src> Parser<'m, 'src> {
    /// How deep types, constants and metadata may nest in the text. It bounds the parser's recursion.
    const MAX_NESTING: u32 = 200;

    pub(crate) fn new(module: &'m Module<'src>, pos: SourcePos) -> Self {
        let text = Scanner::new(module.source.text, pos);
        Self { text, module, body: Body::default(), locals: body::Locals::default(), depth: 0 }
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == Self::MAX_NESTING {
            return Err(self.text.error(format!("the text nests more than {} deep", Self::MAX_NESTING)));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    /// Reads items with commas between them, and then `close`.
    #[inline]
    fn list(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        if self.text.eat(close) {
            return Ok(());
        }
        loop {
            item(self)?;
            if !self.text.eat(b',') {
                return self.text.expect(close);
            }
        }
    }

    /// Reads something in parentheses.
    fn parenthesised<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.text.expect(b'(')?;
        let parsed = self.nested(parse)?;
        self.text.expect(b')')?;
        Ok(parsed)
    }

    #[cold]
    fn mismatch(&self, pos: SourcePos, expected: Type, found: Type) -> Error {
        self.module.types.mismatch(expected, found).or_at(pos)
    }
}
