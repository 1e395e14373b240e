//! The messages for syntax errors.

use optacc_runtime::{DiagnosticCode, find_nearest};

use crate::diagnostic::SpannedDiagnostic;
use crate::lexer::{SourceText, SpannedToken};
use crate::source::Span;
use crate::token::{STATEMENT_KEYWORDS, Token};

fn make_syntax_error(
    span: Span,
    message: impl Into<String>,
    help: impl Into<String>,
) -> SpannedDiagnostic {
    SpannedDiagnostic::error(DiagnosticCode::Syntax, span, message, help)
}

#[cold]
pub fn make_keyword_error((start, token, end): SpannedToken) -> SpannedDiagnostic {
    let keywords = STATEMENT_KEYWORDS.map(|(keyword, _)| keyword);
    let nearest = if let Token::Name(word) = token { find_nearest(word, keywords) } else { None };
    let help = format!("start it with one of `{}`", keywords.join("`, `"));
    make_syntax_error(Span::new(start, end), "this does not start a statement", help)
        .with_suggestion(nearest)
}

/// The error for a missing `;` after `last_span`.
fn make_unterminated_error(last_span: Span) -> SpannedDiagnostic {
    make_syntax_error(last_span, "this statement does not end", "add `;` after it")
        .with_fix(Span::new(last_span.end, last_span.end), ";")
}

/// The error for the token `found`, or for the end of the input, after the token `previous`. `expected` has lalrpop's names of the valid tokens.
#[cold]
pub fn make_unexpected_token_error(
    source: SourceText,
    previous: SpannedToken,
    found: Option<SpannedToken>,
    expected: &[String],
) -> SpannedDiagnostic {
    let expected = Vec::from_iter(expected.iter().map(|name| name.trim_matches('"')));
    let is_expected = |name: &str| expected.contains(&name);
    let previous_span = Span::new(previous.0, previous.2);
    if is_expected(";") && found.is_none_or(|(_, token, _)| token.as_statement_start().is_some()) {
        return make_unterminated_error(previous_span);
    }
    // In `decide a: text decide b: text;`, the second keyword is read in the position of `required`.
    if expected == [";"] && previous.1.as_statement_start().is_some() {
        let before = source.text[..previous.0 - source.offset].trim_end();
        let last_length = before.chars().next_back().map_or(0, char::len_utf8);
        let end = source.offset + before.len();
        return make_unterminated_error(Span::new(end - last_length, end));
    }
    let description = describe_expected(&expected);
    let Some((start, token, end)) = found else {
        let message = format!("expected {description}, found the end");
        return make_syntax_error(previous_span, message, format!("add {description}"));
    };
    let span = Span::new(start, end);
    let text = source.slice(span);
    let make_error = |help: &str| {
        make_syntax_error(span, format!("expected {description}, found `{text}`"), help)
    };
    match (previous.1, token) {
        (Token::And, Token::And) | (Token::Or, Token::Or) | (Token::Equal, Token::Equal) => {
            make_error(&format!("write a single `{text}`")).with_fix(span, "")
        }
        (_, Token::Optional) => make_error("put the variable's name straight after it, as in `?x`"),
        (_, Token::If) => {
            make_error("put a conditional term in brackets, as in `(1 if o.vip else 0)`")
        }
        (Token::Minus, Token::Greater) => {
            make_error("write `=>` for implication").with_fix(previous_span.to(span), "=>")
        }
        (_, Token::Iff) if !is_expected("name") => make_error("`<=>` does not chain: add brackets"),
        (_, Token::Less | Token::LessEqual | Token::Greater | Token::GreaterEqual)
            if is_expected("&") =>
        {
            make_error("comparisons do not chain: write `a < b & b < c`")
        }
        (_, Token::Colon) if source.text[end - source.offset..].starts_with('-') => {
            make_error("write a rule as `conditions => conclusion`")
        }
        (_, Token::Name(_) | Token::Comma)
            if is_expected("&") || is_expected(";") && previous.1 == Token::Close =>
        {
            make_error("join conditions with `&` or `|`")
        }
        (Token::CloseList, _) if expected == ["field"] => {
            make_error("name the column to look up, as in `Rate[o.country].fee`")
        }
        _ => make_error(&format!("put {description} here")),
    }
}

fn describe_expected(expected: &[&str]) -> String {
    if expected.contains(&"name") {
        return if expected.contains(&"number") { "a formula or a term" } else { "a name" }
            .to_owned();
    }
    let mut listed = vec![")", "]", "}", ":", ";", ",", "number", "variable"];
    listed.retain(|name| expected.contains(name));
    match (&listed[..], expected) {
        ([kind @ ("number" | "variable")], _) => format!("a {kind}"),
        ([], ["field"]) => "a column".to_owned(),
        ([], [only]) => format!("`{only}`"),
        ([], _) => "the end".to_owned(),
        _ => format!("`{}`", listed.join("` or `")),
    }
}
