//! Paths and byte offsets as the protocol has them: URIs, and lines with columns in UTF-16 units.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::{Value, json};

use crate::source::{File, Span};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// A file where an editor can open it.
pub(super) struct Text {
    pub path: PathBuf,
    pub text: Arc<str>,
}

/// The prelude's sources, as they were when the tool was built.
pub(super) fn prelude() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/prelude"))
}

impl Text {
    pub fn of(file: &File) -> Text {
        let path = Path::new(&file.path);
        let in_prelude = path.file_name().filter(|_| file.is_prelude).map(|name| prelude().join(name));
        Text { path: in_prelude.unwrap_or_else(|| path.to_owned()), text: file.text.clone() }
    }
}

pub(super) fn path_of(uri: &str) -> Option<PathBuf> {
    let path = percent_decode_str(uri.strip_prefix("file://")?).decode_utf8().ok()?;
    Some(PathBuf::from(if cfg!(windows) { path.trim_start_matches('/') } else { &path }))
}

/// The URI of `path`; the editor's own spelling if it is among `known`.
pub(super) fn uri_of(path: &Path, known: &HashMap<PathBuf, String>) -> String {
    known.get(path).cloned().unwrap_or_else(|| {
        let path = path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
        format!("file:///{}", utf8_percent_encode(path.trim_start_matches('/'), ESCAPED))
    })
}

pub(super) fn offset(text: &str, position: &Value) -> Option<usize> {
    let (line, mut column) = (position["line"].as_u64()? as usize, position["character"].as_u64()?);
    let start: usize = text.split_inclusive('\n').take(line).map(str::len).sum();
    let before = text[start..].chars().take_while(|letter| !matches!(letter, '\r' | '\n')).take_while(|letter| {
        let rest = column.checked_sub(letter.len_utf16() as u64);
        column = rest.unwrap_or(0);
        rest.is_some()
    });
    Some(start + before.map(char::len_utf8).sum::<usize>())
}

pub(super) fn range(text: &str, start: usize, end: usize) -> Value {
    let position = |at: usize| {
        let line = text[..at].rsplit('\n').next().unwrap_or_default();
        json!({ "line": text[..at].matches('\n').count(), "character": line.encode_utf16().count() })
    };
    json!({ "start": position(start), "end": position(end) })
}

pub(super) fn location(file: &Text, span: Span, known: &HashMap<PathBuf, String>) -> Value {
    json!({ "uri": uri_of(&file.path, known), "range": range(&file.text, span.start, span.end) })
}
