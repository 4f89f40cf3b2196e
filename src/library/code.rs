//! What compiling gives: an object for a file, or code for memory.

use std::fmt;
use std::io::{self, Write};

use thenar_codegen::error::Result;
use thenar_codegen::object::{Flat, FlatRelocation};

use super::stack_map::StackMap;
use crate::link::{self, Image, LinkError, System};
use crate::module::Output;

/// A compiled module. [`Target::compile`](crate::Target::compile) has an example.
pub struct Object<'a> {
    output: Output<'a>,
    system: System,
}

impl<'a> Object<'a> {
    pub(super) fn new(output: Output<'a>, system: System) -> Self {
        Object { output, system }
    }

    /// Writes a relocatable ELF file, in many small pieces: a file should be buffered.
    ///
    /// # Errors
    ///
    /// Those of `out`.
    pub fn write_elf(&self, mut out: impl Write) -> io::Result<()> {
        self.output.write_to(&mut out)
    }

    /// Its functions and data, to be linked in memory.
    ///
    /// # Errors
    ///
    /// The module defines a thread-local variable or an indirect function, which need a loader, or takes 2 GiB.
    pub fn to_code(&self) -> Result<Code> {
        Ok(Code::new(self.output.object.flatten()?, self.system))
    }
}

impl fmt::Debug for Object<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Object").finish_non_exhaustive()
    }
}

/// The machine code of a function or a module, before it has an address.
///
/// ```
/// let target = thenar::Target::new("thumbv7m-none-eabi", "", "")?;
/// let text = "declare void @far()
///     define void @twice() nounwind { call void @far() call void @far() ret void }";
/// let code = target.compile_function(&thenar::Module::parse("twice.ll", text)?, "twice")?;
/// assert_eq!((code.relocations().len(), code.return_addresses()), (2, &[6, 10][..]));
///
/// let image = code.link(0x2000_0000, |name| (name == "far").then_some(0x0800_0001))?;
/// assert_eq!(image.symbol("twice"), Some(0x2000_0001));
/// assert!(image.code().len() > code.bytes().len(), "a veneer follows");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Code {
    flat: Flat,
    system: System,
}

impl Code {
    pub(super) fn new(flat: Flat, system: System) -> Self {
        Code { flat, system }
    }

    /// The instructions, then the constants, and the unwinding tables of functions that are not `nounwind`. A function
    /// that is compiled alone starts at the first byte.
    pub fn bytes(&self) -> &[u8] {
        &self.flat.code.bytes
    }

    /// The alignment that the address of the code needs.
    pub fn align(&self) -> u32 {
        link::code_align(&self.flat)
    }

    /// The first values of a module's variables, zeros included.
    pub fn data(&self) -> &[u8] {
        &self.flat.data.bytes
    }

    /// The alignment that the address of the variables needs.
    pub fn data_align(&self) -> u32 {
        self.flat.data.align
    }

    /// The fields that linking fills.
    pub fn relocations(&self) -> &[FlatRelocation] {
        &self.flat.relocations
    }

    /// The offset in [`Code::bytes`] that each call of a function returns to, in rising order. Calls of the run-time
    /// library and those in inline assembly count, and tail calls do not.
    pub fn return_addresses(&self) -> &[u32] {
        &self.flat.return_addresses
    }

    /// The stack maps, by rising offset.
    pub fn stack_maps(&self) -> impl ExactSizeIterator<Item = StackMap> {
        self.flat.stack_maps.iter().map(StackMap::of)
    }

    /// The most bytes that [`Image::code`] can have, wherever it is linked.
    pub fn max_linked_size(&self) -> usize {
        link::most_code_bytes(&self.flat, self.system)
    }

    /// Links the code for `address`, with the variables behind [`Code::max_linked_size`].
    ///
    /// `resolve` is asked once for each symbol that is defined elsewhere, the routines of the run-time library among them.
    /// As in a function pointer, the address of Thumb code is odd. A branch that does not reach its target, or cannot
    /// change the instruction set, goes through a veneer.
    ///
    /// # Errors
    ///
    /// See [`LinkError`].
    pub fn link(&self, address: u32, mut resolve: impl FnMut(&str) -> Option<u32>) -> Result<Image, LinkError> {
        link::link(&self.flat, self.system, (address, None), &mut resolve)
    }

    /// As [`Code::link`], with the variables at an address of their own.
    ///
    /// # Errors
    ///
    /// See [`LinkError`].
    pub fn link_apart(
        &self,
        code_address: u32,
        data_address: u32,
        mut resolve: impl FnMut(&str) -> Option<u32>,
    ) -> Result<Image, LinkError> {
        link::link(&self.flat, self.system, (code_address, Some(data_address)), &mut resolve)
    }
}
