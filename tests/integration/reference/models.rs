//! A naive reference implementation of the semantics, on sets of models. It shares no algorithm with the prover.

use std::collections::BTreeSet;

use super::formula::{Formula, INDIVIDUALS, PREDICATES, RELATIONS, RandomTheory, Statement, Term};
use super::sets::Models;

/// The index of the arbitrary individual ("any x"). Hypotheses are instantiated only at lower indices.
pub const ANY: usize = INDIVIDUALS.len() - 1;

/// The index of the individual that is assigned to each variable.
pub type Assignment = [usize; 3];

pub fn compute_models(formula: &Formula, assignment: Assignment) -> Models {
    let evaluate_term = |term: &Term| match *term {
        Term::Variable(index) => assignment[index],
        Term::Individual(index) => index,
    };
    // The atoms of one subject have consecutive indices, which keeps the BDDs small.
    let make_atom = |subject, index| {
        Models::from_atom(
            1 + evaluate_term(subject) * (PREDICATES.len() + RELATIONS.len() * INDIVIDUALS.len())
                + index,
        )
    };
    let compute_operand_models = |operand| compute_models(operand, assignment);
    match formula {
        Formula::Proposition => Models::from_atom(0),
        Formula::Atom(predicate, subject) => make_atom(subject, *predicate),
        Formula::Relation(relation, subject, object) => make_atom(
            subject,
            PREDICATES.len() + relation + RELATIONS.len() * evaluate_term(object),
        ),
        Formula::Equal(a, b) => {
            if evaluate_term(a) == evaluate_term(b) {
                Models::ALL
            } else {
                Models::NONE
            }
        }
        Formula::Not(operand) => compute_operand_models(operand).not(),
        Formula::And(operands) => {
            Models::intersect_all(operands.iter().map(compute_operand_models))
        }
        Formula::Or(operands) => Models::intersect_all(
            operands.iter().map(|operand| compute_operand_models(operand).not()),
        )
        .not(),
        Formula::Implies(pair) => compute_operand_models(&pair[0])
            .if_then_else(compute_operand_models(&pair[1]), Models::ALL),
        Formula::Iff(pair) => compute_operand_models(&pair[0])
            .if_then_else(compute_operand_models(&pair[1]), compute_operand_models(&pair[1]).not()),
    }
}

/// Returns every assignment of the first `individual_count` individuals to the variables of `formula`.
fn enumerate_assignments(formula: &Formula, individual_count: usize) -> Vec<Assignment> {
    formula.collect_variables().into_iter().fold(vec![[0; 3]], |assignments, variable| {
        let assign_variable = |assignment: Assignment, value| {
            std::array::from_fn(|index| if index == variable { value } else { assignment[index] })
        };
        assignments
            .into_iter()
            .flat_map(|assignment| {
                (0..individual_count).map(move |value| assign_variable(assignment, value))
            })
            .collect()
    })
}

pub fn compute_universal_models(formula: &Formula) -> Models {
    Models::intersect_all(
        enumerate_assignments(formula, INDIVIDUALS.len())
            .into_iter()
            .map(|assignment| compute_models(formula, assignment)),
    )
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Instance {
    rank: usize,
    condition: Models,
    claim: Models,
}

type Instances = BTreeSet<Instance>;

pub struct Reference {
    facts: Models,
    /// The models of the facts and the constraints.
    allowed_models: Models,
    /// Each maximal admitted set: a bit mask of its hypotheses' ranks, and its models together with the facts.
    admitted_sets: Vec<(u32, Models)>,
}

impl Reference {
    /// Returns `None` if the theory is inconsistent. Invalidates any earlier `Reference` on this thread.
    pub fn new(random_theory: &RandomTheory) -> Option<Self> {
        Models::clear_store();
        let (mut facts, mut constraints, mut instances) =
            (Models::ALL, Models::ALL, Instances::new());
        for statement in &random_theory.statements {
            match statement {
                Statement::Fact(formula) => facts = facts.and(compute_universal_models(formula)),
                Statement::Constraint(formula) => {
                    constraints = constraints.and(compute_universal_models(formula))
                }
                Statement::Default(name, formula) => {
                    let rank =
                        random_theory.order.iter().position(|ordered_name| ordered_name == name)?;
                    instances.extend(enumerate_assignments(formula, ANY).into_iter().map(
                        |assignment| {
                            let (mut condition, mut claim) = (Models::ALL, formula);
                            while let (Formula::Implies(pair), "coherent") =
                                (claim, random_theory.semantics)
                            {
                                (condition, claim) =
                                    (condition.and(compute_models(&pair[0], assignment)), &pair[1]);
                            }
                            Instance { rank, condition, claim: compute_models(claim, assignment) }
                        },
                    ));
                }
            }
        }
        let allowed_models = Some(facts.and(constraints))
            .filter(|&allowed_models| allowed_models != Models::NONE)?;
        let mut reference = Self { facts, allowed_models, admitted_sets: vec![(0, facts)] };
        if random_theory.semantics == "coherent" {
            instances = reference.find_accepted(&instances);
        }
        if random_theory.semantics == "single" {
            let consistent_instances =
                instances.iter().filter(|instance| instance.claim.intersects(allowed_models));
            reference.admitted_sets.extend(
                consistent_instances
                    .map(|instance| (1 << instance.rank, instance.claim.and(facts))),
            );
            return Some(reference);
        }
        for rank_mask in 1..1 << random_theory.order.len() {
            let sets = reference.find_maximal_sets(
                instances.iter().filter(|instance| rank_mask >> instance.rank & 1 == 1),
            );
            reference.admitted_sets.extend(sets.into_iter().map(|set| (rank_mask, set.and(facts))));
        }
        Some(reference)
    }

    /// Returns the models of each maximal consistent set of the claims of `instances`.
    fn find_maximal_sets<'i>(
        &self,
        instances: impl IntoIterator<Item = &'i Instance>,
    ) -> Vec<Models> {
        let claims = BTreeSet::from_iter(instances.into_iter().map(|instance| instance.claim));
        let (mut uncovered_models, mut sets) = (self.allowed_models, Vec::new());
        while uncovered_models != Models::NONE {
            let (mut set, mut excluded_claims_false) = (Models::ALL, Models::ALL);
            for &claim in &claims {
                if set.and(claim).intersects(uncovered_models) {
                    set = set.and(claim);
                } else {
                    excluded_claims_false = excluded_claims_false.and(claim.not());
                }
            }
            sets.push(set);
            uncovered_models = uncovered_models.and(excluded_claims_false.not());
        }
        sets
    }

    fn filter_compatible(&self, instances: Instances, group: &Instances) -> Instances {
        let sets = self.find_maximal_sets(group);
        instances
            .into_iter()
            .filter(|instance| {
                sets.iter().all(|set| set.and(instance.claim).intersects(self.allowed_models))
            })
            .collect()
    }

    /// Returns the `candidates` that `competitors` do not overrule, and the `candidates` that they do not contest.
    fn resolve_conflicts(&self, candidates: &Instances, competitors: &Instances) -> [Instances; 2] {
        let [mut undefeated_candidates, mut undefeated_competitors, mut uncontested] =
            [(); 3].map(|()| Instances::new());
        for rank in
            BTreeSet::from_iter(candidates.iter().chain(competitors).map(|instance| instance.rank))
        {
            let filter_by_rank = |instances: &Instances| {
                instances.iter().copied().filter(|instance| instance.rank == rank).collect()
            };
            let rank_candidates =
                self.filter_compatible(filter_by_rank(candidates), &undefeated_competitors);
            undefeated_competitors.extend(
                self.filter_compatible(filter_by_rank(competitors), &undefeated_candidates),
            );
            undefeated_candidates.extend(&rank_candidates);
            uncontested.extend(self.filter_compatible(rank_candidates, &undefeated_competitors));
        }
        [undefeated_candidates, uncontested]
    }

    /// Returns the least superset of `applicable` that has every instance whose conditions follow from a consistent
    /// subset of its `support`.
    fn find_applicable(
        &self,
        instances: &Instances,
        mut applicable: Instances,
        support: impl Fn(&Instances) -> Instances,
    ) -> Instances {
        loop {
            let (previous_count, sets) =
                (applicable.len(), self.find_maximal_sets(&support(&applicable)));
            applicable.extend(instances.iter().filter(|instance| {
                sets.iter().any(|set| set.and(self.facts).entails(instance.condition))
            }));
            if applicable.len() == previous_count {
                return applicable;
            }
        }
    }

    fn find_accepted(&self, instances: &Instances) -> Instances {
        let mut lower_bound =
            self.find_applicable(instances, Instances::new(), |_| Instances::new());
        loop {
            let upper_bound = self.find_applicable(instances, lower_bound.clone(), |applicable| {
                self.resolve_conflicts(applicable, &lower_bound)[0].clone()
            });
            let next_lower_bound =
                self.find_applicable(instances, lower_bound.clone(), |applicable| {
                    self.resolve_conflicts(applicable, &upper_bound)[1].clone()
                });
            if next_lower_bound == lower_bound {
                return self.resolve_conflicts(&lower_bound, &upper_bound)[1].clone();
            }
            lower_bound = next_lower_bound;
        }
    }

    /// Returns the rank mask of the best admitted set that entails `claim`. A lower mask is better.
    fn find_best_rank(&self, claim: Models) -> Option<u32> {
        self.admitted_sets
            .iter()
            .filter(|(_, models)| models.entails(claim))
            .map(|&(rank_mask, _)| rank_mask)
            .min()
    }

    /// Returns each `Yes` answer that has an admitted explanation, with its rank mask.
    pub fn find_yes_answers(&self, query: &Formula) -> Vec<(u32, String)> {
        let format_answer = |assignment: Assignment| match query.collect_variables()[..] {
            [] => "Yes[]".to_owned(),
            _ => format!("Yes[?v0 = {}]", INDIVIDUALS[assignment[0]]),
        };
        enumerate_assignments(query, ANY)
            .into_iter()
            .filter_map(|assignment| {
                Some((
                    self.find_best_rank(compute_models(query, assignment))?,
                    format_answer(assignment),
                ))
            })
            .collect()
    }

    /// Returns every answer to `query` that the semantics allows.
    pub fn find_allowed_answers(&self, query: &Formula) -> BTreeSet<String> {
        let (answers, negation_rank) = (
            self.find_yes_answers(query),
            self.find_best_rank(compute_universal_models(&Formula::Not(Box::new(query.clone())))),
        );
        match (answers.iter().map(|answer| answer.0).min(), negation_rank) {
            (Some(best_rank), _)
                if negation_rank.is_none_or(|negation_rank| best_rank <= negation_rank) =>
            {
                answers
                    .into_iter()
                    .filter(|answer| answer.0 == best_rank)
                    .map(|answer| answer.1)
                    .collect()
            }
            (_, Some(_)) => ["No".to_owned()].into(),
            _ => ["IDK".to_owned()].into(),
        }
    }
}
