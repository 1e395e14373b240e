//! The operations that end a run. A traced procedure has an error where a fast one falls back.

use optacc_runtime::procedure::{Block, Condition, Op, Template, TraceOp};
use optacc_runtime::{ErrorKind, ValueRange};

use super::notes::make_trace_op;
use super::scope::TypedExpr;
use super::{Builder, Unsupported};
use crate::term::PackedSpan;

/// The advice that ends the error for a tie.
pub const TIE_HELP: &str = "make the rule give one value, for example with `min` or `max`, or remove the rows that overlap";

/// The operation that requires all of `tests` to hold or, if `expected` is false, one of them to fail.
pub fn make_joint_test(mut tests: Block, expected: bool) -> Op {
    tests.push(Op::Succeed);
    Op::Require(Condition::Any(tests), expected)
}

impl Builder<'_, '_> {
    fn make_failure(&self, kind: ErrorKind, make_message: impl FnOnce() -> Template) -> Op {
        if self.is_traced {
            make_trace_op(TraceOp::Fail(kind, make_message()))
        } else {
            Op::Fallback
        }
    }

    fn describe_statement(&self, span: PackedSpan) -> String {
        self.program.describe_rule(span).map_or("a fact".to_owned(), |rule| rule.to_string())
    }

    /// The operation for an input that only the prover can decide, because the current statement does `reason`.
    pub(super) fn make_prover_fallback(&mut self, reason: &'static str) -> Op {
        self.prover_cause.get_or_insert(Unsupported { span: self.span, reason });
        Op::Fallback
    }

    /// The operation for an input that contradicts the hard rule at `span`.
    pub(super) fn make_contradiction(&self, span: PackedSpan) -> Op {
        self.make_failure(ErrorKind::Inconsistent, || {
            let message = format!(
                "the input contradicts {}, with the other facts; correct the input, or the rule",
                self.describe_statement(span)
            );
            Template::default().with_text(&message)
        })
    }

    /// The operation for a tie of the rule at `span` on the decision at `path`, between the `values` if they are known.
    pub(super) fn make_tie(
        &self,
        span: PackedSpan,
        path: Template,
        values: Option<[TypedExpr; 2]>,
    ) -> Op {
        self.make_failure(ErrorKind::Undecided, || {
            let cause = format!(
                "` is in doubt, because {} ties with itself",
                self.describe_statement(span)
            );
            let mut message =
                Template::default().with_text("`").with_template(path).with_text(&cause);
            for (separator, value) in
                [" on ", " and "].into_iter().zip(values.into_iter().flatten())
            {
                message =
                    message.with_text(separator).with_argument(value.expr, Some(value.value_type));
            }
            message.with_text("; ").with_text(TIE_HELP)
        })
    }

    /// The operation for an input `value` that is outside `range`.
    pub(super) fn make_range_error(&self, value: &TypedExpr, range: &ValueRange) -> Op {
        self.make_failure(ErrorKind::Data, || {
            let input_name = format!("in `{}.", self.input.value_type.to_string().to_lowercase());
            let path = Template::default()
                .with_text(&input_name)
                .with_template(self.make_path(&value.expr));
            let with_value = path
                .with_text("`, ")
                .with_argument(value.expr.clone(), Some(value.value_type.clone()));
            with_value.with_text(" ").with_text(&range.describe_violation())
        })
    }
}
