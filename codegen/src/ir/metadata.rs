//! Metadata in a generic form. A module keeps only where each node starts, and reads it when asked.

use std::borrow::Cow;

use super::Operand;
use crate::entity;
use crate::error::SourcePos;

entity!(
    /// The number of a node in the text.
    MetadataId,
    "!"
);

/// A node that has not been read yet: the position of its text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Metadata(pub SourcePos);

/// A `DILocation`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SourceLocation {
    pub line: u32,
    pub column: u32,
    pub scope: MetadataId,
    /// The location of the call that the scope is inlined at.
    pub inlined_at: Option<MetadataId>,
}

/// A tuple, or a specialised node such as `!DILocation(line: 1)`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MetadataNode<'src> {
    /// `DILocation` and the like; empty for a tuple.
    pub kind: &'src str,
    /// Names and values. The names are empty in a tuple and in a `DIExpression`.
    pub fields: Vec<(&'src str, MetadataValue<'src>)>,
}

impl<'src> MetadataNode<'src> {
    /// The field called `name`.
    pub fn field(&self, name: &str) -> Option<&MetadataValue<'src>> {
        self.fields.iter().find(|(field, _)| *field == name).map(|(_, value)| value)
    }

    /// The values of the fields, in order.
    pub fn values(&self) -> impl Iterator<Item = &MetadataValue<'src>> {
        self.fields.iter().map(|(_, value)| value)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum MetadataValue<'src> {
    Null,
    Reference(MetadataId),
    Node(MetadataNode<'src>),
    String(Cow<'src, [u8]>),
    Int(i128),
    /// `true`, `DW_TAG_member`, or flags such as `DIFlagA | DIFlagB` as they are written.
    Word(&'src str),
    /// A typed constant. One that does not fit in an operand reads as undefined.
    Constant(Operand),
}
