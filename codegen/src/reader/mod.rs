//! Reads LLVM text.

/// The text of a module.
#[derive(Debug, Default)]
pub(crate) struct Source<'src> {
    pub file: String,
    pub text: &'src str,
}
