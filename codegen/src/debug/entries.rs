//! The entries for metadata nodes: types, namespaces, subprograms and variables (DWARF 5, chapters 3 to 5).
//!
//! An entry is made when something first names it, and gets its attributes later, so cycles of types need no recursion.
//! Nodes of all kinds spell a fact with the same field, and one function turns each field into its attribute.

use gimli::write::{AttributeValue, DwarfUnit, Expression, FileId, LineString, UnitEntryId};
use gimli::{DwAt, DwAte, DwLang, DwTag, constants as dw};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::error::{Error, Result};
use crate::ir::{MetadataId, MetadataNode, MetadataValue, Module};

/// The most named scopes around a declaration.
const MAX_NESTING: u32 = 200;
/// The most entries around one. Writing them recurses so deep.
pub(super) const MAX_DEPTH: usize = 1000;
/// The most blocks around a declaration. A longer chain is taken for a cycle.
const MAX_BLOCKS: u32 = 1 << 18;
/// What stands for the name of a file that has none.
pub(super) const UNNAMED: &[u8] = b"<unknown>";

/// The flags that are an attribute without a value.
const FLAGS: [(&str, DwAt); 13] = [
    ("DIFlagFwdDecl", dw::DW_AT_declaration),
    ("DIFlagArtificial", dw::DW_AT_artificial),
    ("DIFlagExplicit", dw::DW_AT_explicit),
    ("DIFlagPrototyped", dw::DW_AT_prototyped),
    ("DIFlagVector", dw::DW_AT_GNU_vector),
    ("DIFlagStaticMember", dw::DW_AT_external),
    ("DIFlagStaticMember", dw::DW_AT_declaration),
    ("DIFlagLValueReference", dw::DW_AT_reference),
    ("DIFlagRValueReference", dw::DW_AT_rvalue_reference),
    ("DIFlagExportSymbols", dw::DW_AT_export_symbols),
    ("DIFlagEnumClass", dw::DW_AT_enum_class),
    ("DIFlagNoReturn", dw::DW_AT_noreturn),
    ("DISPFlagMainSubprogram", dw::DW_AT_main_subprogram),
];

/// The flags that are an attribute with a constant.
const CHOICES: [(&str, DwAt, u8); 8] = [
    ("DIFlagPublic", dw::DW_AT_accessibility, dw::DW_ACCESS_public.0),
    ("DIFlagProtected", dw::DW_AT_accessibility, dw::DW_ACCESS_protected.0),
    ("DIFlagPrivate", dw::DW_AT_accessibility, dw::DW_ACCESS_private.0),
    ("DIFlagVirtual", dw::DW_AT_virtuality, dw::DW_VIRTUALITY_virtual.0),
    ("DISPFlagVirtual", dw::DW_AT_virtuality, dw::DW_VIRTUALITY_virtual.0),
    ("DISPFlagPureVirtual", dw::DW_AT_virtuality, dw::DW_VIRTUALITY_pure_virtual.0),
    ("DIFlagTypePassByValue", dw::DW_AT_calling_convention, dw::DW_CC_pass_by_value.0),
    ("DIFlagTypePassByReference", dw::DW_AT_calling_convention, dw::DW_CC_pass_by_reference.0),
];

pub(super) struct Entries<'a> {
    pub module: &'a Module<'a>,
    pub dwarf: DwarfUnit,
    made: FxHashMap<MetadataId, UnitEntryId>,
    /// The types that the compiler made up, such as that of `this`.
    artificial: FxHashSet<MetadataId>,
    unfilled: Vec<(UnitEntryId, MetadataNode<'a>)>,
    files: FxHashMap<MetadataId, FileId>,
    /// DWARF's constants, by the names that LLVM writes.
    constants: FxHashMap<&'static str, u16>,
}

impl<'a> Entries<'a> {
    pub fn new(module: &'a Module<'a>, dwarf: DwarfUnit) -> Self {
        let vendor_tags = [dw::DW_TAG_GNU_template_template_param.0, dw::DW_TAG_GNU_template_parameter_pack.0];
        let names = (0..=u8::MAX).flat_map(|small| {
            let number = u16::from(small);
            [DwTag(number).static_string(), DwLang(number).static_string(), DwAte(small).static_string()]
                .map(|name| (name, number))
        });
        let names = names.chain(vendor_tags.map(|tag| (DwTag(tag).static_string(), tag)));
        let constants = names.filter_map(|(name, number)| Some((name?, number))).collect();
        Entries {
            module,
            dwarf,
            made: FxHashMap::default(),
            artificial: FxHashSet::default(),
            unfilled: Vec::new(),
            files: FxHashMap::default(),
            constants,
        }
    }

    #[inline]
    pub fn set(&mut self, entry: UnitEntryId, name: DwAt, value: AttributeValue) {
        self.dwarf.unit.get_mut(entry).set(name, value);
    }

    pub fn set_text(&mut self, entry: UnitEntryId, name: DwAt, text: Option<&[u8]>) {
        if let Some(text) = text {
            let string = self.dwarf.strings.add(text);
            self.set(entry, name, AttributeValue::StringRef(string));
        }
    }

    fn set_reference(&mut self, entry: UnitEntryId, name: DwAt, value: &MetadataValue<'_>) -> Result<()> {
        if let Some(id) = value.reference() {
            let other = self.entry(id)?;
            self.set(entry, name, AttributeValue::UnitRef(other));
        }
        Ok(())
    }

    /// A number, or the name of one.
    pub fn constant(&self, value: &MetadataValue<'_>) -> Option<u16> {
        match *value {
            MetadataValue::Word(name) => self.constants.get(name).copied(),
            _ => value.number()?.try_into().ok(),
        }
    }

    /// The line table's number for a `DIFile`.
    pub fn file(&mut self, id: MetadataId) -> Result<FileId> {
        if let Some(&file) = self.files.get(&id) {
            return Ok(file);
        }
        let (node, program) = (self.module.metadata(id)?, &mut self.dwarf.unit.line_program);
        let directory = match node.text("directory") {
            Some(directory) => program.add_directory(LineString::String(directory.into())),
            None => program.default_directory(),
        };
        let file =
            program.add_file(LineString::String(node.text("filename").unwrap_or(UNNAMED).into()), directory, None);
        self.files.insert(id, file);
        Ok(file)
    }

    /// The entry of a node, within that of its scope.
    pub fn entry(&mut self, id: MetadataId) -> Result<UnitEntryId> {
        self.nested_entry(id, 0)
    }

    fn nested_entry(&mut self, id: MetadataId, depth: u32) -> Result<UnitEntryId> {
        if let Some(&entry) = self.made.get(&id) {
            return Ok(entry);
        }
        let too_deep = || Error::new(format!("the scopes around `{id}` nest too deeply"));
        let (mut id, mut node) = (id, self.module.metadata(id)?);
        // What a block declares goes in its subprogram, variables of the frame aside.
        for _ in 0..MAX_BLOCKS {
            let Some(outer) = node.reference("scope").filter(|_| node.kind.starts_with("DILexicalBlock")) else {
                break;
            };
            if let Some(&entry) = self.made.get(&outer) {
                return Ok(entry);
            }
            (id, node) = (outer, self.module.metadata(outer)?);
        }
        let root = self.dwarf.unit.root();
        let entry = match node.reference("scope").filter(|_| node.field("declaration").is_none()) {
            _ if matches!(node.kind, "DIFile" | "DICompileUnit") => root,
            Some(_) if depth == MAX_NESTING => return Err(too_deep()),
            scope => {
                let parent = scope.map_or(Ok(root), |scope| self.nested_entry(scope, depth + 1))?;
                if node.has("flags", "DIFlagArtificial") {
                    self.artificial.insert(id);
                }
                self.add(parent, node)?
            }
        };
        self.made.insert(id, entry);
        Ok(entry)
    }

    /// Makes `entry` the one for the node `id`, unless that has one.
    pub fn adopt(&mut self, id: MetadataId, entry: UnitEntryId) {
        self.made.entry(id).or_insert(entry);
    }

    /// A new entry for `node` below `parent`, which has the node's attributes by the next [`Entries::fill_all`].
    pub fn add(&mut self, parent: UnitEntryId, node: MetadataNode<'a>) -> Result<UnitEntryId> {
        let usual = match node.kind {
            "DIBasicType" | "DIFixedPointType" => Some(dw::DW_TAG_base_type),
            "DISubroutineType" => Some(dw::DW_TAG_subroutine_type),
            "DIStringType" => Some(dw::DW_TAG_string_type),
            "DISubrange" | "DISubrangeType" => Some(dw::DW_TAG_subrange_type),
            "DIEnumerator" => Some(dw::DW_TAG_enumerator),
            "DISubprogram" => Some(dw::DW_TAG_subprogram),
            "DINamespace" => Some(dw::DW_TAG_namespace),
            "DIModule" => Some(dw::DW_TAG_module),
            "DITemplateTypeParameter" => Some(dw::DW_TAG_template_type_parameter),
            "DITemplateValueParameter" => Some(dw::DW_TAG_template_value_parameter),
            "DILocalVariable" if node.count("arg") != 0 => Some(dw::DW_TAG_formal_parameter),
            "DILocalVariable" | "DIGlobalVariable" => Some(dw::DW_TAG_variable),
            _ => None,
        };
        let tag = node.field("tag").and_then(|tag| self.constant(tag)).filter(|&tag| tag != 0).map(DwTag).or(usual);
        let tag =
            tag.ok_or_else(|| Error::new(format!("debug information cannot describe a `!{}` here", node.kind)))?;
        let mut around = std::iter::successors(Some(parent), |&inner| self.dwarf.unit.get(inner).parent());
        if around.nth(MAX_DEPTH).is_some() {
            return Err(Error::new(format!("debug information nests more than {MAX_DEPTH} deep")));
        }
        let entry = self.dwarf.unit.add(parent, tag);
        self.unfilled.push((entry, node));
        Ok(entry)
    }

    /// Gives every entry its attributes, and makes those that they name.
    pub fn fill_all(&mut self) -> Result<()> {
        while let Some((entry, node)) = self.unfilled.pop() {
            self.fill(entry, &node)?;
        }
        Ok(())
    }

    fn fill(&mut self, entry: UnitEntryId, node: &MetadataNode<'a>) -> Result<()> {
        let tag = self.dwarf.unit.get(entry).tag();
        self.dwarf.unit.get_mut(entry).reserve(node.fields.len());
        // A definition inherits what its declaration says.
        let inherits = node.field("declaration").is_some();
        for (name, value) in &node.fields {
            match *name {
                "name" | "type" if inherits => {}
                "type" if tag == dw::DW_TAG_subprogram => {
                    let is_declaration = !node.has("spFlags", "DISPFlagDefinition");
                    self.signature(entry, &node.child(self.module, "type")?, is_declaration)?;
                }
                "name" => self.set_text(entry, dw::DW_AT_name, value.text()),
                "linkageName" => self.set_text(entry, dw::DW_AT_linkage_name, value.text()),
                "types" => self.signature(entry, node, true)?,
                "elements" | "templateParams"
                    if matches!(node.kind, "DICompositeType" | "DISubprogram" | "DIGlobalVariable") =>
                {
                    self.children(entry, node, name)?
                }
                "value" if tag == dw::DW_TAG_GNU_template_parameter_pack && !self.is_in_pack(entry) => {
                    self.children(entry, node, name)?
                }
                "flags" | "spFlags" => self.flags(entry, value),
                _ => self.attribute(entry, tag, node, name, value)?,
            }
        }
        let is_record = matches!(tag, dw::DW_TAG_structure_type | dw::DW_TAG_class_type | dw::DW_TAG_union_type);
        if (is_record || tag == dw::DW_TAG_base_type)
            && node.field("size").is_none()
            && !node.has("flags", "DIFlagFwdDecl")
        {
            self.set(entry, dw::DW_AT_byte_size, AttributeValue::Udata(0));
        }
        if tag == dw::DW_TAG_member || tag == dw::DW_TAG_inheritance {
            self.place_member(entry, tag, node);
        }
        let (is_subprogram, is_global) = (tag == dw::DW_TAG_subprogram, node.kind == "DIGlobalVariable");
        if !inherits
            && (is_subprogram && !node.has("spFlags", "DISPFlagLocalToUnit")
                || is_global && !node.has("isLocal", "true"))
        {
            self.set(entry, dw::DW_AT_external, AttributeValue::FlagPresent);
        }
        if is_subprogram && !node.has("spFlags", "DISPFlagDefinition") || is_global && node.has("isDefinition", "false")
        {
            self.set(entry, dw::DW_AT_declaration, AttributeValue::FlagPresent);
        }
        Ok(())
    }

    fn attribute(
        &mut self,
        entry: UnitEntryId,
        tag: DwTag,
        node: &MetadataNode<'a>,
        name: &str,
        value: &MetadataValue<'a>,
    ) -> Result<()> {
        let number = value.number();
        let bytes = |bits: i128| AttributeValue::Udata((bits as u64).div_ceil(u8::BITS.into()));
        let (attribute, value) = match (name, number) {
            ("type" | "baseType", _) => return self.set_reference(entry, dw::DW_AT_type, value),
            ("declaration", _) => return self.set_reference(entry, dw::DW_AT_specification, value),
            ("entity", _) => return self.set_reference(entry, dw::DW_AT_import, value),
            ("containingType" | "vtableHolder", _) => {
                return self.set_reference(entry, dw::DW_AT_containing_type, value);
            }
            ("extraData", _) if tag == dw::DW_TAG_ptr_to_member_type => {
                return self.set_reference(entry, dw::DW_AT_containing_type, value);
            }
            ("count", None) => return self.set_reference(entry, dw::DW_AT_count, value),
            ("line", Some(line @ 1..)) => {
                if let Some(file) = node.reference("file") {
                    let file = self.file(file)?;
                    self.set(entry, dw::DW_AT_decl_file, AttributeValue::FileIndex(Some(file)));
                }
                (dw::DW_AT_decl_line, AttributeValue::Udata(line as u64))
            }
            ("size", Some(bits))
                if !matches!(
                    tag,
                    dw::DW_TAG_member | dw::DW_TAG_variable | dw::DW_TAG_array_type | dw::DW_TAG_variant_part
                ) && !node.has("flags", "DIFlagFwdDecl") =>
            {
                (dw::DW_AT_byte_size, bytes(bits))
            }
            ("align", Some(bits @ 1..)) => (dw::DW_AT_alignment, bytes(bits)),
            ("count", Some(count @ 0..)) => (dw::DW_AT_count, AttributeValue::Udata(count as u64)),
            ("lowerBound", Some(bound)) => (dw::DW_AT_lower_bound, AttributeValue::Sdata(bound as i64)),
            ("upperBound", Some(bound)) => (dw::DW_AT_upper_bound, AttributeValue::Sdata(bound as i64)),
            ("value", Some(_)) => (dw::DW_AT_const_value, constant_value(value)),
            ("extraData", Some(_)) if node.has("flags", "DIFlagStaticMember") => {
                (dw::DW_AT_const_value, constant_value(value))
            }
            ("encoding", _) if let Some(encoding) = self.constant(value) => {
                (dw::DW_AT_encoding, AttributeValue::Data1(encoding as u8))
            }
            ("exportSymbols", _) if node.has(name, "true") => (dw::DW_AT_export_symbols, AttributeValue::FlagPresent),
            ("virtualIndex", Some(index)) => {
                let mut place = Expression::new();
                place.op_constu(index as u64);
                (dw::DW_AT_vtable_elem_location, AttributeValue::Exprloc(place))
            }
            _ => return Ok(()),
        };
        self.set(entry, attribute, value);
        Ok(())
    }

    fn flags(&mut self, entry: UnitEntryId, flags: &MetadataValue<'_>) {
        for flag in flags.words() {
            for (_, attribute) in FLAGS.iter().filter(|known| known.0 == flag) {
                self.set(entry, *attribute, AttributeValue::FlagPresent);
            }
            for &(_, attribute, value) in CHOICES.iter().filter(|known| known.0 == flag) {
                self.set(entry, attribute, AttributeValue::Data1(value));
            }
        }
    }

    /// The result of a `DISubroutineType`, and perhaps its parameters.
    fn signature(&mut self, entry: UnitEntryId, ty: &MetadataNode<'a>, with_parameters: bool) -> Result<()> {
        for (index, ty) in ty.child(self.module, "types")?.values().enumerate() {
            match (index, ty.reference()) {
                (0, _) => self.set_reference(entry, dw::DW_AT_type, ty)?,
                _ if !with_parameters => break,
                (_, None) => drop(self.dwarf.unit.add(entry, dw::DW_TAG_unspecified_parameters)),
                (_, Some(id)) => {
                    let parameter = self.dwarf.unit.add(entry, dw::DW_TAG_formal_parameter);
                    self.set_reference(parameter, dw::DW_AT_type, ty)?;
                    if index == 1 && self.artificial.contains(&id) {
                        self.set(parameter, dw::DW_AT_artificial, AttributeValue::FlagPresent);
                    }
                }
            }
        }
        Ok(())
    }

    fn is_in_pack(&self, entry: UnitEntryId) -> bool {
        let unit = &self.dwarf.unit;
        unit.get(entry).parent().is_some_and(|parent| unit.get(parent).tag() == dw::DW_TAG_GNU_template_parameter_pack)
    }

    /// Makes the members of the list `name`, in order.
    fn children(&mut self, entry: UnitEntryId, node: &MetadataNode<'a>, name: &str) -> Result<()> {
        let tag = self.dwarf.unit.get(entry).tag();
        let has_variants = tag == dw::DW_TAG_variant_part && name == "elements";
        let discriminator = node.child(self.module, "discriminator")?;
        if has_variants && discriminator.kind == "DIDerivedType" {
            let member = self.add(entry, discriminator)?;
            self.set(entry, dw::DW_AT_discr, AttributeValue::UnitRef(member));
        }
        for id in node.list(self.module, name)? {
            if self.made.contains_key(&id) {
                continue;
            }
            let (child, mut parent) = (self.module.metadata(id)?, entry);
            if has_variants {
                parent = self.dwarf.unit.add(entry, dw::DW_TAG_variant);
                if let Some(value) = child.field("extraData").and_then(MetadataValue::number) {
                    self.set(parent, dw::DW_AT_discr_value, AttributeValue::Udata(value as u64));
                }
            }
            // Several lists may share what has no scope, and each needs its own entry.
            let is_shared = matches!(
                child.kind,
                "DISubrange" | "DIEnumerator" | "DITemplateTypeParameter" | "DITemplateValueParameter"
            );
            let child = self.add(parent, child)?;
            if !is_shared {
                self.made.insert(id, child);
            }
        }
        Ok(())
    }

    fn place_member(&mut self, entry: UnitEntryId, tag: DwTag, node: &MetadataNode<'a>) {
        let number = |name: &str| node.field(name).and_then(MetadataValue::number).unwrap_or(0) as u64;
        let offset = number("offset");
        if node.has("flags", "DIFlagBitField") {
            self.set(entry, dw::DW_AT_bit_size, AttributeValue::Udata(number("size")));
            self.set(entry, dw::DW_AT_data_bit_offset, AttributeValue::Udata(offset));
        } else if tag == dw::DW_TAG_inheritance && node.has("flags", "DIFlagVirtual") {
            // The base's offset is in the object's virtual table, `offset` bytes before where that is pointed to.
            let mut place = Expression::new();
            [dw::DW_OP_dup, dw::DW_OP_deref].into_iter().for_each(|operator| place.op(operator));
            place.op_constu(offset);
            [dw::DW_OP_minus, dw::DW_OP_deref, dw::DW_OP_plus].into_iter().for_each(|operator| place.op(operator));
            self.set(entry, dw::DW_AT_data_member_location, AttributeValue::Exprloc(place));
        } else if !node.has("flags", "DIFlagStaticMember") {
            self.set(entry, dw::DW_AT_data_member_location, AttributeValue::Udata(offset / u64::from(u8::BITS)));
        }
    }
}

/// A number as a constant. A debugger cuts it to the size of its type.
fn constant_value(value: &MetadataValue<'_>) -> AttributeValue {
    let number = match *value {
        MetadataValue::Constant(operand) if operand.ty.bits() >= u8::BITS => operand.as_signed().map(i128::from),
        _ => value.number(),
    };
    let number = number.unwrap_or(0);
    (u64::try_from(number).map(AttributeValue::Udata))
        .or(i64::try_from(number).map(AttributeValue::Sdata))
        .unwrap_or_else(|_| AttributeValue::Block(number.to_le_bytes().into()))
}
