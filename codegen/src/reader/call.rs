//! `call`, `invoke` and `callbr`.

use super::Parser;
use crate::error::Result;
use crate::ir::{
    AttributeSet, Call, Callee, DebugRecordKind, GlobalId, InlineAsm, InstFlags, Intrinsic, Op, Operand, Span,
    TailKind, Type, Value,
};

impl Parser<'_, '_> {
    /// Reads what follows `opcode`. A call that becomes a debug record gives `None`.
    pub(super) fn call(&mut self, opcode: &str, flags: &mut InstFlags) -> Result<Option<(Op, Type)>> {
        let tail = TailKind::from_keyword(opcode);
        if tail.is_some() {
            self.text.expect_word("call")?;
        }
        *flags = self.flags();
        let convention = self.calling_convention()?;
        let result = self.param_attributes()?;
        self.address_space()?;
        let (ty, signature) = self.type_or_signature()?;
        let start = self.text;
        let (callee, address) = self.callee()?;
        let mut written = AttributeSet::default();
        if let Some(kind) = debug_record_kind(callee) {
            let record = self.debug_arguments(kind)?;
            self.body.debug_records.push(record);
            self.text.expect(b')')?;
            self.function_attributes(&mut written)?;
            return Ok(None);
        }

        let (first_operand, first_attribute) = (self.body.operand_pool.len(), self.body.attribute_pool.len());
        self.arguments(tail)?;
        let args = &self.body.operand_pool[first_operand..];
        let (fixed_args, variadic) = signature.as_ref().map_or((args.len(), false), |s| (s.params.len(), s.variadic));
        if let Some(signature) = signature {
            let named = if variadic { &args[..fixed_args.min(args.len())] } else { args };
            if !named.iter().map(|arg| arg.ty).eq(signature.params) {
                return Err(start.error("the arguments do not match the function type"));
            }
        }
        self.body.operand_pool.push(address);

        let attributes = self.function_attributes(&mut written)?;
        let mut call = Call {
            callee,
            convention,
            tail,
            fixed_args: fixed_args as u32,
            variadic,
            flags: written.flags | self.module.attribute_sets[attributes].flags,
            attributes,
            result,
            arg_attributes: Span::new(first_attribute, self.body.attribute_pool.len()),
        };
        if let Callee::Direct(global) | Callee::Intrinsic(_, global) = callee {
            self.inherit_attributes(&mut call, global, ty, first_operand);
        }
        if self.text.peek() == b'[' {
            // The bundles of an assumption are hints. Any other changes what the call does.
            if !matches!(callee, Callee::Intrinsic(Intrinsic::Assume, _)) {
                return Err(self.text.error("operand bundles are not supported"));
            }
            self.text.skip_group(b'[', b']')?;
        }
        let id = self.body.calls.add(call);
        if opcode != "invoke" && opcode != "callbr" {
            return Ok(Some((Op::Call(id), ty)));
        }
        self.text.expect_word("to")?;
        self.label()?;
        if opcode == "invoke" {
            self.text.expect_word("unwind")?;
            self.label()?;
            return Ok(Some((Op::Invoke(id), ty)));
        }
        self.text.expect(b'[')?;
        self.list(b']', Self::label)?;
        Ok(Some((Op::CallBr(id), ty)))
    }

    fn callee(&mut self) -> Result<(Callee, Operand)> {
        if self.text.eat_word("asm") {
            let asm = self.inline_asm()?;
            return Ok((Callee::Asm(self.body.asms.add(asm)), Operand { ty: Type::PTR, value: Value::Undef }));
        }
        let address = self.value(Type::PTR)?;
        let callee = match address.value {
            Value::Global(global, 0) => match self.module.globals[global].function().and_then(|f| f.intrinsic) {
                Some(intrinsic) => Callee::Intrinsic(intrinsic, global),
                None => Callee::Direct(global),
            },
            _ => Callee::Indirect,
        };
        Ok((callee, address))
    }

    fn inline_asm(&mut self) -> Result<InlineAsm> {
        let side_effects = self.text.eat_word("sideeffect");
        let align_stack = self.text.eat_word("alignstack");
        let unwinds = self.text.eat_word("unwind");
        let (pos, text) = (self.text.pos(), self.text.string()?.into_owned());
        self.text.expect(b',')?;
        Ok(InlineAsm { text, constraints: self.text.string()?.into_owned(), side_effects, align_stack, unwinds, pos })
    }

    fn arguments(&mut self, tail: Option<TailKind>) -> Result<()> {
        self.text.expect(b'(')?;
        self.list(b')', |parser| {
            // A `musttail` call in a variadic function passes the unnamed arguments on.
            if tail == Some(TailKind::MustTail) && parser.ellipsis(&mut false)? {
                return Ok(());
            }
            let (ty, attributes) = (parser.ty()?, parser.param_attributes()?);
            let arg = if ty == Type::METADATA { parser.metadata_operand()? } else { parser.value(ty)? };
            parser.body.operand_pool.push(arg);
            parser.body.attribute_pool.push(attributes);
            Ok(())
        })
    }

    /// As in LLVM, a call has the attributes of the function it names; those of parameters only if the types agree.
    fn inherit_attributes(&mut self, call: &mut Call, global: GlobalId, result: Type, first_operand: usize) {
        let global = &self.module.globals[global];
        let Some(function) = global.function() else { return };
        call.flags |= self.module.attribute_sets[global.attributes].flags;
        let args = &self.body.operand_pool[first_operand..][..call.fixed_args as usize];
        if function.result == result && args.iter().map(|arg| &arg.ty).eq(&function.params) {
            call.result.inherit(&function.result_attributes);
            let attributes = &mut self.body.attribute_pool[call.arg_attributes.range()];
            attributes.iter_mut().zip(&function.param_attributes).for_each(|(arg, param)| arg.inherit(param));
        }
    }
}

fn debug_record_kind(callee: Callee) -> Option<DebugRecordKind> {
    match callee {
        Callee::Intrinsic(Intrinsic::DbgValue, _) => Some(DebugRecordKind::Value),
        Callee::Intrinsic(Intrinsic::DbgDeclare, _) => Some(DebugRecordKind::Declare),
        Callee::Intrinsic(Intrinsic::DbgAssign, _) => Some(DebugRecordKind::Assign),
        Callee::Intrinsic(Intrinsic::DbgLabel, _) => Some(DebugRecordKind::Label),
        _ => None,
    }
}
