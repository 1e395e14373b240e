//! Tokens, and the patterns that match them.

use std::hash::Hasher;
use std::ops::Range;

use logos::{FilterResult, Lexer, Logos, Skip};
use optacc_runtime::is_name;

/// A token. Names and literals hold their source text, which the grammar's actions interpret.
#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\r\n\x0c]+")]
#[logos(extras = Vec<Range<usize>>)]
pub enum Token<'s> {
    #[regex(r"[A-Za-z_\u{80}-\u{10ffff}][0-9A-Za-z_\u{80}-\u{10ffff}]*", lex_name)]
    Name(&'s str),
    #[regex(r"\?[0-9A-Za-z_\u{80}-\u{10ffff}]+", lex_after_prefix)]
    Variable(&'s str),
    /// `.name`, without its dot.
    #[regex(r"\.[A-Za-z_\u{80}-\u{10ffff}][0-9A-Za-z_\u{80}-\u{10ffff}]*", lex_after_prefix)]
    Field(&'s str),
    #[regex(r"0[xob][0-9A-Za-z_]*", priority = 9)]
    #[regex(r"[0-9][0-9_]*(\.[0-9][0-9_]*)?([eE][+-][0-9])?[0-9A-Za-z_]*", lex_number)]
    Number(&'s str),
    #[regex(r#""([^"\\]|\\(.|\n))*""#)]
    #[regex(r#"r#*""#, lex_raw_string)]
    Text(&'s str),
    /// It is never produced: a comment is skipped, and its range is added to the lexer's `extras`.
    #[regex(r"//[^\n\r]*", skip_line_comment, allow_greedy = true)]
    #[token("/*", skip_block_comment)]
    Comment,

    #[token("forall")]
    Forall,
    #[token("exists")]
    Exists,
    #[token("true")]
    True,
    #[token("false")]
    False,
    #[token("div")]
    Div,
    #[token("in")]
    In,
    #[token("for")]
    For,
    #[token("if")]
    If,
    #[token("else")]
    Else,
    #[token("..")]
    Range,
    #[token("..=")]
    InclusiveRange,
    #[token("?")]
    Optional,
    #[token("{")]
    OpenBrace,
    #[token("}")]
    CloseBrace,

    #[token("!")]
    #[token("~")]
    Not,
    #[token("&")]
    And,
    #[token("|")]
    Or,
    #[token("=>")]
    Implies,
    #[token("<=>")]
    Iff,
    #[token("=")]
    Equal,
    #[token("!=")]
    NotEqual,
    #[token("<")]
    Less,
    #[token("<=")]
    LessEqual,
    #[token(">")]
    Greater,
    #[token(">=")]
    GreaterEqual,
    #[token("+")]
    Plus,
    #[token("-")]
    Minus,
    #[token("*")]
    Star,
    #[token("/")]
    Slash,
    #[token("%")]
    Percent,
    #[token("(")]
    Open,
    #[token(")")]
    Close,
    #[token("[")]
    OpenList,
    #[token("]")]
    CloseList,
    #[token(",")]
    Comma,
    #[token(":")]
    Colon,
    #[token(";")]
    Semicolon,

    /// Selects the production. It is never lexed, because a statement's keyword is a name in any other position.
    Start(Start),
}

/// The first token of everything that the parser reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    Fact,
    Hyp,
    Default,
    Constraint,
    Prefer,
    Order,
    Disable,
    Closed,
    Foreign,
    Semantics,
    Record,
    Decide,
    Table,
    Const,
    Function,
    Query,
    Answer,
}

pub const STATEMENT_KEYWORDS: [(&str, Start); 15] = [
    ("fact", Start::Fact),
    ("hyp", Start::Hyp),
    ("default", Start::Default),
    ("constraint", Start::Constraint),
    ("prefer", Start::Prefer),
    ("order", Start::Order),
    ("disable", Start::Disable),
    ("closed", Start::Closed),
    ("foreign", Start::Foreign),
    ("semantics", Start::Semantics),
    ("record", Start::Record),
    ("decide", Start::Decide),
    ("table", Start::Table),
    ("const", Start::Const),
    ("function", Start::Function),
];

impl Token<'_> {
    /// The kind of statement that this token starts, if it is the keyword of one.
    pub fn as_statement_start(self) -> Option<Start> {
        STATEMENT_KEYWORDS
            .iter()
            .find(|(keyword, _)| self == Token::Name(keyword))
            .map(|&(_, start)| start)
    }
}

fn lex_name<'s>(lexer: &mut Lexer<'s, Token<'s>>) -> Option<&'s str> {
    Some(lexer.slice()).filter(|name| name.is_ascii() || is_name(name))
}

/// An integer takes the point in `1.`, but not the one in `1..2`.
fn lex_number<'s>(lexer: &mut Lexer<'s, Token<'s>>) -> &'s str {
    let has_point = lexer.remainder().starts_with('.') && !lexer.remainder().starts_with("..");
    if has_point && lexer.slice().bytes().all(|byte| byte.is_ascii_digit() || byte == b'_') {
        lexer.bump(1);
    }
    lexer.slice()
}

fn lex_after_prefix<'s>(lexer: &mut Lexer<'s, Token<'s>>) -> Option<&'s str> {
    Some(&lexer.slice()[1..]).filter(|name| name.chars().all(unicode_ident::is_xid_continue))
}

fn lex_raw_string<'s>(lexer: &mut Lexer<'s, Token<'s>>) -> Option<&'s str> {
    let delimiter = format!("\"{}", "#".repeat(lexer.slice().len() - 2));
    let end = lexer.remainder().find(&delimiter).map(|index| index + delimiter.len());
    lexer.bump(end.unwrap_or(lexer.remainder().len()));
    end.map(|_| lexer.slice())
}

fn skip_line_comment<'s>(lexer: &mut Lexer<'s, Token<'s>>) -> Skip {
    lexer.extras.push(lexer.span());
    Skip
}

/// Block comments nest. It is an error if one is never closed.
fn skip_block_comment<'s>(lexer: &mut Lexer<'s, Token<'s>>) -> FilterResult<(), ()> {
    let (rest, mut depth, mut length) = (lexer.remainder().as_bytes(), 1_usize, 0);
    while depth > 0 && length < rest.len() {
        (depth, length) = match rest[length..] {
            [b'/', b'*', ..] => (depth + 1, length + 2),
            [b'*', b'/', ..] => (depth - 1, length + 2),
            _ => (depth, length + 1),
        };
    }
    lexer.bump(length);
    lexer.extras.push(lexer.span());
    if depth == 0 { FilterResult::Skip } else { FilterResult::Error(()) }
}

/// A number that changes with the tokens of `text`, but not with its spacing or comments. It is the same in every release.
pub fn compute_checksum(text: &str) -> u64 {
    let mut hasher = fnv::FnvHasher::default();
    for (_, range) in Token::lexer(text).spanned() {
        hasher.write(text[range].as_bytes());
        hasher.write(b" ");
    }
    hasher.finish()
}
