//! The fields of metadata nodes, by type. A field that is missing or of another type reads as nothing.

use crate::error::Result;
use crate::ir::{MetadataId, MetadataNode, MetadataValue, Module};

impl MetadataValue<'_> {
    pub(super) fn reference(&self) -> Option<MetadataId> {
        if let MetadataValue::Reference(id) = *self { Some(id) } else { None }
    }

    /// A number, or an integer constant extended with zeros.
    pub(super) fn number(&self) -> Option<i128> {
        match *self {
            MetadataValue::Int(number) => Some(number),
            MetadataValue::Constant(operand) => operand.as_unsigned().map(i128::from),
            _ => None,
        }
    }

    /// A string, up to any zero byte: DWARF's strings end there.
    pub(super) fn text(&self) -> Option<&[u8]> {
        let MetadataValue::String(text) = self else { return None };
        Some(&text[..memchr::memchr(0, text).unwrap_or(text.len())]).filter(|text| !text.is_empty())
    }

    /// The words between the bars.
    pub(super) fn words(&self) -> impl Iterator<Item = &str> {
        let words = if let MetadataValue::Word(words) = *self { words } else { "" };
        words.split('|').map(str::trim_ascii)
    }
}

impl<'src> MetadataNode<'src> {
    pub(super) fn reference(&self, name: &str) -> Option<MetadataId> {
        self.field(name)?.reference()
    }

    /// A number that fits in a word, or 0.
    pub(super) fn count(&self, name: &str) -> u32 {
        self.field(name).and_then(|value| value.number()?.try_into().ok()).unwrap_or(0)
    }

    pub(super) fn text(&self, name: &str) -> Option<&[u8]> {
        self.field(name)?.text()
    }

    /// Whether the field is `word`, or has it among its flags.
    pub(super) fn has(&self, name: &str, word: &str) -> bool {
        self.field(name).is_some_and(|value| value.words().any(|own| own == word))
    }

    /// The node that a field names or holds; an empty one if there is none.
    pub(super) fn child(&self, module: &Module<'src>, name: &str) -> Result<MetadataNode<'src>> {
        match self.field(name) {
            Some(&MetadataValue::Reference(id)) => module.metadata(id),
            Some(MetadataValue::Node(node)) => Ok(node.clone()),
            _ => Ok(MetadataNode::default()),
        }
    }

    /// The nodes in the tuple that a field names.
    pub(super) fn list(&self, module: &Module<'src>, name: &str) -> Result<Vec<MetadataId>> {
        Ok(self.child(module, name)?.values().filter_map(MetadataValue::reference).collect())
    }
}
