//! The templates of `extract`.

/// One piece of a template.
#[derive(Clone, Copy)]
pub enum TemplatePart<'t> {
    /// Literal text. `$$` yields one dollar sign.
    Literal(&'t str),
    /// `${…}`, with the index or the name of a capture group.
    Group(&'t str),
    /// A `$` that starts neither of those. It is an error in a written template, and literal text in a computed one.
    UnescapedDollar,
}

pub fn parse_template(mut template: &str) -> impl Iterator<Item = TemplatePart<'_>> {
    std::iter::from_fn(move || {
        let part;
        (part, template) = match template.strip_prefix('$') {
            None if template.is_empty() => return None,
            None => {
                let (literal, rest) =
                    template.split_at(template.find('$').unwrap_or(template.len()));
                (TemplatePart::Literal(literal), rest)
            }
            Some(rest) if let Some(rest) = rest.strip_prefix('$') => {
                (TemplatePart::Literal("$"), rest)
            }
            Some(rest) => split_group(rest)
                .map_or((TemplatePart::UnescapedDollar, rest), |(group, rest)| {
                    (TemplatePart::Group(group), rest)
                }),
        };
        Some(part)
    })
}

/// Splits `{group}rest`. The search for `}` stops at the next `$`, which keeps parsing linear.
fn split_group(text: &str) -> Option<(&str, &str)> {
    let text = text.strip_prefix('{')?;
    let (group, rest) = text.split_at(text.find(['}', '$'])?);
    Some((group, rest.strip_prefix('}')?))
}
