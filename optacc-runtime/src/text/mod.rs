//! Text search: regular expressions, and an index that finds in one pass which of many searches might succeed.

mod index;
mod literals;
mod pattern;
mod template;

pub use index::TextIndex;
pub use literals::RequiredLiterals;
pub use pattern::Pattern;
pub use template::{TemplatePart, parse_template};
