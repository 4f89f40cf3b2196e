//! The top level of a module.
//!
//! A first pass goes from line to line. It numbers the globals, reads what depends on nothing else, and notes where the
//! rest lies, so the later passes meet no forward reference. This relies on a line break after each global, type and
//! metadata node, which LLVM always writes.

use memchr::memmem;
use rustc_hash::FxHashMap;

use super::scanner::{Name, Scanner};
use super::{Parser, types};
use crate::entity::Entity;
use crate::error::{Error, Result, SourcePos};
use crate::ir::{
    Alias, AsmTarget, AttributeSet, AttributeSetId, Comdat, ComdatSelection, GlobalId, GlobalKind, MetadataValue,
    Module, Span, Type, Types,
};

const ENTITY: &str = "a global, a function, a type, attributes or metadata";

/// Text that a later pass reads.
#[derive(Clone, Copy)]
struct Deferred<'src> {
    kind: DeferredKind<'src>,
    start: SourcePos,
    /// Where the next entity, or a function's body, starts.
    end: SourcePos,
}

#[derive(Clone, Copy)]
enum DeferredKind<'src> {
    Type(Name<'src>),
    Variable,
    Function { blocks: Option<Span> },
    NamedMetadata(&'src str),
}

struct Outline<'src> {
    module: Module<'src>,
    text: Scanner<'src>,
    deferred: Vec<Deferred<'src>>,
    /// Whether each global is a function with a body.
    has_body: Vec<bool>,
    attribute_ids: FxHashMap<AttributeSet<'src>, AttributeSetId>,
}

pub(super) fn read_module<'src>(file: &str, text: &'src str) -> Result<Module<'src>> {
    let mut module = Module::default();
    (module.source.file, module.source.text) = (file.to_owned(), text);
    let after_mark = text.len() - text.trim_start_matches('\u{feff}').len();
    let mut outline = Outline {
        module,
        text: Scanner::new(text, SourcePos(after_mark as u32)),
        deferred: Vec::new(),
        has_body: Vec::new(),
        attribute_ids: FxHashMap::from_iter([Default::default()]),
    };
    outline.find_entities()?;
    outline.number_block_addresses()?;
    outline.resolve_types()?;
    outline.read_globals()?;
    outline.read_flags()?;
    check_aliases(&outline.module)?;
    Ok(outline.module)
}

impl<'src> Outline<'src> {
    fn find_entities(&mut self) -> Result<()> {
        while !self.text.at_end() {
            let start = self.text;
            if self.entity()? {
                continue;
            }
            // A line that starts no entity must continue a deferred one.
            let last = self.deferred.last_mut().filter(|last| last.end == start.pos());
            let last = last.ok_or_else(|| start.expected(ENTITY))?;
            self.text = start;
            self.text.advance(start.line_len());
            last.end = self.text.pos();
        }
        Ok(())
    }

    /// Takes the entity that starts here, and says whether there is one.
    fn entity(&mut self) -> Result<bool> {
        let start = self.text;
        let redefined = |name: String| start.error(format!("`{name}` is defined twice"));
        match self.text.peek() {
            b'!' if self.text.peek_at(1).is_ascii_digit() => {
                self.text.prefix(b'!');
                let number = self.text.number()?;
                if !self.text.eat(b'=') {
                    return Ok(false);
                }
                if !self.module.source.metadata.insert(number, self.text.pos()) {
                    return Err(redefined(format!("!{number}")));
                }
                let line = &self.text.rest()[..self.text.line_len()];
                if matches!(line.trim_ascii_end().last(), Some(b')' | b'}')) {
                    self.text.advance(line.len());
                } else {
                    self.parse(|parser| parser.skip_node())?;
                }
            }
            b'!' => {
                self.text.prefix(b'!');
                let name = self.text.word();
                if !self.text.eat(b'=') {
                    return Ok(false);
                }
                self.defer_line(DeferredKind::NamedMetadata(name), self.text.pos());
            }
            b'%' => {
                let name = self.text.name(b'%')?;
                if !self.text.eat(b'=') {
                    return Ok(false);
                }
                self.text.expect_word("type")?;
                if self.module.source.types.insert(name, Type::OPAQUE).is_some() {
                    return Err(redefined(format!("%{name}")));
                }
                self.defer_line(DeferredKind::Type(name), self.text.pos());
            }
            b'@' => {
                let mut ahead = self.text;
                if !(ahead.name(b'@').is_ok() && ahead.eat(b'=')) {
                    return Ok(false);
                }
                self.number_global(false)?;
                self.defer_line(DeferredKind::Variable, start.pos());
            }
            b'$' => {
                let name = self.text.symbol(b'$')?;
                self.text.expect(b'=')?;
                self.text.expect_word("comdat")?;
                let selection = self.text.expect_keyword("a selection kind", ComdatSelection::from_keyword)?;
                let id = self.module.comdats.add(Comdat { name: name.clone(), selection });
                if self.module.source.comdats.insert(name.clone(), id).is_some() {
                    return Err(redefined(format!("${name}")));
                }
            }
            _ => return self.keyword_entity(),
        }
        Ok(true)
    }

    fn keyword_entity(&mut self) -> Result<bool> {
        let start = self.text;
        match self.text.word() {
            word @ ("define" | "declare") => self.function(start, word == "define")?,
            "attributes" => {
                let Name::Number(number) = self.text.name(b'#')? else {
                    return Err(start.error("an attribute group needs a number"));
                };
                self.text.expect(b'=')?;
                self.text.expect(b'{')?;
                let mut set = AttributeSet::default();
                let group = self.parse(|parser| parser.function_attributes(&mut set))?;
                if !self.text.eat(b'}') {
                    return Err(self.text.expected("a supported attribute"));
                }
                let id = self.intern(group, set);
                if self.module.source.attribute_groups.insert(number, id).is_some() {
                    return Err(start.error(format!("`#{number}` is defined twice")));
                }
            }
            "target" => {
                let is_triple = self.text.eat_word("triple");
                if !is_triple {
                    self.text.expect_word("datalayout")?;
                }
                self.text.expect(b'=')?;
                let (pos, value) = (self.text.pos(), self.text.string()?);
                if is_triple {
                    self.module.triple = Some(value).filter(|triple| !triple.is_empty());
                } else {
                    self.module.types = Types::new(types::data_layout(&value).map_err(|error| error.or_at(pos))?);
                }
            }
            "source_filename" => {
                self.text.expect(b'=')?;
                self.module.source_filename = Some(self.text.string()?);
            }
            "module" => self.module_assembly(start)?,
            // The summary of a module for link-time optimisation.
            "" if self.text.peek() == b'^' => self.text.advance(self.text.line_len()),
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn module_assembly(&mut self, start: Scanner<'src>) -> Result<()> {
        self.text.expect_word("asm")?;
        let mut target = AsmTarget::default();
        let mut has_more = self.text.eat(b'(');
        while has_more {
            let property = self.text.expect_keyword("`target_cpu` or `target_features`", |word| match word {
                "target_cpu" => Some(&mut target.cpu),
                "target_features" => Some(&mut target.features),
                _ => None,
            })?;
            self.text.expect(b':')?;
            *property = Some(self.text.string()?);
            has_more = self.text.eat(b',') || self.text.expect(b')').map(|()| false)?;
        }
        if !self.module.asm.is_empty() && target != self.module.asm_target {
            return Err(start.error("all of a module's assembly must name the same core and features"));
        }
        self.module.asm_target = target;
        loop {
            let pos = self.text.pos();
            self.module.asm.push((self.text.string()?, pos));
            if self.text.peek() != b'"' {
                return Ok(());
            }
        }
    }

    fn function(&mut self, start: Scanner<'src>, has_body: bool) -> Result<()> {
        if !self.text.seek(b'@', b'@')? {
            return Err(start.error("the function has no name"));
        }
        self.number_global(has_body)?;
        if !has_body {
            self.defer_line(DeferredKind::Function { blocks: None }, start.pos());
            return Ok(());
        }
        self.text.skip_group(b'(', b')')?;
        if !self.text.seek(b'{', b'{')? {
            return Err(start.error("the function has no body"));
        }
        let (open, close) = (self.text.pos(), self.text.skip_group(b'{', b'}')?);
        let blocks = Some(Span { start: open.0 + 1, end: close.0 });
        self.deferred.push(Deferred { kind: DeferredKind::Function { blocks }, start: start.pos(), end: open });
        Ok(())
    }

    fn number_global(&mut self, has_body: bool) -> Result<()> {
        let start = self.text;
        let name = self.text.symbol(b'@')?;
        if self.module.source.globals.insert(name.clone(), GlobalId::new(self.has_body.len())).is_some() {
            return Err(start.error(format!("`@{name}` is defined twice")));
        }
        self.has_body.push(has_body);
        Ok(())
    }

    fn defer_line(&mut self, kind: DeferredKind<'src>, start: SourcePos) {
        self.text.advance(self.text.line_len());
        self.deferred.push(Deferred { kind, start, end: self.text.pos() });
    }

    /// Runs a parser from here, and continues where it stops.
    fn parse<T>(&mut self, parse: impl FnOnce(&mut Parser<'_, 'src>) -> Result<T>) -> Result<T> {
        let mut parser = Parser::new(&self.module, self.text.pos());
        let parsed = parse(&mut parser);
        self.text = parser.text;
        parsed
    }

    /// Runs a parser that must take the whole of `item`.
    fn parse_deferred<T>(&self, item: Deferred, parse: impl FnOnce(&mut Parser<'_, 'src>) -> Result<T>) -> Result<T> {
        let mut parser = Parser::new(&self.module, item.start);
        let parsed = parse(&mut parser)?;
        match item.kind {
            _ if parser.text.pos() == item.end => Ok(parsed),
            DeferredKind::Function { blocks: Some(_) } => Err(parser.text.expected("a supported attribute or `{`")),
            _ => Err(parser.text.expected("the end of the definition")),
        }
    }

    fn intern(&mut self, group: AttributeSetId, written: AttributeSet<'src>) -> AttributeSetId {
        if written == AttributeSet::default() {
            return group;
        }
        let mut set = self.module.attribute_sets[group].clone();
        set.extend(&written);
        *self.attribute_ids.entry(set).or_insert_with_key(|set| self.module.attribute_sets.add(set.clone()))
    }

    /// Finds every `blockaddress`, as a body must know which of its blocks other bodies name.
    fn number_block_addresses(&mut self) -> Result<()> {
        const KEYWORD: &str = "blockaddress";
        let text = self.module.source.text;
        let mut code = Scanner::new(text, SourcePos(0));
        for found in memmem::find_iter(text.as_bytes(), KEYWORD) {
            let pos = SourcePos(found as u32);
            if !code.reaches(pos)? {
                continue;
            }
            let mut parser = Parser::new(&self.module, SourcePos((found + KEYWORD.len()) as u32));
            // What does not read is a longer name, or an error that the reader of its constant reports.
            let Ok((function, label)) = parser.parenthesised(Parser::function_and_label) else { continue };
            let source = &mut self.module.source;
            if self.has_body[function.index()] && !source.block_addresses.contains_key(&(function, label)) {
                let id = self.module.block_addresses.add(function);
                source.block_addresses.insert((function, label), id);
                source.addressed_labels.entry(function).or_default().push((id, label, pos));
            }
        }
        Ok(())
    }

    /// A named type is opaque until all that it holds is known, so each round settles at least one more level of
    /// nesting. Rounds go backwards and forwards in turn, as clang writes outer types first and people write them last.
    fn resolve_types(&mut self) -> Result<()> {
        let mut open = self.deferred.clone();
        for _ in 0..=Types::MAX_DEPTH {
            let count = open.len();
            for item in std::mem::take(&mut open).into_iter().rev() {
                let DeferredKind::Type(name) = item.kind else { continue };
                match self.parse_deferred(item, |parser| parser.ty())? {
                    Type::OPAQUE => open.push(item),
                    ty => _ = self.module.source.types.insert(name, ty),
                }
            }
            if open.len() == count {
                break;
            }
        }
        Ok(())
    }

    fn read_globals(&mut self) -> Result<()> {
        self.module.globals.reserve_exact(self.has_body.len());
        for item in std::mem::take(&mut self.deferred) {
            let mut written = AttributeSet::default();
            let mut global = match item.kind {
                DeferredKind::Type(_) => continue,
                DeferredKind::Variable => self.parse_deferred(item, |parser| parser.variable_or_alias(&mut written))?,
                DeferredKind::Function { blocks } => {
                    self.parse_deferred(item, |parser| parser.function(blocks, &mut written))?
                }
                DeferredKind::NamedMetadata(name) => {
                    let mut nodes = Vec::new();
                    self.parse_deferred(item, |parser| {
                        parser.text.expect(b'!')?;
                        parser.text.expect(b'{')?;
                        parser.list(b'}', |parser| parser.metadata_id_or_skip().map(|id| nodes.extend(id)))
                    })?;
                    self.module.named_metadata.entry(name).or_default().extend(nodes);
                    continue;
                }
            };
            global.attributes = self.intern(global.attributes, written);
            self.module.globals.push(global);
        }
        Ok(())
    }

    fn read_flags(&mut self) -> Result<()> {
        for &id in self.module.named_metadata.get("llvm.module.flags").into_iter().flatten() {
            let malformed = || {
                let pos = self.module.source.metadata.get(id.0).unwrap_or_default();
                Error::at(pos, "a module flag needs a behaviour, a name and a value")
            };
            let Ok([_, (_, MetadataValue::String(name)), (_, value)]) =
                <[_; 3]>::try_from(self.module.metadata(id)?.fields)
            else {
                return Err(malformed());
            };
            let name = String::from_utf8(name.into_owned()).map_err(|_| malformed())?;
            self.module.flags.push((name.into(), value));
        }
        Ok(())
    }
}

/// Every chain of aliases must end at a definition.
fn check_aliases(module: &Module) -> Result<()> {
    let mut reached_from = vec![None; module.globals.len()];
    for (first, global) in module.globals.entries() {
        let mut id = first;
        while let (GlobalKind::Alias(Alias { target, .. }), None) = (&module.globals[id].kind, reached_from[id.index()])
        {
            reached_from[id.index()] = Some(first);
            id = *target;
            if reached_from[id.index()] == Some(first) || !module.globals[id].is_definition() {
                return Err(Error::at(global.pos, format!("the alias `@{}` leads to no definition", global.name)));
            }
        }
    }
    Ok(())
}
