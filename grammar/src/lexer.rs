//! The token stream of one source, with its lexical errors and the limit on nesting.

use logos::Logos;
use optacc_runtime::DiagnosticCode;

use crate::diagnostic::SpannedDiagnostic;
use crate::source::Span;
use crate::syntax::{MAX_DEPTH, make_depth_error};
use crate::token::Token;

/// A token between its start and end positions, as lalrpop expects it.
pub type SpannedToken<'s> = (usize, Token<'s>, usize);

/// The text of a source, and the position at which it starts.
#[derive(Clone, Copy)]
pub struct SourceText<'s> {
    pub text: &'s str,
    pub offset: usize,
}

impl<'s> SourceText<'s> {
    pub fn slice(self, span: Span) -> &'s str {
        &self.text[span.start - self.offset..span.end - self.offset]
    }
}

pub struct Lexer<'s> {
    source: SourceText<'s>,
    inner: logos::Lexer<'s, Token<'s>>,
    depth: DepthTracker,
}

impl<'s> Lexer<'s> {
    pub fn new(source: SourceText<'s>) -> Self {
        Self { source, inner: Token::lexer(source.text), depth: DepthTracker::default() }
    }

    /// The spans of the comments that have been skipped.
    pub fn into_comment_spans(self) -> impl Iterator<Item = Span> {
        let offset = self.source.offset;
        self.inner
            .extras
            .into_iter()
            .map(move |range| Span::new(offset + range.start, offset + range.end))
    }
}

impl<'s> Iterator for Lexer<'s> {
    type Item = Result<SpannedToken<'s>, SpannedDiagnostic>;

    fn next(&mut self) -> Option<Self::Item> {
        let (token, range) = (self.inner.next()?, self.inner.span());
        let span = Span::new(self.source.offset + range.start, self.source.offset + range.end);
        Some(match token {
            Err(()) => Err(make_lexical_error(self.source.slice(span), span)),
            Ok(token) if self.depth.advance(token) == MAX_DEPTH + 1 => Err(make_depth_error(span)),
            Ok(token) => Ok((span.start, token, span.end)),
        })
    }
}

/// Counts open constructs, so that deep input is rejected before the parser's stack grows.
#[derive(Default)]
struct DepthTracker {
    /// The number of open right-associative operators within the innermost bracket.
    operator_count: usize,
    /// The same for each enclosing bracket.
    outer_operator_counts: Vec<usize>,
    /// The number of consecutive `!` and `-`.
    prefix_count: usize,
}

impl DepthTracker {
    /// Returns a lower bound on the nesting depth at `token`.
    fn advance(&mut self, token: Token) -> usize {
        self.prefix_count =
            if matches!(token, Token::Not | Token::Minus) { self.prefix_count + 1 } else { 0 };
        match token {
            Token::Open | Token::OpenList => {
                self.outer_operator_counts.push(std::mem::take(&mut self.operator_count))
            }
            Token::Close | Token::CloseList => {
                self.operator_count = self.outer_operator_counts.pop().unwrap_or(0)
            }
            Token::Implies | Token::Else | Token::Forall | Token::Exists => {
                self.operator_count += 1
            }
            Token::Comma => self.operator_count = 0,
            Token::Semicolon => *self = Self::default(),
            _ => {}
        }
        self.outer_operator_counts.len().max(self.operator_count).max(self.prefix_count)
    }
}

/// `text` is the invalid token at `span`.
#[cold]
fn make_lexical_error(text: &str, span: Span) -> SpannedDiagnostic {
    let make_unclosed_error = |delimiter_length, message, help| {
        SpannedDiagnostic::error(
            DiagnosticCode::Syntax,
            Span::new(span.start, span.start + delimiter_length),
            message,
            help,
        )
    };
    if text.starts_with("/*") {
        return make_unclosed_error(2, "this comment is never closed", "end it with `*/`");
    } else if text.trim_start_matches(['r', '#']).starts_with('"') {
        return make_unclosed_error(1, "this string is never closed", "add its closing quote");
    }
    let invalid = text
        .chars()
        .find(|&character| !unicode_ident::is_xid_continue(character) && character != '?');
    let invalid = invalid.or(text.chars().next()).unwrap_or_default();
    let help = match invalid {
        '.' => "end a statement with `;`, or put the name of a field straight after the dot",
        '#' => "start a comment with `//`",
        '\'' | '‘' | '’' | '“' | '”' => "quote text with straight double quotes",
        _ => "remove it, or put it inside a string",
    };
    let message = format!("unexpected character `{}`", invalid.escape_debug());
    SpannedDiagnostic::error(DiagnosticCode::Syntax, span, message, help)
}
