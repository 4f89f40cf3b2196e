//! From an instruction's text to the forms that can encode it, with IT blocks and `ldr rt, =value`.

use thenar_codegen::layout::falls_through;
use thenar_codegen::mir::{Cond, Inst, PhysReg};
use thenar_codegen::tables::{OperandKind, Properties, Syntax, members};

use super::expression::Expression;
use super::program::{Candidate, ItemKind};
use super::reader::Reader;
use super::source::{Cursor, Outcome, split_operands};
use super::spelling::{Mnemonic, REWRITINGS, Spelling};
use super::syntax::{TEMPLATES, as_word, form_of, is_thumb};
use crate::generated::{TABLES, opcode, predicate, reg};

/// Why a form was turned down. A later one says more, and is the one to report.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Refusal {
    Shape,
    Expression(String),
    Operands,
    Width,
    Missing(&'static str),
    Condition,
    Overlap,
}

/// The search for one instruction's forms.
struct Search {
    cond: Cond,
    bytes: Option<u8>,
    /// A form may set the flags although the mnemonic has no `s`, as in Thumb-1 code before UAL.
    may_set_flags: bool,
    found: Vec<Candidate>,
    refusal: Refusal,
}

impl Reader<'_> {
    pub fn instruction(&mut self, word: &str, operands: &str) -> Outcome {
        let Mnemonic { name, cond, bytes } =
            Mnemonic::read(word).ok_or_else(|| match word.starts_with(['v', 'V']) {
                true => format!("unknown instruction `{word}`; those of NEON and MVE are not supported"),
                false => format!("unknown instruction `{word}`"),
            })?;
        if TEMPLATES.get(&name).is_some_and(|templates| templates[0].inst.opcode == opcode::IT) && !self.is_thumb() {
            return Ok(());
        }
        if let Some(&expected) = self.it_block.last().filter(|&&expected| expected != cond) {
            let (_, text) = TABLES.conditions[usize::from(expected.0)];
            return Err(format!("the IT block gives this instruction the condition `{text}`"));
        }
        let mut search = Search { cond, bytes, may_set_flags: false, found: Vec::new(), refusal: Refusal::Shape };
        let mut spelling = Spelling::new(&name, &split_operands(operands));
        if let ("ldr", [rt, value]) = (&*name, &mut spelling.operands[..])
            && let Some(text) = value.strip_prefix('=')
        {
            *value = self.literal(&mut search, rt, text)?;
        }
        self.search(&mut search, spelling.clone());
        if search.found.is_empty() && self.predicates.has(predicate::IsThumb1) && !self.is_unified {
            search.may_set_flags = true;
            self.search(&mut search, spelling);
        }
        search.found.sort_by_key(|candidate| form_of(&candidate.inst).bytes);
        let Some(&Candidate { inst, .. }) = search.found.first() else {
            return Err(match search.refusal {
                Refusal::Shape => {
                    format!("`{word}` takes no such operands in {}", if self.is_thumb() { "Thumb" } else { "A32" })
                }
                Refusal::Expression(message) => message,
                Refusal::Operands => format!("no encoding of `{word}` takes these registers and numbers"),
                Refusal::Width => format!("`{word}` has no encoding of that width for these operands"),
                Refusal::Missing(needs) => format!("this `{word}` needs `{needs}`, which the core lacks"),
                Refusal::Condition if self.is_thumb() && self.it_block.is_empty() => {
                    format!("`{word}` must be in an IT block")
                }
                Refusal::Condition => format!("this `{word}` cannot have a condition"),
                Refusal::Overlap => format!("`{word}` is unpredictable with one register in two of these places"),
            });
        };
        self.follow_it_block(&inst)?;
        self.push(ItemKind::Instruction(search.found));
        self.falls_through = falls_through(TABLES.info(inst.opcode), &inst);
        Ok(())
    }

    fn follow_it_block(&mut self, inst: &Inst) -> Outcome {
        const LONGEST: u32 = 4;
        self.it_block.pop();
        if !self.it_block.is_empty() && TABLES.info(inst.opcode).is(Properties::BRANCH.with(Properties::RETURNS)) {
            return Err("a branch must be the last instruction of its IT block".into());
        }
        if inst.opcode == opcode::IT {
            let (cond, shape) = (Cond(inst.ops[0] as u8), inst.ops[1]);
            let later = (shape.trailing_zeros() + 1..LONGEST)
                .map(|bit| if shape >> bit & 1 == 0 { cond } else { cond.inverse() });
            self.it_block = later.chain([cond]).collect();
        }
        Ok(())
    }

    /// Finds a move for `ldr rt, =value`, or else gives the label of the value's literal.
    fn literal(&mut self, search: &mut Search, rt: &str, text: &str) -> Outcome<String> {
        let mut text = Cursor(text.trim_start_matches('#'));
        let value = self.expression(&mut text)?;
        text.end()?;
        if let Expression::Number(number) = value
            && self.register(&mut Cursor(rt)).is_some_and(|register| register != reg::sp && register != reg::pc)
        {
            let word = as_word(number).ok_or("a literal must fit in a word")?;
            self.search(search, Spelling::new("mov", &[rt, &format!("#{word}")]));
            if !search.found.is_empty() {
                return Ok(String::new());
            }
            search.refusal = Refusal::Shape;
        }
        if self.predicates.has(predicate::ExecuteOnly) {
            return Err("execute-only code cannot hold a literal".into());
        }
        // No load reaches further back in a pool than this.
        const SHARED_LITERALS: usize = 1024;
        let mut recent = self.program.sections[self.section].literals.iter().rev().take(SHARED_LITERALS);
        let label = recent.find(|literal| literal.0 == value).map(|literal| literal.1).unwrap_or_else(|| {
            let label = self.program.temporary(self.line);
            self.program.sections[self.section].literals.push((value, label));
            label
        });
        Ok(self.program.symbols[label].name.clone())
    }

    /// Tries `spelling`, and then its rewritings until a form is sure to serve.
    fn search(&mut self, search: &mut Search, spelling: Spelling) {
        let is_settled = |search: &Search| search.found.iter().any(|candidate| candidate.open.is_empty());
        if is_settled(search) {
            return;
        }
        self.try_spelling(search, &spelling);
        let mut spellings = vec![spelling];
        for rewrite in REWRITINGS {
            for index in 0..spellings.len() {
                if is_settled(search) {
                    return;
                }
                if let Some(other) = rewrite(&spellings[index]) {
                    self.try_spelling(search, &other);
                    spellings.push(other);
                }
            }
        }
    }

    /// The syntax of any form gives a record's operands, and then each of its forms may encode them. That of the syntax
    /// is preferred among equals.
    fn try_spelling(&mut self, search: &mut Search, spelling: &Spelling) {
        let (operands, thumb) = (spelling.operands.join(", "), self.is_thumb());
        let mut matched: Vec<Candidate> = Vec::new();
        for template in TEMPLATES.get(&spelling.mnemonic).into_iter().flatten() {
            if is_thumb(form_of(&template.inst)) == thumb {
                match self.match_template(template, Cursor(&operands)) {
                    Ok(candidate) => matched.extend(candidate),
                    Err(message) => search.refuse(Refusal::Expression(message)),
                }
            }
        }
        matched.iter().for_each(|candidate| self.try_form(search, candidate, candidate.inst));
        for candidate in &matched {
            let info = TABLES.info(candidate.inst.opcode);
            let stem = |form: u8| match info.forms[form as usize].syntax.first() {
                Some(Syntax::Text(text)) => text.split([' ', '.']).next().unwrap_or_default(),
                _ => "",
            };
            // `add` may become `addw`, but not the reverse.
            let forms = (0..info.forms.len() as u8).filter(|&form| stem(form).starts_with(stem(candidate.inst.form)));
            for form in forms.filter(|&form| is_thumb(&info.forms[form as usize]) == thumb) {
                let mut inst = Inst { form, ..candidate.inst };
                self.try_form(search, candidate, inst);
                if let Some((a, b)) = info.commutes {
                    inst.ops.swap(a.into(), b.into());
                    self.try_form(search, candidate, inst);
                }
            }
        }
    }

    fn try_form(&self, search: &mut Search, candidate: &Candidate, mut inst: Inst) {
        inst.cond = search.cond;
        let (info, form, in_block) = (TABLES.info(inst.opcode), form_of(&inst), !self.it_block.is_empty());
        let units = |at: usize| TABLES.register(PhysReg(inst.ops[at] as u8)).units;
        let has_numbers = candidate.open.iter().all(|&(at, _)| info.operands[at].kind != OperandKind::Int);
        let takes_operands = members(info.uses | info.defs).all(|at| form.registers[at].contains(units(at)))
            && form.tie.is_none_or(|(a, b)| inst.ops[a as usize] == inst.ops[b as usize])
            && (!has_numbers || (TABLES.fits)(inst.opcode, &inst.ops, None) >> inst.form & 1 != 0)
            && (!form.clobbers_flags || inst.is_conditional() || search.may_set_flags);
        let takes_condition = match (inst.is_conditional(), is_thumb(form)) {
            (false, thumb) => !(thumb && form.encodes_condition),
            (true, true) => !form.unconditional && form.encodes_condition != in_block,
            (true, false) => !form.unconditional,
        };
        if !takes_operands {
            search.refuse(Refusal::Operands);
        } else if search.bytes.is_some_and(|bytes| bytes != form.bytes) {
            search.refuse(Refusal::Width);
        } else if !self.predicates.has(form.requires) {
            search.refuse(Refusal::Missing(TABLES.predicates[usize::from(form.requires.0)]));
        } else if names_missing_double(&inst) && !self.predicates.has(predicate::HasD32) {
            search.refuse(Refusal::Missing(TABLES.predicates[usize::from(predicate::HasD32.0)]));
        } else if !takes_condition {
            search.refuse(Refusal::Condition);
        } else if overlaps(&inst) {
            search.refuse(Refusal::Overlap);
        } else if !search.found.iter().any(|other| other.inst == inst && other.open == candidate.open) {
            let mut own = self.own_predicates;
            own.set(predicate::IsThumb, self.is_thumb());
            (TABLES.derive)(&mut own);
            let foreign = !own.has(form.requires) || names_missing_double(&inst) && !own.has(predicate::HasD32);
            search.found.push(Candidate { inst, open: candidate.open.clone(), foreign });
        }
    }
}

impl Search {
    fn refuse(&mut self, refusal: Refusal) {
        if refusal > self.refusal {
            self.refusal = refusal;
        }
    }
}

/// Whether the instruction names one of d16-d31.
fn names_missing_double(inst: &Inst) -> bool {
    let info = TABLES.info(inst.opcode);
    let in_list = |(operand, mask): (&thenar_codegen::tables::OperandInfo, u32)| {
        matches!(operand.kind, OperandKind::UseList(reg::d0) | OperandKind::DefList(reg::d0))
            && mask >> (reg::d16.0 - reg::d0.0) != 0
    };
    members(info.uses | info.defs).any(|at| inst.ops[at] >= reg::d16.0.into())
        || info.operands.iter().zip(inst.ops).any(in_list)
}

/// Whether two outputs are one register, or an early output is an input that it is not tied to.
fn overlaps(inst: &Inst) -> bool {
    let operands = TABLES.info(inst.opcode).operands;
    members(TABLES.info(inst.opcode).defs).any(|output| {
        let is_early = matches!(operands[output].kind, OperandKind::EarlyDef(_));
        (0..operands.len()).filter(|&other| other != output).any(|other| match operands[other].kind {
            OperandKind::Def(_) | OperandKind::EarlyDef(_) => inst.ops[other] == inst.ops[output],
            OperandKind::Use(_) => is_early && inst.ops[other] == inst.ops[output],
            OperandKind::DefList(reg::r0) => inst.ops[other].unbounded_shr(inst.ops[output]) & 1 != 0,
            _ => false,
        })
    })
}
