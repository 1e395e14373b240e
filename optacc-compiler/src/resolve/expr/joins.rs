//! Finds the variables that the condition of a list or of a conditional term binds, as `r` in `if Rate(v, r)`.

use optacc_grammar::syntax::{Comparison, Expr, ExprKind, Name};
use optacc_runtime::is_variable_letter;

use super::{Context, Resolver};

impl Resolver<'_> {
    /// Records the words in `formula` that are outside every comprehension and conditional term. No condition binds those.
    pub(super) fn collect_outer_names(&mut self, formula: &Expr) {
        // A row of a table is the most frequent statement, and has no comprehension.
        if formula.children().all(|child| child.children().next().is_none())
            && matches!(formula.kind, ExprKind::Apply(..))
        {
            return;
        }
        let mut stack = vec![formula];
        while let Some(expr) = stack.pop() {
            match &expr.kind {
                ExprKind::Name(name) | ExprKind::Variable(name) => {
                    _ = self.outer_names.insert(name.clone())
                }
                ExprKind::ForMembers(_, children) => stack.push(&children[1]),
                ExprKind::ForBindings(..) => {}
                ExprKind::Conditional(parts) => stack.push(&parts[2]),
                _ => stack.extend(expr.children()),
            }
        }
    }

    /// The loop variable `member`, if any, followed by the new variables to which `condition` gives values.
    pub(super) fn list_binders(
        &self,
        member: Option<&Name>,
        condition: Option<&Expr>,
    ) -> Vec<Name> {
        let (mut binders, mut stack) = (Vec::from_iter(member.cloned()), Vec::from_iter(condition));
        while let Some(formula) = stack.pop() {
            let operands = match &formula.kind {
                ExprKind::And(parts) | ExprKind::Or(parts) => {
                    stack.extend(parts.iter().rev());
                    continue;
                }
                ExprKind::Apply(_, arguments) => &arguments[..],
                ExprKind::Compare(Comparison::Equal, pair) => &pair[..],
                ExprKind::In(pair) => &pair[..1],
                _ => continue,
            };
            for operand in operands {
                if let ExprKind::Name(text) | ExprKind::Variable(text) = &operand.kind
                    && self.is_new_variable(text, operand)
                    && binders.iter().all(|binder| binder.text != *text)
                {
                    binders.push(Name { text: text.clone(), span: operand.span });
                }
            }
        }
        binders
    }

    fn is_new_variable(&self, name: &str, expr: &Expr) -> bool {
        let is_bare = matches!(expr.kind, ExprKind::Name(_));
        let is_variable = match self.context {
            Context::Theory => !is_bare || is_variable_letter(name),
            Context::Query(parameters) => {
                !is_bare && parameters.iter().all(|parameter| parameter != name)
            }
            Context::Condition | Context::Answer => false,
        };
        is_variable
            && !self.outer_names.contains(name)
            && self.find_bound_variable(name).is_none()
            && self.find_argument(name).is_none()
    }
}
