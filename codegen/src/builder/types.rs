//! The types of values and of functions.

use std::fmt;

use super::Misuse;
use crate::ir::{self, Align, ParamAttributes};

/// The type of a value. Integers have no sign: each operation says how it reads them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Type {
    /// No value: the result of a function that gives none.
    Void,
    /// One bit, as a comparison gives it.
    I1,
    /// An integer of 8 bits.
    I8,
    /// An integer of 16 bits.
    I16,
    /// An integer of 32 bits.
    I32,
    /// An integer of 64 bits.
    I64,
    /// An address of 32 bits.
    Ptr,
    /// An IEEE single-precision number.
    F32,
    /// An IEEE double-precision number.
    F64,
}

impl Type {
    #[inline]
    pub(super) fn ir(self) -> ir::Type {
        match self {
            Type::Void => ir::Type::VOID,
            Type::I1 => ir::Type::I1,
            Type::I8 => ir::Type::I8,
            Type::I16 => ir::Type::I16,
            Type::I32 => ir::Type::I32,
            Type::I64 => ir::Type::I64,
            Type::Ptr => ir::Type::PTR,
            Type::F32 => ir::Type::FLOAT,
            Type::F64 => ir::Type::DOUBLE,
        }
    }

    /// Its width.
    #[inline]
    pub fn bits(self) -> u32 {
        self.ir().bits()
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// The types that some operand may have.
#[derive(Clone, Copy)]
pub(super) struct Kind(&'static str, u16);

impl Kind {
    pub const VALUE: Kind = Kind("a value", !(1 << Type::Void as u16));
    pub const INT: Kind = Kind::of("an integer", &[Type::I1, Type::I8, Type::I16, Type::I32, Type::I64]);
    pub const BYTES: Kind = Kind::of("an integer of whole bytes", &[Type::I8, Type::I16, Type::I32, Type::I64]);
    pub const SEVERAL_BYTES: Kind = Kind::of("an integer of several bytes", &[Type::I16, Type::I32, Type::I64]);
    pub const FLOAT: Kind = Kind::of("a float", &[Type::F32, Type::F64]);
    pub const INT_OR_POINTER: Kind = Kind("an integer or a pointer", Kind::INT.1 | 1 << Type::Ptr as u16);
    pub const EXCHANGED: Kind = Kind("a pointer or an integer of whole bytes", Kind::BYTES.1 | 1 << Type::Ptr as u16);
    pub const STORED: Kind = Kind("a value of whole bytes", Kind::EXCHANGED.1 | Kind::FLOAT.1);
    /// A calling convention extends a narrow integer by its sign, which a [`Type`] does not have.
    pub const PASSED: Kind =
        Kind::of("a value of 32 or 64 bits", &[Type::I32, Type::I64, Type::Ptr, Type::F32, Type::F64]);
    /// C promotes the other types, so no callee expects them.
    pub const UNNAMED: Kind = Kind::of("I32, I64, Ptr or F64", &[Type::I32, Type::I64, Type::Ptr, Type::F64]);

    const fn of(name: &'static str, types: &[Type]) -> Kind {
        match types {
            [] => Kind(name, 0),
            [first, rest @ ..] => Kind(name, Kind::of(name, rest).1 | 1 << *first as u16),
        }
    }

    #[inline]
    pub fn check(self, found: Type) -> Result<(), Misuse> {
        if self.1 >> found as u16 & 1 != 0 { Ok(()) } else { Err(Misuse::UnsuitableType { expected: self.0, found }) }
    }
}

/// The parameters and the result of a function, which has the target's C calling convention.
///
/// Each has 32 or 64 bits. Extend a narrower integer to [`Type::I32`], with or without its sign as C would.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    params: Vec<Type>,
    result: Type,
    variadic: bool,
}

impl Signature {
    /// The signature with these parameters and this result, which may be [`Type::Void`].
    pub fn new(params: impl IntoIterator<Item = Type>, result: Type) -> Signature {
        Signature { params: params.into_iter().collect(), result, variadic: false }
    }

    /// Allows further arguments, as `printf` does.
    #[must_use]
    pub fn variadic(self) -> Signature {
        Signature { variadic: true, ..self }
    }

    /// The types of the parameters.
    pub fn params(&self) -> &[Type] {
        &self.params
    }

    /// The type of the result.
    pub fn result(&self) -> Type {
        self.result
    }

    /// Whether further arguments are allowed.
    pub fn is_variadic(&self) -> bool {
        self.variadic
    }

    pub(super) fn check(&self) -> Result<(), Misuse> {
        let result = Some(self.result).filter(|&result| result != Type::Void);
        self.params.iter().copied().chain(result).try_for_each(|ty| Kind::PASSED.check(ty))
    }

    /// The declaration of a function with this signature.
    pub(super) fn declaration(&self) -> ir::Function {
        ir::Function {
            result: self.result.ir(),
            result_attributes: ParamAttributes::default(),
            params: self.params.iter().map(|ty| ty.ir()).collect(),
            param_attributes: vec![ParamAttributes::default(); self.params.len()],
            variadic: self.variadic,
            convention: ir::CallingConvention::C,
            personality: None,
            intrinsic: None,
            body: None,
        }
    }

    /// Whether a call with this signature suits `function`.
    pub(super) fn describes(&self, function: &ir::Function) -> bool {
        let moves = |flag| function.param_attributes.iter().any(|param| param.flags.contains(flag));
        function.result == self.result.ir()
            && function.params.iter().copied().eq(self.params.iter().map(|ty| ty.ir()))
            && function.variadic == self.variadic
            && function.convention == ir::CallingConvention::C
            && !moves(ir::ParamFlags::BYVAL)
            && !moves(ir::ParamFlags::NEST)
    }
}

/// The size and alignment of a piece of memory, if it can have them.
pub(super) fn extent(size: usize, align: u32) -> Result<(u32, Align), Misuse> {
    let size = i32::try_from(size).map_err(|_| Misuse::TooLarge)?;
    Ok((size as u32, Align::new(align.into()).ok_or(Misuse::BadAlignment(align))?))
}
