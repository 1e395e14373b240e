//! The parser of optacc's theory language: text in; a syntax tree, comments and diagnostics out.
//!
//! This crate is a part of `optacc`, which is the one to depend on.

mod comment;
mod diagnostic;
mod flat;
#[rustfmt::skip]
#[allow(clippy::all, unused_imports)]
mod grammar;
mod lexer;
mod literal;
mod parse;
mod source;
pub mod syntax;
mod syntax_error;
mod token;

pub use comment::{Comment, Comments};
pub use diagnostic::{SpannedDiagnostic, locate_diagnostics, make_error};
pub use flat::{FlatArgument, scan_flat_atom};
pub use parse::{SyntaxTree, parse_answer, parse_query};
pub use source::{Source, Sources, Span};
pub use token::compute_checksum;
