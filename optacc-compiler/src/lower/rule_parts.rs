//! Decomposes one rule along its source structure, so that each part can be queried separately.

use optacc_grammar::Sources;
use optacc_runtime::with_stack;

use super::expr::{LoweringMode, Scope, expand_alternatives};
use super::formula::Formula;
use super::query::LoweredQuery;
use crate::hir::{Callee, Expr, ExprKind, Rule};
use crate::program::Program;
use crate::term::{Functor, Tag, Term, Terms};

pub struct RuleParts {
    /// Each conjunct of its conditions, with its source text.
    pub conditions: Vec<(String, RuleCondition)>,
    /// The field reads and the aggregates in the rule.
    pub reads: Vec<ValueRead>,
    /// The value that it concludes.
    pub conclusion: Lookup,
    /// The rule's subject term, and the value that is substituted for it.
    pub(crate) subject: (Term, Term),
}

pub struct RuleCondition(pub(crate) Formula);

/// A term, and the goals that compute its value.
#[derive(Clone)]
pub struct Lookup {
    pub(crate) term: Term,
    pub(crate) goals: Vec<Term>,
}

impl Lookup {
    pub fn is_constant(&self) -> bool {
        self.goals.is_empty() && !self.term.has_tag(Tag::Variable)
    }

    /// False for a decided list, which has no single value.
    pub fn is_readable(&self) -> bool {
        !self.goals.is_empty()
    }
}

pub struct ValueRead {
    /// The subject of the field. `None` for an aggregate.
    pub owner: Option<Lookup>,
    /// The name of the field, or the source text of the aggregate.
    pub name: String,
    pub value: Lookup,
    /// The index of the condition that contains it. The number of conditions denotes the conclusion.
    pub condition_index: usize,
}

impl RuleParts {
    /// The conclusion of `rule` is its first atom of `predicate`, or its first
    /// binary atom if `predicate` is `None`. Returns `None` if there is no such atom, or if it cannot match `subject`.
    pub fn new(
        rule: &Rule,
        predicate: Option<Functor>,
        subject: Term,
        program: &Program,
        terms: &mut Terms,
    ) -> Option<Self> {
        let mut scope = Scope::new(terms, rule, &program.schema, LoweringMode::Theory);
        with_stack(rule.nesting, || {
            Self::lower_parts(rule, &program.sources, predicate, subject, &mut scope)
        })
    }

    fn lower_parts(
        rule: &Rule,
        sources: &Sources,
        predicate: Option<Functor>,
        subject: Term,
        scope: &mut Scope,
    ) -> Option<Self> {
        let (condition_exprs, claim) = (rule.conditions(), rule.conclusion());
        let concluded = scope.lower_formula(claim);
        let is_requested = |functor: Functor| {
            predicate.map_or(functor.arity() == 2, |predicate| predicate == functor)
        };
        let atom = concluded.iter_atoms().find(|atom| is_requested(atom.goal.functor()))?;
        let &[rule_subject, value] = scope.terms.get_arguments(atom.goal) else { return None };
        (rule_subject.has_tag(Tag::Variable) || rule_subject == subject).then_some(())?;

        let get_source_text =
            |expr: &Expr| Vec::from_iter(sources.text(expr.span).split_whitespace()).join(" ");
        let conditions = condition_exprs
            .iter()
            .map(|&expr| (get_source_text(expr), RuleCondition(scope.lower_condition(expr))))
            .collect();
        let mut reads = Vec::new();
        for (condition_index, &part) in condition_exprs.iter().chain([&claim]).enumerate() {
            let mut stack = vec![part];
            while let Some(expr) = stack.pop() {
                let mut lower_lookup = |expr: &Expr| {
                    let (term, goals) = scope.lower_lookup(expr);
                    Lookup { term, goals }
                };
                match &expr.kind {
                    ExprKind::Quantified(..) => {}
                    _ if expr.has_conditions()
                        || matches!(expr.kind, ExprKind::Lookup(..))
                        || expr.reference.is_some()
                        || matches!(&expr.kind, ExprKind::Call(.., parts) if matches!(&parts[..], [argument] if argument.is_comprehension())) =>
                    {
                        reads.push(ValueRead {
                            owner: None,
                            name: get_source_text(expr),
                            value: lower_lookup(expr),
                            condition_index,
                        });
                    }
                    ExprKind::Field(owner, name) => reads.push(ValueRead {
                        owner: Some(lower_lookup(owner)),
                        name: name.text.to_string(),
                        value: lower_lookup(expr),
                        condition_index,
                    }),
                    // In predicate form, a condition such as `age(x, a)` also reads a field.
                    ExprKind::Call(Callee::Predicate | Callee::ForeignPredicate, name, parts)
                        if std::ptr::eq(expr, part)
                            && condition_index < condition_exprs.len()
                            && parts.len() == 2 =>
                    {
                        let owner = scope.lower_lookup(&parts[0]);
                        let (term, goals) = scope.lower_field_lookup(&parts[0], name);
                        reads.push(ValueRead {
                            owner: Some(Lookup { term: owner.0, goals: owner.1 }),
                            name: name.text.to_string(),
                            value: Lookup { term, goals },
                            condition_index,
                        });
                    }
                    _ => stack.extend(expr.children().rev()),
                }
            }
        }
        let conclusion = Lookup { term: value, goals: atom.computations.clone() };
        Some(Self { conditions, reads, conclusion, subject: (rule_subject, subject) })
    }

    /// One query for each disjunct of the conjunction of the conditions at `condition_indices`. Its answer has the
    /// values of `requested`. `None` if the conditions cannot be expressed as queries.
    pub fn build_queries(
        &self,
        condition_indices: &[usize],
        requested: &[&Lookup],
        program: &Program,
        terms: &mut Terms,
    ) -> Option<Vec<LoweredQuery>> {
        let conjunction = Formula::And(
            condition_indices.iter().map(|&index| self.conditions[index].1.0.clone()).collect(),
        );
        let alternatives =
            with_stack(program.nesting, || expand_alternatives(&conjunction, true, terms))?;
        let build_query = |goals: Vec<Term>| {
            let mut bind_subject = |term| {
                terms.substitute_variables(term, |variable| {
                    if variable == self.subject.0 { self.subject.1 } else { variable }
                })
            };
            let goals = Vec::from_iter(
                goals
                    .iter()
                    .chain(requested.iter().flat_map(|lookup| &lookup.goals))
                    .map(|&goal| bind_subject(goal)),
            );
            let outputs = Vec::from_iter(requested.iter().map(|lookup| bind_subject(lookup.term)));
            LoweredQuery::from_goals(&goals, &outputs, program, terms)
        };
        Some(alternatives.into_iter().map(build_query).collect())
    }
}
