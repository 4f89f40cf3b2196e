//! Edges, phis and dominance, in a body whose indices and operand counts are known to be right.

use super::require;
use crate::cfg::{Cfg, Groups};
use crate::entity::{Entity, Table};
use crate::error::{Error, Result};
use crate::ir::{BlockId, Body, Constant, Inst, InstId, Op, Value};

struct Flow<'a> {
    body: &'a Body,
    cfg: Cfg<BlockId>,
    /// The source of every edge to each block, unreachable ones included, in rising order.
    sources: Groups<BlockId>,
    block_of: Table<InstId, BlockId>,
    /// Whether the block is an invoke's normal target, and only that edge enters it from outside what it dominates.
    entered_by_invoke: Table<BlockId, bool>,
    phi_entries: Vec<(BlockId, Value)>,
}

pub(super) fn verify(body: &Body) -> Result<()> {
    let mut edges = Vec::with_capacity(body.target_pool.len());
    let mut block_of = Table::from(Vec::with_capacity(body.insts.len()));
    for (block, span) in body.blocks.entries() {
        block_of.resize(span.end as usize, block);
        edges.extend(body.successors(block).iter().map(|target| (target.0, block)));
    }
    let mut flow = Flow {
        body,
        cfg: Cfg::new(body.blocks.len(), |block| body.successors(block).iter().copied()),
        sources: Groups::new(body.blocks.len(), &edges),
        block_of,
        entered_by_invoke: Table::filled(false, body.blocks.len()),
        phi_entries: Vec::new(),
    };
    for block in body.blocks.keys() {
        flow.edges_to(block)?;
    }
    body.insts.entries().try_for_each(|(id, inst)| flow.uses(id, inst).map_err(|error| error.or_at(inst.pos)))
}

impl Flow<'_> {
    fn edges_to(&mut self, block: BlockId) -> Result<()> {
        let (body, cfg) = (self.body, &self.cfg);
        let first = body.block_insts(block).map(|id| &body.insts[id]).find(|inst| !matches!(inst.op, Op::Phi));
        let is_pad = first.is_some_and(|inst| matches!(inst.op, Op::LandingPad { .. }));
        let (sources, mut follows_invoke) = (self.sources.of(block.index()), false);
        for &source in sources {
            let terminator = body.terminator(source);
            let is_invoke = matches!(terminator.op, Op::Invoke(_));
            let (returns, unwinds) = match body.targets(terminator) {
                &[normal, unwind] if is_invoke => (normal == block, unwind == block),
                _ => (true, false),
            };
            if block == Body::ENTRY {
                return Err(Error::at(terminator.pos, "nothing may branch to the entry block"));
            }
            if (is_pad && returns) || (!is_pad && unwinds) {
                return Err(Error::at(terminator.pos, "unwinding, and nothing else, must lead to a `landingpad`"));
            }
            follows_invoke |= is_invoke && returns;
        }
        if follows_invoke && cfg.is_reachable(block) {
            let entering = sources.iter().filter(|&&source| cfg.is_reachable(source) && !cfg.dominates(block, source));
            self.entered_by_invoke[block] = entering.count() == 1;
        }
        Ok(())
    }

    #[inline]
    fn uses(&mut self, id: InstId, inst: &Inst) -> Result<()> {
        let (body, block) = (self.body, self.block_of[id]);
        if matches!(inst.op, Op::Phi) {
            return self.phi(block, inst);
        }
        let dominated = body.operands(inst).iter().all(|operand| self.is_available(operand.value, block, id));
        require(dominated, "an operand's definition does not dominate this use")
    }

    fn phi(&mut self, block: BlockId, phi: &Inst) -> Result<()> {
        let body = self.body;
        self.phi_entries.clear();
        self.phi_entries.extend(body.targets(phi).iter().copied().zip(body.operands(phi).iter().map(|op| op.value)));
        self.phi_entries.sort_unstable_by_key(|&(source, _)| source);
        let sources = self.phi_entries.iter().map(|(source, _)| source);
        require(sources.eq(self.sources.of(block.index())), "a phi needs one entry for each edge to its block")?;
        let agree = self.phi_entries.array_windows().all(|&[a, b]| a.0 != b.0 || self.equal(a.1, b.1));
        require(agree, "a phi has different values for one predecessor")?;
        for &(source, value) in &self.phi_entries {
            let terminator = InstId(body.blocks[source].end - 1);
            let dominated = if value == Value::Local(body.result(terminator)) {
                !matches!(body.insts[terminator].op, Op::Invoke(_)) || body.successors(source)[0] == block
            } else {
                self.is_available(value, source, terminator)
            };
            require(dominated, "a value's definition does not dominate its edge to this phi")?;
        }
        Ok(())
    }

    /// Equal constants may lie in the pool more than once.
    fn equal(&self, a: Value, b: Value) -> bool {
        let (Value::Constant(a), Value::Constant(b)) = (a, b) else { return a == b };
        match (&self.body.constants[a], &self.body.constants[b]) {
            (Constant::Aggregate(a), Constant::Aggregate(b)) => {
                a.iter().zip(b).all(|(a, b)| self.equal(a.value, b.value))
            }
            (Constant::Splat(a), Constant::Splat(b)) => self.equal(a.value, b.value),
            (Constant::Cast(x, a), Constant::Cast(y, b)) => x == y && a.ty == b.ty && self.equal(a.value, b.value),
            (Constant::Binary(x, a, c), Constant::Binary(y, b, d)) => {
                x == y && self.equal(a.value, b.value) && self.equal(c.value, d.value)
            }
            (a, b) => a == b,
        }
    }

    /// Whether `user`, which lies in `block`, may use `value`.
    #[inline]
    fn is_available(&self, value: Value, block: BlockId, user: InstId) -> bool {
        let Value::Local(value) = value else { return true };
        let Some(definition) = self.body.definition(value) else { return true };
        let (home, cfg) = (self.block_of[definition], &self.cfg);
        if home == block {
            return definition < user || !cfg.is_reachable(block);
        }
        let inst = &self.body.insts[definition];
        let returned = || {
            let normal = self.body.targets(inst)[0];
            self.entered_by_invoke[normal] && cfg.dominates(home, normal) && cfg.dominates(normal, block)
        };
        !cfg.is_reachable(block)
            || (cfg.is_reachable(home)
                && if matches!(inst.op, Op::Invoke(_)) { returned() } else { cfg.dominates(home, block) })
    }
}
