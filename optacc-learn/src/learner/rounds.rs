//! The revision loop: each round proposes revisions and accepts those with a significant gain.

use optacc_core::view::{Deadline, Set, TheoryView, sort_by};

use super::revised::RevisedTheory;
use super::{GATHER_TIME_FRACTION, Learner};
use crate::evidence::{Order, Partition, Precedence, collect_training_cases};
use crate::induction::AllowedMoves;
use crate::learned::Learned;
use crate::ordering::trial::Trial;
use crate::ordering::{Guarantee, Method, fit};
use crate::revision::{Applied, Context, Revision, RevisionKind, Transformation, is_significant};
use crate::rules::Rule;
use crate::{Result, Sample, Theory, parallel};

const MAX_ROUNDS: usize = 12;

impl Learner<'_> {
    /// Learns from `log`, changing the rules as well as their order. The method then runs on the revised theory,
    /// and its guarantee applies to that order. [`standard`](crate::revise::standard) gives every transformation.
    ///
    /// # Errors
    ///
    /// As for [`Learner::learn`], or a revision does not compile.
    pub fn revise(
        &mut self,
        log: &[Sample],
        transformations: &[Box<dyn Transformation>],
    ) -> Result<Learned> {
        self.cross_validate(&Vec::from_iter(log), &|learner| {
            learner.revise_once(log, transformations)
        })
    }

    fn revise_once(
        &mut self,
        log: &[Sample],
        transformations: &[Box<dyn Transformation>],
    ) -> Result<Learned> {
        let deadline = self.create_deadline();
        let revision_deadline = deadline.with_time_fraction(GATHER_TIME_FRACTION);
        let mut is_held_out = self.holding_out();
        let samples: Vec<&Sample> = log.iter().filter(|sample| !is_held_out(sample)).collect();
        let mut moves = AllowedMoves::default();
        transformations.iter().for_each(|transformation| transformation.enable_moves(&mut moves));

        let mut revised =
            self.build_revised_theory(Vec::new(), &self.theory.order(), log, &revision_deadline)?;
        let proposal_deadline = revision_deadline
            .with_time_fraction(if moves == AllowedMoves::default() { 1.0 } else { 0.5 });
        for _ in (0..MAX_ROUNDS).take_while(|_| !proposal_deadline.is_expired()) {
            if !self.run_round(&mut revised, transformations, log, &samples, &proposal_deadline)? {
                break;
            }
        }
        let should_induce = moves != AllowedMoves::default() && !revised.evidence.is_partial;
        let summary = should_induce
            .then(|| self.run_induction(&mut revised, moves, log, &samples, &revision_deadline))
            .transpose()?
            .unwrap_or_default();

        let mut learned = self.learn_order(&revised, &deadline)?;
        // After reordering, an induced rule may decide no sample. Such a rule is omitted.
        let is_unused = |name: &String| {
            let adds_induced_rule = |revision: &Applied| {
                revision.induced_condition_count > Some(0)
                    && revision.dropped.is_empty()
                    && revision.added[0].0 == *name
            };
            revised.applied.iter().any(adds_induced_rule)
                && learned.rules.iter().any(|rule| rule.name == *name && rule.decides == 0.0)
        };
        let order = Vec::from_iter(learned.order.iter().filter(|name| !is_unused(name)).cloned());
        if order.len() < learned.order.len() && !deadline.is_expired() {
            self.remove_superseded(&mut revised.applied, &order);
            learned = self.learn_order(
                &self.build_revised_theory(revised.applied, &order, log, &Deadline::default())?,
                &deadline,
            )?;
        }
        let guarantee = if deadline.is_cancelled() || summary.is_interrupted {
            Guarantee::Stopped
        } else {
            learned.guarantee
        };
        Ok(Learned { left_out: summary.left_out, sizes: summary.sizes, guarantee, ..learned })
    }

    /// Runs the ordering method on `revised`, and compares the result with the authored theory.
    fn learn_order(&mut self, revised: &RevisedTheory, deadline: &Deadline) -> Result<Learned> {
        let view = TheoryView(&revised.theory);
        let baseline_order =
            Order::from_theory(&view.with_order(view.resolve_names(&self.theory.order())?)?);
        let mut learner = self.for_theory(&revised.theory, deadline.remaining_time());
        (learner.baseline_order, learner.revisions) =
            (Some(baseline_order), [&learner.revisions[..], &revised.applied].concat());
        if learner.method == Method::Fit && revised.is_fully_induced() {
            let (order, sample_count) = (
                Order::from_theory(&revised.theory),
                revised.evidence.count_samples(Partition::Training),
            );
            return Ok(learner.build_result(
                &revised.evidence,
                &order,
                Guarantee::BestFound,
                sample_count,
                Vec::new(),
            ));
        }
        learner.learn_from(&revised.evidence)
    }

    /// Runs one round, which proves `log` up to twice if anything is proposed. Returns whether a revision was accepted.
    fn run_round(
        &self,
        revised: &mut RevisedTheory,
        transformations: &[Box<dyn Transformation>],
        log: &[Sample],
        samples: &[&Sample],
        deadline: &Deadline,
    ) -> Result<bool> {
        let mut order = Order::from_theory(&revised.theory);
        if !self.is_continuing {
            order = fit::find_local_optimum(
                &collect_training_cases(&revised.evidence)?,
                &order,
                &Precedence::from_theory(&revised.theory),
                deadline,
            );
        }
        revised.theory = order.apply_to(&revised.theory)?;
        let context = Context {
            theory: &revised.theory,
            order: &order,
            rules: Rule::list_all(&revised.theory),
            samples,
            cases: revised.cases.iter().map(|&case| revised.evidence.get_case(case)).collect(),
            utility: &self.utility,
            abstention_score: self.get_abstention_score()?,
        };
        let mut proposed = Vec::new();
        for transformation in transformations {
            proposed.append(&mut transformation.propose(&context));
        }
        if proposed.is_empty() {
            return Ok(false);
        }
        let (accepted, order) =
            self.select_revisions(&revised.theory, &revised.applied, proposed, log, deadline)?;
        if accepted.is_empty() {
            return Ok(false);
        }
        let mut extended = [&revised.applied[..], &accepted].concat();
        self.remove_superseded(&mut extended, &order);
        let next = self.build_revised_theory(extended, &order, log, deadline)?;
        if next.evidence.is_partial {
            return Ok(false);
        }
        *revised = next;
        Ok(true)
    }

    /// Tries all the `proposed` revisions, best first. Returns the accepted ones and the resulting order.
    fn select_revisions(
        &self,
        theory: &Theory,
        applied: &[Applied],
        proposed: Vec<Revision>,
        log: &[Sample],
        deadline: &Deadline,
    ) -> Result<(Vec<Applied>, Vec<String>)> {
        let mut allocate_name = TheoryView(theory).make_name_generator();
        let mut seen = Set::default();
        let mut assign_name = |(stem, formula): (String, String)| {
            let stem = stem
                .rsplit_once('_')
                .filter(|_| !self.theory.hypotheses().contains(&stem.as_str()))
                .filter(|(_, suffix)| suffix.parse::<u32>().is_ok())
                .map_or(stem.as_str(), |(stem, _)| stem);
            (allocate_name(stem), formula)
        };
        let mut candidates = Vec::new();
        for Revision { description, added, dropped, copied } in proposed {
            let formulas = Vec::from_iter(added.iter().map(|added| added.1.clone()));
            if seen.insert((formulas, dropped.clone())) {
                candidates.push(Applied {
                    description,
                    added: added.into_iter().map(&mut assign_name).collect(),
                    dropped,
                    gain: 0.0,
                    kind: RevisionKind::Modification,
                    copy_notes: self.collect_copy_notes(&copied, applied),
                    induced_condition_count: None,
                    fields: Vec::new(),
                });
            }
        }

        let RevisedTheory { theory, evidence, .. } = self.build_revised_theory(
            [applied, &candidates].concat(),
            &theory.order(),
            log,
            deadline,
        )?;
        let (view, mut changes) = (TheoryView(&theory), Vec::new());
        for Applied { dropped, added, .. } in &candidates {
            let added_names = Vec::from_iter(added.iter().map(|added| added.0.clone()));
            changes.push((view.resolve_names(dropped)?, view.resolve_names(&added_names)?));
        }
        let mut trial =
            Trial::new(&evidence, Order::from_theory(&theory), Precedence::from_theory(&theory));
        trial.abstention_score = self.get_abstention_score()?;
        let gains = parallel::map(self.thread_count, &changes, |(dropped, added)| {
            if deadline.is_expired() { 0.0 } else { trial.evaluate_change(dropped, added).gain }
        });
        let mut ranked = Vec::from_iter((0..gains.len()).filter(|&index| gains[index] > 0.0));
        sort_by(&mut ranked, |&a, &b| gains[b].total_cmp(&gains[a]));

        let total_weight = evidence.sum_training_weight();
        let mut accepted = Vec::new();
        for index in ranked {
            let (dropped, added) = &changes[index];
            let attempt = trial.evaluate_change(dropped, added);
            if deadline.is_expired() {
                break;
            }
            if is_significant(attempt.gain, attempt.squared_gain) && !attempt.has_new_error {
                accepted.push(Applied {
                    gain: attempt.gain / total_weight,
                    ..candidates[index].clone()
                });
                trial.set_order(attempt.order);
            }
        }
        Ok((accepted, view.list_visible_names(trial.order.sequence())))
    }
}
