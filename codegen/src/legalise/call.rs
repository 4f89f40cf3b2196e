//! Calls and returns: putting values where the target's calling convention says.
//!
//! All of a call's arguments are computed before the first is stored, so that no call for one overwrites another.

use smallvec::SmallVec;

use super::sibling::LastCall;
use super::{Builder, Location, Parts, ResultRegisters, Signature, Typed, WORD_BITS, WORD_BYTES};
use crate::error::Result;
use crate::ir::{
    self, Call, Callee, CallingConvention, FunctionFlags, Inst, Intrinsic, Operand, ParamAttributes, ParamFlags,
    TailKind, Type,
};
use crate::lir::{Detail, Value, op};
use crate::mir::{Access, Exit, PhysReg, RegSet, Site, SiteKind, SiteOperand, Symbol};
use crate::tables::ValueType;

/// What a call goes to.
#[derive(Clone, Copy, Debug)]
pub enum Destination {
    /// A function by name.
    Symbol(Symbol),
    /// A function by address.
    Address(Value),
}

/// An argument of a call.
#[derive(Clone, Debug)]
pub struct Argument {
    /// Its value.
    pub value: Typed,
    /// Its attributes.
    pub attributes: ParamAttributes,
    /// Any value will do.
    pub undefined: bool,
}

impl Argument {
    /// An argument without attributes.
    pub fn plain(value: Typed) -> Self {
        Argument { value, attributes: ParamAttributes::default(), undefined: false }
    }
}

/// A call to make.
#[derive(Clone, Copy, Debug)]
pub struct CallSite<'a> {
    /// The callee.
    pub destination: Destination,
    /// One that the target has accepted.
    pub convention: CallingConvention,
    /// The arguments.
    pub args: &'a [Argument],
    /// How many of `args` the callee's type names, if it is variadic.
    pub variadic_after: Option<usize>,
    /// The type of the result.
    pub result: Type,
    /// The attributes of the result.
    pub result_flags: ParamFlags,
    /// Whether it may or must become a sibling call.
    pub tail: Option<TailKind>,
    /// Whether it can come back.
    pub returns: bool,
    /// The landing pad of an `invoke`.
    pub unwinds_to: Option<ir::BlockId>,
}

impl<'a> CallSite<'a> {
    /// An ordinary call with the default convention.
    pub fn new(destination: Destination, args: &'a [Argument], result: Type) -> Self {
        CallSite {
            destination,
            convention: CallingConvention::C,
            args,
            variadic_after: None,
            result,
            result_flags: ParamFlags::NONE,
            tail: None,
            returns: true,
            unwinds_to: None,
        }
    }
}

pub(super) type SiteOperands = SmallVec<SiteOperand<Value>, 4>;

impl Builder<'_> {
    pub(super) fn call_instruction(&self, inst: &Inst, call: &Call) -> Result<Parts> {
        let destination = match call.callee {
            Callee::Asm(asm) => return self.target.inline_assembly(self, inst, call, &self.body.asms[asm]),
            Callee::Intrinsic(intrinsic, declaration) => return self.intrinsic(intrinsic, declaration, inst, call),
            Callee::Direct(callee) if !self.shares_address(callee) => Destination::Symbol(Symbol::Global(callee.0)),
            _ => Destination::Address(self.word(self.body.operands(inst)[self.body.args(inst).len()])),
        };
        self.target.check_convention(call.convention)?;
        if call.flags.contains(FunctionFlags::COLD) {
            self.mark_cold();
        }
        let returns_twice = call.flags.contains(FunctionFlags::RETURNS_TWICE);
        self.resources().returns_twice |= returns_twice;
        let required = call.tail == Some(TailKind::MustTail);
        if required {
            self.before_leaving()?;
        }
        let args = self.arguments(self.body.args(inst), self.body.arg_attributes(call));
        let site = CallSite {
            destination,
            convention: call.convention,
            args: &args,
            variadic_after: call.variadic.then_some(call.fixed_args as usize),
            result: inst.ty,
            result_flags: call.result.flags,
            tail: call.tail.filter(|_| !returns_twice),
            returns: required || !call.flags.contains(FunctionFlags::NORETURN),
            unwinds_to: self.body.targets(inst).get(1).copied(),
        };
        let result = self.target.call(self, call, &site)?;
        if required {
            self.require_sibling_call()?;
        }
        Ok(result.parts)
    }

    /// The arguments that these operands are.
    pub fn arguments(&self, operands: &[Operand], attributes: &[ParamAttributes]) -> SmallVec<Argument, 6> {
        let argument = |(&operand, &attributes): (&Operand, &ParamAttributes)| Argument {
            value: self.typed(operand),
            attributes,
            undefined: operand.value == ir::Value::Undef,
        };
        operands.iter().zip(attributes).map(argument).collect()
    }

    /// Whether the current block calls `callee` so often that a register should hold its address.
    fn shares_address(&self, callee: ir::GlobalId) -> bool {
        let Some(least) = self.settings.calls_to_share_address else { return false };
        let (block, frame) = (self.source.get().0, &mut *self.frame.borrow_mut());
        if frame.counted_block.replace(block) != Some(block) {
            let calls = self.body.block_insts(block).filter_map(|inst| self.body.insts[inst].op.call());
            frame.callees.clear();
            frame.callees.extend(calls.filter_map(|call| match self.body.calls[call].callee {
                Callee::Direct(callee) => Some(callee),
                _ => None,
            }));
            frame.callees.sort_unstable();
        }
        let first = frame.callees.partition_point(|&other| other < callee);
        frame.callees.get(first + least as usize - 1) == Some(&callee)
    }

    /// Makes a call, and gives its result.
    pub fn call(&self, site: &CallSite) -> Typed {
        self.call_through(site, |destination, site| match destination {
            Destination::Symbol(callee) => self.emit_site(op::CALL, self.symbol_id(callee, 0, 0).0, &[], site),
            Destination::Address(callee) => self.emit_site(op::CALL_INDIRECT, 0, &[callee], site),
        })
    }

    /// Places the arguments and takes the result of a call whose node `emit` makes.
    pub fn call_through(&self, site: &CallSite, emit: impl FnOnce(Destination, Site<Value>) -> Value) -> Typed {
        let required = site.tail == Some(TailKind::MustTail);
        let registers = self.target.assign_result(self, site.convention, site.variadic_after.is_some(), site.result);
        let result_place = registers.is_none().then(|| match self.frame.borrow().result_place.filter(|_| required) {
            Some(own) => Ok(own),
            None => Err(site.result),
        });
        let result_place = result_place.map(|place| place.unwrap_or_else(|ty| self.temporary(ty)));
        let hidden = result_place.map(|place| Argument::plain(Typed::pointer(place)));
        let args = || hidden.iter().chain(site.args);
        let params: SmallVec<_, 8> = args().map(|arg| (arg.value.ty, arg.attributes)).collect();
        let variadic_after = site.variadic_after.map(|fixed| fixed + hidden.iter().len());
        let assignment = self
            .target
            .assign_arguments(self, &Signature { convention: site.convention, params: &params, variadic_after });

        let destination = match site.destination {
            Destination::Symbol(callee) if !self.target.calls_directly(callee) => {
                Destination::Address(self.address(callee, 0))
            }
            destination => destination,
        };
        // A sibling call's arguments replace this function's own, from which they may come.
        let staged: Parts = args().filter(|_| required).filter_map(|arg| self.stage(arg)).collect();
        let mut staged = staged.into_iter();
        let stack = (assignment.stack_bytes > 0).then(|| self.outgoing_area());
        let mut operands = SiteOperands::new();
        for (index, arg) in args().enumerate() {
            let locations = assignment.of(index);
            match self.by_value(&arg.attributes) {
                Some((bytes, access)) => {
                    let source = staged.next().unwrap_or(arg.value.top());
                    self.pass_memory((source, access), bytes, locations, stack, &mut operands);
                }
                None => self.pass(arg, locations, stack, &mut operands),
            }
        }
        if required && site.variadic_after.is_some() {
            operands.extend(self.frame.borrow().unnamed.iter().map(|&(register, value)| self.passed(register, value)));
        }

        let kind = if site.returns { SiteKind::Call } else { SiteKind::NoReturnCall };
        let call = emit(destination, Site { kind, operands, clobbers: self.target.call_clobbers() });
        let (block, position) = (self.block.get(), self.out.borrow().blocks[self.block.get()].insts.len() - 1);
        if let Some(pad) = site.unwinds_to {
            self.invoke(pad);
        }
        let registers = registers.unwrap_or_default();
        let received = if registers.is_empty() { Parts::new() } else { self.receive(&registers) };
        let simple = result_place.is_none() && args().all(|arg| self.by_value(&arg.attributes).is_none());
        let may_leave = required || simple && site.returns && site.tail == Some(TailKind::Tail);
        let results = registers.iter().copied().zip(received.iter().copied()).collect();
        let last = LastCall { call, block, position, destination, stack, stack_bytes: assignment.stack_bytes, results };
        self.note_call(last, may_leave);
        match result_place {
            Some(place) => self.load(site.result, place, Access::aligned(self.types().align(site.result).bytes())),
            None => self.carried_value(&received, site.result, site.result_flags),
        }
    }

    /// The size and alignment of a `byval` argument.
    pub(super) fn by_value(&self, attributes: &ParamAttributes) -> Option<(u32, Access)> {
        let ty = attributes.pointee.filter(|_| attributes.flags.contains(ParamFlags::BYVAL))?;
        Some((self.types().size(ty), Access::aligned(attributes.align.unwrap_or(self.types().align(ty)).bytes())))
    }

    /// Copies a `byval` argument to a new slot.
    fn stage(&self, arg: &Argument) -> Option<Value> {
        let (bytes, access) = self.by_value(&arg.attributes)?;
        let copy = self.local(bytes, access.align());
        self.copy_memory(Intrinsic::Memcpy, (copy, access), (arg.value.top(), access), self.constant(bytes));
        Some(copy)
    }

    pub(super) fn stack_access(&self, offset: u32) -> Access {
        Access::aligned(self.settings.stack_align).at(offset)
    }

    pub(super) fn location_type(&self, location: Location) -> ValueType {
        match location {
            Location::Register(register) => self.machine.tables.register(register).ty,
            Location::Stack(_) => ValueType::I32,
        }
    }

    fn pass(&self, arg: &Argument, locations: &[Location], stack: Option<Value>, operands: &mut SiteOperands) {
        if arg.undefined
            && !arg.attributes.flags.contains(ParamFlags::ZEROEXT)
            && !arg.attributes.flags.contains(ParamFlags::SIGNEXT)
        {
            return;
        }
        if let (Some(stack), Some(&Location::Stack(offset))) = (stack, locations.first())
            && self.native_float(arg.value.ty).is_some()
        {
            return self.store(&arg.value, self.offset(stack, offset), self.stack_access(offset));
        }
        let carriers = self.carriers(&arg.value, arg.attributes.flags);
        let carriers = self.regroup(&carriers, locations.iter().map(|&location| self.location_type(location)));
        for (&location, carrier) in locations.iter().zip(carriers) {
            match (location, stack) {
                (Location::Register(register), _) => operands.push(self.passed(register, carrier)),
                (Location::Stack(offset), Some(stack)) => {
                    self.store_bytes(carrier, self.offset(stack, offset), WORD_BYTES, self.stack_access(offset));
                }
                (Location::Stack(_), None) => {}
            }
        }
    }

    fn pass_memory(
        &self,
        (source, access): (Value, Access),
        bytes: u32,
        locations: &[Location],
        stack: Option<Value>,
        operands: &mut SiteOperands,
    ) {
        let mut in_registers = bytes;
        if let (Some(stack), Some(&Location::Stack(offset))) = (stack, locations.last()) {
            in_registers = (locations.len() as u32 - 1) * WORD_BYTES;
            let from = (self.offset(source, in_registers), access.at(in_registers));
            let to = (self.offset(stack, offset), self.stack_access(offset));
            self.copy_memory(Intrinsic::Memcpy, to, from, self.constant(bytes - in_registers));
        }
        for (&location, word) in locations.iter().zip(self.load_words(source, in_registers, access)) {
            if let Location::Register(register) = location {
                operands.push(self.passed(register, word));
            }
        }
    }

    /// The parts of `value` as they travel: extended as `flags` ask, and with vectors packed.
    fn carriers(&self, value: &Typed, flags: ParamFlags) -> Parts {
        if value.ty.is_int() && flags.contains(ParamFlags::SIGNEXT) {
            return self.signed_words(value);
        }
        if value.ty.is_int()
            && value.ty.bits() < WORD_BITS
            && value.ty != Type::I1
            && !flags.contains(ParamFlags::ZEROEXT)
        {
            return [self.any_extend(value.top(), value.ty.bits())].into();
        }
        if value.ty.is_scalar() {
            return value.parts.clone();
        }
        let mut carriers = Parts::new();
        self.each_leaf_value(value, |leaf, _| match self.packing(leaf.ty) {
            Some(packing) => carriers.extend(self.pack(&leaf, packing.lane_bits, packing.words as usize)),
            None => carriers.extend(leaf.parts),
        });
        carriers
    }

    /// How calls pass `ty`, if it is a vector that they pass as one run of bits.
    pub fn packing(&self, ty: Type) -> Option<super::Packing> {
        self.types().vector(ty).and_then(|(lane, len)| self.target.vector_packing(lane, len))
    }

    /// Records that the opaque `word` is the extension of its lowest `bits` bits.
    pub fn promise_extension(&self, word: Value, bits: u32, signed: bool) {
        let (unused, inst) = ((WORD_BITS - bits) as u8, &mut self.out.borrow_mut().insts[word]);
        if inst.node.op == op::OPAQUE && unused > 0 {
            inst.detail = if signed {
                Detail::Extended { zeros: 0, signs: unused + 1 }
            } else {
                Detail::Extended { zeros: unused, signs: unused }
            };
        }
    }

    /// The value of type `ty` that has travelled in `carriers`.
    pub(super) fn carried_value(&self, carriers: &[Value], ty: Type, flags: ParamFlags) -> Typed {
        let (signed, unsigned) = (flags.contains(ParamFlags::SIGNEXT), flags.contains(ParamFlags::ZEROEXT));
        if let (&[word], true) = (carriers, ty.is_int() && (signed || unsigned)) {
            self.promise_extension(word, ty.bits(), signed);
            return Typed::single(ty, if signed { self.truncate(word, ty.bits()) } else { word });
        }
        let scalar = |ty: Type, parts: Parts| {
            if ty.bits().is_multiple_of(WORD_BITS) { Typed { ty, parts } } else { self.normalise(ty, parts) }
        };
        if ty.is_scalar() {
            return scalar(ty, self.regroup(carriers, self.part_types(ty)));
        }
        let mut wanted = SmallVec::<ValueType, 16>::new();
        self.each_leaf(ty, 0, &mut |leaf, _| match self.packing(leaf) {
            Some(packing) => wanted.extend(std::iter::repeat_n(ValueType::I32, packing.words as usize)),
            None => self.each_scalar(leaf, &mut |lane| wanted.extend(self.part_types(lane))),
        });
        let (mut rest, mut parts) = (self.regroup(carriers, wanted).into_iter(), Parts::new());
        self.each_leaf(ty, 0, &mut |leaf, _| match self.packing(leaf) {
            Some(packing) => {
                let words: Parts = rest.by_ref().take(packing.words as usize).collect();
                parts.extend(self.unpack(&words, leaf, packing.lane_bits).parts);
            }
            None => self.each_scalar(leaf, &mut |lane| {
                parts.extend(scalar(lane, rest.by_ref().take(self.part_count(lane)).collect()).parts);
            }),
        });
        Typed { ty, parts }
    }

    /// The registers of this function's result, unless it goes through memory.
    pub(super) fn result_registers(&self) -> Option<ResultRegisters> {
        self.target.assign_result(self, self.function.convention, self.function.variadic, self.function.result)
    }

    /// The registers in which this function gives back `result`, each with its value.
    pub(super) fn returned(&self, result: Option<Operand>) -> SmallVec<(PhysReg, Value), 4> {
        let Some(result) = result.filter(|result| result.value != ir::Value::Undef) else { return SmallVec::new() };
        let registers = self.result_registers().unwrap_or_default();
        let carriers = self.carriers(&self.typed(result), self.function.result_attributes.flags);
        let types = registers.iter().map(|&register| self.location_type(Location::Register(register)));
        registers.iter().copied().zip(self.regroup(&carriers, types)).collect()
    }

    pub(super) fn return_instruction(&self, result: Option<Operand>) -> Result<()> {
        if self.has_left() {
            return Ok(());
        }
        let place = self.frame.borrow().result_place;
        if let (Some(place), Some(result)) = (place, result) {
            self.store(&self.typed(result), place, Access::aligned(self.types().align(result.ty).bytes()));
        }
        self.before_leaving()?;
        let returned = self.returned(result.filter(|_| place.is_none()));
        self.consider_sibling_call(&returned);
        let operands = returned.into_iter().map(|(register, value)| self.passed(register, value)).collect();
        self.emit_site(op::RETURN, 0, &[], Site { kind: SiteKind::Leave, operands, clobbers: RegSet::EMPTY });
        self.end_block(Exit::End, []);
        Ok(())
    }
}
