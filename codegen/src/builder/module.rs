//! A module as a program sees it: symbols by name, and nothing that could break the IR's invariants.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::{BuildError, FunctionBuilder, Goal, Misuse, Owner, Signature, Type};
use crate::error::Error;
use crate::ir::{self, AttributeSet, Body, BodySource, FunctionFlags, Global, GlobalId, GlobalKind, Intrinsic};

/// Functions and data, read from LLVM IR text or built.
///
/// A module borrows its text. One without text, or with a `'static` one, can be added to.
///
/// ```
/// # use thenar_codegen as thenar;
/// use thenar::builder::Module;
///
/// let module = Module::parse("one.ll", "define i32 @one() { ret i32 1 }")?;
/// assert!(module.function_names().eq(["one"]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Module<'text> {
    pub(super) ir: ir::Module<'text>,
    pub(super) owner: Owner,
    names: FxHashMap<Cow<'text, str>, GlobalId>,
    /// Of each function that has a handle.
    signatures: FxHashMap<GlobalId, Signature>,
    intrinsics: FxHashMap<Intrinsic, GlobalId>,
}

/// A function of a [`Module`], declared or defined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Function(pub(super) Symbol);

/// Something of a [`Module`] that has an address: data, or a [`Function`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Symbol {
    pub(super) owner: Owner,
    pub(super) global: GlobalId,
}

impl From<Function> for Symbol {
    fn from(function: Function) -> Symbol {
        function.0
    }
}

/// Which objects can see a definition.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Linkage {
    /// All.
    #[default]
    External,
    /// Only its own.
    Internal,
    /// All, unless another defines the name too.
    Weak,
}

impl Linkage {
    pub(super) fn apply(self, global: &mut Global<'_>) {
        global.linkage = match self {
            Linkage::External => ir::Linkage::External,
            Linkage::Internal => ir::Linkage::Internal,
            Linkage::Weak => ir::Linkage::Weak,
        };
        global.dso_local = global.linkage.is_local();
    }
}

impl<'text> Module<'text> {
    /// Reads LLVM IR text. Messages call it `file`.
    ///
    /// # Errors
    ///
    /// The text is malformed or not supported. A function's body is read when it is compiled, so its errors come then.
    pub fn parse(file: &str, text: &'text (impl AsRef<[u8]> + ?Sized)) -> Result<Self, Error> {
        crate::reader::read(file, text.as_ref()).map(Module::of)
    }

    fn of(ir: ir::Module<'text>) -> Self {
        let names = ir.globals.entries().map(|(id, global)| (global.name.clone(), id)).collect();
        Module { ir, owner: Owner::new(), names, signatures: FxHashMap::default(), intrinsics: FxHashMap::default() }
    }

    /// The names of the functions that it defines, in the order of their first declarations.
    pub fn function_names(&self) -> impl Iterator<Item = &str> {
        let defined = self.ir.globals.iter().filter(|global| global.function().is_some() && global.is_definition());
        defined.map(|global| &*global.name)
    }

    /// The IR, for a back end.
    #[doc(hidden)]
    pub fn ir(&self) -> &ir::Module<'text> {
        &self.ir
    }

    /// The global called `name`, for a back end.
    #[doc(hidden)]
    pub fn find(&self, name: &str) -> Option<GlobalId> {
        self.names.get(name).copied()
    }
}

impl Default for Module<'static> {
    fn default() -> Self {
        Module::new()
    }
}

impl Module<'static> {
    /// An empty module.
    pub fn new() -> Self {
        Module::of(ir::Module::default())
    }

    /// Declares a function that is defined later or elsewhere. Declaring it again gives the same handle.
    ///
    /// # Errors
    ///
    /// The name or a type is not allowed, or the name stands for something else.
    #[track_caller]
    pub fn declare_function(&mut self, name: &str, signature: &Signature) -> Result<Function, BuildError> {
        let suits = |known: &Global<'_>| known.function().is_some_and(|function| signature.describes(function));
        let new = || GlobalKind::Function(signature.declaration());
        match signature.check().and_then(|()| self.declare(name, suits, new)) {
            Ok(symbol) => {
                self.signatures.entry(symbol.global).or_insert_with(|| signature.clone());
                Ok(Function(symbol))
            }
            Err(misuse) => Err(misuse.here()),
        }
    }

    /// Starts the body of a function, which may have been declared. It is defined once the builder has finished.
    ///
    /// # Errors
    ///
    /// As for [`Module::declare_function`], or the function has a body.
    #[track_caller]
    pub fn define_function(&mut self, name: &str, signature: &Signature) -> Result<FunctionBuilder<'_>, BuildError> {
        let function = self.declare_function(name, signature)?;
        match self.require_undefined(function.0) {
            Ok(()) => Ok(FunctionBuilder::new(self, function, signature)),
            Err(misuse) => Err(misuse.here()),
        }
    }

    /// Frees a function's body and leaves its declaration, so that it can be defined again.
    ///
    /// # Errors
    ///
    /// The function belongs to another module.
    #[track_caller]
    pub fn discard_body(&mut self, function: Function) -> Result<(), BuildError> {
        match self.own(function.0) {
            Ok(global) => self.set_body(global, None, Linkage::External),
            Err(misuse) => return Err(misuse.here()),
        }
        Ok(())
    }

    /// The global called `name`, which is made if there is none.
    pub(super) fn declare(
        &mut self,
        name: &str,
        suits: impl FnOnce(&Global<'_>) -> bool,
        new: impl FnOnce() -> GlobalKind,
    ) -> Result<Symbol, Misuse> {
        if name.is_empty() || name.starts_with("llvm.") || name.contains(char::is_control) {
            return Err(Misuse::BadName(name.to_owned()));
        }
        let global = match self.find(name) {
            Some(known) if suits(&self.ir.globals[known]) => known,
            Some(_) => return Err(Misuse::Redeclared(name.to_owned())),
            None => self.add(name.to_owned(), new()),
        };
        Ok(Symbol { owner: self.owner, global })
    }

    fn add(&mut self, name: String, kind: GlobalKind) -> GlobalId {
        let global = self.ir.globals.add(Global::new(name.clone().into(), kind));
        self.names.insert(name.into(), global);
        global
    }

    pub(super) fn own(&self, symbol: Symbol) -> Result<GlobalId, Misuse> {
        if symbol.owner == self.owner { Ok(symbol.global) } else { Err(Misuse::ForeignSymbol) }
    }

    pub(super) fn signature(&self, function: Function) -> Result<&Signature, Misuse> {
        self.signatures.get(&self.own(function.0)?).ok_or(Misuse::ForeignSymbol)
    }

    pub(super) fn require_undefined(&self, symbol: Symbol) -> Result<(), Misuse> {
        let global = &self.ir.globals[self.own(symbol)?];
        if global.is_definition() { Err(Misuse::Redefined(global.name.to_string())) } else { Ok(()) }
    }

    /// The one declaration of an intrinsic for all types, as each call has its own.
    pub(super) fn intrinsic(&mut self, intrinsic: Intrinsic) -> GlobalId {
        if let Some(&known) = self.intrinsics.get(&intrinsic) {
            return known;
        }
        let name = ["llvm.", intrinsic.keyword()].concat();
        let function = ir::Function { intrinsic: Some(intrinsic), ..Signature::new([], Type::Void).declaration() };
        let global = self.find(&name).unwrap_or_else(|| self.add(name, GlobalKind::Function(function)));
        self.intrinsics.insert(intrinsic, global);
        global
    }

    pub(super) fn set_body(&mut self, global: GlobalId, body: Option<Body>, linkage: Linkage) {
        let global = &mut self.ir.globals[global];
        linkage.apply(global);
        if let GlobalKind::Function(function) = &mut global.kind {
            function.body = body.map(|body| BodySource::Ready(Box::new(body)));
        }
    }

    /// Gives a built function its attributes.
    pub(super) fn set_goal(&mut self, global: GlobalId, goal: Goal) {
        let flags = FunctionFlags::NOUNWIND
            | match goal {
                Goal::Speed => FunctionFlags::NONE,
                Goal::Balance => FunctionFlags::OPTSIZE,
                Goal::Size => FunctionFlags::OPTSIZE | FunctionFlags::MINSIZE,
            };
        let (set, sets) = (AttributeSet { flags, ..AttributeSet::default() }, &mut self.ir.attribute_sets);
        let known = sets.keys().find(|&id| sets[id] == set);
        self.ir.globals[global].attributes = known.unwrap_or_else(|| sets.add(set));
    }
}
