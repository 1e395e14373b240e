//! Splits a default into conditions and a conclusion, so that variants of it can be generated.

use optacc_compiler::hir::{Binding, Claim, Expr, ExprKind, StatementKind};
use optacc_compiler::{hir, parse_condition};
use optacc_core::view::{HypothesisId, TheoryView};
use optacc_grammar::{Sources, make_error};
use smol_str::SmolStr;

use crate::evidence::Order;
use crate::{ErrorKind, Result, Theory};

/// A default that nothing else refers to, so that a variant can replace it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Rule {
    /// Its name.
    pub name: String,
    /// Its conditions. Those that share a variable other than the subject, as `age(x, u) & u < 35` do, are one.
    pub conditions: Vec<String>,
    /// What follows the `=>`.
    pub conclusion: String,
    /// The variable that is the first argument of its conclusion, if one is.
    pub subject: Option<String>,
    /// Whether it is in force.
    pub is_enabled: bool,
    pub(crate) hypothesis: HypothesisId,
    /// For each condition, whether it binds a variable of the conclusion.
    pub(crate) is_binding: Vec<bool>,
    /// The conclusion with `IDK` for its value, if it has a subject and a value.
    pub(crate) abstention: Option<String>,
    /// The conditions, with `?_0` for the subject and the other variables named after the rule.
    pub(crate) portable_conditions: Vec<String>,
    variable_names: Vec<SmolStr>,
}

/// A user-supplied candidate condition.
#[derive(Clone, Debug)]
pub struct CandidateCondition(hir::Rule);

impl CandidateCondition {
    pub fn parse(text: &str) -> Result<Self> {
        parse_condition(text).map(Self).map_err(|errors| {
            make_error(ErrorKind::Setting, &errors, &Sources::from_verbatim_text("candidate", text))
        })
    }

    /// Formats the candidate as a condition of `rule`. `None` if it has a variable and `rule` has no subject.
    pub fn format_for_rule(&self, rule: &Rule) -> Option<String> {
        let first = self.0.formula.free_variables().next();
        let unmatched =
            first.filter(|&id| !rule.variable_names.contains(&self.0.variable(id).name));
        let subject = if unmatched.is_some() { Some(rule.subject.as_ref()?) } else { None };
        Some(self.0.format_conjunct(&self.0.formula, &|id| {
            let variable = self.0.variable(id);
            // A bound variable must not capture the subject.
            let is_shadowing = variable.binding == Binding::Bound
                && subject.is_some_and(|subject| subject.trim_start_matches('?') == variable.name);
            if is_shadowing {
                Some(format!("?{}_bound", variable.name))
            } else {
                subject.filter(|_| Some(id) == unmatched).cloned()
            }
        }))
    }
}

/// For each hypothesis, whether a `prefer` names it.
pub fn find_preferred(theory: &Theory) -> Vec<bool> {
    let view = TheoryView(theory);
    let mut is_preferred = vec![false; view.hypothesis_count()];
    for inferior in HypothesisId::all(view.hypothesis_count()) {
        for superior in view
            .preferences()
            .get_superiors(inferior)
            .into_iter()
            .filter(|&superior| !view.is_hard(superior))
        {
            (is_preferred[superior], is_preferred[inferior]) = (true, true);
        }
    }
    is_preferred
}

impl Rule {
    /// The defaults of a theory that can be varied, in order of declaration.
    pub(crate) fn list_all(theory: &Theory) -> Vec<Rule> {
        let (view, count, is_fixed) =
            (TheoryView(theory), TheoryView(theory).hypothesis_count(), find_preferred(theory));
        let order = Order::from_theory(theory);
        HypothesisId::all(count)
            .filter(|&hypothesis| !is_fixed[hypothesis])
            .filter(|&hypothesis| view.find_sole_statement(hypothesis).is_some())
            .filter_map(|hypothesis| Self::from_default(view, hypothesis, &order))
            .collect()
    }

    fn from_default(view: TheoryView, hypothesis: HypothesisId, order: &Order) -> Option<Self> {
        let StatementKind::Default(name, None, rule) = &view.find_rule(hypothesis)?.1.kind else {
            return None;
        };
        let is_quantified = |expr: &Expr| matches!(expr.kind, ExprKind::Quantified(..));
        if matches!(rule.formula.kind, ExprKind::Iff(_)) || rule.formula.walk().any(is_quantified) {
            return None;
        }
        let get_text = |expr: &Expr| view.sources().text(expr.span);
        let (conclusion, subject_term) =
            (rule.conclusion(), rule.subject().filter(|term| term.as_variable().is_some()));
        let subject = subject_term.and_then(Expr::as_variable);
        let shares_variable = |left: &Expr, right: &Expr| {
            left.variables()
                .any(|id| Some(id) != subject && right.variables().any(|other| other == id))
        };
        let groups = group_conditions(rule.conditions(), &shares_variable);
        let format_groups = |format: &dyn Fn(&Expr) -> String| {
            Vec::from_iter(
                groups
                    .iter()
                    .map(|group| Vec::from_iter(group.iter().map(|expr| format(expr))).join(" & ")),
            )
        };
        let make_portable = |id| {
            Some(if Some(id) == subject {
                "?_0".to_owned()
            } else {
                format!("?{}_{}", rule.variable(id).name, name.text)
            })
        };
        let assignment = rule
            .claim()
            .filter(|claim| claim.is_positive && !claim.is_membership && claim.term().is_some());
        Some(Self {
            name: name.text.to_string(),
            conditions: format_groups(&|expr| {
                if expr.needs_parentheses() {
                    format!("({})", get_text(expr))
                } else {
                    get_text(expr).to_owned()
                }
            }),
            conclusion: get_text(conclusion).to_owned(),
            subject: subject_term.map(|term| get_text(term).to_owned()),
            is_enabled: order.contains(hypothesis),
            hypothesis,
            is_binding: groups
                .iter()
                .map(|group| group.iter().any(|expr| shares_variable(expr, conclusion)))
                .collect(),
            abstention: assignment.zip(subject_term.map(get_text)).map(
                |(Claim { predicate, is_field, .. }, subject)| {
                    if is_field {
                        format!("{subject}.{predicate} = IDK")
                    } else {
                        format!("{predicate}({subject}, IDK)")
                    }
                },
            ),
            portable_conditions: format_groups(&|expr| rule.format_conjunct(expr, &make_portable)),
            variable_names: rule
                .free_variables()
                .map(|(_, variable)| variable.name.clone())
                .collect(),
        })
    }

    /// The formula with these conditions and this conclusion.
    pub fn formula<S: AsRef<str>>(
        conditions: impl IntoIterator<Item = S>,
        conclusion: &str,
    ) -> String {
        let conditions: Vec<S> = conditions.into_iter().collect();
        let conditions: Vec<&str> = conditions.iter().map(S::as_ref).collect();
        if conditions.is_empty() {
            conclusion.to_owned()
        } else {
            format!("{} => {conclusion}", conditions.join(" & "))
        }
    }

    /// Iterates over the removable conditions, each with the rule's formula without it.
    pub(crate) fn iter_condition_removals(&self) -> impl Iterator<Item = (&str, String)> {
        (0..self.conditions.len()).filter(|&index| !self.is_binding[index]).map(|index| {
            let remaining = self
                .conditions
                .iter()
                .enumerate()
                .filter(|&(other_index, _)| other_index != index)
                .map(|(_, condition)| condition);
            (self.conditions[index].as_str(), Self::formula(remaining, &self.conclusion))
        })
    }
}

/// Partitions `conditions` into the connected components of `is_linked`, in order of their first members.
fn group_conditions<'h>(
    conditions: Vec<&'h Expr>,
    is_linked: &dyn Fn(&Expr, &Expr) -> bool,
) -> Vec<Vec<&'h Expr>> {
    let mut groups: Vec<Vec<&Expr>> = Vec::new();
    for condition in conditions {
        let is_joined = |group: &[&Expr]| group.iter().any(|member| is_linked(member, condition));
        let index = groups.iter().position(|group| is_joined(group)).unwrap_or(groups.len());
        let mut joined = Vec::from_iter(groups.extract_if(.., |group| is_joined(group))).concat();
        joined.push(condition);
        groups.insert(index, joined);
    }
    groups
}
