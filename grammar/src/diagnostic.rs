//! Diagnostics as the compiler reports them, and their conversion to the located form that users see.

use std::fmt::Display;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use optacc_runtime::{Diagnostic, DiagnosticCode, Error, ErrorKind, Fix, Severity};

use crate::source::{Sources, Span};

/// At most this many diagnostics are rendered, so that a file that is not a theory at all is rejected quickly.
const MAX_RENDERED: usize = 50;

/// An error or a warning whose location is a [`Span`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SpannedDiagnostic {
    /// Whether it stops the theory from loading.
    pub severity: Severity,
    /// The kind of problem.
    pub code: DiagnosticCode,
    /// The offending text.
    pub span: Span,
    /// The cause.
    pub message: String,
    /// How to correct it.
    pub help: String,
    /// Other relevant text, each with a label.
    pub related: Vec<(Span, String)>,
    /// Some text, and a replacement for it that corrects the problem.
    pub fix: Option<Box<(Span, String)>>,
}

impl SpannedDiagnostic {
    /// A diagnostic that stops the theory from loading.
    pub fn error(
        code: DiagnosticCode,
        span: Span,
        message: impl Into<String>,
        help: impl Into<String>,
    ) -> Self {
        let (message, help) = (message.into(), help.into());
        Self {
            severity: Severity::Error,
            code,
            span,
            message,
            help,
            related: Vec::new(),
            fix: None,
        }
    }

    /// A diagnostic that does not.
    pub fn warning(
        code: DiagnosticCode,
        span: Span,
        message: impl Into<String>,
        help: impl Into<String>,
    ) -> Self {
        Self { severity: Severity::Warning, ..Self::error(code, span, message, help) }
    }

    /// Also points at `span`.
    pub fn with_label(mut self, span: Span, label: impl Into<String>) -> Self {
        self.related.push((span, label.into()));
        self
    }

    /// Sets the fix, which replaces the text of `span`.
    pub fn with_fix(self, span: Span, replacement: impl Into<String>) -> Self {
        Self { fix: Some(Box::new((span, replacement.into()))), ..self }
    }

    /// If there is a `replacement` for the offending text, makes it both the help and the fix.
    pub fn with_suggestion(self, replacement: Option<impl Display>) -> Self {
        let (Some(replacement), span) = (replacement, self.span) else { return self };
        Self { help: format!("write `{replacement}`"), ..self }
            .with_fix(span, replacement.to_string())
    }

    /// Resolves the spans, and quotes the source.
    pub fn locate(&self, sources: &Sources) -> Diagnostic {
        let get_end = |span: Span| sources.get_location(Span::new(span.end, span.end));
        Diagnostic {
            severity: self.severity,
            code: self.code,
            message: self.message.clone(),
            help: self.help.clone(),
            location: sources.get_location(self.span),
            end: get_end(self.span),
            fix: self.fix.as_deref().map(|(span, replacement)| Fix {
                start: sources.get_location(*span),
                end: get_end(*span),
                replacement: replacement.clone(),
            }),
            rendered: self.render(sources),
        }
    }

    fn render(&self, sources: &Sources) -> String {
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
        };
        let related = self.related.iter().map(|(span, label)| (*span, Some(label.as_str())));
        let snippets = std::iter::once((self.span, None)).chain(related).map(|(span, label)| {
            let source = sources.get_source(span);
            let range = source.range(span);
            let (line, start) = source.find_line(range.start);
            let rest = &source.text[range.end..];
            let end = range.end + rest.find(['\n', '\r']).unwrap_or(rest.len());
            let kind = label.map_or(AnnotationKind::Primary, |_| AnnotationKind::Context);
            Snippet::source(&source.text[start..end])
                .line_start(line)
                .path(&source.name)
                .annotation(kind.span(range.start - start..range.end - start).label(label))
        });
        let report = level
            .primary_title(&self.message)
            .elements(snippets)
            .element(Level::HELP.message(&self.help));
        Renderer::plain().render(&[report])
    }
}

/// Locates the first of the `diagnostics`, errors before warnings.
pub fn locate_diagnostics(diagnostics: &[SpannedDiagnostic], sources: &Sources) -> Vec<Diagnostic> {
    let with_severity =
        |severity| diagnostics.iter().filter(move |diagnostic| diagnostic.severity == severity);
    let ordered = with_severity(Severity::Error).chain(with_severity(Severity::Warning));
    ordered.take(MAX_RENDERED).map(|diagnostic| diagnostic.locate(sources)).collect()
}

/// An error that displays the `diagnostics`.
#[cold]
pub fn make_error(kind: ErrorKind, diagnostics: &[SpannedDiagnostic], sources: &Sources) -> Error {
    let located = locate_diagnostics(diagnostics, sources);
    let mut paragraphs = Vec::from_iter(located.iter().map(ToString::to_string));
    if diagnostics.len() > MAX_RENDERED {
        paragraphs.push(format!("and {} more", diagnostics.len() - MAX_RENDERED));
    }
    Error::new(kind, paragraphs.join("\n\n")).with_diagnostics(located)
}
