//! Numbers and strings, spelled as in Rust.

use litrs::{Literal, StringLit};
use optacc_runtime::DiagnosticCode;

use crate::syntax::ExprKind;
use crate::{Span, SpannedDiagnostic};

pub fn parse_number(source_text: &str, span: Span) -> Result<ExprKind, SpannedDiagnostic> {
    let make_decimal = |digits: &str| Some(ExprKind::Decimal(digits.replace('_', "").into()));

    let is_float = |suffix| litrs::FloatType::from_suffix(suffix).is_some();
    let is_integer = |suffix| litrs::IntegerType::from_suffix(suffix).is_some();
    let value = match &Literal::parse(source_text) {
        Ok(Literal::Integer(n)) if n.suffix().is_empty() || is_integer(n.suffix()) => {
            n.value().map(ExprKind::Integer)
        }
        Ok(Literal::Integer(n)) if is_float(n.suffix()) => make_decimal(n.raw_main_part()),
        Ok(Literal::Float(n)) if n.suffix().is_empty() || is_float(n.suffix()) => {
            make_decimal(n.number_part())
        }
        _ => {
            let help = format!("if it is text, quote it: \"{source_text}\"");
            return Err(SpannedDiagnostic::error(
                DiagnosticCode::InvalidLiteral,
                span,
                format!("`{source_text}` is not a number"),
                help,
            ));
        }
    };
    value.ok_or_else(|| {
        let help = "integers have 64 bits; if this one is an identifier, quote it";
        SpannedDiagnostic::error(
            DiagnosticCode::InvalidLiteral,
            span,
            "this number is too large",
            help,
        )
    })
}

pub fn parse_string(source_text: &str, span: Span) -> Result<smol_str::SmolStr, SpannedDiagnostic> {
    match StringLit::parse(source_text) {
        Ok(text) => Ok(text.value().into()),
        Err(_) => Err(SpannedDiagnostic::error(
            DiagnosticCode::InvalidLiteral,
            span,
            "this string has an escape that Rust does not know",
            r#"write a backslash as `\\`, or use a raw string: r"…""#,
        )),
    }
}
