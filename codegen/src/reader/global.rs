//! Variables, aliases and function headers.

use super::Parser;
use super::scanner::Name;
use crate::error::Result;
use crate::ir::{
    Alias, AttributeSet, BodySource, Function, Global, GlobalId, GlobalKind, Intrinsic, Linkage, ParamAttributes, Span,
    TlsModel, Type, UnnamedAddr, Value, Variable, Visibility,
};

impl<'src> Parser<'_, 'src> {
    /// A global with the properties that come before its kind. Its name and kind are left for the caller to set.
    fn leading_properties(&mut self) -> Result<Global<'src>> {
        let unset = GlobalKind::Variable(Variable { ty: Type::VOID, constant: false, init: None });
        let mut global = Global::new("".into(), unset);
        global.linkage = self.text.keyword(Linkage::from_keyword).unwrap_or(Linkage::External);
        global.dso_local = !self.text.eat_word("dso_preemptable") && self.text.eat_word("dso_local");
        global.visibility = self.text.keyword(Visibility::from_keyword).unwrap_or(Visibility::Default);
        global.dso_local |= global.linkage.is_local()
            || (global.visibility != Visibility::Default && global.linkage != Linkage::ExternWeak);
        if self.text.eat_word("thread_local") {
            global.tls = Some(match self.text.peek() {
                b'(' => {
                    self.parenthesised(|parser| parser.text.expect_keyword("a TLS model", TlsModel::from_keyword))?
                }
                _ => TlsModel::GeneralDynamic,
            });
        }
        global.unnamed_addr = self.text.keyword(UnnamedAddr::from_keyword);
        self.address_space()?;
        Ok(global)
    }

    /// Reads one of the properties that come last, and says whether there was one.
    fn trailing_property(&mut self, global: &mut Global<'src>) -> Result<bool> {
        let start = self.text;
        if self.text.eat_word("align") {
            global.align = Some(self.alignment()?);
        } else if self.text.eat_word("section") {
            global.section = Some(self.text.string()?).filter(|section| !section.is_empty());
        } else if self.text.eat_word("comdat") {
            let named = self.text.peek() == b'(';
            let name = if named { self.parenthesised(|parser| parser.text.symbol(b'$'))? } else { global.name.clone() };
            let comdat = self.module.source.comdats.get(&*name);
            global.comdat = Some(*comdat.ok_or_else(|| start.error(format!("the comdat `${name}` is not defined")))?);
        } else {
            return Ok(self.text.keyword(|word| word.starts_with("no_sanitize_").then_some(())).is_some());
        }
        Ok(true)
    }

    fn global_attachment(&mut self, global: &mut Global<'src>) -> Result<()> {
        let (name, id) = self.attachment()?;
        global.metadata.extend(id.map(|id| (name, id)));
        Ok(())
    }

    /// Reads from `@name =`. Attributes outside a group go to `written`.
    pub(super) fn variable_or_alias(&mut self, written: &mut AttributeSet<'src>) -> Result<Global<'src>> {
        let (pos, name) = (self.text.pos(), self.text.symbol(b'@')?);
        self.text.expect(b'=')?;
        let declared = matches!(self.text.peek_word(), "external" | "extern_weak");
        let mut global = Global { name, pos, ..self.leading_properties()? };
        self.text.eat_word("externally_initialized");
        let start = self.text;
        global.kind = match self.text.word() {
            word @ ("global" | "constant") => {
                let ty = if declared { self.ty()? } else { self.sized_type()? };
                let init = if declared { None } else { Some(self.initialiser(ty)?) };
                GlobalKind::Variable(Variable { ty, constant: word == "constant", init })
            }
            "alias" => GlobalKind::Alias(self.alias()?),
            "ifunc" => GlobalKind::IFunc(self.alias()?),
            _ => return Err(start.expected("`global`, `constant` or `alias`")),
        };
        while self.text.eat(b',') {
            if self.text.peek() == b'!' {
                self.global_attachment(&mut global)?;
            } else if !self.trailing_property(&mut global)? {
                return Err(self.text.expected("a supported property of a global"));
            }
        }
        global.attributes = self.function_attributes(written)?;
        Ok(global)
    }

    fn alias(&mut self) -> Result<Alias> {
        let (ty, signature) = self.type_or_signature()?;
        self.text.expect(b',')?;
        let (target, offset) = self.symbolic_address()?;
        Ok(Alias { ty: if signature.is_some() { Type::VOID } else { ty }, target, offset })
    }

    /// A global and an offset. In an alias, an expression has no type before it.
    fn symbolic_address(&mut self) -> Result<(GlobalId, i32)> {
        let start = self.text;
        let untyped = matches!(self.text.peek_word(), "getelementptr" | "bitcast" | "inttoptr");
        match if untyped { self.constant(Type::PTR) } else { self.typed_constant() }?.value {
            Value::Global(global, offset) => Ok((global, offset)),
            _ => Err(start.error("expected the address of a global")),
        }
    }

    /// Reads from `define` or `declare` to the body. Attributes outside a group go to `written`.
    pub(super) fn function(&mut self, blocks: Option<Span>, written: &mut AttributeSet<'src>) -> Result<Global<'src>> {
        self.text.word();
        let mut metadata = Vec::new();
        while self.text.peek() == b'!' {
            let (name, id) = self.attachment()?;
            metadata.extend(id.map(|id| (name, id)));
        }
        let mut global = Global { metadata, ..self.leading_properties()? };
        let convention = self.calling_convention()?;
        let result_attributes = self.param_attributes()?;
        let result = self.ty()?;
        (global.pos, global.name) = (self.text.pos(), self.text.symbol(b'@')?);
        let mut function = Function {
            result,
            result_attributes,
            params: Vec::new(),
            param_attributes: Vec::new(),
            variadic: false,
            convention,
            personality: None,
            intrinsic: Intrinsic::from_name(&global.name),
            body: blocks.map(|blocks| BodySource::Text { params: self.text.pos(), blocks }),
        };
        function.variadic = self.parameters(|_, ty, attributes, _| {
            function.params.push(ty);
            function.param_attributes.push(attributes);
            Ok(())
        })?;
        global.unnamed_addr = self.text.keyword(UnnamedAddr::from_keyword);
        self.address_space()?;
        global.attributes = self.function_attributes(written)?;
        while self.trailing_property(&mut global)? {}
        if self.text.eat_word("personality") {
            function.personality = Some(self.symbolic_address()?.0);
        }
        while blocks.is_some() && self.text.peek() == b'!' {
            self.global_attachment(&mut global)?;
        }
        global.kind = GlobalKind::Function(function);
        Ok(global)
    }

    /// Reads a parameter list, and says whether it ends in `...`.
    pub(super) fn parameters(
        &mut self,
        mut param: impl FnMut(&mut Self, Type, ParamAttributes, Option<Name<'src>>) -> Result<()>,
    ) -> Result<bool> {
        let mut variadic = false;
        self.text.expect(b'(')?;
        self.list(b')', |parser| {
            if parser.ellipsis(&mut variadic)? {
                return Ok(());
            }
            let (ty, attributes) = (parser.ty()?, parser.param_attributes()?);
            let name = if parser.text.peek() == b'%' { Some(parser.text.name(b'%')?) } else { None };
            param(parser, ty, attributes, name)
        })?;
        Ok(variadic)
    }

    /// The arguments of `blockaddress`.
    pub(super) fn function_and_label(&mut self) -> Result<(GlobalId, Name<'src>)> {
        let function = self.global_reference()?;
        self.text.expect(b',')?;
        Ok((function, self.text.name(b'%')?))
    }
}
