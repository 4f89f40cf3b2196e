//! From a draft with variables to a body in SSA form, without its unreachable blocks.
//!
//! A variable that some block reads before setting it gets a phi on the iterated dominance frontier of the blocks that
//! set it. One walk of the dominator tree then finds the value of each read, and only the phis that a read leads to
//! are kept. Nothing recurses, so no function is too deep.

use super::draft::{Action, Draft, StepId, VariableId};
use super::{BuildError, Misuse};
use crate::cfg::{Cfg, Groups};
use crate::entity::{Entity, Table};
use crate::error::SourcePos;
use crate::ir::{BlockId, Body, Inst, InstFlags, Op, Operand, Span, Type, Value, ValueId};

/// What a variable holds before it is set.
const UNSET: Value = Value::Undef;

struct Phi {
    variable: VariableId,
    /// Where its values start in [`Construction::inputs`]; it has one for each source of its block.
    first_input: usize,
    block: BlockId,
    is_live: bool,
}

struct Construction<'a> {
    draft: &'a Draft,
    cfg: Cfg<BlockId>,
    /// The reachable blocks, dominators first.
    order: Vec<BlockId>,
    steps: Groups<StepId>,
    /// The source of each edge to a block, in `order`.
    sources: Groups<BlockId>,
    /// Their values are numbered after those of the steps.
    phis: Vec<Phi>,
    phis_in: Groups<u32>,
    inputs: Vec<Value>,
    /// What each of the draft's values is. It differs from the value itself only for a read.
    meanings: Table<ValueId, Value>,
}

/// The body that `draft` describes.
pub(super) fn construct(draft: Draft) -> Result<Body, BuildError> {
    let mut construction = Construction::new(&draft)?;
    construction.place_phis();
    construction.rename()?;
    construction.mark_live_phis()?;
    let body = construction.body();
    Ok(Body { calls: draft.calls, attribute_pool: draft.attribute_pool, ..body })
}

impl<'a> Construction<'a> {
    fn new(draft: &'a Draft) -> Result<Self, BuildError> {
        let count = draft.blocks.len();
        let cfg = Cfg::new(count, |block| draft.successors(block).iter().copied());
        // A slot may be made after the entry has ended.
        let is_slot = |&id: &StepId| matches!(draft.steps[id].action, Action::Emit(Op::Alloca { .. }, _));
        let mut placed = Vec::with_capacity(draft.steps.len());
        let ids = draft.steps.keys().filter(is_slot).chain(draft.steps.keys().filter(|id| !is_slot(id)));
        placed.extend(ids.map(|id| (draft.steps[id].block.0, id)));
        let steps = Groups::new(count, &placed);
        for (block, data) in draft.blocks.entries() {
            if data.targets.is_none() && (cfg.is_reachable(block) || !steps.of(block.index()).is_empty()) {
                return Err(Misuse::UnfinishedBlock.at(data.caller));
            }
        }
        let order = cfg.dominator_order();
        let edges = order.iter().flat_map(|&from| draft.successors(from).iter().map(move |to| (to.0, from)));
        let sources = Groups::new(count, &edges.collect::<Vec<_>>());
        let meanings =
            (0..draft.param_count as usize + draft.steps.len()).map(ValueId::new).map(Value::Local).collect();
        let (phis, phis_in, inputs) = (Vec::new(), Groups::new(count, &[]), Vec::new());
        Ok(Construction { draft, cfg, order, steps, sources, phis, phis_in, inputs, meanings })
    }

    /// For each block, the joins that it reaches without dominating all their sources.
    fn frontiers(&self) -> Groups<BlockId> {
        let (mut pairs, mut last_join) = (Vec::new(), Table::filled(Body::ENTRY, self.draft.blocks.len()));
        for &join in &self.order[1..] {
            let top = self.cfg.dominator(join);
            for &source in self.sources.of(join.index()) {
                let mut block = source;
                while block != top && std::mem::replace(&mut last_join[block], join) != join {
                    pairs.push((block.0, join));
                    block = self.cfg.dominator(block);
                }
            }
        }
        Groups::new(self.draft.blocks.len(), &pairs)
    }

    fn place_phis(&mut self) {
        let (draft, count) = (self.draft, self.draft.variables.len());
        if count == 0 || self.order.len() == 1 {
            return;
        }
        let (mut last_set, mut crosses_blocks) = (Table::filled(None, count), Table::filled(false, count));
        let mut setters = Vec::new();
        for &block in &self.order {
            for &step in self.steps.of(block.index()) {
                match draft.steps[step].action {
                    Action::Get(variable) => crosses_blocks[variable] |= last_set[variable] != Some(block),
                    Action::Set(variable) if last_set[variable].replace(block) != Some(block) => {
                        setters.push((variable.0, block));
                    }
                    _ => {}
                }
            }
        }
        let (setters, frontiers) = (Groups::new(count, &setters), self.frontiers());
        let (mut last_phi, mut work, mut placed) = (Table::filled(None, draft.blocks.len()), Vec::new(), Vec::new());
        let mut first_input = 0;
        for variable in draft.variables.keys().filter(|&variable| crosses_blocks[variable]) {
            work.extend_from_slice(setters.of(variable.index()));
            while let Some(setter) = work.pop() {
                for &block in frontiers.of(setter.index()) {
                    if last_phi[block].replace(variable) != Some(variable) {
                        placed.push((block.0, self.phis.len() as u32));
                        self.phis.push(Phi { variable, first_input, block, is_live: false });
                        first_input += self.sources.of(block.index()).len();
                        work.push(block);
                    }
                }
            }
        }
        (self.phis_in, self.inputs) = (Groups::new(draft.blocks.len(), &placed), vec![UNSET; first_input]);
    }

    fn phi_value(&self, phi: u32) -> ValueId {
        ValueId(self.meanings.len() as u32 + phi)
    }

    fn inputs_of(&self, phi: &Phi) -> &[Value] {
        &self.inputs[phi.first_input..][..self.sources.of(phi.block.index()).len()]
    }

    #[inline]
    fn meaning(&self, value: Value) -> Value {
        if let Value::Local(local) = value { self.meanings[local] } else { value }
    }

    /// Whether `block` may use the operand. Within one block a value is always made before the step that names it.
    #[inline]
    fn is_available(&self, operand: &Operand, block: BlockId) -> bool {
        let Value::Local(value) = operand.value else { return true };
        let Some(step) = value.0.checked_sub(self.draft.param_count) else { return true };
        let home = self.draft.steps[StepId(step)].block;
        home == block || self.cfg.is_reachable(home) && self.cfg.dominates(home, block)
    }

    /// Finds the value of each read, and the inputs of each phi.
    fn rename(&mut self) -> Result<(), BuildError> {
        let draft = self.draft;
        let mut current: Table<VariableId, Value> = Table::filled(UNSET, draft.variables.len());
        let mut replaced: Vec<(BlockId, VariableId, Value)> = Vec::new();
        let mut edges_seen = Table::filled(0, draft.blocks.len());
        for &block in &self.order {
            while let Some((_, variable, old)) = replaced.pop_if(|entry| !self.cfg.dominates(entry.0, block)) {
                current[variable] = old;
            }
            for &phi in self.phis_in.of(block.index()) {
                let (variable, value) = (self.phis[phi as usize].variable, Value::Local(self.phi_value(phi)));
                replaced.push((block, variable, std::mem::replace(&mut current[variable], value)));
            }
            for &id in self.steps.of(block.index()) {
                let (step, operands) = (&draft.steps[id], draft.operands(&draft.steps[id]));
                if !operands.iter().all(|operand| self.is_available(operand, block)) {
                    return Err(Misuse::NotDominated.at(step.caller));
                }
                match step.action {
                    Action::Emit(..) => {}
                    Action::Get(variable) => self.meanings[draft.result(id)] = current[variable],
                    Action::Set(variable) => {
                        let value = self.meaning(operands[0].value);
                        replaced.push((block, variable, std::mem::replace(&mut current[variable], value)));
                    }
                }
            }
            for &target in draft.successors(block) {
                for &phi in self.phis_in.of(target.index()) {
                    let phi = &self.phis[phi as usize];
                    self.inputs[phi.first_input + edges_seen[target]] = current[phi.variable];
                }
                edges_seen[target] += 1;
            }
        }
        Ok(())
    }

    /// Follows each read back through the phis. None may lead to a variable that is not set.
    fn mark_live_phis(&mut self) -> Result<(), BuildError> {
        let (draft, mut work) = (self.draft, Vec::new());
        for (id, step) in draft.steps.entries().filter(|(_, step)| matches!(step.action, Action::Get(_))) {
            work.push(self.meanings[draft.result(id)]);
            while let Some(value) = work.pop() {
                if value == UNSET {
                    return Err(Misuse::UnsetVariable.at(step.caller));
                }
                if let Value::Local(local) = value
                    && let Some(phi) = local.index().checked_sub(self.meanings.len())
                    && !std::mem::replace(&mut self.phis[phi].is_live, true)
                {
                    work.extend_from_slice(self.inputs_of(&self.phis[phi]));
                }
            }
        }
        Ok(())
    }

    /// Writes the instructions with the draft's numbers for values and blocks, and then gives them the body's.
    fn body(&self) -> Body {
        let draft = self.draft;
        let mut body = Body {
            param_count: draft.param_count,
            insts: Vec::with_capacity(draft.steps.len() + self.phis.len()).into(),
            operand_pool: Vec::with_capacity(draft.operand_pool.len()),
            ..Body::default()
        };
        let mut values: Table<ValueId, ValueId> =
            (0..self.meanings.len() + self.phis.len()).map(ValueId::new).collect();
        let mut blocks = Table::filled(Body::ENTRY, draft.blocks.len());
        for &block in &self.order {
            let start = body.insts.len();
            for &index in self.phis_in.of(block.index()).iter().filter(|&&index| self.phis[index as usize].is_live) {
                let (phi, sources) = (&self.phis[index as usize], self.sources.of(block.index()));
                let ty = draft.variables[phi.variable];
                let inputs = self.inputs_of(phi).iter().map(|&value| Operand { ty, value });
                values[self.phi_value(index)] = append(&mut body, (Op::Phi, InstFlags::NONE, ty), inputs, sources);
            }
            for &id in self.steps.of(block.index()) {
                let step = &draft.steps[id];
                let Action::Emit(op, flags) = step.action else { continue };
                let operands = draft.operands(step).iter().map(|it| Operand { value: self.meaning(it.value), ..*it });
                let targets = if op.is_terminator() { draft.successors(block) } else { &[] };
                values[draft.result(id)] = append(&mut body, (op, flags, step.ty), operands, targets);
            }
            blocks[block] = body.blocks.add(Span::new(start, body.insts.len()));
        }
        for operand in &mut body.operand_pool {
            if let Value::Local(value) = &mut operand.value {
                *value = values[*value];
            }
        }
        body.target_pool.iter_mut().for_each(|target| *target = blocks[*target]);
        body
    }
}

#[inline]
fn append(
    body: &mut Body,
    (op, flags, ty): (Op, InstFlags, Type),
    operands: impl Iterator<Item = Operand>,
    targets: &[BlockId],
) -> ValueId {
    let (first_operand, first_target) = (body.operand_pool.len(), body.target_pool.len());
    body.operand_pool.extend(operands);
    body.target_pool.extend_from_slice(targets);
    let operands = Span::new(first_operand, body.operand_pool.len());
    let targets = Span::new(first_target, body.target_pool.len());
    let inst = body.insts.add(Inst { op, ty, flags, operands, targets, location: None, pos: SourcePos::NONE });
    body.result(inst)
}
