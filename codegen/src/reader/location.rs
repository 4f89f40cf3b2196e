//! Quick ways to the metadata that nearly every instruction and debug record has.

use super::Parser;
use super::scanner::Scanner;
use crate::error::{Error, Result};
use crate::ir::{Metadata, MetadataId, Module, SourceLocation};

pub(super) const EMPTY_EXPRESSION: &str = "!DIExpression()";

impl<'src> Module<'src> {
    /// Reads the `DILocation` `id`.
    pub fn source_location(&self, id: MetadataId) -> Result<SourceLocation> {
        let pos = self.source.metadata.get(id.0).ok_or_else(|| Error::new(format!("`{id}` is not defined")))?;
        let start = Scanner::new(self.source.text, pos);
        let mut text = start;
        text.eat_word("distinct");
        text.expect(b'!')?;
        text.expect_word("DILocation")?;
        text.expect(b'(')?;
        let (mut line, mut column, mut scope, mut inlined_at) = (0, 0, None, None);
        loop {
            let name = text.word();
            text.expect(b':')?;
            match (name, text.prefix(b'!')) {
                ("line", false) => line = text.number()?,
                ("column", false) => column = text.number()?,
                ("scope", true) => scope = Some(MetadataId(text.number()?)),
                ("inlinedAt", true) => inlined_at = Some(MetadataId(text.number()?)),
                _ => drop(text.word()),
            }
            if !text.eat(b',') {
                text.expect(b')')?;
                let scope = scope.ok_or_else(|| start.error("a location needs a scope"))?;
                return Ok(SourceLocation { line, column, scope, inlined_at });
            }
        }
    }

    /// The text of a node that is written in place, or of the reference there.
    pub fn metadata_text(&self, Metadata(pos): Metadata) -> Result<&'src str> {
        if self.source.text.get(pos.0 as usize..).is_some_and(|rest| rest.starts_with(EMPTY_EXPRESSION)) {
            return Ok(EMPTY_EXPRESSION);
        }
        let mut parser = Parser::new(self, pos);
        parser.metadata_id_or_skip()?;
        Ok(parser.text.since(pos))
    }
}
