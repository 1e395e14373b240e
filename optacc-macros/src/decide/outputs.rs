//! The structs of decisions, and the code that fills them. Each record that has decisions has one struct.

use crate::CratePath;
use optacc_core::native::{BuiltTheory, Field, InnerOutput, Procedure, Schema, Type};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};
use syn::{DeriveInput, Lifetime, Visibility};

use super::inputs::{FieldReader, InputReaders};
use super::names::{make_column_ident, make_member_ident, make_store_ident};
use super::output_field::OutputField;
use crate::attributes::AnnotatedStruct;

/// The struct of the decisions about one record.
struct RecordStruct<'s> {
    record: &'s str,
    ident: Ident,
    fields: Vec<OutputField<'s>>,
    /// The input fields that hold records with decisions.
    inner_fields: Vec<&'s Field>,
}

/// What the values of one record's decisions are taken from.
#[derive(Clone, Copy)]
enum ValueSource<'p> {
    /// The variable `results`, in sequence.
    Results,
    /// The stores of native code.
    Stores(&'p Procedure),
    /// Its columns.
    Columns(&'p InnerOutput),
}

pub struct OutputStructs<'s> {
    crate_path: &'s CratePath,
    visibility: &'s Visibility,
    input_ident: &'s Ident,
    /// The first is that of the input.
    structs: Vec<RecordStruct<'s>>,
}

impl<'s> OutputStructs<'s> {
    pub fn new(
        input: &'s DeriveInput,
        annotated: &'s AnnotatedStruct,
        built: &'s BuiltTheory,
        record: usize,
    ) -> Self {
        let schema: &Schema = built.schema();
        let make_struct = |record: &'s str, ident, decided: Vec<&Field>| RecordStruct {
            record,
            ident,
            fields: (0..schema.decided.len())
                .filter(|&index| decided.contains(&&schema.decided[index]))
                .map(|index| OutputField::new(index, &input.ident, annotated, built))
                .collect(),
            inner_fields: schema
                .list_decided_inputs(record)
                .into_iter()
                .map(|(_, field)| field)
                .collect(),
        };
        let root = &schema.records[record];
        let mut structs = vec![make_struct(
            root,
            format_ident!("{}Decisions", input.ident),
            schema.iter_decided_fields(root).collect(),
        )];
        for inner in schema.list_nested_records(root) {
            let inner_struct = make_struct(
                inner,
                format_ident!("{}{}Decisions", input.ident, inner.as_str()),
                schema.iter_own_decisions(inner).collect(),
            );
            if !inner_struct.fields.is_empty() || !inner_struct.inner_fields.is_empty() {
                structs.push(inner_struct);
            }
        }
        Self {
            crate_path: &annotated.crate_path,
            visibility: &input.vis,
            input_ident: &input.ident,
            structs,
        }
    }

    fn iter_fields(&self) -> impl Iterator<Item = &OutputField<'s>> {
        self.structs.iter().flat_map(|record_struct| &record_struct.fields)
    }

    pub fn iter_readers(&self) -> impl Iterator<Item = &FieldReader<'s>> {
        self.iter_fields().map(|field| &field.reader)
    }

    /// The names of the decisions that are borrowed texts.
    pub fn iter_borrowed_fields(&self) -> impl Iterator<Item = &str> {
        self.iter_fields()
            .filter(|field| field.is_borrowed())
            .map(|field| field.reader.field.name.as_str())
    }

    /// The struct for the records that `field` holds.
    fn get_inner_struct(&self, field: &Field) -> &RecordStruct<'s> {
        let is_match = |record_struct: &&RecordStruct| {
            field.get_inner_record().is_some_and(|record| record == record_struct.record)
        };
        self.structs.iter().find(is_match).unwrap_or(&self.structs[0])
    }

    fn is_borrowed(&self, record_struct: &RecordStruct) -> bool {
        record_struct.fields.iter().any(OutputField::is_borrowed)
            || record_struct
                .inner_fields
                .iter()
                .any(|field| self.is_borrowed(self.get_inner_struct(field)))
    }

    /// The type of the input's struct, with `lifetime` if it borrows.
    pub fn emit_type(&self, lifetime: &TokenStream) -> TokenStream {
        self.emit_struct_type(&self.structs[0], lifetime)
    }

    fn emit_struct_type(
        &self,
        record_struct: &RecordStruct,
        lifetime: &TokenStream,
    ) -> TokenStream {
        let (name, lifetime) =
            (&record_struct.ident, self.is_borrowed(record_struct).then(|| quote!(<#lifetime>)));
        quote!(#name #lifetime)
    }

    /// The declaration, the name and the Rust type of each member of `record_struct`.
    fn list_members(
        &self,
        record_struct: &RecordStruct<'s>,
    ) -> Vec<(&'s Field, Ident, TokenStream)> {
        let own = record_struct.fields.iter().map(|field| {
            (field.reader.field, field.reader.member.clone(), field.emit_rust_type(self.crate_path))
        });
        let inner = record_struct.inner_fields.iter().map(|&field| {
            let (mut rust_type, mut value_type) = (
                self.emit_struct_type(self.get_inner_struct(field), &quote!('a)),
                &field.value_type,
            );
            while let Type::List(item_type) = value_type {
                (rust_type, value_type) = (quote!(::std::vec::Vec<#rust_type>), item_type);
            }
            let rust_type = if field.is_optional {
                quote!(::core::option::Option<#rust_type>)
            } else {
                rust_type
            };
            (field, make_member_ident(&field.name, Span::call_site()), rust_type)
        });
        own.chain(inner).collect()
    }

    /// Emits the structs and the enums.
    /// The enums are glob-imported, so that the user's types of the same name shadow them.
    pub fn emit_definitions(&self) -> TokenStream {
        let Self { crate_path, visibility, input_ident, .. } = self;
        let module = format_ident!("__{input_ident}_choices");
        let enums = self.iter_fields().filter_map(|field| field.emit_enum(crate_path));
        let structs = self.structs.iter().map(|record_struct| {
            let members = self.list_members(record_struct).into_iter().map(|(field, member, rust_type)| {
                let doc = match field.get_inner_record() {
                    Some(_) => format!("The decisions within `{}`.", field.name),
                    None => format!("`decide {}: {}`", field.name, field.value_type),
                };
                quote!(#[doc = #doc] pub #member: #rust_type)
            });
            let (name, doc) = (self.emit_struct_type(record_struct, &quote!('a)), format!("Every decision about one `{}`.", record_struct.record));
            quote! {
                #[doc = #doc]
                #[derive(Clone, Debug, PartialEq)]
                #[allow(non_snake_case, non_camel_case_types, dead_code, clippy::all, clippy::pedantic, clippy::nursery)]
                #visibility struct #name { #(#members,)* }
            }
        });
        quote! {
            #[allow(non_snake_case, non_camel_case_types, dead_code, unreachable_pub, clippy::all, clippy::pedantic)]
            mod #module { #(#enums)* }
            #[allow(unused_imports, unreachable_pub, clippy::wildcard_imports)]
            #visibility use #module::*;

            #(#structs)*
        }
    }

    /// Emits the expression of the input's struct, from the stores and the columns of `procedure`.
    pub fn emit_from_procedure(&self, procedure: &Procedure, inputs: &InputReaders) -> TokenStream {
        let count = procedure.inner_output_count;
        let result = self.emit_record(
            &self.structs[0],
            ValueSource::Stores(procedure),
            &quote!(self),
            inputs,
        );
        quote!({ let mut ordinals = [0_usize; #count]; #result })
    }

    /// Emits the expression of the input's struct, from the variable `results`.
    pub fn emit_from_results(&self, inputs: &InputReaders) -> TokenStream {
        self.emit_record(&self.structs[0], ValueSource::Results, &quote!(self), inputs)
    }

    /// `record` is a reference to the part of the input that `record_struct` is about.
    fn emit_record(
        &self,
        record_struct: &RecordStruct,
        source: ValueSource,
        record: &TokenStream,
        inputs: &InputReaders,
    ) -> TokenStream {
        let own = record_struct.fields.iter().enumerate().map(|(index, field)| {
            let value = match source {
                ValueSource::Results => field.emit_from_results(),
                ValueSource::Stores(procedure) => field.emit_from_store(
                    procedure.outputs[index]
                        .source
                        .map(make_store_ident)
                        .map(|store| quote!(#store)),
                ),
                ValueSource::Columns(output) => {
                    let column = output.outputs[index].source.map(make_column_ident);
                    field
                        .emit_from_store(column.map(|column| quote!(#column.get(ordinal)?.clone())))
                }
            };
            let member = &field.reader.member;
            quote!(#member: #value)
        });
        let inner_readers = record_struct.inner_fields.iter().filter_map(|&field| {
            inputs.readers.iter().find(|(_, reader)| std::ptr::eq(reader.field, field))
        });
        let inner = inner_readers.enumerate().map(|(index, (schema_index, reader))| {
            let inner_source = match source {
                ValueSource::Results => ValueSource::Results,
                ValueSource::Stores(Procedure { inner_outputs: outputs, .. })
                | ValueSource::Columns(InnerOutput { inner: outputs, .. }) => {
                    ValueSource::Columns(&outputs[index])
                }
            };
            let label = Lifetime::new(&format!("'inner{schema_index}"), Span::call_site());
            let (reference, member) = (
                reader.emit_reference(record, &quote!(break #label None)),
                make_member_ident(&reader.field.name, Span::call_site()),
            );
            let value =
                self.emit_inner_value(reader, &reader.field.value_type, inner_source, inputs);
            let value = if reader.field.is_optional { quote!(Some(#value)) } else { value };
            quote!(#member: #label: { let inner = #reference; #value })
        });
        let name = &record_struct.ident;
        quote!(#name { #(#own,)* #(#inner,)* })
    }

    /// Emits the decisions within the variable `inner`, which refers to a `value_type` in the field of `reader`.
    fn emit_inner_value(
        &self,
        reader: &FieldReader,
        value_type: &Type,
        source: ValueSource,
        inputs: &InputReaders,
    ) -> TokenStream {
        if let Type::List(item_type) = value_type {
            let (items, item) = (
                reader.emit_iter(&quote!(inner)),
                self.emit_inner_value(reader, item_type, source, inputs),
            );
            return quote!({
                let mut items = ::std::vec::Vec::with_capacity(#items.size_hint().0);
                for inner in #items { items.push(#item); }
                items
            });
        }
        let record =
            self.emit_record(self.get_inner_struct(reader.field), source, &quote!(inner), inputs);
        let ValueSource::Columns(InnerOutput { index, .. }) = source else { return record };
        quote!({ let ordinal = ordinals[#index]; ordinals[#index] += 1; #record })
    }

    /// Emits `Serialize` for each struct, which applies if every member has it.
    /// The `for` bound keeps other members from being an error here.
    pub fn emit_serialize(&self) -> TokenStream {
        let emit_impl = |record_struct: &RecordStruct<'s>| {
            let (name, members) = (
                self.emit_struct_type(record_struct, &quote!('a)),
                self.list_members(record_struct),
            );
            let (struct_name, member_count) = (record_struct.ident.to_string(), members.len());
            let keys = members.iter().map(|(field, ..)| field.name.as_str());
            let (idents, types) = (
                members.iter().map(|(_, ident, _)| ident),
                members.iter().map(|(.., rust_type)| rust_type),
            );
            quote! {
                impl<'a> __n::serde::Serialize for #name where #(for<'__z> #types: __n::serde::Serialize,)* {
                    fn serialize<__S: __n::serde::Serializer>(&self, serializer: __S) -> ::core::result::Result<__S::Ok, __S::Error> {
                        use __n::serde::ser::SerializeStruct as _;
                        let mut fields = serializer.serialize_struct(#struct_name, #member_count)?;
                        #(fields.serialize_field(#keys, &self.#idents)?;)*
                        fields.end()
                    }
                }
            }
        };
        self.structs.iter().map(emit_impl).collect()
    }
}
