//! Splits a source into statements, and runs the generated parser on each.

use std::iter::{from_fn, once};

use lalrpop_util::ParseError;

use crate::comment::{Comment, Comments};
use crate::diagnostic::SpannedDiagnostic;
use crate::grammar::InputParser;
use crate::lexer::{Lexer, SourceText, SpannedToken};
use crate::source::{Source, Sources, Span};
use crate::syntax::{Answer, Expr, Input, Statement};
use crate::syntax_error::{make_keyword_error, make_unexpected_token_error};
use crate::token::{Start, Token};

/// The result of parsing a theory.
#[derive(Clone, Debug, Default)]
pub struct SyntaxTree {
    /// The statements that have no syntax error.
    pub statements: Vec<Statement>,
    /// Every comment.
    pub comments: Comments,
    /// One error for each other statement.
    pub errors: Vec<SpannedDiagnostic>,
}

impl SyntaxTree {
    /// Parses each source in turn.
    pub fn parse(sources: &Sources) -> Self {
        let mut tree = Self::default();
        sources.iter().for_each(|source| tree.add_source(source));
        tree
    }

    /// Parses one more source. After an error, parsing resumes at the next `;`.
    pub fn add_source(&mut self, source: &Source) {
        let text = SourceText { text: &source.text, offset: source.offset };
        let mut lexer = Lexer::new(text);
        let mut tokens = lexer.by_ref().peekable();
        while let Some(first) = tokens.next() {
            let mut is_ended = matches!(first, Ok((_, Token::Semicolon, _)));
            let is_table = matches!(first, Ok((_, Token::Name("table"), _)));
            let (mut end, has_braces) =
                (0, is_table || matches!(first, Ok((_, Token::Name("record"), _))));
            let mut rest = from_fn(|| {
                let next = if is_ended { None } else { tokens.next() }?;
                if let Ok((_, token, token_end)) = next {
                    let mut has_key = || {
                        is_table && matches!(tokens.peek(), Some(Ok((_, Token::Name("key"), _))))
                    };
                    is_ended = token == Token::Semicolon
                        || has_braces && token == Token::CloseBrace && !has_key();
                    end = token_end;
                }
                Some(next)
            });
            let parsed = first.and_then(|first| {
                let start =
                    first.1.as_statement_start().ok_or_else(|| make_keyword_error(first))?;
                Ok((first.0, run_parser(text, (first.0, Token::Start(start), first.2), &mut rest)?))
            });
            rest.for_each(drop);
            tokens.next_if(|next| has_braces && matches!(next, Ok((_, Token::Semicolon, _))));
            match parsed {
                Ok((start, Input::Statement(kind))) => {
                    self.statements.push(Statement { kind, span: Span::new(start, end) })
                }
                Ok(_) => unreachable!("the first token selects the production"),
                Err(error) => self.errors.push(error),
            }
        }
        self.comments.0.extend(lexer.into_comment_spans().map(|span| Comment::new(source, span)));
    }
}

/// Parses a query.
pub fn parse_query(text: &str) -> Result<Expr, SpannedDiagnostic> {
    match parse_text(text, Start::Query)? {
        Input::Query(query) => Ok(query),
        _ => unreachable!("the first token selects the production"),
    }
}

/// Parses an answer, such as `Yes[?c = G]`.
pub fn parse_answer(text: &str) -> Result<Answer, SpannedDiagnostic> {
    match parse_text(text, Start::Answer)? {
        Input::Answer(answer) => Ok(answer),
        _ => unreachable!("the first token selects the production"),
    }
}

fn parse_text(text: &str, start: Start) -> Result<Input, SpannedDiagnostic> {
    let text = SourceText { text, offset: 0 };
    run_parser(text, (0, Token::Start(start), 0), &mut Lexer::new(text))
}

fn run_parser<'s>(
    text: SourceText<'s>,
    first: SpannedToken<'s>,
    rest: &mut dyn Iterator<Item = Result<SpannedToken<'s>, SpannedDiagnostic>>,
) -> Result<Input, SpannedDiagnostic> {
    let [mut previous, mut last] = [first; 2];
    let rest = rest.inspect(|next| {
        if let Ok(next) = next {
            (previous, last) = (last, *next);
        }
    });
    InputParser::new().parse(once(Ok(first)).chain(rest)).map_err(|error| match error {
        ParseError::User { error } => error,
        ParseError::UnrecognizedToken { token, expected } => {
            make_unexpected_token_error(text, previous, Some(token), &expected)
        }
        ParseError::UnrecognizedEof { expected, .. } => {
            make_unexpected_token_error(text, last, None, &expected)
        }
        ParseError::ExtraToken { token } => {
            make_unexpected_token_error(text, previous, Some(token), &[])
        }
        ParseError::InvalidToken { .. } => {
            unreachable!("only lalrpop's built-in lexer reports this")
        }
    })
}
