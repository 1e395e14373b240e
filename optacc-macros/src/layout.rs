//! Converts Rust tokens to text for the theory lexer, and maps byte offsets back to token spans.

use proc_macro2::{Delimiter, Group, LineColumn, Spacing, Span, TokenStream, TokenTree};
use syn::ext::IdentExt;

use crate::embed::is_punct;

#[derive(Default)]
pub struct TokenText {
    pub text: String,
    /// The start offset in `text` and the span of each token.
    tokens: Vec<(usize, Span)>,
    /// Where the last token ended in its file.
    end: Option<LineColumn>,
    is_joint: bool,
}

/// A longer gap means that the tokens come from another macro, so their line numbers are meaningless.
const MAX_LINE_GAP: usize = 1000;

impl TokenText {
    pub fn new(input: TokenStream) -> Self {
        let mut tokens: Vec<TokenTree> = input.into_iter().collect();
        if is_punct(tokens.first(), '<') && is_punct(tokens.last(), '>') {
            tokens.pop();
            tokens.remove(0);
        }
        let mut token_text = Self::default();
        let mut stack =
            vec![(tokens.into_iter().collect::<TokenStream>().into_iter().peekable(), None)];
        while let Some((tokens, _)) = stack.last_mut() {
            match tokens.next() {
                None => stack
                    .pop()
                    .and_then(|(_, close_delimiter)| close_delimiter)
                    .into_iter()
                    .for_each(|(text, span)| token_text.push_token(text, span, false)),
                // A doc comment arrives as an attribute.
                Some(TokenTree::Punct(hash))
                    if hash.as_char() == '#'
                        && tokens
                            .peek()
                            .is_some_and(|next| is_doc(next) || is_punct(Some(next), '!')) =>
                {
                    let is_outer = tokens.peek().is_some_and(is_doc);
                    if let Some(TokenTree::Group(attribute)) =
                        tokens.find(is_doc).filter(|_| is_outer)
                    {
                        token_text.push_comment(&attribute, hash.span());
                    }
                }
                Some(TokenTree::Group(group)) => {
                    let is_after_operator = token_text.text.ends_with(is_operator);
                    let is_before_operator = matches!(tokens.peek(), Some(TokenTree::Punct(next)) if is_operator(next.as_char()));
                    let (open_delimiter, close_delimiter) = match group.delimiter() {
                        Delimiter::Parenthesis => ("(", ")"),
                        Delimiter::Bracket => ("[", "]"),
                        Delimiter::Brace => ("{", "}"),
                        // Another macro passed this as one expression, so parentheses must preserve its precedence.
                        Delimiter::None
                            if is_operation(&group)
                                && (is_after_operator || is_before_operator) =>
                        {
                            ("(", ")")
                        }
                        Delimiter::None => ("", ""),
                    };
                    token_text.push_token(open_delimiter, group.span_open(), false);
                    stack.push((
                        group.stream().into_iter().peekable(),
                        Some((close_delimiter, group.span_close())),
                    ));
                }
                Some(TokenTree::Punct(punct)) => {
                    token_text.push_token(
                        &punct.to_string(),
                        punct.span(),
                        punct.spacing() == Spacing::Joint || matches!(punct.as_char(), '?' | '.'),
                    );
                }
                Some(TokenTree::Ident(name)) => {
                    token_text.push_token(&name.unraw().to_string(), name.span(), false)
                }
                Some(token) => token_text.push_token(&token.to_string(), token.span(), false),
            }
        }
        token_text
    }

    /// Keeps a doc comment, on its own line, because the comment on a default is its reason.
    fn push_comment(&mut self, attribute: &Group, span: Span) {
        let comment = attribute
            .stream()
            .into_iter()
            .last()
            .and_then(|text| syn::parse2::<syn::LitStr>(text.into()).ok());
        let line = format!(
            "///{}",
            comment.map(|comment| comment.value()).unwrap_or_default().replace(['\n', '\r'], " ")
        );
        if !self.text.is_empty() && self.end.is_some_and(|end| end.line >= span.start().line) {
            self.text.push('\n');
        }
        self.push_token(&line, span, false);
        self.text.push('\n');
        self.end = Some(LineColumn { line: span.start().line + 1, column: 0 });
    }

    fn push_token(&mut self, text: &str, span: Span, is_joint: bool) {
        let start = span.start();
        match self.end {
            _ if text.is_empty() => return,
            // To Rust, `<=>` is two tokens.
            Some(_) if self.is_joint || text == ">" && self.text.ends_with("<=") => {}
            // A zero-width span has no real position, so it is not treated as adjacent to the previous token.
            Some(end) if end == start && start != span.end() => {}
            Some(end) if !(end.line + 1..end.line + MAX_LINE_GAP).contains(&start.line) => {
                self.text.push(' ')
            }
            end => {
                self.text.push_str(&"\n".repeat(end.map_or(0, |end| start.line - end.line)));
                self.text.push_str(&" ".repeat(start.column));
            }
        }
        self.tokens.push((self.text.len(), span));
        self.text.push_str(text);
        (self.end, self.is_joint) = (Some(span.end()), is_joint);
    }

    /// The file and the line of the first token.
    pub fn get_start_location(&self) -> (String, usize) {
        let span = self.span_at(0);
        (span.file(), span.start().line.max(1))
    }

    /// The span of the token that contains byte `offset` of the text.
    pub fn span_at(&self, offset: usize) -> Span {
        let next_index = self.tokens.partition_point(|token| token.0 <= offset);
        self.tokens.get(next_index.saturating_sub(1)).map_or_else(Span::call_site, |token| token.1)
    }
}

fn is_doc(token: &TokenTree) -> bool {
    let TokenTree::Group(group) = token else { return false };
    group.delimiter() == Delimiter::Bracket
        && matches!(group.stream().into_iter().next(), Some(TokenTree::Ident(name)) if name == "doc")
}

fn is_operator(symbol: char) -> bool {
    "+-*/%<>=!~&|".contains(symbol)
}

/// Whether a fragment has a binary operator outside any brackets, and is an expression.
fn is_operation(fragment: &Group) -> bool {
    let has_operator =
        fragment.stream().into_iter().skip(1).any(|token| matches!(token, TokenTree::Punct(_)));
    has_operator && syn::parse2::<syn::Expr>(fragment.stream()).is_ok()
}

#[cfg(test)]
mod tests {
    use quote::quote;

    use super::*;

    #[test]
    fn tokens_without_spans_are_separated_by_spaces() {
        let token_text = TokenText::new(quote!(fact forall x: P(x) <=> Q(?y) & x >= -1;));
        assert_eq!(token_text.text, "fact forall x : P ( x ) <=> Q ( ?y ) & x >= -1 ;");
    }
}
