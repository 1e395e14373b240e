//! Checks the operands of arithmetic and of built-in functions.

use optacc_runtime::{Function, Type};

use super::Checker;
use crate::hir::{
    Arithmetic, Expr, Name, infer_arithmetic_type, infer_builtin_type, is_comparable, is_numeric,
};

impl Checker<'_> {
    pub(super) fn infer_arithmetic(
        &mut self,
        operator: Arithmetic,
        operands: &[Expr; 2],
        term: &Expr,
    ) -> Option<Type> {
        let types = Vec::from_iter(operands.iter().filter_map(|operand| self.infer_type(operand)));
        let is_valid =
            |operand: &Type| is_numeric(operand) || matches!(operand, Type::Date | Type::Timestamp);
        let result = match &types[..] {
            [left, right] => infer_arithmetic_type(operator, left, right),
            known if known.iter().all(is_valid) => return None,
            _ => None,
        };
        if result.is_none() {
            let types = Vec::from_iter(types.iter().map(|operand| format!("`{operand}`")));
            self.report_mismatch(
                term.span,
                format!("`{}` cannot be computed from {}", self.get_text(term), types.join(" and ")),
                "compute with numbers, subtract two dates or two timestamps, add an integer to one, or join texts with `concat`",
            );
        }
        result
    }

    pub(super) fn infer_builtin(
        &mut self,
        function: Function,
        name: &Name,
        arguments: &[Expr],
    ) -> Option<Type> {
        let types = Vec::from_iter(arguments.iter().map(|argument| self.infer_type(argument)));
        let first = &arguments[0];
        match (function, &types[..]) {
            (Function::Length, [Some(Type::Record(_))]) => return self.expect_number(first),
            (Function::Min | Function::Max, [Some(left), Some(right)])
                if !is_comparable(left, right) =>
            {
                let message = format!("`{}` cannot compare `{left}` with `{right}`", name.text);
                self.report_mismatch(name.span, message, "correct one of them");
            }
            (Function::Length | Function::Min | Function::Max, _) => {}
            _ if function.as_aggregate().is_some() => {
                let item_type = self.infer_item_type(first)?;
                if function.is_accumulation() && !is_numeric(&item_type) {
                    self.report_mismatch(
                        first.span,
                        format!("`{}` takes numbers, but these are `{item_type}`", name.text),
                        "sum a field of each item, as in `sum([i.price for i in o.items])`",
                    );
                }
            }
            _ if function.takes_text() => {
                arguments.iter().for_each(|argument| self.expect_text(argument, &name.text))
            }
            (Function::Date, [_, _, _]) => {
                arguments.iter().for_each(|argument| _ = self.expect_number(argument))
            }
            (Function::YearsBetween, _) => {
                arguments.iter().for_each(|argument| self.expect_date(argument, name))
            }
            (Function::AddMonths, _) => {
                self.expect_date(first, name);
                self.expect_number(&arguments[1]);
            }
            (Function::Hour | Function::Minute, [Some(Type::Date), ..]) => {
                let message = format!("`{}` takes a timestamp, but this is `date`", name.text);
                self.report_mismatch(first.span, message, "correct it, or its declaration");
            }
            _ if function.takes_date() => {
                self.expect_date(first, name);
                arguments[1..]
                    .iter()
                    .for_each(|zone| self.expect_type(zone, &Type::Text, "a time zone"));
            }
            _ => arguments.iter().for_each(|argument| _ = self.expect_number(argument)),
        }
        infer_builtin_type(function, arguments, &types)
    }

    /// The type of `(value if condition else otherwise)`.
    pub(super) fn infer_conditional_type(
        &mut self,
        [value, condition, otherwise]: &[Expr; 3],
    ) -> Option<Type> {
        self.check_formula(condition);
        let (first, second) = self.infer_type(value).zip(self.infer_type(otherwise))?;
        if !is_comparable(&first.widest_type(), &second.widest_type()) {
            let message = format!("this branch is `{second}`, but the one before it is `{first}`");
            self.report_mismatch(otherwise.span, message, "correct one of them");
        }
        Some(if first == second { first } else { first.widest_type() })
    }

    /// A text is accepted, because it is parsed.
    fn expect_date(&mut self, term: &Expr, function: &Name) {
        if let Some(actual) = self
            .infer_type(term)
            .filter(|actual| !matches!(actual, Type::Date | Type::Timestamp | Type::Text))
        {
            let message = format!("`{}` takes a date, but this is `{actual}`", function.text);
            self.report_mismatch(term.span, message, "correct it, or its declaration");
        }
    }

    pub(super) fn expect_number(&mut self, term: &Expr) -> Option<Type> {
        let actual = self.infer_type(term)?;
        if !is_numeric(&actual) {
            let message =
                format!("`{}` is `{actual}`, but a number is needed here", self.get_text(term));
            self.report_mismatch(term.span, message, "correct it, or its declaration");
        }
        Some(actual).filter(is_numeric)
    }

    /// Any scalar is accepted, because a number or a date is read as its text.
    pub(super) fn expect_text(&mut self, term: &Expr, function_name: &str) {
        let (actual, help) = match self.infer_type(term) {
            Some(actual @ Type::List(_)) => (actual, "to test for an item, use `in`"),
            Some(actual @ Type::Record(_)) => (actual, "give it a field that is text"),
            _ => return,
        };
        let message =
            format!("`{}` is `{actual}`, but `{function_name}` takes text", self.get_text(term));
        self.report_mismatch(term.span, message, help);
    }

    pub(super) fn infer_item_type(&mut self, list: &Expr) -> Option<Type> {
        let (actual, help) = match self.infer_type(list)? {
            Type::List(item_type) => return Some(*item_type),
            Type::Text => (Type::Text, "to search a text, use `contains`"),
            actual => (actual, "give it a list, or compare with `=`"),
        };
        self.report_mismatch(
            list.span,
            format!("`{}` is `{actual}`, which is not a list", self.get_text(list)),
            help,
        );
        None
    }
}
