//! Attributes of functions, calls and parameters. Those that cannot matter to a back end are read and forgotten.

use std::borrow::Cow;

use super::{Align, Type, flag_set, keywords};
use crate::entity;

entity!(
    /// An index in [`Module::attribute_sets`](super::Module::attribute_sets). The default is the empty set.
    AttributeSetId,
    "#"
);

flag_set!(
    /// The attributes without a value that a function or a call can have.
    FunctionFlags(u32) {
        COLD = 0 "cold",
        HOT = 1 "hot",
        MINSIZE = 2 "minsize",
        OPTSIZE = 3 "optsize",
        OPTNONE = 4 "optnone",
        NAKED = 5 "naked",
        NORETURN = 6 "noreturn",
        NOUNWIND = 7 "nounwind",
        RETURNS_TWICE = 8 "returns_twice",
        UWTABLE = 9 "uwtable",
        SSP = 10 "ssp",
        SSP_STRONG = 11 "sspstrong",
        SSP_REQ = 12 "sspreq",
        NOBUILTIN = 13 "nobuiltin",
        BUILTIN = 14 "builtin",
        NOIMPLICITFLOAT = 15 "noimplicitfloat",
        NOINLINE = 16 "noinline",
        NOMERGE = 17 "nomerge",
        NODUPLICATE = 18 "noduplicate",
        NOOUTLINE = 19 "nooutline",
        NORECURSE = 20 "norecurse",
        NONLAZYBIND = 21 "nonlazybind",
        STRICTFP = 22 "strictfp",
        SAFESTACK = 23 "safestack",
        SHADOWCALLSTACK = 24 "shadowcallstack",
        SPECULATIVE_LOAD_HARDENING = 25 "speculative_load_hardening",
        WILLRETURN = 26 "willreturn",
        READNONE = 27 "readnone",
        READONLY = 28 "readonly",
        NON_SECURE_CALL = 29 "cmse_nonsecure_call",
    }
);

/// The attributes of a function or a call. `memory(none)` reads as `readnone`, and `memory(read)` as `readonly`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct AttributeSet<'src> {
    pub flags: FunctionFlags,
    /// `alignstack`.
    pub stack_align: Option<Align>,
    /// `"key"="value"` pairs; a key alone has an empty value.
    pub strings: Vec<(Cow<'src, str>, Cow<'src, str>)>,
}

impl AttributeSet<'_> {
    /// Adds the attributes of `other`, which win over those already here.
    pub fn extend(&mut self, other: &Self) {
        self.flags |= other.flags;
        self.stack_align = other.stack_align.or(self.stack_align);
        self.strings.extend_from_slice(&other.strings);
    }

    /// The value of the string attribute `key`.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.strings.iter().rfind(|(name, _)| name == key).map(|(_, value)| &**value)
    }
}

flag_set!(
    /// The flags of a parameter, an argument or a result.
    ParamFlags(u16) {
        ZEROEXT = 0 "zeroext",
        SIGNEXT = 1 "signext",
        BYVAL = 2 "byval",
        SRET = 3 "sret",
        RETURNED = 4 "returned",
        ELEMENTTYPE = 5 "elementtype",
        INREG = 6 "inreg",
        NEST = 7 "nest",
        IMMARG = 15 "immarg",
        NOALIAS = 8 "noalias",
    }
);

/// The attributes of a parameter, an argument or a result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ParamAttributes {
    pub flags: ParamFlags,
    pub align: Option<Align>,
    /// `alignstack`.
    pub stack_align: Option<Align>,
    /// The type in `byval`, `sret` or `elementtype`.
    pub pointee: Option<Type>,
}

impl ParamAttributes {
    /// Fills in from `declared` what is not set here.
    #[inline]
    pub fn inherit(&mut self, declared: &Self) {
        self.flags |= declared.flags;
        self.align = self.align.or(declared.align);
        self.stack_align = self.stack_align.or(declared.stack_align);
        self.pointee = self.pointee.or(declared.pointee);
    }
}

keywords!(
    /// A calling convention.
    #[derive(Default)]
    CallingConvention {
        #[default]
        C = "ccc",
        Fast = "fastcc",
        Cold = "coldcc",
        Tail = "tailcc",
        PreserveMost = "preserve_mostcc",
        PreserveAll = "preserve_allcc",
        AnyReg = "anyregcc",
        Apcs = "arm_apcscc",
        Aapcs = "arm_aapcscc",
        AapcsVfp = "arm_aapcs_vfpcc",
    }
);
