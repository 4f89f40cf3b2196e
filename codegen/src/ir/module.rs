//! A module: its globals in the order of the text, and the tables that they share.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::{
    Align, AttributeSet, AttributeSetId, Body, CallingConvention, Data, Intrinsic, MetadataId, MetadataValue,
    ParamAttributes, Span, Type, Types, keywords, verify,
};
use crate::entity;
use crate::entity::Table;
use crate::error::{Error, Result, SourcePos};
use crate::reader::{Parser, Source};

entity!(
    /// An index in [`Module::globals`].
    GlobalId,
    "@"
);
entity!(
    /// An index in [`Module::comdats`].
    ComdatId,
    "$"
);
entity!(
    /// A block whose address is taken. [`Body::addressed_blocks`] of its function says which it is.
    BlockAddressId,
    "blockaddress"
);

#[derive(Debug)]
pub struct Module<'src> {
    pub triple: Option<Cow<'src, str>>,
    pub source_filename: Option<Cow<'src, str>>,
    pub types: Types,
    pub globals: Table<GlobalId, Global<'src>>,
    pub comdats: Table<ComdatId, Comdat<'src>>,
    /// The lines of `module asm`, each with the position of its opening quote.
    pub asm: Vec<(Cow<'src, str>, SourcePos)>,
    pub asm_target: AsmTarget<'src>,
    /// No two are equal, and the first is empty.
    pub attribute_sets: Table<AttributeSetId, AttributeSet<'src>>,
    /// The function that holds each block whose address is taken.
    pub block_addresses: Table<BlockAddressId, GlobalId>,
    /// `!llvm.module.flags`: keys and values.
    pub flags: Vec<(Cow<'src, str>, MetadataValue<'src>)>,
    /// Such as `llvm.dbg.cu` and `llvm.ident`.
    pub named_metadata: FxHashMap<&'src str, Vec<MetadataId>>,
    pub(crate) source: Source<'src>,
}

impl Default for Module<'_> {
    fn default() -> Self {
        Self {
            triple: None,
            source_filename: None,
            types: Types::default(),
            globals: Table::default(),
            comdats: Table::default(),
            asm: Vec::new(),
            asm_target: AsmTarget::default(),
            attribute_sets: vec![AttributeSet::default()].into(),
            block_addresses: Table::default(),
            flags: Vec::new(),
            named_metadata: FxHashMap::default(),
            source: Source::default(),
        }
    }
}

impl<'src> Module<'src> {
    /// The body of the function `global`, read and verified.
    pub fn body(&self, global: GlobalId) -> Result<Cow<'_, Body>> {
        match self.globals[global].function().and_then(|function| function.body.as_ref()) {
            Some(BodySource::Ready(body)) => Ok(Cow::Borrowed(body)),
            Some(&BodySource::Text { params, blocks }) => Parser::new(self, params)
                .function_body(global, blocks)
                .and_then(|body| verify(self, global, &body).map(|()| Cow::Owned(body)))
                .map_err(|error| self.locate(error)),
            None => Err(Error::new(format!("`@{}` has no body", self.globals[global].name))),
        }
    }

    /// Gives an error its line and column in this module's text.
    pub fn locate(&self, error: Error) -> Error {
        error.locate(&self.source.file, self.source.text.as_bytes())
    }

    /// Where a line, counted from 0, starts within the string whose opening quote is at `quote`.
    pub fn line_of_string(&self, quote: SourcePos, line: usize) -> SourcePos {
        let Some(mut rest) = self.source.text.as_bytes().get(quote.0 as usize + 1..) else { return quote };
        let mut lines = 0;
        while lines < line {
            let (length, is_newline) = match rest {
                [] | [b'"', ..] => return quote,
                [b'\\', b'0', b'A' | b'a', ..] => (3, true),
                [b'\\', b'\\', ..] => (2, false),
                [first, ..] => (1, *first == b'\n'),
            };
            (rest, lines) = (&rest[length..], lines + usize::from(is_newline));
        }
        SourcePos((self.source.text.len() - rest.len()) as u32)
    }

    /// The text that the module was read from.
    pub fn text(&self) -> &'src str {
        self.source.text
    }

    /// The value of an integer module flag.
    pub fn int_flag(&self, key: &str) -> Option<u64> {
        self.flags.iter().find_map(|(name, value)| match value {
            MetadataValue::Constant(operand) if name == key => operand.as_unsigned(),
            _ => None,
        })
    }

    /// The global called `name`. This is a linear search.
    pub fn find(&self, name: &str) -> Option<GlobalId> {
        self.globals.entries().find(|(_, global)| global.name == name).map(|(id, _)| id)
    }
}

/// A variable, a function or an alias.
#[derive(Clone, Debug)]
pub struct Global<'src> {
    /// As in the IR, with escapes undone. An unnamed global `@7` is called `__unnamed_7`.
    pub name: Cow<'src, str>,
    pub kind: GlobalKind,
    pub linkage: Linkage,
    pub visibility: Visibility,
    /// Also set where the linkage or the visibility implies it.
    pub dso_local: bool,
    pub unnamed_addr: Option<UnnamedAddr>,
    pub tls: Option<TlsModel>,
    pub section: Option<Cow<'src, str>>,
    pub comdat: Option<ComdatId>,
    pub align: Option<Align>,
    pub attributes: AttributeSetId,
    /// Attachments by name, such as `dbg`.
    pub metadata: Vec<(&'src str, MetadataId)>,
    pub pos: SourcePos,
}

impl<'src> Global<'src> {
    /// An external global with no further properties.
    pub fn new(name: Cow<'src, str>, kind: GlobalKind) -> Self {
        Self {
            name,
            kind,
            linkage: Linkage::External,
            visibility: Visibility::Default,
            dso_local: false,
            unnamed_addr: None,
            tls: None,
            section: None,
            comdat: None,
            align: None,
            attributes: AttributeSetId::default(),
            metadata: Vec::new(),
            pos: SourcePos::NONE,
        }
    }

    /// The name without the `\01` that tells LLVM to add no prefix.
    pub fn symbol(&self) -> &str {
        self.name.trim_prefix('\u{1}')
    }

    #[inline]
    pub fn function(&self) -> Option<&Function> {
        if let GlobalKind::Function(function) = &self.kind { Some(function) } else { None }
    }

    pub fn variable(&self) -> Option<&Variable> {
        if let GlobalKind::Variable(variable) = &self.kind { Some(variable) } else { None }
    }

    /// Whether this module's object defines the symbol.
    pub fn is_definition(&self) -> bool {
        self.linkage != Linkage::AvailableExternally
            && match &self.kind {
                GlobalKind::Variable(variable) => variable.init.is_some(),
                GlobalKind::Function(function) => function.body.is_some(),
                GlobalKind::Alias(_) | GlobalKind::IFunc(_) => true,
            }
    }
}

#[derive(Clone, Debug)]
pub enum GlobalKind {
    Variable(Variable),
    Function(Function),
    Alias(Alias),
    /// The target is the resolver.
    IFunc(Alias),
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub ty: Type,
    pub constant: bool,
    pub init: Option<Data>,
}

#[derive(Clone, Copy, Debug)]
pub struct Alias {
    /// The type of the value; `void` for a function.
    pub ty: Type,
    /// May be another alias. Aliases form no cycle.
    pub target: GlobalId,
    pub offset: i32,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub result: Type,
    pub result_attributes: ParamAttributes,
    pub params: Vec<Type>,
    /// One entry for each parameter.
    pub param_attributes: Vec<ParamAttributes>,
    pub variadic: bool,
    pub convention: CallingConvention,
    pub personality: Option<GlobalId>,
    /// Set for every name that starts with `llvm.`.
    pub intrinsic: Option<Intrinsic>,
    pub body: Option<BodySource>,
}

/// Where [`Module::body`] finds a body.
#[derive(Clone, Debug)]
pub enum BodySource {
    /// Offsets in the text: of the parameter list, and of what lies between the braces.
    Text { params: SourcePos, blocks: Span },
    /// Built by a program, which has verified it.
    Ready(Box<Body>),
}

#[derive(Clone, Debug)]
pub struct Comdat<'src> {
    pub name: Cow<'src, str>,
    pub selection: ComdatSelection,
}

keywords!(ComdatSelection {
    Any = "any", ExactMatch = "exactmatch", Largest = "largest", NoDeduplicate = "nodeduplicate", SameSize = "samesize",
});

keywords!(Linkage {
    External = "external", Private = "private", Internal = "internal", AvailableExternally = "available_externally",
    LinkOnce = "linkonce", LinkOnceOdr = "linkonce_odr", Weak = "weak", WeakOdr = "weak_odr", Common = "common",
    Appending = "appending", ExternWeak = "extern_weak",
});

impl Linkage {
    /// Whether other objects cannot see the symbol.
    pub fn is_local(self) -> bool {
        matches!(self, Self::Private | Self::Internal)
    }
}

keywords!(Visibility { Default = "default", Hidden = "hidden", Protected = "protected", });

keywords!(UnnamedAddr { Global = "unnamed_addr", Local = "local_unnamed_addr", });

keywords!(TlsModel {
    GeneralDynamic = "generaldynamic", LocalDynamic = "localdynamic",
    InitialExec = "initialexec", LocalExec = "localexec",
});

/// What `module asm` says that it is written for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AsmTarget<'src> {
    pub cpu: Option<Cow<'src, str>>,
    pub features: Option<Cow<'src, str>>,
}
