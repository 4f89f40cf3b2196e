//! Calls of the run-time library, whose routines go by the names that libgcc and the C library give them.

use smallvec::SmallVec;

use super::{Argument, Builder, CallSite, Destination, Routine, Typed};
use crate::ir::{CallingConvention, TailKind, Type};
use crate::mir::Symbol;

impl Builder<'_> {
    /// Calls the routine `name`, or the target's version of it.
    pub fn library(&self, name: &'static str, args: &[&Typed], result: Type) -> Typed {
        self.call_routine(self.routine(name), args, result, true)
    }

    /// Calls a routine that does not come back.
    pub(super) fn library_exit(&self, routine: (&'static str, CallingConvention), args: &[&Typed]) {
        self.mark_cold();
        self.call_routine(routine, args, Type::VOID, false);
    }

    pub(super) fn routine(&self, name: &'static str) -> (&'static str, CallingConvention) {
        self.target.routine(Routine::Named(name)).unwrap_or((name, CallingConvention::C))
    }

    /// Calls a routine, if the target has it.
    pub(super) fn own_routine(&self, routine: Routine, args: &[&Typed], result: Type) -> Option<Typed> {
        Some(self.call_routine(self.target.routine(routine)?, args, result, true))
    }

    fn call_routine(
        &self,
        (name, convention): (&'static str, CallingConvention),
        args: &[&Typed],
        result: Type,
        returns: bool,
    ) -> Typed {
        // An address may lie in this frame, unless the input's call says otherwise.
        let marked = self.current().op.call().is_some_and(|call| self.body.calls[call].tail == Some(TailKind::Tail));
        let tail = (returns && (marked || args.iter().all(|arg| arg.ty != Type::PTR))).then_some(TailKind::Tail);
        let args: SmallVec<Argument, 4> = args.iter().map(|&arg| Argument::plain(arg.clone())).collect();
        let site = CallSite::new(Destination::Symbol(Symbol::Runtime(name)), &args, result);
        self.call(&CallSite { convention, tail, returns, ..site })
    }
}
