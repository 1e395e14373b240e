//! Source text, and spans of it.

use std::ops::Range;

use optacc_runtime::SourceLocation;
use serde::{Deserialize, Serialize};

/// A range of bytes in the joined text of some [`Sources`].
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Span {
    /// The first byte.
    pub start: usize,
    /// The byte after the last.
    pub end: usize,
}

impl Span {
    /// The span from `start` up to `end`.
    pub fn new(start: usize, end: usize) -> Self {
        Self { start, end }
    }

    /// The span from the start of this one to the end of `last`.
    pub fn to(self, last: Span) -> Self {
        Self::new(self.start, last.end)
    }
}

/// The text of one file, or of one macro call.
#[derive(Clone, Debug)]
pub struct Source {
    pub(crate) name: String,
    pub(crate) text: String,
    pub(crate) offset: usize,
    first_line: usize,
    line_starts: Vec<usize>,
}

impl Source {
    /// The name that diagnostics give this source.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The text, with Unix line ends.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The line of its file on which the text starts.
    pub fn first_line(&self) -> usize {
        self.first_line
    }

    pub(crate) fn range(&self, span: Span) -> Range<usize> {
        let to_local = |position: usize| position.saturating_sub(self.offset).min(self.text.len());
        to_local(span.start)..to_local(span.end)
    }

    /// The number of the line that contains the byte `position`, and the byte at which that line starts.
    pub(crate) fn find_line(&self, position: usize) -> (usize, usize) {
        let index = self.line_starts.partition_point(|&start| start <= position) - 1;
        (self.first_line + index, self.line_starts[index])
    }
}

/// Several sources that read as one theory.
#[derive(Clone, Debug, Default)]
pub struct Sources(Vec<Source>);

impl Sources {
    /// A single source.
    pub fn from_text(name: &str, text: &str) -> Self {
        let mut sources = Self::default();
        sources.add(name, text, 1);
        sources
    }

    /// Adds `text`, which starts on line `first_line` of the file `name`.
    ///
    /// As in Rust, a byte-order mark is dropped and CRLF is a line feed.
    pub fn add(&mut self, name: &str, text: &str, first_line: usize) -> &Source {
        self.push(name, text.trim_start_matches('\u{feff}').replace("\r\n", "\n"), first_line);
        &self.0[self.0.len() - 1]
    }

    /// A single source, byte for byte, to locate diagnostics in text that was parsed without normalisation.
    pub fn from_verbatim_text(name: &str, text: &str) -> Self {
        let mut sources = Self::default();
        sources.push(name, text.to_owned(), 1);
        sources
    }

    fn push(&mut self, name: &str, text: String, first_line: usize) {
        let breaks = text.match_indices(['\n', '\r']).map(|(position, _)| position + 1);
        let breaks = breaks.filter(|&start| !text[start - 1..].starts_with("\r\n"));
        self.0.push(Source {
            name: name.to_owned(),
            offset: self.0.last().map_or(0, |last| last.offset + last.text.len() + 1),
            first_line,
            line_starts: std::iter::once(0).chain(breaks).collect(),
            text,
        });
    }

    /// Replaces the text of `span` with spaces, and keeps its line breaks.
    pub fn erase(&mut self, span: Span) {
        let index = self.find_index(span);
        let source = &mut self.0[index];
        let range = source.range(span);
        let erase = |byte| if matches!(byte, b'\n' | b'\r') { char::from(byte) } else { ' ' };
        let blanks: String = source.text[range.clone()].bytes().map(erase).collect();
        source.text.replace_range(range, &blanks);
    }

    /// The same sources, with `text` inserted at the byte `position`.
    #[must_use]
    pub fn with_insertion(&self, position: usize, text: &str) -> Self {
        let (span, mut sources) = (Span::new(position, position), Self::default());
        for (index, source) in self.0.iter().enumerate() {
            let mut edited = source.text.clone();
            if index == self.find_index(span) {
                edited.insert_str(source.range(span).start, text);
            }
            sources.push(&source.name, edited, source.first_line);
        }
        sources
    }

    /// Each source, in the order added.
    pub fn iter(&self) -> impl Iterator<Item = &Source> {
        self.0.iter()
    }

    pub(crate) fn get_source(&self, span: Span) -> &Source {
        &self.0[self.find_index(span)]
    }

    /// Whether two spans are in one source.
    pub fn is_same_source(&self, a: Span, b: Span) -> bool {
        self.find_index(a) == self.find_index(b)
    }

    fn find_index(&self, span: Span) -> usize {
        self.0.partition_point(|source| source.offset <= span.start) - 1
    }

    /// The text that `span` covers.
    pub fn text(&self, span: Span) -> &str {
        let source = self.get_source(span);
        &source.text[source.range(span)]
    }

    /// Where `span` starts.
    pub fn get_location(&self, span: Span) -> SourceLocation {
        let source = self.get_source(span);
        let position = source.range(span).start;
        let (line, line_start) = source.find_line(position);
        SourceLocation {
            file: source.name.clone(),
            line,
            column: source.text[line_start..position].chars().count() + 1,
        }
    }
}
