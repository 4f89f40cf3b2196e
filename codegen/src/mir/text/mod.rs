//! Machine code as text that prints and parses. `docs/machine-code.md` gives the syntax.
//!
//! A file is an IR module, which declares the globals and each function's attributes, and then its machine functions.
//! Blocks and registers keep their numbers, so a pass does to the text's function what it did to the printed one.

mod parse;
mod print;
mod tokens;

use std::fmt;

use super::{Resources, Role, SiteKind, SlotKind};
use crate::tables::ValueType;
pub use parse::{Header, Reader};
pub use print::Printer;

/// What starts the first line of a machine function.
const START: &str = "machine @";

/// The part of a file that is its IR module.
pub fn module_part(text: &[u8]) -> &[u8] {
    let starts_line = |&at: &usize| at == 0 || matches!(text[at - 1], b'\n' | b'\r');
    &text[..memchr::memmem::find_iter(text, START).find(starts_line).unwrap_or(text.len())]
}

/// How the values of a type are spelt.
type Spelling<T> = &'static [(&'static str, T)];

const TYPES: Spelling<ValueType> = &[("i32", ValueType::I32), ("f32", ValueType::F32), ("f64", ValueType::F64)];
const ROLES: Spelling<Role> = &[("use", Role::Use), ("def", Role::Def), ("early", Role::EarlyDef)];
const SLOT_KINDS: Spelling<SlotKind> = &[
    ("local", SlotKind::Local),
    ("guard", SlotKind::Guard),
    ("spill", SlotKind::Spill),
    ("incoming", SlotKind::Incoming),
    ("outgoing", SlotKind::Outgoing),
];
const SITE_KINDS: Spelling<SiteKind> = &[
    ("call", SiteKind::Call),
    ("noreturn", SiteKind::NoReturnCall),
    ("leave", SiteKind::Leave),
    ("receive", SiteKind::Receive),
];

fn spelling<T: PartialEq>(table: Spelling<T>, value: T) -> &'static str {
    table.iter().find(|row| row.1 == value).map_or("?", |row| row.0)
}

/// Lists the switches of [`Resources`], which are spelt as their fields are.
macro_rules! switches {
    ($($field:ident),*) => {
        fn switches(resources: &Resources) -> impl Iterator<Item = (&'static str, bool)> {
            [$((stringify!($field), resources.$field)),*].into_iter()
        }

        fn switch<'a>(resources: &'a mut Resources, name: &str) -> Option<&'a mut bool> {
            match name {
                $(stringify!($field) => Some(&mut resources.$field),)*
                _ => None,
            }
        }
    };
}
switches!(dynamic_stack, frame_address_taken, returns_twice);

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.')
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(is_word_byte)
}

/// A global's name as one token: in quotes and with LLVM's escapes, unless it is a word.
struct GlobalName<'a>(&'a str);

impl fmt::Display for GlobalName<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if is_word(self.0) {
            return write!(f, "@{}", self.0);
        }
        f.write_str("@\"")?;
        self.0.chars().try_for_each(|c| match c {
            '"' | '\\' | '\0'..='\x1f' => write!(f, "\\{:02X}", u32::from(c)),
            _ => write!(f, "{c}"),
        })?;
        f.write_str("\"")
    }
}
