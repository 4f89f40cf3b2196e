//! The legaliser: one pass in reverse post-order from a function of the input to the low-level IR.
//!
//! A value of the input becomes a list of parts, lowest first ([`Typed`]). An integer has one word for each 32 bits,
//! and the unused bits of its top word are zero. A float is one part where the machine has arithmetic for it, and
//! otherwise the words of its bits. An aggregate or a vector is the parts of its members, one after another.
//!
//! Block `n` of the input starts in block `n` of the output; blocks that the legaliser adds come after those. What
//! depends on the target is asked of [`Machine::is_legal`] or of a [`Target`].

mod atomic;
mod bits;
mod builder;
mod call;
mod control;
mod convert;
mod copy;
mod division;
mod entry;
mod exception;
mod float;
mod instruction;
mod integer;
mod intrinsic;
mod library;
mod memory;
mod sibling;
mod stack;
mod survey;
mod switch;
mod target;
mod values;
mod vector;

use std::cell::{Cell, RefCell};

use crate::debug::Notes;
use crate::error::{Error, Result};
use crate::ir::{self, Body, GlobalId, InstId, Module};
use crate::lir;
use crate::mir::{Block, Origin};
use crate::tables::Machine;
pub use atomic::AtomicPlace;
pub use builder::Word;
pub use call::{Argument, CallSite, Destination};
pub use target::*;
pub use values::{Parts, Typed, WORD_BITS, WORD_BYTES, word_count};

/// The state of one function's legalisation. Every method takes `&self`, so that calls nest as the nodes do.
pub struct Builder<'a> {
    /// The module of the function.
    pub module: &'a Module<'a>,
    /// The function.
    pub global: GlobalId,
    /// Its type and attributes.
    pub function: &'a ir::Function,
    /// Its instructions.
    pub body: &'a Body,
    /// What it is compiled for.
    pub machine: &'a Machine,
    target: &'a dyn Target,
    settings: Settings,
    survey: survey::Survey,
    out: RefCell<lir::Function>,
    constants: RefCell<builder::Constants>,
    definitions: RefCell<values::Definitions>,
    /// The block that instructions go to.
    block: Cell<Block>,
    /// The block and the instruction of the input that are being translated.
    source: Cell<(ir::BlockId, InstId)>,
    frame: RefCell<stack::Frame>,
    siblings: RefCell<sibling::Siblings>,
    quotients: RefCell<division::Quotients>,
    dispatch: RefCell<control::Dispatch>,
}

/// Translates `body`, the body of the function `global`.
pub fn legalise(
    module: &Module<'_>,
    global: GlobalId,
    body: &Body,
    machine: &Machine,
    target: &dyn Target,
) -> Result<lir::Function> {
    let definition = &module.globals[global];
    let at_function = |error: Error| error.or_at(definition.pos);
    let function = definition.function().ok_or_else(|| at_function(Error::new("only a function has a body")))?;
    let mut out = lir::Function::default();
    out.insts.reserve(3 * body.value_count() / 2 + 8);
    out.sites.reserve(body.calls.len() + 2);
    out.blocks.resize_with(body.blocks.len(), Default::default);
    let builder = Builder {
        module,
        global,
        function,
        body,
        machine,
        target,
        settings: target.settings(),
        survey: survey::Survey::new(&module.types, function, body).map_err(at_function)?,
        out: RefCell::new(out),
        constants: RefCell::default(),
        definitions: RefCell::new(values::Definitions::new(body.value_count())),
        block: Cell::new(Block(0)),
        source: Cell::new((Body::ENTRY, InstId(0))),
        frame: RefCell::default(),
        siblings: RefCell::default(),
        quotients: RefCell::default(),
        dispatch: RefCell::default(),
    };
    builder.enter().map_err(at_function)?;
    for &block in &builder.survey.order {
        builder.switch_to(Block(block.0));
        builder.out.borrow_mut().blocks[Block(block.0)].insts.reserve(2 * body.block_insts(block).len());
        for id in body.block_insts(block) {
            builder.source.set((block, id));
            builder.instruction(id).map_err(|error| error.or_at(body.insts[id].pos))?;
        }
    }
    builder.finish_sibling_calls();
    builder.finish_frame();
    builder.finish_block_addresses();
    let parts = |value| builder.definitions.borrow().parts(value);
    let notes = Notes::start(module, global, (body, &|| builder.survey.cfg(body)), &builder.out.borrow(), parts);
    builder.resources().debug = notes;
    Ok(builder.out.into_inner())
}

impl<'a> Builder<'a> {
    /// The module's types.
    #[inline]
    pub fn types(&self) -> &'a ir::Types {
        &self.module.types
    }

    /// The function's attributes.
    pub fn attributes(&self) -> &'a ir::AttributeSet<'a> {
        &self.module.attribute_sets[self.module.globals[self.global].attributes]
    }

    /// The instruction that is being translated.
    #[inline]
    pub fn current(&self) -> &'a ir::Inst {
        &self.body.insts[self.source.get().1]
    }

    #[inline]
    fn origin(&self) -> Origin {
        Origin(self.source.get().1.0)
    }
}
