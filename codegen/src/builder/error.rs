//! The ways to misuse the builder.

use std::panic::Location;

use super::Type;

/// What the caller of the builder did wrong.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Misuse {
    /// A value does not have the one type that its place takes.
    #[error("expected a value of type {expected}, found {found}")]
    WrongType {
        /// What the place takes.
        expected: Type,
        /// What it got.
        found: Type,
    },
    /// A type is not of the kind that its place takes.
    #[error("expected {expected}, found {found}")]
    UnsuitableType {
        /// The kind, such as "an integer".
        expected: &'static str,
        /// What it got.
        found: Type,
    },
    /// A conversion does not lead from the one type to the other.
    #[error("`{operation}` cannot turn {from} into {to}")]
    BadConversion {
        /// Its name.
        operation: &'static str,
        /// The type of the value.
        from: Type,
        /// The type that was asked for.
        to: Type,
    },
    /// A constant fits its type neither signed nor unsigned.
    #[error("{number} does not fit in {ty}")]
    ConstantOutOfRange {
        /// The constant.
        number: i64,
        /// Its type.
        ty: Type,
    },
    /// A value belongs to another function.
    #[error("the value belongs to another function")]
    ForeignValue,
    /// A block belongs to another function.
    #[error("the block belongs to another function")]
    ForeignBlock,
    /// A variable belongs to another function.
    #[error("the variable belongs to another function")]
    ForeignVariable,
    /// A function or a symbol belongs to another module.
    #[error("the symbol belongs to another module")]
    ForeignSymbol,
    /// The function has no parameter with this index.
    #[error("the function has no parameter {0}")]
    NoSuchParameter(usize),
    /// A call has too few or too many arguments.
    #[error("expected {expected} arguments, found {found}")]
    WrongArgumentCount {
        /// How many the signature names.
        expected: usize,
        /// How many there are.
        found: usize,
    },
    /// A call with a stack map has a variadic callee, or a tail call has a variadic callee or caller.
    #[error("this kind of call cannot involve a variadic function")]
    Variadic,
    /// A block that is reached or holds something does not end in a jump, a branch or a return.
    #[error("the block that is made here has no end")]
    UnfinishedBlock,
    /// Something is added to a block that has its end.
    #[error("the current block has ended")]
    BlockHasEnded,
    /// The entry block is the target of a jump.
    #[error("nothing may jump to the entry block")]
    JumpToEntry,
    /// A switch has this case twice.
    #[error("the switch has the case {0} twice")]
    RepeatedCase(i64),
    /// Some path reaches a use of a value without passing its definition.
    #[error("a path reaches this use of a value without computing it; keep it in a variable")]
    NotDominated,
    /// Some path reads a variable before it is set.
    #[error("a path reaches this read of a variable without setting it")]
    UnsetVariable,
    /// An alignment is not a power of two.
    #[error("the alignment {0} is not a power of two")]
    BadAlignment(u32),
    /// Data or a stack slot takes 2 GiB or more.
    #[error("the size is 2 GiB or more")]
    TooLarge,
    /// The pointer at this offset lies outside its data, or overlaps another.
    #[error("the pointer at offset {0} lies outside the data or overlaps another")]
    MisplacedPointer(u32),
    /// A name is empty, holds a control character or starts with `llvm.`.
    #[error("{0:?} cannot be the name of a symbol")]
    BadName(String),
    /// The module has this name with another signature, kind or mutability.
    #[error("`{0}` is already declared as something else")]
    Redeclared(String),
    /// The module already defines this name.
    #[error("`{0}` is already defined")]
    Redefined(String),
}

/// A [`Misuse`], and the line of the caller's source that has it.
///
/// ```
/// # use thenar_codegen as thenar;
/// use thenar::builder::{Misuse, Module, Signature, Type};
///
/// let mut module = Module::new();
/// let mut f = module.define_function("half", &Signature::new([], Type::I32))?;
/// f.ret(f.f32(0.5));
/// let error = f.finish().unwrap_err();
/// assert_eq!(error.misuse(), &Misuse::WrongType { expected: Type::I32, found: Type::F32 });
/// # Ok::<(), thenar::builder::BuildError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{location}: {misuse}")]
pub struct BuildError {
    misuse: Misuse,
    location: Caller,
}

pub(super) type Caller = &'static Location<'static>;

impl BuildError {
    /// What was wrong.
    pub fn misuse(&self) -> &Misuse {
        &self.misuse
    }

    /// The call that was wrong.
    pub fn location(&self) -> &'static Location<'static> {
        self.location
    }
}

impl Misuse {
    pub(super) fn at(self, location: Caller) -> BuildError {
        BuildError { misuse: self, location }
    }

    #[track_caller]
    pub(super) fn here(self) -> BuildError {
        self.at(Location::caller())
    }
}
