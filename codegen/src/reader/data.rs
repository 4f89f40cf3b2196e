//! Initialisers, flattened to [`Data`] as they are read: no tree is built for an array or a struct.

use std::borrow::Cow;

use super::Parser;
use crate::error::{Error, Result};
use crate::ir::{Address, BinaryOp, CastOp, Compound, Constant, Data, DataRelocation, Operand, Type, Value};

/// `plus - minus + addend`.
#[derive(Clone, Copy, Default)]
struct Sum {
    plus: Option<Address>,
    minus: Option<Address>,
    addend: u64,
}

impl Sum {
    fn add(self, other: Self) -> Option<Self> {
        let either = |a: Option<Address>, b: Option<Address>| a.and(b).is_none().then_some(a.or(b));
        let addend = self.addend.wrapping_add(other.addend);
        Some(Self { plus: either(self.plus, other.plus)?, minus: either(self.minus, other.minus)?, addend })
    }

    fn negated(self) -> Self {
        Self { plus: self.minus, minus: self.plus, addend: self.addend.wrapping_neg() }
    }
}

impl<'src> Parser<'_, 'src> {
    pub(super) fn initialiser(&mut self, ty: Type) -> Result<Data> {
        let mut data = Data { size: self.module.types.size(ty), ..Data::default() };
        self.flatten_text(ty, 0, &mut data)?;
        Ok(data)
    }

    /// Reads `c"..."`, if it is next.
    pub(super) fn byte_string(&mut self, ty: Type) -> Result<Option<Cow<'src, [u8]>>> {
        let start = self.text;
        if !self.text.eat_word("c") {
            return Ok(None);
        }
        let (bytes, types) = (self.text.bytes()?, &self.module.types);
        if types.compound(ty) != Some(&Compound::Array { element: Type::I8, len: bytes.len() as u32 }) {
            return Err(start.error(format!(
                "a string of {} bytes cannot have type `{}`",
                bytes.len(),
                types.name(ty)
            )));
        }
        Ok(Some(bytes))
    }

    fn flatten_text(&mut self, ty: Type, offset: u32, data: &mut Data) -> Result<()> {
        let pos = self.text.pos();
        if matches!(self.text.peek(), b'[' | b'{' | b'<') && self.module.types.vector(ty).is_none() {
            return self.members(ty, |parser, ty, within| parser.flatten_text(ty, offset + within, data));
        }
        if let Some(bytes) = self.byte_string(ty)? {
            data.write(offset, &bytes);
            return Ok(());
        }
        let constant = self.constant(ty)?;
        let flattened = self.flatten(constant, offset, data);
        self.body.constants.clear();
        flattened.ok_or_else(|| Error::at(pos, "no relocation can express this initial value"))
    }

    /// Writes a scalar or a vector.
    fn flatten(&self, constant: Operand, offset: u32, data: &mut Data) -> Option<()> {
        let types = &self.module.types;
        let size = types.store_size(constant.ty) as usize;
        match (constant.value, self.pooled_constant(constant)) {
            (Value::Zero | Value::Undef, _) => {}
            (Value::Bits(bits), _) => data.write(offset, &bits.to_le_bytes()[..size]),
            (_, Some(Constant::Wide(words))) => {
                data.write(offset, &words.iter().flat_map(|word| word.to_le_bytes()).take(size).collect::<Vec<_>>());
            }
            (_, Some(&Constant::Cast(CastOp::Bitcast, from))) => self.flatten(from, offset, data)?,
            (_, Some(Constant::Aggregate(_) | Constant::Splat(_))) => self.flatten_vector(constant, offset, data)?,
            _ => {
                let sum = self.sum(constant, constant.ty.bits())?;
                let size = [1, 2, 4].into_iter().find(|&size| u32::from(size) * 8 == constant.ty.bits())?;
                let (target, minus, addend) = (sum.plus?, sum.minus, sum.addend as i32);
                data.relocations.push(DataRelocation { offset, size, target, minus, addend });
            }
        }
        Some(())
    }

    fn flatten_vector(&self, vector: Operand, offset: u32, data: &mut Data) -> Option<()> {
        let types = &self.module.types;
        let (element, len) = types.vector(vector.ty)?;
        let lane = |index: u32| self.body.member(types, vector, index);
        if element.bits().is_multiple_of(8) {
            return (0..len)
                .try_for_each(|index| self.flatten(lane(index)?, offset + index * element.bits() / 8, data));
        }
        let mut packed = vec![0u8; types.store_size(vector.ty) as usize];
        for index in 0..len {
            let lane = lane(index).filter(|_| element.bits() < u64::BITS)?;
            let bits = if lane.value == Value::Undef { 0 } else { lane.as_unsigned()? };
            for bit in 0..element.bits() {
                let place = index * element.bits() + bit;
                packed[place as usize / 8] |= (bits >> bit & 1) as u8 * (1 << (place % 8));
            }
        }
        data.write(offset, &packed);
        Some(())
    }

    fn pooled_constant(&self, operand: Operand) -> Option<&Constant> {
        if let Value::Constant(id) = operand.value { Some(&self.body.constants[id]) } else { None }
    }

    /// The low `bits` bits of `constant`. A part that is narrower would have wrapped, which no relocation does.
    fn sum(&self, constant: Operand, bits: u32) -> Option<Sum> {
        let address = |address, addend| Some(Sum { plus: Some(address), minus: None, addend });
        if constant.ty.bits() < bits {
            return None;
        }
        match constant.value {
            Value::Bits(_) => Some(Sum { addend: constant.as_signed()? as u64, ..Sum::default() }),
            Value::Global(global, offset) => address(Address::Global(global), offset as u64),
            _ => match *self.pooled_constant(constant)? {
                Constant::BlockAddress(block) => address(Address::Block(block), 0),
                Constant::Binary(BinaryOp::Add, left, right) => self.sum(left, bits)?.add(self.sum(right, bits)?),
                Constant::Binary(BinaryOp::Sub, left, right) => {
                    self.sum(left, bits)?.add(self.sum(right, bits)?.negated())
                }
                Constant::Cast(
                    CastOp::Trunc | CastOp::ZExt | CastOp::SExt | CastOp::PtrToInt | CastOp::IntToPtr,
                    from,
                ) => self.sum(from, bits),
                _ => None,
            },
        }
    }
}
