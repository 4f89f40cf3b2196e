//! Inline assembly as a site: each operand gets a way to be passed that its constraint allows.
//!
//! The allocator chooses registers where it can. It knows nothing of pairs, and only a `receive` takes values from fixed
//! registers or has them on several ways out. So where one output needs that, all outputs get their registers here.

use smallvec::SmallVec;
use thenar_codegen::error::{Error, Result};
use thenar_codegen::ir::{self, Call, Constant, InlineAsm, Inst, Op, Operand, Type};
use thenar_codegen::legalise::{Builder, Parts, Typed, WORD_BYTES};
use thenar_codegen::lir::{IntTest, Value, op};
use thenar_codegen::mir::{
    Access, AssemblyOperand, Embedded, EmbeddedKind, Held, PhysReg, Place, RegSet, Role, Site, SiteKind, SiteOperand,
    Symbol,
};
use thenar_codegen::tables::ValueType;

use super::constraint::{self, Code, Constraint, Direction};
use super::{Arm, units};
use crate::assembler::register_named;
use crate::generated::{TABLES, node, predicate, reg};

/// The most words of an operand in core registers.
const MAX_WORDS: usize = 4;
/// [`Place::TiedTo`] counts a site's operands in a byte.
const MAX_OPERANDS: usize = u8::MAX as usize / MAX_WORDS;
/// More than any instruction takes, with its literal and the jump around that.
const WORST_STATEMENT_BYTES: u32 = 12;
/// The estimate for a text with directives, which is beyond the reach of any narrow branch.
const UNKNOWN_BYTES: u32 = 1 << 16;

/// The core registers in the order in which they are handed out here. A frame may keep the last ones for itself.
const PICKED_FIRST: [PhysReg; 14] = {
    use reg::*;
    [r0, r1, r2, r3, r12, r4, r5, lr, r8, r9, r10, r6, r11, r7]
};

/// How an operand is passed.
#[derive(Clone)]
enum Way {
    Immediate(AssemblyOperand),
    Memory,
    /// In so many registers of a type, from a set.
    Among(RegSet, ValueType, usize),
    /// In so many registers from this one on.
    Fixed(PhysReg, usize),
    Tied(usize),
}

/// An input or an output.
struct Passed<'a> {
    constraint: &'a Constraint<'a>,
    /// The call's argument: an input, or the address of an indirect operand.
    argument: Option<Operand>,
    ty: Type,
    way: Way,
}

impl Passed<'_> {
    fn is_output(&self) -> bool {
        self.constraint.direction == Direction::Output
    }

    fn access(&self, builder: &Builder) -> Access {
        Access::aligned(builder.types().align(self.ty).bytes().min(WORD_BYTES))
    }

    fn input(&self, builder: &Builder) -> Typed {
        match self.argument {
            Some(address) if self.constraint.indirect => {
                builder.load(self.ty, builder.word(address), self.access(builder))
            }
            Some(value) => builder.typed(value),
            None => builder.zero(self.ty),
        }
    }
}

fn run(first: PhysReg, count: usize) -> impl Iterator<Item = PhysReg> {
    (first.0..).take(count).map(PhysReg)
}

fn units_of_run(first: PhysReg, count: usize) -> RegSet {
    run(first, count).fold(RegSet::EMPTY, |set, register| set | units(&[register]))
}

/// The bits of `value` in so many registers of a type.
fn to_registers(builder: &Builder, value: &Typed, ty: ValueType, count: usize) -> Parts {
    if value.parts.len() == count && value.parts.iter().all(|&part| builder.inst(part).ty == ty) {
        return value.parts.clone();
    }
    let bits = builder.bitcast(value, Type::int(builder.types().bits(value.ty)));
    let mut words = bits.parts;
    words.resize(if ty == ValueType::F64 { 2 } else { count }, builder.constant(0));
    builder.regroup(&words, std::iter::repeat_n(ty, count))
}

/// The value of type `ty` whose bits the text has left in `registers`.
fn from_registers(builder: &Builder, registers: &[Value], ty: Type) -> Typed {
    let words = builder.words(registers);
    let whole = Typed { ty: Type::int(words.len() as u32 * u32::BITS), parts: words };
    builder.bitcast(&builder.resize(&whole, Type::int(builder.types().bits(ty)), false), ty)
}

impl Arm<'_> {
    pub(super) fn lower_assembly(&self, builder: &Builder, inst: &Inst, call: &Call, asm: &InlineAsm) -> Result<Parts> {
        if asm.unwinds {
            return Err(Error::new("inline assembly that unwinds is not supported"));
        }
        let alternatives = asm.constraints.split(',').map(|text| text.split('|').count()).max().unwrap_or(1);
        let mut first_error = None;
        for alternative in 0..alternatives {
            let constraints = constraint::parse(&asm.constraints, alternative)?;
            match self.choose_ways(builder, inst, call, &constraints) {
                Ok(operands) => return self.make_site(builder, inst, asm, &constraints, operands),
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        Err(first_error.expect("there is at least one alternative"))
    }

    fn choose_ways<'a>(
        &self,
        builder: &Builder,
        inst: &Inst,
        call: &Call,
        constraints: &'a [Constraint<'a>],
    ) -> Result<Vec<Passed<'a>>> {
        let mismatch = || Error::new("the constraints do not match the operands of the inline assembly");
        let with = |direction| constraints.iter().filter(move |constraint| constraint.direction == direction);
        let direct_outputs = with(Direction::Output).filter(|constraint| !constraint.indirect).count();
        let mut results: Vec<Type> = match direct_outputs {
            _ if inst.ty == Type::VOID => Vec::new(),
            1 => vec![inst.ty],
            _ => (0..=MAX_OPERANDS as u32)
                .map_while(|index| builder.types().member(inst.ty, index))
                .map(|member| member.0)
                .collect(),
        };
        let labels = if let Op::CallBr(_) = inst.op { builder.body.targets(inst).len() - 1 } else { 0 };
        let in_order = constraints.iter().filter(|constraint| constraint.direction != Direction::Clobber);
        let rank = |constraint: &Constraint| {
            (constraint.direction == Direction::Label, constraint.direction == Direction::Input)
        };
        if results.len() != direct_outputs
            || results.is_empty() != (inst.ty == Type::VOID)
            || labels != with(Direction::Label).count()
            || !in_order.is_sorted_by_key(rank)
        {
            return Err(mismatch());
        }
        results.reverse();
        let mut arguments = builder.body.args(inst).iter().zip(builder.body.arg_attributes(call));
        let mut operands: Vec<Passed<'a>> = Vec::new();
        for constraint in with(Direction::Output).chain(with(Direction::Input)) {
            let (argument, ty) = if constraint.indirect || constraint.direction == Direction::Input {
                let (&argument, attributes) = arguments.next().ok_or_else(mismatch)?;
                let pointee = attributes.pointee.filter(|_| argument.ty == Type::PTR);
                (Some(argument), if constraint.indirect { pointee.ok_or_else(mismatch)? } else { argument.ty })
            } else {
                (None, results.pop().ok_or_else(mismatch)?)
            };
            let is_output =
                |way: &Way| !matches!(*way, Way::Tied(output) if !operands.get(output).is_some_and(Passed::is_output));
            let way = self.choose_way(builder, constraint, argument, ty).filter(is_output).ok_or_else(|| {
                let value = argument.and_then(Operand::as_signed).map_or(String::new(), |number| format!(" {number}"));
                Error::new(format!(
                    "the constraint `{}` cannot take the operand `{}{value}` on this core",
                    constraint.text,
                    builder.types().name(ty)
                ))
            })?;
            operands.push(Passed { constraint, argument, ty, way });
        }
        if operands.len() > MAX_OPERANDS {
            return Err(Error::new(format!("inline assembly may have at most {MAX_OPERANDS} operands")));
        }
        if arguments.next().is_some() { Err(mismatch()) } else { Ok(operands) }
    }

    /// An immediate is best, then a register, then memory.
    fn choose_way(
        &self,
        builder: &Builder,
        constraint: &Constraint<'_>,
        argument: Option<Operand>,
        ty: Type,
    ) -> Option<Way> {
        let letters = || {
            constraint
                .codes
                .iter()
                .filter_map(|code| if let Code::Letters(letters) = *code { Some(letters) } else { None })
        };
        let immediate = || {
            let argument = argument.filter(|_| !constraint.indirect)?;
            let symbol = match argument.value {
                ir::Value::Bits(_) => {
                    // A truth value is 1, not -1.
                    let number = if ty == Type::I1 { argument.as_unsigned()? as i64 } else { argument.as_signed()? };
                    let takes = !ty.is_float() && letters().any(|letters| self.takes_number(letters, number));
                    return takes.then_some(AssemblyOperand::Number(number));
                }
                ir::Value::Global(global, addend) => AssemblyOperand::Symbol(Symbol::Global(global.0), addend),
                ir::Value::Constant(id) if let Constant::BlockAddress(block) = builder.body.constants[id] => {
                    AssemblyOperand::Symbol(Symbol::BlockAddress(block.0), 0)
                }
                _ => return None,
            };
            letters().any(|letters| matches!(letters, "i" | "s" | "S" | "X" | "g")).then_some(symbol)
        };
        let is_bits = ty.is_scalar() || builder.types().vector(ty).is_some();
        let words =
            is_bits.then(|| builder.types().bits(ty).div_ceil(u32::BITS) as usize).filter(|&words| words <= MAX_WORDS);
        let register = |code: &Code<'_>| match *code {
            Code::Tied(output) => (constraint.direction == Direction::Input).then_some(Way::Tied(output)),
            Code::Letters(letters) => {
                let (set, ty) = self.register_class(letters, words?)?;
                Some(Way::Among(set, ty, if ty == ValueType::I32 { words? } else { 1 }))
            }
            Code::Named(name) => {
                let (first, words) = (register_named(name)?, words?);
                let has_bank = self.has(if first >= reg::d16 { predicate::HasD32 } else { predicate::HasFPRegs });
                match TABLES.register(first).ty {
                    ValueType::I32 if words == 1 && first != reg::pc || first.0 + words as u8 <= reg::sp.0 => {
                        Some(Way::Fixed(first, words))
                    }
                    ValueType::F32 if words == 1 && has_bank => Some(Way::Fixed(first, 1)),
                    ValueType::F64 if words <= 2 && has_bank => Some(Way::Fixed(first, 1)),
                    _ => None,
                }
            }
        };
        let memory = || {
            letters().any(constraint::is_memory).then_some(Way::Memory).filter(|_| ty.is_sized() || constraint.indirect)
        };
        immediate().map(Way::Immediate).or_else(|| constraint.codes.iter().find_map(register)).or_else(memory)
    }

    /// Gives registers to the operands that the allocator cannot place.
    fn fix_registers(
        &self,
        operands: &mut [Passed<'_>],
        clobbers: RegSet,
        has_text: bool,
        has_labels: bool,
    ) -> Result<()> {
        let general = self.general_registers();
        let needs_fixing = |operand: &Passed<'_>| match operand.way {
            Way::Among(set, ty, count) => has_text && count > 1 || ty == ValueType::I32 && !general.meets(set),
            Way::Fixed(first, _) => first != reg::sp,
            _ => false,
        };
        let all_outputs = has_labels || operands.iter().any(|operand| operand.is_output() && needs_fixing(operand));
        // An output is in the way of the inputs if it is early or tied; otherwise they may share a register.
        let tied =
            |index: usize| operands.iter().any(|operand| matches!(operand.way, Way::Tied(output) if output == index));
        let sides = |(index, operand): (usize, &Passed<'_>)| {
            [operand.is_output(), !operand.is_output() || operand.constraint.early || tied(index)]
        };
        let sides: Vec<[bool; 2]> = operands.iter().enumerate().map(sides).collect();
        let reserved = if self.has(predicate::ReserveR9) { units(&[reg::r9]) } else { RegSet::EMPTY };
        let mut taken = [clobbers | reserved; 2];
        let mut order: Vec<usize> = (0..operands.len()).collect();
        order.sort_by_key(|&index| match operands[index].way {
            Way::Among(_, _, count) => 1 + MAX_WORDS - count,
            _ => 0,
        });
        for index in order {
            let (operand, own) = (&operands[index], (0..2).filter(|&side| sides[index][side]));
            let (first, count) = match operand.way {
                Way::Fixed(first, count) => (first, count),
                Way::Among(set, ty, count) if needs_fixing(operand) || all_outputs && operand.is_output() => {
                    let free = own.clone().fold(set, |free, side| free & !taken[side]);
                    let floats = (reg::s0.0..TABLES.registers.len() as u8).map(PhysReg);
                    let fits = |&first: &PhysReg| {
                        TABLES.register(first).ty == ty
                            && (count == 1 || first.0 % 2 == 0)
                            && free.contains(units_of_run(first, count))
                    };
                    let first = PICKED_FIRST.into_iter().chain(floats).find(fits);
                    (first.ok_or_else(|| Error::new("the inline assembly needs more registers than there are"))?, count)
                }
                _ => continue,
            };
            own.for_each(|side| taken[side] |= units_of_run(first, count));
            operands[index].way = Way::Fixed(first, count);
        }
        Ok(())
    }

    fn make_site(
        &self,
        builder: &Builder,
        inst: &Inst,
        asm: &InlineAsm,
        constraints: &[Constraint<'_>],
        mut operands: Vec<Passed<'_>>,
    ) -> Result<Parts> {
        let mut clobbers = RegSet::EMPTY;
        for code in constraints
            .iter()
            .filter(|constraint| constraint.direction == Direction::Clobber)
            .flat_map(|constraint| &constraint.codes)
        {
            let (Code::Named(name) | Code::Letters(name)) = *code else { continue };
            clobbers |= constraint::clobbered(name)?;
        }
        if !self.has(predicate::HasFPRegs) {
            clobbers &= crate::generated::regclass::AnyGPR;
        }
        let calls = asm.align_stack || clobbers.meets(units(&[reg::lr]));
        let labels = constraints.iter().filter(|constraint| constraint.direction == Direction::Label).count();
        let has_text = !asm.text.trim().is_empty();
        self.fix_registers(&mut operands, clobbers, has_text, labels != 0)?;
        let site = Site { kind: SiteKind::Call, operands: SmallVec::new(), clobbers };
        let mut maker = SiteMaker {
            builder,
            site,
            general: self.general_registers(),
            has_text,
            shown: Vec::new(),
            addresses: Vec::new(),
            received: Vec::new(),
        };
        operands.iter().try_for_each(|operand| maker.pass(operand, &operands))?;
        let SiteMaker { site, mut shown, addresses, received, .. } = maker;
        shown.extend((0..labels).map(AssemblyOperand::Label));

        let written: Parts = site.operands.iter().map(|operand| operand.value).collect();
        let kind = EmbeddedKind::Assembly { template: asm.text.clone(), operands: shown.clone(), labels: Vec::new() };
        emit_embedded(builder, Embedded { kind, pos: asm.pos, worst_bytes: worst_bytes(&asm.text), calls }, site);
        let receive = || if received.is_empty() { Parts::new() } else { builder.receive(&received) };
        let outputs = |values: &[Value]| {
            let mut result = Parts::new();
            for ((operand, shown), &address) in
                operands.iter().zip(&shown).zip(&addresses).filter(|((operand, _), _)| operand.is_output())
            {
                let part = |held: &Held| match *held {
                    Held::Operand(index) => written[index],
                    Held::Fixed(register) => match received.iter().position(|&other| other == register) {
                        Some(index) => values[index],
                        None => builder.emit(op::STACK_POINTER, &[]),
                    },
                };
                let value = match (shown, address) {
                    (_, Some(_)) if operand.constraint.indirect => continue,
                    (_, Some(address)) => builder.load(operand.ty, address, operand.access(builder)),
                    (AssemblyOperand::Registers(parts), _) => {
                        from_registers(builder, &parts.iter().map(part).collect::<Parts>(), operand.ty)
                    }
                    _ => continue,
                };
                match operand.argument {
                    Some(address) => builder.store(&value, builder.word(address), operand.access(builder)),
                    None => result.extend(value.parts),
                }
            }
            result
        };
        if labels == 0 {
            return Ok(outputs(&receive()));
        }
        let (targets, landings) = (&builder.body.targets(inst)[1..], builder.leave_site(labels));
        if !operands
            .iter()
            .any(|operand| operand.is_output() && !(operand.constraint.indirect && matches!(operand.way, Way::Memory)))
        {
            for (landing, &target) in landings.into_iter().zip(targets) {
                builder.within(landing, || builder.jump(builder.edge_to(target, 0)));
            }
            return Ok(Parts::new());
        }
        // The outputs are valid on every way out, so the ways meet to define them, and then part again.
        let join = builder.new_block();
        let arrive = |way: usize| {
            builder.jump(builder.edge(join, &[&receive()[..], &[builder.constant(way as u32)]].concat(), 0))
        };
        arrive(labels);
        landings.into_iter().enumerate().for_each(|(way, landing)| builder.within(landing, || arrive(way)));
        builder.switch_to(join);
        let values: Parts =
            received.iter().map(|&register| builder.block_param(join, TABLES.register(register).ty)).collect();
        let (way, result) = (builder.block_param(join, ValueType::I32), outputs(&values));
        builder.define_result(&result);
        for (number, &target) in targets.iter().enumerate() {
            let next = builder.new_block();
            builder.branch(
                builder.icmp(IntTest::Eq, way, number as u32),
                builder.edge_to(target, 0),
                builder.edge(next, &[], 0),
            );
            builder.switch_to(next);
        }
        Ok(result)
    }
}

/// Appends the node for `embedded`, with `site` as its own.
pub(super) fn emit_embedded(builder: &Builder, embedded: Embedded, site: Site<Value>) -> Value {
    let index = builder.resources().embedded.len() as u32;
    builder.resources().embedded.push(embedded);
    builder.emit_site(node::ARMembedded, 0, &[], Site { kind: SiteKind::Target(index), ..site })
}

fn worst_bytes(text: &str) -> u32 {
    let statements =
        text.split(['\n', ';']).map(|statement| statement.trim()).filter(|statement| !statement.is_empty());
    let bytes = |statement: &str| {
        let is_directive =
            statement.split(':').any(|part| part.trim_start().starts_with('.')) && !statement.starts_with(".syntax");
        if is_directive { UNKNOWN_BYTES } else { WORST_STATEMENT_BYTES }
    };
    statements.map(bytes).fold(0, u32::saturating_add)
}

/// A site while its operands are added.
struct SiteMaker<'a> {
    builder: &'a Builder<'a>,
    site: Site<Value>,
    general: RegSet,
    has_text: bool,
    /// For each operand, what the text sees, and its address if it is in memory.
    shown: Vec<AssemblyOperand>,
    addresses: Vec<Option<Value>>,
    /// The fixed registers of the outputs.
    received: Vec<PhysReg>,
}

impl SiteMaker<'_> {
    fn add(&mut self, value: Value, role: Role, place: Place) -> Held {
        self.site.operands.push(SiteOperand { value, role, place });
        Held::Operand(self.site.operands.len() - 1)
    }

    fn read_fixed(&mut self, value: &Typed, first: PhysReg, count: usize) -> Result<()> {
        if first == reg::sp {
            return Ok(());
        }
        for (register, part) in
            run(first, count).zip(to_registers(self.builder, value, TABLES.register(first).ty, count))
        {
            let meets = |other: &&SiteOperand<Value>| matches!(other.place, Place::Fixed(other) if units(&[other]).meets(units(&[register])));
            match self.site.operands.iter().find(meets) {
                Some(other) if other.value == part => {}
                Some(_) => {
                    return Err(Error::new(format!(
                        "two inputs of the inline assembly are in `{}`",
                        TABLES.register(register).name
                    )));
                }
                None => drop(self.add(part, Role::Use, Place::Fixed(register))),
            }
        }
        Ok(())
    }

    fn pass(&mut self, operand: &Passed<'_>, all: &[Passed<'_>]) -> Result<()> {
        let (builder, mut address) = (self.builder, None);
        let shown = match operand.way {
            Way::Immediate(ref immediate) => immediate.clone(),
            Way::Memory => {
                let own = operand.argument.filter(|_| operand.constraint.indirect);
                let place = *address.insert(own.map_or_else(|| builder.temporary(operand.ty), |own| builder.word(own)));
                if own.is_none() && !operand.is_output() {
                    builder.store(&operand.input(builder), place, operand.access(builder));
                }
                let is_same =
                    |other: &SiteOperand<Value>| other.value == place && other.place == Place::Among(self.general);
                AssemblyOperand::Memory(match self.site.operands.iter().position(is_same) {
                    Some(index) => Held::Operand(index),
                    None if self.has_text => self.add(place, Role::Use, Place::Among(self.general)),
                    None => Held::Fixed(reg::sp),
                })
            }
            Way::Among(set, ty, count) => {
                let role = if operand.constraint.early { Role::EarlyDef } else { Role::Def };
                let (parts, role) = match operand.is_output() {
                    true => ((0..count).map(|_| builder.opaque(ty)).collect(), role),
                    false => (to_registers(builder, &operand.input(builder), ty, count), Role::Use),
                };
                AssemblyOperand::Registers(
                    parts.into_iter().map(|part| self.add(part, role, Place::Among(set))).collect(),
                )
            }
            Way::Fixed(reg::sp, _) => AssemblyOperand::Registers([Held::Fixed(reg::sp)].into()),
            Way::Fixed(first, count) => {
                if !operand.is_output() {
                    self.read_fixed(&operand.input(builder), first, count)?;
                } else if units(&self.received).meets(units_of_run(first, count)) {
                    return Err(Error::new(format!(
                        "two outputs of the inline assembly are in `{}`",
                        TABLES.register(first).name
                    )));
                } else {
                    self.received.extend(run(first, count));
                    self.site.clobbers |= units_of_run(first, count);
                }
                AssemblyOperand::Registers(run(first, count).map(Held::Fixed).collect())
            }
            Way::Tied(output) => {
                let (value, shown) = (operand.input(builder), self.shown[output].clone());
                let is_bits = value.ty.is_scalar() || builder.types().vector(value.ty).is_some();
                match (&all[output].way, &shown, self.addresses[output]) {
                    (.., Some(address)) if value.ty == all[output].ty => {
                        builder.store(&value, address, operand.access(builder))
                    }
                    (&Way::Fixed(first, count), ..) if is_bits => self.read_fixed(&value, first, count)?,
                    (&Way::Among(_, ty, count), AssemblyOperand::Registers(outputs), _) if is_bits => {
                        for (&held, part) in outputs.iter().zip(to_registers(builder, &value, ty, count)) {
                            let Held::Operand(index) = held else { continue };
                            self.add(part, Role::Use, Place::TiedTo(index as u8));
                        }
                    }
                    _ => {
                        return Err(Error::new(
                            "an input of the inline assembly does not suit the output that it is tied to",
                        ));
                    }
                }
                shown
            }
        };
        self.shown.push(shown);
        self.addresses.push(address);
        Ok(())
    }
}
