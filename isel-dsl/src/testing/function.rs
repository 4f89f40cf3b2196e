//! Builds the function that computes a pattern: it receives the variables in registers and returns the value.

use std::collections::HashMap;

use thenar_codegen::lir::{self, Detail, Edge, Node, Op, Value, op};
use thenar_codegen::mir::{Access, Block, Exit, Origin, PhysReg, Place, RegSet, Role, Site, SiteKind, SiteOperand};
use thenar_codegen::mir::{SlotData, SlotKind, Symbol, SymbolRef};
use thenar_codegen::tables::{Machine, ValueType};

use super::Target;
use super::witness::{Knowledge, Witness};
use crate::model::*;

/// The size of the slot that a pattern's `slot` stands for.
const SLOT_BYTES: u32 = 1024;

/// The alignment of that slot and of every access.
const ALIGN_LOG2: u8 = 2;

struct Builder<'a> {
    model: &'a Model,
    machine: &'a Machine,
    witness: &'a Witness,
    registers: Vec<PhysReg>,
    out: lir::Function,
    received: Vec<SiteOperand<Value>>,
    variables: HashMap<VariableId, Value>,
}

pub(super) fn build(
    model: &Model,
    machine: &Machine,
    target: &dyn Target,
    pattern: &Pattern,
    witness: &Witness,
) -> Result<lir::Function, String> {
    let (registers, mut out) = (target.argument_registers(), lir::Function::default());
    out.blocks.add(Default::default());
    let mut builder =
        Builder { model, machine, witness, registers, out, received: Vec::new(), variables: HashMap::new() };
    builder.function(pattern).ok_or("the target has no registers or no nodes for the values of this pattern")?;
    Ok(builder.out)
}

fn operator(node: NodeId) -> Op {
    Op(node as u16 + 1)
}

impl Builder<'_> {
    fn function(&mut self, pattern: &Pattern) -> Option<()> {
        let Pattern::Node(root, _) = pattern else { return None };
        let (receive, node) = (self.emit(op::RECEIVE, 0, &[]), &self.model.nodes[*root]);
        let value = if operator(*root) == op::RECEIVE { receive } else { self.value(pattern, node.ty)? };
        let (is_call, ends_block) =
            (node.properties.contains(&Property::Call), node.properties.contains(&Property::Branch));
        if is_call && value != receive {
            self.attach(value, if ends_block { SiteKind::Leave } else { SiteKind::Call }, Vec::new());
        }
        if !ends_block {
            let results = self.results(value, node.ty)?;
            self.leave(Block(0), &results)?;
        } else if !is_call {
            for _ in 0..2 {
                let target = self.out.blocks.add(Default::default());
                self.out.blocks[Block(0)].edges.push(Edge { target, args: Default::default(), weight: 0 });
                self.leave(target, &[])?;
            }
            self.out.blocks[Block(0)].exit = match operator(*root) {
                op::BR_TABLE => Exit::Table(self.out.resources.tables.add(vec![0, 1, 0])),
                op::BR_INDIRECT => Exit::Indirect,
                _ => Exit::Branch,
            };
        }
        let received = std::mem::take(&mut self.received);
        self.attach(receive, SiteKind::Receive, received);
        Some(())
    }

    fn add(&mut self, node: Node, ty: ValueType, detail: Detail) -> Value {
        self.out.insts.add(lir::Inst { node, ty, detail, origin: Origin(0) })
    }

    fn emit(&mut self, op: Op, immediate: u32, arguments: &[Value]) -> Value {
        use thenar_codegen::tables::Properties;
        let info = self.machine.tables.node(op);
        let access = Detail::Access(Access { align_log2: ALIGN_LOG2, volatile: false });
        let detail = if info.properties.any(Properties::LOAD.with(Properties::STORE)) { access } else { Detail::None };
        let value = self.add(Node::new(op, immediate, arguments), info.ty, detail);
        self.out.blocks.last_mut().expect("the entry exists").insts.push(value);
        value
    }

    fn attach(&mut self, value: Value, kind: SiteKind, operands: Vec<SiteOperand<Value>>) {
        let site = self.out.sites.add(Site { kind, operands: operands.into(), clobbers: RegSet::EMPTY });
        self.out.insts[value].detail = Detail::Site(site);
    }

    /// The first register of the value's type that `taken` leaves free.
    fn place(&self, value: Value, role: Role, taken: &[SiteOperand<Value>]) -> Option<SiteOperand<Value>> {
        let of_type =
            self.registers.iter().filter(|&&it| self.machine.tables.register(it).ty == self.out.insts[value].ty);
        let place = of_type.map(|&it| Place::Fixed(it)).find(|&place| taken.iter().all(|it| it.place != place))?;
        Some(SiteOperand { value, role, place })
    }

    /// Returns from `block`, which is the last one.
    fn leave(&mut self, block: Block, results: &[Value]) -> Option<()> {
        debug_assert_eq!(block.0 as usize + 1, self.out.blocks.len());
        let mut operands = Vec::new();
        for &result in results {
            operands.push(self.place(result, Role::Use, &operands)?);
        }
        let value = self.emit(op::RETURN, 0, &[]);
        self.attach(value, SiteKind::Leave, operands);
        Some(())
    }

    /// The first pure node that exists here and satisfies `wanted`.
    fn find_node(&self, wanted: impl Fn(&crate::model::Node, &[Type]) -> bool) -> Option<NodeId> {
        self.model.nodes.values().enumerate().position(|(id, node)| {
            let types: Vec<Type> = node.values().map(|at| node.parameters[at].ty).collect();
            node.is_pure() && self.machine.is_legal(operator(id)) && wanted(node, &types)
        })
    }

    /// What registers can hold of a value.
    fn results(&mut self, value: Value, ty: Type) -> Option<Vec<Value>> {
        Some(match ty {
            Type::Unit => Vec::new(),
            Type::Pair => vec![self.emit(op::LOW, 0, &[value]), self.emit(op::HIGH, 0, &[value])],
            Type::Flags => {
                let reader = self.find_node(|node, types| node.ty == Type::I32 && types == [Type::Flags])?;
                vec![self.emit(operator(reader), self.witness.condition, &[value])]
            }
            _ => vec![value],
        })
    }

    fn value(&mut self, pattern: &Pattern, ty: Type) -> Option<Value> {
        match pattern {
            Pattern::Bind(id, _) if self.variables.contains_key(id) => Some(self.variables[id]),
            Pattern::Bind(id, inner) => {
                let value = match **inner {
                    Pattern::Any => self.unknown(ty, self.witness.knowledge[*id])?,
                    _ => self.value(inner, ty)?,
                };
                self.variables.insert(*id, value);
                Some(value)
            }
            Pattern::Node(id, parts) => {
                let node = &self.model.nodes[*id];
                let arguments = node.values().map(|at| self.value(&parts[at], node.parameters[at].ty));
                let arguments: Vec<Value> = arguments.collect::<Option<_>>()?;
                let immediate = node.immediate().map_or(0, |at| self.immediate(&parts[at], node.parameters[at].ty));
                Some(self.emit(operator(*id), immediate, &arguments))
            }
            Pattern::Any | Pattern::Number(_) => self.unknown(ty, Knowledge::Nothing),
        }
    }

    fn immediate(&mut self, pattern: &Pattern, ty: Type) -> u32 {
        let resources = &mut self.out.resources;
        match (ty, pattern, pattern.unnamed()) {
            (Type::Symbol, ..) => {
                resources.symbol(SymbolRef { symbol: Symbol::Runtime("symbol"), addend: 0, relocation: 0 }).0
            }
            (Type::Slot, ..) => {
                resources.slots.add(SlotData { kind: SlotKind::Local, size: SLOT_BYTES, align: 1 << ALIGN_LOG2 }).0
            }
            (.., Pattern::Number(value)) => *value,
            (_, Pattern::Bind(id, _), _) => self.witness.numbers[*id],
            // Algebra removes much that has a 0.
            _ => u32::from(ty == Type::Int),
        }
    }

    /// A value of which selection knows only so much.
    fn unknown(&mut self, ty: Type, knowledge: Knowledge) -> Option<Value> {
        let ty = match ty {
            Type::I32 => ValueType::I32,
            Type::F32 => ValueType::F32,
            Type::F64 => ValueType::F64,
            _ => {
                let maker = self.find_node(|node, types| node.ty == ty && types.iter().all(|&it| it == Type::I32))?;
                return self
                    .value(&Pattern::Node(maker, vec![Pattern::Any; self.model.nodes[maker].parameters.len()]), ty);
            }
        };
        let detail = match knowledge {
            Knowledge::HighZeros(zeros) => Detail::Extended { zeros, signs: 0 },
            Knowledge::SignBits(signs) => Detail::Extended { zeros: 0, signs },
            _ => Detail::None,
        };
        let value = self.add(Node::new(op::OPAQUE, 0, &[]), ty, detail);
        self.received.push(self.place(value, Role::Def, &self.received)?);
        let (op, constant) = match knowledge {
            Knowledge::LowZeros(count) => (op::SHL, count.into()),
            Knowledge::Ones(mask) => (op::OR, mask),
            _ => return Some(value),
        };
        let constant = self.emit(op::CONST, constant, &[]);
        Some(self.emit(op, 0, &[value, constant]))
    }
}
