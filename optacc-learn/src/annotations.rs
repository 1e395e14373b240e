//! Lists of names and values in the comments of a learned file, such as `// confidence: big 0.972, usual 0.810`.

use std::fmt::{self, Display, Formatter};

use optacc_grammar::{Comments, Span};

/// The approximate line width.
const LINE_WIDTH: usize = 100;

pub fn write_entries(
    f: &mut Formatter<'_>,
    prefix: &str,
    entries: impl IntoIterator<Item = (impl Display, impl Display)>,
) -> fmt::Result {
    let entries =
        Vec::from_iter(entries.into_iter().map(|(name, value)| format!("{name} {value}")));
    let max_entry_width = entries.iter().map(|entry| entry.len() + 2).max().unwrap_or(1);
    entries
        .chunks((LINE_WIDTH / max_entry_width).max(1))
        .try_for_each(|line| writeln!(f, "{prefix}{}", line.join(", ")))
}

/// Iterates over the entries, each with the span of its line. An entry is `None` if it is not a name and a value.
pub fn read_entries<'s>(
    comments: &'s Comments,
    prefix: &'s str,
) -> impl Iterator<Item = (Span, Option<(&'s str, &'s str)>)> {
    comments.find_by_prefix(prefix).flat_map(|(comment, entries)| {
        entries.split(',').map(|entry| (comment.span, entry.trim().split_once(' ')))
    })
}
