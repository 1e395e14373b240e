//! Enumerates every answer to a query, best first.

use optacc_compiler::term::Term;
use optacc_runtime::{OrderedMap, sort_by};

use super::answer::Assessment;
use super::{Reasoner, Uncertainty};
use crate::solver::{ExplanationDetail, Rank};
use crate::vm::Limit;

pub struct Ranking {
    /// Each confirmed binding, best first.
    pub ranked: Vec<(Vec<Term>, Rank)>,
    /// The best rank that an unconfirmed binding might have, and why it is uncertain.
    pub uncertainty: Option<(Rank, Uncertainty)>,
}

/// During enumeration, at least this many ground atoms are cached for later candidates.
const MIN_CACHED_ATOMS: usize = 4096;

/// The bytes that a candidate and its rank occupy until the enumeration ends.
const BYTES_PER_CANDIDATE: usize = 256;

impl Reasoner<'_, '_> {
    pub fn rank_all_answers(&mut self) -> Result<Ranking, Limit> {
        let (candidates, incompleteness) = self.find_candidates()?;
        let (mut ranks, mut uncertainties) = (OrderedMap::<Vec<Term>, Rank>::default(), Vec::new());
        let mut max_candidate_atoms = 0;
        let detail =
            if candidates.len() > 1 { ExplanationDetail::Best } else { ExplanationDetail::Any };
        for candidate in &candidates {
            // Memory use and repeated work both stay proportional to what a single candidate needs.
            if self.ground.atoms.len() > MIN_CACHED_ATOMS + 16 * max_candidate_atoms {
                self.reset_grounding();
                self.machine.charge_resources(0, BYTES_PER_CANDIDATE * candidates.len())?;
            }
            let rank = match self.rank_by_decision_plan(candidate)? {
                Some(rank) => rank,
                None => {
                    let (atom_count, cases) =
                        (self.ground.atoms.len(), self.negate_candidate(candidate));
                    let Assessment { confirmed, uncertain } =
                        self.assess_goal(&cases, candidate.uncertainty, u32::MAX, detail)?;
                    max_candidate_atoms =
                        max_candidate_atoms.max(self.ground.atoms.len() - atom_count);
                    uncertainties.extend(
                        uncertain
                            .map(|uncertainty| (self.get_output_values(candidate), uncertainty)),
                    );
                    confirmed.map(|confirmed| confirmed.0)
                }
            };
            let output_values = self.get_output_values(candidate);
            if let Some(rank) =
                rank.filter(|rank| ranks.get(&output_values).is_none_or(|previous| rank < previous))
            {
                ranks.shift_remove(&output_values);
                ranks.insert(output_values, rank);
            }
        }

        let mut uncertainties: Vec<(Rank, Uncertainty)> = uncertainties
            .into_iter()
            .filter(|(values, _)| !ranks.contains_key(values))
            .map(|entry| entry.1)
            .collect();
        let mut ranked = Vec::from_iter(ranks);
        sort_by(&mut ranked, |a, b| a.1.cmp(&b.1));
        if let Some(reason) = incompleteness {
            // Infinitely many answers of one rank can be emitted as they are found, if no better answer is missing.
            let is_safe = match ranked.first() {
                Some((_, rank)) => self.find_better_candidates(rank, incompleteness)?.1.is_none(),
                None => false,
            };
            uncertainties.push((
                ranked.first().filter(|_| is_safe).map(|first| first.1.clone()).unwrap_or_default(),
                reason,
            ));
        }
        let reason = uncertainties.iter().map(|entry| entry.1).max();
        Ok(Ranking {
            ranked,
            uncertainty: uncertainties.into_iter().map(|entry| entry.0).min().zip(reason),
        })
    }
}
