//! The addresses of symbols under each relocation model, and of thread-local variables.

use thenar_codegen::error::{Error, Result};
use thenar_codegen::ir::{Global, GlobalId, GlobalKind, Linkage, MetadataValue, TlsModel, Type};
use thenar_codegen::legalise::{Builder, Typed, WORD_BYTES};
use thenar_codegen::lir::{Detail, Op, Value, op};
use thenar_codegen::mir::{Access, Site, SiteKind, Symbol};
use thenar_codegen::object::constants::{self as elf, RelocationType};

use super::{Arm, units};
use crate::generated::{node, predicate, reg};

/// The features that name a register for the thread pointer, each with the last operand of the `mrc` that reads it.
const THREAD_REGISTERS: [(thenar_codegen::tables::Predicate, u32); 3] =
    [(predicate::ReadTPIDRURW, 2), (predicate::ReadTPIDRURO, 3), (predicate::ReadTPIDRPRW, 4)];

/// The node `op` of a reference to `symbol`.
fn reference(builder: &Builder, op: Op, symbol: Symbol, addend: i32, relocation: RelocationType) -> Value {
    builder.emit_with(op, builder.symbol_id(symbol, addend, relocation.0 as u8).0, &[], Detail::None)
}

/// A symbol's entry in the global offset table.
fn table_entry(builder: &Builder, symbol: Symbol, relocation: RelocationType) -> Value {
    builder.emit(node::ARMload_invariant, &[reference(builder, node::ARMpc_relative, symbol, 0, relocation)])
}

impl Arm<'_> {
    pub(super) fn address_of(&self, builder: &Builder, symbol: Symbol, addend: i32) -> Value {
        let global =
            if let Symbol::Global(index) = symbol { Some(&self.module.globals[GlobalId(index)]) } else { None };
        let plus_addend = |address: Value| builder.add(address, addend as u32);
        if let Some((global, model)) = global.and_then(|global| Some((global, global.tls?))) {
            return plus_addend(self.thread_local(builder, symbol, global, model));
        }
        // A REL relocation keeps its addend in the instruction: 16 signed bits in `movw`, and 8 in `movs`. An offset
        // outside a variable could also mislead a linker that merges its section.
        let most = if self.has(predicate::ExecuteOnly) && self.has(predicate::DontUseMovt) {
            u8::MAX.into()
        } else {
            i16::MAX / 2
        };
        let size = global.and_then(Global::variable).map_or(0, |variable| self.module.types.size(variable.ty));
        if addend != 0 && (addend as u32 >= size || addend > most.into()) {
            return plus_addend(self.address_of(builder, symbol, 0));
        }
        let relative = || reference(builder, node::ARMpc_relative, symbol, addend, elf::R_ARM_NONE);
        if self.has(predicate::IsPIC) {
            // An undefined weak symbol is at 0, which no distance from here can say.
            let near = |global: &Global| global.dso_local && global.linkage != Linkage::ExternWeak;
            if matches!(symbol, Symbol::BlockAddress(_)) || global.is_some_and(near) {
                return relative();
            }
            self.need_literal(builder, "the global offset table");
            plus_addend(table_entry(builder, symbol, elf::R_ARM_GOT_PREL))
        } else if self.has(predicate::IsROPI) && self.is_read_only(symbol) {
            relative()
        } else if self.has(predicate::IsRWPI) && !self.is_read_only(symbol) {
            builder.add(
                builder.emit(node::ARMstatic_base, &[]),
                reference(builder, op::SYMBOL, symbol, addend, elf::R_ARM_SBREL32),
            )
        } else {
            builder.symbol(symbol, addend, 0)
        }
    }

    /// Whether the symbol moves with the code under ROPI. Of the library's symbols, only the stack guard is a variable.
    fn is_read_only(&self, symbol: Symbol) -> bool {
        let Symbol::Global(index) = symbol else { return symbol != Symbol::Runtime("__stack_chk_guard") };
        let mut global = GlobalId(index);
        loop {
            match &self.module.globals[global].kind {
                GlobalKind::Alias(alias) => global = alias.target,
                GlobalKind::Variable(variable) => return variable.constant,
                GlobalKind::Function(_) | GlobalKind::IFunc(_) => return true,
            }
        }
    }

    fn need_literal(&self, builder: &Builder, purpose: &str) {
        if self.has(predicate::ExecuteOnly) {
            self.refuse(builder, &format!("execute-only code cannot reach {purpose}, which takes a literal"));
        }
    }

    /// The most direct model that the variable's own and the way of linking allow. Local-dynamic code would save a
    /// call only for a second variable, so it is general-dynamic, as in llc.
    fn thread_local(&self, builder: &Builder, symbol: Symbol, global: &Global, asked: TlsModel) -> Value {
        self.need_literal(builder, "a thread-local variable");
        let library = self.has(predicate::IsPIC) && self.module.int_flag("PIE Level").is_none_or(|level| level == 0);
        let offset = match asked {
            TlsModel::GeneralDynamic | TlsModel::LocalDynamic if library => {
                let index = reference(builder, node::ARMpc_relative, symbol, 0, elf::R_ARM_TLS_GD32);
                return builder.library("__tls_get_addr", &[&Typed::pointer(index)], Type::PTR).top();
            }
            _ if asked == TlsModel::LocalExec || global.dso_local && !library => {
                reference(builder, node::ARMliteral, symbol, 0, elf::R_ARM_TLS_LE32)
            }
            _ => table_entry(builder, symbol, elf::R_ARM_TLS_IE32),
        };
        builder.add(self.thread_pointer(builder), offset)
    }

    fn thread_register(&self) -> Option<u32> {
        THREAD_REGISTERS
            .into_iter()
            .find(|&(feature, _)| self.has(feature) && self.has(predicate::IsWide))
            .map(|(_, code)| code)
    }

    /// The run-time ABI lets `__aeabi_read_tp` change only r0, r12, lr and the flags.
    pub(super) fn thread_pointer(&self, builder: &Builder) -> Value {
        if let Some(register) = self.thread_register() {
            return builder.emit_with(node::ARMthread_pointer, register, &[], Detail::None);
        }
        let site =
            Site { kind: SiteKind::Call, operands: Default::default(), clobbers: units(&[reg::r0, reg::r12, reg::lr]) };
        builder.emit_site(op::CALL, builder.symbol_id(Symbol::Runtime("__aeabi_read_tp"), 0, 0).0, &[], site);
        builder.receive(&[reg::r0])[0]
    }

    pub(super) fn guard(&self, builder: &Builder) -> Result<Value> {
        let flag = |key: &str| self.module.flags.iter().find(|(name, _)| name == key).map(|(_, value)| value);
        if flag("stack-protector-guard-symbol").is_some() {
            return Err(Error::new("`stack-protector-guard-symbol` is not supported"));
        }
        match flag("stack-protector-guard") {
            Some(MetadataValue::String(kind)) if **kind == *b"tls" => {
                let offset = self.module.int_flag("stack-protector-guard-offset").unwrap_or(0) as u32;
                let access = Access { volatile: true, ..Access::aligned(WORD_BYTES) };
                Ok(builder.load_bytes(builder.add(self.thread_pointer(builder), offset), WORD_BYTES, access))
            }
            Some(MetadataValue::String(kind)) if **kind != *b"global" => {
                Err(Error::new(format!("the stack guard `{}` is not supported", String::from_utf8_lossy(kind))))
            }
            _ => Ok(builder.global_stack_guard()),
        }
    }
}
