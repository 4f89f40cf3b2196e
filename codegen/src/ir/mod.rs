//! The input program: a compact form of LLVM IR.
//!
//! A [`Module`] holds everything but function bodies. [`Module::body`] reads and checks one [`Body`] on demand through
//! `&self`, so bodies are read in parallel and only those being compiled take memory.

mod attributes;
mod body;
mod data;
mod inst;
mod intrinsic;
mod metadata;
mod module;
mod operand;
mod types;
mod verify;

pub use attributes::*;
pub use body::*;
pub use data::*;
pub use inst::*;
pub use intrinsic::*;
pub use metadata::*;
pub use module::*;
pub use operand::*;
pub use types::*;
pub use verify::*;

/// Declares an enum whose variants each have one spelling in LLVM text.
macro_rules! keywords {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name { $(#[doc = concat!("`", $text, "`")] $(#[$variant_doc])* $variant,)* }

        impl $name {
            /// The variant that LLVM spells `word`.
            #[inline]
            pub fn from_keyword(word: &str) -> Option<Self> {
                match word { $($text => Some(Self::$variant),)* _ => None }
            }

            /// LLVM's spelling.
            pub fn keyword(self) -> &'static str {
                match self { $(Self::$variant => $text,)* }
            }
        }
    };
}
use keywords;

/// Declares a set of flags that each have one spelling in LLVM text.
macro_rules! flag_set {
    ($(#[$doc:meta])* $name:ident($bits:ty) { $($flag:ident = $bit:literal $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $name($bits);

        impl $name {
            pub const NONE: Self = Self(0);
            $(#[doc = concat!("`", $text, "`")] pub const $flag: Self = Self(1 << $bit);)*

            /// The flag that LLVM spells `word`.
            #[inline]
            pub fn from_keyword(word: &str) -> Option<Self> {
                match word { $($text => Some(Self::$flag),)* _ => None }
            }

            /// Whether every flag of `other` is set.
            #[inline]
            pub fn contains(self, other: Self) -> bool {
                self.0 & other.0 == other.0
            }
        }

        impl std::ops::BitOr for $name {
            type Output = Self;
            #[inline]
            fn bitor(self, other: Self) -> Self {
                Self(self.0 | other.0)
            }
        }

        impl std::ops::BitOrAssign for $name {
            #[inline]
            fn bitor_assign(&mut self, other: Self) {
                self.0 |= other.0;
            }
        }
    };
}
use flag_set;
