//! The start of a function: its parameters, the parameters of its blocks, and calls for a profiler.

use smallvec::SmallVec;

use super::{Argument, Builder, CallSite, Destination, Location, Parts, Signature, Typed, WORD_BYTES};
use crate::entity::Entity;
use crate::error::{Error, Result};
use crate::ir::{FunctionFlags, Op, ParamAttributes, ParamFlags, Type, ValueId};
use crate::lir::Value;
use crate::mir::{Block, PhysReg, Place, SiteId, Symbol};

/// The site of the entry's `receive`.
const ENTRY_SITE: SiteId = SiteId(0);

/// The hooks that `instrument-function` attributes can name, and whether each takes the function and its caller.
const PROFILING_HOOKS: [(&str, bool); 7] = [
    ("mcount", false),
    (".mcount", false),
    ("_mcount", false),
    ("__mcount", false),
    ("__cyg_profile_func_enter_bare", false),
    ("__cyg_profile_func_enter", true),
    ("__cyg_profile_func_exit", true),
];
const ENTRY_ATTRIBUTES: [&str; 2] = ["instrument-function-entry-inlined", "instrument-function-entry"];
const EXIT_ATTRIBUTES: [&str; 2] = ["instrument-function-exit", "instrument-function-exit-inlined"];

impl Builder<'_> {
    pub(super) fn enter(&self) -> Result<()> {
        self.target.check_convention(self.function.convention)?;
        self.receive(&[]);
        self.take_parameters();
        for &block in &self.survey.order {
            for phi in self.body.block_insts(block).take_while(|&inst| matches!(self.body.insts[inst].op, Op::Phi)) {
                let mut params = Parts::new();
                self.each_scalar(self.body.insts[phi].ty, &mut |scalar| {
                    params.extend(self.part_types(scalar).map(|ty| self.block_param(Block(block.0), ty)));
                });
                self.define(self.body.result(phi), &params);
            }
        }
        if self.attributes().flags.contains(FunctionFlags::NAKED) {
            return Ok(());
        }
        self.profile(ENTRY_ATTRIBUTES)?;
        self.frame.borrow_mut().works_on_leaving =
            EXIT_ATTRIBUTES.iter().any(|key| self.attributes().get(key).is_some());
        self.place_stack_guard()
    }

    /// What comes before each return, and before each call that must be a jump.
    pub(super) fn before_leaving(&self) -> Result<()> {
        if !self.frame.borrow().works_on_leaving {
            return Ok(());
        }
        self.profile(EXIT_ATTRIBUTES)?;
        self.check_stack_guard()
    }

    /// What `register` held when the function was entered.
    pub fn entry_value(&self, register: PhysReg) -> Value {
        let place = Place::Fixed(register);
        let known = self.out.borrow().sites[ENTRY_SITE].operands.iter().find(|operand| operand.place == place).copied();
        let operand = known.unwrap_or_else(|| {
            let operand = self.received(register);
            self.out.borrow_mut().sites[ENTRY_SITE].operands.push(operand);
            operand
        });
        operand.value
    }

    /// The address that the function returns to.
    pub fn return_address(&self) -> Result<Value> {
        let register = self.settings.link_register.ok_or_else(|| Error::new("the return address cannot be read"))?;
        Ok(self.entry_value(register))
    }

    fn take_parameters(&self) {
        let function = self.function;
        let hidden = self.result_registers().is_none().then(|| (Type::PTR, ParamAttributes::default()));
        let named = function.params.iter().copied().zip(function.param_attributes.iter().copied());
        let params: SmallVec<_, 8> = hidden.into_iter().chain(named).collect();
        let variadic_after = function.variadic.then_some(params.len());
        let assignment = self
            .target
            .assign_arguments(self, &Signature { convention: function.convention, params: &params, variadic_after });
        self.frame.borrow_mut().incoming_bytes = assignment.stack_bytes;
        for (index, (ty, attributes)) in params.iter().enumerate() {
            let locations = assignment.of(index);
            match index.checked_sub(hidden.iter().len()).map(ValueId::new) {
                None => {
                    let place = self.take(*ty, attributes, locations).top();
                    self.frame.borrow_mut().result_place = Some(place);
                }
                Some(param) if self.survey.uses(param) > 0 => {
                    self.define(param, &self.take(*ty, attributes, locations).parts)
                }
                Some(_) => {}
            }
        }
        if function.variadic && self.survey.starts_va_list {
            self.home(&assignment.spare);
            self.frame.borrow_mut().first_unnamed =
                assignment.stack_bytes.wrapping_sub(assignment.spare.len() as u32 * WORD_BYTES);
        }
        if function.variadic && self.survey.has_musttail {
            let unnamed = assignment.spare.iter().map(|&register| (register, self.entry_value(register))).collect();
            self.frame.borrow_mut().unnamed = unnamed;
        }
    }

    fn take(&self, ty: Type, attributes: &ParamAttributes, locations: &[Location]) -> Typed {
        if let Some((bytes, access)) = self.by_value(attributes) {
            let register =
                |location: &Location| if let Location::Register(register) = *location { Some(register) } else { None };
            let registers: SmallVec<PhysReg, 4> = locations.iter().filter_map(register).collect();
            return Typed::pointer(match locations.last() {
                Some(&Location::Stack(offset)) if registers.is_empty() => self.incoming_area(offset),
                Some(Location::Stack(_)) => self.home(&registers),
                _ => {
                    let copy = self.local(bytes.next_multiple_of(WORD_BYTES), access.align().max(WORD_BYTES));
                    self.store_registers(&registers, copy);
                    copy
                }
            });
        }
        if let (Some(_), Some(&Location::Stack(offset))) = (self.native_float(ty), locations.first()) {
            return self.load(ty, self.incoming_area(offset), self.stack_access(offset));
        }
        let carrier = |&location: &Location| match location {
            Location::Register(register) => self.entry_value(register),
            Location::Stack(offset) => {
                let word = self.load_bytes(self.incoming_area(offset), WORD_BYTES, self.stack_access(offset));
                self.frame.borrow_mut().stack_words.push((word, offset));
                word
            }
        };
        let flags = if self.settings.trusts_callers { attributes.flags } else { ParamFlags::NONE };
        self.carried_value(&locations.iter().map(carrier).collect::<Parts>(), ty, flags)
    }

    fn store_registers(&self, registers: &[PhysReg], address: Value) {
        let words: Parts = registers.iter().map(|&register| self.entry_value(register)).collect();
        self.store_words(&words, address, words.len() as u32 * WORD_BYTES, self.stack_access(WORD_BYTES));
    }

    /// Stores argument registers directly below the stack arguments, and gives the address of the first.
    fn home(&self, registers: &[PhysReg]) -> Value {
        let bytes = registers.len() as u32 * WORD_BYTES;
        let start = self.incoming_area(bytes.wrapping_neg());
        self.store_registers(registers, start);
        let mut resources = self.resources();
        resources.home_bytes = resources.home_bytes.max(bytes);
        start
    }

    fn profile(&self, attributes: [&str; 2]) -> Result<()> {
        for name in attributes.into_iter().filter_map(|key| self.attributes().get(key)) {
            if name.is_empty() || self.target.profiling_call(self, name) {
                continue;
            }
            let symbol = name.trim_prefix('\u{1}');
            let hook = PROFILING_HOOKS.into_iter().find(|&(hook, _)| hook == symbol);
            let (hook, located) =
                hook.ok_or_else(|| Error::new(format!("`{symbol}` is no known profiling function")))?;
            let addresses = if located {
                vec![self.address(Symbol::Global(self.global.0), 0), self.return_address()?]
            } else {
                Vec::new()
            };
            let args: Vec<Argument> =
                addresses.into_iter().map(|address| Argument::plain(Typed::pointer(address))).collect();
            self.call(&CallSite::new(Destination::Symbol(Symbol::Runtime(hook)), &args, Type::VOID));
        }
        Ok(())
    }
}
