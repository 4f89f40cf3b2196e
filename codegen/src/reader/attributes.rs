//! Attributes. A list ends at the first word that is not known to be one, so an unknown attribute is reported by
//! whatever expects the next token.

use super::Parser;
use crate::error::Result;
use crate::ir::{Align, AttributeSet, AttributeSetId, CallingConvention, FunctionFlags, ParamAttributes, ParamFlags};

/// Parameter attributes that only an optimiser needs.
#[rustfmt::skip]
fn is_param_hint(word: &str) -> bool {
    matches!(word,
        "noundef" | "nonnull" | "captures" | "nocapture" | "readonly" | "readnone" | "writeonly" | "dereferenceable"
        | "dereferenceable_or_null" | "range" | "nofree" | "initializes" | "writable" | "dead_on_unwind"
        | "dead_on_return" | "allocalign" | "allocptr" | "nofpclass" | "noext")
}

/// Function attributes that only an optimiser or an instrumentation pass needs.
#[rustfmt::skip]
fn is_function_hint(word: &str) -> bool {
    matches!(word,
        "allockind" | "allocsize" | "alwaysinline" | "argmemonly" | "convergent" | "coro_elide_safe"
        | "coro_only_destroy_when_complete" | "denormal_fpenv" | "disable_sanitizer_instrumentation" | "flatten"
        | "inaccessiblemem_or_argmemonly" | "inaccessiblememonly" | "inlinehint" | "jumptable" | "mustprogress"
        | "nocallback" | "nocf_check" | "nocreateundeforpoison" | "nodivergencesource" | "nofree" | "noipa"
        | "noprofile" | "noredzone" | "nosanitize_bounds" | "nosanitize_coverage" | "nosync" | "null_pointer_is_valid"
        | "optdebug" | "optforfuzzing"
        | "presplitcoroutine" | "sanitize_address" | "sanitize_alloc_token" | "sanitize_hwaddress" | "sanitize_memory"
        | "sanitize_numerical_stability" | "sanitize_realtime" | "sanitize_realtime_blocking" | "sanitize_thread"
        | "sanitize_type" | "skipprofile" | "speculatable" | "vscale_range" | "writeonly")
}

impl<'src> Parser<'_, 'src> {
    /// The number after `align`.
    #[inline]
    pub(super) fn alignment(&mut self) -> Result<Align> {
        let start = self.text;
        self.text.digits().and_then(Align::new).ok_or_else(|| start.expected("a power of two below 2^32"))
    }

    /// An alignment in any of the spellings `N`, `(N)` and `=N`.
    fn alignment_argument(&mut self) -> Result<Align> {
        self.text.eat(b'=');
        if self.text.peek() == b'(' { self.parenthesised(Self::alignment) } else { self.alignment() }
    }

    fn skip_arguments(&mut self) -> Result<()> {
        if self.text.peek() == b'(' {
            self.text.skip_group(b'(', b')')?;
        }
        Ok(())
    }

    pub(super) fn calling_convention(&mut self) -> Result<CallingConvention> {
        let word = self.text.peek_word();
        if !word.ends_with("cc") {
            return Ok(CallingConvention::C);
        }
        self.text.expect_keyword("a supported calling convention", CallingConvention::from_keyword)
    }

    #[inline]
    pub(super) fn param_attributes(&mut self) -> Result<ParamAttributes> {
        let mut attributes = ParamAttributes::default();
        while matches!(self.text.peek(), b'a'..=b'z' | b'"') {
            if !self.text.eat_word("noundef") && !self.param_attribute(&mut attributes)? {
                break;
            }
        }
        Ok(attributes)
    }

    fn param_attribute(&mut self, attributes: &mut ParamAttributes) -> Result<bool> {
        let start = self.text;
        match self.text.word() {
            "align" => attributes.align = Some(self.alignment_argument()?),
            "alignstack" => attributes.stack_align = Some(self.alignment_argument()?),
            "" => self.string_attribute(&mut AttributeSet::default())?,
            word if is_param_hint(word) => self.skip_arguments()?,
            word @ ("byref" | "inalloca" | "preallocated" | "swiftself" | "swiftasync" | "swifterror") => {
                return Err(start.error(format!("the attribute `{word}` is not supported")));
            }
            word => {
                let Some(flag) = ParamFlags::from_keyword(word) else {
                    self.text = start;
                    return Ok(false);
                };
                attributes.flags |= flag;
                if flag == ParamFlags::BYVAL {
                    attributes.pointee = Some(self.parenthesised(Self::sized_type)?);
                } else if flag == ParamFlags::SRET || flag == ParamFlags::ELEMENTTYPE {
                    attributes.pointee = Some(self.parenthesised(Self::type_or_signature)?.0);
                }
            }
        }
        Ok(true)
    }

    fn string_attribute(&mut self, set: &mut AttributeSet<'src>) -> Result<()> {
        let key = self.text.string()?;
        let value = if self.text.eat(b'=') { self.text.string()? } else { "".into() };
        // Of the attributes that are written out at a call, only the flags are kept.
        if FunctionFlags::from_keyword(&key) == Some(FunctionFlags::NON_SECURE_CALL) {
            set.flags |= FunctionFlags::NON_SECURE_CALL;
        }
        set.strings.push((key, value));
        Ok(())
    }

    /// Reads the attributes that are written out into `set`. The result is the group `#N` among them, if any.
    pub(super) fn function_attributes(&mut self, set: &mut AttributeSet<'src>) -> Result<AttributeSetId> {
        let mut group = AttributeSetId::default();
        loop {
            let start = self.text;
            match self.text.peek() {
                b'#' if self.text.peek_at(1).is_ascii_digit() => {
                    self.text.prefix(b'#');
                    let number = self.text.number()?;
                    let id = self.module.source.attribute_groups.get(&number);
                    let id =
                        *id.ok_or_else(|| start.error(format!("the attribute group `#{number}` is not defined")))?;
                    if group == AttributeSetId::default() {
                        group = id;
                    } else {
                        set.extend(&self.module.attribute_sets[id]);
                    }
                }
                b'"' => self.string_attribute(set)?,
                b'a'..=b'z' if self.function_attribute(set)? => {}
                _ => return Ok(group),
            }
        }
    }

    fn function_attribute(&mut self, set: &mut AttributeSet<'src>) -> Result<bool> {
        let start = self.text;
        let word = self.text.word();
        if word == "alignstack" {
            set.stack_align = Some(self.alignment_argument()?);
            return Ok(true);
        }
        if let Some(flag) = FunctionFlags::from_keyword(word) {
            set.flags |= flag;
        } else if word == "memory" {
            if self.text.rest().starts_with(b"(none)") {
                set.flags |= FunctionFlags::READNONE;
            } else if self.text.rest().starts_with(b"(read)") {
                set.flags |= FunctionFlags::READONLY;
            }
        } else if !is_function_hint(word) {
            self.text = start;
            return Ok(false);
        }
        self.skip_arguments()?;
        Ok(true)
    }
}
