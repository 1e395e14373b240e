//! The reports behind `optacc`: results as text, JSON, CSV, HTML and SVG. Nothing here prints or writes a file.
//!
//! Depend on `optacc` with the feature `report`. What it does not re-export may change in any release.

mod answers;
mod chart;
mod confidence;
mod evaluation;
mod findings;
mod format;
mod html;
pub mod json;
mod summary;
#[cfg(feature = "upkeep")]
pub mod upkeep;

pub use answers::{AnswerFormatter, AnswerOptions, RowWriter};
pub use chart::render_size_chart;
pub use confidence::ConfidenceFilter;
pub use evaluation::{format_class_metrics, format_evaluation, format_front};
pub use findings::count_limited;
pub use format::format_count;
pub use html::Report;
pub use summary::Summary;
