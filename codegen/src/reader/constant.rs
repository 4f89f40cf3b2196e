//! Constants, constant expressions, and the folding of `getelementptr` that instructions share with them.

use super::Parser;
use crate::error::{Error, Result, SourcePos};
use crate::ir::{self, BinaryOp, CastOp, Compound, Constant, GlobalId, InstFlags, Operand, Type, Value};

/// Each such index of a constant `getelementptr` deepens the expression without nesting its text.
const MOST_SYMBOLIC_INDICES: usize = 4;

/// A `getelementptr` whose terms have gone to the operand pool.
pub(super) struct Gep {
    pub ty: Type,
    pub offset: i32,
}

impl Parser<'_, '_> {
    pub(super) fn typed_constant(&mut self) -> Result<Operand> {
        let ty = self.ty()?;
        self.constant(ty)
    }

    pub(super) fn global_reference(&mut self) -> Result<GlobalId> {
        let start = self.text;
        let name = self.text.symbol(b'@')?;
        self.module.source.globals.get(&*name).copied().ok_or_else(|| start.error(format!("`@{name}` is not defined")))
    }

    #[inline]
    pub(super) fn constant(&mut self, ty: Type) -> Result<Operand> {
        match self.text.peek() {
            b'0'..=b'9' | b'-' if ty.is_int() => self.integer(ty),
            b'@' if ty == Type::PTR => Ok(Operand { ty, value: Value::Global(self.global_reference()?, 0) }),
            _ => self.rarer_constant(ty),
        }
    }

    fn rarer_constant(&mut self, ty: Type) -> Result<Operand> {
        if ty.is_float() && matches!(self.text.rest(), [b'0'..=b'9' | b'-' | b'+', ..] | [b'f', b'0', ..]) {
            return self.float(ty);
        }
        if matches!(self.text.peek(), b'[' | b'{' | b'<') {
            let mut members = Vec::new();
            self.members(ty, |parser, ty, _| parser.constant(ty).map(|member| members.push(member)))?;
            return Ok(self.pooled(ty, Constant::Aggregate(members.into())));
        }
        if let Some(bytes) = self.byte_string(ty)? {
            let members = bytes.iter().map(|&byte| Operand::bits(Type::I8, byte.into())).collect();
            return Ok(self.pooled(ty, Constant::Aggregate(members)));
        }
        let start = self.text;
        let constant = match self.text.word() {
            "null" => Operand::zero(Type::PTR),
            "true" => Operand::bits(Type::I1, 1),
            "false" => Operand::bits(Type::I1, 0),
            "none" => Operand::zero(Type::TOKEN),
            "undef" | "poison" if ty.is_sized() => Operand { ty, value: Value::Undef },
            "zeroinitializer" if ty.is_sized() => Operand::zero(ty),
            "dso_local_equivalent" | "no_cfi" => self.nested(|parser| parser.constant(Type::PTR))?,
            "splat" => {
                let lane = self.parenthesised(Self::typed_constant)?;
                if self.module.types.vector(ty).is_none_or(|(element, _)| element != lane.ty) {
                    return Err(start.error("a splat must be a vector of its operand's type"));
                }
                self.pooled(ty, Constant::Splat(lane))
            }
            "blockaddress" => {
                let label = self.parenthesised(Self::function_and_label)?;
                let id = self.module.source.block_addresses.get(&label);
                let id = id.ok_or_else(|| start.error("a block address needs a function with a body"))?;
                self.pooled(Type::PTR, Constant::BlockAddress(*id))
            }
            "getelementptr" => self.constant_gep(start.pos())?,
            "icmp" => self.constant_comparison(start.pos())?,
            "select" => self.constant_selection(start.pos())?,
            word if ty.is_int() && (word.starts_with("u0x") || word.starts_with("s0x")) => {
                self.hexadecimal(ty, word).ok_or_else(|| start.expected("hexadecimal digits"))?
            }
            word => {
                if let Some(op) = cast_op(word) {
                    self.constant_cast(op, start.pos())?
                } else if let Some(op) = BinaryOp::from_keyword(word) {
                    self.constant_binary(op, start.pos())?
                } else {
                    return Err(start.expected(&format!("a value of type `{}`", self.module.types.name(ty))));
                }
            }
        };
        if constant.ty == ty { Ok(constant) } else { Err(self.mismatch(start.pos(), ty, constant.ty)) }
    }

    pub(super) fn pooled(&mut self, ty: Type, constant: Constant) -> Operand {
        Operand { ty, value: Value::Constant(self.body.constants.add(constant)) }
    }

    /// Reads the brackets and member types of an aggregate of type `ty`. `member` gets each type and byte offset, and
    /// reads the value.
    pub(super) fn members(
        &mut self,
        ty: Type,
        mut member: impl FnMut(&mut Self, Type, u32) -> Result<()>,
    ) -> Result<()> {
        let (start, types) = (self.text, &self.module.types);
        let (open, close, packed) = match types.compound(ty) {
            Some(Compound::Array { .. }) => (b'[', b']', false),
            Some(Compound::Vector { .. }) => (b'<', b'>', false),
            Some(Compound::Struct { packed, .. }) => (b'{', b'}', *packed),
            None => return Err(start.expected(&format!("a value of type `{}`", types.name(ty)))),
        };
        let miscounted = || start.error(format!("`{}` has {} members", types.name(ty), types.member_count(ty)));
        if packed {
            self.text.expect(b'<')?;
        }
        self.text.expect(open)?;
        let mut count = 0;
        self.nested(|parser| {
            parser.list(close, |parser| {
                let (expected, offset) = types.member(ty, count).ok_or_else(miscounted)?;
                count += 1;
                let (pos, found) = (parser.text.pos(), parser.ty()?);
                if found == expected {
                    member(parser, found, offset)
                } else {
                    Err(parser.mismatch(pos, expected, found))
                }
            })
        })?;
        if packed {
            self.text.expect(b'>')?;
        }
        if count == types.member_count(ty) { Ok(()) } else { Err(miscounted()) }
    }

    /// Reads the flags after an operator.
    #[inline]
    pub(super) fn flags(&mut self) -> InstFlags {
        use InstFlags as F;
        let mut flags = F::NONE;
        // The test of the first bytes keeps the commonest types from being looked up as flags.
        while !matches!(self.text.rest(), [b'i', b'0'..=b'9', ..] | [b'p' | b'%' | b'[', ..]) {
            if let Some(flag) = self.text.keyword(F::from_keyword) {
                flags |= flag;
            } else if self.text.eat_word("fast") {
                flags |= F::NNAN | F::NINF | F::NSZ | F::ARCP | F::CONTRACT | F::AFN | F::REASSOC;
            } else {
                break;
            }
        }
        flags
    }

    fn constant_cast(&mut self, op: CastOp, pos: SourcePos) -> Result<Operand> {
        let (from, ty) = self.parenthesised(|parser| {
            let from = parser.typed_constant()?;
            parser.text.expect_word("to")?;
            Ok((from, parser.ty()?))
        })?;
        ir::verify_cast(&self.module.types, op, from.ty, ty).map_err(|error| error.or_at(pos))?;
        Ok(self.fold_cast(op, from, ty))
    }

    pub(super) fn fold_cast(&mut self, op: CastOp, from: Operand, ty: Type) -> Operand {
        let keeps_bits =
            matches!(op, CastOp::Bitcast | CastOp::PtrToInt | CastOp::IntToPtr | CastOp::Trunc | CastOp::ZExt);
        match from.value {
            _ if from.ty == ty => from,
            Value::Bits(bits) if keeps_bits && (1..=u64::BITS).contains(&ty.bits()) => Operand::bits(ty, bits),
            Value::Global(..) if keeps_bits && (ty == Type::PTR || ty == Type::I32) => Operand { ty, ..from },
            _ => self.pooled(ty, Constant::Cast(op, from)),
        }
    }

    /// Reads `N` typed constants in parentheses.
    pub(super) fn constant_arguments<const N: usize>(&mut self) -> Result<[Operand; N]> {
        self.parenthesised(|parser| {
            let mut arguments = [Operand::zero(Type::VOID); N];
            for (index, argument) in arguments.iter_mut().enumerate() {
                if index > 0 {
                    parser.text.expect(b',')?;
                }
                *argument = parser.typed_constant()?;
            }
            Ok(arguments)
        })
    }

    fn constant_binary(&mut self, op: BinaryOp, pos: SourcePos) -> Result<Operand> {
        self.flags();
        let [left, right] = self.constant_arguments()?;
        ir::verify_binary(&self.module.types, op, left.ty, right.ty).map_err(|error| error.or_at(pos))?;
        Ok(self.fold_binary(op, left, right))
    }

    pub(super) fn fold_binary(&mut self, op: BinaryOp, left: Operand, right: Operand) -> Operand {
        let addend = match op {
            BinaryOp::Add => right.as_unsigned(),
            BinaryOp::Sub => right.as_unsigned().map(u64::wrapping_neg),
            _ => None,
        };
        match (left.value, addend) {
            (_, Some(0)) => left,
            (Value::Bits(bits), Some(addend)) => Operand::bits(left.ty, bits.wrapping_add(addend)),
            (Value::Global(global, offset), Some(addend)) => {
                Operand { value: Value::Global(global, offset.wrapping_add(addend as i32)), ..left }
            }
            _ => self.pooled(left.ty, Constant::Binary(op, left, right)),
        }
    }

    fn constant_gep(&mut self, pos: SourcePos) -> Result<Operand> {
        self.flags();
        if self.text.eat_word("inrange") {
            self.text.skip_group(b'(', b')')?;
        }
        let start = self.body.operand_pool.len();
        let gep = self.parenthesised(|parser| {
            parser.gep(|parser| {
                parser.text.eat_word("inrange");
                parser.typed_constant()
            })
        })?;
        let operands = self.body.operand_pool.split_off(start);
        if gep.ty != Type::PTR || operands[0].ty != Type::PTR {
            return Err(Error::at(pos, "a constant `getelementptr` needs one pointer, and no vector"));
        }
        if operands.len() > 1 + 2 * MOST_SYMBOLIC_INDICES {
            return Err(Error::at(pos, format!("more than {MOST_SYMBOLIC_INDICES} indices are expressions")));
        }
        let mut address = self.fold_binary(BinaryOp::Add, operands[0], Operand::bits(Type::I32, gep.offset as u64));
        for &[mut index, scale] in operands[1..].as_chunks().0 {
            if index.ty != Type::I32 {
                let op = if index.ty.bits() < Type::POINTER_BITS { CastOp::SExt } else { CastOp::Trunc };
                index = self.pooled(Type::I32, Constant::Cast(op, index));
            }
            if scale.as_unsigned() != Some(1) {
                index = self.fold_binary(BinaryOp::Mul, index, scale);
            }
            address = self.fold_binary(BinaryOp::Add, address, index);
        }
        Ok(address)
    }

    /// Reads the type and the operands of a `getelementptr`, and pushes those of [`ir::Op::Gep`] on the operand pool.
    #[inline]
    pub(super) fn gep(&mut self, operand: impl Fn(&mut Self) -> Result<Operand>) -> Result<Gep> {
        let types = &self.module.types;
        let source = self.sized_type()?;
        self.text.expect(b',')?;
        let base = operand(self)?;
        self.body.operand_pool.push(base);
        let mut gep = Gep { ty: base.ty, offset: 0 };
        let mut outer = None;
        while self.text.eat_operand_comma() {
            let start = self.text;
            let index = operand(self)?;
            if !types.lane(index.ty).is_int() {
                return Err(start.expected("an integer index"));
            }
            if index.ty.is_compound() {
                gep.ty = types.with_lane(index.ty, Type::PTR)?;
            }
            let inner = match outer.map(|outer| (outer, types.compound(outer))) {
                None => source,
                Some((_, Some(Compound::Array { element, .. } | Compound::Vector { element, .. }))) => *element,
                Some((parent, _)) => {
                    let field = self.body.member(types, index, 0).unwrap_or(index).as_unsigned();
                    let field = field.and_then(|field| types.member(parent, field.try_into().ok()?));
                    let (ty, offset) =
                        field.ok_or_else(|| start.error(format!("`{}` has no such field", types.name(parent))))?;
                    gep.offset = gep.offset.wrapping_add(offset as i32);
                    outer = Some(ty);
                    continue;
                }
            };
            let scale = types.size(inner);
            match index.as_signed() {
                Some(index) => gep.offset = gep.offset.wrapping_add((index as i32).wrapping_mul(scale as i32)),
                None if scale == 0 || index.value == Value::Zero => {}
                None => self.body.operand_pool.extend([index, Operand::bits(Type::I32, scale.into())]),
            }
            outer = Some(inner);
        }
        Ok(gep)
    }
}

pub(super) fn cast_op(word: &str) -> Option<CastOp> {
    CastOp::from_keyword(word).or((word == "ptrtoaddr").then_some(CastOp::PtrToInt))
}
