//! Types and their layout in memory.
//!
//! Two [`Type`]s are equal exactly when their structure is; the names of structs are forgotten. The number in a
//! compound type's handle depends on which thread met it first, so it must never order anything in the output.

use std::sync::{Mutex, PoisonError};

use rustc_hash::FxHashMap;

use crate::error::{Error, Result};

/// A power of two, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Align(u8);

impl Align {
    pub const ONE: Self = Self(0);

    /// `None` unless `bytes` is a power of two that an address can hold.
    pub fn new(bytes: u64) -> Option<Self> {
        (bytes.is_power_of_two() && bytes <= u64::from(u32::MAX)).then(|| Self(bytes.trailing_zeros() as u8))
    }

    pub fn bytes(self) -> u32 {
        1 << self.0
    }

    pub fn log2(self) -> u8 {
        self.0
    }

    /// The first multiple of this alignment at or after `offset`.
    pub fn round_up(self, offset: u64) -> u64 {
        offset.next_multiple_of(self.bytes().into())
    }
}

/// A handle: an integer's width, a fixed scalar, or an index in [`Types`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type(u32);

impl Type {
    /// The widest integer that LLVM allows.
    pub const MAX_INT_BITS: u32 = 1 << 23;
    pub const POINTER_BITS: u32 = 32;

    pub const VOID: Self = Self(0);
    pub const I1: Self = Self(1);
    pub const I8: Self = Self(8);
    pub const I16: Self = Self(16);
    pub const I32: Self = Self(32);
    pub const I64: Self = Self(64);
    pub const I128: Self = Self(128);
    pub const PTR: Self = Self(Self::MAX_INT_BITS + 1);
    pub const HALF: Self = Self(Self::MAX_INT_BITS + 2);
    pub const BFLOAT: Self = Self(Self::MAX_INT_BITS + 3);
    pub const FLOAT: Self = Self(Self::MAX_INT_BITS + 4);
    pub const DOUBLE: Self = Self(Self::MAX_INT_BITS + 5);
    pub const FP128: Self = Self(Self::MAX_INT_BITS + 6);
    pub const LABEL: Self = Self(Self::MAX_INT_BITS + 7);
    pub const METADATA: Self = Self(Self::MAX_INT_BITS + 8);
    pub const TOKEN: Self = Self(Self::MAX_INT_BITS + 9);
    /// A struct without a body, or anything that holds one. Only a declaration can have it.
    pub const OPAQUE: Self = Self(Self::MAX_INT_BITS + 10);
    const FIRST_COMPOUND: u32 = Self::MAX_INT_BITS + 11;

    /// `iN`, for `bits` from 1 to [`Self::MAX_INT_BITS`].
    #[inline]
    pub const fn int(bits: u32) -> Self {
        debug_assert!(bits >= 1 && bits <= Self::MAX_INT_BITS);
        Self(bits)
    }

    #[inline]
    pub fn is_int(self) -> bool {
        (1..=Self::MAX_INT_BITS).contains(&self.0)
    }

    #[inline]
    pub fn is_float(self) -> bool {
        (Self::HALF.0..=Self::FP128.0).contains(&self.0)
    }

    /// Whether this is an integer, a pointer or a float.
    #[inline]
    pub fn is_scalar(self) -> bool {
        (1..=Self::FP128.0).contains(&self.0)
    }

    /// Whether this is an array, a vector or a struct.
    #[inline]
    pub fn is_compound(self) -> bool {
        self.0 >= Self::FIRST_COMPOUND
    }

    /// Whether a value of this type can lie in memory.
    #[inline]
    pub fn is_sized(self) -> bool {
        self.is_scalar() || self.is_compound()
    }

    /// The width of an integer, pointer or float; 0 for any other type.
    #[inline]
    pub fn bits(self) -> u32 {
        match self {
            Self(bits @ 0..=Self::MAX_INT_BITS) => bits,
            Self::PTR => Self::POINTER_BITS,
            Self::HALF | Self::BFLOAT => 16,
            Self::FLOAT => 32,
            Self::DOUBLE => 64,
            Self::FP128 => 128,
            _ => 0,
        }
    }

    /// The types that one fixed word names.
    pub(crate) const NAMED: [(&'static str, Self); 11] = [
        ("ptr", Self::PTR),
        ("void", Self::VOID),
        ("double", Self::DOUBLE),
        ("float", Self::FLOAT),
        ("label", Self::LABEL),
        ("half", Self::HALF),
        ("bfloat", Self::BFLOAT),
        ("fp128", Self::FP128),
        ("metadata", Self::METADATA),
        ("token", Self::TOKEN),
        ("opaque", Self::OPAQUE),
    ];
}

/// The structure of a compound type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Compound {
    Array { element: Type, len: u32 },
    Vector { element: Type, len: u32 },
    Struct { fields: Box<[Type]>, packed: bool },
}

#[derive(Debug)]
struct Entry {
    compound: Compound,
    size: u32,
    align: Align,
    depth: u32,
    offsets: Box<[u32]>,
}

/// The alignments of a little-endian target with 32-bit pointers, as `(bits, alignment)` in rising width.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DataLayout {
    pub ints: Vec<(u32, Align)>,
    pub floats: Vec<(u32, Align)>,
    pub vectors: Vec<(u32, Align)>,
    pub pointer: Align,
    pub aggregate: Align,
}

impl Default for DataLayout {
    /// The layout of the AAPCS.
    fn default() -> Self {
        Self {
            ints: vec![(8, Align(0)), (16, Align(1)), (32, Align(2)), (64, Align(3))],
            floats: vec![(16, Align(1)), (32, Align(2)), (64, Align(3)), (128, Align(4))],
            vectors: vec![(64, Align(3)), (128, Align(3))],
            pointer: Align(2),
            aggregate: Align(0),
        }
    }
}

/// The compound types of a module. Any thread can add one through `&self`, and reading takes no lock.
#[derive(Debug, Default)]
pub struct Types {
    layout: DataLayout,
    entries: boxcar::Vec<Entry>,
    handles: Mutex<FxHashMap<Compound, Type>>,
}

impl Types {
    /// How deep types may nest. It bounds every recursion over a type.
    pub const MAX_DEPTH: u32 = 200;

    /// The most lanes of a vector. It bounds what a short `splat` can expand to.
    pub const MAX_LANES: u32 = 1 << 16;

    pub fn new(layout: DataLayout) -> Self {
        Self { layout, ..Self::default() }
    }

    /// The handle of `compound`. It is an error if the type is ill-formed or does not fit the address space.
    pub fn intern(&self, compound: Compound) -> Result<Type> {
        let mut handles = self.handles.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&ty) = handles.get(&compound) {
            return Ok(ty);
        }
        let entry = self.lay_out(compound.clone())?;
        let ty = Type(Type::FIRST_COMPOUND + self.entries.push(entry) as u32);
        handles.insert(compound, ty);
        Ok(ty)
    }

    fn lay_out(&self, compound: Compound) -> Result<Entry> {
        let members = match &compound {
            Compound::Array { element, .. } | Compound::Vector { element, .. } => std::slice::from_ref(element),
            Compound::Struct { fields, .. } => fields,
        };
        if let Some(&member) = members.iter().find(|member| !member.is_sized()) {
            return Err(Error::new(format!("`{}` cannot be a member of another type", self.name(member))));
        }
        let depth = 1 + members.iter().filter_map(|&ty| self.entry(ty)).map(|entry| entry.depth).max().unwrap_or(0);
        if depth > Self::MAX_DEPTH {
            return Err(Error::new(format!("types nest more than {} deep", Self::MAX_DEPTH)));
        }
        let mut offsets = Vec::new();
        let (end, align) = match compound {
            Compound::Array { element, len } => (u64::from(self.size(element)) * u64::from(len), self.align(element)),
            Compound::Vector { element, len } => {
                let bits = element.bits().checked_mul(len).filter(|&bits| bits > 0 && len <= Self::MAX_LANES);
                let bits = bits.ok_or_else(|| {
                    Error::new(format!("a vector holds from 1 to {} scalars, in under 2^32 bits", Self::MAX_LANES))
                })?;
                (bits.div_ceil(8).into(), exact_or_natural(&self.layout.vectors, bits))
            }
            Compound::Struct { packed, .. } => {
                let (mut end, mut align) = (0, if packed { Align::ONE } else { self.layout.aggregate });
                for &field in members {
                    let field_align = if packed { Align::ONE } else { self.align(field) };
                    let offset = field_align.round_up(end);
                    offsets.push(offset as u32);
                    end = offset + u64::from(self.size(field));
                    align = align.max(field_align);
                }
                (end, align)
            }
        };
        let size = u32::try_from(align.round_up(end)).map_err(|_| Error::new("the type takes 4 GiB or more"))?;
        Ok(Entry { compound, size, align, depth, offsets: offsets.into() })
    }

    #[inline]
    fn entry(&self, ty: Type) -> Option<&Entry> {
        self.entries.get(ty.0.checked_sub(Type::FIRST_COMPOUND)? as usize)
    }

    /// The structure of `ty`, if it is compound.
    #[inline]
    pub fn compound(&self, ty: Type) -> Option<&Compound> {
        self.entry(ty).map(|entry| &entry.compound)
    }

    /// The element type and length of `ty`, if it is a vector.
    #[inline]
    pub fn vector(&self, ty: Type) -> Option<(Type, u32)> {
        match *self.compound(ty)? {
            Compound::Vector { element, len } => Some((element, len)),
            _ => None,
        }
    }

    /// The element type of a vector; any other type itself.
    #[inline]
    pub fn lane(&self, ty: Type) -> Type {
        self.vector(ty).map_or(ty, |(element, _)| element)
    }

    /// `lane`, or a vector of it if `shape` is a vector.
    #[inline]
    pub fn with_lane(&self, shape: Type, lane: Type) -> Result<Type> {
        self.vector(shape).map_or(Ok(lane), |(_, len)| self.intern(Compound::Vector { element: lane, len }))
    }

    /// The number of fields or elements; 0 if `ty` is not compound.
    pub fn member_count(&self, ty: Type) -> u32 {
        match self.compound(ty) {
            Some(Compound::Array { len, .. } | Compound::Vector { len, .. }) => *len,
            Some(Compound::Struct { fields, .. }) => fields.len() as u32,
            None => 0,
        }
    }

    /// The type and byte offset of a field or element. A vector's lanes are packed bit by bit, so the offset of a lane
    /// that is not a whole number of bytes is rounded down.
    #[inline]
    pub fn member(&self, ty: Type, index: u32) -> Option<(Type, u32)> {
        let entry = self.entry(ty)?;
        match entry.compound {
            Compound::Array { element, len } => (index < len).then(|| (element, index * self.size(element))),
            Compound::Vector { element, len } => (index < len).then(|| (element, index * element.bits() / 8)),
            Compound::Struct { ref fields, .. } => Some((*fields.get(index as usize)?, entry.offsets[index as usize])),
        }
    }

    /// The width of a scalar or a vector; 0 for any other type.
    pub fn bits(&self, ty: Type) -> u32 {
        self.vector(ty).map_or(ty.bits(), |(element, len)| element.bits() * len)
    }

    /// The bytes that a store of `ty` writes.
    pub fn store_size(&self, ty: Type) -> u32 {
        match self.bits(ty) {
            0 => self.size(ty),
            bits => bits.div_ceil(8),
        }
    }

    /// The distance between two elements of type `ty` in an array.
    #[inline]
    pub fn size(&self, ty: Type) -> u32 {
        match self.entry(ty) {
            Some(entry) => entry.size,
            None => self.align(ty).round_up(ty.bits().div_ceil(8).into()) as u32,
        }
    }

    /// The ABI alignment.
    #[inline]
    pub fn align(&self, ty: Type) -> Align {
        if ty.is_int() {
            // LangRef, "Data Layout": the next wider integer that is listed, or else the widest.
            let ints = &self.layout.ints;
            ints.iter().find(|&&(bits, _)| bits >= ty.0).or(ints.last()).map_or(Align::ONE, |&(_, align)| align)
        } else if ty == Type::PTR {
            self.layout.pointer
        } else if ty.is_float() {
            exact_or_natural(&self.layout.floats, ty.bits())
        } else {
            self.entry(ty).map_or(Align::ONE, |entry| entry.align)
        }
    }

    /// LLVM's spelling, for messages. A long one is cut short.
    pub fn name(&self, ty: Type) -> String {
        let mut name = String::new();
        self.spell(ty, &mut name);
        name
    }

    /// The error for a type that is not the one its place asks for.
    #[cold]
    pub fn mismatch(&self, expected: Type, found: Type) -> Error {
        Error::new(format!("expected type `{}`, found `{}`", self.name(expected), self.name(found)))
    }

    fn spell(&self, ty: Type, out: &mut String) {
        const LONGEST_NAME: usize = 120;
        match self.compound(ty) {
            Some(compound @ (Compound::Array { element, len } | Compound::Vector { element, len })) => {
                let (open, close) = if matches!(compound, Compound::Array { .. }) { ('[', ']') } else { ('<', '>') };
                *out += &format!("{open}{len} x ");
                self.spell(*element, out);
                out.push(close);
            }
            Some(Compound::Struct { fields, packed }) => {
                *out += if *packed { "<{" } else { "{" };
                for (index, &field) in fields.iter().enumerate() {
                    *out += if index == 0 { " " } else { ", " };
                    if out.len() > LONGEST_NAME {
                        *out += "...";
                        break;
                    }
                    self.spell(field, out);
                }
                *out += if *packed { " }>" } else { " }" };
            }
            None => match Type::NAMED.iter().find(|&&(_, named)| named == ty) {
                Some((name, _)) => *out += name,
                None => *out += &format!("i{}", ty.0),
            },
        }
    }
}

/// The alignment listed for exactly `bits`, or else the size rounded up to a power of two.
fn exact_or_natural(listed: &[(u32, Align)], bits: u32) -> Align {
    let natural = Align(bits.div_ceil(8).next_power_of_two().trailing_zeros() as u8);
    listed.iter().find(|&&(width, _)| width == bits).map_or(natural, |&(_, align)| align)
}
