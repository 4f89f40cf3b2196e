//! The one error type: a cause, and where in the input it lies.
//!
//! Passes attach only a [`SourcePos`]. Whoever holds the text calls [`Error::locate`] once, after which the error
//! prints as `file:line:column: cause`.

use std::fmt;

/// A byte offset in the input text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SourcePos(pub u32);

impl SourcePos {
    /// The position of something that was built and not read.
    pub const NONE: Self = Self(u32::MAX);
}

impl Default for SourcePos {
    fn default() -> Self {
        Self::NONE
    }
}

/// A place as an editor shows it. Lines and columns count from 1, and columns count characters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// The name that the text was given.
    pub file: String,
    /// The line.
    pub line: usize,
    /// The column.
    pub column: usize,
}

/// Why an input cannot be compiled. It is one pointer wide, so that a `Result` stays in registers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    message: String,
    pos: SourcePos,
    location: Option<Location>,
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// An error with no place in the input.
    #[cold]
    pub fn new(message: impl Into<String>) -> Self {
        Self::at(SourcePos::NONE, message)
    }

    /// An error at `pos`.
    #[cold]
    #[doc(hidden)]
    pub fn at(pos: SourcePos, message: impl Into<String>) -> Self {
        Self(Box::new(Details { message: message.into(), pos, location: None }))
    }

    /// Places the error at `pos`, unless it has a place already.
    #[doc(hidden)]
    pub fn or_at(mut self, pos: SourcePos) -> Self {
        if self.0.pos == SourcePos::NONE {
            self.0.pos = pos;
        }
        self
    }

    /// Turns the byte offset into a line and column of `text`, the contents of `file`.
    #[doc(hidden)]
    pub fn locate(mut self, file: &str, text: &[u8]) -> Self {
        if let Some(before) = self.pos().and_then(|pos| text.get(..pos.0 as usize)) {
            let line_start = memchr::memrchr(b'\n', before).map_or(0, |newline| newline + 1);
            let column = String::from_utf8_lossy(&before[line_start..]).trim_start_matches('\u{feff}').chars().count();
            let line = memchr::memchr_iter(b'\n', before).count();
            self.0.location = Some(Location { file: file.to_owned(), line: line + 1, column: column + 1 });
        }
        self
    }

    /// The cause, without its place.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The byte offset of the cause.
    #[doc(hidden)]
    pub fn pos(&self) -> Option<SourcePos> {
        (self.0.pos != SourcePos::NONE).then_some(self.0.pos)
    }

    /// Where in the input text the cause lies, if it has a place there.
    pub fn location(&self) -> Option<&Location> {
        self.0.location.as_ref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(Location { file, line, column }) = self.location() {
            write!(f, "{file}:{line}:{column}: ")?;
        }
        f.write_str(self.message())
    }
}

impl std::error::Error for Error {}
