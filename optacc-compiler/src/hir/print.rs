//! Prints expressions as source text, with only the parentheses that precedence requires.

use std::fmt::{self, Display, Formatter};

use super::expr::Reference;
use optacc_grammar::syntax::{Arithmetic, Comparison, Quantifier};
use optacc_runtime::{ABSTENTION, is_variable_letter};

use super::evaluate::get_arithmetic_function;
use super::expr::{Expr, ExprKind, VariableId};
use super::rule::Rule;

/// From the loosest binding to the tightest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Precedence {
    Formula,
    Implication,
    Disjunction,
    Conjunction,
    Comparison,
    Sum,
    Product,
    Prefix,
    Primary,
}

/// Gives the text to print for a variable, or `None` to keep its name.
type Rename<'r> = &'r dyn Fn(VariableId) -> Option<String>;

struct Printer<'r> {
    rule: &'r Rule,
    rename: Rename<'r>,
}

impl Rule {
    /// The text of `expr`, a subexpression of this rule, as an operand of `&`.
    pub fn format_conjunct(&self, expr: &Expr, rename: Rename) -> String {
        let printer = Printer { rule: self, rename };
        fmt::from_fn(|f| printer.write_operand(f, expr, Precedence::Conjunction)).to_string()
    }
}

impl Display for Rule {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Printer { rule: self, rename: &|_| None }.write_expr(f, &self.formula)
    }
}

impl Expr {
    /// Whether its source text needs parentheses to be an operand of `&`.
    pub fn needs_parentheses(&self) -> bool {
        let is_parenthesized = match self.kind {
            ExprKind::Quantified(.., ref body) => body.span.end < self.span.end,
            _ => self.children().next().is_some_and(|first| self.span.start < first.span.start),
        };
        get_precedence(self) < Precedence::Conjunction && !is_parenthesized
    }
}

fn get_precedence(expr: &Expr) -> Precedence {
    match expr.kind {
        _ if expr.reference.is_some() => Precedence::Primary,
        ExprKind::Iff(_) | ExprKind::Quantified(..) => Precedence::Formula,
        ExprKind::Implies(_) => Precedence::Implication,
        ExprKind::Or(_) => Precedence::Disjunction,
        ExprKind::And(_) => Precedence::Conjunction,
        ExprKind::Compare(..) | ExprKind::In(_) => Precedence::Comparison,
        ExprKind::Arithmetic(Arithmetic::Add | Arithmetic::Subtract, _) => Precedence::Sum,
        ExprKind::Arithmetic(..) => Precedence::Product,
        // A number cannot be followed directly by a field's dot.
        ExprKind::Not(_) | ExprKind::Negative(_) | ExprKind::Integer(_) | ExprKind::Decimal(..) => {
            Precedence::Prefix
        }
        _ => Precedence::Primary,
    }
}

fn get_comparison_symbol(comparison: Comparison) -> &'static str {
    match comparison {
        Comparison::Equal => "=",
        Comparison::NotEqual => "!=",
        Comparison::Less => "<",
        Comparison::LessEqual => "<=",
        Comparison::Greater => ">",
        Comparison::GreaterEqual => ">=",
    }
}

impl Printer<'_> {
    fn write_expr(&self, f: &mut Formatter<'_>, expr: &Expr) -> fmt::Result {
        use Precedence::{Comparison, Conjunction, Disjunction, Implication, Prefix, Product, Sum};
        match &expr.kind {
            _ if let Some(Reference { name, arguments }) = expr.reference.as_deref() => {
                f.write_str(name)?;
                arguments
                    .iter()
                    .try_for_each(|arguments| self.write_arguments(f, arguments, ["(", ")"]))
            }
            ExprKind::Null => f.write_str("null"),
            ExprKind::Lookup(names, keys) => {
                f.write_str(&names[0].text)?;
                self.write_arguments(f, keys, ["[", "]"])?;
                write!(f, ".{}", names[1].text)
            }
            ExprKind::Conditional(parts) => {
                for (prefix, part) in ["(", " if ", " else "].into_iter().zip(&**parts) {
                    f.write_str(prefix)?;
                    self.write_expr(f, part)?;
                }
                f.write_str(")")
            }
            ExprKind::Variable(variable) => self.write_variable(f, *variable, expr.is_bare),
            ExprKind::Wildcard | ExprKind::Error => f.write_str("_"),
            ExprKind::Abstention => f.write_str(ABSTENTION),
            ExprKind::Text(text) if expr.is_bare => f.write_str(text),
            ExprKind::Text(text) => write!(f, "{text:?}"),
            ExprKind::Integer(integer) => write!(f, "{integer}"),
            ExprKind::Decimal(_, digits) => f.write_str(digits),
            ExprKind::Boolean(boolean) => write!(f, "{boolean}"),
            ExprKind::Call(_, name, _) if expr.is_bare => f.write_str(&name.text),
            ExprKind::Call(_, name, arguments) => {
                f.write_str(&name.text)?;
                self.write_arguments(f, arguments, ["(", ")"])
            }
            ExprKind::Field(owner, name) => {
                self.write_operand(f, owner, Precedence::Primary)?;
                write!(f, ".{}", name.text)
            }
            ExprKind::List(..) | ExprKind::ForMembers(..) | ExprKind::ForBindings(..) => {
                f.write_str("[")?;
                self.write_list_contents(f, expr)?;
                f.write_str("]")
            }
            ExprKind::Negative(operand) | ExprKind::Not(operand) => {
                f.write_str(if matches!(expr.kind, ExprKind::Not(_)) { "!" } else { "-" })?;
                self.write_operand(f, operand, Prefix)
            }
            ExprKind::Arithmetic(operator, pair) => {
                let precedences =
                    if get_precedence(expr) == Sum { [Sum, Product] } else { [Product, Prefix] };
                self.write_binary(
                    f,
                    pair,
                    get_arithmetic_function(*operator).spelling(),
                    precedences,
                )
            }
            ExprKind::In(pair) => self.write_binary(f, pair, "in", [Sum; 2]),
            ExprKind::Compare(comparison, pair) => {
                self.write_binary(f, pair, get_comparison_symbol(*comparison), [Sum; 2])
            }
            ExprKind::And(operands) => self.write_operands(f, operands, " & ", Comparison),
            ExprKind::Or(operands) => self.write_operands(f, operands, " | ", Conjunction),
            ExprKind::Implies(pair) => self.write_binary(f, pair, "=>", [Disjunction, Implication]),
            ExprKind::Iff(pair) => self.write_binary(f, pair, "<=>", [Implication; 2]),
            ExprKind::Quantified(quantifier, variables, body) => {
                f.write_str(if *quantifier == Quantifier::Forall { "forall " } else { "exists " })?;
                self.write_binders(f, variables)?;
                f.write_str(": ")?;
                self.write_expr(f, body)
            }
        }
    }

    fn write_arguments(
        &self,
        f: &mut Formatter<'_>,
        arguments: &[Expr],
        [open, close]: [&str; 2],
    ) -> fmt::Result {
        f.write_str(open)?;
        self.write_operands(f, arguments, ", ", Precedence::Sum)?;
        f.write_str(close)
    }

    fn write_list_contents(&self, f: &mut Formatter<'_>, list: &Expr) -> fmt::Result {
        let (binders, separators): (_, &[&str]) = match &list.kind {
            ExprKind::List(items, tail) => {
                self.write_operands(f, items, ", ", Precedence::Sum)?;
                let Some(tail) = tail else { return Ok(()) };
                f.write_str(" | ")?;
                return self.write_expr(f, tail);
            }
            ExprKind::ForMembers(variables, _) => (&variables[..1], &[" in ", " if "]),
            _ => (list.binders(), &[": "]),
        };
        let mut children = list.children();
        children.next().map_or(Ok(()), |item| self.write_expr(f, item))?;
        f.write_str(" for ")?;
        self.write_binders(f, binders)?;
        separators.iter().zip(children).try_for_each(|(separator, child)| {
            f.write_str(separator)?;
            self.write_expr(f, child)
        })
    }

    fn write_operand(&self, f: &mut Formatter<'_>, operand: &Expr, min: Precedence) -> fmt::Result {
        if get_precedence(operand) >= min {
            return self.write_expr(f, operand);
        }
        f.write_str("(")?;
        self.write_expr(f, operand)?;
        f.write_str(")")
    }

    fn write_operands(
        &self,
        f: &mut Formatter<'_>,
        operands: &[Expr],
        separator: &str,
        min: Precedence,
    ) -> fmt::Result {
        for (index, operand) in operands.iter().enumerate() {
            f.write_str(if index == 0 { "" } else { separator })?;
            self.write_operand(f, operand, min)?;
        }
        Ok(())
    }

    fn write_binary(
        &self,
        f: &mut Formatter<'_>,
        pair: &[Expr; 2],
        symbol: &str,
        min: [Precedence; 2],
    ) -> fmt::Result {
        self.write_operand(f, &pair[0], min[0])?;
        write!(f, " {symbol} ")?;
        self.write_operand(f, &pair[1], min[1])
    }

    fn write_binders(&self, f: &mut Formatter<'_>, variables: &[VariableId]) -> fmt::Result {
        for (index, &variable) in variables.iter().enumerate() {
            f.write_str(if index == 0 { "" } else { ", " })?;
            self.write_variable(
                f,
                variable,
                is_variable_letter(&self.rule.variable(variable).name),
            )?;
        }
        Ok(())
    }

    fn write_variable(
        &self,
        f: &mut Formatter<'_>,
        variable: VariableId,
        is_bare: bool,
    ) -> fmt::Result {
        match (self.rename)(variable) {
            Some(text) => f.write_str(&text),
            None => {
                write!(f, "{}{}", if is_bare { "" } else { "?" }, self.rule.variable(variable).name)
            }
        }
    }
}
