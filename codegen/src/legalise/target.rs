//! What the legaliser asks of a target. Only the calling convention has no default.

use smallvec::SmallVec;

use super::{Builder, CallSite, Parts, Typed};
use crate::error::{Error, Result};
use crate::ir::{Call, CallingConvention, InlineAsm, Inst, Ordering, ParamAttributes, Type};
use crate::lir::{FloatTest, Value};
use crate::mir::{PhysReg, RegSet, Symbol};

/// Facts and preferences that hold for a whole function.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// The alignment of the stack pointer at a call, in bytes.
    pub stack_align: u32,
    /// Words and halves may be accessed at any address.
    pub unaligned_access: bool,
    /// A 64-bit shift by a variable calls the library.
    pub shifts_by_library: bool,
    /// `llvm.fmuladd` is fused where the machine can do that.
    pub fuse_multiply_add: bool,
    /// A block that calls one function this often does so through a register.
    pub calls_to_share_address: Option<u32>,
    /// Where the unwinder leaves the exception and its selector.
    pub exception_registers: Option<[PhysReg; 2]>,
    /// Where a function finds its return address on entry.
    pub link_register: Option<PhysReg>,
    /// Arguments arrive extended as their attributes say.
    pub trusts_callers: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Settings {
            stack_align: 16,
            unaligned_access: false,
            shifts_by_library: false,
            fuse_multiply_add: true,
            calls_to_share_address: None,
            exception_registers: None,
            link_register: None,
            trusts_callers: true,
        }
    }
}

/// The type of a function or a call, as the calling convention sees it.
#[derive(Clone, Copy, Debug)]
pub struct Signature<'a> {
    /// The convention that the input names.
    pub convention: CallingConvention,
    /// Every argument, variadic ones too, after the pointer to a result that does not fit in registers.
    pub params: &'a [(Type, ParamAttributes)],
    /// How many of `params` the function's type names, if it is variadic.
    pub variadic_after: Option<usize>,
}

/// Where a piece of an argument or a result travels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    /// A register, which takes as many words as its type has.
    Register(PhysReg),
    /// One word, this many bytes above the stack pointer.
    Stack(u32),
}

/// The places of a call's arguments.
///
/// Each scalar of an argument takes whole words. A `byval` argument has a register for each of its first words, then
/// one [`Location::Stack`] for all the rest, if there is any; with both, that is the start of the stack arguments.
#[derive(Clone, Debug, Default)]
pub struct Assignment {
    /// Those of each argument, one argument after another.
    pub locations: SmallVec<Location, 16>,
    /// Where each argument's locations end.
    pub ends: SmallVec<u32, 8>,
    /// The size of the stack arguments.
    pub stack_bytes: u32,
    /// The registers that further variadic arguments would take before the stack.
    pub spare: SmallVec<PhysReg, 8>,
}

impl Assignment {
    /// The locations of argument `index`.
    #[inline]
    pub fn of(&self, index: usize) -> &[Location] {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.locations[start as usize..self.ends[index] as usize]
    }
}

/// The registers of a result.
pub type ResultRegisters = SmallVec<PhysReg, 4>;

/// The shape of a vector that calls pass as one run of bits.
#[derive(Clone, Copy, Debug)]
pub struct Packing {
    /// The distance between lanes, which is at least their width.
    pub lane_bits: u32,
    /// The whole size, padding included.
    pub words: u32,
}

/// A routine of the run-time library that a target may have a version of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Routine {
    /// One that does what libgcc's or the C library's routine of this name does.
    Named(&'static str),
    /// Gives 1 if the test holds for two floats of this type, and else 0.
    Compare(Type, FloatTest),
    /// Gives the quotient, then the remainder, of two integers of this type, which are signed if the flag is set.
    DivideWithRemainder(Type, bool),
    /// Takes a destination, a source and a length; both addresses have this alignment.
    Copy(u32),
    /// Likewise, for areas that may overlap.
    Move(u32),
    /// Takes a destination with this alignment, a length and a byte.
    Fill(u32),
    /// Takes a destination with this alignment and a length.
    Clear(u32),
    /// Takes nothing, and goes on unwinding after a clean-up.
    EndCleanup,
}

/// A target's half of legalisation.
pub trait Target {
    /// Its settings for this function.
    fn settings(&self) -> Settings {
        Settings::default()
    }

    /// Refuses a convention that the target lacks. `C` and those of [`Target::routine`] must pass.
    fn check_convention(&self, convention: CallingConvention) -> Result<()> {
        match convention {
            CallingConvention::C | CallingConvention::Fast | CallingConvention::Cold => Ok(()),
            _ => Err(Error::new(format!("the calling convention `{}` is not supported", convention.keyword()))),
        }
    }

    /// Places the arguments of a call.
    fn assign_arguments(&self, builder: &Builder, signature: &Signature) -> Assignment;

    /// Places a result, or gives `None` if it goes through memory.
    fn assign_result(
        &self,
        builder: &Builder,
        convention: CallingConvention,
        variadic: bool,
        ty: Type,
    ) -> Option<ResultRegisters>;

    /// The registers that a call overwrites.
    fn call_clobbers(&self) -> RegSet;

    /// How calls pass a vector of `len` lanes of type `lane`, unless each lane goes as a scalar.
    fn vector_packing(&self, _lane: Type, _len: u32) -> Option<Packing> {
        None
    }

    /// Whether a `call` node reaches `callee`; if not, the call goes through its address.
    fn calls_directly(&self, _callee: Symbol) -> bool {
        true
    }

    /// Whether the function may end in a jump to `callee`, or to an address. With `required`, whether it can.
    fn allows_sibling_call(&self, _callee: Option<Symbol>, _required: bool) -> bool {
        true
    }

    /// Makes the input's `call` of a function, which `site` describes.
    fn call(&self, builder: &Builder, _call: &Call, site: &CallSite) -> Result<Typed> {
        Ok(builder.call(site))
    }

    /// The name and convention of the target's own version of a routine.
    fn routine(&self, _routine: Routine) -> Option<(&'static str, CallingConvention)> {
        None
    }

    /// The address of `symbol`, plus `addend`.
    fn address(&self, builder: &Builder, symbol: Symbol, addend: i32) -> Value {
        builder.symbol(symbol, addend, 0)
    }

    /// The value that the stack protector keeps in the frame.
    fn stack_guard(&self, builder: &Builder) -> Result<Value> {
        Ok(builder.global_stack_guard())
    }

    /// An atomic load or store, an `atomicrmw` or a `cmpxchg`.
    fn atomic(&self, builder: &Builder, inst: &Inst) -> Result<Parts> {
        builder.atomic_by_library(inst)
    }

    /// A fence between threads, or with `single_thread` one that only the compiler must respect.
    fn fence(&self, builder: &Builder, _ordering: Ordering, _single_thread: bool) {
        builder.library("__sync_synchronize", &[], Type::VOID);
    }

    /// Emits the call that an `instrument-function` attribute names, if the target has a special one of this name.
    fn profiling_call(&self, _builder: &Builder, _name: &str) -> bool {
        false
    }

    /// A call of an intrinsic that the legaliser has no code for: the target's own, or a generic one such as
    /// `llvm.frameaddress`, whose type has been checked. Gives the parts of the result.
    fn intrinsic(&self, _builder: &Builder, _inst: &Inst, _call: &Call, name: &str) -> Result<Parts> {
        Err(Error::new(format!("the intrinsic `{name}` is not supported")))
    }

    /// A `call`, `invoke` or `callbr` of inline assembly. Gives the parts of the result. After a `callbr` the hook
    /// ends the block with [`Builder::leave_site`] and goes on in the block that falls through.
    fn inline_assembly(&self, _builder: &Builder, _inst: &Inst, _call: &Call, asm: &InlineAsm) -> Result<Parts> {
        Err(Error::at(asm.pos, "inline assembly is not supported"))
    }
}
