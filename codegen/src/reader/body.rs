//! A function's blocks, and the names of its values and labels.
//!
//! A value that is used before its definition, and every use of a label, is noted with its name and settled when the
//! body ends.

use rustc_hash::FxHashMap;

use super::scanner::Name;
use super::{Numbered, Parser};
use crate::entity::Entity;
use crate::error::{Error, Result, SourcePos};
use crate::ir::{BlockId, Body, GlobalId, Operand, Span, Type, Value, ValueId};

/// Value numbers from here on are indices in [`Locals::early_uses`]. No text under 4 GiB defines so many.
const FIRST_EARLY_USE: u32 = 1 << 31;

/// About the fewest bytes that clang writes for an instruction, on average over a function.
const BYTES_PER_INSTRUCTION: usize = 44;
/// Likewise, for the room that is made at first.
const INSTRUCTIONS_PER_BLOCK: usize = 5;
const INSTRUCTIONS_PER_CALL: usize = 12;

#[derive(Clone, Copy)]
enum Local {
    Value(ValueId),
    Block(BlockId),
}

#[derive(Default)]
pub(super) struct Locals<'src> {
    numbered: Numbered<Local>,
    named: FxHashMap<&'src str, Local>,
    /// The number of the next value or block that has no name.
    next_number: u32,
    early_uses: Vec<(Name<'src>, SourcePos)>,
    /// One for each entry that [`Body::target_pool`] will have.
    label_uses: Vec<(Name<'src>, SourcePos)>,
}

impl<'src> Locals<'src> {
    #[inline(always)]
    fn get(&self, name: Name<'src>) -> Option<Local> {
        match name {
            Name::Number(number) => self.numbered.get(number),
            Name::Text(text) => self.named(text),
        }
    }

    #[inline(never)]
    fn named(&self, text: &str) -> Option<Local> {
        self.named.get(text).copied()
    }

    #[inline]
    fn define(&mut self, name: Option<Name<'src>>, local: Local, pos: SourcePos) -> Result<()> {
        let name = name.unwrap_or(Name::Number(self.next_number));
        let fresh = match name {
            Name::Number(number) => {
                self.next_number = number.saturating_add(1);
                self.numbered.insert(number, local)
            }
            Name::Text(text) => self.named.insert(text, local).is_none(),
        };
        if fresh { Ok(()) } else { Err(Error::at(pos, format!("`%{name}` is defined twice"))) }
    }

    fn value(&self, (name, pos): (Name<'src>, SourcePos)) -> Result<ValueId> {
        match self.get(name) {
            Some(Local::Value(value)) => Ok(value),
            _ => Err(Error::at(pos, format!("the value `%{name}` is not defined"))),
        }
    }

    #[inline]
    fn block(&self, (name, pos): (Name<'src>, SourcePos)) -> Result<BlockId> {
        match self.get(name) {
            Some(Local::Block(block)) => Ok(block),
            _ => Err(Error::at(pos, format!("the label `%{name}` is not defined"))),
        }
    }

    /// How many targets have been read.
    #[inline]
    pub fn target_count(&self) -> usize {
        self.label_uses.len()
    }
}

impl<'src> Parser<'_, 'src> {
    /// Reads the body of `function`, starting at its parameter list.
    pub(crate) fn function_body(mut self, function: GlobalId, blocks: Span) -> Result<Body> {
        let expected_insts = blocks.range().len() / BYTES_PER_INSTRUCTION;
        self.body.insts.reserve(expected_insts);
        self.body.operand_pool.reserve(2 * expected_insts);
        self.body.blocks.reserve(expected_insts / INSTRUCTIONS_PER_BLOCK);
        self.body.calls.reserve(expected_insts / INSTRUCTIONS_PER_CALL);
        self.body.attribute_pool.reserve(2 * expected_insts / INSTRUCTIONS_PER_CALL);
        self.locals.numbered.dense.reserve(expected_insts);
        self.locals.label_uses.reserve(2 * expected_insts / INSTRUCTIONS_PER_BLOCK);
        self.parameters(|parser, _, _, name| {
            let value = ValueId(parser.body.param_count);
            parser.body.param_count += 1;
            parser.locals.define(name, Local::Value(value), parser.text.pos())
        })?;
        self.text = super::Scanner::new(self.module.source.text, SourcePos(blocks.start));
        loop {
            self.block()?;
            if self.text.pos().0 >= blocks.end {
                return self.settle_names(function);
            }
        }
    }

    fn block(&mut self) -> Result<()> {
        let (pos, mut ahead) = (self.text.pos(), self.text);
        let label = if ahead.peek() == b'%' { None } else { ahead.bare_name().ok().filter(|_| ahead.eat(b':')) };
        if label.is_some() {
            self.text = ahead;
        }
        self.locals.define(label, Local::Block(BlockId::new(self.body.blocks.len())), pos)?;
        let first = self.body.insts.len();
        loop {
            let pos = self.text.pos();
            let name = match self.text.peek() {
                b'#' => {
                    self.debug_record()?;
                    continue;
                }
                b'%' => {
                    let name = self.text.name(b'%')?;
                    self.text.expect(b'=')?;
                    Some(name)
                }
                _ => None,
            };
            let Some(inst) = self.instruction(pos)? else { continue };
            let id = self.body.insts.add(inst);
            if inst.ty != Type::VOID {
                self.locals.define(name, Local::Value(self.body.result(id)), pos)?;
            } else if name.is_some() {
                return Err(Error::at(pos, "an instruction without a result cannot have a name"));
            }
            if inst.op.is_terminator() {
                self.body.blocks.push(Span::new(first, self.body.insts.len()));
                return Ok(());
            }
        }
    }

    fn settle_names(self, function: GlobalId) -> Result<Body> {
        let Self { mut body, locals, module, .. } = self;
        if !locals.early_uses.is_empty() {
            for operand in &mut body.operand_pool {
                if let Value::Local(value) = &mut operand.value
                    && let Some(index) = value.0.checked_sub(FIRST_EARLY_USE)
                {
                    *value = locals.value(locals.early_uses[index as usize])?;
                }
            }
        }
        body.target_pool.reserve_exact(locals.label_uses.len());
        for &label in &locals.label_uses {
            body.target_pool.push(locals.block(label)?);
        }
        for &(id, label, pos) in module.source.addressed_labels.get(&function).into_iter().flatten() {
            body.addressed_blocks.push((id, locals.block((label, pos))?));
        }
        Ok(body)
    }

    #[inline]
    pub(super) fn value(&mut self, ty: Type) -> Result<Operand> {
        if self.text.peek() != b'%' {
            return self.constant(ty);
        }
        let (pos, name) = (self.text.pos(), self.text.name(b'%')?);
        if let Some(Local::Value(value)) = self.locals.get(name) {
            return Ok(Operand::local(ty, value));
        }
        let placeholder = ValueId(FIRST_EARLY_USE + self.locals.early_uses.len() as u32);
        self.locals.early_uses.push((name, pos));
        Ok(Operand::local(ty, placeholder))
    }

    #[inline]
    pub(super) fn typed_value(&mut self) -> Result<Operand> {
        let ty = self.ty()?;
        self.value(ty)
    }

    /// Reads a value of type `ty` into the operand pool.
    pub(super) fn operand_of(&mut self, ty: Type) -> Result<()> {
        let operand = self.value(ty)?;
        self.body.operand_pool.push(operand);
        Ok(())
    }

    /// Reads a type and a value into the operand pool.
    pub(super) fn operand(&mut self) -> Result<Type> {
        let ty = self.ty()?;
        self.operand_of(ty)?;
        Ok(ty)
    }

    /// Reads `%name` as the next target.
    pub(super) fn target(&mut self) -> Result<()> {
        let (pos, name) = (self.text.pos(), self.text.name(b'%')?);
        self.locals.label_uses.push((name, pos));
        Ok(())
    }

    /// Reads `label %name` as the next target.
    pub(super) fn label(&mut self) -> Result<()> {
        self.text.expect_word("label")?;
        self.target()
    }
}
