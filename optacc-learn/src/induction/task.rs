//! Encodes the samples of one label, and the authored rules, as a `SearchProblem`.

use optacc_core::Columns;
use optacc_core::view::{
    self, HypothesisId, Map, OrderedMap, OrderedSet, TheoryView, sort_by, sort_by_key,
};
use ordered_float::OrderedFloat;

use super::features::{Feature, Features, LeftOut};
use super::search::{self, BinnedTable, RowSet, RuleList, SearchProblem};
use super::{RuleInducer, upstream};
use crate::evidence::{Case, Evidence, Order, Precedence};
use crate::rules::Rule;
use crate::{Answer, Result, Sample, Theory, Utility, Value};

/// Induced rules conclude only the most frequent labels, up to this many.
pub const MAX_LABELS: usize = 250;

/// Replacing the wrong answer of an authored rule with another wrong answer costs this fraction of an extra error,
/// so that an authored rule is not overruled by an induced rule that is itself mostly wrong.
const CHURN_PENALTY: f64 = 1.0 / 3.0;

/// What a `CandidateAnswer` of the search represents.
pub enum AnswerSource {
    NoRule,
    Label(Value),
    Abstention,
    /// An authored rule, with its parsed text if that can be modified.
    Authored(HypothesisId, Option<Rule>),
}

pub struct InductionTask<'a> {
    pub theory: &'a Theory,
    pub label: &'a str,
    pub problem: SearchProblem,
    /// One for each column of `problem.table`.
    pub features: Vec<Feature>,
    /// One for each of `problem.answers`.
    pub answer_sources: Vec<AnswerSource>,
    pub left_out: Vec<LeftOut>,
    /// The authored rules that conclude this label, in the order in force.
    pub initial_list: RuleList,
    /// The weighted score that corresponds to a loss of 1.
    pub loss_unit: f64,
}

/// The training samples of one label, each with the index of its case.
pub struct LabelSamples<'a> {
    pub label: &'a str,
    pub samples: Vec<&'a Sample>,
    pub cases: Vec<(usize, &'a Case)>,
    /// By sample: the number of these samples in its group.
    pub group_sizes: Vec<u32>,
}

impl<'a> LabelSamples<'a> {
    /// Selects the training `samples` for `label`. `cases` has the index in `evidence` of each sample's case.
    pub fn new(
        label: &'a str,
        samples: &[&'a Sample],
        cases: &[usize],
        evidence: &'a Evidence,
    ) -> Self {
        let mut label_samples =
            Self { label, samples: Vec::new(), cases: Vec::new(), group_sizes: Vec::new() };
        let (mut groups, mut group) = (Vec::new(), 0);
        for (&sample, &case) in samples.iter().zip(cases) {
            group += usize::from(sample.group.0 == 0);
            if view::get_label(sample.query()) == Some(label) && sample.weight() > 0.0 {
                label_samples.samples.push(sample);
                label_samples.cases.push((case, evidence.get_case(case)));
                groups.push(group);
            }
        }
        for group_members in groups.chunk_by(|a, b| a == b) {
            label_samples
                .group_sizes
                .extend(group_members.iter().map(|_| group_members.len() as u32));
        }
        label_samples
    }
}

/// The payoff of each label on a sample, followed by the payoff of abstention.
type Payoffs = Vec<OrderedFloat<f64>>;

impl<'a> InductionTask<'a> {
    pub fn new(inducer: &RuleInducer<'a>, label_samples: &LabelSamples<'a>) -> Result<Self> {
        let RuleInducer { theory, utility, settings, moves, threads, held_out, deadline, .. } =
            *inducer;
        let LabelSamples { label, samples, cases, group_sizes } = label_samples;
        let labels = find_frequent_labels(samples);
        let (payoffs, payoff_indices) = compute_payoffs(samples, &labels, utility)?;
        let mut kinds = OrderedMap::<(usize, usize), &Case>::default();
        let row_kinds = Vec::from_iter(cases.iter().zip(&payoff_indices).map(
            |(&(case_index, case), &payoff_index)| {
                kinds.insert_full((payoff_index, case_index), case).0
            },
        ));
        let mut rows = Vec::from_iter(0..samples.len());
        sort_by_key(&mut rows, |&row| {
            (payoff_indices[row], row_kinds[row], OrderedFloat(samples[row].weight()))
        });

        let order = Order::from_theory(theory);
        let votes = Vec::from_iter(kinds.values().map(|case| case.get_scored_votes(&order)));
        let mut voters =
            Vec::from_iter(OrderedSet::from_iter(votes.iter().flatten().map(|vote| vote.0)));
        sort_by_key(&mut voters, |&voter| order.rank(voter));
        let mut parsed_rules =
            Map::from_iter(Rule::list_all(theory).into_iter().map(|rule| (rule.hypothesis, rule)));
        let mut answer_sources = vec![AnswerSource::NoRule];
        answer_sources
            .extend(labels.into_iter().map(AnswerSource::Label).chain([AnswerSource::Abstention]));
        let first_voter = answer_sources.len();
        let to_source = |&voter| {
            AnswerSource::Authored(
                voter,
                parsed_rules.remove(&voter).filter(|rule| rule.subject.is_some()),
            )
        };
        answer_sources.extend(voters.iter().map(to_source));
        let answer_indices = Map::from_iter(voters.iter().copied().zip(first_voter..));

        let (mut regrets, mut typical_regrets) =
            (vec![vec![0.0; kinds.len()]; answer_sources.len()], Vec::new());
        for (kind, (&(payoff_index, _), case)) in kinds.iter().enumerate() {
            let kind_regrets =
                Regrets::new(&payoffs[payoff_index], &votes[kind], theory, &order, utility);
            typical_regrets.push(kind_regrets.typical_regret);
            // The effect of a new rule is unknown if a fact gives the answer, or the case has no replay record.
            if case.record().is_some_and(|record| !record.outcomes[0].is_categorical) {
                let authored = kind_regrets
                    .authored
                    .into_iter()
                    .map(|(voter, regret)| (answer_indices[&voter], regret));
                for (answer, regret) in kind_regrets.plain.into_iter().enumerate().chain(authored) {
                    regrets[answer][kind] = (regret / kind_regrets.typical_regret) as f32;
                }
            }
        }
        let mut scopes = vec![RowSet::with_capacity(rows.len()); voters.len()];
        for (position, &row) in rows.iter().enumerate() {
            votes[row_kinds[row]].iter().for_each(|(voter, _)| {
                scopes[answer_indices[voter] - first_voter].insert(position)
            });
        }

        let (precedence, mut scopes) = (Precedence::from_theory(theory), scopes.into_iter());
        let hard_rules = Vec::from_iter(
            voters.iter().copied().filter(|&voter| TheoryView(theory).is_hard(voter)),
        );
        let build_answer = |(source, regrets): (&AnswerSource, Vec<f32>)| {
            let (is_inducible, superiors) = match source {
                AnswerSource::NoRule => (false, &hard_rules),
                AnswerSource::Label(_) => (moves.can_add_rules, &hard_rules),
                AnswerSource::Abstention => {
                    (moves.can_add_abstentions && utility.has_abstention_score(), &hard_rules)
                }
                AnswerSource::Authored(voter, parsed_rule) => {
                    // A copy of an unconditional rule would be equivalent to an induced rule.
                    let is_modifiable = parsed_rule.as_ref().is_some_and(|parsed_rule| {
                        !(moves.can_add_rules && parsed_rule.conditions.is_empty())
                    });
                    (moves.can_add_conditions && is_modifiable, &precedence.superiors[*voter])
                }
            };
            search::CandidateAnswer {
                regrets,
                scope: matches!(source, AnswerSource::Authored(..))
                    .then(|| scopes.next())
                    .flatten()
                    .map(Into::into),
                is_inducible,
                is_abstention: matches!(source, AnswerSource::Abstention),
                superiors: superiors
                    .iter()
                    .filter_map(|superior| answer_indices.get(superior).copied())
                    .collect(),
            }
        };
        let answers = answer_sources.iter().zip(regrets).map(build_answer).collect();

        // Kish's effective sample size: large weights, high error costs and grouped rows do not add evidence.
        let scaled_weights = || {
            rows.iter().map(|&row| {
                (
                    samples[row].weight() * typical_regrets[row_kinds[row]],
                    f64::from(group_sizes[row]),
                )
            })
        };
        let loss_unit =
            scaled_weights().map(|(weight, group_size)| weight * weight * group_size).sum::<f64>()
                / scaled_weights().map(|(weight, _)| weight).sum::<f64>();
        let upstream_decisions =
            upstream::evaluate_upstream_decisions(theory, label, samples, threads, deadline)?;
        let Features { features, cells, left_out } =
            Features::new(theory, [samples, held_out], &upstream_decisions, &rows, settings)?;
        let problem = SearchProblem::new(
            BinnedTable::new(
                cells,
                &Vec::from_iter(rows.iter().map(|&row| payoff_indices[row])),
                |column| features[column].is_decided,
            ),
            answers,
            rows.iter().map(|&row| row_kinds[row] as u32).collect(),
            rows.iter()
                .map(|&row| samples[row].weight() * typical_regrets[row_kinds[row]] / loss_unit)
                .collect(),
        );
        let initial_list = RuleList(
            (first_voter..answer_sources.len())
                .map(|answer| search::ListRule::from_authored(&problem, answer))
                .collect(),
        );
        Ok(Self {
            theory,
            label,
            problem,
            features,
            answer_sources,
            left_out,
            initial_list,
            loss_unit,
        })
    }
}

/// The best score minus the score of each answer, on one kind of row.
struct Regrets {
    /// The regret of no rule, then of each label, then of abstention.
    plain: Vec<f64>,
    authored: Vec<(HypothesisId, f64)>,
    /// The mean over the wrong labels.
    typical_regret: f64,
}

impl Regrets {
    fn new(
        payoffs: &Payoffs,
        votes: &[(HypothesisId, f64)],
        theory: &Theory,
        order: &Order,
        utility: &Utility,
    ) -> Self {
        let scores = payoffs.iter().map(|payoff| payoff.0).chain(votes.iter().map(|vote| vote.1));
        let best = scores.fold(f64::MIN, f64::max);
        let mut label_regrets = Vec::from_iter(payoffs.iter().map(|payoff| best - payoff.0));
        let abstention_regret = label_regrets.pop().unwrap_or_default();
        let error_regrets =
            Vec::from_iter(label_regrets.iter().copied().filter(|&regret| regret > 0.0));
        let typical_regret = if error_regrets.is_empty() {
            1.0
        } else {
            error_regrets.iter().sum::<f64>() / error_regrets.len() as f64
        };
        let no_rule_regret = if utility.has_abstention_score() {
            abstention_regret
        } else {
            error_regrets.iter().copied().fold(typical_regret, f64::max)
        };

        let deciding_vote = votes.iter().min_by_key(|vote| order.rank(vote.0));
        if error_regrets.len() > 1
            && deciding_vote.is_some_and(|&(rule, score)| {
                score < best && !TheoryView(theory).is_catch_all(rule)
            })
        {
            label_regrets.iter_mut().for_each(|regret| *regret *= 1.0 + CHURN_PENALTY);
        }
        Self {
            plain: [&[no_rule_regret], &label_regrets[..], &[abstention_regret]].concat(),
            authored: votes.iter().map(|&(voter, score)| (voter, best - score)).collect(),
            typical_regret,
        }
    }
}

fn find_frequent_labels(samples: &[&Sample]) -> Vec<Value> {
    let mut weights = Map::<&Value, f64>::default();
    for (label, sample) in
        samples.iter().filter_map(|sample| Some((sample.answer().value()?, sample)))
    {
        *weights.entry(label).or_default() += sample.weight();
    }
    let mut weights = Vec::from_iter(weights);
    sort_by(&mut weights, |a, b| b.1.total_cmp(&a.1).then(a.0.cmp(b.0)));
    weights.iter().take(MAX_LABELS).map(|&(label, _)| label.clone()).collect()
}

/// Returns the distinct payoff vectors, and the index of each sample's among them.
fn compute_payoffs(
    samples: &[&Sample],
    labels: &[Value],
    utility: &Utility,
) -> Result<(OrderedSet<Payoffs>, Vec<usize>)> {
    let answers = labels.iter().map(|label| Answer::from([(Columns::VARIABLE, label.clone())]));
    let answers = Vec::from_iter(answers.chain([Answer::Idk]));
    let (mut distinct, mut index_by_label) = (OrderedSet::default(), Map::default());
    let mut intern_payoffs = |sample: &&Sample| {
        if let Some(&cached_index) = index_by_label.get(&sample.answer().value().cloned()) {
            return Ok(cached_index);
        }
        let payoffs = answers.iter().map(|answer| utility.score(sample, answer).map(OrderedFloat));
        let index = distinct.insert_full(payoffs.collect::<Result<Payoffs>>()?).0;
        // A custom utility may look at more of a sample than its label.
        if !utility.is_custom() {
            index_by_label.insert(sample.answer().value().cloned(), index);
        }
        Ok(index)
    };
    let indices = samples.iter().map(&mut intern_payoffs).collect::<Result<_>>()?;
    Ok((distinct, indices))
}
