//! Metadata nodes, attachments and debug records.

use super::Parser;
use crate::error::{Error, Result};
use crate::ir::{
    DebugRecord, DebugRecordKind, InstId, Metadata, MetadataId, MetadataNode, MetadataValue, Module, Operand, Span,
    Type, Value,
};

impl<'src> Module<'src> {
    /// Reads the node `id`.
    pub fn metadata(&self, id: MetadataId) -> Result<MetadataNode<'src>> {
        let pos = self.source.metadata.get(id.0).ok_or_else(|| Error::new(format!("`{id}` is not defined")))?;
        self.metadata_at(Metadata(pos))
    }

    /// Reads a node that is written in place, or the one that the reference there names.
    pub fn metadata_at(&self, Metadata(pos): Metadata) -> Result<MetadataNode<'src>> {
        let mut parser = Parser::new(self, pos);
        let node = match parser.optional_metadata_id() {
            Ok(Some(id)) => self.source.metadata.get(id.0).map(|pos| Parser::new(self, pos)).unwrap_or(parser).node(),
            Ok(None) => parser.node(),
            Err(error) => Err(error),
        };
        node.map_err(|error| self.locate(error))
    }
}

impl<'src> Parser<'_, 'src> {
    /// Reads `!N`, if it is next.
    #[inline]
    fn optional_metadata_id(&mut self) -> Result<Option<MetadataId>> {
        let start = self.text;
        if !(self.text.peek_at(1).is_ascii_digit() && self.text.prefix(b'!')) {
            return Ok(None);
        }
        let id = MetadataId(self.text.number()?);
        self.module
            .source
            .metadata
            .get(id.0)
            .map(|_| Some(id))
            .ok_or_else(|| start.error(format!("`{id}` is not defined")))
    }

    pub(super) fn metadata_id(&mut self) -> Result<MetadataId> {
        self.optional_metadata_id()?.ok_or_else(|| self.text.expected("a numbered metadata node"))
    }

    /// Reads a reference to a node, or passes over metadata that is written in place.
    #[inline]
    pub(super) fn metadata_id_or_skip(&mut self) -> Result<Option<MetadataId>> {
        let id = self.optional_metadata_id()?;
        if id.is_none() {
            self.skip_node()?;
        }
        Ok(id)
    }

    pub(super) fn skip_node(&mut self) -> Result<()> {
        self.text.eat_word("distinct");
        self.text.expect(b'!')?;
        match (self.text.word(), self.text.peek()) {
            ("", b'"') => self.text.raw_string().map(drop),
            ("", _) => self.text.skip_group(b'{', b'}').map(drop),
            _ => self.text.skip_group(b'(', b')').map(drop),
        }
    }

    /// Reads `!name` and its node.
    #[inline]
    pub(super) fn attachment(&mut self) -> Result<(&'src str, Option<MetadataId>)> {
        self.text.expect(b'!')?;
        Ok((self.text.word(), self.metadata_id_or_skip()?))
    }

    fn node(&mut self) -> Result<MetadataNode<'src>> {
        self.text.eat_word("distinct");
        self.text.expect(b'!')?;
        let mut node = MetadataNode { kind: self.text.word(), fields: Vec::new() };
        let (open, close) = if node.kind.is_empty() { (b'{', b'}') } else { (b'(', b')') };
        self.text.expect(open)?;
        self.list(close, |parser| {
            let mut ahead = parser.text;
            let word = ahead.word();
            let name = ahead.eat(b':').then_some(word);
            if name.is_some() {
                parser.text = ahead;
            }
            node.fields.push((name.unwrap_or(""), parser.nested(Self::metadata_value)?));
            Ok(())
        })?;
        Ok(node)
    }

    fn metadata_value(&mut self) -> Result<MetadataValue<'src>> {
        if let Some(id) = self.optional_metadata_id()? {
            return Ok(MetadataValue::Reference(id));
        }
        let start = self.text;
        Ok(match (self.text.peek(), self.text.peek_at(1), self.text.peek_word()) {
            (b'"', ..) | (b'!', b'"', _) => {
                self.text.prefix(b'!');
                MetadataValue::String(self.text.bytes()?)
            }
            (b'!', ..) | (.., "distinct") => MetadataValue::Node(self.node()?),
            (b'0'..=b'9' | b'-', ..) => MetadataValue::Int(self.text.expect_keyword("an integer", |word| {
                word.parse().ok().or_else(|| word.parse::<u128>().ok().map(u128::cast_signed))
            })?),
            (.., "null") => {
                self.text.word();
                MetadataValue::Null
            }
            (b'A'..=b'Z', ..) | (.., "true" | "false") => {
                let mut last = self.text;
                while !self.text.word().is_empty() && self.text.eat(b'|') {
                    last = self.text;
                }
                let len = last.since(start.pos()).len() + last.peek_word().len();
                MetadataValue::Word(&self.text.since(start.pos())[..len])
            }
            _ => MetadataValue::Constant(match self.typed_constant()? {
                Operand { ty, value: Value::Constant(_) } => Operand { ty, value: Value::Undef },
                operand => operand,
            }),
        })
    }

    /// Reads the argument after `metadata` in a call.
    pub(super) fn metadata_operand(&mut self) -> Result<Operand> {
        let id =
            if self.text.peek() == b'!' { self.metadata_id_or_skip()? } else { self.typed_value().map(|_| None)? };
        Ok(Operand { ty: Type::METADATA, value: Value::Metadata(id) })
    }

    /// Keeps the weights of the `!prof` node `id` for a terminator's `targets`.
    pub(super) fn branch_weights(&mut self, id: MetadataId, targets: Span) -> Result<()> {
        let node = self.module.metadata(id)?;
        let weights = node.values().filter_map(|value| match value {
            MetadataValue::Constant(weight) => Some(weight.as_unsigned()?.min(u32::MAX.into()) as u32),
            _ => None,
        });
        let named = matches!(node.values().next(), Some(MetadataValue::String(name)) if **name == *b"branch_weights");
        let pool = &mut self.body.weight_pool;
        pool.resize(targets.start as usize, 0);
        pool.extend(weights);
        if !named || pool.len() != targets.end as usize {
            pool.truncate(targets.start as usize);
        }
        Ok(())
    }

    /// Reads `#dbg_value(...)` and its like.
    pub(super) fn debug_record(&mut self) -> Result<()> {
        self.text.prefix(b'#');
        let kind = self.text.expect_keyword("a debug record", |word| match word {
            "dbg_value" | "dbg_declare_value" => Some(DebugRecordKind::Value),
            "dbg_declare" => Some(DebugRecordKind::Declare),
            "dbg_assign" => Some(DebugRecordKind::Assign),
            "dbg_label" => Some(DebugRecordKind::Label),
            _ => None,
        })?;
        let mut record = self.debug_arguments(kind)?;
        self.text.expect(b',')?;
        record.location = self.metadata_id_or_skip()?;
        self.body.debug_records.push(record);
        self.text.expect(b')')
    }

    /// Reads what a record shares with the older call of `llvm.dbg.*`: from `(` to just before the location.
    pub(super) fn debug_arguments(&mut self, kind: DebugRecordKind) -> Result<DebugRecord> {
        self.debug_separator(b'(')?;
        let start = self.body.operand_pool.len();
        if kind != DebugRecordKind::Label {
            self.debug_operands()?;
            self.debug_separator(b',')?;
        }
        let operands = Span::new(start, self.body.operand_pool.len());
        let variable = self.metadata_id()?;
        let mut expression = None;
        if kind != DebugRecordKind::Label {
            self.debug_separator(b',')?;
            expression = Some(Metadata(self.text.pos()));
            self.metadata_id_or_skip()?;
        }
        let mut address = Span::default();
        if kind == DebugRecordKind::Assign {
            // The assignment's identity, its address, and that address's expression.
            self.debug_separator(b',')?;
            self.metadata_id_or_skip()?;
            self.debug_separator(b',')?;
            self.debug_operands()?;
            self.debug_separator(b',')?;
            if self.text.rest().starts_with(super::location::EMPTY_EXPRESSION.as_bytes()) {
                address = Span::new(operands.end as usize, self.body.operand_pool.len());
            }
            self.metadata_id_or_skip()?;
        }
        let before = InstId(self.body.insts.len() as u32);
        Ok(DebugRecord { before, kind, operands, address, variable, expression, location: None })
    }

    fn debug_separator(&mut self, separator: u8) -> Result<()> {
        self.text.expect(separator)?;
        self.text.eat_word("metadata");
        Ok(())
    }

    fn debug_operands(&mut self) -> Result<()> {
        if self.text.eat_word("!DIArgList") {
            self.text.expect(b'(')?;
            self.list(b')', |parser| parser.operand().map(drop))
        } else if self.text.peek() == b'!' {
            self.metadata_id_or_skip().map(drop)
        } else {
            self.operand().map(drop)
        }
    }
}
