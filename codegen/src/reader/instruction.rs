//! Instructions other than calls. Only their syntax is read here; the verifier checks their types.

use super::Parser;
use super::constant::cast_op;
use super::scanner::Scanner;
use crate::error::{Result, SourcePos};
use crate::ir::{
    Align, BinaryOp, Compound, FloatPredicate, Inst, InstFlags, IntPredicate, Op, Operand, Ordering, RmwOp, Span, Type,
};

impl<'src> Parser<'_, 'src> {
    /// Reads from the opcode to the last attachment. A call that becomes a debug record gives `None`.
    #[inline]
    pub(super) fn instruction(&mut self, pos: SourcePos) -> Result<Option<Inst>> {
        let (first_operand, first_target) = (self.body.operand_pool.len(), self.locals.target_count());
        let mut flags = InstFlags::NONE;
        let operation = self.operation(&mut flags).map_err(|error| error.or_at(pos))?;
        let operands = Span::new(first_operand, self.body.operand_pool.len());
        let targets = Span::new(first_target, self.locals.target_count());
        let mut location = None;
        while self.text.eat(b',') {
            match self.attachment()? {
                ("dbg", id) => location = id,
                ("prof", Some(id)) if targets.start != targets.end => self.branch_weights(id, targets)?,
                _ => {}
            }
        }
        if let (None, Some(record)) = (operation, self.body.debug_records.last_mut()) {
            record.location = location;
        }
        Ok(operation.map(|(op, ty)| Inst { op, ty, flags, operands, targets, location, pos }))
    }

    #[inline]
    fn operation(&mut self, flags: &mut InstFlags) -> Result<Option<(Op, Type)>> {
        let (start, types) = (self.text, &self.module.types);
        let opcode = self.text.word();
        Ok(Some(match opcode {
            "load" => {
                let atomic = self.text.eat_word("atomic");
                *flags = self.flags();
                let ty = self.ty()?;
                self.next_operand()?;
                let ordering = if atomic { Some(self.ordering(flags)?) } else { None };
                (Op::Load { align: self.access_alignment(ty)?, ordering }, ty)
            }
            "store" => {
                let atomic = self.text.eat_word("atomic");
                *flags = self.flags();
                let ty = self.operand()?;
                self.next_operand()?;
                let ordering = if atomic { Some(self.ordering(flags)?) } else { None };
                (Op::Store { align: self.access_alignment(ty)?, ordering }, Type::VOID)
            }
            "getelementptr" => {
                *flags = self.flags();
                let gep = self.gep(Self::typed_value)?;
                (Op::Gep { offset: gep.offset }, gep.ty)
            }
            "br" if self.text.eat_word("label") => {
                self.target()?;
                (Op::Jump, Type::VOID)
            }
            "br" => {
                self.operand()?;
                self.next_label()?;
                self.next_label()?;
                (Op::Branch, Type::VOID)
            }
            "icmp" => {
                *flags = if self.text.eat_word("samesign") { InstFlags::SAMESIGN } else { InstFlags::NONE };
                let predicate = self.text.expect_keyword("a predicate", IntPredicate::from_keyword)?;
                (Op::ICmp(predicate), types.with_lane(self.operand_pair()?, Type::I1)?)
            }
            "call" | "tail" | "musttail" | "notail" | "invoke" | "callbr" => return self.call(opcode, flags),
            "phi" => {
                *flags = self.flags();
                (Op::Phi, self.phi_entries()?)
            }
            _ => {
                if let Some(op) = BinaryOp::from_keyword(opcode) {
                    *flags = self.flags();
                    (Op::Binary(op), self.operand_pair()?)
                } else if let Some(op) = cast_op(opcode) {
                    *flags = self.flags();
                    self.operand()?;
                    self.text.expect_word("to")?;
                    (Op::Cast(op), self.ty()?)
                } else {
                    self.rarer_operation(opcode, start, flags)?
                }
            }
        }))
    }

    fn rarer_operation(&mut self, opcode: &str, start: Scanner, flags: &mut InstFlags) -> Result<(Op, Type)> {
        let types = &self.module.types;
        if opcode == "unreachable" {
            return Ok((Op::Unreachable, Type::VOID));
        }
        *flags = self.flags();
        Ok(match opcode {
            "select" => {
                self.operand()?;
                self.next_operand()?;
                (Op::Select, self.next_operand()?)
            }
            "ret" => {
                let ty = self.ty()?;
                if ty != Type::VOID {
                    self.operand_of(ty)?;
                }
                (Op::Ret, Type::VOID)
            }
            "alloca" => (self.alloca()?, Type::PTR),
            "switch" => {
                self.operand()?;
                self.next_label()?;
                self.text.expect(b'[')?;
                while !self.text.eat(b']') {
                    self.operand()?;
                    self.next_label()?;
                }
                (Op::Switch, Type::VOID)
            }
            "fcmp" => {
                let predicate = self.text.expect_keyword("a predicate", FloatPredicate::from_keyword)?;
                (Op::FCmp(predicate), types.with_lane(self.operand_pair()?, Type::I1)?)
            }
            "fneg" => (Op::FNeg, self.operand()?),
            "freeze" => (Op::Freeze, self.operand()?),
            "extractvalue" => {
                let aggregate = self.operand()?;
                (Op::ExtractValue, self.member_indices(aggregate)?)
            }
            "insertvalue" => {
                let aggregate = self.operand()?;
                self.next_operand()?;
                self.member_indices(aggregate)?;
                (Op::InsertValue, aggregate)
            }
            "extractelement" => {
                let vector = self.operand()?;
                self.next_operand()?;
                (Op::ExtractElement, types.lane(vector))
            }
            "insertelement" => {
                let vector = self.operand()?;
                self.next_operand()?;
                self.next_operand()?;
                (Op::InsertElement, vector)
            }
            "shufflevector" => {
                let vector = self.operand()?;
                self.next_operand()?;
                (Op::ShuffleVector, types.with_lane(self.next_operand()?, types.lane(vector))?)
            }
            "va_arg" => {
                self.operand()?;
                self.text.expect(b',')?;
                (Op::VaArg, self.ty()?)
            }
            "atomicrmw" => {
                let op = self.text.expect_keyword("an atomic operation", RmwOp::from_keyword)?;
                self.operand()?;
                let (ty, ordering) = (self.next_operand()?, self.ordering(flags)?);
                (Op::AtomicRmw { op, ordering, align: self.atomic_alignment(ty)? }, ty)
            }
            "cmpxchg" => {
                self.operand()?;
                self.next_operand()?;
                let (ty, success, failure) = (self.next_operand()?, self.ordering(flags)?, self.ordering(flags)?);
                let pair = types.intern(Compound::Struct { fields: [ty, Type::I1].into(), packed: false })?;
                (Op::CmpXchg { success, failure, align: self.atomic_alignment(ty)? }, pair)
            }
            "fence" => (Op::Fence(self.ordering(flags)?), Type::VOID),
            "indirectbr" => {
                self.operand()?;
                self.text.expect(b',')?;
                self.text.expect(b'[')?;
                self.list(b']', Self::label)?;
                (Op::IndirectBr, Type::VOID)
            }
            "landingpad" => {
                let (ty, cleanup) = (self.ty()?, self.text.eat_word("cleanup"));
                while self.text.eat_word("catch") || self.text.eat_word("filter") {
                    let clause = self.typed_constant()?;
                    self.body.operand_pool.push(clause);
                }
                (Op::LandingPad { cleanup }, ty)
            }
            "resume" => {
                self.operand()?;
                (Op::Resume, Type::VOID)
            }
            _ if start.peek() == b'}' || self.text.peek() == b':' => {
                return Err(start.error("the block before this has no terminator"));
            }
            _ => return Err(start.expected("a supported instruction")),
        })
    }

    #[inline]
    fn next_operand(&mut self) -> Result<Type> {
        self.text.expect(b',')?;
        self.operand()
    }

    fn next_label(&mut self) -> Result<()> {
        self.text.expect(b',')?;
        self.label()
    }

    /// Reads two operands that share one type.
    fn operand_pair(&mut self) -> Result<Type> {
        let ty = self.operand()?;
        self.text.expect(b',')?;
        self.operand_of(ty)?;
        Ok(ty)
    }

    fn phi_entries(&mut self) -> Result<Type> {
        let ty = self.ty()?;
        let mut more = self.text.peek() == b'[';
        while more {
            self.text.expect(b'[')?;
            self.operand_of(ty)?;
            self.text.expect(b',')?;
            self.target()?;
            self.text.expect(b']')?;
            more = self.text.eat_operand_comma();
        }
        Ok(ty)
    }

    /// Reads the indices of `extractvalue` or `insertvalue`, and gives the type that they reach.
    fn member_indices(&mut self, mut ty: Type) -> Result<Type> {
        let types = &self.module.types;
        while self.text.eat_operand_comma() {
            let (start, index) = (self.text, self.text.number()?);
            let missing = || start.error(format!("`{}` has no member {index}", types.name(ty)));
            ty = types.member(ty, index).ok_or_else(missing)?.0;
            self.body.operand_pool.push(Operand::bits(Type::I32, index.into()));
        }
        Ok(ty)
    }

    fn alloca(&mut self) -> Result<Op> {
        let element = self.sized_type()?;
        let (mut count, mut align) = (Operand::bits(Type::I32, 1), self.module.types.align(element));
        while self.text.eat_operand_comma() {
            if self.text.eat_word("align") {
                align = self.alignment()?;
            } else if self.text.peek_word() == "addrspace" {
                self.address_space()?;
            } else {
                count = self.typed_value()?;
            }
        }
        self.body.operand_pool.push(count);
        Ok(Op::Alloca { element, align })
    }

    #[inline]
    fn written_alignment(&mut self) -> Result<Option<Align>> {
        if !self.text.eat_operand_comma() {
            return Ok(None);
        }
        self.text.expect_word("align")?;
        self.alignment().map(Some)
    }

    #[inline]
    fn access_alignment(&mut self, ty: Type) -> Result<Align> {
        Ok(self.written_alignment()?.unwrap_or_else(|| self.module.types.align(ty)))
    }

    /// LangRef: without `align`, a read-modify-write is aligned to its size.
    fn atomic_alignment(&mut self, ty: Type) -> Result<Align> {
        Ok(self.written_alignment()?.or(Align::new(self.module.types.store_size(ty).into())).unwrap_or(Align::ONE))
    }

    fn ordering(&mut self, flags: &mut InstFlags) -> Result<Ordering> {
        if self.text.eat_word("syncscope") && self.parenthesised(|parser| parser.text.string())? == "singlethread" {
            *flags |= InstFlags::SINGLE_THREAD;
        }
        self.text.expect_keyword("an ordering", Ordering::from_keyword)
    }
}
