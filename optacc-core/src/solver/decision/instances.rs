//! The instances of a rule that apply to one subject.

use optacc_compiler::program::{
    Claim, RuleStep, SolutionSource, StageId, StageRule, Values, copy_terms,
};
use optacc_compiler::term::{Tag, Term};
use smallvec::SmallVec;

use super::{FactBase, PlanAbort};

/// The values of a rule's variables. An unbound variable maps to itself.
#[derive(Default)]
pub struct Binding(Values);

impl Clone for Binding {
    #[inline]
    fn clone(&self) -> Self {
        Self(copy_terms(&self.0))
    }
}

impl Binding {
    #[inline]
    pub fn new(rule: &StageRule, subject: &[Term]) -> Self {
        let mut values = copy_terms(subject);
        (subject.len()..rule.variable_count)
            .for_each(|index| values.push(Term::from_variable_index(index)));
        Self(values)
    }

    #[inline]
    pub fn resolve_term(&self, term: Term) -> Term {
        if term.has_tag(Tag::Variable) { self.0[term.index()] } else { term }
    }

    #[inline]
    pub fn resolve_terms(&self, terms: &[Term]) -> Values {
        let mut resolved = copy_terms(terms);
        resolved.iter_mut().for_each(|term| *term = self.resolve_term(*term));
        resolved
    }

    #[inline]
    pub fn resolve_claim(&self, claim: Claim) -> Claim {
        Claim { value: self.resolve_term(claim.value), ..claim }
    }

    #[inline]
    pub fn resolve_claims(&self, claims: &[Claim]) -> SmallVec<[Claim; 2]> {
        let mut resolved = SmallVec::new();
        claims.iter().for_each(|&claim| resolved.push(self.resolve_claim(claim)));
        resolved
    }

    /// The claims of other decisions that this instance of `rule` reads.
    pub fn iter_reads<'b>(
        &'b self,
        rule: &'b StageRule,
    ) -> impl Iterator<Item = (StageId, Values, Claim)> {
        rule.steps.iter().filter_map(|step| match step {
            RuleStep::Read(stage, subject, claim) => {
                Some((*stage, self.resolve_terms(subject), self.resolve_claim(*claim)))
            }
            _ => None,
        })
    }

    /// Whether two instances of `rule` make the same claims.
    pub fn has_same_claims(&self, other: &Self, rule: &StageRule) -> bool {
        let is_equal = |term: Term| self.resolve_term(term) == other.resolve_term(term);
        let has_equal_values = |claims: &[Claim]| claims.iter().all(|claim| is_equal(claim.value));
        has_equal_values(&rule.claims)
            && rule.external_claims.iter().all(|part| {
                has_equal_values(&part.claims) && part.subject.iter().all(|&term| is_equal(term))
            })
    }

    #[inline]
    fn with_values(&self, variables: &[Term], values: &[Term]) -> Self {
        let mut resolved = self.clone();
        for (variable, &value) in
            variables.iter().zip(values).filter(|pair| pair.0.has_tag(Tag::Variable))
        {
            resolved.0[variable.index()] = value;
        }
        resolved
    }
}

/// Runs the steps of `rule` from `first_step`, and calls `visit` on each instance until it returns false.
/// `read_claim` returns the values for which a claim about a stage instance holds.
#[inline]
pub fn for_each_instance<K: FactBase>(
    rule: &StageRule,
    (first_step, binding): (usize, Binding),
    facts: &mut K,
    mut read_claim: impl FnMut(&mut K, StageId, &[Term], Claim) -> Result<Values, PlanAbort>,
    mut visit: impl FnMut(Binding) -> bool,
) -> Result<(), PlanAbort> {
    let mut stack = SmallVec::<[(usize, Binding); 2]>::new();
    let mut next = Some((first_step, binding));
    while let Some((step_index, binding)) = next.take().or_else(|| stack.pop()) {
        let stack_len = stack.len();
        match rule.steps.get(step_index) {
            None => {
                if !visit(binding) {
                    break;
                }
            }
            Some(RuleStep::Solve(auxiliary, variables)) => {
                facts.for_each_solution(
                    SolutionSource::Rules(*auxiliary),
                    &binding.resolve_terms(variables),
                    |values| {
                        stack.push((step_index + 1, binding.with_values(variables, values)));
                        true
                    },
                )?;
            }
            Some(RuleStep::Read(stage, subject, claim)) => {
                match read_claim(
                    facts,
                    *stage,
                    &binding.resolve_terms(subject),
                    binding.resolve_claim(*claim),
                )?[..]
                {
                    [_] if !claim.value.has_tag(Tag::Variable) => {
                        next = Some((step_index + 1, binding))
                    }
                    ref values => stack.extend(values.iter().map(|&value| {
                        (step_index + 1, binding.with_values(&[claim.value], &[value]))
                    })),
                }
            }
            Some(&RuleStep::Offset { from, to, delta }) => match binding.resolve_term(from) {
                from if let Some(sum) = from.checked_add(delta) => {
                    next = Some((step_index + 1, binding.with_values(&[to], &[sum])))
                }
                from if from.has_tag(Tag::Integer) || from.has_tag(Tag::Number) => {
                    return Err(PlanAbort::Inconclusive);
                }
                _ => {}
            },
        }
        // So that the solutions of this step are popped in the order in which they were found.
        stack[stack_len..].reverse();
    }
    Ok(())
}
