//! Checks a body, whether it was read or built.
//!
//! Later stages may take for granted what is checked here: every index is in range, operands have the number and the
//! types that their [`Op`] asks for, each block ends in its only terminator, phis come first and match the edges, and a
//! definition dominates its reachable uses.

mod flow;
mod intrinsics;
mod typing;

use super::{Body, Function, GlobalId, Inst, Module, Op, Operand, Type, Value};
use crate::entity::Entity;
use crate::error::{Error, Result};
pub(crate) use typing::{verify_binary, verify_cast};

/// Checks that `body` can be the body of the function `global`.
pub fn verify(module: &Module, global: GlobalId, body: &Body) -> Result<()> {
    let global = &module.globals[global];
    let function = global.function().ok_or_else(|| Error::new(format!("`@{}` is not a function", global.name)))?;
    let verifier = Verifier { module, function, body };
    verifier.run().map_err(|error| error.or_at(global.pos))
}

struct Verifier<'a> {
    module: &'a Module<'a>,
    function: &'a Function,
    body: &'a Body,
}

#[inline]
fn require(holds: bool, message: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::new(message)) }
}

impl Verifier<'_> {
    fn run(&self) -> Result<()> {
        let (body, function) = (self.body, self.function);
        require(body.param_count as usize == function.params.len(), "the body has the wrong number of parameters")?;
        require(function.params.iter().all(|ty| ty.is_sized()), "a parameter's type must have a size")?;
        require(function.result.is_sized() || function.result == Type::VOID, "the result's type must have a size")?;
        require(!body.blocks.is_empty(), "a body needs a block")?;
        let mut end = 0;
        for block in body.blocks.iter() {
            let insts = body.insts.get(block.range()).filter(|insts| block.start == end && !insts.is_empty());
            let insts = insts.ok_or_else(|| Error::new("a block is empty or out of place"))?;
            end = block.end;
            let phis = insts.iter().take_while(|inst| matches!(inst.op, Op::Phi)).count();
            for (index, inst) in insts.iter().enumerate() {
                self.place(inst, index, phis, insts.len())
                    .and_then(|()| self.references(inst))
                    .and_then(|()| self.typing(inst))
                    .map_err(|error| error.or_at(inst.pos))?;
            }
        }
        require(end as usize == body.insts.len(), "an instruction lies in no block")?;
        for (record, span) in body.debug_records.iter().flat_map(|own| [(own, own.operands), (own, own.address)]) {
            let operands = body.operand_pool.get(span.range()).zip(body.insts.get(record.before.index()));
            let (operands, inst) = operands.ok_or_else(|| Error::new("a debug record is out of range"))?;
            operands.iter().try_for_each(|&operand| self.operand(operand)).map_err(|error| error.or_at(inst.pos))?;
        }
        flow::verify(body)
    }

    #[inline]
    fn place(&self, inst: &Inst, index: usize, phis: usize, len: usize) -> Result<()> {
        require(inst.op.is_terminator() == (index + 1 == len), "a block must end in its only terminator")?;
        match inst.op {
            Op::Phi => require(index < phis, "phis must come first in their block"),
            Op::LandingPad { .. } => require(index == phis, "only phis may come before a `landingpad`"),
            _ => Ok(()),
        }
    }

    #[inline]
    fn references(&self, inst: &Inst) -> Result<()> {
        let body = self.body;
        let pools = body.operand_pool.get(inst.operands.range()).zip(body.target_pool.get(inst.targets.range()));
        let (operands, targets) = pools.ok_or_else(|| Error::new("the operands are out of range"))?;
        require(
            targets.iter().all(|block| block.index() < body.blocks.len()),
            "a target is no block of this function",
        )?;
        operands.iter().try_for_each(|&operand| self.operand(operand))
    }

    #[inline]
    fn operand(&self, Operand { ty, value }: Operand) -> Result<()> {
        let well_formed = match value {
            Value::Local(local) if local.index() < self.body.value_count() => {
                return typing::same(&self.module.types, ty, self.body.value_type(local, &self.function.params));
            }
            Value::Local(_) => false,
            Value::Bits(bits) => (1..=u64::BITS).contains(&ty.bits()) && Operand::bits(ty, bits).value == value,
            Value::Global(global, _) => {
                global.index() < self.module.globals.len() && matches!(ty, Type::PTR | Type::I32)
            }
            Value::Undef => ty.is_sized(),
            Value::Zero => Operand::zero(ty).value == value,
            Value::Constant(constant) => constant.index() < self.body.constants.len(),
            Value::Metadata(_) => ty == Type::METADATA,
        };
        require(well_formed, "an operand does not belong to this function or to its type")
    }
}
