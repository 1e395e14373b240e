//! Expands a theory macro to an expression, or to errors that point at the user's tokens.

use std::path::Path;

use optacc_core::native::{BuiltTheory, build_theory};
use optacc_grammar::{Sources, SpannedDiagnostic};
use optacc_runtime::Severity;
use proc_macro2::{Literal, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::{LitStr, Token};

use crate::layout::TokenText;
use crate::{CratePath, attribute_indexes, emit};

/// A message, and the spans of the first and last tokens that it refers to.
pub type SpannedMessage = (String, Span, Span);

const MAX_DIAGNOSTICS: usize = 50;

/// The source text of a theory, and the mapping from its diagnostics to the user's tokens.
pub struct TheorySource {
    sources: Sources,
    origin: SourceOrigin,
}

enum SourceOrigin {
    Tokens(TokenText),
    /// Each file name literal, and its full path.
    Files(Vec<(LitStr, String)>),
}

impl TheorySource {
    pub fn from_tokens(input: TokenStream) -> Self {
        let token_text = TokenText::new(input);
        let (file, line) = token_text.get_start_location();
        let mut sources = Sources::default();
        sources.add(&file, &token_text.text, line);
        Self { sources, origin: SourceOrigin::Tokens(token_text) }
    }

    /// Reads the theory from files. `input` is a comma-separated list of file names.
    pub fn from_files(input: TokenStream) -> Result<Self, Vec<SpannedMessage>> {
        let make_error = |message: String, span| vec![(message, span, span)];
        let names = Punctuated::<LitStr, Token![,]>::parse_separated_nonempty.parse2(input);
        let names = names.map_err(|error| {
            make_error("expected the path of a theory file, in quotes".to_owned(), error.span())
        })?;
        let manifest_directory = std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default();
        let (mut sources, mut files) = (Sources::default(), Vec::new());
        for name in names {
            let path = Path::new(&manifest_directory).join(name.value());
            let text = std::fs::read_to_string(&path).map_err(|error| {
                let message = format!("cannot read `{}`: {error}\nhelp: the path is relative to the crate's Cargo.toml", name.value());
                make_error(message, name.span())
            })?;
            sources.add(&name.value(), &text, 1);
            files.push((name, path.display().to_string()));
        }
        Ok(Self { sources, origin: SourceOrigin::Files(files) })
    }

    pub fn map_diagnostic(&self, diagnostic: &SpannedDiagnostic) -> SpannedMessage {
        let files = match &self.origin {
            SourceOrigin::Tokens(token_text) => {
                return map_token_diagnostic(diagnostic, token_text, &self.sources);
            }
            SourceOrigin::Files(files) => files,
        };
        let located = diagnostic.locate(&self.sources);
        let name =
            files.iter().map(|file| &file.0).find(|name| name.value() == located.location.file);
        let (rendered, span) =
            (located.to_string(), name.map_or_else(Span::call_site, LitStr::span));
        (
            rendered
                .split_once(": ")
                .map_or(rendered.as_str(), |(_severity, rest)| rest)
                .to_owned(),
            span,
            span,
        )
    }

    /// The compiled theory, and the statements that raise its warnings and make Cargo track its files.
    pub fn compile_theory(&self) -> Result<(BuiltTheory, TokenStream), Vec<SpannedMessage>> {
        let built = build_theory(&self.sources).map_err(|diagnostics| {
            let errors =
                diagnostics.iter().filter(|diagnostic| diagnostic.severity == Severity::Error);
            Vec::from_iter(
                errors.take(MAX_DIAGNOSTICS).map(|diagnostic| self.map_diagnostic(diagnostic)),
            )
        })?;
        let warnings = built
            .warnings
            .iter()
            .take(MAX_DIAGNOSTICS)
            .map(|diagnostic| emit_warning(self.map_diagnostic(diagnostic)));
        // Including the files is what tells Cargo to rebuild when they change.
        let paths = if let SourceOrigin::Files(files) = &self.origin { &files[..] } else { &[] }
            .iter()
            .map(|file| &file.1);
        let statements = quote!(#(const _: &[u8] = ::core::include_bytes!(#paths);)* #(#warnings)*);
        Ok((built, statements))
    }
}

/// Converts a `diagnostic` in `token_text` to a message on the original tokens.
pub fn map_token_diagnostic(
    diagnostic: &SpannedDiagnostic,
    token_text: &TokenText,
    sources: &Sources,
) -> SpannedMessage {
    let related = diagnostic.related.iter().map(|(span, label)| {
        let text = sources.text(*span).split_whitespace().collect::<Vec<_>>().join(" ");
        format!("\nnote: line {}, `{text}`: {label}", sources.get_location(*span).line)
    });
    let message =
        format!("{}{}\nhelp: {}", diagnostic.message, related.collect::<String>(), diagnostic.help);
    (
        message,
        token_text.span_at(diagnostic.span.start),
        token_text.span_at(diagnostic.span.end.saturating_sub(1)),
    )
}

/// The expression for a theory.
pub fn expand_theory(
    crate_path: &CratePath,
    theory_source: Result<TheorySource, Vec<SpannedMessage>>,
) -> TokenStream {
    let (built, statements) =
        match theory_source.and_then(|theory_source| theory_source.compile_theory()) {
            Ok(built) => built,
            Err(messages) => {
                return emit_errors(messages, quote!(#crate_path::Theory::parse("").unwrap()));
            }
        };
    let (functions, interpreted) = emit::emit_functions(&built.instructions, &built.versions);
    let finders = attribute_indexes::emit_text_finders(&built.indexed_texts);
    let bytes = Literal::byte_string(&built.serialize_image(&interpreted));
    quote!({
        #statements
        #[allow(unused, clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)]
        mod __optacc_rules {
            use ::core::option::Option::{None, Some};
            use #crate_path::__native::*;
            #functions
            pub(super) static IMAGE: Image = Image::new(#bytes, run, #finders);
        }
        __optacc_rules::IMAGE.theory()
    })
}

/// A call of `compile_error!` that spans the tokens.
pub fn emit_error((message, first, last): SpannedMessage) -> TokenStream {
    let (call, argument) =
        (quote_spanned!(first=> ::core::compile_error!), quote_spanned!(last=> { #message }));
    quote!(#call #argument)
}

/// The errors, and a `stub` of the right type that prevents follow-on errors.
pub fn emit_errors(
    messages: impl IntoIterator<Item = SpannedMessage>,
    stub: TokenStream,
) -> TokenStream {
    let errors = messages.into_iter().map(emit_error);

    quote!({ #(#errors)* #stub })
}

/// On stable Rust, the use of something deprecated is the one warning that a macro can raise.
fn emit_warning((message, first, _): SpannedMessage) -> TokenStream {
    let usage = quote_spanned!(first=> theory_warning);
    quote!({
        #[deprecated(note = #message)]
        #[allow(non_upper_case_globals)]
        const theory_warning: () = ();
        const _: () = #usage;
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The expansion as source, without the bytes of the image.
    fn format_expansion(theory: &str) -> String {
        let theory_source = TheorySource {
            sources: Sources::from_text("theory", theory),
            origin: SourceOrigin::Files(Vec::new()),
        };
        let tokens = super::expand_theory(&quote!(::optacc), Ok(theory_source)).to_string();

        let (before, rest) = tokens.split_once("Image :: new (b\"").unwrap();
        let file = format!(
            "fn main() {before} Image::new(BYTES, run{}",
            rest.split_once("\" , run").unwrap().1
        );
        prettyplease::unparse(&syn::parse_file(&file).unwrap())
    }

    #[test]
    fn recursive_rule_compiles_to_loop() {
        insta::assert_snapshot!(format_expansion(
            "fact Last([x], x); fact Last(t, x) => Last([_ | t], x);"
        ));
    }

    #[test]
    fn decision_compiles_attribute_indexes_and_conditions() {
        insta::assert_snapshot!(format_expansion(
            r#"default near: Land(o, "DE") & Total(o, t) & t * 2 > 9 => Air(o);"#
        ));
    }
}
