//! The names of the "Run-time ABI for the Arm Architecture". Its routines follow the base standard even where other
//! functions pass floats in floating-point registers.

use thenar_codegen::ir::Type;
use thenar_codegen::legalise::Routine;
use thenar_codegen::lir::FloatTest;

use super::Arm;

/// The name of a memory routine for addresses with this alignment.
macro_rules! aligned {
    ($name:literal, $align:expr) => {
        match $align {
            8.. => concat!($name, "8"),
            4.. => concat!($name, "4"),
            _ => $name,
        }
    };
}

/// The name of a comparison of `float`s or `double`s.
macro_rules! comparison {
    ($test:literal, $ty:expr) => {
        match $ty {
            Type::FLOAT => concat!("__aeabi_fcmp", $test),
            Type::DOUBLE => concat!("__aeabi_dcmp", $test),
            _ => return None,
        }
    };
}

impl Arm<'_> {
    pub(super) fn routine_name(&self, routine: Routine) -> Option<&'static str> {
        let gnu = self.subtarget.gnu_eabi;
        Some(match routine {
            Routine::Named("__truncdfhf2") => {
                if self.subtarget.triple.gnu {
                    "__gnu_d2h_ieee"
                } else {
                    "__aeabi_d2h"
                }
            }
            Routine::Named(name) => return renamed(name),
            Routine::Compare(ty, FloatTest::Oeq) => comparison!("eq", ty),
            Routine::Compare(ty, FloatTest::Olt) => comparison!("lt", ty),
            Routine::Compare(ty, FloatTest::Ole) => comparison!("le", ty),
            Routine::Compare(ty, FloatTest::Ogt) => comparison!("gt", ty),
            Routine::Compare(ty, FloatTest::Oge) => comparison!("ge", ty),
            Routine::Compare(ty, FloatTest::Uno) => comparison!("un", ty),
            Routine::DivideWithRemainder(Type::I32, true) => "__aeabi_idivmod",
            Routine::DivideWithRemainder(Type::I32, false) => "__aeabi_uidivmod",
            Routine::DivideWithRemainder(Type::I64, true) => "__aeabi_ldivmod",
            Routine::DivideWithRemainder(Type::I64, false) => "__aeabi_uldivmod",
            Routine::Copy(align) if !gnu => aligned!("__aeabi_memcpy", align),
            Routine::Move(align) if !gnu => aligned!("__aeabi_memmove", align),
            Routine::Fill(align) if !gnu => aligned!("__aeabi_memset", align),
            Routine::Clear(align) if !gnu => aligned!("__aeabi_memclr", align),
            Routine::EndCleanup if self.has_cxx_personality() => "__cxa_end_cleanup",
            _ => return None,
        })
    }

    /// EHABI, "Cleanup handlers": C++'s personality begins each clean-up with `__cxa_begin_cleanup`.
    fn has_cxx_personality(&self) -> bool {
        let personality = self.module.globals[self.global].function().and_then(|function| function.personality);
        personality.is_some_and(|personality| self.module.globals[personality].name == "__gxx_personality_v0")
    }
}

/// For half precision, libgcc has only GNU's names; compiler-rt has them too.
fn renamed(libgcc: &str) -> Option<&'static str> {
    Some(match libgcc {
        "__adddf3" => "__aeabi_dadd",
        "__subdf3" => "__aeabi_dsub",
        "__muldf3" => "__aeabi_dmul",
        "__divdf3" => "__aeabi_ddiv",
        "__addsf3" => "__aeabi_fadd",
        "__subsf3" => "__aeabi_fsub",
        "__mulsf3" => "__aeabi_fmul",
        "__divsf3" => "__aeabi_fdiv",
        "__fixdfsi" => "__aeabi_d2iz",
        "__fixunsdfsi" => "__aeabi_d2uiz",
        "__fixdfdi" => "__aeabi_d2lz",
        "__fixunsdfdi" => "__aeabi_d2ulz",
        "__fixsfsi" => "__aeabi_f2iz",
        "__fixunssfsi" => "__aeabi_f2uiz",
        "__fixsfdi" => "__aeabi_f2lz",
        "__fixunssfdi" => "__aeabi_f2ulz",
        "__floatsidf" => "__aeabi_i2d",
        "__floatunsidf" => "__aeabi_ui2d",
        "__floatdidf" => "__aeabi_l2d",
        "__floatundidf" => "__aeabi_ul2d",
        "__floatsisf" => "__aeabi_i2f",
        "__floatunsisf" => "__aeabi_ui2f",
        "__floatdisf" => "__aeabi_l2f",
        "__floatundisf" => "__aeabi_ul2f",
        "__truncdfsf2" => "__aeabi_d2f",
        "__extendsfdf2" => "__aeabi_f2d",
        "__extendhfsf2" => "__gnu_h2f_ieee",
        "__truncsfhf2" => "__gnu_f2h_ieee",
        "__muldi3" => "__aeabi_lmul",
        "__ashldi3" => "__aeabi_llsl",
        "__lshrdi3" => "__aeabi_llsr",
        "__ashrdi3" => "__aeabi_lasr",
        "__divsi3" => "__aeabi_idiv",
        "__udivsi3" => "__aeabi_uidiv",
        _ => return None,
    })
}
