//! Builds the proof of an answer, one literal at a time.

use optacc_compiler::lower::query::LoweredQuery;
use optacc_compiler::program::{DefaultReading, HypothesisId, Priorities};
use optacc_compiler::term::{FunctorKind, Goal, Individual, PackedSpan, Role, Term};
use optacc_runtime::{Map, OrderedSet};

use super::refutation::Reason;
use super::region::{LocalProblem, Purpose};
use super::sat::Literal;
use super::{RawAnswer, Reasoner, Uncertainty};
use crate::conflict::InstanceId;
use crate::solver::ExplanationDetail;
use crate::solver::rounds::run_rounds;
use crate::vm::{AssumedHypotheses, AssumedOrdering, Machine};

/// An instance of a hypothesis, represented by terms that outlive a round.
#[derive(Clone, Copy)]
pub struct AssumedInstance {
    pub hypothesis: HypothesisId,
    /// The ground atom that names the instance in the source.
    pub name: Term,
    /// The ground atom that it assumes. For a one-way default, that is its claim.
    pub atom: Term,
}

/// One step of a proof.
#[derive(Clone, Debug, Default)]
pub struct Inference {
    /// Atoms and their signs. Empty for the negation of a whole query.
    pub conclusion: Vec<(Term, bool)>,
    /// Whether this is the final step, which combines its premises into the answer.
    pub is_last: bool,
    pub hypothesis: Option<HypothesisId>,
    pub spans: OrderedSet<PackedSpan>,
    /// The indices of earlier steps.
    pub premises: OrderedSet<usize>,
    /// The built-ins and absence tests that the step depends on.
    pub tests: OrderedSet<Term>,
    /// Whether the step follows only by case analysis over its statements.
    pub is_by_cases: bool,
}

#[derive(Default)]
pub struct Proof {
    pub assumed: Vec<AssumedInstance>,
    pub steps: Vec<Inference>,
    /// Whether the proof also derives the certain atoms, rather than just stating them.
    pub is_complete: bool,
}

/// What is to be proved, represented by terms that outlive a round.
struct ProofGoal {
    assumed: Vec<AssumedInstance>,
    /// Each of these conjunctions of literals is false.
    refuted: Vec<Vec<(Term, bool)>>,
    tests: Vec<Term>,
    /// The orderings that the query assumes of its arbitrary individuals.
    orders: Vec<AssumedOrdering>,
    /// Whether the answer is equivalent to the conjunction of the negated `refuted` literals.
    is_literal_conjunction: bool,
}

/// Builds the proof of `answer`, which must be the answer to `query`.
pub fn build_proof(
    machine: &mut Machine,
    priorities: &Priorities,
    query: &LoweredQuery,
    answer: &RawAnswer,
) -> Result<Proof, Uncertainty> {
    let mut query = query.clone();
    if let RawAnswer::Yes(values) = answer {
        for ((_, variable), &value) in query.outputs.iter().zip(values) {
            let value = machine.terms.substitute_variables(value, to_new_individual);
            query.goals.insert(0, machine.terms.intern_goal(Goal::Unify(*variable, value)));
        }
    }
    let goal = run_rounds(machine, &query, |machine| {
        machine.set_assumed_hypotheses(AssumedHypotheses::All);
        Reasoner::new(machine, priorities, &query).build_proof_goal(answer)
    })?;
    let mut try_build_steps = |keeps_certain| {
        run_rounds(machine, &query, |machine| {
            // With the instances that support the conditions assumed too, each default can be read as an implication.
            let mut reasoner =
                Reasoner::with_reading(DefaultReading::Classical, machine, priorities, &query);
            reasoner.ground.keeps_certain = keeps_certain;
            reasoner.build_steps(&goal)
        })
    };
    let brief_steps = try_build_steps(false).ok();
    let full_steps = brief_steps.as_ref().and_then(|_| try_build_steps(true).ok());
    Ok(Proof {
        assumed: goal.assumed,
        is_complete: full_steps.is_some(),
        steps: full_steps.or(brief_steps).unwrap_or_default(),
    })
}

/// Maps a variable that the proof leaves free to a new individual.
fn to_new_individual(variable: Term) -> Term {
    Term::from_individual(Individual::New(variable.index()))
}

impl Reasoner<'_, '_> {
    pub(super) fn build_assumed_instances(
        &mut self,
        instances: &[InstanceId],
    ) -> Vec<AssumedInstance> {
        let convert = |&instance: &InstanceId| {
            let super::ground::HypothesisInstance { hypothesis, literal, condition } =
                self.ground.instances[instance];
            let (atom, declaration) =
                (self.ground.atom(literal), &self.machine.program.hypotheses[hypothesis]);
            let name = match declaration.one_way.filter(|_| condition.is_some()) {
                Some(one_way) => self.machine.terms.substitute_from_instance(
                    declaration.atom,
                    one_way.claim,
                    atom,
                ),
                None => atom,
            };
            AssumedInstance { hypothesis, name, atom }
        };
        instances.iter().map(convert).collect()
    }

    fn build_proof_goal(&mut self, answer: &RawAnswer) -> Result<ProofGoal, Uncertainty> {
        let query = self.query;
        if *answer == RawAnswer::No {
            let support = self
                .assess_no(None, ExplanationDetail::Best)?
                .confirmed
                .ok_or(Uncertainty::BoundReached)?
                .1;
            let cases = self
                .build_no_goal(self.machine.program.semantics.into(), u32::MAX)?
                .ok_or(Uncertainty::BoundReached)?
                .cases;
            let assumed = self.build_assumed_instances(&self.with_supports(&support.instances));
            let refuted = cases.iter().map(|case| {
                case.iter()
                    .map(|&literal| (self.ground.atom(literal), literal.is_positive()))
                    .collect()
            });
            return Ok(ProofGoal {
                assumed,
                refuted: refuted.collect(),
                tests: Vec::new(),
                orders: self.machine.assumed_orderings().to_vec(),
                is_literal_conjunction: query.variables.is_empty()
                    && query.open_literals.len() == 1
                    && query.collect_tests().is_empty(),
            });
        }
        let mut solution = None;
        if query.is_certain(self.machine.program) {
            self.machine.start_goals(&query.goals, &query.variables);
            while solution.is_none() && self.machine.next_solution()? {
                solution = self
                    .machine
                    .residue()
                    .is_empty()
                    .then(|| (self.machine.solution().to_vec(), Vec::new()));
            }
        }
        let (values, assumed) = match solution {
            Some(solution) => solution,
            None => {
                let (_, support, candidate) = self
                    .assess_yes(ExplanationDetail::Best)?
                    .best
                    .ok_or(Uncertainty::BoundReached)?;
                (
                    candidate.terms,
                    self.build_assumed_instances(&self.with_supports(&support.instances)),
                )
            }
        };

        let terms = &mut self.machine.terms;
        let mut bind = |term| {
            let bound = terms.substitute_variables(term, |variable| values[variable.index()]);
            terms.substitute_variables(bound, to_new_individual)
        };
        let mut refuted: Vec<_> = query
            .open_literals
            .iter()
            .map(|&(atom, is_positive)| vec![(bind(atom), !is_positive)])
            .collect();
        let mut tests: Vec<Term> = query.collect_tests().into_iter().map(bind).collect();
        refuted.extend(
            tests
                .iter()
                .filter(|goal| goal.functor().role() == Role::Call)
                .map(|&atom| vec![(atom, false)]),
        );
        tests.retain(|goal| matches!(goal.functor().role(), Role::Absent | Role::Test(_)));
        Ok(ProofGoal {
            is_literal_conjunction: tests.is_empty(),
            assumed,
            refuted,
            tests,
            orders: Vec::new(),
        })
    }

    fn build_steps(&mut self, proof_goal: &ProofGoal) -> Result<Vec<Inference>, Uncertainty> {
        proof_goal.orders.iter().for_each(|&order| self.machine.assume_ordering(order));
        let program = self.machine.program;
        let assumed: Vec<Literal> = proof_goal
            .assumed
            .iter()
            .map(|instance| {
                self.intern_atom(instance.name)
                    .with_sign(program.hypotheses[instance.hypothesis].is_positive)
            })
            .collect();
        let cases: Vec<Vec<Literal>> = proof_goal
            .refuted
            .iter()
            .map(|case| {
                case.iter()
                    .map(|&(atom, is_positive)| self.intern_atom(atom).with_sign(is_positive))
                    .collect()
            })
            .collect();
        let used_instances = InstanceId::enumerate(&self.ground.instances)
            .filter(|(_, instance)| assumed.contains(&instance.literal));
        let used: OrderedSet<InstanceId> = used_instances.map(|(instance, _)| instance).collect();
        let reachable =
            self.find_reachable(cases.concat(), &[], Purpose::Answer, &|instance, _| {
                used.contains(&instance)
            })?;
        let clauses = self.get_confirmed_clauses(&reachable);

        let mut local = LocalProblem::default();
        clauses.iter().for_each(|&clause| local.add_clause(self.ground.clause(clause), None));
        let assumptions: Vec<Literal> =
            assumed.iter().map(|&literal| local.intern_literal(literal)).collect();
        for literal in cases.concat() {
            local.intern_literal(literal);
        }
        local.problem.propagate_assumptions(&assumptions);
        let mut find_derived = |literal: Literal| {
            let literal = local.intern_literal(literal);
            local.problem.reason(literal).map(|_| literal)
        };

        // A case is refuted directly if propagation falsifies one of its literals, and otherwise by case analysis.
        let (mut targets, mut remaining_cases) = (Vec::new(), Vec::new());
        for case in &cases {
            match case.iter().find_map(|&literal| find_derived(!literal)) {
                Some(negation) => targets.push(negation),
                None => remaining_cases.push(case.clone()),
            }
        }
        let mut last_step = Inference {
            tests: proof_goal.tests.iter().copied().collect(),
            is_by_cases: !remaining_cases.is_empty(),
            is_last: true,
            ..Inference::default()
        };
        if proof_goal.is_literal_conjunction {
            for (atom, is_positive) in proof_goal.refuted.concat() {
                last_step.conclusion.push((atom, !is_positive));
            }
        }
        if !remaining_cases.is_empty() {
            let add_assumptions = |local: &mut LocalProblem| {
                assumed.iter().for_each(|&literal| local.add_clause(&[literal], None));
                local.add_cases(&remaining_cases);
            };
            let is_contradictory =
                |case: &Vec<Literal>| case.iter().any(|&literal| case.contains(&!literal));
            let needed = self.find_unsatisfiable_clauses(&clauses, &add_assumptions)?;
            if needed.is_empty() && !remaining_cases.iter().all(is_contradictory) {
                return Err(Uncertainty::BoundReached);
            }
            for clause in needed {
                let literals = self.ground.clause(clause);
                match literals.iter().find_map(|&literal| find_derived(literal)) {
                    Some(derived) => targets.push(derived),
                    None => {
                        targets
                            .extend(literals.iter().filter_map(|&literal| find_derived(!literal)));
                        self.cite_clause(clause, &mut last_step);
                    }
                }
            }
            targets.extend(&assumptions);
        }

        // The step for an auxiliary predicate is inlined into the steps that use it.
        let (mut steps, mut inferences) = (Vec::new(), Map::<Literal, Inference>::default());
        let merge_premise = |step: &mut Inference, premise: Option<&Inference>| {
            let Some(premise) = premise else { return };
            step.premises.extend(&premise.premises);
            step.spans.extend(&premise.spans);
            step.tests.extend(&premise.tests);
        };
        for literal in local.problem.trace_antecedents(&targets) {
            let Some(ground_literal) = local.to_ground_literal(literal) else { continue };
            let atom = self.ground.atom(ground_literal);
            let mut step = Inference {
                conclusion: vec![(atom, ground_literal.is_positive())],
                ..Inference::default()
            };
            match local.problem.reason(literal) {
                Some(Reason::Clause(index)) => {
                    self.cite_clause(clauses[index as usize], &mut step);
                    local
                        .problem
                        .clause(index as usize)
                        .iter()
                        .for_each(|&other| merge_premise(&mut step, inferences.get(&!other)));
                }
                Some(Reason::Assumption(index)) => {
                    step.hypothesis = Some(proof_goal.assumed[index as usize].hypothesis)
                }
                None => {}
            }
            if self.machine.terms.get_kind(atom.functor()) == FunctorKind::Named {
                steps.push(std::mem::take(&mut step));
                step.premises.insert(steps.len() - 1);
            }
            inferences.insert(literal, step);
        }
        targets.iter().for_each(|literal| merge_premise(&mut last_step, inferences.get(literal)));
        if last_step.is_by_cases || last_step.premises.len() != 1 || !last_step.tests.is_empty() {
            steps.push(last_step);
        }
        Ok(steps)
    }

    fn cite_clause(&self, clause: usize, step: &mut Inference) {
        let span = self.ground.origins[clause].span;
        if span != PackedSpan::NONE {
            step.spans.insert(span);
        }
        if let Some(tests) = self.ground.tests.get(&clause) {
            step.tests.extend(tests);
        }
    }
}
