//! Atomics: loops of exclusive accesses, ordered by acquire and release forms or by barriers. What the core cannot do
//! itself goes to libatomic, for every operation on that size, since the library may use a lock.

use thenar_codegen::error::Result;
use thenar_codegen::ir::{Inst, InstFlags, Op, Ordering, RmwOp, Type};
use thenar_codegen::legalise::{AtomicPlace, Builder, Parts, Typed, WORD_BYTES};
use thenar_codegen::lir::{self, Detail, IntTest, Value};
use thenar_codegen::mir::{Access, Site, SiteKind};
use thenar_codegen::tables::ValueType;

use super::{Arm, units};
use crate::generated::node::*;
use crate::generated::{enums, predicate, reg};

// By the logarithm of the size.
const LOAD_ACQUIRE: [lir::Op; 3] = [ARMload_acquire8, ARMload_acquire16, ARMload_acquire32];
const STORE_RELEASE: [lir::Op; 3] = [ARMstore_release8, ARMstore_release16, ARMstore_release32];
// Plain and ordered, then by the logarithm of the size.
const LOAD_EXCLUSIVE: [[lir::Op; 4]; 2] = [
    [ARMload_exclusive8, ARMload_exclusive16, ARMload_exclusive32, ARMload_exclusive64],
    [ARMload_acquire_exclusive8, ARMload_acquire_exclusive16, ARMload_acquire_exclusive32, ARMload_acquire_exclusive64],
];
const STORE_EXCLUSIVE: [[lir::Op; 4]; 2] = [
    [ARMstore_exclusive8, ARMstore_exclusive16, ARMstore_exclusive32, ARMstore_exclusive64],
    [
        ARMstore_release_exclusive8,
        ARMstore_release_exclusive16,
        ARMstore_release_exclusive32,
        ARMstore_release_exclusive64,
    ],
];

fn acquires(ordering: Ordering) -> bool {
    matches!(ordering, Ordering::Acquire | Ordering::AcqRel | Ordering::SeqCst)
}

fn releases(ordering: Ordering) -> bool {
    matches!(ordering, Ordering::Release | Ordering::AcqRel | Ordering::SeqCst)
}

/// Atomic accesses to one place, whose values are integers of its size.
struct Monitor<'a> {
    builder: &'a Builder<'a>,
    place: AtomicPlace,
    address: Value,
    /// Loads take their acquire form.
    acquire: bool,
    /// Stores take their release form.
    release: bool,
}

impl Monitor<'_> {
    fn ty(&self) -> Type {
        Type::int(self.place.bytes * u8::BITS)
    }

    fn size(&self) -> usize {
        self.place.bytes.ilog2() as usize
    }

    fn access(&self) -> Access {
        Access { volatile: true, ..Access::aligned(self.place.bytes) }
    }

    fn emit(&self, op: lir::Op, args: &[Value]) -> Value {
        self.builder.emit_with(op, 0, args, Detail::Access(self.access()))
    }

    /// A32 wants two words in an even register and the next, so such an access is a site with fixed registers.
    fn emit_pair(&self, op: lir::Op, stored: &[Value], results: &[thenar_codegen::mir::PhysReg]) -> Parts {
        let inputs =
            [reg::r0, reg::r2, reg::r3].into_iter().zip([self.address].into_iter().chain(stored.iter().copied()));
        let operands = inputs.map(|(register, value)| self.builder.passed(register, value)).collect();
        self.builder.emit_site(op, 0, &[], Site { kind: SiteKind::Call, operands, clobbers: units(results) });
        self.builder.receive(results)
    }

    fn load_exclusive(&self) -> Typed {
        let op = LOAD_EXCLUSIVE[usize::from(self.acquire)][self.size()];
        let parts = match self.place.bytes {
            ..=WORD_BYTES => [self.emit(op, &[self.address])].into(),
            _ => self.emit_pair(op, &[], &[reg::r2, reg::r3]),
        };
        Typed { ty: self.ty(), parts }
    }

    /// Gives 1 if the store did not take place, and else 0.
    fn store_exclusive(&self, value: &Typed) -> Value {
        let op = STORE_EXCLUSIVE[usize::from(self.release)][self.size()];
        let status = match self.place.bytes {
            ..=WORD_BYTES => self.emit(op, &[value.top(), self.address]),
            _ => self.emit_pair(op, &value.parts, &[reg::r1])[0],
        };
        self.builder.icmp(IntTest::Ne, status, 0)
    }

    fn load(&self) -> Typed {
        match LOAD_ACQUIRE.get(self.size()) {
            Some(&op) if self.acquire => Typed::single(self.ty(), self.emit(op, &[self.address])),
            Some(_) => self.builder.load(self.ty(), self.address, self.access()),
            None => {
                let value = self.load_exclusive();
                self.builder.emit(ARMclear_exclusive, &[]);
                value
            }
        }
    }

    fn store(&self, value: &Typed) {
        match STORE_RELEASE.get(self.size()) {
            Some(&op) if self.release => drop(self.emit(op, &[value.top(), self.address])),
            Some(_) => self.builder.store(value, self.address, self.access()),
            None => drop(self.update(RmwOp::Xchg, &self.builder.bitcast(value, self.place.ty))),
        }
    }

    /// Arithmetic on floats may call the library, which must not come between the two exclusive accesses.
    fn update(&self, operator: RmwOp, operand: &Typed) -> Parts {
        let builder = self.builder;
        if operator != RmwOp::Xchg && builder.types().lane(operand.ty).is_float() {
            return builder.update_by_exchange(self.place, operator, operand, |old, new| self.exchange(old, new, true));
        }
        let operand = builder.bitcast(operand, self.ty());
        let old = builder.repeat(&[], |_| {
            let old = self.load_exclusive();
            let again = self.store_exclusive(&builder.atomic_update(operator, &old, &operand));
            (again, old.parts)
        });
        builder.bitcast(&Typed { ty: self.ty(), parts: old }, self.place.ty).parts
    }

    /// Gives what it found, and whether it stored.
    fn exchange(&self, expected: &Typed, new: &Typed, weak: bool) -> (Typed, Value) {
        let builder = self.builder;
        let [head, matched, differs, done] = [(); 4].map(|()| builder.new_block());
        let (no, yes, to) = (builder.constant(0), builder.constant(1), |block| builder.edge(block, &[], 0));
        builder.jump(to(head));
        builder.switch_to(head);
        let found = self.load_exclusive();
        builder.branch(builder.int_compare(IntTest::Ne, &found, expected), to(differs), to(matched));
        builder.switch_to(matched);
        let interrupted = if weak { builder.edge(done, &[no], 0) } else { to(head) };
        builder.branch(self.store_exclusive(new), interrupted, builder.edge(done, &[yes], 0));
        builder.switch_to(differs);
        builder.emit(ARMclear_exclusive, &[]);
        builder.jump(builder.edge(done, &[no], 0));
        builder.switch_to(done);
        (found, builder.block_param(done, ValueType::I32))
    }
}

impl Arm<'_> {
    pub(super) fn barrier(&self, builder: &Builder, single_thread: bool) {
        if single_thread {
            builder.emit(ARMcompiler_barrier, &[]);
        } else {
            let domain = if self.has(predicate::IsMClass) { enums::Barrier::sy } else { enums::Barrier::ish };
            builder.emit_with(ARMmemory_barrier, domain, &[], Detail::None);
        }
    }

    pub(super) fn atomic_instruction(&self, builder: &Builder, inst: &Inst) -> Result<Parts> {
        let (place, operands) = (builder.atomic_place(inst)?, builder.body.operands(inst));
        let needed = if place.bytes > WORD_BYTES { predicate::HasExclusive64 } else { predicate::HasExclusives };
        if !place.aligned || place.bytes > 2 * WORD_BYTES || !self.has(needed) {
            return builder.atomic_by_library(inst);
        }
        // Without release forms, a sequentially consistent store also needs a barrier after it.
        let (acquire, release) = match inst.op {
            Op::Load { ordering, .. } => (ordering.is_some_and(acquires), false),
            Op::Store { ordering: Some(ordering), .. } | Op::AtomicRmw { ordering, .. } => {
                (acquires(ordering), releases(ordering))
            }
            Op::CmpXchg { success, failure, .. } => (acquires(success) || acquires(failure), releases(success)),
            _ => (false, false),
        };
        let (forms, single_thread) =
            (self.has(predicate::HasAcquireRelease), inst.flags.contains(InstFlags::SINGLE_THREAD));
        let address = builder.accessed_address(place.address);
        let monitor = Monitor { builder, place, address, acquire: acquire && forms, release: release && forms };
        let operand = |index: usize| builder.bitcast(&builder.typed(operands[index]), monitor.ty());
        if release && !forms {
            self.barrier(builder, single_thread);
        }
        let result = match inst.op {
            Op::Load { .. } => builder.bitcast(&monitor.load(), place.ty).parts,
            Op::AtomicRmw { op, .. } => monitor.update(op, &builder.typed(operands[1])),
            Op::CmpXchg { .. } => {
                let (mut found, stored) =
                    monitor.exchange(&operand(1), &operand(2), inst.flags.contains(InstFlags::WEAK));
                found.parts.push(stored);
                found.parts
            }
            _ => {
                monitor.store(&operand(0));
                Parts::new()
            }
        };
        if acquire && !forms {
            self.barrier(builder, single_thread);
        }
        Ok(result)
    }
}
