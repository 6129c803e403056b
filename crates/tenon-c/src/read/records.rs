//! Reads the types that have tags: structs, unions and enums.

use rustc_hash::FxHashSet;
use tenon_abi::{Architecture, Error, RecordBuilder, Type};
use tenon_base::Span;

use super::attributes::Attributes;
use super::body::Term;
use super::reader::{Name, Reader, at};
use super::types::Declared;
use super::{Result, error};
use crate::{CType, Enum, EnumId, Field, Problem, Record, RecordId};

/// A member as it was declared, with its width if it is a bit-field.
type Member<'a> = (Declared<'a>, Option<u32>);

impl<'a> Reader<'a> {
    /// What follows `struct`, `union` or `enum`. `outer` has the attributes of what is being declared.
    pub fn tagged_type(&mut self, keyword: &str, outer: &mut Attributes<'a>) -> Result<CType> {
        let (mut span, mut attributes, mut tag) = (self.last_span(), Attributes::default(), None);
        self.attributes(&mut attributes)?;
        if !matches!(self.peek(), "{" | ":") {
            (span, tag) = (self.span(), Some(self.word()?));
        }
        let underlying = (keyword == "enum" && self.peek() == ":" && self.is_at_type(1)).then(|| {
            self.at += 1;
            self.type_name().and_then(|ty| self.integer_type(&ty, span))
        });
        let underlying = underlying.transpose()?;
        let has_body = self.peek() == "{";
        // A definition in a block makes a new type, and any other mention means the nearest.
        let known = tag.and_then(|tag| match has_body {
            true => self.names().tags.get(tag).cloned(),
            false => self.blocks.iter().rev().chain([&*self.file]).find_map(|names| names.tags.get(tag)).cloned(),
        });
        let ty = match (keyword, known) {
            ("enum", Some(ty @ CType::Enum(_))) => ty,
            (_, Some(CType::Record(id))) if self.declarations.records[id].keyword() == keyword => CType::Record(id),
            (_, Some(other)) => return Err(error(span, format!("this tag already names `{}`", self.spell(&other)))),
            ("enum", None) => {
                let declared = Enum { tag: tag.map(str::to_owned), integer: None, values: Vec::new() };
                CType::Enum(self.declarations.enums.push(declared))
            }
            (_, None) => CType::Record(self.declarations.records.push(Record::new(tag, keyword == "union", span))),
        };
        if let Some(tag) = tag.filter(|&tag| has_body || !self.file.tags.contains_key(tag)) {
            self.names().tags.insert(tag.into(), ty.clone());
        }
        let in_parameters = std::mem::replace(&mut self.in_parameters, false);
        let outcome = match ty {
            CType::Record(id) if has_body => self.nested(|reader| reader.record(id, &mut attributes, span)),
            CType::Enum(id) if has_body => self.enumeration(id, underlying, &mut attributes, span),
            _ => Ok(()),
        };
        self.in_parameters = in_parameters;
        outer.convention = outer.convention.or(attributes.convention);
        outcome.map(|()| ty)
    }

    fn record(&mut self, id: RecordId, attributes: &mut Attributes<'a>, span: Span) -> Result<()> {
        self.expect("{")?;
        let mut members = Vec::new();
        while !self.eat("}") {
            match self.peek() {
                ";" | "__extension__" => self.at += 1,
                _ if self.is_at_assertion() => self.static_assert()?,
                _ => self.members(&mut members)?,
            }
        }
        let pragmas = self.tokens[self.at - 1].pragmas;
        // Attributes straight after a closing brace belong to the type, not to what is being declared.
        self.attributes(attributes)?;
        let record = &self.declarations.records[id];
        if !matches!(record.layout, Err(Problem::Incomplete(_))) {
            return Err(error(span, format!("`{}` is defined twice", self.declarations.record_name(id))));
        }
        let mut builder = if record.is_union { RecordBuilder::union() } else { RecordBuilder::structure() };
        // GCC ignores the attribute on other CPUs.
        let target = self.declarations.target;
        let is_followed = target.follows_clang() || target.architecture() == Architecture::X86_64;
        let choice = attributes.is_ms_struct.or(pragmas.is_ms_struct.then_some(true));
        if let Some(is_microsoft) = choice.filter(|_| is_followed) {
            builder = builder.microsoft_bit_fields(is_microsoft);
        }
        if let Some(limit) = pragmas.pack {
            builder = builder.pack(limit);
        }
        let layout = match pragmas.unsupported_layout() {
            Some(pragma) => Err(Problem::Unsupported(format!("`{pragma}`"))),
            None => self.lay_out(builder, attributes, &members, span)?,
        };
        let record = &mut self.declarations.records[id];
        (record.layout, record.packed, record.align, record.span) = (layout, attributes.packed, attributes.align, span);
        record.is_transparent = attributes.is_transparent;
        record.fields = members
            .into_iter()
            .map(|(member, _)| Field { name: member.name.map(str::to_owned), ty: member.ty })
            .collect();
        Ok(())
    }

    fn members(&mut self, members: &mut Vec<Member<'a>>) -> Result<()> {
        let base = self.specifiers()?;
        if self.eat(";") {
            let bare = base.ty.unqualified();
            match bare {
                CType::Record(id) if self.declarations.records[*id].tag.is_none() => members.push((base, None)),
                CType::Enum(_) => {}
                // Under Microsoft's extensions, `struct S;` inside a record is an anonymous member. Elsewhere it is
                // ignored.
                _ if matches!(self.declarations.resolve(bare), CType::Record(_)) => {
                    members.extend(self.declarations.target.dialect().has_microsoft_members.then_some((base, None)));
                }
                _ => return Err(error(base.span, "this member needs a name")),
            }
            return Ok(());
        }
        loop {
            let mut member = self.declarator(&base)?;
            let width = self.eat(":").then(|| self.constant()).transpose()?;
            if member.name.is_none() && width.is_none() {
                return Err(self.unexpected());
            }
            self.attributes(&mut member.attributes)?;
            members.push((member, width.map(|width| u32::try_from(width).unwrap_or(u32::MAX))));
            if !self.eat(",") {
                return self.expect(";");
            }
        }
    }

    /// The outer error means that the C is invalid. The inner one means that it is valid, but we cannot lay it out.
    fn lay_out(
        &self,
        mut builder: RecordBuilder,
        attributes: &Attributes<'a>,
        members: &[Member<'a>],
        span: Span,
    ) -> Result<std::result::Result<tenon_abi::Record, Problem>> {
        if let Some(word) = attributes.unsupported_type {
            return Ok(Err(Problem::Unsupported(format!("`{word}`"))));
        }
        let mut names = FxHashSet::default();
        for (member, width) in members {
            if let Some(name) = member.name.filter(|&name| !names.insert(name)) {
                return Err(error(member.span, format!("there is already a member named `{name}`")));
            }
            match self.declarations.object_type(&member.ty) {
                Ok(ty) => builder = builder.field(self.field(ty, member, *width, attributes.packed)),
                Err(
                    limit @ (Problem::Unsupported(_)
                    | Problem::Unreadable(_)
                    | Problem::Abi(Error::NoInt128(_) | Error::NoFloat16(_) | Error::NoFloat128(_))),
                ) => {
                    return Ok(Err(limit));
                }
                Err(mistake) => return Err(at(member.span)(mistake)),
            }
        }
        if attributes.packed {
            builder = builder.packed();
        }
        if let Some(align) = attributes.align {
            builder = builder.aligned(align);
        }
        match builder.build(self.declarations.target) {
            Ok(Type::Record(record)) => Ok(Ok(record)),
            Ok(_) => unreachable!("a record builder builds a record"),
            Err(mistake @ Error::BadBitField(index)) => Err(at(members[index].0.span)(mistake)),
            Err(mistake) => Err(at(span)(mistake)),
        }
    }

    fn field(&self, ty: Type, member: &Declared<'a>, width: Option<u32>, in_packed: bool) -> tenon_abi::Field {
        let field = match (width, member.name) {
            (None, _) => tenon_abi::Field::new(ty.clone()),
            (Some(width), Some(_)) => tenon_abi::Field::bits(ty.clone(), width),
            (Some(width), None) => tenon_abi::Field::unnamed_bits(ty.clone(), width),
        };
        // Packing overrides a typedef's alignment, which otherwise replaces the type's own.
        let from_typedef =
            self.declarations.typedef_align(&member.ty).filter(|_| !in_packed && !member.attributes.packed);
        // Clang for Windows lets no typedef lower the alignment of a number.
        let target = self.declarations.target;
        let mut element = &ty;
        while let Type::Array(array) = element {
            element = array.element();
        }
        let is_number = element.is_float() || target.is_signed(element).is_some();
        let is_raised = is_number && target.follows_clang() && target.dialect().macros.contains(&"_WIN32");
        let least = target.layout(element).ok().filter(|_| is_raised).map_or(1, |layout| layout.align);
        let from_typedef = from_typedef.map(|align| align.max(least));
        let field = if member.attributes.packed || from_typedef.is_some() { field.packed() } else { field };
        match member.attributes.align.max(from_typedef) {
            Some(align) => field.aligned(align),
            None => field,
        }
    }

    fn enumeration(
        &mut self,
        id: EnumId,
        underlying: Option<Type>,
        attributes: &mut Attributes<'a>,
        span: Span,
    ) -> Result<()> {
        if self.declarations.enums[id].integer.is_some() {
            return Err(error(span, format!("`{}` is defined twice", self.spell(&CType::Enum(id)))));
        }
        let target = self.declarations.target;
        let (mut values, mut next, mut least, mut greatest) = (Vec::new(), 0, i128::MAX, i128::MIN);
        self.expect("{")?;
        loop {
            let (place, name) = (self.span(), self.word()?);
            self.attributes(&mut Attributes::default())?;
            let value = if self.eat("=") { self.constant()? } else { next };
            let ty = match (&underlying, i32::try_from(value)) {
                (Some(ty), _) if !self.holds(ty, value) => {
                    return Err(error(place, "this value does not fit the enum's type"));
                }
                (_, Ok(_)) => Type::I32,
                (_, Err(_)) => target.enumeration(value, value, false).map_err(at(place))?,
            };
            self.introduce(name, Name::Term(Term::integer(value, ty)), place)?;
            values.push((name.to_owned(), value));
            (next, least, greatest) = (value + 1, least.min(value), greatest.max(value));
            if !self.eat(",") || self.peek() == "}" {
                break;
            }
        }
        self.expect("}")?;
        let short_enums = self.tokens[self.at - 1].pragmas.options.short_enums;
        self.attributes(attributes)?;
        if attributes.align.is_some() || attributes.mode.is_some() {
            return Err(error(span, "`aligned` and `mode` on an enum are not supported"));
        }
        if let Some(word) = attributes.unsupported_type {
            return Err(error(span, format!("`{word}` on an enum is not supported")));
        }
        let integer = match underlying {
            Some(underlying) => underlying,
            None => target.enumeration(least, greatest, attributes.packed || short_enums).map_err(at(span))?,
        };
        // Once the enum is complete, an enumerator that no `int` can hold has the enum's type.
        for (name, value) in values.iter().filter(|(_, value)| i32::try_from(*value).is_err()) {
            self.names().ordinary.insert(name.as_str().into(), Name::Term(Term::integer(*value, integer.clone())));
        }
        self.declarations.enums[id].integer = Some(integer);
        self.declarations.enums[id].values = values;
        Ok(())
    }
}
