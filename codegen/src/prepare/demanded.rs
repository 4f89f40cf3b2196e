//! Finds which bits of each value some effect depends on, and drops the work that gives the others.
//!
//! Afterwards a value's other bits may differ from what they were, so no promise about the whole word is kept for it.

use crate::cfg::Groups;
use crate::entity::{Entity, Table};
use crate::lir::{Detail, Function, Inst, MAX_ARGUMENTS, Node, Value, op};
use crate::mir::Role;
use crate::tables::{Machine, Properties};

const ALL: u32 = u32::MAX;
/// The demand on a pair of which only the low word is read.
const LOW_HALF: u32 = 1;

/// The operator that gives the low word of a pair, and the positions of its two arguments among the pair's.
fn low_half(pair: &Node, machine: &Machine) -> Option<(op::Op, [usize; 2])> {
    match pair.op {
        op::ADD64 => Some((op::ADD, [0, 2])),
        op::SUB64 => Some((op::SUB, [0, 2])),
        op::UMUL_WIDE | op::SMUL_WIDE if machine.is_legal(op::MUL) => Some((op::MUL, [0, 1])),
        _ => None,
    }
}

/// Removes unused values and parameters, and masks and extensions of bits that nothing reads.
pub(super) fn drop_undemanded(function: &mut Function, machine: &Machine) {
    let demanded = demanded_bits(function, machine);
    for block in function.blocks.keys() {
        let mut insts = std::mem::take(&mut function.blocks[block].insts);
        insts.retain(|&value| {
            let (inst, wanted) = (&function.insts[value], demanded[value]);
            if wanted <= LOW_HALF && (wanted == 0 || low_half(&inst.node, machine).is_some()) {
                return is_kept(inst, machine);
            }
            let pair = inst.node.args[0];
            if inst.node.op == op::LOW && demanded[pair] == LOW_HALF {
                let whole = function.insts[pair].node;
                let half = low_half(&whole, machine)
                    .map(|(operator, at)| Node::new(operator, 0, &at.map(|at| whole.args[at])));
                function.insts[value].node = half.unwrap_or(inst.node);
            } else if wanted != ALL || matches!(inst.node.op, op::SEXT8 | op::SEXT16 | op::AND) {
                thin_out(function, value, &demanded);
            }
            true
        });
        function.blocks[block].insts = insts;
    }
    let is_dropped = |&param: &Value| demanded[param] == 0;
    if function.blocks.iter().any(|block| block.params.iter().any(is_dropped)) {
        drop_parameters(function, &demanded);
    }
    crate::debug::Notes::forget_inexact(function, &demanded);
}

fn drop_parameters(function: &mut Function, demanded: &Table<Value, u32>) {
    for block in function.blocks.keys() {
        for edge in 0..function.blocks[block].edges.len() {
            let mut args = std::mem::take(&mut function.blocks[block].edges[edge].args);
            let mut params = function.blocks[function.blocks[block].edges[edge].target].params.iter();
            args.retain(|_| params.next().is_some_and(|&param| demanded[param] != 0));
            function.blocks[block].edges[edge].args = args;
        }
    }
    for block in function.blocks.iter_mut() {
        block.params.retain(|&param| demanded[param] != 0);
    }
}

/// Goes backwards once, which meets most users before what they read. A value whose demand grows later is met again.
fn demanded_bits(function: &Function, machine: &Machine) -> Table<Value, u32> {
    let mut incoming = Vec::with_capacity(function.blocks.len());
    for edge in function.blocks.iter().flat_map(|block| &block.edges) {
        incoming.extend(function.blocks[edge.target].params.iter().zip(&edge.args).map(|(param, &arg)| (param.0, arg)));
    }
    let incoming = Groups::new(incoming.iter().map(|pair| pair.0 as usize + 1).max().unwrap_or(0), &incoming);
    let count = function.insts.len();
    let mut demands = Demands { bits: Table::filled(0, count), is_met: Table::filled(false, count), again: Vec::new() };
    let meet = |demands: &mut Demands, value: Value| {
        let (Inst { node, detail, .. }, mut bits) = (&function.insts[value], demands.bits[value]);
        demands.is_met[value] = true;
        if is_kept(&function.insts[value], machine) {
            bits = ALL;
            if let Detail::Site(site) = *detail {
                let read = function.sites[site].operands.iter().filter(|operand| operand.role == Role::Use);
                read.for_each(|operand| demands.add(operand.value, ALL));
            }
        } else if bits == 0 {
            return;
        } else if node.op == op::OPAQUE {
            return incoming.of(value.index()).iter().for_each(|&arg| demands.add(arg, bits));
        }
        if let Some((_, halves)) = (bits == LOW_HALF).then(|| low_half(node, machine)).flatten() {
            return halves.into_iter().for_each(|at| demands.add(node.args[at], ALL));
        }
        for (&arg, bits) in node.args().iter().zip(demands_on_arguments(function, node, bits)) {
            // A node needs all its arguments to exist, so at least one bit of each counts as read.
            demands.add(arg, bits.max(1));
        }
    };
    for block in function.blocks.iter().rev() {
        block.params.iter().chain(&block.insts).rev().for_each(|&value| meet(&mut demands, value));
    }
    while let Some(value) = demands.again.pop() {
        meet(&mut demands, value);
    }
    demands.bits
}

struct Demands {
    bits: Table<Value, u32>,
    /// Its arguments know of its present demand.
    is_met: Table<Value, bool>,
    again: Vec<Value>,
}

impl Demands {
    #[inline]
    fn add(&mut self, value: Value, bits: u32) {
        if value != Value::UNDEFINED && bits & !self.bits[value] != 0 {
            self.bits[value] |= bits;
            if std::mem::take(&mut self.is_met[value]) {
                self.again.push(value);
            }
        }
    }
}

/// Whether an instruction stays though nothing reads its value.
#[inline]
fn is_kept(inst: &Inst, machine: &Machine) -> bool {
    let properties = machine.tables.node(inst.node.op).properties;
    let is_volatile = matches!(inst.detail, Detail::Access(access) if access.volatile);
    is_volatile || properties != Properties::PURE && properties != Properties::LOAD
}

/// The bits of each argument that decide the bits `wanted` of a node.
#[inline]
fn demands_on_arguments(function: &Function, node: &Node, wanted: u32) -> [u32; MAX_ARGUMENTS] {
    let up_to_highest = || ALL.checked_shr(wanted.leading_zeros()).unwrap_or(0);
    let mask = |at: usize| function.constant(node.args[at]).unwrap_or(ALL);
    let amount = || function.constant(node.args[1]).filter(|&by| by < 32);
    let extended = |field: u32| wanted & field | if wanted & !field != 0 { field / 2 + 1 } else { 0 };
    let first = match node.op {
        op::AND => return [wanted & mask(1), wanted & mask(0), ALL, ALL],
        op::OR | op::XOR => return [wanted; MAX_ARGUMENTS],
        op::SELECT => return [ALL, wanted, wanted, ALL],
        op::ADD | op::SUB | op::MUL => return [up_to_highest(); MAX_ARGUMENTS],
        op::SHL => amount().map_or(up_to_highest(), |by| wanted >> by),
        op::LSHR => amount().map_or(ALL, |by| wanted << by),
        op::ASHR => amount().map_or(ALL, |by| extended(ALL >> by) << by),
        op::SEXT8 => extended(0xff),
        op::SEXT16 => extended(0xffff),
        op::LOW => LOW_HALF,
        op::STORE8 => 0xff,
        op::STORE16 => 0xffff,
        _ => ALL,
    };
    [first, ALL, ALL, ALL]
}

/// Makes `value` simpler in its undemanded bits. What does nothing becomes `add` of 0, which selection drops.
fn thin_out(function: &mut Function, value: Value, demanded: &Table<Value, u32>) {
    let (node, wanted) = (function.insts[value].node, demanded[value]);
    if let (op::SEXT8 | op::SEXT16, source) = (node.op, node.args[0]) {
        let (unsigned, signed, field) =
            if node.op == op::SEXT8 { (op::LOAD8U, op::LOAD8S, 0xff) } else { (op::LOAD16U, op::LOAD16S, 0xffff) };
        if wanted & !field == 0 {
            return replace(function, value, op::ADD, 0);
        }
        if function.insts[source].node.op == unsigned && demanded[source] & !field == 0 {
            function.insts[source].node.op = signed;
        }
    }
    if let Some((source, mask)) = super::accesses::with_constant(function, value, op::AND) {
        narrow_load(function, source, mask, demanded);
    }
    if wanted == ALL {
        return;
    }
    if let Detail::NoWrap { .. } = function.insts[value].detail {
        function.insts[value].detail = Detail::None;
    }
    let Some(constant) = node.args().get(1).and_then(|&arg| function.constant(arg)) else { return };
    // A small negative number is as cheap as a small one.
    let (narrowed, widened) = (constant & wanted, constant | !wanted);
    let is_small = |number: u32| number <= 0xff;
    match node.op {
        op::AND if widened == ALL => replace(function, value, op::ADD, 0),
        op::AND | op::XOR if !is_small(narrowed) && is_small(!widened) => replace(function, value, node.op, widened),
        op::XOR if widened == ALL && wanted != 1 => replace(function, value, op::XOR, ALL),
        op::ASHR if constant < 32 && wanted.leading_zeros() >= constant => replace(function, value, op::LSHR, constant),
        _ => {}
    }
}

/// Loads only the low byte or halfword of a word if nothing else of it is read, so that a mask of those does nothing.
fn narrow_load(function: &mut Function, load: Value, mask: u32, demanded: &Table<Value, u32>) {
    let inst = &mut function.insts[load];
    if matches!(inst.detail, Detail::Access(access) if !access.volatile) && demanded[load] & !mask == 0 {
        inst.node.op = match (inst.node.op, mask) {
            (op::LOAD32 | op::LOAD16U, 0xff) => op::LOAD8U,
            (op::LOAD32, 0xffff) => op::LOAD16U,
            (other, _) => other,
        };
    }
}

/// Makes `value` its first argument combined with a constant.
fn replace(function: &mut Function, value: Value, operator: op::Op, constant: u32) {
    let inst = function.insts[value];
    let constant = function.insts.add(Inst { node: Node::new(op::CONST, constant, &[]), detail: Detail::None, ..inst });
    function.insts[value].node = Node::new(operator, 0, &[inst.node.args[0], constant]);
}
