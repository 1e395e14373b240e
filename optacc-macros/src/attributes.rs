//! The `#[optacc(…)]` attributes. One struct may have both derives, so both read them here.

use optacc_core::native;
use proc_macro_crate::{FoundCrate, crate_name};
use proc_macro2::Group;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::meta::ParseNestedMeta;
use syn::{Attribute, Data, DataStruct, DeriveInput, Error, Field, Fields, LitStr, Path, Type};

use crate::CratePath;

/// A struct with named fields, and its parsed attributes.
pub struct AnnotatedStruct<'i> {
    pub crate_path: CratePath,
    /// The names of files in parentheses, or statements in braces.
    pub theory: Option<Group>,
    pub record: Option<LitStr>,
    pub types: Vec<(Path, Type)>,
    /// Each field that is not skipped, with its name in the theory.
    pub fields: Vec<(String, &'i Field)>,
}

/// Whether `path` is `name` or `Record::name` for `field`.
pub fn is_path_to_field(path: &Path, field: &native::Field) -> bool {
    match &Vec::from_iter(path.segments.iter().map(|segment| segment.ident.unraw()))[..] {
        [name] => *name == field.name,
        [record, name] => {
            *name == field.name
                && field.record.as_ref().is_some_and(|field_record| record == field_record)
        }
        _ => false,
    }
}

fn for_each_option(
    attributes: &[Attribute],
    mut parse_option: impl FnMut(&str, ParseNestedMeta) -> syn::Result<()>,
) -> syn::Result<()> {
    let mut optacc_attributes =
        attributes.iter().filter(|attribute| attribute.path().is_ident("optacc"));
    optacc_attributes.try_for_each(|attribute| {
        attribute.parse_nested_meta(|option| {
            parse_option(&option.path.require_ident()?.to_string(), option)
        })
    })
}

impl<'i> AnnotatedStruct<'i> {
    pub fn new(input: &'i DeriveInput, derive_name: &str) -> syn::Result<Self> {
        let Data::Struct(DataStruct { fields: Fields::Named(fields), .. }) = &input.data else {
            return Err(Error::new(
                input.ident.span(),
                format!("`{derive_name}` is for a struct with named fields"),
            ));
        };
        // A derive has no `$crate`, so the path comes from an attribute, or else from the user's Cargo.toml.
        let name = match crate_name("optacc") {
            Ok(FoundCrate::Name(name)) => format_ident!("{name}"),
            Ok(FoundCrate::Itself) | Err(_) => format_ident!("optacc"),
        };
        let mut annotated = Self {
            crate_path: quote!(::#name),
            theory: None,
            record: None,
            types: Vec::new(),
            fields: Vec::new(),
        };
        for_each_option(&input.attrs, |option_name, option| {
            annotated.parse_struct_option(option_name, &option)
        })?;
        for field in &fields.named {
            let mut name = field.ident.as_ref().map(|name| name.unraw().to_string());
            for_each_option(&field.attrs, |option_name, option| {
                name = match option_name {
                    "skip" => None,
                    "rename" => Some(option.value()?.parse::<LitStr>()?.value()),
                    _ => return Err(option.error("expected `skip` or `rename = \"name\"`")),
                };
                Ok(())
            })?;
            annotated.fields.extend(name.map(|name| (name, field)));
        }
        Ok(annotated)
    }

    /// The Rust type that `types(…)` specifies for `field`.
    pub fn find_rust_type(&self, field: &native::Field) -> Option<&Type> {
        self.types
            .iter()
            .find(|(name, _)| is_path_to_field(name, field))
            .map(|(_, rust_type)| rust_type)
    }

    fn parse_struct_option(
        &mut self,
        option_name: &str,
        option: &ParseNestedMeta,
    ) -> syn::Result<()> {
        match option_name {
            "crate" => {
                let path: Path = option.value()?.parse::<LitStr>()?.parse()?;
                self.crate_path = quote!(#path);
            }
            "theory" => {
                let help = "expected `theory(\"rules.thy\")`, or the statements in braces";
                self.theory = Some(option.input.parse().map_err(|_| option.error(help))?);
            }
            "record" => self.record = Some(option.value()?.parse()?),
            "types" => option.parse_nested_meta(|pair| {
                self.types.push((pair.path.clone(), pair.value()?.parse()?));
                Ok(())
            })?,
            _ => return Err(option.error("expected `theory`, `record`, `types` or `crate`")),
        }
        Ok(())
    }
}
