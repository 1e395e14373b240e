//! Orders a rule's conditions into steps, so that each decision is read only after its subject is bound.

use optacc_runtime::{Map, OrderedSet, Set};

use super::draft::{DecisionRead, ImplicationDraft, RuleDraft};
use crate::clauses::schedule::schedule_conditions;
use crate::program::{FallbackKind, Guard, Rule, RuleId, RuleStep, StageClaims, StageRule, Values};
use crate::term::{Functor, FunctorKind, Goal, PackedSpan, Role, Tag, Term, Terms};

/// The maximum number of reads, and of conditions that share variables with them, in a rule that reads decisions.
const MAX_ORDERED_CONDITIONS: usize = 256;

/// The certain conditions of a rule or an implication, from which the rule index is built.
pub struct IndexInput {
    pub subject: Values,
    /// The conditions that share no variable other than the subject with the rest of the rule.
    pub private: Vec<Term>,
    /// The other certain conditions.
    pub shared: Vec<Term>,
}

enum PlannedStep {
    Solve(Vec<Term>),
    Read(DecisionRead),
    Offset { from: Term, to: Term, delta: i64 },
}

impl PlannedStep {
    fn collect_variables(&self, terms: &Terms) -> OrderedSet<Term> {
        match self {
            Self::Solve(goals) => terms.to_ordered_variables(goals),
            Self::Offset { from, to, .. } => terms.to_ordered_variables(&[*from, *to]),
            Self::Read(_) => OrderedSet::default(),
        }
    }
}

impl RuleDraft {
    /// The terms of its reads and claims, other than its own subject.
    fn collect_terms_mut(&mut self) -> Vec<&mut Term> {
        let mut terms = Vec::new();
        for read in &mut self.reads {
            terms.extend(read.subject.iter_mut());
            terms.push(&mut read.claim.value);
        }
        for part in &mut self.external_parts {
            terms.extend(part.subject.iter_mut());
            for claim in &mut part.claims {
                terms.push(&mut claim.value);
            }
        }
        for claim in &mut self.local_part.claims {
            terms.push(&mut claim.value);
        }
        terms
    }

    fn collect_terms(&mut self) -> Vec<Term> {
        self.collect_terms_mut().iter().map(|term| **term).collect()
    }

    /// Makes the subject distinct variables, and every other term ground or a variable, by adding equations.
    pub fn flatten_terms(&mut self, terms: &mut Terms) {
        let original_terms =
            [&self.collect_terms()[..], &self.goals, &self.local_part.subject].concat();
        let mut variable_count = terms.count_variables(&original_terms);
        let mut equations = Vec::new();
        let mut replace_with_variable = |term: &mut Term| {
            variable_count += 1;
            equations.push(Goal::Unify(
                Term::from_variable_index(variable_count - 1),
                std::mem::replace(term, Term::from_variable_index(variable_count - 1)),
            ));
        };
        let mut seen = Set::default();
        for term in &mut self.local_part.subject {
            if !term.has_tag(Tag::Variable) || !seen.insert(*term) {
                replace_with_variable(term);
            }
        }
        for term in self.collect_terms_mut() {
            if !term.has_tag(Tag::Variable) && !terms.is_ground(*term) {
                replace_with_variable(term);
            }
        }
        let mut goals = Vec::from_iter(equations.iter().map(|&goal| terms.intern_goal(goal)));
        goals.append(&mut self.goals);
        self.goals = goals;
    }

    /// Orders the conditions into steps and renumbers the variables, subject first. The draft must be flattened.
    pub fn build_rule(
        &self,
        auxiliaries: &mut AuxiliaryBuilder,
        terms: &mut Terms,
    ) -> Result<(StageRule, IndexInput), FallbackKind> {
        let mut rule = self.clone();
        let required_variables = Terms::select_variables(&rule.collect_terms());
        let subject = &self.local_part.subject;
        let (shared, private) = split_private(&self.goals, subject, &required_variables, terms);
        let mut bound = Set::from_iter(subject.iter().copied());
        let mut planned =
            Vec::from_iter((!private.is_empty()).then(|| PlannedStep::Solve(private.clone())));
        planned.extend(order_steps(shared.clone(), self.reads.clone(), &mut bound, terms)?);
        if !required_variables.is_subset(&bound) {
            return Err(FallbackKind::UnboundVariable);
        }

        // A variable that occurs in only one step need not be an argument of its auxiliary predicate.
        let mut use_counts = Map::<Term, usize>::default();
        let mut count_use = |variable: Term| *use_counts.entry(variable).or_default() += 1;
        for step in &planned {
            for variable in step.collect_variables(terms) {
                count_use(variable);
            }
        }
        for &variable in required_variables.iter().chain(subject) {
            count_use(variable);
        }
        let mut variable_indices = OrderedSet::from_iter(subject.iter().copied());
        let mut renumber = |term: Term| {
            if term.has_tag(Tag::Variable) {
                Term::from_variable_index(variable_indices.insert_full(term).0)
            } else {
                term
            }
        };
        let (mut steps, mut bound_terms) = (Vec::new(), subject.to_vec());
        for step in planned {
            let mut variables = step.collect_variables(terms);
            variables.retain(|variable| {
                use_counts[variable] > 1
                    || auxiliaries.has_skolem_terms && self.hypothesis.is_some()
            });
            steps.push(match step {
                PlannedStep::Solve(goals) => {
                    let arguments = Values::from_iter(variables.iter().copied());
                    let auxiliary = auxiliaries.define_predicate(
                        &arguments,
                        &bound_terms,
                        &goals,
                        self.span,
                        terms,
                    )?;
                    RuleStep::Solve(auxiliary, arguments.into_iter().map(&mut renumber).collect())
                }
                PlannedStep::Read(DecisionRead { stage, subject, mut claim }) => {
                    bound_terms.push(claim.value);
                    claim.value = renumber(claim.value);
                    RuleStep::Read(stage, subject.into_iter().map(&mut renumber).collect(), claim)
                }
                PlannedStep::Offset { from, to, delta } => {
                    RuleStep::Offset { from: renumber(from), to: renumber(to), delta }
                }
            });
            bound_terms.extend(variables);
        }
        rule.reads.clear();
        let mut has_uniform_claims = true;
        for term in rule.collect_terms_mut() {
            *term = renumber(*term);
            has_uniform_claims &= !term.has_tag(Tag::Variable) || term.index() < subject.len();
        }
        let RuleDraft {
            hypothesis,
            strength,
            local_part: StageClaims { claims, .. },
            external_parts,
            may_tie_externally,
            has_single_claim,
            ..
        } = rule;
        let variable_count = variable_indices.len();
        let has_constant_claims = external_parts.is_empty()
            && claims.iter().all(|claim| !claim.value.has_tag(Tag::Variable));
        Ok((
            StageRule {
                span: self.span,
                hypothesis,
                strength,
                variable_count,
                steps,
                is_fully_indexed: false,
                private_condition_count: private.len(),
                claims,
                external_claims: external_parts,
                has_uniform_claims,
                has_constant_claims,
                may_tie_externally,
                has_single_claim,
            },
            IndexInput { subject: subject.clone(), private, shared },
        ))
    }
}

impl ImplicationDraft {
    /// Adds a guard to the implication, if it needs one. The rule index identifies the guard by `guard_id`.
    pub fn build_guard(
        &mut self,
        guard_id: RuleId,
        auxiliaries: &mut AuxiliaryBuilder,
        terms: &mut Terms,
    ) -> Result<Option<IndexInput>, FallbackKind> {
        let implication = &mut self.implication;
        let mut values = Vec::new();
        for &(_, value) in implication.conditions.iter().chain(&implication.conclusion) {
            values.push(value);
        }
        let variables = Terms::select_variables(&self.subject);
        let is_simple = variables.len() == self.subject.len()
            && values.iter().all(|&value| terms.is_ground(value));
        if is_simple && self.goals.is_empty() {
            return Ok(None);
        }
        let mut arguments = [&self.subject[..], &values].concat();
        arguments.extend(implication.conclusion.is_none().then_some(Term::NIL));
        let auxiliary = auxiliaries.define_predicate(
            &arguments,
            &arguments[..arguments.len() - 1],
            &self.goals,
            self.span,
            terms,
        )?;
        implication.guard = Some(Guard { auxiliary, test_id: guard_id, is_fully_indexed: false });
        for (_, value) in implication.conditions.iter_mut().chain(&mut implication.conclusion) {
            if !terms.is_ground(*value) {
                *value = Term::from_variable_index(0);
            }
        }
        let (private, shared) = if is_simple {
            (self.goals.clone(), Vec::new())
        } else {
            (Vec::new(), self.goals.clone())
        };
        Ok(Some(IndexInput { subject: self.subject.clone(), private, shared }))
    }
}

/// Builds the auxiliary predicates that hold the certain conditions of one stage.
pub struct AuxiliaryBuilder<'h> {
    pub rules: &'h mut Vec<Rule>,
    /// The theory has Skolem terms, for which no hypothesis may be assumed.
    pub has_skolem_terms: bool,
}

impl AuxiliaryBuilder<'_> {
    /// Defines a predicate that holds for `arguments` if `goals` do. It is called with `bound_terms` bound.
    fn define_predicate(
        &mut self,
        arguments: &[Term],
        bound_terms: &[Term],
        goals: &[Term],
        span: PackedSpan,
        terms: &mut Terms,
    ) -> Result<Functor, FallbackKind> {
        let auxiliary = terms
            .new_functor(arguments.len(), FunctorKind::Auxiliary)
            .ok_or(FallbackKind::TooLarge)?;
        let (head, body) = (
            terms.intern_compound(auxiliary, arguments),
            schedule_conditions(terms, goals, bound_terms, |_| false),
        );
        self.rules.push(Rule { head, body, span });
        Ok(auxiliary)
    }
}

/// Returns the goals that variables outside `subject` connect to `required_variables`, and the remaining goals.
fn split_private(
    goals: &[Term],
    subject: &[Term],
    required_variables: &Set<Term>,
    terms: &Terms,
) -> (Vec<Term>, Vec<Term>) {
    let iter_local_variables =
        |goal: Term| terms.iter_variables(goal).filter(|variable| !subject.contains(variable));
    let mut goals_by_variable = Map::<Term, Vec<Term>>::default();
    let mut stack = Vec::from_iter(required_variables.iter().copied());
    for &goal in goals {
        for variable in iter_local_variables(goal) {
            goals_by_variable.entry(variable).or_default().push(goal);
        }
        // For a subject `t + 1`, `t` is computed by subtraction, so the goals that use `t` must run after that step.
        if let Some(offset) = terms.match_offset(goal)
            && subject.contains(&offset.result)
        {
            stack.push(offset.input);
        }
    }
    let mut reached = Set::default();
    while let Some(variable) = stack.pop() {
        for goal in goals_by_variable.remove(&variable).unwrap_or_default() {
            if reached.insert(goal) {
                stack.extend(iter_local_variables(goal));
            }
        }
    }
    goals.iter().partition(|goal| reached.contains(goal))
}

/// Schedules tests as soon as they can run, then reads whose subjects are bound, and then further calls.
fn order_steps(
    mut goals: Vec<Term>,
    mut reads: Vec<DecisionRead>,
    bound: &mut Set<Term>,
    terms: &Terms,
) -> Result<Vec<PlannedStep>, FallbackKind> {
    let (mut planned, mut batch) = (Vec::new(), Vec::new());
    let is_within_limit = goals.len() + reads.len() <= MAX_ORDERED_CONDITIONS;
    while is_within_limit && !(goals.is_empty() && reads.is_empty()) {
        let is_bound = |term: Term| terms.find_unbound(term, bound).is_none();
        let can_run = |&goal: &Term| match terms.decode_goal(goal) {
            Goal::Unify(a, b) => is_bound(a) || is_bound(b),
            Goal::Compute(_, a, b, ..) => is_bound(a) && is_bound(b),
            Goal::Call(atom) if atom.functor() == Functor::MEMBER => {
                is_bound(terms.get_arguments(atom)[1])
            }
            _ => is_bound(goal),
        };
        let can_invert_offset =
            |&goal: &Term| terms.match_offset(goal).is_some_and(|offset| is_bound(offset.result));
        let can_read = |read: &DecisionRead| {
            read.subject.iter().all(|&term| is_bound(term))
                && (read.claim.is_positive || is_bound(read.claim.value))
        };
        let is_call = |goal: &Term| {
            matches!(goal.functor().role(), Role::Call | Role::Rows)
                && goal.functor() != Functor::MEMBER
        };
        let is_lookup = |goal: &Term| is_call(goal) && terms.find_bound(*goal, bound).is_some();
        let step = match (
            goals.iter().position(can_run),
            goals.iter().position(can_invert_offset),
            reads.iter().position(can_read),
        ) {
            (None, Some(index), _) if let Some(offset) = terms.match_offset(goals[index]) => {
                goals.remove(index);
                bound.insert(offset.input);
                PlannedStep::Offset { from: offset.result, to: offset.input, delta: -offset.delta }
            }
            (None, _, Some(index)) => {
                bound.insert(reads[index].claim.value);
                PlannedStep::Read(reads.remove(index))
            }
            (ready_index, ..) => {
                let find_call =
                    || goals.iter().position(is_lookup).or_else(|| goals.iter().position(is_call));
                let Some(index) = ready_index.or_else(find_call) else { break };
                terms.insert_variables(&[goals[index]], bound);
                batch.push(goals.remove(index));
                continue;
            }
        };
        planned.extend((!batch.is_empty()).then(|| PlannedStep::Solve(std::mem::take(&mut batch))));
        planned.push(step);
    }
    if !reads.is_empty() {
        return Err(if is_within_limit {
            FallbackKind::UnboundVariable
        } else {
            FallbackKind::TooLarge
        });
    }
    if !is_within_limit {
        terms.insert_variables(&goals, bound);
    }
    batch.extend(goals);
    planned.extend((!batch.is_empty()).then_some(PlannedStep::Solve(batch)));
    Ok(planned)
}
