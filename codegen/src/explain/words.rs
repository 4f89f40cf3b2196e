//! Nodes, rules and their instructions in words.

use crate::ir::{GlobalId, Module};
use crate::lir::{self, op};
use crate::mir::{RuleId, Slot, Symbol, SymbolId};
use crate::select::{Candidate, Class, ENode, Graph, Obstacle};
use crate::tables::{Enumeration, OperandKind, Source, Tables};

#[derive(Clone, Copy)]
pub(super) struct Words<'a> {
    pub module: &'a Module<'a>,
    pub function: &'a lir::Function,
    pub tables: &'static Tables,
}

fn number(value: u32) -> String {
    if i16::try_from(value as i32).is_ok() { (value as i32).to_string() } else { format!("{value:#x}") }
}

fn member(enumeration: Enumeration, value: u32) -> String {
    enumeration.iter().find(|member| member.0 == value).map_or_else(|| number(value), |member| member.1.to_owned())
}

impl Words<'_> {
    pub fn rule(&self, id: RuleId) -> String {
        let Some(rule) = self.tables.rules.get(id.0 as usize) else { return "half of a pair".to_owned() };
        format!("{} ({}:{})", rule.name, rule.file, rule.line)
    }

    pub fn priced(&self, candidate: &Candidate) -> String {
        format!("{}, cost {} + {}", self.rule(candidate.offer.rule), candidate.cost, candidate.inputs.round() as i64)
    }

    pub fn obstacle(&self, obstacle: Obstacle) -> String {
        match obstacle {
            Obstacle::Predicate(predicate) => format!("requires {}", self.tables.predicates[predicate.0 as usize]),
            Obstacle::IllegalNode => "makes a node that is legal nowhere".to_owned(),
            Obstacle::Condition(text) => format!("`{text}` is false"),
            Obstacle::NoForm => "no form here takes its immediates".to_owned(),
        }
    }

    pub fn node(&self, graph: &Graph<'_>, node: &ENode) -> String {
        let info = self.tables.node(node.op);
        let immediate = match node.op {
            op::OPAQUE => return "opaque".to_owned(),
            op::SYMBOL | op::CALL | op::TAIL_CALL => Some(self.symbol(node.imm)),
            op::FRAME => Some(Slot(node.imm).to_string()),
            _ => match self.tables.node_enums.iter().find(|entry| entry.0 == node.op) {
                Some((_, members)) => Some(member(members, node.imm)),
                None => info.has_immediate.then(|| format!("#{}", number(node.imm))),
            },
        };
        let arguments = node.args().iter().map(|&it| graph.constant(it).map_or_else(|| it.to_string(), number));
        let parts: Vec<String> = [info.name.to_owned()].into_iter().chain(immediate).chain(arguments).collect();
        format!("({})", parts.join(" "))
    }

    fn symbol(&self, id: u32) -> String {
        let reference = self.function.resources.symbols[SymbolId(id)];
        let name = match reference.symbol {
            Symbol::Global(index) => &self.module.globals[GlobalId(index)].name,
            Symbol::Runtime(name) => name,
            Symbol::BlockAddress(_) => "blockaddress",
            Symbol::Shared(_) => "outlined",
        };
        if reference.addend == 0 { format!("@{name}") } else { format!("@{name}{:+}", reference.addend) }
    }

    /// The instructions of a candidate whose value, if it has one, is `class`.
    pub fn code(&self, class: Option<Class>, candidate: &Candidate) -> String {
        let (bindings, own) = (&candidate.offer.bindings, class.map_or(String::new(), |class| class.to_string()));
        let Some(rule) = self.tables.rules.get(candidate.offer.rule.0 as usize) else {
            return format!("{own} = c{}.{}", bindings[0], ["low", "high"][bindings[1] as usize]);
        };
        let name = |source: Source, kind: OperandKind| match (source, kind) {
            (Source::Step(step, at), _) => match rule.results.iter().position(|&result| result == source) {
                Some(half) if rule.results.len() == 2 => format!("{own}.{}", ["low", "high"][half]),
                Some(_) => own.clone(),
                None if at == 0 => format!("t{step}"),
                None => format!("t{step}_{at}"),
            },
            (Source::Class(at), _) => format!("c{}", bindings[at as usize]),
            (Source::Immediate(at), OperandKind::Symbol | OperandKind::LiteralSymbol) => {
                self.symbol(bindings[at as usize])
            }
            (Source::Immediate(at), OperandKind::Enum(members)) => member(members, bindings[at as usize]),
            (Source::Immediate(at), _) => format!("#{}", number(bindings[at as usize])),
            (Source::FrameBase(at), _) => Slot(bindings[at as usize]).to_string(),
            (Source::Register(register), _) => self.tables.register(register).name.to_owned(),
            (Source::Label | Source::Output, _) => "_".to_owned(),
        };
        let steps = (0..).zip(rule.steps).map(|(index, step)| {
            let info = self.tables.info(step.opcode);
            let operands = (0..).zip(step.operands).zip(info.operands).map(|((at, &source), operand)| {
                name(if source == Source::Output { Source::Step(index, at) } else { source }, operand.kind)
            });
            let condition =
                step.condition.map(|at| format!(".{}", member(self.tables.conditions, bindings[at as usize])));
            let otherwise = step.otherwise.map(|source| format!(" else {}", name(source, OperandKind::Int)));
            let flags = step.flags.map(|at| format!(" [flags c{}]", bindings[at as usize]));
            let [condition, otherwise, flags] = [condition, otherwise, flags].map(Option::unwrap_or_default);
            format!("{}{condition} {}{otherwise}{flags}", info.name, Vec::from_iter(operands).join(", "))
                .trim_end()
                .to_owned()
        });
        let code = Vec::from_iter(steps).join("; ");
        if rule.steps.is_empty() {
            format!("{own} = {}", Vec::from_iter(rule.results.iter().map(|&it| name(it, OperandKind::Int))).join(", "))
        } else if rule.results.is_empty() && class.is_some() {
            format!("{code} [sets {own}]")
        } else {
            code
        }
    }
}
