//! Constants and variables in memory.

use super::types::extent;
use super::{BuildError, Linkage, Misuse, Module, Symbol};
use crate::ir::{self, Address, Compound, DataRelocation, Global, GlobalKind};

const POINTER_BYTES: u32 = ir::Type::POINTER_BITS / u8::BITS;
/// Suits a value of any [`Type`](super::Type).
const DEFAULT_ALIGN: u32 = 8;

/// Whether the program may write some data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mutability {
    /// It only reads it.
    Constant,
    /// It may write it.
    Mutable,
}

/// The definition of a constant or a variable.
///
/// ```
/// # use thenar_codegen as thenar;
/// use thenar::builder::{Data, Linkage, Module};
///
/// let mut module = Module::new();
/// let text = module.define_data("text", Data::constant(b"hello\0").align(1).linkage(Linkage::Internal))?;
/// module.define_data("cursor", Data::zeroed(4).pointer(0, text))?;
/// # Ok::<(), thenar::builder::BuildError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Data {
    /// Zeros follow them, up to `size`.
    bytes: Vec<u8>,
    size: usize,
    mutability: Mutability,
    align: u32,
    linkage: Linkage,
    pointers: Vec<(u32, Symbol)>,
}

impl Data {
    /// Bytes that are only read.
    pub fn constant(bytes: impl Into<Vec<u8>>) -> Data {
        Data { mutability: Mutability::Constant, ..Data::mutable(bytes) }
    }

    /// A variable that starts with these bytes.
    pub fn mutable(bytes: impl Into<Vec<u8>>) -> Data {
        let (bytes, mutability, linkage) = (bytes.into(), Mutability::Mutable, Linkage::External);
        Data { size: bytes.len(), bytes, mutability, align: DEFAULT_ALIGN, linkage, pointers: Vec::new() }
    }

    /// A variable that starts as `size` zeros.
    pub fn zeroed(size: usize) -> Data {
        Data { size, ..Data::mutable([]) }
    }

    /// Aligns it to so many bytes, in place of 8.
    pub fn align(self, align: u32) -> Data {
        Data { align, ..self }
    }

    /// Gives it this linkage, in place of [`Linkage::External`].
    pub fn linkage(self, linkage: Linkage) -> Data {
        Data { linkage, ..self }
    }

    /// Replaces the four bytes at `offset` by the address of `target`.
    pub fn pointer(mut self, offset: u32, target: impl Into<Symbol>) -> Data {
        self.pointers.push((offset, target.into()));
        self
    }

    fn value(mut self, module: &Module<'static>, size: u32) -> Result<ir::Data, Misuse> {
        let (mut value, mut free) = (ir::Data { size, ..ir::Data::default() }, 0);
        self.pointers.sort_by_key(|&(offset, _)| offset);
        for (offset, target) in self.pointers {
            let end = offset.checked_add(POINTER_BYTES).filter(|&end| offset >= free && end <= size);
            free = end.ok_or(Misuse::MisplacedPointer(offset))?;
            self.bytes.iter_mut().take(free as usize).skip(offset as usize).for_each(|byte| *byte = 0);
            let target = Address::Global(module.own(target)?);
            value.relocations.push(DataRelocation {
                offset,
                size: POINTER_BYTES as u8,
                target,
                minus: None,
                addend: 0,
            });
        }
        value.write(0, &self.bytes);
        Ok(value)
    }
}

impl Module<'static> {
    /// Declares data that is defined later or elsewhere. Declaring it again gives the same handle.
    ///
    /// # Errors
    ///
    /// The name is not allowed, or stands for something else.
    #[track_caller]
    pub fn declare_data(&mut self, name: &str, mutability: Mutability) -> Result<Symbol, BuildError> {
        let caller = std::panic::Location::caller();
        self.variable(name, mutability).map_err(|misuse| misuse.at(caller))
    }

    /// Defines data, which may have been declared.
    ///
    /// # Errors
    ///
    /// As for [`Module::declare_data`], or it is defined already, or its size, alignment or pointers are not possible.
    #[track_caller]
    pub fn define_data(&mut self, name: &str, data: Data) -> Result<Symbol, BuildError> {
        let caller = std::panic::Location::caller();
        self.define(name, data).map_err(|misuse| misuse.at(caller))
    }

    fn variable(&mut self, name: &str, mutability: Mutability) -> Result<Symbol, Misuse> {
        let constant = mutability == Mutability::Constant;
        let suits =
            |known: &Global<'_>| known.tls.is_none() && known.variable().is_some_and(|it| it.constant == constant);
        self.declare(name, suits, || GlobalKind::Variable(ir::Variable { ty: ir::Type::OPAQUE, constant, init: None }))
    }

    fn define(&mut self, name: &str, data: Data) -> Result<Symbol, Misuse> {
        let (mutability, linkage, (size, align)) = (data.mutability, data.linkage, extent(data.size, data.align)?);
        let ty = self.ir.types.intern(Compound::Array { element: ir::Type::I8, len: size });
        let (ty, init) = (ty.map_err(|_| Misuse::TooLarge)?, Some(data.value(self, size)?));
        let symbol = self.variable(name, mutability)?;
        self.require_undefined(symbol)?;
        let global = &mut self.ir.globals[symbol.global];
        global.kind = GlobalKind::Variable(ir::Variable { ty, constant: mutability == Mutability::Constant, init });
        global.align = Some(align);
        linkage.apply(global);
        Ok(symbol)
    }
}
