//! Messages on standard error.

use std::fmt::Display;
use std::io::Write;
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use optacc_core::{Diagnostic, DiagnosticCode, Remedy};
use optacc_data::Warning;

/// Writes a line to standard error, with its severity in colour on a terminal. Write errors are ignored.
pub fn print_message(message: impl Display) {
    print_line(&message.to_string());
}

fn print_line(message: &str) {
    let severities =
        [("error", AnsiColor::Red), ("warning", AnsiColor::Yellow), ("note", AnsiColor::Cyan)];
    let severity = severities.into_iter().find(|(prefix, _)| message.starts_with(prefix));
    let (prefix, style) = severity
        .map_or(("", Style::new()), |(prefix, colour)| (prefix, colour.on_default().bold()));
    let _ = writeln!(anstream::stderr(), "{style}{prefix}{style:#}{}", &message[prefix.len()..]);
}

/// Shows a spinner with `message` on a terminal, until it is dropped.
pub fn start_spinner(message: &'static str) -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {msg} ({elapsed})")
        .unwrap_or_else(|_| ProgressStyle::default_spinner());
    let bar = ProgressBar::new_spinner()
        .with_style(style)
        .with_message(message)
        .with_finish(ProgressFinish::AndClear);
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(150));
    }
    bar
}

/// Turns the spinner of [`start_spinner`] into a progress bar at `fraction`.
pub fn set_progress(bar: &ProgressBar, fraction: f64) {
    if let Ok(style) =
        ProgressStyle::with_template("{spinner} {bar:30} {percent:>3}% {msg} ({elapsed})")
    {
        bar.set_style(style);
    }
    bar.set_length(1000);
    bar.set_position((1000.0 * fraction) as u64);
}

/// Writes a warning to standard error, with the option that may resolve it.
pub fn print_warning(warning: Warning) {
    print_message(match &warning {
        Warning::Theory(_) => format!("{warning}\n"),
        Warning::TwoDigitYears { .. } | Warning::UnlabelledRows { .. } => {
            format!("note: {warning}")
        }
        Warning::DuplicateRows { .. } => format!("note: {warning} with --group."),
        Warning::NonNumericCell { .. } => {
            format!("warning: {warning}; if that means no value, name it with --missing")
        }
        Warning::ConcludedColumn { header } => format!(
            "warning: {warning}; to use those rules, declare it with `decide`, add `--label {header}` or remove the column"
        ),
        _ => format!("warning: {warning}"),
    });
}

/// Writes an error to standard error, with the options that may resolve it.
pub fn print_error(error: &anyhow::Error) {
    let cause = error.downcast_ref::<optacc_core::Error>();
    match cause.filter(|cause| !cause.diagnostics().is_empty()) {
        Some(located) => {
            print_message(located);
            error
                .chain()
                .take(error.chain().len() - 1)
                .for_each(|context| print_message(format_args!("note: at {context}")));
        }
        None => print_message(format_args!("error: {error:#}")),
    }
    let is_outdated = |diagnostic: &Diagnostic| {
        matches!(
            diagnostic.code,
            DiagnosticCode::StaleLearnedFile
                | DiagnosticCode::IncompleteOrder
                | DiagnosticCode::UnknownHypothesis
        )
    };
    if cause.is_some_and(|cause| cause.diagnostics().iter().any(is_outdated)) {
        print_message(
            "help: to learn again starting from a learned file, give it to `optacc learn --from`",
        );
    }
    if cause.is_some_and(|cause| cause.kind() == optacc_core::ErrorKind::Limit) {
        print_message("help: to raise a limit, give --max-steps, --max-memory or --timeout");
    }
    cause
        .iter()
        .flat_map(|cause| cause.remedies())
        .for_each(|&remedy| print_message(format_args!("help: {}", describe_remedy(remedy))));
}

fn describe_remedy(remedy: Remedy) -> String {
    match remedy {
        Remedy::AbsentColumn => {
            "if that column is really empty, say so with --absent COL".to_owned()
        }
        Remedy::DateOrder => "give the order with --dates dmy or --dates mdy".to_owned(),
        Remedy::DecimalMark => "give the mark with --decimal point or --decimal comma".to_owned(),
        Remedy::Encoding => "or give its encoding, as in --encoding windows-1252".to_owned(),
        Remedy::MissingValue => "if that means no value, name it with --missing".to_owned(),
        Remedy::SkipFooter(row_count) => {
            format!("if that row starts a footer, drop it with --skip-footer {row_count}")
        }
    }
}
