//! Emits the code that reads the user's structs in place. A nested struct is read by field name, so it needs no derive.

use std::collections::{BTreeMap, BTreeSet};

use optacc_core::native::{Field, Schema, Type};
use optacc_runtime::find_nearest;
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{DeriveInput, Error, Lifetime};

use super::choices::{ChoiceType, find_innermost_type, find_value_type};
use super::names;
use crate::attributes::AnnotatedStruct;

/// How the values of one field are read from Rust.
#[derive(Clone)]
pub struct FieldReader<'s> {
    pub field: &'s Field,
    pub member: Ident,
    /// The span at which a type mismatch is reported.
    pub span: Span,
    /// `None` unless the field is a choice whose Rust type may be an enum.
    pub choice: Option<ChoiceType>,
}

pub struct InputReaders<'s> {
    schema: &'s Schema,
    record: &'s str,
    /// The readers for the fields of the record and of all nested records, by schema index.
    pub readers: BTreeMap<usize, FieldReader<'s>>,
}

impl FieldReader<'_> {
    fn emit_marker(&self) -> TokenStream {
        let name = names::make_member_ident(&self.field.name, self.span);
        quote_spanned!(self.span=> __field::#name)
    }

    fn emit_trait_read(&self, trait_name: &str, reference: &TokenStream) -> TokenStream {
        let (trait_name, marker) = (Ident::new(trait_name, self.span), self.emit_marker());
        quote_spanned!(self.span=> __n::#trait_name::<#marker>::read(#reference))
    }

    /// Emits a reference to the field's value in `record`. If it is missing, `on_missing` runs instead.
    pub fn emit_reference(&self, record: &TokenStream, on_missing: &TokenStream) -> TokenStream {
        let member = &self.member;
        let reference = quote_spanned!(self.span=> (&#record.#member));
        if !self.field.is_optional {
            return reference;
        }
        let read = self.emit_trait_read("IsOptional", &reference);
        quote_spanned!(self.span=> (match #read { Some(value) => value, None => #on_missing }))
    }

    /// Emits an iterator over the list that `reference` points to.
    pub fn emit_iter(&self, reference: &TokenStream) -> TokenStream {
        quote_spanned!(self.span=> #reference.iter())
    }

    /// Emits the value at `reference` in a procedure's representation. If it is out of range, `on_error` runs instead.
    pub fn emit_value(
        &self,
        reference: &TokenStream,
        value_type: &Type,
        on_error: &TokenStream,
    ) -> TokenStream {
        let emit_checked_read = |trait_name| {
            let read = self.emit_trait_read(trait_name, reference);
            quote!((match #read { Some(value) => value, None => #on_error }))
        };
        match value_type {
            Type::Record(_) | Type::List(_) => reference.clone(),
            Type::Text => self.emit_trait_read("IsText", reference),
            Type::Bool => self.emit_trait_read("IsBool", reference),
            Type::Integer => emit_checked_read("IsInteger"),
            Type::Decimal => emit_checked_read("IsDecimal"),
            Type::Date => emit_checked_read("IsDate"),
            Type::Timestamp => emit_checked_read("IsTimestamp"),
            Type::Choice(constants) => {
                if let Some(choice) = &self.choice {
                    return choice.emit_read(reference, on_error);
                }
                let indices = 0..constants.len() as i64;
                let (text, constants) = (
                    self.emit_trait_read("IsText", reference),
                    constants.iter().map(|constant| constant.as_str()),
                );
                quote!((match #text { #(#constants => #indices,)* _ => #on_error }))
            }
        }
    }

    /// Like [`FieldReader::emit_value`], but as a `Datum`. `value_type` must not be a record or a list.
    fn emit_scalar_datum(
        &self,
        reference: &TokenStream,
        value_type: &Type,
        on_error: &TokenStream,
    ) -> TokenStream {
        let value = self.emit_value(reference, value_type, on_error);
        match value_type {
            Type::Text => quote!(__n::Datum::Borrowed(#value)),
            Type::Decimal | Type::Timestamp => quote!(__n::Datum::Decimal(#value)),
            _ => quote!(__n::Datum::Integer(#value)),
        }
    }
}

impl<'s> InputReaders<'s> {
    pub fn new(
        input: &DeriveInput,
        annotated: &AnnotatedStruct,
        schema: &'s Schema,
        record: usize,
    ) -> syn::Result<Self> {
        let mut inputs = Self { schema, record: &schema.records[record], readers: BTreeMap::new() };
        let mut errors = Vec::new();
        for (index, field) in inputs.iter_fields(inputs.record) {
            match annotated.fields.iter().find(|(name, _)| field.name == name) {
                Some((_, struct_field)) => {
                    let (span, member) = (struct_field.ty.span(), struct_field.ident.clone());
                    inputs
                        .add_reader(
                            index,
                            annotated,
                            span,
                            member,
                            Some(&struct_field.ty),
                            &mut vec![inputs.record],
                        )
                        .unwrap_or_else(|error| errors.push(error));
                }
                None => errors.push(make_missing_field_error(input, annotated, schema, field)),
            }
        }
        let combined = errors.into_iter().reduce(|mut combined, next| {
            combined.combine(next);
            combined
        });
        combined.map_or(Ok(inputs), Err)
    }

    fn iter_fields(&self, record: &'s str) -> impl Iterator<Item = (usize, &'s Field)> + use<'s> {
        self.schema
            .inputs
            .iter()
            .enumerate()
            .filter(move |(_, field)| field.record.as_deref() == Some(record))
    }

    /// Adds the reader for the field at `index`, and those for any record nested in it.
    /// `outer_records` are the enclosing records.
    fn add_reader(
        &mut self,
        index: usize,
        annotated: &AnnotatedStruct,
        span: Span,
        member: Option<Ident>,
        declared_type: Option<&syn::Type>,
        outer_records: &mut Vec<&'s str>,
    ) -> syn::Result<()> {
        let field = &self.schema.inputs[index];
        let member = member.unwrap_or_else(|| names::make_member_ident(&field.name, span));
        let mut reader = FieldReader { field, member, span, choice: None };
        match names::get_innermost_type(&field.value_type) {
            Type::Choice(_) => {
                let rust_type =
                    match (annotated.find_rust_type(field), declared_type) {
                        (Some(specified_type), _) => find_innermost_type(specified_type)
                            .map(|(innermost, _)| quote!(#innermost)),
                        (None, Some(declared_type)) => {
                            find_value_type(field, declared_type, &reader.emit_marker())
                        }
                        (None, None) => Some(names::make_enum_ident(&field.name, span))
                            .map(|name| quote!(#name)),
                    };
                reader.choice = rust_type.and_then(|rust_type| {
                    ChoiceType::new(field, rust_type, &format!("input{index}"), span)
                });
            }
            Type::Record(inner) if outer_records.contains(&inner.as_str()) => {
                let message = format!(
                    "`{inner}` holds another `{inner}`, and the derive does not support recursive records\nhelp: give the inner one a record of its own, or read the struct with `Theory::input`"
                );
                return Err(Error::new(span, message));
            }
            Type::Record(inner) => {
                outer_records.push(inner);
                self.iter_fields(inner).try_for_each(|(index, _)| {
                    self.add_reader(index, annotated, span, None, None, outer_records)
                })?;
                outer_records.pop();
            }
            _ => {}
        }
        self.readers.entry(index).or_insert(reader);
        Ok(())
    }

    /// Emits a module with a marker type for each field name.
    pub fn emit_markers(&self) -> TokenStream {
        let names = BTreeSet::from_iter(self.schema.inputs.iter().map(|field| &field.name));
        let names = names.into_iter().map(|name| names::make_member_ident(name, Span::call_site()));
        quote!(mod __field { #(pub enum #names {})* })
    }

    /// Emits all of `self` as a `Datum`. This reads every field, so rustc checks even those that no rule reads.
    pub fn emit_datum(&self) -> TokenStream {
        self.emit_record_datum(&quote!(self), self.record, &self.record.to_lowercase(), 0)
    }

    /// `path` names the record in error messages, and `depth` is the number of enclosing lists.
    fn emit_record_datum(
        &self,
        reference: &TokenStream,
        record: &'s str,
        path: &str,
        depth: usize,
    ) -> TokenStream {
        let members = self.iter_fields(record).map(|(index, field)| {
            let (reader, label) = (
                &self.readers[&index],
                Lifetime::new(&format!("'field{index}"), Span::call_site()),
            );
            let (field_reference, value) = (
                reader.emit_reference(reference, &quote!(break #label __n::Datum::Missing)),
                Ident::new("value", reader.span),
            );
            let datum = self.emit_nested_datum(
                reader,
                &quote!(#value),
                &field.value_type,
                &format!("{path}.{}", field.name),
                depth,
            );
            quote!(#label: { let #value = #field_reference; #datum })
        });
        quote!(__n::Datum::Group(::std::vec![#(#members),*]))
    }

    fn emit_nested_datum(
        &self,
        reader: &FieldReader,
        reference: &TokenStream,
        value_type: &'s Type,
        path: &str,
        depth: usize,
    ) -> TokenStream {
        match value_type {
            Type::Record(record) => self.emit_record_datum(reference, record, path, depth),
            Type::List(item) => {
                let (items, index) = (reader.emit_iter(reference), format_ident!("at{depth}"));
                let datum = self.emit_nested_datum(
                    reader,
                    reference,
                    item,
                    &format!("{path}[{{}}]"),
                    depth + 1,
                );
                quote!({
                    let mut items = ::std::vec::Vec::with_capacity(#items.size_hint().0);
                    for (#index, #reference) in #items.enumerate() {
                        items.push(#datum);
                    }
                    __n::Datum::Group(items)
                })
            }
            _ => {
                let (indices, type_name) =
                    ((0..depth).map(|depth| format_ident!("at{depth}")), value_type.to_string());
                let displayed_value = match value_type {
                    Type::Choice(_) if reader.choice.is_some() => quote!(__text),
                    Type::Choice(_) => reader.emit_trait_read("IsText", reference),
                    _ => reference.clone(),
                };
                let error = quote!(__n::make_field_error(::core::format_args!(#path, #(#indices),*), &#displayed_value, #type_name));
                reader.emit_scalar_datum(
                    reference,
                    value_type,
                    &quote!(return ::core::result::Result::Err(#error)),
                )
            }
        }
    }
}

/// The error for a field of the record that the struct lacks.
fn make_missing_field_error(
    input: &DeriveInput,
    annotated: &AnnotatedStruct,
    schema: &Schema,
    field: &Field,
) -> Error {
    let unmatched_fields = annotated
        .fields
        .iter()
        .filter(|(name, _)| schema.inputs.iter().all(|schema_field| schema_field.name != name));
    let similar_name =
        find_nearest(&field.name, unmatched_fields.clone().map(|(name, _)| name.as_str()));
    let (name, record) = (&field.name, field.record.as_deref().unwrap_or_default());
    let message = format!("`record {record}` has a field `{name}`, which this struct lacks");
    match unmatched_fields.clone().find(|(name, _)| Some(name.as_str()) == similar_name) {
        Some((similar_name, struct_field)) => Error::new(
            struct_field.ident.span(),
            format!(
                "{message}\nhelp: rename `{similar_name}`, or give it `#[optacc(rename = \"{name}\")]`"
            ),
        ),
        None => Error::new(
            input.ident.span(),
            format!(
                "{message}\nhelp: add it here, give a field `#[optacc(rename = \"{name}\")]`, or remove it from the record"
            ),
        ),
    }
}
