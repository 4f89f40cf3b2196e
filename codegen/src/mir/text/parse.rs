//! Reads machine functions. One that it gives has passed the verifier, and an error has its place in the text.

use rustc_hash::FxHashMap;

use super::tokens::Tokens;
use super::{GlobalName, ROLES, SITE_KINDS, SLOT_KINDS, TYPES, is_word, switch};
use crate::entity::{Entity, Table};
use crate::error::{Error, Result, SourcePos};
use crate::ir::{GlobalId, Module};
use crate::mir::verify::Failure;
use crate::mir::*;
use crate::tables::{OperandKind, Properties, Tables, ValueType};

/// A block or a virtual register is numbered below the length of the text plus this, which bounds the tables for them.
const SPARE_NUMBERS: usize = 1 << 12;

/// The first line of a machine function.
#[derive(Clone, Copy, Debug)]
pub struct Header<P> {
    /// The module's function whose code follows.
    pub global: GlobalId,
    /// The last pass that it went through.
    pub after: P,
    /// Where the line starts.
    pub pos: SourcePos,
}

/// Reads the machine functions of a file in turn: a [`Reader::header`], then its [`Reader::body`].
pub struct Reader<'a> {
    tables: &'static Tables,
    module: &'a Module<'a>,
    tokens: Tokens<'a>,
    number_limit: usize,
    globals: FxHashMap<String, GlobalId>,
    opcodes: FxHashMap<&'static str, Opcode>,
    rules: FxHashMap<&'static str, RuleId>,
    /// A [`Symbol::Runtime`] outlives any text, so each distinct name is leaked once.
    runtime_names: FxHashMap<&'a str, &'static str>,
    function: Function,
    /// Where each block starts, then each of its instructions, then its exit.
    places: Table<Block, Vec<SourcePos>>,
    constant_places: Vec<SourcePos>,
}

impl<'a> Reader<'a> {
    /// `module` was read from the [`module_part`](super::module_part) of `text`.
    pub fn new(tables: &'static Tables, module: &'a Module<'a>, text: &'a [u8]) -> Result<Self> {
        let text = str::from_utf8(text)
            .map_err(|error| Error::at(SourcePos(error.valid_up_to() as u32), "the text is not UTF-8"))?;
        Ok(Reader {
            tables,
            module,
            tokens: Tokens::new(text, super::module_part(text.as_bytes()).len()),
            number_limit: text.len() + SPARE_NUMBERS,
            globals: module.globals.entries().map(|(id, global)| (GlobalName(&global.name).to_string(), id)).collect(),
            opcodes: tables.instructions.iter().zip(0..).map(|(info, index)| (info.name, Opcode(index))).collect(),
            rules: tables.rules.iter().zip(0..).map(|(rule, index)| (rule.name, RuleId(index))).collect(),
            runtime_names: FxHashMap::default(),
            function: Function::default(),
            places: Table::default(),
            constant_places: Vec::new(),
        })
    }

    /// The first line of the next function, if there is one. `passes` names what may follow `after`.
    pub fn header<P: Copy>(&mut self, passes: &'static [(&'static str, P)]) -> Result<Option<Header<P>>> {
        if self.tokens.peek().is_empty() {
            return Ok(None);
        }
        let pos = self.tokens.pos();
        self.tokens.expect("machine")?;
        let is_function = |&id: &GlobalId| self.module.globals[id].function().is_some();
        let function = |token: &str| self.globals.get(token).copied().filter(is_function);
        let global = self.tokens.take("a function of the module", function)?;
        self.tokens.expect("after")?;
        self.tokens.join_hyphens();
        let after = self.tokens.keyword(passes)?;
        self.tokens.expect("{")?;
        self.tokens.end_line()?;
        Ok(Some(Header { global, after, pos }))
    }

    /// The rest of the function, once `verify` has accepted it.
    pub fn body(&mut self, verify: impl FnOnce(&Function) -> Result<(), Failure>) -> Result<Function> {
        let start = self.tokens.pos();
        while self.declaration()? {
            self.tokens.end_line()?;
        }
        while !self.tokens.eat("}") {
            self.block()?;
        }
        self.tokens.end_line()?;
        let function = std::mem::take(&mut self.function);
        let (places, constant_places) = (std::mem::take(&mut self.places), std::mem::take(&mut self.constant_places));
        verify(&function).map_err(|failure| {
            let pos = match (failure.block, failure.index) {
                (Some(block), index) => places[block].get(index.map_or(0, |index| index + 1)).or(places[block].last()),
                (None, index) => index.and_then(|index| constant_places.get(index)),
            };
            Error::at(pos.copied().unwrap_or(start), failure.message)
        })?;
        Ok(function)
    }

    /// Reads items with commas between them, between two brackets.
    fn list<T, C: FromIterator<T>>(
        &mut self,
        [open, close]: [&str; 2],
        item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<C> {
        self.tokens.expect(open)?;
        let items = if self.tokens.peek() == close { C::from_iter([]) } else { self.separated(item)? };
        self.tokens.expect(close)?;
        Ok(items)
    }

    fn separated<T, C: FromIterator<T>>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<C> {
        let mut is_first = true;
        std::iter::from_fn(|| (std::mem::take(&mut is_first) || self.tokens.eat(",")).then(|| item(self))).collect()
    }

    fn numbers(&mut self) -> Result<Vec<u32>> {
        self.list(["[", "]"], |this| this.tokens.number())
    }

    fn power_of_two(&mut self) -> Result<u32> {
        self.tokens.take("a power of two", |token| token.parse().ok().filter(|align: &u32| align.is_power_of_two()))
    }

    /// Reads a line that comes before the blocks, if one is next.
    fn declaration(&mut self) -> Result<bool> {
        let (pos, resources) = (self.tokens.pos(), &mut self.function.resources);
        let in_order = |number: u32, count: usize| match number as usize == count {
            true => Ok(()),
            false => Err(Error::at(pos, format!("expected the number {count}, as these are declared in order"))),
        };
        if let Some(switch) = self.tokens.maybe(|name| switch(resources, name)) {
            *switch = true;
        } else if self.tokens.eat("home_bytes") {
            resources.home_bytes = self.tokens.number::<u8>()?.into();
        } else if self.tokens.eat("arguments") {
            self.function.definitions.arguments = self.set()?;
        } else if self.tokens.eat("undefined") {
            self.function.definitions.undefined = self.set()?;
        } else if let Some(number) = self.tokens.numbered("slot") {
            in_order(number, resources.slots.len())?;
            let kind = self.tokens.keyword(SLOT_KINDS)?;
            let size = self.tokens.expect("size").and_then(|()| self.tokens.number())?;
            let align = self.tokens.expect("align").and_then(|()| self.power_of_two())?;
            self.function.resources.slots.add(SlotData { kind, size, align });
        } else if let Some(number) = self.tokens.numbered("table") {
            in_order(number, resources.tables.len())?;
            let entries = self.numbers()?;
            self.function.resources.tables.add(entries);
        } else if let Some(index) = self.block_address() {
            let block = self.label()?;
            self.function.resources.taken_addresses.push((index, block));
        } else if self.tokens.eat("type_info") {
            let global = if self.tokens.eat("any") { None } else { Some(self.global()?) };
            self.function.resources.type_infos.push(global);
        } else if self.tokens.eat("landing_pad") {
            self.landing_pad()?;
        } else if self.tokens.eat("constant") {
            let inst = self.inst()?;
            self.function.constants.push(inst);
            self.constant_places.push(pos);
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn landing_pad(&mut self) -> Result<()> {
        let mut pad = LandingPad { block: self.label()?, cleanup: self.tokens.eat("cleanup"), clauses: Vec::new() };
        loop {
            if self.tokens.eat("catch") {
                pad.clauses.push(Clause::Catch(self.tokens.number()?));
            } else if self.tokens.eat("filter") {
                pad.clauses.push(Clause::Filter(self.numbers()?));
            } else {
                self.function.resources.landing_pads.push(pad);
                return Ok(());
            }
        }
    }

    /// The number in a token such as `b3`, if one is next.
    fn bounded(&mut self, prefix: &str) -> Result<Option<usize>> {
        let pos = self.tokens.pos();
        match self.tokens.numbered(prefix).map(|number| number as usize) {
            Some(number) if number >= self.number_limit => Err(Error::at(pos, "the number is too large for this text")),
            number => Ok(number),
        }
    }

    fn label(&mut self) -> Result<Block> {
        let index = self.bounded("b")?.ok_or_else(|| self.tokens.expected("a block"))?;
        if index >= self.places.len() {
            self.function.blocks.resize_with(index + 1, Default::default);
            self.places.resize_with(index + 1, Vec::new);
        }
        Ok(Block::new(index))
    }

    fn weight(&mut self, keyword: &str) -> Result<Option<f32>> {
        let read = |token: &str| token.parse().ok().filter(|&weight: &f32| weight >= 0.0);
        self.tokens.eat(keyword).then(|| self.tokens.take("a number that is not negative", read)).transpose()
    }

    fn block(&mut self) -> Result<()> {
        let mut places = vec![self.tokens.pos()];
        let block = self.label()?;
        if !self.places[block].is_empty() {
            return Err(Error::at(places[0], format!("{block} is defined twice")));
        }
        let mut data = BlockData::default();
        if self.tokens.peek() == "(" {
            data.params = self.list(["(", ")"], Self::definition)?;
        }
        data.frequency = self.weight("frequency")?.unwrap_or(1.0);
        self.tokens.expect(":")?;
        self.tokens.end_line()?;
        let is_label = |token: &str| token.strip_prefix('b').is_some_and(|number| number.parse::<u32>().is_ok());
        while data.exit == Exit::End && self.tokens.peek() != "}" && !is_label(self.tokens.peek()) {
            places.push(self.tokens.pos());
            match self.exit()? {
                Some(exit) => {
                    let edges: Vec<_> = self.separated(Self::edge)?;
                    let even = 1.0 / edges.len() as f32;
                    let shared =
                        |(edge, share): (Edge, Option<f32>)| Edge { probability: share.unwrap_or(even), ..edge };
                    (data.exit, data.edges) = (exit, edges.into_iter().map(shared).collect());
                }
                None => data.insts.push(self.inst()?),
            }
            self.tokens.end_line()?;
        }
        (self.function.blocks[block], self.places[block]) = (data, places);
        self.function.order.push(block);
        Ok(())
    }

    fn exit(&mut self) -> Result<Option<Exit>> {
        if self.tokens.eat("switch") {
            let table = self.tokens.numbered("table").ok_or_else(|| self.tokens.expected("a table"))?;
            return Ok(Some(Exit::Table(JumpTableId(table))));
        }
        let exits =
            [("jump", Exit::Jump), ("branch", Exit::Branch), ("indirect", Exit::Indirect), ("continue", Exit::Site)];
        Ok(exits.into_iter().find(|(name, _)| self.tokens.eat(name)).map(|(_, exit)| exit))
    }

    fn edge(&mut self) -> Result<(Edge, Option<f32>)> {
        let mut edge = Edge::to(self.label()?, 0.0);
        if self.tokens.peek() == "(" {
            edge.args = self.list(["(", ")"], Self::register)?;
        }
        Ok((edge, self.weight("share")?))
    }

    fn inst(&mut self) -> Result<Inst> {
        let (opcode, cond) = self.tokens.take("an instruction", |token| {
            let Some((name, condition)) = token.split_once('.') else {
                return Some((*self.opcodes.get(token)?, Cond::ALWAYS));
            };
            let member = self.tables.conditions.iter().find(|member| member.1 == condition)?;
            Some((*self.opcodes.get(name)?, Cond(member.0 as u8)))
        })?;
        let (info, mut inst) = (self.tables.info(opcode), Inst::new(opcode, &[], Origin(0)));
        inst.cond = cond;
        for (at, operand) in info.operands.iter().enumerate() {
            if at > 0 {
                self.tokens.expect(",")?;
            }
            inst.ops[at] = self.operand(operand.kind)?;
        }
        if info.is(Properties::CALL) {
            inst.ops[EXTRA_OPERAND] = self.site()?.0;
        } else if info.operands.len() <= EXTRA_OPERAND && self.tokens.eat("else") {
            inst.ops[EXTRA_OPERAND] = self.register()?.0;
        }
        if self.tokens.eat("align") {
            inst.access.align_log2 = self.power_of_two()?.ilog2() as u8;
        }
        (inst.access.volatile, inst.glued) = (self.tokens.eat("volatile"), self.tokens.eat("glued"));
        if self.tokens.eat("from") {
            inst.origin = Origin(self.tokens.numbered("i").ok_or_else(|| self.tokens.expected("an origin"))?);
        }
        if self.tokens.eat("by") {
            inst.rule = self.tokens.take("a rule", |token| self.rules.get(token).copied())?;
        }
        Ok(inst)
    }

    fn operand(&mut self, kind: OperandKind) -> Result<u32> {
        use OperandKind::*;
        match kind {
            Use(_) | Tied(_) => Ok(self.register()?.0),
            Def(ty) | EarlyDef(ty) => self.register().map(|register| self.with_type(register, ty).0),
            Int | Literal | Literal64 => {
                self.tokens.take("a number of 32 bits", |token| match token.strip_prefix("0x") {
                    Some(digits) => u32::from_str_radix(digits, 16).ok(),
                    None => token.parse().ok().or(token.parse().ok().map(i32::cast_unsigned)),
                })
            }
            Enum(members) => {
                self.tokens.take("a member of the operand's enum", |token| match token.strip_prefix('#') {
                    Some(digits) => digits.parse().ok(),
                    None => members.iter().find(|member| member.1 == token).map(|member| member.0),
                })
            }
            Symbol | LiteralSymbol => Ok(self.symbol()?.0),
            Label if self.tokens.eat("_") => Ok(0),
            Label => Ok(self.label()?.0),
            UseList(first) | DefList(first) => {
                let (pos, tables) = (self.tokens.pos(), self.tables);
                let registers: Vec<PhysReg> = self.list(["{", "}"], Self::physical)?;
                registers.into_iter().map(|register| tables.register(register)).try_fold(0, |mask, register| {
                    match register.ty == tables.register(first).ty {
                        true => Ok(mask | 1 << register.number),
                        false => Err(Error::at(pos, format!("this list cannot hold {}", register.name))),
                    }
                })
            }
        }
    }

    fn named(tables: &Tables, name: &str) -> Option<PhysReg> {
        tables.registers.iter().position(|register| register.name == name).map(|index| PhysReg(index as u8))
    }

    fn physical(&mut self) -> Result<PhysReg> {
        self.tokens.take("a register", |name| Self::named(self.tables, name))
    }

    fn register(&mut self) -> Result<Reg> {
        if let Some(index) = self.bounded("%")? {
            let types = &mut self.function.types;
            types.resize(types.len().max(index + 1), ValueType::I32);
            Ok(Reg::virtual_register(index))
        } else if let Some(index) = self.bounded("slot")? {
            Ok(Reg::slot_base(Slot::new(index)))
        } else if self.tokens.eat("undefined") {
            Ok(Reg::NONE)
        } else {
            self.physical().map(Reg::from)
        }
    }

    fn with_type(&mut self, register: Reg, ty: ValueType) -> Reg {
        if let Some(index) = register.virtual_index() {
            self.function.types[index] = ty;
        }
        register
    }

    /// A register that is written where no record gives its type.
    fn definition(&mut self) -> Result<Reg> {
        let register = self.register()?;
        let ty = if self.tokens.eat(":") { self.tokens.keyword(TYPES)? } else { ValueType::I32 };
        Ok(self.with_type(register, ty))
    }

    fn set(&mut self) -> Result<RegSet> {
        let ranges: Vec<RegSet> = self.list(["{", "}"], |this| {
            let first = this.physical()?;
            let last = |token: &str| Self::named(this.tables, token.strip_prefix('-')?).filter(|&last| last > first);
            let range = first.0 as usize..=this.tokens.maybe(last).unwrap_or(first).0 as usize;
            Ok(this.tables.registers[range].iter().fold(RegSet::EMPTY, |all, register| all | register.units))
        })?;
        Ok(ranges.into_iter().fold(RegSet::EMPTY, |all, range| all | range))
    }

    fn optional_set(&mut self, keyword: &str) -> Result<RegSet> {
        if self.tokens.eat(keyword) { self.set() } else { Ok(RegSet::EMPTY) }
    }

    fn site(&mut self) -> Result<SiteId> {
        let pos = self.tokens.pos();
        if self.tokens.numbered("target").is_some() {
            return Err(Error::at(pos, "inline assembly and patch points cannot be read back"));
        }
        let kind = self.tokens.keyword(SITE_KINDS)?;
        let operands = self.list(["(", ")"], Self::site_operand)?;
        let (clobbers, results) = (self.optional_set("clobbers")?, self.optional_set("gives")?);
        self.function.definitions.results.add(results);
        Ok(self.function.sites.add(Site { kind, operands, clobbers }))
    }

    fn site_operand(&mut self) -> Result<SiteOperand<Reg>> {
        let role = self.tokens.keyword(ROLES)?;
        let value = if role == Role::Use { self.register()? } else { self.definition()? };
        let place = if self.tokens.eat("in") {
            Place::Fixed(self.physical()?)
        } else if self.tokens.eat("among") {
            Place::Among(self.set()?)
        } else if self.tokens.eat("tied") {
            Place::TiedTo(self.tokens.number()?)
        } else if self.tokens.eat("anywhere") {
            Place::Anywhere
        } else {
            Place::Fixed(value.physical().ok_or_else(|| self.tokens.expected("`in`, `among`, `tied` or `anywhere`"))?)
        };
        Ok(SiteOperand { value, role, place })
    }

    fn global(&mut self) -> Result<u32> {
        self.tokens.take("a global of the module", |token| self.globals.get(token).map(|global| global.0))
    }

    fn block_address(&mut self) -> Option<u32> {
        let exists = |&index: &u32| (index as usize) < self.module.block_addresses.len();
        self.tokens.maybe(|token| token.strip_prefix("blockaddress")?.parse().ok().filter(exists))
    }

    fn symbol(&mut self) -> Result<SymbolId> {
        let symbol = if let Some(name) = self.tokens.maybe(|token| token.strip_prefix('$').filter(|name| is_word(name)))
        {
            Symbol::Runtime(self.runtime_names.entry(name).or_insert_with(|| String::leak(name.into())))
        } else if let Some(index) = self.block_address() {
            Symbol::BlockAddress(index)
        } else {
            Symbol::Global(self.global()?)
        };
        let addend = if self.tokens.peek().starts_with(['+', '-']) { self.tokens.number()? } else { 0 };
        let relocation = if self.tokens.eat(":") { self.tokens.number()? } else { 0 };
        Ok(self.function.resources.symbol(SymbolRef { symbol, addend, relocation }))
    }
}
