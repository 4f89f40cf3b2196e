//! From each instruction to the code that translates it. Instructions on whole words take a short way.

use super::{Builder, Parts, Typed, WORD_BITS};
use crate::error::Result;
use crate::ir::{self, BinaryOp, Inst, InstFlags, InstId, IntPredicate, Op, Operand, Type};
use crate::lir::{Detail, IntTest, Value, op};

fn int_test(predicate: IntPredicate) -> IntTest {
    match predicate {
        IntPredicate::Eq => IntTest::Eq,
        IntPredicate::Ne => IntTest::Ne,
        IntPredicate::Ugt => IntTest::Ugt,
        IntPredicate::Uge => IntTest::Uge,
        IntPredicate::Ult => IntTest::Ult,
        IntPredicate::Ule => IntTest::Ule,
        IntPredicate::Sgt => IntTest::Sgt,
        IntPredicate::Sge => IntTest::Sge,
        IntPredicate::Slt => IntTest::Slt,
        IntPredicate::Sle => IntTest::Sle,
    }
}

#[inline]
fn is_word(ty: Type) -> bool {
    ty == Type::I32 || ty == Type::PTR
}

impl Builder<'_> {
    pub(super) fn instruction(&self, id: InstId) -> Result<()> {
        let inst = &self.body.insts[id];
        let operands = self.body.operands(inst);
        if let Some(word) = self.word_instruction(inst, operands) {
            self.define(self.body.result(id), &[word]);
        } else if let Some(parts) = self.general_instruction(inst, operands)? {
            self.define(self.body.result(id), &parts);
            if let Op::Invoke(_) | Op::CallBr(_) = inst.op {
                self.jump(self.edge_to(self.body.targets(inst)[0], 0));
            }
        }
        Ok(())
    }

    /// Translates `inst` if it is one of the common instructions on words.
    #[inline]
    fn word_instruction(&self, inst: &Inst, operands: &[Operand]) -> Option<Value> {
        let word = |index: usize| self.word(operands[index]);
        Some(match inst.op {
            Op::Gep { offset } if inst.ty == Type::PTR => {
                let indices = operands[1..].as_chunks().0.iter();
                let indices = indices.map(|&[index, scale]| (self.index(index), self.word(scale)));
                self.element_address(word(0), indices, offset)
            }
            Op::Load { align, ordering: None } if is_word(inst.ty) => {
                self.load_bytes(self.accessed_address(operands[0]), super::WORD_BYTES, self.access(inst, align))
            }
            Op::Store { align, ordering: None } if is_word(operands[0].ty) && operands[0].value != ir::Value::Undef => {
                let value = word(0);
                self.store_bytes(
                    value,
                    self.accessed_address(operands[1]),
                    super::WORD_BYTES,
                    self.access(inst, align),
                );
                value
            }
            Op::ICmp(predicate) if is_word(operands[0].ty) => self.icmp(int_test(predicate), word(0), word(1)),
            Op::Select if is_word(inst.ty) => self.select(word(0), word(1), word(2)),
            Op::Binary(operator) if inst.ty == Type::I32 => {
                let (op, may_wrap) = match operator {
                    BinaryOp::Add => (op::ADD, true),
                    BinaryOp::Sub => (op::SUB, true),
                    BinaryOp::Mul if self.machine.is_legal(op::MUL) => (op::MUL, true),
                    BinaryOp::Shl => (op::SHL, true),
                    BinaryOp::And => (op::AND, false),
                    // As a sum, it can be part of an address or a counter.
                    BinaryOp::Or if inst.flags.contains(InstFlags::DISJOINT) && operands[1].as_unsigned().is_some() => {
                        (op::ADD, false)
                    }
                    BinaryOp::Or => (op::OR, false),
                    BinaryOp::Xor => (op::XOR, false),
                    BinaryOp::LShr => (op::LSHR, false),
                    BinaryOp::AShr => (op::ASHR, false),
                    _ => return None,
                };
                let (signed, unsigned) = (inst.flags.contains(InstFlags::NSW), inst.flags.contains(InstFlags::NUW));
                if may_wrap && (signed || unsigned) {
                    self.emit_with(op, 0, &[word(0), word(1)], Detail::NoWrap { signed, unsigned })
                } else {
                    self.binary(op, word(0), word(1))
                }
            }
            _ => return None,
        })
    }

    /// Translates any instruction, and gives the parts of its result unless it has none or has them already.
    fn general_instruction(&self, inst: &Inst, operands: &[Operand]) -> Result<Option<Parts>> {
        let typed = |index: usize| self.typed(operands[index]);
        let value = match inst.op {
            Op::Binary(operator) if inst.ty.is_scalar() => self.arithmetic(operator, inst.flags, &typed(0), &typed(1)),
            Op::Binary(operator) => self.lanewise(inst.ty, &[typed(0), typed(1)], |_, lanes| {
                self.arithmetic(operator, inst.flags, &lanes[0], &lanes[1]).parts
            }),
            Op::FNeg => self.lanewise(inst.ty, &[typed(0)], |_, lanes| self.float_negate(&lanes[0]).parts),
            Op::Cast(operator) => self.cast(operator, &typed(0), inst.ty),
            Op::ICmp(predicate) => self.lanewise(inst.ty, &[typed(0), typed(1)], |_, lanes| {
                [self.int_compare(int_test(predicate), &lanes[0], &lanes[1])].into()
            }),
            Op::FCmp(predicate) => self.lanewise(inst.ty, &[typed(0), typed(1)], |_, lanes| {
                [self.float_compare(predicate, &lanes[0], &lanes[1])].into()
            }),
            Op::Select if inst.ty == Type::I1 => Typed::single(Type::I1, self.boolean_select(operands)),
            Op::Select if operands[0].ty == Type::I1 => self.choose(self.word(operands[0]), &typed(1), &typed(2)),
            Op::Select => self.lanewise(inst.ty, &[typed(0), typed(1), typed(2)], |_, lanes| {
                self.choose(lanes[0].parts[0], &lanes[1], &lanes[2]).parts
            }),
            Op::Freeze => typed(0),
            Op::Gep { offset } => {
                let operands: Vec<Typed> = operands.iter().map(|&operand| self.typed(operand)).collect();
                self.lanewise(inst.ty, &operands, |_, lanes| {
                    let indices = lanes[1..].as_chunks().0.iter();
                    let indices =
                        indices.map(|[index, scale]| (self.resize(index, Type::I32, true).top(), scale.top()));
                    [self.element_address(lanes[0].top(), indices, offset)].into()
                })
            }
            Op::Alloca { element, align } => Typed::pointer(self.alloca(element, align, operands[0])?),
            Op::Load { align, ordering: None } => self.load_instruction(inst, operands[0], align),
            Op::Store { align, ordering: None } => {
                let access = self.access(inst, align);
                if operands[0].value != ir::Value::Undef || access.volatile {
                    self.store(&typed(0), self.accessed_address(operands[1]), access);
                }
                return Ok(None);
            }
            Op::Load { .. } | Op::Store { .. } | Op::AtomicRmw { .. } | Op::CmpXchg { .. } => {
                return self.target.atomic(self, inst).map(Some);
            }
            Op::Fence(ordering) => {
                self.target.fence(self, ordering, inst.flags.contains(InstFlags::SINGLE_THREAD));
                return Ok(None);
            }
            Op::ExtractElement => self.extract_element(&typed(0), self.word(operands[1])),
            Op::InsertElement => self.insert_element(typed(0), &typed(1), self.word(operands[2])),
            Op::ShuffleVector => self.shuffle(inst.ty, &typed(0), &typed(1), operands[2]),
            Op::ExtractValue => {
                Typed { ty: inst.ty, parts: typed(0).parts[self.member_parts(operands[0].ty, &operands[1..])].into() }
            }
            Op::InsertValue => {
                let mut aggregate = typed(0);
                aggregate.parts[self.member_parts(inst.ty, &operands[2..])].copy_from_slice(&typed(1).parts);
                aggregate
            }
            Op::VaArg => self.va_arg(inst.ty, self.word(operands[0])),
            Op::LandingPad { .. } => return self.landing_pad_result(inst.ty).map(Some),
            Op::Call(call) | Op::Invoke(call) | Op::CallBr(call) => {
                return self.call_instruction(inst, &self.body.calls[call]).map(Some);
            }
            Op::Phi | Op::Unreachable => return Ok(None),
            Op::Ret => return self.return_instruction(operands.first().copied()).map(|()| None),
            Op::Resume => return self.resume(&typed(0)).map(|()| None),
            Op::Jump | Op::Branch | Op::Switch | Op::IndirectBr => {
                self.transfer(inst, operands);
                return Ok(None);
            }
        };
        Ok(Some(value.parts))
    }

    /// A binary operator on scalars.
    pub(super) fn arithmetic(&self, operator: BinaryOp, flags: InstFlags, a: &Typed, b: &Typed) -> Typed {
        match operator {
            BinaryOp::Add => self.int_add(a, b),
            BinaryOp::Sub => self.int_sub(a, b),
            BinaryOp::Mul => self.int_mul(a, b),
            BinaryOp::UDiv | BinaryOp::SDiv | BinaryOp::URem | BinaryOp::SRem => self.int_divide(operator, flags, a, b),
            BinaryOp::And => self.int_logic(op::AND, a, b),
            BinaryOp::Or => self.int_logic(op::OR, a, b),
            BinaryOp::Xor => self.int_logic(op::XOR, a, b),
            BinaryOp::Shl => self.int_shift(op::SHL, a, b.parts[0]),
            BinaryOp::LShr => self.int_shift(op::LSHR, a, b.parts[0]),
            BinaryOp::AShr => self.int_shift(op::ASHR, a, b.parts[0]),
            BinaryOp::FAdd | BinaryOp::FSub | BinaryOp::FMul | BinaryOp::FDiv | BinaryOp::FRem => {
                self.float_arithmetic(operator, a, b)
            }
        }
    }

    /// No value here is poison, so LLVM's short-circuit forms are plain logic.
    fn boolean_select(&self, operands: &[Operand]) -> Value {
        let [condition, a, b] = [0, 1, 2].map(|index| self.word(operands[index]));
        match (self.known(a), self.known(b)) {
            (Some(1), _) => self.or(condition, b),
            (_, Some(0)) => self.and(condition, a),
            _ => self.select(condition, a, b),
        }
    }

    #[inline]
    fn index(&self, index: Operand) -> Value {
        self.sign_extend(self.word(index), index.ty.bits().min(WORD_BITS))
    }

    #[inline]
    fn element_address(&self, base: Value, indices: impl Iterator<Item = (Value, Value)>, offset: i32) -> Value {
        let address = indices.fold(base, |address, (index, scale)| self.add(address, self.mul(index, scale)));
        if offset == 0 { address } else { self.add(address, offset as u32) }
    }
}
