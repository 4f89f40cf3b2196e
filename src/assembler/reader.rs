//! Reads statements into a [`Program`]: labels, assignments, and the state that directives and instructions share.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use thenar_codegen::mir::{Cond, PhysReg};
use thenar_codegen::object::SectionHeading;
use thenar_codegen::object::constants as elf;
use thenar_codegen::tables::Predicates;

use super::expansion::{Expansions, Macro};
use super::expression::Expression;
use super::program::{Definition, Item, ItemKind, Location, NameId, Program, Section};
use super::source::{Cursor, Failure, Line, Outcome, statements};
use super::{WORD_BYTES, instruction_bytes};
use crate::generated::{TABLES, predicate};

/// What a text leaves behind for those after it. Each function starts with that of the module's assembly.
#[derive(Default)]
pub struct Scope {
    pub(super) constants: FxHashMap<String, i64>,
    /// By name in lower case, as are the registers.
    pub(super) macros: FxHashMap<String, Macro>,
    pub(super) registers: FxHashMap<String, PhysReg>,
}

pub(super) struct Reader<'a> {
    pub program: Program,
    pub outer: &'a Scope,
    pub scope: Scope,
    pub expansions: Expansions,
    /// The line of the statement that is being read.
    pub line: Line,
    /// Those of the subtarget.
    pub own_predicates: Predicates,
    /// Those that directives have made of them.
    pub predicates: Predicates,
    /// The text has said `.syntax unified`.
    pub is_unified: bool,
    /// The conditions of the instructions that the IT block still lacks, the last first.
    pub it_block: SmallVec<Cond, 4>,
    /// Control may reach the next item from the last.
    pub falls_through: bool,
    /// `.thumb_func` waits for a label.
    pub labels_function: bool,
    pub section: usize,
    pub previous_section: usize,
    /// What `.popsection` restores of the last two.
    pub pushed_sections: Vec<(usize, usize)>,
    /// For each number, its latest label and its next.
    numeric_labels: FxHashMap<u64, [Option<NameId>; 2]>,
}

impl<'a> Reader<'a> {
    /// A reader in a first section of code, which has this name.
    pub fn new(prefix: String, section: &str, predicates: Predicates, outer: &'a Scope) -> Self {
        let mut reader = Reader {
            program: Program::new(prefix),
            outer,
            scope: Scope::default(),
            expansions: Expansions::default(),
            line: Line::default(),
            own_predicates: predicates,
            predicates,
            is_unified: false,
            it_block: SmallVec::new(),
            falls_through: true,
            labels_function: false,
            section: 0,
            previous_section: 0,
            pushed_sections: Vec::new(),
            numeric_labels: FxHashMap::default(),
        };
        reader.enter_section(SectionHeading { name: section.to_owned(), ..SectionHeading::named(".text") });
        reader
    }

    /// Reads the text with this index.
    pub fn read(&mut self, source: &str, index: usize) -> Result<(), Failure> {
        self.line = Line { text: index, number: 0 };
        self.expansions.start(statements(source, index));
        self.located(|reader| {
            while let Some(statement) = reader.expansions.next() {
                reader.line = statement.line;
                reader.statement(Cursor(&statement.text))?;
            }
            if !reader.it_block.is_empty() {
                return Err("the IT block lacks an instruction".into());
            }
            reader.expansions.finish()
        })
    }

    /// Gives the error of `work` the line at which it stopped.
    pub fn located<T>(&mut self, work: impl FnOnce(&mut Self) -> Outcome<T>) -> Result<T, Failure> {
        work(self).map_err(|message| (self.line, message))
    }

    /// Puts the literals that still wait at the ends of their sections.
    pub fn finish(mut self) -> Result<(Program, Scope), Failure> {
        for section in 0..self.program.sections.len() {
            self.section = section;
            self.place_literals();
        }
        let missing = self.numeric_labels.iter().filter_map(|(number, [_, next])| Some(((*next)?, number))).min();
        match missing {
            Some((id, number)) => Err((self.program.symbols[id].line, format!("no label `{number}` follows"))),
            None => Ok((self.program, self.scope)),
        }
    }

    fn statement(&mut self, mut text: Cursor<'_>) -> Outcome {
        loop {
            let mut after = text;
            let Some(name) = after.name().ok().filter(|_| after.eat(":")) else { break };
            if !self.expansions.is_skipping() {
                self.label(&name)?;
            }
            text = after;
        }
        let mut after_name = text;
        let word = text.word();
        let lower = word.to_ascii_lowercase();
        if self.expansion_directive(&lower, &mut text)? || word.is_empty() && text.rest().is_empty() {
            return Ok(());
        }
        let name = after_name.name().map_err(|_| text.expected("an instruction or a directive"))?;
        if after_name.eat("=") {
            self.assign(&name, &mut after_name)?;
            after_name.end()
        } else if { text }.word().eq_ignore_ascii_case(".req") {
            text.word();
            let register = self.register(&mut text).ok_or("`.req` needs a register")?;
            self.scope.registers.insert(lower, register);
            text.end()
        } else if self.invoke_macro(&lower, text.rest())? {
            Ok(())
        } else if word.starts_with('.') {
            self.directive(&lower, &mut text)?;
            text.end()
        } else {
            self.instruction(word, text.rest())
        }
    }

    fn label(&mut self, name: &str) -> Outcome {
        let id = match name.parse() {
            Ok(number) => {
                let id = self.numeric_label(number, true)?;
                self.numeric_labels.insert(number, [Some(id), None]);
                id
            }
            Err(_) => self.program.symbol(name, self.line),
        };
        if std::mem::take(&mut self.labels_function) {
            self.program.symbols[id].declaration.kind = Some(elf::STT_FUNC);
        }
        self.falls_through = true;
        self.place_label(id)
    }

    pub fn place_label(&mut self, id: NameId) -> Outcome {
        let location = Location { section: self.section, offset: 0, thumb: self.is_thumb() };
        self.program.define(id, Definition::Label(location), self.line)?;
        self.push(ItemKind::Label(id));
        Ok(())
    }

    /// A label for `.`.
    pub fn label_here(&mut self) -> NameId {
        if let Some(Item { kind: ItemKind::Label(id), .. }) = self.program.sections[self.section].items.last()
            && self.program.symbols[*id].name.starts_with(&self.program.prefix)
        {
            return *id;
        }
        let id = self.program.temporary(self.line);
        self.place_label(id).expect("a new symbol has no definition");
        id
    }

    /// The next label with this number, or the latest.
    pub fn numeric_label(&mut self, number: u64, forward: bool) -> Outcome<NameId> {
        let [latest, next] = self.numeric_labels.entry(number).or_default();
        match forward {
            true => Ok(*next.get_or_insert_with(|| self.program.temporary(self.line))),
            false => latest.ok_or_else(|| format!("no label `{number}` comes before")),
        }
    }

    /// `name = expression`. What has used an earlier value of the name keeps that.
    pub fn assign(&mut self, name: &str, text: &mut Cursor<'_>) -> Outcome<NameId> {
        if name == "." {
            return Err("`.` cannot be set; use `.org` or `.space`".into());
        }
        let value = self.expression(text)?;
        let mut id = self.program.symbol(name, self.line);
        if let Definition::Equal(_) = self.program.symbols[id].definition {
            let declaration = std::mem::take(&mut self.program.symbols[id].declaration);
            id = self.program.new_symbol(name.to_owned(), self.line);
            self.program.symbols[id].declaration = declaration;
        }
        match value {
            Expression::Number(number) => self.scope.constants.insert(name.to_owned(), number),
            _ => self.scope.constants.remove(name),
        };
        self.program.define(id, Definition::Equal(value), self.line).map(|()| id)
    }

    pub fn is_defined(&self, name: &str) -> bool {
        let is_own = |&id: &NameId| !matches!(self.program.symbols[id].definition, Definition::Undefined);
        self.program.names.get(name).is_some_and(is_own) || self.outer.constants.contains_key(name)
    }

    pub fn known_constant(&self, name: &str) -> Option<i64> {
        let outer = || self.outer.constants.get(name).filter(|_| !self.program.names.contains_key(name));
        self.scope.constants.get(name).or_else(outer).copied()
    }

    pub fn register_alias(&self, name: &str) -> Option<PhysReg> {
        let name = name.to_ascii_lowercase();
        self.scope.registers.get(&name).or_else(|| self.outer.registers.get(&name)).copied()
    }

    pub fn is_thumb(&self) -> bool {
        self.predicates.has(predicate::IsThumb)
    }

    pub fn change_predicates(&mut self, change: impl FnOnce(&mut Predicates)) {
        change(&mut self.predicates);
        (TABLES.derive)(&mut self.predicates);
    }

    pub fn push(&mut self, kind: ItemKind) {
        let (line, thumb) = (self.line, self.is_thumb());
        let section = &mut self.program.sections[self.section];
        section.align = section.align.max(match kind {
            ItemKind::Align { to, .. } => to,
            // Loads of literals round the pc down to a word.
            ItemKind::Instruction(ref candidates) if !candidates[0].open.is_empty() => WORD_BYTES,
            ItemKind::Instruction(_) | ItemKind::Encoded(..) => instruction_bytes(thumb),
            _ => 1,
        });
        section.items.push(Item { kind, line, thumb, offset: 0, size: 0 });
    }

    pub fn align(&mut self, to: u32, fill: Option<u8>) {
        self.push(ItemKind::Align { to, fill, most: u32::MAX });
    }

    /// Makes a pool of the literals that wait in the current section.
    pub fn place_literals(&mut self) {
        let (literals, line) = (std::mem::take(&mut self.program.sections[self.section].literals), self.line);
        if !literals.is_empty() {
            self.align(WORD_BYTES, Some(0));
        }
        for (value, label) in literals {
            self.line = self.program.symbols[label].line;
            self.place_label(label).expect("a literal is placed once");
            self.push(ItemKind::Number(value, WORD_BYTES));
        }
        self.line = line;
    }

    /// A section keeps the flags that it first had.
    pub fn enter_section(&mut self, heading: SectionHeading) {
        let sections = &mut self.program.sections;
        let index = sections.iter().position(|section| section.heading.name == heading.name).unwrap_or_else(|| {
            sections.push(Section { heading, align: 1, items: Vec::new(), literals: Vec::new() });
            sections.len() - 1
        });
        self.previous_section = std::mem::replace(&mut self.section, index);
    }
}
