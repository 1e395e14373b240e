//! One formula with its variables and types, and its split into conditions and a conclusion.

use optacc_grammar::Span;
use optacc_runtime::{Nesting, Type};
use smol_str::SmolStr;

use super::claim::Claim;
use super::expr::{Expr, ExprKind, VariableId};

/// The formula of a fact, a constraint, a hypothesis, a default or a query.
#[derive(Clone, Debug)]
pub struct Rule {
    pub formula: Expr,
    pub variables: Vec<Variable>,
    /// The span of the statement if this is its only rule, and otherwise that of the formula.
    pub span: Span,
    /// The `///` comment above it, as one line.
    pub doc: Option<Box<str>>,
    /// Whether resolution reported an error in it.
    pub has_errors: bool,
    pub nesting: Nesting,
    pub(crate) expr_count: u32,
    /// Indexed by `ExprId`. It is empty until the rule is type-checked.
    pub(crate) types: Vec<Option<Type>>,
}

#[derive(Clone, Debug)]
pub struct Variable {
    /// Without any `?`.
    pub name: SmolStr,
    pub binding: Binding,
    /// The span of its binder, or of its first use if it has no binder.
    pub span: Span,
    pub use_count: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    Free,
    /// Bound by a quantifier or a comprehension.
    Bound,
    /// The parameter of a prepared query with this index.
    Parameter(usize),
}

impl Rule {
    pub fn variable(&self, id: VariableId) -> &Variable {
        &self.variables[id.index()]
    }

    pub fn free_variables(&self) -> impl Iterator<Item = (VariableId, &Variable)> {
        let variables = (0..).map(VariableId).zip(&self.variables);
        variables.filter(|(_, variable)| variable.binding == Binding::Free)
    }

    /// The type of `expr`, which must be a term of this rule. `None` if it is unknown.
    ///
    /// A variable with no declared source takes the type of a term that it is compared with, so `integer` may stand
    /// for any number there.
    pub fn get_type(&self, expr: &Expr) -> Option<Type> {
        expr.literal_type().or_else(|| self.types.get(expr.id.0 as usize)?.clone())
    }

    /// The conjuncts to the left of each top-level `=>`, in source order.
    pub fn conditions(&self) -> Vec<&Expr> {
        let (mut conditions, mut rest) = (Vec::new(), &self.formula);
        while let ExprKind::Implies(pair) = &rest.kind {
            conditions.extend(pair[0].conjuncts());
            rest = &pair[1];
        }
        conditions
    }

    /// What follows the last top-level `=>`, or the whole formula if it has none.
    pub fn conclusion(&self) -> &Expr {
        let mut conclusion = &self.formula;
        while let ExprKind::Implies(pair) = &conclusion.kind {
            conclusion = &pair[1];
        }
        conclusion
    }

    /// The conclusion, if it is a single literal of a predicate or a field.
    pub fn claim(&self) -> Option<Claim<'_>> {
        Claim::from_literal(self.conclusion())
    }

    /// The term that the conclusion is about: the subject of its claim, or the owner of the field that it bounds.
    pub fn subject(&self) -> Option<&Expr> {
        match &self.conclusion().kind {
            _ if let Some(claim) = self.claim() => claim.subject,
            ExprKind::Compare(_, pair) => Some(pair[0].as_field()?.0),
            _ => None,
        }
    }

    /// Whether it is one atom whose arguments are all literals, as a row of a table is.
    pub fn is_row(&self) -> bool {
        let is_literal = |argument: &Expr| argument.literal_type().is_some();
        self.formula.as_atom().is_some_and(|(_, arguments)| arguments.iter().all(is_literal))
    }
}
