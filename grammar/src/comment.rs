//! The comments of a theory.

use serde::{Deserialize, Serialize};

use crate::source::{Source, Span};

/// A `//` comment without its line break, or a `/* */` comment.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Comment {
    /// Its text, including the delimiters.
    pub text: String,
    /// Its span.
    pub span: Span,
    is_at_line_start: bool,
    /// For a `//` comment that is alone on its line, the position of the first non-blank character of the next line.
    next_line_position: Option<usize>,
}

/// Comments, in source order.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Comments(pub(crate) Vec<Comment>);

impl Comment {
    pub(crate) fn new(source: &Source, span: Span) -> Self {
        let range = source.range(span);
        let (before, text, after) =
            (&source.text[..range.start], &source.text[range.clone()], &source.text[range.end..]);
        let is_indent =
            |character: char| character.is_whitespace() && !matches!(character, '\n' | '\r');
        let ends_line = |text: &str| text.is_empty() || text.ends_with(['\n', '\r']);
        let is_alone = text.starts_with("//") && ends_line(before.trim_end_matches(is_indent));
        let next_line = after.strip_prefix(['\n', '\r']).filter(|_| is_alone);
        Self {
            text: text.to_owned(),
            span,
            is_at_line_start: ends_line(before),
            next_line_position: next_line
                .map(|line| span.end + after.len() - line.trim_start_matches(is_indent).len()),
        }
    }
}

impl Comments {
    /// Every comment.
    pub fn iter(&self) -> impl Iterator<Item = &Comment> {
        self.0.iter()
    }

    /// Each comment in the first column that starts with `prefix`, and its text after `prefix`.
    pub fn find_by_prefix<'c>(
        &'c self,
        prefix: &str,
    ) -> impl Iterator<Item = (&'c Comment, &'c str)> {
        let unindented = self.0.iter().filter(|comment| comment.is_at_line_start);
        unindented.filter_map(move |comment| Some((comment, comment.text.strip_prefix(prefix)?)))
    }

    /// The consecutive `//` lines directly above `span`. There are none unless `span` starts its line.
    pub fn find_above(&self, span: Span) -> &[Comment] {
        let end = self.0.partition_point(|comment| comment.span.start < span.start);
        let (mut start, mut position) = (end, span.start);
        while start > 0 && self.0[start - 1].next_line_position == Some(position) {
            start -= 1;
            position = self.0[start].span.start;
        }
        &self.0[start..end]
    }

    /// The `///` lines directly above `span`, joined into one line.
    pub fn find_doc(&self, span: Span) -> Option<Box<str>> {
        let above = self.find_above(span).iter().rev();
        let mut lines = Vec::from_iter(
            above.map_while(|comment| comment.text.strip_prefix("///")).map(str::trim),
        );
        lines.reverse();
        lines.iter().any(|line| !line.is_empty()).then(|| lines.join(" ").into())
    }
}
