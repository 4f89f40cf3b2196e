//! Types and the data layout. A typed pointer such as `i8*` reads as `ptr`.

use smallvec::SmallVec;

use super::Parser;
use crate::error::{Error, Result};
use crate::ir::{Align, Compound, DataLayout, Type};

/// The parameter list of a function type.
#[derive(Default)]
pub(super) struct Signature {
    pub params: SmallVec<Type, 8>,
    pub variadic: bool,
}

impl Parser<'_, '_> {
    #[inline]
    pub(super) fn ty(&mut self) -> Result<Type> {
        let ty = self.base_type()?;
        if !matches!(self.text.peek(), b'*' | b'(' | b'a') {
            return Ok(ty);
        }
        let start = self.text;
        match self.type_suffixes(ty)? {
            (ty, None) => Ok(ty),
            _ => Err(start.error("a value cannot have a function type")),
        }
    }

    /// A type that a value in memory can have.
    #[inline]
    pub(super) fn sized_type(&mut self) -> Result<Type> {
        let start = self.text;
        let ty = self.ty()?;
        if ty.is_sized() { Ok(ty) } else { Err(start.expected("a type with a size")) }
    }

    /// A type, or the result type and the parameters of a function type.
    pub(super) fn type_or_signature(&mut self) -> Result<(Type, Option<Signature>)> {
        let ty = self.base_type()?;
        self.type_suffixes(ty)
    }

    fn type_suffixes(&mut self, mut ty: Type) -> Result<(Type, Option<Signature>)> {
        let mut signature = None;
        loop {
            self.address_space()?;
            if self.text.eat(b'*') {
                (ty, signature) = (Type::PTR, None);
            } else if signature.is_none() && self.text.eat(b'(') {
                let Signature { params, variadic } = signature.insert(Signature::default());
                self.list(b')', |parser| {
                    if !parser.ellipsis(variadic)? {
                        params.push(parser.nested(Self::ty)?);
                    }
                    Ok(())
                })?;
            } else {
                return Ok((ty, signature));
            }
        }
    }

    /// Takes the `...` that ends a parameter list, if it is next, and records it in `variadic`.
    pub(super) fn ellipsis(&mut self, variadic: &mut bool) -> Result<bool> {
        *variadic = self.text.eat_word("...");
        if *variadic && self.text.peek() != b')' { Err(self.text.expected("`)`")) } else { Ok(*variadic) }
    }

    #[inline]
    pub(super) fn address_space(&mut self) -> Result<()> {
        let start = self.text;
        if self.text.eat_word("addrspace") && self.parenthesised(|parser| parser.text.number())? != 0 {
            return Err(start.error("only address space 0 is supported"));
        }
        Ok(())
    }

    #[inline(always)]
    fn base_type(&mut self) -> Result<Type> {
        if self.text.eat_word("ptr") {
            Ok(Type::PTR)
        } else if self.text.eat_word("i32") {
            Ok(Type::I32)
        } else {
            self.rarer_type()
        }
    }

    #[inline(never)]
    fn rarer_type(&mut self) -> Result<Type> {
        let start = self.text;
        match self.text.peek() {
            b'i' => {
                self.text.prefix(b'i');
                let bits = self.text.digits().ok_or_else(|| start.expected("a type"))?;
                if !(1..=Type::MAX_INT_BITS.into()).contains(&bits) {
                    return Err(start.error(format!("an integer has from 1 to {} bits", Type::MAX_INT_BITS)));
                }
                Ok(Type::int(bits as u32))
            }
            b'%' => {
                let name = self.text.name(b'%')?;
                let ty = self.module.source.types.get(&name);
                ty.copied().ok_or_else(|| start.error(format!("the type `%{name}` is not defined")))
            }
            b'[' | b'<' | b'{' => self.nested(Self::compound_type).map_err(|error| error.or_at(start.pos())),
            _ => self.text.expect_keyword("a supported type", |word| {
                Type::NAMED.iter().find(|(name, _)| *name == word).map(|&(_, ty)| ty)
            }),
        }
    }

    fn compound_type(&mut self) -> Result<Type> {
        let angled = self.text.eat(b'<');
        let mut opaque = false;
        let mut member = |parser: &mut Self| parser.ty().inspect(|&ty| opaque |= ty == Type::OPAQUE);
        let compound = if self.text.eat(b'{') {
            let mut fields = Vec::new();
            self.list(b'}', |parser| member(parser).map(|field| fields.push(field)))?;
            Compound::Struct { fields: fields.into(), packed: angled }
        } else {
            if !angled {
                self.text.expect(b'[')?;
            } else if self.text.peek_word() == "vscale" {
                return Err(Error::new("scalable vectors are not supported"));
            }
            let len = self.text.number()?;
            self.text.expect_word("x")?;
            let element = member(self)?;
            if angled {
                Compound::Vector { element, len }
            } else {
                self.text.expect(b']')?;
                Compound::Array { element, len }
            }
        };
        if angled {
            self.text.expect(b'>')?;
        }
        if opaque { Ok(Type::OPAQUE) } else { self.module.types.intern(compound) }
    }
}

/// LangRef, "Data Layout". An empty string leaves the choice to the target.
pub(super) fn data_layout(text: &str) -> Result<DataLayout> {
    let mut layout = DataLayout::default();
    if text.is_empty() {
        return Ok(layout);
    }
    // Where a string is silent, LLVM's defaults hold, and these two differ from the AAPCS.
    set_alignment(&mut layout.ints, 64, Align::new(4).unwrap_or_default());
    set_alignment(&mut layout.vectors, 128, Align::new(16).unwrap_or_default());
    for spec in text.split('-') {
        let malformed = || Error::new(format!("`{spec}` is not a supported part of a data layout"));
        let (letter, fields) = spec.split_at_checked(1).ok_or_else(malformed)?;
        let field = |index: usize| fields.split(':').nth(index).and_then(|field| field.parse::<u32>().ok());
        let align =
            |index: usize| field(index).and_then(|bits| Align::new((bits / 8).max(1).into())).ok_or_else(malformed);
        let width = || field(0).ok_or_else(malformed);
        match letter {
            "E" => return Err(Error::new("big-endian data layouts are not supported")),
            "e" | "m" | "n" | "S" | "F" => {}
            "A" | "G" | "P" if field(0) == Some(0) => {}
            "i" => set_alignment(&mut layout.ints, width()?, align(1)?),
            "f" => set_alignment(&mut layout.floats, width()?, align(1)?),
            "v" => set_alignment(&mut layout.vectors, width()?, align(1)?),
            "a" => layout.aggregate = align(1)?,
            "p" if field(0).is_some_and(|space| space != 0) => {}
            "p" if field(1) == Some(Type::POINTER_BITS) => layout.pointer = align(2)?,
            "p" => return Err(Error::new("only data layouts with 32-bit pointers are supported")),
            _ => return Err(malformed()),
        }
    }
    if !text.split('-').any(|spec| spec.starts_with("p:") || spec.starts_with("p0:")) {
        return Err(Error::new("the data layout has 64-bit pointers: the module is for another target"));
    }
    Ok(layout)
}

fn set_alignment(listed: &mut Vec<(u32, Align)>, bits: u32, align: Align) {
    match listed.binary_search_by_key(&bits, |&(width, _)| width) {
        Ok(index) => listed[index].1 = align,
        Err(index) => listed.insert(index, (bits, align)),
    }
}
